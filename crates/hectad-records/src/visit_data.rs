//! Species lists or detection histories, and operations on all their covariate tables.

use std::collections::BTreeMap;

use hectad_data::earth::wrap_longitude;
use hectad_data::{Column, Table};
use serde::{Deserialize, Serialize};

use crate::dataset_builder::DatasetBuilder;
use crate::names::{build_factor, remap_id};
use crate::records::SpeciesLists;
use crate::runs::as_factor;
use crate::visit_table::DetectionHistories;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum VisitData {
    Lists(SpeciesLists),
    Histories(DetectionHistories),
}

impl VisitData {
    /// Whether each site has a visit.
    pub fn flag_visited_sites(&self, site_count: usize) -> Vec<bool> {
        let mut is_visited = vec![false; site_count];
        let mark_visited = |site: u32| is_visited[site as usize] = true;
        match self {
            Self::Lists(lists) => lists.site.iter().copied().for_each(mark_visited),
            Self::Histories(histories) => histories.list_visited_sites().for_each(mark_visited),
        }
        is_visited
    }

    fn covariates_mut(&mut self) -> &mut Table {
        match self {
            Self::Lists(lists) => &mut lists.covariates,
            Self::Histories(histories) => &mut histories.covariates,
        }
    }
}

impl DatasetBuilder<VisitData> {
    pub fn covariate_tables_mut(&mut self) -> impl Iterator<Item = &mut Table> {
        let by_season = self
            .sites
            .by_season
            .as_mut()
            .map(|season_table| &mut season_table.covariates);
        let site_values = [&mut self.sites.covariates].into_iter().chain(by_season);
        site_values.chain([self.visit_data.covariates_mut()])
    }

    /// Makes `name` a site covariate that holds one coordinate of each site, given that of its
    /// square's centre. A site column of that name keeps the values that agree with the squares.
    /// Returns the covariate's name, unless the column turns out not to hold that coordinate.
    pub fn add_coordinate(&mut self, name: &str, mut centres: Vec<f64>) -> Option<String> {
        const TOLERANCE_DEGREES: f64 = 2.0;
        let is_same_name =
            |(other_name, _): &(&str, &Column)| other_name.to_lowercase() == name.to_lowercase();
        let existing_names = self
            .covariate_tables_mut()
            .find_map(|table| Some(table.columns().find(is_same_name)?.0.to_owned()));
        let name = existing_names.unwrap_or_else(|| name.to_owned());
        if let Some(supplied_values) = self.sites.covariates.get(&name).and_then(Column::numbers) {
            let (mut agreement_count, mut comparison_count) = (0, 0);
            for (centre, &value) in centres.iter_mut().zip(supplied_values) {
                let difference = wrap_longitude(value - *centre);
                comparison_count += usize::from(!difference.is_nan());
                if difference.abs() < TOLERANCE_DEGREES {
                    agreement_count += 1;
                    *centre = value;
                }
            }
            if 2 * agreement_count < comparison_count {
                return None;
            }
        } else {
            self.remove_covariate(&name);
        }
        self.sites.covariates.insert(&name, centres);
        Some(name)
    }

    /// Restores the level order that each factor covariate has in the in-memory table `source`.
    pub fn restore_level_order(&mut self, source: &Table) {
        for (name, column) in source.columns() {
            let Column::Factor(original_factor) = column else {
                continue;
            };
            let code_by_level: BTreeMap<&str, u32> = original_factor
                .levels
                .iter()
                .map(|level| level.trim())
                .zip(0..)
                .collect();
            for table in self.covariate_tables_mut() {
                let Some(parsed_factor) = table.get(name).map(as_factor) else {
                    continue;
                };
                let codes: Option<Vec<u32>> = parsed_factor
                    .levels
                    .iter()
                    .map(|level| code_by_level.get(&**level).copied())
                    .collect();
                if let Some(codes) =
                    codes.filter(|_| table.columns().any(|(column_name, _)| column_name == name))
                {
                    let codes = parsed_factor
                        .codes
                        .iter()
                        .map(|&code| remap_id(&codes, code));
                    table.insert(
                        name,
                        build_factor(original_factor.levels.clone(), codes.collect()),
                    );
                }
            }
        }
    }

    /// Removes the covariate `name` from every table. Returns whether it existed.
    pub fn remove_covariate(&mut self, name: &str) -> bool {
        let mut was_present = false;
        for table in self.covariate_tables_mut() {
            was_present |= table.columns().any(|(column_name, _)| column_name == name);
            table.remove(name);
        }
        was_present
    }
}
