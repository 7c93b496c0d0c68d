//! Atomic outputs, which appear complete or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Seek, Write};
use std::path::{Path, PathBuf};

use hectad_data::message;
use tempfile::SpooledTempFile;

use crate::temporary::TemporaryFile;
use crate::{Error, Result};

/// Standard output is held in memory up to this size, and in a temporary file beyond it.
const SPOOL_BYTES: usize = 8 << 20;

/// Writes `path` through `write_contents`. On failure, any existing file is unchanged.
pub fn write_atomically(
    path: &Path,
    write_contents: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let mut atomic_file = BufWriter::new(AtomicFile::create(Some(path))?);
    write_contents(&mut atomic_file)
        .and_then(|()| atomic_file.into_inner()?.commit())
        .map_err(|cause| make_write_error(Some(path), cause))
}

/// Checks that an output could be created at `path`.
pub fn check_writable(path: &Path) -> Result<()> {
    AtomicFile::create(Some(path)).map(drop)
}

/// An error for an output that the format cannot represent.
pub(crate) fn make_unsupported_error(reason: impl ToString) -> io::Error {
    io::Error::new(ErrorKind::InvalidInput, reason.to_string())
}

pub(crate) fn make_write_error(path: Option<&Path>, cause: io::Error) -> Error {
    let target = path.map_or("standard output".into(), |path| path.display().to_string());
    match cause.kind() {
        ErrorKind::NotFound if path.is_some() => Error::Input(message!(
            "cannot write {target}: its folder does not exist. Create the folder first"
        )),
        ErrorKind::InvalidInput | ErrorKind::IsADirectory | ErrorKind::NotADirectory => {
            Error::Input(message!("cannot write {target}: {cause}"))
        }
        _ => Error::Write { target, cause },
    }
}

/// An output that is invisible until it is committed. Dropping it removes its temporary file.
pub(crate) enum AtomicFile {
    /// A hidden file that will be renamed to the path.
    Temporary(TemporaryFile, PathBuf),
    /// Bytes that will be copied to a pipe or device, or else to standard output.
    Spooled(SpooledTempFile, Option<PathBuf>),
}

impl AtomicFile {
    pub fn create(path: Option<&Path>) -> Result<Self> {
        match path {
            Some(path) => Self::for_file(path).map_err(|cause| make_write_error(Some(path), cause)),
            None => Ok(Self::Spooled(SpooledTempFile::new(SPOOL_BYTES), None)),
        }
    }

    fn for_file(path: &Path) -> io::Result<Self> {
        let existing_metadata = fs::metadata(path).ok();
        let target = match &existing_metadata {
            Some(existing_metadata) if existing_metadata.is_dir() => {
                return Err(ErrorKind::IsADirectory.into());
            }
            Some(existing_metadata) if !existing_metadata.is_file() => {
                let spool = SpooledTempFile::new(SPOOL_BYTES);
                return Ok(Self::Spooled(spool, Some(path.into())));
            }
            Some(existing_metadata) if existing_metadata.permissions().readonly() => {
                return Err(make_unsupported_error(
                    "it is write-protected. Choose another name",
                ));
            }
            // A symbolic link is preserved, and its target is replaced.
            Some(_) => fs::canonicalize(path)?,
            None => std::path::absolute(path)?,
        };
        // Opening the file here gives it ordinary permissions, not a temporary file's private ones.
        let file = TemporaryFile::new(|| {
            let directory = target.parent().unwrap_or(&target);
            let mut builder = tempfile::Builder::new();
            let file =
                (builder.prefix(".hectad-")).make_in(directory, |path| File::create_new(path))?;
            if let Some(existing_metadata) = existing_metadata {
                file.as_file()
                    .set_permissions(existing_metadata.permissions())?;
            }
            Ok(file)
        })?;
        Ok(Self::Temporary(file, target))
    }

    /// The hidden file, for a library that must open it by name.
    pub fn path(&self) -> io::Result<&Path> {
        match self {
            Self::Temporary(file, _) => Ok(file.path()),
            Self::Spooled(..) => Err(make_unsupported_error("this format needs an ordinary file")),
        }
    }

    pub fn commit(self) -> io::Result<()> {
        match self {
            Self::Temporary(file, target) => file.rename(&target),
            Self::Spooled(mut spool, device) => {
                let mut output: Box<dyn Write> = match device {
                    Some(path) => Box::new(File::create(path)?),
                    None => Box::new(io::stdout().lock()),
                };
                spool.rewind()?;
                let mut spool = io::BufReader::with_capacity(1 << 16, spool);
                match io::copy(&mut spool, &mut output).and_then(|_| output.flush()) {
                    // A reader such as `head` has closed the pipe, which is not an error.
                    Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
                    outcome => outcome,
                }
            }
        }
    }
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Temporary(file, _) => file.write(bytes),
            Self::Spooled(spool, _) => spool.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
