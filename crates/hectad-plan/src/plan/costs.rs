//! Costs as integers of a small unit, so that sums are exact and never pass the budget.

use super::{Lock, MAX_VISITS, PlanOptions, SiteTerms};
use hectad_data::{Error, Result};

/// The budget is about this many powers of ten of the unit.
const BUDGET_SIGNIFICANT_DIGITS: i32 = 13;

/// A site's costs, and the limits on its visit count.
#[derive(Debug, Clone, Copy)]
pub struct SiteCost {
    pub travel_cost: i64,
    pub visit: i64,
    pub min_visits: u32,
    /// The maximum that are allowed and that the budget could pay for.
    pub max_visits: u32,
}

impl SiteCost {
    pub fn compute_total(&self, visits: u32) -> i64 {
        match visits {
            0 => 0,
            _ => self.travel_cost + self.visit * i64::from(visits),
        }
    }
}

pub struct IntegerCosts {
    pub sites: Vec<SiteCost>,
    pub budget: i64,
}

impl IntegerCosts {
    pub fn new(terms: &[SiteTerms], options: &PlanOptions) -> Result<Self> {
        let max_visits = validate_options(terms, options)?;
        let total_cost: f64 = terms.iter().map(|site| site.cost(max_visits)).sum();
        let budget = options.budget.min(2.0 * total_cost);
        let scale = 10_f64
            .powi((BUDGET_SIGNIFICANT_DIGITS - budget.log10().floor().max(-200.0) as i32).min(200));
        let budget = to_integer_units(budget * scale, f64::floor);
        let scale_cost = |cost: f64| to_integer_units(cost * scale, f64::ceil).min(budget + 1);
        let scale_site_cost = |site: &SiteTerms| SiteCost {
            travel_cost: scale_cost(site.travel_cost),
            visit: scale_cost(site.visit_cost),
            min_visits: (site.lock == Lock::In).into(),
            max_visits: max_visits * u32::from(site.lock != Lock::Out),
        };
        let mut sites: Vec<SiteCost> = terms.iter().map(scale_site_cost).collect();

        let subtract_cost = |remaining_budget: i64, site: &SiteCost| {
            Some(remaining_budget - site.compute_total(site.min_visits)).filter(|&x| x >= 0)
        };
        let Some(unallocated_budget) = sites.iter().try_fold(budget, subtract_cost) else {
            let locked_sites = terms.iter().filter(|site| site.lock == Lock::In);
            return Err(Error::Settings(format!(
                "one visit to each site that is locked in costs {} in all, but the budget is {}. \
                 Raise the budget or lock in fewer sites",
                super::round_decimal_sum(locked_sites.map(|site| site.cost(1)).sum()),
                options.budget
            ).into()));
        };
        for site in &mut sites {
            site.max_visits =
                match unallocated_budget + site.compute_total(site.min_visits) - site.travel_cost {
                    ..0 => 0,
                    remaining_budget => remaining_budget
                        .checked_div(site.visit)
                        .map_or(site.max_visits, |visits| {
                            visits.min(site.max_visits.into()) as u32
                        }),
                };
        }
        // Budget that no sum of costs can reach would only loosen the bound.
        let eligible_sites = sites.iter().filter(|site| site.max_visits > 0);
        let step =
            eligible_sites.fold(0, |step, site| gcd(gcd(step, site.travel_cost), site.visit));
        let budget = budget - budget % step.max(1);
        Ok(Self { sites, budget })
    }

    /// The number of visits to `sites` that the budget pays for, at the mean cost of a first visit.
    pub fn estimate_visit_count(&self, sites: &[usize]) -> usize {
        let iter_site_costs = || sites.iter().map(|&site| self.sites[site]);
        let total_cost: f64 = iter_site_costs()
            .map(|cost| cost.compute_total(1) as f64)
            .sum();
        let allowed_count: f64 = iter_site_costs()
            .map(|cost| f64::from(cost.max_visits))
            .sum();
        (self.budget as f64 * sites.len() as f64 / total_cost)
            .min(allowed_count)
            .round() as usize
    }

    /// No plan of visits to `sites` within the budget has more visits than this.
    pub fn bound_visit_count(&self, sites: &[usize]) -> usize {
        let mut costs = Vec::from_iter(sites.iter().map(|&site| self.sites[site]));
        costs.sort_unstable_by_key(|cost| cost.visit);
        let mut remaining_budget = self.budget;
        let subtract_cost = |cost: SiteCost| {
            let visit_count = remaining_budget
                .checked_div(cost.visit)
                .unwrap_or(i64::MAX)
                .min(cost.max_visits.into());
            remaining_budget -= visit_count * cost.visit;
            visit_count as usize
        };
        costs.into_iter().map(subtract_cost).sum()
    }
}

/// Checks the settings and costs, and returns the maximum visits to a site.
fn validate_options(terms: &[SiteTerms], options: &PlanOptions) -> Result<u32> {
    let is_valid_amount = |x: f64| x.is_finite() && x >= 0.0;
    if !is_valid_amount(options.budget) {
        return Err(Error::Settings(
            format!(
                "the budget is {}. Give a number of 0 or more",
                options.budget
            )
            .into(),
        ));
    }
    let has_invalid_cost =
        |site: &SiteTerms| !is_valid_amount(site.visit_cost) || !is_valid_amount(site.travel_cost);
    if let Some(site) = terms.iter().position(has_invalid_cost) {
        return Err(Error::Data(
            format!(
                "site {} has a cost that is missing or negative. Give numbers of 0 or more",
                site + 1
            )
            .into(),
        ));
    }
    match options.max_visits.unwrap_or(MAX_VISITS) {
        max_visits @ 1..=MAX_VISITS => Ok(max_visits),
        max_visits => Err(Error::Settings(
            format!("the most visits to a site must be from 1 to {MAX_VISITS}, not {max_visits}")
                .into(),
        )),
    }
}

/// A decimal such as 0.1 converts to its exact number of units; any other value is rounded conservatively.
fn to_integer_units(scaled_cost: f64, round_conservatively: fn(f64) -> f64) -> i64 {
    let is_integer = (scaled_cost - scaled_cost.round()).abs() <= 4.0 * f64::EPSILON * scaled_cost;
    (if is_integer {
        scaled_cost.round()
    } else {
        round_conservatively(scaled_cost)
    }) as i64
}

fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a } else { gcd(b, a % b) }
}
