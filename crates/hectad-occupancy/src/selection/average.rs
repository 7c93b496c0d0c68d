//! Model-averaged predictions. The estimate is the weighted mean of the fits' estimates (Burnham and
//! Anderson 2002). Each limit is the value at which the weighted mean of the fits' tail areas is 2.5%
//! (Turek and Fletcher 2012), with each fit's interval read as normal on the logit or log scale.

use rayon::prelude::*;

use crate::estimate::{Z_95, logistic, logit};
use crate::{Estimate, Prediction};

/// A fit with a smaller weight is ignored where it lacks an estimate or an interval.
const NEGLIGIBLE_WEIGHT: f64 = 1e-3;
const BISECTION_COUNT: usize = 40;

/// The average of several fits' predictions for the same rows, with `weights` that sum to 1.
pub fn average_predictions(predictions: &[Vec<Prediction>], weights: &[f64]) -> Vec<Prediction> {
    if let [only_prediction] = predictions {
        return only_prediction.clone();
    }
    let average_row = |row: usize| {
        let iter_fits = || {
            predictions
                .iter()
                .map(|rows| rows[row])
                .zip(weights.iter().copied())
        };
        Prediction {
            occupancy: average_estimates(
                iter_fits().map(|(prediction, weight)| (prediction.occupancy, weight)),
                logit,
                logistic,
            ),
            abundance: average_estimates(
                iter_fits().map(|(prediction, weight)| (prediction.abundance, weight)),
                |mean| mean.max(1e-300).ln(),
                f64::exp,
            ),
            outside_range: iter_fits().any(|(prediction, weight)| {
                prediction.outside_range && weight >= NEGLIGIBLE_WEIGHT
            }),
        }
    };
    (0..predictions.first().map_or(0, Vec::len))
        .into_par_iter()
        .map(average_row)
        .collect()
}

/// `value` of each estimate with its weight, renormalised, unless one that matters has none.
fn collect_weighted<T>(
    estimates: impl Iterator<Item = (Estimate, f64)>,
    value: impl Fn(Estimate) -> Option<T>,
) -> Option<Vec<(T, f64)>> {
    let mut values = Vec::new();
    for (estimate, weight) in estimates.filter(|&(_, weight)| weight > 0.0) {
        match value(estimate) {
            Some(value) => values.push((value, weight)),
            None if weight < NEGLIGIBLE_WEIGHT => {}
            None => return None,
        }
    }
    let total_weight: f64 = values.iter().map(|(_, weight)| weight).sum();
    values
        .iter_mut()
        .for_each(|(_, weight)| *weight /= total_weight);
    Some(values).filter(|values| !values.is_empty())
}

fn average_estimates(
    estimates: impl Iterator<Item = (Estimate, f64)> + Clone,
    link: fn(f64) -> f64,
    inverse_link: fn(f64) -> f64,
) -> Estimate {
    let Some(values) = collect_weighted(estimates.clone(), |estimate| estimate.estimate) else {
        return Estimate::default();
    };
    let mean: f64 = values.iter().map(|(value, weight)| value * weight).sum();
    let intervals = collect_weighted(estimates, |estimate| {
        Some([link(estimate.lower?), link(estimate.upper?)])
    });
    let find_limit = |side: usize| {
        let intervals = intervals.as_ref()?;
        let compute_lower_tail = |limit: f64| -> f64 {
            let compute_weighted_tail = |&([lower, upper], weight): &([f64; 2], f64)| {
                let z =
                    (limit - f64::midpoint(lower, upper)) * 2.0 * Z_95 / (upper - lower).max(1e-12);
                weight * statrs::function::erf::erfc(-z / std::f64::consts::SQRT_2) / 2.0
            };
            intervals.iter().map(compute_weighted_tail).sum()
        };
        // The limit lies between the fits' own limits.
        let iter_limits = || intervals.iter().map(|(interval, _)| interval[side]);
        let (mut lower_bound, mut upper_bound) = (
            iter_limits().fold(f64::INFINITY, f64::min),
            iter_limits().fold(f64::NEG_INFINITY, f64::max),
        );
        for _ in 0..BISECTION_COUNT {
            let middle = f64::midpoint(lower_bound, upper_bound);
            if compute_lower_tail(middle) < [0.025, 0.975][side] {
                lower_bound = middle;
            } else {
                upper_bound = middle;
            }
        }
        Some(inverse_link(f64::midpoint(lower_bound, upper_bound)))
    };
    Estimate {
        estimate: Some(mean),
        lower: find_limit(0).map(|lower| lower.min(mean)),
        upper: find_limit(1).map(|upper| upper.max(mean)),
    }
}

pub(super) fn compute_akaike_weights(criteria: &[f64]) -> Vec<f64> {
    let min_criterion = criteria.iter().copied().fold(f64::INFINITY, f64::min);
    let total_weight: f64 = criteria
        .iter()
        .map(|criterion| ((min_criterion - criterion) / 2.0).exp())
        .sum();
    criteria
        .iter()
        .map(|criterion| ((min_criterion - criterion) / 2.0).exp() / total_weight)
        .collect()
}
