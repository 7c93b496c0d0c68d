//! The data and the terms of a hierarchical occupancy model.

use std::ops::Range;
use std::sync::Arc;

use hectad_latent::{Basis, Prior};

use super::component::Component;
use super::history::{Link, SitePredictor};

/// Trials sorted by site, season and time. Sites and seasons are indices from 0.
#[derive(Debug, Clone, Default)]
pub struct Observations {
    /// All sites that have rows in site-level bases, visited or not.
    pub site_count: usize,
    pub season_count: usize,
    pub site: Vec<u32>,
    pub season: Vec<u32>,
    pub detected: Vec<bool>,
    /// Each trial's day of the year, or none.
    pub day: Vec<f64>,
    /// The sorted sites and seasons with a record from a visit that recorded nothing else, and so is no trial.
    pub lone_records: Vec<(u32, u32)>,
    /// How many visits to each site in a season were planned in advance.
    pub base_visit_count: usize,
    /// For each site, whether the likelihood leaves it out. Empty if it reads all.
    pub is_held_out: Vec<bool>,
}

/// A site in a season, with at least one trial.
#[derive(Debug, Clone)]
pub struct SiteSeason {
    pub site: u32,
    pub season: u32,
    pub trials: Range<usize>,
    pub has_lone_record: bool,
}

impl Observations {
    /// The site-seasons that have a trial, in order.
    pub fn list_site_seasons(&self) -> Vec<SiteSeason> {
        let mut site_seasons: Vec<SiteSeason> = Vec::new();
        for (trial, (&site, &season)) in self.site.iter().zip(&self.season).enumerate() {
            match site_seasons.last_mut() {
                Some(last_unit) if (last_unit.site, last_unit.season) == (site, season) => {
                    last_unit.trials.end += 1
                }
                _ => {
                    let has_lone_record = self.lone_records.binary_search(&(site, season)).is_ok();
                    site_seasons.push(SiteSeason {
                        site,
                        season,
                        trials: trial..trial + 1,
                        has_lone_record,
                    });
                }
            }
        }
        site_seasons
    }
}

/// How occupancy is joined across seasons.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dynamics {
    /// psi is occupancy in every season, and persistence is a separate parameter. Use it for one season too.
    Marginal,
    /// psi is occupancy in the first season, followed by gamma and epsilon.
    Transitions,
}

/// What the rows of a term's basis stand for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Index {
    /// One row for everything.
    Constant,
    Site,
    /// For gamma and epsilon, the season that is left.
    Season,
    /// Row `site * season_count + season`.
    SiteSeason,
    /// Only for detection.
    Trial,
}

/// The linear predictor that a term is part of.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Target {
    /// The logit of psi, gamma, epsilon or p.
    Logit(Link),
    /// A site-level predictor. The index is `Constant` or `Site`.
    Site(SitePredictor),
    /// The logit of the probability of a lone record at an occupied site in a season with trials,
    /// which is a further trial after the last. Lone records are modelled only if there is such a term.
    LoneRecord,
    /// The log odds ratio between occupancy and a decision to revisit. A model with such a term is
    /// anchored sequentially.
    Revisit,
    /// The slope of the log likelihood ratio for occupancy in the day of a site's first visit in a season.
    FirstVisit,
    /// The slope in the site's effect of the log likelihood of its popularity, with a column for each
    /// element of [`super::visiting::PopularityResiduals`]. The basis is ignored.
    Popularity,
}

/// One additive term of the model.
#[derive(Debug, Clone)]
pub struct ModelTerm {
    pub name: String,
    pub target: Target,
    pub index: Index,
    pub basis: Arc<Basis>,
    pub prior: Prior,
    /// How to evaluate the basis at new data, for a term that [`super::TermBuilder`] built from variables.
    pub component: Option<Component>,
}

impl Index {
    /// The row for a site, a season and a trial.
    #[inline]
    pub fn get_row(self, site: u32, season: u32, trial: u32, season_count: usize) -> u32 {
        match self {
            Self::Constant => 0,
            Self::Site => site,
            Self::Season => season,
            Self::SiteSeason => site * season_count as u32 + season,
            Self::Trial => trial,
        }
    }
}

impl ModelTerm {
    /// The site-level predictor that carries the term, if one does.
    pub fn get_site_predictor(&self) -> Option<SitePredictor> {
        match (self.target, self.index) {
            (Target::Site(predictor), _) => Some(predictor),
            (Target::Logit(link), Index::Site) => Some(SitePredictor::Level(link)),
            _ => None,
        }
    }
}

/// A hierarchical occupancy model.
#[derive(Debug, Clone)]
pub struct Specification {
    pub dynamics: Dynamics,
    /// Whether the revisits up to a site's first record are conditioned on, which is the exact
    /// anchored likelihood of one season.
    pub omits_early_revisits: bool,
    /// The least number of quadrature nodes for a site's own effect.
    pub min_node_count: usize,
    pub terms: Vec<ModelTerm>,
}

impl Specification {
    pub fn has_target(&self, target: Target) -> bool {
        self.terms.iter().any(|term| term.target == target)
    }
}
