//! Variables of the state formulas: one value for each site, or for each site and season.

use super::frame::ModelFrame;
use super::variables::{NO_ROW, Variable, find_variable, has_missing};
use crate::defaults::covariates::SITE_EFFORT;
use crate::site_season::SiteSeason;
use crate::{Column, Error, Factor, Message, Result, message};

/// A variable of the state formulas, which have no more than one value for a site in a season.
pub struct StateVariable {
    pub name: String,
    column: Column,
    /// The row of `column` for each site id and season; a stride of 0 means that it does not matter.
    rows: Vec<u32>,
    site_stride: usize,
    season_stride: usize,
    /// The number of visited sites' seasons that had no value and took another season's.
    pub carried_count: usize,
    /// Whether it is a factor whose missing values form a level of their own.
    pub has_missing_level: bool,
}

/// `column` as a factor, with one more level for its missing values.
fn add_missing_level(column: &Column) -> Column {
    let labels: Vec<Option<String>> = (0..column.len()).map(|row| column.text(row)).collect();
    let mut factor = Factor::from_values(labels.iter().map(Option::as_deref));
    let missing_code = factor.levels.len() as u32;
    std::sync::Arc::make_mut(&mut factor.levels).push("(blank)".into());
    for code in std::sync::Arc::make_mut(&mut factor.codes) {
        *code = missing_code.min(*code);
    }
    factor.into()
}

impl StateVariable {
    pub fn varies_by_season(&self) -> bool {
        self.season_stride > 0
    }

    /// Its values site by site, for the first `season_count` seasons of each.
    pub fn to_column(&self, sites: &[u32], season_count: usize) -> Column {
        let mut rows = vec![0; sites.len() * season_count];
        for (rows, &site) in rows.chunks_exact_mut(season_count).zip(sites) {
            for (season_index, row) in rows.iter_mut().enumerate() {
                *row =
                    self.rows[site as usize * self.site_stride + season_index * self.season_stride];
            }
        }
        let column = self.column.take(&rows);
        if self.has_missing_level {
            add_missing_level(&column)
        } else {
            column
        }
    }
}

/// Whether any two adjacent rows with the same key differ.
#[multiversion::multiversion(targets = "simd")]
fn varies_within(column: &Column, keys: &[u32]) -> bool {
    #[inline(always)]
    fn scan<T: PartialEq>(values: &[T], keys: &[u32]) -> bool {
        let pairs = values
            .iter()
            .zip(&values[1..])
            .zip(keys.iter().zip(&keys[1..]));
        pairs.fold(false, |has_conflict, ((a, b), (key, next_key))| {
            has_conflict | ((a != b) & (key == next_key))
        })
    }
    match column {
        Column::Numbers(values) => scan(values, keys),
        Column::Factor(factor) => scan(&factor.codes, keys),
    }
}

fn values_differ(column: &Column, first_row: u32, second_row: u32) -> bool {
    match column {
        Column::Numbers(values) => values[first_row as usize] != values[second_row as usize],
        Column::Factor(factor) => {
            factor.codes[first_row as usize] != factor.codes[second_row as usize]
        }
    }
}

impl ModelFrame<'_> {
    /// The variable `name`, for the formula or option that error messages call `requester`.
    pub fn resolve_state_variable(&self, name: &str, requester: &Message) -> Result<StateVariable> {
        let ids = self.trials.sites.ids.len();
        let build_variable = |column, rows, site_stride, season_stride| StateVariable {
            name: name.to_owned(),
            column,
            rows,
            site_stride,
            season_stride,
            carried_count: 0,
            has_missing_level: false,
        };
        Ok(match find_variable(self.trials, name)? {
            Variable::Season => {
                let labels = (0..self.season_count)
                    .map(|season_index| f64::from(self.first_season) + season_index as f64);
                build_variable(
                    labels.collect::<Vec<_>>().into(),
                    (0..self.season_count as u32).collect(),
                    0,
                    1,
                )
            }
            Variable::Site(column) => {
                let mut rows: Vec<u32> = (0..ids as u32).collect();
                if let Some(values) = column.numbers().filter(|_| SITE_EFFORT.contains(&name)) {
                    let mut visited_sites = self.sites[..self.visited_site_count()].to_vec();
                    let middle = visited_sites.len() / 2;
                    let median_site = *visited_sites
                        .select_nth_unstable_by(middle, |&a, &b| {
                            values[a as usize].total_cmp(&values[b as usize])
                        })
                        .1;
                    rows.iter_mut()
                        .filter(|row| values[**row as usize].is_nan())
                        .for_each(|row| *row = median_site);
                }
                build_variable(column, rows, 1, 0)
            }
            Variable::SiteSeason(table, column) => {
                let cells = table
                    .site
                    .iter()
                    .zip(&table.season)
                    .zip(0..)
                    .filter(|&(_, row)| !column.is_missing(row as usize));
                let cells = cells.map(|((&site, &season), row)| {
                    (site, i64::from(season) - i64::from(self.first_season), row)
                });
                self.fill_seasons(
                    build_variable(column.clone(), Vec::new(), self.season_count, 1),
                    cells,
                )
            }
            Variable::Trial(_) => {
                let column = self.get_trial_column(name)?;
                let mut site_rows = vec![NO_ROW; ids];
                if !has_missing(&column) && !varies_within(&column, &self.trial_sites) {
                    for unit in &self.units {
                        site_rows[self.sites[unit.site as usize] as usize] = unit.start;
                    }
                    return Ok(build_variable(column, site_rows, 1, 0));
                }
                // A unit's value is its first that is not missing.
                let (mut cells, mut varies_by_season) = (Vec::new(), false);
                for unit in &self.units {
                    let Some(row) = unit.rows().find(|&row| !column.is_missing(row as usize))
                    else {
                        continue;
                    };
                    self.check_constant_in_unit(&column, unit, row, name, requester)?;
                    let id = self.sites[unit.site as usize];
                    let previous_row = std::mem::replace(&mut site_rows[id as usize], row);
                    varies_by_season |=
                        previous_row != NO_ROW && values_differ(&column, previous_row, row);
                    cells.push((id, i64::from(unit.season_index), row));
                }
                if varies_by_season {
                    self.fill_seasons(
                        build_variable(column, Vec::new(), self.season_count, 1),
                        cells.into_iter(),
                    )
                } else {
                    build_variable(column, site_rows, 1, 0)
                }
            }
        })
    }

    fn check_constant_in_unit(
        &self,
        column: &Column,
        unit: &SiteSeason,
        first_row: u32,
        name: &str,
        requester: &Message,
    ) -> Result<()> {
        let has_conflict =
            |&row: &u32| values_differ(column, first_row, row) && !column.is_missing(row as usize);
        let Some(row) = unit.rows().find(has_conflict) else {
            return Ok(());
        };
        let [first_text, other_text] =
            [first_row, row].map(|row| column.text(row as usize).unwrap_or_default());
        let site = &self.trials.sites.ids[self.sites[unit.site as usize] as usize];
        let season = if self.is_dynamic() {
            format!(
                " in season {}",
                self.first_season + unit.season_index as i32
            )
        } else {
            String::new()
        };
        Err(Error::Data(message!(
            "{} needs one value of `{name}` for each site, but site {site}{season} has both {first_text} and {other_text}; \
             make them agree, or use `{name}` as an ordinary term in the formula for p",
            requester
        )))
    }

    /// Lays out (site, season index, row) cells. A site-season without one takes the season's value
    /// if all sites share it, and otherwise that of the site's previous season, or else its next.
    fn fill_seasons(
        &self,
        mut variable: StateVariable,
        cells: impl Iterator<Item = (u32, i64, u32)>,
    ) -> StateVariable {
        let mut rows = vec![NO_ROW; self.trials.sites.ids.len() * self.season_count];
        let (mut season_rows, mut is_shared) = (vec![NO_ROW; self.season_count], true);
        for (site, season_index, row) in cells
            .filter(|&(_, season_index, _)| (0..self.season_count as i64).contains(&season_index))
        {
            rows[site as usize * self.season_count + season_index as usize] = row;
            let previous_row = std::mem::replace(&mut season_rows[season_index as usize], row);
            is_shared &=
                previous_row == NO_ROW || !values_differ(&variable.column, previous_row, row);
        }
        for (site, rows) in (0..).zip(rows.chunks_mut(self.season_count)) {
            if is_shared && self.is_dynamic() {
                rows.copy_from_slice(&season_rows);
            }
            if self.sites[..self.visited_site_count()]
                .binary_search(&site)
                .is_ok()
            {
                variable.carried_count += rows.iter().filter(|&&row| row == NO_ROW).count();
            }
            let mut previous_row = rows
                .iter()
                .copied()
                .find(|&row| row != NO_ROW)
                .unwrap_or(NO_ROW);
            for row in rows {
                previous_row = if *row == NO_ROW { previous_row } else { *row };
                *row = previous_row;
            }
        }
        StateVariable { rows, ..variable }
    }
}
