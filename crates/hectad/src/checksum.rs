//! SHA-256 of files and settings.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use serde::Serialize;
use sha2::{Digest, Sha256};

fn encode_hex(digest: &[u8]) -> String {
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}

pub fn hash_bytes(bytes: &[u8]) -> String {
    encode_hex(&Sha256::digest(bytes))
}

pub fn hash_json(value: &impl Serialize) -> String {
    hash_bytes(&serde_json::to_vec(value).expect("settings have only text keys"))
}

pub fn hash_file(path: &Path) -> io::Result<String> {
    let mut file = BufReader::with_capacity(1 << 18, File::open(path)?);
    let mut digest = Sha256::new();
    while let block @ [_, ..] = file.fill_buf()? {
        digest.update(block);
        let length = block.len();
        file.consume(length);
    }
    Ok(encode_hex(&digest.finalize()))
}

/// A seed that depends on nothing but the value.
pub fn derive_seed(value: &impl Serialize) -> u64 {
    u64::from_str_radix(&hash_json(value)[..16], 16).expect("a checksum is hexadecimal")
}

/// `body` followed by its checksum in hexadecimal.
pub fn append_checksum(mut body: Vec<u8>) -> Vec<u8> {
    let digest = hash_bytes(&body);
    body.extend(digest.bytes());
    body
}

/// The body that [`append_checksum`] was given, unless the bytes are corrupt or truncated.
pub fn strip_checksum(bytes: &[u8]) -> Option<&[u8]> {
    let (body, digest) = bytes.split_last_chunk::<64>()?;
    (hash_bytes(body).as_bytes() == digest).then_some(body)
}
