//! The long commands, `analyse`, `validate` and `study`, whole or in steps that other machines can run.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use hectad::stats::Study;
use hectad::{
    Analysis, AnalysisSettings, Error, Interface, Message, Monitor, Result, Results, Shard,
    StudySettings, VERSION, ValidateSettings, Validation, message,
};
use serde::{Deserialize, Serialize};

use crate::input::Input;
use crate::results::{build_analysis_reply, build_study_reply, build_validation_reply};
use crate::serialisation::{decode_envelope, encode_envelope};
use crate::{Reply, Request};

#[derive(Serialize, Deserialize)]
enum JobSpecification {
    Analysis,
    Validation,
    Study(Box<Study>),
}

pub(crate) enum JobKind {
    Analysis(Box<Analysis>),
    Validation(Box<Validation>),
    Study(Box<Study>, StudySettings),
}

/// An analysis, a validation or a study, checked and ready. Its steps are species or simulated counties.
pub struct Job {
    pub(crate) kind: JobKind,
    pub(crate) out: Option<PathBuf>,
    pub(crate) shard: Option<Shard>,
    pub(crate) notes: Vec<Message>,
    pub(crate) interface: Interface,
}

impl Job {
    /// Reads and checks what `analyse`, `validate` or `study` needs.
    pub fn new(command: &str, mut request: Request) -> Result<Self> {
        let output_path = request.settings.take_value("out")?;
        let shard = match command {
            "study" => None,
            _ => request.settings.take_value::<String>("shard")?,
        };
        let shard = shard.as_deref().map(str::parse).transpose()?;
        if shard.is_some() && output_path.is_none() {
            return Err(Error::Input(message!(
                "{} needs {}, the directory that all the shards share",
                Message::option("shard"),
                Message::option("out")
            )));
        }
        let (kind, notes) = match command {
            "study" => {
                let settings: StudySettings = request.settings.take_fields()?;
                request.settings.finish()?;
                (
                    JobKind::Study(settings.load()?.into(), settings),
                    Vec::new(),
                )
            }
            "validate" => prepare_validation(&mut request)?,
            _ => prepare_analysis(&mut request)?,
        };
        Ok(Self {
            kind,
            out: output_path,
            shard,
            notes,
            interface: request.interface,
        })
    }

    pub(crate) fn run(&self, monitor: Monitor) -> Result<Reply> {
        use JobKind::*;
        let reply = match (&self.kind, &self.out, self.shard) {
            (Analysis(analysis), Some(output_directory), Some(shard)) => analysis
                .run_shard(output_directory, shard, monitor)
                .map(|_| Reply::default())?,
            (Analysis(analysis), Some(output_directory), None) => {
                self.build_analysis_reply(&analysis.run_into(output_directory, monitor)?)
            }
            (Analysis(analysis), None, _) => self.build_analysis_reply(&analysis.run(monitor)?),
            (Validation(validation), Some(output_directory), Some(shard)) => validation
                .run_shard(output_directory, shard, monitor)
                .map(|_| Reply::default())?,
            (Validation(validation), Some(output_directory), None) => {
                build_validation_reply(&validation.run_into(output_directory, monitor)?)
            }
            (Validation(validation), None, _) => build_validation_reply(&validation.run(monitor)?),
            (Study(_, study), Some(output_directory), _) => {
                build_study_reply(hectad::study_into(study, output_directory, monitor)?)
            }
            (Study(_, study), None, _) => build_study_reply(hectad::study(study, monitor)?),
        };
        Ok(reply.prepend_notes(&self.notes))
    }

    pub(crate) fn build_analysis_reply(&self, results: &Results) -> Reply {
        build_analysis_reply(results, self.out.as_deref(), self.interface)
    }

    /// All that a worker needs, so that it opens no file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let (specification, data) = match &self.kind {
            JobKind::Analysis(analysis) => (JobSpecification::Analysis, analysis.to_bytes()),
            JobKind::Validation(validation) => {
                (JobSpecification::Validation, validation.to_bytes())
            }
            JobKind::Study(study, _) => (JobSpecification::Study(study.clone()), Vec::new()),
        };
        encode_envelope(&VERSION, &encode_envelope(&specification, &data))
    }

    /// The job on a worker, from [`Job::to_bytes`].
    pub fn from_bytes(bytes: &[u8], interface: Interface) -> Result<Self> {
        let (version, bytes): (String, _) = decode_envelope(bytes)?;
        if version != VERSION {
            return Err(Error::Other(format!(
                "a worker has hectad {VERSION} and the client has {version}; install the same on both"
            )));
        }
        let kind = match decode_envelope(bytes)? {
            (JobSpecification::Study(study), _) => JobKind::Study(study, StudySettings::default()),
            (JobSpecification::Validation, bytes) => {
                JobKind::Validation(Validation::from_bytes(bytes)?.into())
            }
            (JobSpecification::Analysis, bytes) => {
                JobKind::Analysis(Analysis::from_bytes(bytes)?.into())
            }
        };
        Ok(Self {
            kind,
            out: None,
            shard: None,
            notes: Vec::new(),
            interface,
        })
    }

    /// Runs some steps, and returns pieces for [`ResultCollector::store_results`](crate::ResultCollector::store_results).
    pub fn run_steps(&self, steps: Range<usize>, monitor: Monitor) -> Result<Vec<Vec<u8>>> {
        match &self.kind {
            JobKind::Analysis(analysis) => steps
                .map(|index| (monitor.check()).map(|()| analysis.analyse_species(index).to_bytes()))
                .collect(),
            JobKind::Validation(validation) => steps
                .map(|index| {
                    monitor.check()?;
                    Ok(validation.measure_species(index)?.to_bytes())
                })
                .collect(),
            JobKind::Study(study, _) => {
                let cancel = monitor.cancel.cloned().unwrap_or_default();
                let outcomes = study.run_replicates(steps, &|_, _| (), &cancel)?;
                Ok(vec![encode_envelope(&outcomes, &[])])
            }
        }
    }
}

fn prepare_analysis(request: &mut Request) -> Result<(JobKind, Vec<Message>)> {
    let mut settings: AnalysisSettings = request.settings.take_fields()?;
    settings.model.cancel = request.cancel.clone();
    let input = Input::take(request, |options| settings.reading(options))?;
    let data = Arc::new(input.read()?);
    let analysis =
        Analysis::new(data.clone(), &settings)?.with_provenance(input.provenance(&data)?);
    let mut notes = input.notes(&data);
    if settings.sensitive_list.is_some() {
        let names = analysis.sensitive_species().join(", ");
        notes.push(message!("These species are taken as sensitive: {names}"));
    }
    Ok((JobKind::Analysis(analysis.into()), notes))
}

fn prepare_validation(request: &mut Request) -> Result<(JobKind, Vec<Message>)> {
    let mut settings: ValidateSettings = request.settings.take_fields()?;
    settings.model.cancel = request.cancel.clone();
    let input = Input::take(request, |options| settings.reading(options))?;
    let data = input.read()?;
    let notes = input.notes(&data);
    Ok((
        JobKind::Validation(Validation::new(data, &settings)?.into()),
        notes,
    ))
}
