//! Parsing of a camera-trap deployment table, one row at a time.

use super::camera_occasions::{Deployment, Timestamp};
use crate::column_roles::ColumnRoles;
use crate::date::{DateParser, ParsedDate, SECONDS_PER_DAY, parse_utc_offset};
use crate::input::Row;
use crate::names::{hash_text, normalise_name, parse_bool, splitmix64};
use crate::records::{
    Checklist, ParserWorker, RecordParser, RecordStatus, RowRejection, RowResult, reject_row,
};
use crate::row_audit::DropReason;
use crate::{Role, limits};

pub(super) fn parse_timestamp<'r>(
    text: &'r str,
    role: Role,
    dates: &mut DateParser,
) -> RowResult<'r, Timestamp> {
    let reason = match dates.parse(text) {
        ParsedDate::Day(day, second_of_day) => {
            let seconds = i64::from(day) * SECONDS_PER_DAY + i64::from(second_of_day.unwrap_or(0));
            return Ok(Timestamp {
                seconds,
                utc_offset: parse_utc_offset(text),
                has_time: second_of_day.is_some(),
            });
        }
        ParsedDate::Ambiguous => return Err(RowRejection::AmbiguousDate),
        ParsedDate::Missing => DropReason::NoDate,
        ParsedDate::Vague => DropReason::VagueDate,
        ParsedDate::Unreadable => DropReason::UnreadableDate,
    };
    Err(RowRejection::Dropped(reason, text, role))
}

pub(super) fn hash_name(name: &str) -> u64 {
    hash_text(&normalise_name(name))
}

/// Indices of the columns of a deployment table that have no role. A missing one is `usize::MAX`.
pub(super) struct DeploymentColumns {
    id: usize,
    camera: usize,
    timestamp_issues: usize,
    /// camtrapR's `Problem1_from` and `Problem1_to`, and so on.
    downtimes: Vec<[usize; 2]>,
}

impl DeploymentColumns {
    pub(super) fn new(roles: &ColumnRoles) -> Self {
        let find_downtime = |number| {
            Some([
                roles.find_column(&format!("Problem{number}_from"))?,
                roles.find_column(&format!("Problem{number}_to"))?,
            ])
        };
        let station = roles.find_column("station").or(roles.get(Role::Site));
        Self {
            id: roles
                .find_column("deploymentID")
                .or(station)
                .unwrap_or(usize::MAX),
            camera: roles.find_column("camera").unwrap_or(usize::MAX),
            timestamp_issues: roles.find_column("timestampIssues").unwrap_or(usize::MAX),
            downtimes: (1..).map_while(find_downtime).collect(),
        }
    }
}

/// Parses a deployment, and stores a record of its site and covariates under its unique id.
pub(super) fn add_deployment<'r>(
    parser: &RecordParser,
    columns: &DeploymentColumns,
    row: Row<'r>,
    worker: &mut ParserWorker,
) -> RowResult<'r, Deployment> {
    let mut parse = |text: Option<&'r str>, role| {
        parse_timestamp(text.unwrap_or(""), role, &mut worker.date_parser)
    };
    let start = parse(parser.get_cell(row, Role::Date), Role::Date)?;
    let end = parse(parser.get_cell(row, Role::EndDate), Role::EndDate)?;
    let mut downtimes = Vec::new();
    for &[from_column, to_column] in columns
        .downtimes
        .iter()
        .filter(|[from_column, _]| row.value(*from_column).is_some())
    {
        let end_time = row
            .value(to_column)
            .map_or(Ok(end), |text| parse(Some(text), Role::EndDate))?;
        downtimes.push([parse(row.value(from_column), Role::Date)?, end_time]);
    }
    let duration = end.convert_to_zone(start) - start.seconds;
    if parse_bool(row.get(columns.timestamp_issues)) == Some(true)
        || !(1..=limits::MAX_DEPLOYMENT_DAYS * SECONDS_PER_DAY).contains(&duration)
    {
        return reject_row(DropReason::UnreliableTimestamps, "");
    }
    let site = parser.parse_site(row, &mut worker.buffer)?;
    let join_id = hash_name(row.get(columns.id));
    let unique_id =
        splitmix64(join_id ^ splitmix64(hash_name(row.get(columns.camera)) ^ start.seconds as u64));
    let record = parser.build_record(
        row,
        site,
        0,
        RecordStatus::CompleteSurvey,
        &mut worker.buffer,
    );
    let checklist = Checklist {
        start_second: None,
        tie_breaker: unique_id,
        effort: [f64::NAN; 4],
        group_and_event_ids: [0; 2],
    };
    worker.buffer.push_with_checklist(record, checklist);
    let location_id = parser.get_cell(row, Role::Site).map_or(join_id, hash_name);
    Ok(Deployment {
        join_id,
        location_id,
        unique_id,
        start,
        end,
        downtimes,
    })
}
