//! A static map of numbered sites.

use std::collections::BTreeSet;
use std::fmt::Write;

use hectad_data::earth::METRES_PER_DEGREE;
use hectad_spatial::{Bounds, list_land_rings, list_places};
use maud::{Html, html};

use crate::format;
use crate::map::Projection;
use crate::svg::{estimate_text_width, round_to_tenth_pixel, round_up_step};

const MAP_WIDTH: f64 = 720.0;
const MAP_MARGIN: f64 = 30.0;
/// The heights of a map with the candidate sites, and of one without them.
const MAX_HEIGHTS: [f64; 2] = [560.0, 340.0];
const MIN_HEIGHT: f64 = 220.0;
/// The least ground that a map spans, in metres, so that one site has some surroundings.
const MIN_EXTENT: f64 = 12_000.0;
/// With more markers than this, they are dots without numbers.
const MAX_NUMBERED_MARKERS: usize = 150;
const MARKER_RADIUS: f64 = 9.5;
const MAX_PLACE_COUNT: usize = 12;

/// A site, with the colour of each round in which it is visited.
pub struct Marker {
    pub position: [f64; 2],
    pub number: usize,
    pub colours: Vec<&'static str>,
}

struct Viewport {
    projection: Projection,
    /// The top left corner, in projected metres.
    origin: [f64; 2],
    metres_per_pixel: f64,
    height: f64,
}

impl Viewport {
    fn new(positions: &[[f64; 2]], max_height: f64) -> Self {
        let projection = Projection::centred_on(positions.iter().copied());
        let points = Vec::from_iter(
            positions
                .iter()
                .map(|&position| projection.project(position)),
        );
        let min_corner = [0, 1].map(|axis| {
            points
                .iter()
                .map(|point| point[axis])
                .fold(f64::MAX, f64::min)
        });
        let max_corner = [0, 1].map(|axis| {
            points
                .iter()
                .map(|point| point[axis])
                .fold(f64::MIN, f64::max)
        });
        let extent = [0, 1].map(|axis| (max_corner[axis] - min_corner[axis]).max(MIN_EXTENT));
        let metres_per_pixel = (extent[0] / (MAP_WIDTH - 2.0 * MAP_MARGIN))
            .max(extent[1] / (max_height - 2.0 * MAP_MARGIN));
        let height = (extent[1] / metres_per_pixel + 2.0 * MAP_MARGIN)
            .max(MIN_HEIGHT)
            .round();
        Self {
            origin: [0, 1].map(|axis| {
                (min_corner[axis] + max_corner[axis] - [MAP_WIDTH, height][axis] * metres_per_pixel)
                    / 2.0
            }),
            projection,
            metres_per_pixel,
            height,
        }
    }

    fn convert_to_pixels(&self, position: [f64; 2]) -> [f64; 2] {
        let point = self.projection.project(position);
        [0, 1].map(|axis| {
            round_to_tenth_pixel((point[axis] - self.origin[axis]) / self.metres_per_pixel)
        })
    }

    /// Degrees that hold the whole map.
    fn compute_bounds(&self) -> Bounds {
        let [x, y] = self.convert_to_pixels(self.projection.centre);
        let radius = x.max(MAP_WIDTH - x).hypot(y.max(self.height - y)) * self.metres_per_pixel
            / METRES_PER_DEGREE;
        let [longitude, latitude] = self.projection.centre;
        let half_width =
            (radius / (latitude.abs() + radius).min(89.0).to_radians().cos()).min(179.0);
        Bounds {
            min: [longitude - half_width, (latitude - radius).max(-90.0)],
            max: [longitude + half_width, (latitude + radius).min(90.0)],
        }
    }

    /// The coasts, without the points that lie within a pixel of the one before.
    fn build_land_path(&self) -> String {
        let mut path = String::new();
        for ring in list_land_rings(self.compute_bounds()) {
            let mut points = Vec::from_iter(
                ring.iter()
                    .map(|&position| self.convert_to_pixels(position)),
            );
            points.dedup_by(|point, previous_point| {
                (point[0] - previous_point[0]).hypot(point[1] - previous_point[1]) < 1.0
            });
            for (index, [x, y]) in points.iter().enumerate().filter(|_| points.len() > 2) {
                let _ = write!(
                    path,
                    "{}{x},{y}{}",
                    if index == 0 { 'M' } else { ' ' },
                    if index + 1 == points.len() { "z" } else { "" }
                );
            }
        }
        path
    }

    /// Runs of the cells that hold a position. The cells are as small as leaves few gaps between them.
    fn build_area_path(&self, positions: &[[f64; 2]]) -> String {
        let points = Vec::from_iter(
            positions
                .iter()
                .map(|&position| self.convert_to_pixels(position)),
        );
        let list_cells = |side: f64| {
            BTreeSet::from_iter(
                points
                    .iter()
                    .map(|[x, y]| [y, x].map(|value| (value / side).floor() as i32)),
            )
        };
        let mut candidates = [3.0, 4.0, 6.0, 8.0, 12.0]
            .into_iter()
            .map(|side| (side, list_cells(side)));
        let dense_grid = candidates.find(|(_, cells)| 3 * cells.len() <= 2 * points.len());
        let (side, cells) = dense_grid.unwrap_or_else(|| (6.0, list_cells(6.0)));
        let mut path = String::new();
        for run in Vec::from_iter(cells).chunk_by(|a, b| a[0] == b[0] && a[1] + 1 == b[1]) {
            let ([y, x], width) = (
                run[0].map(|index| f64::from(index) * side),
                run.len() as f64 * side,
            );
            let _ = write!(path, "M{x},{y}h{width}v{side}h-{width}z");
        }
        path
    }

    /// The largest towns whose names overlap neither each other nor the `occupied` points.
    fn draw_places(&self, mut occupied: Vec<[f64; 2]>) -> Html {
        let mut labels = Vec::new();
        for place in list_places(self.compute_bounds()) {
            let ([x, y], width) = (
                self.convert_to_pixels(place.position),
                estimate_text_width(place.name),
            );
            let is_free = |left: &f64| {
                let is_inside = *left > 2.0
                    && left + width < MAP_WIDTH - 2.0
                    && (10.0..self.height - 30.0).contains(&y);
                is_inside
                    && !occupied.iter().any(|point| {
                        (point[1] - y).abs() < 14.0
                            && (left - 8.0..left + width + 8.0).contains(&point[0])
                    })
            };
            if let Some(left) = [x + 5.0, x - 5.0 - width]
                .into_iter()
                .find(is_free)
                .filter(|_| labels.len() < MAX_PLACE_COUNT)
            {
                occupied.extend((0..=4).map(|step| [left + width * f64::from(step) / 4.0, y]));
                labels.push((place.name, [x, y], left > x));
            }
        }
        html! {
            @for (name, [x, y], is_right) in labels {
                circle cx=(x) cy=(y) r="2" {}
                text x=(x) dx=(if is_right { 5 } else { -5 }) y=(y) dy="4" text-anchor=(if is_right { "start" } else { "end" }) { (name) }
            }
        }
    }
}

/// Moves overlapping markers apart, so that each number can be read.
fn separate_markers(points: &[[f64; 2]]) -> Vec<[f64; 2]> {
    let mut centres = points.to_vec();
    for _ in 0..40 {
        for (first_index, second_index) in (0..points.len()).flat_map(|first_index| {
            (0..first_index).map(move |second_index| (first_index, second_index))
        }) {
            let offset = [
                centres[first_index][0] - centres[second_index][0] + 0.01,
                centres[first_index][1] - centres[second_index][1],
            ];
            let distance = offset[0].hypot(offset[1]).max(0.01);
            let push = (2.0 * MARKER_RADIUS - distance).max(0.0) / (2.0 * distance);
            for axis in 0..2 {
                centres[first_index][axis] += push * offset[axis];
                centres[second_index][axis] -= push * offset[axis];
            }
        }
    }
    centres
        .into_iter()
        .map(|centre| centre.map(round_to_tenth_pixel))
        .collect()
}

/// A disc with a sector for each colour.
fn draw_disc([x, y]: [f64; 2], radius: f64, colours: &[&str]) -> Html {
    let find_point = |index: usize| {
        let (sin, cos) = (std::f64::consts::TAU * index as f64 / colours.len() as f64).sin_cos();
        format!("{:.1},{:.1}", x - radius * sin, y + radius * cos)
    };
    html! {
        circle cx=(x) cy=(y) r=(radius) fill=(colours[0]) stroke="#fff" {}
        @for (index, colour) in colours.iter().enumerate().skip(1) {
            path d={ "M" (x) "," (y) "L" (find_point(index)) "A" (radius) "," (radius) " 0 0 1 " (find_point(index + 1)) "z" } fill=(colour) {}
        }
    }
}

/// The map of `markers` over the shaded `area`. It is empty if there are no markers.
pub fn draw_plan_map(markers: &[Marker], area: &[[f64; 2]], has_basemap: bool) -> Html {
    if markers.is_empty() {
        return Html::default();
    }
    let area = Vec::from_iter(
        area.iter()
            .copied()
            .filter(|position| position[0].is_finite()),
    );
    let positions = Vec::from_iter(
        markers
            .iter()
            .map(|marker| marker.position)
            .chain(area.iter().copied()),
    );
    let viewport = Viewport::new(&positions, MAX_HEIGHTS[usize::from(area.is_empty())]);
    let points = Vec::from_iter(
        markers
            .iter()
            .map(|marker| viewport.convert_to_pixels(marker.position)),
    );
    let is_numbered = markers.len() <= MAX_NUMBERED_MARKERS;
    let centres = if is_numbered {
        separate_markers(&points)
    } else {
        points.clone()
    };
    let (height, scale_metres) = (
        viewport.height,
        round_up_step(60.0 * viewport.metres_per_pixel),
    );
    let scale_width = round_to_tenth_pixel(scale_metres / viewport.metres_per_pixel);
    let land = has_basemap
        .then(|| viewport.build_land_path())
        .filter(|path| !path.is_empty());
    html! {
        figure {
            svg viewBox={ "0 0 " (MAP_WIDTH) " " (height) } role="img" aria-label="Map of the sites to visit" font-size="12" {
                @if let Some(land) = &land {
                    rect width=(MAP_WIDTH) height=(height) fill="#e3edf4" {}
                    path d=(land) fill="#fff" fill-rule="evenodd" stroke="#8b99a5" stroke-width="0.7" stroke-linejoin="round" {}
                }
                @if !area.is_empty() { path d=(viewport.build_area_path(&area)) fill="#a39a6e" fill-opacity="0.22" {} }
                @if has_basemap { g fill="#56626d" { (viewport.draw_places(if is_numbered { centres.clone() } else { Vec::new() })) } }
                @for (&[x, y], &[centre_x, centre_y]) in points.iter().zip(&centres) {
                    @if (x - centre_x).hypot(y - centre_y) > MARKER_RADIUS {
                        path d={ "M" (x) "," (y) "L" (centre_x) "," (centre_y) } stroke="#1d2730" stroke-width="0.8" {}
                    }
                }
                @for (marker, &centre) in markers.iter().zip(&centres) {
                    (draw_disc(centre, if is_numbered { MARKER_RADIUS } else { 3.5 }, &marker.colours))
                    @if is_numbered {
                        text x=(centre[0]) y=(centre[1]) dy="0.35em" text-anchor="middle" fill="#fff" font-weight="bold"
                            font-size=(match marker.number { ..100 => 11, 100..1000 => 9, _ => 7 }) { (marker.number) }
                    }
                }
                path d={ "M12," (height - 18.0) "v6h" (scale_width) "v-6" } fill="none" stroke="#1d2730" stroke-width="1.3" {}
                text x=(scale_width + 18.0) y=(height - 11.0) fill="#1d2730" { (format::format_distance(scale_metres)) }
            }
            figcaption {
                "North is up. A site's colour is that of its round."
                @if !area.is_empty() { " Shading shows the sites that the plan chose among." }
            }
        }
    }
}
