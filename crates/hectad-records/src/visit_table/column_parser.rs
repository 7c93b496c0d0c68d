//! A visit table's columns as outcomes, numbers and dates, with errors that name the cell.

use std::sync::Arc;

use hectad_data::{Column, Message};

use crate::column_roles::ColumnRoles;
use crate::date::{
    DateParser, ParsedDate, day_from_ordinal, day_from_parts, format_ambiguous_date,
    parse_month_name, parse_season,
};
use crate::error::quote_value;
use crate::input::SourceTable;
use crate::name_variants::compare_natural;
use crate::names::{equals_any, invert_permutation, is_missing, parse_bool};
use crate::records::parse_explicit_presence;
use crate::runs::as_factor;
use crate::{ReadOptions, Result, Role};

/// A visit table with its roles.
pub(super) struct ColumnParser<'a> {
    pub columns: &'a SourceTable,
    pub roles: &'a ColumnRoles,
    pub options: &'a ReadOptions,
}

impl ColumnParser<'_> {
    pub fn get_column(&self, role: Role) -> Option<&Column> {
        self.columns.table.get(self.roles.get_column_name(role)?)
    }

    pub fn fail_at_cell<T, M: Into<Message>>(
        &self,
        row: usize,
        role: Role,
        problem: impl Fn(String) -> M,
    ) -> Result<T> {
        let value = self.get_column(role).and_then(|column| column.text(row));
        let problem = problem(quote_value(&value.unwrap_or_default()));
        Err(self.columns.make_cell_error(
            row,
            self.roles.get_column_name(role).unwrap_or(""),
            problem,
        ))
    }

    /// Converts each distinct value of a column once. A value that does not convert is an error.
    pub fn parse_column<T: Copy>(
        &self,
        role: Role,
        missing_value: T,
        convert: impl Fn(&str) -> Option<T>,
        problem: impl Fn(String) -> String,
    ) -> Result<Vec<T>> {
        let Some(text) = self.get_column(role).map(as_factor) else {
            return Ok(Vec::new());
        };
        let levels: Vec<Option<T>> = text
            .levels
            .iter()
            .map(|level| convert(level.trim()))
            .collect();
        let get_level_value = |&code: &u32| {
            levels
                .get(code as usize)
                .copied()
                .unwrap_or(Some(missing_value))
        };
        match text
            .codes
            .iter()
            .position(|code| get_level_value(code).is_none())
        {
            Some(row) => self.fail_at_cell(row, role, problem),
            None => Ok(text
                .codes
                .iter()
                .map(|code| get_level_value(code).unwrap_or(missing_value))
                .collect()),
        }
    }

    /// Whether each row is a detection, and whether it lacks an outcome (empty if none does).
    pub fn parse_outcomes(&self) -> Result<(Vec<bool>, Vec<bool>)> {
        let describe_problem =
            |value| format!("{value} is no outcome; write 1 or 0, or NA for no visit");
        let is_count = |count: f64| (count == 0.0) | (count >= 1.0);
        if let Some(counts) = self.get_column(Role::Detected).and_then(Column::numbers) {
            let (mut detected, mut zero_count) = (Vec::with_capacity(counts.len()), 0);
            for counts in counts.chunks(1024) {
                detected.extend(counts.iter().map(|&count| count >= 1.0));
                zero_count += counts.iter().filter(|&&count| count == 0.0).count();
            }
            let detection_count: u32 = detected
                .iter()
                .map(|&is_detected| u32::from(is_detected))
                .sum();
            if detection_count as usize + zero_count == counts.len() {
                return Ok((detected, Vec::new()));
            }
            return match (counts.iter()).position(|&count| !is_count(count) & !count.is_nan()) {
                Some(row) => self.fail_at_cell(row, Role::Detected, describe_problem),
                None => Ok((
                    detected,
                    counts.iter().map(|number| number.is_nan()).collect(),
                )),
            };
        }
        let parse_outcome = |text: &str| match text.parse::<f64>() {
            Ok(count) if is_count(count) && count.is_finite() => Some((count > 0.0, false)),
            _ if is_missing(text) || equals_any(text, &["-", ".", "na"]) => Some((false, true)),
            _ => parse_bool(text)
                .or_else(|| parse_explicit_presence(text))
                .map(|is_detected| (is_detected, false)),
        };
        let outcomes = self.parse_column(
            Role::Detected,
            (false, true),
            parse_outcome,
            describe_problem,
        )?;
        let (detected, mut lacks_outcome): (_, Vec<bool>) = outcomes.into_iter().unzip();
        if !lacks_outcome.contains(&true) {
            lacks_outcome.clear();
        }
        Ok((detected, lacks_outcome))
    }

    pub fn parse_visit_numbers(&self) -> Result<Arc<Vec<f64>>> {
        let labels = match self.get_column(Role::Visit) {
            None => return Ok(Arc::default()),
            Some(Column::Numbers(numbers)) => return Ok(numbers.clone()),
            Some(Column::Factor(labels)) => labels,
        };
        let is_ordinal = |label: &String| {
            label.len() == 1 || label.contains(|character: char| character.is_ascii_digit())
        };
        // A data frame's text arrives as levels in alphabetical order, which is not a time order.
        let has_explicit_order = self.columns.is_in_memory
            && !labels.levels.is_sorted_by_key(|label| label.to_lowercase());
        let mut order: Vec<u32> = (0..labels.levels.len() as u32).collect();
        if labels.levels.iter().all(is_ordinal) {
            order.sort_by(|&a, &b| {
                compare_natural(&labels.levels[a as usize], &labels.levels[b as usize])
            });
        } else if !has_explicit_order && !self.roles.has(Role::Date) {
            let row = (0..labels.codes.len()).position(|row| {
                labels
                    .get(row)
                    .is_some_and(|level| !is_ordinal(&level.into()))
            });
            let describe_problem =
                |value| format!("{value} does not say when the visit came; number the visits");
            return self.fail_at_cell(row.unwrap_or(0), Role::Visit, describe_problem);
        }
        let ranks = invert_permutation(&order);
        let get_rank = |&code: &u32| {
            ranks
                .get(code as usize)
                .map_or(f64::NAN, |&rank| rank.into())
        };
        Ok(Arc::new(labels.codes.iter().map(get_rank).collect()))
    }

    /// Each row's date; nothing where dates are plain numbers, such as days of the year.
    pub fn parse_dates(&self, notes: &mut Vec<Message>) -> Result<Vec<ParsedDate>> {
        let Some(column) = self.get_column(Role::Date) else {
            return self.parse_split_dates();
        };
        if let Some(numbers) = column.numbers() {
            let is_date = |numeric_value: &f64| {
                (2e4..8e4).contains(numeric_value) || (1.5e7..2.2e7).contains(numeric_value)
            };
            let list_present_numbers = || numbers.iter().filter(|number| !number.is_nan());
            if self.roles.has(Role::Visit)
                || 2 * list_present_numbers()
                    .filter(|number| is_date(number))
                    .count()
                    < list_present_numbers().count()
            {
                return Ok(Vec::new());
            }
        }
        let text = as_factor(column);
        let mut date_parser = DateParser::new(self.options.date_order);
        let mut parse_levels = || -> Vec<ParsedDate> {
            text.levels
                .iter()
                .map(|level| date_parser.parse(level.trim()))
                .collect()
        };
        let mut levels = parse_levels();
        if levels.contains(&ParsedDate::Ambiguous) {
            levels = parse_levels();
        }
        date_parser.check_consistent_order(self.columns.name())?;
        notes.extend(date_parser.format_notes());
        let get_parsed_date = |&code: &u32| {
            levels
                .get(code as usize)
                .copied()
                .unwrap_or(ParsedDate::Missing)
        };
        let dates: Vec<ParsedDate> = text.codes.iter().map(get_parsed_date).collect();
        match dates.iter().position(|parsed_date| {
            matches!(parsed_date, ParsedDate::Ambiguous | ParsedDate::Unreadable)
        }) {
            Some(row) if dates[row] == ParsedDate::Ambiguous => {
                self.fail_at_cell(row, Role::Date, |_| {
                    format_ambiguous_date(text.get(row).unwrap_or(""))
                })
            }
            Some(row) => self.fail_at_cell(row, Role::Date, |value| {
                format!("{value} is no date; write it as YYYY-MM-DD")
            }),
            None => Ok(dates),
        }
    }

    fn parse_split_dates(&self) -> Result<Vec<ParsedDate>> {
        let parse_part = |role| {
            let parse_number_or_month = |text: &str| {
                text.parse()
                    .ok()
                    .or_else(|| parse_month_name(text))
                    .map(Some)
            };
            self.parse_column(role, None, parse_number_or_month, |value| {
                format!("{value} is no part of a date")
            })
        };
        if self.roles.has(Role::DayOfYear) {
            let parts = parse_part(Role::Year)?
                .into_iter()
                .zip(parse_part(Role::DayOfYear)?);
            let to_date = |(row, parts)| match parts {
                (Some(year), Some(ordinal)) => match day_from_ordinal(year, ordinal) {
                    Some(day) => Ok(ParsedDate::Day(day, None)),
                    None => self.fail_at_cell(row, Role::DayOfYear, |day| {
                        format!("{year} has no day {day}")
                    }),
                },
                _ => Ok(ParsedDate::Missing),
            };
            return parts.enumerate().map(to_date).collect();
        }
        let (years, months, days) = (
            parse_part(Role::Year)?,
            parse_part(Role::Month)?,
            parse_part(Role::Day)?,
        );
        let build_date = |row: usize| match (years[row], months[row], days[row]) {
            (Some(year), Some(month), Some(day)) => match day_from_parts(year, month, day) {
                Some(day) => Ok(ParsedDate::Day(day, None)),
                None => self.fail_at_cell(row, Role::Day, |day| {
                    format!("{year}-{month:02} has no day {day}")
                }),
            },
            _ => Ok(ParsedDate::Missing),
        };
        (0..days.len()).map(build_date).collect()
    }

    pub fn parse_seasons(&self) -> Result<Vec<Option<i32>>> {
        let describe_problem =
            |value| format!("{value} is no season; give a year or a whole number");
        self.parse_column(
            Role::Season,
            None,
            |text| parse_season(text).map(Some),
            describe_problem,
        )
    }
}
