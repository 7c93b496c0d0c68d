//! Sparse Cholesky factorisation of the block of fields and cluster groupings, by `faer`.

use std::sync::Arc;

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::sparse::linalg::SupernodalThreshold;
use faer::sparse::linalg::cholesky::{
    CholeskySymbolicParams, SymbolicCholesky, SymbolicCholeskyRaw, SymmetricOrdering,
    factorize_symbolic_cholesky,
};
use faer::sparse::{SparseColMatRef, SymbolicSparseColMatRef};
use faer::{Par, Side};
use multiversion::multiversion;

use crate::simd::{Lanes, prevent_loop_vectorisation};

/// The sparsity pattern of a sum of dense cliques, with its fill-reducing ordering.
#[derive(Debug)]
pub struct SparsePattern {
    column_offsets: Vec<u32>,
    rows: Vec<u32>,
    /// For each clique, the entry of each pair of members `(a, b)`, `b <= a`, in row-major order.
    pub clique_entries: Vec<u32>,
    /// The position of each index in the elimination order.
    pub positions: Vec<u32>,
    symbolic_factor: SymbolicCholesky<u32>,
}

impl SparsePattern {
    /// The pattern of `cliques` over `size` indices.
    pub fn new(size: usize, cliques: &[Vec<u32>]) -> Self {
        let mut memberships = vec![Vec::new(); size];
        let mut entry_count = 0;
        for clique in cliques {
            for (rank, &member) in clique.iter().enumerate() {
                memberships[member as usize].push((clique.as_slice(), rank, entry_count));
            }
            entry_count += clique.len() * (clique.len() + 1) / 2;
        }
        let (mut column_offsets, mut rows) = (vec![0u32], Vec::new());
        let mut clique_entries = vec![0; entry_count];
        let (mut last_column, mut entry_of_row) = (vec![u32::MAX; size], vec![0; size]);
        for (column, memberships) in (0u32..).zip(&memberships) {
            let start = rows.len();
            let members = memberships
                .iter()
                .flat_map(|(clique, ..)| clique.iter().copied());
            for row in members.chain([column]).filter(|&row| row <= column) {
                if std::mem::replace(&mut last_column[row as usize], column) != column {
                    rows.push(row);
                }
            }
            rows[start..].sort_unstable();
            for entry in start..rows.len() {
                entry_of_row[rows[entry] as usize] = entry as u32;
            }
            for &(clique, rank, first_entry) in memberships {
                for (other_rank, &row) in
                    clique.iter().enumerate().filter(|&(_, &row)| row <= column)
                {
                    let (a, b) = (rank.max(other_rank), rank.min(other_rank));
                    clique_entries[first_entry + a * (a + 1) / 2 + b] = entry_of_row[row as usize];
                }
            }
            column_offsets.push(rows.len() as u32);
        }
        let parameters = CholeskySymbolicParams {
            supernodal_flop_ratio_threshold: SupernodalThreshold::FORCE_SIMPLICIAL,
            ..Default::default()
        };
        let upper = SymbolicSparseColMatRef::new_checked(size, size, &column_offsets, None, &rows);
        let symbolic =
            factorize_symbolic_cholesky(upper, Side::Upper, SymmetricOrdering::Amd, parameters)
                .expect("the factor has fewer than 2^31 entries");
        let positions = symbolic.perm().map_or_else(
            || (0..size as u32).collect(),
            |order| order.arrays().1.to_vec(),
        );
        Self {
            column_offsets,
            rows,
            clique_entries,
            positions,
            symbolic_factor: symbolic,
        }
    }

    /// `vector' A vector` for the symmetric matrix `A` with these `entries`.
    pub fn compute_quadratic_form(&self, entries: &[f64], vector: &[f64]) -> f64 {
        let mut total = 0.0;
        for (column, bounds) in self.column_offsets.windows(2).enumerate() {
            let range = bounds[0] as usize..bounds[1] as usize;
            for (&row, entry) in self.rows[range.clone()].iter().zip(&entries[range]) {
                let multiplicity = if row as usize == column { 1.0 } else { 2.0 };
                total += multiplicity * entry * vector[row as usize] * vector[column];
            }
        }
        total
    }

    pub fn get_entry_count(&self) -> usize {
        self.rows.len()
    }

    pub fn get_diagonal_entry(&self, index: usize) -> usize {
        self.column_offsets[index + 1] as usize - 1
    }
}

/// The lower factor `L` of a matrix whose rows and columns are in elimination order.
#[derive(Debug)]
pub struct SparseCholesky {
    pattern: Arc<SparsePattern>,
    values: Vec<f64>,
}

impl SparseCholesky {
    /// Factorises the matrix with these `entries`. `None` unless it is positive definite.
    pub fn new(pattern: &Arc<SparsePattern>, entries: &[f64]) -> Option<Self> {
        let size = pattern.positions.len();
        let upper = SymbolicSparseColMatRef::new_checked(
            size,
            size,
            &pattern.column_offsets,
            None,
            &pattern.rows,
        );
        let symbolic = &pattern.symbolic_factor;
        let mut values = vec![0.0; symbolic.len_val()];
        let mut buffer = MemBuffer::new(
            symbolic.factorize_numeric_llt_scratch::<f64>(Par::Seq, Default::default()),
        );
        symbolic
            .factorize_numeric_llt(
                &mut values,
                SparseColMatRef::new(upper, entries),
                Side::Upper,
                Default::default(),
                Par::Seq,
                MemStack::new(&mut buffer),
                Default::default(),
            )
            .ok()?;
        Some(Self {
            pattern: pattern.clone(),
            values,
        })
    }

    /// The diagonal of a column of `L`, and the rows and values below it.
    #[inline(always)]
    fn get_column(&self, column: usize) -> (f64, &[u32], &[f64]) {
        let SymbolicCholeskyRaw::Simplicial(symbolic) = self.pattern.symbolic_factor.raw() else {
            unreachable!("the factorisation is simplicial");
        };
        let (start, end) = (
            symbolic.col_ptr()[column] as usize,
            symbolic.col_ptr()[column + 1] as usize,
        );
        (
            self.values[start],
            &symbolic.row_idx()[start + 1..end],
            &self.values[start + 1..end],
        )
    }

    /// Replaces the row-major matrix `rows`, of `width` columns, with `L^-1 rows`.
    pub fn solve_lower(&self, rows: &mut [f64], width: usize) {
        dispatch_solve::<true>(self, rows, width);
    }

    /// Replaces the row-major matrix `rows`, of `width` columns, with `L^-T rows`.
    pub fn solve_upper(&self, rows: &mut [f64], width: usize) {
        dispatch_solve::<false>(self, rows, width);
    }
}

#[multiversion(targets("x86_64+avx2+fma"))]
fn dispatch_solve<const IS_LOWER: bool>(factor: &SparseCholesky, rows: &mut [f64], width: usize) {
    let mut start = 0;
    while start < width {
        let panel = (start, width);
        start += match width - start {
            32.. => solve_panel::<IS_LOWER, 32>(factor, rows, panel),
            16.. => solve_panel::<IS_LOWER, 16>(factor, rows, panel),
            8.. => solve_panel::<IS_LOWER, 8>(factor, rows, panel),
            4.. => solve_panel::<IS_LOWER, 4>(factor, rows, panel),
            _ => solve_panel::<IS_LOWER, 1>(factor, rows, panel),
        };
    }
}

/// Solves for the `N` columns from `start`, of which one row stays in registers. Returns `N`.
#[inline(always)]
fn solve_panel<const IS_LOWER: bool, const N: usize>(
    factor: &SparseCholesky,
    rows: &mut [f64],
    (start, width): (usize, usize),
) -> usize {
    let size = rows.len() / width;
    let find_row = |index: usize| index * width + start..index * width + start + N;
    for step in 0..size {
        let column = if IS_LOWER { step } else { size - 1 - step };
        let (diagonal, indices, values) = factor.get_column(column);
        let mut solution = Lanes::<N>::load_padded(&rows[find_row(column)], 0.0);
        if IS_LOWER {
            solution = solution * diagonal.recip();
        }
        for (&index, &value) in indices.iter().zip(values) {
            prevent_loop_vectorisation();
            let (row, multiplier) = (&mut rows[find_row(index as usize)], Lanes::splat(-value));
            let other = Lanes::load_padded(row, 0.0);
            match IS_LOWER {
                true => solution.mul_add(multiplier, other).store(row),
                false => solution = other.mul_add(multiplier, solution),
            }
        }
        if !IS_LOWER {
            solution = solution * diagonal.recip();
        }
        solution.store(&mut rows[find_row(column)]);
    }
    N
}
