//! Comma- and tab-separated text, formatted on all threads.

use std::io::{self, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use hectad_data::{Column, Table};
use hectad_records::{looks_like_formula, push_number};

use super::sink::{BatchSink, format_in_chunks};
use crate::atomic::AtomicFile;
use crate::{Format, Geometry, Schema};

enum OutputStream {
    Plain(AtomicFile),
    Gzip(Box<GzEncoder<AtomicFile>>),
}

pub struct DelimitedWriter {
    output: OutputStream,
    pub separator: &'static str,
}

impl DelimitedWriter {
    pub fn new(output: AtomicFile, format: Format, schema: &Schema) -> io::Result<Self> {
        let mut text = Self {
            output: match format {
                Format::CsvGz | Format::TsvGz => {
                    OutputStream::Gzip(Box::new(GzEncoder::new(output, Compression::new(2))))
                }
                _ => OutputStream::Plain(output),
            },
            separator: match format {
                Format::Tsv | Format::TsvGz => "\t",
                _ => ",",
            },
        };
        let mut header = String::new();
        for field in &schema.fields {
            push_text(&mut header, &field.name);
            header.push_str(text.separator);
        }
        if header.pop().is_some() {
            text.write_all((header + "\n").as_bytes())?;
        }
        Ok(text)
    }

    pub fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        match &mut self.output {
            OutputStream::Plain(output) => output.write_all(bytes),
            OutputStream::Gzip(output) => output.write_all(bytes),
        }
    }

    pub fn into_file(self) -> io::Result<AtomicFile> {
        match self.output {
            OutputStream::Plain(output) => Ok(output),
            OutputStream::Gzip(output) => output.finish(),
        }
    }

    /// Adds the cells that end a line.
    pub fn push_row(output: &mut String, columns: &[&Column], row: usize, separator: &str) {
        for column in columns {
            match column {
                Column::Numbers(values) => push_number(output, values[row]),
                Column::Factor(text) => push_text(output, text.get(row).unwrap_or_default()),
            }
            output.push(char::from(separator.as_bytes()[0]));
        }
        output.pop();
        // Readers skip an empty line, which would lose the row.
        if output.is_empty() || output.ends_with('\n') {
            output.push_str("\"\"");
        }
        output.push('\n');
    }
}

pub fn push_text(output: &mut String, text: &str) {
    // A spreadsheet may split at any of these, whichever separator was meant.
    let needs_quotes =
        (text.bytes()).any(|b| matches!(b, b',' | b';' | b'\t' | b'"' | b'\r' | b'\n'));
    output.extend(needs_quotes.then_some('"'));
    output.extend(looks_like_formula(text).then_some('\''));
    match needs_quotes {
        true => output.push_str(&text.replace('"', "\"\"")),
        false => output.push_str(text),
    }
    output.extend(needs_quotes.then_some('"'));
}

impl BatchSink for DelimitedWriter {
    fn write(&mut self, table: &Table, _: &[Option<Geometry>]) -> io::Result<()> {
        let columns = Vec::from_iter(table.columns().map(|(_, column)| column));
        let separator = self.separator;
        let push_row = |text: &mut String, row| {
            if !columns.is_empty() {
                Self::push_row(text, &columns, row, separator);
            }
            Ok(())
        };
        format_in_chunks(table, push_row, |text| self.write_all(text.as_bytes()))
    }

    fn finish(self: Box<Self>) -> io::Result<AtomicFile> {
        self.into_file()
    }
}
