//! Recorders' decisions, as residuals from what the observed past predicts.
//!
//! A decision `D` is 1 or 0: another visit this season, or a visit in a later season. `H` is its
//! mean among decisions with the same history of visits and records. Whatever records cause is in
//! `H`, so `D - H` is independent of occupancy unless recorders know more than the data show.

use super::evidence::Evidence;
use super::specification::{Observations, SiteSeason};

/// The range of a moment estimate of the proportion of sites that are occupied.
const OCCUPANCY_LIMITS: (f64, f64) = (0.001, 0.95);
/// A cell's mean is shrunk toward that of its stratum over all seasons, as if by this many decisions.
const SHRINKAGE_COUNT: f64 = 10.0;
const BUCKET_COUNT: usize = 8;

/// Buckets 0, 1, 2, 3, 4-5, 6-9, 10-17 and the rest.
fn get_bucket(count: usize) -> usize {
    if count < 4 {
        count
    } else {
        (3 + (count - 2).ilog2() as usize).min(BUCKET_COUNT - 1)
    }
}

/// What is known of a site when a decision is made.
#[derive(Debug, Clone, Copy, Default)]
pub struct VisitHistory {
    pub season: usize,
    /// Visits so far in this season.
    pub visit_count: usize,
    pub is_recorded: bool,
    /// Visits in earlier seasons.
    pub earlier_visit_count: usize,
    /// Earlier seasons with a visit.
    pub earlier_season_count: usize,
    pub last_visited_season: usize,
    pub is_recorded_earlier: bool,
}

impl VisitHistory {
    /// Moves to a later season.
    pub fn advance(&mut self, season: usize) {
        if self.visit_count > 0 {
            self.earlier_visit_count += self.visit_count;
            self.earlier_season_count += 1;
            self.last_visited_season = self.season;
        }
        self.is_recorded_earlier |= self.is_recorded;
        (self.season, self.visit_count, self.is_recorded) = (season, 0, false);
    }

    fn get_stratum(&self) -> usize {
        let intensity = self
            .earlier_visit_count
            .checked_div(self.earlier_season_count)
            .map_or(0, |mean| 1 + mean.ilog2() as usize);
        let (primary, secondary) = if self.visit_count == 0 {
            (
                get_bucket(self.earlier_season_count),
                usize::from(self.last_visited_season + 1 == self.season),
            )
        } else {
            (
                BUCKET_COUNT + get_bucket(self.visit_count),
                usize::from(self.is_recorded),
            )
        };
        ((primary * BUCKET_COUNT + intensity.min(BUCKET_COUNT - 1)) * 2 + secondary) * 2
            + usize::from(self.is_recorded_earlier)
    }
}

/// A visit or a decision, in the order in which they happen at a site.
pub enum Event<'a> {
    SeasonStart,
    Decision { is_visit: bool },
    Trial(usize),
    SeasonEnd(&'a SiteSeason),
}

/// Calls `handle` with each event of one site and the history before it.
pub fn replay_site(
    observations: &Observations,
    site_seasons: &[SiteSeason],
    mut handle: impl FnMut(Event, &VisitHistory),
) {
    let mut history = VisitHistory::default();
    let mut remaining_units = site_seasons.iter().peekable();
    for season in site_seasons[0].season..observations.season_count as u32 {
        history.advance(season as usize);
        let site_season = remaining_units.next_if(|site_season| site_season.season == season);
        if history.earlier_season_count > 0 {
            handle(
                Event::Decision {
                    is_visit: site_season.is_some(),
                },
                &history,
            );
        }
        let Some(site_season) = site_season else {
            continue;
        };
        handle(Event::SeasonStart, &history);
        for trial in site_season.trials.clone() {
            handle(Event::Trial(trial), &history);
            history.is_recorded |= observations.detected[trial];
            history.visit_count += 1;
            if history.visit_count >= observations.base_visit_count {
                handle(
                    Event::Decision {
                        is_visit: trial + 1 < site_season.trials.end,
                    },
                    &history,
                );
            }
        }
        handle(Event::SeasonEnd(site_season), &history);
        history.is_recorded |= site_season.has_lone_record;
    }
}

/// The count, sum and sum of squares of some numbers.
#[derive(Debug, Clone, Copy, Default)]
struct Moments([f64; 3]);

impl Moments {
    fn add(&mut self, value: f64, weight: f64) {
        self.0 = [
            self.0[0] + weight,
            self.0[1] + weight * value,
            self.0[2] + weight * value * value,
        ];
    }

    /// The mean, as if there were also `prior_count` values of `prior_mean`.
    fn compute_mean(self, prior_count: f64, prior_mean: f64) -> f64 {
        (self.0[1] + prior_count * prior_mean) / (self.0[0] + prior_count)
    }

    fn compute_variance(self) -> f64 {
        (self.0[2] / self.0[0] - self.compute_mean(0.0, 0.0).powi(2)).max(0.0)
    }
}

/// What recorders did after each kind of history, and what they then found.
#[derive(Debug, Clone)]
pub struct VisitRates {
    season_count: usize,
    /// Decisions to visit, for each stratum: in each season, then in all.
    decisions: Vec<Moments>,
    /// Outcomes of the next trial, while there is no record in the season, in the same layout.
    outcomes: Vec<Moments>,
    /// Days of first visits in each season, without and with an earlier record.
    first_days: Vec<[Moments; 2]>,
    days: Moments,
    /// Outcomes of trials before and after a record in the season.
    outcome_moments: [Moments; 2],
}

impl VisitRates {
    /// The rates of these `sites`, each given as its site-seasons.
    pub fn new(observations: &Observations, sites: &[&[SiteSeason]]) -> Self {
        let season_count = observations.season_count;
        let cells = vec![Moments::default(); 8 * BUCKET_COUNT * BUCKET_COUNT * (season_count + 1)];
        let mut rates = Self {
            season_count,
            decisions: cells.clone(),
            outcomes: cells,
            first_days: vec![Default::default(); season_count],
            days: Moments::default(),
            outcome_moments: Default::default(),
        };
        for site_seasons in sites {
            replay_site(observations, site_seasons, |event, history| match event {
                Event::Decision { is_visit } => {
                    for cell in rates.find_cells(history) {
                        rates.decisions[cell].add(f64::from(is_visit), 1.0);
                    }
                }
                Event::Trial(trial)
                    if let Some(&day) = observations.day.get(trial)
                        && day.is_finite() =>
                {
                    rates.days.add(day, 1.0);
                    if history.visit_count == 0 {
                        let stratum = usize::from(history.is_recorded_earlier);
                        rates.first_days[history.season][stratum].add(day, 1.0);
                    }
                }
                _ => {}
            });
            rates.add_outcomes(observations, site_seasons, 1.0);
        }
        rates
    }

    fn add_outcomes(
        &mut self,
        observations: &Observations,
        site_seasons: &[SiteSeason],
        weight: f64,
    ) {
        replay_site(observations, site_seasons, |event, history| {
            if let Event::Trial(trial) = event {
                let outcome = f64::from(observations.detected[trial]);
                for cell in self.find_cells(history) {
                    self.outcomes[cell].add(outcome, weight);
                }
                self.outcome_moments[usize::from(history.is_recorded)].add(outcome, weight);
            }
        });
    }

    /// Calls `describe` with the rates without one site's outcomes. In a sparse cell those would let
    /// the site's evidence predict its own next outcome, and the fit would inflate the evidence.
    pub fn leave_out_site(
        &mut self,
        observations: &Observations,
        site_seasons: &[SiteSeason],
        describe: impl FnOnce(&Self),
    ) {
        self.add_outcomes(observations, site_seasons, -1.0);
        describe(self);
        self.add_outcomes(observations, site_seasons, 1.0);
    }

    /// The cells of the history's stratum in its season, and in all.
    fn find_cells(&self, history: &VisitHistory) -> [usize; 2] {
        let start = history.get_stratum() * (self.season_count + 1);
        [start + history.season, start + self.season_count]
    }

    /// `H`, for a history after which there was a decision.
    pub fn get_rate(&self, history: &VisitHistory) -> f64 {
        let [season_cell, overall_cell] = self.find_cells(history).map(|cell| self.decisions[cell]);
        season_cell.compute_mean(SHRINKAGE_COUNT, overall_cell.compute_mean(0.0, 0.0))
    }

    /// The proportion of the sites visited after this history that are occupied: their reporting
    /// rate over that of sites with a record in the season.
    fn estimate_occupancy(&self, history: &VisitHistory) -> f64 {
        let [unrecorded_rate, detection] = self
            .outcome_moments
            .map(|outcomes| outcomes.compute_mean(2.0, 0.5));
        let [season_cell, overall_cell] = self.find_cells(history).map(|cell| self.outcomes[cell]);
        let rate = season_cell.compute_mean(
            SHRINKAGE_COUNT,
            overall_cell.compute_mean(1.0, unrecorded_rate),
        );
        (rate / detection).clamp(OCCUPANCY_LIMITS.0, OCCUPANCY_LIMITS.1)
    }

    /// The evidence of a decision within a season that has no record yet. `None` if it was certain.
    pub fn describe_revisit(&self, history: &VisitHistory, is_visit: bool) -> Option<Evidence> {
        let rate = self.get_rate(history);
        (rate != f64::from(is_visit)).then(|| Evidence::Revisit {
            is_visit,
            rate: rate as f32,
            occupancy: self.estimate_occupancy(history) as f32,
        })
    }

    /// The evidence of the `day` of a season's first visit, in standard deviations of all days. The
    /// more visits a site gets, the earlier its first one tends to be.
    pub fn describe_first_day(&self, history: &VisitHistory, day: f64) -> Option<Evidence> {
        let (stratum_moments, variance) = (
            self.first_days[history.season][usize::from(history.is_recorded_earlier)],
            self.days.compute_variance(),
        );
        (day.is_finite() && variance > 0.0).then(|| Evidence::FirstDay {
            residual: ((day - stratum_moments.compute_mean(0.0, 0.0)) / variance.sqrt()) as f32,
            curvature: (stratum_moments.compute_variance() / variance
                * (0.5 - self.estimate_occupancy(history))) as f32,
        })
    }
}

/// Changes in what a site's visits say of its popularity: from revisits within a season, from visits
/// in later seasons, and from those times standardised time.
pub type PopularityResiduals = [f64; 3];

/// Adds a decision's residual, weighted by the relative change that one more visit makes to the count.
pub fn add_popularity_residual(
    residuals: &mut PopularityResiduals,
    history: &VisitHistory,
    residual: f64,
    time: f64,
) {
    if history.visit_count > 0 {
        residuals[0] +=
            residual / (history.earlier_visit_count + history.visit_count + 1) as f64 * 2.0;
    } else {
        let weight = 2.0 / (history.earlier_season_count + 1) as f64;
        residuals[1] += residual * weight;
        residuals[2] += residual * weight * time;
    }
}
