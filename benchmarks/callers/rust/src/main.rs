//! `hectad-caller CALLS.json` makes the calls of `harness/cases.py` through the Rust library. For
//! each it prints the median seconds, and the process's peak kB so far.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::time::Instant;

use hectad::records::read_table;
use hectad::{
    Analysis, Dataset, Destination, Monitor, PlanTables, ReadOptions, SourceOptions, SpeciesFit,
    TableInput,
};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// The R and Python packages' allocator, so that the comparison shows what they add.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

#[derive(Deserialize)]
struct Call {
    function: String,
    data: Option<PathBuf>,
    options: Value,
    reading: ReadOptions,
    tables: BTreeMap<String, PathBuf>,
    fits: Vec<PathBuf>,
    out: Option<PathBuf>,
    from_file: bool,
    runs: usize,
    seconds: f64,
    max_seconds: f64,
}

/// What is in memory before the clock starts.
struct LoadedInputs {
    input: TableInput,
    extras: PlanTables,
    fits: Vec<SpeciesFit>,
}

impl Call {
    fn load(&self) -> Result<LoadedInputs> {
        let load_table = |path| read_table(path).map(TableInput::Table);
        let fits = self.fits.iter().map(SpeciesFit::read);
        Ok(LoadedInputs {
            input: match &self.data {
                Some(path) if !self.from_file => load_table(path)?,
                path => TableInput::File(path.clone().unwrap_or_default()),
            },
            extras: PlanTables {
                costs: self.tables.get("costs").map(load_table).transpose()?,
                ..PlanTables::default()
            },
            fits: fits.collect::<hectad::Result<_>>()?,
        })
    }

    fn settings<T: DeserializeOwned>(&self) -> Result<T> {
        Ok(T::deserialize(&self.options)?)
    }

    fn has_run_enough(&self, times: &[f64]) -> bool {
        let elapsed_seconds: f64 = times.iter().sum();
        elapsed_seconds >= self.max_seconds
            || (times.len() >= self.runs && elapsed_seconds >= self.seconds)
    }

    fn execute(&self, loaded_inputs: &LoadedInputs) -> Result<()> {
        let (out, monitor) = (self.out.as_deref(), Monitor::default());
        let LoadedInputs {
            input,
            extras,
            fits,
        } = loaded_inputs;
        let read_dataset = || match input {
            TableInput::Table(table) => Dataset::from_table(table, None, &self.reading),
            TableInput::File(path) => hectad::read(&[path], &self.reading),
        };
        let source = &SourceOptions::default();
        let destination = out.map_or(Destination::Memory, |out| Destination::File(Some(out)));
        match self.function.as_str() {
            "read" => consume(read_dataset()?),
            "visits" => match self.options["species"].as_str() {
                Some(species) => consume(
                    read_dataset()?.trial_table(Some(species), hectad::stats::derive_covariates)?,
                ),
                None => consume(read_dataset()?.visit_table()),
            },
            "fit" => consume(hectad::fit(&read_dataset()?, &self.settings()?)?),
            "sites" => {
                let data = read_dataset()?;
                consume(hectad::fit(&data, &self.settings()?)?.sites(&data)?);
            }
            "draws" => consume(hectad::fit(&read_dataset()?, &self.settings()?)?.draws(1000, 0)?),
            "diagnose" => consume(hectad::diagnose(&read_dataset()?, &self.settings()?)?),
            "compare" => {
                let named_fits = ["a", "b", "c"].into_iter().zip(fits);
                consume(hectad::compare(&Vec::from_iter(named_fits))?);
            }
            "effects" => consume(hectad::effects(&fits[0].fit)),
            "predict" => consume(hectad::predict(&fits[0].fit, input, source, destination)?),
            "score" => consume(hectad::score(
                input,
                &self.settings()?,
                source,
                destination,
            )?),
            "plan" => consume(hectad::plan(
                input,
                extras,
                &self.settings()?,
                source,
                destination,
            )?),
            "simulate" => consume(hectad::simulate(&self.settings()?, 0)?.table()),
            "study" => match out {
                Some(out) => consume(hectad::study_into(&self.settings()?, out, monitor)?),
                None => consume(hectad::study(&self.settings()?, monitor)?),
            },
            "validate" => consume(hectad::validate(
                &read_dataset()?,
                &self.settings()?,
                monitor,
            )?),
            "analyse" => {
                let analysis = Analysis::new(read_dataset()?, &self.settings()?)?;
                consume(analysis.run_into(out.ok_or("the call has no directory")?, monitor)?);
            }
            other => return Err(format!("there is no function `{other}`").into()),
        }
        Ok(())
    }
}

fn consume<T>(result: T) {
    std::hint::black_box(result);
}

fn read_peak_kilobytes() -> Result<u64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let mut words = (status.split_whitespace()).skip_while(|&word| word != "VmHWM:");
    Ok(words.nth(1).ok_or("no peak memory")?.parse()?)
}

fn main() -> Result<()> {
    let path = (std::env::args().nth(1)).ok_or("usage: hectad-caller CALLS.json")?;
    for call in serde_json::from_slice::<Vec<Call>>(&fs::read(path)?)? {
        let (loaded_inputs, mut times) = (call.load()?, Vec::new());
        while !call.has_run_enough(&times) {
            // An analysis would resume from the last run's directory.
            (call.out.iter().filter(|out| out.is_dir())).try_for_each(fs::remove_dir_all)?;
            let start = Instant::now();
            call.execute(&loaded_inputs)?;
            times.push(start.elapsed().as_secs_f64());
        }
        times.sort_by(f64::total_cmp);
        println!(
            "{} {}",
            times[(times.len() - 1) / 2],
            read_peak_kilobytes()?
        );
    }
    Ok(())
}
