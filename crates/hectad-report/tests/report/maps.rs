use hectad_report::{Figure, Report, SiteMap, Species, Squares, figures};
use rayon::prelude::*;
use roxmltree::{Document, Node};

use crate::scheme::generate_squares;
use crate::{extract_text, parse_figure, parse_path_numbers};

const MAP_FILE_NAME: &str = "a_map.svg";

fn draw_map_figures(
    squares: Squares,
    values: impl IntoIterator<Item = Option<f64>>,
) -> Vec<Figure> {
    let map = SiteMap::Sites(values.into_iter().collect());
    let species = vec![Species {
        name: "A".into(),
        map,
        ..Species::default()
    }];
    figures(&Report {
        squares,
        species,
        ..Report::default()
    })
    .collect()
}

/// Squares with a side of 1 km, at kilometres east and north of a point on the equator.
fn build_squares(longitude: f64, positions: &[[f64; 2]]) -> Squares {
    let build_outline = |[east, north]: &[f64; 2]| {
        let wrap_degrees = |degrees: f64| (degrees + 540.0) % 360.0 - 180.0;
        let compute_corner = |[x, y]: [f64; 2]| {
            [
                wrap_degrees(longitude + (east + x) / 111.195),
                (north + y) / 111.195,
            ]
        };
        [[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0], [0.0, 0.0]]
            .map(compute_corner)
            .to_vec()
    };
    Squares {
        ids: vec![String::new(); positions.len()],
        outlines: positions.iter().map(build_outline).collect(),
    }
}

fn find_by_class<'a>(map: &'a Document, class: &'a str) -> impl Iterator<Item = Node<'a, 'a>> {
    map.descendants()
        .filter(move |node| node.attribute("class") == Some(class))
}

/// The centres of the marks in each class, from the lowest.
fn extract_mark_centres(map: &Document, class: &str) -> Vec<Vec<Vec<f64>>> {
    let list_centres = |node: Node| {
        let marks = node.attribute("d").unwrap().split('M').skip(1);
        marks
            .map(|mark| parse_path_numbers(mark)[..2].to_vec())
            .collect()
    };
    find_by_class(map, class).map(list_centres).collect()
}

#[test]
fn square_positions_match_scale_bar_across_antimeridian() {
    for longitude in [20.0, 179.9] {
        let squares = build_squares(
            longitude,
            &[[0.0, 0.0], [30.0, 0.0], [0.0, 10.0], [5.0, 5.0]],
        );
        let all_figures = draw_map_figures(squares, [Some(0.01), Some(0.5), Some(1.0), None]);
        let map = parse_figure(&all_figures, MAP_FILE_NAME);
        let fill_centres = extract_mark_centres(&map, "fill");
        assert_eq!(
            fill_centres.iter().map(Vec::len).collect::<Vec<_>>(),
            [1, 0, 0, 1, 0, 1]
        );
        assert_eq!(extract_mark_centres(&map, "dots")[0], fill_centres[5]);

        let view = find_by_class(&map, "view").next().unwrap();
        let units_per_pixel = parse_path_numbers(view.attribute("viewBox").unwrap())[2] / 440.0;
        let bar = parse_path_numbers(
            find_by_class(&map, "scale")
                .next()
                .unwrap()
                .attribute("d")
                .unwrap(),
        )[3];
        assert!(extract_text(&map).contains(" 5 km "));
        let to_kilometres = |units: f64| units / units_per_pixel / bar * 5.0;
        let (origin, east, north) = (
            &fill_centres[0][0],
            &fill_centres[3][0],
            &fill_centres[5][0],
        );
        assert!((to_kilometres(east[0] - origin[0]) - 30.0).abs() < 0.1);
        assert!((to_kilometres(origin[1] - north[1]) - 10.0).abs() < 0.1);
    }
}

#[test]
fn small_sites_aggregate_into_cells_with_mean_and_record_marker() {
    let squares = build_squares(20.0, &[[0.0, 0.0], [0.0, 0.0], [500.0, 300.0]]);
    let all_figures = draw_map_figures(squares, [Some(0.0), Some(1.0), Some(0.1)]);
    let map = parse_figure(&all_figures, MAP_FILE_NAME);
    assert!(extract_text(&map).contains("each 10 km cell"));
    let fill_centres = extract_mark_centres(&map, "fill");
    assert_eq!(
        fill_centres.iter().map(Vec::len).collect::<Vec<_>>(),
        [0, 1, 0, 1, 0, 0]
    );
    assert_eq!(extract_mark_centres(&map, "dots")[0], fill_centres[3]);
}

#[test]
fn outlying_site_is_omitted_and_counted() {
    let mut squares = generate_squares(300, 10.0);
    squares.outlines[0] = build_squares(0.0, &[[0.0, 0.0]]).outlines.remove(0);
    squares.outlines[1].clear();
    let all_figures = draw_map_figures(squares, [Some(0.5); 300]);
    let map = parse_figure(&all_figures, MAP_FILE_NAME);
    assert_eq!(extract_mark_centres(&map, "fill")[3].len(), 298);
    assert!(extract_text(&map).contains("Not shown: 2 sites"));
}

#[test]
fn one_site_the_poles_and_the_whole_world_all_draw() {
    let build_square =
        |[x, y]: [f64; 2]| vec![[x, y], [x + 0.1, y], [x + 0.1, y + 0.1], [x, y + 0.1]];
    let world = vec![[-120.0, 40.0], [10.0, 50.0], [150.0, -30.0], [-60.0, -20.0]];
    for positions in [
        vec![[10.0, 50.0]],
        vec![[0.0, 89.8], [179.0, 89.8]],
        vec![[0.0, -90.0]],
        world,
    ] {
        let outlines: Vec<_> = positions.into_iter().map(build_square).collect();
        let sites = outlines.len();
        let all_figures = draw_map_figures(
            Squares {
                ids: vec![String::new(); sites],
                outlines,
            },
            vec![Some(0.5); sites],
        );
        assert_eq!(
            extract_mark_centres(&parse_figure(&all_figures, MAP_FILE_NAME), "fill")[3].len(),
            sites
        );
        assert!(
            all_figures[0].svg.len() < 400_000,
            "{}",
            all_figures[0].svg.len()
        );
    }
}

#[test]
fn sites_without_geometry_have_no_map() {
    let squares = Squares {
        ids: vec!["a".into()],
        outlines: Vec::new(),
    };
    assert!(draw_map_figures(squares, [Some(0.5)]).is_empty());
}
