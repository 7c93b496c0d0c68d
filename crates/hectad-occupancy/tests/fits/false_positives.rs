//! Models of false records.

use hectad_occupancy::{Fit, FitOptions, Model, Status, Trials, fit};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::support::{assert_close, assert_recovers, get_coefficient, logistic, parse_histories};

/// Histories with these probabilities. Occupancy changes by 0.1 up and 0.2 down between seasons.
fn simulate_histories(
    [sites, seasons, visits]: [usize; 3],
    [psi, p, fp, b]: [f64; 4],
    seed: u64,
) -> Vec<String> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let simulate_site = |_| {
        let (mut is_occupied, mut history) = (rng.random_bool(psi), String::new());
        for season in 0..seasons {
            history.extend((season > 0).then_some('|'));
            for _ in 0..visits {
                history.push(match rng.random_bool(if is_occupied { p } else { fp }) {
                    true if is_occupied && rng.random_bool(b) => '2',
                    true => '1',
                    false => '0',
                });
            }
            is_occupied = rng.random_bool(if is_occupied { 0.8 } else { 0.1 });
        }
        history
    };
    (0..sites).map(simulate_site).collect()
}

fn build_options(model: Model) -> FitOptions {
    FitOptions {
        model,
        fp: Some("~1".into()),
        ..FitOptions::default()
    }
}

/// The probabilities of `visits` if unoccupied and if occupied, at the fit's estimates.
fn compute_emissions(fit: &Fit, visits: &str) -> [f64; 2] {
    let [p, fp, b] =
        ["p", "fp", "b"].map(|name| logistic(get_coefficient(fit, &format!("{name}:(Intercept)"))));
    let table = [[1.0 - fp, fp, 0.0], [1.0 - p, p * (1.0 - b), p * b]];
    table.map(|row| {
        visits
            .bytes()
            .map(|outcome| row[usize::from(outcome - b'0')])
            .product()
    })
}

#[test]
fn dynamic_fit_matches_enumeration_and_recovers_the_truth() {
    let histories = simulate_histories([800, 3, 4], [0.4, 0.45, 0.05, 0.3], 1);
    let trials = parse_histories(&histories);
    let fit = fit(&trials, &build_options(Model::Conditional)).unwrap();
    let [psi, gamma, epsilon] = ["psi", "gamma", "epsilon"]
        .map(|name| logistic(get_coefficient(&fit, &format!("{name}:(Intercept)"))));
    let (mut loglik, sites) = (0.0, fit.site_estimates(&trials).unwrap());
    for (site, history) in histories.iter().enumerate() {
        let compute_joint = |states: usize| -> f64 {
            let compute_factor = |(season, visits): (usize, &str)| {
                let occupancy = if season == 0 {
                    psi
                } else {
                    [gamma, 1.0 - epsilon][states >> (season - 1) & 1]
                };
                let state = states >> season & 1;
                [1.0 - occupancy, occupancy][state] * compute_emissions(&fit, visits)[state]
            };
            history.split('|').enumerate().map(compute_factor).product()
        };
        let likelihood: f64 = (0..8).map(compute_joint).sum();
        loglik += likelihood.ln();
        assert_close(
            sites.probability[3 * site + 2].unwrap(),
            (4..8).map(compute_joint).sum::<f64>() / likelihood,
            1e-9,
            history,
        );
    }
    assert_close(fit.loglik.unwrap(), loglik, 1e-7, "loglik");
    let estimates = fit.false_positives.unwrap();
    assert_recovers(estimates.probability, 0.05, "fp");
    assert_recovers(estimates.certainty.unwrap(), 0.3, "b");
    assert_recovers(fit.occupancy, 0.366, "occupancy");
}

#[test]
fn long_runs_of_doubtful_records_do_not_overflow() {
    let mut histories = simulate_histories([200, 2, 5], [0.4, 0.6, 0.02, 0.1], 2);
    histories.push(format!("{}|0", "1".repeat(150)));
    let fit = fit(
        &parse_histories(&histories),
        &build_options(Model::Conditional),
    )
    .unwrap();
    assert_eq!(fit.status, Status::Interior);
    assert_recovers(fit.false_positives.unwrap().probability, 0.02, "fp");
}

#[test]
fn anchoring_is_at_the_first_certain_record() {
    let mut histories = simulate_histories([600, 1, 7], [0.4, 0.45, 0.05, 0.3], 3);
    histories
        .iter_mut()
        .step_by(2)
        .for_each(|history| history.truncate(2));
    let fit = fit(
        &parse_histories(&histories),
        &build_options(Model::Anchored),
    )
    .unwrap();
    let psi = logistic(get_coefficient(&fit, "psi:(Intercept)"));
    let compute_loglik = |history: &String| {
        let [unoccupied, occupied] = compute_emissions(&fit, &history[..2]);
        let later_visits = history
            .find('2')
            .map_or("", |first_index| &history[(first_index + 1).max(2)..]);
        (((1.0 - psi) * unoccupied + psi * occupied) * compute_emissions(&fit, later_visits)[1])
            .ln()
    };
    assert_close(
        fit.loglik.unwrap(),
        histories.iter().map(compute_loglik).sum(),
        1e-7,
        "loglik",
    );
}

#[test]
fn anchoring_is_rejected_when_its_assumptions_fail() {
    for (histories, reason) in [
        (["10", "0011", "01"], "there is none"),
        (["20|0", "0011|1", "01|2"], "several seasons"),
    ] {
        let error = fit(
            &parse_histories(&histories),
            &build_options(Model::Anchored),
        )
        .unwrap_err();
        assert!(error.to_string().contains(reason), "{error}");
    }
}

#[test]
fn only_certain_record_implies_occupancy() {
    let mut histories = simulate_histories([400, 1, 5], [0.3, 0.5, 0.05, 0.3], 4);
    histories.splice(
        ..0,
        ["00000", "00000", "00000", "00100", "00200"].map(String::from),
    );
    let trials = Trials {
        lone_records: vec![(1, 1), (2, 1)],
        is_lone_record_certain: vec![false, true],
        ..parse_histories(&histories)
    };
    let fit = fit(&trials, &build_options(Model::Anchored)).unwrap();
    let probabilities = Vec::from_iter(
        fit.site_estimates(&trials)
            .unwrap()
            .probability
            .into_iter()
            .flatten(),
    );
    assert!(
        probabilities[0] < probabilities[1]
            && probabilities[1] < probabilities[3]
            && probabilities[3] < 0.5
    );
    assert_eq!([probabilities[2], probabilities[4]], [1.0; 2]);
    assert!(fit.occupancy.estimate < Some(fit.naive_occupancy - 0.05) && fit.is_informative());
}

#[test]
fn mirror_image_is_never_reported() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(5);
    let mut estimate_count = 0;
    for seed in 0..120 {
        let shape = [
            rng.random_range(15..80),
            1 + seed as usize % 2,
            rng.random_range(3..8),
        ];
        let truth = [
            rng.random(),
            rng.random_range(0.3..0.9),
            rng.random_range(0.0..0.4),
            0.0,
        ];
        let mut trials = parse_histories(&simulate_histories(shape, truth, seed));
        trials.covariates.insert(
            "w",
            Vec::from_iter(trials.site.iter().map(|_| rng.random::<f64>())),
        );
        let [p, fp] = [seed % 3 == 1, seed % 3 == 2]
            .map(|has_slope| Some(if has_slope { "~w" } else { "~1" }.into()));
        let fit = fit(
            &trials,
            &FitOptions {
                p,
                fp,
                ..build_options(Model::Conditional)
            },
        )
        .unwrap();
        if let (Some(p), Some(fp)) = (
            fit.detection.estimate,
            fit.false_positives.unwrap().probability.estimate,
        ) {
            assert!(p > fp, "seed {seed}: p is {p} and fp is {fp}");
            estimate_count += 1;
        }
    }
    assert!(estimate_count > 90, "{estimate_count}");
}

#[test]
fn one_rate_of_records_gives_no_estimate() {
    let fit = fit(
        &parse_histories(&["1100", "0110", "0011", "1001"].repeat(10)),
        &build_options(Model::Conditional),
    )
    .unwrap();
    assert_eq!(
        (fit.status, fit.occupancy.estimate),
        (Status::NotIdentified, None)
    );
}
