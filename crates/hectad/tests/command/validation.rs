//! `validate`.

use serde_json::Value;

use crate::support::{TestDirectory, assert_near, assert_same_files, parse_number};

fn find_cell<'a>(report: &'a Value, test: &str, model: &str, quantity: &str) -> &'a Value {
    let mut cells = report["cells"].as_array().unwrap().iter();
    cells
        .find(|cell| cell["test"] == test && cell["model"] == model && cell["quantity"] == quantity)
        .unwrap()
}

#[test]
fn unbiased_design_passes_validation_with_consistent_tables() {
    let directory = TestDirectory::new();
    directory.run_expecting_success("simulate --sites 800 --seasons 3 --psi 0.5 --p 0.5 --rule fixed --base-visits 4 --out visits.csv");
    let run = "validate visits.csv --scenarios patchy,abundance,decline --replicates 12 --model conditional --psi ~1 --p ~1 \
        --gamma ~factor(season) --epsilon ~factor(season)";
    let report = directory.run_json(&format!("{run} --threads 1 --out first"));
    // Without differences in detection between sites the model is nearly right.
    for quantity in ["level", "ratio"] {
        let cell = find_cell(&report, "patchy", "conditional", quantity);
        assert_near(&cell["bias"], 0.0, 3.5 * cell["mc_error"].as_f64().unwrap());
    }
    let heterogeneous_cell = find_cell(&report, "abundance", "conditional", "level");
    assert!(
        heterogeneous_cell["bias"].as_f64().unwrap()
            < -3.5 * heterogeneous_cell["mc_error"].as_f64().unwrap()
    );
    // Half of 400 occupied sites are lost, with a standard error of 0.05 on the log scale.
    assert_near(&report["recovered_decline"], 1.0, 3.5 * 0.05 / 2f64.ln());
    let detectable_decline = report["detectable_decline"].as_f64().unwrap();
    assert!(
        (0.05..0.4).contains(&detectable_decline),
        "{detectable_decline}"
    );

    let measurements = directory.read_rows("first/measurements.csv");
    let declines: Vec<_> = (measurements.iter())
        .filter(|row| {
            row["test"] == "decline" && row["model"] == "conditional" && row["quantity"] == "ratio"
        })
        .collect();
    assert!(
        declines.len() == 12
            && declines
                .iter()
                .all(|row| (parse_number(row, "truth") - 0.6).abs() < 0.01)
    );
    let squared_errors = declines.iter().map(|row| {
        (parse_number(row, "estimate") / parse_number(row, "truth"))
            .ln()
            .powi(2)
    });
    assert_near(
        &find_cell(&report, "decline", "conditional", "ratio")["rmse"],
        (squared_errors.sum::<f64>() / 12.0).sqrt(),
        1e-12,
    );

    assert!(
        directory
            .run_expecting_success(&format!("{run} --threads 3 --out second"))
            .contains("For a methods section")
    );
    assert_same_files(
        &directory.read_files("first"),
        &directory.read_files("second"),
    );
    assert!(
        directory
            .read("first/validation-change.svg")
            .contains("reporting-rate")
    );
    assert_ne!(
        directory.run_json(&format!("{run} --seed 2"))["cells"],
        report["cells"]
    );
}

#[test]
fn one_season_of_lists_gets_the_tests_that_apply() {
    let directory = TestDirectory::with_simulated_lists();
    let report = directory.run_json("validate lists.csv --season 2013 --quick");
    let mut tests: Vec<_> = (report["cells"].as_array().unwrap().iter())
        .map(|cell| cell["test"].as_str().unwrap())
        .collect();
    tests.dedup();
    assert_eq!(
        tests,
        [
            "abundance",
            "rare",
            "hotspots",
            "injected-decline",
            "split-halves"
        ]
    );
    assert_eq!(
        find_cell(&report, "split-halves", "conditional", "level")["n_species"],
        3
    );
    for (options, fragment) in [
        ("--season 2013 --scenarios decline", "several seasons"),
        ("--scenarios declin", "choose from"),
        ("--replicates 1", "--replicates"),
        ("--species Bufo", "Bufo"),
        ("--quick --psi ~forest", "forest"),
    ] {
        directory.assert_rejected(
            &format!("validate lists.csv {options} --out out"),
            &[fragment],
        );
    }
}

#[test]
fn a_test_stays_in_one_block_when_the_first_species_has_no_reporting_rate() {
    let directory = TestDirectory::new();
    let mut records = String::from("species,site,date\n");
    for (year, site, day) in (0..360).map(|index| (2020 + index % 3, index / 9, 1 + index / 3 % 3))
    {
        let species = [
            ("Aus primus", year > 2020 && (site + day) % 5 > 0),
            ("Aus secundus", site % 2 == 0 && day > 1),
            ("Aus tertius", site % 3 == 0 && day < 3),
            ("Aus quartus", site % 4 == 1),
        ];
        for (name, _) in species.iter().filter(|species| species.1) {
            records += &format!("{name},s{site},{year}-06-0{day}\n");
        }
    }
    directory.write("records.csv", &records);
    let run = "validate records.csv --quick --replicates 2 --scenarios rare";
    let report = directory.run_json(run);
    assert_eq!(
        find_cell(&report, "thinning", "reporting-rate", "ratio")["n_species"],
        2
    );
    assert_eq!(
        directory
            .run_expecting_success(run)
            .matches("\n  thinning ")
            .count(),
        1
    );
}

#[test]
fn merged_shards_and_a_resumed_run_give_the_files_of_one_process() {
    let directory = TestDirectory::with_simulated_lists();
    let run =
        "validate lists.csv --season 2012..2013 --quick --replicates 2 --scenarios colonist,rare";
    let summary = directory.run_expecting_success(&format!("{run} --out whole"));
    directory.run_expecting_success(&format!("{run} --shard 2/2 --out shards"));
    directory.assert_rejected(
        "merge shards",
        &["4 of the 7 species", "virtual 2 of `colonist`"],
    );
    directory.run_expecting_success(&format!("{run} --shard 1/2 --out shards"));
    assert_eq!(directory.run_expecting_success("merge shards"), summary);
    let expected = directory.read_files("whole");
    assert_same_files(&expected, &directory.read_files("shards"));

    // The results of another seed are not mixed in.
    directory.run_expecting_success(&format!("{run} --shard 1/7 --seed 5 --out resumed"));
    directory.run_expecting_success(&format!("{run} --shard 2/7 --out resumed"));
    directory.run_expecting_success(&format!("{run} --out resumed"));
    assert_same_files(&expected, &directory.read_files("resumed"));
}

#[test]
fn taxon_groups_in_one_file_are_validated_and_analysed_apart() {
    let directory = TestDirectory::with_simulated_lists();
    let lists = directory.read("lists.csv");
    let (header, rows) = lists.split_once('\n').unwrap();
    let [species_column, date_column] = ["species", "date"]
        .map(|column| header.split(',').position(|name| name == column).unwrap());
    let mut mixed_csv = format!("{header},taxon group\n");
    for (index, row) in rows.lines().enumerate() {
        mixed_csv += &format!("{row},moths\n");
        if index % 2 == 0 {
            let mut cells = Vec::from_iter(row.split(','));
            let january_date = format!(
                "{}-01-{}",
                &cells[date_column][..4],
                &cells[date_column][8..]
            );
            cells[date_column] = &january_date;
            cells[species_column] =
                ["Carabus nitens", "Carabus glabratus", "Carabus arvensis"][index % 3];
            mixed_csv += &format!("{},beetles\n", cells.join(","));
        }
    }
    directory.write("mixed.csv", &mixed_csv);
    let validate = |file| {
        directory.run_json(&format!(
            "validate {file} --season 2013 --quick --scenarios rare"
        ))
    };
    let report = validate("mixed.csv");
    assert_eq!(report["taxon_group"], "moths");
    assert_eq!(report["cells"], validate("lists.csv")["cells"]);

    let analyse = |file: &str| {
        directory.run_expecting_success(&format!("analyse {file}.csv --season 2013 --out {file}"));
        directory.read_rows(&format!("{file}/species.csv"))
    };
    let mut moths = analyse("mixed");
    moths.retain_mut(|row| row.remove("taxon_group").unwrap() == "moths");
    assert_eq!(moths, analyse("lists"));
}
