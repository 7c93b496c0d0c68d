//! A hierarchical model's posterior as a [`FittedModel`].

use std::sync::Arc;

use hectad_latent::Prior;

use super::covariate::Covariate;
use super::fitted_model::{FittedModel, ParameterSummary};
use super::latent_model::LatentModel;
use super::population::Population;
use super::result::{
    Coefficient, Fit, IntervalMethod, PredictionModel, Series, Status, VarianceComponent,
};
use super::saved_predictor::SavedPredictor;
use crate::defaults::covariates::is_season;
use crate::defaults::latent_priors::{INACTIVE_PRECISION, name};
use crate::design::{LinearPredictor, ModelData, ModelFrame};
use crate::estimate::{logistic, logit};
use crate::hierarchical::{
    Dynamics, PositiveEstimate, PosteriorView, SeasonMeans, Shape, SitePredictor, Target,
};
use crate::model::{FIXED_EFFECTS, LatentPosterior};
use crate::note::Note;
use crate::predictor::Predictor;
use crate::{Estimate, FitOptions, Result};

/// The posterior of a hierarchical model of `data`, or why it has none.
pub(crate) struct HierarchicalModelFit<'a> {
    data: &'a ModelData<'a>,
    pub posterior: std::result::Result<Arc<LatentPosterior>, Note>,
}

/// `means` as a series with Wald intervals on the logit scale.
pub(super) fn build_series(
    first_season: i32,
    SeasonMeans {
        means,
        logit_covariance,
    }: SeasonMeans,
) -> Series {
    let estimate = |(t, &mean): (usize, &f64)| {
        let variance = logit_covariance[t * (means.len() + 1)];
        Estimate::from_wald(logit(mean), Some(variance.max(0.0).sqrt()), logistic)
    };
    let occupancy = means.iter().enumerate().map(estimate).collect();
    let is_finite = logit_covariance.iter().all(|value| value.is_finite());
    Series {
        seasons: (first_season..).take(means.len()).collect(),
        occupancy,
        logit_covariance: if is_finite {
            logit_covariance
        } else {
            Vec::new()
        },
    }
}

/// Each season's mean occupancy over the weighted `sites` of `frame`.
pub(crate) fn estimate_posterior_occupancy(
    view: PosteriorView,
    frame: &ModelFrame,
    sites: &[(usize, f64)],
) -> Series {
    let sites = Vec::from_iter(sites.iter().map(|&(site, weight)| (site as u32, weight)));
    build_series(frame.first_season, view.compute_mean_occupancy(&sites))
}

impl<'a> HierarchicalModelFit<'a> {
    pub fn new(data: &'a ModelData<'a>, options: &FitOptions, dynamics: Dynamics) -> Result<Self> {
        let frame = &data.frame;
        let has_repeats =
            frame.is_dynamic() || frame.units.iter().any(|unit| unit.visit_count() > 1);
        let posterior = if frame.detection_count == 0 {
            Err(Note::NoDetections)
        } else if !has_repeats && data.specification.has_latent_defaults {
            Err(Note::NoRepeatVisits)
        } else {
            LatentPosterior::fit(data, options, dynamics, false)?
                .map(Arc::new)
                .ok_or(Note::NotConverged)
        };
        Ok(Self { data, posterior })
    }

    /// Adds the default latent terms to the text of the formulas in `fit`.
    pub fn describe_default_terms(&self, fit: &mut Fit) {
        let Ok(posterior) = &self.posterior else {
            return;
        };
        let region = format!(
            "`{}`",
            fit.options
                .region
                .clone()
                .unwrap_or_default()
                .replace('`', "")
        );
        let descriptions = [
            (name::TREND, "season".to_owned()),
            (name::DECADES, "s(season)".into()),
            (name::WALK, "rw(season)".into()),
            (name::FIELD, "s(longitude, latitude)".into()),
            (
                name::TREND_FIELD,
                "s(longitude, latitude, by = season)".into(),
            ),
            (name::REGION, format!("(1 | {region})")),
            (name::REGION_TREND, format!("(0 + season | {region})")),
            (name::SITE_EFFECT, "(1 | site)".into()),
            (name::PHENOLOGY, "s(day)".into()),
            (name::YEAR_EFFECT, "(1 | season)".into()),
            (name::RECORDER, "(1 | recorder)".into()),
            (name::SITE_DETECTION, "(1 | site)".into()),
        ];
        for (formula, (predictor, text)) in self
            .data
            .specification
            .formulas
            .iter()
            .zip(&mut fit.formulas)
        {
            for (term_name, description) in &descriptions {
                let label = term_name
                    .strip_prefix(predictor.as_str())
                    .and_then(|suffix| suffix.strip_prefix(':'));
                let is_default = label.is_some_and(|label| {
                    formula
                        .formula
                        .get_latent_terms()
                        .iter()
                        .all(|term| term.0 != label)
                });
                if is_default
                    && posterior
                        .fit
                        .specification
                        .terms
                        .iter()
                        .any(|term| term.name == *term_name)
                {
                    *text = if text == "~1" {
                        format!("~{description}")
                    } else {
                        format!("{text} + {description}")
                    };
                }
            }
            if let Ok(parsed_formula) = crate::Formula::parse(text) {
                *text = parsed_formula.to_string();
            }
        }
    }

    /// Each reported coefficient's name, with its gradient in the parameters unless it is aliased.
    fn list_coefficient_gradients(
        &self,
        posterior: &LatentPosterior,
    ) -> Vec<(String, Option<Vec<f64>>)> {
        let (fit, mut gradients) = (&posterior.fit, Vec::new());
        let build_gradient = |entries: &mut dyn Iterator<Item = (usize, f64)>| {
            let mut gradient = vec![0.0; fit.design.get_dimension()];
            entries.for_each(|(index, value)| gradient[index] = value);
            gradient
        };
        for LinearPredictor { kind, design, .. } in &self.data.predictors {
            let terms = [&format!("{kind}:(Intercept)"), FIXED_EFFECTS]
                .map(|name| posterior.find_term(name, kind.to_link()));
            let parameters = Vec::from_iter(
                terms
                    .into_iter()
                    .flatten()
                    .flat_map(|term| fit.design.get_range(term)),
            );
            for (column, index) in &design.columns {
                let build_season_gradient = |index: usize| {
                    build_gradient(
                        &mut parameters
                            .iter()
                            .copied()
                            .zip(design.to_original_scale.row(index).iter().copied()),
                    )
                };
                gradients.push((format!("{kind}:{column}"), index.map(build_season_gradient)));
            }
        }
        for (index, term) in fit.specification.terms.iter().enumerate() {
            let is_active_scalar = matches!(&term.prior, Prior::Fixed(normals) if normals.len() == 1 && normals[0].1 < INACTIVE_PRECISION);
            let is_reported_elsewhere = term.name == FIXED_EFFECTS
                || term.name.contains(":s(")
                || matches!(term.target, Target::Site(SitePredictor::Loading(..)))
                || gradients.iter().any(|(name, _)| *name == term.name);
            if is_active_scalar && !is_reported_elsewhere {
                gradients.push((
                    term.name.clone(),
                    Some(build_gradient(&mut fit.design.get_range(index).zip([1.0]))),
                ));
            }
        }
        gradients
    }

    fn estimate_coefficients(
        &self,
        posterior: &LatentPosterior,
    ) -> (Vec<Coefficient>, Vec<Vec<Option<f64>>>) {
        let view = posterior.fit.view();
        let (mut names, mut gradients) = (Vec::new(), Vec::new());
        for (name, gradient) in self.list_coefficient_gradients(posterior) {
            names.push((name, gradient.is_some().then_some(gradients.len())));
            gradients.extend(gradient);
        }
        let matrix = view.compute_covariance(&gradients);
        let get_covariance = |i: Option<usize>, j: Option<usize>| {
            Some(matrix[i? * gradients.len() + j?]).filter(|value| value.is_finite())
        };
        let (mut coefficients, mut covariance) = (Vec::new(), Vec::new());
        for (name, index) in &names {
            let se = get_covariance(*index, *index).map(|variance| variance.max(0.0).sqrt());
            let mean = index.map(|index| {
                gradients[index]
                    .iter()
                    .zip(view.get_mean())
                    .map(|(a, b)| a * b)
                    .sum()
            });
            let value = mean.map_or_default(|mean| Estimate::from_wald(mean, se, |x| x));
            coefficients.push(Coefficient {
                name: name.clone(),
                value,
                se,
            });
            covariance.push(
                names
                    .iter()
                    .map(|(_, other_index)| get_covariance(*index, *other_index))
                    .collect(),
            );
        }
        (coefficients, covariance)
    }

    /// The saved form of `predictor`, with the covariates of its smooths and fields.
    fn save_predictor(
        &self,
        posterior: &LatentPosterior,
        predictor: &LinearPredictor,
    ) -> SavedPredictor {
        let (design, link) = (&predictor.design, predictor.kind.to_link());
        let mut saved_predictor = SavedPredictor::new(predictor, 0);
        let columns = design
            .to_original_scale
            .column_iter()
            .skip(usize::from(design.has_intercept()));
        saved_predictor.orthonormal_columns =
            columns.map(|column| column.as_slice().to_vec()).collect();
        let is_in_link = |target| {
            target == Target::Logit(link)
                || target == Target::Site(SitePredictor::Trend)
                    && predictor.kind == Predictor::Occupancy
        };
        let terms = posterior
            .fit
            .specification
            .terms
            .iter()
            .filter(|term| is_in_link(term.target));
        for component in terms.filter_map(|term| term.component.as_ref()) {
            let grouping_count = usize::from(matches!(component.shape, Shape::Levels { .. }));
            for (index, variable) in component.list_variables().into_iter().enumerate() {
                if is_season(variable)
                    || saved_predictor
                        .covariates
                        .iter()
                        .any(|covariate| covariate.name() == variable)
                {
                    continue;
                } else if index < grouping_count {
                    saved_predictor
                        .groupings
                        .extend(variable.split(':').map(String::from));
                } else if let Some((_, column)) = self.data.frame.find_indexed_variable(variable) {
                    saved_predictor
                        .covariates
                        .push(Covariate::from_column(variable, &column, false));
                    if index < 2 && matches!(component.shape, Shape::Lattice { .. }) {
                        saved_predictor.coordinates.push(variable.into());
                    }
                }
            }
        }
        saved_predictor
    }
}

impl FittedModel for HierarchicalModelFit<'_> {
    fn estimate_occupancy(&self, sites: &[(usize, f64)], _: bool) -> (Series, IntervalMethod) {
        let frame = &self.data.frame;
        let series = match &self.posterior {
            Ok(posterior) => estimate_posterior_occupancy(posterior.fit.view(), frame, sites),
            Err(_) => Series {
                seasons: (frame.first_season..).take(frame.season_count).collect(),
                occupancy: vec![Estimate::default(); frame.season_count],
                logit_covariance: Vec::new(),
            },
        };
        (series, IntervalMethod::Wald)
    }

    fn estimate_smoothed_occupancy(
        &self,
        sites: &[(usize, f64)],
        records: &[(u32, u32)],
        projected_series: &Series,
    ) -> Series {
        let frame = &self.data.frame;
        let (Ok(posterior), true) = (
            &self.posterior,
            frame.is_dynamic() && !projected_series.logit_covariance.is_empty(),
        ) else {
            return Series::default();
        };
        let probabilities = &posterior.get_site_probabilities().posterior;
        let total_weight: f64 = sites.iter().map(|&(_, weight)| weight).sum();
        let (mut means, mut site_probabilities) = (vec![0.0; frame.season_count], Vec::new());
        for &(site, weight) in sites {
            probabilities[site * frame.season_count..][..frame.season_count]
                .clone_into(&mut site_probabilities);
            let first_record = records.partition_point(|record| (record.0 as usize) < site);
            for &(_, season) in records[first_record..]
                .iter()
                .take_while(|record| record.0 as usize == site)
            {
                site_probabilities[season as usize] = 1.0;
            }
            for (mean, probability) in means.iter_mut().zip(&site_probabilities) {
                *mean += weight * probability;
            }
        }
        means.iter_mut().for_each(|mean| *mean /= total_weight);
        build_series(
            frame.first_season,
            SeasonMeans {
                means,
                logit_covariance: projected_series.logit_covariance.clone(),
            },
        )
    }

    fn summarise_parameters(&self, _: &[(usize, f64)], _: bool) -> ParameterSummary {
        let frame = &self.data.frame;
        let mut prediction_model = PredictionModel {
            first_season: frame.first_season,
            season_count: frame.season_count,
            imputed: Vec::from_iter(frame.imputed_counts.iter().map(|(name, _)| name.clone())),
            ..PredictionModel::default()
        };
        let posterior = match &self.posterior {
            Ok(posterior) => posterior,
            Err(note) => {
                let status = if *note == Note::NotConverged {
                    Status::Failed
                } else {
                    Status::NotIdentified
                };
                return ParameterSummary {
                    status,
                    status_notes: vec![note.clone()],
                    prediction_model,
                    ..ParameterSummary::default()
                };
            }
        };
        let (fit, predictors) = (&posterior.fit, &self.data.predictors);
        let (coefficients, covariance) = self.estimate_coefficients(posterior);
        let to_estimate = |PositiveEstimate { value, interval }| {
            let get_limit =
                |side: usize| Some(interval?[side]).filter(|limit: &f64| limit.is_finite());
            Estimate {
                estimate: Some(value),
                lower: get_limit(0),
                upper: get_limit(1),
            }
        };
        let variances =
            Vec::from_iter(
                fit.summarise_variances()
                    .into_iter()
                    .map(|term| VarianceComponent {
                        name: term.name,
                        sd: to_estimate(term.sd),
                        range: term.range.map(to_estimate),
                        edf: term.edf,
                    }),
            );
        prediction_model.coefficients = coefficients
            .iter()
            .filter_map(|coefficient| coefficient.value.estimate)
            .collect();
        prediction_model.predictors = predictors
            .iter()
            .map(|predictor| self.save_predictor(posterior, predictor))
            .collect();
        prediction_model.latent = Some(LatentModel::new(posterior.clone()));
        let parameter_count = prediction_model.coefficients.len() + variances.len();
        let has_prior = |prior: &Prior| match prior {
            Prior::Fixed(normals) => normals
                .iter()
                .any(|normal| normal.1 > 0.0 && normal.1 < INACTIVE_PRECISION),
            other => other.get_scale() != Some(hectad_latent::Scale::Estimated),
        };
        let is_penalised = fit
            .specification
            .terms
            .iter()
            .any(|term| has_prior(&term.prior));
        let loglik = (fit.posterior.log_marginal_likelihood).filter(|loglik| loglik.is_finite());
        let mut status_notes = Vec::from_iter(
            predictors
                .iter()
                .filter_map(|predictor| predictor.design.explain_aliasing(predictor.kind)),
        );
        let status = if status_notes.is_empty() {
            Status::Interior
        } else {
            Status::NotIdentified
        };
        status_notes.extend((!fit.posterior.is_converged).then_some(Note::IterationLimit));
        ParameterSummary {
            status,
            status_notes,
            parameter_count,
            loglik,
            aic: loglik
                .filter(|_| !is_penalised)
                .map(|loglik| 2.0 * (parameter_count as f64 - loglik)),
            coefficients,
            covariance,
            variances,
            detection: build_series(0, fit.view().compute_mean_detection()).occupancy[0],
            prediction_model,
            ..ParameterSummary::default()
        }
    }

    fn apply_bootstrap(&self, _: &mut Fit, _: &Population) -> Option<Note> {
        None
    }
}
