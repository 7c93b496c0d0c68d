//! Standard normal draws, stored as the columns of a row-major matrix.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

pub fn draw_standard_normals(draw_count: usize, seed: u64) -> Vec<f64> {
    Xoshiro256PlusPlus::seed_from_u64(seed)
        .sample_iter(StandardNormal)
        .take(draw_count)
        .collect()
}

/// Splits a row-major matrix into its columns.
pub fn split_columns(matrix: &[f64], width: usize) -> Vec<Vec<f64>> {
    (0..width)
        .map(|column| matrix.iter().skip(column).step_by(width).copied().collect())
        .collect()
}
