//! Data that a package stores or sends, as bytes.

use hectad::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

/// A line of JSON, then other bytes.
pub fn encode_envelope(header: &impl Serialize, body: &[u8]) -> Vec<u8> {
    [json!(header).to_string().as_bytes(), b"\n", body].concat()
}

pub fn decode_envelope<T: DeserializeOwned>(bytes: &[u8]) -> Result<(T, &[u8])> {
    let split_at_newline = |end: usize| {
        Some((
            serde_json::from_slice(&bytes[..end]).ok()?,
            &bytes[end + 1..],
        ))
    };
    (bytes.iter().position(|&byte| byte == b'\n'))
        .and_then(split_at_newline)
        .ok_or_else(|| {
            Error::Input("the stored data are damaged or from another version of hectad".into())
        })
}
