//! Occupancy over a whole area: a compact form of a fit, evaluated at many squares and seasons.
//!
//! A square's logit is `b'x` for a sparse basis row `b` and coefficients `x ~ N(m, R R')`, so its row
//! of the covariance root is `b'R`. The root of a mean over squares is the mean of those rows, each
//! times the derivative of its probability (the delta method). No dense covariance is formed.

mod evaluation;
mod logistic_normal;
mod maps;
mod means;
mod root;
mod sites;
mod terms;

use serde::{Deserialize, Serialize};

pub use maps::SeasonMap;
pub use means::AreaMean;
pub use sites::SurfaceSites;

use super::latent_model::evaluate_fixed_effects;
use super::result::{Fit, PredictionModel};
use super::saved_predictor::SavedPredictor;
use crate::defaults::covariates::SITE_EFFORT;
use crate::defaults::derived::{DerivedColumn, derive_column};
use crate::defaults::latent_priors::name;
use crate::hierarchical::{Component, Link, Shape, StoredModel};
use crate::model::{FIXED_EFFECTS, OFFSET};
use crate::{Table, Trials};

/// Where a term's basis comes from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum TermBasis {
    FixedEffects,
    Offset,
    Component(Component),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct SurfaceTerm {
    basis: TermBasis,
    /// The prior sd of its coefficients; 0 for fixed effects.
    sd: f64,
    /// For each coefficient: its mean and a scale as little-endian `f32`, then its row of the
    /// covariance root as `i8` multiples of that scale, or as `f32`.
    #[serde(with = "hectad_data::base64_bytes")]
    coefficients: Vec<u8>,
    /// Whether the rows are `i8`.
    is_quantised: bool,
}

/// The logit of occupancy, colonisation or extinction.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct SurfacePredictor {
    saved: SavedPredictor,
    terms: Vec<SurfaceTerm>,
    /// The mean and variance of what a square adds to the logit by itself. Besides its random effect,
    /// that is the effect of covariates that describe recording, which unvisited squares lack.
    site_mean: f64,
    site_variance: f64,
}

/// What a fit says about occupancy at any position, in a form that is small to store and quick to evaluate.
///
/// ```
/// use hectad_occupancy::{Fit, SurfaceSites, Table, Trials};
///
/// fn map_transect(fit: &Fit, trials: &Trials) -> Option<Vec<f32>> {
///     let squares = Table::new(2).with("longitude", vec![14.0, 14.1]).with("latitude", vec![57.0, 57.0]);
///     let map = fit.build_surface(trials)?.predict_season(&SurfaceSites::new(squares), 2020);
///     Some(map.ok()?.occupancy)
/// }
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct OccupancySurface {
    /// Occupancy, then any colonisation and extinction.
    predictors: Vec<SurfacePredictor>,
    root_width: usize,
    first_season: i32,
    season_count: usize,
    /// Whether probabilities are posterior means. Otherwise they are maximum likelihood estimates.
    is_posterior: bool,
    /// Covariates of default terms, which are held to their range at the fitted sites.
    clamped_covariates: Vec<String>,
}

impl SurfaceTerm {
    const HEADER_BYTES: usize = 8;
    /// Terms this small are kept exactly: their priors may be wide, so that large entries cancel between terms.
    const MAX_EXACT_COEFFICIENTS: usize = 100;

    /// `root` is row-major, with a row for each of `means`.
    fn new(basis: TermBasis, sd: f64, means: &[f64], root: &[f32]) -> Self {
        let (mut coefficients, width) = (Vec::new(), root.len() / means.len().max(1));
        let is_quantised = means.len() > Self::MAX_EXACT_COEFFICIENTS && sd > 0.0;
        for (index, &mean) in means.iter().enumerate() {
            let row = &root[index * width..][..width];
            let scale = row.iter().fold(0.0, |max, value| value.abs().max(max)) / 127.0;
            coefficients.extend([mean as f32, scale].map(f32::to_le_bytes).as_flattened());
            match is_quantised {
                true => {
                    coefficients.extend(row.iter().map(|value| (value / scale).round() as i8 as u8))
                }
                false => coefficients.extend(row.iter().flat_map(|value| value.to_le_bytes())),
            }
        }
        Self {
            basis,
            sd,
            coefficients,
            is_quantised,
        }
    }

    /// Each coefficient's bytes, in a root with `width` columns.
    fn iterate_coefficients(&self, width: usize) -> std::slice::ChunksExact<'_, u8> {
        self.coefficients
            .chunks_exact(Self::HEADER_BYTES + width * if self.is_quantised { 1 } else { 4 })
    }

    /// The mean of coefficient `index`. Its row of a root with `width` columns is written to `root`.
    fn decode_coefficient(&self, index: usize, width: usize, root: &mut [f32]) -> Option<f32> {
        let (header, row) = self
            .iterate_coefficients(width)
            .nth(index)?
            .split_at(Self::HEADER_BYTES);
        let [mean, scale] = [0, 1].map(|field| f32::from_le_bytes(header.as_chunks().0[field]));
        match self.is_quantised {
            true => root
                .iter_mut()
                .zip(row)
                .for_each(|(entry, &step)| *entry = scale * f32::from(step as i8)),
            false => root
                .iter_mut()
                .zip(row.as_chunks().0)
                .for_each(|(entry, &bytes)| *entry = f32::from_le_bytes(bytes)),
        }
        Some(mean)
    }
}

impl SurfacePredictor {
    fn from_posterior(saved_predictor: &SavedPredictor, model: &StoredModel) -> Self {
        let link = saved_predictor.kind.to_link();
        let mut predictor = Self {
            saved: saved_predictor.clone(),
            terms: Vec::new(),
            site_mean: 0.0,
            site_variance: model.site_variances[link as usize],
        };
        for term in model.terms.iter().filter(|term| term.link == link) {
            let basis = match (term.name.as_str(), &term.component) {
                (FIXED_EFFECTS, _) => TermBasis::FixedEffects,
                (OFFSET, _) => TermBasis::Offset,
                (_, Some(component)) => TermBasis::Component(component.clone()),
                (term_name, None) => {
                    // Its covariate is standardised.
                    if term_name == name::FIRST_SEASON {
                        predictor.site_variance += term.means[0].powi(2);
                    }
                    continue;
                }
            };
            predictor.terms.push(SurfaceTerm::new(
                basis,
                term.sd,
                &term.means,
                &term.covariance_root,
            ));
        }
        predictor
    }

    /// The basis is the estimated logit and then its row of the root, so that covariates on a large
    /// scale lose nothing to rounding. `None` if a coefficient is not identified.
    fn from_maximum(saved_predictor: &SavedPredictor, model: &PredictionModel) -> Option<Self> {
        let is_in_null_space = |&index: &usize| {
            model
                .null_space
                .iter()
                .any(|direction| direction[index].abs() > 1e-4)
        };
        if saved_predictor
            .coefficient_indices
            .iter()
            .flatten()
            .any(is_in_null_space)
        {
            return None;
        }
        let width = model.covariance_factor.len();
        let means = Vec::from_iter((0..=width).map(|row| f64::from(row == 0)));
        let root =
            (0..=width).flat_map(|row| (1..=width).map(move |column| f32::from(row == column)));
        let mut orthonormal_columns = vec![model.coefficients.clone()];
        orthonormal_columns.extend_from_slice(&model.covariance_factor);
        Some(Self {
            saved: SavedPredictor {
                orthonormal_columns,
                ..saved_predictor.clone()
            },
            terms: vec![
                SurfaceTerm::new(TermBasis::FixedEffects, 0.0, &means, &Vec::from_iter(root)),
                SurfaceTerm::new(TermBasis::Offset, 0.0, &[1.0], &vec![0.0; width]),
            ],
            site_mean: 0.0,
            site_variance: saved_predictor
                .random_sd_index
                .map_or(0.0, |index| model.coefficients[index].powi(2)),
        })
    }

    /// Adds the moments, over the visited sites, of the effect of the covariates that describe recording.
    fn average_over_effort(
        &mut self,
        trials: &Trials,
        season: f64,
        root_width: usize,
    ) -> Option<()> {
        let term = self
            .terms
            .iter()
            .find(|term| term.basis == TermBasis::FixedEffects)?;
        let mut effort = Table::new(trials.sites.ids.len());
        for covariate_name in SITE_EFFORT {
            if self
                .saved
                .covariates
                .iter()
                .any(|covariate| covariate.name() == covariate_name)
            {
                match (
                    trials.sites.covariates.get(covariate_name),
                    derive_column(trials, covariate_name),
                ) {
                    (Some(column), _) => effort.insert(covariate_name, column.clone()),
                    (None, Some(DerivedColumn::Site(column))) => {
                        effort.insert(covariate_name, column)
                    }
                    _ => {}
                }
            }
        }
        let compute_logits = |table: &Table| {
            let columns =
                evaluate_fixed_effects(&self.saved, &self.saved.complete_table(table, season))
                    .ok()?;
            let mut logits = vec![0.0; table.rows()];
            for (index, column) in columns.iter().enumerate() {
                let mean = f64::from(term.decode_coefficient(index, root_width, &mut [])?);
                logits
                    .iter_mut()
                    .zip(column)
                    .for_each(|(logit, value)| *logit += mean * value);
            }
            Some(logits)
        };
        let typical_logit = compute_logits(&Table::new(1))?[0];
        let mut logits = compute_logits(&effort)?;
        logits.retain(|logit| logit.is_finite());
        logits.first()?;
        let mean = logits.iter().sum::<f64>() / logits.len() as f64;
        self.site_mean = mean - typical_logit;
        self.site_variance += logits
            .iter()
            .map(|logit| (logit - mean).powi(2))
            .sum::<f64>()
            / logits.len() as f64;
        Some(())
    }
}

impl Fit {
    /// The surface of this fit to `trials`. There is none without an estimate of the coefficients of
    /// occupancy, or if the seasons were fitted separately.
    pub fn build_surface(&self, trials: &Trials) -> Option<OccupancySurface> {
        let model = &self.prediction_model;
        if !model.season_fits.is_empty() || model.coefficients.is_empty() {
            return None;
        }
        let stored_model = model.latent.as_ref().map(|latent| latent.get_stored());
        let root_width = stored_model.map_or(model.covariance_factor.len(), |stored_model| {
            stored_model.root_width
        });
        let build_predictor = |saved_predictor: &SavedPredictor| {
            let mut predictor = match stored_model {
                Some(stored_model) => {
                    SurfacePredictor::from_posterior(saved_predictor, stored_model)
                }
                None => SurfacePredictor::from_maximum(saved_predictor, model)?,
            };
            predictor.average_over_effort(trials, f64::from(model.first_season), root_width);
            Some(predictor)
        };
        let links = [Link::Occupancy, Link::Colonisation, Link::Extinction];
        let find_saved = |link: Link| {
            model.predictors.iter().find(|saved_predictor| {
                saved_predictor.kind.is_state() && saved_predictor.kind.to_link() == link
            })
        };
        Some(OccupancySurface {
            predictors: links
                .into_iter()
                .filter_map(find_saved)
                .map(build_predictor)
                .collect::<Option<_>>()?,
            root_width,
            first_season: model.first_season,
            season_count: model.season_count,
            is_posterior: stored_model.is_some(),
            clamped_covariates: self.options.covariate.clone(),
        })
    }
}

impl OccupancySurface {
    /// The spacing in metres and the prior sd of each lattice of the spatial field in occupancy's level.
    pub fn list_field_scales(&self) -> Vec<(f64, f64)> {
        let get_scale = |term: &SurfaceTerm| match &term.basis {
            TermBasis::Component(Component {
                shape: Shape::Lattice { lattice, .. },
                multipliers,
            }) if multipliers.is_empty() => Some((lattice.spacing, term.sd)),
            _ => None,
        };
        (self.predictors.iter().take(1))
            .flat_map(|predictor| &predictor.terms)
            .filter_map(get_scale)
            .collect()
    }
}
