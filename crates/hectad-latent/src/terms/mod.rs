//! Bases and priors for smooths, random walks and spatial fields. Each type remembers what it needs
//! to evaluate its basis at new values.

mod lattice;
mod spline;
mod walk;

pub use lattice::{Lattice, summarise_field};
pub use spline::Spline;
pub use walk::create_walk_structure;
