//! eBird's Basic Dataset: checklists from the sampling file, and observations joined to them.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::ebird_coverage::{ChecklistCoverage, check_coverage};
use crate::column_roles::ColumnRoles;
use crate::date::to_date;
use crate::format::Format;
use crate::input::{NumberStyle, Row};
use crate::names::{
    MISSING_ID, equals_any, hash_text, normalise_name, parse_bool, splitmix64, starts_with_any,
};
use crate::records::{
    Checklist, IngestState, ParserInputs, ParserWorker, Record, RecordParser, RecordStatus,
    RowResult, reject_row,
};
use crate::row_audit::DropReason;
use crate::synonyms::Synonyms;
use crate::{Error, NameKind, Result, Role};

/// Effort limits that eBird recommends for occupancy analyses.
const MAX_DURATION_MINUTES: f64 = 360.0;
const MAX_DISTANCE_KM: f64 = 10.0;
const MAX_OBSERVERS: f64 = 10.0;

pub(crate) const NO_SAMPLING_FILE_MESSAGE: &str = "eBird observations alone do not show the checklists \
    that missed a species; give the sampling file (ebd_..._sampling.txt) as well";

/// Packs an identifier into 128 bits that sort as its text does.
fn pack_identifier(id: &str) -> u128 {
    let mut bytes = [0; 16];
    (bytes.iter_mut().zip(id.bytes()))
        .for_each(|(output_byte, byte)| *output_byte = byte.to_ascii_uppercase());
    if id.len() > bytes.len() {
        bytes[8..].copy_from_slice(&hash_text(id).to_be_bytes());
    }
    u128::from_be_bytes(bytes)
}

/// One eBird file, with the indices of its eBird-specific columns. A missing one is `usize::MAX`.
struct EbirdParser<'a> {
    parser: &'a RecordParser<'a>,
    event_column: usize,
    group_column: usize,
    complete_column: usize,
    protocol_column: usize,
    effort_columns: [usize; 3],
    region_columns: [usize; 3],
    category_column: usize,
    approved_column: usize,
    exotic_column: usize,
}

impl<'a> EbirdParser<'a> {
    fn new(parser: &'a RecordParser<'a>) -> Self {
        let find_first_column = |names: &[&str]| {
            names
                .iter()
                .find_map(|name| parser.roles.find_column(name))
                .unwrap_or(usize::MAX)
        };
        Self {
            parser,
            event_column: find_first_column(&["sampling event identifier", "submission id"]),
            group_column: find_first_column(&["group identifier"]),
            complete_column: find_first_column(&["all species reported", "all obs reported"]),
            protocol_column: find_first_column(&[
                "protocol code",
                "protocol type",
                "protocol name",
                "observation type",
                "protocol",
            ]),
            effort_columns: [
                ["duration minutes", "duration (min)"],
                ["effort distance km", "distance traveled (km)"],
                ["number observers", "number of observers"],
            ]
            .map(|names| find_first_column(&names)),
            region_columns: ["county code", "state code", "country code"]
                .map(|name| find_first_column(&[name])),
            category_column: find_first_column(&["category"]),
            approved_column: find_first_column(&["approved"]),
            exotic_column: find_first_column(&["exotic code"]),
        }
    }

    fn has_protocol(&self, row: Row, code: &str, name: &str) -> bool {
        let protocol = row.get(self.protocol_column);
        let protocol_name = protocol
            .trim_start_matches("eBird")
            .trim_start_matches([' ', '-', '–', '—']);
        equals_any(protocol, &[code])
            || equals_any(protocol_name.trim_end_matches(" Count"), &[name])
    }

    fn parse_effort(&self, row: Row) -> [f64; 3] {
        let parse_cell = |column| row.value(column).and_then(NumberStyle::parse_ungrouped);
        let [minutes, kilometres, observers] = self.effort_columns.map(parse_cell);
        let kilometres = kilometres.or(self.has_protocol(row, "p21", "stationary").then_some(0.0));
        [minutes, kilometres, observers].map(|value| value.unwrap_or(f64::NAN))
    }

    /// Rejects a checklist that does not imply non-detection of the species that it omits.
    fn check_checklist<'r>(&self, row: Row<'r>) -> RowResult<'r, ()> {
        if row.value(self.complete_column).and_then(parse_bool) == Some(false) {
            return reject_row(DropReason::IncompleteChecklist, "");
        }
        if self.parser.options.all_protocols {
            return Ok(());
        }
        if !self.has_protocol(row, "p21", "stationary")
            && !self.has_protocol(row, "p22", "traveling")
        {
            return reject_row(DropReason::ExcludedProtocol, row.get(self.protocol_column));
        }
        let effort @ [minutes, kilometres, observers] = self.parse_effort(row);
        if effort
            .iter()
            .zip(self.effort_columns)
            .any(|(value, column)| value.is_nan() && column != usize::MAX)
        {
            return reject_row(DropReason::MissingEffort, "");
        }
        match minutes > MAX_DURATION_MINUTES
            || kilometres > MAX_DISTANCE_KM
            || observers > MAX_OBSERVERS
        {
            true => reject_row(DropReason::ExcessiveEffort, ""),
            false => Ok(()),
        }
    }

    fn check_observation<'r>(
        &self,
        row: Row<'r>,
        species_filter: &SpeciesFilter,
        worker: &mut ParserWorker,
    ) -> RowResult<'r, RecordStatus> {
        let name = self.parser.get_cell(row, Role::Species).unwrap_or("");
        self.parser.check_taxon(row)?;
        if starts_with_any(row.get(self.category_column), &["spuh", "slash", "hybrid"]) {
            return reject_row(DropReason::NotSpeciesLevel, name);
        }
        let species = worker.buffer.species.intern(name) as usize;
        worker
            .is_species_requested
            .resize(worker.buffer.species.len(), None);
        match () {
            _ if !*worker.is_species_requested[species]
                .get_or_insert_with(|| species_filter.includes(name)) =>
            {
                reject_row(DropReason::ExcludedSpecies, "")
            }
            _ if row.value(self.approved_column).and_then(parse_bool) == Some(false) => {
                reject_row(DropReason::Rejected, "")
            }
            _ if equals_any(row.get(self.exotic_column), &["x"]) => {
                reject_row(DropReason::Captive, "")
            }
            _ => self.parser.parse_status(row),
        }
    }

    /// Stores a row with its own checklist. Shared checklists are merged later.
    fn add_with_checklist<'r>(
        &self,
        row: Row<'r>,
        worker: &mut ParserWorker,
        status: impl FnOnce(&mut ParserWorker) -> RowResult<'r, RecordStatus>,
    ) -> RowResult<'r, ()> {
        let parser = self.parser;
        let (day, _) = parser.parse_date(row, &mut worker.date_parser)?;
        parser.check_date_selected(day)?;
        let Some(event) = row.value(self.event_column).map(pack_identifier) else {
            return reject_row(DropReason::NoChecklist, "");
        };
        let status = status(worker)?;
        let site = parser.parse_site(row, &mut worker.buffer)?;
        let second_of_day = parser.parse_time(row);
        let [minutes, kilometres, observers] = self.parse_effort(row);
        let hour =
            second_of_day.map_or(f64::NAN, |second_of_day| f64::from(second_of_day) / 3600.0);
        let record = parser.build_record(row, site, day, status, &mut worker.buffer);
        let checklist = Checklist {
            start_second: second_of_day,
            tie_breaker: splitmix64(splitmix64(event as u64) ^ (event >> 64) as u64),
            effort: [minutes, kilometres, observers, hour],
            group_and_event_ids: [
                row.value(self.group_column).map_or(event, pack_identifier),
                event,
            ],
        };
        worker.buffer.push_with_checklist(record, checklist);
        Ok(())
    }

    /// Stores a row of My eBird Data, which is both a checklist and an observation on it.
    fn add_personal_row<'r>(
        &self,
        row: Row<'r>,
        species_filter: &SpeciesFilter,
        worker: &mut ParserWorker,
    ) -> RowResult<'r, ()> {
        self.add_with_checklist(row, worker, |_| {
            self.check_checklist(row)
                .and(Ok(RecordStatus::CompleteSurvey))
        })?;
        let survey = worker
            .buffer
            .records
            .last_mut()
            .expect("the checklist has just been added");
        (survey.species, survey.is_source_row) = (MISSING_ID, false);
        let survey = *survey;
        let status = self.check_observation(row, species_filter, worker)?;
        let species = self.parser.intern_species(row, &mut worker.buffer);
        worker.buffer.records.push(Record {
            species,
            status,
            is_source_row: true,
            ..survey
        });
        Ok(())
    }

    /// The reason that an observation's checklist was dropped. The row repeats the checklist's columns.
    fn explain_missing_checklist<'r>(
        &self,
        row: Row<'r>,
        worker: &mut ParserWorker,
    ) -> RowResult<'r, ()> {
        if !self.parser.roles.is_joined_by_id() {
            let (day, _) = self.parser.parse_date(row, &mut worker.date_parser)?;
            self.parser.check_date_selected(day)?;
            self.check_checklist(row)?;
            self.parser.check_location(row)?;
        }
        reject_row(DropReason::NoChecklist, row.get(self.event_column))
    }
}

/// The requested species. A complete checklist needs no others.
struct SpeciesFilter<'a> {
    requested_names: HashSet<String>,
    synonyms: &'a Synonyms,
}

impl SpeciesFilter<'_> {
    fn includes(&self, name: &str) -> bool {
        let species = self.synonyms.resolve_species(name, NameKind::Scientific);
        self.requested_names.is_empty()
            || species.is_some_and(|name| self.requested_names.contains(&normalise_name(&name)))
    }
}

/// A tab in a comment shifts nothing that is read, because comments come last, and dropping its row
/// would turn a detection into an absence. Other free text precedes the checklist id and its flag.
fn is_row_aligned(roles: &ColumnRoles, row: Row) -> bool {
    let get_cell = |name| roles.find_column(name).map_or("", |column| row.get(column));
    let number = get_cell("sampling event identifier").strip_prefix('S');
    number.is_some_and(|number| number.parse::<u64>().is_ok())
        && matches!(get_cell("all species reported"), "0" | "1")
}

pub(crate) fn read_dataset(
    mut files: ParserInputs,
    state: &mut IngestState,
    synonyms: &Synonyms,
) -> Result<()> {
    (files.iter_mut()).for_each(|(_, parser)| parser.is_row_aligned = is_row_aligned);
    let requested_species = &files[0].1.options.species;
    let species_filter = SpeciesFilter {
        requested_names: requested_species
            .iter()
            .flat_map(|name| synonyms.list_name_variants(name))
            .collect(),
        synonyms,
    };
    let options = files[0].1.options;
    let is_personal = |(_, parser): &&(_, RecordParser)| parser.roles.format == Format::MyEbird;
    if let Some((table, _)) = files.iter().find(is_personal) {
        if !files.iter().all(|file| is_personal(&file)) {
            return Err(Error::in_file(
                table.name(),
                "My eBird Data cannot be read together with the eBird Basic Dataset; read them in separate runs",
            ));
        }
        for (table, parser) in files {
            let file = EbirdParser::new(&parser);
            let buffer = parser.read_rows(table, state, |row, worker| {
                file.add_personal_row(row, &species_filter, worker)
            })?;
            state.buffer.merge(buffer);
        }
        state.buffer.merge_shared_checklists();
        return Ok(());
    }
    let (sampling, observations): (Vec<_>, Vec<_>) =
        (files.into_iter()).partition(|(_, parser)| parser.roles.format == Format::EbirdSampling);
    if sampling.is_empty() {
        for (table, parser) in observations {
            if parser.roles.is_joined_by_id() {
                return Err(Error::in_file(table.name(), NO_SAMPLING_FILE_MESSAGE));
            }
            let file = EbirdParser::new(&parser);
            let buffer = parser.read_rows(table, state, |row, worker| {
                file.add_with_checklist(row, worker, |worker| {
                    file.check_observation(row, &species_filter, worker)
                })
            })?;
            state.buffer.merge(buffer);
        }
        state.buffer.merge_shared_checklists();
        state.no_trials_reason = Some(NO_SAMPLING_FILE_MESSAGE);
        return Ok(());
    }

    let mut regions = Vec::new();
    for (table, parser) in sampling {
        let file = EbirdParser::new(&parser);
        let (buffer, file_regions) = parser.read_rows_collecting(
            table,
            state,
            |_| false,
            |row, worker| {
                file.add_with_checklist(row, worker, |_| {
                    file.check_checklist(row)
                        .and(Ok(RecordStatus::CompleteSurvey))
                })?;
                let region = file
                    .region_columns
                    .iter()
                    .find_map(|&column| row.value(column));
                Ok([row.get(file.event_column), region.unwrap_or("")].map(pack_identifier))
            },
        )?;
        state.buffer.merge(buffer);
        regions.extend(file_regions);
    }
    let primary_indices = state.buffer.merge_shared_checklists();
    let checklists = state.buffer.records.clone();
    let has_observation = Vec::from_iter(checklists.iter().map(|_| AtomicBool::new(false)));
    let first_file = observations
        .first()
        .map(|(table, _)| table.name().to_owned());
    for (table, mut parser) in observations {
        parser.clear_covariates();
        let file = EbirdParser::new(&parser);
        // An incomplete copy of a shared checklist still adds its species to the complete ones.
        let find_checklist = |row: Row| {
            let mut ids = [file.event_column, file.group_column]
                .into_iter()
                .filter_map(|column| row.value(column));
            ids.find_map(|id| primary_indices.get(&pack_identifier(id)).copied())
        };
        let prefetch = |row: Row| find_checklist(row).is_some();
        let (buffer, _) = parser.read_rows_collecting(table, state, prefetch, |row, worker| {
            let checklist = find_checklist(row);
            checklist.inspect(|&index| has_observation[index as usize].store(true, Relaxed));
            let status = file.check_observation(row, &species_filter, worker)?;
            let Some(checklist) = checklist else {
                return file.explain_missing_checklist(row, worker);
            };
            let mut record = parser.build_record(row, 0, 0, status, &mut worker.buffer);
            (record.checklist, record.covariate_row) = (checklist, MISSING_ID);
            worker.buffer.records.push(record);
            Ok(())
        })?;
        state.buffer.merge_into_visits(buffer, &checklists);
    }
    let coverage = regions.into_iter().map(|[event, region]| {
        let index = primary_indices[&event] as usize;
        let (region, year) = (region.to_be_bytes(), to_date(checklists[index].day).year());
        ChecklistCoverage {
            region,
            year,
            has_observation: has_observation[index].load(Relaxed),
        }
    });
    check_coverage(
        &first_file.unwrap_or_default(),
        &Vec::from_iter(coverage),
        options,
    )
}
