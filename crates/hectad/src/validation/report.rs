//! The results of a validation: summaries of its measurements, its tables and its files.

use std::path::Path;

use hectad_stats::format::{format_count, format_count_with_noun, format_percent};
use hectad_stats::{Estimate, Table};
use serde::{Deserialize, Serialize};

use super::measurement::{
    LEVEL, NORMAL_QUANTILE_95, RATIO, ValidationMeasurement, compute_log_standard_error,
};
use super::perturbation::{INJECTED_DECLINE, LOST_PROPORTION, SPLIT_HALVES, THINNING};
use super::{ValidateSettings, ValidationDescription, ValidationResult};
use crate::output_directory::{LockMode, OutputDirectory, StagingDirectory};
use crate::table_builder::TableBuilder;
use crate::{Result, VERSION};

pub const COMPLETION_FILE_NAME: &str = "validation.json";
const CELLS_FILE_NAME: &str = "validation.csv";
const MEASUREMENTS_FILE_NAME: &str = "measurements.csv";
/// The normal quantile for a power of 80%.
const NORMAL_QUANTILE_POWER: f64 = 0.84;

/// One model's performance on one quantity in one test. Errors are natural logarithms of the
/// estimate over the truth, so -0.1 is about 10% too low.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ValidationCell {
    /// The scenario of the virtual species, or the perturbation of the real ones.
    pub test: String,
    /// Whether the species are virtual.
    pub simulated: bool,
    /// The model's name, or `reporting-rate`.
    pub model: String,
    /// `level` or `ratio`.
    pub quantity: String,
    /// The number of species.
    pub n_species: usize,
    /// Those with no estimate, which are in no other figure.
    pub failed: usize,
    /// The mean error.
    pub bias: Option<f64>,
    /// The Monte Carlo standard error of the bias.
    pub mc_error: Option<f64>,
    /// The root mean square error.
    pub rmse: Option<f64>,
    /// The proportion of 95% intervals that hold the truth. An estimate without one is a miss.
    pub coverage: Option<f64>,
}

/// What a validation found. Printing it gives the summary.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ValidationReport {
    /// The version of hectad.
    pub version: String,
    /// The settings.
    pub settings: ValidateSettings,
    /// The taxon group whose visits the virtual species were drawn on, if the data have several.
    #[serde(default)]
    pub taxon_group: Option<String>,
    /// The sites that the virtual species were drawn on.
    pub n_sites: usize,
    /// The visits that they were drawn on.
    pub n_visits: usize,
    /// The earlier compared season.
    pub from: i32,
    /// The later one; equal to `from` if there is only one.
    pub to: i32,
    /// The smallest decline of a species at 30% of sites that the model finds with 80% power.
    pub detectable_decline: Option<f64>,
    /// The mean proportion of an injected halving that the model recovers, on the log scale.
    pub recovered_decline: Option<f64>,
    /// A paragraph for a methods section.
    pub paragraph: String,
    /// One for each test, model and quantity.
    pub cells: Vec<ValidationCell>,
    /// Every estimate with its truth. It is not in the JSON.
    #[serde(skip)]
    pub measurements: Vec<ValidationMeasurement>,
}

fn compute_mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let values = Vec::from_iter(values);
    (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
}

fn summarise_cell(measurements: &[&ValidationMeasurement]) -> ValidationCell {
    let first_measurement = measurements[0];
    let iter_estimated = || {
        measurements
            .iter()
            .filter(|measurement| measurement.compute_log_error().is_some())
    };
    let errors: Vec<f64> = iter_estimated()
        .filter_map(|measurement| measurement.compute_log_error())
        .collect();
    let bias = compute_mean(errors.iter().copied());
    let variance = compute_mean(
        errors
            .iter()
            .map(|error| (error - bias.unwrap_or_default()).powi(2)),
    );
    let has_intervals = iter_estimated().any(|measurement| measurement.is_covered().is_some());
    ValidationCell {
        test: first_measurement.test.clone(),
        simulated: ![INJECTED_DECLINE, THINNING, SPLIT_HALVES]
            .contains(&first_measurement.test.as_str()),
        model: first_measurement.model.clone(),
        quantity: first_measurement.quantity.clone(),
        n_species: measurements.len(),
        failed: measurements.len() - errors.len(),
        bias,
        mc_error: variance
            .filter(|_| errors.len() > 1)
            .map(|variance| (variance / (errors.len() - 1) as f64).sqrt()),
        rmse: compute_mean(errors.iter().map(|error| error * error)).map(f64::sqrt),
        coverage: compute_mean(
            iter_estimated().map(|measurement| f64::from(measurement.is_covered() == Some(true))),
        )
        .filter(|_| has_intervals),
    }
}

pub fn acquire_output_directory(path: &Path, lock_mode: LockMode) -> Result<OutputDirectory> {
    let directory = OutputDirectory::create(path, COMPLETION_FILE_NAME, lock_mode)?;
    directory.check_no_overwrite(&[
        COMPLETION_FILE_NAME,
        CELLS_FILE_NAME,
        MEASUREMENTS_FILE_NAME,
    ])?;
    Ok(directory)
}

impl ValidationReport {
    pub(super) fn new(
        description: &ValidationDescription,
        results: Vec<ValidationResult>,
    ) -> Result<Self> {
        let measurements = description.order_measurements(results)?;
        let mut groups: Vec<Vec<&ValidationMeasurement>> = Vec::new();
        for measurement in &measurements {
            let is_same_cell = |other: &ValidationMeasurement| {
                (&other.test, &other.model, &other.quantity)
                    == (&measurement.test, &measurement.model, &measurement.quantity)
            };
            match groups.iter_mut().find(|group| is_same_cell(group[0])) {
                Some(group) => group.push(measurement),
                None => groups.push(vec![measurement]),
            }
        }
        // A model that the first species lacks would otherwise come after every test.
        groups.sort_by_cached_key(|group| {
            (measurements.iter()).position(|other| other.test == group[0].test)
        });
        let cells = groups.iter().map(|group| summarise_cell(group)).collect();
        let mut report = Self {
            version: VERSION.into(),
            settings: description.settings.clone(),
            taxon_group: description.taxon_group.clone(),
            n_sites: description.site_count,
            n_visits: description.visit_count,
            from: description.period.0,
            to: description.period.1,
            detectable_decline: None,
            recovered_decline: None,
            paragraph: String::new(),
            cells,
            measurements,
        };
        report.detectable_decline = report.estimate_detectable_decline();
        let injected_bias = report
            .find_main_cell(INJECTED_DECLINE)
            .and_then(|cell| cell.bias);
        report.recovered_decline =
            injected_bias.map(|bias| 1.0 + bias / (1.0 - LOST_PROPORTION).ln());
        report.paragraph = report.compose_paragraph();
        Ok(report)
    }

    /// The quantity that matters most: the ratio, or for one season the level.
    pub(crate) fn get_main_quantity(&self) -> &'static str {
        if self.from < self.to { RATIO } else { LEVEL }
    }

    fn iter_main_cells(&self) -> impl Iterator<Item = &ValidationCell> + Clone {
        (self.cells.iter()).filter(|cell| {
            cell.model == self.settings.model.model.name()
                && cell.quantity == self.get_main_quantity()
        })
    }

    fn find_main_cell(&self, test: &str) -> Option<&ValidationCell> {
        self.iter_main_cells().find(|cell| cell.test == test)
    }

    /// `1 - exp(-(1.96 se + 0.84 sd) / response)` on the log scale. `se` is the mean stated standard
    /// error and `sd` the actual one with no trend. `response` is the proportion of the scenario
    /// `decline` that shows in the estimates, since a model that shrinks changes has small errors.
    fn estimate_detectable_decline(&self) -> Option<f64> {
        let (stable_cell, declining_cell) = (
            self.find_main_cell("abundance")?,
            self.find_main_cell("decline")?,
        );
        let select = |cell: &ValidationCell| {
            let is_in_cell = |measurement: &&ValidationMeasurement| {
                (&measurement.test, &measurement.model, &measurement.quantity)
                    == (&cell.test, &cell.model, &cell.quantity)
            };
            Vec::from_iter(self.measurements.iter().filter(is_in_cell))
        };
        let stated_error = compute_mean(
            select(stable_cell)
                .iter()
                .filter_map(|measurement| compute_log_standard_error(&measurement.value)),
        )?;
        let actual_error =
            stable_cell.mc_error? * ((stable_cell.n_species - stable_cell.failed) as f64).sqrt();
        let true_log_ratio = compute_mean(
            select(declining_cell)
                .iter()
                .map(|measurement| measurement.truth.ln()),
        )?;
        let response = (1.0 + (declining_cell.bias? - stable_cell.bias?) / true_log_ratio).min(1.0);
        let log_decline =
            (NORMAL_QUANTILE_95 * stated_error + NORMAL_QUANTILE_POWER * actual_error) / response;
        (response > 0.0).then(|| 1.0 - (-log_decline).exp())
    }

    fn compose_paragraph(&self) -> String {
        let subject = match self.from < self.to {
            true => format!("the change from {} to {}", self.from, self.to),
            false => "occupancy".into(),
        };
        let mut sentences = vec![format!(
            "We tested the {} model of hectad {VERSION} on our own {} to {}{}.",
            self.settings.model.model,
            format_count_with_noun(self.n_visits, "visit"),
            format_count_with_noun(self.n_sites, "site"),
            self.taxon_group
                .as_ref()
                .map_or_default(|group| format!(" for the taxon group \"{group}\""))
        )];
        let virtual_cells = self.iter_main_cells().filter(|cell| cell.simulated);
        let species_count: usize = virtual_cells.clone().map(|cell| cell.n_species).sum();
        let failed_count: usize = virtual_cells.clone().map(|cell| cell.failed).sum();
        let rmse = compute_mean(virtual_cells.clone().filter_map(|cell| cell.rmse));
        let coverage = compute_mean(virtual_cells.clone().filter_map(|cell| cell.coverage));
        let biases = virtual_cells
            .clone()
            .filter_map(|cell| Some((cell.bias?, &cell.test)));
        if let (Some(rmse), Some(coverage), Some((bias, test))) = (
            rmse,
            coverage,
            biases.max_by(|a, b| a.0.abs().total_cmp(&b.0.abs())),
        ) {
            sentences.push(format!(
                "For {} simulated on those visits in {}, the root mean square error of {subject} averaged {rmse:.2} on the \
                 log scale, and the 95% intervals held the truth in {} of cases. The largest bias was {bias:+.2}, in the scenario \"{test}\".",
                format_count_with_noun(species_count, "virtual species"), format_count_with_noun(virtual_cells.count(), "scenario"), format_percent(coverage)
            ));
        }
        if failed_count > 0 {
            sentences.push(format!(
                "{} of the {} virtual species had no estimate.",
                format_count(failed_count),
                format_count(species_count)
            ));
        }
        if let Some(decline) = self.detectable_decline {
            sentences.push(format!("For a species at 30% of sites, the smallest decline detectable with 80% power was about {}.", format_percent(decline)));
        }
        if let (Some(recovered_decline), Some(cell)) = (
            self.recovered_decline,
            self.find_main_cell(INJECTED_DECLINE),
        ) {
            sentences.push(format!(
                "When {} had the records from half of their sites deleted, the model recovered {:.0}% of the fall on average.",
                format_count_with_noun(cell.n_species - cell.failed, "real species"), 100.0 * recovered_decline
            ));
        }
        sentences.join(" ")
    }

    /// What `hectad validate --json` prints.
    pub fn json(&self) -> serde_json::Value {
        serde_json::json!(self)
    }

    /// One row for each of [`ValidationReport::cells`].
    pub fn cell_table(&self) -> Table {
        TableBuilder::new(&self.cells)
            .add_text("test", |cell| cell.test.as_str())
            .add_boolean("simulated", |cell| cell.simulated)
            .add_text("model", |cell| cell.model.as_str())
            .add_text("quantity", |cell| cell.quantity.as_str())
            .add_count("n_species", |cell| cell.n_species)
            .add_count("failed", |cell| cell.failed)
            .add_number("bias", |cell| cell.bias)
            .add_number("mc_error", |cell| cell.mc_error)
            .add_number("rmse", |cell| cell.rmse)
            .add_number("coverage", |cell| cell.coverage)
            .finish()
    }

    /// One row for each of [`ValidationReport::measurements`].
    pub fn measurement_table(&self) -> Table {
        TableBuilder::new(&self.measurements)
            .add_text("test", |row| row.test.as_str())
            .add_text("species", |row| row.species.as_str())
            .add_text("model", |row| row.model.as_str())
            .add_text("quantity", |row| row.quantity.as_str())
            .add_number("truth", |row| row.truth)
            .add_estimate(["estimate", "lower", "upper"], |row| row.value)
            .finish()
    }

    pub(super) fn write_files(&self, staging: &StagingDirectory) -> Result<()> {
        staging.write_table(CELLS_FILE_NAME, &self.cell_table())?;
        staging.write_table(MEASUREMENTS_FILE_NAME, &self.measurement_table())?;
        for quantity in [LEVEL, RATIO] {
            let rows: Vec<_> = (self.cells.iter().filter(|cell| cell.quantity == quantity))
                .map(build_figure_row)
                .collect();
            if !rows.is_empty() {
                let figure = hectad_report::draw_validation_figure(quantity == RATIO, &rows);
                staging.write_text(&figure.file_name, &figure.svg)?;
            }
        }
        staging.write_text(COMPLETION_FILE_NAME, &format!("{:#}\n", self.json()))
    }
}

fn build_figure_row(cell: &ValidationCell) -> hectad_report::ValidationRow<'_> {
    let get_bound = |sign: f64| Some(cell.bias? + sign * NORMAL_QUANTILE_95 * cell.mc_error?);
    hectad_report::ValidationRow {
        test: &cell.test,
        model: &cell.model,
        bias: Estimate {
            estimate: cell.bias,
            lower: get_bound(-1.0),
            upper: get_bound(1.0),
        },
        coverage: cell.coverage,
    }
}
