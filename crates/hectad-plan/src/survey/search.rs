//! The search for the greatest gain: lazy greedy selection (Minoux 1978), then ruin and recreate
//! (Schrimpf et al. 2000) for as long as a fixed limit of work allows.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;

use super::gain::Workspace;
use super::selection::Selection;

/// A visit is taken if its priority is within this proportion of every other's last known one.
const PRIORITY_TOLERANCE: f64 = 0.005;
/// A visit that gains less than this proportion of the best first visit is not planned.
const MIN_RELATIVE_GAIN: f64 = 1e-6;
/// The number of probe sites, whose gains estimate the decay of all gains.
const PROBE_COUNT: usize = 8;
/// The probes are evaluated whenever the plan has grown by this proportion.
const PROBE_INTERVAL: f64 = 0.02;
/// Evaluations of a block of species that the improvement may take.
const MAX_IMPROVEMENT_EVALUATIONS: usize = 1_000_000;
const MAX_IMPROVEMENT_STEPS: usize = 1500;
const MAX_REMOVED_VISITS: usize = 4;
const SITES_PER_TASK: usize = 256;

/// A possible visit in one round.
#[derive(Clone, Copy, PartialEq)]
struct Candidate {
    /// Its gain per unit of usage, with any penalty for spacing, divided by the round's decay.
    priority: f64,
    site: u32,
    /// The site's visits when it was evaluated. It is obsolete once they change.
    site_visit_count: u32,
    /// The plan's visits when it was evaluated.
    visit_count: u32,
    violates_spacing: bool,
}

impl Eq for Candidate {}

impl Ord for Candidate {
    fn cmp(&self, other: &Self) -> Ordering {
        self.priority
            .total_cmp(&other.priority)
            .then(other.site.cmp(&self.site))
    }
}

impl PartialOrd for Candidate {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// The candidates of one round.
struct RoundQueue {
    candidates: BinaryHeap<Candidate>,
    /// Some sites, each with the initial gain of a first visit.
    probes: Vec<(usize, f64)>,
    /// The greatest proportion of its initial gain that a probe retains. Shared effects lower all
    /// gains together, and without this factor every candidate would be evaluated again and again.
    decay: f64,
}

/// A visit's gain, and the visit as a candidate.
fn evaluate_candidate(
    selection: &Selection,
    site: usize,
    round: usize,
    decay: f64,
    workspace: &mut Workspace,
) -> (f64, Candidate) {
    let (gain, factor) = (
        selection.model.estimate_gain(site, round, workspace),
        selection.get_spacing_factor(site),
    );
    let candidate = Candidate {
        priority: gain * factor / (selection.compute_usage(site) * decay),
        site: site as u32,
        site_visit_count: selection.count_site_visits(site),
        visit_count: selection.visits.len() as u32,
        violates_spacing: factor < 1.0,
    };
    (gain, candidate)
}

/// Each round's queue, and the greatest gain of a visit.
fn build_queues(selection: &Selection, sites: &[usize]) -> (Vec<RoundQueue>, f64) {
    let rounds = 0..selection.count_rounds();
    let evaluate_chunk = |sites: &[usize]| {
        let (mut workspace, mut max_gain) = (selection.model.create_workspace(), 0.0_f64);
        let mut candidates = vec![Vec::new(); rounds.len()];
        for &site in sites {
            for round in rounds
                .clone()
                .filter(|&round| selection.may_add(site, round))
            {
                let (gain, candidate) =
                    evaluate_candidate(selection, site, round, 1.0, &mut workspace);
                candidates[round].extend((gain > 0.0).then_some(candidate));
                max_gain = max_gain.max(gain);
            }
        }
        (candidates, max_gain)
    };
    let chunks: Vec<_> = match sites.len() <= SITES_PER_TASK {
        true => vec![evaluate_chunk(sites)],
        false => sites
            .par_chunks(SITES_PER_TASK)
            .map(evaluate_chunk)
            .collect(),
    };
    let mut workspace = selection.model.create_workspace();
    let build_queue = |round: usize| {
        let candidates = Vec::from_iter(
            chunks
                .iter()
                .flat_map(|chunk| chunk.0[round].iter().copied()),
        );
        let has_probes = selection.model.is_coupled() && candidates.len() > SITES_PER_TASK;
        let probes = (0..PROBE_COUNT * usize::from(has_probes)).map(|index| {
            let site =
                candidates[(2 * index + 1) * candidates.len() / (2 * PROBE_COUNT)].site as usize;
            (
                site,
                selection
                    .model
                    .estimate_gain_after((site, round), &[], &mut workspace),
            )
        });
        RoundQueue {
            probes: probes.collect(),
            candidates: candidates.into(),
            decay: 1.0,
        }
    };
    (
        rounds.clone().map(build_queue).collect(),
        chunks.iter().map(|chunk| chunk.1).fold(0.0, f64::max),
    )
}

/// The round whose first candidate has the highest priority, and that priority.
fn find_best_round(selection: &Selection, queues: &[RoundQueue]) -> Option<(usize, f64)> {
    let get_priority = |(round, queue): (usize, &RoundQueue)| {
        Some((
            round,
            queue.candidates.peek()?.priority * queue.decay * selection.get_round_factor(round),
        ))
    };
    queues
        .iter()
        .enumerate()
        .rev()
        .filter_map(get_priority)
        .max_by(|a, b| a.1.total_cmp(&b.1))
}

/// Adds visits to `sites`, the best for its cost first, until no more are possible.
pub fn add_greedily(selection: &mut Selection, sites: &[usize]) {
    let (mut queues, max_gain) = build_queues(selection, sites);
    let mut workspace = selection.model.create_workspace();
    let mut probed_visit_count = selection.visits.len();
    let visit_costs = sites.iter().map(|&site| selection.costs.sites[site].visit);
    let min_cost = visit_costs.min().unwrap_or_default();
    while selection.has_room_for(min_cost)
        && let Some((round, _)) = find_best_round(selection, &queues)
    {
        let queue = &mut queues[round];
        let mut candidate = queue.candidates.pop().expect("the round has a candidate");
        let site = candidate.site as usize;
        if candidate.site_visit_count != selection.count_site_visits(site)
            || !selection.may_add(site, round)
        {
            continue;
        }
        let factor = selection.get_spacing_factor(site);
        if factor < 1.0 && !candidate.violates_spacing {
            (candidate.priority, candidate.violates_spacing) = (candidate.priority * factor, true);
            queue.candidates.push(candidate);
            continue;
        }
        if candidate.visit_count as usize != selection.visits.len() && selection.model.is_coupled()
        {
            let (gain, updated_candidate) =
                evaluate_candidate(selection, site, round, queue.decay, &mut workspace);
            let priority =
                updated_candidate.priority * queue.decay * selection.get_round_factor(round);
            if gain <= MIN_RELATIVE_GAIN * max_gain {
                continue;
            }
            if find_best_round(selection, &queues).is_some_and(|(_, next_priority)| {
                priority < (1.0 - PRIORITY_TOLERANCE) * next_priority
            }) {
                queues[round].candidates.push(updated_candidate);
                continue;
            }
        }
        if !selection.try_add(site, round) {
            continue;
        }
        let is_probe_due =
            selection.visits.len() as f64 > (1.0 + PROBE_INTERVAL) * probed_visit_count as f64;
        for (round, queue) in queues.iter_mut().enumerate() {
            if is_probe_due && !queue.probes.is_empty() {
                let compute_ratio = |&(site, initial_gain): &(usize, f64)| {
                    selection
                        .model
                        .estimate_gain_after((site, round), &[], &mut workspace)
                        / initial_gain
                };
                queue.decay = queue
                    .probes
                    .iter()
                    .map(compute_ratio)
                    .fold(1e-9, f64::max)
                    .min(1.0);
                probed_visit_count = selection.visits.len();
            }
            if selection.may_add(site, round) {
                let (gain, next_candidate) =
                    evaluate_candidate(selection, site, round, queue.decay, &mut workspace);
                queue
                    .candidates
                    .extend((gain > MIN_RELATIVE_GAIN * max_gain).then_some(next_candidate));
            }
        }
    }
}

/// Removes a few visits after the first `fixed_count`, adds some at random and completes the plan greedily,
/// repeatedly. A result is accepted if it gains more and has no more penalties.
pub fn improve_plan(selection: &mut Selection, sites: &[usize], fixed_count: usize, seed: u64) {
    let round_count = selection.count_rounds();
    let step_cost = (sites.len() + 4 * selection.visits.len())
        * round_count
        * selection.model.table.count_blocks();
    let step_count = (MAX_IMPROVEMENT_EVALUATIONS / step_cost.max(1)).min(MAX_IMPROVEMENT_STEPS);
    // Random steps that reach only a small part of the candidates seldom improve anything.
    if sites.is_empty() || step_count < sites.len() / 4 {
        return;
    }
    let mut rng = StdRng::seed_from_u64(seed);
    let (mut best_visits, mut best_gain, mut best_penalty_count) = (
        selection.visits.clone(),
        selection.model.compute_gain(),
        selection.penalty_count,
    );
    for _ in 0..step_count {
        let mut retained_visits = best_visits.clone();
        let removed_count = rng
            .random_range(1..=MAX_REMOVED_VISITS)
            .min(best_visits.len() - fixed_count);
        for _ in 0..removed_count {
            retained_visits.remove(rng.random_range(fixed_count..retained_visits.len()));
        }
        // A travel cost can make a site's optimal visit count either its maximum or 0.
        if retained_visits.len() > fixed_count && rng.random_bool(0.25) {
            let site = retained_visits[rng.random_range(fixed_count..retained_visits.len())].0;
            retained_visits
                .extract_if(fixed_count.., |visit| visit.0 == site)
                .for_each(drop);
        }
        selection.replace_visits(&retained_visits);
        for _ in 0..rng.random_range(0..=removed_count.max(1)) {
            selection.try_add(
                sites[rng.random_range(0..sites.len())],
                rng.random_range(0..round_count),
            );
        }
        add_greedily(selection, sites);
        let gain = selection.model.compute_gain();
        if gain > best_gain * (1.0 + 1e-9) && selection.penalty_count <= best_penalty_count {
            (best_visits, best_gain, best_penalty_count) =
                (selection.visits.clone(), gain, selection.penalty_count);
        }
    }
    selection.replace_visits(&best_visits);
}

/// Allocates visits round-robin to the sites of `order`, while any is feasible.
pub fn add_in_order(selection: &mut Selection, mut order: Vec<usize>) {
    let mut workspace = selection.model.create_workspace();
    let mut pass = 0;
    while !order.is_empty() {
        pass += 1;
        order.retain(|&site| {
            selection.count_site_visits(site) >= pass
                || selection.try_add_in_best_round(site, &mut workspace)
        });
    }
}
