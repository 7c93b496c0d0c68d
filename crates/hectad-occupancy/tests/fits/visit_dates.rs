//! Visits spread evenly over a season: the more a site gets, the earlier its first one comes.

use hectad_occupancy::{FitOptions, Source, Table, Trials, fit};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::{Distribution, Poisson};

use crate::support::{assert_recovers, build_sites, logistic, with_site_column};

/// Occupancy is 0.25 throughout, and by the last season occupied sites get four times the revisits.
fn simulate_trials(site_count: u32, seasons: i32, detection: fn(f64) -> f64) -> Trials {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let (mut trials, mut days) = (Trials::default(), Vec::new());
    for site in 0..site_count {
        let mut occupied = rng.random_bool(0.25);
        for season in 1..=seasons {
            let preference_strength = if seasons == 1 {
                3.0
            } else {
                3.0 * f64::from(season - 1) / f64::from(seasons - 1)
            };
            let revisits: f64 = Poisson::new(1.0 + preference_strength * f64::from(occupied))
                .unwrap()
                .sample(&mut rng);
            let mut values: Vec<f64> = (0..=revisits as usize)
                .map(|_| rng.random_range(100.0..260.0))
                .collect();
            values.sort_by(f64::total_cmp);
            for day in values {
                days.push(day);
                trials.site.push(site);
                trials.season.push(season);
                trials
                    .detected
                    .push(rng.random_bool(detection(day)) && occupied);
            }
            occupied = rng.random_bool(if occupied { 0.9 } else { 0.1 / 3.0 });
        }
    }
    let sites = build_sites((0..site_count).map(|site| site.to_string()).collect());
    Trials {
        sites,
        covariates: Table::new(days.len()).with("day", days),
        ..trials
    }
}

#[test]
fn visit_dates_cause_no_false_trend() {
    let change = fit(&simulate_trials(20_000, 6, |_| 0.4), &FitOptions::default())
        .unwrap()
        .change()
        .unwrap();
    assert_recovers(change, 0.0, "change");
}

#[test]
fn base_day_removes_bias_from_seasonal_detection() {
    let trials = simulate_trials(30_000, 1, |day| {
        logistic(0.5 - ((day - 190.0) / 50.0).powi(2))
    });
    let default = FitOptions {
        p: Some("~day + I(day^2)".into()),
        ..FitOptions::default()
    };
    assert_recovers(fit(&trials, &default).unwrap().occupancy, 0.25, "occupancy");
    let user_fit = fit(
        &trials,
        &FitOptions {
            psi: Some("~1".into()),
            ..default
        },
    )
    .unwrap();
    assert!(
        user_fit.raised_from.or(user_fit.occupancy.estimate) < Some(0.22)
            && user_fit.notes.join(" ").contains("add `base_day`")
    );
}

#[test]
fn default_detection_formula_adds_base_day_to_user_psi() {
    let trials = Trials {
        source: Source::Checklists,
        ..simulate_trials(30_000, 1, |day| {
            logistic(0.5 - ((day - 190.0) / 50.0).powi(2))
        })
    };
    let [default_fit, fit_without_base_day] = ["~1", "~1 - base_day"].map(|psi| {
        let options = FitOptions {
            psi: Some(psi.into()),
            ..FitOptions::default()
        };
        fit(&trials, &options).unwrap()
    });
    assert_recovers(default_fit.occupancy, 0.25, "occupancy");
    assert!(default_fit.notes.join(" ").contains("gained `base_day`"));
    assert_eq!(
        default_fit.conditional_occupancy,
        fit_without_base_day.conditional_occupancy
    );
    assert!(default_fit.site_estimates(&trials).is_ok());
    assert_eq!(
        fit_without_base_day.n_parameters,
        default_fit.n_parameters - 1
    );
}

#[test]
fn absence_only_term_is_omitted_or_penalised_when_rare() {
    let mut trials = Trials {
        source: Source::Lists,
        ..simulate_trials(3000, 1, |_| 0.4)
    };
    let non_detection_rows: Vec<usize> = (0..trials.site.len())
        .filter(|&row| !trials.detected[row])
        .collect();
    let mut compute_standard_error = |absences: usize| {
        let flag_non_detection =
            |row: usize| f64::from(non_detection_rows[..absences].contains(&row));
        trials.covariates.insert(
            "absence_only",
            (0..trials.site.len())
                .map(flag_non_detection)
                .collect::<Vec<_>>(),
        );
        let coefficients = fit(&trials, &FitOptions::default()).unwrap().coefficients;
        coefficients
            .into_iter()
            .find(|values| values.name == "p:absence_only")?
            .se
    };
    assert_eq!(compute_standard_error(2), None);
    assert!(compute_standard_error(12).is_some_and(|standard_error| standard_error < 5.1));
}

#[test]
fn detection_curve_excludes_outlying_days() {
    let mut trials = simulate_trials(1000, 1, |day| {
        logistic(((day - 180.0) / 50.0).powi(2) - 2.0)
    });
    let mut days = trials
        .covariates
        .get("day")
        .unwrap()
        .numbers()
        .unwrap()
        .to_vec();
    days[0] = 3.0;
    trials.covariates.insert("day", days);
    let options = FitOptions {
        psi: Some("~1".into()),
        p: Some("~day + I(day^2)".into()),
        ..FitOptions::default()
    };
    let fit = fit(&trials, &options).unwrap();
    assert!(fit.effect_curves()[0].values[0] > 100.0);
    assert!(fit.site_estimates(&trials).unwrap().detection[0] < Some(0.75));
}

#[test]
fn single_season_default_with_positions_is_unbiased_under_knowledge() {
    const SITE_COUNT: u32 = 6000;
    let mut trials = simulate_trials(SITE_COUNT, 1, |day| {
        logistic(0.5 - ((day - 190.0) / 50.0).powi(2))
    });
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(2);
    let lengths = Vec::from_iter(
        trials
            .site
            .iter()
            .map(|_| f64::from(rng.random_range(1..9))),
    );
    trials.covariates.insert("list_length", lengths);
    trials.source = Source::Lists;
    for (name, minimum) in [("longitude", -2.0), ("latitude", 52.0)] {
        let degrees = Vec::from_iter((0..SITE_COUNT).map(|_| minimum + rng.random::<f64>()));
        trials = with_site_column(trials, name, degrees);
    }
    let fit = fit(&trials, &FitOptions::default()).unwrap();
    assert!(!fit.variances.is_empty() && fit.raised_from.is_none());
    assert_recovers(fit.occupancy, 0.25, "occupancy");
    assert!(fit.conditional_occupancy.lower > fit.occupancy.estimate);
}
