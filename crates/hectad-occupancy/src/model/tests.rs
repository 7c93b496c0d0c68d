//! Every model's derivatives against differences of its value.

use std::sync::Arc;

use nalgebra::DVector;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::{LinkFunction, ModelSettings, OccupancyModel, WeightedRows};
use crate::design::{ModelData, PredictionScope};
use crate::optimise::{DerivativeOrder, DifferenceScheme, Objective, approximate_hessian};
use crate::predictor::Predictor;
use crate::specification::ModelSpecification;
use crate::{Counts, FitOptions, Model, Sites, Table, Trials};

/// Ragged visits with outcomes that follow no model.
fn generate_trials(sites: u32, seasons: i32, seed: u64) -> Trials {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut trials = Trials::default();
    let mut weather = Vec::new();
    for site in 0..sites {
        for season in 0..seasons {
            let (rate, weather_value) = ([0.0, 0.4][rng.random_range(0..2)], rng.random::<f64>());
            let is_visited = seasons == 1 || (season != 2 && rng.random_bool(0.7));
            for _ in 0..if is_visited {
                rng.random_range(1..7)
            } else {
                0
            } {
                trials.site.push(site);
                trials.season.push(2000 + season);
                trials.detected.push(rng.random_bool(rate));
                weather.push(weather_value);
            }
        }
    }
    let mut draw_noise = |rows: usize| {
        (0..rows)
            .map(|_| 10.0 * rng.random::<f64>())
            .collect::<Vec<_>>()
    };
    let rows = trials.site.len();
    trials.covariates = Table::new(rows)
        .with("day", draw_noise(rows))
        .with("weather", weather);
    let route: Vec<f64> = (0..sites).map(|site| f64::from(site / 6)).collect();
    let covariates = Table::new(sites as usize)
        .with("forest", draw_noise(sites as usize))
        .with("route", route);
    let ids = Arc::new((0..sites).map(|site| site.to_string()).collect());
    Trials {
        sites: Arc::new(Sites {
            ids,
            covariates,
            by_season: None,
        }),
        ..trials
    }
}

fn assert_derivatives(objective: &dyn Objective, dimension: usize, has_hessian: bool, label: &str) {
    let point = DVector::from_fn(dimension, |i, _| 0.6 * (1.7 * i as f64 + 1.0).sin());
    let order = if has_hessian {
        DerivativeOrder::Hessian
    } else {
        DerivativeOrder::Gradient
    };
    let exact_evaluation = objective.evaluate(point.as_slice(), order);
    for index in 0..dimension {
        let evaluate_perturbed = |step: f64| {
            let mut perturbed_point = point.clone();
            perturbed_point[index] += step;
            objective
                .evaluate(perturbed_point.as_slice(), DerivativeOrder::Gradient)
                .value
        };
        let (finite_difference, actual) = (
            (evaluate_perturbed(1e-4) - evaluate_perturbed(-1e-4)) / 2e-4,
            exact_evaluation.gradient[index],
        );
        assert!(
            (finite_difference - actual).abs() < 2e-5 * (1.0 + finite_difference.abs()),
            "{label}, slope {index}: {actual} against {finite_difference}"
        );
    }
    if has_hessian {
        let error = (approximate_hessian(objective, point.as_slice(), DifferenceScheme::Central)
            - &exact_evaluation.hessian)
            .amax();
        assert!(
            error < 1e-6 * (1.0 + exact_evaluation.hessian.amax()),
            "{label}: the Hessian is out by {error}"
        );
    }
}

fn check_derivatives(trials: &Trials, options: FitOptions, with_revisit_offset: bool) {
    let specification = ModelSpecification::resolve_dense(trials, &options).unwrap();
    let data = ModelData::new(
        trials,
        specification,
        options.base_visits,
        PredictionScope::VisitedSites,
    )
    .unwrap();
    check_data_derivatives(&data, &options, with_revisit_offset);
}

fn check_data_derivatives(data: &ModelData, options: &FitOptions, with_revisit_offset: bool) {
    let has_revisit_offset: Vec<bool> = data
        .frame
        .units
        .iter()
        .map(|unit| unit.is_revisited_undetected())
        .collect();
    let settings = ModelSettings {
        has_revisit_offset: with_revisit_offset.then_some(&has_revisit_offset),
        ..ModelSettings::from_options(options)
    };
    let model = OccupancyModel::new(data, settings);
    let has_hessian = data.groups.is_none() && !(with_revisit_offset && data.frame.is_dynamic());
    let label = format!("{options:?}, shift {with_revisit_offset}");
    assert_derivatives(
        &model.build_objective(None),
        model.dimension,
        has_hessian,
        &label,
    );
    let state = data.specification.get_state();
    for (predictor, is_log) in [(state, false), (Predictor::Detection, false)]
        .into_iter()
        .chain(model.has_abundance().then_some((state, true)))
    {
        let build_rows = |_| WeightedRows {
            rows: (0..20).collect(),
            weights: (1..=20).map(f64::from).collect(),
        };
        let mut mean = model.build_mean_probability(
            predictor,
            (0..data.frame.season_count).map(build_rows).collect(),
        );
        if is_log {
            mean.link = LinkFunction::Log;
        }
        assert_derivatives(
            &mean,
            model.dimension,
            true,
            &format!("mean {predictor} of {label}"),
        );
    }
}

fn build_options(model: Model, psi: &str, p: &str) -> FitOptions {
    FitOptions {
        model,
        psi: Some(psi.into()),
        p: Some(p.into()),
        ..FitOptions::default()
    }
}

#[test]
fn single_season_derivatives_match_finite_differences() {
    for (seed, model) in (0..).zip(Model::ALL) {
        let trials = generate_trials(3000, 1, seed);
        for counts in [Counts::Poisson, Counts::Negbin] {
            let extra_formula = model.counts_visits().then(|| "~forest".to_owned());
            let options = build_options(
                model,
                "~forest + offset(weather)",
                "~day + I(day^2) + offset(forest/10)",
            );
            check_derivatives(
                &trials,
                FitOptions {
                    counts,
                    extra: extra_formula,
                    base_visits: Some(2),
                    ..options
                },
                false,
            );
            check_derivatives(
                &trials,
                FitOptions {
                    model,
                    counts,
                    ..FitOptions::default()
                },
                false,
            );
        }
    }
    check_derivatives(
        &generate_trials(200, 1, 9),
        build_options(Model::Conditional, "~forest", "~day"),
        true,
    );
}

#[test]
fn random_intercept_derivatives_match_finite_differences() {
    let trials = generate_trials(90, 1, 3);
    for (psi, p) in [
        ("~forest + (1|route)", "~day"),
        ("~forest", "~day + (1|site)"),
        ("~1", "~(1|route)"),
    ] {
        for (model, with_revisit_offset) in [
            (Model::Anchored, false),
            (Model::Conditional, false),
            (Model::Conditional, true),
        ] {
            for nodes in [Some(1), Some(3), None] {
                check_derivatives(
                    &trials,
                    FitOptions {
                        nodes,
                        ..build_options(model, psi, p)
                    },
                    with_revisit_offset,
                );
            }
        }
    }
}

#[test]
fn dynamic_derivatives_match_finite_differences() {
    let trials = generate_trials(1100, 5, 4);
    for (model, with_revisit_offset) in [
        (Model::Anchored, false),
        (Model::Conditional, false),
        (Model::Conditional, true),
    ] {
        check_derivatives(
            &trials,
            FitOptions {
                model,
                ..FitOptions::default()
            },
            with_revisit_offset,
        );
        let (gamma, epsilon) = (
            Some("~factor(season) + forest".into()),
            Some("~weather + season:forest".into()),
        );
        check_derivatives(
            &trials,
            FitOptions {
                gamma,
                epsilon,
                ..build_options(model, "~forest", "~day + season")
            },
            with_revisit_offset,
        );
    }
}

#[test]
fn sparse_factor_derivatives_match_finite_differences() {
    let (psi, p) = (
        "~forest + factor(route)",
        "~day + factor(route) + factor(visit):I(day > 5)",
    );
    for with_revisit_offset in [false, true] {
        check_derivatives(
            &generate_trials(100, 1, 6),
            build_options(Model::Conditional, psi, p),
            with_revisit_offset,
        );
    }
    let gamma = Some("~weather + factor(route)".into());
    check_derivatives(
        &generate_trials(100, 4, 7),
        FitOptions {
            gamma,
            ..build_options(Model::Anchored, psi, p)
        },
        false,
    );
}

#[test]
fn long_history_derivatives_match_finite_differences() {
    for (season_count, p) in [
        (1, "~day + factor(route)"),
        (1, "~day + (1|site)"),
        (2, "~day"),
    ] {
        let mut trials = generate_trials(200, season_count, 8);
        // The first 150 trials become one unit with a detection, and the next 150 one without.
        for row in 0..300 {
            (trials.site[row], trials.season[row]) = (row as u32 / 150, 2000);
            trials.detected[row] &= row < 150;
        }
        check_derivatives(
            &trials,
            build_options(Model::Conditional, "~forest", p),
            false,
        );
    }
}

#[test]
fn dynamic_site_effect_derivatives_match_finite_differences() {
    let trials = generate_trials(100, 4, 5);
    let options = FitOptions {
        model: Model::Conditional,
        nodes: Some(5),
        ..FitOptions::default()
    };
    let mut specification = ModelSpecification::resolve_dense(&trials, &options).unwrap();
    specification.get_mut(Predictor::Detection).grouping = Some("site".into());
    let data = ModelData::new(&trials, specification, None, PredictionScope::VisitedSites).unwrap();
    check_data_derivatives(&data, &options, false);
    check_data_derivatives(&data, &options, true);
}

/// The same with about half of the records certain, and with every type of visit if `has_types`.
fn add_certainty(mut trials: Trials, has_types: bool) -> Trials {
    let rows = 0..trials.site.len();
    let flags = Vec::from_iter(rows.clone().map(|row| f64::from(row % 5 < 2)));
    trials.covariates.insert(Trials::CERTAIN, flags);
    if has_types {
        let types = Vec::from_iter(rows.map(|row| [1.0, 2.0, 3.0, 3.0][row % 4]));
        trials.covariates.insert(Trials::FALSE_POSITIVE_TYPE, types);
    }
    trials
}

/// Models of false positives and of abundance, with their trials.
fn list_extended_models() -> Vec<(Trials, FitOptions)> {
    let mut models = Vec::new();
    for (model, seasons) in [
        (Model::Anchored, 1),
        (Model::Conditional, 1),
        (Model::Conditional, 4),
    ] {
        let trials = generate_trials(300, seasons, 8);
        let options = FitOptions {
            fp: Some("~day + offset(weather)".into()),
            gamma: (seasons > 1).then(|| "~weather + factor(season)".into()),
            ..build_options(
                model,
                "~forest",
                if seasons > 1 { "~day + season" } else { "~day" },
            )
        };
        let certainty_options = FitOptions {
            b: Some("~weather".into()),
            ..options.clone()
        };
        models.extend([false, true].map(|has_types| {
            (
                add_certainty(trials.clone(), has_types),
                certainty_options.clone(),
            )
        }));
        if seasons == 1 {
            for abundance in [
                "~forest + offset(weather)",
                "~offset(forest/2) + weather - 1",
                "~1",
            ] {
                let (abundance, p) = (
                    Some(abundance.into()),
                    (abundance != "~1").then(|| "~day + forest".into()),
                );
                models.push((
                    trials.clone(),
                    FitOptions {
                        model,
                        abundance,
                        p,
                        ..FitOptions::default()
                    },
                ));
            }
        }
        models.push((trials, options));
    }
    models
}

#[test]
fn false_positive_and_abundance_derivatives_match_finite_differences() {
    for (trials, options) in list_extended_models() {
        check_derivatives(&trials, options, false);
    }
}

#[test]
fn forecasts_multiply_to_the_likelihood() {
    let mut models = list_extended_models();
    models.retain(|(_, options)| options.model == Model::Conditional && options.b.is_none());
    // With hundreds of individuals a prediction rounds to 1, and a miss has no logarithm.
    models.retain(|(_, options)| {
        (options.abundance.as_ref()).is_none_or(|formula| !formula.contains("offset(forest/2)"))
    });
    for (psi, p) in [
        ("~forest", "~day"),
        ("~forest", "~day + (1|site)"),
        ("~forest + (1|site)", "~day"),
    ] {
        models.push((
            generate_trials(100, 1, 2),
            build_options(Model::Conditional, psi, p),
        ));
    }
    for (trials, options) in models {
        let specification = ModelSpecification::resolve_dense(&trials, &options).unwrap();
        let data =
            ModelData::new(&trials, specification, None, PredictionScope::VisitedSites).unwrap();
        let model = OccupancyModel::new(&data, ModelSettings::from_options(&options));
        let point =
            Vec::from_iter((0..model.dimension).map(|i| 0.6 * (1.7 * i as f64 + 1.0).sin()));
        let predictions = model.forecast_sites(&point, &data.frame.list_visited_sites(), &[]);
        let outcomes = predictions.iter().zip(&trials.detected);
        let actual: f64 = outcomes
            .map(|(p, &is_detected)| if is_detected { p.ln() } else { (1.0 - p).ln() })
            .sum();
        let expected = model
            .build_objective(None)
            .evaluate(&point, DerivativeOrder::Gradient)
            .value;
        assert!(
            (actual - expected).abs() < 1e-6,
            "{options:?}: {actual} against {expected}"
        );
    }
}
