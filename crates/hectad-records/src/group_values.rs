//! Tests whether a column is constant within sites or site-seasons, allowing for blank cells.

use foldhash::HashMap;
use hectad_data::{Column, Message, message};

use crate::ReadOptions;
use crate::error::{format_truncated_list, quote_value};
use crate::names::{MISSING_ID, build_factor, count_ids};
use crate::runs::{aggregate_runs, find_conflict, iterate_runs};

/// Visits in groups, each in order of time: sites, or sites in seasons.
#[derive(Clone, Copy)]
pub(crate) struct VisitGroups<'a> {
    /// Each group's first row, and then the number of rows.
    pub starts: &'a [u32],
    /// Whether each row lacks an outcome, so that its blanks are ignored; empty if none does.
    pub lacks_outcome: &'a [bool],
}

/// A column with one value per group.
pub(crate) struct GroupColumn {
    pub values: Column,
    /// Whether some visit's own cell was blank.
    fills_blanks: bool,
    /// Indices of the groups in which a minority of the cells was overruled.
    overruled_groups: Vec<usize>,
}

impl GroupColumn {
    pub fn format_note(
        &self,
        name: &str,
        group: &str,
        site_ids: &[String],
        options: &ReadOptions,
    ) -> Option<Message> {
        if !self.overruled_groups.is_empty() {
            let sites =
                format_truncated_list(self.overruled_groups.iter().map(|&site| &site_ids[site]), 5);
            return Some(message!(
                "{} has one value at each site except {sites}, where the commonest is used.",
                quote_value(name)
            ));
        }
        let may_be_used = options.keep.is_none() || options.requests_column(name);
        (self.fills_blanks && may_be_used).then(|| {
            let name = quote_value(name);
            message!("{name} has one value for each {group}, which its blank cells take too.")
        })
    }
}

trait CellValue: Copy + PartialEq {
    const BLANK: Self;
    /// A hashable representation; `None` for a blank.
    fn to_key(self) -> Option<u64>;
}

impl CellValue for f64 {
    const BLANK: Self = f64::NAN;
    fn to_key(self) -> Option<u64> {
        (!self.is_nan()).then(|| (self + 0.0).to_bits())
    }
}

impl CellValue for u32 {
    const BLANK: Self = MISSING_ID;
    fn to_key(self) -> Option<u64> {
        (self != MISSING_ID).then_some(self.into())
    }
}

impl VisitGroups<'_> {
    /// Each group's value, if the column describes the groups.
    pub fn find_group_values(self, column: &Column) -> Option<GroupColumn> {
        let (values, fills_blanks) = match column {
            Column::Numbers(numbers) => {
                let (values, fills_blanks) = self.collect_group_values(numbers)?;
                (values.into(), fills_blanks)
            }
            Column::Factor(text) => {
                let (codes, fills_blanks) = self.collect_group_values(&text.codes)?;
                (
                    build_factor(text.levels.clone(), codes).into(),
                    fills_blanks,
                )
            }
        };
        Some(GroupColumn {
            values,
            fills_blanks,
            overruled_groups: Vec::new(),
        })
    }

    /// Each group's most frequent level, if a factor describes the groups except for a few cells. A
    /// visit covariate with the same level frequencies would differ in many more groups.
    pub fn find_majority_values(self, column: &Column) -> Option<GroupColumn> {
        const GROUPS_PER_CONFLICT: usize = 100;
        const MIN_EXPECTED_PER_CONFLICT: f64 = 10.0;
        let Column::Factor(factor) = column else {
            return None;
        };
        let max_conflicts = self.starts.len().div_ceil(GROUPS_PER_CONFLICT);
        let groups = iterate_runs(self.starts).enumerate();
        let conflicts =
            groups.filter_map(|(group, rows)| find_conflict(column, rows).and(Some(group)));
        let overruled_groups = Vec::from_iter(conflicts.take(max_conflicts + 1));
        if !(1..=max_conflicts).contains(&overruled_groups.len()) {
            return None;
        }
        let level_counts = count_ids(factor.codes.iter().copied(), factor.levels.len());
        let total_count = level_counts.iter().sum::<u64>() as f64;
        let agreement_probability: f64 = level_counts
            .iter()
            .map(|&level_count| (level_count as f64 / total_count).powi(2))
            .sum();
        let comparable_groups = iterate_runs(self.starts)
            .filter(|rows| rows.clone().filter(|&row| !column.is_missing(row)).count() > 1);
        let expected_conflicts = comparable_groups.count() as f64 * (1.0 - agreement_probability);
        (expected_conflicts >= MIN_EXPECTED_PER_CONFLICT * overruled_groups.len() as f64).then(
            || GroupColumn {
                values: aggregate_runs(column, self.starts).0,
                fills_blanks: false,
                overruled_groups,
            },
        )
    }

    fn collect_group_values<T: CellValue>(self, column: &[T]) -> Option<(Vec<T>, bool)> {
        (self
            .collect_without_blanks(column)
            .map(|values| (values, false)))
        .or_else(|| self.collect_with_blanks(column))
    }

    /// Fast path without blanks: the values change only at group boundaries.
    fn collect_without_blanks<T: CellValue>(self, column: &[T]) -> Option<Vec<T>> {
        const GROUPS_PER_CHUNK: usize = 256;
        let mut values = Vec::with_capacity(self.starts.len() - 1);
        values.extend(column.first());
        let mut chunk_start = 0;
        for starts in self.starts[1..].chunks(GROUPS_PER_CHUNK) {
            let starts = starts
                .strip_suffix(&[column.len() as u32])
                .unwrap_or(starts);
            let is_last = values.len() + starts.len() + 1 == self.starts.len();
            let chunk_end = match starts.last() {
                Some(&start) if !is_last => start as usize,
                _ => column.len() - 1,
            };
            let adjacent_pairs = column[chunk_start..chunk_end]
                .iter()
                .zip(&column[chunk_start + 1..=chunk_end]);
            let mut change_count: usize = adjacent_pairs.map(|(a, b)| usize::from(a != b)).sum();
            values.extend(starts.iter().map(|&start| {
                let value = column[start as usize];
                change_count -= usize::from(value != column[start as usize - 1]);
                value
            }));
            (change_count == 0).then_some(())?;
            chunk_start = chunk_end;
        }
        Some(values)
    }

    /// With blanks, agreement within every group may be a coincidence. It is accepted if values occur only on
    /// first visits, or if a visit covariate with as many blanks would probably have disagreed.
    fn collect_with_blanks<T: CellValue>(self, column: &[T]) -> Option<(Vec<T>, bool)> {
        /// With this expected count, the probability of no disagreement is 0.05.
        const MIN_EXPECTED_DISAGREEMENTS: f64 = 3.0;
        let mut values = Vec::with_capacity(self.starts.len() - 1);
        let mut value_counts: Vec<(u64, usize)> = Vec::new();
        let (
            mut total_visits,
            mut pair_count,
            mut groups_with_blanks,
            mut has_value_on_later_visit,
        ) = (0, 0, 0, false);
        for group in iterate_runs(self.starts) {
            let (mut value, mut visit_count, mut filled_count) = (T::BLANK, 0_usize, 0);
            for row in group {
                let is_visit = self.lacks_outcome.get(row) != Some(&true);
                if column[row].to_key().is_some() {
                    (value.to_key().is_none() || value == column[row]).then_some(())?;
                    value = column[row];
                    filled_count += usize::from(is_visit);
                    has_value_on_later_visit |= is_visit && visit_count > 0;
                }
                visit_count += usize::from(is_visit);
            }
            if let Some(bits) = value.to_key() {
                value_counts.push((bits, filled_count));
                total_visits += visit_count;
                pair_count += visit_count * visit_count.saturating_sub(1) / 2;
                groups_with_blanks += usize::from(filled_count < visit_count);
            }
            values.push(value);
        }
        if groups_with_blanks == 0 {
            return Some((values, false));
        }
        let mut counts_by_value: HashMap<u64, f64> = HashMap::default();
        for (bits, filled_count) in value_counts {
            *counts_by_value.entry(bits).or_default() += filled_count as f64;
        }
        let filled_count: f64 = counts_by_value.values().sum();
        let sum_of_squares: f64 = counts_by_value.values().map(|count| count * count).sum();
        let expected_disagreements = pair_count as f64
            * (filled_count * filled_count - sum_of_squares)
            / (total_visits as f64).powi(2);
        let is_written_once =
            !has_value_on_later_visit && (groups_with_blanks > 1 || filled_count == 0.0);
        (is_written_once || expected_disagreements >= MIN_EXPECTED_DISAGREEMENTS)
            .then_some((values, true))
    }
}
