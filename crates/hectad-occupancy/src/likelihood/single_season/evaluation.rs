//! The value and derivatives of the single-season likelihood.
//!
//! With r the posterior probability of occupancy, the gradient is the r-weighted gradient of the
//! two states' terms. The Hessian is their r-weighted Hessian plus r(1 - r) times the outer product
//! of the difference between the states' gradients (Louis 1982).

use std::cell::RefCell;

use multiversion::multiversion;

use super::{CHUNKS_PER_TASK, Chunk, LatentState, PackedTerm, SingleSeasonLikelihood};
use crate::kernel::{
    F64x8, LinearPredictorTerms, SymmetricAccumulator, TrialSums, axpy, dot,
    map_deterministic_chunks, resize_zeroed,
};
use crate::likelihood::abundance::AbundanceSums;
use crate::likelihood::counts::CountTable;
use crate::likelihood::{
    CaseAdjustments, CaseLikelihood, Evaluation, EvaluationMode, OffsetTarget, PartialEvaluation,
};
use crate::optimise::DerivativeOrder;

/// Each task has a Hessian of its own, and about this many entries cost as much as a chunk.
const ENTRIES_PER_CHUNK: usize = 2000;

/// Buffers with one element for each vector of a chunk, except `differences` and `sums`.
#[derive(Default)]
struct Scratch {
    sums: Vec<TrialSums>,
    abundance: AbundanceSums,
    offsets: Vec<F64x8>,
    weights: Vec<F64x8>,
    logits: Vec<F64x8>,
    if_occupied: Vec<F64x8>,
    if_unoccupied: Vec<F64x8>,
    values: Vec<F64x8>,
    prior: Vec<F64x8>,
    posterior: Vec<F64x8>,
    state_residual: Vec<F64x8>,
    occupied_weight: Vec<F64x8>,
    unoccupied_weight: Vec<F64x8>,
    posterior_variance: Vec<F64x8>,
    state_curvature: Vec<F64x8>,
    /// The occupied state's gradient minus the unoccupied state's, in column-major order.
    differences: Vec<F64x8>,
}

thread_local! {
    static SCRATCH: RefCell<Scratch> = RefCell::default();
}

impl CaseLikelihood for SingleSeasonLikelihood {
    fn evaluate_cases(
        &self,
        point: &[f64],
        adjustments: CaseAdjustments,
        mode: EvaluationMode,
    ) -> Evaluation {
        let mut coefficients = point.to_vec();
        for (first_parameter, map) in &self.sparse_transforms {
            let block = &mut coefficients[*first_parameter..][..map.ncols()];
            block
                .copy_from_slice((&**map * nalgebra::DVector::from_column_slice(block)).as_slice());
        }
        let local_coefficients: Vec<f64> = self
            .parameters
            .iter()
            .map(|&parameter| coefficients[parameter])
            .collect();
        let build_count_table =
            |parameters| CountTable::new(&parameters, point, &self.distinct_counts);
        let tables: Vec<_> = self
            .terms
            .iter()
            .map(|term| term.counts.map(build_count_table))
            .collect();
        let with_hessian = mode == EvaluationMode::Totals(DerivativeOrder::Hessian);
        let min_chunks = CHUNKS_PER_TASK.max(local_coefficients.len().pow(2) / ENTRIES_PER_CHUNK);
        let mut evaluation = PartialEvaluation::merge(map_deterministic_chunks(
            &self.chunks,
            min_chunks,
            |chunks| {
                let mut partial_evaluation = PartialEvaluation::new(point.len(), mode);
                let mut hessian = SymmetricAccumulator::zeros(if with_hessian {
                    local_coefficients.len()
                } else {
                    0
                });
                SCRATCH.with_borrow_mut(|scratch| {
                    for chunk in chunks {
                        compute_posteriors(
                            self,
                            chunk,
                            &local_coefficients,
                            &tables,
                            (adjustments, mode),
                            scratch,
                        );
                        match mode {
                            EvaluationMode::Totals(_) => {
                                add_gradient(self, chunk, scratch, &mut partial_evaluation)
                            }
                            EvaluationMode::Scores => store_scores(
                                chunk,
                                adjustments.target,
                                scratch,
                                &mut partial_evaluation,
                            ),
                            EvaluationMode::States => {
                                store_states(chunk, scratch, &mut partial_evaluation)
                            }
                        }
                        if with_hessian {
                            add_hessian(self, chunk, &tables, scratch, &mut hessian);
                        }
                    }
                });
                if with_hessian {
                    hessian.add_to(&mut partial_evaluation.totals.hessian, &self.parameters);
                }
                partial_evaluation
            },
        ));
        for (first_parameter, map) in &self.sparse_transforms {
            evaluation.totals.pull_back_block(*first_parameter, map);
        }
        evaluation
    }
}

/// Sums the terms, and computes each case's log-likelihood and posterior.
#[multiversion(targets = "simd")]
fn compute_posteriors(
    likelihood: &SingleSeasonLikelihood,
    chunk: &Chunk,
    local_coefficients: &[f64],
    tables: &[Option<CountTable>],
    request: (CaseAdjustments<'_>, EvaluationMode),
    scratch: &mut Scratch,
) {
    let (vector_count, (adjustments, mode)) = (chunk.weights.len(), request);
    if scratch.sums.len() < chunk.terms.len() {
        scratch
            .sums
            .resize_with(chunk.terms.len(), TrialSums::default);
    }
    resize_zeroed(&mut scratch.if_occupied, vector_count);
    resize_zeroed(&mut scratch.if_unoccupied, vector_count);
    adjustments.pack_offsets(OffsetTarget::Detection, &chunk.cases, &mut scratch.offsets);
    for (index, (term, layout)) in chunk.terms.iter().zip(&likelihood.terms).enumerate() {
        let (coefficients, sums) = (
            &local_coefficients[layout.columns.clone()],
            &mut scratch.sums[index],
        );
        match (term, &tables[index]) {
            (PackedTerm::Trials(trials), _) => {
                let effects = LinearPredictorTerms {
                    coefficients,
                    offsets: &scratch.offsets,
                };
                trials.accumulate(effects, mode.to_gradient_request(), sums)
            }
            (PackedTerm::Abundance(term), _) => {
                term.accumulate(coefficients, sums, &mut scratch.abundance)
            }
            (PackedTerm::Counts(counts), Some(table)) => {
                counts.accumulate(coefficients, table, sums)
            }
            (PackedTerm::Counts(_), None) => unreachable!("every count term has a table"),
        }
        let total = if layout.state == LatentState::Occupied {
            &mut scratch.if_occupied
        } else {
            &mut scratch.if_unoccupied
        };
        axpy(total, &sums.value, 1.0);
    }
    chunk.occupancy.compute_linear_predictor(
        &local_coefficients[..likelihood.occupancy_column_count],
        &mut scratch.logits,
    );
    if !chunk.has_revisit_offset.is_empty() {
        axpy(
            &mut scratch.logits,
            &chunk.has_revisit_offset,
            local_coefficients[likelihood.state_column_count - 1],
        );
    }
    adjustments.pack_offsets(OffsetTarget::Occupancy, &chunk.cases, &mut scratch.offsets);
    axpy(&mut scratch.logits, &scratch.offsets, 1.0);
    adjustments.pack_weights(&chunk.weights, &chunk.cases, &mut scratch.weights);
    for buffer in [
        &mut scratch.values,
        &mut scratch.prior,
        &mut scratch.posterior,
        &mut scratch.state_residual,
        &mut scratch.occupied_weight,
        &mut scratch.unoccupied_weight,
        &mut scratch.posterior_variance,
        &mut scratch.state_curvature,
    ] {
        buffer.resize(vector_count, F64x8::ZERO);
    }
    for (vector, &has_state) in chunk.occupancy.scale().iter().enumerate() {
        let (logit, weight) = (scratch.logits[vector] * has_state, scratch.weights[vector]);
        let prior = logit.logistic();
        let posterior_logit = logit + scratch.if_occupied[vector] - scratch.if_unoccupied[vector];
        let posterior_logit = chunk.may_be_unoccupied[vector]
            .select_if_positive(posterior_logit, F64x8::splat(f64::MAX));
        let posterior = posterior_logit.logistic();
        let modal_term = posterior_logit.select_if_positive(
            logit.min(0.0) + scratch.if_occupied[vector],
            (-logit).min(0.0) + scratch.if_unoccupied[vector],
        );
        let remainder =
            (F64x8::ONE + posterior.minor_odds) / prior.minor_odds.mul_add(has_state, F64x8::ONE);
        scratch.values[vector] = weight * (modal_term + remainder.ln());
        scratch.prior[vector] = prior.value;
        scratch.posterior[vector] = posterior.value;
        scratch.state_residual[vector] = weight
            * has_state
            * (posterior.value * prior.complement - posterior.complement * prior.value);
        scratch.occupied_weight[vector] = weight * posterior.value;
        scratch.unoccupied_weight[vector] = weight * posterior.complement;
        scratch.posterior_variance[vector] = scratch.occupied_weight[vector] * posterior.complement;
        scratch.state_curvature[vector] =
            scratch.posterior_variance[vector] - weight * prior.value * prior.complement;
    }
}

impl Scratch {
    fn get_weight(&self, state: LatentState) -> &[F64x8] {
        if state == LatentState::Occupied {
            &self.occupied_weight
        } else {
            &self.unoccupied_weight
        }
    }
}

#[multiversion(targets = "simd")]
fn add_gradient(
    likelihood: &SingleSeasonLikelihood,
    chunk: &Chunk,
    scratch: &Scratch,
    partial_evaluation: &mut PartialEvaluation,
) {
    let vector_count = chunk.weights.len();
    let totals = &mut partial_evaluation.totals;
    let mut value = F64x8::ZERO;
    for &lanes in &scratch.values {
        value += lanes;
    }
    totals.value += value.sum();
    let occupancy_gradient =
        &mut totals.gradient.as_mut_slice()[..likelihood.occupancy_column_count];
    chunk
        .occupancy
        .add_transposed_product(&scratch.state_residual, occupancy_gradient);
    if !chunk.has_revisit_offset.is_empty() {
        totals.gradient[likelihood.parameters[likelihood.occupancy_column_count]] +=
            dot(&chunk.has_revisit_offset, &scratch.state_residual);
    }
    for (layout, sums) in likelihood.terms.iter().zip(&scratch.sums) {
        for (&parameter, values) in likelihood.parameters[layout.columns.clone()]
            .iter()
            .zip(sums.gradient.chunks(vector_count))
        {
            totals.gradient[parameter] += dot(values, scratch.get_weight(layout.state));
        }
    }
}

#[multiversion(targets = "simd")]
fn add_hessian(
    likelihood: &SingleSeasonLikelihood,
    chunk: &Chunk,
    tables: &[Option<CountTable>],
    scratch: &mut Scratch,
    hessian: &mut SymmetricAccumulator,
) {
    let vector_count = chunk.weights.len();
    scratch.differences.clear();
    scratch.differences.extend_from_slice(
        chunk
            .occupancy
            .get_last_columns(likelihood.occupancy_column_count),
    );
    chunk
        .occupancy
        .append_sparse_columns(&mut scratch.differences);
    scratch
        .differences
        .extend_from_slice(&chunk.has_revisit_offset);
    let (curvature, column_count) = (&scratch.state_curvature, likelihood.occupancy_column_count);
    chunk
        .occupancy
        .add_gram(curvature, hessian, 0..column_count);
    hessian.add_gram_rows(column_count, &scratch.differences, curvature, false);
    for (index, (term, layout)) in chunk.terms.iter().zip(&likelihood.terms).enumerate() {
        let (sums, columns) = (&mut scratch.sums[index], &layout.columns);
        let gradient = &sums.gradient[..columns.len() * vector_count];
        let weights = if layout.state == LatentState::Occupied {
            scratch.differences.extend_from_slice(gradient);
            &scratch.occupied_weight
        } else {
            let start = scratch.differences.len();
            scratch
                .differences
                .resize(start + gradient.len(), F64x8::ZERO);
            axpy(&mut scratch.differences[start..], gradient, -1.0);
            &scratch.unoccupied_weight
        };
        match (term, &tables[index]) {
            (PackedTerm::Trials(trials), _) => {
                trials.add_hessian(weights, sums, hessian, columns.start, columns.len())
            }
            (PackedTerm::Abundance(term), _) => {
                term.add_hessian(weights, &mut scratch.abundance, hessian, columns.start)
            }
            (PackedTerm::Counts(counts), Some(table)) => {
                counts.add_hessian(weights, table, sums, hessian, columns.start)
            }
            (PackedTerm::Counts(_), None) => unreachable!("every count term has a table"),
        }
    }
    hessian.add_gram_rows(
        likelihood.state_column_count,
        &scratch.differences,
        &scratch.posterior_variance,
        !likelihood.sparse_transforms.is_empty(),
    );
}

fn store_states(chunk: &Chunk, scratch: &Scratch, partial_evaluation: &mut PartialEvaluation) {
    let (prior, posterior) = match chunk.terms[0] {
        PackedTerm::Abundance(_) => (
            &scratch.abundance.prior_means,
            &scratch.abundance.posterior_means,
        ),
        _ => (&scratch.prior, &scratch.posterior),
    };
    partial_evaluation.store_pairs(&chunk.cases, (1, 0), prior, posterior);
}

/// The first term is detection.
fn store_scores(
    chunk: &Chunk,
    target: OffsetTarget,
    scratch: &mut Scratch,
    partial_evaluation: &mut PartialEvaluation,
) {
    if target == OffsetTarget::Detection {
        let scores = &scratch.sums[0].gradient;
        for (weight, &score) in scratch.occupied_weight.iter_mut().zip(scores) {
            *weight *= score;
        }
        partial_evaluation.store_pairs(
            &chunk.cases,
            (1, 0),
            &scratch.values,
            &scratch.occupied_weight,
        );
    } else {
        partial_evaluation.store_pairs(
            &chunk.cases,
            (1, 0),
            &scratch.values,
            &scratch.state_residual,
        );
    }
}
