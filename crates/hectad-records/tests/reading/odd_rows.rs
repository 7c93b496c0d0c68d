//! A single anomalous row never disables a column, a role or a kind of table.

use hectad_data::Source;

use crate::support::*;

fn count_detections(text: &str) -> (usize, Source) {
    let trials = read_dataset(text, "")
        .trials(Some("Fictula nigra"))
        .unwrap();
    (
        trials.detected.iter().filter(|&&detected| detected).count(),
        trials.source,
    )
}

#[test]
fn an_absence_never_becomes_a_presence() {
    let clean_csv = read_fault_file("records/status-ok");
    let probable_csv = read_fault_file("records/status-one-probable");
    let abundance = read_fault_file("records/abundance-absent");
    let expected = count_detections(&clean_csv);
    assert_eq!(expected.1, Source::Visits);
    for text in [
        probable_csv.clone(),
        abundance.clone(),
        probable_csv.replace("status", "present"),
        probable_csv.replace("status", "Presence/Absence"),
        probable_csv.replace("Absent", "not_found"),
        probable_csv.replace("Absent", "A").replace("Present", "P"),
        probable_csv.replace("Probable", "Rejected"),
        abundance
            .replace("Absent", "none")
            .replace("Present", "2-5"),
        abundance
            .replace("Absent", "0 adults")
            .replace("Present", "many"),
    ] {
        match read_files(&[&text], "") {
            Ok(_) => assert_eq!(count_detections(&text), expected, "{}", &text[..90]),
            Err(error) => {
                assert!(text.contains(",present\n") && error.to_string().contains("`Probable`"))
            }
        }
    }
    assert_eq!(
        count_dropped(
            &read_dataset(probable_csv, ""),
            "neither present nor absent"
        ),
        1
    );
    for text in [
        read_fault_file("records/status-3rows"),
        clean_csv.replace("Absent", "Probable"),
    ] {
        assert_rejected(read_files(&[text], ""), &["`status`", "`Probable`"]);
    }
}

#[test]
fn a_status_of_another_kind_is_named_and_kept_as_a_covariate() {
    let dataset = read_dataset(
        "species,site,date,status\nowl,A,2020-06-01,LC\nbat,B,2020-06-01,Rare\n",
        "",
    );
    assert_eq!(
        (
            dataset.account().rows_used,
            &*dataset.summary().covariates[0]
        ),
        (2, "status")
    );
    assert_noted(&dataset, "`LC`");
    let text = read_fault_file("records/status-ok").replace("status", "result");
    assert_noted(&read_dataset(text, ""), "--column status=NAME");
}

#[test]
fn one_absence_or_blank_does_not_make_sightings_a_visit_table() {
    let sightings = read_fault_file("records/lone-records")
        .replace('\n', ",1\n")
        .replacen(",1", ",present", 1);
    let expected = read_dataset(&sightings, "")
        .trials(Some("Lynx"))
        .unwrap()
        .detected;
    for outcome in ["0", ""] {
        let dataset = read_dataset(format!("{sightings}C0,2022-06-01,Fox,{outcome}\n"), "");
        assert_eq!(dataset.trials(Some("Lynx")).unwrap().detected, expected);
    }
}

#[test]
fn rejected_or_doubtful_status_drops_record() {
    let text = read_fault_file("records/verification");
    for text in [
        text.replace("verification", "status"),
        text.replace("Not proven", "Not accepted - unable to verify"),
        text.replace("Accepted", "Accepted - considered correct")
            .replace("Known incorrect", "DUBIOUS"),
        text,
    ] {
        let dataset = read_dataset(text, "");
        assert_eq!(
            (
                list_species_names(&dataset),
                count_dropped(&dataset, "rejected")
            ),
            (vec!["Fictula alba"], 3)
        );
    }
}

#[test]
fn visits_without_detections_are_trials() {
    let marked_csv = read_fault_file("records/none-rows");
    let variants = ["NONE", "Empty", "blank", "No birds", "nothing seen"]
        .map(|marker| marked_csv.replace("NONE", marker));
    for text in variants
        .into_iter()
        .chain([read_fault_file("records/blank-species")])
    {
        let dataset = read_dataset(text, "");
        let summary = dataset.summary();
        assert_eq!(
            (summary.n_species, summary.n_visits, summary.n_sites),
            (3, 24, 8)
        );
        assert_eq!(dataset.trials(Some("OVEN")).unwrap().detected.len(), 24);
    }
    // One empty list does not make casual records a complete survey.
    let dataset = read_dataset(
        read_fault_file("records/lone-records") + "C0,2022-08-01,NONE\n",
        "",
    );
    let trials = dataset.trials(Some("Lynx")).unwrap();
    assert!(trials.source == Source::Lists && !trials.lone_records.is_empty());
}

#[test]
fn one_blank_or_differing_cell_leaves_a_site_covariate() {
    let format_counties =
        |text: &str| format_columns(&read_dataset(text, "").sites().covariates, "county");
    let table = read_fault_file("records/regions-7");
    let format_rows = |index| {
        let (site, day) = (index / 3, 1 + index % 3);
        ["owl", "bat"]
            .map(|species| format!("S{site},C{},2020-06-0{day},{species}\n", site % 4))
            .concat()
    };
    let records =
        "site,county,date,species\n".to_owned() + &(0..120).map(format_rows).collect::<String>();
    for clean_csv in [table, records] {
        for anomalous_row in ["S0,,", "S0,C3,", "S0,B0,"] {
            assert_eq!(
                format_counties(&clean_csv.replacen("S0,C0,", anomalous_row, 1)),
                format_counties(&clean_csv)
            );
        }
        assert_noted(
            &read_dataset(clean_csv.replacen("S0,C0,", "S0,B0,", 1), ""),
            "`S0`",
        );
    }
    let counties = format_counties(&read_fault_file("records/regions-7-one-blank"));
    assert_eq!(counties.matches("NA").count(), 1);
}

#[test]
fn single_anomalous_position_leaves_coordinates_as_site_covariates() {
    let dataset = read_dataset(read_fault_file("records/drift-one-unplaced"), "");
    assert_eq!(
        format_columns(&dataset.sites().covariates, "latitude")
            .matches("NA")
            .count(),
        1
    );
    assert_noted(&dataset, "`New Pond`");
    for (anomalous_position, expected) in [
        ("52.2001,-1.2", "52.1"),
        ("unknown,", "52.1"),
        ("0,0", "52.1"),
    ] {
        let text = format!(
            "site,visit,detected,latitude,longitude\nA,1,1,52.1,-1.1\nB,1,0,52.2,-1.2\nB,2,0,{anomalous_position}\n"
        );
        let dataset = read_dataset(text, "");
        let latitude = dataset
            .sites()
            .covariates
            .get("latitude")
            .unwrap()
            .numbers()
            .unwrap();
        assert!(
            (latitude[0] - expected.parse::<f64>().unwrap()).abs() < 0.01
                && (latitude[1] - 52.2).abs() < 0.01
        );
    }
}

#[test]
fn single_number_among_dates_is_reported() {
    let text = "site,date,detected\nA,20200601,1\nA,20200608,0\nA,202006,0\nA,77,0\n";
    assert_rejected(read_files(&[text], ""), &["row 5", "`77`"]);
}

#[test]
fn duplicates_are_found_whether_or_not_both_files_have_recorders() {
    let recorder_csv = "site,date,species,recorder\nA,2020-06-01,owl,Ann\nA,2020-06-01,bat,Ann\nA,2020-06-01,bat,Bo\n";
    let anonymous_csv = "site,date,species\nA,2020-06-01,owl\nA,2020-06-01,owl\nA,2020-06-01,bat\nA,2020-06-01,elk\n";
    for files in [[recorder_csv, anonymous_csv], [anonymous_csv, recorder_csv]] {
        let dataset = read_files(&files, "").unwrap();
        assert_eq!(
            (
                count_dropped(&dataset, "duplicate"),
                dataset.account().rows_used
            ),
            (2, 5)
        );
    }
    let recorder_csv = "site,visit,detected,observer\nA,1,1,Ann\n";
    let anonymous_csv = "site,visit,detected\nA,1,1\nA,2,0\n";
    for files in [[recorder_csv, anonymous_csv], [anonymous_csv, recorder_csv]] {
        assert_eq!(
            format_trials(&read_files(&files, "").unwrap(), "", "detected observer"),
            "1 Ann; 0 NA"
        );
    }
}
