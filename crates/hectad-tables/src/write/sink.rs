//! The interface that each output format implements.

use std::io;

use hectad_data::Table;
use rayon::prelude::*;

use crate::Geometry;
use crate::atomic::AtomicFile;

/// A format's writer of batches. A row past the end of `geometries` has no geometry.
pub(super) trait BatchSink: Send {
    fn write(&mut self, table: &Table, geometries: &[Option<Geometry>]) -> io::Result<()>;
    fn finish(self: Box<Self>) -> io::Result<AtomicFile>;
}

/// Formats a table's rows on all threads, a chunk at a time, and writes the chunks in order.
pub(super) fn format_in_chunks<Text: Default + Send>(
    table: &Table,
    push_row: impl Fn(&mut Text, usize) -> io::Result<()> + Sync,
    mut write: impl FnMut(Text) -> io::Result<()>,
) -> io::Result<()> {
    const CHUNK_CELLS: usize = 1 << 13;
    const CHUNKS_PER_ROUND: usize = 64;
    let rows_per_chunk = CHUNK_CELLS.div_ceil(table.columns().count().max(1));
    let format = |&start: &usize| {
        let mut text = Text::default();
        (start..table.rows().min(start + rows_per_chunk))
            .try_for_each(|row| push_row(&mut text, row))?;
        Ok(text)
    };
    for starts in Vec::from_iter((0..table.rows()).step_by(rows_per_chunk)).chunks(CHUNKS_PER_ROUND)
    {
        let chunks: Vec<io::Result<Text>> = starts.par_iter().map(format).collect();
        chunks.into_iter().try_for_each(|text| write(text?))?;
    }
    Ok(())
}
