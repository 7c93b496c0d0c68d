//! The species table, and each species' own results.

use hectad_stats::Fit;
use maud::{Html, html};
use rayon::prelude::*;

use super::compressed_payload::embed_compressed;
use super::elements::{render_figure, render_key_value_table};
use super::maps::render_maps;
use super::table;
use crate::format::{self, format_count, format_percent};
use crate::labels::{self, Direction, is_inconclusive};
use crate::map::MapLayouts;
use crate::{Report, SiteMap, Species, charts};

pub fn render_section(report: &Report, layouts: &MapLayouts, slugs: &[String]) -> Html {
    let compress_panel = |(species, slug)| {
        let maps = layouts.list_species_maps(report, species);
        let (map_figure, map_values) = render_maps(report, &format!("values-{slug}"), &maps);
        let panel = render_panel(report, species, (!maps.is_empty()).then_some(map_figure));
        html! { (embed_compressed(&format!("panel-{slug}"), panel.into_string())) (map_values) }
    };
    let panels: Vec<_> = report
        .species
        .par_iter()
        .zip(slugs)
        .map(compress_panel)
        .collect();
    // The page opens on the species with the most to show.
    let ranks = report.species.iter().map(|species| {
        let has_clear_change = species
            .change(report)
            .is_some_and(|change| Direction::from_change(&change) != Direction::Unclear);
        (species.is_precise(), has_clear_change, species.records)
    });
    let initial_species_index = ranks
        .enumerate()
        .rev()
        .max_by_key(|(_, rank)| *rank)
        .map(|(position, _)| position);
    html! {
        (table::render_table(report, slugs))
        div #picker .controls hidden[report.species.len() < 2] {
            button #previous type="button" aria-label="Previous species" { "‹" }
            select #chosen aria-label="Species shown" {
                @for (position, (species, slug)) in report.species.iter().zip(slugs).enumerate() {
                    option value=(slug) selected[initial_species_index == Some(position)] { (species.name) }
                }
            }
            button #next type="button" aria-label="Next species" { "›" }
            button #show-all type="button" { "Show all in the table, to print" }
        }
        p #unknown-species .caution role="alert" hidden {}
        div #panels {}
        @for panel in panels { (panel) }
    }
}

fn render_panel(report: &Report, species: &Species, map: Option<Html>) -> Html {
    let detection = render_figure(charts::draw_detection_curve(report, species));
    html! {
        article.panel {
            h3 tabindex="-1" { (species.name) }
            @if let Some(fit) = species.displayed_fit() {
                (render_estimates(report, species, fit))
            } @else {
                p.lead { b { "No estimate. " } (species.describe_missing_estimate()) }
            }
            @if species.map == SiteMap::Withheld {
                p.note { "This species is sensitive, so its sites are withheld." }
            }
            div.columns {
                div {
                    (render_figure(charts::draw_trend(report, species)))
                    @for warning in species.warnings() {
                        @if species.displayed_fit().is_some() || warning != species.describe_missing_estimate() { p.caution { (warning) } }
                    }
                    @if !species.is_trend_disputed() && let Some(statement) = species.describe_popularity_check() { p.note { (statement) } }
                    @if !species.assessment.is_empty() {
                        h4 { "Evidence for a Red List assessor, not a category" }
                        div.assessment { (render_key_value_table(&species.assessment)) }
                    }
                }
                @if let Some(map) = &map { (map) } @else { (detection) }
            }
            div.columns {
                div {
                    (render_figure(charts::draw_region_estimates(report, species)))
                    @if map.is_some() { (detection) }
                }
                div {
                    (render_figure(charts::draw_model_estimates(report, species)))
                    @if let Some(fit) = species.displayed_fit() { (render_fit_details(fit)) }
                }
            }
            @if let Some(fit) = &species.fit { (render_visit_pattern(report, species, fit)) }
        }
    }
}

fn render_visit_pattern(report: &Report, species: &Species, fit: &Fit) -> Html {
    let (pattern, units) = (&fit.visits, format!("{}s", report.unit_noun()));
    let mut rows = vec![
        (
            format!("{} that count for this species", format::capitalise(&units)),
            format_count(pattern.n_units),
        ),
        (
            "… with a record".into(),
            format_percent(fit.naive_occupancy),
        ),
        ("… revisited".into(), format_count(pattern.revisited_units)),
        (
            "Visits that count for this species".into(),
            format_count(fit.n_visits),
        ),
        (
            "… with a record (reporting rate)".into(),
            format_percent(fit.reporting_rate),
        ),
        (
            "… revisits before any record".into(),
            format_count(pattern.revisits_before_record),
        ),
        (
            "… revisits after a record".into(),
            format_count(pattern.revisits_after_record),
        ),
        (
            "Single-species records set aside".into(),
            format_count(species.set_aside_records),
        ),
    ];
    if let Some(test) = species
        .diagnosis
        .as_ref()
        .and_then(|diagnosis| diagnosis.test)
    {
        rows.push((
            "Test for preferential revisits".into(),
            format::format_p_value(test.p_value),
        ));
    }
    html! {
        div.columns {
            div {
                h4 { "How the visits arose " (table::render_verdict(species)) }
                @if let Some(diagnosis) = &species.diagnosis { p { (diagnosis.paragraph) } }
                @else { p { "The revisits were not tested." } }
            }
            div.counts { (render_key_value_table(&rows)) }
        }
    }
}

fn render_estimates(report: &Report, species: &Species, fit: &Fit) -> Html {
    html! {
        p.lead {
            @if let (Some(change), Some((from, to))) = (species.change(report), report.change_period()) {
                @match Direction::from_change(&change) {
                    Direction::Up => { "It " b { "increased" } },
                    Direction::Down => { "It " b { "declined" } },
                    Direction::Unclear if is_inconclusive(&change) => { "The records " b { "cannot show" } " how it changed" },
                    Direction::Unclear => { "It showed " b { "no clear change" } },
                }
                " from " (from) " to " (to) ": " (format::format_change_with_interval(&change)) ". "
            }
            "It occupied an estimated " b { (fit.occupancy.estimate.map_or_default(format_percent)) } " of "
            (format::format_count_with_noun(fit.n_sites, "site")) (report.format_last_season_suffix())
            " (" (format::format_percent_interval(&fit.occupancy)) ")"
            @if species.is_precise() { ". " } @else { ", which is too imprecise to say much. " }
            @if let Some(series) = species.area.as_ref().map(|area| &area.series) && let Some(occupancy) = series.occupancy.last() {
                "Across the whole study area the estimate is " (format::format_percent_with_interval(occupancy))
                @if let Some(change) = report.compute_change(series) { ", and the change " (format::format_change_with_interval(&change)) }
                ". "
            }
            @if let Some(probability) = fit.detection.estimate {
                "Where it is present, " (format_percent(probability)) " of visits record it"
                @if let Some(peak_date) = charts::describe_peak_date(report, species) { "; the best time is " (peak_date) }
                "."
            }
        }
    }
}

fn render_fit_details(fit: &Fit) -> Html {
    let status = format!(
        "{}. {}",
        fit.status.name(),
        labels::describe_status(fit.status)
    );
    let mut rows = vec![("Model", fit.model.to_string()), ("Status", status)];
    rows.extend(labels::list_formulas(fit));

    html! {
        div.model {
            h4 { "The fit" }
            (render_key_value_table(&rows))
            @if let Some(glossary) = labels::compose_glossary(fit) { p.note { (glossary) } }
        }
    }
}
