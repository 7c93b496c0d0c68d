//! Figures as files of their own.

use rayon::prelude::*;

use crate::map::MapLayouts;
use crate::svg::{SvgFigure, TickFormat};
use crate::{Report, Species, charts};

/// A figure that stands alone.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Figure {
    /// A file name ending in `.svg`, unique within its report or study and safe on any system.
    pub file_name: String,
    /// The SVG document.
    pub svg: String,
}

impl Figure {
    pub(crate) fn new(stem: &str, svg_figure: &SvgFigure) -> Self {
        Self {
            file_name: format!("{stem}.svg"),
            svg: svg_figure.to_svg(),
        }
    }
}

/// The page's figures as SVG files, drawn in parallel and only when they are asked for.
pub fn figures(report: &Report) -> impl ParallelIterator<Item = Figure> + '_ {
    let layouts = MapLayouts::new(report);
    let summary_figures = [
        ("visits-per-site", charts::draw_visit_histogram(report)),
        (
            "occupancy",
            charts::draw_species_ranking(report, TickFormat::Percent),
        ),
        (
            "change",
            charts::draw_species_ranking(report, TickFormat::Change),
        ),
        ("models", charts::draw_model_comparison(report)),
        ("representativeness", charts::draw_site_differences(report)),
        ("indicator", charts::draw_indicator(report)),
        (
            "scores",
            layouts.scores(report).map(|map| map.draw_figure()),
        ),
        (
            "sites-by-season",
            charts::draw_season_effort(report, "Sites", |row| row.sites),
        ),
        (
            "visits-by-season",
            charts::draw_season_effort(report, "Visits", |row| row.visits),
        ),
    ];
    let summary_figures = summary_figures
        .into_par_iter()
        .filter_map(|(stem, svg_figure)| Some((stem.to_owned(), svg_figure?)));
    let species_figures = report.species.par_iter().zip(report.slugs());
    let species_figures = species_figures.flat_map_iter(move |(species, slug)| {
        draw_species_figures(report, &layouts, species, &slug)
    });
    summary_figures
        .chain(species_figures)
        .map(|(stem, mut svg_figure)| {
            if report.simulated {
                svg_figure.caption += " The records are simulated.";
            }
            Figure::new(&stem, &svg_figure)
        })
}

fn draw_species_figures(
    report: &Report,
    layouts: &MapLayouts,
    species: &Species,
    slug: &str,
) -> Vec<(String, SvgFigure)> {
    let drawings = [
        ("trend", charts::draw_trend(report, species)),
        ("models", charts::draw_model_estimates(report, species)),
        ("regions", charts::draw_region_estimates(report, species)),
        (
            "records",
            layouts
                .map_records(report, species)
                .map(|map| map.draw_figure()),
        ),
        (
            "area",
            layouts
                .map_area(report, species, 1)
                .map(|map| map.draw_figure()),
        ),
        ("detection", charts::draw_detection_curve(report, species)),
        (
            "map",
            layouts
                .map_sites(report, species)
                .map(|map| map.draw_figure()),
        ),
    ];
    // A slug has no underscore, so no two files share a name.
    let add_species_name = |(kind, svg_figure): (&str, Option<SvgFigure>)| {
        let mut svg_figure = svg_figure?;
        svg_figure.title = format!("{}: {}", species.name, svg_figure.title);
        Some((format!("{slug}_{kind}"), svg_figure))
    };
    drawings.into_iter().filter_map(add_species_name).collect()
}
