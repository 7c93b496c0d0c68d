//! Maximum marginal likelihood under Laplace's approximation, for models small enough to be dense.
//!
//! With random effects `u` at their conditional mode and `H` their observed posterior precision,
//! the objective is `l(u) - u' Q u / 2 + (log|Q| - log|H|) / 2`, as in TMB (Kristensen et al. 2016).
//! The derivative of `-log|H| / 2` in a cluster's predictors is `t = grad trace(V l'') / 2`, where
//! `V` is their covariance under `H^-1`. `l''` and `t` are first and second differences of the
//! cluster's analytic scores.

use std::ops::Range;

use faer::Mat;

use crate::dense::{DenseCholesky, add_scaled, dot};
use crate::objective::{Objective, map_stripes};
use crate::posterior::{Posterior, Precision};
use crate::reordered_factor::ReorderedFactor;
use crate::scales::{PriorPrecision, ScaleDerivatives};
use crate::{Design, FitSettings, Likelihood};

const MAX_ITERATIONS: usize = 50;
/// The gain in log-likelihood below which iteration stops.
const TOLERANCE: f64 = 2e-4;
/// The step in a predictor for first differences.
const HESSIAN_STEP: f64 = 1e-6;
/// The step, in posterior standard deviations, for second differences.
const CURVATURE_STEP: f64 = 0.01;

/// The position of each coefficient when the random effects come first, and their number.
fn order_random_effects_first(design: &Design) -> (Vec<usize>, usize) {
    let mut positions = vec![0; design.get_dimension()];
    let (mut next_position, mut random_count) = (0.., 0);
    for is_random in [true, false] {
        for (prior, range) in design.priors.iter().zip(&design.ranges) {
            if prior.get_scale().is_some() == is_random {
                positions[range.clone()]
                    .iter_mut()
                    .zip(&mut next_position)
                    .for_each(|(entry, position)| *entry = position);
                random_count += usize::from(is_random) * range.len();
            }
        }
    }
    (positions, random_count)
}

/// Differences of the scores of a stripe of clusters. One evaluation perturbs all of them at once.
struct Stripe<'a, L: Likelihood> {
    design: &'a Design,
    likelihood: &'a L,
    clusters: Range<usize>,
    first_row: usize,
    predictors: &'a [f64],
    base_scores: Vec<f64>,
    workspace: L::Workspace,
}

impl<'a, L: Likelihood> Stripe<'a, L> {
    fn new(
        design: &'a Design,
        likelihood: &'a L,
        clusters: Range<usize>,
        predictors: &'a [f64],
    ) -> Self {
        let rows = design.get_cluster_rows(clusters.clone());
        let (mut base_scores, mut workspace) = (vec![0.0; rows.len()], L::Workspace::default());
        likelihood.evaluate(
            clusters.clone(),
            &predictors[rows.clone()],
            &mut base_scores,
            &mut workspace,
        );
        Self {
            design,
            likelihood,
            clusters,
            first_row: rows.start,
            predictors: &predictors[rows],
            base_scores,
            workspace,
        }
    }

    /// Replaces `differences` with the change of a cluster's scores when its predictors are `perturbed`.
    fn compute_differences(
        &mut self,
        cluster: usize,
        perturbed_predictors: &[f64],
        differences: &mut Vec<f64>,
    ) {
        let start = self.design.cluster_offsets[cluster] as usize - self.first_row;
        differences.clear();
        differences.extend(
            self.base_scores[start..][..perturbed_predictors.len()]
                .iter()
                .map(|score| -score),
        );
        self.likelihood.evaluate(
            cluster..cluster + 1,
            perturbed_predictors,
            differences,
            &mut self.workspace,
        );
    }

    fn get_predictors(&self, rows: &Range<usize>) -> &'a [f64] {
        &self.predictors[rows.start - self.first_row..rows.end - self.first_row]
    }

    /// The observed information of the coefficients, at their `positions`.
    fn compute_information(mut self, positions: &[usize]) -> Mat<f64> {
        let matrix = &self.design.matrix;
        let mut information = Mat::zeros(positions.len(), positions.len());
        let (mut perturbed_predictors, mut differences, mut products) =
            (Vec::new(), Vec::new(), Vec::new());
        for cluster in self.clusters.clone() {
            let rows = self.design.get_cluster_rows(cluster..cluster + 1);
            for row in rows
                .clone()
                .filter(|&row| !matrix.get_row(row).0.is_empty())
            {
                self.get_predictors(&rows)
                    .clone_into(&mut perturbed_predictors);
                perturbed_predictors[row - rows.start] += HESSIAN_STEP;
                self.compute_differences(cluster, &perturbed_predictors, &mut differences);
                products.clear();
                for (other_row, difference) in rows.clone().zip(&differences) {
                    let curvature = -difference / HESSIAN_STEP;
                    products.extend(
                        matrix
                            .iterate_row(other_row)
                            .map(|(column, value)| (positions[column], value * curvature)),
                    );
                }
                for (column, value) in matrix.iterate_row(row) {
                    let target = information.col_as_slice_mut(positions[column]);
                    products
                        .iter()
                        .for_each(|&(position, product)| target[position] += value * product);
                }
            }
        }
        information
    }

    /// `Z' t`, given the random effects' `covariance` at their `positions`.
    fn compute_determinant_gradient(
        mut self,
        positions: &[usize],
        covariance: &Mat<f64>,
    ) -> Vec<f64> {
        let matrix = &self.design.matrix;
        let mut gradient = vec![0.0; positions.len()];
        let (mut perturbed_predictors, mut differences, mut scores) =
            (Vec::new(), Vec::new(), Vec::new());
        let (mut entries, mut residual) = (Vec::new(), Vec::new());
        for cluster in self.clusters.clone() {
            let rows = self.design.get_cluster_rows(cluster..cluster + 1);
            let size = rows.len();
            entries.clear();
            for (local_row, row) in rows.clone().enumerate() {
                let row_entries = matrix
                    .iterate_row(row)
                    .map(|(column, value)| (local_row, positions[column], value));
                entries.extend(row_entries.filter(|entry| entry.1 < covariance.nrows()));
            }
            residual.clear();
            residual.resize(size * size, 0.0);
            for &(local_row, position, value) in &entries {
                let column = covariance.col_as_slice(position);
                for &(other_local_row, other_position, other_value) in &entries {
                    residual[local_row * size + other_local_row] +=
                        value * other_value * column[other_position];
                }
            }
            scores.clear();
            scores.resize(size, 0.0);
            // Each column of the Cholesky factor of `V` is one direction of the trace.
            for pivot in 0..size {
                let (finished_rows, later_rows) = residual.split_at_mut((pivot + 1) * size);
                let direction = &finished_rows[pivot * size..];
                let variance = direction[pivot];
                if variance < 1e-10 {
                    continue;
                }
                for sign in [1.0, -1.0] {
                    self.get_predictors(&rows)
                        .clone_into(&mut perturbed_predictors);
                    add_scaled(
                        &mut perturbed_predictors,
                        direction,
                        sign * CURVATURE_STEP / variance.sqrt(),
                    );
                    self.compute_differences(cluster, &perturbed_predictors, &mut differences);
                    add_scaled(&mut scores, &differences, 0.5 / CURVATURE_STEP.powi(2));
                }
                for (row, factor) in later_rows.chunks_mut(size).zip(&direction[pivot + 1..]) {
                    add_scaled(row, direction, -factor / variance);
                }
            }
            matrix.add_transposed_product(rows.start, &scores, &mut gradient);
        }
        gradient
    }
}

/// Iterates from `coefficients` and `log_sds`, which must be close enough to the maximum for the
/// observed information to be positive definite. Otherwise returns `None`.
pub fn fit_laplace<L: Likelihood>(
    design: &Design,
    likelihood: &L,
    settings: &FitSettings,
    mut coefficients: Vec<f64>,
    mut log_sds: Vec<f64>,
) -> Option<Posterior> {
    let (positions, random_count) = order_random_effects_first(design);
    for _ in 0..MAX_ITERATIONS {
        (settings.check_interrupt)();
        let prior = PriorPrecision::new(design, &log_sds);
        let predictors = design.compute_predictors(&coefficients);
        let create_stripe = |clusters| Stripe::new(design, likelihood, clusters, &predictors);
        let stripes = map_stripes(design, |clusters| {
            create_stripe(clusters).compute_information(&positions)
        });
        let mut precision = stripes.into_iter().reduce(|sum, stripe| sum + stripe)?;
        prior.add_to(precision.as_mut(), |index| positions[index]);
        let joint_factor = DenseCholesky::new(precision)?;
        let random_effect_factor = ReorderedFactor {
            positions: positions.clone(),
            factor: joint_factor.truncate(random_count),
            size: random_count,
        };
        let joint_factor = ReorderedFactor {
            positions: positions.clone(),
            factor: joint_factor,
            size: positions.len(),
        };
        let covariance = random_effect_factor.factor.invert();
        let mut determinant_gradient = vec![0.0; positions.len()];
        for stripe in map_stripes(design, |clusters| {
            create_stripe(clusters).compute_determinant_gradient(&positions, &covariance)
        }) {
            add_scaled(&mut determinant_gradient, &stripe, 1.0);
        }

        // `shift` is the first-order difference between the random effects' mean and their mode.
        let mut shift = determinant_gradient.clone();
        random_effect_factor.solve(&mut shift, 1);
        let evaluation = Objective::new(design, likelihood, &prior, None).evaluate(&coefficients);
        let mut total_gradient = evaluation.gradient.clone();
        add_scaled(&mut total_gradient, &determinant_gradient, 1.0);
        let mut step = total_gradient.clone();
        joint_factor.solve(&mut step, 1);
        let mode_gain = (dot(&step, &total_gradient)
            - 2.0 * dot(&shift, &evaluation.gradient)
            - dot(&shift, &determinant_gradient))
            / 2.0;
        add_scaled(&mut coefficients, &step, 1.0);
        add_scaled(&mut coefficients, &shift, -1.0);

        let (penalty, _) = prior.compute_penalty(&coefficients);
        let compute_edf = |term: usize| match design.priors[term].get_scale() {
            Some(_) => prior.compute_edf(design.get_range(term), |i, j| {
                covariance[(positions[i], positions[j])]
            }),
            None => design.get_range(term).len() as f64,
        };
        let edfs: Vec<f64> = (0..design.priors.len()).map(compute_edf).collect();
        let compute_form = |range: &Range<usize>| {
            dot(&penalty[range.clone()], &coefficients[range.clone()])
                + 2.0 * dot(&penalty[range.clone()], &shift[range.clone()])
        };
        let forms: Vec<f64> = design.ranges.iter().map(compute_form).collect();
        let derivatives = ScaleDerivatives::new(
            design,
            &log_sds,
            &edfs,
            &forms,
            &penalty,
            |vectors, width| joint_factor.solve(vectors, width),
        );
        let scale_step = derivatives.take_step(&log_sds, &coefficients, 1.0);
        if mode_gain + scale_step.gain < TOLERANCE {
            let log_determinants = prior.compute_log_determinant(design)
                - random_effect_factor.factor.compute_log_determinant();
            let mut remaining_step = evaluation.gradient.clone();
            random_effect_factor.solve(&mut remaining_step, 1);
            let remaining_gain = dot(&remaining_step, &total_gradient)
                - dot(&remaining_step, &evaluation.gradient) / 2.0;
            let mut posterior = Posterior::new(
                design,
                coefficients,
                &log_sds,
                &edfs,
                derivatives,
                Precision::Dense(joint_factor),
            );
            let mut deviations =
                crate::draws::draw_standard_normals(positions.len() * settings.pair_count, 1);
            random_effect_factor.correlate(&mut deviations, settings.pair_count);
            posterior.deviations = crate::draws::split_columns(&deviations, settings.pair_count);
            add_scaled(&mut posterior.mean, &shift, 1.0);
            posterior.log_marginal_likelihood =
                Some(evaluation.value + remaining_gain + log_determinants / 2.0);
            posterior.is_converged = true;
            return Some(posterior);
        }
        (log_sds, coefficients) = (scale_step.log_sds, scale_step.coefficients);
    }
    None
}
