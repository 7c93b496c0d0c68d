//! `fit`, `diagnose` and `compare`.

use serde_json::Value;

use crate::support::{TestDirectory, assert_near, parse_number, shuffle_rows};

fn simulate_latent_county() -> TestDirectory {
    let directory = TestDirectory::new();
    directory.run_expecting_success(
        "simulate --rule latent --sites 4000 --habitat-effect 0.8 --seed 3 --out latent.csv",
    );
    directory
}

/// Checks that `estimate` is within 3.5 standard errors of `truth`, by its own 95% interval.
#[track_caller]
fn assert_consistent(estimate: &Value, truth: f64) {
    let width = estimate["upper"].as_f64().unwrap() - estimate["lower"].as_f64().unwrap();
    assert_near(&estimate["estimate"], truth, 3.5 * width / (2.0 * 1.96));
}

#[track_caller]
fn assert_keys(object: &Value, keys: &str) {
    for key in keys.split_whitespace() {
        assert!(object.get(key).is_some(), "no `{key}` in {object}");
    }
}

#[test]
fn anchored_model_is_unbiased_where_conditional_is_biased() {
    let directory = simulate_latent_county();
    let fit = directory.run_json("fit latent.csv --psi ~habitat");
    assert_keys(
        &fit,
        "model status n_sites n_visits loglik aic naive_occupancy reporting_rate notes",
    );
    assert_keys(&fit["se"], "psi:(Intercept) psi:habitat p:(Intercept)");
    assert_keys(&fit["detection"], "estimate lower upper");
    assert_consistent(
        &fit["occupancy"],
        parse_number(&directory.read_rows("latent-truth.csv")[0], "occupancy"),
    );
    assert!(fit["conditional_occupancy"]["lower"].as_f64() > fit["occupancy"]["upper"].as_f64());
    assert_near(
        &fit["coef"]["psi:habitat"],
        0.8,
        3.5 * fit["se"]["psi:habitat"].as_f64().unwrap(),
    );

    directory.write("shuffled.csv", &shuffle_rows(&directory.read("latent.csv")));
    assert_eq!(
        fit,
        directory.run_json("fit shuffled.csv --psi ~habitat --threads 3")
    );

    let summary = directory.run_expecting_success("fit latent.csv --psi ~habitat");
    let find_offset = |phrase: &str| {
        summary
            .find(phrase)
            .unwrap_or_else(|| panic!("no {phrase} in {summary}"))
    };
    let find_estimate_offset =
        |key: &str| find_offset(&format!("{:.3} (", fit[key]["estimate"].as_f64().unwrap()));
    assert!(find_offset("Status: interior") < find_offset("How the visits arose"));
    assert!(find_offset("How the visits arose") < find_estimate_offset("occupancy"));
    assert!(find_estimate_offset("occupancy") < find_estimate_offset("conditional_occupancy"));
}

#[test]
fn a_diagnosis_has_its_verdict_and_every_model() {
    let directory = simulate_latent_county();
    let actual = directory.run_json("diagnose latent.csv");
    assert_eq!(actual["verdict"], "preferential");
    assert_near(&actual["p_value"], 0.0, 1e-6);
    assert_near(&actual["blank_first_share"], 0.75_f64.powi(3), 0.05);
    assert_keys(
        &actual["estimates"],
        "anchored conditional joint flex flex-means",
    );
    assert_consistent(&actual["estimates"]["joint"], 0.25);
    assert!(
        directory
            .run_expecting_success("diagnose latent.csv")
            .contains("Verdict: preferential")
    );
}

#[test]
fn other_intervals_and_the_test_of_fit_are_given_on_request() {
    let directory = TestDirectory::new();
    directory.run_expecting_success("simulate --rule fixed --sites 200 --p 0.5 --out fixed.csv");
    let wald = directory.run_json("fit fixed.csv");
    for (option, method) in [("--profile", "profile"), ("--bootstrap 200", "bootstrap")] {
        let fit = directory.run_json(&format!("fit fixed.csv {option}"));
        assert_eq!(fit["interval_method"], method);
        assert_ne!(fit["occupancy"]["upper"], wald["occupancy"]["upper"]);
        assert_near(
            &fit["occupancy"]["upper"],
            wald["occupancy"]["upper"].as_f64().unwrap(),
            0.03,
        );
    }
    let fit_with_seed =
        |seed: u8| directory.run_json(&format!("fit fixed.csv --bootstrap 50 --seed {seed}"));
    assert_eq!(fit_with_seed(1), fit_with_seed(1));
    assert_ne!(fit_with_seed(1), fit_with_seed(2));
    assert!(
        directory
            .run_expecting_success("fit fixed.csv --gof")
            .contains("c-hat")
    );
}

#[test]
fn dynamic_model_gives_changes_growth_and_draws() {
    let directory = TestDirectory::new();
    directory.run_expecting_success(
        "simulate --sites 600 --seasons 5 --psi 0.5 --p 0.5 --trend -0.3 --out years.csv",
    );
    let fit = directory.run_json(
        "fit years.csv --change 2012..2014 --draws-out draws.csv --seasons-out seasons.csv",
    );
    let get_season_estimate = |season: usize| fit["seasons"][season]["estimate"].as_f64().unwrap();
    assert_consistent(&fit["change"], -0.3);
    assert_near(
        &fit["change"]["estimate"],
        get_season_estimate(4) / get_season_estimate(0) - 1.0,
        1e-12,
    );
    assert_near(
        &fit["change_between"]["estimate"],
        get_season_estimate(3) / get_season_estimate(1) - 1.0,
        1e-12,
    );
    assert_consistent(&fit["growth_rate"], -0.085);
    assert_eq!(
        parse_number(&directory.read_rows("seasons.csv")[2], "occupancy"),
        get_season_estimate(2)
    );

    let draws = directory.read_rows("draws.csv");
    let last_season_draws: Vec<f64> = (draws.iter().filter(|row| row["season"] == "2015"))
        .map(|row| parse_number(row, "occupancy"))
        .collect();
    assert_eq!((draws.len(), last_season_draws.len()), (5000, 1000));
    let draws_below_lower = last_season_draws
        .iter()
        .filter(|&&draw| Some(draw) < fit["seasons"][4]["lower"].as_f64());
    assert!((10..45).contains(&draws_below_lower.count()));
}

#[test]
fn saved_fits_are_compared_only_if_they_share_their_data() {
    let directory = simulate_latent_county();
    let null_fit = directory.run_json("fit latent.csv --save plain.json");
    let habitat_fit = directory.run_json("fit latent.csv --psi ~habitat --save habitat.json");
    let comparison = directory.run_json("compare plain.json habitat.json --out aic.csv");
    let gain = habitat_fit["loglik"].as_f64().unwrap() - null_fit["loglik"].as_f64().unwrap();
    assert_near(&comparison["tests"][0]["statistic"], 2.0 * gain, 1e-9);
    assert_eq!(directory.read_rows("aic.csv")[0]["fit"], "habitat.json");

    directory.run_expecting_success("fit latent.csv --model conditional --save usual.json");
    directory.assert_rejected("compare plain.json usual.json", &["usual.json"]);
    let saved_json = directory.read("plain.json");
    directory.write(
        "newer.json",
        &saved_json.replace("\"format_version\":3", "\"format_version\":4"),
    );
    directory.assert_rejected(
        "compare plain.json newer.json",
        &["newer.json", "format_version 4", "upgrade"],
    );
    directory.write("cut.json", &saved_json[..saved_json.len() / 2]);
    directory.assert_rejected("compare plain.json cut.json", &["cut.json", "--save"]);
}

#[test]
fn site_estimates_make_a_map_layer() {
    let directory = TestDirectory::new();
    directory.run_expecting_success("fit --example --grid 1km --season 2024 --species 'Fictula riparia' --sites-out map.geojson");
    let map: Value = serde_json::from_str(&directory.read("map.geojson")).unwrap();
    let feature = &map["features"][100];
    let options = serde_json::from_str(r#"{"grid": "1km"}"#).unwrap();
    let data = hectad::example(&options).unwrap();
    let is_named = |id: &String| feature["properties"]["site"] == **id;
    let square = data.squares()[data.sites().ids.iter().position(is_named).unwrap()].unwrap();
    let corners: Vec<[f64; 2]> =
        serde_json::from_value(feature["geometry"]["coordinates"][0].clone()).unwrap();
    let [east, north] = square.outline()[0];
    assert!(
        corners
            .iter()
            .any(|[x, y]| (x - east).hypot(y - north) < 1e-6)
    );

    directory.run_expecting_success("simulate --out visits.csv");
    directory.assert_rejected(
        "fit visits.csv --save fit.json --sites-out map.gpkg",
        &["no coordinates"],
    );
}
