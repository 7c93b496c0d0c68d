//! The long table of `site, species, probability, detection`.

use hectad_stats::{Belief, Prospects, RepeatedSpecies, check_probabilities};
use hectad_tables::{Batch, ColumnReadMode, TableSource};
use rayon::prelude::*;

use super::columns::get_name_column;
use super::{NameIndex, SITE_COLUMN_NAMES, get_number_column};
use crate::{Error, Message, Result};

pub struct SiteSpeciesProbabilities {
    /// What the column of site ids is called.
    pub site_column: String,
    pub sites: NameIndex,
    /// One, with no name, if the table has no column of species.
    pub species: NameIndex,
    species_by_site: Vec<Vec<Belief>>,
}

impl SiteSpeciesProbabilities {
    /// Sites and species come out in natural order. `remedy` is for a column that is not there.
    pub fn read(source: &TableSource, has_detection: bool, remedy: &Message) -> Result<Self> {
        let probability = source.require(&["probability"], remedy)?;
        let detection = has_detection.then(|| source.require(&["detection"], remedy));
        let detection = detection.transpose()?;
        let site = source.require(SITE_COLUMN_NAMES, remedy)?;
        let species = source.find(&["species", "scientific_name", "taxon"]);
        let name_columns = [site]
            .into_iter()
            .chain(species)
            .map(|name| (name, ColumnReadMode::Names));
        let probability_columns: Vec<&str> = [probability].into_iter().chain(detection).collect();
        let columns: Vec<_> = name_columns
            .chain(
                probability_columns
                    .iter()
                    .map(|&name| (name, ColumnReadMode::Numbers)),
            )
            .collect();

        let mut site_probabilities = Self {
            site_column: site.into(),
            sites: NameIndex::default(),
            species: NameIndex::default(),
            species_by_site: Vec::new(),
        };
        let cell_error = source.make_cell_error_builder();
        source.for_each_batch(&columns, |batch: Batch| {
            for name in &probability_columns {
                check_probabilities(name, get_number_column(&batch, name)).map_err(|cell| {
                    cell_error(batch.row_numbers[cell.row], name, &cell.describe_problem())
                })?;
            }
            let read_ids = |interner: &mut NameIndex, column| {
                let problem = "the name is missing. Give one, or leave the row out";
                let ids = interner.intern_column(get_name_column(&batch, column));
                ids.map_err(|row| cell_error(batch.row_numbers[row], column, &problem))
            };
            let sites = read_ids(&mut site_probabilities.sites, site)?;
            let species = match species {
                Some(column) => read_ids(&mut site_probabilities.species, column)?,
                None => vec![site_probabilities.species.add(""); sites.len()],
            };
            let probability = get_number_column(&batch, probability);
            let detection = detection.map(|name| get_number_column(&batch, name));
            site_probabilities
                .species_by_site
                .resize_with(site_probabilities.sites.all().len(), Vec::new);
            for (row, &site) in sites.iter().enumerate() {
                site_probabilities.species_by_site[site as usize].push(Belief {
                    species: species[row],
                    probability: probability[row],
                    detection: detection.map_or(0.0, |detection| detection[row]),
                });
            }
            Ok::<_, Error>(())
        })?;
        if site_probabilities.species_by_site.is_empty() {
            return Err(source.error("there are no rows below the header").into());
        }
        site_probabilities.sort();
        Ok(site_probabilities)
    }

    fn sort(&mut self) {
        let mut sorted_sites = vec![Vec::new(); self.species_by_site.len()];
        for (states, site) in self.species_by_site.drain(..).zip(self.sites.sort()) {
            sorted_sites[site as usize] = states;
        }
        let species = self.species.sort();
        sorted_sites
            .par_iter_mut()
            .for_each(|states: &mut Vec<Belief>| {
                for state in states {
                    state.species = species[state.species as usize];
                }
            });
        self.species_by_site = sorted_sites;
    }

    /// Says so if some sites lack some species.
    pub fn describe_missing_rows(&self) -> Option<String> {
        let n_species = self.species.all().len();
        let incomplete_count = self
            .species_by_site
            .iter()
            .filter(|site| site.len() < n_species)
            .count();
        (incomplete_count > 0).then(|| {
            format!(
                "{incomplete_count} of {} sites have no row for some of the {n_species} species. A species \
                 with no row counts as certain there, so those sites rank lower.",
                self.species_by_site.len()
            )
        })
    }

    /// Moves out the probabilities, and keeps the names.
    pub fn take_prospects(&mut self, source: &TableSource, weights: Vec<f64>) -> Result<Prospects> {
        let describe_duplicate = |RepeatedSpecies { site, species }| {
            let site = &self.sites.all()[site];
            let problem = match self.species.all()[species].as_str() {
                "" => {
                    format!("site `{site}` has more than one row, and there is no `species` column")
                }
                species => format!("site `{site}` has more than one row for `{species}`"),
            };
            let remedy = "Keep one row for each site and species, from one season";
            source.error(format!("{problem}. {remedy}")).into()
        };
        Prospects::new(std::mem::take(&mut self.species_by_site), weights)
            .map_err(describe_duplicate)
    }
}
