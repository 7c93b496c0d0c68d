//! Where to survey next: the visits that are expected to remove most uncertainty within a budget.

mod baselines;
mod costs;
mod curves;
mod knapsack;
mod prospects;
#[cfg(test)]
mod tests;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::PlanMethod;
use crate::schemes::{SiteOrders, order_by_value, order_randomly};
use baselines::allocate_in_order;
pub(crate) use costs::IntegerCosts;
use curves::GainCurves;
use hectad_data::Result;
use knapsack::Relaxation;
pub use prospects::{Belief, Prospects, RepeatedSpecies};

/// No plan sends more visits than this to one site.
const MAX_VISITS: u32 = 1000;
/// Random choices whose gains are averaged.
pub(crate) const RANDOM_BASELINE_DRAWS: u64 = 20;

/// Whether a plan is free to choose a site.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Lock {
    /// The plan decides.
    #[default]
    Free,
    /// It gets at least one visit.
    In,
    /// It gets none.
    Out,
}

/// The terms on which a site can be surveyed.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct SiteTerms {
    /// Paid for each visit; 1 by default.
    pub visit_cost: f64,
    /// Paid once if the site is visited at all; 0 by default.
    pub travel_cost: f64,
    /// Whether the plan is free to choose it.
    pub lock: Lock,
}

impl Default for SiteTerms {
    fn default() -> Self {
        Self {
            visit_cost: 1.0,
            travel_cost: 0.0,
            lock: Lock::Free,
        }
    }
}

impl SiteTerms {
    /// What this many visits cost.
    pub fn cost(&self, visits: u32) -> f64 {
        match visits {
            0 => 0.0,
            _ => self.travel_cost + self.visit_cost * f64::from(visits),
        }
    }
}

/// The limits of a plan.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct PlanOptions {
    /// The maximum total cost, in the units of the costs.
    pub budget: f64,
    /// The maximum visits to one site, up to 1,000.
    pub max_visits: Option<u32>,
    /// Seeds the random choices that the plan is compared with.
    pub seed: u64,
}

impl PlanOptions {
    /// The seed of one of the random choices.
    pub(crate) fn derive_draw_seed(&self, draw: u64) -> u64 {
        self.seed
            .wrapping_mul(RANDOM_BASELINE_DRAWS)
            .wrapping_add(draw)
    }
}

/// One way to spend the budget. Gains are expected bits, times the species' weights.
#[derive(Debug, Clone, PartialEq)]
pub struct Allocation {
    /// The visits to each site.
    pub visits: Vec<u32>,
    /// What each site costs.
    pub costs: Vec<f64>,
    /// What each site gains.
    pub gains: Vec<f64>,
    /// What they cost together.
    pub cost: f64,
    /// What they gain together.
    pub gain: f64,
}

/// The best visits found, and how good they are.
#[derive(Debug, Clone, PartialEq)]
pub struct Plan {
    /// The visits to make.
    pub best: Allocation,
    /// No allocation within the budget gains more than this.
    pub upper_bound: f64,
    /// One visit to each site from the highest score down, round after round.
    pub highest_scores: Allocation,
    /// The same in one random order.
    pub random: Allocation,
    /// The mean gain over 20 random orders.
    pub mean_random_gain: f64,
    /// The weighted scores of all sites together: all that there is to gain.
    pub uncertainty: f64,
}

/// Chooses the sites and numbers of visits that maximise the expected gain within the budget.
///
/// ```
/// use hectad_plan::{Belief, PlanOptions, Prospects, SiteTerms, plan};
///
/// let site = |probability, detection| vec![Belief { species: 0, probability, detection }];
/// let prospects = Prospects::new(vec![site(0.5, 0.05), site(0.2, 0.8)], vec![1.0])?;
/// let options = PlanOptions { budget: 2.0, ..Default::default() };
/// let plan = plan(&prospects, &[SiteTerms::default(); 2], &options)?;
/// assert_eq!(plan.best.visits, [0, 2]);
/// assert_eq!(plan.upper_bound, plan.best.gain);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Panics
/// If `terms` does not have one entry for each site.
pub fn plan(prospects: &Prospects, terms: &[SiteTerms], options: &PlanOptions) -> Result<Plan> {
    assert_eq!(prospects.n_sites(), terms.len());
    let integer_costs = IntegerCosts::new(terms, options)?;
    let mut curves = GainCurves::new(prospects, &integer_costs.sites);
    let (visits, shortfall) = optimise(&mut curves, integer_costs.budget);

    let scores = prospects.scores();
    let sites = Vec::from_iter(0..terms.len());
    let draw = |draw: u64| {
        allocate_in_order(
            order_randomly(&sites, options.derive_draw_seed(draw)),
            &integer_costs,
        )
    };
    let mut draws: Vec<Vec<u32>> = (0..RANDOM_BASELINE_DRAWS)
        .into_par_iter()
        .map(draw)
        .collect();
    let random_gain: f64 = draws
        .iter()
        .flat_map(|visits| curves.compute_gains(visits))
        .sum();

    let mut allocate = |visits| Allocation::new(visits, &mut curves, terms, options);
    let best_allocation = allocate(visits);
    Ok(Plan {
        upper_bound: best_allocation.gain + shortfall,
        best: best_allocation,
        highest_scores: allocate(allocate_in_order(
            order_by_value(&sites, &scores),
            &integer_costs,
        )),
        random: allocate(draws.swap_remove(0)),
        mean_random_gain: random_gain / RANDOM_BASELINE_DRAWS as f64,
        uncertainty: sum_pairwise(&scores),
    })
}

/// Spends the budget by each of the usual schemes that the sites allow. `positions` are longitudes and
/// latitudes, or NaN. Without `environment`, the species' probabilities stand in for covariates.
pub fn plan_schemes(
    prospects: &Prospects,
    terms: &[SiteTerms],
    options: &PlanOptions,
    positions: &[[f64; 2]],
    environment: &[Vec<f64>],
) -> Result<Vec<(PlanMethod, Allocation)>> {
    let integer_costs = IntegerCosts::new(terms, options)?;
    let mut curves = GainCurves::new(prospects, &integer_costs.sites);
    let sites =
        Vec::from_iter((0..terms.len()).filter(|&site| integer_costs.sites[site].max_visits > 0));
    let probabilities = match environment.is_empty() {
        true => prospects.list_probability_columns(),
        false => Vec::new(),
    };
    let orders = SiteOrders::new(
        &sites,
        integer_costs.estimate_visit_count(&sites),
        [&prospects.scores(), &prospects.compute_richness()],
        positions,
        &Vec::from_iter(environment.iter().chain(&probabilities).map(Vec::as_slice)),
        options.seed,
    );
    let allocate = |method| {
        let order = match method {
            PlanMethod::Random => {
                order_randomly(&Vec::from_iter(0..terms.len()), options.derive_draw_seed(0))
            }
            _ => orders.get_order(method)?.to_vec(),
        };
        let visits = allocate_in_order(order, &integer_costs);
        Some((method, Allocation::new(visits, &mut curves, terms, options)))
    };
    Ok(PlanMethod::SCHEMES
        .into_iter()
        .filter_map(allocate)
        .collect())
}

impl Allocation {
    fn new(
        visits: Vec<u32>,
        curves: &mut GainCurves,
        terms: &[SiteTerms],
        options: &PlanOptions,
    ) -> Self {
        let gains = curves.compute_gains(&visits);
        let costs: Vec<f64> = (terms.iter().zip(&visits))
            .map(|(site, &visit_count)| round_decimal_sum(site.cost(visit_count)))
            .collect();
        Self {
            cost: round_decimal_sum(sum_pairwise(&costs)).min(options.budget),
            gain: sum_pairwise(&gains),
            visits,
            costs,
            gains,
        }
    }
}

/// The visits to each site, and the maximum by which they can fall short of the optimum.
fn optimise(curves: &mut GainCurves, budget: i64) -> (Vec<u32>, f64) {
    // More choices can only raise the rate, so few curves need to be extended far.
    let mut limit = 1;
    curves.extend_promising(0.0, 0.0, limit);
    loop {
        let classes = curves.list_choices();
        let relaxation = Relaxation::new(&classes, budget);
        limit = (2 * limit).min(MAX_VISITS);
        if !curves.extend_promising(relaxation.rate, relaxation.slack(), limit) {
            let (choice_indices, shortfall) = knapsack::solve(&classes, relaxation);
            let selected_choices = classes.iter().zip(choice_indices);
            let visits =
                selected_choices.map(|(choices, choice_index)| choices[choice_index].visits);
            return (visits.collect(), shortfall);
        }
    }
}

/// Pairwise summation, which keeps rounding error below the displayed digits.
pub(crate) fn sum_pairwise(values: &[f64]) -> f64 {
    match values.split_at(values.len() / 2) {
        ([], later_values) => later_values.first().copied().unwrap_or(0.0),
        (first_half, second_half) => sum_pairwise(first_half) + sum_pairwise(second_half),
    }
}

/// A sum of decimals as the decimal that it stands for: 0.3, not 0.30000000000000004.
pub fn round_decimal_sum(cost: f64) -> f64 {
    match cost.fract() == 0.0 {
        true => cost,
        false => format!("{cost:.13e}").parse().unwrap_or(cost),
    }
}
