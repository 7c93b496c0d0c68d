//! The observation term of Royle and Nichols (2003), for a site with N individuals:
//!
//! ```text
//!   P(data) = sum over N of Poisson(N; lambda) Q^N product over detections of (1 - q^N)
//! ```
//!
//! Here q = 1 - p is the probability that a visit misses one individual, and Q is the product of q
//! over the non-detections, which the Bernoulli kernel computes. The summands are log-concave in N,
//! so the sum stops once they are negligible beside the largest. The gradient is the posterior mean
//! of the score given N, and the Hessian adds its posterior covariance (Louis 1982).

use std::ops::Range;

use multiversion::multiversion;

use crate::kernel::{
    Basis, F64x8, GradientRequest, LinearPredictorTerms, PackedColumns, PackedTrials,
    SymmetricAccumulator, TrialSums, add_weighted_dot_products, dot, pack_ones,
    prevent_loop_vectorisation, resize_zeroed,
};

/// A site pays the square of the excess of its log mean abundance over the logarithm of this. Where
/// detection varies too little between sites, the likelihood rises without limit in abundance.
pub const MAX_MEAN_ABUNDANCE: f64 = 1000.0;
/// Beyond this excess the value is not finite, which bounds the cost of an evaluation.
const MAX_EXCESS: f64 = 1.0;
/// A summand whose logarithm is this far below the largest changes the sum by less than 1e-13.
const NEGLIGIBLE_LOG_RATIO: f64 = 32.0;
/// With p at least `MIN_DETECTION`, a product of this many factors does not underflow.
const FACTORS_PER_LOGARITHM: usize = 8;
const MIN_DETECTION: f64 = 1e-35;

/// Some cases' designs of abundance and of detection, both dense.
pub(super) struct PackedAbundance {
    abundance: PackedColumns,
    /// The column counts of abundance and of detection.
    column_counts: [usize; 2],
    detections: PackedTrials,
    non_detections: PackedTrials,
}

/// One detection in eight cases, at the current N.
#[derive(Clone, Copy, Default)]
struct DetectionState {
    p: F64x8,
    individual_miss_probability: F64x8,
    /// q^N, and its complement.
    site_miss_probability: F64x8,
    detected: F64x8,
}

impl DetectionState {
    /// Sets N to 0. Padding, whose `scale` is 0, is detected at every N.
    #[inline(always)]
    fn reset(&mut self, scale: F64x8) {
        (self.site_miss_probability, self.detected) = (scale, F64x8::ONE - scale);
    }

    #[inline(always)]
    fn add_individual(&mut self) {
        self.detected = self.site_miss_probability.mul_add(self.p, self.detected);
        // Subnormal numbers are slow.
        self.site_miss_probability =
            (self.site_miss_probability * self.individual_miss_probability).max(1e-100);
    }
}

/// The intermediates of one chunk's evaluation. Reused between chunks.
#[derive(Default)]
pub(super) struct AbundanceSums {
    /// The prior and the posterior mean of N, for each vector of cases.
    pub prior_means: Vec<F64x8>,
    pub posterior_means: Vec<F64x8>,
    non_detections: TrialSums,
    /// The lower triangle of the posterior covariance of the scores in log abundance and in
    /// detection's columns, entry by entry. The first includes the expected second derivative.
    covariances: Vec<F64x8>,
    /// The expected second derivative in each detection's logit.
    curvatures: Vec<F64x8>,
    logits: Vec<F64x8>,
    states: Vec<DetectionState>,
    summands: Vec<F64x8>,
    log_factorials: Vec<f64>,
    /// For one vector: N and the scores at that N, their means, and the means of their products.
    scores: Vec<F64x8>,
    means: Vec<F64x8>,
    products: Vec<F64x8>,
}

impl PackedAbundance {
    pub fn new(
        [abundance, detection]: [&Basis; 2],
        outcomes: &[bool],
        sites: &[u32],
        units: &[Range<u32>],
    ) -> Self {
        let select = |outcome: bool| {
            PackedTrials::from_selection(detection, outcomes, units, |row| outcomes[row] == outcome)
        };
        Self {
            abundance: abundance.gather(sites, &pack_ones(sites.len())),
            column_counts: [abundance.column_count(), detection.column_count()],
            detections: select(true),
            non_detections: select(false),
        }
    }

    /// Fills the value and the gradient of `sums`. Abundance's coefficients come first.
    pub fn accumulate(
        &self,
        coefficients: &[f64],
        sums: &mut TrialSums,
        scratch: &mut AbundanceSums,
    ) {
        let effects = LinearPredictorTerms {
            coefficients: &coefficients[self.column_counts[0]..],
            offsets: &[],
        };
        (self.non_detections).accumulate(
            effects,
            GradientRequest::All,
            &mut scratch.non_detections,
        );
        accumulate(self, coefficients, sums, scratch);
    }

    /// Adds the cases' Hessians, times `weights`, from `first_column` on.
    pub fn add_hessian(
        &self,
        weights: &[F64x8],
        scratch: &mut AbundanceSums,
        hessian: &mut SymmetricAccumulator,
        first_column: usize,
    ) {
        add_hessian(self, weights, scratch, hessian, first_column);
    }
}

#[multiversion(targets = "simd")]
fn accumulate(
    term: &PackedAbundance,
    coefficients: &[f64],
    sums: &mut TrialSums,
    scratch: &mut AbundanceSums,
) {
    let ([site_column_count, column_count], vector_rows) =
        (term.column_counts, &term.detections.vector_rows);
    let (vector_count, columns) = (vector_rows.len(), &term.detections.columns);
    let entry_count = (column_count + 1) * (column_count + 2) / 2;
    (term.abundance)
        .compute_linear_predictor(&coefficients[..site_column_count], &mut scratch.prior_means);
    columns.compute_linear_predictor(&coefficients[site_column_count..], &mut scratch.logits);
    resize_zeroed(&mut sums.value, vector_count);
    resize_zeroed(&mut sums.gradient, coefficients.len() * vector_count);
    resize_zeroed(&mut scratch.posterior_means, vector_count);
    resize_zeroed(&mut scratch.covariances, entry_count * vector_count);
    resize_zeroed(&mut scratch.curvatures, scratch.logits.len());
    for (vector, rows) in vector_rows.iter().enumerate() {
        let log_mean = scratch.prior_means[vector];
        let excess = (log_mean - F64x8::splat(MAX_MEAN_ABUNDANCE.ln())).max(0.0);
        let mean = log_mean.min(600.0).exp();
        scratch.prior_means[vector] = mean;
        let log_rate = log_mean + scratch.non_detections.value[vector];
        if !(excess.0.iter().all(|&excess| excess <= MAX_EXCESS) && log_rate.sum().is_finite()) {
            (sums.value[vector], scratch.posterior_means[vector]) =
                (F64x8::splat(f64::NAN), F64x8::splat(f64::NAN));
            continue;
        }
        scratch.states.clear();
        for row in rows.clone() {
            let probability = scratch.logits[row].logistic();
            scratch.states.push(DetectionState {
                p: probability.value.max(MIN_DETECTION),
                individual_miss_probability: probability.complement,
                ..DetectionState::default()
            });
        }
        let log_total = compute_posterior(log_rate, &columns.scale()[rows.clone()], scratch);
        sums.value[vector] = log_total - mean - excess * excess;
        compute_moments(term, vector, scratch);

        scratch.posterior_means[vector] = scratch.means[0];
        let residual = scratch.means[0] - mean - excess - excess;
        let site_columns = term.abundance.get_last_columns(site_column_count);
        for column in 0..site_column_count {
            let index = column * vector_count + vector;
            sums.gradient[index] = site_columns[index] * residual;
        }
        for column in 0..column_count {
            sums.gradient[(site_column_count + column) * vector_count + vector] =
                scratch.means[1 + column];
        }
        let mut entry = 0;
        for i in 0..=column_count {
            for j in 0..=i {
                prevent_loop_vectorisation();
                scratch.covariances[entry * vector_count + vector] =
                    scratch.products[entry] - scratch.means[i] * scratch.means[j];
                entry += 1;
            }
        }
        scratch.covariances[vector] +=
            -mean - excess.select_if_positive(F64x8::splat(2.0), F64x8::ZERO);
    }
}

/// Leaves the posterior probability of each N in `summands`, and returns the logarithm of
/// the sum, without the factor exp(-lambda). `log_rate` is the logarithm of lambda Q.
#[inline(always)]
fn compute_posterior(log_rate: F64x8, scales: &[F64x8], scratch: &mut AbundanceSums) -> F64x8 {
    let AbundanceSums {
        states,
        summands,
        log_factorials,
        ..
    } = scratch;
    states
        .iter_mut()
        .zip(scales)
        .for_each(|(state, &scale)| state.reset(scale));
    let has_detection = scales.first().copied().unwrap_or_default();
    let mut max = has_detection * F64x8::splat(-1e300);
    summands.clear();
    summands.push(max);
    for abundance in 1.. {
        if log_factorials.len() <= abundance {
            *log_factorials = (0..2 * abundance as u64 + 64)
                .map(statrs::function::factorial::ln_factorial)
                .collect();
        }
        let mut log_summand = log_rate.mul_add(
            F64x8::splat(abundance as f64),
            F64x8::splat(-log_factorials[abundance]),
        );
        for block in states.chunks_mut(FACTORS_PER_LOGARITHM) {
            let mut product = F64x8::ONE;
            for state in block {
                prevent_loop_vectorisation();
                state.add_individual();
                product *= state.detected;
            }
            log_summand += product.ln();
        }
        summands.push(log_summand);
        let increase = log_summand - max;
        max = increase.select_if_positive(log_summand, max);
        if !increase.0.iter().fold(false, |has_increase, &increase| {
            has_increase | (increase > -NEGLIGIBLE_LOG_RATIO)
        }) {
            break;
        }
    }
    let mut total = F64x8::ZERO;
    for summand in summands.iter_mut() {
        prevent_loop_vectorisation();
        *summand = (*summand - max).exp();
        total += *summand;
    }
    let reciprocal = F64x8::ONE / total;
    for summand in summands.iter_mut() {
        prevent_loop_vectorisation();
        *summand *= reciprocal;
    }
    max + total.ln()
}

/// Fills `means` and `products` for one vector of cases, and its rows of `curvatures`.
#[inline(always)]
fn compute_moments(term: &PackedAbundance, vector: usize, scratch: &mut AbundanceSums) {
    let AbundanceSums {
        states,
        summands,
        scores,
        means,
        products,
        curvatures,
        non_detections,
        ..
    } = scratch;
    let (column_count, vector_rows) = (term.column_counts[1], &term.detections.vector_rows);
    let (columns, scales) = (
        term.detections.columns.get_last_columns(column_count),
        term.detections.columns.scale(),
    );
    let rows = vector_rows[vector].clone();
    states
        .iter_mut()
        .zip(&scales[rows.clone()])
        .for_each(|(state, &scale)| state.reset(scale));
    resize_zeroed(scores, 1 + column_count);
    resize_zeroed(means, 1 + column_count);
    resize_zeroed(products, (column_count + 1) * (column_count + 2) / 2);
    // At N = 0 every score is 0.
    for (abundance, &weight) in summands.iter().enumerate().skip(1) {
        let abundance = F64x8::splat(abundance as f64);
        scores[0] = abundance;
        for (column, score) in scores[1..].iter_mut().enumerate() {
            prevent_loop_vectorisation();
            *score = abundance * non_detections.gradient[column * vector_rows.len() + vector];
        }
        for (row, state) in rows.clone().zip(states.iter_mut()) {
            state.add_individual();
            let rate = abundance * state.p;
            let slope = rate * state.site_miss_probability / state.detected;
            curvatures[row] = (weight * slope).mul_add(
                state.individual_miss_probability - rate - slope,
                curvatures[row],
            );
            for (column, score) in scores[1..].iter_mut().enumerate() {
                prevent_loop_vectorisation();
                *score = slope.mul_add(columns[column * scales.len() + row], *score);
            }
        }
        let mut entries = products.iter_mut();
        for (i, (&score, mean)) in scores.iter().zip(means.iter_mut()).enumerate() {
            let weighted_score = weight * score;
            *mean += weighted_score;
            for (&other_score, entry) in scores[..=i].iter().zip(&mut entries) {
                prevent_loop_vectorisation();
                *entry = weighted_score.mul_add(other_score, *entry);
            }
        }
    }
}

#[multiversion(targets = "simd")]
fn add_hessian(
    term: &PackedAbundance,
    weights: &[F64x8],
    scratch: &mut AbundanceSums,
    hessian: &mut SymmetricAccumulator,
    first_column: usize,
) {
    let [site_column_count, column_count] = term.column_counts;
    let (site_columns, first_detection_column) = (
        term.abundance.get_last_columns(site_column_count),
        first_column + site_column_count,
    );
    let mut entries = scratch.covariances.chunks(weights.len());
    let mut get_next_entry = || entries.next().expect("an entry for each pair of scores");
    let multiply = |values: &[F64x8]| {
        Vec::from_iter(
            weights
                .iter()
                .zip(values)
                .map(|(&weight, &value)| weight * value),
        )
    };
    hessian.add_gram(
        first_column,
        site_column_count,
        site_columns,
        &multiply(get_next_entry()),
    );
    for column in 0..column_count {
        let row = hessian.row(first_detection_column + column, first_column);
        let (cross_entries, diagonal_block_entries) = row.split_at_mut(site_column_count);
        add_weighted_dot_products(weights, get_next_entry(), site_columns, cross_entries);
        diagonal_block_entries
            .iter_mut()
            .for_each(|entry| *entry += dot(weights, get_next_entry()));
    }
    for (rows, &weight) in term.detections.vector_rows.iter().zip(weights) {
        for curvature in &mut scratch.curvatures[rows.clone()] {
            prevent_loop_vectorisation();
            *curvature *= weight;
        }
    }
    hessian.add_gram(
        first_detection_column,
        column_count,
        term.detections.columns.get_last_columns(column_count),
        &scratch.curvatures,
    );
    term.non_detections.add_hessian(
        &multiply(&scratch.posterior_means),
        &mut scratch.non_detections,
        hessian,
        first_detection_column,
        column_count,
    );
}
