//! Factors that are stored as sparse columns must give the same fit as their dense indicator columns.

use hectad_occupancy::{DiagnosisOptions, Fit, FitOptions, Model, Status, Trials, diagnose, fit};

use crate::support::{
    assert_close, build_options, get_coefficient, simulate_trials, with_site_column,
};

const LEVEL_COUNT: usize = 14;

/// With a `county` for each site, and an `observer` and `method` for each visit.
fn with_factors(sites: usize, seasons: i32) -> Trials {
    let mut trials = simulate_trials(sites, seasons, 3);
    let generate_codes = |rows: usize, stride: usize| -> Vec<f64> {
        (0..rows)
            .map(|row| (row * stride / 7 % LEVEL_COUNT) as f64)
            .collect()
    };
    let rows = trials.site.len();
    trials
        .covariates
        .insert("observer", generate_codes(rows, 4));
    trials.covariates.insert("method", generate_codes(rows, 37));
    with_site_column(trials, "county", generate_codes(sites, 11))
}

/// The formula with each `factor(name)` as a sum of numeric indicators.
fn expand_indicators(formula: &str) -> String {
    ["county", "observer", "method"]
        .iter()
        .fold(formula.to_owned(), |formula, name| {
            let indicators: Vec<String> = (1..LEVEL_COUNT)
                .map(|level| format!("I(1*({name} == {level}))"))
                .collect();
            formula.replace(&format!("factor({name})"), &indicators.join(" + "))
        })
}

fn fit_sparse_and_dense(trials: &Trials, sparse_options: &FitOptions) -> [Fit; 2] {
    let mut dense_options = sparse_options.clone();
    for formula in [
        &mut dense_options.psi,
        &mut dense_options.p,
        &mut dense_options.gamma,
        &mut dense_options.epsilon,
    ] {
        *formula = formula.as_deref().map(expand_indicators);
    }
    let fits = [sparse_options, &dense_options].map(|options| fit(trials, options).unwrap());
    let collect_numbers = |fit: &Fit| {
        let coefficients = fit
            .coefficients
            .iter()
            .flat_map(|entry| [entry.value.estimate, entry.se]);
        let sites = fit.site_estimates(trials).unwrap();
        let summary_values = [
            fit.loglik,
            fit.occupancy.lower,
            fit.occupancy.upper,
            fit.detection.lower,
        ];
        coefficients
            .chain(summary_values)
            .chain(sites.probability)
            .collect::<Vec<_>>()
    };
    assert_eq!(fits[0].status, Status::Interior, "{:?}", fits[0].notes);
    assert_eq!(fits[0].n_parameters, fits[1].n_parameters);

    for (index, (sparse_value, dense_value)) in collect_numbers(&fits[0])
        .into_iter()
        .zip(collect_numbers(&fits[1]))
        .enumerate()
    {
        assert_close(
            sparse_value.unwrap(),
            dense_value.unwrap(),
            5e-4,
            &format!("number {index}"),
        );
    }
    fits
}

#[test]
fn single_season_sparse_and_dense_fits_match() {
    let trials = with_factors(1500, 1);
    let (psi, p) = (
        "~x + factor(county)",
        "~w + factor(observer) + factor(method)",
    );
    for model in [Model::Conditional, Model::Flex] {
        fit_sparse_and_dense(&trials, &build_options(model, psi, p));
    }
    let anchored_options = FitOptions {
        penalise: true,
        profile: true,
        ..build_options(Model::Anchored, psi, p)
    };
    let shifts = fit_sparse_and_dense(&trials, &anchored_options).map(|fit| {
        diagnose(&trials, &fit, &DiagnosisOptions::default())
            .unwrap()
            .test
            .unwrap()
            .shift
    });
    assert_close(shifts[0], shifts[1], 1e-3, "the revisit test's shift");
}

#[test]
fn dynamic_sparse_and_dense_fits_match() {
    let trials = with_factors(1200, 5);
    for model in [Model::Conditional, Model::Anchored] {
        let options = FitOptions {
            gamma: Some("~x + factor(county)".into()),
            epsilon: Some("~factor(county)".into()),
            penalise: true,
            ..build_options(model, "~x + factor(county)", "~w + factor(observer)")
        };
        fit_sparse_and_dense(&trials, &options);
    }
}

#[test]
fn sparse_and_dense_fits_with_latent_terms_match() {
    let (psi, p) = ("~x + factor(county)", "~w + factor(observer) + (1|method)");
    let options = build_options(Model::Conditional, psi, p);
    fit_sparse_and_dense(&with_factors(1500, 1), &options);
}

#[test]
fn crossed_factors_and_no_intercept_give_the_same_maximum() {
    let trials = with_factors(3000, 1);
    let [crossed_fit, cells] = [
        "~factor(observer) * I(w > 0)",
        "~0 + factor(observer):I(w > 0)",
    ]
    .map(|p| fit(&trials, &build_options(Model::Conditional, "~x", p)).unwrap());
    assert_close(
        crossed_fit.loglik.unwrap(),
        cells.loglik.unwrap(),
        1e-7,
        "loglik",
    );
    let get_cell_coefficient =
        |name: &str| get_coefficient(&cells, &format!("p:factor(observer){name}"));
    assert_close(
        get_coefficient(&crossed_fit, "p:factor(observer)5:I(w > 0)TRUE"),
        get_cell_coefficient("5:I(w > 0)TRUE")
            - get_cell_coefficient("5:I(w > 0)FALSE")
            - get_cell_coefficient("0:I(w > 0)TRUE")
            + get_cell_coefficient("0:I(w > 0)FALSE"),
        1e-5,
        "an interaction",
    );
}

#[test]
fn aliased_level_is_named() {
    let trials = with_factors(1500, 1);
    let [plain_fit, aliased_fit] = ["~factor(county)", "~county + factor(county)"]
        .map(|psi| fit(&trials, &build_options(Model::Conditional, psi, "~w")).unwrap());
    assert_eq!(aliased_fit.status, Status::NotIdentified);
    assert!(
        aliased_fit.notes[0].contains("`factor(county)13` is collinear"),
        "{:?}",
        aliased_fit.notes
    );
    assert_close(
        plain_fit.loglik.unwrap(),
        aliased_fit.loglik.unwrap(),
        1e-7,
        "loglik",
    );
}
