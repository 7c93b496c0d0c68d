//! How the visited sites differ from the study area, and what that means for the trends.

use maud::{Html, html};

use super::elements::render_figure;
use super::maps;
use crate::format::{self, format_count_with_noun};
use crate::labels::Direction;
use crate::map::MapLayouts;
use crate::{RecordingVariable, Report, Species, charts};

pub fn render_representativeness(report: &Report, layouts: &MapLayouts) -> Html {
    let (visit_map, payload) = maps::render_maps(
        report,
        "visit-values",
        layouts.map_visits(report).as_slice(),
    );
    html! {
        @if !report.recording.is_empty() {
            h3 { "How typical the recording was" }
            div.columns {
                div {
                    p #representativeness { (describe_differences(report)) }
                    p { (describe_trend_consequence(report)) }
                    (render_figure(charts::draw_site_differences(report)))
                }
                div { (visit_map) (payload) }
            }
            (render_measure_table(report))
        }
    }
}

fn describe_differences(report: &Report) -> String {
    let Some(area) = &report.area else {
        return "There is no study area, so the sites of each season are compared with all the sites.".into();
    };
    let visited_cells = report
        .recording
        .iter()
        .find_map(|measure| match measure.variable {
            RecordingVariable::AreaCoverage { cell_metres } => {
                Some((cell_metres, measure.overall_mean))
            }
            _ => None,
        });
    let mut text = format!(
        "The study area is {}: {}.",
        area.description,
        format_count_with_noun(area.square_count, "square")
    );
    if let Some((cell_metres, proportion)) = visited_cells {
        let period = report
            .season_range()
            .map_or_default(|_| format!(" in the average {}", report.season_noun()));
        text += &format!(
            " Of it, {} was in a {} cell with a visit{period}.",
            format::format_percent(proportion),
            format::format_distance(cell_metres.into())
        );
    }
    match Vec::from_iter(
        report
            .recording
            .iter()
            .filter_map(|measure| measure.describe_area_difference()),
    ) {
        differences if differences.is_empty() => {
            text + " The visited sites are close to its average in position and in each mapped covariate."
        }
        differences => format!(
            "{text} The recording is not typical of it: {}.",
            differences.join("; ")
        ),
    }
}

/// How the changes over the whole area compare with those at the visited sites.
fn describe_trend_consequence(report: &Report) -> String {
    let pair_changes = |species: &Species| {
        Some([
            species.change(report)?,
            report.compute_change(&species.area.as_ref()?.series)?,
        ])
    };
    let changes = Vec::from_iter(report.species.iter().filter_map(pair_changes));
    let mut gaps = Vec::from_iter(changes.iter().filter_map(|[sites, area]| {
        Some(((1.0 + area.estimate?) / (1.0 + sites.estimate?) - 1.0).abs())
    }));
    gaps.sort_by(f64::total_cmp);
    let Some(median_gap) = gaps.get(gaps.len() / 2) else {
        return String::new();
    };
    let has_same_direction =
        |[sites, area]: &&[_; 2]| Direction::from_change(sites) == Direction::from_change(area);
    let agreement = match (
        changes.iter().filter(has_same_direction).count(),
        changes.len(),
    ) {
        (0, 1) => "reads differently".into(),
        (1, 1) => "reads the same way".into(),
        (agreeing_count, species_count) if agreeing_count == species_count => {
            format!("reads the same way for all {species_count} species")
        }
        (agreeing_count, species_count) => {
            format!("reads the same way for {agreeing_count} of {species_count} species")
        }
    };
    format!(
        "Taken over the whole area instead of the sites, the trend {agreement}, and the ratio of its ends {}differs by {}. That allows for where the \
         sites are and for the covariates, but not for habitat that no covariate describes.",
        if changes.len() > 1 { "typically " } else { "" },
        format::format_percent(*median_gap)
    )
}

fn render_measure_table(report: &Report) -> Html {
    let last_season = report.coverage.last().map_or(0, |effort| effort.season);
    let (from_season, to_season) = report.change_period().unwrap_or((last_season, last_season));
    let has_area = report
        .recording
        .iter()
        .any(|measure| measure.is_against_area);
    html! {
        div.scroll.short {
            table #recording .plain {
                thead { tr {
                    th scope="col" { "Measure" }
                    @if from_season < to_season { th.number scope="col" { (from_season) } }
                    th.number scope="col" { @if from_season < to_season { (to_season) } @else { "Visited" } }
                    th.number scope="col" { "All" }
                    @if has_area { th.number scope="col" { "Area" } }
                } }
                tbody {
                    @for measure in &report.recording {
                        @if let Some([first, last]) = measure.find_first_and_last((from_season, to_season)) {
                            tr {
                                th scope="row" { (format::capitalise(&measure.variable.describe())) }
                                @if from_season < to_season { td.number title=(first.season) { (measure.format_value(first.mean)) } }
                                td.number title=(last.season) { (measure.format_value(last.mean)) }
                                @if measure.is_against_area { td.number { (measure.format_value(measure.compute_pooled_mean())) } }
                                td.number { (measure.format_value(measure.overall_mean)) }
                                @if has_area && !measure.is_against_area { td {} }
                            }
                        }
                    }
                }
            }
        }
        p.note { "“All” is over all the sites or visits in the data" @if has_area { ", and “Area” over every square of the study area" } "." }
    }
}
