use hectad_data::Table;
use hectad_records::Dataset;

use crate::support::*;

#[test]
fn visits_are_ordered_by_date_and_time_or_else_by_number() {
    let dated_csv = "site,date,time,detected\nA,2020-06-02,,0\nA,2020-06-01,2:00 pm,1\nA,2020-06-01,09:00,no\nA,2021-01-03,,3\n";
    assert_eq!(
        format_trials(&read_dataset(dated_csv, ""), "", "season day detected"),
        "2020 153 0; 2020 153 1; 2020 154 0; 2021 3 1"
    );
    let numbered_csv =
        "site,visit,date,year,detected\n10,2,5,1999,0\n10,10,1,2000,1\n9,1,7,1999,1\n";
    assert_eq!(
        format_trials(&read_dataset(numbered_csv, ""), "", "site season date year"),
        "9 1 7 1999; 10 1 5 1999; 10 1 1 2000"
    );
}

#[test]
fn ties_depend_on_neither_outcome_nor_row_order() {
    let format_tied_rows = |site| format!("s{site},2020-06-01,1\ns{site},2020-06-01,0\n");
    let text =
        "site,date,detected\n".to_owned() + &(0..2000).map(format_tied_rows).collect::<String>();
    let trials = read_dataset(&text, "").trials(None).unwrap();
    let detection_first = trials
        .detected
        .iter()
        .step_by(2)
        .filter(|&&actual| actual)
        .count();
    assert!(
        (920..1080).contains(&detection_first),
        "{detection_first} of 2000"
    );
    assert_eq!(
        read_dataset(TestRng(3).shuffle_rows(&text), "")
            .trials(None)
            .unwrap(),
        trials
    );
}

#[test]
fn a_visit_number_used_twice_is_rejected() {
    let text = "site,year,visit,detected\nA,2019,1,0\nA,2020,1,1\n";
    assert_rejected(
        read_files(&[text], ""),
        &["row 3", "row 2", "--column season=year"],
    );
    assert_eq!(
        read_dataset(text, r#""column": {"season": "year"}"#).seasons(),
        [2019, 2020]
    );
}

#[test]
fn rows_with_no_visit_still_describe_sites_and_seasons() {
    let text = "site,season,visit,detected,height,rain,wind\nA,1,1,1,5,1,3\nA,1,2,0,5,1,NA\nA,2,1,NA,5,2,NA\nB,1,1,NA,7,3,NA\n";
    let trials = read_dataset(text, "").trials(None).unwrap();
    assert_eq!(format_columns(&trials.sites.covariates, "height"), "5; 7");
    assert_eq!(
        format_columns(&trials.sites.by_season.as_ref().unwrap().covariates, "rain"),
        "1; 2; 3"
    );
    assert_eq!(format_columns(&trials.covariates, "wind"), "3; NA");
}

#[test]
fn a_species_column_gives_each_species_its_own_rows() {
    let text =
        "species,site,visit,detected\nowl,A,1,1\nowl,A,2,0\nowl,B,1,1\nbat,B,1,1\nbat,B,2,0\n";
    let dataset = read_dataset(text, "");
    assert_eq!(format_trials(&dataset, "Bat", "site detected"), "B 1; B 0");
    assert_eq!(
        format_columns(&dataset.visit_table(), "site n_species"),
        "A 1; A 0; B 2; B 0"
    );
}

#[test]
fn recorders_earlier_detections_are_derived() {
    let text = "site,date,detected,recorder\nA,2020-06-01,1,Ann\nA,2020-06-02,0,ann & Bo\nA,2020-06-03,1,Bo\nB,2020-06-03,0,Ann\nB,2020-06-03T12:00,0,\n";
    let derived_trials = format_trials(
        &read_dataset(text, ""),
        "",
        "own_record_before own_year_tick",
    );
    assert_eq!(derived_trials, "0 0; 1 0; 0 0; 0 1; 0 0");
}

#[test]
fn several_tables_are_one_with_their_overlap_counted_once() {
    let files = [
        "site,visit,detected,wind\nA,1,1,3\nA,2,0,4\n",
        "Wind;Plot;Visit;Detected\n4;A;2;0\n5;B;1;0\n",
    ];
    let dataset = read_files(&files, "").unwrap();
    assert_eq!(
        format_trials(&dataset, "", "site detected wind"),
        "A 1 3; A 0 4; B 0 5"
    );
    assert_eq!(count_dropped(&dataset, "duplicate"), 1);
}

#[test]
fn text_among_numbers_is_an_error_once_the_column_is_used() {
    let rows: String = (1..30)
        .map(|visit| format!("A,{visit},0,{visit}.5\n"))
        .collect();
    let text = format!("site,visit,detected,depth\n{rows}A,30,1,12 m\n");
    assert_rejected(
        read_files(&[&text], r#""keep": ["depth"]"#),
        &["row 31", "`depth`", "`12 m`"],
    );
    assert!(read_dataset(&text, "").summary().notes[0].contains("`12 m`"));
}

#[test]
fn unmarked_tables_are_recognised() {
    let wide_csv =
        "y.1,y.2,elev,x1,x2,wind.1,wind.2\n0,2,5,1,2,3,4\n1,NA,6,3,4,7,NA\nNA,NA,9,5,6,NA,NA\n";
    let dataset = read_dataset(wide_csv, "");
    assert_eq!(
        format_trials(&dataset, "", "site detected wind elev x2"),
        "1 0 3 5 2; 1 1 4 5 2; 2 1 7 6 4"
    );
    assert_eq!(
        (dataset.account().rows_read, dataset.account().rows_used),
        (3, 2)
    );
    let long_csv = "Stop,JulianDate,Frogs,Wind\n1.10,90,3,1\n1.1,72,0,2\n1.10,72,0,3\n1.1,80,1,4\n";
    assert_eq!(
        format_trials(&read_dataset(long_csv, ""), "", "site JulianDate detected"),
        "1.1 72 0; 1.1 80 1; 1.10 72 0; 1.10 90 1"
    );
}

#[test]
fn columns_in_memory_are_shared_not_copied() {
    let table = Table::new(3)
        .with("site", vec![2.0, 2.0, 10.0])
        .with("visit", vec![1.0, 2.0, 1.0])
        .with("detected", vec![0.0, 1.0, 0.0])
        .with("wind", vec![3.0, 4.0, 5.0]);
    let trials = Dataset::from_table(&table, None, &parse_options(""))
        .unwrap()
        .trials(None)
        .unwrap();
    assert_eq!(*trials.sites.ids, ["2", "10"]);
    let get_address = |table: &Table| table.get("wind").unwrap().numbers().unwrap().as_ptr();
    assert_eq!(get_address(&trials.covariates), get_address(&table));
}

#[test]
fn a_site_covariate_written_once_describes_every_visit() {
    let text = "site,visit,detected,forest,soil,wind\nA,1,1,0.2,peat,3\nA,2,0,,,\nA,3,0,,,\n\
        B,1,0,0.7,clay,\nB,2,1,,,5\nC,1,0,,,4\nC,2,0,,,\n";
    for text in [text.to_owned(), TestRng(1).shuffle_rows(text)] {
        let dataset = read_dataset(text, "");
        let trials = dataset.trials(None).unwrap();
        let site_values = format_columns(&trials.sites.covariates, "forest soil");
        assert_eq!(site_values, "0.2 peat; 0.7 clay; NA NA");
        assert_eq!(
            format_columns(&trials.covariates, "wind"),
            "3; NA; NA; NA; 5; 4; NA"
        );
        assert!(dataset.summary().notes[0].contains("`forest`"));
    }
    let seasons = "site,season,visit,detected,rain\nA,1,1,1,5\nA,1,2,0,\nA,2,1,0,6\nA,2,2,0,\n";
    assert_eq!(
        format_trials(&read_dataset(seasons, ""), "", "rain"),
        "5; 5; 6; 6"
    );
    let records = "site,date,species,forest\nA,2020-06-01,x,2\nA,2020-06-01,y,\nA,2020-06-02,y,\n\
        B,2020-06-01,y,7\nB,2020-06-03,y,\n";
    assert_eq!(
        format_trials(&read_dataset(records, ""), "x", "forest"),
        "2; 2; 7; 7"
    );
}

#[test]
fn blanks_are_filled_only_where_agreement_is_not_by_chance() {
    let mut rng = TestRng(5);
    let mut text = String::from("site,visit,detected,height,anywhere,wind,rain,one_slip\n");
    for (site, visit) in (0..600).flat_map(|site| (0..3).map(move |visit| (site, visit))) {
        let mut draw_cell_or_blank = |value: usize| match rng.draw_below(4) {
            0 => String::new(),
            _ => value.to_string(),
        };
        let [height, wind, rain] = [site, site + visit, 0].map(&mut draw_cell_or_blank);
        let single_visit_value = (visit == site % 3).then_some(site.to_string());
        let (single_visit_value, outlier_value) = (
            single_visit_value.unwrap_or_default(),
            site + visit / 2 * (site / 599),
        );
        text += &format!(
            "{site},{visit},0,{height},{single_visit_value},{wind},{rain},{outlier_value}\n"
        );
    }
    let trials = read_dataset(text, "").trials(None).unwrap();
    let list_column_names =
        |table: &Table| Vec::from_iter(table.columns().map(|(name, _)| name)).join(" ");
    assert_eq!(
        list_column_names(&trials.sites.covariates),
        "height anywhere"
    );
    assert_eq!(
        list_column_names(&trials.covariates),
        "visit wind rain one_slip"
    );
}

#[test]
fn sorted_and_shuffled_tables_give_same_result() {
    let mut rng = TestRng(8);
    for site_count in [1, 2, 255, 256, 257, 258, 513, 700] {
        let mut text = String::from("site,visit,detected,height,soil,wind,almost\n");
        let mut heights = Vec::new();
        for site in 0..site_count {
            let (height, visits) = (rng.draw_below(3), 2 + rng.draw_below(3));
            heights.push(height.to_string());
            for visit in 0..visits {
                let (actual, wind) = (rng.draw_below(2), visit + rng.draw_below(2) * 9);
                let nearly_constant_value = u8::from(site + 1 == site_count && visit + 1 == visits);
                text += &format!(
                    "s{site},{visit},{actual},{height},t{height},{wind},{nearly_constant_value}\n"
                );
            }
        }
        let (dataset, shuffled_dataset) = (
            read_dataset(&text, ""),
            read_dataset(rng.shuffle_rows(&text), ""),
        );
        let trials = dataset.trials(None).unwrap();
        assert_eq!(trials, shuffled_dataset.trials(None).unwrap());
        assert_eq!(
            dataset.summary().coverage,
            shuffled_dataset.summary().coverage
        );
        assert_eq!(
            format_columns(&trials.sites.covariates, "height"),
            heights.join("; ")
        );
        assert!(trials.covariates.get("almost").is_some());
    }
}

#[test]
fn sightings_with_an_unknown_species_column_are_not_taken_for_visits() {
    for text in [
        "art,site,date,occurrenceStatus\nowl,A,2020-06-01,PRESENT\nbat,B,2020-06-01,PRESENT\n",
        "art,site,date,count\nowl,A,2020-06-01,3\nbat,A,2020-06-01,0\nelk,A,2020-06-01,0\n",
    ] {
        assert_rejected(read_files(&[text], ""), &["--column species=NAME"]);
        assert!(
            list_species_names(&read_dataset(text, r#""column": {"species": "art"}"#))
                .contains(&"owl")
        );
    }
    let counts = "site,date,count,sky\nA,2020-06-01,3,clear\nA,2020-06-02,0,grey\n";
    assert_eq!(
        format_trials(&read_dataset(counts, ""), "", "detected"),
        "1; 0"
    );
}

#[test]
fn totals_row_is_dropped_and_accents_are_normalised() {
    let dataset = read_dataset(
        "site,visit,detected\nSjö,1,1\nSjo\u{308},2,0\nTotal,3,1\n",
        "",
    );
    assert_eq!(
        (dataset.sites().ids.len(), dataset.summary().n_visits),
        (1, 2)
    );
    assert_eq!(count_dropped(&dataset, "totals"), 1);
}
