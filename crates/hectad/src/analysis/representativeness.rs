//! How each season's recording differs from that of all sites and seasons.

use std::collections::{BTreeMap, BTreeSet};

use hectad_records::Dataset;
use hectad_report::{RecordingMeasure, RecordingVariable, SeasonMean};
use hectad_stats::{Column, Table};

use super::Results;
use crate::StudyArea;
use crate::table_builder::TableBuilder;

/// A factor with more levels is more likely an id than a habitat.
const MAX_FACTOR_LEVELS: usize = 12;

/// Measures the site covariates, the list length and the turnover of recorders in each season.
/// The reference is `area` for the covariates that it has, and `published_sites` for the others.
pub fn measure_recording(
    data: &Dataset,
    published_sites: &[usize],
    area: Option<&StudyArea>,
) -> Vec<RecordingMeasure> {
    let visits = data.visit_table();
    let (Some(Column::Factor(sites)), Some(seasons)) = (
        visits.get("site"),
        visits.get("season").and_then(Column::numbers),
    ) else {
        return Vec::new();
    };
    let iter_visit_seasons = || seasons.iter().map(|&season| season as i32);
    let mut site_seasons: Vec<(u32, i32)> = sites
        .codes
        .iter()
        .copied()
        .zip(iter_visit_seasons())
        .collect();
    site_seasons.dedup();

    let mut measures = Vec::new();
    let area_columns = area.map_or_default(|area| expand_site_covariates(area.covariates()));
    for (name, values) in expand_site_covariates(&data.sites().covariates) {
        let observations = site_seasons
            .iter()
            .map(|&(site, season)| (season, values[site as usize]));
        let area_values = area_columns
            .iter()
            .find(|column| column.0 == name)
            .map(|column| column.1.clone());
        let is_against_area = area_values.is_some();
        let reference = area_values
            .unwrap_or_else(|| published_sites.iter().map(|&site| values[site]).collect());
        let measure = summarise(
            RecordingVariable::SiteCovariate(name),
            observations,
            reference.into_iter(),
        );
        measures.extend(measure.map(|measure| RecordingMeasure {
            is_against_area,
            ..measure
        }));
    }
    measures
        .extend(area.and_then(|area| measure_area_coverage(area, published_sites, &site_seasons)));
    if let Some(lengths) = visits
        .get("n_species")
        .and_then(Column::numbers)
        .filter(|_| data.summary().n_species > 1)
    {
        measures.extend(summarise(
            RecordingVariable::ListLength,
            iter_visit_seasons().zip(lengths.iter().copied()),
            lengths.iter().copied(),
        ));
    }
    let new_recorder_flags = flag_new_recorders(data);
    measures.extend(summarise(
        RecordingVariable::NewRecorders,
        new_recorder_flags.iter().copied(),
        new_recorder_flags.iter().map(|&(_, flag)| flag),
    ));
    measures
}

/// The proportion of the area that lies in a cell with a visit, in each season.
fn measure_area_coverage(
    area: &StudyArea,
    published_sites: &[usize],
    site_seasons: &[(u32, i32)],
) -> Option<RecordingMeasure> {
    const CELL_SIDE_SQUARES: f64 = 10.0;
    let cells =
        area.group_into_cells((CELL_SIDE_SQUARES * area.squares().first()?.grid().side()) as u32);
    let mut square_cells = vec![0; area.squares().len()];
    for (cell, (_, squares)) in cells.iter().enumerate() {
        squares
            .iter()
            .for_each(|&square| square_cells[square as usize] = cell);
    }
    let mut cells_by_season: BTreeMap<i32, BTreeSet<usize>> = BTreeMap::new();
    for &(site, season) in site_seasons {
        let square = published_sites
            .binary_search(&(site as usize))
            .ok()
            .and_then(|site| area.site_squares()[site]);
        (cells_by_season.entry(season).or_default())
            .extend(square.map(|square| square_cells[square as usize]));
    }
    let compute_proportion = |visited_sites: &BTreeSet<usize>| {
        visited_sites
            .iter()
            .map(|&cell| cells[cell].1.len())
            .sum::<usize>() as f64
            / square_cells.len() as f64
    };
    let to_season_mean = |(&season, visited_sites)| SeasonMean {
        season,
        mean: compute_proportion(visited_sites),
        count: cells.len(),
    };
    let seasons = Vec::from_iter(cells_by_season.iter().map(to_season_mean));
    let overall_mean = seasons.iter().map(|season| season.mean).sum::<f64>() / seasons.len() as f64;
    Some(RecordingMeasure {
        variable: RecordingVariable::AreaCoverage {
            cell_metres: cells[0].0.grid().side().round() as u32,
        },
        overall_mean,
        overall_sd: Some((overall_mean * (1.0 - overall_mean)).sqrt())
            .filter(|sd| sd.is_normal())?,
        is_against_area: false,
        seasons,
    })
}

/// Each numeric covariate, and an indicator for each level of a factor. NaN is missing.
fn expand_site_covariates(covariates: &Table) -> Vec<(String, Vec<f64>)> {
    let mut columns = Vec::new();
    for (name, column) in covariates.columns() {
        match column {
            Column::Numbers(values) => columns.push((name.to_owned(), values.to_vec())),
            Column::Factor(factor) if factor.levels.len() <= MAX_FACTOR_LEVELS => {
                for level in factor.levels.iter() {
                    let compute_indicator = |row| {
                        factor
                            .get(row)
                            .map_or(f64::NAN, |value| f64::from(value == level))
                    };
                    columns.push((
                        format!("{name}={level}"),
                        (0..column.len()).map(compute_indicator).collect(),
                    ));
                }
            }
            Column::Factor(_) => {}
        }
    }
    columns
}

/// For each trial after the first season, 1 if its recorder was not active in the previous season with data.
fn flag_new_recorders(data: &Dataset) -> Vec<(i32, f64)> {
    let rarest_species = data.species().iter().min_by_key(|species| species.visits);
    let Ok(trials) = data.trials(rarest_species.map(|species| species.name.as_str())) else {
        return Vec::new();
    };
    let Some(Column::Factor(recorders)) = trials.covariates.get("recorder") else {
        return Vec::new();
    };
    let iter_visits = || {
        (trials
            .season
            .iter()
            .copied()
            .zip(recorders.codes.iter().copied()))
        .filter(|&(_, code)| (code as usize) < recorders.levels.len())
    };
    let mut recorders_by_season: BTreeMap<i32, BTreeSet<u32>> = BTreeMap::new();
    for (season, recorder) in iter_visits() {
        recorders_by_season
            .entry(season)
            .or_default()
            .insert(recorder);
    }
    let flag_visit = |(season, recorder): (i32, u32)| {
        let (_, previous_recorders) = recorders_by_season.range(..season).next_back()?;
        Some((season, f64::from(!previous_recorders.contains(&recorder))))
    };
    iter_visits().filter_map(flag_visit).collect()
}

/// `None` if the reference values do not vary.
fn summarise(
    variable: RecordingVariable,
    observations: impl Iterator<Item = (i32, f64)>,
    reference: impl Iterator<Item = f64>,
) -> Option<RecordingMeasure> {
    let reference: Vec<f64> = reference.filter(|value| value.is_finite()).collect();
    reference
        .iter()
        .find(|&value| Some(value) != reference.first())?;
    let overall_mean = reference.iter().sum::<f64>() / reference.len() as f64;
    let variance = reference
        .iter()
        .map(|value| (value - overall_mean).powi(2))
        .sum::<f64>()
        / reference.len() as f64;
    let mut totals: BTreeMap<i32, (f64, usize)> = BTreeMap::new();
    for (season, value) in observations.filter(|(_, value)| value.is_finite()) {
        let (sum, count) = totals.entry(season).or_default();
        (*sum, *count) = (*sum + value, *count + 1);
    }
    let seasons = (totals.into_iter()).map(|(season, (sum, count))| SeasonMean {
        season,
        mean: sum / count as f64,
        count,
    });
    let overall_sd = Some(variance.sqrt()).filter(|sd| sd.is_normal())?;
    Some(RecordingMeasure {
        variable,
        overall_mean,
        overall_sd,
        is_against_area: false,
        seasons: seasons.collect(),
    })
}

impl Results {
    pub(super) fn build_representativeness_table(&self) -> Table {
        let rows: Vec<(&RecordingMeasure, &SeasonMean)> = (self.run.recording.iter())
            .flat_map(|measure| measure.seasons.iter().map(move |season| (measure, season)))
            .collect();
        TableBuilder::new(&rows)
            .add_text("variable", |(measure, _)| measure.variable.name())
            .add_number("season", |(_, season)| f64::from(season.season))
            .add_number("mean", |(_, season)| season.mean)
            .add_number("overall_mean", |(measure, _)| measure.overall_mean)
            .add_number("difference_sd", |(measure, season)| {
                (season.mean - measure.overall_mean) / measure.overall_sd
            })
            .add_text("reference", |(measure, _)| match measure.variable {
                _ if measure.is_against_area => "area",
                RecordingVariable::SiteCovariate(_) => "sites",
                _ => "seasons",
            })
            .finish()
    }
}
