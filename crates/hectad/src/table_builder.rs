//! Tables made from a list of rows, one column at a time.

use foldhash::HashMap;
use hectad_records::as_factor;
use hectad_stats::{Column, Estimate, Factor, Table};

/// The names that an occupancy and its interval have in every table.
pub const OCCUPANCY_COLUMNS: [&str; 3] = ["occupancy", "lower", "upper"];

pub struct TableBuilder<'a, R> {
    rows: &'a [R],
    table: Table,
}

impl<'a, R> TableBuilder<'a, R> {
    pub fn new(rows: &'a [R]) -> Self {
        let table = Table::new(rows.len());
        Self { rows, table }
    }

    pub fn add_text<T: Into<Option<&'a str>>>(
        mut self,
        name: &str,
        cell: impl Fn(&'a R) -> T,
    ) -> Self {
        let cells = self.rows.iter().map(|row| cell(row).into());
        self.table.insert(name, Factor::from_values(cells));
        self
    }

    /// `TRUE` and `FALSE`, which R, pandas and spreadsheets all read as logical values.
    pub fn add_boolean<T: Into<Option<bool>>>(self, name: &str, cell: impl Fn(&'a R) -> T) -> Self {
        let format_boolean = |flag| if flag { "TRUE" } else { "FALSE" };
        self.add_text(name, |row| cell(row).into().map(format_boolean))
    }

    pub fn add_number<T: Into<Option<f64>>>(
        mut self,
        name: &str,
        cell: impl Fn(&'a R) -> T,
    ) -> Self {
        let get_value = |row| cell(row).into().unwrap_or(f64::NAN);
        let cells: Vec<f64> = self.rows.iter().map(get_value).collect();
        self.table.insert(name, cells);
        self
    }

    pub fn add_count<T: Into<Option<usize>>>(self, name: &str, cell: impl Fn(&'a R) -> T) -> Self {
        self.add_number(name, |row| cell(row).into().map(|count| count as f64))
    }

    /// Three columns: a value and the ends of its interval.
    pub fn add_estimate<T: Into<Option<Estimate>>>(
        self,
        [value, lower, upper]: [&str; 3],
        cell: impl Fn(&'a R) -> T,
    ) -> Self {
        let cells: Vec<Estimate> = (self.rows.iter())
            .map(|row| cell(row).into().unwrap_or_default())
            .collect();
        let chunks = TableBuilder::new(&cells)
            .add_number(value, |cell| cell.estimate)
            .add_number(lower, |cell| cell.lower)
            .add_number(upper, |cell| cell.upper);
        self.join(&chunks.table)
    }

    /// As [`TableBuilder::add_estimate`], with the columns `NAME`, `NAME_lower` and `NAME_upper`.
    pub fn add_interval<T: Into<Option<Estimate>>>(
        self,
        name: &str,
        cell: impl Fn(&'a R) -> T,
    ) -> Self {
        let (lower, upper) = (format!("{name}_lower"), format!("{name}_upper"));
        self.add_estimate([name, &lower, &upper], cell)
    }

    pub fn join(mut self, table: &Table) -> Self {
        for (name, column) in table.columns() {
            self.table.insert(name, column.clone());
        }
        self
    }

    /// Adds columns only if they apply.
    pub fn add_if(self, condition: bool, add: impl FnOnce(Self) -> Self) -> Self {
        if condition { add(self) } else { self }
    }

    pub fn finish(self) -> Table {
        self.table
    }
}

/// A column with the same text in every row.
pub fn repeat_text(text: &str, rows: usize) -> Factor {
    Factor {
        levels: vec![text.to_owned()].into(),
        codes: vec![0; rows].into(),
    }
}

/// One table from parts that have the same columns.
pub fn concatenate_tables(chunks: impl Iterator<Item = Table>) -> Table {
    let chunks: Vec<Table> = chunks.collect();
    let mut combined_table = Table::new(chunks.iter().map(Table::rows).sum());
    for (name, _) in chunks.iter().take(1).flat_map(Table::columns) {
        let iter_columns = || chunks.iter().filter_map(|chunk| chunk.get(name));
        match iter_columns()
            .map(Column::numbers)
            .collect::<Option<Vec<_>>>()
        {
            Some(numbers) => combined_table.insert(name, numbers.concat()),
            None => combined_table.insert(name, concatenate_text_columns(iter_columns())),
        }
    }
    combined_table
}

fn concatenate_text_columns<'a>(columns: impl Iterator<Item = &'a Column>) -> Factor {
    let (mut levels, mut codes) = (Vec::new(), Vec::new());
    let mut code_by_level: HashMap<String, u32> = HashMap::default();
    for chunk in columns.map(as_factor) {
        let mut remapped_codes = vec![None; chunk.levels.len()];
        let mut intern_level = |text: &String| {
            *code_by_level.entry(text.clone()).or_insert_with(|| {
                levels.push(text.clone());
                levels.len() as u32 - 1
            })
        };
        codes.extend(chunk.codes.iter().map(|&code| {
            let remapped_codes = remapped_codes.get_mut(code as usize);
            remapped_codes.map_or(Factor::MISSING, |remapped_codes| {
                *remapped_codes.get_or_insert_with(|| intern_level(&chunk.levels[code as usize]))
            })
        }));
    }
    Factor {
        levels: levels.into(),
        codes: codes.into(),
    }
}
