//! Decides whether two taxon names, scientific or vernacular, may denote the same species.

use hectad_records::normalise_name;

/// Words that mark a name as covering several species.
const AGGREGATE_QUALIFIERS: &str = "agg aggr aggregate complex group lato";
/// Other words that are no part of a taxon's name.
const OTHER_QUALIFIERS: &str = "sp spp spec species genus ssp subsp subspecies var cf aff indet \
    unidentified unknown sensu stricto hybrid x or and all";
/// The shortest prefix that identifies a word by itself.
const MIN_PREFIX_LENGTH: usize = 3;

/// Whether `word` is one of the space-separated `words`, ignoring ASCII case.
pub fn is_one_of(word: &str, words: &str) -> bool {
    (words.split_whitespace()).any(|candidate| candidate.eq_ignore_ascii_case(word))
}

pub fn is_qualifier(word: &str) -> bool {
    is_one_of(word, AGGREGATE_QUALIFIERS) || is_one_of(word, OTHER_QUALIFIERS)
}

/// How two names match, the weaker kind first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum NameMatch {
    /// Only if one of them is misspelt or truncated.
    Approximate,
    /// As written: one includes or abbreviates the other.
    Literal,
}

struct NameWord {
    text: String,
    is_abbreviation: bool,
}

impl NameWord {
    fn matches(&self, other: &Self, kind: NameMatch) -> bool {
        let abbreviates = |short_word: &Self, long_word: &Self| {
            let is_truncated =
                kind == NameMatch::Approximate && short_word.text.len() >= MIN_PREFIX_LENGTH;
            (short_word.is_abbreviation || is_truncated)
                && long_word.text.starts_with(&short_word.text)
        };
        if self.text.contains(char::is_numeric) || other.text.contains(char::is_numeric) {
            return self.text == other.text;
        }
        self.text == other.text
            || abbreviates(self, other)
            || abbreviates(other, self)
            || kind == NameMatch::Approximate && is_misspelling(&self.text, &other.text)
    }
}

/// Whether two words differ by a Latin gender ending, or by a few edits for their length.
fn is_misspelling(first_word: &str, second_word: &str) -> bool {
    let max_edit_count = match first_word.len().max(second_word.len()) {
        ..=2 => return false,
        3..=5 => 1,
        6..=9 => 2,
        _ => 3,
    };
    strip_gender_suffix(first_word) == strip_gender_suffix(second_word)
        || first_word.len().abs_diff(second_word.len()) <= max_edit_count
            && strsim::osa_distance(first_word, second_word) <= max_edit_count
}

/// The stem that `niger`, `nigra` and `nigrum` share.
fn strip_gender_suffix(word: &str) -> &str {
    let suffixes = [
        "er", "rus", "ra", "rum", "ris", "re", "us", "um", "is", "a", "e",
    ];
    let stem = suffixes
        .iter()
        .find_map(|extension| word.strip_suffix(extension));
    stem.filter(|stem| stem.len() >= MIN_PREFIX_LENGTH)
        .unwrap_or(word)
}

/// A name as lower-case words, without punctuation or qualifiers.
pub struct TaxonName {
    words: Vec<NameWord>,
    is_aggregate: bool,
}

impl TaxonName {
    pub fn parse(text: &str) -> Self {
        let text = normalise_name(text)
            .replace(['\'', '’'], "")
            .replace("s. l", "s.l");
        let text = text.replace(" s.lat", " agg").replace(" s.l", " agg");
        let is_separator = |character: char| !character.is_alphanumeric();
        let (mut words, mut is_aggregate) = (Vec::new(), false);
        for token in text.split_inclusive(is_separator) {
            let word = token.trim_end_matches(is_separator);
            is_aggregate |= is_one_of(word, AGGREGATE_QUALIFIERS);
            if !word.is_empty() && !is_qualifier(word) {
                words.push(NameWord {
                    text: word.into(),
                    is_abbreviation: token.ends_with('.') || word.len() == 1,
                });
            }
        }
        Self {
            words,
            is_aggregate,
        }
    }

    pub fn word_count(&self) -> usize {
        self.words.len()
    }

    /// How records under this name could be records of `sensitive`, if they could.
    pub fn match_sensitive(&self, sensitive_name: &Self) -> Option<NameMatch> {
        let (first_word, sensitive_genus) = (self.words.first()?, sensitive_name.words.first()?);
        [NameMatch::Literal, NameMatch::Approximate]
            .into_iter()
            .find(|&kind| {
                self.contains(sensitive_name, kind)
                || sensitive_name.contains(self, kind)
                // An aggregate is named after one member and may hold any congener.
                || self.is_aggregate && first_word.matches(sensitive_genus, kind)
                || self.is_contraction_of(sensitive_name)
                || sensitive_name.is_contraction_of(self)
            })
    }

    /// Whether every word of `inner` is in this name: in order, or else spelt identically.
    pub fn contains(&self, inner_name: &Self, kind: NameMatch) -> bool {
        let mut remaining_words = self.words.iter();
        let mut has_informative_word = false;
        let is_subsequence = inner_name.words.iter().all(|word| {
            let matched_word = remaining_words.find(|other_word| other_word.matches(word, kind));
            has_informative_word |= matched_word.is_some_and(|other_word| {
                other_word.text.len().min(word.text.len()) >= MIN_PREFIX_LENGTH
            });
            matched_word.is_some()
        });
        let count_in = |name: &Self, word: &NameWord| {
            (name.words.iter())
                .filter(|other_word| other_word.text == word.text)
                .count()
        };
        let is_subset = (inner_name.words.iter())
            .all(|word| count_in(self, word) >= count_in(inner_name, word));
        is_subsequence && has_informative_word || is_subset && !inner_name.words.is_empty()
    }

    /// Whether this is one word made of a prefix of each word of `full`, as `AESVIR` is.
    fn is_contraction_of(&self, full_name: &Self) -> bool {
        fn splits_into_prefixes(code: &str, words: &[NameWord]) -> bool {
            let [word, later_words @ ..] = words else {
                return code.is_empty();
            };
            (MIN_PREFIX_LENGTH..=word.text.len())
                .filter_map(|length| code.strip_prefix(word.text.get(..length)?))
                .any(|suffix| splits_into_prefixes(suffix, later_words))
        }
        matches!(&self.words[..], [code] if full_name.words.len() > 1 && splits_into_prefixes(&code.text, &full_name.words))
    }

    /// Whether two binomials have the same epithet, as a species has after a change of genus.
    pub fn has_same_epithet(&self, other: &Self) -> bool {
        matches!((&self.words[..], &other.words[..]), ([_, first], [_, second])
            if strip_gender_suffix(&first.text) == strip_gender_suffix(&second.text))
    }

    /// Whether, besides that, one genus extends the other, as `Chalcolestes` extends `Lestes`.
    pub fn is_recombination_of(&self, other: &Self) -> bool {
        let extends = |long_name: &Self, short_name: &Self| {
            let (long_word, short_word) = (&long_name.words[0], &short_name.words[0]);
            !short_word.is_abbreviation
                && long_word.text != short_word.text
                && long_word.text.ends_with(&short_word.text)
        };
        self.has_same_epithet(other) && (extends(self, other) || extends(other, self))
    }
}

#[cfg(test)]
mod tests {
    use super::NameMatch::{Approximate, Literal};
    use super::*;

    #[test]
    #[rustfmt::skip]
    fn names_match_only_if_they_may_be_one_species() {
        for (sensitive_name, expected, recorded_names) in [
            ("Aeshna viridis", Some(Literal),
             "Aeshna viridis agg.|Aeshna viridis s.l.|Aeshna viridis viridis|Aeshna grandis/viridis|\
              Aeshna grandis x viridis|A. viridis|A viridis|Aes. vir.|Aeshna v.|Aeshna|Aeshna sp.|viridis|\
              Aeshna grandis agg.|Aeshna juncea sensu lato|Aeshna cf. viridis|AESVIR|Aeshnaviridis"),
            ("Aeshna viridis", Some(Approximate),
             "Aeshna virdis|Aeschna viridis|Aeschna virdis|Aeshna viride|Aeshna virid"),
            ("Aeshna viridis", None, "Aeshna grandis|Lestes viridis|L. viridis|Lestes viridis agg.|A"),
            ("Great Crested Newt", Some(Literal),
             "Newt, Great Crested|Crested Newt|Newt sp.|Great crested newt (eggs)|Smooth/Great Crested Newt"),
            ("Great Crested Newt", None, "Great Crested Grebe|Smooth Newt|Great Tit"),
            ("Bufo bufo", None, "Bufo calamita"),
            ("Lasius niger", Some(Approximate), "Lasius nigrum"),
            ("Species 1", None, "Species 10|Species 2"),
        ] {
            for recorded_name in recorded_names.split('|') {
                let actual = TaxonName::parse(recorded_name).match_sensitive(&TaxonName::parse(sensitive_name));
                assert_eq!(actual, expected, "{recorded_name} against {sensitive_name}");
            }
        }
    }
}
