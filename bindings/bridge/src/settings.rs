//! One flat set of named arguments, distributed over the library's settings.

use hectad::{Error, Message, Result, message};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

pub struct Settings {
    arguments: Map<String, Value>,
    /// The argument names requested so far, which the error for an unknown one lists.
    known_names: Vec<String>,
}

impl Settings {
    pub fn new(mut arguments: Map<String, Value>) -> Self {
        arguments.retain(|_, value| !value.is_null());
        let known_names = Vec::new();
        Self {
            arguments,
            known_names,
        }
    }

    /// Takes one argument, if it was given.
    pub fn take_value<T: DeserializeOwned>(&mut self, name: &str) -> Result<Option<T>> {
        self.known_names.push(name.into());
        (self.arguments.shift_remove(name))
            .map(|value| {
                deserialise(&value).or_else(|error| deserialise_as_list(value).ok_or(error))
            })
            .transpose()
            .map_err(|error| describe_invalid_argument(name, &error))
    }

    /// Takes the arguments that are fields of `T`.
    pub fn take_fields<T: Default + Serialize + DeserializeOwned>(&mut self) -> Result<T> {
        let mut fields = json!(T::default());
        let names = fields.as_object().into_iter().flat_map(Map::keys);
        for name in Vec::from_iter(names.cloned()) {
            if let Some(value) = self.arguments.shift_remove(&name) {
                // Checking after each field lets the message name the one in error.
                fields[&name] = value;
                if let Err(error) = deserialise::<T>(&fields) {
                    fields[&name] = json!([fields[&name].take()]);
                    T::deserialize(&fields)
                        .map_err(|_| describe_invalid_argument(&name, &error))?;
                }
            }
            self.known_names.push(name);
        }
        T::deserialize(&fields).map_err(|error| Error::Input(error.to_string().into()))
    }

    /// Takes whatever is left.
    pub fn take_remaining(&mut self) -> Map<String, Value> {
        std::mem::take(&mut self.arguments)
    }

    /// Rejects an argument that nothing took.
    pub fn finish(&mut self) -> Result<()> {
        let Some(name) = self.arguments.keys().next() else {
            return Ok(());
        };
        self.known_names.retain(|name| !name.starts_with('_'));
        self.known_names.sort();
        self.known_names.dedup();
        Err(Error::Input(message!(
            "there is no argument `{name}`; the options are {}",
            self.known_names.join(", ")
        )))
    }
}

/// The error's text is markup, since a value's parser may name options.
fn deserialise<T: DeserializeOwned>(value: &Value) -> serde_json::Result<T> {
    Message::with_markup(|| T::deserialize(value))
}

/// R cannot tell a list of one from a single value, and Python's users need not.
fn deserialise_as_list<T: DeserializeOwned>(value: Value) -> Option<T> {
    T::deserialize(json!([value])).ok()
}

fn describe_invalid_argument(name: &str, error: &serde_json::Error) -> Error {
    let problem = simplify_serde_message(&error.to_string());
    let option = Message::option(&name.replace('_', "-"));
    // The reader's own messages already name their option.
    let prefix = Message::with_markup(|| option.to_string());
    Error::Input(match problem.starts_with(&prefix) {
        true => problem.into(),
        false => message!("`{name}`: {problem}"),
    })
}

fn simplify_serde_message(problem: &str) -> String {
    let integer_hint = "expected a whole number, 0 or more";
    (problem.replace("expected usize", integer_hint))
        .replace("expected u32", integer_hint)
        .replace("expected u64", integer_hint)
        .replace("expected f64", "expected a number")
        .replace("invalid type: ", "got ")
        .replace("invalid value: ", "got ")
        .replace("unknown variant", "there is no")
}
