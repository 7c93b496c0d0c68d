//! Occupancy results in, SVG figures and the report page out. Nothing here opens a file, and the
//! same results always give the same bytes.
//!
//! ```
//! use hectad_report::{Report, Species, page};
//!
//! let species = Species {
//!     name: "Aeshna viridis".into(),
//!     records: 3,
//!     no_estimate: Some("There are too few records.".into()),
//!     ..Species::default()
//! };
//! let report = Report { species: vec![species], ..Report::default() };
//! assert!(page(&report).contains("Aeshna viridis"));
//! ```

mod accessors;
mod area;
mod charts;
mod document;
mod figures;
mod format;
mod input;
pub mod labels;
mod map;
mod page;
mod plan_page;
mod recording;
mod squares;
mod study;
mod svg;
mod validation;
mod warnings;

pub use area::{Area, SpeciesArea};
pub use figures::{Figure, figures};
pub use format::{format_distance, generate_slugs};
pub use input::{Indicator, Report, SeasonEffort, SiteMap, Species, UNNAMED_SPECIES};
pub use page::page;
pub use plan_page::{PlanPage, PlanVisit, render_plan_page};
pub use recording::{RecordingMeasure, RecordingVariable, SeasonMean};
pub use squares::{Probabilities, Squares};
pub use study::study_figures;
pub use validation::{ValidationRow, draw_validation_figure};
pub use warnings::Warnings;
