//! The sites of which least is known.

use maud::{Html, html};

use super::maps::render_maps;
use crate::map::{MapLayouts, Projection};
use crate::{Report, format};

const MAX_LISTED_SITES: usize = 10;

pub fn render_section(report: &Report, layouts: &MapLayouts) -> Option<Html> {
    let site_scores = (0..report.squares.ids.len()).zip(&report.scores);
    let mut ranked_sites: Vec<_> = site_scores
        .filter_map(|(site, score)| Some((site, (*score)?)))
        .collect();
    ranked_sites.sort_by(|(_, a), (_, b)| b.total_cmp(a));
    let (_, median) = ranked_sites.get(ranked_sites.len() / 2)?;
    let has_positions = !report.simulated && layouts.sites.is_some();
    let compute_centre = |site: usize| {
        let outline = report
            .squares
            .outlines
            .get(site)
            .filter(|outline| outline.len() > 2)?;
        Some(format::format_position(
            Projection::centred_on(outline.iter().copied()).centre,
        ))
    };
    let (map, payload) = render_maps(report, "score-values", layouts.scores(report).as_slice());
    Some(html! {
        div.columns {
            div {
                p {
                    "A site's score adds up the doubt about every species there" (report.format_last_season_suffix())
                    ": one bit for a species as likely present as absent, none for one that is certain. The median of "
                    (format::format_count_with_noun(ranked_sites.len(), "site")) " is " (format::format_decimal(*median, 1)) " bits."
                }
                p {
                    "A high score does not say that a visit would settle much. To choose surveys by what they would find and cost, run "
                    code { "hectad plan" } " on the directory of these results."
                }
                h4 { "The highest scores" }
                table.plain {
                    thead { tr { th scope="col" { "Site" } @if has_positions { th scope="col" { "Centre" } } th.number scope="col" { "Score (bits)" } } }
                    tbody {
                        @for (rank, (site, score)) in (1..).zip(ranked_sites.iter().take(MAX_LISTED_SITES)) {
                            tr { th scope="row" {
                                    (rank) ". "
                                    @if layouts.sites.is_some() {
                                        button.link type="button" data-site=(site) { (report.squares.ids[*site]) }
                                    } @else { (report.squares.ids[*site]) }
                                } @if has_positions { td { (compute_centre(*site).unwrap_or_default()) } } td.number { (format::format_decimal(*score, 2)) } }
                        }
                    }
                }
            }
            (map) (payload)
        }
    })
}
