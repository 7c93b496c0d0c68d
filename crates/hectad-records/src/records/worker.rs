//! Per-thread parsing state.

use super::buffer::RecordBuffer;
use crate::Error;
use crate::date::DateParser;
use crate::input::CellBlock;

/// One thread's state while parsing a file.
pub(crate) struct ParserWorker {
    pub buffer: RecordBuffer,
    pub date_parser: DateParser,
    /// Cache of whether each buffered species is among the requested ones.
    pub is_species_requested: Vec<Option<bool>>,
    /// Rows deferred until the date order is known.
    pub(super) deferred_rows: Vec<CellBlock>,
    pub(super) first_unreadable: Option<(u64, Error)>,
}
