//! Each site's gain against its number of visits, computed only as far as it can matter.

use rayon::prelude::*;

use super::costs::SiteCost;
use super::knapsack::Choice;
use super::prospects::{Prospects, SpeciesBatches};

/// A visit that adds less than this proportion of a site's gain is not planned.
const MIN_RELATIVE_GAIN: f64 = 1e-6;

#[derive(Clone)]
struct GainCurve {
    /// The gains of 0, 1, 2, ... visits. Each visit adds less than the one before.
    gains: Vec<f64>,
    /// Whether further visits would add next to nothing.
    is_saturated: bool,
}

impl GainCurve {
    fn max_computed_visits(&self) -> u32 {
        self.gains.len() as u32 - 1
    }

    /// Whether a number of visits not yet computed could be the site's best, or come within
    /// `slack` of it, once costs are charged at `rate`.
    fn is_promising(&self, site_cost: &SiteCost, rate: f64, slack: f64) -> bool {
        let [.., previous_gain, last_gain] = self.gains[..] else {
            return true;
        };
        let compute_net_gain = |visits: u32| {
            self.gains[visits as usize] - rate * site_cost.compute_total(visits) as f64
        };
        let max_marginal_gain = last_gain - previous_gain - rate * site_cost.visit as f64;
        let net_gains = (site_cost.min_visits..=self.max_computed_visits()).map(compute_net_gain);
        max_marginal_gain >= 0.0
            || compute_net_gain(self.max_computed_visits()) + max_marginal_gain
                > net_gains.fold(f64::MIN, f64::max) - slack
    }
}

pub struct GainCurves<'a> {
    prospects: &'a Prospects,
    integer_costs: &'a [SiteCost],
    sites: Vec<GainCurve>,
}

impl<'a> GainCurves<'a> {
    pub fn new(prospects: &'a Prospects, integer_costs: &'a [SiteCost]) -> Self {
        let empty_curve = GainCurve {
            gains: vec![0.0],
            is_saturated: false,
        };
        Self {
            prospects,
            integer_costs,
            sites: vec![empty_curve; integer_costs.len()],
        }
    }

    /// Follows the promising curves, up to `limit` visits. Returns whether there were any.
    pub fn extend_promising(&mut self, rate: f64, slack: f64, limit: u32) -> bool {
        let integer_costs = self.integer_costs;
        self.extend(|site, curve| {
            curve.max_computed_visits() < limit
                && curve.is_promising(&integer_costs[site], rate, slack)
        })
    }

    /// Each site's gain from its number of visits.
    pub fn compute_gains(&mut self, visits: &[u32]) -> Vec<f64> {
        self.extend(|site, curve| curve.max_computed_visits() < visits[site]);
        let get_gain = |(curve, &visit_count): (&GainCurve, &u32)| {
            curve.gains[visit_count.min(curve.max_computed_visits()) as usize]
        };
        self.sites.iter().zip(visits).map(get_gain).collect()
    }

    /// For each site, the numbers of visits computed so far that no cheaper number matches.
    pub fn list_choices(&self) -> Vec<Vec<Choice>> {
        let list_choices = |(curve, site_cost): (&GainCurve, &SiteCost)| {
            let build_choice = |visits: u32| Choice {
                cost: site_cost.compute_total(visits),
                gain: curve.gains[visits.min(curve.max_computed_visits()) as usize],
                visits,
            };
            let visit_range =
                site_cost.min_visits..=curve.max_computed_visits().max(site_cost.min_visits);
            let is_undominated = |&visit_count: &u32| {
                visit_count == *visit_range.end()
                    || site_cost.compute_total(visit_count)
                        < site_cost.compute_total(visit_count + 1)
            };
            visit_range
                .clone()
                .filter(is_undominated)
                .map(build_choice)
                .collect()
        };
        self.sites
            .par_iter()
            .zip(self.integer_costs)
            .map(list_choices)
            .collect()
    }

    fn extend(&mut self, should_extend: impl Fn(usize, &GainCurve) -> bool + Sync) -> bool {
        let (prospects, integer_costs) = (self.prospects, self.integer_costs);
        let extend = |batches: &mut SpeciesBatches, (site, curve): (usize, &mut GainCurve)| {
            let should_continue = |curve: &GainCurve| {
                !curve.is_saturated
                    && curve.max_computed_visits() < integer_costs[site].max_visits
                    && should_extend(site, curve)
            };
            if !should_continue(curve) {
                return false;
            }
            for gain in
                prospects.compute_gains_after(site, curve.max_computed_visits() as usize, batches)
            {
                curve.is_saturated =
                    gain - curve.gains[curve.gains.len() - 1] <= MIN_RELATIVE_GAIN * gain;
                curve.gains.extend((!curve.is_saturated).then_some(gain));
                if !should_continue(curve) {
                    break;
                }
            }
            true
        };
        let sites = self.sites.par_iter_mut().enumerate();
        let extended_curves = sites.map_init(SpeciesBatches::default, extend);
        extended_curves.reduce(|| false, |a, b| a | b)
    }
}
