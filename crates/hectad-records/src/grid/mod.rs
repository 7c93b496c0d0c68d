//! Squares and cells that are fixed on the earth: their ids, outlines and nesting.

mod neighbours;
mod projection;
mod reference;
mod resolution;
mod sphere;
mod square;
mod tile;

pub use projection::Projection;
pub(crate) use projection::{BRITISH_EPSG, CHANNEL_ISLANDS_EPSG, IRISH_EPSG, WORLDWIDE_GRID};
pub(crate) use reference::parse_grid_reference;
pub use resolution::Grid;
pub use sphere::LonLat;
pub(crate) use sphere::UnitVector;
pub use square::Square;
pub(crate) use square::SquareKind;
pub(crate) use tile::Tile;
