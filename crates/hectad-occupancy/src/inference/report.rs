//! Building a [`Fit`] from any [`FittedModel`].

use super::data_notes::{list_data_notes, list_precision_notes};
use super::fitted_model::FittedModel;
use super::lower_bound::{ConstrainedSeasons, RecordedProportion};
use super::population::{Population, SiteSet};
use super::result::{Fit, RegionTrend, Trend};
use crate::defaults::thresholds::MIN_NOTED_INCREASE;
use crate::design::{ModelData, ModelFrame};
use crate::note::Note;
use crate::{FitOptions, Message, Model};

/// The fit, with its own estimate in place of the conditional one. One season has a trend only if
/// it has regions, or if `needs_trend`.
pub(super) fn build_fit(
    fitted_model: &dyn FittedModel,
    data: &ModelData,
    options: &FitOptions,
    population: &Population,
    needs_trend: bool,
) -> Fit {
    let (frame, sites) = (&data.frame, &population.all_sites.sites);
    let has_trend = frame.is_dynamic() || needs_trend || options.region.is_some();
    let (series, interval_method) = fitted_model.estimate_occupancy(sites, options.profile);
    let occupancy = series.occupancy[frame.season_count - 1];
    let trend = has_trend.then(|| {
        let records = frame.index_records(frame.get_known_occupied_units());
        let mut regions = vec![RegionTrend {
            region: RegionTrend::ALL.into(),
            n_sites: population.all_sites.site_count,
            smoothed: fitted_model.estimate_smoothed_occupancy(sites, &records, &series),
            projected: series,
            note: None,
        }];
        for (name, set) in &population.regions {
            let mut region = RegionTrend {
                region: name.clone(),
                n_sites: set.site_count,
                ..RegionTrend::default()
            };
            if let Some(note) = explain_missing_estimate(frame, set) {
                region.note = Some(note.to_message().into());
            } else {
                region.projected = fitted_model.estimate_occupancy(&set.sites, false).0;
                region.smoothed = fitted_model.estimate_smoothed_occupancy(
                    &set.sites,
                    &records,
                    &region.projected,
                );
            }
            regions.push(region);
        }
        Trend {
            regions,
            conditional: None,
        }
    });
    let summary = fitted_model.summarise_parameters(sites, options.profile);
    let formulas = data.specification.formulas.iter();
    let mut fit = Fit {
        model: options.model,
        status: summary.status,
        options: options.clone(),
        formulas: Vec::from_iter(
            formulas.map(|formula| (formula.predictor.to_string(), formula.formula.to_string())),
        ),
        n_sites: frame.count_sites(),
        n_visits: frame.detected.len(),
        n_detections: frame.detection_count,
        n_detected_sites: frame.count_recorded_sites(),
        n_set_aside_records: frame.trials.lone_records.len(),
        n_sites_without_trials: frame.sites_without_trials.len(),
        n_parameters: summary.parameter_count,
        loglik: summary.loglik,
        aic: summary.aic,
        naive_occupancy: frame.compute_naive_occupancy(),
        reporting_rate: frame.detection_count as f64 / frame.detected.len() as f64,
        visits: frame.summarise_visits(),
        notes: Vec::new(),
        coefficients: summary.coefficients,
        covariance: summary.covariance,
        random_effect: summary.random_effect,
        variances: summary.variances,
        occupancy,
        raised_from: None,
        interval_method,
        detection: summary.detection,
        abundance: summary.abundance,
        false_positives: summary.false_positives,
        conditional_occupancy: occupancy,
        trend,
        data_id: data.compute_data_id(options.model),
        prediction_model: summary.prediction_model,
    };
    let bootstrap_note = match options.bootstrap {
        0 => None,
        _ => fitted_model.apply_bootstrap(&mut fit, population),
    };
    let mut notes = summary.status_notes;
    notes.extend(list_precision_notes(&fit, frame, summary.second_mode));
    notes.extend(list_data_notes(&fit, data, population));
    fit.notes = notes
        .into_iter()
        .chain(bootstrap_note)
        .map(Message::from)
        .collect();
    fit
}

/// Why the region with these sites has no estimate, if it has none.
fn explain_missing_estimate(frame: &ModelFrame, set: &SiteSet) -> Option<Note> {
    let iter_sites = || set.sites.iter().map(|&(site, _)| site);
    if iter_sites().any(|site| frame.site_has_detection.get(site) == Some(&true)) {
        None
    } else if set
        .recorded_proportions
        .iter()
        .any(|season| season.proportion > 0.0)
    {
        Some(Note::RegionWithOnlySetAsideRecords)
    } else if iter_sites().any(|site| site < frame.visited_site_count()) {
        Some(Note::RegionWithoutRecords)
    } else {
        Some(Note::RegionNotVisited)
    }
}

/// Constrains every mean over sites in `fit` by the records, and adds notes on those that moved.
pub(super) fn constrain_by_records(fit: &mut Fit, population: &Population) {
    let has_set_aside = fit.n_set_aside_records > 0;
    // Plain maximum likelihood over every record stays equal to other packages' estimates.
    let is_exempt = fit.model == Model::Conditional
        && fit.aic.is_some()
        && !has_set_aside
        && fit.variances.is_empty();
    let mut bounds = population.all_sites.recorded_proportions.clone();
    if is_exempt {
        bounds.fill(RecordedProportion::default());
    }
    let (last_bound, is_dynamic) = (bounds[bounds.len() - 1], bounds.len() > 1);
    let recorded_proportion = last_bound.proportion;
    fit.raised_from = fit
        .occupancy
        .estimate
        .filter(|&estimate| estimate < recorded_proportion);
    fit.occupancy = last_bound.constrain(fit.occupancy);
    fit.conditional_occupancy = last_bound.constrain(fit.conditional_occupancy);
    let mut notes = Vec::new();
    if !is_dynamic && let Some(model_estimate) = fit.raised_from {
        if fit.occupancy.estimate.is_none() {
            notes.push(Note::Rejected {
                recorded_proportion,
                model_estimate,
                has_set_aside,
            });
        } else if recorded_proportion - model_estimate > MIN_NOTED_INCREASE {
            notes.push(Note::Raised {
                recorded_proportion,
                model_estimate,
                has_set_aside,
            });
        }
    }
    if let Some(trend) = &mut fit.trend {
        if let Some(series) = &mut trend.conditional {
            series.constrain(&bounds);
        }
        let ConstrainedSeasons {
            raised_seasons,
            rejected_seasons,
        } = trend.regions[0].projected.constrain(&bounds);
        if is_dynamic && !rejected_seasons.is_empty() {
            notes.push(Note::RejectedSeasons {
                seasons: rejected_seasons,
                has_set_aside,
            });
        }
        if is_dynamic && !raised_seasons.is_empty() {
            notes.push(Note::RaisedSeasons(raised_seasons));
        }
        trend.regions[0]
            .smoothed
            .constrain(&population.all_sites.recorded_proportions);
        let mut constrained_regions = Vec::new();
        for (region, set) in trend.regions[1..]
            .iter_mut()
            .zip(population.regions.values())
        {
            region.smoothed.constrain(&set.recorded_proportions);
            let seasons = region.projected.constrain(&set.recorded_proportions);
            if !(seasons.raised_seasons.is_empty() && seasons.rejected_seasons.is_empty()) {
                constrained_regions.push(region.region.clone());
            }
        }
        if !constrained_regions.is_empty() {
            fit.notes
                .push(Note::ConstrainedRegions(constrained_regions).into());
        }
    }
    fit.notes.splice(..0, notes.into_iter().map(Message::from));
}
