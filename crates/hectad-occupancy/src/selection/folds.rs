//! The assignment of sites to folds, one by one or in square blocks (Roberts et al. 2017).

use std::collections::BTreeMap;
use std::ops::Range;

use hectad_data::earth::wrap_longitude;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use crate::defaults::covariates::COORDINATES;
use crate::site_season::list_site_rows;
use crate::{Cancel, Column, Error, Message, Result, Trials, message};

const DEFAULT_FOLD_COUNT: usize = 5;
const MAX_FOLD_COUNT: usize = 1000;
/// The default block size is the largest that gives this many blocks for each fold.
const BLOCKS_PER_FOLD: usize = 5;
const KILOMETRES_PER_DEGREE: f64 = 111.2;

/// What cross-validation holds out together.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
pub enum FoldUnit {
    /// All the visits to a site.
    Sites,
    /// All the sites in a square block.
    Blocks,
}

/// How to cross-validate. A value that is `None` takes its default.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(
    feature = "clap",
    derive(clap::Args),
    command(next_help_heading = "Cross-validation")
)]
pub struct CrossValidationOptions {
    /// Cross-validate even fits that have an AIC, holding out single sites or spatial blocks.
    #[cfg_attr(
        feature = "clap",
        arg(
            long,
            value_name = "sites|blocks",
            value_enum,
            hide_possible_values = true
        )
    )]
    pub cv: Option<FoldUnit>,
    /// The number of folds, each of which is one more fit of every model; 5 by default.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub folds: Option<usize>,
    /// The side of a block; by default the largest that gives five blocks for each fold.
    #[cfg_attr(feature = "clap", arg(long, value_name = "KM"))]
    pub block_km: Option<f64>,
    /// Seeds the assignment to folds.
    #[cfg_attr(feature = "clap", arg(skip))]
    pub seed: u64,
    /// Stops the fits from another thread.
    #[serde(skip)]
    #[cfg_attr(feature = "clap", arg(skip))]
    pub cancel: Cancel,
}

impl CrossValidationOptions {
    /// Whether any option asks for cross-validation.
    pub fn is_requested(&self) -> bool {
        self.cv.is_some() || self.folds.is_some() || self.block_km.is_some()
    }
}

/// A partition of the visited sites into clusters, which are sites or blocks, and of those into folds.
pub(super) struct Folds {
    pub count: usize,
    pub block_km: Option<f64>,
    /// Each visited site's rows among the trials, and its cluster.
    pub site_rows: Vec<Range<usize>>,
    pub site_clusters: Vec<usize>,
    pub cluster_folds: Vec<usize>,
}

impl Folds {
    pub fn new(trials: &Trials, options: &CrossValidationOptions) -> Result<Self> {
        let (fold_count, site_rows) = (
            options.folds.unwrap_or(DEFAULT_FOLD_COUNT),
            list_site_rows(trials),
        );
        let (folds_option, size_option) = (Message::option("folds"), Message::option("block-km"));
        if !(2..=MAX_FOLD_COUNT).contains(&fold_count) {
            return Err(Error::Settings(message!(
                "{} is {fold_count}; give a number from 2 to {MAX_FOLD_COUNT}",
                folds_option
            )));
        } else if options
            .block_km
            .is_some_and(|size| !(size > 0.0 && size.is_finite()))
        {
            return Err(Error::Settings(message!(
                "{} must be a number above 0",
                size_option
            )));
        }
        let (block_km, site_clusters) = match (options.cv, options.block_km) {
            (Some(FoldUnit::Sites), Some(_)) => {
                return Err(Error::Settings(message!(
                    "{} needs {}",
                    size_option,
                    Message::option_with_value("cv", "blocks")
                )));
            }
            (Some(FoldUnit::Sites) | None, None) => (None, Vec::from_iter(0..site_rows.len())),
            (_, size) => {
                let positions = project_positions(trials, &site_rows)?;
                let size = size
                    .unwrap_or_else(|| choose_block_size(&positions, BLOCKS_PER_FOLD * fold_count));
                (Some(size), assign_blocks(&positions, size))
            }
        };
        let cluster_count = count_clusters(&site_clusters);
        if cluster_count < fold_count {
            return Err(Error::Data(match block_km {
                Some(size) => message!(
                    "{fold_count} folds need as many blocks, but blocks of {size} km give {cluster_count}; lower {} or {}",
                    size_option,
                    folds_option
                ),
                None => message!(
                    "{fold_count} folds need as many sites, but there are {cluster_count}; lower {}",
                    folds_option
                ),
            }));
        }
        // Assigning the clusters with a detection first balances a rare species across the folds.
        let mut has_detection = vec![false; cluster_count];
        for (rows, &cluster) in site_rows.iter().zip(&site_clusters) {
            has_detection[cluster] |= trials.detected[rows.clone()].contains(&true);
        }
        if has_detection.iter().filter(|&&flag| flag).count() < 2 {
            let clusters = if block_km.is_some() {
                "blocks"
            } else {
                "sites"
            };
            return Err(Error::Data(message!(
                "cross-validation needs detections in at least two {clusters}, so that some remain when one is held out"
            )));
        }
        let mut order = Vec::from_iter(0..cluster_count);
        order.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(options.seed));
        order.sort_by_key(|&cluster| !has_detection[cluster]);
        let mut cluster_folds = vec![0; cluster_count];
        for (rank, cluster) in order.into_iter().enumerate() {
            cluster_folds[cluster] = rank % fold_count;
        }
        Ok(Self {
            count: fold_count,
            block_km,
            site_rows,
            site_clusters,
            cluster_folds,
        })
    }

    /// For each site id of `trials`, whether it is in `fold`.
    pub fn flag_sites(&self, trials: &Trials, fold: usize) -> Vec<bool> {
        let mut flags = vec![false; trials.sites.ids.len()];
        for (rows, &cluster) in self.site_rows.iter().zip(&self.site_clusters) {
            flags[trials.site[rows.start] as usize] = self.cluster_folds[cluster] == fold;
        }
        flags
    }
}

fn count_clusters(site_clusters: &[usize]) -> usize {
    site_clusters
        .iter()
        .max()
        .map_or(0, |max_cluster| max_cluster + 1)
}

/// Each visited site's kilometres east and north of the sites' south-west corner, or NaN.
fn project_positions(trials: &Trials, site_rows: &[Range<usize>]) -> Result<Vec<[f64; 2]>> {
    let [latitudes, longitudes] = COORDINATES.map(|name| {
        trials
            .sites
            .covariates
            .get(name)
            .and_then(Column::numbers)
            .unwrap_or_default()
    });
    let get_degrees = |rows: &Range<usize>| {
        [longitudes, latitudes].map(|values| {
            *values
                .get(trials.site[rows.start] as usize)
                .unwrap_or(&f64::NAN)
        })
    };
    let mut positions = Vec::from_iter(site_rows.iter().map(get_degrees));
    let located_sites = Vec::from_iter(
        positions
            .iter()
            .copied()
            .filter(|[x, y]| (x + y).is_finite()),
    );
    if 2 * located_sites.len() <= positions.len() {
        return Err(Error::Data(message!(
            "spatial blocks need the positions of the sites, and only {} of {} have one; give coordinates in the data or with {}, or use {}",
            located_sites.len().to_string(),
            positions.len().to_string(),
            Message::option("sites"),
            Message::option_with_value("cv", "sites")
        )));
    }
    let mean_latitude = located_sites
        .iter()
        .map(|position| position[1])
        .sum::<f64>()
        / located_sites.len() as f64;
    for [x, y] in &mut positions {
        // Longitudes are relative to one site's, so that an area may cross the antimeridian.
        let east = wrap_longitude(*x - located_sites[0][0]);
        (*x, *y) = (
            east * mean_latitude.to_radians().cos() * KILOMETRES_PER_DEGREE,
            *y * KILOMETRES_PER_DEGREE,
        );
    }
    let corner = [0, 1].map(|axis| {
        positions
            .iter()
            .map(|position| position[axis])
            .fold(f64::INFINITY, f64::min)
    });
    Ok(Vec::from_iter(
        positions
            .iter()
            .map(|[x, y]| [x - corner[0], y - corner[1]]),
    ))
}

/// Each site's block. A site without a position is a block of its own.
fn assign_blocks(positions: &[[f64; 2]], size: f64) -> Vec<usize> {
    let mut blocks = BTreeMap::new();
    let find_block = |(site, &[x, y]): (usize, &[f64; 2])| {
        let key = if (x + y).is_finite() {
            [(x / size) as i64, (y / size) as i64]
        } else {
            [-1, site as i64]
        };
        let next_block = blocks.len();
        *blocks.entry(key).or_insert(next_block)
    };
    positions.iter().enumerate().map(find_block).collect()
}

/// The largest round size that gives `min_count` blocks of located sites, or else the most blocks.
fn choose_block_size(positions: &[[f64; 2]], min_count: usize) -> f64 {
    let located_sites = Vec::from_iter(
        positions
            .iter()
            .copied()
            .filter(|[x, y]| (x + y).is_finite()),
    );
    let metres = (1..7)
        .rev()
        .flat_map(|power| [7.0, 5.0, 3.0, 2.0, 1.5, 1.0].map(|digits| digits * 10f64.powi(power)));
    let count_blocks = |size: &f64| count_clusters(&assign_blocks(&located_sites, *size));
    let min_count = min_count.min(count_blocks(&0.01));
    metres
        .map(|metres| metres / 1000.0)
        .find(|size| count_blocks(size) >= min_count)
        .unwrap_or(0.01)
}
