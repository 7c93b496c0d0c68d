//! A design's rows, orthonormalised and laid out for vector instructions.

use std::ops::Range;

use multiversion::multiversion;

use super::products::slice_tile;
use super::{
    Basis, F64x8, LANE_COUNT, Lanes, SparseBasis, SymmetricAccumulator, dot,
    prevent_loop_vectorisation, resize_zeroed,
};

/// Scaled rows of a design, in column-major order. The first column is the scale itself, whose
/// coefficient offsets the predictor of every row. It is also the intercept, if there is one.
#[derive(Debug, Clone, Default)]
pub struct PackedColumns {
    pub(super) vector_count: usize,
    pub(super) values: Vec<F64x8>,
    pub(super) offset: Vec<F64x8>,
    /// The last columns, with one row for each lane.
    pub(super) sparse_basis: SparseBasis,
}

impl Basis {
    /// The given rows, each times its `scale`. Lanes past the last row must have a scale of 0.
    pub fn gather(&self, rows: &[u32], scale: &[F64x8]) -> PackedColumns {
        let mut columns = PackedColumns::default();
        gather(self, rows, scale, &mut columns);
        columns
    }

    /// As [`Basis::gather`], into a buffer that is reused.
    pub fn gather_into(&self, rows: &[u32], scale: &[F64x8], columns: &mut PackedColumns) {
        gather(self, rows, scale, columns);
    }
}

/// Appends the scaled `rows` of `source`.
#[inline(always)]
fn append_scaled_rows(
    source: &[f64],
    rows: &[u32],
    is_contiguous: bool,
    scale: &[F64x8],
    output: &mut Vec<F64x8>,
) {
    let (full_vectors, remainder) = rows.as_chunks::<LANE_COUNT>();
    if is_contiguous {
        let contiguous_chunks = source[rows[0] as usize..].as_chunks::<LANE_COUNT>().0;
        for (&values, &scale) in contiguous_chunks[..full_vectors.len()].iter().zip(scale) {
            output.push(scale * Lanes(values));
        }
    } else {
        for (rows, &scale) in full_vectors.iter().zip(scale) {
            let get_value = |i: usize| source[rows[i] as usize];
            output.push(scale * F64x8::from_fn(get_value));
        }
    }
    if !remainder.is_empty() {
        let padded_lanes =
            F64x8::from_fn(|i| remainder.get(i).map_or(0.0, |&row| source[row as usize]));
        output.push(padded_lanes * scale[full_vectors.len()]);
    }
}

#[multiversion(targets = "simd")]
fn gather(basis: &Basis, rows: &[u32], scale: &[F64x8], output: &mut PackedColumns) {
    let (vector_count, slope_columns) = (scale.len(), basis.slope_columns());
    let mut is_contiguous = !rows.is_empty();
    for (&row, &next_row) in rows.iter().zip(rows.get(1..).unwrap_or_default()) {
        is_contiguous &= next_row == row + 1;
    }
    output.vector_count = vector_count;
    output.values.clear();
    output
        .values
        .reserve_exact((1 + slope_columns.len()) * vector_count);
    output.values.extend_from_slice(scale);
    for source in basis.columns.iter().flatten() {
        append_scaled_rows(source, rows, is_contiguous, scale, &mut output.values);
    }
    let (transform, stride) = (basis.transform.as_slice(), basis.transform.nrows());
    let design_columns = &mut output.values[(1 - slope_columns.start) * vector_count..];
    for j in slope_columns.rev() {
        let (earlier_columns, later_columns) = design_columns.split_at_mut(j * vector_count);
        let (target, factors) = (
            &mut later_columns[..vector_count],
            &transform[j * stride..][..=j],
        );
        for value in target.iter_mut() {
            prevent_loop_vectorisation();
            *value *= F64x8::splat(factors[j]);
        }
        for_each_tile!(0..j, add_linear_terms(earlier_columns, factors, target));
    }
    output.offset.clear();
    if let Some(source) = &basis.offset {
        append_scaled_rows(source, rows, is_contiguous, scale, &mut output.offset);
    }
    output.sparse_basis = SparseBasis::default();
    if basis.sparse_basis.column_count > 0 {
        let scale = Vec::from_iter(scale.iter().flat_map(|lanes| lanes.0));
        let padded_rows = rows.iter().copied().cycle().take(scale.len());
        output.sparse_basis = basis
            .sparse_basis
            .select_rows(padded_rows)
            .scale_rows(&scale);
    }
}

impl PackedColumns {
    /// The dense ones among the last `column_count` columns, which are those of the design,
    /// optionally preceded by the scale.
    #[inline(always)]
    pub fn get_last_columns(&self, column_count: usize) -> &[F64x8] {
        &self.values[self.values.len() - self.count_dense(column_count) * self.vector_count..]
    }

    /// How many of the last `column_count` columns are dense.
    #[inline(always)]
    pub(super) fn count_dense(&self, column_count: usize) -> usize {
        column_count - self.sparse_basis.column_count
    }

    #[inline(always)]
    pub fn scale(&self) -> &[F64x8] {
        &self.values[..self.vector_count]
    }

    /// Puts each row's scaled linear predictor in `output`, given the last columns' coefficients.
    #[inline(always)]
    pub fn compute_linear_predictor(&self, coefficients: &[f64], output: &mut Vec<F64x8>) {
        if self.offset.is_empty() {
            resize_zeroed(output, self.vector_count);
        } else {
            output.clone_from(&self.offset);
        }
        let values = self.get_last_columns(coefficients.len());
        let dense_count = self.count_dense(coefficients.len());
        for_each_tile!(
            0..dense_count,
            add_linear_terms(values, coefficients, output)
        );
        self.for_each_sparse_entry(0..self.vector_count, |row, lane, column, value| {
            output[row].0[lane] += value * coefficients[dense_count + column];
        });
    }

    /// Adds the product of each of the last columns with `weights` to `output`.
    #[inline(always)]
    pub fn add_transposed_product(&self, weights: &[F64x8], output: &mut [f64]) {
        let values = self.get_last_columns(output.len());
        let (dense_sums, sparse_sums) = output.split_at_mut(self.count_dense(output.len()));
        for (column, sum) in dense_sums.iter_mut().enumerate() {
            *sum += dot(&values[column * self.vector_count..], weights);
        }
        self.for_each_sparse_entry(0..self.vector_count, |row, lane, column, value| {
            sparse_sums[column] += value * weights[row].0[lane];
        });
    }

    /// Adds the weighted cross-products of the last `columns.len()` columns to the block `columns`
    /// of `hessian`.
    pub fn add_gram(
        &self,
        weights: &[F64x8],
        hessian: &mut SymmetricAccumulator,
        columns: Range<usize>,
    ) {
        let dense_columns = self.get_last_columns(columns.len());
        hessian.add_gram(
            columns.start,
            self.count_dense(columns.len()),
            dense_columns,
            weights,
        );
        self.add_sparse_gram(dense_columns, weights, hessian, columns.start);
    }
}

#[inline(always)]
fn add_linear_terms<const N: usize>(
    first_column: usize,
    values: &[F64x8],
    coefficients: &[f64],
    output: &mut [F64x8],
) {
    let columns = slice_tile::<N>(first_column, values, output.len());
    let mut factors = [F64x8::ZERO; N];
    for (factor, &coefficient) in factors
        .iter_mut()
        .zip(&coefficients[first_column..first_column + N])
    {
        *factor = F64x8::splat(coefficient);
    }
    for row in 0..output.len() {
        prevent_loop_vectorisation();
        let mut sum = output[row];
        for j in 0..N {
            sum = columns[j][row].mul_add(factors[j], sum);
        }
        output[row] = sum;
    }
}
