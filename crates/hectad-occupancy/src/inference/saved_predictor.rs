//! The saved form of one linear predictor.

use serde::{Deserialize, Serialize};

use super::covariate::Covariate;
use crate::defaults::covariates::is_season;
use crate::design::LinearPredictor;
use crate::predictor::Predictor;
use crate::{Recipe, Table};

/// One linear predictor of a prediction model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct SavedPredictor {
    #[serde(rename = "name")]
    pub kind: Predictor,
    pub recipe: Recipe,
    /// The coefficient of each of the recipe's columns, unless it is aliased.
    #[serde(rename = "slots")]
    pub coefficient_indices: Vec<Option<usize>>,
    /// In format 1, the coefficient of a random walk in each season after the first.
    #[serde(rename = "walk")]
    pub walk_indices: Vec<usize>,
    #[serde(rename = "sigma")]
    pub random_sd_index: Option<usize>,
    pub covariates: Vec<Covariate>,
    /// In a hierarchical model, each fixed effect's column, as weights of the unaliased recipe columns.
    #[serde(default)]
    pub orthonormal_columns: Vec<Vec<f64>>,
    /// The variables that group its random effects.
    #[serde(default)]
    pub groupings: Vec<String>,
    /// Those of `covariates` that are coordinates of its spatial fields.
    #[serde(default)]
    pub coordinates: Vec<String>,
}

impl SavedPredictor {
    /// The fixed effects of `predictor`, whose first coefficient has the index `start`.
    pub fn new(predictor: &LinearPredictor, start: usize) -> Self {
        let recipe = predictor.recipe.clone();
        let is_factor = |name: &str| {
            let mut columns = recipe.columns().iter();
            columns.any(|column| {
                column.name.contains("factor(")
                    && column.variables.iter().any(|variable| variable == name)
            })
        };
        let summarise = |(name, column)| Covariate::from_column(name, column, is_factor(name));
        let columns = predictor.design.columns.iter();
        Self {
            kind: predictor.kind,
            coefficient_indices: columns.map(|(_, index)| Some(start + (*index)?)).collect(),
            covariates: predictor.table.columns().map(summarise).collect(),
            recipe,
            walk_indices: Vec::new(),
            random_sd_index: None,
            orthonormal_columns: Vec::new(),
            groupings: Vec::new(),
            coordinates: Vec::new(),
        }
    }

    /// Its covariates in `season`, from `table` or else at their typical values.
    pub fn complete_table(&self, table: &Table, season: f64) -> Table {
        let mut completed_table = Table::new(table.rows());
        for covariate in &self.covariates {
            let column = match (table.get(covariate.name()), covariate) {
                (_, Covariate::Number { name, values, .. }) if is_season(name) => {
                    // A season without data has no level, and takes the last one that has.
                    let level = values
                        .iter()
                        .rfind(|&&level| level <= season)
                        .or(values.first());
                    vec![*level.unwrap_or(&season); table.rows()].into()
                }
                (Some(column), _) => column.clone(),
                (None, _) => covariate.repeat_typical(table.rows()),
            };
            completed_table.insert(covariate.name(), column);
        }
        completed_table
    }
}
