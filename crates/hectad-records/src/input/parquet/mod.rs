//! Parquet files, in blocks of rows. One thread decodes them, and any thread formats their text.

mod text;
mod zones;

use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::errors::{ParquetError, Result as Decoded};
use parquet::file::reader::{FileReader, SerializedFileReader};

use self::text::{LeafFormatter, PhysicalValues};
use super::blocks::{BlockStream, defer_block};
use super::location::make_corruption_error;
use super::{CellBlock, FileLocation};
use crate::role::find_column;
use crate::{Error, Result};

pub(super) const MAGIC_BYTES: &[u8] = b"PAR1";
const BLOCK_CELLS: usize = 1 << 15;

/// Runs `read`, and converts errors and panics. The parquet crate panics on some corrupt files.
fn catch_decode_failure<T>(name: &str, read: impl FnOnce() -> Decoded<T>) -> Result<T> {
    match catch_unwind(AssertUnwindSafe(read)) {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(error)) if error.to_string().contains("Disabled feature") => Err(Error::in_file(
            name,
            "uses an unusual compression; save it with Snappy, Zstandard, gzip or LZ4",
        )),
        Ok(Err(error)) => Err(make_corruption_error(name, error)),
        Err(_) => Err(make_corruption_error(name, "its structure is inconsistent")),
    }
}

/// Some rows of a leaf. A flat column has one leaf, and a nested one may have several.
struct LeafChunk {
    values: PhysicalValues,
    /// Definition level of each slot; empty for a required column.
    definition_levels: Vec<i16>,
    /// Repetition level of each slot; empty for a column that is not repeated.
    repetition_levels: Vec<i16>,
}

impl LeafChunk {
    fn read(reader: &mut ColumnReader, rows: usize) -> Decoded<Self> {
        fn read_typed<T: DataType>(
            reader: &mut ColumnReaderImpl<T>,
            rows: usize,
            wrap_values: fn(Vec<T::T>) -> PhysicalValues,
        ) -> Decoded<LeafChunk> {
            let (mut values, mut definition_levels, mut repetition_levels) = Default::default();
            let levels = (Some(&mut definition_levels), Some(&mut repetition_levels));
            match reader.read_records(rows, levels.0, levels.1, &mut values)? {
                (read, ..) if read < rows => Err(ParquetError::EOF("a column lacks rows".into())),
                _ => Ok(LeafChunk {
                    values: wrap_values(values),
                    definition_levels,
                    repetition_levels,
                }),
            }
        }
        use ColumnReader::*;
        match reader {
            BoolColumnReader(reader) => read_typed(reader, rows, PhysicalValues::Booleans),
            Int32ColumnReader(reader) => read_typed(reader, rows, PhysicalValues::Integers),
            Int64ColumnReader(reader) => read_typed(reader, rows, PhysicalValues::LongIntegers),
            Int96ColumnReader(reader) => read_typed(reader, rows, PhysicalValues::Int96Timestamps),
            FloatColumnReader(reader) => read_typed(reader, rows, PhysicalValues::Floats),
            DoubleColumnReader(reader) => read_typed(reader, rows, PhysicalValues::Doubles),
            ByteArrayColumnReader(reader) => read_typed(reader, rows, PhysicalValues::Bytes),
            FixedLenByteArrayColumnReader(reader) => {
                read_typed(reader, rows, PhysicalValues::FixedBytes)
            }
        }
    }
}

/// The values of a list or a group are joined by bars.
fn format_cells(
    columns: &[Vec<LeafFormatter>],
    chunks: &[LeafChunk],
    numbers: std::ops::Range<u64>,
) -> CellBlock {
    let mut cells = CellBlock::default();
    // Each part's next slot and next value.
    let mut cursors = vec![(0, 0); chunks.len()];
    for number in numbers {
        let mut chunks = chunks.iter().zip(&mut cursors);
        for leaves in columns {
            cells.push_with(|text| {
                let start = text.len();
                for (leaf, (chunk, (level_index, value))) in leaves.iter().zip(&mut chunks) {
                    loop {
                        if chunk.definition_levels.get(*level_index).is_none_or(
                            |&definition_level| definition_level == leaf.max_definition_level,
                        ) {
                            text.extend((text.len() > start).then_some('|'));
                            leaf.write_value(&chunk.values, *value, text);
                            *value += 1;
                        }
                        *level_index += 1;
                        if chunk
                            .repetition_levels
                            .get(*level_index)
                            .is_none_or(|&level| level == 0)
                        {
                            break;
                        }
                    }
                }
            });
        }
        cells.end_row(number);
    }
    cells
}

/// The names of the columns, and their rows.
pub(super) fn open_parquet(location: &FileLocation) -> Result<(Vec<String>, BlockStream)> {
    let name = location.to_string();
    let file = catch_decode_failure(&name, || {
        SerializedFileReader::new(File::open(&location.path)?)
    })?;
    let metadata = file.metadata().file_metadata();
    let (schema, zones) = (
        metadata.schema_descr_ptr(),
        zones::read_time_zones(metadata),
    );
    let fields = metadata.schema().get_fields();
    let header = Vec::from_iter(fields.iter().map(|field| field.name().trim().to_owned()));
    let mut columns: Vec<Vec<LeafFormatter>> = fields.iter().map(|_| Vec::new()).collect();
    // A camera's times are compared with those of another table, which may be in another zone.
    let needs_offset = find_column(&header, "deploymentID").is_some();
    for (index, leaf) in schema.columns().iter().enumerate() {
        let column = schema.get_column_root_idx(index);
        columns[column].push(LeafFormatter::new(
            leaf,
            zones.get(column).cloned().flatten(),
            needs_offset,
        ));
    }
    let columns = Arc::new(columns);

    let leaf_count = schema.num_columns();
    let mut groups = (0..file.num_row_groups()).filter(move |_| leaf_count > 0);
    let (mut readers, mut remaining_row_count, mut next_number) = (Vec::new(), 0, 1);
    let mut decode = move || {
        while remaining_row_count == 0 {
            let Some(group) = groups.next() else {
                return Ok(None);
            };
            let group = file.get_row_group(group)?;
            remaining_row_count = usize::try_from(group.metadata().num_rows())?;
            let leaf_readers = (0..leaf_count).map(|leaf| group.get_column_reader(leaf));
            readers = leaf_readers.collect::<Decoded<_>>()?;
        }
        let rows = remaining_row_count.min(BLOCK_CELLS.div_ceil(leaf_count));
        let chunks = readers
            .iter_mut()
            .map(|reader| LeafChunk::read(reader, rows));
        let chunks = chunks.collect::<Decoded<Vec<LeafChunk>>>()?;
        remaining_row_count -= rows;
        next_number += rows as u64;
        Ok(Some((chunks, next_number - rows as u64..next_number)))
    };
    let blocks = std::iter::from_fn(move || {
        let decoded_block = catch_decode_failure(&name, &mut decode).transpose()?;
        let (name, columns) = (name.clone(), columns.clone());
        Some(decoded_block.map(|(chunks, numbers)| {
            defer_block(move || {
                catch_decode_failure(&name, || Ok(format_cells(&columns, &chunks, numbers)))
            })
        }))
    });
    Ok((header, Box::new(blocks)))
}
