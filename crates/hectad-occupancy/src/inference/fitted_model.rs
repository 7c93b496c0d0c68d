//! The interface between an estimation method and the reporting code.

use super::population::Population;
use super::result::{
    Coefficient, FalsePositives, Fit, IntervalMethod, PredictionModel, RandomEffect, Series,
    Status, VarianceComponent,
};
use crate::Estimate;
use crate::note::Note;

/// The parts of a [`Fit`] that depend on the parameters. Fields are as documented there.
#[derive(Default)]
pub(crate) struct ParameterSummary {
    pub status: Status,
    /// The notes that explain `status`.
    pub status_notes: Vec<Note>,
    /// A note on a competing maximum, if there is one.
    pub second_mode: Option<Note>,
    pub parameter_count: usize,
    pub loglik: Option<f64>,
    pub aic: Option<f64>,
    pub coefficients: Vec<Coefficient>,
    pub covariance: Vec<Vec<Option<f64>>>,
    pub random_effect: Option<RandomEffect>,
    pub variances: Vec<VarianceComponent>,
    pub detection: Estimate,
    pub abundance: Option<Estimate>,
    pub false_positives: Option<FalsePositives>,
    pub prediction_model: PredictionModel,
}

/// A model that has been fitted. `sites` are indices into the model frame's, with weights.
pub(crate) trait FittedModel: Sync {
    /// The mean over `sites` of each season's probability of occupancy.
    fn estimate_occupancy(
        &self,
        sites: &[(usize, f64)],
        use_profile: bool,
    ) -> (Series, IntervalMethod);

    /// The same for the posterior probability, given the data and the sorted site and season
    /// indices of all `records`. `projected` is the mean over the same sites. Empty if the model does not report it.
    fn estimate_smoothed_occupancy(
        &self,
        sites: &[(usize, f64)],
        records: &[(u32, u32)],
        projected_series: &Series,
    ) -> Series;

    fn summarise_parameters(&self, sites: &[(usize, f64)], use_profile: bool) -> ParameterSummary;

    /// Replaces the intervals of `fit` by bootstrap intervals, and returns any note on them.
    fn apply_bootstrap(&self, fit: &mut Fit, population: &Population) -> Option<Note>;
}
