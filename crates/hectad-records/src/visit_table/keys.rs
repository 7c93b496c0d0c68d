//! The site, species, time and outcome of each row of a visit table.

use std::sync::Arc;

use hectad_data::{Column, Factor, Message, message};

use super::column_parser::ColumnParser;
use super::histories::DEFAULT_SEASON;
use super::row_selection::VisitOrder;
use crate::column_roles::ColumnRoles;
use crate::date::{DayNumber, ParsedDate, memoise_by_day, parse_time_of_day};
use crate::grid_assigner::{GridAssigner, LOCATION_ROLES, is_outside_bbox};
use crate::input::SourceTable;
use crate::name_variants::{MergedNames, are_sorted_and_distinct};
use crate::names::{MISSING_ID, count_ids, equals_any, remap_id};
use crate::outliers::{DateOutliers, find_outlying_sites, format_outlying_sites_note};
use crate::row_audit::DropReason;
use crate::runs::{as_factor, encode_distinct_keys};
use crate::site_positions::SitePositions;
use crate::synonyms::Synonyms;
use crate::taxon::merge_species;
use crate::{NameKind, ReadOptions, Result, Role, Square};

/// One value for each row in each vector, or none at all where the table lacks the column.
#[derive(Default)]
pub(super) struct RowKeys {
    pub detected: Arc<Vec<bool>>,
    /// Whether each row lacks an outcome; empty when none does.
    pub lacks_outcome: Arc<Vec<bool>>,
    pub site: Arc<Vec<u32>>,
    pub species: Arc<Vec<u32>>,
    pub season: Arc<Vec<i32>>,
    pub date: Arc<Vec<Option<DayNumber>>>,
    /// The date and time as a number of days, where every visit has one.
    pub timestamp: Arc<Vec<f64>>,
    pub visit_number: Arc<Vec<f64>>,
    /// The reason that each row is dropped; empty if none is.
    pub drop_reasons: Vec<Option<DropReason>>,

    pub site_ids: Arc<Vec<String>>,
    pub positions: SitePositions,
    pub species_names: Vec<String>,
    pub notes: Vec<Message>,
}

impl RowKeys {
    pub fn read(
        columns: &SourceTable,
        roles: &ColumnRoles,
        assigner: &GridAssigner,
        synonyms: &Synonyms,
        options: &ReadOptions,
    ) -> Result<Self> {
        let source = ColumnParser {
            columns,
            roles,
            options,
        };
        let (detected, lacks_outcome) = source.parse_outcomes()?;
        let mut keys = Self {
            detected: detected.into(),
            lacks_outcome: lacks_outcome.into(),
            visit_number: source.parse_visit_numbers()?,
            ..Self::default()
        };
        keys.read_times(&source)?;
        let row_squares = keys.read_sites(&source, assigner)?;
        if let Some(names) = source.get_column(Role::Species).map(as_factor) {
            let row_counts = count_ids(names.codes.iter().copied(), names.levels.len());
            let resolve_species =
                |name: &String| synonyms.resolve_species(name, NameKind::Vernacular);
            let merged_species = merge_species(
                &names.levels.iter().map(resolve_species).collect::<Vec<_>>(),
                &row_counts,
            );
            keys.species = merged_species.remap_codes(&names.codes).into();
            keys.species_names = merged_species.names;
            keys.drop_where(|keys, row| {
                let reason = names
                    .get(row)
                    .map_or(DropReason::NoSpecies, |_| DropReason::NotSpeciesLevel);
                (keys.species[row] == MISSING_ID).then_some(reason)
            });
        }
        if !row_squares.is_empty() {
            keys.locate_named_sites(&source, &row_squares)?;
        }
        keys.drop_outliers(options);
        Ok(keys)
    }

    /// Gives each named site the most frequent square of its rows. Distant rows are an error.
    fn locate_named_sites(
        &mut self,
        source: &ColumnParser,
        row_squares: &[Option<Square>],
    ) -> Result<()> {
        let retained_rows =
            (0..row_squares.len()).filter(|&row| self.get_drop_reason(row).is_none());
        let get_vote = |row: usize| {
            (
                self.site[row],
                row_squares[row],
                self.species.get(row).copied().unwrap_or(0),
            )
        };
        let positions =
            SitePositions::from_rows(self.site_ids.len(), retained_rows.clone().map(get_vote));
        if let Some(&(site, distant_square)) = positions.find_distant_squares().keys().next() {
            let row = retained_rows
                .clone()
                .find(|&row| (self.site[row], row_squares[row]) == (site, Some(distant_square)));
            let [usual_square, distant_square] = [
                positions.squares[site as usize].unwrap_or(distant_square),
                distant_square,
            ]
            .map(|square| {
                let [longitude, latitude] = square.centre();
                format!("{square} (latitude {latitude:.2}, longitude {longitude:.2})")
            });
            return source.fail_at_cell(row.unwrap_or(0), Role::Site, |name| {
                format!("site {name} is at {distant_square} here and at {usual_square} in other rows; correct the position, or give the two sites different names")
            });
        }
        self.positions = positions;
        Ok(())
    }

    fn drop_outliers(&mut self, options: &ReadOptions) {
        let rows = (0..self.site.len()).filter(|&row| self.get_drop_reason(row).is_none());
        let get_date = |keys: &Self, row: usize| keys.date.get(row).copied().flatten();
        let visits = rows
            .clone()
            .filter(|&row| self.get_season(row) != NO_SEASON);
        let visits = visits.map(|row| (self.get_season(row), get_date(self, row), self.site[row]));
        let date_outliers = match self.season.is_empty() {
            true => DateOutliers::default(),
            false => DateOutliers::find(visits, options),
        };
        let mut visit_counts = vec![0_usize; self.positions.squares.len()];
        if !visit_counts.is_empty() {
            rows.for_each(|row| visit_counts[self.site[row] as usize] += 1);
        }
        let species_count = self.species_names.len().max(1);
        visit_counts
            .iter_mut()
            .for_each(|count| *count = count.div_ceil(species_count));
        let outlying_sites = find_outlying_sites(&self.positions.squares, &visit_counts, options);
        if !date_outliers.is_empty() || !outlying_sites.is_empty() {
            self.drop_where(|keys, row| {
                let is_outlying = outlying_sites
                    .binary_search(&(keys.site[row] as usize))
                    .is_ok();
                let reason = date_outliers.classify(keys.get_season(row), get_date(keys, row));
                reason.or(is_outlying.then_some(DropReason::OutlyingPosition))
            });
        }
        self.notes.extend(date_outliers.format_notes());
        let ids = Vec::from_iter(outlying_sites.iter().map(|&site| &self.site_ids[site]));
        self.notes.extend(format_outlying_sites_note(&ids));
    }

    pub fn is_visit(&self, row: usize) -> bool {
        self.lacks_outcome.get(row) != Some(&true)
    }

    pub fn get_season(&self, row: usize) -> i32 {
        self.season.get(row).copied().unwrap_or(DEFAULT_SEASON)
    }

    /// The reason that `row` is dropped, if it is.
    pub fn get_drop_reason(&self, row: usize) -> Option<DropReason> {
        *self.drop_reasons.get(row)?
    }

    /// A row keeps the first reason that it is given.
    pub fn drop_row(&mut self, row: usize, reason: DropReason) {
        self.drop_reasons.resize(self.detected.len(), None);
        self.drop_reasons[row].get_or_insert(reason);
    }

    fn drop_where(&mut self, reason: impl Fn(&Self, usize) -> Option<DropReason>) {
        for row in 0..self.detected.len() {
            if let Some(reason) = reason(self, row) {
                self.drop_row(row, reason);
            }
        }
    }

    fn read_times(&mut self, source: &ColumnParser) -> Result<()> {
        let options = source.options;
        let rows = self.detected.len();
        let dates = source.parse_dates(&mut self.notes)?;
        let get_day = |parsed_date: &ParsedDate| {
            if let ParsedDate::Day(day, _) = parsed_date {
                Some(*day)
            } else {
                None
            }
        };
        self.date = Arc::new(dates.iter().map(get_day).collect());
        if dates.is_empty() && (options.from.is_some() || options.to.is_some()) {
            return Err(source.roles.make_missing_column_error(
                message!(
                    "the dates that {} and {} need",
                    Message::option("from"),
                    Message::option("to")
                ),
                Role::Date,
            ));
        }
        if !dates.is_empty() {
            // auk's tutorials convert eBird's start time to decimal hours.
            let has_decimal_hours =
                source.roles.get_column_name(Role::Time) == Some("time_observations_started");
            let parse_hours = |text: &str| {
                Some((text.parse::<f64>().ok().filter(|_| has_decimal_hours)? * 3600.0) as u32)
            };
            let parse_time =
                |text: &str| Some(parse_time_of_day(text).or_else(|| parse_hours(text)));
            let times = source.parse_column(Role::Time, None, parse_time, |value| value)?;
            let compute_timestamp = |row: usize| match dates[row] {
                ParsedDate::Day(day, second_of_day) => {
                    let second_of_day = second_of_day.or(times.get(row).copied().flatten());
                    f64::from(day) + f64::from(second_of_day.unwrap_or(0)) / 86_400.0
                }
                _ => f64::NAN,
            };
            self.timestamp = Arc::new((0..rows).map(compute_timestamp).collect());
        } else if let (Some(Column::Numbers(days)), true) =
            (source.get_column(Role::Date), self.visit_number.is_empty())
        {
            self.timestamp = days.clone();
        }

        let mut seasons = source.parse_seasons()?;
        if seasons.is_empty() {
            let days = self.date.iter().flatten().copied();
            let mut season = memoise_by_day(days, |day| options.season_start.find_season(day));
            seasons = self.date.iter().map(|day| day.map(&mut season)).collect();
            // With one season in the table, a visit with no date can only belong to that one.
            let first_season = seasons.iter().flatten().next().copied();
            if !self.visit_number.is_empty()
                && seasons
                    .iter()
                    .flatten()
                    .all(|&season_value| Some(season_value) == first_season)
            {
                seasons.fill(first_season.or(Some(DEFAULT_SEASON)));
            }
        }
        if seasons.is_empty()
            && options
                .season
                .is_some_and(|range| !range.contains(DEFAULT_SEASON))
        {
            return Err(source.roles.make_missing_column_error(
                message!("the seasons that {} needs", Message::option("season")),
                Role::Season,
            ));
        }
        self.season = Arc::new(
            seasons
                .iter()
                .map(|season_value| season_value.unwrap_or(NO_SEASON))
                .collect(),
        );

        if !self.visit_number.is_empty() && self.find_first_missing(&self.timestamp).is_some() {
            self.timestamp = Arc::default();
        }
        if !self.timestamp.is_empty() || !seasons.is_empty() {
            self.drop_where(|keys, row| {
                let has_time = !keys.is_visit(row)
                    || !keys
                        .timestamp
                        .get(row)
                        .is_some_and(|time_in_days| time_in_days.is_nan());
                match (keys.get_season(row), dates.get(row)) {
                    (NO_SEASON, _) if !keys.is_visit(row) => None,
                    (season, _) if season != NO_SEASON && has_time => {
                        options.find_exclusion_reason(season, keys.date.get(row).copied().flatten())
                    }
                    (_, Some(ParsedDate::Vague)) => Some(DropReason::VagueDate),
                    _ => Some(DropReason::NoDate),
                }
            });
        }
        match self
            .find_first_missing(&self.visit_number)
            .filter(|_| self.timestamp.is_empty())
        {
            Some(row) => source.fail_at_cell(row, Role::Visit, |_| "the visit has no number"),
            None => Ok(()),
        }
    }

    /// The first row that is a visit and has NaN in `times`.
    fn find_first_missing(&self, times: &[f64]) -> Option<usize> {
        // Counting is several times faster than searching.
        let missing_count = times.iter().filter(|time| time.is_nan()).count();
        (0..times.len())
            .take_while(|_| missing_count > 0)
            .find(|&row| times[row].is_nan() && self.is_visit(row))
    }

    /// Returns each row's square if sites are named and the table has positions.
    fn read_sites(
        &mut self,
        source: &ColumnParser,
        assigner: &GridAssigner,
    ) -> Result<Vec<Option<Square>>> {
        let has_locations = LOCATION_ROLES.iter().any(|&role| source.roles.has(role));
        let positions = if has_locations {
            assigner.parse_positions(&source.columns.table, source.roles)
        } else {
            Vec::new()
        };
        if source.options.bbox.is_some() {
            self.drop_where(|_, row| match positions[row] {
                Ok(position) => is_outside_bbox(assigner, position, source.options)
                    .then_some(DropReason::OutsideBoundingBox),
                Err((reason, _)) => Some(reason),
            });
        }
        if let Some(column) = source.get_column(Role::Site) {
            self.merge_site_names(as_factor(column));
            self.drop_totals_row();
            if self.site.iter().fold(false, |has_missing, &site| {
                has_missing | (site == MISSING_ID)
            }) {
                self.drop_where(|keys, row| {
                    (keys.site[row] == MISSING_ID).then_some(DropReason::NoLocation)
                });
            }
            return Ok(positions
                .iter()
                .map(|position| assigner.assign_named_site_square(position.ok()?))
                .collect());
        }
        for (row, position) in positions.iter().enumerate() {
            if let Err((DropReason::UnreadableLocation, role)) = position {
                return source.fail_at_cell(row, *role, |value| {
                    format!("{value} is no {role}; correct it")
                });
            }
        }
        let assign_square = |position: &std::result::Result<_, (DropReason, Role)>| {
            assigner.assign_square(position.map_err(|failure| failure.0)?)
        };
        let squares: Vec<_> = positions.iter().map(assign_square).collect();
        self.drop_where(|_, row| squares[row].err());
        let (squares, site) = encode_distinct_keys(&squares, |square| square.ok());
        self.site = site.into();
        self.site_ids = Arc::new(squares.iter().map(Square::to_string).collect());
        self.positions = Vec::from_iter(squares.into_iter().map(Some)).into();
        Ok(Vec::new())
    }

    fn merge_site_names(&mut self, names: Factor) {
        if are_sorted_and_distinct(&names.levels) {
            (self.site_ids, self.site) = (names.levels, names.codes);
            return;
        }
        let row_counts = count_ids(names.codes.iter().copied(), names.levels.len());
        let merged_names = MergedNames::new(
            names
                .levels
                .iter()
                .map(String::as_str)
                .zip(row_counts)
                .map(Some),
        );
        self.site = merged_names.remap_codes(&names.codes).into();
        self.site_ids = Arc::new(merged_names.names);
    }

    /// A spreadsheet's last row may add up the others.
    fn drop_totals_row(&mut self) {
        let last_site = self.site.last().copied().unwrap_or(MISSING_ID);
        let name = self
            .site_ids
            .get(last_site as usize)
            .map_or("", String::as_str);
        if equals_any(name, &["total", "totals", "grand total", "sum"]) {
            self.drop_where(|keys, row| {
                (keys.site[row] == last_site).then_some(DropReason::TotalsRow)
            });
        }
    }

    /// Reorders the rows by `order`, and removes the sites that have none left.
    pub fn apply_order(&mut self, order: &VisitOrder) {
        let rows = &order.rows;
        (self.detected, self.lacks_outcome) = (
            rows.select(&self.detected),
            rows.select(&self.lacks_outcome),
        );
        (self.site, self.species) = (rows.select(&self.site), rows.select(&self.species));
        (self.season, self.date) = (rows.select(&self.season), rows.select(&self.date));
        (self.timestamp, self.visit_number) = (
            rows.select(&self.timestamp),
            rows.select(&self.visit_number),
        );
        self.drop_reasons.clear();

        let starts = &order.site_starts[..order.site_starts.len() - 1];
        if starts.len() < self.site_ids.len() {
            let retained_sites: Vec<u32> =
                starts.iter().map(|&row| self.site[row as usize]).collect();
            let mut ids = vec![MISSING_ID; self.site_ids.len()];
            (0..)
                .zip(&retained_sites)
                .for_each(|(id, &site)| ids[site as usize] = id);
            self.site = Arc::new(self.site.iter().map(|&site| remap_id(&ids, site)).collect());
            let names = retained_sites
                .iter()
                .map(|&site| self.site_ids[site as usize].clone());
            self.site_ids = Arc::new(names.collect());
            self.positions.retain_sites(&ids);
        }
    }

    /// Times that compare between sites, if the table has them.
    pub fn compute_times(&self) -> Arc<Vec<f64>> {
        let to_time = |date: &Option<DayNumber>| date.map_or(f64::NAN, f64::from);
        match self.timestamp.is_empty() {
            true => Arc::new(self.date.iter().map(to_time).collect()),
            false => self.timestamp.clone(),
        }
    }
}

/// The season of a row that has none. Such a row can only be one with no outcome.
pub(super) const NO_SEASON: i32 = i32::MIN;
