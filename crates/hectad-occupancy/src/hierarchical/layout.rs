//! From observations and a specification to filter steps and the engine's terms.

use std::sync::Arc;

use hectad_latent::{Basis, Placement, Term};

use super::history::{Histories, Link, SitePredictor, Step};
use super::quadrature::Rule;
use super::specification::{Dynamics, ModelTerm, Observations, SiteSeason, Specification, Target};
use super::visiting::{
    Event, PopularityResiduals, VisitRates, add_popularity_residual, replay_site,
};

/// Sites are reordered within chunks of this many, whose part of a field stays in the cache.
const SORTED_CHUNK_LENGTH: usize = 2048;

/// A linear predictor below the site level, with what it belongs to.
#[derive(Debug, Clone, Copy)]
pub struct Row {
    pub index: u32,
    pub site: u32,
    pub season: u32,
    pub trial: u32,
}

/// The filter steps of every visited site, and the rows of each kind of predictor.
#[derive(Debug, Default)]
pub struct Layout {
    pub histories: Histories,
    /// The site of each cluster.
    pub sites: Arc<Vec<u32>>,
    /// The rows of each [`Link`].
    pub logit_rows: [Vec<Row>; 4],
    lone_rows: Vec<Row>,
    first_visit_rows: Vec<Row>,
    revisit_rows: Vec<Row>,
    popularity_rows: Vec<Row>,
    popularity_residuals: Vec<PopularityResiduals>,
    row_count: u32,
}

impl Layout {
    pub fn new(observations: &Observations, specification: &Specification) -> Self {
        let mut layout = Self::default();
        let histories = &mut layout.histories;
        for predictor in specification
            .terms
            .iter()
            .filter_map(ModelTerm::get_site_predictor)
        {
            if histories.find_site_predictor(predictor).is_none() {
                histories.site_predictors.push(predictor);
            }
        }
        histories.times = standardise_time(observations.season_count);
        let count_dimensions = |predictor: &SitePredictor| match predictor {
            SitePredictor::Loading(_, index) => index + 1,
            _ => 0,
        };
        let dimension_count = histories
            .site_predictors
            .iter()
            .map(count_dimensions)
            .max()
            .unwrap_or(0);
        histories.base_rule = Rule::get(dimension_count, specification.min_node_count);
        histories.has_two_state_effects = histories.site_predictors.iter().any(
            |predictor| matches!(predictor, SitePredictor::Loading(link, 1) if *link != Link::Detection),
        );

        let mut site_seasons = observations.list_site_seasons();
        site_seasons.retain(|unit| observations.is_held_out.get(unit.site as usize) != Some(&true));
        let mut sites = Vec::from_iter(site_seasons.chunk_by(|a, b| a.site == b.site));
        // Neighbouring clusters then share most of their coefficients and their sequence of steps.
        for chunk in sites.chunks_mut(SORTED_CHUNK_LENGTH) {
            chunk.sort_by_cached_key(|seasons| {
                let (first_season, last_season) = (&seasons[0], &seasons[seasons.len() - 1]);
                (
                    seasons.len().min(3),
                    first_season.season,
                    last_season.season,
                    last_season.trials.end - first_season.trials.start,
                )
            });
        }
        let mut rates = VisitRates::new(observations, &sites);
        layout.sites = Arc::new(
            sites
                .iter()
                .map(|site_seasons| site_seasons[0].site)
                .collect(),
        );
        for site_seasons in sites {
            rates.leave_out_site(observations, site_seasons, |rates| {
                layout.add_site(observations, specification, site_seasons, rates)
            });
            let outcomes = &observations.detected
                [site_seasons[0].trials.start..site_seasons[site_seasons.len() - 1].trials.end];
            let histories = &mut layout.histories;
            histories.rules.push(Rule::choose(
                dimension_count,
                specification.min_node_count,
                outcomes.len(),
                outcomes.contains(&true),
            ));
            histories.step_offsets.push(histories.steps.len() as u32);
            histories.row_offsets.push(layout.row_count);
        }
        layout
    }

    /// Appends a step, and returns its first row.
    fn add_step(&mut self, step: Step, site: u32, season: usize, trial: usize) -> Row {
        let row = Row {
            index: self.row_count,
            site,
            season: season as u32,
            trial: trial as u32,
        };
        self.histories.steps.push(step);
        self.row_count += step.get_row_count() as u32;
        row
    }

    /// Appends the season steps that lead from `previous` to `season`.
    fn add_seasons(
        &mut self,
        dynamics: Dynamics,
        site: u32,
        previous_season: Option<usize>,
        season: usize,
    ) {
        let first_season = if dynamics == Dynamics::Marginal {
            season
        } else {
            0
        };
        let step = match previous_season {
            None => Some(Step::Initial {
                season: first_season as u16,
            }),
            Some(previous_season) => (dynamics == Dynamics::Marginal).then(|| Step::Persist {
                season: season as u16,
                gap: (season - previous_season) as u16,
            }),
        };
        if let Some(step) = step {
            let row = self.add_step(step, site, first_season, 0);
            self.logit_rows[Link::Occupancy as usize].push(row);
        }
        if dynamics == Dynamics::Transitions {
            for origin_season in previous_season.unwrap_or(0)..season {
                let row = self.add_step(Step::Transition, site, origin_season, 0);
                self.logit_rows[Link::Colonisation as usize].push(row);
                self.logit_rows[Link::Extinction as usize].push(Row {
                    index: row.index + 1,
                    ..row
                });
            }
        }
    }

    fn add_popularity_evidence(&mut self, site: u32, residuals: &mut PopularityResiduals) {
        if *residuals != PopularityResiduals::default() {
            let row = self.add_step(Step::EffectEvidence, site, 0, 0);
            self.popularity_rows.push(row);
            self.popularity_residuals.push(std::mem::take(residuals));
        }
    }

    fn add_site(
        &mut self,
        observations: &Observations,
        specification: &Specification,
        site_seasons: &[SiteSeason],
        rates: &VisitRates,
    ) {
        let [has_lone_records, has_revisits, has_popularity] =
            [Target::LoneRecord, Target::Revisit, Target::Popularity]
                .map(|target| specification.has_target(target));
        let site = site_seasons[0].site;
        self.row_count += self.histories.site_predictors.len() as u32;
        let has_first_visits = specification.has_target(Target::FirstVisit);
        let (mut previous_season, mut popularity) = (None, PopularityResiduals::default());
        replay_site(observations, site_seasons, |event, history| {
            let season = history.season;
            let is_scored = !specification.omits_early_revisits
                || history.is_recorded
                || history.visit_count < observations.base_visit_count;
            match event {
                Event::SeasonStart => self.add_seasons(
                    specification.dynamics,
                    site,
                    previous_season.replace(season),
                    season,
                ),
                Event::Decision { is_visit } => {
                    if has_popularity {
                        let residual = f64::from(is_visit) - rates.get_rate(history);
                        add_popularity_residual(
                            &mut popularity,
                            history,
                            residual,
                            self.histories.times[season],
                        );
                    }
                    if has_revisits
                        && history.visit_count > 0
                        && !history.is_recorded
                        && let Some(evidence) = rates.describe_revisit(history, is_visit)
                    {
                        let row = self.add_step(Step::StateEvidence(evidence), site, season, 0);
                        self.revisit_rows.push(row);
                    }
                }
                Event::Trial(trial) => {
                    if has_first_visits
                        && history.visit_count == 0
                        && let Some(evidence) =
                            rates.describe_first_day(history, observations.day[trial])
                    {
                        let row = self.add_step(Step::StateEvidence(evidence), site, season, trial);
                        self.first_visit_rows.push(row);
                    }
                    // The evidence changes by less with each visit, so it is applied in growing batches.
                    if history.visit_count == 0
                        || (history.earlier_visit_count + history.visit_count).is_power_of_two()
                    {
                        self.add_popularity_evidence(site, &mut popularity);
                    }
                    let row = self.add_step(
                        Step::Trial {
                            is_detected: observations.detected[trial],
                            is_scored,
                        },
                        site,
                        season,
                        trial,
                    );
                    self.logit_rows[Link::Detection as usize].push(row);
                }
                Event::SeasonEnd(site_season) if has_lone_records => {
                    let step = Step::Trial {
                        is_detected: site_season.has_lone_record,
                        is_scored: true,
                    };
                    let row = self.add_step(step, site, season, site_season.trials.end - 1);
                    self.lone_rows.push(row);
                }
                Event::SeasonEnd(_) => {}
            }
        });
        self.add_popularity_evidence(site, &mut popularity);
        if specification.dynamics == Dynamics::Transitions {
            self.add_seasons(
                Dynamics::Transitions,
                site,
                previous_season,
                observations.season_count - 1,
            );
        }
    }

    pub fn get_row_count(&self) -> usize {
        self.row_count as usize
    }

    /// The term as the engine takes it.
    pub fn lay_out_term(&self, term: &ModelTerm) -> Term {
        let season_count = self.histories.times.len();
        let get_basis_row = |row: &Row| {
            term.index
                .get_row(row.site, row.season, row.trial, season_count)
        };
        let pair_by_index = |rows: &[Row]| {
            Placement::Rows(Arc::new(
                rows.iter()
                    .map(|row| (row.index, get_basis_row(row)))
                    .collect(),
            ))
        };
        let pair_in_order = |rows: &[Row]| {
            Placement::Rows(Arc::new(
                rows.iter().map(|row| row.index).zip(0..).collect(),
            ))
        };
        let predictor = term
            .get_site_predictor()
            .and_then(|predictor| self.histories.find_site_predictor(predictor));
        let (placement, basis) = match (predictor, term.target) {
            (Some(predictor), _) => {
                let basis_rows = self
                    .sites
                    .iter()
                    .map(|&site| term.index.get_row(site, 0, 0, season_count));
                (
                    Placement::Cluster(predictor, Arc::new(basis_rows.collect())),
                    term.basis.clone(),
                )
            }
            (None, Target::Logit(link)) => (
                pair_by_index(&self.logit_rows[link as usize]),
                term.basis.clone(),
            ),
            (None, Target::Revisit) => (pair_by_index(&self.revisit_rows), term.basis.clone()),
            (None, Target::FirstVisit) => {
                (pair_by_index(&self.first_visit_rows), term.basis.clone())
            }
            (None, Target::Popularity) => {
                let get_column = |index: usize| {
                    Vec::from_iter(
                        self.popularity_residuals
                            .iter()
                            .map(|residuals| residuals[index]),
                    )
                };
                let columns = [0, 1, 2].map(get_column);
                (
                    pair_in_order(&self.popularity_rows),
                    Arc::new(Basis::from_columns(&columns.each_ref().map(Vec::as_slice))),
                )
            }
            (None, _) => (pair_by_index(&self.lone_rows), term.basis.clone()),
        };
        Term {
            placement,
            basis,
            prior: term.prior.clone(),
        }
    }
}

/// Seasons on a scale from -0.5 to 0.5.
pub fn standardise_time(season_count: usize) -> Vec<f64> {
    let last_index = (season_count - 1) as f64;
    (0..season_count)
        .map(|season| (season as f64 - last_index / 2.0) / last_index.max(1.0))
        .collect()
}
