//! The polygons of a map layer, queried by longitude and latitude.

use std::path::{Path, PathBuf};

use hectad_data::earth::METRES_PER_DEGREE;
use hectad_records::{LonLat, Projection, as_factor, compare_natural, find_column};
use hectad_spatial::{Bounds, PolygonIndex, Ring};
use hectad_stats::Factor;
use hectad_stats::format::format_name_list;
use hectad_tables::{DataType, Layer};

use super::unwrap_longitude;
use crate::{Error, Message, Result, message};

const WGS84_EPSG: u16 = 4326;

/// Converts between WGS84 and the coordinates of a map file.
#[derive(Clone, Copy)]
pub struct FileCrs {
    epsg_code: u16,
    /// For degrees, the file's central longitude, since its longitudes may pass 180°.
    central_longitude: Option<f64>,
    metres_per_unit: f64,
}

impl FileCrs {
    /// The system with `epsg_code`, for a file whose coordinates lie within `bounds`.
    pub fn new(epsg_code: Option<u32>, bounds: Bounds) -> std::result::Result<Self, &'static str> {
        let epsg_code = epsg_code.and_then(|code| u16::try_from(code).ok());
        let projection = epsg_code.and_then(Projection::from_verified_epsg);
        let (epsg_code, projection) = epsg_code.zip(projection).ok_or(
            "its coordinate system has no EPSG code that hectad supports; reproject it, for example to EPSG:4326",
        )?;
        let is_in_degrees = bounds.min[1] >= -91.0 && bounds.max[1] <= 91.0;
        if projection.is_geographic() && !is_in_degrees {
            return Err(
                "its coordinates are not the degrees that it declares; give it its true coordinate system",
            );
        }
        Ok(Self {
            epsg_code,
            central_longitude: projection
                .is_geographic()
                .then(|| f64::midpoint(bounds.min[0], bounds.max[0])),
            metres_per_unit: projection.metres_per_unit(),
        })
    }

    pub fn project(self, point: LonLat) -> Option<[f64; 2]> {
        let [x, y] = match self.epsg_code {
            WGS84_EPSG => point,
            code => Projection::from_epsg(code)?.project(point)?,
        };
        Some(match self.central_longitude {
            Some(reference) => [unwrap_longitude(x, reference), y],
            None => [x, y].map(|metres| metres / self.metres_per_unit),
        })
    }

    /// `outline` in the file's coordinates; empty if it has none there.
    pub fn project_outline(self, outline: &[LonLat]) -> Ring {
        let mut ring = outline
            .iter()
            .map(|&corner| self.project(corner))
            .collect::<Option<Ring>>()
            .unwrap_or_default();
        if let (Some(_), Some(&[reference, _])) = (self.central_longitude, ring.get(2)) {
            ring.iter_mut()
                .for_each(|corner| corner[0] = unwrap_longitude(corner[0], reference));
        }
        ring
    }

    fn unproject(self, position: [f64; 2]) -> Option<LonLat> {
        let [longitude, latitude] = Projection::from_epsg(self.epsg_code)?
            .unproject(position.map(|length| length * self.metres_per_unit))?;
        Some([unwrap_longitude(longitude, 0.0), latitude])
    }
}

pub struct PolygonLayer {
    pub file_name: String,
    crs: FileCrs,
    polygons: Vec<Vec<Ring>>,
    index: PolygonIndex,
    /// Each field's name and type, with its text for each polygon.
    fields: Vec<(String, DataType, Vec<Option<String>>)>,
}

/// The file that `FILE` or `FILE#LAYER` names, and any layer.
pub fn split_layer_name(path: &Path) -> (PathBuf, Option<&str>) {
    match path
        .to_str()
        .and_then(|text| text.rsplit_once('#'))
        .filter(|_| !path.exists())
    {
        Some((file, layer)) => (file.into(), Some(layer)),
        None => (path.into(), None),
    }
}

impl PolygonLayer {
    pub fn open(path: &Path) -> Result<Self> {
        let (path, layer_name) = split_layer_name(path);
        let make_error =
            |problem: &str| Error::Input(message!("cannot use {}: {problem}", path.display()));
        let explain_layer_choice = |error: hectad_tables::Error| {
            let option = Message::option("layer").to_string();
            Error::Input(error.to_string().replace(&option, "FILE#LAYER").into())
        };
        let layer = Layer::open(&path, layer_name).map_err(explain_layer_choice)?;
        let layer = layer.ok_or_else(|| {
            make_error("give polygons as a GeoPackage (.gpkg), a shapefile (.shp) or GeoJSON")
        })?;
        let mut polygons = Vec::new();
        let mut fields = Vec::from_iter(
            layer
                .schema()
                .fields
                .iter()
                .map(|field| (field.name.clone(), field.kind, Vec::new())),
        );
        layer.for_each_batch(|batch| {
            let columns = Vec::from_iter(batch.table.columns().map(|(_, column)| as_factor(column)));
            for (row, geometry) in batch.geometries.iter().enumerate() {
                let parts = geometry.as_ref().map_or(Some(Vec::new()), |geometry| geometry.list_polygons());
                let feature_number = batch.row_numbers[row];
                for rings in parts.ok_or_else(|| make_error(&format!("feature {feature_number} has curves or is damaged; save it as plain polygons")))? {
                    polygons.push(rings);
                    for ((.., values), column) in fields.iter_mut().zip(&columns) {
                        values.push(column.get(row).map(str::trim).filter(|text| !text.is_empty()).map(String::from));
                    }
                }
            }
            Ok::<_, Error>(())
        })?;
        let vertices = polygons.concat().concat();
        if vertices.is_empty() {
            return Err(make_error("it has no polygons"));
        }
        let declared_crs = layer.schema().map.as_ref().and_then(|map| map.crs.as_ref());
        let epsg_code = declared_crs.map_or(Some(WGS84_EPSG.into()), |crs| crs.epsg_code());
        Ok(Self {
            file_name: path
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into(),
            crs: FileCrs::new(epsg_code, Bounds::from_points(&vertices)).map_err(make_error)?,
            index: PolygonIndex::new(&polygons),
            polygons,
            fields,
        })
    }

    pub fn find_polygon(&self, point: LonLat) -> Option<usize> {
        self.index.find_polygon(self.crs.project(point)?)
    }

    /// Points along every ring, at most `spacing_metres` apart.
    pub fn trace_boundaries(&self, spacing_metres: f64) -> impl Iterator<Item = LonLat> {
        let spacing = spacing_metres
            / self
                .crs
                .central_longitude
                .map_or(self.crs.metres_per_unit, |_| METRES_PER_DEGREE);
        let edges = self
            .polygons
            .iter()
            .flatten()
            .flat_map(|ring| ring.iter().zip(ring.iter().cycle().skip(1)));
        let points = edges.flat_map(move |(a, b)| {
            let step_count = ((b[0] - a[0]).hypot(b[1] - a[1]) / spacing).ceil().min(1e7) as u32;
            (0..step_count).map(move |step| {
                [0, 1].map(|axis| {
                    a[axis] + (b[axis] - a[axis]) * f64::from(step) / f64::from(step_count)
                })
            })
        });
        points.filter_map(|point| self.crs.unproject(point))
    }

    /// The index of the field called `name`; with no name, of the field likeliest to name regions.
    pub fn find_name_field(&self, name: Option<&str>) -> Result<usize> {
        let names = Vec::from_iter(self.fields.iter().map(|field| field.0.clone()));
        let index = match name {
            Some(name) => find_column(&names, name),
            None => (find_column(&names, "region").or_else(|| find_column(&names, "name")))
                .or_else(|| {
                    self.fields
                        .iter()
                        .position(|field| field.1 == DataType::Text)
                })
                .or((!names.is_empty()).then_some(0)),
        };
        index.ok_or_else(|| {
            Error::Input(match name {
                Some(name) if !names.is_empty() => message!(
                    "{} has no column `{name}`; its columns are {}",
                    self.file_name.as_str(),
                    format_name_list(&names)
                ),
                _ => message!(
                    "{} has no column that could name regions; add one",
                    self.file_name.as_str()
                ),
            })
        })
    }

    /// For each point, the value of `field` in the polygon that holds it.
    pub fn look_up_field(&self, field: usize, points: &[Option<LonLat>]) -> Factor {
        let values = &self.fields[field].2;
        let mut levels = Vec::from_iter(values.iter().flatten().cloned());
        levels.sort_by(|a, b| compare_natural(a, b).then(a.cmp(b)));
        levels.dedup();
        let polygon_codes = Vec::from_iter(values.iter().map(|value| {
            levels
                .iter()
                .position(|level| Some(level) == value.as_ref())
        }));
        let find_code = |point: &Option<LonLat>| polygon_codes[self.find_polygon((*point)?)?];
        let codes = points
            .iter()
            .map(|point| find_code(point).map_or(Factor::MISSING, |code| code as u32));
        Factor {
            codes: Vec::from_iter(codes).into(),
            levels: levels.into(),
        }
    }
}
