//! An analysis in a directory: resumed after a stop, or shared out as shards and merged.

use std::path::Path;

use rayon::prelude::*;

use super::files::COMPLETION_FILE_NAME;
use super::results::check_any_fitted;
use super::sensitive::check_no_stale_files;
use super::{Analysis, Results, RunDescription, SpeciesResult};
use crate::checkpoint::{CheckpointStore, RunKind};
use crate::output_directory::{LockMode, OutputDirectory};
use crate::scheduling::WorkQueue;
use crate::{Monitor, Result, Shard};

/// An analysis under way in a directory, which stays locked until this is dropped.
pub struct RunningAnalysis {
    run: RunDescription,
    /// The species that are this process's to do, the slowest first.
    assigned_species: Vec<usize>,
    checkpoints: CheckpointStore,
    directory: OutputDirectory,
}

impl RunningAnalysis {
    /// Locks a directory for the run, unless a result would overwrite someone else's file.
    fn acquire_lock(
        run: &RunDescription,
        assigned_species: Vec<usize>,
        output_directory: &Path,
        access: LockMode,
    ) -> Result<Self> {
        let directory = OutputDirectory::create(output_directory, COMPLETION_FILE_NAME, access)?;
        directory.check_no_overwrite(&run.list_file_names())?;
        check_no_stale_files(&directory, &run.sensitive_species())?;
        Ok(Self {
            run: run.clone(),
            assigned_species,
            checkpoints: CheckpointStore::open_or_create(
                RunKind::Analysis,
                &directory,
                &run.id,
                run,
            )?,
            directory,
        })
    }

    fn load_result(&self, index: usize) -> Option<SpeciesResult> {
        self.checkpoints
            .load_result(index, SpeciesResult::from_bytes)
    }

    /// The indices in [`Analysis::species`] of those with no result yet, the most recorded first.
    pub fn list_pending_species(&self) -> Vec<usize> {
        let is_missing = |&index: &usize| self.load_result(index).is_none();
        self.assigned_species
            .par_iter()
            .copied()
            .filter(is_missing)
            .collect()
    }

    /// Keeps a species' result. One from other data or settings is an error.
    pub fn store_result(&self, result: &SpeciesResult) -> Result<()> {
        self.checkpoints
            .store_result(self.run.find_species_index(result)?, &result.to_bytes())
    }

    /// Writes the results. It is an error if any species has none yet.
    pub fn finish(self) -> Result<Results> {
        let species_indices = (0..self.run.species.len()).into_par_iter();
        let species: Vec<_> = species_indices
            .filter_map(|index| self.load_result(index))
            .collect();
        let is_complete = species.len() == self.run.species.len();
        // If no species could be fitted, there is nothing to go on from.
        let results = Results::new(self.run.clone(), species).inspect_err(|_| {
            if is_complete {
                self.checkpoints.remove();
            }
        })?;
        self.publish(&results).map(|()| results)
    }

    fn publish(&self, results: &Results) -> Result<()> {
        check_no_stale_files(&self.directory, &self.run.sensitive_species())?;
        self.directory.publish(|staging| {
            results.write_files(staging)?;
            self.checkpoints.remove_other_runs(&self.directory)
        })
    }
}

impl Analysis {
    /// Analyses every species and writes the results into a directory.
    ///
    /// Each species' result is kept there as it finishes, so that the same call after a stop does
    /// only what is left. Results of other data or settings are replaced, never mixed in.
    pub fn run_into(
        &self,
        output_directory: impl AsRef<Path>,
        monitor: Monitor,
    ) -> Result<Results> {
        let running_analysis = self.begin_run(output_directory.as_ref())?;
        self.analyse_pending_species(&running_analysis, monitor)?;
        running_analysis.finish()
    }

    /// Begins or resumes the analysis in a directory, for a caller that has the species analysed
    /// elsewhere.
    pub fn begin_run(&self, output_directory: &Path) -> Result<RunningAnalysis> {
        RunningAnalysis::acquire_lock(
            &self.run,
            self.species_by_record_count.clone(),
            output_directory,
            LockMode::Exclusive,
        )
    }

    /// Analyses a proportion of the species and keeps their results in the directory, for [`merge`].
    /// Shards may run at the same time. Returns the number of species in the share.
    pub fn run_shard(
        &self,
        output_directory: &Path,
        shard: Shard,
        monitor: Monitor,
    ) -> Result<usize> {
        let assigned_species = shard.select_indices(&self.species_by_record_count);
        let running_analysis = RunningAnalysis::acquire_lock(
            &self.run,
            assigned_species,
            output_directory,
            LockMode::SharedWithShards,
        )?;
        self.analyse_pending_species(&running_analysis, monitor)?;

        // If the commonest species cannot be fitted either, the fault is not the species'.
        let RunningAnalysis {
            checkpoints,
            assigned_species,
            ..
        } = &running_analysis;
        let most_recorded_result = std::iter::once_with(|| {
            let index = self.species_by_record_count[0];
            running_analysis
                .load_result(index)
                .unwrap_or_else(|| self.analyse_species(index))
        });
        let load_assigned_results = || {
            assigned_species
                .iter()
                .filter_map(|&index| running_analysis.load_result(index))
        };
        if check_any_fitted(load_assigned_results()).is_err() {
            check_any_fitted(most_recorded_result.chain(load_assigned_results()))
                .inspect_err(|_| checkpoints.remove())?;
        }
        Ok(assigned_species.len())
    }

    fn analyse_pending_species(
        &self,
        running_analysis: &RunningAnalysis,
        monitor: Monitor,
    ) -> Result<()> {
        // By name, the species done are a fair sample of those left, and so tell the time left.
        let mut pending_species = running_analysis.list_pending_species();
        pending_species.sort_unstable();
        let queue = WorkQueue {
            pending_indices: &pending_species,
            total_count: running_analysis.assigned_species.len(),
            monitor,
            cancel: &self.settings.model.cancel,
        };
        queue.run(
            |index| Ok(self.analyse_species(index)),
            |result| running_analysis.store_result(&result),
        )
    }
}

impl Results {
    /// Writes every result into a directory, all or none. Other files in it are left alone.
    pub fn write(&self, output_directory: impl AsRef<Path>) -> Result<()> {
        let running_analysis = RunningAnalysis::acquire_lock(
            &self.run,
            Vec::new(),
            output_directory.as_ref(),
            LockMode::Exclusive,
        )?;
        (self.species.par_iter()).try_for_each(|result| running_analysis.store_result(result))?;
        running_analysis.publish(self)
    }
}

/// Writes the results of the analysis that was last started in a directory, from the species' results kept
/// there. It needs neither the input nor the settings again.
pub fn merge(output_directory: &Path) -> Result<Results> {
    let (run, checkpoints, directory) =
        CheckpointStore::open_for_merge(RunKind::Analysis, output_directory, COMPLETION_FILE_NAME)?;
    let running_analysis = RunningAnalysis {
        run,
        assigned_species: Vec::new(),
        checkpoints,
        directory,
    };
    running_analysis.finish()
}
