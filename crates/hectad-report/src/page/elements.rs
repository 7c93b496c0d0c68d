//! Fragments of HTML that several sections share.

use maud::{Html, html};

use crate::Species;
use crate::svg::SvgFigure;

pub(super) fn render_figure(svg_figure: Option<SvgFigure>) -> Html {
    svg_figure.map_or_default(|svg_figure| svg_figure.figure())
}

/// A table of names and values.
pub(super) fn render_key_value_table<N: AsRef<str>>(rows: &[(N, String)]) -> Html {
    html! {
        table.facts { tbody {
            @for (name, value) in rows { tr { th scope="row" { (name.as_ref()) } td { (value) } } }
        } }
    }
}

/// How many species a sentence names.
pub(super) const MAX_NAMED_SPECIES: usize = 3;

/// Links to the first few species, each followed by what `describe` says of it.
pub fn render_species_links(
    ranked_species: &[(&Species, &String)],
    describe: impl Fn(&Species) -> String,
) -> Html {
    let linked_species = &ranked_species[..ranked_species.len().min(MAX_NAMED_SPECIES)];
    html! {
        @for (position, (species, slug)) in linked_species.iter().enumerate() {
            @if position > 0 { @if position + 1 == linked_species.len() { " and " } @else { ", " } }
            a href={ "#species-" (slug) } { (species.name) } (describe(species))
        }
    }
}
