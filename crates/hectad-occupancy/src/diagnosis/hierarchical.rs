//! The revisit test and the popularity check of a hierarchical model.
//!
//! The test is a Wald test of the revisit terms, a' V^-1 a for their posterior mean a and covariance
//! V. The model already lets detection differ between sites, so the one competing explanation is
//! detection that changes after a first record. Variants of the model reuse its factorisation.

use nalgebra::{DMatrix, DVector};

use super::result::{CompetingModel, RevisitTest};
use crate::defaults::covariates::SEEN_BEFORE;
use crate::defaults::latent_priors::{Priors, name};
use crate::design::{ModelData, PredictionScope};
use crate::estimate::compute_chi_square_tail;
use crate::hierarchical::{PosteriorView, Target};
use crate::inference::{Population, estimate_posterior_occupancy};
use crate::model::LatentPosterior;
use crate::specification::Method;
use crate::{Fit, Result, Series, Status, Trials};

fn get_default_precision(name: &str) -> f64 {
    Priors(&Default::default()).get_normal(name).1
}

/// The constrained mean occupancy of the model without the terms `removed`, and with those `added`.
fn estimate_variant(
    posterior: &LatentPosterior,
    data: &ModelData,
    fit: &Fit,
    removed_terms: &[usize],
    added_terms: &[(usize, f64)],
) -> Result<Series> {
    let all_sites = Population::new(data, &fit.options)?.all_sites;
    let variant = posterior.fit.fit_variant(removed_terms, added_terms);
    let view = PosteriorView {
        fit: &posterior.fit,
        variant: Some(&variant),
    };
    let mut series = estimate_posterior_occupancy(view, &data.frame, &all_sites.sites);
    series.constrain(&all_sites.recorded_proportions);
    Ok(series)
}

/// The Wald test of the revisit terms, in the model that also has the terms `added`.
fn test_revisit_terms(
    posterior: &LatentPosterior,
    added_terms: &[(usize, f64)],
) -> Option<RevisitTest> {
    let (fit, mut added_terms) = (&posterior.fit, added_terms.to_vec());
    if !posterior.is_anchored {
        added_terms.extend(
            posterior
                .revisit_terms
                .iter()
                .map(|&term| (term, get_default_precision(name::REVISIT))),
        );
    }
    let variant = (!added_terms.is_empty()).then(|| fit.fit_variant(&[], &added_terms));
    let view = PosteriorView {
        fit,
        variant: variant.as_ref(),
    };
    let is_tested = |term: &&usize| {
        [name::REVISIT, name::REVISIT_TREND]
            .contains(&fit.specification.terms[**term].name.as_str())
    };
    let tested_terms = posterior.revisit_terms.iter().filter(is_tested);
    let indices = Vec::from_iter(tested_terms.flat_map(|&term| fit.design.get_range(term)));
    let mean = DVector::from_iterator(
        indices.len(),
        indices.iter().map(|&index| view.get_mean()[index]),
    );
    let covariance = DMatrix::from_vec(
        indices.len(),
        indices.len(),
        view.compute_coefficient_covariance(&indices),
    );
    let statistic = mean.dot(&covariance.cholesky()?.solve(&mean));
    statistic.is_finite().then(|| RevisitTest {
        shift: mean[0],
        statistic,
        p_value: compute_chi_square_tail(statistic, indices.len()),
    })
}

/// The revisit test of the hierarchical `fit` and, if it is significant, the competing explanation.
pub(super) fn test_revisits(
    trials: &Trials,
    fit: &Fit,
) -> Result<Option<(RevisitTest, Vec<CompetingModel>)>> {
    let mut data = None;
    let candidates = fit
        .prediction_model
        .latent
        .iter()
        .flat_map(|latent| [&latent.posterior, &latent.conditional_posterior]);
    let saved_model = candidates
        .flatten()
        .find(|posterior| posterior.supports_revisit_test());
    let mut refitted_model = None;
    if saved_model.is_none() {
        let data = data.insert(fit.rebuild_data(trials, PredictionScope::AllSites)?);
        if let Method::Hierarchical(dynamics) = data.specification.method {
            refitted_model = LatentPosterior::fit(data, &fit.options, dynamics, true)?;
        }
    }
    let Some(posterior) = saved_model
        .map(|posterior| &**posterior)
        .or(refitted_model.as_ref())
    else {
        return Ok(None);
    };
    let Some(test) = test_revisit_terms(posterior, &[]) else {
        return Ok(None);
    };
    let mut competing_models = Vec::new();
    if test.is_significant()
        && let Some(term) = posterior.seen_before_term
    {
        let added_terms = [(term, get_default_precision(name::DETECTION_SLOPES))];
        let data = data.map_or_else(|| fit.rebuild_data(trials, PredictionScope::AllSites), Ok)?;
        let removed_terms = if posterior.is_anchored {
            &posterior.revisit_terms[..]
        } else {
            &[]
        };
        let occupancy = estimate_variant(posterior, &data, fit, removed_terms, &added_terms)?
            .occupancy
            .pop()
            .unwrap_or_default();
        let build_competing_model = |test| CompetingModel {
            name: SEEN_BEFORE.into(),
            test,
            occupancy,
            status: Status::Interior,
        };
        competing_models
            .extend(test_revisit_terms(posterior, &added_terms).map(build_competing_model));
    }
    Ok(Some((test, competing_models)))
}

/// The trend with each site's number of visited seasons in place of the popularity terms.
pub(super) fn estimate_adjusted_trend(trials: &Trials, fit: &Fit) -> Result<Option<Series>> {
    let data = fit.rebuild_data(trials, PredictionScope::AllSites)?;
    let Some(posterior) = fit.restore_posterior(&data)? else {
        return Ok(None);
    };
    let Some(term) = posterior.popularity_term else {
        return Ok(None);
    };
    let terms = &posterior.fit.specification.terms;
    let removed_terms =
        Vec::from_iter((0..terms.len()).filter(|&index| terms[index].target == Target::Popularity));
    let added_terms = [(term, get_default_precision(name::OCCUPANCY_SLOPES))];
    estimate_variant(&posterior, &data, fit, &removed_terms, &added_terms).map(Some)
}
