//! The occupancy models: which trials each reads, its parameters and penalties, and its
//! maximisation.

mod cases;
mod false_positives;
mod forecast;
mod histories;
mod initial_values;
mod latent_terms;
mod mean_probability;
mod occupancy_model;
mod priors;
mod revisit_hazard;
mod search;
mod subsample;
#[cfg(test)]
mod tests;
mod user_priors;

pub use false_positives::EQUAL_LOGIT_TOLERANCE;
pub use latent_terms::{FIXED_EFFECTS, LatentPosterior, OFFSET};
pub use mean_probability::{LinkFunction, MeanProbability, WeightedRows};
pub use occupancy_model::{
    ConditioningData, Likelihood, ModelSettings, OccupancyModel, ParameterBlock,
    PenalisedLogLikelihood,
};
pub use revisit_hazard::compute_revisit_log_odds;
pub use search::Solution;
