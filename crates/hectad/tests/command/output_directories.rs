//! Outputs are identical across threads, shards and restarts, and the user's files are preserved.

use std::fs;
use std::process::Stdio;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use hectad::{Analysis, AnalysisSettings, Error, Monitor};

use crate::support::{TestDirectory, assert_same_files, decode_utf8, shuffle_rows};

const ANALYSE_COMMAND: &str = "analyse lists.csv --draws 5";

fn prepare_analysis(directory: &TestDirectory, settings: &AnalysisSettings) -> Analysis {
    let data = hectad::read(&[directory.path("lists.csv")], &Default::default()).unwrap();
    Analysis::new(data, settings).unwrap()
}

#[test]
fn threads_and_row_order_change_nothing() {
    let directory = TestDirectory::with_simulated_lists();
    let first_run = directory.run_json(&format!("{ANALYSE_COMMAND} --threads 1 --out one"));
    directory.run_expecting_success(&format!("{ANALYSE_COMMAND} --threads 5 --out five"));
    assert_same_files(&directory.read_files("one"), &directory.read_files("five"));

    let rerun_output = directory
        .build_command("analyse ./lists.csv --out five")
        .output()
        .unwrap();
    assert!(
        decode_utf8(&rerun_output.stderr).contains("6 of 6 species are taken from an earlier run")
    );

    directory.write("lists.csv", &shuffle_rows(&directory.read("lists.csv")));
    let second_run = directory.run_json(&format!("{ANALYSE_COMMAND} --out shuffled"));
    let [previous_checksum, current_checksum] =
        [&first_run, &second_run].map(|run| run["inputs"][0]["sha256"].as_str().unwrap());
    assert_ne!(previous_checksum, current_checksum);
    directory.write(
        "shuffled/run.json",
        &directory
            .read("shuffled/run.json")
            .replace(current_checksum, previous_checksum),
    );
    assert_same_files(
        &directory.read_visible_files("one"),
        &directory.read_visible_files("shuffled"),
    );
}

#[test]
fn merged_shards_equal_single_run() {
    let directory = TestDirectory::with_simulated_lists();
    directory.run_expecting_success(&format!("{ANALYSE_COMMAND} --out whole"));
    let start_analysis = |shard| {
        directory
            .build_command(&format!("{ANALYSE_COMMAND} --shard {shard}/4 --out parts"))
            .stderr(Stdio::null())
            .spawn()
    };
    for shard in [1, 2, 3].map(start_analysis) {
        assert!(shard.unwrap().wait().unwrap().success());
    }
    assert!(directory.read_visible_files("parts").is_empty());
    directory.assert_rejected("merge parts", &["1 of the 6 species"]);
    directory.run_expecting_success(&format!(
        "{ANALYSE_COMMAND} --shard 4/4 --psi ~1 --out parts"
    ));
    directory.assert_rejected(
        "merge parts",
        &["5 of the 6 species", "same input and options"],
    );
    // The input is identified by its contents, not by its path.
    let path = directory.path("lists.csv");
    directory.run_expecting_success(&format!(
        "analyse '{}' --draws 5 --shard 4/4 --out parts",
        path.display()
    ));
    fs::remove_file(directory.path("lists.csv")).unwrap();
    directory.run_expecting_success("merge parts");
    assert_same_files(
        &directory.read_files("whole"),
        &directory.read_files("parts"),
    );
}

#[test]
fn a_run_killed_at_any_moment_resumes_to_the_same_bytes() {
    let directory = TestDirectory::with_simulated_lists();
    directory.run_expecting_success(&format!("{ANALYSE_COMMAND} --out whole"));
    let uninterrupted_files = directory.read_visible_files("whole");
    let mut delay = Duration::from_millis(10);
    loop {
        let mut command = directory.build_command(&format!("{ANALYSE_COMMAND} --out broken"));
        let mut run = command
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        std::thread::sleep(delay);
        run.kill().unwrap();
        if run.wait().unwrap().success() {
            break;
        }
        let partial_results = directory.read_visible_files("broken");
        assert!(
            partial_results
                .iter()
                .all(|(name, bytes)| uninterrupted_files[name] == *bytes)
        );
        assert!(
            !partial_results.contains_key("run.json")
                || partial_results.len() == uninterrupted_files.len()
        );
        delay = delay.mul_f64(1.3);
        assert!(delay.as_secs() < 60, "the run never finishes");
    }
    assert_same_files(
        &directory.read_files("whole"),
        &directory.read_files("broken"),
    );
}

#[test]
fn cancelled_run_keeps_checkpoints_and_holds_lock_while_running() {
    let directory = TestDirectory::with_simulated_lists();
    let (analysis, output_directory) = (
        prepare_analysis(&directory, &Default::default()),
        directory.path("out"),
    );
    let cancel = hectad::Cancel::default();
    let on_progress = |completed_count, _| {
        if completed_count == 2 {
            let second_process = directory
                .build_command("analyse lists.csv --out out")
                .output()
                .unwrap();
            assert!(
                !second_process.status.success()
                    && decode_utf8(&second_process.stderr).contains("another run")
            );
            cancel.request();
        }
    };
    let monitor = Monitor {
        progress: Some(&on_progress),
        cancel: Some(&cancel),
    };
    let cancelled_run =
        hectad::with_threads(Some(1), || analysis.run_into(&output_directory, monitor));
    std::assert_matches!(cancelled_run, Err(Error::Cancelled));
    assert!(directory.read_visible_files("out").is_empty());

    let (damaged_path, bytes) = (directory.read_files("out").into_iter())
        .find(|(name, _)| name.contains("species-"))
        .unwrap();
    fs::write(
        output_directory.join(damaged_path),
        &bytes[..bytes.len() / 2],
    )
    .unwrap();
    let min_completed = AtomicUsize::new(usize::MAX);
    let on_progress =
        |completed_count, _| _ = min_completed.fetch_min(completed_count, Ordering::Relaxed);
    let resumed_run = analysis.run_into(
        &output_directory,
        Monitor {
            progress: Some(&on_progress),
            cancel: None,
        },
    );
    assert_eq!(min_completed.into_inner(), 1);
    assert!(resumed_run.unwrap() == analysis.run(Monitor::default()).unwrap());
}

#[test]
fn changed_input_or_settings_are_never_mixed_with_old_results() {
    let directory = TestDirectory::with_simulated_lists();
    directory.run_expecting_success(&format!("{ANALYSE_COMMAND} --out reused"));
    directory
        .run_expecting_success("analyse lists.csv --season 2013 --model conditional --out reused");
    directory
        .run_expecting_success("analyse lists.csv --season 2013 --model conditional --out fresh");
    assert_same_files(
        &directory.read_files("reused"),
        &directory.read_files("fresh"),
    );

    directory.write(
        "lists.csv",
        &directory.read("lists.csv").replace("2013-06", "2013-05"),
    );
    directory
        .run_expecting_success("analyse lists.csv --season 2013 --model conditional --out reused");
    assert_ne!(
        directory.read("reused/species.csv"),
        directory.read("fresh/species.csv")
    );

    let other_analysis = prepare_analysis(
        &directory,
        &AnalysisSettings {
            min_sites: Some(1000),
            ..Default::default()
        },
    );
    let foreign_results = (0..6)
        .map(|index| other_analysis.analyse_species(index))
        .collect();
    assert!(
        prepare_analysis(&directory, &Default::default())
            .assemble(foreign_results)
            .is_err()
    );
}

#[test]
fn user_files_in_output_directory_are_preserved() {
    let directory = TestDirectory::with_simulated_lists();
    let run = "analyse lists.csv --season 2013 --out out";
    directory.write("out/sites.csv", "my own sites");
    directory.assert_rejected(run, &["sites.csv", "overwritten"]);
    fs::rename(
        directory.path("out/sites.csv"),
        directory.path("out/notes.txt"),
    )
    .unwrap();
    directory.write("out/figures/mine.svg", "my own figure");
    directory.write("out/draws.csv", "my own draws");
    directory.run_expecting_success(run);
    directory.run_expecting_success("study anchored --replicates 2 --models anchored --out out");
    directory.run_expecting_success(run);
    let user_contents = ["notes.txt", "figures/mine.svg", "draws.csv"]
        .map(|name| directory.read(&format!("out/{name}")));
    assert_eq!(
        user_contents,
        ["my own sites", "my own figure", "my own draws"]
    );
    assert!(directory.path("out/cells.csv").exists());

    directory.write(
        "out/species.csv",
        &(directory.read("out/species.csv") + "my remarks"),
    );
    directory.assert_rejected(run, &["species.csv", "changed since"]);
}

#[cfg(unix)]
#[test]
fn full_disk_preserves_previous_results() {
    let directory = TestDirectory::with_simulated_lists();
    directory.run_expecting_success("analyse lists.csv --out out");
    let previous_results = directory.read_visible_files("out");
    let run_with_file_size_limit =
        |command| directory.run_shell(&format!("ulimit -f 64; hectad {command}"));
    let output = run_with_file_size_limit("analyse lists.csv --draws --out out");
    assert_eq!(output.status.code(), Some(1));
    assert!(decode_utf8(&output.stderr).contains("cannot write"));
    assert_same_files(&previous_results, &directory.read_visible_files("out"));

    let original_files = directory.read_files("");
    assert_eq!(
        run_with_file_size_limit("simulate --sites 9000 --out lists.csv")
            .status
            .code(),
        Some(1)
    );
    assert_same_files(&original_files, &directory.read_files(""));
}

#[test]
fn outputs_never_replace_inputs_or_implicit_paths() {
    let directory = TestDirectory::with_simulated_lists();
    let run = "analyse lists.csv --season 2013 --out out";
    directory.run_expecting_success(run);
    directory.assert_rejected(
        &format!("{run} --sites out/../out/scores.csv"),
        &["scores.csv", "an input"],
    );
    directory.assert_rejected("visits lists.csv --out ./lists.csv", &["lists.csv"]);

    directory.write("mine-truth.csv", "what I know");
    directory.assert_rejected("simulate --out mine.csv", &["mine-truth.csv", "--truth"]);
    directory.run_expecting_success("simulate --out lists.csv");
}

#[test]
fn figure_path_conflict_preserves_previous_results() {
    let directory = TestDirectory::with_simulated_lists();
    directory.run_expecting_success("analyse lists.csv --season 2013 --out out");
    fs::remove_dir_all(directory.path("out/figures")).unwrap();
    directory.write("out/figures", "a file of mine");
    let previous_results = directory.read_visible_files("out");
    let output = directory
        .build_command("analyse lists.csv --season 2012 --out out")
        .output();
    assert!(decode_utf8(&output.unwrap().stderr).contains("figures would be overwritten"));
    assert_same_files(&previous_results, &directory.read_visible_files("out"));
}

#[test]
fn remote_results_are_checkpointed_on_arrival() {
    let directory = TestDirectory::with_simulated_lists();
    let (analysis, output_directory) = (
        prepare_analysis(&directory, &Default::default()),
        directory.path("out"),
    );
    let first_run = analysis.begin_run(&output_directory).unwrap();
    first_run
        .store_result(&analysis.analyse_species(4))
        .unwrap();
    assert!(first_run.finish().is_err());

    let second_run = analysis.begin_run(&output_directory).unwrap();
    let pending_species = second_run.list_pending_species();
    assert!(pending_species.len() == 5 && !pending_species.contains(&4));
    for index in pending_species {
        second_run
            .store_result(&analysis.analyse_species(index))
            .unwrap();
    }
    assert!(second_run.finish().unwrap() == analysis.run(Monitor::default()).unwrap());
}

#[test]
fn cancelled_fit_is_not_checkpointed() {
    let (directory, settings) = (
        TestDirectory::with_simulated_lists(),
        hectad::AnalysisSettings::default(),
    );
    let (analysis, output_directory) = (
        prepare_analysis(&directory, &settings),
        directory.path("out"),
    );
    settings.model.cancel.request();
    let outcome = analysis.run_into(&output_directory, Monitor::default());
    std::assert_matches!(outcome, Err(hectad::Error::Cancelled));
    assert_eq!(
        analysis
            .begin_run(&output_directory)
            .unwrap()
            .list_pending_species()
            .len(),
        6
    );
}
