//! Recognises an open table from its header and first rows.

use std::collections::HashSet;

use super::{epithets, histories, matrix, profile, totals, unmarked};
use crate::column_roles::ColumnRoles;
use crate::format::Format;
use crate::input::{CellBlock, Row, TableReader, parse_number};
use crate::names::{is_missing, parse_bool};
use crate::records::{SURVEY_VISITS_PER_ABSENCE, parse_explicit_presence};
use crate::role::normalise_header;
use crate::{ReadOptions, Result, Role};

/// A table that has been opened and recognised.
pub(crate) struct InputTable {
    pub table: TableReader,
    pub roles: ColumnRoles,
}

impl InputTable {
    pub fn new(table: TableReader, options: &ReadOptions) -> Result<Self> {
        let mut roles = ColumnRoles::new(table.name(), table.header(), options);
        let table = profile::apply_profile(table, &mut roles, options)?;
        if let Some(column) = histories::find_history_column(&roles, table.sample()) {
            let table = histories::expand_history_column(table, column)?;
            return Ok(Self::with_format(
                table,
                Format::EncounterHistories,
                options,
            ));
        }
        clear_determiner_column(&mut roles, table.sample());
        totals::detect_totals(&mut roles, table.sample());
        matrix::detect_matrix(&mut roles, table.sample())?;
        unmarked::detect_long_table(&mut roles, table.sample());
        if roles.may_lack_species() && are_sightings(&roles, table.sample()) {
            roles.format = Format::Records;
        }
        if roles.may_be_records() {
            reclassify_sightings(&mut roles, table.sample());
        }
        Ok(Self::from_roles(table, roles))
    }

    pub(super) fn from_roles(table: TableReader, mut roles: ColumnRoles) -> Self {
        let table = epithets::join_genus(table, &mut roles);
        let table = epithets::mark_aggregates(table, &roles);
        Self { table, roles }
    }

    pub fn with_format(table: TableReader, format: Format, options: &ReadOptions) -> Self {
        let mut roles = ColumnRoles::new(table.name(), table.header(), options);
        roles.format = format;
        Self::from_roles(table, roles)
    }
}

/// Beside a species and a date, `Det.` is the determiner unless it holds outcomes.
fn clear_determiner_column(roles: &mut ColumnRoles, sample: &CellBlock) {
    let Some(column) = roles
        .get(Role::Detected)
        .filter(|&column| normalise_header(&roles.header[column]) == "det")
    else {
        return;
    };
    let list_values = || sample.rows().filter_map(|row| row.value(column));
    let outcome_count = list_values()
        .filter(|cell| parse_bool(cell).is_some() || parse_number(cell).is_some())
        .count();
    if roles.may_be_records() && 2 * outcome_count <= list_values().count() {
        roles.set(Role::Detected, None);
        roles.format = Format::Records;
    }
}

/// Treats a table with species and outcomes as records if nearly all outcomes are detections. As a
/// visit table it would have almost no non-detections, and every species would be everywhere.
fn reclassify_sightings(roles: &mut ColumnRoles, sample: &CellBlock) {
    let (Some(outcome), Some(species)) = (roles.get(Role::Detected), roles.get(Role::Species))
    else {
        return;
    };
    let list_outcomes = || sample.rows().map(|row| row.get(outcome));
    let is_non_detection = |cell: &&str| {
        is_missing(cell)
            || parse_bool(cell).or_else(|| parse_explicit_presence(cell)) == Some(false)
    };
    let non_detection_count = list_outcomes().filter(is_non_detection).count();
    let has_one_species = sample
        .rows()
        .all(|row| row.get(species) == sample.row(0).get(species));
    if non_detection_count == 0
        || !has_one_species && non_detection_count * SURVEY_VISITS_PER_ABSENCE < sample.len()
    {
        let has_counts =
            list_outcomes().any(|cell| parse_number(cell).is_some_and(|count| count > 1.0));
        roles.set(
            if has_counts {
                Role::Count
            } else {
                Role::Status
            },
            Some(outcome),
        );
        roles.format = Format::Records;
    }
}

/// Whether rows with a status or count are sightings whose species column has an unrecognised name.
/// That is so if nearly all are detections, or many share a location and time.
fn are_sightings(roles: &ColumnRoles, sample: &CellBlock) -> bool {
    use Role::*;
    let get_cell = |row, role| Some(Row::get(&row, roles.get(role)?));
    let is_text = |cell: &str| cell.starts_with(char::is_alphabetic);
    let could_be_species = |column: usize| {
        let mut names = sample.rows().filter_map(|row| row.value(column));
        !roles.has_role_for_column(column)
            && names.next().is_some_and(|first_name| {
                is_text(first_name) && names.any(|name| name != first_name)
            })
    };
    let non_detection_count = (sample.rows().filter_map(|row| get_cell(row, Detected)))
        .filter(|outcome| parse_bool(outcome) == Some(false))
        .count();
    let keys = [
        Site, Gridref, Latitude, Longitude, X, Y, Date, Year, Month, Day, Time,
    ];
    let visits: HashSet<_> = sample
        .rows()
        .map(|row| keys.map(|key| get_cell(row, key)))
        .collect();
    (non_detection_count * 10 < sample.len() || visits.len() * 3 <= sample.len())
        && (0..roles.header.len()).any(could_be_species)
}
