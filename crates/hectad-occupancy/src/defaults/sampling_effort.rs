//! Which seasons have enough visits to measure a change from.

use super::thresholds::SUFFICIENT_SEASON_VISITS;

/// The first and last of `seasons`, each given with its visit count, that have at least
/// [`SUFFICIENT_SEASON_VISITS`] or a quarter of the median. `None` unless there are two.
pub fn find_well_sampled_range(seasons: &[(i32, usize)]) -> Option<(i32, i32)> {
    let mut visits = Vec::from_iter(
        seasons
            .iter()
            .map(|&(_, visits)| visits)
            .filter(|&visits| visits > 0),
    );
    visits.sort_unstable();
    let min_visits = SUFFICIENT_SEASON_VISITS.min(visits.get(visits.len() / 2)?.div_ceil(4));
    let mut well_sampled_seasons = seasons.iter().filter(|&&(_, visits)| visits >= min_visits);
    Some((
        well_sampled_seasons.next()?.0,
        well_sampled_seasons.next_back()?.0,
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn range_excludes_seasons_with_few_absolute_and_relative_visits() {
        let find_range = |visits: &[usize]| {
            find_well_sampled_range(&Vec::from_iter((1..).zip(visits.iter().copied())))
        };
        assert_eq!(find_range(&[4, 90, 2, 120, 130, 9]), Some((2, 5)));
        assert_eq!(find_range(&[150, 900, 5000, 9000, 20_000]), Some((1, 5)));
        assert_eq!(find_range(&[12, 20, 15]), Some((1, 3)));
        assert_eq!(find_range(&[1, 0, 0, 0, 0, 50, 60]), Some((6, 7)));
        assert_eq!(find_range(&[3, 500]), None);
    }
}
