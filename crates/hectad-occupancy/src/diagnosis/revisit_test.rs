//! The test for preferential revisits, and the competing models that could explain it.
//!
//! The alternative adds an offset to the log-odds of occupancy, given base visits with no
//! detection, of the units that were then revisited. Twice the gain in log-likelihood over the
//! conditional model is referred to a chi-square on one degree of freedom.

use super::result::{CompetingModel, RevisitTest};
use crate::defaults::covariates::{SEEN_BEFORE, SITE};
use crate::defaults::thresholds::{
    DIAGNOSIS_NODE_COUNT, DYNAMIC_DIAGNOSIS_NODE_COUNT, SIGNIFICANCE_LEVEL,
};
use crate::design::ModelData;
use crate::estimate::compute_chi_square_tail;
use crate::inference::{MaximumLikelihoodFit, Population};
use crate::model::{ModelSettings, OccupancyModel, Solution};
use crate::optimise::{
    DerivativeOrder, InformationDecomposition, Maximum, Objective, maximise_newton,
};
use crate::predictor::{ModelKind, Predictor};
use crate::specification::ModelSpecification;
use crate::{Estimate, FitOptions, Result, Status};

/// A test needs log-likelihoods to about this.
const LOGLIK_TOLERANCE: f64 = 5e-4;
/// A competing model whose statistic is already this high needs no second start.
const DECISIVE_STATISTIC: f64 = 10.0;

/// A model and a maximum of it.
pub(super) type SolvedModel<'a> = (&'a OccupancyModel<'a>, &'a Maximum);

impl RevisitTest {
    pub(super) fn is_significant(&self) -> bool {
        self.p_value < SIGNIFICANCE_LEVEL
    }
}

/// Maximises from another model's maximum, by the fastest method that this model supports.
pub(super) fn maximise_from(
    model: &OccupancyModel,
    (other_model, other_maximum): SolvedModel,
) -> Maximum {
    let objective = model.build_objective(None);
    let lacks_hessian = model.get_groups().is_some()
        || (model.data.frame.is_dynamic() && model.settings.has_revisit_offset.is_some());
    if lacks_hessian {
        model.maximise_from_model(&objective, other_model, other_maximum, LOGLIK_TOLERANCE)
    } else {
        let start = model.warm_start_bfgs(
            &objective,
            model.transfer_parameters(other_model, other_maximum).0,
        );
        maximise_newton(&objective, start, &[])
    }
}

/// The model with the revisit offset, at the better of its maxima from the null and from `other`.
pub(super) struct OffsetModel<'a> {
    pub model: OccupancyModel<'a>,
    pub maximum: Maximum,
    pub test: RevisitTest,
}

impl<'a> OffsetModel<'a> {
    pub fn new(
        null: SolvedModel<'a>,
        has_revisit_offset: &'a [bool],
        other: Option<SolvedModel>,
    ) -> Self {
        let model = OccupancyModel::new(
            null.0.data,
            ModelSettings {
                has_revisit_offset: Some(has_revisit_offset),
                ..null.0.settings
            },
        );
        let mut maximum = maximise_from(&model, null);
        // The null may lie on a boundary, where the offset has no gradient.
        let needs_second_start =
            other.is_none() || 2.0 * (maximum.value - null.1.value) < DECISIVE_STATISTIC;
        if !model.data.frame.is_dynamic() && needs_second_start {
            let second_maximum = match other {
                Some(other) => maximise_from(&model, other),
                None => maximise_newton(
                    &model.build_objective(None),
                    model.compute_initial_values(),
                    &[],
                ),
            };
            maximum = std::cmp::max_by(maximum, second_maximum, |a, b| a.value.total_cmp(&b.value));
        }
        let statistic = (2.0 * (maximum.value - null.1.value)).max(0.0);
        let shift = maximum.point[model.get_block(Predictor::RevisitOffset).start];
        Self {
            model,
            maximum,
            test: RevisitTest {
                shift,
                statistic,
                p_value: compute_chi_square_tail(statistic, 1),
            },
        }
    }
}

/// The revisit test of the conditional model `null` and, if it is significant, the competing models.
pub(super) fn test_revisit_offset(
    null: SolvedModel,
    options: &FitOptions,
) -> Result<(RevisitTest, Vec<CompetingModel>)> {
    let units = &null.0.data.frame.units;
    let has_revisit_offset =
        Vec::from_iter(units.iter().map(|unit| unit.is_revisited_undetected()));
    let offset_model = OffsetModel::new(null, &has_revisit_offset, None);
    let competing_models = match offset_model.test.is_significant() {
        true => test_competing_models(null, &offset_model, options)?,
        false => Vec::new(),
    };
    Ok((offset_model.test, competing_models))
}

/// Fits each competing model with and without the revisit offset.
fn test_competing_models(
    null: SolvedModel,
    offset_model: &OffsetModel,
    options: &FitOptions,
) -> Result<Vec<CompetingModel>> {
    let data = null.0.data;
    let mut site_effect = data.specification.clone();
    site_effect.get_mut(Predictor::Detection).grouping = Some(SITE.into());
    let mut seen_before = data.specification.clone();
    seen_before.add_term(Predictor::Detection, SEEN_BEFORE)?;
    let fit_competitor =
        |(name, specification): (&str, ModelSpecification)| -> Result<CompetingModel> {
            let data = ModelData::from_options(data.frame.trials, options, specification)?;
            let nodes = Some(match data.frame.kind {
                ModelKind::SingleSeason => DIAGNOSIS_NODE_COUNT,
                ModelKind::Dynamic => DYNAMIC_DIAGNOSIS_NODE_COUNT,
            });
            let model = OccupancyModel::new(
                &data,
                ModelSettings {
                    nodes,
                    is_adaptive: false,
                    ..null.0.settings
                },
            );
            let mut maximum = maximise_from(&model, null);
            let (occupancy, status) = estimate_competing_occupancy(&model, &mut maximum, options)?;
            let has_revisit_offset = offset_model
                .model
                .settings
                .has_revisit_offset
                .unwrap_or_default();
            let test = OffsetModel::new(
                (&model, &maximum),
                has_revisit_offset,
                Some((&offset_model.model, &offset_model.maximum)),
            )
            .test;

            let at_boundary = occupancy.estimate.is_some_and(|estimate| estimate > 0.99);
            Ok(CompetingModel {
                name: name.to_owned(),
                test,
                occupancy,
                status: if at_boundary {
                    Status::Boundary
                } else {
                    status
                },
            })
        };
    let (first_competitor, second_competitor) = rayon::join(
        || fit_competitor(("site_effect", site_effect)),
        || fit_competitor((SEEN_BEFORE, seen_before)),
    );
    Ok(vec![first_competitor?, second_competitor?])
}

/// Mean occupancy with a Wald interval. A dynamic model with a site effect has none, since its
/// Hessian would cost far more than the test. Any other stores its exact information in `maximum`.
fn estimate_competing_occupancy(
    model: &OccupancyModel,
    maximum: &mut Maximum,
    options: &FitOptions,
) -> Result<(Estimate, Status)> {
    let all_sites = Population::new(model.data, options)?.all_sites;
    let (sites, bound) = (
        all_sites.sites,
        all_sites.recorded_proportions[all_sites.recorded_proportions.len() - 1],
    );
    let objective = model.build_objective(None);
    let has_interval = !(model.data.frame.is_dynamic() && model.get_groups().is_some());
    if has_interval && model.get_groups().is_some() {
        maximum.information = -objective
            .evaluate(maximum.point.as_slice(), DerivativeOrder::Hessian)
            .hessian;
    }
    let information = if has_interval {
        InformationDecomposition::from_information(&maximum.information)
    } else {
        InformationDecomposition::empty(model.dimension)
    };
    let fitted_model = MaximumLikelihoodFit::from_solution(
        model,
        objective,
        Solution {
            information,
            maximum: maximum.clone(),
            second_mode: None,
        },
    );
    let point = Estimate {
        estimate: Some(fitted_model.compute_occupancy_at(&sites, fitted_model.get_parameters())),
        ..Estimate::default()
    };
    let wald_estimate = has_interval
        .then(|| fitted_model.estimate_wald_occupancy(&sites))
        .filter(|value| value.estimate.is_some());
    Ok((
        bound.constrain(wald_estimate.unwrap_or(point)),
        fitted_model.status,
    ))
}
