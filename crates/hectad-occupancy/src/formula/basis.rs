//! Polynomial and natural spline bases that equal R's `poly` and `ns`.
//!
//! Orthonormal polynomials follow the three-term recurrence n(k+1) P(k+1) = (x - c(k)) P(k) - n(k)
//! P(k-1). Cubic B-splines follow the Cox-de Boor recursion (de Boor 1978), and are projected onto
//! the functions whose second derivative is zero at both boundary knots.

use serde::{Deserialize, Serialize};

use super::bytecode::{CORRUPT_RECIPE, TermResult, sum_mapped};
use super::compile::Knots;
use super::syntax::MAX_COLUMNS;

/// Several columns made from one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Basis {
    Powers {
        degree: usize,
    },
    /// Polynomials by their three-term recurrence. `norms` has the constant's length first.
    Orthogonal {
        centres: Vec<f64>,
        norms: Vec<f64>,
    },
    /// A natural cubic spline. The first and last knots are the boundary.
    Spline {
        knots: Vec<f64>,
    },
}

impl Basis {
    pub fn fit_orthogonal(x: &[f64], degree: usize) -> TermResult<Self> {
        let mut distinct_values = Vec::new();
        let has_enough_values = x.iter().any(|value| {
            if !distinct_values.contains(value) {
                distinct_values.push(*value);
            }
            distinct_values.len() > degree
        });
        if !has_enough_values {
            return Err(format!(
                "a polynomial of degree {degree} needs more than {} distinct values; lower the degree",
                distinct_values.len()
            ));
        }
        let (mut centres, mut norms) = (Vec::new(), vec![(x.len() as f64).sqrt()]);
        let mut recurrence = Recurrence::new(x, norms[0]);
        for _ in 0..degree {
            let weighted_squares = x
                .iter()
                .zip(&recurrence.current_polynomial)
                .map(|(x, p)| x * p * p);
            let centre = weighted_squares.sum();
            recurrence.advance(centre);
            let norm = sum_mapped(&recurrence.current_polynomial, |p| p * p).sqrt();
            if !norm.is_normal() {
                return Err("its values are too large or too close together; rescale them".into());
            }
            recurrence.normalise(norm);
            centres.push(centre);
            norms.push(norm);
        }
        Ok(Self::Orthogonal { centres, norms })
    }

    pub fn fit_spline(x: &[f64], knots: &Knots, boundary: Option<[f64; 2]>) -> TermResult<Self> {
        let extend_range = |[min, max]: [f64; 2], &x: &f64| [min.min(x), max.max(x)];
        let compute_range = || {
            x.iter()
                .fold([f64::INFINITY, f64::NEG_INFINITY], extend_range)
        };
        let [min, max] = boundary.unwrap_or_else(compute_range);
        let interior_knots = match knots {
            Knots::Given(knots) => knots.clone(),
            Knots::Quantiles(knot_count) => compute_quantile_knots(x, *knot_count, min, max),
        };
        if min >= max
            || interior_knots
                .iter()
                .any(|&knot| !(min < knot && knot < max))
        {
            return Err(format!(
                "its knots must lie strictly between {min} and {max}; give other `knots` or a smaller `df`"
            ));
        }
        let knots = [&[min], &interior_knots[..], &[max]].concat();
        Ok(Self::Spline { knots })
    }

    pub fn column_count(&self) -> usize {
        match self {
            Self::Powers { degree } => *degree,
            Self::Orthogonal { centres, .. } => centres.len(),
            Self::Spline { knots } => knots.len().saturating_sub(1),
        }
    }

    pub fn evaluate(&self, x: &[f64]) -> TermResult<Vec<Vec<f64>>> {
        match self {
            _ if self.column_count() > MAX_COLUMNS => Err(CORRUPT_RECIPE.into()),
            Self::Powers { degree } => {
                let compute_next_power = |previous_power: &Vec<f64>| {
                    Some(previous_power.iter().zip(x).map(|(p, x)| p * x).collect())
                };
                Ok(std::iter::successors(Some(x.to_vec()), compute_next_power)
                    .take(*degree)
                    .collect())
            }
            Self::Orthogonal { centres, norms } => {
                let (constant, norms) = norms.split_first().ok_or(CORRUPT_RECIPE)?;
                let mut recurrence = Recurrence::new(x, *constant);
                let compute_next_polynomial = |(&centre, &norm)| {
                    recurrence.advance(centre);
                    recurrence.normalise(norm);
                    recurrence.current_polynomial.clone()
                };
                Ok(centres
                    .iter()
                    .zip(norms)
                    .map(compute_next_polynomial)
                    .collect())
            }
            Self::Spline { knots } => {
                Ok(NaturalSpline::new(knots).ok_or(CORRUPT_RECIPE)?.evaluate(x))
            }
        }
    }
}

/// The last two orthonormal polynomials at each `x`.
struct Recurrence<'a> {
    x: &'a [f64],
    previous_polynomial: Vec<f64>,
    current_polynomial: Vec<f64>,
    norm: f64,
}

impl<'a> Recurrence<'a> {
    fn new(x: &'a [f64], norm: f64) -> Self {
        let (previous_polynomial, current_polynomial) =
            (vec![0.0; x.len()], vec![1.0 / norm; x.len()]);
        Self {
            x,
            previous_polynomial,
            current_polynomial,
            norm,
        }
    }

    fn advance(&mut self, centre: f64) {
        for ((previous_value, current_value), x) in self
            .previous_polynomial
            .iter_mut()
            .zip(&self.current_polynomial)
            .zip(self.x)
        {
            *previous_value = (x - centre) * current_value - self.norm * *previous_value;
        }
        std::mem::swap(&mut self.previous_polynomial, &mut self.current_polynomial);
    }

    fn normalise(&mut self, norm: f64) {
        self.norm = norm;
        self.current_polynomial
            .iter_mut()
            .for_each(|value| *value /= norm);
    }
}

/// Evenly spaced quantiles. One that falls on the boundary moves an eighth of the way to the next.
fn compute_quantile_knots(
    x: &[f64],
    knot_count: usize,
    lower_knot: f64,
    upper_knot: f64,
) -> Vec<f64> {
    let mut interior_values: Vec<f64> = x
        .iter()
        .copied()
        .filter(|x| (lower_knot..=upper_knot).contains(x))
        .collect();
    let Some(last_index) = interior_values.len().checked_sub(1) else {
        return vec![lower_knot; knot_count];
    };
    let compute_quantile = |index: usize| {
        let position = (last_index * index) as f64 / (knot_count + 1) as f64;
        let (_, lower_value, larger_values) =
            interior_values.select_nth_unstable_by(position as usize, f64::total_cmp);
        let upper_value = larger_values
            .iter()
            .copied()
            .reduce(f64::min)
            .unwrap_or(*lower_value);
        *lower_value + position.fract() * (upper_value - *lower_value)
    };
    let mut knots: Vec<f64> = (1..=knot_count).map(compute_quantile).collect();
    for boundary in [lower_knot, upper_knot] {
        let gaps = knots
            .iter()
            .map(|knot| knot - boundary)
            .filter(|&gap| gap != 0.0);
        if let Some(gap) = gaps.min_by(|a, b| a.abs().total_cmp(&b.abs())) {
            knots
                .iter_mut()
                .filter(|knot| **knot == boundary)
                .for_each(|knot| *knot += gap / 8.0);
        }
    }
    knots
}

/// Cubic B-splines, without the first, rotated to have no curvature at the boundary.
struct NaturalSpline {
    /// The knots, with each boundary four times.
    knots: Vec<f64>,
    /// For each column, the weight of each B-spline.
    weights: Vec<Vec<f64>>,
}

impl NaturalSpline {
    fn new(knots: &[f64]) -> Option<Self> {
        let (&lower_knot, &upper_knot) = knots.first().zip(knots.last())?;
        if knots.len() < 2 || !knots.is_sorted() {
            return None;
        }
        let knots = [&[lower_knot; 3], knots, &[upper_knot; 3]].concat();
        let n = knots.len() - 4;
        // Second derivatives at each end, up to a positive factor.
        let mut curvature = [vec![0.0; n], vec![0.0; n]];
        let (near_reciprocal, far_reciprocal) =
            (1.0 / (knots[4] - lower_knot), 1.0 / (knots[5] - lower_knot));
        curvature[0][1..3].copy_from_slice(&[-near_reciprocal - far_reciprocal, far_reciprocal]);
        let (near_reciprocal, far_reciprocal) = (
            1.0 / (upper_knot - knots[n - 1]),
            1.0 / (upper_knot - knots[n - 2]),
        );
        curvature[1][n - 3..].copy_from_slice(&[
            far_reciprocal,
            -near_reciprocal - far_reciprocal,
            near_reciprocal,
        ]);

        // The columns are the null space of those two, by Householder's QR as in LINPACK.
        let [first_curvature, mut second_curvature] = curvature;
        let first_reflector = build_householder_vector(first_curvature, 1);
        reflect(&mut second_curvature, &first_reflector, 1);
        let second_reflector = build_householder_vector(second_curvature, 2);
        let compute_column = |index: usize| {
            let mut weights = vec![0.0; n];
            weights[index] = 1.0;
            reflect(&mut weights, &second_reflector, 2);
            reflect(&mut weights, &first_reflector, 1);
            weights
        };
        let weights = (3..n).map(compute_column).collect();
        Some(Self { knots, weights })
    }

    fn evaluate(&self, x: &[f64]) -> Vec<Vec<f64>> {
        let mut columns = vec![vec![0.0; x.len()]; self.weights.len()];
        for (row, &x) in x.iter().enumerate() {
            let (first_basis_index, values) = self.evaluate_b_splines(x);
            for (column, weights) in columns.iter_mut().zip(&self.weights) {
                let products = values
                    .iter()
                    .zip(&weights[first_basis_index..first_basis_index + 4]);
                column[row] = products.map(|(value, weight)| value * weight).sum();
            }
        }
        columns
    }

    /// The four B-splines that are not zero at `x`, and the first one's index. Beyond the
    /// boundary they continue as straight lines.
    fn evaluate_b_splines(&self, x: f64) -> (usize, [f64; 4]) {
        let (t, n) = (&self.knots, self.knots.len() - 4);
        if x <= t[3] {
            let increment = 3.0 * (x - t[3]) / (t[4] - t[3]);
            return (0, [1.0 - increment, increment, 0.0, 0.0]);
        }
        if x >= t[n] {
            let increment = 3.0 * (x - t[n]) / (t[n] - t[n - 1]);
            return (n - 4, [0.0, 0.0, -increment, 1.0 + increment]);
        }
        let first_basis_index = t[4..n].partition_point(|&knot| knot <= x);
        let mut values = [1.0, 0.0, 0.0, 0.0];
        for degree in 1..4 {
            let mut carry = 0.0;
            for (index, value) in values[..degree].iter_mut().enumerate() {
                let (left, right) = (
                    t[first_basis_index + 4 + index - degree],
                    t[first_basis_index + 4 + index],
                );
                let scaled_value = *value / (right - left);
                *value = carry + (right - x) * scaled_value;
                carry = (x - left) * scaled_value;
            }
            values[degree] = carry;
        }
        (first_basis_index, values)
    }
}

/// The Householder vector that clears a vector below `pivot`.
fn build_householder_vector(mut vector: Vec<f64>, pivot: usize) -> Vec<f64> {
    vector[..pivot].fill(0.0);
    let length = sum_mapped(&vector, |v| v * v)
        .sqrt()
        .copysign(vector[pivot]);
    vector.iter_mut().for_each(|value| *value /= length);
    vector[pivot] += 1.0;
    vector
}

fn reflect(vector: &mut [f64], householder_vector: &[f64], pivot: usize) {
    let projection: f64 = vector
        .iter()
        .zip(householder_vector)
        .map(|(v, r)| v * r)
        .sum();
    for (value, r) in vector.iter_mut().zip(householder_vector) {
        *value -= projection / householder_vector[pivot] * r;
    }
}
