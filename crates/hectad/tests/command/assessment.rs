//! `assessment.csv` and `representativeness.csv`.

use crate::support::{TestDirectory, parse_number};

#[test]
fn areas_are_those_of_the_records_in_the_compared_seasons() {
    let directory = TestDirectory::new();
    // The corners of a square of 30 km, a second site in one 2 km cell, and an older outlier.
    let mut records = String::from("species,date,gridref\n");
    for (year, square) in [
        (2021, "SP0000"),
        (2022, "SP3000"),
        (2021, "SP0030"),
        (2022, "SP3030"),
        (2022, "SP0101"),
        (2020, "SP6015"),
    ] {
        records += &format!(
            "Fictula alba,{year}-06-01,{square}\nAeshna viridis,{year}-06-01,{square}\nFictula nigra,{year}-06-01,{square}\n"
        );
    }
    directory.write("records.csv", &records);
    let assess = |options: &str| {
        directory.run_expecting_success(&format!(
            "analyse records.csv --sensitive 'Aeshna viridis' {options} --out out"
        ));
        directory.read_rows("out/assessment.csv")
    };
    let [sensitive_row, public_row, _] = &assess("--change 2021..2022")[..] else {
        panic!("every species has a row")
    };
    assert_eq!(public_row["aoo_km2"], "16");
    // The sphere and the National Grid differ in scale by under half a percent.
    assert!((parse_number(public_row, "eoo_km2") / 900.0 - 1.0).abs() < 0.005);
    assert_eq!(
        [
            &public_row["threshold_a2"],
            &public_row["threshold_b1"],
            &public_row["threshold_b2"]
        ],
        ["", "EN", "EN"]
    );
    for column in ["aoo_km2", "eoo_km2", "threshold_b1", "threshold_b2"] {
        assert_eq!(sensitive_row[column], "");
    }
    let public_row = &assess("--change 2020..2022")[1];
    assert!(
        public_row["aoo_km2"] == "20"
            && (parse_number(public_row, "eoo_km2") / 1350.0 - 1.0).abs() < 0.005
    );
    let coarse_row = &assess("--grid 10km")[1];
    assert!(coarse_row["aoo_km2"].is_empty() && coarse_row["note"].contains("2 km cells"));
}

#[test]
fn decline_probabilities_agree_with_the_interval() {
    let directory = TestDirectory::new();
    directory.run_expecting_success("simulate --sites 300 --seasons 13 --psi 0.6 --p 0.5 --rule fixed --trend -0.6 --out visits.csv");
    directory.run_expecting_success("analyse visits.csv --out out");
    let row = &directory.read_rows("out/assessment.csv")[0];
    assert_eq!(
        [&row["from"], &row["to"], &row["aoo_km2"]],
        ["2013", "2023", ""]
    );
    let [lower, change, upper] =
        ["change_lower", "change", "change_upper"].map(|column| parse_number(row, column));
    assert!(-0.8 < lower && upper < -0.3, "{row:?}");
    assert!(parse_number(row, "p_decline_30") > 0.975 && parse_number(row, "p_decline_80") < 0.025);
    assert_eq!(parse_number(row, "p_decline_50") > 0.5, change < -0.5);
    assert_eq!(row["threshold_a2"], if change < -0.5 { "EN" } else { "VU" });
}

#[test]
fn a_drift_in_recording_is_measured_and_warned_of() {
    let directory = TestDirectory::new();
    let mut records = String::from("species,date,site,recorder,height,soil\n");
    for (year, sites, recorder) in [(2021, 0..60, "Early"), (2022, 40..100, "Late")] {
        for site in sites {
            let soil = ["clay", "peat"][site % 2];
            for species in ["Fictula alba", "Fictula nigra", "Exempla verna"]
                .iter()
                .take(2 + site % 2)
            {
                records += &format!(
                    "{species},{year}-06-01,Pond {site},{},{site},{soil}\n",
                    if site < 70 { "Early" } else { recorder }
                );
            }
        }
    }
    directory.write("records.csv", &records);
    let summary = directory.run_expecting_success(
        "analyse records.csv --keep height --keep soil --min-records 999 --out out",
    );
    let rows = directory.read_rows("out/representativeness.csv");
    let get_cell = |variable: &str, season: &str, column: &str| {
        parse_number(
            rows.iter()
                .find(|row| row["variable"] == variable && row["season"] == season)
                .unwrap(),
            column,
        )
    };
    assert_eq!(
        ["2021", "2022"].map(|season| get_cell("height", season, "mean")),
        [29.5, 69.5]
    );
    assert!(
        (get_cell("height", "2022", "difference_sd") - 20.0 / (9999.0_f64 / 12.0).sqrt()).abs()
            < 1e-12
    );
    assert_eq!(get_cell("soil=peat", "2022", "difference_sd"), 0.0);
    assert_eq!(get_cell("species_per_visit", "2021", "mean"), 2.5);
    assert_eq!(get_cell("new_recorders", "2022", "mean"), 0.5);
    assert!(
        summary.contains("Recording moved: the visited sites' mean height")
            && !summary.contains("soil"),
        "{summary}"
    );
}
