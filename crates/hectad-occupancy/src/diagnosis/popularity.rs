//! A sensitivity check: the trend refitted with each site's number of visited seasons as a
//! covariate.

use super::hierarchical::estimate_adjusted_trend;
use super::result::PopularityCheck;
use super::revisit_test::maximise_from;
use crate::defaults::covariates::{SITE_INTEREST, SITE_POPULARITY};
use crate::defaults::derived::differs_between_sites;
use crate::defaults::thresholds::{MIN_CHANGE_RATIO, MIN_LEVEL_RATIO};
use crate::design::ModelData;
use crate::format::{format_change, format_percent};
use crate::inference::{MaximumLikelihoodFit, Population};
use crate::model::{ConditioningData, ModelSettings, OccupancyModel, Solution};
use crate::optimise::{Maximum, Termination};
use crate::predictor::Predictor;
use crate::{Estimate, Fit, Result, Series, Trials};

/// For a dynamic `fit`. `None` if all sites are equally popular, or either model has no estimate.
pub(super) fn check_popularity(trials: &Trials, fit: &Fit) -> Result<Option<PopularityCheck>> {
    if fit.prediction_model.latent.is_some() {
        let series = estimate_adjusted_trend(trials, fit)?.zip(fit.trend.as_ref());
        return Ok(series.and_then(|(adjusted_series, trend)| {
            compare_trends(&trend.regions[0].projected, adjusted_series)
        }));
    }
    let specification = fit.rebuild_specification(trials)?;
    if !differs_between_sites(trials, SITE_POPULARITY) {
        return Ok(None);
    }
    let mut adjusted_specification = specification.clone();
    for predictor in [
        Predictor::Occupancy,
        Predictor::Colonisation,
        Predictor::Extinction,
    ] {
        adjusted_specification
            .add_term(predictor, &format!("{SITE_POPULARITY} - {SITE_INTEREST}"))?;
    }
    let (data, adjusted_data) = (
        ModelData::from_options(trials, &fit.options, specification)?,
        ModelData::from_options(trials, &fit.options, adjusted_specification)?,
    );
    let (original_model, model) = (
        OccupancyModel::new(&data, ModelSettings::from_options(&fit.options)),
        OccupancyModel::new(&adjusted_data, ModelSettings::from_options(&fit.options)),
    );
    let (Some(point), Some(trend)) = (
        original_model.to_parameters(&fit.prediction_model.coefficients),
        &fit.trend,
    ) else {
        return Ok(None);
    };
    let information = nalgebra::DMatrix::identity(point.len(), point.len());
    let maximum = maximise_from(
        &model,
        (
            &original_model,
            &Maximum {
                point,
                value: 0.0,
                information,
                termination: Termination::Converged,
            },
        ),
    );
    let objective = model.build_objective(None);
    let solution = Solution::at_maximum(&objective, maximum);
    let all_sites = Population::new(&adjusted_data, &fit.options)?.all_sites;
    let mut series = MaximumLikelihoodFit::from_solution(&model, objective, solution)
        .estimate_series(&all_sites.sites, ConditioningData::Empty);
    series.constrain(&all_sites.recorded_proportions);
    Ok(compare_trends(&trend.regions[0].projected, series))
}

fn compare_trends(default: &Series, adjusted_series: Series) -> Option<PopularityCheck> {
    let span = (*default.seasons.first()?, *default.seasons.last()?);
    compare_trends_over(default, adjusted_series, span)
}

impl PopularityCheck {
    /// The same check against the `default` series, for the seasons of `period` alone.
    pub fn restrict_to_period(&self, default: &Series, period: (i32, i32)) -> Option<Self> {
        compare_trends_over(default, self.adjusted.clone(), period)
    }
}

fn compare_trends_over(
    default: &Series,
    adjusted_series: Series,
    (from, to): (i32, i32),
) -> Option<PopularityCheck> {
    let default_change = default.change(from, to).ok().filter(|_| from < to)?;
    let (default_estimate, adjusted_estimate) = (
        default_change.estimate?,
        adjusted_series.change(from, to).ok()?.estimate?,
    );
    let compute_mean = |series: &Series, get_value: fn(&Estimate) -> Option<f64>| {
        let values = (series.seasons.iter().zip(&series.occupancy))
            .filter(|(season, _)| (from..=to).contains(season))
            .map(|(_, occupancy)| get_value(occupancy));
        let values = values.collect::<Option<Vec<f64>>>()?;
        Some(values.iter().sum::<f64>() / values.len() as f64)
    };
    let (default_level, adjusted_level) = (
        compute_mean(default, |value| value.estimate)?,
        compute_mean(&adjusted_series, |value| value.estimate)?,
    );
    let exceeds_ratio = |a: f64, b: f64, ratio: f64| a > b * ratio || b > a * ratio;
    let is_outside = default_change
        .lower
        .is_some_and(|lower| adjusted_estimate < lower)
        || default_change
            .upper
            .is_some_and(|upper| adjusted_estimate > upper);
    let change_differs = is_outside
        && exceeds_ratio(
            1.0 + default_estimate,
            1.0 + adjusted_estimate,
            MIN_CHANGE_RATIO,
        );
    let is_level_within_interval = compute_mean(default, |value| value.lower)
        .zip(compute_mean(default, |value| value.upper))
        .is_some_and(|(lower, upper)| (lower..=upper).contains(&adjusted_level));
    let level_differs =
        !is_level_within_interval && exceeds_ratio(default_level, adjusted_level, MIN_LEVEL_RATIO);
    let figures = format!(
        "Allowing for how often each site is visited gives a change of {} (default {}) and a mean level of {} (default {}).",
        format_change(adjusted_estimate),
        format_change(default_estimate),
        format_percent(adjusted_level),
        format_percent(default_level)
    );
    let interpretation = match (change_differs, level_differs) {
        (true, _) => {
            "The two trends disagree. The default can be misled where a species favours much-visited sites, and the adjusted trend where people return to its known sites, so report both."
        }
        (false, true) => {
            "The two agree on the change but disagree on the level, as happens where a species' sites are visited more, or less, often than others. Trust the change more than the level."
        }
        (false, false)
            if exceeds_ratio(
                1.0 + default_estimate,
                1.0 + adjusted_estimate,
                MIN_LEVEL_RATIO,
            ) =>
        {
            "The default's interval holds both, so the change is too uncertain for them to be told apart."
        }
        (false, false) => "The two trends agree.",
    };
    Some(PopularityCheck {
        adjusted: adjusted_series,
        disagrees: change_differs || level_differs,
        statement: format!("{figures} {interpretation}"),
    })
}
