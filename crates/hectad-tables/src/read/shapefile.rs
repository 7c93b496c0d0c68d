//! Shapefiles: the shapes in `.shp`, found through `.shx`, with their rows in `.dbf`.

use std::fs::{self, File};
use std::io::{self, BufReader, ErrorKind};
use std::path::{Path, PathBuf};

use shapefile::PointZ;
use shapefile::record::traits::HasXY;

use super::dbf::DbfReader;
use super::feature::{FeatureReader, FeatureVisitor};
use crate::geometry::{Line, Position, Shape};
use crate::{Crs, Geometry, LayerSchema, Schema};

type ShapeReader = shapefile::ShapeReader<BufReader<File>>;

struct Shapefile {
    path: PathBuf,
    /// Whether any line or polygon has several parts. Then all become multi-geometries, so that the
    /// layer has one type.
    is_multipart: bool,
}

pub(super) fn open(path: &Path) -> io::Result<(Schema, Box<dyn FeatureReader>)> {
    let mut file = Shapefile {
        path: path.into(),
        is_multipart: false,
    };
    let schema = file.read_schema().map_err(explain_truncation)?;
    Ok((schema, Box::new(file)))
}

impl Shapefile {
    fn read_schema(&mut self) -> io::Result<Schema> {
        let mut shapes = self.open_shapes()?;
        let table = self.open_dbf()?;
        let mut type_name = "GEOMETRY";
        for index in 0..table.record_count {
            if let Some(shape) = read_shape(&mut shapes, index, self.is_multipart)? {
                self.is_multipart =
                    matches!(shape, Shape::MultiLineString(_) | Shape::MultiPolygon(_));
                type_name = shape.type_name();
            }
        }
        if shapes.read_nth_shape(table.record_count).is_some() {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        let mut schema =
            Schema::from_columns(table.fields.iter().map(|field| (&*field.name, field.kind)));
        let wkt = self
            .read_sidecar_text("prj")
            .filter(|wkt| wkt.contains('['));
        schema.map = Some(LayerSchema {
            crs: wkt.as_deref().map(Crs::from_wkt),
            geometry_type: type_name.into(),
        });
        Ok(schema)
    }

    fn find_sidecar(&self, extension: &str) -> Option<PathBuf> {
        let paths = [extension, &extension.to_uppercase()]
            .map(|extension| self.path.with_extension(extension));
        paths.into_iter().find(|path| path.is_file())
    }

    fn read_sidecar_text(&self, extension: &str) -> Option<String> {
        let bytes = fs::read(self.find_sidecar(extension)?).ok()?;
        Some(encoding_rs::UTF_8.decode(&bytes).0.into())
    }

    fn open_sidecar(&self, extension: &str) -> io::Result<BufReader<File>> {
        let path = self.find_sidecar(extension).ok_or_else(|| {
            io::Error::other(format!(
                "its .{extension} file is missing. Keep a shapefile's files together in one directory"
            ))
        })?;
        File::open(path).map(BufReader::new)
    }

    fn open_dbf(&self) -> io::Result<DbfReader<BufReader<File>>> {
        DbfReader::open(
            self.open_sidecar("dbf")?,
            self.read_sidecar_text("cpg").as_deref(),
        )
    }

    fn open_shapes(&self) -> io::Result<ShapeReader> {
        // Records may lie in any order, so each is read after a seek, which empties the buffer.
        let shapes = BufReader::with_capacity(512, File::open(&self.path)?);
        ShapeReader::with_shx(shapes, self.open_sidecar("shx")?).map_err(convert_error)
    }

    fn read_features(&self, visit: FeatureVisitor) -> io::Result<()> {
        let (mut shapes, mut table) = (self.open_shapes()?, self.open_dbf()?);
        for index in 0..table.record_count {
            let shape = read_shape(&mut shapes, index, self.is_multipart)?;
            if let Some(values) = table.next_record()?
                && visit((values, shape.as_ref().map(Geometry::from))).is_break()
            {
                break;
            }
        }
        Ok(())
    }
}

impl FeatureReader for Shapefile {
    fn for_each_feature(&self, _: &Schema, visit: FeatureVisitor) -> io::Result<()> {
        self.read_features(visit).map_err(explain_truncation)
    }
}

/// The shape at `index`. With `is_multipart`, a single line or polygon becomes a multi-geometry.
fn read_shape(
    shapes: &mut ShapeReader,
    index: usize,
    is_multipart: bool,
) -> io::Result<Option<Shape>> {
    use shapefile::Shape as Record;
    let record = shapes
        .read_nth_shape(index)
        .ok_or(ErrorKind::UnexpectedEof)?;
    let shape = match record.map_err(convert_error)? {
        Record::NullShape => return Ok(None),
        Record::Point(point) => Shape::Point(to_xy(&point)),
        Record::PointM(point) => Shape::Point(to_xy(&point)),
        Record::PointZ(point) => Shape::Point(to_xyz(&point)),
        Record::Multipoint(points) => {
            Shape::MultiPoint(points.points().iter().map(to_xy).collect())
        }
        Record::MultipointM(points) => {
            Shape::MultiPoint(points.points().iter().map(to_xy).collect())
        }
        Record::MultipointZ(points) => {
            Shape::MultiPoint(points.points().iter().map(to_xyz).collect())
        }
        Record::Polyline(lines) => Shape::MultiLineString(convert_parts(lines.parts(), to_xy)),
        Record::PolylineM(lines) => Shape::MultiLineString(convert_parts(lines.parts(), to_xy)),
        Record::PolylineZ(lines) => Shape::MultiLineString(convert_parts(lines.parts(), to_xyz)),
        Record::Polygon(polygon) => Shape::from_rings(convert_parts(polygon.rings(), to_xy)),
        Record::PolygonM(polygon) => Shape::from_rings(convert_parts(polygon.rings(), to_xy)),
        Record::PolygonZ(polygon) => Shape::from_rings(convert_parts(polygon.rings(), to_xyz)),
        Record::Multipatch(_) => {
            return Err(io::Error::other(
                "it holds multipatches. Convert them to polygons",
            ));
        }
    };
    Ok(Some(match shape {
        Shape::MultiLineString(mut lines) if lines.len() == 1 && !is_multipart => {
            Shape::LineString(lines.remove(0))
        }
        Shape::MultiPolygon(mut polygons) if polygons.len() == 1 && !is_multipart => {
            Shape::Polygon(polygons.remove(0))
        }
        shape => shape,
    }))
}

fn to_xy(point: &impl HasXY) -> Position {
    [point.x(), point.y()].into()
}

fn to_xyz(point: &PointZ) -> Position {
    [point.x, point.y, point.z].into()
}

fn convert_parts<P>(parts: &[impl AsRef<[P]>], to_position: fn(&P) -> Position) -> Vec<Line> {
    Vec::from_iter(
        parts
            .iter()
            .map(|part| part.as_ref().iter().map(to_position).collect()),
    )
}

fn convert_error(error: shapefile::Error) -> io::Error {
    match error {
        shapefile::Error::IoError(cause) => cause,
        _ => ErrorKind::UnexpectedEof.into(),
    }
}

fn explain_truncation(cause: io::Error) -> io::Error {
    match cause.kind() {
        ErrorKind::UnexpectedEof => io::Error::other(
            "its .shp, .shx and .dbf files are cut short or do not belong together. Export it again",
        ),
        _ => cause,
    }
}
