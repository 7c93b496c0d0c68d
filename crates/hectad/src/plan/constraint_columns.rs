//! The names of the columns that hold costs and locks.

use hectad_stats::Lock;
use hectad_tables::TableSource;

pub(super) const COST_COLUMNS: [&[&str]; 2] = [&["visit_cost"], &["travel_cost"]];
pub(super) const LOCK_COLUMNS: [(&[&str], Lock); 2] = [
    (&["locked_in", "lock_in"], Lock::In),
    (&["locked_out", "lock_out"], Lock::Out),
];

fn list_constraint_columns(source: &TableSource) -> impl Iterator<Item = &str> {
    let columns = COST_COLUMNS
        .into_iter()
        .chain(LOCK_COLUMNS.map(|(names, _)| names));
    columns.filter_map(|names| source.find(names))
}

/// Whether a table has any column of costs or locks.
pub fn has_constraint_columns(source: &TableSource) -> bool {
    list_constraint_columns(source).next().is_some()
}

pub fn is_constraint_column(source: &TableSource, name: &str) -> bool {
    list_constraint_columns(source).any(|column| column == name)
}
