//! Input limits. Each is far above real use, and is stated in docs/input.md.

/// Bytes in one row of text, and so in one field.
pub const MAX_ROW_BYTES: usize = 8 << 20;
/// Columns in a table.
pub const MAX_COLUMNS: usize = 50_000;
/// Maximum decompression ratio of a gzip or zip member, beyond [`EXEMPT_DECOMPRESSED_BYTES`].
pub const MAX_DECOMPRESSION_RATIO: u64 = 300;
/// Decompressed bytes that are allowed at any ratio.
pub const EXEMPT_DECOMPRESSED_BYTES: u64 = 32 << 20;
/// Maximum proportion of unreadable rows in a file.
pub const MAX_UNREADABLE_PROPORTION: f64 = 0.1;
/// Maximum column count of a record file whose other columns become covariates by default.
pub const MAX_DEFAULT_COVARIATE_COLUMNS: usize = 30;
/// The years that a date may have.
pub const VALID_YEARS: std::ops::RangeInclusive<i32> = 1500..=2200;
/// Bytes in a `meta.xml` or `datapackage.json`.
pub const MAX_DESCRIPTOR_BYTES: u64 = 16 << 20;
/// Fields that a `meta.xml` gives one table.
pub const MAX_ARCHIVE_FIELDS: usize = 1000;
/// Outcomes that frequencies or survey counts may expand to.
pub const MAX_EXPANDED_CELLS: usize = 50_000_000;
/// Maximum count of empty cells per filled one, beyond [`EXEMPT_EMPTY_CELLS`].
const MAX_EMPTY_CELL_RATIO: u64 = 50;
/// Empty cells that are allowed at any ratio.
const EXEMPT_EMPTY_CELLS: u64 = 5_000_000;
/// Days that a camera may have run.
pub const MAX_DEPLOYMENT_DAYS: i64 = 30 * 366;

pub fn is_too_sparse(empty_count: u64, filled_count: u64) -> bool {
    empty_count > EXEMPT_EMPTY_CELLS.max(filled_count * MAX_EMPTY_CELL_RATIO)
}
