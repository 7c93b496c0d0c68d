//! Resolves written taxon names to species, ignoring case, spacing and authorship.

use std::collections::HashSet;

use crate::name_variants::MergedNames;
use crate::names::{equals_any, normalise_name, starts_with_any};
use crate::role::normalise_header;
use crate::{NameKind, limits};

/// Words that mark a name as not identified to species, at any position.
pub(crate) const UNCERTAINTY_WORDS: [&str; 10] = [
    "sp",
    "spp",
    "spec",
    "indet",
    "cf",
    "aff",
    "unidentified",
    "unknown",
    "hybrid",
    "x",
];
const AGGREGATE_WORDS: [&str; 6] = ["agg", "aggr", "aggregate", "s.l", "s.lat", "complex"];

/// Whether a rank is that of a species or lies below it.
pub(crate) fn is_species_rank(rank: &str) -> bool {
    const HIGHER_RANKS: [&str; 12] = [
        "genus", "family", "order", "class", "phylum", "kingdom", "tribe", "section", "division",
        "domain", "hybrid", "generic",
    ];
    let ends_with = |word: &&str| {
        let suffix = rank.get(rank.len().wrapping_sub(word.len())..);
        suffix.is_some_and(|suffix| suffix.eq_ignore_ascii_case(word))
    };
    equals_any(rank, &["species"]) || !HIGHER_RANKS.iter().any(ends_with)
}

fn split_words(name: &str) -> Vec<&str> {
    let words = name.split(|character: char| character.is_whitespace() || character == '_');
    words.filter(|word| !word.is_empty()).collect()
}

fn is_latin_word(word: &str) -> bool {
    word.len() > 1
        && word
            .chars()
            .all(|character| character.is_ascii_alphabetic() || matches!(character, '-' | 'ë'))
}

fn has_uncertainty_marker(words: &[&str]) -> bool {
    let is_uncertainty_word =
        |word: &&str| equals_any(word.trim_matches(['.', '(', ')']), &UNCERTAINTY_WORDS);
    words.iter().any(|word| {
        word.contains(['/', '×', '?']) || is_uncertainty_word(word) && !word.ends_with("X.")
    })
}

/// The genus and epithet that a scientific name starts with, and the words after them.
fn split_binomial<'a>(words: &'a [&'a str]) -> Option<(&'a str, &'a str, &'a [&'a str])> {
    let (genus, epithet, remainder) = match words {
        [genus, subgenus, epithet, remainder @ ..] if subgenus.starts_with('(') => {
            (genus, epithet, remainder)
        }
        [genus, epithet, remainder @ ..] => (genus, epithet, remainder),
        _ => return None,
    };
    let continues_as_author = remainder.first().is_some_and(|next_word| {
        next_word.starts_with(|character: char| character.is_ascii_digit())
            || equals_any(next_word, &["&", "et", "ex", "in"])
    });
    let is_author = epithet.starts_with(char::is_uppercase) && continues_as_author
        || equals_any(epithet, &["de", "van", "von", "species"]);
    (is_latin_word(genus) && is_latin_word(epithet) && !is_author)
        .then_some((genus, epithet, remainder))
}

/// The species of a scientific name, unless it is a higher taxon, a hybrid or in doubt.
pub(crate) fn parse_binomial(name: &str) -> Option<String> {
    let mut words = split_words(name);
    if let [_, epithet] = &mut words[..]
        && epithet.starts_with(char::is_lowercase)
    {
        *epithet = epithet.trim_end_matches('.');
    }
    let (genus, epithet, remainder) = split_binomial(&words)?;
    // A doubt about the subspecies leaves the species known.
    let is_infraspecific_marker = |word: &&str| equals_any(word, &["ssp.", "subsp.", "var.", "f."]);
    let species_words = &words[..words
        .iter()
        .position(is_infraspecific_marker)
        .unwrap_or(words.len())];
    if has_uncertainty_marker(species_words) {
        return None;
    }
    let is_aggregate = |word: &&str| equals_any(word.trim_end_matches('.'), &AGGREGATE_WORDS);
    let is_aggregate_name =
        remainder.iter().any(is_aggregate) || normalise_name(name).ends_with("sensu lato");
    let suffix = if is_aggregate_name { " agg." } else { "" };
    let mut name = format!("{genus} {epithet}{suffix}").to_lowercase();
    name.get_mut(..1)?.make_ascii_uppercase();
    (!is_aggregate(&epithet)).then_some(name)
}

/// Whether a name is a code, a vernacular phrase or in another script, and so not scientific.
pub(crate) fn cannot_be_scientific(name: &str) -> bool {
    let words = split_words(name);
    let is_non_latin =
        |character: char| character.is_alphabetic() && !character.is_ascii() && character != 'ë';
    let is_invalid_genus = |word: &&str| {
        word.contains(|character: char| is_non_latin(character) || character.is_ascii_digit())
    };
    let is_invalid_epithet =
        |word: &&str| word.starts_with(char::is_lowercase) && word.contains(is_non_latin);
    words.first().is_some_and(is_invalid_genus)
        || words.get(1).is_some_and(is_invalid_epithet)
        || is_vernacular_phrase(&words)
}

/// Whether a species cell says that the visit found nothing.
#[inline]
pub(crate) fn is_empty_list_marker(name: &str) -> bool {
    const MARKERS: &str = "none|nil|nothing|empty|blank|nobi|no species|no bird|no birds|no animal|no animals|no detection|no detections|no records|no sightings|no catch|none seen|none found|none observed|none recorded|nothing seen|nothing found|nothing observed|nothing recorded|nil return";
    // The first two letters rule out nearly every name without an allocation.
    starts_with_any(name, &["no", "ni", "em", "bl"]) && name.len() <= 16 && {
        let name = name.trim_end_matches('.').to_lowercase().replace('_', " ");
        MARKERS.split('|').any(|marker| marker == name)
    }
}

/// Whether `word` ends as most epithets do.
pub(crate) fn has_latin_suffix(word: &str) -> bool {
    const EPITHET_SUFFIXES: [&str; 15] = [
        "a", "us", "um", "is", "i", "ae", "ens", "ans", "es", "ex", "ix", "ax", "ps", "or", "os",
    ];
    let word = word.to_lowercase();
    word.len() > 3 && EPITHET_SUFFIXES.iter().any(|suffix| word.ends_with(suffix))
}

/// Whether `word` ends as nearly all names of genera and higher taxa do.
fn has_genus_suffix(word: &str) -> bool {
    let word = word.to_lowercase();
    has_latin_suffix(&word)
        || ["a", "o", "on", "e", "er", "as", "ys", "yx", "nx"]
            .iter()
            .any(|suffix| word.ends_with(suffix))
}

/// Whether a name has three or more plain words that are neither a trinomial nor a binomial with
/// its author, so that cutting it to two words could merge different species.
fn is_vernacular_phrase(words: &[&str]) -> bool {
    let [first_word, second_word, third_word, ..] = words else {
        return false;
    };
    let is_plain = |word: &&str| {
        word.chars()
            .all(|character| character.is_alphabetic() || "-'’".contains(character))
            && !equals_any(word, &AGGREGATE_WORDS)
            && !equals_any(word, &["sensu", "ssp", "subsp", "var"])
    };
    let is_lowercase = |word: &str| word.starts_with(char::is_lowercase);
    let is_scientific = is_lowercase(second_word)
        && !second_word.ends_with("ed")
        && (has_genus_suffix(first_word) && has_genus_suffix(third_word)
            || has_latin_suffix(first_word)
            || !is_lowercase(third_word))
        || has_latin_suffix(second_word)
            && (is_lowercase(second_word) || has_latin_suffix(third_word))
        || second_word.eq_ignore_ascii_case(third_word)
        || first_word.eq_ignore_ascii_case(second_word);
    words.iter().all(is_plain) && !has_uncertainty_marker(words) && !is_scientific
}

/// Whether a name ends with an author's year.
fn has_author_year(name: &str) -> bool {
    let year = name
        .trim_end_matches(')')
        .rsplit_once(", ")
        .and_then(|(_, year)| year.parse().ok());
    year.is_some_and(|year| limits::VALID_YEARS.contains(&year))
}

/// The kind of each name of `column`: that of the column, unless the name is plainly of the other.
pub(crate) fn infer_name_kinds(names: &[&str], column: &str) -> Vec<NameKind> {
    let column_kind = infer_column_name_kind(names.iter().copied(), column);
    let genera = HashSet::<String>::from_iter(
        names
            .iter()
            .filter_map(|name| Some(normalise_name(name.split_once(' ')?.0))),
    );
    let infer_kind = |name: &&str| match split_words(name)[..] {
        _ if has_author_year(name) => NameKind::Scientific,
        [word]
            if is_latin_word(word)
                && !has_genus_suffix(word)
                && !genera.contains(&normalise_name(word))
                && !has_uncertainty_marker(&[word]) =>
        {
            NameKind::Vernacular
        }
        _ => column_kind,
    };
    names.iter().map(infer_kind).collect()
}

/// Whether the names of a column are scientific, by their epithets' suffixes or authors' years.
fn infer_column_name_kind<'a>(names: impl Iterator<Item = &'a str>, column: &str) -> NameKind {
    let (mut name_count, mut phrase_count, mut binomial_count, mut latin_count) = (0, 0, 0, 0);
    for name in names {
        let words = split_words(name);
        name_count += 1;
        if words.len() > 1 && !has_uncertainty_marker(&words) {
            phrase_count += 1;
            if has_author_year(name) {
                binomial_count += 1;
                latin_count += 1;
            } else if let Some((genus, epithet, _)) = split_binomial(&words) {
                binomial_count += 1;
                latin_count +=
                    usize::from(has_latin_suffix(epithet) || genus.eq_ignore_ascii_case(epithet));
            }
        }
    }
    let header_contains = |word: &str| normalise_header(column).contains(word);
    let is_scientific = match () {
        _ if header_contains("scientific") || header_contains("latin") => {
            binomial_count > 0 && binomial_count * 2 >= phrase_count
        }
        _ if header_contains("common") || header_contains("vernacular") => false,
        _ if header_contains("taxon") => latin_count > 0 && latin_count * 4 >= phrase_count,
        _ => {
            latin_count > 0 && latin_count * 5 >= phrase_count * 3 && latin_count * 4 >= name_count
        }
    };
    match is_scientific {
        true => NameKind::Scientific,
        false => NameKind::Vernacular,
    }
}

/// The species of some names, each given with the number of rows that use it.
pub(crate) fn merge_species(species: &[Option<String>], row_counts: &[u64]) -> MergedNames {
    MergedNames::new(
        (species.iter().zip(row_counts))
            .map(|(name, &row_count)| Some((name.as_deref()?, row_count))),
    )
}

/// Up to three of `names` that are most similar to `requested`.
pub(crate) fn find_similar_names<'a>(
    requested_name: &str,
    names: impl Iterator<Item = &'a str>,
) -> Vec<&'a str> {
    let requested_name: String = normalise_name(requested_name).chars().take(100).collect();
    let score_similarity = |name: &'a str| {
        let normalised_name: String = normalise_name(name).chars().take(100).collect();
        let similarity = strsim::normalized_damerau_levenshtein(&requested_name, &normalised_name);
        let is_part = requested_name.len() > 2 && normalised_name.contains(&requested_name);
        (similarity + f64::from(is_part) / 2.0, name)
    };
    let mut similar_names: Vec<(f64, &str)> = names
        .map(score_similarity)
        .filter(|&(similarity, _)| similarity > 0.5)
        .collect();
    similar_names.sort_by(|a, b| b.0.total_cmp(&a.0));
    similar_names
        .into_iter()
        .take(3)
        .map(|(_, name)| name)
        .collect()
}
