//! The factorised posterior precision `H = Q + Z' C Z`, by block elimination.
//!
//! The sparse block is eliminated first and the dense block second, both exactly; together they
//! form `M`. With `K` their coupling to the diagonal block and `D` that block's diagonal,
//!
//! ```text
//! H ≈ [I, 0; K' M^-1, I] [M, 0; 0, D] [I, M^-1 K; 0, I],
//! ```
//!
//! which is exact without a diagonal block, and positive definite always.
//!
//! Several vectors are held as a row-major matrix: `width` consecutive values for each coefficient.

use faer::{Mat, MatMut, MatRef};

use crate::cholesky::SparseCholesky;
use crate::dense::{DenseCholesky, add_gram, add_product, add_scaled};
use crate::information::Information;
use crate::scales::PriorPrecision;
use crate::{Design, links};

/// The factors of the posterior precision.
#[derive(Debug)]
pub struct Factor {
    sparse_factor: SparseCholesky,
    /// `L^-1` times the sparse border, row-major.
    border: Vec<f64>,
    /// The factor of the dense block's Schur complement.
    dense_factor: DenseCholesky,
    diagonal: Vec<f64>,
}

/// A [`Factor`] with the matrices that it was computed from.
#[derive(Debug, Clone, Copy)]
pub struct Solver<'a> {
    pub design: &'a Design,
    pub information: &'a Information,
    pub factor: &'a Factor,
}

fn view(values: &[f64], width: usize) -> MatRef<'_, f64> {
    MatRef::from_row_major_slice(values, values.len() / width, width)
}

fn view_mut(values: &mut [f64], width: usize) -> MatMut<'_, f64> {
    let row_count = values.len() / width;
    MatMut::from_row_major_slice_mut(values, row_count, width)
}

impl Factor {
    /// `None` unless the precision is positive definite. `recycled` donates its memory.
    pub fn new(
        design: &Design,
        information: &Information,
        prior: &PriorPrecision,
        recycled_factor: Option<Self>,
    ) -> Option<Self> {
        let [dense_count, sparse_end, _] = design.block_ends;
        let mut entries = information.sparse_values.clone();
        for (index, precision) in prior.diagonal[dense_count..sparse_end].iter().enumerate() {
            entries[information.pattern.get_diagonal_entry(index)] += precision;
        }
        let sparse_factor = SparseCholesky::new(&information.pattern, &entries)?;
        let mut border = recycled_factor.map_or_else(Vec::new, |factor| factor.border);
        border.clone_from(&information.sparse_border);
        sparse_factor.solve_lower(&mut border, information.border_width);
        let mut schur = information.dense_block.clone();
        prior.add_to(schur.as_mut(), |index| index);
        let columns = view(&border, information.border_width).subcols(0, dense_count);
        add_gram(schur.as_mut(), columns.transpose(), -1.0);
        // A ridge keeps the matrix definite where the data do not determine a flat-prior effect.
        // The larger one exceeds the rounding error of the information's single precision.
        let dense_factor = [1e-10, 1e-6].into_iter().find_map(|ridge| {
            let mut matrix = schur.clone();
            for index in 0..dense_count {
                matrix[(index, index)] += 1e-8 + ridge * information.dense_block[(index, index)];
            }
            DenseCholesky::new(matrix)
        })?;
        let diagonal = information
            .diagonal
            .iter()
            .zip(&prior.diagonal[sparse_end..])
            .map(|(data, prior)| data + prior)
            .collect();
        Some(Self {
            sparse_factor,
            border,
            dense_factor,
            diagonal,
        })
    }
}

impl Solver<'_> {
    /// Replaces `vectors` with `H^-1 vectors`.
    pub fn solve(&self, vectors: &mut [f64], width: usize) {
        let (leading_rows, trailing_rows) = vectors.split_at_mut(self.design.block_ends[1] * width);
        self.solve_leading(leading_rows, width);
        if trailing_rows.is_empty() {
            return;
        }
        let dense_count = self.design.block_ends[0];
        add_product(
            view_mut(trailing_rows, width),
            self.get_diagonal_border(),
            view(&leading_rows[..dense_count * width], width),
            -1.0,
        );
        links::subtract_product(
            self.design,
            &self.information.diagonal_links,
            leading_rows,
            trailing_rows,
            width,
        );
        for (row, diagonal) in trailing_rows.chunks_mut(width).zip(&self.factor.diagonal) {
            row.iter_mut().for_each(|value| *value /= diagonal);
        }
        add_scaled(
            leading_rows,
            &self.compute_leading_response(trailing_rows, width),
            -1.0,
        );
    }

    /// Transforms standard normal `vectors` to have covariance `H^-1`.
    pub fn correlate(&self, vectors: &mut [f64], width: usize) {
        let (leading_rows, trailing_rows) = vectors.split_at_mut(self.design.block_ends[1] * width);
        let sparse_rows = leading_rows[self.design.block_ends[0] * width..].to_vec();
        self.substitute_backward(leading_rows, sparse_rows, width);
        if !trailing_rows.is_empty() {
            self.scale_diagonal_block(trailing_rows, width);
            add_scaled(
                leading_rows,
                &self.compute_leading_response(trailing_rows, width),
                -1.0,
            );
        }
    }

    /// Transforms standard normal `vectors` to have the covariance of the sparse and diagonal
    /// blocks, each given the other coefficients. The dense block becomes 0.
    pub fn correlate_conditionally(&self, vectors: &mut [f64], width: usize) {
        let (leading_rows, trailing_rows) = vectors.split_at_mut(self.design.block_ends[1] * width);
        let (dense_rows, sparse_rows) =
            leading_rows.split_at_mut(self.design.block_ends[0] * width);
        dense_rows.fill(0.0);
        let mut permuted_rows = sparse_rows.to_vec();
        self.factor
            .sparse_factor
            .solve_upper(&mut permuted_rows, width);
        self.restore_order(&permuted_rows, sparse_rows, width);
        self.scale_diagonal_block(trailing_rows, width);
    }

    /// The covariance of the dense block, given the diagonal block.
    pub fn invert_dense_block(&self) -> Mat<f64> {
        self.factor.dense_factor.invert()
    }

    /// The diagonal block's conditional precisions.
    pub fn get_diagonal(&self) -> &[f64] {
        &self.factor.diagonal
    }

    fn scale_diagonal_block(&self, trailing_rows: &mut [f64], width: usize) {
        for (row, diagonal) in trailing_rows.chunks_mut(width).zip(&self.factor.diagonal) {
            row.iter_mut().for_each(|value| *value /= diagonal.sqrt());
        }
    }

    fn get_sparse_border(&self) -> MatRef<'_, f64> {
        view(&self.factor.border, self.information.border_width)
            .subcols(0, self.design.block_ends[0])
    }

    fn get_diagonal_border(&self) -> MatRef<'_, f64> {
        view(
            &self.information.diagonal_border,
            self.information.border_width,
        )
        .subcols(0, self.design.block_ends[0])
    }

    /// `M^-1 K trailing`.
    fn compute_leading_response(&self, trailing_rows: &[f64], width: usize) -> Vec<f64> {
        let [dense_count, sparse_end, _] = self.design.block_ends;
        let mut response = vec![0.0; sparse_end * width];
        add_product(
            view_mut(&mut response[..dense_count * width], width),
            self.get_diagonal_border().transpose(),
            view(trailing_rows, width),
            1.0,
        );
        links::add_transposed_product(
            self.design,
            &self.information.diagonal_links,
            trailing_rows,
            &mut response,
            width,
        );
        self.solve_leading(&mut response, width);
        response
    }

    /// Replaces `leading` with `M^-1 leading`.
    pub fn solve_leading(&self, leading_rows: &mut [f64], width: usize) {
        let (dense_rows, sparse_rows) =
            leading_rows.split_at_mut(self.design.block_ends[0] * width);
        let mut permuted_rows = vec![0.0; sparse_rows.len()];
        for (row, &position) in sparse_rows
            .chunks(width)
            .zip(&self.information.pattern.positions)
        {
            permuted_rows[position as usize * width..][..width].copy_from_slice(row);
        }
        self.factor
            .sparse_factor
            .solve_lower(&mut permuted_rows, width);
        add_product(
            view_mut(dense_rows, width),
            self.get_sparse_border().transpose(),
            view(&permuted_rows, width),
            -1.0,
        );
        self.factor
            .dense_factor
            .solve_lower(view_mut(dense_rows, width));
        self.substitute_backward(leading_rows, permuted_rows, width);
    }

    /// Solves the transposed triangular system whose right side is the dense part of `leading`
    /// and, in elimination order, `ordered`.
    fn substitute_backward(
        &self,
        leading_rows: &mut [f64],
        mut permuted_rows: Vec<f64>,
        width: usize,
    ) {
        let (dense_rows, sparse_rows) =
            leading_rows.split_at_mut(self.design.block_ends[0] * width);
        self.factor
            .dense_factor
            .solve_upper(view_mut(dense_rows, width));
        add_product(
            view_mut(&mut permuted_rows, width),
            self.get_sparse_border(),
            view(dense_rows, width),
            -1.0,
        );
        self.factor
            .sparse_factor
            .solve_upper(&mut permuted_rows, width);
        self.restore_order(&permuted_rows, sparse_rows, width);
    }

    fn restore_order(&self, permuted_rows: &[f64], sparse_rows: &mut [f64], width: usize) {
        for (row, &position) in sparse_rows
            .chunks_mut(width)
            .zip(&self.information.pattern.positions)
        {
            row.copy_from_slice(&permuted_rows[position as usize * width..][..width]);
        }
    }
}
