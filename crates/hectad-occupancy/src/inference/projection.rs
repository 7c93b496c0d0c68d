//! Each season's mean occupancy under a dynamic model, projected or smoothed.
//!
//! The projection is psi(t + 1) = psi(t) (1 - epsilon) + (1 - psi(t)) gamma, which is the
//! likelihood's forward pass with no data. With G the gradients of the means' logits and V the
//! parameters' covariance, their covariance is G'VG (the delta method). A smoothed mean adds the
//! posterior covariance of the states.

use nalgebra::{DMatrix, DVector};

use super::maximum_likelihood::MaximumLikelihoodFit;
use super::result::Series;
use crate::Estimate;
use crate::estimate::{logistic, logit};
use crate::likelihood::CaseLikelihood;
use crate::model::ConditioningData;
use crate::optimise::{DerivativeOrder, Derivatives};

impl MaximumLikelihoodFit<'_> {
    /// Each season's weighted mean occupancy, in the gradient after the model's parameters. The
    /// Hessian has a column for each mean: its gradient, and then its covariance with the others.
    fn compute_mean_derivatives(
        &self,
        sites: &[(usize, f64)],
        conditioning: ConditioningData,
        point: &[f64],
        order: DerivativeOrder,
    ) -> Derivatives {
        let total_weight: f64 = sites.iter().map(|&(_, weight)| weight).sum();
        let proportions: Vec<(usize, f64)> = sites
            .iter()
            .map(|&(site, weight)| (site, weight / total_weight))
            .collect();
        self.model
            .build_dynamic_likelihood(&proportions, conditioning, true)
            .compute_totals(point, order)
    }

    /// The projected means without intervals, at the parameters `point`.
    pub fn project_at(&self, sites: &[(usize, f64)], point: &[f64]) -> Vec<f64> {
        self.compute_mean_derivatives(
            sites,
            ConditioningData::Empty,
            point,
            DerivativeOrder::Gradient,
        )
        .gradient
        .as_slice()[self.model.dimension..]
            .to_vec()
    }

    pub fn estimate_series(
        &self,
        sites: &[(usize, f64)],
        conditioning: ConditioningData,
    ) -> Series {
        let frame = &self.model.data.frame;
        let (dimension, seasons) = (self.model.dimension, frame.season_count);
        let derivatives = self.compute_mean_derivatives(
            sites,
            conditioning,
            self.get_parameters(),
            DerivativeOrder::Hessian,
        );
        let means = derivatives.gradient.rows(dimension, seasons);
        let to_logit =
            DMatrix::from_diagonal(&means.map(|mean| 1.0 / (mean * (1.0 - mean)).max(1e-300)));
        let gradients = derivatives.hessian.rows(0, dimension) * &to_logit;
        let factor = self
            .solution
            .information
            .covariance_factor
            .tr_mul(&gradients);
        let mut covariance = factor.tr_mul(&factor);
        if matches!(conditioning, ConditioningData::Fitted { .. }) {
            // Which of these very sites are occupied is uncertain even at known parameters.
            covariance += &to_logit * derivatives.hessian.rows(dimension, seasons) * &to_logit;
        }
        let estimate = |t: usize| match self
            .estimate_probability(logit(means[t]), &DVector::from(gradients.column(t)))
        {
            (_, Some(_)) => Estimate::from_wald(
                logit(means[t]),
                Some(covariance[(t, t)].max(0.0).sqrt()),
                logistic,
            ),
            (estimate, None) => estimate,
        };
        let occupancy: Vec<Estimate> = (0..seasons).map(estimate).collect();
        for (t, _) in
            (occupancy.iter().enumerate()).filter(|(_, estimate)| estimate.lower.is_none())
        {
            covariance.row_mut(t).fill(0.0);
            covariance.column_mut(t).fill(0.0);
        }
        let has_covariance =
            covariance.iter().any(|&x| x != 0.0) && covariance.iter().all(|x| x.is_finite());
        Series {
            seasons: (frame.first_season..).take(seasons).collect(),
            occupancy,
            logit_covariance: if has_covariance {
                covariance.as_slice().to_vec()
            } else {
                Vec::new()
            },
        }
    }
}
