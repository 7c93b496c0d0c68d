//! Survey plans from an analysis or from a table of site probabilities.

mod candidates;
mod constraint_columns;
mod constraints;
mod dated;
mod dates;
mod output;
mod periods;
mod request;
mod result;
mod rounds;
mod row;
mod rows;
mod settings;
mod summary;
mod undated;
mod volunteers;
mod weights;

use hectad_stats::Objective;
use hectad_tables::{SourceOptions, TableSource};

use crate::site_files::SiteSpeciesProbabilities;
use crate::{Destination, Message, Result, Results, TableInput, message};
use candidates::Candidates;
use output::PlanOutput;
use request::PlanRequest;

pub use result::SurveyPlan;
pub use settings::{PlanSettings, PlanTables};
pub use summary::{PlanSummary, RoundSummary, VolunteerSummary};

/// Chooses visits. The directory of an analysis, or its `sites.csv`, is planned as by [`plan_analysis`].
/// In any other table of `site, species, probability, detection`, sites are independent.
///
/// `destination` may name a table, a map layer, an `.html` page, or a directory for all of those and
/// each volunteer's files.
///
/// ```
/// use hectad::{Destination, Factor, PlanSettings, Table};
///
/// let sites = Table::new(2)
///     .with("site", Factor::from_values([Some("reedbed"), Some("pond")]))
///     .with("probability", vec![0.5, 0.2])
///     .with("detection", vec![0.05, 0.8]);
/// let settings = PlanSettings { budget: 1.0, ..Default::default() };
/// let (extras, options) = Default::default();
/// let plan = hectad::plan(&sites.into(), &extras, &settings, &options, Destination::Memory)?;
/// assert_eq!(plan.table.get("site").unwrap().text(0).unwrap(), "pond");
/// # Ok::<(), hectad::Error>(())
/// ```
pub fn plan(
    probabilities: &TableInput,
    tables: &PlanTables,
    settings: &PlanSettings,
    options: &SourceOptions,
    destination: Destination,
) -> Result<SurveyPlan> {
    let output = PlanOutput::open(destination, tables.iterate_inputs().chain([probabilities]))?;
    let mut notes = Vec::new();
    match probabilities
        .find_analysis_directory()
        .map(|directory| Results::open(&directory))
    {
        Some(Ok(results)) => return plan_results(&results, tables, settings, options, output),
        Some(Err(error)) => notes.push(message!(
            "The sites are planned as a plain table, since {}.",
            Message::from_display(&error)
        )),
        None => {}
    }
    let source = probabilities.open("probabilities", options)?;
    // A layer's name is for the main file if that is a layer, and otherwise for the others.
    let mut options = options.clone();
    options.layer.take_if(|_| source.schema().map.is_some());
    options
        .format
        .sheet
        .take_if(|_| !probabilities.is_analysis_table());
    let mut request = PlanRequest::open(tables, settings, &options)?;
    if request.dates.is_none() && source.find(&dates::WINDOW_COLUMNS).is_none() {
        request.dates = probabilities.open_sibling_detection()?;
    }
    if request.sites.is_none() {
        request.sites = probabilities.open_sibling_squares(output.get_table_destination())?;
    }
    let remedy = &message!(
        "Give the columns site, species, probability and detection, as in the sites.csv that {} writes",
        Message::command("analyse")
    );
    let mut table = SiteSpeciesProbabilities::read(&source, true, remedy)?;
    notes.extend(table.describe_missing_rows().map(Message::from));
    let is_dated = request.volunteers.is_some()
        || settings.objective != Objective::Map
        || settings.rounds.is_some()
        || settings.spacing.is_some();
    let location_sources = Vec::from_iter(request.sites.iter().chain([&source]));
    let mut candidates = Candidates::from_table(&source, &table, &location_sources, is_dated)?;
    let weights = weights::resolve_weights(&request, &candidates, &mut notes)?;
    let prospects = table.take_prospects(&source, weights.clone())?;
    let plan = match is_dated {
        true => {
            candidates.models = candidates::convert_prospects(&prospects, weights.len())?;
            drop(prospects);
            dated::plan_visits(&request, Some(&source), &mut candidates, &weights, notes)?
        }
        false => undated::plan_visits(&request, &source, &candidates, &prospects, &weights, notes)?,
    };
    // A plain table's coordinates are copied from it only where the plan has no columns of its own for them.
    let attributes = (request.sites.as_ref())
        .or((!is_dated || source.schema().map.is_some()).then_some(&source));
    output.write(plan, &candidates, attributes, request.sites.is_some())
}

/// Chooses dated visits among the sites and the study area of an analysis. A visit also informs
/// other squares, through each species' spatial field. See [`plan()`] for `destination`.
pub fn plan_analysis(
    results: &Results,
    tables: &PlanTables,
    settings: &PlanSettings,
    options: &SourceOptions,
    destination: Destination,
) -> Result<SurveyPlan> {
    let output = PlanOutput::open(destination, tables.iterate_inputs())?;
    plan_results(results, tables, settings, options, output)
}

fn plan_results(
    results: &Results,
    tables: &PlanTables,
    settings: &PlanSettings,
    options: &SourceOptions,
    output: PlanOutput,
) -> Result<SurveyPlan> {
    let mut request = PlanRequest::open(tables, settings, options)?;
    if request.dates.is_none() {
        let curves = results
            .table("detection")
            .filter(|curves| curves.rows() > 0);
        request.dates = curves.map(|curves| TableSource::from_table("The analysis", &curves));
    }
    let mut notes = Vec::new();
    let mut candidates = Candidates::from_analysis(results, request.sites.as_ref(), &mut notes)?;
    let weights = weights::resolve_weights(&request, &candidates, &mut notes)?;
    let plan = dated::plan_visits(&request, None, &mut candidates, &weights, notes)?;
    output.write(plan, &candidates, request.sites.as_ref(), true)
}
