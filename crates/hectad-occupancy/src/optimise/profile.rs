//! 95% profile-likelihood intervals for any smooth quantity q of the parameters.
//!
//! An endpoint solves sqrt(2 (max l - l_profile(q))) = 1.96. The quadratic penalty method (Nocedal
//! and Wright 2006, chapter 17) maximises l - w (q - target)^2 / 2. That maximum lies exactly on
//! the profile, and the Lagrange multiplier w (q - target) is the profile's slope there.

use nalgebra::DVector;

use super::{DerivativeOrder, Maximum, Objective, maximise_bfgs, maximise_newton};
use crate::estimate::Z_95;

/// The profile of `quantity` around a maximum of `objective`.
pub struct ProfileLikelihood<'a> {
    pub objective: &'a dyn Objective,
    pub maximum: &'a Maximum,
    pub quantity: &'a dyn Objective,
    /// The quantity's standard error, if it has one.
    pub standard_error: Option<f64>,
    /// Beyond this size the quantity counts as infinite.
    pub limit: f64,
    /// A second start for every optimisation, if the maximum is too extreme to be a good one.
    pub restart: Option<&'a DVector<f64>>,
}

struct ProfilePoint {
    parameters: DVector<f64>,
    /// The quantity, with the sign that makes it increase away from the estimate.
    quantity: f64,
    /// The square root of the deviance, and its derivative in `quantity`.
    root_deviance: f64,
    root_slope: f64,
}

impl ProfileLikelihood<'_> {
    /// The endpoints of the interval's connected component that contains `start_point`; `None` if
    /// infinite.
    pub fn find_interval(&self, start_point: &DVector<f64>) -> [Option<f64>; 2] {
        [
            self.find_endpoint(-1.0, start_point.clone()),
            self.find_endpoint(1.0, start_point.clone()),
        ]
    }

    fn scale(&self) -> f64 {
        self.standard_error.unwrap_or(1.0).clamp(1e-9, 1.0)
    }

    fn solve_near(&self, target: f64, sign: f64, start_point: &DVector<f64>) -> ProfilePoint {
        let penalty_weight = 200.0 / self.scale().powi(2);
        let evaluate_penalised = |point: &[f64], order: DerivativeOrder| {
            let mut result = self.objective.evaluate(point, order);
            let quantity = self.quantity.evaluate(point, order);
            let multiplier = penalty_weight * (quantity.value - sign * target);
            result.value -= multiplier * multiplier / penalty_weight / 2.0;
            result.gradient.axpy(-multiplier, &quantity.gradient, 1.0);
            if order == DerivativeOrder::Hessian {
                result.hessian -= quantity.hessian * multiplier;
                result
                    .hessian
                    .ger(-penalty_weight, &quantity.gradient, &quantity.gradient, 1.0);
            }
            result
        };
        let optimise_from = |start: &DVector<f64>| {
            if !self.objective.has_costly_hessian() {
                return maximise_newton(&evaluate_penalised, start.clone(), &[]);
            }
            let quantity_gradient = self
                .quantity
                .evaluate(start.as_slice(), DerivativeOrder::Gradient)
                .gradient;
            let information = &self.maximum.information
                + &quantity_gradient * quantity_gradient.transpose() * penalty_weight;
            maximise_bfgs(&evaluate_penalised, start.clone(), information, 1e-7)
        };
        let maxima = [start_point]
            .into_iter()
            .chain(self.restart)
            .map(optimise_from);
        let best_maximum = maxima
            .max_by(|a, b| a.value.total_cmp(&b.value))
            .expect("at least one start");
        let quantity = sign
            * self
                .quantity
                .evaluate(best_maximum.point.as_slice(), DerivativeOrder::Gradient)
                .value;
        let multiplier = penalty_weight * (target - quantity);
        let loglik_decrease = self.maximum.value
            - (best_maximum.value + multiplier * multiplier / penalty_weight / 2.0);
        let root_deviance = (2.0 * loglik_decrease).max(0.0).sqrt();
        ProfilePoint {
            parameters: best_maximum.point,
            quantity,
            root_deviance,
            root_slope: multiplier / root_deviance,
        }
    }

    fn find_endpoint(&self, sign: f64, mut start_point: DVector<f64>) -> Option<f64> {
        let estimate = sign
            * self
                .quantity
                .evaluate(start_point.as_slice(), DerivativeOrder::Gradient)
                .value;
        let (mut inside_bound, mut outside_bound) = (estimate.max(-self.limit), f64::INFINITY);
        let mut max_step = Z_95 * self.scale();
        let mut target = inside_bound + max_step;
        for _ in 0..40 {
            if inside_bound >= self.limit {
                return None;
            }
            let point = self.solve_near(target, sign, &start_point);
            let newton_step = (Z_95 - point.root_deviance) / point.root_slope;
            if (point.root_deviance - Z_95).abs() < 1e-4 && newton_step.is_finite() {
                return Some(sign * (point.quantity + newton_step));
            }
            if point.root_deviance < Z_95 {
                (inside_bound, start_point) = (target, point.parameters);
            } else {
                outside_bound = target;
            }
            if outside_bound - inside_bound < 1e-4 * self.scale() {
                return Some(sign * outside_bound.max(point.quantity));
            }
            max_step *= 1.5;
            target += newton_step;
            if !(inside_bound < target && target < outside_bound.min(inside_bound + max_step)) {
                target = if outside_bound.is_finite() {
                    f64::midpoint(inside_bound, outside_bound)
                } else {
                    inside_bound + max_step
                };
            }
        }
        outside_bound.is_finite().then_some(sign * outside_bound)
    }
}
