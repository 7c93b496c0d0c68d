//! Separate single-season fits, joined into a trend for comparison with the dynamic model.

use rayon::prelude::*;

use super::result::{Coefficient, Fit, PredictionModel, RegionTrend, Series, Status, Trend};
use crate::design::ModelFrame;
use crate::note::Note;
use crate::{Error, Estimate, FitOptions, Result, Trials, message};

/// Independent estimates, each with the variance of its logit, as one series.
fn join_seasons(seasons: &[i32], value: impl Fn(i32) -> Option<(Estimate, Option<f64>)>) -> Series {
    let (occupancy, variances): (Vec<Estimate>, Vec<Option<f64>>) = seasons
        .iter()
        .map(|&season| value(season).unwrap_or_default())
        .unzip();
    let has_covariance = variances.iter().any(Option::is_some);
    let get_entry = |index: usize| {
        variances[index / seasons.len()]
            .filter(|_| index.is_multiple_of(seasons.len() + 1))
            .unwrap_or(0.0)
    };
    let logit_covariance = (0..if has_covariance {
        seasons.len().pow(2)
    } else {
        0
    })
        .map(get_entry)
        .collect();
    Series {
        seasons: seasons.to_vec(),
        occupancy,
        logit_covariance,
    }
}

fn join_trends(seasons: &[i32], season_fits: &[(i32, Fit)]) -> Trend {
    let list_regions = |fit: &Fit| {
        fit.trend
            .iter()
            .flat_map(|trend| trend.regions.clone())
            .collect::<Vec<_>>()
    };
    let parts: Vec<(i32, RegionTrend)> = season_fits
        .iter()
        .flat_map(|(season, fit)| {
            list_regions(fit)
                .into_iter()
                .map(|region| (*season, region))
        })
        .collect();
    let mut names: Vec<&str> = parts
        .iter()
        .map(|(_, region_trend)| region_trend.region.as_str())
        .collect();
    names.sort_by_key(|&name| (name != RegionTrend::ALL, name));
    names.dedup();
    let build_region_trend = |name: &str| {
        let iter_parts = || {
            parts
                .iter()
                .filter(|(_, region_trend)| region_trend.region == name)
        };
        let get_value = |season: i32| {
            let series = &iter_parts()
                .find(|(label, _)| *label == season)?
                .1
                .projected;
            Some((
                *series.occupancy.first()?,
                series.logit_covariance.first().copied(),
            ))
        };
        let note = iter_parts()
            .map(|(_, region_trend)| region_trend.note.clone())
            .min()
            .flatten();
        let projected_series = if note.is_some() {
            Series::default()
        } else {
            join_seasons(seasons, get_value)
        };
        let n_sites = iter_parts()
            .map(|(_, region_trend)| region_trend.n_sites)
            .max()
            .unwrap_or(0);
        RegionTrend {
            region: name.to_owned(),
            n_sites,
            projected: projected_series,
            smoothed: Series::default(),
            note,
        }
    };
    let find_conditional_estimate = |season: i32| {
        season_fits
            .iter()
            .find(|(label, _)| *label == season)
            .map(|(_, fit)| (fit.conditional_occupancy, None))
    };
    Trend {
        regions: names.into_iter().map(build_region_trend).collect(),
        conditional: Some(join_seasons(seasons, find_conditional_estimate)),
    }
}

pub(super) fn fit_each_season(
    trials: &Trials,
    options: &FitOptions,
    fit_season: impl Fn(&Trials) -> Result<Fit> + Sync,
) -> Result<Fit> {
    let frame = ModelFrame::new(trials, &[], options.base_visits)?;
    let seasons: Vec<i32> = (frame.first_season..).take(frame.season_count).collect();
    let visited_seasons: Vec<i32> = seasons
        .iter()
        .copied()
        .filter(|season| trials.season.contains(season))
        .collect();
    let fit_labelled = |&season: &i32| match fit_season(&trials.of_season(season)) {
        Ok(fit) => Ok((season, fit)),
        Err(Error::Data(message)) => Err(Error::Data(message!("in season {season}: {}", message))),
        Err(error) => Err(error),
    };
    let season_fits: Vec<(i32, Fit)> = visited_seasons
        .par_iter()
        .map(fit_labelled)
        .collect::<Vec<_>>()
        .into_iter()
        .collect::<Result<_>>()?;
    let iter_fits = || season_fits.iter().map(|(_, fit)| fit);
    let mut notes = vec![Note::SeparateSeasons.to_message()];
    let (mut coefficients, mut covariance) = (Vec::new(), Vec::new());
    let column_count: usize = iter_fits().map(|fit| fit.coefficients.len()).sum();
    for (season, fit) in &season_fits {
        notes.extend(
            fit.notes
                .iter()
                .map(|note| message!("Season {season}: {}", note)),
        );
        for row in &fit.covariance {
            let mut padded_row = vec![Some(0.0); column_count];
            padded_row[coefficients.len()..][..row.len()].copy_from_slice(row);
            covariance.push(padded_row);
        }
        coefficients.extend(fit.coefficients.iter().map(|coefficient| Coefficient {
            name: format!("{season}:{}", coefficient.name),
            ..coefficient.clone()
        }));
    }
    let (n_visits, n_detections) = (
        iter_fits().map(|fit| fit.n_visits).sum(),
        iter_fits().map(|fit| fit.n_detections).sum(),
    );
    let worst_status = [Status::Failed, Status::NotIdentified, Status::Boundary]
        .into_iter()
        .find(|&status| iter_fits().any(|fit| fit.status == status));
    let (last_visited, mut last_fit) = season_fits[season_fits.len() - 1].clone();
    if seasons.last() != Some(&last_visited) {
        (last_fit.occupancy, last_fit.conditional_occupancy) = Default::default();
    }
    Ok(Fit {
        status: worst_status.unwrap_or(Status::Interior),
        n_sites: frame.count_sites(),
        n_set_aside_records: trials.lone_records.len(),
        n_sites_without_trials: frame.sites_without_trials.len(),
        n_visits,
        n_detections,
        n_detected_sites: frame.count_recorded_sites(),
        n_parameters: iter_fits().map(|fit| fit.n_parameters).sum(),
        loglik: iter_fits().map(|fit| fit.loglik).sum(),
        aic: iter_fits().map(|fit| fit.aic).sum(),
        naive_occupancy: frame.compute_naive_occupancy(),
        reporting_rate: n_detections as f64 / n_visits as f64,
        visits: frame.summarise_visits(),
        notes,
        coefficients,
        covariance,
        trend: Some(join_trends(&seasons, &season_fits)),
        data_id: format!(
            "separate-{}",
            iter_fits()
                .map(|fit| fit.data_id.as_str())
                .collect::<Vec<_>>()
                .join("+")
        ),
        prediction_model: PredictionModel {
            season_fits: season_fits.clone(),
            ..last_fit.prediction_model.clone()
        },
        ..last_fit
    })
}
