//! The sets of sites that means are taken over: all of them, and each region's.

use std::collections::BTreeMap;

use super::lower_bound::RecordedProportion;
use crate::design::{ModelData, ModelFrame};
use crate::{Error, FitOptions, Message, Result, message};

/// Sites that a mean is taken over.
#[derive(Default)]
pub(crate) struct SiteSet {
    /// The sites that the model predicts: indices into [`ModelFrame::sites`], with weights.
    pub sites: Vec<(usize, f64)>,
    /// Their number, plus that of the sites whose only records are on visits that are no trials.
    pub site_count: usize,
    /// For each season, the proportion of all those with a record.
    pub recorded_proportions: Vec<RecordedProportion>,
}

pub(crate) struct Population {
    pub all_sites: SiteSet,
    pub regions: BTreeMap<String, SiteSet>,
    /// Sites with a target weight that the model cannot predict.
    pub unpredictable_site_count: usize,
    /// Visited sites whose target weight is missing.
    pub unweighted_site_count: usize,
}

/// A site id, its index into [`ModelFrame::sites`] if the model predicts it, and its weight.
type PopulationSite = (u32, Option<usize>, f64);

impl SiteSet {
    fn new(frame: &ModelFrame, members: &[PopulationSite]) -> Self {
        let records = frame.get_known_occupied_units();
        let mut recorded_weights = vec![0.0; frame.season_count];
        let (mut total_weight, mut total_square) = (0.0, 0.0);
        let mut record_index = 0;
        for &(id, _, weight) in members {
            // Ids mostly ascend, so a site's records usually follow the last site's.
            if (records[..record_index].last()).is_some_and(|record| record.0 >= id)
                || records
                    .get(record_index)
                    .is_some_and(|record| record.0 < id)
            {
                record_index = records.partition_point(|&(site, _)| site < id);
            }
            for &(_, season) in records[record_index..]
                .iter()
                .take_while(|record| record.0 == id)
            {
                recorded_weights[season as usize] += weight;
                record_index += 1;
            }
            total_weight += weight;
            total_square += weight * weight;
        }
        let to_proportion = |weight: f64| RecordedProportion {
            proportion: weight / total_weight,
            effective_site_count: total_weight * total_weight / total_square,
        };
        let to_weighted_index = |&(_, index, weight): &PopulationSite| Some((index?, weight));
        let mut sites = Vec::with_capacity(members.len());
        sites.extend(members.iter().filter_map(to_weighted_index));
        Self {
            sites,
            site_count: members.len(),
            recorded_proportions: recorded_weights.into_iter().map(to_proportion).collect(),
        }
    }
}

impl Population {
    pub fn new(data: &ModelData, options: &FitOptions) -> Result<Self> {
        let frame = &data.frame;
        let read_column = |name: &str, option: &str| -> Result<_> {
            let ids: Vec<u32> = (0..frame.trials.sites.ids.len() as u32).collect();
            Ok(frame
                .resolve_state_variable(name, &Message::option(option))?
                .to_column(&ids, 1))
        };
        let mut members: Vec<PopulationSite> = Vec::with_capacity(frame.sites.len());
        members.extend((frame.sites.iter().enumerate()).map(|(index, &id)| (id, Some(index), 1.0)));
        let (mut unpredictable_site_count, mut unweighted_site_count) = (0, 0);
        if let Some(name) = &options.target_weight {
            let column = read_column(name, "target-weight")?;
            let is_valid = |weight: &f64| weight.is_nan() || (0.0..f64::INFINITY).contains(weight);
            let Some(weights) = column
                .numbers()
                .filter(|values| values.iter().all(is_valid))
            else {
                return Err(Error::Data(message!(
                    "the target weights in `{name}` must be numbers, 0 or above"
                )));
            };
            for (id, _, weight) in &mut members {
                *weight = weights[*id as usize];
            }
            let visited_members = &members[..frame.visited_site_count()];
            unweighted_site_count = visited_members
                .iter()
                .filter(|member| member.2.is_nan())
                .count();
            members.retain(|&(_, _, weight)| weight > 0.0);
            if members.is_empty() {
                return Err(Error::Data(message!(
                    "no site that the model can predict has a weight above 0 in `{name}`"
                )));
            }
            unpredictable_site_count =
                weights.iter().filter(|&&weight| weight > 0.0).count() - members.len();
        } else {
            let indices = if frame.sites_without_trials.is_empty() {
                Vec::new()
            } else {
                frame.index_sites()
            };
            let to_member = |&id: &u32| (id, indices[id as usize].map(|index| index as usize), 1.0);
            members.truncate(frame.visited_site_count());
            members.extend(frame.sites_without_trials.iter().map(to_member));
        }
        let mut region_members: BTreeMap<String, Vec<PopulationSite>> = BTreeMap::new();
        if let Some(name) = &options.region {
            let column = read_column(name, "region")?;
            for &member in &members {
                if let Some(region) = column.text(member.0 as usize) {
                    region_members.entry(region).or_default().push(member);
                }
            }
        }
        Ok(Self {
            all_sites: SiteSet::new(frame, &members),
            regions: (region_members.into_iter())
                .map(|(region, members)| (region, SiteSet::new(frame, &members)))
                .collect(),
            unpredictable_site_count,
            unweighted_site_count,
        })
    }

    /// The set of all sites, then each region's.
    pub fn iter(&self) -> impl Iterator<Item = &SiteSet> {
        std::iter::once(&self.all_sites).chain(self.regions.values())
    }
}
