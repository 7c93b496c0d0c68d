//! Opening a file of any supported format as a [`TableReader`].

use std::path::Path;
use std::sync::Arc;

use hectad_data::{Message, Table, message};

use super::blocks::{BlockStream, defer_block};
use super::delimited::TextBlockReader;
use super::header::detect_dialect;
use super::layout::check_cell_density;
use super::{CellBlock, FileLocation, NumberStyle, Row, TableDescription, TableReader};
use super::{memory, parquet, workbook};
use crate::column_roles::ColumnRoles;
use crate::error::{format_truncated_list, quote_value};
use crate::{DecimalMark, Error, ReadOptions, Result, Role};

fn infer_number_style(
    first_block: &CellBlock,
    separator: Option<u8>,
    options: &ReadOptions,
) -> NumberStyle {
    let sample = first_block.rows().flat_map(Row::cells).take(20_000);
    let infer_style = || NumberStyle::infer_from_cells(sample, separator == Some(b';'));
    options
        .format
        .decimal
        .map_or_else(infer_style, NumberStyle::from_mark)
}

/// Converts the bare day numbers in the date columns of a 1904 workbook to the epoch of 1900.
fn convert_1904_dates(mut table: TableReader, options: &ReadOptions) -> TableReader {
    const DAYS_BETWEEN_EPOCHS: f64 = 1462.0;
    let roles = ColumnRoles::new(table.name(), table.header(), options);
    for column in [Role::Date, Role::EndDate]
        .into_iter()
        .filter_map(|role| roles.get(role))
    {
        table = table.map_column(column, move |row| {
            let days = row
                .get(column)
                .parse()
                .ok()
                .filter(|days| (1e4..8e4).contains(days));
            days.map(|days: f64| (days + DAYS_BETWEEN_EPOCHS).to_string())
        });
    }
    table
}

impl TableReader {
    /// Opens a table and finds its header. Of the options, only `format` applies.
    pub fn open(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Self> {
        let location = FileLocation::from_path(path);
        match list_tables(&location)?.as_slice() {
            [only_table] => Self::open_location(only_table, options),
            tables => {
                let names = format_truncated_list(tables.iter().map(FileLocation::file_name), 5);
                let problem = format!("holds several tables ({names}); give just one");
                Err(Error::in_file(location, problem))
            }
        }
    }

    /// Opens an auxiliary table. In a workbook, the sheet named `sheet` is preferred.
    pub(crate) fn open_auxiliary(path: &Path, sheet: &str, options: &ReadOptions) -> Result<Self> {
        let open = |sheet| {
            let mut options = options.clone();
            options.format.sheet = sheet;
            Self::open(path, &options)
        };
        match workbook::WorkbookFormat::detect(&FileLocation::from_path(path))? {
            Some(_) => open(Some(sheet.to_owned())).or_else(|_| open(None)),
            None => open(None),
        }
    }

    pub(crate) fn open_location(location: &FileLocation, options: &ReadOptions) -> Result<Self> {
        let name = location.to_string();
        if location.starts_with(parquet::MAGIC_BYTES) {
            let (header, blocks) = parquet::open_parquet(location)?;
            return Self::from_blocks(name, header, blocks);
        }
        if let Some(kind) = workbook::WorkbookFormat::detect(location)? {
            let (sheet, blocks, has_1904_epoch) =
                workbook::read_sheet(location, kind, options.format.sheet.as_deref())?;
            let name = format!("{name}, sheet {}", quote_value(&sheet));
            // Numeric cells were formatted with a point, whichever mark the text cells use.
            let infer_style = |first_block: &CellBlock| {
                infer_number_style(first_block, None, options).with_point()
            };
            let table = Self::from_cached_blocks(name, blocks, infer_style)?;
            return Ok(if has_1904_epoch {
                convert_1904_dates(table, options)
            } else {
                table
            });
        }

        let encoding = options.format.encoding.as_deref();
        let mut text = TextBlockReader::new(name.clone(), location.open()?, encoding)?;
        let start = text.peek()?;
        if start.iter().take(1000).filter(|&&byte| byte == 0).count() > 3 {
            let problem = message!(
                "is not a table in text, Excel or Parquet form; if it is UTF-16 text, give {}",
                Message::option_with_value("encoding", "utf-16le")
            );
            return Err(Error::in_file(name, problem));
        }
        let dialect = detect_dialect(start);
        let infer_style = |first_block: &CellBlock| {
            infer_number_style(first_block, Some(dialect.separator), options)
        };
        Self::from_stream(name, text.into_blocks(dialect), None, infer_style)
    }

    pub(crate) fn open_described(
        location: &FileLocation,
        description: TableDescription,
        options: &ReadOptions,
    ) -> Result<Self> {
        let name = location.to_string();
        let encoding = options
            .format
            .encoding
            .as_ref()
            .or(description.encoding.as_ref());
        let mut text = TextBlockReader::new(
            name.clone(),
            location.open()?,
            encoding.map(|label| &**label),
        )?;
        let dialect = description.infer_dialect(text.peek()?);
        let header = Vec::from_iter(description.columns.iter().map(|(name, ..)| name.clone()));
        let shared_description = Arc::new((name.clone(), description));
        let selected_blocks = text.into_blocks(dialect).map(move |source_block| {
            let (source_block, shared_description) = (source_block?, shared_description.clone());
            Ok(defer_block(move || {
                let (cells, (name, description)) = (source_block()?, &*shared_description);
                check_cell_density(name, description.columns.len(), &cells)?;
                Ok(description.select_columns(cells))
            }))
        });
        let infer_style = |first_block: &CellBlock| {
            infer_number_style(first_block, Some(dialect.separator), options)
        };
        Self::from_stream(name, Box::new(selected_blocks), Some(header), infer_style)
    }

    pub(crate) fn from_memory(name: &str, table: &Table) -> Result<Self> {
        let header = table.columns().map(|(name, _)| name.to_owned());
        Self::from_blocks(
            name.to_owned(),
            header.collect(),
            memory::stream_table_blocks(table),
        )
    }

    /// A table with a known header, whose numbers are written by this program.
    pub(crate) fn from_blocks(
        name: String,
        header: Vec<String>,
        blocks: BlockStream,
    ) -> Result<Self> {
        Self::from_stream(name, blocks, Some(header), |_| {
            NumberStyle::from_mark(DecimalMark::Point)
        })
    }
}

/// The tables in a zip archive or directory, or else the file itself.
pub(crate) fn list_tables(location: &FileLocation) -> Result<Vec<FileLocation>> {
    const TABLE_EXTENSIONS: [&str; 5] = [".csv", ".tsv", ".txt", ".tab", ".gz"];
    // Auxiliary files in the downloads of eBird, NBN Atlas and GBIF.
    const AUXILIARY_FILE_WORDS: [&str; 11] = [
        "citation",
        "readme",
        "headings",
        "terms_of_use",
        "rights",
        "bcrcodes",
        "ibacodes",
        "usfwscodes",
        "protocols",
        "license",
        "licence",
    ];
    let is_workbook = workbook::WorkbookFormat::detect(location)?.is_some();
    let Some(mut members) = location.list_members()?.filter(|_| !is_workbook) else {
        return Ok(vec![location.clone()]);
    };
    members.retain(|member| {
        let name = member.file_name();
        TABLE_EXTENSIONS
            .iter()
            .any(|extension| name.ends_with(extension))
            && !AUXILIARY_FILE_WORDS.iter().any(|word| name.contains(word))
    });
    match members.is_empty() {
        true => Err(Error::in_file(
            location,
            "holds no .csv, .tsv or .txt table",
        )),
        false => Ok(members),
    }
}
