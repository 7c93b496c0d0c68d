//! Errors of reading and writing files.

use hectad_data::Message;

/// A file that cannot be read or written, with the remedy.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// An error in an input, or in an output path.
    #[error("{0}")]
    Input(Message),
    /// The operating system failed to write an output.
    #[error("cannot write {target}: {cause}")]
    Write {
        /// The file, or standard output.
        target: String,
        /// The I/O error.
        cause: std::io::Error,
    },
}

impl Error {
    /// Whether the error is caused by the user's input.
    pub fn is_input(&self) -> bool {
        matches!(self, Self::Input(_))
    }
}

/// The result of reading or writing.
pub type Result<T> = std::result::Result<T, Error>;

impl From<hectad_records::Error> for Error {
    fn from(error: hectad_records::Error) -> Self {
        Self::Input(error.into_message())
    }
}
