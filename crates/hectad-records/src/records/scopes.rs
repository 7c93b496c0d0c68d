//! The taxonomic scopes of the Humboldt extension, which limit the species that an event surveyed.

use hectad_data::{Column, Factor};
use serde::{Deserialize, Serialize};

use crate::names::{count_ids, normalise_name};

/// A column added to events: `TARGETS;EXCLUSIONS;FULLY_REPORTED`, with `|` between taxa.
pub(crate) const SCOPE_COLUMN: &str = "humboldt scope";

/// Which visits surveyed which species.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct TaxonomicScopes {
    /// Each visit's scope id; empty if no visit has a scope.
    pub visit_scopes: Vec<u32>,
    /// For each species, whether each scope fully reports it.
    is_covered: Vec<Vec<bool>>,
}

impl TaxonomicScopes {
    /// `list_visits` gives the visits that report a species.
    ///
    /// There is no taxonomy to say that a tit is in `Aves`. A species is in a target if the target
    /// names it or its genus, or if a tenth of its reports are from events with that target.
    pub fn new(
        column: &Column,
        species: &[String],
        list_visits: impl Fn(usize) -> Vec<u32>,
    ) -> Self {
        let Column::Factor(Factor { levels, codes }) = column else {
            return Self::default();
        };
        let scopes = Vec::from_iter(levels.iter().map(|level| {
            let mut parts = level.split(';').map(|part| {
                Vec::from_iter(
                    part.split('|')
                        .map(normalise_name)
                        .filter(|name| !name.is_empty()),
                )
            });
            [(); 3].map(|()| parts.next().unwrap_or_default())
        }));
        let find_covering_scopes = |(id, name): (usize, &String)| {
            let visits = list_visits(id);
            let report_counts = count_ids(
                visits.iter().map(|&visit| codes[visit as usize]),
                scopes.len(),
            );
            let reported_scopes = Vec::from_iter(
                scopes
                    .iter()
                    .zip(report_counts)
                    .filter(|(_, count)| *count > 0),
            );
            let is_inferred = |targets: &Vec<String>| {
                let matching_scopes = reported_scopes
                    .iter()
                    .filter(|([other_targets, ..], _)| other_targets == targets);
                10 * matching_scopes.map(|(_, count)| count).sum::<u64>()
                    >= visits.len().max(1) as u64
            };
            let name = normalise_name(name);
            let contains_species = |taxon: &String| {
                *taxon == name
                    || name.split(' ').next() == Some(taxon)
                    || is_inferred(&vec![taxon.clone()])
            };
            let covers = |[targets, exclusions, completeness]: &[Vec<String>; 3]| {
                (targets.is_empty() || targets.iter().any(contains_species) || is_inferred(targets))
                    && !exclusions.iter().any(contains_species)
                    && *completeness != ["false"]
            };
            scopes.iter().map(covers).collect()
        };
        Self {
            visit_scopes: codes.to_vec(),
            is_covered: species
                .iter()
                .enumerate()
                .map(find_covering_scopes)
                .collect(),
        }
    }

    /// Whether `visit` would have reported `species`. A visit with no scope would.
    #[inline]
    pub fn covers(&self, visit: usize, species: usize) -> bool {
        let scope = self.visit_scopes.get(visit);
        scope.and_then(|&scope| self.is_covered[species].get(scope as usize)) != Some(&false)
    }
}
