//! A site's site-level predictors, combined at each quadrature node of its own effects.

use hectad_latent::simd::Lanes;

use super::history::{LINK_COUNT, Link, SitePredictor};
use super::persistence::{Transition, compute_probability};
use super::quadrature::Rule;

/// The rule has `N` nodes, among which the logits of the state repeat with period `K`.
pub struct SiteParameters<const K: usize, const N: usize> {
    pub weights: Lanes<N>,
    pub effects: [Lanes<N>; 2],
    /// What is added to the logits of each [`Link`] but detection.
    pub state_offsets: [Lanes<K>; LINK_COUNT - 1],
    pub detection_offset: Lanes<N>,
    pub level: f64,
    pub level_loading: f64,
    pub trend: f64,
    pub persistence: f64,
}

#[inline(always)]
fn load<const N: usize>(values: &[f64]) -> Lanes<N> {
    Lanes(*values.first_chunk().expect("the rule has N nodes"))
}

impl<const K: usize, const N: usize> SiteParameters<K, N> {
    #[inline(always)]
    pub fn new(layout: &[SitePredictor], values: &[f64], rule: &Rule) -> Self {
        // For each link: the level, and the loading of each effect.
        let mut slopes = [[0.0; 3]; LINK_COUNT];
        let (mut trend, mut level_loading, mut persistence) = (0.0, 0.0, 0.0);
        for (&predictor, &value) in layout.iter().zip(values) {
            match predictor {
                SitePredictor::Level(link) => slopes[link as usize][0] = value,
                SitePredictor::Loading(link, index) => slopes[link as usize][1 + index] = value,
                SitePredictor::Trend => trend = value,
                SitePredictor::LevelLoading => level_loading = value,
                SitePredictor::Persistence => persistence = value,
            }
        }
        let level = slopes[Link::Occupancy as usize][0];
        slopes[Link::Detection as usize][0] += level * level_loading;
        let effects = [load(&rule.coordinates[0]), load(&rule.coordinates[1])];
        Self {
            weights: load(&rule.weights),
            effects,
            state_offsets: [
                combine_effects(&effects, slopes[0]),
                combine_effects(&effects, slopes[1]),
                combine_effects(&effects, slopes[2]),
            ],
            detection_offset: combine_effects(&effects, slopes[Link::Detection as usize]),
            level,
            level_loading,
            trend,
            persistence,
        }
    }

    /// The derivative of a logit of `link` in a site-level predictor other than the trend.
    #[inline(always)]
    pub fn differentiate_logit(&self, link: Link, predictor: SitePredictor) -> Option<Lanes<N>> {
        match (link, predictor) {
            (_, SitePredictor::Level(other)) if other == link => Some(Lanes::ONE),
            (_, SitePredictor::Loading(other, index)) if other == link => Some(self.effects[index]),
            (Link::Detection, SitePredictor::Level(Link::Occupancy)) => {
                Some(Lanes::splat(self.level_loading))
            }
            (Link::Detection, SitePredictor::LevelLoading) => Some(Lanes::splat(self.level)),
            _ => None,
        }
    }

    /// The marginal probability of occupancy at each node, given the season's own predictor.
    #[inline(always)]
    pub fn compute_margin(&self, predictor: f64, time: f64) -> Lanes<K> {
        compute_probability(
            self.state_offsets[Link::Occupancy as usize] + (predictor + self.trend * time),
        )
    }

    /// The step whose own predictors of gamma and epsilon are these.
    #[inline(always)]
    pub fn compute_transition(&self, colonisation: f64, extinction: f64) -> Transition<K> {
        Transition::from_logits(
            self.state_offsets[Link::Colonisation as usize] + colonisation,
            self.state_offsets[Link::Extinction as usize] + extinction,
        )
    }
}

#[inline(always)]
fn combine_effects<const N: usize, const M: usize>(
    effects: &[Lanes<N>; 2],
    [level, first_effect, second_effect]: [f64; 3],
) -> Lanes<M> {
    effects[0].cycle() * first_effect + effects[1].cycle() * second_effect + level
}
