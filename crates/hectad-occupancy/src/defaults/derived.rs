//! Covariates that are computed from the trials themselves.

use std::ops::Range;
use std::sync::Arc;

use super::covariates::*;
use super::priors::RISK_RATIO_PRIOR_VISITS;
use super::thresholds::MIN_FIRST_DAY_CORRELATION;
use crate::site_season::list_unit_rows;
use crate::{Column, Factor, Table, Trials};

/// A derived covariate, by what it has a value for.
pub enum DerivedColumn {
    Trial(Column),
    Site(Column),
}

/// The rows of each of one site's site-seasons.
type SiteUnits<'a> = &'a [Range<usize>];

fn group_by_site<'a>(
    trials: &'a Trials,
    units: SiteUnits<'a>,
) -> impl Iterator<Item = SiteUnits<'a>> {
    units.chunk_by(|a, b| trials.site[a.start] == trials.site[b.start])
}

/// The covariate called `name`, if it can be derived from `trials`.
pub fn derive_column(trials: &Trials, name: &str) -> Option<DerivedColumn> {
    let map_sites = |compute_value: &dyn Fn(SiteUnits) -> f64| {
        let mut values = vec![f64::NAN; trials.sites.ids.len()];
        for units in group_by_site(trials, &list_unit_rows(trials)) {
            if let Some(value) = values.get_mut(trials.site[units[0].start] as usize) {
                *value = compute_value(units);
            }
        }
        DerivedColumn::Site(values.into())
    };
    let get_numbers = |name: &str| trials.covariates.get(name)?.numbers();
    Some(match name.to_ascii_lowercase().as_str() {
        VISIT => DerivedColumn::Trial(trials.number_visits().into()),
        SEEN_BEFORE => {
            let mut indicator = vec![0.0; trials.site.len()];
            for rows in list_unit_rows(trials) {
                if let Some(first_detection) = rows.clone().find(|&row| trials.detected[row]) {
                    indicator[first_detection + 1..rows.end].fill(1.0);
                }
            }
            DerivedColumn::Trial(indicator.into())
        }
        SITE => {
            let levels = trials.sites.ids.clone();
            let codes = Arc::new((0..levels.len() as u32).collect());
            DerivedColumn::Site(Factor { levels, codes }.into())
        }
        SITE_POPULARITY => map_sites(&|units| (units.len() as f64).ln()),
        SITE_INTEREST => {
            let (first_season, season_count) = trials.season_span().ok()?;
            let ratios = estimate_revisit_risk_ratios(trials, first_season, season_count);
            map_sites(&|units| count_adjusted_seasons(trials, units, first_season, &ratios).ln())
        }
        BASE_SITE_RICHNESS => {
            let lengths = get_numbers(LIST_LENGTH)?;
            map_sites(&|units| {
                let first_lengths = units.iter().map(|unit| lengths[unit.start]);
                let present_lengths = first_lengths.filter(|length| !length.is_nan());
                let log_lengths = present_lengths.map(|length| length.max(1.0).ln());
                log_lengths.clone().sum::<f64>() / log_lengths.count() as f64
            })
        }
        name if name == BASE_DAY || BASE_RECORDER_HISTORY.contains(&name) => {
            let values = get_numbers(name.strip_prefix("base_")?)?;
            map_sites(&|units| values[units[0].start])
        }
        _ => return None,
    })
}

/// For each season, the risk ratio of a visit between sites with and without an earlier detection
/// (Mantel and Haenszel 1959), stratified by the number and the size of earlier site-seasons.
fn estimate_revisit_risk_ratios(
    trials: &Trials,
    first_season: i32,
    season_count: usize,
) -> Vec<f64> {
    const STRATA_PER_AXIS: usize = 6;
    #[derive(Clone, Copy, Default)]
    struct Exposure {
        sites: f64,
        visited_count: f64,
    }
    // By season, then stratum, then whether there is an earlier detection.
    let mut exposures =
        vec![[[Exposure::default(); 2]; STRATA_PER_AXIS * STRATA_PER_AXIS]; season_count];
    for units in group_by_site(trials, &list_unit_rows(trials)) {
        let mut units = units.iter().cloned().peekable();
        let (mut unit_count, mut visit_count, mut is_detected) = (0usize, 0usize, false);
        for (season, strata) in (first_season..).zip(&mut exposures) {
            let unit = units.next_if(|unit| trials.season[unit.start] == season);
            if let Some(mean_visits) = visit_count.checked_div(unit_count) {
                let [row, column] = [unit_count - 1, mean_visits.ilog2() as usize]
                    .map(|index| index.min(STRATA_PER_AXIS - 1));
                let exposure =
                    &mut strata[row * STRATA_PER_AXIS + column][usize::from(is_detected)];
                exposure.sites += 1.0;
                exposure.visited_count += f64::from(unit.is_some());
            }
            if let Some(unit) = unit {
                unit_count += 1;
                visit_count += unit.len();
                is_detected |= trials.detected[unit].contains(&true);
            }
        }
    }
    let mut ratios = Vec::new();
    for strata in exposures {
        let (mut numerator, mut denominator) = (RISK_RATIO_PRIOR_VISITS, RISK_RATIO_PRIOR_VISITS);
        for [undetected_stratum, detected] in strata {
            let site_count = (undetected_stratum.sites + detected.sites).max(1.0);
            numerator += detected.visited_count * undetected_stratum.sites / site_count;
            denominator += undetected_stratum.visited_count * detected.sites / site_count;
        }
        ratios.push(numerator / denominator);
    }
    ratios
}

/// A site's number of visited seasons, each after a detection divided by that season's risk ratio.
fn count_adjusted_seasons(
    trials: &Trials,
    units: SiteUnits,
    first_season: i32,
    risk_ratios: &[f64],
) -> f64 {
    let (mut total, mut is_detected) = (0.0, false);
    for unit in units {
        let risk_ratio = risk_ratios[(trials.season[unit.start] - first_season) as usize];
        total += if is_detected { risk_ratio.recip() } else { 1.0 };
        is_detected |= trials.detected[unit.clone()].contains(&true);
    }
    total
}

/// Whether the derived site covariate `name` differs between the visited sites that have it.
pub fn differs_between_sites(trials: &Trials, name: &str) -> bool {
    let Some(DerivedColumn::Site(column)) = derive_column(trials, name) else {
        return false;
    };
    let values = column.numbers().unwrap_or_default();
    let visited_values = trials
        .site
        .iter()
        .filter_map(|&site| values.get(site as usize));
    let mut present_values = visited_values.filter(|value| !value.is_nan());
    present_values
        .next()
        .is_some_and(|first_value| present_values.any(|value| (value - first_value).abs() > 1e-9))
}

/// The derived covariates that formulas can use with these trials, one row for each.
pub fn derive_covariates(trials: &Trials) -> Table {
    let is_dynamic = trials
        .season_span()
        .is_ok_and(|(_, season_count)| season_count > 1);
    let is_relevant = |name: &&str| is_dynamic || name.starts_with("base_");
    let mut table = Table::new(trials.site.len());
    for name in [SEEN_BEFORE]
        .into_iter()
        .chain(SITE_EFFORT.into_iter().filter(is_relevant))
    {
        match derive_column(trials, name) {
            Some(DerivedColumn::Trial(column)) => table.insert(name, column),
            Some(DerivedColumn::Site(column)) => table.insert(name, column.take(&trials.site)),
            None => {}
        }
    }
    table
}

/// Whether the day of a site-season's first visit clearly correlates with its log visit count.
/// That day then carries information on the cause of the revisits, which may be occupancy.
pub fn first_day_correlates_with_visit_count(trials: &Trials) -> bool {
    let Some(days) = trials.covariates.get(DAY).and_then(Column::numbers) else {
        return false;
    };
    let to_pair = |unit: Range<usize>| [days[unit.start], (unit.len() as f64).ln()];
    let mut pairs = Vec::from_iter(list_unit_rows(trials).into_iter().map(to_pair));
    pairs.retain(|[day, _]| day.is_finite());
    let pair_count = pairs.len() as f64;
    let means = [0, 1].map(|i| pairs.iter().map(|pair| pair[i]).sum::<f64>() / pair_count);
    let sum_products = |i: usize, j: usize| -> f64 {
        let multiply = |pair: &[f64; 2]| (pair[i] - means[i]) * (pair[j] - means[j]);
        pairs.iter().map(multiply).sum()
    };
    let correlation = sum_products(0, 1) / (sum_products(0, 0) * sum_products(1, 1)).sqrt();
    let threshold = (3.0 / pair_count.sqrt()).max(MIN_FIRST_DAY_CORRELATION);
    sum_products(1, 1) > 1e-9 && correlation.abs() > threshold
}
