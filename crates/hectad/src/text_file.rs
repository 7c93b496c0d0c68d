//! Small text files that people write by hand.

use std::path::Path;

use crate::{Error, Result};

/// Reads UTF-8, or what a byte-order mark says.
pub fn read(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).map_err(Error::from_read_failure(path))?;
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        _ => Err(Error::Input("it is not UTF-8 text; save it as that".into()).in_file(path)),
    }
}
