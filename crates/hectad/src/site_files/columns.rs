//! The usual names of the site column, and typed access to the columns of a batch.

use hectad_stats::Factor;
use hectad_tables::Batch;

/// What the column of site ids may be called.
pub(crate) const SITE_COLUMN_NAMES: &[&str] =
    &["site", "site_id", "site_name", "square", "gridref", "id"];

/// A column that was read as `ColumnReadMode::Numbers`.
pub(crate) fn get_number_column<'a>(batch: &'a Batch, name: &str) -> &'a [f64] {
    let column = batch.table.get(name).and_then(|column| column.numbers());
    column.expect("the column was read as numbers")
}

/// A column that was read as `ColumnReadMode::Names`.
pub(crate) fn get_name_column<'a>(batch: &'a Batch, name: &str) -> &'a Factor {
    match batch.table.get(name) {
        Some(hectad_stats::Column::Factor(factor)) => factor,
        _ => unreachable!("the column was read as names"),
    }
}
