//! From trials and a specification to the design matrices that likelihoods read.

mod certainty;
mod data;
mod detection_types;
mod frame;
mod groups;
mod late_detection;
mod latent_variables;
mod linear_predictor;
mod matrix;
mod pattern;
mod state;
mod variables;

pub use data::{ModelData, PredictionScope};
pub use frame::ModelFrame;
pub use groups::RandomGroups;
pub use late_detection::LateDetectionTrials;
pub use latent_variables::combine_columns;
pub use linear_predictor::LinearPredictor;
pub use matrix::DesignMatrix;
pub use pattern::VisitPattern;
