//! Likelihoods: linear predictors in, derivatives out.
//!
//! Observation terms give the log-probability of a unit's data if it is occupied and if it is not.
//! [`SingleSeasonLikelihood`] (one season) and [`DynamicLikelihood`] (several) sum over those latent states, and
//! [`RandomIntercept`] integrates either over a group's effect.

mod abundance;
mod counts;
mod dynamic;
mod hermite;
mod random_intercept;
mod single_season;

pub use abundance::MAX_MEAN_ABUNDANCE;
pub use counts::CountParameters;
pub use dynamic::{
    DynamicDesigns, DynamicLikelihood, PredictorBlock, SeasonObservations, SiteHistory,
};
pub use hermite::{MEAN_NODE_COUNT, compute_hermite_rule};
pub use random_intercept::{Grouping, RandomIntercept};
pub use single_season::{
    Case, LatentState, ObservationTerm, OccupancyState, SingleSeasonLikelihood,
};

use crate::kernel::{F64x8, GradientRequest, pack_lanes};
use crate::optimise::{DerivativeOrder, Derivatives, Objective};

/// The linear predictor that a case's offset is added to.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum OffsetTarget {
    #[default]
    Detection,
    Occupancy,
}

/// An offset and a weight for each case, in one evaluation. An empty slice changes nothing.
#[derive(Debug, Clone, Copy, Default)]
pub struct CaseAdjustments<'a> {
    pub target: OffsetTarget,
    pub offsets: &'a [f64],
    pub weights: &'a [f64],
}

impl CaseAdjustments<'_> {
    /// Packs the offsets for `target`; `output` stays empty if there are none.
    fn pack_offsets(&self, target: OffsetTarget, cases: &[u32], output: &mut Vec<F64x8>) {
        output.clear();
        if self.target == target && !self.offsets.is_empty() {
            output.extend(pack_lanes(cases, |&case| self.offsets[case as usize]));
        }
    }

    /// Packs the product of `case_weights` and the adjustment's weights.
    fn pack_weights(&self, case_weights: &[F64x8], cases: &[u32], output: &mut Vec<F64x8>) {
        output.clear();
        if self.weights.is_empty() {
            output.extend_from_slice(case_weights);
        } else {
            let factors = pack_lanes(cases, |&case| self.weights[case as usize]);
            output.extend(
                factors
                    .zip(case_weights)
                    .map(|(factor, &case_weights)| factor * case_weights),
            );
        }
    }
}

/// What an evaluation computes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EvaluationMode {
    /// The total and its derivatives.
    Totals(DerivativeOrder),
    /// For each case, its weighted log-likelihood and the derivative of that in its offset.
    Scores,
    /// For each case and season, the predicted and the posterior probability of occupancy; with a
    /// term of abundance, the mean abundance.
    States,
}

impl EvaluationMode {
    fn to_gradient_request(self) -> GradientRequest {
        match self {
            Self::Totals(_) => GradientRequest::All,
            Self::Scores => GradientRequest::Offset,
            Self::States => GradientRequest::None,
        }
    }
}

/// The result of an evaluation: `totals` or `pairs`, according to the [`EvaluationMode`].
pub struct Evaluation {
    pub totals: Derivatives,
    pub pairs: Vec<[f64; 2]>,
}

/// The contribution of one parallel task to an [`Evaluation`].
struct PartialEvaluation {
    totals: Derivatives,
    pairs: Vec<(usize, [f64; 2])>,
}

impl PartialEvaluation {
    fn new(dimension: usize, output: EvaluationMode) -> Self {
        let order = match output {
            EvaluationMode::Totals(order) => order,
            _ => DerivativeOrder::Gradient,
        };
        Self {
            totals: Derivatives::zeros(dimension, order),
            pairs: Vec::new(),
        }
    }

    /// Stores a pair for each case, at `case * stride + season_index`.
    fn store_pairs(
        &mut self,
        cases: &[u32],
        (stride, season_index): (usize, usize),
        first_values: &[F64x8],
        second_values: &[F64x8],
    ) {
        let values = first_values
            .iter()
            .flat_map(|lanes| lanes.0)
            .zip(second_values.iter().flat_map(|lanes| lanes.0));
        let indices = cases
            .iter()
            .map(|&case| case as usize * stride + season_index);
        self.pairs.extend(indices.zip(values.map(Into::into)));
    }

    fn merge(partials: Vec<Self>) -> Evaluation {
        let mut pairs = vec![[0.0; 2]; partials.iter().map(|partial| partial.pairs.len()).sum()];
        for &(index, pair) in partials
            .iter()
            .flat_map(|partial_evaluation| &partial_evaluation.pairs)
        {
            pairs[index] = pair;
        }
        let totals = partials
            .into_iter()
            .map(|partial_evaluation| partial_evaluation.totals);
        let totals = totals
            .reduce(|sum, next| sum.add_derivatives(&next))
            .expect("at least one task");
        Evaluation { totals, pairs }
    }
}

/// A likelihood that is a weighted sum over independent cases.
pub trait CaseLikelihood: Send + Sync {
    fn evaluate_cases(
        &self,
        point: &[f64],
        adjustments: CaseAdjustments,
        output: EvaluationMode,
    ) -> Evaluation;

    /// The log-likelihood and its derivatives.
    fn compute_totals(&self, point: &[f64], order: DerivativeOrder) -> Derivatives {
        self.evaluate_cases(
            point,
            CaseAdjustments::default(),
            EvaluationMode::Totals(order),
        )
        .totals
    }

    /// The result of [`EvaluationMode::States`].
    fn compute_states(&self, point: &[f64]) -> Vec<[f64; 2]> {
        self.evaluate_cases(point, CaseAdjustments::default(), EvaluationMode::States)
            .pairs
    }
}

impl Objective for Box<dyn CaseLikelihood> {
    fn evaluate(&self, point: &[f64], order: DerivativeOrder) -> Derivatives {
        self.compute_totals(point, order)
    }
}
