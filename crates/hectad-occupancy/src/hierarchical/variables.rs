//! The variables of latent terms: their values, their levels and the index at which they vary.

use hectad_data::Column;

use super::builder::{LATITUDE, LONGITUDE, TermBuilder};
use super::component::{SEASON, convert_to_factor};
use super::history::Link;
use super::latent_term::{TermProblem, TermResult};
use super::position::{Projection, compute_dispersion};
use super::specification::{Index, Observations};

impl TermBuilder<'_> {
    /// A variable, with its own index.
    pub fn find_variable(&self, name: &str) -> TermResult<(Index, Column)> {
        if name == SEASON {
            let seasons = (self.first_season..)
                .take(self.observations.season_count)
                .map(f64::from);
            return Ok((Index::Season, Vec::from_iter(seasons).into()));
        }
        (self.get_variable)(name).ok_or_else(|| TermProblem::UnknownVariable(name.into()))
    }

    pub(super) fn count_rows(&self, index: Index) -> usize {
        let Observations {
            site_count,
            season_count,
            site,
            ..
        } = self.observations;
        match index {
            Index::Constant => 1,
            Index::Site => *site_count,
            Index::Season => *season_count,
            Index::SiteSeason => site_count * season_count,
            Index::Trial => site.len(),
        }
    }

    /// A variable repeated to have a value for each row of `index`.
    pub(super) fn expand_variable(&self, name: &str, index: Index) -> TermResult<Column> {
        let (variable_index, column) = self.find_variable(name)?;
        if variable_index == index {
            return Ok(column);
        }
        let Observations {
            season_count,
            site,
            season,
            ..
        } = self.observations;
        let find_row = |row: usize| match index {
            Index::Trial => variable_index.get_row(site[row], season[row], 0, *season_count),
            _ => variable_index.get_row(
                (row / season_count) as u32,
                (row % season_count) as u32,
                0,
                *season_count,
            ),
        };
        Ok(column.take(&Vec::from_iter((0..self.count_rows(index)).map(find_row))))
    }

    /// The coarsest index at which all of `variables` are constant.
    pub(super) fn find_index(&self, link: Link, variables: &[&str]) -> TermResult<Index> {
        let mut index = Index::Constant;
        for &name in variables {
            index = match (index, self.find_variable(name)?.0) {
                (_, Index::Trial) if link != Link::Detection => {
                    return Err(TermProblem::VariesWithinSite(name.into()));
                }
                (Index::Constant, variable_index) => variable_index,
                (_, variable_index) if variable_index == index => variable_index,
                _ if link == Link::Detection => Index::Trial,
                _ => Index::SiteSeason,
            };
        }
        Ok(index)
    }

    pub(super) fn find_numbers(&self, name: &str) -> TermResult<Vec<f64>> {
        let (_, column) = self.find_variable(name)?;
        column
            .numbers()
            .map(<[f64]>::to_vec)
            .ok_or_else(|| TermProblem::NotNumeric(name.into()))
    }

    /// The levels that `variable` takes, of which there must be at least two.
    pub(super) fn list_levels(&self, variable: &str) -> TermResult<Vec<String>> {
        let factor = convert_to_factor(&self.find_variable(variable)?.1);
        let mut is_used = vec![false; factor.levels.len()];
        for &code in factor.codes.iter() {
            if let Some(is_used) = is_used.get_mut(code as usize) {
                *is_used = true;
            }
        }
        let levels: Vec<String> = factor
            .levels
            .iter()
            .zip(is_used)
            .filter(|(_, is_used)| *is_used)
            .map(|(level, _)| level.clone())
            .collect();
        if levels.len() < 2 {
            Err(TermProblem::OneLevel(variable.into()))
        } else {
            Ok(levels)
        }
    }

    /// The projection of two site-level coordinates, and the sites' positions in metres.
    pub fn find_positions(
        &self,
        coordinates: &[String; 2],
    ) -> TermResult<(Projection, Vec<[f64; 2]>)> {
        let find_coordinate = |name: &str| match self.find_variable(name) {
            Ok((Index::Site, _)) => self.find_numbers(name),
            Ok(_) => Err(TermProblem::VariesWithinSite(name.into())),
            Err(_) => Err(TermProblem::NoPositions),
        };
        let (x, y) = (
            find_coordinate(&coordinates[0])?,
            find_coordinate(&coordinates[1])?,
        );
        let mut projection = Projection::Planar(1.0);
        if ["lon", "long", "lng", LONGITUDE, "decimallongitude"]
            .contains(&coordinates[0].to_lowercase().as_str())
        {
            projection = Projection::from_degrees(&x, &y);
        } else if let (Ok(longitudes), Ok(latitudes)) =
            (find_coordinate(LONGITUDE), find_coordinate(LATITUDE))
        {
            // The sites' known locations give the coordinates' unit, whatever their CRS.
            let degree_projection = Projection::from_degrees(&longitudes, &latitudes);
            let metres = compute_dispersion(&degree_projection.project(&longitudes, &latitudes))
                / compute_dispersion(&projection.project(&x, &y));
            if metres > 1e4 {
                projection = degree_projection;
            } else if metres > 0.0 {
                projection = Projection::Planar(metres);
            }
        }
        Ok((projection, projection.project(&x, &y)))
    }
}
