//! The survey season, divided into rounds, and their dates in a calendar year.

use std::ops::Range;

use hectad_records::Date;

use super::dates::{DAYS_PER_YEAR, convert_to_date};

/// A species is in season on the days when its detection is this proportion of that on its best day.
const MIN_RELATIVE_DETECTION: f64 = 0.5;
const DEFAULT_ROUND_DAYS: f64 = 21.0;
const MAX_DEFAULT_ROUND_COUNT: usize = 12;

/// Consecutive date windows. Days count from 1 January of the year in which the first starts, so they may pass 364.
pub struct Rounds {
    pub windows: Vec<Range<usize>>,
    /// False if no species has dates, and one round then covers the year.
    pub is_dated: bool,
}

impl Rounds {
    /// The season is the year without the longest run of days on which none of the species is in season.
    /// Each of `curves` is a species' relative detection on each day, or is empty.
    pub fn new(curves: &[&[f64]], round_count: Option<usize>) -> Self {
        let is_in_season = |day: &usize| {
            curves.iter().any(|curve| {
                curve
                    .get(*day)
                    .is_some_and(|&value| value >= MIN_RELATIVE_DETECTION)
            })
        };
        let days = Vec::from_iter((0..DAYS_PER_YEAR).filter(is_in_season));
        let find_span = |index: usize| match index {
            0 => days[0]..days[days.len() - 1] + 1,
            _ => days[index]..days[index - 1] + 1 + DAYS_PER_YEAR,
        };
        let Some(season) = (0..days.len()).map(find_span).min_by_key(Range::len) else {
            return Self {
                windows: std::iter::once(0..DAYS_PER_YEAR).collect(),
                is_dated: false,
            };
        };
        let default_count = ((season.len() as f64 / DEFAULT_ROUND_DAYS).round() as usize)
            .clamp(1, MAX_DEFAULT_ROUND_COUNT);
        let round_count = round_count.unwrap_or(default_count).min(season.len());
        let find_start = |round: usize| season.start + round * season.len() / round_count;
        Self {
            windows: (0..round_count)
                .map(|round| find_start(round)..find_start(round + 1))
                .collect(),
            is_dated: true,
        }
    }

    /// The mean of a species' daily `curve` in each round; 1 if it has none.
    pub fn average_curve(&self, curve: &[f64]) -> Vec<f64> {
        let average = |window: &Range<usize>| match curve.is_empty() {
            true => 1.0,
            false => {
                window
                    .clone()
                    .map(|day| curve[day % DAYS_PER_YEAR])
                    .sum::<f64>()
                    / window.len() as f64
            }
        };
        self.windows.iter().map(average).collect()
    }

    /// The first year in which the first round ends on or after `today`.
    pub fn find_upcoming_year(&self, today: Date) -> i16 {
        let is_upcoming = |year: &i16| convert_to_date(*year, self.windows[0].end - 1) >= today;
        (today.year() - 1..=today.year())
            .find(is_upcoming)
            .unwrap_or(today.year() + 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn southern_summer_is_one_season_across_the_new_year() {
        let curve =
            Vec::from_iter((0..DAYS_PER_YEAR).map(|day| f64::from(!(30..334).contains(&day))));
        let rounds = Rounds::new(&[&curve, &[]], None);
        assert_eq!(rounds.windows, [334..354, 354..374, 374..395]);
        assert_eq!(rounds.average_curve(&curve), [1.0; 3]);
        assert_eq!(convert_to_date(2027, 394), Date::constant(2028, 1, 30));
        assert_eq!(
            rounds.find_upcoming_year(Date::constant(2027, 12, 10)),
            2027
        );
        assert_eq!(
            rounds.find_upcoming_year(Date::constant(2027, 12, 25)),
            2028
        );
    }
}
