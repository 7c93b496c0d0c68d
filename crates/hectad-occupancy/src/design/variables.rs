//! Finding a formula's variables among the trials' columns, the sites' and the derived ones.

use std::collections::HashMap;

use crate::defaults::covariates::{ALWAYS_DERIVED, SITE_EFFORT, is_season};
use crate::defaults::derived::{DerivedColumn, derive_column};
use crate::{
    Column, Error, Factor, Message, Result, SeasonCovariates, Table, Trials, format, message,
};

pub(super) const NO_ROW: u32 = u32::MAX;

/// A variable, by what it has a value for.
pub(super) enum Variable<'a> {
    Trial(Column),
    Site(Column),
    SiteSeason(&'a SeasonCovariates, &'a Column),
    Season,
}

pub(super) fn find_variable<'a>(trials: &'a Trials, name: &str) -> Result<Variable<'a>> {
    let sites = &trials.sites;
    let find_seasonal_column = || {
        sites
            .by_season
            .as_ref()
            .and_then(|table| Some((table, table.covariates.get(name)?)))
    };
    if is_season(name) {
        Ok(Variable::Season)
    } else if let Some(column) = trials.covariates.get(name) {
        Ok(Variable::Trial(column.clone()))
    } else if let Some(column) = sites.covariates.get(name) {
        Ok(Variable::Site(column.clone()))
    } else if let Some((table, column)) = find_seasonal_column() {
        Ok(Variable::SiteSeason(table, column))
    } else {
        match derive_column(trials, name) {
            Some(DerivedColumn::Trial(column)) => Ok(Variable::Trial(column)),
            Some(DerivedColumn::Site(column)) => Ok(Variable::Site(column)),
            None => Err(make_unknown_variable_error(trials, name)),
        }
    }
}

fn make_unknown_variable_error(trials: &Trials, name: &str) -> Error {
    let by_season = trials.sites.by_season.iter().map(|table| &table.covariates);
    let tables = [&trials.covariates, &trials.sites.covariates]
        .into_iter()
        .chain(by_season);
    let mut available_names: Vec<&str> = tables
        .flat_map(Table::columns)
        .map(|(name, _)| name)
        .chain(ALWAYS_DERIVED)
        .chain(
            SITE_EFFORT
                .into_iter()
                .filter(|name| derive_column(trials, name).is_some()),
        )
        .collect();
    available_names.sort_unstable();
    available_names.dedup();
    Error::Data(message!(
        "there is no variable `{name}`; the data have {}. Check the spelling, or add site covariates with {}",
        available_names.join(", "),
        Message::option("sites")
    ))
}

impl Variable<'_> {
    pub(super) fn into_trial_column(self, trials: &Trials) -> Column {
        match self {
            Self::Trial(column) => column,
            Self::Site(column) => column.take(&trials.site),
            Self::Season => trials
                .season
                .iter()
                .map(|&season| f64::from(season))
                .collect::<Vec<_>>()
                .into(),
            Self::SiteSeason(table, column) => {
                let unit_rows: HashMap<_, u32> =
                    table.site.iter().zip(&table.season).zip(0..).collect();
                let find_row = |unit| unit_rows.get(&unit).copied().unwrap_or(NO_ROW);
                column.take(
                    &trials
                        .site
                        .iter()
                        .zip(&trials.season)
                        .map(find_row)
                        .collect::<Vec<_>>(),
                )
            }
        }
    }
}

#[multiversion::multiversion(targets = "simd")]
pub(super) fn has_missing(column: &Column) -> bool {
    match column {
        Column::Numbers(values) => values
            .iter()
            .fold(false, |has_nan, value| has_nan | value.is_nan()),
        Column::Factor(factor) => factor.codes.contains(&Factor::MISSING),
    }
}

/// The trials that have every variable.
pub struct CompleteTrials {
    pub rows: Vec<u32>,
    /// Variables that the other trials lack, with the number of those trials.
    pub missing_counts: Vec<(String, usize)>,
}

/// `None` if all the trials are complete.
pub fn find_complete_trials(
    trials: &Trials,
    variables: &[String],
) -> Result<Option<CompleteTrials>> {
    let (mut is_dropped, mut missing_counts) = (Vec::new(), Vec::new());
    for name in variables {
        if let Some(is_missing) = flag_missing_trials(trials, name)? {
            missing_counts.push((
                name.clone(),
                is_missing.iter().filter(|&&is_missing| is_missing).count(),
            ));
            is_dropped.resize(is_missing.len(), false);
            is_dropped
                .iter_mut()
                .zip(is_missing)
                .for_each(|(is_dropped, is_missing)| *is_dropped |= is_missing);
        }
    }
    if missing_counts.is_empty() {
        return Ok(None);
    }
    let rows: Vec<u32> = (0..is_dropped.len() as u32)
        .filter(|&row| !is_dropped[row as usize])
        .collect();
    if rows.is_empty() {
        let names: Vec<String> = missing_counts
            .iter()
            .map(|(name, _)| format!("`{name}`"))
            .collect();
        return Err(Error::Data(message!(
            "no visit has a value for {}; fill in the values or change the formulas",
            format::format_list(&names)
        )));
    }
    Ok(Some(CompleteTrials {
        rows,
        missing_counts,
    }))
}

/// Which trials lack a variable, if any do.
pub fn flag_missing_trials(trials: &Trials, name: &str) -> Result<Option<Vec<bool>>> {
    let column = match find_variable(trials, name)? {
        Variable::Season => return Ok(None),
        Variable::Site(column) if !has_missing(&column) => return Ok(None),
        variable => variable.into_trial_column(trials),
    };
    Ok(has_missing(&column).then(|| {
        (0..column.len())
            .map(|row| column.is_missing(row))
            .collect()
    }))
}
