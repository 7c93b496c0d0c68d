//! The cleaned data set, from which each species' trials are built.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::{Arc, OnceLock};

use hectad_data::{Column, Message, Sites, Table, Trials, message};
use serde::{Deserialize, Serialize};

use crate::dataset_builder::DatasetBuilder;
use crate::error::{format_truncated_list, quote_value, truncate_for_message};
use crate::format::Format;
use crate::names::normalise_name;
use crate::recorders::RECORDER_COVARIATE;
use crate::role::find_column;
use crate::site_positions::SitePositions;
use crate::synonyms::Synonyms;
use crate::taxon::find_similar_names;
use crate::visit_data::VisitData;
use crate::{
    Error, InputSummary, ReadOptions, Result, RowAudit, SeasonStart, Species, Square, Summary,
    serialisation, unused_options, visits,
};
use hectad_data::format;

/// Visits with their detections, and the audit of the rows that they were read from.
///
/// It comes from [`read`](crate::read) or [`Dataset::from_table`].
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Dataset {
    species: Vec<Species>,
    /// Each species' index in the visit data.
    species_indices: Vec<usize>,
    /// Indices into `species`, by normalised name.
    indices_by_name: BTreeMap<String, usize>,
    synonyms: Synonyms,
    visit_data: VisitData,
    #[serde(with = "crate::serialisation::sites")]
    sites: Arc<Sites>,
    positions: SitePositions,
    /// The site covariates that hold coordinates, each with its index in a [`LonLat`](crate::LonLat).
    coordinate_covariates: Vec<(String, usize)>,
    is_gridded: bool,
    /// A `None` for each site, built on demand if the data have no positions.
    #[serde(skip)]
    missing_squares: OnceLock<Vec<Option<Square>>>,
    season_start: SeasonStart,
    /// Whether `keep` names `recorder`, so that trial tables include people's names.
    exports_recorders: bool,
    summary: Summary,
}

impl Dataset {
    pub(crate) fn new(
        mut builder: DatasetBuilder<VisitData>,
        inputs: Vec<InputSummary>,
        site_kind: String,
        coordinate_covariates: Vec<(String, usize)>,
        synonyms: Synonyms,
        options: &ReadOptions,
    ) -> Result<Self> {
        let mut covariates: Vec<String> = Vec::new();
        for table in builder.covariate_tables_mut() {
            let table_names = table.columns().map(|(name, _)| name.to_owned());
            covariates.extend(
                table_names
                    .filter(|name| !covariates.contains(name))
                    .collect::<Vec<_>>(),
            );
        }
        let exports_recorders = options.requests_column(RECORDER_COVARIATE);
        let has_recorders = (inputs.iter().flat_map(|input| &input.columns))
            .any(|column| column.role == RECORDER_COVARIATE);
        if exports_recorders
            && has_recorders
            && find_column(&covariates, RECORDER_COVARIATE).is_none()
        {
            covariates.push(RECORDER_COVARIATE.into());
        }
        let mut notes = builder.notes;
        let mut seen_notes = std::collections::HashSet::new();
        notes.retain(|note| seen_notes.insert(note.to_string()));
        let site_count = match &builder.season_efforts[..] {
            [only_season] => only_season.sites,
            _ => (builder
                .visit_data
                .flag_visited_sites(builder.sites.ids.len())
                .iter())
            .filter(|&&is_visited| is_visited)
            .count(),
        };
        let summary = Summary {
            inputs,
            site_kind,
            n_species: builder.species.len(),
            taxon_groups: Vec::from_iter(BTreeSet::from_iter(
                (builder.species.iter()).filter_map(|(species, _)| species.taxon_group.clone()),
            )),
            n_sites: site_count,
            n_unvisited_sites: builder.sites.ids.len() - site_count,
            n_visits: builder
                .season_efforts
                .iter()
                .map(|season| season.visits)
                .sum(),
            covariates,
            account: builder.audit,
            coverage: builder.season_efforts,
            notes,
        };
        let (species, indices): (Vec<Species>, _) = builder.species.into_iter().unzip();
        let mut dataset = Self {
            indices_by_name: species
                .iter()
                .map(|species| normalise_name(&species.name))
                .zip(0..)
                .collect(),
            species,
            species_indices: indices,
            synonyms,
            visit_data: builder.visit_data,
            sites: Arc::new(builder.sites),
            positions: builder.positions,
            coordinate_covariates,
            is_gridded: builder.is_gridded,
            missing_squares: OnceLock::new(),
            season_start: options.season_start,
            exports_recorders,
            summary,
        };
        let has_locations = dataset.positions.squares.iter().any(Option::is_some);
        let inputs = &dataset.summary.inputs;
        let unused_option_notes = unused_options::format_unused_option_notes(
            options,
            inputs,
            &dataset.species,
            dataset.has_dates(),
            has_locations,
        );
        dataset.summary.notes.extend(unused_option_notes);
        dataset.select_species(&options.species)?;
        Ok(dataset)
    }

    /// The species in alphabetical order; only those of [`ReadOptions::species`], if it names any.
    pub fn species(&self) -> &[Species] {
        &self.species
    }

    /// The species of this name, ignoring case, spacing or authorship, or of a synonym; with no name,
    /// the only one. The error for an unknown name suggests the near ones.
    pub fn find_species(&self, name: Option<&str>) -> Result<&Species> {
        Ok(&self.species[self.find_species_position(name)?])
    }

    fn find_species_position(&self, name: Option<&str>) -> Result<usize> {
        let format_most_recorded = || {
            let mut by_record_count: Vec<&Species> = self.species.iter().collect();
            by_record_count.sort_by_key(|species| std::cmp::Reverse(species.records));
            format_truncated_list(by_record_count.iter().map(|species| &species.name), 3)
        };
        let name = match (name, &self.species[..]) {
            (None, []) => {
                return Err(Error::Species(
                    "no species was recorded on any visit".into(),
                ));
            }
            (None, [_]) => return Ok(0),
            (_, [only_species]) if only_species.name.is_empty() => return Ok(0),
            (Some(name), _) => name,
            (None, all_species) => {
                let (species_count, names) = (all_species.len(), format_most_recorded());
                let problem = message!(
                    "the data hold {species_count} species ({names}); choose one with {}",
                    Message::option("species")
                );
                return Err(Error::Species(problem));
            }
        };
        let spellings = self.synonyms.list_name_variants(name);
        if let Some(&position) = spellings
            .iter()
            .find_map(|name| self.indices_by_name.get(name))
        {
            return Ok(position);
        }
        let dropped_species: Vec<String> = (self.account().dropped_by_species.iter())
            .filter(|dropped_species| spellings.contains(&normalise_name(&dropped_species.species)))
            .map(|dropped_species| {
                format!(
                    "{}, {}",
                    format::format_count(dropped_species.rows),
                    dropped_species.reason
                )
            })
            .collect();
        let dropped_names = self
            .account()
            .dropped_by_species
            .iter()
            .map(|dropped_species| dropped_species.species.as_str());
        let known_names = self
            .species
            .iter()
            .map(|species| species.name.as_str())
            .chain(dropped_names);
        let similar_names =
            find_similar_names(name, known_names.collect::<BTreeSet<_>>().into_iter());
        let name = quote_value(name);
        Err(Error::Species(
            match (&dropped_species[..], &similar_names[..]) {
                ([_, ..], _) => message!(
                    "every record of {name} was dropped: {}",
                    dropped_species.join("; ")
                ),
                (_, []) if self.species.is_empty() => message!("there is no record of {name}"),
                (_, []) => message!(
                    "no species is called {name}; the data hold {}",
                    format_most_recorded()
                ),
                _ => message!(
                    "no species is called {name}; did you mean {}?",
                    format_truncated_list(similar_names, 3)
                ),
            },
        ))
    }

    fn select_species(&mut self, requested_names: &[String]) -> Result<()> {
        if requested_names.is_empty() {
            return Ok(());
        }
        let find_position = |name: &String| self.find_species_position(Some(name));
        let requested_positions: Vec<usize> = requested_names
            .iter()
            .map(find_position)
            .collect::<Result<_>>()?;
        self.retain_species(|index| requested_positions.contains(&index));
        Ok(())
    }

    fn retain_species(&mut self, is_retained: impl Fn(usize) -> bool) {
        let retained_indices: Vec<usize> = (0..self.species.len())
            .filter(|&index| is_retained(index))
            .collect();
        self.species = retained_indices
            .iter()
            .map(|&index| self.species[index].clone())
            .collect();
        self.species_indices = retained_indices
            .iter()
            .map(|&index| self.species_indices[index])
            .collect();
        (self.indices_by_name).retain(|_, index| {
            retained_indices
                .binary_search(index)
                .map(|new_index| *index = new_index)
                .is_ok()
        });
    }

    /// One species' trials; with no name, the only species'.
    ///
    /// In presence-only lists, a visit is a trial if some other species of its taxon group was recorded on it.
    pub fn trials(&self, species: Option<&str>) -> Result<Trials> {
        let index = self.find_species_index(species)?;
        Ok(match &self.visit_data {
            VisitData::Lists(lists) => {
                lists
                    .select_group_lists(index)?
                    .build_trials(index, &self.sites)?
                    .0
            }
            VisitData::Histories(histories) => {
                histories.build_trials(index, &self.sites, self.season_start)
            }
        })
    }

    fn find_species_index(&self, species: Option<&str>) -> Result<usize> {
        Ok(self.species_indices[self.find_species_position(species)?])
    }

    /// The data as if `species` had never been recorded: visits that detected nothing else are removed,
    /// and lists are shorter. Sites keep their order, and the summary is unchanged. A named site has
    /// the position that the other species' rows give it.
    pub fn without(&self, species: &[impl AsRef<str>]) -> Result<Self> {
        let find_index = |name| self.find_species_index(Some(AsRef::as_ref(name)));
        let hidden_species: Vec<usize> = species.iter().map(find_index).collect::<Result<_>>()?;
        let mut reduced_dataset = Self {
            visit_data: match &self.visit_data {
                VisitData::Lists(lists) => VisitData::Lists(lists.without_species(&hidden_species)),
                VisitData::Histories(histories) => {
                    VisitData::Histories(histories.without_species(&hidden_species))
                }
            },
            ..self.clone()
        };
        reduced_dataset.retain_species(|species_position| {
            !hidden_species.contains(&self.species_indices[species_position])
        });
        if self.is_gridded {
            return Ok(reduced_dataset);
        }
        let (was_visited, is_visited) = (self.visited(), reduced_dataset.visited());
        reduced_dataset
            .positions
            .remove_species(&hidden_species, |site| {
                was_visited[site] && !is_visited[site]
            });
        let covariates = &mut Arc::make_mut(&mut reduced_dataset.sites).covariates;
        for (name, axis) in &self.coordinate_covariates {
            let mut values = covariates
                .get(name)
                .and_then(Column::numbers)
                .unwrap_or_default()
                .to_vec();
            let squares = self
                .positions
                .squares
                .iter()
                .zip(&reduced_dataset.positions.squares);
            for (value, (old_square, new_square)) in values.iter_mut().zip(squares) {
                if old_square != new_square {
                    *value = new_square.map_or(f64::NAN, |square| square.centre()[*axis]);
                }
            }
            covariates.insert(name, values);
        }
        Ok(reduced_dataset)
    }

    /// The data with more site covariates. `columns` has a row for each of [`Dataset::sites`].
    pub fn with_site_covariates(&self, columns: &Table) -> Self {
        let mut extended_dataset = self.clone();
        for (name, column) in columns.columns() {
            (Arc::make_mut(&mut extended_dataset.sites).covariates).insert(name, column.clone());
        }
        extended_dataset
    }

    /// Whether each of [`Dataset::sites`] has a visit.
    pub fn visited(&self) -> Vec<bool> {
        self.visit_data.flag_visited_sites(self.sites.ids.len())
    }

    /// Every visit: `site`, `season`, `date` and `n_species`, and then the effort of checklists.
    pub fn visit_table(&self) -> Table {
        match &self.visit_data {
            VisitData::Histories(histories) => histories.list_visits().into_table(&self.sites),
            VisitData::Lists(species_lists) => {
                let table = species_lists.list_visits().into_table(&self.sites);
                (species_lists.list_effort_columns()).fold(table, |table, (name, column)| {
                    table.with(name, column.clone())
                })
            }
        }
    }

    /// One species' trials as a visit table that can be read again: `site`, `season`, `date` (if
    /// known), `visit` and `detected`, then every covariate, given or returned by `derive`.
    pub fn trial_table(
        &self,
        species: Option<&str>,
        derive: impl FnOnce(&Trials) -> Table,
    ) -> Result<Table> {
        let index = self.find_species_index(species)?;
        let (mut trials, dates) = match &self.visit_data {
            VisitData::Histories(histories) => (
                self.trials(species)?,
                histories.select_dates(index).to_vec(),
            ),
            VisitData::Lists(lists) => {
                let lists = lists.select_group_lists(index)?;
                let (trials, visits) = lists.build_trials(index, &self.sites)?;
                let dates = visits.iter().map(|&visit| Some(lists.date[visit as usize]));
                (trials, dates.collect())
            }
        };
        let derived_columns = derive(&trials);
        // The derived `recorder` holds people's names, so it is exported only on request.
        let supplied_recorders = match &self.visit_data {
            VisitData::Histories(histories) => histories.get_recorder_column(index),
            VisitData::Lists(lists) => lists
                .covariates
                .get(RECORDER_COVARIATE)
                .and(trials.covariates.get(RECORDER_COVARIATE))
                .cloned(),
        };
        match supplied_recorders {
            Some(column) => trials.covariates.insert(RECORDER_COVARIATE, column),
            None if self.exports_recorders => {}
            None => trials.covariates.remove(RECORDER_COVARIATE),
        }
        Ok(visits::build_trial_table(&trials, &dates, &derived_columns))
    }

    /// Every known site, in the order that all trials use, with the covariates that were given.
    pub fn sites(&self) -> &Arc<Sites> {
        &self.sites
    }

    /// Each site's square or cell, in the order of [`Dataset::sites`]. A named site has the square
    /// that holds its coordinates, if it has any. Records' own coordinates are never kept.
    pub fn squares(&self) -> &[Option<Square>] {
        match self.positions.squares.is_empty() {
            true => (self.missing_squares).get_or_init(|| vec![None; self.sites.ids.len()]),
            false => &self.positions.squares,
        }
    }

    /// Whether the visits have dates, so that the covariate `day` counts from the season's start.
    pub fn has_dates(&self) -> bool {
        match &self.visit_data {
            VisitData::Lists(_) => true,
            VisitData::Histories(histories) => histories.has_dates(),
        }
    }

    /// Whether the order of each site's visits is known. It is not for a table of detections out of
    /// surveys, to which only the conditional model applies.
    pub fn has_visit_order(&self) -> bool {
        let mut inputs = self.summary.inputs.iter();
        inputs.all(|input| input.format != Format::DetectionTotals.name())
    }

    /// The day on which seasons start, and `day` is 1.
    pub fn season_start(&self) -> SeasonStart {
        self.season_start
    }

    /// The seasons with a visit, in order.
    pub fn seasons(&self) -> Vec<i32> {
        self.summary
            .coverage
            .iter()
            .map(|effort| effort.season)
            .collect()
    }

    /// Counts of used and dropped rows.
    pub fn account(&self) -> &RowAudit {
        &self.summary.account
    }

    /// What was recognised, used and dropped, with notes that the user should see.
    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    /// Serialises the data set for another process that runs the same version.
    pub fn to_bytes(&self) -> Vec<u8> {
        serialisation::to_bytes(self)
    }

    /// Serialises everything that a fit depends on, for checksums. File names and notes are excluded.
    pub fn cleaned_bytes(&self) -> Vec<u8> {
        #[derive(Serialize)]
        struct SerialisableSites<'a>(#[serde(with = "serialisation::sites")] &'a Arc<Sites>);
        let species = (&self.species, &self.species_indices);
        let sites_and_positions = (SerialisableSites(&self.sites), &self.positions);
        serialisation::to_bytes(&(
            species,
            sites_and_positions,
            &self.visit_data,
            self.season_start,
        ))
    }

    /// Deserialises the result of [`Dataset::to_bytes`].
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        serialisation::from_bytes(bytes).ok_or_else(|| {
            let problem = "the stored data set is damaged or from another version of hectad; \
                read the records again";
            Error::Input(problem.into())
        })
    }
}

/// The summary, and then each species, so that a misspelt name can be seen.
impl fmt::Display for Dataset {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}", self.summary)?;
        if self.species.iter().all(|species| species.name.is_empty()) {
            return Ok(());
        }
        writeln!(formatter, "\n     Visits      Sites  Species")?;
        self.species.iter().try_for_each(|species| {
            let [visits, sites] = [species.visits, species.sites].map(format::format_count);
            writeln!(
                formatter,
                "{visits:>11}{sites:>11}  {}{}",
                truncate_for_message(&species.name),
                (species.taxon_group.as_deref())
                    .map_or_default(|group| format!(" [{}]", truncate_for_message(group)))
            )
        })
    }
}
