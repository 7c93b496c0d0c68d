//! Whole-area surfaces against the prediction of one site at a time.

use hectad_data::math::logit;
use hectad_occupancy::{
    Estimate, Factor, FitOptions, Model, Prediction, SurfaceSites, Table, Trials, fit,
};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::support::{assert_close, build_sites, logistic, with_site_column};

const SITE_COUNT: usize = 240;

/// Sites dense enough for two lattices, with a large-valued covariate and four blocks.
fn simulate_seasons(season_count: i32) -> Trials {
    let (mut rng, mut trials) = (Xoshiro256PlusPlus::seed_from_u64(16), Trials::default());
    let [east, north, height] =
        [(); 3].map(|()| Vec::from_iter((0..SITE_COUNT).map(|_| rng.random::<f64>())));
    for site in 0..SITE_COUNT {
        for season in 1..=season_count {
            let logit = 3.0 * (east[site] - 0.5) + 2.0 * (height[site] - 0.5)
                - 0.5 * north[site] * f64::from(season - 1);
            let is_occupied = rng.random_bool(logistic(logit));
            for _ in 0..3 {
                trials.site.push(site as u32);
                trials.season.push(season);
                trials.detected.push(rng.random_bool(0.35) && is_occupied);
            }
        }
    }
    trials.covariates = Table::new(trials.site.len());
    trials.sites = build_sites((0..SITE_COUNT).map(|site| site.to_string()).collect());
    let rescale = |values: &[f64], origin: f64, scale: f64| {
        Vec::from_iter(values.iter().map(|value| origin + scale * value))
    };
    let blocks =
        Factor::from_values((0..SITE_COUNT).map(|site| Some(["a", "b", "c", "d"][site % 4])));
    let trials = with_site_column(trials, "longitude", rescale(&east, 14.0, 0.35));
    let trials = with_site_column(trials, "latitude", rescale(&north, 57.0, 0.5));
    with_site_column(
        with_site_column(trials, "height", rescale(&height, 5000.0, 100.0)),
        "block",
        blocks,
    )
}

fn average_logistic(mean: f64, sd: f64) -> f64 {
    let compute_term = |z: f64| (-0.5 * z * z).exp() * logistic(mean + sd * z);
    (-20..=20)
        .map(|step| compute_term(f64::from(step) / 4.0))
        .sum::<f64>()
        / 4.0
        / std::f64::consts::TAU.sqrt()
}

fn compute_logit_width(value: Estimate) -> f64 {
    logit(value.upper.unwrap()) - logit(value.lower.unwrap())
}

#[test]
fn every_kind_of_model_maps_what_it_predicts() {
    for (season_count, psi, gamma) in [
        (1, "~ height + I(height^2) + block", None),
        (
            1,
            "~ s(longitude, latitude) + (1 | block) + offset(latitude - 57)",
            None,
        ),
        (3, "~ height * season + s(height) + rw(season)", None),
        (
            3,
            "~ s(longitude, latitude, by = season) + (1 | block:season)",
            None,
        ),
        (3, "default", None),
        (3, "~ height", Some("~ latitude")),
        (3, "~ height + (1 | block)", Some("~ latitude + season")),
    ] {
        let trials = simulate_seasons(season_count);
        let options = FitOptions {
            psi: (psi != "default").then(|| psi.into()),
            p: Some("~ 1".into()),
            gamma: gamma.map(String::from),
            ..FitOptions::default()
        };
        let model_fit = fit(&trials, &options).unwrap();
        let (surface, table) = (
            model_fit.build_surface(&trials).unwrap(),
            &trials.sites.covariates,
        );
        let squares = SurfaceSites::new(table.clone());
        let maps = Vec::from_iter(
            (1..=season_count).map(|season| surface.predict_change(&squares, 1, season).unwrap()),
        );
        for (season, map) in (1..).zip(&maps) {
            let predictions = model_fit
                .predict(
                    &table
                        .clone()
                        .with("season", vec![f64::from(season); SITE_COUNT]),
                )
                .unwrap();
            for (site, prediction) in predictions.iter().enumerate() {
                assert_close(
                    map.occupancy[site].into(),
                    prediction.occupancy.estimate.unwrap(),
                    1e-3,
                    psi,
                );
                let upper_logit = f64::from(map.logit_mean[site] + 1.96 * map.logit_sd[site]);
                assert_close(
                    average_logistic(upper_logit, map.site_sd.into()),
                    prediction.occupancy.upper.unwrap(),
                    2e-3,
                    psi,
                );
                assert_eq!(
                    map.change[site],
                    map.occupancy[site] - maps[0].occupancy[site]
                );
            }
        }
    }
}

#[test]
fn the_sd_of_a_change_follows_from_the_two_seasons_roots() {
    let trials = simulate_seasons(4);
    let model_fit = fit(&trials, &FitOptions::default()).unwrap();
    let surface = model_fit.build_surface(&trials).unwrap();
    assert!(surface.list_field_scales().len() > 1, "nested lattices");
    let squares = SurfaceSites::new(trials.sites.covariates.clone());
    let [before, after] = [1, 4].map(|season| {
        let map = surface.predict_season(&squares, season).unwrap();
        let (root, width) = surface.compute_covariance_root(&squares, season).unwrap();
        let scale_row = |(site, row): (usize, &[f32])| {
            let (mean, sd) = (map.logit_mean[site], map.site_sd.hypot(map.logit_sd[site]));
            let [upper, lower] =
                [1e-3, -1e-3].map(|step| average_logistic(f64::from(mean) + step, sd.into()));
            Vec::from_iter(
                row.iter()
                    .map(|&entry| f64::from(entry) * (upper - lower) / 2e-3),
            )
        };
        Vec::from_iter(root.chunks(width).enumerate().map(scale_row))
    });
    let map = surface.predict_change(&squares, 1, 4).unwrap();
    for (site, &actual) in map.change_sd.iter().enumerate() {
        let differences = (after[site].iter().zip(&before[site])).map(|(a, b)| (a - b).powi(2));
        assert_close(
            f64::from(actual) / differences.sum::<f64>().sqrt(),
            1.0,
            0.01,
            "change_sd",
        );
    }
}

#[test]
fn the_mean_over_the_sites_is_the_index_and_distant_squares_are_less_certain() {
    let trials = simulate_seasons(4);
    let options = FitOptions {
        region: Some("block".into()),
        covariate: vec!["height".into()],
        ..FitOptions::default()
    };
    let model_fit = fit(&trials, &options).unwrap();
    let (surface, table) = (
        model_fit.build_surface(&trials).unwrap(),
        &trials.sites.covariates,
    );
    let blocks = Vec::from_iter((0..SITE_COUNT as u32).map(|site| site % 4));
    let means = surface
        .compute_means(&SurfaceSites::new(table.clone()), &blocks, 4)
        .unwrap();
    for (mean, region) in means.iter().zip(&model_fit.trend.as_ref().unwrap().regions) {
        assert_eq!(mean.square_count, region.n_sites);
        for (actual, expected) in mean
            .series
            .occupancy
            .iter()
            .zip(&region.projected.occupancy)
        {
            assert_close(
                actual.estimate.unwrap(),
                expected.estimate.unwrap(),
                0.015,
                &region.region,
            );
        }
        for (actual, expected) in (mean
            .series
            .logit_covariance
            .iter()
            .zip(&region.projected.logit_covariance))
        .step_by(5)
        {
            assert_close((actual / expected).sqrt(), 1.0, 0.2, &region.region);
        }
    }

    // The same square twice, far from any site, and once without its covariate.
    let distant_sites = table
        .take(&[0, 0, 0, 0])
        .with("longitude", vec![14.2, 20.0, 20.0, 14.2])
        .with("height", vec![5050.0, 5050.0, 5050.0, f64::NAN]);
    let map = surface
        .predict_season(&SurfaceSites::new(distant_sites.clone()), 4)
        .unwrap();
    assert!(
        map.logit_sd[1] > 1.3 * map.logit_sd[0] && map.occupancy[3].is_nan(),
        "{map:?}"
    );
    let compute_mean = |rows: &[u32]| {
        surface
            .compute_means(&SurfaceSites::new(distant_sites.take(rows)), &[], 0)
            .unwrap()[0]
            .series
            .occupancy[3]
    };
    assert_close(
        compute_logit_width(compute_mean(&[1, 2, 3])),
        compute_logit_width(compute_mean(&[1])),
        1e-4,
        "shared prior",
    );
}

#[test]
fn a_large_areas_sampled_means_agree_with_its_maps() {
    const SIDE: usize = 160;
    let trials = simulate_seasons(4);
    let surface = (fit(&trials, &FitOptions::default())
        .unwrap()
        .build_surface(&trials))
    .unwrap();
    let list_coordinates = |origin: f64, get_index: fn(usize) -> usize| {
        Vec::from_iter(
            (0..SIDE * SIDE).map(|square| origin + 0.5 * get_index(square) as f64 / SIDE as f64),
        )
    };
    let squares = SurfaceSites::new(
        Table::new(SIDE * SIDE)
            .with("longitude", list_coordinates(14.0, |square| square % SIDE))
            .with("latitude", list_coordinates(57.0, |square| square / SIDE)),
    );
    let regions = Vec::from_iter((0..SIDE * SIDE).map(|square| u32::from(square % SIDE >= 4)));
    let means = surface.compute_means(&squares, &regions, 2).unwrap();
    let maps = surface.predict_occupancy(&squares, &[1, 2, 3, 4]).unwrap();
    for (mean, region) in means.iter().zip([None, Some(0), Some(1)]) {
        let members = Vec::from_iter(
            (0..SIDE * SIDE)
                .filter(|&square| region.is_none_or(|region| region == regions[square])),
        );
        assert_eq!(mean.square_count, members.len());
        for (season, map) in maps.iter().enumerate() {
            let total: f64 = members.iter().map(|&square| f64::from(map[square])).sum();
            // The last season is a sum over every square.
            let tolerance = if season == 3 { 1e-9 } else { 2e-3 };
            let actual = mean.series.occupancy[season].estimate.unwrap();
            assert_close(actual, total / members.len() as f64, tolerance, "mean");
        }
    }
}

#[test]
fn an_abundance_model_maps_its_occupancy() {
    let trials = simulate_seasons(1);
    let options = FitOptions {
        model: Model::Conditional,
        abundance: Some("~ longitude".into()),
        p: Some("~ 1".into()),
        ..FitOptions::default()
    };
    let (model_fit, table) = (fit(&trials, &options).unwrap(), &trials.sites.covariates);
    let map = model_fit
        .build_surface(&trials)
        .unwrap()
        .predict_season(&SurfaceSites::new(table.clone()), 1)
        .unwrap();
    for (site, Prediction { occupancy, .. }) in
        model_fit.predict(table).unwrap().into_iter().enumerate()
    {
        assert_close(
            map.occupancy[site].into(),
            occupancy.estimate.unwrap(),
            1e-3,
            "occupancy",
        );
        assert_close(
            3.92 * f64::from(map.logit_sd[site]) / compute_logit_width(occupancy),
            1.0,
            0.1,
            "width",
        );
    }
}
