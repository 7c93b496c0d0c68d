//! Copies the sites' covariates to the squares of the study area.

use hectad_records::Square;
use hectad_spatial::NearestPoints;
use hectad_stats::{Column, FitOptions, Formula, Table};

use super::COORDINATE_NAMES;
use super::squares::LocatedSquare;
use crate::Result;

/// Adds to `covariates` of `squares` the columns of `sites` that `model` needs. A square takes the
/// values of a site in it, and the region of the nearest site.
pub(super) fn copy_site_covariates(
    mut covariates: Table,
    squares: &[LocatedSquare],
    sites: &Table,
    site_squares: &[Option<Square>],
    model: &FitOptions,
) -> Result<Table> {
    let mut square_sites = vec![None; squares.len()];
    for (site, square) in site_squares.iter().enumerate().rev() {
        if let Some(Ok(index)) = square
            .map(|square| squares.binary_search_by_key(&square, |located_square| located_square.0))
        {
            square_sites[index] = Some(site);
        }
    }
    let is_needed = |name: &str, covariates: &Table| {
        covariates.get(name).is_none() && !COORDINATE_NAMES.contains(&name.to_lowercase().as_str())
    };
    if let Some(name) = model
        .region
        .as_deref()
        .filter(|name| is_needed(name, &covariates))
        && let Some(column) = sites.get(name)
    {
        let locate_site = |(site, square): (usize, &Option<Square>)| {
            square
                .filter(|_| !column.is_missing(site))
                .map_or([f64::NAN; 2], |square| square.centre())
        };
        let nearest_sites = NearestPoints::new(&Vec::from_iter(
            site_squares.iter().enumerate().map(locate_site),
        ));
        let rows = squares
            .iter()
            .zip(&square_sites)
            .map(|(located_square, site)| {
                site.or_else(|| Some(nearest_sites.find_nearest(located_square.1)?.0))
            });
        covariates.insert(name, take_optional_rows(column, rows));
    }
    for name in list_state_variables(model)? {
        let Some(column) = sites.get(&name).filter(|_| is_needed(&name, &covariates)) else {
            continue;
        };
        // A formula may call a coordinate what the input file calls it.
        let is_same = |other_column: &Column| {
            (0..sites.rows()).all(|row| other_column.text(row) == column.text(row))
        };
        match COORDINATE_NAMES
            .iter()
            .position(|coordinate| sites.get(coordinate).is_some_and(is_same))
        {
            Some(axis) => covariates.insert(
                &name,
                Vec::from_iter(squares.iter().map(|located_square| located_square.1[axis])),
            ),
            None => covariates.insert(
                &name,
                take_optional_rows(column, square_sites.iter().copied()),
            ),
        }
    }
    Ok(covariates)
}

fn take_optional_rows(column: &Column, rows: impl Iterator<Item = Option<usize>>) -> Column {
    match column {
        Column::Numbers(values) => {
            Vec::from_iter(rows.map(|row| row.map_or(f64::NAN, |row| values[row]))).into()
        }
        Column::Factor(factor) => {
            let codes =
                rows.map(|row| row.map_or(hectad_stats::Factor::MISSING, |row| factor.codes[row]));
            hectad_stats::Factor {
                levels: factor.levels.clone(),
                codes: Vec::from_iter(codes).into(),
            }
            .into()
        }
    }
}

/// The variables of the formulas of occupancy, abundance, colonisation and extinction.
pub(super) fn list_state_variables(model: &FitOptions) -> Result<Vec<String>> {
    let mut names = model.covariate.clone();
    for text in [&model.psi, &model.abundance, &model.gamma, &model.epsilon]
        .into_iter()
        .flatten()
    {
        names.extend(Formula::parse(text)?.list_all_variables());
    }
    Ok(names)
}
