//! An upper bound on the gain of any plan.

use std::collections::BinaryHeap;

use rayon::prelude::*;

use super::selection::Selection;

/// The sum of the greatest increments of the sites' direct gains, as if every species had its best round
/// and the budget paid for as many visits as it can at any sites, plus all the loss of the shared effects.
pub fn compute_upper_bound(selection: &Selection, sites: &[usize]) -> f64 {
    let (model, costs) = (&selection.model, &selection.costs);
    let visit_count = costs.bound_visit_count(sites).min(selection.capacity);
    let bound_gain = |site: usize, visit_count: u32| {
        model
            .table
            .bound_direct_gain(site, visit_count, model.objective)
    };
    // Non-negative floats have the order of their bits.
    let encode = |increment: f64| (increment.max(0.0) + 0.0).to_bits();
    let first_increments = sites
        .par_iter()
        .map(|&site| (encode(bound_gain(site, 1)), site, 1));
    let mut increments = BinaryHeap::from(first_increments.collect::<Vec<_>>());
    let mut bound = model.initial_loss;
    for _ in 0..visit_count {
        let Some((increment @ 1.., site, visit_count)) = increments.pop() else {
            break;
        };
        bound += f64::from_bits(increment);
        if visit_count < costs.sites[site].max_visits {
            increments.push((
                encode(bound_gain(site, visit_count + 1) - bound_gain(site, visit_count)),
                site,
                visit_count + 1,
            ));
        }
    }
    bound
}
