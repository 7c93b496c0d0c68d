//! Opening what this or an earlier version of hectad saved.

use hectad_records::Dataset;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Error, Message, Result, VERSION, message};

/// The newest layout of saved fits and run directories, which is the one that this version writes.
pub const FORMAT_VERSION: u32 = 3;

/// Reads JSON that has a `format_version`. The message for anything else says `document_kind` was expected
/// and which `command` makes one.
pub fn from_json<T: DeserializeOwned>(
    json: &[u8],
    document_kind: &str,
    command: &str,
) -> Result<T> {
    #[derive(Deserialize)]
    struct VersionHeader {
        format_version: u32,
    }
    let describe_parse_error = |error| {
        Error::Input(message!(
            "this is not a complete {document_kind} ({error}); make one with {}",
            Message::command(command)
        ))
    };
    let VersionHeader { format_version } =
        serde_json::from_slice(json).map_err(describe_parse_error)?;
    if format_version > FORMAT_VERSION {
        return Err(Error::Input(message!(
            "a newer hectad wrote this, with format_version {format_version}, and hectad {VERSION} \
             reads up to {FORMAT_VERSION}; upgrade hectad to open it"
        )));
    }
    serde_json::from_slice(json).map_err(describe_parse_error)
}

/// A line of JSON with a run's `settings`, and then its data, for another process of this version.
pub fn pack_with_data(settings: &impl Serialize, data: &Dataset) -> Vec<u8> {
    let header = Message::with_markup(|| serde_json::to_vec(settings))
        .expect("settings have only text keys");
    [header, vec![b'\n'], data.to_bytes()].concat()
}

/// Opens what [`pack_with_data`] gave.
pub fn unpack_with_data<Settings: DeserializeOwned>(bytes: &[u8]) -> Result<(Settings, Dataset)> {
    let mut parts = bytes.splitn(2, |&byte| byte == b'\n');
    let settings = parts
        .next()
        .and_then(|json| serde_json::from_slice(json).ok());
    let (settings, data) = settings.zip(parts.next()).ok_or_else(|| {
        Error::Input("the stored run is damaged or from another version of hectad".into())
    })?;
    Ok((settings, Dataset::from_bytes(data)?))
}
