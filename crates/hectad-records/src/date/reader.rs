//! Parsing of dates in the formats of spreadsheets and portals.

use std::sync::LazyLock;

use foldhash::HashMap;
use hectad_data::{Message, message};
use jiff::civil::Date;

use super::clock::{parse_time_of_day, split_date_and_time};
use super::{DayNumber, SECONDS_PER_DAY, day_from_parts, get_today, to_date};
use crate::error::quote_value;
use crate::limits::VALID_YEARS;
use crate::names::{equals_any, is_missing, starts_with_any};
use crate::{DateOrder, Error, Result};

/// Day 0 of spreadsheet serial dates, valid for dates after February 1900.
const SPREADSHEET_EPOCH: DayNumber = -25_569;

static THIS_YEAR: LazyLock<i32> = LazyLock::new(|| to_date(get_today()).year().into());

/// The result of parsing a date cell.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ParsedDate {
    /// A single day as written, with the second of the day if there is a time.
    Day(DayNumber, Option<u32>),
    /// A month, a year or a range of days.
    Vague,
    Missing,
    /// The result depends on the order of day and month, which is not yet known.
    Ambiguous,
    Unreadable,
}

/// A single day from text, in any spelling that record files may use.
/// Vague, ambiguous and impossible dates give nothing.
pub fn parse_date(text: &str, order: Option<DateOrder>) -> Option<Date> {
    match DateParser::new(order).parse(text.trim()) {
        ParsedDate::Day(day, _) => Some(to_date(day)),
        _ => None,
    }
}

/// Parses one file's dates, and infers their order from the unambiguous ones.
#[derive(Debug, Clone, Default)]
pub struct DateParser {
    explicit_order: Option<DateOrder>,
    /// A fallback order, used if no date determines one.
    fallback_order: Option<DateOrder>,
    day_first_example: Option<String>,
    month_first_example: Option<String>,
    /// Whether any year had two digits.
    has_two_digit_years: bool,
    /// Whether any date was a spreadsheet serial number.
    has_serial_dates: bool,
    /// Whether a UTC timestamp was moved to another, local date.
    pub has_local_dates: bool,
    /// Results of the slow parsing path, by text.
    cache: HashMap<Box<str>, ParsedDate>,
}

impl DateParser {
    pub fn new(explicit_order: Option<DateOrder>) -> Self {
        Self {
            explicit_order,
            ..Self::default()
        }
    }

    pub fn with_fallback_order(self, fallback_order: Option<DateOrder>) -> Self {
        Self {
            fallback_order,
            ..self
        }
    }

    /// Adopts the fallback order if neither the option nor any date has determined one.
    pub fn apply_fallback_order(&mut self) {
        if self.determine_order().is_none() {
            self.explicit_order = self.fallback_order;
        }
    }

    fn determine_order(&self) -> Option<DateOrder> {
        let day_first = self.day_first_example.as_ref().and(Some(DateOrder::Dmy));
        let month_first = self.month_first_example.as_ref().and(Some(DateOrder::Mdy));
        self.explicit_order.or(day_first).or(month_first)
    }

    pub fn merge(&mut self, other: Self) {
        self.day_first_example = self.day_first_example.take().or(other.day_first_example);
        self.month_first_example = self
            .month_first_example
            .take()
            .or(other.month_first_example);
        self.has_two_digit_years |= other.has_two_digit_years;
        self.has_serial_dates |= other.has_serial_dates;
        self.has_local_dates |= other.has_local_dates;
    }

    /// Rejects dates whose orders contradict each other or the option.
    pub fn check_consistent_order(&self, file: &str) -> Result<()> {
        let problem = match (
            self.explicit_order,
            &self.day_first_example,
            &self.month_first_example,
        ) {
            (_, Some(day_first), Some(month_first)) => message!(
                "the dates mix day first ({}) and month first ({}), so no {} fits; \
                 write them as YYYY-MM-DD",
                quote_value(day_first),
                quote_value(month_first),
                Message::option("date-order")
            ),
            (Some(order @ DateOrder::Mdy), Some(date), _)
            | (Some(order @ DateOrder::Dmy), _, Some(date)) => {
                message!(
                    "the date {} contradicts {}",
                    quote_value(date),
                    Message::option_with_value("date-order", order)
                )
            }
            _ => return Ok(()),
        };
        Err(Error::in_file(file, problem))
    }

    pub fn format_notes(&self) -> impl Iterator<Item = Message> {
        let notes = [
            (self.has_two_digit_years)
                .then_some("Two-digit years were read as the latest such year past."),
            (self.has_local_dates)
                .then_some("Times in UTC were given the local date at their longitude."),
            (self.has_serial_dates).then_some(
                "Some dates were a spreadsheet's day numbers, and were counted from 1900.",
            ),
        ];
        notes.into_iter().flatten().map(Message::from)
    }

    #[inline]
    pub fn parse(&mut self, text: &str) -> ParsedDate {
        match parse_iso_date(text) {
            Some(day) if text.len() == 10 => ParsedDate::Day(day, None),
            Some(day) if !text.contains('/') && text.as_bytes()[10] == b'T' => {
                ParsedDate::Day(day, parse_time_of_day(&text[11..]))
            }
            _ if is_missing(text) || equals_any(text, &["unknown", "-", "?", "."]) => {
                ParsedDate::Missing
            }
            _ => self.parse_cached(text),
        }
    }

    fn parse_cached(&mut self, text: &str) -> ParsedDate {
        const MAX_CACHE_ENTRIES: usize = 1 << 15;
        self.cache.get(text).copied().unwrap_or_else(|| {
            let parsed_date = self.parse_interval(text);
            if parsed_date != ParsedDate::Ambiguous
                && self.cache.len() < MAX_CACHE_ENTRIES
                && text.len() < 40
            {
                self.cache.insert(text.into(), parsed_date);
            }
            parsed_date
        })
    }

    fn parse_interval(&mut self, text: &str) -> ParsedDate {
        if text.len() > 100 {
            return ParsedDate::Unreadable;
        }
        let is_iso = text.as_bytes().get(4) == Some(&b'-') || text.find('/') == Some(4);
        let iso_range_ends = text.split_once('/').filter(|(start, end)| {
            is_iso && !end.contains('/') && !end.starts_with(char::is_alphabetic) && start.len() > 3
        });
        let range_ends = [" to ", " - ", " – "]
            .iter()
            .find_map(|range_separator| text.split_once(range_separator));
        let Some((start, end)) = iso_range_ends.or(range_ends) else {
            return self.parse_date_time(text);
        };
        let (start_date, end_date) = (
            split_date_and_time(start).0,
            split_date_and_time(end.trim()).0,
        );
        // An ISO 8601 interval may omit the leading parts of its end.
        let same_day = start_date.ends_with(end_date) && !end.trim().is_empty();
        match self.parse_date_time(start.trim()) {
            parsed_date if same_day => parsed_date,
            ParsedDate::Unreadable
                if self.parse_date_time(end.trim()) == ParsedDate::Unreadable =>
            {
                ParsedDate::Unreadable
            }
            _ => ParsedDate::Vague,
        }
    }

    fn parse_date_time(&mut self, text: &str) -> ParsedDate {
        let (date, time) = split_date_and_time(text);
        match self
            .parse_numeric_date(date)
            .unwrap_or_else(|| self.parse_tokens(date))
        {
            ParsedDate::Day(day, second_of_day) => {
                ParsedDate::Day(day, parse_time_of_day(time).or(second_of_day))
            }
            other => other,
        }
    }

    /// Parses a year, `YYYYMMDD`, or a spreadsheet serial number.
    fn parse_numeric_date(&mut self, text: &str) -> Option<ParsedDate> {
        let (integer_part, fraction) = text.split_once(['.', ',']).unwrap_or((text, "0"));
        let is_all_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
        let number: i32 = integer_part
            .parse()
            .ok()
            .filter(|_| is_all_digits(integer_part) && is_all_digits(fraction))?;
        let day = match integer_part.len() {
            // Where `YYYYMMDD` has its month, `DDMMYYYY` has a century.
            8 if number / 100 % 100 > 12
                && (self.explicit_order.or(self.fallback_order)).is_some() =>
            {
                let (first_field, second_field) = (number / 1_000_000, number / 10_000 % 100);
                return Some(self.resolve_day_month_order(
                    text,
                    first_field,
                    second_field,
                    (number % 10_000, 4),
                ));
            }
            8 => day_from_parts(number / 10_000, number / 100 % 100, number % 100),
            5 if number < 80_000 => {
                self.has_serial_dates = true;
                let second_of_day =
                    format!("0.{fraction}").parse::<f64>().ok()? * SECONDS_PER_DAY as f64;
                let second_of_day =
                    (second_of_day > 0.0).then_some((second_of_day.round() as u32).min(86_399));
                return Some(ParsedDate::Day(number + SPREADSHEET_EPOCH, second_of_day));
            }
            4 if VALID_YEARS.contains(&number) => return Some(ParsedDate::Vague),
            6 if VALID_YEARS.contains(&(number / 100)) => return Some(ParsedDate::Vague),
            _ => return None,
        };
        Some(day.map_or(ParsedDate::Unreadable, |day| ParsedDate::Day(day, None)))
    }

    fn parse_tokens(&mut self, text: &str) -> ParsedDate {
        const IGNORED_WORDS: [&str; 8] = ["st", "nd", "rd", "th", "of", "the", "at", "de"];
        const WEEKDAYS: [&str; 7] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];
        const SEASON_NAMES: [&str; 8] = [
            "spring", "summer", "autumn", "fall", "winter", "before", "after", "pre",
        ];
        let mut numbers = [(0, 0); 3];
        let (mut field_count, mut month) = (0, None);
        for word in split_tokens(text) {
            if let Ok(number) = word.parse::<i32>() {
                let Some(entry) = numbers.get_mut(field_count) else {
                    return ParsedDate::Unreadable;
                };
                *entry = (number, word.len());
                field_count += 1;
            } else if let Some(number) = parse_month_name(word) {
                if month.replace(number).is_some() {
                    return ParsedDate::Vague;
                }
            } else if equals_any(word, &SEASON_NAMES) {
                return ParsedDate::Vague;
            } else if !equals_any(word, &IGNORED_WORDS) && !starts_with_any(word, &WEEKDAYS) {
                return ParsedDate::Unreadable;
            }
        }
        let year_first = self.explicit_order == Some(DateOrder::Ymd);
        match (month, &numbers[..field_count]) {
            (Some(month), &[(year, 4), (day, ..=2)]) => self.build_day((year, 4), month, day),
            (Some(month), &[year @ (_, 2), (day, ..=2)]) if year_first => {
                self.build_day(year, month, day)
            }
            (Some(month), &[(day, ..=2), year]) => self.build_day(year, month, day),
            (None, &[(year, 4), (month, _), (day, _)]) => self.build_day((year, 4), month, day),
            (None, &[year, (month, _), (day, ..=2)]) if year_first => {
                self.build_day(year, month, day)
            }
            // 20-06-01 is as often year first as day first, so no other date can determine its order.
            (None, &[(_, 2), (_, 2), (_, 2)])
                if text.contains('-') && self.explicit_order.is_none() =>
            {
                ParsedDate::Ambiguous
            }
            (None, &[(first_field, _), (second_field, _), year]) => {
                self.resolve_day_month_order(text, first_field, second_field, year)
            }
            (Some(_), [] | [_] | [_, _, _]) => ParsedDate::Vague,
            (None, &[(_, 4)] | &[(_, 4), _] | &[_, (_, 4)]) => ParsedDate::Vague,
            _ => ParsedDate::Unreadable,
        }
    }

    fn resolve_day_month_order(
        &mut self,
        text: &str,
        first_field: i32,
        second_field: i32,
        year: (i32, usize),
    ) -> ParsedDate {
        let day_first = self.build_day(year, second_field, first_field);
        let month_first = self.build_day(year, first_field, second_field);
        let (parsed_date, order_example) = match (day_first, month_first, self.determine_order()) {
            (ParsedDate::Day(..), ParsedDate::Day(..), Some(DateOrder::Mdy)) => return month_first,
            (ParsedDate::Day(..), ParsedDate::Day(..), Some(DateOrder::Dmy)) => return day_first,
            (ParsedDate::Day(..), ParsedDate::Day(..), _) if first_field != second_field => {
                return ParsedDate::Ambiguous;
            }
            (ParsedDate::Day(..), ParsedDate::Unreadable, _) => {
                (day_first, &mut self.day_first_example)
            }
            (ParsedDate::Unreadable, ParsedDate::Day(..), _) => {
                (month_first, &mut self.month_first_example)
            }
            (ParsedDate::Unreadable, ..) => return month_first,
            _ => return day_first,
        };
        order_example.get_or_insert_with(|| text.to_owned());
        parsed_date
    }

    fn build_day(&mut self, (year, digits): (i32, usize), month: i32, day: i32) -> ParsedDate {
        let year = match digits {
            4 => year,
            2 => *THIS_YEAR - (*THIS_YEAR - year).rem_euclid(100),
            _ => return ParsedDate::Unreadable,
        };
        match day_from_parts(year, month, day) {
            Some(day) => {
                self.has_two_digit_years |= digits == 2;
                ParsedDate::Day(day, None)
            }
            None if day == 0 && month <= 12 => ParsedDate::Vague,
            None => ParsedDate::Unreadable,
        }
    }
}

pub fn format_ambiguous_date(date: &str) -> Message {
    message!(
        "the date {} can be read in more than one order, and no other date settles which; \
         give {} or {} (or ymd)",
        quote_value(date),
        Message::option_with_value("date-order", "dmy"),
        Message::option_with_value("date-order", "mdy")
    )
}

#[inline]
fn parse_iso_date(text: &str) -> Option<DayNumber> {
    let &[y0, y1, y2, y3, b'-', m0, m1, b'-', d0, d1] = text.as_bytes().first_chunk()? else {
        return None;
    };
    let digits = [y0, y1, y2, y3, m0, m1, d0, d1].map(|byte| i32::from(byte.wrapping_sub(b'0')));
    let [y0, y1, y2, y3, m0, m1, d0, d1] = digits;
    digits.iter().all(|&digit| digit < 10).then_some(())?;
    let year = y0 * 1000 + y1 * 100 + y2 * 10 + y3;
    day_from_parts(year, m0 * 10 + m1, d0 * 10 + d1)
}

/// Runs of digits and runs of letters.
fn split_tokens(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        text = text.trim_start_matches(|character: char| {
            !character.is_ascii_digit() && !character.is_alphabetic()
        });
        let is_numeric = text.chars().next()?.is_ascii_digit();
        let ends_word = |character: char| match is_numeric {
            true => !character.is_ascii_digit(),
            false => !character.is_alphabetic(),
        };
        let word;
        (word, text) = text.split_at(text.find(ends_word).unwrap_or(text.len()));
        Some(word)
    })
}

/// The number of a month from its English name, a prefix of that, or a Roman numeral.
pub fn parse_month_name(word: &str) -> Option<i32> {
    const MONTH_NAMES: &str =
        "january february march april may june july august september october november december";
    const ROMAN_NUMERALS: &str = "i ii iii iv v vi vii viii ix x xi xii";
    let mut months = MONTH_NAMES.split(' ').zip(ROMAN_NUMERALS.split(' '));
    let index = months.position(|(name, numeral)| {
        word.len() >= 3 && starts_with_any(name, &[word]) || equals_any(word, &[numeral])
    });
    index.map(|index| index as i32 + 1)
}
