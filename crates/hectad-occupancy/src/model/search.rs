//! Multi-start maximisation of the likelihood, on a subsample of the sites if there are many.

use std::ops::Range;

use nalgebra::{DMatrix, DVector};

use super::initial_values::InitialValues;
use super::occupancy_model::{ModelSettings, OccupancyModel, PenalisedLogLikelihood};
use super::subsample::StratifiedSubsample;
use crate::Model;
use crate::defaults::thresholds::SECOND_MODE_DISTANCE;
use crate::design::ModelFrame;
use crate::kernel::join_if_large;
use crate::optimise::{
    DerivativeOrder, InformationDecomposition, Maximum, Objective, Termination, maximise_bfgs,
    maximise_newton,
};
use crate::predictor::ModelKind;

/// The starts for every fit with covariates, and the total if there are signs of several maxima.
const MIN_START_COUNT: usize = 5;
const MAX_START_COUNT: usize = 25;
/// With more parameters than this, random starts seldom find anything and each is slow.
const MAX_MULTISTART_DIMENSION: usize = 60;
/// Less information than this in some direction makes other maxima likely.
const WEAK_INFORMATION: f64 = 3.0;
/// More sites sharpen a local maximum without removing it.
const WEAK_INFORMATION_PER_SITE: f64 = 0.02;
/// The largest product of trials and parameters for which further starts use all the data.
const MAX_FULL_SEARCH_COST: usize = 200_000;

/// With this little predicted increase left, one Newton step converges.
const WARM_START_TOLERANCE: f64 = 1e-10;

/// The highest maximum found.
pub struct Solution {
    pub maximum: Maximum,
    pub information: InformationDecomposition,
    /// The next highest, if it is close.
    pub second_mode: Option<Maximum>,
}

impl Solution {
    pub fn at_maximum(objective: &PenalisedLogLikelihood, mut maximum: Maximum) -> Self {
        Self {
            information: InformationDecomposition::at_maximum(objective, &mut maximum),
            maximum,
            second_mode: None,
        }
    }

    /// The maximum that lies at or near `point`.
    pub fn refine_maximum(objective: &PenalisedLogLikelihood, point: DVector<f64>) -> Self {
        Self::at_maximum(objective, maximise_newton(objective, point, &[]))
    }
}

/// Distinct maxima, the highest first.
#[derive(Default)]
struct Maxima(Vec<Maximum>);

impl Maxima {
    fn maximise_from(
        &mut self,
        model: &OccupancyModel,
        objective: &dyn Objective,
        start: DVector<f64>,
    ) {
        let mut candidate = maximise_newton(objective, start, &self.0);
        let is_mirror_image = |maximum: &Maximum| {
            maximum.termination != Termination::KnownMaximum
                && model.is_mirror_image(maximum.point.as_slice())
        };
        if is_mirror_image(&candidate) {
            candidate =
                maximise_newton(objective, model.exchange_states(&candidate.point), &self.0);
            if is_mirror_image(&candidate) {
                (candidate.value, candidate.termination) =
                    (f64::NEG_INFINITY, Termination::NotConverged);
                candidate.point = model.compute_initial_values();
                // So that no later search stops near it, as near a known maximum.
                candidate.information.fill(f64::NAN);
            }
        }
        let is_duplicate = |known_maximum: &Maximum| {
            (known_maximum.value - candidate.value).abs() < 1e-6
                || known_maximum.is_within_distance(&candidate.point, 0.1)
        };
        if candidate.termination != Termination::KnownMaximum && !self.0.iter().any(is_duplicate) {
            self.0.push(candidate);
            self.0.sort_by(|a, b| b.value.total_cmp(&a.value));
        }
    }

    /// A dynamic model nearly always has a weak direction, so there it is no sign of other maxima.
    fn needs_more_starts(&self, frame: &ModelFrame) -> bool {
        let weak_information =
            WEAK_INFORMATION.max(WEAK_INFORMATION_PER_SITE * frame.visited_site_count() as f64);
        let best_maximum = &self.0[0];
        let dimension = best_maximum.point.len();
        best_maximum.termination != Termination::Converged
            || self.0.get(1).is_some_and(|next_maximum| {
                next_maximum.value > best_maximum.value - 3.0 * SECOND_MODE_DISTANCE
            })
            || !frame.is_dynamic()
                && (&best_maximum.information
                    - DMatrix::identity(dimension, dimension) * weak_information)
                    .cholesky()
                    .is_none()
    }
}

impl OccupancyModel<'_> {
    /// A start from which Newton's method needs few steps. A dynamic model's Hessian costs about
    /// ten gradients, so it runs BFGS first.
    pub fn warm_start_bfgs(
        &self,
        objective: &PenalisedLogLikelihood,
        start: DVector<f64>,
    ) -> DVector<f64> {
        if !self.data.frame.is_dynamic() {
            return start;
        }
        let information = -objective
            .evaluate(start.as_slice(), DerivativeOrder::Hessian)
            .hessian;
        maximise_bfgs(objective, start, information, WARM_START_TOLERANCE).point
    }

    /// The number of starts for every fit, and the total if it needs more.
    fn choose_start_counts(&self) -> (usize, usize) {
        let is_often_bimodal = matches!(self.settings.model, Model::Flex | Model::FlexMeans)
            || self.settings.has_revisit_offset.is_some();
        match (self.data.frame.kind, self.has_covariates()) {
            (ModelKind::SingleSeason, false) | (ModelKind::Dynamic, _)
                if self.data.frame.certainty.is_some() =>
            {
                (3, MIN_START_COUNT)
            }
            (ModelKind::Dynamic, _) => (2, 4),
            (ModelKind::SingleSeason, true) if self.dimension > MAX_MULTISTART_DIMENSION => (3, 3),
            (ModelKind::SingleSeason, true) => (MIN_START_COUNT, MAX_START_COUNT),
            (ModelKind::SingleSeason, false) if is_often_bimodal => (2, 2),
            (ModelKind::SingleSeason, false) => (1, 1),
        }
    }

    /// [`OccupancyModel::build_objective`] for all sites, with the maxima that many starts find, the best first.
    pub fn find_maxima(&self) -> (PenalisedLogLikelihood<'_>, Vec<Maximum>) {
        let (frame, starts) = (&self.data.frame, InitialValues::new(self));
        if frame.detection_count == 0 {
            // Nothing can be estimated, so there is nothing to search for.
            let information = DMatrix::zeros(self.dimension, self.dimension);
            let placeholder = Maximum {
                point: starts.generate(0),
                value: f64::NEG_INFINITY,
                information,
                termination: Termination::NotConverged,
            };
            return (self.build_objective(None), vec![placeholder]);
        }
        let (min_starts, max_starts) = self.choose_start_counts();
        let (mut subsample_maxima, mut nearer_start) = (Maxima::default(), None);
        let search_subsample = || {
            let sample = StratifiedSubsample::new(self)?;
            (0..min_starts).for_each(|index| {
                subsample_maxima.maximise_from(self, &sample, starts.generate(index))
            });
            if let [maximum] = &subsample_maxima.0[..]
                && maximum.termination == Termination::Converged
                && let Some(intermediate_sample) = StratifiedSubsample::new_intermediate(self)
            {
                nearer_start =
                    Some(maximise_newton(&intermediate_sample, maximum.point.clone(), &[]).point);
            }
            Some(sample)
        };
        let (sample, objective) = join_if_large(frame.detected.len(), search_subsample, || {
            self.build_objective(None)
        });
        let mut maxima = Maxima::default();
        let search_full_data = |maxima: &mut Maxima, range: Range<usize>| {
            range.for_each(|index| maxima.maximise_from(self, &objective, starts.generate(index)))
        };
        let Some(sample) = sample else {
            search_full_data(&mut maxima, 0..min_starts);
            if max_starts > min_starts && maxima.needs_more_starts(frame) {
                search_full_data(&mut maxima, min_starts..max_starts);
            }
            return (objective, maxima.0);
        };
        let mut refined_values = Vec::new();
        let mut refine_candidates = |maxima: &mut Maxima, Maxima(subsample_maxima): &Maxima| {
            let is_promising = |maximum: &&Maximum| {
                maximum.value
                    >= subsample_maxima[0].value - SECOND_MODE_DISTANCE * sample.expansion_factor
                    && !refined_values.contains(&maximum.value)
            };
            for maximum in subsample_maxima.iter().take(3).filter(is_promising) {
                let start = nearer_start.take().unwrap_or_else(|| maximum.point.clone());
                maxima.maximise_from(self, &objective, self.warm_start_bfgs(&objective, start));
            }
            refined_values = subsample_maxima
                .iter()
                .map(|maximum| maximum.value)
                .collect();
        };
        refine_candidates(&mut maxima, &subsample_maxima);
        if maxima.needs_more_starts(frame) {
            if !frame.is_dynamic() && frame.detected.len() * self.dimension <= MAX_FULL_SEARCH_COST
            {
                search_full_data(&mut maxima, 0..max_starts);
            } else {
                (min_starts..max_starts).for_each(|index| {
                    subsample_maxima.maximise_from(self, &sample, starts.generate(index))
                });
                refine_candidates(&mut maxima, &subsample_maxima);
                // The sample can lack a maximum that the whole has.
                search_full_data(
                    &mut maxima,
                    if frame.is_dynamic() {
                        0..0
                    } else {
                        1..min_starts
                    },
                );
            }
        }
        (objective, maxima.0)
    }

    /// [`OccupancyModel::build_objective`] for all sites, with its highest maximum and the curvature there.
    pub fn solve(&self) -> (PenalisedLogLikelihood<'_>, Solution) {
        if self.get_groups().is_some() && self.data.frame.detection_count > 0 {
            let fixed_effects = OccupancyModel::new(
                self.data,
                ModelSettings {
                    nodes: None,
                    ..self.settings
                },
            );
            let fixed_maximum = fixed_effects.find_maxima().1.remove(0);
            let objective = self.build_objective(None);
            let solution = Solution::refine_maximum(
                &objective,
                self.maximise_from_model(&objective, &fixed_effects, &fixed_maximum, 1e-9)
                    .point,
            );
            return (objective, solution);
        }
        let (objective, maxima) = self.find_maxima();
        let mut maxima = maxima.into_iter();
        let maximum = maxima.next().expect("at least one start");
        let second_mode = maxima.find(|next_maximum| {
            next_maximum.termination == Termination::Converged
                && next_maximum.value > maximum.value - SECOND_MODE_DISTANCE
        });
        let solution = Solution {
            second_mode,
            ..Solution::at_maximum(&objective, maximum)
        };
        (objective, solution)
    }

    /// Another model's maximum as a start for this one, with a guess of the information there.
    pub fn transfer_parameters(
        &self,
        other_model: &OccupancyModel,
        other_maximum: &Maximum,
    ) -> (DVector<f64>, DMatrix<f64>) {
        let counterparts = self.match_parameters(other_model);
        let initial_values = InitialValues::new(self).generate(0);
        // Near a boundary the gradient vanishes, so extreme parameters are clamped.
        let is_extreme = other_maximum.point.amax() > 12.0;
        let get_start_value = |i: usize, _| {
            counterparts[i].map_or(initial_values[i], |j| {
                if is_extreme {
                    other_maximum.point[j].clamp(-4.0, 4.0)
                } else {
                    other_maximum.point[j]
                }
            })
        };
        let default_information = 1.0 + self.data.frame.detection_count as f64 / 10.0;
        let get_information_entry = |i: usize, j: usize| match (counterparts[i], counterparts[j]) {
            (Some(i), Some(j)) => other_maximum.information[(i, j)],
            _ => default_information * f64::from(i == j),
        };
        (
            DVector::from_fn(self.dimension, get_start_value),
            DMatrix::from_fn(self.dimension, self.dimension, get_information_entry),
        )
    }

    /// Maximises by BFGS from another model's maximum, to within about `tolerance`.
    pub fn maximise_from_model(
        &self,
        objective: &PenalisedLogLikelihood,
        other_model: &OccupancyModel,
        other_maximum: &Maximum,
        tolerance: f64,
    ) -> Maximum {
        let (start, information) = self.transfer_parameters(other_model, other_maximum);
        maximise_bfgs(objective, start, information, tolerance)
    }

    /// Initial values from the raw counts.
    pub fn compute_initial_values(&self) -> DVector<f64> {
        InitialValues::new(self).generate(0)
    }
}
