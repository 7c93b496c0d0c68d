//! Results for sites, kept in memory or written with their geometry.

use std::path::Path;

use hectad_stats::Table;
use hectad_tables::{Format, Geometry, Schema, TableSource, TableWriter};

use super::TableInput;
use super::destination::Destination;
use super::positions::SitePositions;
use crate::outputs::check_outputs;
use crate::table_builder::concatenate_tables;
use crate::{Error, Message, Result, message};

const NO_POSITIONS_MESSAGE: &str = "the sites have no positions: the input is not a map layer, has no \
    `longitude` and `latitude` columns, and its site ids are not grid squares";

pub struct SiteTableWriter {
    writer: Option<TableWriter>,
    positions: Option<SitePositions>,
    /// The batches that go to memory.
    buffered_tables: Vec<Table>,
    notes: Vec<Message>,
}

impl SiteTableWriter {
    /// A map made from a plain table reads its positions from `sites`.
    pub fn start(
        destination: Destination,
        mut schema: Schema,
        sites: &TableSource,
    ) -> Result<Self> {
        let format = destination.format()?;
        let (mut positions, mut notes) = (None, Vec::new());
        if format.is_some_and(Format::is_map) && schema.map.is_none() {
            positions = SitePositions::find(sites)?;
            schema.map = positions.as_ref().map(SitePositions::schema);
            notes.extend(match positions {
                None if format == Some(Format::Gpx) => {
                    return Err(Error::Input(message!(
                        "{NO_POSITIONS_MESSAGE}. Give one of these for GPX"
                    )));
                }
                None => Some(message!(
                    "The output has no geometry, since {NO_POSITIONS_MESSAGE}."
                )),
                Some(SitePositions::Squares(..)) => {
                    Some("The sites were placed by reading their ids as grid squares.".into())
                }
                Some(SitePositions::Points(_)) => None,
            });
        }
        let writer = match destination {
            Destination::Memory => None,
            Destination::File(path) => Some(TableWriter::with_schema(path, schema)?),
        };
        Ok(Self {
            writer,
            positions,
            buffered_tables: Vec::new(),
            notes,
        })
    }

    pub fn write(&mut self, table: Table, geometries: &[Option<Geometry>]) -> Result<()> {
        match (&mut self.writer, &self.positions) {
            (None, _) => self.buffered_tables.push(table),
            (Some(writer), None) => writer.write_features(&table, geometries)?,
            (Some(writer), Some(site_positions)) => {
                writer.write_features(&table, &site_positions.geometries(&table)?)?
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Result<TableWithWarnings> {
        self.writer.map(TableWriter::finish).transpose()?;
        let table = match <[Table; 1]>::try_from(self.buffered_tables) {
            Ok([single_table]) => single_table,
            Err(chunks) => concatenate_tables(chunks.into_iter()),
        };
        let notes = self.notes;
        Ok(TableWithWarnings { table, notes })
    }
}

impl Destination<'_> {
    /// Rejects a file with a bad name, or one that would replace an input.
    pub(crate) fn check<'a>(self, inputs: impl IntoIterator<Item = &'a TableInput>) -> Result<()> {
        let Self::File(output_path) = self else {
            return Ok(());
        };
        let inputs = Vec::from_iter(inputs.into_iter().filter_map(TableInput::path));
        check_outputs(&[&output_path.map(Path::to_owned)], &[], &inputs)
    }
}

/// A table, with its warnings.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct TableWithWarnings {
    /// The result; empty if it was streamed to a file.
    pub table: Table,
    /// Sentences about how it was made.
    pub notes: Vec<Message>,
}
