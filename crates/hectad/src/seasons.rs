//! Which seasons a result covers, and which two its change compares.

use std::collections::BTreeMap;

use hectad_records::{SeasonEffort, SeasonRange};
use hectad_stats::format::format_count_with_noun;
use hectad_stats::{Trials, find_well_sampled_range};

use crate::{Error, Message, Result, message};

/// Every season from the first to the last, those without data too.
pub fn list_consecutive_seasons(seasons: impl Iterator<Item = i32> + Clone) -> Vec<i32> {
    let bounds = seasons.clone().min().zip(seasons.max());
    bounds.map_or(Vec::new(), |(first_season, last_season)| {
        (first_season..=last_season).collect()
    })
}

/// The seasons to give a change between, unless they are simply the first and the last: those
/// that were asked for, or else the first and last that are not sparsely sampled.
pub fn select_change_seasons(
    requested_range: Option<SeasonRange>,
    seasons: &[i32],
    coverage: &[SeasonEffort],
) -> Result<Option<(i32, i32)>> {
    let is_in_range = |season| seasons.contains(&season);
    match (requested_range, seasons) {
        (None, &[first_season, .., last_season]) => Ok(find_well_sampled_range(&Vec::from_iter(
            coverage.iter().map(|season| (season.season, season.visits)),
        ))
        .filter(|&(from_season, to_season)| {
            (from_season, to_season) != (first_season, last_season)
                && is_in_range(from_season)
                && is_in_range(to_season)
        })),
        (None, _) => Ok(None),
        (
            Some(SeasonRange {
                first: first_season,
                last: last_season,
            }),
            _,
        ) if first_season < last_season
            && is_in_range(first_season)
            && is_in_range(last_season) =>
        {
            Ok(Some((first_season, last_season)))
        }
        (_, [first_season, .., last_season]) => Err(Error::Input(message!(
            "{} needs two seasons from {first_season} to {last_season}, as {first_season}..{last_season}",
            Message::option("change")
        ))),
        _ => Err(Error::Input(message!(
            "{} needs data from several seasons",
            Message::option("change")
        ))),
    }
}

/// Each season with a trial, in order, and its trial count.
pub fn count_trials_by_season(trials: &Trials) -> Vec<(i32, usize)> {
    let mut counts = BTreeMap::new();
    for run in trials.season.chunk_by(|a, b| a == b) {
        *counts.entry(run[0]).or_default() += run.len();
    }
    counts.into_iter().collect()
}

/// A note for each of the compared seasons `from` and `to` that lies outside the well-sampled range of
/// a species' `trial_counts`, and likewise for `final_season`, whose occupancy is reported.
pub fn list_sparse_season_notes(
    trial_counts: &[(i32, usize)],
    (from_season, to_season): (i32, i32),
    final_season: i32,
) -> Vec<Message> {
    let busiest_season = trial_counts
        .iter()
        .max_by_key(|&&(_, trial_count)| trial_count);
    let well_sampled_range = find_well_sampled_range(trial_counts)
        .or(busiest_season.map(|&(season, _)| (season, season)));
    let Some((first_season, last_season)) = well_sampled_range.filter(|_| from_season < to_season)
    else {
        return Vec::new();
    };
    let format_note = |(end, season): (&str, i32)| {
        let visits = match trial_counts
            .iter()
            .find(|&&(other_season, _)| other_season == season)
        {
            Some(&(_, trial_count)) => {
                format!("only {}", format_count_with_noun(trial_count, "visit"))
            }
            None => "no visits that count for this species".into(),
        };
        if season > to_season {
            return message!(
                "The last season, {season}, has {visits}, so its occupancy is mostly an extrapolation."
            );
        }
        message!(
            "The {end} season of the change, {season}, has {visits}, so the change says little. Choose other seasons with {}.",
            Message::option("change")
        )
    };
    [("first", from_season), ("last", to_season)]
        .into_iter()
        .chain((final_season > to_season).then_some(("last", final_season)))
        .filter(|(_, season)| !(first_season..=last_season).contains(season))
        .map(format_note)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_compared_and_final_seasons_are_reported_as_sparse() {
        let counts = [(1970, 4), (1977, 90), (1978, 120), (1979, 130)];
        let list_notes = |period: (i32, i32)| list_sparse_season_notes(&counts, period, period.1);
        assert!(list_notes((1977, 1979)).is_empty());
        let notes = list_notes((1970, 1980));
        assert!(notes[0].contains("first season of the change, 1970, has only 4 visits"));
        assert!(notes[1].contains("last season of the change, 1980, has no visits"));
        let notes = list_sparse_season_notes(&counts, (1977, 1979), 1980);
        assert!(notes[0].contains("last season, 1980, has no visits"));
    }
}
