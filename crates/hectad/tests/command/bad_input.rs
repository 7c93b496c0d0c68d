//! Bad input gets a clear message, exit status 2 and no output.

use crate::support::{TestDirectory, build_visit_table, decode_utf8};

#[test]
fn file_errors_name_their_cause() {
    let directory = TestDirectory::new();
    directory.write("empty.csv", "");
    directory.write("undated.csv", "site,species\nA,Lestes sponsa\n");
    directory.write(
        "alone.csv",
        "site,date,species\nA,2020-06-01,Lestes sponsa\nB,2020-06-02,Lestes sponsa\n",
    );
    for command in ["fit --save fit.json", "diagnose", "analyse --out a/b"] {
        directory.assert_rejected(&format!("{command} empty.csv"), &["empty.csv", "empty"]);
        directory.assert_rejected(&format!("{command} absent.csv"), &["absent.csv"]);
        directory.assert_rejected(&format!("{command} undated.csv"), &["undated.csv", "date"]);
        directory.assert_rejected(
            &format!("{command} alone.csv"),
            &["one species", "other species"],
        );
    }
    directory.assert_rejected("visits empty.csv --out visits.csv", &["empty.csv"]);
}

#[test]
fn settings_errors_name_their_cause() {
    let directory = TestDirectory::with_simulated_lists();
    let name = &directory.read_rows("lists-truth.csv")[0]["species"];
    for command in [
        "fit --sites-out sites.csv",
        "diagnose",
        "analyse --out out",
        "analyse --out out --shard 1/2",
    ] {
        let command = format!("{command} lists.csv --species");
        directory.assert_rejected(&format!("{command} '{name}x'"), &["did you mean", name]);
        directory.assert_rejected(
            &format!("{command} '{name}' --p '~ day + )'"),
            &["~ day + )\n", "          ^"],
        );
        directory.assert_rejected(
            &format!("{command} '{name}' --psi '~ forest'"),
            &["`forest`"],
        );
        directory.assert_rejected(&format!("{command} '{name}' --model best"), &["anchored"]);
    }
    directory.assert_rejected("fit lists.csv", &["--species"]);
    directory.assert_rejected(
        &format!("fit lists.csv --species '{name}' --change 1990..2012"),
        &["2011 to 2013"],
    );
    directory.assert_rejected(
        "analyse lists.csv --out out --season 2011 --draws",
        &["several seasons"],
    );
    directory.assert_rejected("analyse lists.csv --out out --visit-reason why", &["why"]);
    directory.assert_rejected("analyse lists.csv --out out --shard 0/4", &["from 1 to N"]);
    directory.assert_rejected("analyse lists.csv --out out --threads 0", &["--threads"]);
    directory.assert_rejected("analyse lists.csv --out lists.csv", &["not a directory"]);
    directory.assert_rejected("merge .", &["no run"]);
}

#[test]
fn a_count_model_needs_extra_visits() {
    let directory = TestDirectory::new();
    directory.run_expecting_success("simulate --rule fixed --sites 100 --out fixed.csv");
    directory.assert_rejected("fit fixed.csv --model flex", &["extra visits"]);
    directory.assert_rejected(
        "analyse fixed.csv --model flex --out out",
        &["extra visits"],
    );
}

#[test]
fn outputs_are_atomic_and_never_replace_inputs() {
    let directory = TestDirectory::new();
    directory.write("visits.csv", &build_visit_table(&["1,0", "1,1", "0,0"]));
    directory.assert_rejected("visits visits.csv --out ./visits.csv", &["another name"]);
    directory.assert_rejected(
        "fit visits.csv --save x.csv --sites-out x.csv",
        &["another name"],
    );
    directory.assert_rejected(
        "fit visits.csv --save fit.json --sites-out sites.docx",
        &[".csv"],
    );
    directory.assert_rejected(
        "fit visits.csv --save fit.json --sites-out nowhere/sites.csv",
        &["directory"],
    );
    directory.assert_rejected(
        "fit visits.csv --save fit.json --sites-out s.csv --draws-out d.csv",
        &["several seasons"],
    );
}

#[test]
fn inapplicable_option_is_rejected_or_noted() {
    let directory = TestDirectory::new();
    directory.run_expecting_success("simulate --out visits.csv");
    for option in [
        "--counts negbin",
        "--nodes 5",
        "--penalise",
        "--separate-years",
    ] {
        let name = option.split(' ').next().unwrap();
        directory.assert_rejected(&format!("fit visits.csv {option}"), &[name]);
        directory.assert_rejected(&format!("analyse visits.csv {option} --out out"), &[name]);
    }
    directory.run_expecting_success("diagnose visits.csv --counts negbin");

    let commands_with_unused_options = [
        "visits visits.csv --grid 2km --crs 3006 --sheet one --all-protocols --occasion-days 3",
        "visits visits.csv --date-order dmy --season-start 03-01 --names vernacular --seed 2",
        "fit visits.csv --species frog --keep wind",
        "simulate --a 0.5 --b 0.1 --size 2 --epsilon 0.2 --effort-sd 1 --alert-visits 2",
    ];
    let collect_notes =
        |command| decode_utf8(&directory.build_command(command).output().unwrap().stderr);
    for command in commands_with_unused_options {
        let notes = collect_notes(command);
        for option in command.split(' ').filter(|word| word.starts_with("--")) {
            assert!(
                notes.contains(&format!("note: {option} ")),
                "{option}: {notes}"
            );
        }
    }
    assert!(!collect_notes("simulate --rule latent --a 0.5 --b 0.1 --seed 2").contains("note:"));
    assert_eq!(
        collect_notes("visits --example --grid 1km --keep Habitat"),
        ""
    );
}
