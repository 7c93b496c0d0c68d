//! Comparing fits of the same data.

use hectad_records::Dataset;
use hectad_stats::{Comparison, CrossValidationOptions, Table, Trials};
use serde::{Deserialize, Serialize};

use super::{DataSource, SpeciesFit};
use crate::table_builder::TableBuilder;
use crate::{Error, Message, Result, message};

/// An AIC table with likelihood-ratio tests, or scores from cross-validation. Printing it gives the summary.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct FitComparison {
    /// The figures.
    pub comparison: Comparison,
}

/// A fit to compare.
#[derive(Debug, Clone, Copy)]
pub struct Candidate<'a> {
    /// Its name in the results.
    pub name: &'a str,
    /// The fit.
    pub fit: &'a SpeciesFit,
    /// The data that it was fitted to. Without them, cross-validation reads its [`SpeciesFit::source`].
    pub data: Option<&'a Dataset>,
}

/// Compares named fits as [`compare_candidates`] does by default. Fits of different data are rejected.
pub fn compare(fits: &[(&str, &SpeciesFit)]) -> Result<FitComparison> {
    let candidates = Vec::from_iter(fits.iter().map(|&(name, fit)| Candidate {
        name,
        fit,
        data: None,
    }));
    compare_candidates(&candidates, &CrossValidationOptions::default())
}

/// Whether [`compare_candidates`] would cross-validate, and so need the data.
pub fn needs_cross_validation(candidates: &[Candidate], options: &CrossValidationOptions) -> bool {
    options.is_requested()
        || candidates.len() > 1
            && candidates
                .iter()
                .any(|candidate| candidate.fit.fit.aic.is_none())
}

/// Compares fits by AIC or, if one has none or `options` ask for it, by cross-validation.
///
/// ```
/// use hectad::{Candidate, CrossValidationOptions, Dataset, FitSettings, ReadOptions};
///
/// let county = serde_json::from_str(r#"{"habitat_effect": 1.5}"#)?;
/// let data = Dataset::from_table(&hectad::simulate(&county, 1)?.table(), None, &ReadOptions::default())?;
/// let mut settings = FitSettings::default();
/// let plain = hectad::fit(&data, &settings)?;
/// settings.model.psi = Some("~ habitat".into());
/// let habitat = hectad::fit(&data, &settings)?;
///
/// let candidates = [("plain", &plain), ("habitat", &habitat)]
///     .map(|(name, fit)| Candidate { name, fit, data: Some(&data) });
/// let options = CrossValidationOptions { folds: Some(10), ..Default::default() };
/// let comparison = hectad::compare_candidates(&candidates, &options)?;
/// assert!(comparison.get_weight("habitat") > Some(0.9));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn compare_candidates(
    candidates: &[Candidate],
    options: &CrossValidationOptions,
) -> Result<FitComparison> {
    let fits = Vec::from_iter(
        candidates
            .iter()
            .map(|candidate| (candidate.name, &candidate.fit.fit)),
    );
    let aic_comparison = hectad_stats::compare(&fits);
    if !needs_cross_validation(candidates, options) {
        return Ok(FitComparison {
            comparison: aic_comparison?,
        });
    }
    let trials = load_trials(candidates)?;
    let fits = Vec::from_iter(
        fits.iter()
            .zip(&trials)
            .map(|(&(name, fit), trials)| (name, fit, trials)),
    );
    let comparison = Comparison {
        cross_validation: Some(hectad_stats::cross_validate(&fits, options)?),
        ..aic_comparison.unwrap_or_default()
    };
    Ok(FitComparison { comparison })
}

/// Each candidate's trials. Consecutive fits of one source share one reading.
fn load_trials(candidates: &[Candidate]) -> Result<Vec<Trials>> {
    let mut cached_dataset: Option<(&DataSource, Dataset)> = None;
    let mut trials = Vec::new();
    for &Candidate { name, fit, data } in candidates {
        let data = match (data, &fit.source) {
            (Some(data), _) => data,
            (None, Some(source)) => {
                if let Some(path) = source.list_paths().find(|path| !path.exists()) {
                    return Err(describe_missing_data(
                        name,
                        &format!("{} is no longer there", path.display()),
                    ));
                }
                cached_dataset.take_if(|(cached_source, _)| *cached_source != source);
                match &mut cached_dataset {
                    Some((_, data)) => data,
                    empty_cache => &empty_cache.insert((source, source.read()?)).1,
                }
            }
            (None, None) => {
                return Err(describe_missing_data(
                    name,
                    "the saved fit does not say where they are",
                ));
            }
        };
        trials.push(data.trials(fit.species.as_deref())?);
    }
    Ok(trials)
}

fn describe_missing_data(name: &str, reason: &str) -> Error {
    Error::Input(message!(
        "cross-validation needs the data of {name}, but {reason}; give them with {}, or fit it again",
        Message::option("data")
    ))
}

impl FitComparison {
    /// What `hectad compare --json` prints.
    pub fn json(&self) -> serde_json::Value {
        serde_json::json!(self)
    }

    /// The weight of the fit called `name` in an average: by cross-validation if that was run, else by AIC.
    pub fn get_weight(&self, name: &str) -> Option<f64> {
        match &self.comparison.cross_validation {
            Some(scores) => Some(scores.rows.iter().find(|row| row.name == name)?.weight),
            None => Some(
                self.comparison
                    .rows
                    .iter()
                    .find(|row| row.name == name)?
                    .weight,
            ),
        }
    }

    /// One row for each fit, the best first: its scores if it was cross-validated, else its AIC.
    pub fn table(&self) -> Table {
        let Some(scores) = &self.comparison.cross_validation else {
            return self.build_aic_table();
        };
        TableBuilder::new(&scores.rows)
            .add_text("fit", |row| row.name.as_str())
            .add_text("model", |row| row.model.name())
            .add_text("status", |row| row.status.name())
            .add_number("log_score", |row| row.log_score.estimate)
            .add_number("log_score_se", |row| row.log_score.se)
            .add_number("delta_log_score", |row| row.delta_log_score.estimate)
            .add_number("delta_log_score_se", |row| row.delta_log_score.se)
            .add_number("brier", |row| row.brier.estimate)
            .add_number("brier_se", |row| row.brier.se)
            .add_number("auc", |row| row.auc.map(|auc| auc.estimate))
            .add_number("auc_se", |row| row.auc.map(|auc| auc.se))
            .add_number("weight", |row| row.weight)
            .finish()
    }

    fn build_aic_table(&self) -> Table {
        TableBuilder::new(&self.comparison.rows)
            .add_text("fit", |row| row.name.as_str())
            .add_text("model", |row| row.model.name())
            .add_text("status", |row| row.status.name())
            .add_count("n_parameters", |row| row.n_parameters)
            .add_number("loglik", |row| row.loglik)
            .add_number("aic", |row| row.aic)
            .add_number("delta_aic", |row| row.delta_aic)
            .add_number("weight", |row| row.weight)
            .add_number("aicc", |row| row.aicc)
            .add_number("aicc_weight", |row| row.aicc_weight)
            .finish()
    }

    /// One row for each pair of nested fits.
    pub fn tests(&self) -> Table {
        TableBuilder::new(&self.comparison.tests)
            .add_text("smaller", |test| test.smaller.as_str())
            .add_text("larger", |test| test.larger.as_str())
            .add_number("statistic", |test| test.statistic)
            .add_count("df", |test| test.df)
            .add_number("p_value", |test| test.p_value)
            .finish()
    }
}
