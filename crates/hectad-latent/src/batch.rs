//! The dense coefficients' part of the design matrix for a few clusters, in blocks of columns.
//!
//! Only the columns that those clusters use get a local index, in order of first use, so the work for
//! each observation does not grow with the number of coefficients that other clusters have.

use std::ops::Range;

use crate::simd::{BLOCK_WIDTH, Block};
use crate::{ClusterDesign, Design};

const UNUSED: u32 = u32::MAX;

/// The rows of consecutive clusters.
#[derive(Debug, Default)]
pub struct Batch {
    /// The blocks of cluster-level predictors that precede those of coefficients.
    pub predictor_block_count: usize,
    /// The coefficient in each local column after those blocks.
    pub coefficients: Vec<usize>,
    /// The blocks of the whole matrix that hold those coefficients.
    pub global_blocks: Vec<usize>,
    /// The first row that uses each local block of coefficients. They are in ascending order.
    pub first_rows: Vec<usize>,
    local_columns: Vec<u32>,
    first_row: usize,
    row_offsets: Vec<u32>,
    indices: Vec<u32>,
    blocks: Vec<Block>,
}

impl Batch {
    pub fn new(design: &Design) -> Self {
        Self {
            predictor_block_count: design.cluster_predictor_count.div_ceil(BLOCK_WIDTH),
            local_columns: vec![UNUSED; design.block_ends[0]],
            ..Self::default()
        }
    }

    /// Replaces the rows with those of `clusters`.
    pub fn load(&mut self, design: &Design, clusters: Range<usize>) {
        let rows = design.get_cluster_rows(clusters);
        self.first_row = rows.start;
        self.row_offsets.clear();
        self.row_offsets.push(0);
        let used_count = self.indices.len();
        self.blocks[..used_count].fill(Block::default());
        let entry_count = design.matrix.count_entries(rows.clone());
        self.indices.resize(entry_count, 0);
        self.blocks
            .resize(entry_count.max(self.blocks.len()), Block::default());
        for coefficient in self.coefficients.drain(..) {
            self.local_columns[coefficient] = UNUSED;
        }
        self.first_rows.clear();
        let local_columns = &mut self.local_columns[..];
        let (indices, blocks) = (
            &mut self.indices[..entry_count],
            &mut self.blocks[..entry_count],
        );
        let (mut entry_count, first_block) = (0, self.predictor_block_count);
        for row in rows {
            let mut previous_block = usize::MAX;
            for (coefficient, value) in design.matrix.iterate_row(row) {
                let Some(column) = local_columns.get_mut(coefficient) else {
                    break;
                };
                if *column == UNUSED {
                    *column = self.coefficients.len() as u32;
                    self.coefficients.push(coefficient);
                    (self.first_rows).resize(self.coefficients.len().div_ceil(BLOCK_WIDTH), row);
                }
                let (block, lane) = (
                    *column as usize / BLOCK_WIDTH,
                    *column as usize % BLOCK_WIDTH,
                );
                entry_count += usize::from(block != std::mem::replace(&mut previous_block, block));
                indices[entry_count - 1] = (first_block + block) as u32;
                blocks[entry_count - 1].0[lane] = value as f32;
            }
            self.row_offsets.push(entry_count as u32);
        }
        self.indices.truncate(entry_count);
        let is_used =
            |(_, columns): &(usize, &[u32])| columns.iter().any(|&column| column != UNUSED);
        let blocks = self.local_columns.chunks(BLOCK_WIDTH).enumerate();
        self.global_blocks.clear();
        self.global_blocks
            .extend(blocks.filter(is_used).map(|(block, _)| block));
    }

    /// The design of the cluster with these predictor `rows`.
    #[inline(always)]
    pub fn get_cluster(&self, rows: &Range<usize>) -> ClusterDesign<'_> {
        ClusterDesign {
            predictor_block_count: self.predictor_block_count,
            block_count: self.predictor_block_count + self.first_rows.len(),
            row_offsets: &self.row_offsets[rows.start - self.first_row..=rows.end - self.first_row],
            indices: &self.indices,
            blocks: &self.blocks,
        }
    }

    /// Calls `visit` with each coefficient and its element of a local `vector`.
    #[inline(always)]
    pub fn for_each_coefficient(&self, vector: &[Block], mut visit: impl FnMut(usize, f64)) {
        let blocks = &vector[self.predictor_block_count..];
        for (coefficients, block) in self.coefficients.chunks(BLOCK_WIDTH).zip(blocks) {
            for (&coefficient, value) in coefficients.iter().zip(block.0) {
                visit(coefficient, f64::from(value));
            }
        }
    }
}
