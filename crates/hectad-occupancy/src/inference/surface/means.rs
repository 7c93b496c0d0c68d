//! Mean occupancy over an area and its regions, in every season.
//!
//! The last season's mean is a sum over every square. On a large area, the other seasons and all the
//! covariances come from a systematic sample of each region's squares, whose logit is shifted to
//! agree in the last season (a difference estimator; Särndal, Swensson and Wretman 1992).

use serde::{Deserialize, Serialize};

use super::evaluation::{LogitVisitor, SquareLogit};
use super::logistic_normal::InverseLink;
use super::root::{RootChunk, add_row, iterate_entries, scale_row};
use super::{OccupancySurface, SurfaceSites};
use crate::Result;
use crate::estimate::{logistic, logit};
use crate::hierarchical::SeasonMeans;
use crate::inference::Series;
use crate::inference::hierarchical_fit::build_series;

/// The squares that are sampled from the area. Their error is a small part of the posterior sd.
const SAMPLE_SIZE: usize = 4096;
/// The fewest that are sampled from a region.
const MIN_REGION_SAMPLE_SIZE: usize = 256;

/// Mean occupancy over some squares in every season.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct AreaMean {
    /// How many of the squares have a prediction.
    pub square_count: usize,
    /// The means. Empty if no square has a prediction.
    pub series: Series,
}

/// Sums over some squares in one season.
#[derive(Clone)]
struct OccupancySum {
    square_count: usize,
    occupancy: f64,
    root: Vec<RootChunk>,
}

impl OccupancySum {
    fn compute_mean(&self) -> f64 {
        (self.occupancy / self.square_count.max(1) as f64).clamp(1e-12, 1.0 - 1e-12)
    }

    /// Turns a sample's sums into those of `square_count` squares, with `shift` added to the logit of the mean.
    fn extrapolate(&mut self, square_count: usize, shift: f64) {
        let sample_mean = self.compute_mean();
        let mean = logistic(logit(sample_mean) + shift);
        let derivative = mean * (1.0 - mean) / (sample_mean * (1.0 - sample_mean));
        let expansion = square_count as f64 / self.square_count.max(1) as f64;
        scale_row(&mut self.root, (derivative * expansion) as f32);
        (self.square_count, self.occupancy) = (square_count, mean * square_count as f64);
    }
}

struct MeanVisitor<'a> {
    link: InverseLink,
    regions: &'a [usize],
    /// By region and then by season.
    sums: Vec<Vec<OccupancySum>>,
}

impl LogitVisitor for MeanVisitor<'_> {
    #[inline(always)]
    fn visit(&mut self, square: usize, season_index: usize, logit: &SquareLogit) {
        let [probability, derivative] =
            (self.link).evaluate(logit.mean, logit.compute_variance(), logit.site_variance);
        let sum = &mut self.sums[self.regions[square]][season_index];
        sum.square_count += 1;
        sum.occupancy += f64::from(probability);
        add_row(&mut sum.root, &logit.root, derivative);
    }
}

/// A sample of the squares in each region. Steps of the golden ratio avoid any period in their order.
fn sample_squares(regions: &[usize], region_count: usize) -> Vec<u32> {
    let mut sizes = vec![0usize; region_count];
    regions.iter().for_each(|&region| sizes[region] += 1);
    let mut phases = vec![0.0; region_count];
    let is_sampled = |&square: &u32| {
        let region = regions[square as usize];
        let rate = f64::max(
            SAMPLE_SIZE as f64 / regions.len() as f64,
            MIN_REGION_SAMPLE_SIZE as f64 / sizes[region] as f64,
        );
        phases[region] = f64::fract(phases[region] + std::f64::consts::GOLDEN_RATIO);
        phases[region] < rate
    };
    (0..regions.len() as u32).filter(is_sampled).collect()
}

fn summarise_sums(first_season: i32, sums: &[OccupancySum]) -> AreaMean {
    let square_count = sums.iter().map(|sum| sum.square_count).min().unwrap_or(0);
    if square_count == 0 {
        return AreaMean::default();
    }
    let means = Vec::from_iter(sums.iter().map(OccupancySum::compute_mean));
    let compute_logit_root = |(sum, mean): (&OccupancySum, &f64)| {
        let scale = (sum.square_count as f64 * mean * (1.0 - mean)).recip();
        Vec::from_iter(iterate_entries(&sum.root).map(|entry| scale * f64::from(entry)))
    };
    let roots = Vec::from_iter(sums.iter().zip(&means).map(compute_logit_root));
    let compute_row = |first_row: &Vec<f64>| {
        Vec::from_iter(roots.iter().map(|second_row| {
            first_row
                .iter()
                .zip(second_row)
                .map(|(a, b)| a * b)
                .sum::<f64>()
        }))
    };
    let logit_covariance = roots.iter().flat_map(compute_row).collect();
    AreaMean {
        square_count,
        series: build_series(
            first_season,
            SeasonMeans {
                means,
                logit_covariance,
            },
        ),
    }
}

impl OccupancySurface {
    /// The mean over all squares, and then over each of `region_count` regions. `region_codes` has
    /// each square's region; one with a larger code or with none counts only in the first mean.
    pub fn compute_means(
        &self,
        sites: &SurfaceSites,
        region_codes: &[u32],
        region_count: usize,
    ) -> Result<Vec<AreaMean>> {
        let find_region = |square: usize| {
            (region_codes.get(square)).map_or(region_count, |&code| region_count.min(code as usize))
        };
        let regions = Vec::from_iter((0..sites.table().rows()).map(find_region));
        let zero = OccupancySum {
            square_count: 0,
            occupancy: 0.0,
            root: vec![RootChunk::default(); self.count_chunks()],
        };
        let seasons = Vec::from_iter((self.first_season..).take(self.season_count));
        let mut visitor = MeanVisitor {
            link: InverseLink::new(self),
            regions: &regions,
            sums: vec![vec![zero.clone(); seasons.len()]; region_count + 1],
        };
        let sample = sample_squares(&regions, region_count + 1);
        self.visit_logits(sites, &sample, &seasons, &mut visitor)?;
        let (mut sums, earlier_count) = (visitor.sums, seasons.len() - 1);
        if sample.len() < regions.len() {
            let mut exact_sums = vec![zero.clone(); region_count + 1];
            let map = self
                .predict_occupancy(sites, &seasons[earlier_count..])?
                .swap_remove(0);
            for (&region, probability) in regions.iter().zip(map).filter(|pair| !pair.1.is_nan()) {
                exact_sums[region].square_count += 1;
                exact_sums[region].occupancy += f64::from(probability);
            }
            for (sums, exact_sum) in sums.iter_mut().zip(exact_sums) {
                let shift =
                    logit(exact_sum.compute_mean()) - logit(sums[earlier_count].compute_mean());
                for sum in &mut *sums {
                    // A region whose sample has no prediction has no mean.
                    sum.extrapolate(
                        exact_sum.square_count * usize::from(sum.square_count > 0),
                        shift,
                    );
                }
            }
        }
        let mut overall_means = vec![zero; self.season_count];
        for region in &sums {
            for (total, sum) in overall_means.iter_mut().zip(region) {
                total.square_count += sum.square_count;
                total.occupancy += sum.occupancy;
                add_row(&mut total.root, &sum.root, 1.0);
            }
        }
        let sets = std::iter::once(&overall_means).chain(&sums[..region_count]);
        Ok(sets
            .map(|sums| summarise_sums(self.first_season, sums))
            .collect())
    }
}
