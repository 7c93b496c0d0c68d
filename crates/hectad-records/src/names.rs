//! Normalisation and parsing of names and words, and helpers for ids.

use std::sync::Arc;

use hectad_data::Factor;
use unicode_normalization::UnicodeNormalization;

/// The id of a missing value.
pub const MISSING_ID: u32 = Factor::MISSING;

/// Maps `id` through `new_ids`. [`MISSING_ID`] maps to itself.
pub fn remap_id(new_ids: &[u32], id: u32) -> u32 {
    new_ids.get(id as usize).copied().unwrap_or(MISSING_ID)
}

pub fn build_factor(levels: impl Into<Arc<Vec<String>>>, codes: Vec<u32>) -> Factor {
    Factor {
        levels: levels.into(),
        codes: Arc::new(codes),
    }
}

/// The text with single spaces between its words.
pub fn collapse_whitespace(text: &str) -> String {
    match is_normalised_ascii(text) {
        true => text.to_owned(),
        false => text.split_whitespace().collect::<Vec<_>>().join(" "),
    }
}

/// Whether a text is printable ASCII with single spaces between its words, as most names are.
pub fn is_normalised_ascii(text: &str) -> bool {
    let is_word = |word: &[u8]| !word.is_empty() && word.iter().all(u8::is_ascii_graphic);
    text.as_bytes().split(|&byte| byte == b' ').all(is_word)
}

/// The key under which names that differ only in case, spacing or Unicode form are equal.
pub fn normalise_name(text: &str) -> String {
    let mut normalised_name = String::new();
    push_normalised_name(&mut normalised_name, text);
    normalised_name
}

pub fn push_normalised_name(output: &mut String, text: &str) {
    let start = output.len();
    if is_normalised_ascii(text) {
        output.push_str(text);
        output[start..].make_ascii_lowercase();
    } else {
        // NFKC unifies precomposed and combining accents.
        output.push_str(&collapse_whitespace(&String::from_iter(text.nfkc())).to_lowercase());
    }
}

/// Whether `text` equals one of `words`, ignoring ASCII case.
pub fn equals_any(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| text.eq_ignore_ascii_case(word))
}

pub fn starts_with_any(text: &str, words: &[&str]) -> bool {
    let has_prefix = |word: &&str| {
        text.get(..word.len())
            .is_some_and(|prefix| equals_any(prefix, &[word]))
    };
    words.iter().any(has_prefix)
}

/// Whether a cell is empty, or a word for a missing value.
#[inline]
pub fn is_missing(cell: &str) -> bool {
    match cell.as_bytes().first() {
        None => true,
        Some(b'N' | b'n' | b'#' | b'\\' | b'<') => {
            cell == "NA" || equals_any(cell, &["n/a", "nan", "null", "#n/a", "\\n", "<na>"])
        }
        Some(_) => false,
    }
}

/// Parses a Boolean, including words for presence and absence.
pub fn parse_bool(text: &str) -> Option<bool> {
    const TRUE_WORDS: [&str; 10] = [
        "1", "true", "t", "yes", "y", "present", "presence", "detected", "seen", "1.0",
    ];
    const FALSE_WORDS: [&str; 11] = [
        "0",
        "false",
        "f",
        "no",
        "n",
        "absent",
        "absence",
        "not detected",
        "undetected",
        "not seen",
        "0.0",
    ];
    (equals_any(text, &TRUE_WORDS).then_some(true))
        .or_else(|| equals_any(text, &FALSE_WORDS).then_some(false))
}

/// The inverse of the permutation `order`.
pub fn invert_permutation(order: &[u32]) -> Vec<u32> {
    let mut ranks = vec![0; order.len()];
    for (rank, &id) in (0..).zip(order) {
        ranks[id as usize] = rank;
    }
    ranks
}

/// The frequency of each id below `id_count`.
pub fn count_ids(ids: impl Iterator<Item = u32>, id_count: usize) -> Vec<u64> {
    let mut counts = vec![0; id_count];
    for id in ids {
        if let Some(count) = counts.get_mut(id as usize) {
            *count += 1;
        }
    }
    counts
}

/// The SplitMix64 mixing function, which is the same on every platform.
pub fn splitmix64(seed: u64) -> u64 {
    let mut bits = seed.wrapping_add(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

pub fn hash_text(text: &str) -> u64 {
    (text.bytes()).fold(0, |seed, byte| splitmix64(seed ^ u64::from(byte)))
}
