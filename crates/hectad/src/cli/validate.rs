//! `hectad validate`

use std::path::PathBuf;

use super::input::InputArgs;
use super::{merge, terminal};
use crate::{Result, Shard, ValidateSettings, Validation};

/// Measure how far to trust hectad on these very records: bias, coverage and the smallest detectable decline
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hectad validate records.csv --quick
  hectad validate records.csv --scenarios abundance,decline --replicates 10 --out validation/")]
pub struct ValidateArgs {
    /// A directory for the tables and figures
    #[arg(long, short, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Test only the Ith of N shares of the virtual and real species; `hectad merge` then writes the results
    #[arg(long, value_name = "I/N", requires = "out")]
    shard: Option<Shard>,
    /// Print JSON instead of the summary
    #[arg(long, conflicts_with = "shard")]
    json: bool,
    #[command(flatten)]
    settings: ValidateSettings,
    #[command(flatten)]
    input: InputArgs,
}

pub fn run(args: ValidateArgs, seed: Option<u64>) -> Result<()> {
    let mut settings = args.settings;
    settings.model.seed = seed.unwrap_or_default();
    let data = args
        .input
        .read(|options| settings.reading(options))?
        .print_notes();
    let validation = terminal::with_spinner("Preparing", || Validation::new(data, &settings))?;
    if let (Some(shard), Some(output_directory)) = (args.shard, &args.out) {
        return merge::run_shard(output_directory, |monitor| {
            validation.run_shard(output_directory, shard, monitor)
        });
    }
    let report = terminal::with_progress("species", |monitor| match &args.out {
        Some(output_directory) => validation.run_into(output_directory, monitor),
        None => validation.run(monitor),
    })?;
    terminal::print_summary(&report, args.json.then(|| report.json()))
}
