//! The diagnosis of one species' revisits.

use std::collections::BTreeMap;

use super::hierarchical::test_revisits;
use super::paragraph::write_paragraph;
use super::popularity::check_popularity;
use super::result::{
    Diagnosis, DiagnosisOptions, ModelEstimate, ReasonSplit, RevisitTest, Verdict,
};
use super::revisit_test::{OffsetModel, SolvedModel, test_revisit_offset};
use crate::design::ModelData;
use crate::inference::MaximumLikelihoodFit;
use crate::model::{ModelSettings, OccupancyModel, Solution};
use crate::site_season::SiteSeason;
use crate::specification::ModelSpecification;
use crate::{Error, Fit, FitOptions, Model, Result, Status, Trials, message};
use hectad_data::cancellable;

/// Diagnoses the process that generated the visits. `fit` is any fit of `trials`, whose formulas are used.
pub fn diagnose(trials: &Trials, fit: &Fit, options: &DiagnosisOptions) -> Result<Diagnosis> {
    cancellable(|| run_diagnosis(trials, fit, options))
}

fn run_diagnosis(trials: &Trials, fit: &Fit, options: &DiagnosisOptions) -> Result<Diagnosis> {
    if let Some(option) = fit.options.find_extension() {
        return Err(Error::Settings(message!(
            "the revisit test is for the usual likelihood, in which every record proves one occupied state; run it without {}",
            crate::Message::option(option)
        )));
    }
    let prediction_model = &fit.prediction_model;
    if !prediction_model.season_fits.is_empty()
        || prediction_model
            .predictors
            .iter()
            .any(|predictor| !predictor.walk_indices.is_empty())
    {
        // Separate years, and the default dynamic model of format 1, are diagnosed by today's model.
        let model = if fit.model.counts_visits() {
            Model::Anchored
        } else {
            fit.model
        };
        let joint_options = FitOptions {
            model,
            extra: None,
            separate_years: false,
            bootstrap: 0,
            ..fit.options.clone()
        };
        return run_diagnosis(trials, &crate::fit(trials, &joint_options)?, options);
    }
    let is_hierarchical = prediction_model.latent.is_some();
    let conditional_options = FitOptions {
        model: Model::Conditional,
        extra: None,
        separate_years: false,
        profile: false,
        bootstrap: 0,
        ..fit.options.clone()
    };
    let mut specification = ModelSpecification::resolve_dense(trials, &conditional_options)?;
    // A random intercept in p is one of the competing models, so the test starts without any.
    let had_grouping = specification.has_latent_terms();
    specification
        .formulas
        .iter_mut()
        .for_each(|formula| formula.grouping = None);
    let data = ModelData::from_options(trials, &conditional_options, specification)?;
    let frame = &data.frame;
    let occupancy_model =
        OccupancyModel::new(&data, ModelSettings::from_options(&conditional_options));
    let saved_parameters = occupancy_model
        .to_parameters(&fit.prediction_model.conditional_coefficients)
        .filter(|_| !had_grouping);
    // A hierarchical model has its own test, and needs this fit only for the split by reason.
    let conditional_solution =
        (!is_hierarchical || options.visit_reason.is_some()).then(|| match saved_parameters {
            None => MaximumLikelihoodFit::new(&occupancy_model),
            Some(point) => {
                let objective = occupancy_model.build_objective(None);
                let solution = Solution::refine_maximum(&objective, point);
                MaximumLikelihoodFit::from_solution(&occupancy_model, objective, solution)
            }
        });
    let estimable_solution = conditional_solution
        .as_ref()
        .filter(|conditional_solution| !conditional_solution.has_no_estimate());
    let null = estimable_solution
        .map(|conditional_solution| (&occupancy_model, &conditional_solution.solution.maximum));

    let visits = frame.summarise_visits();
    let (test, competing_models) = match null {
        _ if visits.undetected_first_units == 0 => None,
        _ if is_hierarchical => test_revisits(trials, fit)?,
        Some(null) => Some(test_revisit_offset(null, &conditional_options)?),
        None => None,
    }
    .unzip();
    let competing_models = competing_models.unwrap_or_default();
    let are_revisits_ignorable = visits.revisited_units > 0
        && visits.undetected_first_units == 0
        && (is_hierarchical || null.is_some());
    let is_robust = |test: RevisitTest| {
        competing_models.iter().all(|competing_model| {
            competing_model.test.is_significant() && competing_model.test.shift * test.shift > 0.0
        })
    };
    let verdict = match test {
        None if are_revisits_ignorable => Verdict::NoEvidence,
        None => Verdict::Untested,
        Some(test) if !test.is_significant() => Verdict::NoEvidence,
        Some(test) if is_robust(test) => Verdict::Preferential,
        Some(_) => Verdict::Ambiguous,
    };

    let revisited_units: Vec<&SiteSeason> = frame
        .units
        .iter()
        .filter(|unit| unit.is_revisited())
        .collect();
    let to_proportion = |unit_count: f64| {
        (!revisited_units.is_empty()).then(|| unit_count / revisited_units.len() as f64)
    };
    let (base_rate, trigger_rate) = compute_reporting_rates(&data, &revisited_units);
    let mut diagnosis = Diagnosis {
        verdict,
        test,
        rivals: competing_models,
        blank_first_share: to_proportion(visits.undetected_first_units as f64),
        visits,
        reporting_rate: frame.detection_count as f64 / frame.detected.len() as f64,
        trigger_reporting_rate: trigger_rate,
        base_reporting_rate: Some(base_rate),
        naive_occupancy: frame.compute_naive_occupancy(),
        revisited_unrecorded: to_proportion(
            revisited_units
                .iter()
                .filter(|unit| !unit.has_detection())
                .count() as f64,
        ),
        revisited_unrecorded_expected: estimable_solution.filter(|_| !is_hierarchical).and_then(
            |conditional_solution| {
                to_proportion(count_expected_undetected(
                    conditional_solution,
                    &revisited_units,
                ))
            },
        ),
        reasons: options
            .visit_reason
            .as_ref()
            .map(|column| split_by_reason(&data, null, column))
            .transpose()?
            .unwrap_or_default(),
        estimates: list_model_estimates(
            trials,
            fit,
            &conditional_options,
            conditional_solution
                .as_ref()
                .filter(|_| !is_hierarchical)
                .map_or(fit.status, |conditional_solution| {
                    conditional_solution.status
                }),
            options.count_models
                && !frame.is_dynamic()
                && !had_grouping
                && !revisited_units.is_empty(),
        )?,
        popularity: frame
            .is_dynamic()
            .then(|| check_popularity(trials, fit))
            .transpose()?
            .flatten(),
        paragraph: String::new(),
    };
    diagnosis.paragraph = write_paragraph(&diagnosis, frame.is_dynamic());
    Ok(diagnosis)
}

/// The rate in the base visits, and the rate if only records had triggered revisits of the
/// observed length.
fn compute_reporting_rates(
    data: &ModelData,
    revisited_units: &[&SiteSeason],
) -> (f64, Option<f64>) {
    let (frame, base_visits) = (&data.frame, data.frame.base_visits);
    let compute_rate = |trials: &dyn Fn(&SiteSeason) -> std::ops::Range<u32>| {
        let (mut detections, mut visits) = (0, 0);
        for rows in frame.units.iter().map(trials) {
            visits += rows.len();
            detections += frame.count_detections(rows);
        }
        detections as f64 / visits as f64
    };
    let base_rate = compute_rate(&|unit| unit.base_rows());
    let detection = compute_rate(&SiteSeason::rows_after_detection).max(base_rate);
    let mean_extra_visits = revisited_units
        .iter()
        .map(|unit| f64::from(unit.extra_visits))
        .sum::<f64>()
        / revisited_units.len() as f64;
    let (base_count, trigger_count) = (
        f64::from(base_visits),
        mean_extra_visits * (1.0 - (1.0 - detection).powf(f64::from(base_visits))),
    );
    let trigger_rate = base_rate * (base_count + trigger_count)
        / (base_count + trigger_count * base_rate / detection);
    (
        base_rate,
        Some(trigger_rate).filter(|rate| rate.is_finite()),
    )
}

/// How many of these units the fit expects to have no record, were their visits fixed in advance.
fn count_expected_undetected(fitted_model: &MaximumLikelihoodFit, units: &[&SiteSeason]) -> f64 {
    let (occupancy, detection) = fitted_model
        .model
        .compute_probabilities(fitted_model.get_parameters());
    let seasons = fitted_model.model.data.frame.season_count;
    let compute_unrecorded_probability = |unit: &&SiteSeason| {
        let miss_probability: f64 = unit
            .rows()
            .map(|trial| 1.0 - detection[trial as usize])
            .product();
        1.0 - occupancy[unit.site as usize * seasons + unit.season_index as usize]
            * (1.0 - miss_probability)
    };
    units.iter().map(compute_unrecorded_probability).sum()
}

fn split_by_reason(
    data: &ModelData,
    null: Option<SolvedModel>,
    column: &str,
) -> Result<Vec<ReasonSplit>> {
    const MAX_REASONS: usize = 50;
    let frame = &data.frame;
    let reasons = frame.get_trial_column(column)?;
    let mut units_by_reason: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    for (index, unit) in frame
        .units
        .iter()
        .enumerate()
        .filter(|(_, unit)| unit.is_revisited())
    {
        let reason = reasons
            .text(unit.base_end as usize)
            .unwrap_or_else(|| "(not given)".into());
        units_by_reason.entry(reason).or_default().push(index);
    }
    if units_by_reason.len() > MAX_REASONS {
        return Err(Error::Data(message!(
            "`{column}` has {} reasons, and the limit is {MAX_REASONS}; group them into a few kinds",
            units_by_reason.len().to_string()
        )));
    }
    let split = |(reason, units): (String, Vec<usize>)| {
        let mut has_revisit_offset = vec![false; frame.units.len()];
        units.iter().for_each(|&index| {
            has_revisit_offset[index] = frame.units[index].is_undetected_in_base()
        });
        let undetected_count = has_revisit_offset
            .iter()
            .filter(|&&has_revisit_offset| has_revisit_offset)
            .count();
        let test = null
            .filter(|_| undetected_count > 0)
            .map(|null| OffsetModel::new(null, &has_revisit_offset, None).test);
        ReasonSplit {
            reason,
            revisited_units: units.len(),
            blank_first_share: undetected_count as f64 / units.len() as f64,
            test,
        }
    };
    Ok(units_by_reason.into_iter().map(split).collect())
}

fn list_model_estimates(
    trials: &Trials,
    original_fit: &Fit,
    conditional_options: &FitOptions,
    conditional_status: Status,
    includes_count_models: bool,
) -> Result<Vec<ModelEstimate>> {
    let estimate = |model: Model| {
        let summarise = |fit: &Fit| ModelEstimate {
            model,
            status: fit.status,
            occupancy: fit.occupancy,
            change: fit.change(),
        };
        if model == original_fit.model {
            Ok(summarise(original_fit))
        } else if model == Model::Conditional {
            let change = original_fit
                .trend
                .as_ref()
                .and_then(|trend| trend.conditional.as_ref()?.overall_change());
            Ok(ModelEstimate {
                model,
                status: conditional_status,
                occupancy: original_fit.conditional_occupancy,
                change,
            })
        } else {
            let extra_formula = original_fit
                .options
                .extra
                .clone()
                .filter(|_| model.counts_visits());
            Ok(summarise(&crate::fit(
                trials,
                &FitOptions {
                    model,
                    extra: extra_formula,
                    ..conditional_options.clone()
                },
            )?))
        }
    };
    Model::ALL
        .into_iter()
        .filter(|model| includes_count_models || !model.counts_visits())
        .map(estimate)
        .collect()
}
