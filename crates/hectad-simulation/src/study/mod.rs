//! Monte Carlo studies: scenarios times models, over many simulated counties.

mod design;
mod estimator;
mod result;
mod run;
mod settings;
mod summary;

pub use estimator::Estimator;
pub use result::{Cell, Quantity, StudyResult, VerdictProportions};
pub use run::Outcome;
pub use settings::{Study, StudyScenario};
