//! How the usual schemes spend a budget.

use super::costs::IntegerCosts;

/// After the locked sites, allocates visits round-robin to the sites that are still affordable.
pub fn allocate_in_order(mut order: Vec<usize>, integer_costs: &IntegerCosts) -> Vec<u32> {
    let sites = &integer_costs.sites;
    let mut visits: Vec<u32> = sites.iter().map(|site| site.min_visits).collect();
    let mut remaining_budget = integer_costs.budget
        - sites
            .iter()
            .map(|site| site.compute_total(site.min_visits))
            .sum::<i64>();
    // A budget that pays for everything needs no rounds.
    let compute_remaining_cost = |&site: &usize| {
        i128::from(
            sites[site].compute_total(sites[site].max_visits)
                - sites[site].compute_total(visits[site]),
        )
    };
    if order.iter().map(compute_remaining_cost).sum::<i128>() <= remaining_budget.into() {
        order
            .drain(..)
            .for_each(|site| visits[site] = sites[site].max_visits);
    }
    let mut round = 0;
    while !order.is_empty() {
        round += 1;
        order.retain(|&site| {
            let cost = sites[site].compute_total(round) - sites[site].compute_total(visits[site]);
            let is_affordable = round <= sites[site].max_visits && cost <= remaining_budget;
            if is_affordable {
                remaining_budget -= cost;
                visits[site] = round;
            }
            is_affordable
        });
    }
    visits
}
