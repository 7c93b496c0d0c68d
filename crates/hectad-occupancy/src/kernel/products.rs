//! Dot products over columns of [`F64x8`], and an accumulator for weighted Gram matrices X'WX.

use multiversion::multiversion;

use super::F64x8;

/// A row with a smaller weight adds nothing to a Gram matrix.
const NEGLIGIBLE_WEIGHT: f64 = 1e-100;

/// The sum of `left * right`.
#[inline(always)]
pub fn dot(left: &[F64x8], right: &[F64x8]) -> f64 {
    let (mut first_sum, mut second_sum) = (F64x8::ZERO, F64x8::ZERO);
    for (&left, &right) in left.iter().zip(right) {
        (first_sum, second_sum) = (second_sum, left.mul_add(right, first_sum));
    }
    (first_sum + second_sum).sum()
}

/// Adds `factor * column` to `target`.
#[inline(always)]
pub fn axpy(target: &mut [F64x8], column: &[F64x8], factor: f64) {
    for (target, &value) in target.iter_mut().zip(column) {
        *target = value.mul_add(F64x8::splat(factor), *target);
    }
}

/// Adds the sum of `weights * left * column` to `output`, for each of the columns in `right`.
#[multiversion(targets = "simd")]
pub fn add_weighted_dot_products(
    weights: &[F64x8],
    left: &[F64x8],
    right: &[F64x8],
    output: &mut [f64],
) {
    for_each_tile!(0..output.len(), add_tile(weights, left, right, output));
}

/// `N` consecutive columns of `vector_count` rows.
#[inline(always)]
pub(super) fn slice_tile<const N: usize>(
    first_index: usize,
    values: &[F64x8],
    vector_count: usize,
) -> [&[F64x8]; N] {
    let mut columns = [&values[..vector_count]; N];
    for (j, column) in columns.iter_mut().enumerate() {
        *column = &values[(first_index + j) * vector_count..][..vector_count];
    }
    columns
}

#[inline(always)]
fn add_tile<const N: usize>(
    first_index: usize,
    weights: &[F64x8],
    left: &[F64x8],
    right: &[F64x8],
    output: &mut [f64],
) {
    let vector_count = weights.len();
    let (left, columns) = (
        &left[..vector_count],
        slice_tile::<N>(first_index, right, vector_count),
    );
    let mut sums = [F64x8::ZERO; N];
    for row in 0..vector_count {
        let weighted_value = weights[row] * left[row];
        for j in 0..N {
            sums[j] = weighted_value.mul_add(columns[j][row], sums[j]);
        }
    }
    for j in 0..N {
        output[first_index + j] += sums[j].sum();
    }
}

/// Accumulates the lower triangle of a symmetric matrix.
#[derive(Debug, Clone, Default)]
pub struct SymmetricAccumulator {
    size: usize,
    values: Vec<f64>,
}

impl SymmetricAccumulator {
    pub fn zeros(size: usize) -> Self {
        Self {
            size,
            values: vec![0.0; size * size],
        }
    }

    /// The entries of a row from `first` to the diagonal.
    pub fn row(&mut self, row: usize, first_index: usize) -> &mut [f64] {
        &mut self.values[row * self.size..][first_index..=row]
    }

    /// Adds the weighted cross-products of `column_count` columns to the block that starts at `first`.
    pub fn add_gram(
        &mut self,
        first_index: usize,
        column_count: usize,
        columns: &[F64x8],
        weights: &[F64x8],
    ) {
        for column in 0..column_count {
            let left = &columns[column * weights.len()..];
            add_weighted_dot_products(
                weights,
                left,
                columns,
                self.row(first_index + column, first_index),
            );
        }
    }

    /// Adds the rows from `first_row` on of the weighted cross-products of `columns`. If they are
    /// mostly zero, `is_sparse` makes the cost follow the other entries.
    pub fn add_gram_rows(
        &mut self,
        first_row: usize,
        columns: &[F64x8],
        weights: &[F64x8],
        is_sparse: bool,
    ) {
        if is_sparse {
            return add_sparse_gram_rows(self, first_row, columns, weights);
        }
        for (row, left) in columns.chunks(weights.len()).enumerate().skip(first_row) {
            add_weighted_dot_products(weights, left, columns, self.row(row, 0));
        }
    }

    /// The full symmetric matrix.
    pub fn to_matrix(&self) -> nalgebra::DMatrix<f64> {
        let get_entry = |i: usize, j: usize| self.values[i.max(j) * self.size + i.min(j)];
        nalgebra::DMatrix::from_fn(self.size, self.size, get_entry)
    }

    /// Adds the full symmetric matrix to `target`, with row and column `i` at `indices[i]`.
    pub fn add_to(&self, target: &mut nalgebra::DMatrix<f64>, indices: &[usize]) {
        for (i, &row) in indices.iter().enumerate() {
            for (j, &column) in indices[..i].iter().enumerate() {
                target[(row, column)] += self.values[i * self.size + j];
                target[(column, row)] += self.values[i * self.size + j];
            }
            target[(row, row)] += self.values[i * self.size + i];
        }
    }
}

#[multiversion(targets = "simd")]
fn add_sparse_gram_rows(
    gram: &mut SymmetricAccumulator,
    first_row: usize,
    columns: &[F64x8],
    weights: &[F64x8],
) {
    let mut used_columns = Vec::new();
    let mut entries = vec![(0, 0.0); columns.len() / weights.len()];
    for (vector, weight) in weights.iter().enumerate() {
        used_columns.clear();
        for (column, values) in columns[vector..].iter().step_by(weights.len()).enumerate() {
            if values
                .0
                .iter()
                .fold(0, |bits, value| bits | value.to_bits())
                != 0
            {
                used_columns.push((column, values));
            }
        }
        for (lane, &weight) in weight
            .0
            .iter()
            .enumerate()
            .filter(|(_, weight)| weight.abs() > NEGLIGIBLE_WEIGHT)
        {
            // Without a branch, which the processor could not predict.
            let mut entry_count = 0;
            for &(column, values) in &used_columns {
                entries[entry_count] = (column, values.0[lane]);
                entry_count += usize::from(values.0[lane] != 0.0);
            }
            for (index, &(row, value)) in entries[..entry_count].iter().enumerate() {
                if row >= first_row {
                    let output = gram.row(row, 0);
                    for &(column, other_value) in &entries[..=index] {
                        output[column] += weight * value * other_value;
                    }
                }
            }
        }
    }
}
