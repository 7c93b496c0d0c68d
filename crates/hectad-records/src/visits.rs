//! Visits and trials as tables for the user.

use foldhash::HashMap;
use hectad_data::{Column, Factor, Sites, Table, Trials};

use crate::date::{DayNumber, memoise_by_day, to_date};
use crate::names::{MISSING_ID, build_factor};

/// Visits of either kind, in order of site and time.
pub(crate) struct VisitList {
    pub site: Vec<u32>,
    pub season: Vec<i32>,
    pub date: Vec<Option<DayNumber>>,
    pub species_counts: Vec<u32>,
}

impl VisitList {
    pub fn into_table(self, sites: &Sites) -> Table {
        Table::new(self.site.len())
            .with("site", build_factor(sites.ids.clone(), self.site))
            .with("season", to_numeric_column(&self.season))
            .with("date", to_date_column(&self.date))
            .with("n_species", to_numeric_column(&self.species_counts))
    }
}

/// Trials as a visit table that can be read again. `dates` is empty where they have none.
pub(crate) fn build_trial_table(
    trials: &Trials,
    dates: &[Option<DayNumber>],
    derived_columns: &Table,
) -> Table {
    let sites = &trials.sites;
    let mut table = Table::new(trials.site.len())
        .with("site", build_factor(sites.ids.clone(), trials.site.clone()))
        .with("season", to_numeric_column(&trials.season));
    if !dates.is_empty() {
        table.insert("date", to_date_column(dates));
    }
    let visit = trials.covariates.get("visit").cloned();
    table.insert(
        "visit",
        visit.unwrap_or_else(|| trials.number_visits().into()),
    );
    table.insert("detected", to_numeric_column(&trials.detected));
    let by_season = sites.by_season.as_ref().map(|season_table| {
        let index: HashMap<_, u32> = season_table
            .site
            .iter()
            .zip(&season_table.season)
            .zip(0..)
            .collect();
        let site_seasons = trials.site.iter().zip(&trials.season);
        let rows =
            site_seasons.map(|site_season| index.get(&site_season).copied().unwrap_or(MISSING_ID));
        season_table.covariates.take(&rows.collect::<Vec<_>>())
    });
    let site_values = sites.covariates.take(&trials.site);
    let supplied_tables = [&trials.covariates, &site_values]
        .into_iter()
        .chain(&by_season);
    for (name, column) in supplied_tables
        .chain([derived_columns])
        .flat_map(Table::columns)
    {
        if table.get(name).is_none() {
            table.insert(name, column.clone());
        }
    }
    table
}

fn to_numeric_column(values: &[impl Into<f64> + Copy]) -> Column {
    Vec::from_iter(values.iter().map(|&value| value.into())).into()
}

fn to_date_column(dates: &[Option<DayNumber>]) -> Factor {
    let list_days = || dates.iter().flatten().copied();
    let mut distinct_days = Vec::new();
    list_days().for_each(memoise_by_day(list_days(), |day| distinct_days.push(day)));
    distinct_days.sort_unstable();
    let mut code = memoise_by_day(list_days(), |day| {
        distinct_days.partition_point(|&other_day| other_day < day) as u32
    });
    let codes = dates.iter().map(|date| date.map_or(MISSING_ID, &mut code));
    let levels = distinct_days.iter().map(|&day| to_date(day).to_string());
    build_factor(levels.collect::<Vec<_>>(), codes.collect())
}
