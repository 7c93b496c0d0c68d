//! Real files, against the counts of the tools that people use on them.

use std::collections::BTreeSet;

use hectad_records::{read, read_table};
use serde_json::Value;

use crate::support::*;

#[test]
#[ignore = "needs HECTAD_SHARED"]
fn ebird_counts_match_auk() {
    let samples = get_shared_path("samples");
    let expected: Value =
        serde_json::from_slice(&std::fs::read(samples.join("ebird-expected.json")).unwrap())
            .unwrap();
    for (directory, case) in [
        ("ebird-2025", "zerofill_ex"),
        ("ebird-2018", "zerofill_ex_2018_header"),
    ] {
        let files = ["ebd", "sampling"]
            .map(|file_kind| samples.join(format!("{directory}/zerofill-ex_{file_kind}.txt")));
        let dataset = read(&files, &parse_options(r#""all_protocols": true"#)).unwrap();
        assert_eq!(dataset.species().len(), 3);
        for species in expected[case]["species"].as_array().unwrap() {
            let detected = dataset
                .trials(species["scientific_name"].as_str())
                .unwrap()
                .detected;
            assert_eq!(detected.len(), expected[case]["checklists_after_unique"]);
            assert_eq!(
                detected.iter().filter(|&&actual| actual).count(),
                species["detections"]
            );
        }
    }
    for (file, case) in [
        ("ebd-rollup-ex.txt", "ebd_rollup_ex"),
        ("ebd-sample.txt", "ebd_sample"),
    ] {
        let dataset = read(&[samples.join("ebird-2025").join(file)], &parse_options("")).unwrap();
        let actual = dataset
            .species()
            .iter()
            .map(|species| (species.name.clone(), species.visits));
        assert_eq!(Value::from_iter(actual), expected[case]["rows_per_species"]);
        assert_eq!(dataset.summary().n_visits, expected[case]["checklists"]);
    }
}

#[test]
#[ignore = "needs HECTAD_SHARED"]
fn ant_visits_and_list_lengths_match_sparta() {
    let records = get_shared_path("records");
    let dataset = read(
        &[records.join("uk-ants-1970-2023.csv.gz")],
        &parse_options(""),
    )
    .unwrap();
    let actual = format_columns(&dataset.visit_table(), "site date n_species season");
    let expected = format_columns(
        &read_table(records.join("uk-ants-sparta-visits.csv.gz")).unwrap(),
        "site date L TP",
    );
    assert_eq!(dataset.summary().n_visits, 13_000);
    assert_eq!(
        BTreeSet::from_iter(actual.split("; ")),
        BTreeSet::from_iter(expected.split("; "))
    );
}

#[test]
#[ignore = "needs HECTAD_SHARED"]
fn every_data_set_gives_visits_with_no_options() {
    let shared_directory = get_shared_path("");
    let data_sets = [
        ("records/sweden-dragonflies-2010-2020.csv.gz", "records", 62),
        ("records/uk-recordermetrics-10000.csv.gz", "records", 64),
        ("samples/camtrap-dp", "Camtrap DP deployments", 7),
        ("samples/dwca-grouse.zip", "Darwin Core events", 5),
        ("samples/ebird-2018", "eBird sampling events", 3),
        ("samples/frog2001pcru.csv", "unmarked long table", 1),
        ("samples/gbif-cats.csv", "GBIF download", 6),
        ("samples/inaturalist.csv", "iNaturalist export", 407),
        ("samples/nbn-great-tit.csv", "NBN Atlas export", 1),
        ("samples/widewt.csv", "unmarked wide table", 1),
    ];
    for (file, format, species_count) in data_sets {
        let dataset = read(&[shared_directory.join(file)], &parse_options("")).unwrap();
        let summary = dataset.summary();
        assert_eq!(
            (&*summary.inputs[0].format, summary.n_species),
            (format, species_count),
            "{file}"
        );
        assert_eq!(dataset.visit_table().rows(), summary.n_visits);
    }
}

#[test]
#[ignore = "needs HECTAD_SHARED"]
fn every_reference_case_keeps_its_visits() {
    let cases = get_shared_path("reference/cases");
    for case in std::fs::read_dir(cases).unwrap() {
        let path = case.unwrap().path().join("visits.csv");
        let table = read_table(&path).unwrap();
        let outcomes = table
            .get("detected")
            .unwrap()
            .numbers()
            .unwrap()
            .iter()
            .filter(|y| !y.is_nan());
        let detected = read(&[&path], &parse_options(""))
            .unwrap()
            .trials(None)
            .unwrap()
            .detected;
        assert_eq!(detected.len(), outcomes.clone().count(), "{path:?}");
        assert_eq!(
            detected.iter().filter(|&&y| y).count(),
            outcomes.filter(|&&y| y > 0.0).count()
        );
    }
}

#[test]
#[ignore = "needs HECTAD_SHARED"]
fn real_records_have_no_outliers() {
    for (name, options_json, used_count) in [
        ("sweden-dragonflies-2010-2020", "", 106_520),
        ("flanders-dragonflies-2009-2023", r#""crs": 31370"#, 357_551),
        ("uk-ants-1970-2023", "", 18_749),
        ("uk-recordermetrics-10000", "", 10_000),
    ] {
        let dataset = read(
            &[get_shared_path(&format!("records/{name}.csv.gz"))],
            &parse_options(options_json),
        );
        assert_eq!(dataset.unwrap().account().rows_used, used_count, "{name}");
    }
}
