//! The results of a diagnosis.

use serde::{Deserialize, Serialize};

use crate::{Estimate, Model, Series, Status, VisitPattern};

/// Whether revisits appear to read occupancy.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// The test is not significant, or there were revisits and every one followed a record.
    NoEvidence,
    /// The test is significant, and remains so under each competing model.
    Preferential,
    /// The test is significant, but not under some competing model.
    Ambiguous,
    /// No test could run: no site was revisited, or the conditional model has no estimate.
    Untested,
}

impl Verdict {
    /// The name in tables and JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::NoEvidence => "no_evidence",
            Self::Preferential => "preferential",
            Self::Ambiguous => "ambiguous",
            Self::Untested => "untested",
        }
    }
}

/// Whether revisits to units with no record found the species more or less often than expected.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct RevisitTest {
    /// The shift in the log-odds of occupancy of such units; above 0 if they held the species more.
    pub shift: f64,
    /// Twice the gain in log-likelihood; for a hierarchical model, Wald's statistic.
    pub statistic: f64,
    /// Two-sided, on one degree of freedom, or two if a hierarchical model's effect has a trend.
    pub p_value: f64,
}

/// Another explanation for a significant test.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CompetingModel {
    /// `site_effect` (detection differs between sites) or `seen_before` (it changes after a record).
    pub name: String,
    /// The test again, with this explanation in the model.
    pub test: RevisitTest,
    /// Mean occupancy under this explanation, without the shift.
    pub occupancy: Estimate,
    /// How far that estimate can be trusted.
    pub status: Status,
}

/// The proportion of revisits before a record, and the test for the revisits made for one reason.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ReasonSplit {
    /// The reason given for a unit's first revisit.
    pub reason: String,
    /// Units first revisited for it.
    pub revisited_units: usize,
    /// The share of them with no record beforehand.
    pub blank_first_share: f64,
    /// The test, unless all of them followed a record.
    pub test: Option<RevisitTest>,
}

/// One model's estimate, for comparison with the others.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ModelEstimate {
    /// The model.
    pub model: Model,
    /// How far the estimate can be trusted.
    pub status: Status,
    /// Mean occupancy; for several seasons, in the last.
    pub occupancy: Estimate,
    /// For several seasons, the last over the first, minus 1.
    pub change: Option<Estimate>,
}

/// The trend with sites' popularity in the state formulas, as a check on the default.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PopularityCheck {
    /// The adjusted index over all sites.
    pub adjusted: Series,
    /// Whether its change or its level clearly differs from the default's.
    pub disagrees: bool,
    /// The comparison in plain words.
    pub statement: String,
}

/// How the visits appear to have arisen, and which estimate to report.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Diagnosis {
    /// The conclusion.
    pub verdict: Verdict,
    /// The test, unless every revisit followed a record or the conditional fit gave no estimate.
    pub test: Option<RevisitTest>,
    /// The competing models, fitted when the test is significant.
    pub rivals: Vec<CompetingModel>,
    /// Visits per unit and their timing.
    pub visits: VisitPattern,
    /// The proportion of revisited units with nothing recorded before their revisits began.
    pub blank_first_share: Option<f64>,
    /// The share of trials with a record.
    pub reporting_rate: f64,
    /// The reporting rate that revisits triggered only by records would give.
    pub trigger_reporting_rate: Option<f64>,
    /// The reporting rate that the base visits alone would give.
    pub base_reporting_rate: Option<f64>,
    /// The share of units with a record.
    pub naive_occupancy: f64,
    /// The proportion of revisited units with no record.
    pub revisited_unrecorded: Option<f64>,
    /// That proportion's expectation under the conditional fit. Both revisit rules make the two differ, so
    /// the verdict ignores it.
    pub revisited_unrecorded_expected: Option<f64>,
    /// The split by the reason for revisits, where the data give one.
    pub reasons: Vec<ReasonSplit>,
    /// Each model's estimate.
    pub estimates: Vec<ModelEstimate>,
    /// For several seasons, the trend adjusted for sites' popularity.
    pub popularity: Option<PopularityCheck>,
    /// A paragraph fit for a methods section.
    pub paragraph: String,
}

/// What a diagnosis does beyond the verdict.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DiagnosisOptions {
    /// A trial covariate that says why each visit was made.
    pub visit_reason: Option<String>,
    /// Also fits the count models, for one season.
    pub count_models: bool,
}
