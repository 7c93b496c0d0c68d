//! The inputs of the dynamic likelihood: its linear predictors, and each site's history.

use std::ops::Range;

use nalgebra::DMatrix;

use crate::kernel::{Basis, Outcomes};

pub const TRIAL_BLOCK_COUNT: usize = 4;

/// One linear predictor of the dynamic model.
#[derive(Clone, Copy)]
pub struct PredictorBlock<'a> {
    pub basis: &'a Basis,
    /// Each season's effect for each parameter that follows those of `basis`. May have no rows.
    pub seasons: &'a DMatrix<f64>,
    /// The index of its first parameter.
    pub first_parameter: usize,
    /// Rows of `basis` for each site: 1, or one for each step. Only transitions use it.
    pub rows_per_site: usize,
}

/// The linear predictors and outcomes that all sites share.
#[derive(Clone, Copy)]
pub struct DynamicDesigns<'a> {
    pub seasons: usize,
    pub dimension: usize,
    pub initial: PredictorBlock<'a>,
    pub colonisation: PredictorBlock<'a>,
    pub extinction: PredictorBlock<'a>,
    /// The trials of detection, which every model has, and of late detection, false positives and
    /// certainty.
    pub trials: [Option<(PredictorBlock<'a>, Outcomes<'a>)>; TRIAL_BLOCK_COUNT],
    /// The index of the revisit test's offset. With it, the Hessian is not available.
    pub revisit_offset: Option<usize>,
    /// Adds a parameter for each season, at zero, that multiplies the weighted total of its
    /// occupied sites. The log-likelihood is that total's cumulant generating function: its
    /// gradient is the expected total, and its column of the Hessian has that expectation's
    /// gradient and covariance. The Hessian then has only those columns.
    pub occupancy_totals: bool,
}

/// A site in one season.
#[derive(Debug, Clone, Default)]
pub struct SeasonObservations {
    pub season_index: u32,
    /// Detection trials that precede the revisit test's offset.
    pub base_trials: Range<u32>,
    pub remaining_trials: Range<u32>,
    /// Its row among the late-detection trials, or none.
    pub late_detection: Range<u32>,
    pub known_occupied: bool,
    pub has_revisit_offset: bool,
    /// Further log-odds in favour of occupancy.
    pub log_odds_adjustment: f64,
}

/// A site's whole history.
#[derive(Debug, Clone)]
pub struct SiteHistory {
    pub site: u32,
    pub weight: f64,
    pub total_weight: f64,
    /// Its units among all that are given.
    pub units: Range<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TrialKind {
    Base,
    Remaining,
    LateDetection,
    /// The only kind that belongs to the unoccupied state.
    FalsePositive,
    Certainty,
}

impl TrialKind {
    pub const ALL: [Self; 5] = [
        Self::Base,
        Self::Remaining,
        Self::LateDetection,
        Self::FalsePositive,
        Self::Certainty,
    ];

    /// Its index into [`DynamicDesigns::trials`].
    #[inline(always)]
    pub fn get_block_index(self) -> usize {
        (self as usize).saturating_sub(1)
    }

    pub fn is_detection(self) -> bool {
        matches!(self, Self::Base | Self::Remaining)
    }
}

impl SeasonObservations {
    pub(super) fn select_rows(&self, kind: TrialKind) -> Range<u32> {
        match kind {
            TrialKind::Base => self.base_trials.clone(),
            TrialKind::FalsePositive if self.known_occupied => 0..0,
            TrialKind::Remaining | TrialKind::FalsePositive | TrialKind::Certainty => {
                self.remaining_trials.clone()
            }
            TrialKind::LateDetection => self.late_detection.clone(),
        }
    }
}
