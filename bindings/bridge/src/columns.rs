//! Data frames' columns, in and out.

use std::collections::HashSet;

use hectad::{Column, Error, Factor, Result, Table};

/// Text from its distinct values and each row's index into them. An index out of range is missing,
/// and so is blank text, which is how R reads an empty cell. Unless the levels are `ordered` by
/// the user, they are trimmed and sorted as a file's would be.
pub fn build_factor(
    mut levels: Vec<String>,
    codes: impl Iterator<Item = i32>,
    is_ordered: bool,
) -> Factor {
    let trimmed_levels =
        (levels.iter()).map(|level| Some(level.trim()).filter(|level| !level.is_empty()));
    let (levels, code_map) = if is_ordered {
        let mut next_code = 0..;
        let map_code = |level: Option<&str>| {
            level
                .and_then(|_| next_code.next())
                .unwrap_or(Factor::MISSING)
        };
        let code_map = Vec::from_iter(trimmed_levels.map(map_code));
        levels.retain(|level| !level.trim().is_empty());
        (levels.into(), code_map.into())
    } else {
        let sorted_factor = Factor::from_values(trimmed_levels);
        (sorted_factor.levels, sorted_factor.codes)
    };
    let map_code = |code: i32| (code_map.get(code as usize).copied()).unwrap_or(Factor::MISSING);
    let codes = Vec::from_iter(codes.map(map_code)).into();
    Factor { levels, codes }
}

/// A table of these columns, unless two share a name or differ in length.
pub fn build_table(columns: Vec<(String, Column)>) -> Result<Table> {
    let rows = columns.first().map_or(0, |(_, column)| column.len());
    let mut names = HashSet::new();
    for (name, column) in &columns {
        if column.len() != rows {
            let problem = format!("column `{name}` is not as long as the others");
            return Err(Error::Input(problem.into()));
        }
        if !names.insert(name) {
            let problem = format!("two columns are called `{name}`; rename one");
            return Err(Error::Input(problem.into()));
        }
    }
    Ok(Table::from_columns(rows, columns))
}

/// The type that a result's column should have in a data frame.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ColumnType {
    /// Numbers.
    Real,
    /// Integers that fit 32 bits, none missing.
    Integer,
    /// `TRUE` and `FALSE`.
    Logical,
    /// Dates as `2020-06-30`.
    Date,
    /// Other text.
    Text,
}

impl ColumnType {
    /// The kind of a column. Its name decides, so that types do not change with the data.
    pub fn infer(name: &str, column: &Column) -> Self {
        const INTEGER_COLUMN_NAMES: &str = "season from to records_from records_to  visit visits detected occupied rows draw replicate \
            replicates failed boundary df sites revisited_sites detections species fid round max_visits";
        const BOOLEAN_COLUMN_NAMES: [&str; 4] =
            ["simulated", "scored", "trends_disagree", "outside_range"];
        let is_count = name.starts_with("n_")
            || INTEGER_COLUMN_NAMES
                .split(' ')
                .any(|column_name| column_name == name);
        let is_integer = |value: &f64| f64::from(*value as i32) == *value;
        let is_flag = |text: &String| ["TRUE", "FALSE"].contains(&&*text.to_uppercase());
        let is_date = |text: &String| text.parse::<hectad::records::Date>().is_ok();
        match column {
            Column::Numbers(values) if is_count && values.iter().all(is_integer) => Self::Integer,
            Column::Numbers(_) => Self::Real,
            Column::Factor(text)
                if BOOLEAN_COLUMN_NAMES.contains(&name) && text.levels.iter().all(is_flag) =>
            {
                Self::Logical
            }
            Column::Factor(text) if name == "date" && text.levels.iter().all(is_date) => Self::Date,
            Column::Factor(_) => Self::Text,
        }
    }

    /// Its name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Real => "real",
            Self::Integer => "integer",
            Self::Logical => "logical",
            Self::Date => "date",
            Self::Text => "text",
        }
    }
}
