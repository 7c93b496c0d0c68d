//! Occupancy models with latent Gaussian terms: random effects, smooths, walks and spatial fields.
//!
//! A [`Specification`] lists the terms, and [`HierarchicalFit`] fits them with the engine of
//! `hectad-latent`. This module supplies the likelihood, and the summaries that need it.

mod builder;
mod component;
mod default_terms;
mod evidence;
mod filter;
mod fit;
mod forecast;
mod history;
mod latent_term;
mod layout;
mod likelihood;
mod logit_step;
mod moments;
mod persistence;
mod position;
mod projection;
mod quadrature;
mod sensitivity;
mod site_parameters;
mod smoother;
mod specification;
mod start;
mod state_predictors;
mod stored;
#[cfg(test)]
mod tests;
mod variables;
mod variance;
mod visiting;

pub use builder::TermBuilder;
pub use component::{Component, Multiplier, Shape, convert_to_factor};
pub use default_terms::create_default_settings;
pub use fit::{HierarchicalFit, PosteriorView, SeasonMeans};
pub use history::{Link, SitePredictor};
pub use latent_term::{LatentTerm, TermProblem};
pub use logit_step::LogitStep;
pub use position::Projection;
pub use smoother::SiteProbabilities;
pub use specification::{Dynamics, Index, ModelTerm, Observations, Specification, Target};
pub use stored::{Logit, StoredModel, StoredTerm};
pub use variance::PositiveEstimate;
