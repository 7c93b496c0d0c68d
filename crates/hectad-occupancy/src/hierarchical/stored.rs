//! What a saved fit keeps of a hierarchical model, and predictions from it.

use hectad_data::Column;
use hectad_latent::Basis;
use serde::{Deserialize, Serialize};

use super::component::{Component, Shape};
use super::fit::HierarchicalFit;
use super::history::{Link, SitePredictor};
use super::logit_step::LogitStep;
use super::quadrature::Rule;
use super::specification::Target;
use crate::estimate::logistic;

/// Columns of the stored square root of the posterior covariance, when it is approximated by draws.
/// Standard errors then have a Monte Carlo error of 6%.
const DRAW_COUNT: usize = 128;
/// Up to this many coefficients the square root is exact.
const MAX_EXACT_DIMENSION: usize = 256;

/// One term of a logit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StoredTerm {
    pub name: String,
    pub link: Link,
    /// `None` for a term whose basis the caller supplies.
    pub component: Option<Component>,
    /// The prior sd of its coefficients; 0 for fixed effects.
    pub sd: f64,
    pub means: Vec<f64>,
    /// The rows, for these coefficients, of a square root of the posterior covariance.
    #[serde(with = "packed_floats")]
    pub covariance_root: Vec<f32>,
}

/// The posterior of every term of the logits.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StoredModel {
    pub terms: Vec<StoredTerm>,
    /// The number of columns of each term's `covariance_root`.
    pub root_width: usize,
    /// The variance that a site's own effect adds to each link's logit.
    pub site_variances: [f64; 4],
    /// The mean of what a site's own effects and its level of occupancy add to the logit of
    /// detection, over occupied sites. Their variance is in `site_variances`.
    #[serde(default)]
    pub detection_shift: f64,
}

/// Little-endian `f32` values as one Base64 string.
mod packed_floats {
    use hectad_data::base64_bytes;
    use serde::{Deserializer, Serializer};

    pub fn serialize<S: Serializer>(values: &[f32], serializer: S) -> Result<S::Ok, S::Error> {
        let bytes = Vec::from_iter(values.iter().flat_map(|value| value.to_le_bytes()));
        base64_bytes::serialize(&bytes, serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<f32>, D::Error> {
        let bytes = base64_bytes::deserialize(deserializer)?;
        Ok(bytes
            .as_chunks()
            .0
            .iter()
            .copied()
            .map(f32::from_le_bytes)
            .collect())
    }
}

/// A logit with its uncertainty.
#[derive(Debug, Clone, PartialEq)]
pub struct Logit {
    pub mean: f64,
    /// Its row of the square root of the posterior covariance.
    root: Vec<f32>,
    /// The prior variance of coefficients outside the fit, such as a new group's. It is part of the interval.
    unobserved_variance: f64,
    /// The mean and the variance among the sites that the probability is a mean over. These are not.
    population_mean: f64,
    population_variance: f64,
}

/// The mean of `logistic` over a normal distribution.
fn average_logistic(mean: f64, variance: f64) -> f64 {
    if variance == 0.0 {
        return logistic(mean);
    }
    let (rule, sd) = (Rule::get(1, 16), variance.sqrt());
    rule.weights
        .iter()
        .zip(&rule.coordinates[0])
        .map(|(weight, node)| weight * logistic(mean + sd * node))
        .sum()
}

impl Logit {
    pub fn compute_variance(&self) -> f64 {
        self.root
            .iter()
            .map(|&value| f64::from(value * value))
            .sum::<f64>()
            + self.unobserved_variance
    }

    /// The posterior mean of the probability, and the ends of its 95% interval.
    pub fn summarise(&self) -> [f64; 3] {
        let (mean, variance) = (self.mean + self.population_mean, self.compute_variance());
        let [lower, upper] = [-1.96, 1.96]
            .map(|z| average_logistic(mean + z * variance.sqrt(), self.population_variance));
        [
            average_logistic(mean, self.population_variance + variance).clamp(lower, upper),
            lower,
            upper,
        ]
    }

    /// The logit of occupancy one season later, to first order in the uncertainty.
    pub fn advance(&self, colonisation: &Self, extinction: &Self) -> Self {
        let inputs = [self, colonisation, extinction];
        let step = LogitStep::new(inputs.map(|logit| logit.mean));
        let compute_root_entry = |column: usize| {
            (inputs.iter().zip(step.slopes))
                .map(|(logit, slope)| slope * logit.root[column])
                .sum()
        };
        Self {
            mean: step.logit,
            root: (0..self.root.len()).map(compute_root_entry).collect(),
            unobserved_variance: step
                .combine_variances(inputs.map(|logit| logit.unobserved_variance)),
            population_mean: 0.0,
            population_variance: step
                .combine_variances(inputs.map(|logit| logit.population_variance)),
        }
    }
}

impl StoredModel {
    pub fn new(fit: &HierarchicalFit) -> Self {
        let (root, root_width) =
            fit.posterior
                .compute_covariance_root(&fit.design, MAX_EXACT_DIMENSION, DRAW_COUNT);
        let mut model = Self {
            terms: Vec::new(),
            root_width,
            site_variances: [0.0; 4],
            detection_shift: 0.0,
        };
        for (index, term) in fit.specification.terms.iter().enumerate() {
            let range = fit.design.get_range(index);
            let means = fit.posterior.mean[range.clone()].to_vec();
            let link = match term.target {
                Target::Logit(link) => link,
                Target::Site(SitePredictor::Trend) => Link::Occupancy,
                Target::Site(SitePredictor::Loading(link, _)) => {
                    model.site_variances[link as usize] += means[0].powi(2);
                    continue;
                }
                _ => continue,
            };
            model.terms.push(StoredTerm {
                name: term.name.clone(),
                link,
                component: term.component.clone(),
                sd: fit.posterior.scales[index].map_or(0.0, |scale| scale.sd),
                means,
                covariance_root: root[range.start * root_width..range.end * root_width]
                    .iter()
                    .map(|&value| value as f32)
                    .collect(),
            });
        }
        if fit
            .specification
            .has_target(Target::Site(SitePredictor::LevelLoading))
        {
            (
                model.detection_shift,
                model.site_variances[Link::Detection as usize],
            ) = fit.view().summarise_detection_offsets();
        }
        model
    }

    /// Whether the sizes agree, which those of an edited file may not.
    pub fn is_consistent(&self) -> bool {
        let is_consistent = |term: &StoredTerm| {
            let size = match term.component.as_ref().map(|component| &component.shape) {
                None => term.means.len(),
                Some(Shape::Constant) => 1,
                Some(Shape::Levels { levels, .. }) => levels.len(),
                Some(Shape::Spline { spline, .. }) => {
                    spline.size.max(hectad_latent::terms::Spline::MIN_SIZE)
                }
                Some(Shape::Lattice { lattice, .. }) if lattice.degree > 2 => return false,
                Some(Shape::Lattice { lattice, .. }) => lattice.nodes.len(),
            };
            term.means.len() == size && term.covariance_root.len() == size * self.root_width
        };
        self.terms.iter().all(is_consistent)
    }

    /// For each term of `link` that has a component, its basis at new rows. `get_column` supplies
    /// the variables, `season` included. A term that lacks one has no basis.
    pub fn evaluate_bases(
        &self,
        link: Link,
        row_count: usize,
        get_column: &dyn Fn(&str) -> Option<Column>,
    ) -> Vec<Option<Basis>> {
        let evaluate = |term: &StoredTerm| {
            term.component
                .as_ref()
                .filter(|_| term.link == link)?
                .evaluate(row_count, get_column)
        };
        self.terms.iter().map(evaluate).collect()
    }

    /// The logit of `link` in one row of `bases`, which has an item for each term. A grouping or a
    /// field without a basis is averaged over, and any other term without one is 0.
    pub fn compute_logit(&self, link: Link, bases: &[Option<Basis>], row: usize) -> Logit {
        let mut logit = Logit {
            mean: 0.0,
            root: vec![0.0; self.root_width],
            unobserved_variance: 0.0,
            population_mean: f64::from(link == Link::Detection) * self.detection_shift,
            population_variance: self.site_variances[link as usize],
        };
        for (term, basis) in self
            .terms
            .iter()
            .zip(bases)
            .filter(|(term, _)| term.link == link)
        {
            let Some(basis) = basis else {
                if let Some(Component {
                    shape: Shape::Levels { .. } | Shape::Lattice { .. },
                    multipliers,
                }) = &term.component
                {
                    logit.population_variance +=
                        f64::from(multipliers.is_empty()) * term.sd.powi(2);
                }
                continue;
            };
            logit.unobserved_variance += term.sd.powi(2) * basis.get_unobserved_weight(row);
            for (column, value) in basis.get_row(row) {
                logit.mean += value * term.means[column];
                let root = &term.covariance_root[column * self.root_width..];
                logit
                    .root
                    .iter_mut()
                    .zip(root)
                    .for_each(|(sum, entry)| *sum += value as f32 * entry);
            }
        }
        logit
    }

    /// The mean and the standard error of the sum of the terms called `name`, in one row of `bases`.
    pub fn compute_term_effect(
        &self,
        name: &str,
        bases: &[Option<Basis>],
        row: usize,
    ) -> Option<(f64, f64)> {
        let link = self.terms.iter().find(|term| term.name == name)?.link;
        let select = |(term, basis): (&StoredTerm, &Option<Basis>)| {
            basis
                .as_ref()
                .filter(|_| term.name == name)
                .map(|basis| basis.select_rows([row as u32]))
        };
        let logit = self.compute_logit(
            link,
            &Vec::from_iter(self.terms.iter().zip(bases).map(select)),
            0,
        );
        Some((logit.mean, logit.compute_variance().sqrt()))
    }
}
