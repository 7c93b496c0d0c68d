//! Camera traps: Camtrap DP, Wildlife Insights and camtrapR. Each occasion is a complete survey.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8};

use foldhash::HashMap;
use hectad_data::format::format_count_with_noun;
use hectad_data::{Message, message};

use super::camera_deployments::{DeploymentColumns, add_deployment, hash_name, parse_timestamp};
use super::camera_occasions::{
    CameraSession, Deployment, Timestamp, build_sessions, seconds_to_day,
};
use crate::column_roles::ColumnRoles;
use crate::date::SECONDS_PER_DAY;
use crate::format::Format;
use crate::input::{FileLocation, TableReader};
use crate::names::{MISSING_ID, equals_any, parse_bool};
use crate::records::{
    Checklist, IngestState, ParserInputs, Record, RecordParser, RowRejection, reject_row,
};
use crate::row_audit::DropReason;
use crate::{Error, Result, Role};

const DEFAULT_OCCASION_DAYS: u32 = 7;
/// Flags for the kinds of observation that an occasion has.
const HAS_CLASSIFIED: u8 = 1;
const HAS_UNCLASSIFIED: u8 = 2;

/// The deployments and observations that a `datapackage.json` names.
pub(crate) fn locate_tables(descriptor: &FileLocation) -> Result<Vec<FileLocation>> {
    let package: serde_json::Value = serde_json::from_str(&descriptor.read_descriptor()?)
        .map_err(|error| Error::in_file(descriptor, format!("is not valid JSON: {error}")))?;
    let locate_table = |name: &str| {
        let mut resources = package["resources"].as_array().into_iter().flatten();
        let path = resources
            .find(|resource| resource["name"] == name)
            .and_then(|entry| entry["path"].as_str());
        let problem = format!("gives no path for `{name}`, so it is no Camtrap DP package");
        descriptor.resolve_sibling(path.ok_or_else(|| Error::in_file(descriptor, problem))?)
    };
    ["deployments", "observations"]
        .into_iter()
        .map(locate_table)
        .collect()
}

/// Assigns the roles that have other names in camera tables.
pub(crate) fn assign_roles(roles: &mut ColumnRoles) {
    let assign_role = |roles: &mut ColumnRoles, role, names: &str| {
        let column = names.split(' ').find_map(|name| roles.find_column(name));
        if column.is_some() && !roles.is_explicit(role) {
            roles.set(role, column);
        }
    };
    if roles.format == Format::CamtrapDeployments {
        assign_role(
            roles,
            Role::Site,
            "locationID locationName placename station deploymentID",
        );
        assign_role(roles, Role::Date, "deploymentStart start setup_date");
        assign_role(roles, Role::EndDate, "deploymentEnd end retrieval_date");
        roles.fallback_site_column = roles.find_column("deploymentID");
    } else {
        assign_role(roles, Role::Site, "deploymentID station");
        assign_role(
            roles,
            Role::Date,
            "eventStart timestamp DateTimeOriginal start_time",
        );
        roles.retain_roles(&[
            Role::Species,
            Role::Genus,
            Role::Site,
            Role::Date,
            Role::Time,
            Role::Count,
        ]);
    }
}

/// The occasions of all sessions, to which observations are joined.
struct OccasionIndex {
    occasion_seconds: i64,
    deployments: Vec<Deployment>,
    sessions: Vec<CameraSession>,
    /// For each session, the index of its first occasion in `occasions`.
    first_occasions: Vec<usize>,
    /// The session and deployment indices for each join id.
    deployments_by_join_id: HashMap<u64, Vec<(usize, usize)>>,
    /// A record for each occasion, whether or not it is retained.
    occasions: Vec<Record>,
    observation_flags: Vec<AtomicU8>,
}

impl OccasionIndex {
    /// Adds a checklist to `state` for each occasion. `templates` holds each deployment's records.
    fn new(
        mut deployments: Vec<Deployment>,
        templates: &HashMap<u64, Vec<Record>>,
        occasion_seconds: i64,
        state: &mut IngestState,
    ) -> Self {
        let sessions = build_sessions(&mut deployments, occasion_seconds);
        let (mut first_occasions, mut by_join_id, mut occasions) =
            (Vec::new(), HashMap::<_, Vec<_>>::default(), Vec::new());
        for (session_index, session) in sessions.iter().enumerate() {
            first_occasions.push(occasions.len());
            for index in session.deployments.clone() {
                by_join_id
                    .entry(deployments[index].join_id)
                    .or_default()
                    .push((session_index, index));
            }
            let first_deployment = &deployments[session.deployments.start];
            for (start, &active_seconds) in (session.start.seconds..)
                .step_by(occasion_seconds as usize)
                .zip(&session.active_seconds)
            {
                let checklist = state.buffer.checklists.len() as u32;
                occasions.push(Record {
                    day: seconds_to_day(start),
                    checklist,
                    is_source_row: false,
                    ..templates[&first_deployment.unique_id][0]
                });
                state.buffer.checklists.push(Checklist {
                    start_second: Some(start.rem_euclid(SECONDS_PER_DAY) as u32),
                    tie_breaker: first_deployment.join_id,
                    effort: [active_seconds as f64 / 60.0, f64::NAN, f64::NAN, f64::NAN],
                    group_and_event_ids: [0; 2],
                });
            }
        }
        let observation_flags = occasions.iter().map(|_| AtomicU8::new(0)).collect();
        Self {
            occasion_seconds,
            deployments,
            sessions,
            first_occasions,
            deployments_by_join_id: by_join_id,
            occasions,
            observation_flags,
        }
    }

    /// The indices of the deployment and of the active occasion that contain `timestamp`.
    fn find_occasion(
        &self,
        candidates: &[(usize, usize)],
        timestamp: Timestamp,
    ) -> Option<(usize, usize)> {
        candidates.iter().find_map(|&(session_index, deployment)| {
            let session = &self.sessions[session_index];
            let occasion = session.find_occasion(
                &self.deployments[deployment],
                timestamp,
                self.occasion_seconds,
            )?;
            (session.active_seconds[occasion] > 0)
                .then_some((deployment, self.first_occasions[session_index] + occasion))
        })
    }

    fn read_observations(
        &self,
        table: TableReader,
        parser: &RecordParser,
        state: &mut IngestState,
    ) -> Result<()> {
        let [type_column, level_column, blank_column] =
            ["observationType", "observationLevel", "is_blank"]
                .map(|name| parser.roles.find_column(name).unwrap_or(usize::MAX));
        let has_events = Vec::from_iter(self.deployments.iter().map(|_| AtomicBool::new(false)));
        let (mut buffer, _) = parser.read_rows_collecting(
            table,
            state,
            |_| false,
            |row, worker| {
                let id = parser.get_cell(row, Role::Site).unwrap_or("");
                let Some(candidates) = self.deployments_by_join_id.get(&hash_name(id)) else {
                    return reject_row(DropReason::NoDeployment, id);
                };
                let mut timestamp = parse_timestamp(
                    parser.get_cell(row, Role::Date).unwrap_or(""),
                    Role::Date,
                    &mut worker.date_parser,
                )?;
                if let Some(second_of_day) = parser.parse_time(row).filter(|_| !timestamp.has_time)
                {
                    (timestamp.seconds, timestamp.has_time) =
                        (timestamp.seconds + i64::from(second_of_day), true);
                }
                let Some((deployment, occasion)) = self.find_occasion(candidates, timestamp) else {
                    return reject_row(DropReason::OutsideDeployment, "");
                };
                let (observation_type, is_event) = (
                    row.get(type_column),
                    !equals_any(row.get(level_column), &["media"]),
                );
                if equals_any(observation_type, &["unclassified"]) {
                    self.observation_flags[occasion].fetch_or(HAS_UNCLASSIFIED, Relaxed);
                    return reject_row(DropReason::Unclassified, "");
                }
                self.observation_flags[occasion].fetch_or(HAS_CLASSIFIED, Relaxed);
                if is_event {
                    has_events[deployment].store(true, Relaxed);
                }
                let name = parser.get_cell(row, Role::Species).unwrap_or("");
                let is_animal =
                    type_column == usize::MAX || equals_any(observation_type, &["animal"]);
                if !is_animal
                    || parse_bool(row.get(blank_column)) == Some(true)
                    || equals_any(name, &["homo sapiens", "human"])
                {
                    return reject_row(DropReason::NotAnimal, observation_type);
                }
                parser.check_taxon(row)?;
                parser.check_date_selected(self.occasions[occasion].day)?;
                let mut record =
                    parser.build_record(row, 0, 0, parser.parse_status(row)?, &mut worker.buffer);
                // Until the deployments with events are known, `day` holds the deployment's index and
                // `is_source_row` whether the observation is of an event.
                (record.checklist, record.covariate_row) = (occasion as u32, MISSING_ID);
                (record.day, record.is_source_row) = (deployment as i32, is_event);
                worker.buffer.records.push(record);
                Ok(())
            },
        )?;
        buffer.records.retain_mut(|record| {
            let is_duplicate =
                !record.is_source_row && has_events[record.day as usize].load(Relaxed);
            record.is_source_row = true;
            buffer.audit.drop_rows(
                DropReason::DuplicateMediaObservation,
                record.species,
                is_duplicate.into(),
                "",
            );
            !is_duplicate
        });
        state.buffer.merge_into_visits(buffer, &self.occasions);
        Ok(())
    }

    /// Stores the occasions that are surveys. Each deployment's row is used by its session's first
    /// such occasion, or else dropped.
    fn store_occasions(
        &self,
        mut templates: HashMap<u64, Vec<Record>>,
        parser: &RecordParser,
        state: &mut IngestState,
    ) {
        for (session, &first_occasion) in self.sessions.iter().zip(&self.first_occasions) {
            let (mut first_retained_outcome, mut drop_reason) = (None, DropReason::NoOutcome);
            for (index, _) in (first_occasion..)
                .zip(&session.active_seconds)
                .filter(|(_, seconds)| **seconds > 0)
            {
                let occasion = self.occasions[index];
                if let Err(RowRejection::Dropped(reason, ..)) =
                    parser.check_date_selected(occasion.day)
                {
                    drop_reason = reason;
                } else if self.observation_flags[index].load(Relaxed) == HAS_UNCLASSIFIED {
                    drop_reason = DropReason::Unclassified;
                } else {
                    first_retained_outcome.get_or_insert(occasion);
                    state.buffer.records.push(occasion);
                }
            }
            let deployments = self.deployments[session.deployments.clone()].iter();
            for template in deployments
                .flat_map(|deployment| templates.remove(&deployment.unique_id).unwrap_or_default())
            {
                match first_retained_outcome {
                    Some(Record {
                        site,
                        day,
                        checklist,
                        ..
                    }) => state.buffer.records.push(Record {
                        site,
                        day,
                        checklist,
                        ..template
                    }),
                    None => state.buffer.audit.drop_rows(drop_reason, MISSING_ID, 1, ""),
                }
            }
        }
    }
}

pub(crate) fn read_package(files: ParserInputs, state: &mut IngestState) -> Result<()> {
    let days = files[0]
        .1
        .options
        .occasion_days
        .unwrap_or(DEFAULT_OCCASION_DAYS);
    if days == 0 {
        return Err(Error::Settings(message!(
            "{} must be at least 1",
            Message::option("occasion-days")
        )));
    }
    let (deployment_files, observation_files): (Vec<_>, Vec<_>) = files
        .into_iter()
        .partition(|(_, parser)| parser.roles.format == Format::CamtrapDeployments);
    let (mut deployments, mut deployment_parser, mut periods) =
        (Vec::new(), None, HashMap::default());
    for (table, parser) in deployment_files {
        let columns = DeploymentColumns::new(&parser.roles);
        let (buffer, parsed_rows) = parser.read_rows_collecting(
            table,
            state,
            |_| false,
            |row, worker| add_deployment(&parser, &columns, row, worker),
        )?;
        let is_redefined = |deployment: &Deployment| {
            let period = (deployment.start.seconds, deployment.end.seconds);
            *periods.entry(deployment.join_id).or_insert(period) != period
        };
        if parser.roles.find_column("deploymentID").is_some()
            && parsed_rows.iter().any(is_redefined)
        {
            return Err(Error::in_file(
                &parser.roles.file,
                "two deployments have the same deploymentID; give each its own",
            ));
        }
        deployments.extend(parsed_rows);
        state.buffer.merge(buffer);
        deployment_parser = Some(parser);
    }
    let Some(deployment_parser) = deployment_parser else {
        let problem = "camera records do not show when each camera was running; give their deployments \
            (or the table of stations, or of daily operation) as well, or the package's folder";
        return Err(Error::in_file(observation_files[0].0.name(), problem));
    };
    let mut templates = HashMap::<u64, Vec<Record>>::default();
    let checklists = std::mem::take(&mut state.buffer.checklists);
    for record in std::mem::take(&mut state.buffer.records) {
        templates
            .entry(checklists[record.checklist as usize].tie_breaker)
            .or_default()
            .push(record);
    }
    let index = OccasionIndex::new(
        deployments,
        &templates,
        i64::from(days) * SECONDS_PER_DAY,
        state,
    );
    for (table, mut parser) in observation_files {
        parser.clear_covariates();
        index.read_observations(table, &parser, state)?;
    }
    index.store_occasions(templates, &deployment_parser, state);
    state.notes.push(message!(
        "Each deployment was cut into occasions of {}.",
        format_count_with_noun(days, "day")
    ));
    Ok(())
}
