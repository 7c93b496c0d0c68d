//! Sorting of names, merging those that differ only in case and spacing.

use std::cmp::{Ordering, Reverse};

use rayon::prelude::*;

use crate::interner::StringArena;
use crate::names::{
    MISSING_ID, collapse_whitespace, is_normalised_ascii, push_normalised_name, remap_id,
};

/// Alphabetical order ignoring case, with runs of digits compared as numbers.
pub fn compare_natural(left: &str, right: &str) -> Ordering {
    compare_ignoring_case_and_zeros(left, right).then_with(|| left.cmp(right))
}

/// As [`compare_natural`], with case and leading zeros making no difference at all.
fn compare_ignoring_case_and_zeros(left: &str, right: &str) -> Ordering {
    fn split_number(bytes: &[u8]) -> (&[u8], &[u8]) {
        let length = bytes.iter().take_while(|b| b.is_ascii_digit()).count();
        let leading_zero_count = bytes[..length].iter().take_while(|&&b| b == b'0').count();
        (&bytes[leading_zero_count..length], &bytes[length..])
    }
    let (mut a, mut b) = (left.as_bytes(), right.as_bytes());
    while let (Some(x), Some(y)) = (a.first(), b.first()) {
        let order;
        if x.is_ascii_digit() && y.is_ascii_digit() {
            let (left_digits, right_digits);
            ((left_digits, a), (right_digits, b)) = (split_number(a), split_number(b));
            order = (left_digits.len(), left_digits).cmp(&(right_digits.len(), right_digits));
        } else {
            order = x.to_ascii_lowercase().cmp(&y.to_ascii_lowercase());
            (a, b) = (&a[1..], &b[1..]);
        }
        if order.is_ne() {
            return order;
        }
    }
    a.len().cmp(&b.len())
}

/// An integer prefix key that is consistent with [`compare_natural`].
fn compute_natural_prefix(name: &str) -> u128 {
    let (mut rank, mut length) = ([0; 16], 0);
    let mut push = |byte: u8| {
        rank.get_mut(length)
            .into_iter()
            .for_each(|target| *target = byte);
        length += 1;
    };
    let is_number = |a: &u8, b: &u8| a.is_ascii_digit() && b.is_ascii_digit();
    for run in name.as_bytes().chunk_by(is_number) {
        if !run[0].is_ascii_digit() {
            push(run[0].to_ascii_lowercase());
            continue;
        }
        let digits = &run[run.iter().take_while(|&&digit| digit == b'0').count()..];
        push(b'0' + digits.len().min(9) as u8);
        if digits.len() >= 9 {
            push(digits.len().min(255) as u8);
        }
        if digits.len() >= 255 {
            break;
        }
        digits.iter().for_each(|&digit| push(digit));
    }
    u128::from_be_bytes(rank)
}

/// Whether `names` are certainly sorted and distinct already, so that merging can be skipped.
pub fn are_sorted_and_distinct(names: &[String]) -> bool {
    // Most ids differ from the one before only by a higher last digit.
    let increments_last_digit =
        |a: &str, b: &str| match (a.as_bytes().split_last(), b.as_bytes().split_last()) {
            (Some((a @ b'0'..=b'9', stem)), Some((b @ b'0'..=b'9', other_stem))) => {
                a < b
                    && stem.len() == other_stem.len()
                    && stem.iter().zip(other_stem).all(|(a, b)| a == b)
            }
            _ => false,
        };
    names
        .first()
        .is_none_or(|first_name| is_normalised_ascii(first_name))
        && names.is_sorted_by(|a, b| {
            increments_last_digit(a, b)
                || is_normalised_ascii(b) && compare_ignoring_case_and_zeros(a, b).is_lt()
        })
}

/// Names with their variants in case and spacing merged, in order.
pub struct MergedNames {
    /// Each name's most used spelling.
    pub names: Vec<String>,
    /// The index in `names` of each input spelling; [`MISSING_ID`] for a missing one.
    pub ids: Vec<u32>,
}

impl MergedNames {
    /// Merges and sorts in natural order. Takes each spelling with its row count.
    pub fn new<'a>(spellings: impl Iterator<Item = Option<(&'a str, u64)>>) -> Self {
        Self::merge_by_key(
            spellings,
            push_normalised_name,
            compute_natural_prefix,
            compare_natural,
        )
    }

    /// In the alphabetical order of a factor's levels. Single letters are codes, in which case
    /// may matter.
    pub fn from_levels<'a>(spellings: impl Iterator<Item = Option<(&'a str, u64)>>) -> Self {
        let push_key = |key: &mut String, name: &str| {
            push_normalised_name(key, name);
            key.extend(["\0", name].into_iter().filter(|_| name.len() == 1));
        };
        let compute_key_prefix = |key: &str| {
            let get_byte = |index| key.as_bytes().get(index).copied().unwrap_or(0);
            u128::from_be_bytes(std::array::from_fn(get_byte))
        };
        Self::merge_by_key(spellings, push_key, compute_key_prefix, str::cmp)
    }

    /// Merges names with equal keys. `compute_prefix` is a fast first comparison before `compare_keys`.
    fn merge_by_key<'a>(
        spellings: impl Iterator<Item = Option<(&'a str, u64)>>,
        push_key: impl Fn(&mut String, &str),
        compute_prefix: impl Fn(&str) -> u128,
        compare_keys: impl Fn(&str, &str) -> Ordering + Sync,
    ) -> Self {
        let spellings: Vec<Option<(&str, u64)>> = spellings.collect();
        let (mut keys, mut order) = (StringArena::default(), Vec::new());
        for (id, spelling) in (0..).zip(&spellings) {
            push_key(&mut keys.text, spelling.map_or("", |(name, _)| name));
            keys.end_string();
            order.extend(spelling.map(|_| (compute_prefix(keys.get(id)), id)));
        }
        let compare = |a: &(u128, u32), b: &(u128, u32)| {
            (a.0.cmp(&b.0)).then_with(|| compare_keys(keys.get(a.1), keys.get(b.1)))
        };
        order.par_sort_unstable_by(compare);
        let (mut names, mut ids) = (Vec::new(), vec![MISSING_ID; spellings.len()]);
        for equal_keys in order.chunk_by(|a, b| compare(a, b).is_eq()) {
            (equal_keys.iter()).for_each(|&(_, id)| ids[id as usize] = names.len() as u32);
            let variants = equal_keys
                .iter()
                .filter_map(|&(_, id)| spellings[id as usize]);
            let modal_spelling =
                variants.min_by_key(|&(name, row_count)| (Reverse(row_count), name));
            names.extend(modal_spelling.map(|(name, _)| collapse_whitespace(name)));
        }
        Self { names, ids }
    }

    /// Maps spelling ids to merged ids.
    pub fn remap_codes(&self, codes: &[u32]) -> Vec<u32> {
        codes.iter().map(|&id| remap_id(&self.ids, id)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::names::splitmix64;

    fn generate_name(seed: u64) -> String {
        let parts = [
            "a",
            "A",
            "b",
            "0",
            "1",
            "9",
            "123456789",
            " ",
            "_",
            "é",
            "/",
        ];
        let draw_part = |index| parts[(splitmix64(seed * 9 + index) % parts.len() as u64) as usize];
        (0..1 + seed % 7).map(draw_part).collect()
    }

    #[test]
    fn fast_paths_agree_with_natural_order() {
        let mut names: Vec<String> = (0..20_000).map(generate_name).collect();
        names.sort_by(|a, b| compare_natural(a, b));
        assert!(names.is_sorted_by_key(|name| compute_natural_prefix(name)));
        let mut unchanged_count = 0;
        for pair in names
            .windows(2)
            .filter(|pair| are_sorted_and_distinct(pair))
        {
            let merged_names = MergedNames::new(pair.iter().map(|name| Some((name.as_str(), 1))));
            assert_eq!(merged_names.names, pair);
            unchanged_count += 1;
        }
        assert!(unchanged_count > 1000);
    }
}
