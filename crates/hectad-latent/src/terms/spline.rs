//! P-splines: cubic B-splines on equally spaced knots, with a second-difference penalty
//! (Eilers and Marx 1996).

use serde::{Deserialize, Serialize};

use crate::{Basis, Structure};

/// A cubic B-spline basis over a range.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Spline {
    /// The lower end of the range.
    pub min: f64,
    /// The upper end of the range; for a cyclic basis, the same point as `min`.
    pub max: f64,
    /// The number of basis functions, at least [`Spline::MIN_SIZE`].
    pub size: usize,
    /// Whether the two ends of the range are joined.
    pub is_cyclic: bool,
}

impl Spline {
    /// The number of cubic B-splines that are non-zero at any point.
    pub const MIN_SIZE: usize = 4;

    fn get_interval_count(&self) -> usize {
        if self.is_cyclic {
            self.size
        } else {
            self.size - 3
        }
    }

    /// The basis at `values`. Outside the range it wraps if cyclic, and is otherwise constant. A
    /// missing value gives a row of zeros.
    pub fn evaluate(&self, values: &[f64]) -> Basis {
        let interval_count = self.get_interval_count();
        let mut basis = Basis {
            column_count: self.size,
            row_width: 4,
            ..Basis::default()
        };
        for value in values {
            let fraction = (value - self.min) / (self.max - self.min);
            let fraction = if self.is_cyclic {
                fraction.rem_euclid(1.0)
            } else {
                fraction.clamp(0.0, 1.0)
            };
            let position = fraction * interval_count as f64;
            let interval = (position as usize).min(interval_count - 1);
            let fraction = position - interval as f64;
            let complement = 1.0 - fraction;
            let compute_inner = |t: f64| (3.0 * t.powi(3) - 6.0 * t * t + 4.0) / 6.0;
            let weights = [
                complement.powi(3) / 6.0,
                compute_inner(fraction),
                compute_inner(complement),
                fraction.powi(3) / 6.0,
            ];
            basis
                .columns
                .extend((interval..interval + 4).map(|column| (column % self.size) as u32));
            basis
                .values
                .extend(if value.is_finite() { weights } else { [0.0; 4] });
        }
        basis
    }

    /// The prior of the curve's departure from a straight line, or from a constant if cyclic: it is
    /// orthogonal to those over the rows of `basis`, which this spline evaluated. The sd is about
    /// the root mean square of that departure.
    pub fn create_structure(&self, basis: &Basis) -> Structure {
        let (size, interval_count) = (self.size, self.get_interval_count() as f64);
        // An integrated Wiener process on [0, 1] has mean variance 1/420 about its regression
        // line, and 1/720 about its mean when cyclic.
        let weight = (interval_count.powi(3) / if self.is_cyclic { 720.0 } else { 420.0 }).sqrt();
        let create_difference = |first_index: usize| {
            let mut contrast = vec![0.0; size];
            for (offset, value) in [1.0, -2.0, 1.0].into_iter().enumerate() {
                contrast[(first_index + offset) % size] += weight * value;
            }
            contrast
        };
        let mut constraints = vec![vec![0.0; size]; if self.is_cyclic { 1 } else { 2 }];
        let row_count = basis.columns.len() / 4;
        let get_position = |row: usize| {
            basis
                .get_row(row)
                .map(|(column, value)| column as f64 * value)
                .sum::<f64>()
        };
        let mean_position = (0..row_count).map(get_position).sum::<f64>() / row_count as f64;
        for row in 0..row_count {
            for (constraint, multiplier) in constraints
                .iter_mut()
                .zip([1.0, get_position(row) - mean_position])
            {
                basis
                    .get_row(row)
                    .for_each(|(column, value)| constraint[column] += multiplier * value);
            }
        }
        for constraint in &mut constraints {
            let norm = crate::dense::dot(constraint, constraint)
                .sqrt()
                .max(f64::MIN_POSITIVE);
            constraint.iter_mut().for_each(|value| *value /= norm);
        }
        let difference_count = if self.is_cyclic { size } else { size - 2 };
        Structure {
            differences: (0..difference_count).map(create_difference).collect(),
            constraints,
        }
    }
}
