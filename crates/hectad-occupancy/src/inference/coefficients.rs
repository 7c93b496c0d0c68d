//! Coefficients on the covariates' scale, with their intervals and covariance.

use nalgebra::DVector;
use rayon::prelude::*;

use super::maximum_likelihood::MaximumLikelihoodFit;
use super::result::Coefficient;
use crate::defaults::thresholds::MAX_LOGIT;
use crate::optimise::{DerivativeOrder, Derivatives};
use crate::predictor::Predictor;
use crate::{Estimate, Source};

impl MaximumLikelihoodFit<'_> {
    /// Each reported coefficient's predictor and name, with its gradient in the parameters unless
    /// it is aliased.
    pub fn list_coefficient_gradients(&self) -> Vec<(Predictor, String, Option<DVector<f64>>)> {
        let mut gradients = Vec::new();
        for block in self
            .model
            .blocks
            .iter()
            .filter(|block| block.kind != Predictor::RandomSd)
        {
            for (name, index) in &block.design.columns {
                let gradient = index.map(|index| {
                    let mut gradient = DVector::zeros(self.model.dimension);
                    gradient
                        .rows_mut(block.start, block.design.column_count())
                        .tr_copy_from(&block.design.to_original_scale.row(index));
                    gradient
                });
                gradients.push((
                    block.kind,
                    [block.kind.get_prefix(), ":", name].concat(),
                    gradient,
                ));
            }
        }
        gradients
    }

    /// The coefficients and their covariance, in the user's units.
    pub fn estimate_coefficients(
        &self,
        use_profile: bool,
    ) -> (Vec<Coefficient>, Vec<Vec<Option<f64>>>) {
        let (maximum, information) = (&self.solution.maximum, &self.solution.information);
        let is_unavailable = self.has_no_estimate() || self.has_infinite_abundance;

        let build_coefficient =
            |(kind, name, gradient): (Predictor, String, Option<DVector<f64>>)| {
                let gradient = gradient.filter(|_| !is_unavailable);
                let estimable_gradient = gradient
                    .as_ref()
                    .filter(|gradient| information.is_estimable(gradient));
                let factor = estimable_gradient
                    .map(|gradient| information.covariance_factor.tr_mul(gradient));
                let se = factor.as_ref().map(DVector::norm);

                let mut value = estimable_gradient.map_or_default(|gradient| {
                    Estimate::from_wald(gradient.dot(&maximum.point), se, |x| x)
                });
                // A coefficient that runs to infinity still has one finite end.
                let is_divergent = se.is_none()
                    && !self.has_ridge
                    && matches!(kind, Predictor::Occupancy | Predictor::Detection);
                if let Some(gradient) = gradient
                    .filter(|_| use_profile || (is_divergent && self.is_profile_affordable()))
                {
                    [value.lower, value.upper] = self.profile_linear_combination(&gradient, se);
                }
                (Coefficient { name, value, se }, factor)
            };
        // A random intercept caches its last modes, so its optimisations must run in a fixed order.
        let gradients = self.list_coefficient_gradients();
        let (coefficients, factors): (Vec<_>, Vec<_>) =
            if use_profile && self.model.get_groups().is_none() {
                gradients.into_par_iter().map(build_coefficient).unzip()
            } else {
                gradients.into_iter().map(build_coefficient).unzip()
            };
        let compute_covariance_row = |a: &Option<DVector<f64>>| {
            factors
                .iter()
                .map(|b| Some(a.as_ref()?.dot(b.as_ref()?)))
                .collect()
        };
        (
            coefficients,
            factors.iter().map(compute_covariance_row).collect(),
        )
    }

    fn is_profile_affordable(&self) -> bool {
        let frame = &self.model.data.frame;
        !frame.is_dynamic()
            && self.model.get_groups().is_none()
            && frame.trials.source == Source::Visits
            && self.model.dimension <= 4
    }

    fn profile_linear_combination(
        &self,
        gradient: &DVector<f64>,
        se: Option<f64>,
    ) -> [Option<f64>; 2] {
        let scale = gradient.norm();
        let evaluate_quantity = |point: &[f64], order: DerivativeOrder| Derivatives {
            value: gradient.dot(&DVector::from_column_slice(point)) / scale,
            gradient: gradient / scale,
            ..Derivatives::zeros(point.len(), order)
        };
        let magnitude = evaluate_quantity(self.get_parameters(), DerivativeOrder::Gradient)
            .value
            .abs();
        let limit = if se.is_some() {
            magnitude + 200.0
        } else {
            magnitude.max(MAX_LOGIT)
        };
        self.compute_profile_interval(&evaluate_quantity, se.map(|se| se / scale), limit)
            .map(|limit| limit.map(|limit| limit * scale))
    }
}
