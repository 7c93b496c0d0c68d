//! Rules of Darwin Core, Camtrap DP, eBird and coordinate systems.

use hectad_records::{Dataset, Projection, Square};

use crate::support::*;

#[track_caller]
fn read_standard(names: &str) -> Dataset {
    read_faults("standards", names, "").unwrap()
}

#[test]
fn an_event_is_a_trial_only_within_its_fully_reported_scope() {
    let dataset = read_standard("dwca-humboldt");
    assert_eq!(
        format_trials(&dataset, "Parus major", "date detected"),
        "2020-06-01 1"
    );
    assert_eq!(
        format_trials(&dataset, "Bufo bufo", "date detected"),
        "2020-06-08 1"
    );
    let trials = dataset
        .without(&["Bufo bufo"])
        .unwrap()
        .trials(Some("Pica pica"))
        .unwrap();
    assert_eq!(
        (trials.detected, trials.lone_records.len()),
        (vec![false], 1)
    );
}

#[test]
fn unclassified_footage_is_not_absence() {
    let summary = read_standard("cam-unclassified").summary().clone();
    assert_eq!((summary.n_visits, summary.n_sites), (12, 3));
    let actual = format_trials(
        &read_standard("cam-placeholder-event"),
        "Vulpes vulpes",
        "site detected",
    );
    assert_eq!(actual, "A 1; A 0; A 0; B 1; B 1; B 0");
}

#[test]
fn paired_cameras_share_their_occasions() {
    let dataset = read_standard("cam-pair");
    assert_eq!(
        (dataset.summary().n_visits, dataset.species()[0].visits),
        (12, 1)
    );
}

#[test]
fn camera_times_may_be_dates_or_parquet_timestamps() {
    assert_eq!(read_standard("cam-date-only").species()[0].visits, 2);
    // These are at 23:00 UTC, which is the next day in the deployment's zone.
    let dataset = read_standard("cam-parquet-ts");
    assert_eq!(
        format_trials(&dataset, "Meles meles", "detected"),
        "0; 1; 0"
    );
    assert_eq!(format_trials(&dataset, "Sus scrofa", "detected"), "1; 0; 0");
}

#[test]
fn darwin_core_terms_drop_invalid_records() {
    assert_eq!(
        list_species_names(&read_standard("dwc-captive.csv")),
        ["Parus major"]
    );
    assert_eq!(
        list_species_names(&read_standard("dwc-qualifier.csv")),
        ["Lestes sponsa"]
    );
    assert_rejected(
        read_faults("standards", "dwc-general.csv", ""),
        &["too coarse"],
    );
    assert!(read_faults("standards", "dwc-general.csv", r#""grid": "50km""#).is_ok());
}

#[test]
fn other_datums_are_converted_or_dropped() {
    let dataset = read_faults("standards", "dwc-datum.csv", r#""grid": "10m""#).unwrap();
    let [first_centre, second_centre] =
        [0, 1].map(|site| dataset.squares()[site].unwrap().centre());
    let metres = (111_000.0 * (first_centre[1] - second_centre[1]))
        .hypot(90_400.0 * (first_centre[0] - second_centre[0]));
    assert!((metres - 460.0).abs() < 20.0, "{metres}");
    let text = read_fault_file("standards/dwc-datum");
    assert_eq!(
        count_dropped(
            &read_dataset(text.replace("EPSG:4301", "Local 1937"), ""),
            "datum"
        ),
        1
    );
    for name in [
        "World Geodetic System 1984",
        "ETRS89",
        "epsg:4326",
        "unknown",
    ] {
        assert_eq!(
            read_dataset(text.replace("EPSG:4301", name), r#""grid": "10m""#)
                .summary()
                .n_visits,
            1
        );
    }
}

#[test]
fn gbif_records_are_read_as_gbif_interprets_them() {
    let dataset = read_standard("gbif-issue.csv");
    assert_eq!(
        (
            dataset.species()[0].visits,
            count_dropped(&dataset, "country")
        ),
        (1, 1)
    );
}

#[test]
fn ebird_groups_and_blank_effort_follow_the_manual() {
    let actual = format_trials(
        &read_standard("ebird-group"),
        "Parus major",
        "date detected",
    );
    assert_eq!(actual, "2020-06-01 1; 2020-06-02 1; 2020-06-03 0");
    let dataset = read_standard("ebird-protocols");
    assert_eq!(
        (
            dataset.summary().n_visits,
            count_dropped(&dataset, "no duration")
        ),
        (1, 2)
    );
}

#[test]
fn british_portals_retain_verification_status_and_qualifiers() {
    let dataset = read_standard("irecord-default.csv");
    assert_eq!(
        (format_visits(&dataset), list_species_names(&dataset)),
        ("SJ6593 2020-06-01 1".into(), vec!["Pieris napi"])
    );
    assert_eq!(
        list_species_names(&read_standard("nbn-sensu-lato.csv")),
        ["Bombus lucorum", "Bombus lucorum agg."]
    );
    assert_eq!(
        format_visits(&read_standard("jersey.csv")),
        "WV6551 2020-06-01 2"
    );
}

#[test]
fn a_system_that_disagrees_with_proj_is_rejected() {
    assert_rejected(
        read_faults("standards", "krovak.csv", r#""crs": 5513"#),
        &["EPSG:5513", "50 m"],
    );
    for code in [
        2154, 2193, 3006, 3035, 3067, 3857, 4326, 5070, 23030, 25832, 27700, 28992, 29903, 31370,
        32633,
    ] {
        assert!(Projection::from_verified_epsg(code).is_some(), "{code}");
    }
    // Stored ids of such a system must still be read.
    assert!(Square::parse("EPSG5513_1km_E1040_N740").is_some());
}

#[test]
fn a_bare_day_number_uses_the_workbooks_epoch() {
    assert_eq!(
        format_visits(&read_standard("x1904-general.xlsx")),
        "A 2020-06-21 1; A 2020-06-22 1"
    );
}
