//! Detection histories: a sorted visit table, from which each species' trials are built.

use std::sync::Arc;

use hectad_data::{Column, Sites, Source, Table, Trials};
use serde::{Deserialize, Serialize};

use super::row_selection::RowSelection;
use crate::SeasonStart;
use crate::date::{DayNumber, memoise_by_day};
use crate::names::{MISSING_ID, build_factor, count_ids, remap_id};
use crate::recorders::{
    RECORDER_COVARIATE, RecorderHistory, RecorderIds, insert_derived_covariate, is_supplied,
    rank_by_visit_count,
};
use crate::visits::VisitList;

/// The season of a table that names none.
pub(super) const DEFAULT_SEASON: i32 = 1;

/// Rows in order of site and time. A vector is empty where the table lacks its column.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct DetectionHistories {
    /// Each species' rows with an outcome.
    pub(super) species_rows: Vec<RowSelection>,
    pub(super) site: Arc<Vec<u32>>,
    pub(super) season: Arc<Vec<i32>>,
    pub(super) detected: Arc<Vec<bool>>,
    pub(super) date: Arc<Vec<Option<DayNumber>>>,
    /// The first row of each row's visit, where several species share visits.
    pub(super) visit_first_rows: Vec<u32>,
    #[serde(with = "crate::serialisation::table")]
    pub covariates: Table,
    /// Each row's index into the parsed recorder levels.
    pub(super) recorder_codes: Arc<Vec<u32>>,
    pub(super) recorder_ids: Vec<RecorderIds>,
    /// Name of each person; the levels of the `recorder` covariate.
    pub(super) recorder_names: Arc<Vec<String>>,
    /// For each of `recorder_ids`, the member with the highest visit count.
    pub(super) principal_recorders: Vec<u32>,
    /// Header of the recorder column.
    pub(super) recorder_header: String,
    /// Times that compare between sites, where there are recorders.
    pub(super) time: Arc<Vec<f64>>,
}

impl DetectionHistories {
    pub fn has_dates(&self) -> bool {
        !self.date.is_empty()
    }

    pub(super) fn get_season(&self, row: usize) -> i32 {
        self.season.get(row).copied().unwrap_or(DEFAULT_SEASON)
    }

    /// The date of each of a species' trials; nothing if the table has no dates.
    pub fn select_dates(&self, species: usize) -> Arc<Vec<Option<DayNumber>>> {
        self.species_rows[species].select(&self.date)
    }

    pub fn build_trials(&self, species: usize, sites: &Arc<Sites>, start: SeasonStart) -> Trials {
        let rows = &self.species_rows[species];
        let mut trials = Trials {
            sites: sites.clone(),
            site: Arc::unwrap_or_clone(rows.select(&self.site)),
            season: Arc::unwrap_or_clone(rows.select(&self.season)),
            detected: Arc::unwrap_or_clone(rows.select(&self.detected)),
            covariates: rows.select_table(&self.covariates),
            source: Source::Visits,
            ..Trials::default()
        };
        trials.season.resize(trials.site.len(), DEFAULT_SEASON);
        if self.has_dates() {
            let dates = self.select_dates(species);
            let mut find_season_and_day = memoise_by_day(dates.iter().flatten().copied(), |day| {
                start.find_season_and_day(day)
            });
            let find_day = |(date, &season): (&Option<DayNumber>, &i32)| match date
                .map(|day_number| (day_number, find_season_and_day(day_number)))
            {
                None => f64::NAN,
                Some((_, (date_season, day)))
                    if date_season == season || season == DEFAULT_SEASON =>
                {
                    day.into()
                }
                Some((date, _)) => start.find_day_in_season(season, date).into(),
            };
            let days = dates.iter().zip(&trials.season).map(find_day).collect();
            insert_derived_covariate(&mut trials, "day", days);
        }
        if !self.recorder_codes.is_empty() {
            self.build_recorder_history(rows)
                .insert_covariates(&mut trials, !self.time.is_empty());
            let replaces_column = self
                .recorder_header
                .eq_ignore_ascii_case(RECORDER_COVARIATE);
            if replaces_column || !is_supplied(&trials, RECORDER_COVARIATE) {
                let get_principal_recorder =
                    |row| remap_id(&self.principal_recorders, self.recorder_codes[row]);
                let codes = rows.iter().map(get_principal_recorder).collect();
                let recorders = build_factor(self.recorder_names.clone(), codes);
                trials.covariates.insert(RECORDER_COVARIATE, recorders);
            }
        }
        trials
    }

    /// The table's own `recorder` column for a species' trials, as written.
    pub fn get_recorder_column(&self, species: usize) -> Option<Column> {
        let mut columns = self.covariates.columns();
        let (_, column) = columns.find(|(name, _)| *name == RECORDER_COVARIATE)?;
        Some(self.species_rows[species].select_column(column.clone()))
    }

    /// Chooses each team's principal recorder by the visit counts of the current rows.
    pub(super) fn choose_principal_recorders(&mut self) {
        let rows = self.species_rows.iter().flat_map(RowSelection::iter);
        let recorder_ids = rows.filter_map(|row| {
            self.recorder_ids
                .get(*self.recorder_codes.get(row)? as usize)
        });
        let visit_counts = count_ids(recorder_ids.flatten().copied(), self.recorder_names.len());
        let rank_person = |person: &u32| rank_by_visit_count(&visit_counts, *person);
        let find_principal = |person_ids: &RecorderIds| {
            person_ids
                .iter()
                .copied()
                .min_by_key(rank_person)
                .unwrap_or(MISSING_ID)
        };
        self.principal_recorders = self.recorder_ids.iter().map(find_principal).collect();
    }

    fn build_recorder_history(&self, rows: &RowSelection) -> RecorderHistory {
        let list_person_ids = |row: usize| {
            let person_ids = self.recorder_ids.get(self.recorder_codes[row] as usize);
            person_ids.into_iter().flatten().copied()
        };
        let get_time = |row: usize| self.time.get(row).copied().unwrap_or(f64::NAN);
        let records = rows.iter().filter(|&row| self.detected[row]);
        let list_person_records = |row| {
            list_person_ids(row).map(move |person| (person, self.get_season(row), get_time(row)))
        };
        let mut history = RecorderHistory::new(records.flat_map(list_person_records));
        for row in rows.iter() {
            history.add_trial(
                list_person_ids(row),
                self.site[row],
                self.get_season(row),
                get_time(row),
            );
            if self.detected[row] {
                list_person_ids(row).for_each(|person| history.add_record(person, self.site[row]));
            }
        }
        history
    }

    /// The distinct visits among the rows of all species.
    pub fn list_visits(&self) -> VisitList {
        let mut species_counts: Vec<Option<u32>> = vec![None; self.site.len()];
        for row in self.species_rows.iter().flat_map(RowSelection::iter) {
            let visit = self
                .visit_first_rows
                .get(row)
                .map_or(row, |&first_row| first_row as usize);
            *species_counts[visit].get_or_insert(0) += u32::from(self.detected[row]);
        }
        let list_visit_rows =
            || (0..species_counts.len()).filter(|&row| species_counts[row].is_some());
        VisitList {
            site: list_visit_rows().map(|row| self.site[row]).collect(),
            season: list_visit_rows().map(|row| self.get_season(row)).collect(),
            date: list_visit_rows().map(|row| *self.date.get(row)?).collect(),
            species_counts: species_counts.iter().flatten().copied().collect(),
        }
    }

    pub fn list_visited_sites(&self) -> impl Iterator<Item = u32> {
        let rows = self.species_rows.iter().flat_map(RowSelection::iter);
        rows.map(|row| self.site[row])
    }

    pub fn without_species(&self, species: &[usize]) -> Self {
        let mut reduced_histories = self.clone();
        for &species in species {
            reduced_histories.species_rows[species] = RowSelection::Indices(Vec::new());
        }
        reduced_histories.choose_principal_recorders();
        reduced_histories
    }
}
