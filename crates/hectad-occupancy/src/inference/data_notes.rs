//! Notes on a fit's data and precision, whatever the estimation method.

use super::population::Population;
use super::result::{Fit, IntervalMethod, Status};
use crate::Model;
use crate::defaults::covariates::{BASE_DAY, DAY};
use crate::defaults::derived::first_day_correlates_with_visit_count;
use crate::defaults::thresholds::{MAX_USEFUL_INTERVAL_WIDTH, MIN_DETECTED_SITES};
use crate::design::{ModelData, ModelFrame};
use crate::note::Note;
use crate::predictor::Predictor;
use crate::specification::Method;

/// Reasons why the estimate of occupancy is weak.
pub(super) fn list_precision_notes(
    fit: &Fit,
    frame: &ModelFrame,
    second_mode: Option<Note>,
) -> Vec<Note> {
    let mut notes = Vec::new();
    if let (Some(lower), Some(upper)) = (fit.occupancy.lower, fit.occupancy.upper)
        && upper - lower > MAX_USEFUL_INTERVAL_WIDTH
    {
        notes.push(Note::WideInterval { lower, upper });
    }
    if fit.occupancy.estimate.is_none() {
        return notes;
    }
    notes.extend(second_mode);
    let site_count = frame
        .site_has_detection
        .iter()
        .map(|&flag| usize::from(flag))
        .sum();
    if site_count < MIN_DETECTED_SITES && fit.status == Status::Interior {
        let can_profile =
            fit.interval_method == IntervalMethod::Wald && fit.prediction_model.latent.is_none();
        notes.push(Note::FewDetectedSites {
            site_count,
            can_profile,
        });
    }
    let scores_every_visit = frame.is_dynamic() && fit.prediction_model.latent.is_some();
    let has_single_anchor =
        fit.model == Model::Anchored && fit.visits.base_visits == 1 && !scores_every_visit;
    if frame.units.iter().all(|unit| unit.visit_count() == 1) {
        notes.push(Note::SingleVisits);
    } else if has_single_anchor && fit.visits.revisits_after_record == 0 {
        notes.push(Note::NoVisitAfterDetection);
    }
    notes
}

/// Notes on the treatment of irregular data, and advice on the options.
pub(super) fn list_data_notes(fit: &Fit, data: &ModelData, population: &Population) -> Vec<Note> {
    let (frame, specification) = (&data.frame, &data.specification);
    let mut notes = Vec::from_iter(check_base_visits(fit));
    if specification.defaults.adds_base_day {
        notes.push(Note::FirstDayAdded);
    } else if fit.model == Model::Anchored
        && !frame.is_dynamic()
        && !specification.has_latent_defaults
        && fit.visits.undetected_first_units > 0
        && specification.has_variable(Predictor::Detection, DAY)
        && !specification.has_variable(specification.get_state(), BASE_DAY)
        && first_day_correlates_with_visit_count(frame.trials)
    {
        notes.push(Note::FirstDayAdvised);
    }
    if let Some(estimates) = &fit.false_positives {
        notes.extend((estimates.n_certain == 0).then_some(Note::NoCertainRecords));
        if frame.is_dynamic() && fit.options.gamma.is_none() && fit.options.epsilon.is_none() {
            notes.push(Note::ConstantTransitions);
        }
    }
    if !frame.missing_counts.is_empty() {
        let dropped_count = frame.trials.site.len() - fit.n_visits;
        notes.push(Note::DroppedTrials(
            dropped_count,
            frame.missing_counts.clone(),
        ));
    }
    for (variable, visits) in frame.imputed_counts.iter().cloned() {
        notes.push(match fit.options.region.as_ref() == Some(&variable) {
            true => Note::MissingRegion { variable, visits },
            false => Note::Imputed { variable, visits },
        });
    }
    if let Some(variable) = fit.options.region.clone()
        && population.regions.len() > 1
        && !(specification.has_latent_defaults && frame.is_dynamic())
    {
        let iter_user_formulas = || {
            specification.formulas.iter().filter(|formula| {
                formula.predictor.is_transition()
                    || formula.predictor.is_state() && !formula.is_default
            })
        };
        let has_region = fit
            .options
            .given_formulas()
            .any(|text| text.to_lowercase().contains(&variable.to_lowercase()));
        if !has_region && let Some(formula) = iter_user_formulas().next() {
            notes.push(Note::RegionNotInFormula {
                predictor: formula.predictor,
                variable,
            });
        }
    }
    if specification.method != Method::MaximumLikelihood
        && (fit.options.profile || fit.options.bootstrap > 0)
    {
        notes.push(Note::PosteriorIntervals);
    }
    if population.unweighted_site_count > 0 {
        notes.push(Note::UnweightedSites(population.unweighted_site_count));
    }
    for (variable, seasons) in data.carried_counts.clone() {
        notes.push(Note::CarriedForward { variable, seasons });
    }
    if !specification.defaults.unsupported_terms.is_empty() {
        notes.push(Note::UnsupportedTerms(
            specification.defaults.unsupported_terms.clone(),
        ));
    }
    if population.unpredictable_site_count > 0 {
        notes.push(Note::UnpredictableSites(
            population.unpredictable_site_count,
        ));
    }
    notes
}

/// Reports a few short histories that set the base visits of an otherwise fixed design.
fn check_base_visits(fit: &Fit) -> Option<Note> {
    let visits = &fit.visits;
    if fit.model == Model::Conditional
        || fit.options.base_visits.is_some()
        || visits.undetected_first_units == 0
    {
        return None;
    }
    let iter_histogram = || visits.visits_per_unit.iter().copied();
    let (modal_visits, _) = iter_histogram().max_by_key(|&(_, units)| units)?;
    let short_bins = iter_histogram().take_while(|&(visit_count, _)| visit_count < modal_visits);
    let (short_unit_count, unit_count) = (short_bins.map(|(_, units)| units).sum(), visits.n_units);
    (short_unit_count > 0 && 4 * short_unit_count <= unit_count).then_some(
        Note::FewShortHistories {
            short_unit_count,
            total: unit_count,
            modal_visits,
            base_visits: visits.base_visits,
        },
    )
}

/// The anchored model assumes equal detection on first visits and revisits. Where the data clearly
/// contradict that, its interval is too narrow, so it is widened to contain the conditional one.
pub(super) fn widen_interval_if_inconsistent(fit: &mut Fit, frame: &ModelFrame) {
    if fit.model != Model::Anchored || frame.is_dynamic() || fit.options.target_weight.is_some() {
        return;
    }
    let detected_count = frame
        .units
        .iter()
        .filter(|unit| unit.has_detection())
        .count();
    let detected_proportion = detected_count as f64 / frame.units.len() as f64;
    let (anchored_estimate, conditional_estimate) = (fit.occupancy, fit.conditional_occupancy);
    let note = if anchored_estimate.estimate == Some(1.0)
        && conditional_estimate.upper.is_some_and(|upper| upper < 1.0)
        && conditional_estimate.lower < anchored_estimate.lower
    {
        Note::LowerDetectionOnRevisits
    } else if anchored_estimate
        .upper
        .is_some_and(|upper| upper < detected_proportion)
    {
        Note::HigherDetectionOnRevisits
    } else {
        return;
    };
    fit.occupancy = anchored_estimate.widen_to(conditional_estimate);
    let index = usize::from(fit.status != Status::Interior).min(fit.notes.len());
    fit.notes.insert(index, note.into());
}
