//! Recorder identities, and the covariates derived from their earlier records.

use std::cmp::Reverse;
use std::sync::Arc;

use foldhash::HashMap;
use hectad_data::{Table, Trials};

use crate::interner::Interner;
use crate::names::{MISSING_ID, collapse_whitespace, equals_any, normalise_name};

/// Name of the factor that identifies each trial's recorder.
pub(crate) const RECORDER_COVARIATE: &str = "recorder";

/// The person ids of the recorders of one record.
pub(crate) type RecorderIds = smallvec::SmallVec<u32, 4>;

/// Splits the levels of a recorder column into people. Returns the person ids of each level, and
/// the name of each person. Ids follow the order of `levels`, which must not depend on row order.
pub(crate) fn parse_recorders(levels: &[String]) -> (Vec<RecorderIds>, Arc<Vec<String>>) {
    const ANONYMOUS_NAMES: [&str; 9] = [
        "",
        "withheld",
        "unknown",
        "anon",
        "anon.",
        "anonymous",
        "not recorded",
        "-",
        "et al.",
    ];
    let (mut person_ids, mut person_names) = (Interner::default(), Vec::new());
    let mut recorder_ids = Vec::with_capacity(levels.len());
    for level in levels {
        // A comma is not a separator, because it occurs in `Surname, Forename`.
        let conjunctions = [" and ", " And ", " AND "].iter();
        let text = conjunctions.fold(collapse_whitespace(level), |text, word| {
            text.replace(word, "|")
        });
        let mut person_ids_in_level = RecorderIds::new();
        for name in text.split(['|', ';', '&']).map(str::trim) {
            if equals_any(name, &ANONYMOUS_NAMES) {
                continue;
            }
            let person = person_ids.intern(&normalise_name(name));
            if person as usize == person_names.len() {
                person_names.push(name.to_owned());
            }
            person_ids_in_level.push(person);
        }
        recorder_ids.push(person_ids_in_level);
    }
    (recorder_ids, person_names.into())
}

/// Sort key that puts first the person with the highest visit count, and breaks ties by id.
pub(crate) fn rank_by_visit_count(visit_counts: &[u64], person: u32) -> impl Ord + use<> {
    (Reverse(visit_counts[person as usize]), person)
}

/// Derives the `own_` covariates for one species from visits in order of site and time. Each trial must
/// be added before its records.
#[derive(Default)]
pub(crate) struct RecorderHistory {
    /// The latest site at which each person has recorded the species so far.
    latest_record_sites: Vec<u32>,
    /// When each person recorded it for the first and the second time in each season, anywhere.
    first_two_record_times: HashMap<(u32, i32), [f64; 2]>,
    has_earlier_record: Vec<f64>,
    year_tick: Vec<f64>,
    sole_tick: Vec<f64>,
    tick_age: Vec<f64>,
}

impl RecorderHistory {
    /// Takes every record of the species as its recorder, season and time.
    pub fn new(records: impl Iterator<Item = (u32, i32, f64)>) -> Self {
        let mut history = Self::default();
        for (person, season, time) in records {
            let [first_time, second_time] = history
                .first_two_record_times
                .entry((person, season))
                .or_insert([f64::INFINITY; 2]);
            if time != *first_time {
                (*first_time, *second_time) =
                    (first_time.min(time), second_time.min(first_time.max(time)));
            }
        }
        let person_count = history
            .first_two_record_times
            .keys()
            .map(|&(person, _)| person + 1)
            .max();
        history.latest_record_sites = vec![MISSING_ID; person_count.unwrap_or(0) as usize];
        history
    }

    pub fn add_trial(
        &mut self,
        people: impl Iterator<Item = u32>,
        site: u32,
        season: i32,
        time: f64,
    ) {
        let (mut has_record_at_site, mut has_two_records, mut latest_tick) = (false, false, None);
        for person in people {
            has_record_at_site |= self.latest_record_sites.get(person as usize) == Some(&site);
            let [first_time, second_time] = self
                .first_two_record_times
                .get(&(person, season))
                .copied()
                .unwrap_or([f64::INFINITY; 2]);
            has_two_records |= second_time < time;
            latest_tick =
                Some(latest_tick.map_or(first_time, |latest_time| first_time.max(latest_time)));
        }
        let days_since_tick = latest_tick
            .filter(|&tick| tick < time)
            .map(|tick| time - tick);
        let sole_age = days_since_tick.filter(|_| !has_two_records);
        self.has_earlier_record.push(has_record_at_site.into());
        self.year_tick.push(days_since_tick.is_some().into());
        self.sole_tick.push(sole_age.is_some().into());
        self.tick_age.push(sole_age.map_or(0.0, f64::ln_1p));
    }

    pub fn add_record(&mut self, person: u32, site: u32) {
        if let Some(latest_sites) = self.latest_record_sites.get_mut(person as usize) {
            *latest_sites = site;
        }
    }

    /// Adds the covariates to `trials`. `has_times` is whether visits to different sites are comparable
    /// in time.
    pub fn insert_covariates(self, trials: &mut Trials, has_times: bool) {
        insert_derived_covariate(trials, "own_record_before", self.has_earlier_record);
        if has_times {
            insert_derived_covariate(trials, "own_year_tick", self.year_tick);
            insert_derived_covariate(trials, "own_sole_tick", self.sole_tick);
            insert_derived_covariate(trials, "own_tick_age", self.tick_age);
        }
    }
}

/// Whether the user's data have a column of this name.
pub(crate) fn is_supplied(trials: &Trials, name: &str) -> bool {
    let by_season = trials
        .sites
        .by_season
        .as_ref()
        .map(|table| &table.covariates);
    let mut tables = [&trials.covariates, &trials.sites.covariates]
        .into_iter()
        .chain(by_season);
    tables.any(|table: &Table| table.get(name).is_some())
}

/// Adds a derived trial covariate, unless the user supplied one of that name.
pub(crate) fn insert_derived_covariate(trials: &mut Trials, name: &str, values: Vec<f64>) {
    if !is_supplied(trials, name) {
        trials.covariates.insert(name, values);
    }
}
