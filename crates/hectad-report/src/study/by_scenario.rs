//! A row for each scenario, with its models one under another.

use hectad_data::math::interpolate_quantile;
use hectad_stats::{Cell, Quantity};

use super::scenario_group::{
    ERROR_BAR_CAPTION, NORMAL_QUANTILE_95, ScenarioGroup, compute_error_bar, deduplicate,
};
use crate::svg::{
    Axis, Chart, FIGURE_WIDTH, LegendSymbol, SeriesStyle, SvgFigure, TickFormat,
    estimate_text_width,
};

/// The width of the second panel, which shares the first's rows.
const SECOND_PANEL_WIDTH: f64 = 0.55 * FIGURE_WIDTH;

struct ScenarioRows<'a> {
    scenarios: Vec<&'a str>,
    models: Vec<&'a str>,
    /// Pixels for each model in a row.
    lane: f64,
}

impl<'a> ScenarioRows<'a> {
    fn new(group: &'a ScenarioGroup, lane: f64) -> Self {
        let scenarios = deduplicate(group.cells.iter().map(|cell| cell.scenario.as_str()));
        Self {
            scenarios,
            models: group.list_models(),
            lane,
        }
    }

    fn lanes(&self) -> f64 {
        self.models.len() as f64 + 1.5
    }

    /// The middle of a cell's row.
    fn row(&self, cell: &Cell) -> f64 {
        self.scenarios
            .iter()
            .position(|name| *name == cell.scenario)
            .unwrap_or(0) as f64
    }

    /// The middle of a cell's lane.
    fn y(&self, cell: &Cell) -> f64 {
        let lane = self
            .models
            .iter()
            .position(|name| *name == cell.model)
            .unwrap_or(0);
        self.row(cell) + (lane as f64 - (self.models.len() - 1) as f64 / 2.0) / self.lanes()
    }

    fn build_chart(&self, x: Axis, names: impl Iterator<Item = String>, width: f64) -> Chart {
        let height = self.lane * self.lanes() * self.scenarios.len() as f64;
        let mut chart = Chart::new(x, Axis::from_row_labels(names), width, height);
        for row in 1..self.scenarios.len() {
            chart.draw_horizontal_line(row as f64 - 0.5, SeriesStyle::DIVIDER);
        }
        chart
    }

    /// The first panel, with the scenarios' names and each one's truth.
    fn build_labelled_chart(&self, group: &ScenarioGroup, x: Axis) -> Chart {
        let names = self.scenarios.iter().map(|name| name.to_string());
        let max_label_width = names
            .clone()
            .map(|name| estimate_text_width(&name))
            .fold(0.0, f64::max);
        let mut chart =
            self.build_chart(x, names, 0.95 * FIGURE_WIDTH + max_label_width.min(300.0));
        for (y, truth) in deduplicate(group.cells.iter().map(|cell| (self.row(cell), cell.truth))) {
            chart.draw_line(
                [[truth, y - 0.5], [truth, y + 0.5]],
                SeriesStyle::REFERENCE,
                1.2,
            );
        }
        chart
    }

    fn build_unlabelled_chart(&self, x: Axis) -> Chart {
        self.build_chart(
            x,
            self.scenarios.iter().map(|_| String::new()),
            SECOND_PANEL_WIDTH,
        )
    }
}

/// Each model's mean estimate against the truth, and how often its interval held the truth.
pub fn draw_estimates(group: &ScenarioGroup) -> SvgFigure {
    let (rows, (measure, tick_format)) = (ScenarioRows::new(group, 9.0), group.describe_quantity());
    let ends = group.cells.iter().flat_map(|cell| {
        compute_error_bar(cell)
            .into_iter()
            .flatten()
            .chain([cell.truth])
    });
    let mut means = rows.build_labelled_chart(
        group,
        Axis::with_rounded_range(&format!("Mean estimate of {measure}"), tick_format, ends),
    );
    let mut coverage = rows.build_unlabelled_chart(Axis::from_zero(
        "Coverage of 95% intervals",
        TickFormat::Percent,
        [1.0],
    ));
    coverage.draw_vertical_line(0.95, SeriesStyle::REFERENCE);
    for cell in &group.cells {
        let (y, series_style) = (rows.y(cell), group.get_series_style(&cell.model));
        means.draw_line(
            compute_error_bar(cell)
                .into_iter()
                .flatten()
                .map(|x| [x, y]),
            series_style.with_solid_line(),
            1.6,
        );
        means.draw_points(cell.mean.map(|x| [x, y]), series_style);
        if let Some(proportion) = cell.coverage {
            let replicate_count = cell.replicates.saturating_sub(cell.failed).max(1) as f64;
            coverage.draw_line(
                compute_wilson_interval(proportion, replicate_count).map(|x| [x, y]),
                series_style.with_solid_line(),
                1.6,
            );
            coverage.draw_points([[proportion, y]], series_style);
        }
    }
    let combined_figure = means
        .finish_horizontal()
        .append_right(&coverage.finish_horizontal());
    combined_figure
        .with_legend(&group.build_legend(LegendSymbol::Marker))
        .with_title(
            format!("estimated {measure} and coverage"),
            ERROR_BAR_CAPTION,
        )
}

/// Wilson's interval for a proportion, which has a width even at 0 and 1.
fn compute_wilson_interval(proportion: f64, trials: f64) -> [f64; 2] {
    let shrinkage = NORMAL_QUANTILE_95 * NORMAL_QUANTILE_95 / trials;
    let half_width =
        (shrinkage * proportion * (1.0 - proportion) + shrinkage * shrinkage / 4.0).sqrt();
    [-half_width, half_width]
        .map(|offset| (proportion + shrinkage / 2.0 + offset) / (1.0 + shrinkage))
}

/// Box plots of the counties' estimates and, for one season, of their reporting rates.
pub fn draw_box_plots(group: &ScenarioGroup) -> SvgFigure {
    let (rows, (measure, tick_format)) =
        (ScenarioRows::new(group, 15.0), group.describe_quantity());
    let all_values = group
        .cells
        .iter()
        .flat_map(|cell| cell.estimates.iter().flatten().chain([&cell.truth]));
    let mut estimates = rows.build_labelled_chart(
        group,
        Axis::with_rounded_range(
            &format!("Estimate of {measure}"),
            tick_format,
            all_values.copied(),
        ),
    );
    for cell in &group.cells {
        let values = cell.estimates.iter().flatten().copied().collect();
        draw_box(
            &mut estimates,
            values,
            rows.y(cell),
            0.36 / rows.lanes(),
            group.get_series_style(&cell.model),
        );
    }
    let mut svg_figure = estimates.finish_horizontal();
    let mut title = format!("estimated {measure}");
    if group.quantity == Quantity::Occupancy {
        let all_values = group.cells.iter().flat_map(|cell| &cell.reporting_rates);
        let mut rates = rows.build_unlabelled_chart(Axis::from_zero(
            "Reporting rate",
            TickFormat::Number,
            all_values.copied(),
        ));
        for (y, values) in deduplicate(
            group
                .cells
                .iter()
                .map(|cell| (rows.row(cell), &cell.reporting_rates)),
        ) {
            draw_box(
                &mut rates,
                values.clone(),
                y,
                0.36 / rows.lanes(),
                SeriesStyle::REFERENCE,
            );
        }
        svg_figure = svg_figure.append_right(&rates.finish_horizontal());
        title += " and reporting rate";
    }
    svg_figure.with_legend(&group.build_legend(|series_style| LegendSymbol::Band(series_style.with_solid_line()))).with_title(
        title,
        "A box holds the middle half of the counties, and marks their median. Whiskers reach up to 1.5 box lengths; counties beyond are dots.",
    )
}

fn compute_quartiles(sorted_values: &[f64]) -> [f64; 3] {
    [0.25, 0.5, 0.75].map(|proportion| interpolate_quantile(sorted_values, proportion))
}

fn draw_box(
    chart: &mut Chart,
    mut values: Vec<f64>,
    y: f64,
    half_height: f64,
    series_style: SeriesStyle,
) {
    values.retain(|value| value.is_finite());
    values.sort_by(f64::total_cmp);
    if values.is_empty() {
        return;
    }
    let [lower_quartile, median, upper_quartile] = compute_quartiles(&values);
    let fences = lower_quartile - 1.5 * (upper_quartile - lower_quartile)
        ..=upper_quartile + 1.5 * (upper_quartile - lower_quartile);
    let (inliers, outliers): (Vec<f64>, Vec<f64>) =
        values.iter().partition(|value| fences.contains(value));
    let (top, bottom, series_style) = (
        y - half_height,
        y + half_height,
        series_style.with_solid_line(),
    );
    let outline = [
        [lower_quartile, top],
        [upper_quartile, top],
        [upper_quartile, bottom],
        [lower_quartile, bottom],
        [lower_quartile, top],
    ];
    chart.draw_area(outline, series_style);
    chart.draw_line(outline, series_style, 1.1);
    chart.draw_line([[median, top], [median, bottom]], series_style, 2.2);
    for (edge, end) in [
        (lower_quartile, inliers.first()),
        (upper_quartile, inliers.last()),
    ] {
        chart.draw_line([[edge, y], [*end.unwrap_or(&edge), y]], series_style, 1.1);
    }
    chart.draw_points(
        outliers.into_iter().map(|x| [x, y]),
        series_style.with_dot_marker(),
    );
}

#[cfg(test)]
mod tests {
    #[test]
    fn full_coverage_of_ten_counties_may_be_72_percent() {
        let [lower, upper] = super::compute_wilson_interval(1.0, 10.0);
        assert!((lower - 0.7225).abs() < 1e-4 && (upper - 1.0).abs() < 1e-12);
    }

    #[test]
    fn quartiles_are_interpolated() {
        assert_eq!(
            super::compute_quartiles(&[1.0, 2.0, 4.0, 8.0]),
            [1.75, 3.0, 5.0]
        );
        assert_eq!(super::compute_quartiles(&[3.0]), [3.0; 3]);
    }
}
