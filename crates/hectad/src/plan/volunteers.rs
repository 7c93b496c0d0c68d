//! The table of volunteers: who they are, where they can go, and when.

use hectad_records::{DateOrder, Square, parse_number};
use hectad_tables::{Batch, ColumnReadMode, TableSource};

use super::candidates::Candidates;
use super::dates::infer_common_date_order;
use super::periods::{CellProblem, Periods, parse_period};
use crate::site_files::{NameIndex, find_coordinate_columns, format_some_names};
use crate::{Error, Message, Result, message};

const COLUMNS_HINT: &str =
    "Give the columns name, longitude, latitude, radius_km and visits, and optionally from and to";
const NAME_COLUMNS: &[&str] = &[
    "name",
    "volunteer",
    "volunteer_name",
    "recorder",
    "observer",
];
const HOME_LONGITUDE_COLUMNS: &[&str] = &["home_longitude", "home_lon", "home_long", "home_lng"];
const HOME_LATITUDE_COLUMNS: &[&str] = &["home_latitude", "home_lat"];
const HOME_SQUARE_COLUMNS: &[&str] = &[
    "home",
    "home_square",
    "square",
    "gridref",
    "grid_reference",
    "site",
];
const KILOMETRE_COLUMNS: &[&str] = &[
    "radius_km",
    "radius",
    "travel_radius_km",
    "travel_radius",
    "max_km",
];
const METRE_COLUMNS: &[&str] = &["radius_m", "travel_radius_m"];
const VISIT_COLUMNS: &[&str] = &["visits", "n_visits", "max_visits", "number_of_visits"];
const FROM_COLUMNS: &[&str] = &[
    "from",
    "available_from",
    "date_from",
    "from_date",
    "start",
    "start_date",
];
const TO_COLUMNS: &[&str] = &[
    "to",
    "available_to",
    "date_to",
    "to_date",
    "until",
    "end",
    "end_date",
];
const PERIOD_COLUMNS: &[&str] = &["dates", "available", "availability"];
const METRES_PER_UNIT: [(&str, f64); 5] = [
    ("km", 1000.0),
    ("miles", 1609.344),
    ("mile", 1609.344),
    ("mi", 1609.344),
    ("m", 1.0),
];
const MAX_VOLUNTEER_COUNT: usize = 10_000;
/// A longer radius is more likely to be in metres.
const MAX_PLAUSIBLE_RADIUS_METRES: f64 = 1_000_000.0;

/// One row of the table.
pub struct VolunteerRow {
    pub name: String,
    pub home: [f64; 2],
    /// In metres.
    pub radius: f64,
    pub max_visits: u32,
    pub periods: Periods,
}

/// The names that the table gives its columns.
struct VolunteerColumns<'a> {
    name: &'a str,
    coordinates: Option<[&'a str; 2]>,
    square: Option<&'a str>,
    /// With the metres in its unit.
    radius: (&'a str, f64),
    visits: &'a str,
    ends: [Option<&'a str>; 2],
    periods: Option<&'a str>,
}

impl<'a> VolunteerColumns<'a> {
    fn find(source: &'a TableSource) -> Result<Self> {
        let home_coordinates = source
            .find(HOME_LONGITUDE_COLUMNS)
            .zip(source.find(HOME_LATITUDE_COLUMNS));
        let columns = Self {
            name: source.require(NAME_COLUMNS, COLUMNS_HINT)?,
            coordinates: home_coordinates
                .map(Into::into)
                .or(find_coordinate_columns(source)),
            square: source.find(HOME_SQUARE_COLUMNS),
            radius: match source.find(METRE_COLUMNS) {
                Some(name) => (name, 1.0),
                None => (source.require(KILOMETRE_COLUMNS, COLUMNS_HINT)?, 1000.0),
            },
            visits: source.require(VISIT_COLUMNS, COLUMNS_HINT)?,
            ends: [FROM_COLUMNS, TO_COLUMNS].map(|names| source.find(names)),
            periods: source.find(PERIOD_COLUMNS),
        };
        if columns.coordinates.is_none()
            && columns.square.is_none()
            && source.schema().map.is_none()
        {
            source.require(&["longitude"], COLUMNS_HINT)?;
            source.require(&["latitude"], COLUMNS_HINT)?;
        }
        Ok(columns)
    }

    fn list_requests(&self) -> Vec<(&'a str, ColumnReadMode)> {
        let numbers = self.coordinates.into_iter().flatten().chain([self.visits]);
        let texts = [
            Some(self.name),
            self.square,
            self.ends[0],
            self.ends[1],
            self.periods,
        ]
        .into_iter()
        .flatten();
        (numbers.map(|name| (name, ColumnReadMode::Numbers)))
            .chain(texts.map(|name| (name, ColumnReadMode::Names)))
            .chain([(self.radius.0, ColumnReadMode::Verbatim)])
            .collect()
    }
}

fn get_text(batch: &Batch, column: &str, row: usize) -> Option<String> {
    let text = batch.table.get(column)?.text(row)?;
    (!hectad_records::is_missing(text.trim())).then(|| text.trim().to_owned())
}

fn parse_radius(text: &str, default_unit: f64) -> Option<f64> {
    let text = text.to_lowercase();
    let split_unit = |(unit, metres): (&str, f64)| Some((text.strip_suffix(unit)?, metres));
    let (number, unit) = METRES_PER_UNIT
        .into_iter()
        .find_map(split_unit)
        .unwrap_or((&text, default_unit));
    Some(parse_number(number.trim())? * unit).filter(|metres| metres.is_finite() && *metres >= 0.0)
}

/// The texts of the ends of each of a row's periods, with their columns.
fn list_period_texts<'a>(
    batch: &Batch,
    columns: &VolunteerColumns<'a>,
    row: usize,
) -> Vec<[Option<(&'a str, String)>; 2]> {
    let mut periods = vec![
        columns
            .ends
            .map(|column| Some((column?, get_text(batch, column?, row)?))),
    ];
    if let Some((column, text)) = columns
        .periods
        .and_then(|column| Some((column, get_text(batch, column, row)?)))
    {
        for period in text.split([';', '|']) {
            let ends = ["..", " to ", "–", " - "]
                .iter()
                .find_map(|separator| period.split_once(separator));
            let ends: [&str; 2] = ends.unwrap_or((period, period)).into();
            periods.push(
                ends.map(|end| (!end.trim().is_empty()).then(|| (column, end.trim().to_owned()))),
            );
        }
    }
    periods.retain(|ends| ends.iter().any(Option::is_some));
    periods
}

fn parse_row<'a>(
    source: &TableSource,
    (batch, row): (&Batch, usize),
    columns: &VolunteerColumns<'a>,
    order: Option<DateOrder>,
    candidates: &Candidates,
) -> std::result::Result<VolunteerRow, CellProblem<'a>> {
    let get_number = |column: &str| crate::site_files::get_number_column(batch, column)[row];
    let name = get_text(batch, columns.name, row).ok_or((
        columns.name,
        "the name is missing. Give one, or leave the row out".into(),
    ))?;
    let locate_square = || {
        let id = get_text(batch, columns.square?, row)?;
        (candidates
            .sites
            .find(&id)
            .map(|site| candidates.positions[site]))
        .or_else(|| Some(Square::parse(&id)?.centre()))
    };
    let locate_geometry = || {
        batch
            .geometries
            .get(row)?
            .as_ref()?
            .find_position(source.schema().map.as_ref()?.crs.as_ref()?)
    };
    let home = (columns
        .coordinates
        .map(|names| names.map(get_number))
        .filter(|home| !home[0].is_nan() || !home[1].is_nan()))
    .or_else(locate_square)
    .or_else(locate_geometry)
    .filter(|[longitude, latitude]| longitude.abs() <= 180.0 && latitude.abs() <= 90.0);
    let home = home.ok_or_else(|| {
        let find_invalid = |[longitude, latitude]: [&'a str; 2]| if get_number(longitude).abs() <= 180.0 { latitude } else { longitude };
        let column = columns.coordinates.map(find_invalid).or(columns.square).unwrap_or(columns.name);
        (column, "the home has no valid position. Give decimal degrees, or a grid reference or site in a `home` column".into())
    })?;
    let radius = get_text(batch, columns.radius.0, row)
        .and_then(|text| parse_radius(&text, columns.radius.1));
    let radius = radius.ok_or((
        columns.radius.0,
        "the radius is missing or is not a distance. Give a number of kilometres, 0 or more".into(),
    ))?;
    let visits = get_number(columns.visits);
    if visits.fract() != 0.0 || visits < 0.0 {
        return Err((
            columns.visits,
            "the number of visits is missing or is not a count. Give a whole number, 0 or more"
                .into(),
        ));
    }
    let periods = list_period_texts(batch, columns, row)
        .into_iter()
        .map(|texts| parse_period(texts, order));
    Ok(VolunteerRow {
        name,
        home,
        radius,
        max_visits: visits as u32,
        periods: Periods(periods.collect::<std::result::Result<_, _>>()?),
    })
}

/// The volunteers, in the natural order of their names.
pub fn read_volunteers(
    source: &TableSource,
    candidates: &Candidates,
    notes: &mut Vec<Message>,
) -> Result<Vec<VolunteerRow>> {
    let columns = VolunteerColumns::find(source)?;
    let requests = columns.list_requests();
    let mut batches = Vec::new();
    source.for_each_batch(&requests, |batch: Batch| {
        batches.push(batch);
        Ok::<_, Error>(())
    })?;
    let rows = (batches
        .iter()
        .flat_map(|batch| (0..batch.table.rows()).map(move |row| (batch, row))))
    .filter(|&(batch, row)| {
        requests
            .iter()
            .any(|(column, _)| get_text(batch, column, row).is_some())
    });
    if rows.clone().nth(MAX_VOLUNTEER_COUNT).is_some() {
        return Err(source
            .error(format!(
                "it has more than {MAX_VOLUNTEER_COUNT} rows. Plan each region apart"
            ))
            .into());
    }
    let texts = rows
        .clone()
        .flat_map(|(batch, row)| list_period_texts(batch, &columns, row));
    let order = infer_common_date_order(texts.flatten().flatten().map(|(_, text)| text));
    let cell_error = source.make_cell_error_builder();
    let (mut volunteers, mut names) = (Vec::new(), NameIndex::default());
    for (batch, row) in rows {
        let reject = |(column, problem): CellProblem| {
            Error::from(cell_error(batch.row_numbers[row], column, &problem))
        };
        let volunteer =
            parse_row(source, (batch, row), &columns, order, candidates).map_err(reject)?;
        if names.add(&volunteer.name) as usize != volunteers.len() {
            let problem = format!(
                "an earlier row also names `{:.60}`. Give each person one row, with several periods in a `dates` column",
                volunteer.name
            );
            return Err(reject((columns.name, problem)));
        }
        volunteers.push(volunteer);
    }
    if volunteers.is_empty() {
        return Err(source.error("there are no rows below the header").into());
    }
    let unused_columns = Vec::from_iter(
        source
            .column_names()
            .filter(|name| requests.iter().all(|request| request.0 != *name)),
    );
    if !unused_columns.is_empty() && source.schema().map.is_none() {
        notes.push(message!(
            "These columns of {} were not used: {}.",
            source.name(),
            format_some_names(&unused_columns)
        ));
    }
    volunteers.sort_by(|a, b| hectad_records::compare_natural(&a.name, &b.name));
    let distant_volunteers = Vec::from_iter(
        volunteers
            .iter()
            .filter(|person| person.radius > MAX_PLAUSIBLE_RADIUS_METRES)
            .map(|person| &person.name),
    );
    if !distant_volunteers.is_empty() {
        notes.push(message!(
            "The radius is over 1,000 km for {}. If it is in metres, name its column `radius_m`.",
            format_some_names(&distant_volunteers)
        ));
    }
    Ok(volunteers)
}
