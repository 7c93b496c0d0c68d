//! Payloads that stay compressed until they are shown, so that the page opens quickly at any size.

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::ZlibEncoder;
use maud::{Html, html};

/// Bytes that the page's script gets from `decompressPayload(id)`.
pub fn embed_compressed(id: &str, bytes: impl AsRef<[u8]>) -> Html {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::default());
    let bytes = encoder
        .write_all(bytes.as_ref())
        .and_then(|()| encoder.finish());
    let bytes = bytes.expect("writing to memory cannot fail");
    html! { script type="application/octet-stream" id=(id) { (BASE64_STANDARD.encode(bytes)) } }
}
