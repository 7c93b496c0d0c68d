//! Output formats, selected by file extension.

use std::path::Path;

use hectad_data::message;

use crate::{Error, Result};

/// A format that tables can be written in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// Comma-separated text.
    Csv,
    /// Tab-separated text.
    Tsv,
    /// Comma-separated text, gzipped.
    CsvGz,
    /// Tab-separated text, gzipped.
    TsvGz,
    /// An Excel workbook.
    Excel,
    /// Parquet.
    Parquet,
    /// A GeoPackage with one layer.
    GeoPackage,
    /// GeoJSON.
    GeoJson,
    /// Waypoints for a GPS device.
    Gpx,
}

const EXTENSIONS: &[(&str, Format)] = &[
    (".csv", Format::Csv),
    (".tsv", Format::Tsv),
    (".txt", Format::Tsv),
    (".csv.gz", Format::CsvGz),
    (".tsv.gz", Format::TsvGz),
    (".xlsx", Format::Excel),
    (".parquet", Format::Parquet),
    (".gpkg", Format::GeoPackage),
    (".geojson", Format::GeoJson),
    (".gpx", Format::Gpx),
];

impl Format {
    /// Whether it holds geometry.
    pub fn is_map(self) -> bool {
        matches!(self, Self::GeoPackage | Self::GeoJson | Self::Gpx)
    }

    /// Whether it stores column types.
    pub fn is_typed(self) -> bool {
        !matches!(self, Self::Csv | Self::Tsv | Self::CsvGz | Self::TsvGz)
    }

    /// The format for the extension of `path`, ignoring case. Standard output is CSV.
    pub fn from_path(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path else {
            return Ok(Self::Csv);
        };
        let name = path.to_string_lossy().to_lowercase();
        let matching_entry = EXTENSIONS
            .iter()
            .find(|(extension, _)| name.ends_with(extension));
        matching_entry.map(|&(_, format)| format).ok_or_else(|| {
            let extensions: Vec<&str> =
                EXTENSIONS.iter().map(|&(extension, _)| extension).collect();
            Error::Input(message!(
                "cannot tell which format to write {} in. End its name with one of {}",
                path.display().to_string(),
                extensions.join(", ")
            ))
        })
    }
}
