//! What the engine requires of a likelihood.

use std::ops::Range;

use crate::simd::Block;

/// A log-likelihood that is a sum over independent clusters, each a function of its own linear
/// predictors.
///
/// The predictors of all clusters form one vector, cluster by cluster. Every cluster starts with
/// the same number of cluster-level predictors.
pub trait Likelihood: Sync {
    /// Buffers that are reused between calls.
    type Workspace: Default;

    /// The index of each cluster's first predictor, followed by the number of predictors.
    fn get_cluster_offsets(&self) -> &[u32];

    /// How many cluster-level predictors each cluster starts with.
    fn get_cluster_predictor_count(&self) -> usize;

    /// Returns the log-likelihood of `clusters` at their `predictors`, and adds its gradient to
    /// `scores`.
    fn evaluate(
        &self,
        clusters: Range<usize>,
        predictors: &[f64],
        scores: &mut [f64],
        workspace: &mut Self::Workspace,
    ) -> f64;

    /// Appends one cluster's expected information, in the columns of `design`, to `sensitivities`.
    fn compute_sensitivities(
        &self,
        cluster: usize,
        predictors: &[f64],
        design: &ClusterDesign,
        sensitivities: &mut Sensitivities,
        workspace: &mut Self::Workspace,
    );
}

/// One cluster's design matrix, in blocks of local columns.
///
/// In the leading blocks, column `j` is cluster-level predictor `j` itself, and no row has an entry.
/// The other blocks are coefficients.
#[derive(Debug, Clone, Copy)]
pub struct ClusterDesign<'a> {
    /// The number of leading blocks.
    pub predictor_block_count: usize,
    /// The number of all local blocks.
    pub block_count: usize,
    pub(crate) row_offsets: &'a [u32],
    pub(crate) indices: &'a [u32],
    pub(crate) blocks: &'a [Block],
}

impl ClusterDesign<'_> {
    /// The blocks of the cluster's predictor `row` that are not zero, each with its index. Those with the same index add up.
    #[inline(always)]
    pub fn iterate_row(&self, row: usize) -> impl Iterator<Item = (usize, Block)> {
        let entries = self.row_offsets[row] as usize..self.row_offsets[row + 1] as usize;
        let indices = self.indices[entries.clone()].iter();
        (indices.zip(&self.blocks[entries])).map(|(&index, &block)| (index as usize, block))
    }
}

/// Vectors whose outer products sum to the expected information: for each observation, the
/// gradient of its predicted mean divided by its standard deviation.
#[derive(Debug, Default)]
pub struct Sensitivities {
    /// The vectors, each of [`ClusterDesign::block_count`] blocks.
    pub vectors: Vec<Block>,
    /// For each vector of the last cluster, the observation's own predictor row and the sensitivity to it.
    /// The rows must ascend, and a vector must not depend on any later row.
    pub direct_derivatives: Vec<(u32, f64)>,
    /// The prior precision of any effect that is integrated out within that cluster and is shared by
    /// those rows. Infinite if there is none.
    pub shared_effect_precision: f64,
}
