//! Cross-validation, and averages of predictions.

use hectad_occupancy::{
    CrossValidation, CrossValidationOptions, Estimate, FitOptions, FoldUnit, Model, Prediction,
    Trials, average_predictions, compare, cross_validate, fit,
};

use crate::support::{assert_close, build_options, logistic, simulate_trials, with_site_column};

fn run_cross_validation(
    trials: &Trials,
    models: &[FitOptions],
    options: &CrossValidationOptions,
) -> CrossValidation {
    let fits = Vec::from_iter(models.iter().map(|options| fit(trials, options).unwrap()));
    let named_fits = Vec::from_iter(
        ["first", "second", "third"]
            .into_iter()
            .zip(&fits)
            .map(|(name, fit)| (name, fit, trials)),
    );
    cross_validate(&named_fits, options).unwrap()
}

#[test]
fn leave_one_out_equals_separate_fits() {
    let (trials, options) = (
        simulate_trials(30, 1, 3),
        build_options(Model::Anchored, "~1", "~w"),
    );
    let options = FitOptions {
        base_visits: Some(2),
        ..options
    };
    let (mut total_score, mut trial_count) = (0.0, 0.0);
    let w = trials.covariates.get("w").unwrap().numbers().unwrap();
    for site in 0..30 {
        let training_fit =
            fit(&trials.filter(|other_site, _| other_site != site), &options).unwrap();
        let [psi, intercept, slope] =
            [0, 1, 2].map(|index| training_fit.coefficients[index].value.estimate.unwrap());
        let mut occupancy = logistic(psi);
        for (visit, row) in (0..w.len())
            .filter(|&row| trials.site[row] == site)
            .enumerate()
        {
            let p = logistic(intercept + slope * w[row]);
            let likelihood = if trials.detected[row] {
                occupancy * p
            } else {
                1.0 - occupancy * p
            };
            if visit < 2 || occupancy == 1.0 {
                (total_score, trial_count) = (total_score + likelihood.ln(), trial_count + 1.0);
            }
            occupancy = if trials.detected[row] {
                1.0
            } else {
                occupancy * (1.0 - p) / likelihood
            };
        }
    }
    let scores = run_cross_validation(
        &trials,
        &[options],
        &CrossValidationOptions {
            folds: Some(30),
            ..Default::default()
        },
    );
    assert_close(
        scores.rows[0].log_score.estimate,
        total_score / trial_count,
        1e-6,
        "log score",
    );
    assert_eq!(scores.n_visits + scores.n_unscored_visits, w.len());
}

#[test]
fn latent_and_fixed_effects_are_scored_alike_on_any_thread_count() {
    let trials = simulate_trials(150, 3, 1);
    let dynamic = FitOptions {
        gamma: Some("~x".into()),
        ..build_options(Model::Anchored, "~x", "~w")
    };
    let models = [
        build_options(Model::Anchored, "~x", "~w + (1|site)"),
        dynamic,
        FitOptions::default(),
    ];
    let [serial_result, parallel_result] = [1, 3].map(|thread_count| {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(thread_count)
            .build()
            .unwrap();
        pool.install(|| run_cross_validation(&trials, &models, &CrossValidationOptions::default()))
    });
    assert_eq!(serial_result, parallel_result);
    assert_eq!(
        Vec::from_iter(serial_result.rows.iter().map(|row| &*row.name))[0],
        "first",
        "{serial_result:?}"
    );
    assert!(
        serial_result
            .rows
            .iter()
            .all(|row| row.auc.unwrap().estimate > 0.7 && row.delta_log_score.estimate > -0.05)
    );
}

#[test]
fn block_folds_prevent_leakage_from_neighbours() {
    let trials = simulate_trials(600, 1, 2);
    let x = trials.sites.covariates.get("x").unwrap().numbers().unwrap();
    // Ten clusters of sites, a degree apart, whose occupancy differs.
    let longitudes = Vec::from_iter(x.iter().map(|x| (2.5 * x).floor()));
    let trials = with_site_column(
        with_site_column(trials, "longitude", longitudes),
        "latitude",
        vec![0.0; 600],
    );
    for (psi, p) in [
        ("~factor(longitude)", "~w"),
        ("~(1|longitude)", "~w"),
        ("~(1|longitude)", "~w + (1|site)"),
    ] {
        let models = [psi, "~1"].map(|psi| FitOptions {
            penalise: true,
            ..build_options(Model::Anchored, psi, p)
        });
        let [site_fold_result, block_fold_result] =
            [FoldUnit::Sites, FoldUnit::Blocks].map(|unit| {
                let scores = run_cross_validation(
                    &trials,
                    &models,
                    &CrossValidationOptions {
                        cv: Some(unit),
                        ..Default::default()
                    },
                );
                let get_score = |name| {
                    scores
                        .rows
                        .iter()
                        .find(|row| row.name == name)
                        .unwrap()
                        .log_score
                        .estimate
                };
                (get_score("first") - get_score("second")) * scores.n_visits as f64
            });
        assert!(
            site_fold_result > 15.0 && block_fold_result < site_fold_result / 3.0,
            "{psi}: {site_fold_result} and {block_fold_result}"
        );
    }
}

#[test]
fn averaged_interval_has_the_mean_tail_areas() {
    let predict = |[estimate, lower, upper]: [f64; 3]| {
        let occupancy = Estimate {
            estimate: Some(estimate),
            lower: Some(lower),
            upper: Some(upper),
        };
        vec![Prediction {
            occupancy,
            ..Prediction::default()
        }]
    };
    let (low_prediction, high_prediction) =
        (predict([0.1, 0.05, 0.19]), predict([0.9, 0.81, 0.95]));
    let self_average = average_predictions(
        &[low_prediction.clone(), low_prediction.clone()],
        &[0.3, 0.7],
    )[0]
    .occupancy;
    assert_close(self_average.upper.unwrap(), 0.19, 1e-9, "equal fits");
    // The low fit's weight is twice the tail area, so the limit is its median.
    let mixed_average =
        average_predictions(&[low_prediction, high_prediction], &[0.05, 0.95])[0].occupancy;
    assert_close(mixed_average.estimate.unwrap(), 0.86, 1e-12, "estimate");
    assert_close(mixed_average.lower.unwrap(), 0.1, 1e-4, "lower limit");
}

#[test]
fn compare_rejects_fits_of_different_data() {
    let trials = simulate_trials(300, 1, 8);
    let fit_model = |model, psi| fit(&trials, &build_options(model, psi, "~w")).unwrap();
    let (smaller_fit, larger_fit) = (
        fit_model(Model::Conditional, "~1"),
        fit_model(Model::Conditional, "~x"),
    );
    let table = compare(&[("small", &smaller_fit), ("large", &larger_fit)]).unwrap();
    assert_eq!(
        (
            table.rows[0].name.as_str(),
            table.tests.len(),
            table.tests[0].df
        ),
        ("large", 1, 1)
    );
    assert_close(
        table.tests[0].statistic,
        table.rows[1].delta_aic + 2.0,
        1e-9,
        "statistic",
    );
    assert_close(
        table.rows[0].aicc.unwrap(),
        larger_fit.aic.unwrap() + 40.0 / 295.0,
        1e-9,
        "AICc",
    );
    let other_data_fit = fit(
        &simulate_trials(300, 1, 9),
        &build_options(Model::Conditional, "~x", "~w"),
    )
    .unwrap();
    for other_fit in [
        fit_model(Model::Anchored, "~x"),
        fit_model(Model::Flex, "~x"),
        other_data_fit,
    ] {
        assert!(
            compare(&[("a", &larger_fit), ("b", &other_fit)])
                .unwrap_err()
                .to_string()
                .contains("different data")
        );
    }
}
