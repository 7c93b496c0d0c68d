//! No file in an output directory reveals a sensitive species' locations.

use std::collections::BTreeSet;

use crate::support::{Row, TestDirectory, decode_utf8, parse_number};

/// `lists.csv`, where the species named also has records at a site that has no others.
fn simulate_with_sensitive_site() -> (TestDirectory, String) {
    let directory = TestDirectory::with_simulated_lists();
    let name = directory.read_rows("lists-truth.csv")[0]["species"].clone();
    let reference_row = &directory.read_rows("lists.csv")[0];
    let single_record = format!(
        "{name},2013-06-01,Hidden fen,{},{},nobody\n",
        reference_row["longitude"], reference_row["latitude"]
    );
    directory.write("lists.csv", &(directory.read("lists.csv") + &single_record));
    (directory, name)
}

fn assert_nearly_same(first_rows: &[Row], other_rows: &[Row]) {
    assert_eq!(first_rows.len(), other_rows.len());
    for (column, value, other_value) in
        first_rows
            .iter()
            .zip(other_rows)
            .flat_map(|(row, other_row)| {
                row.iter()
                    .map(move |(column, value)| (column, value, &other_row[column]))
            })
    {
        let difference = value
            .parse::<f64>()
            .and_then(|value| Ok(value - other_value.parse::<f64>()?));
        assert!(
            difference.map_or(value == other_value, |difference| difference.abs() < 1e-5),
            "{column}: {value} and {other_value}"
        );
    }
}

#[test]
fn the_public_results_are_those_of_the_public_records_alone() {
    let (directory, name) = simulate_with_sensitive_site();
    // Without recorders, whose presence on a visit is not a location.
    let no_recorder_option = "--column recorder=";
    directory.run_expecting_success(&format!("analyse lists.csv {no_recorder_option} --out out"));
    assert!(directory.read("out/sites.csv").contains("Hidden fen"));
    directory.run_expecting_success(&format!(
        "analyse lists.csv {no_recorder_option} --sensitive '{name}' --out out"
    ));

    let all_records = directory.read("lists.csv");
    let public_lines = all_records.lines().filter(|line| !line.starts_with(&name));
    directory.write("public.csv", &Vec::from_iter(public_lines).join("\n"));
    directory.run_expecting_success(&format!(
        "analyse public.csv {no_recorder_option} --out public"
    ));
    for table in ["sites.csv", "scores.csv"] {
        assert_nearly_same(
            &directory.read_rows(&format!("out/{table}")),
            &directory.read_rows(&format!("public/{table}")),
        );
    }

    let files = directory.read_files("out");
    assert!(
        files
            .values()
            .all(|bytes| !decode_utf8(bytes).contains("Hidden fen"))
    );
    let checkpoints = (files.iter().filter(|(file, _)| file.contains("/species-")))
        .map(|(_, bytes)| (hectad::SpeciesResult::from_bytes(bytes).unwrap(), bytes));
    let [(result, bytes)] =
        &Vec::from_iter(checkpoints.filter(|(result, _)| result.species == name))[..]
    else {
        panic!("the earlier run's result must be gone");
    };
    assert_eq!(
        bytes.len(),
        serde_json::to_vec(result).unwrap().len() + 1 + 64,
        "it holds a map"
    );
    let row = directory
        .read_rows("out/species.csv")
        .into_iter()
        .find(|row| row["species"] == name)
        .unwrap();
    assert!(parse_number(&row, "occupancy") > 0.1 && row["note"].contains("withheld"));
}

#[test]
fn coarsening_gives_large_squares_and_no_regions() {
    let directory = TestDirectory::new();
    let name = "Simulata palustris";
    let run = format!(
        "analyse --example --season 2023..2024 --grid 1km --region region --species '{name}' --species 'Exempla verna'"
    );
    directory.write(
        "list.csv",
        &format!("\u{feff}name;why\r\n\"{name}\";collected\r\nAeshna viridis;rare\r\n"),
    );
    directory.run_expecting_success(&format!(
        "{run} --sensitive-list list.csv --coarsen 10km --draws 2 --out out"
    ));
    assert!(!directory.read("out/sites.csv").contains(name));
    let squares = directory.read_rows("out/coarsened.csv");
    assert!((10..40).contains(&squares.len()));
    assert!(
        squares
            .iter()
            .all(|row| row["species"] == name && row["probability"].len() <= 4)
    );
    for table in ["seasons", "trends", "draws"] {
        let rows = directory.read_rows(&format!("out/{table}.csv"));
        let collect_regions = |species: &str| {
            BTreeSet::from_iter(
                rows.iter()
                    .filter(|row| row["species"] == species)
                    .map(|row| &row["region"]),
            )
            .len()
        };
        assert_eq!(
            (collect_regions(name), collect_regions("Exempla verna")),
            (1, 4)
        );
    }

    directory.assert_rejected(
        &format!("{run} --sensitive '{name}' --coarsen 2km --out other"),
        &["hides too little"],
    );
    directory.assert_rejected(
        &format!("{run} --sensitive 'Simulata palustrus' --out other"),
        &[name],
    );
    directory.write("list.csv", "Simulata regalis\nSimulata palustrus\n");
    directory.assert_rejected(
        &format!("{run} --sensitive-list list.csv --out other"),
        &["list.csv", name],
    );
}

#[test]
fn sites_surveyed_only_for_a_sensitive_species_are_not_named() {
    let mut table = String::from("species,site,visit,detected\n");
    for (site, visit) in (0..40).flat_map(|site| (0..3).map(move |visit| (site, visit))) {
        let detected = u8::from(site % 2 == 0 && (site / 2 + visit) % 3 > 0);
        table += &format!("Bufo bufo,pond{site},{visit},{detected}\n");
        table += &format!("Bombina bombina,secret{site},{visit},{detected}\n");
    }
    let directory = TestDirectory::new();
    directory.write("visits.csv", &table);
    directory.run_expecting_success("analyse visits.csv --sensitive 'Bombina bombina' --out out");
    assert_eq!(directory.read_rows("out/sites.csv").len(), 40);
    assert!(
        directory
            .read_files("out")
            .values()
            .all(|bytes| !decode_utf8(bytes).contains("secret"))
    );
}

#[test]
fn a_list_may_name_a_genus_or_split_its_names() {
    let directory = TestDirectory::new();
    let list_hidden_names = |list: &str| {
        directory.write("list.csv", list);
        let run = "analyse --example --season 2024 --min-records 9999 --sensitive-list list.csv --out out";
        let names = directory.run_json(run)["settings"]["sensitive"].clone();
        serde_json::from_value::<Vec<String>>(names).unwrap()
    };
    assert_eq!(
        list_hidden_names("genus,species\nSimulata,regalis\n"),
        ["Simulata regalis"]
    );
    let genus = list_hidden_names("simulata\n");
    assert!(genus.len() > 1 && genus.iter().all(|name| name.starts_with("Simulata ")));
    assert_eq!(
        list_hidden_names("name,why\nSimulata spp.,collected\n"),
        genus
    );
    for list in ["Simulata sp\n", "SIMULATA SPP.\n", "Simulata,10km\n"] {
        assert_eq!(list_hidden_names(list), genus, "{list}");
    }
    for list in [
        "Royal Darter (Simulata regalis)",
        "1. Simulata regalis agg.",
        "Simulata regalis|1km",
    ] {
        assert_eq!(list_hidden_names(list), ["Simulata regalis"], "{list}");
    }
    directory.write(
        "list.csv",
        "Simulata palustris\nSimulata regalus (Linnaeus, 1758)\n",
    );
    directory.assert_rejected(
        "analyse --example --sensitive-list list.csv --out out",
        &["Simulata regalis"],
    );
}

#[test]
fn site_table_does_not_restore_hidden_site() {
    let (directory, name) = simulate_with_sensitive_site();
    let public_site = &directory.read_rows("lists.csv")[0]["site"];
    for extra_row in ["", "Hidden fen,3\n"] {
        directory.write(
            "sites.csv",
            &format!("site,height\n{public_site},1\nfar away,2\n{extra_row}"),
        );
        let summary = directory.run_expecting_success(&format!(
            "analyse lists.csv --season 2013 --sites sites.csv --sensitive '{name}' --out out"
        ));
        assert!(summary.contains("Sites with no visit are left out"));
        let mentions_hidden_site = |bytes: &Vec<u8>| {
            decode_utf8(bytes).contains("Hidden fen") || decode_utf8(bytes).contains("far away")
        };
        assert!(
            !directory
                .read_files("out")
                .values()
                .any(mentions_hidden_site)
        );
    }
}

#[test]
fn a_list_may_use_a_name_that_a_synonym_replaces() {
    let (directory, name) = simulate_with_sensitive_site();
    directory.write(
        "synonyms.csv",
        &format!("name,accepted\nAntiqua oblita,{name}\n"),
    );
    directory.write("list.txt", "Antiqua oblita\n");
    let run = directory.run_json("analyse lists.csv --season 2013 --synonyms synonyms.csv --sensitive-list list.txt --out out");
    assert_eq!(run["settings"]["sensitive"][0], name);
}

#[test]
fn no_note_names_the_regions_of_a_sensitive_species() {
    let mut table = String::from("species,site,county,visit,detected\n");
    for (site, visit) in (0..60).flat_map(|site| (0..3).map(move |visit| (site, visit))) {
        let county = ["Eastfen", "Northmoor"][site % 2];
        let detected = u8::from(site % 4 == 0 && (site / 4 + visit) % 3 > 0);
        table += &format!("Bombina bombina,pond{site},{county},{visit},{detected}\n");
    }
    let directory = TestDirectory::new();
    directory.write("visits.csv", &table);
    directory.run_expecting_success("analyse visits.csv --psi county --out private");
    assert!(directory.read("private/species.csv").contains("Eastfen"));
    directory.run_expecting_success(
        "analyse visits.csv --psi county --sensitive 'Bombina bombina' --out out",
    );
    assert!(
        directory
            .read_files("out")
            .values()
            .all(|bytes| !decode_utf8(bytes).contains("Eastfen"))
    );
}

#[test]
fn named_site_position_ignores_sensitive_records() {
    let (directory, name) = simulate_with_sensitive_site();
    let run = format!("analyse lists.csv --season 2013 --sensitive '{name}'");
    directory.run_expecting_success(&format!("{run} --out agreed"));
    assert!(directory.read_files("agreed").contains_key("squares.gpkg"));

    let reference_row = &directory.read_rows("lists.csv")[0];
    let (west, south) = (
        parse_number(reference_row, "longitude") - 0.06,
        parse_number(reference_row, "latitude") - 0.06,
    );
    let distant_record = format!(
        "{name},2013-06-02,{},{west},{south},nobody\n",
        reference_row["site"]
    );
    directory.write(
        "lists.csv",
        &(directory.read("lists.csv") + &distant_record),
    );
    directory.run_expecting_success(&format!("{run} --out out"));
    let read_layer = |name| directory.read_files(name)["squares.gpkg"].clone();
    assert!(read_layer("out") == read_layer("agreed"));
    directory.run_expecting_success(&format!("{run} --grid 1km --out gridded"));
    assert!(directory.read_files("gridded").contains_key("squares.gpkg"));
}
