//! The survey planner's inputs: sites, species models and options.

use hectad_data::{Error, Message, message};
use serde::{Deserialize, Serialize};

/// The quantity that a plan maximises.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
pub enum Objective {
    /// Bits of uncertainty about presence, over all sites
    #[default]
    Map,
    /// The variance of the log change in occupancy
    Trend,
    /// First records of a species at a site
    Records,
}

/// How the sites of a plan are chosen.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
pub enum PlanMethod {
    /// The greatest expected gain
    #[default]
    Gain,
    /// The highest uncertainty scores
    Score,
    /// The highest expected richness
    Richness,
    /// Even geographic coverage
    Geographic,
    /// Even environmental coverage
    Environmental,
    /// Sites at random
    Random,
}

impl PlanMethod {
    /// The usual schemes, which a plan is compared with.
    pub const SCHEMES: [Self; 5] = [
        Self::Score,
        Self::Richness,
        Self::Geographic,
        Self::Environmental,
        Self::Random,
    ];

    /// The error for a scheme whose coordinates the sites lack.
    pub fn create_unavailable_error(self) -> Error {
        let remedy = match self {
            Self::Geographic => "positions. Give `longitude` and `latitude` columns",
            _ => "covariates that vary. Give numeric columns",
        };
        Error::Settings(message!(
            "{} needs sites with {remedy} in {}",
            self.describe(),
            Message::option("sites")
        ))
    }

    /// A few words for a summary.
    pub fn describe(self) -> &'static str {
        match self {
            Self::Gain => "greatest gain",
            Self::Score => "highest scores first",
            Self::Richness => "highest richness first",
            Self::Geographic => "even geographic coverage",
            Self::Environmental => "even environmental coverage",
            Self::Random => "sites at random",
        }
    }
}

/// The variances, on the logit scale, that tie one species' sites together.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SharedEffects {
    /// Each scale of the spatial field: its lattice spacing in metres and its prior variance.
    pub field_scales: Vec<(f64, f64)>,
    /// The prior variance of the overall level of occupancy.
    pub level_variance: f64,
    /// The variance of a site's own effect on occupancy.
    pub site_variance: f64,
    /// The variance of the survey season's occupancy about that of the past seasons.
    pub occupancy_step_variance: f64,
    /// The same for detection.
    pub detection_step_variance: f64,
    /// The variance of the occupancy effect that newly visited sites share.
    pub new_site_variance: f64,
    /// The coefficient of a site's level of occupancy in its logit of detection.
    pub level_loading: f64,
    /// The squared coefficient of variation, among sites, of the hazard of detection.
    pub detection_heterogeneity: f64,
    /// The derivative of the log of mean occupancy in the logit of every site.
    pub trend_slope: f64,
    /// The variance of the log change from the first season to the survey season.
    pub change_variance: f64,
}

/// One species. Each vector but `relative_detection` has a value for every site.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct SpeciesModel {
    /// What a unit of gain about it is worth.
    pub weight: f64,
    /// The probability that it is present in the survey season.
    pub presence: Vec<f64>,
    /// The probability that a visit on its best day finds it, if it is present.
    pub detection: Vec<f64>,
    /// Whether the site has a record of it.
    pub is_recorded: Vec<bool>,
    /// For each round, its detection as a proportion of that on its best day.
    pub relative_detection: Vec<f64>,
    /// `None` if sites are independent, and the next two vectors are then not read.
    pub shared_effects: Option<SharedEffects>,
    /// The derivative of `presence` in the logit of occupancy.
    pub presence_slope: Vec<f32>,
    /// The Fisher information of past visits about the site's logit of occupancy.
    pub past_information: Vec<f32>,
}

/// One person's limits.
#[derive(Debug, Clone, PartialEq)]
pub struct Volunteer {
    /// Longitude and latitude.
    pub home: [f64; 2],
    /// The maximum distance from `home` to a site's position, in metres.
    pub radius: f64,
    /// The maximum number of visits.
    pub max_visits: u32,
    /// For each round, whether the person can make visits in it.
    pub is_available: Vec<bool>,
}

/// The sites, species and people of a survey.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct SurveyProblem {
    /// Each site's longitude and latitude; NaN if unknown.
    pub positions: Vec<[f64; 2]>,
    /// Each site's costs and lock.
    pub terms: Vec<crate::SiteTerms>,
    /// The number of date windows, at least 1.
    pub round_count: usize,
    /// The species.
    pub species: Vec<SpeciesModel>,
    /// Columns of site covariates. If there are none, the species' `presence` is used instead.
    pub environment: Vec<Vec<f64>>,
    /// `None` if anybody can make any visit.
    pub volunteers: Option<Vec<Volunteer>>,
}

/// The aim and the limits of a survey.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct SurveyOptions {
    /// The budget, which may be infinite if there are volunteers, the visits to a site and the seed.
    pub limits: crate::PlanOptions,
    /// What to maximise.
    pub objective: Objective,
    /// How to choose sites.
    pub method: PlanMethod,
    /// The preferred minimum distance between chosen sites, in metres. `None` takes the root mean
    /// square distance from a site to the nearest one of an even coverage.
    pub spacing: Option<f64>,
    /// Whether to share the visits among the rounds so that every species' season has some.
    pub balances_rounds: bool,
}
