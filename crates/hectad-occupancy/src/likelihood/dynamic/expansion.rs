//! The *expanded* parameters, in which every predictor has a free intercept for each season.
//!
//! Derivatives are taken in these and then mapped to the model's parameters. A season of a chunk
//! involves only a few of them, however many columns a random walk or a factor has.

use std::ops::Range;

use nalgebra::DMatrix;

use super::input::{DynamicDesigns, TRIAL_BLOCK_COUNT, TrialKind};

/// The expanded parameters that one season of a chunk touches, in the order of its local columns.
pub(super) struct SeasonColumns {
    pub parameters: Vec<usize>,
    pub colonisation: Range<usize>,
    pub extinction: Range<usize>,
    pub trials: [Range<usize>; TRIAL_BLOCK_COUNT],
    pub total: Option<usize>,
}

impl SeasonColumns {
    pub fn select(&self, kind: TrialKind) -> Range<usize> {
        self.trials[kind.get_block_index()].clone()
    }
}

/// Where a predictor's dense slopes, sparse columns and seasons' intercepts start.
#[derive(Clone, Copy)]
struct BlockOffsets {
    slopes: usize,
    sparse_start: usize,
    seasons: usize,
}

pub(super) struct ParameterExpansion {
    /// The expanded parameters are this times the model's.
    pub map: DMatrix<f64>,
    pub revisit_offset: Option<usize>,
    /// Initial occupancy, colonisation, extinction, and then those of [`DynamicDesigns::trials`].
    blocks: [Option<BlockOffsets>; 3 + TRIAL_BLOCK_COUNT],
    /// The index of the first occupancy total, after all the predictors' parameters.
    pub occupancy_totals: Option<usize>,
}

impl ParameterExpansion {
    pub fn new(designs: DynamicDesigns) -> Self {
        let iter_blocks = || {
            let states = [designs.initial, designs.colonisation, designs.extinction].map(Some);
            let trials = designs.trials.map(|trials| Some(trials?.0));
            let blocks = states.into_iter().chain(trials).enumerate();
            blocks.filter_map(|(index, block)| Some((index, block?)))
        };
        let count_steps = |block: usize| if block == 0 { 1 } else { designs.seasons };
        let (mut blocks, mut end) = ([None; _], 0);
        for (index, block) in iter_blocks() {
            let sparse_start = end + block.basis.slope_columns().len();
            let seasons = sparse_start + block.basis.sparse_basis.column_count;
            blocks[index] = Some(BlockOffsets {
                slopes: end,
                sparse_start,
                seasons,
            });
            end = seasons + count_steps(index);
        }
        let occupancy_totals = if designs.occupancy_totals {
            designs.seasons
        } else {
            0
        };
        let mut map = DMatrix::zeros(
            end + occupancy_totals + 1,
            designs.dimension + occupancy_totals,
        );
        for ((index, block), offsets) in iter_blocks().zip(blocks.iter().flatten()) {
            let (column_count, kernel_map) = (block.basis.column_count(), block.basis.kernel_map());
            let mut columns = map.columns_mut(block.first_parameter, column_count);
            columns
                .rows_range_mut(offsets.slopes..offsets.seasons)
                .copy_from(&kernel_map.rows_range(1..));
            for step in 0..count_steps(index) {
                columns.set_row(offsets.seasons + step, &kernel_map.row(0));
            }
            map.view_mut(
                (offsets.seasons, block.first_parameter + column_count),
                block.seasons.shape(),
            )
            .copy_from(block.seasons);
        }
        map.view_mut(
            (end, designs.dimension),
            (occupancy_totals, occupancy_totals),
        )
        .fill_with_identity();
        let revisit_offset = designs.revisit_offset.map(|parameter| {
            map[(end + occupancy_totals, parameter)] = 1.0;
            end + occupancy_totals
        });
        Self {
            map,
            revisit_offset,
            blocks,
            occupancy_totals: designs.occupancy_totals.then_some(end),
        }
    }

    /// `transition_columns` has the sparse columns in use of colonisation and extinction, and
    /// `trial_columns` those of each of [`DynamicDesigns::trials`].
    pub fn list_columns(
        &self,
        season: usize,
        transition_columns: [&[usize]; 2],
        trial_columns: &[Vec<usize>],
    ) -> SeasonColumns {
        let mut parameters = Vec::new();
        let mut add_block = |block: usize, sparse_columns: &[usize], step: usize| {
            let first_parameter = parameters.len();
            if let Some(offsets) = self.blocks[block] {
                parameters.push(offsets.seasons + step);
                parameters.extend(offsets.slopes..offsets.sparse_start);
                parameters.extend(
                    sparse_columns
                        .iter()
                        .map(|column| offsets.sparse_start + column),
                );
            }
            first_parameter..parameters.len()
        };
        let step = season.saturating_sub(1);
        let colonisation = add_block(usize::from(season > 0), transition_columns[0], step);
        let extinction = add_block(2, transition_columns[1], step);
        let trials =
            std::array::from_fn(|index| add_block(3 + index, &trial_columns[index], season));
        let total = self.occupancy_totals.map(|first_parameter| {
            parameters.push(first_parameter + season);
            parameters.len() - 1
        });
        SeasonColumns {
            parameters,
            colonisation,
            extinction,
            trials,
            total,
        }
    }
}
