//! Outlying dates and positions, which would otherwise determine a run's seasons or its map.
//! docs/input.md states these rules, and how to override them.

use std::collections::BTreeSet;

use hectad_data::format::format_count_with_noun;
use hectad_data::{Message, message};
use smallvec::SmallVec;

use crate::date::{DayNumber, get_today, to_date};
use crate::error::format_truncated_list;
use crate::grid::UnitVector;
use crate::row_audit::DropReason;
use crate::{LonLat, ReadOptions, Square};

/// Maximum proportion of all visits in one group of outliers.
const MAX_OUTLIER_PROPORTION: f64 = 0.05;
/// Maximum count of distinct dates in isolated seasons, and of visits around an isolated site.
const MAX_ISOLATED_COUNT: usize = 3;
/// Minimum count of empty seasons between isolated seasons and the others.
const MIN_SEASON_GAP: usize = 3;
/// Future dates can be a simulation's only if there are more distinct ones than this.
const MAX_MISTYPED_DATES: usize = 20;
/// Minimum distance of an outlying site from the median position.
const MIN_OUTLIER_METRES: f64 = 100e3;
/// The same for a sign error. It is larger because real sites mirror each other near 0°.
const MIN_SIGN_ERROR_METRES: f64 = 1000e3;

/// The season, date and site index of one visit.
pub(crate) type VisitTime = (i32, Option<DayNumber>, u32);

/// The dates and seasons to drop.
#[derive(Default)]
pub(crate) struct DateOutliers {
    future_days: BTreeSet<DayNumber>,
    isolated_seasons: Vec<i32>,
    keeps_future_dates: bool,
}

#[derive(Clone, Default)]
struct SeasonActivity {
    visit_count: usize,
    /// Distinct dates (sites, for undated visits), up to one more than [`MAX_ISOLATED_COUNT`].
    occasions: SmallVec<i64, { MAX_ISOLATED_COUNT + 1 }>,
}

impl DateOutliers {
    /// Finds the outliers among `visits`. A range that `options` gives is exempt.
    pub fn find(visits: impl Iterator<Item = VisitTime> + Clone, options: &ReadOptions) -> Self {
        let mut outliers = Self::default();
        if options.season.is_none() {
            if options.to.is_none() {
                outliers.find_future_days(visits.clone());
            }
            let past_visits =
                visits.filter(|&(season, day, _)| outliers.classify(season, day).is_none());
            outliers.isolated_seasons = find_isolated_seasons(past_visits, options);
        }
        outliers
    }

    fn find_future_days(&mut self, visits: impl Iterator<Item = VisitTime>) {
        // Time zones east of Greenwich are up to one day ahead of UTC.
        let latest_day = get_today() + 1;
        let (mut visit_count, mut future_count, mut last_past_day) = (0, 0, None);
        for day in visits.filter_map(|(_, day, _)| day) {
            visit_count += 1;
            if day > latest_day {
                future_count += 1;
                self.future_days.insert(day);
            } else {
                last_past_day = last_past_day.max(Some(day));
            }
        }
        // A simulated scheme runs into the future without a gap, with many visits.
        let gap = self
            .future_days
            .first()
            .zip(last_past_day)
            .map(|(next_season, previous_season)| next_season - previous_season);
        self.keeps_future_dates = self.future_days.len() > MAX_MISTYPED_DATES
            && !is_small_proportion(future_count, visit_count)
            && gap.is_none_or(|days| days <= 366);
        if self.keeps_future_dates {
            self.future_days.clear();
        }
    }

    pub fn is_empty(&self) -> bool {
        self.future_days.is_empty() && self.isolated_seasons.is_empty()
    }

    /// The reason to drop a visit with this season and date, if it is an outlier.
    #[inline]
    pub fn classify(&self, season: i32, day: Option<DayNumber>) -> Option<DropReason> {
        if day.is_some_and(|day| self.future_days.contains(&day)) {
            return Some(DropReason::FutureDate);
        }
        self.isolated_seasons
            .contains(&season)
            .then_some(DropReason::IsolatedSeason)
    }

    pub fn format_notes(&self) -> Vec<Message> {
        let mut notes = Vec::new();
        let remedy = message!(
            "Correct them, or keep them by giving the range of seasons with {}.",
            Message::option("season")
        );
        if !self.future_days.is_empty() {
            let dates = format_truncated_list(
                self.future_days.iter().map(|&day| to_date(day).to_string()),
                3,
            );
            notes.push(message!(
                "Dropped the rows with dates in the future ({dates}). {}",
                remedy
            ));
        }
        if !self.isolated_seasons.is_empty() {
            let seasons =
                format_truncated_list(self.isolated_seasons.iter().map(i32::to_string), 5);
            notes.push(message!(
                "Dropped the few rows of seasons far from all others ({seasons}). {}",
                remedy
            ));
        }
        if self.keeps_future_dates {
            notes.push("Many dates are in the future, as in simulated data, and were kept.".into());
        }
        notes
    }
}

fn is_small_proportion(part_count: usize, total_count: usize) -> bool {
    part_count as f64 <= MAX_OUTLIER_PROPORTION * total_count as f64
}

fn find_isolated_seasons(
    visits: impl Iterator<Item = VisitTime> + Clone,
    options: &ReadOptions,
) -> Vec<i32> {
    let extend_range =
        |(min, max): (i32, i32), (season, ..): VisitTime| (min.min(season), max.max(season));
    let (first_season, last_season) = visits.clone().fold((i32::MAX, i32::MIN), extend_range);
    if (first_season..=last_season).count() <= MIN_SEASON_GAP + 1 {
        return Vec::new();
    }
    let mut activity = vec![SeasonActivity::default(); (first_season..=last_season).count()];
    for (season, day, site) in visits {
        let SeasonActivity {
            visit_count,
            occasions,
        } = &mut activity[(season - first_season) as usize];
        *visit_count += 1;
        let occasion = day.map_or(site.into(), i64::from);
        if occasions.len() <= MAX_ISOLATED_COUNT && !occasions.contains(&occasion) {
            occasions.push(occasion);
        }
    }
    let total_visits: usize = activity.iter().map(|season| season.visit_count).sum();
    let find_quantile = |proportion: f64| {
        let mut cumulative_count = 0;
        let reaches_quantile = |season: &SeasonActivity| {
            cumulative_count += season.visit_count;
            cumulative_count as f64 > proportion * total_visits as f64
        };
        activity.iter().position(reaches_quantile).unwrap_or(0)
    };
    // A long series has longer genuine gaps, so the minimum gap grows with the central span.
    let [lower, median, upper] = [0.05, 0.5, 0.949].map(find_quantile);
    let min_gap = MIN_SEASON_GAP.max((upper - lower) / 2);
    let active_indices =
        Vec::from_iter((0..activity.len()).filter(|&index| activity[index].visit_count > 0));
    let mut isolated_seasons = Vec::new();
    for cluster in
        active_indices.chunk_by(|earlier_index, later_index| later_index - earlier_index <= min_gap)
    {
        let list_seasons = || cluster.iter().map(|&index| &activity[index]);
        let occasion_count: usize = list_seasons().map(|season| season.occasions.len()).sum();
        let visit_count = list_seasons().map(|season| season.visit_count).sum();
        let bound = if cluster[0] < median {
            options.from
        } else {
            options.to
        };
        if bound.is_none()
            && occasion_count <= MAX_ISOLATED_COUNT
            && is_small_proportion(visit_count, total_visits)
        {
            isolated_seasons.extend(cluster.iter().map(|&index| first_season + index as i32));
        }
    }
    isolated_seasons
}

/// A site that has a position.
struct LocatedSite {
    index: usize,
    point: LonLat,
    vector: UnitVector,
    metres_from_median: f64,
}

/// Indices of the sites whose positions are outliers, in ascending order. There are none if
/// `options` gives a bounding box.
///
/// A position is an outlier if it is far from the median position and either becomes typical when
/// its axes are swapped or a sign is changed, or has almost no visits around it.
pub(crate) fn find_outlying_sites(
    squares: &[Option<Square>],
    visit_counts: &[usize],
    options: &ReadOptions,
) -> Vec<usize> {
    let locate = |(index, square): (usize, &Option<Square>)| {
        let point = square.filter(|_| visit_counts[index] > 0)?.centre();
        let vector = UnitVector::from(point);
        point[0].is_finite().then_some(LocatedSite {
            index,
            point,
            vector,
            metres_from_median: 0.0,
        })
    };
    let mut sites = Vec::from_iter(squares.iter().enumerate().filter_map(locate));
    if options.bbox.is_some() || sites.len() < 3 {
        return Vec::new();
    }
    let median = UnitVector::from_median(sites.iter().map(|site| site.vector));
    for site in &mut sites {
        site.metres_from_median = site.vector.compute_distance(median);
    }
    sites.retain(|site| site.metres_from_median.is_finite());
    sites.sort_unstable_by(|a, b| a.metres_from_median.total_cmp(&b.metres_from_median));
    let get_quantile = |tenths: usize| {
        let site = sites.get(sites.len().saturating_sub(1) * tenths / 10);
        site.map_or(0.0, |site| site.metres_from_median)
    };
    let typical_metres = get_quantile(5).max(MIN_OUTLIER_METRES / 10.0);
    let isolation_metres = MIN_OUTLIER_METRES.max(3.0 * get_quantile(9));
    let total_visits = sites.iter().map(|site| visit_counts[site.index]).sum();

    let is_mirrored = |site: &LocatedSite| {
        let [longitude, latitude] = site.point;
        let is_typical =
            |point| UnitVector::from(point).compute_distance(median) <= 3.0 * typical_metres;
        site.metres_from_median > 10.0 * typical_metres
            && (is_typical([latitude, longitude])
                || site.metres_from_median > MIN_SIGN_ERROR_METRES
                    && (is_typical([-longitude, latitude]) || is_typical([longitude, -latitude])))
    };
    let is_isolated = |site: &LocatedSite| {
        // By the triangle inequality, no site nearer to the median than this is a neighbour.
        let min_metres = site.metres_from_median - isolation_metres;
        let candidates = &sites
            [sites.partition_point(|other_site| other_site.metres_from_median < min_metres)..];
        let mut neighbours = (candidates.iter().rev()).filter(|other_site| {
            other_site.vector.compute_distance(site.vector) <= isolation_metres
        });
        let add_visits = |sum, other_site: &LocatedSite| {
            Some(sum + visit_counts[other_site.index]).filter(|&sum| sum <= MAX_ISOLATED_COUNT)
        };
        min_metres > 0.0
            && visit_counts[site.index] <= MAX_ISOLATED_COUNT
            && neighbours
                .try_fold(0, add_visits)
                .is_some_and(|visit_count| is_small_proportion(visit_count, total_visits))
    };
    let distant_sites = sites
        .iter()
        .filter(|site| site.metres_from_median > MIN_OUTLIER_METRES);
    let outliers = distant_sites.filter(|site| is_mirrored(site) || is_isolated(site));
    let mut indices = Vec::from_iter(outliers.map(|site| site.index));
    indices.sort_unstable();
    indices
}

/// The note that names the outlying sites whose rows were dropped.
pub(crate) fn format_outlying_sites_note(site_ids: &[impl AsRef<str>]) -> Option<Message> {
    (!site_ids.is_empty()).then(|| {
        message!(
            "Dropped the rows of {} far from all others, as outliers ({}). Look for swapped or \
             mistyped coordinates, or keep them by giving the study area with {}.",
            format_count_with_noun(site_ids.len(), "site"),
            format_truncated_list(site_ids, 5),
            Message::option("bbox")
        )
    })
}
