//! Errors of reading. All are caused by the input or the options.

use std::fmt::Display;

use hectad_data::{Message, message};

/// An error in the input or the options, with its remedy.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// A file cannot be opened or parsed. The message names the file, row and column.
    #[error("{0}")]
    Input(Message),
    /// An option is invalid, or does not apply to the data.
    #[error("{0}")]
    Settings(Message),
    /// The species is unknown, or the data hold no trials for it.
    #[error("{0}")]
    Species(Message),
}

/// The result of reading.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// The text, with its options kept apart so that each interface can spell them.
    pub fn into_message(self) -> Message {
        let (Self::Input(message) | Self::Settings(message) | Self::Species(message)) = self;
        message
    }

    pub(crate) fn in_file(file: impl Display, problem: impl Into<Message>) -> Self {
        Self::Input(message!("{file}: {}", problem.into()))
    }

    pub(crate) fn in_row(file: impl Display, row: u64, problem: impl Into<Message>) -> Self {
        Self::Input(message!("{file}, row {row}: {}", problem.into()))
    }

    pub(crate) fn in_cell(file: &str, row: u64, column: &str, problem: impl Into<Message>) -> Self {
        let column = quote_value(column);
        Self::Input(message!(
            "{file}, row {row}, column {column}: {}",
            problem.into()
        ))
    }
}

/// Truncates user text for a message, and replaces its control characters.
pub(crate) fn truncate_for_message(text: &str) -> String {
    const MAX_CHARACTERS: usize = 60;
    let replace_control = |character: char| {
        if character.is_control() {
            ' '
        } else {
            character
        }
    };
    let mut truncated_text: String = text
        .chars()
        .take(MAX_CHARACTERS)
        .map(replace_control)
        .collect();
    if text.chars().nth(MAX_CHARACTERS).is_some() {
        truncated_text.push('…');
    }
    truncated_text
}

pub(crate) fn quote_value(text: &str) -> String {
    format!("`{}`", truncate_for_message(text))
}

/// Formats the first `max_count` of `names`, followed by the count of the others.
pub fn format_truncated_list<S: AsRef<str>>(
    names: impl IntoIterator<Item = S>,
    max_count: usize,
) -> String {
    let mut names = names.into_iter();
    let listed_names = names
        .by_ref()
        .take(max_count)
        .map(|name| quote_value(name.as_ref()));
    let listed_names = listed_names.collect::<Vec<_>>().join(", ");
    match names.count() {
        0 => listed_names,
        omitted_count => format!("{listed_names} and {omitted_count} more"),
    }
}
