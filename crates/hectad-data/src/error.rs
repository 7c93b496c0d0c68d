//! The errors that stop a computation. Non-convergence is a `Status`, not an error.

use crate::Message;

/// An error in the data or settings, with its remedy.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    /// A formula cannot be parsed or evaluated. The message has a caret under the position.
    #[error("{0}")]
    Formula(Message),
    /// The data cannot support what was requested.
    #[error("{0}")]
    Data(Message),
    /// The settings contradict each other or are out of range.
    #[error("{0}")]
    Settings(Message),
    /// A [`Cancel`](crate::Cancel) was requested.
    #[error("cancelled")]
    Cancelled,
}

impl Error {
    /// Its text, with any options and commands kept apart.
    pub fn to_message(&self) -> Message {
        match self {
            Self::Formula(message) | Self::Data(message) | Self::Settings(message) => {
                message.clone()
            }
            Self::Cancelled => self.to_string().into(),
        }
    }
}

/// The result of a computation in this crate.
pub type Result<T> = std::result::Result<T, Error>;
