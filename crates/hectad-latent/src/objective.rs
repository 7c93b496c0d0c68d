//! The log posterior, averaged over fixed perturbations of the predictors, and its maximisation.
//!
//! Only the first point is evaluated under every perturbation. Later ones take one of them, and a
//! linear term that makes up the difference in gradient at the first point: a control variate, as in
//! Johnson and Zhang (2013), "Accelerating stochastic gradient descent using predictive variance reduction".

use std::ops::Range;

use rayon::prelude::*;

use crate::dense::{add_scaled, dot};
use crate::scales::PriorPrecision;
use crate::{Design, Likelihood};

/// Predictors evaluated together, few enough to stay in the cache.
const CHUNK_ROWS: usize = 2048;
/// The number of partial sums. It is fixed so that results do not depend on the thread count.
const STRIPE_COUNT: usize = 4;
/// Below this many predictors, threads cost more than they save.
const MIN_PARALLEL_ROWS: usize = 20_000;
/// The largest root mean square change of the predictors in one step.
const MAX_PREDICTOR_STEP: f64 = 1.0;

/// Applies `work` to stripes of clusters that depend on the design alone, in parallel.
pub fn map_stripes<T: Send>(
    design: &Design,
    process_chunk: impl Fn(Range<usize>) -> T + Sync + Send,
) -> Vec<T> {
    let (clusters, row_count) = (0..design.get_cluster_count(), design.offsets.len());
    if row_count < MIN_PARALLEL_ROWS {
        return vec![process_chunk(clusters)];
    }
    design
        .split_clusters(clusters, row_count.div_ceil(STRIPE_COUNT))
        .into_par_iter()
        .map(process_chunk)
        .collect()
}

/// A value of the objective with its gradient.
#[derive(Debug, Clone)]
pub struct Evaluation {
    pub value: f64,
    pub gradient: Vec<f64>,
}

/// The log posterior at given standard deviations.
pub struct Objective<'a, L> {
    pub design: &'a Design,
    pub likelihood: &'a L,
    pub prior: &'a PriorPrecision,
    /// What is added to the predictors. It may be empty.
    pub perturbation: &'a [f64],
    /// The gradient of a linear term. It may be empty.
    pub correction: Vec<f64>,
}

impl<'a, L: Likelihood> Objective<'a, L> {
    pub fn new(
        design: &'a Design,
        likelihood: &'a L,
        prior: &'a PriorPrecision,
        perturbation: Option<&'a Vec<f64>>,
    ) -> Self {
        Self {
            design,
            likelihood,
            prior,
            perturbation: perturbation.map_or(&[], Vec::as_slice),
            correction: Vec::new(),
        }
    }

    /// The objective whose gradient at `coefficients` is the mean over `perturbations`, and its value there.
    /// `predictors` are those of `coefficients`.
    pub fn average(
        design: &'a Design,
        likelihood: &'a L,
        prior: &'a PriorPrecision,
        perturbations: &'a [Vec<f64>],
        (coefficients, predictors): (&[f64], &[f64]),
    ) -> (Self, Evaluation) {
        let mut objective = Self::new(design, likelihood, prior, perturbations.first());
        let mut evaluation = objective.evaluate_with(coefficients, Some(predictors));
        objective.correction = vec![0.0; coefficients.len()];
        for perturbation in perturbations.iter().skip(1) {
            let mut other = Self::new(design, likelihood, prior, Some(perturbation))
                .evaluate_with(coefficients, Some(predictors));
            add_scaled(&mut other.gradient, &evaluation.gradient, -1.0);
            add_scaled(
                &mut objective.correction,
                &other.gradient,
                1.0 / perturbations.len() as f64,
            );
        }
        objective.add_correction(&mut evaluation, coefficients);
        (objective, evaluation)
    }

    fn add_correction(&self, evaluation: &mut Evaluation, coefficients: &[f64]) {
        evaluation.value += dot(&self.correction, &coefficients[..self.correction.len()]);
        add_scaled(&mut evaluation.gradient, &self.correction, 1.0);
    }

    pub fn evaluate(&self, coefficients: &[f64]) -> Evaluation {
        self.evaluate_with(coefficients, None)
    }

    fn evaluate_with(&self, coefficients: &[f64], known_predictors: Option<&[f64]>) -> Evaluation {
        let (mut gradient, mut value) = self.prior.compute_penalty(coefficients);
        gradient.iter_mut().for_each(|value| *value = -*value);
        for stripe in map_stripes(self.design, |stripe| {
            self.evaluate_stripe(stripe, coefficients, known_predictors)
        }) {
            value += stripe.value;
            add_scaled(&mut gradient, &stripe.gradient, 1.0);
        }
        let mut evaluation = Evaluation { value, gradient };
        self.add_correction(&mut evaluation, coefficients);
        evaluation
    }

    fn evaluate_stripe(
        &self,
        stripe: Range<usize>,
        coefficients: &[f64],
        known_predictors: Option<&[f64]>,
    ) -> Evaluation {
        let (mut value, mut gradient) = (0.0, vec![0.0; coefficients.len()]);
        let (mut predictors, mut scores) = (Vec::new(), Vec::new());
        let (matrix, mut workspace) = (&self.design.matrix, L::Workspace::default());
        for clusters in self.design.split_clusters(stripe, CHUNK_ROWS) {
            let rows = self.design.get_cluster_rows(clusters.clone());
            predictors.clear();
            if let Some(known_predictors) = known_predictors {
                predictors.extend_from_slice(&known_predictors[rows.clone()]);
            } else {
                predictors.extend(matrix.multiply(rows.clone(), coefficients));
                add_scaled(&mut predictors, &self.design.offsets[rows.clone()], 1.0);
            }
            add_scaled(
                &mut predictors,
                self.perturbation.get(rows.clone()).unwrap_or_default(),
                1.0,
            );
            scores.clear();
            scores.resize(rows.len(), 0.0);
            value += (self.likelihood).evaluate(clusters, &predictors, &mut scores, &mut workspace);
            matrix.add_transposed_product(rows.start, &scores, &mut gradient);
        }
        Evaluation { value, gradient }
    }

    /// Takes up to `max_steps` L-BFGS steps (Nocedal 1980) with `solve` as the initial inverse
    /// Hessian, stopping once the squared Newton decrement is below `tolerance`. `current` is the
    /// evaluation at `coefficients`.
    pub fn maximise(
        &self,
        coefficients: &mut [f64],
        mut current_evaluation: Evaluation,
        solve: impl Fn(&mut [f64]),
        max_steps: usize,
        tolerance: f64,
    ) -> Progress {
        let mut history: Vec<(Vec<f64>, Vec<f64>)> = Vec::new();
        let (initial_value, mut decrement) = (current_evaluation.value, 0.0);
        for step_index in 0..=max_steps {
            let direction = compute_direction(&current_evaluation.gradient, &history, &solve);
            decrement = dot(&direction, &current_evaluation.gradient);
            // Close to the maximum, a step is taken without evaluating its end. The first must be closer,
            // since `solve` may underestimate the curvature, and repeated calls would then oscillate.
            let max_unchecked_decrement = match step_index {
                0 => tolerance,
                _ if step_index == max_steps => f64::max(4.0 * tolerance, 10.0),
                _ => 4.0 * tolerance,
            };
            if decrement < max_unchecked_decrement {
                add_scaled(coefficients, &direction, 1.0);
                current_evaluation.value += decrement / 2.0;
                break;
            }
            if step_index == max_steps {
                break;
            }
            let Some((step, next_evaluation)) =
                self.search_line(coefficients, &current_evaluation, direction, decrement)
            else {
                break;
            };
            add_scaled(coefficients, &step, 1.0);
            let mut gradient_change = current_evaluation.gradient;
            add_scaled(&mut gradient_change, &next_evaluation.gradient, -1.0);
            if dot(&step, &gradient_change) > 1e-3 * decrement.min(1.0) {
                history.push((step, gradient_change));
            }
            current_evaluation = next_evaluation;
        }
        Progress {
            gain: current_evaluation.value - initial_value,
            value: current_evaluation.value,
            decrement,
        }
    }

    /// Backtracks along `step`, whose directional derivative is `slope`, until the value rises.
    fn search_line(
        &self,
        coefficients: &[f64],
        current_evaluation: &Evaluation,
        mut step: Vec<f64>,
        mut slope: f64,
    ) -> Option<(Vec<f64>, Evaluation)> {
        let mut factor = 1.0;
        if slope > 20.0 {
            let row_count = self.design.offsets.len();
            let squares: f64 = self
                .design
                .matrix
                .multiply(0..row_count, &step)
                .map(|change| change * change)
                .sum();
            factor = (MAX_PREDICTOR_STEP / (squares / row_count as f64).sqrt()).min(1.0);
        }
        for _ in 0..12 {
            step.iter_mut().for_each(|value| *value *= factor);
            slope *= factor;
            let mut trial = coefficients.to_vec();
            add_scaled(&mut trial, &step, 1.0);
            let next_evaluation = self.evaluate(&trial);
            let gain = next_evaluation.value - current_evaluation.value;
            if gain > 1e-4 * slope {
                return Some((step, next_evaluation));
            }
            factor = if gain.is_finite() {
                (slope / (2.0 * (slope - gain))).clamp(0.1, 0.5)
            } else {
                0.1
            };
        }
        None
    }
}

/// What [`Objective::maximise`] achieved.
#[derive(Debug, Clone, Copy)]
pub struct Progress {
    pub gain: f64,
    /// The last squared Newton decrement.
    pub decrement: f64,
    pub value: f64,
}

/// The two-loop recursion over pairs of a step and the fall in gradient along it.
fn compute_direction(
    gradient: &[f64],
    history: &[(Vec<f64>, Vec<f64>)],
    solve: impl Fn(&mut [f64]),
) -> Vec<f64> {
    let mut direction = gradient.to_vec();
    let mut weights = Vec::new();
    for (step, change) in history.iter().rev() {
        let weight = dot(step, &direction) / dot(step, change);
        add_scaled(&mut direction, change, -weight);
        weights.push(weight);
    }
    solve(&mut direction);
    for ((step, change), weight) in history.iter().zip(weights.into_iter().rev()) {
        let correction = weight - dot(change, &direction) / dot(step, change);
        add_scaled(&mut direction, step, correction);
    }
    direction
}
