//! Conversion of text rows to numeric or factor columns.

use std::path::Path;

use hectad_data::{Column, Factor, Message, Table, message};

use super::{NumberStyle, RowBlock, TableReader};
use crate::error::quote_value;
use crate::interner::Interner;
use crate::name_variants::MergedNames;
use crate::names::{MISSING_ID, build_factor, count_ids, is_missing};
use crate::role::normalise_header;
use crate::{Error, ReadOptions, Result};

/// Reads a whole table. A column is numbers if every value is one, and otherwise a factor;
/// `site`, `species` and `id` are always text.
pub fn read_table(path: impl AsRef<Path>) -> Result<Table> {
    let options = &ReadOptions::default();
    let reader = TableReader::open(path, options)?;
    let is_id =
        |name: &String| ["site", "siteid", "species", "id"].contains(&&*normalise_header(name));
    let text: Vec<usize> = (0..reader.header().len())
        .filter(|&column| is_id(&reader.header()[column]))
        .collect();
    Ok(SourceTable::read(reader, &text, options)?.table)
}

/// NaN bit pattern that boxes the interner id of a text cell among numbers.
const TEXT_NAN_BITS: u64 = 0x7ffc_0000_0000_0000;

fn unbox_text_id(value: f64) -> Option<u32> {
    (value.to_bits() >> 32 == TEXT_NAN_BITS >> 32).then_some(value.to_bits() as u32)
}

fn box_text_id(id: u32) -> f64 {
    f64::from_bits(TEXT_NAN_BITS | u64::from(id))
}

/// A column whose type is not known until its last cell.
#[derive(Default)]
pub(crate) struct ColumnBuilder {
    values: Vec<f64>,
    text_interner: Interner,
    style: NumberStyle,
}

impl ColumnBuilder {
    #[inline]
    pub fn push(&mut self, cell: &str, style: NumberStyle) {
        // `007` and long ids would not survive as numbers if the column turns out to be text.
        let is_code = matches!(cell.as_bytes(), [b'0', b'0'..=b'9', ..])
            || cell.len() > 15 && cell.bytes().all(|byte| byte.is_ascii_digit());
        match style.parse(cell) {
            // Adding zero turns -0 into 0, so that equal values have equal bytes.
            Some(number) if !is_code => self.values.push(number + 0.0),
            _ => {
                self.style = style;
                self.push_text(cell);
            }
        }
    }

    #[inline]
    pub fn push_text(&mut self, cell: &str) {
        self.values.push(match is_missing(cell) {
            true => f64::NAN,
            false => box_text_id(self.text_interner.intern(cell)),
        });
    }

    pub fn append(&mut self, other: Self) {
        if other.text_interner.is_empty() {
            return self.values.extend(other.values);
        }
        self.style = other.style;
        let ids = self.text_interner.merge(other.text_interner);
        let renumber =
            |&value: &f64| unbox_text_id(value).map_or(value, |id| box_text_id(ids[id as usize]));
        self.values.extend(other.values.iter().map(renumber));
    }

    /// The column, and a non-numeric cell if nearly all the others are numbers.
    pub fn finish(mut self) -> (Column, Option<NonNumericCell>) {
        if self.text_interner.is_empty() {
            return (self.values.into(), None);
        }
        let parse_text = |text| self.style.parse_or_missing(text);
        let numbers: Vec<Option<f64>> = self.text_interner.names().map(parse_text).collect();
        let resolve =
            |value: f64| unbox_text_id(value).map_or(Some(value), |id| numbers[id as usize]);
        let is_number = |value: f64| resolve(value).is_some_and(|number| !number.is_nan());
        let number_count = self
            .values
            .iter()
            .filter(|&&value| is_number(value))
            .count();
        if number_count > 0 && numbers.iter().all(Option::is_some) {
            (self.values.iter_mut()).for_each(|value| *value = resolve(*value).unwrap_or(f64::NAN));
            return (self.values.into(), None);
        }
        let text_cells = (self.values.iter().enumerate())
            .filter(|&(_, &value)| resolve(value).is_none())
            .filter_map(|(index, &value)| {
                Some((index, self.text_interner.name(unbox_text_id(value)?)))
            });
        let is_ambiguous = text_cells
            .clone()
            .all(|(_, text)| self.style.is_ambiguous(text));
        // The alphabetically first does not depend on the thread schedule.
        let non_numeric_cell = text_cells
            .clone()
            .min_by_key(|&(_, text)| text)
            .filter(|_| is_ambiguous || text_cells.count() * 10 <= number_count);
        let non_numeric_cell = non_numeric_cell.map(|(row, text)| NonNumericCell {
            row,
            problem: self.style.format_parse_error(text),
            is_ambiguous,
        });
        (sort_levels(self.finish_text()).into(), non_numeric_cell)
    }

    /// A factor with its levels in order of appearance.
    fn finish_text(mut self) -> Factor {
        let encode_value = |&value: &f64| match unbox_text_id(value) {
            Some(id) => id,
            None if value.is_nan() => MISSING_ID,
            None => self.text_interner.intern(&value.to_string()),
        };
        let codes = self.values.iter().map(encode_value).collect();
        // Programs that hold ids as floating-point numbers write 12 as 12.0.
        let strip_decimal_zero = |id| {
            str::strip_suffix(id, ".0").filter(|id| id.bytes().all(|byte| byte.is_ascii_digit()))
        };
        let levels: Option<Vec<&str>> =
            self.text_interner.names().map(strip_decimal_zero).collect();
        let levels = levels.unwrap_or_else(|| self.text_interner.names().collect());
        build_factor(
            levels.into_iter().map(String::from).collect::<Vec<_>>(),
            codes,
        )
    }
}

/// Levels in alphabetical order, with those that differ only in case and spacing as one.
pub(crate) fn sort_levels(text: Factor) -> Factor {
    let row_counts = count_ids(text.codes.iter().copied(), text.levels.len());
    let merged_names = MergedNames::from_levels(
        text.levels
            .iter()
            .map(String::as_str)
            .zip(row_counts)
            .map(Some),
    );
    let codes = merged_names.remap_codes(&text.codes);
    build_factor(merged_names.names, codes)
}

/// A text cell in a numeric column, which turns the column into a factor.
pub(crate) struct NonNumericCell {
    pub row: usize,
    pub problem: Message,
    is_ambiguous: bool,
}

impl NonNumericCell {
    /// Whether the column may be used, so that reading it as text could mislead.
    pub fn affects_model(&self, column: &str, options: &ReadOptions) -> bool {
        options.requests_column(column) || self.is_ambiguous && options.keep.is_none()
    }
}

/// A table in memory, with the file names and row numbers for error messages.
#[derive(Clone, Default)]
pub(crate) struct SourceTable {
    pub table: Table,
    /// Each file's name and the index of its first row.
    pub files: Vec<(String, usize)>,
    /// Each row's number in its file; empty when they count from 1.
    pub row_numbers: Vec<u32>,
    /// Whether the table came from memory, where factors have an order of their own.
    pub is_in_memory: bool,
    /// If a row of the file has become several, the index of each row's source; otherwise empty.
    pub source_rows: Vec<u32>,
    /// The columns of a matrix that were stacked into `detected`, in which they alternate.
    pub outcome_names: Vec<String>,
    /// Names of the columns that some of the files lack.
    pub partial_columns: Vec<String>,
    pub notes: Vec<Message>,
}

impl SourceTable {
    pub fn from_memory(name: &str, table: &Table) -> Self {
        let insert_trimmed = |trimmed_table: Table, (name, column): (&str, &Column)| {
            trimmed_table.with(name.trim(), column.clone())
        };
        Self {
            table: table
                .columns()
                .fold(Table::new(table.rows()), insert_trimmed),
            files: vec![(name.to_owned(), 0)],
            is_in_memory: true,
            ..Self::default()
        }
    }

    /// Reads every column. Those in `text_columns` stay as written, with levels in order of appearance.
    pub fn read(
        reader: TableReader,
        text_columns: &[usize],
        options: &ReadOptions,
    ) -> Result<Self> {
        let (name, header) = (reader.name().to_owned(), reader.header().to_vec());
        let style = reader.style();
        let convert_block = |cells: RowBlock| {
            let build_column = |column: usize| {
                let mut builder = ColumnBuilder::default();
                builder.values.reserve(cells.rows().len());
                match text_columns.contains(&column) {
                    true => cells
                        .rows()
                        .for_each(|row| builder.push_text(row.get(column))),
                    false => cells
                        .rows()
                        .for_each(|row| builder.push(row.get(column), style)),
                }
                builder
            };
            let numbers: Vec<u32> = cells.rows().map(|row| row.number() as u32).collect();
            Ok((
                (0..header.len()).map(build_column).collect::<Vec<_>>(),
                numbers,
            ))
        };
        let mut builders: Vec<ColumnBuilder> = header.iter().map(|_| Default::default()).collect();
        let mut row_numbers = Vec::new();
        reader.for_each_block(convert_block, |(parts, numbers)| {
            (builders.iter_mut().zip(parts)).for_each(|(builder, part)| builder.append(part));
            row_numbers.extend(numbers);
            Ok::<_, Error>(())
        })?;

        let mut source_table = Self {
            table: Table::new(row_numbers.len()),
            files: vec![(name.clone(), 0)],
            row_numbers,
            ..Self::default()
        };
        let (mut seen_names, mut unique_columns) =
            (Interner::default(), Vec::<(String, Column)>::new());
        for (index, (column_name, builder)) in header.iter().zip(builders).enumerate() {
            let (column, non_numeric_cell) = match text_columns.contains(&index) {
                true => (builder.finish_text().into(), None),
                false => builder.finish(),
            };
            if let Some(non_numeric_cell) = non_numeric_cell {
                let error = source_table.make_cell_error(
                    non_numeric_cell.row,
                    column_name,
                    non_numeric_cell.problem.clone(),
                );
                if non_numeric_cell.affects_model(column_name, options) {
                    return Err(error);
                }
                source_table
                    .notes
                    .push(message!("{}. The column was read as text.", error));
            }
            if column_name.is_empty() && !text_columns.contains(&index) {
                continue;
            }
            match unique_columns.get(seen_names.intern(column_name) as usize) {
                None => unique_columns.push((column_name.clone(), column)),
                Some((_, earlier_column)) if *earlier_column == column => {}
                Some(_) => {
                    let column = quote_value(column_name);
                    let problem = format!("two columns are called {column}; rename one");
                    return Err(Error::in_file(name, problem));
                }
            }
        }
        source_table.table = Table::from_columns(source_table.row_numbers.len(), unique_columns);
        Ok(source_table)
    }

    pub fn header(&self) -> Vec<String> {
        self.table
            .columns()
            .map(|(name, _)| name.to_owned())
            .collect()
    }

    pub fn find_file_index(&self, row: usize) -> usize {
        self.files
            .partition_point(|&(_, first_row)| first_row <= row)
            - 1
    }

    pub fn name(&self) -> &str {
        &self.files[0].0
    }

    pub fn row_number(&self, row: usize) -> u64 {
        self.row_numbers
            .get(row)
            .map_or(row as u64 + 1, |&number| number.into())
    }

    pub fn make_cell_error(&self, row: usize, column: &str, problem: impl Into<Message>) -> Error {
        let outcome_name = row
            .checked_rem(self.outcome_names.len())
            .filter(|_| column == "detected");
        let column = outcome_name.map_or(column, |index| &self.outcome_names[index]);
        let file = &self.files[self.find_file_index(row)].0;
        Error::in_cell(file, self.row_number(row), column, problem)
    }
}
