//! The default dynamic likelihood, recomputed from its definition by listing every path of states.

use super::super::evidence::Evidence;
use super::super::history::Step;
use super::super::layout::Layout;
use super::super::quadrature::Rule;
use super::super::visiting::{VisitHistory, VisitRates};
use super::*;

/// `P(1, 1)` for the margins `a` and `b` and the odds ratio, by bisection.
fn solve_joint_probability(a: f64, b: f64, odds_ratio: f64) -> f64 {
    let (mut lower, mut upper) = ((a + b - 1.0).max(0.0), a.min(b));
    for _ in 0..100 {
        let joint_probability = f64::midpoint(lower, upper);
        if joint_probability * (1.0 - a - b + joint_probability)
            < odds_ratio * (a - joint_probability) * (b - joint_probability)
        {
            lower = joint_probability;
        } else {
            upper = joint_probability;
        }
    }
    lower
}

/// The odds ratio after `gap` steps of the symmetric chain whose one step has this log odds ratio.
fn compute_lagged_odds_ratio(persistence: f64, gap: u32) -> f64 {
    let persistence_probability = logistic(persistence / 2.0);
    let same_state_probability = (0..gap).fold(1.0, |same_state_probability, _| {
        same_state_probability * persistence_probability
            + (1.0 - same_state_probability) * (1.0 - persistence_probability)
    });
    (same_state_probability / (1.0 - same_state_probability)).powi(2)
}

/// Calls `handle` with each season of a site from its first visit, its trials, and the history before it.
fn replay(
    observations: &Observations,
    site: u32,
    mut handle: impl FnMut(u32, &[usize], VisitHistory),
) {
    let mut history = VisitHistory::default();
    for season in 0..observations.season_count as u32 {
        let trials: Vec<usize> = (0..observations.site.len())
            .filter(|&trial| {
                (observations.site[trial], observations.season[trial]) == (site, season)
            })
            .collect();
        history.advance(season as usize);
        if history.earlier_season_count > 0 || !trials.is_empty() {
            handle(season, &trials, history);
        }
        history.visit_count = trials.len();
        let has_lone_record =
            !trials.is_empty() && observations.lone_records.contains(&(site, season));
        history.is_recorded =
            has_lone_record || trials.iter().any(|&trial| observations.detected[trial]);
    }
}

/// The history at the decision after each of a season's trials, and whether another visit followed.
fn list_decisions(
    observations: &Observations,
    trials: &[usize],
    history: VisitHistory,
) -> Vec<(VisitHistory, bool)> {
    let describe = |visit_count: usize| {
        let is_recorded = trials[..visit_count]
            .iter()
            .any(|&trial| observations.detected[trial]);
        (
            VisitHistory {
                visit_count,
                is_recorded,
                ..history
            },
            visit_count < trials.len(),
        )
    };
    (1..=trials.len()).map(describe).collect()
}

/// The likelihood of a recorder's behaviour in one state, up to a factor that both states share.
fn compute_behaviour_likelihood(
    evidence: Option<Evidence>,
    parameter: f64,
    is_occupied: bool,
) -> f64 {
    match evidence {
        None => 1.0,
        Some(Evidence::FirstDay {
            residual,
            curvature,
        }) => {
            let log_ratio =
                parameter * f64::from(residual) - parameter.powi(2) * f64::from(curvature);
            (f64::from(is_occupied) * log_ratio).exp()
        }
        Some(Evidence::Revisit {
            is_visit,
            rate,
            occupancy,
        }) => {
            let (rate, if_revisited) = (f64::from(rate), f64::from(occupancy));
            let unoccupied_probability =
                logistic((if_revisited / (1.0 - if_revisited)).ln() - parameter);
            let select = |occupancy: f64| {
                if is_occupied {
                    occupancy
                } else {
                    1.0 - occupancy
                }
            };
            let joint_probabilities = [
                (1.0 - rate) * select(unoccupied_probability),
                rate * select(if_revisited),
            ];
            joint_probabilities[usize::from(is_visit)]
                / (joint_probabilities[0] + joint_probabilities[1])
        }
    }
}

/// One combination of a site's two effects and its states in the visited seasons.
struct Path {
    effects: [f64; 2],
    states: Vec<bool>,
    weight: f64,
}

struct Oracle<'a> {
    observations: &'a Observations,
    specification: &'a Specification,
    design: &'a Design,
    coefficients: &'a [f64],
    rates: VisitRates,
}

impl<'a> Oracle<'a> {
    fn new(
        observations: &'a Observations,
        specification: &'a Specification,
        design: &'a Design,
        coefficients: &'a [f64],
        site: u32,
    ) -> Self {
        let site_seasons = observations.list_site_seasons();
        let sites = Vec::from_iter(site_seasons.chunk_by(|a, b| a.site == b.site));
        let mut rates = VisitRates::new(observations, &sites);
        let own_seasons = sites
            .iter()
            .find(|seasons| seasons[0].site == site)
            .unwrap();
        rates
            .clone()
            .leave_out_site(observations, own_seasons, |others| rates = others.clone());
        Self {
            observations,
            specification,
            design,
            coefficients,
            rates,
        }
    }

    /// The sum of the terms that `is_included` selects.
    fn sum_terms(
        &self,
        is_included: impl Fn(&ModelTerm) -> bool,
        site: u32,
        season: u32,
        trial: usize,
    ) -> f64 {
        let terms = self
            .specification
            .terms
            .iter()
            .enumerate()
            .filter(|(_, term)| is_included(term));
        let evaluate = |(index, term): (usize, &ModelTerm)| {
            let row =
                term.index
                    .get_row(site, season, trial as u32, self.observations.season_count);
            term.basis.multiply_row(
                row as usize,
                &self.coefficients[self.design.get_range(index)],
            )
        };
        terms.map(evaluate).sum()
    }

    /// A site's log-likelihood, and its posterior probability of occupancy in each visited season.
    fn enumerate_site(&self, site: u32, rule: &Rule) -> (f64, Vec<(u32, f64)>) {
        let observations = self.observations;
        let times = standardise_time(observations.season_count);
        let sum_target = |target: Target, season, trial| {
            self.sum_terms(|term| term.target == target, site, season, trial)
        };
        let get_parameter = |predictor| sum_target(Target::Site(predictor), 0, 0);
        let level = self.sum_terms(
            |term| term.target == Target::Logit(Link::Occupancy) && term.index == Index::Site,
            site,
            0,
            0,
        );
        let get_psi = |season: u32, effects: [f64; 2]| {
            let trend = get_parameter(SitePredictor::Trend) * times[season as usize];
            logistic(
                sum_target(Target::Logit(Link::Occupancy), season, 0)
                    + trend
                    + get_parameter(SitePredictor::Loading(Link::Occupancy, 0)) * effects[0],
            )
        };
        let loadings =
            [0, 1].map(|index| get_parameter(SitePredictor::Loading(Link::Detection, index)));
        let shared_level = get_parameter(SitePredictor::LevelLoading) * level;
        let popularity_term = self
            .specification
            .terms
            .iter()
            .position(|term| term.target == Target::Popularity)
            .unwrap();
        let popularity = &self.coefficients[self.design.get_range(popularity_term)];

        let create_path = |node: usize| Path {
            effects: [0, 1].map(|axis| rule.coordinates[axis][node]),
            states: Vec::new(),
            weight: rule.weights[node],
        };
        let mut paths: Vec<Path> = (0..rule.weights.len()).map(create_path).collect();
        // Multiplies each path's weight, and returns the logarithm of the factor by which their total changed.
        let reweight = |paths: &mut Vec<Path>, get_factor: &dyn Fn(&Path, bool) -> f64| {
            let previous_mass: f64 = paths.iter().map(|path| path.weight).sum();
            paths.iter_mut().for_each(|path| {
                path.weight *= get_factor(path, path.states[path.states.len() - 1])
            });
            (paths.iter().map(|path| path.weight).sum::<f64>() / previous_mass).ln()
        };
        let observe = |paths: &mut Vec<Path>, logit: f64, is_detected: bool| {
            reweight(paths, &|path, is_occupied| {
                let detection = f64::from(is_occupied)
                    * logistic(
                        logit
                            + shared_level
                            + loadings[0] * path.effects[0]
                            + loadings[1] * path.effects[1],
                    );
                if is_detected {
                    detection
                } else {
                    1.0 - detection
                }
            })
        };
        let (mut log_likelihood, mut pending_slope, mut visited_seasons) =
            (0.0, 0.0, Vec::<u32>::new());
        replay(observations, site, |season, trials, history| {
            if history.earlier_season_count > 0 {
                let weight = 2.0 / (history.earlier_season_count + 1) as f64;
                pending_slope += weight
                    * (f64::from(!trials.is_empty()) - self.rates.get_rate(&history))
                    * (popularity[1] + popularity[2] * times[season as usize]);
            }
            let Some(&last_trial) = trials.last() else {
                return;
            };
            let extend_path = |path: &Path| {
                let psi = get_psi(season, path.effects);
                let occupancy = visited_seasons.last().map_or(psi, |&previous_season| {
                    let (previous_mass, odds_ratio) = (
                        get_psi(previous_season, path.effects),
                        compute_lagged_odds_ratio(
                            get_parameter(SitePredictor::Persistence),
                            season - previous_season,
                        ),
                    );
                    let joint_probability = solve_joint_probability(previous_mass, psi, odds_ratio);
                    if path.states[path.states.len() - 1] {
                        joint_probability / previous_mass
                    } else {
                        (psi - joint_probability) / (1.0 - previous_mass)
                    }
                });
                [(true, occupancy), (false, 1.0 - occupancy)].map(|(state, probability)| Path {
                    effects: path.effects,
                    states: [&path.states[..], &[state]].concat(),
                    weight: path.weight * probability,
                })
            };
            paths = paths.iter().flat_map(extend_path).collect();
            visited_seasons.push(season);
            let first_day = self
                .rates
                .describe_first_day(&history, observations.day[trials[0]]);
            reweight(&mut paths, &|_, is_occupied| {
                compute_behaviour_likelihood(
                    first_day,
                    sum_target(Target::FirstVisit, season, 0),
                    is_occupied,
                )
            });
            for (&trial, (decision, is_visit)) in
                trials
                    .iter()
                    .zip(list_decisions(observations, trials, history))
            {
                let visit_count = history.earlier_visit_count + decision.visit_count;
                if decision.visit_count == 1 || (visit_count - 1).is_power_of_two() {
                    let slope = std::mem::take(&mut pending_slope);
                    reweight(&mut paths, &|path, _| (slope * path.effects[0]).exp());
                }
                log_likelihood += observe(
                    &mut paths,
                    sum_target(Target::Logit(Link::Detection), season, trial),
                    observations.detected[trial],
                );
                let residual = f64::from(is_visit) - self.rates.get_rate(&decision);
                pending_slope += popularity[0] * residual * 2.0 / (visit_count + 1) as f64;
                if !decision.is_recorded {
                    reweight(&mut paths, &|_, is_occupied| {
                        let revisit = self.rates.describe_revisit(&decision, is_visit);
                        compute_behaviour_likelihood(
                            revisit,
                            sum_target(Target::Revisit, season, 0),
                            is_occupied,
                        )
                    });
                }
            }
            log_likelihood += observe(
                &mut paths,
                sum_target(Target::LoneRecord, season, last_trial),
                observations.lone_records.contains(&(site, season)),
            );
        });
        reweight(&mut paths, &|path, _| {
            (pending_slope * path.effects[0]).exp()
        });
        let total_weight: f64 = paths.iter().map(|path| path.weight).sum();
        let get_posterior = |(index, season): (usize, u32)| {
            (
                season,
                paths
                    .iter()
                    .filter(|path| path.states[index])
                    .map(|path| path.weight / total_weight)
                    .sum(),
            )
        };
        (
            log_likelihood,
            visited_seasons
                .into_iter()
                .enumerate()
                .map(get_posterior)
                .collect(),
        )
    }
}

#[test]
fn the_default_likelihood_equals_a_sum_over_all_paths() {
    let data = TestData::draw_arbitrary(25, 5, 7);
    let specification = data.specify_default();
    let (layout, design, coefficients) = arrange(&data.observations, &specification);
    let create_oracle = |site| {
        Oracle::new(
            &data.observations,
            &specification,
            &design,
            &coefficients,
            site,
        )
    };
    let expected: f64 = layout
        .sites
        .iter()
        .zip(&layout.histories.rules)
        .map(|(&site, rule)| create_oracle(site).enumerate_site(site, rule).0)
        .sum();
    let (actual, _) = evaluate(&layout, &design, &coefficients);
    assert!((actual - expected).abs() < 1e-9, "{actual} for {expected}");
}

#[test]
fn site_probabilities_equal_a_sum_over_all_paths() {
    let mut data = TestData::draw_arbitrary(25, 5, 8);
    // Without site-level random effects there is no uncertainty of a site's level to average over.
    data.variables.retain(|variable| variable.1 == Index::Trial);
    let mut specification = data.specify_default();
    (specification.terms).retain(|term| term.index != Index::Site);
    let fit = HierarchicalFit::new(
        &data.observations,
        specification,
        &create_settings(Approximation::Variational),
    )
    .unwrap();
    let actual = fit.view().compute_site_probabilities().posterior;
    for (&site, rule) in fit.layout.sites.iter().zip(&fit.layout.histories.rules) {
        let oracle = Oracle::new(
            &data.observations,
            &fit.specification,
            &fit.design,
            &fit.posterior.mean,
            site,
        );
        for (season, expected) in oracle.enumerate_site(site, rule).1 {
            let actual = actual[(site * 5 + season) as usize];
            assert!(
                (actual - expected).abs() < 1e-9,
                "site {site}, season {season}: {actual} for {expected}"
            );
        }
    }
}

#[test]
fn evidence_before_a_sites_last_trial_ignores_that_trials_outcome() {
    let mut data = TestData::draw_arbitrary(25, 5, 7);
    let specification = data.specify_default();
    let list_curvatures = |observations: &Observations| {
        let layout = Layout::new(observations, &specification);
        let last_site = observations.site[observations.site.len() - 1];
        let cluster = layout
            .sites
            .iter()
            .position(|&site| site == last_site)
            .unwrap();
        let steps = layout.histories.get_steps(cluster).iter();
        Vec::from_iter(steps.filter_map(|step| match step {
            Step::StateEvidence(Evidence::FirstDay { curvature, .. }) => Some(*curvature),
            _ => None,
        }))
    };
    let expected = list_curvatures(&data.observations);
    *data.observations.detected.last_mut().unwrap() ^= true;
    assert!(expected.iter().any(|&curvature| curvature != 0.0));
    assert_eq!(list_curvatures(&data.observations), expected);
}

#[test]
fn quadrature_rules_have_the_moments_of_the_normal() {
    for (dimension_count, node_count) in [1, 2]
        .into_iter()
        .flat_map(|count| [8, 16, 32].map(|nodes| (count, nodes)))
    {
        let rule = Rule::get(dimension_count, node_count);
        for coordinates in &rule.coordinates[..dimension_count] {
            for (power, expected) in [(0, 1.0), (1, 0.0), (2, 1.0), (3, 0.0)] {
                let actual: f64 = rule
                    .weights
                    .iter()
                    .zip(coordinates)
                    .map(|(weight, node)| weight * node.powi(power))
                    .sum();
                assert!(
                    (actual - expected).abs() < 1e-3,
                    "{node_count} nodes, moment {power}: {actual}"
                );
            }
        }
    }
}
