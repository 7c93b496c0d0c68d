//! Small data sets for tests.

use std::path::Path;
use std::sync::Arc;

use hectad_occupancy::{Column, Estimate, Factor, Fit, FitOptions, Model, Sites, Table, Trials};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

pub use hectad_data::math::logistic;

pub fn build_options(model: Model, psi: &str, p: &str) -> FitOptions {
    FitOptions {
        model,
        psi: Some(psi.into()),
        p: Some(p.into()),
        ..FitOptions::default()
    }
}

pub fn build_sites(ids: Vec<String>) -> Arc<Sites> {
    Arc::new(Sites {
        covariates: Table::new(ids.len()),
        ids: Arc::new(ids),
        by_season: None,
    })
}

/// A visit table whose rows are already in order within each site.
pub fn read_trials(path: &Path) -> Trials {
    let mut reader = csv::Reader::from_path(path).unwrap();
    let header = reader.headers().unwrap().clone();
    let mut rows: Vec<csv::StringRecord> = reader.records().map(Result::unwrap).collect();
    rows.sort_by_key(|row| row[0].to_owned());
    let mut table = Table::new(rows.len());
    for (index, name) in header.iter().enumerate() {
        let iter_cells = || {
            rows.iter()
                .map(|row| Some(&row[index]).filter(|cell| !matches!(*cell, "" | "NA")))
        };
        let numbers: Result<Vec<f64>, _> = iter_cells()
            .map(|cell| cell.map_or(Ok(f64::NAN), str::parse))
            .collect();
        table.insert(
            name,
            numbers.map_or_else(|_| Factor::from_values(iter_cells()).into(), Column::from),
        );
    }
    let site = Factor::from_values(rows.iter().map(|row| Some(&row[0])));
    let get_numbers = |name| table.get(name).and_then(Column::numbers);
    Trials {
        sites: build_sites(site.levels.to_vec()),
        site: site.codes.to_vec(),
        season: get_numbers("season").map_or(vec![1; rows.len()], |seasons| {
            seasons.iter().map(|&s| s as i32).collect()
        }),
        detected: get_numbers("detected")
            .unwrap()
            .iter()
            .map(|&outcome| outcome > 0.0)
            .collect(),
        covariates: table.clone(),
        ..Trials::default()
    }
}

#[track_caller]
pub fn assert_close(actual: f64, expected: f64, tolerance: f64, label: &str) {
    assert!(
        (actual - expected).abs() <= tolerance,
        "{label}: got {actual}, expected {expected}"
    );
}

/// The standard error that the upper half of a 95% interval implies.
pub fn compute_standard_error(value: Estimate) -> f64 {
    (value.upper.unwrap() - value.estimate.unwrap()) / 1.96
}

/// Checks an estimate from one simulated data set, whose Monte Carlo error is its standard error.
#[track_caller]
pub fn assert_recovers(value: Estimate, truth: f64, label: &str) {
    assert_close(
        value.estimate.unwrap(),
        truth,
        3.5 * compute_standard_error(value),
        label,
    );
}

/// 3.5 Monte Carlo errors of a 2.5% or 97.5% quantile of `draw_count` normal draws of `value`.
pub fn compute_quantile_tolerance(value: Estimate, draw_count: usize) -> f64 {
    const NORMAL_DENSITY_AT_QUANTILE: f64 = 0.0584;
    let relative_error = (0.025 * 0.975 / draw_count as f64).sqrt() / NORMAL_DENSITY_AT_QUANTILE;
    3.5 * relative_error * compute_standard_error(value)
}

/// Trials from one string of 0s and 1s for each site. A `|` starts the next season, and a 2 is a
/// certain record.
pub fn parse_histories(histories: &[impl AsRef<str>]) -> Trials {
    let mut certainty_flags = Vec::new();
    let mut trials = Trials {
        sites: build_sites(
            (0..histories.len())
                .map(|site| format!("s{site}"))
                .collect(),
        ),
        ..Trials::default()
    };
    for (site, history) in (0..).zip(histories) {
        for (season, visits) in (1..).zip(history.as_ref().split('|')) {
            for outcome in visits.chars() {
                trials.site.push(site);
                trials.season.push(season);
                trials.detected.push(outcome != '0');
                certainty_flags.push(f64::from(outcome == '2'));
            }
        }
    }
    trials.covariates = Table::new(trials.site.len());
    if certainty_flags.contains(&1.0) {
        trials.covariates.insert(Trials::CERTAIN, certainty_flags);
    }
    trials
}

/// Simulated visits with a site covariate `x` in psi and a visit covariate `w` in p. Occupied
/// sites are revisited more, and with several seasons some go unvisited.
pub fn simulate_trials(site_count: usize, seasons: i32, seed: u64) -> Trials {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let x: Vec<f64> = (0..site_count)
        .map(|_| rng.random_range(-2.0..2.0))
        .collect();
    let (mut trials, mut w) = (Trials::default(), Vec::new());
    for (site, &x) in (0..).zip(&x) {
        let mut occupied = rng.random_bool(logistic(x - 0.3));
        let site_effect = rng.random_range(-1.5..1.5);
        for season in 1..=seasons {
            let extra_count = if rng.random_bool(if occupied { 0.7 } else { 0.3 }) {
                rng.random_range(1..4usize).pow(2) + 2
            } else {
                0
            };
            for _ in 0..if seasons == 1 || rng.random_bool(0.7) {
                2 + extra_count
            } else {
                0
            } {
                w.push(rng.random_range(-1.0..1.0));
                trials.site.push(site);
                trials.season.push(season);
                trials.detected.push(
                    rng.random_bool(logistic(w[w.len() - 1] + site_effect - 0.3)) && occupied,
                );
            }
            occupied = rng.random_bool(if occupied {
                0.8
            } else {
                logistic(x / 2.0 - 1.5)
            });
        }
    }
    let mut sites = Arc::unwrap_or_clone(build_sites(
        (0..site_count).map(|site| format!("s{site}")).collect(),
    ));
    sites.covariates.insert("x", x);
    Trials {
        sites: Arc::new(sites),
        covariates: Table::new(w.len()).with("w", w),
        ..trials
    }
}

pub fn get_coefficient(fit: &Fit, name: &str) -> f64 {
    let actual = fit
        .coefficients
        .iter()
        .find(|get_coefficient| get_coefficient.name == name);
    actual
        .and_then(|actual| actual.value.estimate)
        .unwrap_or_else(|| panic!("no value for {name}: {:?}", fit.notes))
}

pub fn with_site_column(mut trials: Trials, name: &str, column: impl Into<Column>) -> Trials {
    Arc::make_mut(&mut trials.sites)
        .covariates
        .insert(name, column);
    trials
}

pub(crate) fn get_site_covariate(trials: &Trials) -> Vec<f64> {
    trials
        .sites
        .covariates
        .get("x")
        .unwrap()
        .numbers()
        .unwrap()
        .to_vec()
}

pub(crate) fn build_dynamic_options(model: Model) -> FitOptions {
    FitOptions {
        gamma: Some("~x + factor(season)".into()),
        epsilon: Some("~1".into()),
        ..build_options(model, "~x", "~w")
    }
}
