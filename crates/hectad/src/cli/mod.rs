//! The command line: a thin layer over the library, with one file for each subcommand.

mod analyse;
mod compare;
mod completions;
mod diagnose;
mod fit;
mod input;
mod merge;
mod plan;
mod predict;
mod progress;
mod score;
#[cfg(unix)]
mod signals;
mod simulate;
mod study;
mod terminal;
mod validate;
mod visits;

use std::ffi::OsString;
use std::io::ErrorKind;

use clap::{CommandFactory, Parser, Subcommand};

use crate::outputs::check_outputs;
use crate::{Error, Result, with_panics_as_errors, with_threads};

/// Occupancy estimates and trends from wildlife records, right even when recorders revisit known sites
#[derive(Parser)]
#[command(name = "hectad", bin_name = "hectad", version, max_term_width = 100)]
#[command(after_help = "Start with:
  hectad analyse --example --out example/
  hectad analyse records.csv --out results/

`hectad COMMAND --help` gives a command's options and examples.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Threads to use; results are the same for any number [default: one for each core]
    #[arg(long, global = true, value_name = "N", help_heading = "General")]
    threads: Option<usize>,
    /// Seeds simulations, resampling and draws
    #[arg(long, global = true, value_name = "N", help_heading = "General")]
    seed: Option<u64>,
}

#[derive(Subcommand)]
enum Command {
    Analyse(analyse::AnalyseArgs),
    Visits(visits::VisitsArgs),
    Fit(fit::FitArgs),
    Diagnose(diagnose::DiagnoseArgs),
    Validate(validate::ValidateArgs),
    Compare(compare::CompareArgs),
    Predict(predict::PredictArgs),
    Score(score::ScoreArgs),
    Plan(plan::PlanArgs),
    Simulate(simulate::SimulateArgs),
    Study(study::StudyArgs),
    Merge(merge::MergeArgs),
    Completions(completions::CompletionsArgs),
}

impl Command {
    /// Whether it can draw random numbers.
    fn is_seeded(&self) -> bool {
        match self {
            Self::Analyse(_) | Self::Fit(_) | Self::Diagnose(_) => true,
            Self::Plan(_) | Self::Study(_) | Self::Validate(_) => true,
            Self::Compare(_) => true,
            Self::Predict(args) => args.is_average(),
            Self::Simulate(args) => !args.example,
            _ => false,
        }
    }
}

impl Cli {
    fn run(self) -> Result<()> {
        if self.seed.is_some() && !self.command.is_seeded() {
            terminal::print_note(
                "note: --seed has no effect, since this command draws no random numbers.",
            );
        }
        match self.command {
            Command::Analyse(args) => analyse::run(args, self.seed),
            Command::Visits(args) => visits::run(args),
            Command::Fit(args) => fit::run(args, self.seed),
            Command::Diagnose(args) => diagnose::run(args, self.seed),
            Command::Validate(args) => validate::run(args, self.seed),
            Command::Compare(args) => compare::run(args, self.seed),
            Command::Predict(args) => predict::run(args, self.seed),
            Command::Score(args) => score::run(args),
            Command::Plan(args) => plan::run(args, self.seed),
            Command::Simulate(args) => simulate::run(args, self.seed),
            Command::Study(args) => study::run(args, self.seed),
            Command::Merge(args) => merge::run(args),
            Command::Completions(args) => completions::run(args, Self::command()),
        }
    }
}

/// Runs a command line, whose first word is the program's name, and returns its exit status:
/// 0 when there is a result, 2 for bad input or usage, otherwise 1. It takes over the
/// process's handling of Ctrl-C and panics.
pub fn run(args: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> u8 {
    let cli = match Cli::try_parse_from(args) {
        Ok(cli) => cli,
        Err(usage) => {
            usage.print().ok();
            return if usage.use_stderr() { 2 } else { 0 };
        }
    };
    #[cfg(unix)]
    signals::install_handlers();
    match with_panics_as_errors(|| with_threads(cli.threads, || cli.run())) {
        Ok(()) => 0,
        // The reader, such as `head`, has all that it needs.
        Err(Error::Write { source, .. }) if source.kind() == ErrorKind::BrokenPipe => 0,
        Err(error) => {
            terminal::print_note(format_args!("error: {error}"));
            error.exit_status()
        }
    }
}
