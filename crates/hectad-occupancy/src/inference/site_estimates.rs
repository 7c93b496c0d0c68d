//! The posterior probability of occupancy at each site, given its own records.

use std::sync::Arc;

use super::abundance::{to_occupancy, to_site_detection};
use super::result::{Fit, SiteEstimates, Status};
use crate::defaults::covariates::DAY;
use crate::design::{ModelData, ModelFrame, PredictionScope};
use crate::estimate::{logistic, logit};
use crate::likelihood::CaseLikelihood;
use crate::model::{
    ConditioningData, LatentPosterior, ModelSettings, OccupancyModel, compute_revisit_log_odds,
};
use crate::predictor::Predictor;
use crate::site_season::SiteSeason;
use crate::specification::{Method, ModelSpecification};
use crate::{Error, Formula, Model, Result, Table, Trials};

impl SiteEstimates {
    /// Only the rows of the last season.
    pub fn last_season(&self) -> Self {
        let last_season = self.season.iter().max();
        self.select(
            &(0..self.site.len())
                .filter(|&row| Some(&self.season[row]) == last_season)
                .collect::<Vec<_>>(),
        )
    }

    fn select(&self, rows: &[usize]) -> Self {
        fn take<T: Copy>(values: &[T], rows: &[usize]) -> Vec<T> {
            rows.iter().map(|&row| values[row]).collect()
        }
        Self {
            ids: self.ids.clone(),
            site: take(&self.site, rows),
            season: take(&self.season, rows),
            psi: take(&self.psi, rows),
            probability: take(&self.probability, rows),
            detection: take(&self.detection, rows),
            abundance: take(
                &self.abundance,
                if self.abundance.is_empty() { &[] } else { rows },
            ),
        }
    }

    fn push(
        &mut self,
        (site, season): (u32, i32),
        [psi, probability, detection]: [Option<f64>; 3],
    ) {
        self.site.push(site);
        self.season.push(season);
        self.psi.push(psi);
        self.probability.push(probability);
        self.detection.push(detection);
    }
}

/// `evaluate` for these rows, with NaN for each row that makes it fail, found by bisection.
fn evaluate_valid_rows(rows: &[u32], evaluate: &dyn Fn(&[u32]) -> Result<Vec<f64>>) -> Vec<f64> {
    match evaluate(rows) {
        Ok(values) => values,
        Err(_) if rows.len() <= 1 => vec![f64::NAN; rows.len()],
        Err(_) => {
            let (first_half, second_half) = rows.split_at(rows.len() / 2);
            [first_half, second_half]
                .map(|half_rows| evaluate_valid_rows(half_rows, evaluate))
                .concat()
        }
    }
}

/// For each of the frame's sites and seasons, the prior and the posterior probability of occupancy.
/// A doubtful record that the likelihood does not read adds `doubtful_log_odds`.
fn compute_states(model: &OccupancyModel, point: &[f64], doubtful_log_odds: f64) -> Vec<[f64; 2]> {
    let (data, frame) = (model.data, &model.data.frame);
    let records = &frame.index_records(frame.get_known_occupied_units());
    let doubtful_records = (frame.certainty.as_ref())
        .map_or_default(|certainty| frame.index_records(&certainty.unread_records));
    // A doubtful record draws revisits whatever the state, so those would be counted as evidence twice.
    let uses_revisit_hazard = model.settings.model == Model::Anchored
        && frame.certainty.is_none()
        && data.has_revisits_before_detection();
    let get_state_index =
        |unit: &SiteSeason| unit.site as usize * frame.season_count + unit.season_index as usize;
    if !frame.is_dynamic() {
        let mut states = model.compute_single_season_states(point);
        if model.has_abundance() {
            // Given no detection, abundance is still Poisson.
            states
                .iter_mut()
                .for_each(|state| *state = state.map(to_occupancy));
            for unit in frame.units.iter().filter(|unit| unit.has_detection()) {
                states[unit.site as usize][1] = 1.0;
            }
        }
        for &(site, _) in &doubtful_records {
            let posterior = &mut states[site as usize][1];
            *posterior = logistic(logit(*posterior) + doubtful_log_odds);
        }
        if uses_revisit_hazard {
            for (unit, adjustments) in frame
                .units
                .iter()
                .zip(compute_revisit_log_odds(data, |unit| {
                    states[get_state_index(unit)]
                }))
            {
                states[get_state_index(unit)][1] =
                    logistic(logit(states[get_state_index(unit)][1]) + adjustments);
            }
        }
        return states;
    }
    let sites: Vec<(usize, f64)> = (0..frame.sites.len()).map(|site| (site, 1.0)).collect();
    let evaluate = |conditioning: ConditioningData| {
        model
            .build_dynamic_likelihood(&sites, conditioning, false)
            .compute_states(point)
    };
    let projected_states = evaluate(ConditioningData::Empty);
    let mut adjustments = Vec::new();
    if uses_revisit_hazard {
        let smoothed_states = evaluate(ConditioningData::All {
            log_odds_adjustments: &[],
            records: &[],
            doubtful_records: (&[], 0.0),
        });
        adjustments = compute_revisit_log_odds(data, |unit| {
            [
                projected_states[get_state_index(unit)][0],
                smoothed_states[get_state_index(unit)][1],
            ]
        });
    }
    let mut states = evaluate(ConditioningData::All {
        log_odds_adjustments: &adjustments,
        records,
        doubtful_records: (&doubtful_records, doubtful_log_odds),
    });
    states
        .iter_mut()
        .zip(projected_states)
        .for_each(|(state, projected_states)| state[0] = projected_states[0]);
    states
}

impl Fit {
    /// The formulas as they were fitted, whatever the defaults are now.
    pub(crate) fn rebuild_specification(&self, trials: &Trials) -> Result<ModelSpecification> {
        if self.prediction_model.latent.is_some() {
            return ModelSpecification::resolve(trials, &self.options);
        }
        let mut specification = ModelSpecification::resolve_dense(trials, &self.options)?;
        for formula in &mut specification.formulas {
            let predictor = self.prediction_model.find_predictor(formula.predictor);
            formula.has_walk =
                predictor.is_some_and(|predictor| !predictor.walk_indices.is_empty());
            let mut saved_formulas = self.formulas.iter();
            if let Some((_, text)) =
                saved_formulas.find(|(name, _)| name == formula.predictor.name())
            {
                formula.formula = Formula::parse(text)?;
            }
        }
        specification.imputable_variables = self.prediction_model.imputed.clone();
        Ok(specification)
    }

    /// The model data of this fit, which `trials` must reproduce.
    pub(crate) fn rebuild_data<'a>(
        &self,
        trials: &'a Trials,
        scope: PredictionScope,
    ) -> Result<ModelData<'a>> {
        let data = ModelData::new(
            trials,
            self.rebuild_specification(trials)?,
            Some(self.visits.base_visits),
            scope,
        )?;
        if data.compute_data_id(self.model) != self.data_id {
            return Err(Error::Data(
                "these are not the data that the model was fitted to".into(),
            ));
        }
        Ok(data)
    }

    /// The posterior of a hierarchical fit, unless the fit was read from a file.
    pub(crate) fn get_posterior(&self) -> Option<&Arc<LatentPosterior>> {
        self.prediction_model.latent.as_ref()?.posterior.as_ref()
    }

    /// The posterior of a hierarchical fit of `data`, which is fitted again if it was read from a file.
    pub(crate) fn restore_posterior(
        &self,
        data: &ModelData,
    ) -> Result<Option<Arc<LatentPosterior>>> {
        Ok(match (self.get_posterior(), data.specification.method) {
            (None, Method::Hierarchical(dynamics)) => {
                LatentPosterior::fit(data, &self.options, dynamics, false)?.map(Arc::new)
            }
            (posterior, _) => posterior.cloned(),
        })
    }

    /// Occupancy at every site in every season. `trials` are those that were fitted.
    ///
    /// A site with a record has probability 1, unless the record may be false. Unvisited sites are included if they have the
    /// covariates of the formulas.
    pub fn site_estimates(&self, trials: &Trials) -> Result<SiteEstimates> {
        let mut table = SiteEstimates {
            ids: trials.sites.ids.clone(),
            ..SiteEstimates::default()
        };
        if !self.prediction_model.season_fits.is_empty() {
            for (season, fit) in &self.prediction_model.season_fits {
                let season_estimates = fit.site_estimates(&trials.of_season(*season))?;
                table.abundance.extend(&season_estimates.abundance);
                (0..season_estimates.site.len()).for_each(|row| {
                    table.push(
                        (season_estimates.site[row], *season),
                        [
                            season_estimates.psi[row],
                            season_estimates.probability[row],
                            season_estimates.detection[row],
                        ],
                    )
                });
            }
            let mut rows: Vec<usize> = (0..table.site.len()).collect();
            rows.sort_by_key(|&row| table.site[row]);
            return Ok(table.select(&rows));
        }
        let data = self.rebuild_data(trials, PredictionScope::AllSites)?;
        let (frame, frame_indices) = (&data.frame, data.frame.index_sites());
        let mut detection = self.compute_typical_detection(frame)?;
        let (mut states, mut abundances) = (Vec::new(), Vec::new());
        if let Some(posterior) = self.restore_posterior(&data)? {
            let sites = posterior.get_site_probabilities();
            states.extend(
                sites
                    .prior
                    .iter()
                    .zip(&sites.posterior)
                    .map(|(&prior, &posterior)| [prior, posterior]),
            );
            let odds_ratios =
                Vec::from_iter(sites.detection_offsets.iter().map(|offset| offset.exp()));
            for season in &mut detection {
                for (probability, ratio) in season.iter_mut().zip(&odds_ratios) {
                    *probability *= ratio / (1.0 - *probability + *probability * ratio);
                }
            }
        } else if data.specification.method == Method::MaximumLikelihood {
            let model = OccupancyModel::new(&data, ModelSettings::from_options(&self.options));
            if let Some(point) = model.to_parameters(&self.prediction_model.coefficients) {
                states = compute_states(&model, point.as_slice(), self.compute_doubtful_log_odds());
                if model.has_abundance() && self.detection.estimate.is_some() {
                    abundances = model.compute_single_season_states(point.as_slice());
                }
            }
        }
        if self.occupancy.estimate.is_none() {
            states.clear();
        }
        // Probabilities that diverge to a boundary are rounded to it.
        let round_at_boundary = |probability: f64| {
            if self.status != Status::Interior && probability.min(1.0 - probability) < 1e-7 {
                probability.round()
            } else {
                probability.clamp(0.0, 1.0)
            }
        };
        let mut records = frame.get_known_occupied_units().iter().copied().peekable();
        for (site, index) in (0u32..).zip(frame_indices) {
            let index = index.map(|index| index as usize);
            for season_index in 0..frame.season_count {
                let has_detection = records.next_if_eq(&(site, season_index as u32)).is_some();
                let state =
                    index.and_then(|index| states.get(index * frame.season_count + season_index));
                let mut detection = index
                    .and_then(|index| detection.get(season_index)?.get(index).copied())
                    .filter(|probability| !probability.is_nan());
                let probability = if has_detection {
                    Some(1.0)
                } else {
                    state.map(|state| round_at_boundary(state[1]))
                };
                if index.is_some() || has_detection {
                    if self.abundance.is_some() {
                        let mut abundance = None;
                        if let Some(index) = index
                            && let Some(&[prior, posterior]) = abundances.get(index)
                        {
                            let is_detected = frame.site_has_detection.get(index) == Some(&true);
                            let mean = if is_detected { prior } else { posterior };
                            detection = detection.map(|individual_detection| {
                                to_site_detection(mean, individual_detection)
                            });
                            // Other evidence of occupancy leaves the abundance of an occupied site unchanged.
                            let occupancy = if is_detected {
                                1.0
                            } else {
                                to_occupancy(posterior).max(1e-300)
                            };
                            abundance =
                                probability.map(|probability| probability * posterior / occupancy);
                        }
                        table
                            .abundance
                            .push(abundance.filter(|value| value.is_finite()));
                    }
                    table.push(
                        (site, frame.first_season + season_index as i32),
                        [
                            state.map(|state| round_at_boundary(state[0])),
                            probability,
                            detection,
                        ],
                    );
                }
            }
        }
        Ok(table)
    }

    /// The log likelihood ratio for occupancy of a doubtful record, at the mean probabilities.
    fn compute_doubtful_log_odds(&self) -> f64 {
        let compute_ratio = || {
            let estimates = self.false_positives.as_ref()?;
            let certainty = estimates
                .certainty
                .map_or(Some(0.0), |certainty| certainty.estimate)?;
            Some(self.detection.estimate? * (1.0 - certainty) / estimates.probability.estimate?)
        };
        compute_ratio().map_or(0.0, |ratio| ratio.max(1.0).ln().min(30.0))
    }

    /// For each season and site, the probability of detection on a typical visit on the peak day.
    fn compute_typical_detection(&self, frame: &ModelFrame) -> Result<Vec<Vec<f64>>> {
        let prediction_model = &self.prediction_model;
        let Some(predictor) = prediction_model
            .find_predictor(Predictor::Detection)
            .filter(|_| self.detection.estimate.is_some())
        else {
            return Ok(Vec::new());
        };
        let peak_day = prediction_model.find_peak_detection_day();
        let mut table: Table = peak_day.take(&vec![0; frame.sites.len()]);
        for name in predictor
            .covariates
            .iter()
            .map(|covariate| covariate.name())
        {
            if let Some(variable) = frame
                .resolve_state_variable(name, &"detection".into())
                .ok()
                .filter(|variable| !variable.varies_by_season() && name != DAY)
            {
                table.insert(name, variable.to_column(&frame.sites, 1));
            }
        }
        let compute_for_season = |season_index: usize| {
            let evaluate = |table: &Table| match &prediction_model.latent {
                Some(latent) => {
                    let logits = latent.compute_logits(
                        predictor,
                        table,
                        prediction_model.get_season_label(season_index),
                    )?;
                    Ok(Vec::from_iter(
                        logits.iter().map(|logit| logistic(logit.mean)),
                    ))
                }
                None => Ok(predictor
                    .compute_probabilities(prediction_model, table, season_index)?
                    .values),
            };
            let typical_probability = evaluate(&peak_day)?[0];
            if table.columns().count() == peak_day.columns().count() {
                return Ok(vec![typical_probability; frame.sites.len()]);
            }
            // A site with a value that no visit had, or with none, takes the typical probability.
            let rows: Vec<u32> = (0..frame.sites.len() as u32).collect();
            let mut probabilities = evaluate_valid_rows(&rows, &|rows| evaluate(&table.take(rows)));
            for probability in probabilities
                .iter_mut()
                .filter(|probability| probability.is_nan())
            {
                *probability = typical_probability;
            }
            Ok(probabilities)
        };
        (0..frame.season_count).map(compute_for_season).collect()
    }
}
