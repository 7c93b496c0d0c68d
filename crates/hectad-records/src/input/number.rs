//! Parsing and formatting of numbers with either decimal mark and with digit grouping.

use hectad_data::{Message, message};

use crate::DecimalMark;
use crate::error::quote_value;
use crate::names::{equals_any, is_missing};

/// The decimal marks that a file is known to use.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct NumberStyle {
    has_point: bool,
    has_comma: bool,
    /// Whether `1.050` may mean 1050 although no decimal comma has been seen.
    may_group_with_point: bool,
}

impl NumberStyle {
    pub fn from_mark(mark: DecimalMark) -> Self {
        Self {
            has_point: mark == DecimalMark::Point,
            has_comma: mark == DecimalMark::Comma,
            may_group_with_point: false,
        }
    }

    /// Infers the style from the unambiguous cells.
    pub fn infer_from_cells<'a>(
        cells: impl Iterator<Item = &'a str>,
        has_semicolons: bool,
    ) -> Self {
        let mut style = Self {
            may_group_with_point: has_semicolons,
            ..Self::default()
        };
        for cell in cells.filter(|cell| cell.len() < 32) {
            match (
                parse_with_marks(cell, '.', ','),
                parse_with_marks(cell, ',', '.'),
            ) {
                // Two full stops are more often a date or a code than millions.
                (None, Some(_)) if cell.contains(',') => style.has_comma = true,
                (Some(_), None) if cell.contains('.') => style.has_point = true,
                _ => {}
            }
        }
        style
    }

    pub fn with_point(self) -> Self {
        Self {
            has_point: true,
            ..self
        }
    }

    pub fn has_decimal_comma(self) -> bool {
        self.has_comma
    }

    /// The number in a cell, unless it is text or ambiguous.
    #[inline]
    pub fn parse(self, cell: &str) -> Option<f64> {
        if (self.has_point || !self.has_comma && !self.may_group_with_point)
            && let Some(number) = parse_finite_float(cell)
        {
            return Some(number);
        }
        match (
            parse_with_marks(cell, '.', ','),
            parse_with_marks(cell, ',', '.'),
        ) {
            (Some(point_value), Some(comma_value)) if point_value != comma_value => {
                (self.has_comma.then_some(comma_value)).or(self.has_point.then_some(point_value))
            }
            (point_value, comma_value) => point_value.or(comma_value),
        }
    }

    /// As [`NumberStyle::parse`], with NaN for any spelling of a missing number.
    #[inline]
    pub fn parse_or_missing(self, cell: &str) -> Option<f64> {
        let is_blank =
            || is_missing(cell) || equals_any(cell, &["-", "–", ".", "?", "na", "none", "missing"]);
        self.parse(cell).or_else(|| is_blank().then_some(f64::NAN))
    }

    /// Parses a number that has no digit grouping, so that a comma is its decimal mark.
    #[inline]
    pub fn parse_ungrouped(cell: &str) -> Option<f64> {
        parse_finite_float(cell).or_else(|| {
            let mut text = [0; 40];
            let text = text.get_mut(..cell.len())?;
            let replace_comma = |byte| if byte == b',' { b'.' } else { byte };
            (text.iter_mut().zip(cell.bytes()))
                .for_each(|(output_byte, byte)| *output_byte = replace_comma(byte));
            parse_finite_float(text)
        })
    }

    pub fn format_parse_error(self, cell: &str) -> Message {
        let quoted_cell = quote_value(cell);
        match self.is_ambiguous(cell) {
            true => message!(
                "the mark in {quoted_cell} could set off decimals or thousands; \
             give {} or {}",
                Message::option_with_value("decimal", "comma"),
                Message::option_with_value("decimal", "point")
            ),
            false => {
                message!("{quoted_cell} is not a number; correct it, or write NA if it is missing")
            }
        }
    }

    pub fn is_ambiguous(self, cell: &str) -> bool {
        self.parse(cell).is_none() && parse_with_marks(cell, '.', ',').is_some()
    }
}

/// The number in `text`, or NaN for a missing value such as `N/A`. There is none if `text` is not a
/// number, or is ambiguous as `1,234` is.
pub fn parse_number(text: &str) -> Option<f64> {
    NumberStyle::default().parse_or_missing(text.trim())
}

/// Appends the shortest round-trip representation of `value`; nothing for NaN.
#[inline]
pub fn push_number(text: &mut String, value: f64) {
    if !value.is_nan() {
        let mut buffer = zmij::Buffer::new();
        let digits = buffer.format(value + 0.0);
        text.push_str(digits.strip_suffix(".0").unwrap_or(digits));
    }
}

#[inline]
fn parse_finite_float(cell: impl AsRef<[u8]>) -> Option<f64> {
    let number: f64 = fast_float2::parse(cell).ok()?;
    number.is_finite().then_some(number)
}

fn parse_with_marks(cell: &str, decimal_mark: char, group_mark: char) -> Option<f64> {
    let digits = cell.trim_start_matches(['-', '+', '−']);
    if !digits
        .starts_with(|character: char| character.is_ascii_digit() || character == decimal_mark)
        || cell.len() > 40
    {
        return None;
    }
    let (integer_part, fraction) = digits.split_once(decimal_mark).unwrap_or((digits, ""));
    let is_group_separator = |character: char| {
        character == group_mark || matches!(character, ' ' | '\'' | '\u{a0}' | '\u{202f}')
    };
    if integer_part.contains(is_group_separator) {
        let mut groups = integer_part.split(is_group_separator);
        let first_group = groups.next()?;
        if !(1..=3).contains(&first_group.len())
            || first_group.starts_with('0')
            || groups.any(|group| group.len() != 3)
        {
            return None;
        }
    }
    let mut text = [0; 42];
    let mut length = 0;
    let point = digits.contains(decimal_mark).then_some('.');
    let integer_digits = integer_part
        .chars()
        .filter(|&character| !is_group_separator(character));
    for character in integer_digits.chain(point).chain(fraction.chars()) {
        length += character.encode_utf8(&mut text[length..]).len();
    }
    let magnitude = parse_finite_float(&text[..length])?;
    match &cell[..cell.len() - digits.len()] {
        "" | "+" => Some(magnitude),
        "-" | "−" => Some(-magnitude),
        _ => None,
    }
}
