//! The groups of a random intercept.

use super::frame::ModelFrame;
use crate::Result;
use crate::predictor::Predictor;

pub struct RandomGroups {
    /// As in `p:route`.
    pub name: String,
    pub predictor: Predictor,
    pub site_groups: Vec<u32>,
    pub labels: Vec<String>,
}

impl RandomGroups {
    pub(super) fn new(frame: &ModelFrame, predictor: Predictor, grouping: &str) -> Result<Self> {
        let variable = frame.resolve_state_variable(grouping, &"a random intercept".into())?;
        let column = variable.to_column(&frame.sites, 1);
        let mut indices = std::collections::HashMap::new();
        let mut labels = Vec::new();
        let mut find_group = |site: usize| {
            // An unvisited site with no group forms a group of its own.
            let label = column.text(site).unwrap_or_else(|| format!("\0{site}"));
            *indices.entry(label).or_insert_with_key(|label| {
                labels.push(label.clone());
                labels.len() as u32 - 1
            })
        };
        let site_groups = (0..frame.sites.len()).map(&mut find_group).collect();
        Ok(Self {
            name: format!("{predictor}:{grouping}"),
            predictor,
            site_groups,
            labels,
        })
    }
}
