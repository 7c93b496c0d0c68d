//! `hectad fit`

use std::path::{Path, PathBuf};

use hectad_stats::format::format_count_with_noun;
use hectad_tables::{Crs, Format, LayerSchema, Schema, TableWriter};

use super::input::InputArgs;
use super::terminal;
use crate::{Column, Dataset, Error, FitSettings, Result, Table, layers, message};

/// Estimate one species' occupancy, or its trend over several seasons
#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  hectad fit --example --species "Fictula riparia" --season 2024 --psi "~ habitat"
  hectad fit --example --species "Fictula borealis" --region region --change 2019..2024
  hectad fit visits.csv --model conditional --p "~ wind" --gof --save fit.json"#)]
pub struct FitArgs {
    /// Print JSON instead of the summary
    #[arg(long)]
    json: bool,
    /// Keep the fit in a file, for `compare` and `predict`
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Write each site's occupancy in each season; .gpkg and .geojson files are maps
    #[arg(long, value_name = "FILE")]
    sites_out: Option<PathBuf>,
    /// Write mean occupancy by region and season
    #[arg(long, value_name = "FILE")]
    seasons_out: Option<PathBuf>,
    /// Write draws of the trend, for indicator tools
    #[arg(long, value_name = "FILE")]
    draws_out: Option<PathBuf>,
    /// How many draws
    #[arg(long, value_name = "N", default_value_t = 1000, requires = "draws_out")]
    draws: usize,
    #[command(flatten)]
    settings: FitSettings,
    #[command(flatten)]
    input: InputArgs,
}

pub fn run(args: FitArgs, seed: Option<u64>) -> Result<()> {
    let output_paths = [&args.sites_out, &args.seasons_out, &args.draws_out];
    super::check_outputs(&output_paths, &[&args.save], &args.input.paths())?;
    let mut settings = args.settings;
    settings.model.seed = seed.unwrap_or_default();
    let input = args.input.read(|options| settings.reading(options))?;
    let (source, data) = (input.get_source(), input.print_notes());
    let activity = match settings.model.bootstrap {
        0 => "Fitting".into(),
        refit_count => format!(
            "Fitting, with {}",
            format_count_with_noun(refit_count, "refit")
        ),
    };
    let mut species_fit = terminal::with_spinner(&activity, || crate::fit(&data, &settings))?;
    species_fit.source = source;

    // Every table is written before any file appears, so that an error leaves no output.
    let table_builders: [&dyn Fn() -> Result<_>; 3] = [
        &|| species_fit.sites(&data),
        &|| Ok(species_fit.season_table()),
        &|| species_fit.draws(args.draws, settings.model.seed),
    ];
    terminal::with_spinner("Writing", || {
        let mut writers = Vec::new();
        for (path, table) in output_paths.into_iter().zip(table_builders) {
            if let Some(path) = path {
                writers.push(stage_table(path, &table()?, &data)?);
            }
        }
        args.save
            .iter()
            .try_for_each(|path| species_fit.save(path))?;
        Result::Ok(writers.into_iter().try_for_each(TableWriter::finish)?)
    })?;
    terminal::print_summary(&species_fit, args.json.then(|| species_fit.json()))
}

/// Writes a table to a staging path. In a map format, each row has the square of its `site`.
fn stage_table(path: &Path, table: &Table, data: &Dataset) -> Result<TableWriter> {
    let (mut schema, mut shapes) = (Schema::from_table(table), Vec::new());
    if let (true, Some(Column::Factor(sites))) =
        (Format::from_path(Some(path))?.is_map(), table.get("site"))
    {
        if data.squares().iter().all(Option::is_none) {
            return Err(Error::Input(message!(
                "{} would be a map, but the sites have no coordinates or grid references; name a .csv file",
                path.display()
            )));
        }
        let build_shape =
            |&site: &u32| layers::build_polygon(&data.squares()[site as usize]?.outline());
        shapes = sites.codes.iter().map(build_shape).collect();
        schema.map = Some(LayerSchema::from_geometries(&shapes, Some(Crs::wgs84())));
    }
    let mut writer = TableWriter::with_schema(Some(path), schema)?;
    writer.write_features(table, &shapes)?;
    Ok(writer)
}
