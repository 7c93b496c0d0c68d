//! Orthonormalisation of a design matrix X by a blocked Householder QR decomposition.
//!
//! With X = QR and n rows, the transform is sqrt(n) R^-1. The R factors of blocks of rows are
//! stacked and decomposed again, as in the tall-skinny QR of Demmel et al. (2012). For sparse
//! columns, R is the Cholesky factor of X'X instead.

use std::sync::Arc;

use multiversion::multiversion;
use nalgebra::{DMatrix, DVector};

use super::sparse::retain_columns;
use super::{
    Basis, F64x8, LANE_COUNT, Lanes, SparseBasis, SymmetricAccumulator, axpy, dot,
    map_deterministic_chunks, pack_lanes, pack_ones,
};

/// A column is aliased if its residual on earlier columns has less than this relative norm. The
/// cube of a calendar year retains about a hundred times as much.
const ALIASING_TOLERANCE: f64 = 1e-11;
/// The same for a sparse column's relative sum of squares, since X'X has half the precision.
const SPARSE_ALIASING_TOLERANCE: f64 = 1e-9;
const BLOCK_ROWS: usize = 64 * LANE_COUNT;

/// The columns to keep, and the upper triangular transform that gives them a mean square of 1 and
/// no correlation over their first `rows` rows. `None` is the intercept.
pub fn orthonormalise(columns: &[Option<&[f64]>], rows: usize) -> (Vec<usize>, DMatrix<f64>) {
    if matches!(columns, [] | [None]) {
        return (
            (0..columns.len()).collect(),
            DMatrix::identity(columns.len(), columns.len()),
        );
    }
    // Each R factor has the cross-products of its rows, so the stacked factors have those of all
    // rows.
    let block_starts: Vec<usize> = (0..rows).step_by(BLOCK_ROWS).collect();
    let r_factors = map_deterministic_chunks(&block_starts, 16, |block_starts| {
        compute_qr_r_factor(columns, block_starts, rows)
    });
    let column_count = columns.len();
    let stacked_factors = DMatrix::from_fn(r_factors.len() * column_count, column_count, |i, j| {
        r_factors[i / column_count][(i % column_count, j)]
    });

    let mut retained_columns = Vec::new();
    let mut q_columns: Vec<DVector<f64>> = Vec::new();
    let mut r_factor = DMatrix::zeros(column_count, column_count);
    for (index, column) in stacked_factors.column_iter().enumerate() {
        let mut residual = column.into_owned();
        for (i, q_column) in q_columns.iter().enumerate() {
            r_factor[(i, retained_columns.len())] = q_column.dot(&residual);
            residual.axpy(-r_factor[(i, retained_columns.len())], q_column, 1.0);
        }
        if residual.norm() > ALIASING_TOLERANCE * column.norm() {
            r_factor[(retained_columns.len(), retained_columns.len())] = residual.normalize_mut();
            q_columns.push(residual);
            retained_columns.push(index);
        }
    }
    let mut transform =
        DMatrix::identity(retained_columns.len(), retained_columns.len()) * (rows as f64).sqrt();
    r_factor
        .view((0, 0), transform.shape())
        .solve_upper_triangular_mut(&mut transform);
    (retained_columns, transform)
}

impl Basis {
    /// Extends an orthonormal basis by the columns of `sparse_basis` that are not aliased in the first
    /// `rows` rows, and returns their indices.
    pub fn add_sparse_columns(&mut self, sparse_basis: SparseBasis, rows: usize) -> Vec<usize> {
        self.sparse_basis = sparse_basis;
        let (dense_count, column_count) = (self.columns.len(), self.column_count());
        let compute_gram = |rows: &[u32]| {
            let mut gram = SymmetricAccumulator::zeros(column_count);
            for rows in rows.chunks(BLOCK_ROWS) {
                let weights = pack_ones(rows.len());
                (self.gather(rows, &weights)).add_gram(&weights, &mut gram, 0..column_count);
            }
            gram.to_matrix()
        };
        let row_indices = Vec::from_iter(0..rows as u32);
        let grams = map_deterministic_chunks(&row_indices, 200 * BLOCK_ROWS, compute_gram);
        let mut gram = grams.into_iter().sum::<DMatrix<f64>>() / rows as f64;
        gram.view_range_mut(..dense_count, ..dense_count)
            .fill_with_identity();

        let (retained_columns, r_factor) = factorise_gram(gram);
        let mut transform = DMatrix::identity(retained_columns.len(), retained_columns.len());
        r_factor.solve_upper_triangular_mut(&mut transform);
        self.sparse_transform = Some(Arc::new(transform.clone()));
        let dense_rows = &self.transform * transform.rows(0, dense_count);
        transform.rows_mut(0, dense_count).copy_from(&dense_rows);
        self.transform = transform;
        let retained_columns = Vec::from_iter(
            retained_columns[dense_count..]
                .iter()
                .map(|j| j - dense_count),
        );
        retain_columns(&mut self.sparse_basis, &retained_columns);
        retained_columns
    }
}

/// The columns of `gram` that are not aliased, and their upper Cholesky factor.
fn factorise_gram(mut gram: DMatrix<f64>) -> (Vec<usize>, DMatrix<f64>) {
    let (mut retained_columns, squared_norms) = (Vec::new(), gram.diagonal());
    for j in 0..gram.ncols() {
        let residual = gram[(j, j)];
        if residual <= SPARSE_ALIASING_TOLERANCE * squared_norms[j] {
            continue;
        }
        retained_columns.push(j);
        gram.column_mut(j).unscale_mut(residual.sqrt());
        for k in j + 1..gram.ncols() {
            let (pivot, mut column) = gram.columns_range_pair_mut(j, k);
            column
                .rows_range_mut(k..)
                .axpy(-pivot[k], &pivot.rows_range(k..), 1.0);
        }
    }
    let factor = gram
        .select_columns(&retained_columns)
        .select_rows(&retained_columns);
    (retained_columns, factor.transpose())
}

/// The R factor of the blocks of rows that begin at `block_starts`, updated one block at a time.
#[multiversion(targets = "simd")]
fn compute_qr_r_factor(
    columns: &[Option<&[f64]>],
    block_starts: &[usize],
    rows: usize,
) -> DMatrix<f64> {
    let mut r_factor = DMatrix::<f64>::zeros(columns.len(), columns.len());
    let mut block: Vec<F64x8> = Vec::new();
    for &start in block_starts {
        let row_count = BLOCK_ROWS.min(rows - start);
        let vector_count = row_count.div_ceil(LANE_COUNT);
        block.clear();
        for column in columns {
            let values = column.map_or(&[1.0; BLOCK_ROWS][..row_count], |values| {
                &values[start..start + row_count]
            });
            let (full_vectors, residual) = values.as_chunks::<LANE_COUNT>();
            block.extend(full_vectors.iter().map(|&values| Lanes(values)));
            block.extend(pack_lanes(residual, |&value| value));
        }
        for j in 0..columns.len() {
            let (pivot, later_columns) = block[j * vector_count..].split_at_mut(vector_count);
            let (diagonal, subdiagonal_square) = (r_factor[(j, j)], dot(pivot, pivot));
            if subdiagonal_square == 0.0 {
                continue;
            }
            let norm = (diagonal * diagonal + subdiagonal_square).sqrt();
            r_factor[(j, j)] = norm;
            for (k, column) in (j + 1..).zip(later_columns.chunks_mut(vector_count)) {
                let projection = ((diagonal + norm) * r_factor[(j, k)] + dot(pivot, column))
                    / (norm * (diagonal + norm));
                r_factor[(j, k)] = projection * (diagonal + norm) - r_factor[(j, k)];
                axpy(column, pivot, -projection);
            }
        }
    }
    r_factor
}
