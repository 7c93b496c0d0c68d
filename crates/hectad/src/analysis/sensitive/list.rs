//! Parses one line of `--sensitive-list`, or one value of `--sensitive`, into taxon names.
//!
//! A name may stand among authors, numbers and remarks, or be split over two columns.

use std::collections::BTreeSet;

use hectad_records::{Dataset, normalise_name};

use super::taxon_name::{TaxonName, is_one_of, is_qualifier};

const CELL_DELIMITERS: [char; 4] = [',', ';', '\t', '|'];
/// Endings that are rare outside Latin.
const LATIN_SUFFIXES: &str = "a us um is i ae x ens ans ops os o ale ense";
/// Endings of epithets that English words have too.
const AMBIGUOUS_SUFFIXES: &str = "er e es on or en as";
const AMBIGUOUS_GENUS_ENDINGS: &str = "es ion odon tor as";
const HIGHER_RANK_SUFFIXES: &str = "idae inae ini aceae oidea ptera formes odonata";
const HEADER_WORDS: &str = "name names taxon taxa species genus scientific scientificname latin \
    common vernacular english";
const MAX_WORDS_IN_NAME: usize = 4;

fn has_suffix(word: &str, suffixes: &str) -> bool {
    let word = word.to_lowercase();
    (suffixes.split_whitespace()).any(|extension| word.ends_with(extension))
}

fn split_cells(line: &str) -> impl Iterator<Item = &str> {
    let mut is_quoted = false;
    let is_delimiter = move |character: char| {
        is_quoted ^= character == '"';
        !is_quoted && CELL_DELIMITERS.contains(&character)
    };
    (line.split(is_delimiter)).map(|cell| cell.trim_matches([' ', '"']))
}

fn split_words(text: &str) -> impl Iterator<Item = &str> {
    (text.split(|character: char| !character.is_alphanumeric() && !"-'’".contains(character)))
        .filter(|word| word.starts_with(char::is_alphabetic) && !word.contains(char::is_numeric))
}

/// Whether a line that precedes every name is the list's title or header.
pub fn is_header(line: &str) -> bool {
    let is_column_name = |cell: &str| {
        !cell.is_empty() && split_words(cell).all(|word| is_one_of(word, HEADER_WORDS))
    };
    let is_title = split_words(line).any(|word| is_one_of(word, "sensitive list"));
    is_title || split_cells(line).any(is_column_name) && !line.contains(char::is_numeric)
}

/// The taxa that one line names.
pub struct ListEntry {
    /// Names that the data resolve, directly or through a synonym, as the data spell them.
    pub resolved_names: BTreeSet<String>,
    /// Binomials and genera, whether or not the data have them.
    pub scientific_names: Vec<String>,
    pub vernacular_names: Vec<String>,
}

pub struct ListParser<'a> {
    dataset: &'a Dataset,
    /// The genera of the data's binomials, in lower case.
    genera: BTreeSet<String>,
    /// Whether most names in the data are binomials.
    pub has_scientific_names: bool,
}

impl<'a> ListParser<'a> {
    pub fn new(dataset: &'a Dataset) -> Self {
        let mut parser = Self {
            dataset,
            genera: BTreeSet::new(),
            has_scientific_names: false,
        };
        let genera: Vec<String> = (dataset.species().iter())
            .filter_map(|species| {
                Some(normalise_name(
                    parser.find_binomials(&species.name).first()?.0,
                ))
            })
            .collect();
        parser.has_scientific_names = 2 * genera.len() > dataset.species().len();
        parser.genera = genera.into_iter().collect();
        parser
    }

    pub fn parse_line(&self, line: &str) -> ListEntry {
        let words: Vec<&str> = split_words(line).collect();
        let phrases = (2..=MAX_WORDS_IN_NAME)
            .flat_map(|length| words.windows(length).map(|window| window.join(" ")));
        let candidates = split_cells(line)
            .chain([line])
            .map(String::from)
            .chain(phrases);
        let resolved_names: BTreeSet<String> = candidates
            .filter(|name| !name.is_empty())
            .filter_map(|name| Some(self.dataset.find_species(Some(&name)).ok()?.name.clone()))
            .collect();

        let binomials = self.find_binomials(line);
        let starts_species_name = |word: &str| {
            let first_words = resolved_names
                .iter()
                .filter_map(|name| name.split(' ').next());
            (binomials.iter().map(|&(genus, _)| genus).chain(first_words))
                .any(|genus| genus.eq_ignore_ascii_case(word))
        };
        let has_genus_rank = words.iter().any(|word| is_one_of(word, "genus"));
        let mut scientific_names: Vec<String> = (binomials.iter())
            .map(|(genus, epithet)| format!("{genus} {epithet}"))
            .collect();
        for (index, &word) in words.iter().enumerate() {
            let precedes_marker = (words.get(index + 1))
                .is_some_and(|next_word| is_one_of(next_word, "sp spp genus"));
            let is_genus = match self.genera.contains(&normalise_name(word)) {
                true => has_genus_rank || precedes_marker || !starts_species_name(word),
                false => precedes_marker && word.starts_with(char::is_uppercase),
            };
            if is_genus && !has_suffix(word, HIGHER_RANK_SUFFIXES) {
                scientific_names.push(word.into());
            }
        }

        let is_scientific = |word: &str| {
            (scientific_names.iter()).any(|name| name.split(' ').any(|name_word| name_word == word))
        };
        let mut vernacular_names = Vec::new();
        for cell in split_cells(line).filter(|cell| !split_words(cell).any(is_scientific)) {
            let is_name = split_words(cell).any(|word| !is_qualifier(word))
                && (scientific_names.is_empty() || cell.starts_with(char::is_uppercase));
            // A later cell of one word is more likely a status or a remark.
            if is_name && (vernacular_names.is_empty() || TaxonName::parse(cell).word_count() > 1) {
                vernacular_names.push(cell.to_owned());
            }
        }
        ListEntry {
            resolved_names,
            scientific_names,
            vernacular_names,
        }
    }

    /// The pairs of adjacent words that read as a genus and an epithet.
    fn find_binomials<'line>(&self, line: &'line str) -> Vec<(&'line str, &'line str)> {
        let is_subgenus = |word: &str| {
            word.starts_with(char::is_uppercase) && line.contains(&format!(" ({word}) "))
        };
        let mut words = Vec::new();
        for (cell_index, cell) in split_cells(line).enumerate() {
            words.extend(split_words(cell).map(|word| (cell_index, word)));
        }
        words.dedup_by(|&mut (_, word), _| is_subgenus(word));
        let mut binomials = Vec::new();
        for (index, &[(genus_cell, genus), (epithet_cell, epithet)]) in
            words.array_windows().enumerate()
        {
            let is_known_genus = self.genera.contains(&normalise_name(genus));
            let is_latin_genus =
                is_known_genus || genus.len() == 1 || has_suffix(genus, LATIN_SUFFIXES);
            // After a genus of the data, a word that is not Latin is a remark on the whole genus.
            let is_plausible_pair = match has_suffix(epithet, AMBIGUOUS_SUFFIXES) {
                true => is_latin_genus || has_suffix(genus, AMBIGUOUS_GENUS_ENDINGS),
                false => is_latin_genus && !is_known_genus,
            };
            let is_latin_epithet = has_suffix(epithet, LATIN_SUFFIXES)
                || genus.eq_ignore_ascii_case(epithet)
                || genus_cell == epithet_cell && is_plausible_pair;
            // A capitalised word after a genus may be its author, and then the whole genus is meant.
            let may_be_author = epithet.starts_with(char::is_uppercase)
                && epithet.contains(char::is_lowercase)
                && (is_known_genus || !is_latin_genus || genus_cell != epithet_cell);
            if (index == 0 || genus.starts_with(char::is_uppercase))
                && epithet.len() > 2
                && is_latin_epithet
                && !(may_be_author || is_qualifier(epithet) || is_one_of(epithet, HEADER_WORDS))
                && !has_suffix(genus, HIGHER_RANK_SUFFIXES)
            {
                binomials.push((genus, epithet));
            }
        }
        binomials
    }
}
