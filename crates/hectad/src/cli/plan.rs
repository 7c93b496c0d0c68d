//! `hectad plan`

use std::path::PathBuf;

use super::terminal;
use crate::{Destination, PlanSettings, PlanTables, Result, SourceOptions};

/// Choose the sites, dates and volunteers of the visits that teach most within a budget
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hectad plan out/ --budget 40
  hectad plan out/ --volunteers volunteers.csv --out plan/
  hectad plan out/ --budget 60 --objective records --weights out/assessment.csv --out plan.html
  hectad plan out/ --budget 300 --costs costs.csv --max-visits 3 --out plan.gpx")]
pub struct PlanArgs {
    /// The directory of an analysis, or a table or map layer of site, species, probability and detection
    #[arg(value_name = "SITES")]
    probabilities: PathBuf,
    #[command(flatten)]
    settings: PlanSettings,
    /// A table of name, longitude, latitude, radius_km and visits, and perhaps from and to
    #[arg(long, value_name = "FILE")]
    volunteers: Option<PathBuf>,
    /// A table of site, visit_cost and travel_cost, and perhaps locked_in and locked_out
    #[arg(long, value_name = "FILE")]
    costs: Option<PathBuf>,
    /// A table of species and weight, or an analysis' assessment.csv; other species weigh 1
    #[arg(long, value_name = "FILE")]
    weights: Option<PathBuf>,
    /// A table of species, date and detection, or of species, best_from and best_to
    #[arg(long, value_name = "FILE")]
    dates: Option<PathBuf>,
    /// A map layer or table whose geometry and columns are joined to the plan by site
    #[arg(long, value_name = "FILE")]
    sites: Option<PathBuf>,
    /// A directory for the table, the page and each volunteer's files; or one .csv, .tsv, .csv.gz, .xlsx, .parquet, .gpkg, .geojson, .gpx or .html file [default: CSV to standard output]
    #[arg(long, short, value_name = "PATH")]
    out: Option<PathBuf>,
    /// Print the summary as JSON, with the plan's rows under `sites`
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: SourceOptions,
}

pub fn run(args: PlanArgs, seed: Option<u64>) -> Result<()> {
    let settings = PlanSettings {
        seed,
        ..args.settings
    };
    let tables = PlanTables {
        costs: args.costs.map(Into::into),
        weights: args.weights.map(Into::into),
        dates: args.dates.map(Into::into),
        sites: args.sites.map(Into::into),
        volunteers: args.volunteers.map(Into::into),
    };
    let output_path = args.out.as_deref();
    let destination = output_path.map_or(Destination::Memory, |_| Destination::File(output_path));
    let probabilities = args.probabilities.into();
    let plan = terminal::with_spinner("Planning", || {
        crate::plan(
            &probabilities,
            &tables,
            &settings,
            &args.options,
            destination,
        )
    })?;
    match (args.json, output_path) {
        (true, _) => terminal::print_output(format_args!("{:#}\n", plan.json())),
        (false, Some(_)) => terminal::print_output(plan.summary),
        (false, None) => {
            hectad_tables::write_table(None, &plan.table)?;
            terminal::print_note(plan.summary.to_string().trim_end());
            Ok(())
        }
    }
}
