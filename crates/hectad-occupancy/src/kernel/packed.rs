//! The Bernoulli kernel: each unit's log-likelihood and gradient, and their weighted Hessian.
//!
//! With the sign s = 2y - 1 and the linear predictor eta = x'beta, a trial adds
//!
//! ```text
//!   value     min(s eta, 0) - ln(1 + exp(-|eta|))
//!   gradient  s x (1 - logistic(s eta))
//!   Hessian   -x x' logistic(eta) (1 - logistic(eta))
//! ```
//!
//! The factors 1 + exp(-|eta|) of a unit are multiplied, so that it needs one logarithm.

use std::borrow::Cow;
use std::ops::Range;

use multiversion::multiversion;

use super::products::slice_tile;
use super::{
    Basis, F64x8, LANE_COUNT, PackedColumns, SymmetricAccumulator, gather_lanes,
    prevent_loop_vectorisation, scatter_lanes,
};

/// Each factor is at most 2, so a product of this many is far from overflow.
const FACTORS_PER_LOGARITHM: usize = 512;
/// A unit with this many trials is divided among lanes, since few others are as long.
const MIN_SEGMENTED_LENGTH: usize = 128;

/// The trials of some units, with one unit in each lane and one visit in each row.
///
/// Rows are scaled by +1 for a success, -1 for a failure and 0 for padding, so that every trial is
/// a success of its scaled predictor. Units should be sorted by length, to minimise padding.
#[derive(Debug, Clone, Default)]
pub struct PackedTrials {
    pub columns: PackedColumns,
    /// The rows of each vector of eight units, or of eight segments.
    pub vector_rows: Vec<Range<usize>>,
    /// If the units were divided into segments, each segment's unit.
    segment_units: Vec<u16>,
    unit_count: usize,
}

/// The outcome in each row of a design.
#[derive(Debug, Clone, Copy)]
pub struct Outcomes<'a> {
    pub values: &'a [bool],
    /// Which rows are trials, unless all are.
    pub is_included: Option<&'a [bool]>,
}

impl<'a> From<&'a [bool]> for Outcomes<'a> {
    fn from(values: &'a [bool]) -> Self {
        Self {
            values,
            is_included: None,
        }
    }
}

/// Each unit's log-likelihood and gradient, and the intermediates of its Hessian. Reused between
/// evaluations.
#[derive(Debug, Default)]
pub struct TrialSums {
    pub value: Vec<F64x8>,
    /// Column-major, for the columns of the [`GradientRequest`].
    pub gradient: Vec<F64x8>,
    pub(crate) residual: Vec<F64x8>,
    pub(crate) variance: Vec<F64x8>,
    /// Each trial's contribution to the value: a summand, and a factor of the divisor.
    terms: Vec<[F64x8; 2]>,
    divisors: Vec<F64x8>,
}

/// The terms of the linear predictor. An empty slice adds nothing.
#[derive(Clone, Copy)]
pub struct LinearPredictorTerms<'a> {
    pub coefficients: &'a [f64],
    /// One for each unit.
    pub offsets: &'a [F64x8],
}

/// Which derivatives of each unit's log-likelihood to compute.
#[derive(Clone, Copy)]
pub enum GradientRequest {
    /// One for each column that has a coefficient.
    All,
    /// The derivative with respect to the unit's offset.
    Offset,
    None,
}

impl PackedTrials {
    /// Packs each unit's rows of `basis`. Long units are divided into segments.
    pub fn new(basis: &Basis, outcomes: Outcomes, units: &[Range<u32>]) -> Self {
        let (segment_units, segments) = split_into_segments(units);
        let ranges = if segments.is_empty() {
            units
        } else {
            &segments
        };
        let trials = match outcomes.is_included {
            Some(flags) => Self::from_selection(basis, outcomes.values, ranges, |row| flags[row]),
            None => Self::pack(outcomes.values, ranges, |rows, signs| {
                basis.gather(rows, signs)
            }),
        };
        Self {
            segment_units,
            unit_count: units.len(),
            ..trials
        }
    }

    /// Packs those of each unit's rows for which `is_included` holds.
    pub fn from_selection(
        basis: &Basis,
        outcomes: &[bool],
        units: &[Range<u32>],
        is_included: impl Fn(usize) -> bool,
    ) -> Self {
        let mut selected_rows = Vec::new();
        let select_rows = |unit: &Range<u32>| {
            let start = selected_rows.len() as u32;
            selected_rows.extend(unit.clone().filter(|&row| is_included(row as usize)));
            start..selected_rows.len() as u32
        };
        let units = Vec::from_iter(units.iter().map(select_rows));
        let outcomes = Vec::from_iter(selected_rows.iter().map(|&row| outcomes[row as usize]));
        Self::pack(&outcomes, &units, |indices, signs| {
            let rows = Vec::from_iter(indices.iter().map(|&index| selected_rows[index as usize]));
            basis.gather(&rows, signs)
        })
    }

    fn pack(
        outcomes: &[bool],
        units: &[Range<u32>],
        gather: impl Fn(&[u32], &[F64x8]) -> PackedColumns,
    ) -> Self {
        let mut vector_rows = Vec::with_capacity(units.len().div_ceil(LANE_COUNT));
        let mut row_count = 0;
        for vector in units.chunks(LANE_COUNT) {
            let max_length = vector.iter().map(ExactSizeIterator::len).max().unwrap_or(0);
            vector_rows.push(row_count..row_count + max_length);
            row_count += max_length;
        }
        let (rows, signs) = pack_rows(units, &vector_rows, outcomes);
        Self {
            columns: gather(&rows, &signs),
            vector_rows,
            segment_units: Vec::new(),
            unit_count: units.len(),
        }
    }

    /// Fills `sums` for each unit.
    pub fn accumulate(
        &self,
        effects: LinearPredictorTerms,
        request: GradientRequest,
        sums: &mut TrialSums,
    ) {
        if self.segment_units.is_empty() {
            return accumulate(self, effects, request, sums);
        }
        let offsets = &self.expand_to_segments(effects.offsets);
        accumulate(
            self,
            LinearPredictorTerms { offsets, ..effects },
            request,
            sums,
        );
        let vector_count = self.unit_count.div_ceil(LANE_COUNT);
        for columns in [&mut sums.value, &mut sums.gradient] {
            let segment_columns = std::mem::take(columns);
            for segment_column in segment_columns.chunks(self.vector_rows.len()) {
                let start = columns.len();
                columns.resize(start + vector_count, F64x8::ZERO);
                scatter_lanes(segment_column, &self.segment_units, &mut columns[start..]);
            }
        }
    }

    /// The value of each segment's unit, or of each unit if there are no segments.
    fn expand_to_segments<'a>(&self, unit_values: &'a [F64x8]) -> Cow<'a, [F64x8]> {
        let mut values = Cow::Borrowed(unit_values);
        if !(self.segment_units.is_empty() || unit_values.is_empty()) {
            gather_lanes(unit_values, &self.segment_units, values.to_mut());
        }
        values
    }

    /// Adds the units' Hessians in the last `column_count` columns, times `weights`, to `hessian`. This
    /// overwrites `sums.variance`.
    pub fn add_hessian(
        &self,
        weights: &[F64x8],
        sums: &mut TrialSums,
        hessian: &mut SymmetricAccumulator,
        first_column: usize,
        column_count: usize,
    ) {
        weight_variances(
            &self.vector_rows,
            &self.expand_to_segments(weights),
            &mut sums.variance,
        );
        self.columns.add_gram(
            &sums.variance,
            hessian,
            first_column..first_column + column_count,
        );
    }
}

/// The unit and the rows of each segment, the longest first. The longest unit fills a vector.
/// Empty if no unit is long.
fn split_into_segments(units: &[Range<u32>]) -> (Vec<u16>, Vec<Range<u32>>) {
    let max_length = units.iter().map(ExactSizeIterator::len).max().unwrap_or(0);
    let mut segments = Vec::new();
    if max_length >= MIN_SEGMENTED_LENGTH {
        let length = max_length.div_ceil(LANE_COUNT);
        for (unit, rows) in (0u16..).zip(units) {
            let starts = rows.clone().step_by(length);
            segments.extend(starts.map(|start| (unit, start..rows.end.min(start + length as u32))));
        }
        segments.sort_by_key(|(_, rows)| std::cmp::Reverse(rows.len()));
    }
    segments.into_iter().unzip()
}

/// Each lane's trial, row by row, with its sign.
#[multiversion(targets = "simd")]
fn pack_rows(
    units: &[Range<u32>],
    vector_rows: &[Range<usize>],
    outcomes: &[bool],
) -> (Vec<u32>, Vec<F64x8>) {
    let row_count = vector_rows.last().map_or(0, |rows| rows.end);
    let (mut rows, mut signs) = (Vec::with_capacity(row_count), Vec::with_capacity(row_count));
    for (vector, packed_rows) in units.chunks(LANE_COUNT).zip(vector_rows) {
        let (mut next_rows, mut ends) = ([0; LANE_COUNT], [0; LANE_COUNT]);
        for (lane, unit) in vector.iter().enumerate() {
            (next_rows[lane], ends[lane]) = (unit.start, unit.end);
        }
        for _ in packed_rows.clone() {
            let (mut trials, mut sign) = ([0; LANE_COUNT], [0i32; LANE_COUNT]);
            for lane in 0..LANE_COUNT {
                let is_trial = next_rows[lane] < ends[lane];
                trials[lane] = next_rows[lane] * u32::from(is_trial);
                sign[lane] =
                    i32::from(is_trial) * (2 * i32::from(outcomes[trials[lane] as usize]) - 1);
                next_rows[lane] += 1;
            }
            rows.push(trials);
            signs.push(F64x8::from_fn(|lane| f64::from(sign[lane])));
        }
    }
    (rows.into_flattened(), signs)
}

/// The iterations of each loop are independent, so the processor pipelines them.
#[multiversion(targets = "simd")]
fn accumulate(
    trials: &PackedTrials,
    effects: LinearPredictorTerms<'_>,
    request: GradientRequest,
    sums: &mut TrialSums,
) {
    let PackedTrials {
        columns,
        vector_rows,
        ..
    } = trials;
    let signs = columns.scale();
    // The predictors are overwritten by the residuals as they are used.
    columns.compute_linear_predictor(effects.coefficients, &mut sums.residual);
    for (rows, &offset) in vector_rows.iter().zip(effects.offsets) {
        for (logit, sign) in sums.residual[rows.clone()]
            .iter_mut()
            .zip(&signs[rows.clone()])
        {
            prevent_loop_vectorisation();
            *logit = sign.mul_add(offset, *logit);
        }
    }
    sums.variance.resize(signs.len(), F64x8::ZERO);
    sums.terms
        .resize(signs.len().max(sums.terms.len()), [F64x8::ZERO; 2]);
    let outputs = sums
        .residual
        .iter_mut()
        .zip(&mut sums.variance)
        .zip(&mut sums.terms);
    for (&sign, ((residual, variance), terms)) in signs.iter().zip(outputs) {
        prevent_loop_vectorisation();
        let probability = residual.logistic();
        *terms = [
            residual.min(0.0),
            probability.minor_odds.mul_add(sign.abs(), F64x8::ONE),
        ];
        (*residual, *variance) = (
            probability.complement,
            probability.value * probability.complement,
        );
    }
    sums.value.resize(vector_rows.len(), F64x8::ZERO);
    sums.divisors.resize(vector_rows.len(), F64x8::ZERO);
    for ((rows, value), divisor) in vector_rows
        .iter()
        .zip(&mut sums.value)
        .zip(&mut sums.divisors)
    {
        let mut terms = &sums.terms[rows.clone()];
        *value = F64x8::ZERO;
        while let Some((block, remainder)) = terms.split_at_checked(FACTORS_PER_LOGARITHM) {
            let product = accumulate_terms(block, value);
            *value -= product.ln();
            terms = remainder;
        }
        *divisor = accumulate_terms(terms, value);
    }
    for (value, divisor) in sums.value.iter_mut().zip(&sums.divisors) {
        prevent_loop_vectorisation();
        *value -= divisor.ln();
    }
    let (column_count, vector_count) = (effects.coefficients.len(), vector_rows.len());
    let (dense_count, values) = match request {
        GradientRequest::All => (
            columns.count_dense(column_count),
            columns.get_last_columns(column_count),
        ),
        GradientRequest::Offset => (1, signs),
        GradientRequest::None => (0, signs),
    };
    sums.gradient
        .resize(dense_count * vector_count, F64x8::ZERO);
    for_each_tile!(
        0..dense_count,
        sum_scores(vector_rows, values, &sums.residual, &mut sums.gradient)
    );
    if matches!(request, GradientRequest::All) && dense_count < column_count {
        sums.gradient
            .resize(column_count * vector_count, F64x8::ZERO);
        for (vector, rows) in vector_rows.iter().enumerate() {
            columns.for_each_sparse_entry(rows.clone(), |row, lane, column, value| {
                sums.gradient[(dense_count + column) * vector_count + vector].0[lane] +=
                    value * sums.residual[row].0[lane];
            });
        }
    }
}

/// Adds the terms to `value`, and returns the product of the factors.
#[inline(always)]
fn accumulate_terms(terms: &[[F64x8; 2]], value: &mut F64x8) -> F64x8 {
    let (mut sum, mut product) = (*value, F64x8::ONE);
    for &[term, factor] in terms {
        sum += term;
        product *= factor;
    }
    *value = sum;
    product
}

#[inline(always)]
fn sum_scores<const N: usize>(
    first_column: usize,
    vector_rows: &[Range<usize>],
    values: &[F64x8],
    residuals: &[F64x8],
    gradient: &mut [F64x8],
) {
    let columns = slice_tile::<N>(first_column, values, residuals.len());
    for (vector, rows) in vector_rows.iter().enumerate() {
        let mut totals = [F64x8::ZERO; N];
        for row in rows.start..rows.end.min(residuals.len()) {
            for j in 0..N {
                totals[j] = columns[j][row].mul_add(residuals[row], totals[j]);
            }
        }
        for j in 0..N {
            gradient[(first_column + j) * vector_rows.len() + vector] = totals[j];
        }
    }
}

#[multiversion(targets = "simd")]
fn weight_variances(vector_rows: &[Range<usize>], weights: &[F64x8], variance: &mut [F64x8]) {
    for (rows, &weight) in vector_rows.iter().zip(weights) {
        for variance in &mut variance[rows.clone()] {
            prevent_loop_vectorisation();
            *variance *= -weight;
        }
    }
}
