//! Site-seasons, the sampling units of an occupancy model, and their rows among sorted trials.

use std::ops::Range;

use crate::Trials;

/// A site in a season, with its rows among the frame's trials.
#[derive(Debug, Clone, Copy, Default)]
pub struct SiteSeason {
    /// The index of its site among the model frame's.
    pub site: u32,
    /// Seasons since the first.
    pub season_index: u32,
    pub start: u32,
    pub end: u32,
    /// The row of its first detection, or `end`. With false positives, that of its first certain one.
    pub first_detection: u32,
    /// The number of its trials that are detections.
    pub detection_count: u32,
    /// The end of its base visits' rows, and the number of visits after them. Both count dropped
    /// trials too, so that a missing covariate does not turn a revisit into a base visit.
    pub base_end: u32,
    pub extra_visits: u32,
}

impl SiteSeason {
    pub fn rows(&self) -> Range<u32> {
        self.start..self.end
    }

    pub fn visit_count(&self) -> u32 {
        self.end - self.start
    }

    pub fn has_detection(&self) -> bool {
        self.first_detection < self.end
    }

    pub fn base_rows(&self) -> Range<u32> {
        self.start..self.base_end
    }

    pub fn is_revisited(&self) -> bool {
        self.base_end < self.end
    }

    pub fn is_undetected_in_base(&self) -> bool {
        self.first_detection >= self.base_end
    }

    /// Whether it was revisited after base visits with no detection.
    pub fn is_revisited_undetected(&self) -> bool {
        self.is_undetected_in_base() && self.is_revisited()
    }

    pub fn rows_after_detection(&self) -> Range<u32> {
        self.end.min(self.first_detection + 1)..self.end
    }
}

/// The rows of each site-season in `trials`.
pub fn list_unit_rows(trials: &Trials) -> Vec<Range<usize>> {
    let row_count = trials
        .site
        .len()
        .min(trials.season.len())
        .min(trials.detected.len());
    let mut units = Vec::new();
    split_into_units(
        &trials.site,
        &trials.season,
        &trials.detected[..row_count],
        &mut units,
    );
    Vec::from_iter(
        units
            .iter()
            .map(|unit| unit.start as usize..unit.end as usize),
    )
}

/// The rows of each visited site in `trials`.
pub fn list_site_rows(trials: &Trials) -> Vec<Range<usize>> {
    let mut rows = list_unit_rows(trials);
    rows.dedup_by(|next_rows, merged_rows| {
        let is_same_site = trials.site[next_rows.start] == trials.site[merged_rows.start];
        if is_same_site {
            merged_rows.end = next_rows.end;
        }
        is_same_site
    });
    rows
}

/// One bit for each of up to 64 rows.
#[inline(always)]
fn pack_bits(flags: impl Iterator<Item = bool>) -> u64 {
    let mut bits = 0;
    for (row, flag) in flags.enumerate() {
        bits |= u64::from(flag) << row;
    }
    bits
}

/// Appends a unit for each run of one site and season. It uses bit masks, because units of uneven
/// length would cause branch mispredictions.
#[multiversion::multiversion(targets = "simd")]
pub fn split_into_units(
    site: &[u32],
    season: &[i32],
    detected: &[bool],
    units: &mut Vec<SiteSeason>,
) {
    let rows = detected.len();
    let (mut start, mut detection_count, mut first_detection) = (0, 0, u32::MAX);
    for block_start in (0..rows).step_by(64) {
        let (block, next_rows) = (
            block_start..rows.min(block_start + 64),
            block_start + 1..rows.min(block_start + 65),
        );
        let sites = site[block.clone()].iter().zip(&site[next_rows.clone()]);
        let seasons = season[block.clone()].iter().zip(&season[next_rows]);
        let mut end_mask = pack_bits(
            sites
                .zip(seasons)
                .map(|((a, b), (c, d))| (a != b) | (c != d)),
        );
        end_mask |= u64::from(block.end == rows) << (block.len() - 1);
        let mut detection_mask = pack_bits(detected[block].iter().copied());
        loop {
            // The rows up to the next end, or all that are left.
            let unit_mask = detection_mask & (end_mask ^ end_mask.wrapping_sub(1));
            detection_mask ^= unit_mask;
            detection_count += unit_mask.count_ones();
            let no_detection_mask = u32::from(unit_mask == 0).wrapping_neg();
            first_detection = first_detection
                .min((block_start as u32 + unit_mask.trailing_zeros()) | no_detection_mask);
            if end_mask == 0 {
                break;
            }
            let end = block_start as u32 + end_mask.trailing_zeros() + 1;
            units.push(SiteSeason {
                start,
                end,
                first_detection: first_detection.min(end),
                detection_count,
                ..SiteSeason::default()
            });
            (start, detection_count, first_detection) = (end, 0, u32::MAX);
            end_mask &= end_mask - 1;
        }
    }
}
