//! The entry points that fit one species.

use hectad_data::cancellable;

use super::data_notes::widen_interval_if_inconsistent;
use super::fitted_model::FittedModel;
use super::hierarchical_fit::{HierarchicalModelFit, estimate_posterior_occupancy};
use super::maximum_likelihood::MaximumLikelihoodFit;
use super::population::Population;
use super::report::{build_fit, constrain_by_records};
use super::result::{Fit, Series};
use super::separate::fit_each_season;
use crate::defaults::covariates::BASE_DAY;
use crate::design::{ModelData, ModelFrame, VisitPattern};
use crate::hierarchical::{Dynamics, PosteriorView};
use crate::kernel::{MIN_PARALLEL_TRIALS, join_if_large};
use crate::model::{ModelSettings, OccupancyModel};
use crate::specification::{Method, ModelSpecification};
use crate::{Error, Estimate, FitOptions, Message, Model, Result, Trials, message};

/// Fits an occupancy model to one species' trials: a dynamic one if they span several seasons.
///
/// A fit that goes badly is still `Ok`: read its [`Fit::status`] and [`Fit::notes`].
///
/// ```
/// use std::sync::Arc;
/// use hectad_occupancy::{FitOptions, Sites, Status, Table, Trials, fit};
///
/// let histories = ["101", "000", "110", "000", "010", "000"];
/// let ids = (1..=6).map(|site| format!("pond {site}")).collect();
/// let trials = Trials {
///     sites: Arc::new(Sites { ids: Arc::new(ids), covariates: Table::new(6), by_season: None }),
///     site: (0..18).map(|trial| trial / 3).collect(),
///     season: vec![2020; 18],
///     detected: histories.concat().chars().map(|outcome| outcome == '1').collect(),
///     covariates: Table::new(18),
///     ..Trials::default()
/// };
/// let fit = fit(&trials, &FitOptions::default())?;
/// assert_eq!(fit.status, Status::Interior);
/// assert!(fit.occupancy.estimate > Some(fit.naive_occupancy));
/// # Ok::<(), hectad_occupancy::Error>(())
/// ```
pub fn fit(trials: &Trials, options: &FitOptions) -> Result<Fit> {
    cancellable(|| {
        if options.separate_years && trials.season_span()?.1 > 1 {
            fit_each_season(trials, options, |trials| {
                fit_jointly(trials, options, FitPurpose::SeasonOfTrend)
            })
        } else if trials.site.len() < MIN_PARALLEL_TRIALS {
            fit_jointly(trials, options, FitPurpose::FullReport)
        } else {
            // Inside the pool, each evaluation finds the other threads awake.
            rayon::scope(|_| fit_jointly(trials, options, FitPurpose::FullReport))
        }
    })
}

/// As [`fit`], for studies of an estimator: without the conditional estimate that accompanies other
/// models, and without the lower bound that the records put on the sites at hand.
pub fn fit_without_conditional(trials: &Trials, options: &FitOptions) -> Result<Fit> {
    cancellable(|| fit_jointly(trials, options, FitPurpose::EstimatorOnly))
}

/// The naive occupancy of `trials`, and their visit pattern given `base_visits`.
pub fn summarise_visits(trials: &Trials, base_visits: usize) -> Result<(f64, VisitPattern)> {
    let frame = ModelFrame::new(trials, &[], Some(base_visits))?;
    Ok((frame.compute_naive_occupancy(), frame.summarise_visits()))
}

/// What a fit is for, which decides what it holds besides the model's own estimates.
#[derive(Clone, Copy, PartialEq, Eq)]
enum FitPurpose {
    FullReport,
    /// One of several seasons that are to be joined into a trend.
    SeasonOfTrend,
    /// See [`fit_without_conditional`].
    EstimatorOnly,
}

fn fit_jointly(trials: &Trials, options: &FitOptions, purpose: FitPurpose) -> Result<Fit> {
    let data = ModelData::from_options(
        trials,
        options,
        ModelSpecification::resolve(trials, options)?,
    )?;
    let frame = &data.frame;
    if options.model.counts_visits() && !frame.units.iter().any(|unit| unit.is_revisited()) {
        let (model, base_visits) = (options.model, frame.base_visits);
        return Err(Error::Data(message!(
            "the {model} model describes extra visits, but no site has more than the {base_visits} base visits; use {}, or lower {}",
            Message::option_with_value("model", Model::Conditional),
            Message::option("base-visits")
        )));
    }
    check_anchoring(&data, options)?;
    let population = Population::new(&data, options)?;
    let (mut fit, conditional_fit) = match data.specification.method {
        Method::MaximumLikelihood => fit_maximum_likelihood(&data, options, &population, purpose)?,
        Method::Hierarchical(dynamics) => {
            fit_hierarchical(&data, options, &population, purpose, dynamics)?
        }
    };
    if purpose == FitPurpose::EstimatorOnly {
        fit.conditional_occupancy = Estimate::default();
        return Ok(fit);
    }
    if let Some((series, coefficients)) = conditional_fit {
        fit.conditional_occupancy = series.occupancy[frame.season_count - 1];
        fit.prediction_model.conditional_coefficients = coefficients;
        widen_interval_if_inconsistent(&mut fit, frame);
        if frame.is_dynamic()
            && let Some(trend) = &mut fit.trend
        {
            trend.conditional = Some(series);
        }
    } else if options.model == Model::Anchored
        && let Some(trend) = &mut fit.trend
    {
        trend.conditional = Some(trend.regions[0].projected.clone());
    }
    constrain_by_records(&mut fit, &population);
    Ok(fit)
}

/// Rejects the combinations with false positives for which the anchored likelihood is not valid.
fn check_anchoring(data: &ModelData, options: &FitOptions) -> Result<()> {
    let frame = &data.frame;
    if options.model != Model::Anchored
        || frame.certainty.is_none()
        || !data.has_revisits_before_detection()
    {
        return Ok(());
    }
    let conditional_option = Message::option_with_value("model", Model::Conditional);
    if frame.is_dynamic() {
        Err(Error::Settings(message!(
            "the anchored model cannot have false records over several seasons: it would leave out the doubtful records of revisits, yet those draw visits in later seasons. Use {}, or fit one season with {}",
            conditional_option,
            Message::option("season")
        )))
    } else if frame.detection_count > 0 && !frame.units.iter().any(|unit| unit.has_detection()) {
        Err(Error::Settings(message!(
            "the anchored model reads revisits only after a record has proved the site occupied, and with false records only a certain record does; there is none. Mark the certain records with {}, or use {}",
            Message::option_with_value("column", "certain=NAME"),
            conditional_option
        )))
    } else {
        Ok(())
    }
}

/// A fit and, if that differs, the conditional model's mean occupancy and coefficients.
type FitPair = (Fit, Option<(Series, Vec<f64>)>);

fn fit_maximum_likelihood(
    data: &ModelData,
    options: &FitOptions,
    population: &Population,
    purpose: FitPurpose,
) -> Result<FitPair> {
    let settings = ModelSettings::from_options(options);
    let model = OccupancyModel::new(data, settings);
    let equals_conditional = match options.model {
        Model::Conditional => true,
        Model::Anchored => {
            !data.has_revisits_before_detection()
                && model.penalty == OccupancyModel::new(data, settings.to_conditional()).penalty
        }
        _ => false,
    };
    let needs_conditional = !equals_conditional && purpose != FitPurpose::EstimatorOnly;
    let needs_trend = purpose == FitPurpose::SeasonOfTrend;
    let (fit, conditional_fit) = join_if_large(
        data.frame.detected.len(),
        || {
            build_fit(
                &MaximumLikelihoodFit::new(&model),
                data,
                options,
                population,
                needs_trend,
            )
        },
        || needs_conditional.then(|| fit_conditional(data, options, population)),
    );
    Ok((fit, conditional_fit.transpose()?))
}

fn fit_hierarchical(
    data: &ModelData,
    options: &FitOptions,
    population: &Population,
    purpose: FitPurpose,
    dynamics: Dynamics,
) -> Result<FitPair> {
    let fitted_model = HierarchicalModelFit::new(data, options, dynamics)?;
    let mut fit = build_fit(
        &fitted_model,
        data,
        options,
        population,
        purpose == FitPurpose::SeasonOfTrend,
    );
    fitted_model.describe_default_terms(&mut fit);
    let needs_conditional = options.model == Model::Anchored
        && data.has_revisits_before_detection()
        && purpose != FitPurpose::EstimatorOnly;
    let sites = &population.all_sites.sites;
    let series = match &fitted_model.posterior {
        Ok(posterior) if needs_conditional && posterior.revisit_terms.is_empty() => {
            let options = FitOptions {
                model: Model::Conditional,
                ..options.clone()
            };
            let conditional_model = HierarchicalModelFit::new(data, &options, dynamics)?;
            if let Some(latent) = &mut fit.prediction_model.latent {
                latent.conditional_posterior = conditional_model.posterior.clone().ok();
            }
            conditional_model.estimate_occupancy(sites, false).0
        }
        Ok(posterior) if needs_conditional => {
            let variant = posterior.fit.fit_variant(&posterior.revisit_terms, &[]);
            let view = PosteriorView {
                fit: &posterior.fit,
                variant: Some(&variant),
            };
            estimate_posterior_occupancy(view, &data.frame, sites)
        }
        _ => return Ok((fit, None)),
    };
    Ok((fit, Some((series, Vec::new()))))
}

/// The conditional model's mean occupancy and coefficients, to report beside another model's.
fn fit_conditional(
    data: &ModelData,
    options: &FitOptions,
    population: &Population,
) -> Result<(Series, Vec<f64>)> {
    let options = FitOptions {
        model: Model::Conditional,
        extra: None,
        ..options.clone()
    };
    let (trials, specification) = (data.frame.trials, &data.specification);
    // This default term is the anchored model's alone.
    let has_anchoring_term = specification.has_variable(specification.get_state(), BASE_DAY)
        && (specification.get(specification.get_state()).is_default
            || specification.defaults.adds_base_day);
    let data = match has_anchoring_term {
        true => &ModelData::from_options(
            trials,
            &options,
            ModelSpecification::resolve_dense(trials, &options)?,
        )?,
        false => data,
    };
    let model = OccupancyModel::new(data, ModelSettings::from_options(&options));
    let fitted_model = MaximumLikelihoodFit::new(&model);
    let (series, _) = fitted_model.estimate_occupancy(&population.all_sites.sites, false);
    Ok((series, fitted_model.compute_original_coefficients()))
}
