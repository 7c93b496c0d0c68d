//! How far estimates can be trusted on given visits.

mod uneven_sites;
mod virtual_species;

pub use uneven_sites::RecorderBehaviour;
pub use virtual_species::{VirtualScenario, VirtualSpecies};
