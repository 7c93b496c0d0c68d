//! The information on occupancy in recorders' decisions to revisit a site with no detection.
//!
//! With the anchored estimates fixed, a discrete-time hazard model gives the probability of one
//! more visit while there is no detection: logit h = a(step) + b logit(psi) + d(step) z, for the
//! latent state z. The resulting log Bayes factor is weighted by the posterior probability that d
//! is not zero, by Laplace's approximation. It informs site probabilities only, never the estimate
//! of occupancy.

use nalgebra::{DMatrix, DVector};

use crate::defaults::priors::{REVISIT_HAZARD_DIFFERENCE_SDS, REVISIT_HAZARD_PRECISION};
use crate::design::ModelData;
use crate::estimate::logit;
use crate::kernel::Basis;
use crate::likelihood::{
    Case, CaseLikelihood, LatentState, ObservationTerm, OccupancyState, SingleSeasonLikelihood,
};
use crate::optimise::{DerivativeOrder, Derivatives, maximise_newton};
use crate::site_season::SiteSeason;

/// The first, second and third revisit each have their own probability, and later ones share one.
const HAZARD_STEP_COUNT: usize = 4;
/// Parameters that both states share: the steps, and a slope on the site's prior log-odds.
const SHARED_PARAMETER_COUNT: usize = HAZARD_STEP_COUNT + 1;

/// Each unit's adjustment to its log-odds of occupancy, given its prior and posterior in `states`.
pub fn compute_revisit_log_odds(
    data: &ModelData,
    states: impl Fn(&SiteSeason) -> [f64; 2],
) -> Vec<f64> {
    let units = &data.frame.units;
    let clamp_logit = |probability: f64, bound: f64| logit(probability).clamp(-bound, bound);
    let mut columns = vec![Vec::new(); SHARED_PARAMETER_COUNT];
    let (mut was_revisited, mut cases) = (Vec::new(), Vec::new());
    for (index, unit) in units.iter().enumerate() {
        let (start, prior) = (
            was_revisited.len() as u32,
            clamp_logit(states(unit)[0], 6.0),
        );
        let has_base_visits = unit.extra_visits > 0 || unit.visit_count() >= data.frame.base_visits;
        for next_row in (unit.base_end..=unit.first_detection).filter(|_| has_base_visits) {
            let step = ((next_row - unit.base_end) as usize).min(HAZARD_STEP_COUNT - 1);
            (0..HAZARD_STEP_COUNT)
                .for_each(|column| columns[column].push(f64::from(column == step)));
            columns[HAZARD_STEP_COUNT].push(prior);
            was_revisited.push(next_row < unit.end);
        }
        let occupancy_state = OccupancyState::from_known_occupied(unit.has_detection());
        cases.push(Case {
            site: index as u32,
            trials: start..was_revisited.len() as u32,
            weight: 1.0,
            state: occupancy_state,
            extra_visits: 0,
            has_revisit_offset: false,
        });
    }
    let compute_offset = |unit: &SiteSeason| {
        if unit.has_detection() {
            0.0
        } else {
            clamp_logit(states(unit)[1], 30.0)
        }
    };
    let occupancy =
        Basis::untransformed(Vec::new(), Some(units.iter().map(compute_offset).collect()));
    let columns: Vec<_> = columns.into_iter().map(std::sync::Arc::new).collect();
    let if_occupied =
        Basis::untransformed([&columns[..], &columns[..HAZARD_STEP_COUNT]].concat(), None);
    let if_unoccupied = Basis::untransformed(columns, None);
    let build_term = |state, basis| {
        (
            state,
            ObservationTerm::Trials {
                basis,
                outcomes: was_revisited.as_slice().into(),
                first_parameter: 0,
            },
        )
    };
    let likelihood = SingleSeasonLikelihood::new(
        &cases,
        &occupancy,
        None,
        &[
            build_term(LatentState::Occupied, &if_occupied),
            build_term(LatentState::Unoccupied, &if_unoccupied),
        ],
    );

    let fit = |difference_sd: f64| {
        let get_precision = |i: usize, _| {
            if i < SHARED_PARAMETER_COUNT {
                REVISIT_HAZARD_PRECISION
            } else {
                difference_sd.powi(-2)
            }
        };
        let penalty = DMatrix::from_diagonal(&DVector::from_fn(
            SHARED_PARAMETER_COUNT + HAZARD_STEP_COUNT,
            get_precision,
        ));
        let evaluate_objective = |point: &[f64], order: DerivativeOrder| -> Derivatives {
            likelihood
                .compute_totals(point, order)
                .subtract_quadratic(point, &penalty)
        };
        let maximum = maximise_newton(
            &evaluate_objective,
            DVector::zeros(SHARED_PARAMETER_COUNT + HAZARD_STEP_COUNT),
            &[],
        );
        let log_marginal = maximum.value
            + (penalty.determinant() / maximum.information.determinant().abs()).ln() / 2.0;
        (maximum.point, log_marginal)
    };
    // Where the states do not clearly differ, their difference is noise and would only blur the map.
    let [(point, log_marginal_different), (_, log_marginal_equal)] =
        REVISIT_HAZARD_DIFFERENCE_SDS.map(fit);
    let model_weight = crate::estimate::logistic(log_marginal_different - log_marginal_equal);
    let states = likelihood.compute_states(point.as_slice());
    let compute_adjustment = |(unit, [prior, posterior]): (&SiteSeason, [f64; 2])| {
        if unit.has_detection() {
            0.0
        } else {
            model_weight * (logit(posterior) - logit(prior))
        }
    };
    if model_weight.is_finite() {
        units.iter().zip(states).map(compute_adjustment).collect()
    } else {
        Vec::new()
    }
}
