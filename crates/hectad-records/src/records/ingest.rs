//! Parses a file's rows on several threads, and audits the dropped ones.

use std::sync::Mutex;

use hectad_data::format::format_count_with_noun;
use hectad_data::{Message, message};

use super::buffer::RecordBuffer;
use super::parser::RecordParser;
use super::row_parsing::{RowRejection, RowResult, reject_row};
use super::worker::ParserWorker;
use crate::date::{DateParser, ParsedDate, format_ambiguous_date};
use crate::error::quote_value;
use crate::format::Format;
use crate::input::{CellBlock, Row, TableReader};
use crate::names::MISSING_ID;
use crate::row_audit::DropReason;
use crate::taxon::infer_name_kinds;
use crate::{Error, InputSummary, NameKind, Result, Role, limits};

const PREFETCH_ROWS: usize = 128;

/// Open files, each with its parser.
pub(crate) type ParserInputs<'a> = Vec<(TableReader, RecordParser<'a>)>;

/// The accumulated result of the files that have been read.
#[derive(Default)]
pub(crate) struct IngestState {
    pub buffer: RecordBuffer,
    pub inputs: Vec<InputSummary>,
    pub notes: Vec<Message>,
    /// The reason that the visits yield no trials, if they do not.
    pub no_trials_reason: Option<&'static str>,
}

impl RecordParser<'_> {
    fn parse_rows<T>(
        &self,
        cells: &CellBlock,
        worker: &mut ParserWorker,
        parsed_values: &mut Vec<T>,
        prefetch: &impl Fn(Row) -> bool,
        parse_row: &impl for<'r> Fn(Row<'r>, &mut ParserWorker) -> RowResult<'r, T>,
    ) {
        let mut deferred_rows = CellBlock::default();
        for (index, row) in cells.rows().enumerate() {
            if index % PREFETCH_ROWS == 0 {
                let list_next_rows = || {
                    (index..cells.len().min(index + PREFETCH_ROWS))
                        .map(|row_index| cells.row(row_index))
                };
                let list_cells =
                    |role| list_next_rows().filter_map(move |row| self.get_cell(row, role));
                worker.buffer.sites.prefetch(list_cells(Role::Site));
                worker.buffer.recorders.prefetch(list_cells(Role::Recorder));
                std::hint::black_box(list_next_rows().filter(|&row| prefetch(row)).count());
            }
            let row_result = match row.is_shifted() && !(self.is_row_aligned)(&self.roles, row) {
                true => reject_row(DropReason::ShiftedCells, ""),
                false => parse_row(row, worker),
            };
            match row_result {
                Ok(value) => parsed_values.push(value),
                Err(RowRejection::AmbiguousDate) => deferred_rows.push_row(row),
                Err(RowRejection::Dropped(reason, example, role)) => {
                    let is_first = (worker.first_unreadable.as_ref())
                        .is_none_or(|earliest_row| row.number() < earliest_row.0);
                    if reason.is_unreadable() && is_first {
                        let error = self.make_unreadable_error(row, reason, example, role);
                        worker.first_unreadable = Some((row.number(), error));
                    }
                    let species = match reason {
                        DropReason::ShiftedCells => MISSING_ID,
                        _ => self.intern_species(row, &mut worker.buffer),
                    };
                    worker.buffer.audit.drop_rows(reason, species, 1, example);
                }
            }
        }
        if deferred_rows.len() > 0 {
            worker.deferred_rows.push(deferred_rows);
        }
    }

    fn make_unreadable_error(
        &self,
        row: Row,
        reason: DropReason,
        example: &str,
        role: Role,
    ) -> Error {
        let (file, label) = (&self.roles.file, reason.label());
        match self
            .roles
            .get_column_name(role)
            .filter(|_| reason != DropReason::ShiftedCells)
        {
            Some(name) => Error::in_cell(
                file,
                row.number(),
                name,
                format!("{label} {}", quote_value(example)),
            ),
            None => Error::in_row(file, row.number(), label),
        }
    }

    fn create_date_parser(&self) -> DateParser {
        DateParser::new(self.options.date_order).with_fallback_order(self.roles.date_order)
    }

    fn create_worker(&self) -> ParserWorker {
        ParserWorker {
            buffer: RecordBuffer::with_covariates(self.covariate_columns.len()),
            date_parser: self.create_date_parser(),
            is_species_requested: Vec::new(),
            deferred_rows: Vec::new(),
            first_unreadable: None,
        }
    }

    /// Passes every row of `table` to `parse_row` on several threads, and audits the dropped ones. The
    /// caller merges the returned buffer into `state`.
    pub fn read_rows(
        &self,
        table: TableReader,
        state: &mut IngestState,
        parse_row: impl for<'r> Fn(Row<'r>, &mut ParserWorker) -> RowResult<'r, ()> + Sync,
    ) -> Result<RecordBuffer> {
        Ok(self
            .read_rows_collecting(table, state, |_| false, parse_row)?
            .0)
    }

    /// As [`RecordParser::read_rows`], and also returns the values of `parse_row`. `prefetch` receives
    /// rows shortly before `parse_row`, to load what that will look up into the CPU cache.
    pub fn read_rows_collecting<T: Send>(
        &self,
        table: TableReader,
        state: &mut IngestState,
        prefetch: impl Fn(Row) -> bool + Sync,
        parse_row: impl for<'r> Fn(Row<'r>, &mut ParserWorker) -> RowResult<'r, T> + Sync,
    ) -> Result<(RecordBuffer, Vec<T>)> {
        let file = &self.roles.file;
        let mut parsed_values = Vec::new();
        // There are never more workers than threads.
        let worker_pool = Mutex::new(Vec::new());
        let lock_worker_pool = || worker_pool.lock().expect("no worker panics");
        let parse_block = |cells: CellBlock| {
            let worker = lock_worker_pool().pop();
            let (mut worker, mut parsed_values) =
                (worker.unwrap_or_else(|| self.create_worker()), Vec::new());
            worker.buffer.audit.read_count += cells.len() as u64;
            self.parse_rows(
                &cells,
                &mut worker,
                &mut parsed_values,
                &prefetch,
                &parse_row,
            );
            lock_worker_pool().push(worker);
            Ok(parsed_values)
        };
        table.for_each_unchecked_block(parse_block, |block_values| {
            parsed_values.extend(block_values);
            Ok(())
        })?;
        let mut merged_worker = self.create_worker();
        for worker in std::mem::take(&mut *lock_worker_pool()) {
            merged_worker.buffer.merge(worker.buffer);
            merged_worker.date_parser.merge(worker.date_parser);
            merged_worker.deferred_rows.extend(worker.deferred_rows);
            let unreadable_row = merged_worker
                .first_unreadable
                .into_iter()
                .chain(worker.first_unreadable);
            merged_worker.first_unreadable = unreadable_row.min_by_key(|(row, _)| *row);
        }
        merged_worker.date_parser.check_consistent_order(file)?;
        merged_worker.date_parser.apply_fallback_order();
        for cells in std::mem::take(&mut merged_worker.deferred_rows) {
            self.parse_rows(
                &cells,
                &mut merged_worker,
                &mut parsed_values,
                &prefetch,
                &parse_row,
            );
        }
        if let Some(row) = merged_worker
            .deferred_rows
            .iter()
            .flat_map(CellBlock::rows)
            .min_by_key(Row::number)
        {
            return Err(self.make_ambiguous_date_error(row));
        }
        let (unreadable_count, rows) = (
            merged_worker.buffer.audit.count_unreadable(),
            merged_worker.buffer.audit.read_count,
        );
        if let Some((_, error)) = merged_worker.first_unreadable {
            if unreadable_count as f64 > limits::MAX_UNREADABLE_PROPORTION * rows as f64 {
                return Err(Error::Input(message!(
                    "{}. {unreadable_count} of the {rows} rows cannot be read; correct them, \
                     or name the right column with {} (an empty NAME selects none)",
                    error,
                    Message::option_with_value("column", "ROLE=NAME")
                )));
            }
            let rows = format_count_with_noun(unreadable_count, "unreadable row");
            state
                .notes
                .push(message!("Dropped {rows}. The first is {}.", error));
        }
        state.notes.extend(merged_worker.date_parser.format_notes());
        state.notes.extend(self.roles.notes.iter().cloned());
        state.inputs.push(self.roles.summarise(rows));
        let mut buffer = merged_worker.buffer;
        let column = self.roles.get_column_name(Role::Species).unwrap_or("");
        // Camera tables and users' profiles may have codes or vernacular names.
        let has_free_names = matches!(
            self.roles.format,
            Format::Records | Format::Portal | Format::CamtrapObservations
        ) && !self.roles.has(Role::Genus);
        let is_export = !self.roles.is_explicit(Role::Species)
            && (!has_free_names
                || self.roles.format != Format::Records && column == "scientificName");
        let kind = self
            .options
            .names
            .or(is_export.then_some(NameKind::Scientific));
        buffer.name_kinds = match kind {
            Some(kind) => vec![kind; buffer.species.len()],
            None => infer_name_kinds(&Vec::from_iter(buffer.species.names()), column),
        };
        Ok((buffer, parsed_values))
    }

    fn make_ambiguous_date_error(&self, row: Row) -> Error {
        let is_ambiguous = |&column: &usize| {
            self.create_date_parser().parse(row.get(column)) == ParsedDate::Ambiguous
        };
        let columns = self
            .roles
            .get(Role::Date)
            .into_iter()
            .chain(0..self.roles.header.len());
        let column = columns.into_iter().find(is_ambiguous).unwrap_or(0);
        let (file, name) = (&self.roles.file, &self.roles.header[column]);
        Error::in_cell(
            file,
            row.number(),
            name,
            format_ambiguous_date(row.get(column)),
        )
    }
}
