//! `hectad visits`

use std::path::PathBuf;

use super::input::InputArgs;
use super::terminal;
use crate::{ReadOptions, Result};

/// Show the visits that records make, or one species' trials
#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  hectad visits records.csv --summary
  hectad visits records.csv --grid 2km --out visits.csv
  hectad visits records.csv --species "Aeshna grandis""#)]
pub struct VisitsArgs {
    /// Give this species' trials, with `visit`, `detected` and the derived covariates
    #[arg(long, value_name = "NAME")]
    species: Option<String>,
    /// Say what was recognised, used and dropped, instead of printing the table
    #[arg(long)]
    summary: bool,
    /// Print that summary as JSON
    #[arg(long)]
    json: bool,
    /// A file for the table; its extension picks the format [default: CSV on standard output]
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    input: InputArgs,
}

pub fn run(args: VisitsArgs) -> Result<()> {
    super::check_outputs(&[&args.out], &[], &args.input.paths())?;
    let species = args.species.as_slice().into();
    let input = args
        .input
        .read(|options| Ok(ReadOptions { species, ..options }))?;
    let summarise = args.summary || args.json;
    let data = if summarise {
        input.data
    } else {
        input.print_notes()
    };
    if !summarise || args.out.is_some() {
        let table = match &args.species {
            Some(species) => data.trial_table(Some(species), hectad_stats::derive_covariates)?,
            None => data.visit_table(),
        };
        terminal::write_table(args.out.as_deref(), &table)?;
    }
    if summarise {
        terminal::print_summary(&data, args.json.then(|| serde_json::json!(data.summary())))?;
    }
    Ok(())
}
