//! One season's step in the logit of occupancy under gamma and epsilon, to first order.

use crate::estimate::{logistic, logit};

pub struct LogitStep {
    pub logit: f64,
    /// The derivatives of `logit` in the logits of the earlier occupancy, of gamma and of epsilon.
    pub slopes: [f32; 3],
}

impl LogitStep {
    /// From the `logits` of occupancy, gamma and epsilon.
    pub fn new(logits: [f64; 3]) -> Self {
        let [psi, gamma, epsilon] = logits.map(logistic);
        let next_psi = (psi * (1.0 - epsilon) + (1.0 - psi) * gamma).clamp(1e-12, 1.0 - 1e-12);
        let derivatives = [
            (1.0 - epsilon - gamma) * psi * (1.0 - psi),
            (1.0 - psi) * gamma * (1.0 - gamma),
            -psi * epsilon * (1.0 - epsilon),
        ];
        Self {
            logit: logit(next_psi),
            slopes: derivatives
                .map(|derivative| (derivative / (next_psi * (1.0 - next_psi))) as f32),
        }
    }

    /// The variance of `logit` from effects with these `variances`. A site keeps its effects from
    /// season to season, so their standard deviations add.
    pub fn combine_variances(&self, variances: [f64; 3]) -> f64 {
        let compute_sd = |(slope, variance): (&f32, f64)| f64::from(slope.abs()) * variance.sqrt();
        self.slopes
            .iter()
            .zip(variances)
            .map(compute_sd)
            .sum::<f64>()
            .powi(2)
    }
}
