//! Accessors of a report that the page and the figures share.

use hectad_stats::{Estimate, Fit, Model, ModelEstimate, PopularityCheck, Series, Status};

use crate::labels::{self, Direction, RevisitVerdict};
use crate::{Indicator, Report, Species, format};

impl Report {
    /// The first and last seasons, if there are several.
    pub(crate) fn season_range(&self) -> Option<(i32, i32)> {
        let (first_season, last_season) =
            (self.coverage.first()?.season, self.coverage.last()?.season);
        (first_season < last_season).then_some((first_season, last_season))
    }

    /// The seasons between which changes are given.
    pub(crate) fn change_period(&self) -> Option<(i32, i32)> {
        self.compared.or(self.season_range())
    }

    /// The change in a series between those seasons.
    pub(crate) fn compute_change(&self, series: &Series) -> Option<Estimate> {
        let (from_season, to_season) = self.change_period()?;
        let change = series.change(from_season, to_season).ok();
        change.filter(|change| change.estimate.is_some())
    }

    /// The last season, unless it is the mere number that a table without seasons gets.
    fn last_season(&self) -> Option<i32> {
        let last_season = self.coverage.last()?.season;
        (last_season > 1 || self.season_range().is_some()).then_some(last_season)
    }

    /// "2020" or "2010–2020".
    pub(crate) fn period(&self) -> Option<String> {
        match self.season_range() {
            Some((first_season, last_season)) => Some(format!("{first_season}–{last_season}")),
            None => self.last_season().map(|season| season.to_string()),
        }
    }

    /// " in 2020", or nothing.
    pub(crate) fn format_last_season_suffix(&self) -> String {
        match self.last_season() {
            Some(year @ 1000..) => format!(" in {year}"),
            Some(number) => format!(" in season {number}"),
            None => String::new(),
        }
    }

    /// " in a year", or nothing for one season.
    pub(crate) fn format_per_season_suffix(&self) -> String {
        self.season_range()
            .map_or_default(|_| format!(" in a {}", self.season_noun()))
    }

    pub(crate) fn season_noun(&self) -> &'static str {
        if self.season_start == Some((1, 1)) {
            "year"
        } else {
            "season"
        }
    }

    /// What a site in a season is called.
    pub(crate) fn unit_noun(&self) -> &'static str {
        labels::get_unit_noun(self.season_range().is_some())
    }

    /// The fits whose estimates are shown.
    pub(crate) fn iter_displayed_fits(&self) -> impl Iterator<Item = &Fit> {
        self.species.iter().filter_map(Species::displayed_fit)
    }

    /// The model behind the estimates.
    pub(crate) fn model(&self) -> Option<Model> {
        self.iter_displayed_fits().next().map(|fit| fit.model)
    }

    /// Each species' name in files and links.
    pub(crate) fn slugs(&self) -> Vec<String> {
        format::generate_slugs(self.species.iter().map(|species| species.name.as_str()))
    }
}

impl Indicator {
    /// The change since the first season, when the index is exactly 1.
    pub(crate) fn change(&self) -> Option<Estimate> {
        let last_estimate = self.series.occupancy.last()?;
        let to_change = |index: Option<f64>| index.map(|index| index - 1.0);
        Some(Estimate {
            estimate: Some(to_change(last_estimate.estimate)?),
            lower: to_change(last_estimate.lower),
            upper: to_change(last_estimate.upper),
        })
    }
}

impl Species {
    /// The fit, if its estimate may be shown.
    pub(crate) fn displayed_fit(&self) -> Option<&Fit> {
        let is_displayed =
            |fit: &&Fit| self.no_estimate.is_none() && fit.occupancy.estimate.is_some();
        self.fit.as_ref().filter(is_displayed)
    }

    /// Why there is no estimate.
    pub(crate) fn describe_missing_estimate(&self) -> String {
        let get_first_note = || Some(self.fit.as_ref()?.notes.first()?.as_str());
        let reason = self.no_estimate.as_deref().or_else(get_first_note);
        format::format_sentence(reason.unwrap_or("the records do not support one"))
    }

    /// Whether the estimate has an interval narrow enough to be informative.
    pub(crate) fn is_precise(&self) -> bool {
        (self.displayed_fit()).is_some_and(|fit| labels::is_precise(&fit.occupancy))
    }

    /// The yearly index over all sites.
    pub(crate) fn series(&self) -> Option<&Series> {
        let overall_series = &self
            .displayed_fit()?
            .trend
            .as_ref()?
            .regions
            .first()?
            .projected;
        (overall_series.seasons.len() > 1).then_some(overall_series)
    }

    pub(crate) fn change(&self, report: &Report) -> Option<Estimate> {
        report.compute_change(self.series()?)
    }

    pub(crate) fn popularity_check(&self) -> Option<&PopularityCheck> {
        self.diagnosis.as_ref()?.popularity.as_ref()
    }

    /// Whether the trend or its level is another once sites' popularity is allowed for.
    pub(crate) fn is_trend_disputed(&self) -> bool {
        self.popularity_check().is_some_and(|check| check.disagrees)
    }

    /// Whether adjusting for popularity preserves the direction of the change.
    pub(crate) fn is_direction_confirmed(&self, report: &Report) -> bool {
        let adjusted_change = self
            .popularity_check()
            .and_then(|check| report.compute_change(&check.adjusted));
        !self.is_trend_disputed()
            || adjusted_change.as_ref().map(Direction::from_change)
                == self.change(report).as_ref().map(Direction::from_change)
    }

    pub(crate) fn revisit_verdict(&self) -> Option<RevisitVerdict> {
        self.diagnosis.as_ref().map(RevisitVerdict::from_diagnosis)
    }

    /// Each model's estimate: the diagnosis's, or else the two that every fit has.
    pub(crate) fn model_estimates(&self) -> Vec<ModelEstimate> {
        let diagnosed_warning = self
            .diagnosis
            .as_ref()
            .map(|diagnosis| &diagnosis.estimates);
        let mut estimates = diagnosed_warning.cloned().unwrap_or_default();
        if let Some(fit) = self.displayed_fit() {
            let fit_estimates = [
                (fit.model, fit.occupancy),
                (Model::Conditional, fit.conditional_occupancy),
            ];
            for (model, occupancy) in fit_estimates {
                if estimates.iter().all(|estimate| estimate.model != model) {
                    let status = if model == fit.model {
                        fit.status
                    } else {
                        Status::Interior
                    };
                    estimates.push(ModelEstimate {
                        model,
                        status,
                        occupancy,
                        change: None,
                    });
                }
            }
        }
        estimates
    }
}
