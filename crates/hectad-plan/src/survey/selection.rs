//! A set of visits that keeps within the budget and the volunteers' limits.

use super::assignment::Assignment;
use super::gain::{GainModel, Workspace};
use super::preferences::{PREFERENCE_PENALTY, Spacing};
use crate::plan::IntegerCosts;

/// The visits chosen so far, with the state that determines the feasibility of the next.
pub struct Selection {
    pub model: GainModel,
    pub costs: IntegerCosts,
    pub assignment: Option<Assignment>,
    pub spacing: Spacing,
    /// The proportion of the survey beyond which a round's visits are penalised; infinite for no preference.
    pub round_quotas: Vec<f64>,
    /// The number of visits that the volunteers can make.
    pub capacity: usize,
    /// Each visit's site and round, in the order of choice.
    pub visits: Vec<(usize, usize)>,
    /// The number of preference violations.
    pub penalty_count: usize,
    site_visit_counts: Vec<u32>,
    round_usage: Vec<f64>,
    spent_budget: i64,
}

impl Selection {
    /// Without preferences or a limit on `capacity`.
    pub fn new(
        model: GainModel,
        costs: IntegerCosts,
        assignment: Option<Assignment>,
        points: Vec<[f64; 2]>,
        round_count: usize,
    ) -> Self {
        Self {
            model,
            site_visit_counts: vec![0; costs.sites.len()],
            costs,
            assignment,
            spacing: Spacing::new(0.0, points),
            round_quotas: vec![f64::INFINITY; round_count],
            capacity: usize::MAX,
            visits: Vec::new(),
            penalty_count: 0,
            round_usage: vec![0.0; round_count],
            spent_budget: 0,
        }
    }

    pub fn count_rounds(&self) -> usize {
        self.round_usage.len()
    }

    pub fn count_site_visits(&self, site: usize) -> u32 {
        self.site_visit_counts[site]
    }

    /// The cost of one more visit to `site`.
    pub fn compute_visit_cost(&self, site: usize) -> i64 {
        let (cost, visit_count) = (&self.costs.sites[site], self.site_visit_counts[site]);
        cost.compute_total(visit_count + 1) - cost.compute_total(visit_count)
    }

    /// Whether there is a volunteer, and budget, for a visit of this `cost`.
    pub fn has_room_for(&self, cost: i64) -> bool {
        self.visits.len() < self.capacity && self.spent_budget + cost <= self.costs.budget
    }

    /// False if the visit is known to break a limit.
    pub fn may_add(&self, site: usize, round: usize) -> bool {
        self.site_visit_counts[site] < self.costs.sites[site].max_visits
            && self.has_room_for(self.compute_visit_cost(site))
            && self
                .assignment
                .as_ref()
                .is_none_or(|assignment| assignment.may_add(site, round))
    }

    /// The proportion of the budget or of the volunteers' visits, whichever is greater, that one more
    /// visit to `site` would take.
    pub fn compute_usage(&self, site: usize) -> f64 {
        let budget_proportion =
            self.compute_visit_cost(site) as f64 / self.costs.budget.max(1) as f64;
        budget_proportion.max((self.capacity as f64).recip())
    }

    /// 1, or [`PREFERENCE_PENALTY`] if the round is over its quota.
    pub fn get_round_factor(&self, round: usize) -> f64 {
        match self.round_usage[round] > self.round_quotas[round] {
            true => PREFERENCE_PENALTY,
            false => 1.0,
        }
    }

    /// 1, or [`PREFERENCE_PENALTY`] if `site` is new and too near a chosen one.
    pub fn get_spacing_factor(&self, site: usize) -> f64 {
        match self.site_visit_counts[site] == 0 && self.spacing.violates_spacing(site) {
            true => PREFERENCE_PENALTY,
            false => 1.0,
        }
    }

    /// Adds the visit unless it would break a limit.
    pub fn try_add(&mut self, site: usize, round: usize) -> bool {
        if !self.may_add(site, round)
            || !self
                .assignment
                .as_mut()
                .is_none_or(|assignment| assignment.try_add(site, round))
        {
            return false;
        }
        let factors = [self.get_round_factor(round), self.get_spacing_factor(site)];
        self.penalty_count += factors.iter().filter(|&&factor| factor < 1.0).count();
        self.round_usage[round] += self.compute_usage(site);
        self.spent_budget += self.compute_visit_cost(site);
        if self.site_visit_counts[site] == 0 {
            self.spacing.add_site(site);
        }
        self.site_visit_counts[site] += 1;
        self.model.add_visit(site, round);
        self.visits.push((site, round));
        true
    }

    /// Adds a visit to `site` in the best round that is possible, if any is.
    pub fn try_add_in_best_round(&mut self, site: usize, workspace: &mut Workspace) -> bool {
        let rounds = (0..self.count_rounds()).filter(|&round| self.may_add(site, round));
        let mut rounds = Vec::from_iter(rounds.map(|round| {
            (
                self.get_round_factor(round) * self.model.estimate_gain(site, round, workspace),
                round,
            )
        }));
        rounds.sort_by(|a, b| b.0.total_cmp(&a.0));
        rounds
            .into_iter()
            .any(|(_, round)| self.try_add(site, round))
    }

    /// Replaces the visits with `visits`, which must be within the limits.
    pub fn replace_visits(&mut self, visits: &[(usize, usize)]) {
        for (site, _) in self.visits.drain(..) {
            self.site_visit_counts[site] = 0;
        }
        self.model.clear_visits();
        self.assignment
            .iter_mut()
            .for_each(Assignment::clear_visits);
        self.spacing.clear_sites();
        self.round_usage.fill(0.0);
        (self.spent_budget, self.penalty_count) = (0, 0);
        for &(site, round) in visits {
            let is_added = self.try_add(site, round);
            assert!(is_added, "a subset of a feasible plan is feasible");
        }
    }
}
