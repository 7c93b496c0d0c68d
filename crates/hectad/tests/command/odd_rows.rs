//! A single anomalous row or a wrong inference must not change a result silently. The inputs are in
//! `tests/faults/records`.

use std::collections::BTreeSet;

use crate::support::{Row, TestDirectory, decode_utf8, parse_number, parse_rows};

fn create_directory(file_names: &str) -> TestDirectory {
    TestDirectory::with_fault_files("records", file_names)
}

/// Analyses `NAME.csv` into the directory `NAME` and returns its species table.
fn analyse_file(directory: &TestDirectory, name: &str, options: &str) -> Vec<Row> {
    directory.run_expecting_success(&format!("analyse {name}.csv {options} --out {name}"));
    directory.read_rows(&format!("{name}/species.csv"))
}

/// Compares every estimate of occupancy and change in two tables with the same rows.
#[track_caller]
fn assert_estimates_near(actual: &[Row], expected: &[Row], tolerance: f64, context: &str) {
    assert_eq!(actual.len(), expected.len(), "{context}");
    let mut compared_count = 0;
    for (actual_row, expected_row) in actual.iter().zip(expected) {
        for column in ["occupancy", "change"] {
            if expected_row
                .get(column)
                .is_some_and(|cell| !cell.is_empty())
            {
                let difference =
                    parse_number(actual_row, column) - parse_number(expected_row, column);
                assert!(
                    difference.abs() <= tolerance,
                    "{context}: {actual_row:?}\n{expected_row:?}"
                );
                compared_count += 1;
            }
        }
    }
    assert!(compared_count > 0, "{context}");
}

fn count_dropped_rows(directory: &TestDirectory, name: &str) -> f64 {
    (directory.read_rows(&format!("{name}/dropped.csv")).iter())
        .map(|row| parse_number(row, "rows"))
        .sum()
}

#[test]
fn an_unknown_status_turns_no_absence_into_a_presence() {
    let directory = create_directory(
        "status-ok.csv status-one-probable.csv abundance-absent.csv status-3rows.csv",
    );
    let expected = analyse_file(&directory, "status-ok", "");
    assert!(
        expected
            .iter()
            .all(|row| (0.24..0.35).contains(&parse_number(row, "occupancy")))
    );
    for name in ["status-one-probable", "abundance-absent"] {
        assert_estimates_near(&analyse_file(&directory, name, ""), &expected, 0.02, name);
    }
    assert_eq!(count_dropped_rows(&directory, "status-one-probable"), 1.0);
    directory.assert_rejected("visits status-3rows.csv", &["row 4", "Probable"]);
}

#[test]
fn regions_keep_their_own_trends() {
    let directory = create_directory("regions-7.csv regions-7-one-blank.csv regions-41.csv");
    for name in ["regions-7", "regions-7-one-blank", "regions-41"] {
        analyse_file(&directory, name, "--region county");
        let trends = directory.read_rows(&format!("{name}/trends.csv"));
        let declining_row = trends.iter().find(|row| row["region"] == "C0").unwrap();
        assert!(
            (-0.95..-0.6).contains(&parse_number(declining_row, "change")),
            "{name}: {declining_row:?}"
        );
    }
}

#[test]
fn a_site_without_coordinates_makes_no_false_trend() {
    let directory = create_directory("drift.csv drift-one-unplaced.csv");
    let [expected, actual] = ["drift", "drift-one-unplaced"]
        .map(|name| analyse_file(&directory, name, "--species 'Fictula borealis'"));
    let [lower, upper] =
        ["change_lower", "change_upper"].map(|column| parse_number(&expected[0], column));
    assert!(lower < 0.0 && upper > 0.0, "{lower} to {upper}");
    assert!(parse_number(&expected[0], "change").abs() < 0.15);
    assert_estimates_near(&actual, &expected, 0.03, "drift");
}

#[test]
fn outlying_year_or_swapped_coordinates_do_not_affect_analysis() {
    let directory = create_directory("clean.csv year-2042.csv year-1900.csv swap.csv");
    let expected = analyse_file(&directory, "clean", "");
    for (name, anomalous_row_count) in [("year-2042", 1.0), ("year-1900", 1.0), ("swap", 2.0)] {
        assert_estimates_near(&analyse_file(&directory, name, ""), &expected, 1e-9, name);
        assert_eq!(
            count_dropped_rows(&directory, name),
            count_dropped_rows(&directory, "clean") + anomalous_row_count
        );
        assert_eq!(
            directory.run_expecting_success(&format!("plan {name} --budget 20")),
            directory.run_expecting_success("plan clean --budget 20")
        );
    }
}

#[test]
fn one_name_at_distant_positions_is_not_one_site() {
    let directory = create_directory("garden-2rows.csv");
    assert_eq!(directory.run_json("visits garden-2rows.csv")["n_sites"], 2);
}

#[test]
fn names_visits_and_sites_are_counted_correctly() {
    for (arguments, expected_counts) in [
        ("genus-epithet.csv", &[("n_species", 4)][..]),
        ("blank-species.csv", &[("n_visits", 24), ("n_sites", 8)]),
        ("none-rows.csv", &[("n_species", 3), ("n_visits", 24)]),
        ("ala-utc.csv", &[("n_visits", 1)]),
        ("verification.csv", &[("n_species", 1)]),
    ] {
        let summary = create_directory(arguments).run_json(&format!("visits {arguments}"));
        for &(key, expected) in expected_counts {
            assert_eq!(summary[key], expected, "{arguments}: {key}");
        }
    }
    let directory = create_directory("names-mixed.csv mixed-projection.csv ala-utc.csv");
    let summary = directory.run_expecting_success("visits names-mixed.csv --summary");
    assert!(summary.contains("Great Crested Grebe") && summary.contains("Great Crested Newt"));
    assert_eq!(
        parse_rows(&directory.run_expecting_success("visits ala-utc.csv"))[0]["date"],
        "2023-10-07"
    );
    let summary = directory
        .run_json("visits mixed-projection.csv --column x=East --column y=North --crs EPSG:29903");
    let dropped_count = summary["account"]["rows_read"].as_u64().unwrap()
        - summary["account"]["rows_used"].as_u64().unwrap();
    assert!(summary["n_sites"] == 4 || dropped_count == 3, "{summary}");
}

#[test]
fn single_species_records_are_counted_and_bound_the_estimate() {
    let directory = create_directory("lone-records.csv");
    let fit = directory.run_json("fit lone-records.csv --species Lynx");
    assert_eq!([&fit["n_detected_sites"], &fit["n_sites"]], [12, 20]);
    assert!(
        fit["occupancy"]["estimate"]
            .as_f64()
            .is_none_or(|estimate| estimate >= 0.6)
    );
    let expected = format!(
        "Set aside: {} single-species records",
        fit["n_set_aside_records"]
    );
    for command in ["fit", "diagnose", "analyse --min-records 1 --out out"] {
        let summary =
            directory.run_expecting_success(&format!("{command} lone-records.csv --species Lynx"));
        assert!(summary.contains(&expected), "{summary}");
    }
    assert!(directory.read("out/report.html").contains(&expected));
    let unfitted_row = &analyse_file(
        &directory,
        "lone-records",
        "--species Lynx --min-records 999",
    )[0];
    assert_eq!(unfitted_row["n_detected_sites"], "12");
    assert_eq!(
        unfitted_row["n_set_aside_records"],
        fit["n_set_aside_records"].to_string()
    );
}

#[test]
fn predictions_follow_a_season_column() {
    let directory = create_directory("predict-seasons-visits.csv predict-seasons-new.csv");
    directory.run_expecting_success("fit predict-seasons-visits.csv --model conditional --psi ~forest --p ~1 --gamma ~1 --epsilon ~1 --save fit.json");
    let predictions =
        parse_rows(&directory.run_expecting_success("predict fit.json predict-seasons-new.csv"));
    assert_eq!(predictions.len(), 4);
    for (row, expected) in predictions.iter().zip([0.889, 0.751, 0.571, 0.533]) {
        assert!(
            (parse_number(row, "occupancy") - expected).abs() < 1e-3,
            "{row:?}"
        );
    }
}

#[test]
fn single_anomalous_row_changes_no_estimate_or_is_reported() {
    // One visit among 300 sites can move an estimate by about one site's worth of its range.
    const TOLERANCE: f64 = 0.03;
    let directory = TestDirectory::new();
    for seed in 1..=2 {
        let simulated_rows = parse_rows(&directory.run_expecting_success(&format!(
            "simulate --species 4 --sites 300 --seasons 3 --psi 0.5 --p 0.5 --base-visits 2 --seed {seed}"
        )));
        let format_row = |row: &Row| {
            let region = if parse_number(row, "latitude") < 52.24 {
                "South"
            } else {
                "North"
            };
            let cells = ["species", "date", "site", "longitude", "latitude"]
                .map(|column| row[column].as_str());
            [&cells[..], &[region, "Present"]].concat().join(",") + "\n"
        };
        let clean_csv = String::from("species,date,site,longitude,latitude,region,status\n")
            + &String::from_iter(simulated_rows.iter().map(format_row));
        let template = &simulated_rows[seed * 997 % simulated_rows.len()];
        let [species, date, site, longitude, latitude] =
            ["species", "date", "site", "longitude", "latitude"].map(|column| &template[column]);
        let options = format!("--region region --species '{species}'");
        directory.write("clean.csv", &clean_csv);
        analyse_file(&directory, "clean", &options);
        let anomalous_rows = [
            format!("{species},{date},{site},{longitude},{latitude},,Probable"),
            format!("Simulata alia,{date},New site,{longitude},{latitude},,Present"),
            format!("Simulata alia,{date},New site,,,North,Present"),
            format!("Simulata alia,{date},New site,{latitude},{longitude},North,Present"),
            format!("Simulata alia,1913-06-01,{site},{longitude},{latitude},,Present"),
            format!("Simulata alia,2099-06-01,{site},{longitude},{latitude},,Present"),
        ];
        for anomalous_row in anomalous_rows {
            directory.write("odd.csv", &format!("{clean_csv}{anomalous_row}\n"));
            let output = directory
                .build_command(&format!("analyse odd.csv {options} --out odd"))
                .output()
                .unwrap();
            if !output.status.success() {
                let message = decode_utf8(&output.stderr);
                assert!(
                    output.status.code() == Some(2)
                        && (message.contains("New site") || message.contains("Probable")),
                    "{message}"
                );
                continue;
            }
            for table in ["seasons.csv", "trends.csv"] {
                let [actual, expected] =
                    ["odd", "clean"].map(|run| directory.read_rows(&format!("{run}/{table}")));
                assert_estimates_near(&actual, &expected, TOLERANCE, &anomalous_row);
            }
        }
    }
}

#[test]
fn shards_of_an_input_that_is_read_in_parallel_belong_to_one_run() {
    let directory = TestDirectory::new();
    directory.run_expecting_success(
        "simulate --species 8 --sites 20000 --seasons 3 --recorders 900 --out large.csv",
    );
    assert!(directory.read("large.csv").len() > 6_000_000);
    let run = "analyse large.csv --min-records 9999999";
    for shard in 1..=3 {
        directory.run_expecting_success(&format!(
            "{run} --threads {} --shard {shard}/3 --out out",
            shard + 1
        ));
    }
    let run_directories: BTreeSet<String> = (directory.read_files("out/.hectad").keys())
        .filter_map(|name| Some(name.split_once('/')?.0.to_owned()))
        .collect();
    assert_eq!(run_directories.len(), 1);
    directory.run_expecting_success("merge out");
    directory.run_expecting_success(&format!("{run} --threads 1 --out whole"));
    crate::support::assert_same_files(&directory.read_files("out"), &directory.read_files("whole"));
}

#[test]
#[ignore = "needs HECTAD_SHARED"]
fn real_records_merge_from_shards_with_every_row_accounted_for() {
    let shared_directory = std::env::var("HECTAD_SHARED").expect("HECTAD_SHARED is not set");
    for (file_name, options) in [
        (
            "flanders-dragonflies-2009-2023",
            "--crs EPSG:31370 --season 2020",
        ),
        ("sweden-dragonflies-2010-2020", "--season 2020"),
        ("uk-ants-1970-2023", "--season 2019..2021"),
    ] {
        let directory = TestDirectory::new();
        for shard in 1..=4 {
            directory.run_expecting_success(&format!("analyse '{shared_directory}/records/{file_name}.csv.gz' {options} --threads 2 --shard {shard}/4 --out out"));
        }
        let run = directory.run_json("merge out");
        let accounted_count =
            run["rows_used"].as_f64().unwrap() + count_dropped_rows(&directory, "out");
        assert_eq!(
            run["rows_read"].as_f64(),
            Some(accounted_count),
            "{file_name}"
        );
    }
}

#[test]
fn hiding_species_preserves_other_trends() {
    let directory = TestDirectory::with_fault_files("sensitive", "drift-moved.csv");
    directory.run_expecting_success("analyse drift-moved.csv --out open");
    directory
        .run_expecting_success("analyse drift-moved.csv --sensitive 'Aeshna viridis' --out hidden");
    assert!(directory.path("hidden/squares.gpkg").exists());
    for (public_row, hidden_row) in directory
        .read_rows("open/species.csv")
        .iter()
        .zip(directory.read_rows("hidden/species.csv"))
    {
        let difference = parse_number(public_row, "change") - parse_number(&hidden_row, "change");
        // Without the hidden records 2% of the trials go, which moves an estimate by about 0.15
        // standard errors. Allow half of one.
        let width =
            parse_number(public_row, "change_upper") - parse_number(public_row, "change_lower");
        assert!(
            difference.abs() < width / 8.0,
            "{public_row:?} {hidden_row:?}"
        );
    }
}
