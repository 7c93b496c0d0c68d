//! A simulated county's true occupancy.

use super::Rule;

/// What is true of one simulated species.
#[derive(Debug, Clone, PartialEq)]
pub struct SpeciesTruth {
    /// Its invented name.
    pub name: String,
    /// The rule for the revisits made for its sake.
    pub rule: Rule,
    /// The probability that a typical visit at a good time finds it.
    pub detection: f64,
    /// The mean of the sites' probabilities of occupancy in each season: what a fit estimates.
    pub occupancy: Vec<f64>,
    /// Whether each site is occupied: all sites in the first season, then in the next, and so on.
    pub occupied: Vec<bool>,
}

impl SpeciesTruth {
    /// The last season's occupancy over the first's, minus 1.
    pub fn change(&self) -> f64 {
        self.occupancy[self.occupancy.len() - 1] / self.occupancy[0] - 1.0
    }
}

/// What is true of a simulated county.
#[derive(Debug, Clone, PartialEq)]
pub struct Truth {
    /// The seasons, in order.
    pub seasons: Vec<i32>,
    /// Each species.
    pub species: Vec<SpeciesTruth>,
}
