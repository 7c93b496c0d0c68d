//! The forward filter of one site, and its reverse-mode gradient.
//!
//! The state is the joint distribution of occupancy `z` and the site's own effect `u`, with one
//! vector lane for each quadrature node of `u`. A season step applies a two-state transition in
//! each lane. Every other step multiplies the state by a likelihood and renormalises it by `c`. The
//! log-likelihood is the sum of `log c` over the scored trials:
//!
//! ```text
//! l = sum_j log P(y_j | everything observed at the site before y_j),
//! ```
//!
//! a partial likelihood in the sense of Cox (1975). With every trial scored and no evidence steps it
//! is the ordinary hidden Markov likelihood of MacKenzie et al. (2003), integrated over `u`.

use hectad_latent::simd::{Lanes, exponentiate, prevent_loop_vectorisation};

use super::history::{Histories, LINK_COUNT, Link, SitePredictor, Step};
use super::persistence::{OddsRatios, Pair, Transition};
use super::quadrature::Rule;
use super::site_parameters::SiteParameters;

/// The smallest mass that is divided by.
const MIN_MASS: f64 = 1e-200;

/// The state after one step.
#[derive(Debug, Clone, Copy, Default)]
pub struct TapeEntry<const N: usize> {
    /// The masses, up to the factors `scales`.
    unscaled_masses: Pair<N>,
    scales: [f64; 2],
    /// For a trial, the derivative of its log-likelihood, if occupied, in its logit.
    pub trial_derivative: Lanes<N>,
    /// For evidence of the state, the derivative of its log likelihood ratio.
    pub evidence_derivative: f64,
    /// The sum of the occupied masses.
    occupancy: f64,
    /// The step's normalising constant `c`.
    pub probability: f64,
}

impl<const N: usize> TapeEntry<N> {
    #[inline(always)]
    pub fn get_masses(&self) -> Pair<N> {
        let [occupied, unoccupied] = self.unscaled_masses;
        [occupied * self.scales[0], unoccupied * self.scales[1]]
    }

    /// `values` divided by the masses.
    #[inline(always)]
    pub fn divide(&self, values: Pair<N>) -> Pair<N> {
        let [occupied, unoccupied] = self.get_masses();
        [
            values[0] / occupied.max(MIN_MASS),
            values[1] / unoccupied.max(MIN_MASS),
        ]
    }
}

/// What the forward pass records. It may be longer than the last site needed.
#[derive(Debug, Default)]
pub struct Tape<const K: usize, const N: usize> {
    /// The state before the first step, and after each.
    pub entries: Vec<TapeEntry<N>>,
    /// At the index of each season step.
    pub transitions: Vec<Transition<K>>,
    pub odds_ratios: OddsRatios,
}

/// One site's steps and predictors.
pub struct SiteFilter<'a, const K: usize, const N: usize> {
    pub histories: &'a Histories,
    pub site: SiteParameters<K, N>,
    pub steps: &'a [Step],
    pub predictors: &'a [f64],
}

impl<'a, const K: usize, const N: usize> SiteFilter<'a, K, N> {
    #[inline(always)]
    pub fn new(
        histories: &'a Histories,
        rule: &Rule,
        steps: &'a [Step],
        predictors: &'a [f64],
    ) -> Self {
        let site = SiteParameters::new(&histories.site_predictors, predictors, rule);
        Self {
            histories,
            site,
            steps,
            predictors,
        }
    }

    /// Fills `tape`, and returns the log-likelihood. `exponentials` are those of the predictors.
    #[inline(always)]
    pub fn run_forward(&self, exponentials: &[f64], tape: &mut Tape<K, N>) -> f64 {
        let (site, times, step_count) = (&self.site, &self.histories.times, self.steps.len());
        if tape.entries.len() <= step_count {
            tape.entries.resize(step_count + 1, TapeEntry::default());
            tape.transitions.resize(step_count, Transition::default());
        }
        tape.odds_ratios.update(site.persistence, times.len());
        let detection_factor = site.detection_offset.clamp(-40.0, 40.0).exp();
        let (mut masses, mut margin) = ([Lanes::ZERO, site.weights], Lanes::ZERO);
        // Within a season the state is not normalised, so that no step waits for a division, and
        // evidence of the state only changes `odds_factor`, a factor on every occupied mass.
        let (mut totals, mut odds_factor, mut normaliser) = ([0.0, 1.0], 1.0, 1.0);
        let (mut log_likelihood, mut likelihood) = (0.0, 1.0);
        let mut row = self.histories.site_predictors.len();
        (tape.entries[0].unscaled_masses, tape.entries[0].scales) = (masses, [1.0; 2]);
        let records = tape.entries[1..].iter_mut().zip(&mut tape.transitions);
        for (&step, (entry, transition)) in self.steps.iter().zip(records) {
            let predictor = self.predictors[row];
            let is_in_range = |value: f64| (1e-50..1e50).contains(&value);
            if !(is_in_range(normaliser) & is_in_range(odds_factor)) {
                masses = [
                    masses[0] * (odds_factor * normaliser),
                    masses[1] * normaliser,
                ];
                totals = [totals[0] * normaliser, totals[1] * normaliser];
                (odds_factor, normaliser) = (1.0, 1.0);
            }
            match step {
                Step::Trial { is_detected, .. } => {
                    let odds = detection_factor * exponentials[row];
                    let miss_probability = Lanes::ONE / (odds + 1.0);
                    if is_detected {
                        masses = [masses[0] * odds * miss_probability, Lanes::ZERO];
                        (entry.trial_derivative, totals[1]) = (miss_probability, 0.0);
                    } else {
                        masses[0] *= miss_probability;
                        entry.trial_derivative = -odds * miss_probability;
                    }
                    totals[0] = odds_factor * masses[0].sum();
                }
                Step::StateEvidence(evidence) => {
                    let ratio;
                    (ratio, entry.evidence_derivative) =
                        evidence.compute_ratio(predictor, exponentials[row].clamp(1e-12, 1e12));
                    (odds_factor, totals[0]) = (odds_factor * ratio, totals[0] * ratio);
                }
                Step::EffectEvidence => {
                    let exponent = site.effects[0].cycle::<K>() * predictor;
                    let factor = exponent.clamp(-40.0, 40.0).exp().cycle();
                    masses = [masses[0] * factor, masses[1] * factor];
                    totals = [odds_factor * masses[0].sum(), masses[1].sum()];
                }
                Step::Initial { .. } | Step::Persist { .. } | Step::Transition => {
                    let previous_margin = margin;
                    if let Step::Initial { season } | Step::Persist { season, .. } = step {
                        margin = site.compute_margin(predictor, times[season as usize]);
                    }
                    *transition = match step {
                        Step::Initial { .. } => Transition::from_initial(margin),
                        Step::Persist { gap, .. } => {
                            let odds_ratio = tape.odds_ratios.get(gap as usize);
                            Transition::from_margins(previous_margin, margin, odds_ratio)
                        }
                        _ => site.compute_transition(predictor, self.predictors[row + 1]),
                    };
                    masses = transition.propagate_forward([masses[0] * odds_factor, masses[1]]);
                    (totals, odds_factor) = ([masses[0].sum(), masses[1].sum()], 1.0);
                }
            }
            let total = f64::max(totals[0] + totals[1], 1e-290);
            entry.probability = total * std::mem::replace(&mut normaliser, total.recip());
            (entry.unscaled_masses, entry.scales) =
                (masses, [odds_factor * normaliser, normaliser]);
            entry.occupancy = totals[0] * normaliser;
            likelihood *= if step.is_scored() {
                entry.probability
            } else {
                1.0
            };
            if likelihood < 1e-100 {
                (log_likelihood, likelihood) = (log_likelihood + likelihood.ln(), 1.0);
            }
            row += step.get_row_count();
        }
        log_likelihood + likelihood.ln()
    }

    /// As `run_forward`, with `exponentials` as scratch space.
    #[inline(always)]
    pub fn record(&self, exponentials: &mut Vec<f64>, tape: &mut Tape<K, N>) {
        exponentiate(self.predictors, exponentials);
        self.run_forward(exponentials, tape);
    }

    /// Adds the gradient of the log-likelihood in the site's predictors to `scores`.
    ///
    /// The log-likelihood is a signed sum of the logarithms of the total mass after some steps. Its
    /// derivative in the logarithm of a mass passes unchanged through a step that only multiplies it.
    #[inline(always)]
    pub fn run_backward(&self, tape: &Tape<K, N>, scores: &mut [f64]) {
        let (layout, effects) = (&self.histories.site_predictors, &self.site.effects);
        let count_rows = |step: &Step| step.get_row_count();
        let mut row = layout.len() + self.steps.iter().map(count_rows).sum::<usize>();
        let (mut adjoints, mut occupied_adjoint) = ([Lanes::<N>::ZERO; 2], 0.0);
        let (mut state_scores, mut detection_scores) =
            ([Lanes::<K>::ZERO; LINK_COUNT - 1], Lanes::<N>::ZERO);
        let (mut persistence_scores, mut deferred_scores) = (Lanes::ZERO, Lanes::ZERO);
        let (mut trend_score, mut is_next_scored) = (0.0, false);
        for (index, &step) in self.steps.iter().enumerate().rev() {
            prevent_loop_vectorisation();
            row -= step.get_row_count();
            let entry = &tape.entries[index + 1];
            let sign = f64::from(step.is_scored()) - f64::from(is_next_scored);
            is_next_scored = step.is_scored();
            for state in 0..2 {
                let scale = Lanes::splat(sign * entry.scales[state]);
                adjoints[state] = entry.unscaled_masses[state].mul_add(scale, adjoints[state]);
            }
            occupied_adjoint += sign * entry.occupancy;
            match step {
                Step::Trial { .. } => {
                    let node_scores = adjoints[0] * entry.trial_derivative;
                    detection_scores += node_scores;
                    scores[row] += node_scores.sum();
                }
                Step::StateEvidence(_) => {
                    scores[row] += occupied_adjoint * entry.evidence_derivative
                }
                Step::EffectEvidence => {
                    scores[row] += ((adjoints[0] + adjoints[1]) * effects[0]).sum()
                }
                Step::Initial { .. } | Step::Persist { .. } | Step::Transition => {
                    let (transition, previous_masses) =
                        (&tape.transitions[index], tape.entries[index].get_masses());
                    let message = entry.divide(adjoints);
                    let contrast = message[0] - message[1];
                    let step_scores = transition.differentiate::<K>([
                        (contrast * previous_masses[0]).sum_groups(),
                        (contrast * previous_masses[1]).sum_groups(),
                    ]);
                    if let Step::Initial { season } | Step::Persist { season, .. } = step {
                        let node_scores = step_scores[1] + deferred_scores;
                        let score = node_scores.sum();
                        scores[row] += score;
                        trend_score += score * self.histories.times[season as usize];
                        state_scores[Link::Occupancy as usize] += node_scores;
                        deferred_scores = step_scores[0];
                        persistence_scores += step_scores[2];
                    } else {
                        for offset in 0..2 {
                            scores[row + offset] += step_scores[offset].sum();
                            state_scores[Link::Colonisation as usize + offset] +=
                                step_scores[offset];
                        }
                    }
                    let message = transition.propagate_backward(message);
                    adjoints = [
                        message[0] * previous_masses[0],
                        message[1] * previous_masses[1],
                    ];
                    occupied_adjoint = adjoints[0].sum();
                }
            }
        }
        let detection_score = detection_scores.sum();
        for (score, &predictor) in scores.iter_mut().zip(layout) {
            *score += match predictor {
                SitePredictor::Level(Link::Detection) => detection_score,
                SitePredictor::Level(Link::Occupancy) => {
                    state_scores[Link::Occupancy as usize].sum()
                        + self.site.level_loading * detection_score
                }
                SitePredictor::Level(link) => state_scores[link as usize].sum(),
                SitePredictor::Loading(Link::Detection, index) => {
                    (detection_scores * effects[index]).sum()
                }
                SitePredictor::Loading(link, index) => {
                    (state_scores[link as usize] * effects[index].cycle()).sum()
                }
                SitePredictor::Trend => trend_score,
                SitePredictor::LevelLoading => self.site.level * detection_score,
                SitePredictor::Persistence => persistence_scores.sum(),
            };
        }
    }
}
