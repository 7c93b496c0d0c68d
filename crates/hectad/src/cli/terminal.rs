//! Standard output and standard error. Unlike `println!`, these survive a closed pipe.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;

pub use super::progress::{with_progress, with_spinner};
use crate::{Error, Result, Table};

/// Writes a result to standard output.
pub fn print_output(text: impl Display) -> Result<()> {
    let mut stdout = io::BufWriter::new(io::stdout().lock());
    write!(stdout, "{text}")
        .and_then(|()| stdout.flush())
        .map_err(Error::from_write_failure(Path::new("standard output")))
}

/// Writes a line to standard error.
pub fn print_note(text: impl Display) {
    writeln!(io::stderr(), "{text}").ok();
}

/// Prints the JSON, if it was asked for, and otherwise the summary.
pub fn print_summary(summary: impl Display, json: Option<serde_json::Value>) -> Result<()> {
    match json {
        Some(json) => print_output(format_args!("{json:#}\n")),
        None => print_output(summary),
    }
}

/// Writes a table to a file, or else as CSV to standard output.
pub fn write_table(path: Option<&Path>, table: &Table) -> Result<()> {
    let mut writer = hectad_tables::TableWriter::create(path)?;
    with_spinner("Writing", || writer.write(table))?;
    Ok(writer.finish()?)
}
