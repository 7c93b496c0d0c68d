//! Concatenation of several visit tables.

use hectad_data::Table;

use crate::column_roles::ColumnRoles;
use crate::input::SourceTable;
use crate::role::find_column;
use crate::runs::concatenate_columns;
use crate::{Error, Result, Role};

/// The columns that have a role take the first table's names.
pub(crate) fn concatenate_tables(
    parts: Vec<(SourceTable, ColumnRoles)>,
) -> Result<(SourceTable, ColumnRoles)> {
    // The first table with the most optional columns gives the names.
    const OPTIONAL_ROLES: [Role; 2] = [Role::Recorder, Role::Certain];
    let reference_roles = parts
        .iter()
        .map(|(_, roles)| roles)
        .min_by_key(|roles| OPTIONAL_ROLES.map(|role| !roles.has(role)))
        .expect("at least one table");
    let list_role_names = |roles: &ColumnRoles| {
        let names = roles
            .list_column_uses()
            .into_iter()
            .map(|column_use| column_use.role);
        Vec::from_iter(
            names.filter(|name| OPTIONAL_ROLES.iter().all(|role| *name != role.to_string())),
        )
    };
    let mut combined_table = SourceTable::default();
    let mut names: Vec<String> = Vec::new();
    for (columns, roles) in &parts {
        if list_role_names(roles) != list_role_names(reference_roles) {
            let (actual_roles, expected_roles) = (
                list_role_names(roles).join(", "),
                list_role_names(reference_roles).join(", "),
            );
            let problem = format!(
                "gives {actual_roles}, but {} gives {expected_roles}; make their columns agree",
                reference_roles.file
            );
            return Err(Error::in_file(&roles.file, problem));
        }
        combined_table
            .files
            .push((roles.file.clone(), combined_table.row_numbers.len()));
        combined_table.row_numbers.extend(&columns.row_numbers);
        combined_table.notes.extend(columns.notes.iter().cloned());
        let row_range = 0..columns.table.rows() as u32;
        combined_table
            .source_rows
            .extend(row_range.map(|row| *columns.source_rows.get(row as usize).unwrap_or(&row)));
        for name in columns.header() {
            let is_certainty = roles.get_column_name(Role::Certain) == Some(&name)
                && !reference_roles.has(Role::Certain);
            let has_role = !is_certainty
                && roles
                    .list_column_uses()
                    .iter()
                    .any(|column_use| column_use.column == name);
            if (!has_role || std::ptr::eq(roles, reference_roles))
                && find_column(&names, &name).is_none()
            {
                names.push(name);
            }
        }
    }
    combined_table.table = Table::new(combined_table.row_numbers.len());
    for name in &names {
        let role = reference_roles
            .list_column_uses()
            .into_iter()
            .find(|column_use| column_use.column == *name);
        let find_part = |(columns, roles): &(SourceTable, ColumnRoles)| {
            let name_in_file = match &role {
                Some(column_use) => roles.get_column_name(column_use.role.parse().ok()?)?,
                None => &roles.header[roles.find_column(name)?],
            };
            columns.table.get(name_in_file).cloned()
        };
        let mut column_parts = Vec::new();
        for file in &parts {
            column_parts.push(find_part(file).unwrap_or_else(|| {
                combined_table.partial_columns.push(name.clone());
                vec![f64::NAN; file.0.table.rows()].into()
            }));
        }
        combined_table
            .table
            .insert(name, concatenate_columns(&column_parts));
    }
    let mut roles = reference_roles.clone();
    let certainty_name = parts
        .iter()
        .find_map(|(_, roles)| roles.get_column_name(Role::Certain));
    if let Some(name) = certainty_name.filter(|_| !roles.has(Role::Certain)) {
        roles.set(Role::Certain, Some(roles.header.len()));
        roles.header.push(name.to_owned());
    }
    Ok((combined_table, roles))
}
