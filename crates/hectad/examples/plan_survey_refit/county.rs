//! A simulated county: a spatial truth that is not the model's, real flight seasons, and clustered recording.

use std::hash::{DefaultHasher, Hash, Hasher};

use hectad::records::{Date, Square};
use hectad::{Factor, Table};
use hectad_data::math::logistic;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

pub const FIRST_SEASON: i32 = 2015;
pub const SURVEY_SEASON: i32 = 2021;
/// The median and the sd of the day of the year of nine dragonflies' records in Artportalen, 2010 to 2020
/// (doi:10.15468/kllkyl), from Leucorrhinia rubicunda to Aeshna mixta.
pub const FLIGHT_SEASONS: [(f64, f64); 9] = [
    (154.0, 17.0),
    (161.0, 20.0),
    (166.0, 22.0),
    (171.0, 24.0),
    (180.0, 24.0),
    (192.0, 24.0),
    (212.0, 24.0),
    (228.0, 30.0),
    (240.0, 23.0),
];
const SIDE_KILOMETRES: f64 = 50.0;
const VISITS_PER_SEASON: usize = 350;
/// The length scale in kilometres and the sd of each Gaussian component of a species' field.
const FIELD_SCALES: [(f64, f64); 2] = [(12.0, 1.0), (3.0, 0.8)];
const WAVES_PER_SCALE: usize = 40;
/// The probability that a square's presence is decided by the same uniform number as the season before.
const PERSISTENCE: f64 = 0.5;

/// A visit's square, season and day of the year.
pub type Visit = (String, i32, i16);

fn draw_normal(rng: &mut StdRng) -> f64 {
    (-2.0 * (1.0 - rng.random::<f64>()).ln()).sqrt()
        * (std::f64::consts::TAU * rng.random::<f64>()).cos()
}

fn create_keyed_rng(key: impl Hash) -> StdRng {
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    StdRng::seed_from_u64(hasher.finish())
}

/// A day on which recorders tend to go out.
pub fn draw_usual_day(rng: &mut StdRng) -> i16 {
    (190.0 + 38.0 * draw_normal(rng)).clamp(110.0, 285.0) as i16
}

pub fn format_species_name(species: usize) -> String {
    format!(
        "Simulata {}",
        char::from(b'a' + species as u8).to_string().repeat(4)
    )
}

struct Species {
    /// Each wave's amplitude, frequencies and phase.
    waves: Vec<[f64; 4]>,
    /// The logits of occupancy and of peak detection in each season.
    seasons: Vec<[f64; 2]>,
}

/// One species at one square, in each season.
pub struct SquareTruth {
    pub occupancy: Vec<f64>,
    pub is_present: Vec<bool>,
    detection_effect: f64,
}

/// A visit's square and date, and whether it found each species.
type Checklist = (String, String, [bool; FLIGHT_SEASONS.len()]);

pub struct County {
    seed: u64,
    species: Vec<Species>,
    pub past_visits: Vec<Visit>,
    past_checklists: Vec<Checklist>,
}

impl County {
    pub fn new(seed: u64) -> Self {
        let rng = &mut StdRng::seed_from_u64(seed);
        let draw_species = |_| {
            let mut waves = Vec::new();
            for (length, sd) in FIELD_SCALES.repeat(WAVES_PER_SCALE) {
                let amplitude = sd * (2.0 / WAVES_PER_SCALE as f64).sqrt();
                waves.push([
                    amplitude,
                    draw_normal(rng) / length,
                    draw_normal(rng) / length,
                    rng.random_range(0.0..std::f64::consts::TAU),
                ]);
            }
            let (mut level, slope, detection) = (
                draw_normal(rng) * 0.7 - 0.7,
                0.1 * draw_normal(rng),
                0.5 * draw_normal(rng),
            );
            let draw_season = |_| {
                level += slope + 0.2 * draw_normal(rng);
                [level, detection + 0.2 * draw_normal(rng)]
            };
            Species {
                waves,
                seasons: (FIRST_SEASON..=SURVEY_SEASON).map(draw_season).collect(),
            }
        };
        let species = (0..FLIGHT_SEASONS.len()).map(draw_species).collect();
        let towns: [[f64; 2]; 4] =
            std::array::from_fn(|_| [0, 1].map(|_| rng.random_range(0.1..0.9) * SIDE_KILOMETRES));
        let mut past_visits: Vec<Visit> = Vec::new();
        for season in FIRST_SEASON..SURVEY_SEASON {
            for _ in 0..VISITS_PER_SEASON {
                let square = if !past_visits.is_empty() && rng.random_bool(0.75) {
                    past_visits[rng.random_range(0..past_visits.len())]
                        .0
                        .clone()
                } else {
                    let sd = if rng.random_bool(0.7) { 5.0 } else { 20.0 };
                    let town = towns[rng.random_range(0..towns.len())];
                    let [east, north] = town.map(|centre| {
                        25 + (centre + sd * draw_normal(rng)).rem_euclid(SIDE_KILOMETRES) as u32
                    });
                    format!("SP{east:02}{north:02}")
                };
                past_visits.push((square, season, draw_usual_day(rng)));
            }
        }
        let mut county = Self {
            seed,
            species,
            past_visits,
            past_checklists: Vec::new(),
        };
        county.past_checklists = county.simulate_visits(&county.past_visits);
        county
    }

    pub fn get_truth(&self, species: usize, square: &str) -> SquareTruth {
        let [longitude, latitude] = Square::parse(square)
            .expect("every site is a square")
            .centre();
        let (model, [x, y]) = (&self.species[species], [68.0 * longitude, 111.0 * latitude]);
        let field: f64 = model
            .waves
            .iter()
            .map(|[amplitude, u, v, phase]| amplitude * (u * x + v * y + phase).cos())
            .sum();
        let rng = &mut create_keyed_rng((self.seed, species, square));
        let (site_effect, mut threshold) = (draw_normal(rng), rng.random::<f64>());
        let occupancy = Vec::from_iter(
            model
                .seasons
                .iter()
                .map(|season| logistic(season[0] + field + site_effect)),
        );
        let draw_presence = |occupancy: &f64| {
            if !rng.random_bool(PERSISTENCE) {
                threshold = rng.random();
            }
            threshold < *occupancy
        };
        SquareTruth {
            is_present: occupancy.iter().map(draw_presence).collect(),
            occupancy,
            detection_effect: 0.3 * site_effect + 0.4 * draw_normal(rng),
        }
    }

    /// A second visit to a square on one day is made on the next.
    fn simulate_visits(&self, visits: &[Visit]) -> Vec<Checklist> {
        let mut used_days = std::collections::HashSet::new();
        let simulate_visit = |(square, season, day): &Visit| {
            let day = (*day..)
                .find(|day| used_days.insert((square.clone(), *season, *day)))
                .unwrap_or(*day);
            let date = Date::constant(*season as i16, 1, 1)
                .with()
                .day_of_year(day)
                .build()
                .expect("the day is in the year");
            let (index, mut rng) = (
                (season - FIRST_SEASON) as usize,
                create_keyed_rng((self.seed, square, date)),
            );
            let draw_record = |species: usize| {
                let (truth, (peak_day, sd)) =
                    (self.get_truth(species, square), FLIGHT_SEASONS[species]);
                let peak =
                    logistic(self.species[species].seasons[index][1] + truth.detection_effect);
                rng.random_bool(peak * (-0.5 * ((f64::from(day) - peak_day) / sd).powi(2)).exp())
                    && truth.is_present[index]
            };
            (
                square.clone(),
                date.to_string(),
                std::array::from_fn(draw_record),
            )
        };
        visits.iter().map(simulate_visit).collect()
    }

    /// A row for each species on each of the past visits and of `new_visits`.
    pub fn simulate_checklists(&self, new_visits: &[Visit]) -> Table {
        let checklists = [
            self.past_checklists.clone(),
            self.simulate_visits(new_visits),
        ]
        .concat();
        let names = Vec::from_iter((0..FLIGHT_SEASONS.len()).map(format_species_name));
        let iter_rows = || {
            checklists
                .iter()
                .flat_map(|checklist| (0..names.len()).map(move |species| (checklist, species)))
        };
        Table::new(checklists.len() * names.len())
            .with(
                "gridref",
                Factor::from_values(iter_rows().map(|(checklist, _)| Some(checklist.0.as_str()))),
            )
            .with(
                "date",
                Factor::from_values(iter_rows().map(|(checklist, _)| Some(checklist.1.as_str()))),
            )
            .with(
                "species",
                Factor::from_values(iter_rows().map(|(_, species)| Some(names[species].as_str()))),
            )
            .with(
                "detected",
                Vec::from_iter(
                    iter_rows().map(|(checklist, species)| f64::from(checklist.2[species])),
                ),
            )
    }
}
