//! Days and seasons. A date is an interval; only single days make visits.

mod calendar;
mod clock;
mod reader;

pub(crate) use calendar::*;
pub(crate) use clock::{parse_time_of_day, parse_utc_offset};
pub use reader::parse_date;
pub(crate) use reader::{DateParser, ParsedDate, format_ambiguous_date, parse_month_name};
