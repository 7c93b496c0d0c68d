//! Tables of text, whatever holds them: delimited files, gzip, zip, workbooks, Parquet or memory.

mod blocks;
mod cells;
mod columns;
mod delimited;
mod description;
mod dialect;
mod header;
mod layout;
mod location;
mod memory;
mod number;
mod open;
mod parquet;
mod reader;
mod workbook;

pub(crate) use blocks::{BlockStream, defer_block};
pub(crate) use cells::CellBlock;
pub use cells::{Row, looks_like_formula};
pub use columns::read_table;
pub(crate) use columns::{ColumnBuilder, SourceTable, sort_levels};
pub(crate) use description::TableDescription;
pub use layout::RowBlock;
pub(crate) use location::FileLocation;
pub(crate) use number::NumberStyle;
pub use number::{parse_number, push_number};
pub(crate) use open::list_tables;
pub use reader::TableReader;
