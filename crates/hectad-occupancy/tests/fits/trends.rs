//! Seasons, regions, changes and draws of fits over several seasons.

use hectad_occupancy::{Factor, FitOptions, Model, Series, fit, indicator};

use crate::support::{
    assert_close, build_dynamic_options, compute_quantile_tolerance, get_coefficient,
    parse_histories, simulate_trials, with_site_column,
};

#[test]
fn regions_without_records_have_a_note_and_no_estimate() {
    let mut trials = simulate_trials(400, 4, 5);
    (0..trials.site.len()).for_each(|row| trials.detected[row] &= trials.site[row] % 4 < 2);
    let regions = Factor::from_values(
        (0..400).map(|site| Some(["east", "north", "south", "west"][site % 4])),
    );
    let options = FitOptions {
        region: Some("region".into()),
        ..FitOptions::default()
    };
    let trend = fit(&with_site_column(trials, "region", regions), &options)
        .unwrap()
        .trend
        .unwrap();
    let actual: Vec<_> = trend
        .regions
        .iter()
        .map(|region| {
            (
                region.region.as_str(),
                region.note.is_some(),
                region.projected.seasons.len(),
            )
        })
        .collect();
    assert_eq!(
        actual,
        [
            ("all", false, 4),
            ("east", false, 4),
            ("north", false, 4),
            ("south", true, 0),
            ("west", true, 0)
        ]
    );
    let get_last_occupancy = |region: usize| {
        trend.regions[region].projected.occupancy[3]
            .estimate
            .unwrap()
    };
    assert!(get_last_occupancy(1) > 1.5 * get_last_occupancy(0));
}

#[test]
fn draws_changes_and_the_indicator_agree() {
    let fit_series = |seed| {
        fit(&simulate_trials(600, 5, seed), &FitOptions::default())
            .unwrap()
            .trend
            .unwrap()
            .regions
            .remove(0)
            .projected
    };
    let (first_series, second_series): (Series, Series) = (fit_series(6), fit_series(7));
    let change = first_series.change(1, 5).unwrap();
    let mut ratios: Vec<f64> = first_series
        .draws(4000, 1)
        .iter()
        .map(|draw| draw[4] / draw[0] - 1.0)
        .collect();
    ratios.sort_by(f64::total_cmp);
    assert_close(
        ratios[100],
        change.lower.unwrap(),
        compute_quantile_tolerance(change, 4000),
        "lower limit",
    );
    assert_close(
        ratios[3900],
        change.upper.unwrap(),
        compute_quantile_tolerance(change, 4000),
        "upper limit",
    );
    assert_close(
        (1.0 + first_series.growth_rate().estimate.unwrap()).powi(4),
        1.0 + change.estimate.unwrap(),
        1e-12,
        "growth",
    );
    let geometric_mean = ((1.0 + change.estimate.unwrap())
        * (1.0 + second_series.change(1, 5).unwrap().estimate.unwrap()))
    .sqrt();
    assert_close(
        indicator(&[&first_series, &second_series])
            .unwrap()
            .occupancy[4]
            .estimate
            .unwrap(),
        geometric_mean,
        1e-12,
        "indicator",
    );
    assert_close(
        indicator(&[&first_series]).unwrap().occupancy[4]
            .upper
            .unwrap(),
        1.0 + change.upper.unwrap(),
        1e-12,
        "its limit",
    );
    assert!(
        first_series
            .change(1, 9)
            .unwrap_err()
            .to_string()
            .contains("from 1 to 5")
    );
}

#[test]
fn separate_years_match_single_season_fits() {
    let trials = parse_histories(&[
        "11|10|", "00|01|11", "10|11|00", "01|00|10", "00|00|00", "11|00|11",
    ]);
    let full_fit = fit(
        &trials,
        &FitOptions {
            separate_years: true,
            ..FitOptions::default()
        },
    )
    .unwrap();
    let second_fit = fit(
        &parse_histories(&["10", "01", "11", "00", "00", "00"]),
        &FitOptions::default(),
    )
    .unwrap();
    assert_eq!(
        full_fit.trend.as_ref().unwrap().regions[0]
            .projected
            .occupancy[1],
        second_fit.occupancy
    );
    assert_eq!(
        get_coefficient(&full_fit, "2:p:(Intercept)"),
        get_coefficient(&second_fit, "p:(Intercept)")
    );
    assert_eq!(full_fit.site_estimates(&trials).unwrap().site.len(), 18);
}

#[test]
fn change_interval_is_widened_for_an_imprecise_season() {
    let build_estimate = |estimate| hectad_occupancy::Estimate {
        estimate: Some(estimate),
        ..Default::default()
    };
    let series = hectad_occupancy::Series {
        seasons: vec![1970, 2020],
        occupancy: vec![build_estimate(0.7), build_estimate(0.14)],
        logit_covariance: vec![1.6f64.powi(2), 0.1, 0.1, 0.4f64.powi(2)],
    };
    let mut changes: Vec<f64> = series
        .draws(40_000, 1)
        .iter()
        .map(|draw| draw[1] / draw[0] - 1.0)
        .collect();
    changes.sort_by(f64::total_cmp);
    let upper = series.overall_change().unwrap().upper.unwrap();
    assert!(upper > 0.0);
    assert_close(upper, changes[39_000], 0.15, "the upper limit");
}

#[test]
fn dynamic_detection_is_the_mean_over_all_trials() {
    let trials = simulate_trials(400, 4, 8);
    let options = FitOptions {
        p: Some("~w + season".into()),
        ..build_dynamic_options(Model::Conditional)
    };
    let fit = fit(&trials, &options).unwrap();
    let [level, weather_coefficient, season_coefficient] = ["(Intercept)", "w", "season"]
        .map(|name| crate::support::get_coefficient(&fit, &format!("p:{name}")));
    let w = trials.covariates.get("w").unwrap().numbers().unwrap();
    let compute_probability = |(w, &season): (&f64, &i32)| {
        crate::support::logistic(
            level + weather_coefficient * w + season_coefficient * f64::from(season),
        )
    };
    let mean = w
        .iter()
        .zip(&trials.season)
        .map(compute_probability)
        .sum::<f64>()
        / w.len() as f64;
    assert_close(fit.detection.estimate.unwrap(), mean, 1e-9, "detection");
}
