//! The ways of estimating that a study compares.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use hectad_occupancy::{Counts, Error, FitOptions, Model};

/// One of a study's `models`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Estimator {
    /// A model, by its own name.
    Model(Model),
    /// A count model with negative binomial counts, as in `flex-negbin`.
    Negbin(Model),
    /// `separate-years`: the conditional model, fitted to each season alone.
    SeparateYears,
    /// `reporting-rate`: the proportion of visits with a record, taken as an index of change.
    ReportingRate,
}

impl Estimator {
    pub(super) fn iter_all() -> impl Iterator<Item = Self> {
        let count_models = Model::ALL.into_iter().filter(|model| model.counts_visits());
        let models = Model::ALL.into_iter().map(Self::Model);
        models
            .chain(count_models.map(Self::Negbin))
            .chain([Self::SeparateYears, Self::ReportingRate])
    }

    /// Why it cannot be used with this many seasons.
    pub(super) fn describe_incompatibility(self, seasons: usize) -> Option<&'static str> {
        match self {
            Self::Model(model) | Self::Negbin(model) if model.counts_visits() && seasons > 1 => {
                Some("is for one season")
            }
            Self::SeparateYears | Self::ReportingRate if seasons == 1 => {
                Some("needs several seasons")
            }
            _ => None,
        }
    }

    /// What to fit, unless it needs no fit.
    pub(super) fn build_fit_options(self, shared_options: &FitOptions) -> Option<FitOptions> {
        let mut options = shared_options.clone();
        match self {
            Self::Model(model) => options.model = model,
            Self::Negbin(model) => (options.model, options.counts) = (model, Counts::Negbin),
            Self::SeparateYears => {
                (options.model, options.separate_years) = (Model::Conditional, true)
            }
            Self::ReportingRate => return None,
        }
        if !options.model.counts_visits() {
            (options.extra, options.counts) = (None, Counts::default());
        }
        Some(options)
    }
}

impl fmt::Display for Estimator {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Model(model) => write!(formatter, "{model}"),
            Self::Negbin(model) => write!(formatter, "{model}-negbin"),
            Self::SeparateYears => formatter.write_str("separate-years"),
            Self::ReportingRate => formatter.write_str("reporting-rate"),
        }
    }
}

impl FromStr for Estimator {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::iter_all()
            .find(|estimator| estimator.to_string() == name)
            .ok_or_else(|| {
                let model_names = Vec::from_iter(Self::iter_all().map(String::from)).join(", ");
                Error::Settings(
                    format!("there is no model called `{name}`; choose from {model_names}").into(),
                )
            })
    }
}

impl TryFrom<String> for Estimator {
    type Error = Error;

    fn try_from(name: String) -> Result<Self, Error> {
        name.parse()
    }
}

impl From<Estimator> for String {
    fn from(estimator: Estimator) -> Self {
        estimator.to_string()
    }
}
