//! From presence-only records to trials.

use std::collections::BTreeSet;

use hectad_data::{Factor, Source};
use hectad_records::{Dataset, read_table};

use crate::support::*;

struct Record {
    site: usize,
    /// The year, and the day of January.
    date: (usize, usize),
    species: usize,
    recorder: usize,
    is_present: bool,
}

fn simulate_records(rows: usize, sites: usize) -> (Vec<Record>, String) {
    let mut rng = TestRng(7);
    let draw_record = |_| Record {
        site: rng.draw_below(sites),
        date: (2020 + rng.draw_below(2), 1 + rng.draw_below(12)),
        species: rng.draw_below(4),
        recorder: rng.draw_below(9),
        is_present: rng.draw_below(12) > 0,
    };
    let records: Vec<Record> = (0..rows).map(draw_record).collect();
    let format_row = |simulated_record: &Record| {
        let status = if simulated_record.is_present {
            "PRESENT"
        } else {
            "absent"
        };
        format!(
            "{},{}-01-{:02},{},p{},{status}\n",
            simulated_record.site,
            simulated_record.date.0,
            simulated_record.date.1,
            simulated_record.species,
            simulated_record.recorder
        )
    };
    let text = "site,date,species,recorder,status\n".to_owned()
        + &records.iter().map(format_row).collect::<String>();
    (records, text)
}

#[test]
fn trials_follow_the_rules_computed_by_brute_force() {
    let (records, text) = simulate_records(500, 12);
    let dataset = read_dataset(text, "");
    let all_visits: BTreeSet<_> = records
        .iter()
        .map(|record| (record.site, record.date))
        .collect();
    for focal_species in 0..4 {
        let is_detection = |record: &&Record| record.species == focal_species && record.is_present;
        let (mut expected, mut lone_records, mut lengths) =
            (Vec::new(), Vec::new(), vec![Vec::new(); 12]);
        for &(site, date) in &all_visits {
            let iter_visit_records = || {
                records
                    .iter()
                    .filter(move |record| (record.site, record.date) == (site, date))
            };
            let other_species: BTreeSet<_> = iter_visit_records()
                .filter(|record| record.is_present && record.species != focal_species)
                .map(|record| record.species)
                .collect();
            let actual = iter_visit_records().any(|record| is_detection(&record));
            if other_species.is_empty()
                && (actual || iter_visit_records().all(|record| record.species != focal_species))
            {
                lone_records.extend(actual.then_some((site as u32, date.0 as i32)));
                continue;
            }
            let people: Vec<usize> = iter_visit_records()
                .filter(|record| !is_detection(record))
                .map(|record| record.recorder)
                .collect();
            let list_earlier_records = |person: usize| {
                records
                    .iter()
                    .filter(is_detection)
                    .filter(move |record| record.recorder == person && record.date < date)
            };
            let has_earlier_record = people
                .iter()
                .any(|&person| list_earlier_records(person).any(|record| record.site == site));
            let has_year_tick = people
                .iter()
                .all(|&person| list_earlier_records(person).any(|record| record.date.0 == date.0));
            let [actual, is_lone_record, has_earlier_record, has_year_tick] = [
                actual,
                other_species.is_empty(),
                has_earlier_record,
                has_year_tick,
            ]
            .map(u8::from);
            let length = other_species.len().max(1);
            lengths[site].push((length as f64).ln());
            expected.push(format!(
                "{site} {} {} {actual} {length} {is_lone_record} {has_earlier_record} {has_year_tick}",
                date.0, date.1
            ));
        }
        let name = focal_species.to_string();
        let columns =
            "site season day detected list_length absence_only own_record_before own_year_tick";
        assert_eq!(format_trials(&dataset, &name, columns), expected.join("; "));
        let trials = dataset.trials(Some(&name)).unwrap();
        assert_eq!(
            (trials.source, &trials.lone_records),
            (Source::Lists, &lone_records)
        );
        let richness: Vec<f64> = lengths
            .iter()
            .map(|logs| logs.iter().sum::<f64>() / logs.len() as f64)
            .collect();
        assert_eq!(
            trials
                .sites
                .covariates
                .get("site_richness")
                .unwrap()
                .numbers()
                .unwrap(),
            richness
        );
    }
}

#[test]
fn row_order_threads_memory_and_bytes_change_nothing() {
    let (_, text) = simulate_records(20_000, 300);
    let read_with_threads = |threads, text: &str| {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        pool.install(|| read_dataset(text, ""))
    };
    let dataset = read_with_threads(1, &text);
    let table = read_table(TestDirectory::new().write_file("records.csv", &text)).unwrap();
    let other_datasets = [
        read_with_threads(3, &TestRng(1).shuffle_rows(&text)),
        Dataset::from_table(&table, None, &parse_options("")).unwrap(),
        Dataset::from_bytes(&dataset.to_bytes()).unwrap(),
    ];
    for other_dataset in other_datasets {
        assert_eq!(
            other_dataset.trials(Some("2")).unwrap(),
            dataset.trials(Some("2")).unwrap()
        );
        assert_eq!(other_dataset.account(), dataset.account());
    }
    let mut bytes = dataset.to_bytes();
    bytes[5000] ^= 1;
    assert_rejected(Dataset::from_bytes(&bytes), &["damaged"]);
}

#[test]
fn a_trial_table_can_be_read_again() {
    let dataset = read_dataset(simulate_records(300, 12).1, "");
    let reread_dataset = Dataset::from_table(
        &dataset
            .trial_table(Some("1"), |_| Default::default())
            .unwrap(),
        None,
        &parse_options(""),
    )
    .unwrap();
    let columns = "site season date detected day list_length site_richness own_year_tick";
    assert_eq!(
        format_trials(&reread_dataset, "1", columns),
        format_trials(&dataset, "1", columns)
    );
}

#[test]
fn presences_of_one_species_give_no_trials() {
    for header in [
        "site,date,species,n",
        "site,date,species,present",
        "site,date,species,detected",
    ] {
        let dataset = read_dataset(
            format!("{header}\nA,2020-06-01,Parus major,1\nB,2020-06-01,Parus major,1\n"),
            "",
        );
        assert_eq!(dataset.summary().n_visits, 2);
        assert_rejected(dataset.trials(None), &["one species", "other species"]);
    }
}

#[test]
fn a_survey_that_reports_absences_is_a_trial_on_every_visit() {
    let text = "site,date,species,count\nA,2020-06-01,Bufo bufo,3\nA,2020-06-01,Rana temporaria,0\n\
        A,2020-06-08,Bufo bufo,0\nA,2020-06-08,Rana temporaria,0\n";
    assert_eq!(
        format_trials(&read_dataset(text, ""), "Bufo bufo", "detected"),
        "1; 0"
    );
}

#[test]
fn other_columns_become_covariates_of_sites_or_visits() {
    let text = "site,date,species,habitat,reason,sex,list_length\n\
        A,2020-06-01,a,wood,twitch,m,9\nA,2020-06-01,b,Wood,,f,9\nA,2020-06-02,b,wood,,f,8\nB,2020-06-01,b,fen,,f,7\n";
    let all_values = read_dataset(text, "").trials(Some("a")).unwrap();
    assert_eq!(
        format_columns(&all_values.sites.covariates, "habitat"),
        "wood; fen"
    );
    assert_eq!(
        format_columns(&all_values.covariates, "reason list_length"),
        "twitch 9; NA 8; NA 7"
    );
    assert!(all_values.covariates.get("sex").is_none());
    assert_eq!(
        read_dataset(text, r#""keep": ["Habitat", "day"]"#)
            .summary()
            .covariates,
        ["Habitat", "list_length"]
    );

    let mut table = read_table(TestDirectory::new().write_file("records.csv", text)).unwrap();
    let levels = vec!["wood".to_owned(), "fen".to_owned()].into();
    table.insert(
        "habitat",
        Factor {
            levels,
            codes: vec![0, 0, 0, 1].into(),
        },
    );
    let dataset = Dataset::from_table(&table, None, &parse_options("")).unwrap();
    let Some(hectad_data::Column::Factor(habitat)) = dataset.sites().covariates.get("habitat")
    else {
        panic!()
    };
    assert_eq!(*habitat.levels, ["wood", "fen"]);
}

#[test]
fn data_without_a_species_are_those_of_the_other_records() {
    let mut rng = TestRng(11);
    let mut text = String::from("species,site,date,recorder,count\n");
    for _ in 0..1500 {
        let [species, site, day, person, count] =
            [5, 40, 28, 6, 20].map(|bound| rng.draw_below(bound));
        let count = count.max(usize::from(species == 0));
        text += &format!(
            "s{species},{site},2020-06-{:02},p{person},{count}\n",
            day + 1
        );
    }
    let public_csv = Vec::from_iter(text.lines().filter(|line| !line.starts_with("s0"))).join("\n");
    let reduced_dataset = read_dataset(&text, "").without(&["S0"]).unwrap();
    assert_eq!(
        list_species_names(&reduced_dataset),
        ["s1", "s2", "s3", "s4"]
    );
    assert_eq!(
        format_all_tables(&reduced_dataset),
        format_all_tables(&read_dataset(public_csv, ""))
    );
}
