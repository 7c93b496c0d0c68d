//! What to fit.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::message;

/// How the likelihood treats revisits.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Model {
    /// Leaves out revisits made before the first record, the only ones that can leak occupancy.
    #[default]
    Anchored,
    /// Takes every visit as given: the usual occupancy model.
    Conditional,
    /// Models the number of extra visits, which only occupied sites get.
    Joint,
    /// As `Joint`, but empty sites have their own probability of extra visits.
    Flex,
    /// As `Flex`, and empty sites have their own mean number too.
    FlexMeans,
}

impl Model {
    /// Every model, the default first.
    pub const ALL: [Self; 5] = [
        Self::Anchored,
        Self::Conditional,
        Self::Joint,
        Self::Flex,
        Self::FlexMeans,
    ];

    /// The name that users type.
    pub fn name(self) -> &'static str {
        match self {
            Self::Anchored => "anchored",
            Self::Conditional => "conditional",
            Self::Joint => "joint",
            Self::Flex => "flex",
            Self::FlexMeans => "flex-means",
        }
    }

    #[cfg(feature = "clap")]
    fn build_value_parser() -> impl clap::builder::TypedValueParser<Value = Self> {
        use clap::builder::{PossibleValuesParser, TypedValueParser};
        PossibleValuesParser::new(Self::ALL.map(Self::name)).try_map(|name| name.parse::<Self>())
    }

    /// Whether the number of extra visits is part of the likelihood.
    pub fn counts_visits(self) -> bool {
        !matches!(self, Self::Anchored | Self::Conditional)
    }
}

impl fmt::Display for Model {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for Model {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::ALL
            .into_iter()
            .find(|model| model.name() == name)
            .ok_or_else(|| {
                let names = Self::ALL.map(Self::name).join(", ");
                Error::Settings(message!(
                    "there is no model called `{name}`; choose one of {names}"
                ))
            })
    }
}

/// The distribution of the number of extra visits in a count model.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
pub enum Counts {
    /// Poisson.
    #[default]
    Poisson,
    /// Negative binomial, for counts that vary more.
    Negbin,
}

/// The model, its formulas and the method of inference. A formula that is `None` takes its default.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(
    feature = "clap",
    derive(clap::Args),
    command(next_help_heading = "Model")
)]
pub struct FitOptions {
    /// How revisits are treated; `conditional` is the usual occupancy model.
    #[cfg_attr(feature = "clap", arg(long, default_value_t, value_parser = Model::build_value_parser()))]
    pub model: Model,
    /// Occupancy, in R's syntax, as "~ habitat + poly(elevation, 2)"; with --gamma or --epsilon, in the first season.
    #[cfg_attr(
        feature = "clap",
        arg(long, value_name = "FORMULA", allow_hyphen_values = true)
    )]
    pub psi: Option<String>,
    /// Add a site covariate to the default formula for occupancy, with its square if it is a number; repeatable.
    #[cfg_attr(
        feature = "clap",
        arg(long, value_name = "COLUMN", conflicts_with = "psi")
    )]
    pub covariate: Vec<String>,
    /// Detection, as "~ log(list_length) + day + I(day^2)".
    #[cfg_attr(
        feature = "clap",
        arg(long, value_name = "FORMULA", allow_hyphen_values = true)
    )]
    pub p: Option<String>,
    /// Colonisation between seasons.
    #[cfg_attr(
        feature = "clap",
        arg(long, value_name = "FORMULA", allow_hyphen_values = true)
    )]
    pub gamma: Option<String>,
    /// Extinction between seasons.
    #[cfg_attr(
        feature = "clap",
        arg(long, value_name = "FORMULA", allow_hyphen_values = true)
    )]
    pub epsilon: Option<String>,
    /// The probability of a false record on a visit to an unoccupied site, as "~ 1".
    #[cfg_attr(
        feature = "clap",
        arg(long, value_name = "FORMULA", allow_hyphen_values = true)
    )]
    pub fp: Option<String>,
    /// The probability that a true record is marked as certain; it needs a `certain` or verification column.
    #[cfg_attr(
        feature = "clap",
        arg(long, value_name = "FORMULA", allow_hyphen_values = true)
    )]
    pub b: Option<String>,
    /// Mean abundance, in place of psi: the Royle-Nichols model, in which p is that of one individual.
    #[cfg_attr(
        feature = "clap",
        arg(long, value_name = "FORMULA", allow_hyphen_values = true)
    )]
    pub abundance: Option<String>,
    /// The probability of extra visits, in a count model.
    #[cfg_attr(
        feature = "clap",
        arg(long, value_name = "FORMULA", allow_hyphen_values = true)
    )]
    pub extra: Option<String>,
    /// How many visits to each site were planned; by default the number that 95% of sites reach.
    #[cfg_attr(feature = "clap", arg(long, value_name = "K"))]
    pub base_visits: Option<usize>,
    /// The distribution of extra visits, in a count model.
    #[cfg_attr(
        feature = "clap",
        arg(
            long,
            value_name = "poisson|negbin",
            value_enum,
            default_value_t,
            hide_possible_values = true
        )
    )]
    pub counts: Counts,
    /// Quadrature nodes for a random intercept; 1 is Laplace's approximation.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub nodes: Option<usize>,
    /// Put a weak penalty on the slopes of your formulas, which keeps them finite.
    #[cfg_attr(feature = "clap", arg(long))]
    pub penalise: bool,
    /// A prior's 95% range, as "p:(1|recorder)=0.2..1", or a fixed value, as "psi:trend=0"; repeatable.
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME=LOW..HIGH"))]
    pub prior: Vec<String>,
    /// Fit each season alone, for comparison; returns to known sites bias this.
    #[cfg_attr(feature = "clap", arg(long))]
    pub separate_years: bool,
    /// A site covariate that names regions, each of which gets its own estimates.
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN"))]
    pub region: Option<String>,
    /// A site covariate that weights mean occupancy and trends; unvisited sites count too.
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN"))]
    pub target_weight: Option<String>,
    /// Give profile-likelihood intervals.
    #[cfg_attr(feature = "clap", arg(long))]
    pub profile: bool,
    /// Give intervals from this many refits to resampled sites; 1,000 is usual.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", default_value_t, hide_default_value = true, num_args = 0..=1, default_missing_value = "1000"))]
    pub bootstrap: usize,
    /// Seeds resampling.
    #[cfg_attr(feature = "clap", arg(skip))]
    pub seed: u64,
    /// Stops the fit, or a later diagnosis or test of it, from another thread.
    #[serde(skip)]
    #[cfg_attr(feature = "clap", arg(skip))]
    pub cancel: crate::Cancel,
}

impl FitOptions {
    /// The formulas that were given, as written.
    pub fn given_formulas(&self) -> impl Iterator<Item = &str> {
        [
            &self.psi,
            &self.p,
            &self.gamma,
            &self.epsilon,
            &self.extra,
            &self.fp,
            &self.b,
            &self.abundance,
        ]
        .into_iter()
        .filter_map(Option::as_deref)
    }

    /// Whether the model allows for false records.
    pub fn has_false_positives(&self) -> bool {
        self.fp.is_some() || self.b.is_some()
    }

    /// The name of the option that asks for false records or for abundance, if one does.
    pub(crate) fn find_extension(&self) -> Option<&'static str> {
        [
            ("abundance", &self.abundance),
            ("fp", &self.fp),
            ("b", &self.b),
        ]
        .into_iter()
        .find_map(|(name, formula)| formula.as_ref().and(Some(name)))
    }
}
