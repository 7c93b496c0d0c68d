//! Converts single-species records from any source into visits with species lists.

mod assemble;
mod buffer;
mod ingest;
mod lists;
mod parser;
mod row_parsing;
mod scopes;
mod sites;
mod status;
mod taxon_groups;
mod trials;
mod worker;

pub(crate) use assemble::assemble_lists;
pub(crate) use buffer::{Checklist, Record, RecordBuffer, RecordStatus};
pub(crate) use ingest::{IngestState, ParserInputs};
pub(crate) use lists::SpeciesLists;
pub(crate) use parser::RecordParser;
pub(crate) use row_parsing::{RowRejection, RowResult, reject_row};
pub(crate) use scopes::SCOPE_COLUMN;
pub(crate) use status::{is_certain, parse_explicit_presence};
pub(crate) use taxon_groups::{GROUP_COLUMNS, make_missing_groups_error};
pub(crate) use trials::SURVEY_VISITS_PER_ABSENCE;
pub(crate) use worker::ParserWorker;
