//! `hectad analyse`

use std::path::{Path, PathBuf};

use super::input::InputArgs;
use super::{merge, terminal};
use crate::analysis::COMPLETION_FILE_NAME;
use crate::output_directory::OutputDirectory;
use crate::{Analysis, AnalysisSettings, Result, Results, Shard};

/// The main job: every species' occupancy, trend and verdict, with maps, scores and a report
#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  hectad analyse --example --out example/
  hectad analyse records.csv --season 2020 --out 2020/
  hectad analyse records.csv --sites squares.csv --region county --draws --out trends/
  hectad analyse records.csv --sensitive "Aeshna viridis" --coarsen 10km --out public/

For an atlas, add polygons and covariates, as --area county.gpkg --raster elevation=dem.tif.
A run that was stopped goes on from where it was when the same command is given again."#)]
pub struct AnalyseArgs {
    /// The directory for the results; other files in it are left alone
    #[arg(long, short, value_name = "DIR")]
    out: PathBuf,
    /// Analyse only the Ith of N shares of the species; `hectad merge` then writes the results
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Print what run.json holds instead of the summary
    #[arg(long, conflicts_with = "shard")]
    json: bool,
    #[command(flatten)]
    settings: AnalysisSettings,
    #[command(flatten)]
    input: InputArgs,
}

pub fn run(args: AnalyseArgs, seed: Option<u64>) -> Result<()> {
    let mut settings = args.settings;
    settings.model.seed = seed.unwrap_or_default();
    let map_paths = crate::area::list_map_paths(&settings);
    for input in args
        .input
        .paths()
        .iter()
        .chain(&settings.sensitive_list)
        .chain(&map_paths)
    {
        OutputDirectory::check_input_is_not_output(&args.out, COMPLETION_FILE_NAME, input)?;
    }
    let input = args.input.read(|options| settings.reading(options))?;
    let provenance = terminal::with_spinner("Reading", || input.provenance())?;
    // The outputs leave these notes out if any species is sensitive, so they are printed here.
    let data = match settings.sensitive.is_empty() && settings.sensitive_list.is_none() {
        true => input.data,
        false => input.print_notes(),
    };
    let analysis = terminal::with_spinner("Preparing", || Analysis::new(data, &settings))?;
    let analysis = analysis.with_provenance(provenance);
    if settings.sensitive_list.is_some() {
        let names = analysis.sensitive_species().join(", ");
        terminal::print_note(format_args!(
            "note: these species are taken as sensitive: {names}"
        ));
    }

    let output_directory = &args.out;
    if let Some(shard) = args.shard {
        return merge::run_shard(output_directory, |monitor| {
            analysis.run_shard(output_directory, shard, monitor)
        });
    }
    let results = terminal::with_progress("species", |monitor| {
        analysis.run_into(output_directory, monitor)
    })?;
    print_results(&results, output_directory, args.json)
}

pub fn print_results(results: &Results, output_directory: &Path, json: bool) -> Result<()> {
    let (report_path, species) = (
        output_directory.join("report.html"),
        output_directory.join("species.csv"),
    );
    let next_step_hint = format!(
        "Open {} for the report. The tables start with {}.",
        report_path.display(),
        species.display()
    );
    terminal::print_summary(
        format_args!("{results}\n{next_step_hint}\n"),
        json.then(|| results.json()),
    )
}
