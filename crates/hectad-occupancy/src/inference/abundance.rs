//! The Royle-Nichols model's probabilities for a site with mean abundance lambda (Royle and Nichols 2003):
//!
//! ```text
//!   psi = 1 - exp(-lambda)
//!   P(detection | occupied) = (1 - exp(-lambda p)) / psi
//! ```

use nalgebra::DMatrix;

use super::result::PredictionModel;
use super::saved_predictor::SavedPredictor;
use crate::{Estimate, Result, Table};

/// The probability of at least one individual.
pub(super) fn to_occupancy(mean_abundance: f64) -> f64 {
    -(-mean_abundance).exp_m1()
}

/// The probability that a visit to an occupied site detects the species.
pub(super) fn to_site_detection(mean_abundance: f64, individual_detection: f64) -> f64 {
    let mean_abundance = mean_abundance.max(1e-100);
    to_occupancy(mean_abundance * individual_detection) / to_occupancy(mean_abundance)
}

impl PredictionModel {
    /// Mean abundance and occupancy in each row of `table`, with Wald intervals on the log scale.
    pub(super) fn estimate_abundances(
        &self,
        predictor: &SavedPredictor,
        table: &Table,
    ) -> Result<Vec<[Estimate; 2]>> {
        let mut rows = predictor.compute_probabilities(self, table, 0)?;
        rows.derivatives.fill(1.0);
        let mut gradients = DMatrix::zeros(table.rows(), self.coefficients.len());
        rows.add_gradients(|_| 1.0, &mut gradients);
        let [standard_errors, null_components] = self.compute_gradient_norms(&gradients);
        let estimate = |(row, &log_mean): (usize, &f64)| {
            let occupancy = to_occupancy(log_mean.exp());
            if null_components[row] <= 1e-3 {
                let standard_error = Some(standard_errors[row]);
                return [
                    Estimate::from_wald(log_mean, standard_error, f64::exp),
                    Estimate::from_wald(log_mean, standard_error, |value| {
                        to_occupancy(value.exp())
                    }),
                ];
            }
            let limit = (occupancy.min(1.0 - occupancy) < 1e-4).then(|| occupancy.round());
            [limit.filter(|&limit| limit == 0.0), limit].map(|estimate| Estimate {
                estimate,
                ..Estimate::default()
            })
        };
        Ok(rows
            .linear_predictors
            .iter()
            .enumerate()
            .map(estimate)
            .collect())
    }
}
