//! The gradient and Hessian of the dynamic likelihood, from the smoothed states.
//!
//! With S the complete-data score and H the complete-data Hessian, the gradient is E S and the
//! Hessian is E H + Cov S, over the posterior of the states (Louis 1982).

use multiversion::multiversion;

use super::chunk::{Chunk, PackedSeason};
use super::covariance::ScoreCovariance;
use super::expansion::{ParameterExpansion, SeasonColumns};
use super::filter::{ChunkPosterior, SeasonPosterior};
use super::input::TrialKind;
use crate::kernel::{
    F64x8, LANE_COUNT, SymmetricAccumulator, axpy, dot, gather_lanes, prevent_loop_vectorisation,
    resize_zeroed, scatter_lanes,
};
use crate::optimise::{DerivativeOrder, Derivatives};

/// Buffers that are reused between chunks.
#[derive(Default)]
pub(super) struct Scratch {
    site_values: Vec<F64x8>,
    unit_values: Vec<F64x8>,
    /// The residuals of colonisation and of extinction, summed over the seasons that share a
    /// design.
    pooled_residuals: [Vec<F64x8>; 2],
    /// The gradient of the occupied state's terms minus that of the unoccupied state's, in
    /// [`PackedSeason::get_observation_columns`].
    observation_scores: Vec<F64x8>,
    covariance: ScoreCovariance,
}

impl Scratch {
    pub fn add(
        &mut self,
        expansion: &ParameterExpansion,
        chunk: &Chunk,
        posterior: &mut ChunkPosterior,
        order: DerivativeOrder,
        totals: &mut Derivatives,
    ) {
        totals.value += posterior
            .values
            .iter()
            .map(|lanes| lanes.sum())
            .sum::<f64>();
        if order == DerivativeOrder::Hessian {
            self.covariance.start_chunk(expansion, chunk);
        }
        let seasons = &chunk.seasons[..chunk.seasons_with_data];
        for (season, PackedSeason { parameters, .. }) in seasons.iter().enumerate() {
            let mut hessian = (order == DerivativeOrder::Hessian)
                .then(|| SymmetricAccumulator::zeros(parameters.parameters.len()));
            add_expected_derivatives(
                self,
                chunk,
                season,
                parameters,
                posterior,
                totals,
                hessian.as_mut(),
            );
            if let Some(parameter) = expansion.revisit_offset {
                let steps = &posterior.steps[season * chunk.weights.len()..];
                for &lane in &chunk.seasons[season].offset_lanes {
                    let (vector, i) = (
                        usize::from(lane) / LANE_COUNT,
                        usize::from(lane) % LANE_COUNT,
                    );
                    totals.gradient[parameter] += posterior.weights[vector].0[i]
                        * (steps[vector].occupied.0[i] - steps[vector].offset_posterior.0[i]);
                }
            }
            if let Some(mut hessian) = hessian {
                let hessians = (&mut hessian, &mut totals.hessian);
                (self.covariance).add(chunk, season, posterior, &self.observation_scores, hessians);
                hessian.add_to(&mut totals.hessian, &parameters.parameters);
            }
        }
    }
}

#[inline(always)]
fn apply_weights(
    output: &mut Vec<F64x8>,
    weights: &[F64x8],
    steps: &[SeasonPosterior],
    value: impl Fn(&SeasonPosterior) -> F64x8,
) {
    output.resize(weights.len(), F64x8::ZERO);
    for ((output, &weight), step) in output.iter_mut().zip(weights).zip(steps) {
        prevent_loop_vectorisation();
        *output = weight * value(step);
    }
}

#[inline(always)]
fn add_scores(gradient: &mut [f64], parameters: &[usize], columns: &[F64x8], residuals: &[F64x8]) {
    for (column, &parameter) in parameters.iter().enumerate() {
        gradient[parameter] += dot(&columns[column * residuals.len()..], residuals);
    }
}

/// Adds one season's expected score and, if `hessian` is given, its expected Hessian.
#[multiversion(targets = "simd")]
fn add_expected_derivatives(
    scratch: &mut Scratch,
    chunk: &Chunk,
    season: usize,
    parameters: &SeasonColumns,
    posterior: &mut ChunkPosterior,
    totals: &mut Derivatives,
    mut hessian: Option<&mut SymmetricAccumulator>,
) {
    let Scratch {
        site_values,
        unit_values,
        pooled_residuals,
        observation_scores,
        ..
    } = scratch;
    let (vector_count, weights) = (chunk.weights.len(), &posterior.weights);
    let steps = &posterior.steps[season * vector_count..][..vector_count];
    let gradient = totals.gradient.as_mut_slice();
    let designs = chunk
        .get_transitions(season)
        .into_iter()
        .zip([&parameters.colonisation, &parameters.extinction]);
    for (previous_state, (design, local_parameters)) in designs.enumerate() {
        let get_transition = |step: &SeasonPosterior| {
            if previous_state == 0 {
                step.colonisation
            } else {
                step.extinction
            }
        };
        apply_weights(
            site_values,
            weights,
            steps,
            #[inline(always)]
            |step| {
                step.joint_posterior[previous_state][1 - previous_state]
                    * get_transition(step).complement
                    - step.joint_posterior[previous_state][previous_state]
                        * get_transition(step).value
            },
        );
        let (intercept, slopes) = (
            parameters.parameters[local_parameters.start],
            &parameters.parameters[local_parameters.clone()][1..],
        );
        gradient[intercept] += dot(design.scale(), site_values);
        if !chunk.repeats_transitions(season)[previous_state] {
            resize_zeroed(&mut pooled_residuals[previous_state], vector_count);
        }
        axpy(&mut pooled_residuals[previous_state], site_values, 1.0);
        if season + 1 == chunk.seasons_with_data
            || !chunk.repeats_transitions(season + 1)[previous_state]
        {
            add_scores(
                gradient,
                slopes,
                design.get_last_columns(slopes.len()),
                &pooled_residuals[previous_state],
            );
        }
        if let Some(hessian) = hessian
            .as_deref_mut()
            .filter(|_| parameters.total.is_none())
        {
            apply_weights(
                site_values,
                weights,
                steps,
                #[inline(always)]
                |step| {
                    -(step.joint_posterior[previous_state][0]
                        + step.joint_posterior[previous_state][1])
                        * get_transition(step).value
                        * get_transition(step).complement
                },
            );
            hessian.add_gram(
                local_parameters.start,
                local_parameters.len(),
                design.get_last_columns(local_parameters.len()),
                site_values,
            );
        }
    }
    let first_observation_column = chunk.seasons[season].get_observation_columns().start;
    if hessian.is_some() {
        resize_zeroed(
            observation_scores,
            (parameters.parameters.len() - first_observation_column) * vector_count,
        );
    }
    for (term, sums) in chunk.seasons[season]
        .terms
        .iter()
        .zip(&mut posterior.sums[season])
    {
        let local_parameters = parameters.select(term.kind);
        apply_weights(
            site_values,
            weights,
            steps,
            #[inline(always)]
            |step| step.get_weight(term.kind),
        );
        gather_lanes(site_values, &term.lanes, unit_values);
        add_scores(
            gradient,
            &parameters.parameters[local_parameters.clone()],
            &sums.gradient,
            unit_values,
        );
        if let Some(hessian) = hessian.as_deref_mut() {
            if term.kind == TrialKind::FalsePositive {
                sums.gradient.iter_mut().for_each(|score| *score = -*score);
            }
            for (column, values) in local_parameters
                .clone()
                .zip(sums.gradient.chunks(unit_values.len()))
            {
                scatter_lanes(
                    values,
                    &term.lanes,
                    &mut observation_scores[(column - first_observation_column) * vector_count..],
                );
            }
            term.trials.add_hessian(
                unit_values,
                sums,
                hessian,
                local_parameters.start,
                local_parameters.len(),
            );
        }
    }
    if let Some(column) = parameters.total {
        apply_weights(
            site_values,
            weights,
            steps,
            #[inline(always)]
            |step| step.occupied,
        );
        add_scores(
            gradient,
            &parameters.parameters[column..=column],
            &chunk.total_weight,
            site_values,
        );
        if hessian.is_some() {
            observation_scores[(column - first_observation_column) * vector_count..]
                .copy_from_slice(&chunk.total_weight);
        }
    }
}
