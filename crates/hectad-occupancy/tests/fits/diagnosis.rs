//! The revisit diagnosis and goodness of fit.

use hectad_occupancy::{DiagnosisOptions, Factor, Model, Verdict, diagnose, fit, goodness_of_fit};

use crate::support::{build_options, simulate_trials};

#[test]
fn goodness_of_fit_detects_heterogeneous_detection() {
    let trials = simulate_trials(1500, 1, 10);
    let compute_p_value = |p| {
        goodness_of_fit(
            &trials,
            &fit(&trials, &build_options(Model::Anchored, "~x", p)).unwrap(),
        )
        .unwrap()
        .p_value
    };
    assert!(compute_p_value("~w") < 1e-4);
    assert!(compute_p_value("~w + (1|site)") > 0.01);
    // With latent terms, the test is Wald's.
    assert!(compute_p_value("~s(w)") < 1e-4);
    assert!(compute_p_value("~s(w) + (1|site)") > 0.01);
}

#[test]
fn diagnosis_is_split_by_visit_reason() {
    let mut trials = simulate_trials(3000, 1, 11);
    let reasons = trials
        .site
        .iter()
        .map(|site| Some(["alert", "holiday"][*site as usize % 2]));
    trials
        .covariates
        .insert("why", Factor::from_values(reasons));
    let fit = fit(&trials, &build_options(Model::Anchored, "~x", "~w")).unwrap();
    let diagnosis = diagnose(
        &trials,
        &fit,
        &DiagnosisOptions {
            visit_reason: Some("why".into()),
            count_models: true,
        },
    )
    .unwrap();
    assert_eq!(diagnosis.estimates.len(), 5);
    assert_ne!(diagnosis.verdict, Verdict::NoEvidence);
    assert_eq!(
        diagnosis
            .reasons
            .iter()
            .map(|split| split.revisited_units)
            .sum::<usize>(),
        fit.visits.revisited_units
    );
    assert!(
        diagnosis
            .reasons
            .iter()
            .all(|split| split.test.unwrap().shift > 0.0)
    );
}
