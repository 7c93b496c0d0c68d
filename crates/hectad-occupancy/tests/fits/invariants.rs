//! Invariants of every fit: to units, threads, the interval method and cancellation.

use hectad_occupancy::{
    DiagnosisOptions, Fit, FitOptions, IntervalMethod, Model, diagnose, fit, goodness_of_fit,
};

use crate::support::{
    assert_close, build_dynamic_options, build_options, compute_quantile_tolerance,
    get_site_covariate, simulate_trials, with_site_column,
};

#[test]
fn fit_is_invariant_to_covariate_scale_and_origin() {
    let trials = simulate_trials(300, 1, 1);
    let metres: Vec<f64> = get_site_covariate(&trials)
        .iter()
        .map(|x| 4_870_000.0 + 3000.0 * x)
        .collect();
    let trials = with_site_column(trials, "metres", metres);
    let [plain_fit, unscaled_fit] = ["~x + I(x^2)", "~metres + I(metres^2)"]
        .map(|psi| fit(&trials, &build_options(Model::Anchored, psi, "~w")).unwrap());
    assert_close(
        unscaled_fit.loglik.unwrap(),
        plain_fit.loglik.unwrap(),
        1e-6,
        "log-likelihood",
    );
    let predict_sites = |fit: &Fit| fit.predict(&trials.sites.covariates).unwrap();
    for (a, b) in predict_sites(&plain_fit)
        .iter()
        .zip(predict_sites(&unscaled_fit))
    {
        assert_close(
            a.occupancy.upper.unwrap(),
            b.occupancy.upper.unwrap(),
            1e-6,
            "upper limit",
        );
    }
}

#[test]
fn output_is_independent_of_thread_count() {
    for (trials, options) in [
        (
            simulate_trials(9000, 1, 2),
            build_options(Model::Anchored, "~x", "~w"),
        ),
        (
            simulate_trials(1500, 4, 2),
            build_dynamic_options(Model::Anchored),
        ),
    ] {
        let [serial_fit, parallel_fit] = [1, 3].map(|threads| {
            rayon::ThreadPoolBuilder::new()
                .num_threads(threads)
                .build()
                .unwrap()
                .install(|| {
                    let fit = fit(
                        &trials,
                        &FitOptions {
                            bootstrap: 40,
                            ..options.clone()
                        },
                    )
                    .unwrap();
                    serde_json::to_string(&(
                        fit.site_estimates(&trials).unwrap(),
                        diagnose(&trials, &fit, &DiagnosisOptions::default()).unwrap(),
                        fit,
                    ))
                    .unwrap()
                })
        });
        assert!(serial_fit == parallel_fit);
    }
}

#[test]
fn bootstrap_and_profile_intervals_match_wald_in_a_large_sample() {
    let (trials, options) = (
        simulate_trials(2000, 1, 4),
        build_options(Model::Conditional, "~x", "~w"),
    );
    let wald = fit(&trials, &options).unwrap();
    for (method, other_options) in [
        (
            IntervalMethod::Bootstrap,
            FitOptions {
                bootstrap: 400,
                ..options.clone()
            },
        ),
        (
            IntervalMethod::Profile,
            FitOptions {
                profile: true,
                ..options
            },
        ),
    ] {
        let other_fit = fit(&trials, &other_options).unwrap();
        assert_eq!(other_fit.interval_method, method);
        assert_ne!(other_fit.occupancy.lower, wald.occupancy.lower);
        assert_close(
            other_fit.occupancy.lower.unwrap(),
            wald.occupancy.lower.unwrap(),
            compute_quantile_tolerance(wald.occupancy, 400),
            "occupancy",
        );
        assert_close(
            other_fit.coefficients[1].value.upper.unwrap(),
            wald.coefficients[1].value.upper.unwrap(),
            compute_quantile_tolerance(wald.coefficients[1].value, 400),
            "slope",
        );
    }
}

#[test]
fn cancellation_stops_fit_diagnosis_and_goodness_of_fit() {
    let trials = simulate_trials(500, 1, 2);
    let mut options = build_options(Model::Anchored, "~x", "~w");
    let finished_fit = fit(&trials, &options).unwrap();
    // Without the request this would take minutes.
    (options.bootstrap, options.p) = (100_000, Some("~w + (1|site)".into()));
    std::thread::scope(|threads| {
        let running_fit = threads.spawn(|| fit(&trials, &options));
        options.cancel.request();
        assert_eq!(
            running_fit.join().unwrap(),
            Err(hectad_occupancy::Error::Cancelled)
        );
    });
    let diagnosis = diagnose(&trials, &finished_fit, &DiagnosisOptions::default());
    assert_eq!(diagnosis.err(), Some(hectad_occupancy::Error::Cancelled));
    assert_eq!(
        goodness_of_fit(&trials, &finished_fit).err(),
        Some(hectad_occupancy::Error::Cancelled)
    );
}
