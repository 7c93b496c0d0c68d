//! The command line, run as a user runs it.

mod analysis;
mod area;
mod assessment;
mod bad_input;
mod docs;
mod faults;
mod model_choice;
mod odd_rows;
mod old_formats;
mod one_species;
mod output_directories;
mod planning;
mod scores;
mod sensitive;
mod sensitive_names;
mod signals;
mod studies;
mod support;
mod validation;
mod virtual_area;
mod volunteers;
