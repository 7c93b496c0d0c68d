//! Builds one species' trials from species lists.

use std::sync::Arc;

use hectad_data::{Sites, Source, Trials};

use super::lists::{SpeciesLists, SpeciesObservation};
use crate::names::{MISSING_ID, build_factor};
use crate::recorders::{
    RECORDER_COVARIATE, RecorderHistory, insert_derived_covariate, is_supplied,
};
use crate::{Error, Result};

/// Data are a survey, not sightings, if they report an absence for every so many visits.
pub(crate) const SURVEY_VISITS_PER_ABSENCE: usize = 10;

/// Whether `count` is at least nine tenths of `total`, so that a few anomalous visits change no rule.
fn is_nearly_all(part_count: usize, total_count: usize) -> bool {
    10 * part_count >= 9 * total_count
}

impl SpeciesLists {
    /// Whether the species was reported on nearly every visit, often enough as absent for the file to be a
    /// survey of it rather than sightings with occasional absences.
    fn is_survey_of(&self, observations: &[SpeciesObservation]) -> bool {
        let absence_count = observations
            .iter()
            .filter(|entry| entry.recorder == SpeciesObservation::ABSENT)
            .count();
        let visits = self.site.len();
        let count_reported_visits = || observations.chunk_by(|a, b| a.visit == b.visit).count();
        let list_all_absences = || {
            self.observations
                .iter()
                .flatten()
                .filter(|entry| entry.recorder == SpeciesObservation::ABSENT)
        };
        is_nearly_all(observations.len(), visits)
            && is_nearly_all(count_reported_visits(), visits)
            && absence_count.max(list_all_absences().count()) * SURVEY_VISITS_PER_ABSENCE >= visits
    }

    /// The species' trials, and the visit index of each.
    pub fn build_trials(&self, species: usize, sites: &Arc<Sites>) -> Result<(Trials, Vec<u32>)> {
        if let Some(reason) = &self.no_trials_reason {
            return Err(Error::Species(reason.as_str().into()));
        }
        let observations = &self.observations[species];
        let is_survey = self.is_survey_of(observations);
        let complete_count = self
            .is_complete
            .iter()
            .filter(|&&is_complete| is_complete)
            .count();
        let source = match is_nearly_all(complete_count, self.is_complete.len()) {
            true => Source::Checklists,
            false if is_survey => Source::Visits,
            false => Source::Lists,
        };
        let is_only_species = self
            .observations
            .iter()
            .filter(|other| !other.is_empty())
            .count()
            == 1;
        if source == Source::Lists
            && is_only_species
            && complete_count == 0
            && !self.is_one_group_of_many
        {
            return Err(Error::Species(
                "the records are of one species and hold few or no absences, so they do not show \
                 the visits that missed it; add the records of the other species that the same \
                 people report, or give a table of visits with a `detected` column"
                    .into(),
            ));
        }

        let is_person =
            |observation: &&SpeciesObservation| observation.recorder < SpeciesObservation::ABSENT;
        let get_season_and_time = |visit: usize| (self.season[visit], f64::from(self.date[visit]));
        let mut history = (!self.participants.is_empty()).then(|| {
            RecorderHistory::new(observations.iter().filter(is_person).map(|observation| {
                let (season, time) = get_season_and_time(observation.visit as usize);
                (observation.recorder, season, time)
            }))
        });
        let mut visits = Vec::with_capacity(self.site.len());
        let mut detected = Vec::with_capacity(self.site.len());
        let mut recorder_codes = Vec::new();
        let (mut lone_records, mut is_lone_record_certain) = (Vec::new(), Vec::new());
        let mut remaining_observations = &observations[..];
        for (visit, &site) in self.site.iter().enumerate() {
            let visit_observations;
            (visit_observations, remaining_observations) = remaining_observations.split_at(
                remaining_observations
                    .iter()
                    .take_while(|entry| entry.visit as usize == visit)
                    .count(),
            );
            let is_absent = visit_observations
                .first()
                .is_some_and(|entry| entry.recorder == SpeciesObservation::ABSENT);
            let is_detected = !visit_observations.is_empty() && !is_absent;
            let has_others = self.species_counts[visit] > u32::from(is_detected);
            let is_surveyed = has_others || is_survey && is_detected || self.is_complete[visit];
            if is_absent || is_surveyed && self.scopes.covers(visit, species) {
                visits.push(visit as u32);
                detected.push(is_detected);
                if let Some(history) = &mut history {
                    // A recorder who is known only from this species' record would reveal the outcome.
                    let people = self.get_participants(visit).iter();
                    let people = people.filter(|participant| {
                        is_survey || participant.sole_species != species as u32
                    });
                    let (season, time) = get_season_and_time(visit);
                    let people = people.map(|participant| participant.person);
                    recorder_codes.push(people.clone().next().unwrap_or(MISSING_ID));
                    history.add_trial(people, site, season, time);
                }
            } else if is_detected {
                lone_records.push((site, self.season[visit]));
                is_lone_record_certain.push(self.is_certain(species, visit as u32));
            }
            if let Some(history) = &mut history {
                visit_observations
                    .iter()
                    .filter(|entry| entry.recorder != MISSING_ID)
                    .for_each(|entry| history.add_record(entry.recorder, site));
            }
        }

        // Whether the covariate exists must not depend on other species, which may be hidden.
        let has_certain_records = self
            .certain_visits
            .get(species)
            .is_some_and(|visits| !visits.is_empty());
        is_lone_record_certain.retain(|_| has_certain_records);
        let mut trials = Trials {
            sites: sites.clone(),
            site: visits
                .iter()
                .map(|&visit| self.site[visit as usize])
                .collect(),
            season: visits
                .iter()
                .map(|&visit| self.season[visit as usize])
                .collect(),
            detected,
            covariates: match visits.len() == self.site.len() {
                true => self.covariates.clone(),
                false => self.covariates.take(&visits),
            },
            lone_records,
            is_lone_record_certain,
            span: None,
            source,
        };
        // A column of that name that lacks the role describes the records of other species too.
        trials.covariates.remove(Trials::CERTAIN);
        if has_certain_records {
            let flags = visits
                .iter()
                .map(|&visit| f64::from(self.is_certain(species, visit)));
            trials
                .covariates
                .insert(Trials::CERTAIN, Vec::from_iter(flags));
        }
        let get_day = |&visit: &u32| f64::from(self.day_in_season[visit as usize]);
        insert_derived_covariate(&mut trials, "day", visits.iter().map(get_day).collect());
        if source == Source::Lists {
            self.derive_list_lengths(&mut trials, &visits);
        }
        if let Some(history) = history {
            history.insert_covariates(&mut trials, true);
            if !is_supplied(&trials, RECORDER_COVARIATE) {
                let recorders = build_factor(self.recorder_names.clone(), recorder_codes);
                trials.covariates.insert(RECORDER_COVARIATE, recorders);
            }
        }
        Ok((trials, visits))
    }

    fn derive_list_lengths(&self, trials: &mut Trials, visits: &[u32]) {
        let other_species_counts = (visits.iter().zip(&trials.detected))
            .map(|(&visit, &detected)| self.species_counts[visit as usize] - u32::from(detected));
        let list_lengths = other_species_counts
            .clone()
            .map(|count| count.max(1).into())
            .collect();
        let absence_only = (other_species_counts.clone().any(|count| count == 0)).then(|| {
            other_species_counts
                .map(|count| f64::from(count == 0))
                .collect()
        });
        insert_derived_covariate(trials, "list_length", list_lengths);
        if let Some(indicator) = absence_only {
            insert_derived_covariate(trials, "absence_only", indicator);
        }
        if is_supplied(trials, "site_richness") {
            return;
        }
        let mut richness = vec![f64::NAN; trials.sites.ids.len()];
        let supplied_lengths = trials
            .covariates
            .get("list_length")
            .and_then(|column| column.numbers());
        let get_list_length = |trial: usize| match supplied_lengths {
            Some(list_lengths) => list_lengths[trial].max(1.0),
            None => {
                let species_count = self.species_counts[visits[trial] as usize];
                f64::from(species_count - u32::from(trials.detected[trial])).max(1.0)
            }
        };
        let mut first_trial = 0;
        for site_trials in trials.site.chunk_by(|a, b| a == b) {
            let total_length: f64 = (first_trial..first_trial + site_trials.len())
                .map(|trial| get_list_length(trial).ln())
                .sum();
            richness[site_trials[0] as usize] = total_length / site_trials.len() as f64;
            first_trial += site_trials.len();
        }
        Arc::make_mut(&mut trials.sites)
            .covariates
            .insert("site_richness", richness);
    }
}
