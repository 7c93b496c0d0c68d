//! The dense linear algebra that the engine needs, sequential so that results are reproducible.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt;
use faer::linalg::matmul::{matmul, triangular};
use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_upper_triangular_in_place,
};
use faer::{Accum, Mat, MatMut, MatRef, Par};

pub fn dot(left: &[f64], right: &[f64]) -> f64 {
    let (left_blocks, left_tail) = left.as_chunks::<4>();
    let (right_blocks, right_tail) = right.as_chunks::<4>();
    let mut sums = [0.0; 4];
    for (left, right) in left_blocks.iter().zip(right_blocks) {
        (0..4).for_each(|lane| sums[lane] += left[lane] * right[lane]);
    }
    let tail: f64 = left_tail
        .iter()
        .zip(right_tail)
        .map(|(left, right)| left * right)
        .sum();
    sums.iter().sum::<f64>() + tail
}

/// Adds `factor * source` to `target`.
pub fn add_scaled(target: &mut [f64], source: &[f64], factor: f64) {
    target
        .iter_mut()
        .zip(source)
        .for_each(|(target, source)| *target += factor * source);
}

/// Adds `factor * left * right` to `target`.
pub fn add_product(target: MatMut<f64>, left: MatRef<f64>, right: MatRef<f64>, factor: f64) {
    matmul(target, Accum::Add, left, right, factor, Par::Seq);
}

/// Adds `factor * matrix * matrix'` to the lower triangle of `target`.
pub fn add_gram(target: MatMut<f64>, matrix: MatRef<f64>, factor: f64) {
    use triangular::BlockStructure::{Rectangular, TriangularLower};
    triangular::matmul(
        target,
        TriangularLower,
        Accum::Add,
        matrix,
        Rectangular,
        matrix.transpose(),
        Rectangular,
        factor,
        Par::Seq,
    );
}

/// The lower Cholesky factor `L` of a positive definite matrix.
#[derive(Debug, Clone)]
pub struct DenseCholesky(Mat<f64>);

impl DenseCholesky {
    /// Factorises the matrix whose lower triangle is given. `None` unless it is positive definite.
    pub fn new(mut matrix: Mat<f64>) -> Option<Self> {
        let scratch = llt::factor::cholesky_in_place_scratch::<f64>(
            matrix.nrows(),
            Par::Seq,
            Default::default(),
        );
        let mut buffer = MemBuffer::new(scratch);
        llt::factor::cholesky_in_place(
            matrix.as_mut(),
            Default::default(),
            Par::Seq,
            MemStack::new(&mut buffer),
            Default::default(),
        )
        .ok()?;
        Some(Self(matrix))
    }

    /// Replaces `columns` with `L^-1 columns`.
    pub fn solve_lower(&self, columns: MatMut<f64>) {
        solve_lower_triangular_in_place(self.0.as_ref(), columns, Par::Seq);
    }

    /// Replaces `columns` with `L^-T columns`.
    pub fn solve_upper(&self, columns: MatMut<f64>) {
        solve_upper_triangular_in_place(self.0.transpose(), columns, Par::Seq);
    }

    /// Replaces `vector` with the solution of the factorised system.
    pub fn solve(&self, vector: &mut [f64]) {
        let size = vector.len();
        self.solve_lower(MatMut::from_column_major_slice_mut(vector, size, 1));
        self.solve_upper(MatMut::from_column_major_slice_mut(vector, size, 1));
    }

    /// The factor of the leading `size` rows and columns of the matrix.
    pub fn truncate(&self, size: usize) -> Self {
        Self(self.0.submatrix(0, 0, size, size).to_owned())
    }

    /// The inverse of the matrix, with both triangles filled.
    pub fn invert(&self) -> Mat<f64> {
        let size = self.0.nrows();
        let mut inverse = Mat::zeros(size, size);
        let mut buffer = MemBuffer::new(llt::inverse::inverse_scratch::<f64>(size, Par::Seq));
        llt::inverse::inverse(
            inverse.as_mut(),
            self.0.as_ref(),
            Par::Seq,
            MemStack::new(&mut buffer),
        );
        for column in 0..size {
            (0..column).for_each(|row| inverse[(row, column)] = inverse[(column, row)]);
        }
        inverse
    }

    pub fn compute_log_determinant(&self) -> f64 {
        2.0 * (0..self.0.nrows())
            .map(|index| self.0[(index, index)].ln())
            .sum::<f64>()
    }
}
