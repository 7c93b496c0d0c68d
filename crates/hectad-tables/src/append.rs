//! Rows of text copied to delimited text with more columns. No cell is converted on the way, and
//! each block is read, computed and formatted by one thread.

use std::path::Path;

use hectad_data::Column;
use hectad_records::{RowBlock, push_number};

use crate::atomic::{AtomicFile, make_write_error};
use crate::read::rows;
use crate::write::delimited::{DelimitedWriter, push_text};
use crate::{Batch, ColumnReadMode, Error, Format, Schema, TableSource};

impl TableSource {
    /// Whether [`TableSource::append_as_text`] can write this format.
    pub fn can_append_as_text(&self, format: Format) -> bool {
        self.is_row_file() && !format.is_typed()
    }

    /// Writes every row followed by the columns that `compute` makes from those in `used`. The
    /// schema names them all.
    ///
    /// # Panics
    /// Unless [`TableSource::can_append_as_text`].
    pub fn append_as_text<E: From<Error> + Send>(
        &self,
        path: Option<&Path>,
        schema: &Schema,
        input_columns: &[(&str, ColumnReadMode)],
        compute: impl Fn(&Batch) -> Result<Vec<Column>, E> + Sync,
    ) -> Result<(), E> {
        let make_error = |cause| make_write_error(path, cause);
        let output =
            DelimitedWriter::new(AtomicFile::create(path)?, Format::from_path(path)?, schema);
        let mut output = output.map_err(make_error)?;
        let (requests, input_column_count, separator) = (
            self.build_requests(input_columns),
            self.schema().fields.len(),
            output.separator,
        );
        let mut is_number = vec![false; input_column_count];
        for &(column_index, _, read_mode) in &requests {
            is_number[column_index] = read_mode == ColumnReadMode::Numbers;
        }
        let format_block = |block: RowBlock| {
            let computed_columns = compute(&rows::build_batch(block, &requests)?)?;
            let computed_columns = Vec::from_iter(&computed_columns);
            let mut text = String::new();
            for (index, row) in block.rows().enumerate() {
                let raw_text = row.plain_text(input_column_count, separator);
                match raw_text.filter(|_| !block.has_decimal_comma()) {
                    Some(cells) => text.extend([cells, separator]),
                    None => {
                        for (column_index, &is_number) in is_number.iter().enumerate() {
                            // With decimal commas, `1.200` means 1,200.
                            match is_number && block.has_decimal_comma() {
                                true => push_number(
                                    &mut text,
                                    block.number(row, column_index).map_err(Error::from)?,
                                ),
                                false => push_text(
                                    &mut text,
                                    &rows::normalise_decimal_mark(block, row.get(column_index)),
                                ),
                            }
                            text.push_str(separator);
                        }
                    }
                }
                DelimitedWriter::push_row(&mut text, &computed_columns, index, separator);
            }
            Ok(text)
        };
        self.for_each_block(format_block, |text: String| {
            Ok::<_, E>(output.write_all(text.as_bytes()).map_err(make_error)?)
        })?;
        Ok(output
            .into_file()
            .and_then(AtomicFile::commit)
            .map_err(make_error)?)
    }
}
