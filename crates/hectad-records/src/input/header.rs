//! Detection of a table's separator, and of its header below any title rows.

use super::dialect::Dialect;
use super::{CellBlock, Row};
use crate::role::{is_known_column, normalise_header};

/// Count of rows that are searched for the header.
pub(super) const HEADER_SEARCH_ROWS: usize = 60;

fn measure_filled_width(row: Row) -> usize {
    let last_filled_column = (0..row.len()).rfind(|&column| !row.get(column).is_empty());
    last_filled_column.map_or(0, |column| column + 1)
}

/// The mode of `widths`, and its frequency.
fn find_modal_width(widths: impl Iterator<Item = usize> + Clone) -> (usize, usize) {
    let count_rows_with = |width| {
        widths
            .clone()
            .filter(|&other_width| other_width == width)
            .count()
    };
    let best_score = widths
        .clone()
        .map(|width| (count_rows_with(width), width))
        .max();
    best_score.map_or((0, 0), |(rows, width)| (width, rows))
}

/// The count of cells that are recognised column names; 0 for a row of data.
pub(super) fn count_known_names(row: Row) -> usize {
    let starts_as_number =
        |cell: &str| cell.starts_with(|first_character: char| first_character.is_ascii_digit());
    let known_count = row
        .cells()
        .take(300)
        .filter(|candidate| is_known_column(candidate))
        .count();
    let is_data = known_count < 3 && row.cells().any(starts_as_number);
    if known_count < 2 || is_data {
        0
    } else {
        known_count
    }
}

/// The index of the header: the first row with the most known names, or else the first that is
/// about as full as the rows below.
pub(super) fn find_header(cells: &CellBlock) -> usize {
    let top_rows = cells.rows().take(HEADER_SEARCH_ROWS);
    let (modal_width, _) = find_modal_width(top_rows.clone().map(measure_filled_width));
    let is_full = |row: Row| {
        let filled_count = row.cells().filter(|cell| !cell.is_empty()).count();
        let is_comment = row.get(0).starts_with("# ");
        !is_comment
            && filled_count >= modal_width.min(2)
            && filled_count + 1 + modal_width / 4 >= modal_width
    };
    let scores: Vec<usize> = top_rows.clone().map(count_known_names).collect();
    let best_score = scores
        .iter()
        .copied()
        .max()
        .filter(|&best_score| best_score > 0);
    let index_by_names = scores.iter().position(|&score| Some(score) == best_score);
    index_by_names
        .or_else(|| top_rows.clone().position(is_full))
        .unwrap_or(0)
}

pub(super) fn detect_dialect(start: &[u8]) -> Dialect {
    let newline = match start.contains(&b'\n') || !start.contains(&b'\r') {
        true => b'\n',
        false => b'\r',
    };
    let score_dialect = |separator: u8| {
        let mut dialect = Dialect {
            separator,
            quote: Some(b'"'),
            newline,
            max_cell_count: usize::MAX,
        };
        let cells = dialect.parse_sample(start, HEADER_SEARCH_ROWS);
        let header = cells.rows().nth(find_header(&cells));
        // GBIF and eBird never quote, so a comment may start with a quotation mark.
        let never_quotes =
            |name: &str| ["gbifid", "samplingeventidentifier"].contains(&&*normalise_header(name));
        if let Some(header) =
            header.filter(|row| separator == b'\t' && row.cells().any(never_quotes))
        {
            dialect.quote = None;
            dialect = dialect.with_inferred_cell_count(
                &dialect.parse_sample(start, HEADER_SEARCH_ROWS),
                measure_filled_width(header),
            );
        }
        let known_count = header.map_or(0, count_known_names);
        let (modal_width, rows) =
            find_modal_width(cells.rows().take(HEADER_SEARCH_ROWS).map(|row| row.len()));
        let splits_rows =
            modal_width > 1 && (separator != b' ' || known_count > 0 && rows + 1 >= cells.len());
        let known_count = if splits_rows || separator != b' ' {
            known_count
        } else {
            0
        };
        (
            (
                splits_rows && separator != b' ' && known_count > 0,
                known_count,
                rows * usize::from(splits_rows),
            ),
            dialect,
        )
    };
    // The last of equal scores wins. Commas also occur in numbers, so they rank below `;` and tab.
    let mut scored_dialects = b" |,;\t".map(score_dialect);
    if scored_dialects
        .iter()
        .all(|(score, _)| *score == (false, 0, 0))
    {
        return scored_dialects[4].1;
    }
    scored_dialects.sort_by_key(|(score, _)| *score);
    scored_dialects[4].1
}

/// The header's names. R's `write.table` leaves out the one above its row names.
pub(super) fn extract_header_names(cells: &CellBlock, index: usize) -> Vec<String> {
    let header = cells.row(index);
    let mut data_rows = cells
        .rows()
        .skip(index + 1)
        .take(HEADER_SEARCH_ROWS)
        .zip(1..)
        .peekable();
    let has_row_names = data_rows.peek().is_some()
        && data_rows.all(|(row, row_number): (_, u32)| {
            row.len() == header.len() + 1 && row.get(0) == row_number.to_string()
        })
        && cells
            .rows()
            .any(|row| measure_filled_width(row) > header.len());
    let names = header
        .cells()
        .take(measure_filled_width(header))
        .map(String::from);
    has_row_names
        .then(String::new)
        .into_iter()
        .chain(names)
        .collect()
}
