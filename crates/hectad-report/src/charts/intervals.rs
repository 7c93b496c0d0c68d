//! Estimates one above another, each with its interval.

use hectad_stats::{Estimate, RegionTrend, Status};

use super::list_estimate_values;
use crate::svg::{
    Axis, Chart, FIGURE_WIDTH, SeriesStyle, SvgFigure, TickFormat, estimate_text_width,
};
use crate::{Report, Species, format, labels};

/// Where an axis of change ends, since one huge rise would flatten every other row.
const MAX_PLOTTED_CHANGE: f64 = 3.0;

/// One line of the chart.
struct IntervalRow {
    name: String,
    value: Estimate,
    style: SeriesStyle,
}

/// Proportions or changes, according to `tick_format`, with their figures written on the right.
fn draw_interval_rows(
    rows: &[IntervalRow],
    title: &str,
    tick_format: TickFormat,
    width: f64,
) -> SvgFigure {
    let format_estimate = match tick_format {
        TickFormat::Change => format::format_change_with_interval,
        _ => format::format_percent_with_interval,
    };

    let values = rows
        .iter()
        .flat_map(|row| list_estimate_values(&row.value))
        .map(|value| value.min(MAX_PLOTTED_CHANGE));
    let x = Axis::from_zero(title, tick_format, values);
    let y = Axis::from_row_labels(rows.iter().map(|row| row.name.clone()));
    let max_label_width = rows
        .iter()
        .map(|row| estimate_text_width(&format_estimate(&row.value)))
        .fold(0.0, f64::max);
    let spacing = if rows.len() > 8 { 18.0 } else { 28.0 };
    let height = spacing * rows.len() as f64;
    let mut chart = Chart::new(x, y, width, height).with_right_margin(max_label_width + 12.0);
    if tick_format == TickFormat::Change {
        chart.draw_vertical_line(0.0, SeriesStyle::REFERENCE);
    }
    for (
        y,
        IntervalRow {
            value,
            style: series_style,
            ..
        },
    ) in (0..).map(f64::from).zip(rows)
    {
        if let (Some(lower), Some(upper)) = (value.lower, value.upper) {
            chart.draw_line(
                [[lower, y], [upper, y]],
                series_style.with_solid_line(),
                2.0,
            );
        }
        chart.draw_points(value.estimate.map(|x| [x, y]), *series_style);
        chart.annotate(y, &format_estimate(value));
    }
    chart
        .finish_horizontal()
        .with_data("name", rows.iter().map(|row| (&row.name, row.value)))
}

/// Each model's estimate for one species, and those of the competing models.
pub fn draw_model_estimates(report: &Report, species: &Species) -> Option<SvgFigure> {
    species.displayed_fit()?;
    let format_name = |name: &str, status| match status {
        Status::Interior => name.to_owned(),
        _ => format!("{name} *"),
    };
    let estimates = species.model_estimates();
    let mut interval_rows: Vec<_> = estimates
        .iter()
        .map(|estimate| IntervalRow {
            name: format_name(labels::name_model(estimate.model), estimate.status),
            value: estimate.occupancy,
            style: SeriesStyle::for_model(estimate.model),
        })
        .collect();
    let mut caption = "Mean occupancy with 95% intervals.".to_owned();
    for competing_model in species
        .diagnosis
        .iter()
        .flat_map(|diagnosis| &diagnosis.rivals)
    {
        let short_name = format::capitalise(&competing_model.name.replace('_', " "));
        caption += &format!(
            " “{short_name}” supposes that {}.",
            labels::describe_competing_model(&competing_model.name)
        );
        let name = format_name(&short_name.to_lowercase(), competing_model.status);
        interval_rows.push(IntervalRow {
            name,
            value: competing_model.occupancy,
            style: SeriesStyle::REFERENCE,
        });
    }
    if interval_rows.iter().any(|row| row.name.ends_with('*')) {
        caption += " * The fit is at a boundary or not identified.";
    }
    let title = format!("Sites occupied{}", report.format_last_season_suffix());
    Some(
        draw_interval_rows(&interval_rows, &title, TickFormat::Percent, FIGURE_WIDTH)
            .with_title("The models side by side", caption),
    )
}

/// A sentence, after a space, if some value lies beyond the axis.
fn describe_overflow(rows: &[IntervalRow]) -> String {
    let has_overflow = rows
        .iter()
        .flat_map(|row| list_estimate_values(&row.value))
        .any(|value| value > MAX_PLOTTED_CHANGE);
    let note = format!(
        " Rises above {} are drawn at the edge.",
        format::format_change(MAX_PLOTTED_CHANGE)
    );
    if has_overflow { note } else { String::new() }
}

/// One species' change in each region or, for one season, its occupancy.
pub fn draw_region_estimates(report: &Report, species: &Species) -> Option<SvgFigure> {
    let regions = &species.displayed_fit()?.trend.as_ref()?.regions;
    regions.get(1)?;
    let build_row = |region: &RegionTrend| {
        let value = match report.season_range() {
            Some(_) => report.compute_change(&region.projected),
            None => region.projected.occupancy.last().copied(),
        };
        IntervalRow {
            name: region.region.clone(),
            value: value.unwrap_or_default(),
            style: SeriesStyle::MAIN,
        }
    };
    let interval_rows: Vec<_> = regions.iter().map(build_row).collect();
    let (tick_format, axis, title) = match report.change_period() {
        Some((first_season, last_season)) => (
            TickFormat::Change,
            format!("Change, {first_season} to {last_season}"),
            "Change by region",
        ),
        None => (
            TickFormat::Percent,
            "Sites occupied".into(),
            "Occupancy by region",
        ),
    };
    let caption = format!(
        "With 95% intervals. A dash means no estimate.{}",
        describe_overflow(&interval_rows)
    );
    Some(
        draw_interval_rows(&interval_rows, &axis, tick_format, FIGURE_WIDTH)
            .with_title(title, caption),
    )
}

/// Every species' occupancy or, if `tick_format` says so, its change, from the highest down.
pub fn draw_species_ranking(report: &Report, tick_format: TickFormat) -> Option<SvgFigure> {
    let build_row = |species: &Species| {
        let fit = species.displayed_fit()?;
        let value = if tick_format == TickFormat::Change {
            species.change(report)?
        } else {
            fit.occupancy
        };
        let row = IntervalRow {
            name: species.name.clone(),
            value,
            style: SeriesStyle::MAIN,
        };
        Some((value.estimate?, row))
    };
    let mut ranked_rows: Vec<_> = report.species.iter().filter_map(build_row).collect();
    ranked_rows.sort_by(|(a, _), (b, _)| b.total_cmp(a));
    let interval_rows: Vec<_> = ranked_rows.into_iter().map(|(_, row)| row).collect();
    let (axis, title) = match (tick_format, report.change_period()) {
        (TickFormat::Change, Some((first_season, last_season))) => (
            "Change",
            format!("Change in occupancy, {first_season} to {last_season}"),
        ),
        _ => (
            "Sites occupied",
            format!("Occupancy{}", report.format_last_season_suffix()),
        ),
    };
    let caption = format!(
        "Every species with an estimate, and its 95% interval.{}",
        describe_overflow(&interval_rows)
    );
    (!interval_rows.is_empty()).then(|| {
        draw_interval_rows(&interval_rows, axis, tick_format, 1.6 * FIGURE_WIDTH)
            .with_title(title, caption)
    })
}
