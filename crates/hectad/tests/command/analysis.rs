//! What `analyse` writes.

use std::collections::BTreeMap;

use crate::support::{TestDirectory, assert_near, parse_number, parse_rows};

#[test]
fn example_intervals_cover_truth() {
    let directory = TestDirectory::new();
    assert!(
        directory
            .run_expecting_success("analyse --example --out out")
            .contains("simulated")
    );
    directory.run_expecting_success("simulate --example --out county.csv");
    let truth = directory.read_rows("county-truth.csv");
    let seasons = directory.read_rows("out/seasons.csv");
    assert_eq!(seasons.len(), truth.len());
    let is_covered = |row: &&crate::support::Row| {
        let matching_row = truth.iter().find(|reference_row| {
            reference_row["species"] == row["species"] && reference_row["season"] == row["season"]
        });
        (parse_number(row, "lower")..parse_number(row, "upper"))
            .contains(&parse_number(matching_row.unwrap(), "occupancy"))
    };
    assert!(seasons.iter().filter(is_covered).count() * 10 >= seasons.len() * 8);

    let headers = [
        (
            "species",
            "species,status,n_sites,n_detections,occupancy,lower,upper,conditional,verdict,change,",
        ),
        ("seasons", "species,region,season,occupancy,lower,upper,"),
        ("sites", "site,species,probability,detection\n"),
        ("scores", "site,score\n"),
        ("dropped", "reason,rows\n"),
        (
            "indicator",
            "region,season,index,lower,upper,n_species\nall,2015,1,1,1,12\n",
        ),
    ];
    for (name, start) in headers {
        assert!(
            directory
                .read(&format!("out/{name}.csv"))
                .starts_with(start),
            "{name}"
        );
    }
    assert!(
        directory
            .read("out/report.html")
            .contains("Simulata regalis")
    );
    assert!(
        directory.path("out/squares.gpkg").exists()
            && directory.read_files("out/figures").len() > 12
    );
    let plan = parse_rows(
        &directory.run_expecting_success("plan out/sites.csv --budget 5 --dates out/detection.csv"),
    );
    assert!(plan[0]["best_from"].len() > 4);
}

#[test]
fn analysis_tables_agree_with_fit_and_score() {
    let directory = TestDirectory::with_simulated_lists();
    let run = directory.run_json("analyse lists.csv --draws 7 --out out");
    assert_eq!(run["rows_read"], directory.read_rows("lists.csv").len());
    assert_eq!(run["inputs"][0]["sha256"].as_str().unwrap().len(), 64);
    let species = directory.read_rows("out/species.csv");
    let first_scored_row = species.iter().find(|row| row["scored"] == "TRUE").unwrap();
    let name = &first_scored_row["species"];
    let fit = directory.run_json(&format!(
        "fit lists.csv --species '{name}' --sites-out one.csv --draws-out draws.csv --draws 7"
    ));
    assert_near(
        &fit["occupancy"]["lower"],
        parse_number(first_scored_row, "lower"),
        0.0,
    );
    assert_near(
        &fit["change"]["estimate"],
        parse_number(first_scored_row, "change"),
        0.0,
    );

    let read_species_rows = |file: &str| {
        Vec::from_iter(
            directory
                .read_rows(file)
                .into_iter()
                .filter(|row| &row["species"] == name),
        )
    };
    assert_eq!(
        read_species_rows("out/draws.csv"),
        directory.read_rows("draws.csv")
    );
    let is_last =
        |row: &crate::support::Row| row["season"] == "2013" && !row["probability"].is_empty();
    let single_fit_rows: Vec<_> = directory
        .read_rows("one.csv")
        .into_iter()
        .filter(is_last)
        .collect();
    assert_eq!(
        single_fit_rows.len(),
        read_species_rows("out/sites.csv").len()
    );
    for (single_fit_row, all_rows) in single_fit_rows
        .iter()
        .zip(read_species_rows("out/sites.csv"))
    {
        assert!(
            (parse_number(single_fit_row, "probability") - parse_number(&all_rows, "probability"))
                .abs()
                <= 1e-6
        );
    }

    let index_scores_by_site = |table: &str| {
        BTreeMap::from_iter(
            parse_rows(table)
                .iter()
                .map(|row| (row["site"].clone(), parse_number(row, "score"))),
        )
    };
    let (written_scores, recomputed_scores) = (
        index_scores_by_site(&directory.read("out/scores.csv")),
        index_scores_by_site(&directory.run_expecting_success("score out/sites.csv")),
    );
    assert!(written_scores.keys().eq(recomputed_scores.keys()));
    assert!(
        written_scores
            .values()
            .zip(recomputed_scores.values())
            .all(|(value, other_value)| (value - other_value).abs() < 1e-12)
    );
}

#[test]
fn every_species_has_a_row_for_any_outcome() {
    let mut table = String::from("species,site,visit,detected,depth\n");
    for (site, visit) in (0..60).flat_map(|site| (0..3).map(move |visit| (site, visit))) {
        let actual = site % 2 == 0 && (site / 2 + visit) % 3 > 0;
        let species = [
            ("Bufo bonus", actual, "1"),
            ("Bufo rarus", actual && site < 4, "1"),
            ("Bufo vagus", site < 14 && site % 3 == visit, "1"),
            ("Bufo malus", actual, "0"),
        ];
        for (name, detected, depth) in species {
            table += &format!("{name},pond{site},{visit},{},{depth}\n", u8::from(detected));
        }
    }
    let directory = TestDirectory::new();
    directory.write("visits.csv", &table);
    directory.run_expecting_success("analyse visits.csv --p '~ offset(log(depth))' --out out");
    let species = directory.read_rows("out/species.csv");
    let collect_column = |name: &str| Vec::from_iter(species.iter().map(|row| row[name].as_str()));
    assert_eq!(
        collect_column("status"),
        ["interior", "failed", "too_few_records", "boundary"]
    );
    for (note, words) in
        collect_column("note")[1..]
            .iter()
            .zip(["log(depth)", "Too few records", "left out"])
    {
        assert!(note.contains(words), "{note}");
    }
    assert!(
        directory
            .read_rows("out/sites.csv")
            .iter()
            .all(|row| row["species"] == "Bufo bonus")
    );

    directory.run_expecting_success(
        "analyse visits.csv --min-records 2 --min-sites 2 --species 'bufo RARUS' --out out",
    );
    assert_eq!(
        Vec::from_iter(
            directory
                .read_rows("out/species.csv")
                .iter()
                .map(|row| &*row["status"])
        ),
        ["interior"]
    );
}

#[test]
fn unvisited_sites_are_scored_under_the_default_formulas() {
    let directory = TestDirectory::with_simulated_lists();
    let mut sites = String::from("site,height\nfar away,3\n");
    let visited_sites = std::collections::BTreeSet::from_iter(
        directory
            .read_rows("lists.csv")
            .into_iter()
            .map(|row| row["site"].clone()),
    );
    sites.extend(visited_sites.iter().map(|site| format!("{site},1\n")));
    directory.write("sites.csv", &sites);
    for seasons in ["2013", "2011..2013"] {
        directory.run_expecting_success(&format!(
            "analyse lists.csv --sites sites.csv --season {seasons} --out out"
        ));
        let scores = directory.read_rows("out/scores.csv");
        assert_eq!(scores.len(), visited_sites.len() + 1);
        assert!(
            parse_number(
                scores.iter().find(|row| row["site"] == "far away").unwrap(),
                "score"
            ) > 1.0
        );
    }
}

#[test]
fn the_library_gives_in_memory_what_the_command_writes() {
    let directory = TestDirectory::with_simulated_lists();
    directory.run_expecting_success("analyse lists.csv --draws 3 --out out");
    let data = hectad::read(&[directory.path("lists.csv")], &Default::default()).unwrap();
    let settings = serde_json::from_str(r#"{"draws": 3, "model": "anchored"}"#).unwrap();
    let results = hectad::analyse(data, &settings, Default::default()).unwrap();
    for name in results.table_names() {
        hectad::tables::write_table(
            Some(&directory.path("table.csv")),
            &results.table(name).unwrap(),
        )
        .unwrap();
        assert!(
            directory.read("table.csv") == directory.read(&format!("out/{name}.csv")),
            "{name}"
        );
    }
}

#[test]
#[ignore = "needs HECTAD_SHARED"]
fn real_dragonfly_estimates_are_in_plausible_range() {
    let shared_directory = std::env::var_os("HECTAD_SHARED").expect("HECTAD_SHARED is not set");
    let file =
        std::path::Path::new(&shared_directory).join("records/sweden-dragonflies-2010-2020.csv.gz");
    let directory = TestDirectory::new();
    let run = directory.run_json(&format!(
        "analyse '{}' --season 2020 --species 'Aeshna grandis' --species 'Libellula fulva' --out out",
        file.display()
    ));
    let dropped_count: f64 = directory
        .read_rows("out/dropped.csv")
        .iter()
        .map(|row| parse_number(row, "rows"))
        .sum();
    assert_near(&run["rows_used"], 107_107.0 - dropped_count, 0.0);
    let [common_species, scarce_species] = &directory.read_rows("out/species.csv")[..] else {
        panic!("two species were named")
    };
    assert!((0.3..0.95).contains(&parse_number(common_species, "occupancy")));
    assert!((0.005..0.06).contains(&parse_number(scarce_species, "occupancy")));
}

#[test]
fn changes_skip_sparse_first_season() {
    let directory = TestDirectory::with_simulated_lists();
    let (all_rows, first) = (
        directory.read("lists.csv"),
        directory.read_rows("lists.csv").remove(0),
    );
    let early_row = (all_rows.lines().nth(1).unwrap()).replace(&first["date"], "2008-06-01");
    directory.write("lists.csv", &(all_rows + &early_row));
    let names = Vec::from_iter(
        (directory.read_rows("lists.csv").into_iter()).map(|row| row["species"].clone()),
    );
    let count_records =
        |name: &&String| names.iter().filter(|other_name| other_name == name).count();
    let other_names = names.iter().filter(|name| **name != first["species"]);
    let name = other_names.max_by_key(count_records).unwrap();
    let run = format!("analyse lists.csv --species '{name}' --out out");
    assert!(
        directory
            .run_expecting_success(&run)
            .contains("Change, 2011 to 2013")
    );
    assert!(
        directory
            .read("out/report.html")
            .contains("Change, 2011–2013")
    );
    assert_eq!(
        directory.read_rows("out/indicator.csv")[0]["season"],
        "2011"
    );

    let index = Vec::from_iter(
        (directory.read_rows("out/seasons.csv").iter()).map(|row| parse_number(row, "occupancy")),
    );
    let read_value = |table: &str, column| {
        parse_number(&directory.read_rows(&format!("out/{table}.csv"))[0], column)
    };
    let is_ratio = |change: f64, from_index: usize| {
        (1.0 + change - index[5] / index[from_index]).abs() < 1e-12
    };
    assert!(is_ratio(read_value("species", "change"), 3));
    assert!(is_ratio(read_value("trends", "change"), 3));
    let upper = read_value("trends", "change_upper");
    assert!(
        ((1.0 + read_value("trends", "growth_rate_upper")).powi(2) - 1.0 - upper).abs() < 1e-12
    );
    let fit = directory.run_json(&format!("fit lists.csv --species '{name}'"));
    assert_near(&fit["change_between"]["upper"], upper, 0.0);

    directory.run_expecting_success(&format!("{run} --change 2012..2013"));
    assert!(is_ratio(read_value("trends", "change"), 4));
    for column in ["change", "change_lower", "change_upper", "growth_rate"] {
        assert_eq!(read_value("species", column), read_value("trends", column));
    }
    let seasons = directory.read_rows("out/seasons.csv");
    let conditional_ratio =
        parse_number(&seasons[5], "conditional") / parse_number(&seasons[4], "conditional");
    assert!((1.0 + read_value("species", "conditional_change") - conditional_ratio).abs() < 1e-12);
    directory.assert_rejected(&format!("{run} --change 2001..2013"), &["2008..2013"]);
}

#[test]
fn a_fit_on_latitude_is_mapped_over_the_analysis_squares() {
    let directory = TestDirectory::new();
    let input = "--example --grid 1km --season 2024 --species 'Fictula borealis'";
    directory.run_expecting_success(&format!("analyse {input} --out out"));
    directory.run_expecting_success(&format!(
        "fit {input} --psi ~latitude --save fit.json --sites-out fitted.csv"
    ));
    let predicted_rows =
        parse_rows(&directory.run_expecting_success("predict fit.json out/squares.gpkg"));
    let fitted_rows = directory.read_rows("fitted.csv");
    for reference_row in fitted_rows.iter().step_by(50) {
        let matching_row = predicted_rows
            .iter()
            .find(|row| row["site"] == reference_row["site"])
            .unwrap();
        assert!(
            (parse_number(matching_row, "occupancy") - parse_number(reference_row, "psi")).abs()
                < 1e-4
        );
    }
}

#[test]
fn species_is_projected_to_seasons_without_trials() {
    let directory = TestDirectory::with_simulated_lists();
    let (all_rows, reference_row) = (
        directory.read("lists.csv"),
        &directory.read_rows("lists.csv")[0],
    );
    let single_record = format!(
        "{},2031-06-01,{},{},{},nobody\n",
        reference_row["species"],
        reference_row["site"],
        reference_row["longitude"],
        reference_row["latitude"]
    );
    directory.write("lists.csv", &(all_rows + &single_record));
    directory.run_expecting_success("analyse lists.csv --season 2011..2031 --out out");
    let read_species_rows = |table: &str| {
        let rows = directory.read_rows(&format!("out/{table}.csv"));
        rows.into_iter()
            .rfind(|row| row["species"] == reference_row["species"])
            .unwrap()
    };
    let (species_rows, season_rows) = (read_species_rows("species"), read_species_rows("seasons"));
    assert_eq!(
        (season_rows["season"].as_str(), &season_rows["occupancy"]),
        ("2031", &species_rows["occupancy"])
    );
    assert!(
        species_rows["note"].contains("2031, has no visits"),
        "{species_rows:?}"
    );
    assert!(parse_number(&read_species_rows("sites"), "probability") > 0.0);
}

#[test]
fn the_terminal_has_every_warning_of_the_page_and_the_species_table() {
    let directory = TestDirectory::new();
    directory.run_expecting_success("simulate --species 12 --sites 60 --seasons 3 --base-visits 1 --revisits 1 --rule latent --out few.csv");
    let keep_letters =
        |text: &str| text.replace(|character: char| !character.is_ascii_alphanumeric(), "");
    let summary = keep_letters(
        &directory.run_expecting_success("analyse few.csv --change 2012..2013 --out out"),
    );
    let page = directory.read("out/report.html");
    let page_warnings: Vec<&str> = (page.split("warning\">").skip(1))
        .filter_map(|remaining_html| remaining_html.split("</").next())
        .collect();
    let species = directory.read_rows("out/species.csv");
    let fit_notes: Vec<&str> = (species.iter())
        .filter(|row| !row["occupancy"].is_empty() && !row["note"].is_empty())
        .flat_map(|row| row["note"].split(". "))
        .collect();
    assert!(page_warnings.len() > 1 && fit_notes.len() > 1);
    for warning in page_warnings.into_iter().chain(fit_notes) {
        assert!(summary.contains(&keep_letters(warning)), "{warning}");
    }
}

#[test]
fn single_species_records_count_towards_the_threshold_only_beside_a_trial() {
    let mut table = String::from("species,site,date\n");
    for site in 0..20 {
        for species in ["Bufo bufo", "Rana temporaria", "Lissotriton vulgaris"] {
            table += &format!("{species},pond{site},2020-05-01\n{species},pond{site},2020-05-08\n");
        }
    }
    // Each has 6 detections in trials and 4 single-species records.
    for (species, lone_site_prefix) in [("Hyla arborea", "pond"), ("Pelobates fuscus", "ditch")] {
        for site in 0..6 {
            table += &format!("{species},pond{site},2020-05-01\n");
        }
        for site in 0..4 {
            table += &format!("{species},{lone_site_prefix}{site},2020-06-01\n");
        }
    }
    let directory = TestDirectory::new();
    directory.write("records.csv", &table);
    directory.run_expecting_success("analyse records.csv --out out");
    let rows = directory.read_rows("out/species.csv");
    let unfitted_rows = rows.iter().filter(|row| row["status"] == "too_few_records");
    assert_eq!(
        Vec::from_iter(unfitted_rows.map(|row| row["species"].as_str())),
        ["Pelobates fuscus"]
    );
}

#[test]
fn trends_disagree_only_outside_the_interval_and_within_the_period() {
    use hectad::stats::{Estimate, PopularityCheck, Series};
    // Seasons from 2001, with intervals of `factor` on either side.
    let build_series = |levels: [f64; 3], factor: f64| {
        let variance = (factor.ln() / 1.96).powi(2);
        let build_estimate = |level: f64| Estimate {
            estimate: Some(level),
            lower: Some(level / factor),
            upper: Some(level * factor),
        };
        Series {
            seasons: vec![2001, 2002, 2003],
            occupancy: levels.map(build_estimate).into(),
            logit_covariance: (0..9)
                .map(|entry| variance * f64::from(entry % 4 == 0))
                .collect(),
        }
    };
    let disagrees = |adjusted_levels, factor, period| {
        let check = PopularityCheck {
            adjusted: build_series(adjusted_levels, factor),
            disagrees: false,
            statement: String::new(),
        };
        check
            .restrict_to_period(&build_series([0.02; 3], factor), period)
            .unwrap()
            .disagrees
    };
    assert!(disagrees([0.03; 3], 1.2, (2001, 2003)));
    assert!(!disagrees([0.03; 3], 2.0, (2001, 2003)));
    assert!(disagrees([0.04, 0.02, 0.02], 1.1, (2001, 2003)));
    assert!(!disagrees([0.04, 0.02, 0.02], 1.1, (2002, 2003)));
}
