//! The cases that each single-season model forms from a site's detection history.
//!
//! The conditional model has one case for each site. After base visits with no detection, the
//! anchored model has the partial likelihood (Cox 1975)
//!
//! ```text
//!   P(base visits) P(visits after the first detection | occupied)
//! ```
//!
//! and the revisit test has P(base visits) P*(all visits) / P*(base visits), where P* adds its
//! offset to the log-odds of occupancy. With false positives, a detection here is a certain one.

use foldhash::HashMapExt;

use super::occupancy_model::{Likelihood, OccupancyModel};
use crate::Model;
use crate::kernel::Basis;
use crate::likelihood::{
    Case, CountParameters, Grouping, LatentState, ObservationTerm, OccupancyState,
    SingleSeasonLikelihood,
};
use crate::predictor::Predictor;
use crate::site_season::SiteSeason;

/// With fewer nodes than this, even a group of one site with no detection needs adaptive
/// quadrature.
const MIN_NON_ADAPTIVE_NODES: usize = 7;

impl OccupancyModel<'_> {
    /// A unit with all its visits.
    fn build_full_case(&self, unit: &SiteSeason, weight: f64) -> Case {
        let counts_visits = self.settings.model.counts_visits();
        let extra_visits = if counts_visits { unit.extra_visits } else { 0 };
        let known_occupied =
            unit.has_detection() | (self.settings.model == Model::Joint && extra_visits > 0);
        let state = OccupancyState::from_known_occupied(known_occupied);
        Case {
            site: unit.site,
            trials: unit.rows(),
            weight,
            state,
            extra_visits,
            has_revisit_offset: false,
        }
    }

    #[inline(always)]
    fn add_cases(&self, index: usize, weight: f64, cases: &mut Vec<Case>) {
        let unit = &self.data.frame.units[index];
        let full_case = self.build_full_case(unit, weight);
        let base_case = Case {
            trials: unit.base_rows(),
            state: OccupancyState::Unknown,
            ..full_case.clone()
        };
        let build_conditioned = |trials, weight| Case {
            trials,
            weight,
            state: OccupancyState::ConditionedOccupied,
            ..full_case.clone()
        };
        if self.settings.model == Model::Anchored && unit.is_revisited_undetected() {
            cases.push(base_case);
            let later_rows = unit.rows_after_detection();
            if later_rows.is_empty() {
                return;
            }
            if self.has_abundance()
                || self
                    .get_groups()
                    .is_some_and(|groups| groups.predictor == Predictor::Detection)
            {
                // The visits up to the first detection are informative about the site's effect or
                // abundance, so condition on them.
                cases.extend([
                    build_conditioned(unit.rows(), weight),
                    build_conditioned(unit.start..later_rows.start, -weight),
                ]);
            } else {
                cases.push(build_conditioned(later_rows, weight));
            }
        } else if self
            .settings
            .has_revisit_offset
            .is_some_and(|has_revisit_offset| has_revisit_offset[index])
        {
            // The base visits without the offset, times the revisits given them with it.
            let offset_base_case = Case {
                has_revisit_offset: true,
                weight: -weight,
                ..base_case.clone()
            };
            cases.extend([
                base_case,
                Case {
                    has_revisit_offset: true,
                    ..full_case
                },
                offset_base_case,
            ]);
        } else {
            cases.push(full_case);
        }
    }

    /// The likelihood of these visited sites, with their weights.
    pub(super) fn build_single_season_likelihood(&self, sites: &[(usize, f64)]) -> Likelihood {
        let has_kinds = (self.data.frame.certainty.as_ref()).is_some_and(|certainty| {
            certainty.allows_false.is_some() || self.find_block(Predictor::Certainty).is_some()
        });
        let merged_cases = (self.get_groups().is_none() && !self.has_covariates() && !has_kinds)
            .then(|| self.merge_identical(sites));
        let units = merged_cases.as_deref().unwrap_or(sites);
        let mut cases = Vec::with_capacity(units.len());
        for &(index, weight) in units {
            self.add_cases(index, weight, &mut cases);
        }
        if self.has_abundance() {
            // Its cost is in the detections, so cases with equally many should share a vector.
            cases.sort_by_cached_key(|case| self.data.frame.count_detections(case.trials.clone()));
        }
        self.build_likelihood(cases, sites)
    }

    /// For each site of the frame, the prior and the posterior probability of occupancy, or mean
    /// abundance in a model of that.
    pub fn compute_single_season_states(&self, point: &[f64]) -> Vec<[f64; 2]> {
        let frame = &self.data.frame;
        let unvisited_units =
            (frame.visited_site_count()..frame.sites.len()).map(|site| SiteSeason {
                site: site as u32,
                ..SiteSeason::default()
            });
        let cases = frame
            .units
            .iter()
            .copied()
            .chain(unvisited_units)
            .map(|unit| self.build_full_case(&unit, 1.0))
            .collect();
        let mut states = self.build_likelihood(cases, &[]).compute_states(point);
        // A count model would read no visits at all as no extra visits.
        states[frame.visited_site_count()..]
            .iter_mut()
            .for_each(|state| state[1] = state[0]);
        states
    }

    /// One unit of each equivalence class, with the class's total weight. Valid only without
    /// covariates.
    fn merge_identical(&self, sites: &[(usize, f64)]) -> Vec<(usize, f64)> {
        let (has_revisit_offset, mut merged_cases) = (self.settings.has_revisit_offset, Vec::new());
        let uses_detection_order =
            self.settings.model == Model::Anchored || has_revisit_offset.is_some();
        let mut indices = foldhash::HashMap::with_capacity(64);
        for &(index, weight) in sites {
            let unit = &self.data.frame.units[index];
            let initial_non_detections = if uses_detection_order {
                unit.first_detection - unit.start
            } else {
                0
            };
            let pack =
                |high_bits: u32, low_bits: u32| u64::from(high_bits) << 32 | u64::from(low_bits);
            let offset_flag = u32::from(
                has_revisit_offset.is_some_and(|has_revisit_offset| has_revisit_offset[index]),
            );
            let key = (
                pack(unit.visit_count(), unit.detection_count),
                pack(initial_non_detections, 2 * unit.extra_visits + offset_flag),
            );
            // Nearly every key is already present, and a lookup is faster than the entry API.
            let merged_index = indices.get(&key).copied().unwrap_or_else(|| {
                indices.insert(key, merged_cases.len());
                merged_cases.push((index, 0.0));
                merged_cases.len() - 1
            });
            merged_cases[merged_index].1 += weight;
        }
        merged_cases
    }

    fn build_likelihood(&self, mut cases: Vec<Case>, sites: &[(usize, f64)]) -> Likelihood {
        let grouping = self.assign_groups(&mut cases, sites);
        if self.has_abundance() {
            return self.build_abundance_likelihood(cases);
        }
        let mut terms = Vec::new();
        for (state, kind) in [
            (LatentState::Occupied, Predictor::Detection),
            (LatentState::Unoccupied, Predictor::FalsePositive),
            (LatentState::Occupied, Predictor::Certainty),
        ] {
            if let Some((block, outcomes)) = self.find_trials(kind) {
                let term = ObservationTerm::Trials {
                    basis: &block.design.basis,
                    outcomes,
                    first_parameter: block.start,
                };
                terms.push((state, term));
            }
        }
        for (state, probability, mean) in [
            (
                LatentState::Occupied,
                Predictor::ExtraVisits,
                Predictor::CountMean,
            ),
            (
                LatentState::Unoccupied,
                Predictor::ExtraVisitsUnoccupied,
                Predictor::CountMeanUnoccupied,
            ),
        ] {
            if let Some(probability) = self.find_block(probability) {
                let log_mean = self
                    .find_parameter(mean)
                    .unwrap_or(self.get_block(Predictor::CountMean).start);
                let indices = CountParameters {
                    probability: probability.start,
                    log_mean,
                    log_size: self.find_parameter(Predictor::CountSize),
                };
                terms.push((
                    state,
                    ObservationTerm::Counts {
                        basis: &probability.design.basis,
                        indices,
                    },
                ));
            }
        }
        let likelihood = SingleSeasonLikelihood::new(
            &cases,
            &self.get_block(Predictor::Occupancy).design.basis,
            self.find_parameter(Predictor::RevisitOffset),
            &terms,
        );
        self.integrate(Box::new(likelihood), || grouping)
    }

    /// The term of abundance sums over every state, so the cases have no factor psi.
    fn build_abundance_likelihood(&self, mut cases: Vec<Case>) -> Likelihood {
        cases
            .iter_mut()
            .for_each(|case| case.state = OccupancyState::ConditionedOccupied);
        let term = ObservationTerm::Abundance {
            bases: [Predictor::Abundance, Predictor::Detection]
                .map(|kind| &self.get_block(kind).design.basis),
            outcomes: &self.data.frame.detected,
        };
        let empty_basis = Basis::untransformed(Vec::new(), None);
        let terms = [(LatentState::Occupied, term)];
        Likelihood::Fixed(Box::new(SingleSeasonLikelihood::new(
            &cases,
            &empty_basis,
            None,
            &terms,
        )))
    }

    /// Gives each case its group. Sites' weights move from the cases to the groups, whose sites
    /// must share one. A site that is not among `sites` has a weight of 1.
    fn assign_groups(&self, cases: &mut [Case], sites: &[(usize, f64)]) -> Grouping {
        let Some(groups) = self.get_groups() else {
            return Grouping::default();
        };
        let group_count = groups.labels.len();
        let has_few_nodes = self.settings.nodes < Some(MIN_NON_ADAPTIVE_NODES);
        let mut grouping = Grouping {
            case_groups: Vec::new(),
            weights: vec![0.0; group_count],
            is_adaptive: vec![has_few_nodes; group_count],
        };
        let mut first_site = vec![None; group_count];
        let mut weights = vec![1.0; groups.site_groups.len()];
        sites
            .iter()
            .for_each(|&(site, weight)| weights[site] = weight);
        for case in cases {
            let group = groups.site_groups[case.site as usize] as usize;
            if case.state == OccupancyState::ConditionedOccupied
                && groups.predictor == Predictor::Detection
            {
                grouping.case_groups.push(grouping.weights.len() as u32);
                grouping
                    .weights
                    .push(std::mem::replace(&mut case.weight, 1.0));
                grouping.is_adaptive.push(true);
            } else {
                let weight = weights[case.site as usize];
                grouping.case_groups.push(group as u32);
                grouping.weights[group] = weight;
                case.weight /= weight;
                // The posterior of a single site with no detection is close to the prior, and may
                // be bimodal.
                grouping.is_adaptive[group] |= case.state != OccupancyState::Unknown
                    || *first_site[group].get_or_insert(case.site) != case.site;
            }
        }
        grouping
            .is_adaptive
            .iter_mut()
            .for_each(|is_adaptive| *is_adaptive &= self.settings.is_adaptive);
        grouping
    }
}
