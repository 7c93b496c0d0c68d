//! The posterior covariance of the complete-data score of the dynamic model.
//!
//! Given the data, the states are still a Markov chain. So the score of earlier seasons covaries
//! with this season's only through the previous state, and that covariance is propagated forward.

use std::ops::Range;

use multiversion::multiversion;
use nalgebra::DMatrix;

use super::chunk::Chunk;
use super::expansion::ParameterExpansion;
use super::filter::{ChunkPosterior, SeasonPosterior};
use crate::kernel::{
    F64x8, SymmetricAccumulator, add_weighted_dot_products, prevent_loop_vectorisation,
    resize_zeroed,
};

/// A season's score has three blocks of columns: colonisation, extinction and observations. For
/// each block and previous state, the coefficient of the current state in the score.
const CONTRASTS: [[f64; 2]; 3] = [[1.0, 0.0], [0.0, -1.0], [1.0, 1.0]];
/// The third block, whose score is the state times its columns.
const OBSERVATION_BLOCK: usize = 2;

/// The state of the recursion over one chunk's seasons, and reused buffers.
#[derive(Default)]
pub(super) struct ScoreCovariance {
    /// For each expanded parameter, the covariance of its score so far with the previous state.
    state_covariance: Vec<F64x8>,
    has_state_covariance: Vec<bool>,
    /// The index of the first occupancy total. If there is one, only entries that involve a total
    /// are computed.
    occupancy_totals: Option<usize>,
    moments: Vec<TransitionMoments>,
    weights: Vec<F64x8>,
    /// The expected score after an occupied season minus that after an unoccupied one.
    lagged_scores: Vec<F64x8>,
    lagged_parameters: Vec<usize>,
    products: Vec<f64>,
}

/// Moments of the posterior transition into one season.
#[derive(Clone, Copy, Default)]
struct TransitionMoments {
    /// The variance of this state given each previous state, times the probability of that state.
    conditional_variances: [F64x8; 2],
    previous_variance: F64x8,
    /// For each block, the regression coefficient of its score's multiplier on the previous state.
    lag_coefficients: [F64x8; 3],
}

impl TransitionMoments {
    #[inline(always)]
    fn from_posterior(step: &SeasonPosterior) -> Self {
        let [after_unoccupied, after_occupied] = step.joint_posterior;
        let (was_unoccupied, was_occupied) = (
            after_unoccupied[0] + after_unoccupied[1],
            after_occupied[0] + after_occupied[1],
        );
        let colonisation_posterior = after_unoccupied[1] / was_unoccupied.max(1e-300);
        let persistence_posterior = after_occupied[1] / was_occupied.max(1e-300);
        Self {
            conditional_variances: [
                after_unoccupied[0] * colonisation_posterior,
                after_occupied[0] * persistence_posterior,
            ],
            previous_variance: was_unoccupied * was_occupied,
            lag_coefficients: [
                step.colonisation.value - colonisation_posterior,
                step.extinction.complement - persistence_posterior,
                persistence_posterior - colonisation_posterior,
            ],
        }
    }

    /// The covariance of two blocks' multipliers.
    #[inline(always)]
    fn compute_covariance(&self, first_block: usize, second_block: usize) -> F64x8 {
        let get_contrast = |previous_state: usize| {
            F64x8::splat(
                CONTRASTS[first_block][previous_state] * CONTRASTS[second_block][previous_state],
            )
        };
        self.conditional_variances[0] * get_contrast(0)
            + self.conditional_variances[1] * get_contrast(1)
            + self.previous_variance
                * self.lag_coefficients[first_block]
                * self.lag_coefficients[second_block]
    }
}

/// A block's local columns, and their values.
type Block<'a> = (Range<usize>, &'a [F64x8]);

impl ScoreCovariance {
    pub fn start_chunk(&mut self, expansion: &ParameterExpansion, chunk: &Chunk) {
        let parameters = expansion.map.nrows();
        self.occupancy_totals = expansion.occupancy_totals;
        resize_zeroed(&mut self.state_covariance, parameters * chunk.weights.len());
        self.has_state_covariance.clear();
        self.has_state_covariance.resize(parameters, false);
    }

    /// Adds the variance of one season's score to its `local` Hessian, and its covariance with
    /// earlier seasons' to the `global`.
    pub fn add(
        &mut self,
        chunk: &Chunk,
        season: usize,
        posterior: &ChunkPosterior,
        observation_scores: &[F64x8],
        (local_accumulator, global_matrix): (&mut SymmetricAccumulator, &mut DMatrix<f64>),
    ) {
        let (data, vector_count) = (&chunk.seasons[season], chunk.weights.len());
        let (parameters, [colonisation, extinction]) =
            (&data.parameters, chunk.get_transitions(season));
        let blocks = [
            (
                parameters.colonisation.clone(),
                colonisation.get_last_columns(parameters.colonisation.len()),
            ),
            (
                parameters.extinction.clone(),
                extinction.get_last_columns(parameters.extinction.len()),
            ),
            (data.get_observation_columns(), observation_scores),
        ];
        let steps = &posterior.steps[season * vector_count..][..vector_count];
        add_variance(self, steps, &posterior.weights, &blocks, local_accumulator);
        propagate_covariance(
            self,
            &posterior.weights,
            &blocks,
            &parameters.parameters,
            global_matrix,
        );
    }
}

#[multiversion(targets = "simd")]
fn add_variance(
    covariance: &mut ScoreCovariance,
    steps: &[SeasonPosterior],
    weights: &[F64x8],
    blocks: &[Block<'_>; 3],
    hessian: &mut SymmetricAccumulator,
) {
    covariance
        .moments
        .resize(steps.len(), TransitionMoments::default());
    covariance.weights.resize(steps.len(), F64x8::ZERO);
    for (moments, step) in covariance.moments.iter_mut().zip(steps) {
        prevent_loop_vectorisation();
        *moments = TransitionMoments::from_posterior(step);
    }
    // A season's occupancy total is its last column.
    let first_row = covariance
        .occupancy_totals
        .map_or(0, |_| blocks[OBSERVATION_BLOCK].0.end - 1);
    for (first_block, (rows, left)) in blocks.iter().enumerate() {
        for (second_block, (columns, right)) in blocks[..=first_block].iter().enumerate() {
            for (vector, moments) in covariance.moments.iter().enumerate() {
                prevent_loop_vectorisation();
                covariance.weights[vector] =
                    weights[vector] * moments.compute_covariance(first_block, second_block);
            }
            let rows = rows.clone().zip(left.chunks(steps.len()));
            for (row, left) in rows.filter(|&(row, _)| row >= first_row) {
                let output = hessian.row(row, columns.start);
                let count = output.len().min(columns.len());
                add_weighted_dot_products(&covariance.weights, left, right, &mut output[..count]);
            }
        }
    }
}

/// Adds the covariance with earlier seasons, and propagates it through this season.
#[multiversion(targets = "simd")]
fn propagate_covariance(
    covariance: &mut ScoreCovariance,
    weights: &[F64x8],
    blocks: &[Block<'_>; 3],
    parameters: &[usize],
    hessian: &mut DMatrix<f64>,
) {
    let vector_count = weights.len();
    covariance.lagged_scores.clear();
    covariance.lagged_parameters.clear();
    for (block, (local_parameters, values)) in blocks.iter().enumerate() {
        covariance
            .lagged_parameters
            .extend(&parameters[local_parameters.clone()]);
        for column in values.chunks(vector_count) {
            for (&value, moments) in column.iter().zip(&covariance.moments) {
                covariance
                    .lagged_scores
                    .push(value * moments.lag_coefficients[block]);
            }
        }
    }
    for (earlier_step, state_covariance) in covariance
        .state_covariance
        .chunks_mut(vector_count)
        .enumerate()
    {
        if !covariance.has_state_covariance[earlier_step] {
            continue;
        }
        let is_total_only = covariance
            .occupancy_totals
            .is_some_and(|first| earlier_step < first);
        let first = if is_total_only {
            covariance.lagged_parameters.len() - 1
        } else {
            0
        };
        let (later_parameters, lagged_scores) = (
            &covariance.lagged_parameters[first..],
            &covariance.lagged_scores[first * vector_count..],
        );
        covariance.products.clear();
        covariance.products.resize(later_parameters.len(), 0.0);
        add_weighted_dot_products(
            weights,
            state_covariance,
            lagged_scores,
            &mut covariance.products,
        );
        for (&parameter, &product) in later_parameters.iter().zip(&covariance.products) {
            hessian[(parameter, earlier_step)] += product;
            hessian[(earlier_step, parameter)] += product;
        }
        for (state_covariance, moments) in state_covariance.iter_mut().zip(&covariance.moments) {
            prevent_loop_vectorisation();
            *state_covariance *= moments.lag_coefficients[OBSERVATION_BLOCK];
        }
    }
    for (block, (local_parameters, values)) in blocks.iter().enumerate() {
        for (weight, moments) in covariance.weights.iter_mut().zip(&covariance.moments) {
            prevent_loop_vectorisation();
            *weight = moments.compute_covariance(block, OBSERVATION_BLOCK);
        }
        for (&parameter, column) in parameters[local_parameters.clone()]
            .iter()
            .zip(values.chunks(vector_count))
        {
            covariance.has_state_covariance[parameter] = true;
            let state_covariance =
                &mut covariance.state_covariance[parameter * vector_count..][..vector_count];
            for ((state_covariance, &weight), &value) in state_covariance
                .iter_mut()
                .zip(&covariance.weights)
                .zip(column)
            {
                prevent_loop_vectorisation();
                *state_covariance = weight.mul_add(value, *state_covariance);
            }
        }
    }
}
