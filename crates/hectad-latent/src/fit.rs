//! The choice of approximation.

use crate::laplace::fit_laplace;
use crate::settings::{Approximation, FitSettings};
use crate::variational::fit_variational;
use crate::{Design, Likelihood, Posterior};

/// Laplace's approximation is dense in the coefficients, so it is limited to this many.
const MAX_LAPLACE_DIMENSION: usize = 1500;
/// It is quadratic in each cluster's predictors; this limits the sum of their squared counts.
const MAX_LAPLACE_WORK: usize = 10_000_000;

/// Estimates the standard deviations and, from their initial values, the `coefficients`.
/// `None` if the posterior is not finite.
pub fn fit(
    design: &Design,
    likelihood: &impl Likelihood,
    settings: &FitSettings,
    mut coefficients: Vec<f64>,
) -> Option<Posterior> {
    let get_initial_log_sd = |prior: &crate::Prior| {
        prior
            .get_scale()
            .map_or(0.0, |scale| scale.get_log_prior().0)
    };
    let mut log_sds: Vec<f64> = design.priors.iter().map(get_initial_log_sd).collect();
    let operation_count: usize = design
        .cluster_offsets
        .windows(2)
        .map(|bounds| ((bounds[1] - bounds[0]) as usize).pow(2))
        .sum();
    if settings.approximation == Approximation::Laplace
        && coefficients.len() <= MAX_LAPLACE_DIMENSION
        && operation_count <= MAX_LAPLACE_WORK
    {
        let start = fit_variational(design, likelihood, settings, coefficients, log_sds, 0, 0.5)?;
        (coefficients, log_sds) = (start.mean, start.log_sds);
        if let Some(posterior) = fit_laplace(
            design,
            likelihood,
            settings,
            coefficients.clone(),
            log_sds.clone(),
        ) {
            return Some(posterior);
        }
    }
    fit_variational(
        design,
        likelihood,
        settings,
        coefficients,
        log_sds,
        settings.pair_count,
        settings.tolerance,
    )
}
