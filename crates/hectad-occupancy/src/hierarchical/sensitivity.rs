//! One site's expected information, by forward-mode differentiation of the filter.
//!
//! A scored trial whose outcome has probability `c`, given the past, contributes the outer product of
//! `grad(log c) sqrt(c / (1 - c))`. The sum is the conditional variance of the score, so it is
//! positive semi-definite everywhere. If the trial changes the mass of each state and node from `m`
//! to `m'`, by a likelihood `f`,
//!
//! ```text
//! grad(log c) = sum (m' - m) grad(log m) + sum m' grad(log f).
//! ```
//!
//! The gradients of `log m` stay of order 1, so single precision is enough for them.

use hectad_latent::simd::{BLOCK_WIDTH, Block, Lanes, prevent_loop_vectorisation};
use hectad_latent::{ClusterDesign, Sensitivities};

use super::filter::{SiteFilter, Tape, TapeEntry};
use super::history::{LINK_COUNT, Link, SitePredictor, Step};

/// A number for each node: if occupied, and if not.
type StateWeights<const N: usize> = [[f32; N]; 2];

/// The gradients of the log masses, up to a term that all of them share.
#[derive(Debug, Default)]
pub struct Tangents<const N: usize> {
    /// By block of local columns, up to the last that the steps so far have used, then state, then node.
    gradients: Vec<[[Block; N]; 2]>,
    /// For each [`Link`], the gradient of its logit in the site-level predictors: by block, then node.
    site_gradients: [Vec<[Block; N]>; LINK_COUNT],
}

impl<const N: usize> Tangents<N> {
    #[inline(always)]
    fn reset<const K: usize>(
        &mut self,
        filter: &SiteFilter<K, N>,
        design: &ClusterDesign,
        links: &[Link],
    ) {
        self.gradients.clear();
        self.extend_gradients(design.predictor_block_count);
        for &link in links {
            let blocks = &mut self.site_gradients[link as usize];
            blocks.resize(design.predictor_block_count, [Block::default(); N]);
            blocks.as_flattened_mut().fill(Block::default());
            for (column, &predictor) in filter.histories.site_predictors.iter().enumerate() {
                if let Some(derivatives) = filter.site.differentiate_logit(link, predictor) {
                    let nodes = blocks[column / BLOCK_WIDTH].iter_mut();
                    for (block, derivative) in nodes.zip(derivatives.to_f32()) {
                        block.0[column % BLOCK_WIDTH] = derivative;
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn extend_gradients(&mut self, block_count: usize) {
        while self.gradients.len() < block_count {
            self.gradients.push([[Block::default(); N]; 2]);
        }
    }

    /// Adds `weights` times a block of a predictor's gradient. `weights` may cover only the occupied state.
    #[inline(always)]
    fn add_block(&mut self, index: usize, block: Block, weights: &[[f32; N]]) {
        prevent_loop_vectorisation();
        self.extend_gradients(index + 1);
        for (gradients, weights) in self.gradients[index].iter_mut().zip(weights) {
            for (gradient, &weight) in gradients.iter_mut().zip(weights) {
                gradient.add_scaled(block, weight);
            }
        }
    }

    #[inline(always)]
    fn add_row(&mut self, design: &ClusterDesign, row: usize, weights: &[[f32; N]]) {
        for (index, block) in design.iterate_row(row) {
            self.add_block(index, block, weights);
        }
    }

    /// As `add_row`, for a logit that also depends on the site-level predictors.
    #[inline(always)]
    fn add_logit(&mut self, design: &ClusterDesign, row: usize, link: Link, weights: &[[f32; N]]) {
        self.add_row(design, row, weights);
        for (states, blocks) in self
            .gradients
            .iter_mut()
            .zip(&self.site_gradients[link as usize])
        {
            prevent_loop_vectorisation();
            for (gradients, weights) in states.iter_mut().zip(weights) {
                for node in 0..N {
                    gradients[node].add_scaled(blocks[node], weights[node]);
                }
            }
        }
    }

    /// As `add_row`, for `multiplier` times the site-level predictor in `column`, if the model has it.
    #[inline(always)]
    fn add_site_predictor(
        &mut self,
        column: Option<usize>,
        multiplier: f64,
        weights: &StateWeights<N>,
    ) {
        if let Some(column) = column {
            let get_lane = |lane| {
                if lane == column % BLOCK_WIDTH {
                    multiplier as f32
                } else {
                    0.0
                }
            };
            self.add_block(column / BLOCK_WIDTH, Block::from_fn(get_lane), weights);
        }
    }

    /// Applies a transition after which these proportions of each state came from the occupied one.
    #[inline(always)]
    fn mix_states(&mut self, proportions: &StateWeights<N>) {
        for [occupied, unoccupied] in &mut self.gradients {
            prevent_loop_vectorisation();
            for node in 0..N {
                let contrast = occupied[node] - unoccupied[node];
                occupied[node] = unoccupied[node];
                occupied[node].add_scaled(contrast, proportions[0][node]);
                unoccupied[node].add_scaled(contrast, proportions[1][node]);
            }
        }
    }

    /// Writes the sum of the gradients with these `weights` to the start of `output`.
    #[inline(always)]
    fn write_weighted_sum<const STATE_COUNT: usize>(
        &self,
        weights: &[[f32; N]; STATE_COUNT],
        output: &mut [Block],
    ) {
        for (states, result) in self.gradients.iter().zip(output) {
            prevent_loop_vectorisation();
            let mut sums = [Block::default(); 2];
            for (gradients, weights) in states.iter().zip(weights) {
                for node in 0..N {
                    sums[node % 2].add_scaled(gradients[node], weights[node]);
                }
            }
            *result = sums[0] + sums[1];
        }
    }
}

impl<const K: usize, const N: usize> SiteFilter<'_, K, N> {
    /// Appends a vector to `output` for each scored trial.
    #[inline(always)]
    pub fn run_tangents(
        &self,
        tape: &Tape<K, N>,
        design: &ClusterDesign,
        tangents: &mut Tangents<N>,
        output: &mut Sensitivities,
    ) {
        let histories = self.histories;
        let links = [
            Link::Occupancy,
            Link::Detection,
            Link::Colonisation,
            Link::Extinction,
        ];
        let has_transitions = self.steps.contains(&Step::Transition);
        tangents.reset(self, design, &links[..if has_transitions { 4 } else { 2 }]);
        let trend = histories.find_site_predictor(SitePredictor::Trend);
        let persistence = histories.find_site_predictor(SitePredictor::Persistence);
        let (mut row, mut season_row, mut season_time) = (histories.site_predictors.len(), 0, 0.0);
        let mut is_recorded = false;
        for (index, &step) in self.steps.iter().enumerate() {
            let (previous_entry, entry) = (&tape.entries[index], &tape.entries[index + 1]);
            match step {
                Step::Initial { .. } | Step::Persist { .. } | Step::Transition => {
                    let (transition, masses) =
                        (&tape.transitions[index], previous_entry.get_masses());
                    let reciprocals = entry.divide([Lanes::ONE; 2]);
                    let mut weights = [[[0.0; N]; 2]; 3];
                    for (weights, derivative) in
                        weights.iter_mut().zip(transition.differentiate(masses))
                    {
                        *weights = [
                            (derivative * reciprocals[0]).to_f32(),
                            (-derivative * reciprocals[1]).to_f32(),
                        ];
                    }
                    if !matches!(step, Step::Initial { .. }) {
                        let occupied_transition =
                            transition.propagate_forward([masses[0], Lanes::ZERO]);
                        tangents.mix_states(&[
                            (occupied_transition[0] * reciprocals[0]).to_f32(),
                            (occupied_transition[1] * reciprocals[1]).to_f32(),
                        ]);
                    }
                    if let Step::Persist { .. } = step {
                        tangents.add_logit(design, season_row, Link::Occupancy, &weights[0]);
                        tangents.add_site_predictor(trend, season_time, &weights[0]);
                        tangents.add_site_predictor(persistence, 1.0, &weights[2]);
                    }
                    if let Step::Initial { season } | Step::Persist { season, .. } = step {
                        (season_row, season_time) = (row, histories.times[season as usize]);
                        tangents.add_logit(design, row, Link::Occupancy, &weights[1]);
                        tangents.add_site_predictor(trend, season_time, &weights[1]);
                    } else {
                        tangents.add_logit(design, row, Link::Colonisation, &weights[0]);
                        tangents.add_logit(design, row + 1, Link::Extinction, &weights[1]);
                    }
                    is_recorded = false;
                }
                Step::StateEvidence(_) => {
                    tangents.add_row(design, row, &[[entry.evidence_derivative as f32; N]])
                }
                Step::EffectEvidence => {
                    tangents.add_row(design, row, &[self.site.effects[0].to_f32(); 2])
                }
                Step::Trial {
                    is_detected,
                    is_scored,
                } => {
                    if is_scored {
                        self.push_sensitivity(
                            [previous_entry, entry],
                            is_recorded,
                            (design, row),
                            tangents,
                            output,
                        );
                    }
                    tangents.add_logit(
                        design,
                        row,
                        Link::Detection,
                        &[entry.trial_derivative.to_f32()],
                    );
                    is_recorded |= is_detected;
                }
            }
            row += step.get_row_count();
        }
        let get_detection_variance = |(&predictor, value): (&SitePredictor, &f64)| match predictor {
            SitePredictor::Loading(Link::Detection, _) => value * value,
            _ => 0.0,
        };
        let site_values = histories.site_predictors.iter().zip(self.predictors);
        output.shared_effect_precision =
            site_values.map(get_detection_variance).sum::<f64>().recip();
    }

    /// Appends the vector of the trial in `row`. After a record, the unoccupied state has no mass.
    #[inline(always)]
    fn push_sensitivity(
        &self,
        [previous_entry, next_entry]: [&TapeEntry<N>; 2],
        is_recorded: bool,
        (design, row): (&ClusterDesign, usize),
        tangents: &Tangents<N>,
        output: &mut Sensitivities,
    ) {
        let weight = (next_entry.probability / (1.0 - next_entry.probability).max(1e-12)).sqrt();
        let (previous_masses, masses) = (previous_entry.get_masses(), next_entry.get_masses());
        let start = output.vectors.len();
        output
            .vectors
            .resize(start + design.block_count, Block::default());
        let vector = &mut output.vectors[start..];
        let occupied = ((masses[0] - previous_masses[0]) * weight).to_f32();
        if is_recorded {
            tangents.write_weighted_sum(&[occupied], vector);
        } else {
            let unoccupied = ((masses[1] - previous_masses[1]) * weight).to_f32();
            tangents.write_weighted_sum(&[occupied, unoccupied], vector);
        }
        let node_derivatives = masses[0] * next_entry.trial_derivative * weight;
        let direct_derivative = node_derivatives.sum();
        for (sum, blocks) in vector
            .iter_mut()
            .zip(&tangents.site_gradients[Link::Detection as usize])
        {
            prevent_loop_vectorisation();
            for (&block, weight) in blocks.iter().zip(node_derivatives.to_f32()) {
                sum.add_scaled(block, weight);
            }
        }
        for (index, block) in design.iterate_row(row) {
            prevent_loop_vectorisation();
            vector[index].add_scaled(block, direct_derivative as f32);
        }
        output
            .direct_derivatives
            .push((row as u32, direct_derivative));
    }
}
