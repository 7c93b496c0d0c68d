//! The findings in plain words. Increases and declines come first.

use hectad_stats::Model;
use maud::{Html, html};

use super::elements::render_figure;
use super::elements::{MAX_NAMED_SPECIES, render_species_links};
use super::trends::render_trends;
use crate::format::{self, format_count, format_count_with_noun, format_percent_of};
use crate::labels::RevisitVerdict;
use crate::{Report, Species, charts};

pub fn render_section(report: &Report, slugs: &[String]) -> Html {
    let warnings = report.warnings();
    let levels = html! { (render_occupancy_levels(report, slugs)) p { (describe_model_difference(report)) } };
    html! {
        @if report.iter_displayed_fits().next().is_some() {
            div.columns {
                div {
                    h3 { @if report.season_range().is_some() { "What has changed" } @else if report.species.len() == 1 { "How widespread it is" } @else { "How widespread the species are" } }
                    (render_trends(report, slugs))
                    @if !warnings.trends.is_empty() {
                        div.caution #trust { b { "How far to trust that" } ul { @for warning in &warnings.trends { li.warning { (warning) } } } }
                    }
                    @if warnings.trends.is_empty() { (levels) }
                }
                div {
                    (render_figure(charts::draw_indicator(report).or_else(|| charts::draw_model_comparison(report))))
                    @if !warnings.trends.is_empty() { (levels) }
                }
            }
        }
        p { (describe_scope(report)) @if report.iter_displayed_fits().next().is_some() { " Ranges are 95% intervals." } }
        div.columns {
            div {
                h3 { "How the visits arose" }
                p { (describe_effort(report)) " " (describe_revisits(report)) }
                (render_verdicts(report, slugs))
                @for warning in &warnings.revisits { p.note.warning { (warning) } }
            }
            (render_figure(charts::draw_visit_histogram(report)))
        }
        @if !warnings.general.is_empty() {
            div.caution { b { "To note" } ul { @for warning in &warnings.general { li.warning { (warning) } } } }
        }
    }
}

fn describe_scope(report: &Report) -> String {
    let visits: usize = report.coverage.iter().map(|row| row.visits).sum();
    let records: usize = report.coverage.iter().map(|row| row.records).sum();
    let mut text = match report.coverage[..] {
        [] => String::new(),
        [only_species] => format!(
            "The data hold {} from {} to {}. ",
            format_count_with_noun(records, "record"),
            format_count_with_noun(visits, "visit"),
            format_count_with_noun(only_species.sites, "site"),
        ),
        _ => format!(
            "The data hold {} from {} in {}. ",
            format_count_with_noun(records, "record"),
            format_count_with_noun(visits, "visit"),
            format_count_with_noun(report.coverage.len(), report.season_noun()),
        ),
    };
    let all_species = report.species.len();
    text += "Occupancy, the share of sites where a species is present whether or not it was seen, ";
    text + &match report.iter_displayed_fits().count() {
        0 if all_species == 1 => "could not be estimated.".into(),
        0 => "could not be estimated for any species; the table says why.".into(),
        1 if all_species == 1 => "is estimated below.".into(),
        estimated_count if estimated_count == all_species => {
            format!(
                "is estimated for all {}.",
                format_count_with_noun(all_species, "species")
            )
        }
        estimated_count => format!(
            "is estimated for {} of the {}.",
            format_count(estimated_count),
            format_count_with_noun(all_species, "species")
        ),
    }
}

fn describe_effort(report: &Report) -> String {
    let (pattern, noun) = (&report.visits_per_unit, report.unit_noun());
    match pattern[..] {
        [] => String::new(),
        [(visits, _)] => format!(
            "Every {noun} had {}.",
            format_count_with_noun(visits, "visit")
        ),
        [(min_count, units_with_min_count), .., (max_count, _)] => {
            let units: usize = pattern.iter().map(|(_, units)| units).sum();
            let visits: usize = pattern.iter().map(|(visits, units)| visits * units).sum();
            let visit_counts = pattern
                .iter()
                .flat_map(|&(visits, units)| std::iter::repeat_n(visits, units));
            let top_decile_visits: usize = visit_counts.rev().take(units / 10).sum();
            let mut text = format!(
                "Of the {}, {} had just {} and the busiest had {}.",
                format_count_with_noun(units, noun),
                format_percent_of(units_with_min_count, units),
                if min_count == 1 {
                    "one visit".into()
                } else {
                    format_count_with_noun(min_count, "visit")
                },
                format_count(max_count),
            );
            if units >= 50 {
                text += &format!(
                    " The busiest tenth took {} of all visits.",
                    format_percent_of(top_decile_visits, visits)
                );
            }
            text
        }
    }
}

fn describe_revisits(report: &Report) -> &'static str {
    match report.visits_per_unit.len() {
        0 | 1 => "",
        _ => {
            "Going back because a species has been recorded does no harm. Going back to where one \
             knows or guesses it to be, before any record, biases the usual occupancy model."
        }
    }
}

fn render_verdicts(report: &Report, slugs: &[String]) -> Html {
    let get_test = |species: &Species| species.diagnosis.as_ref()?.test;
    let rank_by_verdict = |kind| {
        let all_species = report.species.iter().zip(slugs);
        let mut ranked_species = Vec::from_iter(
            all_species.filter(|(species, _)| species.revisit_verdict() == Some(kind)),
        );
        let get_statistic = |species| get_test(species).map_or(0.0, |test| test.statistic);
        ranked_species.sort_by(|(a, _), (b, _)| get_statistic(b).total_cmp(&get_statistic(a)));
        (kind, ranked_species)
    };

    let mut lines = Vec::from(RevisitVerdict::ALL.map(rank_by_verdict));
    lines.retain(|(_, ranked_species)| !ranked_species.is_empty());
    let is_preference =
        |kind: &RevisitVerdict| matches!(kind, RevisitVerdict::Preferential | RevisitVerdict::Away);
    let has_several_species = report.species.len() > 1;
    html! {
        @if !lines.is_empty() {
            ul {
                @for (kind, ranked) in &lines {
                    li {
                        b { (kind.label()) @if has_several_species { " (" (format_count_with_noun(ranked.len(), "species")) ")" } ":" }
                        " " (kind.describe())
                        @if is_preference(kind) && has_several_species {
                            @if ranked.len() > MAX_NAMED_SPECIES { ", most clearly for " } @else { ", for " }
                            (render_species_links(ranked, |_| String::new()))
                        }
                        "."
                    }
                }
            }
        }
    }
}

fn render_occupancy_levels(report: &Report, slugs: &[String]) -> Html {
    let get_occupancy =
        |species: &Species| species.displayed_fit().map_or_default(|fit| fit.occupancy);
    let all_species = report.species.iter().zip(slugs);
    let mut ranked_species: Vec<_> = all_species
        .filter(|(species, _)| species.is_precise())
        .collect();
    let get_level = |species| get_occupancy(species).estimate.unwrap_or(0.0);
    ranked_species.sort_by(|(a, _), (b, _)| get_level(b).total_cmp(&get_level(a)));

    let format_occupancy = |species: &Species| {
        let value = get_occupancy(species);
        let estimate = format::format_percent(value.estimate.unwrap_or(0.0));
        format!(
            " ({estimate} of sites; {})",
            format::format_percent_interval(&value)
        )
    };
    html! {
        p {
            @match ranked_species.len() {
                0 => {},
                1 if report.species.len() == 1 => { "Estimated occupancy" (report.format_last_season_suffix()) " is " (format::format_percent_with_interval(&get_occupancy(ranked_species[0].0))) ". " },
                1 => { "One species has a usable estimate" (report.format_last_season_suffix()) ": " (render_species_links(&ranked_species, format_occupancy)) ". " },
                _ => { "The highest estimates" (report.format_last_season_suffix()) " are for " (render_species_links(&ranked_species, format_occupancy)) ". " },
            }
            "Shares are of the sites in the data, which need not be typical of the whole area."
        }
    }
}

/// Describes the effect of the choice of model on the estimates.
fn describe_model_difference(report: &Report) -> String {
    let precise_species = report.species.iter().filter(|species| species.is_precise());
    let fits = precise_species.filter_map(Species::displayed_fit);
    let compute_ratio = |fit: &hectad_stats::Fit| {
        Some(fit.conditional_occupancy.estimate? / fit.occupancy.estimate?)
    };
    let mut ratios: Vec<_> = fits
        .filter_map(compute_ratio)
        .filter(|ratio| ratio.is_finite())
        .collect();
    ratios.sort_by(f64::total_cmp);
    let model_sentence = match report.model() {
        None => return String::new(),
        Some(Model::Conditional) => {
            return "These estimates come from the usual (conditional) model, which preferential revisits bias.".into();
        }
        Some(Model::Anchored) => {
            "These estimates come from the anchored model, which guards against preferential revisits.".into()
        }
        Some(model) => {
            format!("These estimates come from the {model} model of the number of visits.")
        }
    };
    if ratios.is_empty() {
        return model_sentence;
    }
    let median = (ratios[(ratios.len() - 1) / 2] + ratios[ratios.len() / 2]) / 2.0;
    let ratio_text = match median {
        0.975..1.025 => "much the same".into(),
        _ => format!("{median:.2} times as much"),
    };
    let median_qualifier = if ratios.len() > 1 {
        " for the median species"
    } else {
        ""
    };
    format!("{model_sentence} The usual (conditional) model gives {ratio_text}{median_qualifier}.")
}
