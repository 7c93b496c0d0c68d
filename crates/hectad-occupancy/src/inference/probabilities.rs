//! A saved formula's probabilities in new rows, with their gradients.

use std::sync::Arc;

use nalgebra::DMatrix;

use super::result::PredictionModel;
use super::saved_predictor::SavedPredictor;
use crate::estimate::logistic;
use crate::likelihood::{MEAN_NODE_COUNT, compute_hermite_rule};
use crate::{Result, Table};

/// A formula's probability in some rows.
pub(super) struct Probabilities {
    pub values: Vec<f64>,
    pub linear_predictors: Vec<f64>,
    /// The derivative of each in its linear predictor.
    pub derivatives: Vec<f64>,
    /// The columns of that predictor, each with its coefficient's index.
    pub columns: Vec<(usize, Arc<Vec<f64>>)>,
}

impl SavedPredictor {
    /// The probability in each row of `table`, `season_index` seasons after the first. Covariates that the
    /// table lacks take their typical values, and a random intercept is averaged over.
    pub(super) fn compute_probabilities(
        &self,
        prediction_model: &PredictionModel,
        table: &Table,
        season_index: usize,
    ) -> Result<Probabilities> {
        let rows = table.rows();
        let completed_table =
            self.complete_table(table, prediction_model.get_season_label(season_index));
        let (column_indices, indices): (Vec<usize>, Vec<usize>) = self
            .coefficient_indices
            .iter()
            .enumerate()
            .filter_map(|(j, index)| Some((j, (*index)?)))
            .unzip();
        let mut columns: Vec<_> = indices
            .into_iter()
            .zip(self.recipe.evaluate(&completed_table, &column_indices)?)
            .collect();
        columns.extend(
            season_index
                .checked_sub(1)
                .and_then(|season_index| self.walk_indices.get(season_index))
                .map(|&index| (index, Arc::new(vec![1.0; rows]))),
        );
        let get_coefficient = |index: usize| {
            prediction_model
                .coefficients
                .get(index)
                .copied()
                .unwrap_or(f64::NAN)
        };
        let mut logits = self
            .recipe
            .offset(&completed_table)?
            .unwrap_or_else(|| vec![0.0; rows]);
        for (index, column) in &columns {
            let coefficient = get_coefficient(*index);
            logits
                .iter_mut()
                .zip(column.iter())
                .for_each(|(logit, value)| *logit += coefficient * value);
        }
        let rule = if self.random_sd_index.is_some() {
            compute_hermite_rule(MEAN_NODE_COUNT)
        } else {
            vec![(0.0, 1.0)]
        };
        let sigma = self.random_sd_index.map_or(0.0, get_coefficient);
        let (mut values, mut derivatives, mut sigma_column) =
            (vec![0.0; rows], vec![0.0; rows], vec![0.0; rows]);
        for (node, quadrature_weight) in rule {
            for row in 0..rows {
                let probability = logistic(logits[row] + sigma * node);
                values[row] += quadrature_weight * probability;
                derivatives[row] += quadrature_weight * probability * (1.0 - probability);
                sigma_column[row] += quadrature_weight * probability * (1.0 - probability) * node;
            }
        }
        sigma_column
            .iter_mut()
            .zip(&derivatives)
            .for_each(|(value, derivative)| *value /= derivative.max(1e-300));
        columns.extend(
            self.random_sd_index
                .map(|index| (index, Arc::new(sigma_column))),
        );
        Ok(Probabilities {
            values,
            linear_predictors: logits,
            derivatives,
            columns,
        })
    }
}
impl Probabilities {
    /// Adds each row's gradient, times `factor`, to that row of `gradients`.
    pub(super) fn add_gradients(
        &self,
        factor: impl Fn(usize) -> f64,
        gradients: &mut DMatrix<f64>,
    ) {
        let weights: Vec<f64> = self
            .derivatives
            .iter()
            .enumerate()
            .map(|(row, derivative)| derivative * factor(row))
            .collect();
        let column_count = gradients.ncols();
        for (index, column) in self
            .columns
            .iter()
            .filter(|(index, _)| *index < column_count)
        {
            for ((gradient, value), weight) in gradients
                .column_mut(*index)
                .iter_mut()
                .zip(column.iter())
                .zip(&weights)
            {
                *gradient += value * weight;
            }
        }
    }
}
