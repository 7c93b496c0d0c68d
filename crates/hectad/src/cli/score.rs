//! `hectad score`

use std::path::PathBuf;

use super::terminal;
use crate::{Destination, Result, ScoreSettings, SourceOptions};

/// Score sites by how uncertain their species are, in bits
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hectad score out/sites.csv
  hectad score ponds.gpkg --columns frog,toad,newt --rescale --out scored.gpkg")]
pub struct ScoreArgs {
    /// A table or map layer: site, species and probability, or a column for each species
    #[arg(value_name = "SITES")]
    sites: PathBuf,
    #[command(flatten)]
    settings: ScoreSettings,
    /// A .csv, .tsv, .csv.gz, .xlsx, .parquet, .gpkg, .geojson or .gpx file [default: CSV to standard output]
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    options: SourceOptions,
}

pub fn run(args: ScoreArgs) -> Result<()> {
    let (sites, destination) = (args.sites.into(), Destination::File(args.out.as_deref()));
    let scored_table = terminal::with_spinner("Scoring", || {
        crate::score(&sites, &args.settings, &args.options, destination)
    })?;
    scored_table.notes.iter().for_each(terminal::print_note);
    Ok(())
}
