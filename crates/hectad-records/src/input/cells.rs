//! A block of rows, split into cells of text.

use super::number::push_number;
use crate::names::is_missing;

/// Target size of a block of rows.
pub(super) const BLOCK_BYTES: usize = 256 << 10;

/// Rows of cells that share one string.
#[derive(Debug, Clone, Default)]
pub(crate) struct CellBlock {
    pub(super) text: String,
    pub(super) spans: Vec<[u32; 2]>,
    pub(super) rows: Vec<RowSpan>,
    /// Index of the first cell of the unfinished row.
    open_row_start: u32,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct RowSpan {
    cells: [u32; 2],
    number: u64,
    is_shifted: bool,
}

impl RowSpan {
    #[inline]
    fn row<'a>(self, text: &'a str, spans: &'a [[u32; 2]]) -> Row<'a> {
        Row {
            text,
            spans: &spans[self.cells[0] as usize..self.cells[1] as usize],
            number: self.number,
            is_shifted: self.is_shifted,
        }
    }
}

impl CellBlock {
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Whether it has reached the size of a block.
    pub fn is_full(&self) -> bool {
        self.text.len() + self.spans.len() >= BLOCK_BYTES
    }

    #[inline]
    pub fn row(&self, index: usize) -> Row<'_> {
        self.rows[index].row(&self.text, &self.spans)
    }

    pub fn rows(&self) -> impl ExactSizeIterator<Item = Row<'_>> + Clone {
        (0..self.len()).map(|index| self.row(index))
    }

    pub fn push(&mut self, cell: &str) {
        self.push_with(|text| text.push_str(cell));
    }

    pub fn push_display(&mut self, value: impl std::fmt::Display) {
        use std::fmt::Write;
        self.push_with(|text| write!(text, "{value}").expect("a string takes any text"));
    }

    pub fn push_number(&mut self, value: f64) {
        self.push_with(|text| push_number(text, value));
    }

    pub(super) fn push_with(&mut self, write: impl FnOnce(&mut String)) {
        let start = self.text.len() as u32;
        write(&mut self.text);
        self.spans.push([start, self.text.len() as u32]);
    }

    /// Ends the unfinished row, and discards it if it is blank.
    #[inline]
    pub fn end_row(&mut self, number: u64) {
        self.close_row(number, usize::MAX);
        if self.row(self.len() - 1).is_blank() {
            self.open_row_start = self.rows.pop().map_or(0, |row| row.cells[0]);
            self.spans.truncate(self.open_row_start as usize);
        }
    }

    pub fn end_row_even_if_blank(&mut self, number: u64) {
        self.close_row(number, usize::MAX);
    }

    #[inline]
    pub(super) fn close_row(&mut self, number: u64, max_cell_count: usize) {
        let cells = [self.open_row_start, self.spans.len() as u32];
        let is_shifted = (cells[1] - cells[0]) as usize > max_cell_count;
        self.rows.push(RowSpan {
            cells,
            number,
            is_shifted,
        });
        self.open_row_start = cells[1];
    }

    pub fn push_row(&mut self, row: Row) {
        row.cells().for_each(|cell| self.push(cell));
        self.end_row(row.number);
    }

    /// Projects the rows onto `columns`, each an optional index and a default for empty cells.
    pub(super) fn select_columns<'a>(
        mut self,
        columns: impl Iterator<Item = (Option<usize>, &'a str)>,
    ) -> Self {
        let (old_spans, old_rows) = (
            std::mem::take(&mut self.spans),
            std::mem::take(&mut self.rows),
        );
        let append_default = |(index, default): (_, &str)| {
            let start = self.text.len() as u32;
            self.text.push_str(default);
            (index, [start, self.text.len() as u32])
        };
        let columns: Vec<(Option<usize>, [u32; 2])> = columns.map(append_default).collect();
        self.open_row_start = 0;
        for RowSpan {
            cells,
            number,
            is_shifted,
        } in old_rows
        {
            let row = &old_spans[cells[0] as usize..cells[1] as usize];
            for &(index, default) in &columns {
                let is_filled = |span: &&[u32; 2]| {
                    span[1] - span[0] > 1
                        || span[1] > span[0] && self.text.as_bytes()[span[0] as usize] != b'\r'
                };
                self.spans.push(
                    *index
                        .and_then(|index| row.get(index))
                        .filter(is_filled)
                        .unwrap_or(&default),
                );
            }
            self.close_row(number, if is_shifted { 0 } else { usize::MAX });
        }
        self.retain(|row| row.is_shifted || !row.is_blank());
        self
    }

    /// Replaces each row's cell in `column` by what `map` returns, if anything.
    pub(super) fn map_column(mut self, column: usize, map: impl Fn(Row) -> Option<String>) -> Self {
        for index in 0..self.len() {
            if let Some(text) = map(self.row(index)).filter(|_| column < self.row(index).len()) {
                let start = self.text.len() as u32;
                self.text.push_str(&text);
                self.spans[self.rows[index].cells[0] as usize + column] =
                    [start, self.text.len() as u32];
            }
        }
        self
    }

    pub(super) fn retain(&mut self, mut is_retained: impl FnMut(Row) -> bool) {
        let (text, spans) = (&self.text, &self.spans);
        self.rows.retain(|row| is_retained(row.row(text, spans)));
    }
}

/// One row of a table.
#[derive(Debug, Clone, Copy)]
pub struct Row<'a> {
    text: &'a str,
    spans: &'a [[u32; 2]],
    number: u64,
    is_shifted: bool,
}

impl<'a> Row<'a> {
    /// The row's number in its file, from 1 at the top, as an editor or spreadsheet shows it.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// A cell without the spaces around it. Past the end of a short row, cells are empty.
    #[inline]
    pub fn get(&self, column: usize) -> &'a str {
        let Some(&[start, end]) = self.spans.get(column) else {
            return "";
        };
        let cell = &self.text[start as usize..end as usize];
        let is_plain_byte = |byte: &u8| (b'#'..0x7f).contains(byte);
        let bytes = cell.as_bytes();
        match bytes
            .first()
            .is_none_or(|first_byte| is_plain_byte(first_byte) && *first_byte != b'\'')
            && bytes.last().is_none_or(is_plain_byte)
        {
            true => cell,
            false => trim_cell(cell),
        }
    }

    /// A cell, unless it is empty or a word for a missing value, such as `NA`.
    #[inline]
    pub fn value(&self, column: usize) -> Option<&'a str> {
        Some(self.get(column)).filter(|cell| !is_missing(cell))
    }

    /// The row's raw text, if it has `cell_count` cells delimited by `separator` and none needs
    /// trimming or quoting.
    #[inline]
    pub fn plain_text(&self, cell_count: usize, separator: &str) -> Option<&'a str> {
        let (&[start, _], &[_, end]) = (self.spans.first()?, self.spans.last()?);
        let text = self.text.get(start as usize..end as usize)?;
        let text = text.strip_suffix('\r').unwrap_or(text);
        let separator = separator.as_bytes()[0];
        let is_plain =
            |b: u8| b.is_ascii_alphanumeric() | (b == b'.') | (b == b'_') | (b == separator);
        let are_adjacent = |pair: &[[u32; 2]]| {
            pair[0][1] + 1 == pair[1][0] && self.text.as_bytes()[pair[0][1] as usize] == separator
        };
        let scan_byte = |(is_all_plain, separator_count), b| {
            (
                is_all_plain & is_plain(b),
                separator_count + u32::from(b == separator),
            )
        };
        let (is_all_plain, separator_count) = text.bytes().fold((true, 0), scan_byte);
        (self.len() == cell_count && is_all_plain && separator_count as usize + 1 == cell_count)
            .then_some(text)
            .filter(|_| self.spans.windows(2).all(are_adjacent))
    }

    /// Whether a separator inside a cell has shifted the later cells.
    pub(crate) fn is_shifted(&self) -> bool {
        self.is_shifted
    }

    #[inline]
    pub(super) fn is_blank(&self) -> bool {
        self.cells().all(str::is_empty)
    }

    pub(crate) fn len(&self) -> usize {
        self.spans.len()
    }

    pub(crate) fn cells(self) -> impl Iterator<Item = &'a str> + Clone {
        (0..self.len()).map(move |column| self.get(column))
    }
}

/// Quotes are left around a cell when spaces precede them, or the format has no quoting.
fn trim_cell(cell: &str) -> &str {
    let cell = cell.trim_matches(|character: char| {
        character.is_whitespace() || matches!(character, '\u{feff}' | '\x1a' | '\0')
    });
    let unquoted_text = cell
        .strip_prefix('"')
        .and_then(|inner_text| inner_text.strip_suffix('"'));
    let cell = unquoted_text
        .filter(|inner_text| !inner_text.contains('"'))
        .map_or(cell, str::trim);
    cell.strip_prefix('\'')
        .filter(|remainder| looks_like_formula(remainder))
        .unwrap_or(cell)
}

/// Whether text needs an apostrophe before it to stay text in a spreadsheet. Text that already
/// has such apostrophes gets one more, so that a reader can always take exactly one off.
#[inline]
pub fn looks_like_formula(text: &str) -> bool {
    let strip_apostrophes = || text.trim_start_matches('\'').trim_start();
    !text.starts_with(|first_character: char| first_character.is_ascii_alphanumeric())
        && strip_apostrophes().starts_with(['=', '+', '-', '@'])
        && !text.parse().is_ok_and(f64::is_finite)
}
