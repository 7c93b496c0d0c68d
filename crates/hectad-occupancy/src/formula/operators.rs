//! The bytecode's functions and operators, applied to whole columns.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Function {
    Negate,
    Not,
    Log,
    Log1p,
    Log2,
    Log10,
    Exp,
    Abs,
    Sqrt,
    Sin,
    Cos,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Power,
    Less,
    #[serde(rename = "at_most")]
    LessOrEqual,
    Greater,
    #[serde(rename = "at_least")]
    GreaterOrEqual,
    Equal,
    #[serde(rename = "unequal")]
    NotEqual,
    And,
    Or,
    Min,
    Max,
}

pub(super) enum StackValue {
    Constant(f64),
    Rows(Arc<Vec<f64>>),
}

impl StackValue {
    /// Reuses the rows' memory unless the table shares it.
    pub(super) fn map(self, f: impl Fn(f64) -> f64) -> Self {
        match self {
            Self::Constant(value) => Self::Constant(f(value)),
            Self::Rows(rows) => Self::Rows(Arc::new(match Arc::try_unwrap(rows) {
                Ok(owned_values) => owned_values.into_iter().map(f).collect(),
                Err(shared_values) => shared_values.iter().map(|&x| f(x)).collect(),
            })),
        }
    }

    pub(super) fn zip(self, other: Self, f: impl Fn(f64, f64) -> f64) -> Self {
        match (self, other) {
            (left, Self::Constant(y)) => left.map(|x| f(x, y)),
            (Self::Constant(x), right) => right.map(|y| f(x, y)),
            (Self::Rows(left), Self::Rows(right)) => {
                let pairs = left.iter().zip(right.iter());
                Self::Rows(Arc::new(pairs.map(|(&x, &y)| f(x, y)).collect()))
            }
        }
    }

    /// As `zip`, for an operation that would otherwise lose a missing value.
    fn zip_propagating_nan<T: Into<f64>>(self, other: Self, f: impl Fn(f64, f64) -> T) -> Self {
        self.zip(other, |x, y| {
            if x.is_nan() || y.is_nan() {
                f64::NAN
            } else {
                f(x, y).into()
            }
        })
    }
}

impl Function {
    pub fn from_name(name: &str) -> Option<Self> {
        Some(match name {
            "log1p" => Self::Log1p,
            "log2" => Self::Log2,
            "log10" => Self::Log10,
            "exp" => Self::Exp,
            "abs" => Self::Abs,
            "sqrt" => Self::Sqrt,
            "sin" => Self::Sin,
            "cos" => Self::Cos,
            _ => return None,
        })
    }

    pub(super) fn apply(self, value: StackValue) -> StackValue {
        match self {
            Self::Negate => value.map(|x| -x),
            Self::Not => Operator::Equal.combine(value, StackValue::Constant(0.0)),
            Self::Log => value.map(f64::ln),
            Self::Log1p => value.map(f64::ln_1p),
            Self::Log2 => value.map(f64::log2),
            Self::Log10 => value.map(f64::log10),
            Self::Exp => value.map(f64::exp),
            Self::Abs => value.map(f64::abs),
            Self::Sqrt => value.map(f64::sqrt),
            Self::Sin => value.map(f64::sin),
            Self::Cos => value.map(f64::cos),
        }
    }
}

impl Operator {
    pub fn from_name(symbol: &str) -> Option<Self> {
        Some(match symbol {
            "+" => Self::Add,
            "-" => Self::Subtract,
            "*" => Self::Multiply,
            "/" => Self::Divide,
            "^" => Self::Power,
            "<" => Self::Less,
            "<=" => Self::LessOrEqual,
            ">" => Self::Greater,
            ">=" => Self::GreaterOrEqual,
            "==" => Self::Equal,
            "!=" => Self::NotEqual,
            "&" => Self::And,
            "|" => Self::Or,
            "pmin" => Self::Min,
            "pmax" => Self::Max,
            _ => return None,
        })
    }

    pub(super) fn combine(self, left: StackValue, right: StackValue) -> StackValue {
        match self {
            Self::Add => left.zip(right, |x, y| x + y),
            Self::Subtract => left.zip(right, |x, y| x - y),
            Self::Multiply => left.zip(right, |x, y| x * y),
            Self::Divide => left.zip(right, |x, y| x / y),
            Self::Power => match right {
                StackValue::Constant(2.0) => left.map(|x| x * x),
                StackValue::Constant(3.0) => left.map(|x| x * x * x),
                _ => left.zip_propagating_nan(right, f64::powf),
            },
            Self::Less => left.zip_propagating_nan(right, |x, y| x < y),
            Self::LessOrEqual => left.zip_propagating_nan(right, |x, y| x <= y),
            Self::Greater => left.zip_propagating_nan(right, |x, y| x > y),
            Self::GreaterOrEqual => left.zip_propagating_nan(right, |x, y| x >= y),
            Self::Equal => left.zip_propagating_nan(right, |x, y| x == y),
            Self::NotEqual => left.zip_propagating_nan(right, |x, y| x != y),
            Self::And => left.zip_propagating_nan(right, |x, y| x != 0.0 && y != 0.0),
            Self::Or => left.zip_propagating_nan(right, |x, y| x != 0.0 || y != 0.0),
            Self::Min => left.zip_propagating_nan(right, f64::min),
            Self::Max => left.zip_propagating_nan(right, f64::max),
        }
    }
}
