//! Geometries and their coordinate reference systems.

mod crs;
mod esri;
mod shape;
mod wkb;

pub use crs::Crs;
pub(crate) use shape::{Collection, Line, Position, Shape};
pub use wkb::Geometry;
