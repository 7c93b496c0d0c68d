//! The Royle-Nichols model.

use hectad_occupancy::{FitOptions, Model, Status, Table, Trials, fit};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::Poisson;

use crate::support::{
    assert_close, assert_recovers, get_coefficient, logistic, parse_histories, with_site_column,
};

/// Sites whose mean abundance is `mean` times exp(x). After two visits, `visit_count` of their
/// abundance gives the total.
fn simulate_trials(
    site_count: usize,
    [mean, p]: [f64; 2],
    visit_count: fn(f64) -> usize,
) -> (Trials, Vec<f64>) {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let x = Vec::from_iter((0..site_count).map(|site| (site % 5) as f64 / 2.0 - 1.0));
    let simulate_site = |x: &f64| {
        let abundance: f64 = rng.sample(Poisson::new(mean * x.exp()).unwrap());
        let draw_outcome = |_| {
            if rng.random_bool((1.0 - p).powf(abundance)) {
                '0'
            } else {
                '1'
            }
        };
        String::from_iter((0..visit_count(abundance)).map(draw_outcome))
    };
    let trials = parse_histories(&Vec::from_iter(x.iter().map(simulate_site)));
    (with_site_column(trials, "x", x.clone()), x)
}

fn build_options(model: Model) -> FitOptions {
    FitOptions {
        model,
        abundance: Some("~x".into()),
        ..FitOptions::default()
    }
}

#[test]
fn likelihood_matches_a_long_sum_at_any_abundance() {
    for truth in [[0.5, 0.3], [40.0, 0.01]] {
        let (trials, x) = simulate_trials(100, truth, |_| 300);
        let fit = fit(&trials, &build_options(Model::Conditional)).unwrap();
        let [intercept, slope, logit] = ["lambda:(Intercept)", "lambda:x", "p:(Intercept)"]
            .map(|name| get_coefficient(&fit, name));
        let (mut loglik, sites) = (0.0, fit.site_estimates(&trials).unwrap());
        for (site, outcomes) in trials.detected.chunks(300).enumerate() {
            let (mean, detections) = (
                (intercept + slope * x[site]).exp(),
                outcomes.iter().filter(|&&y| y).count() as i32,
            );
            let (mut prior, mut likelihood, mut moment) = ((-mean).exp(), 0.0, 0.0);
            for abundance in 0..1500 {
                let miss_probability = logistic(-logit).powi(abundance);
                let joint_probability = prior
                    * (1.0 - miss_probability).powi(detections)
                    * miss_probability.powi(300 - detections);
                (likelihood, moment) = (
                    likelihood + joint_probability,
                    moment + joint_probability * f64::from(abundance),
                );
                prior *= mean / f64::from(abundance + 1);
            }
            loglik += likelihood.ln();
            assert_close(
                sites.abundance[site].unwrap(),
                moment / likelihood,
                1e-6,
                "posterior mean",
            );
        }
        assert_close(fit.loglik.unwrap(), loglik, 1e-6, "loglik");
    }
}

#[test]
fn anchoring_removes_the_bias_of_revisits_to_occupied_sites() {
    let (trials, x) = simulate_trials(3000, [0.6, 0.25], |count| if count > 0.0 { 9 } else { 2 });
    let anchored_fit = fit(&trials, &build_options(Model::Anchored)).unwrap();
    let average = |value: fn(f64) -> f64| {
        x.iter().map(|x| value(0.6 * x.exp())).sum::<f64>() / x.len() as f64
    };
    let occupancy = average(|mean| 1.0 - (-mean).exp());
    assert_recovers(
        anchored_fit.abundance.unwrap(),
        average(|mean| mean),
        "abundance",
    );
    assert_recovers(anchored_fit.occupancy, occupancy, "occupancy");
    assert!(anchored_fit.conditional_occupancy.lower > Some(occupancy + 0.05));
    let prediction = anchored_fit
        .predict(&Table::new(1).with("x", vec![0.0]))
        .unwrap()[0];
    assert_recovers(prediction.abundance, 0.6, "prediction");
    assert_close(
        prediction.occupancy.upper.unwrap(),
        1.0 - (-prediction.abundance.upper.unwrap()).exp(),
        1e-12,
        "upper limit",
    );
}

#[test]
fn equal_detection_at_all_sites_leaves_abundance_infinite() {
    let options = FitOptions {
        abundance: Some("~1".into()),
        ..FitOptions::default()
    };
    let fit = fit(
        &parse_histories(&["1100", "0110", "0011", "1001"].repeat(10)),
        &options,
    )
    .unwrap();
    assert_eq!(
        (
            fit.status,
            fit.occupancy.estimate,
            fit.abundance.unwrap().estimate
        ),
        (Status::Boundary, Some(1.0), None)
    );
    assert!(
        fit.occupancy.lower > Some(0.8) && fit.occupancy.lower < Some(1.0),
        "{:?}",
        fit.occupancy
    );
}
