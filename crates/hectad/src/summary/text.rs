//! Formatting of numbers, paragraphs and columns for the terminal.

use std::fmt::{self, Formatter};

use hectad_stats::{Estimate, format};

const LINE_WIDTH: usize = 92;
const MISSING_TEXT: &str = "-";

/// As in " in 2020" and ", 2010 to 2020"; nothing where the data name no season.
pub fn format_period(seasons: &[i32]) -> String {
    match seasons {
        [] | [1] => String::new(),
        [single_season] => format!(" in {single_season}"),
        [first_season, .., last_season] => format!(", {first_season} to {last_season}"),
    }
}

/// Three decimals, or three figures for a value that those would hide or pad.
pub fn format_decimal(value: f64) -> String {
    match value.abs() {
        magnitude if magnitude != 0.0 && !(0.01..1e6).contains(&magnitude) => {
            format!("{value:.2e}")
        }
        _ => format!("{value:.3}"),
    }
}

pub fn format_two_decimals(value: f64) -> String {
    format!("{value:.2}")
}

pub fn format_probability(value: f64) -> String {
    format!("{value:.3}")
}

/// For a column whose heading says that it holds p-values.
pub fn format_p_value(value: f64) -> String {
    format::format_p_value(value).replace(['p', '=', ' '], "")
}

pub fn format_optional(value: Option<f64>, format_value: fn(f64) -> String) -> String {
    value.map_or(MISSING_TEXT.into(), format_value)
}

/// A value and its interval, which may have one end or none.
pub fn format_estimate(value: Estimate, format_value: fn(f64) -> String) -> String {
    let interval = match (value.lower.map(format_value), value.upper.map(format_value)) {
        (Some(lower), Some(upper)) => format!(" ({lower} to {upper})"),
        (Some(lower), None) => format!(" (at least {lower})"),
        (None, Some(upper)) => format!(" (at most {upper})"),
        (None, None) => String::new(),
    };
    format_optional(value.estimate, format_value) + &interval
}

/// The page's dashes and signs, as any console shows them.
fn to_ascii_signs(text: &str) -> String {
    text.replace(['−', '–'], "-").replace('×', "x")
}

/// Wraps text at spaces. The first line starts with `prefix`, and the rest line up after it.
pub fn write_paragraph(
    formatter: &mut Formatter,
    prefix: &str,
    text: impl fmt::Display,
) -> fmt::Result {
    let mut line = prefix.to_owned();
    for word in to_ascii_signs(&text.to_string()).split_whitespace() {
        if line.len() > prefix.len() {
            if line.chars().count() + word.chars().count() < LINE_WIDTH {
                line.push(' ');
            } else {
                writeln!(formatter, "{line}")?;
                line = " ".repeat(prefix.len());
            }
        }
        line.push_str(word);
    }
    writeln!(formatter, "{line}")
}

/// Indented columns. One that holds a single number in each cell below its first is set to the right.
pub fn write_columns(formatter: &mut Formatter, rows: &[Vec<String>]) -> fmt::Result {
    let rows = Vec::from_iter(
        rows.iter()
            .map(|row| Vec::from_iter(row.iter().map(|cell| to_ascii_signs(cell)))),
    );
    let is_number = |cell: &String| {
        let digits = cell.replace([',', '%', '<', '>'], "");
        digits.is_empty() || digits == MISSING_TEXT || digits.parse::<f64>().is_ok()
    };
    let measure_column = |column: usize| {
        let iter_cells = || rows.iter().filter_map(|row| row.get(column));
        let width = iter_cells()
            .map(|cell| cell.chars().count())
            .max()
            .unwrap_or(0);
        (width, column > 0 && iter_cells().skip(1).all(is_number))
    };
    let column_count = rows.iter().map(Vec::len).max().unwrap_or(0);
    let layouts: Vec<(usize, bool)> = (0..column_count).map(measure_column).collect();
    for row in &rows {
        let pad_cell = |(cell, &(width, is_right_aligned)): (&String, &(usize, bool))| {
            match is_right_aligned {
                _ if width == 0 => String::new(),
                true => format!("  {cell:>width$}"),
                false => format!("  {cell:width$}"),
            }
        };
        let line: String = row.iter().zip(&layouts).map(pad_cell).collect();
        writeln!(formatter, "{}", line.trim_end())?;
    }
    Ok(())
}

/// A row for [`write_columns`], from anything that can be shown.
macro_rules! row {
    ($($cell:expr),* $(,)?) => { vec![$($cell.to_string()),*] };
}
pub(super) use row;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_formatted_for_display() {
        assert_eq!([0.0002, 0.0312].map(format_p_value), ["<0.001", "0.031"]);
        assert_eq!(format_decimal(-0.000_012_34), "-1.23e-5");
        let one_sided = Estimate {
            estimate: None,
            lower: Some(0.25),
            upper: None,
        };
        assert_eq!(
            format_estimate(one_sided, format_probability),
            "- (at least 0.250)"
        );
    }
}
