//! The report as one HTML page.

mod compressed_payload;
mod elements;
mod findings;
mod maps;
mod methods;
mod records;
mod representativeness;
mod scores;
mod species;
mod table;
mod trends;

use maud::{Html, html};

use crate::document::render_document;
use crate::map::MapLayouts;
use crate::{Report, UNNAMED_SPECIES, format};

const STYLESHEET: &str = include_str!("../../assets/page.css");
const SCRIPT: &str = concat!(
    include_str!("../../assets/decompress.js"),
    include_str!("../../assets/export.js"),
    include_str!("../../assets/basemap.js"),
    include_str!("../../assets/map.js"),
    include_str!("../../assets/map_controls.js"),
    include_str!("../../assets/species.js"),
);

/// The report as one HTML page that needs no network.
pub fn page(report: &Report) -> String {
    let layouts = MapLayouts::new(report);
    let slugs = report.slugs();
    let sections = [
        (
            "findings",
            "Findings",
            Some(findings::render_section(report, &slugs)),
        ),
        (
            "species",
            "Species",
            Some(species::render_section(report, &layouts, &slugs)),
        ),
        (
            "scores",
            "Survey gaps",
            scores::render_section(report, &layouts),
        ),
        (
            "records",
            "Coverage",
            Some(records::render_section(report, &layouts)),
        ),
        ("methods", "Methods", Some(methods::render_section(report))),
    ];
    let sections = sections
        .into_iter()
        .filter_map(|(id, name, body)| Some((id, name, body?)));
    let sections: Vec<_> = sections.collect();
    let title = compose_title(report);
    let content = html! {
        header {
            h1 { (title) }
            @if report.simulated {
                p.simulated { "These records are simulated. They describe no real place or species." }
            } @else if !report.inputs.is_empty() {
                p.source { "From " (format::format_list(&report.inputs)) }
            }
        }
        nav { @for (id, name, _) in &sections { a href={ "#" (id) } { (name) } } }
        main {
            noscript { p.caution { "The maps and each species' results need JavaScript." } }
            @for (id, name, body) in &sections { section id=(id) { h2 { (name) } (body) } }
        }
    };
    let scripts = html! {
        (maps::embed_map_layouts(report, &layouts))
        script type="module" { (Html::from_already_escaped_const(SCRIPT)) }
    };
    let suffix = if report.simulated { " (simulated)" } else { "" };
    render_document(&(title + suffix), STYLESHEET, content, Some(scripts))
}

fn compose_title(report: &Report) -> String {
    let subject = match &report.species[..] {
        // A table of visits need not name its species.
        [only_species] if only_species.name == UNNAMED_SPECIES => only_species.name.to_lowercase(),
        [only_species] => only_species.name.clone(),
        all_species => format::format_count_with_noun(all_species.len(), "species"),
    };
    match report.period() {
        Some(period) => format!("Occupancy of {subject}, {period}"),
        None => format!("Occupancy of {subject}"),
    }
}
