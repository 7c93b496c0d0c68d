//! The zero-inflated likelihood of a site's number k of extra visits (Lambert 1992):
//!
//! ```text
//!   P(k) = a f(k) + (1 - a) [k = 0]
//! ```
//!
//! The logit of a is a linear predictor, and f is Poisson or negative binomial, with parameters on
//! the log scale.

use multiversion::multiversion;
use statrs::function::factorial::ln_factorial;

use crate::kernel::{F64x8, PackedColumns, SymmetricAccumulator, TrialSums, dot, pack_lanes};

/// The indices of a count term's parameters.
#[derive(Debug, Clone, Copy)]
pub struct CountParameters {
    /// The first coefficient of the probability of a count.
    pub probability: usize,
    pub log_mean: usize,
    /// Absent for the Poisson.
    pub log_size: Option<usize>,
}

impl CountParameters {
    pub(super) fn iter_indices(&self, column_count: usize) -> impl Iterator<Item = usize> {
        (self.probability..self.probability + column_count)
            .chain([self.log_mean])
            .chain(self.log_size)
    }
}

/// A count's log-probability, with its derivatives in the log mean and the log size.
struct CountLogProbability {
    value: f64,
    gradient: [f64; 2],
    hessian: [[f64; 2]; 2],
}

/// Each distinct count, at one value of the parameters.
pub(super) struct CountTable {
    counts: Vec<CountLogProbability>,
    parameter_count: usize,
}

impl CountTable {
    /// `counts` must be distinct and ascending.
    pub fn new(indices: &CountParameters, point: &[f64], counts: &[u32]) -> Self {
        let log_mean = point[indices.log_mean];
        let mean = log_mean.exp();
        let Some(log_size) = indices.log_size else {
            let poisson = counts.iter().map(|&count| CountLogProbability {
                value: f64::from(count) * log_mean - mean - ln_factorial(count.into()),
                gradient: [f64::from(count) - mean, 0.0],
                hessian: [[-mean, 0.0], [0.0; 2]],
            });
            return Self {
                counts: poisson.collect(),
                parameter_count: 1,
            };
        };
        // Running sums rather than gamma functions, which lose all precision near the Poisson limit.
        let size = point[log_size].exp();
        let success_probability = size / (size + mean);
        let log_zero_probability = -size * (mean / size).ln_1p();
        let start = [
            log_zero_probability,
            log_zero_probability + mean * success_probability,
            log_zero_probability + mean * success_probability * (2.0 - success_probability),
        ];
        let all_counts = 0..=counts.last().copied().unwrap_or(0);
        let negative_binomial = all_counts.clone().map(f64::from).scan(
            start,
            |[value, size_gradient, size_hessian], count| {
                let cross_derivative =
                    success_probability * (1.0 - success_probability) * (count - mean);
                let entry = CountLogProbability {
                    value: *value,
                    gradient: [success_probability * (count - mean), *size_gradient],
                    hessian: [
                        [
                            -success_probability * (1.0 - success_probability) * (size + count),
                            cross_derivative,
                        ],
                        [cross_derivative, *size_hessian],
                    ],
                };
                let size_ratio = size / (size + count);
                *value += log_mean + (success_probability / size_ratio / (count + 1.0)).ln();
                *size_gradient += size_ratio - success_probability;
                *size_hessian += size_ratio * (1.0 - size_ratio)
                    - success_probability * (1.0 - success_probability);
                Some(entry)
            },
        );
        Self {
            counts: (all_counts.zip(negative_binomial))
                .filter_map(|(count, entry)| counts.binary_search(&count).is_ok().then_some(entry))
                .collect(),
            parameter_count: 2,
        }
    }
}

/// Some cases' numbers of extra visits, with the design of the probability of a count.
pub(super) struct PackedCounts {
    probability: PackedColumns,
    column_count: usize,
    /// Each case's index into a [`CountTable`].
    table_indices: Vec<usize>,
    has_extra: Vec<F64x8>,
}

impl PackedCounts {
    /// `table_counts` are the counts of the [`CountTable`].
    pub fn new(
        probability: PackedColumns,
        column_count: usize,
        counts: &[u32],
        table_counts: &[u32],
    ) -> Self {
        let find_index = |count: &u32| table_counts.partition_point(|other| other < count);
        Self {
            probability,
            column_count,
            table_indices: counts.iter().map(find_index).collect(),
            has_extra: pack_lanes(counts, |&count| f64::from(count > 0)).collect(),
        }
    }

    fn look_up(
        &self,
        table: &CountTable,
        select: impl Fn(&CountLogProbability) -> f64,
    ) -> impl Iterator<Item = F64x8> {
        pack_lanes(&self.table_indices, move |&index| {
            select(&table.counts[index])
        })
    }

    pub fn accumulate(&self, coefficients: &[f64], table: &CountTable, sums: &mut TrialSums) {
        accumulate(self, coefficients, table, sums);
    }

    /// The term is a mixture, over whether a count was drawn, so its Hessian has a mixture's form.
    pub fn add_hessian(
        &self,
        weights: &[F64x8],
        table: &CountTable,
        sums: &mut TrialSums,
        hessian: &mut SymmetricAccumulator,
        first_column: usize,
    ) {
        add_hessian(self, weights, table, sums, hessian, first_column);
    }
}

/// Stores the posterior probability that a count was drawn in `sums.residual`.
#[multiversion(targets = "simd")]
fn accumulate(term: &PackedCounts, coefficients: &[f64], table: &CountTable, sums: &mut TrialSums) {
    let (vector_count, column_count) = (term.has_extra.len(), term.column_count);
    term.probability
        .compute_linear_predictor(&coefficients[..column_count], &mut sums.residual);
    sums.value.clear();
    sums.value.extend(term.look_up(table, |count| count.value));
    sums.variance.resize(vector_count, F64x8::ZERO);
    sums.gradient
        .resize(column_count * vector_count, F64x8::ZERO);
    for parameter in 0..table.parameter_count {
        sums.gradient
            .extend(term.look_up(table, |count| count.gradient[parameter]));
    }
    for vector in 0..vector_count {
        let (logit, count) = (sums.residual[vector], sums.value[vector]);
        let prior = logit.logistic();
        let posterior_logit =
            term.has_extra[vector].select_if_positive(F64x8::splat(f64::MAX), logit + count);
        let posterior = posterior_logit.logistic();
        let modal_term =
            posterior_logit.select_if_positive(logit.min(0.0) + count, (-logit).min(0.0));
        sums.value[vector] = modal_term
            + ((F64x8::ONE + posterior.minor_odds) / (F64x8::ONE + prior.minor_odds)).ln();
        sums.residual[vector] = posterior.value;
        sums.variance[vector] = prior.value * prior.complement;
        let residual = posterior.value * prior.complement - posterior.complement * prior.value;
        for column in 0..column_count {
            sums.gradient[column * vector_count + vector] =
                term.probability.get_last_columns(column_count)[column * vector_count + vector]
                    * residual;
        }
        for column in column_count..column_count + table.parameter_count {
            sums.gradient[column * vector_count + vector] *= posterior.value;
        }
    }
}

#[multiversion(targets = "simd")]
fn add_hessian(
    term: &PackedCounts,
    weights: &[F64x8],
    table: &CountTable,
    sums: &mut TrialSums,
    hessian: &mut SymmetricAccumulator,
    first_column: usize,
) {
    let (vector_count, column_count) = (weights.len(), term.column_count);
    let TrialSums {
        value: posterior_variance,
        gradient: columns,
        residual: draw_posterior,
        variance,
        ..
    } = sums;
    for vector in 0..vector_count {
        variance[vector] *= -weights[vector];
        posterior_variance[vector] =
            weights[vector] * draw_posterior[vector] * (F64x8::ONE - draw_posterior[vector]);
        draw_posterior[vector] *= weights[vector];
    }
    hessian.add_gram(
        first_column,
        column_count,
        term.probability.get_last_columns(column_count),
        variance,
    );
    for i in 0..table.parameter_count {
        for j in 0..=i {
            columns.clear();
            columns.extend(term.look_up(table, |count| count.hessian[i][j]));
            hessian.row(first_column + column_count + i, first_column + column_count)[j] +=
                dot(columns, draw_posterior);
        }
    }
    columns.clear();
    columns.extend_from_slice(term.probability.get_last_columns(column_count));
    for parameter in 0..table.parameter_count {
        columns.extend(term.look_up(table, |count| count.gradient[parameter]));
    }
    hessian.add_gram(
        first_column,
        column_count + table.parameter_count,
        columns,
        posterior_variance,
    );
}
