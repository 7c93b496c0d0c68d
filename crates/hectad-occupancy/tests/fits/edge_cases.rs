//! Small, degenerate and misleading data: valid intervals, clear notes, and no panic.

use hectad_occupancy::{
    DiagnosisOptions, Fit, FitOptions, IntervalMethod, Model, Status, diagnose, fit,
};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::support::{
    assert_close, build_options, get_coefficient, parse_histories, with_site_column,
};

fn fit_repeated(histories: &[(&str, usize)], options: &FitOptions) -> Fit {
    let all_histories: Vec<&str> = histories
        .iter()
        .flat_map(|&(history, repeat_count)| vec![history; repeat_count])
        .collect();
    fit(&parse_histories(&all_histories), options).unwrap()
}

#[test]
fn boundary_detection_gives_a_profile_interval() {
    let fit = fit_repeated(
        &[("1", 12), ("0", 50), ("11", 3), ("00", 10)],
        &FitOptions::default(),
    );
    assert_eq!(
        (fit.detection.estimate, fit.interval_method),
        (Some(1.0), IntervalMethod::Profile)
    );
    assert!(fit.occupancy.upper > Some(0.37), "{:?}", fit.occupancy);
}

#[test]
fn a_missing_covariate_does_not_make_a_revisit_a_base_visit() {
    let histories = ["11", "10", "00", "00", "0110", "0011", "1101", "000"];
    let mut trials = parse_histories(&histories);
    let mut weather = vec![0.0; trials.site.len()];
    // The first visits to the third and the sixth site.
    (weather[4], weather[12]) = (f64::NAN, f64::NAN);
    trials.covariates.insert("weather", weather);
    let fit = fit(
        &trials,
        &build_options(Model::Anchored, "~0", "~0 + offset(weather)"),
    )
    .unwrap();
    assert_eq!(
        (fit.visits.base_visits, fit.visits.undetected_first_units),
        (2, 2)
    );
    // At even odds, each recorded site and each trial is a half.
    let compute_undetected_probability = |visits: i32| 0.5 + 0.5f64.powi(visits + 1);
    let expected = 0.5f64.powi(3 + 3 + 5 + 5 + 1)
        * compute_undetected_probability(1).powi(2)
        * compute_undetected_probability(2).powi(2);
    assert_close(fit.loglik.unwrap(), expected.ln(), 1e-12, "log-likelihood");
}

#[test]
fn bootstrap_does_not_narrow_a_boundary_interval() {
    let histories = [("100", 5), ("010", 5), ("000", 30)];
    let bootstrap_fit = fit_repeated(
        &histories,
        &FitOptions {
            bootstrap: 50,
            ..FitOptions::default()
        },
    );
    assert_eq!(
        bootstrap_fit.occupancy,
        fit_repeated(&histories, &FitOptions::default()).occupancy
    );
}

#[test]
fn anchored_interval_is_widened_when_revisit_detection_differs() {
    let low_first_detection = fit_repeated(
        &[("0", 100), ("111", 2), ("0111", 60), ("0000", 40)],
        &FitOptions::default(),
    );
    assert!(
        low_first_detection
            .notes
            .join(" ")
            .contains("below the share of sites with a record")
    );
    assert!(
        low_first_detection.occupancy.upper > Some(low_first_detection.naive_occupancy)
            && !low_first_detection.is_informative()
    );
    let low_revisit_detection = fit_repeated(
        &[("0", 2), ("110", 50), ("100", 40), ("000", 40), ("010", 3)],
        &FitOptions {
            base_visits: Some(1),
            ..FitOptions::default()
        },
    );
    assert!(
        low_revisit_detection
            .notes
            .join(" ")
            .contains("lower on revisits"),
        "{:?}",
        low_revisit_detection.notes
    );
    assert_eq!(
        low_revisit_detection.occupancy.lower,
        low_revisit_detection.conditional_occupancy.lower
    );
}

#[test]
fn unrepeated_detections_give_boundary_occupancy() {
    let fit = fit(
        &parse_histories(&["100", "010", "001", "000", "000", "000"]),
        &FitOptions::default(),
    )
    .unwrap();
    assert_eq!(
        (fit.status, fit.occupancy.estimate, fit.occupancy.upper),
        (Status::Boundary, Some(1.0), Some(1.0))
    );
    assert_close(
        fit.detection.estimate.unwrap(),
        1.0 / 6.0,
        1e-6,
        "detection",
    );
    assert!(fit.occupancy.lower == Some(0.5) && !fit.is_informative());
}

#[test]
fn posterior_after_three_non_detections_is_one_ninth() {
    let trials = parse_histories(&["100", "000"]);
    let fit = fit(&trials, &build_options(Model::Anchored, "~0", "~0")).unwrap();
    let table = fit.site_estimates(&trials).unwrap();
    assert_eq!(table.probability[0], Some(1.0));
    assert_close(
        table.probability[1].unwrap(),
        1.0 / 9.0,
        1e-12,
        "blank site",
    );
}

#[test]
fn lone_record_gives_site_probability_one() {
    let mut trials = parse_histories(&["101", "000", "110", "000", ""]);
    let original_fit = fit(&trials, &FitOptions::default()).unwrap();
    trials.lone_records = vec![(1, 1), (4, 1)];
    let changed_fit = fit(&trials, &FitOptions::default()).unwrap();
    assert_eq!(
        (
            original_fit.loglik,
            changed_fit.n_sites,
            changed_fit.n_detected_sites
        ),
        (changed_fit.loglik, 5, 4)
    );
    let probability = changed_fit.site_estimates(&trials).unwrap().probability;
    assert!(
        probability[1] == Some(1.0) && probability[4] == Some(1.0) && probability[3] < Some(0.2)
    );
}

#[test]
fn errors_name_their_cause() {
    let mut trials = parse_histories(&["10", "00", "11"]);
    trials
        .covariates
        .insert("forest", vec![0.2, 0.3, 0.5, 0.5, 0.7, 0.7]);
    trials
        .covariates
        .insert("huge", vec![1.0, f64::INFINITY, 2.0, 3.0, 4.0, 5.0]);
    let cases = [
        (
            build_options(Model::Anchored, "~forest", "~1"),
            "site s0 has both 0.2 and 0.3",
        ),
        (
            build_options(Model::Anchored, "~forrest", "~1"),
            "no variable `forrest`",
        ),
        (build_options(Model::Anchored, "~1", "~huge"), "huge"),
        (
            build_options(Model::Joint, "~1", "~1"),
            "no site has more than the 2 base visits",
        ),
        (
            FitOptions {
                gamma: Some("~1".into()),
                ..FitOptions::default()
            },
            "one season",
        ),
    ];
    for (options, phrase) in cases {
        let message = fit(&trials, &options).unwrap_err().to_string();
        assert!(message.contains(phrase), "{message}");
    }
}

#[test]
fn anchored_model_with_one_base_visit_reports_its_limits() {
    let removal = parse_histories(&["1", "01", "000", "1", "000", "001"]);
    let anchored_fit = fit(&removal, &FitOptions::default()).unwrap();
    assert_eq!(
        (anchored_fit.status, anchored_fit.occupancy.estimate),
        (Status::NotIdentified, None)
    );
    assert!(
        anchored_fit.notes[0].contains("--model conditional")
            && anchored_fit.conditional_occupancy.estimate.is_some()
    );
    let ragged_trials = parse_histories(&["1", "011", "000", "110", "000", "101"]);
    assert_eq!(
        fit(
            &ragged_trials,
            &build_options(Model::Anchored, "~1", "~seen_before")
        )
        .unwrap()
        .status,
        Status::NotIdentified
    );
    let nearly_balanced_trials = parse_histories(&["1", "011", "000", "110", "000", "101"]);
    assert!(
        fit(&nearly_balanced_trials, &FitOptions::default())
            .unwrap()
            .notes
            .join(" ")
            .contains("--base-visits 3")
    );
}

#[test]
fn small_random_data_give_valid_estimates_without_panic() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(12);
    for iteration in 0..420 {
        let (seasons, rate) = (
            if iteration % 4 == 0 { 3 } else { 1 },
            [0.0, 0.1, 0.5, 1.0][rng.random_range(0..4)],
        );
        let site_count = rng.random_range(1..9);
        let mut draw_visits = || {
            (0..rng.random_range(0..5))
                .map(|_| if rng.random_bool(rate) { '1' } else { '0' })
                .collect::<String>()
        };
        let histories: Vec<String> = (0..site_count)
            .map(|_| {
                (0..seasons)
                    .map(|_| draw_visits())
                    .collect::<Vec<_>>()
                    .join("|")
            })
            .collect();
        let trials = parse_histories(&histories.iter().map(String::as_str).collect::<Vec<_>>());
        let trials = with_site_column(
            trials,
            "x",
            (0..site_count)
                .map(|site| f64::from(site % 3))
                .collect::<Vec<_>>(),
        );
        let psi = ["~1", "~x", "~0 + factor(x)"][iteration % 3];
        let p = [
            "~1",
            "~visit",
            "~x",
            "~seen_before",
            "~1",
            "~1",
            "~(1|site)",
        ][iteration % 7];
        let Ok(fit) = fit(&trials, &build_options(Model::ALL[iteration % 5], psi, p)) else {
            continue;
        };
        let label = format!(
            "{histories:?} {psi} {p} {}: {:?} {:?}",
            fit.model, fit.occupancy, fit.notes
        );
        assert!(
            fit.status == Status::Interior || !fit.notes.is_empty(),
            "{label}"
        );
        let ordered_values: Vec<f64> = [
            Some(0.0),
            fit.occupancy.lower,
            fit.occupancy.estimate,
            fit.occupancy.upper,
            Some(1.0),
        ]
        .into_iter()
        .flatten()
        .collect();
        assert!(
            ordered_values.is_sorted_by(|a, b| *a <= b + 1e-9),
            "{label}"
        );
        assert_eq!(
            serde_json::from_str::<Fit>(&serde_json::to_string(&fit).unwrap()).unwrap(),
            fit,
            "{label}"
        );
        let table = fit.site_estimates(&trials).unwrap();
        assert!(
            table
                .probability
                .iter()
                .flatten()
                .all(|probability| (0.0..=1.0).contains(probability)),
            "{label}"
        );
        diagnose(&trials, &fit, &DiagnosisOptions::default()).unwrap();
        fit.effect_curves();
    }
}

#[test]
fn unrepeated_detections_give_a_wide_dynamic_interval() {
    let histories = [
        ("0|0|0", 150),
        ("0||", 300),
        ("||0", 300),
        ("00|0|", 60),
        ("10|0|0", 4),
        ("0|1|0", 5),
        ("0|0|10", 4),
    ];
    let fit = fit_repeated(&histories, &FitOptions::default());
    assert!(get_coefficient(&fit, "psi:persistence") > 0.0);
    assert!(fit.occupancy.lower < Some(0.1), "{:?}", fit.occupancy);
}
