//! Runs of rows, such as a visit's records or a site's visits, and aggregation over them.

use std::hash::Hash;

use foldhash::HashMap;
use hectad_data::{Column, Factor};

use crate::names::{MISSING_ID, build_factor, invert_permutation, remap_id};

/// Whether rows `a` and `b` of `column` are equal or both missing.
#[inline]
pub(crate) fn are_rows_equal(column: &Column, a: usize, b: usize) -> bool {
    match column {
        Column::Numbers(values) => {
            values[a] == values[b] || values[a].is_nan() && values[b].is_nan()
        }
        Column::Factor(factor) => factor.codes[a] == factor.codes[b],
    }
}

/// The first index of each run of rows in the same group, followed by the row count.
pub(crate) fn find_run_starts(
    row_count: usize,
    is_same_group: impl Fn(usize, usize) -> bool,
) -> Vec<u32> {
    let starts = (0..row_count).filter(|&row| row == 0 || !is_same_group(row - 1, row));
    starts.chain([row_count]).map(|row| row as u32).collect()
}

/// The [`find_run_starts`] of equal `keys`. It is branch-free, because run lengths are unpredictable.
pub(crate) fn find_key_run_starts<T: PartialEq>(keys: &[T]) -> Vec<u32> {
    const BLOCK_LENGTH: usize = 256;
    let mut starts = Vec::from_iter(keys.first().map(|_| 0));
    let next_keys = keys.get(1..).unwrap_or_default();
    let blocks = keys
        .chunks(BLOCK_LENGTH)
        .zip(next_keys.chunks(BLOCK_LENGTH));
    let mut block_starts = [0; BLOCK_LENGTH];
    for (block, (previous_keys, current_keys)) in blocks.enumerate() {
        let mut run_count = 0;
        for (offset, (a, b)) in previous_keys.iter().zip(current_keys).enumerate() {
            block_starts[run_count % BLOCK_LENGTH] = (block * BLOCK_LENGTH + offset + 1) as u32;
            run_count += usize::from(a != b);
        }
        starts.extend(&block_starts[..run_count]);
    }
    starts.push(keys.len() as u32);
    starts
}

/// The [`find_run_starts`] of equal site and season.
pub(crate) fn find_site_season_starts(site: &[u32], season: &[i32]) -> Vec<u32> {
    find_run_starts(site.len(), |a, b| {
        (site[a], season[a]) == (site[b], season[b])
    })
}

pub(crate) fn iterate_runs(starts: &[u32]) -> impl Iterator<Item = std::ops::Range<usize>> + Clone {
    starts
        .windows(2)
        .map(|bounds| bounds[0] as usize..bounds[1] as usize)
}

/// Two rows of one run whose values differ.
pub(crate) type ConflictingRows = [usize; 2];

/// Two of `rows` whose values differ, ignoring missing ones.
pub(crate) fn find_conflict(
    column: &Column,
    rows: std::ops::Range<usize>,
) -> Option<ConflictingRows> {
    let mut filled_rows = rows.filter(|&row| !column.is_missing(row));
    let first_row = filled_rows.next()?;
    Some([
        first_row,
        filled_rows.find(|&row| !are_rows_equal(column, first_row, row))?,
    ])
}

/// Each run's value, ignoring missing ones. A run with differing values takes their mean or mode. Also
/// returns the first such conflict.
pub(crate) fn aggregate_runs(column: &Column, starts: &[u32]) -> (Column, Option<ConflictingRows>) {
    let mut first_conflict = None;
    let mut find_agreed_row = |run: std::ops::Range<usize>| {
        let first_row = run.clone().find(|&row| !column.is_missing(row))?;
        let conflict = find_conflict(column, first_row..run.end);
        first_conflict = first_conflict.or(conflict);
        Some(conflict.is_none().then_some(first_row))
    };
    let aggregated_column = match column {
        Column::Numbers(values) => {
            let aggregate_numbers = |run: std::ops::Range<usize>| match find_agreed_row(run.clone())
            {
                None => f64::NAN,
                Some(Some(row)) => values[row],
                Some(None) => {
                    let mut run_values: Vec<f64> = values[run]
                        .iter()
                        .copied()
                        .filter(|run_value| !run_value.is_nan())
                        .collect();
                    run_values.sort_by(f64::total_cmp);
                    run_values.iter().sum::<f64>() / run_values.len() as f64
                }
            };
            iterate_runs(starts)
                .map(aggregate_numbers)
                .collect::<Vec<_>>()
                .into()
        }
        Column::Factor(text) => {
            let aggregate_codes = |run: std::ops::Range<usize>| match find_agreed_row(run.clone()) {
                None => MISSING_ID,
                Some(Some(row)) => text.codes[row],
                Some(None) => {
                    let mut run_values: Vec<u32> = text.codes[run]
                        .iter()
                        .copied()
                        .filter(|&level_code| level_code != MISSING_ID)
                        .collect();
                    run_values.sort_unstable();
                    let mode = run_values
                        .chunk_by(|a, b| a == b)
                        .rev()
                        .max_by_key(|equal_codes| equal_codes.len());
                    mode.map_or(MISSING_ID, |equal_codes| equal_codes[0])
                }
            };
            build_factor(
                text.levels.clone(),
                iterate_runs(starts).map(aggregate_codes).collect(),
            )
            .into()
        }
    };
    (aggregated_column, first_conflict)
}

/// A column of `row_count` rows with the values of `column` at the indices `targets`, and missing
/// values elsewhere.
pub(crate) fn scatter_rows(
    column: &Column,
    targets: impl Iterator<Item = u32>,
    row_count: usize,
) -> Column {
    let mut sources = vec![MISSING_ID; row_count];
    for (source, target) in (0..).zip(targets) {
        sources[target as usize] = source;
    }
    column.take(&sources)
}

/// Concatenates columns. The result is a factor if any part is one.
pub(crate) fn concatenate_columns(parts: &[Column]) -> Column {
    let numbers: Option<Vec<&[f64]>> = parts.iter().map(Column::numbers).collect();
    numbers
        .map(|numbers| numbers.concat().into())
        .unwrap_or_else(|| {
            let texts = parts
                .iter()
                .flat_map(|part| (0..part.len()).map(|row| part.text(row)));
            let texts: Vec<Option<String>> = texts.collect();
            Factor::from_values(texts.iter().map(Option::as_deref)).into()
        })
}

/// The sorted distinct keys of `values`, and each value's index among them or [`MISSING_ID`].
pub(crate) fn encode_distinct_keys<T: PartialEq, Key: Copy + Ord + Hash>(
    values: &[T],
    key: impl Fn(&T) -> Option<Key>,
) -> (Vec<Key>, Vec<u32>) {
    let starts = find_key_run_starts(values);
    let run_keys = || iterate_runs(&starts).map(|run| key(&values[run.start]));
    // Stores the code difference at each run's first row and takes prefix sums, which avoids branches.
    let expand_codes = |codes: &mut dyn Iterator<Item = u32>| {
        let (mut code_differences, mut code) = (vec![0_u32; values.len()], 0_u32);
        for (run, run_code) in iterate_runs(&starts).zip(codes) {
            (code_differences[run.start], code) = (run_code.wrapping_sub(code), run_code);
        }
        code = 0;
        for difference in &mut code_differences {
            code = code.wrapping_add(*difference);
            *difference = code;
        }
        code_differences
    };
    if run_keys().is_sorted_by(|a, b| a.is_some() && a < b) && run_keys().next() != Some(None) {
        return (run_keys().flatten().collect(), expand_codes(&mut (0..)));
    }
    let (mut ids_by_key, mut keys) = (HashMap::default(), Vec::new());
    let mut intern_key = |key: Key| {
        *ids_by_key.entry(key).or_insert_with(|| {
            keys.push((key, keys.len() as u32));
            keys.len() as u32 - 1
        })
    };
    let ids: Vec<u32> = run_keys()
        .map(|key| key.map_or(MISSING_ID, &mut intern_key))
        .collect();
    keys.sort_unstable();
    let (keys, order): (Vec<Key>, Vec<u32>) = keys.into_iter().unzip();
    let ranks = invert_permutation(&order);
    (
        keys,
        expand_codes(&mut ids.iter().map(|&id| remap_id(&ranks, id))),
    )
}

/// Converts a column to a factor. Numbers become levels in numerical order.
pub fn as_factor(column: &Column) -> Factor {
    let values = match column {
        Column::Factor(factor) => return factor.clone(),
        Column::Numbers(values) => values,
    };
    // An involution between float bits and integers with the same order.
    let to_ordered_bits = |bits: i64| bits ^ (bits >> 63) & i64::MAX;
    let to_sort_key =
        |value: &f64| (!value.is_nan()).then(|| to_ordered_bits((value + 0.0).to_bits() as i64));
    let (keys, codes) = encode_distinct_keys(values, to_sort_key);
    let format_key = |key: i64| match f64::from_bits(to_ordered_bits(key) as u64) {
        integer if integer as i64 as f64 == integer => (integer as i64).to_string(),
        value => value.to_string(),
    };
    build_factor(keys.into_iter().map(format_key).collect::<Vec<_>>(), codes)
}
