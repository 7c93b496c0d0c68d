//! Text whose layout is given by another file, as in a Darwin Core Archive.

use super::CellBlock;
use super::dialect::Dialect;
use super::header::HEADER_SEARCH_ROWS;

#[derive(Debug, Clone)]
pub(crate) struct TableDescription {
    pub separator: u8,
    pub quote: Option<u8>,
    pub newline: u8,
    pub encoding: Option<String>,
    pub header_row_count: usize,
    /// Each column's name, optional index in the file, and default for blank cells.
    pub columns: Vec<(String, Option<usize>, String)>,
}

impl TableDescription {
    pub(super) fn infer_dialect(&self, start: &[u8]) -> Dialect {
        let dialect = Dialect {
            separator: self.separator,
            quote: self.quote,
            newline: self.newline,
            max_cell_count: usize::MAX,
        };
        let described_count = self.columns.iter().filter_map(|(_, index, _)| *index).max();
        let described_count = described_count.map_or(0, |last_index| last_index + 1);
        match self.quote {
            Some(_) => dialect,
            None => dialect.with_inferred_cell_count(
                &dialect.parse_sample(start, HEADER_SEARCH_ROWS),
                described_count,
            ),
        }
    }

    /// The described columns of the file's rows.
    pub(super) fn select_columns(&self, mut cells: CellBlock) -> CellBlock {
        cells.retain(|row| row.number() > self.header_row_count as u64);
        let columns = self
            .columns
            .iter()
            .map(|(_, index, default)| (*index, default.as_str()));
        cells.select_columns(columns)
    }
}
