//! The output directory of an analysis or a study.
//!
//! Beside the results it has a hidden workspace with a lock, a list of the files that hectad
//! wrote, and whatever the run keeps there.

mod publish;

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use publish::StagingDirectory;

use crate::{Error, Message, Result, message};

const STATE_DIRECTORY_NAME: &str = ".hectad";
const LOCK_FILE_NAME: &str = "lock";
const STAGING_DIRECTORY_NAME: &str = "draft";

/// The directories that this process has open. A thread that holds the lock cannot be interrupted.
static OPEN_DIRECTORIES: Mutex<Vec<Arc<StateDirectory>>> = Mutex::new(Vec::new());

fn lock_open_directories() -> MutexGuard<'static, Vec<Arc<StateDirectory>>> {
    OPEN_DIRECTORIES
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
}

/// For a process that is about to end: waits for renames in progress, removes incomplete results, and
/// blocks further writes.
#[cfg(all(unix, feature = "cli"))]
pub fn close_all_directories() {
    let open_directories = lock_open_directories();
    hectad_tables::remove_temporary_files();
    for state_directory in open_directories.iter() {
        state_directory.remove_temporary_files();
    }
    std::mem::forget(open_directories);
}

/// Who else may use the directory meanwhile.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LockMode {
    Exclusive,
    SharedWithShards,
}

struct StateDirectory {
    path: PathBuf,
    lock_mode: LockMode,
    /// The directories made in opening it, innermost first.
    created_directories: Vec<PathBuf>,
    _lock: File,
}

impl StateDirectory {
    /// Removes any draft, and the directories that were made for a run that has left nothing in them.
    fn remove_temporary_files(&self) {
        if self.lock_mode == LockMode::Exclusive {
            // Another thread may be just adding a file.
            let remove = || fs::remove_dir_all(self.path.join(STAGING_DIRECTORY_NAME));
            remove().or_else(|_| remove()).ok();
        }
        let has_only_lock = fs::read_dir(&self.path).is_ok_and(|entries| entries.count() == 1);
        if has_only_lock && !self.created_directories.is_empty() {
            fs::remove_file(self.path.join(LOCK_FILE_NAME)).ok();
            for directory in &self.created_directories {
                fs::remove_dir(directory).ok();
            }
        }
    }
}

/// An output directory, locked until this is dropped or the process ends.
pub struct OutputDirectory {
    root: PathBuf,
    /// The file that is removed first and written last, so that a directory that has it is complete.
    completion_file_name: &'static str,
    state_directory: Arc<StateDirectory>,
}

impl OutputDirectory {
    pub fn create(
        root: &Path,
        completion_file_name: &'static str,
        lock_mode: LockMode,
    ) -> Result<Self> {
        if root.as_os_str().is_empty() || root.exists() && !root.is_dir() {
            return Err(Error::Input(message!(
                "`{}` is not a directory; give {} a directory for the results",
                root.display(),
                Message::option("out")
            )));
        }
        let mut open_directories = lock_open_directories();
        let path = root.join(STATE_DIRECTORY_NAME);
        let created_directories = (path.ancestors().take_while(|directory| !directory.exists()))
            .map(PathBuf::from)
            .collect();
        fs::create_dir_all(&path).map_err(Error::from_write_failure(root))?;
        let state_directory = Arc::new(StateDirectory {
            _lock: acquire_file_lock(root, lock_mode)?,
            path,
            lock_mode,
            created_directories,
        });
        open_directories.push(state_directory.clone());
        Ok(Self {
            root: root.into(),
            completion_file_name,
            state_directory,
        })
    }

    /// Opens a directory that hectad has already written to, if it has.
    pub fn open(root: &Path, completion_file_name: &'static str) -> Result<Option<Self>> {
        let is_used = root.join(STATE_DIRECTORY_NAME).is_dir();
        is_used
            .then(|| Self::create(root, completion_file_name, LockMode::Exclusive))
            .transpose()
    }

    /// The state directory of `root`, for reading without a lock.
    pub fn locate_state_directory(root: &Path) -> PathBuf {
        root.join(STATE_DIRECTORY_NAME)
    }

    pub fn state_directory(&self) -> &Path {
        &self.state_directory.path
    }
}

impl Drop for OutputDirectory {
    fn drop(&mut self) {
        let mut open_directories = lock_open_directories();
        self.state_directory.remove_temporary_files();
        open_directories
            .retain(|state_directory| !Arc::ptr_eq(state_directory, &self.state_directory));
    }
}

fn acquire_file_lock(root: &Path, lock_mode: LockMode) -> Result<File> {
    // Network file systems want a file open for reading to share a lock, and for writing to own it.
    let lock = (File::options().read(true).append(true).create(true))
        .open(root.join(STATE_DIRECTORY_NAME).join(LOCK_FILE_NAME))
        .map_err(Error::from_write_failure(root))?;
    let lock_result = match lock_mode {
        LockMode::Exclusive => lock.try_lock(),
        LockMode::SharedWithShards => lock.try_lock_shared(),
    };
    match lock_result {
        Err(TryLockError::WouldBlock) => Err(Error::Other(format!(
            "another run of hectad is writing to {}; wait for it to end, or use another directory",
            root.display()
        ))),
        // Some cluster file systems have no locks. Checkpoints cannot mix even so.
        Err(TryLockError::Error(cause)) if cause.kind() != ErrorKind::Unsupported => {
            Err(Error::from_write_failure(root)(cause))
        }
        _ => Ok(lock),
    }
}
