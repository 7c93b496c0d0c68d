//! Geometries taken apart into points, lines and rings.

use serde::Serialize;

/// x, y and optionally a height.
pub type Position = smallvec::SmallVec<f64, 3>;
pub type Line = Vec<Position>;

/// The seven simple kinds of geometry. It serialises as GeoJSON.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "type", content = "coordinates")]
pub enum Shape {
    Point(Position),
    LineString(Line),
    Polygon(Vec<Line>),
    MultiPoint(Line),
    MultiLineString(Vec<Line>),
    MultiPolygon(Vec<Vec<Line>>),
    #[serde(untagged)]
    Collection(Collection),
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "type", rename = "GeometryCollection")]
pub struct Collection {
    pub geometries: Vec<Shape>,
}

impl Shape {
    /// Every position, leaving out those of empty points.
    pub fn list_positions(&self) -> Vec<&Position> {
        let mut all_positions: Vec<&Position> = match self {
            Self::Point(point) => vec![point],
            Self::LineString(line) | Self::MultiPoint(line) => line.iter().collect(),
            Self::Polygon(lines) | Self::MultiLineString(lines) => lines.iter().flatten().collect(),
            Self::MultiPolygon(polygons) => polygons.iter().flatten().flatten().collect(),
            Self::Collection(collection) => collection
                .geometries
                .iter()
                .flat_map(Self::list_positions)
                .collect(),
        };
        all_positions.retain(|position| position.len() >= 2);
        all_positions
    }

    /// Turns outer rings anticlockwise and holes clockwise, as RFC 7946 asks.
    pub fn wind_anticlockwise(&mut self) {
        let polygons = match self {
            Self::Polygon(rings) => std::slice::from_mut(rings),
            Self::MultiPolygon(polygons) => polygons,
            Self::Collection(members) => {
                return members
                    .geometries
                    .iter_mut()
                    .for_each(Self::wind_anticlockwise);
            }
            _ => &mut [],
        };
        for (index, ring) in polygons
            .iter_mut()
            .flat_map(|rings| rings.iter_mut().enumerate())
        {
            if (compute_signed_area(ring) < 0.0) == (index == 0) {
                ring.reverse();
            }
        }
    }

    /// Cuts a polygon in degrees that crosses the antimeridian into its two parts, as RFC 7946 asks.
    pub fn split_at_antimeridian(self) -> Self {
        let crosses_antimeridian = |edge: &[Position]| {
            (180.0..360.0).contains(&(edge[0][0] - edge[1][0]).abs())
                && edge.iter().all(|point| point[0].abs() > 90.0)
        };
        let Self::Polygon(rings) = &self else {
            return self;
        };
        if !rings.first().is_some_and(|ring| {
            ring.iter().all(|point| point.len() >= 2) && ring.windows(2).any(crosses_antimeridian)
        }) {
            return self;
        }
        let clip_rings = |sign: f64| {
            Vec::from_iter(
                rings
                    .iter()
                    .map(|ring| clip_to_hemisphere(ring, sign))
                    .filter(|ring| ring.len() > 3),
            )
        };
        Self::MultiPolygon(
            [1.0, -1.0]
                .map(clip_rings)
                .into_iter()
                .filter(|rings| !rings.is_empty())
                .collect(),
        )
    }

    /// Polygons from a shapefile's rings, which run clockwise unless they are holes.
    pub fn from_rings(rings: Vec<Line>) -> Self {
        let (holes, outer_rings): (Vec<Line>, Vec<Line>) = rings
            .into_iter()
            .partition(|boundary| compute_signed_area(boundary) > 0.0);
        let mut polygons: Vec<Vec<Line>> = outer_rings.into_iter().map(|ring| vec![ring]).collect();
        for hole in holes {
            let interior_point = find_interior_point(std::slice::from_ref(&hole));
            let encloses_hole = |outer_ring: &Line| {
                let count_crossings_left = |[x, y]: [f64; 2]| {
                    find_crossings(outer_ring, y)
                        .filter(|&crossing_x| crossing_x < x)
                        .count()
                };
                compute_signed_area(outer_ring).abs() >= compute_signed_area(&hole)
                    && interior_point.is_some_and(|point| count_crossings_left(point) % 2 == 1)
            };
            let enclosing_polygons = polygons.iter_mut().filter(|rings| encloses_hole(&rings[0]));
            match enclosing_polygons.min_by(|a, b| {
                compute_signed_area(&a[0])
                    .abs()
                    .total_cmp(&compute_signed_area(&b[0]).abs())
            }) {
                Some(rings) => rings.push(hole),
                None => polygons.push(vec![hole]),
            }
        }
        Self::MultiPolygon(polygons)
    }

    /// A representative point: inside the largest polygon, or else the middle vertex.
    pub fn find_waypoint(&self) -> Option<[f64; 2]> {
        let compute_outer_area = |rings: &[Line]| {
            rings
                .first()
                .map_or(0.0, |ring| compute_signed_area(ring).abs())
        };
        let interior_point = match self {
            Self::Polygon(rings) => find_interior_point(rings),
            Self::MultiPolygon(polygons) => find_interior_point(
                polygons
                    .iter()
                    .max_by(|a, b| compute_outer_area(a).total_cmp(&compute_outer_area(b)))?,
            ),
            _ => None,
        };
        let positions = self.list_positions();
        interior_point.or(positions
            .get(positions.len() / 2)
            .map(|point| [point[0], point[1]]))
    }
}

/// The part of a ring near 180° whose longitudes have this `sign` (Sutherland–Hodgman clipping).
fn clip_to_hemisphere(ring: &Line, sign: f64) -> Line {
    let measure_overshoot = |point: &Position| (sign * point[0]).rem_euclid(360.0) - 180.0;
    let mut clipped_line = Line::new();
    for edge in ring.windows(2) {
        let [start_overshoot, end_overshoot] = [&edge[0], &edge[1]].map(measure_overshoot);
        if start_overshoot <= 0.0 {
            clipped_line.push([sign * (180.0 + start_overshoot), edge[0][1]].into());
        }
        if start_overshoot * end_overshoot < 0.0 {
            clipped_line.push(
                [
                    sign * 180.0,
                    edge[0][1]
                        + (edge[1][1] - edge[0][1]) * start_overshoot
                            / (start_overshoot - end_overshoot),
                ]
                .into(),
            );
        }
    }
    clipped_line.extend(clipped_line.first().cloned());
    clipped_line
}

/// The signed area, positive for an anticlockwise ring.
fn compute_signed_area(ring: &Line) -> f64 {
    let compute_trapezium_area =
        |edge: &[Position]| (edge[0][0] - edge[1][0]) * (edge[0][1] + edge[1][1]);
    ring.windows(2).map(compute_trapezium_area).sum::<f64>() / 2.0
}

/// The x coordinates at which `ring` crosses the horizontal line at `y`.
fn find_crossings(ring: &Line, y: f64) -> impl Iterator<Item = f64> {
    let edges = ring.windows(2).map(|edge| (&edge[0], &edge[1]));
    edges
        .filter(move |(a, b)| (a[1] > y) != (b[1] > y))
        .map(move |(a, b)| a[0] + (b[0] - a[0]) * (y - a[1]) / (b[1] - a[1]))
}

/// The midpoint of the widest interior segment of a polygon at half its height.
fn find_interior_point(rings: &[Line]) -> Option<[f64; 2]> {
    let y_coordinates = rings.first()?.iter().map(|position| position[1]);
    let y = (y_coordinates.clone().reduce(f64::min)? + y_coordinates.reduce(f64::max)?) / 2.0;
    let mut edges: Vec<f64> = rings
        .iter()
        .flat_map(|ring| find_crossings(ring, y))
        .collect();
    edges.sort_by(f64::total_cmp);
    let segments = edges.as_chunks::<2>().0.iter();
    let [left, right] = segments.max_by(|a, b| (a[1] - a[0]).total_cmp(&(b[1] - b[0])))?;
    Some([(left + right) / 2.0, y])
}
