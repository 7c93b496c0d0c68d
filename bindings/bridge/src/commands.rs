//! The commands by name, and those that read or simulate records.

use std::path::PathBuf;

use hectad::{MergedRun, Message, Monitor, ReadOptions, Result, Table};
use serde_json::json;

use crate::input::Input;
use crate::results::{build_analysis_reply, build_validation_reply};
use crate::serialisation::encode_envelope;
use crate::{Job, Reply, Request, planning, species};

/// Runs a command.
pub fn call(command: &str, mut request: Request, monitor: Monitor) -> Result<Reply> {
    let interface = request.interface;
    request.cancel = monitor.cancel.cloned().unwrap_or_default();
    let reply = match command {
        "read" => read(request),
        "visits" => tabulate_visits(request),
        "simulate" => simulate(request),
        "fit" => species::fit(request),
        "open" => species::open(request),
        "save" => species::save(request),
        "sites" => species::tabulate_sites(request),
        "effects" => species::tabulate_effects(request),
        "ranef" => species::ranef(request),
        "draws" => species::tabulate_draws(request),
        "compare" => species::compare(request),
        "fitted_records" => species::read_fit_records(request),
        "diagnose" => species::diagnose(request),
        "merge" => merge(request),
        "columns_needed" => planning::list_required_columns(request),
        "predict" => planning::predict(request),
        "score" => planning::score(request),
        "plan" => planning::plan(request),
        "analyse" | "validate" | "study" => Job::new(command, request)?.run(monitor),
        _ => panic!("there is no command `{command}`"),
    };
    Ok(reply?.render_messages(interface))
}

fn read(mut request: Request) -> Result<Reply> {
    let input = Input::take(&mut request, Ok)?;
    let data = input.read()?;
    let names = Vec::from_iter(data.species().iter().map(|species| &species.name));
    let mut json = Message::with_markup(|| json!(data.summary()));
    json["species"] = json!(names);
    json["seasons"] = json!(data.seasons());
    let coverage = convert_objects_to_table(&json["coverage"]);
    Ok(Reply {
        records: Some(encode_envelope(&input.provenance(&data)?, &data.to_bytes())),
        ..Reply::new(data.summary(), json)
            .with("notes", input.notes(&data))
            .with_table("coverage", coverage)
    })
}

/// A list of objects of numbers, as a table.
fn convert_objects_to_table(list: &serde_json::Value) -> Table {
    let rows = list.as_array().map_or(&[][..], Vec::as_slice);
    let names = list[0].as_object().into_iter().flat_map(|row| row.keys());
    names.fold(Table::new(rows.len()), |table, name| {
        let numbers = (rows.iter()).map(|row| row[name].as_f64().unwrap_or(f64::NAN));
        table.with(name, Vec::from_iter(numbers))
    })
}

fn tabulate_visits(mut request: Request) -> Result<Reply> {
    let name: Option<String> = request.settings.take_value("species")?;
    let species = name.as_slice().into();
    let input = Input::take(&mut request, |options| {
        Ok(ReadOptions { species, ..options })
    })?;
    let data = input.read()?;
    let table = match &name {
        Some(name) => data.trial_table(Some(name), hectad::stats::derive_covariates)?,
        None => data.visit_table(),
    };
    Ok(Reply::from_table(table).with("notes", input.notes(&data)))
}

fn merge(mut request: Request) -> Result<Reply> {
    let directory: PathBuf = request
        .settings
        .take_value("directory")?
        .unwrap_or_default();
    request.settings.finish()?;
    Ok(match hectad::merge_shards(&directory)? {
        MergedRun::Analysis(results) => {
            build_analysis_reply(&results, Some(&directory), request.interface)
                .with("command", "analyse")
        }
        MergedRun::Validation(report) => {
            build_validation_reply(&report).with("command", "validate")
        }
    })
}

fn simulate(mut request: Request) -> Result<Reply> {
    let seed = request.settings.take_value("seed")?.unwrap_or_default();
    let constants = request.settings.take_remaining();
    let simulation = hectad::simulate(&constants, seed)?;
    Ok(Reply::default()
        .with("notes", hectad::find_unused_parameters(&constants)?)
        .with_table("data", simulation.table())
        .with_table("truth", simulation.truth_table())
        .with_table("site_truth", simulation.site_truth_table()))
}

#[cfg(test)]
mod tests {
    use hectad::{Cancel, Error, Interface};

    use super::*;

    #[test]
    fn cancellation_stops_every_fit() {
        let cancel = Cancel::default();
        cancel.request();
        let monitor = Monitor {
            cancel: Some(&cancel),
            ..Monitor::default()
        };
        let settings = json!({"_example": true, "season": 2024, "species": "Fictula riparia"});
        for command in ["fit", "diagnose", "analyse"] {
            let settings = settings.as_object().cloned().unwrap_or_default();
            let request = Request::new(Interface::R, settings, Default::default(), None);
            let outcome = call(command, request, monitor);
            std::assert_matches!(outcome.err(), Some(Error::Cancelled), "{command}");
        }
    }
}
