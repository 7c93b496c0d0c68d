//! The position of each named site, from the positions of its rows.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::Square;
use crate::grid::UnitVector;
use crate::names::{MISSING_ID, remap_id};

/// Minimum distance at which rows with the same site name are at different sites.
const MIN_SEPARATION_METRES: f64 = 20e3;
/// Minimum count of sites from which the typical extent of a site is estimated.
const MIN_SITES_FOR_EXTENT: usize = 5;
/// Weight of a row of the site table, which outweighs all records.
const SITE_TABLE_WEIGHT: u64 = 1 << 32;

/// The rows of one species that place one site in one square.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct PositionVote {
    site: u32,
    square: Square,
    species: u32,
    weight: u64,
}

/// Each site's square: the most frequent among its rows.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct SitePositions {
    /// One for each site; empty if the data have no positions.
    pub squares: Vec<Option<Square>>,
    /// Sorted. Only for sites whose rows disagree, or that the site table places.
    votes: Vec<PositionVote>,
}

impl From<Vec<Option<Square>>> for SitePositions {
    fn from(squares: Vec<Option<Square>>) -> Self {
        Self {
            squares,
            votes: Vec::new(),
        }
    }
}

impl SitePositions {
    /// Takes the site index, square and species id of each row.
    pub fn from_rows(
        site_count: usize,
        rows: impl Iterator<Item = (u32, Option<Square>, u32)> + Clone,
    ) -> Self {
        let (mut first_squares, mut has_conflict) =
            (vec![None; site_count], vec![false; site_count]);
        for (site, square, _) in rows.clone() {
            has_conflict[site as usize] |=
                *first_squares[site as usize].get_or_insert(square) != square;
        }
        let mut weights = HashMap::default();
        for (site, square, species) in rows.filter(|&(site, ..)| has_conflict[site as usize]) {
            if let Some(square) = square {
                *weights.entry((site, square, species)).or_default() += 1;
            }
        }
        let mut positions = Self::from(Vec::from_iter(
            first_squares.into_iter().map(Option::flatten),
        ));
        let to_vote = |((site, square, species), weight)| PositionVote {
            site,
            square,
            species,
            weight,
        };
        positions.add_votes(weights.into_iter().map(to_vote));
        positions
    }

    /// Adds the site index and square of each row of the site table.
    pub fn add_site_table(&mut self, rows: impl Iterator<Item = (u32, Square)>) {
        self.add_votes(rows.map(|(site, square)| PositionVote {
            site,
            square,
            species: MISSING_ID,
            weight: SITE_TABLE_WEIGHT,
        }));
    }

    fn add_votes(&mut self, votes: impl Iterator<Item = PositionVote>) {
        self.votes.extend(votes);
        self.votes.sort_unstable();
        for votes in self.votes.chunk_by(|a, b| a.site == b.site) {
            self.squares[votes[0].site as usize] = Some(rank_squares(votes)[0]);
        }
    }

    /// The positions that the rows of the other species give. `is_emptied` says whether a site had
    /// rows of `hidden_species` only.
    pub fn remove_species(&mut self, hidden_species: &[usize], is_emptied: impl Fn(usize) -> bool) {
        for (site, square) in self.squares.iter_mut().enumerate() {
            square.take_if(|_| is_emptied(site));
        }
        let votes = std::mem::take(&mut self.votes);
        for vote in &votes {
            self.squares[vote.site as usize] = None;
        }
        self.add_votes(
            votes
                .into_iter()
                .filter(|vote| !hidden_species.contains(&(vote.species as usize))),
        );
    }

    /// Keeps the sites whose entry in `new_indices` is not [`MISSING_ID`]. Their order must not change.
    pub fn retain_sites(&mut self, new_indices: &[u32]) {
        let mut indices = new_indices.iter();
        self.squares.retain(|_| indices.next() != Some(&MISSING_ID));
        self.votes.retain_mut(|vote| {
            vote.site = remap_id(new_indices, vote.site);
            vote.site != MISSING_ID
        });
    }

    /// Clusters the squares of each site. Maps each site and square that is far from the site's own
    /// square to the number of its cluster, from 2.
    pub fn find_distant_squares(&self) -> BTreeMap<(u32, Square), usize> {
        let locate = |square: Square| (square, UnitVector::from(square.centre()));
        let candidates: Vec<(u32, Vec<_>)> = (self.votes.chunk_by(|a, b| a.site == b.site))
            .map(|votes| {
                (
                    votes[0].site,
                    rank_squares(votes).into_iter().map(locate).collect(),
                )
            })
            .collect();
        let compute_gap = |a: &(Square, UnitVector), b: &(Square, UnitVector)| {
            a.1.compute_distance(b.1) - a.0.grid().side() - b.0.grid().side()
        };
        // Where sites are typically wide, such as atlas blocks, the threshold follows their extent.
        let mut extents = vec![0.0; self.squares.iter().flatten().count()];
        for (extent, (_, squares)) in extents.iter_mut().zip(&candidates) {
            *extent = squares
                .iter()
                .map(|other_square| compute_gap(&squares[0], other_square))
                .fold(0.0, f64::max);
        }
        extents.sort_unstable_by(f64::total_cmp);
        let median_extent = extents
            .get(extents.len() / 2)
            .filter(|_| extents.len() >= MIN_SITES_FOR_EXTENT);
        let threshold = MIN_SEPARATION_METRES.max(3.0 * median_extent.unwrap_or(&0.0));

        let mut cluster_numbers = BTreeMap::new();
        for (site, squares) in &candidates {
            let mut centres = Vec::new();
            for square in squares {
                let cluster = centres
                    .iter()
                    .position(|centre| compute_gap(centre, square) <= threshold);
                let cluster = cluster.unwrap_or(centres.len());
                if cluster == centres.len() {
                    centres.push(*square);
                }
                if cluster > 0 {
                    cluster_numbers.insert((*site, square.0), cluster + 1);
                }
            }
        }
        cluster_numbers
    }
}

/// The squares of one site's sorted votes, by descending total weight.
fn rank_squares(votes: &[PositionVote]) -> Vec<Square> {
    let sum_weights = |votes: &[PositionVote]| {
        (
            Reverse(votes.iter().map(|vote| vote.weight).sum::<u64>()),
            votes[0].square,
        )
    };
    let mut totals = Vec::from_iter(votes.chunk_by(|a, b| a.square == b.square).map(sum_weights));
    totals.sort_unstable();
    totals.into_iter().map(|(_, square)| square).collect()
}
