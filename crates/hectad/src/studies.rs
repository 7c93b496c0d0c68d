//! Monte Carlo studies: choosing one, running it, and its tables and figures.

use std::path::Path;

use hectad_stats::{Quantity, Study, StudyResult, Table};
use serde::{Deserialize, Serialize};

use crate::output_directory::{LockMode, OutputDirectory};
use crate::table_builder::TableBuilder;
use crate::{Error, Monitor, Result, message};

const COMPLETION_FILE_NAME: &str = "study.json";

/// Which study to run, and what to change in it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct StudySettings {
    /// A built-in study (published, anchored, open-questions, diagnosis, false-trend, uneven-sites) or a TOML file
    #[cfg_attr(feature = "cli", arg(value_name = "NAME_OR_FILE"))]
    pub study: String,
    /// Keep only these of the study's models
    #[cfg_attr(feature = "cli", arg(long, value_delimiter = ',', value_name = "A,B"))]
    pub models: Vec<String>,
    /// Simulate this many counties for every scenario, whatever the study says
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub replicates: Option<usize>,
    /// Replaces the study's seed
    #[cfg_attr(feature = "cli", arg(skip))]
    pub seed: Option<u64>,
}

impl StudySettings {
    /// The TOML of the study, before any change.
    pub fn text(&self) -> Result<String> {
        if let Some(text) = Study::built_in_text(&self.study) {
            return Ok(text.into());
        }
        let path = Path::new(&self.study);
        if !path.exists() {
            return Err(Error::Input(message!(
                "`{}` is neither a file nor a built-in study; those are {}",
                self.study,
                Study::BUILT_IN.join(", ")
            )));
        }
        crate::text_file::read(path)
    }

    /// The study, checked and changed. Its replicates can be shared out among machines with
    /// [`Study::run_replicates`].
    pub fn load(&self) -> Result<Study> {
        let mut study = Study::from_toml(&self.text()?)
            .map_err(|error| Error::from(error).in_file(Path::new(&self.study)))?;
        if !self.models.is_empty() {
            study.retain_models(&self.models)?;
        }
        if let Some(replicates) = self.replicates {
            study.replicates = replicates;
            (study.scenarios.iter_mut()).for_each(|scenario| scenario.replicates = None);
        }
        study.seed = self.seed.unwrap_or(study.seed);
        study.size()?;
        Ok(study)
    }
}

/// Runs a Monte Carlo study.
///
/// ```
/// use hectad::{Monitor, StudySettings};
///
/// let settings = StudySettings {
///     study: "published".into(),
///     models: vec!["flex".into()],
///     replicates: Some(2),
///     ..StudySettings::default()
/// };
/// let report = hectad::study(&settings, Monitor::default())?;
/// assert!(report.result.cells.iter().all(|cell| cell.model == "flex"));
/// # Ok::<(), hectad::Error>(())
/// ```
pub fn study(settings: &StudySettings, monitor: Monitor) -> Result<StudyReport> {
    let report_progress =
        |completed_count, total_count| monitor.report(completed_count, total_count);
    let study = settings.load()?;
    monitor.report(0, study.size()?);
    Ok(study
        .run(
            &report_progress,
            &monitor.cancel.cloned().unwrap_or_default(),
        )?
        .into())
}

/// Runs a study and writes its tables and figures. A directory that cannot take them is rejected first.
pub fn study_into(
    settings: &StudySettings,
    output_directory: &Path,
    monitor: Monitor,
) -> Result<StudyReport> {
    settings.load()?;
    let directory = acquire_output_directory(output_directory)?;
    let report = study(settings, monitor)?;
    report.publish(&directory).map(|()| report)
}

fn acquire_output_directory(output_directory: &Path) -> Result<OutputDirectory> {
    let directory =
        OutputDirectory::create(output_directory, COMPLETION_FILE_NAME, LockMode::Exclusive)?;
    directory.check_no_overwrite(&[COMPLETION_FILE_NAME, "cells.csv", "replicates.csv"])?;
    Ok(directory)
}

/// The results of a study. Printing it gives the summary.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct StudyReport {
    /// Every cell.
    pub result: StudyResult,
}

impl From<StudyResult> for StudyReport {
    fn from(result: StudyResult) -> Self {
        Self { result }
    }
}

impl StudyReport {
    /// What `hectad study --json` prints: every cell, without its single replicates.
    pub fn json(&self) -> serde_json::Value {
        let mut json = serde_json::json!(self.result);
        let cells = json["cells"].as_array_mut().into_iter().flatten();
        for cell in cells.filter_map(|cell| cell.as_object_mut()) {
            cell.retain(|key, _| key != "estimates" && key != "reporting_rates");
        }
        json
    }

    /// One row for each scenario and model.
    pub fn cells(&self) -> Table {
        let cells = &self.result.cells;
        TableBuilder::new(cells)
            .add_text("group", |cell| cell.group.as_str())
            .add_text("scenario", |cell| cell.scenario.as_str())
            .add_text("model", |cell| cell.model.as_str())
            .add_text("quantity", |cell| match cell.quantity {
                Quantity::Occupancy => "occupancy",
                Quantity::Change => "change",
            })
            .add_number("truth", |cell| cell.truth)
            .add_count("replicates", |cell| cell.replicates)
            .add_count("failed", |cell| cell.failed)
            .add_count("boundary", |cell| cell.boundary)
            .add_number("mean", |cell| cell.mean)
            .add_number("sd", |cell| cell.sd)
            .add_number("mc_error", |cell| cell.mc_error)
            .add_number("bias", |cell| cell.bias)
            .add_number("coverage", |cell| cell.coverage)
            .add_number("detection", |cell| cell.detection)
            .add_number("level_error", |cell| cell.level_error)
            .add_number("reporting_rate", |cell| cell.reporting_rate)
            .add_number("expected_reporting_rate", |cell| {
                cell.expected_reporting_rate
            })
            .add_number("naive_occupancy", |cell| cell.naive_occupancy)
            .add_number("blank_first_share", |cell| cell.blank_first_share)
            .add_if(cells.iter().any(|cell| cell.verdicts.is_some()), |rows| {
                rows.add_number("rejected", |cell| Some(cell.verdicts?.rejected))
                    .add_number("preferential", |cell| Some(cell.verdicts?.preferential))
                    .add_number("ambiguous", |cell| Some(cell.verdicts?.ambiguous))
                    .add_number("undiagnosed", |cell| Some(cell.verdicts?.failed))
                    .add_number("untested", |cell| Some(cell.verdicts?.untested))
            })
            .finish()
    }

    /// One row for each scenario, model and simulated county.
    pub fn replicates(&self) -> Table {
        let rows: Vec<_> = (self.result.cells.iter())
            .flat_map(|cell| {
                (0..cell.estimates.len()).map(move |replicate_index| (cell, replicate_index))
            })
            .collect();
        TableBuilder::new(&rows)
            .add_text("group", |(cell, _)| cell.group.as_str())
            .add_text("scenario", |(cell, _)| cell.scenario.as_str())
            .add_text("model", |(cell, _)| cell.model.as_str())
            .add_count("replicate", |(_, replicate_index)| replicate_index + 1)
            .add_number("estimate", |&(cell, replicate_index)| {
                cell.estimates[replicate_index]
            })
            .add_number("reporting_rate", |&(cell, replicate_index)| {
                cell.reporting_rates.get(replicate_index).copied()
            })
            .finish()
    }

    /// Fails if [`StudyReport::write`] could not use the directory, which is left as it was.
    pub fn check_directory(output_directory: &Path) -> Result<()> {
        acquire_output_directory(output_directory).map(drop)
    }

    /// Writes `cells.csv`, `replicates.csv`, `study.json` and the figures into a directory.
    pub fn write(&self, output_directory: &Path) -> Result<()> {
        self.publish(&acquire_output_directory(output_directory)?)
    }

    fn publish(&self, directory: &OutputDirectory) -> Result<()> {
        directory.publish(|staging| {
            staging.write_table("cells.csv", &self.cells())?;
            staging.write_table("replicates.csv", &self.replicates())?;
            for figure in hectad_report::study_figures(&self.result) {
                staging.write_text(&figure.file_name, &figure.svg)?;
            }
            staging.write_text(COMPLETION_FILE_NAME, &format!("{:#}\n", self.json()))
        })
    }
}
