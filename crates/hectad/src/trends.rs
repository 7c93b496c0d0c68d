//! Tables of a fit's yearly values, shared by one species' results and the whole analysis.

use hectad_stats::{Estimate, Fit, RegionTrend, Series, Table};

use crate::table_builder::{OCCUPANCY_COLUMNS, TableBuilder, repeat_text};
use crate::{Error, Message, Result, message};

/// The trend over all sites, then each region's; none for one season without regions.
pub fn get_regions(fit: &Fit) -> &[RegionTrend] {
    fit.trend.as_ref().map_or(&[], |trend| &trend.regions)
}

/// The index over all sites, if there are several seasons.
pub fn get_overall_series(fit: &Fit) -> Option<&Series> {
    Some(&get_regions(fit).first()?.projected).filter(|series| series.seasons.len() > 1)
}

/// The conditional model's index over all sites, where it stands beside the default.
pub fn get_conditional_series(fit: &Fit) -> Option<&Series> {
    fit.trend.as_ref()?.conditional.as_ref()
}

pub fn get_season_estimate(series: &Series, season: i32) -> Option<Estimate> {
    let season_index = series.seasons.binary_search(&season).ok()?;
    series.occupancy.get(season_index).copied()
}

/// The last season over the first, minus 1.
pub fn compute_overall_change(series: &Series) -> Estimate {
    series.overall_change().unwrap_or_default()
}

/// The part of a series from one season to another.
pub fn slice_series(series: &Series, (from_season, to_season): (i32, i32)) -> Series {
    let series_seasons = &series.seasons;
    let season_range = series_seasons.partition_point(|&season| season < from_season)
        ..series_seasons.partition_point(|&season| season <= to_season);
    let rows = series.logit_covariance.chunks(series_seasons.len().max(1));
    let rows = rows.skip(season_range.start).take(season_range.len());
    Series {
        seasons: series_seasons[season_range.clone()].into(),
        occupancy: series.occupancy[season_range.clone()].into(),
        logit_covariance: rows
            .flat_map(|row| &row[season_range.clone()])
            .copied()
            .collect(),
    }
}

/// One row for each region and season. A region with no estimate has rows that say why.
pub fn build_season_table(
    fit: Option<&Fit>,
    seasons: &[i32],
    adjusted_series: Option<&Series>,
) -> Table {
    let rows: Vec<(Option<&RegionTrend>, i32)> = match fit.map(get_regions) {
        None => Vec::new(),
        Some([]) => seasons.iter().map(|&season| (None, season)).collect(),
        Some(regions) => (regions.iter())
            .flat_map(|region| seasons.iter().map(move |&season| (Some(region), season)))
            .collect(),
    };
    let is_overall = |region: Option<&RegionTrend>| {
        region.is_none_or(|region| region.region == RegionTrend::ALL)
    };
    TableBuilder::new(&rows)
        .add_text("region", |(region, _)| {
            region.map_or(RegionTrend::ALL, |region| &region.region)
        })
        .add_number("season", |&(_, season)| f64::from(season))
        .add_estimate(OCCUPANCY_COLUMNS, |&(region, season)| match seasons {
            [_] if is_overall(region) => Some(fit?.occupancy),
            _ => get_season_estimate(&region?.projected, season),
        })
        .add_interval("smoothed", |&(region, season)| {
            get_season_estimate(&region?.smoothed, season)
        })
        .add_interval("conditional", |&(region, season)| match seasons {
            _ if !is_overall(region) => None,
            [_] => Some(fit?.conditional_occupancy),
            _ => get_season_estimate(get_conditional_series(fit?)?, season),
        })
        .add_interval("adjusted", |&(region, season)| {
            get_season_estimate(adjusted_series.filter(|_| is_overall(region))?, season)
        })
        .add_text("note", |&(region, _)| region?.note.as_deref())
        .finish()
}

/// One row for each region, with its change and its yearly growth between two seasons.
pub fn build_change_table(regions: &[RegionTrend], (from_season, to_season): (i32, i32)) -> Table {
    TableBuilder::new(regions)
        .add_text("region", |region| region.region.as_str())
        .add_count("n_sites", |region| region.n_sites)
        .add_number("from", |_| f64::from(from_season))
        .add_number("to", |_| f64::from(to_season))
        .add_interval("change", |region| {
            region.projected.change(from_season, to_season).ok()
        })
        .add_interval("growth_rate", |region| {
            slice_series(&region.projected, (from_season, to_season)).growth_rate()
        })
        .add_text("note", |region| region.note.as_deref())
        .finish()
}

pub fn check_draws(draws: usize, seasons: &[i32]) -> Result<()> {
    const MAX_DRAWS: usize = 20_000;
    match (draws, seasons) {
        (1..=MAX_DRAWS, [_, _, ..]) => Ok(()),
        (1..=MAX_DRAWS, _) => Err(Error::Input(
            "draws are of a trend, so they need data from several seasons".into(),
        )),
        _ => Err(Error::Input(message!(
            "{} is {draws}; give a number from 1 to {MAX_DRAWS}",
            Message::option("draws")
        ))),
    }
}

/// Draws of each region's index, one a row. A region with no covariance has none.
pub fn build_draw_table(regions: &[RegionTrend], species: &str, draws: usize, seed: u64) -> Table {
    let mut rows: Vec<(&str, i32, usize, f64)> = Vec::new();
    for RegionTrend {
        region, projected, ..
    } in regions
    {
        // With one seed for all, every species' errors would move together.
        let region_seed = crate::checksum::derive_seed(&(seed, species, region));
        let values = projected.draws(draws, region_seed);
        for (season_index, &season) in projected.seasons.iter().enumerate() {
            let build_row = |(draw, values): (usize, &Vec<f64>)| {
                (region.as_str(), season, draw + 1, values[season_index])
            };
            rows.extend(values.iter().enumerate().map(build_row));
        }
    }
    TableBuilder::new(&rows)
        .add_text("region", |row| row.0)
        .add_number("season", |row| f64::from(row.1))
        .add_count("draw", |row| row.2)
        .add_number("occupancy", |row| row.3)
        .finish()
}

/// The table with a first column that names the species.
pub fn prepend_species_column(species: &str, table: &Table) -> Table {
    let species_column =
        Table::new(table.rows()).with("species", repeat_text(species, table.rows()));
    (table.columns()).fold(species_column, |accumulated_table, (name, column)| {
        accumulated_table.with(name, column.clone())
    })
}
