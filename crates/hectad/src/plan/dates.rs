//! Best visit dates: the days on which a site's uncertain species have the highest detection.

use std::ops::Range;

use hectad_records::{Date, DateOrder, parse_date};
use hectad_stats::{Prospects, check_probabilities, gain};
use hectad_tables::{Batch, ColumnReadMode, TableSource};
use rayon::prelude::*;

use crate::site_files::{NameIndex, format_some_names, get_name_column, get_number_column};
use crate::{Error, Message, Result, message};

pub const WINDOW_COLUMNS: [&str; 2] = ["best_from", "best_to"];
pub const DAYS_PER_YEAR: usize = 365;
/// A site's best dates have at least this proportion of its best day's gain.
const MIN_PROPORTION_OF_PEAK_GAIN: f64 = 0.9;

/// For each species and day of the year, its detection as a proportion of that on its best day. Species
/// with no dates are empty, and are ignored.
pub struct DetectionCalendar(Vec<Vec<f64>>);

impl DetectionCalendar {
    /// From a table of dates, or else from the probabilities' own columns if they have them.
    /// Species whose weight is 0 are not named in a note.
    pub fn read(
        probabilities: Option<&TableSource>,
        dates: Option<&TableSource>,
        species: &NameIndex,
        weights: &[f64],
        notes: &mut Vec<Message>,
    ) -> Result<Option<Self>> {
        let Some(source) = dates.or(probabilities) else {
            return Ok(None);
        };
        let calendar = match (source.find(&WINDOW_COLUMNS[..1]), dates) {
            (Some(_), _) => Self::from_windows(source, species)?,
            (None, Some(_)) => Self::from_curves(source, species)?,
            (None, None) => return Ok(None),
        };
        let weighted_species = (0..weights.len()).filter(|&index| weights[index] > 0.0);
        let undated_species = weighted_species
            .clone()
            .filter(|&index| calendar.0[index].is_empty());
        let undated_names = Vec::from_iter(undated_species.map(|index| &species.all()[index]));
        if !undated_names.is_empty() {
            notes.push(message!(
                "{} has no dates for {} of {} species, which have no say in the best dates: {}.",
                source.name(),
                undated_names.len().to_string(),
                weighted_species.count().to_string(),
                format_some_names(&undated_names)
            ));
        }
        Ok(calendar
            .0
            .iter()
            .any(|days| !days.is_empty())
            .then_some(calendar))
    }

    /// A species' relative detection on each day of the year; empty if it has no dates.
    pub fn get_curve(&self, species: usize) -> &[f64] {
        &self.0[species]
    }

    fn from_windows(source: &TableSource, species: &NameIndex) -> Result<Self> {
        let [from_column, to_column] =
            WINDOW_COLUMNS.map(|name| source.require(&[name], COLUMNS_HINT));
        let (from_column, to_column) = (from_column?, to_column?);
        let mut windows = vec![None; species.all().len()];
        let cell_error = source.make_cell_error_builder();
        for_each_species_batch(
            source,
            species,
            &[
                (from_column, ColumnReadMode::Names),
                (to_column, ColumnReadMode::Names),
            ],
            |batch, species| {
                let (first_days, last_days) = (
                    parse_days_of_year(batch, from_column, &cell_error)?,
                    parse_days_of_year(batch, to_column, &cell_error)?,
                );
                for (row, species) in species.iter().enumerate() {
                    if let (Some(species), Some(window)) =
                        (*species, first_days[row].zip(last_days[row]))
                        && windows[species]
                            .replace(window)
                            .is_some_and(|previous_window| previous_window != window)
                    {
                        let problem =
                            "an earlier row gives this species other dates. Give it one pair";
                        return Err(
                            cell_error(batch.row_numbers[row], from_column, &problem).into()
                        );
                    }
                }
                Ok(())
            },
        )?;
        let compute_relative_detection = |(first_day, last_day): (usize, usize)| {
            let count_days_since_first =
                |day: usize| (day + DAYS_PER_YEAR - first_day) % DAYS_PER_YEAR;
            (0..DAYS_PER_YEAR)
                .map(|day| {
                    f64::from(count_days_since_first(day) <= count_days_since_first(last_day))
                })
                .collect()
        };
        Ok(Self(
            windows
                .into_iter()
                .map(|window| window.map_or(Vec::new(), compute_relative_detection))
                .collect(),
        ))
    }

    fn from_curves(source: &TableSource, species: &NameIndex) -> Result<Self> {
        let date = source.require(&["date"], COLUMNS_HINT)?;
        let detection = source.require(&["detection"], COLUMNS_HINT)?;
        let mut points = vec![Vec::new(); species.all().len()];
        let cell_error = source.make_cell_error_builder();
        let columns = [
            (date, ColumnReadMode::Names),
            (detection, ColumnReadMode::Numbers),
        ];
        for_each_species_batch(source, species, &columns, |batch, species| {
            let detections = get_number_column(batch, detection);
            check_probabilities(detection, detections).map_err(|cell| {
                cell_error(
                    batch.row_numbers[cell.row],
                    detection,
                    &cell.describe_problem(),
                )
            })?;
            for ((species, day), &detection_probability) in species
                .iter()
                .zip(parse_days_of_year(batch, date, &cell_error)?)
                .zip(detections)
            {
                if let (Some(species), Some(day)) = (*species, day) {
                    points[species].push((day, detection_probability));
                }
            }
            Ok(())
        })?;
        Ok(Self(
            points
                .into_iter()
                .map(interpolate_daily_detection)
                .collect(),
        ))
    }

    /// The best days at each chosen site, unless any time will do.
    pub fn find_best_windows(
        &self,
        prospects: &Prospects,
        weights: &[f64],
        selected_sites: &[u32],
        visits: &[u32],
    ) -> Vec<Option<Range<usize>>> {
        let compute_window = |&site: &u32| {
            let mut daily_gain = [0.0; DAYS_PER_YEAR];
            for species_state in prospects.species_states(site as usize) {
                let species = species_state.species as usize;
                let gain = weights[species]
                    * gain(
                        species_state.probability,
                        species_state.detection,
                        visits[site as usize],
                    );
                for (daily_gain, relative_value) in daily_gain.iter_mut().zip(&self.0[species]) {
                    *daily_gain += gain * relative_value;
                }
            }
            let peak =
                (0..DAYS_PER_YEAR).max_by(|&a, &b| daily_gain[a].total_cmp(&daily_gain[b]))?;
            let is_below_threshold = |day: &usize| {
                daily_gain[day % DAYS_PER_YEAR] < MIN_PROPORTION_OF_PEAK_GAIN * daily_gain[peak]
            };
            let first_day = (peak..peak + DAYS_PER_YEAR).rfind(is_below_threshold)? + 1;
            let end = (peak..peak + DAYS_PER_YEAR).find(is_below_threshold)?;
            let start = first_day % DAYS_PER_YEAR;
            Some(start..start + end + DAYS_PER_YEAR - first_day)
        };
        selected_sites.par_iter().map(compute_window).collect()
    }
}

const COLUMNS_HINT: &str =
    "Give the columns species, date and detection, or species, best_from and best_to";

/// Reads some columns, with each row's species if it is one of those planned for.
fn for_each_species_batch(
    source: &TableSource,
    species: &NameIndex,
    columns: &[(&str, ColumnReadMode)],
    mut consume: impl FnMut(&Batch, &[Option<usize>]) -> Result<()> + Send,
) -> Result<()> {
    let column = match species.all() {
        [_] if source.find(&["species"]).is_none() => None,
        _ => Some(source.require(&["species"], COLUMNS_HINT)?),
    };
    let columns = [
        columns,
        column.map(|name| (name, ColumnReadMode::Names)).as_slice(),
    ]
    .concat();
    source.for_each_batch(&columns, |batch| {
        let Some(named_value) = column.map(|column| get_name_column(&batch, column)) else {
            return consume(&batch, &vec![Some(0); batch.table.rows()]);
        };
        let species_indices: Vec<_> = named_value
            .levels
            .iter()
            .map(|name| species.find(name))
            .collect();
        let rows = named_value
            .codes
            .iter()
            .map(|&code| *species_indices.get(code as usize)?);
        consume(&batch, &rows.collect::<Vec<_>>())
    })
}

/// A column of dates as days of the year.
fn parse_days_of_year(
    batch: &Batch,
    column: &str,
    cell_error: &impl Fn(u64, &str, &dyn std::fmt::Display) -> hectad_tables::Error,
) -> Result<Vec<Option<usize>>> {
    let dates = get_name_column(batch, column);
    let order = infer_common_date_order(dates.levels.iter());
    let days: Vec<_> = dates
        .levels
        .iter()
        .map(|text| parse_day_of_year(text, order))
        .collect();
    let get_day = |(row, &code): (usize, &u32)| match days.get(code as usize) {
        Some(None) => {
            let text = &dates.levels[code as usize];
            let problem = format!(
                "`{text:.60}` is not an unambiguous date. Write it as 06-21, 21 June or 2024-06-21"
            );
            Err(Error::from(cell_error(
                batch.row_numbers[row],
                column,
                &problem,
            )))
        }
        day => Ok(day.copied().flatten()),
    };
    dates.codes.iter().enumerate().map(get_day).collect()
}

/// The order of day and month, if some of `texts` show it and none disagree.
pub fn infer_common_date_order(texts: impl Iterator<Item = impl AsRef<str>>) -> Option<DateOrder> {
    let orders = texts.filter_map(|text| infer_date_order(text.as_ref()));
    orders
        .map(Some)
        .reduce(|a, b| a.filter(|_| a == b))
        .flatten()
}

/// The order of a date such as 20/04/2021, if it can have only one.
fn infer_date_order(text: &str) -> Option<DateOrder> {
    let numbers = text.split(['/', '.', '-']).map(|part| part.parse().ok());
    match numbers.collect::<Option<Vec<u16>>>()?[..] {
        [13..=31, 1..=12, 1000..=9999] => Some(DateOrder::Dmy),
        [1..=12, 13..=31, 1000..=9999] => Some(DateOrder::Mdy),
        _ => None,
    }
}

/// From 0. Any year is ignored, and 29 February is the 28th.
pub fn parse_day_of_year(text: &str, order: Option<DateOrder>) -> Option<usize> {
    let parse_month_first = || Date::strptime("%Y-%m-%d", format!("2000-{text}")).ok();
    let parse_month_name =
        || Date::strptime("%d %b %Y", format!("{} 2000", text.replace('-', " "))).ok();
    let date = parse_month_first()
        .or_else(parse_month_name)
        .or_else(|| parse_date(text, order));
    let date_with_year = text
        .contains(char::is_alphabetic)
        .then(|| format!("{text} 2000"));
    let date = date.or_else(|| parse_date(&date_with_year?, None))?;
    let after_leap_day = date.in_leap_year() && date.day_of_year() >= 60;
    Some(date.day_of_year() as usize - 1 - usize::from(after_leap_day))
}

/// The date of a `day` counted from 0 on 1 January of `year`, in years without 29 February.
pub fn convert_to_date(year: i16, day: usize) -> Date {
    let common_date = Date::constant(2001, 1, 1)
        .saturating_add(jiff::Span::new().days((day % DAYS_PER_YEAR) as i64));
    Date::new(
        year + (day / DAYS_PER_YEAR) as i16,
        common_date.month(),
        common_date.day(),
    )
    .unwrap_or(Date::MAX)
}

/// With the month's name, since `06-07` is read two ways.
pub fn format_day_of_year(day: usize) -> String {
    convert_to_date(2001, day).strftime("%-d %b").to_string()
}

/// Straight lines between the points, as proportions of the maximum. The longest gap is out of season.
fn interpolate_daily_detection(mut points: Vec<(usize, f64)>) -> Vec<f64> {
    let peak_detection = points
        .iter()
        .map(|&(_, detection_probability)| detection_probability)
        .fold(0.0, f64::max);
    if peak_detection == 0.0 {
        return Vec::new();
    }
    points.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
    points.dedup_by_key(|(day, _)| *day);
    points.push((points[0].0 + DAYS_PER_YEAR, points[0].1));
    let off_season_start = points
        .windows(2)
        .max_by_key(|pair| pair[1].0 - pair[0].0)
        .map(|pair| pair[0].0);
    let mut relative_detection = vec![0.0; DAYS_PER_YEAR];
    for pair in points.windows(2) {
        let [(first_day, first_detection), (last_day, last_detection)] = [pair[0], pair[1]];
        for day in first_day..if Some(first_day) == off_season_start {
            first_day + 1
        } else {
            last_day
        } {
            let fraction = (day - first_day) as f64 / (last_day - first_day) as f64;
            relative_detection[day % DAYS_PER_YEAR] =
                (first_detection + (last_detection - first_detection) * fraction) / peak_detection;
        }
    }
    relative_detection
}
