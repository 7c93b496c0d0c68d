//! The numbers of visits to the independent sites of a plain table.

use hectad_stats::{PlanMethod, Prospects};
use hectad_tables::TableSource;

use super::candidates::Candidates;
use super::dates::DetectionCalendar;
use super::request::PlanRequest;
use super::row::PlanRow;
use super::rows::PlanRows;
use super::{PlanSummary, constraints};
use crate::{Message, Result};

pub fn plan_visits(
    request: &PlanRequest,
    source: &TableSource,
    candidates: &Candidates,
    prospects: &Prospects,
    weights: &[f64],
    mut notes: Vec<Message>,
) -> Result<PlanRows> {
    let (settings, limits) = (request.settings, request.settings.get_limits());
    let terms = constraints::read_site_constraints(
        request.find_costs(Some(source)),
        candidates,
        settings,
        &mut notes,
    )?;
    let calendar = DetectionCalendar::read(
        Some(source),
        request.dates.as_ref(),
        &candidates.species,
        weights,
        &mut notes,
    )?;
    let environment = candidates.read_environment(request.sites.as_ref())?;
    let plan = hectad_stats::plan(prospects, &terms, &limits)?;
    let schemes = hectad_stats::plan_schemes(
        prospects,
        &terms,
        &limits,
        &candidates.positions,
        &environment,
    )?;
    let allocation = match settings.method {
        PlanMethod::Gain => &plan.best,
        method => {
            &schemes
                .iter()
                .find(|scheme| scheme.0 == method)
                .ok_or_else(|| method.create_unavailable_error())?
                .1
        }
    };
    let mut sites = Vec::from_iter(
        (0..terms.len() as u32).filter(|&site| allocation.visits[site as usize] > 0),
    );
    sites.sort_by(|&a, &b| allocation.gains[b as usize].total_cmp(&allocation.gains[a as usize]));
    let windows = calendar
        .as_ref()
        .map(|calendar| calendar.find_best_windows(prospects, weights, &sites, &allocation.visits));
    let build_row = |(index, &site): (usize, &u32)| {
        let site = site as usize;
        PlanRow {
            site,
            visit_count: allocation.visits[site],
            cost: allocation.costs[site],
            gain: allocation.gains[site],
            days: windows.as_ref().and_then(|windows| windows[index].clone()),
            target_species: prospects.list_target_species(site, allocation.visits[site]),
            ..PlanRow::default()
        }
    };
    let rows = Vec::from_iter(sites.iter().enumerate().map(build_row));
    let get_gain = |(method, allocation): &(PlanMethod, hectad_stats::Allocation)| match method {
        PlanMethod::Random => (*method, plan.mean_random_gain),
        _ => (*method, allocation.gain),
    };
    let summary = PlanSummary {
        cost: allocation.cost,
        gain: allocation.gain,
        upper_bound: plan.upper_bound,
        uncertainty: plan.uncertainty,
        n_candidates: terms.len(),
        notes,
        ..PlanSummary::new(
            request,
            &rows,
            &Vec::from_iter(schemes.iter().map(get_gain)),
        )
    };
    Ok(PlanRows {
        rows,
        summary: summary.finish(),
        has_windows: calendar.is_some(),
        year: None,
    })
}
