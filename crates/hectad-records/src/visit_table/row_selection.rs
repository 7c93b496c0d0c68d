//! A selection of rows that needs no copy when it is all of them.

use std::sync::Arc;

use hectad_data::{Column, Table};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) enum RowSelection {
    /// All of this many rows, in their original order.
    All(usize),
    Indices(Vec<u32>),
}

impl RowSelection {
    pub fn iter(&self) -> impl Iterator<Item = usize> {
        let (range, indices) = match self {
            Self::All(rows) => (0..*rows, &[][..]),
            Self::Indices(rows) => (0..0, &rows[..]),
        };
        range.chain(indices.iter().map(|&row| row as usize))
    }

    /// The selected elements of `values`; empty if `values` is empty.
    pub fn select<T: Copy>(&self, values: &Arc<Vec<T>>) -> Arc<Vec<T>> {
        match self {
            Self::Indices(rows) if !values.is_empty() => {
                Arc::new(rows.iter().map(|&row| values[row as usize]).collect())
            }
            _ => values.clone(),
        }
    }

    pub fn select_column(&self, column: Column) -> Column {
        match self {
            Self::All(_) => column,
            Self::Indices(rows) => column.take(rows),
        }
    }

    pub fn select_table(&self, table: &Table) -> Table {
        match self {
            Self::All(_) => table.clone(),
            Self::Indices(rows) => table.take(rows),
        }
    }
}

/// The retained rows, sorted by site, season, time and species.
pub(super) struct VisitOrder {
    pub rows: RowSelection,
    /// Index of each site's first row among them, followed by the row count.
    pub site_starts: Vec<u32>,
}
