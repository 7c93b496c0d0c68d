//! Spatial fields as sums of lattices at several resolutions (as in Nychka et al. 2015).
//!
//! Each lattice interpolates independent coefficients with B-splines, and has its own variance. The
//! sum has a scale mixture as its covariance. Only nodes near a site have coefficients, so the cost
//! follows the sites and not their bounding box, and far from them the field is its prior.

use std::iter::repeat_n;

use serde::{Deserialize, Serialize};

use crate::Basis;

/// A square lattice in the plane.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Lattice {
    /// The distance between nodes.
    pub spacing: f64,
    /// The degree of the B-splines: 0 for cells, 1 for bilinear and 2 for biquadratic.
    pub degree: usize,
    /// The integer coordinates of the nodes that have coefficients, sorted.
    pub nodes: Vec<[i32; 2]>,
}

/// The first node of one axis that is non-zero at `position`, and the B-splines' values there,
/// scaled so that their squares sum to 1 on average.
fn evaluate_axis(position: f64, degree: usize) -> (i32, [f64; 3]) {
    let first_knot = position.floor();
    let t = position - first_knot;
    let (weights, mean_square) = match degree {
        0 => ([1.0, 0.0, 0.0], 1.0),
        1 => ([1.0 - t, t, 0.0], 2.0 / 3.0),
        _ => (
            [(1.0 - t).powi(2) / 2.0, 0.5 + t * (1.0 - t), t * t / 2.0],
            0.55,
        ),
    };
    (
        first_knot as i32,
        weights.map(|weight| weight / f64::sqrt(mean_square)),
    )
}

/// The nodes whose B-splines are not zero in a cell.
fn iterate_nodes([x, y]: [i32; 2], degree: usize) -> impl Iterator<Item = [i32; 2]> {
    let steps = 0..=degree as i32;
    (steps.clone()).flat_map(move |i| {
        steps
            .clone()
            .map(move |j| [x.wrapping_add(i), y.wrapping_add(j)])
    })
}

impl Lattice {
    /// The lattice with every node that is non-zero at one of `positions`. Missing ones are skipped.
    pub fn new(positions: &[[f64; 2]], spacing: f64, degree: usize) -> Self {
        let mut lattice = Self {
            spacing,
            degree,
            nodes: Vec::new(),
        };
        let cells: foldhash::HashSet<[i32; 2]> = (positions.iter())
            .filter(|position| position.iter().all(|value| value.is_finite()))
            .map(|&position| lattice.locate(position).0)
            .collect();
        lattice.nodes = Vec::from_iter(
            cells
                .into_iter()
                .flat_map(|cell| iterate_nodes(cell, degree)),
        );
        lattice.nodes.sort_unstable();
        lattice.nodes.dedup();
        lattice
    }

    /// The cell that holds `position`, and the B-splines' values there on each axis.
    fn locate(&self, position: [f64; 2]) -> ([i32; 2], [[f64; 3]; 2]) {
        let [(x, x_weights), (y, y_weights)] =
            position.map(|value| evaluate_axis(value / self.spacing, self.degree));
        ([x, y], [x_weights, y_weights])
    }

    /// The basis at `positions`, scaled so that the field's mean variance is its coefficients'. At a
    /// missing position the field is its prior.
    pub fn evaluate(&self, positions: &[[f64; 2]]) -> Basis {
        let columns: foldhash::HashMap<[i32; 2], u32> =
            self.nodes.iter().copied().zip(0..).collect();
        let row_width = (self.degree + 1).pow(2);
        let mut basis = Basis {
            column_count: self.nodes.len(),
            row_width,
            ..Basis::default()
        };
        let (mut previous_cell, mut cell_columns) = (None, Vec::new());
        for &position in positions {
            if !position.iter().all(|value| value.is_finite()) {
                basis.columns.extend(repeat_n(Basis::UNOBSERVED, row_width));
                basis
                    .values
                    .extend(repeat_n((row_width as f64).sqrt().recip(), row_width));
                continue;
            }
            let (cell, [x_weights, y_weights]) = self.locate(position);
            if previous_cell.replace(cell) != Some(cell) {
                let find_column = |node| *columns.get(&node).unwrap_or(&Basis::UNOBSERVED);
                cell_columns.clear();
                cell_columns.extend(iterate_nodes(cell, self.degree).map(find_column));
            }
            basis.columns.extend_from_slice(&cell_columns);
            for x_weight in &x_weights[..=self.degree] {
                (basis.values).extend(
                    y_weights[..=self.degree]
                        .iter()
                        .map(|y_weight| x_weight * y_weight),
                );
            }
        }
        basis
    }

    /// The matrix that turns this lattice's coefficients into those of `finer` that give the same field.
    /// `None` unless both are bilinear, and every cell of `finer` lies in one of this lattice's.
    pub fn compute_prolongation(&self, finer: &Self) -> Option<Basis> {
        let is_nested =
            [self.degree, finer.degree] == [1, 1] && self.spacing % finer.spacing == 0.0;
        is_nested.then(|| {
            let get_position = |node: &[i32; 2]| node.map(|index| f64::from(index) * finer.spacing);
            let positions = Vec::from_iter(finer.nodes.iter().map(get_position));
            let peak_value = evaluate_axis(0.0, 1).1[0].powi(2);
            self.evaluate(&positions)
                .scale_rows(&vec![peak_value.recip(); positions.len()])
        })
    }

    /// The correlation at `distance` along an axis, averaged over positions.
    fn compute_correlation(&self, distance: f64) -> f64 {
        // The autocorrelation of a B-spline of degree d is the B-spline of degree 2d + 1.
        let order = 2 * self.degree + 2;
        let evaluate = |x: f64| {
            let (mut sum, mut coefficient) = (0.0, 1.0);
            for k in 0..=order {
                sum += coefficient
                    * (order as f64 / 2.0 - x - k as f64)
                        .max(0.0)
                        .powi(order as i32 - 1);
                coefficient *= -((order - k) as f64) / (k + 1) as f64;
            }
            sum
        };
        evaluate(distance / self.spacing) / evaluate(0.0)
    }
}

/// The standard deviation and the range of a sum of lattices with these standard deviations. The
/// range is the distance at which the correlation falls to 0.1.
pub fn summarise_field(lattices: &[(&Lattice, f64)]) -> (f64, f64) {
    let compute_covariance = |distance: f64| {
        lattices
            .iter()
            .map(|(lattice, sd)| sd * sd * lattice.compute_correlation(distance))
            .sum::<f64>()
    };
    let variance = compute_covariance(0.0);
    let (mut lower, mut upper) = (
        0.0,
        lattices
            .iter()
            .map(|(lattice, _)| 3.0 * lattice.spacing)
            .fold(0.0, f64::max),
    );
    for _ in 0..50 {
        let middle = f64::midpoint(lower, upper);
        if compute_covariance(middle) > 0.1 * variance {
            lower = middle;
        } else {
            upper = middle;
        }
    }
    (variance.sqrt(), upper)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prolongation_preserves_the_field_of_nested_bilinear_lattices() {
        let to_position =
            |index: i32| [1.7, -0.9].map(|step| step * f64::from(index * index % 23 - 9));
        let positions = Vec::from_iter((0..40).map(to_position));
        let [coarse, fine] = [8.0, 2.0].map(|spacing| Lattice::new(&positions, spacing, 1));
        let coefficients = Vec::from_iter((0..coarse.nodes.len()).map(|node| (node as f64).sin()));
        let prolongation = coarse.compute_prolongation(&fine).unwrap();
        let fine_coefficients = Vec::from_iter(
            (0..fine.nodes.len()).map(|node| prolongation.multiply_row(node, &coefficients)),
        );
        let (coarse_basis, fine_basis) = (coarse.evaluate(&positions), fine.evaluate(&positions));
        for row in 0..positions.len() {
            let expected = coarse_basis.multiply_row(row, &coefficients);
            assert!((fine_basis.multiply_row(row, &fine_coefficients) - expected).abs() < 1e-12);
        }
        for (spacing, degree) in [(3.0, 1), (16.0, 1), (2.0, 2)] {
            assert_eq!(
                coarse.compute_prolongation(&Lattice::new(&positions, spacing, degree)),
                None
            );
        }
    }
}
