//! Records or visits, from files, a data frame, the example or an earlier reading.

use std::path::PathBuf;

use hectad::records::read_with_sites;
use hectad::{Dataset, Error, Message, Provenance, ReadOptions, Result, Table, message};
use serde_json::json;

use crate::Request;
use crate::message::require_table;
use crate::serialisation::decode_envelope;

enum DataSource {
    Files(Vec<PathBuf>),
    Frame(Table),
    Example,
    Cleaned(Vec<u8>),
}

/// What to read.
pub struct Input {
    source: DataSource,
    sites: Option<Table>,
    options: ReadOptions,
}

impl Input {
    /// Call it last on a request, since it rejects any unconsumed argument. `restrict_options` changes the
    /// options to read only what the command needs.
    pub fn take(
        request: &mut Request,
        restrict_options: impl FnOnce(ReadOptions) -> Result<ReadOptions>,
    ) -> Result<Self> {
        let files = request.settings.take_value("_files")?;
        let example = request.settings.take_value("_example")?;
        let options: ReadOptions = request.settings.take_fields()?;
        request.settings.finish()?;
        let source = match (request.records.take(), files, example) {
            (Some(bytes), ..) => DataSource::Cleaned(bytes),
            (_, Some(files), _) => DataSource::Files(files),
            (.., Some(true)) => DataSource::Example,
            _ => DataSource::Frame(require_table("data", request.table("data"))?),
        };
        let sites = request.table("sites");
        if let DataSource::Cleaned(_) = source {
            reject_read_options(&options, sites.is_some())?;
        }
        Ok(Self {
            source,
            sites,
            options: restrict_options(options)?,
        })
    }

    pub fn has_files(&self) -> bool {
        let ReadOptions {
            sites,
            synonyms,
            portal,
            ..
        } = &self.options;
        matches!(self.source, DataSource::Files(_))
            || [sites, synonyms, portal].iter().any(|path| path.is_some())
    }

    pub fn read(&self) -> Result<Dataset> {
        let (sites, options) = (self.sites.as_ref(), &self.options);
        let read_frame = |table| Ok(Dataset::from_table(table, sites, options)?);
        match &self.source {
            DataSource::Files(files) => Ok(read_with_sites(files, sites, options)?),
            DataSource::Frame(table) => read_frame(table),
            DataSource::Example => read_frame(&hectad::stats::example_county().table()),
            DataSource::Cleaned(bytes) => Ok(Dataset::from_bytes(
                decode_envelope::<Provenance>(bytes)?.1,
            )?),
        }
    }

    pub fn provenance(&self, data: &Dataset) -> Result<Provenance> {
        let files = match &self.source {
            DataSource::Cleaned(bytes) => return Ok(decode_envelope(bytes)?.0),
            DataSource::Files(files) => &files[..],
            DataSource::Frame(_) | DataSource::Example => &[],
        };
        Ok(Provenance {
            simulated: matches!(self.source, DataSource::Example),
            ..Provenance::of_files(data, files, &self.options)?
        })
    }

    /// The notes on dropped rows and other input, unless they were already reported.
    pub fn notes(&self, data: &Dataset) -> Vec<Message> {
        match self.source {
            DataSource::Cleaned(_) => Vec::new(),
            _ => hectad::collect_reading_notes(data),
        }
    }
}

fn reject_read_options(options: &ReadOptions, has_sites: bool) -> Result<()> {
    let (provided_options, default) = (json!(options), json!(ReadOptions::default()));
    let mut changed_options = (provided_options.as_object().into_iter().flatten())
        .filter(|(name, value)| default[name] != **value)
        .map(|(name, _)| name.as_str())
        .chain(has_sites.then_some("sites"));
    changed_options.next().map_or(Ok(()), |name| {
        Err(Error::Input(message!(
            "these records have been read already, so `{name}` comes too late; give it when \
             reading them, or give the file or data frame here"
        )))
    })
}
