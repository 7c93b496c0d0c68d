//! Wildlife records in, visits and trials out.
//!
//! [`read`] recognises a file from its header, cleans it and accounts for every row. The
//! [`Dataset`] that it returns gives each species' [`Trials`](hectad_data::Trials).
//!
//! ```
//! use hectad_records::{Dataset, ReadOptions};
//! use hectad_data::{Factor, Table};
//!
//! let text = |values: [&str; 3]| Factor::from_values(values.map(Some));
//! let records = Table::new(3)
//!     .with("site", text(["pond", "pond", "mire"]))
//!     .with("date", text(["2020-06-01", "2020-06-01", "2020-06-02"]))
//!     .with("species", text(["Aeshna grandis", "Lestes sponsa", "Lestes sponsa"]));
//! let dataset = Dataset::from_table(&records, None, &ReadOptions::default())?;
//! assert_eq!(dataset.trials(Some("Aeshna grandis"))?.detected, [false, true]);
//! # Ok::<(), hectad_records::Error>(())
//! ```

mod column_roles;
mod dataset;
mod dataset_builder;
mod date;
mod error;
mod format;
mod grid;
mod grid_assigner;
mod group_values;
mod input;
mod interner;
mod limits;
mod name_variants;
mod names;
mod option_values;
mod options;
mod outliers;
mod read;
mod recorders;
mod records;
mod role;
mod row_audit;
mod runs;
mod serialisation;
mod site_positions;
mod site_table;
mod sources;
mod summary;
mod synonyms;
mod taxon;
mod unused_options;
mod value_checks;
mod visit_data;
mod visit_table;
mod visits;

pub use dataset::Dataset;
pub use date::parse_date;
pub use error::{Error, Result, format_truncated_list};
pub use grid::{Grid, LonLat, Projection, Square};
pub use input::{
    Row, RowBlock, TableReader, looks_like_formula, parse_number, push_number, read_table,
};
pub use interner::Interner;
pub use jiff::civil::Date;
pub use name_variants::compare_natural;
pub use names::{is_missing, normalise_name, parse_bool};
pub use option_values::{
    BoundingBox, DateOrder, DecimalMark, EpsgCode, NameKind, SeasonRange, SeasonStart,
};
pub use options::{FormatOptions, ReadOptions};
pub use read::{read, read_with_sites};
pub use role::{Role, find_column};
pub use row_audit::{DroppedRows, DroppedSpeciesRows, RowAudit};
pub use runs::as_factor;
pub use summary::{ColumnUse, InputSummary, SeasonEffort, Species, Summary};
