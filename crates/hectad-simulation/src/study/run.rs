//! Simulates a study's counties and fits them.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::design::{ScenarioInstance, add_error_context, count_replicates, reject};
use super::{Estimator, Study, StudyResult};
use crate::{Simulation, Simulator, VirtualSpecies};
use hectad_occupancy::{
    Cancel, DiagnosisOptions, Error, Estimate, Fit, FitOptions, Result, Status, Trials, Verdict,
    diagnose, fit,
};
use hectad_occupancy::{fit_without_conditional, summarise_visits};

/// The result of one replicate. Only [`Study::summarise`] reads it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    /// A checksum of the study.
    pub(super) study: u32,
    pub(super) replicate: usize,
    pub(super) reporting_rate: f64,
    pub(super) naive_occupancy: Option<f64>,
    pub(super) blank_first_share: Option<f64>,
    /// For each model, its estimate or the reason that it has none.
    pub(super) estimates: Vec<std::result::Result<ReplicateEstimate, String>>,
    /// The verdict, and whether the test rejected.
    pub(super) verdict: Option<(Verdict, bool)>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct ReplicateEstimate {
    pub estimate: f64,
    pub interval: Option<[f64; 2]>,
    pub at_boundary: bool,
    pub detection: Option<f64>,
    pub level_error: Option<f64>,
}

/// One replicate's trials, with the true mean occupancy in each season.
struct SimulatedSpecies {
    trials: Trials,
    seasons: Vec<i32>,
    occupancy: Vec<f64>,
}

impl From<Simulation> for SimulatedSpecies {
    fn from(mut simulation: Simulation) -> Self {
        Self {
            occupancy: simulation.truth.species.swap_remove(0).occupancy,
            seasons: simulation.truth.seasons,
            trials: simulation.trials,
        }
    }
}

impl From<VirtualSpecies> for SimulatedSpecies {
    fn from(species: VirtualSpecies) -> Self {
        Self {
            seasons: (1..).take(species.occupancy.len()).collect(),
            occupancy: species.occupancy,
            trials: species.trials,
        }
    }
}

impl Study {
    /// Runs the whole study, as [`Study::run_replicates`] runs a part.
    pub fn run(
        &self,
        progress: &(dyn Fn(usize, usize) + Sync),
        cancel: &Cancel,
    ) -> Result<StudyResult> {
        self.summarise(self.run_replicates(0..self.size()?, progress, cancel)?)
    }

    /// Runs some of the [`Study::size`] counties, in parallel. However they are partitioned, their outcomes
    /// summarise to the same result.
    ///
    /// `progress` gets the counties done and the number asked for. `cancel` is checked before each
    /// county.
    pub fn run_replicates(
        &self,
        replicates: Range<usize>,
        progress: &(dyn Fn(usize, usize) + Sync),
        cancel: &Cancel,
    ) -> Result<Vec<Outcome>> {
        let cases = self.expand_scenarios()?;
        if replicates.end > count_replicates(&cases) {
            return reject(format!(
                "the study has {} counties, not {}",
                count_replicates(&cases),
                replicates.end
            ));
        }
        let study = self.compute_checksum();
        let simulators: Vec<OnceLock<Result<Simulator>>> =
            cases.iter().map(|_| OnceLock::new()).collect();
        let (completed_count, total_count) = (AtomicUsize::new(0), replicates.len());
        let run = |replicate: usize| {
            if cancel.is_requested() {
                return Err(Error::Cancelled);
            }
            let index = cases.partition_point(|case| case.replicates.end <= replicate);
            let case = &cases[index];

            let seed = self.derive_seed(case, replicate);
            let county = match case.uneven_sites {
                Some(habits) => habits.simulate(case.scenario.sites, seed).into(),
                None => {
                    let simulator =
                        simulators[index].get_or_init(|| Simulator::new(&case.scenario));
                    simulator.as_ref().map_err(Error::clone)?.run(seed).into()
                }
            };
            let outcome = case.fit_replicate(&county, study, replicate, seed)?;
            progress(
                completed_count.fetch_add(1, Ordering::Relaxed) + 1,
                total_count,
            );
            Ok(outcome)
        };
        replicates
            .into_par_iter()
            .with_max_len(8)
            .map(run)
            .collect()
    }

    /// A county's seed depends on its scenario's name, not on the scenarios or models beside it.
    fn derive_seed(&self, case: &ScenarioInstance, replicate: usize) -> u64 {
        let number = replicate - case.replicates.start;
        let county = format!("{}\n{}\n{number}", case.group, case.label);
        xxh3_64_with_seed(county.as_bytes(), self.seed)
    }

    /// Small enough to pass through any language's JSON numbers.
    pub(super) fn compute_checksum(&self) -> u32 {
        xxh3_64(&serde_json::to_vec(self).unwrap_or_default()) as u32
    }
}

impl ScenarioInstance {
    fn fit_replicate(
        &self,
        county: &SimulatedSpecies,
        study: u32,
        replicate: usize,
        seed: u64,
    ) -> Result<Outcome> {
        let trials = &county.trials;
        let shared_options = FitOptions {
            seed,
            ..self.fit.clone()
        };
        let mut default_fit = None;
        let mut estimates = Vec::with_capacity(self.models.len());
        for model in &self.models {
            let Some(options) = model.build_fit_options(&shared_options) else {
                estimates.push(estimate_reporting_rate_change(county));
                continue;
            };
            let fit_result = if options.model.counts_visits() {
                fit_without_conditional(trials, &options)
            } else {
                fit(trials, &options)
            };
            estimates.push(match fit_result {
                Ok(model_fit) => {
                    let replicate_estimate = extract_estimate(&model_fit, county);
                    if *model == Estimator::Model(shared_options.model) {
                        default_fit = Some(model_fit);
                    }
                    replicate_estimate
                }
                // An error in the study's options shows in the first county. Later errors are due to sampling.
                Err(error)
                    if replicate == self.replicates.start && has_default_fit(trials, &options) =>
                {
                    return Err(add_error_context(
                        &format!("scenario `{}`, model `{model}`", self.label),
                        error,
                    ));
                }
                Err(error) => Err(error.to_string()),
            });
        }
        let diagnose_replicate = || {
            let options =
                Estimator::Model(shared_options.model).build_fit_options(&shared_options)?;
            let model_fit = default_fit.or_else(|| fit(trials, &options).ok())?;
            let diagnosis = diagnose(trials, &model_fit, &DiagnosisOptions::default()).ok()?;
            Some((
                diagnosis.verdict,
                diagnosis.test.is_some_and(|test| test.p_value < 0.05),
            ))
        };
        let (naive_occupancy, blank_first_share) =
            compute_unit_proportions(trials, self.scenario.base_visits);
        Ok(Outcome {
            study,
            replicate,
            reporting_rate: compute_proportion(trials.detected.iter().copied()).unwrap_or(0.0),
            naive_occupancy,
            blank_first_share,
            estimates,
            verdict: self.diagnose.then(diagnose_replicate).flatten(),
        })
    }
}

fn has_default_fit(trials: &Trials, options: &FitOptions) -> bool {
    let default_options = FitOptions {
        model: options.model,
        ..FitOptions::default()
    };
    fit(trials, &default_options).is_ok()
}

fn extract_estimate(
    fit: &Fit,
    county: &SimulatedSpecies,
) -> std::result::Result<ReplicateEstimate, String> {
    let truth = county;
    let (mut value, mut level_error) = (fit.occupancy, None);
    if truth.seasons.len() > 1 {
        let overall_trend = fit.trend.as_ref().and_then(|trend| trend.regions.first());
        let series = overall_trend
            .map(|trend| &trend.projected)
            .filter(|series| series.seasons == truth.seasons);
        value = series.and_then(|_| fit.change()).unwrap_or_default();
        let total_occupancy: Option<f64> =
            series.and_then(|series| series.occupancy.iter().map(|year| year.estimate).sum());
        level_error = total_occupancy
            .map(|total_occupancy| total_occupancy / truth.occupancy.iter().sum::<f64>() - 1.0);
    }
    let Estimate {
        estimate,
        lower,
        upper,
    } = value;
    match estimate {
        Some(estimate) if estimate.is_finite() && fit.status != Status::Failed => {
            Ok(ReplicateEstimate {
                estimate,
                interval: lower.zip(upper).map(<[f64; 2]>::from),
                at_boundary: fit.status == Status::Boundary,
                detection: fit.detection.estimate,
                level_error,
            })
        }
        _ => Err(format!("no estimate, with status {}", fit.status.name())),
    }
}

fn estimate_reporting_rate_change(
    county: &SimulatedSpecies,
) -> std::result::Result<ReplicateEstimate, String> {
    let Trials {
        season, detected, ..
    } = &county.trials;
    let compute_rate = |year: &i32| {
        compute_proportion(
            season
                .iter()
                .zip(detected)
                .filter(|row| row.0 == year)
                .map(|row| *row.1),
        )
    };
    let seasons = &county.seasons;
    match (
        seasons.first().and_then(compute_rate),
        seasons.last().and_then(compute_rate),
    ) {
        (Some(first_occupancy), Some(last_occupancy)) if first_occupancy > 0.0 => {
            Ok(ReplicateEstimate {
                estimate: last_occupancy / first_occupancy - 1.0,
                ..ReplicateEstimate::default()
            })
        }
        _ => Err("no record in the first season, or no visit in the last".into()),
    }
}

/// The proportion of units with a record, and the proportion of revisited units with no detection in their base visits.
fn compute_unit_proportions(trials: &Trials, base_visits: usize) -> (Option<f64>, Option<f64>) {
    let Ok((naive_occupancy, visits)) = summarise_visits(trials, base_visits) else {
        return (None, None);
    };
    (
        Some(naive_occupancy),
        divide_counts(visits.undetected_first_units, visits.revisited_units),
    )
}

pub(super) fn compute_proportion(cases: impl Iterator<Item = bool>) -> Option<f64> {
    let (success_count, total_count) =
        cases.fold((0, 0), |(success_count, total_count), is_success| {
            (success_count + usize::from(is_success), total_count + 1)
        });
    divide_counts(success_count, total_count)
}

fn divide_counts(numerator: usize, denominator: usize) -> Option<f64> {
    (denominator > 0).then(|| numerator as f64 / denominator as f64)
}
