use std::collections::{HashMap, HashSet};

use hectad_occupancy::Table;
use hectad_simulation::{Scenario, Simulation, Simulator, example_county};
use serde_json::{Value, json};

use crate::MAX_STANDARD_ERRORS;

pub fn build_scenario(constants: Value) -> Scenario {
    Scenario::default()
        .with(constants.as_object().unwrap())
        .unwrap()
}

fn simulate_large_county(constants: Value) -> Simulation {
    let scenario = Scenario {
        sites: 60_000,
        ..build_scenario(constants)
    };
    Simulator::new(&scenario).unwrap().run(7)
}

struct SiteSeasonState<'a> {
    site: usize,
    season: usize,
    occupied: bool,
    history: &'a [bool],
}

fn list_site_seasons(county: &Simulation) -> Vec<SiteSeasonState<'_>> {
    let trials = &county.trials;
    let keys: Vec<(u32, i32)> = trials
        .site
        .iter()
        .copied()
        .zip(trials.season.iter().copied())
        .collect();
    assert!(keys.is_sorted());
    let mut remaining_outcomes = &trials.detected[..];
    let build_unit = |rows: &[(u32, i32)]| {
        let (site, season) = (
            rows[0].0 as usize,
            (rows[0].1 - county.truth.seasons[0]) as usize,
        );
        let occupied = county.truth.species[0].occupied[season * trials.sites.ids.len() + site];
        let history = remaining_outcomes.split_off(..rows.len()).unwrap();
        assert!(occupied || !history.contains(&true));
        SiteSeasonState {
            site,
            season,
            occupied,
            history,
        }
    };
    keys.chunk_by(|a, b| a == b).map(build_unit).collect()
}

/// A sample mean with its Monte Carlo standard error.
struct SampleMean {
    value: f64,
    standard_error: f64,
}

fn mean<T: Into<f64>>(values: impl IntoIterator<Item = T>) -> SampleMean {
    let values: Vec<f64> = values.into_iter().map(Into::into).collect();
    let sample_size = values.len() as f64;
    let value = values.iter().sum::<f64>() / sample_size;
    let sum_of_squares: f64 = values.iter().map(|x| (x - value).powi(2)).sum();
    SampleMean {
        value,
        standard_error: sum_of_squares.sqrt() / sample_size,
    }
}

fn compute_mean_visits(
    units: &[SiteSeasonState],
    predicate: impl Fn(&SiteSeasonState) -> bool,
) -> SampleMean {
    mean(
        units
            .iter()
            .filter(|unit| predicate(unit))
            .map(|unit| unit.history.len() as f64),
    )
}

#[track_caller]
fn assert_near(actual: SampleMean, expected: f64) {
    let SampleMean {
        value,
        standard_error,
    } = actual;
    assert!(
        (value - expected).abs() <= MAX_STANDARD_ERRORS * standard_error,
        "{value} ± {standard_error} is not {expected}"
    );
}

#[track_caller]
fn assert_exceeds(larger_mean: SampleMean, smaller_mean: SampleMean) {
    let standard_error = larger_mean
        .standard_error
        .hypot(smaller_mean.standard_error);
    assert!(larger_mean.value - smaller_mean.value > MAX_STANDARD_ERRORS * standard_error);
}

fn get_text_column(table: &Table, name: &str) -> Vec<String> {
    (0..table.rows())
        .map(|row| table.get(name).unwrap().text(row).unwrap())
        .collect()
}

#[test]
fn reporting_rates_match_the_closed_form_with_and_without_dates() {
    for (constants, rate) in [
        (json!({"rule": "fixed"}), 0.0625),
        (json!({"rule": "sighting"}), 0.10454),
        (json!({"rule": "latent"}), 0.10577),
        (
            json!({"rule": "latent", "b": 0.2, "lambda0": 2, "counts": "negbin"}),
            0.09821,
        ),
        (json!({"follow_up": 0.5, "counts": "geometric"}), 0.08618),
    ] {
        let closed_form = build_scenario(constants.clone())
            .expected_reporting_rate()
            .unwrap();
        assert!((closed_form - rate).abs() < 1e-4 * rate + 1e-5);
        for recorders in [0, 30] {
            let mut constants = constants.clone();
            constants["recorders"] = recorders.into();
            // Sites are independent, and their visits are not.
            let county = simulate_large_county(constants);
            let compute_residual = |unit: SiteSeasonState| {
                unit.history
                    .iter()
                    .map(|&detected| f64::from(detected) - rate)
                    .sum::<f64>()
            };
            assert_near(
                mean(list_site_seasons(&county).into_iter().map(compute_residual)),
                0.0,
            );
        }
    }
    assert_eq!(
        build_scenario(json!({"rule": "mixed"})).expected_reporting_rate(),
        None
    );
}

#[test]
fn the_sighting_rule_reads_records_and_the_latent_rule_reads_occupancy() {
    let has_no_base_detection = |unit: &SiteSeasonState| !unit.history[..3].contains(&true);
    assert_eq!(
        compute_mean_visits(
            &list_site_seasons(&simulate_large_county(json!({"rule": "sighting"}))),
            has_no_base_detection
        )
        .value,
        3.0
    );
    let county = simulate_large_county(json!({"rule": "latent", "b": 0.2, "lambda0": 2}));
    let latent = list_site_seasons(&county);
    assert_near(
        compute_mean_visits(&latent, |unit| unit.occupied && has_no_base_detection(unit)),
        6.6,
    );
    assert_near(compute_mean_visits(&latent, |unit| !unit.occupied), 3.4);
}

#[test]
fn counts_have_their_variance() {
    for (counts, variance) in [
        ("poisson", 6.0),
        ("geometric", 42.0),
        ("negbin", 6.0 + 36.0 / 0.7),
    ] {
        let county =
            simulate_large_county(json!({"rule": "latent", "a": 1, "b": 1, "counts": counts}));
        let squares = list_site_seasons(&county)
            .into_iter()
            .map(|unit| (unit.history.len() as f64 - 9.0).powi(2));
        assert_near(mean(squares), variance);
    }
}

#[test]
fn habitat_and_quality_draw_species_and_visits_and_keep_mean_occupancy() {
    for (rule, is_measured) in [("covariate", true), ("quality", false)] {
        let county = simulate_large_county(json!({"rule": rule}));
        let units = list_site_seasons(&county);
        assert_near(mean(units.iter().map(|unit| unit.occupied)), 0.25);
        assert_exceeds(
            compute_mean_visits(&units, |unit| unit.occupied),
            compute_mean_visits(&units, |unit| !unit.occupied),
        );
        assert_eq!(county.table().get("habitat").is_some(), is_measured);
    }
}

#[test]
fn detection_depends_on_site_earlier_record_and_recorder() {
    let compute_second_visit_rate = |constants: Value, is_first_detected: bool| {
        let county = simulate_large_county(constants);
        let selected_units = list_site_seasons(&county)
            .into_iter()
            .filter(|unit| unit.occupied && unit.history[0] == is_first_detected);
        mean(selected_units.map(|unit| unit.history[1]))
    };
    assert_near(
        compute_second_visit_rate(json!({"p_after_record": 0.6}), true),
        0.6,
    );
    assert_near(
        compute_second_visit_rate(json!({"p_after_record": 0.6}), false),
        0.25,
    );
    assert_exceeds(
        compute_second_visit_rate(json!({"p_sd": 1}), true),
        compute_second_visit_rate(json!({"p_sd": 1}), false),
    );
    assert_near(
        compute_second_visit_rate(json!({"p_finder": 0.6, "loyalty": 1}), true),
        0.6,
    );
    assert_near(
        compute_second_visit_rate(json!({"p_finder": 0.6, "loyalty": 0}), true),
        0.25,
    );
}

#[test]
fn a_search_stops_at_its_first_record() {
    for recorders in [0, 10] {
        let county = simulate_large_county(
            json!({"rule": "latent", "stop_after_record": 1, "recorders": recorders}),
        );
        let searches = list_site_seasons(&county)
            .into_iter()
            .filter(|unit| unit.history.len() > 3);
        let is_detected_early =
            |unit: SiteSeasonState| unit.history[3..unit.history.len() - 1].contains(&true);
        assert_eq!(mean(searches.map(is_detected_early)).value, 0.0);
    }
}

#[test]
fn year_listers_log_a_species_once_a_season() {
    let constants = json!({"year_listers": 0.5, "recorders": 8, "seasons": 2});
    let county = Simulator::new(&build_scenario(constants)).unwrap().run(1);
    let (table, mut records) = (county.table(), HashMap::new());
    let rows = get_text_column(&table, "recorder")
        .into_iter()
        .zip(get_text_column(&table, "season"));
    for (key, &actual) in rows.zip(&county.trials.detected) {
        *records.entry(key).or_insert(0) += usize::from(actual);
    }
    assert_eq!(records.len(), 16);
    assert!(
        records
            .iter()
            .all(|((recorder, _), &count)| (count == 1) == (recorder.as_str() <= "R4"))
    );
}

#[test]
fn seasons_match_configured_trend_turnover_and_behaviour() {
    let county = simulate_large_county(json!({
        "rule": "fixed", "seasons": 5, "trend": -0.3, "base_visits": 1, "visit_chance": 0.3,
        "revisits": 1.5, "knowledge": 3, "return_chance": 0.9,
    }));
    let truth = &county.truth.species[0];
    assert!((truth.change() + 0.3).abs() < 1e-12);
    let states: Vec<&[bool]> = truth.occupied.chunks(60_000).collect();
    assert_near(mean(states[4].iter().copied()), 0.175);
    assert_near(
        mean(
            states[0]
                .iter()
                .zip(states[1])
                .filter(|pair| *pair.0)
                .map(|pair| !pair.1),
        ),
        0.1,
    );

    let units = list_site_seasons(&county);
    assert_near(
        compute_mean_visits(&units, |unit| unit.occupied && unit.season == 0),
        2.5,
    );
    assert_near(
        compute_mean_visits(&units, |unit| unit.occupied && unit.season == 4),
        5.5,
    );
    let select_sites = |predicate: fn(&SiteSeasonState) -> bool| -> HashSet<usize> {
        units
            .iter()
            .filter(|unit| predicate(unit))
            .map(|unit| unit.site)
            .collect()
    };
    let recorded_sites = select_sites(|unit| unit.season < 4 && unit.history.contains(&true));
    let last_season_sites = select_sites(|unit| unit.season == 4);
    assert_near(
        mean(
            recorded_sites
                .iter()
                .map(|site| last_season_sites.contains(site)),
        ),
        0.9,
    );
    assert_near(
        mean(
            (0..60_000)
                .filter(|site| !recorded_sites.contains(site))
                .map(|site| last_season_sites.contains(&site)),
        ),
        0.3,
    );
}

#[test]
fn alerts_increase_and_popularity_persists() {
    let county = simulate_large_county(json!({"rule": "fixed", "seasons": 2, "alerts": 0.8}));
    let is_recorded_in = |season| {
        move |unit: &SiteSeasonState| unit.season == season && unit.history.contains(&true)
    };
    assert_eq!(
        compute_mean_visits(&list_site_seasons(&county), is_recorded_in(0)).value,
        3.0
    );
    assert_near(
        compute_mean_visits(&list_site_seasons(&county), is_recorded_in(1)),
        6.2,
    );

    let county = simulate_large_county(
        json!({"rule": "fixed", "seasons": 2, "revisits": 2, "popularity_sd": 1}),
    );
    let units = list_site_seasons(&county);
    assert_near(compute_mean_visits(&units, |unit| unit.season == 0), 5.0);
    assert_exceeds(
        compute_mean_visits(&units, |unit| {
            unit.season == 1 && units[2 * unit.site].history.len() > 6
        }),
        compute_mean_visits(&units, |unit| unit.season == 1),
    );
}

#[test]
fn county_is_deterministic_given_seed() {
    let simulator = Simulator::new(&build_scenario(
        json!({"species": 5, "seasons": 2, "p_finder": 0.5}),
    ))
    .unwrap();
    assert_eq!(simulator.run(3).table(), simulator.run(3).table());
    assert_ne!(simulator.run(3).table(), simulator.run(4).table());
}

#[test]
fn the_examples_records_agree_with_its_truth() {
    let county = example_county();
    let (records, truth) = (county.table(), county.site_truth_table());
    let list_pairs = |table: &Table| {
        get_text_column(table, "site")
            .into_iter()
            .zip(get_text_column(table, "species"))
    };
    let occupied: HashMap<_, _> = list_pairs(&truth)
        .zip(get_text_column(&truth, "occupied"))
        .collect();
    let dated_pairs: Vec<_> = list_pairs(&records)
        .zip(get_text_column(&records, "date"))
        .collect();
    let last_year: Vec<_> = dated_pairs
        .iter()
        .filter(|(_, date)| date.starts_with("2024-"))
        .collect();
    assert!(last_year.len() > 2000 && last_year.iter().all(|(pair, _)| occupied[pair] == "1"));
    assert_eq!(HashSet::<_>::from_iter(&dated_pairs).len(), records.rows());
    assert_eq!(
        HashSet::<_>::from_iter(get_text_column(&records, "species")).len(),
        12
    );
    assert_eq!(county.truth_table().rows(), 120);
}

#[test]
fn extreme_constants_simulate_without_error() {
    for constants in [
        json!({"sites": 1, "psi": 0, "rule": "quality", "seasons": 3}),
        json!({"psi": 1, "p": 1, "rule": "covariate", "seasons": 3, "trend": -1, "epsilon": 0}),
        json!({"visit_chance": 0, "species": 3}),
        json!({"lambda": 0, "counts": "negbin"}),
        json!({"lambda": 0, "counts": "geometric"}),
        json!({"sites": 5, "base_visits": 1000, "recorders": 1}),
    ] {
        let county = Simulator::new(&build_scenario(constants)).unwrap().run(1);
        assert!(
            list_site_seasons(&county)
                .iter()
                .all(|unit| unit.history.len() <= 365)
        );
        assert_eq!(county.table().rows(), county.trials.detected.len());
    }
}

#[test]
fn bad_constants_are_named() {
    for (constants, expected) in [
        (json!({"lamda": 2}), "unknown field `lamda`"),
        (json!({"rule": "twitch"}), "expected one of `fixed`"),
        (json!({"sites": -1}), "`sites`"),
        (json!({"psi": 25}), "`psi` is 25; give a value from 0 to 1"),
        (json!({"trend": 4, "seasons": 2}), "above 1"),
        (json!({"trend": 0.5}), "need `seasons`"),
        (json!({"knowledge": 3}), "set `revisits`"),
        (json!({"p_finder": 0.5, "recorders": 0}), "need `recorders`"),
        (
            json!({"sites": 5_000_000, "base_visits": 100}),
            "100 million",
        ),
    ] {
        let check_result = Scenario::default()
            .with(constants.as_object().unwrap())
            .and_then(|s| s.check());
        let message = check_result.unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}
