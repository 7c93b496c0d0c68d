//! `hectad simulate`

use std::path::{Path, PathBuf};

use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command, FromArgMatches};
use hectad_stats::{Constants, Scenario, Simulation, example_county};
use hectad_tables::TableWriter;
use serde_json::{Value, json};

use super::terminal;
use crate::{Error, Message, Result, message};

/// Simulate a county's records, with the truth beside them
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hectad simulate --rule latent --seed 1 --out latent.csv
  hectad simulate --species 20 --seasons 10 --base-visits 1 --revisits 1.5 --out lists.csv
  hectad simulate --example --out county.csv

A habit that grows is absent in the first season and has its value in the last.")]
pub struct SimulateArgs {
    /// A file for the data [default: CSV on standard output]
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    /// A file for each species' true occupancy by season [default: NAME-truth.csv beside --out]
    #[arg(long, value_name = "FILE")]
    truth: Option<PathBuf>,
    /// A file that says which sites are truly occupied
    #[arg(long, value_name = "FILE")]
    site_truth: Option<PathBuf>,
    /// The county that `analyse --example` reads: twelve species over ten years
    #[arg(long)]
    pub example: bool,
    #[command(flatten)]
    county: ScenarioArgs,
}

pub fn run(args: SimulateArgs, seed: Option<u64>) -> Result<()> {
    let data_path = args.out.as_deref().filter(|_| args.truth.is_none());
    let truth = args
        .truth
        .or(data_path.map(derive_truth_path).transpose()?.flatten());
    super::check_outputs(&[&args.out, &truth, &args.site_truth], &[], &[])?;
    for note in crate::find_unused_parameters(&args.county.0)? {
        terminal::print_note(format_args!("note: {note}"));
    }
    // Data beside an older truth would mislead, so no file appears until all are written.
    let (simulation, writers) = terminal::with_spinner("Simulating", || {
        let simulation = match args.example {
            true => example_county(),
            false => crate::simulate(&args.county.0, seed.unwrap_or_default())?,
        };
        let mut writers = vec![TableWriter::create(args.out.as_deref())?];
        writers[0].write(&simulation.table())?;
        let truth_outputs = [
            (&truth, Simulation::truth_table as fn(&_) -> _),
            (&args.site_truth, Simulation::site_truth_table),
        ];
        for (path, table) in truth_outputs.into_iter().filter(|(path, _)| path.is_some()) {
            writers
                .push_mut(TableWriter::create(path.as_deref())?)
                .write(&table(&simulation))?;
        }
        Result::Ok((simulation, writers))
    })?;
    writers.into_iter().try_for_each(TableWriter::finish)?;
    match &truth {
        Some(path) => terminal::print_note(format_args!("The truth is in {}.", path.display())),
        None => {
            let first_species = &simulation.truth.species[0];
            let occupancy = first_species
                .occupancy
                .iter()
                .map(|value| format!("{value:.3}"));
            terminal::print_note(format_args!(
                "Simulated {}: true occupancy {}; detection {}. --truth FILE keeps the truth.",
                first_species.name,
                Vec::from_iter(occupancy).join(", "),
                first_species.detection,
            ));
        }
    }
    Ok(())
}

/// The user did not name this file, so it may replace only an earlier truth. A device has no such neighbour.
fn derive_truth_path(data: &Path) -> Result<Option<PathBuf>> {
    if data.exists() && !data.is_file() {
        return Ok(None);
    }
    let name = data.file_name().unwrap_or_default().to_string_lossy();
    let stem = Path::new(name.trim_end_matches(".gz")).with_extension("");
    let path = data.with_file_name(format!("{}-truth.csv", stem.display()));
    if std::fs::read(&path)
        .is_ok_and(|contents| !contents.starts_with(b"species,season,occupancy,"))
    {
        return Err(Error::Input(message!(
            "{} would be overwritten with the truth; move it, or name another file with {}",
            path.display(),
            Message::option("truth")
        )));
    }
    Ok(Some(path))
}

/// The scenario's constants that were given. Each of its fields is an option.
struct ScenarioArgs(Constants);

impl clap::Args for ScenarioArgs {
    fn augment_args(command: Command) -> Command {
        let defaults = json!(Scenario::default());
        let build_option = |field: &Arg| {
            let name = field.get_id().as_str();
            let choices = field.get_possible_values();
            let choices = Vec::from_iter(choices.iter().map(|choice| choice.get_name()));
            let default = match &defaults[name] {
                Value::Null => None,
                Value::String(word) => Some(word.clone()),
                number => Some(number.to_string()),
            };
            (field.clone().long(name.replace('_', "-")))
                .value_name(if choices.is_empty() {
                    "X".into()
                } else {
                    choices.join("|")
                })
                .default_values(default)
                .required(false)
                .hide_possible_values(true)
                .allow_negative_numbers(true)
                .conflicts_with("example")
                .help_heading("The county")
        };
        let fields = Scenario::augment_args(Command::default());
        command.args(fields.get_arguments().map(build_option))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for ScenarioArgs {
    fn from_arg_matches(matches: &ArgMatches) -> std::result::Result<Self, clap::Error> {
        let all_values = json!(Scenario::from_arg_matches(matches)?);
        let mut explicit_values = all_values.as_object().cloned().unwrap_or_default();
        explicit_values
            .retain(|name, _| matches.value_source(name) == Some(ValueSource::CommandLine));
        Ok(Self(explicit_values))
    }

    fn update_from_arg_matches(
        &mut self,
        matches: &ArgMatches,
    ) -> std::result::Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|explicit_values| self.0.extend(explicit_values.0))
    }
}
