//! Squares of a projected grid or of the worldwide grid.

use std::cell::Cell;

use hectad_data::earth::METRES_PER_DEGREE;
use serde::{Deserialize, Serialize};

use super::{LonLat, Projection, WORLDWIDE_GRID};

/// Height of a latitude band of the worldwide grid. Columns have one width within a band, so that
/// squares align and nest.
const BAND_HEIGHT_METRES: u32 = 100_000;
/// An upper bound on the magnitude of any projected coordinate.
const MAX_COORDINATE_METRES: f64 = 1e8;

/// A grid square. Its indices count sides from the origin of its coordinate system.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Tile {
    pub epsg_code: u16,
    pub side_metres: u32,
    pub column_index: i32,
    pub row_index: i32,
}

impl Tile {
    pub fn from_metres(epsg_code: u16, side: u32, position: [f64; 2]) -> Option<Self> {
        let [x, y] = position.map(|metres| floor_to_i32(metres / f64::from(side)));
        (position
            .iter()
            .all(|metres| metres.abs() < MAX_COORDINATE_METRES))
        .then_some(Self {
            epsg_code,
            side_metres: side,
            column_index: x,
            row_index: y,
        })
    }

    pub fn from_degrees(epsg_code: u16, side: u32, [longitude, latitude]: LonLat) -> Option<Self> {
        if epsg_code != WORLDWIDE_GRID {
            return Self::from_metres(
                epsg_code,
                side,
                Projection::from_epsg(epsg_code)?.project([longitude, latitude])?,
            );
        }
        let y = floor_to_i32(latitude * METRES_PER_DEGREE / f64::from(side));
        let longitude = if longitude >= 180.0 {
            longitude - 360.0
        } else {
            longitude
        };
        let x = floor_to_i32(longitude / get_cached_column_width(side, y));
        Some(Self {
            epsg_code,
            side_metres: side,
            column_index: x,
            row_index: y,
        })
    }

    /// The square of another size that holds this one's centre.
    pub fn resize(self, side: u32) -> Option<Self> {
        if self.epsg_code == WORLDWIDE_GRID {
            return Self::from_degrees(WORLDWIDE_GRID, side, self.interpolate_degrees(0.5, 0.5)?);
        }
        Self::from_metres(self.epsg_code, side, self.interpolate_metres(0.5, 0.5))
    }

    /// The square of another size that holds all of this one, on a projected plane.
    #[inline]
    pub fn find_enclosing_tile(self, side: u32) -> Option<Self> {
        if side == self.side_metres {
            return Some(self);
        }
        let find_enclosing_index = |index: i32| {
            let start = i64::from(index) * i64::from(self.side_metres);
            let [first_metre, last_metre] = [start, start + i64::from(self.side_metres) - 1];
            let enclosing_index = first_metre.div_euclid(side.into());
            (enclosing_index == last_metre.div_euclid(side.into()))
                .then_some(enclosing_index as i32)
        };
        let (x, y) = (
            find_enclosing_index(self.column_index)?,
            find_enclosing_index(self.row_index)?,
        );
        Some(Self {
            side_metres: side,
            column_index: x,
            row_index: y,
            ..self
        })
    }

    pub fn interpolate_metres(self, east: f64, north: f64) -> [f64; 2] {
        [
            f64::from(self.column_index) + east,
            f64::from(self.row_index) + north,
        ]
        .map(|sides| sides * f64::from(self.side_metres))
    }

    /// The point at the fractions `east` and `north` of a side from the south-west corner.
    pub fn interpolate_degrees(self, east: f64, north: f64) -> Option<LonLat> {
        if self.epsg_code != WORLDWIDE_GRID {
            return Projection::from_epsg(self.epsg_code)?
                .unproject(self.interpolate_metres(east, north));
        }
        let longitude = (f64::from(self.column_index) + east)
            * get_cached_column_width(self.side_metres, self.row_index);
        let latitude = self.interpolate_metres(east, north)[1] / METRES_PER_DEGREE;
        Some([longitude.clamp(-180.0, 180.0), latitude.clamp(-90.0, 90.0)])
    }
}

/// Faster than `f64::floor`, which is a library call on many processors.
fn floor_to_i32(value: f64) -> i32 {
    (value as i32).saturating_sub((f64::from(value as i32) > value).into())
}

/// The width in degrees of the worldwide grid's squares in `row`.
fn get_cached_column_width(side: u32, row: i32) -> f64 {
    thread_local! {
        /// A direct-mapped cache of side, row and width.
        static WIDTH_CACHE: [Cell<(u32, i32, f64)>; 2048] = const { [const { Cell::new((0, 0, 0.0)) }; 2048] };
    }
    WIDTH_CACHE.with(|cache| {
        let cache_entry = &cache[row as usize % cache.len()];
        if (cache_entry.get().0, cache_entry.get().1) != (side, row) {
            cache_entry.set((side, row, compute_column_width(side, row)));
        }
        cache_entry.get().2
    })
}

fn compute_column_width(side: u32, row: i32) -> f64 {
    let rows_in_band = (BAND_HEIGHT_METRES / side).max(1);
    let band_height = f64::from(rows_in_band * side) / METRES_PER_DEGREE;
    let middle_latitude = (f64::from(row.div_euclid(rows_in_band as i32)) + 0.5) * band_height;
    let columns_to_antimeridian =
        (180.0 * middle_latitude.to_radians().cos() / band_height).round();
    180.0 / (columns_to_antimeridian.max(1.0) * f64::from(rows_in_band))
}
