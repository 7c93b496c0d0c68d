//! Sorts visits, independently of their outcomes and of the input's row order.

use std::cmp::Ordering;

use hectad_data::{Column, Message, message};
use rayon::prelude::*;

use super::keys::RowKeys;
use super::row_selection::{RowSelection, VisitOrder};
use crate::column_roles::ColumnRoles;
use crate::error::quote_value;
use crate::input::SourceTable;
use crate::names::{hash_text, splitmix64};
use crate::row_audit::DropReason;
use crate::runs::{find_key_run_starts, iterate_runs};
use crate::{Result, Role};

impl RowKeys {
    /// Within a site: by season, date and time, and then the visit's number.
    #[inline]
    pub fn compare_times(&self, a: usize, b: usize) -> Ordering {
        let compare_by = |key: &[f64]| key.get(a).map_or(Ordering::Equal, |x| x.total_cmp(&key[b]));
        let season = self.season.get(a).cmp(&self.season.get(b));
        (season.then_with(|| compare_by(&self.timestamp)))
            .then_with(|| compare_by(&self.visit_number))
    }

    #[inline]
    fn compare_rows(&self, a: u32, b: u32) -> Ordering {
        let (a, b) = (a as usize, b as usize);
        let compare_species = || self.species.get(a).cmp(&self.species.get(b));
        self.compare_times(a, b).then_with(compare_species)
    }

    /// Whether the rows are strictly sorted already. `site_starts` delimits the runs of equal sites.
    fn is_sorted(&self, site_starts: &[u32]) -> bool {
        let later_starts = &site_starts[1..site_starts.len() - 1];
        let is_site_increasing =
            |&start: &u32| self.site[start as usize - 1] < self.site[start as usize];
        if !later_starts.iter().all(is_site_increasing) {
            return false;
        }
        // Fast path: one key orders the visits, and decreases only between sites.
        if let ([], [], ([], time) | (time, [])) = (
            &self.species[..],
            &self.season[..],
            (&self.timestamp[..], &self.visit_number[..]),
        ) {
            let increase_count: usize = (time.iter().zip(&time[1..]))
                .map(|(a, b)| usize::from(a < b))
                .sum();
            let increases_at = |&&start: &&u32| time[start as usize - 1] < time[start as usize];
            let within_site_increases =
                increase_count - later_starts.iter().filter(increases_at).count();
            return within_site_increases == time.len() - 1 - later_starts.len();
        }
        iterate_runs(site_starts).all(|site| {
            (site.start as u32 + 1..site.end as u32)
                .all(|row| self.compare_rows(row - 1, row).is_lt())
        })
    }

    /// A counting sort of the rows that are kept.
    fn sort_rows_by_site(&self) -> (Vec<u32>, Vec<u32>) {
        let list_retained_rows =
            || (0..self.site.len()).filter(|&row| self.get_drop_reason(row).is_none());
        let mut next_offsets = vec![0; self.site_ids.len() + 1];
        list_retained_rows().for_each(|row| next_offsets[self.site[row] as usize + 1] += 1);
        (1..next_offsets.len()).for_each(|site| next_offsets[site] += next_offsets[site - 1]);
        let mut starts = next_offsets.clone();
        starts.dedup();
        let mut rows = vec![0; next_offsets[next_offsets.len() - 1] as usize];
        for row in list_retained_rows() {
            let offset = &mut next_offsets[self.site[row] as usize];
            rows[*offset as usize] = row as u32;
            *offset += 1;
        }
        (rows, starts)
    }
}

/// Sorts the rows, and drops those that another file has too.
pub(super) fn sort_visits(
    columns: &SourceTable,
    roles: &ColumnRoles,
    keys: &mut RowKeys,
) -> Result<VisitOrder> {
    if keys.drop_reasons.is_empty() && !keys.site.is_empty() {
        let site_starts = find_key_run_starts(&keys.site);
        if keys.is_sorted(&site_starts) {
            let rows = RowSelection::All(keys.site.len());
            return Ok(VisitOrder { rows, site_starts });
        }
    }
    let (mut rows, mut site_starts) = keys.sort_rows_by_site();
    let outcome = roles.get_column_name(Role::Detected);
    let get_covariates = |is_partial: bool| {
        let is_selected = |name: &str| {
            Some(name) != outcome
                && columns
                    .partial_columns
                    .iter()
                    .any(|partial_name| partial_name == name)
                    == is_partial
        };
        columns
            .table
            .columns()
            .filter_map(|(name, column)| is_selected(name).then_some(column))
            .collect()
    };
    let tie_breaker = TieBreaker {
        columns,
        roles,
        keys,
        covariates: get_covariates(false),
        partial_covariates: get_covariates(true),
    };
    let mut remainder = &mut rows[..];
    let sites: Vec<&mut [u32]> = iterate_runs(&site_starts)
        .filter_map(|site| remainder.split_off_mut(..site.len()))
        .collect();
    let sort_site = |rows: &mut [u32]| {
        rows.sort_unstable_by(|&a, &b| keys.compare_rows(a, b));
        let tied_rows = rows.chunk_by_mut(|&a, &b| keys.compare_rows(a, b).is_eq());
        let resolved_ties = tied_rows
            .filter(|tied_rows| tied_rows.len() > 1)
            .map(|group| tie_breaker.resolve_ties(group));
        resolved_ties
            .filter(|duplicate_rows| !duplicate_rows.as_ref().is_ok_and(Vec::is_empty))
            .collect::<Vec<_>>()
    };
    let sites = sites.into_par_iter().with_min_len(2000);
    let duplicate_rows: Vec<Result<Vec<u32>>> = sites.flat_map_iter(sort_site).collect();
    if !duplicate_rows.is_empty() {
        for row in duplicate_rows
            .into_iter()
            .collect::<Result<Vec<_>>>()?
            .concat()
        {
            keys.drop_row(row as usize, DropReason::Duplicate);
        }
        rows.retain(|&row| keys.get_drop_reason(row as usize).is_none());
        let sites: Vec<u32> = rows.iter().map(|&row| keys.site[row as usize]).collect();
        site_starts = find_key_run_starts(&sites);
    }
    let rows = RowSelection::Indices(rows);
    Ok(VisitOrder { rows, site_starts })
}

/// Orders rows with equal species, site and time.
struct TieBreaker<'a> {
    columns: &'a SourceTable,
    roles: &'a ColumnRoles,
    keys: &'a RowKeys,
    covariates: Vec<&'a Column>,
    /// Those that some files lack, and that therefore cannot tell a row from its copy.
    partial_covariates: Vec<&'a Column>,
}

fn compare_cells(columns: &[&Column], a: u32, b: u32) -> Ordering {
    let (a, b) = (a as usize, b as usize);
    let mut orders = columns.iter().map(|column| match column {
        Column::Numbers(values) => values[a].total_cmp(&values[b]),
        Column::Factor(factor) => factor.get(a).cmp(&factor.get(b)),
    });
    orders
        .find(|order| order.is_ne())
        .unwrap_or(Ordering::Equal)
}

impl TieBreaker<'_> {
    fn compare_contents(&self, a: u32, b: u32) -> Ordering {
        let difference = compare_cells(&self.covariates, a, b);
        let (a, b, keys) = (a as usize, b as usize, self.keys);
        (keys.is_visit(b).cmp(&keys.is_visit(a)))
            .then(difference)
            .then(keys.detected[a].cmp(&keys.detected[b]))
    }

    /// Orders tied rows, and returns those that are copies. The file with most copies keeps them.
    fn resolve_ties(&self, tied_rows: &mut [u32]) -> Result<Vec<u32>> {
        let get_file_index = |row: &u32| self.columns.find_file_index(*row as usize);
        tied_rows.sort_unstable_by(|&a, &b| {
            let order = self
                .compare_contents(a, b)
                .then(get_file_index(&a).cmp(&get_file_index(&b)));
            order.then_with(|| compare_cells(&self.partial_covariates, a, b))
        });
        let count_filled = |row: u32| {
            self.partial_covariates
                .iter()
                .filter(|column| !column.is_missing(row as usize))
                .count()
        };
        let mut duplicate_rows = Vec::new();
        for equal_rows in tied_rows.chunk_by(|&a, &b| self.compare_contents(a, b).is_eq()) {
            let file_groups = equal_rows.chunk_by(|a, b| get_file_index(a) == get_file_index(b));
            let retained_file = file_groups
                .max_by_key(|rows| (rows.len(), count_filled(rows[0])))
                .map(|file_rows| get_file_index(&file_rows[0]));
            duplicate_rows.extend(
                equal_rows
                    .iter()
                    .filter(|row| Some(get_file_index(row)) != retained_file),
            );
        }
        duplicate_rows.sort_unstable();
        let is_visit = |row: &u32| {
            self.keys.is_visit(*row as usize) && duplicate_rows.binary_search(row).is_err()
        };
        tied_rows.sort_by_key(|row| !is_visit(row));
        let visit_count = tied_rows.partition_point(is_visit);
        match &mut tied_rows[..visit_count] {
            [] | [_] => {}
            visits if self.keys.timestamp.is_empty() => {
                return Err(self.make_repeated_visit_error(visits));
            }
            visits => self.shuffle_visits(visits),
        }
        Ok(duplicate_rows)
    }

    fn make_repeated_visit_error(&self, tied_rows: &mut [u32]) -> crate::Error {
        let (keys, roles) = (self.keys, self.roles);
        tied_rows.sort_unstable();
        let site = quote_value(&keys.site_ids[keys.site[tied_rows[0] as usize] as usize]);
        let remedy = match roles
            .find_column("year")
            .filter(|_| !roles.has(Role::Season))
        {
            Some(year) => message!(
                "if each year has its own numbers, give {}",
                Message::option_with_value("column", format!("season={}", roles.header[year]))
            ),
            None => {
                "remove the copy, renumber the visits, or add a `season` or `species` column".into()
            }
        };
        let earlier_row = self.columns.row_number(tied_rows[0] as usize);
        let problem = message!(
            "site {site} has this visit already, in row {earlier_row}; {}",
            remedy
        );
        let column = roles.get_column_name(Role::Visit).unwrap_or("");
        self.columns
            .make_cell_error(tied_rows[1] as usize, column, problem)
    }

    /// Shuffles simultaneous visits, with a seed derived from their site and time.
    fn shuffle_visits(&self, tied_rows: &mut [u32]) {
        let (keys, first_row) = (self.keys, tied_rows[0] as usize);
        let site = hash_text(&keys.site_ids[keys.site[first_row] as usize].to_lowercase());
        let mut random_bits = splitmix64(site ^ keys.get_season(first_row) as u64)
            ^ keys.timestamp[first_row].to_bits();
        for last_index in (1..tied_rows.len()).rev() {
            random_bits = splitmix64(random_bits);
            tied_rows.swap(last_index, (random_bits % (last_index as u64 + 1)) as usize);
        }
    }
}

/// For sorted keys, the first row of each row's visit. A species' second row at one time belongs
/// to a second visit.
pub(super) fn find_visit_first_rows(keys: &RowKeys) -> Vec<u32> {
    let mut first_rows = Vec::with_capacity(keys.site.len());
    let (mut simultaneous_first_rows, mut repeat_index) = (Vec::new(), 0);
    for row in 0..keys.site.len() {
        let is_new = row == 0
            || keys.site[row - 1] != keys.site[row]
            || keys.compare_times(row - 1, row).is_ne();
        if is_new {
            simultaneous_first_rows.clear();
        }
        let is_repeat = !is_new && keys.species[row - 1] == keys.species[row];
        repeat_index = if is_repeat { repeat_index + 1 } else { 0 };
        if repeat_index == simultaneous_first_rows.len() {
            simultaneous_first_rows.push(row as u32);
        }
        first_rows.push(simultaneous_first_rows[repeat_index]);
    }
    first_rows
}
