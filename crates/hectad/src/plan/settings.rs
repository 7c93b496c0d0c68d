//! The options and tables of a plan.

use std::path::PathBuf;

use hectad_stats::{Objective, PlanMethod, PlanOptions};
use serde::{Deserialize, Serialize};

use crate::{Error, Message, Result, TableInput, message};

const MAX_ROUND_COUNT: usize = 52;

/// The budget, the aim, and what else limits a plan.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct PlanSettings {
    /// The maximum total cost; without costs, the number of visits. With volunteers it may be infinite
    #[cfg_attr(
        feature = "cli",
        arg(
            long,
            value_name = "B",
            allow_negative_numbers = true,
            required = false,
            required_unless_present = "volunteers",
            default_value_t = f64::INFINITY,
            hide_default_value = true,
            help = "The maximum total cost; without costs, the number of visits. Optional with --volunteers"
        )
    )]
    pub budget: f64,
    /// What the visits should achieve
    #[serde(default)]
    #[cfg_attr(feature = "cli", arg(long, value_enum, default_value_t))]
    pub objective: Objective,
    /// How to choose the sites
    #[serde(default)]
    #[cfg_attr(feature = "cli", arg(long, value_enum, default_value_t))]
    pub method: PlanMethod,
    /// Plan for these species only
    #[serde(default)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME"))]
    pub species: Vec<String>,
    /// The maximum visits to one site
    #[cfg_attr(feature = "cli", arg(long, value_name = "K"))]
    pub max_visits: Option<u32>,
    /// Sites that get at least one visit
    #[serde(default)]
    #[cfg_attr(feature = "cli", arg(long, value_delimiter = ',', value_name = "A,B"))]
    pub lock_in: Vec<String>,
    /// Sites that get none
    #[serde(default)]
    #[cfg_attr(feature = "cli", arg(long, value_delimiter = ',', value_name = "A,B"))]
    pub lock_out: Vec<String>,
    /// The number of date windows in the season; by default they last about three weeks
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub rounds: Option<usize>,
    /// Let gain alone choose the rounds, even if that leaves out some species' seasons
    #[serde(default)]
    #[cfg_attr(feature = "cli", arg(long))]
    pub no_balance: bool,
    /// Prefer sites at least this far apart; by default, for the map, a distance that suits the area and the visits
    #[cfg_attr(feature = "cli", arg(long, value_name = "KM"))]
    pub spacing: Option<f64>,
    /// The year in which the survey starts, for calendars; by default that of the volunteers' dates, or the coming season's
    #[cfg_attr(feature = "cli", arg(long, value_name = "YEAR"))]
    pub year: Option<i16>,
    /// Species that must neither influence the plan nor appear in it, besides those that the analysis hid
    #[serde(default)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME"))]
    pub sensitive: Vec<String>,
    /// A file of such species or genera, one a line
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    pub sensitive_list: Option<PathBuf>,
    /// Seeds the random choices that the plan is compared with
    #[cfg_attr(feature = "cli", arg(skip))]
    pub seed: Option<u64>,
}

impl PlanSettings {
    pub(super) fn validate(&self) -> Result<()> {
        let reject = |option, requirement: &str| {
            Err(Error::Input(message!(
                "{} must be {requirement}",
                Message::option(option)
            )))
        };
        if self
            .rounds
            .is_some_and(|round_count| !(1..=MAX_ROUND_COUNT).contains(&round_count))
        {
            return reject("rounds", &format!("from 1 to {MAX_ROUND_COUNT}"));
        }
        if self
            .spacing
            .is_some_and(|distance| !(0.0..=20_000.0).contains(&distance))
        {
            return reject("spacing", "a distance in kilometres, from 0 to 20,000");
        }
        if self.year.is_some_and(|year| !(1900..=9000).contains(&year)) {
            return reject("year", "a year of four digits, such as 2027");
        }
        Ok(())
    }

    pub(super) fn get_limits(&self) -> PlanOptions {
        PlanOptions {
            budget: self.budget,
            max_visits: self.max_visits,
            seed: self.seed.unwrap_or_default(),
        }
    }
}

/// What a plan may use besides the probabilities.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct PlanTables {
    /// `site` and any of `visit_cost`, `travel_cost`, `locked_in` and `locked_out`.
    pub costs: Option<TableInput>,
    /// `species, weight`, or an analysis' `assessment` table. Other species weigh 1.
    pub weights: Option<TableInput>,
    /// `species, date, detection` through the season, or `species, best_from, best_to`.
    pub dates: Option<TableInput>,
    /// `site`, with geometry, coordinates or other columns to carry into the plan.
    pub sites: Option<TableInput>,
    /// `name, longitude, latitude, radius_km, visits`, and optionally `from, to`.
    pub volunteers: Option<TableInput>,
}

impl PlanTables {
    pub(super) fn iterate_inputs(&self) -> impl Iterator<Item = &TableInput> {
        [
            &self.costs,
            &self.weights,
            &self.dates,
            &self.sites,
            &self.volunteers,
        ]
        .into_iter()
        .flatten()
    }
}
