//! The estimated standard deviations and ranges of a fit's latent terms.

use hectad_latent::terms::{Lattice, summarise_field};

use super::component::Shape;
use super::fit::HierarchicalFit;
use super::history::SitePredictor;
use super::specification::Target;

/// A value with the ends of its 95% interval, which a fixed value or a zero lacks.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct PositiveEstimate {
    pub value: f64,
    pub interval: Option<[f64; 2]>,
}

impl PositiveEstimate {
    fn from_log_variance(value: f64, log_variance: f64) -> Self {
        let factor = (1.96 * log_variance.sqrt()).exp();
        Self {
            value,
            interval: (value > 0.0 && log_variance > 0.0)
                .then_some([value / factor, value * factor]),
        }
    }
}

/// The variability of one latent term.
#[derive(Debug, Clone, PartialEq)]
pub struct TermVariance {
    pub name: String,
    /// On the logit scale: of a group's effect, a walk's step, a smooth's departure from a line, or a field.
    pub sd: PositiveEstimate,
    /// For a field, the distance in metres at which its correlation falls to 0.1.
    pub range: Option<PositiveEstimate>,
    /// Effective degrees of freedom. A site's own effect, which is integrated by quadrature, has none.
    pub edf: Option<f64>,
}

impl HierarchicalFit {
    /// One item for each name among the terms that have a standard deviation.
    pub fn summarise_variances(&self) -> Vec<TermVariance> {
        let terms = &self.specification.terms;
        let indices = Vec::from_iter(0..terms.len());
        indices
            .chunk_by(|&a, &b| terms[a].name == terms[b].name)
            .filter_map(|indices| self.summarise_term(indices))
            .collect()
    }

    fn summarise_term(&self, indices: &[usize]) -> Option<TermVariance> {
        let first_term = &self.specification.terms[indices[0]];
        if let Target::Site(SitePredictor::Loading(..)) = first_term.target {
            let index = self.design.get_range(indices[0]).start;
            let (value, margin) = (
                self.posterior.mean[index].abs(),
                1.96 * self.view().compute_coefficient_covariance(&[index])[0].sqrt(),
            );
            let value = if value < 0.01 { 0.0 } else { value };
            let sd = PositiveEstimate {
                value,
                interval: (margin > 1e-3 && value > 0.0)
                    .then_some([(value - margin).max(0.0), value + margin]),
            };
            return Some(TermVariance {
                name: first_term.name.clone(),
                sd,
                range: None,
                edf: None,
            });
        }
        let scaled_indices: Vec<usize> = indices
            .iter()
            .copied()
            .filter(|&index| self.posterior.scales[index].is_some())
            .collect();
        let sds: Vec<f64> = scaled_indices
            .iter()
            .filter_map(|&index| Some(self.posterior.scales[index]?.sd))
            .collect();
        let get_edf = |&index: &usize| {
            self.posterior.scales[index]
                .map_or(self.design.get_range(index).len() as f64, |scale| scale.edf)
        };
        let get_lattice =
            |&index: &usize| match &self.specification.terms[index].component.as_ref()?.shape {
                Shape::Lattice { lattice, .. } => Some(lattice),
                _ => None,
            };
        let lattices: Vec<&Lattice> = scaled_indices.iter().filter_map(get_lattice).collect();
        let covariance = self.posterior.compute_scale_covariance(&scaled_indices);
        // The delta method in the log sds, with numerical derivatives.
        let estimate = |function: &dyn Fn(&[f64]) -> f64| {
            const STEP: f64 = 0.01;
            let differentiate = |j: usize| {
                let shifted_sds = Vec::from_iter(
                    sds.iter()
                        .enumerate()
                        .map(|(k, sd)| sd * (STEP * f64::from(j == k)).exp()),
                );
                (function(&shifted_sds) / function(&sds)).ln() / STEP
            };
            let gradient: Vec<f64> = (0..sds.len()).map(differentiate).collect();
            let variance = covariance.iter().enumerate().map(|(entry, value)| {
                value * gradient[entry / sds.len()] * gradient[entry % sds.len()]
            });
            PositiveEstimate::from_log_variance(function(&sds), variance.sum())
        };
        let compute_range = |sds: &[f64]| {
            summarise_field(&Vec::from_iter(
                lattices.iter().copied().zip(sds.iter().copied()),
            ))
            .1
        };
        let sd = (!sds.is_empty())
            .then(|| estimate(&|sds| sds.iter().map(|sd| sd * sd).sum::<f64>().sqrt()))?;
        let range = (!lattices.is_empty() && sd.value > 0.0).then(|| estimate(&compute_range));
        Some(TermVariance {
            name: first_term.name.clone(),
            sd,
            range,
            edf: Some(indices.iter().map(get_edf).sum()),
        })
    }
}
