//! Named columns in memory. Cloning shares the values.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// Text values as codes into a list of levels. The first level in use is a model's baseline.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Factor {
    /// The distinct values, in the order that models use.
    pub levels: Arc<Vec<String>>,
    /// Each row's index into `levels`, or [`Factor::MISSING`].
    pub codes: Arc<Vec<u32>>,
}

impl Factor {
    /// The code of a missing value.
    pub const MISSING: u32 = u32::MAX;

    /// A factor with its levels in alphabetical order, whatever their case.
    pub fn from_values<'a>(values: impl IntoIterator<Item = Option<&'a str>>) -> Self {
        // Levels often come in order already, which makes sorting them in input order fast.
        let (mut levels, mut level_codes) = (Vec::new(), foldhash::HashMap::default());
        let mut intern = |value: &'a str| {
            *level_codes.entry(value).or_insert_with(|| {
                levels.push((value, levels.len()));
                levels.len() as u32 - 1
            })
        };
        let mut codes: Vec<u32> = values
            .into_iter()
            .map(|value| value.map_or(Self::MISSING, &mut intern))
            .collect();
        levels.sort_by_cached_key(|&(level, _)| (level.to_lowercase(), level));
        let mut sorted_codes = vec![0; levels.len()];
        (0..)
            .zip(&levels)
            .for_each(|(code, &(_, first_code))| sorted_codes[first_code] = code);
        for code in &mut codes {
            *code = *sorted_codes.get(*code as usize).unwrap_or(&Self::MISSING);
        }
        Self {
            codes: Arc::new(codes),
            levels: Arc::new(levels.into_iter().map(|(level, _)| level.into()).collect()),
        }
    }

    /// The text in a row, unless it is missing.
    pub fn get(&self, row: usize) -> Option<&str> {
        self.levels
            .get(self.codes[row] as usize)
            .map(String::as_str)
    }
}

/// One variable.
#[derive(Debug, Clone, PartialEq)]
pub enum Column {
    /// Numbers; NaN is missing.
    Numbers(Arc<Vec<f64>>),
    /// Text.
    Factor(Factor),
}

impl Column {
    /// The number of rows.
    pub fn len(&self) -> usize {
        match self {
            Self::Numbers(values) => values.len(),
            Self::Factor(factor) => factor.codes.len(),
        }
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The values, if they are numbers.
    pub fn numbers(&self) -> Option<&[f64]> {
        match self {
            Self::Numbers(values) => Some(values),
            Self::Factor(_) => None,
        }
    }

    /// Whether a row has no value.
    #[inline]
    pub fn is_missing(&self, row: usize) -> bool {
        match self {
            Self::Numbers(values) => values[row].is_nan(),
            Self::Factor(factor) => factor.codes[row] == Factor::MISSING,
        }
    }

    /// A row's value as text, unless it is missing.
    pub fn text(&self, row: usize) -> Option<String> {
        match self {
            Self::Numbers(values) => (!values[row].is_nan()).then(|| values[row].to_string()),
            Self::Factor(factor) => factor.get(row).map(String::from),
        }
    }

    /// The given rows, in the given order. A row past the end gives a missing value.
    pub fn take(&self, rows: &[u32]) -> Self {
        fn gather<T: Copy>(values: &[T], rows: &[u32], missing_value: T) -> Arc<Vec<T>> {
            let get_value = |&row: &u32| values.get(row as usize).copied().unwrap_or(missing_value);
            Arc::new(rows.iter().map(get_value).collect())
        }
        match self {
            Self::Numbers(values) => Self::Numbers(gather(values, rows, f64::NAN)),
            Self::Factor(factor) => Self::Factor(Factor {
                levels: factor.levels.clone(),
                codes: gather(&factor.codes, rows, Factor::MISSING),
            }),
        }
    }
}

impl From<Vec<f64>> for Column {
    fn from(values: Vec<f64>) -> Self {
        Self::Numbers(Arc::new(values))
    }
}

impl From<Factor> for Column {
    fn from(factor: Factor) -> Self {
        Self::Factor(factor)
    }
}

/// Named columns of one length.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Table {
    rows: usize,
    columns: Vec<(String, Column)>,
}

impl Table {
    /// A table with this many rows and no columns yet.
    pub fn new(rows: usize) -> Self {
        Self {
            rows,
            columns: Vec::new(),
        }
    }

    /// A table of these columns, whose names must differ.
    ///
    /// # Panics
    /// If a column does not have this many rows.
    pub fn from_columns(rows: usize, columns: Vec<(String, Column)>) -> Self {
        assert!(columns.iter().all(|(_, column)| column.len() == rows));
        Self { rows, columns }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Adds a column, or replaces the one of that name.
    ///
    /// # Panics
    /// If the column's length is not the table's.
    pub fn insert(&mut self, name: &str, column: impl Into<Column>) {
        let column = column.into();
        assert_eq!(column.len(), self.rows, "length of column {name}");
        match self
            .columns
            .iter_mut()
            .find(|(existing_name, _)| existing_name == name)
        {
            Some((_, stored_column)) => *stored_column = column,
            None => self.columns.push((name.to_owned(), column)),
        }
    }

    /// The table with one more column, as [`Table::insert`].
    pub fn with(mut self, name: &str, column: impl Into<Column>) -> Self {
        self.insert(name, column);
        self
    }

    /// Removes the column of exactly this name, if there is one.
    pub fn remove(&mut self, name: &str) {
        self.columns
            .retain(|(existing_name, _)| existing_name != name);
    }

    /// The column of this name; failing that, the first that differs only in case.
    pub fn get(&self, name: &str) -> Option<&Column> {
        let exact_match = self
            .columns()
            .find(|(existing_name, _)| *existing_name == name);
        let find_ignoring_case = || {
            let name = name.to_lowercase();
            self.columns()
                .find(|(existing_name, _)| existing_name.to_lowercase() == name)
        };
        exact_match
            .or_else(find_ignoring_case)
            .map(|(_, column)| column)
    }

    /// Every column with its name, in order.
    pub fn columns(&self) -> impl Iterator<Item = (&str, &Column)> {
        self.columns
            .iter()
            .map(|(name, column)| (name.as_str(), column))
    }

    /// The given rows of every column, as [`Column::take`].
    pub fn take(&self, rows: &[u32]) -> Self {
        let take_rows = |(name, column): &(String, Column)| (name.clone(), column.take(rows));
        Self {
            rows: rows.len(),
            columns: self.columns.iter().map(take_rows).collect(),
        }
    }
}
