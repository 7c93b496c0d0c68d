//! The term interface: a sparse basis and a Gaussian prior on its coefficients.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// A sparse matrix with the same number of stored entries in every row.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Basis {
    /// The number of coefficients.
    pub column_count: usize,
    /// Stored entries per row.
    pub row_width: usize,
    /// Each entry's column, row by row. [`Basis::UNOBSERVED`] marks a coefficient outside the fit.
    pub columns: Vec<u32>,
    /// Each entry's value, row by row.
    pub values: Vec<f64>,
}

impl Basis {
    /// The column of a coefficient that the fit did not include, such as a new group's. Its
    /// posterior is its prior.
    pub const UNOBSERVED: u32 = u32::MAX;

    /// A dense matrix, given column by column.
    pub fn from_columns(columns: &[&[f64]]) -> Self {
        let row_count = columns.first().map_or(0, |column| column.len());
        let mut basis = Self {
            column_count: columns.len(),
            row_width: columns.len(),
            columns: Vec::from_iter(0..columns.len() as u32).repeat(row_count),
            values: vec![0.0; row_count * columns.len()],
        };
        for (index, column) in columns.iter().enumerate() {
            for (row, &value) in basis.values.chunks_mut(columns.len()).zip(*column) {
                row[index] = value;
            }
        }
        basis
    }

    /// Indicators of `codes`. A code of `level_count` or more is an unobserved level.
    pub fn from_codes(codes: impl IntoIterator<Item = u32>, level_count: usize) -> Self {
        let to_column = |code: u32| {
            if (code as usize) < level_count {
                code
            } else {
                Self::UNOBSERVED
            }
        };
        let columns: Vec<u32> = codes.into_iter().map(to_column).collect();
        Self {
            column_count: level_count,
            row_width: 1,
            values: vec![1.0; columns.len()],
            columns,
        }
    }

    /// The given rows, in the given order.
    pub fn select_rows(&self, rows: impl IntoIterator<Item = u32>) -> Self {
        let (columns, values) = rows
            .into_iter()
            .flat_map(|row| self.get_entries(row as usize))
            .unzip();
        Self {
            columns,
            values,
            ..*self
        }
    }

    /// The basis with each row multiplied by its element of `multipliers`.
    pub fn scale_rows(mut self, multipliers: &[f64]) -> Self {
        for (row, multiplier) in self
            .values
            .chunks_mut(self.row_width.max(1))
            .zip(multipliers)
        {
            row.iter_mut().for_each(|value| *value *= multiplier);
        }
        self
    }

    /// The non-zero entries of a row, as column and value, without unobserved coefficients.
    #[inline]
    pub fn get_row(&self, row: usize) -> impl Iterator<Item = (usize, f64)> {
        self.get_entries(row)
            .filter(|&(column, value)| column != Self::UNOBSERVED && value != 0.0)
            .map(|(column, value)| (column as usize, value))
    }

    /// The sum of squares of a row's unobserved entries. Times the prior variance, it is the
    /// variance that they add to a prediction.
    pub fn get_unobserved_weight(&self, row: usize) -> f64 {
        self.get_entries(row)
            .filter(|&(column, _)| column == Self::UNOBSERVED)
            .map(|(_, value)| value * value)
            .sum()
    }

    /// The product of a row and `coefficients`.
    #[inline]
    pub fn multiply_row(&self, row: usize, coefficients: &[f64]) -> f64 {
        self.get_row(row)
            .map(|(column, value)| value * coefficients[column])
            .sum()
    }

    #[inline]
    fn get_entries(&self, row: usize) -> impl Iterator<Item = (u32, f64)> {
        let range = row * self.row_width..(row + 1) * self.row_width;
        let values = self.values[range.clone()].iter().copied();
        self.columns[range].iter().copied().zip(values)
    }
}

/// How a term's standard deviation is determined.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scale {
    /// By marginal likelihood alone.
    Estimated,
    /// By marginal likelihood and a log-normal prior with this central 95% range.
    Range(f64, f64),
    /// Not estimated.
    Fixed(f64),
}

impl Scale {
    /// The value from which estimation starts.
    pub fn get_initial_sd(self) -> f64 {
        self.get_log_prior().0.exp()
    }

    /// The mean and precision of the normal prior on the log standard deviation.
    pub(crate) fn get_log_prior(self) -> (f64, f64) {
        match self {
            Self::Estimated => (0.5f64.ln(), 0.0),
            Self::Range(lower, upper) => {
                let log_sd = (upper / lower).ln() / (2.0 * 1.96);
                ((lower * upper).ln() / 2.0, log_sd.powi(-2))
            }
            Self::Fixed(sd) => (sd.max(MIN_SD).ln(), 0.0),
        }
    }
}

/// The dependence among a term's coefficients `x`: the prior is proportional to
/// `exp(-|differences * x|^2 / (2 sd^2))`, subject to `constraints * x = 0`.
#[derive(Debug, Clone, PartialEq)]
pub struct Structure {
    /// Contrasts that are independent with standard deviation `sd`.
    pub differences: Vec<Vec<f64>>,
    /// Contrasts that are zero, one for each dimension of the null space of `differences`.
    pub constraints: Vec<Vec<f64>>,
}

/// The Gaussian prior of a term's coefficients.
#[derive(Debug, Clone, PartialEq)]
pub enum Prior {
    /// Fixed effects: each coefficient's prior mean and precision. Precision 0 is a flat prior,
    /// whose mean is only the initial value.
    Fixed(Vec<(f64, f64)>),
    /// Independent effects with mean 0.
    Independent(Scale),
    /// A smooth or a random walk.
    Structured(Scale, Arc<Structure>),
}

impl Prior {
    /// How the standard deviation is determined; `None` for fixed effects.
    pub fn get_scale(&self) -> Option<Scale> {
        match self {
            Self::Fixed(_) => None,
            Self::Independent(scale) | Self::Structured(scale, _) => Some(*scale),
        }
    }
}

/// Which of the likelihood's linear predictors a term is added to.
#[derive(Debug, Clone, PartialEq)]
pub enum Placement {
    /// The given cluster-level predictor of every cluster. Each cluster has its row of the basis.
    Cluster(usize, Arc<Vec<u32>>),
    /// Pairs of a predictor's index and a row of the basis.
    Rows(Arc<Vec<(u32, u32)>>),
}

/// One additive component of the linear predictors.
#[derive(Debug, Clone, PartialEq)]
pub struct Term {
    /// The linear predictors that it contributes to.
    pub placement: Placement,
    /// Its design matrix.
    pub basis: Arc<Basis>,
    /// The prior of its coefficients.
    pub prior: Prior,
}

/// The smallest standard deviation, which stands for zero.
pub const MIN_SD: f64 = 1e-4;
