//! The Gaussian approximation to the posterior of the coefficients.
//!
//! Covariances and draws include the uncertainty of the standard deviations, through the linear
//! response of the mean to them (Kass and Steffey 1989).

use std::sync::OnceLock;

use faer::{Mat, MatMut};
use serde::{Deserialize, Serialize};

use crate::dense::{DenseCholesky, add_product, add_scaled, dot};
use crate::draws::{draw_standard_normals, split_columns};
use crate::factor::{Factor, Solver};
use crate::information::Information;
use crate::objective::Objective;
use crate::reordered_factor::ReorderedFactor;
use crate::scales::{PriorPrecision, ScaleDerivatives};
use crate::{Design, Likelihood, Scale};

/// A term with no prior on its standard deviation and fewer degrees of freedom than this has none.
const MIN_EDF: f64 = 0.02;
/// The squared Newton decrement below which a variant's last step is taken without evaluating its end.
const VARIANT_TOLERANCE: f64 = 2.0;

/// A term's standard deviation.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct ScaleEstimate {
    /// The estimate, which may be 0.
    pub sd: f64,
    /// The standard error of its logarithm. `None` if it is fixed or 0.
    pub log_standard_error: Option<f64>,
    /// The term's effective degrees of freedom.
    pub edf: f64,
}

#[derive(Debug)]
pub(crate) enum Precision {
    Blocks(Box<(Information, Factor)>),
    Dense(ReorderedFactor),
}

/// A fitted latent Gaussian model. Its methods take the [`Design`] that it was fitted to.
#[derive(Debug)]
pub struct Posterior {
    /// The posterior mean of every coefficient.
    pub mean: Vec<f64>,
    /// For each term, its standard deviation; `None` for fixed effects.
    pub scales: Vec<Option<ScaleEstimate>>,
    /// Draws of the random effects about `mean`, given the other coefficients. Average a sum over
    /// many clusters at `mean` plus and minus each: the fit made such sums match the data.
    pub deviations: Vec<Vec<f64>>,
    /// Laplace's approximation to the log-likelihood with the random effects integrated out,
    /// including the log prior of the fixed effects. `None` under the variational approximation, whose
    /// bound is too rough to compare models by.
    pub log_marginal_likelihood: Option<f64>,
    /// Whether iteration stopped at a fixed point.
    pub is_converged: bool,
    pub(crate) log_sds: Vec<f64>,
    derivatives: ScaleDerivatives,
    scale_factor: DenseCholesky,
    precision: Precision,
    stationary_terms: OnceLock<StationaryTerms>,
}

type StationaryTerms = (Option<Vec<f64>>, Vec<f64>);

impl Posterior {
    pub(crate) fn new(
        design: &Design,
        mean: Vec<f64>,
        log_sds: &[f64],
        edfs: &[f64],
        derivatives: ScaleDerivatives,
        precision: Precision,
    ) -> Self {
        // The linear response holds only locally, so a flat log sd gets a standard error of at most 2.
        let scale_factor = derivatives.factorise(|_| 0.25);
        let covariance = derivatives.factorise(|_| 0.0).invert();
        let describe_scale = |term: usize| {
            let (sd, edf) = (log_sds[term].exp(), edfs[term]);
            let estimate = match design.priors[term].get_scale()? {
                Scale::Fixed(sd) => ScaleEstimate {
                    sd,
                    log_standard_error: None,
                    edf,
                },
                Scale::Estimated if edf < MIN_EDF => ScaleEstimate {
                    sd: 0.0,
                    log_standard_error: None,
                    edf: 0.0,
                },
                _ => {
                    let index = derivatives
                        .terms
                        .iter()
                        .position(|&other_term| other_term == term);
                    ScaleEstimate {
                        sd,
                        log_standard_error: index.map(|index| covariance[(index, index)].sqrt()),
                        edf,
                    }
                }
            };
            Some(estimate)
        };
        Self {
            mean,
            scales: (0..design.priors.len()).map(describe_scale).collect(),
            deviations: Vec::new(),
            log_marginal_likelihood: None,
            is_converged: false,
            log_sds: log_sds.to_vec(),
            derivatives,
            scale_factor,
            precision,
            stationary_terms: OnceLock::new(),
        }
    }

    fn solve(&self, design: &Design, vectors: &mut [f64], width: usize) {
        match &self.precision {
            Precision::Blocks(blocks) => Solver {
                design,
                information: &blocks.0,
                factor: &blocks.1,
            }
            .solve(vectors, width),
            Precision::Dense(factor) => factor.solve(vectors, width),
        }
    }

    /// The product of the posterior covariance and each of `vectors`, at fixed standard deviations.
    pub fn multiply_covariance(&self, design: &Design, vectors: &[Vec<f64>]) -> Vec<Vec<f64>> {
        let multiply_batch = |batch: &[Vec<f64>]| {
            let width = batch.len().next_multiple_of(4);
            let mut matrix = vec![0.0; self.mean.len() * width];
            for (column, vector) in batch.iter().enumerate() {
                matrix[column..]
                    .iter_mut()
                    .step_by(width)
                    .zip(vector)
                    .for_each(|(entry, value)| *entry = *value);
            }
            self.solve(design, &mut matrix, width);
            split_columns(&matrix, width).into_iter().take(batch.len())
        };
        vectors.chunks(16).flat_map(multiply_batch).collect()
    }

    /// The covariance, row by row, of the linear functions of the coefficients with these `gradients`.
    pub fn compute_covariance(&self, design: &Design, gradients: &[Vec<f64>]) -> Vec<f64> {
        let products = self.multiply_covariance(design, gradients);
        let ScaleDerivatives {
            terms,
            sensitivities,
            width,
            ..
        } = &self.derivatives;
        let compute_response = |gradient: &Vec<f64>| {
            let mut response = vec![0.0; *width];
            for (row, &value) in sensitivities
                .chunks(*width)
                .zip(gradient)
                .filter(|(_, value)| **value != 0.0)
            {
                add_scaled(&mut response, row, value);
            }
            response.truncate(terms.len());
            self.scale_factor
                .solve_lower(MatMut::from_column_major_slice_mut(
                    &mut response,
                    terms.len(),
                    1,
                ));
            response
        };
        let responses: Vec<Vec<f64>> = gradients.iter().map(compute_response).collect();
        let gradient_count = gradients.len();
        let mut covariance = vec![0.0; gradient_count * gradient_count];
        for (i, j) in (0..gradient_count).flat_map(|i| (0..=i).map(move |j| (i, j))) {
            let entry = dot(&gradients[i], &products[j]) + dot(&responses[i], &responses[j]);
            (
                covariance[i * gradient_count + j],
                covariance[j * gradient_count + i],
            ) = (entry, entry);
        }
        covariance
    }

    /// The covariance, row by row, of the log standard deviations of `terms`. It is 0 for those
    /// that are not estimated.
    pub fn compute_scale_covariance(&self, terms: &[usize]) -> Vec<f64> {
        let covariance = self.scale_factor.invert();
        let indices: Vec<_> = terms
            .iter()
            .map(|term| {
                self.derivatives
                    .terms
                    .iter()
                    .position(|other_term| other_term == term)
            })
            .collect();
        let pairs = indices
            .iter()
            .flat_map(|&i| indices.iter().map(move |&j| i.zip(j)));
        pairs
            .map(|pair| pair.map_or(0.0, |pair| covariance[pair]))
            .collect()
    }

    /// `count` draws of the coefficients minus their mean, row-major by coefficient.
    pub fn draw_deviations(&self, design: &Design, draw_count: usize, seed: u64) -> Vec<f64> {
        self.correlate(
            design,
            draw_standard_normals(
                (self.mean.len() + self.derivatives.terms.len()) * draw_count,
                seed,
            ),
            draw_count,
        )
    }

    /// A row-major matrix `R` with `R R'` the covariance, and its width. It is exact up to
    /// `max_exact_dimension` coefficients, and otherwise is made of `draw_count` draws.
    pub fn compute_covariance_root(
        &self,
        design: &Design,
        max_exact_dimension: usize,
        draw_count: usize,
    ) -> (Vec<f64>, usize) {
        if self.mean.len() > max_exact_dimension {
            let scale = (draw_count as f64).sqrt().recip();
            return (
                self.draw_deviations(design, draw_count, 4)
                    .into_iter()
                    .map(|value| value * scale)
                    .collect(),
                draw_count,
            );
        }
        let width = self.mean.len() + self.derivatives.terms.len();
        let identity = (0..width * width)
            .map(|entry| f64::from(entry / width == entry % width))
            .collect();
        (self.correlate(design, identity, width), width)
    }

    /// Maps uncorrelated `draws`, with a row for each coefficient and then for each estimated
    /// standard deviation, to deviations of the coefficients.
    fn correlate(&self, design: &Design, mut draws: Vec<f64>, draw_count: usize) -> Vec<f64> {
        let (dimension, scale_count) = (self.mean.len(), self.derivatives.terms.len());
        let mut scale_draws = Mat::from_fn(scale_count, draw_count, |i, j| {
            draws[(dimension + i) * draw_count + j]
        });
        draws.truncate(dimension * draw_count);
        match &self.precision {
            Precision::Blocks(blocks) => Solver {
                design,
                information: &blocks.0,
                factor: &blocks.1,
            }
            .correlate(&mut draws, draw_count),
            Precision::Dense(factor) => factor.correlate(&mut draws, draw_count),
        }
        self.scale_factor.solve_upper(scale_draws.as_mut());
        let sensitivities = faer::MatRef::from_row_major_slice(
            &self.derivatives.sensitivities,
            dimension,
            self.derivatives.width,
        );
        add_product(
            MatMut::from_row_major_slice_mut(&mut draws, dimension, draw_count),
            sensitivities.subcols(0, scale_count),
            scale_draws.as_ref(),
            1.0,
        );
        draws
    }

    /// One perturbation of the predictors, and the linear term under which the mean is then stationary.
    fn get_stationary_terms<L: Likelihood>(
        &self,
        design: &Design,
        likelihood: &L,
        prior: &PriorPrecision,
    ) -> &StationaryTerms {
        // `get_or_init` could deadlock, since the evaluation runs other tasks on this thread.
        if self.stationary_terms.get().is_none() {
            let perturbation = design
                .create_perturbations(&self.deviations)
                .into_iter()
                .next();
            let evaluation = Objective::new(design, likelihood, prior, perturbation.as_ref())
                .evaluate(&self.mean);
            let correction = evaluation.gradient.iter().map(|value| -value).collect();
            self.stationary_terms.set((perturbation, correction)).ok();
        }
        self.stationary_terms.wait()
    }

    /// The posterior after the prior precision of some dense coefficients changes by the given
    /// amounts, with the standard deviations held. A large increase removes a coefficient from the
    /// model; the opposite of a large precision adds it. The factorisation is reused.
    pub fn change_priors<L: Likelihood>(
        &self,
        design: &Design,
        likelihood: &L,
        changes: &[(usize, f64)],
    ) -> ModifiedPosterior {
        let create_unit_vector = |&(index, _): &(usize, f64)| {
            Vec::from_iter((0..self.mean.len()).map(|other_index| f64::from(other_index == index)))
        };
        let columns = self.multiply_covariance(
            design,
            &Vec::from_iter(changes.iter().map(create_unit_vector)),
        );
        let mut prior = PriorPrecision::new(design, &self.log_sds);
        let (perturbation, correction) = self.get_stationary_terms(design, likelihood, &prior);
        let mut modified_posterior = ModifiedPosterior {
            mean: self.mean.clone(),
            updates: Vec::new(),
        };
        for (mut column, &(index, change)) in columns.into_iter().zip(changes) {
            for (earlier_column, weight) in &modified_posterior.updates {
                add_scaled(&mut column, earlier_column, weight * earlier_column[index]);
            }
            // The Sherman-Morrison formula.
            let weight = -(change.recip() + column[index]).recip();
            let distance = modified_posterior.mean[index];
            add_scaled(&mut modified_posterior.mean, &column, weight * distance);
            modified_posterior.updates.push((column, weight));
            prior.diagonal[index] += change;
        }
        let objective = Objective {
            correction: correction.clone(),
            ..Objective::new(design, likelihood, &prior, perturbation.as_ref())
        };
        let evaluation = objective.evaluate(&modified_posterior.mean);
        let solve = |vector: &mut [f64]| {
            let projections: Vec<f64> = modified_posterior
                .updates
                .iter()
                .map(|(column, weight)| weight * dot(column, vector))
                .collect();
            self.solve(design, vector, 1);
            for ((column, _), projection) in modified_posterior.updates.iter().zip(projections) {
                add_scaled(vector, column, projection);
            }
        };
        objective.maximise(
            &mut modified_posterior.mean,
            evaluation,
            solve,
            20,
            VARIANT_TOLERANCE,
        );
        modified_posterior
    }
}

/// The result of [`Posterior::change_priors`].
#[derive(Debug, Clone)]
pub struct ModifiedPosterior {
    /// The posterior mean of every coefficient.
    pub mean: Vec<f64>,
    /// The covariance gains each weight times the outer product of its vector.
    updates: Vec<(Vec<f64>, f64)>,
}

impl ModifiedPosterior {
    /// Corrects the result of [`Posterior::compute_covariance`] for the same `gradients`.
    pub fn correct_covariance(&self, gradients: &[Vec<f64>], covariance: &mut [f64]) {
        for (column, weight) in &self.updates {
            let projections: Vec<f64> = gradients
                .iter()
                .map(|gradient| dot(gradient, column))
                .collect();
            for (row, projection) in covariance.chunks_mut(gradients.len()).zip(&projections) {
                add_scaled(row, &projections, weight * projection);
            }
        }
    }
}
