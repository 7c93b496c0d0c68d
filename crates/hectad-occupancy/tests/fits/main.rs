//! Fits against known answers, through the public interface.

mod abundance;
mod default_trend;
mod diagnosis;
mod edge_cases;
mod false_positives;
mod formulas;
mod invariants;
mod irregular_data;
mod latent_terms;
mod oracles;
mod reference;
mod saved_fits;
mod selection;
mod sparse_factors;
mod spatial_trend;
mod support;
mod surfaces;
mod trends;
mod visit_dates;
