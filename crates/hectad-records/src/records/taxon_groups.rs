//! Groups of species that are recorded together. A list of beetles says nothing of the moths that it
//! lacks, so a species' trials come from the records of its own group alone.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use hectad_data::format::format_count_with_noun;
use hectad_data::{Factor, Message, message};
use serde::{Deserialize, Serialize};

use super::buffer::{Record, RecordBuffer};
use super::lists::SpeciesLists;
use crate::column_roles::ColumnRoles;
use crate::error::{format_truncated_list, quote_value};
use crate::input::sort_levels;
use crate::names::{MISSING_ID, normalise_name};
use crate::row_audit::DropReason;
use crate::runs::as_factor;
use crate::{Error, ReadOptions, Result, Role};

/// The names under which the columns that give groups are buffered, after all covariates.
pub(crate) const GROUP_COLUMNS: [&str; 2] = ["hectad taxon group", "hectad kingdom"];
/// The group of the species that no row gives one.
const UNGROUPED_NAME: &str = "ungrouped";

/// The indices of [`GROUP_COLUMNS`]. Without a column of groups, a taxonomy gives them: an animal's
/// class, and any other organism's kingdom, since botanists do not keep to one class.
pub(super) fn find_group_columns(roles: &mut ColumnRoles) -> [Option<usize>; 2] {
    let format = roles.format;
    // Every visit of these formats is a complete survey.
    if format.is_ebird() || format.is_camtrap() || format.is_event_archive() {
        roles.set(Role::TaxonGroup, None);
        return [None; 2];
    }
    if !roles.has(Role::TaxonGroup)
        && !roles.is_explicit(Role::TaxonGroup)
        && let (Some(class), Some(kingdom)) =
            (roles.find_column("class"), roles.find_column("kingdom"))
    {
        roles.set(Role::TaxonGroup, Some(class));
        return [Some(class), Some(kingdom)];
    }
    [roles.get(Role::TaxonGroup), None]
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct TaxonGroup {
    name: String,
    /// The lists that the group's records make, built on first use.
    #[serde(skip)]
    lists: OnceLock<SpeciesLists>,
}

/// Each species' group. It is empty unless there are several.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct TaxonGroups {
    groups: Vec<TaxonGroup>,
    /// For each species, an index into `groups`.
    group_indices: Vec<usize>,
    /// Whether some rows report a visit that found nothing of one group.
    has_empty_group_lists: bool,
}

/// Each buffered row's group, from the last two covariate builders, which are removed.
fn take_row_groups(buffer: &mut RecordBuffer) -> Factor {
    let mut take_factor = || {
        let builder = buffer.covariate_builders.pop().unwrap_or_default();
        as_factor(&builder.finish().0)
    };
    let (kingdoms, mut groups) = (take_factor(), take_factor());
    let is_animal =
        Vec::from_iter((kingdoms.levels.iter()).map(|name| normalise_name(name) == "animalia"));
    let kingdom_offset = groups.levels.len() as u32;
    for (group, &kingdom) in Arc::make_mut(&mut groups.codes)
        .iter_mut()
        .zip(&*kingdoms.codes)
    {
        if kingdom != MISSING_ID && (*group == MISSING_ID || !is_animal[kingdom as usize]) {
            *group = kingdom_offset + kingdom;
        }
    }
    groups.levels = [&groups.levels[..], &kingdoms.levels[..]].concat().into();
    sort_levels(groups)
}

/// For each group's code, that of the group whose lists it shares, which may be itself. Portals split one
/// botanist's list into ferns, conifers and so on, so a group joins a larger one if most of its lists have a
/// record of that too. A list is one recorder's records of a visit, and `records` are sorted by visit.
fn find_host_codes(records: &[Record], species_codes: &[Option<u32>]) -> BTreeMap<u32, u32> {
    // The list count of each pair of codes; a code paired with itself has the count of all its lists.
    let mut list_counts = BTreeMap::<(u32, u32), u64>::new();
    let mut recorder_codes = Vec::new();
    let get_visit = |record: &Record| (record.site, record.day, record.checklist);
    for visit_records in records.chunk_by(|a, b| get_visit(a) == get_visit(b)) {
        recorder_codes.clear();
        recorder_codes.extend(visit_records.iter().filter_map(|record| {
            Some((
                record.recorder,
                (*species_codes.get(record.species as usize)?)?,
            ))
        }));
        recorder_codes.sort_unstable();
        recorder_codes.dedup();
        for list in recorder_codes.chunk_by(|a, b| a.0 == b.0) {
            for &(_, code) in list {
                for &(_, other_code) in list {
                    *list_counts.entry((code, other_code)).or_default() += 1;
                }
            }
        }
    }
    let get_size = |code: u32| (list_counts[&(code, code)], std::cmp::Reverse(code));
    let find_larger_partner = |&code: &u32| {
        let pairs = list_counts.range((code, 0)..=(code, u32::MAX));
        pairs
            .filter(|&(&(_, other_code), &shared_count)| {
                get_size(other_code) > get_size(code) && 2 * shared_count > get_size(code).0
            })
            .map(|(&(_, other_code), _)| other_code)
            .max_by_key(|&other_code| get_size(other_code))
    };
    let find_host = |&(code, _): &(u32, u32)| {
        let hosts = std::iter::successors(Some(code), find_larger_partner);
        (code, hosts.last().unwrap_or(code))
    };
    list_counts.keys().map(find_host).collect()
}

impl TaxonGroups {
    /// Gives each of `species_count` species the group that most of its records name, and drops the
    /// records outside [`ReadOptions::taxon_group`]. The buffer must hold [`GROUP_COLUMNS`], and be sorted by visit.
    pub(super) fn resolve(
        buffer: &mut RecordBuffer,
        species_count: usize,
        options: &ReadOptions,
    ) -> Result<Self> {
        let Factor { levels, codes } = take_row_groups(buffer);
        let get_code = |record: &Record| {
            codes
                .get(record.covariate_row as usize)
                .copied()
                .unwrap_or(MISSING_ID)
        };
        let mut record_counts = vec![BTreeMap::<u32, u64>::new(); species_count];
        let mut empty_list_codes = BTreeSet::new();
        for record in &buffer.records {
            match record_counts.get_mut(record.species as usize) {
                Some(counts) => *counts.entry(get_code(record)).or_default() += 1,
                None => _ = empty_list_codes.insert(get_code(record)),
            }
        }
        let find_commonest_code = |counts: &BTreeMap<u32, u64>| {
            let commonest = counts
                .iter()
                .max_by_key(|&(&code, &row_count)| (code != MISSING_ID, row_count));
            commonest.map(|(&code, _)| code)
        };
        let species_codes = Vec::from_iter(record_counts.iter().map(find_commonest_code));
        let host_codes = find_host_codes(&buffer.records, &species_codes);
        let get_host_code = |code: u32| host_codes.get(&code).copied().unwrap_or(code);
        let species_codes =
            Vec::from_iter(species_codes.iter().map(|code| code.map(get_host_code)));
        let empty_list_codes = BTreeSet::from_iter(
            empty_list_codes
                .into_iter()
                .filter(|&code| code != MISSING_ID)
                .map(get_host_code),
        );
        let used_codes = Vec::from_iter(BTreeSet::from_iter(host_codes.values().copied()));
        let get_name = |code: u32| {
            levels
                .get(code as usize)
                .map_or(UNGROUPED_NAME, String::as_str)
        };

        if let Some(requested_group) = &options.taxon_group {
            let is_requested =
                |&code: &u32| normalise_name(get_name(code)) == normalise_name(requested_group);
            let Some(requested_code) = host_codes
                .keys()
                .copied()
                .find(is_requested)
                .map(get_host_code)
            else {
                return Err(Error::Input(message!(
                    "no taxon group is called {}; the data hold {}",
                    quote_value(requested_group),
                    format_truncated_list(host_codes.keys().map(|&code| get_name(code)), 30)
                )));
            };
            buffer.records.retain(|record| {
                let is_retained = match species_codes.get(record.species as usize) {
                    Some(&code) => code == Some(requested_code),
                    None => {
                        get_code(record) == MISSING_ID
                            || get_host_code(get_code(record)) == requested_code
                    }
                };
                if !is_retained {
                    let rows = record.is_source_row.into();
                    buffer.audit.drop_rows(
                        DropReason::ExcludedTaxonGroup,
                        record.species,
                        rows,
                        "",
                    );
                }
                is_retained
            });
            return Ok(Self::default());
        }
        let named_codes = used_codes
            .strip_suffix(&[MISSING_ID])
            .unwrap_or(&used_codes);
        if named_codes.len() < 2 {
            return Ok(Self::default());
        }
        let build_group = |&code: &u32| TaxonGroup {
            name: get_name(code).into(),
            ..TaxonGroup::default()
        };
        let find_index = |code: &Option<u32>| {
            code.and_then(|code| used_codes.binary_search(&code).ok())
                .unwrap_or_default()
        };
        Ok(Self {
            groups: used_codes.iter().map(build_group).collect(),
            group_indices: species_codes.iter().map(find_index).collect(),
            has_empty_group_lists: named_codes
                .iter()
                .any(|code| empty_list_codes.contains(code)),
        })
    }

    pub(super) fn get_name(&self, species: usize) -> Option<&str> {
        Some(&self.groups[*self.group_indices.get(species)?].name)
    }

    /// The same groups, without the lists that have been built for them.
    pub(super) fn clone_without_lists(&self) -> Self {
        let clone_name = |group: &TaxonGroup| TaxonGroup {
            name: group.name.clone(),
            ..TaxonGroup::default()
        };
        Self {
            groups: self.groups.iter().map(clone_name).collect(),
            group_indices: self.group_indices.clone(),
            has_empty_group_lists: self.has_empty_group_lists,
        }
    }

    pub(super) fn format_note(&self) -> Option<Message> {
        let names = self.groups.iter().map(|group| &group.name);
        (!self.groups.is_empty()).then(|| {
            message!(
                "The records hold {} ({}), and each species is judged on the lists of its own group. \
                 They share one period, study area, indicator and plan; {} takes one group alone. \
                 If the same people record them all together, give {}.",
                format_count_with_noun(self.groups.len(), "taxon group"),
                format_truncated_list(names, 5),
                Message::option("taxon-group"),
                Message::option_with_value("column", "taxon_group=")
            )
        })
    }
}

/// The error for [`ReadOptions::taxon_group`] where no column gives groups.
pub(crate) fn make_missing_groups_error() -> Error {
    Error::Input(message!(
        "{} needs records with a column of taxon groups; name one with {}",
        Message::option("taxon-group"),
        Message::option_with_value("column", "taxon_group=NAME")
    ))
}

impl SpeciesLists {
    /// The lists of the taxon group of `species`; all lists if there are no groups.
    pub fn select_group_lists(&self, species: usize) -> Result<&Self> {
        let TaxonGroups {
            groups,
            group_indices,
            has_empty_group_lists,
        } = &*self.taxon_groups;
        let Some(&group_index) = group_indices.get(species) else {
            return Ok(self);
        };
        if *has_empty_group_lists {
            return Err(Error::Species(message!(
                "some rows report a visit that found nothing of one taxon group, so the groups must be \
                 read one at a time; name one with {}",
                Message::option("taxon-group")
            )));
        }
        Ok(groups[group_index].lists.get_or_init(|| Self {
            is_one_group_of_many: true,
            ..self.retain_species(|other_species| group_indices[other_species] == group_index)
        }))
    }
}
