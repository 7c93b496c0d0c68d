//! The study area: the squares that an analysis predicts, and their covariates from map files.

mod inputs;
mod paths;
mod polygon_layer;
mod rasters;
mod site_covariates;
mod squares;
mod stored_table;

use std::sync::{Arc, OnceLock};

use hectad_records::{Square, as_factor};
use hectad_stats::{Factor, SurfaceSites, Table};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub(crate) use inputs::SpatialInputs;
pub(crate) use paths::{list_map_paths, remove_directories};
pub(crate) use rasters::build_raster_layout;
use stored_table::StoredTable;

const COORDINATE_NAMES: [&str; 2] = ["longitude", "latitude"];

/// The squares of a study area, on the grid of the sites.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StudyArea {
    /// How the squares were chosen, as a noun phrase.
    description: String,
    /// Whether the sea was left out.
    is_land: bool,
    /// Sorted.
    #[serde(with = "square_runs")]
    squares: Arc<Vec<Square>>,
    /// All but the coordinates.
    covariates: StoredTable,
    /// The covariate that names regions.
    region_column: Option<String>,
    site_squares: Vec<Option<u32>>,
    #[serde(skip)]
    centres: Arc<OnceLock<Vec<[f64; 2]>>>,
    #[serde(skip)]
    prediction_sites: Arc<OnceLock<SurfaceSites>>,
}

impl PartialEq for StudyArea {
    fn eq(&self, other: &Self) -> bool {
        self.squares == other.squares
            && self.covariates == other.covariates
            && self.site_squares == other.site_squares
    }
}

/// Sorted squares, as the first square and the length of each run of successors.
mod square_runs {
    use std::sync::Arc;

    use hectad_records::Square;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(
        squares: &Arc<Vec<Square>>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        let runs = squares.chunk_by(|a, b| a.find_successor() == Some(*b));
        serializer.collect_seq(runs.map(|run| (run[0], run.len())))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Arc<Vec<Square>>, D::Error> {
        let expand_run = |(first_square, length): (Square, u32)| {
            std::iter::successors(Some(first_square), Square::find_successor).take(length as usize)
        };
        Ok(Arc::new(
            Vec::deserialize(deserializer)?
                .into_iter()
                .flat_map(expand_run)
                .collect(),
        ))
    }
}

impl StudyArea {
    /// How the squares were chosen, such as "the land within 10 km of a visited site".
    pub fn description(&self) -> &str {
        &self.description
    }

    /// Whether the sea was left out, as it is unless most sites are at sea.
    pub fn is_land(&self) -> bool {
        self.is_land
    }

    /// The squares, in order. Each displays as its id.
    pub fn squares(&self) -> &[Square] {
        &self.squares
    }

    /// Each square's centre, as longitude and latitude.
    pub fn centres(&self) -> &[[f64; 2]] {
        // `get_or_init` could deadlock, since the computation runs other tasks on this thread.
        if self.centres.get().is_none() {
            self.centres
                .set(self.squares.par_iter().map(Square::centre).collect())
                .ok();
        }
        self.centres.wait()
    }

    /// A row for each square: `longitude`, `latitude`, any region, and the covariates of occupancy.
    pub fn covariates(&self) -> &Table {
        self.prediction_sites().table()
    }

    /// The squares, for a species' [surface](crate::SpeciesResult::surface) to predict.
    pub fn prediction_sites(&self) -> &SurfaceSites {
        let centres = self.centres();
        self.prediction_sites.get_or_init(|| {
            let mut table = Table::new(centres.len());
            for (axis, name) in COORDINATE_NAMES.into_iter().enumerate() {
                table.insert(
                    name,
                    Vec::from_iter(centres.iter().map(|centre| centre[axis])),
                );
            }
            SurfaceSites::new(
                self.covariates
                    .0
                    .columns()
                    .fold(table, |table, (name, column)| {
                        table.with(name, column.clone())
                    }),
            )
        })
    }

    /// For each site of the analysis, the index of its square, if that is in the area.
    pub fn site_squares(&self) -> &[Option<u32>] {
        &self.site_squares
    }

    /// The area of one square in square kilometres.
    pub fn compute_square_km2(&self) -> f64 {
        self.squares
            .first()
            .map_or(0.0, |square| (square.grid().side() / 1000.0).powi(2))
    }

    /// Each square's region, if regions were named.
    pub(crate) fn regions(&self) -> Option<Factor> {
        Some(as_factor(
            self.covariates.0.get(self.region_column.as_ref()?)?,
        ))
    }

    /// Groups the squares into cells of `side_metres`. Each cell has the indices of its squares.
    pub(crate) fn group_into_cells(&self, side_metres: u32) -> Vec<(Square, Vec<u32>)> {
        let mut members = Vec::from_par_iter(
            (self.squares.par_iter().enumerate())
                .map(|(index, square)| (square.coarser(side_metres), index as u32)),
        );
        members.par_sort_unstable();
        let collect_cell = |members: &[(Square, u32)]| {
            (
                members[0].0,
                members.iter().map(|member| member.1).collect(),
            )
        };
        members
            .chunk_by(|a, b| a.0 == b.0)
            .map(collect_cell)
            .collect()
    }
}

/// `longitude`, plus the whole turns that bring it nearest to `reference`.
fn unwrap_longitude(longitude: f64, reference: f64) -> f64 {
    longitude + 360.0 * ((reference - longitude) / 360.0).round()
}
