//! Maximisation of smooth functions, with standard errors and profiles. It knows no ecology.

mod information;
mod profile;
mod trust_region;

pub use information::InformationDecomposition;
pub use profile::ProfileLikelihood;
pub use trust_region::{Maximum, Termination, maximise_bfgs, maximise_newton};

use nalgebra::{DMatrix, DVector};

/// The highest derivative to compute.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DerivativeOrder {
    Gradient,
    Hessian,
}

/// A function's value and derivatives at a point. The Hessian is empty unless it was asked for.
#[derive(Debug, Clone)]
pub struct Derivatives {
    pub value: f64,
    pub gradient: DVector<f64>,
    pub hessian: DMatrix<f64>,
}

impl Derivatives {
    pub fn zeros(dimension: usize, order: DerivativeOrder) -> Self {
        let size = if order == DerivativeOrder::Hessian {
            dimension
        } else {
            0
        };
        Self {
            value: 0.0,
            gradient: DVector::zeros(dimension),
            hessian: DMatrix::zeros(size, size),
        }
    }

    pub fn add_derivatives(mut self, other: &Self) -> Self {
        self.value += other.value;
        self.gradient += &other.gradient;
        self.hessian += &other.hessian;
        self
    }

    pub fn scale_by(mut self, factor: f64) -> Self {
        self.value *= factor;
        self.gradient *= factor;
        self.hessian *= factor;
        self
    }

    /// Subtracts half the quadratic form `penalty` at `point`.
    pub fn subtract_quadratic(mut self, point: &[f64], penalty: &DMatrix<f64>) -> Self {
        let point = DVector::from_column_slice(point);
        let penalty_gradient = penalty * &point;
        self.value -= point.dot(&penalty_gradient) / 2.0;
        self.gradient -= penalty_gradient;
        if !self.hessian.is_empty() {
            self.hessian -= penalty;
        }
        self
    }

    /// The derivatives in x, given those in `map * x`.
    pub fn pull_back(self, map: &DMatrix<f64>) -> Self {
        let hessian = if self.hessian.is_empty() {
            self.hessian
        } else {
            map.transpose() * (self.hessian * map)
        };
        Self {
            value: self.value,
            gradient: map.tr_mul(&self.gradient),
            hessian,
        }
    }

    /// As [`Derivatives::pull_back`], for a square `map` of the parameters from `first` on.
    pub fn pull_back_block(&mut self, first_index: usize, map: &DMatrix<f64>) {
        let size = map.ncols();
        let mut gradient = self.gradient.rows_mut(first_index, size);
        gradient.copy_from(&map.tr_mul(&gradient));
        if !self.hessian.is_empty() {
            for _transposition in 0..2 {
                let mut columns = self.hessian.columns_mut(first_index, size);
                columns.copy_from(&(&columns * map));
                self.hessian.transpose_mut();
            }
        }
    }

    fn is_finite(&self) -> bool {
        self.value.is_finite()
            && self
                .gradient
                .iter()
                .chain(&self.hessian)
                .all(|x| x.is_finite())
    }
}

/// A function whose value and derivatives are computed in one evaluation.
pub trait Objective: Sync {
    fn evaluate(&self, point: &[f64], order: DerivativeOrder) -> Derivatives;

    /// Whether a Hessian costs many gradients, so that optimisers should request few.
    fn has_costly_hessian(&self) -> bool {
        false
    }
}

impl<F: Fn(&[f64], DerivativeOrder) -> Derivatives + Sync> Objective for F {
    fn evaluate(&self, point: &[f64], order: DerivativeOrder) -> Derivatives {
        self(point, order)
    }
}

/// A finite-difference scheme. `Forward` takes half the evaluations, but needs a noise-free
/// gradient.
#[derive(Clone, Copy)]
pub enum DifferenceScheme {
    Forward,
    Central,
}

/// The Hessian from finite differences of the gradient.
pub fn approximate_hessian(
    objective: &dyn Objective,
    point: &[f64],
    scheme: DifferenceScheme,
) -> DMatrix<f64> {
    let compute_gradient = |index: usize, step: f64| {
        let mut perturbed_point = point.to_vec();
        perturbed_point[index] += step;
        objective
            .evaluate(&perturbed_point, DerivativeOrder::Gradient)
            .gradient
    };
    let base_gradient =
        matches!(scheme, DifferenceScheme::Forward).then(|| compute_gradient(0, 0.0));
    let compute_column = |index: usize| match &base_gradient {
        Some(base_gradient) => (compute_gradient(index, 1e-6) - base_gradient) / 1e-6,
        None => (compute_gradient(index, 2e-4) - compute_gradient(index, -2e-4)) / 4e-4,
    };
    let hessian = DMatrix::from_columns(&(0..point.len()).map(compute_column).collect::<Vec<_>>());
    (&hessian + hessian.transpose()) / 2.0
}
