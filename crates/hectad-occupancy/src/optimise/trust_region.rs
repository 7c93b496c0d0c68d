//! Trust-region Newton and damped BFGS (Nocedal and Wright 2006, chapters 4, 6 and 18).
//!
//! With gradient g and information J, each step s maximises g's - s'Js/2 subject to |s| <= radius,
//! so s = (J + dI)^-1 g for some damping d >= 0. The tolerances assume coordinates in which a step
//! of 1 is a large change.

use nalgebra::{Cholesky, DMatrix, DVector, Dyn};

use super::{DerivativeOrder, Derivatives, Objective};

const MAX_NEWTON_STEPS: usize = 400;
const MAX_COSTLY_NEWTON_STEPS: usize = 25;
const MAX_BFGS_STEPS: usize = 150;
/// After a full Newton step of this length, the remaining error is about its square.
const STEP_TOLERANCE: f64 = 5e-5;
/// Above this dimension, an eigendecomposition costs as much as dozens of Cholesky factorisations.
const MAX_EIGENDECOMPOSITION_DIMENSION: usize = 40;
const VALUE_TOLERANCE: f64 = 1e-10;

/// Why an optimisation ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Termination {
    /// The predicted increase is negligible, at a maximum or near a supremum.
    Converged,
    /// The next step would reach a maximum that is already known.
    KnownMaximum,
    /// The step limit was reached, or the function was not finite.
    NotConverged,
}

/// The result of an optimisation.
#[derive(Debug, Clone)]
pub struct Maximum {
    pub point: DVector<f64>,
    pub value: f64,
    /// The negative Hessian, or its BFGS approximation.
    pub information: DMatrix<f64>,
    pub termination: Termination,
}

impl Maximum {
    /// Whether `point` is within `standard_errors` standard errors of this maximum, and within a distance of
    /// 0.5.
    pub fn is_within_distance(&self, point: &DVector<f64>, standard_errors: f64) -> bool {
        let difference = point - &self.point;
        difference.norm() < 0.5
            && difference.dot(&(&self.information * &difference))
                < standard_errors * standard_errors
    }
}

/// Maximises from `start` with exact Hessians. Terminates early near one of the `known_maxima` maxima.
pub fn maximise_newton(
    objective: &dyn Objective,
    start: DVector<f64>,
    known_maxima: &[Maximum],
) -> Maximum {
    run_trust_region(objective, start, None, known_maxima, VALUE_TOLERANCE)
}

/// Maximises with gradients alone, updating `information` by damped BFGS, until the predicted
/// increase is below `tolerance`.
pub fn maximise_bfgs(
    objective: &dyn Objective,
    start: DVector<f64>,
    information: DMatrix<f64>,
    tolerance: f64,
) -> Maximum {
    if information
        .clone()
        .cholesky()
        .is_some_and(|cholesky_factor| cholesky_factor.l_dirty().diagonal().min() > 0.05)
    {
        return run_trust_region(objective, start, Some(information), &[], tolerance);
    }
    let mut eigen = information.symmetric_eigen();
    eigen
        .eigenvalues
        .apply(|value| *value = value.abs().max(1e-2));
    run_trust_region(objective, start, Some(eigen.recompose()), &[], tolerance)
}

fn run_trust_region(
    objective: &dyn Objective,
    mut point: DVector<f64>,
    bfgs_information: Option<DMatrix<f64>>,
    known_maxima: &[Maximum],
    tolerance: f64,
) -> Maximum {
    let order = if bfgs_information.is_some() {
        DerivativeOrder::Gradient
    } else {
        DerivativeOrder::Hessian
    };
    let mut current_evaluation = objective.evaluate(point.as_slice(), order);
    let is_finite_start = current_evaluation.is_finite();
    let mut information =
        bfgs_information.unwrap_or_else(|| -std::mem::take(&mut current_evaluation.hessian));
    let Derivatives {
        mut value,
        mut gradient,
        ..
    } = current_evaluation;
    let mut cholesky_factor = information.clone().cholesky();
    let mut radius = 2.0;
    let mut termination = Termination::NotConverged;
    let max_steps = match order {
        DerivativeOrder::Gradient => MAX_BFGS_STEPS,
        _ if objective.has_costly_hessian() => MAX_COSTLY_NEWTON_STEPS,
        _ => MAX_NEWTON_STEPS,
    };
    for _ in 0..if is_finite_start { max_steps } else { 0 } {
        let (step, is_newton) = solve_trust_region_subproblem(
            &information,
            cholesky_factor.as_ref(),
            &gradient,
            radius,
        );
        let predicted_increase = gradient.dot(&step) - step.dot(&(&information * &step)) / 2.0;
        let next_point = &point + &step;
        if is_newton && order == DerivativeOrder::Hessian && step.norm() < STEP_TOLERANCE {
            (point, value, termination) = (
                next_point,
                value + predicted_increase,
                Termination::Converged,
            );
            break;
        }
        // An increase below the rounding error of the value cannot be verified.
        if predicted_increase < tolerance.max(2e-14 * value.abs()) {
            termination = Termination::Converged;
            break;
        }
        if is_newton
            && known_maxima
                .iter()
                .any(|maximum| maximum.is_within_distance(&next_point, 1.0))
        {
            termination = Termination::KnownMaximum;
            break;
        }
        let trial = objective.evaluate(next_point.as_slice(), order);
        let reduction_ratio = if trial.is_finite() {
            (trial.value - value) / predicted_increase
        } else {
            -1.0
        };
        if reduction_ratio < 0.25 {
            radius = step.norm() / 3.0;
        } else if reduction_ratio > 0.7 {
            radius = radius.max(2.5 * step.norm());
        }
        if order == DerivativeOrder::Gradient && trial.is_finite() {
            update_bfgs(
                &mut information,
                &mut cholesky_factor,
                &step,
                &gradient - &trial.gradient,
            );
        }
        if reduction_ratio > 1e-4 {
            (point, value, gradient) = (next_point, trial.value, trial.gradient);
            if order == DerivativeOrder::Hessian {
                information = -trial.hessian;
                cholesky_factor = information.clone().cholesky();
            }
        }
    }
    Maximum {
        point,
        value: if is_finite_start {
            value
        } else {
            f64::NEG_INFINITY
        },
        information,
        termination,
    }
}

fn update_bfgs(
    information: &mut DMatrix<f64>,
    cholesky_factor: &mut Option<Cholesky<f64, Dyn>>,
    step: &DVector<f64>,
    mut gradient_decrease: DVector<f64>,
) {
    let predicted_change = &*information * step;
    let (predicted_curvature, observed_curvature) =
        (step.dot(&predicted_change), step.dot(&gradient_decrease));
    if observed_curvature < 0.2 * predicted_curvature {
        let damping_weight = 0.8 * predicted_curvature / (predicted_curvature - observed_curvature);
        gradient_decrease =
            gradient_decrease * damping_weight + &predicted_change * (1.0 - damping_weight);
    }
    for (weight, direction) in [
        (1.0 / step.dot(&gradient_decrease), &gradient_decrease),
        (-1.0 / predicted_curvature, &predicted_change),
    ] {
        information.ger(weight, direction, direction, 1.0);
        cholesky_factor
            .iter_mut()
            .for_each(|cholesky_factor| cholesky_factor.rank_one_update(direction, weight));
    }
    // Rank-one downdates can lose positive definiteness to rounding.
    if !cholesky_factor
        .as_ref()
        .is_some_and(|cholesky_factor| cholesky_factor.ln_determinant().is_finite())
    {
        *cholesky_factor = information.clone().cholesky();
    }
}

/// The step within `radius` that maximises the quadratic model, and whether it is the Newton step.
fn solve_trust_region_subproblem(
    information: &DMatrix<f64>,
    cholesky_factor: Option<&Cholesky<f64, Dyn>>,
    gradient: &DVector<f64>,
    radius: f64,
) -> (DVector<f64>, bool) {
    let apply_damping = |damping: f64| {
        let mut matrix = information.clone();
        matrix.set_diagonal(&information.diagonal().add_scalar(damping));
        Some(matrix.cholesky()?.solve(gradient))
    };
    let mut newton_step = cholesky_factor.map(|cholesky_factor| cholesky_factor.solve(gradient));
    if let Some(step) = newton_step.take_if(|step| step.norm() <= radius) {
        return (step, true);
    }
    if gradient.len() > MAX_EIGENDECOMPOSITION_DIMENSION {
        let minimum = 1e-13 * information.diagonal().amax();
        let first_damping = (gradient.norm() / radius / 30.0).max(minimum);
        let damped_steps =
            (0..8).filter_map(|power| apply_damping(first_damping * 6f64.powi(power)));
        if let Some(step) = newton_step
            .into_iter()
            .chain(damped_steps)
            .find(|step| step.norm() < 10.0 * radius)
        {
            return (step.cap_magnitude(radius), false);
        }
    }
    let eigen = information.clone().symmetric_eigen();
    let rotated_gradient = eigen.eigenvectors.tr_mul(gradient);
    let (min_index, minimum) = eigen.eigenvalues.argmin();
    // The minimum damping stops rounding error from producing a long step in the null space.
    let mut damping = (-minimum).max(0.0) * (1.0 + 1e-9) + 1e-15 * eigen.eigenvalues.amax() + 1e-30;
    let apply_damping = |damping: f64| {
        rotated_gradient.zip_map(&eigen.eigenvalues, |g, value| g / (value + damping))
    };
    let mut step = apply_damping(damping);
    for _ in 0..50 {
        let length = step.norm();
        if length <= 1.05 * radius {
            break;
        }
        let norm_derivative: f64 = step
            .iter()
            .zip(&eigen.eigenvalues)
            .map(|(s, value)| s * s / (value + damping))
            .sum();
        damping += (length / radius - 1.0) * length * length / norm_derivative;
        step = apply_damping(damping);
    }
    if minimum < -1e-6 && step.norm() < radius {
        // The hard case: at a saddle, the gradient may be orthogonal to the direction of negative
        // curvature.
        let remaining_length = (radius * radius - step.norm_squared()).sqrt();
        step[min_index] += remaining_length.copysign(step[min_index]);
    }
    (eigen.eigenvectors * step, false)
}
