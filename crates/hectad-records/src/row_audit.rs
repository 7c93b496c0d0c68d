//! The row audit: each row read is either used, or dropped with a reason.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::error::truncate_for_message;
use crate::names::{MISSING_ID, remap_id};

/// Counts of used and dropped rows. `rows_read` equals `rows_used` plus all dropped rows.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RowAudit {
    /// Count of non-empty rows below the headers of the data files.
    pub rows_read: u64,
    /// Count of rows that contribute to a visit.
    pub rows_used: u64,
    /// Dropped rows by reason, in descending order of count.
    pub dropped: Vec<DroppedRows>,
    /// Dropped rows by species and reason, for rows that name a species.
    pub dropped_by_species: Vec<DroppedSpeciesRows>,
}

/// The rows dropped for one reason.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct DroppedRows {
    /// A short description of the reason.
    pub reason: String,
    /// The row count.
    pub rows: u64,
    /// Up to three of the offending values. They never contain a usable location.
    pub examples: Vec<String>,
}

/// One species' rows dropped for one reason.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct DroppedSpeciesRows {
    /// The species name.
    pub species: String,
    /// As [`DroppedRows::reason`].
    pub reason: String,
    /// The row count.
    pub rows: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum DropReason {
    ShiftedCells,
    NoDate,
    VagueDate,
    UnreadableDate,
    ExcludedSeason,
    ExcludedDate,
    NoLocation,
    UnreadableLocation,
    LocationTooCoarse,
    Obscured,
    OutsideBoundingBox,
    NoSpecies,
    NotSpeciesLevel,
    ExcludedSpecies,
    Rejected,
    Captive,
    Fossil,
    UnreadableStatus,
    Duplicate,
    TotalsRow,
    NoOutcome,
    IncompleteChecklist,
    ExcludedProtocol,
    ExcessiveEffort,
    NoChecklist,
    NoEvent,
    ParentEvent,
    UnreliableTimestamps,
    NoDeployment,
    OutsideDeployment,
    NotAnimal,
    DuplicateMediaObservation,
    FutureDate,
    IsolatedSeason,
    OutlyingPosition,
    OutsideCrsArea,
    UnknownDatum,
    CountryMismatch,
    MissingEffort,
    Unclassified,
    ExcludedTaxonGroup,
}

impl DropReason {
    pub fn label(self) -> &'static str {
        match self {
            Self::ShiftedCells => "cells shifted by a stray tab or other separator",
            Self::NoDate => "no date",
            Self::VagueDate => "date is not a single day",
            Self::UnreadableDate => "unreadable date",
            Self::ExcludedSeason => "outside the chosen seasons",
            Self::ExcludedDate => "outside the chosen dates",
            Self::NoLocation => "no site or coordinates",
            Self::UnreadableLocation => "unreadable coordinates or grid reference",
            Self::LocationTooCoarse => "place too coarse for the site size",
            Self::Obscured => "coordinates obscured",
            Self::OutsideBoundingBox => "outside the bounding box",
            Self::NoSpecies => "no species name",
            Self::NotSpeciesLevel => "not identified to species",
            Self::ExcludedSpecies => "not a chosen species",
            Self::ExcludedTaxonGroup => "not in the chosen taxon group",
            Self::Rejected => "rejected or not approved",
            Self::Captive => "captive or cultivated or escaped",
            Self::Fossil => "fossil",
            Self::UnreadableStatus => "neither present nor absent",
            Self::Duplicate => "duplicate of a row in another file",
            Self::IncompleteChecklist => "incomplete checklist",
            Self::ExcludedProtocol => "checklist neither stationary nor travelling",
            Self::ExcessiveEffort => "checklist over 6 hours or 10 km or 10 observers",
            Self::NoChecklist => "checklist missing from the sampling file",
            Self::NoEvent => "event missing from the archive",
            Self::ParentEvent => "event only groups other events",
            Self::UnreliableTimestamps => "deployment with unreliable times",
            Self::NoDeployment => "deployment missing or dropped",
            Self::OutsideDeployment => "outside its deployment's period",
            Self::NotAnimal => "not an animal",
            Self::DuplicateMediaObservation => "media observation repeating an event",
            Self::UnknownDatum => "geodetic datum cannot be converted",
            Self::CountryMismatch => "coordinates outside the stated country",
            Self::MissingEffort => "checklist with no duration, distance or observer count",
            Self::Unclassified => "footage not classified",
            Self::FutureDate => "date in the future",
            Self::IsolatedSeason => "season far from all others",
            Self::OutlyingPosition => "position far from all others",
            Self::OutsideCrsArea => "outside the coordinate system's area",
            Self::TotalsRow => "row of totals",
            Self::NoOutcome => "no outcome (no visit was made)",
        }
    }

    /// Whether the reason is a parse failure. Many of those indicate that the file is misread.
    pub fn is_unreadable(self) -> bool {
        matches!(
            self,
            Self::ShiftedCells
                | Self::UnreadableDate
                | Self::UnreadableLocation
                | Self::UnreadableStatus
        )
    }
}

/// Accumulates used and dropped row counts. Species are interner ids.
#[derive(Debug, Clone, Default)]
pub(crate) struct RowAuditBuilder {
    pub read_count: u64,
    dropped_counts: HashMap<(DropReason, u32), u64>,
    /// The alphabetically first examples, which do not depend on row order.
    examples: BTreeMap<DropReason, BTreeSet<String>>,
}

impl RowAuditBuilder {
    pub fn drop_rows(&mut self, reason: DropReason, species: u32, rows: u64, example: &str) {
        if rows > 0 {
            *self.dropped_counts.entry((reason, species)).or_default() += rows;
            self.add_example(reason, example);
        }
    }

    fn add_example(&mut self, reason: DropReason, example: &str) {
        const MAX_EXAMPLES: usize = 3;
        if example.is_empty() {
            return;
        }
        let examples = self.examples.entry(reason).or_default();
        let sorts_earlier = examples
            .last()
            .is_some_and(|last_example| example < last_example.as_str());
        if (examples.len() < MAX_EXAMPLES || sorts_earlier) && !examples.contains(example) {
            examples.insert(example.to_owned());
            if examples.len() > MAX_EXAMPLES {
                examples.pop_last();
            }
        }
    }

    /// Adds the counts of `other`, whose species ids are mapped through `species`.
    pub fn merge(&mut self, other: Self, species: &[u32]) {
        self.read_count += other.read_count;
        for ((reason, id), rows) in other.dropped_counts {
            self.drop_rows(reason, remap_id(species, id), rows, "");
        }
        for (reason, examples) in other.examples {
            (examples.iter()).for_each(|example| self.add_example(reason, example));
        }
    }

    pub fn count_unreadable(&self) -> u64 {
        let unreadable_count = self
            .dropped_counts
            .iter()
            .filter(|((reason, _), _)| reason.is_unreadable());
        unreadable_count.map(|(_, rows)| rows).sum()
    }

    pub fn build(mut self, rows_used: u64, species: &[String]) -> RowAudit {
        let mut by_reason: BTreeMap<DropReason, u64> = BTreeMap::new();
        let mut by_species = BTreeMap::new();
        for (&(reason, id), &rows) in &self.dropped_counts {
            *by_reason.entry(reason).or_default() += rows;
            if id != MISSING_ID && !species[id as usize].is_empty() {
                by_species.insert((id, reason), rows);
            }
        }
        debug_assert_eq!(self.read_count, rows_used + by_reason.values().sum::<u64>());
        let to_dropped_rows = |(reason, rows): (DropReason, u64)| DroppedRows {
            reason: reason.label().to_owned(),
            rows,
            examples: (self.examples.remove(&reason).iter().flatten())
                .map(|example| truncate_for_message(example))
                .collect(),
        };
        let mut dropped_rows_by_reason: Vec<DroppedRows> =
            by_reason.into_iter().map(to_dropped_rows).collect();
        dropped_rows_by_reason.sort_by_key(|dropped_rows| std::cmp::Reverse(dropped_rows.rows));
        let to_species_rows = |((id, reason), rows): ((u32, DropReason), u64)| DroppedSpeciesRows {
            species: species[id as usize].clone(),
            reason: reason.label().to_owned(),
            rows,
        };
        RowAudit {
            rows_read: self.read_count,
            rows_used,
            dropped: dropped_rows_by_reason,
            dropped_by_species: by_species.into_iter().map(to_species_rows).collect(),
        }
    }
}

impl std::fmt::Display for DroppedRows {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.examples.is_empty() {
            true => formatter.write_str(&self.reason),
            false => write!(
                formatter,
                "{} (such as {})",
                self.reason,
                self.examples.join("; ")
            ),
        }
    }
}
