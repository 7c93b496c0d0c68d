//! The errors that stop a command. Non-convergence is a status, not an error.

use std::io;
use std::path::Path;

use crate::{Message, message};

/// Why there is no result.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The input or the settings are invalid. The message gives the remedy.
    #[error("{0}")]
    Input(Message),
    /// A result could not be written.
    #[error("cannot write {target}: {source}")]
    Write {
        /// The file, directory or stream.
        target: String,
        /// The system's reason.
        source: io::Error,
    },
    /// The caller asked the run to stop.
    #[error("interrupted")]
    Cancelled,
    /// Anything else.
    #[error("{0}")]
    Other(String),
}

/// The result of anything in this crate.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// The command's exit status: 2 for bad input or usage, otherwise 1.
    pub fn exit_status(&self) -> u8 {
        match self {
            Self::Input(_) => 2,
            _ => 1,
        }
    }

    /// An input error, with the file that has it.
    pub(crate) fn in_file(self, path: &Path) -> Self {
        Self::Input(message!("{}: {self}", path.display()))
    }

    /// For `map_err` on reading a file that the user named.
    pub(crate) fn from_read_failure(path: &Path) -> impl Fn(io::Error) -> Self {
        move |source| Self::Input(message!("cannot read {}: {source}", path.display()))
    }

    /// For `map_err` on writing a file or directory.
    pub(crate) fn from_write_failure(path: &Path) -> impl Fn(io::Error) -> Self {
        move |source| Self::Write {
            target: path.display().to_string(),
            source,
        }
    }
}

impl From<hectad_stats::Error> for Error {
    fn from(error: hectad_stats::Error) -> Self {
        match error {
            hectad_stats::Error::Cancelled => Self::Cancelled,
            _ => Self::Input(error.to_message()),
        }
    }
}

impl From<hectad_records::Error> for Error {
    fn from(error: hectad_records::Error) -> Self {
        Self::Input(error.into_message())
    }
}

impl From<hectad_tables::Error> for Error {
    fn from(error: hectad_tables::Error) -> Self {
        match error {
            hectad_tables::Error::Input(message) => Self::Input(message),
            hectad_tables::Error::Write { target, cause } => Self::Write {
                target,
                source: cause,
            },
        }
    }
}
