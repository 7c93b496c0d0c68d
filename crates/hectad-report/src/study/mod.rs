//! The figures of a Monte Carlo study. They follow from its shape, so any study gets them.

mod by_scenario;
mod scenario_group;
mod sweep;

use hectad_stats::StudyResult;
use scenario_group::ScenarioGroup;

use crate::svg::SvgFigure;
use crate::{Figure, format};
pub use scenario_group::deduplicate;

/// A study's figures as SVG files.
///
/// Each group of scenarios gets its estimates and their coverage. A group that runs through three
/// or more values of a constant also gets lines against it; any other gets box plots.
pub fn study_figures(study: &StudyResult) -> Vec<Figure> {
    let models = deduplicate(study.cells.iter().map(|cell| cell.model.as_str()));
    let mut drawings = Vec::new();
    for key in deduplicate(study.cells.iter().map(|cell| (&cell.group, cell.quantity))) {
        let cells = study
            .cells
            .iter()
            .filter(|cell| (&cell.group, cell.quantity) == key);
        let group = ScenarioGroup {
            cells: cells.collect(),
            quantity: key.1,
            all_models: &models,
        };
        let name = if key.0.is_empty() { &study.name } else { key.0 };
        let mut add_figure = |kind: &str, mut svg_figure: SvgFigure| {
            svg_figure.title = format!("{} ({name})", format::capitalise(&svg_figure.title));
            svg_figure.caption += &group.describe_replicates();
            drawings.push((format!("{name} {kind}"), svg_figure));
        };
        add_figure("estimates", by_scenario::draw_estimates(&group));
        match sweep::find_swept_parameter(&group) {
            Some(constant) => add_figure(
                &format!("by {constant}"),
                sweep::draw_sweep_chart(&group, constant),
            ),
            None => add_figure("boxes", by_scenario::draw_box_plots(&group)),
        }
    }
    let stems = format::generate_slugs(drawings.iter().map(|(name, _)| name.as_str()));
    stems
        .iter()
        .zip(&drawings)
        .map(|(stem, (_, svg_figure))| Figure::new(stem, svg_figure))
        .collect()
}
