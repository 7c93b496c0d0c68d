//! A species with a range, while recording moves across the map.

use hectad_occupancy::{FitOptions, Source, Table, Trials, fit};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::support::{assert_close, assert_recovers, build_sites, logistic, with_site_column};

/// No site's state changes. Over eight years the visits move from the south to the north.
fn simulate_trials(slope: f64) -> Trials {
    const SITE_COUNT: usize = 4000;
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(5);
    let mut draw_axis = || Vec::from_iter((0..SITE_COUNT).map(|_| rng.random_range(-1.0..1.0)));
    let (north, east): (Vec<f64>, Vec<f64>) = (draw_axis(), draw_axis());
    let mut trials = Trials {
        sites: build_sites((0..SITE_COUNT).map(|site| site.to_string()).collect()),
        source: Source::Lists,
        ..Trials::default()
    };
    for (site, north) in (0..).zip(&north) {
        let occupied = rng.random_bool(logistic(slope * north - 1.0));
        for season in 0..8 {
            let visit_logit = north * (f64::from(season) - 3.5) / 1.5;
            for _ in 0..3 * usize::from(rng.random_bool(0.3 * logistic(visit_logit))) {
                trials.site.push(site);
                trials.season.push(season);
                trials.detected.push(rng.random_bool(0.4) && occupied);
            }
        }
    }
    trials.covariates = Table::new(trials.site.len());
    let to_degrees =
        |centre: f64, axis: Vec<f64>| Vec::from_iter(axis.iter().map(|value| centre + value));
    let trials = with_site_column(trials, "latitude", to_degrees(54.0, north));
    with_site_column(trials, "longitude", to_degrees(-2.0, east))
}

#[test]
fn spatial_term_removes_false_trend_from_effort_drift() {
    let mut trials = simulate_trials(4.0);
    let default = fit(&trials, &FitOptions::default()).unwrap();
    assert_recovers(default.change().unwrap(), 0.0, "change");
    let locations = Table::new(2)
        .with("latitude", vec![53.2, 54.8])
        .with("longitude", vec![-2.0; 2]);
    let predictions = default.predict(&locations).unwrap();
    assert_recovers(predictions[0].occupancy, logistic(-4.2), "south");
    assert_recovers(predictions[1].occupancy, logistic(2.2), "north");
    assert!(default.predict(&Table::new(1)).is_ok());

    let mut latitudes = trials
        .sites
        .covariates
        .get("latitude")
        .unwrap()
        .numbers()
        .unwrap()
        .to_vec();
    latitudes[trials.site[0] as usize] = f64::NAN;
    let incomplete_fit = fit(
        &with_site_column(trials.clone(), "latitude", latitudes),
        &FitOptions::default(),
    )
    .unwrap();
    assert_eq!(
        (&incomplete_fit.formulas, incomplete_fit.n_visits),
        (&default.formulas, default.n_visits)
    );
    assert_close(
        incomplete_fit.change().unwrap().estimate.unwrap(),
        default.change().unwrap().estimate.unwrap(),
        0.005,
        "change",
    );

    std::sync::Arc::make_mut(&mut trials.sites)
        .covariates
        .remove("latitude");
    let non_spatial_fit = fit(&trials, &FitOptions::default()).unwrap();
    assert!(
        non_spatial_fit.change().unwrap().estimate > Some(0.12),
        "{:?}",
        non_spatial_fit.change()
    );
}

#[test]
fn spatial_field_is_small_without_spatial_structure() {
    let [flat_sd, sloped_sd] = [0.0, 4.0].map(|slope| {
        let variances = fit(&simulate_trials(slope), &FitOptions::default())
            .unwrap()
            .variances;
        let field = variances
            .iter()
            .find(|term| term.name == "psi:s(longitude,latitude)");
        field.unwrap().sd
    });
    assert!(
        flat_sd.upper < sloped_sd.lower,
        "{flat_sd:?}, {sloped_sd:?}"
    );
}
