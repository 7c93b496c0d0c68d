//! Darwin Core events: surveys that inherit fields from their parents and pass them to their
//! occurrences.

use std::sync::Arc;

use foldhash::HashMap;

use super::InputTable;
use crate::column_roles::ColumnRoles;
use crate::format::Format;
use crate::input::{BlockStream, CellBlock, Row, TableReader, defer_block};
use crate::interner::Interner;
use crate::names::parse_bool;
use crate::records::{
    ParserWorker, RecordParser, RecordStatus, RowResult, SCOPE_COLUMN, reject_row,
};
use crate::role::{find_column, is_known_column};
use crate::row_audit::DropReason;
use crate::{ReadOptions, Result, Role};

/// The name given to the column that joins a core and its extensions.
pub(super) const JOIN_COLUMN: &str = "archive id";
/// A last column, added to events and occurrences, that is non-empty if the row belongs to no visit.
const NO_VISIT_COLUMN: &str = "no visit";
/// Maximum count of ancestors that an event inherits from.
const MAX_ANCESTORS: usize = 20;
/// Longer values, such as remarks and WKT outlines, are not inherited.
const MAX_INHERITED_BYTES: usize = 1000;
const EVENTS_PER_BLOCK: usize = 4096;
/// Fields for which the event overrides the occurrence, which must stay in the event's visit.
const EVENT_LEVEL_FIELDS: [&str; 9] = [
    "eventDate",
    "year",
    "month",
    "day",
    "locationID",
    "locality",
    "decimalLatitude",
    "decimalLongitude",
    "coordinateUncertaintyInMeters",
];

pub(crate) const COMPLETE_SURVEY_NOTE: &str = "Each event of the archive is taken as a complete survey: \
    a species with no occurrence in it was looked for and not found.";

/// The index of the column `name`, or `usize::MAX`.
fn find_column_index(header: &[String], name: &str) -> usize {
    find_column(header, name).unwrap_or(usize::MAX)
}

/// The columns that can have a role or are requested. Archives have many more.
fn select_relevant_columns(header: &[String], options: &ReadOptions) -> Vec<String> {
    let explicit_names = Vec::from_iter(options.column.iter().map(|(_, name)| name));
    let is_relevant = |name: &&String| {
        is_known_column(name)
            || [JOIN_COLUMN, "basisOfRecord"].contains(&name.as_str())
            || options.requests_column(name)
            || find_column(&explicit_names, name).is_some()
    };
    header.iter().filter(is_relevant).cloned().collect()
}

/// The first event that has each id.
#[derive(Default)]
struct EventIndex {
    ids: Interner,
    event_indices: Vec<u32>,
}

impl EventIndex {
    fn from_ids<'a>(ids: impl Iterator<Item = Option<&'a str>>) -> Self {
        let mut index = Self::default();
        for (event, id) in (0..).zip(ids) {
            if id.is_some_and(|id| index.ids.intern(id) as usize == index.event_indices.len()) {
                index.event_indices.push(event);
            }
        }
        index
    }

    fn find(&self, id: &str) -> Option<usize> {
        Some(self.event_indices[self.ids.find(id)? as usize] as usize)
    }
}

/// The core's useful columns, with what each event inherits.
struct EventTable {
    header: Vec<String>,
    /// Of [`EVENTS_PER_BLOCK`] each.
    blocks: Vec<CellBlock>,
    parents: Vec<Option<usize>>,
    index: EventIndex,
}

impl EventTable {
    fn read(
        tables: Vec<TableReader>,
        scopes: &HashMap<String, String>,
        options: &ReadOptions,
    ) -> Result<Self> {
        let source = tables[0].header().to_vec();
        let blocks = tables.into_iter().flat_map(TableReader::into_blocks);
        let blocks: Vec<CellBlock> = blocks.map(|block| block?()).collect::<Result<_>>()?;
        let rows: Vec<Row> = blocks.iter().flat_map(CellBlock::rows).collect();
        let [join_column, event_id_column, parent] =
            [JOIN_COLUMN, "eventID", "parentEventID"].map(|name| find_column_index(&source, name));
        // Parents are named by eventID, which is usually but not always the archive's own id.
        let by_event_id = EventIndex::from_ids(
            rows.iter()
                .map(|row| row.value(event_id_column).or(row.value(join_column))),
        );
        let parents = Vec::from_iter(rows.iter().map(|row| by_event_id.find(row.value(parent)?)));

        let mut header = select_relevant_columns(&source, options);
        let columns = Vec::from_iter(header.iter().map(|name| find_column_index(&source, name)));
        header.extend((!scopes.is_empty()).then(|| SCOPE_COLUMN.to_owned()));
        let build_block = |first_event: usize| {
            let mut cells = CellBlock::default();
            for event in first_event..rows.len().min(first_event + EVENTS_PER_BLOCK) {
                for &column in &columns {
                    let ancestors = std::iter::successors(Some(event), |&event| parents[event]);
                    let value = ancestors
                        .take(MAX_ANCESTORS)
                        .find_map(|ancestor| rows[ancestor].value(column));
                    cells.push(
                        value
                            .filter(|text| text.len() <= MAX_INHERITED_BYTES)
                            .unwrap_or(""),
                    );
                }
                if !scopes.is_empty() {
                    let ancestors = std::iter::successors(Some(event), |&event| parents[event]);
                    let scope = ancestors
                        .take(MAX_ANCESTORS)
                        .find_map(|ancestor| scopes.get(rows[ancestor].get(join_column)));
                    cells.push(scope.map_or("", String::as_str));
                }
                cells.end_row_even_if_blank(rows[event].number());
            }
            cells
        };
        Ok(Self {
            blocks: (0..rows.len())
                .step_by(EVENTS_PER_BLOCK)
                .map(build_block)
                .collect(),
            index: EventIndex::from_ids(rows.iter().map(|row| row.value(join_column))),
            header,
            parents,
        })
    }

    fn row(&self, event: usize) -> Row<'_> {
        self.blocks[event / EVENTS_PER_BLOCK].row(event % EVENTS_PER_BLOCK)
    }

    /// Whether nine tenths of the events have a `locationID` and some are revisited, so that it
    /// takes precedence over coordinates.
    fn has_named_sites(&self) -> bool {
        let [site, date] =
            ["locationID", "eventDate"].map(|name| find_column_index(&self.header, name));
        let (mut first_dates, mut is_revisited) = (HashMap::default(), false);
        let (mut dated_count, mut unnamed_count) = (0, 0);
        for row in self.blocks.iter().flat_map(CellBlock::rows) {
            dated_count += usize::from(!row.get(date).is_empty());
            match (row.get(site), row.get(date)) {
                (_, "") => {}
                ("", _) => unnamed_count += 1,
                _ if is_revisited => {}
                (site, date) => is_revisited = *first_dates.entry(site).or_insert(date) != date,
            }
        }
        is_revisited && 10 * unnamed_count <= dated_count
    }

    /// Whether each event is only a parent. A parent is a visit only if a child shares its location and
    /// date, because its detections belong to the children.
    fn flag_parent_events(&self, roles: &ColumnRoles) -> Vec<bool> {
        let visit = match roles.has(Role::Site) {
            true => &[Role::Site, Role::Date][..],
            false => &[Role::Latitude, Role::Longitude, Role::Date],
        };
        let columns = Vec::from_iter(visit.iter().filter_map(|&role| roles.get(role)));
        let child_parent_pairs = (self.parents.iter().enumerate())
            .filter_map(|(child, parent)| Some((child, (*parent)?)));
        let mut is_parent_only = vec![false; self.parents.len()];
        (child_parent_pairs.clone()).for_each(|(_, parent)| is_parent_only[parent] = true);
        for (child, parent) in child_parent_pairs {
            let differs_from_parent =
                |&index: &usize| self.row(child).get(index) != self.row(parent).get(index);
            is_parent_only[parent] &= columns.iter().any(differs_from_parent);
        }
        is_parent_only
    }

    /// The events, each with its [`NO_VISIT_COLUMN`].
    fn into_flagged_blocks(self: Arc<Self>, is_parent_only: Vec<bool>) -> BlockStream {
        Box::new((0..self.blocks.len()).map(move |index| {
            let mut cells = CellBlock::default();
            for (row, &is_parent) in self.blocks[index]
                .rows()
                .zip(&is_parent_only[index * EVENTS_PER_BLOCK..])
            {
                row.cells().for_each(|cell| cells.push(cell));
                cells.push(if is_parent { "1" } else { "" });
                cells.end_row_even_if_blank(row.number());
            }
            Ok(defer_block(|| Ok(cells)))
        }))
    }

    /// Occurrences under `header`, which starts with the events' header, each with its
    /// [`NO_VISIT_COLUMN`].
    fn join_occurrences(
        self: Arc<Self>,
        occurrences: TableReader,
        header: &[String],
    ) -> BlockStream {
        let source_header = occurrences.header();
        let join_column = find_column_index(source_header, JOIN_COLUMN);
        let locate_source_column = |name: &String| {
            (
                find_column_index(source_header, name),
                EVENT_LEVEL_FIELDS.contains(&&**name),
            )
        };
        let columns: Arc<[(usize, bool)]> = header.iter().map(locate_source_column).collect();
        Box::new(occurrences.into_blocks().map(move |source_block| {
            let (source_block, events, columns) = (source_block?, self.clone(), columns.clone());
            Ok(defer_block(move || {
                let source_block = source_block()?;
                // Looking up all events first lets the cache misses overlap.
                let matched_events = Vec::from_iter(
                    source_block
                        .rows()
                        .map(|row| events.index.find(row.get(join_column))),
                );
                let matched_events = Vec::from_iter(
                    matched_events
                        .into_iter()
                        .map(|index| Some(events.row(index?))),
                );
                std::hint::black_box(
                    matched_events
                        .iter()
                        .flatten()
                        .filter(|event| event.value(0).is_some())
                        .count(),
                );
                let mut cells = CellBlock::default();
                for (row, event) in source_block.rows().zip(matched_events) {
                    for (index, &(occurrence_column, is_event_level)) in columns.iter().enumerate()
                    {
                        let inherited_value = event.map_or("", |event| event.get(index));
                        let occurrence_value = row
                            .value(occurrence_column)
                            .filter(|_| inherited_value.is_empty() || !is_event_level);
                        cells.push(occurrence_value.unwrap_or(inherited_value));
                    }
                    cells.push(event.map_or("1", |_| ""));
                    cells.end_row(row.number());
                }
                Ok(cells)
            }))
        }))
    }
}

/// The value of [`SCOPE_COLUMN`] for each event id that the Humboldt extension gives a scope.
fn read_scopes(tables: Vec<TableReader>) -> Result<HashMap<String, String>> {
    let mut scopes = HashMap::default();
    for mut table in tables {
        let names = [
            JOIN_COLUMN,
            "targetTaxonomicScope",
            "excludedTaxonomicScope",
            "isTaxonomicScopeFullyReported",
        ];
        let columns = names.map(|name| find_column_index(table.header(), name));
        while table.advance()? {
            let [id, targets, exclusions, completeness] =
                columns.map(|column| table.row().value(column).unwrap_or("").replace(';', "|"));
            let is_complete = parse_bool(&completeness) != Some(false);
            if !(targets.is_empty() && exclusions.is_empty() && is_complete) {
                scopes.insert(id, format!("{targets};{exclusions};{is_complete}"));
            }
        }
    }
    Ok(scopes)
}

/// The events with their inherited fields, and the occurrences with their events' dates and locations.
pub(super) fn join_events(
    core: Vec<TableReader>,
    occurrences: Vec<TableReader>,
    humboldt_tables: Vec<TableReader>,
    options: &ReadOptions,
) -> Result<Vec<InputTable>> {
    let name = core[0].name().to_owned();
    let events = Arc::new(EventTable::read(
        core,
        &read_scopes(humboldt_tables)?,
        options,
    )?);
    let has_named_sites = options.grid.is_none() && events.has_named_sites();
    let assign_roles = |name: &str, header: &[String], format| {
        let mut roles = ColumnRoles::new(
            name,
            &[header, &[NO_VISIT_COLUMN.to_owned()]].concat(),
            options,
        );
        roles.format = format;
        if has_named_sites && !roles.is_explicit(Role::Site) {
            roles.set(Role::Site, roles.find_column("locationID"));
        } else if roles.has(Role::Latitude) && roles.has(Role::Longitude) {
            roles.clear_unless_explicit(Role::Site);
        }
        roles
    };
    let build_input = |roles: ColumnRoles, blocks| {
        let table = TableReader::from_blocks(roles.file.clone(), roles.header.clone(), blocks)?;
        Ok(InputTable::from_roles(table, roles))
    };
    let event_roles = assign_roles(&name, &events.header, Format::DarwinCoreEvents);
    let is_parent_only = events.flag_parent_events(&event_roles);
    let mut inputs = vec![build_input(
        event_roles,
        events.clone().into_flagged_blocks(is_parent_only),
    )?];
    for table in occurrences {
        let mut occurrence_columns = select_relevant_columns(table.header(), options);
        occurrence_columns.retain(|name| !events.header.contains(name));
        let header = [events.header.clone(), occurrence_columns].concat();
        let mut roles = assign_roles(table.name(), &header, Format::DarwinCoreEventOccurrences);
        // Named sites take their positions from the events.
        if roles.has(Role::Site) && has_named_sites && options.bbox.is_none() {
            roles.clear_unless_explicit(Role::Latitude);
        }
        inputs.push(build_input(
            roles,
            events.clone().join_occurrences(table, &header),
        )?);
    }
    Ok(inputs)
}

/// Stores an event as a survey, or an occurrence as a record.
pub(crate) fn add_event_row<'r>(
    parser: &RecordParser,
    row: Row<'r>,
    worker: &mut ParserWorker,
) -> RowResult<'r, ()> {
    let has_no_visit = !row.get(parser.roles.header.len() - 1).is_empty();
    match (parser.roles.format, has_no_visit) {
        (Format::DarwinCoreEvents, true) => reject_row(DropReason::ParentEvent, ""),
        (Format::DarwinCoreEvents, false) => {
            parser.add_with_status(row, worker, || Ok(RecordStatus::CompleteSurvey))
        }
        (_, true) => reject_row(
            DropReason::NoEvent,
            row.get(find_column_index(&parser.roles.header, JOIN_COLUMN)),
        ),
        (_, false) => parser.add_record(row, worker),
    }
}
