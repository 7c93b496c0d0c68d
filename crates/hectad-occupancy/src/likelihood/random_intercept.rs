//! A normal random intercept, integrated out by adaptive Gauss-Hermite quadrature (Liu and Pierce
//! 1994). A group with conditional likelihood L contributes
//!
//! ```text
//!   E L(sigma U) = s sum of w exp(t^2/2 - u^2/2) L(sigma u),   u = m + s t
//! ```
//!
//! over the nodes t and weights w, where m is the posterior mode of u and 1/s^2 the curvature
//! there. One node is Laplace's approximation. Sigma is the last parameter. Its sign is not
//! identified, so a variance of zero is an interior point.

use std::sync::Mutex;

use multiversion::multiversion;
use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use super::{CaseAdjustments, CaseLikelihood, EvaluationMode, OffsetTarget, compute_hermite_rule};
use crate::defaults::priors::MAX_RANDOM_SD;
use crate::kernel::{F64x8, LANE_COUNT, prevent_loop_vectorisation};
use crate::optimise::{
    DerivativeOrder, Derivatives, DifferenceScheme, Objective, approximate_hessian,
};

/// The step in u for finite differences of the score.
const DIFFERENCE_STEP: f64 = 2e-3;
/// Bounds the spacing of the nodes where a group's posterior has a flat mode.
const MIN_CURVATURE: f64 = 0.2;

/// With this many nodes, the integral hardly depends on their placement.
const MIN_NODES_FOR_FIXED_PLACEMENT: usize = 15;

/// Which cases share an effect.
#[derive(Debug, Clone, Default)]
pub struct Grouping {
    pub case_groups: Vec<u32>,
    /// Each group's weight; negative to divide by its integral.
    pub weights: Vec<f64>,
    /// Whether each group's nodes adapt to its posterior, or are those of the prior.
    pub is_adaptive: Vec<bool>,
}

/// A likelihood integrated over each group's effect.
pub struct RandomIntercept {
    inner_likelihood: Box<dyn CaseLikelihood>,
    target: OffsetTarget,
    grouping: Grouping,
    rule: Vec<(f64, f64)>,
    /// The last modes found, from which the next search starts.
    modes: Mutex<Vec<f64>>,
}

/// Every group's conditional likelihood at one value of its u.
struct NodeEvaluation {
    standardised_nodes: Vec<f64>,
    /// The log-likelihood, and its derivative in the effect.
    scores: Vec<[f64; 2]>,
    /// The weight of this node's gradient in each group's gradient.
    posterior_weight: Vec<f64>,
}

impl NodeEvaluation {
    /// The derivative of the log posterior in u.
    fn compute_score(&self, group: usize, sigma: f64) -> f64 {
        sigma * self.scores[group][1] - self.standardised_nodes[group]
    }
}

/// The centre and scale of each group's nodes.
struct NodePlacement {
    modes: Vec<f64>,
    scales: Vec<f64>,
    /// A three-point stencil around the modes, for the derivatives of the placement in the
    /// parameters. Empty if no group is adaptive.
    mode_stencil: Vec<NodeEvaluation>,
}

impl RandomIntercept {
    pub fn new(
        inner_likelihood: Box<dyn CaseLikelihood>,
        target: OffsetTarget,
        grouping: Grouping,
        nodes: usize,
    ) -> Self {
        let modes = Mutex::new(vec![0.0; grouping.weights.len()]);
        Self {
            inner_likelihood,
            target,
            grouping,
            rule: compute_hermite_rule(nodes),
            modes,
        }
    }

    fn expand_to_cases(&self, group_value: impl Fn(usize) -> f64) -> Vec<f64> {
        self.grouping
            .case_groups
            .iter()
            .map(|&group| group_value(group as usize))
            .collect()
    }

    fn evaluate_conditional(
        &self,
        point: &[f64],
        u: &[f64],
        weights: &[f64],
        output: EvaluationMode,
    ) -> super::Evaluation {
        let sigma = point[point.len() - 1];
        let offsets = self.expand_to_cases(|group| sigma * u[group]);
        self.inner_likelihood.evaluate_cases(
            point,
            CaseAdjustments {
                target: self.target,
                offsets: &offsets,
                weights,
            },
            output,
        )
    }

    fn evaluate_node(&self, point: &[f64], u: Vec<f64>) -> NodeEvaluation {
        let mut scores = vec![[0.0; 2]; u.len()];
        let cases = self
            .evaluate_conditional(point, &u, &[], EvaluationMode::Scores)
            .pairs;
        for ([value, score], &group) in cases.into_iter().zip(&self.grouping.case_groups) {
            scores[group as usize][0] += value;
            scores[group as usize][1] += score;
        }
        NodeEvaluation {
            posterior_weight: vec![0.0; u.len()],
            standardised_nodes: u,
            scores,
        }
    }

    /// Newton's method for every group at once, kept inside a bracket of the mode.
    fn find_modes(&self, point: &[f64], mut modes: Vec<f64>, is_requested: &[bool]) -> Vec<f64> {
        let sigma = point[point.len() - 1];
        let mut brackets = vec![[f64::NEG_INFINITY, f64::INFINITY]; modes.len()];
        for _ in 0..30 {
            let evaluate_near =
                |step: f64| self.evaluate_node(point, modes.iter().map(|u| u + step).collect());
            let (centre, upper_evaluation) =
                rayon::join(|| evaluate_near(0.0), || evaluate_near(1e-5));
            let mut max_change = 0f64;
            for group in (0..modes.len()).filter(|&group| is_requested[group]) {
                let (u, score) = (modes[group], centre.compute_score(group, sigma));
                let bracket = &mut brackets[group];
                bracket[usize::from(score < 0.0)] = u;
                let curvature = (score - upper_evaluation.compute_score(group, sigma)) / 1e-5;
                let next_mode = u + (score / curvature.max(1e-3)).clamp(-1.0, 1.0);
                let is_in_bracket =
                    next_mode == u || (bracket[0] < next_mode && next_mode < bracket[1]);
                modes[group] = if is_in_bracket {
                    next_mode
                } else {
                    f64::midpoint(bracket[0], bracket[1])
                };
                max_change = max_change.max((modes[group] - u).abs());
            }
            if max_change < 1e-6 {
                break;
            }
        }
        modes
    }

    /// Each group's posterior mode of u.
    pub fn find_all_modes(&self, point: &[f64]) -> Vec<f64> {
        self.find_modes(
            point,
            self.update_modes(point),
            &vec![true; self.grouping.is_adaptive.len()],
        )
    }

    /// The centre of each group's nodes, which is cached as the next start.
    fn update_modes(&self, point: &[f64]) -> Vec<f64> {
        // The lock is not held during the search, which may run other work on this thread.
        let start = self.modes.lock().expect("never held in a panic").clone();
        if !self.grouping.is_adaptive.contains(&true) {
            return start;
        }
        let modes = self.find_modes(point, start, &self.grouping.is_adaptive);
        if modes.iter().all(|u| u.is_finite()) {
            self.modes
                .lock()
                .expect("never held in a panic")
                .clone_from(&modes);
        }
        modes
    }

    fn place_nodes(&self, point: &[f64]) -> NodePlacement {
        let (sigma, is_adaptive) = (point[point.len() - 1], &self.grouping.is_adaptive);
        let modes = self.update_modes(point);
        let steps: &[f64] = if is_adaptive.contains(&true) {
            &[-DIFFERENCE_STEP, 0.0, DIFFERENCE_STEP]
        } else {
            &[]
        };
        let evaluate_near =
            |step: &f64| self.evaluate_node(point, modes.iter().map(|u| u + step).collect());
        let mode_stencil: Vec<NodeEvaluation> = steps.par_iter().map(evaluate_near).collect();
        let scale = |group: usize| {
            if is_adaptive[group] {
                compute_mode_derivatives(&mode_stencil, group, sigma)[0]
                    .max(MIN_CURVATURE)
                    .sqrt()
                    .recip()
            } else {
                1.0
            }
        };
        NodePlacement {
            scales: (0..modes.len()).map(scale).collect(),
            modes,
            mode_stencil,
        }
    }

    /// The log-likelihood, and the evaluation at each node with its posterior weight.
    fn integrate(&self, point: &[f64], placement: &NodePlacement) -> (f64, Vec<NodeEvaluation>) {
        let evaluate_at = |&(node, weight): &(f64, f64)| {
            let modes_and_scales = placement.modes.iter().zip(&placement.scales);
            let mut evaluation = self.evaluate_node(
                point,
                modes_and_scales
                    .map(|(u, scale)| u + scale * node)
                    .collect(),
            );
            let log_weight = weight.ln() + node * node / 2.0;
            for ((posterior_weight, score), u) in evaluation
                .posterior_weight
                .iter_mut()
                .zip(&evaluation.scores)
                .zip(&evaluation.standardised_nodes)
            {
                *posterior_weight = log_weight + score[0] - u * u / 2.0;
            }
            evaluation
        };
        let mut nodes: Vec<NodeEvaluation> = self.rule.par_iter().map(evaluate_at).collect();
        let value = normalise_log_weights(&mut nodes, &placement.scales, &self.grouping.weights);
        (value, nodes)
    }

    /// Sets the stencil's weights, so that the gradient includes the change in the nodes'
    /// placement.
    fn add_adaptation_gradient(
        &self,
        sigma: f64,
        nodes: &[NodeEvaluation],
        placement: &mut NodePlacement,
    ) {
        for (group, &scale) in placement
            .scales
            .iter()
            .enumerate()
            .filter(|&(group, _)| self.grouping.is_adaptive[group])
        {
            let (mut mode_derivative, mut scale_derivative) = (0.0, 1.0 / scale);
            for (evaluation, (node, _)) in nodes.iter().zip(&self.rule) {
                let weighted_score =
                    evaluation.posterior_weight[group] * evaluation.compute_score(group, sigma);
                mode_derivative += weighted_score;
                scale_derivative += weighted_score * node;
            }
            let [curvature, third_derivative] =
                compute_mode_derivatives(&placement.mode_stencil, group, sigma);
            let second =
                f64::from(curvature > MIN_CURVATURE) * scale_derivative * scale.powi(3) / 2.0;
            let first = (mode_derivative + second * third_derivative)
                / curvature.max(1e-3)
                / (2.0 * DIFFERENCE_STEP);
            let second = second / (DIFFERENCE_STEP * DIFFERENCE_STEP);
            for (evaluation, posterior_weight) in placement.mode_stencil.iter_mut().zip([
                second - first,
                -2.0 * second,
                second + first,
            ]) {
                evaluation.posterior_weight[group] = posterior_weight;
            }
        }
    }

    /// `value`, with the weighted sum of the gradients of `evaluations`. A cubic barrier bounds sigma.
    fn accumulate<'a>(
        &self,
        point: &[f64],
        value: f64,
        evaluations: impl IndexedParallelIterator<Item = &'a NodeEvaluation>,
    ) -> Derivatives {
        let (sigma_index, sigma) = (point.len() - 1, point[point.len() - 1]);
        let compute_gradient = |evaluation: &NodeEvaluation| {
            let compute_weight =
                |group: usize| self.grouping.weights[group] * evaluation.posterior_weight[group];
            let result = self.evaluate_conditional(
                point,
                &evaluation.standardised_nodes,
                &self.expand_to_cases(compute_weight),
                EvaluationMode::Totals(DerivativeOrder::Gradient),
            );
            let mut gradient = result.totals.gradient;
            let compute_sigma_score = |group: usize| {
                compute_weight(group)
                    * evaluation.standardised_nodes[group]
                    * evaluation.scores[group][1]
            };
            gradient[sigma_index] += (0..evaluation.standardised_nodes.len())
                .map(compute_sigma_score)
                .sum::<f64>();
            gradient
        };
        let mut gradient: DVector<f64> = evaluations
            .map(compute_gradient)
            .collect::<Vec<_>>()
            .into_iter()
            .sum();
        let excess = (sigma.abs() - MAX_RANDOM_SD).max(0.0);
        gradient[sigma_index] -= 3.0 * excess * excess * sigma.signum();
        Derivatives {
            value: value - excess.powi(3),
            gradient,
            hessian: DMatrix::zeros(0, 0),
        }
    }

    /// The inner model's [`EvaluationMode::States`], averaged over each group's posterior.
    pub fn compute_states(&self, point: &[f64]) -> Vec<[f64; 2]> {
        let mut means = Vec::new();
        for evaluation in self.integrate(point, &self.place_nodes(point)).1 {
            let states = self
                .evaluate_conditional(
                    point,
                    &evaluation.standardised_nodes,
                    &[],
                    EvaluationMode::States,
                )
                .pairs;
            let posterior_weights =
                self.expand_to_cases(|group| evaluation.posterior_weight[group]);
            let seasons = states.len() / posterior_weights.len();
            means.resize(states.len(), [0.0; 2]);
            for (index, (mean, state)) in means.iter_mut().zip(states).enumerate() {
                *mean = [0, 1].map(|i| mean[i] + posterior_weights[index / seasons] * state[i]);
            }
        }
        means
    }
}

impl Objective for RandomIntercept {
    fn has_costly_hessian(&self) -> bool {
        true
    }

    fn evaluate(&self, point: &[f64], order: DerivativeOrder) -> Derivatives {
        let mut placement = self.place_nodes(point);
        let (value, nodes) = self.integrate(point, &placement);
        self.add_adaptation_gradient(point[point.len() - 1], &nodes, &mut placement);
        let mut result = self.accumulate(
            point,
            value,
            nodes.par_iter().chain(&placement.mode_stencil),
        );
        if order == DerivativeOrder::Gradient {
            return result;
        }
        drop(nodes);
        let evaluate_with_fixed_nodes = |point: &[f64], _| {
            let (value, nodes) = self.integrate(point, &placement);
            self.accumulate(point, value, nodes.par_iter())
        };
        result.hessian = if self.rule.len() >= MIN_NODES_FOR_FIXED_PLACEMENT
            || placement.mode_stencil.is_empty()
        {
            approximate_hessian(&evaluate_with_fixed_nodes, point, DifferenceScheme::Forward)
        } else {
            approximate_hessian(self, point, DifferenceScheme::Central)
        };
        result
    }
}

/// The negative second derivative of a group's log posterior at its mode, and the third derivative.
fn compute_mode_derivatives(mode_stencil: &[NodeEvaluation], group: usize, sigma: f64) -> [f64; 2] {
    let score = |index: usize| mode_stencil[index].compute_score(group, sigma);
    let (lower_score, centre, upper_score) = (score(0), score(1), score(2));
    [
        (lower_score - upper_score) / (2.0 * DIFFERENCE_STEP),
        (lower_score - 2.0 * centre + upper_score) / (DIFFERENCE_STEP * DIFFERENCE_STEP),
    ]
}

/// Normalises the nodes' log weights, and returns the weighted sum of the log integrals.
#[multiversion(targets = "simd")]
fn normalise_log_weights(nodes: &mut [NodeEvaluation], scales: &[f64], weights: &[f64]) -> f64 {
    let (mut value, mut terms) = (F64x8::ZERO, vec![F64x8::ZERO; nodes.len()]);
    for first_index in (0..scales.len()).step_by(LANE_COUNT) {
        let mut max_term = F64x8::splat(f64::MIN);
        for (term, evaluation) in terms.iter_mut().zip(nodes.iter()) {
            *term = F64x8::load_padded(&evaluation.posterior_weight[first_index..], 0.0);
            max_term = (*term - max_term).select_if_positive(*term, max_term);
        }
        let mut total = F64x8::ZERO;
        for term in &mut terms {
            prevent_loop_vectorisation();
            *term = (*term - max_term).exp();
            total += *term;
        }
        for (&term, evaluation) in terms.iter().zip(nodes.iter_mut()) {
            (term / total).store(&mut evaluation.posterior_weight[first_index..]);
        }
        let integral = max_term + (total * F64x8::load_padded(&scales[first_index..], 1.0)).ln();
        value += F64x8::load_padded(&weights[first_index..], 0.0) * integral;
    }
    value.sum()
}
