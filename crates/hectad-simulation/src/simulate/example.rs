//! The simulated county that the example analysis reads.

use std::sync::Arc;

use rand::SeedableRng;

use super::county::Species;
use super::landscape::generate_numbered_ids;
use super::{Rule, Scenario, Simulation, SimulationRng, Simulator, draw_standard_normal};
use hectad_occupancy::{Factor, Sites, Table};

const SEED: u64 = 1;
/// The county lies within this many kilometres east and north of its corner.
const EXTENT_KM: [u32; 2] = [56, 46];

const HABITATS: [&str; 4] = ["farmland", "grassland", "wetland", "woodland"];
const FARMLAND: usize = 0;
const GRASSLAND: usize = 1;
const WETLAND: usize = 2;
const WOODLAND: usize = 3;

/// Name, psi, p, trend, favoured habitat, northing slope, peak day and revisit rule.
type SpeciesParameters = (&'static str, f64, f64, f64, usize, f64, f64, Rule);

#[rustfmt::skip]
const SPECIES: [SpeciesParameters; 12] = [
    ("Exempla vulgaris",    0.80, 0.70,  0.00, FARMLAND,   0.0, 165.0, Rule::Fixed),
    ("Exempla pratensis",   0.62, 0.60, -0.35, GRASSLAND,  0.0, 175.0, Rule::Fixed),
    ("Exempla verna",       0.58, 0.65,  0.00, WOODLAND,   0.0, 130.0, Rule::Fixed),
    ("Exempla serotina",    0.52, 0.60,  0.25, FARMLAND,  -0.4, 215.0, Rule::Fixed),
    ("Fictula sylvatica",   0.40, 0.55,  0.00, WOODLAND,   0.0, 160.0, Rule::Fixed),
    ("Fictula riparia",     0.32, 0.60,  0.30, WETLAND,    0.0, 180.0, Rule::Fixed),
    ("Fictula borealis",    0.36, 0.50, -0.45, GRASSLAND,  1.2, 170.0, Rule::Fixed),
    ("Fictula australis",   0.14, 0.55,  1.30, FARMLAND,  -1.4, 190.0, Rule::Fixed),
    ("Simulata palustris",  0.22, 0.45,  0.00, WETLAND,    0.0, 170.0, Rule::Sighting),
    ("Simulata regalis",    0.20, 0.35, -0.30, WOODLAND,   0.0, 185.0, Rule::Latent),
    ("Simulata elegans",    0.15, 0.40,  0.00, GRASSLAND, -0.6, 175.0, Rule::Mixed),
    ("Simulata rarissima",  0.03, 0.45,  0.00, WETLAND,    0.8, 165.0, Rule::Sighting),
];

/// Ten years of simulated presence-only records of twelve invented species, with the columns
/// `habitat` and `region`. Some species rise and some fall, and recorders go back for four of
/// them, under differing rules.
pub fn example_county() -> Simulation {
    let [width, height] = EXTENT_KM;
    let all_squares = (0..height).flat_map(|north| (0..width).map(move |east| [east, north]));
    let squares: Vec<[u32; 2]> = all_squares
        .filter(|&square| is_inside(normalise_position(square)))
        .collect();
    let positions: Vec<[f64; 2]> = squares.iter().copied().map(normalise_position).collect();
    let rng = &mut SimulationRng::seed_from_u64(SEED);
    let habitats: Vec<usize> = positions
        .iter()
        .map(|&position| draw_habitat(position, rng))
        .collect();
    let covariates = Table::new(squares.len())
        .with(
            "habitat",
            Factor::from_values(habitats.iter().map(|&index| Some(HABITATS[index]))),
        )
        .with(
            "region",
            Factor::from_values(
                positions
                    .iter()
                    .map(|&position| Some(assign_region(position))),
            ),
        );
    let county = Scenario {
        sites: squares.len(),
        species: SPECIES.len(),
        seasons: 10,
        first_season: 2015,
        base_visits: 1,
        visit_chance: 0.55,
        revisits: 1.0,
        popularity_sd: 0.5,
        recorders: Some(80),
        effort_sd: 0.5,
        quality_effect: Some(0.3),
        lambda: 3.0,
        b: 0.03,
        ..Scenario::default()
    };
    let build_species = |&(
        name,
        psi,
        p,
        trend,
        preferred_habitat,
        northing_slope,
        peak_day,
        rule,
    ): &SpeciesParameters| {
        let compute_site_log_odds = |(&habitat, [_, y]): (&usize, &[f64; 2])| {
            1.8 * f64::from(habitat == preferred_habitat) + 2.0 * northing_slope * y
        };
        let alerts = if rule == Rule::Fixed { 0.0 } else { 0.5 };
        Species {
            name: name.into(),
            scenario: Scenario {
                psi,
                p,
                trend,
                rule,
                alerts,
                ..county.clone()
            },
            site_log_odds: habitats
                .iter()
                .zip(&positions)
                .map(compute_site_log_odds)
                .collect(),
            peak_day: Some(peak_day),
        }
    };
    let simulator = Simulator {
        species: SPECIES.iter().map(build_species).collect(),
        sites: Arc::new(Sites {
            ids: generate_numbered_ids("site", squares.len()),
            covariates,
            by_season: None,
        }),
        squares: Arc::new(squares),
    };
    simulator.run(SEED)
}

/// A square's position, from -1 to 1 on each axis.
fn normalise_position(square: [u32; 2]) -> [f64; 2] {
    [0, 1].map(|axis| 2.0 * (f64::from(square[axis]) + 0.5) / f64::from(EXTENT_KM[axis]) - 1.0)
}

fn is_inside([x, y]: [f64; 2]) -> bool {
    let bearing = y.atan2(x);
    let harmonics = [
        (2.0, 0.09, 0.4),
        (3.0, 0.08, 2.1),
        (5.0, 0.05, 0.7),
        (8.0, 0.025, 4.0),
        (13.0, 0.015, 1.0),
    ];
    let radius_offset: f64 = harmonics
        .iter()
        .map(|(frequency, size, phase)| size * (frequency * bearing + phase).sin())
        .sum();
    x.hypot(y) < 0.8 + radius_offset
}

/// A river winds from west to east, with woods and downs in patches on either side.
fn draw_habitat([x, y]: [f64; 2], rng: &mut SimulationRng) -> usize {
    let river = 0.22 * (3.4 * x + 0.6).sin() + 0.25 * x - 0.08;
    let mut add_noise = |value: f64| value + 0.25 * draw_standard_normal(rng);
    if add_noise(9.0 * (y - river).abs()) < 0.9 {
        WETLAND
    } else if add_noise((5.1 * x + 1.0).sin() * (4.3 * y - 0.8 + x).cos()) > 0.4 {
        WOODLAND
    } else if add_noise((3.7 * x - 2.9 * y).cos() * (2.6 * y + 2.0 * x + 0.5).sin()) > 0.15 {
        GRASSLAND
    } else {
        FARMLAND
    }
}

fn assign_region([x, y]: [f64; 2]) -> &'static str {
    if y > 0.15 + 0.15 * x {
        "North"
    } else if x < -0.05 + 0.2 * y {
        "South-west"
    } else {
        "South-east"
    }
}
