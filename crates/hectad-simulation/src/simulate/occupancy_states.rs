//! Occupancy states of a species in each season.

use rand::RngExt;

use super::county::Species;
use super::landscape::Landscape;
use super::{SimulationRng, SpeciesTruth, scale_odds};

/// Draws every site's states. Mean occupancy moves from `psi` by `trend` in a straight line.
pub(super) fn draw(
    species: &Species,
    landscape: &Landscape,
    rng: &mut SimulationRng,
) -> SpeciesTruth {
    let scenario = &species.scenario;
    let site_count = scenario.sites;
    let occupancy: Vec<f64> = (0..scenario.seasons)
        .map(|season| {
            scenario.psi * (1.0 + scenario.trend * scenario.compute_season_fraction(season))
        })
        .collect();
    let suitability = compute_suitability(species, landscape);
    let mut occupied = Vec::with_capacity(site_count * scenario.seasons);
    let mut previous_psi: Vec<f64> = Vec::new();
    for &mean in &occupancy {
        let psi = match &suitability {
            Some(odds) if 0.0 < mean && mean < 1.0 => calibrate_probabilities(mean, odds),
            _ => vec![mean; site_count],
        };
        if previous_psi.is_empty() {
            occupied.extend(psi.iter().map(|&psi| rng.random::<f64>() < psi));
        }
        for (&previous_psi, &current_psi) in previous_psi.iter().zip(&psi) {
            let was_occupied = occupied[occupied.len() - site_count];
            occupied.push(draw_next_state(
                was_occupied,
                previous_psi,
                current_psi,
                scenario.epsilon,
                rng,
            ));
        }
        previous_psi = psi;
    }
    SpeciesTruth {
        name: species.name.clone(),
        rule: scenario.rule,
        detection: scenario.p,
        occupancy,
        occupied,
    }
}

/// Each site's factor on the odds of occupancy, unless all are alike.
fn compute_suitability(species: &Species, landscape: &Landscape) -> Option<Vec<f64>> {
    let (habitat, quality) = (
        species.scenario.habitat_effect(),
        species.scenario.quality_effect(),
    );
    let compute_log_odds = |site: usize| {
        let site_log_odds = species.site_log_odds.get(site).unwrap_or(&0.0);
        habitat * landscape.habitat(site) + quality * landscape.quality(site) + site_log_odds
    };
    (habitat != 0.0 || quality != 0.0 || !species.site_log_odds.is_empty()).then(|| {
        (0..species.scenario.sites)
            .map(|site| compute_log_odds(site).exp())
            .collect()
    })
}

/// Probabilities whose odds are in these proportions and whose mean is `mean`.
fn calibrate_probabilities(mean: f64, factors: &[f64]) -> Vec<f64> {
    // The total is concave in the common odds, so Newton's steps rise from 0 to the root.
    let target = mean * factors.len() as f64;
    let mut odds = 0.0;
    for _ in 0..200 {
        let (mut total_probability, mut derivative) = (0.0, 0.0);
        for factor in factors {
            let unoccupied_probability = 1.0 / (1.0 + odds * factor);
            total_probability += odds * factor * unoccupied_probability;
            derivative += factor * unoccupied_probability * unoccupied_probability;
        }
        if target - total_probability < 1e-9 * target {
            break;
        }
        odds += (target - total_probability) / derivative;
    }
    factors
        .iter()
        .map(|factor| scale_odds(0.5, odds * factor))
        .collect()
}

/// One step of a dynamic model that takes a site's probability from `previous_psi` to `current_psi`. Extinction departs from
/// `epsilon` only where no rate of colonisation could do that.
fn draw_next_state(
    was_occupied: bool,
    previous_psi: f64,
    current_psi: f64,
    epsilon: f64,
    rng: &mut SimulationRng,
) -> bool {
    let joint_occupied = (previous_psi * (1.0 - epsilon))
        .min(current_psi)
        .max(previous_psi + current_psi - 1.0);
    let (numerator, denominator) = if was_occupied {
        (joint_occupied, previous_psi)
    } else {
        (current_psi - joint_occupied, 1.0 - previous_psi)
    };
    rng.random::<f64>() * denominator < numerator
}
