//! Visits with their lists, indexed by species.

use std::sync::Arc;

use hectad_data::format::format_count_with_noun;
use hectad_data::{Column, Message, Table, message};
use serde::{Deserialize, Serialize};

use super::buffer::{EFFORT_COVARIATES, Record, RecordStatus};
use super::scopes::TaxonomicScopes;
use super::taxon_groups::TaxonGroups;
use crate::date::{DayNumber, to_date};
use crate::names::{MISSING_ID, count_ids};
use crate::recorders::{RecorderIds, rank_by_visit_count};
use crate::runs::iterate_runs;
use crate::visits::VisitList;

/// A species' presence on a visit, once for each known recorder, or its explicit absence.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct SpeciesObservation {
    pub visit: u32,
    /// A person id, [`MISSING_ID`] or [`SpeciesObservation::ABSENT`].
    pub recorder: u32,
}

impl SpeciesObservation {
    pub const ABSENT: u32 = MISSING_ID - 1;
}

/// A recorder on a visit.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Participant {
    pub person: u32,
    /// The species whose record is the only evidence of this person's presence; otherwise [`MISSING_ID`].
    pub sole_species: u32,
    /// Whether a row without a detection, such as an absence or a checklist, names this person.
    pub has_non_detection_row: bool,
}

/// Visits in order of site and time.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct SpeciesLists {
    pub site: Vec<u32>,
    pub season: Vec<i32>,
    pub date: Vec<DayNumber>,
    pub species_counts: Vec<u32>,
    pub(super) day_in_season: Vec<u16>,
    /// Whether each visit was a complete survey.
    pub(super) is_complete: Vec<bool>,
    #[serde(with = "crate::serialisation::table")]
    pub covariates: Table,
    /// For each species, in order of visit.
    pub(super) observations: Vec<Vec<SpeciesObservation>>,
    /// For each species up to the last that has any, the sorted visits with a certain record.
    pub(super) certain_visits: Vec<Vec<u32>>,
    pub(super) scopes: TaxonomicScopes,
    pub(super) taxon_groups: Box<TaxonGroups>,
    /// Whether these are the lists of one taxon group, in data that have several.
    pub(super) is_one_group_of_many: bool,
    /// Name of each person; the levels of the `recorder` covariate.
    pub(super) recorder_names: Arc<Vec<String>>,
    /// Grouped by visit, and within a visit by descending visit count.
    pub(super) participants: Vec<Participant>,
    /// Index of each visit's first participant, followed by the participant count.
    pub(super) participant_starts: Vec<u32>,
    /// The error for any request of trials, if the visits without detections are unknown.
    pub no_trials_reason: Option<String>,
}

impl SpeciesLists {
    /// Adds the visit that consists of `records`, which are sorted by species.
    pub(super) fn add_visit(
        &mut self,
        site: u32,
        (season, day_in_season): (i32, u16),
        records: &[Record],
        recorder_ids: &[RecorderIds],
        person_species_pairs: &mut Vec<(u32, u32)>,
    ) {
        let visit = self.species_counts.len() as u32;
        let mut species_count = 0;
        person_species_pairs.clear();
        for species_records in records.chunk_by(|a, b| a.species == b.species) {
            let list_people = |record: &Record| {
                recorder_ids
                    .get(record.recorder as usize)
                    .into_iter()
                    .flatten()
            };
            let species = species_records[0].species;
            let first_pair = person_species_pairs.len();
            for record in species_records {
                let detected_species = if record.status == RecordStatus::Present {
                    species
                } else {
                    MISSING_ID
                };
                person_species_pairs
                    .extend(list_people(record).map(|&person| (person, detected_species)));
            }
            // Records with equal sort keys are in arbitrary order.
            person_species_pairs[first_pair..].sort_unstable();
            let Some(observations) = self.observations.get_mut(species as usize) else {
                continue;
            };
            let is_detected = species_records
                .iter()
                .any(|record| record.status == RecordStatus::Present);
            species_count += u32::from(is_detected);
            if species_records
                .iter()
                .any(|record| record.is_certain && record.status == RecordStatus::Present)
            {
                let length = self.certain_visits.len().max(species as usize + 1);
                self.certain_visits.resize(length, Vec::new());
                self.certain_visits[species as usize].push(visit);
            }
            let previous_count = observations.len();
            let detecting_pairs = person_species_pairs[first_pair..]
                .iter()
                .filter(|(_, detected_species)| *detected_species != MISSING_ID);
            observations.extend(
                detecting_pairs.map(|&(recorder, _)| SpeciesObservation { visit, recorder }),
            );
            if observations.len() == previous_count {
                let recorder = if is_detected {
                    MISSING_ID
                } else {
                    SpeciesObservation::ABSENT
                };
                observations.push(SpeciesObservation { visit, recorder });
            }
        }
        person_species_pairs.sort_unstable();
        person_species_pairs.dedup();
        for person_pairs in person_species_pairs.chunk_by(|a, b| a.0 == b.0) {
            self.participants.push(Participant {
                person: person_pairs[0].0,
                sole_species: if person_pairs.len() == 1 {
                    person_pairs[0].1
                } else {
                    MISSING_ID
                },
                has_non_detection_row: person_pairs[person_pairs.len() - 1].1 == MISSING_ID,
            });
        }
        self.participant_starts.push(self.participants.len() as u32);
        self.species_counts.push(species_count);
        self.is_complete
            .push(records[records.len() - 1].status >= RecordStatus::CompleteSurvey);
        self.date.push(records[0].day);
        self.site.push(site);
        self.season.push(season);
        self.day_in_season.push(day_in_season);
    }

    /// Sorts each visit's participants by descending visit count. Call it after the last visit.
    pub(super) fn sort_participants(&mut self) {
        let person_ids = self.participants.iter().map(|entry| entry.person);
        let visit_counts = count_ids(person_ids, self.recorder_names.len());
        for range in iterate_runs(&self.participant_starts) {
            self.participants[range]
                .sort_unstable_by_key(|entry| rank_by_visit_count(&visit_counts, entry.person));
        }
    }

    pub(super) fn is_certain(&self, species: usize, visit: u32) -> bool {
        (self.certain_visits.get(species))
            .is_some_and(|visits| visits.binary_search(&visit).is_ok())
    }

    pub(super) fn get_participants(&self, visit: usize) -> &[Participant] {
        let bounds = &self.participant_starts[visit..];
        &self.participants[bounds[0] as usize..bounds[1] as usize]
    }

    pub fn list_visits(&self) -> VisitList {
        VisitList {
            site: self.site.clone(),
            season: self.season.clone(),
            date: self.date.iter().copied().map(Some).collect(),
            species_counts: self.species_counts.clone(),
        }
    }

    /// The effort of checklists, as far as it is known.
    pub fn list_effort_columns(&self) -> impl Iterator<Item = (&str, &Column)> {
        (EFFORT_COVARIATES.into_iter()).filter_map(|name| Some((name, self.covariates.get(name)?)))
    }

    /// The lists that the records would give without those of `hidden_species`.
    pub fn without_species(&self, hidden_species: &[usize]) -> Self {
        Self {
            taxon_groups: self.taxon_groups.clone_without_lists().into(),
            ..self.retain_species(|species| !hidden_species.contains(&species))
        }
    }

    /// The lists that the records of the retained species would give, with no taxon groups.
    pub(super) fn retain_species(&self, is_retained: impl Fn(usize) -> bool) -> Self {
        let mut records_by_visit: Vec<Vec<Record>> = vec![Vec::new(); self.site.len()];
        let mut add_record = |visit: usize, species, recorder, status| {
            records_by_visit[visit].push(Record {
                is_certain: self.is_certain(species as usize, visit as u32),
                ..Record::without_visit(self.date[visit], species, recorder, status)
            });
        };
        let retained_species = (0..self.observations.len()).filter(|&species| is_retained(species));
        for species in retained_species {
            for &SpeciesObservation { visit, recorder } in &self.observations[species] {
                let status = match recorder {
                    SpeciesObservation::ABSENT => RecordStatus::Absent,
                    _ => RecordStatus::Present,
                };
                add_record(visit as usize, species as u32, recorder, status);
            }
        }
        let person_count = self
            .participants
            .iter()
            .map(|participant| participant.person + 1)
            .max();
        let single_recorders: Vec<RecorderIds> = (0..person_count.unwrap_or(0))
            .map(|participant| RecorderIds::from([participant]))
            .collect();
        let mut reduced_lists = Self {
            observations: vec![Vec::new(); self.observations.len()],
            participant_starts: vec![0],
            no_trials_reason: self.no_trials_reason.clone(),
            recorder_names: self.recorder_names.clone(),
            ..Self::default()
        };
        let (mut retained_visits, mut scratch) = (Vec::new(), Vec::new());
        for (visit, mut records) in records_by_visit.into_iter().enumerate() {
            if records.is_empty() && !self.is_complete[visit] {
                continue;
            }
            let make_placeholder = |person, status| {
                Record::without_visit(self.date[visit], MISSING_ID, person, status)
            };
            let other_participants = self.get_participants(visit).iter();
            let other_participants =
                other_participants.filter(|participant| participant.has_non_detection_row);
            records.extend(
                other_participants
                    .map(|participant| make_placeholder(participant.person, RecordStatus::Absent)),
            );
            records.extend(
                self.is_complete[visit]
                    .then(|| make_placeholder(MISSING_ID, RecordStatus::CompleteSurvey)),
            );
            let day = (self.season[visit], self.day_in_season[visit]);
            reduced_lists.add_visit(
                self.site[visit],
                day,
                &records,
                &single_recorders,
                &mut scratch,
            );
            retained_visits.push(visit as u32);
        }
        reduced_lists.sort_participants();
        reduced_lists.scopes = self.scopes.clone();
        let visit_scopes = retained_visits
            .iter()
            .filter_map(|&visit| self.scopes.visit_scopes.get(visit as usize));
        reduced_lists.scopes.visit_scopes = visit_scopes.copied().collect();
        reduced_lists.covariates = self.covariates.take(&retained_visits);
        reduced_lists
    }

    pub(super) fn list_detection_visits(&self, species: usize) -> impl Iterator<Item = u32> {
        let visits = self.observations[species].chunk_by(|a, b| a.visit == b.visit);
        visits
            .filter(|visit_observations| {
                visit_observations[0].recorder != SpeciesObservation::ABSENT
            })
            .map(|visit_observations| visit_observations[0].visit)
    }

    /// A note if too many visits are on the first of a month, as when a portal truncates vague dates.
    pub(super) fn format_first_of_month_note(&self) -> Option<Message> {
        let first_of_month_count = self
            .date
            .iter()
            .filter(|&&day| to_date(day).day() == 1)
            .count();
        let expected = self.date.len() as f64 * 12.0 / 365.25;
        (self.date.len() >= 200
            && first_of_month_count as f64 > 2.0 * expected + 4.0 * expected.sqrt())
        .then(|| {
            message!(
                "{} fall on the first of a month, where about {expected:.0} would be expected. \
                 Vague dates may have been written as their first day.",
                format_count_with_noun(first_of_month_count, "visit")
            )
        })
    }
}
