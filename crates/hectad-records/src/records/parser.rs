//! Resolves the roles and covariate columns of a file of records.

use hectad_data::{Message, message};

use super::buffer::EFFORT_COVARIATES;
use super::scopes::SCOPE_COLUMN;
use super::status::{is_rejection, parse_explicit_presence, parse_presence_code};
use super::taxon_groups::{GROUP_COLUMNS, find_group_columns};
use crate::column_roles::ColumnRoles;
use crate::error::quote_value;
use crate::format::Format;
use crate::grid_assigner::{GridAssigner, choose_site_source};
use crate::input::{CellBlock, NumberStyle, Row, TableReader};
use crate::names::equals_any;
use crate::recorders::RECORDER_COVARIATE;
use crate::role::normalise_header;
use crate::{Error, ReadOptions, Result, Role, limits};

/// Names that default formulas may use, so that a user's column of that name is always kept.
const DERIVED_COVARIATES: [&str; 8] = [
    "day",
    "list_length",
    "absence_only",
    "site_richness",
    "own_record_before",
    "own_year_tick",
    "own_sole_tick",
    "own_tick_age",
];

/// Parses the rows of one file of records.
pub(crate) struct RecordParser<'a> {
    pub roles: ColumnRoles,
    pub options: &'a ReadOptions,
    pub assigner: GridAssigner,
    pub number_style: NumberStyle,
    pub file_index: u16,
    /// This file's column index for each of the data set's covariate columns.
    pub(super) covariate_columns: Vec<Option<usize>>,
    /// The indices of [`GROUP_COLUMNS`].
    group_columns: [Option<usize>; 2],
    /// iNaturalist's true longitude and latitude, for those allowed to see them.
    pub(super) private_coordinate_columns: Option<[usize; 2]>,
    pub(super) private_accuracy_column: Option<usize>,
    /// Whether the columns that are read are still aligned in a shifted row.
    pub is_row_aligned: fn(&ColumnRoles, Row) -> bool,
    /// The full name, in exports whose species column is blank for higher taxa.
    pub(super) full_name_column: Option<usize>,
    pub(super) basis_column: Option<usize>,
    pub(super) certainty_column: Option<usize>,
    /// The column called just `status`, whether or not it has that role.
    pub(super) generic_status_column: Option<usize>,
    /// Whether a blank status means that no survey was made, as in a `detected` column.
    pub(super) is_status_required: bool,
    pub(super) end_day_of_year_column: Option<usize>,
    /// Whether a timestamp marked as UTC takes the local date. GBIF marks local times as UTC, and
    /// an event's occurrences must keep the date of the event.
    pub(super) converts_utc: bool,
    /// GBIF's list of the problems that it found in a record.
    pub(super) gbif_issue_column: Option<usize>,
    /// Whether a stated status overrules a count of 0, as GBIF interprets it.
    pub(super) trusts_status: bool,
}

impl<'a> RecordParser<'a> {
    /// Resolves the roles of a file's columns. With `prefer_squares`, positions take precedence over
    /// site names.
    pub fn new(
        table: &TableReader,
        mut roles: ColumnRoles,
        assigner: GridAssigner,
        options: &'a ReadOptions,
        prefer_squares: bool,
    ) -> Result<Self> {
        if !roles.is_joined_by_id() {
            choose_site_source(&mut roles, &assigner, options, prefer_squares)?;
        }
        if roles.format.has_no_species() {
            roles.set(Role::Species, None);
        } else if !roles.has(Role::Species) {
            let description = "the species (or, in a table of visits, the role `detected`)";
            return Err(roles.make_missing_column_error(description, Role::Species));
        }
        resolve_split_date(&mut roles, table.sample());
        if !roles.has_date_column() && roles.format != Format::EbirdObservations {
            return Err(roles.make_missing_column_error("the date", Role::Date));
        }
        if roles.is_explicit(Role::Season) && roles.has(Role::Season) {
            let problem = message!(
                "records take their season from their date; use {}",
                Message::option("season-start")
            );
            return Err(Error::in_file(&roles.file, problem));
        }
        let is_status_required =
            roles.has(Role::Status) && roles.get(Role::Status) == roles.get(Role::Detected);
        for role in [Role::Visit, Role::Season, Role::Detected] {
            roles.set(role, None);
        }
        let generic_status = resolve_generic_status(&mut roles, table.sample());
        if roles.format == Format::Records
            && !roles.has(Role::Status)
            && !roles.is_explicit(Role::Status)
        {
            let note = format_unused_status_note(&roles, table.sample());
            roles.notes.extend(note);
        }
        // A column of large squares is less precise than coordinates with a known uncertainty.
        let is_large = |name: &str| {
            ["osgr2km", "osgr10km", "tetrad", "hectad"].contains(&&*normalise_header(name))
        };
        if roles.get_column_name(Role::Gridref).is_some_and(is_large)
            && roles.has(Role::Latitude)
            && roles.has(Role::Uncertainty)
        {
            roles.clear_unless_explicit(Role::Gridref);
        }
        if roles.has(Role::Site) {
            roles.set(Role::Uncertainty, None);
        } else if roles.format == Format::IRecord && !roles.has(Role::Uncertainty) {
            roles.set(Role::Uncertainty, roles.find_column("precision"));
        }
        let group_columns = find_group_columns(&mut roles);
        roles.check_unique()?;
        let private_columns = roles
            .find_column("private_longitude")
            .zip(roles.find_column("private_latitude"));
        Ok(Self {
            options,
            assigner,
            number_style: table.style(),
            file_index: 0,
            covariate_columns: Vec::new(),
            group_columns,
            private_coordinate_columns: private_columns.map(<[usize; 2]>::from),
            private_accuracy_column: roles.find_column("positional_accuracy"),
            is_row_aligned: |_, _| false,
            full_name_column: roles.find_column("scientificName"),
            basis_column: roles.find_column("basisOfRecord"),
            certainty_column: roles.find_certainty_column(),
            generic_status_column: generic_status,
            is_status_required,
            end_day_of_year_column: roles.find_column("endDayOfYear"),
            gbif_issue_column: roles.find_column("gbifID").and(roles.find_column("issue")),
            trusts_status: roles.find_column("gbifID").is_some(),
            converts_utc: roles.find_column("gbifID").is_none() && !roles.format.is_event_archive(),
            roles,
        })
    }

    /// Names of the columns to keep as covariates.
    pub fn list_covariate_names<'s>(&'s self) -> Vec<&'s str> {
        let roles = &self.roles;
        let names = (0..)
            .zip(&roles.header)
            .filter(|(_, name)| !name.is_empty());
        let is_requested = |&(column, name): &(usize, &String)| match self.options.keep {
            _ if name == SCOPE_COLUMN => true,
            None => {
                matches!(roles.format, Format::Records | Format::VisitList)
                    && roles.header.len() <= limits::MAX_DEFAULT_COVARIATE_COLUMNS
                    && !roles.has_role_for_column(column)
            }
            Some(_) => {
                let replaces_derived =
                    roles.format == Format::Records && equals_any(name, &DERIVED_COVARIATES);
                (self.options.requests_column(name) || replaces_derived)
                    && self.may_be_covariate(column)
            }
        };
        let get_requested_spelling =
            |(_, name): (usize, &'s String)| self.options.find_requested_name(name).unwrap_or(name);
        let is_effort = |name: &&str| roles.format.is_ebird() && EFFORT_COVARIATES.contains(name);
        names
            .filter(is_requested)
            .map(get_requested_spelling)
            .filter(|name| !is_effort(name))
            .collect()
    }

    /// Columns that identify a record, give its outcome or would shadow a derived name are excluded. So
    /// are coordinates, for which the centre of the site's square is used.
    fn may_be_covariate(&self, column: usize) -> bool {
        use Role::*;
        let excluded_roles = [Species, Site, Date, Day, Status, ZeroAbundance, Count];
        let is_degrees = [Latitude, Longitude]
            .iter()
            .any(|&role| self.roles.get(role) == Some(column));
        // The derived `recorder` replaces this column, whose most frequent value can reveal the
        // outcome.
        let is_recorder = self.roles.get(Recorder) == Some(column)
            && normalise_header(&self.roles.header[column]) == RECORDER_COVARIATE;
        !is_recorder
            && excluded_roles
                .iter()
                .all(|&role| self.roles.get(role) != Some(column))
            && !is_degrees
    }

    pub fn select_covariates(&mut self, names: &[String]) {
        let find_covariate_column = |name: &String| {
            if let Some(index) = GROUP_COLUMNS.iter().position(|column| column == name) {
                return self.group_columns[index];
            }
            self.roles
                .find_column(name)
                .filter(|&index| self.may_be_covariate(index))
        };
        self.covariate_columns = names.iter().map(find_covariate_column).collect();
    }

    pub fn clear_covariates(&mut self) {
        self.covariate_columns.clear();
    }
}

/// A column called just `status` may hold a Red List, breeding or verification status. It keeps its
/// role if its first rows have an explicit word for presence or absence, or mostly codes for them.
/// Returns the column.
fn resolve_generic_status(roles: &mut ColumnRoles, sample: &CellBlock) -> Option<usize> {
    let column = roles
        .get(Role::Status)
        .filter(|&column| normalise_header(&roles.header[column]) == "status")?;
    let list_values = || sample.rows().filter_map(|row| row.value(column));
    let code_count = list_values().filter_map(parse_presence_code).count();
    if roles.is_explicit(Role::Status)
        || 2 * code_count >= list_values().count()
        || list_values().any(|value| parse_explicit_presence(value).is_some())
    {
        return Some(column);
    }
    roles.set(Role::Status, None);
    if list_values().any(is_rejection) && !roles.has(Role::Verification) {
        roles.set(Role::Verification, Some(column));
    } else {
        roles.notes.push(message!(
            "The column {} (with values such as {}) has no known word for presence or absence, so \
             its rows count as presences.",
            quote_value(&roles.header[column]),
            quote_value(list_values().min().unwrap_or(""))
        ));
    }
    Some(column)
}

/// Points out a column with no role that has words for both presence and absence.
fn format_unused_status_note(roles: &ColumnRoles, sample: &CellBlock) -> Option<Message> {
    const MAX_ROWS: usize = 200;
    let has_both_outcomes = |&column: &usize| {
        let values = sample
            .rows()
            .take(MAX_ROWS)
            .filter_map(|row| row.value(column));
        let mut presences = values.filter_map(parse_explicit_presence);
        presences.next().is_some_and(|first_presence| {
            presences.any(|other_presence| other_presence != first_presence)
        })
    };
    let columns = 0..roles
        .header
        .len()
        .min(limits::MAX_DEFAULT_COVARIATE_COLUMNS);
    let name = &roles.header[columns
        .filter(|&column| !roles.has_role_for_column(column))
        .find(has_both_outcomes)?];
    Some(message!(
        "Every row counts as a presence. If {} says whether the species was found, name it with \
         {}.",
        quote_value(name),
        Message::option_with_value("column", "status=NAME")
    ))
}

/// Keeps the roles of a split date only if they make a complete date.
fn resolve_split_date(roles: &mut ColumnRoles, sample: &CellBlock) {
    use Role::{Date, Day, DayOfYear, Month, Year};
    if let (Some(column), false) = (roles.get(Day), roles.has(Month) || roles.has(DayOfYear)) {
        let exceeds_month = |row: &Row| row.get(column).parse().is_ok_and(|day: u16| day > 31);
        if 2 * sample.rows().filter(exceeds_month).count() > sample.len() {
            roles.set(DayOfYear, Some(column));
        }
    }
    let unused_roles: &[Role] = if [Year, Month, Day].iter().all(|&role| roles.has(role)) {
        &[DayOfYear]
    } else if roles.has(Year) && roles.has(DayOfYear) && !roles.has(Date) {
        &[Month, Day]
    } else {
        &[Year, Month, Day, DayOfYear]
    };
    unused_roles.iter().for_each(|&role| roles.set(role, None));
}
