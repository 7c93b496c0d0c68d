//! Every species' result, checked to be complete and of one run.

use std::borrow::Borrow;

use super::{Outcome, RunDescription, SpeciesResult};
use crate::scheduling::require_all_results;
use crate::{Error, Result, message};

/// The results of an analysis. Printing it gives the summary.
#[derive(Debug, Clone, PartialEq)]
pub struct Results {
    pub(crate) run: RunDescription,
    pub(crate) species: Vec<SpeciesResult>,
}

impl RunDescription {
    /// The index of a result's species in the run's list.
    pub(super) fn find_species_index(&self, result: &SpeciesResult) -> Result<usize> {
        let species_index = self.species.iter().position(|name| *name == result.species);
        species_index
            .filter(|_| result.run == self.id)
            .ok_or_else(|| {
                Error::Input(message!(
                    "the result for {} comes from other data, other settings or another version",
                    result.species
                ))
            })
    }
}

impl Results {
    pub(super) fn new(run: RunDescription, results: Vec<SpeciesResult>) -> Result<Self> {
        let mut ordered_results = vec![None; run.species.len()];
        for result in results {
            let species_index = run.find_species_index(&result)?;
            ordered_results[species_index] = Some(result);
        }
        let species = require_all_results(ordered_results, |index| run.species[index].clone())?;
        check_any_fitted(&species)?;
        Ok(Self { run, species })
    }

    /// Each species' result, in alphabetical order.
    pub fn species(&self) -> &[SpeciesResult] {
        &self.species
    }
}

/// If every species that was tried has failed, it is the input or the settings that are invalid.
pub(super) fn check_any_fitted(
    results: impl IntoIterator<Item: Borrow<SpeciesResult>>,
) -> Result<()> {
    let mut first_failure = None;
    for result in results {
        let failure = match &result.borrow().outcome {
            Outcome::Fitted(_) => return Ok(()),
            Outcome::TooFewRecords => continue,
            Outcome::Refused(reason) => Error::Input(reason.clone()),
            Outcome::Crashed(message) => Error::Other(format!(
                "an internal error in hectad stopped every fit: {message}"
            )),
        };
        first_failure.get_or_insert(failure);
    }
    first_failure.map_or(Ok(()), Err)
}
