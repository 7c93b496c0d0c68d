//! Day numbers and seasons.

use jiff::civil::Date;

use crate::SeasonStart;
use crate::limits::VALID_YEARS;

/// Days since 1970-01-01.
pub type DayNumber = i32;

const EPOCH: Date = Date::constant(1970, 1, 1);
pub const SECONDS_PER_DAY: i64 = 86_400;

pub fn to_day_number(date: Date) -> DayNumber {
    // Counting years from March puts each leap day last. This is faster than a duration.
    const DAYS_BEFORE_EPOCH: i32 = 719_468;
    let year = i32::from(date.year()) - i32::from(date.month() < 3);
    let days_since_march =
        (153 * ((i32::from(date.month()) + 9) % 12) + 2) / 5 + i32::from(date.day()) - 1;
    let leap_days = year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
    365 * year + leap_days + days_since_march - DAYS_BEFORE_EPOCH
}

pub fn to_date(day: DayNumber) -> Date {
    EPOCH.saturating_add(jiff::SignedDuration::from_hours(i64::from(day) * 24))
}

/// Today's date in UTC.
pub fn get_today() -> DayNumber {
    (jiff::Timestamp::now().as_second() / SECONDS_PER_DAY) as DayNumber
}

/// The date with this ordinal, from 1, in `year`.
pub fn day_from_ordinal(year: i32, ordinal: i32) -> Option<DayNumber> {
    let day = day_from_parts(year, 1, 1)?.checked_add(ordinal.checked_sub(1)?)?;
    (ordinal >= 1 && day <= day_from_parts(year, 12, 31)?).then_some(day)
}

/// The local date of a UTC timestamp, in the nautical time zone of `longitude`.
pub fn convert_to_local_day(utc_day: DayNumber, utc_second: u32, longitude: f64) -> DayNumber {
    // Portals write a date without a time as local midnight. Civil time is often one hour ahead of
    // the nautical zone, so a whole hour just before midnight belongs to the next date.
    let offset_hours =
        (longitude / 15.0).round() as i64 + i64::from(utc_second.is_multiple_of(3600));
    utc_day + (i64::from(utc_second) + 3600 * offset_hours).div_euclid(SECONDS_PER_DAY) as DayNumber
}

pub fn day_from_parts(year: i32, month: i32, day: i32) -> Option<DayNumber> {
    let year = VALID_YEARS.contains(&year).then_some(year as i16)?;
    let date = Date::new(year, month.try_into().ok()?, day.try_into().ok()?);
    date.ok().map(to_day_number)
}

impl SeasonStart {
    pub(crate) fn find_season(&self, day: DayNumber) -> i32 {
        let date = to_date(day);
        let is_before_start = (date.month(), date.day()) < (self.month(), self.day());
        i32::from(date.year()) - i32::from(is_before_start)
    }

    /// The season, and the day within it from 1.
    pub(crate) fn find_season_and_day(&self, day: DayNumber) -> (i32, i32) {
        let season = self.find_season(day);
        (
            season,
            day - self.first_day(season).map_or(day, to_day_number) + 1,
        )
    }

    /// The day number within an explicit `season`. It continues past the end of the year.
    pub(crate) fn find_day_in_season(&self, season: i32, day: DayNumber) -> i32 {
        let day_in_season = self
            .first_day(season)
            .map(|first_day| day - to_day_number(first_day) + 1);
        day_in_season
            .filter(|days| (1..=730).contains(days))
            .unwrap_or_else(|| self.find_season_and_day(day).1)
    }
}

/// Parses an integer, or the first year of `2019/20`.
pub(crate) fn parse_season(text: &str) -> Option<i32> {
    let first_year = text
        .split_once(['/', '-', '–'])
        .filter(|(year, end)| year.len() == 4 && end.bytes().all(|byte| byte.is_ascii_digit()));
    let season = first_year.map_or(text, |(year, _)| year).parse().ok();
    season.filter(|season| (-9999..=9999).contains(season))
}

/// Memoises `compute` over the range of `days`.
pub fn memoise_by_day<T: Copy>(
    days: impl Iterator<Item = DayNumber>,
    mut compute: impl FnMut(DayNumber) -> T,
) -> impl FnMut(DayNumber) -> T {
    let extend_range = |(first_day, last_day): (DayNumber, DayNumber), day| {
        (first_day.min(day), last_day.max(day))
    };
    let (first_day, last_day) = days.fold((DayNumber::MAX, DayNumber::MIN), extend_range);
    let mut cache = vec![None; (first_day..=last_day).count()];
    move |day| *cache[(day - first_day) as usize].get_or_insert_with(|| compute(day))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn day_numbers_round_trip_through_dates() {
        assert!((-200_000..100_000).all(|day| to_day_number(to_date(day)) == day));
    }
}
