//! The tables of an analysis.

use std::collections::BTreeMap;
use std::sync::Arc;

use hectad_stats::format::format_count_with_noun;
use hectad_stats::{Factor, PopularityCheck, RegionTrend, Series, Table, entropy, indicator};

use super::{MapDisclosure, Outcome, Results, RunDescription, SpeciesResult};
use crate::table_builder::{OCCUPANCY_COLUMNS, TableBuilder, repeat_text};
use crate::trends::{self, prepend_species_column};
use crate::{Message, layers, seasons};

/// A table in parts with the same columns, so that a large one need not be entirely in memory.
pub type TableChunks<'a> = Box<dyn Iterator<Item = Table> + 'a>;

impl RunDescription {
    pub(super) fn table_names(&self) -> Vec<&'static str> {
        let optional_tables = [
            ("detection", self.season_start.is_some()),
            ("trends", self.is_dynamic()),
            ("indicator", self.is_dynamic()),
            ("representativeness", !self.recording.is_empty()),
            ("draws", self.draws.is_some()),
            ("coarsened", !self.coarse_squares.ids.is_empty()),
        ];
        let included_tables = optional_tables
            .into_iter()
            .filter_map(|(name, is_included)| is_included.then_some(name));
        [
            "species",
            "seasons",
            "sites",
            "scores",
            "dropped",
            "assessment",
        ]
        .into_iter()
        .chain(included_tables)
        .collect()
    }
}

impl Results {
    /// The names of the tables that this analysis has, which are those of its CSV files.
    pub fn table_names(&self) -> Vec<&'static str> {
        self.run.table_names()
    }

    /// One of [`Results::table_names`].
    pub fn table(&self, name: &str) -> Option<Table> {
        self.build_chunks(name)
            .map(crate::table_builder::concatenate_tables)
    }

    /// Each site's corners as longitude and latitude, in the order of [`Results::layer_table`].
    /// The list is empty if no site has a position.
    pub fn outlines(&self) -> &[Vec<[f64; 2]>] {
        &self.run.squares.outlines
    }

    /// The map layer's columns for every site: `site`, `score`, `expected_species`, which is the
    /// sum of the scored species' probabilities, and the `longitude` and `latitude` of any square.
    pub fn layer_table(&self) -> Table {
        let (scores, expected_species_counts) = (
            self.sum_by_site(entropy),
            self.sum_by_site(|occupancy| occupancy),
        );
        let centres = Vec::from_iter(
            self.outlines()
                .iter()
                .map(|outline| layers::compute_centre(outline)),
        );
        let ids = &self.run.squares.ids;
        TableBuilder::new(&Vec::from_iter(0..ids.len()))
            .add_text("site", |&site| ids[site].as_str())
            .add_number("score", |&site| scores[site])
            .add_number("expected_species", |&site| expected_species_counts[site])
            .add_if(!centres.is_empty(), |rows| {
                rows.add_number("longitude", |&site| Some(centres[site]?[0]))
                    .add_number("latitude", |&site| Some(centres[site]?[1]))
            })
            .finish()
    }

    pub(super) fn build_chunks(&self, name: &str) -> Option<TableChunks<'_>> {
        let to_single_chunk = |table| Box::new(std::iter::once(table)) as TableChunks;
        Some(
            match *self
                .table_names()
                .iter()
                .find(|&&candidate| candidate == name)?
            {
                "species" => to_single_chunk(self.build_species_table()),
                "seasons" => self.build_species_chunks(|result| self.build_season_rows(result)),
                "sites" => self.build_probability_chunks(MapDisclosure::Sites),
                "scores" => to_single_chunk(self.build_score_table()),
                "assessment" => to_single_chunk(self.build_assessment_table()),
                "representativeness" => to_single_chunk(self.build_representativeness_table()),
                "dropped" => to_single_chunk(self.build_dropped_table()),
                "detection" => {
                    self.build_species_chunks(|result| self.build_detection_rows(result))
                }
                "trends" => self.build_species_chunks(|result| self.build_change_rows(result)),
                "indicator" => to_single_chunk(self.build_indicator_table()),
                "draws" => self.build_species_chunks(|result| {
                    let draws = self.run.draws.unwrap_or(0);
                    trends::build_draw_table(
                        get_result_regions(result),
                        &result.species,
                        draws,
                        self.run.seed,
                    )
                }),
                "coarsened" => self.build_probability_chunks(MapDisclosure::Coarsened),
                _ => return None,
            },
        )
    }

    fn build_species_chunks<'a>(
        &'a self,
        rows: impl Fn(&SpeciesResult) -> Table + 'a,
    ) -> TableChunks<'a> {
        Box::new(
            (self.species.iter())
                .map(move |result| prepend_species_column(&result.species, &rows(result))),
        )
    }

    fn build_species_table(&self) -> Table {
        let rows: Vec<_> = (self.species.iter())
            .map(|result| (result, self.compose_note(result)))
            .collect();
        let (from_season, to_season) = self.run.compared();
        let compute_change = |series: &Series| series.change(from_season, to_season).ok();
        let get_overall = |result| SpeciesResult::fit(result).and_then(trends::get_overall_series);
        let get_popularity_check = |result| SpeciesResult::diagnosis(result)?.popularity.as_ref();
        let has_setting =
            |name: &str| (self.run.settings.get(name)).is_some_and(|value| !value.is_null());
        TableBuilder::new(&rows)
            .add_text("species", |(result, _)| result.species.as_str())
            .add_text("status", |(result, _)| result.status())
            .add_count("n_sites", |(result, _)| result.n_sites)
            .add_count("n_detections", |(result, _)| result.n_detections)
            .add_estimate(OCCUPANCY_COLUMNS, |(result, _)| {
                Some(result.fit()?.occupancy)
            })
            .add_number("conditional", |(result, _)| {
                result.fit()?.conditional_occupancy.estimate
            })
            .add_text("verdict", |(result, _)| {
                Some(result.diagnosis()?.verdict.name())
            })
            .add_if(self.run.is_dynamic(), |rows| {
                rows.add_interval("change", |(result, _)| compute_change(get_overall(result)?))
                    .add_interval("growth_rate", |(result, _)| {
                        Some(
                            trends::slice_series(get_overall(result)?, (from_season, to_season))
                                .growth_rate(),
                        )
                    })
                    .add_number("conditional_change", |(result, _)| {
                        compute_change(trends::get_conditional_series(result.fit()?)?)?.estimate
                    })
                    .add_number("adjusted_change", |(result, _)| {
                        compute_change(&get_popularity_check(result)?.adjusted)?.estimate
                    })
                    .add_boolean("trends_disagree", |(result, _)| {
                        Some(self.check_popularity(result)?.disagrees)
                    })
            })
            .add_number("p_value", |(result, _)| {
                Some(result.diagnosis()?.test?.p_value)
            })
            .add_number("detection", |(result, _)| result.fit()?.detection.estimate)
            .add_count("n_detected_sites", |(result, _)| result.n_detected_sites)
            .add_boolean("scored", |(result, _)| {
                result.map_disclosure == MapDisclosure::Sites
            })
            .add_text("note", |(_, note)| {
                Some(note.as_str()).filter(|note| !note.is_empty())
            })
            .add_count("n_set_aside_records", |(result, _)| {
                result.n_set_aside_records
            })
            .add_if(self.area().is_some(), |rows| {
                rows.add_interval("area_occupancy", |(result, _)| {
                    result
                        .get_area_series(RegionTrend::ALL)?
                        .occupancy
                        .last()
                        .copied()
                })
            })
            .add_if(self.area().is_some() && self.run.is_dynamic(), |rows| {
                rows.add_interval("area_change", |(result, _)| {
                    compute_change(result.get_area_series(RegionTrend::ALL)?)
                })
            })
            .add_if(has_setting("abundance"), |rows| {
                rows.add_interval("abundance", |(result, _)| result.fit()?.abundance)
            })
            .add_if(has_setting("fp") || has_setting("b"), |rows| {
                rows.add_interval("false_positive", |(result, _)| {
                    Some(result.fit()?.false_positives.as_ref()?.probability)
                })
            })
            .add_if(!self.run.taxon_groups.is_empty(), |rows| {
                rows.add_text("taxon_group", |(result, _)| {
                    let index = self.run.find_species_index(result).ok()?;
                    Some(self.run.taxon_groups[index].as_str())
                })
            })
            .finish()
    }

    /// The notes of a species' fit, and those on the compared seasons, which can change without a refit.
    pub(super) fn list_fit_notes(&self, result: &SpeciesResult) -> Vec<Message> {
        result.fit().map_or_default(|fit| {
            let season_notes = seasons::list_sparse_season_notes(
                &result.season_trial_counts,
                self.run.compared(),
                self.run.span().1,
            );
            [&fit.notes[..], &season_notes].concat()
        })
    }

    /// The comparison of a species' popularity-adjusted trend with its default, in the compared seasons.
    pub(super) fn check_popularity(&self, result: &SpeciesResult) -> Option<PopularityCheck> {
        let stored_check = result.diagnosis()?.popularity.as_ref()?;
        stored_check.restrict_to_period(
            trends::get_overall_series(result.fit()?)?,
            self.run.compared(),
        )
    }

    /// Why a species has no fit.
    pub(super) fn describe_missing_fit(&self, result: &SpeciesResult) -> Option<String> {
        Some(match &result.outcome {
            Outcome::Fitted(_) => return None,
            Outcome::TooFewRecords => format!(
                "Too few records: {}, where the rule is at least {} from at least {}.",
                format_count_with_noun(result.n_detections, "usable record"),
                format_count_with_noun(self.run.fit_threshold.records, "record"),
                format_count_with_noun(self.run.fit_threshold.sites, "site"),
            ),
            Outcome::Refused(reason) => format!("It could not be fitted: {reason}."),
            Outcome::Crashed(message) => {
                format!("An internal error in hectad stopped its fit: {message}.")
            }
        })
    }

    fn compose_note(&self, result: &SpeciesResult) -> String {
        let mut sentences = Vec::from_iter(self.describe_missing_fit(result));
        sentences.extend(self.list_fit_notes(result).iter().map(ToString::to_string));
        sentences.extend(match result.map_disclosure {
            MapDisclosure::Withheld => Some("It is sensitive, so its places are withheld.".into()),
            MapDisclosure::Coarsened => {
                Some("It is sensitive, so it is mapped only in large squares.".into())
            }
            MapDisclosure::None | MapDisclosure::Sites => None,
        });
        sentences.join(" ")
    }

    fn build_season_rows(&self, result: &SpeciesResult) -> Table {
        let popularity_check = result
            .diagnosis()
            .and_then(|estimates| estimates.popularity.as_ref());
        let table = trends::build_season_table(
            result.fit(),
            &self.run.seasons,
            popularity_check.map(|popularity_check| &popularity_check.adjusted),
        );
        let get_area_estimate = |&row: &usize| {
            let series = result.get_area_series(&table.get("region")?.text(row)?)?;
            trends::get_season_estimate(series, table.get("season")?.numbers()?[row] as i32)
        };
        TableBuilder::new(&Vec::from_iter(0..table.rows()))
            .join(&table)
            .add_if(self.area().is_some(), |rows| {
                rows.add_interval("area_occupancy", get_area_estimate)
            })
            .finish()
    }

    fn build_change_rows(&self, result: &SpeciesResult) -> Table {
        let (regions, (from_season, to_season)) = (get_result_regions(result), self.run.compared());
        TableBuilder::new(regions)
            .join(&trends::build_change_table(
                regions,
                (from_season, to_season),
            ))
            .add_if(self.area().is_some(), |rows| {
                rows.add_count("area_n_squares", |region| {
                    Some(result.area_mean(&region.region)?.square_count)
                })
                .add_interval("area_change", |region| {
                    result
                        .get_area_series(&region.region)?
                        .change(from_season, to_season)
                        .ok()
                })
            })
            .finish()
    }

    fn build_dropped_table(&self) -> Table {
        TableBuilder::new(&self.run.dropped)
            .add_text("reason", |(reason, _)| reason.as_str())
            .add_number("rows", |&(_, rows)| rows as f64)
            .finish()
    }

    fn build_detection_rows(&self, result: &SpeciesResult) -> Table {
        let curve = result.estimates().filter(|estimates| estimates.informative);
        let curve = curve.and_then(|estimates| estimates.detection_curve.as_ref());
        let points = curve
            .iter()
            .flat_map(|curve| curve.values.iter().zip(&curve.probability));
        let mut rows: Vec<_> = points
            .filter_map(|(&day, &probability)| {
                Some((
                    self.run.format_season_day(day)?,
                    probability.estimate.and(Some(probability))?,
                ))
            })
            .collect();
        rows.dedup_by(|row, previous_row| row.0 == previous_row.0);
        TableBuilder::new(&rows)
            .add_text("date", |(date, _)| date.as_str())
            .add_estimate(["detection", "lower", "upper"], |&(_, probability)| {
                probability
            })
            .finish()
    }

    /// The long table of the species that are mapped in this way.
    fn build_probability_chunks(&self, map_disclosure: MapDisclosure) -> TableChunks<'_> {
        let (location, squares) = match map_disclosure {
            MapDisclosure::Sites => ("site", &self.run.squares),
            _ => ("square", &self.run.coarse_squares),
        };
        let ids = Arc::new(squares.ids.clone());
        Box::new(self.species.iter().map(move |result| {
            let locations = (0..)
                .zip(&result.site_probabilities)
                .filter(|_| result.map_disclosure == map_disclosure);
            let rows: Vec<(u32, _)> = locations
                .filter(|(_, [occupancy, _])| occupancy.get().is_some())
                .collect();
            let codes = Arc::new(rows.iter().map(|&(location, _)| location).collect());
            let key_columns = Table::new(rows.len())
                .with(
                    location,
                    Factor {
                        levels: ids.clone(),
                        codes,
                    },
                )
                .with("species", repeat_text(&result.species, rows.len()));
            TableBuilder::new(&rows)
                .join(&key_columns)
                .add_number("probability", |(_, [occupancy, _])| occupancy.get())
                .add_if(map_disclosure == MapDisclosure::Sites, |rows| {
                    rows.add_number("detection", |(_, [_, detection])| detection.get())
                })
                .finish()
        }))
    }

    /// For each site, the sum of a term over the species that have a probability there.
    pub(super) fn sum_by_site(&self, summand: fn(f64) -> f64) -> Vec<Option<f64>> {
        let mut sums = vec![None; self.run.squares.ids.len()];
        for result in
            (self.species.iter()).filter(|result| result.map_disclosure == MapDisclosure::Sites)
        {
            for (sum, [occupancy, _]) in sums.iter_mut().zip(&result.site_probabilities) {
                if let Some(occupancy) = occupancy.get() {
                    *sum.get_or_insert(0.0) += summand(occupancy);
                }
            }
        }
        sums
    }

    fn build_score_table(&self) -> Table {
        let keep_scored = |(site, score): (_, Option<f64>)| Some((site, score?));
        let rows: Vec<(&String, f64)> =
            (self.run.squares.ids.iter().zip(self.sum_by_site(entropy)))
                .filter_map(keep_scored)
                .collect();
        TableBuilder::new(&rows)
            .add_text("site", |(site, _)| site.as_str())
            .add_number("score", |&(_, score)| score)
            .finish()
    }

    /// For all sites and then each region: the indicator, and how many species it is a mean of.
    pub(super) fn compute_indicators(&self) -> Vec<(&str, Series, usize)> {
        let mut series_by_region: BTreeMap<(bool, &str), Vec<&Series>> = BTreeMap::new();
        for estimates in self.species.iter().filter_map(SpeciesResult::estimates) {
            for (location, region) in trends::get_regions(&estimates.fit).iter().enumerate() {
                if estimates.informative && !region.projected.logit_covariance.is_empty() {
                    series_by_region
                        .entry((location > 0, &region.region))
                        .or_default()
                        .push(&region.projected);
                }
            }
        }
        let compute_indicator = |((_, region), series): (_, Vec<&Series>)| {
            let slice_to_period =
                |series: &&Series| trends::slice_series(series, self.run.compared());
            let series = Vec::from_iter(series.iter().map(slice_to_period));
            Some((region, indicator(&Vec::from_iter(&series))?, series.len()))
        };
        series_by_region
            .into_iter()
            .filter_map(compute_indicator)
            .collect()
    }

    fn build_indicator_table(&self) -> Table {
        let indicators = self.compute_indicators();
        let rows: Vec<_> = (indicators.iter())
            .flat_map(|(region, series, n_species)| {
                let values = series.seasons.iter().zip(&series.occupancy);
                values.map(|(&season, &index)| (*region, season, index, *n_species))
            })
            .collect();
        TableBuilder::new(&rows)
            .add_text("region", |row| row.0)
            .add_number("season", |row| f64::from(row.1))
            .add_estimate(["index", "lower", "upper"], |row| row.2)
            .add_count("n_species", |row| row.3)
            .finish()
    }
}

fn get_result_regions(result: &SpeciesResult) -> &[RegionTrend] {
    result.fit().map_or(&[], trends::get_regions)
}
