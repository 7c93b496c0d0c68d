//! The periods in which a volunteer is available.

use std::ops::Range;

use hectad_records::{Date, DateOrder, parse_date};

use super::dates::{DAYS_PER_YEAR, convert_to_date, parse_day_of_year};

/// A column's name and what is wrong in it.
pub type CellProblem<'a> = (&'a str, String);

/// One end of a period.
#[derive(Debug, Clone, Copy)]
pub struct PeriodEnd {
    day_of_year: usize,
    /// `None` if no year was given.
    date: Option<Date>,
}

/// The first and last day of each period, where they are given. No period means always.
pub struct Periods(pub Vec<[Option<PeriodEnd>; 2]>);

impl Periods {
    pub fn has_dates(&self) -> bool {
        !self.0.is_empty()
    }

    pub fn list_years(&self) -> impl Iterator<Item = i16> {
        (self.0.iter().flatten().flatten()).filter_map(|end| Some(end.date?.year()))
    }

    /// The longest run of days of `window` on which the person is available, in a survey that covers
    /// the days `season` from `year`.
    pub fn find_available_days(
        &self,
        window: &Range<usize>,
        season: &Range<usize>,
        year: i16,
    ) -> Option<Range<usize>> {
        let contains = |day: usize, [start_bound, end_bound]: &[Option<PeriodEnd>; 2]| {
            if [start_bound, end_bound]
                .into_iter()
                .flatten()
                .all(|end| end.date.is_some())
            {
                let date = Some(convert_to_date(year, day));
                return start_bound.is_none_or(|end| end.date <= date)
                    && end_bound.is_none_or(|end| date <= end.date);
            }
            // An open end lies in the middle of the days outside the season.
            let off_season_day = (season.end + season.start + DAYS_PER_YEAR) / 2 % DAYS_PER_YEAR;
            let start_bound = start_bound.map_or(off_season_day, |end| end.day_of_year);
            let end_bound =
                end_bound.map_or(off_season_day + DAYS_PER_YEAR - 1, |end| end.day_of_year);
            let count_days_since_first =
                |day: usize| (day + DAYS_PER_YEAR - start_bound) % DAYS_PER_YEAR;
            count_days_since_first(day) <= count_days_since_first(end_bound)
        };
        let is_available =
            |day: &usize| !self.has_dates() || self.0.iter().any(|period| contains(*day, period));
        let days = Vec::from_iter(window.clone().filter(is_available));
        let run = days
            .chunk_by(|a, b| a + 1 == *b)
            .min_by_key(|run| std::cmp::Reverse(run.len()))?;
        Some(run[0]..run[0] + run.len())
    }
}

/// `texts` are the period's ends, each with the name of its column.
pub fn parse_period<'a>(
    texts: [Option<(&'a str, String)>; 2],
    order: Option<DateOrder>,
) -> std::result::Result<[Option<PeriodEnd>; 2], CellProblem<'a>> {
    let parse_end = |(column, text): &(&'a str, String)| {
        let problem =
            format!("`{text:.60}` is not an unambiguous date. Write it as 2027-06-21 or 21 June");
        let has_year = text
            .split(|character: char| !character.is_alphanumeric())
            .filter(|part| !part.is_empty())
            .count()
            >= 3;
        Ok(PeriodEnd {
            day_of_year: parse_day_of_year(text, order).ok_or((*column, problem))?,
            date: parse_date(text, order).filter(|_| has_year),
        })
    };
    let [start_bound, end_bound] = texts
        .each_ref()
        .map(|text| text.as_ref().map(parse_end).transpose());
    let ends = [start_bound?, end_bound?];
    match (ends.map(|end| end?.date), &texts[1]) {
        ([Some(start_bound), Some(end_bound)], Some((column, _))) if end_bound < start_bound => {
            Err((
                column,
                format!(
                    "the period ends on {end_bound}, before it starts on {start_bound}. Correct one of the dates"
                ),
            ))
        }
        _ => Ok(ends),
    }
}
