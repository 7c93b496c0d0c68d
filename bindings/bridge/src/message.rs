//! A command's request and reply.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::PathBuf;

use hectad::{Cancel, Error, Interface, Message, Result, Table, TableInput, message};
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::settings::Settings;

/// A command's arguments. Those whose names start with `_` come from the package, not its user.
pub struct Request {
    pub(crate) interface: Interface,
    pub(crate) settings: Settings,
    tables: BTreeMap<String, Table>,
    pub(crate) records: Option<Vec<u8>>,
    /// Stops the fits that the command makes.
    pub(crate) cancel: Cancel,
}

impl Request {
    /// `settings` are named as the command line's options. `records` are an earlier
    /// [`Reply::records`].
    pub fn new(
        interface: Interface,
        settings: Map<String, Value>,
        tables: BTreeMap<String, Table>,
        records: Option<Vec<u8>>,
    ) -> Self {
        Self {
            interface,
            settings: Settings::new(settings),
            tables,
            records,
            cancel: Cancel::default(),
        }
    }

    /// Takes the number of threads, if it was given.
    pub fn threads(&mut self) -> Result<Option<usize>> {
        self.settings.take_value("threads")
    }

    pub(crate) fn table(&mut self, name: &str) -> Option<Table> {
        self.tables.remove(name)
    }

    pub(crate) fn table_or_path(&mut self, name: &str) -> Result<Option<TableInput>> {
        let path: Option<PathBuf> = self.settings.take_value(name)?;
        Ok((self.table(name).map(Into::into)).or(path.map(Into::into)))
    }
}

pub(crate) fn require_table<T>(name: &str, table: Option<T>) -> Result<T> {
    table.ok_or_else(|| Error::Input(message!("`{name}` must be a data frame or a path")))
}

/// A command's result.
#[derive(Default)]
pub struct Reply {
    /// `json` and `summary`, as the command line prints them; `notes`, which it writes to standard
    /// error; and whatever else the command has that is no table.
    pub fields: Map<String, Value>,
    /// The tables, by name.
    pub tables: Vec<(&'static str, Table)>,
    /// Cleaned records, or an analysis' results, for later requests.
    pub records: Option<Vec<u8>>,
}

impl Reply {
    /// A `json` that holds messages must be built in [`Message::with_markup`].
    pub(crate) fn new(summary: impl Display, json: Value) -> Self {
        let mut reply = Self::default().with("summary", message!("{summary}"));
        reply.fields.insert("json".into(), json);
        reply
    }

    /// A reply that is one table.
    pub(crate) fn from_table(table: Table) -> Self {
        Self::default().with_table("table", table)
    }

    /// Adds a field, unless it is `None`.
    pub(crate) fn with(mut self, name: &str, value: impl Serialize) -> Self {
        let value = Some(Message::with_markup(|| json!(value))).filter(|value| !value.is_null());
        self.fields.extend(value.map(|value| (name.into(), value)));
        self
    }

    /// Puts `notes` before any that the reply has.
    pub(crate) fn prepend_notes(mut self, notes: &[Message]) -> Self {
        let mut all_notes =
            Message::with_markup(|| Vec::from_iter(notes.iter().map(|note| json!(note))));
        if let Some(Value::Array(later_notes)) = self.fields.shift_remove("notes") {
            all_notes.extend(later_notes);
        }
        self.with("notes", all_notes)
    }

    pub(crate) fn with_table(mut self, name: &'static str, table: Table) -> Self {
        self.tables.push((name, table));
        self
    }

    /// Replaces the markup in every field by the spelling of `interface`.
    pub(crate) fn render_messages(mut self, interface: Interface) -> Self {
        let mut pending_values = Vec::from_iter(self.fields.values_mut());
        while let Some(value) = pending_values.pop() {
            match value {
                Value::String(markup) => *markup = interface.render_markup(markup),
                Value::Array(elements) => pending_values.extend(elements),
                Value::Object(fields) => pending_values.extend(fields.values_mut()),
                _ => {}
            }
        }
        self
    }
}

#[cfg(test)]
mod tests {
    use hectad::Monitor;

    use super::*;

    fn call_from_r(command: &str, settings: Value) -> Result<Reply> {
        let settings = settings.as_object().cloned().unwrap_or_default();
        let request = Request::new(Interface::R, settings, BTreeMap::new(), None);
        crate::call(command, request, Monitor::default())
    }

    #[test]
    fn reopened_fit_names_arguments_and_functions() {
        let settings = json!({
            "_example": true, "season": 2024, "species": "Fictula riparia", "profile": true,
        });
        let fit_fields = call_from_r("fit", settings).unwrap().fields;
        let saved_json = fit_fields["saved"].as_str().unwrap().as_bytes();
        let reopened_fit = hectad::SpeciesFit::from_saved_json(saved_json).unwrap();
        let summary = message!("{reopened_fit}").render(Interface::R);
        assert_eq!(fit_fields["summary"], summary);
        assert!(summary.contains("`diagnose()`") && summary.contains("`profile`"));
        assert!(
            fit_fields["json"]["notes"]
                .to_string()
                .contains("`profile`")
        );
        assert!(
            reopened_fit.json()["notes"]
                .to_string()
                .contains(" --profile ")
        );
    }

    #[test]
    fn errors_name_arguments_and_quote_values_unchanged() {
        let settings = json!({"_example": true, "date_order": "a --b-c"});
        let error = call_from_r("read", settings).err().unwrap();
        assert_eq!(
            message!("{error}").render(Interface::R),
            "`date_order` cannot be `a --b-c`; give dmy or mdy or ymd"
        );
    }
}
