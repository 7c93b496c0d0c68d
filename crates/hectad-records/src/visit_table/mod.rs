//! Tables with one row for each visit and its outcome.

mod column_parser;
mod concatenation;
mod effort;
mod histories;
mod keys;
mod order;
mod row_selection;
mod split;

use std::ops::RangeInclusive;
use std::sync::Arc;

use hectad_data::{Column, Table, Trials};

pub(crate) use self::concatenation::concatenate_tables;
pub(crate) use self::histories::DetectionHistories;
use self::keys::RowKeys;
use self::row_selection::RowSelection;
use crate::column_roles::ColumnRoles;
use crate::dataset_builder::DatasetBuilder;
use crate::date::parse_season;
use crate::grid_assigner::GridAssigner;
use crate::input::SourceTable;
use crate::names::MISSING_ID;
use crate::recorders::parse_recorders;
use crate::records::is_certain;
use crate::row_audit::{DropReason, RowAuditBuilder};
use crate::runs::{as_factor, find_run_starts, find_site_season_starts, iterate_runs};
use crate::summary::compute_season_efforts;
use crate::synonyms::Synonyms;
use crate::{ReadOptions, Result, Role, RowAudit, SeasonEffort, Species, limits};

/// Resolves the date and season roles of a visit table, and removes the roles that it does not use.
pub(crate) fn resolve_roles(roles: &mut ColumnRoles, table: &Table) -> Result<()> {
    use Role::*;
    let is_mostly_within = |role, range: RangeInclusive<i32>| {
        let values = roles
            .get_column_name(role)
            .and_then(|name| table.get(name))
            .map(as_factor);
        values.is_some_and(|values| {
            let is_valid = Vec::from_iter(
                values
                    .levels
                    .iter()
                    .map(|level| level.parse().is_ok_and(|number| range.contains(&number))),
            );
            let cells = values
                .codes
                .iter()
                .filter_map(|&code| is_valid.get(code as usize));
            2 * cells.clone().filter(|&&is_valid| is_valid).count() > cells.count()
        })
    };
    let has_calendar_parts = [Year, Month, Day].iter().all(|&role| roles.has(role));
    let date_parts: &[Role] = match () {
        _ if roles.has(Date) => &[],
        _ if has_calendar_parts => &[Year, Month, Day],
        _ if is_mostly_within(DayOfYear, 1..=366)
            && is_mostly_within(Year, limits::VALID_YEARS) =>
        {
            &[Year, DayOfYear]
        }
        _ => &[],
    };
    let has_split_date = !date_parts.is_empty();
    if !has_split_date && !roles.has(Date) && !roles.has(Visit) && !roles.has(Month) {
        // A day of the year orders visits as well as a date does.
        roles.set(Date, roles.get(DayOfYear).or(roles.get(Day)));
    }
    if !roles.has(Visit) && !roles.has(Season) && !has_split_date {
        roles.set(Season, roles.get(Year));
    }
    // A single label that is not a number, such as `JU16`, only names the one season.
    if let Some(Column::Factor(labels)) = roles
        .get_column_name(Season)
        .and_then(|name| table.get(name))
        && matches!(&labels.levels[..], [label] if parse_season(label).is_none())
    {
        roles.set(Season, None);
    }
    roles.set(Certain, roles.find_certainty_column());
    let mut retained_roles = vec![
        Species, Site, Date, Time, Gridref, Latitude, Longitude, X, Y,
    ];
    retained_roles.extend([Recorder, Detected, Visit, Season, Certain]);
    retained_roles.extend(date_parts.iter().chain(&[Genus]));
    // Beside a month, `day` is the day of the month, which must not replace the derived `day`.
    retained_roles.extend((roles.has(Month) && roles.has(Date)).then_some(Day));
    roles.retain_roles(&retained_roles);
    if !roles.has(Date) && !roles.has(Visit) && !has_split_date {
        return Err(roles.make_missing_column_error("the visit's number or date", Visit));
    }
    roles.check_unique()
}

/// Indices of the columns to read as text, so that `1.10` and `1.1` stay different sites.
pub(crate) fn list_text_columns(roles: &ColumnRoles) -> Vec<usize> {
    [Role::Site, Role::Species]
        .into_iter()
        .filter_map(|role| roles.get(role))
        .collect()
}

/// Validates and sorts a visit table whose roles are resolved.
pub(crate) fn assemble_histories(
    mut columns: SourceTable,
    roles: &ColumnRoles,
    assigner: &GridAssigner,
    synonyms: &Synonyms,
    options: &ReadOptions,
) -> Result<DatasetBuilder<DetectionHistories>> {
    let mut keys = RowKeys::read(&columns, roles, assigner, synonyms, options)?;
    let order = order::sort_visits(&columns, roles, &mut keys)?;
    let audit = audit_rows(&columns, &keys);
    keys.apply_order(&order);
    let site_season_starts =
        (!keys.season.is_empty()).then(|| find_site_season_starts(&keys.site, &keys.season));
    let site_season_starts = site_season_starts.as_ref().unwrap_or(&order.site_starts);

    let table = std::mem::take(&mut columns.table);
    let certainty = roles
        .get_column_name(Role::Certain)
        .and_then(|name| table.get(name))
        .map(parse_certainty);
    let is_key = |name: &str| {
        let is_date = roles.get_column_name(Role::Date) == Some(name) && !keys.date.is_empty();
        let is_season = roles.get_column_name(Role::Season) == Some(name)
            && name.eq_ignore_ascii_case("season");
        let key_names =
            [Role::Site, Role::Species, Role::Detected].map(|role| roles.get_column_name(role));
        // The day of the month would hide the day of the season.
        is_date
            || is_season
            || (certainty.is_some() || roles.is_explicit(Role::Certain))
                && name.eq_ignore_ascii_case(Trials::CERTAIN)
            || key_names.contains(&Some(name))
            || roles.get_column_name(Role::Day) == Some(name)
    };
    let covariates: Vec<(String, Column)> = (table.columns().filter(|(name, _)| !is_key(name)))
        .map(|(name, column)| (name.to_owned(), column.clone()))
        .collect();
    let recorders = (roles.get_column_name(Role::Recorder))
        .and_then(|name| table.get(name))
        .map(as_factor);
    drop(table);
    let mut split = split::split_covariates(
        covariates,
        &order,
        site_season_starts,
        &keys,
        roles,
        options,
    );
    if let Some(flags) = certainty {
        split
            .visit_covariates
            .insert(Trials::CERTAIN, order.rows.select_column(flags));
    }

    let mut histories = DetectionHistories {
        species_rows: group_rows_by_species(&keys),
        site: keys.site.clone(),
        season: keys.season.clone(),
        detected: keys.detected.clone(),
        date: keys.date.clone(),
        visit_first_rows: match keys.species_names.len() > 1 {
            true => order::find_visit_first_rows(&keys),
            false => Vec::new(),
        },
        covariates: split.visit_covariates,
        recorder_codes: Arc::default(),
        recorder_ids: Vec::new(),
        recorder_names: Arc::default(),
        principal_recorders: Vec::new(),
        recorder_header: roles
            .get_column_name(Role::Recorder)
            .unwrap_or("")
            .to_owned(),
        time: Arc::default(),
    };
    if let Some(recorders) = recorders {
        histories.recorder_codes = order.rows.select(&recorders.codes);
        (histories.recorder_ids, histories.recorder_names) = parse_recorders(&recorders.levels);
        histories.choose_principal_recorders();
        histories.time = keys.compute_times();
    }
    let (species, season_efforts) =
        summarise_detections(&histories, &keys.species_names, site_season_starts);
    Ok(DatasetBuilder {
        species,
        season_efforts,
        audit,
        is_gridded: !roles.has(Role::Site),
        sites: split.sites,
        positions: keys.positions,
        notes: [columns.notes, keys.notes, split.notes].concat(),
        visit_data: histories,
    })
}

/// 1 for each cell that marks its record as certain, and 0 for any other.
fn parse_certainty(column: &Column) -> Column {
    let flags = match column {
        Column::Numbers(values) => {
            Vec::from_iter(values.iter().map(|&value| f64::from(value == 1.0)))
        }
        Column::Factor(factor) => {
            let levels = Vec::from_iter(factor.levels.iter().map(|level| is_certain(level.trim())));
            Vec::from_iter(
                factor
                    .codes
                    .iter()
                    .map(|&code| f64::from(levels.get(code as usize) == Some(&true))),
            )
        }
    };
    flags.into()
}

fn group_rows_by_species(keys: &RowKeys) -> Vec<RowSelection> {
    let (rows, species_count) = (keys.site.len(), keys.species_names.len().max(1));
    if species_count == 1 && keys.lacks_outcome.is_empty() {
        return vec![RowSelection::All(rows)];
    }
    let mut rows_by_species = vec![Vec::new(); species_count];
    for row in (0..rows).filter(|&row| keys.is_visit(row)) {
        rows_by_species[keys.species.get(row).map_or(0, |&id| id as usize)].push(row as u32);
    }
    rows_by_species
        .into_iter()
        .map(RowSelection::Indices)
        .collect()
}

/// The species that have a visit, each with its index, and the effort of each season.
fn summarise_detections(
    histories: &DetectionHistories,
    names: &[String],
    site_season_starts: &[u32],
) -> (Vec<(Species, usize)>, Vec<SeasonEffort>) {
    let (mut species, mut detections) = (Vec::new(), Vec::new());
    for (id, rows) in histories.species_rows.iter().enumerate() {
        let Some(first_row) = rows.iter().next() else {
            continue;
        };
        let detected = rows.select(&histories.detected);
        let detection_sites = select_detected(&rows.select(&histories.site), &detected);
        let records = detection_sites.len();
        if histories.season.is_empty() {
            detections.push((id, histories.get_season(first_row), records));
        } else {
            let seasons = select_detected(&rows.select(&histories.season), &detected);
            detections.extend(seasons.chunk_by(i32::eq).map(|run| (id, run[0], run.len())));
        }
        let name = names.get(id).map_or("", String::as_str);
        species.push((Species::new(name, records as u64, &detection_sites), id));
    }
    let season_efforts = match &histories.species_rows[..] {
        [RowSelection::All(_)] => compute_season_efforts(
            site_season_starts,
            |row| histories.get_season(row),
            detections,
        ),
        _ => {
            let visits = histories.list_visits();
            let starts = self::find_site_season_starts(&visits.site, &visits.season);
            compute_season_efforts(&starts, |visit| visits.season[visit], detections)
        }
    };
    (species, season_efforts)
}

/// Audits the rows. A row of a wide table is used if any of its visits is.
fn audit_rows(columns: &SourceTable, keys: &RowKeys) -> RowAudit {
    let rows = keys.detected.len();
    let mut audit = RowAuditBuilder::default();
    if keys.drop_reasons.is_empty()
        && keys.lacks_outcome.is_empty()
        && columns.source_rows.is_empty()
    {
        audit.read_count = rows as u64;
        return audit.build(rows as u64, &[]);
    }
    let get_source_row = |row: usize| (columns.source_rows[row], columns.find_file_index(row));
    let get_drop_reason = |row| {
        (keys.get_drop_reason(row)).or((!keys.is_visit(row)).then_some(DropReason::NoOutcome))
    };
    let mut used_count = 0;
    for run in iterate_runs(&find_run_starts(rows, |a, b| {
        !columns.source_rows.is_empty() && get_source_row(a) == get_source_row(b)
    })) {
        audit.read_count += 1;
        let species = keys.species.get(run.start).copied().unwrap_or(MISSING_ID);
        match run.map(get_drop_reason).min().flatten() {
            Some(reason) => audit.drop_rows(reason, species, 1, ""),
            None => used_count += 1,
        }
    }
    audit.build(used_count, &keys.species_names)
}

/// The `values` of the rows with a detection. It is branch-free, because outcomes are unpredictable.
fn select_detected<T: Copy + Default>(values: &[T], detected: &[bool]) -> Vec<T> {
    let detection_count: u32 = detected
        .iter()
        .map(|&is_detected| u32::from(is_detected))
        .sum();
    let mut selected_values = vec![T::default(); detection_count as usize + 1];
    let mut count = 0;
    for (&value, &is_detected) in values.iter().zip(detected) {
        selected_values[count] = value;
        count += usize::from(is_detected);
    }
    selected_values.truncate(count);
    selected_values
}
