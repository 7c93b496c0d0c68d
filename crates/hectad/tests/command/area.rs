//! Whole-area maps: study areas, polygon regions, rasters, and what is written of them.

use std::collections::BTreeSet;

use hectad::records::Square;
use hectad::spatial::{RasterCrs, RasterLayout, RasterReader, Ring, ZonalStatistic};
use hectad::tables::Layer;
use hectad::{Analysis, AnalysisSettings, Monitor, ReadOptions, Table};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use serde_json::json;

use crate::support::{TestDirectory, assert_same_files, parse_number};

/// The south-west corner of SP00, in metres of the British grid.
const ORIGIN: [f64; 2] = [400_000.0, 200_000.0];
const COUNTY_KM: u32 = 20;

/// A rectangle between two corners in kilometres from `ORIGIN`.
fn build_rectangle([west, south]: [f64; 2], [east, north]: [f64; 2]) -> Ring {
    let corners = [
        [west, south],
        [east, south],
        [east, north],
        [west, north],
        [west, south],
    ];
    corners
        .map(|corner| [0, 1].map(|axis| ORIGIN[axis] + 1000.0 * corner[axis]))
        .to_vec()
}

/// Height rises from 0 in the west to 20 in the east, and is scrambled from north to south.
fn compute_height([east, north]: [u32; 2]) -> f64 {
    f64::from(east) / 2.0 + f64::from(north * 7 % 11)
}

fn compute_true_occupancy(square: [u32; 2]) -> f64 {
    1.0 / (1.0 + (0.4 * (compute_height(square) - 10.0)).exp())
}

fn list_county_squares() -> impl Iterator<Item = [u32; 2]> {
    (0..COUNTY_KM * COUNTY_KM).map(|index| [index % COUNTY_KM, index / COUNTY_KM])
}

/// With `records.csv`, whose recorders favour low squares, `county.geojson`, and `height.tif` at 500 m.
fn create_county() -> TestDirectory {
    let (directory, mut rng) = (TestDirectory::new(), Xoshiro256PlusPlus::seed_from_u64(16));
    let mut records = String::from("species,date,gridref\n");
    for square @ [east, north] in list_county_squares() {
        let is_visited = rng.random_bool(if compute_height(square) < 10.0 {
            0.8
        } else {
            0.25
        });
        for year in (2021..=2023).filter(|_| is_visited) {
            let is_occupied = rng.random_bool(compute_true_occupancy(square));
            for day in 10..13 {
                for (species, is_recorded) in [
                    ("Exempla vulgaris", true),
                    ("Fictula alba", is_occupied && rng.random_bool(0.7)),
                ] {
                    records.extend(
                        is_recorded
                            .then(|| format!("{species},{year}-06-{day},SP{east:02}{north:02}\n")),
                    );
                }
            }
        }
    }
    directory.write("records.csv", &records);
    let create_feature = |name: &str, rings: Vec<Ring>| json!({"type": "Feature", "properties": {"code": 1, "name": name}, "geometry": {"type": "Polygon", "coordinates": rings}});
    let features = [
        create_feature("West", vec![build_rectangle([0.0, 0.0], [8.0, 20.0])]),
        create_feature(
            "East",
            vec![
                build_rectangle([8.0, 0.0], [20.0, 20.0]),
                build_rectangle([10.0, 10.0], [12.0, 13.0]),
            ],
        ),
    ];
    let crs = json!({"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::27700"}});
    directory.write(
        "county.geojson",
        &json!({"type": "FeatureCollection", "crs": crs, "features": features}).to_string(),
    );
    let (mut pixels, mut heights) = (Vec::new(), Vec::new());
    for square in list_county_squares() {
        for (offset, deviation) in [
            ([0.0, 0.0], -3.0),
            ([0.5, 0.0], 1.0),
            ([0.0, 0.5], 1.0),
            ([0.5, 0.5], 1.0),
        ] {
            let corner = [0, 1].map(|axis| f64::from(square[axis]) + offset[axis]);
            pixels.push(build_rectangle(corner, corner.map(|km| km + 0.5)));
            heights.push((compute_height(square) + deviation) as f32);
        }
    }
    let layout = RasterLayout::new(RasterCrs::Projected(27700), [500.0; 2], &pixels).unwrap();
    std::fs::write(
        directory.path("height.tif"),
        layout.encode_geotiff(&[("height", &heights)]).unwrap(),
    )
    .unwrap();
    directory
}

fn read_area_layer(directory: &TestDirectory) -> Table {
    let mut table = Table::default();
    let layer = Layer::open(&directory.path("out/area.gpkg"), None)
        .unwrap()
        .unwrap();
    layer
        .for_each_batch(|batch| {
            if batch.table.rows() > 0 {
                table = batch.table;
            }
            Ok::<_, hectad::Error>(())
        })
        .unwrap();
    table
}

fn list_texts(table: &Table, name: &str) -> Vec<String> {
    (0..table.rows())
        .map(|row| table.get(name).unwrap().text(row).unwrap_or_default())
        .collect()
}

fn parse_county_square(id: &str) -> [u32; 2] {
    [&id[2..4], &id[4..]].map(|digits| digits.parse().unwrap())
}

const ATLAS_COMMAND: &str = "analyse records.csv --species 'Fictula alba' --area county.geojson --region name --raster height=height.tif";

#[test]
fn raster_covariate_predicts_unvisited_squares() {
    let directory = create_county();
    directory.run_expecting_success(&format!("{ATLAS_COMMAND} --out out"));
    let area = read_area_layer(&directory);
    let get_numbers = |name: &str| area.get(name).unwrap().numbers().unwrap();
    let (ids, occupancy) = (
        list_texts(&area, "square"),
        get_numbers("fictula_alba_occupancy_2023"),
    );
    let squares = Vec::from_iter(ids.iter().map(|id| parse_county_square(id)));
    assert_eq!(squares.len(), 400 - 6, "the hole is left out");
    assert_eq!(
        get_numbers("height"),
        Vec::from_iter(squares.iter().copied().map(compute_height))
    );
    assert_eq!(
        list_texts(&area, "name"),
        Vec::from_iter(
            squares
                .iter()
                .map(|square| if square[0] < 8 { "West" } else { "East" })
        )
    );

    let true_mean = squares
        .iter()
        .copied()
        .map(compute_true_occupancy)
        .sum::<f64>()
        / squares.len() as f64;
    let species = &directory.read_rows("out/species.csv")[0];
    let area_mean = parse_number(species, "area_occupancy");
    // The truth is the same in every season.
    let seasons = directory.read_rows("out/seasons.csv");
    let compute_ratio = |column: &str| {
        seasons[..3]
            .iter()
            .map(|row| parse_number(row, column))
            .sum::<f64>()
            / 3.0
            / true_mean
    };
    assert!(
        (compute_ratio("area_occupancy") - 1.0).abs() < 0.1 && compute_ratio("occupancy") > 1.15,
        "{true_mean} {seasons:?}"
    );
    assert!((occupancy.iter().sum::<f64>() / 394.0 - area_mean).abs() < 1e-3);
    assert!(
        (parse_number(
            &directory.read_rows("out/assessment.csv")[0],
            "modelled_km2"
        ) - 394.0 * area_mean)
            .abs()
            < 0.01
    );
    let square_counts = directory
        .read_rows("out/trends.csv")
        .into_iter()
        .map(|row| format!("{} {}", row["region"], row["area_n_squares"]));
    assert_eq!(
        Vec::from_iter(square_counts),
        ["all 394", "East 234", "West 160"]
    );
    let measures = directory.read_rows("out/representativeness.csv");
    let height = measures
        .iter()
        .find(|row| row["variable"] == "height")
        .unwrap();
    assert!(height["reference"] == "area" && parse_number(height, "difference_sd") < -0.25);
    assert!(
        (parse_number(height, "overall_mean") - get_numbers("height").iter().sum::<f64>() / 394.0)
            .abs()
            < 1e-9
    );

    let raster = RasterReader::open(&directory.path("out/maps/fictula-alba.tif")).unwrap();
    let zones = Vec::from_iter(ids.iter().map(|id| {
        Square::parse(id)
            .unwrap()
            .compute_projected_outline()
            .unwrap()
            .to_vec()
    }));
    assert_eq!(raster.epsg_code(), Some(27700));
    assert_eq!(
        raster
            .summarise_zones(&zones, ZonalStatistic::Mean)
            .unwrap(),
        occupancy
    );

    // Other seasons come from the same fit.
    let read_checkpoint = || {
        directory
            .read_files("out/.hectad")
            .into_iter()
            .find(|(name, _)| name.ends_with("species-1"))
    };
    let checkpoint = read_checkpoint();
    directory.run_expecting_success(&format!(
        "{ATLAS_COMMAND} --map-season 2021..2022 --change 2021..2022 --out out"
    ));
    assert_eq!(read_checkpoint(), checkpoint);
    let area = read_area_layer(&directory);
    let [earlier_band, later_band, change] =
        ["occupancy_2021", "occupancy_2022", "change_2021_2022"].map(|band| {
            area.get(&format!("fictula_alba_{band}"))
                .unwrap()
                .numbers()
                .unwrap()
        });
    assert!((0..394).all(|row| (later_band[row] - earlier_band[row] - change[row]).abs() < 0.002));
}

#[test]
fn shards_and_workers_give_the_same_bytes_without_the_map_files() {
    let directory = create_county();
    directory.run_expecting_success(&format!("{ATLAS_COMMAND} --threads 1 --out whole"));
    directory.run_expecting_success(&format!("{ATLAS_COMMAND} --shard 1/1 --out sharded"));
    let get_path = |name: &str| directory.path(name).display().to_string();
    let settings = json!({"species": ["Fictula alba"], "area": get_path("county.geojson"), "region": "name", "raster": [format!("height={}", get_path("height.tif"))]});
    let settings: AnalysisSettings = serde_json::from_value(settings).unwrap();
    let data = hectad::read(
        &[get_path("records.csv")],
        &settings.reading(ReadOptions::default()).unwrap(),
    )
    .unwrap();
    let analysis = Analysis::new(data, &settings).unwrap();
    for name in ["county.geojson", "height.tif"] {
        std::fs::remove_file(get_path(name)).unwrap();
    }
    directory.run_expecting_success("merge sharded");
    assert_same_files(
        &directory.read_visible_files("whole"),
        &directory.read_visible_files("sharded"),
    );
    let result = Analysis::from_bytes(&analysis.to_bytes())
        .unwrap()
        .analyse_species(0);
    analysis
        .assemble(vec![result])
        .unwrap()
        .write(get_path("worker"))
        .unwrap();
    assert_same_files(
        &directory.read_files("whole/maps"),
        &directory.read_files("worker/maps"),
    );
    assert!(!directory.read("worker/run.json").contains(&get_path("")));
}

#[test]
fn sensitive_species_has_no_maps_and_does_not_affect_area() {
    let directory = create_county();
    let analyse = |options: &str| {
        directory.run_expecting_success(&format!(
            "analyse records.csv --season 2023 --species 'Fictula alba' {options} --out out"
        ))
    };
    analyse("");
    let public_squares = list_texts(&read_area_layer(&directory), "square");
    std::fs::copy(
        directory.path("out/maps/fictula-alba.tif"),
        directory.path("out/maps/fictula-alba copy.tif"),
    )
    .unwrap();
    directory.write(
        "records.csv",
        &(directory.read("records.csv") + "Fictula alba,2023-06-10,SP3010\n"),
    );
    directory.assert_rejected(
        "analyse records.csv --sensitive 'Fictula alba' --out out",
        &["fictula-alba copy.tif"],
    );
    std::fs::remove_file(directory.path("out/maps/fictula-alba copy.tif")).unwrap();
    analyse("--sensitive 'Fictula alba' --coarsen 10km");
    let area = read_area_layer(&directory);
    assert_eq!(list_texts(&area, "square"), public_squares);
    assert!(
        area.columns().all(|(name, _)| !name.contains("alba"))
            && directory.read_files("out/maps").is_empty()
    );
    assert_eq!(
        directory.read_rows("out/species.csv")[0]["area_occupancy"],
        ""
    );
    assert_eq!(
        directory.read_rows("out/assessment.csv")[0]["modelled_km2"],
        ""
    );
    assert!(
        directory
            .read_files("out/.hectad")
            .values()
            .all(|bytes| !String::from_utf8_lossy(bytes).contains("\"surface\""))
    );
}

/// The default area of two sites at `positions`, with its description.
fn find_default_area(positions: &[[f64; 2]], grid: &str) -> (Vec<Square>, String) {
    let repeat_text = |text| hectad::Factor::from_values(vec![Some(text); positions.len()]);
    let [longitudes, latitudes] =
        [0, 1].map(|axis| Vec::from_iter(positions.iter().map(|position| position[axis])));
    let records = (Table::new(positions.len())
        .with(
            "species",
            hectad::Factor::from_values([Some("Fictula alba"), Some("Exempla verna")]),
        )
        .with("date", repeat_text("2023-06-01")))
    .with("longitude", longitudes)
    .with("latitude", latitudes);
    let options = ReadOptions {
        grid: Some(grid.parse().unwrap()),
        ..ReadOptions::default()
    };
    let data = hectad::Dataset::from_table(&records, None, &options).unwrap();
    let results = hectad::analyse(data, &AnalysisSettings::default(), Monitor::default()).unwrap();
    let area = results.area().unwrap();
    (area.squares().to_vec(), area.description().into())
}

#[test]
fn the_default_area_is_the_land_near_the_sites_on_any_grid() {
    // Inland discs, one across two bands of the worldwide grid, and discs at sea across 180°.
    for (positions, grid, description) in [
        (
            [[-98.0, 37.77], [-98.0, 39.0]],
            "1km",
            "the land within 10 km of a site",
        ),
        (
            [[-98.0, 37.77], [-98.0, 39.0]],
            "h3:8",
            "the land within 9 km of a site",
        ),
        (
            [[179.99, 5.0], [-179.98, 6.2]],
            "1km",
            "everywhere within 10 km of a site",
        ),
    ] {
        let (squares, actual_description) = find_default_area(&positions, grid);
        let side_km = squares[0].grid().side() / 1000.0;
        let expected_count = 2.0 * std::f64::consts::PI * ((10.0 / side_km).floor() + 0.2).powi(2);
        assert!(
            (squares.len() as f64 / expected_count - 1.0).abs() < 0.1,
            "{grid}: {} squares",
            squares.len()
        );
        assert_eq!(
            (
                actual_description.as_str(),
                BTreeSet::from_iter(&squares).len()
            ),
            (description, squares.len())
        );
    }
    // A site on a straight coast, at Falkenberg, has half a disc.
    let (squares, _) = find_default_area(&[[12.48, 56.89], [14.5, 56.7]], "1km");
    assert!((460..540).contains(&squares.len()), "{}", squares.len());
}

#[test]
fn unusable_map_files_are_rejected_with_their_cause() {
    let directory = create_county();
    let county = directory.read("county.geojson");
    directory.write(
        "elsewhere.geojson",
        &county.replace("EPSG::27700", "EPSG::29903"),
    );
    directory.write(
        "undeclared.geojson",
        &county.replace("\"crs\"", "\"other\""),
    );
    directory.write("points.geojson", r#"{"type": "FeatureCollection", "features": [{"type": "Feature", "properties": {}, "geometry": {"type": "Point", "coordinates": [0, 52]}}]}"#);
    directory.write(
        "named.csv",
        "species,date,site\nFictula alba,2023-06-01,Pond\n",
    );
    for (options, fragment) in [
        ("records.csv --area elsewhere.geojson", "no site lies in"),
        ("records.csv --area undeclared.geojson", "not the degrees"),
        ("records.csv --area points.geojson", "no polygons"),
        ("records.csv --area height.tif", "give polygons as"),
        (
            "records.csv --region elsewhere.geojson",
            "no value at any site",
        ),
        (
            "records.csv --region county.geojson --region-column title",
            "its columns are",
        ),
        ("records.csv --raster height.tif", "NAME=FILE"),
        (
            "records.csv --raster height=county.geojson",
            "not a GeoTIFF",
        ),
        (
            "records.csv --raster latitude=height.tif",
            "already a column",
        ),
        (
            "records.csv --raster height:mode=height.tif",
            "whole-numbered classes",
        ),
        ("records.csv --map-season 2019", "from 2021 to 2023"),
        ("named.csv --area county.geojson", "no coordinates"),
    ] {
        directory.assert_rejected(&format!("analyse {options} --out out"), &[fragment]);
    }
}
