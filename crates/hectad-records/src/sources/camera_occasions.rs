//! Cuts camera deployments into occasions. Cameras that run together at one location share them.

use std::ops::Range;

use crate::date::{DayNumber, SECONDS_PER_DAY};

/// A time as written.
#[derive(Debug, Clone, Copy)]
pub(super) struct Timestamp {
    /// Seconds since 1970 in the timestamp's own zone.
    pub seconds: i64,
    pub utc_offset: Option<i64>,
    pub has_time: bool,
}

impl Timestamp {
    /// The seconds since 1970 in the zone of `reference`.
    pub fn convert_to_zone(self, reference: Self) -> i64 {
        self.seconds
            + reference
                .utc_offset
                .zip(self.utc_offset)
                .map_or(0, |(target, source)| target - source)
    }

    /// The seconds that it may mean, in the zone of `reference`: one, or a whole day.
    pub fn to_range(self, reference: Self) -> Range<i64> {
        let start = self.convert_to_zone(reference);
        start..start + if self.has_time { 1 } else { SECONDS_PER_DAY }
    }
}

pub(super) fn seconds_to_day(seconds: i64) -> DayNumber {
    seconds.div_euclid(SECONDS_PER_DAY) as DayNumber
}

/// One camera's run.
pub(super) struct Deployment {
    /// Hash of the id by which observations refer to it.
    pub join_id: u64,
    /// Hash of its location's name.
    pub location_id: u64,
    /// Hash of its join id, camera and start.
    pub unique_id: u64,
    pub start: Timestamp,
    pub end: Timestamp,
    /// The first and last time of each period in which the camera did not work.
    pub downtimes: Vec<[Timestamp; 2]>,
}

impl Deployment {
    /// The periods in which it worked, in the zone of `reference`.
    fn list_active_periods(&self, reference: Timestamp) -> Vec<Range<i64>> {
        let (mut start, end) = (
            self.start.convert_to_zone(reference),
            self.end.convert_to_zone(reference),
        );
        let mut gaps = Vec::from_iter(self.downtimes.iter().map(|[start_time, end_time]| {
            start_time.convert_to_zone(reference)..end_time.to_range(reference).end
        }));
        gaps.sort_unstable_by_key(|gap| gap.start);
        let mut periods = Vec::new();
        for gap in gaps.into_iter().chain(std::iter::once(end..end)) {
            periods.push(start..gap.start.min(end));
            start = start.max(gap.end);
        }
        periods.retain(|period| !period.is_empty());
        periods
    }
}

/// Overlapping deployments at one location.
pub(super) struct CameraSession {
    /// Their indices among the sorted deployments.
    pub deployments: Range<usize>,
    /// The first one's start, in whose zone all times are.
    pub start: Timestamp,
    /// For each occasion, the seconds in which at least one camera worked.
    pub active_seconds: Vec<i64>,
}

/// Sorts `deployments` by location and time, and groups those that overlap.
pub(super) fn build_sessions(
    deployments: &mut [Deployment],
    occasion_seconds: i64,
) -> Vec<CameraSession> {
    deployments.sort_unstable_by_key(|deployment| {
        let Timestamp {
            seconds,
            utc_offset,
            ..
        } = deployment.start;
        (
            deployment.location_id,
            seconds - utc_offset.unwrap_or(0),
            deployment.unique_id,
            deployment.end.seconds,
        )
    });
    let (mut sessions, mut next_index) = (Vec::new(), 0);
    while let Some(first_deployment) = deployments.get(next_index) {
        let (first_index, start) = (next_index, first_deployment.start);
        let (mut end, mut periods) = (start.seconds + 1, Vec::new());
        while let Some(other_deployment) = deployments.get(next_index).filter(|other_deployment| {
            other_deployment.location_id == first_deployment.location_id
                && other_deployment.start.convert_to_zone(start) < end
        }) {
            end = end.max(other_deployment.end.convert_to_zone(start));
            periods.extend(other_deployment.list_active_periods(start));
            next_index += 1;
        }
        periods.sort_unstable_by_key(|period| period.start);
        let mut active_seconds =
            vec![0; ((end - 1 - start.seconds) / occasion_seconds + 1) as usize];
        let mut counted_end = start.seconds;
        for period in periods {
            counted_end = counted_end.max(period.start);
            while counted_end < period.end {
                let occasion = (counted_end - start.seconds) / occasion_seconds;
                let period_end = period
                    .end
                    .min(start.seconds + (occasion + 1) * occasion_seconds);
                active_seconds[occasion as usize] += period_end - counted_end;
                counted_end = period_end;
            }
        }
        sessions.push(CameraSession {
            deployments: first_index..next_index,
            start,
            active_seconds,
        });
    }
    sessions
}

impl CameraSession {
    /// The index of the occasion that contains `timestamp`, if `deployment` was running then. A
    /// date with no time matches any part of its day.
    pub fn find_occasion(
        &self,
        deployment: &Deployment,
        timestamp: Timestamp,
        occasion_seconds: i64,
    ) -> Option<usize> {
        let (start, end) = (
            deployment.start.convert_to_zone(self.start),
            deployment.end.to_range(self.start),
        );
        let range = timestamp.to_range(self.start);
        let start_second = range.start.min(end.start - 1).max(start);
        (range.end > start && range.start < end.end)
            .then(|| ((start_second - self.start.seconds) / occasion_seconds) as usize)
    }
}
