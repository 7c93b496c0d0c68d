//! Encounter histories such as `01.0`: MARK's `.inp` files, a column `ch`, and the matrices with no
//! header that PRESENCE takes. All become a wide table.

use std::io::Read;

use crate::column_roles::ColumnRoles;
use crate::error::quote_value;
use crate::input::{CellBlock, FileLocation, TableReader, defer_block};
use crate::names::equals_any;
use crate::{Error, Result, Role, limits};

const CELL_SEPARATORS: [char; 4] = [' ', '\t', ',', ';'];

/// The history of one or more sites.
struct HistoryRow {
    line: u64,
    outcomes: Vec<String>,
    site_count: usize,
    /// The cells of the other columns.
    other_cells: Vec<String>,
}

fn split_history(text: &str) -> Vec<String> {
    text.chars()
        .filter(|character| !character.is_whitespace())
        .map(String::from)
        .collect()
}

fn is_outcome_token(token: &str) -> bool {
    equals_any(token, &["0", "1", "-", ".", "na"])
}

/// A wide table with the columns `other_names`, and `y.1`, `y.2` and so on.
fn build_wide_table(
    name: &str,
    other_names: Vec<String>,
    rows: Vec<HistoryRow>,
) -> Result<TableReader> {
    let width = rows.first().map_or(0, |row| row.outcomes.len());
    let (mut blocks, mut cell_count) = (vec![CellBlock::default()], 0_usize);
    for row in rows {
        let row_width = row.outcomes.len() + row.other_cells.len();
        cell_count = cell_count.saturating_add(row.site_count.saturating_mul(row_width));
        let problem = if row.outcomes.len() != width || row.other_cells.len() != other_names.len() {
            format!(
                "the history has {} occasions and the first has {width}, or their other cells differ in number; write `.` for a missed visit, and keep leading zeros",
                row.outcomes.len()
            )
        } else if cell_count > limits::MAX_EXPANDED_CELLS {
            format!(
                "the histories have more than {} cells, the limit",
                limits::MAX_EXPANDED_CELLS
            )
        } else {
            for _ in 0..row.site_count {
                let block = blocks.last_mut().expect("there is always a block");
                row.other_cells
                    .iter()
                    .chain(&row.outcomes)
                    .for_each(|cell| block.push(cell));
                block.end_row(row.line);
                if block.is_full() {
                    blocks.push(CellBlock::default());
                }
            }
            continue;
        };
        return Err(Error::in_row(name, row.line, problem));
    }
    let header = other_names
        .into_iter()
        .chain((1..=width).map(|visit| format!("y.{visit}")));
    let blocks = blocks
        .into_iter()
        .map(|block| Ok(defer_block(|| Ok(block))));
    TableReader::from_blocks(name.to_owned(), header.collect(), Box::new(blocks))
}

/// The column of encounter histories, if the table has one and no other outcome.
pub(super) fn find_history_column(roles: &ColumnRoles, sample: &CellBlock) -> Option<usize> {
    let names = [
        "ch",
        "history",
        "encounter history",
        "detection history",
        "capture history",
    ];
    let column = names.iter().find_map(|name| roles.find_column(name))?;
    let is_history =
        |cell: &str| cell.len() > 1 && cell.bytes().all(|byte| b"01.- ".contains(&byte));
    let history_count = sample
        .rows()
        .filter(|row| is_history(row.get(column)))
        .count();
    (!roles.has(Role::Detected) && !roles.has_date_column() && 2 * history_count > sample.len())
        .then_some(column)
}

/// Splits the histories in `column`. A column `freq` gives the number of sites that have each.
pub(super) fn expand_history_column(mut table: TableReader, column: usize) -> Result<TableReader> {
    let frequency_column = table.column("freq").or_else(|| table.column("frequency"));
    let other_columns =
        Vec::from_iter((0..table.header().len()).filter(|&other_column| {
            other_column != column && Some(other_column) != frequency_column
        }));
    let mut rows = Vec::new();
    while table.advance()? {
        let row = table.row();
        let parse_frequency = |column| {
            row.get(column)
                .parse()
                .map_err(|_| table.error(column, "the frequency must be a whole number"))
        };
        rows.push(HistoryRow {
            line: row.number(),
            outcomes: split_history(row.get(column)),
            site_count: frequency_column.map_or(Ok(1), parse_frequency)?,
            other_cells: other_columns
                .iter()
                .map(|&other_column| row.get(other_column).to_owned())
                .collect(),
        });
    }
    let other_names = other_columns
        .iter()
        .map(|&other_column| table.header()[other_column].clone());
    build_wide_table(table.name(), other_names.collect(), rows)
}

/// Opens a MARK file or a matrix with no header; `None` for any other file.
pub(super) fn open_history_file(location: &FileLocation) -> Result<Option<TableReader>> {
    if location.file_name().ends_with(".inp") {
        return parse_mark_file(&location.to_string(), &location.read_descriptor()?).map(Some);
    }
    // A pipe can be read only once.
    let mut start = Vec::new();
    if !location.path.is_file()
        || location
            .open()?
            .take(1 << 16)
            .read_to_end(&mut start)
            .is_err()
    {
        return Ok(None);
    }
    let start = String::from_utf8_lossy(&start);
    let tokens = split_tokens(
        start
            .trim_start_matches('\u{feff}')
            .trim_start()
            .lines()
            .next()
            .unwrap_or(""),
    );
    // A title that a spreadsheet padded with separators has only empty cells after it.
    if tokens.iter().skip(1).all(|&token| token == "NA")
        || !tokens[1..].iter().all(|token| is_outcome_token(token))
        || tokens.len() == 2 && !is_outcome_token(tokens[0])
    {
        return Ok(None);
    }
    let text = location.read_descriptor()?;
    let lines = Vec::from_iter(
        (1..)
            .zip(text.lines().map(split_tokens))
            .filter(|(_, tokens)| !tokens.is_empty()),
    );
    let label_count = lines
        .iter()
        .filter(|(_, tokens)| !is_outcome_token(tokens[0]))
        .count();
    let label_width = usize::from(2 * label_count > lines.len());
    let to_row = |(line, tokens): (u64, Vec<&str>)| {
        let mut other_cells = Vec::from_iter(tokens.into_iter().map(String::from));
        HistoryRow {
            line,
            outcomes: other_cells.split_off(label_width),
            site_count: 1,
            other_cells,
        }
    };
    build_wide_table(
        &location.to_string(),
        vec!["site".into(); label_width],
        lines.into_iter().map(to_row).collect(),
    )
    .map(Some)
}

/// Splits at tabs, commas or semicolons, between which a cell may be empty, or else at spaces.
fn split_tokens(line: &str) -> Vec<&str> {
    match line.contains(&CELL_SEPARATORS[1..]) && !line.trim_matches(CELL_SEPARATORS).is_empty() {
        true => line
            .split(&CELL_SEPARATORS[1..])
            .map(|token| token.trim_matches([' ', '"']))
            .map(|token| if token.is_empty() { "NA" } else { token })
            .collect(),
        false => line
            .split(CELL_SEPARATORS)
            .filter(|token| !token.is_empty())
            .collect(),
    }
}

/// Each statement is a history, a frequency for each group, any covariates, and a semicolon.
fn parse_mark_file(name: &str, text: &str) -> Result<TableReader> {
    let (mut statements, mut words, mut is_in_comment) = (Vec::new(), Vec::new(), false);
    for (line, line_text) in (1..).zip(text.lines()) {
        for word in line_text
            .replace("/*", " /* ")
            .replace("*/", " */ ")
            .replace(';', " ; ")
            .split_whitespace()
        {
            match word {
                "/*" | "*/" => is_in_comment = word == "/*",
                _ if is_in_comment => {}
                ";" if words.len() > 1 => statements.push((line, std::mem::take(&mut words))),
                ";" => {
                    return Err(Error::in_row(
                        name,
                        line,
                        "a history needs a frequency before its semicolon, as in `0110 1;`",
                    ));
                }
                _ => words.push(word.to_owned()),
            }
        }
    }
    if let Some(word) = words.first() {
        return Err(Error::in_file(
            name,
            format!(
                "the history {} has no semicolon; the file may be cut short",
                quote_value(word)
            ),
        ));
    }
    // The file does not say how many groups there are. They are the fewest leading columns of
    // counts that put every history in some group, or all such columns if sites are pooled.
    let value_count = statements
        .iter()
        .map(|(_, words)| words.len() - 1)
        .min()
        .unwrap_or(0);
    let get_count = |words: &[String], group: usize| {
        words[group + 1]
            .parse::<u32>()
            .ok()
            .map(|count| count as usize)
    };
    let max_group_count = (0..value_count)
        .take_while(|&group| {
            statements
                .iter()
                .all(|(_, words)| get_count(words, group).is_some())
        })
        .count();
    let assigns_one_group_each = |&group_count: &usize| {
        statements.iter().all(|(_, words)| {
            (0..group_count)
                .filter_map(|group| get_count(words, group))
                .sum::<usize>()
                == 1
        })
    };
    let group_count = (1..=max_group_count)
        .find(assigns_one_group_each)
        .unwrap_or(max_group_count);
    if group_count == 0 {
        return Err(Error::in_file(
            name,
            "each history must be followed by the number of sites that have it, as in `0110 1;`",
        ));
    }
    let mut rows = Vec::new();
    for (line, words) in &statements {
        for group in 0..group_count {
            let group_label = (group_count > 1).then(|| format!("group {}", group + 1));
            let other_cells = group_label
                .into_iter()
                .chain(words[1 + group_count..].iter().cloned());
            let site_count = get_count(words, group).unwrap_or(0);
            rows.push(HistoryRow {
                line: *line,
                outcomes: split_history(&words[0]),
                site_count,
                other_cells: other_cells.collect(),
            });
        }
    }
    let covariate_names =
        (1..=value_count - group_count).map(|number| format!("covariate{number}"));
    build_wide_table(
        name,
        (group_count > 1)
            .then(|| "group".into())
            .into_iter()
            .chain(covariate_names)
            .collect(),
        rows,
    )
}
