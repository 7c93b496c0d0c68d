//! One estimate beside its true value, and the estimators that a validation compares.

use hectad_stats::{Estimate, Fit, FitOptions, Model, Series, Trials};
use serde::{Deserialize, Serialize};

use crate::{Result, trends};

/// Mean occupancy over the compared seasons.
pub const LEVEL: &str = "level";
/// Occupancy in the later compared season over that in the earlier.
pub const RATIO: &str = "ratio";
pub const REPORTING_RATE: &str = "reporting-rate";
pub const NORMAL_QUANTILE_95: f64 = 1.96;

/// One model's estimate of one quantity for one species.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ValidationMeasurement {
    /// The scenario of a virtual species, or the perturbation of a real one.
    pub test: String,
    /// The real species' name, or `virtual N`.
    pub species: String,
    /// The model's name, or `reporting-rate`.
    pub model: String,
    /// `level` for mean occupancy, or `ratio` for the later season's over the earlier's.
    pub quantity: String,
    /// The value that the estimate should have.
    pub truth: f64,
    /// The estimate, with its 95% interval.
    pub value: Estimate,
}

impl ValidationMeasurement {
    pub(super) fn new(
        test: &str,
        species: &str,
        model: &str,
        quantity: &str,
        truth: f64,
        value: Estimate,
    ) -> Self {
        Self {
            test: test.into(),
            species: species.into(),
            model: model.into(),
            quantity: quantity.into(),
            truth,
            value,
        }
    }

    /// The natural logarithm of the estimate over the truth, if that is finite.
    pub(super) fn compute_log_error(&self) -> Option<f64> {
        Some((self.value.estimate? / self.truth).ln()).filter(|error| error.is_finite())
    }

    /// Whether the interval holds the truth, if there is one.
    pub(super) fn is_covered(&self) -> Option<bool> {
        Some((self.value.lower?..=self.value.upper?).contains(&self.truth))
    }
}

/// The standard error of the logarithm of `value`, from the width of its interval.
pub fn compute_log_standard_error(value: &Estimate) -> Option<f64> {
    Some((value.upper? / value.lower?).ln() / (2.0 * NORMAL_QUANTILE_95))
        .filter(|error| error.is_finite())
}

/// One model's estimates for one species.
pub struct ModelEstimates {
    pub model: String,
    /// `None` for the reporting rate, which does not estimate occupancy.
    pub level: Option<Estimate>,
    pub ratio: Estimate,
}

/// Fits the requested model, and the conditional model and the reporting rate beside it.
pub struct Estimator<'a> {
    pub options: &'a FitOptions,
    /// The compared seasons, which are equal if there is only one.
    pub period: (i32, i32),
}

impl Estimator<'_> {
    pub fn is_dynamic(&self) -> bool {
        self.period.0 < self.period.1
    }

    /// The models of [`Estimator::estimate`], each with no estimate.
    pub fn list_missing_estimates(&self) -> Vec<ModelEstimates> {
        let mut names = vec![self.options.model.name(), Model::Conditional.name()];
        names.dedup();
        names.extend(self.is_dynamic().then_some(REPORTING_RATE));
        let build_missing = |name: &str| ModelEstimates {
            model: name.into(),
            level: (name != REPORTING_RATE).then(Estimate::default),
            ratio: Estimate::default(),
        };
        names.into_iter().map(build_missing).collect()
    }

    pub fn estimate(&self, trials: &Trials) -> Result<Vec<ModelEstimates>> {
        let fit = hectad_stats::fit(trials, self.options)?;
        let mut all_estimates = self.list_missing_estimates();
        for estimates in &mut all_estimates {
            if estimates.model == REPORTING_RATE {
                estimates.ratio.estimate = self.compute_reporting_rate_ratio(trials);
            } else {
                self.fill_from_fit(estimates, &fit);
            }
        }
        Ok(all_estimates)
    }

    fn fill_from_fit(&self, estimates: &mut ModelEstimates, fit: &Fit) {
        let (occupancy, series): (Estimate, Option<&Series>) =
            match estimates.model == fit.model.name() {
                true => (fit.occupancy, trends::get_overall_series(fit)),
                false => (
                    fit.conditional_occupancy,
                    trends::get_conditional_series(fit),
                ),
            };
        if !self.is_dynamic() {
            estimates.level = Some(occupancy);
        } else if let Some(series) = series {
            let yearly = trends::slice_series(series, self.period).occupancy;
            let total: Option<f64> = yearly.iter().map(|value| value.estimate).sum();
            estimates.level = Some(Estimate {
                estimate: total.map(|total| total / yearly.len() as f64),
                ..Estimate::default()
            });
            let change = series
                .change(self.period.0, self.period.1)
                .unwrap_or_default();
            let [estimate, lower, upper] =
                [change.estimate, change.lower, change.upper].map(|change| Some(1.0 + change?));
            estimates.ratio = Estimate {
                estimate,
                lower,
                upper,
            };
        }
    }

    fn compute_reporting_rate_ratio(&self, trials: &Trials) -> Option<f64> {
        let [earlier_index, later_index] = <[i32; 2]>::from(self.period).map(|season| {
            let outcomes =
                (trials.season.iter().zip(&trials.detected)).filter(|row| *row.0 == season);
            outcomes.clone().filter(|row| *row.1).count() as f64 / outcomes.count() as f64
        });
        Some(later_index / earlier_index).filter(|ratio| ratio.is_finite())
    }
}
