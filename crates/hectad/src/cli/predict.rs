//! `hectad predict`

use std::path::PathBuf;

use super::compare::{ComparisonArgs, NamedFits};
use super::terminal;
use crate::{Destination, Error, Result, SourceOptions};

/// Predict occupancy at new sites from a saved fit or an average of several, or give effect curves
#[derive(clap::Args)]
#[command(override_usage = "hectad predict [OPTIONS] <FIT>... <SITES>
       hectad predict [OPTIONS] <FIT> <--effects|--ranef>")]
#[command(after_help = "Examples:
  hectad fit visits.csv --psi 'forest + elevation' --save fit.json
  hectad predict fit.json grid.gpkg --out map.gpkg
  hectad predict fit.json --effects
  hectad fit visits.csv --psi forest --save forest.json
  hectad predict fit.json forest.json grid.gpkg --out average.gpkg")]
pub struct PredictArgs {
    /// Files from `hectad fit --save`, and then a table or map layer with their site covariates
    #[arg(value_name = "FIT... SITES", required = true)]
    paths: Vec<PathBuf>,
    /// Instead of predicting at sites, give each probability against each covariate
    #[arg(long)]
    effects: bool,
    /// Instead of predicting at sites, give the random effects, smooths and fields
    #[arg(long, conflicts_with = "effects")]
    ranef: bool,
    /// The weight of each fit in the average [default: those of `hectad compare`]
    #[arg(long, value_name = "W,W", value_delimiter = ',', allow_negative_numbers = true, conflicts_with_all = ["effects", "ranef", "cv", "folds", "block_km", "data"])]
    weights: Vec<f64>,
    /// A .csv, .tsv, .csv.gz, .xlsx, .parquet, .gpkg, .geojson or .gpx file [default: CSV to standard output]
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    options: SourceOptions,
    #[command(flatten)]
    comparison: ComparisonArgs,
}

impl PredictArgs {
    pub fn is_average(&self) -> bool {
        self.paths.len() > 2
    }
}

pub fn run(mut args: PredictArgs, seed: Option<u64>) -> Result<()> {
    let (output_path, has_sites) = (args.out.as_deref(), !(args.effects || args.ranef));
    let problem = match args.paths.len() {
        1 if has_sites => {
            Some("give a table or map layer of SITES after the fit, or --effects or --ranef")
        }
        2.. if !has_sites => Some("--effects and --ranef take one fit and no SITES"),
        _ if !args.is_average() && args.comparison.is_given() => Some(
            "--cv, --folds, --block-km and --data set the weights of an average; give several fits",
        ),
        _ => None,
    };
    if let Some(problem) = problem {
        return Err(Error::Input(problem.into()));
    }
    let sites = args.paths.pop_if(|_| has_sites);
    let fits = args.comparison.read_fits(&args.paths, &args.out)?;
    let Some(sites) = sites else {
        let (table, empty_note) = match args.ranef {
            true => (
                crate::ranef(&fits[0].1.fit),
                "The fit has no random effects, smooths or fields.",
            ),
            false => (
                crate::effects(&fits[0].1.fit),
                "The fit has no covariates, so it has no effect curves.",
            ),
        };
        if table.rows() == 0 {
            terminal::print_note(empty_note);
        }
        return Ok(hectad_tables::write_table(output_path, &table)?);
    };
    let weights = match fits.len() {
        _ if !args.weights.is_empty() => args.weights,
        1 => vec![1.0],
        _ => compute_weights(args.comparison, &fits, seed)?,
    };
    let fits = Vec::from_iter(fits.iter().map(|(_, fit)| fit));
    let predictions = terminal::with_spinner("Predicting", || {
        crate::predict_average(
            &fits,
            &weights,
            &sites.into(),
            &args.options,
            Destination::File(output_path),
        )
    })?;
    predictions.notes.iter().for_each(terminal::print_note);
    Ok(())
}

/// The weights of `hectad compare`, which are also printed.
fn compute_weights(args: ComparisonArgs, fits: &NamedFits, seed: Option<u64>) -> Result<Vec<f64>> {
    let comparison = args.compare(fits, seed)?;
    let weights = Vec::from_iter(
        fits.iter()
            .filter_map(|(name, _)| comparison.get_weight(name)),
    );
    let criterion = comparison
        .comparison
        .cross_validation
        .map_or("AIC", |_| "cross-validation");
    let entries = fits
        .iter()
        .zip(&weights)
        .map(|((name, _), weight)| format!("{name} {weight:.3}"));
    terminal::print_note(format_args!(
        "Weights by {criterion}: {}.",
        Vec::from_iter(entries).join(", ")
    ));
    Ok(weights)
}
