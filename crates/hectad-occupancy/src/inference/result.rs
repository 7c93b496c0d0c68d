//! The results of a fit. Values that are infinite or not identified are `None`.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::latent_model::LatentModel;
use super::saved_predictor::SavedPredictor;
use crate::{Estimate, FitOptions, Message, Model, VisitPattern};

/// How far a fit can be trusted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// An ordinary maximum.
    #[default]
    Interior,
    /// The likelihood increases as some probability tends to 0 or 1.
    Boundary,
    /// The data cannot tell some parameters apart.
    NotIdentified,
    /// The optimiser found no maximum.
    Failed,
}

impl Status {
    /// The name in tables and JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Interior => "interior",
            Self::Boundary => "boundary",
            Self::NotIdentified => "not_identified",
            Self::Failed => "failed",
        }
    }
}

/// One coefficient, in the user's units.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Coefficient {
    /// The formula and R's name for the column, as in `psi:habitatwood`.
    pub name: String,
    /// The value and its interval.
    #[serde(flatten)]
    pub value: Estimate,
    /// The standard error.
    pub se: Option<f64>,
}

/// Yearly mean occupancy over some sites, with what is needed for changes and draws.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Series {
    /// Every season from the first to the last, those without data too.
    pub seasons: Vec<i32>,
    /// Mean occupancy in each season.
    pub occupancy: Vec<Estimate>,
    /// Covariance of the logits of `occupancy`, row by row; empty if there is none. A season
    /// with no standard error has zeros.
    pub logit_covariance: Vec<f64>,
}

/// The trend over all sites or in one region.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct RegionTrend {
    /// The region's name; [`RegionTrend::ALL`] for all sites.
    pub region: String,
    /// How many sites the means are over.
    pub n_sites: usize,
    /// The index: the sites' expected occupancy under the model. Empty if there is no estimate.
    pub projected: Series,
    /// Finite-sample occupancy: the posterior proportion of these sites that is occupied. Empty if there is
    /// no estimate.
    pub smoothed: Series,
    /// Why there is no estimate.
    pub note: Option<String>,
}

impl RegionTrend {
    /// The region name of the trend over all sites.
    pub const ALL: &str = "all";
}

/// Trends over several seasons.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Trend {
    /// The trend over all sites, then each region's.
    pub regions: Vec<RegionTrend>,
    /// The conditional model's index over all sites, beside an anchored one.
    pub conditional: Option<Series>,
}

/// A normal random intercept.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RandomEffect {
    /// The formula and the grouping, as in `p:route`.
    pub name: String,
    /// The standard deviation on the logit scale.
    pub sigma: f64,
    /// The standard error of its logarithm.
    pub se_log_sigma: Option<f64>,
    /// Each group's name and most likely effect.
    pub modes: Vec<(String, f64)>,
}

/// How the intervals of a fit were made.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum IntervalMethod {
    /// From standard errors, on the logit scale.
    Wald,
    /// From the profile likelihood.
    Profile,
    /// From refits to resampled sites.
    Bootstrap,
}

/// A fitted model for one species.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Fit {
    /// How revisits were treated.
    pub model: Model,
    /// How far the fit can be trusted.
    pub status: Status,
    /// What was asked for.
    pub options: FitOptions,
    /// Each formula as fitted, defaults filled in: pairs such as `(Predictor::Occupancy, "~site_richness")`.
    pub formulas: Vec<(String, String)>,
    /// Sites with a trial in the fit, or with a record on a visit that is no trial.
    pub n_sites: usize,
    /// Trials that have every variable of the model.
    pub n_visits: usize,
    /// Those of them that recorded the species.
    pub n_detections: usize,
    /// Those of the sites with any record.
    pub n_detected_sites: usize,
    /// Records on visits that are no trials. They imply that their sites are occupied, but are not in the likelihood.
    #[serde(default)]
    pub n_set_aside_records: usize,
    /// Those of the sites that have only such records.
    #[serde(default)]
    pub n_sites_without_trials: usize,
    /// Estimated parameters.
    pub n_parameters: usize,
    /// The log-likelihood without penalties; partial for `anchored`, a supremum at a boundary.
    pub loglik: Option<f64>,
    /// Akaike's criterion; a penalised fit has none.
    pub aic: Option<f64>,
    /// The share of units with any record.
    pub naive_occupancy: f64,
    /// The share of trials with a record.
    pub reporting_rate: f64,
    /// How the visits arose.
    pub visits: VisitPattern,
    /// Notes for the user, as sentences. Those that explain the status come first.
    pub notes: Vec<Message>,
    /// The coefficients, formula by formula.
    pub coefficients: Vec<Coefficient>,
    /// Their covariance, row by row.
    pub covariance: Vec<Vec<Option<f64>>>,
    /// The random intercept, if it is the model's only latent term.
    pub random_effect: Option<RandomEffect>,
    /// The latent terms of a hierarchical model.
    #[serde(default)]
    pub variances: Vec<VarianceComponent>,
    /// Mean occupancy over the sites; for several seasons, in the last.
    pub occupancy: Estimate,
    /// The model's own value of `occupancy`, if it was below the proportion of sites with a record.
    #[serde(default)]
    pub raised_from: Option<f64>,
    /// How the interval of `occupancy` was made.
    pub interval_method: IntervalMethod,
    /// The probability that a visit to an occupied unit records the species, as a mean over all trials.
    pub detection: Estimate,
    /// Mean abundance over the sites, in the Royle-Nichols model. `detection` is then that of one individual.
    #[serde(default)]
    pub abundance: Option<Estimate>,
    /// What a model of false positives adds.
    #[serde(default)]
    pub false_positives: Option<FalsePositives>,
    /// `occupancy` according to the conditional model.
    pub conditional_occupancy: Estimate,
    /// Yearly values, for several seasons; for one season, the regions' values if any were named.
    pub trend: Option<Trend>,
    /// A checksum of the trials and of which of them the likelihood reads. Only fits that share
    /// it can be compared by likelihood.
    pub data_id: String,
    /// What predictions are made from.
    #[serde(default, rename = "equations")]
    pub prediction_model: PredictionModel,
}

/// The estimates of a model of false positives.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FalsePositives {
    /// The probability that a visit to an unoccupied unit records the species, as a mean over trials.
    pub probability: Estimate,
    /// The mean probability that a true record is certain, if there are two kinds of record.
    pub certainty: Option<Estimate>,
    /// The detections that are certain.
    pub n_certain: usize,
}

/// All that prediction needs, with coefficients on the covariates' scale.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct PredictionModel {
    #[serde(rename = "formulas")]
    pub(crate) predictors: Vec<SavedPredictor>,
    /// Every coefficient, including divergent ones. Empty if nothing was estimated.
    pub(crate) coefficients: Vec<f64>,
    /// Columns whose outer products sum to the covariance. Unlike it, they lose little to rounding
    /// when covariates are large.
    #[serde(rename = "spread")]
    pub(crate) covariance_factor: Vec<Vec<f64>>,
    /// Directions in which the information is zero.
    #[serde(rename = "flat")]
    pub(crate) null_space: Vec<Vec<f64>>,
    pub(crate) first_season: i32,
    #[serde(rename = "seasons")]
    pub(crate) season_count: usize,
    /// The conditional model's coefficients, from which a diagnosis starts.
    #[serde(rename = "conditional")]
    pub(crate) conditional_coefficients: Vec<f64>,
    /// Each season's fit, if they were fitted separately.
    #[serde(rename = "yearly")]
    pub(crate) season_fits: Vec<(i32, Fit)>,
    /// Variables whose missing values were imputed.
    #[serde(default)]
    pub(crate) imputed: Vec<String>,
    /// The posterior of a hierarchical model, which then takes the place of the covariance.
    #[serde(default)]
    pub(crate) latent: Option<LatentModel>,
}

/// The variability of one latent term.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct VarianceComponent {
    /// The formula and the term, as in `p:(1|recorder)`. It is also the name of its prior.
    pub name: String,
    /// The standard deviation on the logit scale.
    pub sd: Estimate,
    /// For a spatial field, the distance in metres at which its correlation falls to 0.1.
    pub range: Option<Estimate>,
    /// Effective degrees of freedom. A site's own effect has none.
    pub edf: Option<f64>,
}

/// A latent term's effect on its logit, at one level or point.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct LatentEffect {
    /// The formula and the term, as in `p:(1|recorder)`.
    pub term: String,
    /// The level of a grouping, or the season of a walk.
    pub level: Option<String>,
    /// The variable of a smooth, or the first coordinate of a field.
    pub x: Option<f64>,
    /// The second coordinate of a field.
    pub y: Option<f64>,
    /// The posterior mean or mode.
    pub effect: f64,
    /// The posterior standard deviation.
    pub se: Option<f64>,
}

/// Occupancy site by site. Rows are sorted by site, then season.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SiteEstimates {
    /// The names that `site` refers to.
    pub ids: Arc<Vec<String>>,
    /// Each row's index into `ids`. Unvisited sites are included if their covariates are known.
    pub site: Vec<u32>,
    /// Each row's season.
    pub season: Vec<i32>,
    /// The probability of occupancy before the site's own records are seen.
    pub psi: Vec<Option<f64>>,
    /// The probability of occupancy given the records.
    pub probability: Vec<Option<f64>>,
    /// The probability that a typical visit at a good time finds the species if it is there.
    pub detection: Vec<Option<f64>>,
    /// The expected number of individuals given the records. Empty unless the model is of abundance.
    #[serde(default)]
    pub abundance: Vec<Option<f64>>,
}

/// How one probability changes with one covariate, the others held at typical values.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct EffectCurve {
    /// The formula, such as `psi` or `p`. The probability of `abundance` is occupancy.
    pub formula: String,
    /// The covariate.
    pub variable: String,
    /// Points over the fitted range of a numeric covariate; empty for a factor.
    pub values: Vec<f64>,
    /// The levels of a factor; empty for a numeric covariate.
    pub levels: Vec<String>,
    /// The probability at each point or level.
    pub probability: Vec<Estimate>,
}

/// Occupancy at one new site.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Prediction {
    /// The probability of occupancy; `None` if a covariate is missing, or the season precedes the fit's.
    pub occupancy: Estimate,
    /// Mean abundance, which only the Royle-Nichols model estimates.
    pub abundance: Estimate,
    /// Whether a covariate or the season lies outside the values that the fit saw.
    pub outside_range: bool,
}
