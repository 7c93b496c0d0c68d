//! How much recording there was.

use hectad_stats::Estimate;

use super::PLOT_HEIGHT;
use crate::svg::{Axis, Chart, FIGURE_WIDTH, LegendSymbol, SeriesStyle, SvgFigure, TickFormat};
use crate::{RecordingMeasure, Report, SeasonEffort, SeasonMean, format};

/// How many sites had one visit, two, and so on.
pub fn draw_visit_histogram(report: &Report) -> Option<SvgFigure> {
    const VISIT_COUNT_BINS: [(usize, &str); 8] = [
        (1, "1"),
        (2, "2"),
        (3, "3"),
        (4, "4"),
        (5, "5"),
        (10, "6–10"),
        (20, "11–20"),
        (usize::MAX, "21+"),
    ];
    let mut totals = [0; VISIT_COUNT_BINS.len()];
    for &(visits, units) in &report.visits_per_unit {
        totals[VISIT_COUNT_BINS.partition_point(|&(max_count, _)| max_count < visits)] += units;
    }
    let bin_count = (totals.iter().rposition(|&units| units > 0)? + 1).max(5);
    let x = Axis::from_categories(
        &format!("Visits to a site{}", report.format_per_season_suffix()),
        VISIT_COUNT_BINS[..bin_count]
            .iter()
            .map(|(_, name)| name.to_string()),
    );
    let noun = report.unit_noun();
    let padded_totals = totals.iter().map(|&units| 1.08 * units as f64);
    let y = Axis::from_zero(
        &format!("{}s", format::capitalise(noun)),
        TickFormat::Count,
        padded_totals,
    );
    let mut chart = Chart::new(x, y, FIGURE_WIDTH, PLOT_HEIGHT - 20.0);
    for (bin, &units) in totals.iter().enumerate().filter(|(_, units)| **units > 0) {
        let top = [bin as f64, units as f64];
        chart.draw_bars([top], SeriesStyle::MAIN);
        chart.label_above(top, &format::format_count(units));
    }
    let caption = format!(
        "How often each of the {} was visited.",
        format::format_count_with_noun(totals.iter().sum::<usize>(), noun)
    );
    let rows = VISIT_COUNT_BINS
        .iter()
        .zip(totals)
        .map(|((_, name), total)| (name, total));
    Some(
        chart
            .finish()
            .with_counts("visits", rows)
            .with_title("Visits to each site", caption),
    )
}

/// The sites, visits or records in each season, as `noun` and `get_count` pick.
pub fn draw_season_effort(
    report: &Report,
    noun: &str,
    get_count: fn(&SeasonEffort) -> usize,
) -> Option<SvgFigure> {
    let (first_season, last_season) = report.season_range()?;
    let bars = report
        .coverage
        .iter()
        .map(|row| [row.season.into(), get_count(row) as f64]);
    let y = Axis::from_zero(
        noun,
        TickFormat::Count,
        bars.clone().map(|[_, get_count]| get_count),
    );
    let mut chart = Chart::new(
        Axis::from_seasons(first_season, last_season),
        y,
        FIGURE_WIDTH,
        PLOT_HEIGHT - 40.0,
    );
    chart.draw_bars(bars, SeriesStyle::MAIN);
    Some(
        chart
            .finish()
            .with_counts(
                "season",
                report
                    .coverage
                    .iter()
                    .map(|row| (row.season, get_count(row))),
            )
            .with_title(format!("{noun} each {}", report.season_noun()), ""),
    )
}

/// How far each season's visited sites are from the study area's mean, in the covariates where they are farthest.
pub fn draw_site_differences(report: &Report) -> Option<SvgFigure> {
    const MAX_LINE_COUNT: usize = 5;
    let (first_season, last_season) = report.season_range()?;
    let list_differences = |measure: &RecordingMeasure| {
        let standardise = |mean: &SeasonMean| Estimate {
            estimate: Some((mean.mean - measure.overall_mean) / measure.overall_sd),
            ..Estimate::default()
        };
        Vec::from_iter(
            measure
                .seasons
                .iter()
                .map(|mean| (f64::from(mean.season), standardise(mean))),
        )
    };
    let measures = report
        .recording
        .iter()
        .filter(|measure| measure.is_against_area);
    let mut lines = Vec::from_iter(
        measures.map(|measure| (measure.variable.name(), list_differences(measure))),
    );
    let measure_distance = |points: &[(f64, Estimate)]| {
        points
            .iter()
            .filter_map(|point| point.1.estimate)
            .map(f64::abs)
            .sum::<f64>()
    };
    lines.sort_by(|a, b| measure_distance(&b.1).total_cmp(&measure_distance(&a.1)));
    lines.truncate(MAX_LINE_COUNT);
    lines.first()?;
    let values = lines
        .iter()
        .flat_map(|line| &line.1)
        .filter_map(|point| point.1.estimate);
    let y = Axis::with_rounded_range(
        "Sites minus area (sd)",
        TickFormat::Number,
        values.chain([-0.3, 0.3]),
    );
    let mut chart = Chart::new(
        Axis::from_seasons(first_season, last_season),
        y,
        FIGURE_WIDTH,
        PLOT_HEIGHT - 20.0,
    );
    chart.draw_horizontal_line(0.0, SeriesStyle::REFERENCE);
    let mut legend_entries = Vec::new();
    for (index, (name, points)) in lines.iter().enumerate() {
        chart.draw_curve(points, SeriesStyle::from_index(index), 1.8);
        legend_entries.push((
            LegendSymbol::Line(SeriesStyle::from_index(index)),
            name.to_string(),
        ));
    }
    let rows = lines.iter().flat_map(|(name, points)| {
        points
            .iter()
            .map(move |(season, difference)| (format!("{name} {season}"), *difference))
    });
    let caption = "In standard deviations of the area. Away from zero, the sites' occupancy is not the area's; a line that drifts can also bias a trend.";
    Some(
        chart
            .finish()
            .with_legend(&legend_entries)
            .with_title("The visited sites against the area", caption)
            .with_data("covariate_and_season", rows),
    )
}
