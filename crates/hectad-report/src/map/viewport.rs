//! The rectangle that a map shows, and the units of its paths.

use std::fmt::Write;

use hectad_spatial::Bounds;

use crate::svg::FIGURE_WIDTH;

const MAX_HEIGHT: f64 = 520.0;
const MIN_HEIGHT: f64 = 240.0;

/// The whole map's rectangle. Paths are in whole units, of which a pixel has many.
#[derive(Clone)]
pub struct Viewport {
    /// The top left corner, in projected metres.
    origin: [f64; 2],
    pub metres_per_pixel: f64,
    pub units_per_pixel: f64,
    /// In pixels; the width is [`FIGURE_WIDTH`].
    pub height: f64,
}

impl Viewport {
    pub(super) fn enclosing(corners: &[[f64; 2]], side: f64) -> Self {
        let Bounds {
            min: min_corner,
            max: max_corner,
        } = Bounds::from_points(corners);
        let [width_metres, height_metres] =
            [0, 1].map(|axis| (max_corner[axis] - min_corner[axis]).max(6.0 * side));
        let metres_per_pixel =
            (width_metres / (FIGURE_WIDTH - 60.0)).max(height_metres / (MAX_HEIGHT - 40.0));
        let height = (height_metres / metres_per_pixel + 40.0)
            .max(MIN_HEIGHT)
            .round();
        let size = [FIGURE_WIDTH, height];
        Self {
            origin: [0, 1].map(|axis| {
                (min_corner[axis] + max_corner[axis] - size[axis] * metres_per_pixel) / 2.0
            }),
            metres_per_pixel,
            units_per_pixel: (60.0 * metres_per_pixel / side).clamp(10.0, 8192.0).round(),
            height,
        }
    }

    /// The width and height in the map's units.
    pub fn size(&self) -> [f64; 2] {
        [FIGURE_WIDTH, self.height].map(|pixels| pixels * self.units_per_pixel)
    }

    pub(super) fn to_map_units(&self, metres: f64) -> f64 {
        metres / self.metres_per_pixel * self.units_per_pixel
    }

    /// A projected point in the map's units.
    pub fn to_map_coordinates(&self, point: [f64; 2]) -> [f64; 2] {
        [0, 1].map(|axis| self.to_map_units(point[axis] - self.origin[axis]).round() + 0.0)
    }

    pub(super) fn build_mark_path(&self, centre: [f64; 2], corners: &[[f64; 2]]) -> String {
        let mut point = self.to_map_coordinates(centre);
        let mut path = format!("M{},{}m", point[0], point[1]);
        for next_corner in corners
            .iter()
            .map(|&corner| self.to_map_coordinates(corner))
        {
            let _ = write!(
                path,
                "{},{} ",
                next_corner[0] - point[0],
                next_corner[1] - point[1]
            );
            point = next_corner;
        }
        path.pop();
        path + "z"
    }
}
