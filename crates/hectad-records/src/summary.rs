//! The summary of the inputs and of the resulting visits.

use std::fmt;

use hectad_data::Message;
use hectad_data::format::{self, format_count_with_noun};
use serde::{Deserialize, Serialize};

use crate::RowAudit;
use crate::error::truncate_for_message;
use crate::runs::iterate_runs;

/// What was recognised, used and dropped. It displays as a page of text for people.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// Each table that was read.
    pub inputs: Vec<InputSummary>,
    /// What a site is, such as `1km squares`.
    pub site_kind: String,
    /// The number of species.
    pub n_species: usize,
    /// The taxon groups in alphabetical order, if there are several.
    #[serde(default)]
    pub taxon_groups: Vec<String>,
    /// The number of sites with a visit.
    pub n_sites: usize,
    /// The number of known sites with none.
    pub n_unvisited_sites: usize,
    /// The number of visits.
    pub n_visits: usize,
    /// The columns that formulas may use, besides those derived for each species.
    pub covariates: Vec<String>,
    /// What became of the rows.
    pub account: RowAudit,
    /// Each season with a visit, in order.
    pub coverage: Vec<SeasonEffort>,
    /// Notes for the user, as sentences.
    pub notes: Vec<Message>,
}

/// A species in the data.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Species {
    /// Its name; empty for the one species of a visit table with no species column.
    pub name: String,
    /// The rows used that report it present.
    pub records: u64,
    /// The visits that detected it, whether or not they are trials.
    pub visits: usize,
    /// The sites where it was found.
    pub sites: usize,
    /// The group of species that it is recorded with, if the data have several.
    #[serde(default)]
    pub taxon_group: Option<String>,
}

impl Species {
    /// `detection_sites` holds the site index of each visit that detected it, in ascending order.
    pub(crate) fn new(name: &str, records: u64, detection_sites: &[u32]) -> Self {
        let site_change_count = detection_sites
            .windows(2)
            .filter(|pair| pair[0] != pair[1])
            .count();
        Self {
            name: name.to_owned(),
            records,
            visits: detection_sites.len(),
            sites: detection_sites.len().min(site_change_count + 1),
            taxon_group: None,
        }
    }
}

/// One table that was read.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct InputSummary {
    /// The file, or a member of it.
    pub file: String,
    /// The detected format.
    pub format: String,
    /// The row count.
    pub rows: u64,
    /// The columns that have a role.
    pub columns: Vec<ColumnUse>,
}

/// A column and its role.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ColumnUse {
    /// The role's name.
    pub role: String,
    /// Its name in the file.
    pub column: String,
}

/// The sampling effort of one season.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SeasonEffort {
    /// The season.
    pub season: i32,
    /// Sites with a visit.
    pub sites: usize,
    /// Sites with more than one visit.
    pub revisited_sites: usize,
    /// Visits.
    pub visits: usize,
    /// Detections: each species once for each visit that detected it.
    pub detections: usize,
    /// Species found.
    pub species: usize,
}

impl fmt::Display for Summary {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        for input in &self.inputs {
            let rows = format_count_with_noun(input.rows, "row");
            writeln!(formatter, "{}: {}, {rows}", input.file, input.format)?;
            for ColumnUse { role, column } in &input.columns {
                writeln!(formatter, "  {role:<14} {}", truncate_for_message(column))?;
            }
        }
        let audit = &self.account;
        writeln!(
            formatter,
            "\n{} to {} ({}), with {} species",
            format_count_with_noun(self.n_visits, "visit"),
            format_count_with_noun(self.n_sites, "site"),
            self.site_kind,
            format::format_count(self.n_species)
        )?;
        if self.n_unvisited_sites > 0 {
            writeln!(
                formatter,
                "{} with no visit",
                format_count_with_noun(self.n_unvisited_sites, "more site")
            )?;
        }
        if !self.covariates.is_empty() {
            let names: Vec<String> = self
                .covariates
                .iter()
                .map(|name| truncate_for_message(name))
                .collect();
            writeln!(formatter, "Covariates: {}", names.join(", "))?;
        }
        writeln!(
            formatter,
            "\n{} read: {} used, {} dropped",
            format_count_with_noun(audit.rows_read, "row"),
            format::format_count(audit.rows_used),
            format::format_count(audit.rows_read - audit.rows_used)
        )?;
        for dropped_rows in &audit.dropped {
            writeln!(
                formatter,
                "{:>11}  {dropped_rows}",
                format::format_count(dropped_rows.rows)
            )?;
        }
        writeln!(
            formatter,
            "\nSeason      Sites  Revisited     Visits Detections    Species"
        )?;
        for season_effort in &self.coverage {
            write!(formatter, "{:<6}", season_effort.season)?;
            for count in [
                season_effort.sites,
                season_effort.revisited_sites,
                season_effort.visits,
                season_effort.detections,
                season_effort.species,
            ] {
                write!(formatter, "{:>11}", format::format_count(count))?;
            }
            writeln!(formatter)?;
        }
        if !self.notes.is_empty() {
            writeln!(formatter)?;
        }
        self.notes
            .iter()
            .try_for_each(|note| writeln!(formatter, "Note: {note}"))
    }
}

/// The effort of each season. `site_season_starts` delimits the visits of each site and season.
/// `detections` holds a species id, a season and a count, grouped by species.
pub(crate) fn compute_season_efforts(
    site_season_starts: &[u32],
    get_season: impl Fn(usize) -> i32,
    detections: impl IntoIterator<Item = (usize, i32, usize)>,
) -> Vec<SeasonEffort> {
    let list_site_seasons = || {
        iterate_runs(site_season_starts)
            .map(|visit_range| (get_season(visit_range.start), visit_range.len()))
    };
    let extend_range = |(first_season, last_season): (i32, i32), (season, _)| {
        (first_season.min(season), last_season.max(season))
    };
    let (first_season, last_season) = list_site_seasons().fold((i32::MAX, i32::MIN), extend_range);
    let make_empty_effort = |season| SeasonEffort {
        season,
        ..SeasonEffort::default()
    };
    let mut efforts: Vec<SeasonEffort> = (first_season..=last_season)
        .map(make_empty_effort)
        .collect();
    if let [only_season] = &mut efforts[..] {
        // Sums that stay in registers are several times faster.
        only_season.sites = site_season_starts.len() - 1;
        only_season.revisited_sites = iterate_runs(site_season_starts)
            .filter(|visit_range| visit_range.len() > 1)
            .count();
        only_season.visits = site_season_starts[only_season.sites] as usize;
    } else {
        for (season, visits) in list_site_seasons() {
            let season_effort = &mut efforts[(season - first_season) as usize];
            season_effort.sites += 1;
            season_effort.revisited_sites += usize::from(visits > 1);
            season_effort.visits += visits;
        }
    }
    let mut latest_species = vec![usize::MAX; efforts.len()];
    for (species, season, detection_count) in
        detections.into_iter().filter(|detection| detection.2 > 0)
    {
        let index = (season - first_season) as usize;
        efforts[index].detections += detection_count;
        efforts[index].species += usize::from(latest_species[index] != species);
        latest_species[index] = species;
    }
    efforts.retain(|season_effort| season_effort.visits > 0);
    efforts
}
