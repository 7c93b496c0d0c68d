//! A chunk of sites, with its designs and trials packed into vectors season by season.

use std::ops::Range;

use super::expansion::{ParameterExpansion, SeasonColumns};
use super::input::{
    DynamicDesigns, PredictorBlock, SeasonObservations, SiteHistory, TRIAL_BLOCK_COUNT, TrialKind,
};
use crate::kernel::{F64x8, PackedColumns, PackedTrials, pack_lanes, pack_ones};
use crate::likelihood::EvaluationMode;

/// Some units' trials in one season, and the lane of each unit's site.
pub(super) struct SeasonTrials {
    pub trials: PackedTrials,
    pub lanes: Vec<u16>,
    pub kind: TrialKind,
}

pub(super) struct PackedSeason {
    pub parameters: SeasonColumns,
    pub terms: Vec<SeasonTrials>,
    /// Lanes that are known to be occupied, lanes with the revisit offset, and adjustments to
    /// log-odds.
    pub known_occupied: Vec<u16>,
    pub offset_lanes: Vec<u16>,
    pub log_odds_adjustment: Vec<(u16, f64)>,
}

pub(super) struct Chunk {
    pub cases: Vec<u32>,
    pub weights: Vec<F64x8>,
    pub total_weight: Vec<F64x8>,
    pub initial_designs: PackedColumns,
    /// One for all steps, or one for each.
    pub colonisation: Vec<PackedColumns>,
    pub extinction: Vec<PackedColumns>,
    pub seasons: Vec<PackedSeason>,
    /// Later seasons have no data and no total, so they add nothing to the likelihood.
    pub seasons_with_data: usize,
}

impl Chunk {
    /// The seasons that an evaluation in this `mode` needs.
    pub fn select_seasons(&self, mode: EvaluationMode) -> &[PackedSeason] {
        match mode {
            EvaluationMode::States => &self.seasons,
            _ => &self.seasons[..self.seasons_with_data],
        }
    }

    /// Whether each of a season's two transitions has the same design as in the season before.
    pub fn repeats_transitions(&self, season: usize) -> [bool; 2] {
        [&self.colonisation, &self.extinction].map(|designs| season > 1 && designs.len() == 1)
    }

    /// The designs of colonisation and of extinction into `season`. The first season is entered
    /// from the unoccupied state.
    pub fn get_transitions(&self, season: usize) -> [&PackedColumns; 2] {
        let step = season.saturating_sub(1);
        let [colonisation, extinction] = [&self.colonisation, &self.extinction]
            .map(|designs| &designs[step.min(designs.len() - 1)]);
        [
            if season == 0 {
                &self.initial_designs
            } else {
                colonisation
            },
            extinction,
        ]
    }
}

impl Chunk {
    pub fn new(
        designs: DynamicDesigns,
        expansion: &ParameterExpansion,
        cases: &[u32],
        sites: &[SiteHistory],
        units: &[SeasonObservations],
    ) -> Self {
        let selected_sites: Vec<&SiteHistory> =
            cases.iter().map(|&case| &sites[case as usize]).collect();
        let scale = pack_ones(selected_sites.len());
        let gather = |block: PredictorBlock| {
            let stride = block.rows_per_site as u32;
            let iter_rows = |step: u32| {
                selected_sites
                    .iter()
                    .map(move |site| site.site * stride + step)
            };
            let sparse_columns = block
                .basis
                .list_sparse_columns((0..stride).flat_map(iter_rows));
            let gather_step = |step: u32| {
                let mut columns = block.basis.gather(&Vec::from_iter(iter_rows(step)), &scale);
                columns.retain_sparse_columns(&sparse_columns);
                columns.into_dense()
            };
            (Vec::from_iter((0..stride).map(gather_step)), sparse_columns)
        };
        let (mut initial_designs, initial_columns) = gather(designs.initial);
        let (colonisation, colonisation_columns) = gather(designs.colonisation);
        let (extinction, extinction_columns) = gather(designs.extinction);
        let mut by_season = vec![Vec::new(); designs.seasons];
        for (lane, site) in (0u16..).zip(&selected_sites) {
            for unit in &units[site.units.clone()] {
                by_season[unit.season_index as usize].push((lane, unit));
            }
        }
        let build_season = |(season, units): (usize, &Vec<(u16, &SeasonObservations)>)| {
            let colonisation = if season == 0 {
                &initial_columns
            } else {
                &colonisation_columns
            };
            PackedSeason::new(
                designs,
                expansion,
                season,
                units,
                [colonisation, &extinction_columns],
            )
        };
        let has_data = |units: &Vec<_>| designs.occupancy_totals || !units.is_empty();
        Self {
            seasons_with_data: 1 + by_season.iter().rposition(has_data).unwrap_or(0),
            cases: cases.to_vec(),
            weights: pack_lanes(&selected_sites, |site| site.weight).collect(),
            total_weight: pack_lanes(&selected_sites, |site| site.total_weight).collect(),
            initial_designs: initial_designs.remove(0),
            colonisation,
            extinction,
            seasons: by_season.iter().enumerate().map(build_season).collect(),
        }
    }
}

impl PackedSeason {
    /// The local columns in which the score depends on this season's state alone.
    pub fn get_observation_columns(&self) -> Range<usize> {
        let parameters = &self.parameters;
        let first_parameter = if self.terms.is_empty() {
            parameters.trials[TRIAL_BLOCK_COUNT - 1].end
        } else {
            parameters.trials[0].start
        };
        first_parameter..parameters.parameters.len()
    }

    /// `transition_columns` are the sparse columns that the chunk uses of colonisation and extinction.
    fn new(
        designs: DynamicDesigns,
        expansion: &ParameterExpansion,
        season: usize,
        units: &[(u16, &SeasonObservations)],
        transition_columns: [&[usize]; 2],
    ) -> Self {
        let iter_rows = |kind: TrialKind| {
            units
                .iter()
                .flat_map(move |(_, unit)| unit.select_rows(kind))
        };
        let list_sparse_columns = |index: usize| {
            let kinds = TrialKind::ALL
                .into_iter()
                .filter(|kind| kind.get_block_index() == index);
            designs.trials[index].map_or_default(|(block, _)| {
                block.basis.list_sparse_columns(kinds.flat_map(iter_rows))
            })
        };
        let trial_columns: [_; TRIAL_BLOCK_COUNT] = std::array::from_fn(list_sparse_columns);
        let pack = |kind: TrialKind| {
            let (block, outcomes) = designs.trials[kind.get_block_index()]?;
            let ranges = units
                .iter()
                .map(|&(lane, unit)| (lane, unit.select_rows(kind)));
            let mut ranges: Vec<_> = ranges.filter(|(_, range)| !range.is_empty()).collect();
            ranges.sort_by_key(|(_, range)| range.len());
            let (lanes, ranges): (Vec<u16>, Vec<_>) = ranges.into_iter().unzip();
            (!lanes.is_empty()).then(|| {
                let mut trials = PackedTrials::new(block.basis, outcomes, &ranges);
                (trials.columns).retain_sparse_columns(&trial_columns[kind.get_block_index()]);
                SeasonTrials {
                    trials,
                    lanes,
                    kind,
                }
            })
        };
        let iter_lanes = |predicate: fn(&SeasonObservations) -> bool| {
            units.iter().filter(move |(_, unit)| predicate(unit))
        };
        Self {
            parameters: expansion.list_columns(season, transition_columns, &trial_columns),
            terms: TrialKind::ALL.into_iter().filter_map(pack).collect(),
            known_occupied: iter_lanes(|unit| unit.known_occupied)
                .map(|&(lane, _)| lane)
                .collect(),
            offset_lanes: iter_lanes(|unit| unit.has_revisit_offset)
                .map(|&(lane, _)| lane)
                .collect(),
            log_odds_adjustment: iter_lanes(|unit| unit.log_odds_adjustment != 0.0)
                .map(|&(lane, unit)| (lane, unit.log_odds_adjustment))
                .collect(),
        }
    }
}
