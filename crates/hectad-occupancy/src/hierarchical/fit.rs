//! A fitted hierarchical model.

use hectad_latent::{Design, FitSettings, ModifiedPosterior, Posterior, Prior};

use super::layout::Layout;
use super::specification::{Observations, Specification};
use super::start::initialise_detection;
use crate::defaults::latent_priors::INACTIVE_PRECISION;

/// A hierarchical occupancy model with its posterior.
#[derive(Debug)]
pub struct HierarchicalFit {
    pub specification: Specification,
    /// Its terms are those of `specification`, in order.
    pub design: Design,
    pub posterior: Posterior,
    pub(super) layout: Layout,
    pub(super) site_count: usize,
}

/// The posterior of a fit, or of a variant of its model.
#[derive(Debug, Clone, Copy)]
pub struct PosteriorView<'a> {
    pub fit: &'a HierarchicalFit,
    pub variant: Option<&'a ModifiedPosterior>,
}

/// A mean probability in each season.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct SeasonMeans {
    pub means: Vec<f64>,
    /// The covariance of their logits, row by row.
    pub logit_covariance: Vec<f64>,
}

impl HierarchicalFit {
    /// Fits the model. `None` if no finite posterior was found.
    pub fn new(
        observations: &Observations,
        specification: Specification,
        settings: &FitSettings,
    ) -> Option<Self> {
        let layout = Layout::new(observations, &specification);
        let terms: Vec<_> = specification
            .terms
            .iter()
            .map(|term| layout.lay_out_term(term))
            .collect();
        let design = Design::new(&layout.histories, &terms, vec![0.0; layout.get_row_count()]);
        let mut coefficients = design.get_initial_coefficients();
        initialise_detection(observations, &specification, &design, &mut coefficients);
        let posterior = hectad_latent::fit(&design, &layout.histories, settings, coefficients)?;
        Some(Self {
            specification,
            design,
            posterior,
            layout,
            site_count: observations.site_count,
        })
    }

    /// The posterior of the model as specified.
    pub fn view(&self) -> PosteriorView<'_> {
        PosteriorView {
            fit: self,
            variant: None,
        }
    }

    /// The model without the terms `removed`, and with the inactive terms `added` under normal
    /// priors of the given precision. Both hold indices of terms.
    pub fn fit_variant(
        &self,
        removed_terms: &[usize],
        added_terms: &[(usize, f64)],
    ) -> ModifiedPosterior {
        debug_assert!(
            added_terms
                .iter()
                .all(|&(term, _)| matches!(self.specification.terms[term].prior, Prior::Fixed(_)))
        );
        let removals = removed_terms.iter().map(|&term| (term, INACTIVE_PRECISION));
        let additions = added_terms
            .iter()
            .map(|&(term, precision)| (term, precision - INACTIVE_PRECISION));
        let list_coefficients = |(term, change)| {
            self.design
                .get_range(term)
                .map(move |index| (index, change))
        };
        let changes: Vec<_> = removals
            .chain(additions)
            .flat_map(list_coefficients)
            .collect();
        self.posterior
            .change_priors(&self.design, &self.layout.histories, &changes)
    }

    pub fn get_season_count(&self) -> usize {
        self.layout.histories.times.len()
    }
}

impl<'a> PosteriorView<'a> {
    /// The posterior mean of every coefficient.
    pub fn get_mean(&self) -> &'a [f64] {
        self.variant
            .map_or(&self.fit.posterior.mean, |variant| &variant.mean)
    }

    /// The covariance, row by row, of the linear functions of the coefficients with these `gradients`.
    pub fn compute_covariance(&self, gradients: &[Vec<f64>]) -> Vec<f64> {
        let mut covariance = self
            .fit
            .posterior
            .compute_covariance(&self.fit.design, gradients);
        if let Some(variant) = self.variant {
            variant.correct_covariance(gradients, &mut covariance);
        }
        covariance
    }

    /// The covariance, row by row, of the coefficients at `indices`.
    pub fn compute_coefficient_covariance(&self, indices: &[usize]) -> Vec<f64> {
        let create_unit_vector = |&index: &usize| {
            Vec::from_iter(
                (0..self.get_mean().len()).map(|other_index| f64::from(other_index == index)),
            )
        };
        self.compute_covariance(&Vec::from_iter(indices.iter().map(create_unit_vector)))
    }

    /// The coefficient vectors over which a sum over many sites is averaged.
    pub(super) fn list_samples(&self) -> Vec<Vec<f64>> {
        let (mean, deviations) = (self.get_mean(), &self.fit.posterior.deviations);
        let shift_mean = |deviation: &[f64], sign: f64| {
            mean.iter()
                .zip(deviation)
                .map(|(mean, deviation)| mean + sign * deviation)
                .collect()
        };
        if deviations.is_empty() {
            return vec![mean.to_vec()];
        }
        deviations
            .iter()
            .flat_map(|deviation| [shift_mean(deviation, 1.0), shift_mean(deviation, -1.0)])
            .collect()
    }

    /// Completes `means` from their gradients in the coefficients.
    pub(super) fn summarise_means(
        &self,
        means: Vec<f64>,
        mut gradients: Vec<Vec<f64>>,
    ) -> SeasonMeans {
        for (gradient, mean) in gradients.iter_mut().zip(&means) {
            gradient
                .iter_mut()
                .for_each(|value| *value /= mean * (1.0 - mean));
        }
        SeasonMeans {
            logit_covariance: self.compute_covariance(&gradients),
            means,
        }
    }
}
