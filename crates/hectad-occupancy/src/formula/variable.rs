//! One variable of a formula, with the encoding estimated from the data.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::basis::Basis;
use super::bytecode::{
    Bytecode, CORRUPT_RECIPE, TermResult, build_indicator, get_column, get_factor,
};
use super::compile::{Transform, VariableSpecification};
use super::syntax::{MAX_COLUMNS, format_number};
use crate::format::format_name_list;
use crate::{Column, Factor, Table};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Variable {
    pub label: String,
    pub input: Bytecode,
    pub encoding: Encoding,
}

/// How a variable's input becomes columns. Levels have the baseline first.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Encoding {
    Number,
    Basis(Basis),
    Logical,
    NumberLevels(Vec<f64>),
    TextLevels(Vec<String>),
}

/// A variable evaluated on a table.
#[derive(Clone)]
pub(super) enum VariableValues {
    Columns(Vec<Arc<Vec<f64>>>),
    Levels(Vec<u32>),
}

impl VariableValues {
    pub fn column(&self, index: usize) -> Option<Arc<Vec<f64>>> {
        match self {
            Self::Columns(columns) => columns.get(index).cloned(),
            Self::Levels(codes) => Some(build_indicator(codes, index)),
        }
    }
}

impl Variable {
    pub fn learn(specification: &VariableSpecification, table: &Table) -> TermResult<Self> {
        let plain_column = specification
            .input
            .as_plain_column()
            .map(|name| get_column(table, name));
        let (input, mut encoding) = match (plain_column.transpose()?, &specification.transform) {
            (Some(Column::Factor(factor)), Transform::Plain | Transform::Factor { .. }) => (
                specification.input.clone(),
                Encoding::TextLevels(list_used_levels(factor)),
            ),
            (_, transform) => {
                let input = specification.input.learn(table)?;
                let encoding = Encoding::from_numbers(transform, &input, table)?;
                (input, encoding)
            }
        };
        if encoding.is_factor() {
            let levels = encoding.list_suffixes();
            if levels.len() < 2 {
                return Err(format!(
                    "it needs two levels or more, but has {}; leave it out",
                    describe_single_level(&levels)
                ));
            }
            if let Transform::Factor {
                baseline: Some(baseline),
            } = &specification.transform
            {
                let index = levels.iter().position(|level| level == baseline);
                encoding.set_baseline(index.ok_or_else(|| {
                    format!(
                        "it has no level \"{baseline}\"; it has {}",
                        format_name_list(&levels)
                    )
                })?);
            }
        }
        Ok(Self {
            label: specification.label.clone(),
            input,
            encoding,
        })
    }

    /// A variable that must be one column of numbers.
    pub fn learn_number(specification: &VariableSpecification, table: &Table) -> TermResult<Self> {
        Ok(Self {
            label: specification.label.clone(),
            input: specification.input.learn(table)?,
            encoding: Encoding::Number,
        })
    }

    pub fn evaluate(&self, table: &Table) -> TermResult<VariableValues> {
        let evaluate_numbers = || self.input.evaluate(table);
        Ok(match &self.encoding {
            Encoding::Number => VariableValues::Columns(vec![evaluate_numbers()?]),
            Encoding::Basis(basis) => {
                let columns = basis.evaluate(&evaluate_numbers()?)?;
                for column in &columns {
                    self.input.check_finite(column, table)?;
                }
                VariableValues::Columns(columns.into_iter().map(Arc::new).collect())
            }
            Encoding::Logical => {
                VariableValues::Levels(encode_numbers(&evaluate_numbers()?, &[0.0, 1.0])?)
            }
            Encoding::NumberLevels(levels) => {
                VariableValues::Levels(encode_numbers(&evaluate_numbers()?, levels)?)
            }
            Encoding::TextLevels(levels) => {
                let factor =
                    get_factor(table, self.input.as_plain_column().ok_or(CORRUPT_RECIPE)?)?;
                VariableValues::Levels(encode_text(&factor, levels)?)
            }
        })
    }
}

impl Encoding {
    fn from_numbers(transform: &Transform, input: &Bytecode, table: &Table) -> TermResult<Self> {
        let evaluate_input = || input.evaluate(table);
        Ok(match transform {
            Transform::Plain => Self::Number,
            Transform::Logical => Self::Logical,
            Transform::Factor { .. } => {
                Self::NumberLevels(list_distinct_numbers(&evaluate_input()?)?)
            }
            &Transform::Polynomial {
                degree,
                is_raw: true,
            } => Self::Basis(Basis::Powers { degree }),
            Transform::Polynomial { degree, .. } => {
                Self::Basis(Basis::fit_orthogonal(&evaluate_input()?, *degree)?)
            }
            Transform::Spline { knots, boundary } => {
                Self::Basis(Basis::fit_spline(&evaluate_input()?, knots, *boundary)?)
            }
        })
    }

    pub fn is_factor(&self) -> bool {
        !matches!(self, Self::Number | Self::Basis(_))
    }

    /// The suffix that R appends to the variable's label for each of its columns.
    pub fn list_suffixes(&self) -> Vec<String> {
        match self {
            Self::Basis(basis) if basis.column_count() > 1 => (1..=basis.column_count())
                .map(|index| index.to_string())
                .collect(),
            Self::Number | Self::Basis(_) => vec![String::new()],
            Self::Logical => vec!["FALSE".into(), "TRUE".into()],
            Self::NumberLevels(levels) => levels.iter().copied().map(format_number).collect(),
            Self::TextLevels(levels) => levels.clone(),
        }
    }

    fn set_baseline(&mut self, level: usize) {
        match self {
            Self::NumberLevels(levels) => levels[..=level].rotate_right(1),
            Self::TextLevels(levels) => levels[..=level].rotate_right(1),
            Self::Number | Self::Basis(_) | Self::Logical => {}
        }
    }
}

fn describe_single_level(levels: &[String]) -> String {
    levels
        .first()
        .map_or("none".into(), |level| format!("only \"{level}\""))
}

fn list_used_levels(factor: &Factor) -> Vec<String> {
    let mut is_level_used = vec![false; factor.levels.len()];
    for &code in factor.codes.iter() {
        if let Some(is_level_used) = is_level_used.get_mut(code as usize) {
            *is_level_used = true;
        }
    }
    let levels = factor.levels.iter().zip(is_level_used);
    levels
        .filter(|(_, is_level_used)| *is_level_used)
        .map(|(level, _)| level.clone())
        .collect()
}

fn list_distinct_numbers(values: &[f64]) -> TermResult<Vec<f64>> {
    let mut levels: Vec<f64> = Vec::new();
    for &value in values.iter().filter(|value| !value.is_nan()) {
        let index = levels.partition_point(|&level| level < value);
        if levels.get(index) != Some(&value) {
            if levels.len() == MAX_COLUMNS {
                return Err(format!(
                    "it has more than {MAX_COLUMNS} levels; use it as a number, or group its values"
                ));
            }
            levels.insert(index, value);
        }
    }
    Ok(levels)
}

fn describe_unseen_level(value: &str, levels: &[String]) -> String {
    format!(
        "the fit never saw the level \"{value}\"; it knows {}",
        format_name_list(levels)
    )
}

fn encode_numbers(values: &[f64], levels: &[f64]) -> TermResult<Vec<u32>> {
    let mut sorted_levels: Vec<(f64, u32)> = levels.iter().copied().zip(0..).collect();
    sorted_levels.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut codes = vec![Factor::MISSING; values.len()];
    for (code, &value) in codes.iter_mut().zip(values) {
        match sorted_levels.get(sorted_levels.partition_point(|&(level, _)| level < value)) {
            Some(&(level, level_code)) if level == value => *code = level_code,
            _ if value.is_nan() => {}
            _ => {
                let known_levels: Vec<String> = levels.iter().copied().map(format_number).collect();
                return Err(describe_unseen_level(&value.to_string(), &known_levels));
            }
        }
    }
    Ok(codes)
}

fn encode_text(factor: &Factor, levels: &[String]) -> TermResult<Vec<u32>> {
    let find_level = |level| levels.iter().position(|known_levels| known_levels == level);
    let code_map: Vec<Option<usize>> = factor.levels.iter().map(find_level).collect();
    let mut codes = vec![Factor::MISSING; factor.codes.len()];
    for (code, &input_code) in codes.iter_mut().zip(factor.codes.iter()) {
        match code_map.get(input_code as usize) {
            Some(&Some(level_code)) => *code = level_code as u32,
            Some(None) => {
                return Err(describe_unseen_level(
                    &factor.levels[input_code as usize],
                    levels,
                ));
            }
            None => {}
        }
    }
    Ok(codes)
}
