//! The single-season occupancy likelihood (MacKenzie et al. 2002). A case contributes
//!
//! ```text
//!   psi P(data | occupied) + (1 - psi) P(data | unoccupied)
//! ```
//!
//! raised to its weight, where each conditional probability is a product of observation terms.

mod evaluation;

use std::ops::Range;
use std::sync::Arc;

use nalgebra::DMatrix;
use rayon::prelude::*;

use super::abundance::PackedAbundance;
use super::counts::{CountParameters, PackedCounts};
use crate::kernel::{Basis, F64x8, LANE_COUNT, Outcomes, PackedColumns, PackedTrials, pack_lanes};

/// A chunk of about this many rows stays in the processor's nearest caches.
const CHUNK_ROWS: usize = 128;
const CHUNKS_PER_TASK: usize = 6;

/// What is known of a case's state.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum OccupancyState {
    /// It may be occupied or unoccupied.
    Unknown,
    /// Its data show that it is occupied.
    KnownOccupied,
    /// The likelihood conditions on its being occupied, so it has no factor psi.
    ConditionedOccupied,
}

impl OccupancyState {
    pub fn from_known_occupied(is_known_occupied: bool) -> Self {
        if is_known_occupied {
            Self::KnownOccupied
        } else {
            Self::Unknown
        }
    }
}

/// A unit, or part of one, that gives one factor of the likelihood.
#[derive(Debug, Clone)]
pub struct Case {
    /// Its row in the designs that have a row for each site.
    pub site: u32,
    pub trials: Range<u32>,
    /// May be negative, to divide by the case.
    pub weight: f64,
    pub state: OccupancyState,
    pub extra_visits: u32,
    /// Whether the revisit test's offset applies to its log-odds of occupancy.
    pub has_revisit_offset: bool,
}

/// The state that a term belongs to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LatentState {
    Occupied,
    Unoccupied,
}

/// A part of the log-probability of a case's data.
pub enum ObservationTerm<'a> {
    /// Bernoulli trials whose coefficients start at `first_parameter`.
    Trials {
        basis: &'a Basis,
        outcomes: Outcomes<'a>,
        first_parameter: usize,
    },
    /// Trials that depend on a latent abundance, which includes 0, so its cases must be
    /// [`OccupancyState::ConditionedOccupied`]. The coefficients of the dense designs of abundance
    /// and of detection are the first parameters.
    Abundance {
        bases: [&'a Basis; 2],
        outcomes: &'a [bool],
    },
    /// The number of extra visits. Its design has every column dense.
    Counts {
        basis: &'a Basis,
        indices: CountParameters,
    },
}

enum PackedTerm {
    Trials(PackedTrials),
    Counts(PackedCounts),
    Abundance(Box<PackedAbundance>),
}

struct Chunk {
    cases: Vec<u32>,
    /// Scaled by 0 where the state is given.
    occupancy: PackedColumns,
    has_revisit_offset: Vec<F64x8>,
    weights: Vec<F64x8>,
    may_be_unoccupied: Vec<F64x8>,
    terms: Vec<PackedTerm>,
}

/// A term's state, and its local columns.
struct TermLayout {
    state: LatentState,
    columns: Range<usize>,
    counts: Option<CountParameters>,
}

/// The single-season likelihood of some cases.
pub struct SingleSeasonLikelihood {
    chunks: Vec<Chunk>,
    /// The parameter of each local column: occupancy's, the revisit offset, and each term's.
    parameters: Vec<usize>,
    /// The number of local columns of occupancy, without and with the revisit offset.
    occupancy_column_count: usize,
    state_column_count: usize,
    terms: Vec<TermLayout>,
    /// The first parameter and the [`Basis::sparse_transform`] of each design that has one.
    sparse_transforms: Vec<(usize, Arc<DMatrix<f64>>)>,
    /// The distinct numbers of extra visits, ascending, if a term needs them.
    distinct_counts: Vec<u32>,
}

fn append(parameters: &mut Vec<usize>, indices: impl Iterator<Item = usize>) -> Range<usize> {
    let start = parameters.len();
    parameters.extend(indices);
    start..parameters.len()
}

impl SingleSeasonLikelihood {
    /// Occupancy's coefficients are the first parameters, and `revisit_offset` is the index of the revisit
    /// test's.
    pub fn new(
        cases: &[Case],
        occupancy: &Basis,
        revisit_offset: Option<usize>,
        terms: &[(LatentState, ObservationTerm)],
    ) -> Self {
        let mut parameters: Vec<usize> = (0..occupancy.column_count())
            .chain(revisit_offset)
            .collect();
        let state_column_count = parameters.len();
        let find_transform = |basis: &Basis, first_parameter: usize| {
            Some((first_parameter, basis.sparse_transform.clone()?))
        };
        let mut sparse_transforms = Vec::from_iter(find_transform(occupancy, 0));
        let build_layout = |(state, term): &(LatentState, ObservationTerm)| {
            let (columns, counts) = match *term {
                ObservationTerm::Trials {
                    basis,
                    first_parameter,
                    ..
                } => {
                    sparse_transforms.extend(find_transform(basis, first_parameter));
                    let indices = first_parameter..first_parameter + basis.column_count();
                    (append(&mut parameters, indices), None)
                }
                ObservationTerm::Abundance { bases, .. } => {
                    let column_count = bases[0].column_count() + bases[1].column_count();
                    (append(&mut parameters, 0..column_count), None)
                }
                ObservationTerm::Counts { basis, indices } => (
                    append(&mut parameters, indices.iter_indices(basis.column_count())),
                    Some(indices),
                ),
            };
            TermLayout {
                state: *state,
                columns,
                counts,
            }
        };
        let layouts: Vec<TermLayout> = terms.iter().map(build_layout).collect();
        let mut distinct_counts = Vec::new();
        if layouts.iter().any(|layout| layout.counts.is_some()) {
            distinct_counts.extend(cases.iter().map(|case| case.extra_visits));
            distinct_counts.sort_unstable();
            distinct_counts.dedup();
        }
        let order = sort_by_trial_count(cases);
        let pack = |case_indices: &&[u32]| {
            Chunk::new(
                case_indices,
                cases,
                occupancy,
                revisit_offset.is_some(),
                terms,
                &distinct_counts,
            )
        };
        let case_indices = split_by_rows(&order, |case| cases[case as usize].trials.len());
        let chunks = if case_indices.len() < 2 * CHUNKS_PER_TASK {
            case_indices.iter().map(pack).collect()
        } else {
            case_indices
                .par_iter()
                .with_min_len(CHUNKS_PER_TASK)
                .map(pack)
                .collect()
        };
        Self {
            chunks,
            parameters,
            occupancy_column_count: occupancy.column_count(),
            state_column_count,
            terms: layouts,
            sparse_transforms,
            distinct_counts,
        }
    }
}

/// The indices of `cases` in ascending order of trial count, by counting sort.
fn sort_by_trial_count(cases: &[Case]) -> Vec<u32> {
    let mut order: Vec<u32> = (0..cases.len() as u32).collect();
    if cases.is_sorted_by_key(|case| case.trials.len()) {
        return order;
    }
    let mut starts = vec![
        0;
        cases
            .iter()
            .map(|case| case.trials.len() + 2)
            .max()
            .unwrap_or(0)
    ];
    cases
        .iter()
        .for_each(|case| starts[case.trials.len() + 1] += 1);
    (1..starts.len()).for_each(|length| starts[length] += starts[length - 1]);
    for (index, case) in (0..).zip(cases) {
        order[starts[case.trials.len()]] = index;
        starts[case.trials.len()] += 1;
    }
    order
}

fn split_by_rows(order: &[u32], length: impl Fn(u32) -> usize) -> Vec<&[u32]> {
    let mut chunks = Vec::new();
    let (mut start, mut end, mut rows) = (0, 0, 0);
    for vector in order.chunks(LANE_COUNT) {
        end += vector.len();
        rows += 1 + length(order[end - 1]);
        if rows >= CHUNK_ROWS || end == order.len() {
            chunks.push(&order[start..end]);
            (start, rows) = (end, 0);
        }
    }
    chunks
}

impl Chunk {
    fn new(
        case_indices: &[u32],
        cases: &[Case],
        occupancy: &Basis,
        has_offset: bool,
        terms: &[(LatentState, ObservationTerm)],
        distinct_counts: &[u32],
    ) -> Self {
        let chunk_cases: Vec<&Case> = case_indices
            .iter()
            .map(|&case| &cases[case as usize])
            .collect();
        let sites: Vec<u32> = chunk_cases.iter().map(|case| case.site).collect();
        let ranges: Vec<Range<u32>> = chunk_cases.iter().map(|case| case.trials.clone()).collect();
        let has_state: Vec<F64x8> = pack_lanes(&chunk_cases, |case| {
            f64::from(case.state != OccupancyState::ConditionedOccupied)
        })
        .collect();
        let pack = |(_, term): &(LatentState, ObservationTerm)| match term {
            ObservationTerm::Trials {
                basis, outcomes, ..
            } => PackedTerm::Trials(PackedTrials::new(basis, *outcomes, &ranges)),
            ObservationTerm::Abundance { bases, outcomes } => PackedTerm::Abundance(Box::new(
                PackedAbundance::new(*bases, outcomes, &sites, &ranges),
            )),
            ObservationTerm::Counts { basis, .. } => {
                let extra_visits = Vec::from_iter(chunk_cases.iter().map(|case| case.extra_visits));
                PackedTerm::Counts(PackedCounts::new(
                    basis.gather(&sites, &has_state),
                    basis.column_count(),
                    &extra_visits,
                    distinct_counts,
                ))
            }
        };
        Self {
            cases: case_indices.to_vec(),
            occupancy: occupancy.gather(&sites, &has_state),
            has_revisit_offset: if has_offset {
                pack_lanes(&chunk_cases, |case| f64::from(case.has_revisit_offset)).collect()
            } else {
                Vec::new()
            },
            weights: pack_lanes(&chunk_cases, |case| case.weight).collect(),
            may_be_unoccupied: pack_lanes(&chunk_cases, |case| {
                f64::from(case.state == OccupancyState::Unknown)
            })
            .collect(),
            terms: terms.iter().map(pack).collect(),
        }
    }
}
