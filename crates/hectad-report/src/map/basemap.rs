//! The basemap: land, towns and the graticule.

use hectad_data::earth;
use hectad_spatial::{Bounds, Ring, clip_ring, list_land_rings, list_places};
use serde::Serialize;

use super::projection::{Projection, compute_signed_area};
use super::viewport::Viewport;
use crate::svg::{FIGURE_WIDTH, build_path_data, round_up_step};

/// The coast is right to about a kilometre, so it would mislead on a map finer than this.
const MIN_COAST_METRES_PER_PIXEL: f64 = 40.0;
/// The most points that the coast has in a file, and in the page, which can zoom.
const MAX_COAST_POINTS: [usize; 2] = [6000, 30_000];
/// The land is clipped this far out of view, and the points that clipping makes are never thinned.
const CLIP_MARGIN_PIXELS: f64 = 4.0;
const MAX_PLACE_COUNT: usize = 400;

/// Paths in the map's units, and labels in pixels. The serialised fields are for the page's script.
#[derive(Clone, Serialize)]
pub struct Basemap {
    /// Filled by the even-odd rule. `None` if the map is too fine for it.
    #[serde(skip)]
    pub land: Option<String>,
    /// The same in more detail.
    detailed_land: String,
    #[serde(skip)]
    pub graticule: String,
    /// Where each parallel meets the left edge, and its name.
    #[serde(skip)]
    pub parallels: Vec<(f64, String)>,
    /// Where each meridian meets the top edge, and its name.
    #[serde(skip)]
    pub meridians: Vec<(f64, String)>,
    /// Each town's name and point, the most populous first.
    pub places: Vec<(&'static str, [f64; 2])>,
    /// The projection's centre in degrees and as a point, and the earth's radius in the map's units.
    centre: [f64; 2],
    origin: [f64; 2],
    radius: f64,
}

/// Where the segment from `a` to `b` has the coordinate `edge` on `axis`, if it does.
fn find_crossing(a: [f64; 2], b: [f64; 2], axis: usize, edge: f64) -> Option<[f64; 2]> {
    let fraction = (edge - a[axis]) / (b[axis] - a[axis]);
    ((a[axis] < edge) != (b[axis] < edge)).then(|| {
        [0, 1].map(|output_axis| {
            (a[output_axis] + fraction * (b[output_axis] - a[output_axis])).round()
        })
    })
}

/// Longitudes and latitudes that hold the whole view.
fn find_degree_bounds(projection: &Projection, viewport: &Viewport) -> Bounds {
    let origin = viewport.to_map_coordinates([0.0; 2]);
    let [x, y] = [0, 1].map(|axis| {
        origin[axis]
            .abs()
            .max((viewport.size()[axis] - origin[axis]).abs())
    });
    let chord = x.hypot(y) / viewport.to_map_units(earth::RADIUS_METRES);
    let radius = 1.05 * (2.0 * (chord / 2.0).min(1.0).asin()).to_degrees();
    if projection.centre[1].abs() + radius >= 90.0 {
        return Bounds {
            min: [-180.0, -91.0],
            max: [180.0, 91.0],
        };
    }
    let longitude_radius = (radius.to_radians().sin() / projection.centre[1].to_radians().cos())
        .asin()
        .to_degrees();
    // An edge that clipping makes is straight in degrees but not on the map, so it is kept well out of view.
    Bounds::from_points(&[projection.centre])
        .expand([longitude_radius, radius].map(|degrees| 1.5 * degrees))
}

/// The land's rings in the map's units.
fn project_land(projection: &Projection, viewport: &Viewport, degrees: Bounds) -> Vec<Ring> {
    const MAX_EDGE_DEGREES: f64 = 1.0;
    let view = Bounds {
        min: [0.0; 2],
        max: viewport.size(),
    }
    .expand([CLIP_MARGIN_PIXELS * viewport.units_per_pixel; 2]);
    let mut rings = Vec::new();
    for ring in list_land_rings(degrees) {
        let subdivide_edge = |(a, b): (&[f64; 2], &[f64; 2])| {
            let (a, b, step_count) = (
                *a,
                *b,
                ((b[0] - a[0]).abs().max((b[1] - a[1]).abs()) / MAX_EDGE_DEGREES).ceil() as u32,
            );
            (0..step_count).map(move |step| {
                [0, 1].map(|axis| {
                    a[axis] + (b[axis] - a[axis]) * f64::from(step) / f64::from(step_count)
                })
            })
        };
        let positions = ring
            .iter()
            .zip(ring.iter().cycle().skip(1))
            .flat_map(subdivide_edge);
        let projected_ring =
            Ring::from_iter(positions.map(|position| projection.project(position)));
        // A ring around the antipode has its orientation reversed by the projection, as has the y axis.
        if compute_signed_area(&projected_ring) * compute_signed_area(&ring).signum()
            > earth::RADIUS_METRES.powi(2)
        {
            rings.push(vec![
                view.min,
                [view.max[0], view.min[1]],
                view.max,
                [view.min[0], view.max[1]],
            ]);
        }
        rings.push(clip_ring(
            projected_ring
                .into_iter()
                .map(|position| viewport.to_map_coordinates(position))
                .collect(),
            view,
        ));
    }
    rings
}

/// A path of at most about `max_point_count` points, no two of them closer than `min_pixels`.
fn build_land_path(
    rings: &[Ring],
    viewport: &Viewport,
    min_pixels: f64,
    max_point_count: usize,
) -> String {
    let view = Bounds {
        min: [0.0; 2],
        max: viewport.size(),
    }
    .expand([0.9 * CLIP_MARGIN_PIXELS * viewport.units_per_pixel; 2]);
    let (mut rings, mut tolerance) = (rings.to_vec(), min_pixels * viewport.units_per_pixel);
    for _ in 0..8 {
        for ring in &mut rings {
            ring.dedup_by(|a, b| (a[0] - b[0]).hypot(a[1] - b[1]) < tolerance && view.contains(*a));
        }
        rings.retain(|ring| ring.len() > 2);
        if rings.iter().map(Vec::len).sum::<usize>() <= max_point_count {
            break;
        }
        tolerance *= 1.5;
    }
    rings
        .into_iter()
        .map(|ring| build_path_data(ring.into_iter().map(|point| point.map(f64::round))) + "z")
        .collect()
}

fn format_degrees(value: f64, [positive, negative]: [&str; 2]) -> String {
    let value = (value * 1e5).round() / 1e5;
    let side = match value {
        0.0 | 180.0 | -180.0 => "",
        ..0.0 => negative,
        _ => positive,
    };
    format!("{}°{side}", value.abs())
}

impl Basemap {
    pub fn new(projection: &Projection, viewport: &Viewport) -> Self {
        let degrees = find_degree_bounds(projection, viewport);
        let rings = (viewport.metres_per_pixel >= MIN_COAST_METRES_PER_PIXEL)
            .then(|| project_land(projection, viewport, degrees));
        let places = (list_places(degrees).into_iter()).map(|place| {
            (
                place.name,
                viewport.to_map_coordinates(projection.project(place.position)),
            )
        });
        let view = Bounds {
            min: [0.0; 2],
            max: viewport.size(),
        };
        let mut basemap = Self {
            land: rings
                .as_ref()
                .map(|rings| build_land_path(rings, viewport, 1.0, MAX_COAST_POINTS[0])),
            detailed_land: rings.map_or_default(|rings| {
                build_land_path(&rings, viewport, 0.1, MAX_COAST_POINTS[1])
            }),
            places: places
                .filter(|place| view.contains(place.1))
                .take(MAX_PLACE_COUNT)
                .collect(),
            centre: projection.centre,
            origin: viewport.to_map_coordinates([0.0; 2]),
            radius: viewport.to_map_units(earth::RADIUS_METRES),
            graticule: String::new(),
            parallels: Vec::new(),
            meridians: Vec::new(),
        };
        let centre = projection.centre;
        let latitude_span = (FIGURE_WIDTH.max(viewport.height) * viewport.metres_per_pixel
            / earth::RADIUS_METRES)
            .to_degrees();
        let spans = [latitude_span / centre[1].to_radians().cos(), latitude_span];
        let bounds = [
            [
                centre[0] - spans[0].min(180.0),
                centre[0] + spans[0].min(180.0),
            ],
            [
                (centre[1] - latitude_span).max(-89.0),
                (centre[1] + latitude_span).min(89.0),
            ],
        ];
        for fixed_axis in [0, 1] {
            let step = round_up_step(spans[fixed_axis] / 6.0).min(30.0);
            let [min_degrees, max_degrees] = bounds[1 - fixed_axis];
            let multiples = (bounds[fixed_axis][0] / step).ceil() as i64
                ..=(bounds[fixed_axis][1] / step).floor() as i64;
            for value in multiples.map(|multiple| multiple as f64 * step) {
                let interpolate_point = |step_index: u8| {
                    let mut coordinates = [min_degrees
                        + (max_degrees - min_degrees) * f64::from(step_index) / 40.0;
                        2];
                    coordinates[fixed_axis] = value;
                    viewport.to_map_coordinates(projection.project(coordinates))
                };
                let line: Ring = (0..=40).map(interpolate_point).collect();
                let (labels, name) = match fixed_axis {
                    0 => (
                        &mut basemap.meridians,
                        format_degrees((value + 540.0) % 360.0 - 180.0, ["E", "W"]),
                    ),
                    _ => (&mut basemap.parallels, format_degrees(value, ["N", "S"])),
                };
                let edge_crossing = line
                    .windows(2)
                    .find_map(|pair| find_crossing(pair[0], pair[1], 1 - fixed_axis, 0.0));
                let pixels =
                    edge_crossing.map(|position| position[fixed_axis] / viewport.units_per_pixel);
                let label_range = 30.0..[FIGURE_WIDTH, viewport.height][fixed_axis] - 40.0;
                labels.extend(
                    pixels
                        .filter(|position| label_range.contains(position))
                        .map(|position| (position, name)),
                );
                basemap.graticule += &build_path_data(line);
            }
        }
        basemap
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Squares;
    use crate::map::MapLayout;

    /// Whether the middle of a map 200 km across is filled as land.
    fn is_land([longitude, latitude]: [f64; 2]) -> bool {
        let build_square = |shift: f64| {
            let corners = [[0.0, 0.0], [0.01, 0.0], [0.01, 0.01], [0.0, 0.01]];
            corners
                .map(|[x, y]| [longitude + x + shift, latitude + y + shift])
                .to_vec()
        };
        let squares = Squares {
            ids: vec![String::new(); 2],
            outlines: vec![build_square(-0.9), build_square(0.9)],
        };
        let layout = MapLayout::new("", &squares, true).unwrap();
        let [x, y] = layout.viewport.size().map(|size| size / 2.0);
        let path = layout.basemap.unwrap().land.unwrap();
        let crossings = path.split_terminator('z').map(|ring| {
            let numbers: Vec<f64> = ring[1..]
                .split([' ', ','])
                .map(|n| n.parse().unwrap())
                .collect();
            let ring: Ring = numbers.chunks(2).map(|pair| [pair[0], pair[1]]).collect();
            let edges = ring.iter().zip(ring.iter().cycle().skip(1));
            edges
                .filter_map(|(&a, &b)| find_crossing(a, b, 1, y))
                .filter(|position| position[0] < x)
                .count()
        });
        crossings.sum::<usize>() % 2 == 1
    }

    #[test]
    fn land_fill_is_correct_with_antipodal_land() {
        let (sweden, kansas, spain, argentina) =
            ([14.5, 57.0], [-98.0, 38.0], [-4.0, 39.0], [-65.0, -35.0]);
        assert_eq!([sweden, kansas, spain, argentina].map(is_land), [true; 4]);
        let (north_sea, caspian, indian_ocean) = ([3.0, 56.0], [51.0, 39.0], [82.0, -38.0]);
        assert_eq!([north_sea, caspian, indian_ocean].map(is_land), [false; 3]);
    }
}
