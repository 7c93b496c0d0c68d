//! Simulated counties whose recorders revisit sites, with the truth beside the data.

mod by_date;
mod by_site;
mod county;
mod example;
mod landscape;
mod observer_behaviour;
mod occupancy_states;
mod output;
mod run;
mod scenario;
mod truth;

pub use county::Simulator;
pub use example::example_county;
pub use output::Simulation;
pub use scenario::{Constants, CountShape, Rule, Scenario};
pub use truth::{SpeciesTruth, Truth};

/// A generator whose stream is the same on every platform.
type SimulationRng = rand::rngs::Xoshiro256PlusPlus;

/// A probability after its odds are multiplied by `factor`.
fn scale_odds(probability: f64, factor: f64) -> f64 {
    probability * factor / (1.0 - probability + probability * factor)
}

fn draw_bernoulli(probability: f64, rng: &mut SimulationRng) -> bool {
    use rand::RngExt;
    probability >= 1.0 || (probability > 0.0 && rng.random::<f64>() < probability)
}

pub(crate) fn draw_standard_normal(rng: &mut SimulationRng) -> f64 {
    use rand::RngExt;
    rng.sample(rand_distr::StandardNormal)
}
