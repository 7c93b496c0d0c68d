//! The forward-backward algorithm for one chunk of sites (Rabiner 1989).
//!
//! The forward pass multiplies the predicted state distribution by each season's emission
//! probabilities and normalises it; the normalisers multiply to the likelihood. The backward pass
//! gives the joint posterior of each pair of consecutive states.

use multiversion::multiversion;

use super::chunk::{Chunk, PackedSeason};
use super::expansion::SeasonColumns;
use super::input::TrialKind;
use crate::kernel::{
    F64x8, LinearPredictorTerms, Probability, TrialSums, gather_lanes, get_lane_mut,
    prevent_loop_vectorisation, resize_zeroed, scatter_lanes,
};
use crate::likelihood::{CaseAdjustments, EvaluationMode, OffsetTarget, PartialEvaluation};

/// A probability and its complement.
#[derive(Clone, Copy, Default)]
pub(super) struct TransitionProbability {
    pub value: F64x8,
    pub complement: F64x8,
}

/// Eight sites in one season. Arrays are indexed by state: unoccupied, then occupied.
#[derive(Clone, Copy, Default)]
pub(super) struct SeasonPosterior {
    pub colonisation: TransitionProbability,
    pub extinction: TransitionProbability,
    /// The previous season's state, given the data up to it.
    previous_state: [F64x8; 2],
    /// This season's state, given earlier data.
    predicted_state: [F64x8; 2],
    /// The probability of occupancy after the base visits, without and with the revisit offset.
    pub base_posterior: F64x8,
    pub offset_posterior: F64x8,
    /// The probability of occupancy given all data.
    pub occupied: F64x8,
    /// The joint posterior of the previous state and this state.
    pub joint_posterior: [[F64x8; 2]; 2],
}

impl SeasonPosterior {
    /// The weight in the gradient of the trials of this `kind`.
    #[inline(always)]
    pub fn get_weight(&self, kind: TrialKind) -> F64x8 {
        match kind {
            TrialKind::Base => self.occupied + self.base_posterior - self.offset_posterior,
            TrialKind::FalsePositive => F64x8::ONE - self.occupied,
            _ => self.occupied,
        }
    }
}

/// A chunk's states given its data. Reused between chunks.
#[derive(Default)]
pub(super) struct ChunkPosterior {
    /// Season by season, then vector by vector.
    pub steps: Vec<SeasonPosterior>,
    /// Season by season, then term by term.
    pub sums: Vec<[TrialSums; TrialKind::ALL.len()]>,
    pub weights: Vec<F64x8>,
    /// Each site's weighted log-likelihood.
    pub values: Vec<F64x8>,
    filtered_states: Vec<[F64x8; 2]>,
    /// The logits of colonisation and of extinction, without the season's intercepts.
    site_effects: [Vec<F64x8>; 2],
    /// The product of the seasons' likelihoods is this times the exponential of `values`.
    factors: Vec<F64x8>,
    /// The season's log emission odds of the occupied state, before and after the revisit offset.
    base_log_odds: Vec<F64x8>,
    remaining_log_odds: Vec<F64x8>,
    may_be_unoccupied: Vec<F64x8>,
    odds_factor: Vec<F64x8>,
    offsets: Vec<F64x8>,
    unit_offsets: Vec<F64x8>,
}

impl ChunkPosterior {
    pub fn compute(
        &mut self,
        chunk: &Chunk,
        expanded_point: &[f64],
        revisit_offset: Option<f64>,
        adjustments: CaseAdjustments,
        mode: EvaluationMode,
    ) {
        let (vector_count, seasons) = (chunk.weights.len(), chunk.select_seasons(mode));
        self.steps
            .resize(seasons.len() * vector_count, SeasonPosterior::default());
        if self.sums.len() < seasons.len() {
            self.sums.resize_with(seasons.len(), Default::default);
        }
        self.filtered_states.clear();
        self.filtered_states
            .resize(vector_count, [F64x8::ONE, F64x8::ZERO]);
        resize_zeroed(&mut self.values, vector_count);
        self.factors.clear();
        self.factors.resize(vector_count, F64x8::ONE);
        adjustments.pack_weights(&chunk.weights, &chunk.cases, &mut self.weights);
        adjustments.pack_offsets(OffsetTarget::Detection, &chunk.cases, &mut self.offsets);
        let mut local_parameters = Vec::new();
        for (season, PackedSeason { parameters, .. }) in seasons.iter().enumerate() {
            local_parameters.clear();
            local_parameters.extend(
                parameters
                    .parameters
                    .iter()
                    .map(|&parameter| expanded_point[parameter]),
            );
            self.compute_emissions(chunk, season, &local_parameters, revisit_offset, mode);
            filter_season(
                self,
                chunk,
                season,
                parameters,
                &local_parameters,
                revisit_offset.is_some(),
            );
        }
        smooth_seasons(self);
    }

    fn compute_emissions(
        &mut self,
        chunk: &Chunk,
        season: usize,
        local_parameters: &[f64],
        revisit_offset: Option<f64>,
        mode: EvaluationMode,
    ) {
        let vector_count = chunk.weights.len();
        let data = &chunk.seasons[season];
        resize_zeroed(&mut self.base_log_odds, vector_count);
        resize_zeroed(&mut self.remaining_log_odds, vector_count);
        for (term, sums) in data.terms.iter().zip(&mut self.sums[season]) {
            self.unit_offsets.clear();
            if !self.offsets.is_empty() && term.kind.is_detection() {
                gather_lanes(&self.offsets, &term.lanes, &mut self.unit_offsets);
            }
            let effects = LinearPredictorTerms {
                coefficients: &local_parameters[data.parameters.select(term.kind)],
                offsets: &self.unit_offsets,
            };
            term.trials
                .accumulate(effects, mode.to_gradient_request(), sums);
            if term.kind == TrialKind::FalsePositive {
                // The unoccupied state's emission is factored out, and divides the occupied state's.
                scatter_lanes(&sums.value, &term.lanes, &mut self.values);
                sums.value.iter_mut().for_each(|value| *value = -*value);
            }
            let precedes_offset = term.kind == TrialKind::Base && revisit_offset.is_some();
            scatter_lanes(
                &sums.value,
                &term.lanes,
                if precedes_offset {
                    &mut self.base_log_odds
                } else {
                    &mut self.remaining_log_odds
                },
            );
        }
        for &(lane, evidence) in &data.log_odds_adjustment {
            *get_lane_mut(&mut self.remaining_log_odds, lane) += evidence;
        }
        let fill_mask = |buffer: &mut Vec<F64x8>, lanes: &[u16], value: f64| {
            buffer.clear();
            buffer.resize(vector_count, F64x8::ONE);
            lanes
                .iter()
                .for_each(|&lane| *get_lane_mut(buffer, lane) = value);
        };
        fill_mask(&mut self.may_be_unoccupied, &data.known_occupied, 0.0);
        if let Some(revisit_offset) = revisit_offset {
            fill_mask(
                &mut self.odds_factor,
                &data.offset_lanes,
                revisit_offset.clamp(-50.0, 50.0).exp(),
            );
        }
    }

    /// Stores each site's log-likelihood, and its derivative in an offset to detection.
    pub fn store_scores(&mut self, chunk: &Chunk, partial_evaluation: &mut PartialEvaluation) {
        let vector_count = chunk.weights.len();
        let mut slopes = vec![F64x8::ZERO; vector_count];
        for ((data, sums), steps) in chunk
            .seasons
            .iter()
            .zip(&self.sums)
            .zip(self.steps.chunks(vector_count))
        {
            for (term, sums) in data
                .terms
                .iter()
                .zip(sums)
                .filter(|(term, _)| term.kind.is_detection())
            {
                resize_zeroed(&mut self.remaining_log_odds, vector_count);
                scatter_lanes(&sums.gradient, &term.lanes, &mut self.remaining_log_odds);
                for vector in 0..vector_count {
                    slopes[vector] += self.weights[vector]
                        * steps[vector].get_weight(term.kind)
                        * self.remaining_log_odds[vector];
                }
            }
        }
        partial_evaluation.store_pairs(&chunk.cases, (1, 0), &self.values, &slopes);
    }

    pub fn store_states(&self, chunk: &Chunk, partial_evaluation: &mut PartialEvaluation) {
        for (season, steps) in self.steps.chunks(chunk.weights.len()).enumerate() {
            let (predicted_states, smoothed_states): (Vec<_>, Vec<_>) = steps
                .iter()
                .map(|step| (step.predicted_state[1], step.occupied))
                .unzip();
            partial_evaluation.store_pairs(
                &chunk.cases,
                (chunk.seasons.len(), season),
                &predicted_states,
                &smoothed_states,
            );
        }
    }
}

#[multiversion(targets = "simd")]
fn filter_season(
    posterior: &mut ChunkPosterior,
    chunk: &Chunk,
    season: usize,
    parameters: &SeasonColumns,
    local_parameters: &[f64],
    has_revisit_offset: bool,
) {
    let vector_count = chunk.weights.len();
    let steps = &mut posterior.steps[season * vector_count..][..vector_count];
    let (designs, is_repeated) = (
        chunk.get_transitions(season),
        chunk.repeats_transitions(season),
    );
    for (transition, columns) in [&parameters.colonisation, &parameters.extinction]
        .into_iter()
        .enumerate()
    {
        let (intercept, slopes) = (
            local_parameters[columns.start],
            &local_parameters[columns.start + 1..columns.end],
        );
        if !is_repeated[transition] {
            designs[transition]
                .compute_linear_predictor(slopes, &mut posterior.site_effects[transition]);
        }
        for (step, &effect) in steps.iter_mut().zip(&posterior.site_effects[transition]) {
            prevent_loop_vectorisation();
            let Probability {
                value, complement, ..
            } = (effect + F64x8::splat(intercept)).logistic();
            if transition == 0 {
                step.colonisation = TransitionProbability { value, complement };
            } else {
                step.extinction = TransitionProbability { value, complement };
            }
        }
    }
    for (vector, step) in steps.iter_mut().enumerate() {
        let (colonisation, extinction) = (step.colonisation, step.extinction);
        let [was_unoccupied, was_occupied] = posterior.filtered_states[vector];
        let unoccupied =
            was_unoccupied.mul_add(colonisation.complement, was_occupied * extinction.value);
        let mut occupied =
            was_unoccupied.mul_add(colonisation.value, was_occupied * extinction.complement);
        (step.previous_state, step.predicted_state) =
            (posterior.filtered_states[vector], [unoccupied, occupied]);
        (step.base_posterior, step.offset_posterior) = (F64x8::ZERO, F64x8::ZERO);
        let mut normaliser = F64x8::ONE;
        if has_revisit_offset {
            let occupied_after_base = occupied * posterior.base_log_odds[vector].exp();
            occupied = occupied_after_base * posterior.odds_factor[vector];
            step.base_posterior = occupied_after_base / (occupied_after_base + unoccupied);
            step.offset_posterior = occupied / (occupied + unoccupied);
            normaliser = (occupied_after_base + unoccupied) / (occupied + unoccupied);
        }
        // The emission of a unit known to be occupied stays on the log scale, so that it cannot
        // underflow. So does the part of any other that could overflow.
        let may_be_unoccupied = posterior.may_be_unoccupied[vector];
        let log_odds = (posterior.remaining_log_odds[vector] * may_be_unoccupied).min(300.0);
        let occupied = occupied * log_odds.exp();
        let unoccupied = unoccupied * may_be_unoccupied;
        let total = occupied + unoccupied;
        let reciprocal = F64x8::ONE / total;
        posterior.filtered_states[vector] = [unoccupied * reciprocal, occupied * reciprocal];
        let (exponent, mantissa) = (total * normaliser).frexp();
        posterior.factors[vector] *= mantissa;
        posterior.values[vector] +=
            exponent.mul_add(F64x8::LN_2, posterior.remaining_log_odds[vector] - log_odds);
    }
}

#[multiversion(targets = "simd")]
fn smooth_seasons(posterior: &mut ChunkPosterior) {
    let vector_count = posterior.weights.len();
    for steps in posterior.steps.chunks_mut(vector_count).rev() {
        for (step, smoothed_state) in steps.iter_mut().zip(&mut posterior.filtered_states) {
            step.occupied = smoothed_state[1];
            let correction = step.base_posterior - step.offset_posterior;
            let unoccupied_ratio = (smoothed_state[0] - correction) / step.predicted_state[0];
            let occupied_ratio = (smoothed_state[1] + correction) / step.predicted_state[1];
            let [was_unoccupied, was_occupied] = step.previous_state;
            step.joint_posterior = [
                [
                    was_unoccupied * step.colonisation.complement * unoccupied_ratio,
                    was_unoccupied * step.colonisation.value * occupied_ratio,
                ],
                [
                    was_occupied * step.extinction.value * unoccupied_ratio,
                    was_occupied * step.extinction.complement * occupied_ratio,
                ],
            ];
            *smoothed_state = [
                step.joint_posterior[0][0] + step.joint_posterior[0][1],
                step.joint_posterior[1][0] + step.joint_posterior[1][1],
            ];
        }
    }
    for (vector, value) in posterior.values.iter_mut().enumerate() {
        prevent_loop_vectorisation();
        *value = posterior.weights[vector] * (*value + posterior.factors[vector].ln());
    }
}
