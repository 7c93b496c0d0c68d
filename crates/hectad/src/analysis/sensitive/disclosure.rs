//! Redaction of a sensitive species' locations from its result.

use std::collections::{BTreeMap, HashMap};

use hectad_records::{Grid, Square};
use hectad_report::Squares;

use crate::analysis::result::{MapDisclosure, Outcome, SpeciesResult, StoredProbability};
use crate::{Error, Message, Result, message};

/// A large square with some publicly visited sites, but fewer than this, would point to them.
const MIN_PUBLIC_SITES_PER_SQUARE: usize = 5;

/// Removes from a result everything that could identify a location: regions, levels of factors and groups.
pub fn redact_locations(result: &mut SpeciesResult) {
    let redaction_note = message!(
        "{} gives the details, which may name places",
        Message::command("fit")
    );
    if result.map_disclosure == MapDisclosure::None {
        result.map_disclosure = MapDisclosure::Withheld;
    }
    match &mut result.outcome {
        Outcome::Fitted(estimates) => {
            let fit = &mut estimates.fit;
            fit.coefficients.clear();
            fit.random_effect = None;
            fit.data_id.clear();
            (fit.trend.iter_mut()).for_each(|trend| trend.regions.truncate(1));
            // A note may name the levels of any column that the user brought in, and they may be locations.
            let reads_columns =
                fit.options.given_formulas().next().is_some() || fit.options.region.is_some();
            if reads_columns && !fit.notes.is_empty() {
                fit.notes = vec![message!("{redaction_note}.")];
            }
            (estimates.diagnosis.iter_mut()).for_each(|diagnosis| diagnosis.reasons.clear());
        }
        Outcome::Refused(reason) | Outcome::Crashed(reason) => *reason = redaction_note,
        Outcome::TooFewRecords => {}
    }
}

/// Which large square each site is in.
pub struct Coarsening {
    pub squares: Squares,
    square_index_by_site: Vec<Option<usize>>,
}

impl Coarsening {
    pub fn new(
        coarse_grid: Grid,
        sites: &[Option<Square>],
        is_public: impl Fn(usize) -> bool,
    ) -> Result<Self> {
        let Some(site) = sites.iter().flatten().next() else {
            return Err(Error::Input(message!(
                "{} needs sites with coordinates or grid references; leave it out to \
                 withhold the sensitive species' maps",
                Message::option("coarsen")
            )));
        };
        if coarse_grid.side() < 3.0 * site.grid().side() {
            return Err(Error::Input(message!(
                "{} hides too little on a grid of {}; give at least three times that",
                Message::option_with_value("coarsen", coarse_grid),
                site.grid()
            )));
        }
        let find_coarse_square = |site: &Square| site.coarser(coarse_grid.side() as u32);
        let mut public_sites_by_square: BTreeMap<Square, Vec<Square>> = BTreeMap::new();
        for (index, site) in sites.iter().enumerate() {
            if let Some(site) = site {
                public_sites_by_square
                    .entry(find_coarse_square(site))
                    .or_default()
                    .extend(is_public(index).then_some(site));
            }
        }
        public_sites_by_square.retain(|_, sites| {
            sites.sort_unstable();
            sites.dedup();
            !(1..MIN_PUBLIC_SITES_PER_SQUARE).contains(&sites.len())
        });
        let index_by_square: HashMap<Square, usize> =
            public_sites_by_square.keys().copied().zip(0..).collect();
        Ok(Self {
            squares: Squares {
                ids: public_sites_by_square
                    .keys()
                    .map(Square::to_string)
                    .collect(),
                outlines: public_sites_by_square.keys().map(Square::outline).collect(),
            },
            square_index_by_site: (sites.iter())
                .map(|site| {
                    index_by_square
                        .get(&find_coarse_square(site.as_ref()?))
                        .copied()
                })
                .collect(),
        })
    }

    /// The probability that any site in each large square is occupied, to two decimals.
    pub fn apply(&self, sites: &[[StoredProbability; 2]]) -> Vec<[StoredProbability; 2]> {
        let mut unoccupied_probabilities = vec![None; self.squares.ids.len()];
        for (square, [occupancy, _]) in self.square_index_by_site.iter().zip(sites) {
            if let (Some(square), Some(occupancy)) = (square, occupancy.get()) {
                *unoccupied_probabilities[*square].get_or_insert(1.0) *= 1.0 - occupancy;
            }
        }
        let round_occupancy = |unoccupied_probability: f64| match unoccupied_probability {
            0.0 => 1.0,
            _ => (100.0 * (1.0 - unoccupied_probability)).round().min(99.0) / 100.0,
        };
        let encode_probabilities = |unoccupied_probability: Option<f64>| {
            [
                StoredProbability::new(unoccupied_probability.map(round_occupancy)),
                StoredProbability::MISSING,
            ]
        };
        unoccupied_probabilities
            .into_iter()
            .map(encode_probabilities)
            .collect()
    }
}
