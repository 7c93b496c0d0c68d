//! The planned visits to one site, in one window and by one person.

use std::ops::Range;

use super::candidates::Candidates;
use super::dates::format_day_of_year;

/// The visits to one site, in one round and by one volunteer.
#[derive(Default)]
pub struct PlanRow {
    pub site: usize,
    pub visit_count: u32,
    pub cost: f64,
    pub gain: f64,
    /// The days on which to go, counted from 1 January of the plan's year.
    pub days: Option<Range<usize>>,
    /// An index into the summary's `rounds`.
    pub round: Option<usize>,
    /// An index into the summary's `volunteers`.
    pub volunteer: Option<usize>,
    /// Indices of the species to look for.
    pub target_species: Vec<usize>,
}

impl PlanRow {
    pub fn format_window(&self) -> Option<[String; 2]> {
        self.days
            .as_ref()
            .map(|days| [days.start, days.end - 1].map(format_day_of_year))
    }

    pub fn list_target_names<'a>(&self, candidates: &'a Candidates) -> Vec<&'a str> {
        let names = self
            .target_species
            .iter()
            .map(|&species| candidates.species.all()[species].as_str());
        names.filter(|name| !name.is_empty()).collect()
    }
}
