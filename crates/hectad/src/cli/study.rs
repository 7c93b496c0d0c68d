//! `hectad study`

use std::path::PathBuf;

use super::terminal;
use crate::{Result, StudySettings};

/// Measure the models' bias and coverage over many simulated counties
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hectad study published --out published/
  hectad study false-trend --replicates 20
  hectad study anchored --show > mine.toml
  hectad study mine.toml --models anchored,conditional --json")]
pub struct StudyArgs {
    #[command(flatten)]
    settings: StudySettings,
    /// A directory for the tables and figures
    #[arg(long, short, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Print JSON instead of the summary
    #[arg(long)]
    json: bool,
    /// Print the study's TOML, to start your own from, and run nothing
    #[arg(long, conflicts_with_all = ["out", "json", "models", "replicates"])]
    show: bool,
}

pub fn run(args: StudyArgs, seed: Option<u64>) -> Result<()> {
    let settings = StudySettings {
        seed,
        ..args.settings
    };
    if args.show {
        return terminal::print_output(settings.text()?);
    }
    let report = terminal::with_progress("counties", |monitor| match &args.out {
        Some(output_directory) => crate::study_into(&settings, output_directory, monitor),
        None => crate::study(&settings, monitor),
    })?;
    terminal::print_summary(&report, args.json.then(|| report.json()))
}
