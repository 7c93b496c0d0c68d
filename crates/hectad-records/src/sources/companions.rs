//! Tables that are recognised only beside others: lists of visits, and the records and operation
//! tables of camera stations.

use std::collections::HashSet;

use hectad_data::message;

use super::InputTable;
use super::matrix::parse_header_date;
use crate::column_roles::ColumnRoles;
use crate::date::{DateParser, ParsedDate, to_date};
use crate::format::Format;
use crate::grid_assigner::LOCATION_ROLES;
use crate::input::{CellBlock, TableReader, defer_block, parse_number};
use crate::{ReadOptions, Result, Role};

/// Minimum count of date columns in an operation table.
const MIN_OPERATION_DAYS: usize = 7;

/// Reclassifies the tables that describe the effort behind the records of another.
pub(crate) fn link_companion_tables(
    inputs: Vec<InputTable>,
    options: &ReadOptions,
) -> Result<Vec<InputTable>> {
    let has_records = inputs
        .iter()
        .any(|input| input.roles.has(Role::Species) && !input.roles.format.is_visit_table());
    if !has_records {
        return Ok(inputs);
    }
    let link_table = |input: InputTable| {
        if input
            .roles
            .header
            .iter()
            .filter_map(|name| parse_header_date(name))
            .count()
            >= MIN_OPERATION_DAYS
        {
            return convert_operation_table(input.table, options);
        }
        Ok(detect_visit_list(input, options))
    };
    let mut inputs = inputs
        .into_iter()
        .map(link_table)
        .collect::<Result<Vec<_>>>()?;
    let is_station_table = |input: &InputTable| {
        input.roles.format == Format::CamtrapDeployments
            && input.roles.find_column("deploymentID").is_none()
    };
    if inputs.iter().any(is_station_table) {
        for input in inputs
            .iter_mut()
            .filter(|input| input.roles.format == Format::Records)
        {
            input.roles.format = Format::CamtrapObservations;
        }
    }
    Ok(inputs)
}

/// A table with no species whose rows are distinct sites and dates lists the visits that were made.
fn detect_visit_list(mut input: InputTable, options: &ReadOptions) -> InputTable {
    if !matches!(input.roles.format, Format::Records | Format::UnmarkedLong) {
        return input;
    }
    let mut roles = ColumnRoles::new(&input.roles.file, &input.roles.header, options);
    let key_roles = LOCATION_ROLES.into_iter().chain([
        Role::Site,
        Role::Date,
        Role::Year,
        Role::Month,
        Role::Day,
        Role::DayOfYear,
        Role::Time,
    ]);
    let key_columns = Vec::from_iter(key_roles.filter_map(|role| roles.get(role)));
    let sample = input.table.sample();
    let keys = HashSet::<Vec<&str>>::from_iter(
        sample
            .rows()
            .map(|row| key_columns.iter().map(|&column| row.get(column)).collect()),
    );
    if !roles.has(Role::Species) && roles.has_date_column() && 10 * keys.len() >= 9 * sample.len() {
        roles.format = Format::VisitList;
        roles.notes.push(message!("Each row of the list of visits is taken as a complete survey: a species with no record on it was looked for and not found."));
        input.roles = roles;
    }
    input
}

/// Converts a matrix of stations and days to one deployment for each run of days in operation.
fn convert_operation_table(mut table: TableReader, options: &ReadOptions) -> Result<InputTable> {
    let mut date_parser = DateParser::new(options.date_order);
    let date_columns = (0..)
        .zip(table.header())
        .filter_map(|(column, name)| Some((column, parse_header_date(name)?)));
    // The first pass determines the order of day and month.
    date_columns
        .clone()
        .for_each(|(_, text)| _ = date_parser.parse(text));
    let mut days = Vec::new();
    for (column, text) in date_columns {
        let ParsedDate::Day(day, _) = date_parser.parse(text) else {
            return Err(crate::Error::in_file(
                table.name(),
                crate::date::format_ambiguous_date(text),
            ));
        };
        days.push((day, column));
    }
    days.sort_unstable();
    let station_column = ["station", "site"]
        .iter()
        .find_map(|name| table.column(name))
        .unwrap_or(0);
    let mut cells = CellBlock::default();
    while table.advance()? {
        let row = table.row();
        let mut active_days = Vec::new();
        for &(day, column) in &days {
            let operation = parse_number(row.get(column)).ok_or_else(|| {
                table.error(
                    column,
                    "an operation table holds 1 for a day in operation, and otherwise 0 or NA",
                )
            })?;
            active_days.extend((operation > 0.0).then_some(day));
        }
        for run in active_days.chunk_by(|a, b| a + 1 == *b) {
            cells.push(row.get(station_column));
            cells.push_display(format_args!("{}T00:00", to_date(run[0])));
            cells.push_display(format_args!("{}T00:00", to_date(run[run.len() - 1] + 1)));
            cells.end_row(row.number());
        }
    }
    let header = ["Station", "Setup_date", "Retrieval_date"]
        .map(String::from)
        .to_vec();
    let blocks = std::iter::once(Ok(defer_block(|| Ok(cells))));
    let table = TableReader::from_blocks(table.name().to_owned(), header, Box::new(blocks))?;
    let mut input = InputTable::with_format(table, Format::CamtrapDeployments, options);
    input.roles.profile_name = Some("camera operation table".into());
    Ok(input)
}
