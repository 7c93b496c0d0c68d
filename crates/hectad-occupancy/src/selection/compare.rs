//! Comparison of fits to the same data, by AIC and by likelihood ratio.
//!
//! For k parameters and n sites, AICc = AIC + 2k(k + 1)/(n - k - 1), and a model's weight is
//! proportional to exp(-AIC/2) (Burnham and Anderson 2002).

use serde::{Deserialize, Serialize};

use super::average::compute_akaike_weights;
use super::cross_validation::CrossValidation;
use crate::estimate::compute_chi_square_tail;
use crate::{Error, Fit, Message, Model, Result, Status, message};

/// One fit's line in an AIC table.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ComparisonRow {
    /// The name that the fit was given.
    pub name: String,
    /// Its model.
    pub model: Model,
    /// Its status.
    pub status: Status,
    /// Estimated parameters.
    pub n_parameters: usize,
    /// The log-likelihood.
    pub loglik: f64,
    /// Akaike's criterion.
    pub aic: f64,
    /// AIC less the lowest.
    pub delta_aic: f64,
    /// Akaike's weight.
    pub weight: f64,
    /// AIC corrected for the number of sites, unless there are too few.
    pub aicc: Option<f64>,
    /// The weight by AICc.
    pub aicc_weight: Option<f64>,
}

/// A likelihood-ratio test of a fit against one that has all its columns and more.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RatioTest {
    /// The smaller fit's name.
    pub smaller: String,
    /// The larger fit's name.
    pub larger: String,
    /// Twice the gain in log-likelihood.
    pub statistic: f64,
    /// The number of further parameters.
    pub df: usize,
    /// From the chi-square, so conservative where the smaller model lies on the larger's boundary.
    pub p_value: f64,
}

/// Fits of the same data, side by side.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    /// The lowest AIC first. Empty if the fits can be compared only by cross-validation.
    pub rows: Vec<ComparisonRow>,
    /// A test for each pair of nested fits.
    pub tests: Vec<RatioTest>,
    /// The scores at held-out sites, if they were computed.
    #[serde(default)]
    pub cross_validation: Option<CrossValidation>,
}

fn is_nested(smaller_fit: &Fit, larger_fit: &Fit) -> bool {
    let list_offsets = |fit: &Fit| -> Vec<_> {
        let formulas = fit.prediction_model.predictors.iter();
        formulas
            .map(|predictor| (predictor.kind, predictor.recipe.list_offset_labels()))
            .collect()
    };
    let has_coefficient = |name: &String| {
        larger_fit
            .coefficients
            .iter()
            .any(|coefficient| coefficient.name == *name)
    };
    let get_grouping = |fit: &Fit| fit.random_effect.as_ref().map(|effect| effect.name.clone());
    smaller_fit.n_parameters < larger_fit.n_parameters
        && smaller_fit
            .coefficients
            .iter()
            .all(|coefficient| has_coefficient(&coefficient.name))
        && (get_grouping(smaller_fit).is_none()
            || get_grouping(smaller_fit) == get_grouping(larger_fit))
        && smaller_fit.variances.iter().all(|term| {
            larger_fit
                .variances
                .iter()
                .any(|other_term| other_term.name == term.name)
        })
        && list_offsets(smaller_fit) == list_offsets(larger_fit)
}

fn make_missing_aic_error(name: &str, fit: &Fit) -> Error {
    let reason = if fit.status == Status::Failed || fit.loglik.is_none() && fit.variances.is_empty()
    {
        return Error::Data(message!("{name} has no AIC, because its fit failed"));
    } else if !fit.variances.is_empty() {
        "its latent terms have priors or need a variational approximation"
    } else if fit.options.penalise {
        "it is penalised"
    } else {
        "default formulas are penalised"
    };
    Error::Data(message!(
        "{name} has no AIC, because {reason}; compare it by cross-validation"
    ))
}

/// The AIC table and likelihood-ratio tests of named fits. Fits of different data are rejected.
pub fn compare(fits: &[(&str, &Fit)]) -> Result<Comparison> {
    let [(first_name, first_fit), _, ..] = fits else {
        return Err(Error::Settings("give two or more fits to compare".into()));
    };
    let mut criteria = Vec::new();
    for (name, fit) in fits {
        if fit.data_id != first_fit.data_id {
            let same_trials =
                fit.data_id.rsplit('-').next() == first_fit.data_id.rsplit('-').next();
            let reason = if same_trials
                && (first_fit.false_positives.is_some() || fit.false_positives.is_some())
                && first_fit.model == fit.model
            {
                "they differ in whether or how they read the certain records".into()
            } else if same_trials {
                format!(
                    "the {} and {} models, with these base visits and seasons, read different parts of the data; `diagnose` shows them side by side",
                    first_fit.model, fit.model
                )
            } else {
                format!(
                    "they were fitted to different visits ({} and {}); a missing covariate drops visits, so remove such rows first",
                    first_fit.n_visits, fit.n_visits
                )
            };
            return Err(Error::Data(message!(
                "{first_name} and {name} are fits of different data, so their likelihoods cannot be compared: {reason}. Fits of the same records can be compared with {}",
                Message::option_with_value("cv", "sites")
            )));
        }
        criteria.push(
            fit.loglik
                .zip(fit.aic)
                .ok_or_else(|| make_missing_aic_error(name, fit))?,
        );
    }
    let aics: Vec<f64> = criteria.iter().map(|score| score.1).collect();
    let compute_aicc = |(&(_, fit), aic): (&(&str, &Fit), &f64)| {
        let (parameter_count, site_count) = (
            fit.n_parameters as f64,
            (fit.n_sites - fit.n_sites_without_trials) as f64,
        );
        (site_count > parameter_count + 1.0).then(|| {
            aic + 2.0 * parameter_count * (parameter_count + 1.0)
                / (site_count - parameter_count - 1.0)
        })
    };
    let aiccs: Vec<Option<f64>> = fits.iter().zip(&aics).map(compute_aicc).collect();
    let aicc_weights = aiccs
        .iter()
        .copied()
        .collect::<Option<Vec<f64>>>()
        .map(|criteria| compute_akaike_weights(&criteria));
    let (min_aic, aic_weights) = (
        aics.iter().copied().fold(f64::INFINITY, f64::min),
        compute_akaike_weights(&aics),
    );
    let (mut rows, mut tests) = (Vec::new(), Vec::new());
    for (i, (name, fit)) in fits.iter().enumerate() {
        rows.push(ComparisonRow {
            name: (*name).to_owned(),
            model: fit.model,
            status: fit.status,
            n_parameters: fit.n_parameters,
            loglik: criteria[i].0,
            aic: aics[i],
            delta_aic: aics[i] - min_aic,
            weight: aic_weights[i],
            aicc: aiccs[i],
            aicc_weight: aicc_weights.as_ref().map(|weights| weights[i]),
        });
        for (j, (larger_fit, other)) in fits
            .iter()
            .enumerate()
            .filter(|(_, (_, other))| is_nested(fit, other))
        {
            let (statistic, df) = (
                (2.0 * (criteria[j].0 - criteria[i].0)).max(0.0),
                other.n_parameters - fit.n_parameters,
            );
            tests.push(RatioTest {
                smaller: (*name).to_owned(),
                larger: (*larger_fit).to_owned(),
                statistic,
                df,
                p_value: compute_chi_square_tail(statistic, df),
            });
        }
    }
    rows.sort_by(|a, b| a.aic.total_cmp(&b.aic));
    Ok(Comparison {
        rows,
        tests,
        cross_validation: None,
    })
}
