//! How much is unknown at a site, and how much of that visits would remove, in bits.

use multiversion::multiversion;
use rayon::prelude::*;

/// Rows summed together, so that their totals stay in the cache.
const ROWS_PER_BLOCK: usize = 2048;

/// A cell that is missing or lies outside 0 to 1.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("row {}, column `{column}`: {}", .row + 1, self.describe_problem())]
pub struct NotAProbability {
    /// The row, counted from 0.
    pub row: usize,
    /// The column's name.
    pub column: String,
    /// The value; NaN if it is missing.
    pub value: f64,
}

impl NotAProbability {
    /// The problem and its remedy, without the location.
    pub fn describe_problem(&self) -> String {
        match self.value {
            value if value.is_nan() => {
                "the probability is missing. Give a number from 0 to 1, or leave the row out".into()
            }
            value if value > 1.0 && value <= 100.0 => {
                format!("{value} is not a probability from 0 to 1. Divide percentages by 100")
            }
            value => format!("{value} is not a probability. Give a number from 0 to 1"),
        }
    }
}

impl From<NotAProbability> for hectad_data::Error {
    fn from(cell: NotAProbability) -> Self {
        Self::Data(cell.to_string().into())
    }
}

/// The uncertainty of a presence that has this probability: 1 bit at one half, none at 0 and 1.
#[inline(always)]
pub fn entropy(probability: f64) -> f64 {
    let absence_probability = 1.0 - probability;
    0.0 - probability * log2(probability) - absence_probability * log2(absence_probability)
}

/// The bits that some visits are expected to remove, for a species that is present with
/// `probability` and, if present, found on each visit with probability `detection`.
///
/// ```
/// use hectad_plan::gain;
/// // The most uncertain site is not the best to visit if the species is hard to find there.
/// assert!(gain(0.5, 0.05, 1) < gain(0.2, 0.8, 1));
/// ```
pub fn gain(probability: f64, detection: f64, visits: u32) -> f64 {
    compute_information(probability, 1.0 - (1.0 - detection).powf(visits.into()))
}

/// The mutual information of presence and a record, where `cumulative_detection` is the probability of a record if
/// the species is present.
#[inline(always)]
pub(crate) fn compute_information(probability: f64, cumulative_detection: f64) -> f64 {
    (entropy(probability * cumulative_detection) - probability * entropy(cumulative_detection))
        .max(0.0)
}

/// The indices of the few greatest of some species' `gains`, in descending order.
pub(crate) fn select_target_species(gains: &[f64]) -> Vec<usize> {
    const MAX_COUNT: usize = 6;
    const MIN_PROPORTION_OF_GREATEST: f64 = 0.1;
    let min_gain = MIN_PROPORTION_OF_GREATEST * gains.iter().copied().fold(0.0, f64::max);
    let mut indices = Vec::from_iter((0..gains.len()).filter(|&index| gains[index] > min_gain));
    indices.sort_by(|&a, &b| gains[b].total_cmp(&gains[a]));
    indices.truncate(MAX_COUNT);
    indices
}

/// Each site's score: the sum of [`entropy`] over named columns of probabilities, one a species.
/// The error is the first bad cell in reading order.
///
/// ```
/// let scores = hectad_plan::scores(&[("a", &[0.5, 0.0]), ("b", &[0.5, 0.5])])?;
/// assert_eq!(scores, [2.0, 1.0]);
/// # Ok::<(), hectad_plan::NotAProbability>(())
/// ```
///
/// # Panics
/// If the columns differ in length.
pub fn scores(columns: &[(&str, &[f64])]) -> Result<Vec<f64>, NotAProbability> {
    let rows = columns.first().map_or(0, |(_, values)| values.len());
    assert!(columns.iter().all(|(_, values)| values.len() == rows));
    let mut totals = vec![0.0; rows];
    let add_block = |(block, totals): (usize, &mut [f64])| {
        let add_column =
            |(_, values): &(&str, &[f64])| add_entropy(totals, &values[block * ROWS_PER_BLOCK..]);
        columns.iter().all(add_column)
    };
    if totals
        .par_chunks_mut(ROWS_PER_BLOCK)
        .enumerate()
        .all(add_block)
    {
        return Ok(totals);
    }
    let invalid_cells = columns
        .iter()
        .filter_map(|(name, values)| check_probabilities(name, values).err());
    Err(invalid_cells
        .min_by_key(|cell| cell.row)
        .expect("one is bad"))
}

/// Checks that every value of a named column lies from 0 to 1.
pub fn check_probabilities(column: &str, values: &[f64]) -> Result<(), NotAProbability> {
    match values.iter().position(|x| !(0.0..=1.0).contains(x)) {
        None => Ok(()),
        Some(row) => Err(NotAProbability {
            row,
            column: column.into(),
            value: values[row],
        }),
    }
}

/// Maps scores linearly to the range 0.01 to 1. If all are equal, all become 1.
pub fn rescale(scores: &mut [f64]) {
    let min_score = scores.iter().copied().fold(f64::INFINITY, f64::min);
    let max_score = scores.iter().copied().fold(0.0, f64::max);
    // The same probabilities summed in another order differ in their last digits.
    let all_equal = max_score - min_score <= 1e-12 * max_score;
    for score in scores {
        *score = match all_equal {
            true => 1.0,
            false => 0.01 + 0.99 * ((*score - min_score) / (max_score - min_score)),
        };
    }
}

/// Adds each value's entropy to its total, and returns whether all were probabilities.
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
fn add_entropy(totals: &mut [f64], probabilities: &[f64]) -> bool {
    let mut invalid_flags = 0_u64;
    for (site_total, &probability) in totals.iter_mut().zip(probabilities) {
        invalid_flags |= u64::from(!(0.0..=1.0).contains(&probability));
        *site_total += entropy(probability);
    }
    invalid_flags == 0
}

/// A base-2 logarithm without branches or calls, so that loops over it vectorise. It is exact at
/// powers of two and finite at 0, and returns the same bits on every processor.
#[inline(always)]
fn log2(x: f64) -> f64 {
    const SQRT_HALF_BITS: u64 = std::f64::consts::FRAC_1_SQRT_2.to_bits();
    const TWO_TO_52: f64 = (1_u64 << 52) as f64;
    // x = mantissa * 2^exponent, with the mantissa between the roots of 1/2 and of 2.
    let shifted_bits = x.to_bits().wrapping_add(1_f64.to_bits() - SQRT_HALF_BITS);
    let exponent = f64::from_bits(TWO_TO_52.to_bits() | shifted_bits >> 52) - (TWO_TO_52 + 1023.0);
    let mantissa = f64::from_bits((shifted_bits & ((1 << 52) - 1)) + SQRT_HALF_BITS);
    // ln(mantissa) = 2 atanh(s), whose series is summed in pairs to shorten the chain of products.
    let s = (mantissa - 1.0) / (mantissa + 1.0);
    let s2 = s * s;
    let s4 = s2 * s2;
    let s8 = s4 * s4;
    let sum_term_pair =
        |odd_denominator: f64| 1.0 / odd_denominator + s2 * (1.0 / (odd_denominator + 2.0));
    let tail = sum_term_pair(9.0) + s4 * sum_term_pair(13.0) + s8 * sum_term_pair(17.0);
    let series = sum_term_pair(1.0) + s4 * sum_term_pair(5.0) + s8 * tail;
    exponent + 2.0 * std::f64::consts::LOG2_E * s * series
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compute_reference_entropy(x: f64) -> f64 {
        let compute_term = |x: f64| if x > 0.0 { -x * x.log2() } else { 0.0 };
        compute_term(x) + compute_term(1.0 - x)
    }

    #[test]
    fn known_rows_score_exactly() {
        let (a, c) = ([0.5, 0.0, 1.0, -0.0, 1.0], [0.5, 0.5, 0.5, 0.0, 1.0]);
        let b = [0.5, 0.5, 1.0, 0.0, 1.0];
        let mut cumulative_detection = scores(&[("a", &a), ("b", &b), ("c", &c)]).unwrap();
        assert_eq!(
            format!("{cumulative_detection:?}"),
            "[3.0, 2.0, 1.0, 0.0, 0.0]"
        );
        rescale(&mut cumulative_detection);
        assert_eq!(
            (cumulative_detection[0], cumulative_detection[4]),
            (1.0, 0.01)
        );
        assert!((cumulative_detection[1] - 0.67).abs() < 1e-15);
    }

    #[test]
    fn equal_scores_rescale_to_one() {
        for mut equal_scores in [[0.0, 0.0], [0.1 + 0.2, 0.3]] {
            rescale(&mut equal_scores);
            assert_eq!(equal_scores, [1.0, 1.0]);
        }
    }

    #[test]
    fn the_vector_kernel_matches_the_standard_library() {
        let uniform_values = (0..=10_000).map(|i| f64::from(i) / 1e4);
        let tiny_values = (0..700).map(|i| 0.3_f64.powi(i));
        let values: Vec<f64> = uniform_values
            .chain(tiny_values.flat_map(|x| [x, 1.0 - x]))
            .collect();
        for (&x, score) in values.iter().zip(scores(&[("x", &values)]).unwrap()) {
            assert_eq!(score, entropy(x));
            assert!((score - compute_reference_entropy(x)).abs() <= 1e-15 * score + 1e-300);
        }
    }

    #[test]
    fn first_invalid_cell_is_reported() {
        let (mut a, mut b) = (vec![0.5; 5000], vec![0.5; 5000]);
        (a[4000], b[2500]) = (50.0, f64::NAN);
        let error = scores(&[("a", &a), ("b", &b)]).unwrap_err().to_string();
        assert!(error.starts_with("row 2501, column `b`: the probability is missing"));
        assert_eq!(scores(&[("a", &a)]).unwrap_err().row, 4000);
    }

    #[test]
    fn gain_equals_expected_entropy_reduction() {
        for (q, p, visit_count) in [(0.5, 0.05, 1), (0.2, 0.8, 1), (0.9, 0.3, 7), (0.4, 1.0, 2)] {
            let cumulative_detection = 1.0 - f64::powi(1.0 - p, visit_count);
            let non_detection = 1.0 - q * cumulative_detection;
            let entropy_reduction = compute_reference_entropy(q)
                - non_detection
                    * compute_reference_entropy(q * (1.0 - cumulative_detection) / non_detection);
            assert!((gain(q, p, visit_count as u32) - entropy_reduction).abs() < 1e-14);
        }
        assert_eq!([gain(1.0, 0.3, 2), gain(0.5, 1.0, 0)], [0.0, 0.0]);
    }
}
