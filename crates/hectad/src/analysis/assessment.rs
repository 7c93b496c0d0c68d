//! The table `assessment`: range sizes and declines as evidence for a Red List assessor.
//!
//! The thresholds are those of criteria A2, B1 and B2 in the IUCN Red List Categories and
//! Criteria, version 3.1. The criteria's other conditions are not tested.

use std::collections::BTreeSet;

use hectad_stats::{Estimate, RegionTrend, Table, format};
use rayon::prelude::*;

use super::convex_hull::compute_hull_area_km2;
use super::{Results, SpeciesResult};
use crate::table_builder::TableBuilder;
use crate::{checksum, layers, trends};

const AOO_CELL_KM2: f64 = 4.0;
const DEFAULT_WINDOW_YEARS: i32 = 10;
/// The Monte Carlo standard error of a probability is then under 0.008.
const DRAW_COUNT: usize = 4000;
/// For Critically Endangered, Endangered and Vulnerable.
const CATEGORY_CODES: [&str; 3] = ["CR", "EN", "VU"];
const DECLINE_THRESHOLDS: [f64; 3] = [0.8, 0.5, 0.3];
const EOO_THRESHOLDS_KM2: [f64; 3] = [100.0, 5000.0, 20_000.0];
const AOO_THRESHOLDS_KM2: [f64; 3] = [10.0, 500.0, 2000.0];

struct AssessmentRow<'a> {
    species: &'a str,
    aoo_km2: Option<f64>,
    eoo_km2: Option<f64>,
    modelled_km2: Option<Estimate>,
    change: Option<Estimate>,
    /// In the order of `DECLINE_THRESHOLDS`.
    decline_probabilities: Option<[f64; 3]>,
    note: String,
}

/// The code of the most severe category whose threshold satisfies `is_met`.
fn find_threshold(thresholds: [f64; 3], is_below_threshold: impl Fn(f64) -> bool) -> &'static str {
    (thresholds.into_iter().position(is_below_threshold))
        .map_or("none", |index| CATEGORY_CODES[index])
}

impl Results {
    fn assess_all_species(&self) -> Vec<AssessmentRow<'_>> {
        let site_centres: Vec<_> = (self.outlines().iter())
            .map(|outline| layers::compute_centre(outline))
            .collect();
        (self.species.par_iter())
            .map(|result| self.assess_species(result, &site_centres))
            .collect()
    }

    /// For each species, the figures that it has, each as a name and a value in words.
    pub(super) fn describe_assessments(&self) -> Vec<Vec<(String, String)>> {
        let ((first_season, last_season), (window_start, window_end)) =
            (self.run.compared(), self.select_trend_window());
        let period = if first_season < last_season {
            format!(", {first_season}–{last_season}")
        } else {
            String::new()
        };
        let format_km2 = |km2: f64| {
            if km2 < 10.0 {
                format::format_decimal(km2, 1)
            } else {
                format::format_count(km2.round())
            }
        };
        let format_recorded = |km2: Option<f64>| {
            km2.filter(|&km2| km2 > 0.0)
                .map(|km2| format!("{} km²", format_km2(km2)))
        };
        let format_modelled = |area: Estimate| {
            let round_to_three_digits = |km2: f64| {
                let unit = 10f64.powf(km2.max(1.0).log10().floor() - 2.0);
                format_km2((km2 / unit).round() * unit)
            };
            let [estimate, lower, upper] =
                [area.estimate?, area.lower?, area.upper?].map(round_to_three_digits);
            Some(format!("{estimate} km² ({lower}–{upper})"))
        };
        let format_probability = |probability: f64| match probability {
            ..0.01 => "<1%".into(),
            0.99.. => ">99%".into(),
            _ => format::format_percent(probability),
        };
        let format_probabilities = |probabilities: [f64; 3]| {
            Vec::from_iter(probabilities.into_iter().rev().map(format_probability)).join(", ")
        };
        let describe_row = |row: AssessmentRow| {
            let summary_rows = [
                (
                    format!("Recorded 2 km cells{period}"),
                    format_recorded(row.aoo_km2),
                ),
                (
                    format!("Convex hull of the records{period}"),
                    format_recorded(row.eoo_km2),
                ),
                (
                    format!(
                        "Modelled area{}",
                        if window_start < window_end {
                            format!(", {window_end}")
                        } else {
                            String::new()
                        }
                    ),
                    row.modelled_km2.and_then(format_modelled),
                ),
                (
                    format!(
                        "Chance that a decline from {window_start} to {window_end} passes 30, 50 and 80%"
                    ),
                    row.decline_probabilities.map(format_probabilities),
                ),
            ];
            summary_rows
                .into_iter()
                .filter_map(|(name, value)| Some((name, value?)))
                .collect()
        };
        self.assess_all_species()
            .into_iter()
            .map(describe_row)
            .collect()
    }

    pub(super) fn build_assessment_table(&self) -> Table {
        let rows = self.assess_all_species();
        let (records_from, records_to) = self.run.compared();
        let (trend_from, trend_to) = self.select_trend_window();
        let get_probability =
            |row: &AssessmentRow, index: usize| Some(row.decline_probabilities?[index]);
        TableBuilder::new(&rows)
            .add_text("species", |row| row.species)
            .add_number("aoo_km2", |row| row.aoo_km2)
            .add_number("eoo_km2", |row| row.eoo_km2)
            .add_interval("modelled_km2", |row| row.modelled_km2)
            .add_number("records_from", |_| f64::from(records_from))
            .add_number("records_to", |_| f64::from(records_to))
            .add_number("from", |_| f64::from(trend_from))
            .add_number("to", |_| f64::from(trend_to))
            .add_interval("change", |row| row.change)
            .add_number("p_decline_30", |row| get_probability(row, 2))
            .add_number("p_decline_50", |row| get_probability(row, 1))
            .add_number("p_decline_80", |row| get_probability(row, 0))
            .add_text("threshold_a2", |row| {
                let decline = -row.change?.estimate?;
                Some(find_threshold(DECLINE_THRESHOLDS, |threshold| {
                    decline >= threshold
                }))
            })
            .add_text("threshold_b1", |row| {
                // By the IUCN's guidelines the extent is never less than the area.
                let extent = row.eoo_km2?.max(row.aoo_km2.unwrap_or(0.0));
                Some(find_threshold(EOO_THRESHOLDS_KM2, |threshold| {
                    extent < threshold
                }))
            })
            .add_text("threshold_b2", |row| {
                let area = row.aoo_km2.filter(|&area| area > 0.0)?;
                Some(find_threshold(AOO_THRESHOLDS_KM2, |threshold| {
                    area < threshold
                }))
            })
            .add_text("note", |row| row.note.as_str())
            .finish()
    }

    /// The seasons of `--change`, or else at most the last ten years of the compared period.
    fn select_trend_window(&self) -> (i32, i32) {
        let (from_season, to_season) = self.run.compared();
        match self
            .run
            .settings
            .get("change")
            .is_some_and(|change| !change.is_null())
        {
            true => (from_season, to_season),
            false => (from_season.max(to_season - DEFAULT_WINDOW_YEARS), to_season),
        }
    }

    fn assess_species<'a>(
        &self,
        result: &'a SpeciesResult,
        site_centres: &[Option<[f64; 2]>],
    ) -> AssessmentRow<'a> {
        let (from_season, to_season) = self.run.compared();
        let recorded_sites: BTreeSet<usize> = (result.recorded_site_seasons.iter())
            .filter(|(_, season)| (from_season..=to_season).contains(season))
            .map(|&(site, _)| site as usize)
            .collect();
        let positions: Vec<[f64; 2]> = (recorded_sites.iter())
            .filter_map(|&site| *site_centres.get(site)?)
            .collect();
        let cells: Option<BTreeSet<u32>> = (recorded_sites.iter())
            .filter(|&&site| site_centres.get(site).is_some_and(Option::is_some))
            .map(|&site| *self.run.aoo_cells.get(site)?)
            .collect();

        let mut notes = vec!["Evidence for an assessor, not a category.".to_owned()];
        let is_sensitive = self.run.sensitive_species().contains(&result.species);
        let has_areas = !is_sensitive
            && !self.run.aoo_cells.is_empty()
            && (recorded_sites.is_empty() || !positions.is_empty());
        let unlocated_count = recorded_sites.len() - positions.len();
        if is_sensitive {
            notes.push("It is sensitive, so its areas are withheld.".into());
        } else if !has_areas {
            notes.push("The areas need sites with positions.".into());
        } else if cells.is_none() {
            notes.push("The area of occupancy needs squares that nest in 2 km cells.".into());
        } else if unlocated_count > 0 {
            notes.push(format!(
                "The areas leave out {unlocated_count} of its sites, which have no position."
            ));
        }
        let (change, decline_probabilities) = self.estimate_decline(result).unzip();
        let (trend_from, trend_to) = self.select_trend_window();
        if change.is_none() {
            notes.push("The records support no trend.".into());
        } else if trend_to - trend_from != DEFAULT_WINDOW_YEARS {
            notes.push(format!(
                "The change is over {} seasons, and is not scaled to ten years.",
                trend_to - trend_from
            ));
        }
        let modelled_km2 = self.estimate_occupied_km2(result, trend_to);
        if let (Some(area), Some(_)) = (self.area(), modelled_km2) {
            notes.push(format!(
                "The modelled area is within the study area's {} squares of {}, and takes unvisited ones to be like the visited ones near them.",
                format::format_count(area.squares().len()),
                area.squares()[0].grid()
            ));
        }
        AssessmentRow {
            species: &result.species,
            modelled_km2,
            aoo_km2: cells
                .filter(|_| has_areas)
                .map(|cells| AOO_CELL_KM2 * cells.len() as f64),
            eoo_km2: compute_hull_area_km2(&positions).map(|area| (10.0 * area).round() / 10.0),
            change,
            decline_probabilities: decline_probabilities.flatten(),
            note: notes.join(" "),
        }
    }

    /// The expected area of the study area's occupied squares in `season`.
    fn estimate_occupied_km2(&self, result: &SpeciesResult, season: i32) -> Option<Estimate> {
        let mean = result.area_mean(RegionTrend::ALL)?;
        let total_km2 = mean.square_count as f64 * self.area()?.compute_square_km2();
        let Estimate {
            estimate,
            lower,
            upper,
        } = trends::get_season_estimate(&mean.series, season)?;
        let [estimate, lower, upper] = [estimate, lower, upper]
            .map(|proportion| Some((100.0 * proportion? * total_km2).round() / 100.0));
        Some(Estimate {
            estimate,
            lower,
            upper,
        })
    }

    /// The change over the trend window, and the probability that the decline passes each threshold.
    fn estimate_decline(&self, result: &SpeciesResult) -> Option<(Estimate, Option<[f64; 3]>)> {
        let fit = &result
            .estimates()
            .filter(|estimates| estimates.informative)?
            .fit;
        let (window_start, window_end) = self.select_trend_window();
        let series =
            trends::slice_series(trends::get_overall_series(fit)?, (window_start, window_end));
        let change = series
            .change(window_start, window_end)
            .ok()
            .filter(|change| change.estimate.is_some())?;
        let draws = series.draws(
            DRAW_COUNT,
            checksum::derive_seed(&(self.run.seed, &result.species)),
        );
        let compute_probability = |threshold: f64| {
            let exceeds_threshold =
                |draw: &&Vec<f64>| draw[draw.len() - 1] <= (1.0 - threshold) * draw[0];
            draws.iter().filter(exceeds_threshold).count() as f64 / DRAW_COUNT as f64
        };
        Some((
            change,
            (!draws.is_empty()).then(|| DECLINE_THRESHOLDS.map(compute_probability)),
        ))
    }
}
