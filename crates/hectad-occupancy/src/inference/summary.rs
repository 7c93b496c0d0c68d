//! A maximum-likelihood fit as a [`FittedModel`].

use nalgebra::{DMatrix, DVector};

use super::fitted_model::{FittedModel, ParameterSummary};
use super::maximum_likelihood::MaximumLikelihoodFit;
use super::population::Population;
use super::result::{Fit, IntervalMethod, PredictionModel, RandomEffect, Series};
use super::saved_predictor::SavedPredictor;
use crate::defaults::thresholds::MIN_RANDOM_SD;
use crate::design::LinearPredictor;
use crate::kernel::join_if_large;
use crate::model::{ConditioningData, Likelihood};
use crate::note::Note;
use crate::predictor::{ModelKind, Predictor};

impl FittedModel for MaximumLikelihoodFit<'_> {
    fn estimate_occupancy(
        &self,
        sites: &[(usize, f64)],
        use_profile: bool,
    ) -> (Series, IntervalMethod) {
        let frame = &self.model.data.frame;
        match frame.kind {
            ModelKind::Dynamic => (
                self.estimate_series(sites, ConditioningData::Empty),
                IntervalMethod::Wald,
            ),
            ModelKind::SingleSeason => {
                let mean = self.estimate_mean_occupancy(sites, use_profile);
                let series = Series {
                    seasons: vec![frame.first_season],
                    occupancy: vec![mean.value],
                    logit_covariance: Vec::from_iter(mean.logit_standard_error.map(|se| se * se)),
                };
                (series, mean.method)
            }
        }
    }

    fn estimate_smoothed_occupancy(
        &self,
        sites: &[(usize, f64)],
        records: &[(u32, u32)],
        _: &Series,
    ) -> Series {
        match self.model.data.frame.kind {
            ModelKind::Dynamic => self.estimate_series(sites, ConditioningData::Fitted { records }),
            ModelKind::SingleSeason => Series::default(),
        }
    }

    fn summarise_parameters(&self, sites: &[(usize, f64)], use_profile: bool) -> ParameterSummary {
        let (coefficients, covariance) = self.estimate_coefficients(use_profile);
        let (detection, prediction_model) = join_if_large(
            self.model.data.frame.detected.len(),
            || {
                self.estimate_trial_mean(Predictor::Detection, use_profile)
                    .unwrap_or_default()
            },
            || self.build_prediction_model(),
        );
        let (loglik, parameter_count) = (self.compute_loglik(), self.model.dimension);
        let unpenalised_loglik = loglik.filter(|_| self.model.penalty.is_none());
        ParameterSummary {
            status: self.status,
            status_notes: self.explain_status(),
            second_mode: self
                .solution
                .second_mode
                .as_ref()
                .map(|mode| Note::SecondMode {
                    loglik_difference: self.solution.maximum.value - mode.value,
                    occupancy: self.compute_occupancy_at(sites, mode.point.as_slice()),
                }),
            parameter_count,
            loglik,
            aic: unpenalised_loglik.map(|loglik| 2.0 * (parameter_count as f64 - loglik)),
            coefficients,
            covariance,
            random_effect: self.estimate_random_effect(),
            variances: Vec::new(),
            detection,
            abundance: self.estimate_abundance(sites, use_profile),
            false_positives: self.estimate_false_positives(use_profile),
            prediction_model,
        }
    }

    fn apply_bootstrap(&self, fit: &mut Fit, population: &Population) -> Option<Note> {
        if self.has_no_estimate() {
            return None;
        }
        self.replace_intervals(fit, population)
    }
}

impl MaximumLikelihoodFit<'_> {
    /// Every coefficient on its covariate's scale; none if there is no estimate.
    pub fn compute_original_coefficients(&self) -> Vec<f64> {
        if self.has_no_estimate() {
            return Vec::new();
        }
        (self.model.to_original_scale() * &self.solution.maximum.point)
            .as_slice()
            .to_vec()
    }

    fn build_prediction_model(&self) -> PredictionModel {
        let (data, information) = (self.model.data, &self.solution.information);
        let to_original_scale = self.model.to_original_scale();
        let transform_columns = |directions: &DMatrix<f64>| {
            let transformed_directions = &to_original_scale * directions;
            Vec::from_iter(
                transformed_directions
                    .column_iter()
                    .map(|column| column.as_slice().to_vec()),
            )
        };
        let predictors = data
            .predictors
            .iter()
            .filter(|predictor| predictor.kind != Predictor::ExtraVisits);
        let coefficients = self.compute_original_coefficients();
        PredictionModel {
            predictors: predictors
                .map(|predictor| self.save_predictor(predictor))
                .collect(),
            conditional_coefficients: coefficients.clone(),
            coefficients,
            covariance_factor: transform_columns(&information.covariance_factor),
            null_space: transform_columns(&information.null_space),
            first_season: data.frame.first_season,
            season_count: data.frame.season_count,
            season_fits: Vec::new(),
            latent: None,
            imputed: Vec::from_iter(
                data.frame
                    .imputed_counts
                    .iter()
                    .map(|(name, _)| name.clone()),
            ),
        }
    }

    fn save_predictor(&self, predictor: &LinearPredictor) -> SavedPredictor {
        let is_random = self
            .model
            .get_groups()
            .is_some_and(|groups| groups.predictor == predictor.kind);
        SavedPredictor {
            random_sd_index: self
                .model
                .find_parameter(Predictor::RandomSd)
                .filter(|_| is_random),
            ..SavedPredictor::new(predictor, self.model.get_block(predictor.kind).start)
        }
    }

    fn estimate_random_effect(&self) -> Option<RandomEffect> {
        let groups = self
            .model
            .get_groups()
            .filter(|_| !self.has_no_estimate())?;
        let Likelihood::Random(likelihood) = &self.objective.likelihood else {
            return None;
        };
        let sd_index = self.model.find_parameter(Predictor::RandomSd)?;
        let (sigma, information) = (self.get_parameters()[sd_index], &self.solution.information);
        let gradient = DVector::from_fn(self.model.dimension, |i, _| f64::from(i == sd_index));
        let has_standard_error = sigma.abs() > MIN_RANDOM_SD && information.is_estimable(&gradient);
        let visited_groups = &groups.site_groups[..self.model.data.frame.visited_site_count()];
        let group_count = visited_groups
            .iter()
            .max()
            .map_or(0, |&max_code| max_code as usize + 1);
        let modes = likelihood
            .find_all_modes(self.get_parameters())
            .into_iter()
            .map(|u| sigma * u);
        Some(RandomEffect {
            name: groups.name.clone(),
            sigma: sigma.abs(),
            se_log_sigma: has_standard_error
                .then(|| information.standard_error(&gradient) / sigma.abs()),
            modes: groups.labels[..group_count]
                .iter()
                .cloned()
                .zip(modes)
                .collect(),
        })
    }
}
