//! The posterior variance of a spatial field, as a multiscale Gaussian tree (Chou, Willsky and
//! Benveniste 1994, IEEE Transactions on Automatic Control 39, 464-478).
//!
//! A cell's field `f` is its parent's plus an independent increment of variance `v`. Given the state
//! `s = (f, x, y)` of a cell, everything inside it is summarised by the information `J` of its visits
//! and by its loss, the weighted variance of its sites' logits, which is `A + tr(B Var s)`. With
//!
//! ```text
//! a = 1 / (1 + v J_ff),   k = v a (J_fx, J_fy),   T = [a, -k; 0, I]
//! ```
//!
//! the cell adds `J T`, `T' B T` and `A + v a B_ff` to its parent. So a visit changes one path.

use foldhash::{HashMap, HashSet};
use hectad_latent::simd::prevent_loop_vectorisation;
use multiversion::multiversion;

use super::matrix::{Symmetric, Vector};

/// Finer scales than fit in this many cells count as sites' own effects.
const MAX_CELLS_PER_LEVEL: usize = 4096;
const MAX_LEVEL_COUNT: usize = 12;
/// A cell this many lattice spacings wide has the integrated squared correlation of a bilinear lattice.
const CELL_SIDE_PER_SPACING: f64 = 9.0 / 8.0;
/// The node above all others, whose `f` is 0.
const SENTINEL_NODE: usize = 0;
/// Its only child, which holds every site.
const ROOT_NODE: usize = 1;

/// The sides of the nested cells, in metres, coarsest first.
pub struct CellSides(pub Vec<f64>);

impl CellSides {
    /// Each side is the finest one times a power of two.
    pub fn new(spacings: impl Iterator<Item = f64> + Clone, points: &[[f64; 2]]) -> Self {
        let min_spacing = spacings.clone().fold(f64::INFINITY, f64::min);
        let find_side = |spacing: f64| {
            CELL_SIDE_PER_SPACING * min_spacing * (spacing / min_spacing).log2().round().exp2()
        };
        let mut sides = Vec::from_iter(spacings.map(find_side));
        sides.sort_by(|a, b| b.total_cmp(a));
        sides.dedup();
        sides.truncate(MAX_LEVEL_COUNT);
        sides.retain(|&side| {
            let cells = points.iter().map(|&point| find_cell(point, 0.0, side));
            HashSet::from_iter(cells).len() <= MAX_CELLS_PER_LEVEL
        });
        Self(sides)
    }

    /// The level that stands for a lattice, counted from the root's 0. `None` if it is too fine.
    pub fn find_level(&self, spacing: f64) -> Option<usize> {
        let is_match = |side: &f64| (CELL_SIDE_PER_SPACING * spacing / side).log2().abs() <= 0.501;
        Some(self.0.iter().position(is_match)? + 1)
    }
}

fn find_cell(point: [f64; 2], offset: f64, side: f64) -> [i64; 2] {
    point.map(|value| ((value + offset) / side).floor() as i64)
}

/// `J`, `B` and `A` of one cell.
#[derive(Clone, Copy)]
pub struct CellSummary {
    pub information: Symmetric,
    pub loss_weights: Symmetric,
    pub inner_loss: Vector,
}

/// `a`, `k` and `v a` of one cell.
struct Edge {
    shrinkage: Vector,
    slope_x: Vector,
    slope_y: Vector,
    variance: Vector,
}

impl Edge {
    #[inline(always)]
    fn new(information: &Symmetric, prior_variance: Vector) -> Self {
        let shrinkage = Vector::ONE / (prior_variance * information.ff + 1.0);
        let variance = prior_variance * shrinkage;
        Self {
            shrinkage,
            slope_x: variance * information.fx,
            slope_y: variance * information.fy,
            variance,
        }
    }

    /// `T matrix T'`.
    #[inline(always)]
    fn transform(&self, matrix: &Symmetric) -> Symmetric {
        let [f, fx, fy] = matrix.multiply_vector([self.shrinkage, -self.slope_x, -self.slope_y]);
        Symmetric {
            ff: self.shrinkage * f - self.slope_x * fx - self.slope_y * fy,
            fx,
            fy,
            ..*matrix
        }
    }
}

impl CellSummary {
    pub const ZERO: Self = Self {
        information: Symmetric::ZERO,
        loss_weights: Symmetric::ZERO,
        inner_loss: Vector::ZERO,
    };

    /// What the cell adds to its parent.
    #[inline(always)]
    fn marginalise(&self, prior_variance: Vector) -> Self {
        let (information, weights) = (&self.information, &self.loss_weights);
        let Edge {
            shrinkage,
            slope_x,
            slope_y,
            variance,
        } = Edge::new(information, prior_variance);
        let (residual_x, residual_y) = (
            weights.fx - slope_x * weights.ff,
            weights.fy - slope_y * weights.ff,
        );
        Self {
            information: Symmetric {
                ff: shrinkage * information.ff,
                fx: shrinkage * information.fx,
                fy: shrinkage * information.fy,
                xx: information.xx - slope_x * information.fx,
                xy: information.xy - slope_x * information.fy,
                yy: information.yy - slope_y * information.fy,
            },
            loss_weights: Symmetric {
                ff: shrinkage * shrinkage * weights.ff,
                fx: shrinkage * residual_x,
                fy: shrinkage * residual_y,
                xx: weights.xx - slope_x * (weights.fx + residual_x),
                xy: weights.xy - slope_x * residual_y - slope_y * weights.fx,
                yy: weights.yy - slope_y * (weights.fy + residual_y),
            },
            inner_loss: self.inner_loss + variance * weights.ff,
        }
    }

    #[inline(always)]
    pub fn add_scaled(&mut self, other: &Self, factor: f64) {
        self.information = self.information + other.information * factor;
        self.loss_weights = self.loss_weights + other.loss_weights * factor;
        self.inner_loss += other.inner_loss * factor;
    }

    /// The posterior covariance of the top node, where `x` and `y` have standard normal priors.
    #[inline(always)]
    fn compute_top_covariance(&self) -> Symmetric {
        let Symmetric { xx, xy, yy, .. } = self.information;
        let reciprocal = Vector::ONE / ((xx + 1.0) * (yy + 1.0) - xy * xy);
        Symmetric {
            xx: (yy + 1.0) * reciprocal,
            xy: -xy * reciprocal,
            yy: (xx + 1.0) * reciprocal,
            ..Symmetric::ZERO
        }
    }
}

/// What new information at a cell is worth.
#[derive(Clone, Copy)]
pub struct Moments {
    /// The posterior covariance of the cell's state.
    pub covariance: Symmetric,
    /// The derivative of the loss in the information, negated.
    pub sensitivity: Symmetric,
}

impl Moments {
    pub const ZERO: Self = Self {
        covariance: Symmetric::ZERO,
        sensitivity: Symmetric::ZERO,
    };
}

/// One nesting of cells. A block is a group of species that are computed side by side.
pub struct CellTree {
    /// Each node's parent and level. A parent precedes its children.
    nodes: Vec<(usize, usize)>,
    /// Each site's smallest cell.
    pub leaves: Vec<u32>,
    /// For each level, each block's `v`.
    variances: Vec<Vec<Vector>>,
    /// For each node, each block's summary.
    summaries: Vec<CellSummary>,
    block_count: usize,
}

impl CellTree {
    /// `shift` moves the cells by that proportion of the coarsest side. A site without a position
    /// lies directly in the root.
    pub fn new(
        points: &[[f64; 2]],
        sides: &CellSides,
        shift: f64,
        variances: Vec<Vec<Vector>>,
    ) -> Self {
        let offset = shift * sides.0.first().unwrap_or(&0.0);
        let mut nodes = vec![(SENTINEL_NODE, 0), (SENTINEL_NODE, 0)];
        let mut node_indices = HashMap::default();
        let mut find_leaf = |&point: &[f64; 2]| {
            let mut node = ROOT_NODE;
            for (level, &side) in (1..).zip(&sides.0).filter(|_| point[0].is_finite()) {
                node = *(node_indices.entry((node, find_cell(point, offset, side))))
                    .or_insert_with(|| {
                        nodes.push((node, level));
                        nodes.len() - 1
                    });
            }
            node as u32
        };
        let leaves = points.iter().map(&mut find_leaf).collect();
        let block_count = variances[0].len();
        Self {
            summaries: vec![CellSummary::ZERO; nodes.len() * block_count],
            nodes,
            leaves,
            variances,
            block_count,
        }
    }

    /// Adds a site's past information and loss weights, before [`Tree::accumulate_levels`].
    #[inline(always)]
    pub fn add_site(&mut self, site: usize, block: usize, summary: &CellSummary) {
        self.summaries[self.leaves[site] as usize * self.block_count + block]
            .add_scaled(summary, 1.0);
    }

    /// Passes every cell's summary to its parent, and adds `trend_weights` on the variance of `x`.
    pub fn accumulate_levels(&mut self, trend_weights: &[Vector]) {
        for (node, &(parent, level)) in self.nodes.iter().enumerate().skip(ROOT_NODE).rev() {
            for (block, &variance) in self.variances[level].iter().enumerate() {
                let message = self.summaries[node * self.block_count + block].marginalise(variance);
                self.summaries[parent * self.block_count + block].add_scaled(&message, 1.0);
            }
        }
        for (top, &weight) in self.summaries.iter_mut().zip(trend_weights) {
            top.loss_weights.xx += weight;
        }
    }

    /// The loss of all species together.
    pub fn compute_loss(&self) -> f64 {
        let compute_block_loss = |top: &CellSummary| {
            (top.inner_loss
                + top
                    .loss_weights
                    .compute_trace_of_product(&top.compute_top_covariance()))
            .sum()
        };
        self.summaries[..self.block_count]
            .iter()
            .map(compute_block_loss)
            .sum()
    }

    /// Adds each block's `information` at `site`.
    pub fn add_information(&mut self, site: usize, information: &[Symmetric]) {
        update_path(self, self.leaves[site] as usize, information);
    }

    /// Replaces `moments` with each block's at `site`.
    pub fn compute_moments(&self, site: usize, moments: &mut [Moments]) {
        descend_path(self, self.leaves[site] as usize, moments);
    }

    /// The nodes from `leaf` up to the root.
    #[inline(always)]
    fn list_path(&self, leaf: usize) -> ([usize; MAX_LEVEL_COUNT + 1], usize) {
        let (mut path, length) = ([leaf; MAX_LEVEL_COUNT + 1], self.nodes[leaf].1 + 1);
        for index in 1..length {
            path[index] = self.nodes[path[index - 1]].0;
        }
        (path, length)
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn update_path(tree: &mut CellTree, leaf: usize, information: &[Symmetric]) {
    let (path, length) = tree.list_path(leaf);
    for (block, &information) in information.iter().enumerate() {
        let mut change = CellSummary {
            information,
            ..CellSummary::ZERO
        };
        for &node in &path[..length] {
            prevent_loop_vectorisation();
            let variance = tree.variances[tree.nodes[node].1][block];
            let summary = &mut tree.summaries[node * tree.block_count + block];
            let previous_summary = summary.marginalise(variance);
            summary.add_scaled(&change, 1.0);
            change = summary.marginalise(variance);
            change.add_scaled(&previous_summary, -1.0);
        }
        tree.summaries[block].add_scaled(&change, 1.0);
    }
}

/// With `G = T P T'` and `e = (1, 0, 0)`, a child has the covariance `P = G + v a e e'` and the
/// sensitivity `T M T' + P B P - G B G`.
#[multiversion(targets("x86_64+avx2"))]
fn descend_path(tree: &CellTree, leaf: usize, moments: &mut [Moments]) {
    for (moments, top) in moments.iter_mut().zip(&tree.summaries) {
        prevent_loop_vectorisation();
        let covariance = top.compute_top_covariance();
        let weights = &top.loss_weights;
        let [_, xx, yx] = weights.multiply_vector([Vector::ZERO, covariance.xx, covariance.xy]);
        let [_, xy, yy] = weights.multiply_vector([Vector::ZERO, covariance.xy, covariance.yy]);
        let sensitivity = Symmetric {
            xx: covariance.xx * xx + covariance.xy * yx,
            xy: covariance.xx * xy + covariance.xy * yy,
            yy: covariance.xy * xy + covariance.yy * yy,
            ..Symmetric::ZERO
        };
        *moments = Moments {
            covariance,
            sensitivity,
        };
    }
    let (path, length) = tree.list_path(leaf);
    for &node in path[..length].iter().rev() {
        let summaries = &tree.summaries[node * tree.block_count..];
        let variances = &tree.variances[tree.nodes[node].1];
        for ((moments, summary), &variance) in moments.iter_mut().zip(summaries).zip(variances) {
            prevent_loop_vectorisation();
            let (edge, weights) = (
                Edge::new(&summary.information, variance),
                &summary.loss_weights,
            );
            let mut covariance = edge.transform(&moments.covariance);
            let mut sensitivity = edge.transform(&moments.sensitivity);
            let [f, x, y] = covariance.multiply_vector([weights.ff, weights.fx, weights.fy]);
            sensitivity.ff += edge.variance * (f * 2.0 + edge.variance * weights.ff);
            sensitivity.fx += edge.variance * x;
            sensitivity.fy += edge.variance * y;
            covariance.ff += edge.variance;
            *moments = Moments {
                covariance,
                sensitivity,
            };
        }
    }
}
