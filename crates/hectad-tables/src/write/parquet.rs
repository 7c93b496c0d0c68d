//! Parquet files, compressed with Snappy.

use std::io;
use std::sync::Arc;

use hectad_data::Table;
use jiff::civil::Date;
use parquet::basic::{Compression, LogicalType, Repetition, Type as Physical};
use parquet::data_type::{
    BoolType, ByteArrayType, DataType as ParquetType, DoubleType, Int32Type, Int64Type,
};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::types::Type;

use super::sink::BatchSink;
use crate::atomic::{AtomicFile, make_unsupported_error};
use crate::schema::TypedCell;
use crate::{DataType, Field, Geometry, Schema};

/// Batches are buffered until they fill a row group with this many cells.
const ROW_GROUP_CELLS: usize = 1 << 19;

pub struct ParquetWriter {
    file: SerializedFileWriter<AtomicFile>,
    fields: Vec<Field>,
    buffered_batches: Vec<Table>,
}

impl ParquetWriter {
    pub fn new(output: AtomicFile, schema: Schema) -> io::Result<Self> {
        let build_column_type = |field: &Field| {
            let (physical_type, logical) = match field.kind {
                kind if kind.is_integer() => (Physical::INT64, None),
                DataType::Real => (Physical::DOUBLE, None),
                DataType::Boolean => (Physical::BOOLEAN, None),
                DataType::Date => (Physical::INT32, Some(LogicalType::Date)),
                _ => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
            };
            Type::primitive_type_builder(&field.name, physical_type)
                .with_repetition(Repetition::OPTIONAL)
                .with_logical_type(logical)
                .build()
                .map(Arc::new)
        };
        let columns = schema
            .fields
            .iter()
            .map(build_column_type)
            .collect::<Result<_, _>>()?;
        let root = Type::group_type_builder("schema").with_fields(columns);
        let properties = WriterProperties::builder().set_compression(Compression::SNAPPY);
        Ok(Self {
            file: SerializedFileWriter::new(
                output,
                root.build()?.into(),
                properties.build().into(),
            )?,
            fields: schema.fields,
            buffered_batches: Vec::new(),
        })
    }

    fn write_row_group(&mut self) -> io::Result<()> {
        let tables = std::mem::take(&mut self.buffered_batches);
        if tables.is_empty() {
            return Ok(());
        }
        let mut columns: Vec<_> = tables.iter().map(Table::columns).collect();
        let mut group = self.file.next_row_group()?;
        for field in &self.fields {
            let parts = columns.iter_mut().filter_map(Iterator::next);
            let cells = parts.flat_map(|(_, part)| {
                (0..part.len()).map(|row| TypedCell::new(part, field.kind, row))
            });
            if let Some(mut column) = group.next_column()? {
                write_column(&mut column, field, cells.collect())?;
                column.close()?;
            }
        }
        Ok(group.close().map(drop)?)
    }
}

impl BatchSink for ParquetWriter {
    fn write(&mut self, table: &Table, _: &[Option<Geometry>]) -> io::Result<()> {
        self.buffered_batches
            .extend((table.rows() > 0).then(|| table.clone()));
        let rows: usize = self.buffered_batches.iter().map(Table::rows).sum();
        match rows * self.fields.len() >= ROW_GROUP_CELLS {
            true => self.write_row_group(),
            false => Ok(()),
        }
    }

    fn finish(mut self: Box<Self>) -> io::Result<AtomicFile> {
        self.write_row_group()?;
        Ok(self.file.into_inner()?)
    }
}

fn write_column(
    output: &mut SerializedColumnWriter,
    field: &Field,
    cells: Vec<TypedCell>,
) -> io::Result<()> {
    let write_result = match field.kind {
        kind if kind.is_integer() => {
            write_typed_column::<Int64Type>(output, &cells, |cell| match cell {
                TypedCell::Integer(value) => Some(value),
                _ => None,
            })
        }
        DataType::Real => write_typed_column::<DoubleType>(output, &cells, |cell| match cell {
            TypedCell::Real(value) => Some(value),
            _ => None,
        }),
        DataType::Boolean => write_typed_column::<BoolType>(output, &cells, |cell| match cell {
            TypedCell::Boolean(value) => Some(value),
            _ => None,
        }),
        DataType::Date => write_typed_column::<Int32Type>(output, &cells, |cell| match cell {
            TypedCell::Text(date) => {
                let span_since_epoch = date.parse::<Date>().ok()? - Date::constant(1970, 1, 1);
                Some(span_since_epoch.get_days())
            }
            _ => None,
        }),
        _ => write_typed_column::<ByteArrayType>(output, &cells, |cell| match cell {
            TypedCell::Text(text) => Some(text.into()),
            TypedCell::Real(value) => Some(value.to_string().as_str().into()),
            _ => None,
        }),
    };
    write_result.unwrap_or_else(|| {
        Err(make_unsupported_error(format!(
            "column `{}` mixes types, which Parquet cannot hold. Write .csv or .gpkg instead",
            field.name
        )))
    })
}

/// `None` if a cell is not of the type.
fn write_typed_column<T: ParquetType>(
    output: &mut SerializedColumnWriter,
    cells: &[TypedCell],
    value: impl Fn(TypedCell) -> Option<T::T>,
) -> Option<io::Result<()>> {
    let non_null_cells = cells
        .iter()
        .copied()
        .filter(|&cell| cell != TypedCell::Missing);
    let values: Vec<T::T> = non_null_cells.map(value).collect::<Option<_>>()?;
    let levels: Vec<i16> = cells
        .iter()
        .map(|&cell_value| (cell_value != TypedCell::Missing).into())
        .collect();
    let write_result = output
        .typed::<T>()
        .write_batch(&values, Some(&levels), None);
    Some(write_result.map(drop).map_err(io::Error::from))
}
