//! Fits to some of the sites, and one-step-ahead predictions of the trials of the others.
//!
//! A site's state is a mixture of components: unoccupied, and occupied with each abundance or each
//! node of a random intercept. A trial's prediction is the mean of their probabilities of a record,
//! and its outcome then updates their weights by Bayes' rule. The predictions of the outcomes multiply
//! to the site's likelihood.

use nalgebra::{DMatrix, DVector};

use super::occupancy_model::{Likelihood, OccupancyModel};
use crate::estimate::logistic;
use crate::likelihood::{MEAN_NODE_COUNT, compute_hermite_rule};
use crate::optimise::{Maximum, maximise_bfgs, maximise_newton};
use crate::predictor::Predictor;

/// The full data's maximum is a second start, whose result is taken only if it is this much higher.
/// Parameters that the other sites leave free would otherwise keep what the held-out sites said.
const MIN_WARM_START_GAIN: f64 = 0.01;

/// One value of a site's latent state.
#[derive(Clone, Copy)]
struct Component {
    weight: f64,
    individual_count: f64,
    detection_offset: f64,
}

impl Component {
    fn new(weight: f64, individual_count: f64, detection_offset: f64) -> Self {
        Self {
            weight,
            individual_count,
            detection_offset,
        }
    }
}

/// One predictor's logits at some parameters.
struct Logits {
    rows: Vec<f64>,
    seasons: Vec<f64>,
    rows_per_site: usize,
}

impl Logits {
    fn get(&self, row: usize, season_index: usize) -> f64 {
        self.rows[row] + self.seasons.get(season_index).unwrap_or(&0.0)
    }

    fn get_transition(&self, site: usize, step: usize) -> f64 {
        logistic(self.get(
            site * self.rows_per_site + step.min(self.rows_per_site - 1),
            step,
        ))
    }
}

impl OccupancyModel<'_> {
    /// Fits the visited sites that are not held out, and gives each trial of the others its
    /// probability of a detection given its site's earlier trials. Any other trial gets NaN, as does a
    /// revisit that the anchored dynamic model does not read. `None` if the fit fails.
    pub fn forecast_held_out(
        &self,
        is_held_out: &[bool],
        full_maximum: Option<DVector<f64>>,
    ) -> Option<Vec<f64>> {
        let (held_out_sites, training): (Vec<_>, Vec<_>) =
            (self.data.frame.list_visited_sites().into_iter())
                .partition(|&(site, _)| is_held_out[site]);
        let objective = self.build_objective(Some(&training));
        let maximise = |start: DVector<f64>| {
            let maximum = match self.get_groups() {
                Some(_) => {
                    let information = 1.0 + self.data.frame.detection_count as f64 / 10.0;
                    maximise_bfgs(
                        &objective,
                        start,
                        DMatrix::identity(self.dimension, self.dimension) * information,
                        1e-6,
                    )
                }
                None => maximise_newton(&objective, start, &[]),
            };
            Some(maximum).filter(|maximum| {
                maximum.value.is_finite() && !self.is_mirror_image(maximum.point.as_slice())
            })
        };
        let maxima = [Some(self.compute_initial_values()), full_maximum]
            .into_iter()
            .flatten()
            .filter_map(maximise);
        let select_higher = |cold_start_maximum: Maximum, warm_start_maximum: Maximum| {
            if warm_start_maximum.value > cold_start_maximum.value + MIN_WARM_START_GAIN {
                warm_start_maximum
            } else {
                cold_start_maximum
            }
        };
        let point = maxima.reduce(select_higher)?.point;
        let mut modes = Vec::new();
        if let (Some(groups), Likelihood::Random(likelihood)) =
            (self.get_groups(), &objective.likelihood)
        {
            let all_modes = likelihood.find_all_modes(point.as_slice());
            modes.resize(groups.labels.len(), None);
            for &(site, _) in &training {
                let group = groups.site_groups[site] as usize;
                modes[group] = Some(all_modes[group]);
            }
        }
        Some(self.forecast_sites(point.as_slice(), &held_out_sites, &modes))
    }

    fn compute_block_logits(&self, kind: Predictor, point: &[f64]) -> Option<Logits> {
        let block = self.find_block(kind)?;
        let (design, basis) = (&block.design, &block.design.basis);
        Some(Logits {
            rows: basis.compute_logits(&point[block.start..][..basis.column_count()], design.rows),
            seasons: block.compute_season_effects(point),
            rows_per_site: design.rows_per_site,
        })
    }

    /// The components of `site` in the first season. `logit` is its first linear predictor, and
    /// `nodes` the values and weights of any random intercept.
    fn list_components(&self, site: usize, logit: f64, nodes: &[(f64, f64)]) -> Vec<Component> {
        if self.has_abundance() {
            let unit = &self.data.frame.units[site];
            let centre = logit.exp() + f64::from(unit.detection_count);
            let max_count = (centre + 10.0 * centre.sqrt() + 20.0).min(1e4) as u64;
            let build_state = |abundance: u64| {
                let log_weight = abundance as f64 * logit
                    - logit.exp()
                    - statrs::function::factorial::ln_factorial(abundance);
                Component::new(log_weight.exp().max(1e-300), abundance as f64, 0.0)
            };
            return (0..=max_count).map(build_state).collect();
        }
        let is_in_detection = self
            .get_groups()
            .is_some_and(|groups| groups.predictor == Predictor::Detection);
        let mut components = vec![Component::new(0.0, 0.0, 0.0)];
        for &(effect, weight) in nodes {
            let (state_logit, detection_offset) = if is_in_detection {
                (logit, effect)
            } else {
                (logit + effect, 0.0)
            };
            components[0].weight += weight * logistic(-state_logit);
            components.push(Component::new(
                weight * logistic(state_logit),
                1.0,
                detection_offset,
            ));
        }
        components
    }

    /// The predictions of [`OccupancyModel::forecast_held_out`] for `sites`, at `point`. A group without
    /// a standardised effect in `modes` is integrated over.
    pub(super) fn forecast_sites(
        &self,
        point: &[f64],
        sites: &[(usize, f64)],
        modes: &[Option<f64>],
    ) -> Vec<f64> {
        use Predictor::*;
        let frame = &self.data.frame;
        let [
            Some(state),
            Some(detection),
            colonisation,
            extinction,
            false_positive,
            certainty,
            late_detection,
        ] = [
            self.data.specification.get_state(),
            Detection,
            Colonisation,
            Extinction,
            FalsePositive,
            Certainty,
            LateDetection,
        ]
        .map(|kind| self.compute_block_logits(kind, point))
        else {
            unreachable!("every model has a state and detection")
        };
        let sigma = self
            .find_parameter(RandomSd)
            .map_or(0.0, |index| point[index]);
        let prior_nodes = Vec::from_iter(
            compute_hermite_rule(MEAN_NODE_COUNT)
                .into_iter()
                .map(|(node, weight)| (sigma * node, weight)),
        );
        let mut predictions = vec![f64::NAN; frame.detected.len()];
        for &(site, _) in sites {
            let mode = self.get_groups().map_or(Some(0.0), |groups| {
                *modes.get(groups.site_groups[site] as usize)?
            });
            let known_node = mode.map(|mode| [(sigma * mode, 1.0)]);
            let nodes = known_node.as_ref().map_or(&prior_nodes[..], |node| node);
            let (mut components, mut season) =
                (self.list_components(site, state.get(site, 0), nodes), 0);
            for index in frame.get_unit_range(site) {
                let unit = &frame.units[index];
                while season < unit.season_index as usize
                    && let (Some(colonisation), Some(extinction)) = (&colonisation, &extinction)
                {
                    let gain = components[0].weight * colonisation.get_transition(site, season)
                        - components[1].weight * extinction.get_transition(site, season);
                    (components[0].weight, components[1].weight) =
                        (components[0].weight - gain, components[1].weight + gain);
                    season += 1;
                }
                let late_row = self
                    .late_detection
                    .as_ref()
                    .filter(|_| unit.is_undetected_in_base())
                    .map(|trials| trials.rows[index]);
                for row in unit.rows() {
                    if late_row.is_some() && (unit.base_end..unit.first_detection).contains(&row) {
                        continue;
                    }
                    let row = row as usize;
                    let compute_probability = |logits: &Option<Logits>| {
                        logits
                            .as_ref()
                            .map_or(0.0, |logits| logistic(logits.get(row, season)))
                    };
                    // The likelihoods of the kind of record, if unoccupied and if occupied.
                    let (mut false_probability, mut kind_likelihoods) =
                        (compute_probability(&false_positive), [1.0; 2]);
                    if let Some(flags) = &frame.certainty {
                        false_probability *= f64::from(
                            flags
                                .allows_false
                                .as_ref()
                                .is_none_or(|allows_false| allows_false[row]),
                        );
                        if flags.is_assessed[row] {
                            let certain_proportion = compute_probability(&certainty);
                            kind_likelihoods = if flags.is_certain[row] {
                                [0.0, certain_proportion]
                            } else {
                                [1.0, 1.0 - certain_proportion]
                            };
                        }
                    }
                    let logit = detection.get(row, season);
                    predictions[row] = 0.0;
                    update_weights(&mut components, |component| {
                        let is_occupied = component.individual_count > 0.0;
                        let log_miss = -(logit + component.detection_offset)
                            .min(700.0)
                            .exp()
                            .ln_1p()
                            * component.individual_count;
                        let probability = if is_occupied {
                            -log_miss.exp_m1()
                        } else {
                            false_probability
                        };
                        predictions[row] += component.weight * probability;
                        match frame.detected[row] {
                            true => probability * kind_likelihoods[usize::from(is_occupied)],
                            false => 1.0 - probability,
                        }
                    });
                }
                if let (Some(row), Some(logits), false) =
                    (late_row, &late_detection, unit.has_detection())
                {
                    let probability = logistic(logits.get(row as usize, season));
                    update_weights(&mut components, |component| {
                        1.0 - component.individual_count * probability
                    });
                }
            }
        }
        predictions
    }
}

/// Multiplies each weight by its `likelihood`, and normalises. Occupied components keep a positive
/// weight, so that no outcome is impossible.
fn update_weights(components: &mut [Component], mut likelihood: impl FnMut(&Component) -> f64) {
    let mut total = 0.0;
    for component in components.iter_mut() {
        component.weight = (component.weight * likelihood(component))
            .max(1e-290 * component.individual_count.min(1.0));
        total += component.weight;
    }
    components
        .iter_mut()
        .for_each(|component| component.weight /= total);
}
