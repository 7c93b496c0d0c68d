//! Temporary files that can all be removed when the process is interrupted.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::NamedTempFile;

static TEMPORARY_PATHS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn lock_temporary_paths() -> MutexGuard<'static, Vec<PathBuf>> {
    TEMPORARY_PATHS
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
}

/// Removes every temporary file, just before the process exits. Any thread that then creates or commits
/// one blocks forever.
pub fn remove_temporary_files() {
    let temporary_paths = lock_temporary_paths();
    for path in temporary_paths.iter() {
        drop(std::fs::remove_file(path));
    }
    std::mem::forget(temporary_paths);
}

pub(crate) struct TemporaryFile {
    file: NamedTempFile,
    /// Dropped after the file, so that the file is registered for as long as it exists.
    _entry: PathRegistration,
}

struct PathRegistration(PathBuf);

impl Drop for PathRegistration {
    fn drop(&mut self) {
        lock_temporary_paths().retain(|path| *path != self.0);
    }
}

impl TemporaryFile {
    pub fn new(create_file: impl FnOnce() -> io::Result<NamedTempFile>) -> io::Result<Self> {
        let mut temporary_paths = lock_temporary_paths();
        let file = create_file()?;
        temporary_paths.push(file.path().into());
        let _entry = PathRegistration(file.path().into());
        Ok(Self { file, _entry })
    }

    pub fn path(&self) -> &Path {
        self.file.path()
    }

    pub fn rename(self, target: &Path) -> io::Result<()> {
        let _live = lock_temporary_paths();
        Ok(self.file.persist(target).map(drop)?)
    }
}

impl Write for TemporaryFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.as_file_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
