//! Occupancy estimates and trends that stay right when recorders revisit known sites.
//!
//! [`read`] makes a [`Dataset`] of visits from files of records. An [`Analysis`] fits every species
//! in it, [`validate`] says how far to trust that, and [`plan_analysis`] says where to survey next.
//! This is a scheme's whole job, on simulated records:
//!
//! ```
//! use hectad::{Analysis, AnalysisSettings, Destination, Monitor, PlanSettings, Provenance, ReadOptions};
//! # let directory = tempfile::tempdir()?;
//! # std::env::set_current_dir(&directory)?;
//! # hectad::tables::write_table(Some("records.csv".as_ref()), &hectad::stats::example_county().table())?;
//!
//! let files = ["records.csv"];
//! let options = ReadOptions { season: Some("2022..2024".parse()?), ..Default::default() };
//! let data = hectad::read(&files, &options)?;
//! println!("{data}"); // what was recognised, used and dropped
//!
//! // The tables, a map layer and report.html. If it is stopped, the same call goes on from there.
//! let source = Provenance::of_files(&data, &files, &options)?;
//! let analysis = Analysis::new(data, &AnalysisSettings::default())?.with_provenance(source);
//! let results = analysis.run_into("results", Monitor::default())?;
//! for result in results.species() {
//!     if let Some(fit) = result.fit() {
//!         println!("{}: {:?}, change {:?}", result.species, fit.occupancy, fit.change());
//!     }
//! }
//!
//! let red_list_evidence = results.table("assessment").expect("every analysis has this table");
//! assert_eq!(red_list_evidence.rows(), results.species().len());
//!
//! let budget = PlanSettings { budget: 40.0, ..Default::default() };
//! let (extras, options) = Default::default();
//! let plan = hectad::plan_analysis(&results, &extras, &budget, &options, Destination::Memory)?;
//! let visits = plan.table.get("visits").and_then(|column| column.numbers()).unwrap();
//! assert_eq!(visits.iter().sum::<f64>(), 40.0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`fit`] and [`diagnose`] take one species. A fit can be saved, [`compare`]d with others, and
//! used to [`predict()`]:
//!
//! ```
//! use hectad::{Destination, Factor, FitSettings, ReadOptions, Table};
//!
//! let mut settings = FitSettings { species: Some("Fictula riparia".into()), ..Default::default() };
//! settings.model.psi = Some("~ habitat".into());
//! let one_year = ReadOptions { season: Some("2024".parse()?), ..Default::default() };
//! // `reading` makes sure that the formulas' columns are read. `example` stands in for `read`.
//! let county = hectad::example(&settings.reading(one_year)?)?;
//! let fitted = hectad::fit(&county, &settings)?;
//! println!("{fitted}");
//!
//! let marsh = Table::new(1).with("habitat", Factor::from_values([Some("wetland")]));
//! let there = hectad::predict(&fitted.fit, &marsh.into(), &Default::default(), Destination::Memory)?;
//! let occupancy = there.table.get("occupancy").and_then(|column| column.numbers()).unwrap();
//! assert!(Some(occupancy[0]) > fitted.fit.occupancy.estimate);
//! # Ok::<(), hectad::Error>(())
//! ```
//!
//! Each result prints as its command's summary, gives its command's JSON, and returns its tables as
//! [`Table`]s. Settings are named as the command's options are, and can be read from JSON:
//!
//! ```
//! let json = r#"{"model": "conditional", "psi": "~ habitat", "gof": true}"#;
//! let settings: hectad::FitSettings = serde_json::from_str(json)?;
//! assert_eq!(settings.model.model, hectad::Model::Conditional);
//! assert!(serde_json::from_str::<hectad::FitSettings>(r#"{"pis": "~ 1"}"#).is_err());
//! # Ok::<(), serde_json::Error>(())
//! ```
//!
//! Work runs on the ambient rayon pool, or on that of [`with_threads`]. No result depends on the
//! number of threads or on the order of the rows. The default `cli` feature adds the command line;
//! a program does without it by `default-features = false`.

mod analysis;
mod area;
mod checkpoint;
mod checksum;
#[cfg(feature = "cli")]
pub mod cli;
mod control;
mod error;
mod layers;
mod merging;
mod output_directory;
mod outputs;
mod plan;
mod predict;
mod requirements;
mod scheduling;
mod score;
mod seasons;
mod simulation;
mod site_files;
mod species;
mod studies;
mod summary;
mod table_builder;
mod text_file;
mod trends;
mod validation;
mod versioned;

pub use hectad_records::{Dataset, ReadOptions, read};
pub use hectad_stats::{
    Cancel, Column, CrossValidationOptions, Estimate, Factor, Fit, FitOptions, Interface, Message,
    Model, Objective, PlanMethod, Status, Table, message,
};
pub use {
    hectad_records as records, hectad_report as report, hectad_spatial as spatial,
    hectad_stats as stats, hectad_tables as tables,
};

pub use analysis::{
    Analysis, AnalysisSettings, InputFile, MapDisclosure, Outcome, Provenance, Results,
    RunningAnalysis, SpeciesEstimates, SpeciesResult, analyse, merge,
};
pub use area::StudyArea;
pub use control::{Monitor, build_thread_pool, with_panics_as_errors, with_threads};
pub use error::{Error, Result};
pub use hectad_tables::SourceOptions;
pub use merging::{MergedRun, merge_shards};
pub use plan::{
    PlanSettings, PlanSummary, PlanTables, RoundSummary, SurveyPlan, VolunteerSummary, plan,
    plan_analysis,
};
pub use predict::{effects, predict, predict_average, ranef};
pub use scheduling::Shard;
pub use score::{ScoreSettings, score};
pub use simulation::{example, find_unused_parameters, simulate};
pub use site_files::{Destination, TableInput, TableWithWarnings};
pub use species::{
    Candidate, DataSource, DiagnoseSettings, FitComparison, FitSettings, SpeciesDiagnosis,
    SpeciesFit, compare, compare_candidates, diagnose, fit, needs_cross_validation,
};
pub use studies::{StudyReport, StudySettings, study, study_into};
pub use summary::collect_reading_notes;
pub use validation::{
    RunningValidation, ValidateSettings, Validation, ValidationCell, ValidationMeasurement,
    ValidationReport, ValidationResult, merge_validation, validate, validate_into,
};
pub use versioned::FORMAT_VERSION;

/// The version of hectad.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
