//! Arithmetic on columns, compiled to a flat list of instructions that serialises directly.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::operators::{Function, Operator, StackValue};
use super::syntax::deduplicate;
use crate::format::format_name_list;
use crate::{Column, Factor, Table};

/// An error is a clause that follows the name of the term.
pub(super) type TermResult<T> = Result<T, String>;

pub(super) const CORRUPT_RECIPE: &str = "its stored form is damaged; fit the model again";

/// Instructions for a stack machine.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct Bytecode {
    instructions: Vec<Instruction>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Instruction {
    Number(f64),
    Column(String),
    IsLevel {
        column: String,
        level: String,
    },
    Apply(Function),
    Combine(Operator),
    /// A `None` is estimated by [`Bytecode::learn`].
    Scale {
        centre: Option<f64>,
        #[serde(rename = "spread")]
        scale: Option<f64>,
    },
}

impl Bytecode {
    pub fn new(instructions: Vec<Instruction>) -> Self {
        Self { instructions }
    }

    /// The columns that it reads, with repeats.
    pub fn iter_column_names(&self) -> impl Iterator<Item = &str> {
        self.instructions
            .iter()
            .filter_map(|instruction| match instruction {
                Instruction::Column(name) | Instruction::IsLevel { column: name, .. } => {
                    Some(name.as_str())
                }
                _ => None,
            })
    }

    /// The column's name, if the bytecode only loads one column.
    pub fn as_plain_column(&self) -> Option<&str> {
        match &self.instructions[..] {
            [Instruction::Column(name)] => Some(name),
            _ => None,
        }
    }

    /// Checks the columns and estimates each scaling, executing only the instructions that this
    /// needs.
    pub fn learn(&self, table: &Table) -> TermResult<Self> {
        let mut instructions = self.instructions.clone();
        let last_scaling = instructions
            .iter()
            .rposition(|instruction| matches!(instruction, Instruction::Scale { .. }));
        let mut stack = Vec::new();
        for (index, instruction) in instructions.iter_mut().enumerate() {
            match (&mut *instruction, stack.last()) {
                (Instruction::Column(name), _) => drop(get_numbers(table, name)?),
                (Instruction::IsLevel { column, level }, _) => {
                    let levels = get_factor(table, column)?.levels;
                    if !levels.contains(level) {
                        return Err(format!(
                            "`{column}` is never \"{level}\"; it has {}",
                            format_name_list(&levels)
                        ));
                    }
                }
                (Instruction::Scale { centre, scale }, Some(StackValue::Rows(rows))) => {
                    self.check_finite(rows, table)?;
                    learn_scaling(rows, centre, scale)?;
                }
                (Instruction::Scale { .. }, _) => return Err("a constant cannot be scaled".into()),
                _ => {}
            }
            if last_scaling.is_some_and(|last_index| index < last_index) {
                instruction.execute(&mut stack, table)?;
            }
        }
        Ok(Self { instructions })
    }

    pub fn evaluate(&self, table: &Table) -> TermResult<Arc<Vec<f64>>> {
        let mut stack = Vec::new();
        for instruction in &self.instructions {
            instruction.execute(&mut stack, table)?;
        }
        let Some(StackValue::Rows(rows)) = stack.pop() else {
            return Err(CORRUPT_RECIPE.into());
        };
        self.check_finite(&rows, table)?;
        Ok(rows)
    }

    /// Allows a value that is not finite only where an input is missing.
    pub fn check_finite(&self, values: &[f64], table: &Table) -> TermResult<()> {
        if are_all_finite(values) {
            return Ok(());
        }
        let names = deduplicate(self.iter_column_names());
        let inputs = names.iter().map(|name| get_column(table, name));
        let inputs = inputs.collect::<TermResult<Vec<_>>>()?;
        let is_complete = |row| inputs.iter().all(|input| !input.is_missing(row));
        let Some(row) = (0..values.len()).find(|&row| !values[row].is_finite() && is_complete(row))
        else {
            return Ok(());
        };
        let describe_input = |(name, input): (&String, &&Column)| {
            format!("`{name}` is {}", input.text(row).unwrap_or_default())
        };
        let descriptions: Vec<String> = names.iter().zip(&inputs).map(describe_input).collect();
        Err(format!(
            "it has no finite value where {}; change the term or leave those rows out",
            descriptions.join(" and ")
        ))
    }
}

impl Instruction {
    fn execute(&self, stack: &mut Vec<StackValue>, table: &Table) -> TermResult<()> {
        let value = match self {
            Self::Number(value) => StackValue::Constant(*value),
            Self::Column(name) => StackValue::Rows(get_numbers(table, name)?),
            Self::IsLevel { column, level } => {
                let factor = get_factor(table, column)?;
                let code = factor
                    .levels
                    .iter()
                    .position(|existing_level| existing_level == level);
                StackValue::Rows(build_indicator(
                    &factor.codes,
                    code.unwrap_or(factor.levels.len()),
                ))
            }
            Self::Apply(function) => function.apply(stack.pop().ok_or(CORRUPT_RECIPE)?),
            Self::Combine(operator) => {
                let (right, left) = stack.pop().zip(stack.pop()).ok_or(CORRUPT_RECIPE)?;
                operator.combine(left, right)
            }
            Self::Scale { centre, scale } => {
                let (centre, scale) = centre.zip(*scale).ok_or(CORRUPT_RECIPE)?;
                stack
                    .pop()
                    .ok_or(CORRUPT_RECIPE)?
                    .map(|x| (x - centre) / scale)
            }
        };
        stack.push(value);
        Ok(())
    }
}

fn learn_scaling(
    values: &[f64],
    centre: &mut Option<f64>,
    scale: &mut Option<f64>,
) -> TermResult<()> {
    let value_count = values.len() as f64;
    // Relative to the first value, a constant column has a variance of exactly zero.
    let origin = values.first().copied().unwrap_or(0.0);
    let centre =
        *centre.get_or_insert_with(|| origin + sum_mapped(values, |x| x - origin) / value_count);
    let scale = *scale.get_or_insert_with(|| {
        (sum_mapped(values, |x| (x - centre).powi(2)) / (value_count - 1.0)).sqrt()
    });
    if scale == 0.0 || !(scale + centre).is_finite() {
        return Err("values that do not vary cannot be scaled; leave the term out".into());
    }
    Ok(())
}

/// A sum in independent lanes, which vectorises and is the same on every processor.
pub(super) fn sum_mapped(values: &[f64], f: impl Fn(f64) -> f64) -> f64 {
    let (blocks, remainder) = values.as_chunks::<8>();
    let mut lanes = [0.0; 8];
    for block in blocks {
        for (lane, &x) in lanes.iter_mut().zip(block) {
            *lane += f(x);
        }
    }
    lanes
        .into_iter()
        .chain(remainder.iter().map(|&x| f(x)))
        .sum()
}

fn are_all_finite(values: &[f64]) -> bool {
    sum_mapped(values, |x| x * 0.0) == 0.0
}

/// 1 in the rows at a level, 0 in the others, NaN in those with none.
pub(super) fn build_indicator(codes: &[u32], level: usize) -> Arc<Vec<f64>> {
    let decode_value = |&code: &u32| match code {
        Factor::MISSING => f64::NAN,
        code => f64::from(code == level as u32),
    };
    Arc::new(codes.iter().map(decode_value).collect())
}

pub(super) fn get_column<'a>(table: &'a Table, name: &str) -> TermResult<&'a Column> {
    table.get(name).ok_or_else(|| {
        let column_names: Vec<String> = table.columns().map(|(name, _)| name.to_owned()).collect();
        format!(
            "there is no column `{name}`; the data have {}",
            format_name_list(&column_names)
        )
    })
}

// A column with no value at all has no type, so `get_numbers` and `get_factor` both take it.
fn get_numbers(table: &Table, name: &str) -> TermResult<Arc<Vec<f64>>> {
    match get_column(table, name)? {
        Column::Numbers(values) => Ok(values.clone()),
        Column::Factor(factor) => {
            let iter_values = || (0..table.rows()).filter_map(|row| factor.get(row));
            match iter_values()
                .find(|value| value.parse::<f64>().is_err())
                .or(iter_values().next())
            {
                Some(value) => Err(format!(
                    "it needs numbers, but `{name}` holds text such as \"{value}\""
                )),
                None => Ok(Arc::new(vec![f64::NAN; table.rows()])),
            }
        }
    }
}

pub(super) fn get_factor(table: &Table, name: &str) -> TermResult<Factor> {
    match get_column(table, name)? {
        Column::Factor(factor) => Ok(factor.clone()),
        Column::Numbers(values) => match values.iter().find(|value| !value.is_nan()) {
            Some(value) => Err(format!(
                "it needs text, but `{name}` holds numbers such as {value}"
            )),
            None => Ok(Factor::from_values(values.iter().map(|_| None))),
        },
    }
}
