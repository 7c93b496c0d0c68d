//! The linear predictors of the state at any site, visited or not.

use hectad_latent::simd::Lanes;

use super::fit::HierarchicalFit;
use super::history::{LINK_COUNT, Link};
use super::persistence::Transition;
use super::site_parameters::SiteParameters;
use super::specification::{Dynamics, Index, ModelTerm, Target};

/// A term, with the predictor that it adds to.
#[derive(Clone, Copy)]
pub struct IndexedTerm<'a> {
    pub term: &'a ModelTerm,
    /// The index of a site-level predictor, or else of a [`Link`].
    pub predictor: usize,
    pub first_coefficient: usize,
}

impl IndexedTerm<'_> {
    /// The coefficients that enter at a site in a season, each with its multiplier.
    #[inline(always)]
    pub fn iterate_entries(
        &self,
        site: u32,
        season: u32,
        season_count: usize,
    ) -> impl Iterator<Item = (usize, f64)> {
        let row = self.term.index.get_row(site, season, 0, season_count);
        let entries = self.term.basis.get_row(row as usize);
        entries.map(|(column, value)| (self.first_coefficient + column, value))
    }
}

/// The predictors at one site at a time, for one vector of coefficients.
pub struct StatePredictors<'a> {
    fit: &'a HierarchicalFit,
    coefficients: &'a [f64],
    pub site_terms: Vec<IndexedTerm<'a>>,
    /// The terms of the state below the site level.
    pub season_terms: Vec<IndexedTerm<'a>>,
    /// Whether any of those differs between sites.
    pub varies_by_site: bool,
    /// The site-level predictors of the current site.
    pub site_values: Vec<f64>,
    /// The rest of the current site's logits: for each link, each season.
    pub season_values: Vec<f64>,
}

impl<'a> StatePredictors<'a> {
    pub fn new(fit: &'a HierarchicalFit, coefficients: &'a [f64]) -> Self {
        let histories = &fit.layout.histories;
        let (mut site_terms, mut season_terms) = (Vec::new(), Vec::new());
        for (index, term) in fit.specification.terms.iter().enumerate() {
            let create_indexed_term = |predictor| IndexedTerm {
                term,
                predictor,
                first_coefficient: fit.design.get_range(index).start,
            };
            match (term.get_site_predictor(), term.target) {
                (Some(predictor), _) => site_terms.extend(
                    histories
                        .find_site_predictor(predictor)
                        .map(create_indexed_term),
                ),
                (None, Target::Logit(link)) if link != Link::Detection => {
                    season_terms.push(create_indexed_term(link as usize))
                }
                _ => {}
            }
        }
        let mut predictors = Self {
            fit,
            coefficients,
            site_terms,
            varies_by_site: season_terms
                .iter()
                .any(|placed_term| placed_term.term.index == Index::SiteSeason),
            season_terms,
            site_values: vec![0.0; histories.site_predictors.len()],
            season_values: vec![0.0; (LINK_COUNT - 1) * fit.get_season_count()],
        };
        predictors.compute_season_values(0);
        predictors
    }

    fn compute_season_values(&mut self, site: u32) {
        let season_count = self.fit.get_season_count();
        self.season_values.fill(0.0);
        for term in &self.season_terms {
            let values = &mut self.season_values[term.predictor * season_count..][..season_count];
            for (season, total) in (0..).zip(values) {
                for (index, value) in term.iterate_entries(site, season, season_count) {
                    *total += value * self.coefficients[index];
                }
            }
        }
    }

    pub fn select_site(&mut self, site: u32) {
        self.site_values.fill(0.0);
        for term in &self.site_terms {
            let products = term
                .iterate_entries(site, 0, 0)
                .map(|(index, value)| value * self.coefficients[index]);
            self.site_values[term.predictor] += products.sum::<f64>();
        }
        if self.varies_by_site {
            self.compute_season_values(site);
        }
    }

    /// The current site's probability of occupancy in each season, at each node.
    #[inline(always)]
    pub fn project<const K: usize, const N: usize>(
        &self,
        site: &SiteParameters<K, N>,
    ) -> Vec<Lanes<K>> {
        let mut margins: Vec<Lanes<K>> = Vec::with_capacity(self.fit.get_season_count());
        for (season, &time) in self.fit.layout.histories.times.iter().enumerate() {
            let margin = if season == 0 || self.fit.specification.dynamics == Dynamics::Marginal {
                site.compute_margin(self.season_values[season], time)
            } else {
                let previous_psi = margins[season - 1];
                self.compute_transition(site, season - 1)
                    .propagate_forward([previous_psi, Lanes::ONE - previous_psi])[0]
            };
            margins.push(margin);
        }
        margins
    }

    /// The step out of `season`, in a model with gamma and epsilon.
    #[inline(always)]
    pub fn compute_transition<const K: usize, const N: usize>(
        &self,
        site: &SiteParameters<K, N>,
        season: usize,
    ) -> Transition<K> {
        let get_value =
            |link: Link| self.season_values[link as usize * self.fit.get_season_count() + season];
        site.compute_transition(get_value(Link::Colonisation), get_value(Link::Extinction))
    }
}
