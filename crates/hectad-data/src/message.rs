//! Text for users that names options and commands, which each interface spells in its own way.
//!
//! A message's markup is its command-line form with each option or command between `SEGMENT_START` and
//! `SEGMENT_END`. Being text, it passes through `Display` implementations and stored results.

use std::cell::Cell;
use std::fmt;
use std::ops::Deref;

use serde::{Deserialize, Serialize, Serializer};

const SEGMENT_START: char = '\u{2}';
const SEGMENT_END: char = '\u{3}';
/// Replaces a space in a segment, so that line wrapping does not split the segment.
const SEGMENT_SPACE: &str = "\u{1f}";

thread_local! {
    static IS_MARKUP_ENABLED: Cell<bool> = const { Cell::new(false) };
}

/// The interface that a [`Message`] is rendered for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Interface {
    /// The command line.
    CommandLine,
    /// The R package.
    R,
    /// The Python package.
    Python,
}

/// An error message or a note. It displays, dereferences and serialises as its command-line form.
///
/// ```
/// use hectad_data::{Interface, Message, message};
///
/// let column = "--x";
/// let remedy = Message::option_with_value("model", "conditional");
/// let text = message!("`{column}` is constant; use {} or {}", remedy, Message::option("base-visits"));
/// assert_eq!(text, "`--x` is constant; use --model conditional or --base-visits");
/// assert_eq!(
///     text.render(Interface::R),
///     "`--x` is constant; use `model = \"conditional\"` or `base_visits`"
/// );
/// ```
#[derive(Debug, Clone, Default, Eq, Deserialize)]
#[serde(from = "String")]
pub struct Message {
    text: String,
    markup: String,
}

impl Message {
    fn from_segment(text: String) -> Self {
        let segment = text.replace(' ', SEGMENT_SPACE);
        let markup = format!("{SEGMENT_START}{segment}{SEGMENT_END}");
        Self { text, markup }
    }

    /// An option, by its command-line `name` without the leading dashes.
    pub fn option(name: &str) -> Self {
        Self::from_segment(format!("--{name}"))
    }

    /// An option with a value. A `value` of the form `key=text` is a named entry in R and Python.
    pub fn option_with_value(name: &str, value: impl ToString) -> Self {
        let value = value.to_string();
        let quote = if value.contains([' ', '~']) { "\"" } else { "" };
        Self::from_segment(format!("--{name} {quote}{value}{quote}"))
    }

    /// A command, as typed after `hectad`: `fit`, `diagnose` or `fit --save FILE`.
    pub fn command(name: &str) -> Self {
        Self::from_segment(format!("`hectad {name}`"))
    }

    /// The text of `value`, with the options and commands of every message that it displays.
    pub fn from_display(value: &dyn fmt::Display) -> Self {
        Self::with_markup(|| value.to_string()).into()
    }

    /// Runs `operation` with messages displayed and serialised as markup on this thread.
    /// `Message::from` and deserialisation parse that markup.
    pub fn with_markup<T>(operation: impl FnOnce() -> T) -> T {
        struct RestoreGuard(bool);
        impl Drop for RestoreGuard {
            fn drop(&mut self) {
                IS_MARKUP_ENABLED.set(self.0);
            }
        }
        let _guard = RestoreGuard(IS_MARKUP_ENABLED.replace(true));
        operation()
    }

    /// `messages` in order, with `separator` between them.
    pub fn join(messages: impl IntoIterator<Item = impl Into<Self>>, separator: &str) -> Self {
        let markups = messages.into_iter().map(|message| message.into().markup);
        Vec::from_iter(markups).join(separator).into()
    }

    /// Appends `other`.
    pub fn push(&mut self, suffix: impl Into<Self>) {
        let suffix = suffix.into();
        self.text.push_str(&suffix.text);
        self.markup.push_str(&suffix.markup);
    }

    /// The command-line form.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The text, with options and commands as `interface` spells them.
    pub fn render(&self, interface: Interface) -> String {
        interface.render_markup(&self.markup)
    }
}

impl Interface {
    /// Spells the options and commands in text from [`Message::with_markup`].
    pub fn render_markup(self, markup: &str) -> String {
        let mut rendered_text = String::new();
        for markup_part in markup.split_inclusive(SEGMENT_END) {
            let segment = markup_part.strip_suffix(SEGMENT_END);
            match segment.and_then(|markup_part| markup_part.rsplit_once(SEGMENT_START)) {
                Some((text, segment)) => {
                    rendered_text += text;
                    rendered_text += &self.render_segment(&segment.replace(SEGMENT_SPACE, " "));
                }
                None => rendered_text += markup_part,
            }
        }
        rendered_text
    }

    fn render_segment(self, segment: &str) -> String {
        match (self, segment.strip_prefix("--"), segment) {
            (Self::CommandLine, ..) => segment.into(),
            (_, Some(option), _) => self.render_option(option),
            (Self::R, _, "`hectad fit`") => "`occupancy()`".into(),
            (Self::R, _, "`hectad fit --save FILE`") => "`save_fit()`".into(),
            (Self::Python, _, "`hectad fit --save FILE`") => "`Fit.save()`".into(),
            _ => format!(
                "`{}()`",
                segment.trim_matches('`').trim_start_matches("hectad ")
            ),
        }
    }

    /// `option` is a name, optionally followed by a space and a value.
    fn render_option(self, option: &str) -> String {
        let (name, value) = option.split_once(' ').unwrap_or((option, ""));
        let name = match (self, name) {
            (_, "json") => "coefficients".into(),
            (Self::Python, "from" | "lambda") => format!("{name}_"),
            _ => name.replace('-', "_"),
        };
        let value = value.trim_matches('"');
        let assignment_operator = if self == Self::R { " = " } else { "=" };
        match value.split_once('=').filter(|_| !value.starts_with('~')) {
            Some((key, text)) if self == Self::R => format!("`{name} = c({key} = {text:?})`"),
            Some((key, text)) => format!("`{name}={{{key:?}: {text:?}}}`"),
            None if value.is_empty() => format!("`{name}`"),
            None if value.parse::<u64>().is_ok() => format!("`{name}{assignment_operator}{value}`"),
            None => format!("`{name}{assignment_operator}{value:?}`"),
        }
    }
}

/// Formats a [`Message`] as `format!` does, keeping the options and commands of the messages in it.
#[macro_export]
macro_rules! message {
    ($($argument:tt)*) => {
        $crate::Message::from_display(&format_args!($($argument)*))
    };
}

impl From<String> for Message {
    fn from(markup: String) -> Self {
        let text = Interface::CommandLine.render_markup(&markup);
        Self { text, markup }
    }
}

impl From<&str> for Message {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<&String> for Message {
    fn from(text: &String) -> Self {
        text.clone().into()
    }
}

impl From<&Message> for Message {
    fn from(message: &Self) -> Self {
        message.clone()
    }
}

impl From<Message> for String {
    fn from(message: Message) -> Self {
        message.text
    }
}

impl Deref for Message {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

impl AsRef<str> for Message {
    fn as_ref(&self) -> &str {
        &self.text
    }
}

/// Lets a slice of messages be joined into a `String`.
impl std::borrow::Borrow<str> for Message {
    fn borrow(&self) -> &str {
        &self.text
    }
}

/// Compares command-line forms, so that a message equals itself after serialisation.
impl<T: AsRef<str> + ?Sized> PartialEq<T> for Message {
    fn eq(&self, other: &T) -> bool {
        self.text == other.as_ref()
    }
}

impl fmt::Display for Message {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match IS_MARKUP_ENABLED.get() {
            true => &self.markup,
            false => &self.text,
        })
    }
}

impl Serialize for Message {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use super::Interface::{CommandLine, Python, R};
    use super::Message;

    #[test]
    fn nested_messages_render_for_each_interface() {
        let column = Message::option_with_value("column", "date=NAME");
        let inner_message = message!("{} needs dates ({})", Message::option("from"), column);
        let season = Message::option_with_value("season", 2020);
        let outer_message = message!(
            "é: {}; {} in {}",
            inner_message,
            season,
            Message::command("fit")
        );
        assert_eq!(
            [CommandLine, R, Python].map(|interface| outer_message.render(interface)),
            [
                "é: --from needs dates (--column date=NAME); --season 2020 in `hectad fit`",
                "é: `from` needs dates (`column = c(date = \"NAME\")`); `season = 2020` in `occupancy()`",
                "é: `from_` needs dates (`column={\"date\": \"NAME\"}`); `season=2020` in `fit()`",
            ]
        );
    }

    #[test]
    fn markup_survives_formatting_and_leaves_other_text_unchanged() {
        let formula = Message::option_with_value("p", "~ (1|site)");
        let original_message = message!("`--season` in a--b.csv: use {}", formula);
        let stored_markup = Message::with_markup(|| format!("note: {original_message}"));
        assert_eq!(
            Message::from(stored_markup).render(R),
            "note: `--season` in a--b.csv: use `p = \"~ (1|site)\"`"
        );
        assert_eq!(
            original_message.to_string(),
            "`--season` in a--b.csv: use --p \"~ (1|site)\""
        );
    }
}
