//! Each likelihood written out plainly, and evaluated at the coefficients that a fit reports.

use std::collections::BTreeMap;

use hectad_occupancy::{Counts, Fit, FitOptions, Model, Trials, fit};

use crate::support::{
    assert_close, build_options, get_coefficient, logistic, parse_histories, simulate_trials,
};

/// A site's `x`, and for each visited season its visits' outcomes and detection logits.
type SiteHistory = (f64, BTreeMap<i32, Vec<(bool, f64)>>);

fn list_histories(trials: &Trials, fit: &Fit) -> Vec<SiteHistory> {
    let x = trials.sites.covariates.get("x").unwrap().numbers().unwrap();
    let w = trials.covariates.get("w").unwrap().numbers().unwrap();
    let mut sites: Vec<SiteHistory> = x.iter().map(|&x| (x, BTreeMap::new())).collect();
    for (row, w) in w.iter().enumerate() {
        let logit = get_coefficient(fit, "p:(Intercept)") + get_coefficient(fit, "p:w") * w;
        sites[trials.site[row] as usize]
            .1
            .entry(trials.season[row])
            .or_default()
            .push((trials.detected[row], logit));
    }
    sites
}

fn compute_probability(fit: &Fit, formula: &str, x: f64) -> f64 {
    logistic(
        get_coefficient(fit, &format!("{formula}:(Intercept)"))
            + get_coefficient(fit, &format!("{formula}:x")) * x,
    )
}

fn compute_likelihood_if_occupied(visits: &[(bool, f64)], effect: f64) -> f64 {
    visits
        .iter()
        .map(|&(is_detected, logit)| {
            logistic(if is_detected {
                logit + effect
            } else {
                -logit - effect
            })
        })
        .product()
}

fn compute_likelihood_if_unoccupied(visits: &[(bool, f64)]) -> f64 {
    f64::from(visits.iter().all(|visit| !visit.0))
}

/// The mean of `integrand` over a normal effect, by the trapezoid rule.
fn integrate_normal(sigma: f64, integrand: impl Fn(f64) -> f64) -> f64 {
    let compute_density = |u: f64| (-u * u / 2.0).exp() / std::f64::consts::TAU.sqrt();
    (-160..=160)
        .map(|step| f64::from(step) / 20.0)
        .map(|u| integrand(sigma * u) * compute_density(u) / 20.0)
        .sum()
}

#[test]
fn likelihood_of_long_histories_matches_oracle() {
    let mut histories = vec!["0010".repeat(251), "0".repeat(131), "100".repeat(50)];
    histories.extend(["01", "000", "1001", "00"].map(String::from));
    let options = build_options(Model::Conditional, "~1", "~1");
    let fit = fit(&parse_histories(&histories), &options).unwrap();
    let psi = logistic(get_coefficient(&fit, "psi:(Intercept)"));
    let logit = get_coefficient(&fit, "p:(Intercept)");
    let compute_loglik = |history: &String| {
        let visits = Vec::from_iter(history.chars().map(|outcome| (outcome == '1', logit)));
        (psi * compute_likelihood_if_occupied(&visits, 0.0)
            + (1.0 - psi) * compute_likelihood_if_unoccupied(&visits))
        .ln()
    };
    let expected = histories.iter().map(compute_loglik).sum();
    assert_close(fit.loglik.unwrap(), expected, 1e-7, "loglik");
}

#[test]
fn anchored_likelihood_matches_oracle() {
    let trials = simulate_trials(400, 1, 1);
    for p in ["~w", "~w + (1|site)"] {
        let fit = fit(&trials, &build_options(Model::Anchored, "~x", p)).unwrap();
        let sigma = fit
            .random_effect
            .as_ref()
            .map_or(0.0, |effect| effect.sigma);
        assert_eq!(sigma > 0.3, p.contains('|'));
        let compute_site_likelihood = |(x, seasons): &SiteHistory| {
            let (psi, visits) = (compute_probability(&fit, "psi", *x), &seasons[&1][..]);
            let compute_occupied_likelihood = |visits: &[(bool, f64)]| {
                integrate_normal(sigma, |effect| {
                    compute_likelihood_if_occupied(visits, effect)
                })
            };
            let base_likelihood = psi * compute_occupied_likelihood(&visits[..2]) + 1.0 - psi;
            match visits.iter().position(|visit| visit.0) {
                Some(0 | 1) => psi * compute_occupied_likelihood(visits),
                Some(first_detection) => {
                    base_likelihood * compute_occupied_likelihood(visits)
                        / compute_occupied_likelihood(&visits[..=first_detection])
                }
                None => base_likelihood,
            }
        };
        let expected: f64 = list_histories(&trials, &fit)
            .iter()
            .map(|site| compute_site_likelihood(site).ln())
            .sum();
        assert_close(fit.loglik.unwrap(), expected, 1e-4, p);
    }
}

#[test]
fn count_likelihoods_match_oracle() {
    let trials = simulate_trials(600, 1, 2);
    for model in [Model::Joint, Model::Flex, Model::FlexMeans] {
        for counts in [Counts::Poisson, Counts::Negbin] {
            let fit = fit(
                &trials,
                &FitOptions {
                    counts,
                    extra: Some("~x".into()),
                    ..build_options(model, "~x", "~w")
                },
            )
            .unwrap();
            let get_positive_coefficient =
                |name: &str| get_coefficient(&fit, &format!("{name}:(Intercept)")).exp();
            let compute_extra_visits = |extra_count: usize, formula: &str, mean: f64, x: f64| {
                let multiply_ratios = |ratio: &dyn Fn(f64) -> f64| {
                    (0..extra_count)
                        .map(|k| ratio(k as f64) / (k + 1) as f64)
                        .product::<f64>()
                };
                let count_probability = if counts == Counts::Poisson {
                    (-mean).exp() * multiply_ratios(&|_| mean)
                } else {
                    let size = get_positive_coefficient("size");
                    (size / (size + mean)).powf(size)
                        * multiply_ratios(&|k| (size + k) * mean / (size + mean))
                };
                compute_probability(&fit, formula, x)
                    * (count_probability - f64::from(extra_count == 0))
                    + f64::from(extra_count == 0)
            };
            let compute_site_likelihood = |(x, seasons): &SiteHistory| {
                let (psi, visits) = (compute_probability(&fit, "psi", *x), &seasons[&1]);
                let extra_count = visits.len() - 2;
                let unoccupied_count_probability = match model {
                    Model::Joint => f64::from(extra_count == 0),
                    Model::Flex => compute_extra_visits(
                        extra_count,
                        "extra_empty",
                        get_positive_coefficient("lambda"),
                        *x,
                    ),
                    _ => compute_extra_visits(
                        extra_count,
                        "extra_empty",
                        get_positive_coefficient("lambda_empty"),
                        *x,
                    ),
                };
                psi * compute_likelihood_if_occupied(visits, 0.0)
                    * compute_extra_visits(
                        extra_count,
                        "extra",
                        get_positive_coefficient("lambda"),
                        *x,
                    )
                    + (1.0 - psi)
                        * compute_likelihood_if_unoccupied(visits)
                        * unoccupied_count_probability
            };
            let expected: f64 = list_histories(&trials, &fit)
                .iter()
                .map(|site| compute_site_likelihood(site).ln())
                .sum();
            assert_close(
                fit.loglik.unwrap(),
                expected,
                1e-6,
                &format!("{model} {counts:?}"),
            );
        }
    }
}

#[test]
fn dynamic_likelihood_is_the_sum_over_all_paths() {
    const SEASON_COUNT: usize = 5;
    let mut trials = simulate_trials(300, SEASON_COUNT as i32 - 1, 3);
    // Nobody visits in the third season.
    trials
        .season
        .iter_mut()
        .for_each(|season| *season += i32::from(*season >= 3));
    let transitions = FitOptions {
        gamma: Some("~x".into()),
        epsilon: Some("~x".into()),
        ..build_options(Model::Conditional, "~x", "~w")
    };
    let fit = fit(&trials, &transitions).unwrap();
    let table = fit.site_estimates(&trials).unwrap();
    let (mut loglik, mut smoothed_occupancy, mut visited_count) = (0.0, [0.0; SEASON_COUNT], 0.0);
    for (site, (x, seasons)) in list_histories(&trials, &fit).iter().enumerate() {
        let [psi, gamma, epsilon] =
            ["psi", "gamma", "epsilon"].map(|formula| compute_probability(&fit, formula, *x));
        let compute_path_likelihood = |path: usize| -> f64 {
            let compute_step = |t: usize| {
                let is_occupied = |t: usize| path >> t & 1 == 1;
                let entry = if t == 0 {
                    psi
                } else if is_occupied(t - 1) {
                    1.0 - epsilon
                } else {
                    gamma
                };
                let visits = seasons.get(&(t as i32 + 1)).map_or(&[][..], Vec::as_slice);
                if is_occupied(t) {
                    entry * compute_likelihood_if_occupied(visits, 0.0)
                } else {
                    (1.0 - entry) * compute_likelihood_if_unoccupied(visits)
                }
            };
            (0..SEASON_COUNT).map(compute_step).product()
        };
        let likelihood: f64 = (0..1 << SEASON_COUNT).map(compute_path_likelihood).sum();
        loglik += likelihood.ln();
        visited_count += f64::from(!seasons.is_empty());
        for (t, mean) in smoothed_occupancy.iter_mut().enumerate() {
            let expected = (0..1 << SEASON_COUNT)
                .filter(|path| path >> t & 1 == 1)
                .map(compute_path_likelihood)
                .sum::<f64>()
                / likelihood;
            assert_close(
                table.probability[site * SEASON_COUNT + t].unwrap(),
                expected,
                1e-9,
                "site probability",
            );
            *mean += expected * f64::from(!seasons.is_empty());
        }
    }
    assert_close(fit.loglik.unwrap(), loglik, 1e-7, "log-likelihood");
    let series = &fit.trend.as_ref().unwrap().regions[0].smoothed;
    assert_eq!(series.seasons, [1, 2, 3, 4, 5]);
    for (actual, occupancy_sum) in series.occupancy.iter().zip(smoothed_occupancy) {
        assert_close(
            actual.estimate.unwrap(),
            occupancy_sum / visited_count,
            1e-9,
            "smoothed occupancy",
        );
    }
}
