//! The columns of a design, and how to make them again from any table.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::bytecode::CORRUPT_RECIPE;
use super::compile::VariableSpecification;
use super::syntax::{MAX_COLUMNS, SyntaxError, deduplicate};
use super::terms::ExpandedTerms;
use super::variable::{Variable, VariableValues};
use super::{Formula, format_with_caret};
use crate::{Error, Result, Table};

/// One column of a design.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RecipeColumn {
    /// The name that R's `model.matrix` gives it.
    pub name: String,
    /// The columns of the data that it reads.
    pub variables: Vec<String>,
}

/// A formula with the scalings, knots and levels estimated from training data.
///
/// ```
/// use hectad_occupancy::{Formula, Recipe, Table};
///
/// let seen = Table::new(3).with("elev", vec![100.0, 200.0, 300.0]);
/// let recipe = Recipe::learn(&Formula::parse("~scale(elev)")?, &seen)?;
/// assert_eq!(recipe.columns()[1].name, "scale(elev)");
///
/// let new = Table::new(1).with("elev", vec![450.0]);
/// assert_eq!(*recipe.evaluate(&new, &[1])?[0], [2.5]);
/// # Ok::<(), hectad_occupancy::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    columns: Vec<RecipeColumn>,
    /// For each column, the factors of its product.
    products: Vec<Vec<VariableColumn>>,
    variables: Vec<Variable>,
    offsets: Vec<Variable>,
}

/// One of a variable's columns or levels.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct VariableColumn {
    variable: usize,
    column: usize,
}

impl Recipe {
    /// Learns from a table that has no missing value in the formula's variables.
    pub fn learn(formula: &Formula, table: &Table) -> Result<Self> {
        let to_error = |specification: &VariableSpecification, reason: String| {
            let (position, message) = (
                specification.position,
                describe_term_error(&specification.label, &reason),
            );
            format_with_caret(&formula.text, SyntaxError { position, message })
        };
        let terms = &formula.terms;
        let learn_variable = |specification| {
            Variable::learn(specification, table).map_err(|e| to_error(specification, e))
        };
        let learn_offset = |specification| {
            Variable::learn_number(specification, table).map_err(|e| to_error(specification, e))
        };
        let mut recipe = Self {
            columns: Vec::new(),
            products: Vec::new(),
            variables: terms
                .variables
                .iter()
                .map(learn_variable)
                .collect::<Result<_>>()?,
            offsets: terms
                .offsets
                .iter()
                .map(learn_offset)
                .collect::<Result<_>>()?,
        };
        recipe.build_columns(terms).map_err(|variable_index| {
            let reason = format!(
                "the design would have more than {MAX_COLUMNS} columns; use fewer levels or terms"
            );
            to_error(&terms.variables[variable_index], reason)
        })?;
        Ok(recipe)
    }

    /// Lists the columns, with R's treatment contrasts. If there are too many, names a variable.
    fn build_columns(&mut self, terms: &ExpandedTerms) -> std::result::Result<(), usize> {
        if terms.intercept {
            self.products.push(Vec::new());
            self.columns.push(RecipeColumn {
                name: "(Intercept)".into(),
                variables: Vec::new(),
            });
        }
        let suffixes: Vec<_> = self
            .variables
            .iter()
            .map(|v| v.encoding.list_suffixes())
            .collect();
        // With no intercept, the first factor replaces it and retains every level.
        let mut has_baseline = terms.intercept;
        for (index, term) in terms.fixed_terms.iter().enumerate() {
            let mut products = vec![Vec::new()];
            for &variable in term {
                let mut first_column = 0;
                if self.variables[variable].encoding.is_factor() {
                    let contains_other_variables = |earlier_term: &Vec<usize>| {
                        term.iter().all(|other_variable| {
                            *other_variable == variable || earlier_term.contains(other_variable)
                        })
                    };
                    let has_margin = term.len() == 1
                        || terms.fixed_terms[..index]
                            .iter()
                            .any(contains_other_variables);
                    first_column = usize::from(has_margin && has_baseline);
                    has_baseline = true;
                }
                let columns = first_column..suffixes[variable].len();
                if self.columns.len() + products.len() * columns.len() > MAX_COLUMNS {
                    return Err(variable);
                }
                let extend = |column| {
                    let part = [VariableColumn { variable, column }];
                    products
                        .iter()
                        .map(move |parts: &Vec<VariableColumn>| [&parts[..], &part].concat())
                };
                products = columns.flat_map(extend).collect();
            }
            let variables = deduplicate(
                term.iter()
                    .flat_map(|&v| self.variables[v].input.iter_column_names()),
            );
            let format_label = |&VariableColumn { variable, column }: &VariableColumn| {
                format!(
                    "{}{}",
                    self.variables[variable].label, suffixes[variable][column]
                )
            };
            self.columns
                .extend(products.iter().map(|parts| RecipeColumn {
                    name: parts.iter().map(format_label).collect::<Vec<_>>().join(":"),
                    variables: variables.clone(),
                }));
            self.products.extend(products);
        }
        Ok(())
    }

    /// The design's columns, in R's order. The intercept, if there is one, is first.
    pub fn columns(&self) -> &[RecipeColumn] {
        &self.columns
    }

    /// The values of the columns at these indices. The table needs only their variables, and a
    /// missing input gives NaN.
    pub fn evaluate(&self, table: &Table, indices: &[usize]) -> Result<Vec<Arc<Vec<f64>>>> {
        let mut evaluated_variables: Vec<Option<VariableValues>> = vec![None; self.variables.len()];
        let mut evaluate_part = |part: &VariableColumn| {
            let cached_values = evaluated_variables
                .get_mut(part.variable)
                .ok_or_else(make_corrupt_recipe_error)?;
            let values = match cached_values {
                Some(values) => values,
                None => cached_values.insert(evaluate(&self.variables[part.variable], table)?),
            };
            values
                .column(part.column)
                .ok_or_else(make_corrupt_recipe_error)
        };
        let evaluate_column = |&index: &usize| {
            let parts = self
                .products
                .get(index)
                .ok_or_else(make_corrupt_recipe_error)?;
            let Some((first_part, other_parts)) = parts.split_first() else {
                return Ok(Arc::new(vec![1.0; table.rows()]));
            };
            let mut product = evaluate_part(first_part)?;
            for part in other_parts {
                let values = evaluate_part(part)?;
                let rows = Arc::make_mut(&mut product).iter_mut();
                rows.zip(values.iter())
                    .for_each(|(product, value)| *product *= value);
                if product.iter().any(|value| value.is_infinite()) {
                    let name = &self
                        .columns
                        .get(index)
                        .ok_or_else(make_corrupt_recipe_error)?
                        .name;
                    return Err(Error::Formula(
                        describe_term_error(
                            name,
                            "the product is too large; rescale its variables",
                        )
                        .into(),
                    ));
                }
            }
            Ok(product)
        };
        indices.iter().map(evaluate_column).collect()
    }

    /// Those of the columns `indices` that are indicators, grouped by term. A row has at most one in
    /// each term.
    pub(crate) fn list_indicator_terms(
        &self,
        indices: &[usize],
    ) -> impl Iterator<Item = Vec<usize>> {
        let iter_variables = |&index: &usize| self.products[index].iter().map(|part| part.variable);
        indices
            .chunk_by(move |a, b| iter_variables(a).eq(iter_variables(b)))
            .filter(move |term| {
                iter_variables(&term[0]).all(|v| self.variables[v].encoding.is_factor())
            })
            .map(<[usize]>::to_vec)
    }

    /// For each row, which of the indicators of one `term` it has, or `u16::MAX`.
    pub(crate) fn compute_codes(&self, table: &Table, term: &[usize]) -> Result<Vec<u16>> {
        // Each variable in turn narrows a row down to the first column that matches it so far.
        let mut codes = vec![0; table.rows()];
        for (depth, part) in self.products[term[0]].iter().enumerate() {
            let VariableValues::Levels(levels) = evaluate(&self.variables[part.variable], table)?
            else {
                return Err(make_corrupt_recipe_error());
            };
            let get_parts = |code: usize| &self.products[term[code]];
            let find_first_match = |code: usize| {
                (0..code)
                    .find(|&other_column| {
                        get_parts(other_column)[..depth] == get_parts(code)[..depth]
                    })
                    .unwrap_or(code)
            };
            let mut next_columns = vec![Vec::new(); term.len()];
            for code in 0..term.len() {
                let (level_codes, level) = (
                    &mut next_columns[find_first_match(code)],
                    get_parts(code)[depth].column,
                );
                level_codes.resize(level_codes.len().max(level + 1), u16::MAX);
                level_codes[level] = level_codes[level].min(code as u16);
            }
            for (code, level) in codes.iter_mut().zip(levels) {
                let matched_level = next_columns
                    .get(usize::from(*code))
                    .and_then(|level_codes| level_codes.get(level as usize));
                *code = *matched_level.unwrap_or(&u16::MAX);
            }
        }
        Ok(codes)
    }

    /// The offsets as they were written, in alphabetical order.
    pub(crate) fn list_offset_labels(&self) -> Vec<String> {
        let mut labels: Vec<String> = self
            .offsets
            .iter()
            .map(|offset| offset.label.clone())
            .collect();
        labels.sort();
        labels
    }

    /// The sum of the formula's offsets, if it has any.
    pub fn offset(&self, table: &Table) -> Result<Option<Vec<f64>>> {
        let mut total = None;
        for offset in &self.offsets {
            let values = evaluate(offset, table)?
                .column(0)
                .ok_or_else(make_corrupt_recipe_error)?;
            let rows = total
                .get_or_insert_with(|| vec![0.0; table.rows()])
                .iter_mut();
            rows.zip(values.iter())
                .for_each(|(total, value)| *total += value);
        }
        Ok(total)
    }
}

fn evaluate(variable: &Variable, table: &Table) -> Result<VariableValues> {
    let to_error =
        |reason: String| Error::Formula(describe_term_error(&variable.label, &reason).into());
    variable.evaluate(table).map_err(to_error)
}

fn describe_term_error(label: &str, reason: &str) -> String {
    format!("cannot use the term {label}: {reason}")
}

fn make_corrupt_recipe_error() -> Error {
    Error::Formula(format!("cannot use the formula: {CORRUPT_RECIPE}").into())
}
