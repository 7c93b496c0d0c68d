use hectad_records::{Grid, LonLat, Square};

use crate::support::*;

#[track_caller]
fn assert_near(actual: LonLat, expected: LonLat, degrees: f64) {
    let gap = (actual[0] - expected[0])
        .abs()
        .max((actual[1] - expected[1]).abs());
    assert!(gap < degrees, "{actual:?} is not {expected:?}");
}

fn read_site_ids(columns: &str, locations: &[&str], options_json: &str) -> Vec<String> {
    let rows: String = locations
        .iter()
        .map(|location| format!("Lestes sponsa;2020-06-01;{location}\n"))
        .collect();
    read_dataset(format!("species;date;{columns}\n{rows}"), options_json)
        .sites()
        .ids
        .to_vec()
}

#[test]
fn grid_references_have_their_published_positions() {
    assert_near(
        Square::parse("sd 49 77").unwrap().centre(),
        [-2.775435, 54.190766],
        2e-5,
    );
    assert_near(
        Square::parse("O1534").unwrap().centre(),
        [-6.26637, 53.34835],
        2e-5,
    );
    // St Helier, and St Anne on Alderney.
    assert_near(
        Square::parse("WV6548").unwrap().centre(),
        [-2.10, 49.185],
        0.01,
    );
    assert_near(
        Square::parse("WA5707").unwrap().centre(),
        [-2.20, 49.715],
        0.01,
    );
    for invalid_reference in [
        "SD497",
        "SD47O",
        "SI4977",
        "ZZ4977",
        "SD4977A",
        "SD47NN",
        "",
        "SD123456789012",
    ] {
        assert_eq!(
            Square::parse(invalid_reference),
            None,
            "{invalid_reference}"
        );
    }
}

#[test]
fn references_are_coarsened_and_never_refined() {
    let locations = ["SD491772", "SD47Y", "SD47NE", "SD47"];
    assert_eq!(read_site_ids("gridref", &locations, ""), ["SD4977"]);
    assert_eq!(
        read_site_ids("gridref", &locations, r#""grid": "2km""#),
        ["SD47Y"]
    );
    assert_eq!(
        read_site_ids("gridref", &locations, r#""grid": "10km""#),
        ["SD47"]
    );
    // Tetrad M straddles all four quadrants.
    assert_eq!(
        read_site_ids("gridref", &["SD47M", "SD47Y"], r#""grid": "5km""#),
        ["SD47NE"]
    );
    let dataset = read_dataset(
        "species,date,gridref\nPuma concolor,2020-06-01,SD47\nPuma concolor,2020-06-01,SD4977",
        "",
    );
    let dropped_rows = &dataset.account().dropped_by_species[0];
    assert_eq!(
        (&*dropped_rows.species, dropped_rows.rows),
        ("Puma concolor", 1)
    );
    assert!(dropped_rows.reason.contains("too coarse"));
}

#[test]
fn coordinates_join_references_on_the_national_grids() {
    let locations = ["SD4977;;", ";54,1908;-2,7754", ";53°20'54\"N;6°15'59\"W"];
    assert_eq!(
        read_site_ids("gridref;lat;lon", &locations, ""),
        ["SD4977", "O1534"]
    );
    assert_eq!(
        read_site_ids("easting;northing", &["349100;477900"], r#""crs": 27700"#),
        ["SD4977"]
    );
}

#[test]
fn a_projected_system_has_its_own_squares() {
    // Zone 33's central meridian is 15 degrees east, at an easting of 500 km.
    let ids = read_site_ids("lon;lat", &["15.001;0.001"], r#""crs": "EPSG:32633""#);
    assert_eq!(ids, ["EPSG32633_1km_E500_N0"]);
    assert_near(
        Square::parse(&ids[0]).unwrap().outline()[0],
        [15.0, 0.0],
        1e-7,
    );
    // New York's plane is in feet, and its squares are still in metres.
    assert_eq!(
        read_site_ids("x;y", &["984252;200000"], r#""crs": 2263"#),
        ["EPSG2263_1km_E300_N60"]
    );
    let result_without_crs = read_files(&["species,date,x,y\na,2020-06-01,1,2\n"], "");
    assert_rejected(result_without_crs, &["--crs"]);
}

#[test]
fn worldwide_squares_hold_their_points_nest_and_are_about_equal() {
    let mut rng = TestRng(1);
    for _ in 0..2000 {
        let point = [
            rng.draw_between(-180.0, 180.0),
            rng.draw_between(-72.0, 72.0),
        ];
        let square = Square::containing(point, Grid::default()).unwrap();
        assert_eq!(Square::parse(&square.to_string()), Some(square));
        let [[west, south], _, [east, north], _] = square.outline()[..] else {
            panic!()
        };
        assert!((west..east).contains(&point[0]) && (south..north).contains(&point[1]));
        let band = north.to_radians().sin() - south.to_radians().sin();
        let area = 6371.007_f64.powi(2) * (east - west).to_radians() * band;
        assert!((area - 1.0).abs() < 0.035, "{square} has {area} square km");
        assert_eq!(
            Some(square.coarser(10_000)),
            Square::containing(point, Grid::Squares(10_000))
        );
    }
}

#[test]
fn h3_cells_have_their_published_index() {
    let ids = read_site_ids(
        "lat;lon",
        &["37.7752702151959;-122.418307270836"],
        r#""grid": "h3:9""#,
    );
    assert_eq!(ids, ["8928308280fffff"]);
    let cell = Square::parse(&ids[0]).unwrap();
    assert_eq!(cell.outline().len(), 6);
    assert_eq!(cell.coarser(10_000).grid(), Grid::H3(5));
}

#[test]
fn named_sites_show_only_the_square_that_holds_them() {
    let dataset = read_dataset(
        "site,lat,lon,date,species\nPond,56.17858,13.17617,2020-06-01,x\nMire,,,2020-06-01,x\n",
        "",
    );
    assert_eq!(*dataset.sites().ids, ["Mire", "Pond"]);
    assert_eq!(
        dataset.squares(),
        [
            None,
            Square::containing([13.17617, 56.17858], Grid::default())
        ]
    );
}

#[test]
fn numbered_sites_are_not_taken_for_irish_squares() {
    assert_eq!(Square::parse_all(&["S0001", "S0002", "S0003"]), None);
    assert_eq!(Square::parse_all(&["S11", "S35"]), None);
    assert_eq!(
        Square::parse_all(&["C6831", "SD4977"]).map(|all_values| all_values.len()),
        Some(2)
    );
}

#[test]
fn a_table_of_sites_may_give_positions_and_seasons() {
    let records = "species,date,gridref\na,2020-06-01,SD491772\nb,2020-06-01,SD5077\n";
    let point_csv =
        "lat,lon,wood\n54.1908,-2.7754,0.25\n54.1909,-2.7755,0.75\n53.34835,-6.26637,1\n";
    let dataset = read_with_site_table(records, point_csv, "").unwrap();
    assert_eq!(*dataset.sites().ids, ["SD4977", "SD5077", "O1534"]);
    assert_eq!(
        format_columns(&dataset.sites().covariates, "wood"),
        "0.5; NA; 1"
    );
    assert!(
        dataset
            .summary()
            .notes
            .iter()
            .any(|note| note.contains("`SD5077`"))
    );

    let yearly = "site,season,height,rain\nsd4977,2020,5,1\nSD4977,2021,5,2\nSD5077,2020,7,3\n";
    let dataset = read_with_site_table(records, yearly, "").unwrap();
    assert_eq!(
        format_columns(&dataset.sites().covariates, "height"),
        "5; 7"
    );
    let by_season = dataset.sites().by_season.as_ref().unwrap();
    assert_eq!(
        (&by_season.site[..], &by_season.season[..]),
        (&[0, 0, 1][..], &[2020, 2021, 2020][..])
    );
    assert_eq!(format_columns(&by_season.covariates, "rain"), "1; 2; 3");
    assert_rejected(
        read_with_site_table(records, "gridref,wood\nSD47,1\n", ""),
        &["row 2", "1km squares"],
    );
}

#[test]
fn latitude_covariate_comes_from_square_not_record() {
    let text = "species,date,lat,lon\na,2020-06-01,56.17858,13.17617\n";
    let dataset = read_dataset(text, r#""keep": ["lat"]"#);
    let centre = dataset.squares()[0].unwrap().centre()[1];
    assert_eq!(
        dataset
            .sites()
            .covariates
            .get("lat")
            .unwrap()
            .numbers()
            .unwrap(),
        [centre]
    );
}

#[test]
fn positions_take_precedence_over_free_text_localities() {
    let locations = ["Top pond;SD4977", "the pond at the top;SD491772"];
    assert_eq!(
        read_site_ids("locality;gridref", &locations, ""),
        ["SD4977"]
    );
    assert_eq!(
        read_site_ids(
            "locality;gridref",
            &locations,
            r#""column": {"site": "locality"}"#
        )
        .len(),
        2
    );
    assert_eq!(read_site_ids("site;gridref", &locations, "").len(), 2);
    assert_eq!(
        read_site_ids("site;gridref", &locations, r#""grid": "1km""#),
        ["SD4977"]
    );
}

#[test]
fn every_site_with_a_square_has_a_latitude() {
    let records = "species,gridref,date\nowl,SD4977,2020-06-01\n";
    let keep_option = r#""keep": ["latitude", "lon"]"#;
    let dataset = read_with_site_table(records, "gridref\nSD4977\nSD4978\n", keep_option).unwrap();
    let get_centre = |name| {
        dataset
            .sites()
            .covariates
            .get(name)
            .unwrap()
            .numbers()
            .unwrap()
    };
    assert!(
        (get_centre("latitude")[0] - 54.190766).abs() < 1e-4 && get_centre("latitude")[1] > 54.199
    );
    assert!((get_centre("lon")[0] + 2.775435).abs() < 1e-4);
}
