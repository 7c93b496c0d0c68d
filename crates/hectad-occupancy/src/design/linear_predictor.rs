//! One formula, applied to the sites or to the trials.

use std::sync::Arc;

use super::frame::ModelFrame;
use super::matrix::{DesignColumn, DesignMatrix};
use super::state::StateVariable;
use crate::defaults::covariates::{SEASON, is_season};
use crate::hierarchical::Dynamics;
use crate::kernel::SparseBasis;
use crate::predictor::Predictor;
use crate::specification::{Method, PredictorFormula, attribute_to_formula};
use crate::{Error, Recipe, Result, Table, message};

/// From this many levels on, a factor costs less as sparse columns than as dense ones.
const MIN_SPARSE_LEVELS: usize = 12;

/// One formula, applied to the data.
pub struct LinearPredictor {
    pub kind: Predictor,
    pub recipe: Recipe,
    /// The variables, in the rows that the recipe was estimated from.
    pub table: Table,
    pub design: Arc<DesignMatrix>,
}

/// A formula over sites, with the recipe that was estimated from the visited ones.
pub(super) struct PreparedStateFormula<'a> {
    formula: &'a PredictorFormula,
    pub variables: Vec<StateVariable>,
    recipe: Recipe,
    table: Table,
    /// The seasons that it covers, and how many rows each site has in `table`.
    season_count: usize,
    rows_per_site: usize,
}

fn build_state_table(variables: &[StateVariable], sites: &[u32], season_count: usize) -> Table {
    let add_column = |table: Table, variable: &StateVariable| {
        table.with(&variable.name, variable.to_column(sites, season_count))
    };
    variables
        .iter()
        .fold(Table::new(sites.len() * season_count), add_column)
}

/// The recipe's columns but the intercept: those for each row, and those that only read the season.
fn split_columns(recipe: &Recipe, has_seasons: bool) -> (Vec<usize>, Vec<usize>) {
    let columns = recipe.columns();
    let slopes = (0..columns.len()).filter(|&j| columns[j].name != "(Intercept)");
    slopes.partition(|&j| {
        !has_seasons
            || columns[j].variables.is_empty()
            || !columns[j].variables.iter().all(|name| is_season(name))
    })
}

impl<'a> PreparedStateFormula<'a> {
    pub fn new(frame: &ModelFrame, formula: &'a PredictorFormula) -> Result<Self> {
        let kind = formula.predictor;
        let requester = message!("the formula for {kind}");
        let mut variables = formula
            .formula
            .variables()
            .iter()
            .map(|variable| frame.resolve_state_variable(variable, &requester))
            .collect::<Result<Vec<_>>>()?;
        for variable in &mut variables {
            let label = format!("factor(`{}`)", variable.name);
            let is_factor = variable.to_column(&[], 1).numbers().is_none()
                || formula
                    .formula
                    .to_string()
                    .replace('`', "")
                    .contains(&label.replace('`', ""));
            variable.has_missing_level = is_factor && frame.is_imputed(&variable.name);
        }
        let season_count = if kind.is_transition() {
            frame.season_count - 1
        } else if formula.method == Method::Hierarchical(Dynamics::Marginal) {
            frame.season_count
        } else {
            1
        };
        let rows_per_site = if variables.iter().any(StateVariable::varies_by_season) {
            season_count
        } else {
            1
        };
        let table = build_state_table(&variables, &frame.sites, rows_per_site);
        let recipe = Recipe::learn(&formula.formula, &table)
            .map_err(|error| attribute_to_formula(kind, error))?;
        Ok(Self {
            formula,
            variables,
            recipe,
            table,
            season_count,
            rows_per_site,
        })
    }

    /// Whether the columns that depend only on the season are stored per season.
    fn has_season_columns(&self) -> bool {
        self.season_count > 1 && self.formula.method == Method::MaximumLikelihood
    }

    /// Those of `sites` that have every variable, with values that the recipe can take.
    pub fn select_predictable(&self, sites: &[u32]) -> Vec<u32> {
        let table = build_state_table(&self.variables, sites, self.rows_per_site);
        let row_columns = split_columns(&self.recipe, self.has_season_columns()).0;
        if self.recipe.evaluate(&table, &row_columns).is_ok() && self.recipe.offset(&table).is_ok()
        {
            let is_complete = |index: usize| {
                table
                    .columns()
                    .all(|(_, column)| !column.is_missing(index * self.rows_per_site))
            };
            (0..sites.len())
                .filter(|&index| is_complete(index))
                .map(|index| sites[index])
                .collect()
        } else if sites.len() <= 1 {
            Vec::new()
        } else {
            let (first_half, second_half) = sites.split_at(sites.len() / 2);
            [
                self.select_predictable(first_half),
                self.select_predictable(second_half),
            ]
            .concat()
        }
    }

    pub fn into_predictor(self, frame: &ModelFrame) -> Result<LinearPredictor> {
        let (formula, kind) = (self.formula, self.formula.predictor);
        let seasons = if self.has_season_columns() {
            frame.first_season..frame.first_season + self.season_count as i32
        } else {
            0..0
        };
        // Columns that depend only on the season are stored per season, so the rest may need one
        // row per site.
        let varies_by_season = |name: &String| {
            self.variables
                .iter()
                .any(|variable| variable.name == *name && variable.varies_by_season())
        };
        let row_columns = split_columns(&self.recipe, self.has_season_columns()).0;
        let needs_season_rows = self.rows_per_site > 1
            && (row_columns
                .iter()
                .flat_map(|&j| &self.recipe.columns()[j].variables)
                .any(varies_by_season)
                || self.recipe.offset(&self.table)?.is_some());
        let rows_per_site = if needs_season_rows {
            self.rows_per_site
        } else {
            1
        };
        let table = if self.table.rows() == frame.sites.len() * rows_per_site {
            self.table.clone()
        } else {
            build_state_table(&self.variables, &frame.sites, rows_per_site)
        };
        let rows = frame.visited_site_count() * rows_per_site;
        let design = build_design(
            frame,
            (&self.recipe, formula),
            &table,
            rows,
            seasons,
            |_| true,
        )
        .map_err(|error| attribute_to_formula(kind, error))?;
        let design = Arc::new(DesignMatrix {
            rows_per_site,
            ..design
        });
        Ok(LinearPredictor {
            kind,
            recipe: self.recipe,
            table: self.table,
            design,
        })
    }
}

/// Replaces each NaN by the mean of the first `rows` values, which gives its row an average effect.
fn impute_mean(values: &mut [f64], rows: usize) {
    let iter_present_values = || values[..rows].iter().filter(|value| !value.is_nan());
    let mean = iter_present_values().sum::<f64>() / iter_present_values().count().max(1) as f64;
    for value in values.iter_mut().filter(|value| value.is_nan()) {
        *value = mean;
    }
}

/// The columns of these `terms` of `recipe`, each of which has at most one indicator in a row.
fn evaluate_indicators(
    recipe: &Recipe,
    table: &Table,
    terms: &[Vec<usize>],
) -> Result<SparseBasis> {
    let mut basis = SparseBasis {
        column_count: 0,
        row_width: terms.len(),
        columns: vec![SparseBasis::UNOBSERVED; table.rows() * terms.len()],
        values: vec![0.0; table.rows() * terms.len()],
    };
    for (index, term) in terms.iter().enumerate() {
        for (row, code) in recipe.compute_codes(table, term)?.into_iter().enumerate() {
            if usize::from(code) < term.len() {
                let entry = row * terms.len() + index;
                basis.columns[entry] = basis.column_count as u32 + u32::from(code);
                basis.values[entry] = 1.0;
            }
        }
        basis.column_count += term.len();
    }
    Ok(basis)
}

fn build_design(
    frame: &ModelFrame,
    (recipe, formula): (&Recipe, &PredictorFormula),
    table: &Table,
    rows: usize,
    seasons: std::ops::Range<i32>,
    has_data: impl Fn(i32) -> bool,
) -> Result<DesignMatrix> {
    let mut columns: Vec<_> = recipe
        .columns()
        .iter()
        .map(|column| (column.name.clone(), DesignColumn::Intercept))
        .collect();
    let (mut row_columns, season_columns) = split_columns(recipe, !seasons.is_empty());
    let sparse_terms = Vec::from_iter(
        recipe
            .list_indicator_terms(&row_columns)
            .filter(|term| !formula.is_dense && term.len() >= MIN_SPARSE_LEVELS),
    );
    for &j in sparse_terms.iter().flatten() {
        columns[j].1 = DesignColumn::Sparse;
    }
    row_columns.retain(|&j| !matches!(columns[j].1, DesignColumn::Sparse));
    for (&j, mut values) in row_columns
        .iter()
        .zip(recipe.evaluate(table, &row_columns)?)
    {
        let is_imputed = |name: &String| frame.is_imputed(name);
        if recipe.columns()[j].variables.iter().any(is_imputed) {
            impute_mean(&mut Arc::make_mut(&mut values)[..], rows);
        }
        columns[j].1 = DesignColumn::Rows(values);
    }
    if !season_columns.is_empty() {
        // A season without data has no level of its own, and nothing reads its effect.
        let substitute_season = seasons
            .clone()
            .find(|&season| has_data(season))
            .unwrap_or(seasons.start);
        let labels: Vec<f64> = seasons
            .clone()
            .map(|season| {
                f64::from(if has_data(season) {
                    season
                } else {
                    substitute_season
                })
            })
            .collect();
        let labels = Table::new(labels.len()).with(SEASON, labels);
        for (&j, values) in season_columns
            .iter()
            .zip(recipe.evaluate(&labels, &season_columns)?)
        {
            columns[j].1 = DesignColumn::Seasons(values.to_vec());
        }
    }
    let mut design = DesignMatrix::new(
        columns,
        evaluate_indicators(recipe, table, &sparse_terms)?,
        recipe.offset(table)?,
        rows,
        if formula.has_walk { seasons } else { 0..0 },
    );
    if formula.has_flat_prior {
        design.basis.remove_sparse_transform();
        design.to_original_scale = design.basis.transform.clone();
    }
    let is_full_rank = design.columns.iter().all(|(_, index)| index.is_some());
    if !(is_full_rank && design.to_original_scale.iter().all(|x| x.is_finite())) {
        for (name, column) in table.columns() {
            if column
                .numbers()
                .unwrap_or_default()
                .iter()
                .any(|value| value.abs() > 1e100)
            {
                return Err(Error::Data(message!(
                    "`{name}` has an infinite or enormous value; correct it or leave it blank"
                )));
            }
        }
    }
    Ok(design)
}

pub(super) fn build_trial_predictor(
    frame: &ModelFrame,
    formula: &PredictorFormula,
) -> Result<LinearPredictor> {
    let mut table = Table::new(frame.detected.len());
    for name in formula.formula.variables() {
        table.insert(&name, frame.get_trial_column(&name)?);
    }
    let recipe = Recipe::learn(&formula.formula, &table)
        .map_err(|error| attribute_to_formula(formula.predictor, error))?;
    let seasons = if frame.is_dynamic() && formula.method == Method::MaximumLikelihood {
        frame.first_season..frame.first_season + frame.season_count as i32
    } else {
        0..0
    };
    let has_data = |season: i32| {
        frame
            .units
            .iter()
            .any(|unit| frame.first_season + unit.season_index as i32 == season)
    };
    let design = build_design(
        frame,
        (&recipe, formula),
        &table,
        table.rows(),
        seasons,
        has_data,
    )
    .map_err(|error| attribute_to_formula(formula.predictor, error))?;
    Ok(LinearPredictor {
        kind: formula.predictor,
        recipe,
        table,
        design: Arc::new(design),
    })
}
