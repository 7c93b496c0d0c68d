//! Dated surveys by volunteers, in which a visit also informs other sites.

mod assignment;
mod bound;
mod field;
mod gain;
mod matrix;
mod model;
mod position;
mod preferences;
mod search;
mod selection;
mod site_table;
#[cfg(test)]
mod tests;

use hectad_data::{Error, Message, Result, message};
use rayon::prelude::*;

use crate::plan::{IntegerCosts, RANDOM_BASELINE_DRAWS, round_decimal_sum, sum_pairwise};
use crate::schemes::{SiteOrders, order_randomly};
use crate::score::select_target_species;
use crate::{Lock, PlanOptions};
use assignment::Assignment;
use gain::GainModel;
pub use model::{
    Objective, PlanMethod, SharedEffects, SpeciesModel, SurveyOptions, SurveyProblem, Volunteer,
};
pub(crate) use position::project_to_plane;
use selection::Selection;

/// The maximum number of visits in a plan.
const MAX_TOTAL_VISITS: usize = 100_000;
/// Random plans are averaged until they have about this many visits together.
const RANDOM_BASELINE_VISITS: usize = 2000;

/// One visit of a survey.
#[derive(Debug, Clone, PartialEq)]
pub struct PlannedVisit {
    /// The index of its site.
    pub site: usize,
    /// The index of its round.
    pub round: usize,
    /// The index of the volunteer who makes it.
    pub volunteer: Option<usize>,
    /// Its cost, with the travel if it is the site's first.
    pub cost: f64,
    /// Its marginal gain, given the earlier visits.
    pub gain: f64,
    /// The indices of the species about which it gives most information, in descending order.
    pub target_species: Vec<usize>,
}

/// The visits of a survey, with their gain.
#[derive(Debug, Clone, PartialEq)]
pub struct Survey {
    /// The visits, in the order in which they were chosen.
    pub visits: Vec<PlannedVisit>,
    /// Their cost.
    pub cost: f64,
    /// Their expected gain.
    pub gain: f64,
    /// No plan within the limits is expected to gain more.
    pub upper_bound: f64,
    /// All that there is to gain.
    pub uncertainty: f64,
    /// The expected gain of each usual scheme that the sites allow.
    pub scheme_gains: Vec<(PlanMethod, f64)>,
    /// The preferred minimum distance between sites, in metres.
    pub spacing: f64,
    /// For each volunteer, whether a site that is not locked out lies within the radius.
    pub has_site_in_reach: Vec<bool>,
    /// The sites that are locked in, but that no volunteer can visit.
    pub unvisited_locked_sites: Vec<usize>,
}

/// Chooses dated visits, and a volunteer for each if there are volunteers.
///
/// ```
/// use hectad_plan::{PlanOptions, SpeciesModel, SurveyOptions, SurveyProblem, plan_survey};
///
/// let species = |relative_detection| SpeciesModel {
///     weight: 1.0,
///     presence: vec![0.5],
///     detection: vec![0.9],
///     is_recorded: vec![false],
///     relative_detection,
///     ..Default::default()
/// };
/// let problem = SurveyProblem {
///     positions: vec![[13.2, 55.7]],
///     terms: vec![Default::default()],
///     round_count: 2,
///     species: vec![species(vec![1.0, 0.0]), species(vec![0.0, 1.0])],
///     ..Default::default()
/// };
/// let limits = PlanOptions { budget: 2.0, ..Default::default() };
/// let survey = plan_survey(&problem, &SurveyOptions { limits, ..Default::default() })?;
/// assert_eq!([survey.visits[0].round, survey.visits[1].round], [0, 1]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Panics
/// If there is no species or no round, or if a vector does not have a value for each site or round.
pub fn plan_survey(problem: &SurveyProblem, options: &SurveyOptions) -> Result<Survey> {
    let mut planner = Planner::new(problem, options)?;
    let mut scheme_gains = Vec::new();
    let mut chosen_visits = None;
    for method in PlanMethod::SCHEMES {
        let draw_count = match method {
            PlanMethod::Random => (RANDOM_BASELINE_VISITS / planner.expected_visit_count.max(1))
                .clamp(1, RANDOM_BASELINE_DRAWS as usize),
            _ => 1,
        };
        let mut gains = Vec::new();
        for draw in 0..draw_count as u64 {
            let order = match (method, planner.orders.get_order(method)) {
                (PlanMethod::Random, _) => {
                    order_randomly(&planner.sites, options.limits.derive_draw_seed(draw))
                }
                (_, Some(order)) => order.to_vec(),
                (_, None) => break,
            };
            planner.selection.replace_visits(&planner.locked_visits);
            search::add_in_order(&mut planner.selection, order);
            gains.push(planner.selection.model.compute_gain());
            if method == options.method && draw == 0 {
                chosen_visits = Some(planner.selection.visits.clone());
            }
        }
        scheme_gains.extend(
            (!gains.is_empty()).then(|| (method, sum_pairwise(&gains) / gains.len() as f64)),
        );
    }
    let visits = match options.method {
        PlanMethod::Gain => planner.maximise_gain(options),
        method => chosen_visits.ok_or_else(|| method.create_unavailable_error())?,
    };
    Ok(planner.describe_survey(&visits, options, scheme_gains))
}

struct Planner<'a> {
    problem: &'a SurveyProblem,
    selection: Selection,
    /// The sites that can have a visit.
    sites: Vec<usize>,
    /// The results of `SiteTable::compute_totals`, as columns.
    site_totals: [Vec<f64>; 3],
    /// The number of visits that the limits allow at the mean cost.
    expected_visit_count: usize,
    orders: SiteOrders,
    locked_visits: Vec<(usize, usize)>,
    unvisited_locked_sites: Vec<usize>,
    has_site_in_reach: Vec<bool>,
}

impl<'a> Planner<'a> {
    fn new(problem: &'a SurveyProblem, options: &SurveyOptions) -> Result<Self> {
        let (site_count, round_count) = (problem.terms.len(), problem.round_count);
        assert!(
            problem.positions.len() == site_count && round_count > 0 && !problem.species.is_empty()
        );
        let limits = PlanOptions {
            budget: match options.limits.budget {
                f64::INFINITY if problem.volunteers.is_some() => f64::MAX,
                budget => budget,
            },
            ..options.limits
        };
        let costs = IntegerCosts::new(&problem.terms, &limits)?;
        let volunteers = problem.volunteers.as_deref();
        let assignment = volunteers
            .map(|volunteers| Assignment::new(volunteers, &problem.positions, round_count));
        let unlocked_sites = (0..site_count).filter(|&site| problem.terms[site].lock != Lock::Out);
        let has_site_in_reach = assignment
            .as_ref()
            .map_or_default(|assignment| assignment.flag_volunteers_in_range(unlocked_sites));
        let points = project_to_plane(&problem.positions);
        let model = GainModel::new(&problem.species, &points, options.objective);
        let mut selection = Selection::new(model, costs, assignment, points, round_count);
        if let Some(volunteers) = volunteers {
            let active_volunteers = volunteers.iter().zip(&has_site_in_reach);
            let active_volunteers = active_volunteers
                .filter(|(person, has_site)| **has_site && person.is_available.contains(&true));
            selection.capacity = active_volunteers
                .map(|(person, _)| person.max_visits as usize)
                .sum();
        }
        let sites = Vec::from_iter(
            (0..site_count)
                .filter(|&site| (0..round_count).any(|round| selection.may_add(site, round))),
        );
        if selection
            .costs
            .bound_visit_count(&sites)
            .min(selection.capacity)
            > MAX_TOTAL_VISITS
        {
            return Err(Error::Settings(message!(
                "the limits allow more than {MAX_TOTAL_VISITS} visits, which is the maximum of a dated plan. Lower {} or {}",
                Message::option("budget"),
                Message::option("max-visits")
            )));
        }
        let expected_visit_count = selection
            .costs
            .estimate_visit_count(&sites)
            .min(selection.capacity);
        let is_open = Vec::from_iter(
            (0..round_count).map(|round| sites.iter().any(|&site| selection.may_add(site, round))),
        );
        if options.balances_rounds
            && let Some(round_proportions) =
                preferences::compute_round_proportions(&problem.species, &is_open)
        {
            // Half a visit less, so that each round reaches its quota to the nearest visit.
            let half_visit = 0.5 / expected_visit_count.max(1) as f64;
            selection.round_quotas = round_proportions
                .iter()
                .map(|proportion| proportion - half_visit)
                .collect();
        }
        let totals: Vec<_> = (0..site_count)
            .into_par_iter()
            .map(|site| selection.model.table.compute_totals(site))
            .collect();
        let mut workspace = selection.model.create_workspace();
        let locked_sites = (0..site_count).filter(|&site| problem.terms[site].lock == Lock::In);
        let unvisited_locked_sites = locked_sites
            .filter(|&site| !selection.try_add_in_best_round(site, &mut workspace))
            .collect();
        let site_totals: [Vec<f64>; 3] =
            [0, 1, 2].map(|index| totals.iter().map(|totals| totals[index]).collect());
        let covariates: Vec<&[f64]> = match problem.environment.is_empty() {
            true => problem
                .species
                .iter()
                .map(|species| &species.presence[..])
                .collect(),
            false => problem.environment.iter().map(Vec::as_slice).collect(),
        };
        let values = [&site_totals[0][..], &site_totals[1]];
        Ok(Self {
            problem,
            orders: SiteOrders::new(
                &sites,
                expected_visit_count,
                values,
                &problem.positions,
                &covariates,
                limits.seed,
            ),
            site_totals,
            expected_visit_count,
            locked_visits: selection.visits.clone(),
            unvisited_locked_sites,
            has_site_in_reach,
            selection,
            sites,
        })
    }

    fn maximise_gain(&mut self, options: &SurveyOptions) -> Vec<(usize, usize)> {
        let selection = &mut self.selection;
        selection.spacing.distance = options.spacing.unwrap_or(self.orders.coverage_distance);
        selection.replace_visits(&self.locked_visits);
        search::add_greedily(selection, &self.sites);
        search::improve_plan(
            selection,
            &self.sites,
            self.locked_visits.len(),
            options.limits.seed,
        );
        selection.visits.clone()
    }

    fn describe_survey(
        mut self,
        visits: &[(usize, usize)],
        options: &SurveyOptions,
        scheme_gains: Vec<(PlanMethod, f64)>,
    ) -> Survey {
        let (problem, selection) = (self.problem, &mut self.selection);
        selection.replace_visits(&[]);
        let mut workspace = selection.model.create_workspace();
        let mut gain = 0.0;
        let mut describe_visit = |&(site, round): &(usize, usize)| {
            let species_gains = selection
                .model
                .list_species_gains(site, round, &mut workspace);
            let terms = &problem.terms[site];
            let cost = terms.visit_cost
                + terms.travel_cost * f64::from(selection.count_site_visits(site) == 0);
            selection.try_add(site, round);
            let previous_gain = std::mem::replace(&mut gain, selection.model.compute_gain());
            PlannedVisit {
                site,
                round,
                volunteer: None,
                cost: round_decimal_sum(cost),
                gain: gain - previous_gain,
                target_species: select_target_species(&species_gains),
            }
        };
        let mut visits = Vec::from_iter(visits.iter().map(&mut describe_visit));
        for (visit, volunteer) in visits.iter_mut().zip(
            selection
                .assignment
                .iter()
                .flat_map(Assignment::list_volunteers),
        ) {
            visit.volunteer = Some(volunteer);
        }
        let get_change_variance = |species: &SpeciesModel| {
            Some(species.weight * species.shared_effects.as_ref()?.change_variance)
        };
        let costs = Vec::from_iter(visits.iter().map(|visit| visit.cost));
        Survey {
            cost: round_decimal_sum(sum_pairwise(&costs)).min(options.limits.budget),
            visits,
            gain,
            upper_bound: bound::compute_upper_bound(selection, &self.sites).max(gain),
            uncertainty: match options.objective {
                Objective::Map => sum_pairwise(&self.site_totals[0]),
                Objective::Records => sum_pairwise(&self.site_totals[2]),
                Objective::Trend => problem.species.iter().filter_map(get_change_variance).sum(),
            },
            scheme_gains,
            spacing: selection.spacing.distance,
            has_site_in_reach: self.has_site_in_reach,
            unvisited_locked_sites: self.unvisited_locked_sites,
        }
    }
}
