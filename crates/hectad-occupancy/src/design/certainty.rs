//! Which records are certain, for a model of false positives.
//!
//! Only a certain record proves its site occupied, so it takes the part that any record has in other
//! models: it anchors the revisits, bounds the means and sets a site's probability to 1.

use super::detection_types::Certainty;
use super::frame::ModelFrame;
use super::variables::find_variable;
use crate::{Error, Result, Trials, message};

/// Each trial's [`Trials::FALSE_POSITIVE_TYPE`], if the data have that covariate.
fn read_types(trials: &Trials) -> Result<Option<Vec<f64>>> {
    let name = Trials::FALSE_POSITIVE_TYPE;
    let Ok(variable) = find_variable(trials, name) else {
        return Ok(None);
    };
    match variable.into_trial_column(trials).numbers() {
        Some(types) if types.iter().all(|value| [1.0, 2.0, 3.0].contains(value)) => {
            Ok(Some(types.to_vec()))
        }
        _ => Err(Error::Data(message!(
            "`{name}` must be 1 (no false records), 2 (doubtful records only) or 3 (both kinds) on every visit; correct or rename the column"
        ))),
    }
}

impl ModelFrame<'_> {
    /// Sets `certainty`, and moves each unit's `first_detection` to its first certain one.
    pub(super) fn apply_certainty(&mut self) -> Result<()> {
        let trials = self.trials;
        let types = read_types(trials)?;
        let get_type = |row: usize| types.as_ref().map_or(3.0, |types| types[row]);
        let mut flags = trials.flag_certain_detections().unwrap_or_default();
        flags.resize(trials.site.len(), false);
        for (row, &kind) in types.iter().flatten().enumerate() {
            flags[row] = trials.detected[row] && (kind == 1.0 || kind == 3.0 && flags[row]);
        }
        let iter_rows = || (0..self.detected.len()).map(|index| self.get_original_row(index));
        let mut certainty = Certainty {
            is_certain: iter_rows().map(|row| flags[row]).collect(),
            allows_false: types
                .as_ref()
                .map(|types| iter_rows().map(|row| types[row] != 1.0).collect()),
            is_assessed: iter_rows()
                .map(|row| trials.detected[row] & (get_type(row) == 3.0))
                .collect(),
            certain_records: Vec::new(),
            unread_records: Vec::new(),
        };
        let mut add_record = |(site, season): (u32, i32), is_certain: bool, is_read: bool| {
            let index = i64::from(season) - i64::from(self.first_season);
            if !(0..self.season_count as i64).contains(&index) {
                return;
            }
            if is_certain {
                certainty.certain_records.push((site, index as u32));
            } else if !is_read {
                certainty.unread_records.push((site, index as u32));
            }
        };
        for row in (0..flags.len()).filter(|&row| trials.detected[row]) {
            let is_read = (self.retained_rows.as_ref())
                .is_none_or(|rows| rows.binary_search(&(row as u32)).is_ok());
            add_record((trials.site[row], trials.season[row]), flags[row], is_read);
        }
        for (index, &record) in trials.lone_records.iter().enumerate() {
            add_record(
                record,
                trials.is_lone_record_certain.get(index) == Some(&true),
                false,
            );
        }
        certainty.certain_records.sort_unstable();
        certainty.certain_records.dedup();
        certainty.unread_records.sort_unstable();
        for unit in &mut self.units {
            let first_certain_row =
                (unit.first_detection..unit.end).find(|&row| certainty.is_certain[row as usize]);
            unit.first_detection = first_certain_row.unwrap_or(unit.end);
        }
        self.certainty = Some(certainty);
        Ok(())
    }

    /// The sorted site ids and season indices that a record proves to be occupied.
    pub fn get_known_occupied_units(&self) -> &[(u32, u32)] {
        (self.certainty.as_ref()).map_or(&self.records, |certainty| &certainty.certain_records)
    }
}
