//! Selects every name in a dataset that may be one of the sensitive species.

use std::collections::BTreeSet;
use std::path::Path;

use hectad_records::Dataset;
use hectad_stats::{Table, format};
use rayon::prelude::*;

use super::list::{ListParser, is_header};
use super::taxon_name::{NameMatch, TaxonName};
use crate::{Error, Message, Result, message};

/// Two spellings of one species are recorded on the same visit only by accident. Names that share
/// at least this many visits, and this proportion of the number expected of independent species,
/// are two species.
const MIN_SHARED_VISITS: usize = 3;
const MIN_PROPORTION_OF_EXPECTED_SHARED_VISITS: f64 = 0.1;

/// The outcome of matching `--sensitive` and `--sensitive-list` against a dataset.
#[derive(Default)]
pub struct SensitiveSelection {
    /// The values and list lines that matched. As `--sensitive` values they select the same names.
    pub patterns: BTreeSet<String>,
    /// The names to hide, as the data spell them.
    pub hidden_names: BTreeSet<String>,
    /// The hidden names that the user gave as such.
    requested_names: BTreeSet<String>,
    /// Names spelt like a hidden one that the records show to be other species.
    distinct_names: BTreeSet<String>,
}

/// What one line or value matches in the data.
struct LineMatches<'a> {
    resolved_names: BTreeSet<String>,
    literal: Vec<&'a str>,
    approximate_matches: Vec<&'a str>,
    /// Binomials of other genera with the line's epithet.
    same_epithet: Vec<&'a str>,
    /// Whether the line has a name of the kind, scientific or vernacular, that the data use.
    has_comparable_name: bool,
}

struct NameMatcher<'a> {
    parser: ListParser<'a>,
    recorded_names: Vec<(&'a str, TaxonName)>,
}

impl<'a> NameMatcher<'a> {
    fn new(dataset: &'a Dataset) -> Self {
        let names = dataset
            .species()
            .iter()
            .map(|species| species.name.as_str());
        Self {
            parser: ListParser::new(dataset),
            recorded_names: names.map(|name| (name, TaxonName::parse(name))).collect(),
        }
    }

    fn match_line(&self, line: &str) -> LineMatches<'a> {
        let entry = self.parser.parse_line(line);
        let listed_names: Vec<TaxonName> = (entry.scientific_names.iter())
            .chain(&entry.vernacular_names)
            .chain(&entry.resolved_names)
            .map(|name| TaxonName::parse(name))
            .collect();
        let scientific_names = &listed_names[..entry.scientific_names.len()];
        let line_name = TaxonName::parse(line);
        let (mut literal, mut approximate_matches, mut same_epithet) =
            (Vec::new(), Vec::new(), Vec::new());
        for &(name, ref recorded_name) in &self.recorded_names {
            let is_in_line = entry.resolved_names.contains(name)
                || recorded_name.word_count() > 1
                    && line_name.contains(recorded_name, NameMatch::Literal)
                || scientific_names
                    .iter()
                    .any(|listed_name| listed_name.is_recombination_of(recorded_name));
            let matches = listed_names
                .iter()
                .filter_map(|listed_name| recorded_name.match_sensitive(listed_name));
            match matches
                .chain(is_in_line.then_some(NameMatch::Literal))
                .max()
            {
                Some(NameMatch::Literal) => literal.push(name),
                Some(NameMatch::Approximate) => approximate_matches.push(name),
                None if scientific_names
                    .iter()
                    .any(|listed_name| listed_name.has_same_epithet(recorded_name)) =>
                {
                    same_epithet.push(name)
                }
                None => {}
            }
        }
        LineMatches {
            has_comparable_name: match self.parser.has_scientific_names {
                true => !entry.scientific_names.is_empty(),
                false => !entry.vernacular_names.is_empty(),
            },
            resolved_names: entry.resolved_names,
            literal,
            approximate_matches,
            same_epithet,
        }
    }

    /// The lines of a list that match the data. Any line that cannot be interpreted is an error.
    fn read_patterns(&self, path: &Path) -> Result<Vec<String>> {
        let text = crate::text_file::read(path)?.replace("\r\n", "\n");
        let lines: Vec<&str> = text.split(['\n', '\r']).map(str::trim).collect();
        let line_matches: Vec<_> = lines.par_iter().map(|line| self.match_line(line)).collect();
        let (mut patterns, mut is_past_header) = (Vec::new(), false);
        for ((line_number, line), matches) in (1..).zip(lines).zip(line_matches) {
            let reject = |problem: String| {
                Err(
                    Error::Input(message!("line {line_number}, `{line:.80}`, {problem}"))
                        .in_file(path),
                )
            };
            if !matches.literal.is_empty() {
                patterns.push(line.to_owned());
            } else if line.starts_with('#')
                || !line.contains(char::is_alphanumeric)
                || !is_past_header && is_header(line)
            {
                continue;
            } else if let Some(similar_name) = matches.approximate_matches.first() {
                return reject(format!(
                    "is not in the data, but `{similar_name}` is; correct the name, or remove it if they are two species"
                ));
            } else if matches.has_comparable_name {
                patterns.extend(matches.same_epithet.into_iter().map(String::from));
            } else {
                let expected = match self.parser.has_scientific_names {
                    true => "a species as `Aeshna viridis` or a genus as `Aeshna spp.`",
                    false => "a species by its common name, as the data do",
                };
                return reject(format!(
                    "is not understood; name {expected}, or start the line with # if it is a remark"
                ));
            }
            is_past_header = true;
        }
        if patterns.is_empty() {
            let problem =
                "it names no species in the data; write one name a line, as the data spell it";
            return Err(Error::Input(problem.into()).in_file(path));
        }
        Ok(patterns)
    }
}

impl SensitiveSelection {
    /// Each of `names` must match the data; the file at `list_path` may name absent species.
    pub fn new(dataset: &Dataset, names: &[String], list_path: Option<&Path>) -> Result<Self> {
        let mut selection = Self::default();
        if names.is_empty() && list_path.is_none() {
            return Ok(selection);
        }
        if dataset.species().len() < dataset.summary().n_species {
            return Err(Error::Input(message!(
                "these records were read for some species only, so other names of a sensitive species \
                 cannot be found; read every species, and give {} to the analysis",
                Message::option("species")
            )));
        }
        let matcher = NameMatcher::new(dataset);
        selection.patterns.extend(names.iter().cloned());
        if let Some(path) = list_path {
            selection.patterns.extend(matcher.read_patterns(path)?);
        }
        for pattern in &selection.patterns {
            let matches = matcher.match_line(pattern);
            if matches.literal.is_empty() {
                // This fails, and suggests the nearest names.
                dataset.find_species(Some(pattern))?;
            }
            for name in matches.approximate_matches {
                let recorded_name = TaxonName::parse(name);
                let mut similar_names = (matches.resolved_names.iter())
                    .filter(|hidden_name| {
                        recorded_name
                            .match_sensitive(&TaxonName::parse(hidden_name))
                            .is_some()
                    })
                    .peekable();
                let is_distinct = similar_names.peek().is_some()
                    && similar_names
                        .all(|hidden_name| are_recorded_together(dataset, hidden_name, name));
                match is_distinct {
                    true => selection.distinct_names.insert(name.into()),
                    false => selection.hidden_names.insert(name.into()),
                };
            }
            selection
                .hidden_names
                .extend(matches.literal.into_iter().map(String::from));
            selection.requested_names.extend(matches.resolved_names);
        }
        Ok(selection)
    }

    /// Notes that say which names were hidden, or left public, by inference.
    pub fn notes(&self) -> Vec<String> {
        let inferred_names =
            Vec::from_iter(self.hidden_names.difference(&self.requested_names).cloned());
        let distinct_names =
            Vec::from_iter(self.distinct_names.difference(&self.hidden_names).cloned());
        let groups = [
            (
                "Hidden because they may be a sensitive species",
                inferred_names,
            ),
            (
                "Spelt like a sensitive species, but recorded on the same visits as it, so taken \
                 for other species and not hidden",
                distinct_names,
            ),
        ];
        (groups.into_iter().filter(|(_, names)| !names.is_empty()))
            .map(|(reason, names)| {
                format::format_sentence(&format!("{reason}: {}", format::format_list(&names)))
            })
            .collect()
    }
}

/// Those of `species` that `names` and the list at `list_path` would hide in an analysis. With no
/// records to tell similar names apart, every one is hidden.
pub fn select_sensitive_names(
    species: &[String],
    names: &[String],
    list_path: Option<&Path>,
) -> Result<BTreeSet<String>> {
    if names.is_empty() && list_path.is_none() {
        return Ok(BTreeSet::new());
    }
    let table = Table::new(species.len())
        .with(
            "site",
            crate::table_builder::repeat_text("site", species.len()),
        )
        .with(
            "species",
            hectad_stats::Factor::from_values(species.iter().map(|name| Some(name.as_str()))),
        )
        .with("visit", vec![1.0; species.len()])
        .with("detected", vec![1.0; species.len()]);
    let dataset = Dataset::from_table(&table, None, &Default::default())?;
    let hidden_names = SensitiveSelection::new(&dataset, names, list_path)?.hidden_names;
    // The reader may respell a name, for example without its author.
    let is_hidden = |name: &&String| {
        dataset
            .find_species(Some(name))
            .is_ok_and(|found_species| hidden_names.contains(&found_species.name))
    };
    Ok(species.iter().filter(is_hidden).cloned().collect())
}

fn are_recorded_together(dataset: &Dataset, first_name: &str, second_name: &str) -> bool {
    let [Some(first_visits), Some(second_visits)] =
        [first_name, second_name].map(|name| find_detection_visits(dataset, name))
    else {
        return false;
    };
    let shared_count = first_visits.intersection(&second_visits).count();
    let expected_count =
        (first_visits.len() * second_visits.len()) as f64 / dataset.summary().n_visits as f64;
    shared_count >= MIN_SHARED_VISITS
        && shared_count as f64 >= MIN_PROPORTION_OF_EXPECTED_SHARED_VISITS * expected_count
}

/// The site, season and date (or visit number) of each trial that detected the species.
fn find_detection_visits(dataset: &Dataset, name: &str) -> Option<BTreeSet<[Option<String>; 3]>> {
    let trials = dataset.trial_table(Some(name), |_| Table::default()).ok()?;
    let occasion = trials.get("date").or(trials.get("visit"))?;
    let key_columns = [trials.get("site")?, trials.get("season")?, occasion];
    let detected = trials.get("detected")?.numbers()?;
    let detection_rows = (0..trials.rows()).filter(|&row| detected[row] > 0.0);
    Some(
        detection_rows
            .map(|row| key_columns.map(|column| column.text(row)))
            .collect(),
    )
}
