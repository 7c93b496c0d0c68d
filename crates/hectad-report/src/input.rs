//! What the report shows.

use hectad_stats::{Diagnosis, EffectCurve, Fit, Series};
use serde::{Deserialize, Serialize};

use crate::squares::{Probabilities, Squares};

/// What the page calls the one species of a table that names none.
pub const UNNAMED_SPECIES: &str = "The surveyed species";

/// The results of one analysis. Parts left empty are left off the page.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Report {
    /// The names of the input files.
    pub inputs: Vec<String>,
    /// Whether the records are simulated, which the page and every figure then say.
    pub simulated: bool,
    /// Every species, with or without an estimate.
    pub species: Vec<Species>,
    /// The sites that `scores` and [`SiteMap::Sites`] refer to.
    pub squares: Squares,
    /// The study area, if the sites have positions.
    pub area: Option<crate::Area>,
    /// Each visited site, as an index into `squares`, and the season of its latest visit.
    pub last_visits: Vec<(u32, i32)>,
    /// The larger squares that [`SiteMap::Coarsened`] refers to.
    pub coarse_squares: Squares,
    /// The uncertainty score of each of `squares` in the last season, in bits.
    pub scores: Vec<Option<f64>>,
    /// The seasons between which changes are given; by default the first and the last.
    pub compared: Option<(i32, i32)>,
    /// The multi-species indicator, for several seasons.
    pub indicator: Option<Indicator>,
    /// The recording effort in each season that has any, in order.
    pub coverage: Vec<SeasonEffort>,
    /// Where and how the recording was done in each season.
    pub recording: Vec<crate::RecordingMeasure>,
    /// Pairs of a number of visits and how many sites had that many in a season, ascending.
    pub visits_per_unit: Vec<(usize, usize)>,
    /// The month and day of a season's day 1. `None` if the visits have no calendar dates.
    pub season_start: Option<(u8, u8)>,
    /// Rows in the input files.
    pub rows_read: u64,
    /// Why rows were dropped, and how many. The rest were used.
    pub dropped: Vec<(String, u64)>,
    /// Each setting's name and value, as a reader should see them.
    pub settings: Vec<(String, String)>,
    /// What else a reader must know about this run, in sentences.
    pub notes: Vec<String>,
}

/// One species' results.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Species {
    /// Its name.
    pub name: String,
    /// How many of its records a model can use.
    pub records: usize,
    /// How many more were the only record of their visit, and so are no trial.
    pub set_aside_records: usize,
    /// Its fit, if one was made.
    pub fit: Option<Fit>,
    /// Why it has no estimate, as a sentence. With this set, no estimate of `fit` is shown.
    pub no_estimate: Option<String>,
    /// How its visits arose.
    pub diagnosis: Option<Diagnosis>,
    /// Detection against `day`.
    pub detection_curve: Option<EffectCurve>,
    /// Where it is in the last season.
    pub map: SiteMap,
    /// Some earlier seasons in order, each with a probability for each of [`Report::squares`].
    pub earlier_maps: Vec<(i32, Probabilities)>,
    /// Each site and season with a record, in order. A site is an index into [`Report::squares`].
    pub site_records: Vec<(u32, i32)>,
    /// Its estimates over the study area.
    pub area: Option<crate::SpeciesArea>,
    /// Figures for a Red List assessor, each as a name and a value.
    pub assessment: Vec<(String, String)>,
}

/// A species' site probabilities, as far as they may be shown.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum SiteMap {
    /// There are none.
    #[default]
    Absent,
    /// The species is sensitive, and they are not shown.
    Withheld,
    /// One for each of [`Report::squares`].
    Sites(Probabilities),
    /// The species is sensitive: one for each of [`Report::coarse_squares`].
    Coarsened(Probabilities),
}

/// The geometric mean of species' occupancy, relative to the first season.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Indicator {
    /// The index, 1 in the first season.
    pub series: Series,
    /// How many species it is a mean of.
    pub n_species: usize,
}

/// The recording effort in one season.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SeasonEffort {
    /// The season.
    pub season: i32,
    /// Sites visited.
    pub sites: usize,
    /// Visits made.
    pub visits: usize,
    /// Records: a species on a visit.
    pub records: usize,
}
