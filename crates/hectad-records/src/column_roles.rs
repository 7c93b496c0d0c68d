//! Assigns roles to the columns of a header, and infers the table's format from them.

use hectad_data::{Message, message};

use crate::error::{format_truncated_list, quote_value};
use crate::format::Format;
use crate::role::{ROLES, find_column, normalise_header};
use crate::{ColumnUse, DateOrder, Error, InputSummary, ReadOptions, Result, Role};

/// Whether a header is that of records or visits, rather than of sites or notes.
pub(crate) fn has_observations<'a>(names: impl Iterator<Item = &'a str>) -> bool {
    let header: Vec<String> = names.map(String::from).collect();
    let roles = ColumnRoles::new("", &header, &ReadOptions::default());
    roles.format.is_visit_table() || roles.has(Role::Species) && roles.has_date_column()
}

/// A header with the column index of each role.
#[derive(Debug, Clone)]
pub(crate) struct ColumnRoles {
    pub file: String,
    pub header: Vec<String>,
    pub format: Format,
    /// The column that names the site where the usual one is blank.
    pub fallback_site_column: Option<usize>,
    /// The order of dates that the file itself declares.
    pub date_order: Option<DateOrder>,
    /// Notes for the user on how the header was interpreted.
    pub notes: Vec<Message>,
    /// The name of the profile that describes the file.
    pub profile_name: Option<String>,
    /// The outcome columns of a matrix, or the survey count of a table of totals.
    pub wide_format_columns: Vec<usize>,
    columns: [Option<usize>; ROLES.len()],
    explicit_roles: Vec<Role>,
}

impl ColumnRoles {
    pub fn new(file: &str, header: &[String], options: &ReadOptions) -> Self {
        let keys: Vec<String> = header.iter().map(|name| normalise_header(name)).collect();
        let mut roles = Self {
            file: file.to_owned(),
            header: header.to_vec(),
            format: Format::Records,
            fallback_site_column: None,
            date_order: None,
            notes: Vec::new(),
            profile_name: None,
            wide_format_columns: Vec::new(),
            columns: [None; ROLES.len()],
            explicit_roles: Vec::new(),
        };
        for &(role, ref name) in &options.column {
            let column = find_column(header, name);
            if column.is_some() || name.is_empty() {
                roles.set(role, column);
                roles.explicit_roles.push(role);
            }
        }
        for &(role, _, aliases) in ROLES {
            if !roles.is_explicit(role) {
                roles.guess_column(role, aliases, &keys);
            }
        }
        roles.format =
            Format::detect_export(&keys).unwrap_or_else(|| roles.infer_plain_format(&keys));
        roles
    }

    fn guess_column(&mut self, role: Role, aliases: &str, keys: &[String]) {
        // A verification column that marks the certain records still rejects others.
        let is_available = |index: usize| {
            !self.has_role_for_column(index)
                || role == Role::Verification && self.get(Role::Certain) == Some(index)
        };
        let find_unassigned = |alias: &str| {
            (0..keys.len()).find(|&index| keys[index] == alias && is_available(index))
        };
        // The Atlas portals add a validated column with the suffix `processed`.
        let find_processed = |alias: &str| {
            (0..keys.len()).find(|&index| keys[index].strip_suffix("processed") == Some(alias))
        };
        self.set(
            role,
            aliases
                .split(' ')
                .find_map(|alias| find_processed(alias).or_else(|| find_unassigned(alias))),
        );
    }

    fn infer_plain_format(&mut self, keys: &[String]) -> Format {
        if !self.has(Role::Detected) && !self.is_explicit(Role::Detected) {
            let has_species = self.has(Role::Species);
            if !(has_species && self.has(Role::Date)) && keys.iter().any(|key| key == "y1") {
                return Format::UnmarkedWide;
            }
            if !self.has(Role::X) {
                self.clear_unless_explicit(Role::Y);
            }
            self.guess_column(Role::Detected, "present presence observed seen pa y", keys);
            // Without a species or with numbered visits, a count or status is each visit's outcome.
            let has_visits = self.has(Role::Visit) && !self.has(Role::Date) && !self.has(Role::Day);
            let outcome = self.get(Role::Count).or(self.get(Role::Status));
            if !self.has(Role::Detected) && (has_visits || !has_species) {
                self.set(Role::Detected, outcome);
            }
        }
        match self.has(Role::Detected) {
            true => Format::Visits,
            false => Format::Records,
        }
    }

    #[inline]
    pub fn get(&self, role: Role) -> Option<usize> {
        self.columns[role as usize]
    }

    pub fn has(&self, role: Role) -> bool {
        self.get(role).is_some()
    }

    pub fn get_column_name(&self, role: Role) -> Option<&str> {
        self.get(role).map(|column| self.header[column].as_str())
    }

    pub fn set(&mut self, role: Role, column: Option<usize>) {
        self.columns[role as usize] = column;
    }

    /// The column that marks certain records: that of the role, or else the verification column.
    pub fn find_certainty_column(&self) -> Option<usize> {
        let verification = self
            .get(Role::Verification)
            .filter(|_| !self.is_explicit(Role::Certain));
        self.get(Role::Certain).or(verification)
    }

    pub fn has_date_column(&self) -> bool {
        [Role::Date, Role::Day, Role::DayOfYear]
            .iter()
            .any(|&role| self.has(role))
    }

    /// Whether the site column holds stable identifiers, rather than free text.
    pub fn has_fixed_sites(&self) -> bool {
        let is_free_text = |name: &str| {
            ["locality", "location", "locationname", "sitename"].contains(&&*normalise_header(name))
        };
        match (self.format, self.get_column_name(Role::Site)) {
            (_, None) => false,
            (Format::Records | Format::VisitList, Some(name)) => {
                self.is_explicit(Role::Site) || !is_free_text(name)
            }
            (format, _) => format.is_ebird() || format.is_camtrap() || format.is_event_archive(),
        }
    }

    /// Whether only its values can distinguish a table of visits from records with a status.
    pub fn may_be_records(&self) -> bool {
        self.format == Format::Visits
            && self.has(Role::Species)
            && !self.has(Role::Visit)
            && !self.is_explicit(Role::Detected)
    }

    /// Whether it is classed as a visit table only because it has a status or count and no species.
    pub fn may_lack_species(&self) -> bool {
        let outcome = self.get(Role::Detected);
        self.format == Format::Visits
            && [Role::Status, Role::Count]
                .iter()
                .any(|&role| self.get(role) == outcome)
            && !(self.has(Role::Species)
                || self.has(Role::Visit)
                || self.is_explicit(Role::Detected))
    }

    /// Whether its rows take their site and date from another table.
    pub fn is_joined_by_id(&self) -> bool {
        self.format == Format::CamtrapObservations
            || self.format == Format::EbirdObservations
                && !(self.has(Role::Site) && self.has(Role::Date))
    }

    /// Whether `--column` set this role.
    pub fn is_explicit(&self, role: Role) -> bool {
        self.explicit_roles.contains(&role)
    }

    /// Removes `role` from its column, unless `--column` set it.
    pub fn clear_unless_explicit(&mut self, role: Role) {
        if !self.is_explicit(role) {
            self.set(role, None);
        }
    }

    /// Removes every role of `column` that `--column` did not set.
    pub fn clear_guessed_roles_of(&mut self, column: usize) {
        for &(role, ..) in ROLES {
            if self.get(role) == Some(column) {
                self.clear_unless_explicit(role);
            }
        }
    }

    pub fn retain_roles(&mut self, retained_roles: &[Role]) {
        for (role, ..) in ROLES
            .iter()
            .filter(|(role, ..)| !retained_roles.contains(role))
        {
            self.set(*role, None);
        }
    }

    pub fn has_role_for_column(&self, column: usize) -> bool {
        self.columns.contains(&Some(column))
    }

    pub fn find_column(&self, name: &str) -> Option<usize> {
        find_column(&self.header, name)
    }

    pub fn list_column_uses(&self) -> Vec<ColumnUse> {
        let to_column_use = |&(role, name, _): &(Role, &str, &str)| {
            Some(ColumnUse {
                role: name.to_owned(),
                column: self.get_column_name(role)?.to_owned(),
            })
        };
        ROLES.iter().filter_map(to_column_use).collect()
    }

    pub fn summarise(&self, rows: u64) -> InputSummary {
        InputSummary {
            file: self.file.clone(),
            format: self
                .profile_name
                .as_deref()
                .unwrap_or(self.format.name())
                .into(),
            rows,
            columns: self.list_column_uses(),
        }
    }

    pub fn make_missing_column_error(&self, description: impl Into<Message>, role: Role) -> Error {
        let problem = message!(
            "no column gives {}; name one with {}. The columns are {}",
            description.into(),
            Message::option_with_value("column", format!("{role}=NAME")),
            format_truncated_list(&self.header, 20)
        );
        Error::in_file(&self.file, problem)
    }

    /// Rejects a header in which a second column has the name of one that has a role.
    pub fn check_unique(&self) -> Result<()> {
        let is_duplicated = |name: &&str| {
            self.header
                .iter()
                .filter(|other_name| other_name == name)
                .count()
                > 1
        };
        match ROLES
            .iter()
            .filter_map(|&(role, ..)| self.get_column_name(role))
            .find(is_duplicated)
        {
            Some(name) => {
                let problem = format!("two columns are called {}; rename one", quote_value(name));
                Err(Error::in_file(&self.file, problem))
            }
            None => Ok(()),
        }
    }
}

/// Rejects a `--column` that names a column of no file.
pub(crate) fn check_explicit_columns(headers: &[&[String]], options: &ReadOptions) -> Result<()> {
    let is_absent = |name: &str| {
        headers
            .iter()
            .all(|header_names| find_column(header_names, name).is_none())
    };
    match (options.column.iter()).find(|(_, name)| !name.is_empty() && is_absent(name)) {
        Some((role, name)) => Err(Error::Settings(message!(
            "{} {role} names {}, but the columns are {}",
            Message::option("column"),
            quote_value(name),
            format_truncated_list(headers.iter().copied().flatten(), 20)
        ))),
        None => Ok(()),
    }
}
