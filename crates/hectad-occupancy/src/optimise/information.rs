//! The decomposition of the observed information J at a maximum.
//!
//! Eigenvectors of J with negligible eigenvalues span its null space. On the rest, the covariance
//! is J^-1 = FF', so a quantity with gradient g has the standard error |F'g| (the delta method).

use nalgebra::{DMatrix, DVector};

use super::{DerivativeOrder, Maximum, Objective};

/// A smaller eigenvalue counts as zero: it would mean a standard error of a thousand.
const NULL_EIGENVALUE: f64 = 1e-6;
/// A smaller eigenvalue may belong to a ridge that the optimiser has not quite reached.
const WEAK_EIGENVALUE: f64 = 1e-2;

/// The observed information, split into its estimable subspace and its null space.
#[derive(Debug, Clone)]
pub struct InformationDecomposition {
    /// The covariance in the estimable subspace is this times its transpose.
    pub covariance_factor: DMatrix<f64>,
    /// Orthonormal directions in which the function is flat.
    pub null_space: DMatrix<f64>,
    /// Whether the information has a negative eigenvalue.
    pub is_saddle: bool,
}

impl InformationDecomposition {
    /// Also projects `maximum` onto its ridge, if it has one, since the information along a curved
    /// ridge is zero only on the ridge itself.
    pub fn at_maximum(objective: &dyn Objective, maximum: &mut Maximum) -> Self {
        let dimension = maximum.point.len();
        if !maximum.value.is_finite() {
            return Self {
                covariance_factor: DMatrix::zeros(dimension, 0),
                null_space: DMatrix::identity(dimension, dimension),
                is_saddle: true,
            };
        }
        let weak_eigenvalue = WEAK_EIGENVALUE.max(1e-8 * maximum.information.diagonal().amax());
        let shifted_information =
            &maximum.information - DMatrix::identity(dimension, dimension) * weak_eigenvalue;
        if shifted_information.cholesky().is_some()
            && let Some(factor) = maximum.information.clone().cholesky()
            && let Some(covariance_factor) = factor
                .l()
                .tr_solve_lower_triangular(&DMatrix::identity(dimension, dimension))
        {
            return Self {
                covariance_factor,
                null_space: DMatrix::zeros(dimension, 0),
                is_saddle: false,
            };
        }
        let mut decomposition = Self::decompose(&maximum.information, weak_eigenvalue);
        for _ in 0..3 {
            let current_evaluation =
                objective.evaluate(maximum.point.as_slice(), DerivativeOrder::Hessian);
            if !current_evaluation.is_finite() {
                break;
            }
            (maximum.value, maximum.information) =
                (current_evaluation.value, -current_evaluation.hessian);
            let factor = Self::decompose(&maximum.information, weak_eigenvalue).covariance_factor;
            let step = &factor * factor.tr_mul(&current_evaluation.gradient);
            decomposition = Self::from_information(&maximum.information);
            if current_evaluation.gradient.dot(&step) < 1e-18 || step.norm() > 0.01 {
                break;
            }
            maximum.point += step;
        }
        decomposition
    }

    /// For a maximum whose standard errors are not needed.
    pub fn empty(dimension: usize) -> Self {
        Self {
            covariance_factor: DMatrix::zeros(dimension, 0),
            null_space: DMatrix::zeros(dimension, 0),
            is_saddle: false,
        }
    }

    /// Decomposes `information`, without moving the maximum.
    pub fn from_information(information: &DMatrix<f64>) -> Self {
        Self::decompose(
            information,
            NULL_EIGENVALUE.max(1e-13 * information.trace()),
        )
    }

    fn decompose(information: &DMatrix<f64>, min_eigenvalue: f64) -> Self {
        let eigen = information.clone().symmetric_eigen();
        let eigenvalues = &eigen.eigenvalues;
        let (estimable_indices, null_space): (Vec<usize>, Vec<usize>) =
            (0..eigenvalues.len()).partition(|&i| eigenvalues[i] > min_eigenvalue);
        let mut covariance_factor = eigen.eigenvectors.select_columns(&estimable_indices);
        for (mut column, &i) in covariance_factor.column_iter_mut().zip(&estimable_indices) {
            column /= eigenvalues[i].sqrt();
        }
        Self {
            covariance_factor,
            null_space: eigen.eigenvectors.select_columns(&null_space),
            is_saddle: eigenvalues.min() < -WEAK_EIGENVALUE,
        }
    }

    /// Whether `gradient` is orthogonal to the null space.
    pub fn is_estimable(&self, gradient: &DVector<f64>) -> bool {
        self.null_space.tr_mul(gradient).norm() <= 1e-3 * gradient.norm()
    }

    /// The standard error of a quantity with this `gradient`, conditional on the null space.
    pub fn standard_error(&self, gradient: &DVector<f64>) -> f64 {
        self.covariance_factor.tr_mul(gradient).norm()
    }
}
