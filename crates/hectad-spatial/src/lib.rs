//! Plane geometry for maps: polygons, nearest neighbours, GeoTIFF rasters and the world's land.
//! It knows no ecology and no projections.

mod map_algebra;
mod natural_earth;
mod nearest;
mod polygons;
mod raster_reader;
mod raster_writer;
mod scanline;

pub use hectad_data::earth::METRES_PER_DEGREE;
pub use map_algebra::{add_map, average_groups, round_values};
pub use natural_earth::{Place, list_land_rings, list_places};
pub use nearest::NearestPoints;
pub use polygons::{Bounds, PolygonIndex, Ring, clip_ring};
pub use raster_reader::{RasterReader, ZonalStatistic};
pub use raster_writer::{RasterCrs, RasterLayout};
