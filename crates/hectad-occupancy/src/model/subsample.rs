//! A stratified subsample of the sites, on which many initial values can be tried cheaply.

use nalgebra::DMatrix;

use super::occupancy_model::{OccupancyModel, PenalisedLogLikelihood};
use crate::optimise::{DerivativeOrder, Derivatives, Objective};

/// Sites in each stratum, for a dynamic model. Its season effects have priors, and need no more.
const DYNAMIC_STRATUM_SIZE: usize = 256;
/// The sites for each site in a stratum of the intermediate subsample.
const INTERMEDIATE_STRATUM_DIVISOR: usize = 50;

/// The objective, over systematic samples of the sites with and without detections.
pub struct StratifiedSubsample<'a> {
    objective: PenalisedLogLikelihood<'a>,
    /// A subsample can lack the data that keep an estimate finite, so it has a ridge penalty.
    ridge: DMatrix<f64>,
    /// The number of sites that each sampled site represents.
    pub expansion_factor: f64,
}

impl<'a> StratifiedSubsample<'a> {
    /// The subsample for trying initial values. `None` where it would save too little.
    pub fn new(model: &'a OccupancyModel) -> Option<Self> {
        let (frame, dimension) = (&model.data.frame, model.dimension);
        let site_count = frame.visited_site_count();
        let (stratum_size, min_site_count) = if frame.is_dynamic() {
            (DYNAMIC_STRATUM_SIZE, 3 * DYNAMIC_STRATUM_SIZE)
        } else {
            let stratum_size = (10 * dimension).max(96);
            (stratum_size, 6 * stratum_size)
        };
        if site_count < min_site_count || !(frame.is_dynamic() || model.has_covariates()) {
            return None;
        }
        Some(Self::with_stratum_size(model, stratum_size))
    }

    /// A larger subsample, whose maximum is a Newton step nearer to that of all sites. `None` where
    /// it would cost more than that step.
    pub fn new_intermediate(model: &'a OccupancyModel) -> Option<Self> {
        let frame = &model.data.frame;
        let stratum_size = frame.visited_site_count() / INTERMEDIATE_STRATUM_DIVISOR;
        (!frame.is_dynamic() && stratum_size >= 100 * model.dimension)
            .then(|| Self::with_stratum_size(model, stratum_size))
    }

    fn with_stratum_size(model: &'a OccupancyModel, stratum_size: usize) -> Self {
        let (frame, dimension) = (&model.data.frame, model.dimension);
        let site_count = frame.visited_site_count();
        let (mut strata, mut sizes) = ([vec![0; site_count], vec![0; site_count]], [0; 2]);
        for (site, &has_detection) in frame.site_has_detection.iter().enumerate() {
            let stratum = usize::from(has_detection);
            strata[stratum][sizes[stratum]] = site as u32;
            sizes[stratum] += 1;
        }
        let mut selected_units = Vec::new();
        for (members, size) in strata.iter().zip(sizes) {
            let sample_size = stratum_size.min(size);
            let select = |rank: usize| {
                (
                    members[rank * size / sample_size] as usize,
                    size as f64 / sample_size as f64,
                )
            };
            selected_units.extend((0..sample_size).map(select));
        }
        selected_units.sort_unstable_by_key(|&(site, _)| site);
        let expansion_factor = site_count as f64 / selected_units.len() as f64;
        let mut ridge = DMatrix::identity(dimension, dimension) * expansion_factor / 50.0;
        if let Some(penalty) = &model.penalty {
            ridge += penalty * (expansion_factor - 1.0).min(3.0);
        }
        Self {
            objective: model.build_objective(Some(&selected_units)),
            ridge,
            expansion_factor,
        }
    }
}

impl Objective for StratifiedSubsample<'_> {
    fn evaluate(&self, point: &[f64], order: DerivativeOrder) -> Derivatives {
        self.objective
            .evaluate(point, order)
            .subtract_quadratic(point, &self.ridge)
    }
}
