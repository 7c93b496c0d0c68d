//! What a run leaves after a signal or a closed pipe.

use std::fs;
use std::process::Stdio;
use std::time::Duration;

use crate::support::{TestDirectory, decode_utf8};

#[test]
fn closed_pipe_exits_zero_with_complete_files() {
    let directory = TestDirectory::with_simulated_lists();
    for arguments in [
        "visits lists.csv",
        "analyse lists.csv --season 2013 --out out",
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = directory
            .build_command(arguments)
            .stdout(writer)
            .output()
            .unwrap();
        assert_eq!(output.status.code(), Some(0));
        assert!(!decode_utf8(&output.stderr).contains("error"));
    }
    assert!(directory.path("out/run.json").exists());
}

#[cfg(unix)]
#[test]
fn termination_signal_leaves_complete_results_and_no_temporary_files() {
    let directory = TestDirectory::with_simulated_lists();
    directory.run_expecting_success("analyse lists.csv --draws 2000 --out new");
    directory.run_expecting_success("analyse lists.csv --out out");
    let (previous_files, current_files) = (
        directory.read_visible_files("out"),
        directory.read_visible_files("new"),
    );
    let mut delay = Duration::from_millis(10);
    for signal in ["INT", "TERM", "HUP"].iter().cycle() {
        let mut command = directory.build_command("analyse lists.csv --draws 2000 --out out");
        let mut run = command
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        std::thread::sleep(delay);
        directory.run_shell(&format!("kill -{signal} {}", run.id()));
        let status = run.wait().unwrap();
        let current_results = directory.read_visible_files("out");
        assert!(
            current_results == previous_files || current_results == current_files,
            "after {delay:?}"
        );
        let is_temporary_file =
            |name: &String| name.contains("/draft/") || name.contains(".hectad-");
        assert_eq!(
            directory
                .read_files("out")
                .into_keys()
                .find(is_temporary_file),
            None
        );
        if status.success() {
            break;
        }
        assert_eq!(
            status.code(),
            None,
            "the shell must see that a signal ended it"
        );
        delay = delay.mul_f64(1.4);
    }
}

#[cfg(unix)]
#[test]
fn long_run_logs_progress_ignores_sighup_and_cleans_up() {
    let directory = TestDirectory::new();
    let output = directory.run_shell(
        "(trap '' HUP; exec hectad study published --replicates 3000 --threads 1 --out a/b 2>log) &
         until [ -s log ]; do sleep 0.1; done
         kill -HUP $!; sleep 0.3; test -d a/b; kill -TERM $!; wait $! || echo $?",
    );
    assert_eq!(decode_utf8(&output.stdout), "143\n");
    assert!(
        directory.read("log").contains(" counties done in "),
        "{}",
        directory.read("log")
    );
    assert!(!directory.path("a").exists());
}

#[cfg(unix)]
#[test]
fn signal_leaves_no_partial_file() {
    let directory = TestDirectory::new();
    fs::create_dir(directory.path("out")).unwrap();
    let list_entries = || fs::read_dir(directory.path("out")).unwrap().count();
    for name in ["a.csv", "a.xlsx", "a.parquet", "a.gpkg"] {
        let mut run = (directory
            .build_command(&format!("simulate --sites 200000 --out out/{name}"))
            .spawn())
        .unwrap();
        while list_entries() == 0 && run.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_millis(1));
        }
        directory.run_shell(&format!("kill -TERM {}", run.id()));
        run.wait().unwrap();
        // On a busy machine the signal may come after the files are complete.
        assert!(
            directory
                .read_files("out")
                .keys()
                .all(|file| file.starts_with('a')),
            "{name}"
        );
        directory.run_shell("rm -f out/a*");
    }
}
