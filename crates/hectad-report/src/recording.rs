//! How recording differs between seasons, and what that means for a trend.

use serde::{Deserialize, Serialize};

use crate::format;

/// A shift in standard deviations that triggers a warning, by the usual rule for covariate balance.
const MIN_STANDARDISED_SHIFT: f64 = 0.25;
/// It must also exceed this many standard errors, since several variables are compared.
const MIN_SHIFT_STANDARD_ERRORS: f64 = 3.0;

/// An aspect of recording.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RecordingVariable {
    /// A covariate of the visited sites, or `COVARIATE=LEVEL` for the proportion at a level.
    SiteCovariate(String),
    /// The number of species on a visit.
    ListLength,
    /// The proportion of visits by recorders who were not active in the previous season.
    NewRecorders,
    /// The proportion of the study area that lies in a cell with a visit.
    AreaCoverage {
        /// The side of a cell.
        cell_metres: u32,
    },
}

impl RecordingVariable {
    /// Its name in tables.
    pub fn name(&self) -> &str {
        match self {
            Self::SiteCovariate(name) => name,
            Self::ListLength => "species_per_visit",
            Self::NewRecorders => "new_recorders",
            Self::AreaCoverage { .. } => "area_covered",
        }
    }

    pub(crate) fn describe(&self) -> String {
        match self {
            Self::SiteCovariate(name) => match name.split_once('=') {
                Some((covariate, level)) => {
                    format!("the share of visited sites whose {covariate} is {level}")
                }
                None => format!("the visited sites' mean {name}"),
            },
            Self::ListLength => "the mean number of species on a visit".into(),
            Self::AreaCoverage { cell_metres } => {
                format!(
                    "the share of the area in a {} cell with a visit",
                    format::format_distance(f64::from(*cell_metres))
                )
            }
            Self::NewRecorders => {
                "the share of visits by people who did not record the season before".into()
            }
        }
    }
}

/// A variable's mean in one season.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct SeasonMean {
    /// The season.
    pub season: i32,
    /// The mean over its visited sites, or over its visits.
    pub mean: f64,
    /// How many of those there are.
    pub count: usize,
}

/// One variable through the seasons.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RecordingMeasure {
    /// What is measured.
    pub variable: RecordingVariable,
    /// The mean over the study area, over all sites, or over all seasons.
    pub overall_mean: f64,
    /// The standard deviation over those.
    pub overall_sd: f64,
    /// Whether those are of the study area.
    #[serde(default)]
    pub is_against_area: bool,
    /// The seasons with a value, in order.
    pub seasons: Vec<SeasonMean>,
}

impl RecordingMeasure {
    /// The first and the last mean from season `from` to season `to`.
    pub(crate) fn find_first_and_last(
        &self,
        (from_season, to_season): (i32, i32),
    ) -> Option<[SeasonMean; 2]> {
        let mut means = self
            .seasons
            .iter()
            .filter(|mean| (from_season..=to_season).contains(&mean.season));
        Some([*means.clone().next()?, *means.next_back()?])
    }

    /// `value` as a percentage, or to at least a tenth of the variable's standard deviation.
    pub(crate) fn format_value(&self, value: f64) -> String {
        let is_proportion = match &self.variable {
            RecordingVariable::SiteCovariate(name) => name.contains('='),
            variable => *variable != RecordingVariable::ListLength,
        };
        if is_proportion {
            return format::format_percent(value);
        }
        format::format_decimal(
            value,
            (1.0 - self.overall_sd.log10()).ceil().clamp(0.0, 6.0) as usize,
        )
    }

    /// The mean over the visited sites of all seasons.
    pub(crate) fn compute_pooled_mean(&self) -> f64 {
        let total: f64 = self
            .seasons
            .iter()
            .map(|mean| mean.mean * mean.count as f64)
            .sum();
        total
            / self
                .seasons
                .iter()
                .map(|mean| mean.count as f64)
                .sum::<f64>()
    }

    /// A clause on how the visited sites differ from the study area, if that is both large and significant.
    pub(crate) fn describe_area_difference(&self) -> Option<String> {
        let (mean, site_count) = (
            self.compute_pooled_mean(),
            self.seasons.iter().map(|mean| mean.count).max()?,
        );
        let threshold =
            MIN_STANDARDISED_SHIFT.max(MIN_SHIFT_STANDARD_ERRORS / (site_count as f64).sqrt());
        (self.is_against_area && (mean - self.overall_mean).abs() > threshold * self.overall_sd)
            .then(|| {
                format!(
                    "{} is {}, against the area's {}",
                    self.variable.describe(),
                    self.format_value(mean),
                    self.format_value(self.overall_mean)
                )
            })
    }

    /// A clause on the shift over `period`, if it is both large and significant.
    pub(crate) fn describe_shift(&self, period: (i32, i32)) -> Option<String> {
        let [first_mean, last_mean] = self.find_first_and_last(period)?;
        let shift = (last_mean.mean - first_mean.mean).abs() / self.overall_sd;
        let standard_error = (1.0 / first_mean.count as f64 + 1.0 / last_mean.count as f64).sqrt();
        (shift > MIN_STANDARDISED_SHIFT.max(MIN_SHIFT_STANDARD_ERRORS * standard_error)).then(
            || {
                format!(
                    "{} went from {} in {} to {} in {}",
                    self.variable.describe(),
                    self.format_value(first_mean.mean),
                    first_mean.season,
                    self.format_value(last_mean.mean),
                    last_mean.season
                )
            },
        )
    }
}
