//! The table of species, which the page's script sorts and searches.

use hectad_stats::{Estimate, Model};
use maud::{Html, html};

use crate::labels::{Direction, RevisitVerdict, is_inconclusive};
use crate::svg::{SeriesStyle, round_to_tenth_pixel};
use crate::{Report, Species, charts, format};

/// Which of the optional columns there are.
#[derive(Clone, Copy)]
struct OptionalColumns {
    has_conditional: bool,
    change: bool,
    verdict: bool,
}

pub fn render_table(report: &Report, slugs: &[String]) -> Html {
    let columns = OptionalColumns {
        has_conditional: report
            .model()
            .is_some_and(|model| model != Model::Conditional),
        change: report
            .species
            .iter()
            .any(|species| species.change(report).is_some()),
        verdict: report
            .species
            .iter()
            .any(|species| species.diagnosis.is_some()),
    };
    let mut sorted_species: Vec<_> = report.species.iter().zip(slugs).collect();
    sorted_species.sort_by_key(|(species, _)| species.displayed_fit().is_none());
    let render_heading = |class: &str, name: &str| {
        html! { th scope="col" class=(class) { button type="button" { (name) } } }
    };
    html! {
        div.controls {
            input #search type="search" placeholder="Search species" aria-label="Search species";
            output #matches {}
        }
        div.scroll tabindex="0" role="region" aria-label="Species" {
            table #table {
                thead { tr {
                    (render_heading("text", "Species"))
                    (render_heading("number minor", "Records"))
                    (render_heading("share", &format!("Occupancy{}", report.format_last_season_suffix())))
                    @if columns.has_conditional { (render_heading("number minor", "Usual model")) }
                    @if columns.change && let Some((from, to)) = report.change_period() { (render_heading("change", &format!("Change, {from}–{to}"))) }
                    @if columns.verdict { (render_heading(if columns.change { "text minor" } else { "text" }, "Revisits")) }
                } }
                tbody { @for (species, slug) in sorted_species { (render_row(report, species, slug, columns)) } }
            }
        }
        p.note {
            "Records are those that a model can use. Ranges are 95% intervals. "
            @if report.species.iter().any(|species| has_imprecise_estimate(report, species)) {
                "Grey estimates are too imprecise to say much. "
            }
            @if columns.change { "▲ and ▼ mark changes whose interval excludes zero. " }
            @if report.species.iter().any(Species::is_trend_disputed) {
                "† The trend or its level differs once the popularity of sites is allowed for."
            }
        }
    }
}

fn has_imprecise_estimate(report: &Report, species: &Species) -> bool {
    (species.displayed_fit().is_some() && !species.is_precise())
        || species
            .change(report)
            .is_some_and(|change| is_inconclusive(&change))
}

fn render_row(report: &Report, species: &Species, slug: &str, columns: OptionalColumns) -> Html {
    let verdict_class = if columns.change { "minor" } else { "" };
    html! {
        tr {
            th scope="row" { a href={ "#species-" (slug) } { (species.name) } }
            td.number.minor data-value=(species.records) { (format::format_count(species.records)) }
            @if let Some(fit) = species.displayed_fit() {
                td.vague[!species.is_precise()] data-value=[format_sort_key(fit.occupancy.estimate)] {
                    (render_interval_bar(&fit.occupancy))
                    b.figure { (fit.occupancy.estimate.map_or_default(format::format_percent)) } " "
                    small { (format::format_percent_interval(&fit.occupancy)) }
                }
                @if columns.has_conditional {
                    @let proportion = fit.conditional_occupancy.estimate;
                    td.number.minor data-value=[format_sort_key(proportion)] { (proportion.map_or(format::NONE.into(), format::format_percent)) }
                }
                @if columns.change { (render_change_cell(report, species)) }
            } @else {
                @let reason = species.describe_missing_estimate();
                td.reason { span title=(reason) { (reason.split([':', ';']).next().unwrap_or_default().trim_end_matches('.')) } }
                @if columns.has_conditional { td.minor {} }
                @if columns.change { td {} }
            }
            @if columns.verdict { td class=(verdict_class) { (render_verdict(species)) } }
        }
    }
}

fn format_sort_key(value: Option<f64>) -> Option<String> {
    value.map(|value| format!("{value:.5}"))
}

/// An estimate and its interval on a track from 0 to 1.
fn render_interval_bar(value: &Estimate) -> Html {
    let scale_x = |proportion: f64| round_to_tenth_pixel(4.0 + 92.0 * proportion);
    let series_style = SeriesStyle::MAIN;
    html! {
        svg.bar viewBox="0 0 100 10" aria-hidden="true" {
            path d="M4,5H96M4,2v6M96,2v6" stroke="#cdd4da" {}
            @if let (Some(lower), Some(upper)) = (value.lower, value.upper) {
                (series_style.stroke(&format!("M{},5H{}", scale_x(lower), scale_x(upper)), 2.5))
            }
            (series_style.draw_markers(value.estimate.map(|proportion| [scale_x(proportion), 5.0])))
        }
    }
}

fn render_change_cell(report: &Report, species: &Species) -> Html {
    let (Some(series), Some(change)) = (species.series(), species.change(report)) else {
        return html! { td {} };
    };
    html! {
        td.vague[is_inconclusive(&change)] data-value=[format_sort_key(change.estimate)] {
            (charts::draw_sparkline(series))
            b.figure { (change.estimate.map_or_default(format::format_change)) }
            span.signs {
                @match Direction::from_change(&change) {
                    Direction::Up => span.up title="Increase" { "▲" },
                    Direction::Down => span.down title="Decline" { "▼" },
                    Direction::Unclear => {},
                }
                @if species.is_trend_disputed() { "†" }
            }
            " " small { (format::format_change_interval(&change)) }
        }
    }
}

/// The verdict on a species' revisits, as a label.
pub fn render_verdict(species: &Species) -> Html {
    let Some(diagnosis) = &species.diagnosis else {
        return Html::default();
    };
    let name = RevisitVerdict::from_diagnosis(diagnosis).label();
    html! { span class={ "verdict " (diagnosis.verdict.name()) } { (name) } }
}
