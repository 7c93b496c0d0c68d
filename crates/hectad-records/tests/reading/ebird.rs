//! Invented files in the layout of eBird's Basic Dataset.

use hectad_data::Source;

use crate::support::*;

const SHARED_COLUMNS: &str = "SAMPLING EVENT IDENTIFIER|LOCALITY ID|STATE|LATITUDE|LONGITUDE|OBSERVATION DATE|\
    TIME OBSERVATIONS STARTED|OBSERVER ID|PROTOCOL TYPE|DURATION MINUTES|EFFORT DISTANCE KM|\
    NUMBER OBSERVERS|ALL SPECIES REPORTED|GROUP IDENTIFIER|TRIP COMMENTS";
const CHECKLISTS: [&str; 8] = [
    "S9|L1|North|1.3|103.8|2020-03-01|09:00:00|o1|Traveling|60|2|2|1|G1|\"wet",
    "S10|L1|North|1.3|103.8|2020-03-01|09:00:00|o2|Traveling|90|.5|2|1|G1|",
    "S11|L1|North|1.3|103.8|2020-03-01|07:30:00|o1|Stationary|10||1|1||",
    "S12|L2|South|5.3|103.8|2021-03-01|08:00:00|o3|Stationary|10||1|1||",
    "S13|L2|South|5.3|103.8|2021-03-02|08:00:00|o3|Stationary|10||1|0||",
    "S14|L2|South|5.3|103.8|2021-03-03||o3|Incidental|||1|1||",
    "S15|L2|South|5.3|103.8|2021-03-04|08:00:00|o3|Traveling|400|1|1|1||",
    "S99|L2|South|5.3|103.8|2021-03-05|08:00:00|o3|Stationary|10||1|1||",
];
const OBSERVATIONS: [(usize, &str); 10] = [
    (0, "species|Alcedo atthis|X|1|"),
    (1, "issf|Alcedo atthis|2|1|"),
    (0, "domestic|Columba livia|1|1|N"),
    (2, "spuh|Alcedo sp.|1|1|"),
    (2, "domestic|Anser sp. (Domestic type)|1|1|"),
    (2, "species|Columba livia|1|1|X"),
    (3, "species|Alcedo atthis|1|0|"),
    (4, "species|Alcedo atthis|1|1|"),
    (5, "species|Alcedo atthis|1|1|"),
    (7, "species|Alcedo atthis|1|1|"),
];

/// The observations, and the sampling file without its last checklist.
fn format_ebird_files() -> [String; 2] {
    let observations = OBSERVATIONS
        .map(|(list, observation_fields)| format!("{observation_fields}|{}|\n", CHECKLISTS[list]))
        .concat();
    let observation_fields = "CATEGORY|SCIENTIFIC NAME|OBSERVATION COUNT|APPROVED|EXOTIC CODE";
    let sampling = format!("{SHARED_COLUMNS}|\n{}|\n", CHECKLISTS[..7].join("|\n"));
    [
        format!("{observation_fields}|{SHARED_COLUMNS}|\n{observations}"),
        sampling,
    ]
    .map(|text| text.replace('|', "\t"))
}

#[test]
fn complete_checklists_are_merged_and_zero_filled() {
    let dataset = read_files(&format_ebird_files(), "").unwrap();
    // S10 comes before S9 as text, so it gives the shared checklist's effort.
    let columns = "site detected start_hour duration_minutes distance_km observers";
    assert_eq!(
        format_trials(&dataset, "Alcedo atthis", columns),
        "L1 0 7.5 10 0 1; L1 1 9 90 0.5 2; L2 0 8 10 0 1"
    );
    assert_eq!(
        format_trials(&dataset, "Columba livia", "detected"),
        "0; 1; 0"
    );
    assert_eq!(
        dataset.trials(Some("Columba livia")).unwrap().source,
        Source::Checklists
    );
    let reasons = [
        "incomplete",
        "neither stationary",
        "over 6 hours",
        "not identified",
        "escaped",
        "not approved",
    ];
    assert_eq!(
        reasons.map(|reason| count_dropped(&dataset, reason)),
        [2, 2, 1, 2, 1, 1]
    );
    assert_eq!(
        (dataset.account().rows_read, dataset.account().rows_used),
        (17, 7)
    );
}

#[test]
fn an_observation_whose_checklist_is_missing_is_counted_and_named() {
    let dataset = read_files(&format_ebird_files(), "").unwrap();
    let missing_rows = dataset
        .account()
        .dropped
        .iter()
        .find(|entry| entry.reason.contains("missing"))
        .unwrap();
    assert_eq!(
        (missing_rows.rows, &missing_rows.examples[..]),
        (1, &["S99".to_owned()][..])
    );
}

#[test]
fn filters_apply_while_reading() {
    let count_visits = |options_json| {
        read_files(&format_ebird_files(), options_json)
            .unwrap()
            .summary()
            .n_visits
    };
    assert_eq!(count_visits(r#""all_protocols": true"#), 5);
    assert_eq!(count_visits(r#""season": 2020"#), 2);
    assert_eq!(
        count_visits(r#""bbox": "103,5,104,6", "all_protocols": true"#),
        3
    );
    let first_case = read_files(
        &format_ebird_files(),
        r#""species": ["columba livia"], "keep": ["state"]"#,
    )
    .unwrap();
    assert_eq!(
        format_trials(&first_case, "Columba livia", "detected state"),
        "0 North; 1 North; 0 South"
    );
    assert_eq!(count_dropped(&first_case, "not a chosen species"), 7);
    assert_rejected(
        read_files(&format_ebird_files(), r#""species": ["Alcedo athis"]"#),
        &["`Alcedo atthis`?"],
    );
}

#[test]
fn observations_alone_give_no_trials() {
    assert_rejected(
        read_dataset(&format_ebird_files()[0], "").trials(Some("Alcedo atthis")),
        &["sampling file"],
    );
}

#[test]
fn a_download_is_read_from_its_zip() {
    let [observations, sampling] = format_ebird_files();
    let members = [
        ("ebd_SG.txt", &*observations),
        ("ebd_SG_sampling.txt", &sampling),
        ("terms_of_use.txt", "Be kind"),
    ];
    assert_eq!(
        format_all_tables(&read_dataset(build_zip(&members), "")),
        format_all_tables(&read_files(&format_ebird_files(), "").unwrap())
    );
}

#[test]
fn extra_tab_drops_row_only_if_read_columns_shift() {
    let in_comment = format_ebird_files().map(|text| text.replace("\"wet", "wet\tand\twindy"));
    assert_eq!(
        format_all_tables(&read_files(&in_comment, "").unwrap()),
        format_all_tables(&read_files(&format_ebird_files(), "").unwrap())
    );
    let early = format_ebird_files()
        .map(|text| text.replace("S12\tL2\tSouth", "S12\tL2\tSouth\tEast\tEnd"));
    assert_rejected(read_files(&early, ""), &["row 5", "shifted"]);
}
