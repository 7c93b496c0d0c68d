//! Each site's values in a table that may have several rows per site.

use hectad_stats::{Column, Factor, Table};
use hectad_tables::{Batch, ColumnReadMode, DataType, Geometry, Schema, TableSource};

use super::NameIndex;
use super::columns::get_name_column;
use crate::{Error, Result};

#[derive(Clone, PartialEq)]
enum CellValue {
    Missing,
    Number(f64),
    Text(Box<str>),
}

impl CellValue {
    fn from_cell(column: &Column, row: usize) -> Self {
        match column {
            _ if column.is_missing(row) => Self::Missing,
            Column::Numbers(values) => Self::Number(values[row]),
            Column::Factor(text) => Self::Text(text.get(row).unwrap_or_default().into()),
        }
    }
}

/// A row for each of the known sites, with the one value that a source gives it in each column.
pub struct SiteRows {
    /// The columns of `batch`, but for those that vary.
    pub schema: Schema,
    /// A site that the source lacks has the row number 0 and missing values.
    pub batch: Batch,
    /// The columns that differ between rows of one site, each with the row number of such a row.
    pub varying_columns: Vec<(String, u64)>,
    /// Rows about other sites.
    pub unknown_sites: Vec<String>,
}

impl SiteRows {
    pub fn read(
        source: &TableSource,
        site: &str,
        columns: &[(&str, ColumnReadMode)],
        sites: &NameIndex,
    ) -> Result<Self> {
        let n_sites = sites.all().len();
        let is_layer = source.schema().map.is_some();
        let mut geometries: Vec<Option<Geometry>> = vec![None; n_sites * usize::from(is_layer)];
        let mut values = vec![vec![CellValue::Missing; n_sites]; columns.len()];
        let mut row_numbers = vec![0; n_sites];
        let (mut first_conflict_row, mut unknown_sites) = (vec![None; columns.len()], Vec::new());
        let requested_columns = [columns, &[(site, ColumnReadMode::Names)]].concat();
        source.for_each_batch(&requested_columns, |mut batch: Batch| {
            let ids = get_name_column(&batch, site).clone();
            let site_indices: Vec<Option<usize>> =
                ids.levels.iter().map(|id| sites.find(id)).collect();
            for (row, &code) in ids.codes.iter().enumerate() {
                let Some(site) = site_indices.get(code as usize).copied().flatten() else {
                    unknown_sites.push(ids.get(row).unwrap_or_default().to_owned());
                    continue;
                };
                let cells = batch
                    .table
                    .columns()
                    .map(|(_, column)| CellValue::from_cell(column, row));
                for ((values, first_conflict_row), cell) in
                    values.iter_mut().zip(&mut first_conflict_row).zip(cells)
                {
                    if values[site] == CellValue::Missing {
                        values[site] = cell;
                    } else if cell != CellValue::Missing && values[site] != cell {
                        first_conflict_row.get_or_insert(batch.row_numbers[row]);
                    }
                }
                if row_numbers[site] == 0 {
                    row_numbers[site] = batch.row_numbers[row];
                }
                if is_layer && geometries[site].is_none() {
                    geometries[site] = batch.geometries[row].take();
                }
            }
            Ok::<_, Error>(())
        })?;

        let mut schema = source.typed_schema(columns)?;
        let (mut table, mut varying_columns) = (Table::new(n_sites), Vec::new());
        for ((field, values), first_conflict_row) in
            schema.fields.iter().zip(values).zip(first_conflict_row)
        {
            match first_conflict_row {
                Some(row_number) => varying_columns.push((field.name.clone(), row_number)),
                None => table.insert(&field.name, build_column(&values, field.kind)),
            }
        }
        schema
            .fields
            .retain(|field| varying_columns.iter().all(|(name, _)| *name != field.name));
        Ok(Self {
            schema,
            batch: Batch {
                table,
                geometries,
                row_numbers,
            },
            varying_columns,
            unknown_sites,
        })
    }

    /// The sites that the source has no row for.
    pub fn iter_absent_sites(&self) -> impl Iterator<Item = usize> {
        (0..self.batch.row_numbers.len()).filter(|&site| self.batch.row_numbers[site] == 0)
    }
}

fn build_column(values: &[CellValue], kind: DataType) -> Column {
    let to_number = |value: &CellValue| match value {
        CellValue::Missing => (kind != DataType::Text).then_some(f64::NAN),
        CellValue::Number(number) => Some(*number),
        CellValue::Text(text) => {
            hectad_records::parse_number(text).filter(|_| kind == DataType::Real)
        }
    };
    let to_text = |value: &CellValue| match value {
        CellValue::Missing => None,
        CellValue::Number(number) => Some(number.to_string()),
        CellValue::Text(text) => Some(text.to_string()),
    };
    match values.iter().map(to_number).collect::<Option<Vec<f64>>>() {
        Some(numbers) => numbers.into(),
        None => {
            let texts: Vec<Option<String>> = values.iter().map(to_text).collect();
            Factor::from_values(texts.iter().map(Option::as_deref)).into()
        }
    }
}
