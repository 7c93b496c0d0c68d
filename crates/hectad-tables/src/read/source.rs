//! A table from a file, pipe or memory, which can be read more than once.

use std::cell::RefCell;
use std::fmt::Display;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use hectad_data::{Column, Factor, Message, Table, message};
use hectad_records::{
    FormatOptions, ReadOptions, RowBlock, TableReader, as_factor, find_column,
    format_truncated_list, is_missing, parse_number,
};
use serde::{Deserialize, Serialize};

use super::Layer;
use super::batch::{Batch, ColumnReadMode, build_text_column};
use super::rows::{self, ColumnRequest};
use crate::temporary::TemporaryFile;
use crate::{DataType, Error, Field, Result, Schema};

/// Options for what cannot be detected from a file.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(
    feature = "clap",
    derive(clap::Args),
    command(next_help_heading = "Input")
)]
pub struct SourceOptions {
    /// The layer of a GeoPackage that has several.
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME"))]
    pub layer: Option<String>,
    /// The decimal mark, encoding and sheet.
    #[serde(flatten)]
    #[cfg_attr(feature = "clap", command(flatten))]
    pub format: FormatOptions,
}

/// A table or layer in a file, or a table in memory.
pub struct TableSource {
    name: String,
    schema: Schema,
    /// Each column's index in the schema.
    column_indices: foldhash::HashMap<String, usize>,
    backend: SourceBackend,
}

enum SourceBackend {
    Memory(Table),
    Layer(Layer),
    Rows(Box<RowFile>),
}

struct RowFile {
    path: PathBuf,
    options: ReadOptions,
    /// The reader that found the header, until it is used.
    unused_reader: RefCell<Option<TableReader>>,
    /// The temporary copy of piped input.
    _copy: Option<TemporaryFile>,
}

impl TableSource {
    /// Opens a layer, delimited text, a workbook or Parquet. `-` is standard input.
    pub fn open(path: &Path, options: &SourceOptions) -> Result<Self> {
        let name = path.display().to_string();
        if let Some(layer) = Layer::open(path, options.layer.as_deref())? {
            return Ok(Self::new(
                name,
                layer.schema().clone(),
                SourceBackend::Layer(layer),
            ));
        }
        let spooled_copy = spool_pipe(path);
        let spooled_copy =
            spooled_copy.map_err(|cause| Error::Input(message!("cannot read {name}: {cause}")))?;
        let path = spooled_copy
            .as_ref()
            .map_or(path, TemporaryFile::path)
            .to_owned();
        let options = ReadOptions {
            format: options.format.clone(),
            ..ReadOptions::default()
        };
        let reader = TableReader::open(&path, &options)?;
        let names = reader
            .header()
            .iter()
            .map(|name| if name.is_empty() { "column" } else { name });
        let schema = Schema::from_columns(names.map(|name| (name, DataType::Text)));
        let backend = SourceBackend::Rows(Box::new(RowFile {
            path,
            options,
            unused_reader: Some(reader).into(),
            _copy: spooled_copy,
        }));
        Ok(Self::new(name, schema, backend))
    }

    fn new(name: String, schema: Schema, backend: SourceBackend) -> Self {
        let names = schema.fields.iter().map(|field| field.name.clone());
        let column_indices = names.zip(0..).collect();
        Self {
            name,
            schema,
            column_indices,
            backend,
        }
    }

    /// A table in memory, with what to call it in messages. It is read as one batch.
    pub fn from_table(name: &str, table: &Table) -> Self {
        Self::new(
            name.into(),
            Schema::from_table(table),
            SourceBackend::Memory(table.clone()),
        )
    }

    /// Its name in messages.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its columns. Those of a file with no types are all text here.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The types of some columns once they are read. A file with no types is read through for them.
    pub fn typed_schema(&self, columns: &[(&str, ColumnReadMode)]) -> Result<Schema> {
        let mut schema = self.schema_of(columns);
        let has_unknown_type = columns
            .iter()
            .any(|&(_, read_mode)| read_mode == ColumnReadMode::Verbatim);
        if !(has_unknown_type && self.is_row_file()) {
            return Ok(schema);
        }
        let mut kinds = vec![None; columns.len()];
        let requests = self.build_requests(columns);
        let infer_block_types = |block: RowBlock| {
            Ok(Vec::from_iter(
                requests
                    .iter()
                    .map(|request| rows::infer_column_type(block, request)),
            ))
        };
        self.for_each_block(infer_block_types, |block_types| {
            for (kind, block_type) in kinds.iter_mut().zip(block_types) {
                *kind = (*kind)
                    .into_iter()
                    .chain(block_type)
                    .reduce(DataType::widen);
            }
            Ok::<_, Error>(())
        })?;
        for (field, kind) in schema.fields.iter_mut().zip(kinds) {
            field.kind = kind.unwrap_or(DataType::Text);
        }
        Ok(schema)
    }

    /// The schema of some columns as far as it is known without reading them.
    pub fn schema_of(&self, columns: &[(&str, ColumnReadMode)]) -> Schema {
        let mut schema = Schema {
            fields: Vec::new(),
            map: self.schema.map.clone(),
        };
        for (index, name, read_mode) in self.build_requests(columns) {
            let kind = match self.schema.fields[index].kind {
                DataType::Text if read_mode == ColumnReadMode::Numbers => DataType::Real,
                kind => kind,
            };
            let name = name.into();
            schema.fields.push(Field { name, kind });
        }
        schema
    }

    /// The column with the first of these names, ignoring case and spacing.
    pub fn find(&self, names: &[&str]) -> Option<&str> {
        let find_index = |name: &&str| {
            let find_normalised = || find_column(&Vec::from_iter(self.column_names()), name);
            self.column_indices
                .get(*name)
                .copied()
                .or_else(find_normalised)
        };
        Some(&self.schema.fields[names.iter().find_map(find_index)?].name)
    }

    /// The names of all its columns.
    pub fn column_names(&self) -> impl Iterator<Item = &str> {
        self.schema.fields.iter().map(|field| field.name.as_str())
    }

    /// As [`TableSource::find`], with an error that lists the columns and ends with the remedy.
    pub fn require(&self, names: &[&str], remedy: impl Into<Message>) -> Result<&str> {
        self.find(names).ok_or_else(|| {
            let (name, available_names) =
                (names[0], format_truncated_list(self.column_names(), 20));
            self.error(message!(
                "there is no column `{name}` among {available_names}. {}",
                remedy.into()
            ))
        })
    }

    /// An error about the whole table.
    pub fn error(&self, problem: impl Into<Message>) -> Error {
        Error::Input(message!("{}: {}", self.name, problem.into()))
    }

    /// Returns a constructor of errors about a row, which takes the row number and the problem.
    pub fn make_row_error_builder(&self) -> impl Fn(u64, &dyn Display) -> Error + Sync + use<> {
        let prefix = self.format_error_prefix();
        move |row_number, problem| Error::Input(message!("{prefix} {row_number}: {problem}"))
    }

    /// As [`TableSource::make_row_error_builder`], with a column name after the row number.
    pub fn make_cell_error_builder(
        &self,
    ) -> impl Fn(u64, &str, &dyn Display) -> Error + Sync + use<> {
        let prefix = self.format_error_prefix();
        move |row_number, column, problem| {
            Error::Input(message!(
                "{prefix} {row_number}, column `{column}`: {problem}"
            ))
        }
    }

    fn format_error_prefix(&self) -> String {
        match self.backend {
            SourceBackend::Layer(_) => format!("{}, feature", self.name),
            _ => format!("{}, row", self.name),
        }
    }

    /// Reads some of the schema's columns from the first row, in at least one batch.
    pub fn for_each_batch<E: From<Error> + Send>(
        &self,
        columns: &[(&str, ColumnReadMode)],
        mut consume: impl FnMut(Batch) -> std::result::Result<(), E> + Send,
    ) -> std::result::Result<(), E> {
        let requests = self.build_requests(columns);
        match &self.backend {
            SourceBackend::Rows(_) => {
                self.for_each_block(|block| Ok(rows::build_batch(block, &requests)?), consume)
            }
            SourceBackend::Layer(layer) => {
                layer.for_each_batch(|batch| consume(self.select_columns(batch, &requests)?))
            }
            SourceBackend::Memory(table) => {
                let batch = Batch {
                    table: table.clone(),
                    geometries: Vec::new(),
                    row_numbers: (1..).take(table.rows()).collect(),
                };
                consume(self.select_columns(batch, &requests)?)
            }
        }
    }

    pub(crate) fn is_row_file(&self) -> bool {
        matches!(self.backend, SourceBackend::Rows(_))
    }

    /// As [`TableReader::for_each_block`], from the first row.
    ///
    /// # Panics
    /// Unless [`TableSource::is_row_file`].
    pub(crate) fn for_each_block<T: Send, E: From<Error> + Send>(
        &self,
        map: impl Fn(RowBlock) -> std::result::Result<T, E> + Sync,
        mut consume: impl FnMut(T) -> std::result::Result<(), E> + Send,
    ) -> std::result::Result<(), E> {
        /// Either the reader's error or the caller's.
        struct BlockError<E>(E);
        impl<E: From<Error>> From<hectad_records::Error> for BlockError<E> {
            fn from(error: hectad_records::Error) -> Self {
                Self(Error::from(error).into())
            }
        }
        let SourceBackend::Rows(file) = &self.backend else {
            panic!("only a file of rows has blocks");
        };
        let duplicate = file
            .unused_reader
            .borrow()
            .as_ref()
            .and_then(TableReader::duplicate);
        let reader = match duplicate.or_else(|| file.unused_reader.take()) {
            Some(reader) => reader,
            None => TableReader::open(&file.path, &file.options).map_err(Error::from)?,
        };
        let read_result = reader.for_each_block(
            |b| map(b).map_err(BlockError),
            |mapped_batch| consume(mapped_batch).map_err(BlockError),
        );
        read_result.map_err(|BlockError(error)| error)
    }

    /// # Panics
    /// If a name is not in the schema.
    pub(crate) fn build_requests<'a>(
        &self,
        columns: &[(&'a str, ColumnReadMode)],
    ) -> Vec<ColumnRequest<'a>> {
        let build_request =
            |&(name, read_mode): &(&'a str, _)| (self.column_indices[name], name, read_mode);
        columns.iter().map(build_request).collect()
    }

    fn select_columns(&self, batch: Batch, requests: &[ColumnRequest]) -> Result<Batch> {
        let columns: Vec<&Column> = batch.table.columns().map(|(_, column)| column).collect();
        let mut selected_columns = Vec::new();
        for &(index, name, read_mode) in requests {
            let column = match (columns[index], read_mode) {
                (Column::Factor(factor), ColumnReadMode::Numbers) => parse_numbers(factor)
                    .map_err(|row| {
                        let text = factor.get(row).unwrap_or_default();
                        let problem = format!("`{text:.60}` is not a number. Correct it");
                        self.make_cell_error_builder()(batch.row_numbers[row], name, &problem)
                    })?,
                (Column::Factor(factor), ColumnReadMode::Names)
                    if matches!(self.backend, SourceBackend::Layer(_)) =>
                {
                    let rows = 0..factor.codes.len();
                    build_text_column(
                        rows.map(|row| factor.get(row).filter(|text| !is_missing(text))),
                    )
                }
                (column, ColumnReadMode::Names) => as_factor(column).into(),
                (column, _) => column.clone(),
            };
            selected_columns.push((name.to_owned(), column));
        }
        let table = Table::from_columns(batch.table.rows(), selected_columns);
        Ok(Batch { table, ..batch })
    }
}

/// Text as numbers, or the first row that is not one.
fn parse_numbers(factor: &Factor) -> std::result::Result<Column, usize> {
    let parse_row = |row| match factor.get(row).map(str::trim) {
        None => Ok(f64::NAN),
        Some("true" | "TRUE") => Ok(1.0),
        Some("false" | "FALSE") => Ok(0.0),
        Some(text) => parse_number(text).ok_or(row),
    };
    let numbers = (0..factor.codes.len()).map(parse_row);
    numbers
        .collect::<std::result::Result<Vec<f64>, _>>()
        .map(Column::from)
}

/// A pipe can be read only once, so what it holds is copied to a temporary file.
fn spool_pipe(path: &Path) -> io::Result<Option<TemporaryFile>> {
    let mut pipe: Box<dyn io::Read> = match path.metadata() {
        _ if path == Path::new("-") => Box::new(io::stdin()),
        Ok(file) if !file.is_file() && !file.is_dir() => Box::new(File::open(path)?),
        _ => return Ok(None),
    };
    let mut spooled_copy =
        TemporaryFile::new(|| tempfile::Builder::new().prefix("piped-input-").tempfile())?;
    io::copy(&mut pipe, &mut spooled_copy)?;
    Ok(Some(spooled_copy))
}
