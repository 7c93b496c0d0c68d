//! The model frame: the trials that have every required variable, grouped into site-seasons and
//! sites.

use std::borrow::Cow;
use std::ops::Range;

use super::detection_types::Certainty;
use super::variables::{CompleteTrials, find_complete_trials, find_variable, flag_missing_trials};
use crate::defaults::thresholds::MAX_SHORT_UNIT_PROPORTION;
use crate::kernel::join_if_large;
use crate::predictor::ModelKind;
use crate::site_season::{SiteSeason, split_into_units};
use crate::{Column, Error, Result, Trials};

pub struct ModelFrame<'a> {
    pub trials: &'a Trials,
    /// The rows of `trials` that are retained; `None` if all are.
    pub retained_rows: Option<Vec<u32>>,
    pub detected: Cow<'a, [bool]>,
    /// Each retained trial's index into the sites' ids.
    pub trial_sites: Cow<'a, [u32]>,
    pub units: Vec<SiteSeason>,
    /// Indices into the sites' ids: the visited sites, then any others that are to be predicted.
    pub sites: Vec<u32>,
    /// Where each visited site's units start, and where the last one's end.
    site_starts: Vec<u32>,
    /// Whether each visited site has a detection in any season.
    pub site_has_detection: Vec<bool>,
    pub first_season: i32,
    pub season_count: usize,
    pub kind: ModelKind,
    pub detection_count: usize,
    pub base_visits: u32,
    /// Required variables that some trials lack, with the number of those trials.
    pub missing_counts: Vec<(String, usize)>,
    /// The same for the variables whose missing values are imputed.
    pub imputed_counts: Vec<(String, usize)>,
    /// Every site id and season index with a record, whether or not the likelihood reads it, sorted.
    pub records: Vec<(u32, u32)>,
    /// Ids of the sites that have a lone record but no kept trial.
    pub sites_without_trials: Vec<u32>,
    /// Present if the model has false positives.
    pub certainty: Option<Certainty>,
    /// For each of `sites`, whether a hierarchical fit leaves it out. Empty if it reads all.
    pub is_held_out: Vec<bool>,
}

impl<'a> ModelFrame<'a> {
    pub fn new(
        trials: &'a Trials,
        variables: &[String],
        base_visits: Option<usize>,
    ) -> Result<Self> {
        let (first_season, season_count) = trials.season_span()?;
        let rows = trials.site.len();
        let has_covariates = trials.covariates.columns().next().is_some();
        if trials.season.len() != rows
            || trials.detected.len() != rows
            || (has_covariates && trials.covariates.rows() != rows)
        {
            return Err(Error::Data("the trials' columns differ in length".into()));
        }
        let build_frame = |retained_rows: Option<Vec<u32>>, missing_counts| -> Result<Self> {
            let mut frame = Self {
                trials,
                detected: select_retained(&trials.detected, &retained_rows),
                trial_sites: select_retained(&trials.site, &retained_rows),
                retained_rows,
                units: Vec::new(),
                sites: Vec::new(),
                site_starts: Vec::new(),
                site_has_detection: Vec::new(),
                first_season,
                season_count,
                kind: ModelKind::from_season_count(season_count),
                detection_count: 0,
                base_visits: 0,
                missing_counts,
                imputed_counts: Vec::new(),
                records: Vec::new(),
                sites_without_trials: Vec::new(),
                certainty: None,
                is_held_out: Vec::new(),
            };
            frame.find_units()?;
            frame.mark_base_visits(base_visits);
            frame.collect_records();
            Ok(frame)
        };
        // Most data are complete, so the units are found while that is being checked.
        let (full_frame, complete_trials) = join_if_large(
            rows,
            || build_frame(None, Vec::new()),
            || find_complete_trials(trials, variables),
        );
        match complete_trials? {
            None => full_frame,
            Some(CompleteTrials {
                rows,
                missing_counts,
            }) => build_frame(Some(rows), missing_counts),
        }
    }

    fn find_units(&mut self) -> Result<()> {
        let season = select_retained(&self.trials.season, &self.retained_rows);
        let (site, detected) = (&self.trial_sites[..], &self.detected[..]);
        let mut units = Vec::with_capacity(self.trials.sites.ids.len().min(site.len()));
        split_into_units(site, &season, detected, &mut units);
        self.sites.reserve(units.len());
        self.site_starts.reserve(units.len() + 1);
        self.site_has_detection.reserve(units.len());
        let mut previous_unit = None;
        for (index, unit) in (0..).zip(&mut units) {
            let (id, label) = (site[unit.start as usize], season[unit.start as usize]);
            if previous_unit > Some((id, label)) || id as usize >= self.trials.sites.ids.len() {
                return Err(Error::Data(
                    "trials must be at known sites, and sorted by site and season".into(),
                ));
            }
            if previous_unit.is_none_or(|(previous_id, _)| previous_id != id) {
                self.sites.push(id);
                self.site_starts.push(index);
                self.site_has_detection.push(false);
            }
            previous_unit = Some((id, label));
            let site_index = self.sites.len() - 1;
            (unit.site, unit.season_index) =
                (site_index as u32, (label - self.first_season) as u32);
            self.site_has_detection[site_index] |= unit.has_detection();
            self.detection_count += unit.detection_count as usize;
        }
        self.site_starts.push(units.len() as u32);
        self.units = units;
        Ok(())
    }

    fn mark_base_visits(&mut self, requested_count: Option<usize>) {
        let (trials, retained_rows) = (self.trials, self.retained_rows.as_deref());
        // A unit's rows among all the trials, including dropped ones.
        let get_original_rows = |unit: &SiteSeason| {
            let Some(retained_rows) = retained_rows else {
                return unit.rows();
            };
            let first_row = retained_rows[unit.start as usize] as usize;
            let is_in_unit = |&row: &usize| {
                (trials.site[row], trials.season[row])
                    == (trials.site[first_row], trials.season[first_row])
            };
            let (earlier_count, later_count) = (
                (0..first_row).rev().take_while(is_in_unit).count(),
                (first_row..trials.site.len())
                    .take_while(is_in_unit)
                    .count(),
            );
            (first_row - earlier_count) as u32..(first_row + later_count) as u32
        };
        let infer_base_visits = || {
            let mut visit_counts =
                Vec::from_iter(self.units.iter().map(|unit| get_original_rows(unit).len()));
            let rank = (MAX_SHORT_UNIT_PROPORTION * visit_counts.len() as f64) as usize;
            *visit_counts.select_nth_unstable(rank).1
        };
        self.base_visits = requested_count
            .unwrap_or_else(infer_base_visits)
            .min(1 << 30) as u32;
        for unit in &mut self.units {
            let rows = get_original_rows(unit);
            let base_end = rows.end.min(rows.start + self.base_visits);
            unit.extra_visits = rows.end - base_end;
            unit.base_end = retained_rows.map_or(base_end, |retained_rows| {
                retained_rows.partition_point(|&row| row < base_end) as u32
            });
        }
    }

    fn collect_records(&mut self) {
        let trials = self.trials;
        // Without a branch, which the processor could not predict.
        let (mut records, mut record_count) = (vec![(0, 0); self.units.len()], 0);
        for unit in &self.units {
            records[record_count] = (self.sites[unit.site as usize], unit.season_index);
            record_count += usize::from(unit.has_detection());
        }
        records.truncate(record_count);
        self.records = records;
        if self.retained_rows.is_none() && trials.lone_records.is_empty() {
            return;
        }
        let rows = (0..trials.site.len()).filter(|&row| trials.detected[row]);
        let detections = rows.map(|row| (trials.site[row], trials.season[row]));
        for (site, season) in detections.chain(trials.lone_records.iter().copied()) {
            let index = i64::from(season) - i64::from(self.first_season);
            if (0..self.season_count as i64).contains(&index) {
                self.records.push((site, index as u32));
            }
        }
        self.records.sort_unstable();
        self.records.dedup();
        let lone_sites = trials.lone_records.iter().map(|&(site, _)| site);
        self.sites_without_trials = lone_sites
            .filter(|site| self.sites.binary_search(site).is_err())
            .collect();
        self.sites_without_trials.sort_unstable();
        self.sites_without_trials.dedup();
    }

    /// The records at sites with a kept trial or a lone record. A site that lost all its trials
    /// to missing values is left out with or without a record, so that outcomes select nothing.
    fn iter_counted_records(&self) -> impl Iterator<Item = (u32, u32)> {
        let visited_sites = &self.sites[..self.visited_site_count()];
        self.records.iter().copied().filter(move |(site, _)| {
            self.retained_rows.is_none()
                || visited_sites.binary_search(site).is_ok()
                || self.sites_without_trials.binary_search(site).is_ok()
        })
    }

    /// For each site id, its index into `sites`.
    pub fn index_sites(&self) -> Vec<Option<u32>> {
        let mut indices = vec![None; self.trials.sites.ids.len()];
        for (index, &id) in (0..).zip(&self.sites) {
            indices[id as usize] = Some(index);
        }
        indices
    }

    /// Those of `records` at the frame's sites, as sorted indices into `sites` and season indices.
    pub fn index_records(&self, records: &[(u32, u32)]) -> Vec<(u32, u32)> {
        let indices = self.index_sites();
        let to_index = |&(id, season): &(u32, u32)| Some((indices[id as usize]?, season));
        let mut records: Vec<(u32, u32)> = records.iter().filter_map(to_index).collect();
        records.sort_unstable();
        records
    }

    pub fn count_sites(&self) -> usize {
        self.visited_site_count() + self.sites_without_trials.len()
    }

    /// Records which of the `imputable` variables some trials lack.
    pub fn mark_imputed(&mut self, imputable_variables: &[String]) -> Result<()> {
        for name in imputable_variables {
            if let Some(flags) = flag_missing_trials(self.trials, name)? {
                self.imputed_counts
                    .push((name.clone(), flags.iter().filter(|&&flag| flag).count()));
            }
        }
        Ok(())
    }

    pub fn is_imputed(&self, variable: &str) -> bool {
        self.imputed_counts.iter().any(|(name, _)| name == variable)
    }

    /// A variable's value in each retained trial.
    pub fn get_trial_column(&self, name: &str) -> Result<Column> {
        let column = find_variable(self.trials, name)?.into_trial_column(self.trials);
        Ok(match &self.retained_rows {
            Some(rows) => column.take(rows),
            None => column,
        })
    }

    /// The row in `trials` of the retained trial with this `index`.
    pub fn get_original_row(&self, index: usize) -> usize {
        self.retained_rows
            .as_ref()
            .map_or(index, |rows| rows[index] as usize)
    }

    pub fn is_dynamic(&self) -> bool {
        self.kind == ModelKind::Dynamic
    }

    pub fn visited_site_count(&self) -> usize {
        self.site_starts.len() - 1
    }

    /// A site's indices into `units`; none if it was not visited.
    pub fn get_unit_range(&self, site: usize) -> Range<usize> {
        match self.site_starts.get(site..site + 2) {
            Some(&[start, end]) => start as usize..end as usize,
            _ => 0..0,
        }
    }

    /// Every visited site, with a weight of 1.
    pub fn list_visited_sites(&self) -> Vec<(usize, f64)> {
        (0..self.visited_site_count())
            .map(|site| (site, 1.0))
            .collect()
    }

    pub fn count_recorded_sites(&self) -> usize {
        let mut sites: Vec<u32> = self.iter_counted_records().map(|(site, _)| site).collect();
        sites.dedup();
        sites.len()
    }

    pub fn count_detections(&self, trials: Range<u32>) -> usize {
        self.detected[trials.start as usize..trials.end as usize]
            .iter()
            .map(|&is_detected| usize::from(is_detected))
            .sum()
    }

    /// The proportion with a record, of the units that have a kept trial or a record.
    pub fn compute_naive_occupancy(&self) -> f64 {
        if self.retained_rows.is_none() && self.trials.lone_records.is_empty() {
            return self.records.len() as f64 / self.units.len() as f64;
        }
        let is_unrecorded = |unit: &&SiteSeason| {
            let key = (self.sites[unit.site as usize], unit.season_index);
            unit.detection_count == 0 && self.records.binary_search(&key).is_err()
        };
        let record_count = self.iter_counted_records().count();
        record_count as f64
            / (record_count + self.units.iter().filter(is_unrecorded).count()) as f64
    }

    /// A checksum of the kept trials' sites, seasons and outcomes.
    pub fn compute_checksum(&self) -> u64 {
        let mut bytes = Vec::with_capacity(self.detected.len() + 16 * self.units.len());
        bytes.extend(
            self.detected
                .iter()
                .map(|&is_detected| u8::from(is_detected)),
        );
        for unit in &self.units {
            bytes.extend_from_slice(
                &(u64::from(unit.end) << 32 | u64::from(unit.season_index)).to_le_bytes(),
            );
        }
        xxhash_rust::xxh3::xxh3_64(&bytes)
    }
}

fn select_retained<'a, T: Copy>(values: &'a [T], retained_rows: &Option<Vec<u32>>) -> Cow<'a, [T]> {
    match retained_rows {
        Some(rows) => rows.iter().map(|&row| values[row as usize]).collect(),
        None => Cow::Borrowed(values),
    }
}
