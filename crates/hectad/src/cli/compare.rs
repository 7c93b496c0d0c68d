//! `hectad compare`

use std::path::PathBuf;

use hectad_records::SeasonRange;

use super::terminal;
use crate::{
    Candidate, CrossValidationOptions, DataSource, FitComparison, FitSettings, ReadOptions, Result,
    SpeciesFit,
};

/// Compare saved fits of the same data by AIC, likelihood ratio or cross-validation
#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  hectad fit visits.csv --save plain.json
  hectad fit visits.csv --psi "~ habitat" --save habitat.json
  hectad compare plain.json habitat.json
  hectad compare plain.json habitat.json --cv sites --folds 10

Fits that have no AIC are cross-validated, which reads their data again."#)]
pub struct CompareArgs {
    /// Files that `hectad fit --save` wrote
    #[arg(value_name = "FIT", required = true)]
    fits: Vec<PathBuf>,
    /// Also write the table to a file
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Print JSON instead of the summary
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    comparison: ComparisonArgs,
}

/// How saved fits are compared, here and for the weights of `hectad predict`.
#[derive(clap::Args)]
pub(super) struct ComparisonArgs {
    /// The records or visits that were fitted, if they have moved; repeatable
    #[arg(long, value_name = "FILE", help_heading = "Cross-validation")]
    data: Vec<PathBuf>,
    #[command(flatten)]
    options: CrossValidationOptions,
}

/// Saved fits, each named by its path.
pub(super) type NamedFits = Vec<(String, SpeciesFit)>;

impl ComparisonArgs {
    /// Whether any of these options was given.
    pub fn is_given(&self) -> bool {
        !self.data.is_empty() || self.options.is_requested()
    }

    /// Opens the fits, and rejects an `output_path` that is one of them or of their data.
    pub fn read_fits(&self, paths: &[PathBuf], output_path: &Option<PathBuf>) -> Result<NamedFits> {
        let (mut fits, mut input_paths) = (Vec::new(), paths.to_vec());
        for path in paths {
            let mut fit = SpeciesFit::read(path)?;
            if !self.data.is_empty() {
                let options = fit
                    .source
                    .take()
                    .map_or_else(|| infer_read_options(&fit), |source| Ok(source.options))?;
                fit.source = Some(DataSource {
                    files: self.data.clone(),
                    options,
                });
            }
            input_paths.extend(
                fit.source
                    .iter()
                    .flat_map(DataSource::list_paths)
                    .map(PathBuf::from),
            );
            fits.push((path.display().to_string(), fit));
        }
        super::check_outputs(&[output_path], &[], &input_paths)?;
        Ok(fits)
    }

    pub fn compare(self, fits: &NamedFits, seed: Option<u64>) -> Result<FitComparison> {
        let options = CrossValidationOptions {
            seed: seed.unwrap_or_default(),
            ..self.options
        };
        let candidates = Vec::from_iter(fits.iter().map(|(name, fit)| Candidate {
            name,
            fit,
            data: None,
        }));
        terminal::with_spinner("Comparing", || {
            crate::compare_candidates(&candidates, &options)
        })
    }
}

/// The seasons, species and columns of a fit that was saved without its options of reading.
fn infer_read_options(fit: &SpeciesFit) -> Result<ReadOptions> {
    let ends = fit
        .seasons
        .first()
        .zip(fit.seasons.last())
        .filter(|_| fit.seasons != [1]);
    let season = ends.map(|(&first, &last)| SeasonRange { first, last });
    let settings = FitSettings {
        species: fit.species.clone(),
        model: fit.fit.options.clone(),
        ..FitSettings::default()
    };
    settings.reading(ReadOptions {
        season,
        ..ReadOptions::default()
    })
}

pub fn run(args: CompareArgs, seed: Option<u64>) -> Result<()> {
    let fits = args.comparison.read_fits(&args.fits, &args.out)?;
    let comparison = args.comparison.compare(&fits, seed)?;
    if let Some(output_path) = &args.out {
        hectad_tables::write_table(Some(output_path), &comparison.table())?;
    }
    terminal::print_summary(&comparison, args.json.then(|| comparison.json()))
}
