//! The methods that this run used, their limits, and its settings.

use hectad_stats::Model;
use maud::{Html, html};

use super::elements::render_key_value_table;
use crate::{Report, format};

pub fn render_section(report: &Report) -> Html {
    let mut settings = report.settings.clone();
    if !report.inputs.is_empty() {
        settings.insert(0, ("Input".into(), format::format_list(&report.inputs)));
    }
    html! {
        div.columns {
            div { @for (topic, text) in list_method_paragraphs(report) { p { b { (topic) ". " } (text) } } }
            div {
                h4 { "Limits" }
                ul {
                    li { "Occupancy is of the sites in the data, unless it is said to be across the area. Habitat quality that decides which sites get visited at all is not corrected for." }
                    li { "A species is taken to stay present or absent at a site for the whole " (report.season_noun()) ", and every record is taken to be correct." }
                    li { "If a species becomes easier to find after its first record, because people know where to look, occupancy is underestimated." }
                    @if report.area.is_some() {
                        li { "Recorders choose good habitat, so estimates across the area are usually too high unless covariates describe that habitat." }
                    }
                    li { "Intervals allow for chance, and not for faults in these assumptions." }
                }
                @if !settings.is_empty() { h4 { "Settings" } div.model { (render_key_value_table(&settings)) } }
            }
        }
    }
}

fn list_method_paragraphs(report: &Report) -> impl Iterator<Item = (&'static str, &'static str)> {
    let model = report.model();
    let mut formulas = report.iter_displayed_fits().flat_map(|fit| &fit.formulas);
    let has_lists = formulas.any(|(_, formula)| formula.contains("list_length"));
    let has_trends = report
        .species
        .iter()
        .any(|species| species.series().is_some());
    let has_separate_years = report
        .iter_displayed_fits()
        .any(|fit| fit.options.separate_years);
    let candidates = [
        (
            true,
            "Occupancy models",
            "A site is occupied with some probability, and a visit to an occupied site records the species \
             with another. Repeat visits tell the two apart. Each species is fitted on its own, and its \
             formulas are shown with its results.",
        ),
        (
            has_lists,
            "Species lists",
            "Where only presences were noted, a visit is a site and a date, and it counts for a species \
             only if some other species was recorded on it. The number of other species stands in for effort.",
        ),
        (
            model == Some(Model::Anchored) && !has_trends,
            "The anchored model",
            "Only revisits made before a site's first record can give away what a recorder knew. The anchored \
             model leaves them out, and keeps each site's first visits and all those after a first record. \
             The conditional model, which is the usual one, takes every visit as given.",
        ),
        (
            model == Some(Model::Anchored) && has_trends,
            "The anchored model",
            "Only revisits made before a site's first record of the season can give away what a recorder \
             knew. The anchored model does not take them as ordinary visits; it rests on each site's first \
             visits and all those after a first record. The conditional model, which is the usual one, takes \
             every visit as given.",
        ),
        (
            model == Some(Model::Conditional),
            "The conditional model",
            "It takes every visit as given, which is right when visits were planned in advance or only \
             followed records.",
        ),
        (
            model.is_some_and(Model::counts_visits),
            "Count models",
            "The number of extra visits to a site is part of the model, and is taken to depend on occupancy \
             but not on what was recorded. Revisits that follow records break that assumption.",
        ),
        (
            has_trends && !has_separate_years,
            "Trends",
            "A site's seasons are fitted together, so returning to last season's records does not make a false \
             rise. The index is the mean chance of occupancy over one fixed set of sites. A change is the later \
             season over the earlier, minus 1.",
        ),
        (
            has_trends && has_separate_years,
            "Trends",
            "Each season was fitted on its own. That makes a false rise when people increasingly return to \
             known sites.",
        ),
        (
            report
                .species
                .iter()
                .any(|species| species.popularity_check().is_some()),
            "Popularity",
            "Which sites are visited at all can also depend on the species. As a check, each trend is fitted \
             again allowing for the number of seasons in which each site was visited. Neither version is \
             right in every case, so trust a trend most where the two agree.",
        ),
        (
            report
                .species
                .iter()
                .any(|species| species.diagnosis.is_some()),
            "The test of revisits",
            "A likelihood-ratio test, two-sided at 5%, asks whether sites that were revisited with no record \
             yet held the species more or less often than the conditional model expects. A significant result \
             is “preferential” if it survives two rival explanations, that detection differs between sites \
             and that it changes after a first record, and “ambiguous” if it does not.",
        ),
        (
            report.species.iter().any(|species| species.area.is_some()),
            "The whole area",
            "Each fit is carried to every square of the study area, through its spatial pattern and any covariates. \
             These maps show what the model expects of a square, so a record there does not make it certain.",
        ),
        (
            report.scores.iter().any(Option::is_some),
            "Scores",
            "A site's score is the sum over species of the entropy of its chance of being occupied. Scores \
             from different sets of species cannot be compared. Maps show squares, never the positions of \
             records; coasts and place names are from Natural Earth (public domain).",
        ),
    ];
    candidates
        .into_iter()
        .filter(|(is_applicable, ..)| *is_applicable)
        .map(|(_, topic, text)| (topic, text))
}
