//! The `Display` implementations of results.

mod analysis;
mod comparison;
mod diagnosis;
mod fit;
mod reading;
mod study;
mod text;
mod validation;
mod visits;

pub use reading::collect_reading_notes;
