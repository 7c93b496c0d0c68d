//! Column types of files. A [`Table`] holds only numbers and text, so the schema carries the rest.

use hectad_data::{Column, Table};
use hectad_records::{is_missing, parse_number};

use crate::{Crs, Geometry};

/// A column's type in a file. Only `Real` is always numbers in a [`Table`]: the others may be text,
/// which keeps every digit of a long id.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DataType {
    /// Text.
    Text,
    /// Integers that fit in 32 bits.
    Integer,
    /// Integers that fit in 64 bits.
    LongInteger,
    /// Any numbers.
    Real,
    /// `true` or `false`.
    Boolean,
    /// `YYYY-MM-DD`.
    Date,
    /// A date and time in ISO 8601.
    DateTime,
    /// Binary data, in hexadecimal.
    Bytes,
    /// Text of which some is JSON lists or objects.
    Json,
    /// Unique integer ids of a layer's features.
    FeatureNumber,
    /// Any other ids of a layer's features.
    FeatureName,
}

impl DataType {
    /// Whether the values are integers.
    pub fn is_integer(self) -> bool {
        matches!(
            self,
            Self::Integer | Self::LongInteger | Self::FeatureNumber
        )
    }

    fn is_number(self) -> bool {
        self.is_integer() || self == Self::Real
    }

    pub(crate) fn from_integer(number: i64) -> Self {
        i32::try_from(number).map_or(Self::LongInteger, |_| Self::Integer)
    }

    pub(crate) fn from_text(text: &str) -> Self {
        match text.as_bytes() {
            [_, _, _, _, b'-', _, _, b'-', _, _] if text.parse::<jiff::civil::Date>().is_ok() => {
                Self::Date
            }
            _ => Self::Text,
        }
    }

    /// The narrowest type that holds both.
    pub(crate) fn widen(self, other: Self) -> Self {
        match (self, other) {
            _ if self == other => self,
            _ if self.is_integer() && other.is_integer() => Self::LongInteger,
            _ if self.is_number() && other.is_number() => Self::Real,
            (Self::Json, _) | (_, Self::Json) => Self::Json,
            _ => Self::Text,
        }
    }
}

/// A column's name and type.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Field {
    /// The name.
    pub name: String,
    /// The type.
    pub kind: DataType,
}

/// The geometry metadata of a layer.
#[derive(Debug, Clone, PartialEq)]
pub struct LayerSchema {
    /// The coordinate reference system, if it is known.
    pub crs: Option<Crs>,
    /// The type that all geometries have, as GeoPackage names it; `GEOMETRY` for a mixture.
    pub geometry_type: String,
}

impl LayerSchema {
    /// The schema of these geometries.
    pub fn from_geometries(geometries: &[Option<Geometry>], crs: Option<Crs>) -> Self {
        Self::from_type_names(geometries.iter().flatten().map(Geometry::type_name), crs)
    }

    pub(crate) fn from_type_names(
        types: impl Iterator<Item = &'static str>,
        crs: Option<Crs>,
    ) -> Self {
        let common_type = types.reduce(|a, b| if a == b { a } else { "GEOMETRY" });
        Self {
            crs,
            geometry_type: common_type.unwrap_or("GEOMETRY").into(),
        }
    }
}

/// The columns of a table or layer.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Schema {
    /// The columns, in order.
    pub fields: Vec<Field>,
    /// Present for a layer.
    pub map: Option<LayerSchema>,
}

impl Schema {
    /// A table's columns as real numbers and text.
    pub fn from_table(table: &Table) -> Self {
        let build_field = |(name, column): (&str, &Column)| Field {
            name: name.into(),
            kind: column.numbers().map_or(DataType::Text, |_| DataType::Real),
        };
        Self {
            fields: table.columns().map(build_field).collect(),
            map: None,
        }
    }

    /// The schema with a column of this type, added at the end unless it is there.
    pub fn with(mut self, name: &str, kind: DataType) -> Self {
        match self.fields.iter_mut().find(|field| field.name == name) {
            Some(field) => field.kind = kind,
            None => self.fields.push(Field {
                name: name.into(),
                kind,
            }),
        }
        self
    }

    /// A table of these columns, with those of numbers turned from text wherever no digit is lost.
    pub fn with_numbers(&self, table: &Table) -> Table {
        let mut converted_table = table.clone();
        for (field, (name, column)) in self.fields.iter().zip(table.columns()) {
            let get_number = |row| match TypedCell::new(column, field.kind, row) {
                TypedCell::Missing => Some(f64::NAN),
                TypedCell::Integer(integer) => {
                    (integer.unsigned_abs() <= 1 << 53).then_some(integer as f64)
                }
                TypedCell::Real(number) => Some(number),
                TypedCell::Boolean(_) | TypedCell::Text(_) => None,
            };
            if field.kind.is_number()
                && column.numbers().is_none()
                && let Some(numbers) = (0..table.rows())
                    .map(get_number)
                    .collect::<Option<Vec<_>>>()
            {
                converted_table.insert(name, numbers);
            }
        }
        converted_table
    }

    /// `name` if no column has it in any case, otherwise the first free one of `name_2`, `name_3` and
    /// so on.
    pub fn find_unused_name(&self, name: &str) -> String {
        let suffixed_names = (2..).map(|suffix| format!("{name}_{suffix}"));
        let mut names = std::iter::once(name.to_owned()).chain(suffixed_names);
        let is_taken = |name: &str| {
            self.fields
                .iter()
                .any(|field| field.name.eq_ignore_ascii_case(name))
        };
        names.find(|name| !is_taken(name)).unwrap_or_default()
    }

    /// The schema of a file's `columns`. Duplicate names get a numeric suffix.
    pub(crate) fn from_columns<'a>(columns: impl Iterator<Item = (&'a str, DataType)>) -> Self {
        let (mut schema, mut used_names) = (Self::default(), foldhash::HashSet::default());
        for (name, kind) in columns {
            let name = match used_names.contains(name) {
                true => schema.find_unused_name(name),
                false => name.into(),
            };
            used_names.insert(name.clone());
            schema.fields.push(Field { name, kind });
        }
        schema
    }
}

/// One value as a typed format takes it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum TypedCell<'a> {
    Missing,
    Integer(i64),
    Real(f64),
    Boolean(bool),
    Text(&'a str),
}

impl<'a> TypedCell<'a> {
    /// A value that is not of its column's type stays as it is.
    pub fn new(column: &'a Column, kind: DataType, row: usize) -> Self {
        let is_integer = kind.is_integer();
        match column {
            Column::Numbers(values) => match values[row] {
                value if value.is_nan() => Self::Missing,
                value if is_integer && value as i64 as f64 == value => Self::Integer(value as i64),
                value => Self::Real(value),
            },
            Column::Factor(factor) => factor.get(row).map_or(Self::Missing, |text| {
                let converted_cell = match kind {
                    _ if is_missing(text) && kind.is_number() => Some(Self::Missing),
                    DataType::Boolean | DataType::Date if is_missing(text) => Some(Self::Missing),
                    _ if is_integer => text.parse().ok().map(Self::Integer),
                    DataType::Real => parse_number(text).map(|number| match number.is_nan() {
                        true => Self::Missing,
                        false => Self::Real(number),
                    }),
                    DataType::Boolean => text.to_lowercase().parse().ok().map(Self::Boolean),
                    _ => None,
                };
                converted_cell.unwrap_or(Self::Text(text))
            }),
        }
    }

    /// A row's cells with their fields.
    pub fn iterate_row(
        table: &'a Table,
        fields: &'a [Field],
        row: usize,
    ) -> impl Iterator<Item = (&'a Field, Self)> {
        let columns = fields.iter().zip(table.columns());
        columns.map(move |(field, (_, column))| (field, Self::new(column, field.kind, row)))
    }
}
