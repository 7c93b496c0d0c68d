//! Changes, growth rates, draws and multi-species indicators from yearly occupancy.
//!
//! Each is a contrast of log occupancy. Since d ln(psi) = (1 - psi) d logit(psi), its variance
//! follows from the covariance of the logits by the delta method.

use nalgebra::{DMatrix, DVector};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand_distr::{Distribution, StandardNormal};

use super::result::{Fit, Series};
use crate::defaults::thresholds::MAX_WALD_STANDARD_ERROR;
use crate::estimate::{Z_95, logistic, logit};
use crate::{Error, Estimate, Result, message};

impl Series {
    fn find_season(&self, season: i32) -> Option<usize> {
        self.seasons.iter().position(|&label| label == season)
    }

    fn has_variance(&self, index: usize) -> bool {
        let variance = self.logit_covariance.get(index * (self.seasons.len() + 1));
        variance.is_some_and(|&variance| variance != 0.0)
    }

    /// A weighted sum of log occupancy over `terms`, each a season index and a weight, with its
    /// variance.
    fn compute_log_contrast(&self, terms: &[(usize, f64)]) -> Option<(f64, Option<f64>)> {
        let get_mean = |index: usize| {
            self.occupancy
                .get(index)?
                .estimate
                .filter(|&mean| mean > 0.0)
        };
        let (mut value, mut variance) = (0.0, Some(0.0));
        for &(i, weight) in terms {
            value += weight * get_mean(i)?.ln();
            for &(j, other_weight) in terms {
                let gradient_product =
                    weight * (1.0 - get_mean(i)?) * other_weight * (1.0 - get_mean(j)?);
                variance = variance
                    .zip(self.logit_covariance.get(i * self.seasons.len() + j))
                    .filter(|_| self.has_variance(i))
                    .map(|(sum, entry)| sum + gradient_product * entry);
            }
        }
        Some((value, variance))
    }

    fn estimate_relative_change(&self, from_index: usize, to_index: usize, power: f64) -> Estimate {
        let estimate = |(value, variance): (f64, Option<f64>)| {
            Estimate::from_wald(value, variance.map(|v| v.max(0.0).sqrt()), f64::exp_m1)
        };
        let delta_method = self
            .compute_log_contrast(&[(from_index, -power), (to_index, power)])
            .map_or_default(estimate);
        let limits = self
            .find_log_ratio_range(from_index, to_index)
            .filter(|_| delta_method.lower.is_some());
        let widen = |limits: [f64; 2]| {
            let [lower, upper] = limits.map(|limit| Some((power * limit).exp_m1()));
            delta_method.widen_to(Estimate {
                lower,
                upper,
                ..delta_method
            })
        };
        limits.map_or(delta_method, widen)
    }

    /// The range of the log ratio over the 95% ellipse of the two logits, if either is imprecise.
    /// The delta method is then too narrow, because the logarithm is nearly constant near 1 but
    /// steep below.
    fn find_log_ratio_range(&self, from_index: usize, to_index: usize) -> Option<[f64; 2]> {
        const DIRECTION_COUNT: u32 = 360;
        let get_covariance = |i: usize, j: usize| {
            self.logit_covariance
                .get(i * self.seasons.len() + j)
                .copied()
        };
        let (first_se, last_se) = (
            get_covariance(from_index, from_index)?.sqrt(),
            get_covariance(to_index, to_index)?.sqrt(),
        );
        if first_se.max(last_se) <= MAX_WALD_STANDARD_ERROR || first_se * last_se == 0.0 {
            return None;
        }
        let phase = (get_covariance(from_index, to_index)? / first_se / last_se)
            .clamp(-1.0, 1.0)
            .acos();
        let (first_logit, last_logit) = (
            logit(self.occupancy[from_index].estimate?),
            logit(self.occupancy[to_index].estimate?),
        );
        let compute_log_ratio = |direction: u32| {
            let angle = std::f64::consts::TAU * f64::from(direction) / f64::from(DIRECTION_COUNT);
            let perturb =
                |logit: f64, se: f64, angle: f64| logistic(logit + Z_95 * se * angle.cos()).ln();
            perturb(last_logit, last_se, angle - phase) - perturb(first_logit, first_se, angle)
        };
        let ratios = (0..DIRECTION_COUNT)
            .map(compute_log_ratio)
            .filter(|ratio| ratio.abs() < 700.0);
        Some([ratios.clone().reduce(f64::min)?, ratios.reduce(f64::max)?])
    }

    /// Occupancy in season `to` over that in season `from`, minus 1. Its interval is made on the
    /// logarithm of the ratio.
    pub fn change(&self, from_season: i32, to_season: i32) -> Result<Estimate> {
        let find_index =
            |season: i32| {
                let label = self.seasons.first().zip(self.seasons.last()).map(
                    |(first_season, last_season)| {
                        format!("; the seasons run from {first_season} to {last_season}")
                    },
                );
                self.find_season(season).ok_or_else(|| {
                    Error::Settings(message!(
                        "there is no estimate for season {season}{}",
                        label.unwrap_or_default()
                    ))
                })
            };
        Ok(self.estimate_relative_change(find_index(from_season)?, find_index(to_season)?, 1.0))
    }

    /// The last season over the first, minus 1, if there are several.
    pub fn overall_change(&self) -> Option<Estimate> {
        (self.seasons.len() > 1)
            .then(|| self.estimate_relative_change(0, self.seasons.len() - 1, 1.0))
    }

    /// The steady change each year that would lead from the first season's occupancy to the last's.
    pub fn growth_rate(&self) -> Estimate {
        match self.seasons[..] {
            [first_season, .., last_season] => self.estimate_relative_change(
                0,
                self.seasons.len() - 1,
                1.0 / f64::from(last_season - first_season),
            ),
            _ => Estimate::default(),
        }
    }

    /// Draws of the whole series from the normal approximation on the logit scale: one row for
    /// each draw. There are none if some season has no interval.
    pub fn draws(&self, draw_count: usize, seed: u64) -> Vec<Vec<f64>> {
        let seasons = self.seasons.len();
        let means: Option<Vec<f64>> = self
            .occupancy
            .iter()
            .map(|value| value.estimate.map(logit))
            .collect();
        let Some(means) =
            means.filter(|_| seasons > 0 && (0..seasons).all(|t| self.has_variance(t)))
        else {
            return Vec::new();
        };
        let eigen =
            DMatrix::from_row_slice(seasons, seasons, &self.logit_covariance).symmetric_eigen();
        let covariance_factor = eigen.eigenvectors
            * DMatrix::from_diagonal(&eigen.eigenvalues.map(|value| value.max(0.0).sqrt()));
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut draw = || {
            let noise = &covariance_factor
                * DVector::from_fn(seasons, |_, _| StandardNormal.sample(&mut rng));
            means
                .iter()
                .zip(&noise)
                .map(|(mean, noise): (_, &f64)| logistic(mean + noise))
                .collect()
        };
        (0..draw_count).map(|_| draw()).collect()
    }
}

impl Fit {
    /// Occupancy over all sites in the last season over that in the first, minus 1.
    pub fn change(&self) -> Option<Estimate> {
        self.trend
            .as_ref()?
            .regions
            .first()?
            .projected
            .overall_change()
    }
}

/// The geometric mean of species' occupancy, as 1 in the first season.
///
/// Each step is the mean over the species that have both of its seasons, so adding or removing a species
/// causes no discontinuity. The interval holds these species fixed and takes them to be independent.
pub fn indicator(species: &[&Series]) -> Option<Series> {
    let iter_all_seasons = || {
        species
            .iter()
            .flat_map(|series| series.seasons.iter().copied())
    };
    let seasons: Vec<i32> = (iter_all_seasons().min()?..=iter_all_seasons().max()?).collect();
    let mut weights: Vec<Vec<f64>> = species
        .iter()
        .map(|series| vec![0.0; series.seasons.len()])
        .collect();
    let mut occupancy = vec![Estimate::from_wald(0.0, Some(0.0), f64::exp)];
    for &season in &seasons[1..] {
        let compute_step = |(index, series): (usize, &&Series)| {
            let (from_index, to_index) =
                (series.find_season(season - 1)?, series.find_season(season)?);
            series
                .compute_log_contrast(&[(from_index, -1.0), (to_index, 1.0)])
                .map(|_| (index, from_index, to_index))
        };
        let steps: Vec<_> = species
            .iter()
            .enumerate()
            .filter_map(compute_step)
            .collect();
        for &(index, from_index, to_index) in &steps {
            weights[index][from_index] -= 1.0 / steps.len() as f64;
            weights[index][to_index] += 1.0 / steps.len() as f64;
        }
        let (mut value, mut variance) = (0.0, Some(0.0));
        for (series, weights) in species.iter().zip(&weights) {
            let terms: Vec<(usize, f64)> = weights
                .iter()
                .copied()
                .enumerate()
                .filter(|&(_, weight)| weight != 0.0)
                .collect();
            let (contrast, contrast_variance) = series.compute_log_contrast(&terms)?;
            value += contrast;
            variance = variance
                .zip(contrast_variance)
                .map(|(sum, contrast)| sum + contrast);
        }
        occupancy.push(if steps.is_empty() {
            Estimate::default()
        } else {
            Estimate::from_wald(value, variance.map(f64::sqrt), f64::exp)
        });
    }
    (seasons.len() > 1).then_some(Series {
        seasons,
        occupancy,
        logit_covariance: Vec::new(),
    })
}
