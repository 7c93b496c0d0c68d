//! The weighted mean m of a fitted probability over rows, as a function of the parameters.
//!
//! With A the weighted sum of the probabilities and B that of their complements, logit m = ln(A/B),
//! whose gradient is (1/A + 1/B) times that of A. A random intercept is integrated out by
//! Gauss-Hermite quadrature. A mean abundance is on the log scale instead, with B the total weight.

use multiversion::multiversion;
use nalgebra::{DMatrix, DVector};

use super::occupancy_model::{ConditioningData, OccupancyModel};
use crate::estimate::logistic;
use crate::kernel::{
    Basis, F64x8, PackedColumns, Probability, SymmetricAccumulator, map_deterministic_chunks,
    pack_lanes, pack_ones,
};
use crate::likelihood::{CaseLikelihood, MEAN_NODE_COUNT, compute_hermite_rule};
use crate::optimise::{DerivativeOrder, Derivatives, Objective};
use crate::predictor::{ModelKind, Predictor};

const BLOCK_ROWS: usize = 1024;

/// How a linear predictor gives the quantity that is averaged.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LinkFunction {
    Logit,
    /// Occupancy, from the logarithm of mean abundance.
    ComplementaryLogLog,
    Log,
}

/// As an [`Objective`], the logit of the mean; with [`LinkFunction::Log`], its logarithm.
pub struct MeanProbability<'a> {
    pub link: LinkFunction,
    basis: &'a Basis,
    /// Each season's rows.
    rows_by_season: Vec<WeightedRows>,
    /// The quadrature nodes and weights of a random intercept. Without one, there is a single node
    /// at 0.
    nodes: Vec<(f64, f64)>,
    /// Maps the parameters to the coefficients of an offset and the design's columns.
    map: DMatrix<f64>,
    /// Each season's effect, and where its parameters start.
    seasons: (&'a DMatrix<f64>, usize),
}

impl MeanProbability<'_> {
    /// The mean itself, at `point`.
    pub fn compute_at(&self, point: &[f64]) -> f64 {
        let value = self.evaluate(point, DerivativeOrder::Gradient).value;
        if self.link == LinkFunction::Log {
            value.exp()
        } else {
            logistic(value)
        }
    }
}

/// Rows of a design in one season.
#[derive(Default)]
pub struct WeightedRows {
    pub rows: Vec<u32>,
    /// One for each row, or none for weights of 1.
    pub weights: Vec<f64>,
}

impl OccupancyModel<'_> {
    /// Projected occupancy for each visited site and season, and detection in each trial, with
    /// any random intercept at zero.
    pub fn compute_probabilities(&self, point: &[f64]) -> (Vec<f64>, Vec<f64>) {
        let frame = &self.data.frame;
        let compute_logits = |kind: Predictor| {
            let block = self.get_block(kind);
            block.design.basis.compute_logits(
                &point[block.start..][..block.design.basis.column_count()],
                block.design.rows,
            )
        };
        let occupancy = match frame.kind {
            ModelKind::SingleSeason => compute_logits(Predictor::Occupancy)
                .into_iter()
                .map(logistic)
                .collect(),
            ModelKind::Dynamic => {
                let likelihood = self.build_dynamic_likelihood(
                    &frame.list_visited_sites(),
                    ConditioningData::Empty,
                    false,
                );
                Vec::from_iter(
                    likelihood
                        .compute_states(point)
                        .into_iter()
                        .map(|state| state[0]),
                )
            }
        };
        let (mut detection, effects) = (
            compute_logits(Predictor::Detection),
            self.get_block(Predictor::Detection)
                .compute_season_effects(point),
        );
        for unit in &frame.units {
            let effect = effects.get(unit.season_index as usize).unwrap_or(&0.0);
            detection[unit.start as usize..unit.end as usize]
                .iter_mut()
                .for_each(|logit| *logit = logistic(*logit + effect));
        }
        (occupancy, detection)
    }

    /// The mean of the trial-level predictor `kind` over all its trials, if the model has it.
    pub fn build_trial_mean(&self, kind: Predictor) -> Option<MeanProbability<'_>> {
        let (frame, (_, outcomes)) = (&self.data.frame, self.find_trials(kind)?);
        let mut rows_by_season =
            Vec::from_iter((0..frame.season_count).map(|_| WeightedRows::default()));
        match frame.kind {
            ModelKind::SingleSeason => rows_by_season[0]
                .rows
                .extend(0..frame.detected.len() as u32),
            ModelKind::Dynamic => {
                for unit in &frame.units {
                    rows_by_season[unit.season_index as usize]
                        .rows
                        .extend(unit.rows());
                }
            }
        }
        if let Some(is_included) = outcomes.is_included {
            for season_rows in &mut rows_by_season {
                season_rows.rows.retain(|&row| is_included[row as usize]);
            }
        }
        Some(self.build_mean_probability(kind, rows_by_season))
    }

    /// The mean probability of the predictor `kind` over these rows of its design. That of abundance
    /// is occupancy.
    pub fn build_mean_probability(
        &self,
        kind: Predictor,
        mut rows_by_season: Vec<WeightedRows>,
    ) -> MeanProbability<'_> {
        let block = self.get_block(kind);
        let (design, column_count) = (&block.design, block.design.basis.column_count());
        if design.basis.is_constant() {
            for season_rows in rows_by_season
                .iter_mut()
                .filter(|season_rows| !season_rows.rows.is_empty())
            {
                let total_weight = if season_rows.weights.is_empty() {
                    season_rows.rows.len() as f64
                } else {
                    season_rows.weights.iter().sum()
                };
                (season_rows.rows, season_rows.weights) = (vec![0], vec![total_weight]);
            }
        }
        let kernel_map = design.basis.kernel_map();
        let mut map = DMatrix::zeros(kernel_map.nrows(), self.dimension);
        map.columns_mut(block.start, column_count)
            .copy_from(&kernel_map);
        let is_random = self
            .get_groups()
            .is_some_and(|groups| groups.predictor == kind);
        MeanProbability {
            link: match kind {
                Predictor::Abundance => LinkFunction::ComplementaryLogLog,
                _ => LinkFunction::Logit,
            },
            basis: &design.basis,
            rows_by_season,
            nodes: if is_random {
                compute_hermite_rule(MEAN_NODE_COUNT)
            } else {
                vec![(0.0, 1.0)]
            },
            map,
            seasons: (&design.seasons, block.start + column_count),
        }
    }
}

/// The weighted sum of the probability with its derivatives, and the sum of its complement.
#[multiversion(targets = "simd")]
fn accumulate(
    basis: &Basis,
    link: LinkFunction,
    season_rows: &WeightedRows,
    starts: &[usize],
    coefficients: &[f64],
    order: DerivativeOrder,
) -> (Derivatives, f64) {
    let mut sum = Derivatives::zeros(coefficients.len(), order);
    let mut hessian = SymmetricAccumulator::zeros(sum.hessian.nrows());
    let (mut probability_sum, mut complement_sum) = (F64x8::ZERO, F64x8::ZERO);
    let (mut columns, mut derivatives) = (PackedColumns::default(), Vec::new());
    for &start in starts {
        let block = start..season_rows.rows.len().min(start + BLOCK_ROWS);
        let mut weights = pack_ones(block.len());
        basis.gather_into(&season_rows.rows[block.clone()], &weights, &mut columns);
        if !season_rows.weights.is_empty() {
            weights = pack_lanes(&season_rows.weights[block], |&weight| weight).collect();
        }
        columns.compute_linear_predictor(coefficients, &mut derivatives);
        for (derivative, weight) in derivatives.iter_mut().zip(&mut weights) {
            // The value, its complement, its derivative, and the derivative of the logarithm of that.
            let (value, complement, slope, log_slope_derivative) = match link {
                LinkFunction::Logit => {
                    let Probability {
                        value, complement, ..
                    } = derivative.logistic();
                    (value, complement, value * complement, complement - value)
                }
                LinkFunction::ComplementaryLogLog => {
                    let mean = derivative.min(600.0).exp().min(300.0);
                    let complement = (-mean).exp();
                    let series = mean * mean.mul_add(F64x8::splat(-0.5), F64x8::ONE);
                    let value = (mean - F64x8::splat(1e-5))
                        .select_if_positive(F64x8::ONE - complement, series);
                    (value, complement, mean * complement, F64x8::ONE - mean)
                }
                LinkFunction::Log => {
                    let mean = derivative.min(600.0).exp();
                    (mean, F64x8::ONE, mean, F64x8::ONE)
                }
            };
            probability_sum += *weight * value;
            complement_sum += *weight * complement;
            *derivative = *weight * slope;
            *weight = *derivative * log_slope_derivative;
        }
        columns.add_transposed_product(&derivatives, sum.gradient.as_mut_slice());
        if order == DerivativeOrder::Hessian {
            columns.add_gram(&weights, &mut hessian, 0..coefficients.len());
        }
    }
    sum.hessian = hessian.to_matrix();
    sum.value = probability_sum.sum();
    (sum, complement_sum.sum())
}

impl Objective for MeanProbability<'_> {
    fn evaluate(&self, point: &[f64], order: DerivativeOrder) -> Derivatives {
        let (mut total, mut complement_sum) = (Derivatives::zeros(point.len(), order), 0.0);
        let (seasons, first_season) = self.seasons;
        for (season_index, season_rows) in self
            .rows_by_season
            .iter()
            .enumerate()
            .filter(|(_, season_rows)| !season_rows.rows.is_empty())
        {
            let starts: Vec<usize> = (0..season_rows.rows.len()).step_by(BLOCK_ROWS).collect();
            for &(node, quadrature_weight) in &self.nodes {
                let mut map = self.map.clone();
                if season_index < seasons.nrows() {
                    map.view_mut((0, first_season), (1, seasons.ncols()))
                        .copy_from(&seasons.row(season_index));
                }
                if let Some(sigma) = point.len().checked_sub(1) {
                    map[(0, sigma)] += node;
                }
                let coefficients = &map * DVector::from_column_slice(point);
                let accumulate_blocks = |starts: &[usize]| {
                    accumulate(
                        self.basis,
                        self.link,
                        season_rows,
                        starts,
                        coefficients.as_slice(),
                        order,
                    )
                };
                let mut probability_sum = Derivatives::zeros(coefficients.len(), order);
                for (partial_sum, partial_complement) in
                    map_deterministic_chunks(&starts, 8, accumulate_blocks)
                {
                    probability_sum = probability_sum.add_derivatives(&partial_sum);
                    complement_sum += quadrature_weight * partial_complement;
                }
                total = total
                    .add_derivatives(&probability_sum.pull_back(&map).scale_by(quadrature_weight));
            }
        }
        let probability_sum = total.value;
        let (scale, curvature) = match self.link {
            LinkFunction::Log => (1.0 / probability_sum, -1.0),
            _ => (
                1.0 / probability_sum + 1.0 / complement_sum,
                (probability_sum - complement_sum) / (probability_sum + complement_sum),
            ),
        };
        let mut logit = total.scale_by(scale);
        logit.value = (probability_sum / complement_sum).ln();
        if order == DerivativeOrder::Hessian {
            logit
                .hessian
                .ger(curvature, &logit.gradient, &logit.gradient, 1.0);
        }
        logit
    }
}
