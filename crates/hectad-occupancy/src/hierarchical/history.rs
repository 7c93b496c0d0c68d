//! Each site's history as a sequence of filter steps, and the layout of its linear predictors.

use super::evidence::Evidence;
use super::quadrature::Rule;

/// A probability that has a linear predictor on the logit scale.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Link {
    /// psi.
    Occupancy,
    /// gamma.
    Colonisation,
    /// epsilon.
    Extinction,
    /// p.
    Detection,
}

pub const LINK_COUNT: usize = 4;

/// A linear predictor that has one value at each site.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SitePredictor {
    /// Added to every logit of that kind at the site.
    Level(Link),
    /// Multiplies the site's own standard normal effect of this index, 0 or 1, in those logits.
    Loading(Link, usize),
    /// Multiplies standardised time in the logit of occupancy.
    Trend,
    /// Multiplies the site's level of occupancy in the logit of detection.
    LevelLoading,
    /// The log odds ratio of occupancy in consecutive seasons.
    Persistence,
}

/// One step of the filter. Each has one linear predictor, except that `Transition` has two.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Step {
    /// The site's first season. Predictor: the logit of occupancy.
    Initial { season: u16 },
    /// A later season of the marginal model. Predictor: the logit of occupancy.
    Persist { season: u16, gap: u16 },
    /// The next season of the transition model. Predictors: the logits of gamma and epsilon.
    Transition,
    /// A trial. One that is not scored informs later predictions but is conditioned on.
    Trial { is_detected: bool, is_scored: bool },
    /// Evidence of occupancy from a recorder's behaviour. Predictor: its parameter.
    StateEvidence(Evidence),
    /// Evidence from the site's popularity. Predictor: the slope of its log likelihood in the site's effect.
    EffectEvidence,
}

impl Step {
    #[inline(always)]
    pub fn get_row_count(self) -> usize {
        1 + usize::from(matches!(self, Self::Transition))
    }

    #[inline(always)]
    pub fn is_scored(self) -> bool {
        matches!(
            self,
            Self::Trial {
                is_scored: true,
                ..
            }
        )
    }
}

/// The steps of all visited sites.
#[derive(Debug)]
pub struct Histories {
    pub site_predictors: Vec<SitePredictor>,
    /// Standardised time in each season.
    pub times: Vec<f64>,
    pub steps: Vec<Step>,
    pub step_offsets: Vec<u32>,
    pub row_offsets: Vec<u32>,
    /// Each site's quadrature rule.
    pub rules: Vec<&'static Rule>,
    /// The rule of a site with few visits or none.
    pub base_rule: &'static Rule,
    /// Whether a site's second effect has a loading in any logit but that of detection.
    pub has_two_state_effects: bool,
}

impl Default for Histories {
    fn default() -> Self {
        Self {
            site_predictors: Vec::new(),
            times: Vec::new(),
            steps: Vec::new(),
            step_offsets: vec![0],
            row_offsets: vec![0],
            rules: Vec::new(),
            base_rule: Rule::get(0, 1),
            has_two_state_effects: false,
        }
    }
}

impl Histories {
    #[inline(always)]
    pub fn get_steps(&self, cluster: usize) -> &[Step] {
        &self.steps[self.step_offsets[cluster] as usize..self.step_offsets[cluster + 1] as usize]
    }

    /// The steps up to the last scored one, which are all that the likelihood depends on.
    #[inline(always)]
    pub fn get_scored_steps(&self, cluster: usize) -> &[Step] {
        let steps = self.get_steps(cluster);
        &steps[..steps
            .iter()
            .rposition(|step| step.is_scored())
            .map_or(0, |last_index| last_index + 1)]
    }

    #[inline(always)]
    pub fn get_row_count(&self, cluster: usize) -> usize {
        (self.row_offsets[cluster + 1] - self.row_offsets[cluster]) as usize
    }

    /// The rule for a site's information, which needs less accuracy than its likelihood.
    #[inline(always)]
    pub fn get_information_rule(&self, cluster: usize) -> &'static Rule {
        let node_count = (self.rules[cluster].weights.len() / 2).max(self.base_rule.weights.len());
        Rule::get(self.base_rule.dimension_count, node_count)
    }

    /// The period, among the nodes of `rule`, of the probabilities of occupancy and of its transitions.
    #[inline(always)]
    pub fn count_state_nodes(&self, rule: &Rule) -> usize {
        if self.has_two_state_effects {
            rule.weights.len()
        } else {
            rule.first_node_count
        }
    }

    pub fn find_site_predictor(&self, predictor: SitePredictor) -> Option<usize> {
        self.site_predictors
            .iter()
            .position(|&other_predictor| other_predictor == predictor)
    }
}
