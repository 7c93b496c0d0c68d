//! Builds a data set from files or in-memory tables, dispatching on each table's format.

use std::path::{Path, PathBuf};

use hectad_data::{Message, Table, message};

use crate::column_roles::{ColumnRoles, check_explicit_columns};
use crate::dataset_builder::DatasetBuilder;
use crate::format::Format;
use crate::grid_assigner::{GridAssigner, choose_site_source};
use crate::input::{SourceTable, TableReader};
use crate::records::{self, IngestState, ParserInputs, RecordBuffer, RecordParser, RecordStatus};
use crate::role::{find_column, normalise_header};
use crate::site_table::SiteTable;
use crate::sources::{self, InputTable, camtrap, ebird, events};
use crate::synonyms::Synonyms;
use crate::value_checks::{check_site_column, format_position_notes};
use crate::visit_data::VisitData;
use crate::{Dataset, Error, InputSummary, ReadOptions, Result, Role, Square, visit_table};

/// Reads files of records, or of visits, as one data set.
pub fn read(paths: &[impl AsRef<Path>], options: &ReadOptions) -> Result<Dataset> {
    read_with_sites(paths, None, options)
}

/// As [`read`], with the in-memory table `sites` instead of [`ReadOptions::sites`].
pub fn read_with_sites(
    paths: &[impl AsRef<Path>],
    sites: Option<&Table>,
    options: &ReadOptions,
) -> Result<Dataset> {
    let mut inputs = Vec::new();
    for path in paths {
        inputs.extend(sources::open_inputs(path.as_ref(), options)?);
    }
    let inputs = sources::link_companion_tables(inputs, options)?;
    let roles: Vec<&ColumnRoles> = inputs.iter().map(|input| &input.roles).collect();
    let mut context = ReadContext::new(&roles, sites, options)?;
    let is_visit_table = |input: &&InputTable| input.roles.format.is_visit_table();
    inputs.iter().try_for_each(sources::check_recognised)?;
    let builder = match (
        inputs.iter().find(is_visit_table),
        inputs.iter().find(|input| !is_visit_table(input)),
    ) {
        (Some(_), None) => context.read_visit_tables(inputs)?,
        (None, Some(_)) => context.read_records(inputs)?,
        (None, None) => return Err(Error::Settings("no file was given".into())),
        (Some(first_input), Some(other_input)) => {
            return Err(make_mixed_formats_error(
                &first_input.roles,
                &other_input.roles,
            ));
        }
    };
    context
        .files
        .extend(paths.iter().map(|path| path.as_ref().to_owned()));
    context.build_dataset(builder)
}

impl Dataset {
    /// Reads records or visits from an in-memory table, as from a file. Dates are text. Factors keep
    /// their level order. `sites` replaces [`ReadOptions::sites`].
    pub fn from_table(table: &Table, sites: Option<&Table>, options: &ReadOptions) -> Result<Self> {
        let columns = SourceTable::from_memory("the table", table);
        let mut roles = ColumnRoles::new(columns.name(), &columns.header(), options);
        // The values are inspected only if the header leaves the format in doubt.
        let is_plain = roles.format == Format::Visits
            && roles.has(Role::Site)
            && roles.has(Role::Visit)
            && !roles.has(Role::Genus)
            && options.portal.is_none();
        let mut input = None;
        if !is_plain {
            let reader = TableReader::from_memory(columns.name(), &columns.table)?;
            roles = input
                .insert(InputTable::new(reader, options)?)
                .roles
                .clone();
        }
        let mut context = ReadContext::new(&[&roles], sites, options)?;
        input.iter().try_for_each(sources::check_recognised)?;
        let has_rewritten_cells = roles.has(Role::Genus)
            || roles.profile_name.is_some()
            || roles.format == Format::EncounterHistories;
        let builder = match input {
            Some(input) if !roles.format.is_visit_table() => {
                let mut builder = context.read_records(vec![input])?;
                builder.restore_level_order(&columns.table);
                builder
            }
            Some(input) if has_rewritten_cells => context.read_visit_tables(vec![input])?,
            _ => {
                let (columns, roles) = context.load_visit_table(roles, |_| Ok(columns))?;
                context.assemble_visits(columns, &roles)?
            }
        };
        context.build_dataset(builder)
    }
}

fn make_mixed_formats_error(first_input: &ColumnRoles, other_input: &ColumnRoles) -> Error {
    Error::Input(message!(
        "{} ({}) and {} ({}) cannot be read as one data set, since their visits arise in \
         different ways; give a table of sites with {}, or read them in separate runs",
        first_input.file,
        first_input.format.name(),
        other_input.file,
        other_input.format.name(),
        Message::option("sites")
    ))
}

/// State shared by the tables of one data set.
struct ReadContext<'a> {
    options: &'a ReadOptions,
    assigner: GridAssigner,
    synonyms: Synonyms,
    site_table: Option<SiteTable>,
    summaries: Vec<InputSummary>,
    files: Vec<PathBuf>,
}

impl<'a> ReadContext<'a> {
    fn new(
        roles: &[&ColumnRoles],
        sites: Option<&Table>,
        options: &'a ReadOptions,
    ) -> Result<Self> {
        let sites = match sites {
            Some(sites) => Some(SiteTable::from_memory(sites, options)),
            None => SiteTable::open(options)?,
        };
        let headers = roles.iter().map(|roles| &roles.header[..]);
        check_explicit_columns(
            &headers
                .chain(sites.iter().map(SiteTable::header))
                .collect::<Vec<_>>(),
            options,
        )?;
        Ok(Self {
            options,
            assigner: GridAssigner::new(
                options,
                roles.iter().any(|roles| roles.has(Role::Gridref)),
            )?,
            synonyms: Synonyms::read(options)?,
            site_table: sites,
            summaries: Vec::new(),
            files: Vec::from_iter(options.sites.clone()),
        })
    }

    /// Reads a visit table in long form and resolves its roles. `read` receives the indices of the text
    /// columns.
    fn load_visit_table(
        &mut self,
        mut roles: ColumnRoles,
        read_columns: impl FnOnce(&[usize]) -> Result<SourceTable>,
    ) -> Result<(SourceTable, ColumnRoles)> {
        let (format, is_wide) = (roles.format, roles.format.is_wide());
        if !is_wide {
            choose_site_source(&mut roles, &self.assigner, self.options, false)?;
        }
        let mut columns = read_columns(&visit_table::list_text_columns(&roles))?;
        let rows = columns.table.rows() as u64;
        if is_wide {
            columns = sources::reshape_to_long(columns, &roles)?;
            roles = ColumnRoles::new(&roles.file, &columns.header(), self.options);
            roles.format = format;
            choose_site_source(&mut roles, &self.assigner, self.options, false)?;
        }
        if self.options.taxon_group.is_some() {
            return Err(records::make_missing_groups_error());
        }
        // In a visit table each species has its own rows, so groups change nothing.
        roles.set(Role::TaxonGroup, None);
        visit_table::resolve_roles(&mut roles, &columns.table)?;
        columns.notes.append(&mut roles.notes);
        if format == Format::DetectionTotals {
            let model = Message::option_with_value("model", "conditional");
            columns.notes.push(message!(
                "The table gives totals, so the order of visits is unknown and only {} applies.",
                model
            ));
        }
        self.summaries.push(roles.summarise(rows));
        Ok((columns, roles))
    }

    fn read_visit_tables(&mut self, inputs: Vec<InputTable>) -> Result<DatasetBuilder<VisitData>> {
        let options = self.options;
        let mut parts = Vec::new();
        for InputTable { table, roles } in inputs {
            parts.push(
                self.load_visit_table(roles, |text| SourceTable::read(table, text, options))?,
            );
        }
        let (columns, roles) = match parts.len() {
            1 => parts.remove(0),
            _ => visit_table::concatenate_tables(parts)?,
        };
        self.assemble_visits(columns, &roles)
    }

    fn assemble_visits(
        &self,
        columns: SourceTable,
        roles: &ColumnRoles,
    ) -> Result<DatasetBuilder<VisitData>> {
        let (assigner, synonyms) = (&self.assigner, &self.synonyms);
        let builder =
            visit_table::assemble_histories(columns, roles, assigner, synonyms, self.options)?;
        Ok(builder.map_visit_data(VisitData::Histories))
    }

    /// Pairs each file with its parser. Also returns the union of their covariate column names.
    fn build_parsers(&self, inputs: Vec<InputTable>) -> Result<(ParserInputs<'a>, Vec<String>)> {
        let prefer_squares = !inputs
            .iter()
            .all(|input| input.roles.has_fixed_sites() || input.roles.is_joined_by_id());
        let mut files = Vec::new();
        let mut covariate_names: Vec<String> = Vec::new();
        for InputTable { table, roles } in inputs {
            let parser =
                RecordParser::new(&table, roles, self.assigner, self.options, prefer_squares)?;
            for name in parser.list_covariate_names() {
                if find_column(&covariate_names, name).is_none() {
                    covariate_names.push(name.to_owned());
                }
            }
            files.push((table, parser));
        }
        if files
            .iter()
            .any(|(_, parser)| parser.roles.has(Role::TaxonGroup))
        {
            covariate_names.extend(records::GROUP_COLUMNS.map(String::from));
        } else if self.options.taxon_group.is_some() {
            return Err(records::make_missing_groups_error());
        }
        for (file, (_, parser)) in (0..=u16::MAX).zip(&mut files) {
            parser.file_index = file;
            parser.select_covariates(&covariate_names);
        }
        let located_roles = files.iter().map(|(_, parser)| &parser.roles);
        let located_roles = located_roles.filter(|roles| !roles.is_joined_by_id());
        let (named_inputs, gridded_inputs): (Vec<_>, Vec<_>) =
            located_roles.partition(|roles| roles.has(Role::Site));
        match (named_inputs.first(), gridded_inputs.first()) {
            (Some(named_input), Some(gridded_input)) => Err(Error::Input(message!(
                "{} names its sites and {} has them in squares, so they would never meet; give \
             the first coordinates, or name both files' sites with {}",
                named_input.file,
                gridded_input.file,
                Message::option_with_value("column", "site=NAME")
            ))),
            _ => Ok((files, covariate_names)),
        }
    }

    fn read_records(&mut self, mut inputs: Vec<InputTable>) -> Result<DatasetBuilder<VisitData>> {
        let get_source_family = |input: &InputTable| {
            (
                input.roles.format.is_ebird(),
                input.roles.format.is_camtrap(),
            )
        };
        let (is_ebird, is_camtrap) = get_source_family(&inputs[0]);
        if let Some(other_input) = inputs
            .iter()
            .find(|other_input| get_source_family(other_input) != get_source_family(&inputs[0]))
        {
            return Err(make_mixed_formats_error(
                &inputs[0].roles,
                &other_input.roles,
            ));
        }
        if is_camtrap {
            inputs
                .iter_mut()
                .for_each(|input| camtrap::assign_roles(&mut input.roles));
        }
        let (files, covariate_names) = self.build_parsers(inputs)?;
        let mut state = IngestState {
            buffer: RecordBuffer::with_covariates(covariate_names.len()),
            ..IngestState::default()
        };
        if is_ebird {
            ebird::read_dataset(files, &mut state, &self.synonyms)?;
        } else if is_camtrap {
            camtrap::read_package(files, &mut state)?;
        } else {
            for (table, parser) in files {
                let buffer = if parser.roles.format.is_event_archive() {
                    state.notes.push(events::COMPLETE_SURVEY_NOTE.into());
                    parser.read_rows(table, &mut state, |row, worker| {
                        events::add_event_row(&parser, row, worker)
                    })?
                } else if parser.roles.format == Format::VisitList {
                    parser.read_rows(table, &mut state, |row, worker| {
                        parser.add_with_status(row, worker, || Ok(RecordStatus::CompleteSurvey))
                    })?
                } else {
                    parser.read_rows(table, &mut state, |row, worker| {
                        parser.add_record(row, worker)
                    })?
                };
                state.buffer.merge(buffer);
            }
        }
        self.summaries.append(&mut state.inputs);
        let mut builder = records::assemble_lists(
            state.buffer,
            &covariate_names,
            state.no_trials_reason,
            &self.assigner,
            &self.synonyms,
            self.options,
        )?;
        builder.notes.extend(
            state
                .notes
                .into_iter()
                .chain(state.no_trials_reason.map(|reason| message!("{reason}."))),
        );
        Ok(builder.map_visit_data(VisitData::Lists))
    }

    /// The covariate names under which the coordinate `role` is requested, and its canonical name.
    fn list_coordinate_names(&self, role: Role) -> Vec<String> {
        let column_uses = self.summaries.iter().flat_map(|input| &input.columns);
        let names_role = |name: &str| {
            let mut role_columns = column_uses
                .clone()
                .filter(|usage| usage.role == role.to_string());
            name.parse() == Ok(role)
                || role_columns
                    .any(|usage| normalise_header(&usage.column) == normalise_header(name))
        };
        let requested_names = self
            .options
            .keep
            .iter()
            .flatten()
            .filter(|name| names_role(name));
        let mut names = Vec::from_iter(requested_names.cloned());
        if !names
            .iter()
            .any(|name| name.eq_ignore_ascii_case(&role.to_string()))
        {
            names.push(role.to_string());
        }
        names
    }

    fn build_dataset(mut self, mut builder: DatasetBuilder<VisitData>) -> Result<Dataset> {
        builder.check_not_empty(&self.summaries)?;
        check_site_column(&builder, &self.summaries, self.options)?;
        if let Some(sites) = self.site_table.take() {
            self.summaries
                .push(sites.join(&mut builder, &self.assigner, self.options)?);
        }
        builder
            .notes
            .extend(format_position_notes(&builder, self.options));
        let mut coordinate_covariates = Vec::new();
        let squares = &builder.positions.squares;
        if squares.iter().any(Option::is_some) {
            let get_centre =
                |square: &Option<Square>| square.map_or([f64::NAN; 2], |square| square.centre());
            let centres = Vec::from_iter(squares.iter().map(get_centre));
            for (axis, role) in [Role::Longitude, Role::Latitude].into_iter().enumerate() {
                for name in self.list_coordinate_names(role) {
                    let values = centres.iter().map(|centre| centre[axis]).collect();
                    coordinate_covariates.extend(
                        builder
                            .add_coordinate(&name, values)
                            .map(|name| (name, axis)),
                    );
                }
            }
        }
        // Notes are published, and a directory name may be private.
        for path in &self.files {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let prefix = format!("{}, ", path.display());
            for note in builder
                .notes
                .iter_mut()
                .filter(|note| note.contains(&prefix))
            {
                let markup = Message::with_markup(|| note.to_string());
                *note = markup.replace(&prefix, &format!("{name}, ")).into();
            }
        }
        let site_kind = match builder.is_gridded {
            true => self.assigner.describe_sites(),
            false => "named sites".into(),
        };
        Dataset::new(
            builder,
            self.summaries,
            site_kind,
            coordinate_covariates,
            self.synonyms,
            self.options,
        )
    }
}
