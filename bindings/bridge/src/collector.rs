//! The client's side of a job that runs on other machines.

use std::ops::Range;

use hectad::{
    Error, Message, Result, RunningAnalysis, RunningValidation, SpeciesResult, StudyReport,
    ValidationResult, message,
};

use crate::job::JobKind;
use crate::results::{build_study_reply, build_validation_reply};
use crate::serialisation::decode_envelope;
use crate::{Job, Reply};

/// Enough to balance a large cluster, and few enough for its scheduler.
const MAX_STUDY_TASKS: usize = 1000;
const MIN_REPLICATES_PER_TASK: usize = 50;

/// Where results are stored as they arrive. A run with a directory can resume.
enum ResultStore {
    Analysis(Box<RunningAnalysis>),
    Validation(Box<RunningValidation>),
    Memory(Vec<Vec<u8>>),
}

/// A job's results so far.
pub struct ResultCollector {
    job: Job,
    store: ResultStore,
}

fn decode_all<T>(results: Vec<Vec<u8>>, decode: fn(&[u8]) -> Result<T>) -> Result<Vec<T>> {
    results.into_iter().map(|bytes| decode(&bytes)).collect()
}

impl ResultCollector {
    /// Rejects a directory that cannot take the results, before a cluster spends hours on them.
    pub fn begin_run(job: Job) -> Result<Self> {
        if job.shard.is_some() {
            return Err(Error::Input(message!(
                "{} and {} both distribute the species; give only one",
                Message::option("shard"),
                Message::option("client")
            )));
        }
        let store = match (&job.kind, &job.out) {
            (JobKind::Analysis(analysis), Some(output_directory)) => {
                ResultStore::Analysis(analysis.begin_run(output_directory)?.into())
            }
            (JobKind::Validation(validation), Some(output_directory)) => {
                ResultStore::Validation(validation.begin_run(output_directory)?.into())
            }
            (_, output_directory) => {
                output_directory
                    .iter()
                    .try_for_each(|path| StudyReport::check_directory(path))?;
                ResultStore::Memory(Vec::new())
            }
        };
        Ok(Self { job, store })
    }

    /// The job.
    pub fn job(&self) -> &Job {
        &self.job
    }

    /// The number of steps in all, and those still to do as tasks for [`Job::run_steps`].
    pub fn tasks(&self) -> Result<(usize, Vec<Range<usize>>)> {
        let all_species = match &self.job.kind {
            JobKind::Analysis(analysis) => Vec::from_iter(0..analysis.species().len()),
            JobKind::Validation(validation) => validation.list_species_indices(),
            JobKind::Study(study, _) => {
                let replicate_count = study.size()?;
                let size = (replicate_count.div_ceil(MAX_STUDY_TASKS)).max(MIN_REPLICATES_PER_TASK);
                let get_task_range = |start: usize| start..replicate_count.min(start + size);
                return Ok((
                    replicate_count,
                    (0..replicate_count)
                        .step_by(size)
                        .map(get_task_range)
                        .collect(),
                ));
            }
        };
        let species_count = all_species.len();
        let pending_species = match &self.store {
            ResultStore::Analysis(running_job) => running_job.list_pending_species(),
            ResultStore::Validation(running_job) => running_job.list_pending_species(),
            ResultStore::Memory(_) => all_species,
        };
        let tasks = pending_species.into_iter().map(|index| index..index + 1);
        Ok((species_count, tasks.collect()))
    }

    /// Stores the results of a task.
    pub fn store_results(&mut self, serialised_results: Vec<Vec<u8>>) -> Result<()> {
        for bytes in serialised_results {
            match &mut self.store {
                ResultStore::Analysis(running_job) => {
                    running_job.store_result(&SpeciesResult::from_bytes(&bytes)?)?
                }
                ResultStore::Validation(running_job) => {
                    running_job.store_result(&ValidationResult::from_bytes(&bytes)?)?
                }
                ResultStore::Memory(results) => results.push(bytes),
            }
        }
        Ok(())
    }

    /// Writes the results, if the job has a directory, and returns them.
    pub fn finish(self) -> Result<Reply> {
        let job = &self.job;
        let reply = match (self.store, &job.kind) {
            (ResultStore::Analysis(running_job), _) => {
                job.build_analysis_reply(&running_job.finish()?)
            }
            (ResultStore::Validation(running_job), _) => {
                build_validation_reply(&running_job.finish()?)
            }
            (ResultStore::Memory(serialised_results), JobKind::Analysis(analysis)) => {
                let results = decode_all(serialised_results, SpeciesResult::from_bytes)?;
                job.build_analysis_reply(&analysis.assemble(results)?)
            }
            (ResultStore::Memory(serialised_results), JobKind::Validation(validation)) => {
                let results = decode_all(serialised_results, ValidationResult::from_bytes)?;
                build_validation_reply(&validation.assemble(results)?)
            }
            (ResultStore::Memory(serialised_results), JobKind::Study(study, _)) => {
                let mut outcomes = Vec::new();
                for serialised_result in serialised_results {
                    outcomes.extend(decode_envelope::<Vec<_>>(&serialised_result)?.0);
                }
                let report = StudyReport::from(study.summarise(outcomes)?);
                job.out.iter().try_for_each(|path| report.write(path))?;
                build_study_reply(report)
            }
        };
        Ok(reply
            .prepend_notes(&job.notes)
            .render_messages(job.interface))
    }
}
