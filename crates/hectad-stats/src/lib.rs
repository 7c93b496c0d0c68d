//! Occupancy models, simulation and survey plans behind one export list: tables in, numbers out.

pub use hectad_occupancy::*;
pub use hectad_plan::*;
pub use hectad_simulation::*;
