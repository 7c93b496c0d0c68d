//! Products with the information between the sparse block and the diagonal block.
//!
//! That matrix is never formed. It is the sparse block's design at the cluster-level predictors, times
//! the links between those predictors and the diagonal block. Vectors are row-major, `width` to a coefficient.

use multiversion::multiversion;

use crate::Design;
use crate::simd::axpy;

/// The information between a coefficient of the diagonal block and a cluster-level predictor.
#[derive(Debug, Clone, Copy)]
pub struct DiagonalLink {
    /// The coefficient's index in its block.
    pub index: u32,
    /// The row of the cluster's first predictor. A cluster's links are consecutive.
    pub first_row: u32,
    pub predictor: u32,
    pub value: f64,
}

/// Subtracts the product with `leading_rows`, the dense and sparse blocks, from `diagonal_rows`.
#[multiversion(targets("x86_64+avx2+fma"))]
pub fn subtract_product(
    design: &Design,
    links: &[DiagonalLink],
    leading_rows: &[f64],
    diagonal_rows: &mut [f64],
    width: usize,
) {
    let mut predictors = vec![0.0; design.cluster_predictor_count * width];
    for links in links.chunk_by(|a, b| a.first_row == b.first_row) {
        predictors.fill(0.0);
        design.for_each_sparse_entry(
            links[0].first_row as usize,
            #[inline(always)]
            |(predictor, index, value)| {
                add_row(
                    (&mut predictors, predictor),
                    (leading_rows, design.block_ends[0] + index),
                    value,
                    width,
                );
            },
        );
        for link in links {
            add_row(
                (diagonal_rows, link.index as usize),
                (&predictors, link.predictor as usize),
                -link.value,
                width,
            );
        }
    }
}

/// Adds the transposed product with `diagonal_rows` to `leading_rows`.
#[multiversion(targets("x86_64+avx2+fma"))]
pub fn add_transposed_product(
    design: &Design,
    links: &[DiagonalLink],
    diagonal_rows: &[f64],
    leading_rows: &mut [f64],
    width: usize,
) {
    let mut scores = vec![0.0; design.cluster_predictor_count * width];
    for links in links.chunk_by(|a, b| a.first_row == b.first_row) {
        scores.fill(0.0);
        for link in links {
            add_row(
                (&mut scores, link.predictor as usize),
                (diagonal_rows, link.index as usize),
                link.value,
                width,
            );
        }
        design.for_each_sparse_entry(
            links[0].first_row as usize,
            #[inline(always)]
            |(predictor, index, value)| {
                add_row(
                    (leading_rows, design.block_ends[0] + index),
                    (&scores, predictor),
                    value,
                    width,
                );
            },
        );
    }
}

/// Adds `factor` times a row of `source` to a row of `target`.
#[inline(always)]
fn add_row(
    (target, target_row): (&mut [f64], usize),
    (source, source_row): (&[f64], usize),
    factor: f64,
    width: usize,
) {
    match width {
        1 => target[target_row] = source[source_row].mul_add(factor, target[target_row]),
        _ => axpy(
            &mut target[target_row * width..][..width],
            &source[source_row * width..][..width],
            factor,
        ),
    }
}
