//! Files that hold several groups of species, each recorded apart from the others.

use hectad_records::Dataset;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::support::{assert_rejected, format_all_tables, format_trials, read_dataset, read_files};

const HEADER: &str = "species,site,date,recorder,Taxon group\n";
const TRIAL_COLUMNS: &str = "site date detected list_length site_richness own_record_before";

/// Rows of three species of `group`. Groups share sites and dates, and some cells are blank or in capitals.
fn simulate_rows(group: &str, seed: u64) -> String {
    let rng = &mut Xoshiro256PlusPlus::seed_from_u64(seed);
    let format_row = |index: usize| {
        let [species, site, day, recorder] = [3, 5, 9, 2].map(|count| rng.random_range(1..=count));
        let cell = match index % 10 {
            0 => String::new(),
            1 => group.to_uppercase(),
            _ => group.into(),
        };
        format!("{group}{species},site{site},2020-06-1{day},{group} recorder {recorder},{cell}\n")
    };
    (0..90).map(format_row).collect()
}

#[test]
fn each_species_has_the_trials_of_a_file_of_its_group_alone() {
    let groups = [
        ("beetles", simulate_rows("beetles", 1)),
        ("moths", simulate_rows("moths", 2)),
    ];
    let mixed_file = format!("{HEADER}{}{}", groups[1].1, groups[0].1);
    let mixed_dataset = Dataset::from_bytes(&read_dataset(&mixed_file, "").to_bytes()).unwrap();
    assert_eq!(mixed_dataset.summary().taxon_groups, ["beetles", "moths"]);
    let pooled = read_dataset(&mixed_file, r#""column": {"taxon_group": ""}"#);
    assert!(pooled.summary().taxon_groups.is_empty());
    for (group, rows) in &groups {
        let single_group_dataset = read_dataset(format!("{HEADER}{rows}"), "");
        assert!(single_group_dataset.summary().taxon_groups.is_empty());
        let selected_dataset = read_dataset(
            &mixed_file,
            &format!(r#""taxon_group": "{}""#, group.to_uppercase()),
        );
        assert_eq!(
            format_all_tables(&selected_dataset),
            format_all_tables(&single_group_dataset)
        );
        assert_eq!(selected_dataset.account().rows_used, 90);

        let (species, hidden_species) = (format!("{group}1"), [format!("{group}2")]);
        let format = |data: &Dataset| format_trials(data, &species, TRIAL_COLUMNS);
        assert_eq!(format(&mixed_dataset), format(&single_group_dataset));
        assert_ne!(format(&pooled), format(&single_group_dataset));
        assert_eq!(
            format(&mixed_dataset.without(&hidden_species).unwrap()),
            format(&single_group_dataset.without(&hidden_species).unwrap())
        );
    }
    assert_rejected(
        read_files(&[&mixed_file], r#""taxon_group": "bees""#),
        &["bees", "beetles", "moths"],
    );
    for file in [
        "species,site,date\na,A,2020-06-21\n",
        "site,visit,detected\nA,1,1\n",
    ] {
        assert_rejected(
            read_files(&[file], r#""taxon_group": "bees""#),
            &["taxon_group=NAME"],
        );
    }
}

#[test]
fn a_taxonomy_groups_animals_by_class_and_others_by_kingdom() {
    let data = read_dataset(
        "species,site,date,kingdom,class\n\
         Parus major,A,2020-06-22,Animalia,Aves\n\
         Poa annua,A,2020-06-21,Plantae,Liliopsida\n\
         Bellis perennis,A,2020-06-21,Plantae,Magnoliopsida\n\
         Salmo trutta,A,2020-06-23,Animalia,\n\
         Bufo bufo,A,2020-06-24,,\n",
        "",
    );
    assert_eq!(
        data.summary().taxon_groups,
        ["Animalia", "Aves", "Plantae", "ungrouped"]
    );
    assert_eq!(
        format_trials(&data, "Poa annua", "detected list_length"),
        "1 1"
    );
    assert!(data.trials(Some("Parus major")).unwrap().site.is_empty());
}

#[test]
fn an_empty_list_of_one_group_is_no_trial_for_another() {
    let file = "species,site,date,species group\n\
        a,A,2020-06-21,moths\nNONE,B,2020-06-21,moths\nb,A,2020-06-22,beetles\nc,A,2020-06-22,beetles\n";
    assert_rejected(read_dataset(file, "").trials(Some("b")), &["--taxon-group"]);
    let beetles = read_dataset(file, r#""taxon_group": "beetles""#);
    assert_eq!(format_trials(&beetles, "b", "site detected"), "A 1");
    let moths = read_dataset(file, r#""taxon_group": "moths""#);
    assert_eq!(format_trials(&moths, "a", "site detected"), "A 1; B 0");
}

#[test]
fn groups_that_are_recorded_together_share_their_lists() {
    let mut flora = String::from(HEADER);
    for site in 0..20 {
        let rows = [
            ("daisy", "flowering plant", site > 0),
            ("clover", "flowering plant", site % 2 == 1),
            ("bracken", "fern", site % 3 == 0),
            ("yew", "conifer", site % 5 == 0),
        ];
        for (species, group, _) in rows.into_iter().filter(|row| row.2) {
            flora += &format!("{species},site{site},2020-06-21,Ann,{group}\n");
        }
    }
    let pooled = read_dataset(&flora, r#""column": {"taxon_group": ""}"#);
    let expected = format_trials(&pooled, "yew", TRIAL_COLUMNS);
    assert!(read_dataset(&flora, "").summary().taxon_groups.is_empty());

    // Moths share the botanist's sites and dates, but only one of her lists.
    let mut mixed_file = flora + "tiger,site1,2020-06-21,Ann,moths\n";
    for site in 2..6 {
        mixed_file += &format!("tiger,site{site},2020-06-21,Bob,moths\n");
    }
    assert_eq!(
        read_dataset(&mixed_file, "").summary().taxon_groups,
        ["flowering plant", "moths"]
    );
    for options in ["", r#""taxon_group": "conifer""#] {
        assert_eq!(
            format_trials(&read_dataset(&mixed_file, options), "yew", TRIAL_COLUMNS),
            expected
        );
    }
}
