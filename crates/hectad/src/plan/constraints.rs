//! Each site's costs and lock.

use hectad_records::parse_bool;
use hectad_stats::{Lock, SiteTerms};
use hectad_tables::{ColumnReadMode, TableSource};

use super::PlanSettings;
use super::candidates::Candidates;
use super::constraint_columns::{COST_COLUMNS, LOCK_COLUMNS, has_constraint_columns};
use crate::site_files::{SITE_COLUMN_NAMES, SiteRows, format_some_names, get_number_column};
use crate::{Error, Message, Result, message};

pub fn read_site_constraints(
    costs: Option<&TableSource>,
    candidates: &Candidates,
    settings: &PlanSettings,
    notes: &mut Vec<Message>,
) -> Result<Vec<SiteTerms>> {
    let sites = &candidates.sites;
    let mut constraints = vec![SiteTerms::default(); sites.all().len()];
    for (ids, lock, option) in [
        (&settings.lock_in, Lock::In, Message::option("lock-in")),
        (&settings.lock_out, Lock::Out, Message::option("lock-out")),
    ] {
        for id in ids {
            let site = sites.find(id).ok_or_else(|| {
                let known_value = format_some_names(sites.all());
                Error::Input(message!(
                    "{option} names `{id}`, which is not among the sites: {known_value}"
                ))
            })?;
            set_lock(&mut constraints[site], lock, id)?;
        }
    }
    if let Some(costs) = costs {
        read_constraint_table(costs, candidates, &mut constraints, notes)?;
    }
    Ok(constraints)
}

fn set_lock(constraints: &mut SiteTerms, lock: Lock, id: &str) -> Result<()> {
    match std::mem::replace(&mut constraints.lock, lock) {
        previous_lock if previous_lock == Lock::Free || previous_lock == lock => Ok(()),
        _ => Err(Error::Input(message!(
            "site `{id}` is locked both in and out. Choose one"
        ))),
    }
}

fn read_constraint_table(
    source: &TableSource,
    candidates: &Candidates,
    constraints: &mut [SiteTerms],
    notes: &mut Vec<Message>,
) -> Result<()> {
    let (sites, remedy) = (
        &candidates.sites,
        "Give the columns site, visit_cost and travel_cost",
    );
    let site = source.require(SITE_COLUMN_NAMES, remedy)?;
    let costs = COST_COLUMNS.map(|names| source.find(names));
    let locks = LOCK_COLUMNS.map(|(names, lock)| Some((source.find(names)?, lock)));
    // A cost under another name would otherwise be planned without.
    let is_unrecognised_cost =
        |name: &&str| name.to_lowercase().contains("cost") && !costs.contains(&Some(name));
    let has_unrecognised_cost = source
        .column_names()
        .any(|name| is_unrecognised_cost(&name));
    for names in COST_COLUMNS
        .into_iter()
        .filter(|_| has_unrecognised_cost || !has_constraint_columns(source))
    {
        source.require(names, remedy)?;
    }
    let columns: Vec<(&str, ColumnReadMode)> = (costs.iter().flatten())
        .map(|&name| (name, ColumnReadMode::Numbers))
        .chain(
            locks
                .iter()
                .flatten()
                .map(|&(name, _)| (name, ColumnReadMode::Names)),
        )
        .collect();
    let rows = SiteRows::read(source, site, &columns, sites)?;
    let cell_error = source.make_cell_error_builder();
    if let Some((column, row_number)) = rows.varying_columns.first() {
        let problem = "an earlier row gives this site another value. Give each site one";
        return Err(cell_error(*row_number, column, &problem).into());
    }

    for (column, lock) in locks.into_iter().flatten() {
        let cells = rows.batch.table.get(column).expect("it was read");
        for (site, cell) in
            (0..constraints.len()).filter_map(|site| Some((site, cells.text(site)?)))
        {
            let describe_problem =
                || format!("`{cell:.60}` is neither true nor false. Write TRUE, FALSE or nothing");
            if parse_bool(&cell).ok_or_else(|| {
                cell_error(rows.batch.row_numbers[site], column, &describe_problem())
            })? {
                set_lock(&mut constraints[site], lock, &sites.all()[site])?;
            }
        }
    }
    // The table need not list the squares of the study area that hold no site.
    let is_unpriced = |&site: &usize| {
        site >= candidates.listed_count
            && costs != [None, None]
            && constraints[site].lock == Lock::Free
    };
    let unpriced_squares = Vec::from_iter(rows.iter_absent_sites().filter(is_unpriced));
    if !unpriced_squares.is_empty() {
        let squares = hectad_stats::format::format_count_with_noun(
            unpriced_squares.len(),
            "unvisited square",
        );
        notes.push(message!(
            "{} has no costs for {squares} of the study area, which were left out.",
            source.name()
        ));
    }
    unpriced_squares
        .into_iter()
        .for_each(|site| constraints[site].lock = Lock::Out);
    let sites_without_cost = rows
        .iter_absent_sites()
        .filter(|&site| constraints[site].lock != Lock::Out);
    let sites_without_cost: Vec<&String> =
        sites_without_cost.map(|site| &sites.all()[site]).collect();
    if costs != [None, None] && !sites_without_cost.is_empty() {
        let remedy = "Give every site its costs, or lock it out";
        return Err(source
            .error(format!(
                "there is no row for {}. {remedy}",
                format_some_names(&sites_without_cost)
            ))
            .into());
    }
    for (site, constraints) in constraints
        .iter_mut()
        .enumerate()
        .filter(|(_, constraint)| constraint.lock != Lock::Out)
    {
        for (column, cost) in costs
            .into_iter()
            .zip([&mut constraints.visit_cost, &mut constraints.travel_cost])
        {
            let Some(column) = column else { continue };
            *cost = get_number_column(&rows.batch, column)[site];
            if !is_valid_amount(*cost) {
                let problem = "the cost is missing or negative. Give a number of 0 or more";
                return Err(cell_error(rows.batch.row_numbers[site], column, &problem).into());
            }
        }
    }
    if costs[0].is_none() {
        notes.push(message!(
            "{} has no `visit_cost`, so each visit costs 1.",
            source.name()
        ));
    }
    if !rows.unknown_sites.is_empty() {
        let unknown_names = format_some_names(&rows.unknown_sites);
        notes.push(message!(
            "{} has sites with no probabilities, which cannot be planned: {unknown_names}.",
            source.name()
        ));
    }
    Ok(())
}

pub fn is_valid_amount(value: f64) -> bool {
    (0.0..1e100).contains(&value)
}
