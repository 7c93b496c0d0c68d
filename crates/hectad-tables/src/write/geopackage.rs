//! GeoPackages with one layer.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use hectad_data::Table;
use rusqlite::types::Value;
use rusqlite::{Connection, OpenFlags, params, params_from_iter};

use super::sink::BatchSink;
use crate::atomic::{AtomicFile, make_unsupported_error};
use crate::read::geopackage::{list_layers, open_database, quote_identifier};
use crate::schema::TypedCell;
use crate::{Crs, DataType, Field, Geometry, Schema};

/// SQLite's limit, less the key and the geometry.
const MAX_COLUMNS: usize = 1998;
/// A fixed time gives the same bytes for the same layer.
const FIXED_TIMESTAMP: &str = "2000-01-01T00:00:00.000Z";
/// The id of a system that no authority has numbered.
const CUSTOM_SRS_ID: i32 = 100_000;

pub struct GeoPackageWriter {
    // Dropped first, so that the file is closed before it is removed.
    database: Connection,
    output: AtomicFile,
    name: String,
    fields: Vec<Field>,
    insert_sql: String,
    geometry: Option<GeometryColumn>,
}

/// The geometry column, and a summary of the geometries written to it.
#[derive(Default)]
struct GeometryColumn {
    name: String,
    type_name: String,
    srs_id: i32,
    types: BTreeSet<&'static str>,
    /// Minimum x and y, then maximum x and y.
    extent: Option<[f64; 4]>,
    /// Whether any geometry has arcs, which may reach beyond the extent.
    has_arcs: bool,
    geometry_count: usize,
    /// Counts of the geometries with Z and with M coordinates.
    z_and_m_counts: [usize; 2],
}

impl GeoPackageWriter {
    pub fn new(output: AtomicFile, path: &Path, schema: Schema) -> io::Result<Self> {
        if schema.fields.len() > MAX_COLUMNS {
            return Err(make_unsupported_error(format!(
                "a GeoPackage holds at most {MAX_COLUMNS} columns. Write .geojson instead"
            )));
        }
        let mut name = path
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        if ["gpkg", "sqlite_"]
            .iter()
            .any(|reserved_prefix| name.to_lowercase().starts_with(reserved_prefix))
        {
            name.insert_str(0, "layer_");
        }
        let old_layers = open_database(path)
            .and_then(|existing_database| list_layers(&existing_database))
            .unwrap_or_default();
        if old_layers.len() > 1 {
            return Err(make_unsupported_error(format!(
                "that would destroy its layers `{}`. Choose another file name",
                old_layers.join("`, `")
            )));
        }
        // SQLite must not recreate the file if an interrupt has just removed it.
        let database = Connection::open_with_flags(
            output.path()?,
            OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX,
        )
        .map_err(io::Error::other)?;
        Self::create(database, output, name, schema).map_err(io::Error::other)
    }

    fn create(
        database: Connection,
        output: AtomicFile,
        name: String,
        schema: Schema,
    ) -> rusqlite::Result<Self> {
        database.execute_batch(include_str!("geopackage.sql"))?;
        register_crs(&database, &Crs::wgs84())?;
        // SQLite ignores case in the names of columns.
        let mut columns = Schema::default();
        for field in &schema.fields {
            let name = columns.find_unused_name(&field.name);
            columns = columns.with(&name, field.kind);
        }
        let format_declaration = |field: &Field| {
            format!(
                "{} {}",
                quote_identifier(&field.name),
                to_sql_type(field.kind)
            )
        };
        let mut declarations: Vec<String> = columns.fields.iter().map(format_declaration).collect();
        let mut inserted_columns: Vec<String> = columns
            .fields
            .iter()
            .map(|output_field| quote_identifier(&output_field.name))
            .collect();
        if !(columns.fields.iter()).any(|field| field.kind == DataType::FeatureNumber) {
            let (name, kind) = (columns.find_unused_name("fid"), DataType::FeatureNumber);
            declarations.insert(0, format_declaration(&Field { name, kind }));
        }
        let mut geometry = None;
        if let Some(map) = schema.map {
            let name = columns.find_unused_name("geom");
            let type_name = map
                .geometry_type
                .replace(|character: char| !character.is_ascii_alphabetic(), "");
            declarations.push(format!("{name} {type_name}"));
            inserted_columns.push(name.clone());
            geometry = Some(GeometryColumn {
                name,
                type_name,
                srs_id: map
                    .crs
                    .map_or(Ok(-1), |crs| register_crs(&database, &crs))?,
                ..Default::default()
            });
        }
        let table = quote_identifier(&name);
        database.execute(
            &format!("CREATE TABLE {table} ({})", declarations.join(", ")),
            [],
        )?;
        let placeholders = vec!["?"; inserted_columns.len()].join(", ");
        Ok(Self {
            insert_sql: format!(
                "INSERT INTO {table} ({}) VALUES ({placeholders})",
                inserted_columns.join(", ")
            ),
            database,
            output,
            name,
            fields: columns.fields,
            geometry,
        })
    }

    fn append_rows(
        &mut self,
        table: &Table,
        geometries: &[Option<Geometry>],
    ) -> rusqlite::Result<()> {
        let mut insert = self.database.prepare(&self.insert_sql)?;
        for row in 0..table.rows() {
            let values = TypedCell::iterate_row(table, &self.fields, row)
                .map(|(field, cell)| to_sql_value(cell, field.kind));
            let geometry = geometries.get(row).and_then(Option::as_ref);
            let column = self.geometry.as_mut();
            let blob = column.map(|column| geometry.map(|wkb| column.encode_geometry(wkb)).into());
            insert.execute(params_from_iter(values.chain(blob)))?;
        }
        Ok(())
    }

    fn write_metadata(&self) -> rusqlite::Result<()> {
        let (database, name, geometry) = (&self.database, &self.name, self.geometry.as_ref());
        let extent = geometry.and_then(|column| column.extent.filter(|_| !column.has_arcs));
        let [west, south, east, north] =
            [0, 1, 2, 3].map(|index| extent.map(|extent| extent[index]));
        let data_type = geometry.map_or("attributes", |_| "features");
        let srs_id = geometry.map(|column| column.srs_id);
        database.execute(
            "INSERT INTO gpkg_contents VALUES (?1, ?2, ?1, '', ?3, ?4, ?5, ?6, ?7, ?8)",
            params![
                name,
                data_type,
                FIXED_TIMESTAMP,
                west,
                south,
                east,
                north,
                srs_id
            ],
        )?;
        if let Some(column) = geometry {
            // 0 is for none of the geometries, 1 for all and 2 for some.
            let [z, m] = column
                .z_and_m_counts
                .map(|count| i32::from(count > 0) << u8::from(count < column.geometry_count));
            database.execute(
                "INSERT INTO gpkg_geometry_columns VALUES (?, ?, ?, ?, ?, ?)",
                params![name, column.name, column.type_name, srs_id, z, m],
            )?;
            let is_curved = |name: &&&str| {
                ["CURVE", "CIRCULAR", "SURFACE"]
                    .iter()
                    .any(|word| name.contains(word))
            };
            for curved_type in column.types.iter().filter(is_curved) {
                database.execute(
                    "INSERT INTO gpkg_extensions VALUES (?, ?, 'gpkg_geom_' || ?, \
                     'http://www.geopackage.org/spec120/#extension_geometry_types', 'read-write')",
                    params![name, column.name, curved_type],
                )?;
            }
        }
        database.execute_batch("COMMIT")
    }
}

impl BatchSink for GeoPackageWriter {
    fn write(&mut self, table: &Table, geometries: &[Option<Geometry>]) -> io::Result<()> {
        self.append_rows(table, geometries)
            .map_err(io::Error::other)
    }

    fn finish(self: Box<Self>) -> io::Result<AtomicFile> {
        self.write_metadata().map_err(io::Error::other)?;
        let close_result = self.database.close();
        close_result.map_err(|(_, error)| io::Error::other(error))?;
        Ok(self.output)
    }
}

impl GeometryColumn {
    /// The geometry behind a header that has its system's id and no envelope.
    fn encode_geometry(&mut self, geometry: &Geometry) -> Vec<u8> {
        const LITTLE_ENDIAN_FLAG: u8 = 1;
        const EMPTY_FLAG: u8 = 1 << 4;
        self.geometry_count += 1;
        self.types.insert(geometry.type_name());
        for (count, has_dimension) in self.z_and_m_counts.iter_mut().zip(geometry.dimensions()) {
            *count += usize::from(has_dimension);
        }
        let shape = geometry.shape();
        let positions = shape.as_ref().map(|shape| shape.list_positions());
        self.has_arcs |= shape.is_none();
        for position in positions.iter().flatten() {
            let (x, y) = (position[0], position[1]);
            let [west, south, east, north] = self.extent.unwrap_or([x, y, x, y]);
            self.extent = Some([west.min(x), south.min(y), east.max(x), north.max(y)]);
        }
        let flags = LITTLE_ENDIAN_FLAG
            | (EMPTY_FLAG * u8::from(positions.is_some_and(|vertices| vertices.is_empty())));
        [
            &[b'G', b'P', 0, flags],
            &self.srs_id.to_le_bytes(),
            &geometry.0[..],
        ]
        .concat()
    }
}

/// Adds a coordinate reference system, and gives its id.
fn register_crs(database: &Connection, crs: &Crs) -> rusqlite::Result<i32> {
    let (authority, code) = crs
        .code
        .clone()
        .unwrap_or(("NONE".into(), CUSTOM_SRS_ID.into()));
    let id = crs
        .epsg_code()
        .and_then(|code| code.try_into().ok())
        .unwrap_or(CUSTOM_SRS_ID);
    let wkt = crs.wkt.as_deref().unwrap_or("undefined");
    let name = wkt
        .split('"')
        .nth(1)
        .map_or(format!("{authority}:{code}"), String::from);
    database.execute(
        "INSERT OR IGNORE INTO gpkg_spatial_ref_sys VALUES (?, ?, ?, ?, ?, NULL)",
        params![name, id, authority, code, wkt],
    )?;
    Ok(id)
}

fn to_sql_type(kind: DataType) -> &'static str {
    match kind {
        DataType::Text | DataType::Json | DataType::FeatureName => "TEXT",
        DataType::Integer => "MEDIUMINT",
        DataType::LongInteger => "INTEGER",
        DataType::Real => "REAL",
        DataType::Boolean => "BOOLEAN",
        DataType::Date => "DATE",
        DataType::DateTime => "DATETIME",
        DataType::Bytes => "BLOB",
        DataType::FeatureNumber => "INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL",
    }
}

fn to_sql_value(cell: TypedCell, kind: DataType) -> Value {
    match cell {
        TypedCell::Missing => Value::Null,
        TypedCell::Integer(value) => value.into(),
        TypedCell::Real(value) => value.into(),
        TypedCell::Boolean(value) => value.into(),
        TypedCell::Text(text) => match (kind == DataType::Bytes).then(|| hex::decode(text)) {
            Some(Ok(bytes)) => bytes.into(),
            _ => text.to_owned().into(),
        },
    }
}
