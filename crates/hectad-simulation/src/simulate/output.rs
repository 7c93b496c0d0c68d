//! A simulated county: its data as a user would save them, and its truth.

use std::sync::Arc;

use hectad_occupancy::{Column, Factor, Table, Trials};
use jiff::civil::date;

use super::by_date::{LAST_DAY, VisitLog};
use super::landscape::{compute_coordinates, generate_numbered_ids};
use super::truth::Truth;

/// One simulated county.
#[derive(Debug, Clone)]
pub struct Simulation {
    /// The first species' outcome on every visit, even those that leave no record in lists. With
    /// recorders, the covariates are `own_record_before` and `own_year_tick`.
    pub trials: Trials,
    /// What the data were drawn from.
    pub truth: Truth,
    pub(super) visit_log: Option<VisitLog>,
    pub(super) squares: Arc<Vec<[u32; 2]>>,
}

impl Simulation {
    /// The data, with the sites' covariates on every row.
    ///
    /// One species gives visits: `site`, `season` if there are several, `visit`, `detected`, and with
    /// recorders `date` and `recorder`. Lists give presence-only records: `species`, `date`, `site`,
    /// `longitude`, `latitude` and `recorder`. Either has `certain` if some records are verified.
    pub fn table(&self) -> Table {
        let (mut table, site) = match &self.visit_log {
            Some(visit_log) if self.truth.species.len() > 1 => self.build_record_table(visit_log),
            _ => (self.build_visit_table(), self.trials.site.clone()),
        };
        for (name, column) in self.trials.sites.covariates.columns() {
            table.insert(name, column.take(&site));
        }
        table
    }

    /// `species`, `season`, `occupancy`, `occupied_share`, `detection` and `rule`, for each species
    /// and season. The proportion is of the sites that happen to be occupied.
    pub fn truth_table(&self) -> Table {
        let Truth { seasons, species } = &self.truth;
        let repeat_per_season = || {
            species
                .iter()
                .flat_map(|species_item| std::iter::repeat_n(species_item, seasons.len()))
        };
        let compute_proportion = |sites: &[bool]| {
            sites.iter().filter(|&&is_occupied| is_occupied).count() as f64 / sites.len() as f64
        };
        let proportions = species.iter().flat_map(|species_item| {
            species_item
                .occupied
                .chunks(self.count_sites())
                .map(compute_proportion)
        });
        Table::new(species.len() * seasons.len())
            .with(
                "species",
                Factor::from_values(
                    repeat_per_season().map(|species_item| Some(species_item.name.as_str())),
                ),
            )
            .with("season", to_f64_column(seasons.repeat(species.len())))
            .with(
                "occupancy",
                to_f64_column(
                    species
                        .iter()
                        .flat_map(|species_item| species_item.occupancy.clone()),
                ),
            )
            .with("occupied_share", to_f64_column(proportions))
            .with(
                "detection",
                to_f64_column(repeat_per_season().map(|species_item| species_item.detection)),
            )
            .with(
                "rule",
                Factor::from_values(
                    repeat_per_season().map(|species_item| Some(species_item.rule.name())),
                ),
            )
    }

    /// `site`, `species`, `season` and `occupied`: every season for one species, the last for lists.
    pub fn site_truth_table(&self) -> Table {
        let Truth { seasons, species } = &self.truth;
        let (site_count, first_season) = (
            self.count_sites(),
            if species.len() > 1 {
                seasons.len() - 1
            } else {
                0
            },
        );
        let list_rows = || {
            let list_states = move |species_item| {
                (first_season * site_count..seasons.len() * site_count)
                    .map(move |state| (species_item, state))
            };
            (0..species.len()).flat_map(list_states)
        };
        Table::new(list_rows().count())
            .with(
                "site",
                self.build_site_column(
                    list_rows()
                        .map(|(_, state)| (state % site_count) as u32)
                        .collect(),
                ),
            )
            .with(
                "species",
                self.build_species_column(
                    list_rows()
                        .map(|(species_item, _)| species_item as u32)
                        .collect(),
                ),
            )
            .with(
                "season",
                to_f64_column(list_rows().map(|(_, state)| seasons[state / site_count])),
            )
            .with(
                "occupied",
                to_f64_column(
                    list_rows().map(|(species_item, state)| species[species_item].occupied[state]),
                ),
            )
    }

    fn build_visit_table(&self) -> Table {
        let Trials {
            site,
            season,
            detected,
            ..
        } = &self.trials;
        let mut number = 0u32;
        let visit = (0..site.len()).map(|row| {
            let is_same_site_season =
                row > 0 && site[row] == site[row - 1] && season[row] == season[row - 1];
            number = if is_same_site_season { number + 1 } else { 1 };
            number
        });
        let mut table = Table::new(site.len()).with("site", self.build_site_column(site.clone()));
        if self.truth.seasons.len() > 1 {
            table.insert("season", to_f64_column(season.iter().copied()));
        }
        table.insert("visit", to_f64_column(visit));
        table.insert("detected", to_f64_column(detected.iter().copied()));
        if let Some(flags) = self.trials.covariates.get(Trials::CERTAIN) {
            table.insert(Trials::CERTAIN, flags.clone());
        }
        if let Some(visit_log) = &self.visit_log {
            table.insert("date", self.build_date_column(visit_log));
            table.insert("recorder", build_recorder_column(visit_log));
        }
        table
    }

    /// The records in date order, and each one's site.
    fn build_record_table(&self, visit_log: &VisitLog) -> (Table, Vec<u32>) {
        let mut order: Vec<u32> = (0..visit_log.visits.len() as u32).collect();
        order.sort_by_key(|&index| {
            (
                visit_log.visits[index as usize].season,
                visit_log.visits[index as usize].day,
            )
        });
        let (mut visit, mut species) = (Vec::new(), Vec::new());
        for index in order {
            species.extend(&visit_log.lists[visit_log.visits[index as usize].list.clone()]);
            visit.resize(species.len(), index);
        }
        let site: Vec<u32> = visit
            .iter()
            .map(|&index| visit_log.visits[index as usize].site)
            .collect();
        let positions: Vec<[f64; 2]> = self
            .squares
            .iter()
            .copied()
            .map(compute_coordinates)
            .collect();
        let build_axis_column =
            |axis: usize| to_f64_column(site.iter().map(|&site| positions[site as usize][axis]));
        let certainty = self.trials.flag_certain_detections().map(|flags| {
            to_f64_column(
                visit
                    .iter()
                    .zip(&species)
                    .map(|(&visit, &species)| species == 0 && flags[visit as usize]),
            )
        });
        let mut table = Table::new(site.len())
            .with("species", self.build_species_column(species))
            .with("date", self.build_date_column(visit_log).take(&visit))
            .with("site", self.build_site_column(site.clone()))
            .with("longitude", build_axis_column(0))
            .with("latitude", build_axis_column(1))
            .with("recorder", build_recorder_column(visit_log).take(&visit));
        if let Some(flags) = certainty {
            table.insert(Trials::CERTAIN, flags);
        }
        (table, site)
    }

    fn build_date_column(&self, visit_log: &VisitLog) -> Column {
        let list_dates = |&year: &i32| {
            let days = date(year as i16, 1, 1).series(jiff::Span::new().days(1));
            days.take(LAST_DAY.into()).map(|day| day.to_string())
        };
        let levels = self.truth.seasons.iter().flat_map(list_dates).collect();
        let codes = visit_log
            .visits
            .iter()
            .map(|visit| u32::from(visit.season) * u32::from(LAST_DAY) + u32::from(visit.day - 1));
        build_factor(Arc::new(levels), codes.collect())
    }

    fn count_sites(&self) -> usize {
        self.trials.sites.ids.len()
    }

    fn build_site_column(&self, codes: Vec<u32>) -> Column {
        build_factor(self.trials.sites.ids.clone(), codes)
    }

    fn build_species_column(&self, codes: Vec<u32>) -> Column {
        let names = self
            .truth
            .species
            .iter()
            .map(|species_item| Some(species_item.name.as_str()));
        Column::from(Factor::from_values(names)).take(&codes)
    }
}

fn build_recorder_column(visit_log: &VisitLog) -> Column {
    let codes = visit_log.visits.iter().map(|visit| visit.recorder);
    build_factor(
        generate_numbered_ids("R", visit_log.recorders),
        codes.collect(),
    )
}

fn build_factor(levels: Arc<Vec<String>>, codes: Vec<u32>) -> Column {
    Column::Factor(Factor {
        levels,
        codes: Arc::new(codes),
    })
}

fn to_f64_column(values: impl IntoIterator<Item: Into<f64>>) -> Vec<f64> {
    values.into_iter().map(Into::into).collect()
}
