//! Reading, tried through the public API on invented files and on real ones.

mod archives;
mod certainty;
mod dates;
mod determinism;
mod ebird;
mod faults;
mod grids;
mod guesses;
mod layouts;
mod limits;
mod odd_rows;
mod outliers;
mod portals;
mod real_data;
mod recorders;
mod species;
mod standards;
mod support;
mod taxon_groups;
mod trials;
mod variations;
mod visit_tables;
mod workbooks;
