//! A first-order random walk over equally spaced levels.

use crate::Structure;

/// The prior of a walk over `level_count` levels that sums to zero. Its sd is that of one step.
pub fn create_walk_structure(level_count: usize) -> Structure {
    let create_step = |end: usize| {
        Vec::from_iter(
            (0..level_count).map(|level| f64::from(level == end) - f64::from(level + 1 == end)),
        )
    };
    Structure {
        differences: (1..level_count).map(create_step).collect(),
        constraints: vec![vec![(level_count as f64).sqrt().recip(); level_count]],
    }
}
