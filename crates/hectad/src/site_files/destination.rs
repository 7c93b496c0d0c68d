//! Where a table of results goes.

use std::path::Path;

use hectad_tables::Format;

use crate::Result;

/// Where a result goes.
#[derive(Debug, Clone, Copy)]
pub enum Destination<'a> {
    /// It is only returned.
    Memory,
    /// A file, whose extension picks the format, or else CSV on standard output.
    File(Option<&'a Path>),
}

impl Destination<'_> {
    pub(super) fn format(self) -> Result<Option<Format>> {
        match self {
            Self::Memory => Ok(None),
            Self::File(path) => Ok(Some(Format::from_path(path)?)),
        }
    }
}
