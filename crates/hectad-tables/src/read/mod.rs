//! Tables and layers, read in batches of rows.

mod batch;
mod dbf;
mod feature;
mod geojson;
pub(crate) mod geopackage;
mod layer;
pub(crate) mod rows;
mod shapefile;
mod source;

pub use batch::{Batch, ColumnReadMode};
pub use layer::Layer;
pub use source::{SourceOptions, TableSource};
