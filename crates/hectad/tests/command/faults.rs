//! Inputs of kinds that have broken other occupancy tools.

use crate::support::{TestDirectory, assert_near, build_visit_table, parse_number, parse_rows};

#[test]
fn no_repeat_detection_is_reported_as_boundary() {
    let directory = TestDirectory::new();
    directory.write(
        "visits.csv",
        &build_visit_table(&["1,0,0", "0,1,0", "0,0,1", "0,0,0", "0,0,0", "0,0,0"]),
    );
    let summary = directory.run_expecting_success("fit visits.csv");
    assert!(
        summary
            .lines()
            .nth(1)
            .unwrap()
            .starts_with("Status: boundary")
    );
    let fit = directory.run_json("fit visits.csv");
    assert_near(&fit["occupancy"]["estimate"], 1.0, 0.0);
    assert_near(&fit["occupancy"]["upper"], 1.0, 0.0);
    assert_near(&fit["occupancy"]["lower"], 0.5, 1e-12);
    assert_near(&fit["detection"]["estimate"], 1.0 / 6.0, 1e-6);
    assert!(fit["se"]["psi:(Intercept)"].is_null());
}

#[test]
fn a_site_covariate_that_varies_is_refused() {
    let directory = TestDirectory::new();
    directory.write(
        "visits.csv",
        "site,visit,detected,forest\nA,1,1,0.2\nA,2,0,0.3\nB,1,0,0.5\nB,2,0,0.5\n",
    );
    directory.assert_rejected(
        "fit visits.csv --psi ~forest",
        &["site A", "forest", "0.2", "0.3"],
    );
}

#[test]
fn sites_are_joined_by_id() {
    let directory = TestDirectory::new();
    directory.write(
        "visits.csv",
        "site,visit,detected\nA,1,1\nA,2,0\nC,1,0\nC,2,0\nD,1,1\nD,2,1\n",
    );
    directory.write("sites.csv", "site,forest\nD,0.9\nC,0.4\nB,0.5\nA,0.1\n");
    let fit =
        directory.run_json("fit visits.csv --sites sites.csv --psi ~forest --sites-out out.csv");
    assert_eq!(fit["n_sites"], 3);
    let get_coefficient = |name: &str| fit["coef"][name].as_f64().unwrap();
    for (site, forest) in [("A", 0.1), ("B", 0.5), ("C", 0.4), ("D", 0.9)] {
        let row = directory
            .read_rows("out.csv")
            .into_iter()
            .find(|row| row["site"] == site)
            .unwrap();
        let odds =
            (get_coefficient("psi:(Intercept)") + get_coefficient("psi:forest") * forest).exp();
        assert!((parse_number(&row, "psi") - odds / (1.0 + odds)).abs() < 1e-9);
        assert_eq!(row["psi"] == row["probability"], site == "B");
    }
    directory.write("sites.csv", "site,forest\nD,0.9\nA,0.1\n");
    directory.assert_rejected("fit visits.csv --sites sites.csv --psi ~forest", &["`C`"]);
}

#[test]
fn seasons_without_data_keep_their_labels() {
    let directory = TestDirectory::new();
    directory.write(
        "gap.csv",
        "site,date,species\nP1,2001-06-01,Aeshna grandis\nP1,2001-06-01,Lestes sponsa\n\
         P2,2002-06-03,Lestes sponsa\nP1,2005-07-09,Aeshna grandis\nP1,2005-07-09,Lestes sponsa\n",
    );
    let visits = parse_rows(&directory.run_expecting_success("visits gap.csv"));
    assert_eq!(
        Vec::from_iter(visits.iter().map(|row| &row["season"])),
        ["2001", "2005", "2002"]
    );
    let fit = directory.run_json("fit gap.csv --species 'Aeshna grandis'");
    let seasons = fit["seasons"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row["season"].as_i64().unwrap());
    assert!(seasons.eq(2001..=2005));
}

#[test]
fn subspecies_stray_quotes_and_ambiguous_dates() {
    let directory = TestDirectory::new();
    directory.write(
        "ranks.csv",
        "site,date,scientificName,taxonRank\nP1,2020-06-01,Calopteryx virgo,species\n\
         P1,2020-06-01,Calopteryx virgo meridionalis,subspecies\nP1,2020-06-01,Calopteryx,genus\n\
         P1,2020-06-01,Lestes sponsa,species\n",
    );
    assert_eq!(
        directory.run_expecting_success("visits ranks.csv"),
        "site,season,date,n_species\nP1,2020,2020-06-01,2\n"
    );
    let run = directory.run_json("analyse ranks.csv --out out");
    assert_eq!(
        (&run["rows_read"], &run["rows_used"]),
        (&4.into(), &3.into())
    );
    assert_eq!(directory.read_rows("out/dropped.csv")[0]["rows"], "1");

    directory.write(
        "quote.csv",
        "site,date,species,comment\nP1,2020-06-01,Aeshna grandis,pool 6\" deep\n\
         P1,2020-06-01,Lestes sponsa,\nP2,2020-06-02,Lestes sponsa,\n",
    );
    let summary = directory.run_json("visits quote.csv");
    assert_eq!(
        (&summary["account"]["rows_used"], &summary["n_visits"]),
        (&3.into(), &2.into())
    );

    directory.write(
        "dates.csv",
        "site,date,species\nP1,03/04/2020,Lestes sponsa\n",
    );
    directory.assert_rejected("visits dates.csv", &["--date-order"]);
    assert!(
        directory
            .run_expecting_success("visits dates.csv --date-order mdy")
            .contains("2020-03-04")
    );
}

#[test]
fn missing_outcome_is_not_counted_as_visit() {
    let directory = TestDirectory::new();
    directory.write(
        "plain.csv",
        &build_visit_table(&["1,0,1", "0,0,0", "0,1,0", "0,0,0"]),
    );
    directory.write(
        "gaps.csv",
        &build_visit_table(&["NA,1,NA,0,1", "0,0,0", "0,1,0", "0,,0,0"]),
    );
    assert_eq!(
        directory.run_json("fit plain.csv"),
        directory.run_json("fit gaps.csv")
    );
}

#[test]
fn known_parameters_give_known_site_probabilities() {
    // Every history in the very proportions that psi = p = 0.5 gives.
    let detection_histories = [
        "1,0,0", "0,1,0", "0,0,1", "1,1,0", "1,0,1", "0,1,1", "1,1,1",
    ];
    let directory = TestDirectory::new();
    directory.write(
        "visits.csv",
        &build_visit_table(&[&detection_histories[..], &["0,0,0"; 9]].concat()),
    );
    directory.run_expecting_success("fit visits.csv --sites-out sites.csv");
    let sites = directory.read_rows("sites.csv");
    assert_eq!(sites[0]["probability"], "1");
    assert!((parse_number(&sites[15], "probability") - 1.0 / 9.0).abs() < 1e-6);
}

#[test]
fn region_without_records_reports_missing_estimate_reason() {
    let mut table = String::from("site,season,visit,detected,county\n");
    for (site, season, visit) in
        (0..80).flat_map(|site| (0..9).map(move |index| (site, index / 3, index % 3)))
    {
        let (county, is_occupied) = (site % 4, site % 4 < 2 && (site / 4 + season / 2) % 3 > 0);
        let detected = u8::from(is_occupied && (site * 7 + season + visit * visit) % 5 < 3);
        table += &format!(
            "pond{site},{},{visit},{detected},county{county}\n",
            2001 + season
        );
    }
    let directory = TestDirectory::new();
    directory.write("visits.csv", &table);
    directory.run_expecting_success("analyse visits.csv --region county --out out");
    let seasons = directory.read_rows("out/seasons.csv");
    assert_eq!(seasons.len(), 5 * 3);
    for row in seasons {
        let is_empty = ["county2", "county3"].contains(&&*row["region"]);
        assert_eq!(
            (
                row["occupancy"].is_empty(),
                row["note"].contains("no records")
            ),
            (is_empty, is_empty)
        );
    }
}

#[test]
fn totals_of_detections_allow_only_the_conditional_model() {
    let directory = TestDirectory::new();
    directory.write(
        "totals.csv",
        "site,y,j\nA,2,3\nB,0,3\nC,1,4\nD,0,2\nE,3,4\n",
    );
    directory.run_expecting_success("fit totals.csv --model conditional");
    for command in [
        "fit totals.csv",
        "fit totals.csv --model joint",
        "diagnose totals.csv --model conditional",
        "validate totals.csv --quick",
        "analyse totals.csv --out results",
    ] {
        directory.assert_rejected(
            command,
            &["order of each site's visits", "--model conditional"],
        );
    }
}
