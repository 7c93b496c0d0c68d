//! A plan's totals, its bound, and what the usual schemes would gain.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use hectad_stats::format::{format_count, format_count_with_noun};
use hectad_stats::{Objective, PlanMethod};
use serde::{Deserialize, Serialize};

use super::request::PlanRequest;
use super::row::PlanRow;
use crate::table_builder::TableBuilder;
use crate::{Message, Table};

/// A bound with a wider gap than this is not printed.
const MAX_PRINTED_GAP: f64 = 0.1;

/// One date window of a plan.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RoundSummary {
    /// Its number, from 1.
    pub round: usize,
    /// Its first day, as `21 Jun`.
    pub from: String,
    /// Its last day.
    pub to: String,
    /// The visits in it.
    pub n_visits: usize,
}

/// One person's part in a plan. It holds nothing about their home.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct VolunteerSummary {
    /// Their name.
    pub name: String,
    /// The visits that they offer.
    pub max_visits: u32,
    /// The visits that they are given.
    pub n_visits: u32,
    /// Why they are given none.
    pub note: Option<String>,
}

/// A plan's totals and gains. Gains are expected values in the unit of the objective, times the species' weights.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PlanSummary {
    /// The budget; `cost` if only the volunteers limit the plan.
    pub budget: f64,
    /// What the plan spends.
    pub cost: f64,
    /// The sites that it visits.
    pub n_sites: usize,
    /// Its visits.
    pub n_visits: u64,
    /// What it is expected to gain.
    pub gain: f64,
    /// No plan within the limits gains more.
    pub upper_bound: f64,
    /// The maximum by which it can fall short of the optimum, as a proportion of `upper_bound`.
    pub gap: f64,
    /// The gain of one visit to each site from the highest score down, round after round.
    pub highest_score_gain: f64,
    /// The same from the highest expected richness down.
    pub richness_gain: f64,
    /// The gain of even geographic coverage, if the sites have positions.
    pub geographic_gain: Option<f64>,
    /// The gain of even environmental coverage, if the sites differ.
    pub environmental_gain: Option<f64>,
    /// The gain of sites in a random order, averaged over up to 20 orders.
    pub random_gain: f64,
    /// All that there is to gain: for the map, the scores of all sites together.
    pub uncertainty: f64,
    /// Whether species had weights.
    pub weighted: bool,
    /// What the gains are of.
    pub objective: Objective,
    /// How the sites were chosen.
    pub method: PlanMethod,
    /// The sites that they were chosen from.
    pub n_candidates: usize,
    /// The preferred minimum distance between sites.
    pub spacing_km: f64,
    /// The date windows, if the plan has any.
    pub rounds: Vec<RoundSummary>,
    /// The volunteers, if there are any.
    pub volunteers: Vec<VolunteerSummary>,
    /// Notes for the user, as sentences.
    pub notes: Vec<Message>,
}

impl PlanSummary {
    /// The fields that follow from the arguments. [`PlanSummary::finish`] follows once the rest are set.
    pub(super) fn new(
        request: &PlanRequest,
        rows: &[PlanRow],
        scheme_gains: &[(PlanMethod, f64)],
    ) -> Self {
        let find_gain = |method| Some(scheme_gains.iter().find(|scheme| scheme.0 == method)?.1);
        Self {
            budget: request.settings.budget,
            n_sites: BTreeSet::from_iter(rows.iter().map(|row| row.site)).len(),
            n_visits: rows.iter().map(|row| u64::from(row.visit_count)).sum(),
            highest_score_gain: find_gain(PlanMethod::Score).unwrap_or(0.0),
            richness_gain: find_gain(PlanMethod::Richness).unwrap_or(0.0),
            geographic_gain: find_gain(PlanMethod::Geographic),
            environmental_gain: find_gain(PlanMethod::Environmental),
            random_gain: find_gain(PlanMethod::Random).unwrap_or(0.0),
            weighted: request.weights.is_some(),
            objective: request.settings.objective,
            method: request.settings.method,
            ..Self::default()
        }
    }

    /// Adds the gap, and the notes on what is left unused.
    pub(super) fn finish(mut self) -> Self {
        self.upper_bound = self.upper_bound.max(self.gain);
        self.gap = (self.upper_bound - self.gain) / self.upper_bound.max(f64::MIN_POSITIVE);
        let mut names_by_reason: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for volunteer in &self.volunteers {
            if let Some(reason) = &volunteer.note {
                names_by_reason
                    .entry(reason)
                    .or_default()
                    .push(&volunteer.name);
            }
        }
        for (reason, names) in names_by_reason {
            self.notes
                .push(format!("No visits for {}: {reason}.", names.join(", ")).into());
        }
        if self.cost < 0.5 * self.budget || self.gain == 0.0 {
            let note = "Much of the budget is left: no other visit that is allowed and can be paid for would teach anything more.";
            self.notes.push(note.into());
        }
        self
    }

    /// `round, from, to, n_visits`.
    pub fn build_round_table(&self) -> Table {
        TableBuilder::new(&self.rounds)
            .add_count("round", |round| round.round)
            .add_text("from", |round| round.from.as_str())
            .add_text("to", |round| round.to.as_str())
            .add_count("n_visits", |round| round.n_visits)
            .finish()
    }

    /// `name, max_visits, n_visits, note`.
    pub fn build_volunteer_table(&self) -> Table {
        TableBuilder::new(&self.volunteers)
            .add_text("name", |volunteer| volunteer.name.as_str())
            .add_count("max_visits", |volunteer| volunteer.max_visits as usize)
            .add_count("n_visits", |volunteer| volunteer.n_visits as usize)
            .add_text("note", |volunteer| volunteer.note.as_deref())
            .finish()
    }

    /// The heading and the number of decimals of the gains.
    pub(super) fn describe_gain(&self) -> (String, usize) {
        let weighted_prefix = if self.weighted { "weighted " } else { "" };
        let total_uncertainty = self.uncertainty;
        let rounded_total = if total_uncertainty < 1000.0 {
            format!("{total_uncertainty:.2}")
        } else {
            format_count(total_uncertainty.round())
        };
        match self.objective {
            Objective::Map => (
                format!(
                    "Uncertainty expected to be removed, of {rounded_total} {weighted_prefix}bits in all"
                ),
                2,
            ),
            Objective::Trend => (
                format!(
                    "Variance of the log change expected to be removed, of a {weighted_prefix}total of {total_uncertainty:.4}"
                ),
                4,
            ),
            Objective::Records => (
                format!(
                    "Expected {weighted_prefix}first records of a species at a site, of {rounded_total} to be made"
                ),
                2,
            ),
        }
    }

    /// The gain of this plan, and then of each usual scheme.
    pub(super) fn list_gains(&self) -> Vec<(&'static str, f64)> {
        let gains = [
            Some(self.highest_score_gain),
            Some(self.richness_gain),
            self.geographic_gain,
            self.environmental_gain,
            Some(self.random_gain),
        ];
        let schemes = PlanMethod::SCHEMES
            .into_iter()
            .zip(gains)
            .filter_map(|(method, gain)| Some((method.describe(), gain?)));
        [("this plan", self.gain)]
            .into_iter()
            .chain(schemes)
            .collect()
    }
}

impl fmt::Display for PlanSummary {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (visits, sites) = (
            format_count_with_noun(self.n_visits, "visit"),
            format_count_with_noun(self.n_sites, "site"),
        );
        writeln!(
            formatter,
            "{visits} to {sites}, costing {} of a budget of {}.",
            self.cost, self.budget
        )?;
        if self.method != PlanMethod::Gain {
            writeln!(formatter, "The method is {}.", self.method.describe())?;
        } else if self.gap <= 0.0 {
            writeln!(formatter, "No plan within the budget gains more.")?;
        } else if self.gap <= MAX_PRINTED_GAP {
            writeln!(
                formatter,
                "The plan is within {}% of the best possible.",
                (self.gap * 1e5).ceil() / 1e3
            )?;
        }
        if self.spacing_km > 0.0 {
            let candidates = format_count_with_noun(self.n_candidates, "site");
            writeln!(
                formatter,
                "They were chosen from {candidates}, preferring those at least {:.1} km apart.",
                self.spacing_km
            )?;
        }
        if !self.volunteers.is_empty() {
            let active_count = self
                .volunteers
                .iter()
                .filter(|volunteer| volunteer.n_visits > 0)
                .count();
            let offered_count: u64 = self
                .volunteers
                .iter()
                .map(|volunteer| u64::from(volunteer.max_visits))
                .sum();
            let (volunteers, offered_visits) = (
                format_count_with_noun(self.volunteers.len(), "volunteer"),
                format_count_with_noun(offered_count, "visit"),
            );
            writeln!(
                formatter,
                "The plan uses {active_count} of {volunteers}, who offer {offered_visits}."
            )?;
        }
        if self.rounds.iter().any(|round| round.n_visits > 0) {
            writeln!(formatter, "\nVisits in each round:")?;
        }
        for RoundSummary {
            round,
            from,
            to,
            n_visits,
        } in self.rounds.iter().filter(|round| round.n_visits > 0)
        {
            writeln!(formatter, "  {round:>2}  {from:>6} to {to:>6}{n_visits:>7}")?;
        }
        let ((heading, decimals), gains) = (self.describe_gain(), self.list_gains());
        writeln!(formatter, "\n{heading}:")?;
        let width = gains
            .iter()
            .map(|(_, gain)| format!("{gain:.decimals$}").len())
            .max()
            .unwrap_or(0);
        for (strategy, gain) in gains {
            writeln!(formatter, "  {strategy:<29}{gain:>width$.decimals$}")?;
        }
        self.notes
            .iter()
            .try_for_each(|note| write!(formatter, "\n{note}\n"))
    }
}
