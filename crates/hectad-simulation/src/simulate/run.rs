//! Draws one county: its landscape, occupancy states and visits.

use hectad_occupancy::Trials;
use rand::SeedableRng;

use super::county::Simulator;
use super::landscape::Landscape;
use super::{Simulation, SimulationRng, Truth, by_date, by_site, draw_bernoulli, occupancy_states};

impl Simulator {
    /// One county. The same seed always gives the same one.
    pub fn run(&self, seed: u64) -> Simulation {
        let rng = &mut SimulationRng::seed_from_u64(seed);
        let scenario = self.scenario();
        let landscape = Landscape::draw(scenario, &self.sites, rng);
        let has_dates = scenario.recorders() > 0;
        let first_season = if has_dates || scenario.seasons > 1 {
            scenario.first_season.into()
        } else {
            1
        };
        let truth = Truth {
            seasons: (first_season..).take(scenario.seasons).collect(),
            species: self
                .species
                .iter()
                .map(|species| occupancy_states::draw(species, &landscape, rng))
                .collect(),
        };
        let mut trials = Trials {
            sites: self.sites.clone(),
            ..Trials::default()
        };
        let visit_log = if has_dates {
            Some(by_date::simulate_visits(
                self,
                &landscape,
                &truth,
                &mut trials,
                rng,
            ))
        } else {
            by_site::simulate_visits(scenario, &landscape, &truth, &mut trials, rng);
            None
        };
        if scenario.verified > 0.0 {
            let draw_certainty = |row: usize| {
                let season = (trials.season[row] - first_season) as usize;
                let is_occupied =
                    truth.species[0].occupied[season * scenario.sites + trials.site[row] as usize];
                f64::from(
                    trials.detected[row] && is_occupied && draw_bernoulli(scenario.verified, rng),
                )
            };
            let flags = Vec::from_iter((0..trials.site.len()).map(draw_certainty));
            trials.covariates.insert(Trials::CERTAIN, flags);
        }
        Simulation {
            trials,
            truth,
            visit_log,
            squares: self.squares.clone(),
        }
    }
}
