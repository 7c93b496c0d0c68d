//! The lower bound that the records put on the occupancy of a set of sites.
//!
//! A site with a record is occupied, whether or not the likelihood read that record. So the
//! occupancy of a set of sites is at least r, the weighted proportion of them with a record. For a
//! model's estimate m with the interval (l, u):
//!
//! - if m >= r, the interval becomes (max(l, r), u);
//! - if m < r, the estimate is r, the constrained maximum, and the interval is
//!   (r, 1 - (1 - u)(1 - r)/(1 - m)). It moves up with the estimate, because truncation alone
//!   would narrow it as the fit gets worse (Mandelkern and Schultz 2000);
//! - if u is below the lower 95% Wilson limit of r, the records reject the fit, and there is no estimate.

use super::result::Series;
use crate::Estimate;
use crate::defaults::thresholds::MIN_NOTED_INCREASE;
use crate::estimate::Z_95;

/// The weighted proportion of a set of sites that have a record in one season.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct RecordedProportion {
    pub proportion: f64,
    /// Kish's effective number of sites: their count, if the weights are equal.
    pub effective_site_count: f64,
}

impl RecordedProportion {
    fn compute_wilson_lower_limit(self) -> f64 {
        let (r, k) = (self.proportion, Z_95 * Z_95 / self.effective_site_count);
        (r + k / 2.0 - (k * r * (1.0 - r) + k * k / 4.0).sqrt()) / (1.0 + k)
    }

    /// `occupancy`, made consistent with the records.
    pub fn constrain(self, occupancy: Estimate) -> Estimate {
        let bound = self.proportion;
        let Some(estimate) = occupancy.estimate else {
            return occupancy;
        };
        if estimate == 1.0 && bound == 1.0 {
            // The fit agrees with the records, and its one-sided interval is all that it adds.
            occupancy
        } else if estimate >= bound {
            Estimate {
                lower: occupancy.lower.map(|lower| lower.max(bound)),
                ..occupancy
            }
        } else if occupancy.upper.unwrap_or(estimate) < self.compute_wilson_lower_limit() {
            Estimate::default()
        } else {
            let shift_limit = |upper: f64| 1.0 - (1.0 - upper) * (1.0 - bound) / (1.0 - estimate);
            Estimate {
                estimate: Some(bound),
                lower: occupancy.lower.and(Some(bound)),
                upper: occupancy.upper.map(|upper| shift_limit(upper).max(bound)),
            }
        }
    }
}

/// The seasons in which a series was raised to its bound, and those that lost their estimate.
#[derive(Default)]
pub(crate) struct ConstrainedSeasons {
    pub raised_seasons: Vec<String>,
    pub rejected_seasons: Vec<String>,
}

impl Series {
    /// Constrains each season's estimate by that season's element of `bounds`.
    pub(crate) fn constrain(&mut self, bounds: &[RecordedProportion]) -> ConstrainedSeasons {
        let mut seasons = ConstrainedSeasons::default();
        for ((occupancy, bound), season) in self.occupancy.iter_mut().zip(bounds).zip(&self.seasons)
        {
            let Some(original_estimate) = occupancy.estimate else {
                continue;
            };
            *occupancy = bound.constrain(*occupancy);
            match occupancy.estimate {
                None => seasons.rejected_seasons.push(season.to_string()),
                Some(raised_estimate)
                    if raised_estimate - original_estimate > MIN_NOTED_INCREASE =>
                {
                    seasons.raised_seasons.push(season.to_string())
                }
                Some(_) => {}
            }
        }
        seasons
    }
}
