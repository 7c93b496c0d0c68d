//! A Gaussian variational approximation whose precision is the prior's plus the expected
//! information (Knollmüller and Enßlin 2019, "Metric Gaussian variational inference").
//!
//! The mean maximises the log posterior averaged over antithetic draws from the approximation. That
//! average is what distinguishes it from the joint mode, which shrinks the likelihood's own
//! variance parameters toward 0 when many effects are each seen a few times. The draws and the
//! probes of Hutchinson's (1989) trace estimator come from a fixed seed, so a fit is deterministic.

use crate::dense::{add_scaled, dot};
use crate::draws::{draw_standard_normals, split_columns};
use crate::factor::{Factor, Solver};
use crate::information::Information;
use crate::objective::Objective;
use crate::posterior::{Posterior, Precision};
use crate::relaxation::Relaxation;
use crate::scales::{PriorPrecision, ScaleDerivatives};
use crate::{Design, FitSettings, Likelihood};

/// Probes of the effective degrees of freedom of the sparse block.
const PROBE_COUNT: usize = 8;
const MAX_ITERATIONS: usize = 40;
/// Steps in the standard deviations are shortened while the mean's squared Newton decrement exceeds this.
const MAX_TRUSTED_DECREMENT: f64 = 30.0;
/// A gain is shared among all the effects, so the tolerance grows by its value for this many degrees of freedom.
const EDF_PER_TOLERANCE: f64 = 200.0;
/// Factors on the prior precision of fixed effects in the first iterations. They hold weakly
/// identified parameters near their prior means until the rest have settled.
const TEMPERING: [f64; 2] = [100.0, 5.0];
/// The information is kept until the gains since it was computed reach the tolerance once for this many
/// degrees of freedom. By default, the mean has then moved by 0.3 standard deviations in each.
const EDF_PER_STALE_GAIN: f64 = 25.0;
/// Quasi-Newton steps between factorisations.
const MAX_INNER_STEPS: usize = 2;

/// The effective degrees of freedom of every term. `signs` holds the probes.
fn estimate_edfs(solver: Solver, prior: &PriorPrecision, signs: &[f64]) -> Vec<f64> {
    let [dense_count, sparse_end, _] = solver.design.block_ends;
    let scale_probe = |(entry, sign): (usize, &f64)| {
        let index = entry / PROBE_COUNT;
        if (dense_count..sparse_end).contains(&index) {
            sign * prior.diagonal[index].sqrt()
        } else {
            0.0
        }
    };
    let probes: Vec<f64> = signs[..sparse_end * PROBE_COUNT]
        .iter()
        .enumerate()
        .map(scale_probe)
        .collect();
    let mut solutions = probes.clone();
    solver.solve_leading(&mut solutions, PROBE_COUNT);
    let dense_covariance = solver.invert_dense_block();
    let get_covariance = |i: usize, j: usize| {
        if i < dense_count {
            dense_covariance[(i, j)]
        } else if i < sparse_end {
            let entries = i * PROBE_COUNT..(i + 1) * PROBE_COUNT;
            dot(&probes[entries.clone()], &solutions[entries])
                / (PROBE_COUNT as f64 * prior.diagonal[i])
        } else {
            solver.get_diagonal()[i - sparse_end].recip()
        }
    };
    solver
        .design
        .ranges
        .iter()
        .map(|range| prior.compute_edf(range.clone(), get_covariance))
        .collect()
}

/// Iterates from `coefficients` and `log_sds` until the gain of an iteration is below `tolerance`.
/// `pair_count` is the number of antithetic pairs of draws; 0 finds the joint mode.
pub fn fit_variational<L: Likelihood>(
    design: &Design,
    likelihood: &L,
    settings: &FitSettings,
    mut coefficients: Vec<f64>,
    mut log_sds: Vec<f64>,
    pair_count: usize,
    tolerance: f64,
) -> Option<Posterior> {
    let schedule: &[f64] = if pair_count > 0 { &TEMPERING } else { &[] };
    let dimension = design.get_dimension();
    let pair_count = if dimension > design.block_ends[0] {
        pair_count
    } else {
        0
    };
    let normals = draw_standard_normals(dimension * pair_count, 1);
    let signs: Vec<f64> = draw_standard_normals(design.block_ends[1] * PROBE_COUNT, 2)
        .iter()
        .map(|value| value.signum())
        .collect();
    let mut information = Information::new(design);
    let (mut recycled_factor, mut perturbations) = (None, Vec::new());
    let mut relaxation = Relaxation::default();
    let (mut gain_since_update, mut total_edf) = (f64::INFINITY, 0.0);
    let (base_tolerance, mut tolerance) = (tolerance, tolerance);
    for iteration in 1.. {
        (settings.check_interrupt)();
        let tempering = schedule.get(iteration - 1).copied().unwrap_or(1.0);
        let mut prior = PriorPrecision::new(design, &log_sds);
        prior.tighten_fixed_effects(design, tempering);
        let predictors = design.compute_predictors(&coefficients);
        // The information at a draw estimates its posterior mean. At the mean itself it would be too
        // small wherever a probability is near 0 or 1, and the variances would grow without bound.
        if gain_since_update >= base_tolerance * total_edf / EDF_PER_STALE_GAIN {
            let mut draw = predictors.clone();
            add_scaled(
                &mut draw,
                perturbations.first().map_or(&[], Vec::as_slice),
                1.0,
            );
            information.update(design, likelihood, &draw);
            gain_since_update = 0.0;
        }
        let factor = Factor::new(design, &information, &prior, recycled_factor.take())?;
        let solver = Solver {
            design,
            information: &information,
            factor: &factor,
        };

        let mut deviations = normals.clone();
        if pair_count > 0 {
            solver.correlate_conditionally(&mut deviations, pair_count);
        }
        let deviations = split_columns(&deviations, pair_count);
        perturbations = design.create_perturbations(&deviations);
        // The first steps are long, and the joint mode serves as their target.
        let sample = if iteration == 1 {
            &[]
        } else {
            &perturbations[..]
        };
        let (objective, evaluation) = Objective::average(
            design,
            likelihood,
            &prior,
            sample,
            (&coefficients, &predictors),
        );
        let (start, gradient) = (coefficients.clone(), evaluation.gradient.clone());
        let progress = objective.maximise(
            &mut coefficients,
            evaluation,
            |vector| solver.solve(vector, 1),
            MAX_INNER_STEPS,
            tolerance,
        );

        if iteration > schedule.len() {
            relaxation.shorten_step(&start, &gradient, &mut coefficients);
        }

        let edfs = estimate_edfs(solver, &prior, &signs);
        let (penalty, _) = prior.compute_penalty(&coefficients);
        let compute_form = |range: &std::ops::Range<usize>| {
            dot(&penalty[range.clone()], &coefficients[range.clone()])
        };
        let forms: Vec<f64> = design.ranges.iter().map(compute_form).collect();
        let derivatives = ScaleDerivatives::new(
            design,
            &log_sds,
            &edfs,
            &forms,
            &penalty,
            |vectors, width| solver.solve(vectors, width),
        );
        // Far from the mean, the gradient in the standard deviations is not yet meaningful.
        let step_fraction =
            relaxation.factor * (MAX_TRUSTED_DECREMENT / progress.decrement).clamp(0.01, 1.0);
        let scale_step = derivatives.take_step(&log_sds, &coefficients, step_fraction);
        if !(progress.value.is_finite() && scale_step.gain.is_finite()) {
            return None;
        }

        let gain = progress.gain + scale_step.gain;
        gain_since_update += if tempering == 1.0 {
            gain
        } else {
            f64::INFINITY
        };
        total_edf = edfs.iter().sum::<f64>();
        tolerance = base_tolerance * (1.0 + total_edf / EDF_PER_TOLERANCE);
        if (gain < tolerance && tempering == 1.0) || iteration == MAX_ITERATIONS {
            let precision = Precision::Blocks(Box::new((information, factor)));
            let mut posterior = Posterior::new(
                design,
                coefficients,
                &log_sds,
                &edfs,
                derivatives,
                precision,
            );
            posterior.deviations = deviations;
            posterior.is_converged = gain < tolerance.max(0.5);
            return Some(posterior);
        }
        (log_sds, coefficients, recycled_factor) =
            (scale_step.log_sds, scale_step.coefficients, Some(factor));
    }
    None
}
