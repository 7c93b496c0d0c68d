//! The terms of false positives (Royle and Link 2006) and of certain detections (Miller et al. 2011):
//!
//! ```text
//!                 no record   doubtful record   certain record
//!   unoccupied    1 - fp      fp                0
//!   occupied      1 - p       p (1 - b)         p b
//! ```
//!
//! So fp adds Bernoulli trials to the unoccupied state, and b adds one for each record to the
//! occupied state. Without certain records, exchanging the states and p with fp leaves the
//! likelihood unchanged. Only maxima at which mean p is at least mean fp are accepted.

use nalgebra::DVector;

use super::occupancy_model::{OccupancyModel, ParameterBlock};
use crate::kernel::Outcomes;
use crate::optimise::{DerivativeOrder, Objective};
use crate::predictor::Predictor;

/// Mean probabilities whose logits differ by less than this are equal.
pub const EQUAL_LOGIT_TOLERANCE: f64 = 1e-3;

impl OccupancyModel<'_> {
    /// The block and the outcomes of the trial-level predictor `kind`, if the model has it.
    pub fn find_trials(&self, kind: Predictor) -> Option<(&ParameterBlock, Outcomes<'_>)> {
        let (block, frame) = (self.find_block(kind)?, &self.data.frame);
        let outcomes = match (kind, &frame.certainty) {
            (Predictor::FalsePositive, Some(certainty)) => Outcomes {
                values: &frame.detected,
                is_included: certainty.allows_false.as_deref(),
            },
            (Predictor::Certainty, Some(certainty)) => Outcomes {
                values: &certainty.is_certain,
                is_included: Some(&certainty.is_assessed),
            },
            _ => frame.detected[..].into(),
        };
        Some((block, outcomes))
    }

    /// The logit of mean p minus that of mean fp at `point`, if the model has false positives.
    pub fn compute_state_contrast(&self, point: &[f64]) -> Option<f64> {
        let compute_logit = |kind| {
            Some(
                self.build_trial_mean(kind)?
                    .evaluate(point, DerivativeOrder::Gradient)
                    .value,
            )
        };
        let false_positive = compute_logit(Predictor::FalsePositive)?;
        Some(compute_logit(Predictor::Detection)? - false_positive)
    }

    /// Whether records are commoner at unoccupied sites than at occupied ones, at `point`.
    pub fn is_mirror_image(&self, point: &[f64]) -> bool {
        self.compute_state_contrast(point)
            .is_some_and(|contrast| contrast < -EQUAL_LOGIT_TOLERANCE)
    }

    /// `point` with the states exchanged. A column that only one of two exchanged formulas has gets 0.
    pub(super) fn exchange_states(&self, point: &DVector<f64>) -> DVector<f64> {
        let mut exchanged_point = point.clone();
        for block in &self.blocks {
            let (source, sign) = match block.kind {
                Predictor::Occupancy => (Predictor::Occupancy, -1.0),
                Predictor::Detection => (Predictor::FalsePositive, 1.0),
                Predictor::FalsePositive => (Predictor::Detection, 1.0),
                Predictor::Colonisation => (Predictor::Extinction, 1.0),
                Predictor::Extinction => (Predictor::Colonisation, 1.0),
                _ => continue,
            };
            for (name, index) in &block.design.columns {
                if let Some(index) = index {
                    let source_index = self.get_block(source).find_column(name);
                    exchanged_point[block.start + index] =
                        source_index.map_or(0.0, |index| sign * point[index]);
                }
            }
        }
        exchanged_point
    }
}
