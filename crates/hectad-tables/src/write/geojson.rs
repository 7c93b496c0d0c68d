//! GeoJSON, one feature to a line. A system other than WGS84 is named in a `crs` member, as GDAL does.

use std::io::{self, BufWriter, Write};

use hectad_data::Table;
use serde_json::{Value, json, to_writer};

use super::sink::{BatchSink, format_in_chunks};
use crate::atomic::{AtomicFile, make_unsupported_error};
use crate::geometry::Shape;
use crate::schema::TypedCell;
use crate::{DataType, Field, Geometry, Schema};

pub struct GeoJsonWriter {
    output: BufWriter<AtomicFile>,
    fields: Vec<Field>,
    feature_count: usize,
    /// Whether it is in WGS84, and so follows RFC 7946.
    is_wgs84: bool,
}

impl GeoJsonWriter {
    pub fn new(output: AtomicFile, schema: Schema) -> io::Result<Self> {
        let mut output = BufWriter::with_capacity(1 << 16, output);
        write!(output, r#"{{"type":"FeatureCollection","#)?;
        let crs_name = schema.map.and_then(|map| map.crs?.geojson_name());
        if let Some(name) = &crs_name {
            let crs = json!({"type": "name", "properties": {"name": name}});
            write!(output, r#""crs":{crs},"#)?;
        }
        write!(output, r#""features":["#)?;
        Ok(Self {
            output,
            fields: schema.fields,
            feature_count: 0,
            is_wgs84: crs_name.is_none(),
        })
    }
}

impl BatchSink for GeoJsonWriter {
    fn write(&mut self, table: &Table, geometries: &[Option<Geometry>]) -> io::Result<()> {
        let push_row = |text: &mut Vec<u8>, row| {
            let number = self.feature_count + row + 1;
            let geometry = geometries.get(row).and_then(Option::as_ref);
            let mut shape = geometry
                .map(|wkb| decode_linear_shape(wkb, number))
                .transpose()?;
            if self.is_wgs84 {
                shape = shape.map(Shape::split_at_antimeridian);
                shape.iter_mut().for_each(Shape::wind_anticlockwise);
            }
            text.extend((number > 1).then_some(b','));
            write_feature(
                text,
                TypedCell::iterate_row(table, &self.fields, row),
                shape,
            )
        };
        format_in_chunks(table, push_row, |text| self.output.write_all(&text))?;
        self.feature_count += table.rows();
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> io::Result<AtomicFile> {
        self.output.write_all(b"\n]}\n")?;
        Ok(self.output.into_inner()?)
    }
}

/// The geometry of a feature, numbered from 1, for a format that has only straight lines.
pub fn decode_linear_shape(geometry: &Geometry, feature: usize) -> io::Result<Shape> {
    geometry.shape().ok_or_else(|| {
        make_unsupported_error(format!(
            "the geometry of feature {feature} has arcs or is damaged. Write .gpkg instead"
        ))
    })
}

fn write_feature<'a>(
    output: &mut Vec<u8>,
    cells: impl Iterator<Item = (&'a Field, TypedCell<'a>)>,
    shape: Option<Shape>,
) -> io::Result<()> {
    let mut id = TypedCell::Missing;
    output.extend(b"\n{\"type\":\"Feature\",\"properties\":{");
    for (field, cell) in cells {
        if matches!(field.kind, DataType::FeatureNumber | DataType::FeatureName) {
            id = cell;
            continue;
        }
        output.extend((output.last() != Some(&b'{')).then_some(b','));
        to_writer(&mut *output, &field.name)?;
        output.push(b':');
        write_value(output, cell, field.kind)?;
    }
    output.push(b'}');
    if id != TypedCell::Missing {
        output.extend(b",\"id\":");
        write_value(output, id, DataType::Text)?;
    }
    output.extend(b",\"geometry\":");
    to_writer(&mut *output, &shape)?;
    output.write_all(b"}")
}

fn write_value(output: &mut Vec<u8>, cell: TypedCell, kind: DataType) -> serde_json::Result<()> {
    match cell {
        TypedCell::Missing => to_writer(output, &()),
        TypedCell::Integer(value) => to_writer(output, &value),
        TypedCell::Real(value) => to_writer(output, &value),
        TypedCell::Boolean(value) => to_writer(output, &value),
        TypedCell::Text(text) if kind == DataType::Json && text.starts_with(['[', '{']) => {
            to_writer(output, &text.parse().unwrap_or_else(|_| Value::from(text)))
        }
        TypedCell::Text(text) => to_writer(output, text),
    }
}
