//! A validation in a directory: resumed after a stop, or shared out as shards and merged.

use std::path::Path;

use super::report::{COMPLETION_FILE_NAME, acquire_output_directory};
use super::{Validation, ValidationDescription, ValidationReport, ValidationResult};
use crate::checkpoint::{CheckpointStore, RunKind};
use crate::output_directory::{LockMode, OutputDirectory};
use crate::scheduling::WorkQueue;
use crate::{Error, Monitor, Result, Shard};

/// A validation under way in a directory, which stays locked until this is dropped.
pub struct RunningValidation {
    description: ValidationDescription,
    /// The indices of the species that this process measures.
    assigned_species: Vec<usize>,
    checkpoints: CheckpointStore,
    directory: OutputDirectory,
}

impl RunningValidation {
    fn load_result(&self, index: usize) -> Option<ValidationResult> {
        self.checkpoints
            .load_result(index, ValidationResult::from_bytes)
    }

    /// Those of [`Validation::list_species_indices`] that have no result yet.
    pub fn list_pending_species(&self) -> Vec<usize> {
        let indices = self.assigned_species.iter().copied();
        indices
            .filter(|&index| self.load_result(index).is_none())
            .collect()
    }

    /// Stores a species' result. One from other data or settings is an error.
    pub fn store_result(&self, result: &ValidationResult) -> Result<()> {
        let index = self.description.find_species_index(result)?;
        self.checkpoints.store_result(index, &result.to_bytes())
    }

    /// Writes the tables and figures. It is an error if any species has no result yet.
    pub fn finish(self) -> Result<ValidationReport> {
        let results =
            (0..self.description.species.len()).filter_map(|index| self.load_result(index));
        let report = ValidationReport::new(&self.description, results.collect())?;
        self.directory.publish(|staging| {
            report.write_files(staging)?;
            self.checkpoints.remove_other_runs(&self.directory)
        })?;
        Ok(report)
    }
}

impl Validation {
    /// Measures every species and writes the tables and figures into a directory. The same call
    /// after a stop does only what is left.
    pub fn run_into(
        &self,
        output_directory: impl AsRef<Path>,
        monitor: Monitor,
    ) -> Result<ValidationReport> {
        let running_validation = self.begin_run(output_directory.as_ref())?;
        self.measure_pending_species(&running_validation, monitor)?;
        running_validation.finish()
    }

    /// Begins or resumes the validation in a directory, for a caller that has the species measured
    /// elsewhere.
    pub fn begin_run(&self, output_directory: &Path) -> Result<RunningValidation> {
        self.acquire_lock(
            self.list_species_indices(),
            output_directory,
            LockMode::Exclusive,
        )
    }

    /// Measures a share of the species and stores their results in the directory, for
    /// [`merge_validation`]. Shards may run at the same time. Returns the share's species count.
    pub fn run_shard(
        &self,
        output_directory: &Path,
        shard: Shard,
        monitor: Monitor,
    ) -> Result<usize> {
        let assigned_species = shard.select_indices(&self.list_species_indices());
        let running_validation = self.acquire_lock(
            assigned_species,
            output_directory,
            LockMode::SharedWithShards,
        )?;
        self.measure_pending_species(&running_validation, monitor)?;
        Ok(running_validation.assigned_species.len())
    }

    fn acquire_lock(
        &self,
        assigned_species: Vec<usize>,
        output_directory: &Path,
        lock_mode: LockMode,
    ) -> Result<RunningValidation> {
        let directory = acquire_output_directory(output_directory, lock_mode)?;
        let description = self.description.clone();
        Ok(RunningValidation {
            checkpoints: CheckpointStore::open_or_create(
                RunKind::Validation,
                &directory,
                &description.id,
                &description,
            )?,
            description,
            assigned_species,
            directory,
        })
    }

    fn measure_pending_species(
        &self,
        running_validation: &RunningValidation,
        monitor: Monitor,
    ) -> Result<()> {
        let queue = WorkQueue {
            pending_indices: &running_validation.list_pending_species(),
            total_count: running_validation.assigned_species.len(),
            monitor,
            cancel: &self.description.settings.model.cancel,
        };
        queue
            .run(
                |index| self.measure_species(index),
                |result| running_validation.store_result(&result),
            )
            // Settings that a real species rejects can never complete, so there is nothing to resume.
            .inspect_err(|error| {
                if matches!(error, Error::Input(_)) {
                    running_validation.checkpoints.remove();
                }
            })
    }
}

/// Writes the results of the validation that was last started in a directory, from the species'
/// results stored there. It needs neither the input nor the settings again.
pub fn merge_validation(output_directory: &Path) -> Result<ValidationReport> {
    let (description, checkpoints, directory) = CheckpointStore::open_for_merge(
        RunKind::Validation,
        output_directory,
        COMPLETION_FILE_NAME,
    )?;
    let running_validation = RunningValidation {
        description,
        assigned_species: Vec::new(),
        checkpoints,
        directory,
    };
    running_validation.finish()
}
