//! The results of a study.

use serde::{Deserialize, Serialize};

use crate::{Constants, Scenario};

/// The tables of a Monte Carlo study.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct StudyResult {
    /// The study's name.
    pub name: String,
    /// What it asks.
    pub description: String,
    /// The seed of all its counties.
    pub seed: u64,
    /// One for each scenario and model, in the study's order.
    pub cells: Vec<Cell>,
}

/// What a cell's figures are of.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Quantity {
    /// Mean occupancy, for one season.
    #[default]
    Occupancy,
    /// The last season's occupancy over the first's, minus 1.
    Change,
}

/// One model's performance in one scenario. A scenario's models all see the same counties.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Cell {
    /// The scenario's name and the constants varied in it, as in `latent, lambda = 2`. Unique
    /// within its group.
    pub scenario: String,
    /// The table that the scenario belongs to, or empty. In `published` the groups are `main`,
    /// `trigger`, `detection` and `rumours`.
    pub group: String,
    /// The model's name.
    pub model: String,
    /// What is estimated.
    pub quantity: Quantity,
    /// Its true value.
    pub truth: f64,
    /// The number of counties.
    pub replicates: usize,
    /// Counties that gave no estimate. They are in no other figure; `failures` says why.
    pub failed: usize,
    /// Counties whose estimate is at a boundary. They count in every figure.
    pub boundary: usize,
    /// The mean estimate.
    pub mean: Option<f64>,
    /// The estimates' standard deviation.
    pub sd: Option<f64>,
    /// The Monte Carlo standard error of the mean and of the bias.
    pub mc_error: Option<f64>,
    /// The mean minus the truth.
    pub bias: Option<f64>,
    /// The proportion of estimates whose 95% interval holds the truth. One with no interval is a miss;
    /// if none has one, there is no coverage.
    pub coverage: Option<f64>,
    /// The mean estimate of detection.
    pub detection: Option<f64>,
    /// For several seasons, the mean of the estimated over the true occupancy, minus 1.
    pub level_error: Option<f64>,
    /// The mean proportion of visits with a record.
    pub reporting_rate: Option<f64>,
    /// That rate in closed form, as [`Scenario::expected_reporting_rate`].
    pub expected_reporting_rate: Option<f64>,
    /// The mean proportion of visited units with a record.
    pub naive_occupancy: Option<f64>,
    /// The mean proportion of revisited units with no detection in their base visits.
    pub blank_first_share: Option<f64>,
    /// The diagnosis' verdicts, if the scenario requests them.
    pub verdicts: Option<VerdictProportions>,
    /// Each reason for having no estimate, with its count.
    pub failures: Vec<(String, usize)>,
    /// The constants that the grid set.
    pub varied: Constants,
    /// Every constant of the scenario.
    pub constants: Scenario,
    /// Each county's estimate.
    pub estimates: Vec<Option<f64>>,
    /// Each county's reporting rate; 0 if it had no visit.
    pub reporting_rates: Vec<f64>,
}

/// Proportions of a scenario's counties. The last five add up to 1.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct VerdictProportions {
    /// The test rejected at 5%.
    pub rejected: f64,
    /// The verdict was `no_evidence`.
    pub no_evidence: f64,
    /// The verdict was `preferential`.
    pub preferential: f64,
    /// The verdict was `ambiguous`.
    pub ambiguous: f64,
    /// The verdict was `untested`.
    #[serde(default)]
    pub untested: f64,
    /// There was no diagnosis.
    pub failed: f64,
}
