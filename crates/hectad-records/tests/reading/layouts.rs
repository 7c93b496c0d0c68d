//! Tables in the layouts that people keep: matrices, histories, effort tables and portals' exports.

use hectad_records::{Dataset, Result, read, read_table};

use crate::support::*;

fn read_layout(names: &str, options_json: &str) -> Result<Dataset> {
    read_faults("layouts", names, options_json)
}

/// The site count, the trial count and the detection count.
fn count_trials(dataset: &Dataset, species: Option<&str>) -> [usize; 3] {
    let detected = dataset.trials(species).unwrap().detected;
    [
        dataset.summary().n_sites,
        detected.len(),
        detected.iter().filter(|&&is_detected| is_detected).count(),
    ]
}

#[test]
fn matrices_with_any_column_names_give_the_same_histories() {
    let text = read_fault_file("layouts/matrix-only");
    let body = text.split_once('\n').unwrap().1;
    let expected = Vec::from_iter(
        body.split([',', '\n'])
            .filter_map(|cell| Some(cell.parse::<u8>().ok()? == 1)),
    );
    assert_eq!(expected.len(), 180);
    let headers = [
        "V1,V2,V3",
        "o1,o2,o3",
        "Occasion_1,Occasion_2,Occasion_3",
        "1,2,3",
        "May,June,July",
        "2020-06-01,2020-06-08,2020-06-15",
        "X2020.06.01,X2020.06.08,X2020.06.15",
        "14/06/2020,21/06/2020,05/07/2020",
        "frog1,frog2,frog3",
    ];
    let mut variants = Vec::from(headers.map(|header| format!("{header}\n{body}")));
    variants.extend(
        ["site-visit-cols", "det-cols"].map(|name| read_fault_file(&format!("layouts/{name}"))),
    );
    let row_names = (1..)
        .zip(body.lines())
        .map(|(number, line)| format!("\"{number}\",{line}\n"));
    variants.push(format!("\"\",V1,V2,V3\n{}", row_names.collect::<String>()));
    variants.extend([
        format!("Pond survey 2020\n\n{text}"),
        format!("Pond survey,,\n,,\n{text}"),
        text.to_uppercase().replace(',', ";"),
        format!("ch\n{}", body.replace(',', "")),
    ]);
    variants.extend([
        body.into(),
        body.replace(',', " "),
        body.replace(',', "\t"),
        text,
    ]);
    for text in variants {
        let dataset = read_dataset(&text, "");
        assert_eq!(dataset.summary().n_sites, 60, "{}", &text[..60]);
        assert!(
            dataset.trials(None).unwrap().detected == expected,
            "{}",
            &text[..60]
        );
    }
}

#[test]
fn an_invalid_outcome_names_its_matrix_column() {
    let text = read_fault_file("layouts/site-visit-cols").replace("P3,0,1,", "P3,0,inf,");
    assert_rejected(read_files(&[text], ""), &["row 4", "`Visit2`"]);
}

#[test]
fn a_matrix_keeps_its_site_and_visit_covariates() {
    let path = get_fault_path("layouts/det-cols.csv");
    let memory_dataset = Dataset::from_table(&read_table(path).unwrap(), None, &parse_options(""));
    for dataset in [read_layout("det-cols.csv", ""), memory_dataset] {
        let actual = format_trials(&dataset.unwrap(), "", "site detected date ele");
        assert!(actual.starts_with("1 0 23 1020; 1 1 45 1020; 1 1 80 1020; 2 0 20 1767"));
    }
}

#[test]
fn column_names_may_give_seasons_or_species() {
    let read_seasons = |header: &str| {
        format_trials(
            &read_dataset(format!("site,{header}\nA,0,1,1,0\n"), ""),
            "",
            "season detected",
        )
    };
    assert_eq!(
        read_seasons("det991,det992,det001,det002"),
        "1999 0; 1999 1; 2000 1; 2000 0"
    );
    assert_eq!(
        read_seasons("Y2019_1,Y2019_2,Y2021_1,Y2021_2"),
        "2019 0; 2019 1; 2021 1; 2021 0"
    );
    assert_eq!(
        read_seasons("2018,2019,2020,2021"),
        "2018 0; 2019 1; 2020 1; 2021 0"
    );
    assert_eq!(
        read_seasons("day 9,day 10,day 11,day 12"),
        "1 0; 1 1; 1 1; 1 0"
    );

    let dataset = read_layout("species-day-grid.csv", "").unwrap();
    assert_eq!(
        (dataset.summary().n_sites, list_species_names(&dataset)),
        (2, vec!["Coyote", "Raccoon"])
    );
    assert_eq!(
        format_trials(&dataset, "Raccoon", "site detected"),
        "A 1; A 1; B 0; B 1; B 0"
    );
    let by_species = "site,date,Bufo bufo,Rana temporaria\nA,2020-06-01,3,0\nA,2020-06-08,0,1\n";
    assert_eq!(
        format_trials(&read_dataset(by_species, ""), "Bufo bufo", "detected"),
        "1; 0"
    );
}

#[test]
fn a_matrix_of_counts_is_not_a_long_table() {
    let mut rng = TestRng(3);
    let mut format_row = |_| [(); 3].map(|()| rng.draw_below(5).to_string()).join(",") + "\n";
    let body: String = (0..60).map(&mut format_row).collect();
    assert_eq!(
        read_dataset(format!("May,June,July\n{body}"), "")
            .summary()
            .n_visits,
        180
    );
    assert_rejected(
        read_files(&[format!("dawn,noon,dusk\n{body}")], ""),
        &["detection matrix"],
    );
}

#[test]
fn an_ambiguous_matrix_is_rejected_with_a_remedy() {
    assert_rejected(
        read_files(&["site,sp1,sp2\nA,0,1\nB,1,0\n"], ""),
        &["if they are species"],
    );
    let two_species_csv = "site,fox1,fox2,deer1,deer2\nA,0,1,1,0\n";
    assert_rejected(
        read_files(&[two_species_csv], ""),
        &["`deer1`, `fox1`", "--column detected=deer1"],
    );
    assert_eq!(
        format_trials(
            &read_dataset(two_species_csv, r#""column": {"detected": "fox1"}"#),
            "",
            "detected"
        ),
        "0; 1"
    );
    assert_rejected(
        read_files(&["site,Fox,Deer,Hare\nA,0,1,1\nB,1,0,0\n"], ""),
        &["detection matrix", "y.1"],
    );
}

#[test]
fn one_message_lists_all_that_is_missing() {
    let text = "Art,Dag,Ruta\nAeshna grandis,2020-06-01,SD4977\n";
    let command = "--column species=Art --column date=Dag --column gridref=Ruta";
    assert_rejected(
        read_files(&[text], ""),
        &["the species, or the date, or the site", command],
    );
}

#[test]
fn mark_histories_are_expanded_by_their_frequencies() {
    assert_eq!(
        count_trials(&read_layout("histories.inp", "").unwrap(), None),
        [7, 27, 9]
    );
    let directory = TestDirectory::new();
    let read_mark = |text| read(&[directory.write_file("a.inp", text)], &parse_options(""));
    let groups = read_mark("/* a */ 10 1 0 0.5;\n/* b */ 01 0 1 2;\n").unwrap();
    assert_eq!(
        format_columns(&groups.sites().covariates, "group covariate1"),
        "group 1 0.5; group 2 2"
    );
    assert_rejected(read_mark("101 1;\n01 1;\n"), &["row 2", "2 occasions"]);
    assert_rejected(read_mark("101 1;\n010 1"), &["semicolon"]);
    assert_rejected(read_mark("101 4000000000;"), &["limit"]);
}

#[test]
fn detections_out_of_surveys_become_unordered_trials() {
    let text = read_fault_file("layouts/y-of-j");
    for text in [
        text.replace("Season", "Date").replace("JU16", "2016-06-01"),
        text.replace("Y,J", "detections,surveys"),
        text,
    ] {
        let dataset = read_dataset(text, "");
        assert_eq!(count_trials(&dataset, None), [2, 49, 2]);
        assert!(!dataset.has_visit_order());
        assert_noted(&dataset, "--model conditional");
    }
    assert_rejected(
        read_files(&["site,y,j\nA,1.5,3\n"], ""),
        &["row 2", "whole number"],
    );
    assert!(
        read_dataset(
            "site,date,detected,n\nA,2020-06-01,1,3\nA,2020-06-02,0,0\n",
            ""
        )
        .has_visit_order()
    );
}

#[test]
fn visit_list_supplies_visits_without_records() {
    for names in [
        "transect-counts.csv transect-visits.csv",
        "transect-visits.csv transect-counts.csv",
    ] {
        let dataset = read_layout(names, "").unwrap();
        assert_eq!(count_trials(&dataset, Some("Maniola jurtina")), [3, 9, 2]);
        assert_eq!(
            format_columns(&dataset.visit_table(), "n_species")
                .matches('0')
                .count(),
            6
        );
    }
    assert_rejected(
        read_layout("transect-visits.csv", ""),
        &["together with their records"],
    );
}

#[test]
fn wildlife_insights_images_join_their_deployments() {
    let dataset = read_layout("wildlife-insights", "").unwrap();
    assert_eq!(count_trials(&dataset, Some("Ursus americanus")), [3, 6, 1]);
    assert_eq!(dataset.summary().n_species, 4);
    assert_rejected(
        read_layout("wildlife-insights/images.csv", ""),
        &["deployments"],
    );
}

#[test]
fn camera_stations_have_downtime_and_pairs() {
    let stations = "Station,Camera,Setup_date,Retrieval_date,Problem1_from,Problem1_to\n\
        A,a,2020-06-01,2020-06-22,2020-06-08,2020-06-16\nB,a,2020-06-01,2020-06-15,2020-06-03,2020-06-15\nB,b,2020-06-01,2020-06-15,,\n";
    let records = "Station,Species,DateTimeOriginal\nA,PBE,2020-06-22 09:00:00\nA,PBE,2020-06-10 09:00:00\nB,PBE,2020-06-09 09:00:00\n";
    let dataset = read_files(&[stations, records], "").unwrap();
    assert_eq!(
        format_trials(&dataset, "PBE", "site detected duration_minutes"),
        "A 0 10080; A 1 7200; B 0 10080; B 1 10080"
    );
    assert_eq!(count_dropped(&dataset, "outside its"), 1);
    assert_rejected(
        read_files(&[records], ""),
        &["when each camera was running"],
    );

    let days = Vec::from_iter((1..=9).map(|day| format!("2020-06-0{day}"))).join(",");
    let operation = format!(",{days}\nA,1,1,1,1,1,1,1,1,1\nB,NA,1,1,0,0,0,0,0,0\n");
    let records = "site,species,date\nA,fox,2020-06-09\n";
    let dataset = read_files(&[&*operation, records], "").unwrap();
    assert_eq!(
        format_trials(&dataset, "fox", "site detected duration_minutes"),
        "A 0 10080; A 1 2880; B 0 2880"
    );
}

#[test]
fn auk_output_gives_the_trials_of_the_full_download() {
    for names in [
        "ebird/zero-filled.csv",
        "ebird/obs-select.txt ebird/sampling.txt",
    ] {
        let dataset = read_layout(names, "").unwrap();
        assert_eq!(count_trials(&dataset, None), [80, 320, 105]);
        assert!(
            format_trials(&dataset, "Fictula riparia", "duration_minutes observers")
                .starts_with("67 1; 63 1")
        );
    }
    assert_rejected(read_layout("ebird/obs-select.txt", ""), &["sampling file"]);
}

#[test]
fn observations_that_cover_less_than_the_sampling_file_are_rejected() {
    let mismatched_files = "ebird/obs-one-state.txt ebird/sampling.txt";
    assert_rejected(
        read_layout(mismatched_files, ""),
        &["`XX-A`", "160 checklists", "--bbox"],
    );
    assert!(read_layout(mismatched_files, r#""bbox": "-180,-90,180,90""#).is_ok());
    let dataset = read_layout("ebird/obs-one-state.txt ebird/sampling-one-state.txt", "").unwrap();
    assert_eq!(count_trials(&dataset, None), [40, 160, 43]);
}

#[test]
fn my_ebird_data_keeps_complete_checklists() {
    let dataset = read_layout("my-ebird.csv", r#""species": ["Anas crecca"]"#).unwrap();
    assert_eq!(
        format_trials(&dataset, "Anas crecca", "start_hour detected"),
        "7 1; 17 0; 7 1"
    );
}

#[test]
fn national_portals_need_no_options() {
    let finbif = read_layout("determiner.tsv", "").unwrap();
    assert_eq!(
        (finbif.summary().n_visits, finbif.summary().n_species),
        (2, 2)
    );
    assert_eq!(
        read_layout("finbif-accuracy", "")
            .unwrap()
            .summary()
            .n_visits,
        1
    );

    let swedish = read_fault_file("layouts/swedish");
    for text in [
        swedish
            .replace("True", "Ja")
            .replace("False", "Nej")
            .replace(',', ";")
            .replace('.', ","),
        swedish.clone(),
    ] {
        let dataset = read_dataset(text, "");
        assert_eq!(
            dataset.find_species(Some("Arnica montana")).unwrap().sites,
            1
        );
        assert_eq!(
            format_trials(&dataset, "Arnica montana", "date detected"),
            "2021-06-20 1; 2021-06-21 0"
        );
        assert_eq!(
            ["single day", "too coarse"].map(|reason| count_dropped(&dataset, reason)),
            [1, 1]
        );
    }
    let projected_csv = swedish.replace(",13.", ",38000").replace(",56.", ",628000");
    assert_eq!(
        read_dataset(projected_csv, r#""crs": 3006"#)
            .summary()
            .n_visits,
        2
    );
    assert_eq!(
        read_dataset(read_fault_file("records/mixed-projection"), "")
            .summary()
            .n_sites,
        4
    );
}

#[test]
fn a_users_profile_names_columns_and_codes() {
    let directory = TestDirectory::new();
    let records = directory.write_file(
        "a.csv",
        "Soort,Dag,Plek,Oordeel\nvos,03/04/2020,A,goed\ndas,03/04/2020,A,AFGEKEURD\n",
    );
    let profile = "name = 'Club export'\ndate_order = 'dmy'\n[columns]\nspecies = ['Soort']\ndate = ['Dag']\nsite = ['Plek']\n\
        verification = ['Oordeel']\n[values]\nverification = { afgekeurd = 'rejected' }\n";
    let mut options = parse_options("");
    options.portal = Some(directory.write_file("club.toml", profile));
    let dataset = read(&[&records], &options).unwrap();
    assert_eq!(
        (
            &*dataset.summary().inputs[0].format,
            &*format_visits(&dataset)
        ),
        ("Club export", "A 2020-04-03 1")
    );
    directory.write_file("club.toml", profile.replace("site =", "place ="));
    assert_rejected(read(&[&records], &options), &["club.toml", "`place`"]);
}
