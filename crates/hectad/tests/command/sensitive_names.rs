//! Every name that may be a sensitive species is hidden, and no earlier result gives it away.

use std::collections::BTreeSet;
use std::fs;

use crate::support::{TestDirectory, decode_utf8};

const SENSITIVE_OPTION: &str = "--sensitive 'Aeshna viridis'";
const PUBLIC_SPECIES: [&str; 4] = [
    "Exempla rubra",
    "Exempla verna",
    "Fictula alba",
    "Fictula nigra",
];

fn create_directory() -> TestDirectory {
    TestDirectory::with_fault_files(
        "sensitive",
        "sens.csv sens-agg.csv sens-onetypo.csv list-genus.csv list-abbrev.txt",
    )
}

/// The names that a run hides. `--min-records` spares the fits.
fn list_hidden_names(directory: &TestDirectory, arguments: &str) -> Vec<String> {
    let run = directory.run_json(&format!(
        "analyse {arguments} --min-records 9999 --out names"
    ));
    serde_json::from_value(run["settings"]["sensitive"].clone()).unwrap()
}

fn list_column_values(directory: &TestDirectory, file: &str, column: &str) -> BTreeSet<String> {
    (directory.read_rows(file).iter())
        .map(|row| row[column].clone())
        .collect()
}

#[test]
fn aggregates_and_misspellings_are_not_mapped() {
    let directory = create_directory();
    for (input, variant) in [
        ("sens-agg.csv", "Aeshna viridis agg."),
        ("sens-onetypo.csv", "Aeshna virdis"),
    ] {
        let records = directory.read(input);
        let public_lines =
            Vec::from_iter(records.lines().filter(|line| !line.starts_with("Aeshna")));
        directory.write("public.csv", &public_lines.join("\n"));
        directory.run_expecting_success("analyse public.csv --out public");
        // Naming one other species must not hide the variant from the matcher.
        for selection in ["--species 'Fictula alba'", ""] {
            let run = directory.run_json(&format!(
                "analyse {input} {SENSITIVE_OPTION} {selection} --out out"
            ));
            assert!(run["notes"].to_string().contains(variant), "{run}");
            assert_eq!(
                list_column_values(&directory, "out/sites.csv", "site"),
                list_column_values(&directory, "public/sites.csv", "site")
            );
        }
        assert!(
            list_column_values(&directory, "out/sites.csv", "species")
                .iter()
                .eq(PUBLIC_SPECIES)
        );
        assert!(
            !(directory.read_files("out").keys())
                .any(|name| name.contains("aeshna") && name.contains("_map"))
        );
    }
}

#[test]
fn a_record_under_any_other_name_does_not_publish_its_site() {
    let directory = create_directory();
    let records = directory.read("sens.csv");
    let variants = "Aeshna viridis s.l.|Aeshna viridis sensu lato|Aeshna viridis viridis|Aeshna grandis/viridis|\
        Aeshna grandis x viridis|Aeshna cf. viridis|Aeshna sp.|Aeshna|A. viridis|Aes. vir.|AESVIR|Aeschna viridis|\
        Aeshna viride|Aeshna grandis agg.|Aeshna viridis group|AESHNA VIRIDIS|Paraeshna viridis";
    let rows = (variants.split('|').zip(10..))
        .map(|(name, index)| format!("{name},2024-06-10,52.{index},-3.5\n"));
    directory.write("variants.csv", &(records + &String::from_iter(rows)));
    directory.run_expecting_success(&format!(
        "analyse sens.csv {SENSITIVE_OPTION} --out expected"
    ));
    for name_kind in ["scientific", "vernacular"] {
        directory.run_expecting_success(&format!(
            "analyse variants.csv --names {name_kind} {SENSITIVE_OPTION} --out out"
        ));
        assert_eq!(
            directory.read("out/scores.csv"),
            directory.read("expected/scores.csv"),
            "{name_kind}"
        );
    }
}

#[test]
fn a_misspelling_is_hidden_however_many_records_have_it() {
    let directory = create_directory();
    let records = directory
        .read("sens.csv")
        .replacen("Aeshna viridis", "Aeshna virdis", 40);
    directory.write("sens.csv", &records);
    assert_eq!(
        list_hidden_names(&directory, &format!("sens.csv {SENSITIVE_OPTION}")),
        ["Aeshna virdis", "Aeshna viridis"]
    );
}

#[test]
fn a_similar_name_on_the_same_visits_is_another_species() {
    let directory = create_directory();
    directory.write(
        "sens.csv",
        &directory
            .read("sens.csv")
            .replace("Fictula alba", "Aeshna varidis"),
    );
    assert_eq!(
        list_hidden_names(&directory, &format!("sens.csv {SENSITIVE_OPTION}")),
        ["Aeshna viridis"]
    );
    assert!(
        directory
            .read("names/run.json")
            .contains("not hidden: Aeshna varidis")
    );
}

#[test]
fn list_lines_name_a_species_in_many_forms() {
    let directory = create_directory();
    for list in ["list-genus.csv", "list-abbrev.txt"] {
        directory.run_expecting_success(&format!(
            "analyse sens.csv --sensitive-list {list} --out out"
        ));
        assert!(
            list_column_values(&directory, "out/sites.csv", "species")
                .iter()
                .eq(&PUBLIC_SPECIES[..3])
        );
    }
    let lines = "Aeshna,10km,rare\nAeshna Fabricius, 1775\nAeshna (all species)\nAESHNA\ngenus Aeshna\nAeshna *\n\
        Aeshna hawkers\nAeshnidae;Aeshna;10km\nA.viridis\nAes. viridis\nAeshna (Aeshna) viridis L.\n\
        Aeshna grandis/viridis\nAeshna viridis viridis\nAeshna_viridis\nAeshna viridis s.l.\nAESVIR\n\
        Anaciaeschna viridis\nGreen Hawker,Aeshna viridis,10km";
    for line in lines.lines() {
        let list = format!(
            "Sensitive species 2024\nname,blur\n# a remark\nFictula nigra\nBufo bufo\nLutra spp.\n\n{line}\n"
        );
        directory.write("list.txt", &list);
        assert_eq!(
            list_hidden_names(&directory, "sens.csv --sensitive-list list.txt"),
            ["Aeshna viridis", "Fictula nigra"],
            "{line}"
        );
    }
    directory.write(
        "list.txt",
        "Fictula nigra,Fictula,Species\nAeshna juncea\nLasius niger\nVulpes vulpes\nAnser anser\nCastor fiber\nSylvia borin\nLestes dryas\n",
    );
    assert_eq!(
        list_hidden_names(&directory, "sens.csv --sensitive-list list.txt"),
        ["Fictula nigra"]
    );
}

#[test]
fn unparsable_list_line_is_an_error() {
    let directory = create_directory();
    let lines = "Aeshnidae\nAeshnidae,Family,10km\nOdonata\nOdonata spp.\nGreen Hawker\nGreen hawker,Species,10km\n\
        all dragonflies\nAeschna\nAeshna virdis\nNBNSYS0000005632\n1425177";
    for line in lines.lines() {
        directory.write("list.txt", &format!("Fictula nigra\n{line}\n"));
        directory.assert_rejected(
            "analyse sens.csv --sensitive-list list.txt --out out",
            &["list.txt", "line 2", line],
        );
    }
}

#[test]
fn common_names_are_matched_too() {
    let directory = create_directory();
    let mut records =
        directory
            .read("sens.csv")
            .replacen("Aeshna viridis", "Green hawker (larva)", 3);
    let common_names = [
        "Brown Hawker",
        "Green Darner",
        "Banded Demoiselle",
        "Black Darter",
        "Green Hawker",
    ];
    for (scientific_name, common_name) in PUBLIC_SPECIES
        .into_iter()
        .chain(["Aeshna viridis"])
        .zip(common_names)
    {
        records = records.replace(scientific_name, common_name);
    }
    directory.write("common.csv", &records);
    directory.write("list.txt", "Otter\n\"Hawker, Green\"\n");
    assert_eq!(
        list_hidden_names(&directory, "common.csv --sensitive-list list.txt"),
        ["Green Hawker", "Green hawker (larva)"]
    );
    directory.write("list.txt", "Black Darter\nAeshna viridis,10km\n");
    directory.assert_rejected(
        "analyse common.csv --sensitive-list list.txt --out out",
        &["line 2", "common name"],
    );
}

#[test]
fn records_that_were_read_for_some_species_only_are_refused() {
    let directory = create_directory();
    let species = vec!["Aeshna viridis".to_owned(), "Fictula alba".to_owned()];
    let options = hectad::ReadOptions {
        species: species.clone(),
        ..Default::default()
    };
    let dataset = hectad::read(&[directory.path("sens-agg.csv")], &options).unwrap();
    let settings = hectad::AnalysisSettings {
        sensitive: species[..1].into(),
        ..Default::default()
    };
    let error = hectad::Analysis::new(dataset, &settings).err().unwrap();
    assert!(error.to_string().contains("read every species"));
}

#[test]
fn an_edited_or_copied_result_of_a_newly_sensitive_species_is_refused() {
    let directory = create_directory();
    let sensitive_run = format!("analyse sens.csv {SENSITIVE_OPTION} --out out");
    directory.run_expecting_success("analyse sens.csv --out out");
    directory.write("out/notes.txt", "Aeshna viridis is scarce");
    let map_name = "figures/aeshna-viridis_map.svg";
    let map = directory.read(&format!("out/{map_name}"));
    for (name, content) in [
        ("figures/figure-1.svg", map.clone()),
        ("Aeshna viridis.png", String::new()),
        ("sites (copy).csv", directory.read("out/sites.csv")),
        ("old-report.html", directory.read("out/report.html")),
        (map_name, map + "<!-- edited -->"),
    ] {
        directory.write(&format!("out/{name}"), &content);
        directory.assert_rejected(&sensitive_run, &[name, "sensitive"]);
        fs::remove_file(directory.path(&format!("out/{name}"))).unwrap();
    }
    directory.run_expecting_success(&format!("{sensitive_run} --shard 1/1"));
    directory.write(
        &format!("out/{map_name}"),
        "edited between the shard and the merge",
    );
    directory.assert_rejected("merge out", &[map_name]);
    fs::remove_file(directory.path(&format!("out/{map_name}"))).unwrap();
    directory.run_expecting_success("merge out");
    assert!(!decode_utf8(&directory.read_files("out")["sites.csv"]).contains("Aeshna"));
}
