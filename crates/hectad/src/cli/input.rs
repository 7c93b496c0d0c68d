//! The options that say what to read, shared by `visits`, `fit`, `diagnose` and `analyse`.

use std::path::PathBuf;

use hectad_records::{Dataset, ReadOptions, normalise_name};

use super::terminal;
use crate::{DataSource, Provenance, Result};

#[derive(clap::Args)]
pub struct InputArgs {
    /// Records or visits: text tables, portals' downloads, Excel or Parquet
    #[arg(value_name = "FILE", required_unless_present = "example", help_heading = None)]
    files: Vec<PathBuf>,
    /// Use a built-in simulated county instead of files
    #[arg(long, conflicts_with = "files", help_heading = "Input")]
    example: bool,
    #[command(flatten)]
    options: ReadOptions,
}

/// The data, and how they were read.
pub struct LoadedInput {
    pub data: Dataset,
    files: Vec<PathBuf>,
    options: ReadOptions,
}

impl InputArgs {
    /// The files that no output may replace.
    pub fn paths(&self) -> Vec<PathBuf> {
        (self
            .files
            .iter()
            .chain(&self.options.sites)
            .chain(&self.options.synonyms)
            .chain(&self.options.portal))
        .cloned()
        .collect()
    }

    /// `restrict_options` fits the options to what the command needs.
    pub fn read(
        self,
        restrict_options: impl FnOnce(ReadOptions) -> Result<ReadOptions>,
    ) -> Result<LoadedInput> {
        let requested_covariates = self.options.keep.clone().unwrap_or_default();
        let options = restrict_options(self.options)?;
        let data = terminal::with_spinner("Reading", || match self.example {
            true => crate::example(&options),
            false => crate::read(&self.files, &options).map_err(Into::into),
        })?;
        let is_available = |name: &&String| {
            (data.summary().covariates.iter())
                .any(|covariate| normalise_name(covariate) == normalise_name(name))
        };
        for name in requested_covariates
            .iter()
            .filter(|name| !is_available(name))
        {
            terminal::print_note(format_args!(
                "note: --keep names `{name}`, but the data have no such covariate."
            ));
        }
        Ok(LoadedInput {
            data,
            files: self.files,
            options,
        })
    }
}

impl LoadedInput {
    pub fn provenance(&self) -> Result<Provenance> {
        let files = Provenance::of_files(&self.data, &self.files, &self.options)?;
        Ok(Provenance {
            simulated: self.files.is_empty(),
            ..files
        })
    }

    /// Where the data came from, if they can be read again.
    pub fn get_source(&self) -> Option<DataSource> {
        DataSource {
            files: self.files.clone(),
            options: self.options.clone(),
        }
        .to_absolute()
    }

    /// Prints the notes on dropped rows and other input to standard error.
    pub fn print_notes(self) -> Dataset {
        for note in crate::collect_reading_notes(&self.data) {
            terminal::print_note(format_args!("note: {note}"));
        }
        self.data
    }
}
