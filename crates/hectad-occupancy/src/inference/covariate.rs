//! The summary that a fit stores of each variable: its range or levels, and a typical value.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::kernel::{F64x8, LANE_COUNT, Lanes};
use crate::{Column, Factor};

/// Typical values come from about this many evenly spaced rows.
const SAMPLE_SIZE: usize = 255;

/// The values that a fit saw of a variable.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Covariate {
    Number {
        name: String,
        #[serde(rename = "least")]
        min: f64,
        #[serde(rename = "most")]
        max: f64,
        typical: f64,
        /// The range of all but the outer 2% of the values at each end.
        #[serde(default, rename = "usual")]
        trimmed_range: Option<[f64; 2]>,
        /// Every value, if the formula may treat them as levels.
        values: Vec<f64>,
    },
    Text {
        name: String,
        levels: Vec<String>,
        typical: String,
    },
}

impl Covariate {
    pub fn from_column(name: &str, column: &Column, may_be_factor: bool) -> Self {
        let name = name.to_owned();
        match column {
            Column::Numbers(numbers) => {
                let (min, max, has_nan) = find_range(numbers);
                let mut numbers = numbers.clone();
                if has_nan {
                    Arc::make_mut(&mut numbers).retain(|value| !value.is_nan());
                }
                let mut sample: Vec<f64> = (0..SAMPLE_SIZE.min(numbers.len()))
                    .map(|i| numbers[i * numbers.len() / SAMPLE_SIZE.min(numbers.len())])
                    .collect();
                sample.sort_unstable_by(f64::total_cmp);
                let (typical_value, trim_count) = (sample[sample.len() / 2], sample.len() / 50);
                let trimmed_range =
                    Some([sample[trim_count], sample[sample.len() - 1 - trim_count]]);
                let mut values = if may_be_factor {
                    numbers.to_vec()
                } else {
                    Vec::new()
                };
                values.sort_unstable_by(f64::total_cmp);
                values.dedup();
                values = if values.len() > 500 {
                    Vec::new()
                } else {
                    values
                };
                Self::Number {
                    name,
                    min,
                    max,
                    typical: typical_value,
                    trimmed_range,
                    values,
                }
            }
            Column::Factor(factor) => {
                let mut counts = vec![0; factor.levels.len()];
                factor
                    .codes
                    .iter()
                    .for_each(|&code| counts[code as usize] += 1);
                let iter_used_levels = || {
                    factor
                        .levels
                        .iter()
                        .zip(&counts)
                        .filter(|&(_, &count)| count > 0)
                };
                let typical_value = iter_used_levels()
                    .rev()
                    .max_by_key(|&(_, count)| count)
                    .map(|(level, _)| level.clone());
                Self::Text {
                    name,
                    levels: iter_used_levels().map(|(level, _)| level.clone()).collect(),
                    typical: typical_value.unwrap_or_default(),
                }
            }
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Number { name, .. } | Self::Text { name, .. } => name,
        }
    }

    /// The median or the commonest level, `rows` times.
    pub fn repeat_typical(&self, rows: usize) -> Column {
        match self {
            Self::Number { typical, .. } => vec![*typical; rows].into(),
            Self::Text { typical, .. } => Factor {
                levels: Arc::new(vec![typical.clone()]),
                codes: Arc::new(vec![0; rows]),
            }
            .into(),
        }
    }
}

/// The minimum and maximum of the `values` that are not NaN, and whether any is NaN.
#[multiversion::multiversion(targets = "simd")]
fn find_range(values: &[f64]) -> (f64, f64, bool) {
    let (full_vectors, remainder) = values.as_chunks::<LANE_COUNT>();
    let (mut min, mut max) = (F64x8::splat(f64::INFINITY), F64x8::splat(f64::NEG_INFINITY));
    let mut absolute_sums = F64x8::load_padded(remainder, 0.0).abs();
    for &values in full_vectors {
        absolute_sums += Lanes(values).abs();
        min = (min - Lanes(values)).select_if_positive(Lanes(values), min);
        max = (Lanes(values) - max).select_if_positive(Lanes(values), max);
    }
    let reduce_lanes = |lanes: F64x8, select: fn(f64, f64) -> f64| {
        remainder
            .iter()
            .copied()
            .chain(lanes.0)
            .fold(f64::NAN, select)
    };
    (
        reduce_lanes(min, f64::min),
        reduce_lanes(max, f64::max),
        absolute_sums.sum().is_nan(),
    )
}
