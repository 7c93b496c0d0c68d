//! Parsing of one row into a record, or into a reason to drop it.

use std::rc::Rc;

use hectad_data::earth::METRES_PER_DEGREE;

use super::buffer::{Record, RecordBuffer, RecordStatus};
use super::parser::RecordParser;
use super::status::{
    is_captive, is_certain, is_doubtful_qualifier, is_rejection, is_unsurveyed, is_zero_count,
    parse_explicit_presence, parse_presence,
};
use super::worker::ParserWorker;
use crate::date::{
    DateParser, DayNumber, ParsedDate, convert_to_local_day, day_from_ordinal, day_from_parts,
    parse_month_name, parse_time_of_day, parse_utc_offset,
};
use crate::grid_assigner::{Position, SiteKey, encode_named_site, is_outside_bbox};
use crate::input::{NumberStyle, Row};
use crate::names::{MISSING_ID, equals_any, parse_bool, starts_with_any};
use crate::role::normalise_header;
use crate::row_audit::DropReason;
use crate::taxon::{is_empty_list_marker, is_species_rank};
use crate::{Projection, Role};

/// The radius of the cell within which iNaturalist moves an obscured record.
const OBSCURED_RADIUS_METRES: f64 = 29_000.0;

/// The reason that a row yields no record.
#[derive(Debug, Clone, Copy)]
pub(crate) enum RowRejection<'a> {
    /// The row is dropped. Holds the reason, the offending value and the role of its column.
    Dropped(DropReason, &'a str, Role),
    /// The row is deferred until the file's date order is known.
    AmbiguousDate,
}

pub(crate) type RowResult<'a, T> = std::result::Result<T, RowRejection<'a>>;

pub(crate) fn reject_row<'a, T>(reason: DropReason, example: &'a str) -> RowResult<'a, T> {
    Err(RowRejection::Dropped(reason, example, Role::Species))
}

/// Converts a latitude and longitude on `datum` to WGS84.
#[inline]
fn convert_datum(position: Position, datum: Option<&str>) -> RowResult<'_, Position> {
    /// Parts of the names of datums that are within a few metres of WGS84, or of no statement.
    const EQUIVALENT_NAMES: &str = "84 4326 etrs euref sweref nad83 nad1983 northamericandatum1983 gda sirgas grs80 nzgd2000 jgd20 itrf unknown notrecorded";
    const EPSG_CODES: [(&str, u16); 6] = [
        ("osgb", 4277),
        ("ed50", 4230),
        ("ed1950", 4230),
        ("tokyo", 4301),
        ("nad27", 4267),
        ("agd66", 4202),
    ];
    let (Position::Degrees(point), Some(datum)) =
        (position, datum.filter(|&datum| datum != "WGS84"))
    else {
        return Ok(position);
    };
    let key = normalise_header(datum);
    let named_code = EPSG_CODES
        .iter()
        .find(|(name, _)| key.starts_with(name))
        .map(|&(_, code)| code);
    let code = named_code.or_else(|| key.rsplit("epsg").next()?.parse().ok());
    if code.is_none()
        && !key.starts_with("agd")
        && EQUIVALENT_NAMES.split(' ').any(|name| key.contains(name))
    {
        return Ok(position);
    }
    // A projected system here describes the original coordinates, not those in degrees.
    let convert_position =
        |projection: Rc<Projection>| match projection.is_geographic() && code != Some(4326) {
            true => projection.unproject(point),
            false => Some(point),
        };
    let point = code
        .and_then(Projection::from_verified_epsg)
        .and_then(convert_position);
    point.map_or_else(
        || reject_row(DropReason::UnknownDatum, datum),
        |point| Ok(Position::Degrees(point)),
    )
}

impl RecordParser<'_> {
    /// Most roles have no column, and inlining makes those lookups almost free.
    #[inline(always)]
    pub fn get_cell<'r>(&self, row: Row<'r>, role: Role) -> Option<&'r str> {
        row.value(self.roles.get(role)?)
    }

    #[inline(always)]
    fn is_flag_set(&self, row: Row, role: Role) -> bool {
        self.get_cell(row, role).and_then(parse_bool) == Some(true)
    }

    /// The row's date, with the second of the day if it has a time.
    #[inline]
    pub fn parse_date<'r>(
        &self,
        row: Row<'r>,
        dates: &mut DateParser,
    ) -> RowResult<'r, (DayNumber, Option<u32>)> {
        let text = self.get_cell(row, Role::Date).unwrap_or("");
        let parsed_date = match self.parse_local_date(row, text, dates) {
            ParsedDate::Missing => self.parse_split_date(row),
            parsed_date => parsed_date,
        };
        let reject_date = |reason| Err(RowRejection::Dropped(reason, text, Role::Date));
        let (day, second_of_day) = match parsed_date {
            ParsedDate::Day(day, second_of_day) => (day, second_of_day),
            ParsedDate::Ambiguous => return Err(RowRejection::AmbiguousDate),
            ParsedDate::Missing => return reject_date(DropReason::NoDate),
            ParsedDate::Vague => return reject_date(DropReason::VagueDate),
            ParsedDate::Unreadable => return reject_date(DropReason::UnreadableDate),
        };
        if let Some(kind) = self.get_cell(row, Role::DateType)
            && !equals_any(kind, &["d", "dd", "day"])
        {
            return reject_date(DropReason::VagueDate);
        }
        if let Some(end) = self.get_cell(row, Role::EndDate).filter(|&end| end != text) {
            match self.parse_local_date(row, end, dates) {
                ParsedDate::Day(last_day, _) if last_day == day => {}
                ParsedDate::Missing => {}
                ParsedDate::Ambiguous => return Err(RowRejection::AmbiguousDate),
                _ => return reject_date(DropReason::VagueDate),
            }
        }
        Ok((day, second_of_day))
    }

    /// Parses `text`. A UTC timestamp takes the date at the row's longitude, except at 00:00:00,
    /// which is how portals write a date without a time.
    #[inline]
    fn parse_local_date(&self, row: Row, text: &str, dates: &mut DateParser) -> ParsedDate {
        let parsed_date = dates.parse(text);
        if let ParsedDate::Day(day, Some(second_of_day @ 1..)) = parsed_date
            && self.converts_utc
            && parse_utc_offset(text) == Some(0)
            && let Ok(position) = self
                .assigner
                .parse_position(|role| self.get_cell(row, role), self.number_style)
            && let Some([longitude, _]) = self.assigner.convert_to_degrees(position)
        {
            let local_day = convert_to_local_day(day, second_of_day, longitude);
            dates.has_local_dates |= local_day != day;
            return ParsedDate::Day(local_day, Some(second_of_day));
        }
        parsed_date
    }

    fn parse_split_date(&self, row: Row) -> ParsedDate {
        let parse_part = |role| {
            let text = self.get_cell(row, role).filter(|&text| text != "0")?;
            let number = self
                .number_style
                .parse(text)
                .filter(|value| value.fract() == 0.0)
                .map(|value| value as i32);
            Some(number.or_else(|| parse_month_name(text).filter(|_| role == Role::Month)))
        };
        if self.roles.has(Role::DayOfYear) {
            let end = self
                .end_day_of_year_column
                .and_then(|column| row.value(column));
            return match [Role::Year, Role::DayOfYear].map(parse_part) {
                [None, _] => ParsedDate::Missing,
                [_, None] => ParsedDate::Vague,
                _ if end.is_some() && end != self.get_cell(row, Role::DayOfYear) => {
                    ParsedDate::Vague
                }
                [Some(Some(year)), Some(Some(ordinal))] => day_from_ordinal(year, ordinal)
                    .map_or(ParsedDate::Unreadable, |day| ParsedDate::Day(day, None)),
                _ => ParsedDate::Unreadable,
            };
        }
        match [Role::Year, Role::Month, Role::Day].map(parse_part) {
            [Some(Some(year)), Some(Some(month)), Some(Some(day))] => {
                day_from_parts(year, month, day)
                    .map_or(ParsedDate::Unreadable, |day| ParsedDate::Day(day, None))
            }
            [None, ..] => ParsedDate::Missing,
            [_, None, _] | [_, _, None] => ParsedDate::Vague,
            _ => ParsedDate::Unreadable,
        }
    }

    pub fn parse_time(&self, row: Row) -> Option<u32> {
        self.get_cell(row, Role::Time).and_then(parse_time_of_day)
    }

    #[inline]
    pub fn check_date_selected<'r>(&self, day: DayNumber) -> RowResult<'r, ()> {
        let options = self.options;
        let season = options
            .season
            .map_or(0, |_| options.season_start.find_season(day));
        options
            .find_exclusion_reason(season, Some(day))
            .map_or(Ok(()), |reason| reject_row(reason, ""))
    }

    #[inline]
    pub fn parse_site<'r>(
        &self,
        row: Row<'r>,
        buffer: &mut RecordBuffer,
    ) -> RowResult<'r, SiteKey> {
        let private_columns = self
            .private_coordinate_columns
            .filter(|columns| columns.iter().all(|&column| row.value(column).is_some()));
        let get_location_cell = |role| match (role, private_columns) {
            (Role::Longitude, Some([column, _])) | (Role::Latitude, Some([_, column])) => {
                row.value(column)
            }
            _ => self.get_cell(row, role),
        };
        let position = self
            .assigner
            .parse_position(get_location_cell, self.number_style)
            .map_err(|(reason, role)| {
                let example = get_location_cell(role).filter(|_| reason.is_unreadable());
                RowRejection::Dropped(reason, example.unwrap_or(""), role)
            });
        let position =
            position.and_then(|position| convert_datum(position, self.get_cell(row, Role::Datum)));
        if self
            .gbif_issue_column
            .is_some_and(|column| row.get(column).contains("COUNTRY_COORDINATE_MISMATCH"))
        {
            return reject_row(DropReason::CountryMismatch, "");
        }
        let is_obscured = private_columns.is_none() && self.is_flag_set(row, Role::Obscured);
        if self.options.bbox.is_some() && is_outside_bbox(&self.assigner, position?, self.options) {
            return reject_row(DropReason::OutsideBoundingBox, "");
        }
        if self.roles.has(Role::Site) {
            let get_fallback_name = || row.value(self.roles.fallback_site_column?);
            let Some(name) = self.get_cell(row, Role::Site).or_else(get_fallback_name) else {
                return reject_row(DropReason::NoLocation, "");
            };
            let position = position.ok().filter(|_| !is_obscured);
            let square =
                position.and_then(|position| self.assigner.assign_named_site_square(position));
            return Ok(encode_named_site(buffer.intern_location(name, square)));
        }
        let side = self.assigner.grid.side();
        if is_obscured && (side < OBSCURED_RADIUS_METRES || position.is_err()) {
            return reject_row(DropReason::Obscured, "");
        }
        let position = position?;
        let uncertainty = match private_columns {
            Some(_) => self
                .private_accuracy_column
                .and_then(|column| row.value(column)),
            None => self.get_cell(row, Role::Uncertainty),
        };
        let parse_metres = |text: &str| self.number_style.parse(text.trim_end_matches(['m', ' ']));
        // Rounding moves a coordinate by up to half the precision. A precision above 1 is invalid.
        let precision = self
            .get_cell(row, Role::Precision)
            .and_then(NumberStyle::parse_ungrouped);
        let rounding_metres = precision
            .filter(|&degrees| degrees <= 1.0)
            .map(|degrees| degrees * METRES_PER_DEGREE / 2.0);
        if !matches!(position, Position::GridReference(_))
            && (uncertainty.and_then(parse_metres) > Some(side) || rounding_metres > Some(side))
        {
            return reject_row(DropReason::LocationTooCoarse, "");
        }
        let square = self.assigner.assign_square(position);
        square
            .map(|square| self.assigner.encode_square(square))
            .or_else(|reason| reject_row(reason, ""))
    }

    /// Validates the row's site as [`RecordParser::parse_site`] does, without storing it.
    pub fn check_location<'r>(&self, row: Row<'r>) -> RowResult<'r, ()> {
        self.parse_site(row, &mut RecordBuffer::default()).map(drop)
    }

    #[inline]
    pub fn parse_status<'r>(&self, row: Row<'r>) -> RowResult<'r, RecordStatus> {
        let (status, count_text) = (
            self.get_cell(row, Role::Status),
            self.get_cell(row, Role::Count),
        );
        if status.is_some_and(is_unsurveyed)
            || count_text.is_some_and(is_unsurveyed)
            || status.is_none() && self.is_status_required
        {
            return reject_row(DropReason::NoOutcome, "");
        }
        let get_generic_status = || row.value(self.generic_status_column?);
        let is_present = match status.map(|text| parse_presence(text).ok_or(text)) {
            Some(Ok(is_present)) => is_present,
            _ if get_generic_status().is_some_and(is_rejection) => {
                return reject_row(DropReason::Rejected, "");
            }
            Some(Err(text)) => {
                return Err(RowRejection::Dropped(
                    DropReason::UnreadableStatus,
                    text,
                    Role::Status,
                ));
            }
            // An explicit absence counts even in a column that holds another kind of status.
            None => get_generic_status().and_then(parse_explicit_presence) != Some(false),
        };
        let is_zero = self.is_flag_set(row, Role::ZeroAbundance)
            || !(self.trusts_status && status.is_some())
                && count_text
                    .is_some_and(|count_text| is_zero_count(count_text, self.number_style));
        Ok(if is_present && !is_zero {
            RecordStatus::Present
        } else {
            RecordStatus::Absent
        })
    }

    /// Rejects a row that is not an accepted record of a wild, living species.
    #[inline]
    pub fn check_taxon<'r>(&self, row: Row<'r>) -> RowResult<'r, ()> {
        let name = self.get_cell(row, Role::Species);
        let get_full_name = || self.full_name_column.and_then(|column| row.value(column));
        match name.or_else(get_full_name) {
            None => reject_row(DropReason::NoSpecies, ""),
            Some(written_name)
                if name.is_none()
                    || !self.get_cell(row, Role::Rank).is_none_or(is_species_rank)
                    || self
                        .get_cell(row, Role::Qualifier)
                        .is_some_and(is_doubtful_qualifier) =>
            {
                reject_row(DropReason::NotSpeciesLevel, written_name)
            }
            _ if self
                .get_cell(row, Role::Verification)
                .is_some_and(is_rejection) =>
            {
                reject_row(DropReason::Rejected, "")
            }
            _ if self.get_cell(row, Role::Captive).is_some_and(is_captive) => {
                reject_row(DropReason::Captive, "")
            }
            _ => match self.basis_column.map(|column| row.get(column)) {
                Some(basis) if starts_with_any(basis, &["fossil"]) => {
                    reject_row(DropReason::Fossil, "")
                }
                Some(basis) if starts_with_any(basis, &["living"]) => {
                    reject_row(DropReason::Captive, "")
                }
                _ => Ok(()),
            },
        }
    }

    #[inline]
    pub fn intern_species(&self, row: Row, buffer: &mut RecordBuffer) -> u32 {
        (self.get_cell(row, Role::Species)).map_or(MISSING_ID, |name| buffer.species.intern(name))
    }

    /// Whether the row says that its visit found no species: by a word such as `NONE` for the
    /// species, or by an absence with no taxon at all.
    #[inline]
    fn is_empty_list(&self, row: Row) -> bool {
        match self
            .get_cell(row, Role::Species)
            .filter(|&name| name != "-")
        {
            Some(name) => is_empty_list_marker(name),
            None => {
                self.full_name_column
                    .and_then(|column| row.value(column))
                    .is_none()
                    && matches!(self.parse_status(row), Ok(RecordStatus::Absent))
            }
        }
    }

    /// A record of the row's species at a site and day, with its recorder and extra columns.
    #[inline]
    pub fn build_record(
        &self,
        row: Row,
        site: SiteKey,
        day: DayNumber,
        status: RecordStatus,
        buffer: &mut RecordBuffer,
    ) -> Record {
        for (builder, column) in buffer
            .covariate_builders
            .iter_mut()
            .zip(&self.covariate_columns)
        {
            builder.push(
                column.map_or("", |column| row.get(column)),
                self.number_style,
            );
        }
        buffer.covariate_row_count += 1;
        Record {
            site,
            day,
            checklist: MISSING_ID,
            species: match status {
                RecordStatus::EmptyList => MISSING_ID,
                _ => self.intern_species(row, buffer),
            },
            recorder: (self.get_cell(row, Role::Recorder)).map_or(MISSING_ID, |recorder_text| {
                buffer.recorders.intern(recorder_text)
            }),
            covariate_row: buffer.covariate_row_count - 1,
            file_index: self.file_index,
            status,
            is_source_row: true,
            is_certain: self
                .certainty_column
                .and_then(|column| row.value(column))
                .is_some_and(is_certain),
        }
    }

    /// Stores a row that has its own species, date and location.
    #[inline]
    pub fn add_record<'r>(&self, row: Row<'r>, worker: &mut ParserWorker) -> RowResult<'r, ()> {
        self.add_with_status(row, worker, || match self.is_empty_list(row) {
            true => Ok(RecordStatus::EmptyList),
            false => self.check_taxon(row).and_then(|()| self.parse_status(row)),
        })
    }

    /// Stores a row that has its own date and location, unless `parse_status` rejects it.
    #[inline]
    pub fn add_with_status<'r>(
        &self,
        row: Row<'r>,
        worker: &mut ParserWorker,
        parse_status: impl FnOnce() -> RowResult<'r, RecordStatus>,
    ) -> RowResult<'r, ()> {
        let (day, _) = self.parse_date(row, &mut worker.date_parser)?;
        self.check_date_selected(day)?;
        let status = parse_status()?;
        let site = self.parse_site(row, &mut worker.buffer)?;
        let record = self.build_record(row, site, day, status, &mut worker.buffer);
        worker.buffer.records.push(record);
        Ok(())
    }
}
