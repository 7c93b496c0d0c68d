//! The study area as the report maps it: in cells few enough to keep the page small.

use std::ops::Range;

use hectad_report::{Area, Probabilities, SpeciesArea, Squares};
use hectad_spatial::average_groups;
use hectad_stats::{SeasonMap, SurfaceSites};
use rayon::prelude::*;

use super::{Results, SpeciesResult};
use crate::StudyArea;

/// Multiples of a square's side that cells may have.
const CELL_SIDE_FACTORS: [u32; 10] = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000];
const MAX_CELL_COUNT: usize = 14_000;
const MAX_SEASON_COUNT: usize = 12;
/// Cells times seasons times species, which keeps the maps under about 5 MB.
const MAX_VALUE_COUNT: usize = 5_000_000;
/// Cells are made larger rather than map fewer seasons than this.
const MIN_SEASON_COUNT: usize = 4;
/// A cell's value is the mean over at most this many of its squares, evenly spaced.
const MAX_SAMPLE_COUNT: usize = 9;
/// The same if the squares have only their two coordinates, so that every map is smooth.
const SMOOTH_SAMPLE_COUNT: usize = 3;

/// The squares that stand for each cell, and the seasons to map.
pub struct AreaSample {
    sites: SurfaceSites,
    /// Each cell's rows of `sites`.
    cell_rows: Vec<Range<usize>>,
    seasons: Vec<i32>,
}

impl StudyArea {
    /// The area without its cells, which is all that warnings need.
    pub(super) fn describe_for_report(&self) -> Area {
        Area {
            description: self.description().into(),
            square_count: self.squares().len(),
            square_metres: 1000.0 * self.compute_square_km2().sqrt(),
            is_land: self.is_land(),
            ..Area::default()
        }
    }
}

impl Results {
    /// Up to `max_count` seasons from the start of the change to the last season, with the change's end among them.
    fn select_report_seasons(&self, max_count: usize) -> Vec<i32> {
        let ((from_season, to_season), last_season) = (self.run.compared(), self.last_season());
        let step_count = (last_season - from_season).min(max_count as i32 - 1).max(1);
        let mut seasons = Vec::from_iter(
            (0..=step_count)
                .map(|step| from_season + step * (last_season - from_season) / step_count)
                .chain([to_season]),
        );
        seasons.sort_unstable();
        seasons.dedup();
        seasons
    }

    pub(super) fn sample_area(&self, area: &StudyArea) -> (Area, AreaSample) {
        let species_count = self
            .species
            .iter()
            .filter_map(SpeciesResult::surface)
            .count()
            .max(1);
        let max_cell_count = MAX_CELL_COUNT
            .min(MAX_VALUE_COUNT / (species_count * self.run.seasons.len().min(MIN_SEASON_COUNT)));
        let (mut cells, side) = (Vec::new(), area.squares()[0].grid().side());
        for factor in CELL_SIDE_FACTORS {
            if area.squares().len() <= max_cell_count * (factor * factor) as usize {
                cells = area.group_into_cells(side as u32 * factor);
            }
            if (1..=max_cell_count).contains(&cells.len()) {
                break;
            }
        }
        let (mut rows, mut cell_rows, mut square_cells) =
            (Vec::new(), Vec::new(), vec![0; area.squares().len()]);
        let max_sample_count = match area.covariates().columns().count() {
            0..=2 => SMOOTH_SAMPLE_COUNT,
            _ => MAX_SAMPLE_COUNT,
        };
        for (cell, (_, squares)) in (0..).zip(&cells) {
            let sample_count = squares.len().min(max_sample_count);
            cell_rows.push(rows.len()..rows.len() + sample_count);
            rows.extend(
                (0..sample_count)
                    .map(|index| squares[(2 * index + 1) * squares.len() / (2 * sample_count)]),
            );
            squares
                .iter()
                .for_each(|&square| square_cells[square as usize] = cell);
        }
        let season_count =
            (MAX_VALUE_COUNT / (species_count * cells.len().max(1))).clamp(2, MAX_SEASON_COUNT);
        let report_area = Area {
            cell_metres: cells.first().map_or(side, |cell| cell.0.grid().side()),
            cells: Squares {
                ids: cells.iter().map(|cell| cell.0.to_string()).collect(),
                outlines: cells.par_iter().map(|cell| cell.0.outline()).collect(),
            },
            site_cells: area
                .site_squares()
                .iter()
                .map(|&square| Some(square_cells[square? as usize]))
                .collect(),
            ..area.describe_for_report()
        };
        let sites = SurfaceSites::new(area.covariates().take(&rows));
        (
            report_area,
            AreaSample {
                sites,
                cell_rows,
                seasons: self.select_report_seasons(season_count),
            },
        )
    }

    /// Fills `estimates` with the maps of `result`.
    pub(super) fn add_cell_maps(
        &self,
        result: &SpeciesResult,
        sample: &AreaSample,
        estimates: &mut SpeciesArea,
    ) -> Option<()> {
        let (surface, sites) = (result.surface()?, &sample.sites);
        let ((from_season, to_season), last_season) = (self.run.compared(), self.last_season());
        let maps = surface.predict_occupancy(sites, &sample.seasons).ok()?;
        let average =
            |values: &[f32]| Probabilities::from_iter(average_groups(values, &sample.cell_rows));
        let SeasonMap {
            change,
            change_sd,
            mut sd,
            ..
        } = surface.predict_change(sites, from_season, to_season).ok()?;
        if to_season != last_season {
            sd = surface.predict_season(sites, last_season).ok()?.sd;
        }
        let measure_clear_change = |sign: f32| {
            let clear_count = change
                .iter()
                .zip(&change_sd)
                .filter(|&(change, sd)| sign * change > 1.96 * sd)
                .count();
            clear_count as f64 / change.len() as f64
        };
        estimates.clear_change_proportions = [-1.0, 1.0].map(measure_clear_change);
        estimates.sd = average(&sd);
        estimates.maps = sample
            .seasons
            .iter()
            .zip(&maps)
            .map(|(&season, map)| (season, average(map)))
            .collect();
        Some(())
    }
}
