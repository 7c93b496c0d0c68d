//! Real data sets with maxima from an independent likelihood. They are found through `HECTAD_SHARED`.

use std::path::PathBuf;

use hectad_occupancy::{Fit, FitOptions, IntervalMethod, Model, Trials, fit, goodness_of_fit};
use serde_json::Value;

use crate::support::{assert_close, build_sites, read_trials};

struct Case {
    name: String,
    expected_values: Value,
    trials: Trials,
    options: FitOptions,
}

fn load_cases(model: &str) -> Vec<Case> {
    let shared_directory = std::env::var_os("HECTAD_SHARED").expect("HECTAD_SHARED is not set");
    let mut cases = Vec::new();
    for entry in PathBuf::from(shared_directory)
        .join("reference/cases")
        .read_dir()
        .unwrap()
    {
        let directory = entry.unwrap().path();
        let expected: Value =
            serde_json::from_slice(&std::fs::read(directory.join("expected.json")).unwrap())
                .unwrap();
        if expected["model"] == model {
            let get_text = |key: &str| expected[key].as_str().map(String::from);
            let options = FitOptions {
                gamma: get_text("gamma"),
                epsilon: get_text("epsilon"),
                model: Model::Conditional,
                psi: get_text("psi"),
                p: get_text("p"),
                fp: get_text("fp"),
                b: get_text("b"),
                abundance: get_text("lambda"),
                nodes: Some(1),
                ..FitOptions::default()
            };
            cases.push(Case {
                name: get_text("name").unwrap(),
                trials: read_trials(&directory.join("visits.csv")),
                options,
                expected_values: expected,
            });
        }
    }
    assert!(!cases.is_empty());
    cases
}

fn iter_numbers(value: &Value) -> impl Iterator<Item = (&String, Option<f64>)> {
    value
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, value)| (key, value.as_f64()))
}

#[track_caller]
fn assert_same(actual: Option<f64>, expected: Option<f64>, tolerance: f64, label: &str) {
    match (actual, expected) {
        (Some(actual), Some(expected)) => assert_close(actual, expected, tolerance, label),
        _ => assert_eq!(actual, expected, "{label}"),
    }
}

fn check_case(case: &Case) -> Fit {
    let Case {
        name,
        expected_values: expected,
        trials,
        options,
    } = case;
    let fit = fit(trials, options).unwrap();
    assert_eq!(
        fit.status.name(),
        expected["verdict"],
        "{name}: {:?}",
        fit.notes
    );
    assert_eq!(
        [fit.n_sites, fit.n_visits, fit.n_parameters].map(Value::from),
        ["n_sites", "n_visits", "n_parameters"].map(|key| expected[key].clone()),
        "{name}"
    );
    assert_same(
        fit.loglik,
        expected["loglik"].as_f64(),
        1e-5,
        &format!("{name} loglik"),
    );
    assert_same(
        fit.aic,
        expected["aic"].as_f64(),
        2e-5,
        &format!("{name} aic"),
    );
    assert_eq!(
        fit.coefficients.len(),
        iter_numbers(&expected["coef"]).count(),
        "{name}"
    );
    for (actual, (key, value)) in fit.coefficients.iter().zip(iter_numbers(&expected["coef"])) {
        let (se, label) = (expected["se"][key].as_f64(), format!("{name} {key}"));
        assert_eq!(&actual.name, key, "{name}");
        assert_same(
            actual.value.estimate,
            value,
            1e-3 * se.unwrap_or(0.0),
            &label,
        );
        assert_same(
            actual.se,
            se,
            1e-3 * se.unwrap_or(0.0),
            &format!("{label} se"),
        );
    }
    if let Some(mean) = expected["mean_psi"]
        .as_f64()
        .filter(|_| fit.random_effect.is_none())
    {
        assert_same(
            fit.occupancy.estimate,
            Some(mean),
            1e-5,
            &format!("{name} mean occupancy"),
        );
    }
    let sites = fit.site_estimates(trials).unwrap();
    for (key, actual) in [
        ("fitted_psi", &sites.psi),
        ("posterior_occupied", &sites.probability),
        ("posterior_mean_abundance", &sites.abundance),
    ] {
        for (id, value) in iter_numbers(&expected[key]) {
            let row = sites
                .site
                .iter()
                .position(|&site| sites.ids[site as usize] == *id)
                .unwrap();
            assert_same(
                actual[row],
                value,
                1e-4,
                &format!("{name} {key} at site {id}"),
            );
        }
    }
    fit
}

#[test]
#[ignore = "needs HECTAD_SHARED"]
fn single_season_fits_match_reference() {
    load_cases("single_season")
        .iter()
        .for_each(|case| drop(check_case(case)));
}

#[test]
#[ignore = "needs HECTAD_SHARED"]
fn false_positive_and_abundance_fits_match_reference() {
    for model in ["false_positive", "royle_nichols"] {
        load_cases(model)
            .iter()
            .for_each(|case| drop(check_case(case)));
    }
}

#[test]
#[ignore = "needs HECTAD_SHARED"]
fn degenerate_fits_have_explanatory_notes() {
    let phrases: &[(&str, &[&str])] = &[
        (
            "hard_baseline_without_detections",
            &[
                "0 for the level alpine",
                "low 0.277, mid 0.702",
                "another baseline",
            ],
        ),
        (
            "hard_collinear",
            &["`open` is collinear", "`forest`", "dropped"],
        ),
        (
            "hard_complete_separation",
            &["separation", "psi:moisture", "penalised"],
        ),
        (
            "hard_every_site_detected",
            &["(psi) is estimated at 1", "one-sided"],
        ),
        (
            "hard_every_visit_detected",
            &["(psi) is estimated at 1", "(p) is estimated at 1"],
        ),
        ("hard_level_without_detections", &["0 for the level summit"]),
        (
            "hard_multimodal_warbler",
            &["another maximum", "2.25 lower"],
        ),
        ("hard_no_detections", &["no detections", "equally well"]),
        ("hard_one_visit", &["one visit", "product", "0.098"]),
        (
            "hard_one_visit_covariates",
            &["one visit", "shape of the logistic curves"],
        ),
        ("hard_psi_one", &["(psi) is estimated at 1", "one-sided"]),
        ("hard_rare_redstart", &["boundary", "means little"]),
        (
            "hard_rare_two_sites",
            &["only 2 sites", "Wald intervals are unreliable"],
        ),
    ];
    for case in load_cases("single_season") {
        let fit = fit(&case.trials, &case.options).unwrap();
        let notes = fit.notes.join(" ");
        for phrase in phrases
            .iter()
            .filter(|(name, _)| *name == case.name)
            .flat_map(|(_, phrases)| *phrases)
        {
            assert!(
                notes.contains(phrase),
                "{} lacks {phrase:?}: {notes}",
                case.name
            );
        }
        if let Some(lower) = case.expected_values["psi_profile_95"]["lower"].as_f64() {
            assert_eq!(
                (
                    fit.occupancy.estimate,
                    fit.occupancy.upper,
                    fit.interval_method
                ),
                (Some(1.0), Some(1.0), IntervalMethod::Profile)
            );
            assert_same(fit.occupancy.lower, Some(lower), 1e-5, &case.name);
        }
    }
}

#[test]
#[ignore = "needs HECTAD_SHARED"]
fn subsampling_finds_the_global_maximum() {
    for case in load_cases("single_season")
        .iter()
        .filter(|case| case.name == "hard_multimodal_warbler")
    {
        for copies in [4, 9, 40] {
            let (single_copy, site_count) = (&case.trials, case.trials.sites.ids.len() as u32);
            let rows: Vec<u32> = (0..copies)
                .flat_map(|_| 0..single_copy.site.len() as u32)
                .collect();
            let trials = Trials {
                sites: build_sites(
                    (0..copies * site_count)
                        .map(|site| site.to_string())
                        .collect(),
                ),
                site: (0..copies)
                    .flat_map(|copy| {
                        single_copy
                            .site
                            .iter()
                            .map(move |site| copy * site_count + site)
                    })
                    .collect(),
                season: vec![1; rows.len()],
                detected: single_copy.detected.repeat(copies as usize),
                covariates: single_copy.covariates.take(&rows),
                ..Trials::default()
            };
            let expected = case.expected_values["loglik"]
                .as_f64()
                .map(|loglik| loglik * f64::from(copies));
            assert_same(
                fit(&trials, &case.options).unwrap().loglik,
                expected,
                1e-4,
                &format!("{copies} copies"),
            );
        }
    }
}

#[test]
#[ignore = "needs HECTAD_SHARED"]
fn profile_intervals_and_history_statistics_match() {
    for case in load_cases("single_season")
        .iter()
        .filter(|case| case.expected_values["profile_95"].is_object())
    {
        let fit = fit(
            &case.trials,
            &FitOptions {
                profile: true,
                ..case.options.clone()
            },
        )
        .unwrap();
        for get_coefficient in &fit.coefficients {
            let expected = &case.expected_values["profile_95"][&get_coefficient.name];
            assert_same(
                get_coefficient.value.lower,
                expected["lower"].as_f64(),
                1e-5,
                &get_coefficient.name,
            );
            assert_same(
                get_coefficient.value.upper,
                expected["upper"].as_f64(),
                1e-5,
                &get_coefficient.name,
            );
        }
        let histories = goodness_of_fit(&case.trials, &fit)
            .unwrap()
            .mackenzie_bailey
            .unwrap();
        assert_same(
            Some(histories.chi_square),
            case.expected_values["mackenzie_bailey"]["chi_square"].as_f64(),
            1e-4,
            &case.name,
        );
    }
}

#[test]
#[ignore = "needs HECTAD_SHARED"]
fn random_intercepts_match_laplace() {
    for case in load_cases("random_intercept") {
        let effect = check_case(&case).random_effect.unwrap();
        assert_same(
            Some(effect.sigma),
            case.expected_values["sigma"][&effect.name].as_f64(),
            1e-4,
            &case.name,
        );
        assert_same(
            effect.se_log_sigma,
            case.expected_values["se_log_sigma"].as_f64(),
            3e-4,
            &case.name,
        );
        for (group, mode) in &effect.modes {
            assert_same(
                Some(*mode),
                case.expected_values["random_effects"][group].as_f64(),
                1e-3,
                group,
            );
        }
        let exact_fit = fit(
            &case.trials,
            &FitOptions {
                nodes: None,
                ..case.options
            },
        )
        .unwrap()
        .loglik
        .unwrap();
        let loglik_gain = exact_fit
            - case.expected_values["loglik_by_quadrature_at_this_estimate"]
                .as_f64()
                .unwrap();
        assert!(
            (-1e-4..0.02).contains(&loglik_gain),
            "{}: {loglik_gain}",
            case.name
        );
    }
}

#[test]
#[ignore = "needs HECTAD_SHARED"]
fn dynamic_fits_match_reference() {
    for case in load_cases("dynamic") {
        let overall_trend = check_case(&case).trend.unwrap().regions.remove(0);
        for (key, series) in [
            ("projected", overall_trend.projected),
            ("smoothed", overall_trend.smoothed),
        ] {
            assert_eq!(series.seasons, (1..=9).collect::<Vec<_>>());
            for (actual, expected) in series
                .occupancy
                .iter()
                .zip(case.expected_values[key].as_array().unwrap())
            {
                assert_same(
                    actual.estimate,
                    expected.as_f64(),
                    1e-5,
                    &format!("{} {key}", case.name),
                );
                assert!(actual.lower < actual.estimate && actual.estimate < actual.upper);
            }
        }
    }
}
