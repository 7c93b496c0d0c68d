//! A goodness-of-fit test that keeps its size when detections trigger revisits.
//!
//! It is a likelihood-ratio test of added terms: functions of a unit's earlier outcomes, and the
//! squares of the fitted linear predictors (the link test of Pregibon 1980). Each is known before
//! the visit, so the test is valid however the visits were chosen, unlike a comparison of whole
//! histories.
//!
//! A hierarchical model may have no log-likelihood, so its test is Wald's. Only its fixed effects
//! are squared, since a fitted latent effect depends on the outcomes that it would be tested on.

use nalgebra::{DMatrix, DVector};
use serde::{Deserialize, Serialize};

use super::histories::{HistoryTest, test_histories};
use super::revisit_test::maximise_from;
use crate::design::{ModelData, ModelFrame, PredictionScope};
use crate::estimate::{compute_chi_square_tail, logit};
use crate::hierarchical::Dynamics;
use crate::model::{FIXED_EFFECTS, LatentPosterior, ModelSettings, OccupancyModel};
use crate::optimise::maximise_newton;
use crate::predictor::Predictor;
use crate::specification::Method;
use crate::{Error, Fit, FitOptions, Message, Model, Result, Trials, message};
use hectad_data::cancellable;

/// How well a model fits its data.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct GoodnessOfFit {
    /// Twice the gain in log-likelihood from adding `checks` to the model; with latent terms, Wald's
    /// statistic for their coefficients.
    pub statistic: f64,
    /// The number of those that the data can support.
    pub df: usize,
    /// A small value means that the model misses something.
    pub p_value: f64,
    /// What was added, in plain words.
    pub checks: Vec<String>,
    /// MacKenzie and Bailey's test of the conditional model, for one season of a fixed design.
    pub mackenzie_bailey: Option<HistoryTest>,
}

/// Tests `fit` against the `trials` that it was fitted to.
pub fn goodness_of_fit(trials: &Trials, fit: &Fit) -> Result<GoodnessOfFit> {
    cancellable(|| test_added_terms(trials, fit))
}

fn test_added_terms(trials: &Trials, fit: &Fit) -> Result<GoodnessOfFit> {
    if !fit.prediction_model.season_fits.is_empty() {
        return Err(Error::Settings(message!(
            "separate years have no joint test of fit; test one season at a time, with {}",
            Message::option("season")
        )));
    }
    if let Some(option) = fit.options.find_extension() {
        return Err(Error::Settings(message!(
            "{} tests the usual likelihood, and cannot be combined with {}; compare the fits by cross-validation instead",
            Message::option("gof"),
            Message::option(option)
        )));
    }
    let data = fit.rebuild_data(trials, PredictionScope::VisitedSites)?;
    let make_no_estimate_error =
        || Error::Data("this fit has no estimate to test; its notes say why".into());
    match data.specification.method {
        Method::MaximumLikelihood => {
            let model = OccupancyModel::new(&data, ModelSettings::from_options(&fit.options));
            let point = model.to_parameters(&fit.prediction_model.coefficients);
            test_likelihood_ratio(&model, fit, point.ok_or_else(make_no_estimate_error)?)
        }
        Method::Hierarchical(_) if fit.prediction_model.latent.is_none() => {
            Err(make_no_estimate_error())
        }
        Method::Hierarchical(dynamics) => test_wald(&data, fit, dynamics),
    }
}

/// An added term: its predictor, its name, and its value in each of the original trials.
type Check = (Predictor, &'static str, Vec<f64>);

fn test_likelihood_ratio(
    model: &OccupancyModel,
    fit: &Fit,
    point: DVector<f64>,
) -> Result<GoodnessOfFit> {
    let (occupancy, detection) = model.compute_probabilities(point.as_slice());
    let logits = [occupancy, detection].map(|values| values.into_iter().map(logit).collect());
    let checks = build_checks(&model.data.frame, fit.model, logits);
    let trials = add_check_columns(model.data.frame.trials, &checks);
    let data = add_check_terms(&trials, model.data, &checks)?;
    let null_maximum = maximise_newton(&model.build_objective(None), point, &[]);
    let alternative_maximum = maximise_from(
        &OccupancyModel::new(&data, model.settings),
        (model, &null_maximum),
    );
    Ok(GoodnessOfFit {
        mackenzie_bailey: test_histories(model.data, &fit.options)?,
        ..summarise_test(
            2.0 * (alternative_maximum.value - null_maximum.value),
            &data,
            &checks,
        )
    })
}

fn test_wald(null_data: &ModelData, fit: &Fit, dynamics: Dynamics) -> Result<GoodnessOfFit> {
    let logits = [Predictor::Occupancy, Predictor::Detection]
        .map(|predictor| compute_fixed_logits(null_data, fit, predictor));
    let checks = build_checks(&null_data.frame, fit.model, logits);
    let trials = add_check_columns(null_data.frame.trials, &checks);
    let data = add_check_terms(&trials, null_data, &checks)?;
    let compute_statistic = |posterior: LatentPosterior| {
        let mut gradients = Vec::new();
        for (predictor, _, index) in list_added_columns(&data, &checks) {
            let design = &data.get_predictor(predictor).design;
            let term = posterior.find_term(FIXED_EFFECTS, predictor.to_link())?;
            let weights = design.to_original_scale.row(index);
            let slope_weights = weights.iter().skip(usize::from(design.has_intercept()));
            let mut gradient = vec![0.0; posterior.fit.design.get_dimension()];
            for (parameter, &weight) in posterior.fit.design.get_range(term).zip(slope_weights) {
                gradient[parameter] = weight;
            }
            gradients.push(gradient);
        }
        let (view, count) = (posterior.fit.view(), gradients.len());
        let compute_estimate = |gradient: &Vec<f64>| {
            gradient
                .iter()
                .zip(view.get_mean())
                .map(|(weight, mean)| weight * mean)
                .sum::<f64>()
        };
        let estimates = DVector::from_iterator(count, gradients.iter().map(compute_estimate));
        let covariance = DMatrix::from_vec(count, count, view.compute_covariance(&gradients));
        Some(estimates.dot(&covariance.cholesky()?.solve(&estimates)))
            .filter(|statistic| statistic.is_finite())
    };
    let statistic = LatentPosterior::fit(&data, &build_wald_options(&data, fit), dynamics, false)?
        .and_then(compute_statistic)
        .ok_or_else(|| {
            Error::Data(message!(
                "the model did not converge with the terms that {} adds; run it without that option",
                Message::option("gof")
            ))
        })?;
    Ok(summarise_test(statistic, &data, &checks))
}

/// The options of `fit`. In one season, the standard deviations of the user's groupings in p are held
/// at their estimates: the added terms could take one to 0, where Wald's test rejects too often.
fn build_wald_options(data: &ModelData, fit: &Fit) -> FitOptions {
    let mut options = fit.options.clone();
    if !data.frame.is_dynamic() && options.p.is_some() {
        for variance in &fit.variances {
            if let Some(sd) = variance
                .sd
                .estimate
                .filter(|_| variance.name.starts_with("p:(1|"))
            {
                options.prior.push(format!("{}={sd}", variance.name));
            }
        }
    }
    options
}

/// The part of the logit of `predictor` that is due to the fixed effects of the hierarchical `fit`.
fn compute_fixed_logits(data: &ModelData, fit: &Fit, predictor: Predictor) -> Vec<f64> {
    let design = &data.get_predictor(predictor).design;
    let mut parameters = DVector::zeros(design.column_count());
    for (column, index) in &design.columns {
        let name = format!("{predictor}:{column}");
        let coefficient = fit.coefficients.iter().find(|entry| entry.name == name);
        if let Some((index, coefficient)) = index.zip(coefficient) {
            parameters[index] = coefficient.value.estimate.unwrap_or(0.0);
        }
    }
    design
        .to_original_scale
        .solve_upper_triangular_mut(&mut parameters);
    design
        .basis
        .compute_logits(parameters.as_slice(), design.rows)
}

/// The terms that apply to `model`, given the logits of each site's occupancy and each trial's detection.
fn build_checks(
    frame: &ModelFrame,
    model: Model,
    [occupancy, detection]: [Vec<f64>; 2],
) -> Vec<Check> {
    let mut columns = [(); 5].map(|()| vec![f64::NAN; frame.trials.site.len()]);
    let square_logit = |logit: f64| logit.clamp(-10.0, 10.0).powi(2);
    for unit in &frame.units {
        let mut detection_count = 0.0;
        for trial in unit.rows().map(|trial| trial as usize) {
            let earlier_visits = trial - unit.start as usize;
            let previous_detected = earlier_visits > 0 && frame.detected[trial - 1];
            detection_count += f64::from(previous_detected);
            let values = [
                f64::from(previous_detected),
                detection_count / (earlier_visits as f64 + 1.0),
                f64::from(detection_count > 0.0),
                square_logit(detection[trial]),
                square_logit(occupancy[unit.site as usize]),
            ];
            let row = frame.get_original_row(trial);
            for (column, value) in columns.iter_mut().zip(values) {
                column[row] = value;
            }
        }
    }
    let reads_undetected_revisits = model != Model::Anchored || frame.base_visits > 1;
    let terms = [
        (Predictor::Detection, true, "a record on the last visit"),
        (
            Predictor::Detection,
            true,
            "the share of earlier visits with a record",
        ),
        (
            Predictor::Detection,
            reads_undetected_revisits,
            "any earlier record",
        ),
        (
            Predictor::Detection,
            true,
            "a bend in the predictor of detection",
        ),
        (
            Predictor::Occupancy,
            !frame.is_dynamic(),
            "a bend in the predictor of occupancy",
        ),
    ];
    (terms.into_iter().zip(columns))
        .filter(|((_, is_applicable, _), _)| *is_applicable)
        .map(|((predictor, _, name), column)| (predictor, name, column))
        .collect()
}

fn add_check_columns(trials: &Trials, checks: &[Check]) -> Trials {
    let mut extended_trials = trials.clone();
    if extended_trials.covariates.columns().next().is_none() {
        extended_trials.covariates = crate::Table::new(trials.site.len());
    }
    for (_, name, column) in checks {
        extended_trials.covariates.insert(name, column.clone());
    }
    extended_trials
}

/// The model of `null_data` with the terms `checks`, whose columns `trials` has.
fn add_check_terms<'a>(
    trials: &'a Trials,
    null_data: &ModelData,
    checks: &[Check],
) -> Result<ModelData<'a>> {
    let mut specification = null_data.specification.clone();
    for (predictor, name, _) in checks {
        specification.add_term(*predictor, &format!("`{name}`"))?;
    }
    let base_visits = Some(null_data.frame.base_visits as usize);
    ModelData::new(
        trials,
        specification,
        base_visits,
        PredictionScope::VisitedSites,
    )
}

/// The predictor, the name and the coefficient's index of each of `checks` that is not aliased.
fn list_added_columns(data: &ModelData, checks: &[Check]) -> Vec<(Predictor, &'static str, usize)> {
    let find_column = |&(predictor, name, _): &Check| {
        let mut columns = data.get_predictor(predictor).design.columns.iter();
        let (_, index) = columns.find(|(column, _)| column.contains(name))?;
        Some((predictor, name, (*index)?))
    };
    checks.iter().filter_map(find_column).collect()
}

fn summarise_test(statistic: f64, data: &ModelData, checks: &[Check]) -> GoodnessOfFit {
    let added_columns = list_added_columns(data, checks);
    let (statistic, df) = (statistic.max(0.0), added_columns.len());
    GoodnessOfFit {
        statistic,
        df,
        p_value: match df {
            0 => 1.0,
            _ => compute_chi_square_tail(statistic, df),
        },
        checks: Vec::from_iter(added_columns.iter().map(|&(_, name, _)| name.to_owned())),
        mackenzie_bailey: None,
    }
}
