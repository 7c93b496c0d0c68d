//! The sparse columns of a design, which are a [`SparseBasis`] of `hectad-latent`, as latent terms
//! are. They follow the dense columns in every product of [`PackedColumns`].

use std::ops::Range;

use super::{F64x8, LANE_COUNT, PackedColumns, SparseBasis, SymmetricAccumulator};

/// Keeps only the ascending columns `selected_columns` of `basis`, and renumbers them from 0.
pub(super) fn retain_columns(basis: &mut SparseBasis, selected_columns: &[usize]) {
    for (column, value) in basis.columns.iter_mut().zip(&mut basis.values) {
        match selected_columns.binary_search(&(*column as usize)) {
            Ok(index) => *column = index as u32,
            Err(_) => (*column, *value) = (SparseBasis::UNOBSERVED, 0.0),
        }
    }
    basis.column_count = selected_columns.len();
}

impl PackedColumns {
    /// Calls `visit` with the row, lane, column and value of each sparse entry in `rows`.
    #[inline(always)]
    pub(super) fn for_each_sparse_entry(
        &self,
        rows: Range<usize>,
        mut visit: impl FnMut(usize, usize, usize, f64),
    ) {
        if self.sparse_basis.column_count > 0 {
            for index in rows.start * LANE_COUNT..rows.end * LANE_COUNT {
                for (column, value) in self.sparse_basis.get_row(index) {
                    visit(index / LANE_COUNT, index % LANE_COUNT, column, value);
                }
            }
        }
    }

    /// Adds the sparse columns' rows of the Gram matrix of the `dense_columns` columns and themselves.
    pub(super) fn add_sparse_gram(
        &self,
        dense_columns: &[F64x8],
        weights: &[F64x8],
        hessian: &mut SymmetricAccumulator,
        first_column: usize,
    ) {
        let dense_count = dense_columns.len() / self.vector_count.max(1);
        let first_sparse = first_column + dense_count;
        self.for_each_sparse_entry(0..self.vector_count, |row, lane, column, value| {
            let weighted_value = weights[row].0[lane] * value;
            let entries = hessian.row(first_sparse + column, first_column);
            for (index, entry) in entries[..dense_count].iter_mut().enumerate() {
                *entry += weighted_value * dense_columns[index * self.vector_count + row].0[lane];
            }
            for (other_column, other_value) in self.sparse_basis.get_row(row * LANE_COUNT + lane) {
                if other_column <= column {
                    entries[dense_count + other_column] += weighted_value * other_value;
                }
            }
        });
    }

    /// Appends the sparse columns to `output`, as dense ones.
    pub fn append_sparse_columns(&self, output: &mut Vec<F64x8>) {
        let start = output.len();
        output.resize(
            start + self.sparse_basis.column_count * self.vector_count,
            F64x8::ZERO,
        );
        self.for_each_sparse_entry(0..self.vector_count, |row, lane, column, value| {
            output[start + column * self.vector_count + row].0[lane] = value;
        });
    }

    /// Keeps only the ascending sparse columns `selected_columns`.
    pub fn retain_sparse_columns(&mut self, selected_columns: &[usize]) {
        retain_columns(&mut self.sparse_basis, selected_columns);
    }

    /// The same columns, all dense.
    pub fn into_dense(mut self) -> Self {
        let mut values = std::mem::take(&mut self.values);
        self.append_sparse_columns(&mut values);
        Self {
            values,
            sparse_basis: SparseBasis::default(),
            ..self
        }
    }
}
