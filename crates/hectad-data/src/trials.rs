//! One species' detection trials: what every model is fitted to.

use std::sync::Arc;

use crate::{Error, Message, Result, Table, message};

/// The maximum number of seasons that a dynamic model may span.
const MAX_SEASONS: i64 = 300;

/// Every known site, visited or not, in an order that does not depend on the input's row order.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Sites {
    /// The sites' names.
    pub ids: Arc<Vec<String>>,
    /// One row for each site.
    pub covariates: Table,
    /// Site covariates that change between seasons.
    pub by_season: Option<SeasonCovariates>,
}

/// Site covariates with one row for each site and season, in any order.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct SeasonCovariates {
    /// Each row's index into [`Sites::ids`].
    pub site: Vec<u32>,
    /// Each row's season.
    pub season: Vec<i32>,
    /// The values.
    pub covariates: Table,
}

/// Where trials came from. The default formulas follow the columns, not this.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Source {
    /// A table of visits with outcomes.
    #[default]
    Visits,
    /// Presence-only lists, with the trial covariates `day` and `list_length`, the site covariate
    /// `site_richness` and, where explicit absences stand alone, the indicator `absence_only`.
    Lists,
    /// Complete checklists, with `day` and any of `duration_minutes`, `distance_km`, `observers`
    /// and `start_hour`.
    Checklists,
}

/// One species' trials, sorted by site, then season, then the order of the visits.
///
/// Formulas look for a name in `covariates`, then in the sites' tables, and last among those
/// derived here: `season`, `site` and the derived covariates.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Trials {
    /// The sites that `site` refers to.
    pub sites: Arc<Sites>,
    /// Each trial's index into [`Sites::ids`].
    pub site: Vec<u32>,
    /// Each trial's season; 1 throughout where the data name none.
    pub season: Vec<i32>,
    /// Whether each trial recorded the species.
    pub detected: Vec<bool>,
    /// One row for each trial. A column that is constant within sites can serve in `psi` too.
    pub covariates: Table,
    /// The site and season of each record on a visit that is no trial. They are not in the likelihood, but
    /// imply that their sites are occupied, which bounds every mean over sites.
    pub lone_records: Vec<(u32, i32)>,
    /// Whether each of `lone_records` is certain. Empty if none is.
    pub is_lone_record_certain: Vec<bool>,
    /// A first and a last season that a fit must reach, though the trials may not.
    pub span: Option<(i32, i32)>,
    /// Where the trials came from.
    pub source: Source,
}

impl Trials {
    /// The trial covariate that is 1 for a detection that cannot be false.
    pub const CERTAIN: &str = "certain";
    /// The covariate that is 1 on trials whose detections are all certain, 2 on those whose detections are
    /// all doubtful, and 3 where [`Trials::CERTAIN`] distinguishes them.
    pub const FALSE_POSITIVE_TYPE: &str = "fp_type";

    /// The trials of one season.
    pub fn of_season(&self, season: i32) -> Self {
        Self {
            span: None,
            ..self.filter(|_, label| label == season)
        }
    }

    /// The trials and lone records whose site and season satisfy `predicate`.
    pub fn filter(&self, predicate: impl Fn(u32, i32) -> bool) -> Self {
        let rows: Vec<u32> = (0..self.site.len() as u32)
            .filter(|&row| predicate(self.site[row as usize], self.season[row as usize]))
            .collect();
        let iter_indices = || rows.iter().map(|&row| row as usize);
        let mut lone_records = self.lone_records.clone();
        lone_records.retain(|&(site, season)| predicate(site, season));
        let certainties = self.lone_records.iter().zip(&self.is_lone_record_certain);
        Self {
            is_lone_record_certain: certainties
                .filter_map(|(&(site, season), &flag)| predicate(site, season).then_some(flag))
                .collect(),
            sites: self.sites.clone(),
            site: iter_indices().map(|row| self.site[row]).collect(),
            season: iter_indices().map(|row| self.season[row]).collect(),
            detected: iter_indices().map(|row| self.detected[row]).collect(),
            covariates: self.covariates.take(&rows),
            lone_records,
            span: self.span,
            source: self.source,
        }
    }

    /// Whether each trial is a detection that [`Trials::CERTAIN`] marks.
    /// `None` without that covariate.
    pub fn flag_certain_detections(&self) -> Option<Vec<bool>> {
        let values = self.covariates.get(Self::CERTAIN)?.numbers()?;
        let flags = self.detected.iter().zip(values);
        Some(Vec::from_iter(
            flags.map(|(&is_detected, &value)| is_detected & (value > 0.0)),
        ))
    }

    /// The number of sites with a trial or a lone record.
    pub fn count_sites(&self) -> usize {
        self.count_with_lone_records(self.site.iter().copied())
    }

    /// The number of sites with a detection or a lone record.
    pub fn count_detected_sites(&self) -> usize {
        let outcomes = self.site.iter().zip(&self.detected);
        self.count_with_lone_records(
            outcomes.filter_map(|(&site, &is_detected)| is_detected.then_some(site)),
        )
    }

    fn count_with_lone_records(&self, sites: impl Iterator<Item = u32>) -> usize {
        let lone_sites = self.lone_records.iter().map(|&(site, _)| site);
        foldhash::HashSet::from_iter(sites.chain(lone_sites)).len()
    }

    /// The first season and how many there are up to the last.
    pub fn season_span(&self) -> Result<(i32, usize)> {
        let rows = self.site.len();
        if rows == 0 {
            return Err(Error::Data("there are no visits to fit a model to".into()));
        }
        let (first_season, last_season) = find_min_max(&self.season);
        let (first_season, last_season) = self
            .span
            .map_or((first_season, last_season), |(min_season, max_season)| {
                (first_season.min(min_season), last_season.max(max_season))
            });
        let seasons = i64::from(last_season) - i64::from(first_season) + 1;
        if seasons > MAX_SEASONS {
            return Err(Error::Data(message!(
                "the seasons run from {first_season} to {last_season}, more than the limit of {MAX_SEASONS}; \
                 check the dates, or keep some seasons with {}",
                Message::option("season")
            )));
        }
        Ok((first_season, seasons.max(1) as usize))
    }

    /// Each trial's 1-based visit number within its site and season.
    pub fn number_visits(&self) -> Vec<f64> {
        let mut numbers = vec![1.0; self.site.len()];
        for row in 1..numbers.len() {
            if self.site[row] == self.site[row - 1] && self.season[row] == self.season[row - 1] {
                numbers[row] = numbers[row - 1] + 1.0;
            }
        }
        numbers
    }
}

#[multiversion::multiversion(targets = "simd")]
fn find_min_max(seasons: &[i32]) -> (i32, i32) {
    let (mut min, mut max) = (i32::MAX, i32::MIN);
    for &season in seasons {
        (min, max) = (min.min(season), max.max(season));
    }
    (min, max)
}
