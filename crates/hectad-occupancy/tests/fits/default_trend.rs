//! The default model of several seasons, on simulated recorders and sites.

use hectad_occupancy::{FitOptions, Table, Trials, fit};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::{Poisson, StandardNormal};

use crate::support::{assert_close, build_sites, compute_standard_error, logistic};

const SITE_COUNT: u32 = 3000;
const SEASON_COUNT: i32 = 5;

/// Dated visits to every site in every season. `describe_site` gives a site's probabilities of
/// occupancy and of detection, and an occupied site gets `extra_visits` more revisits on average.
fn simulate_visits(
    extra_visits: f64,
    mut describe_site: impl FnMut(&mut Xoshiro256PlusPlus) -> [f64; 2],
) -> Trials {
    let rng = &mut Xoshiro256PlusPlus::seed_from_u64(7);
    let mut trials = Trials {
        sites: build_sites((0..SITE_COUNT).map(|site| format!("{site:04}")).collect()),
        ..Trials::default()
    };
    let mut days = Vec::new();
    for site in 0..SITE_COUNT {
        let [occupancy, detection] = describe_site(rng);
        let mut is_occupied = false;
        for season in 0..SEASON_COUNT {
            if season == 0 || rng.random_bool(0.15) {
                is_occupied = rng.random_bool(occupancy);
            }
            let revisits = Poisson::new(1.0 + extra_visits * f64::from(is_occupied)).unwrap();
            let start = days.len();
            for _ in 0..=rng.sample::<f64, _>(revisits) as usize {
                days.push(rng.random_range(100.0..260.0));
                trials.site.push(site);
                trials.season.push(season);
                trials
                    .detected
                    .push(is_occupied && rng.random_bool(detection));
            }
            days[start..].sort_by(f64::total_cmp);
        }
    }
    trials.covariates = Table::new(days.len()).with("day", days);
    trials
}

#[test]
fn constant_preferential_revisits_cause_no_trend() {
    let fit = fit(
        &simulate_visits(3.0, |_| [0.25, 0.4]),
        &FitOptions::default(),
    )
    .unwrap();
    let occupancy = &fit.trend.as_ref().unwrap().regions[0].projected.occupancy;
    let [first_occupancy, last_occupancy] = [occupancy[0], occupancy[occupancy.len() - 1]];
    let tolerance =
        3.0 * compute_standard_error(first_occupancy).hypot(compute_standard_error(last_occupancy));
    assert!(tolerance < 0.06, "{tolerance}");
    assert_close(
        last_occupancy.estimate.unwrap(),
        first_occupancy.estimate.unwrap(),
        tolerance,
        "change",
    );
    assert_close(last_occupancy.estimate.unwrap(), 0.25, tolerance, "level");
}

#[test]
fn the_curve_of_detection_describes_occupied_sites() {
    let [mut total_occupancy, mut total_detection] = [0.0; 2];
    let trials = simulate_visits(0.0, |rng| {
        let effect: f64 = rng.sample(StandardNormal);
        let [occupancy, detection] = [-2.0 + 2.0 * effect, -0.7 + 0.7 * effect].map(logistic);
        total_occupancy += occupancy;
        total_detection += occupancy * detection;
        [occupancy, detection]
    });
    let curves = fit(&trials, &FitOptions::default())
        .unwrap()
        .effect_curves();
    let curve = curves.iter().find(|curve| curve.variable == "day").unwrap();
    let middle = curve.probability[curve.probability.len() / 2];
    // Over all sites, occupied or not, detection is 0.14 lower.
    let tolerance = 3.0 * compute_standard_error(middle);
    assert!(tolerance < 0.14, "{tolerance}");
    assert_close(
        middle.estimate.unwrap(),
        total_detection / total_occupancy,
        tolerance,
        "p",
    );
}

#[test]
fn few_recorded_sites_bring_no_advice_to_profile_a_posterior() {
    let mut site_count = 0;
    let trials = simulate_visits(0.0, |_| {
        site_count += 1;
        [f64::from(site_count <= 6), 0.5]
    });
    let notes = fit(&trials, &FitOptions::default()).unwrap().notes;
    let text = String::from_iter(notes.iter().map(ToString::to_string));
    assert!(
        text.contains("from only 6 sites") && !text.contains("profile"),
        "{text}"
    );
}
