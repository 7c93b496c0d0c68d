//! A dense Cholesky factor of the precision, with the random effects ordered first.

use faer::{Mat, MatMut};

use crate::dense::DenseCholesky;

/// A dense Cholesky factor of a precision matrix in which the coefficients are reordered.
#[derive(Debug)]
pub struct ReorderedFactor {
    pub(crate) positions: Vec<usize>,
    pub(crate) factor: DenseCholesky,
    pub(crate) size: usize,
}

impl ReorderedFactor {
    /// Applies `transform` to the rows of `vectors` that the factor covers, and zeroes the others.
    fn apply(&self, vectors: &mut [f64], width: usize, transform: impl FnOnce(MatMut<f64>)) {
        let mut permuted_rows = Mat::zeros(self.positions.len(), width);
        for (row, &position) in vectors.chunks(width).zip(&self.positions) {
            (0..width).for_each(|j| {
                permuted_rows[(position, j)] = row[j] * f64::from(position < self.size)
            });
        }
        transform(permuted_rows.subrows_mut(0, self.size));
        for (row, &position) in vectors.chunks_mut(width).zip(&self.positions) {
            (0..width).for_each(|j| row[j] = permuted_rows[(position, j)]);
        }
    }

    /// Replaces the row-major `vectors` with `H^-1 vectors`.
    pub fn solve(&self, vectors: &mut [f64], width: usize) {
        use faer::reborrow::ReborrowMut;
        self.apply(vectors, width, |mut columns| {
            self.factor.solve_lower(columns.rb_mut());
            self.factor.solve_upper(columns);
        });
    }

    /// Transforms standard normal `vectors` to have covariance `H^-1`.
    pub fn correlate(&self, vectors: &mut [f64], width: usize) {
        self.apply(vectors, width, |columns| self.factor.solve_upper(columns));
    }
}
