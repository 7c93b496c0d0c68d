//! The description of a validation and each species' part of it, as they are stored and sent.

use hectad_stats::VirtualScenario;
use serde::{Deserialize, Serialize};

use super::settings::name_scenario;
use super::{ValidateSettings, ValidationMeasurement};
use crate::scheduling::require_all_results;
use crate::{Error, Result, checksum};

/// A species that a validation measures.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TestSpecies {
    Virtual {
        scenario: VirtualScenario,
        replicate: usize,
    },
    Real(String),
}

/// All that a validation's report needs besides the measurements.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ValidationDescription {
    pub format_version: u32,
    /// A checksum of the version, the cleaned data and the settings.
    pub id: String,
    pub settings: ValidateSettings,
    /// The group whose visits the virtual species are drawn on, if the data have several.
    pub taxon_group: Option<String>,
    pub site_count: usize,
    pub visit_count: usize,
    /// The compared seasons, which are equal if there is only one.
    pub period: (i32, i32),
    pub species: Vec<TestSpecies>,
}

impl ValidationDescription {
    /// The index of the species that `result` is for, if it comes from this validation.
    pub fn find_species_index(&self, result: &ValidationResult) -> Result<usize> {
        match result.run_id == self.id && result.species_index < self.species.len() {
            true => Ok(result.species_index),
            false => Err(Error::Input(
                "a validation's result comes from other data, other settings or another version"
                    .into(),
            )),
        }
    }

    /// The measurements of `results`, which must cover every species, in the order of the species.
    pub fn order_measurements(
        &self,
        results: Vec<ValidationResult>,
    ) -> Result<Vec<ValidationMeasurement>> {
        let mut measurements = vec![None; self.species.len()];
        for result in results {
            let index = self.find_species_index(&result)?;
            measurements[index] = Some(result.measurements);
        }
        let measurements = require_all_results(measurements, |index| match &self.species[index] {
            TestSpecies::Virtual {
                scenario,
                replicate,
            } => {
                format!(
                    "virtual {} of `{}`",
                    replicate + 1,
                    name_scenario(*scenario)
                )
            }
            TestSpecies::Real(name) => name.clone(),
        })?;
        Ok(measurements.concat())
    }
}

/// The measurements of one virtual or real species.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ValidationResult {
    run_id: String,
    species_index: usize,
    measurements: Vec<ValidationMeasurement>,
}

impl ValidationResult {
    pub(super) fn new(
        description: &ValidationDescription,
        species_index: usize,
        measurements: Vec<ValidationMeasurement>,
    ) -> Self {
        Self {
            run_id: description.id.clone(),
            species_index,
            measurements,
        }
    }

    /// A binary encoding with a checksum. JSON would lose infinite and undefined ratios.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        postcard::to_extend(self, &mut bytes).expect("a result holds only numbers and text");
        checksum::append_checksum(bytes)
    }

    /// Opens what [`ValidationResult::to_bytes`] gave.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        checksum::strip_checksum(bytes)
            .and_then(|body| postcard::from_bytes_exact(body).ok())
            .ok_or_else(|| Error::Input("this validation result is corrupt or truncated".into()))
    }
}
