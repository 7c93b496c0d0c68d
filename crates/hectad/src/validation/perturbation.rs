//! Tests that need no truth: a real species' records are changed in a way whose effect is known.

use hectad_stats::{Estimate, Trials};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::measurement::{
    Estimator, LEVEL, ModelEstimates, NORMAL_QUANTILE_95, RATIO, ValidationMeasurement,
    compute_log_standard_error,
};
use crate::Result;

pub const INJECTED_DECLINE: &str = "injected-decline";
pub const THINNING: &str = "thinning";
pub const SPLIT_HALVES: &str = "split-halves";
/// The proportion of sites from which an injected decline removes the species.
pub const LOST_PROPORTION: f64 = 0.5;

/// Each test measures the ratio between the compared seasons or, for one season, the level.
pub fn measure_real_species(
    estimator: &Estimator,
    name: &str,
    trials: &Trials,
    seed: u64,
) -> Result<Vec<ValidationMeasurement>> {
    let rng = &mut Xoshiro256PlusPlus::seed_from_u64(seed);
    let (from_season, to_season) = estimator.period;
    let quantity = if estimator.is_dynamic() { RATIO } else { LEVEL };
    let get_value = |estimates: &ModelEstimates| match estimator.is_dynamic() {
        true => estimates.ratio,
        false => estimates.level.unwrap_or_default(),
    };
    let estimate_values = |trials: &Trials| {
        let all_estimates = estimator
            .estimate(trials)
            .unwrap_or_else(|_| estimator.list_missing_estimates());
        Vec::from_iter(all_estimates.iter().map(get_value))
    };
    // An error on the unchanged records is one of the settings, and stops the validation.
    let baselines = estimator.estimate(trials)?;
    let mut measurements = Vec::new();
    let mut add_test = |test: &str, compute_truth: fn(f64) -> f64, values: Vec<Estimate>| {
        for (baseline, value) in baselines.iter().zip(values) {
            if let Some(baseline_value) = get_value(baseline).estimate {
                measurements.push(ValidationMeasurement::new(
                    test,
                    name,
                    &baseline.model,
                    quantity,
                    compute_truth(baseline_value),
                    value,
                ));
            }
        }
    };

    let declining_trials = inject_decline(trials, (from_season + 1).min(to_season), to_season, rng);
    add_test(
        INJECTED_DECLINE,
        |baseline_value| (1.0 - LOST_PROPORTION) * baseline_value,
        estimate_values(&declining_trials),
    );

    if estimator.is_dynamic() {
        let thinning_seed: u64 = rng.random();
        let is_retained = |site: u32, season: i32| {
            let key = u64::from(site) << 32 | u64::from(season as u32);
            2 * season > from_season + to_season
                || Xoshiro256PlusPlus::seed_from_u64(thinning_seed ^ key).random()
        };
        add_test(
            THINNING,
            |baseline_value| baseline_value,
            estimate_values(&trials.filter(is_retained)),
        );
    }

    let is_in_first_half: Vec<bool> = trials.sites.ids.iter().map(|_| rng.random()).collect();
    let [first_half, second_half] = [true, false].map(|is_first_half| {
        estimate_values(&trials.filter(|site, _| is_in_first_half[site as usize] == is_first_half))
    });
    add_test(
        SPLIT_HALVES,
        |_| 1.0,
        first_half
            .iter()
            .zip(&second_half)
            .map(|(first_half, second_half)| divide_independent(first_half, second_half))
            .collect(),
    );
    Ok(measurements)
}

/// Removes the species from a random half of the sites, each from a random season of `first_loss..=last_loss` on.
fn inject_decline(
    trials: &Trials,
    first_loss: i32,
    last_loss: i32,
    rng: &mut Xoshiro256PlusPlus,
) -> Trials {
    let draw_loss_season = |_| match rng.random_bool(LOST_PROPORTION) {
        true => rng.random_range(first_loss..=last_loss),
        false => i32::MAX,
    };
    let loss_seasons: Vec<i32> = trials.sites.ids.iter().map(draw_loss_season).collect();
    let is_surviving = |site: u32, season: i32| season < loss_seasons[site as usize];
    let mut declining_trials = trials.clone();
    for (row, detected) in declining_trials.detected.iter_mut().enumerate() {
        *detected &= is_surviving(trials.site[row], trials.season[row]);
    }
    declining_trials
        .lone_records
        .retain(|&(site, season)| is_surviving(site, season));
    let mut records = trials.lone_records.iter();
    (declining_trials.is_lone_record_certain).retain(|_| {
        records
            .next()
            .is_some_and(|&(site, season)| is_surviving(site, season))
    });
    declining_trials
}

/// The ratio of two independent estimates, with a normal interval on the log scale.
fn divide_independent(numerator: &Estimate, denominator: &Estimate) -> Estimate {
    let estimate = (numerator.estimate.zip(denominator.estimate))
        .map(|(a, b)| a / b)
        .filter(|ratio| ratio.is_finite());
    let standard_errors =
        compute_log_standard_error(numerator).zip(compute_log_standard_error(denominator));
    let factor = standard_errors.map(|(a, b)| (NORMAL_QUANTILE_95 * a.hypot(b)).exp());
    let bounds = estimate.zip(factor);
    Estimate {
        estimate,
        lower: bounds.map(|(ratio, factor)| ratio / factor),
        upper: bounds.map(|(ratio, factor)| ratio * factor),
    }
}
