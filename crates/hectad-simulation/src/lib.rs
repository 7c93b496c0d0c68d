//! Simulated records and Monte Carlo studies.

mod simulate;
mod study;
mod validation;

pub use simulate::*;
pub use study::*;
pub use validation::*;
