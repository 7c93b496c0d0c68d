//! A design's columns on their original scale, and the transform to the orthonormal columns that
//! are fitted.

use std::ops::Range;
use std::sync::Arc;

use nalgebra::{DMatrix, DVector};

use super::SparseBasis;

/// Columns in the user's units, with the transform that makes them orthonormal.
#[derive(Debug, Clone)]
pub struct Basis {
    /// The columns that are dense. `None` is the intercept, which can only be first.
    pub columns: Vec<Option<Arc<Vec<f64>>>>,
    /// The columns that are sparse, which follow the others.
    pub sparse_basis: SparseBasis,
    /// Orthonormalising sparse columns would make them dense, so the kernel takes them as they are.
    /// Its coefficients are this times the parameters; `None` is the identity.
    pub sparse_transform: Option<Arc<DMatrix<f64>>>,
    /// Upper triangular: the original columns times this are the orthonormal ones.
    pub transform: DMatrix<f64>,
    pub offset: Option<Vec<f64>>,
}

impl Basis {
    /// Columns that are fitted on their original scale.
    pub fn untransformed(columns: Vec<Arc<Vec<f64>>>, offset: Option<Vec<f64>>) -> Self {
        Self {
            transform: DMatrix::identity(columns.len(), columns.len()),
            columns: columns.into_iter().map(Some).collect(),
            sparse_basis: SparseBasis::default(),
            sparse_transform: None,
            offset,
        }
    }

    pub fn column_count(&self) -> usize {
        self.columns.len() + self.sparse_basis.column_count
    }

    /// Whether every row is the same.
    pub fn is_constant(&self) -> bool {
        self.offset.is_none()
            && self.sparse_basis.column_count == 0
            && self.columns.iter().all(Option::is_none)
    }

    /// The indices of the dense columns, without the intercept.
    pub fn slope_columns(&self) -> Range<usize> {
        usize::from(matches!(self.columns.first(), Some(None)))..self.columns.len()
    }

    /// The kernel's coefficients for the scale, the slopes and the sparse columns are this times the parameters.
    pub fn kernel_map(&self) -> DMatrix<f64> {
        let create_identity = || DMatrix::identity(self.column_count(), self.column_count());
        let map = self
            .sparse_transform
            .as_deref()
            .cloned()
            .unwrap_or_else(create_identity);
        map.insert_rows(0, 1 - self.slope_columns().start, 0.0)
    }

    /// Leaves the sparse columns as they are, and only the dense ones orthonormal.
    pub fn remove_sparse_transform(&mut self) {
        let dense_count = self.columns.len();
        self.sparse_transform = None;
        self.transform.columns_range_mut(dense_count..).fill(0.0);
        (self.transform.view_range_mut(dense_count.., dense_count..)).fill_with_identity();
    }

    /// The first `rows` rows of the fitted columns, without the intercept, as a latent term's basis.
    pub fn build_term_basis(&self, rows: usize) -> SparseBasis {
        let sparse_basis = match self.sparse_transform {
            Some(_) => &SparseBasis::default(),
            None => &self.sparse_basis,
        };
        let column_count = self.column_count();
        let compute_column = |j: usize| {
            self.multiply(
                &Vec::from_iter((0..column_count).map(|i| f64::from(i == j))),
                rows,
            )
        };
        let dense_indices = self.slope_columns().start..column_count - sparse_basis.column_count;
        let dense_columns = Vec::from_iter(dense_indices.map(compute_column));
        let dense_count = dense_columns.len();
        let row_width = dense_count + sparse_basis.row_width;
        let iter_entries = |row: usize| {
            let dense_entries = dense_columns
                .iter()
                .map(move |values| values[row])
                .enumerate();
            let sparse_entries = (sparse_basis.get_row(row))
                .map(move |(column, value)| (dense_count + column, value));
            let entries = dense_entries
                .chain(sparse_entries)
                .map(|(column, value)| (column as u32, value));
            entries
                .chain(std::iter::repeat((SparseBasis::UNOBSERVED, 0.0)))
                .take(row_width)
        };
        let (columns, values) = (0..rows).flat_map(iter_entries).unzip();
        SparseBasis {
            column_count: dense_count + sparse_basis.column_count,
            row_width,
            columns,
            values,
        }
    }

    /// The sparse columns that are not zero in some of `rows`, in ascending order.
    pub fn list_sparse_columns(&self, rows: impl Iterator<Item = u32>) -> Vec<usize> {
        if self.sparse_basis.column_count == 0 {
            return Vec::new();
        }
        let entries = rows.flat_map(|row| self.sparse_basis.get_row(row as usize));
        let mut columns = Vec::from_iter(entries.map(|(column, _)| column));
        columns.sort_unstable();
        columns.dedup();
        columns
    }

    /// The linear predictor in each of the first `rows` rows.
    pub fn compute_logits(&self, coefficients: &[f64], rows: usize) -> Vec<f64> {
        let mut logits = self.multiply(coefficients, rows);
        for (logit, offset) in logits.iter_mut().zip(self.offset.iter().flatten()) {
            *logit += offset;
        }
        logits
    }

    /// The product of the orthonormal design and `direction`, in each of the first `rows` rows.
    pub fn multiply(&self, direction: &[f64], rows: usize) -> Vec<f64> {
        let original_coefficients = &self.transform * DVector::from_column_slice(direction);
        let (column_coefficients, sparse_coefficients) = original_coefficients
            .as_slice()
            .split_at(self.columns.len());
        let mut products = vec![0.0; rows];
        for (column, &coefficient) in self.columns.iter().zip(column_coefficients) {
            match column {
                None => products
                    .iter_mut()
                    .for_each(|product| *product += coefficient),
                Some(values) => (products.iter_mut().zip(values.iter()))
                    .for_each(|(product, value)| *product += coefficient * value),
            }
        }
        if !sparse_coefficients.is_empty() {
            for (row, product) in products.iter_mut().enumerate() {
                *product += self.sparse_basis.multiply_row(row, sparse_coefficients);
            }
        }
        products
    }
}
