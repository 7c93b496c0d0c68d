//! Recipes for the bases of latent terms, which evaluate the same way in a fit and at new data.

use hectad_data::{Column, Factor};
use hectad_latent::Basis;
use hectad_latent::terms::{Lattice, Spline};
use serde::{Deserialize, Serialize};

use super::position::Projection;

/// The variable that holds each row's season.
pub const SEASON: &str = "season";

/// The columns of a basis.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shape {
    /// One column of ones.
    Constant,
    /// An indicator for each level of a grouping.
    Levels {
        variable: String,
        levels: Vec<String>,
    },
    /// A spline in a covariate.
    Spline { variable: String, spline: Spline },
    /// One resolution of a spatial field.
    Lattice {
        variables: [String; 2],
        projection: Projection,
        lattice: Lattice,
    },
}

/// What each row of a basis is multiplied by.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Multiplier {
    /// `(variable - centre) / scale`.
    Numeric {
        variable: String,
        centre: f64,
        scale: f64,
    },
    /// 1 at one level of a factor, and 0 at the others.
    Level { variable: String, level: String },
}

/// The recipe of one basis.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Component {
    pub shape: Shape,
    pub multipliers: Vec<Multiplier>,
}

/// A column's values as levels. Numbers are levels too.
pub fn convert_to_factor(column: &Column) -> Factor {
    match column {
        Column::Factor(factor) => factor.clone(),
        Column::Numbers(values) => {
            let mut distinct_values: Vec<f64> = values
                .iter()
                .copied()
                .filter(|value| !value.is_nan())
                .collect();
            distinct_values.sort_by(f64::total_cmp);
            distinct_values.dedup();
            let find_code = |value: &f64| {
                if value.is_nan() {
                    Factor::MISSING
                } else {
                    distinct_values.partition_point(|other_value| other_value < value) as u32
                }
            };
            Factor {
                codes: Vec::from_iter(values.iter().map(find_code)).into(),
                levels: Vec::from_iter(distinct_values.iter().map(f64::to_string)).into(),
            }
        }
    }
}

impl Multiplier {
    pub fn get_variable(&self) -> &str {
        match self {
            Self::Numeric { variable, .. } | Self::Level { variable, .. } => variable,
        }
    }

    /// A missing value gives 0.
    fn evaluate(&self, column: &Column) -> Option<Vec<f64>> {
        Some(match self {
            Self::Numeric { centre, scale, .. } => column
                .numbers()?
                .iter()
                .map(|value| {
                    if value.is_finite() {
                        (value - centre) / scale
                    } else {
                        0.0
                    }
                })
                .collect(),
            Self::Level { level, .. } => {
                let factor = convert_to_factor(column);
                (0..factor.codes.len())
                    .map(|row| f64::from(factor.get(row) == Some(level)))
                    .collect()
            }
        })
    }
}

impl Component {
    /// The variables that the basis reads.
    pub fn list_variables(&self) -> Vec<&str> {
        let shape_variables = match &self.shape {
            Shape::Constant => &[],
            Shape::Levels { variable, .. } | Shape::Spline { variable, .. } => {
                std::slice::from_ref(variable)
            }
            Shape::Lattice { variables, .. } => variables.as_slice(),
        };
        shape_variables
            .iter()
            .map(String::as_str)
            .chain(self.multipliers.iter().map(Multiplier::get_variable))
            .collect()
    }

    /// The basis at `row_count` rows. `None` if `get_column` lacks a variable, or has text for a number.
    pub fn evaluate(
        &self,
        row_count: usize,
        get_column: &dyn Fn(&str) -> Option<Column>,
    ) -> Option<Basis> {
        let mut basis = match &self.shape {
            Shape::Constant => Basis::from_columns(&[&vec![1.0; row_count]]),
            Shape::Levels { variable, levels } => {
                let factor = convert_to_factor(&get_column(variable)?);
                let columns: foldhash::HashMap<&str, u32> =
                    levels.iter().map(String::as_str).zip(0..).collect();
                let find_column = |level: &String| {
                    columns
                        .get(level.as_str())
                        .copied()
                        .unwrap_or(Basis::UNOBSERVED)
                };
                let level_columns: Vec<u32> = factor.levels.iter().map(find_column).collect();
                let codes = factor.codes.iter().map(|&code| {
                    level_columns
                        .get(code as usize)
                        .copied()
                        .unwrap_or(Basis::UNOBSERVED)
                });
                Basis::from_codes(codes, levels.len())
            }
            Shape::Spline { variable, spline } => spline.evaluate(get_column(variable)?.numbers()?),
            Shape::Lattice {
                variables,
                projection,
                lattice,
            } => {
                let [x, y] = [get_column(&variables[0])?, get_column(&variables[1])?];
                lattice.evaluate(&projection.project(x.numbers()?, y.numbers()?))
            }
        };
        for multiplier in &self.multipliers {
            basis =
                basis.scale_rows(&multiplier.evaluate(&get_column(multiplier.get_variable())?)?);
        }
        Some(basis)
    }
}
