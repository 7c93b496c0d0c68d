//! All terms as one sparse design matrix, with the coefficients partitioned by how they are coupled.

use std::ops::Range;

use crate::simd::BLOCK_WIDTH;
use crate::{Likelihood, Placement, Prior, Term};

/// Independent effects with more levels than this leave the dense block.
const MAX_DENSE_LEVELS: usize = 24;
/// As `MAX_DENSE_LEVELS`, for effects that vary within a cluster, which are then approximated.
const MAX_DENSE_ROW_LEVELS: usize = 60;

/// Where a term's coefficients lie in the posterior precision matrix.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Coupling {
    /// Fixed effects, smooths and small groupings, which are all coupled.
    Dense,
    /// Fields and large groupings of clusters, which are coupled where they share a cluster.
    Sparse,
    /// Large groupings within clusters, whose coupling with each other is left to iteration.
    Diagonal,
}

impl Coupling {
    fn from_term(term: &Term) -> Self {
        let level_count = term.basis.column_count;
        match (&term.prior, &term.placement) {
            (Prior::Independent(_), Placement::Cluster(..)) if level_count > MAX_DENSE_LEVELS => {
                Self::Sparse
            }
            (Prior::Independent(_), Placement::Rows(_)) if level_count > MAX_DENSE_ROW_LEVELS => {
                Self::Diagonal
            }
            _ => Self::Dense,
        }
    }
}

/// A matrix in compressed sparse row form.
#[derive(Debug, Default)]
pub(crate) struct SparseRows {
    offsets: Vec<u32>,
    columns: Vec<u32>,
    values: Vec<f64>,
}

impl SparseRows {
    #[inline(always)]
    pub fn get_row(&self, row: usize) -> (&[u32], &[f64]) {
        let range = self.offsets[row] as usize..self.offsets[row + 1] as usize;
        (&self.columns[range.clone()], &self.values[range])
    }

    #[inline(always)]
    pub fn iterate_row(&self, row: usize) -> impl Iterator<Item = (usize, f64)> + Clone {
        let (columns, values) = self.get_row(row);
        columns
            .iter()
            .zip(values)
            .map(|(&column, &value)| (column as usize, value))
    }

    pub fn count_entries(&self, rows: Range<usize>) -> usize {
        (self.offsets[rows.end] - self.offsets[rows.start]) as usize
    }

    /// The product of `rows` and `coefficients`.
    pub fn multiply(&self, rows: Range<usize>, coefficients: &[f64]) -> impl Iterator<Item = f64> {
        self.offsets[rows.start..=rows.end].windows(2).map(
            #[inline(always)]
            |bounds| {
                let entries = bounds[0] as usize..bounds[1] as usize;
                let mut sum = 0.0;
                for (&column, value) in self.columns[entries.clone()]
                    .iter()
                    .zip(&self.values[entries])
                {
                    sum += value * coefficients[column as usize];
                }
                sum
            },
        )
    }

    /// Adds the transpose of the rows from `first_row` on, times `scores`, to `gradient`.
    pub fn add_transposed_product(&self, first_row: usize, scores: &[f64], gradient: &mut [f64]) {
        for (row, score) in (first_row..).zip(scores) {
            for (column, value) in self.iterate_row(row) {
                gradient[column] += value * score;
            }
        }
    }
}

/// The terms of a model, arranged for fitting.
#[derive(Debug)]
pub struct Design {
    pub(crate) priors: Vec<Prior>,
    pub(crate) ranges: Vec<Range<usize>>,
    /// The end of the dense, sparse and diagonal blocks among the coefficients.
    pub(crate) block_ends: [usize; 3],
    /// One row for each linear predictor. Within a row the blocks are in order.
    pub(crate) matrix: SparseRows,
    pub(crate) offsets: Vec<f64>,
    pub(crate) cluster_offsets: Vec<u32>,
    pub(crate) cluster_predictor_count: usize,
}

impl Design {
    /// Arranges `terms`. `offsets` has a constant for each linear predictor of `likelihood`.
    pub fn new(likelihood: &impl Likelihood, terms: &[Term], offsets: Vec<f64>) -> Self {
        let cluster_offsets = likelihood.get_cluster_offsets().to_vec();
        let mut order = Vec::from_iter(0..terms.len());
        // Small terms, which nearly every cluster has, then share blocks of columns.
        order.sort_by_key(|&index| {
            (
                Coupling::from_term(&terms[index]),
                terms[index].basis.column_count >= BLOCK_WIDTH,
            )
        });
        let (mut ranges, mut block_ends) = (vec![0..0; terms.len()], [0; 3]);
        for &index in &order {
            let start = block_ends[2];
            ranges[index] = start..start + terms[index].basis.column_count;
            block_ends[Coupling::from_term(&terms[index]) as usize..].fill(ranges[index].end);
        }
        let ordered_terms = order
            .iter()
            .map(|&index| (&terms[index], ranges[index].start));
        let matrix = assemble_matrix(ordered_terms, &cluster_offsets);
        Self {
            priors: terms.iter().map(|term| term.prior.clone()).collect(),
            ranges,
            block_ends,
            matrix,
            offsets,
            cluster_offsets,
            cluster_predictor_count: likelihood.get_cluster_predictor_count(),
        }
    }

    /// The number of coefficients.
    pub fn get_dimension(&self) -> usize {
        self.block_ends[2]
    }

    /// The indices of a term's coefficients.
    pub fn get_range(&self, term_index: usize) -> Range<usize> {
        self.ranges[term_index].clone()
    }

    /// Every linear predictor at `coefficients`.
    pub fn compute_predictors(&self, coefficients: &[f64]) -> Vec<f64> {
        let products = self.matrix.multiply(0..self.offsets.len(), coefficients);
        products
            .zip(&self.offsets)
            .map(|(product, offset)| product + offset)
            .collect()
    }

    /// The changes in the predictors from plus and minus each of `deviations` of the coefficients.
    /// Consecutive clusters take these in rotation, so each result by itself is a balanced sample.
    pub(crate) fn create_perturbations(&self, deviations: &[Vec<f64>]) -> Vec<Vec<f64>> {
        let (count, [dense_count, sparse_end, _]) = (2 * deviations.len(), self.block_ends);
        // The sparse block enters only cluster-level predictors.
        let is_cluster_level = (deviations.iter())
            .flat_map(|deviation| {
                deviation[..dense_count]
                    .iter()
                    .chain(&deviation[sparse_end..])
            })
            .all(|&value| value == 0.0);
        let mut perturbations = Vec::from_iter((0..count).map(|_| vec![0.0; self.offsets.len()]));
        for cluster in 0..self.get_cluster_count() {
            let mut rows = self.get_cluster_rows(cluster..cluster + 1);
            if is_cluster_level {
                rows.end = rows.start + self.cluster_predictor_count;
            }
            for (pair, deviation) in deviations.iter().enumerate() {
                let [plus, minus] =
                    [0, 1].map(|sign| (2 * pair + sign + count - cluster % count) % count);
                for (row, change) in rows
                    .clone()
                    .zip(self.matrix.multiply(rows.clone(), deviation))
                {
                    (perturbations[plus][row], perturbations[minus][row]) = (change, -change);
                }
            }
        }
        perturbations
    }

    /// The gradient in the coefficients of a function whose gradient in the predictors is `scores`.
    pub fn compute_gradient(&self, scores: &[f64]) -> Vec<f64> {
        let mut gradient = vec![0.0; self.get_dimension()];
        self.matrix.add_transposed_product(0, scores, &mut gradient);
        gradient
    }

    /// Each prior's mean, and each flat prior's initial value.
    pub fn get_initial_coefficients(&self) -> Vec<f64> {
        let mut coefficients = vec![0.0; self.get_dimension()];
        for (prior, range) in self.priors.iter().zip(&self.ranges) {
            if let Prior::Fixed(normals) = prior {
                for (coefficient, (mean, _)) in coefficients[range.clone()].iter_mut().zip(normals)
                {
                    *coefficient = *mean;
                }
            }
        }
        coefficients
    }

    pub(crate) fn get_cluster_count(&self) -> usize {
        self.cluster_offsets.len() - 1
    }

    pub(crate) fn get_cluster_rows(&self, clusters: Range<usize>) -> Range<usize> {
        self.cluster_offsets[clusters.start] as usize..self.cluster_offsets[clusters.end] as usize
    }

    /// Calls `visit` with each sparse-block entry of the cluster that starts at `first_row`: cluster-level
    /// predictor, index in the block, and value.
    #[inline(always)]
    pub(crate) fn for_each_sparse_entry(
        &self,
        first_row: usize,
        mut visit: impl FnMut((usize, usize, f64)),
    ) {
        for predictor in 0..self.cluster_predictor_count {
            for (column, value) in self.matrix.iterate_row(first_row + predictor) {
                if let Some(index) = column.checked_sub(self.block_ends[0]) {
                    visit((predictor, index, value));
                }
            }
        }
    }

    /// Splits `clusters` into consecutive ranges of about `row_count` predictors.
    pub(crate) fn split_clusters(
        &self,
        clusters: Range<usize>,
        row_count: usize,
    ) -> Vec<Range<usize>> {
        let (mut ranges, mut start) = (Vec::new(), clusters.start);
        while start < clusters.end {
            let limit = self.cluster_offsets[start] as usize + row_count;
            let cluster_count = self.cluster_offsets[start..clusters.end]
                .partition_point(|&offset| (offset as usize) < limit);
            ranges.push(start..start + cluster_count.max(1));
            start += cluster_count.max(1);
        }
        ranges
    }
}

/// Calls `visit` with each predictor row that `term` contributes to, and the row of its basis.
fn for_each_row(term: &Term, cluster_offsets: &[u32], mut visit: impl FnMut(usize, usize)) {
    match &term.placement {
        Placement::Cluster(predictor, basis_rows) => {
            for (&offset, &basis_row) in cluster_offsets.iter().zip(basis_rows.iter()) {
                visit(offset as usize + predictor, basis_row as usize);
            }
        }
        Placement::Rows(pairs) => pairs
            .iter()
            .for_each(|&(row, basis_row)| visit(row as usize, basis_row as usize)),
    }
}

fn assemble_matrix<'a>(
    terms: impl Iterator<Item = (&'a Term, usize)> + Clone,
    cluster_offsets: &[u32],
) -> SparseRows {
    let row_count = cluster_offsets
        .last()
        .map_or(0, |&end_offset| end_offset as usize);
    let mut offsets = vec![0u32; row_count + 1];
    for (term, _) in terms.clone() {
        for_each_row(term, cluster_offsets, |row, basis_row| {
            offsets[row + 1] += term.basis.get_row(basis_row).count() as u32;
        });
    }
    for row in 0..row_count {
        offsets[row + 1] += offsets[row];
    }
    let entry_count = offsets[row_count] as usize;
    let (mut columns, mut values) = (vec![0; entry_count], vec![0.0; entry_count]);
    let mut next_entries = offsets.clone();
    for (term, first_column) in terms {
        for_each_row(term, cluster_offsets, |row, basis_row| {
            for (column, value) in term.basis.get_row(basis_row) {
                let entry = next_entries[row] as usize;
                (columns[entry], values[entry]) = ((first_column + column) as u32, value);
                next_entries[row] += 1;
            }
        });
    }
    SparseRows {
        offsets,
        columns,
        values,
    }
}
