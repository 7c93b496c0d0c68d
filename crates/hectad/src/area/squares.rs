//! Which squares make a study area: a flood fill over the sites' grid, less the sea.

use std::collections::BTreeMap;

use foldhash::HashSet;
use hectad_data::earth::METRES_PER_DEGREE;
use hectad_records::{LonLat, Square};
use hectad_spatial::{Bounds, NearestPoints, PolygonIndex, list_land_rings};
use hectad_stats::format::format_count;
use rayon::prelude::*;

use super::polygon_layer::PolygonLayer;
use super::unwrap_longitude;
use crate::{Error, Message, Result, message};

/// The default area reaches this far from a visited site, or a tenth of the sites' extent if that is less.
const MAX_DEFAULT_RADIUS_METRES: f64 = 10_000.0;
/// The radius is halved until the default area has no more squares than this, sea included.
const MAX_DEFAULT_SQUARE_COUNT: usize = 500_000;
const MAX_SQUARE_COUNT: usize = 3_000_000;

/// A square with its centre.
pub type LocatedSquare = (Square, LonLat);

/// The squares of a study area.
#[derive(Default)]
pub struct AreaSquares {
    /// Sorted.
    pub squares: Vec<LocatedSquare>,
    /// How they were chosen, as a noun phrase.
    pub description: String,
    /// Whether the sea was left out.
    pub is_land: bool,
}

/// The grids of some sites. Britain, Ireland and the Channel Islands each have their own.
pub struct SiteGrids {
    /// A square of each grid, the commonest first. All have one size.
    examples: Vec<Square>,
    /// The squares that hold the sites, sorted.
    site_squares: Vec<LocatedSquare>,
}

/// The bounds of `points`, which pass 180° rather than span the globe.
fn find_bounds(points: impl Iterator<Item = LonLat>, reference_longitude: f64) -> Bounds {
    Bounds::from_points(&Vec::from_iter(points.map(|[longitude, latitude]| {
        [unwrap_longitude(longitude, reference_longitude), latitude]
    })))
}

impl SiteGrids {
    /// `None` if there are no `squares`.
    pub fn new(squares: &[Square]) -> Option<Self> {
        let mut counts: BTreeMap<_, (usize, Square)> = BTreeMap::new();
        for &square in squares {
            counts
                .entry((square.grid().side().to_bits(), square.epsg_code()))
                .or_insert((0, square))
                .0 += 1;
        }
        let mut counts = Vec::from_iter(counts.into_values());
        counts.sort_by_key(|&(square_count, _)| std::cmp::Reverse(square_count));
        let grid = counts.first()?.1.grid();
        let examples = counts
            .into_iter()
            .map(|(_, square)| square)
            .filter(|square| square.grid() == grid);
        let mut grids = Self {
            examples: examples.collect(),
            site_squares: Vec::new(),
        };
        let mut site_squares = Vec::from_iter(
            squares
                .iter()
                .filter_map(|&square| grids.convert_square(square)),
        );
        site_squares.sort_unstable();
        site_squares.dedup();
        grids.site_squares = site_squares
            .into_iter()
            .map(|square| (square, square.centre()))
            .collect();
        (!grids.site_squares.is_empty()).then_some(grids)
    }

    fn get_side(&self) -> f64 {
        self.examples[0].grid().side()
    }

    fn find_square(&self, point: LonLat) -> Option<Square> {
        Square::select_grid(&self.examples, point)?.find_square_at(point)
    }

    /// `square`, or if it has another size, the square at its centre.
    pub fn convert_square(&self, square: Square) -> Option<Square> {
        if square.grid() == self.examples[0].grid() {
            Some(square)
        } else {
            self.find_square(square.centre())
        }
    }

    fn has_site(&self, square: &Square) -> bool {
        self.site_squares
            .binary_search_by_key(square, |located_square| located_square.0)
            .is_ok()
    }

    /// The squares whose centres satisfy `is_inside` and that connect to `seeds`, sorted. `None` if
    /// there are more than `max_count`.
    fn fill(
        &self,
        seeds: Vec<Square>,
        max_count: usize,
        is_inside: impl Fn(LonLat) -> bool + Sync,
    ) -> Option<Vec<LocatedSquare>> {
        let (mut tested_squares, mut squares, mut frontier) =
            (HashSet::default(), Vec::new(), seeds);
        while !frontier.is_empty() {
            frontier.retain(|&square| tested_squares.insert(square));
            let test_square = |square: &Square| {
                let centre = square.centre();
                is_inside(centre).then_some(())?;
                let is_on_selected_grid = self.examples.len() == 1
                    || Square::select_grid(&self.examples, centre)?.epsg_code()
                        == square.epsg_code();
                Some(match is_on_selected_grid || self.has_site(square) {
                    true => (Some((*square, centre)), square.list_neighbours()),
                    false => (None, Vec::from_iter(self.find_square(centre))),
                })
            };
            let (accepted_squares, successors): (Vec<_>, Vec<_>) =
                frontier.par_iter().filter_map(test_square).unzip();
            squares.extend(accepted_squares.into_iter().flatten());
            frontier = successors.concat();
            (squares.len() <= max_count).then_some(())?;
        }
        squares.par_sort_unstable_by_key(|located_square| located_square.0);
        Some(squares)
    }

    /// Removes the squares that neither touch land nor hold a site, unless most sites are at sea.
    /// Returns whether it did.
    fn remove_sea(&self, squares: &mut Vec<LocatedSquare>) -> bool {
        let reference = self.site_squares[0].1[0];
        let centres = squares
            .iter()
            .chain(&self.site_squares)
            .map(|located_square| located_square.1);
        let margin = 0.1 + 4.0 * self.get_side() / METRES_PER_DEGREE;
        let land = PolygonIndex::new(&[list_land_rings(
            find_bounds(centres, reference).expand([margin; 2]),
        )]);
        let is_land = |[longitude, latitude]: LonLat| {
            land.find_polygon([unwrap_longitude(longitude, reference), latitude])
                .is_some()
        };
        let touches_land = |(square, centre): &LocatedSquare| {
            is_land(*centre) || square.outline().into_iter().any(is_land)
        };
        let is_terrestrial = 2 * self
            .site_squares
            .iter()
            .filter(|located_square| touches_land(located_square))
            .count()
            > self.site_squares.len();
        if is_terrestrial {
            *squares = squares
                .par_iter()
                .copied()
                .filter(|located_square| {
                    touches_land(located_square) || self.has_site(&located_square.0)
                })
                .collect();
        }
        is_terrestrial
    }

    /// The squares near the sites.
    pub fn list_squares_near_sites(&self) -> AreaSquares {
        let (seeds, centres): (Vec<Square>, Vec<LonLat>) =
            self.site_squares.iter().copied().unzip();
        let (sites, bounds, side) = (
            NearestPoints::new(&centres),
            find_bounds(centres.iter().copied(), centres[0][0]),
            self.get_side(),
        );
        let width_degrees = (bounds.max[0] - bounds.min[0])
            * f64::midpoint(bounds.min[1], bounds.max[1])
                .to_radians()
                .cos();
        let extent = METRES_PER_DEGREE * width_degrees.max(bounds.max[1] - bounds.min[1]);
        let mut radius_sides =
            (MAX_DEFAULT_RADIUS_METRES.min(extent / 10.0) / side).clamp(1.0, 100.0) as u32;
        while radius_sides > 0 {
            let radius = f64::from(radius_sides) * side;
            // The tolerance keeps a grid's distortion from deciding on squares at exactly the radius.
            let is_near = |centre| {
                sites
                    .find_nearest(centre)
                    .is_some_and(|(_, distance)| distance <= radius + 0.2 * side)
            };
            if let Some(mut squares) = self.fill(seeds.clone(), MAX_DEFAULT_SQUARE_COUNT, is_near) {
                let is_land = self.remove_sea(&mut squares);
                let (subject, distance) = (
                    if is_land { "the land" } else { "everywhere" },
                    hectad_report::format_distance(radius),
                );
                return AreaSquares {
                    squares,
                    description: format!("{subject} within {distance} of a site"),
                    is_land,
                };
            }
            radius_sides /= 2;
        }
        AreaSquares {
            squares: self.site_squares.clone(),
            description: "the squares that hold a site".into(),
            is_land: false,
        }
    }

    /// The squares whose centres lie in `layer`'s polygons.
    pub fn list_squares_within(&self, layer: &PolygonLayer) -> Result<AreaSquares> {
        let make_size_error = || {
            Error::Input(message!(
                "{} covers more than {} squares; give a smaller {} or a coarser {}",
                layer.file_name.as_str(),
                format_count(MAX_SQUARE_COUNT),
                Message::option("area"),
                Message::option("grid")
            ))
        };
        // Every connected part of the area has a square at or beside a boundary.
        let mut boundary = HashSet::default();
        for square in layer
            .trace_boundaries(self.get_side() / 2.0)
            .filter_map(|point| self.find_square(point))
        {
            boundary.insert(square);
            if boundary.len() > MAX_SQUARE_COUNT / 4 {
                return Err(make_size_error());
            }
        }
        let seeds = boundary
            .iter()
            .flat_map(Square::list_neighbours)
            .chain(boundary.iter().copied());
        let squares = self.fill(seeds.collect(), MAX_SQUARE_COUNT, |centre| {
            layer.find_polygon(centre).is_some()
        });
        let mut squares = squares.ok_or_else(make_size_error)?;
        if !squares
            .iter()
            .any(|located_square| self.has_site(&located_square.0))
        {
            return Err(Error::Input(message!(
                "no site lies in the polygons of {}; check the file's coordinate system, and that {} is the right file",
                layer.file_name.as_str(),
                Message::option("area")
            )));
        }
        let is_land = self.remove_sea(&mut squares);
        let description = format!(
            "{} {}",
            if is_land { "the land in" } else { "all of" },
            layer.file_name
        );
        Ok(AreaSquares {
            squares,
            description,
            is_land,
        })
    }
}
