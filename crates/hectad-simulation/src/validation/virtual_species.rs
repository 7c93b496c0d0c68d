//! Virtual species: simulated occupancy and detections on real visits.
//!
//! Suitability `q` is the sum of Gaussian fields of length scale 40 km and 8 km and a site effect,
//! each of sd 1. A site is occupied when `Phi(e) < logistic(a[t] + q)`, where `e` is autoregressive
//! over seasons and `a[t]` sets mean occupancy. Detection has a seasonal peak, list length, a year
//! effect and abundance. No fitted model has this form.

use std::f64::consts::TAU;

use hectad_data::math::logistic;
use hectad_data::{Column, Trials};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use serde::{Deserialize, Serialize};

use crate::simulate::draw_standard_normal;

const AUTOCORRELATION: f64 = 0.9;
const FOURIER_FEATURE_COUNT: usize = 64;

/// What a virtual species is like.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum VirtualScenario {
    /// Occupancy 0.3 with no trend; detection is higher at better sites.
    Abundance,
    /// As `Abundance`, but detection is the same at every site.
    Patchy,
    /// Occupancy falls steadily to 0.18.
    Decline,
    /// Occupancy halves in one late season.
    Crash,
    /// Nearly absent at first, then spreading.
    Colonist,
    /// Occupancy 0.03.
    Rare,
    /// Occupancy 0.8.
    Common,
    /// The species favours much-visited sites.
    Hotspots,
    /// The trend differs between areas.
    RangeShift,
    /// Recording moves from better areas to poorer ones.
    Atlas,
    /// Detection peaks late in the season.
    Late,
    /// Two broods, whose dates vary between years and advance by 15 days.
    Phenology,
    /// Recorders differ in skill, and those who joined later have less.
    Recorders,
}

/// A simulated species with its true occupancy.
#[derive(Debug, Clone)]
pub struct VirtualSpecies {
    /// Its trials.
    pub trials: Trials,
    /// The expected proportion of those trials' sites that is occupied in each season, from the first to the last.
    pub occupancy: Vec<f64>,
    /// Each site's probability of occupancy in the last season.
    pub site_occupancy: Vec<f64>,
}

/// A Gaussian field of sd 1, by random Fourier features. Sites without a position are independent.
fn draw_field(positions: &[[f64; 2]], length_scale: f64, rng: &mut Xoshiro256PlusPlus) -> Vec<f64> {
    let draw_feature = |_| {
        [
            draw_standard_normal(rng) / length_scale,
            draw_standard_normal(rng) / length_scale,
            rng.random_range(0.0..TAU),
        ]
    };
    let features: Vec<[f64; 3]> = (0..FOURIER_FEATURE_COUNT).map(draw_feature).collect();
    let scale = (2.0 / FOURIER_FEATURE_COUNT as f64).sqrt();
    let evaluate = |&[x, y]: &[f64; 2]| match scale
        * features
            .iter()
            .map(|[a, b, phase]| (a * x + b * y + phase).cos())
            .sum::<f64>()
    {
        value if value.is_finite() => value,
        _ => draw_standard_normal(rng),
    };
    positions.iter().map(evaluate).collect()
}

/// Centres and scales `values` by their mean and sd over `sites`.
fn standardise(values: &[f64], sites: &[usize]) -> Vec<f64> {
    let mean = sites.iter().map(|&site| values[site]).sum::<f64>() / sites.len() as f64;
    let variance = sites
        .iter()
        .map(|&site| (values[site] - mean).powi(2))
        .sum::<f64>()
        / sites.len() as f64;
    values
        .iter()
        .map(|value| (value - mean) / variance.sqrt().max(1e-12))
        .collect()
}

/// The intercept at which the mean of `logistic(intercept + logit)` is `mean`, by Newton's method.
pub(super) fn solve_intercept(logits: &[f64], mean: f64) -> f64 {
    let mut intercept = 0.0;
    for _ in 0..50 {
        let (total_probability, slope) = logits
            .iter()
            .map(|logit| logistic(intercept + logit))
            .fold((0.0, 0.0), |(total_probability, slope), p| {
                (total_probability + p, slope + p * (1.0 - p))
            });
        let step = ((mean * logits.len() as f64 / total_probability).ln() * total_probability
            / slope)
            .clamp(-2.0, 2.0);
        intercept += step;
        if step.abs() < 1e-3 {
            break;
        }
    }
    intercept
}

/// A site's latent states in every season, each uniform on 0 to 1, serially correlated.
pub(super) fn draw_latent_states(season_count: usize, rng: &mut Xoshiro256PlusPlus) -> Vec<f64> {
    let mut state = draw_standard_normal(rng);
    let advance = |_| {
        state = AUTOCORRELATION * state
            + (1.0 - AUTOCORRELATION * AUTOCORRELATION).sqrt() * draw_standard_normal(rng);
        0.5 * statrs::function::erf::erfc(-state / std::f64::consts::SQRT_2)
    };
    (0..season_count).map(advance).collect()
}

impl VirtualScenario {
    /// Every scenario.
    pub const ALL: [Self; 13] = [
        Self::Abundance,
        Self::Patchy,
        Self::Decline,
        Self::Crash,
        Self::Colonist,
        Self::Rare,
        Self::Common,
        Self::Hotspots,
        Self::RangeShift,
        Self::Atlas,
        Self::Late,
        Self::Phenology,
        Self::Recorders,
    ];

    /// Mean occupancy at `progress`, from 0 in the first season to 1 in the last.
    fn get_occupancy(self, progress: f64) -> f64 {
        match self {
            Self::Decline => 0.3 * 0.6f64.powf(progress),
            Self::Crash if progress > 0.75 => 0.15,
            Self::Colonist => 0.001 + 0.199 * ((progress - 0.3) / 0.7).max(0.0),
            Self::Rare => 0.03,
            Self::Common => 0.8,
            _ => 0.3,
        }
    }

    /// The logit of detection on `day` relative to its peak, which is about `central_day + shift`.
    fn compute_phenology(self, day: f64, central_day: f64, shift: f64) -> f64 {
        let compute_brood = |peak: f64, sd: f64| -0.5 * ((day - peak) / sd).powi(2);
        match self {
            Self::Late => compute_brood(central_day + 55.0, 28.0),
            Self::Phenology => {
                let [first_brood, second_brood] =
                    [-35.0, 35.0].map(|offset| compute_brood(central_day + offset + shift, 16.0));
                first_brood.max(second_brood) + (-(first_brood - second_brood).abs()).exp().ln_1p()
            }
            _ => compute_brood(central_day, 28.0),
        }
    }

    /// Draws a species on `visits`, whose outcomes are ignored. `positions` has each site's, in
    /// metres, or NaN. The covariates `day`, `list_length` and `recorder` are used if present.
    pub fn simulate(self, visits: &Trials, positions: &[[f64; 2]], seed: u64) -> VirtualSpecies {
        let rng = &mut Xoshiro256PlusPlus::seed_from_u64(seed);
        let first_season = visits.season.iter().copied().min().unwrap_or(0);
        let season_count = visits
            .season
            .iter()
            .map(|season| (season - first_season) as usize + 1)
            .max()
            .unwrap_or(1);
        let get_progress = |season: usize| season as f64 / (season_count - 1).max(1) as f64;

        let [broad_field, fine_field] =
            [40e3, 8e3].map(|length_scale| draw_field(positions, length_scale, rng));
        let mut suitability: Vec<f64> = broad_field
            .iter()
            .zip(fine_field)
            .map(|(broad_value, fine_value)| broad_value + fine_value + draw_standard_normal(rng))
            .collect();
        let mut trials = Trials {
            lone_records: Vec::new(),
            is_lone_record_certain: Vec::new(),
            span: Some((first_season, first_season + season_count as i32 - 1)),
            ..visits.clone()
        };
        if self == Self::Atlas {
            let mut site_seasons = Vec::from_iter(
                visits
                    .site
                    .iter()
                    .copied()
                    .zip(visits.season.iter().copied()),
            );
            site_seasons.dedup();
            site_seasons.retain(|&(site, season)| {
                let earliness = 1.0 - 2.0 * get_progress((season - first_season) as usize);
                rng.random::<f64>() < logistic(1.5 * earliness * broad_field[site as usize])
            });
            trials =
                trials.filter(|site, season| site_seasons.binary_search(&(site, season)).is_ok());
        }
        let sites: Vec<usize> = trials
            .site
            .chunk_by(|a, b| a == b)
            .map(|rows| rows[0] as usize)
            .collect();
        if self == Self::Hotspots {
            let mut log_visits = vec![0.0; positions.len()];
            trials
                .site
                .chunk_by(|a, b| a == b)
                .for_each(|rows| log_visits[rows[0] as usize] = (rows.len() as f64).ln());
            suitability
                .iter_mut()
                .zip(standardise(&log_visits, &sites))
                .for_each(|(value, popularity)| *value += popularity);
        }
        let trends = match self {
            Self::RangeShift => draw_field(positions, 60e3, rng),
            _ => vec![0.0; positions.len()],
        };
        let get_logit = |site: usize, season: usize| {
            suitability[site] + 1.5 * trends[site] * (get_progress(season) - 0.5)
        };
        let (mut intercepts, mut occupancy) = (Vec::new(), Vec::new());
        for season in 0..season_count {
            let logits: Vec<f64> = sites.iter().map(|&site| get_logit(site, season)).collect();
            let intercept = solve_intercept(&logits, self.get_occupancy(get_progress(season)));
            occupancy.push(
                logits
                    .iter()
                    .map(|logit| logistic(intercept + logit))
                    .sum::<f64>()
                    / sites.len() as f64,
            );
            intercepts.push(intercept);
        }

        let visit_logits = self.draw_visit_logits(&trials, first_season, season_count, rng);
        let relative_suitability = standardise(&suitability, &sites);
        let (mut states, mut abundance) = (Vec::new(), 0.0);
        for (row, visit_logit) in visit_logits.into_iter().enumerate() {
            let (site, season) = (
                trials.site[row] as usize,
                (trials.season[row] - first_season) as usize,
            );
            if row == 0 || trials.site[row - 1] != trials.site[row] {
                states = draw_latent_states(season_count, rng);
                abundance = f64::from(self != Self::Patchy)
                    * (0.5 * relative_suitability[site] + 0.7 * draw_standard_normal(rng));
            }
            let is_occupied =
                states[season] < logistic(intercepts[season] + get_logit(site, season));
            trials.detected[row] =
                is_occupied && rng.random::<f64>() < logistic(visit_logit + abundance);
        }
        let last_index = season_count - 1;
        let site_occupancy = (0..positions.len())
            .map(|site| logistic(intercepts[last_index] + get_logit(site, last_index)))
            .collect();
        VirtualSpecies {
            trials,
            occupancy,
            site_occupancy,
        }
    }

    /// The logit of detection on each trial, apart from the site's abundance.
    fn draw_visit_logits(
        self,
        trials: &Trials,
        first_season: i32,
        season_count: usize,
        rng: &mut Xoshiro256PlusPlus,
    ) -> Vec<f64> {
        let get_numbers = |name: &str| {
            trials
                .covariates
                .get(name)
                .and_then(Column::numbers)
                .unwrap_or_default()
        };
        let (days, list_lengths) = (get_numbers("day"), get_numbers("list_length"));
        let mut sorted_days: Vec<f64> =
            days.iter().copied().filter(|day| day.is_finite()).collect();
        sorted_days.sort_by(f64::total_cmp);
        let central_day = sorted_days
            .get(sorted_days.len() / 2)
            .copied()
            .unwrap_or(0.0);
        let get_progress =
            |season: i32| f64::from(season - first_season) / (season_count - 1).max(1) as f64;
        let years: Vec<[f64; 2]> = (0..season_count)
            .map(|_| {
                [
                    0.2 * draw_standard_normal(rng),
                    5.0 * draw_standard_normal(rng),
                ]
            })
            .collect();

        let (mut recorders, mut skills) = (&[][..], Vec::new());
        if let (Self::Recorders, Some(Column::Factor(factor))) =
            (self, trials.covariates.get("recorder"))
        {
            let mut first_seasons =
                vec![first_season + season_count as i32 - 1; factor.levels.len()];
            for (&code, &season) in factor.codes.iter().zip(&trials.season) {
                first_seasons
                    .get_mut(code as usize)
                    .into_iter()
                    .for_each(|first| *first = season.min(*first));
            }
            skills = first_seasons
                .into_iter()
                .map(|season| draw_standard_normal(rng) + 0.5 - get_progress(season))
                .collect();
            recorders = &factor.codes;
        }
        let compute_logit = |(row, &season): (usize, &i32)| {
            let [year_effect, shift] = years[(season - first_season) as usize];
            let shift = shift + 15.0 * (0.5 - get_progress(season));
            let phenology = days
                .get(row)
                .filter(|day| day.is_finite())
                .map_or(0.0, |&day| self.compute_phenology(day, central_day, shift));
            let effort = list_lengths
                .get(row)
                .map_or(0.0, |length| 0.8 * length.max(1.0).ln());
            let skill = recorders
                .get(row)
                .and_then(|&code| skills.get(code as usize))
                .unwrap_or(&0.0);
            -1.0 + phenology + effort + year_effect + skill
        };
        trials
            .season
            .iter()
            .enumerate()
            .map(compute_logit)
            .collect()
    }
}
