//! Splits a visit table's columns into site, site-season and visit covariates.

use hectad_data::{Column, Message, SeasonCovariates, Sites, Table, Trials};
use rayon::prelude::*;

use super::effort::add_effort_covariates;
use super::keys::{NO_SEASON, RowKeys};
use super::row_selection::VisitOrder;
use crate::column_roles::ColumnRoles;
use crate::group_values::{GroupColumn, VisitGroups};
use crate::runs::iterate_runs;
use crate::{ReadOptions, Role};

/// Below this row count, the overhead of threads exceeds the work.
const MIN_PARALLEL_ROWS: usize = 200_000;

enum CovariateLevel {
    Site(GroupColumn),
    Season(GroupColumn),
    Visit(Column),
}

pub(super) struct SplitCovariates {
    pub sites: Sites,
    pub visit_covariates: Table,
    pub notes: Vec<Message>,
}

/// Takes `columns` in file order and `keys` in sorted order. `site_season_starts` delimits the rows of
/// each site and season.
pub(super) fn split_covariates(
    columns: Vec<(String, Column)>,
    order: &VisitOrder,
    site_season_starts: &[u32],
    keys: &RowKeys,
    roles: &ColumnRoles,
    options: &ReadOptions,
) -> SplitCovariates {
    let make_groups = |starts| VisitGroups {
        starts,
        lacks_outcome: &keys.lacks_outcome,
    };
    let mut seasons = keys.season.iter().filter(|&&season| season != NO_SEASON);
    let is_multi_season =
        (seasons.next()).is_some_and(|first_season| seasons.any(|season| season != first_season));
    let visit_level_names =
        [Role::Visit, Role::Date, Role::Recorder].map(|role| roles.get_column_name(role));
    // Each column is freed once sorted, so that a large table is never in memory twice.
    let classify_column = |(name, column): (String, Column)| {
        let column = order.rows.select_column(column);
        let find_site_level = || {
            make_groups(&order.site_starts)
                .find_group_values(&column)
                .map(CovariateLevel::Site)
        };
        let find_season_level = || {
            is_multi_season.then(|| make_groups(site_season_starts).find_group_values(&column))?
        };
        let group_column =
            match visit_level_names.contains(&Some(&name)) || name == Trials::FALSE_POSITIVE_TYPE {
                true => None,
                false => find_site_level()
                    .or_else(|| find_season_level().map(CovariateLevel::Season))
                    .or_else(|| {
                        make_groups(&order.site_starts)
                            .find_majority_values(&column)
                            .map(CovariateLevel::Site)
                    }),
            };
        (name, group_column.unwrap_or(CovariateLevel::Visit(column)))
    };
    let levels: Vec<(String, CovariateLevel)> = match keys.site.len() < MIN_PARALLEL_ROWS {
        true => columns.into_iter().map(classify_column).collect(),
        false => columns
            .into_par_iter()
            .with_max_len(1)
            .map(classify_column)
            .collect(),
    };

    let mut site_covariates = Table::new(keys.site_ids.len());
    let mut season_covariates = Table::new(site_season_starts.len() - 1);
    let mut visit_covariates = Table::new(keys.site.len());
    let mut notes = Vec::new();
    for (name, level) in levels {
        match level {
            CovariateLevel::Site(group_column) => {
                notes.extend(group_column.format_note(&name, "site", &keys.site_ids, options));
                site_covariates.insert(&name, group_column.values);
            }
            CovariateLevel::Season(group_column) => {
                notes.extend(group_column.format_note(
                    &name,
                    "site and season",
                    &keys.site_ids,
                    options,
                ));
                season_covariates.insert(&name, group_column.values);
            }
            CovariateLevel::Visit(column) => visit_covariates.insert(&name, column),
        }
    }
    let get_site_rows = || keys.site.to_vec();
    let get_unit_rows = || {
        (0..)
            .zip(iterate_runs(site_season_starts))
            .flat_map(|(site_season, rows)| rows.map(move |_| site_season))
            .collect()
    };
    let groups: [(_, &dyn Fn() -> _); 2] = [
        (&site_covariates, &get_site_rows),
        (&season_covariates, &get_unit_rows),
    ];
    notes.extend(add_effort_covariates(
        &mut visit_covariates,
        groups,
        !keys.date.is_empty(),
    ));
    let by_season = season_covariates.columns().next().map(|_| {
        let get_first_row = |site_season: &u32| site_season_starts[*site_season as usize] as usize;
        let mut site_seasons: Vec<u32> = (0..season_covariates.rows() as u32).collect();
        site_seasons.retain(|site_season| keys.season[get_first_row(site_season)] != NO_SEASON);
        SeasonCovariates {
            site: site_seasons
                .iter()
                .map(|site_season_index| keys.site[get_first_row(site_season_index)])
                .collect(),
            season: site_seasons
                .iter()
                .map(|site_season_index| keys.season[get_first_row(site_season_index)])
                .collect(),
            covariates: season_covariates.take(&site_seasons),
        }
    });
    let sites = Sites {
        ids: keys.site_ids.clone(),
        covariates: site_covariates,
        by_season,
    };
    SplitCovariates {
        sites,
        visit_covariates,
        notes,
    }
}
