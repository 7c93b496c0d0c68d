//! Aitken's relaxation of a fixed-point iteration (Irons and Tuck 1969).
//!
//! The draws depend on the mean, so whole steps can overshoot and cycle. If the objective's slope along
//! the last step has changed from `a` to `b`, the factor on steps is multiplied by `a / (a - b)`.

use crate::dense::{add_scaled, dot};

/// The smallest fraction of a step that is taken.
const MIN_RELAXATION: f64 = 0.25;

pub struct Relaxation {
    /// The fraction of a step that is taken.
    pub factor: f64,
    /// The last whole step, and the objective's slope along it at its start.
    previous: Option<(Vec<f64>, f64)>,
}

impl Default for Relaxation {
    fn default() -> Self {
        Self {
            factor: 1.0,
            previous: None,
        }
    }
}

impl Relaxation {
    /// Moves `end` toward `start`, where the objective has this `gradient`.
    pub fn shorten_step(&mut self, start: &[f64], gradient: &[f64], end: &mut [f64]) {
        if let Some((step, slope)) = &self.previous {
            let slope_change = slope - dot(step, gradient);
            self.factor = match slope_change > 0.0 {
                true => (self.factor * slope / slope_change).clamp(MIN_RELAXATION, 1.0),
                false => 1.0,
            };
        }
        let mut step = end.to_vec();
        add_scaled(&mut step, start, -1.0);
        add_scaled(end, &step, self.factor - 1.0);
        let slope = dot(&step, gradient);
        self.previous = Some((step, slope));
    }
}
