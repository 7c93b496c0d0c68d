//! Cross-validation: each model is fitted again without each fold, and predicts that fold's trials.
//!
//! A trial is predicted from its site's earlier data. Only the base visits and the visits after a
//! site-season's first record are scored. The revisits in between may have been made because the
//! species was known to be there, so scoring them would reward a model for overstating occupancy.
//! What remains is the partial likelihood of Cox (1975), out of sample. Weights are proportional to
//! its exponential (Geisser and Eddy 1979).

use hectad_data::cancellable;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::average::compute_akaike_weights;
use super::folds::{CrossValidationOptions, FoldUnit, Folds};
use super::scores::{MeanScore, ScoredOutcomes};
use crate::design::{ModelData, PredictionScope};
use crate::model::{LatentPosterior, ModelSettings, OccupancyModel};
use crate::specification::Method;
use crate::{Error, Fit, FitOptions, Message, Model, Result, Status, Trials, message};

/// Predictions are kept this far from 0 and 1, so that a fit on a boundary has a finite log score.
const MIN_PROBABILITY: f64 = 1e-6;

/// One fit's scores, as means over the scored visits.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CrossValidationRow {
    /// The name that the fit was given.
    pub name: String,
    /// Its model.
    pub model: Model,
    /// Its status.
    pub status: Status,
    /// The log probability of the outcome; higher is better.
    pub log_score: MeanScore,
    /// `log_score` less the highest, with the standard error of that paired difference.
    pub delta_log_score: MeanScore,
    /// The squared error of the probability; lower is better.
    pub brier: MeanScore,
    /// The area under the ROC curve, unless all the outcomes are the same.
    pub auc: Option<MeanScore>,
    /// Its weight in an average of the fits.
    pub weight: f64,
}

/// How well some fits predict the visits to sites that they were not fitted to.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CrossValidation {
    /// What was held out together.
    pub cv: FoldUnit,
    /// The number of folds.
    pub folds: usize,
    /// The side of a block.
    pub block_km: Option<f64>,
    /// The number of sites or blocks, which the standard errors take to be independent.
    pub n_clusters: usize,
    /// The scored visits.
    pub n_visits: usize,
    /// Those of them with a record.
    pub n_detections: usize,
    /// The other visits: revisits up to a first record, and visits that some fit dropped.
    pub n_unscored_visits: usize,
    /// The highest log score first.
    pub rows: Vec<CrossValidationRow>,
}

/// Cross-validates named fits, each paired with the trials that it was fitted to. Those may differ only in
/// their covariates. The result does not depend on the number of threads.
pub fn cross_validate(
    fits: &[(&str, &Fit, &Trials)],
    options: &CrossValidationOptions,
) -> Result<CrossValidation> {
    cancellable(|| run_cross_validation(fits, options))
}

fn check_fits(fits: &[(&str, &Fit, &Trials)]) -> Result<()> {
    let Some(&(first_name, _, first_trials)) = fits.first() else {
        return Err(Error::Settings("give a fit to cross-validate".into()));
    };
    for &(name, fit, trials) in fits {
        let is_same_site = |(&a, &b): (&u32, &u32)| {
            first_trials.sites.ids[a as usize] == trials.sites.ids[b as usize]
        };
        if !fit.prediction_model.season_fits.is_empty() {
            return Err(Error::Settings(message!(
                "{name} has separate years, which cannot be cross-validated together; fit one season with {}",
                Message::option("season")
            )));
        } else if fit.prediction_model.coefficients.is_empty() {
            return Err(Error::Data(message!(
                "{name} has no estimate to cross-validate; its notes say why"
            )));
        } else if trials.detected != first_trials.detected
            || trials.season != first_trials.season
            || !first_trials.site.iter().zip(&trials.site).all(is_same_site)
        {
            return Err(Error::Data(message!(
                "{first_name} and {name} are fits of different data, so they cannot be compared; fit both to the same species, seasons and sites"
            )));
        }
    }
    Ok(())
}

/// The predictions of one fit for the trials in `fold`, with their rows among `trials`.
fn forecast_fold(
    fit: &Fit,
    trials: &Trials,
    is_in_fold: &[bool],
    options: &FitOptions,
) -> Result<Option<Vec<(usize, f64)>>> {
    let mut data = fit.rebuild_data(trials, PredictionScope::VisitedSites)?;
    let is_held_out = Vec::from_iter(data.frame.sites.iter().map(|&id| is_in_fold[id as usize]));
    let predictions = match data.specification.method {
        Method::MaximumLikelihood => {
            let model = OccupancyModel::new(&data, ModelSettings::from_options(options));
            let full_maximum = model
                .to_parameters(&fit.prediction_model.coefficients)
                .filter(|_| fit.status == Status::Interior);
            model.forecast_held_out(&is_held_out, full_maximum)
        }
        Method::Hierarchical(dynamics) => {
            let observations = data.frame.build_observations();
            data.frame.is_held_out = is_held_out;
            let posterior = LatentPosterior::fit(&data, options, dynamics, false)?;
            posterior.map(|posterior| posterior.fit.forecast_trials(&observations))
        }
    };
    let select_fold = |predictions: Vec<f64>| {
        let rows = (0..predictions.len()).map(|index| data.frame.get_original_row(index));
        Vec::from_iter(
            rows.zip(predictions)
                .filter(|&(row, _)| is_in_fold[trials.site[row] as usize]),
        )
    };
    Ok(predictions.map(select_fold))
}

/// Clears the flag of each trial that `data` lacks, or that is a revisit up to a proving record.
fn restrict_scored_trials(data: &ModelData, is_scored: &mut [bool]) {
    let (frame, mut is_allowed) = (&data.frame, vec![false; is_scored.len()]);
    for unit in &frame.units {
        for row in unit.base_rows().chain(unit.rows_after_detection()) {
            is_allowed[frame.get_original_row(row as usize)] = true;
        }
    }
    is_scored
        .iter_mut()
        .zip(is_allowed)
        .for_each(|(flag, is_allowed)| *flag &= is_allowed);
}

fn run_cross_validation(
    fits: &[(&str, &Fit, &Trials)],
    options: &CrossValidationOptions,
) -> Result<CrossValidation> {
    check_fits(fits)?;
    let first_trials = fits[0].2;
    let mut is_scored = vec![true; first_trials.site.len()];
    for &(name, fit, trials) in fits {
        let data = fit.rebuild_data(trials, PredictionScope::VisitedSites);
        let mut data =
            data.map_err(|error| Error::Data(message!("{name}: {}", error.to_message())))?;
        // Without a certain record nothing anchors revisits, and the user has accepted them all.
        if data.frame.certainty.is_some()
            && !data.frame.units.iter().any(|unit| unit.has_detection())
        {
            data.frame
                .units
                .iter_mut()
                .for_each(|unit| unit.base_end = unit.end);
        }
        restrict_scored_trials(&data, &mut is_scored);
    }
    let folds = Folds::new(first_trials, options)?;
    let tasks = Vec::from_iter(
        fits.iter()
            .flat_map(|fit| (0..folds.count).map(move |fold| (fit, fold))),
    );
    let forecast = |&(&(name, fit, trials), fold): &(&(&str, &Fit, &Trials), usize)| {
        let fit_options = FitOptions {
            cancel: options.cancel.clone(),
            ..fit.options.clone()
        };
        forecast_fold(fit, trials, &folds.flag_sites(trials, fold), &fit_options)?.ok_or_else(|| {
            Error::Data(message!("{name} could not be fitted without fold {}; simplify its formulas, or raise {}", (fold + 1).to_string(), Message::option("folds")))
        })
    };
    let forecasts: Vec<Result<_>> = tasks.par_iter().with_max_len(1).map(forecast).collect();
    let mut predictions = vec![vec![f64::NAN; is_scored.len()]; fits.len()];
    for (task, forecast) in forecasts.into_iter().enumerate() {
        for (row, probability) in forecast? {
            predictions[task / folds.count][row] =
                probability.clamp(MIN_PROBABILITY, 1.0 - MIN_PROBABILITY);
        }
    }
    let site_rows = folds.site_rows.iter().zip(&folds.site_clusters);
    let (rows, clusters): (Vec<usize>, Vec<usize>) = site_rows
        .flat_map(|(rows, &cluster)| rows.clone().map(move |row| (row, cluster)))
        .filter(|&(row, _)| {
            is_scored[row] && predictions.iter().all(|values| !values[row].is_nan())
        })
        .unzip();
    if rows.is_empty() {
        return Err(Error::Data(
            "no visit has the covariates of every fit, so none can be scored".into(),
        ));
    }
    for values in &mut predictions {
        *values = rows.iter().map(|&row| values[row]).collect();
    }
    let scored_outcomes = ScoredOutcomes {
        outcomes: rows.iter().map(|&row| first_trials.detected[row]).collect(),
        clusters,
        cluster_count: folds.cluster_folds.len(),
    };
    Ok(CrossValidation {
        cv: folds.block_km.map_or(FoldUnit::Sites, |_| FoldUnit::Blocks),
        folds: folds.count,
        block_km: folds.block_km,
        n_clusters: scored_outcomes.cluster_count,
        n_visits: rows.len(),
        n_detections: scored_outcomes
            .outcomes
            .iter()
            .filter(|&&outcome| outcome)
            .count(),
        n_unscored_visits: is_scored.len() - rows.len(),
        rows: score_fits(fits, &predictions, &scored_outcomes),
    })
}

fn score_fits(
    fits: &[(&str, &Fit, &Trials)],
    predictions: &[Vec<f64>],
    scored_outcomes: &ScoredOutcomes,
) -> Vec<CrossValidationRow> {
    let compute_log_score = |fit: usize, index: usize| match scored_outcomes.outcomes[index] {
        true => predictions[fit][index].ln(),
        false => (-predictions[fit][index]).ln_1p(),
    };
    let log_scores = Vec::from_iter(
        (0..fits.len())
            .map(|fit| scored_outcomes.compute_mean(|index| compute_log_score(fit, index))),
    );
    let deviances = Vec::from_iter(
        log_scores
            .iter()
            .map(|score| -2.0 * score.estimate * scored_outcomes.outcomes.len() as f64),
    );
    let (weights, mut order) = (
        compute_akaike_weights(&deviances),
        Vec::from_iter(0..fits.len()),
    );
    order.sort_by(|&a, &b| deviances[a].total_cmp(&deviances[b]));
    let build_row = |&fit: &usize| CrossValidationRow {
        name: fits[fit].0.to_owned(),
        model: fits[fit].1.model,
        status: fits[fit].1.status,
        log_score: log_scores[fit],
        delta_log_score: scored_outcomes.compute_mean(|index| {
            compute_log_score(fit, index) - compute_log_score(order[0], index)
        }),
        brier: scored_outcomes.compute_mean(|index| {
            (predictions[fit][index] - f64::from(scored_outcomes.outcomes[index])).powi(2)
        }),
        auc: scored_outcomes.compute_auc(&predictions[fit]),
        weight: weights[fit],
    };
    order.iter().map(build_row).collect()
}
