//! Tables of sites for `score`, `predict` and `plan`, read and written in batches.

mod added;
mod columns;
mod destination;
mod input;
mod names;
mod output;
mod per_site;
mod positions;
mod probabilities;
mod site_rows;

use output::SiteTableWriter;

pub(crate) use added::add_columns;
pub(crate) use columns::{SITE_COLUMN_NAMES, get_name_column, get_number_column};
pub use destination::Destination;
pub use input::TableInput;
pub(crate) use names::{NameIndex, format_some_names};
pub use output::TableWithWarnings;
pub(crate) use per_site::{PerSiteTable, find_site_id_type};
pub(crate) use positions::{find_coordinate_columns, read_site_positions};
pub(crate) use probabilities::SiteSpeciesProbabilities;
pub(crate) use site_rows::SiteRows;
