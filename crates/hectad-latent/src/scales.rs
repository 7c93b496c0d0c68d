//! The prior precision `Q`, and Newton updates of the terms' log standard deviations.
//!
//! For a term with precision `S / sd^2`, posterior mean `m` and effective degrees of freedom `edf`,
//! the marginal log-likelihood has derivative `m' S m / sd^2 - edf` in `log sd`. Its curvature is
//! taken as the average information (Gilmour, Thompson and Cullis 1995): with `r = S m / sd^2`,
//! `2 (diag(m' r) - r' H^-1 r)`.

use faer::{Mat, MatMut};

use crate::dense::{DenseCholesky, add_gram, dot};
use crate::term::MIN_SD;
use crate::{Design, Prior, Scale, Structure};

/// The largest standard deviation.
const MAX_SD: f64 = 1e3;
/// The largest change of a log standard deviation in one update.
const MAX_LOG_STEP: f64 = 1.0;
/// The precision of a constraint relative to that of a difference.
const CONSTRAINT_WEIGHT: f64 = 1e4;

/// The precision of all coefficients' priors at given standard deviations.
#[derive(Debug)]
pub struct PriorPrecision {
    means: Vec<f64>,
    /// The precision of fixed and independent effects; 0 for structured terms.
    pub diagonal: Vec<f64>,
    /// The first coefficient and the precision matrix of each structured term.
    blocks: Vec<(usize, Mat<f64>)>,
}

fn compute_structure_matrix(structure: &Structure, size: usize) -> Mat<f64> {
    let mut matrix = Mat::zeros(size, size);
    for (contrasts, weight) in [
        (&structure.differences, 1.0),
        (&structure.constraints, CONSTRAINT_WEIGHT),
    ] {
        add_gram(
            matrix.as_mut(),
            Mat::from_fn(size, contrasts.len(), |i, j| contrasts[j][i]).as_ref(),
            weight,
        );
    }
    Mat::from_fn(size, size, |i, j| matrix[(i.max(j), i.min(j))])
}

impl PriorPrecision {
    /// `log_sds` has an element for every term, which fixed effects ignore.
    pub fn new(design: &Design, log_sds: &[f64]) -> Self {
        let (mut diagonal, mut blocks) = (vec![0.0; design.get_dimension()], Vec::new());
        for ((prior, range), log_sd) in design.priors.iter().zip(&design.ranges).zip(log_sds) {
            let precision = (-2.0 * log_sd).exp();
            match prior {
                Prior::Fixed(normals) => {
                    diagonal[range.clone()]
                        .iter_mut()
                        .zip(normals)
                        .for_each(|(entry, normal)| *entry = normal.1);
                }
                Prior::Independent(_) => diagonal[range.clone()].fill(precision),
                Prior::Structured(_, structure) => {
                    let matrix = compute_structure_matrix(structure, range.len());
                    blocks.push((
                        range.start,
                        Mat::from_fn(range.len(), range.len(), |i, j| precision * matrix[(i, j)]),
                    ));
                }
            }
        }
        Self {
            means: design.get_initial_coefficients(),
            diagonal,
            blocks,
        }
    }

    /// Multiplies the precision of the fixed effects' priors by `factor`.
    pub fn tighten_fixed_effects(&mut self, design: &Design, factor: f64) {
        for (prior, range) in design.priors.iter().zip(&design.ranges) {
            if prior.get_scale().is_none() {
                self.diagonal[range.clone()]
                    .iter_mut()
                    .for_each(|precision| *precision *= factor);
            }
        }
    }

    /// `Q (coefficients - means)`, and the log prior density without its normalising constant.
    pub fn compute_penalty(&self, coefficients: &[f64]) -> (Vec<f64>, f64) {
        let deviations: Vec<f64> = coefficients
            .iter()
            .zip(&self.means)
            .map(|(value, mean)| value - mean)
            .collect();
        let mut product: Vec<f64> = deviations
            .iter()
            .zip(&self.diagonal)
            .map(|(value, precision)| value * precision)
            .collect();
        for (start, matrix) in &self.blocks {
            for index in 0..matrix.ncols() {
                product[start + index] += dot(
                    matrix.col_as_slice(index),
                    &deviations[*start..][..matrix.nrows()],
                );
            }
        }
        let log_density = -0.5 * dot(&product, &deviations);
        (product, log_density)
    }

    /// Adds `Q` to `matrix`, in which coefficient `index` has row and column `position(index)`.
    pub fn add_to(&self, mut matrix: MatMut<f64>, position: impl Fn(usize) -> usize) {
        for index in 0..matrix.nrows() {
            matrix[(position(index), position(index))] += self.diagonal[index];
        }
        for (start, block) in &self.blocks {
            for (i, j) in (0..block.nrows()).flat_map(|i| (0..block.ncols()).map(move |j| (i, j))) {
                matrix[(position(start + i), position(start + j))] += block[(i, j)];
            }
        }
    }

    /// A term's effective degrees of freedom, `size - trace(covariance * Q)` over its coefficients.
    pub fn compute_edf(
        &self,
        range: std::ops::Range<usize>,
        covariance: impl Fn(usize, usize) -> f64,
    ) -> f64 {
        let trace: f64 = match self.blocks.iter().find(|(start, _)| *start == range.start) {
            Some((start, block)) => {
                let pairs =
                    (0..block.nrows()).flat_map(|i| (0..block.ncols()).map(move |j| (i, j)));
                pairs
                    .map(|(i, j)| block[(i, j)] * covariance(start + i, start + j))
                    .sum()
            }
            None => range
                .clone()
                .map(|index| self.diagonal[index] * covariance(index, index))
                .sum(),
        };
        (range.len() as f64 - trace).max(0.0)
    }

    /// The log-determinant of the precision of the terms that have a standard deviation.
    pub fn compute_log_determinant(&self, design: &Design) -> f64 {
        let independent_priors = design
            .priors
            .iter()
            .zip(&design.ranges)
            .filter(|(prior, _)| matches!(prior, Prior::Independent(_)));
        let diagonal = independent_priors
            .flat_map(|(_, range)| &self.diagonal[range.clone()])
            .map(|precision| precision.ln());
        let factors = self
            .blocks
            .iter()
            .filter_map(|(_, block)| DenseCholesky::new(block.clone()));
        diagonal.sum::<f64>()
            + factors
                .map(|factor| factor.compute_log_determinant())
                .sum::<f64>()
    }
}

/// The marginal posterior of the estimated log standard deviations, to second order.
#[derive(Debug, Clone)]
pub struct ScaleDerivatives {
    /// The terms whose standard deviations are estimated.
    pub terms: Vec<usize>,
    pub gradient: Vec<f64>,
    /// The negative Hessian.
    pub information: Mat<f64>,
    /// The derivative of the posterior mean in each, row-major by coefficient.
    pub sensitivities: Vec<f64>,
    /// The row width of `sensitivities`.
    pub width: usize,
}

/// Where [`ScaleDerivatives::take_step`] leads.
pub struct ScaleStep {
    pub log_sds: Vec<f64>,
    pub coefficients: Vec<f64>,
    /// The gain in the log marginal posterior that an undamped step is predicted to make.
    pub gain: f64,
}

impl ScaleDerivatives {
    /// `quadratic_forms[term]` is `m' S m / sd^2`, `penalty` is `Q m`, and `solve` applies `H^-1`
    /// to a row-major matrix of the given width.
    pub fn new(
        design: &Design,
        log_sds: &[f64],
        edfs: &[f64],
        quadratic_forms: &[f64],
        penalty: &[f64],
        solve: impl FnOnce(&mut [f64], usize),
    ) -> Self {
        let is_estimated = |&term: &usize| {
            matches!(
                design.priors[term].get_scale(),
                Some(Scale::Estimated | Scale::Range(..))
            )
        };
        let terms: Vec<usize> = (0..design.priors.len()).filter(is_estimated).collect();
        let width = terms.len().max(1).next_multiple_of(4);
        let mut sensitivities = vec![0.0; design.get_dimension() * width];
        for (j, &term) in terms.iter().enumerate() {
            design
                .get_range(term)
                .for_each(|index| sensitivities[index * width + j] = 2.0 * penalty[index]);
        }
        solve(&mut sensitivities, width);
        let mut information = Mat::zeros(terms.len(), terms.len());
        let mut gradient = Vec::new();
        for (j, &term) in terms.iter().enumerate() {
            for index in design.get_range(term) {
                (0..=j).for_each(|k| {
                    information[(j, k)] -= penalty[index] * sensitivities[index * width + k]
                });
            }
            let (mean, precision) = design.priors[term]
                .get_scale()
                .map_or((0.0, 0.0), Scale::get_log_prior);
            information[(j, j)] += 2.0 * quadratic_forms[term] + precision + 1e-6;
            gradient.push(quadratic_forms[term] - edfs[term] - precision * (log_sds[term] - mean));
        }
        Self {
            terms,
            gradient,
            information,
            sensitivities,
            width,
        }
    }

    /// The factor of `information`, with `ridge(j)` and, if needed, more added to its diagonal.
    pub fn factorise(&self, ridge: impl Fn(usize) -> f64) -> DenseCholesky {
        let size = self.terms.len();
        let factorise_with = |extra_ridge: f64| {
            DenseCholesky::new(Mat::from_fn(size, size, |i, j| {
                self.information[(i, j)] + f64::from(i == j) * (ridge(i) + extra_ridge)
            }))
        };
        let extra_ridges = [0.0, 0.1, 1.0, 10.0, 1e3, 1e6];
        extra_ridges
            .into_iter()
            .find_map(factorise_with)
            .unwrap_or_else(|| {
                DenseCholesky::new(Mat::identity(size, size))
                    .expect("the identity is positive definite")
            })
    }

    /// A Newton step from `log_sds`, shortened by the factor `damping`, with the linear response of `coefficients`.
    pub fn take_step(&self, log_sds: &[f64], coefficients: &[f64], damping: f64) -> ScaleStep {
        let (mut log_sds, mut coefficients) = (log_sds.to_vec(), coefficients.to_vec());
        // The ridge bounds each step where the curvature vanishes, as it does toward sd = 0.
        let mut step = self.gradient.clone();
        self.factorise(|j| self.gradient[j].abs() * 0.5 / MAX_LOG_STEP)
            .solve(&mut step);
        for (&term, step) in self.terms.iter().zip(&mut step) {
            let target = log_sds[term] + damping * step.clamp(-MAX_LOG_STEP, MAX_LOG_STEP);
            *step = target.clamp(MIN_SD.ln(), MAX_SD.ln()) - log_sds[term];
            log_sds[term] += *step;
        }
        // The mean is nearly linear in the variance, not in its logarithm, as the variance falls.
        let response: Vec<f64> = step
            .iter()
            .map(|step| step.max((2.0 * step).exp_m1().min(0.0) / 2.0))
            .collect();
        for (coefficient, row) in coefficients
            .iter_mut()
            .zip(self.sensitivities.chunks(self.width))
        {
            *coefficient += dot(&row[..response.len()], &response);
        }
        ScaleStep {
            log_sds,
            coefficients,
            gain: dot(&step, &self.gradient).abs() / (2.0 * damping),
        }
    }
}
