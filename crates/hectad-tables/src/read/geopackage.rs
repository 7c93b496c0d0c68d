//! One layer of a GeoPackage.

use std::io;
use std::path::Path;

use hectad_data::{Message, message};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags, OptionalExtension};

use super::feature::{FeatureReader, FeatureValue, FeatureVisitor};
use crate::{Crs, DataType, Error, Geometry, LayerSchema, Schema};

/// Where QGIS keeps styles. It is listed among the layers but is not data.
const QGIS_STYLES_TABLE: &str = "layer_styles";

struct GeoPackageReader {
    database: Connection,
    /// The SQL that selects the fields, followed by any geometry.
    query: String,
}

/// Quotes an SQL identifier.
pub fn quote_identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

pub fn open_database(path: &Path) -> rusqlite::Result<Connection> {
    // With a directory prefix, SQLite never interprets the path as a URI.
    let path = Path::new(".").join(path);
    Connection::open_with_flags(
        path,
        OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX,
    )
}

/// The names of all its layers, of any kind.
pub fn list_layers(database: &Connection) -> rusqlite::Result<Vec<String>> {
    let query = "SELECT table_name FROM gpkg_contents WHERE table_name != ? ORDER BY 1";
    let mut query = database.prepare(query)?;
    query
        .query_map([QGIS_STYLES_TABLE], |row| row.get(0))?
        .collect()
}

pub(super) fn open_layer(
    path: &Path,
    requested_layer: Option<&str>,
) -> io::Result<(Schema, Box<dyn FeatureReader>)> {
    std::fs::metadata(path)?;
    let database = open_database(path).map_err(make_corruption_error)?;
    let names = list_layers(&database).map_err(make_corruption_error)?;
    let name = match (requested_layer, &names[..]) {
        (_, []) => return Err(io::Error::other("it has no layers")),
        (None, [only_layer]) => Some(only_layer),
        (None, _) => None,
        (Some(requested_layer), _) => names
            .iter()
            .find(|name| name.eq_ignore_ascii_case(requested_layer)),
    };
    let name = name.ok_or_else(|| {
        let names = names.join("`, `");
        io::Error::other(Error::Input(message!(
            "its layers are `{names}`. Name one with {}",
            Message::option("layer")
        )))
    })?;
    let (schema, query) = read_schema(&database, name).map_err(make_corruption_error)?;
    Ok((schema, Box::new(GeoPackageReader { database, query })))
}

fn read_schema(database: &Connection, layer: &str) -> rusqlite::Result<(Schema, String)> {
    let mut geometry: Option<(String, String, i64)> = None;
    if database.table_exists(None, "gpkg_geometry_columns")? {
        let query = "SELECT column_name, upper(geometry_type_name), srs_id \
                     FROM gpkg_geometry_columns WHERE table_name = ? COLLATE NOCASE";
        geometry = database
            .query_row(query, [layer], |row| row.try_into())
            .optional()?;
    }
    let mut query = database.prepare("SELECT name, upper(type), pk FROM pragma_table_info(?)")?;
    let columns: Vec<(String, String, bool)> = query
        .query_map([layer], |row| row.try_into())?
        .collect::<Result<_, _>>()?;
    let has_single_key = columns.iter().filter(|(.., is_key)| *is_key).count() == 1;

    let is_geometry = |name: &str| {
        geometry
            .iter()
            .any(|geometry_column| geometry_column.0.eq_ignore_ascii_case(name))
    };
    let list_fields = || columns.iter().filter(|(name, ..)| !is_geometry(name));
    let mut selected_columns =
        Vec::from_iter(list_fields().map(|(name, ..)| quote_identifier(name)));
    let mut schema = Schema::from_columns(list_fields().map(|(name, declared_type, is_key)| {
        (
            &**name,
            parse_data_type(declared_type, *is_key && has_single_key),
        )
    }));
    if let Some((column, geometry_type, srs_id)) = geometry {
        let crs = read_crs(database, srs_id)?;
        schema.map = Some(LayerSchema { crs, geometry_type });
        selected_columns.push(quote_identifier(&column));
    }
    let query = format!(
        "SELECT {} FROM {}",
        selected_columns.join(", "),
        quote_identifier(layer)
    );
    Ok((schema, query))
}

fn parse_data_type(declared_type: &str, is_key: bool) -> DataType {
    match declared_type.split('(').next().unwrap_or_default().trim() {
        "INTEGER" if is_key => DataType::FeatureNumber,
        "INTEGER" | "INT" | "BIGINT" => DataType::LongInteger,
        "MEDIUMINT" | "SMALLINT" | "TINYINT" => DataType::Integer,
        "REAL" | "DOUBLE" | "FLOAT" | "NUMERIC" => DataType::Real,
        "BOOLEAN" => DataType::Boolean,
        "DATE" => DataType::Date,
        "DATETIME" => DataType::DateTime,
        "BLOB" => DataType::Bytes,
        _ => DataType::Text,
    }
}

fn read_crs(database: &Connection, srs_id: i64) -> rusqlite::Result<Option<Crs>> {
    let query = "SELECT upper(organization), organization_coordsys_id, definition \
                 FROM gpkg_spatial_ref_sys WHERE srs_id = ?";
    let row = database.query_row(query, [srs_id], |row| row.try_into());
    Ok(row
        .optional()?
        .and_then(|(authority, code, wkt): (String, i64, String)| {
            let wkt = Some(wkt).filter(|wkt| wkt.contains('['));
            match authority.as_str() {
                // GDAL's own entry for a layer that has no system.
                "GDAL" => None,
                "NONE" | "" => wkt.as_deref().map(Crs::from_wkt),
                _ => Some(Crs {
                    code: Some((authority, code)),
                    wkt,
                }),
            }
        }))
}

impl FeatureReader for GeoPackageReader {
    fn for_each_feature(&self, schema: &Schema, visit: FeatureVisitor) -> io::Result<()> {
        let mut query = self
            .database
            .prepare(&self.query)
            .map_err(make_corruption_error)?;
        let mut rows = query.query([]).map_err(make_corruption_error)?;
        while let Some(row) = rows.next().map_err(make_corruption_error)? {
            let fields = schema.fields.iter().enumerate();
            let values = fields.map(|(index, field)| {
                row.get_ref(index)
                    .map(|raw_value| convert_value(raw_value, field.kind))
            });
            let values = values
                .collect::<Result<_, _>>()
                .map_err(make_corruption_error)?;
            let geometry = match row.get_ref(schema.fields.len()) {
                Ok(ValueRef::Blob(blob)) => Some(
                    parse_geometry_blob(blob)
                        .ok_or_else(|| make_corruption_error("a geometry has no header"))?,
                ),
                _ => None,
            };
            if visit((values, geometry)).is_break() {
                break;
            }
        }
        Ok(())
    }
}

fn convert_value(raw_value: ValueRef, kind: DataType) -> FeatureValue {
    match raw_value {
        ValueRef::Null => FeatureValue::Missing,
        ValueRef::Real(number) => FeatureValue::Real(number),
        ValueRef::Integer(flag) if kind == DataType::Boolean => {
            FeatureValue::Text((flag != 0).to_string())
        }
        ValueRef::Integer(number) => FeatureValue::Text(number.to_string()),
        ValueRef::Text(text) => FeatureValue::Text(String::from_utf8_lossy(text).into()),
        ValueRef::Blob(bytes) => FeatureValue::Text(hex::encode(bytes)),
    }
}

/// The WKB after the GeoPackage header and its envelope, whose size the flags give.
fn parse_geometry_blob(blob: &[u8]) -> Option<Geometry> {
    let [b'G', b'P', _, flags, ..] = blob else {
        return None;
    };
    let envelope = [0, 32, 48, 48, 64].get(usize::from(flags >> 1 & 7))?;
    Some(Geometry(blob.get(8 + envelope..)?.into()))
}

fn make_corruption_error(cause: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!(
        "it is damaged or is not a GeoPackage ({cause}). Export it again"
    ))
}
