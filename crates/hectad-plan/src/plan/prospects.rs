//! Occupancy and detection probabilities by site and species, and the information gain of visits.

use multiversion::multiversion;
use rayon::prelude::*;

use crate::SpeciesModel;
use crate::score::{compute_information, entropy, gain, select_target_species};

/// Enough species to describe the sites' environment.
const MAX_COLUMN_COUNT: usize = 32;

/// One species at one site.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Belief {
    /// The species, as an index into the weights.
    pub species: u32,
    /// The probability that it is present, from 0 to 1.
    pub probability: f64,
    /// The probability that one visit finds it if it is present, from 0 to 1.
    pub detection: f64,
}

/// A species that is given twice for one site.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("species {species} is given twice for site {site}")]
pub struct RepeatedSpecies {
    /// The site's index.
    pub site: usize,
    /// The species' index.
    pub species: usize,
}

/// The probabilities for every site. A species that a site does not list adds nothing there.
#[derive(Debug, Clone)]
pub struct Prospects {
    sites: Vec<Vec<Belief>>,
    weights: Vec<f64>,
}

impl Prospects {
    /// Takes each site's species states, in any order, and each species' weight per bit.
    pub fn new(mut sites: Vec<Vec<Belief>>, weights: Vec<f64>) -> Result<Self, RepeatedSpecies> {
        // Sums run in the order of the species, so that the order of the rows changes nothing.
        let sort = |(site, species_states): (usize, &mut Vec<Belief>)| {
            species_states.sort_unstable_by_key(|species_state| species_state.species);
            let mut pairs = species_states.windows(2);
            let species = pairs.find(|pair| pair[0].species == pair[1].species)?[0].species;
            Some(RepeatedSpecies {
                site,
                species: species as usize,
            })
        };
        match sites.par_iter_mut().enumerate().find_map_first(sort) {
            Some(repeated_species) => Err(repeated_species),
            None => Ok(Self { sites, weights }),
        }
    }

    /// The number of sites.
    pub fn n_sites(&self) -> usize {
        self.sites.len()
    }

    /// A site's species states, in the order of the species.
    pub fn species_states(&self, site: usize) -> &[Belief] {
        &self.sites[site]
    }

    /// Each site's uncertainty score, with the species weighted.
    pub fn scores(&self) -> Vec<f64> {
        let score = |batches: &mut SpeciesBatches, site| {
            self.load(site, batches);
            compute_weighted_entropy(batches)
        };
        let sites = (0..self.n_sites()).into_par_iter();
        sites.map_init(SpeciesBatches::default, score).collect()
    }

    /// Each site's expected number of species, weighted.
    pub(super) fn compute_richness(&self) -> Vec<f64> {
        let weigh = |state: &Belief| self.weights[state.species as usize] * state.probability;
        self.sites
            .par_iter()
            .map(|states| states.iter().map(weigh).sum())
            .collect()
    }

    /// The probabilities, at every site, of up to [`MAX_COLUMN_COUNT`] evenly spaced species that have a weight.
    pub(super) fn list_probability_columns(&self) -> Vec<Vec<f64>> {
        let species = Vec::from_iter(
            (0..self.weights.len() as u32).filter(|&species| self.weights[species as usize] > 0.0),
        );
        let step = species.len().div_ceil(MAX_COLUMN_COUNT).max(1);
        let build_column = |&species: &u32| {
            (0..self.n_sites())
                .map(|site| {
                    self.find_state(site, species)
                        .map_or(f64::NAN, |state| state.probability)
                })
                .collect()
        };
        species.par_iter().step_by(step).map(build_column).collect()
    }

    fn find_state(&self, site: usize, species: u32) -> Option<&Belief> {
        let states = &self.sites[site];
        let search = || {
            states.get(
                states
                    .binary_search_by_key(&species, |state| state.species)
                    .ok()?,
            )
        };
        states
            .get(species as usize)
            .filter(|state| state.species == species)
            .or_else(search)
    }

    /// Each species with independent sites, and without its rounds. A probability of 1 stands for a record.
    pub fn build_species_models(&self) -> Vec<SpeciesModel> {
        let build_models = |(chunk, weights): (usize, &[f64])| {
            let mut models = Vec::from_iter(weights.iter().map(|&weight| SpeciesModel {
                weight,
                ..SpeciesModel::default()
            }));
            for site in 0..self.n_sites() {
                for (species, model) in ((chunk * SIMD_WIDTH) as u32..).zip(&mut models) {
                    let state = self.find_state(site, species).copied().unwrap_or_default();
                    model.presence.push(state.probability);
                    model.detection.push(state.detection);
                    model.is_recorded.push(state.probability == 1.0);
                }
            }
            models
        };
        self.weights
            .par_chunks(SIMD_WIDTH)
            .enumerate()
            .flat_map_iter(build_models)
            .collect()
    }

    /// The species about which `visit_count` visits to `site` give most information, in descending order.
    pub fn list_target_species(&self, site: usize, visit_count: u32) -> Vec<usize> {
        let states = &self.sites[site];
        let weigh = |state: &Belief| {
            self.weights[state.species as usize]
                * gain(state.probability, state.detection, visit_count)
        };
        let indices = select_target_species(&Vec::from_iter(states.iter().map(weigh)));
        indices
            .into_iter()
            .map(|index| states[index].species as usize)
            .collect()
    }

    /// The weighted gains of `done + 1`, `done + 2`, ... visits to a site, without end.
    pub(super) fn compute_gains_after<'a>(
        &self,
        site: usize,
        completed_visits: usize,
        batches: &'a mut SpeciesBatches,
    ) -> impl Iterator<Item = f64> + 'a {
        self.load(site, batches);
        (0..completed_visits).for_each(|_| batches.visit());
        std::iter::repeat_with(|| {
            batches.visit();
            compute_weighted_information(batches)
        })
    }

    fn load(&self, site: usize, batches: &mut SpeciesBatches) {
        let species_states = &self.sites[site];
        batches.0.clear();
        batches.0.resize(
            species_states.len().div_ceil(SIMD_WIDTH),
            SpeciesBatch::default(),
        );
        for (batch, species_states) in batches.0.iter_mut().zip(species_states.chunks(SIMD_WIDTH)) {
            for (i, species_state) in species_states.iter().enumerate() {
                batch.weight[i] = self.weights[species_state.species as usize];
                batch.probability[i] = species_state.probability;
                batch.detection[i] = species_state.detection;
            }
        }
    }
}

/// Species computed side by side. Fixed, so that sums are the same on every processor.
const SIMD_WIDTH: usize = 8;

/// One site's species laid out for vector instructions, padded with weights of zero.
#[derive(Default)]
pub(super) struct SpeciesBatches(Vec<SpeciesBatch>);

#[derive(Clone, Default)]
struct SpeciesBatch {
    weight: [f64; SIMD_WIDTH],
    probability: [f64; SIMD_WIDTH],
    detection: [f64; SIMD_WIDTH],
    /// The probability that the visits so far would have found the species, if present.
    cumulative_detection: [f64; SIMD_WIDTH],
}

impl SpeciesBatches {
    fn visit(&mut self) {
        for batch in &mut self.0 {
            for i in 0..SIMD_WIDTH {
                batch.cumulative_detection[i] +=
                    batch.detection[i] * (1.0 - batch.cumulative_detection[i]);
            }
        }
    }

    #[inline(always)]
    fn compute_weighted_sum(&self, term: impl Fn(f64, f64) -> f64) -> f64 {
        let mut sums = [0.0; SIMD_WIDTH];
        for batch in &self.0 {
            for (i, sum) in sums.iter_mut().enumerate() {
                *sum += batch.weight[i] * term(batch.probability[i], batch.cumulative_detection[i]);
            }
        }
        sums.iter().sum()
    }
}

#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
fn compute_weighted_entropy(batches: &SpeciesBatches) -> f64 {
    batches.compute_weighted_sum(|probability, _| entropy(probability))
}

#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
fn compute_weighted_information(batches: &SpeciesBatches) -> f64 {
    batches.compute_weighted_sum(compute_information)
}
