//! Joins a table of site covariates by id or by location, never by row order.

use std::collections::BTreeMap;
use std::sync::Arc;

use hectad_data::format::format_count_with_noun;
use hectad_data::{Column, Factor, Message, SeasonCovariates, Sites, Table, message};

use crate::column_roles::ColumnRoles;
use crate::dataset_builder::DatasetBuilder;
use crate::date::parse_season;
use crate::error::{format_truncated_list, quote_value};
use crate::grid::parse_grid_reference;
use crate::grid_assigner::{GridAssigner, Position};
use crate::input::{SourceTable, TableReader, sort_levels};
use crate::interner::Interner;
use crate::name_variants::MergedNames;
use crate::names::{MISSING_ID, collapse_whitespace, normalise_name};
use crate::outliers::find_outlying_sites;
use crate::runs::{aggregate_runs, as_factor, find_run_starts, iterate_runs, scatter_rows};
use crate::visit_data::VisitData;
use crate::{Error, InputSummary, ReadOptions, Result, Role, Square};

pub(crate) struct SiteTable {
    columns: SourceTable,
    roles: ColumnRoles,
}

/// A row's site: its id, and its square if that is known.
type RowSite = Option<(String, Option<Square>)>;

impl SiteTable {
    pub fn open(options: &ReadOptions) -> Result<Option<Self>> {
        let Some(path) = &options.sites else {
            return Ok(None);
        };
        let reader = TableReader::open_auxiliary(path, "sites", options)?;
        let roles = Self::assign_roles(reader.name(), reader.header(), options);
        let text = Vec::from_iter(roles.get(Role::Site).or(roles.get(Role::Gridref)));
        let columns = SourceTable::read(reader, &text, options)?;
        Ok(Some(Self { columns, roles }))
    }

    pub fn from_memory(table: &Table, options: &ReadOptions) -> Self {
        let columns = SourceTable::from_memory("the table of sites", table);
        let roles = Self::assign_roles(columns.name(), &columns.header(), options);
        Self { columns, roles }
    }

    fn assign_roles(file: &str, header: &[String], options: &ReadOptions) -> ColumnRoles {
        use Role::*;
        let mut roles = ColumnRoles::new(file, header, options);
        if !roles.has(Site) {
            let fallback_names = ["id", "name", "square", "cell", "h3"];
            roles.set(
                Site,
                fallback_names
                    .iter()
                    .find_map(|name| roles.find_column(name)),
            );
        }
        roles.retain_roles(&[Site, Season, Gridref, Latitude, Longitude, X, Y]);
        roles
    }

    pub fn header(&self) -> &[String] {
        &self.roles.header
    }

    fn get_factor(&self, role: Role) -> Option<Factor> {
        self.columns
            .table
            .get(self.roles.get_column_name(role)?)
            .map(as_factor)
    }

    fn list_named_sites(&mut self, assigner: &GridAssigner) -> Result<Vec<RowSite>> {
        let ids = self
            .get_factor(Role::Site)
            .or_else(|| self.get_factor(Role::Gridref));
        let ids = ids.ok_or_else(|| {
            self.roles
                .make_missing_column_error("the site's id", Role::Site)
        })?;
        let positions = assigner.parse_positions(&self.columns.table, &self.roles);
        let find_square = |row: usize| assigner.assign_named_site_square(positions[row].ok()?);
        let resolve_row_site = |row| Some((collapse_whitespace(ids.get(row)?), find_square(row)));
        Ok((0..positions.len()).map(resolve_row_site).collect())
    }

    /// Each row's square, from an id that names one or else from its position.
    fn list_gridded_sites(
        &mut self,
        assigner: &GridAssigner,
        has_locations: bool,
        known_ids: &[String],
    ) -> Result<Vec<RowSite>> {
        let ids = self.get_factor(Role::Site).filter(|ids| {
            let is_known = |id: &String| {
                known_ids
                    .iter()
                    .take(10_000)
                    .any(|known_id| known_id.eq_ignore_ascii_case(id))
            };
            !has_locations
                || ids.levels.iter().all(|id| Square::parse(id).is_some())
                    && ids.levels.iter().take(1000).any(is_known)
        });
        if ids.is_none() {
            self.roles.set(Role::Site, None);
            if !has_locations {
                let description = "the square, a grid reference, or latitude and longitude";
                return Err(self
                    .roles
                    .make_missing_column_error(description, Role::Site));
            }
        }
        let positions = assigner.parse_positions(&self.columns.table, &self.roles);
        let resolve_row_site = |row: usize| {
            let square = match ids.as_ref().map(|ids| ids.get(row)) {
                Some(None) => return Ok(None),
                Some(Some(id)) => match parse_grid_reference(id) {
                    Some(tile) => assigner.assign_square(Position::GridReference(tile)).ok(),
                    None => Square::parse(id).filter(|square| square.grid() == assigner.grid),
                },
                None => match positions[row] {
                    Err((reason, _)) if !reason.is_unreadable() => return Ok(None),
                    position => position
                        .ok()
                        .and_then(|position| assigner.assign_square(position).ok()),
                },
            };
            let roles = [Role::Site, Role::Gridref, Role::Latitude, Role::X];
            let column = roles
                .iter()
                .find_map(|&role| self.roles.get_column_name(role))
                .unwrap_or("");
            let describe_problem = || {
                format!(
                    "this is not a place within one of the records' sites, which are {} such as {}",
                    assigner.describe_sites(),
                    format_truncated_list(known_ids.iter().take(1), 1)
                )
            };
            let square = square.ok_or_else(|| {
                self.columns
                    .make_cell_error(row, column, describe_problem())
            })?;
            Ok(Some((square.to_string(), Some(square))))
        };
        (0..positions.len()).map(resolve_row_site).collect()
    }

    /// Adds the table's covariates, and its unvisited sites after the others.
    pub fn join(
        mut self,
        builder: &mut DatasetBuilder<VisitData>,
        assigner: &GridAssigner,
        options: &ReadOptions,
    ) -> Result<InputSummary> {
        let has_locations = assigner.resolve_location_roles(&mut self.roles);
        let mut row_sites = match builder.is_gridded {
            true => self.list_gridded_sites(assigner, has_locations, &builder.sites.ids)?,
            false => self.list_named_sites(assigner)?,
        };
        builder
            .notes
            .extend(remove_mirrored_positions(&mut row_sites, builder, options));
        if !builder.positions.squares.iter().any(Option::is_some) {
            builder.notes.append(&mut self.roles.notes);
        }
        let known_site_count = builder.sites.ids.len();
        let site_of_row = add_sites(builder, &row_sites);
        let unnamed_count = site_of_row
            .iter()
            .filter(|&&site| site == MISSING_ID)
            .count();
        if unnamed_count > 0 {
            let rows = format_count_with_noun(unnamed_count, "row");
            builder.notes.push(message!(
                "The table of sites has {rows} with no site, left out."
            ));
        }
        self.check_complete(builder, &site_of_row, known_site_count)?;
        self.add_covariates(builder, &site_of_row)?;
        builder.notes.append(&mut self.columns.notes);
        Ok(InputSummary {
            file: self.roles.file.clone(),
            format: "table of sites".into(),
            rows: site_of_row.len() as u64,
            columns: self.roles.list_column_uses(),
        })
    }

    /// Checks that every visited site has a row. A missing one is an error for a visit table, and a
    /// note for records, which may extend beyond the table's region.
    fn check_complete(
        &self,
        builder: &mut DatasetBuilder<VisitData>,
        site_of_row: &[u32],
        known_site_count: usize,
    ) -> Result<()> {
        let mut is_missing_site = builder
            .visit_data
            .flag_visited_sites(builder.sites.ids.len());
        let visited_count = is_missing_site
            .iter()
            .filter(|&&is_visited| is_visited)
            .count();
        (site_of_row.iter().filter(|&&site| site != MISSING_ID))
            .for_each(|&site| is_missing_site[site as usize] = false);
        let names: Vec<&String> = (0..known_site_count)
            .filter(|&site| is_missing_site[site])
            .map(|site| &builder.sites.ids[site])
            .collect();
        if names.is_empty() {
            return Ok(());
        }
        let description = format!(
            "has no row for {}: {}",
            format_count_with_noun(names.len(), "visited site"),
            format_truncated_list(&names, 5)
        );
        if names.len() == visited_count || matches!(builder.visit_data, VisitData::Histories(_)) {
            let problem =
                format!("{description}; correct the ids, or add rows (their values may be NA)");
            return Err(Error::in_file(&self.roles.file, problem));
        }
        builder.notes.push(message!(
            "The table of sites {description}. Models that use its columns leave those out."
        ));
        Ok(())
    }

    fn parse_seasons(&self) -> Result<Option<Vec<i32>>> {
        let (Some(name), Some(text)) = (
            self.roles.get_column_name(Role::Season),
            self.get_factor(Role::Season),
        ) else {
            return Ok(None);
        };
        let parse_row_season = |row| {
            let problem = "this is no season; give a year or a whole number";
            (text.get(row).and_then(parse_season))
                .ok_or_else(|| self.columns.make_cell_error(row, name, problem))
        };
        (0..text.codes.len())
            .map(parse_row_season)
            .collect::<Result<_>>()
            .map(Some)
    }

    fn add_covariates(
        &self,
        builder: &mut DatasetBuilder<VisitData>,
        site_of_row: &[u32],
    ) -> Result<()> {
        let seasons = self.parse_seasons()?;
        let get_site_season = |row: u32| {
            (
                site_of_row[row as usize],
                seasons
                    .as_ref()
                    .map_or(0, |row_seasons| row_seasons[row as usize]),
            )
        };
        let mut rows: Vec<u32> = (0..site_of_row.len() as u32)
            .filter(|&row| get_site_season(row).0 != MISSING_ID)
            .collect();
        rows.sort_by_cached_key(|&row| get_site_season(row));
        let site_starts = find_run_starts(rows.len(), |a, b| {
            get_site_season(rows[a]).0 == get_site_season(rows[b]).0
        });
        let site_season_starts = find_run_starts(rows.len(), |a, b| {
            get_site_season(rows[a]) == get_site_season(rows[b])
        });
        let list_first_site_seasons =
            |starts| iterate_runs(starts).map(|run| get_site_season(rows[run.start]));
        let mut by_season = Table::new(site_season_starts.len() - 1);
        let keys = [Role::Site, Role::Season].map(|role| self.roles.get_column_name(role));
        for (name, column) in self
            .columns
            .table
            .columns()
            .filter(|(name, _)| !keys.contains(&Some(name)))
        {
            // Id columns have their levels in row order.
            let column = match column {
                Column::Factor(ids) if !self.columns.is_in_memory => {
                    sort_levels(ids.clone()).into()
                }
                numbers_or_ordered => numbers_or_ordered.clone(),
            };
            let column = column.take(&rows);
            let (site_season_values, conflict) = aggregate_runs(&column, &site_season_starts);
            if let Some([first_row, second_row]) = conflict {
                let site =
                    quote_value(&builder.sites.ids[get_site_season(rows[first_row]).0 as usize]);
                let [first_value, numbers_or_ordered] = [first_row, second_row]
                    .map(|index| quote_value(&column.text(index).unwrap_or_default()));
                if !builder.is_gridded || self.roles.has(Role::Site) {
                    let problem = format!(
                        "site {site} has both {first_value} and {numbers_or_ordered}; keep one row for each site, or add a `season` column"
                    );
                    return Err(self.columns.make_cell_error(
                        rows[second_row] as usize,
                        name,
                        problem,
                    ));
                }
                let note = "Several rows of the table of sites fall in one square. \
                    It takes the mean of their numbers and the commonest of their words.";
                builder.notes.push(note.into());
            }
            if builder.remove_covariate(name) {
                builder.notes.push(message!(
                    "{} is taken from the table of sites.",
                    quote_value(name)
                ));
            }
            match seasons
                .as_ref()
                .map(|_| aggregate_runs(&column, &site_starts))
            {
                Some((_, Some(_))) => by_season.insert(name, site_season_values),
                is_constant_by_season => {
                    let site_values = is_constant_by_season
                        .map_or(site_season_values, |(site_values, _)| site_values);
                    let sites = list_first_site_seasons(&site_starts).map(|(site, _)| site);
                    builder.sites.covariates.insert(
                        name,
                        scatter_rows(&site_values, sites, builder.sites.ids.len()),
                    );
                }
            }
        }
        if by_season.columns().next().is_some() {
            add_season_covariates(
                &mut builder.sites,
                list_first_site_seasons(&site_season_starts).collect(),
                &by_season,
            );
        }
        Ok(())
    }
}

/// Each row's index among the sites, to which those that are new are added.
fn add_sites(builder: &mut DatasetBuilder<VisitData>, row_sites: &[RowSite]) -> Vec<u32> {
    let mut known_ids = Interner::default();
    for id in builder.sites.ids.iter() {
        known_ids.intern(&normalise_name(id));
    }
    let list_ids = || row_sites.iter().map(|site| Some(site.as_ref()?.0.as_str()));
    let mut sites: Vec<u32> = (list_ids().map(|id| known_ids.find(&normalise_name(id?))))
        .map(|site| site.unwrap_or(MISSING_ID))
        .collect();
    let new_sites = list_ids()
        .zip(&sites)
        .map(|(id, &site)| (site == MISSING_ID).then_some((id?, 1)));
    let new_sites = MergedNames::new(new_sites);
    for (site, id) in sites
        .iter_mut()
        .zip(new_sites.ids)
        .filter(|(_, id)| *id != MISSING_ID)
    {
        *site = builder.sites.ids.len() as u32 + id;
    }
    let all_ids = Arc::make_mut(&mut builder.sites.ids);
    all_ids.extend(new_sites.names);
    builder.sites.covariates =
        (builder.sites.covariates).take(&Vec::from_iter(0..all_ids.len() as u32));
    let located_rows =
        (row_sites.iter().zip(&sites)).filter_map(|(row, &site)| Some((site, row.as_ref()?.1?)));
    if !builder.positions.squares.is_empty() || located_rows.clone().next().is_some() {
        builder.positions.squares.resize(all_ids.len(), None);
    }
    match builder.is_gridded {
        true => located_rows
            .for_each(|(site, square)| builder.positions.squares[site as usize] = Some(square)),
        false => builder.positions.add_site_table(located_rows),
    }
    sites
}

/// Removes the positions that have swapped axes or a wrong sign. A remote site in a site table is
/// otherwise deliberate. Returns a note if there were any.
fn remove_mirrored_positions(
    row_sites: &mut [RowSite],
    builder: &DatasetBuilder<VisitData>,
    options: &ReadOptions,
) -> Option<Message> {
    let squares = Vec::from_iter(row_sites.iter().map(|site| site.as_ref()?.1));
    let mut ids = Vec::new();
    // No site counts as isolated when every one has this many visits.
    for row in find_outlying_sites(&squares, &vec![u16::MAX.into(); squares.len()], options) {
        let (id, _) = row_sites[row].take()?;
        if !builder.is_gridded {
            row_sites[row] = Some((id.clone(), None));
        } else if builder.positions.squares.contains(&squares[row]) {
            row_sites[row] = Some((id, squares[row]));
            continue;
        }
        ids.push(id);
    }
    (!ids.is_empty()).then(|| message!("The table of sites has positions far from all others, which are not used ({}). Look for \
         swapped coordinates or a wrong sign.",
        format_truncated_list(&ids, 5)
    ))
}

fn add_season_covariates(sites: &mut Sites, site_seasons: Vec<(u32, i32)>, table: &Table) {
    let existing_covariates = sites.by_season.take().unwrap_or_default();
    let existing_site_seasons: Vec<(u32, i32)> = existing_covariates
        .site
        .into_iter()
        .zip(existing_covariates.season)
        .collect();
    let mut rows: BTreeMap<(u32, i32), u32> = existing_site_seasons
        .iter()
        .chain(&site_seasons)
        .map(|&site_season| (site_season, 0))
        .collect();
    rows.values_mut()
        .zip(0..)
        .for_each(|(row, index)| *row = index);
    let mut covariates = Table::new(rows.len());
    for (table, site_seasons) in [
        (&existing_covariates.covariates, &existing_site_seasons),
        (table, &site_seasons),
    ] {
        for (name, column) in table.columns() {
            let column: Column = scatter_rows(
                column,
                site_seasons.iter().map(|site_season| rows[site_season]),
                rows.len(),
            );
            covariates.insert(name, column);
        }
    }
    let (site, season) = rows.into_keys().unzip();
    sites.by_season = Some(SeasonCovariates {
        site,
        season,
        covariates,
    });
}
