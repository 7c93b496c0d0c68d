//! GeoJSON. The text is held in memory, and its features are parsed on all threads.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::io;
use std::ops::Range;
use std::path::Path;

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::Value as Json;
use serde_json::value::RawValue;

use super::feature::{self, FeatureReader, FeatureValue, FeatureVisitor};
use crate::geometry::{Collection, Shape};
use crate::{Crs, DataType, Geometry, LayerSchema, Schema};

const FEATURES_PER_CHUNK: usize = 8192;

struct GeoJsonReader {
    text: String,
    /// The byte range of each feature in `text`.
    feature_ranges: Vec<Range<usize>>,
    /// Whether the first field holds the features' ids.
    has_ids: bool,
}

#[derive(Deserialize)]
struct Document<'a> {
    r#type: Option<String>,
    #[serde(borrow)]
    features: Option<Vec<&'a RawValue>>,
    crs: Option<Json>,
}

#[derive(Deserialize, PartialEq, Eq, Hash)]
struct BorrowedString<'a>(#[serde(borrow)] Cow<'a, str>);

#[derive(Deserialize)]
struct Feature<'a> {
    id: Option<Json>,
    #[serde(borrow)]
    properties: Option<IndexMap<BorrowedString<'a>, Json, RandomState>>,
    #[serde(borrow)]
    geometry: Option<RawGeometry<'a>>,
}

/// A geometry's members may come in any order, so `coordinates` is parsed once `type` is known.
#[derive(Deserialize)]
struct RawGeometry<'a> {
    #[serde(borrow)]
    r#type: BorrowedString<'a>,
    coordinates: Option<&'a RawValue>,
    geometries: Option<Vec<RawGeometry<'a>>>,
}

impl RawGeometry<'_> {
    fn parse_coordinates(&self, coordinates: &str) -> Option<Shape> {
        fn parse<'a, T: Deserialize<'a>>(text: &'a str) -> Option<T> {
            serde_json::from_str(text).ok()
        }
        Some(match &*self.r#type.0 {
            "Point" => Shape::Point(parse(coordinates)?),
            "LineString" => Shape::LineString(parse(coordinates)?),
            "Polygon" => Shape::Polygon(parse(coordinates)?),
            "MultiPoint" => Shape::MultiPoint(parse(coordinates)?),
            "MultiLineString" => Shape::MultiLineString(parse(coordinates)?),
            "MultiPolygon" => Shape::MultiPolygon(parse(coordinates)?),
            "GeometryCollection" => Shape::Collection(Collection {
                geometries: (self.geometries.as_ref()?.iter().map(Self::parse_shape))
                    .collect::<Option<_>>()?,
            }),
            _ => return None,
        })
    }

    fn parse_shape(&self) -> Option<Shape> {
        self.parse_coordinates(self.coordinates.map_or("", RawValue::get))
    }
}

impl GeoJsonReader {
    /// Maps features in parallel, and passes the results to `consume` in order until it returns false.
    fn map_features<'a, T: Send>(
        &'a self,
        map: impl Fn(Feature<'a>) -> Option<T> + Sync,
        mut consume: impl FnMut(T) -> bool,
    ) -> io::Result<()> {
        let parse =
            |range: &Range<usize>| map(serde_json::from_str(&self.text[range.clone()]).ok()?);
        let chunks = self.feature_ranges.chunks(FEATURES_PER_CHUNK);
        let parsed_features =
            chunks.flat_map(|chunk| chunk.par_iter().map(parse).collect::<Vec<_>>());
        for (feature, number) in parsed_features.zip(1..) {
            let feature = feature.ok_or_else(|| {
                io::Error::other(format!(
                    "feature {number} is not a GeoJSON feature with a valid geometry. Export it again"
                ))
            })?;
            if !consume(feature) {
                break;
            }
        }
        Ok(())
    }
}

/// The byte ranges of the features, and their coordinate system.
fn index_features(text: &str) -> io::Result<(Vec<Range<usize>>, Crs)> {
    let make_error = |cause: &dyn std::fmt::Display| {
        io::Error::other(format!(
            "it is not a whole GeoJSON FeatureCollection ({cause}). Export it again"
        ))
    };
    let document_text = text.trim_start_matches('\u{feff}');
    let document: Document =
        serde_json::from_str(document_text).map_err(|cause| make_error(&cause))?;
    let find_range = |substring: &str| {
        let start = substring.as_ptr().addr() - text.as_ptr().addr();
        start..start + substring.len()
    };
    let features = match (document.features, document.r#type.as_deref()) {
        (Some(features), _) => features
            .iter()
            .map(|raw_feature| find_range(raw_feature.get()))
            .collect(),
        (None, Some("Feature")) => vec![find_range(document_text)],
        (None, _) => return Err(make_error(&"it has no `features`")),
    };
    let Some(crs) = document.crs else {
        return Ok((features, Crs::wgs84()));
    };
    let name = crs["properties"]["name"].as_str();
    let crs = name.and_then(Crs::from_name).ok_or_else(|| {
        io::Error::other(format!(
            "its coordinate system {crs} is not known. Name it by an EPSG code"
        ))
    })?;
    Ok((features, crs))
}

pub(super) fn open(path: &Path) -> io::Result<(Schema, Box<dyn FeatureReader>)> {
    let text = std::fs::read_to_string(path)?;
    let (features, crs) = index_features(&text)?;
    let mut file = GeoJsonReader {
        text,
        feature_ranges: features,
        has_ids: false,
    };
    let mut data_types: IndexMap<BorrowedString, Option<DataType>, RandomState> =
        Default::default();
    let (mut has_ids, mut numbers, mut types) = (false, Vec::new(), BTreeSet::new());
    let describe_feature = |feature| {
        let Feature {
            id,
            properties,
            geometry,
        } = feature;
        let properties = properties.into_iter().flatten();
        let data_types =
            Vec::from_iter(properties.map(|(name, value)| (name, infer_data_type(&value))));
        let type_name = match geometry {
            Some(geometry) => Some(geometry.parse_coordinates("[]")?.type_name()),
            None => None,
        };
        Some((id, data_types, type_name))
    };
    file.map_features(describe_feature, |(id, property_types, type_name)| {
        for (name, property_type) in property_types {
            let kind = data_types.entry(name).or_default();
            *kind = (*kind)
                .into_iter()
                .chain(property_type)
                .reduce(DataType::widen);
        }
        has_ids |= id.is_some();
        numbers.extend(id.and_then(|id| id.as_i64()));
        types.extend(type_name);
        true
    })?;

    let columns = data_types
        .iter()
        .map(|(name, kind)| (&*name.0, kind.unwrap_or(DataType::Text)));
    let mut schema = Schema::from_columns(columns);
    if has_ids {
        numbers.sort_unstable();
        numbers.dedup();
        let (name, kind) = match numbers.len() == file.feature_ranges.len() {
            true => (schema.find_unused_name("fid"), DataType::FeatureNumber),
            false => (schema.find_unused_name("id"), DataType::FeatureName),
        };
        schema = schema.with(&name, kind);
        schema.fields.rotate_right(1);
    }
    schema.map = Some(LayerSchema::from_type_names(types.into_iter(), Some(crs)));
    file.has_ids = has_ids;
    Ok((schema, Box::new(file)))
}

fn infer_data_type(value: &Json) -> Option<DataType> {
    Some(match value {
        Json::Null => return None,
        Json::Bool(_) => DataType::Boolean,
        Json::Number(number) if number.is_f64() => DataType::Real,
        Json::Number(number) => number
            .as_i64()
            .map_or(DataType::Text, DataType::from_integer),
        Json::String(text) => DataType::from_text(text),
        Json::Array(_) | Json::Object(_) => DataType::Json,
    })
}

fn convert_value(json: Json, kind: DataType) -> FeatureValue {
    match json {
        Json::Null => FeatureValue::Missing,
        Json::String(text) => FeatureValue::Text(text),
        json => match json.as_f64().filter(|_| kind == DataType::Real) {
            Some(number) => FeatureValue::Real(number),
            None => FeatureValue::Text(json.to_string()),
        },
    }
}

impl FeatureReader for GeoJsonReader {
    fn for_each_feature<'a>(&'a self, schema: &'a Schema, visit: FeatureVisitor) -> io::Result<()> {
        let convert_feature = |mut feature: Feature<'a>| -> Option<feature::Feature> {
            let mut properties = feature.properties.unwrap_or_default();
            let values = schema.fields.iter().enumerate().map(|(index, field)| {
                let json = match self.has_ids && index == 0 {
                    true => feature.id.take(),
                    false => properties
                        .get_mut(&BorrowedString((&field.name).into()))
                        .map(Json::take),
                };
                convert_value(json.unwrap_or_default(), field.kind)
            });
            let geometry = match feature.geometry {
                Some(geometry) => Some(Geometry::from(&geometry.parse_shape()?)),
                None => None,
            };
            Some((values.collect(), geometry))
        };
        self.map_features(convert_feature, |feature| visit(feature).is_continue())
    }
}
