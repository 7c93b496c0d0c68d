//! The logit transform and sample quantiles.

/// The probability with these log-odds.
#[inline]
pub fn logistic(logit: f64) -> f64 {
    1.0 / (1.0 + (-logit).exp())
}

/// The log-odds of `probability`, which is clamped so that they are finite at 0 and 1.
#[inline]
pub fn logit(probability: f64) -> f64 {
    (probability.max(1e-300) / (1.0 - probability).max(1e-16)).ln()
}

/// A quantile of at least one value, interpolated as R's `quantile` does by default.
pub fn interpolate_quantile(sorted_values: &[f64], probability: f64) -> f64 {
    let position = probability * (sorted_values.len() - 1) as f64;
    let [lower, upper] =
        [position.floor(), position.ceil()].map(|index| sorted_values[index as usize]);
    lower + (upper - lower) * position.fract()
}
