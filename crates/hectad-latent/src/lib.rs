//! Latent Gaussian models: Gaussian terms in linear predictors, under any clustered likelihood.
//!
//! A [`Term`] supplies a sparse [`Basis`] and a Gaussian [`Prior`]. A [`Likelihood`] sees only the
//! linear predictors. [`fit`] estimates the coefficients and the priors' standard deviations, and
//! returns a Gaussian [`Posterior`].

mod batch;
mod cholesky;
mod dense;
mod design;
mod draws;
mod factor;
mod fit;
mod information;
mod laplace;
mod likelihood;
mod links;
mod objective;
mod posterior;
mod relaxation;
mod reordered_factor;
mod scales;
mod settings;
pub mod simd;
mod term;
pub mod terms;
mod variational;

pub use design::Design;
pub use fit::fit;
pub use information::compute_information_along;
pub use likelihood::{ClusterDesign, Likelihood, Sensitivities};
pub use posterior::{ModifiedPosterior, Posterior, ScaleEstimate};
pub use settings::{Approximation, FitSettings};
pub use term::{Basis, Placement, Prior, Scale, Structure, Term};
