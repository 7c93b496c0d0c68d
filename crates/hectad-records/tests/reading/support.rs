use std::io::Write;
use std::path::PathBuf;

use hectad_data::Table;
use hectad_records::{Dataset, ReadOptions, Result, read};

/// A temporary directory for a test's files.
pub struct TestDirectory(tempfile::TempDir);

impl TestDirectory {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn join_path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write_file(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        std::fs::write(self.join_path(name), bytes).unwrap();
        self.join_path(name)
    }
}

pub fn parse_options(options_json: &str) -> ReadOptions {
    serde_json::from_str(&format!("{{{options_json}}}")).unwrap()
}

pub fn read_files<B: AsRef<[u8]>>(contents: &[B], options_json: &str) -> Result<Dataset> {
    let directory = TestDirectory::new();
    let write = |(index, bytes)| directory.write_file(&format!("file{index}.csv"), bytes);
    read(
        &contents.iter().enumerate().map(write).collect::<Vec<_>>(),
        &parse_options(options_json),
    )
}

#[track_caller]
pub fn read_dataset(bytes: impl AsRef<[u8]>, options_json: &str) -> Dataset {
    let dataset = read_files(&[bytes], options_json).unwrap();
    let audit = dataset.account();
    let dropped_rows: u64 = audit
        .dropped
        .iter()
        .map(|dropped_rows| dropped_rows.rows)
        .sum();
    assert_eq!(audit.rows_read, audit.rows_used + dropped_rows);
    dataset
}

pub fn read_with_site_table(data: &str, sites: &str, options_json: &str) -> Result<Dataset> {
    let directory = TestDirectory::new();
    let mut options = parse_options(options_json);
    options.sites = Some(directory.write_file("sites.csv", sites));
    read(&[directory.write_file("data.csv", data)], &options)
}

#[track_caller]
pub fn assert_rejected<T>(result: Result<T>, words: &[&str]) {
    let message = result.err().expect("an error").to_string();
    for word in words {
        assert!(message.contains(word), "`{word}` is not in: {message}");
    }
}

/// Some columns of a table as text: a space between cells and a semicolon between rows.
#[track_caller]
pub fn format_columns(table: &Table, columns: &str) -> String {
    let get_cell = |row, name| {
        table
            .get(name)
            .expect(name)
            .text(row)
            .unwrap_or("NA".into())
    };
    let format_row = |row| {
        columns
            .split(' ')
            .map(|name| get_cell(row, name))
            .collect::<Vec<_>>()
            .join(" ")
    };
    (0..table.rows())
        .map(format_row)
        .collect::<Vec<_>>()
        .join("; ")
}

pub fn format_visits(dataset: &Dataset) -> String {
    format_columns(&dataset.visit_table(), "site date n_species")
}

#[track_caller]
pub fn format_trials(dataset: &Dataset, species: &str, columns: &str) -> String {
    format_columns(
        &dataset
            .trial_table(Some(species), |_| Default::default())
            .unwrap(),
        columns,
    )
}

/// Every species' complete trial table, for comparing two data sets.
pub fn format_all_tables(dataset: &Dataset) -> Vec<String> {
    let format_all_columns = |table: Table| {
        format_columns(
            &table,
            &table
                .columns()
                .map(|(name, _)| name)
                .collect::<Vec<_>>()
                .join(" "),
        )
    };
    let trials = dataset.species().iter().map(|species_entry| {
        species_entry.name.clone()
            + &format_all_columns(
                dataset
                    .trial_table(Some(&species_entry.name), |_| Default::default())
                    .unwrap(),
            )
    });
    trials
        .chain([format_all_columns(dataset.visit_table())])
        .collect()
}

pub fn list_species_names(dataset: &Dataset) -> Vec<&str> {
    dataset
        .species()
        .iter()
        .map(|species| species.name.as_str())
        .collect()
}

/// The count of rows dropped for reasons that contain `reason`.
pub fn count_dropped(dataset: &Dataset, reason: &str) -> u64 {
    let dropped_rows = dataset.account().dropped.iter();
    dropped_rows
        .filter(|entry| entry.reason.contains(reason))
        .map(|entry| entry.rows)
        .sum()
}

pub fn compress_gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn build_zip(members: &[(&str, &str)]) -> Vec<u8> {
    let mut encoder = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, text) in members {
        encoder
            .start_file(*name, zip::write::SimpleFileOptions::default())
            .unwrap();
        encoder.write_all(text.as_bytes()).unwrap();
    }
    encoder.finish().unwrap().into_inner()
}

/// The path of a file of real data.
pub fn get_shared_path(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("HECTAD_SHARED").expect("HECTAD_SHARED is not set")).join(name)
}

/// The path of a file in the repository's `tests/faults`.
pub fn get_fault_path(name: &str) -> PathBuf {
    PathBuf::from(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/faults")).join(name)
}

/// The text of a CSV file in `tests/faults`.
pub fn read_fault_file(name: &str) -> String {
    std::fs::read_to_string(get_fault_path(&format!("{name}.csv"))).unwrap()
}

/// Reads the space-separated `names` in `directory` of `tests/faults`, and checks the row audit.
pub fn read_faults(directory: &str, names: &str, options_json: &str) -> Result<Dataset> {
    let paths = names
        .split(' ')
        .map(|name| get_fault_path(directory).join(name));
    let dataset = read(&Vec::from_iter(paths), &parse_options(options_json))?;
    let audit = dataset.account();
    assert_eq!(
        audit.rows_read,
        audit.rows_used + count_dropped(&dataset, "")
    );
    Ok(dataset)
}

#[track_caller]
pub fn assert_noted(dataset: &Dataset, expected: &str) {
    let notes = &dataset.summary().notes;
    assert!(
        notes.iter().any(|note| note.contains(expected)),
        "`{expected}` is not in {notes:?}"
    );
}

/// A seeded linear congruential generator.
pub struct TestRng(pub u64);

impl TestRng {
    pub fn draw_below(&mut self, upper_bound: usize) -> usize {
        self.0 = (self.0.wrapping_mul(6364136223846793005)).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % upper_bound
    }

    pub fn draw_between(&mut self, min: f64, max: f64) -> f64 {
        min + (max - min) * self.draw_below(1 << 30) as f64 / f64::from(1 << 30)
    }

    /// The text with the rows below its header in another order.
    pub fn shuffle_rows(&mut self, text: &str) -> String {
        let mut lines: Vec<&str> = text.lines().collect();
        for last_index in (2..lines.len()).rev() {
            lines.swap(last_index, 1 + self.draw_below(last_index));
        }
        lines.join("\n")
    }
}
