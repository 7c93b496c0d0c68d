//! The gain that visits to one site give about that site, and their Fisher information about shared effects.
//!
//! A species is present with probability `q`, and visit `j` finds it with probability `p_j`. With a
//! gamma-distributed hazard of squared coefficient of variation `c`, all of them miss it with probability
//!
//! ```text
//! 1 - D = (1 + sum_j ((1 - p_j)^-c - 1))^(-1/c),
//! ```
//!
//! which is the product of the `1 - p_j` at `c = 0`. The information has two terms: that of the
//! Bernoulli outcome "any record", of probability `q D`, and that of the number of records given one,
//! which concerns detection alone.

use hectad_latent::simd::prevent_loop_vectorisation;
use multiversion::multiversion;
use rayon::prelude::*;

use super::field::{CellSides, CellSummary};
use super::matrix::{LANE_COUNT, Symmetric, Vector};
use super::model::{Objective, SharedEffects, SpeciesModel};
use crate::score::{compute_information, entropy};

/// Keeps the variance of a certain outcome from being a divisor of 0.
const MIN_VARIANCE: f64 = 1e-12;
/// Sites that are transposed together, so that reads of each species are sequential.
const SITES_PER_CHUNK: usize = 256;

/// One block of species at one site.
#[derive(Clone, Copy)]
struct SiteBlock {
    presence: Vector,
    detection: Vector,
    presence_slope: [f32; LANE_COUNT],
    past_information: [f32; LANE_COUNT],
    is_unrecorded: [f32; LANE_COUNT],
}

/// One block of species, padded with weights of 0.
struct SpeciesBlock {
    weight: Vector,
    relative_detection: Vec<Vector>,
    max_relative_detection: Vector,
    site_variance: Vector,
    occupancy_step_sd: Vector,
    detection_step_sd: Vector,
    new_site_variance: Vector,
    level_loading: Vector,
    detection_heterogeneity: Vector,
}

/// The effect of a site's visits on one block of species.
#[derive(Clone, Copy)]
pub struct VisitEffect {
    /// The weighted gain at the site itself.
    pub direct_gain: Vector,
    pub information: Symmetric,
}

impl VisitEffect {
    pub const ZERO: Self = Self {
        direct_gain: Vector::ZERO,
        information: Symmetric::ZERO,
    };
}

/// The number of visits in one round.
pub type RoundVisits = (usize, u32);

/// Every site and species, laid out for vector instructions.
pub struct SiteTable {
    sites: Vec<SiteBlock>,
    species: Vec<SpeciesBlock>,
    pub has_shared_effects: bool,
}

#[inline(always)]
fn widen(values: [f32; LANE_COUNT]) -> Vector {
    Vector::from_fn(
        #[inline(always)]
        |lane| values[lane].into(),
    )
}

/// For each block, `get_value` of its species, or 0 for those without shared effects.
pub fn pack_shared_effects(
    species: &[SpeciesModel],
    get_value: impl Fn(f64, &SharedEffects) -> f64,
) -> Vec<Vector> {
    let get_lane =
        |model: &SpeciesModel| Some(get_value(model.weight, model.shared_effects.as_ref()?));
    let pack = |block: &[SpeciesModel]| {
        Vector::from_fn(|lane| block.get(lane).and_then(get_lane).unwrap_or(0.0))
    };
    species.chunks(LANE_COUNT).map(pack).collect()
}

impl SiteTable {
    pub fn new(species: &[SpeciesModel], site_count: usize, sides: &CellSides) -> Self {
        let pack = |block: &[SpeciesModel]| {
            let pack_values = |get_value: &dyn Fn(&SpeciesModel) -> f64| {
                Vector::from_fn(|lane| block.get(lane).map_or(0.0, get_value))
            };
            let pack_shared = |get_value: &dyn Fn(&SharedEffects) -> f64| {
                pack_shared_effects(block, |_, effects| get_value(effects))[0]
            };
            let rounds = 0..block[0].relative_detection.len();
            SpeciesBlock {
                weight: pack_values(&|model| model.weight),
                relative_detection: rounds
                    .map(|round| pack_values(&|model| model.relative_detection[round]))
                    .collect(),
                max_relative_detection: pack_values(&|model| {
                    model.relative_detection.iter().copied().fold(0.0, f64::max)
                }),
                site_variance: pack_shared(&|effects| {
                    let scales = effects.field_scales.iter();
                    let unresolved_scales =
                        scales.filter(|scale| sides.find_level(scale.0).is_none());
                    effects.site_variance + unresolved_scales.map(|scale| scale.1).sum::<f64>()
                }),
                occupancy_step_sd: pack_shared(&|effects| effects.occupancy_step_variance.sqrt()),
                detection_step_sd: pack_shared(&|effects| effects.detection_step_variance.sqrt()),
                new_site_variance: pack_shared(&|effects| effects.new_site_variance),
                level_loading: pack_shared(&|effects| effects.level_loading),
                detection_heterogeneity: pack_shared(&|effects| effects.detection_heterogeneity),
            }
        };
        let block_count = species.len().div_ceil(LANE_COUNT);
        let empty_block = SiteBlock {
            presence: Vector::ZERO,
            detection: Vector::ZERO,
            presence_slope: [0.0; LANE_COUNT],
            past_information: [0.0; LANE_COUNT],
            is_unrecorded: [0.0; LANE_COUNT],
        };
        let mut sites: Vec<_> =
            rayon::iter::repeat_n(empty_block, site_count * block_count).collect();
        let chunks = sites.par_chunks_mut(SITES_PER_CHUNK * block_count);
        chunks.enumerate().for_each(|(chunk_index, chunk)| {
            for (index, model) in species.iter().enumerate() {
                let blocks = chunk[index / LANE_COUNT..].iter_mut().step_by(block_count);
                let lane = index % LANE_COUNT;
                for (site, block) in (chunk_index * SITES_PER_CHUNK..).zip(blocks) {
                    block.presence.0[lane] = model.presence[site];
                    block.detection.0[lane] = model.detection[site];
                    block.is_unrecorded[lane] = f32::from(!model.is_recorded[site]);
                    if model.shared_effects.is_some() {
                        block.presence_slope[lane] = model.presence_slope[site];
                        block.past_information[lane] = model.past_information[site];
                    }
                }
            }
        });
        Self {
            sites,
            species: species.chunks(LANE_COUNT).map(pack).collect(),
            has_shared_effects: species.iter().any(|model| model.shared_effects.is_some()),
        }
    }

    pub fn count_blocks(&self) -> usize {
        self.species.len()
    }

    #[inline(always)]
    fn iterate_blocks(&self, site: usize) -> impl Iterator<Item = (&SiteBlock, &SpeciesBlock)> {
        self.sites[site * self.species.len()..]
            .iter()
            .zip(&self.species)
    }

    /// For each block, the site's past information and, for the map, its weight in the loss. To second
    /// order, a fall of 1 in the variance of its logit removes `slope^2 / (2 q (1 - q))` nats.
    #[inline(always)]
    pub fn summarise_site(
        &self,
        site: usize,
        objective: Objective,
    ) -> impl Iterator<Item = CellSummary> {
        let bits_per_nat = f64::from(objective == Objective::Map) * std::f64::consts::LOG2_E;
        self.iterate_blocks(site).map(
            #[inline(always)]
            move |(block, species)| {
                let (shrinkage, slope) = (
                    block.compute_shrinkage(species),
                    widen(block.presence_slope),
                );
                let variance = block.presence * (Vector::ONE - block.presence) + MIN_VARIANCE;
                let weight = species.weight * slope * slope / variance * (0.5 * bits_per_nat);
                CellSummary {
                    information: Symmetric {
                        ff: shrinkage * widen(block.past_information),
                        ..Symmetric::ZERO
                    },
                    loss_weights: Symmetric::from_outer_product(
                        [shrinkage, species.occupancy_step_sd, Vector::ZERO],
                        weight,
                    ),
                    inner_loss: Vector::ZERO,
                }
            },
        )
    }

    /// The site's weighted uncertainty score, expected richness and expected unrecorded species.
    pub fn compute_totals(&self, site: usize) -> [f64; 3] {
        sum_site_totals(self, site)
    }

    /// Replaces `effects` with each block's for `visits` to `site`.
    pub fn compute_effects(
        &self,
        site: usize,
        visits: &[RoundVisits],
        objective: Objective,
        effects: &mut [VisitEffect],
    ) {
        match *visits {
            [] => effects.fill(VisitEffect::ZERO),
            [(round, 1)] => compute_single_visit_effects(self, site, round, objective, effects),
            _ => compute_repeat_visit_effects(self, site, visits, objective, effects),
        }
    }

    /// No `visit_count` visits to `site`, in whichever rounds, gain more than this at the site itself.
    /// It is concave in `visit_count`.
    pub fn bound_direct_gain(&self, site: usize, visit_count: u32, objective: Objective) -> f64 {
        sum_direct_gain_bounds(self, site, visit_count, objective)
    }
}

impl SiteBlock {
    /// The proportion of a change in the field that the site's past visits would not offset.
    #[inline(always)]
    fn compute_shrinkage(&self, species: &SpeciesBlock) -> Vector {
        Vector::ONE / (species.site_variance * widen(self.past_information) + 1.0)
    }

    #[inline(always)]
    fn compute_direct_gain(
        &self,
        species: &SpeciesBlock,
        detection_probability: Vector,
        objective: Objective,
    ) -> Vector {
        species.weight
            * match objective {
                Objective::Map => Vector::from_fn(
                    #[inline(always)]
                    |lane| {
                        compute_information(self.presence.0[lane], detection_probability.0[lane])
                    },
                ),
                Objective::Records => {
                    widen(self.is_unrecorded) * self.presence * detection_probability
                }
                Objective::Trend => Vector::ZERO,
            }
    }

    /// The information of "any record", where `detection_probability` is `D` and
    /// `detection_slope` its derivative in the
    /// logit of detection; and the gradient of that logit in the state.
    #[inline(always)]
    fn compute_record_information(
        &self,
        species: &SpeciesBlock,
        detection_probability: Vector,
        detection_slope: Vector,
    ) -> (Symmetric, [Vector; 3]) {
        let (shrinkage, probability) = (
            self.compute_shrinkage(species),
            self.presence * detection_probability,
        );
        let (occupancy_derivative, detection_derivative) = (
            widen(self.presence_slope) * detection_probability,
            self.presence * detection_slope,
        );
        // The effect that newly visited sites share is one more nuisance, which is pooled with `y`.
        let is_new = Vector::from_fn(
            #[inline(always)]
            |lane| f64::from(self.past_information[lane] == 0.0),
        );
        let detection_step_derivative = species.detection_step_sd * detection_derivative;
        let nuisance_variance = detection_step_derivative * detection_step_derivative
            + is_new * species.new_site_variance * occupancy_derivative * occupancy_derivative;
        let gradient = [
            shrinkage * (occupancy_derivative + species.level_loading * detection_derivative),
            species.occupancy_step_sd * occupancy_derivative,
            nuisance_variance.sqrt(),
        ];
        let precision = Vector::ONE / (probability * (Vector::ONE - probability) + MIN_VARIANCE);
        (
            Symmetric::from_outer_product(gradient, precision),
            [
                shrinkage * species.level_loading,
                Vector::ZERO,
                species.detection_step_sd,
            ],
        )
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn compute_single_visit_effects(
    table: &SiteTable,
    site: usize,
    round: usize,
    objective: Objective,
    effects: &mut [VisitEffect],
) {
    for ((block, species), effect) in table.iterate_blocks(site).zip(effects) {
        prevent_loop_vectorisation();
        let detection_probability = block.detection * species.relative_detection[round];
        effect.direct_gain = block.compute_direct_gain(species, detection_probability, objective);
        if table.has_shared_effects {
            let detection_slope = detection_probability * (Vector::ONE - detection_probability);
            effect.information = block
                .compute_record_information(species, detection_probability, detection_slope)
                .0;
        }
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn compute_repeat_visit_effects(
    table: &SiteTable,
    site: usize,
    visits: &[RoundVisits],
    objective: Objective,
    effects: &mut [VisitEffect],
) {
    for ((block, species), effect) in table.iterate_blocks(site).zip(effects) {
        let heterogeneity = species.detection_heterogeneity;
        let (mut independent_miss, mut hazard) = (Vector::ONE, Vector::ZERO);
        let (mut count_mean, mut count_variance) = (Vector::ZERO, Vector::ZERO);
        for &(round, visit_count) in visits {
            let detection = block.detection * species.relative_detection[round];
            let miss_probability = Vector::ONE - detection;
            independent_miss *=
                Vector::from_fn(|lane| miss_probability.0[lane].powi(visit_count as i32));
            hazard +=
                Vector::from_fn(|lane| miss_probability.0[lane].powf(-heterogeneity.0[lane]) - 1.0)
                    * f64::from(visit_count);
            count_mean += detection * f64::from(visit_count);
            count_variance += detection * miss_probability * f64::from(visit_count);
        }
        let miss_probability = Vector::from_fn(|lane| match heterogeneity.0[lane] {
            ..1e-6 => independent_miss.0[lane],
            heterogeneity => (1.0 + hazard.0[lane]).powf(-heterogeneity.recip()),
        });
        let detection_probability = Vector::ONE - miss_probability;
        effect.direct_gain = block.compute_direct_gain(species, detection_probability, objective);
        // Heterogeneity makes the outcomes at a site partly redundant.
        let design_effect = heterogeneity * count_mean + 1.0;
        let single_design_effect =
            heterogeneity * (count_mean - count_variance) / (count_mean + MIN_VARIANCE) + 1.0;
        let detection_slope = miss_probability * count_mean * single_design_effect / design_effect;
        let (information, detection_gradient) =
            block.compute_record_information(species, detection_probability, detection_slope);
        let explained_variance = independent_miss * count_mean * count_mean
            / (Vector::ONE - independent_miss + MIN_VARIANCE);
        let count_information = block.presence
            * (count_variance - explained_variance).clamp(0.0, f64::MAX)
            / design_effect;
        effect.information =
            information + Symmetric::from_outer_product(detection_gradient, count_information);
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn sum_site_totals(table: &SiteTable, site: usize) -> [f64; 3] {
    let mut totals = [Vector::ZERO; 3];
    for (block, species) in table.iterate_blocks(site) {
        prevent_loop_vectorisation();
        totals[0] += species.weight
            * Vector::from_fn(
                #[inline(always)]
                |lane| entropy(block.presence.0[lane]),
            );
        totals[1] += species.weight * block.presence;
        totals[2] += species.weight * block.presence * widen(block.is_unrecorded);
    }
    totals.map(Vector::sum)
}

#[multiversion(targets("x86_64+avx2"))]
fn sum_direct_gain_bounds(
    table: &SiteTable,
    site: usize,
    visit_count: u32,
    objective: Objective,
) -> f64 {
    let mut total_gain = Vector::ZERO;
    for (block, species) in table.iterate_blocks(site) {
        prevent_loop_vectorisation();
        let miss_probability = Vector::ONE - block.detection * species.max_relative_detection;
        let detection_probability =
            Vector::ONE - Vector::from_fn(|lane| miss_probability.0[lane].powi(visit_count as i32));
        total_gain += block.compute_direct_gain(species, detection_probability, objective);
    }
    total_gain.sum()
}
