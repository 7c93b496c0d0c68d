//! Outlying dates and positions are dropped and counted, and sparse genuine data are kept.

use std::fmt::Write;

use crate::support::*;

/// `records/clean.csv`, which covers one county in 2020 to 2024, with more rows.
fn extend_clean_records(rows: &str) -> String {
    read_fault_file("records/clean") + rows
}

#[test]
fn an_outlying_record_changes_nothing_but_the_audit() {
    let expected = read_dataset(extend_clean_records(""), "").cleaned_bytes();
    let format_row = |values: &str| extend_clean_records(&format!("Fictula alba,{values}\n"));
    for (text, reason, row_count, note) in [
        (
            read_fault_file("records/year-2042").replace("2042", "2142"),
            "future",
            1,
            "2142-06-10",
        ),
        (
            read_fault_file("records/year-1900"),
            "season far",
            1,
            "1900",
        ),
        (
            read_fault_file("records/swap"),
            "position far",
            2,
            "outliers",
        ),
        (
            format_row("2002-06-10,52.2376,-1.4979"),
            "season far",
            1,
            "2002",
        ),
        (
            extend_clean_records(&"Fictula alba,1970-01-01,52.2376,-1.4979\n".repeat(40)),
            "season far",
            40,
            "1970",
        ),
        (
            format_row("2024-06-10,-52.2376,-1.4979"),
            "position far",
            1,
            "--bbox",
        ),
        (
            format_row("2024-06-10,5.22376,-1.4979"),
            "position far",
            1,
            "--bbox",
        ),
        (
            format_row("2024-06-10,52.2376,-14.979"),
            "position far",
            1,
            "--bbox",
        ),
    ] {
        let dataset = read_dataset(text, "");
        assert_eq!(count_dropped(&dataset, reason), row_count, "{note}");
        assert!(dataset.cleaned_bytes() == expected, "{note}");
        assert_noted(&dataset, note);
    }
    assert_eq!(
        read_dataset(read_fault_file("records/year-2042"), "")
            .seasons()
            .last(),
        Some(&2024)
    );
}

#[test]
fn an_explicit_range_or_area_keeps_outliers() {
    for (name, options_json) in [
        ("year-1900", r#""season": "1900..2024""#),
        ("year-1900", r#""from": "1900-01-01""#),
        ("year-2042", r#""to": "2042-12-31""#),
        ("swap", r#""bbox": "-180,-90,180,90""#),
    ] {
        let dataset = read_dataset(read_fault_file(&format!("records/{name}")), options_json);
        assert_eq!(dataset.account().dropped, [], "{name}");
    }
}

#[test]
fn a_swapped_site_is_dropped_however_often_it_is_visited() {
    let rows = (10..30).map(|day| format!("Fictula alba,2024-06-{day},-1.4979,52.2376\n"));
    let dataset = read_dataset(extend_clean_records(&rows.collect::<String>()), "");
    assert_eq!(count_dropped(&dataset, "position far"), 20);
}

#[test]
fn islands_and_early_surveys_are_kept() {
    let mut rows = String::new();
    for index in 0..4 {
        writeln!(rows, "Fictula alba,2024-06-10,60.{index},-1.2").unwrap();
        writeln!(rows, "Fictula alba,2023-06-1{index},28.1,-15.6").unwrap();
        writeln!(rows, "Fictula alba,1985-06-1{index},52.2376,-1.4979").unwrap();
        writeln!(
            rows,
            "Fictula alba,{}-06-10,52.2376,-1.4979",
            2017 - 3 * index
        )
        .unwrap();
    }
    assert_eq!(
        read_dataset(extend_clean_records(&rows), "")
            .account()
            .dropped,
        []
    );
}

#[test]
fn simulated_future_dates_are_retained() {
    let format_row = |index: usize| format!("A,{}-06-{},owl\n", 2011 + index / 10, 10 + index % 10);
    let dataset = read_dataset(
        "site,date,species\n".to_owned() + &(0..1500).map(format_row).collect::<String>(),
        "",
    );
    assert_eq!(dataset.seasons().len(), 150);
    assert_noted(&dataset, "simulated");
}

#[test]
fn visit_table_outliers_are_dropped() {
    let clean_csv = read_fault_file("records/regions-7");
    for season in [1900, 2042, 202] {
        let dataset = read_dataset(format!("{clean_csv}S0,C0,{season},1,1\n"), "");
        assert!(dataset.cleaned_bytes() == read_dataset(&clean_csv, "").cleaned_bytes());
        assert_eq!(count_dropped(&dataset, "season far"), 1);
    }
    let format_row = |site| format!("S{site},52.{site},-1.{site},2020-06-01,1\n");
    let clean_csv =
        "site,lat,lon,date,detected\n".to_owned() + &(10..50).map(format_row).collect::<String>();
    for (row, reason) in [
        ("New,-1.2,52.2,2020-06-01,1", "position far"),
        ("S10,52.10,-1.10,2120-06-01,1", "future"),
    ] {
        let dataset = read_dataset(format!("{clean_csv}{row}"), "");
        assert_eq!(
            format_all_tables(&dataset),
            format_all_tables(&read_dataset(&clean_csv, ""))
        );
        assert_eq!(count_dropped(&dataset, reason), 1);
    }
}

#[test]
fn a_swapped_row_of_a_site_table_is_not_a_site() {
    let sites = "lat,lon\n52.2376,-1.4979\n52.3,-1.4\n52.4,-1.5\n52.1,-1.3\n-1.4,52.3\n";
    let dataset = read_with_site_table(&extend_clean_records(""), sites, "").unwrap();
    assert!(
        dataset
            .squares()
            .iter()
            .all(|square| square.unwrap().centre()[1] > 50.0)
    );
    assert_noted(&dataset, "swapped");
}

#[test]
fn one_name_at_distant_positions_is_not_one_site() {
    let dataset = read_dataset(read_fault_file("records/garden-2rows"), "");
    assert_eq!(
        format_visits(&dataset),
        "Garden 2024-05-01 1; Garden (2) 2024-05-01 1"
    );
    assert_noted(&dataset, "`Garden (2)`");
    let table = "site,gridref,visit,detected\nGarden,SW8244,1,1\nGarden,NH6645,2,0\n";
    assert_rejected(read_files(&[table], ""), &["`Garden`", "SW8244", "NH6645"]);
}

#[test]
fn a_named_site_takes_its_most_frequent_square() {
    let rows =
        ["SD4977", "SD4977", "SD4876", ""].map(|square| format!("Wood,{square},2020-06-01,owl\n"));
    let dataset = read_dataset(
        "site,gridref,date,species\n".to_owned() + &rows.concat(),
        "",
    );
    assert_eq!(dataset.squares(), [hectad_records::Square::parse("SD4977")]);
}

#[test]
fn uniformly_wide_sites_are_not_split() {
    let format_rows = |block| {
        format!("B{block},5{block}.0,1,2020-06-01,owl\nB{block},5{block}.4,1,2020-06-02,owl\n")
    };
    let text =
        "site,lat,lon,date,species\n".to_owned() + &(0..6).map(format_rows).collect::<String>();
    assert_eq!(read_dataset(text, "").summary().n_sites, 6);
}

#[test]
fn hiding_species_preserves_positions_from_other_records() {
    let hidden_rows = "Rara avis,2017-06-25,Pond 4,52.21,-0.242\n".repeat(500)
        + "Rara avis,2017-06-25,Secret,52.3,-0.3\nRara avis,2017-06-25,Unplaced,52.4,-0.4\n";
    let public_csv = read_fault_file("sensitive/drift-moved")
        + "Fictula alba,2017-06-25,Unplaced,,\nExempla verna,2017-06-25,Unplaced,,\n";
    for options_json in ["", r#""keep": ["latitude", "longitude"]"#] {
        let actual = read_dataset(format!("{public_csv}{hidden_rows}"), options_json)
            .without(&["Rara avis"])
            .unwrap();
        assert_eq!(
            format_all_tables(&actual),
            format_all_tables(&read_dataset(&public_csv, options_json))
        );
        let sensitive_site = actual
            .sites()
            .ids
            .iter()
            .position(|id| id == "Secret")
            .unwrap();
        assert_eq!(actual.squares()[sensitive_site], None);
    }
}

#[test]
fn coordinates_outside_the_area_of_the_system_are_dropped() {
    let options_json = r#""column": {"x": "East", "y": "North"}, "crs": 29903"#;
    let dataset = read_dataset(read_fault_file("records/mixed-projection"), options_json);
    assert_eq!(format_visits(&dataset), "N1245 2020-05-15 2");
    assert_eq!(count_dropped(&dataset, "coordinate system's area"), 3);
    assert_noted(&dataset, "EPSG:29903");
    // Kilometres, swapped axes, another system's metres, and degrees on another continent.
    for (columns, position, code) in [
        ("x,y", "349.1,477.9", 27700),
        ("x,y", "6234000,412000", 3006),
        ("x,y", "600000,5650000", 31370),
        ("lon,lat", "-70,45", 27700),
    ] {
        let text = format!("species,date,{columns}\nowl,2020-06-01,{position}\n");
        assert_rejected(
            read_files(&[text], &format!(r#""crs": {code}"#)),
            &["coordinate system's area"],
        );
    }
}
