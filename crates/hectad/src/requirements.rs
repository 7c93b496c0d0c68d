//! Each model's requirements on the data and the options.

use hectad_records::{Dataset, ReadOptions};
use hectad_stats::{Counts, FitOptions, Formula, Trials};

use crate::{Error, Message, Result, message};

/// The options, changed to read just these species, if any are named, and the model's columns.
pub fn restrict_read_options(
    mut options: ReadOptions,
    species: Vec<String>,
    model: &FitOptions,
    visit_reason: Option<&str>,
) -> Result<ReadOptions> {
    let columns = list_required_columns(model, visit_reason)?;
    if !columns.is_empty() {
        options.keep.get_or_insert_default().extend(columns);
    }
    Ok(ReadOptions { species, ..options })
}

/// The columns that a model and its diagnosis read.
fn list_required_columns(model: &FitOptions, visit_reason: Option<&str>) -> Result<Vec<String>> {
    let named_columns = model
        .region
        .iter()
        .chain(&model.target_weight)
        .chain(&model.covariate)
        .map(String::as_str)
        .chain(visit_reason);
    let mut columns: Vec<String> = named_columns.map(String::from).collect();
    for formula_text in model.given_formulas() {
        let formula = Formula::parse(formula_text)?;
        columns.extend(formula.list_all_variables());
    }
    columns.extend(
        model
            .has_false_positives()
            .then(|| Trials::FALSE_POSITIVE_TYPE.into()),
    );
    // The default formulas read these, and a column of such a name wins over the derived one.
    if !columns.is_empty() {
        columns.extend(
            [
                "day",
                "list_length",
                "site_richness",
                "latitude",
                "longitude",
            ]
            .map(String::from),
        );
    }
    Ok(columns)
}

/// Rejects totals of detections, which lack the visit order that `operation` depends on.
pub fn require_visit_order(data: &Dataset, operation: &str) -> Result<()> {
    if data.has_visit_order() {
        return Ok(());
    }
    Err(Error::Input(message!(
        "{operation} needs the order of each site's visits, and the data are totals of detections; \
         give the outcome of each visit, or fit one species with {}",
        Message::option_with_value("model", "conditional")
    )))
}

/// Rejects an option that could not change the result. `has_counts` is whether any count model
/// will be fitted.
pub fn check_applies(model: &FitOptions, seasons: &[i32], has_counts: bool) -> Result<()> {
    let formulas = model.given_formulas().map(Formula::parse);
    let formulas = formulas.collect::<hectad_stats::Result<Vec<_>>>()?;
    let has_random_intercept = formulas
        .iter()
        .any(|formula| formula.random_intercept().is_some());
    let problem = if model.counts != Counts::default() && !has_counts {
        message!(
            "{} needs a count model, for one season: add {}, flex or flex-means",
            Message::option("counts"),
            Message::option_with_value("model", "joint")
        )
    } else if model.nodes.is_some() && !has_random_intercept {
        message!(
            "{} needs a random intercept in a formula, as {}",
            Message::option("nodes"),
            Message::option_with_value("p", "~ (1|site)")
        )
    } else if model.penalise && formulas.is_empty() {
        message!(
            "{} acts on formulas that you give, as with {}; give one, or leave it out",
            Message::option("penalise"),
            Message::option("psi")
        )
    } else if !model.covariate.is_empty() && model.psi.is_some() {
        message!(
            "{} adds to the default formula; with {}, put the covariate in that formula",
            Message::option("covariate"),
            Message::option("psi")
        )
    } else if model.separate_years && seasons.len() < 2 {
        message!(
            "{} needs data from several seasons",
            Message::option("separate-years")
        )
    } else {
        return Ok(());
    };
    Err(Error::Input(problem))
}
