//! The sites, and the ways in which they differ.

use std::sync::Arc;

use rand::SeedableRng;
use rand::seq::SliceRandom;
use statrs::distribution::{ContinuousCDF, Normal};

use super::{Rule, Scenario, SimulationRng, draw_standard_normal};
use hectad_occupancy::{Column, Sites, Table};

/// The site effects of one county. A difference that the scenario lacks is empty.
pub(super) struct Landscape<'a> {
    habitat: &'a [f64],
    quality: Vec<f64>,
    popularity: Vec<f64>,
    detectability: Vec<f64>,
}

impl<'a> Landscape<'a> {
    pub fn draw(scenario: &Scenario, sites: &'a Sites, rng: &mut SimulationRng) -> Self {
        let mut draw_site_effects = |is_enabled: bool, transform: &dyn Fn(f64) -> f64| {
            let site_count = if is_enabled { scenario.sites } else { 0 };
            (0..site_count)
                .map(|_| transform(draw_standard_normal(rng)))
                .collect()
        };
        let (popularity_sd, p_sd) = (scenario.popularity_sd, scenario.p_sd);
        let has_quality = scenario.rule == Rule::Quality || scenario.quality_effect() != 0.0;
        Self {
            habitat: sites
                .covariates
                .get("habitat")
                .and_then(Column::numbers)
                .unwrap_or_default(),
            quality: draw_site_effects(has_quality, &|x| x),
            popularity: draw_site_effects(popularity_sd > 0.0, &|x| {
                (popularity_sd * (x - popularity_sd / 2.0)).exp()
            }),
            detectability: draw_site_effects(p_sd > 0.0, &|x| (p_sd * x).exp()),
        }
    }

    pub fn habitat(&self, site: usize) -> f64 {
        self.habitat.get(site).copied().unwrap_or(0.0)
    }

    pub fn quality(&self, site: usize) -> f64 {
        self.quality.get(site).copied().unwrap_or(0.0)
    }

    /// A factor on visits, with mean 1.
    pub fn popularity(&self, site: usize) -> f64 {
        self.popularity.get(site).copied().unwrap_or(1.0)
    }

    /// A factor on the odds of detection.
    pub fn detectability(&self, site: usize) -> f64 {
        self.detectability.get(site).copied().unwrap_or(1.0)
    }
}

/// Numbered sites. Their `habitat` values are normal quantiles, the same for every seed.
pub(super) fn build_sites(scenario: &Scenario) -> Sites {
    let site_count = scenario.sites;
    let mut covariates = Table::new(site_count);
    if scenario.rule == Rule::Covariate || scenario.habitat_effect.is_some() {
        let compute_quantile =
            |site| Normal::standard().inverse_cdf((site as f64 + 0.5) / site_count as f64);
        let mut habitat: Vec<f64> = (0..site_count)
            .map(|site| round_to_decimals(compute_quantile(site), 4))
            .collect();
        habitat.shuffle(&mut SimulationRng::seed_from_u64(0));
        covariates.insert("habitat", habitat);
    }
    Sites {
        ids: generate_numbered_ids("site", site_count),
        covariates,
        by_season: None,
    }
}

/// Names that sort in numerical order.
pub(super) fn generate_numbered_ids(prefix: &str, id_count: usize) -> Arc<Vec<String>> {
    let width = id_count.to_string().len();
    Arc::new(
        (1..=id_count)
            .map(|number| format!("{prefix}{number:0width$}"))
            .collect(),
    )
}

/// The longitude and latitude of the middle of a 1 km square, counted from the county's corner.
/// The squares are those that records are put in by default, so that a map has no seams.
pub(super) fn compute_coordinates([east, north]: [u32; 2]) -> [f64; 2] {
    const KM_PER_DEGREE: f64 = hectad_data::earth::METRES_PER_DEGREE / 1000.0;
    const CORNER_KM: [f64; 2] = [-100.0, 5800.0];
    const BAND_KM: f64 = 100.0;
    let x = CORNER_KM[0] + f64::from(east) + 0.5;
    let y = CORNER_KM[1] + f64::from(north) + 0.5;
    let band_latitude = ((y / BAND_KM).floor() + 0.5) * BAND_KM / KM_PER_DEGREE;
    let half_parallel = 180.0 * KM_PER_DEGREE * band_latitude.to_radians().cos();
    let longitude = 180.0 * x / ((half_parallel / BAND_KM).round() * BAND_KM);
    [longitude, y / KM_PER_DEGREE].map(|degrees| round_to_decimals(degrees, 5))
}

fn round_to_decimals(value: f64, decimal_places: i32) -> f64 {
    let scale = 10f64.powi(decimal_places);
    (value * scale).round() / scale + 0.0
}
