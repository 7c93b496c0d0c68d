//! Finished results, read back from a directory or from bytes.

use std::path::Path;

use rayon::prelude::*;
use serde_json::Value;

use super::files::COMPLETION_FILE_NAME;
use super::{Results, RunDescription, SpeciesResult};
use crate::checkpoint::{CheckpointStore, RunKind};
use crate::output_directory::OutputDirectory;
use crate::{Error, Message, Result, message, versioned};

impl Results {
    /// The results that an analysis wrote to `directory`, which is only read.
    pub fn open(directory: &Path) -> Result<Self> {
        let create_error = || {
            Error::Input(message!(
                "{} does not hold the stored fits of its results; run {} again",
                directory.display(),
                Message::command("analyse")
            ))
        };
        let published_run: Value = std::fs::read(directory.join(COMPLETION_FILE_NAME))
            .ok()
            .and_then(|json| serde_json::from_slice(&json).ok())
            .ok_or_else(create_error)?;
        let state_directory = OutputDirectory::locate_state_directory(directory);
        let (run, checkpoints): (RunDescription, _) =
            CheckpointStore::open_latest(RunKind::Analysis, &state_directory)?
                .ok_or_else(create_error)?;
        let species = (0..run.species.len())
            .into_par_iter()
            .map(|index| checkpoints.load_result(index, SpeciesResult::from_bytes));
        let results = Self::new(
            run,
            species.collect::<Option<_>>().ok_or_else(create_error)?,
        )?;
        // The latest checkpoints may be those of shards that have not been merged.
        let stored_run = results.json();
        let is_published = [
            "/inputs",
            "/seasons",
            "/n_species",
            "/n_sites",
            "/settings/sensitive",
        ]
        .iter()
        .all(|pointer| stored_run.pointer(pointer) == published_run.pointer(pointer));
        is_published.then_some(results).ok_or_else(create_error)
    }

    /// The run's description and then each species' result, each after its length.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut parts =
            vec![serde_json::to_vec(&self.run).expect("a description has only text keys")];
        parts.par_extend(self.species.par_iter().map(SpeciesResult::to_bytes));
        let mut bytes = Vec::with_capacity(parts.iter().map(|part| 8 + part.len()).sum());
        for part in parts {
            bytes.extend_from_slice(&(part.len() as u64).to_le_bytes());
            bytes.extend_from_slice(&part);
        }
        bytes
    }

    /// Opens what [`Results::to_bytes`] gave.
    pub fn from_bytes(mut bytes: &[u8]) -> Result<Self> {
        let mut take_part = || {
            let (length, remaining_bytes) = bytes.split_first_chunk()?;
            let part;
            (part, bytes) =
                remaining_bytes.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?)?;
            Some(part)
        };
        let run: RunDescription = versioned::from_json(
            take_part().unwrap_or_default(),
            "description of a run",
            "analyse",
        )?;
        let species = Vec::from_iter(std::iter::from_fn(take_part))
            .into_par_iter()
            .map(SpeciesResult::from_bytes);
        Self::new(run, species.collect::<Result<_>>()?)
    }
}
