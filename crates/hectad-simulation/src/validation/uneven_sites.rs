//! Simulated recorders on sites that differ in suitability, detection and popularity.
//!
//! Over ten years a site has a 30% probability of a visit each year, and then a mean of 1.5 more. Occupancy
//! is 0.3 throughout, and detection about 0.3. Each behaviour's strength increases from 0 over the decade.

use std::sync::Arc;

use hectad_data::math::logistic;
use hectad_data::{Sites, Table, Trials};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::{Exp1, Poisson};
use serde::{Deserialize, Serialize};

use super::virtual_species::{VirtualSpecies, draw_latent_states, solve_intercept};
use crate::simulate::draw_standard_normal;

const SEASON_COUNT: usize = 10;
const OCCUPANCY: f64 = 0.3;
/// The logit of 0.3, for a visit and for detection.
const TYPICAL_LOGIT: f64 = -0.847;
const SUITABILITY_SD: f64 = 1.5;

/// What decides the visits, besides each site's lasting popularity.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RecorderBehaviour {
    /// Sites with an earlier record come to have a 90% probability of a visit, and twice the revisits.
    pub returns: bool,
    /// Revisits to occupied sites triple.
    pub knowledge: bool,
    /// 80% of the sites with a record in the year come to get a mean of four more visits.
    pub alerts: bool,
    /// The logit of a visit gains 0.6 times standardised suitability.
    pub preference: bool,
    /// That coefficient goes from +0.6 to -0.6.
    pub drift: bool,
}

impl RecorderBehaviour {
    /// Draws the visits to `site_count` sites, and one species on them.
    pub fn simulate(self, site_count: usize, seed: u64) -> VirtualSpecies {
        let rng = &mut Xoshiro256PlusPlus::seed_from_u64(seed);
        let logits: Vec<f64> = (0..site_count)
            .map(|_| SUITABILITY_SD * draw_standard_normal(rng))
            .collect();
        let intercept = solve_intercept(&logits, OCCUPANCY);
        let site_occupancy: Vec<f64> = logits
            .iter()
            .map(|logit| logistic(intercept + logit))
            .collect();
        let ids = (1..=site_count).map(|site| format!("{site:07}")).collect();
        let sites = Sites {
            ids: Arc::new(ids),
            covariates: Table::new(site_count),
            by_season: None,
        };
        let mut trials = Trials {
            sites: Arc::new(sites),
            ..Trials::default()
        };
        for (site, (logit, &occupancy)) in (0..).zip(logits.iter().zip(&site_occupancy)) {
            self.survey_site(site, logit / SUITABILITY_SD, occupancy, &mut trials, rng);
        }
        trials.covariates = Table::new(trials.site.len());
        let visited_values: Vec<f64> = trials
            .site
            .chunk_by(|a, b| a == b)
            .map(|rows| site_occupancy[rows[0] as usize])
            .collect();
        let occupancy =
            vec![visited_values.iter().sum::<f64>() / visited_values.len() as f64; SEASON_COUNT];
        VirtualSpecies {
            trials,
            occupancy,
            site_occupancy,
        }
    }

    fn survey_site(
        self,
        site: u32,
        suitability: f64,
        occupancy: f64,
        trials: &mut Trials,
        rng: &mut Xoshiro256PlusPlus,
    ) {
        let detection = logistic(
            TYPICAL_LOGIT + 0.7 * (0.5 * suitability + 0.75f64.sqrt() * draw_standard_normal(rng)),
        );
        let popularity = draw_standard_normal(rng);
        let mut is_recorded_earlier = false;
        for (season, state) in draw_latent_states(SEASON_COUNT, rng)
            .into_iter()
            .enumerate()
        {
            let progress = season as f64 / (SEASON_COUNT - 1) as f64;
            let get_strength = |is_applicable: bool| progress * f64::from(is_applicable);
            let is_occupied = state < occupancy;
            let preference =
                0.6 * (f64::from(self.preference) + f64::from(self.drift) * (1.0 - 2.0 * progress));
            let return_strength = get_strength(self.returns && is_recorded_earlier);
            let usual_logit = (0.3 + 0.6 * return_strength) / (0.7 - 0.6 * return_strength);
            if rng.random::<f64>()
                >= logistic(usual_logit.ln() + popularity + preference * suitability)
            {
                continue;
            }
            let mean_revisits = 1.5
                * (popularity - 0.5).exp()
                * (1.0 + return_strength)
                * (1.0 + 2.0 * get_strength(self.knowledge && is_occupied));
            let revisit_count =
                (rng.sample::<f64, _>(Exp1) / mean_revisits.recip().ln_1p()) as usize;
            let start = trials.detected.len();
            trials.detected.extend(
                (0..=revisit_count).map(|_| is_occupied && rng.random::<f64>() < detection),
            );
            let is_recorded = trials.detected[start..].contains(&true);
            if is_recorded && rng.random::<f64>() < 0.8 * get_strength(self.alerts) {
                let alert_count =
                    Poisson::new(4.0).map_or(0, |poisson| rng.sample::<f64, _>(poisson) as usize);
                trials
                    .detected
                    .extend((0..alert_count).map(|_| rng.random::<f64>() < detection));
            }
            is_recorded_earlier |= is_recorded;
            trials
                .season
                .resize(trials.detected.len(), season as i32 + 1);
        }
        trials.site.resize(trials.detected.len(), site);
    }
}
