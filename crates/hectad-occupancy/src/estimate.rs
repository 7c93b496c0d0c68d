//! Estimates with 95% Wald or percentile intervals.

use hectad_data::math::interpolate_quantile;
pub use hectad_data::math::{logistic, logit};
use serde::{Deserialize, Serialize};

/// The 97.5% point of the standard normal.
pub const Z_95: f64 = 1.959_963_984_540_054;

/// The upper tail probability of `statistic` under a chi-square distribution.
pub fn compute_chi_square_tail(statistic: f64, degrees_of_freedom: usize) -> f64 {
    if statistic > 0.0 && statistic.is_finite() {
        statrs::function::gamma::gamma_ur(degrees_of_freedom as f64 / 2.0, statistic / 2.0)
    } else {
        f64::from(statistic != f64::INFINITY)
    }
}

/// A value with its 95% interval.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    /// The value.
    pub estimate: Option<f64>,
    /// The interval's lower end.
    pub lower: Option<f64>,
    /// The interval's upper end.
    pub upper: Option<f64>,
}

impl Estimate {
    /// `value` plus and minus 1.96 standard errors, each passed through the increasing `transform`.
    pub(crate) fn from_wald(
        value: f64,
        standard_error: Option<f64>,
        transform: impl Fn(f64) -> f64,
    ) -> Self {
        let transform_finite =
            |value: f64| Some(transform(value)).filter(|value| value.is_finite());
        Self {
            estimate: transform_finite(value),
            lower: standard_error
                .and_then(|standard_error| transform_finite(value - Z_95 * standard_error)),
            upper: standard_error
                .and_then(|standard_error| transform_finite(value + Z_95 * standard_error)),
        }
    }

    /// This probability, with an interval that also contains `other`'s. A missing limit is 0 or 1.
    pub(crate) fn widen_to(self, other: Self) -> Self {
        Self {
            lower: self
                .lower
                .map(|lower| lower.min(other.lower.unwrap_or(0.0))),
            upper: self
                .upper
                .map(|upper| upper.max(other.upper.unwrap_or(1.0))),
            ..self
        }
    }

    /// This estimate with the middle 95% of `draws` as its interval.
    pub(crate) fn with_percentiles(self, mut draws: Vec<f64>) -> Self {
        draws.retain(|draw| draw.is_finite());
        draws.sort_by(f64::total_cmp);
        let compute_quantile = |probability: f64| {
            (self.estimate.is_some() && !draws.is_empty())
                .then(|| interpolate_quantile(&draws, probability))
        };
        Self {
            lower: compute_quantile(0.025),
            upper: compute_quantile(0.975),
            ..self
        }
    }
}
