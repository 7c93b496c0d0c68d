//! One streaming writer for every format.

mod calendar;
pub(crate) mod delimited;
mod excel;
mod geojson;
mod geopackage;
mod gpx;
mod parquet;
mod sink;

use std::io;
use std::path::{Path, PathBuf};

use hectad_data::Table;

use crate::atomic::{AtomicFile, make_write_error};
use crate::{Crs, Format, Geometry, LayerSchema, Result, Schema};

pub use calendar::{CalendarEvent, format_calendar};
use delimited::DelimitedWriter;
use sink::BatchSink;

/// Writes a table to a file, or as CSV to standard output.
pub fn write_table(path: Option<&Path>, table: &Table) -> Result<()> {
    let mut writer = TableWriter::create(path)?;
    writer.write(table)?;
    writer.finish()
}

/// Writes a table with a geometry for each row. The layer is named after the file.
///
/// ```
/// use hectad_data::Table;
/// use hectad_tables::{Crs, Geometry, write_layer};
///
/// let square = Geometry::polygon([[18.0, 59.0], [18.1, 59.0], [18.1, 59.1], [18.0, 59.1]]);
/// let scores = Table::new(1).with("score", vec![2.5]);
/// let directory = tempfile::tempdir()?;
/// write_layer(&directory.path().join("squares.gpkg"), &scores, &[Some(square)], Crs::wgs84())?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn write_layer(
    path: &Path,
    table: &Table,
    geometries: &[Option<Geometry>],
    crs: Crs,
) -> Result<()> {
    let schema = Schema {
        map: Some(LayerSchema::from_geometries(geometries, Some(crs))),
        ..Schema::from_table(table)
    };
    let mut writer = TableWriter::with_schema(Some(path), schema)?;
    writer.write_features(table, geometries)?;
    writer.finish()
}

/// Writes a table in batches of rows. Nothing appears until [`TableWriter::finish`].
pub struct TableWriter {
    path: Option<PathBuf>,
    format: Format,
    pending_file: Option<AtomicFile>,
    sink: Option<Box<dyn BatchSink>>,
}

impl TableWriter {
    /// Starts a file in the format of its extension, or CSV for standard output. The first batch, which
    /// may have no rows, sets the columns.
    pub fn create(path: Option<&Path>) -> Result<Self> {
        Ok(Self {
            format: Format::from_path(path)?,
            pending_file: Some(AtomicFile::create(path)?),
            path: path.map(PathBuf::from),
            sink: None,
        })
    }

    /// Starts an output whose batches will have exactly these columns.
    pub fn with_schema(path: Option<&Path>, schema: Schema) -> Result<Self> {
        let mut writer = Self::create(path)?;
        writer.start_sink(|| schema)?;
        Ok(writer)
    }

    /// Adds rows.
    pub fn write(&mut self, table: &Table) -> Result<()> {
        self.write_features(table, &[])
    }

    /// Adds rows with their geometries, which formats that are not maps leave out.
    pub fn write_features(&mut self, table: &Table, geometries: &[Option<Geometry>]) -> Result<()> {
        self.start_sink(|| Schema::from_table(table))?;
        let sink = self.sink.as_mut();
        let write_result = sink
            .ok_or_else(make_abandoned_error)
            .and_then(|sink| sink.write(table, geometries));
        write_result.map_err(|cause| {
            self.sink = None;
            make_write_error(self.path.as_deref(), cause)
        })
    }

    /// Commits the output.
    pub fn finish(mut self) -> Result<()> {
        self.start_sink(Schema::default)?;
        let atomic_file = self
            .sink
            .ok_or_else(make_abandoned_error)
            .and_then(BatchSink::finish);
        let commit_result = atomic_file.and_then(AtomicFile::commit);
        commit_result.map_err(|cause| make_write_error(self.path.as_deref(), cause))
    }

    fn start_sink(&mut self, schema: impl FnOnce() -> Schema) -> Result<()> {
        if let Some(atomic_file) = self.pending_file.take() {
            let path = self.path.as_deref();
            let sink = create_sink(
                self.format,
                path.unwrap_or(Path::new("")),
                atomic_file,
                schema(),
            );
            self.sink = Some(sink.map_err(|cause| make_write_error(path, cause))?);
        }
        Ok(())
    }
}

fn create_sink(
    format: Format,
    path: &Path,
    output: AtomicFile,
    schema: Schema,
) -> io::Result<Box<dyn BatchSink>> {
    Ok(match format {
        Format::Csv | Format::Tsv | Format::CsvGz | Format::TsvGz => {
            Box::new(DelimitedWriter::new(output, format, &schema)?)
        }
        Format::Excel => Box::new(excel::ExcelWriter::new(output, schema)?),
        Format::Parquet => Box::new(parquet::ParquetWriter::new(output, schema)?),
        Format::GeoPackage => Box::new(geopackage::GeoPackageWriter::new(output, path, schema)?),
        Format::GeoJson => Box::new(geojson::GeoJsonWriter::new(output, schema)?),
        Format::Gpx => Box::new(gpx::GpxWriter::new(output, schema)?),
    })
}

fn make_abandoned_error() -> io::Error {
    io::Error::other("an earlier batch failed")
}
