//! `hectad merge`

use std::path::{Path, PathBuf};

use super::{analyse, terminal};
use crate::{MergedRun, Monitor, Result};

/// Write the results of an analysis or a validation that was run in shards
#[derive(clap::Args)]
#[command(after_help = "Example:
  hectad analyse records.csv --shard 1/2 --out results/
  hectad analyse records.csv --shard 2/2 --out results/
  hectad merge results/")]
pub struct MergeArgs {
    /// The directory that every shard's --out named
    #[arg(value_name = "DIR")]
    directory: PathBuf,
    /// Print what run.json or validation.json holds instead of the summary
    #[arg(long)]
    json: bool,
}

pub fn run(args: MergeArgs) -> Result<()> {
    match terminal::with_spinner("Writing", || crate::merge_shards(&args.directory))? {
        MergedRun::Analysis(results) => {
            analyse::print_results(&results, &args.directory, args.json)
        }
        MergedRun::Validation(report) => {
            terminal::print_summary(&report, args.json.then(|| report.json()))
        }
    }
}

/// Runs a shard into `output_directory`, and says how to merge it. `run` returns its species count.
pub fn run_shard(
    output_directory: &Path,
    run: impl FnOnce(Monitor) -> Result<usize>,
) -> Result<()> {
    let species_count = terminal::with_progress("species", run)?;
    terminal::print_note(format_args!(
        "This shard's {species_count} species are done. When every shard is, run: hectad merge {}",
        output_directory.display()
    ));
    Ok(())
}
