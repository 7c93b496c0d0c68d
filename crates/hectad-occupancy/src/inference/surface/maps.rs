//! Maps from a surface.

use multiversion::multiversion;

use super::evaluation::{LogitVisitor, SquareLogit};
use super::logistic_normal::InverseLink;
use super::root::{CHUNK_WIDTH, RootChunk, compute_dot_product, iterate_entries};
use super::{OccupancySurface, SurfaceSites};
use crate::Result;

/// One season's values at each square. A square without a prediction has NaN.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct SeasonMap {
    /// The probability of occupancy, averaged over the square's own effect.
    pub occupancy: Vec<f32>,
    /// Its standard deviation.
    pub sd: Vec<f32>,
    /// `occupancy` minus that of the baseline season.
    pub change: Vec<f32>,
    /// Its standard deviation.
    pub change_sd: Vec<f32>,
    /// The part of the logit that squares share: fields, trends and covariates.
    pub logit_mean: Vec<f32>,
    /// Its standard deviation.
    pub logit_sd: Vec<f32>,
    /// The standard deviation of the rest of a square's logit, which is independent between squares.
    pub site_sd: f32,
}

/// The moments of a square's logit in one season. A square without a prediction has NaN.
#[derive(Clone, Copy)]
struct LogitMoments {
    mean: f32,
    variance: f32,
    /// With its logit in the first season that was asked for.
    covariance: f32,
    site_variance: f32,
}

/// Probabilities follow in a separate pass, in which no square waits for another's square roots.
struct MomentVisitor {
    /// By season and then by square.
    moments: Vec<Vec<LogitMoments>>,
    /// The current square's root in the first season. Empty if covariances are not needed.
    baseline_root: Vec<RootChunk>,
}

impl LogitVisitor for MomentVisitor {
    #[inline(always)]
    fn visit(&mut self, square: usize, season_index: usize, logit: &SquareLogit) {
        let variance = logit.compute_variance();
        if season_index == 0 && !self.baseline_root.is_empty() {
            self.baseline_root.copy_from_slice(&logit.root);
        }
        self.moments[season_index][square] = LogitMoments {
            mean: logit.mean,
            variance,
            covariance: match season_index {
                0 => variance,
                _ => compute_dot_product(&self.baseline_root, &logit.root),
            },
            site_variance: logit.site_variance,
        };
    }
}

/// Each square's probability, and its derivative in the logit.
#[multiversion(targets("x86_64+avx2+fma"))]
fn compute_probabilities(link: InverseLink, moments: &[LogitMoments]) -> Vec<[f32; 2]> {
    let mut probabilities = vec![[f32::NAN; 2]; moments.len()];
    for (probability, logit) in probabilities.iter_mut().zip(moments) {
        if !logit.mean.is_nan() {
            *probability = link.evaluate(logit.mean, logit.variance, logit.site_variance);
        }
    }
    probabilities
}

/// The sd of each square's probability by the three-point Gauss-Hermite rule, since a small
/// probability has a skewed posterior.
#[multiversion(targets("x86_64+avx2+fma"))]
fn compute_probability_sds(link: InverseLink, moments: &[LogitMoments]) -> Vec<f32> {
    let mut sds = vec![f32::NAN; moments.len()];
    for (sd, logit) in sds.iter_mut().zip(moments) {
        if !logit.mean.is_nan() {
            let (step, site_sd) = ((3.0 * logit.variance).sqrt(), logit.site_variance.sqrt());
            let centre = link.table.evaluate(logit.mean, site_sd)[0];
            let lower = link.table.evaluate(logit.mean - step, site_sd)[0] - centre;
            let upper = link.table.evaluate(logit.mean + step, site_sd)[0] - centre;
            *sd = (6.0 * (lower * lower + upper * upper) - (lower + upper).powi(2)).sqrt() / 6.0;
        }
    }
    sds
}

/// The squares' rows of the root, one after another.
impl LogitVisitor for Vec<RootChunk> {
    #[inline(always)]
    fn visit(&mut self, square: usize, _: usize, logit: &SquareLogit) {
        self[square * logit.root.len()..][..logit.root.len()].copy_from_slice(&logit.root);
    }
}

impl OccupancySurface {
    fn compute_moments(
        &self,
        sites: &SurfaceSites,
        seasons: &[i32],
        needs_covariances: bool,
    ) -> Result<Vec<Vec<LogitMoments>>> {
        let missing_moments = LogitMoments {
            mean: f32::NAN,
            variance: f32::NAN,
            covariance: f32::NAN,
            site_variance: f32::NAN,
        };
        let mut visitor = MomentVisitor {
            moments: Vec::from_iter(
                seasons
                    .iter()
                    .map(|_| vec![missing_moments; sites.table().rows()]),
            ),
            baseline_root: vec![
                RootChunk::default();
                self.count_chunks() * usize::from(needs_covariances)
            ],
        };
        self.visit_logits(sites, &sites.list_squares(), seasons, &mut visitor)?;
        Ok(visitor.moments)
    }

    /// [`SeasonMap::occupancy`] alone, for each of `seasons`, which must be in ascending order.
    pub fn predict_occupancy(
        &self,
        sites: &SurfaceSites,
        seasons: &[i32],
    ) -> Result<Vec<Vec<f32>>> {
        let compute_map = |moments: Vec<LogitMoments>| {
            let probabilities = compute_probabilities(InverseLink::new(self), &moments);
            Vec::from_iter(probabilities.iter().map(|[probability, _]| *probability))
        };
        Ok(Vec::from_iter(
            self.compute_moments(sites, seasons, false)?
                .into_iter()
                .map(compute_map),
        ))
    }

    /// The map of `season`, with its change from `baseline_season`, which must not be later.
    pub fn predict_change(
        &self,
        sites: &SurfaceSites,
        baseline_season: i32,
        season: i32,
    ) -> Result<SeasonMap> {
        let mut seasons = vec![baseline_season, season];
        seasons.dedup();
        let (link, moments) = (
            InverseLink::new(self),
            self.compute_moments(sites, &seasons, seasons.len() > 1)?,
        );
        let probabilities = Vec::from_iter(
            moments
                .iter()
                .map(|moments| compute_probabilities(link, moments)),
        );
        let (baseline_moments, moments) = (&moments[0], &moments[seasons.len() - 1]);
        let (baselines, probabilities) = (&probabilities[0], &probabilities[seasons.len() - 1]);
        let compute_change_sd = |square: usize| {
            let ([_, before], [_, after]) = (baselines[square], probabilities[square]);
            let LogitMoments {
                variance,
                covariance,
                ..
            } = moments[square];
            let variance = after * (after * variance - before * covariance)
                + before * (before * baseline_moments[square].variance - after * covariance);
            variance.abs().sqrt()
        };
        let changes =
            (probabilities.iter().zip(baselines)).map(|(after, before)| after[0] - before[0]);
        let mut site_variances = moments.iter().map(|logit| logit.site_variance);
        Ok(SeasonMap {
            occupancy: probabilities
                .iter()
                .map(|[probability, _]| *probability)
                .collect(),
            sd: compute_probability_sds(link, moments),
            change: changes.collect(),
            change_sd: (0..moments.len()).map(compute_change_sd).collect(),
            logit_mean: moments.iter().map(|logit| logit.mean).collect(),
            logit_sd: moments.iter().map(|logit| logit.variance.sqrt()).collect(),
            site_sd: site_variances
                .rfind(|variance| !variance.is_nan())
                .map_or(0.0, f32::sqrt),
        })
    }

    /// The map of one season.
    pub fn predict_season(&self, sites: &SurfaceSites, season: i32) -> Result<SeasonMap> {
        self.predict_change(sites, season, season)
    }

    /// A row-major matrix `R` with a row for each square, and its width. `R R'` is the posterior
    /// covariance of [`SeasonMap::logit_mean`]. A square without a prediction has zeros.
    pub fn compute_covariance_root(
        &self,
        sites: &SurfaceSites,
        season: i32,
    ) -> Result<(Vec<f32>, usize)> {
        let mut rows = vec![RootChunk::default(); sites.table().rows() * self.count_chunks()];
        self.visit_logits(sites, &sites.list_squares(), &[season], &mut rows)?;
        Ok((
            iterate_entries(&rows).collect(),
            self.count_chunks() * CHUNK_WIDTH,
        ))
    }
}
