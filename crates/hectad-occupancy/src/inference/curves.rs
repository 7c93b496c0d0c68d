//! Effect curves: each probability as a function of each of its covariates.

use super::covariate::Covariate;
use super::result::{EffectCurve, Fit, PredictionModel};
use super::saved_predictor::SavedPredictor;
use crate::defaults::covariates::{DAY, is_season};
use crate::predictor::Predictor;
use crate::{Column, Factor, Table};

const POINT_COUNT: usize = 61;

impl PredictionModel {
    /// The index of the last season that `predictor` covers.
    fn get_last_season_index(&self, predictor: &SavedPredictor) -> usize {
        match predictor.kind {
            Predictor::Occupancy if !self.is_marginal() => 0,
            kind if kind.is_transition() => self.season_count.saturating_sub(2),
            _ => self.season_count.saturating_sub(1),
        }
    }

    fn compute_curve(
        &self,
        predictor: &SavedPredictor,
        covariate: &Covariate,
        fixed_covariates: &Table,
    ) -> Option<EffectCurve> {
        let (values, levels) = match covariate {
            Covariate::Text { levels, .. } => (Vec::new(), levels.clone()),
            Covariate::Number { values, .. } if !values.is_empty() => (values.clone(), Vec::new()),
            Covariate::Number {
                name,
                min,
                max,
                trimmed_range,
                ..
            } => {
                // A few winter visits must not extend the curve, and so the best dates, far past
                // the data.
                let [min_value, max_value] = trimmed_range
                    .filter(|_| name == DAY)
                    .unwrap_or([*min, *max]);
                (
                    (0..POINT_COUNT)
                        .map(|i| {
                            min_value
                                + (max_value - min_value) * i as f64 / (POINT_COUNT - 1) as f64
                        })
                        .collect(),
                    Vec::new(),
                )
            }
        };
        let column: Column = if levels.is_empty() {
            values.clone().into()
        } else {
            Factor::from_values(levels.iter().map(|level| Some(level.as_str()))).into()
        };
        let table = fixed_covariates
            .take(&vec![0; column.len()])
            .with(covariate.name(), column);
        let probability = self
            .estimate_probabilities(predictor, &table, self.get_last_season_index(predictor))
            .ok()?;
        Some(EffectCurve {
            formula: predictor.kind.to_string(),
            variable: covariate.name().to_owned(),
            values,
            levels,
            probability,
        })
    }

    /// One row with the day on which detection is highest, if it depends on the day.
    pub(super) fn find_peak_detection_day(&self) -> Table {
        let find_day = || {
            let predictor = self.find_predictor(Predictor::Detection)?;
            let curve = self.compute_curve(
                predictor,
                predictor
                    .covariates
                    .iter()
                    .find(|covariate| covariate.name() == DAY)?,
                &Table::new(1),
            )?;
            // Maximising the lower limit stops the sparsely sampled ends of a curve from being
            // selected.
            let lower_limits = curve
                .probability
                .iter()
                .map(|probability| probability.lower.or(probability.estimate).unwrap_or(0.0));
            curve
                .values
                .iter()
                .zip(lower_limits)
                .max_by(|a, b| a.1.total_cmp(&b.1))
                .map(|(&day, _)| day)
        };
        find_day().map_or(Table::new(1), |day| Table::new(1).with(DAY, vec![day]))
    }
}

impl Fit {
    /// A curve for each covariate of each formula, in the last season. The other covariates are
    /// at their medians or commonest levels, and `day` at the best day. The curve of `day`
    /// leaves out the earliest and latest 2% of the visits.
    pub fn effect_curves(&self) -> Vec<EffectCurve> {
        let (prediction_model, mut curves) = (&self.prediction_model, Vec::new());
        let fixed_covariates = prediction_model.find_peak_detection_day();
        for predictor in prediction_model
            .predictors
            .iter()
            .filter(|_| !prediction_model.coefficients.is_empty())
        {
            let covariates = predictor.covariates.iter().filter(|covariate| {
                !is_season(covariate.name())
                    && !predictor
                        .coordinates
                        .iter()
                        .any(|name| name == covariate.name())
            });
            curves.extend(covariates.filter_map(|covariate| {
                prediction_model.compute_curve(predictor, covariate, &fixed_covariates)
            }));
        }
        curves
    }
}
