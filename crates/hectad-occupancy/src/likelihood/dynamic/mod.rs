//! The dynamic occupancy likelihood (MacKenzie et al. 2003): a hidden Markov model for each site.
//!
//! ```text
//!   L = [1 - psi, psi] D(1) G(1) D(2) ... G(T - 1) D(T) [1, 1]'
//!   G(t) = [1 - gamma, gamma; epsilon, 1 - epsilon]
//! ```
//!
//! D(t) is diagonal, with the probability of season t's data if the site is unoccupied and if it is
//! occupied. Sites are processed eight to a vector.

mod chunk;
mod covariance;
mod derivatives;
mod expansion;
mod filter;
mod input;

use std::cell::RefCell;

use nalgebra::DVector;
use rayon::prelude::*;

use self::chunk::Chunk;
use self::expansion::ParameterExpansion;
pub use self::input::{DynamicDesigns, PredictorBlock, SeasonObservations, SiteHistory};
use super::{CaseAdjustments, CaseLikelihood, Evaluation, EvaluationMode, PartialEvaluation};
use crate::kernel::{LANE_COUNT, map_deterministic_chunks};

/// A chunk of about this many site-seasons fits in the L2 cache.
const CHUNK_SITE_SEASONS: usize = 4096;

/// The likelihood of some sites over several seasons.
pub struct DynamicLikelihood {
    chunks: Vec<Chunk>,
    expansion: ParameterExpansion,
}

impl DynamicLikelihood {
    /// Cases are numbered as in `sites`.
    pub fn new(
        designs: DynamicDesigns,
        sites: &[SiteHistory],
        units: &[SeasonObservations],
    ) -> Self {
        // Sorting by sparse column limits a chunk to few of them, sorting by last season
        // lets it end early, and sorting by trial count minimises padding.
        let compute_sort_key = |site: &SiteHistory| {
            let site_units = &units[site.units.clone()];
            let find_sparse_column = |block: PredictorBlock, row: usize| {
                let sparse_basis = &block.basis.sparse_basis;
                sparse_basis
                    .columns
                    .get(row * sparse_basis.row_width)
                    .copied()
            };
            let sparse_column = [designs.colonisation, designs.extinction, designs.initial]
                .into_iter()
                .find_map(|block| {
                    find_sparse_column(block, site.site as usize * block.rows_per_site)
                })
                .or_else(|| {
                    find_sparse_column(
                        designs.trials[0]?.0,
                        site_units.first()?.remaining_trials.start as usize,
                    )
                });
            let last_season = site_units.iter().map(|unit| unit.season_index).max();
            (
                sparse_column,
                last_season,
                site_units
                    .iter()
                    .map(|unit| unit.remaining_trials.len())
                    .max(),
            )
        };
        let mut order: Vec<u32> = (0..sites.len() as u32).collect();
        order.sort_by_cached_key(|&case| compute_sort_key(&sites[case as usize]));
        let expansion = ParameterExpansion::new(designs);
        let pack = |cases: &[u32]| Chunk::new(designs, &expansion, cases, sites, units);
        let vector_count = (CHUNK_SITE_SEASONS / designs.seasons / LANE_COUNT).clamp(12, 32);
        let chunks = order
            .par_chunks(vector_count * LANE_COUNT)
            .with_min_len(2)
            .map(pack)
            .collect();
        Self { chunks, expansion }
    }
}

thread_local! {
    static SCRATCH: RefCell<(filter::ChunkPosterior, derivatives::Scratch)> = RefCell::default();
}

impl CaseLikelihood for DynamicLikelihood {
    fn evaluate_cases(
        &self,
        point: &[f64],
        adjustments: CaseAdjustments,
        mode: EvaluationMode,
    ) -> Evaluation {
        let ParameterExpansion {
            map,
            revisit_offset,
            ..
        } = &self.expansion;
        let expanded_point =
            map * DVector::from_fn(map.ncols(), |i, _| point.get(i).copied().unwrap_or(0.0));
        let revisit_offset = revisit_offset.map(|parameter| expanded_point[parameter]);
        let mut evaluation =
            PartialEvaluation::merge(map_deterministic_chunks(&self.chunks, 2, |chunks| {
                let mut partial_evaluation = PartialEvaluation::new(expanded_point.len(), mode);
                SCRATCH.with_borrow_mut(|(posterior, scratch)| {
                    for chunk in chunks {
                        posterior.compute(
                            chunk,
                            expanded_point.as_slice(),
                            revisit_offset,
                            adjustments,
                            mode,
                        );
                        match mode {
                            EvaluationMode::Totals(order) => scratch.add(
                                &self.expansion,
                                chunk,
                                posterior,
                                order,
                                &mut partial_evaluation.totals,
                            ),
                            EvaluationMode::Scores => {
                                posterior.store_scores(chunk, &mut partial_evaluation)
                            }
                            EvaluationMode::States => {
                                posterior.store_states(chunk, &mut partial_evaluation)
                            }
                        }
                    }
                });
                partial_evaluation
            }));
        let hessian = &mut evaluation.totals.hessian;
        match self
            .expansion
            .occupancy_totals
            .filter(|_| !hessian.is_empty())
        {
            Some(first_parameter) => {
                let columns = map.tr_mul(
                    &std::mem::take(hessian)
                        .columns(first_parameter, map.nrows() - 1 - first_parameter),
                );
                evaluation.totals = evaluation.totals.pull_back(map);
                evaluation.totals.hessian = columns;
            }
            None => evaluation.totals = evaluation.totals.pull_back(map),
        }
        evaluation
    }
}
