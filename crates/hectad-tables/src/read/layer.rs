//! Map layers: the common interface of GeoPackages, GeoJSON and shapefiles.

use std::io;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use hectad_data::{Column, Table, message};

use super::batch::build_text_column;
use super::feature::{Feature, FeatureReader, FeatureValue};
use super::{Batch, geojson, geopackage, shapefile};
use crate::{DataType, Error, Field, Result, Schema};

const BATCH_CELLS: usize = 1 << 16;

/// An open GeoPackage layer, GeoJSON file or shapefile.
pub struct Layer {
    path: PathBuf,
    schema: Schema,
    features: Box<dyn FeatureReader>,
}

impl Layer {
    /// Opens a layer, or gives `None` if the file's extension is not a layer's. A GeoPackage with
    /// several layers needs the name of one.
    pub fn open(path: &Path, name: Option<&str>) -> Result<Option<Self>> {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        let open_result = match extension.to_str() {
            Some("gpkg") => geopackage::open_layer(path, name),
            Some("geojson" | "json") => geojson::open(path),
            Some("shp") => shapefile::open(path),
            _ => return Ok(None),
        };
        let (schema, features) = open_result.map_err(|cause| make_read_error(path, cause))?;
        Ok(Some(Self {
            path: path.into(),
            schema,
            features,
        }))
    }

    /// Its columns and coordinate reference system.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// Reads the features from the first, a batch at a time.
    pub fn for_each_batch<E: From<Error>>(
        &self,
        mut consume: impl FnMut(Batch) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        let batch_rows = BATCH_CELLS.div_ceil(self.schema.fields.len() + 8);
        let (mut pending_features, mut previous_count) = (Vec::new(), 0);
        let mut flush = |pending_features: &mut Vec<Feature>| {
            let batch = self.build_batch(std::mem::take(pending_features), previous_count);
            previous_count += batch.table.rows() as u64;
            consume(batch)
        };
        let mut outcome = Ok(());
        let read_result = self
            .features
            .for_each_feature(&self.schema, &mut |feature| {
                pending_features.push(feature);
                if pending_features.len() == batch_rows {
                    outcome = flush(&mut pending_features);
                }
                match outcome {
                    Ok(()) => ControlFlow::Continue(()),
                    Err(_) => ControlFlow::Break(()),
                }
            });
        read_result.map_err(|cause| make_read_error(&self.path, cause))?;
        outcome?;
        flush(&mut pending_features)
    }

    fn build_batch(&self, features: Vec<Feature>, previous_count: u64) -> Batch {
        let (rows, geometries): (Vec<_>, Vec<_>) = features.into_iter().unzip();
        let mut rows: Vec<_> = rows.into_iter().map(Vec::into_iter).collect();
        let take_next_column = |field: &Field| {
            let values = (rows.iter_mut()).map(|row| row.next().unwrap_or(FeatureValue::Missing));
            (
                field.name.clone(),
                build_column(values.collect(), field.kind),
            )
        };
        let columns = self.schema.fields.iter().map(take_next_column).collect();
        let table = Table::from_columns(geometries.len(), columns);
        Batch {
            row_numbers: (previous_count + 1..).take(table.rows()).collect(),
            table,
            geometries,
        }
    }
}

fn build_column(values: Vec<FeatureValue>, kind: DataType) -> Column {
    let to_number = |value: &FeatureValue| match value {
        FeatureValue::Missing => Some(f64::NAN),
        FeatureValue::Real(number) => Some(*number),
        FeatureValue::Text(_) => None,
    };
    let numbers =
        (kind == DataType::Real).then(|| values.iter().map(to_number).collect::<Option<Vec<_>>>());
    if let Some(Some(numbers)) = numbers {
        return numbers.into();
    }
    let texts: Vec<Option<String>> = values
        .into_iter()
        .map(|value| match value {
            FeatureValue::Missing => None,
            FeatureValue::Real(number) => Some(number.to_string()),
            FeatureValue::Text(text) => Some(text),
        })
        .collect();
    build_text_column(texts.iter().map(Option::as_deref))
}

fn make_read_error(path: &Path, cause: io::Error) -> Error {
    let path = path.display();
    match cause.downcast::<Error>() {
        Ok(Error::Input(problem)) => Error::Input(message!("cannot read {path}: {}", problem)),
        Ok(other) => other,
        Err(cause) => Error::Input(message!("cannot read {path}: {cause}")),
    }
}
