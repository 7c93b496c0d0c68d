//! What a fit keeps of a hierarchical model, and the logits that it gives in new rows.

use std::fmt;
use std::sync::{Arc, OnceLock};

use hectad_latent::Basis;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::saved_predictor::SavedPredictor;
use crate::defaults::covariates::SEASON;
use crate::design::combine_columns;
use crate::hierarchical::{Logit, StoredModel};
use crate::model::{FIXED_EFFECTS, LatentPosterior, OFFSET};
use crate::{Column, Error, Estimate, Result, Table};

/// The posterior of a hierarchical model. It serialises as a [`StoredModel`], which is large, and so
/// is built only when it is first needed.
#[derive(Clone)]
pub(crate) struct LatentModel {
    /// Absent in a fit that was read from a file.
    pub posterior: Option<Arc<LatentPosterior>>,
    /// The conditional model, if it needed a fit of its own. The diagnosis reuses it.
    pub conditional_posterior: Option<Arc<LatentPosterior>>,
    stored_model: Arc<OnceLock<StoredModel>>,
}

impl LatentModel {
    pub fn new(posterior: Arc<LatentPosterior>) -> Self {
        Self {
            posterior: Some(posterior),
            conditional_posterior: None,
            stored_model: Arc::default(),
        }
    }

    pub fn get_stored(&self) -> &StoredModel {
        // `get_or_init` could deadlock, since the computation runs other tasks on this thread.
        if self.stored_model.get().is_none()
            && let Some(posterior) = &self.posterior
        {
            self.stored_model.set(StoredModel::new(&posterior.fit)).ok();
        }
        self.stored_model.wait()
    }

    /// The logit of `predictor` in each row of `table`, in `season`. Covariates that the table lacks
    /// take typical values, and groupings and fields that it lacks are averaged over.
    pub fn compute_logits(
        &self,
        predictor: &SavedPredictor,
        table: &Table,
        season: f64,
    ) -> Result<Vec<Logit>> {
        let (model, link, row_count) = (self.get_stored(), predictor.kind.to_link(), table.rows());
        let completed_table = predictor.complete_table(table, season);
        let get_column = |name: &str| match name {
            SEASON => Some(Column::from(vec![season; row_count])),
            _ if predictor
                .coordinates
                .iter()
                .any(|coordinate| coordinate == name) =>
            {
                table.get(name).cloned()
            }
            _ => table.get(name).or(completed_table.get(name)).cloned(),
        };
        let get_variable = |name: &str| {
            let get_parts = || name.split(':').map(get_column).collect::<Option<Vec<_>>>();
            get_column(name).or_else(|| Some(combine_columns(&get_parts()?)))
        };
        let mut bases = model.evaluate_bases(link, row_count, &get_variable);
        for (term, basis) in model
            .terms
            .iter()
            .zip(&mut bases)
            .filter(|(term, _)| term.link == link)
        {
            let columns = match term.name.as_str() {
                FIXED_EFFECTS => evaluate_fixed_effects(predictor, &completed_table)?,
                OFFSET => Vec::from_iter(predictor.recipe.offset(&completed_table)?),
                _ => continue,
            };
            if columns.len() != term.means.len() {
                return Err(Error::Data(
                    "the saved fit is damaged; fit the model again".into(),
                ));
            }
            *basis = Some(Basis::from_columns(&Vec::from_iter(
                columns.iter().map(Vec::as_slice),
            )));
        }
        let mut logits =
            Vec::from_iter((0..row_count).map(|row| model.compute_logit(link, &bases, row)));
        // A smooth would read a missing covariate as no effect.
        for (name, column) in completed_table.columns() {
            if !predictor
                .coordinates
                .iter()
                .any(|coordinate| coordinate == name)
            {
                for row in (0..row_count).filter(|&row| column.is_missing(row)) {
                    logits[row].mean = f64::NAN;
                }
            }
        }
        Ok(logits)
    }
}

/// The probability that `logit` gives, with its 95% interval.
pub(super) fn summarise_logit(logit: &Logit) -> Estimate {
    if !(logit.mean + logit.compute_variance()).is_finite() {
        return Estimate::default();
    }
    let [estimate, lower, upper] = logit.summarise().map(Some);
    Estimate {
        estimate,
        lower,
        upper,
    }
}

/// The orthonormalised columns of the fixed effects of `predictor`.
pub(super) fn evaluate_fixed_effects(
    predictor: &SavedPredictor,
    table: &Table,
) -> Result<Vec<Vec<f64>>> {
    let indices = predictor.coefficient_indices.iter().enumerate();
    let (columns, positions): (Vec<usize>, Vec<usize>) = indices
        .filter_map(|(j, index)| Some((j, (*index)?)))
        .unzip();
    let values = predictor.recipe.evaluate(table, &columns)?;
    let combine = |weights: &Vec<f64>| {
        let mut sums = vec![0.0; table.rows()];
        for (column, &position) in values.iter().zip(&positions) {
            let weight = weights.get(position).copied().unwrap_or(f64::NAN);
            sums.iter_mut()
                .zip(column.iter())
                .for_each(|(sum, value)| *sum += weight * value);
        }
        sums
    };
    Ok(predictor.orthonormal_columns.iter().map(combine).collect())
}

impl fmt::Debug for LatentModel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("LatentModel")
            .finish_non_exhaustive()
    }
}

impl PartialEq for LatentModel {
    fn eq(&self, other: &Self) -> bool {
        self.get_stored() == other.get_stored()
    }
}

impl Serialize for LatentModel {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        self.get_stored().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for LatentModel {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        let stored_model = StoredModel::deserialize(deserializer)?;
        if !stored_model.is_consistent() {
            return Err(serde::de::Error::custom(
                "the sizes of its latent terms disagree",
            ));
        }
        Ok(Self {
            posterior: None,
            conditional_posterior: None,
            stored_model: Arc::new(stored_model.into()),
        })
    }
}
