//! The source of a table's bytes: a plain or gzipped file, or a member of a zip archive.

use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use flate2::CrcReader;
use flate2::bufread::{DeflateDecoder, MultiGzDecoder};
use zip::{CompressionMethod, ZipArchive};

use crate::error::{quote_value, truncate_for_message};
use crate::{Error, Result, limits};

pub(crate) type ByteStream = Box<dyn Read + Send>;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct FileLocation {
    pub path: PathBuf,
    member: Option<String>,
}

impl fmt::Display for FileLocation {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match &self.member {
            Some(member) => write!(
                formatter,
                "{} in {}",
                truncate_for_message(member),
                self.path.display()
            ),
            None => write!(formatter, "{}", self.path.display()),
        }
    }
}

impl FileLocation {
    pub fn from_path(path: impl AsRef<Path>) -> Self {
        Self {
            path: path.as_ref().to_owned(),
            member: None,
        }
    }

    /// The file's or member's own name, in lower case.
    pub fn file_name(&self) -> String {
        let path = self.member.as_ref().map_or(&*self.path, Path::new);
        let name = path.file_name().unwrap_or_default();
        name.to_string_lossy().to_lowercase()
    }

    /// Whether a regular file starts with these bytes. A pipe is left unread.
    pub fn starts_with(&self, magic_bytes: &[u8]) -> bool {
        let mut start = vec![0; magic_bytes.len()];
        let read_start = |mut file: File| file.read_exact(&mut start);
        self.member.is_none()
            && self.path.is_file()
            && File::open(&self.path).and_then(read_start).is_ok()
            && start == magic_bytes
    }

    /// The non-hidden members of a zip archive or directory; `None` for any other file.
    pub fn list_members(&self) -> Result<Option<Vec<Self>>> {
        let mut members: Vec<Self> = if self.member.is_none() && self.path.is_dir() {
            let entries =
                std::fs::read_dir(&self.path).map_err(|error| self.make_open_error(error))?;
            let paths = entries.flatten().map(|entry| entry.path());
            paths
                .filter(|path| path.is_file())
                .map(Self::from_path)
                .collect()
        } else if self.starts_with(b"PK\x03\x04") {
            let locate_member = |name: std::borrow::Cow<str>| Self {
                path: self.path.clone(),
                member: Some(name.into_owned()),
            };
            let archive = self.open_archive()?;
            let names = archive.file_names().flatten();
            names
                .filter(|name| !name.ends_with('/'))
                .map(locate_member)
                .collect()
        } else {
            return Ok(None);
        };
        members.retain(|member| !member.file_name().starts_with('.'));
        members.sort_by(|a, b| (&a.path, &a.member).cmp(&(&b.path, &b.member)));
        Ok(Some(members))
    }

    /// Resolves the relative path `name` from a descriptor. URLs, and paths outside the descriptor's
    /// archive or directory, are errors.
    pub fn resolve_sibling(&self, name: &str) -> Result<Self> {
        let make_error =
            |problem: &str| Error::in_file(self, format!("names {}, {problem}", quote_value(name)));
        let make_outside_error =
            || make_error("which lies outside it; put the file beside it, and name it there");
        let relative_path = name.trim_start_matches("./");
        if name.contains([':', '\\'])
            || relative_path
                .split('/')
                .any(|path_component| path_component.is_empty() || path_component == "..")
        {
            return Err(make_outside_error());
        }
        let Some(member) = &self.member else {
            let directory = self
                .path
                .parent()
                .filter(|directory| !directory.as_os_str().is_empty());
            let directory = directory.unwrap_or(Path::new("."));
            let path = directory.join(relative_path);
            let canonical_path = path
                .canonicalize()
                .map_err(|_| make_error("which is missing"))?;
            let is_inside = directory
                .canonicalize()
                .is_ok_and(|directory| canonical_path.starts_with(directory));
            return (is_inside && canonical_path.is_file())
                .then(|| Self::from_path(path))
                .ok_or_else(make_outside_error);
        };
        let directory = &member[..member.rfind('/').map_or(0, |index| index + 1)];
        let member_path = Some(format!("{directory}{relative_path}"));
        let mut members = Self::from_path(&self.path)
            .list_members()?
            .into_iter()
            .flatten();
        members
            .find(|other_location| other_location.member == member_path)
            .ok_or_else(|| make_error("which is missing"))
    }

    /// Reads the text of a `meta.xml` or `datapackage.json`.
    pub fn read_descriptor(&self) -> Result<String> {
        let mut bytes = Vec::new();
        let read_result = self
            .open()?
            .take(limits::MAX_DESCRIPTOR_BYTES + 1)
            .read_to_end(&mut bytes);
        if read_result.map_err(|error| make_read_error(self, error))? as u64
            > limits::MAX_DESCRIPTOR_BYTES
        {
            let problem = format!(
                "is larger than {} MB, the limit",
                limits::MAX_DESCRIPTOR_BYTES >> 20
            );
            return Err(Error::in_file(self, problem));
        }
        Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
    }

    fn open_archive(&self) -> Result<ZipArchive<BufReader<File>>> {
        let file = File::open(&self.path).map_err(|error| self.make_open_error(error))?;
        ZipArchive::new(BufReader::new(file)).map_err(|error| make_corruption_error(self, error))
    }

    fn make_open_error(&self, error: io::Error) -> Error {
        Error::in_file(self, format!("cannot be read: {error}"))
    }

    /// The decompressed bytes. Reading them fails if the archive is truncated or corrupt.
    pub fn open(&self) -> Result<ByteStream> {
        let mut bytes = match &self.member {
            Some(member) => BufReader::new(self.open_member(member)?),
            None => {
                let file = File::open(&self.path).map_err(|error| self.make_open_error(error))?;
                BufReader::new(Box::new(file) as ByteStream)
            }
        };
        let start = bytes
            .fill_buf()
            .map_err(|error| self.make_open_error(error))?;
        Ok(match start.starts_with(&[0x1f, 0x8b]) {
            true => Box::new(limit_decompression(bytes, MultiGzDecoder::new)),
            false => Box::new(bytes),
        })
    }

    /// The zip crate's own reader borrows its archive, so it cannot outlive this call.
    fn open_member(&self, member: &str) -> Result<ByteStream> {
        let mut archive = self.open_archive()?;
        let index = (archive.file_names()).position(|name| name.is_ok_and(|name| name == member));
        let entry = archive.by_index_raw(index.unwrap_or(usize::MAX));
        let entry = entry.map_err(|error| make_corruption_error(self, error))?;
        let mut file = File::open(&self.path).map_err(|error| self.make_open_error(error))?;
        let start = entry
            .data_start()
            .ok_or_else(|| make_corruption_error(self, "no data"))?;
        (file.seek(SeekFrom::Start(start))).map_err(|error| self.make_open_error(error))?;
        let compressed = file.take(entry.compressed_size());
        let bytes: ByteStream = match (entry.encrypted(), entry.compression()) {
            (false, CompressionMethod::STORE) => Box::new(compressed),
            (false, CompressionMethod::DEFLATE) => {
                Box::new(limit_decompression(compressed, DeflateDecoder::new))
            }
            _ => {
                let problem = "is encrypted or packed by an unusual method; unzip it first";
                return Err(Error::in_file(self, problem));
            }
        };
        Ok(Box::new(CrcCheckedReader {
            bytes: CrcReader::new(bytes),
            expected_crc: entry.crc32(),
        }))
    }
}

pub(crate) fn make_corruption_error(file: impl fmt::Display, cause: impl fmt::Display) -> Error {
    let problem = format!("is cut short or damaged ({cause}); download or save it again");
    Error::in_file(file, problem)
}

pub(crate) fn make_read_error(file: impl fmt::Display, error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::FileTooLarge => Error::in_file(file, error.to_string()),
        _ => make_corruption_error(file, error),
    }
}

struct CrcCheckedReader {
    bytes: CrcReader<ByteStream>,
    expected_crc: u32,
}

impl Read for CrcCheckedReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.bytes.read(buffer)? {
            0 if !buffer.is_empty() && self.bytes.crc().sum() != self.expected_crc => {
                Err(io::Error::other("its checksum is wrong"))
            }
            length => Ok(length),
        }
    }
}

struct CountingReader<R> {
    bytes: R,
    byte_count: Arc<AtomicU64>,
}

impl<R: Read> Read for CountingReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.bytes.read(buffer)?;
        self.byte_count.fetch_add(length as u64, Relaxed);
        Ok(length)
    }
}

/// A decoder that fails when its decompression ratio exceeds the limit.
struct RatioLimitedDecoder<D> {
    decoder: D,
    compressed_count: Arc<AtomicU64>,
    decompressed_count: u64,
}

fn limit_decompression<R: Read, D>(
    bytes: R,
    decoder: impl Fn(BufReader<CountingReader<R>>) -> D,
) -> RatioLimitedDecoder<D> {
    let compressed = Arc::<AtomicU64>::default();
    let compressed_count = compressed.clone();
    RatioLimitedDecoder {
        decoder: decoder(BufReader::with_capacity(
            1 << 16,
            CountingReader {
                bytes,
                byte_count: compressed_count,
            },
        )),
        compressed_count: compressed,
        decompressed_count: 0,
    }
}

impl<D: Read> Read for RatioLimitedDecoder<D> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.decoder.read(buffer)?;
        self.decompressed_count += length as u64;
        if self.decompressed_count
            > limits::EXEMPT_DECOMPRESSED_BYTES
                .max(self.compressed_count.load(Relaxed) * limits::MAX_DECOMPRESSION_RATIO)
        {
            let problem = format!(
                "unpacks to more than {} times its size, which is the limit; \
                 if it really is a table, unpack it first",
                limits::MAX_DECOMPRESSION_RATIO
            );
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, problem));
        }
        Ok(length)
    }
}
