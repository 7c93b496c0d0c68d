//! Detects an eBird observation file that covers less than its sampling file, whose other
//! checklists would all be false non-detections.

use std::collections::BTreeMap;

use hectad_data::format::format_count_with_noun;
use hectad_data::{Message, message};

use crate::{Error, ReadOptions, Result};

/// A species is not plausibly missing from checklists on which this many detections are expected.
const MAX_EXPECTED_DETECTIONS: usize = 20;

/// Where and when a checklist was made, and whether the observation file has a row for it.
pub(super) struct ChecklistCoverage {
    /// A code such as `US-NY-109`, padded with zeros.
    pub region: [u8; 16],
    pub year: i16,
    pub has_observation: bool,
}

/// Rejects observations that are confined to one of several regions, or to a part of the years,
/// unless `options` states the area or the period.
pub(super) fn check_coverage(
    file: &str,
    checklists: &[ChecklistCoverage],
    options: &ReadOptions,
) -> Result<()> {
    let list_observed = || {
        checklists
            .iter()
            .filter(|checklist| checklist.has_observation)
    };
    let observed_count = list_observed().count();
    let make_error = |covered_count: usize, extent: String, option: &str| {
        let other_count = checklists.len() - covered_count;
        if covered_count == 0
            || other_count * observed_count < MAX_EXPECTED_DETECTIONS * covered_count
        {
            return Ok(());
        }
        Err(Error::in_file(
            file,
            message!(
                "has observations only {extent}, but the sampling file has {} beyond that, which would all be \
             non-detections; give the sampling file of the same download, or state what the observations cover with {}",
                format_count_with_noun(other_count, "checklist"),
                Message::option(option)
            ),
        ))
    };
    let mut counts_by_region = BTreeMap::<_, [usize; 2]>::new();
    for checklist in checklists.iter().filter(|_| options.bbox.is_none()) {
        let counts = counts_by_region.entry(checklist.region).or_default();
        *counts = [
            counts[0] + 1,
            counts[1] + usize::from(checklist.has_observation),
        ];
    }
    for depth in 1..=3 {
        let mut totals = BTreeMap::<String, [usize; 2]>::new();
        for (region, counts) in &counts_by_region {
            let code = String::from_utf8_lossy(region);
            let parts = Vec::from_iter(code.trim_end_matches('\0').split('-').take(depth));
            let region_totals = totals.entry(parts.join("-")).or_default();
            *region_totals = [region_totals[0] + counts[0], region_totals[1] + counts[1]];
        }
        totals.retain(|_, [_, observed_count]| *observed_count > 0);
        if let (1, Some((region, [checklist_count, _]))) = (totals.len(), totals.first_key_value())
        {
            make_error(
                *checklist_count,
                format!("in the region `{region}`"),
                "bbox",
            )?;
        }
    }
    let list_years = || list_observed().map(|checklist| checklist.year);
    match (
        list_years().min().zip(list_years().max()),
        options.season,
        options.from.or(options.to),
    ) {
        (Some((first_day, last_day)), None, None) => {
            let covered_checklists = checklists
                .iter()
                .filter(|checklist| (first_day..=last_day).contains(&checklist.year));
            make_error(
                covered_checklists.count(),
                format!("from {first_day} to {last_day}"),
                "season",
            )
        }
        _ => Ok(()),
    }
}
