//! A table's header and a stream of its rows, one at a time or in parallel blocks.

use std::sync::Arc;

use hectad_data::Message;

use super::blocks::{self, BlockStream, defer_block};
use super::header::{extract_header_names, find_header};
use super::layout::{RowBlock, TableLayout};
use super::{CellBlock, NumberStyle, Row};
use crate::role::find_column;
use crate::{Error, Result, limits};

/// A table being read in constant memory: delimited text (plain, gzipped or alone in a zip),
/// a workbook or Parquet.
///
/// It detects the separator and the decimal mark, and skips title rows and empty rows.
///
/// ```no_run
/// # use hectad_records::{ReadOptions, TableReader};
/// let mut table = TableReader::open("sites.csv", &ReadOptions::default())?;
/// while table.advance()? {
///     println!("{}", table.row().get(0));
/// }
/// # Ok::<(), hectad_records::Error>(())
/// ```
pub struct TableReader {
    layout: Arc<TableLayout>,
    current_block: CellBlock,
    /// Count of rows of the current block that have been consumed.
    consumed_count: usize,
    remaining_blocks: BlockStream,
    /// The remaining blocks, if the whole table is in memory.
    cached_blocks: Option<Arc<[CellBlock]>>,
}

impl TableReader {
    /// Detects the header unless it is given. `infer_style` receives the first block.
    pub(super) fn from_stream(
        name: String,
        mut remaining_blocks: BlockStream,
        header: Option<Vec<String>>,
        infer_style: impl FnOnce(&CellBlock) -> NumberStyle,
    ) -> Result<Self> {
        let mut first_block = CellBlock::default();
        while first_block.len() == 0
            && let Some(block) = remaining_blocks.next()
        {
            first_block = block?()?;
        }
        let header = match header {
            Some(header) => header,
            None if first_block.len() == 0 => {
                return Err(Error::in_file(name, "the file is empty"));
            }
            None => {
                let index = find_header(&first_block);
                let header = extract_header_names(&first_block, index);
                first_block.rows.drain(..=index);
                header
            }
        };
        if header.len() > limits::MAX_COLUMNS {
            let problem = format!("has more than {} columns, the limit", limits::MAX_COLUMNS);
            return Err(Error::in_file(name, problem));
        }
        let style = infer_style(&first_block);
        let layout = TableLayout {
            name,
            header,
            style,
        };
        Ok(Self {
            current_block: layout.validate_block(first_block)?,
            layout: layout.into(),
            consumed_count: 0,
            remaining_blocks,
            cached_blocks: None,
        })
    }

    /// As [`TableReader::from_stream`], for blocks that are all in memory and not empty.
    pub(super) fn from_cached_blocks(
        name: String,
        mut blocks: Vec<CellBlock>,
        infer_style: impl FnOnce(&CellBlock) -> NumberStyle,
    ) -> Result<Self> {
        let first_block = blocks.remove(0);
        let first_block = std::iter::once(Ok(defer_block(|| Ok(first_block))));
        let table = Self::from_stream(name, Box::new(first_block), None, infer_style)?;
        Ok(table.with_cached_blocks(blocks.into()))
    }

    fn with_cached_blocks(&self, cached_blocks: Arc<[CellBlock]>) -> Self {
        let shared_blocks = cached_blocks.clone();
        let clone_block = move |index: usize| {
            let shared_blocks = shared_blocks.clone();
            Ok(defer_block(move || Ok(shared_blocks[index].clone())))
        };
        Self {
            layout: self.layout.clone(),
            current_block: self.current_block.clone(),
            consumed_count: 0,
            remaining_blocks: Box::new((0..cached_blocks.len()).map(clone_block)),
            cached_blocks: Some(cached_blocks),
        }
    }

    /// A second reader of an unread workbook, which saves parsing it again.
    pub fn duplicate(&self) -> Option<Self> {
        Some(self.with_cached_blocks(self.cached_blocks.clone()?))
    }

    /// The file's name, for messages.
    pub fn name(&self) -> &str {
        &self.layout.name
    }

    /// The names of the columns, trimmed.
    pub fn header(&self) -> &[String] {
        &self.layout.header
    }

    /// The column of this name; failing that, the first that differs only in case and spacing.
    pub fn column(&self, name: &str) -> Option<usize> {
        find_column(self.header(), name)
    }

    pub(crate) fn style(&self) -> NumberStyle {
        self.layout.style
    }

    /// The first block of rows, before any is consumed.
    pub(crate) fn sample(&self) -> &CellBlock {
        &self.current_block
    }

    /// The unread table with each row's cell in `column` replaced by what `map` returns, if anything.
    pub(crate) fn map_column(
        self,
        column: usize,
        map: impl Fn(Row) -> Option<String> + Clone + Send + 'static,
    ) -> Self {
        let current_block = self.current_block.map_column(column, &map);
        let remaining_blocks = self.remaining_blocks.map(move |unmapped_block| {
            let (unmapped_block, map) = (unmapped_block?, map.clone());
            Ok(defer_block(move || {
                Ok(unmapped_block()?.map_column(column, map))
            }))
        });
        Self {
            current_block,
            remaining_blocks: Box::new(remaining_blocks),
            cached_blocks: None,
            ..self
        }
    }

    /// Moves to the next row, and returns whether there is one.
    pub fn advance(&mut self) -> Result<bool> {
        while self.consumed_count == self.current_block.len() {
            let Some(block) = self.remaining_blocks.next() else {
                return Ok(false);
            };
            (self.current_block, self.consumed_count) = (self.layout.validate_block(block?()?)?, 0);
        }
        self.consumed_count += 1;
        self.layout.check_not_shifted(self.row())?;
        Ok(true)
    }

    /// The current row.
    ///
    /// # Panics
    /// Unless [`TableReader::advance`] has returned true.
    pub fn row(&self) -> Row<'_> {
        self.current_block.row(self.consumed_count - 1)
    }

    /// An error that names the file, the current row and a column.
    pub fn error(&self, column: usize, problem: impl Into<Message>) -> Error {
        self.layout.make_cell_error(self.row(), column, problem)
    }

    /// Maps blocks of rows on the current thread pool, and passes the results to `consume` in file
    /// order. There is at least one block. Returns the first error in that order.
    pub fn for_each_block<T: Send, E: From<Error> + Send>(
        self,
        map: impl Fn(RowBlock) -> std::result::Result<T, E> + Sync,
        consume: impl FnMut(T) -> std::result::Result<(), E> + Send,
    ) -> std::result::Result<(), E> {
        let layout = self.layout.clone();
        let map_cells = |cells: CellBlock| map(RowBlock::new(&layout, &cells));
        blocks::map_blocks_in_order(self.into_blocks(), map_cells, consume)
    }

    /// As [`TableReader::for_each_block`], but passes shifted rows to `map` instead of failing.
    pub(crate) fn for_each_unchecked_block<T: Send>(
        self,
        map: impl Fn(CellBlock) -> Result<T> + Sync,
        consume: impl FnMut(T) -> Result<()> + Send,
    ) -> Result<()> {
        blocks::map_blocks_in_order(self.into_checked_blocks(|_, _| Ok(())), map, consume)
    }

    pub(crate) fn into_blocks(self) -> BlockStream {
        self.into_checked_blocks(|layout, cells| {
            cells
                .rows()
                .try_for_each(|row| layout.check_not_shifted(row))
        })
    }

    fn into_checked_blocks(self, check: fn(&TableLayout, &CellBlock) -> Result<()>) -> BlockStream {
        let (layout, first_block) = (self.layout, self.current_block);
        let first_block = check(&layout, &first_block).map(|()| defer_block(|| Ok(first_block)));
        let remaining_blocks = self.remaining_blocks.map(move |unchecked_block| {
            let (layout, unchecked_block) = (layout.clone(), unchecked_block?);
            Ok(defer_block(move || {
                let cells = layout.validate_block(unchecked_block()?)?;
                check(&layout, &cells).and(Ok(cells))
            }))
        });
        Box::new([first_block].into_iter().chain(remaining_blocks))
    }
}
