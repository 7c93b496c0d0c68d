//! One adapter for each source whose files are more than a single table of records.

mod camera_deployments;
mod camera_occasions;
pub(crate) mod camtrap;
mod companions;
mod darwin_core;
pub(crate) mod ebird;
mod ebird_coverage;
mod epithets;
pub(crate) mod events;
mod histories;
mod input;
mod matrix;
mod profile;
mod totals;
mod unmarked;
mod unrecognised;

use std::path::Path;

pub(crate) use self::companions::link_companion_tables;
pub(crate) use self::input::InputTable;
pub(crate) use self::unrecognised::check_recognised;
use crate::column_roles::ColumnRoles;
use crate::format::Format;
use crate::input::{FileLocation, SourceTable, TableReader, list_tables};
use crate::{ReadOptions, Result, Role};

/// Every table of a file, archive or directory.
pub(crate) fn open_inputs(path: &Path, options: &ReadOptions) -> Result<Vec<InputTable>> {
    let location = FileLocation::from_path(path);
    let members = location
        .list_members()?
        .unwrap_or_else(|| vec![location.clone()]);
    let find_member = |name: &str| members.iter().find(|member| member.file_name() == name);
    // An OpenDocument workbook has a meta.xml too.
    if let Some(descriptor) =
        find_member("meta.xml").filter(|_| find_member("content.xml").is_none())
    {
        return darwin_core::open_archive(descriptor, options);
    }
    let tables = match find_member("datapackage.json") {
        Some(descriptor) => camtrap::locate_tables(descriptor)?,
        None => list_tables(&location)?,
    };
    let open = |location| match histories::open_history_file(location)? {
        Some(table) => Ok(InputTable::with_format(
            table,
            Format::EncounterHistories,
            options,
        )),
        None => InputTable::new(TableReader::open_location(location, options)?, options),
    };
    let mut inputs = tables.iter().map(open).collect::<Result<Vec<_>>>()?;
    // A camera project's download also has tables of projects and of cameras.
    let has_format = |format| inputs.iter().any(|input| input.roles.format == format);
    if has_format(Format::CamtrapDeployments) && has_format(Format::CamtrapObservations) {
        inputs.retain(|input| input.roles.format.is_camtrap());
    }
    Ok(inputs)
}

/// Reshapes a table whose format is wide to one row for each visit.
pub(crate) fn reshape_to_long(wide_table: SourceTable, roles: &ColumnRoles) -> Result<SourceTable> {
    let (mut table, source_rows) = match roles.format {
        Format::DetectionTotals => totals::expand_totals(&wide_table, roles)?,
        _ => matrix::reshape_matrix(&wide_table, roles)?,
    };
    match roles.get_column_name(Role::Site) {
        // A site column that was recognised by its values needs a name that its header lacks.
        Some(name) if name.parse() != Ok(Role::Site) && !roles.is_explicit(Role::Site) => {
            let ids = table.get(name).cloned();
            table.remove(name);
            ids.into_iter().for_each(|ids| table.insert("site", ids));
        }
        None if roles.format != Format::DetectionTotals => {
            table.insert(
                "site",
                Vec::from_iter(source_rows.iter().map(|&row| f64::from(row + 1))),
            );
        }
        _ => {}
    }
    let outcome_columns = roles
        .wide_format_columns
        .iter()
        .filter(|_| roles.format != Format::DetectionTotals);
    let outcome_names = outcome_columns
        .map(|&column| roles.header[column].clone())
        .collect();
    let row_numbers = source_rows
        .iter()
        .map(|&row| wide_table.row_number(row as usize) as u32)
        .collect();
    Ok(SourceTable {
        table,
        row_numbers,
        source_rows,
        outcome_names,
        ..wide_table
    })
}
