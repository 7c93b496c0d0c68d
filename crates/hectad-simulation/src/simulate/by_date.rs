//! Visits in calendar order, by named recorders who remember what they have found.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashSet};
use std::ops::Range;

use rand::RngExt;

use super::landscape::Landscape;
use super::observer_behaviour::{SiteSeasonState, VisitPhase};
use super::{SimulationRng, Simulator, Truth, draw_bernoulli, draw_standard_normal, scale_odds};
use hectad_occupancy::{Table, Trials};

/// Visits spread between these days of the year, and run on daily if there are too many.
const FIRST_VISIT_DAY: u16 = 90;
const LAST_USUAL_VISIT_DAY: u16 = 280;
pub(super) const LAST_DAY: u16 = 365;
/// The odds of detection fall from a species' peak as a normal curve with this many days' sd.
const PHENOLOGY_SD_DAYS: f64 = 45.0;

/// Every visit, in the order of the trials.
#[derive(Debug, Clone, Default)]
pub(super) struct VisitLog {
    pub visits: Vec<Visit>,
    /// The species recorded, visit after visit.
    pub lists: Vec<u32>,
    pub recorders: usize,
}

#[derive(Debug, Clone)]
pub(super) struct Visit {
    pub site: u32,
    pub season: u16,
    pub day: u16,
    pub recorder: u32,
    /// Its part of [`VisitLog::lists`].
    pub list: Range<usize>,
    has_recorder_record: bool,
    has_recorder_year_tick: bool,
}

/// A visited site's progress through the season's visit phases.
struct VisitSchedule {
    site: usize,
    present_species: Vec<usize>,
    /// How many of the phases have begun.
    started_phase_count: usize,
    remaining_visits: usize,
}

struct VisitSimulator<'a> {
    county: &'a Simulator,
    landscape: &'a Landscape<'a>,
    truth: &'a Truth,
    rng: &'a mut SimulationRng,
    /// Each phase, with the species that it is made for.
    phases: Vec<(VisitPhase, usize)>,
    usual_recorder: Vec<u32>,
    /// For each species and day, the factor on the odds of detection.
    phenology: Vec<Vec<f64>>,
    season: u16,
    /// For each site and species, the first and the latest season with a record.
    record_seasons: Vec<Option<[u16; 2]>>,
    /// For each recorder and species, the latest season with a record.
    last_recorded_season: Vec<Option<u16>>,
    /// The recorder, site and species of each record, for species whose finders are followed.
    recorder_detections: HashSet<(u32, usize, usize)>,
    visit_log: VisitLog,
}

pub(super) fn simulate_visits(
    county: &Simulator,
    landscape: &Landscape,
    truth: &Truth,
    trials: &mut Trials,
    rng: &mut SimulationRng,
) -> VisitLog {
    let mut simulator = VisitSimulator::new(county, landscape, truth, rng);
    for season in 0..truth.seasons.len() {
        simulator.season = season as u16;
        simulator.run_season();
    }
    let mut visit_log = simulator.visit_log;
    visit_log
        .visits
        .sort_unstable_by_key(|visit| (visit.site, visit.season, visit.day));
    let list_visits = || visit_log.visits.iter();
    let collect_flags =
        |flag: fn(&Visit) -> bool| Vec::from_iter(list_visits().map(flag).map(f64::from));
    trials.site = list_visits().map(|visit| visit.site).collect();
    trials.season = list_visits()
        .map(|visit| truth.seasons[usize::from(visit.season)])
        .collect();
    trials.detected = list_visits()
        .map(|visit| visit_log.lists[visit.list.clone()].first() == Some(&0))
        .collect();
    trials.covariates = Table::new(visit_log.visits.len())
        .with(
            "own_record_before",
            collect_flags(|visit| visit.has_recorder_record),
        )
        .with(
            "own_year_tick",
            collect_flags(|visit| visit.has_recorder_year_tick),
        );
    visit_log
}

impl<'a> VisitSimulator<'a> {
    fn new(
        county: &'a Simulator,
        landscape: &'a Landscape,
        truth: &'a Truth,
        rng: &'a mut SimulationRng,
    ) -> Self {
        let scenario = county.scenario();
        let (recorders, species) = (scenario.recorders(), county.species.len());
        let mut phases = Vec::new();
        for (index, species) in county.species.iter().enumerate() {
            let applies_to_species = |phase: &VisitPhase| {
                index == 0 || !matches!(phase, VisitPhase::Planned | VisitPhase::Casual)
            };
            phases.extend(
                species
                    .scenario
                    .list_phases()
                    .into_iter()
                    .filter(applies_to_species)
                    .map(|phase| (phase, index)),
            );
        }
        let build_phenology_curve = |peak: Option<f64>| {
            let standardise_day =
                |day| peak.map_or(0.0, |peak| (f64::from(day) - peak) / PHENOLOGY_SD_DAYS);
            (0..=LAST_DAY)
                .map(|day| (-0.5 * standardise_day(day).powi(2)).exp())
                .collect()
        };
        Self {
            usual_recorder: (0..scenario.sites)
                .map(|_| rng.random_range(0..recorders as u32))
                .collect(),
            phenology: county
                .species
                .iter()
                .map(|species| build_phenology_curve(species.peak_day))
                .collect(),
            record_seasons: vec![None; scenario.sites * species],
            last_recorded_season: vec![None; recorders * species],
            recorder_detections: HashSet::new(),
            visit_log: VisitLog {
                recorders,
                ..VisitLog::default()
            },
            season: 0,
            county,
            landscape,
            truth,
            rng,
            phases,
        }
    }

    fn run_season(&mut self) {
        let scenario = self.county.scenario();
        let mut schedules = Vec::new();
        let mut visit_queue = BinaryHeap::new();
        for site in 0..scenario.sites {
            if scenario.is_visited(self.get_state(site, 0), self.landscape, self.rng) {
                let species = 0..self.county.species.len();
                let present_species = species
                    .filter(|&species| self.is_occupied(site, species))
                    .collect();
                let mut schedule = VisitSchedule {
                    site,
                    present_species,
                    started_phase_count: 0,
                    remaining_visits: 0,
                };
                visit_queue.extend(
                    self.draw_next_day(&mut schedule, FIRST_VISIT_DAY)
                        .map(|day| Reverse((day, schedules.len()))),
                );
                schedules.push(schedule);
            }
        }
        while let Some(Reverse((day, index))) = visit_queue.pop() {
            let schedule = &mut schedules[index];
            self.simulate_visit(schedule, day);
            visit_queue.extend(
                self.draw_next_day(schedule, day)
                    .map(|day| Reverse((day, index))),
            );
        }
    }

    fn is_occupied(&self, site: usize, species: usize) -> bool {
        let sites = self.county.scenario().sites;
        self.truth.species[species].occupied[usize::from(self.season) * sites + site]
    }

    fn get_state(&self, site: usize, species: usize) -> SiteSeasonState {
        let record_seasons = self.record_seasons[site * self.county.species.len() + species];
        SiteSeasonState {
            site,
            behaviour_progress: self
                .county
                .scenario()
                .compute_season_fraction(self.season.into()),
            occupied: self.is_occupied(site, species),
            is_recorded: record_seasons
                .is_some_and(|[_, latest_season]| latest_season == self.season),
            is_recorded_earlier: record_seasons
                .is_some_and(|[first_season, _]| first_season < self.season),
        }
    }

    /// The day of a site's next visit, if it gets one.
    fn draw_next_day(&mut self, schedule: &mut VisitSchedule, current_day: u16) -> Option<u16> {
        while schedule.remaining_visits == 0 {
            let &(phase, species) = self.phases.get(schedule.started_phase_count)?;
            let unit = self.get_state(schedule.site, species);
            let scenario = &self.county.species[species].scenario;
            schedule.remaining_visits =
                scenario.draw_visit_count(phase, unit, self.landscape, self.rng);
            schedule.started_phase_count += 1;
        }
        // The earliest of this phase's days, if they and one more fell evenly in the time left.
        let proportion = 1.0
            - self
                .rng
                .random::<f64>()
                .powf(1.0 / (schedule.remaining_visits + 1) as f64);
        schedule.remaining_visits -= 1;
        let day = current_day
            + 1
            + (proportion * f64::from(LAST_USUAL_VISIT_DAY.saturating_sub(current_day))) as u16;
        (day <= LAST_DAY).then_some(day)
    }

    fn simulate_visit(&mut self, schedule: &mut VisitSchedule, day: u16) {
        let (county, site) = (self.county, schedule.site);
        let (scenario, n_species) = (county.scenario(), county.species.len());
        let recorder = match draw_bernoulli(scenario.loyalty, self.rng) {
            true => self.usual_recorder[site],
            false => self.rng.random_range(0..self.visit_log.recorders as u32),
        };
        let is_year_lister =
            f64::from(recorder) + 0.5 < scenario.year_listers * self.visit_log.recorders as f64;
        let effort = if n_species > 1 {
            (scenario.effort_sd * draw_standard_normal(self.rng)).exp()
        } else {
            1.0
        };
        let last_recorded_season =
            &mut self.last_recorded_season[recorder as usize * n_species..][..n_species];
        let own_record_before = self.recorder_detections.contains(&(recorder, site, 0));
        let own_year_tick = last_recorded_season[0] == Some(self.season);
        let (phase, target_species) = self.phases[schedule.started_phase_count - 1];
        let start = self.visit_log.lists.len();
        let is_false_record = schedule.present_species.first() != Some(&0)
            && draw_bernoulli(scenario.false_records, self.rng);
        for &species in is_false_record
            .then_some(&0)
            .into_iter()
            .chain(&schedule.present_species)
        {
            if is_year_lister && last_recorded_season[species] == Some(self.season) {
                continue;
            }
            let species_scenario = &county.species[species].scenario;
            let record_seasons = &mut self.record_seasons[site * n_species + species];
            let tracks_recorder_detections = species == 0 || species_scenario.p_finder.is_some();
            let p = species_scenario.get_detection_probability(
                record_seasons.is_some_and(|[_, latest_season]| latest_season == self.season),
                tracks_recorder_detections
                    && self
                        .recorder_detections
                        .contains(&(recorder, site, species)),
            );
            let odds_factor = effort
                * self.landscape.detectability(site)
                * self.phenology[species][usize::from(day)];
            if !(is_false_record && species == 0
                || draw_bernoulli(scale_odds(p, odds_factor), self.rng))
            {
                continue;
            }
            self.visit_log.lists.push(species as u32);
            *record_seasons = Some([
                record_seasons.map_or(self.season, |[first_season, _]| first_season),
                self.season,
            ]);
            last_recorded_season[species] = Some(self.season);
            if tracks_recorder_detections {
                self.recorder_detections.insert((recorder, site, species));
            }
            if species == target_species && species_scenario.draw_stop_after_record(phase, self.rng)
            {
                schedule.remaining_visits = 0;
            }
        }
        self.visit_log.visits.push(Visit {
            site: site as u32,
            season: self.season,
            day,
            recorder,
            list: start..self.visit_log.lists.len(),
            has_recorder_record: own_record_before,
            has_recorder_year_tick: own_year_tick,
        });
    }
}
