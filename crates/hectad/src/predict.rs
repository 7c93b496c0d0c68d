//! Occupancy at new sites, from a fit or an average of several.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};

use foldhash::HashMap;
use hectad_records::normalise_name;
use hectad_stats::{
    Column, EffectCurve, Estimate, Factor, Fit, Prediction, Table, average_predictions,
};
use hectad_tables::{ColumnReadMode, DataType, SourceOptions};

use crate::site_files::add_columns;
use crate::table_builder::TableBuilder;
use crate::{
    Destination, Error, Message, Result, SpeciesFit, TableInput, TableWithWarnings, message,
};

/// The last three are for models of abundance.
const PREDICTION_COLUMNS: [(&str, DataType); 7] = [
    ("occupancy", DataType::Real),
    ("lower", DataType::Real),
    ("upper", DataType::Real),
    ("outside_range", DataType::Boolean),
    ("abundance", DataType::Real),
    ("abundance_lower", DataType::Real),
    ("abundance_upper", DataType::Real),
];

/// Each covariate's effect on each probability, with the others held at typical values: the columns
/// `formula, variable, value, level, probability, lower, upper`. A number has a `value`, and a
/// factor a `level`.
pub fn effects(fit: &Fit) -> Table {
    let curves = fit.effect_curves();
    let points: Vec<(&EffectCurve, usize)> = (curves.iter())
        .flat_map(|curve| (0..curve.probability.len()).map(move |point| (curve, point)))
        .collect();
    TableBuilder::new(&points)
        .add_text("formula", |(curve, _)| curve.formula.as_str())
        .add_text("variable", |(curve, _)| curve.variable.as_str())
        .add_number("value", |(curve, index)| curve.values.get(*index).copied())
        .add_text("level", |(curve, index)| {
            curve.levels.get(*index).map(String::as_str)
        })
        .add_estimate(["probability", "lower", "upper"], |(curve, index)| {
            curve.probability[*index]
        })
        .finish()
}

/// The effects of the fit's random effects, smooths, walks and fields on their logits: the columns
/// `term, level, x, y, effect, se`. A grouping has a `level`, a smooth an `x`, and a field an `x` and a `y`.
pub fn ranef(fit: &Fit) -> Table {
    TableBuilder::new(&fit.latent_effects())
        .add_text("term", |row| row.term.as_str())
        .add_text("level", |row| row.level.as_deref())
        .add_number("x", |row| row.x)
        .add_number("y", |row| row.y)
        .add_number("effect", |row| Some(row.effect))
        .add_number("se", |row| row.se)
        .finish()
}

/// Adds `occupancy`, the ends of its 95% interval as `lower` and `upper`, and `outside_range`,
/// which marks sites with a covariate beyond the values that the fit saw. A `season` column says
/// which season each row is for. A model of abundance also adds `abundance`, `abundance_lower` and
/// `abundance_upper`.
pub fn predict(
    fit: &Fit,
    sites: &TableInput,
    options: &SourceOptions,
    destination: Destination,
) -> Result<TableWithWarnings> {
    predict_weighted(&[fit], &[1.0], sites, options, destination)
}

/// As [`predict`], averaged over fits of one species. `weights`, such as those of
/// [`FitComparison::get_weight`](crate::FitComparison::get_weight), need not sum to 1.
pub fn predict_average(
    fits: &[&SpeciesFit],
    weights: &[f64],
    sites: &TableInput,
    options: &SourceOptions,
    destination: Destination,
) -> Result<TableWithWarnings> {
    let (total_weight, option) = (weights.iter().sum::<f64>(), Message::option("weights"));
    if weights.len() != fits.len()
        || weights.iter().any(|&weight| weight < 0.0)
        || !(total_weight > 0.0 && total_weight.is_finite())
    {
        let fit_count = fits.len();
        return Err(Error::Input(message!(
            "{} needs one number for each of the {fit_count} fits, none negative and not all 0",
            option
        )));
    }
    if fits
        .iter()
        .any(|fit| (&fit.species, &fit.seasons) != (&fits[0].species, &fits[0].seasons))
    {
        return Err(Error::Input(
            "only fits of the same species and seasons can be averaged".into(),
        ));
    }
    let weighted_fits = fits
        .iter()
        .zip(weights)
        .filter(|&(_, &weight)| weight > 0.0);
    let (fits, weights): (Vec<_>, Vec<_>) = weighted_fits
        .map(|(fit, weight)| (&fit.fit, weight / total_weight))
        .unzip();
    predict_weighted(&fits, &weights, sites, options, destination)
}

fn predict_weighted(
    fits: &[&Fit],
    weights: &[f64],
    sites: &TableInput,
    options: &SourceOptions,
    destination: Destination,
) -> Result<TableWithWarnings> {
    destination.check([sites])?;
    let source = &sites.open("sites", options)?;
    if let Some(fit) = fits.iter().find(|fit| fit.occupancy.estimate.is_none()) {
        return Err(Error::Input(message!(
            "the fit has no estimate to predict from. {}",
            fit.notes.first().cloned().unwrap_or_default()
        )));
    }
    let (mut variables, mut imputed_variables) = (Vec::new(), BTreeSet::new());
    for fit in fits {
        for variable in fit.site_variables() {
            if fit.can_fill(&variable.0) && source.find(&[&variable.0]).is_none() {
                imputed_variables.insert(variable.0);
            } else {
                variables.push(variable);
            }
        }
    }
    // A column that one fit takes as a number is read as one.
    variables.sort_by(|a, b| (&a.0, !a.1).cmp(&(&b.0, !b.1)));
    variables.dedup_by(|a, b| a.0 == b.0);
    if source.find(&["season"]).is_some() && variables.iter().all(|(name, _)| name != "season") {
        variables.push(("season".into(), false));
    }
    let mut input_columns = Vec::new();
    for (variable, is_numeric) in &variables {
        let read_mode = if *is_numeric {
            ColumnReadMode::Numbers
        } else {
            ColumnReadMode::Names
        };
        let column = source.require(&[variable], "The fit needs it for every site")?;
        input_columns.push((column, read_mode));
    }
    let counts: [AtomicUsize; 3] = Default::default();
    let curves = Vec::from_iter(fits.iter().flat_map(|fit| fit.effect_curves()));
    let column_count = if fits.iter().all(|fit| fit.abundance.is_some()) {
        7
    } else {
        4
    };
    let row_error = source.make_row_error_builder();
    let mut result = add_columns(
        source,
        &input_columns,
        &PREDICTION_COLUMNS[..column_count],
        destination,
        |batch| {
            let mut covariates = Table::new(batch.table.rows());
            for ((variable, _), (column, _)) in variables.iter().zip(&input_columns) {
                let column = batch.table.get(column).expect("it was read");
                let curve = curves.iter().find(|curve| curve.variable == *variable);
                covariates.insert(
                    variable,
                    match_level_spellings(column, curve.map_or(&[], |curve| &curve.levels)),
                );
            }
            let predict_rows = |fit: &&Fit| {
                fit.predict(&covariates).map_err(|error| {
                    match find_first_rejected_row(fit, &covariates) {
                        Some((row, error)) => row_error(batch.row_numbers[row], &error).into(),
                        None => Error::from(error),
                    }
                })
            };
            let predictions = fits.iter().map(predict_rows).collect::<Result<Vec<_>>>()?;
            let predictions = average_predictions(&predictions, weights);
            let missing_count = predictions
                .iter()
                .filter(|prediction| prediction.occupancy.estimate.is_none());
            let extrapolated_count = predictions
                .iter()
                .filter(|prediction| prediction.outside_range);
            for (count, increment) in counts.iter().zip([
                predictions.len(),
                missing_count.count(),
                extrapolated_count.count(),
            ]) {
                count.fetch_add(increment, Ordering::Relaxed);
            }
            Ok(build_prediction_columns(&predictions)
                .take(column_count)
                .collect())
        },
    )?;

    let [rows, missing_count, extrapolated_count] = counts.map(AtomicUsize::into_inner);
    for variable in imputed_variables {
        result.notes.push(message!(
            "The sites have no `{variable}`, so each takes the value of a typical visited site."
        ));
    }
    if let Some(fit) = fits.iter().find(|fit| !fit.is_informative()) {
        let status = fit.status.name();
        result.notes.push(message!(
            "The fit's status is `{status}`, so do not rely on these values."
        ));
    }
    if variables.is_empty() {
        result.notes.push(message!("No covariate tells the sites apart, so all have the same occupancy. Fit with {} to map it.", Message::option("psi")));
    }
    if missing_count > 0 {
        result.notes.push(message!(
            "{missing_count} of {rows} rows have no prediction: a covariate is missing, or has a value that the fit cannot use."
        ));
    }
    if extrapolated_count > 0 {
        result.notes.push(message!(
            "{extrapolated_count} of {rows} rows have a covariate or season outside the fitted range, and are marked in `outside_range`."
        ));
    }
    Ok(result)
}

/// A column whose levels are spelt as the fit's are, where they differ only in case and spacing.
fn match_level_spellings(column: &Column, fitted_level: &[String]) -> Column {
    let Column::Factor(factor) = column else {
        return column.clone();
    };
    let normalised_level = fitted_level
        .iter()
        .rev()
        .map(|fitted_level| (normalise_name(fitted_level), fitted_level));
    let spellings: HashMap<String, &String> = normalised_level
        .chain(
            fitted_level
                .iter()
                .map(|fitted_level| (fitted_level.clone(), fitted_level)),
        )
        .collect();
    let match_spelling = |level: &String| {
        let fitted_level = spellings
            .get(level)
            .or_else(|| spellings.get(&normalise_name(level)));
        fitted_level.copied().unwrap_or(level).clone()
    };
    Column::Factor(Factor {
        levels: Vec::from_iter(factor.levels.iter().map(match_spelling)).into(),
        codes: factor.codes.clone(),
    })
}

/// The first row that the fit cannot take, such as one with a level that it never saw, and why.
fn find_first_rejected_row(fit: &Fit, covariates: &Table) -> Option<(usize, hectad_stats::Error)> {
    let rows: Vec<u32> = (0..covariates.rows() as u32).collect();
    let predict_rows = |rows: &[u32]| fit.predict(&covariates.take(rows));
    let first_index =
        rows.partition_point(|&last_row| predict_rows(&rows[..=last_row as usize]).is_ok());
    Some((
        first_index,
        predict_rows(rows.get(first_index..=first_index)?).err()?,
    ))
}

/// The columns of [`PREDICTION_COLUMNS`].
fn build_prediction_columns(predictions: &[Prediction]) -> impl Iterator<Item = Column> {
    let build_columns = |select: fn(&Prediction) -> Estimate| {
        (0..3).map(move |index| {
            let extract = |value: Estimate| {
                [value.estimate, value.lower, value.upper][index].unwrap_or(f64::NAN)
            };
            Column::from(Vec::from_iter(predictions.iter().map(select).map(extract)))
        })
    };
    let extrapolation_flags = Factor {
        levels: vec!["FALSE".into(), "TRUE".into()].into(),
        codes: Vec::from_iter(
            predictions
                .iter()
                .map(|prediction| u32::from(prediction.outside_range)),
        )
        .into(),
    };
    build_columns(|prediction| prediction.occupancy)
        .chain([extrapolation_flags.into()])
        .chain(build_columns(|prediction| prediction.abundance))
}
