use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::gain;

struct Problem {
    prospects: Prospects,
    weights: Vec<f64>,
    terms: Vec<SiteTerms>,
}

impl Problem {
    fn draw_random(
        rng: &mut StdRng,
        n_sites: usize,
        terms: impl Fn(&mut StdRng) -> SiteTerms,
    ) -> Self {
        let n_species = rng.random_range(1..12);
        let weights: Vec<f64> = (0..n_species).map(|_| rng.random_range(0.0..3.0)).collect();
        let mut draw_species_state = |species| Belief {
            species,
            probability: rng.random_range(-0.1..1.1_f64).clamp(0.0, 1.0),
            detection: rng.random_range(-0.1..1.05_f64).clamp(0.0, 1.0).powi(3),
        };
        let sites = (0..n_sites).map(|_| (0..n_species).map(&mut draw_species_state).collect());
        Self {
            prospects: Prospects::new(sites.collect(), weights.clone()).unwrap(),
            weights,
            terms: (0..n_sites).map(|_| terms(rng)).collect(),
        }
    }

    fn with_identical_sites(terms: Vec<SiteTerms>) -> Self {
        let species_state = Belief {
            species: 0,
            probability: 0.4,
            detection: 0.3,
        };
        Self {
            prospects: Prospects::new(vec![vec![species_state]; terms.len()], vec![1.0]).unwrap(),
            weights: vec![1.0],
            terms,
        }
    }

    fn plan(&self, budget: f64, max_visits: Option<u32>) -> Result<Plan> {
        let options = PlanOptions {
            budget,
            max_visits,
            seed: 1,
        };
        plan(&self.prospects, &self.terms, &options)
    }

    fn gain(&self, site: usize, visits: u32) -> f64 {
        let species_states = self
            .prospects
            .species_states(site)
            .iter()
            .zip(&self.weights);
        species_states
            .map(|(species_state, weight)| {
                weight * gain(species_state.probability, species_state.detection, visits)
            })
            .sum()
    }

    fn list_allowed_visits(&self, site: usize, max_visits: u32) -> std::ops::RangeInclusive<u32> {
        match self.terms[site].lock {
            Lock::Free => 0..=max_visits,
            Lock::In => 1..=max_visits,
            Lock::Out => 0..=0,
        }
    }

    /// Tries every allocation to the sites from this one on.
    fn solve_by_brute_force(&self, site: usize, remaining_budget: f64, max_visits: u32) -> f64 {
        let Some(terms) = self.terms.get(site) else {
            return 0.0;
        };
        let affordable_counts = self
            .list_allowed_visits(site, max_visits)
            .filter(|&visit_count| terms.cost(visit_count) <= remaining_budget);
        affordable_counts
            .map(|visit_count| {
                self.gain(site, visit_count)
                    + self.solve_by_brute_force(
                        site + 1,
                        remaining_budget - terms.cost(visit_count),
                        max_visits,
                    )
            })
            .fold(f64::NEG_INFINITY, f64::max)
    }

    /// The textbook table over integer budgets.
    fn solve_by_dynamic_programming(&self, budget: usize) -> f64 {
        let mut best_gains = vec![0.0; budget + 1];
        for (site, terms) in self.terms.iter().enumerate() {
            let mut next_gains = vec![f64::NEG_INFINITY; budget + 1];
            for visit_count in self.list_allowed_visits(site, budget as u32) {
                let (cost, gain) = (
                    terms.cost(visit_count) as usize,
                    self.gain(site, visit_count),
                );
                for spent_budget in cost..=budget {
                    next_gains[spent_budget] =
                        next_gains[spent_budget].max(best_gains[spent_budget - cost] + gain);
                }
            }
            best_gains = next_gains;
        }
        best_gains[budget]
    }

    fn check(&self, budget: f64, max_visits: Option<u32>, optimum: f64) {
        let Ok(plan) = self.plan(budget, max_visits) else {
            return assert_eq!(optimum, f64::NEG_INFINITY);
        };
        let is_close = |a: f64, b: f64| (a - b).abs() <= 1e-4 * b + 1e-12;
        assert!(is_close(plan.best.gain, optimum), "{plan:?} {optimum}");
        assert!(is_close(plan.upper_bound, optimum), "{plan:?} {optimum}");
        for allocation in [&plan.best, &plan.highest_scores, &plan.random] {
            let iter_sites = || allocation.visits.iter().copied().enumerate();
            let max_visits = max_visits.unwrap_or(MAX_VISITS);
            assert!(iter_sites().all(|(i, visit_count)| {
                self.list_allowed_visits(i, max_visits)
                    .contains(&visit_count)
            }));
            let cost: f64 = iter_sites()
                .map(|(i, visit_count)| self.terms[i].cost(visit_count))
                .sum();
            assert!(cost <= budget && is_close(allocation.cost, cost));
            assert!(is_close(
                allocation.gain,
                iter_sites()
                    .map(|(i, visit_count)| self.gain(i, visit_count))
                    .sum()
            ));
            assert!(allocation.gain <= plan.upper_bound + 1e-9);
        }
    }
}

fn draw_lock(rng: &mut StdRng) -> Lock {
    match rng.random_range(0..20) {
        0 => Lock::In,
        1 => Lock::Out,
        _ => Lock::Free,
    }
}

fn build_terms_with_costs(visit_cost: f64, travel_cost: f64) -> SiteTerms {
    SiteTerms {
        visit_cost,
        travel_cost,
        lock: Lock::Free,
    }
}

#[test]
fn small_plans_with_any_costs_match_brute_force() {
    let rng = &mut StdRng::seed_from_u64(1);
    for case in 0..600 {
        let problem = Problem::draw_random(rng, 1 + case % 7, |rng| SiteTerms {
            visit_cost: rng.random_range(-0.2..3.0_f64).max(0.0),
            travel_cost: rng.random_range(-2.0..10.0_f64).max(0.0),
            lock: draw_lock(rng),
        });
        let budget = rng.random_range(0.0..35.0);
        problem.check(budget, Some(4), problem.solve_by_brute_force(0, budget, 4));
    }
}

#[test]
fn plans_with_integer_costs_match_dynamic_programming() {
    let rng = &mut StdRng::seed_from_u64(2);
    for case in 0..200 {
        let problem = Problem::draw_random(rng, 1 + case % 60, |rng| SiteTerms {
            visit_cost: rng.random_range(1..5).into(),
            travel_cost: rng.random_range(0..25).into(),
            lock: draw_lock(rng),
        });
        let budget = rng.random_range(0..200);
        problem.check(
            budget as f64,
            None,
            problem.solve_by_dynamic_programming(budget),
        );
    }
}

#[test]
fn sites_that_all_tie_are_planned_exactly() {
    let problem = Problem::with_identical_sites(vec![build_terms_with_costs(2.0, 7.0); 2000]);
    for budget in [8, 9, 25, 100, 151] {
        problem.check(
            budget as f64,
            None,
            problem.solve_by_dynamic_programming(budget),
        );
    }
}

#[test]
fn nearly_tied_sites_give_near_optimal_plan() {
    // The small extras never add up to the extra half in the budget, so the optimum is unchanged.
    let rng = &mut StdRng::seed_from_u64(4);
    let mut draw_jitter = || rng.random_range(0.0..1e-3);
    let terms =
        (0..20_000).map(|_| build_terms_with_costs(1.0 + draw_jitter(), 7.0 + draw_jitter()));
    let problem = Problem::with_identical_sites(terms.collect());
    for budget in [21, 22, 25, 30, 36, 39, 50, 64, 120] {
        let optimum = Problem::with_identical_sites(vec![build_terms_with_costs(1.0, 7.0); 20])
            .solve_by_dynamic_programming(budget);
        let plan = problem.plan(budget as f64 + 0.5, None).unwrap();
        assert!(
            plan.best.gain > 0.995 * optimum,
            "{budget}: {} {optimum}",
            plan.best.gain
        );
        assert!(plan.upper_bound > (1.0 - 1e-9) * optimum);
    }
}

#[test]
fn bound_holds_when_search_is_truncated() {
    // Gain in proportion to cost makes every subset a state. Some subset spends the whole budget.
    let rng = &mut StdRng::seed_from_u64(3);
    let costs: Vec<i64> = (0..40)
        .map(|_| rng.random_range(1 << 40..1 << 41))
        .collect();
    let build_choice = |cost: i64| knapsack::Choice {
        cost,
        gain: cost as f64,
        visits: 0,
    };
    let classes: Vec<_> = costs
        .iter()
        .map(|&c| vec![build_choice(0), build_choice(c)])
        .collect();
    let optimum: i64 = costs.iter().step_by(2).sum();
    let (choice_indices, shortfall) = knapsack::solve(&classes, Relaxation::new(&classes, optimum));
    let cumulative_detection: i64 = classes
        .iter()
        .zip(choice_indices)
        .map(|(c, i)| c[i].cost)
        .sum();
    assert!(
        cumulative_detection < optimum && cumulative_detection as f64 + shortfall >= optimum as f64
    );
    assert!(shortfall < 1e-4 * optimum as f64);
}

#[test]
fn decimal_costs_sum_exactly() {
    let problem = Problem::with_identical_sites(vec![build_terms_with_costs(0.1, 0.0)]);
    let best_allocation = problem.plan(0.3, None).unwrap().best;
    assert_eq!(
        (
            best_allocation.visits[0],
            best_allocation.costs[0],
            best_allocation.cost
        ),
        (3, 0.3, 0.3)
    );
    assert_eq!(problem.plan(0.299_999_999, None).unwrap().best.visits, [2]);
}

#[test]
fn huge_budget_adds_no_negligible_visits() {
    let plan = Problem::with_identical_sites(vec![build_terms_with_costs(1.0, 0.0)])
        .plan(1e300, None)
        .unwrap();
    assert!((20..60).contains(&plan.best.visits[0]));
    assert!(plan.best.gain > 0.9999 * plan.uncertainty);
}

#[test]
fn invalid_settings_are_rejected() {
    let locked_terms = SiteTerms {
        lock: Lock::In,
        ..build_terms_with_costs(1.0, 4.0)
    };
    let problem = Problem::with_identical_sites(vec![locked_terms; 2]);
    let error = problem.plan(9.0, None).unwrap_err().to_string();
    assert!(error.contains("costs 10 in all, but the budget is 9"));
    for (budget, max_visits) in [(f64::NAN, None), (-1.0, None), (20.0, Some(0))] {
        assert!(problem.plan(budget, max_visits).is_err());
    }
    let duplicated_species = vec![vec![], vec![Belief::default(); 2]];
    assert_eq!(
        Prospects::new(duplicated_species, vec![1.0])
            .unwrap_err()
            .site,
        1
    );
}
