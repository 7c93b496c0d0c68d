//! A table of synonyms, and the accepted name for each written one.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::error::quote_value;
use crate::input::TableReader;
use crate::names::{collapse_whitespace, equals_any, normalise_name};
use crate::role::{is_known_column, normalise_header};
use crate::taxon::{UNCERTAINTY_WORDS, cannot_be_scientific, is_empty_list_marker, parse_binomial};
use crate::{Error, NameKind, ReadOptions, Result};

/// The user's replacements for names.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Synonyms(BTreeMap<String, String>);

impl Synonyms {
    pub fn read(options: &ReadOptions) -> Result<Self> {
        let mut synonyms = Self::default();
        let Some(path) = &options.synonyms else {
            return Ok(synonyms);
        };
        let mut table = TableReader::open_auxiliary(path, "synonyms", options)?;
        let header = table.header().to_vec();
        let contains_any = |words: &[&str], name: &String| {
            words
                .iter()
                .any(|word| normalise_header(name).contains(word))
        };
        let accepted_words = [
            "accepted",
            "preferred",
            "valid",
            "correct",
            "recommended",
            "new",
        ];
        let accepted_column = header
            .iter()
            .position(|name| contains_any(&accepted_words, name));
        let synonym_column = header
            .iter()
            .position(|name| contains_any(&["synonym"], name));
        let accepted_column = accepted_column.unwrap_or(usize::from(synonym_column != Some(1)));
        let synonym_column = synonym_column.unwrap_or(usize::from(accepted_column == 0));
        if header.len() < 2 || synonym_column == accepted_column {
            let problem = "a table of synonyms needs two columns, `name` and `accepted`";
            return Err(Error::in_file(table.name(), problem));
        }
        let is_label = |name: &String| {
            is_known_column(name)
                || contains_any(&accepted_words, name)
                || contains_any(&["name", "synonym"], name)
        };
        if !header.iter().any(is_label) {
            synonyms.0.insert(
                normalise_name(&header[synonym_column]),
                collapse_whitespace(&header[accepted_column]),
            );
        }
        while table.advance()? {
            if let (Some(name), Some(accepted_name)) = (
                table.row().value(synonym_column),
                table.row().value(accepted_column),
            ) && let Some(other_name) = synonyms
                .0
                .insert(normalise_name(name), collapse_whitespace(accepted_name))
                && normalise_name(&other_name) != normalise_name(accepted_name)
            {
                let (name, other_name) = (quote_value(name), quote_value(&other_name));
                return Err(table.error(
                    accepted_column,
                    format!("{name} was already given as {other_name}"),
                ));
            }
        }
        let is_cyclic = |name: &&String| synonyms.resolve_chain(name).is_none();
        match synonyms.0.keys().filter(is_cyclic).min() {
            Some(name) => {
                let problem = format!("the synonyms of {} go round in a circle", quote_value(name));
                Err(Error::in_file(table.name(), problem))
            }
            None => Ok(synonyms),
        }
    }

    /// The name at the end of a chain of synonyms; `None` for a cycle.
    fn resolve_chain<'a>(&'a self, mut name: &'a str) -> Option<&'a str> {
        const MAX_CHAIN_LENGTH: usize = 100;
        for _ in 0..MAX_CHAIN_LENGTH {
            match self.0.get(&normalise_name(name)) {
                Some(accepted_name) if normalise_name(accepted_name) != normalise_name(name) => {
                    name = accepted_name
                }
                accepted_name => return Some(accepted_name.map_or(name, String::as_str)),
            }
        }
        None
    }

    fn find_accepted_name(&self, name: &str) -> Option<String> {
        let is_synonym = self.0.contains_key(&normalise_name(name));
        self.resolve_chain(name)
            .filter(|_| is_synonym)
            .map(String::from)
    }

    /// The species of `name`, if it has one. An accepted name is used unchanged.
    pub fn resolve_species(&self, name: &str, kind: NameKind) -> Option<String> {
        self.find_accepted_name(name).or_else(|| match kind {
            NameKind::Scientific if !cannot_be_scientific(name) => {
                parse_binomial(name).map(|name| self.find_accepted_name(&name).unwrap_or(name))
            }
            _ => {
                let words: Vec<&str> = name.split_whitespace().collect();
                let is_vague =
                    |word: &&str| equals_any(word.trim_end_matches('.'), &UNCERTAINTY_WORDS[..3]);
                let is_unknown = |word: &&str| {
                    equals_any(word, &["unidentified", "unknown", "unid", "undetermined"])
                };
                let is_unidentified = words.len() > 1 && words.last().is_some_and(is_vague)
                    || words.first().is_none_or(is_unknown)
                    || !name.contains(char::is_alphanumeric)
                    || is_empty_list_marker(name);
                (!is_unidentified).then(|| collapse_whitespace(name))
            }
        })
    }

    /// The normalised names that a requested `name` may have in the data.
    pub fn list_name_variants(&self, name: &str) -> Vec<String> {
        let scientific_name = self.resolve_species(name, NameKind::Scientific);
        let spellings = [
            self.find_accepted_name(name),
            Some(name.to_owned()),
            scientific_name,
        ];
        spellings
            .iter()
            .flatten()
            .map(|name| normalise_name(name))
            .collect()
    }
}
