//! A validated scenario, from which counties are drawn.

use std::sync::Arc;

use hectad_data::math::logistic;
use hectad_occupancy::{Result, Sites};
use rand::{RngExt, SeedableRng};

use super::landscape;
use super::{Rule, Scenario, SimulationRng, draw_standard_normal};

#[derive(Debug, Clone)]
pub(super) struct Species {
    pub name: String,
    /// Its own constants, and the revisits made for its sake.
    pub scenario: Scenario,
    /// Each site's further log-odds of occupancy; empty for none.
    pub site_log_odds: Vec<f64>,
    /// The day of the year on which it is easiest to find, if that varies.
    pub peak_day: Option<f64>,
}

/// Draws counties from a scenario.
///
/// ```
/// use hectad_simulation::{Rule, Scenario, Simulator};
///
/// let scenario = Scenario { rule: Rule::Latent, b: 0.1, ..Scenario::default() };
/// let county = Simulator::new(&scenario)?.run(1);
/// assert!(county.trials.detected.len() > 1500);
/// assert_eq!(county.truth.species[0].occupancy, [0.25]);
/// # Ok::<(), hectad_occupancy::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Simulator {
    /// The first one's scenario is the county's.
    pub(super) species: Vec<Species>,
    pub(super) sites: Arc<Sites>,
    /// Each site's 1 km square, east and north of the county's corner. Only lists have them.
    pub(super) squares: Arc<Vec<[u32; 2]>>,
}

impl Simulator {
    /// Checks a scenario and lays out its sites and species, which every county then shares.
    pub fn new(scenario: &Scenario) -> Result<Self> {
        scenario.check()?;
        let has_lists = scenario.species > 1;
        let focal_species = Species {
            name: generate_species_name(0),
            scenario: scenario.clone(),
            site_log_odds: Vec::new(),
            peak_day: None,
        };
        let background_species =
            (1..scenario.species).map(|index| draw_background_species(scenario, index));
        let side = (scenario.sites as f64).sqrt().ceil() as u32;
        let mapped_sites = if has_lists { scenario.sites as u32 } else { 0 };
        Ok(Self {
            species: std::iter::once(focal_species)
                .chain(background_species)
                .collect(),
            sites: Arc::new(landscape::build_sites(scenario)),
            squares: Arc::new(
                (0..mapped_sites)
                    .map(|site| [site % side, site / side])
                    .collect(),
            ),
        })
    }

    /// The constants.
    pub fn scenario(&self) -> &Scenario {
        &self.species[0].scenario
    }
}

/// A species that triggers no revisits. Most are scarce, as in real schemes.
fn draw_background_species(county: &Scenario, index: usize) -> Species {
    let rng = &mut SimulationRng::seed_from_u64(index as u64);

    let mean_log_odds = 0.8 - 0.6 * (index as f64).ln();
    let psi = logistic(mean_log_odds + 0.6 * draw_standard_normal(rng));
    let change: f64 = (0.25 * draw_standard_normal(rng)).exp_m1();
    let scenario = Scenario {
        psi,
        p: logistic(-0.4 + 0.5 * draw_standard_normal(rng)),
        trend: if county.seasons > 1 {
            change.min((1.0 / psi - 1.0) / 2.0)
        } else {
            0.0
        },
        habitat_effect: Some(county.habitat_effect() * draw_standard_normal(rng)),
        quality_effect: Some(county.quality_effect()),
        p_after_record: None,
        p_finder: None,
        ..county.without_revisits()
    };
    Species {
        name: generate_species_name(index),
        scenario,
        site_log_odds: Vec::new(),
        peak_day: Some(rng.random_range(130.0..220.0)),
    }
}

impl Scenario {
    /// The same county for a species that triggers no revisits.
    pub(super) fn without_revisits(&self) -> Self {
        Self {
            rule: Rule::Fixed,
            follow_up: None,
            alerts: 0.0,
            ..self.clone()
        }
    }
}

/// A binomial that no real species has. The names sort in the order of their indices.
fn generate_species_name(index: usize) -> String {
    let generate_syllable = |digit_index: u32| {
        let digit = index / 50usize.pow(digit_index) % 50;
        [b"bcdlmnprst"[digit / 5], b"aeiou"[digit % 5]].map(char::from)
    };
    format!(
        "Simulata {}",
        String::from_iter([2, 1, 0].into_iter().flat_map(generate_syllable))
    )
}
