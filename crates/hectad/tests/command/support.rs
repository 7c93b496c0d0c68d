//! A scratch directory in which to run the command.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

pub const HECTAD_BINARY: &str = env!("CARGO_BIN_EXE_hectad");

pub type Row = BTreeMap<String, String>;

pub struct TestDirectory(tempfile::TempDir);

impl TestDirectory {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With `lists.csv`: three seasons of simulated records of six species.
    pub fn with_simulated_lists() -> Self {
        let directory = Self::new();
        directory.run_expecting_success(
            "simulate --species 6 --sites 150 --seasons 3 --psi 0.4 --p 0.5 --base-visits 1 \
                 --revisits 1.5 --lambda 2 --out lists.csv",
        );
        directory
    }

    /// With the files of `tests/faults/SUBDIRECTORY` that are named in `file_names`, separated by spaces.
    pub fn with_fault_files(subdirectory: &str, file_names: &str) -> Self {
        let directory = Self::new();
        let source = Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("../../tests/faults")
            .join(subdirectory);
        for name in file_names.split(' ') {
            fs::copy(source.join(name), directory.path(name)).unwrap();
        }
        directory
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn read_rows(&self, name: &str) -> Vec<Row> {
        parse_rows(&self.read(name))
    }

    /// The command with these arguments, which are split at spaces outside single quotes.
    pub fn build_command(&self, arguments: &str) -> Command {
        let fragments =
            arguments
                .split('\'')
                .enumerate()
                .flat_map(|(index, part)| match index % 2 {
                    0 => part.split_whitespace().collect(),
                    _ => vec![part],
                });
        let mut command = Command::new(HECTAD_BINARY);
        command.args(fragments).current_dir(self.0.path());
        command
    }

    /// A shell in which `hectad` is the command under test.
    #[cfg(unix)]
    pub fn run_shell(&self, script: &str) -> std::process::Output {
        let subdirectory = Path::new(HECTAD_BINARY).parent().unwrap().display();
        let path = format!("{subdirectory}:{}", std::env::var("PATH").unwrap());
        let mut shell = Command::new("bash");
        shell
            .args(["-eo", "pipefail", "-c", script])
            .env("PATH", path);
        shell.current_dir(self.0.path()).output().unwrap()
    }

    /// Standard output, of a command that must succeed.
    #[track_caller]
    pub fn run_expecting_success(&self, arguments: &str) -> String {
        let output = self.build_command(arguments).output().unwrap();
        assert!(
            output.status.success(),
            "{arguments}: {}",
            decode_utf8(&output.stderr)
        );
        decode_utf8(&output.stdout)
    }

    #[track_caller]
    pub fn run_json(&self, arguments: &str) -> serde_json::Value {
        serde_json::from_str(&self.run_expecting_success(&format!("{arguments} --json"))).unwrap()
    }

    /// Checks for exit status 2, a message with these words, and no output of any kind.
    #[track_caller]
    pub fn assert_rejected(&self, arguments: &str, fragments: &[&str]) {
        let list_entries = || {
            Vec::from_iter(
                fs::read_dir(self.path(""))
                    .unwrap()
                    .map(|entry| entry.unwrap().path()),
            )
        };
        let snapshot = (list_entries().len(), self.read_files(""));
        let output = self.build_command(arguments).output().unwrap();
        let message = decode_utf8(&output.stderr);
        assert_eq!(output.status.code(), Some(2), "{arguments}: {message}");
        for fragment in fragments {
            assert!(
                message.contains(fragment),
                "`{fragment}` is not in: {message}"
            );
        }
        assert_eq!(decode_utf8(&output.stdout), "");
        assert_eq!(
            snapshot.0,
            list_entries().len(),
            "{arguments} left a file or directory"
        );
        assert_same_files(&snapshot.1, &self.read_files(""));
    }

    /// Every file below a directory, the hidden ones too.
    pub fn read_files(&self, subdirectory: &str) -> FileContents {
        read_files(&self.path(subdirectory))
    }

    /// The files below a directory that a user sees.
    pub fn read_visible_files(&self, subdirectory: &str) -> FileContents {
        let mut files = self.read_files(subdirectory);
        files.retain(|name, _| !name.starts_with('.'));
        files
    }
}

pub type FileContents = BTreeMap<String, Vec<u8>>;

pub fn read_files(subdirectory: &Path) -> FileContents {
    let mut contents = FileContents::new();
    for entry in fs::read_dir(subdirectory).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        if entry.path().is_dir() {
            contents.extend(
                (read_files(&entry.path()).into_iter())
                    .map(|(relative_name, bytes)| (format!("{name}/{relative_name}"), bytes)),
            );
        } else if let Ok(bytes) = fs::read(entry.path()) {
            contents.insert(name, bytes);
        }
    }
    contents
}

#[track_caller]
pub fn assert_same_files(first_files: &FileContents, other_files: &FileContents) {
    let differing_names: Vec<_> = (first_files.keys().chain(other_files.keys()))
        .filter(|name| first_files.get(*name) != other_files.get(*name))
        .collect();
    assert!(
        differing_names.is_empty(),
        "these files differ: {differing_names:?}"
    );
}

pub fn decode_utf8(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

pub fn parse_rows(csv: &str) -> Vec<Row> {
    let mut reader = csv::Reader::from_reader(csv.as_bytes());
    reader.deserialize().map(Result::unwrap).collect()
}

#[track_caller]
pub fn parse_number(row: &Row, column: &str) -> f64 {
    (row[column].parse()).unwrap_or_else(|_| panic!("no number for {column} in {row:?}"))
}

#[track_caller]
pub fn assert_near(value: &serde_json::Value, expected: f64, tolerance: f64) {
    let is_near = value
        .as_f64()
        .is_some_and(|value| (value - expected).abs() <= tolerance);
    assert!(is_near, "{value} is not within {tolerance} of {expected}");
}

/// The same table with its rows in another order.
pub fn shuffle_rows(csv: &str) -> String {
    let mut lines: Vec<(usize, &str)> = csv.lines().enumerate().collect();
    lines[1..].sort_by_key(|(line_index, _)| line_index * 7919 % 1009);
    lines.iter().flat_map(|(_, line)| [line, "\n"]).collect()
}

/// A visit table from each site's outcomes, such as `1,NA,0`.
pub fn build_visit_table(sites: &[&str]) -> String {
    let mut table = String::from("site,visit,detected\n");
    for (site, history) in sites.iter().enumerate() {
        for (visit, outcome) in history.split(',').enumerate() {
            table += &format!("pond{site},{},{outcome}\n", visit + 1);
        }
    }
    table
}

pub(crate) fn create_directory_with(files: &[(&str, &str)]) -> TestDirectory {
    let directory = TestDirectory::new();
    files
        .iter()
        .for_each(|(name, text)| directory.write(name, text));
    directory
}
