//! The commands for one species: its fit, the tables derived from it, and its diagnosis.

use std::path::PathBuf;

use hectad::{
    Candidate, CrossValidationOptions, Dataset, DiagnoseSettings, Error, FitSettings, Message,
    Provenance, Result, SpeciesFit, Status, message,
};

use crate::input::Input;
use crate::serialisation::encode_envelope;
use crate::{Reply, Request};

fn take_fit_arguments(request: &mut Request) -> Result<(FitSettings, Input)> {
    let mut settings: FitSettings = request.settings.take_fields()?;
    settings.model.cancel = request.cancel.clone();
    let input = Input::take(request, |options| settings.reading(options))?;
    Ok((settings, input))
}

/// Files may change, so their cleaned records come back with the fit, for `sites`.
pub fn fit(mut request: Request) -> Result<Reply> {
    let (settings, input) = take_fit_arguments(&mut request)?;
    let data = input.read()?;
    let species_fit = hectad::fit(&data, &settings)?;
    let mut reply = build_fit_reply(&species_fit).with("notes", input.notes(&data));
    reply.records =
        (input.has_files()).then(|| encode_envelope(&Provenance::default(), &data.to_bytes()));
    if species_fit.fit.status != Status::Interior {
        let note = species_fit.fit.notes.first().cloned().unwrap_or_default();
        let warning = message!(
            "the fit's status is `{}`. {note}",
            species_fit.fit.status.name()
        );
        reply = reply.with("warning", warning);
    }
    Ok(reply)
}

fn build_fit_reply(species_fit: &SpeciesFit) -> Reply {
    Reply::new(species_fit, Message::with_markup(|| species_fit.json()))
        .with("saved", species_fit.to_saved_json())
        .with("covariance", species_fit.fit.covariance.concat())
        .with_table("coefficients", species_fit.coefficients())
        .with_table("seasons", species_fit.season_table())
        .with_table("trends", species_fit.change_table())
}

fn take_saved_fit(request: &mut Request) -> Result<SpeciesFit> {
    let saved_json: Option<String> = request.settings.take_value("_fit")?;
    SpeciesFit::from_saved_json(saved_json.unwrap_or_default().as_bytes())
}

fn take_file_path(request: &mut Request) -> Result<PathBuf> {
    Ok(request.settings.take_value("file")?.unwrap_or_default())
}

pub fn open(mut request: Request) -> Result<Reply> {
    Ok(build_fit_reply(&SpeciesFit::read(&take_file_path(
        &mut request,
    )?)?))
}

pub fn save(mut request: Request) -> Result<Reply> {
    take_saved_fit(&mut request)?.save(&take_file_path(&mut request)?)?;
    Ok(Reply::default())
}

/// Takes the arguments that `fit` took, and the fit.
pub fn tabulate_sites(mut request: Request) -> Result<Reply> {
    let species_fit = take_saved_fit(&mut request)?;
    let (_, input) = take_fit_arguments(&mut request)?;
    species_fit.sites(&input.read()?).map(Reply::from_table)
}

pub fn tabulate_effects(mut request: Request) -> Result<Reply> {
    Ok(Reply::from_table(hectad::effects(
        &take_saved_fit(&mut request)?.fit,
    )))
}

pub fn ranef(mut request: Request) -> Result<Reply> {
    Ok(Reply::from_table(hectad::ranef(
        &take_saved_fit(&mut request)?.fit,
    )))
}

pub fn tabulate_draws(mut request: Request) -> Result<Reply> {
    let species_fit = take_saved_fit(&mut request)?;
    let draws = request.settings.take_value("draws")?.unwrap_or(1000);
    let seed = request.settings.take_value("seed")?;
    let seed = seed.unwrap_or(species_fit.fit.options.seed);
    species_fit.draws(draws, seed).map(Reply::from_table)
}

/// The fits in `_fits`, or else the one in `_fit`.
pub fn take_saved_fits(request: &mut Request) -> Result<Vec<SpeciesFit>> {
    match request.settings.take_value::<Vec<String>>("_fits")? {
        Some(saved_fits) => saved_fits
            .iter()
            .map(|json| SpeciesFit::from_saved_json(json.as_bytes()))
            .collect(),
        None => Ok(vec![take_saved_fit(request)?]),
    }
}

/// The cleaned records of a fit, for `compare`. Takes the arguments that `fit` took.
pub fn read_fit_records(mut request: Request) -> Result<Reply> {
    let (_, input) = take_fit_arguments(&mut request)?;
    Ok(Reply {
        records: Some(input.read()?.to_bytes()),
        ..Reply::default()
    })
}

/// If the fits must be cross-validated, the first reply says only `needs_records`. The request is then
/// sent again with each fit's `fitted_records`, joined, and their `_record_lengths`; 0 where it has none.
pub fn compare(mut request: Request) -> Result<Reply> {
    let names: Vec<String> = request.settings.take_value("_names")?.unwrap_or_default();
    if names.is_empty() {
        return Err(Error::Input("give the fits to compare".into()));
    }
    let fits = take_saved_fits(&mut request)?;
    let lengths: Option<Vec<usize>> = request.settings.take_value("_record_lengths")?;
    let mut options: CrossValidationOptions = request.settings.take_fields()?;
    options.cancel = request.cancel.clone();
    request.settings.finish()?;
    let mut bytes = request.records.as_deref().unwrap_or_default();
    let decode = |&length: &usize| {
        bytes
            .split_off(..length)
            .filter(|record_bytes| !record_bytes.is_empty())
            .map(Dataset::from_bytes)
            .transpose()
    };
    let datasets = lengths
        .iter()
        .flatten()
        .map(decode)
        .collect::<std::result::Result<Vec<_>, _>>()?;
    let candidates = Vec::from_iter(names.iter().zip(&fits).enumerate().map(
        |(index, (name, fit))| Candidate {
            name,
            fit,
            data: datasets.get(index).and_then(Option::as_ref),
        },
    ));
    if lengths.is_none() && hectad::needs_cross_validation(&candidates, &options) {
        return Ok(Reply::default().with("needs_records", true));
    }
    let comparison = hectad::compare_candidates(&candidates, &options)?;
    let weights = Vec::from_iter(names.iter().map(|name| comparison.get_weight(name)));
    Ok(Reply::new(&comparison, comparison.json())
        .with("weights", weights)
        .with_table("table", comparison.table())
        .with_table("tests", comparison.tests()))
}

pub fn diagnose(mut request: Request) -> Result<Reply> {
    let mut settings: DiagnoseSettings = request.settings.take_fields()?;
    settings.model.cancel = request.cancel.clone();
    let input = Input::take(&mut request, |options| settings.reading(options))?;
    let data = input.read()?;
    let diagnosis = hectad::diagnose(&data, &settings)?;
    Ok(Reply::new(&diagnosis, diagnosis.json())
        .with("notes", input.notes(&data))
        .with_table("estimates", diagnosis.estimates()))
}
