//! `predict`, `score` and `plan`, whose tables are data frames or files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use hectad::tables::TableSource;
use hectad::{
    Destination, Error, Message, PlanSettings, PlanTables, Result, Results, ScoreSettings,
    SourceOptions, SpeciesFit, Table, TableInput, TableWithWarnings,
};
use serde_json::json;

use crate::message::require_table;
use crate::species::take_saved_fits;
use crate::{Reply, Request};

fn select_destination(output_path: Option<&Path>) -> Destination<'_> {
    output_path.map_or(Destination::Memory, |_| Destination::File(output_path))
}

/// A command's main table, how to read it, and where the result goes.
struct SiteTableRequest {
    input: TableInput,
    options: SourceOptions,
    output_path: Option<PathBuf>,
}

impl SiteTableRequest {
    /// Call it last on a request, since it rejects any unconsumed argument.
    fn take(request: &mut Request, name: &str) -> Result<Self> {
        let sites = Self {
            input: require_table(name, request.table_or_path(name)?)?,
            options: request.settings.take_fields()?,
            output_path: request.settings.take_value("out")?,
        };
        request.settings.finish().map(|()| sites)
    }

    fn destination(&self) -> Destination<'_> {
        select_destination(self.output_path.as_deref())
    }

    /// A data frame gets only the new columns, which its package appends, since only the package knows the
    /// frame's types and geometries.
    fn add_columns(&self, add: impl FnOnce() -> Result<TableWithWarnings>) -> Result<Reply> {
        let TableInput::Table(frame) = &self.input else {
            return Ok(self.reply(add()?));
        };
        if self.output_path.is_some() {
            let problem = "`out` needs the sites as a path; a data frame comes back with more \
                columns, to write as you like";
            return Err(Error::Input(problem.into()));
        }
        let TableWithWarnings { table, notes } = add()?;
        let added_columns = table.columns().skip(frame.columns().count());
        let table = added_columns.fold(Table::new(frame.rows()), |table, (name, column)| {
            table.with(name, column.clone())
        });
        Ok(Reply::from_table(table).with("notes", notes))
    }

    fn reply(&self, result: TableWithWarnings) -> Reply {
        match self.output_path {
            Some(_) => Reply::default().with("notes", result.notes),
            None => Reply::from_table(result.table).with("notes", result.notes),
        }
    }
}

/// Which of the columns in `_header` a fit's predictions or the scores of `columns` read, so that
/// a package need not convert the rest. If one is missing they all are, for the message to list.
pub fn list_required_columns(mut request: Request) -> Result<Reply> {
    let header: Vec<String> = request.settings.take_value("_header")?.unwrap_or_default();
    let create_empty_column = |name: &String| (name.clone(), Vec::<f64>::new().into());
    let source = TableSource::from_table(
        "sites",
        &crate::build_table(header.iter().map(create_empty_column).collect())?,
    );
    let find_column = |name: &String| source.find(&[name]);
    let requested_columns: Vec<String> = match request.settings.take_value("columns")? {
        Some(columns) => columns,
        None => {
            let mut names = BTreeSet::from_iter(
                Some(String::from("season")).filter(|name| find_column(name).is_some()),
            );
            for SpeciesFit { fit, .. } in take_saved_fits(&mut request)? {
                let variables = fit.site_variables().into_iter().map(|(name, _)| name);
                names.extend(
                    variables.filter(|name| find_column(name).is_some() || !fit.can_fill(name)),
                );
            }
            Vec::from_iter(names)
        }
    };
    let matched_columns: Option<Vec<&str>> = requested_columns.iter().map(find_column).collect();
    // A table with no columns would have no rows.
    let required_columns = matched_columns.filter(|matched_columns| !matched_columns.is_empty());
    Ok(Reply::default().with(
        "needed",
        required_columns.map_or(json!(header), |matched_columns| json!(matched_columns)),
    ))
}

pub fn predict(mut request: Request) -> Result<Reply> {
    let fits = take_saved_fits(&mut request)?;
    let weights = request
        .settings
        .take_value("_weights")?
        .unwrap_or(vec![1.0]);
    let sites = SiteTableRequest::take(&mut request, "sites")?;
    let fits = Vec::from_iter(&fits);
    sites.add_columns(|| {
        hectad::predict_average(
            &fits,
            &weights,
            &sites.input,
            &sites.options,
            sites.destination(),
        )
    })
}

pub fn score(mut request: Request) -> Result<Reply> {
    let settings: ScoreSettings = request.settings.take_fields()?;
    let sites = SiteTableRequest::take(&mut request, "sites")?;
    let score = || hectad::score(&sites.input, &settings, &sites.options, sites.destination());
    match settings.columns.is_empty() {
        true => Ok(sites.reply(score()?)),
        false => sites.add_columns(score),
    }
}

/// The request's `records`, if it has any, are the results of an analysis.
pub fn plan(mut request: Request) -> Result<Reply> {
    let budget = request.settings.take_value("budget")?;
    let mut settings: PlanSettings = request.settings.take_fields()?;
    let tables = PlanTables {
        costs: request.table_or_path("costs")?,
        weights: request.table_or_path("weights")?,
        dates: request.table_or_path("dates")?,
        sites: request.table_or_path("sites")?,
        volunteers: request.table_or_path("volunteers")?,
    };
    let probabilities = request.table_or_path("probabilities")?;
    let options = request.settings.take_fields()?;
    let output_path: Option<PathBuf> = request.settings.take_value("out")?;
    request.settings.finish()?;
    settings.budget = (budget.or(tables.volunteers.as_ref().map(|_| f64::INFINITY)))
        .ok_or_else(|| Error::Input("give a `budget`, or `volunteers`".into()))?;
    let destination = select_destination(output_path.as_deref());
    let plan = match request.records {
        Some(bytes) => hectad::plan_analysis(
            &Results::from_bytes(&bytes)?,
            &tables,
            &settings,
            &options,
            destination,
        )?,
        None => hectad::plan(
            &require_table("probabilities", probabilities)?,
            &tables,
            &settings,
            &options,
            destination,
        )?,
    };
    Ok(
        Reply::new(&plan.summary, Message::with_markup(|| json!(plan.summary)))
            .with_table("sites", plan.table)
            .with_table("rounds", plan.summary.build_round_table())
            .with_table("volunteers", plan.summary.build_volunteer_table()),
    )
}
