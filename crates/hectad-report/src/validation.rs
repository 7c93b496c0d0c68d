//! The figure of a validation: each model's bias and coverage in each test.

use hectad_stats::Estimate;

use crate::Figure;
use crate::study::deduplicate;
use crate::svg::{Axis, Chart, FIGURE_WIDTH, LegendSymbol, SeriesStyle, TickFormat};

const ROW_HEIGHT: f64 = 34.0;
/// The distance between models, as a proportion of a row.
const MODEL_SPACING: f64 = 0.24;

/// One model's performance in one test.
#[derive(Debug, Clone, Copy)]
pub struct ValidationRow<'a> {
    /// The test's name.
    pub test: &'a str,
    /// The model's name.
    pub model: &'a str,
    /// The mean logarithm of the estimate over the truth, with its Monte Carlo interval.
    pub bias: Estimate,
    /// The proportion of intervals that hold the truth.
    pub coverage: Option<f64>,
}

/// Draws `rows`, which are of the change if `is_change` and otherwise of the level of occupancy.
pub fn draw_validation_figure(is_change: bool, rows: &[ValidationRow]) -> Figure {
    let tests = deduplicate(rows.iter().map(|row| row.test));
    let models = deduplicate(rows.iter().map(|row| row.model));
    let height = ROW_HEIGHT * tests.len() as f64;
    let bounds = rows
        .iter()
        .flat_map(|row| [row.bias.estimate, row.bias.lower, row.bias.upper])
        .flatten();
    let bias_axis = Axis::from_zero(
        "Bias, on the log scale",
        TickFormat::Number,
        bounds.map(|bound| bound.clamp(-1.5, 1.5)),
    );
    let mut bias_chart = Chart::new(
        bias_axis,
        Axis::from_row_labels(tests.iter().map(|test| test.to_string())),
        FIGURE_WIDTH,
        height,
    );
    let coverage_axis = Axis::from_zero("Coverage of 95% intervals", TickFormat::Percent, [1.0]);
    let mut coverage_chart = Chart::new(
        coverage_axis,
        Axis::from_row_labels(tests.iter().map(|_| String::new())),
        0.55 * FIGURE_WIDTH,
        height,
    );
    bias_chart.draw_vertical_line(0.0, SeriesStyle::REFERENCE);
    coverage_chart.draw_vertical_line(0.95, SeriesStyle::REFERENCE);
    for row in rows {
        let find_index = |names: &[&str], name: &str| {
            names
                .iter()
                .position(|other_name| *other_name == name)
                .unwrap_or(0)
        };
        let model_index = find_index(&models, row.model);
        let y = find_index(&tests, row.test) as f64
            + MODEL_SPACING * (model_index as f64 - (models.len() - 1) as f64 / 2.0);
        let style = SeriesStyle::from_index(model_index).with_solid_line();
        bias_chart.draw_line(
            [row.bias.lower, row.bias.upper]
                .into_iter()
                .flatten()
                .map(|x| [x, y]),
            style,
            1.6,
        );
        bias_chart.draw_points(row.bias.estimate.map(|x| [x, y]), style);
        coverage_chart.draw_points(row.coverage.map(|x| [x, y]), style);
    }
    let mut figure = bias_chart.finish_horizontal();
    if rows.iter().any(|row| row.coverage.is_some()) {
        figure = figure.append_right(&coverage_chart.finish_horizontal());
    }
    let legend: Vec<_> = (models.iter().enumerate())
        .map(|(index, model)| {
            (
                LegendSymbol::Marker(SeriesStyle::from_index(index)),
                model.to_string(),
            )
        })
        .collect();
    let quantity = if is_change { "change" } else { "level" };
    let caption = "A bias of −0.1 is about 10% too low, and one beyond 1.5 is drawn at the edge. Bars are 95% Monte Carlo intervals. \
        The species are simulated on the real visits, except in any rows for injected-decline, thinning and split-halves.";
    Figure::new(
        &format!("validation-{quantity}"),
        &figure.with_legend(&legend).with_title(
            format!("Error in the estimated {quantity} of occupancy"),
            caption,
        ),
    )
}
