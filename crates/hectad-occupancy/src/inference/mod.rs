//! Fitting one species, and everything that is reported from a fit.

// The result types, and quantities derived from them alone.
mod abundance;
mod covariate;
mod curves;
mod latent_effects;
mod latent_model;
mod lower_bound;
mod predict;
mod probabilities;
mod result;
mod saved_predictor;
mod series;
mod surface;

// The interface to an estimation method, and the report that is built through it.
mod data_notes;
mod fitted_model;
mod population;
mod report;

// Penalised maximum likelihood, behind that interface.
mod bootstrap;
mod coefficients;
mod maximum_likelihood;
mod means;
mod projection;
mod site_estimates;
mod status;
mod status_notes;
mod summary;

// Hierarchical models, behind the same interface.
mod hierarchical_fit;

// The entry points.
mod run;
mod separate;

pub(crate) use hierarchical_fit::estimate_posterior_occupancy;
pub(crate) use maximum_likelihood::MaximumLikelihoodFit;
pub(crate) use population::Population;
pub use result::*;
pub use run::{fit, fit_without_conditional, summarise_visits};
pub use series::indicator;
pub use surface::{AreaMean, OccupancySurface, SeasonMap, SurfaceSites};
