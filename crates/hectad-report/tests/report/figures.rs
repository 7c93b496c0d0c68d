use std::collections::BTreeSet;

use hectad_report::figures;
use hectad_stats::Estimate;
use rayon::prelude::*;

use crate::scheme::{HOSTILE_MARKUP, build_detection_curve, simulate_report};
use crate::{extract_text, parse_figure, parse_path_numbers};

#[test]
fn every_figure_is_well_formed_and_says_that_it_is_simulated() {
    for (seasons, expected) in [(1, 4 + 3 * 3), (4, 8 + 3 * 4)] {
        let mut report = simulate_report(4, 200, seasons);
        report.species[1].name = "../a\u{0}\u{b}".into();
        report.species[3].name = "A".into();
        let all_figures: Vec<_> = figures(&report).collect();
        let names: BTreeSet<_> = all_figures
            .iter()
            .map(|figure| figure.file_name.to_lowercase())
            .collect();
        assert_eq!(
            (all_figures.len(), names.len()),
            (expected, expected),
            "{names:?}"
        );
        for name in names {
            assert!(!name.contains('/'));
            let figure = parse_figure(&all_figures, &name);
            assert!(extract_text(&figure).contains("simulated"), "{name}");
            assert!(!figure.descendants().any(|node| node.has_tag_name("img")));
        }
        let first_figure = parse_figure(
            &all_figures,
            "script-img-src-x-onerror-alert-1-dla_models.svg",
        );
        assert!(extract_text(&first_figure).contains(HOSTILE_MARKUP));
    }
}

#[test]
fn trend_line_matches_axis_ticks() {
    let report = simulate_report(2, 20, 5);
    let all_figures: Vec<_> = figures(&report).collect();
    let figure = parse_figure(&all_figures, "species-1_trend.svg");
    let find_tick = |text: &str, axis: &str| -> f64 {
        let is_tick =
            |node: &roxmltree::Node| node.has_tag_name("text") && node.text() == Some(text);
        figure
            .descendants()
            .find(is_tick)
            .unwrap()
            .attribute(axis)
            .unwrap()
            .parse()
            .unwrap()
    };
    let line = figure
        .descendants()
        .find(|node| node.attribute("stroke-width") == Some("2.4"));
    let line = parse_path_numbers(line.unwrap().attribute("d").unwrap());
    let trend = report.species[1]
        .fit
        .as_ref()
        .unwrap()
        .trend
        .as_ref()
        .unwrap();
    let series = &trend.regions[0].projected;
    assert_eq!(line.len(), 2 * series.seasons.len());
    // A label's baseline lies this far below its tick.
    let baseline = 4.4;
    for ((season, value), point) in series
        .seasons
        .iter()
        .zip(&series.occupancy)
        .zip(line.chunks(2))
    {
        assert!((point[0] - find_tick(&season.to_string(), "x")).abs() < 0.2);
        let plotted_value = 0.2 * (point[1] + baseline - find_tick("0%", "y"))
            / (find_tick("20%", "y") - find_tick("0%", "y"));
        assert!(
            (plotted_value - value.estimate.unwrap()).abs() < 0.002,
            "{plotted_value} {value:?}"
        );
    }
}

#[test]
fn a_gap_breaks_the_detection_curve() {
    let mut report = simulate_report(2, 20, 1);
    let mut curve = build_detection_curve();
    curve.probability[7] = Estimate::default();
    report.species[1].detection_curve = Some(curve);
    let all_figures: Vec<_> = figures(&report).collect();
    let figure = parse_figure(&all_figures, "species-1_detection.svg");
    let line_segments =
        (figure.descendants()).filter(|node| node.attribute("stroke-width") == Some("2.4"));
    assert_eq!(line_segments.count(), 2);
}
