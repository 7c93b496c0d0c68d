//! Vectorised arithmetic for Bernoulli trials with logit-linear predictors.
//!
//! Vectors are [`F64x8`] on every processor, so the order of summation does not depend on the
//! instruction set that is selected at run time.

/// Calls `$task::<N>(first, ...)` on each tile of N columns, N at most 4, so that a tile's values
/// stay in registers.
macro_rules! for_each_tile {
    ($columns:expr, $work:ident($($argument:expr),*)) => {{
        let columns: std::ops::Range<usize> = $columns;
        for first in columns.clone().step_by(4) {
            match columns.end - first {
                1 => $work::<1>(first, $($argument),*),
                2 => $work::<2>(first, $($argument),*),
                3 => $work::<3>(first, $($argument),*),
                _ => $work::<4>(first, $($argument),*),
            }
        }
    }};
}

mod basis;
mod columns;
mod orthonormal;
mod packed;
mod products;
mod simd;
mod sparse;

pub use basis::Basis;
pub use columns::PackedColumns;
pub use hectad_latent::Basis as SparseBasis;
pub use hectad_latent::simd::{Lanes, prevent_loop_vectorisation};
pub use orthonormal::orthonormalise;
pub use packed::{GradientRequest, LinearPredictorTerms, Outcomes, PackedTrials, TrialSums};
pub use products::{SymmetricAccumulator, add_weighted_dot_products, axpy, dot};
pub use simd::{
    F64x8, LANE_COUNT, Probability, gather_lanes, get_lane_mut, pack_lanes, pack_ones,
    resize_zeroed, scatter_lanes,
};

use rayon::prelude::*;

/// Below this many trials, scheduling a task on another thread costs more than it saves.
pub const MIN_PARALLEL_TRIALS: usize = 10_000;

/// Runs `first` and `second`, in parallel if `trial_count` is at least [`MIN_PARALLEL_TRIALS`].
pub fn join_if_large<A: Send, B: Send>(
    trial_count: usize,
    first_task: impl FnOnce() -> A + Send,
    second_task: impl FnOnce() -> B + Send,
) -> (A, B) {
    if trial_count < MIN_PARALLEL_TRIALS {
        (first_task(), second_task())
    } else {
        rayon::join(first_task, second_task)
    }
}

/// Maps `task` over consecutive chunks of at least `min_length` items, in parallel.
///
/// The chunks depend on the data alone, so a reduction in order is the same on any thread count.
pub fn map_deterministic_chunks<T: Sync, R: Send>(
    items: &[T],
    min_length: usize,
    task: impl Fn(&[T]) -> R + Sync + Send,
) -> Vec<R> {
    const MAX_TASKS: usize = 32;
    if items.len() < 2 * min_length {
        return vec![task(items)];
    }
    let length = min_length.max(items.len().div_ceil(MAX_TASKS));
    items.par_chunks(length).map(task).collect()
}
