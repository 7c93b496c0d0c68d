//! Roles, kinds of table and kinds of name are checked against the values.

use hectad_records::{Dataset, parse_number, read_table};

use crate::support::*;

#[test]
fn epithet_column_is_joined_to_genus() {
    let text = read_fault_file("records/genus-epithet");
    let expected = [
        "Grus canadensis",
        "Lepus americanus",
        "Lynx canadensis",
        "Ursus americanus",
    ];
    let visit_table = text
        .replace('\n', ",1,0\n")
        .replacen(",1,0", ",visit,detected", 1);
    for text in [
        text.replace("Species", "specificEpithet"),
        text.replace("americanus", "Americanus"),
        text.replacen(",americanus", ",Ursus americanus", 1)
            + "S0,2022-06-09,Lynx,\nS0,2022-06-09,,rufus\n",
        visit_table,
        text.clone(),
    ] {
        assert_eq!(
            list_species_names(&read_dataset(&text, "")),
            expected,
            "{text}"
        );
        let table = read_table(TestDirectory::new().write_file("records.csv", &text)).unwrap();
        assert_eq!(
            list_species_names(&Dataset::from_table(&table, None, &parse_options("")).unwrap()),
            expected
        );
    }
    let renamed_csv = text.replace("Genus", "Gattung");
    assert_noted(&read_dataset(&renamed_csv, ""), "--column genus=NAME");
    assert_eq!(
        list_species_names(&read_dataset(
            renamed_csv,
            r#""column": {"genus": "Gattung"}"#
        )),
        expected
    );
    let vernacular = "site,date,genus,species\nA,2020-06-01,Erithacus,Robin\n";
    assert_eq!(list_species_names(&read_dataset(vernacular, "")), ["Robin"]);
}

#[test]
fn vernacular_names_among_scientific_ones_are_not_truncated() {
    let text = read_fault_file("records/names-mixed");
    for [first_name, second_name] in [
        ["Great Crested Grebe", "Great Crested Newt"],
        ["Great crested grebe", "Great crested newt"],
        ["Common Blue Damselfly", "Common Blue Butterfly"],
        ["Lesser spotted woodpecker", "Lesser spotted eagle"],
        ["Small white butterfly", "Small white orchid"],
    ] {
        let text = text
            .replace("Great Crested Grebe", first_name)
            .replace("Great Crested Newt", second_name);
        let dataset = read_dataset(
            text + "Parus major newtoni,2024-05-01,A1\nSitta,2024-05-01,A1\n",
            "",
        );
        let names = list_species_names(&dataset);
        assert!(
            [first_name, second_name, "Robin"]
                .iter()
                .all(|name| names.contains(name))
                && names.len() == 10,
            "{names:?}"
        );
    }
}

#[test]
fn a_site_column_of_record_ids_or_outcomes_is_rejected() {
    let format_records = |site_count: usize| {
        let format_row =
            |row: usize| format!("{},SD4977,2020-06-01,s{}\n", row % site_count, row % 3);
        "locationID,gridref,date,species\n".to_owned()
            + &(0..40).map(format_row).collect::<String>()
    };
    for (site_count, cause) in [(40, "record ids"), (2, "outcomes")] {
        let text = format_records(site_count);
        assert_rejected(read_files(&[&text], ""), &["`locationID`", cause]);
        assert_eq!(
            read_dataset(&text, r#""column": {"site": "locationID"}"#)
                .summary()
                .n_sites,
            site_count
        );
        assert_eq!(read_dataset(&text, r#""grid": "1km""#).summary().n_sites, 1);
    }
}

#[test]
fn utc_timestamps_take_the_local_date() {
    let format_dates =
        |text: &str| format_columns(&read_dataset(text, "").visit_table(), "date n_species");
    assert_eq!(
        format_dates(&read_fault_file("records/ala-utc")),
        "2023-10-07 3"
    );
    for (timestamp, longitude, expected) in [
        ("2023-10-07T02:30:00Z", -122.0, "2023-10-06 1"),
        ("2023-10-07 02:30:00 UTC", -122.0, "2023-10-06 1"),
        ("2023-10-07T00:00:00Z", -122.0, "2023-10-07 1"),
        ("2023-10-06T13:00:00Z", 149.1, "2023-10-07 1"),
        ("2023-10-06T22:30:00+11:00", 149.1, "2023-10-06 1"),
        ("2023-10-06T22:30:00", 149.1, "2023-10-06 1"),
    ] {
        assert_eq!(
            format_dates(&format!(
                "species,lat,lon,date\nowl,35,{longitude},{timestamp}"
            )),
            expected,
            "{timestamp}"
        );
    }
}

#[test]
fn year_and_day_of_year_make_a_date() {
    for header in ["doy", "Day of year", "julian_day", "day"] {
        let text = format!("site,year,{header},species\nA,2020,153,owl\nA,2021,153,owl\n");
        assert_eq!(
            format_visits(&read_dataset(text, "")),
            "A 2020-06-01 1; A 2021-06-02 1"
        );
    }
    let table = "site,year,yday,visit,detected\nA,2020,153,1,1\nA,2021,153,1,0\n";
    assert_eq!(
        format_trials(&read_dataset(table, ""), "", "season date day"),
        "2020 2020-06-01 153; 2021 2021-06-02 153"
    );
    let standardised_csv = "site,year,julian,visit,detected\nA,2020,-0.5,1,1\nA,2020,1.5,2,0\n";
    assert!(
        read_dataset(standardised_csv, "")
            .trials(None)
            .unwrap()
            .covariates
            .get("day")
            .is_none()
    );
}

#[test]
fn a_collector_is_a_recorder_and_x_and_y_get_a_hint() {
    let dataset = read_dataset(
        "site,x,y,date,species,collector\nA,349100,477900,2020-06-01,owl,Ann\n",
        "",
    );
    assert!(
        dataset.summary().inputs[0]
            .columns
            .iter()
            .any(|column| column.role == "recorder")
    );
    assert_noted(&dataset, "--crs");
    assert_noted(
        &read_dataset(
            "site,easting,northing,visit,detected\nA,349100,477900,1,1\n",
            "",
        ),
        "--crs",
    );
}

#[test]
fn effort_columns_reach_trials_under_canonical_names() {
    let text = "site,date,month,day,detected,List length,Effort (hrs),Transect length (m),No. of observers,Start time,Trap nights,distance\n\
        A,2020-06-01,6,1,1,3,0.5,500,1,06:30,2,70\nA,2020-06-02,6,2,0,4,2,500,2,7:00 pm,3,70\n";
    let covariates = read_dataset(text, "").trials(None).unwrap().covariates;
    let columns = "day list_length duration_minutes distance_km observers start_hour effort";
    assert_eq!(
        format_columns(&covariates, columns),
        "153 3 30 0.5 1 6.5 2; 154 4 120 0.5 2 19 3"
    );
    assert!(covariates.get("Effort (hrs)").is_some());

    let rows: String = (1..20)
        .map(|visit| format!("A,{visit},0,{visit},70,Ann\n"))
        .collect();
    let dataset = read_dataset(
        format!("site,visit,detected,duration,distance,observers\n{rows}A,20,1,all day,70,Bo\n"),
        "",
    );
    let covariates = dataset.trials(None).unwrap().covariates;
    assert!(format_columns(&covariates, "duration_minutes").ends_with("19; NA"));
    assert!(covariates.get("distance_km").is_none());
    assert_noted(&dataset, "1 cell");
}

#[test]
fn one_parser_reads_numbers_and_missing_values() {
    assert!(
        ["N/A", "", "NULL", "-", " NA "]
            .iter()
            .all(|text| parse_number(text).unwrap().is_nan())
    );
    assert_eq!(
        ["1.5", "1,5", "−2", "1,234", "inf"].map(parse_number),
        [Some(1.5), Some(1.5), Some(-2.0), None, None]
    );
}
