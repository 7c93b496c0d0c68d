use std::fs;
use std::path::{Path, PathBuf};

use hectad_data::Table;
use hectad_tables::{
    Batch, ColumnReadMode, Crs, Geometry, Layer, Result, TableSource, TableWriter, write_layer,
};
use serde_json::{Value, json};

use crate::build_factor;

fn get_fixture_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/files/data")
        .join(name)
}

fn convert_layer(source_path: &Path, target_path: &Path) -> Result<()> {
    let layer = Layer::open(source_path, None)?.unwrap();
    let mut writer = TableWriter::with_schema(Some(target_path), layer.schema().clone())?;
    layer.for_each_batch(|batch| writer.write_features(&batch.table, &batch.geometries))?;
    writer.finish()
}

fn read_json(path: &Path) -> Value {
    fs::read_to_string(path).unwrap().parse().unwrap()
}

/// The layer as GeoJSON, after a round trip through a GeoPackage.
fn round_trip_geopackage(source_path: &Path) -> Value {
    let directory = tempfile::tempdir().unwrap();
    let [package, round_trip_path] =
        ["it's odd.gpkg", "back.geojson"].map(|name| directory.path().join(name));
    convert_layer(source_path, &package).unwrap();
    convert_layer(&package, &round_trip_path).unwrap();
    read_json(&round_trip_path)
}

fn copy_shapefile() -> (tempfile::TempDir, PathBuf) {
    let directory = tempfile::tempdir().unwrap();
    for name in [
        "woods.shp",
        "woods.shx",
        "woods.dbf",
        "woods.prj",
        "woods.cpg",
    ] {
        fs::copy(get_fixture_path(name), directory.path().join(name)).unwrap();
    }
    let path = directory.path().join("woods.shp");
    (directory, path)
}

#[test]
fn geometry_system_and_types_survive_every_format() {
    let mut expected = read_json(&get_fixture_path("woods.geojson"));
    for index in 0..3 {
        expected["features"][index]["id"] = json!(index + 1);
    }
    assert_eq!(
        round_trip_geopackage(&get_fixture_path("woods.geojson")),
        expected
    );
    assert_eq!(
        round_trip_geopackage(&get_fixture_path("woods.shp")),
        expected
    );
}

#[test]
fn every_kind_of_geometry_and_unusual_column_name_survives() {
    let geometries = json!([
        {"type": "Point", "coordinates": [1.5, 2.5, 3.5]},
        {"type": "Point", "coordinates": []},
        {"type": "MultiPoint", "coordinates": [[1.5, 2.5]]},
        {"type": "MultiLineString", "coordinates": [[[1.5, 2.5], [0.5, 0.5]]]},
        {"type": "GeometryCollection", "geometries": [{"type": "LineString", "coordinates": []}]},
    ]);
    let build_feature = |(geometry, id): (&Value, i32)| {
        let properties = json!({"fid": "a", "geom": true, "x\"); --": 1});
        json!({"type": "Feature", "id": 10 * id, "properties": properties, "geometry": geometry})
    };
    let features: Vec<Value> = geometries
        .as_array()
        .unwrap()
        .iter()
        .zip(1..)
        .map(build_feature)
        .collect();
    let layer = json!({"type": "FeatureCollection", "features": features});
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("in.geojson");
    fs::write(&path, layer.to_string()).unwrap();
    assert_eq!(round_trip_geopackage(&path), layer);
}

#[test]
fn waypoints_are_in_degrees_and_markup_stays_text() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("out.gpx");
    let (west, south) = (349_000.0, 477_000.0);
    let corners = [[0.0, 0.0], [1e3, 0.0], [1e3, 1e3], [0.0, 1e3]];
    let square = Geometry::polygon(corners.map(|[x, y]| [west + x, south + y]));
    let table = Table::new(1)
        .with("site", build_factor(&["<b>&\u{1}"]))
        .with("visits", vec![2.0]);
    write_layer(&path, &table, &[Some(square)], Crs::epsg(27700)).unwrap();
    let waypoint = r#"<wpt lat="54.190766" lon="-2.775435"><name>&lt;b&gt;&amp; </name><desc>visits: 2</desc>"#;
    let actual = fs::read_to_string(&path).unwrap();
    assert!(actual.contains(waypoint), "{actual}");

    let error = convert_layer(&get_fixture_path("woods.shp"), &path).unwrap_err();
    assert!(error.to_string().contains("`=1+1` has no position"));
}

#[test]
fn an_unregistered_system_is_kept_and_not_guessed() {
    let (directory, path) = copy_shapefile();
    let wkt = fs::read_to_string(get_fixture_path("woods.prj"))
        .unwrap()
        .replace("400000", "400100");
    fs::write(path.with_extension("prj"), &wkt).unwrap();
    assert_eq!(
        round_trip_geopackage(&path)["crs"]["properties"]["name"],
        wkt
    );
    let error = convert_layer(&path, &directory.path().join("out.gpx")).unwrap_err();
    assert!(error.to_string().contains("EPSG:4326"));
}

#[test]
fn damaged_shapefiles_are_errors_and_never_shorter_layers() {
    let (directory, path) = copy_shapefile();
    let output = directory.path().join("out.csv");
    fs::remove_file(path.with_extension("prj")).unwrap();
    for extension in ["shp", "shx", "dbf"] {
        let sidecar_path = path.with_extension(extension);
        let original_bytes = fs::read(&sidecar_path).unwrap();
        for offset in 0..original_bytes.len() - 1 {
            fs::write(&sidecar_path, &original_bytes[..offset]).unwrap();
            assert!(
                convert_layer(&path, &output).is_err(),
                "{extension} cut at {offset}"
            );
            let mut changed_bytes = original_bytes.clone();
            changed_bytes[offset] ^= 0xff;
            fs::write(&sidecar_path, changed_bytes).unwrap();
            assert!(
                convert_layer(&path, &output)
                    .err()
                    .is_none_or(|error| error.is_input())
            );
        }
        fs::write(&sidecar_path, original_bytes).unwrap();
    }
}

#[test]
fn a_geopackage_with_several_layers_is_neither_guessed_at_nor_replaced() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("woods.gpkg");
    convert_layer(&get_fixture_path("woods.geojson"), &path).unwrap();
    let second_layer_sql = "CREATE TABLE ponds (x REAL); \
                  INSERT INTO gpkg_contents (table_name, data_type) VALUES ('ponds', 'attributes')";
    rusqlite::Connection::open(&path)
        .unwrap()
        .execute_batch(second_layer_sql)
        .unwrap();
    let error = Layer::open(&path, None).err().unwrap().to_string();
    assert!(error.contains("`ponds`, `woods`. Name one with --layer"));
    assert!(
        Layer::open(&path, Some("Ponds"))
            .unwrap()
            .unwrap()
            .schema()
            .map
            .is_none()
    );
    assert!(
        convert_layer(&get_fixture_path("woods.geojson"), &path)
            .unwrap_err()
            .to_string()
            .contains("destroy")
    );
}

#[test]
fn a_single_feature_is_a_layer_and_its_ring_comes_out_anticlockwise() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("one.geojson");
    let polygon = r#"{"coordinates": [[[0, 0], [0, 1], [1, 1], [0, 0]]], "type": "Polygon"}"#;
    let text = format!(r#"{{"type": "Feature", "properties": null, "geometry": {polygon}}}"#);
    fs::write(&path, text).unwrap();
    assert_eq!(
        round_trip_geopackage(&path)["features"][0]["geometry"]["coordinates"],
        json!([[[0.0, 0.0], [1.0, 1.0], [0.0, 1.0], [0.0, 0.0]]])
    );
}

#[test]
fn missing_numbers_are_spelt_alike_in_every_format() {
    let directory = tempfile::tempdir().unwrap();
    let to_feature = |value| json!({"type": "Feature", "properties": {"site": "A", "cost": value}});
    let layer = json!({"features": (["N/A", "-", "2.5"].map(to_feature))}).to_string();
    for (name, text) in [
        ("a.geojson", &*layer),
        ("a.csv", "site,cost\nA,N/A\nA,-\nA,2.5\n"),
    ] {
        let path = directory.path().join(name);
        fs::write(&path, text).unwrap();
        let mut costs = Vec::new();
        let append_costs = |batch: Batch| -> Result<()> {
            costs.extend(
                (0..batch.table.rows()).map(|row| batch.table.get("cost").unwrap().text(row)),
            );
            Ok(())
        };
        let source = TableSource::open(&path, &Default::default()).unwrap();
        source
            .for_each_batch(&[("cost", ColumnReadMode::Numbers)], append_costs)
            .unwrap();
        assert_eq!(costs, [None, None, Some("2.5".into())]);
    }
}

fn get_standard_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../../tests/faults/standards")
        .join(name)
}

#[test]
fn national_prj_names_and_dos_code_pages_are_read() {
    let layer = Layer::open(&get_standard_path("s3067.shp"), None)
        .unwrap()
        .unwrap();
    let crs = layer.schema().map.clone().unwrap().crs.unwrap();
    assert_eq!(crs.epsg_code(), Some(3067));
    let features = round_trip_geopackage(&get_standard_path("CP850.shp"));
    assert_eq!(features["features"][0]["properties"]["site"], "Björkö é");
}

#[test]
fn cell_across_antimeridian_keeps_its_longitudes() {
    let outline = hectad_records::Square::parse("869b436d7ffffff")
        .unwrap()
        .outline();
    let table = Table::new(1).with("site", build_factor(&["Fiji"]));
    let directory = tempfile::tempdir().unwrap();
    let [waypoints, layer] = ["out.gpx", "out.geojson"].map(|name| directory.path().join(name));
    for path in [&waypoints, &layer] {
        write_layer(
            path,
            &table,
            &[Some(Geometry::polygon(outline.clone()))],
            Crs::wgs84(),
        )
        .unwrap();
    }
    assert!(
        fs::read_to_string(waypoints)
            .unwrap()
            .replace('-', "")
            .contains(r#"lon="179.9"#)
    );
    let coordinates = read_json(&layer)["features"][0]["geometry"]["coordinates"].take();
    let parts: Vec<Vec<Vec<[f64; 2]>>> = serde_json::from_value(coordinates).unwrap();
    for (part, sign) in [(&parts[0], 1.0), (&parts[1], -1.0)] {
        assert!(
            part[0]
                .iter()
                .all(|point| (179.8..=180.0).contains(&(sign * point[0])))
        );
    }
}
