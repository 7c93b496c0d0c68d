//! The results of a run's steps, stored as they finish so that it can resume and shards can be merged.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use hectad_tables::write_atomically;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::output_directory::OutputDirectory;
use crate::{Error, Message, Result, message, versioned};

const DESCRIPTION_FILE_NAME: &str = "description.json";

/// The commands that store checkpoints.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RunKind {
    Analysis,
    Validation,
}

impl RunKind {
    fn get_directory_prefix(self) -> &'static str {
        match self {
            Self::Analysis => "run-",
            Self::Validation => "validation-",
        }
    }

    fn get_command(self) -> &'static str {
        match self {
            Self::Analysis => "analyse",
            Self::Validation => "validate",
        }
    }

    /// The start time and path of the latest run of this kind.
    fn find_latest_run(self, state_directory: &Path) -> Option<(Option<SystemTime>, PathBuf)> {
        let read_start_time =
            |path: &PathBuf| fs::metadata(path.join(DESCRIPTION_FILE_NAME))?.modified();
        list_entries_with_prefix(state_directory, self.get_directory_prefix())
            .map(|path| (read_start_time(&path).ok(), path))
            .max()
    }

    /// The kind of the run that was started last in `output_directory`; an analysis if there is none.
    pub fn find_latest(output_directory: &Path) -> Self {
        let state_directory = OutputDirectory::locate_state_directory(output_directory);
        let find_start_time = |kind: Self| kind.find_latest_run(&state_directory)?.0;
        match find_start_time(Self::Validation) > find_start_time(Self::Analysis) {
            true => Self::Validation,
            false => Self::Analysis,
        }
    }
}

/// The results so far of one run. Other input or settings have another such directory.
pub struct CheckpointStore {
    kind: RunKind,
    path: PathBuf,
}

impl CheckpointStore {
    /// Starts storing the results of the run `id`, or finds those of an earlier attempt at it.
    pub fn open_or_create(
        kind: RunKind,
        directory: &OutputDirectory,
        id: &str,
        description: &impl Serialize,
    ) -> Result<Self> {
        let name = format!("{}{}", kind.get_directory_prefix(), &id[..16]);
        let path = directory.state_directory().join(name);
        fs::create_dir_all(&path).map_err(Error::from_write_failure(&path))?;
        write_atomically(&path.join(DESCRIPTION_FILE_NAME), |file| {
            Ok(serde_json::to_writer(file, description)?)
        })
        .inspect_err(|_| _ = fs::remove_dir(&path))?;
        Ok(Self { kind, path })
    }

    /// The description and store of the run of this kind that was started last.
    pub fn open_latest<Description: DeserializeOwned>(
        kind: RunKind,
        state_directory: &Path,
    ) -> Result<Option<(Description, Self)>> {
        let Some((_, path)) = kind.find_latest_run(state_directory) else {
            return Ok(None);
        };
        let description_path = path.join(DESCRIPTION_FILE_NAME);
        let json =
            fs::read(&description_path).map_err(Error::from_read_failure(&description_path))?;
        let description = versioned::from_json(&json, "description of a run", kind.get_command())
            .map_err(|error| error.in_file(&description_path))?;
        Ok(Some((description, Self { kind, path })))
    }

    /// As [`CheckpointStore::open_latest`], and locks `output_directory` for writing the results.
    pub fn open_for_merge<Description: DeserializeOwned>(
        kind: RunKind,
        output_directory: &Path,
        completion_file_name: &'static str,
    ) -> Result<(Description, Self, OutputDirectory)> {
        let make_missing_run_error = || {
            Error::Input(message!(
                "{} holds no run of {}; name the directory that its {} named",
                output_directory.display(),
                Message::command(kind.get_command()),
                Message::option("out")
            ))
        };
        let directory = OutputDirectory::open(output_directory, completion_file_name)?
            .ok_or_else(make_missing_run_error)?;
        let (description, store) = Self::open_latest(kind, directory.state_directory())?
            .ok_or_else(make_missing_run_error)?;
        Ok((description, store, directory))
    }

    /// Removes what other runs of this kind stored, which may show a species that is now sensitive,
    /// and the temporary files of killed writes.
    pub fn remove_other_runs(&self, directory: &OutputDirectory) -> Result<()> {
        let prefix = self.kind.get_directory_prefix();
        for other_run_path in list_entries_with_prefix(directory.state_directory(), prefix)
            .filter(|path| *path != self.path)
        {
            fs::remove_dir_all(&other_run_path)
                .map_err(Error::from_write_failure(&other_run_path))?;
        }
        for parent_path in [&self.path, directory.state_directory()] {
            list_entries_with_prefix(parent_path, ".")
                .for_each(|temporary_path| _ = fs::remove_file(temporary_path));
        }
        Ok(())
    }

    fn get_result_path(&self, species_index: usize) -> PathBuf {
        self.path.join(format!("species-{}", species_index + 1))
    }

    /// The result for the species at this index in the run, unless it is absent or `decode` rejects it.
    pub fn load_result<T>(
        &self,
        species_index: usize,
        decode: fn(&[u8]) -> Result<T>,
    ) -> Option<T> {
        decode(&fs::read(self.get_result_path(species_index)).ok()?).ok()
    }

    pub fn store_result(&self, species_index: usize, bytes: &[u8]) -> Result<()> {
        Ok(write_atomically(
            &self.get_result_path(species_index),
            |file| file.write_all(bytes),
        )?)
    }

    pub fn remove(&self) {
        fs::remove_dir_all(&self.path).ok();
    }
}

fn list_entries_with_prefix(
    directory: &Path,
    prefix: &'static str,
) -> impl Iterator<Item = PathBuf> + use<> {
    (fs::read_dir(directory).into_iter().flatten().flatten())
        .filter(move |entry| entry.file_name().to_string_lossy().starts_with(prefix))
        .map(|entry| entry.path())
}
