//! False records, abundance, cross-validation and averaged predictions.

use crate::support::{TestDirectory, assert_near, parse_number, parse_rows};

#[test]
fn false_records_are_modelled_from_a_verification_column() {
    let directory = TestDirectory::new();
    let records = directory.run_expecting_success(
        "simulate --species 6 --sites 400 --p 0.4 --false-records 0.03 --verified 0.4",
    );
    let verdicts = records
        .replace(",certain", ",Verification status")
        .replace(",1\n", ",Accepted - correct\n")
        .replace(",0\n", ",Unconfirmed\n");
    directory.write("flags.csv", &records);
    directory.write("verdicts.csv", &verdicts);
    let options = "--species 'Simulata bababa' --fp ~1 --sites-out sites.csv";
    let fit = directory.run_json(&format!("fit flags.csv {options}"));
    assert_eq!(
        fit,
        directory.run_json(&format!("fit verdicts.csv {options}"))
    );
    let interval = ["lower", "upper"].map(|key| fit["false_positive"][key].as_f64().unwrap());
    assert!(interval[0] < 0.03 && 0.03 < interval[1], "{interval:?}");
    assert_near(&fit["certainty"]["estimate"], 0.4, 0.1);
    let known_occupied_count = directory
        .read_rows("sites.csv")
        .iter()
        .filter(|row| row["probability"] == "1")
        .count();
    assert!(
        known_occupied_count > 30
            && (known_occupied_count as u64) < fit["n_detected_sites"].as_u64().unwrap() - 30
    );
    directory.assert_rejected(
        &format!("fit verdicts.csv {options} --column certain="),
        &["only a certain record", "--model conditional"],
    );
    directory.assert_rejected(
        &format!("fit flags.csv {options} --psi ~(1|site)"),
        &["--fp", "fixed effects"],
    );
}

#[test]
fn abundance_is_reported_for_the_fit_its_sites_and_new_sites() {
    let directory = TestDirectory::new();
    directory
        .run_expecting_success("simulate --psi 0.6 --p-sd 0.8 --habitat-effect 1 --out visits.csv");
    let fit = directory.run_json("fit visits.csv --abundance ~habitat --model conditional --save fit.json --sites-out sites.csv");
    let sites = directory.read_rows("sites.csv");
    // The score equation of the intercept makes the prior and posterior means agree.
    let mean = sites
        .iter()
        .map(|row| parse_number(row, "abundance"))
        .sum::<f64>()
        / 500.0;
    assert_near(&fit["abundance"]["estimate"], mean, 1e-5);
    directory.write("new.csv", "habitat\n0\n");
    let predicted_rows = parse_rows(&directory.run_expecting_success("predict fit.json new.csv"));
    assert_near(
        &fit["coef"]["lambda:(Intercept)"],
        parse_number(&predicted_rows[0], "abundance").ln(),
        1e-9,
    );
    directory.assert_rejected(
        "fit visits.csv --abundance ~1 --psi ~1",
        &["--abundance", "--psi"],
    );
}

#[test]
fn default_fits_are_cross_validated_and_averaged() {
    let directory = TestDirectory::new();
    directory.run_expecting_success(
        "simulate --species 4 --sites 150 --habitat-effect 0.5 --out lists.csv",
    );
    for (name, options) in [("default", ""), ("habitat", "--psi ~habitat")] {
        directory.run_expecting_success(&format!(
            "fit lists.csv --species 'Simulata bababa' {options} --save {name}.json"
        ));
    }
    let command = "compare default.json habitat.json --out scores.csv";
    let summary = directory.run_expecting_success(&format!("{command} --threads 1"));
    let scores = directory.read("scores.csv");
    std::fs::rename(directory.path("lists.csv"), directory.path("moved.csv")).unwrap();
    directory.assert_rejected(command, &["default.json", "lists.csv", "--data"]);
    assert_eq!(
        summary,
        directory.run_expecting_success(&format!("{command} --threads 3 --data moved.csv"))
    );
    assert_eq!(scores, directory.read("scores.csv"));
    directory.assert_rejected(
        "compare habitat.json --cv blocks --data moved.csv --out moved.csv",
        &["moved.csv"],
    );

    directory.write("new.csv", "habitat\n1\n");
    let predict = |fits: &str| {
        parse_number(
            &parse_rows(&directory.run_expecting_success(&format!("predict {fits} new.csv")))[0],
            "occupancy",
        )
    };
    let expected: f64 = parse_rows(&scores)
        .iter()
        .map(|row| parse_number(row, "weight") * predict(&row["fit"]))
        .sum();
    assert!((predict("--data moved.csv default.json habitat.json") - expected).abs() < 1e-9);
    assert_eq!(
        predict("--weights 0,2 default.json habitat.json"),
        predict("habitat.json")
    );
    directory.assert_rejected(
        "predict default.json habitat.json new.csv --weights 1",
        &["--weights", "2 fits"],
    );
}

#[test]
fn an_analysis_tabulates_false_records_and_abundance() {
    let directory = TestDirectory::new();
    directory.run_expecting_success(
        "simulate --species 5 --sites 300 --p 0.4 --false-records 0.02 --verified 0.4 --out lists.csv",
    );
    let analyse_species = |options: &str| {
        directory.run_expecting_success(&format!(
            "analyse lists.csv --species 'Simulata bababa' {options} --out results"
        ));
        directory.read_rows("results/species.csv").remove(0)
    };
    let row = analyse_species("--fp ~1");
    assert!(parse_number(&row, "false_positive_lower") < 0.02);
    assert!(parse_number(&row, "area_occupancy") > 0.0);

    // Abundance has a log link, which the surface must not take for a logit.
    let row = analyse_species("--abundance ~1");
    assert!(parse_number(&row, "abundance") > parse_number(&row, "occupancy"));
    let expected = -(-parse_number(&row, "abundance")).exp_m1();
    assert!((parse_number(&row, "area_occupancy") - expected).abs() < 1e-3);
}
