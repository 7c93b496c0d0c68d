//! Tests for preferential revisits, and for goodness of fit.

mod goodness;
mod hierarchical;
mod histories;
mod paragraph;
mod popularity;
mod result;
mod revisit_test;
mod run;

pub use goodness::{GoodnessOfFit, goodness_of_fit};
pub use histories::HistoryTest;
pub use result::*;
pub use run::diagnose;
