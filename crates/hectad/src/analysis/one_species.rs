//! Analysing one species of a data set.

use std::collections::BTreeSet;
use std::sync::Arc;

use hectad_stats::{DiagnosisOptions, PredictionModel, SiteEstimates, Status, Trials};

use super::area_estimates::AreaEstimates;
use super::result::StoredProbability;
use super::survey_evidence::SurveyEvidence;
use super::{Analysis, MapDisclosure, Outcome, SpeciesEstimates, SpeciesResult, sensitive};
use crate::control::catch_panic;
use crate::{Result, message};

const UNMAPPED_NOTE: &str = "The fit says too little for a map, so the species is left out of the site probabilities and scores.";

/// The site of each record that counts towards the threshold for a fit: a detection in a trial, or a
/// single-species record in a site and season that also has a trial.
fn list_usable_record_sites(trials: &Trials) -> Vec<u32> {
    let lone_site_seasons = BTreeSet::from_iter(trials.lone_records.iter().copied());
    let site_seasons_with_trials: BTreeSet<(u32, i32)> = (trials.site.iter().copied())
        .zip(trials.season.iter().copied())
        .filter(|site_season| lone_site_seasons.contains(site_season))
        .collect();
    let lone_sites = (trials.lone_records.iter())
        .filter(|site_season| site_seasons_with_trials.contains(site_season))
        .map(|&(site, _)| site);
    (trials.site.iter().zip(&trials.detected))
        .filter_map(|(&site, &detected)| detected.then_some(site))
        .chain(lone_sites)
        .collect()
}

/// `trials` with only the sorted `retained_sites`, renumbered. These include every visited site.
fn retain_sites(mut trials: Trials, retained_sites: &[u32]) -> Trials {
    let find_new_index = |site: u32| Some(retained_sites.binary_search(&site).ok()? as u32);
    let lone_sites = trials.lone_records.iter_mut().map(|(site, _)| site);
    for site in trials.site.iter_mut().chain(lone_sites) {
        *site = find_new_index(*site).expect("every visited site is retained");
    }
    let sites = Arc::make_mut(&mut trials.sites);
    let ids = retained_sites
        .iter()
        .map(|&site| sites.ids[site as usize].clone());
    sites.ids = Arc::new(ids.collect());
    sites.covariates = sites.covariates.take(retained_sites);
    if let Some(by_season) = &mut sites.by_season {
        let (rows, new_sites): (Vec<u32>, Vec<u32>) = (0..)
            .zip(&by_season.site)
            .filter_map(|(row, &site)| Some((row, find_new_index(site)?)))
            .unzip();
        by_season.site = new_sites;
        by_season.season = rows
            .iter()
            .map(|&row| by_season.season[row as usize])
            .collect();
        by_season.covariates = by_season.covariates.take(&rows);
    }
    trials
}

impl Analysis {
    /// Analyses the species at this index in [`Analysis::species`]. Whatever goes wrong with it is
    /// told in the result.
    ///
    /// # Panics
    /// If the list is not that long.
    pub fn analyse_species(&self, index: usize) -> SpeciesResult {
        let name = &self.run.species[index];
        let mut result = SpeciesResult::new(&self.run.id, name, Outcome::TooFewRecords);
        if let Err(outcome) = catch_species_failure(|| self.fit_species(&mut result)) {
            result.outcome = outcome;
        }
        if self.is_sensitive(name) {
            sensitive::redact_locations(&mut result);
        }
        result
    }

    fn is_sensitive(&self, species: &str) -> bool {
        self.run
            .sensitive_species()
            .iter()
            .any(|name| name == species)
    }

    fn fit_species(&self, result: &mut SpeciesResult) -> Result<()> {
        let trials = match self.is_sensitive(&result.species) {
            true => self.data.trials(Some(&result.species))?,
            false => self.public_data.trials(Some(&result.species))?,
        };
        // Every species is reported for the run's seasons, whichever it has trials in.
        let trials = Trials {
            span: Some(self.run.span()),
            ..trials
        };
        result.n_sites = trials.count_sites();
        result.n_detections = trials.detected.iter().filter(|&&detected| detected).count();
        result.n_detected_sites = trials.count_detected_sites();
        result.n_set_aside_records = trials.lone_records.len();
        if !self.is_sensitive(&result.species) && !self.run.squares.outlines.is_empty() {
            result.recorded_site_seasons = self.list_recorded_site_seasons(&trials);
        }
        let threshold = self.run.fit_threshold;
        let record_sites = list_usable_record_sites(&trials);
        if record_sites.len() < threshold.records
            || BTreeSet::from_iter(&record_sites).len() < threshold.sites
        {
            return Ok(());
        }

        let all_site_ids = trials.sites.ids.clone();
        let retained_sites = self.list_public_fit_sites(&result.species, &trials);
        let trials = match &retained_sites {
            Some(sites) => retain_sites(trials, sites),
            None => trials,
        };
        let mut fit = hectad_stats::fit(&trials, &self.model)?;
        (result.n_sites, result.n_detections) = (fit.n_sites, fit.n_detections);
        result.n_detected_sites = fit.n_detected_sites;
        result.season_trial_counts = crate::seasons::count_trials_by_season(&trials);
        let options = DiagnosisOptions {
            visit_reason: self.settings.visit_reason.clone(),
            count_models: false,
        };
        let diagnosis = match hectad_stats::diagnose(&trials, &fit, &options) {
            Ok(diagnosis) => Some(diagnosis),
            // The estimate stands without a diagnosis, unless an option of the diagnosis is wrong.
            Err(error) if options.visit_reason.is_some() => return Err(error.into()),
            Err(error) => {
                fit.notes.push(hectad_stats::message!(
                    "It has no verdict: {}.",
                    error.to_message()
                ));
                None
            }
        };
        let is_informative = fit.is_informative();
        if is_informative {
            let mut estimates = fit.site_estimates(&trials)?;
            if !self.is_sensitive(&result.species) {
                let find_fitted_site = |&site: &usize| match &retained_sites {
                    Some(sites) => sites.binary_search(&(site as u32)).ok(),
                    None => Some(site),
                };
                let sites = self.published_sites.iter().map(find_fitted_site);
                result.survey_evidence = SurveyEvidence::new(&fit, &trials, &estimates, sites);
            }
            if let Some(sites) = &retained_sites {
                estimates.ids = all_site_ids;
                for site in &mut estimates.site {
                    *site = sites[*site as usize];
                }
            }
            self.add_maps(result, &estimates);
            if let (Some(area), false) = (&self.run.area, self.is_sensitive(&result.species)) {
                result.area = AreaEstimates::new(&mut fit, &trials, area);
                // The report then shows the seasons on the area's map instead.
                result.earlier_maps.retain(|_| result.area.is_none());
            }
        }
        if result.map_disclosure == MapDisclosure::None && fit.status != Status::Failed {
            fit.notes.push(UNMAPPED_NOTE.into());
        }
        let detection_curve = (fit.effect_curves().into_iter())
            .find(|curve| curve.formula == "p" && curve.variable == "day");
        (fit.covariance, fit.prediction_model) = (Vec::new(), PredictionModel::default());
        result.outcome = Outcome::Fitted(Box::new(SpeciesEstimates {
            fit,
            informative: is_informative,
            diagnosis,
            detection_curve,
        }));
        Ok(())
    }

    /// The sites that a public species' fit may read, or `None` for all. Unvisited sites shape the
    /// spatial fields, so one with only sensitive records would otherwise affect public estimates.
    fn list_public_fit_sites(&self, species: &str, trials: &Trials) -> Option<Vec<u32>> {
        let site_count = trials.sites.ids.len();
        if self.is_sensitive(species) || self.published_sites.len() == site_count {
            return None;
        }
        let weight_column = self.settings.model.target_weight.as_deref();
        let weights = weight_column.and_then(|name| trials.sites.covariates.get(name));
        let is_retained = |&site: &usize| {
            self.published_sites.binary_search(&site).is_ok()
                || weights.is_some_and(|weights| !weights.is_missing(site))
        };
        Some(
            (0..site_count)
                .filter(is_retained)
                .map(|site| site as u32)
                .collect(),
        )
    }

    fn list_recorded_site_seasons(&self, trials: &Trials) -> Vec<(u32, i32)> {
        let detection_rows = (0..trials.site.len()).filter(|&row| trials.detected[row]);
        let records = detection_rows
            .map(|row| (trials.site[row], trials.season[row]))
            .chain(trials.lone_records.iter().copied());
        let renumber = |(site, season): (u32, i32)| {
            Some((
                self.published_sites.binary_search(&(site as usize)).ok()? as u32,
                season,
            ))
        };
        Vec::from_iter(BTreeSet::from_iter(records.filter_map(renumber)))
    }

    fn add_maps(&self, result: &mut SpeciesResult, estimates: &SiteEstimates) {
        let last_season = select_season(estimates, self.run.span().1);
        let (disclosure, probabilities) =
            match (self.is_sensitive(&result.species), &self.coarsening) {
                (false, _) => (
                    MapDisclosure::Sites,
                    self.published_sites
                        .iter()
                        .map(|&site| last_season[site])
                        .collect(),
                ),
                (true, Some(coarsening)) => {
                    (MapDisclosure::Coarsened, coarsening.apply(&last_season))
                }
                (true, None) => return result.map_disclosure = MapDisclosure::Withheld,
            };
        if probabilities
            .iter()
            .all(|[occupancy, _]| occupancy.get().is_none())
        {
            return;
        }
        (result.map_disclosure, result.site_probabilities) = (disclosure, probabilities);
        if disclosure == MapDisclosure::Sites {
            for season in self.run.list_earlier_map_seasons() {
                let sites = select_season(estimates, season);
                let probabilities = self
                    .published_sites
                    .iter()
                    .map(|&site| sites[site][0].get());
                result.earlier_maps.push((season, probabilities.collect()));
            }
        }
    }
}

/// The probabilities of occupancy and of detection in `season`, at every site of the data.
fn select_season(estimates: &SiteEstimates, season: i32) -> Vec<[StoredProbability; 2]> {
    let mut sites = vec![[StoredProbability::MISSING; 2]; estimates.ids.len()];
    for (row, &site) in estimates.site.iter().enumerate() {
        if estimates.season[row] == season {
            sites[site as usize] =
                [estimates.probability[row], estimates.detection[row]].map(StoredProbability::new);
        }
    }
    sites
}

/// Turns an error or a panic into the outcome of the one species that met it.
fn catch_species_failure(
    operation: impl FnOnce() -> Result<()>,
) -> std::result::Result<(), Outcome> {
    let outcome = catch_panic(operation).map_err(|panic| Outcome::Crashed(panic.into()))?;
    outcome.map_err(|error| Outcome::Refused(message!("{error}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn panic_on_any_thread_becomes_species_outcome() {
        let outcome = catch_species_failure(|| rayon::join(|| Ok(()), || panic!("row {}", 7)).0);
        assert_eq!(outcome, Err(Outcome::Crashed("row 7".into())));
    }
}
