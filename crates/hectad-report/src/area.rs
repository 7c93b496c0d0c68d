//! The report's inputs for the whole study area.

use hectad_stats::Series;

use crate::{Probabilities, Squares};

/// The study area, in the cells that the page maps.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Area {
    /// How its squares were chosen, as a noun phrase.
    pub description: String,
    /// How many squares it has.
    pub square_count: usize,
    /// The side of a square, in metres.
    pub square_metres: f64,
    /// The side of a cell, which is one square or several.
    pub cell_metres: f64,
    /// Whether the sea was left out of it.
    pub is_land: bool,
    /// The cells.
    pub cells: Squares,
    /// For each of [`Report::squares`](crate::Report::squares), the cell that holds it.
    pub site_cells: Vec<Option<u32>>,
}

/// One species' estimates over the study area.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct SpeciesArea {
    /// Mean occupancy in each season.
    pub series: Series,
    /// Some seasons in order, each with the probability of occupancy in each of [`Area::cells`].
    pub maps: Vec<(i32, Probabilities)>,
    /// The standard deviation of the last of those.
    pub sd: Probabilities,
    /// The proportions of the area where the 95% interval of the change is below zero, and above it.
    pub clear_change_proportions: [f64; 2],
}
