//! Groups buffered records into visits: resolves species and sites, sorts, and adds covariates.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;

use hectad_data::{Column, Message, Sites, Table, message};
use rayon::prelude::*;

use super::buffer::{Checklist, EFFORT_COVARIATES, Record, RecordBuffer, RecordStatus};
use super::lists::SpeciesLists;
use super::scopes::{SCOPE_COLUMN, TaxonomicScopes};
use super::sites::{NamedSites, drop_outliers};
use super::taxon_groups::{GROUP_COLUMNS, TaxonGroups};
use super::trials::SURVEY_VISITS_PER_ABSENCE;
use crate::dataset_builder::DatasetBuilder;
use crate::date::{memoise_by_day, to_date};
use crate::error::quote_value;
use crate::grid_assigner::GridAssigner;
use crate::group_values::VisitGroups;
use crate::name_variants::MergedNames;
use crate::names::{MISSING_ID, count_ids, invert_permutation, remap_id};
use crate::recorders::RecorderIds;
use crate::row_audit::{DropReason, RowAuditBuilder};
use crate::runs::{
    aggregate_runs, find_conflict, find_key_run_starts, find_run_starts, find_site_season_starts,
    iterate_runs,
};
use crate::summary::compute_season_efforts;
use crate::synonyms::Synonyms;
use crate::taxon::merge_species;
use crate::{Error, ReadOptions, Result, Species, recorders};

/// Resolves written names to species, and drops the records that are not identified to species.
fn resolve_species(buffer: &mut RecordBuffer, synonyms: &Synonyms) -> Vec<String> {
    let written_names = &buffer.species;
    let row_counts = count_ids(
        buffer.records.iter().map(|record| record.species),
        written_names.len(),
    );
    let species: Vec<Option<String>> = (written_names.names().zip(&buffer.name_kinds))
        .map(|(name, &kind)| synonyms.resolve_species(name, kind))
        .collect();
    let MergedNames { names, ids } = merge_species(&species, &row_counts);
    let mut audit = RowAuditBuilder::default();
    audit.merge(std::mem::take(&mut buffer.audit), &ids);
    for ((name, &id), &rows) in written_names.names().zip(&ids).zip(&row_counts) {
        if id == MISSING_ID {
            audit.drop_rows(DropReason::NotSpeciesLevel, MISSING_ID, rows, name);
        }
    }
    buffer.audit = audit;
    buffer.records.retain_mut(|record| {
        record.species = remap_id(&ids, record.species);
        record.species != MISSING_ID || record.status >= RecordStatus::CompleteSurvey
    });
    names
}

/// Replaces interner ids of recorder values, which depend on the thread schedule, by indices into
/// the sorted values. Returns those values.
fn sort_recorder_values(buffer: &mut RecordBuffer) -> Vec<String> {
    let value_ids = buffer.records.iter().map(|record| record.recorder);
    let row_counts = count_ids(value_ids, buffer.recorders.len());
    let MergedNames { names, ids } =
        MergedNames::from_levels(buffer.recorders.names().zip(row_counts).map(Some));
    for record in &mut buffer.records {
        record.recorder = remap_id(&ids, record.recorder);
    }
    names
}

/// Renumbers checklists by start time. One without a time gets a pseudo-random time of day.
fn sort_checklists(buffer: &mut RecordBuffer) {
    let checklists = &buffer.checklists;
    if checklists.is_empty() {
        return;
    }
    let get_start_key = |checklist: &Checklist| {
        let second_of_day = checklist
            .start_second
            .unwrap_or((checklist.tie_breaker % 86_400) as u32);
        (second_of_day, checklist.tie_breaker)
    };
    let mut order: Vec<u32> = (0..checklists.len() as u32).collect();
    order.par_sort_unstable_by_key(|&id| get_start_key(&checklists[id as usize]));
    let ranks = invert_permutation(&order);
    buffer.checklists = order.iter().map(|&id| checklists[id as usize]).collect();
    (buffer.records.iter_mut())
        .for_each(|record| record.checklist = remap_id(&ranks, record.checklist));
}

/// Integer sort keys for a record's visit and species.
#[inline]
fn compute_sort_key(record: &Record) -> (u128, u32) {
    let day = u128::from(record.day.cast_unsigned() ^ 1 << 31);
    let visit = u128::from(record.site) << 64 | day << 32 | u128::from(record.checklist);
    (visit, record.species)
}

/// Drops the sorted records that another file has too. For each recorder, the file with most copies
/// keeps them. A record with no known recorder is a copy of anyone's in another file.
fn drop_duplicates(buffer: &mut RecordBuffer, species: &[String], recorder_ids: &[RecorderIds]) {
    let mut duplicate_counts = vec![0; species.len() + 1];
    let get_recorder = |record: &Record| {
        let is_known = recorder_ids
            .get(record.recorder as usize)
            .is_some_and(|person_ids| !person_ids.is_empty());
        is_known.then_some(record.recorder)
    };
    let find_largest_file = |records: &[Record]| {
        let file_groups = records.chunk_by(|a, b| a.file_index == b.file_index);
        file_groups
            .map(|records| (records.len(), records[0].file_index))
            .max()
            .unwrap_or_default()
    };
    let mut drop_record = |record: &mut Record| {
        duplicate_counts[species.len().min(record.species as usize)] +=
            u64::from(record.is_source_row);
        record.is_source_row = false;
    };
    for equal_keys in buffer
        .records
        .chunk_by_mut(|a, b| compute_sort_key(a) == compute_sort_key(b))
    {
        equal_keys.sort_unstable_by_key(|record| (record.status, record.file_index));
        for copies in equal_keys.chunk_by_mut(|a, b| a.status == b.status) {
            // At least as many records are distinct as any one file has.
            let (mut unmatched_count, largest_file) = find_largest_file(copies);
            copies.sort_unstable_by_key(|record| {
                (
                    Reverse(get_recorder(record)),
                    record.file_index,
                    !record.is_source_row,
                )
            });
            for by_recorder in copies.chunk_by_mut(|a, b| get_recorder(a) == get_recorder(b)) {
                let (retained_count, retained_file) = match get_recorder(&by_recorder[0]) {
                    Some(_) => find_largest_file(by_recorder),
                    None => (unmatched_count, largest_file),
                };
                unmatched_count = unmatched_count.saturating_sub(retained_count);
                by_recorder.sort_by_key(|record| record.file_index != retained_file);
                by_recorder
                    .iter_mut()
                    .skip(retained_count)
                    .for_each(&mut drop_record);
            }
        }
    }
    for (id, rows) in (0..species.len() as u32)
        .chain([MISSING_ID])
        .zip(duplicate_counts)
    {
        buffer.audit.drop_rows(DropReason::Duplicate, id, rows, "");
    }
}

/// Groups the buffered records into visits. `covariate_names` names their covariate columns.
pub(crate) fn assemble_lists(
    mut buffer: RecordBuffer,
    covariate_names: &[String],
    no_trials_reason: Option<&str>,
    assigner: &GridAssigner,
    synonyms: &Synonyms,
    options: &ReadOptions,
) -> Result<DatasetBuilder<SpeciesLists>> {
    let species = resolve_species(&mut buffer, synonyms);
    let mut notes = Vec::new();
    let named_sites = NamedSites::resolve(&mut buffer, &mut notes);
    let (recorder_ids, recorder_names) =
        recorders::parse_recorders(&sort_recorder_values(&mut buffer));
    sort_checklists(&mut buffer);
    buffer.records.par_sort_unstable_by_key(compute_sort_key);
    let (covariate_names, taxon_groups) =
        match covariate_names.strip_suffix(&GROUP_COLUMNS.map(String::from)) {
            Some(names) => (
                names,
                TaxonGroups::resolve(&mut buffer, species.len(), options)?,
            ),
            None => (covariate_names, TaxonGroups::default()),
        };
    notes.extend(taxon_groups.format_note());
    if buffer.records.iter().any(|record| record.file_index > 0) {
        drop_duplicates(&mut buffer, &species, &recorder_ids);
    }
    let find_visit_starts = |records: &[Record]| {
        find_run_starts(records.len(), |a, b| {
            compute_sort_key(&records[a]).0 == compute_sort_key(&records[b]).0
        })
    };
    let mut visit_starts = find_visit_starts(&buffer.records);
    notes.extend(drop_outliers(
        &mut buffer,
        &visit_starts,
        &named_sites,
        assigner,
        options,
    ));
    let records = &buffer.records;
    if visit_starts.last() != Some(&(records.len() as u32)) {
        visit_starts = find_visit_starts(records);
    }
    let mut lists = SpeciesLists {
        observations: vec![Vec::new(); species.len()],
        participant_starts: vec![0],
        recorder_names,
        taxon_groups: taxon_groups.into(),
        no_trials_reason: no_trials_reason.map(String::from),
        covariates: Table::new(visit_starts.len() - 1),
        ..SpeciesLists::default()
    };
    let (mut ids, mut site_keys, mut scratch) = (Vec::new(), Vec::new(), Vec::new());
    let days = iterate_runs(&visit_starts).map(|run| records[run.start].day);
    let mut find_season_and_day =
        memoise_by_day(days, |day| options.season_start.find_season_and_day(day));
    for run in iterate_runs(&visit_starts) {
        let Record { site, day, .. } = records[run.start];
        if run.start == 0 || records[run.start - 1].site != site {
            ids.push(named_sites.format_id(site, assigner));
            site_keys.push(site);
        }
        let (season, day_in_season) = find_season_and_day(day);
        let (site, day) = (ids.len() as u32 - 1, (season, day_in_season as u16));
        lists.add_visit(site, day, &records[run], &recorder_ids, &mut scratch);
    }
    lists.sort_participants();
    notes.extend(mark_complete_surveys(records, &visit_starts, &mut lists));
    let get_checklist =
        |run: std::ops::Range<usize>| buffer.checklists.get(records[run.start].checklist as usize);
    for (index, name) in EFFORT_COVARIATES.iter().enumerate() {
        if buffer
            .checklists
            .iter()
            .any(|list| !list.effort[index].is_nan())
        {
            let effort = iterate_runs(&visit_starts)
                .map(|run| get_checklist(run).map_or(f64::NAN, |list| list.effort[index]));
            lists.covariates.insert(name, effort.collect::<Vec<f64>>());
        }
    }

    let mut sites = Sites {
        covariates: Table::new(ids.len()),
        ids: ids.into(),
        by_season: None,
    };
    notes.extend(lists.format_first_of_month_note());
    let rows: Vec<u32> = records
        .iter()
        .map(|record| record.covariate_row)
        .take_while(|_| !covariate_names.is_empty())
        .collect();
    for (name, builder) in covariate_names
        .iter()
        .zip(std::mem::take(&mut buffer.covariate_builders))
    {
        let (column, non_numeric_cell) = builder.finish();
        if let Some(non_numeric_cell) = non_numeric_cell {
            let problem = message!("{}: {}", quote_value(name), non_numeric_cell.problem);
            if non_numeric_cell.affects_model(name, options) {
                return Err(Error::Input(message!("column {}", problem)));
            }
            notes.push(message!("Column {}. The column was read as text.", problem));
        }
        let column = column.take(&rows);
        if name == SCOPE_COLUMN {
            let list_visits = |id: usize| {
                lists.observations[id]
                    .iter()
                    .map(|entry| entry.visit)
                    .collect()
            };
            lists.scopes = TaxonomicScopes::new(
                &aggregate_runs(&column, &visit_starts).0,
                &species,
                list_visits,
            );
            notes.push("An event is a trial only for the species in its taxonomic scope, and only if that scope is fully reported.".into());
            continue;
        }
        notes.extend(add_covariate(
            name,
            &column,
            &visit_starts,
            &mut lists,
            &mut sites,
            options,
        ));
    }

    let source_records = records.iter().filter(|record| record.is_source_row);
    let rows_used = source_records.clone().count() as u64;
    let presence_records = source_records.filter(|record| record.status == RecordStatus::Present);
    let record_counts = count_ids(presence_records.map(|record| record.species), species.len());
    let observed_species = (0..species.len()).filter(|&id| !lists.observations[id].is_empty());
    let summarise_species = |id: usize| {
        let detection_sites = lists
            .list_detection_visits(id)
            .map(|visit| lists.site[visit as usize]);
        let counts = Species::new(
            &species[id],
            record_counts[id],
            &Vec::from_iter(detection_sites),
        );
        let taxon_group = lists.taxon_groups.get_name(id).map(String::from);
        (
            Species {
                taxon_group,
                ..counts
            },
            id,
        )
    };
    let list_detections = |id| {
        lists
            .list_detection_visits(id)
            .map(move |visit| (id, visit))
    };
    let detections = observed_species
        .clone()
        .flat_map(list_detections)
        .map(|(id, visit)| (id, lists.season[visit as usize], 1));
    let site_season_starts = find_site_season_starts(&lists.site, &lists.season);
    Ok(DatasetBuilder {
        species: observed_species.map(summarise_species).collect(),
        season_efforts: compute_season_efforts(
            &site_season_starts,
            |visit| lists.season[visit],
            detections,
        ),
        audit: buffer.audit.build(rows_used, &species),
        is_gridded: named_sites.names.is_empty(),
        positions: named_sites.into_positions(&site_keys, assigner),
        sites,
        notes,
        visit_data: lists,
    })
}

/// A file that often reports empty lists reports its visits whatever they found, so all its visits
/// are complete surveys. Returns a note if any file does.
fn mark_complete_surveys(
    records: &[Record],
    visit_starts: &[u32],
    lists: &mut SpeciesLists,
) -> Option<Message> {
    let is_empty_list = |record: &&Record| record.status == RecordStatus::EmptyList;
    let files = BTreeSet::from_iter(
        records
            .iter()
            .filter(is_empty_list)
            .map(|record| record.file_index),
    );
    let mut has_survey = false;
    for file in files {
        let visits = iterate_runs(visit_starts)
            .map(|run| &records[run])
            .enumerate();
        let visits =
            visits.filter(|(_, records)| records.iter().any(|record| record.file_index == file));
        let empty_lists = visits.clone().filter(|(_, records)| {
            records
                .iter()
                .filter(is_empty_list)
                .any(|record| record.file_index == file)
        });
        if empty_lists.count() * SURVEY_VISITS_PER_ABSENCE >= visits.clone().count() {
            visits.for_each(|(visit, _)| lists.is_complete[visit] = true);
            has_survey = true;
        }
    }
    has_survey.then(|| {
        "Visits that found nothing are reported, so every visit is a trial for every species."
            .into()
    })
}

/// Makes a column of sorted records a covariate of sites, or else of visits. Returns notes.
fn add_covariate(
    name: &str,
    record_values: &Column,
    visit_starts: &[u32],
    lists: &mut SpeciesLists,
    sites: &mut Sites,
    options: &ReadOptions,
) -> Vec<Message> {
    let (visit_values, conflict) = aggregate_runs(record_values, visit_starts);
    // A column that often differs within visits describes records, as sex or life stage does.
    let has_conflict = |run: &Range<usize>| find_conflict(record_values, run.clone()).is_some();
    let list_multi_record_visits = || iterate_runs(visit_starts).filter(|run| run.len() > 1);
    if conflict.is_some()
        && !options.requests_column(name)
        && list_multi_record_visits().filter(has_conflict).count() * 20
            > list_multi_record_visits().count()
    {
        return Vec::new();
    }
    let mut notes = Vec::new();
    let by_site = VisitGroups {
        starts: &find_key_run_starts(&lists.site),
        lacks_outcome: &[],
    };
    match by_site
        .find_group_values(&visit_values)
        .or_else(|| by_site.find_majority_values(&visit_values))
    {
        Some(site_column) => {
            notes.extend(site_column.format_note(name, "site", &sites.ids, options));
            sites.covariates.insert(name, site_column.values);
        }
        None => lists.covariates.insert(name, visit_values),
    }
    notes.extend(conflict.map(|rows| {
        let visit = visit_starts.partition_point(|&start| start as usize <= rows[0]) - 1;
        message!(
            "{} differs between the records of some visits, as at {} on {}. \
             Each such visit takes the {}.",
            quote_value(name),
            quote_value(&sites.ids[lists.site[visit] as usize]),
            to_date(lists.date[visit]),
            record_values
                .numbers()
                .map_or("commonest value", |_| "mean")
        )
    }));
    notes
}
