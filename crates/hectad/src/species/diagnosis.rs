//! Diagnosing one species' revisits.

use hectad_records::{Dataset, ReadOptions};
use hectad_stats::{Diagnosis, DiagnosisOptions, Fit, FitOptions, Table};
use serde::{Deserialize, Serialize};

use crate::table_builder::{OCCUPANCY_COLUMNS, TableBuilder};
use crate::{Result, requirements, seasons};

/// What to diagnose. In JSON the fields of `model` are flattened.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct DiagnoseSettings {
    /// The species, where the data have several
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME"))]
    pub species: Option<String>,
    /// A column that says why each visit was made, by which to split the test
    #[cfg_attr(feature = "cli", arg(long, value_name = "COLUMN"))]
    pub visit_reason: Option<String>,
    /// The formulas that every model gets
    #[serde(flatten)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub model: FitOptions,
}

impl DiagnoseSettings {
    /// The options, changed to read just the species and columns that this diagnosis needs.
    pub fn reading(&self, options: ReadOptions) -> Result<ReadOptions> {
        let (species, reason) = (self.species.as_slice().into(), self.visit_reason.as_deref());
        requirements::restrict_read_options(options, species, &self.model, reason)
    }
}

/// How one species' visits appear to have arisen. Printing it gives the summary.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SpeciesDiagnosis {
    /// The species, where the data name one.
    pub species: Option<String>,
    /// Every season from the first to the last; just 1 where the data name none.
    pub seasons: Vec<i32>,
    /// The fit that was diagnosed.
    pub fit: Fit,
    /// The verdict and its grounds.
    pub diagnosis: Diagnosis,
}

/// Returns whether revisits have biased the usual estimate, and fits every model for comparison.
///
/// ```
/// use hectad::stats::Verdict;
/// use hectad::{Dataset, DiagnoseSettings, ReadOptions};
///
/// // Recorders go back to sites that they know to be occupied.
/// let habits = serde_json::from_str(r#"{"rule": "latent", "sites": 2000, "b": 0.1}"#)?;
/// let visits = hectad::simulate(&habits, 1)?.table();
/// let data = Dataset::from_table(&visits, None, &ReadOptions::default())?;
///
/// let found = hectad::diagnose(&data, &DiagnoseSettings::default())?;
/// assert_eq!(found.diagnosis.verdict, Verdict::Preferential);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn diagnose(data: &Dataset, settings: &DiagnoseSettings) -> Result<SpeciesDiagnosis> {
    requirements::require_visit_order(data, "the diagnosis")?;
    let (species, trials) = super::select_trials(data, settings.species.as_deref())?;
    let seasons = seasons::list_consecutive_seasons(trials.season.iter().copied());
    requirements::check_applies(&settings.model, &seasons, seasons.len() == 1)?;
    let fit = hectad_stats::fit(&trials, &settings.model)?;
    let options = DiagnosisOptions {
        visit_reason: settings.visit_reason.clone(),
        count_models: true,
    };
    let diagnosis = hectad_stats::diagnose(&trials, &fit, &options)?;
    Ok(SpeciesDiagnosis {
        species,
        seasons,
        fit,
        diagnosis,
    })
}

impl SpeciesDiagnosis {
    /// `model, status, occupancy, lower, upper`, and the change for several seasons.
    pub fn estimates(&self) -> Table {
        TableBuilder::new(&self.diagnosis.estimates)
            .add_text("model", |model_estimate| model_estimate.model.name())
            .add_text("status", |model_estimate| model_estimate.status.name())
            .add_estimate(OCCUPANCY_COLUMNS, |model_estimate| model_estimate.occupancy)
            .add_if(self.fit.change().is_some(), |rows| {
                rows.add_interval("change", |model_estimate| model_estimate.change)
            })
            .finish()
    }
}
