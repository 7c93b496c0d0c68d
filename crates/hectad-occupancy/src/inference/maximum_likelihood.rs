//! A model at the maximum of its penalised likelihood, and profile intervals around that.

use super::result::Status;
use crate::estimate::Z_95;
use crate::model::{OccupancyModel, PenalisedLogLikelihood, Solution};
use crate::optimise::{DerivativeOrder, Derivatives, Objective, ProfileLikelihood};

/// A model at its maximum.
pub(crate) struct MaximumLikelihoodFit<'a> {
    pub model: &'a OccupancyModel<'a>,
    pub objective: PenalisedLogLikelihood<'a>,
    pub solution: Solution,
    pub status: Status,
    /// Whether some fitted probability is not identified.
    pub has_ridge: bool,
    /// Whether a model of false positives fits one rate of records to all sites.
    pub(super) has_one_state: bool,
    /// Whether some site's mean abundance is held at its limit.
    pub(super) has_infinite_abundance: bool,
}

impl<'a> MaximumLikelihoodFit<'a> {
    pub fn new(model: &'a OccupancyModel<'a>) -> Self {
        let (objective, solution) = model.solve();
        Self::from_solution(model, objective, solution)
    }

    pub fn from_solution(
        model: &'a OccupancyModel<'a>,
        objective: PenalisedLogLikelihood<'a>,
        solution: Solution,
    ) -> Self {
        let mut fitted_model = Self {
            model,
            objective,
            solution,
            status: Status::Interior,
            has_ridge: false,
            has_one_state: false,
            has_infinite_abundance: false,
        };
        fitted_model.has_one_state = fitted_model.check_one_state();
        fitted_model.has_infinite_abundance = fitted_model.check_infinite_abundance();
        (fitted_model.status, fitted_model.has_ridge) = fitted_model.classify_status();
        fitted_model
    }

    pub fn get_parameters(&self) -> &[f64] {
        self.solution.maximum.point.as_slice()
    }

    /// The log-likelihood without its penalty.
    pub fn compute_loglik(&self) -> Option<f64> {
        let maximum = &self.solution.maximum;
        if self.model.data.frame.detection_count == 0 {
            return (!self.model.settings.model.counts_visits()).then_some(0.0);
        }
        let create_zero_derivatives =
            || Derivatives::zeros(self.model.dimension, DerivativeOrder::Gradient);
        let penalty = self.model.penalty.as_ref().map_or(0.0, |penalty| {
            create_zero_derivatives()
                .subtract_quadratic(self.get_parameters(), penalty)
                .value
        });
        Some(maximum.value - penalty).filter(|loglik| loglik.is_finite())
    }

    /// Whether neither occupancy nor detection has an estimate.
    pub fn has_no_estimate(&self) -> bool {
        self.status == Status::Failed || self.find_identifiability_problem().is_some()
    }

    /// The profile interval of any quantity, on its own scale.
    pub(super) fn compute_profile_interval(
        &self,
        quantity: &dyn Objective,
        standard_error: Option<f64>,
        limit: f64,
    ) -> [Option<f64>; 2] {
        let restart = (self.status != Status::Interior
            || standard_error.is_none_or(|standard_error| standard_error > 1.0))
        .then(|| self.model.compute_initial_values());
        let maximum = &self.solution.maximum;
        let profile = ProfileLikelihood {
            objective: &self.objective,
            maximum,
            quantity,
            standard_error,
            limit,
            restart: restart.as_ref(),
        };
        let [lower, upper] = profile.find_interval(&maximum.point);
        // A second maximum above the cut-off has its own component of the confidence set.
        match self
            .solution
            .second_mode
            .as_ref()
            .filter(|other_maximum| 2.0 * (maximum.value - other_maximum.value) < Z_95 * Z_95)
        {
            Some(other_maximum) => {
                let [other_lower, other_upper] = profile.find_interval(&other_maximum.point);
                [
                    lower.zip(other_lower).map(|(a, b)| a.min(b)),
                    upper.zip(other_upper).map(|(a, b)| a.max(b)),
                ]
            }
            None => [lower, upper],
        }
    }
}
