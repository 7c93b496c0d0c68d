//! The findings on change over the seasons.

use maud::{Html, html};

use super::elements::render_species_links;
use crate::format::{self, format_count, format_count_with_noun};
use crate::labels::Direction;
use crate::{Indicator, Report, Species};

pub fn render_trends(report: &Report, slugs: &[String]) -> Html {
    let all_species = report.species.iter().zip(slugs);
    let species_with_trend: Vec<_> = all_species
        .filter(|(species, _)| species.change(report).is_some())
        .collect();
    let (Some((first_season, last_season)), false) =
        (report.change_period(), species_with_trend.is_empty())
    else {
        return Html::default();
    };
    let get_change = |species: &Species| species.change(report).unwrap_or_default();
    let filter_by_direction = |direction| {
        species_with_trend
            .iter()
            .filter(move |(species, _)| Direction::from_change(&get_change(species)) == direction)
    };
    // Ranked by the interval's nearer end, since the largest estimates are mostly the noisiest.
    let rank_by_confidence_bound = |direction| {
        let confirmed_species = filter_by_direction(direction)
            .filter(|(species, _)| species.is_direction_confirmed(report));
        let mut ranked_species: Vec<_> = confirmed_species.copied().collect();
        let get_nearest_bound = |species| match direction {
            Direction::Up => get_change(species).lower.unwrap_or(0.0),
            _ => -get_change(species).upper.unwrap_or(0.0),
        };
        ranked_species
            .sort_by(|(a, _), (b, _)| get_nearest_bound(b).total_cmp(&get_nearest_bound(a)));
        ranked_species
    };
    let format_change = |species: &Species| {
        let value = get_change(species);
        let estimate = format::format_change(value.estimate.unwrap_or(0.0));
        format!(" ({estimate}; {})", format::format_change_interval(&value))
    };
    let format_direction_count = |direction| match filter_by_direction(direction).count() {
        0 => "none".into(),
        species => format_count(species),
    };
    let indicator = report.indicator.as_ref().and_then(Indicator::change);
    html! {
        @if let [(only, _)] = species_with_trend[..] {
            p {
                "From " (first_season) " to " (last_season) " the occupancy of " (only.name) " "
                (Direction::from_change(&get_change(only)).as_verb())
                (format_change(only)) "."
            }
        } @else {
            p {
                "Of " (format_count_with_noun(species_with_trend.len(), "species")) " with a trend from " (first_season) " to " (last_season) ", "
                b { (format_direction_count(Direction::Up)) " increased" } ", " b { (format_direction_count(Direction::Down)) " declined" }
                " and " (format_direction_count(Direction::Unclear)) " showed no clear change"
                "."
                @if let Some(change) = indicator {
                    " The multi-species indicator changed by " (format::format_change_with_interval(&change)) "."
                }
            }
            ul {
                @for (direction, noun) in [(Direction::Up, "increase"), (Direction::Down, "decline")] {
                    @let ranked = rank_by_confidence_bound(direction);
                    @if !ranked.is_empty() {
                        li { "Clearest " (noun) @if ranked.len() > 1 { "s" } ": " (render_species_links(&ranked, format_change)) "." }
                    }
                }
            }
        }
    }
}
