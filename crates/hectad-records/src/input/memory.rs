//! Converts an in-memory table to text rows, so that all records share one parser.

use std::sync::Arc;

use hectad_data::{Column, Table};

use super::CellBlock;
use super::blocks::{BlockStream, defer_block};

pub(super) fn stream_table_blocks(table: &Table) -> BlockStream {
    const BLOCK_ROWS: usize = 4096;
    let table = Arc::new(table.clone());
    Box::new((0..table.rows()).step_by(BLOCK_ROWS).map(move |first_row| {
        let table = table.clone();
        Ok(defer_block(move || {
            let mut cells = CellBlock::default();
            for row in first_row..table.rows().min(first_row + BLOCK_ROWS) {
                for (_, column) in table.columns() {
                    match column {
                        Column::Factor(factor) => cells.push(factor.get(row).unwrap_or("")),
                        Column::Numbers(values) => cells.push_number(values[row]),
                    }
                }
                cells.end_row(row as u64 + 1);
            }
            Ok(cells)
        }))
    }))
}
