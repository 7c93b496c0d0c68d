//! Delimited text. One thread cuts it into blocks of complete rows, and any thread splits cells.

use std::io::Read;

use hectad_data::{Message, message};

use super::CellBlock;
use super::blocks::{BlockStream, defer_block};
use super::cells::BLOCK_BYTES;
use super::dialect::Dialect;
use super::location::{ByteStream, make_read_error};
use crate::error::quote_value;
use crate::{Error, Result, limits};

/// Complete rows, not yet split into cells.
struct TextBlock {
    bytes: Vec<u8>,
    first_line: u64,
}

pub(super) struct TextBlockReader {
    name: String,
    bytes: ByteStream,
    pending_bytes: Vec<u8>,
    is_at_end: bool,
    next_line: u64,
}

impl TextBlockReader {
    pub fn new(name: String, bytes: ByteStream, encoding: Option<&str>) -> Result<Self> {
        let find_encoding = |label: &str| {
            let standard_label = label.replace("latin-", "latin").replace("-sig", "");
            encoding_rs::Encoding::for_label_no_replacement(standard_label.as_bytes()).ok_or_else(
                || {
                    let label = quote_value(label);
                    Error::Settings(message!(
                        "{} {label} is unknown; give a name such as utf-8 or windows-1252",
                        Message::option("encoding")
                    ))
                },
            )
        };
        let encoding = encoding.map(find_encoding).transpose()?;
        let decoder = encoding_rs_io::DecodeReaderBytesBuilder::new()
            .encoding(encoding.filter(|&encoding| encoding != encoding_rs::UTF_8))
            .bom_override(true)
            .utf8_passthru(true)
            .strip_bom(true)
            .build(bytes);
        Ok(Self {
            name,
            bytes: Box::new(decoder),
            pending_bytes: Vec::new(),
            is_at_end: false,
            next_line: 1,
        })
    }

    fn read_more(&mut self) -> Result<()> {
        if self.pending_bytes.len() > limits::MAX_ROW_BYTES {
            let problem = format!(
                "the row is longer than {} MB, which is the limit; \
                 look for a quotation mark that is never closed",
                limits::MAX_ROW_BYTES >> 20
            );
            return Err(Error::in_row(&self.name, self.next_line, problem));
        }
        let byte_count = BLOCK_BYTES.max(self.pending_bytes.len());
        let byte_count = byte_count.min(limits::MAX_ROW_BYTES + 1 - self.pending_bytes.len());
        // The splitter adds a line break.
        self.pending_bytes.reserve(byte_count + 1);
        let read_result =
            (self.bytes.by_ref().take(byte_count as u64)).read_to_end(&mut self.pending_bytes);
        self.is_at_end =
            read_result.map_err(|error| make_read_error(&self.name, error))? < byte_count;
        Ok(())
    }

    /// The start of the text, with at least a few lines if it has them.
    pub fn peek(&mut self) -> Result<&[u8]> {
        let count_line_breaks =
            |bytes: &[u8]| memchr::memchr2_iter(b'\n', b'\r', bytes).take(8).count();
        while !self.is_at_end
            && count_line_breaks(&self.pending_bytes) < 8
            && self.pending_bytes.len() < limits::MAX_ROW_BYTES
        {
            self.read_more()?;
        }
        Ok(&self.pending_bytes)
    }

    pub fn into_blocks(mut self, dialect: Dialect) -> BlockStream {
        Box::new(std::iter::from_fn(move || {
            let (name, text) = (self.name.clone(), self.read_block(dialect).transpose()?);
            Some(text.map(|text| defer_block(move || parse_block(&name, dialect, text))))
        }))
    }

    fn read_block(&mut self, dialect: Dialect) -> Result<Option<TextBlock>> {
        if !self.is_at_end && self.pending_bytes.len() < BLOCK_BYTES {
            self.read_more()?;
        }
        let end = loop {
            match dialect.find_complete_rows_end(&self.pending_bytes, self.is_at_end) {
                Err(quote_offset) => {
                    let line =
                        self.next_line + dialect.count_lines(&self.pending_bytes[..quote_offset]);
                    let problem = "a cell starts with a quotation mark that is not closed, so \
                        the rows after it would be lost; remove the mark or close it";
                    return Err(Error::in_row(&self.name, line, problem));
                }
                Ok(0) if self.is_at_end => return Ok(None),
                Ok(0) => self.read_more()?,
                Ok(end) => break end,
            }
        };
        let remainder = self.pending_bytes.split_off(end);
        let bytes = std::mem::replace(&mut self.pending_bytes, remainder);
        let first_line = self.next_line;
        self.next_line += dialect.count_lines(&bytes);
        Ok(Some(TextBlock { bytes, first_line }))
    }
}

fn parse_block(name: &str, dialect: Dialect, block: TextBlock) -> Result<CellBlock> {
    let text = String::from_utf8(block.bytes).map_err(|error| {
        let valid_prefix = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let problem = message!(
            "the text is not UTF-8; save it as UTF-8, or name its encoding, as in {}",
            Message::option_with_value("encoding", "windows-1252")
        );
        Error::in_row(
            name,
            block.first_line + dialect.count_lines(valid_prefix),
            problem,
        )
    })?;
    Ok(dialect.split_cells(text, block.first_line))
}
