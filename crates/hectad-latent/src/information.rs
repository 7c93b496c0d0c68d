//! The expected information of the data, `Z' C Z`, assembled cluster by cluster into three blocks.
//!
//! A diagonal-block effect is seen only through the observations that it enters directly. Within a
//! cluster it is partly confounded with the effect that the likelihood integrates out, so its
//! information `a` is reduced to the Schur complement `a - a^2 / (A + q)`, where `A` is the
//! information of all the cluster's observations and `q` is that effect's prior precision.

use std::sync::Arc;

use faer::Mat;
use multiversion::multiversion;

use crate::batch::Batch;
use crate::cholesky::SparsePattern;
use crate::dense::dot;
use crate::links::DiagonalLink;
use crate::simd::{BLOCK_WIDTH, Block, Lanes, prevent_loop_vectorisation};
use crate::{Design, Likelihood, Sensitivities};

/// Predictors whose clusters share one numbering of local columns.
const BATCH_ROWS: usize = 256;
/// The most outer products that are summed in single precision.
const PANEL_LENGTH: usize = 256;

/// The information of the data about all coefficients.
#[derive(Debug)]
pub struct Information {
    pub pattern: Arc<SparsePattern>,
    /// The dense block's size, rounded up to whole blocks of columns.
    pub border_width: usize,
    pub dense_block: Mat<f64>,
    /// The entries of `pattern`.
    pub sparse_values: Vec<f64>,
    /// Sparse by dense, row-major, with rows in elimination order.
    pub sparse_border: Vec<f64>,
    pub diagonal: Vec<f64>,
    /// Diagonal by dense, row-major.
    pub diagonal_border: Vec<f64>,
    /// Diagonal by sparse.
    pub diagonal_links: Vec<DiagonalLink>,
    /// Clusters with the same sparse coefficients form one clique, and sum their information about
    /// those in one dense lower triangle, whose rows are padded to whole vectors.
    clique_sizes: Vec<usize>,
    clique_sums: Vec<Lanes<4>>,
    /// The first vector of each cluster's triangle.
    sum_offsets: Vec<usize>,
}

impl Information {
    /// Storage for the information of `design`.
    pub fn new(design: &Design) -> Self {
        let [dense_count, sparse_end, dimension] = design.block_ends;
        let (mut cliques, mut clique_offsets) = (Vec::new(), foldhash::HashMap::default());
        let (mut members, mut sum_count) = (Vec::new(), 0);
        let mut find_clique = |cluster: usize| {
            members.clear();
            design.for_each_sparse_entry(design.cluster_offsets[cluster] as usize, |entry| {
                members.push(entry.1 as u32)
            });
            clique_offsets.get(&members).copied().unwrap_or_else(|| {
                let offset = sum_count;
                sum_count += (1..=members.len())
                    .map(|length| length.div_ceil(4))
                    .sum::<usize>();
                clique_offsets.insert(members.clone(), offset);
                cliques.push(members.clone());
                offset
            })
        };
        let sum_offsets = (0..design.get_cluster_count())
            .map(&mut find_clique)
            .collect();
        let pattern = Arc::new(SparsePattern::new(sparse_end - dense_count, &cliques));
        let border_width = dense_count.next_multiple_of(BLOCK_WIDTH);
        Self {
            border_width,
            dense_block: Mat::zeros(dense_count, dense_count),
            sparse_values: vec![0.0; pattern.get_entry_count()],
            sparse_border: vec![0.0; (sparse_end - dense_count) * border_width],
            diagonal: vec![0.0; dimension - sparse_end],
            diagonal_border: vec![0.0; (dimension - sparse_end) * border_width],
            diagonal_links: Vec::new(),
            pattern,
            sum_offsets,
            clique_sizes: cliques.iter().map(Vec::len).collect(),
            clique_sums: vec![Lanes::ZERO; sum_count],
        }
    }

    /// Recomputes the information at `predictors`.
    pub fn update<L: Likelihood>(&mut self, design: &Design, likelihood: &L, predictors: &[f64]) {
        for values in [
            &mut self.sparse_values,
            &mut self.sparse_border,
            &mut self.diagonal,
            &mut self.diagonal_border,
        ] {
            values.fill(0.0);
        }
        self.diagonal_links.clear();
        let (mut workspace, mut buffers) = (L::Workspace::default(), Buffers::default());
        let (mut batch, width) = (Batch::new(design), self.border_width);
        let (mut gram, mut vector_rows) = (vec![0.0; width * width], Vec::new());
        for clusters in design.split_clusters(0..design.get_cluster_count(), BATCH_ROWS) {
            batch.load(design, clusters.clone());
            buffers.sensitivities.vectors.clear();
            buffers.border_row.clear();
            buffers.border_row.resize(width, 0.0);
            vector_rows.clear();
            for cluster in clusters {
                let rows = design.get_cluster_rows(cluster..cluster + 1);
                buffers.sensitivities.direct_derivatives.clear();
                buffers.first_block = buffers.sensitivities.vectors.len();
                likelihood.compute_sensitivities(
                    cluster,
                    &predictors[rows.clone()],
                    &batch.get_cluster(&rows),
                    &mut buffers.sensitivities,
                    &mut workspace,
                );
                let direct_derivatives = buffers.sensitivities.direct_derivatives.iter();
                vector_rows.extend(direct_derivatives.map(|&(row, _)| rows.start + row as usize));
                add_cluster(self, design, &batch, cluster, &mut buffers);
            }
            add_outer_products(
                &mut gram,
                width,
                &batch,
                &buffers.sensitivities.vectors,
                &vector_rows,
            );
        }
        let (mut sums, mut entries) = (
            self.clique_sums.iter_mut().map(std::mem::take),
            self.pattern.clique_entries.as_slice(),
        );
        for row_length in self.clique_sizes.iter().flat_map(|&size| 1..=size) {
            let row_entries = entries.split_off(..row_length).unwrap_or_default();
            for (entries, sums) in row_entries.chunks(4).zip(&mut sums) {
                for (&entry, sum) in entries.iter().zip(sums.0) {
                    self.sparse_values[entry as usize] += sum;
                }
            }
        }
        // Each pair of coefficients was added to one triangle or the other.
        self.dense_block = Mat::from_fn(
            self.dense_block.nrows(),
            self.dense_block.ncols(),
            |i, j| gram[i * width + j] + gram[j * width + i],
        );
    }
}

/// The expected information of the data at `coefficients` along `direction`: the quadratic form of
/// the assembled dense and sparse blocks. Use it to check a [`Likelihood`]'s sensitivities.
pub fn compute_information_along(
    design: &Design,
    likelihood: &impl Likelihood,
    coefficients: &[f64],
    direction: &[f64],
) -> f64 {
    let mut information = Information::new(design);
    information.update(design, likelihood, &design.compute_predictors(coefficients));
    let (dense_direction, sparse_direction) =
        direction[..design.block_ends[1]].split_at(design.block_ends[0]);
    let mut total = information
        .pattern
        .compute_quadratic_form(&information.sparse_values, sparse_direction);
    for (column, value) in dense_direction.iter().enumerate() {
        let lower = &information.dense_block.col_as_slice(column)[column..];
        total += value * (2.0 * dot(lower, &dense_direction[column..]) - lower[0] * value);
    }
    for (value, &position) in sparse_direction.iter().zip(&information.pattern.positions) {
        let border = &information.sparse_border[position as usize * information.border_width..];
        total += 2.0 * value * dot(&border[..dense_direction.len()], dense_direction);
    }
    total
}

#[derive(Default)]
struct Buffers {
    sensitivities: Sensitivities,
    /// Where the current cluster's vectors start.
    first_block: usize,
    /// Sparse-block entries: cluster-level predictor, index in the block, and value.
    sparse_entries: Vec<(usize, usize, f64)>,
    /// Diagonal-block entries: index in the block, observation and direct sensitivity.
    diagonal_entries: Vec<(usize, usize, f64)>,
    /// A weighted sum of the cluster's vectors.
    sum: Vec<Block>,
    /// That sum by coefficient, and its blocks that are not zero, each with its index.
    border_row: Vec<f64>,
    border_blocks: Vec<(usize, Lanes<BLOCK_WIDTH>)>,
    /// The information between one cluster-level predictor and each of `sparse_entries`.
    clique_row: Vec<Lanes<4>>,
}

#[inline(always)]
fn get_element(vector: &[Block], column: usize) -> f32 {
    vector[column / BLOCK_WIDTH].0[column % BLOCK_WIDTH]
}

#[inline(always)]
fn add_scaled_blocks(target: &mut [Block], source: &[Block], factor: f32) {
    for (target, &source) in target.iter_mut().zip(source) {
        prevent_loop_vectorisation();
        target.add_scaled(source, factor);
    }
}

/// Adds the outer products of `vectors` to the row-major `gram`, one tile of two blocks at a time.
/// A vector is 0 in the blocks that are first used after its row in `vector_rows`.
#[multiversion(targets("x86_64+avx2+fma"))]
fn add_outer_products(
    gram: &mut [f64],
    width: usize,
    batch: &Batch,
    vectors: &[Block],
    vector_rows: &[usize],
) {
    let block_count = (batch.predictor_block_count + batch.first_rows.len()).max(1);
    let list_blocks =
        || (batch.predictor_block_count..).zip(batch.coefficients.chunks(BLOCK_WIDTH));
    let panels = vectors.chunks(PANEL_LENGTH * block_count);
    for (panel, rows) in panels.zip(vector_rows.chunks(PANEL_LENGTH)) {
        for (rank, (row_block, row_coefficients)) in list_blocks().enumerate() {
            let zero_count = rows.partition_point(|&row| row < batch.first_rows[rank]);
            if zero_count == rows.len() {
                break;
            }
            let panel = &panel[zero_count * block_count..];
            for (column_block, column_coefficients) in list_blocks().take(rank + 1) {
                let mut tile = [Block::default(); BLOCK_WIDTH];
                for vector in panel.chunks_exact(block_count) {
                    prevent_loop_vectorisation();
                    let (left, right) = (&vector[row_block].0, vector[column_block]);
                    for (sum, &factor) in tile.iter_mut().zip(left) {
                        sum.add_scaled(right, factor);
                    }
                }
                // Opaque, or the conversion below makes the compiler halve the vectors above.
                let tile = std::hint::black_box(tile);
                let weight = if row_block == column_block { 0.5 } else { 1.0 };
                for (&row, sum) in row_coefficients.iter().zip(&tile) {
                    let row = &mut gram[row * width..][..width];
                    for (&column, &sum) in column_coefficients.iter().zip(&sum.0) {
                        row[column] = f64::from(sum).mul_add(weight, row[column]);
                    }
                }
            }
        }
    }
}

/// Completes the vectors of `cluster` with the dense coefficients of its cluster-level predictors,
/// and adds its information about the sparse and diagonal blocks.
#[multiversion(targets("x86_64+avx2+fma"))]
fn add_cluster(
    information: &mut Information,
    design: &Design,
    batch: &Batch,
    cluster: usize,
    buffers: &mut Buffers,
) {
    let rows = design.get_cluster_rows(cluster..cluster + 1);
    let local_design = batch.get_cluster(&rows);
    let vectors = &mut buffers.sensitivities.vectors[buffers.first_block..];
    for predictor in 0..design.cluster_predictor_count {
        for (index, block) in local_design.iterate_row(predictor) {
            for vector in vectors.chunks_exact_mut(local_design.block_count) {
                prevent_loop_vectorisation();
                let sensitivity = get_element(vector, predictor);
                vector[index].add_scaled(block, sensitivity);
            }
        }
    }
    buffers.sparse_entries.clear();
    design.for_each_sparse_entry(
        rows.start,
        #[inline(always)]
        |entry| buffers.sparse_entries.push(entry),
    );
    buffers
        .sum
        .resize(local_design.block_count, Block::default());
    add_sparse_block(information, batch, cluster, buffers);
    if !information.diagonal.is_empty() {
        add_diagonal_block(information, design, batch, rows.start, buffers);
    }
}

#[inline(always)]
fn add_sparse_block(
    information: &mut Information,
    batch: &Batch,
    cluster: usize,
    buffers: &mut Buffers,
) {
    let Buffers {
        sensitivities,
        first_block,
        sparse_entries,
        sum,
        border_row,
        border_blocks,
        clique_row,
        ..
    } = buffers;
    let (mut summed_predictor, mut offset) = (usize::MAX, information.sum_offsets[cluster]);
    clique_row.resize(sparse_entries.len().div_ceil(4), Lanes::ZERO);
    for (rank, &(predictor, index, value)) in sparse_entries.iter().enumerate() {
        if std::mem::replace(&mut summed_predictor, predictor) != predictor {
            sum.fill(Block::default());
            for vector in sensitivities.vectors[*first_block..].chunks_exact(sum.len()) {
                add_scaled_blocks(sum, vector, get_element(vector, predictor));
            }
            batch.for_each_coefficient(sum, |coefficient, value| border_row[coefficient] = value);
            border_blocks.clear();
            for &index in &batch.global_blocks {
                let block = Lanes::<BLOCK_WIDTH>(border_row.as_chunks().0[index]);
                if block
                    .0
                    .iter()
                    .fold(false, |is_used, &value| is_used | (value != 0.0))
                {
                    border_blocks.push((index, block));
                }
            }
            for (other_rank, &(other_predictor, _, value)) in sparse_entries.iter().enumerate() {
                clique_row[other_rank / 4].0[other_rank % 4] =
                    value * f64::from(get_element(sum, other_predictor));
            }
        }
        let position = information.pattern.positions[index] as usize;
        let border = &mut information.sparse_border[position * information.border_width..];
        let targets = border.as_chunks_mut::<BLOCK_WIDTH>().0;
        for &(index, block) in &*border_blocks {
            prevent_loop_vectorisation();
            targets[index] = block.mul_add(Lanes::splat(value), Lanes(targets[index])).0;
        }
        for (target, source) in information.clique_sums[offset..][..=rank / 4]
            .iter_mut()
            .zip(&*clique_row)
        {
            prevent_loop_vectorisation();
            *target = source.mul_add(Lanes::splat(value), *target);
        }
        offset += rank / 4 + 1;
    }
}

#[inline(always)]
fn add_diagonal_block(
    information: &mut Information,
    design: &Design,
    batch: &Batch,
    first_row: usize,
    buffers: &mut Buffers,
) {
    let Buffers {
        sensitivities,
        first_block,
        sparse_entries,
        diagonal_entries,
        sum,
        ..
    } = buffers;
    let mut total_precision = sensitivities.shared_effect_precision;
    diagonal_entries.clear();
    for (observation, &(row, direct_sensitivity)) in
        sensitivities.direct_derivatives.iter().enumerate()
    {
        total_precision += direct_sensitivity * direct_sensitivity;
        for (column, value) in design.matrix.iterate_row(first_row + row as usize) {
            if let Some(index) = column.checked_sub(design.block_ends[1]) {
                diagonal_entries.push((index, observation, direct_sensitivity * value));
            }
        }
    }
    diagonal_entries.sort_unstable_by_key(|&(index, observation, _)| (index, observation));
    for entries in diagonal_entries.chunk_by(|a, b| a.0 == b.0) {
        let index = entries[0].0;
        let (mut diagonal_information, mut shared_information) = (0.0, 0.0);
        sum.fill(Block::default());
        for &(_, observation, sensitivity) in entries {
            diagonal_information += sensitivity * sensitivity;
            shared_information += sensitivity * sensitivities.direct_derivatives[observation].1;
            let vector = &sensitivities.vectors[*first_block + observation * sum.len()..];
            add_scaled_blocks(sum, vector, sensitivity as f32);
        }
        let reduced_information =
            diagonal_information - shared_information * shared_information / total_precision;
        information.diagonal[index] += reduced_information;
        let shrinkage = if diagonal_information > 0.0 {
            (reduced_information / diagonal_information).max(0.0).sqrt()
        } else {
            0.0
        };
        let border = &mut information.diagonal_border[index * information.border_width..];
        batch.for_each_coefficient(sum, |coefficient, value| {
            border[coefficient] += shrinkage * value
        });
        for same_predictor in sparse_entries.chunk_by(|a, b| a.0 == b.0) {
            let predictor = same_predictor[0].0;
            information.diagonal_links.push(DiagonalLink {
                index: index as u32,
                first_row: first_row as u32,
                predictor: predictor as u32,
                value: shrinkage * f64::from(get_element(sum, predictor)),
            });
        }
    }
}
