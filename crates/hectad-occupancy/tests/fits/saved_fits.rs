//! A saved fit predicts what the fit estimated, whatever the defaults become.

use hectad_occupancy::{Fit, FitOptions, Model, Table, fit};

use crate::support::{
    assert_close, build_dynamic_options, build_options, simulate_trials, with_site_column,
};

#[test]
fn saved_fit_predictions_match_fitted_values() {
    let build_single_season_case = |psi| {
        (
            simulate_trials(300, 1, 3),
            build_options(Model::Anchored, psi, "~w"),
        )
    };
    for (trials, options) in [
        build_single_season_case("~poly(x, 2)"),
        build_single_season_case("~ns(x, 3)"),
        (
            simulate_trials(300, 4, 3),
            build_dynamic_options(Model::Anchored),
        ),
    ] {
        let original_fit = fit(&trials, &options).unwrap();
        let saved_fit: Fit =
            serde_json::from_str(&serde_json::to_string(&original_fit).unwrap()).unwrap();
        assert_eq!(saved_fit, original_fit);
        let table = saved_fit.site_estimates(&trials).unwrap().last_season();
        let predictions = saved_fit
            .predict(&trials.sites.covariates.take(&[7, 3]))
            .unwrap();
        for (prediction, site) in predictions.iter().zip([7, 3]) {
            assert_close(
                prediction.occupancy.estimate.unwrap(),
                table.psi[site].unwrap(),
                1e-9,
                "prediction",
            );
        }
        // All the weight on one site makes the mean that site's prediction, interval and all.
        let unrecorded_site = (0..300)
            .find(|&site| table.probability[site] < Some(1.0))
            .unwrap();
        let predictions = saved_fit
            .predict(&trials.sites.covariates.take(&[unrecorded_site as u32]))
            .unwrap();
        let weights: Vec<f64> = (0..300)
            .map(|site| f64::from(site == unrecorded_site))
            .collect();
        let weighted_options = FitOptions {
            target_weight: Some("weight".into()),
            ..options
        };
        let mean = fit(
            &with_site_column(trials, "weight", weights),
            &weighted_options,
        )
        .unwrap()
        .occupancy;
        assert_close(
            mean.lower.unwrap(),
            predictions[0].occupancy.lower.unwrap(),
            1e-6,
            "lower limit",
        );
        let extrapolated_predictions = saved_fit
            .predict(&Table::new(3).with("x", vec![0.0, 9.0, f64::NAN]))
            .unwrap();
        assert_eq!(
            (
                extrapolated_predictions[0].outside_range,
                extrapolated_predictions[1].outside_range,
                extrapolated_predictions[2].occupancy.estimate
            ),
            (false, true, None)
        );
    }
}

#[test]
fn saved_fit_keeps_its_formulas_when_defaults_change() {
    let trials = simulate_trials(200, 1, 3);
    let original_fit = fit(&trials, &build_options(Model::Conditional, "~x", "~w")).unwrap();
    let mut saved_fit = original_fit.clone();
    (saved_fit.options.psi, saved_fit.options.p) = (None, None);
    assert_eq!(
        saved_fit.site_estimates(&trials),
        original_fit.site_estimates(&trials)
    );
}
