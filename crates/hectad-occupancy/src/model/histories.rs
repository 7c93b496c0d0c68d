//! The observations that each dynamic model takes from a site's detection history.

use super::occupancy_model::{ConditioningData, OccupancyModel};
use crate::likelihood::{
    DynamicDesigns, DynamicLikelihood, PredictorBlock, SeasonObservations, SiteHistory,
};
use crate::predictor::Predictor;
use crate::site_season::SiteSeason;

impl OccupancyModel<'_> {
    /// The dynamic likelihood of these `sites` of the frame. Their weights apply to the likelihood
    /// or, with `occupancy_totals`, to the totals of occupied sites.
    pub fn build_dynamic_likelihood(
        &self,
        sites: &[(usize, f64)],
        conditioning: ConditioningData,
        occupancy_totals: bool,
    ) -> DynamicLikelihood {
        let frame = &self.data.frame;
        let mut units = Vec::new();
        let mut build_history = |&(site, weight): &(usize, f64)| {
            let start = units.len();
            let records =
                match conditioning {
                    ConditioningData::Empty => &[],
                    ConditioningData::Fitted { records } => {
                        units.extend(
                            frame
                                .get_unit_range(site)
                                .map(|index| self.select_fitted_observations(index)),
                        );
                        records
                    }
                    ConditioningData::All {
                        log_odds_adjustments,
                        records,
                        doubtful_records: (doubtful_records, log_odds_adjustment),
                    } => {
                        units.extend(iter_record_seasons(doubtful_records, site).map(
                            |season_index| SeasonObservations {
                                season_index,
                                log_odds_adjustment,
                                ..SeasonObservations::default()
                            },
                        ));
                        let adjust_observations = |index: usize| SeasonObservations {
                            log_odds_adjustment: log_odds_adjustments
                                .get(index)
                                .copied()
                                .unwrap_or(0.0),
                            ..select_all_observations(&frame.units[index])
                        };
                        units.extend(frame.get_unit_range(site).map(adjust_observations));
                        records
                    }
                };
            units.extend(iter_record_seasons(records, site).map(|season_index| {
                SeasonObservations {
                    season_index,
                    known_occupied: true,
                    ..SeasonObservations::default()
                }
            }));
            SiteHistory {
                site: site as u32,
                weight: if occupancy_totals { 1.0 } else { weight },
                total_weight: weight,
                units: start..units.len(),
            }
        };
        let sites: Vec<SiteHistory> = sites.iter().map(&mut build_history).collect();
        let get_predictor_block = |kind: Predictor| {
            let block = self.get_block(kind);
            let design = &block.design;
            PredictorBlock {
                basis: &design.basis,
                seasons: &design.seasons,
                first_parameter: block.start,
                rows_per_site: design.rows_per_site,
            }
        };
        let late_detection = self
            .late_detection
            .as_ref()
            .filter(|_| matches!(conditioning, ConditioningData::Fitted { .. }));
        let find_trials = |kind| Some((self.find_trials(kind)?.1, kind));
        let trials = [
            find_trials(Predictor::Detection),
            late_detection.map(|trials| (trials.outcomes[..].into(), Predictor::LateDetection)),
            find_trials(Predictor::FalsePositive),
            find_trials(Predictor::Certainty),
        ];
        let designs = DynamicDesigns {
            seasons: frame.season_count,
            dimension: self.dimension,
            initial: get_predictor_block(Predictor::Occupancy),
            colonisation: get_predictor_block(Predictor::Colonisation),
            extinction: get_predictor_block(Predictor::Extinction),
            trials: trials
                .map(|trials| trials.map(|(outcomes, kind)| (get_predictor_block(kind), outcomes))),
            revisit_offset: self.find_parameter(Predictor::RevisitOffset),
            occupancy_totals,
        };
        DynamicLikelihood::new(designs, &sites, &units)
    }

    fn select_fitted_observations(&self, index: usize) -> SeasonObservations {
        let unit = &self.data.frame.units[index];
        let base_rows = unit.base_rows();
        if let Some(late_detection) = self
            .late_detection
            .as_ref()
            .filter(|_| unit.is_undetected_in_base())
        {
            SeasonObservations {
                base_trials: base_rows,
                remaining_trials: unit.rows_after_detection(),
                late_detection: late_detection.rows[index]..late_detection.rows[index + 1],
                ..select_all_observations(unit)
            }
        } else if self
            .settings
            .has_revisit_offset
            .is_some_and(|has_revisit_offset| has_revisit_offset[index])
        {
            SeasonObservations {
                remaining_trials: base_rows.end..unit.end,
                base_trials: base_rows,
                has_revisit_offset: true,
                ..select_all_observations(unit)
            }
        } else {
            select_all_observations(unit)
        }
    }
}

/// The season indices of those of the sorted `records` that are at `site`.
fn iter_record_seasons(records: &[(u32, u32)], site: usize) -> impl Iterator<Item = u32> {
    let first_record = records.partition_point(|record| (record.0 as usize) < site);
    let site_records = records[first_record..]
        .iter()
        .take_while(move |record| record.0 as usize == site);
    site_records.map(|record| record.1)
}

fn select_all_observations(unit: &SiteSeason) -> SeasonObservations {
    SeasonObservations {
        season_index: unit.season_index,
        remaining_trials: unit.rows(),
        known_occupied: unit.has_detection(),
        ..SeasonObservations::default()
    }
}
