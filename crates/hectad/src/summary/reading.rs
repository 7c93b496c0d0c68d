//! Notes on the input, for commands whose summary omits them.

use crate::{Message, message};
use hectad_records::Dataset;
use hectad_stats::format::format_count;

/// The rows that were dropped, by reason, and whatever else was noticed in reading.
pub fn collect_reading_notes(data: &Dataset) -> Vec<Message> {
    let summary = data.summary();
    let read_count = format_count(summary.account.rows_read);
    (summary.account.dropped.iter())
        .map(|dropped_rows| {
            message!(
                "{} of {read_count} rows dropped: {dropped_rows}",
                format_count(dropped_rows.rows)
            )
        })
        .chain(summary.notes.iter().cloned())
        .collect()
}
