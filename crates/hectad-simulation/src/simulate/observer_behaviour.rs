//! Recorder behaviour: site selection, revisit rates and detection probabilities.

use rand::RngExt;
use rand_distr::{Gamma, Poisson};

use super::landscape::Landscape;
use super::{CountShape, Rule, Scenario, SimulationRng, draw_bernoulli, scale_odds};

/// A run of visits made for one reason.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum VisitPhase {
    Planned,
    Casual,
    Selected,
    FollowUp,
    Alert,
}

/// One species at one site in one season.
#[derive(Clone, Copy)]
pub(super) struct SiteSeasonState {
    pub site: usize,
    /// How far time-varying behaviours have progressed, from 0 to 1.
    pub behaviour_progress: f64,
    pub occupied: bool,
    pub is_recorded: bool,
    pub is_recorded_earlier: bool,
}

impl Scenario {
    /// The phases that can bring visits, in the order that they happen.
    pub(super) fn list_phases(&self) -> Vec<VisitPhase> {
        let candidates = [
            (VisitPhase::Planned, true),
            (VisitPhase::Casual, self.revisits > 0.0),
            (
                VisitPhase::Selected,
                !matches!(self.rule, Rule::Fixed | Rule::Sighting),
            ),
            (VisitPhase::FollowUp, self.follow_up() > 0.0),
            (VisitPhase::Alert, self.alerts > 0.0),
        ];
        candidates
            .into_iter()
            .filter_map(|(phase, is_enabled)| is_enabled.then_some(phase))
            .collect()
    }

    #[inline]
    pub(super) fn is_visited(
        &self,
        unit: SiteSeasonState,
        landscape: &Landscape,
        rng: &mut SimulationRng,
    ) -> bool {
        let mut probability = self.visit_chance;
        if let Some(final_probability) = self.return_chance.filter(|_| unit.is_recorded_earlier) {
            probability += (final_probability - probability) * unit.behaviour_progress;
        }
        probability >= 1.0
            || draw_bernoulli(
                scale_odds(probability, landscape.popularity(unit.site)),
                rng,
            )
    }

    /// How many visits a phase brings.
    #[inline]
    pub(super) fn draw_visit_count(
        &self,
        phase: VisitPhase,
        unit: SiteSeasonState,
        landscape: &Landscape,
        rng: &mut SimulationRng,
    ) -> usize {
        let (probability, mean) = match phase {
            VisitPhase::Planned => return self.base_visits,
            VisitPhase::Casual => {
                let scale_factor = |factor: f64, is_applicable| {
                    1.0 + (factor - 1.0) * unit.behaviour_progress * f64::from(is_applicable)
                };
                let revisit_factor = scale_factor(self.returns, unit.is_recorded_earlier)
                    * scale_factor(self.knowledge, unit.occupied);
                return draw_geometric(
                    self.revisits * landscape.popularity(unit.site) * revisit_factor,
                    rng,
                );
            }
            VisitPhase::Alert
                if unit.is_recorded
                    && draw_bernoulli(self.alerts * unit.behaviour_progress, rng) =>
            {
                return draw_poisson(self.alert_visits, rng);
            }
            VisitPhase::FollowUp if unit.is_recorded => (self.follow_up(), self.lambda),
            VisitPhase::Alert | VisitPhase::FollowUp => return 0,
            VisitPhase::Selected => {
                let compute_selection_probability =
                    |value: f64| scale_odds(self.a, (self.attraction * value).exp());
                match self.rule {
                    Rule::Covariate => (
                        compute_selection_probability(landscape.habitat(unit.site)),
                        self.lambda,
                    ),
                    Rule::Quality => (
                        compute_selection_probability(landscape.quality(unit.site)),
                        self.lambda,
                    ),
                    _ if unit.occupied => (self.a, self.lambda),
                    _ => (self.b, self.lambda0.unwrap_or(self.lambda)),
                }
            }
        };
        if draw_bernoulli(probability, rng) {
            self.draw_count(mean, rng)
        } else {
            0
        }
    }

    fn draw_count(&self, mean: f64, rng: &mut SimulationRng) -> usize {
        match self.counts {
            CountShape::Poisson => draw_poisson(mean, rng),
            CountShape::Geometric => draw_geometric(mean, rng),
            CountShape::Negbin => Gamma::new(self.size, mean / self.size)
                .map_or(0, |gamma| draw_poisson(rng.sample(gamma), rng)),
        }
    }

    /// The probability of a record at a typical occupied site.
    pub(super) fn get_detection_probability(
        &self,
        is_recorded: bool,
        is_recorded_by_recorder: bool,
    ) -> f64 {
        let after_record = self.p_after_record.filter(|_| is_recorded);
        self.p_finder
            .filter(|_| is_recorded_by_recorder)
            .or(after_record)
            .unwrap_or(self.p)
    }

    /// Whether a record ends the phase that it was made in.
    pub(super) fn draw_stop_after_record(
        &self,
        phase: VisitPhase,
        rng: &mut SimulationRng,
    ) -> bool {
        phase != VisitPhase::Planned && draw_bernoulli(self.stop_after_record, rng)
    }
}

/// A mean of 0, which the distribution rejects, gives 0.
fn draw_poisson(mean: f64, rng: &mut SimulationRng) -> usize {
    Poisson::new(mean).map_or(0, |poisson| rng.sample::<f64, _>(poisson) as usize)
}

fn draw_geometric(mean: f64, rng: &mut SimulationRng) -> usize {
    (rng.sample::<f64, _>(rand_distr::Exp1) / mean.recip().ln_1p()) as usize
}
