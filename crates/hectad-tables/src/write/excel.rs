//! Excel workbooks with one sheet. Text is written as text, so it never becomes a formula.

use std::io::{self, Write};

use hectad_data::Table;
use rust_xlsxwriter::{DocProperties, ExcelDateTime, Format, Workbook, XlsxError};

use super::sink::BatchSink;
use crate::atomic::{AtomicFile, make_unsupported_error};
use crate::schema::TypedCell;
use crate::{Field, Geometry, Schema};

const MAX_ROWS: usize = (1 << 20) - 1;
const MAX_COLUMNS: usize = 1 << 14;
/// Excel keeps 15 digits of a number.
const MAX_INTEGER: u64 = 999_999_999_999_999;

pub struct ExcelWriter {
    output: AtomicFile,
    workbook: Workbook,
    fields: Vec<Field>,
    row_count: usize,
}

impl ExcelWriter {
    pub fn new(output: AtomicFile, schema: Schema) -> io::Result<Self> {
        if schema.fields.len() > MAX_COLUMNS {
            return Err(make_limit_error(MAX_COLUMNS, "columns"));
        }
        Ok(Self {
            output,
            workbook: create_workbook(&schema.fields).map_err(convert_error)?,
            fields: schema.fields,
            row_count: 0,
        })
    }

    fn append_rows(&mut self, table: &Table) -> Result<(), XlsxError> {
        let sheet = self.workbook.worksheet_from_index(0)?;
        for row in 0..table.rows() {
            self.row_count += 1;
            let row_index = self.row_count as u32;
            for (column, (_, cell)) in (0..).zip(TypedCell::iterate_row(table, &self.fields, row)) {
                match cell {
                    TypedCell::Missing => continue,
                    TypedCell::Integer(id) if id.unsigned_abs() > MAX_INTEGER => {
                        sheet.write_string(row_index, column, id.to_string())
                    }
                    TypedCell::Integer(value) => {
                        sheet.write_number(row_index, column, value as f64)
                    }
                    TypedCell::Real(value) => sheet.write_number(row_index, column, value),
                    TypedCell::Boolean(value) => sheet.write_boolean(row_index, column, value),
                    TypedCell::Text(text) => sheet.write_string(row_index, column, text),
                }?;
            }
        }
        Ok(())
    }
}

impl BatchSink for ExcelWriter {
    fn write(&mut self, table: &Table, _: &[Option<Geometry>]) -> io::Result<()> {
        if self.row_count + table.rows() > MAX_ROWS {
            return Err(make_limit_error(MAX_ROWS, "rows"));
        }
        self.append_rows(table).map_err(convert_error)
    }

    fn finish(mut self: Box<Self>) -> io::Result<AtomicFile> {
        // The zip crate prints to standard error if its writer fails, so the workbook is buffered.
        let bytes = self.workbook.save_to_buffer().map_err(convert_error)?;
        self.output.write_all(&bytes)?;
        Ok(self.output)
    }
}

fn create_workbook(fields: &[Field]) -> Result<Workbook, XlsxError> {
    let mut workbook = Workbook::new();
    // The default level takes twice as long for a file that is 10% smaller.
    workbook.set_zip_compression_level(2);
    // A fixed date gives the same bytes for the same table.
    let creation_time = ExcelDateTime::from_ymd(2000, 1, 1)?;
    workbook.set_properties(&DocProperties::new().set_creation_datetime(&creation_time));
    let sheet = workbook.add_worksheet_with_constant_memory()?;
    sheet.set_freeze_panes(1, 0)?;
    let bold_format = Format::new().set_bold();
    for (column, field) in (0..).zip(fields) {
        sheet.set_column_width(column, field.name.len().clamp(12, 40) as f64 + 2.0)?;
        sheet.write_string_with_format(0, column, &field.name, &bold_format)?;
    }
    Ok(workbook)
}

fn make_limit_error(limit: usize, unit_name: &str) -> io::Error {
    make_unsupported_error(format!(
        "an Excel sheet holds at most {limit} {unit_name}. Write .csv or .parquet instead"
    ))
}

fn convert_error(error: XlsxError) -> io::Error {
    match error {
        XlsxError::IoError(error) => error,
        XlsxError::MaxStringLengthExceeded => make_limit_error(32_767, "characters in a cell"),
        error => io::Error::other(error),
    }
}
