//! Irregular rows and set-aside records: no term is lost to them, and no estimate contradicts them.

use hectad_occupancy::{
    Column, DiagnosisOptions, Estimate, Factor, Fit, FitOptions, Model, RegionTrend, Table, Trials,
    Verdict, diagnose, fit,
};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::support::{
    assert_close, build_options, parse_histories, simulate_trials, with_site_column,
};

/// Sites `0..72` form region 0 and 24 each the others. Over three seasons, 54 occupied sites of
/// region 0 fall to 18, and the other regions stay at a half.
fn simulate_regional_decline(region_count: usize) -> (Trials, Vec<f64>) {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(3);
    let regions =
        Vec::from_iter((0..48 + 24 * region_count).map(|site| site.saturating_sub(48) / 24));
    let mut histories = Vec::new();
    for (site, &region) in regions.iter().enumerate() {
        let seasons = [3, 2, 1].map(|quarters| {
            let is_occupied = site % 4 < if region == 0 { quarters } else { 2 };
            String::from_iter((0..4).map(|_| {
                if is_occupied && rng.random_bool(0.6) {
                    '1'
                } else {
                    '0'
                }
            }))
        });
        histories.push(seasons.join("|"));
    }
    let trials = parse_histories(&Vec::from_iter(histories.iter().map(String::as_str)));
    (
        trials,
        regions.into_iter().map(|region| region as f64).collect(),
    )
}

fn fit_regions(trials: &Trials) -> Fit {
    let region = Some("county".into());
    fit(
        trials,
        &FitOptions {
            region,
            ..FitOptions::default()
        },
    )
    .unwrap()
}

fn assert_only_region_zero_declines(fit: &Fit, region_count: usize) {
    let regions = &fit.trend.as_ref().unwrap().regions;
    assert_eq!(regions.len(), 1 + region_count);
    let get_change = |region: &RegionTrend| region.projected.overall_change().unwrap();
    let decline = get_change(&regions[1]);
    assert!(
        decline.lower < Some(-2.0 / 3.0)
            && decline.upper > Some(-2.0 / 3.0)
            && decline.upper < Some(-0.3),
        "{decline:?}"
    );
    assert!(
        regions[2..]
            .iter()
            .all(|region| get_change(region).estimate > Some(-0.3))
    );
}

#[test]
fn a_blank_region_keeps_the_region_term() {
    let (trials, mut regions) = simulate_regional_decline(5);
    let mut trial_regions = Vec::from_iter(trials.site.iter().map(|&site| regions[site as usize]));
    trial_regions[0] = f64::NAN;
    regions[100] = f64::NAN;
    let labels = Vec::from_iter(
        regions
            .iter()
            .map(|region| (!region.is_nan()).then(|| format!("C{region}"))),
    );
    let factor = Factor::from_values(labels.iter().map(Option::as_deref));
    let mut variants = Vec::from(
        [Column::from(regions), factor.into()]
            .map(|column| with_site_column(trials.clone(), "county", column)),
    );
    variants.push(Trials {
        covariates: trials.covariates.clone().with("county", trial_regions),
        ..trials
    });
    for trials in variants {
        let fit = fit_regions(&trials);
        assert_only_region_zero_declines(&fit, 5);
        assert_eq!(fit.n_visits, trials.site.len());
        assert!(fit.notes.join(" ").contains("`county` is missing"));
        assert!(
            fit.site_estimates(&trials)
                .unwrap()
                .psi
                .iter()
                .all(Option::is_some)
        );
    }
}

#[test]
fn regions_have_their_own_trends_at_any_count() {
    for region_count in [41, 60] {
        let (trials, regions) = simulate_regional_decline(region_count);
        assert_only_region_zero_declines(
            &fit_regions(&with_site_column(trials, "county", regions)),
            region_count,
        );
    }
}

#[test]
fn default_detection_follows_the_columns_and_imputes_missing_values() {
    let mut trials = simulate_trials(600, 1, 1);
    let w = trials
        .covariates
        .get("w")
        .unwrap()
        .numbers()
        .unwrap()
        .to_vec();
    let mut effort = Vec::from_iter(w.iter().map(|w| w.exp()));
    let mut fit_with = |effort: &[f64]| {
        trials.covariates.insert("effort", effort.to_vec());
        let fit = fit(&trials, &FitOptions::default()).unwrap();
        assert_eq!(fit.n_visits, effort.len());
        fit
    };
    let complete_fit = fit_with(&effort);
    assert_eq!(complete_fit.formulas[1].1, "~log(effort)");
    effort
        .iter_mut()
        .step_by(7)
        .for_each(|value| *value = f64::NAN);
    let imputed_fit = fit_with(&effort);
    assert_eq!(imputed_fit.formulas, complete_fit.formulas);
    assert!(imputed_fit.notes.join(" ").contains("`effort` is missing"));
    assert!(
        imputed_fit.occupancy.estimate > complete_fit.occupancy.lower
            && imputed_fit.occupancy.estimate < complete_fit.occupancy.upper
    );
    effort[1] = 0.0;
    assert_eq!(fit_with(&effort).formulas[1].1, "~log(effort + 1)");
    assert_eq!(fit_with(&w).formulas[1].1, "~effort");
}

#[test]
fn lone_records_raise_an_estimate_or_reject_it() {
    let fit_with_lone_records = |copies: usize| {
        let histories = [
            vec!["1010"; 5 * copies],
            vec!["0000"; 13 * copies],
            vec![""; 2 * copies],
        ]
        .concat();
        let mut trials = parse_histories(&histories);
        trials.lone_records = (13 * copies..20 * copies)
            .map(|site| (site as u32, 1))
            .collect();
        assert_eq!(
            (trials.count_sites(), trials.count_detected_sites()),
            (20 * copies, 12 * copies)
        );
        fit(&trials, &FitOptions::default()).unwrap()
    };
    let constrained_fit = fit_with_lone_records(1);
    assert_eq!(
        (
            constrained_fit.n_sites,
            constrained_fit.n_detected_sites,
            constrained_fit.n_set_aside_records,
            constrained_fit.naive_occupancy
        ),
        (20, 12, 7, 0.6)
    );
    for occupancy in [
        constrained_fit.occupancy,
        constrained_fit.conditional_occupancy,
    ] {
        assert_eq!(
            (occupancy.estimate, occupancy.lower),
            (Some(0.6), Some(0.6))
        );
        assert!(occupancy.upper > Some(0.7));
    }
    assert!(constrained_fit.notes[0].contains("raised to 60%") && constrained_fit.is_informative());
    let rejected_fit = fit_with_lone_records(10);
    assert_eq!(
        [rejected_fit.occupancy, rejected_fit.conditional_occupancy],
        [Estimate::default(); 2]
    );
    assert!(
        rejected_fit.notes[0].contains("no estimate")
            && rejected_fit.notes[0].contains("`detected`")
    );
}

#[test]
fn no_mean_over_sites_is_below_the_recorded_proportion() {
    for seed in 0..8 {
        let season_count = [1, 3][seed as usize % 2];
        let regions = Vec::from_iter((0..120).map(|site| f64::from(site % 3)));
        let mut trials =
            with_site_column(simulate_trials(120, season_count, seed), "county", regions);
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        trials.lone_records = Vec::from_iter(
            (0..15 * seed).map(|_| (rng.random_range(0..120), rng.random_range(1..=season_count))),
        );
        let compute_bound = |region: &str, season: i32| {
            let is_member = |site: u32| region == "all" || region == (site % 3).to_string();
            let recorded_count = trials
                .filter(|site, label| is_member(site) && label == season)
                .count_detected_sites();
            recorded_count as f64 / trials.filter(|site, _| is_member(site)).count_sites() as f64
        };
        let trend = fit_regions(&trials).trend.unwrap();
        let regional_estimates = trend.regions.iter().flat_map(|region| {
            [&region.projected, &region.smoothed].map(|series| (region.region.as_str(), series))
        });
        for (region, series) in
            regional_estimates.chain(trend.conditional.iter().map(|series| ("all", series)))
        {
            for (value, &season) in series.occupancy.iter().zip(&series.seasons) {
                let values = [
                    Some(compute_bound(region, season)),
                    value.lower,
                    value.estimate,
                    value.upper,
                ];
                assert!(
                    values
                        .iter()
                        .flatten()
                        .is_sorted_by(|a, b| **a <= *b + 1e-12),
                    "seed {seed}, {region}: {values:?}"
                );
            }
        }
    }
}

#[test]
fn predict_uses_the_season_column() {
    let trials = simulate_trials(300, 4, 3);
    let transitions = FitOptions {
        gamma: Some("~1".into()),
        epsilon: Some("~1".into()),
        ..build_options(Model::Conditional, "~x", "~w")
    };
    let fit = fit(&trials, &transitions).unwrap();
    let sites = trials
        .sites
        .covariates
        .take(&[0; 7])
        .with("season", vec![1.0, 2.0, 3.0, 4.0, 5.0, 0.0, f64::NAN]);
    let predictions = fit.predict(&sites).unwrap();
    let mut expected = fit.site_estimates(&trials).unwrap().psi[..4].to_vec();
    let [gamma, epsilon] = ["gamma", "epsilon"].map(|name| {
        crate::support::logistic(crate::support::get_coefficient(
            &fit,
            &format!("{name}:(Intercept)"),
        ))
    });
    expected.push(expected[3].map(|psi| psi * (1.0 - epsilon) + (1.0 - psi) * gamma));
    for (prediction, expected) in predictions.iter().zip(expected) {
        assert_close(
            prediction.occupancy.estimate.unwrap(),
            expected.unwrap(),
            1e-9,
            "prediction",
        );
    }
    assert_eq!(
        Vec::from_iter(
            predictions[3..6]
                .iter()
                .map(|prediction| prediction.outside_range)
        ),
        [false, true, true]
    );
    assert!(
        predictions[5..]
            .iter()
            .all(|prediction| prediction.occupancy.estimate.is_none())
    );
    let fractional_season_table = Table::new(1).with("x", vec![0.0]).with("season", vec![1.5]);
    assert!(
        fit.predict(&fractional_season_table)
            .unwrap_err()
            .to_string()
            .contains("whole number")
    );
}

#[test]
fn the_verdict_is_untested_without_revisits_or_an_estimate() {
    for (histories, expected) in [
        (["1", "0", "0", "1"], Verdict::Untested),
        (["10", "00", "11", "01"], Verdict::Untested),
        (["0", "000", "00", "0"], Verdict::Untested),
        (["110", "0", "0", "101"], Verdict::NoEvidence),
    ] {
        let trials = parse_histories(&histories);
        let fit = fit(&trials, &FitOptions::default()).unwrap();
        let diagnosis = diagnose(&trials, &fit, &DiagnosisOptions::default()).unwrap();
        assert_eq!(
            (diagnosis.verdict, diagnosis.test),
            (expected, None),
            "{histories:?}"
        );
    }
}

#[test]
fn one_short_history_does_not_lower_the_base_visits() {
    let histories = [vec!["001"; 5], vec!["110"; 10], vec!["000"; 24], vec!["00"]].concat();
    let fit = fit(&parse_histories(&histories), &FitOptions::default()).unwrap();
    assert_eq!(fit.visits.base_visits, 3);
    assert_eq!(fit.occupancy, fit.conditional_occupancy);
}
