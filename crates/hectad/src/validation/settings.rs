//! Which scenarios and species a validation runs.

use hectad_records::{Dataset, ReadOptions, SeasonRange};
use hectad_stats::{FitOptions, Trials, VirtualScenario};
use serde::{Deserialize, Serialize};

use crate::{Error, Message, Result, message, requirements};

const DEFAULT_REPLICATE_COUNT: usize = 20;
const QUICK_REPLICATE_COUNT: usize = 4;
const MAX_REPLICATE_COUNT: usize = 10_000;
const DEFAULT_SPECIES_COUNT: usize = 12;
const QUICK_SPECIES_COUNT: usize = 3;
const QUICK_SCENARIOS: [VirtualScenario; 5] = [
    VirtualScenario::Abundance,
    VirtualScenario::Decline,
    VirtualScenario::Rare,
    VirtualScenario::Hotspots,
    VirtualScenario::Atlas,
];

/// Settings for [`validate`](crate::validate). In JSON the fields of `model` stand beside the others.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct ValidateSettings {
    /// A first look: five scenarios of four virtual species each, and three real species
    #[cfg_attr(feature = "cli", arg(long))]
    pub quick: bool,
    /// Virtual species for each scenario; by default 20
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub replicates: Option<usize>,
    /// Run only these scenarios, as decline,rare
    #[cfg_attr(feature = "cli", arg(long, value_delimiter = ',', value_name = "A,B"))]
    pub scenarios: Vec<String>,
    /// The real species to test; by default the 12 most recorded
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME"))]
    pub species: Vec<String>,
    /// Measure the change between these two seasons; by default, the first and last that have enough visits
    #[cfg_attr(feature = "cli", arg(long, value_name = "FROM..TO"))]
    pub change: Option<SeasonRange>,
    /// The model and formulas to validate
    #[serde(flatten)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub model: FitOptions,
}

/// The name that users type.
pub fn name_scenario(scenario: VirtualScenario) -> String {
    serde_json::json!(scenario)
        .as_str()
        .unwrap_or_default()
        .into()
}

/// What `scenario` needs that `visits` lack, if anything.
fn find_missing_requirement(
    scenario: VirtualScenario,
    visits: &Trials,
    is_dynamic: bool,
) -> Option<&'static str> {
    use VirtualScenario::*;
    let lacks_column = |name| visits.covariates.get(name).is_none();
    match scenario {
        Decline | Crash | Colonist | RangeShift | Atlas if !is_dynamic => Some("several seasons"),
        Late | Phenology if lacks_column("day") => Some("dates"),
        Recorders if lacks_column("recorder") => Some("recorders"),
        _ => None,
    }
}

impl ValidateSettings {
    /// The options, changed to read every species and the columns that the model needs.
    pub fn reading(&self, options: ReadOptions) -> Result<ReadOptions> {
        requirements::restrict_read_options(options, Vec::new(), &self.model, None)
    }

    pub(super) fn resolve_replicate_count(&self) -> Result<usize> {
        match self.replicates {
            None if self.quick => Ok(QUICK_REPLICATE_COUNT),
            None => Ok(DEFAULT_REPLICATE_COUNT),
            Some(count @ 2..=MAX_REPLICATE_COUNT) => Ok(count),
            Some(count) => Err(Error::Input(message!(
                "{} is {count}; give a number from 2 to {MAX_REPLICATE_COUNT}",
                Message::option("replicates")
            ))),
        }
    }

    pub(super) fn select_scenarios(
        &self,
        visits: &Trials,
        is_dynamic: bool,
    ) -> Result<Vec<VirtualScenario>> {
        let all_names = VirtualScenario::ALL.map(name_scenario);
        if let Some(unknown_name) = self.scenarios.iter().find(|name| !all_names.contains(name)) {
            return Err(Error::Input(message!(
                "there is no scenario `{unknown_name}`; choose from {}",
                all_names.join(", ")
            )));
        }
        let mut selected_scenarios = Vec::new();
        for (scenario, name) in VirtualScenario::ALL.into_iter().zip(all_names) {
            let is_requested = self.scenarios.contains(&name);
            let is_default =
                self.scenarios.is_empty() && (!self.quick || QUICK_SCENARIOS.contains(&scenario));
            match find_missing_requirement(scenario, visits, is_dynamic) {
                Some(requirement) if is_requested => {
                    return Err(Error::Input(message!(
                        "the scenario `{name}` needs data with {requirement}"
                    )));
                }
                None if is_requested || is_default => selected_scenarios.push(scenario),
                _ => {}
            }
        }
        Ok(selected_scenarios)
    }

    /// The real species to test, and the taxon group of the most recorded, if the data have groups.
    pub(super) fn select_species(&self, data: &Dataset) -> Result<(Vec<String>, Option<String>)> {
        let mut species = Vec::new();
        for name in &self.species {
            species.push(data.find_species(Some(name))?);
        }
        if self.species.is_empty() {
            species.extend(data.species());
        }
        species.sort_by_key(|species| std::cmp::Reverse(species.visits));
        let taxon_group = species
            .first()
            .and_then(|species| species.taxon_group.clone());
        if self.species.is_empty() {
            species.retain(|species| species.taxon_group == taxon_group);
            species.truncate(if self.quick {
                QUICK_SPECIES_COUNT
            } else {
                DEFAULT_SPECIES_COUNT
            });
        }
        let names = std::collections::BTreeSet::from_iter(
            species.iter().map(|species| species.name.clone()),
        );
        Ok((names.into_iter().collect(), taxon_group))
    }
}
