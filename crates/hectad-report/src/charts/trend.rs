//! Values through the seasons.

use hectad_stats::{Estimate, Model, Series};
use maud::{Html, html};

use super::{PLOT_HEIGHT, list_estimate_values};
use crate::svg::{
    Axis, Chart, FIGURE_WIDTH, LegendSymbol, SeriesStyle, SvgFigure, TickFormat, build_path_data,
};
use crate::{Report, Species, format};

fn pair_with_seasons(series: &Series) -> Vec<(f64, Estimate)> {
    let seasons = series.seasons.iter().map(|&season| f64::from(season));
    seasons.zip(series.occupancy.iter().copied()).collect()
}

fn list_season_rows(series: &Series) -> impl Iterator<Item = (i32, Estimate)> {
    series
        .seasons
        .iter()
        .copied()
        .zip(series.occupancy.iter().copied())
}

fn build_season_axis(series: &Series) -> Option<Axis> {
    Some(Axis::from_seasons(
        *series.seasons.first()?,
        *series.seasons.last()?,
    ))
}

/// A species' yearly occupancy, with the other models' beside it.
pub fn draw_trend(report: &Report, species: &Species) -> Option<SvgFigure> {
    let (fit, series) = (species.displayed_fit()?, species.series()?);
    let conditional_series = fit.trend.as_ref()?.conditional.as_ref();
    let adjusted_series = species.popularity_check().map(|check| &check.adjusted);
    let comparison_series = [
        (
            conditional_series,
            SeriesStyle::for_model(Model::Conditional),
            "usual model",
        ),
        (
            adjusted_series,
            SeriesStyle::from_index(2),
            "popularity-adjusted",
        ),
        (
            species.area.as_ref().map(|area| &area.series),
            SeriesStyle::from_index(3),
            "whole area",
        ),
    ];
    let comparison_series = comparison_series
        .into_iter()
        .filter_map(|(comparison, series_style, name)| Some((comparison?, series_style, name)));

    let estimates = comparison_series
        .clone()
        .flat_map(|(comparison, ..)| &comparison.occupancy);
    let values = series.occupancy.iter().flat_map(list_estimate_values);
    let values = values.chain(estimates.filter_map(|value| value.estimate));
    let y = Axis::from_zero("Sites occupied", TickFormat::Percent, values);
    let mut chart = Chart::new(build_season_axis(series)?, y, FIGURE_WIDTH, PLOT_HEIGHT);
    let series_style = SeriesStyle::for_model(fit.model).with_solid_line();
    let mut legend_entries = vec![(LegendSymbol::Band(series_style), fit.model.to_string())];
    chart.draw_band(&pair_with_seasons(series), series_style);
    for (comparison, series_style, name) in comparison_series {
        chart.draw_curve(&pair_with_seasons(comparison), series_style, 1.6);
        legend_entries.push((LegendSymbol::Line(series_style), name.into()));
    }
    chart.draw_curve(&pair_with_seasons(series), series_style, 2.4);
    chart.add_tooltips(
        &pair_with_seasons(series),
        format::format_percent_with_interval,
    );
    let caption = format!(
        "The share of the same {} that is occupied each {}. The band is the 95% interval of the {} estimate.",
        format::format_count_with_noun(fit.n_sites, "site"),
        report.season_noun(),
        fit.model,
    );
    Some(
        chart
            .finish()
            .with_legend(&legend_entries)
            .with_title("Trend in occupancy", caption)
            .with_data("season", list_season_rows(series)),
    )
}

/// The multi-species indicator.
pub fn draw_indicator(report: &Report) -> Option<SvgFigure> {
    let indicator = report.indicator.as_ref()?;
    let (series, first_season) = (&indicator.series, indicator.series.seasons.first()?);
    let values = series
        .occupancy
        .iter()
        .flat_map(list_estimate_values)
        .chain([0.8, 1.2]);
    let y = Axis::with_rounded_range(
        &format!("Index ({first_season} = 1)"),
        TickFormat::Number,
        values,
    );
    let mut chart = Chart::new(build_season_axis(series)?, y, FIGURE_WIDTH, PLOT_HEIGHT);
    chart.draw_band(&pair_with_seasons(series), SeriesStyle::MAIN);
    chart.draw_horizontal_line(1.0, SeriesStyle::REFERENCE);
    chart.draw_curve(&pair_with_seasons(series), SeriesStyle::MAIN, 2.4);
    chart.add_tooltips(&pair_with_seasons(series), |index| {
        index
            .estimate
            .map_or_default(|value| format::format_decimal(value, 2))
    });
    let caption = format!(
        "The geometric mean of the occupancy of {}, relative to {first_season}, with its 95% interval.",
        format::format_count_with_noun(indicator.n_species, "species"),
    );
    Some(
        chart
            .finish()
            .with_title("Multi-species indicator", caption)
            .with_data("season", list_season_rows(series)),
    )
}

/// A sparkline of the trend, whose full height represents a decline to 0.
pub fn draw_sparkline(series: &Series) -> Html {
    let to_point = |(season, value): (f64, Estimate)| Some([season, value.estimate?]);
    let points: Vec<_> = pair_with_seasons(series)
        .into_iter()
        .filter_map(to_point)
        .collect();
    let x = Axis::with_margin("", points.iter().map(|point| point[0]), 0.0);
    let iter_heights = || points.iter().map(|point| point[1]);
    let (min_height, max_height) = (
        iter_heights().fold(1.0, f64::min),
        iter_heights().fold(1e-9, f64::max),
    );
    let to_pixels = |point: &[f64; 2]| {
        [
            1.0 + 70.0 * x.position(point[0]),
            11.0 - 20.0 * (point[1] - (min_height + max_height) / 2.0) / max_height,
        ]
    };
    let line = build_path_data(points.iter().map(to_pixels));
    html! {
        svg.spark viewBox="0 0 72 22" aria-hidden="true" {
            (SeriesStyle::MAIN.stroke(&line, 1.6))
        }
    }
}
