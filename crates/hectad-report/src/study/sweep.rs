//! Results against a constant that a study runs through.

use hectad_stats::{Cell, Constants};

use super::scenario_group::{
    ERROR_BAR_CAPTION, NORMAL_QUANTILE_95, ScenarioGroup, compute_error_bar, deduplicate,
};
use crate::svg::{Axis, Chart, FIGURE_WIDTH, LegendSymbol, SeriesStyle, SvgFigure, TickFormat};

const PLOT_HEIGHT: f64 = 240.0;

/// How far apart models are drawn, as a proportion of the axis.
const MODEL_OFFSET_PROPORTION: f64 = 0.01;

fn get_parameter_value(cell: &Cell, constant: &str) -> Option<f64> {
    cell.varied.get(constant)?.as_f64()
}

/// The numeric constant with the most values in the group, if it has three or more.
pub fn find_swept_parameter<'a>(group: &ScenarioGroup<'a>) -> Option<&'a str> {
    let names = deduplicate(group.cells.iter().flat_map(|cell| cell.varied.keys()));
    let count_values = |name: &&String| {
        deduplicate(
            group
                .cells
                .iter()
                .filter_map(|cell| get_parameter_value(cell, name)),
        )
        .len()
    };
    names
        .into_iter()
        .rev()
        .filter(|name| count_values(name) >= 3)
        .max_by_key(count_values)
        .map(String::as_str)
}

/// What a constant means, for a title, and for an axis.
fn describe_parameter(constant: &str) -> (&str, &str) {
    match constant {
        "lambda" => ("trigger strength", "Mean number of extra visits, lambda"),
        "p" => ("detection", "Detection probability, p"),
        "b" => (
            "the rumour rate",
            "Chance that an empty site is revisited, b",
        ),
        "a" => (
            "the revisit rate",
            "Chance that an occupied site is revisited, a",
        ),
        "sites" => ("the number of sites", "Sites"),
        "psi" => ("true occupancy", "True occupancy, psi"),
        other => (other, other),
    }
}

/// The cells of one panel: a scenario at each value of the constant, ascending.
struct Panel<'a> {
    name: String,
    cells: Vec<(f64, &'a Cell)>,
}

fn split_into_panels<'a>(group: &ScenarioGroup<'a>, constant: &str) -> Vec<Panel<'a>> {
    let setting = format!("{constant} = ");
    let format_name = |cell: &Cell| {
        let parts = cell
            .scenario
            .split(", ")
            .filter(|part| !part.starts_with(&setting));
        parts.collect::<Vec<_>>().join(", ")
    };
    let iter_swept_cells = || {
        group
            .cells
            .iter()
            .filter_map(|&cell| Some((get_parameter_value(cell, constant)?, cell)))
    };
    let build_panel = |group_name: String| {
        let mut cells: Vec<_> = iter_swept_cells()
            .filter(|(_, cell)| format_name(cell) == group_name)
            .collect();
        cells.sort_by(|(a, _), (b, _)| a.total_cmp(b));
        Panel {
            name: group_name,
            cells,
        }
    };
    deduplicate(iter_swept_cells().map(|(_, cell)| format_name(cell)))
        .into_iter()
        .map(build_panel)
        .collect()
}

/// A panel for each scenario, with a line for each model.
pub fn draw_sweep_chart(group: &ScenarioGroup, constant: &str) -> SvgFigure {
    let panels = split_into_panels(group, constant);
    let iter_cells = || panels.iter().flat_map(|panel| &panel.cells);
    let ((measure, tick_format), (subject, x_title)) =
        (group.describe_quantity(), describe_parameter(constant));
    // Bias is the only fair scale when the truth moves, and the usual one against detection.
    let truths = deduplicate(iter_cells().map(|(_, cell)| cell.truth));
    let shows_bias = constant == "p" || truths.len() > 1;
    let get_origin = |cell: &Cell| if shows_bias { cell.truth } else { 0.0 };
    let truth = if shows_bias { 0.0 } else { truths[0] };
    let compute_bar_ends =
        |cell: &Cell| compute_error_bar(cell).map(|ends| ends.map(|end| end - get_origin(cell)));

    let (y_title, mut title) = match shows_bias {
        true => (format!("Bias in {measure}"), "bias".to_owned()),
        false => (
            format!("Mean estimate of {measure}"),
            format!("estimated {measure}"),
        ),
    };
    let x = Axis::with_margin(x_title, iter_cells().map(|(x, _)| *x), 0.04);
    let y = Axis::with_rounded_range(
        &y_title,
        tick_format,
        iter_cells()
            .filter_map(|(_, cell)| compute_bar_ends(cell))
            .flatten()
            .chain([truth]),
    );
    let draw = |panel: &Panel| {
        let mut chart = Chart::new(x.clone(), y.clone(), FIGURE_WIDTH, PLOT_HEIGHT);
        chart.draw_horizontal_line(truth, SeriesStyle::REFERENCE);
        let models = group.list_models();
        for (position, model) in models.iter().enumerate() {
            // Models that agree would hide one another.
            let model_offset = (position as f64 - (models.len() - 1) as f64 / 2.0)
                * MODEL_OFFSET_PROPORTION
                * (x.range[1] - x.range[0]);
            let group_name = panel
                .cells
                .iter()
                .filter(|(_, cell)| cell.model == *model)
                .map(|(x, cell)| (x + model_offset, cell));
            let series_style = group.get_series_style(model);
            for (x, cell) in group_name.clone() {
                chart.draw_line(
                    compute_bar_ends(cell).into_iter().flatten().map(|y| [x, y]),
                    series_style.with_solid_line(),
                    1.4,
                );
            }
            let means = group_name.filter_map(|(x, cell)| Some([x, cell.mean? - get_origin(cell)]));
            chart.draw_line(means.clone(), series_style, 1.6);
            chart.draw_points(means, series_style);
        }
        chart.finish().with_title(&panel.name, "")
    };
    let mut drawings: Vec<_> = panels.iter().map(draw).collect();
    let mut legend_entries = group.build_legend(LegendSymbol::MarkedLine);
    if constant == "lambda" {
        let rates = iter_cells().filter_map(|(_, cell)| cell.reporting_rate);
        let y = Axis::from_zero(
            "Reporting rate",
            TickFormat::Number,
            rates.map(|rate| 1.05 * rate),
        );
        drawings.extend(
            panels
                .iter()
                .map(|panel| draw_reporting_rates(panel, &x, &y)),
        );
        legend_entries.push((
            LegendSymbol::Marker(SeriesStyle::PLAIN),
            "reporting rate".into(),
        ));
        if iter_cells().any(|(_, cell)| cell.expected_reporting_rate.is_some()) {
            legend_entries.push((
                LegendSymbol::Line(SeriesStyle::PLAIN),
                "its closed form".into(),
            ));
        }
        title += " and reporting rate";
    }
    SvgFigure::arrange_in_grid(&drawings, 2)
        .with_legend(&legend_entries)
        .with_title(
            format!("{title} against {subject}"),
            format!("{ERROR_BAR_CAPTION} Models are set slightly apart sideways."),
        )
}

/// The simulated reporting rates against lambda, on the line of their closed form.
fn draw_reporting_rates(panel: &Panel, x: &Axis, y: &Axis) -> SvgFigure {
    let mut chart = Chart::new(x.clone(), y.clone(), FIGURE_WIDTH, PLOT_HEIGHT);
    let (&(first_value, first_cell), &(last_value, _)) =
        (&panel.cells[0], &panel.cells[panel.cells.len() - 1]);
    let compute_expected = |step: u8| {
        let lambda = first_value + (last_value - first_value) * f64::from(step) / 40.0;
        let scenario = first_cell
            .constants
            .with(&Constants::from_iter([("lambda".into(), lambda.into())]));
        Some([lambda, scenario.ok()?.expected_reporting_rate()?])
    };
    chart.draw_line(
        (0..=40).filter_map(compute_expected),
        SeriesStyle::PLAIN,
        1.2,
    );
    for (x, cell) in panel
        .cells
        .iter()
        .filter(|(_, cell)| cell.model == first_cell.model)
    {
        let (Some(mean), rates) = (cell.reporting_rate, &cell.reporting_rates) else {
            continue;
        };
        let sum_of_squares: f64 = rates.iter().map(|rate| (rate - mean).powi(2)).sum();
        let replicate_count = rates.len().max(2) as f64;
        let half_width = NORMAL_QUANTILE_95
            * (sum_of_squares / (replicate_count - 1.0) / replicate_count).sqrt();
        chart.draw_line(
            [[*x, mean - half_width], [*x, mean + half_width]],
            SeriesStyle::PLAIN,
            1.4,
        );
        chart.draw_points([[*x, mean]], SeriesStyle::PLAIN);
    }
    chart.finish().with_title(&panel.name, "")
}
