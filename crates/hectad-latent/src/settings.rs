//! The settings of a fit.

use serde::{Deserialize, Serialize};

/// How the random effects are integrated out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Approximation {
    /// Laplace's approximation with the observed information.
    Laplace,
    /// A Gaussian variational approximation with the expected information, which scales to any size.
    Variational,
}

/// How a model is fitted.
pub struct FitSettings<'a> {
    /// The preferred approximation. A model too large for Laplace's gets the variational one.
    pub approximation: Approximation,
    /// Antithetic pairs of draws in the variational objective.
    pub pair_count: usize,
    /// The gain in the log posterior per iteration below which the variational fit stops.
    pub tolerance: f64,
    /// Called before each iteration. It may unwind to stop the fit.
    pub check_interrupt: &'a (dyn Fn() + Sync),
}
