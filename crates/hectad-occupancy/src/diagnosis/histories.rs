//! MacKenzie and Bailey's (2004) comparison of observed and expected detection histories.
//!
//! Over every possible history of a cohort of n sites, Pearson's sum of (O - E)^2/E equals the sum
//! of O^2/E over the observed histories, minus n. Its null distribution is a parametric bootstrap.

use std::collections::BTreeMap;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::defaults::covariates::{VISIT, depends_on_outcomes};
use crate::design::{ModelData, PredictionScope};
use crate::model::{ModelSettings, OccupancyModel};
use crate::optimise::maximise_newton;
use crate::predictor::Predictor;
use crate::site_season::SiteSeason;
use crate::{FitOptions, Result, Trials};

const REPLICATE_COUNT: u64 = 999;
/// The work of one statistic grows with the distinct histories times the trials.
const MAX_STATISTIC_COST: usize = 20_000_000;

/// Pearson's statistic over every possible history, against its parametric bootstrap.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct HistoryTest {
    /// Summed over cohorts of sites that share their visit numbers, with no pooling.
    pub chi_square: f64,
    /// The proportion of simulated data sets with a statistic at least as large.
    pub p_value: f64,
    /// The statistic over its simulated mean; above 1, the data vary more than the model allows.
    pub c_hat: f64,
    /// How many data sets were simulated.
    pub replicates: usize,
}

fn compute_chi_square(
    cohorts: &[Vec<SiteSeason>],
    detected: &[bool],
    (occupancy, detection): &(Vec<f64>, Vec<f64>),
) -> f64 {
    let mut statistic = 0.0;
    for cohort in cohorts {
        let mut observed_counts: BTreeMap<&[bool], f64> = BTreeMap::new();
        cohort.iter().for_each(|unit| {
            *observed_counts
                .entry(&detected[unit.start as usize..unit.end as usize])
                .or_default() += 1.0
        });
        for (history, observed_count) in observed_counts {
            let if_unoccupied = f64::from(!history.contains(&true));
            let compute_probability = |unit: &SiteSeason| {
                let if_occupied: f64 = history
                    .iter()
                    .zip(&detection[unit.start as usize..])
                    .map(|(&is_detected, p)| if is_detected { *p } else { 1.0 - p })
                    .product();
                occupancy[unit.site as usize] * (if_occupied - if_unoccupied) + if_unoccupied
            };
            statistic += observed_count * observed_count
                / cohort.iter().map(compute_probability).sum::<f64>();
        }
        // Unobserved histories add their expectations, which completes the sum.
        statistic -= cohort.len() as f64;
    }
    statistic
}

/// `None` unless there is one season and most sites had the full number of visits.
pub(super) fn test_histories(
    data: &ModelData,
    options: &FitOptions,
) -> Result<Option<HistoryTest>> {
    let frame = &data.frame;
    let max_visits = frame
        .units
        .iter()
        .map(SiteSeason::visit_count)
        .max()
        .unwrap_or(0);
    let is_fixed_design = 2 * frame
        .units
        .iter()
        .filter(|unit| unit.visit_count() == max_visits)
        .count()
        >= frame.units.len();
    let histories = frame.units.len().min(1 << max_visits.min(30));
    // Such covariates would have to be simulated along with the outcomes.
    let reads_outcomes = data
        .specification
        .get(Predictor::Detection)
        .formula
        .variables()
        .iter()
        .any(|name| depends_on_outcomes(name));
    if frame.is_dynamic()
        || data.groups.is_some()
        || !is_fixed_design
        || reads_outcomes
        || max_visits > 100
        || histories * frame.detected.len() > MAX_STATISTIC_COST
    {
        return Ok(None);
    }
    let visit_numbers = frame.get_trial_column(VISIT)?;
    let mut cohorts: BTreeMap<Vec<Option<String>>, Vec<SiteSeason>> = BTreeMap::new();
    for unit in &frame.units {
        cohorts
            .entry(
                unit.rows()
                    .map(|trial| visit_numbers.text(trial as usize))
                    .collect(),
            )
            .or_default()
            .push(*unit);
    }
    let cohorts: Vec<Vec<SiteSeason>> = cohorts.into_values().collect();
    let settings = ModelSettings::from_options(options).to_conditional();
    let model = OccupancyModel::new(data, settings);
    let point = model.find_maxima().1.remove(0).point;
    let probabilities = model.compute_probabilities(point.as_slice());
    let start = if point.amax() > 12.0 {
        model.compute_initial_values()
    } else {
        point
    };
    let simulate = |replicate: u64| -> Result<f64> {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(options.seed ^ (replicate << 32));
        let mut trials: Trials = frame.trials.clone();
        for unit in &frame.units {
            let is_occupied = rng.random::<f64>() < probabilities.0[unit.site as usize];
            for trial in unit.rows().map(|trial| trial as usize) {
                let row = frame.get_original_row(trial);
                trials.detected[row] = rng.random::<f64>() < probabilities.1[trial] && is_occupied;
            }
        }
        let data = ModelData::new(
            &trials,
            data.specification.clone(),
            None,
            PredictionScope::VisitedSites,
        )?;
        let model = OccupancyModel::new(&data, settings);
        let point = maximise_newton(&model.build_objective(None), start.clone(), &[]).point;
        Ok(compute_chi_square(
            &cohorts,
            &data.frame.detected,
            &model.compute_probabilities(point.as_slice()),
        ))
    };
    let mut simulated_statistics = (1..=REPLICATE_COUNT)
        .into_par_iter()
        .map(simulate)
        .collect::<Result<Vec<f64>>>()?;
    simulated_statistics.retain(|statistic| statistic.is_finite());
    let chi_square = compute_chi_square(&cohorts, &frame.detected, &probabilities);
    let extreme_count = simulated_statistics
        .iter()
        .filter(|&&statistic| statistic >= chi_square)
        .count();
    let c_hat =
        chi_square * simulated_statistics.len() as f64 / simulated_statistics.iter().sum::<f64>();
    let test = HistoryTest {
        chi_square,
        p_value: (extreme_count + 1) as f64 / (simulated_statistics.len() + 1) as f64,
        c_hat,
        replicates: simulated_statistics.len(),
    };
    Ok(c_hat.is_finite().then_some(test))
}
