//! Prediction of occupancy at new sites, from a saved fit.
//!
//! The projection is psi(t + 1) = psi(t) (1 - epsilon) + (1 - psi(t)) gamma. Its gradient in the
//! coefficients is accumulated in reverse, and gives a delta-method interval on the logit scale.

use std::collections::BTreeMap;

use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use super::covariate::Covariate;
use super::latent_model::summarise_logit;
use super::result::{Fit, Prediction, PredictionModel, Status};
use super::saved_predictor::SavedPredictor;
use crate::defaults::covariates::{COORDINATES, SEASON, SITE_EFFORT, is_season};
use crate::defaults::thresholds::{MAX_FORECAST_SEASONS, MIN_NAIVE_RATIO, UNSUPPORTED_UBIQUITY};
use crate::estimate::{logistic, logit};
use crate::predictor::Predictor;
use crate::{Error, Estimate, Result, Table, message};

const BLOCK_ROWS: usize = 2048;

impl PredictionModel {
    pub(super) fn get_season_label(&self, season_index: usize) -> f64 {
        f64::from(self.first_season) + season_index as f64
    }

    /// Whether psi describes every season, so that there are no transitions.
    pub(super) fn is_marginal(&self) -> bool {
        !self
            .predictors
            .iter()
            .any(|predictor| predictor.kind.is_transition())
    }

    /// The probability of `predictor` in each row of `table`, `season_index` seasons after the first.
    pub(super) fn estimate_probabilities(
        &self,
        predictor: &SavedPredictor,
        table: &Table,
        season_index: usize,
    ) -> Result<Vec<Estimate>> {
        if let Some(latent) = &self.latent {
            let logits =
                latent.compute_logits(predictor, table, self.get_season_label(season_index))?;
            return Ok(logits.iter().map(summarise_logit).collect());
        }
        if predictor.kind == Predictor::Abundance {
            let estimates = self.estimate_abundances(predictor, table)?;
            return Ok(estimates
                .into_iter()
                .map(|[_, occupancy]| occupancy)
                .collect());
        }
        let probabilities = predictor.compute_probabilities(self, table, season_index)?;
        let mut gradients = DMatrix::zeros(table.rows(), self.coefficients.len());
        probabilities.add_gradients(|_| 1.0, &mut gradients);
        Ok(self.compute_wald_estimates(&probabilities.values, &gradients))
    }

    /// The predictor of `kind`, unless nothing was estimated.
    pub(super) fn find_predictor(&self, kind: Predictor) -> Option<&SavedPredictor> {
        let mut predictors = self.predictors.iter();
        predictors
            .find(|saved_predictor| saved_predictor.kind == kind && !self.coefficients.is_empty())
    }

    /// For each row of `gradients`, its standard error and its component in the null space.
    pub(super) fn compute_gradient_norms(&self, gradients: &DMatrix<f64>) -> [DVector<f64>; 2] {
        let compute_row_norms = |columns: &[Vec<f64>]| {
            let get_entry = |i: usize, j: usize| columns[j].get(i).copied().unwrap_or(f64::NAN);
            let projected_gradients =
                gradients * DMatrix::from_fn(gradients.ncols(), columns.len(), get_entry);
            projected_gradients
                .component_mul(&projected_gradients)
                .column_sum()
                .map(f64::sqrt)
        };
        [
            compute_row_norms(&self.covariance_factor),
            compute_row_norms(&self.null_space),
        ]
    }

    /// Probabilities with Wald's intervals, from their gradients in the coefficients.
    pub(super) fn compute_wald_estimates(
        &self,
        values: &[f64],
        gradients: &DMatrix<f64>,
    ) -> Vec<Estimate> {
        let [standard_errors, null_components] = self.compute_gradient_norms(gradients);
        let estimate = |(row, &value): (usize, &f64)| {
            let derivative = value * (1.0 - value);
            if value.is_nan() || null_components[row] > 1e-4 {
                Estimate::default()
            } else if derivative == 0.0 || null_components[row] > 1e-3 * derivative {
                Estimate {
                    estimate: Some(value.round()),
                    ..Estimate::default()
                }
            } else {
                Estimate::from_wald(
                    logit(value),
                    Some(standard_errors[row] / derivative),
                    logistic,
                )
            }
        };
        values.iter().enumerate().map(estimate).collect()
    }

    /// Mean abundance, if the model estimates it, and occupancy in each row of `sites`.
    fn predict_rows(&self, sites: &Table, season_index: usize) -> Result<Vec<[Estimate; 2]>> {
        if let Some(predictor) = self.find_predictor(Predictor::Abundance) {
            return self.estimate_abundances(predictor, sites);
        }
        let estimates = self.project_occupancy(sites, season_index)?;
        Ok(Vec::from_iter(
            estimates
                .into_iter()
                .map(|occupancy| [Estimate::default(), occupancy]),
        ))
    }

    /// Occupancy `season_index` seasons after the first. Past the last, its transitions repeat.
    fn project_occupancy(&self, sites: &Table, season_index: usize) -> Result<Vec<Estimate>> {
        let make_no_estimate_error =
            || Error::Data("this fit has no estimate to predict from; its notes say why".into());
        let get_predictor =
            |kind: Predictor| self.find_predictor(kind).ok_or_else(make_no_estimate_error);
        if self.is_marginal() {
            return self.estimate_probabilities(
                get_predictor(Predictor::Occupancy)?,
                sites,
                season_index,
            );
        } else if let Some(latent) = &self.latent {
            let evaluate = |kind, season| {
                latent.compute_logits(get_predictor(kind)?, sites, self.get_season_label(season))
            };
            let mut logits = evaluate(Predictor::Occupancy, 0)?;
            for season in (0..season_index).map(|season| season.min(self.season_count - 2)) {
                let transitions = evaluate(Predictor::Colonisation, season)?
                    .into_iter()
                    .zip(evaluate(Predictor::Extinction, season)?);
                for (logit, (colonisation, extinction)) in logits.iter_mut().zip(transitions) {
                    *logit = logit.advance(&colonisation, &extinction);
                }
            }
            return Ok(logits.iter().map(summarise_logit).collect());
        }
        let evaluate = |kind: Predictor, season: usize| {
            get_predictor(kind)?.compute_probabilities(self, sites, season)
        };
        let initial_occupancy = evaluate(Predictor::Occupancy, 0)?;
        let mut gradients = DMatrix::zeros(sites.rows(), self.coefficients.len());
        let transitions = (0..season_index)
            .map(|season| season.min(self.season_count - 2))
            .map(|season| {
                Ok([
                    evaluate(Predictor::Colonisation, season)?,
                    evaluate(Predictor::Extinction, season)?,
                ])
            })
            .collect::<Result<Vec<_>>>()?;
        let mut occupancy = vec![initial_occupancy.values.clone()];
        for [colonisation, extinction] in &transitions {
            let project_next_season = |(row, previous_psi): (usize, &f64)| {
                previous_psi * (1.0 - extinction.values[row])
                    + (1.0 - previous_psi) * colonisation.values[row]
            };
            occupancy.push(
                occupancy[occupancy.len() - 1]
                    .iter()
                    .enumerate()
                    .map(project_next_season)
                    .collect(),
            );
        }
        // Reverse accumulation: the adjoint is the derivative of the final occupancy in each
        // season's.
        let mut adjoint = vec![1.0; sites.rows()];
        for ([colonisation, extinction], previous_psi) in transitions.iter().zip(&occupancy).rev() {
            colonisation.add_gradients(
                |row| adjoint[row] * (1.0 - previous_psi[row]),
                &mut gradients,
            );
            extinction.add_gradients(|row| -adjoint[row] * previous_psi[row], &mut gradients);
            adjoint.iter_mut().enumerate().for_each(|(row, adjoint)| {
                *adjoint *= 1.0 - colonisation.values[row] - extinction.values[row]
            });
        }
        initial_occupancy.add_gradients(|row| adjoint[row], &mut gradients);
        Ok(self.compute_wald_estimates(&occupancy[transitions.len()], &gradients))
    }

    /// The variables that group the random effects of occupancy.
    fn iter_site_groupings(&self) -> impl Iterator<Item = &String> {
        let states = self
            .predictors
            .iter()
            .filter(|predictor| predictor.kind.is_state());
        states.flat_map(|predictor| &predictor.groupings)
    }

    fn site_covariates(&self) -> impl Iterator<Item = &Covariate> {
        let states = self
            .predictors
            .iter()
            .filter(|predictor| predictor.kind.is_state());
        states
            .flat_map(|predictor| &predictor.covariates)
            .filter(|covariate| !is_season(covariate.name()))
    }
}

impl Fit {
    /// The variables that [`Fit::predict`] reads, each with whether it is numeric. Those that it
    /// [can do without](Fit::can_fill) take typical values.
    pub fn site_variables(&self) -> Vec<(String, bool)> {
        let describe_variable = |covariate: &Covariate| {
            (
                covariate.name().to_owned(),
                matches!(covariate, Covariate::Number { .. }),
            )
        };
        let mut variables: Vec<_> = self
            .prediction_model
            .site_covariates()
            .map(describe_variable)
            .collect();
        variables.extend(
            self.prediction_model
                .iter_site_groupings()
                .map(|name| (name.clone(), false)),
        );
        variables.sort_by(|a, b| a.0.cmp(&b.0));
        variables.dedup_by(|a, b| a.0 == b.0);
        variables
    }

    /// Whether [`Fit::predict`] can do without this variable.
    pub fn can_fill(&self, variable: &str) -> bool {
        let is_requested = self
            .options
            .given_formulas()
            .any(|formula| formula.contains(variable));
        let model = &self.prediction_model;
        let is_grouping = model.iter_site_groupings().any(|name| name == variable)
            && model
                .site_covariates()
                .all(|covariate| covariate.name() != variable);
        is_grouping
            || SITE_EFFORT.contains(&variable)
            || (COORDINATES.contains(&variable) && !is_requested)
    }

    /// Occupancy in each row of `sites`, with the covariates held as they are given.
    ///
    /// A numeric `season` column says which season each row is for; without it, all are for the last.
    /// A season after the last continues the last transition, and one before the first has no
    /// prediction. A fit of one season predicts that season's value for any. All those are
    /// [outside the range](Prediction::outside_range).
    pub fn predict(&self, sites: &Table) -> Result<Vec<Prediction>> {
        let Some(column) = sites.get(SEASON) else {
            return self
                .predict_season(sites, self.prediction_model.season_count.saturating_sub(1));
        };
        let mut rows_by_season: BTreeMap<i32, Vec<u32>> = BTreeMap::new();
        for row in 0..sites.rows() {
            if let Some(label) = column.text(row) {
                let season = label.trim().parse().map_err(|_| {
                    Error::Data(message!("`season` must be a whole number, such as a year, but is \"{label}\"; correct it or remove the column"))
                })?;
                rows_by_season.entry(season).or_default().push(row as u32);
            }
        }
        let mut predictions = vec![Prediction::default(); sites.rows()];
        for (season, rows) in rows_by_season {
            let season_fits = &self.prediction_model.season_fits;
            let season_fit = season_fits.iter().find(|(label, _)| *label == season);
            let fit = season_fit.map_or(self, |(_, fit)| fit);
            let season_count = fit.prediction_model.season_count as i64;
            let index = i64::from(season) - i64::from(fit.prediction_model.first_season);
            let values = if season_count == 1 && (season_fits.is_empty() || season_fit.is_some()) {
                fit.predict_season(&sites.take(&rows), 0)?
            } else if season_count > 1 && (0..season_count + MAX_FORECAST_SEASONS).contains(&index)
            {
                fit.predict_season(&sites.take(&rows), index as usize)?
            } else {
                vec![Prediction::default(); rows.len()]
            };
            for (&row, mut prediction) in rows.iter().zip(values) {
                prediction.outside_range |= !(0..season_count).contains(&index);
                predictions[row as usize] = prediction;
            }
        }
        Ok(predictions)
    }

    fn predict_season(&self, sites: &Table, season_index: usize) -> Result<Vec<Prediction>> {
        let mut covariates = Table::new(sites.rows());
        let mut is_outside = vec![false; sites.rows()];
        for covariate in self.prediction_model.site_covariates() {
            let name = covariate.name();
            let Some(column) = sites.get(name) else {
                if self.can_fill(name) {
                    continue;
                }
                return Err(Error::Data(message!(
                    "the sites have no column `{name}`, which the fit needs; add it"
                )));
            };
            covariates.insert(name, column.clone());
            if let (Covariate::Number { min, max, .. }, Some(values)) =
                (covariate, column.numbers())
            {
                is_outside
                    .iter_mut()
                    .zip(values)
                    .for_each(|(is_outside, value)| *is_outside |= value < min || value > max);
            }
        }
        for name in self.prediction_model.iter_site_groupings() {
            if let Some(column) = sites.get(name) {
                covariates.insert(name, column.clone());
            }
        }
        if let Some(latent) = &self.prediction_model.latent {
            // Built here, so that the parallel blocks share it.
            latent.get_stored();
        }
        let rows: Vec<u32> = (0..sites.rows() as u32).collect();
        let blocks: Vec<_> = rows
            .par_chunks(BLOCK_ROWS)
            .map(|rows| {
                self.prediction_model
                    .predict_rows(&covariates.take(rows), season_index)
            })
            .collect();
        let estimates = blocks
            .into_iter()
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .flatten();
        // An abundance that is held at its limit is no estimate.
        let has_abundance = self.abundance.is_some() && self.detection.estimate.is_some();
        Ok(estimates
            .zip(is_outside)
            .map(|([abundance, occupancy], outside_range)| Prediction {
                occupancy,
                abundance: if has_abundance {
                    abundance
                } else {
                    Estimate::default()
                },
                outside_range,
            })
            .collect())
    }

    /// Whether site probabilities can be shown. They cannot if the estimate is near 1 and its interval is wide.
    pub fn is_informative(&self) -> bool {
        let Estimate {
            estimate: Some(estimate),
            lower,
            ..
        } = self.occupancy
        else {
            return false;
        };

        // An estimate far below the proportion of sites with a detection shows that the model is
        // wrong. Set-aside records raise the estimate without showing that.
        let is_comparable = self.change().is_none()
            && self.options.target_weight.is_none()
            && self.false_positives.is_none()
            && self.n_set_aside_records == 0;
        let is_refuted = is_comparable
            && self.raised_from.unwrap_or(estimate) < MIN_NAIVE_RATIO * self.naive_occupancy;
        let (high_estimate, min_lower) = UNSUPPORTED_UBIQUITY;
        self.status != Status::Failed
            && !is_refuted
            && (estimate < high_estimate || lower > Some(min_lower))
    }
}
