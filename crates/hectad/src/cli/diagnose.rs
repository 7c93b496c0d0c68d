//! `hectad diagnose`

use super::input::InputArgs;
use super::terminal;
use crate::{DiagnoseSettings, Result};

/// Say why people went back, and show every model's estimate side by side
#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  hectad diagnose --example --species "Simulata regalis" --season 2024
  hectad diagnose visits.csv --visit-reason reason --json"#)]
pub struct DiagnoseArgs {
    /// Print JSON instead of the summary
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    settings: DiagnoseSettings,
    #[command(flatten)]
    input: InputArgs,
}

pub fn run(args: DiagnoseArgs, seed: Option<u64>) -> Result<()> {
    let mut settings = args.settings;
    settings.model.seed = seed.unwrap_or_default();
    let data = args
        .input
        .read(|options| settings.reading(options))?
        .print_notes();
    let diagnosis = terminal::with_spinner("Diagnosing", || crate::diagnose(&data, &settings))?;
    terminal::print_summary(&diagnosis, args.json.then(|| diagnosis.json()))
}
