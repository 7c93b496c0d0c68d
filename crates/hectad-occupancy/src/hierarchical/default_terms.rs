//! The latent terms of the default model.

use std::sync::Arc;

use hectad_latent::terms::Spline;
use hectad_latent::{Approximation, Basis, FitSettings, Prior};

use super::builder::{LATITUDE, LONGITUDE, TermBuilder};
use super::component::{Component, SEASON, Shape};
use super::history::{Link, SitePredictor};
use super::layout::standardise_time;
use super::moments::{
    compute_log_prior_effort, compute_moments, compute_timing_slopes, estimate_intercepts,
};
use super::position::FieldResolution;
use super::specification::{Index, ModelTerm, Target};
use crate::defaults::latent_priors::{INACTIVE_PRECISION, Priors, convert_to_normal, name};

/// Bilinear lattices, each four times finer than the last, which are quick to fit.
const FIELD_RESOLUTION: FieldResolution = FieldResolution {
    ratio: 4.0,
    degree: 1,
    sites_per_cell: 2.5,
    max_cell_count: f64::INFINITY,
};
/// The trend varies only at the coarsest resolutions.
const TREND_RESOLUTION: FieldResolution = FieldResolution {
    ratio: 4.0,
    degree: 1,
    sites_per_cell: 40.0,
    max_cell_count: f64::INFINITY,
};
/// A series of more than twice this many seasons gets a spline in time with knots this far apart,
/// so that each decade is about as free to change as it would be if fitted alone.
const DECADE_KNOT_SPACING: usize = 8;
/// Enough basis functions for two broods.
const PHENOLOGY_SIZE: usize = 14;

/// How the default model is fitted. Its standard errors dwarf a gain of this size in the log posterior.
pub fn create_default_settings(check_interrupt: &(dyn Fn() + Sync)) -> FitSettings<'_> {
    FitSettings {
        approximation: Approximation::Variational,
        pair_count: 1,
        tolerance: 1.0,
        check_interrupt,
    }
}

impl TermBuilder<'_> {
    fn push_term(&mut self, name: &str, target: Target, index: Index, basis: Basis, prior: Prior) {
        self.terms.push(ModelTerm {
            name: name.into(),
            target,
            index,
            basis: Arc::new(basis),
            prior,
            component: None,
        });
    }

    /// Adds one slope on `values` after standardising them, with missing ones at their mean.
    /// A constant adds nothing. Returns the index of the term.
    pub fn add_standardised(
        &mut self,
        name: &str,
        link: Link,
        index: Index,
        values: &[f64],
        prior: Prior,
    ) -> Option<usize> {
        let (mean, sd) = compute_moments(values);
        let standardised_values: Vec<f64> = values
            .iter()
            .map(|value| {
                if value.is_finite() {
                    (value - mean) / sd
                } else {
                    0.0
                }
            })
            .collect();
        (sd > 1e-9).then(|| {
            self.push_term(
                name,
                Target::Logit(link),
                index,
                Basis::from_columns(&[&standardised_values]),
                prior,
            );
            self.terms.len() - 1
        })
    }

    /// Adds the intercepts of psi and p. They must have the index `Constant`, so that a site's
    /// level of occupancy, which p shares, is centred.
    pub fn add_default_intercepts(&mut self, priors: Priors) {
        let [occupancy, detection] = estimate_intercepts(self.observations);
        // The latent terms flatten the mean of psi, and raise p at the sites that have records.
        for (name, link, centre) in [
            (name::OCCUPANCY_INTERCEPT, Link::Occupancy, 1.5 * occupancy),
            (name::DETECTION_INTERCEPT, Link::Detection, detection - 1.0),
        ] {
            let (mean, precision) = priors.get_normal(name);
            let component = Component {
                shape: Shape::Constant,
                multipliers: Vec::new(),
            };
            self.add_component(name, link, component, |_| {
                Prior::Fixed(vec![(centre + mean, precision)])
            })
            .ok();
        }
    }

    /// Adds the default latent terms of psi. Those whose variables the data lack are left out.
    pub fn add_default_occupancy(&mut self, priors: Priors, region: Option<&str>) {
        let (link, season_count) = (Link::Occupancy, self.observations.season_count);
        let coordinates = [LONGITUDE, LATITUDE].map(String::from);
        self.add_parameter(
            name::SITE_EFFECT,
            Target::Site(SitePredictor::Loading(link, 0)),
            priors.get_normal(name::SITE_EFFECT),
        );
        self.add_field(
            name::FIELD,
            link,
            &coordinates,
            None,
            FIELD_RESOLUTION,
            priors.get_scale(name::FIELD),
        )
        .ok();
        if let Some(region) = region {
            self.add_group(
                name::REGION,
                link,
                region,
                None,
                priors.get_scale(name::REGION),
            )
            .ok();
        }
        if season_count == 1 {
            return;
        }
        let (time, get_change_scale) = (self.create_time_multiplier(), |name| {
            priors.get_change_scale(name, season_count)
        });
        let trend = Component {
            shape: Shape::Constant,
            multipliers: vec![time.clone()],
        };
        self.add_component(name::TREND, link, trend, |_| {
            Prior::Fixed(vec![convert_to_normal(get_change_scale(name::TREND))])
        })
        .ok();
        self.add_walk(name::WALK, link, priors.get_scale(name::WALK))
            .ok();
        if season_count > 2 * DECADE_KNOT_SPACING {
            let (min, span) = (f64::from(self.first_season), season_count - 1);
            let spline = Spline {
                min,
                max: min + span as f64,
                size: span.div_ceil(DECADE_KNOT_SPACING) + 3,
                is_cyclic: false,
            };
            let component = Component {
                shape: Shape::Spline {
                    variable: SEASON.into(),
                    spline,
                },
                multipliers: Vec::new(),
            };
            self.add_component(name::DECADES, link, component, |_| {
                Prior::Independent(priors.get_scale(name::DECADES))
            })
            .ok();
        }
        self.add_field(
            name::TREND_FIELD,
            link,
            &coordinates,
            Some(time.clone()),
            TREND_RESOLUTION,
            get_change_scale(name::TREND_FIELD),
        )
        .ok();
        if let Some(region) = region {
            self.add_group(
                name::REGION_TREND,
                link,
                region,
                Some(time),
                get_change_scale(name::REGION_TREND),
            )
            .ok();
        }
        // When a site was first visited cannot depend on its records, and it shows recording that drifts.
        self.add_standardised(
            name::FIRST_SEASON,
            link,
            Index::Site,
            &compute_log_prior_effort(self.observations),
            Prior::Independent(priors.get_scale(name::FIRST_SEASON)),
        );
    }

    /// Adds persistence, which the marginal model of several seasons needs.
    pub fn add_persistence(&mut self, priors: Priors) {
        if self.observations.season_count > 1 {
            self.add_parameter(
                name::PERSISTENCE,
                Target::Site(SitePredictor::Persistence),
                priors.get_normal(name::PERSISTENCE),
            );
        }
    }

    /// Adds the default latent terms of p. Those whose variables the data lack are left out.
    pub fn add_default_detection(&mut self, priors: Priors) {
        let (link, observations) = (Link::Detection, self.observations);
        let is_occupancy_effect = |term: &ModelTerm| {
            term.target == Target::Site(SitePredictor::Loading(Link::Occupancy, 0))
        };
        if self.terms.iter().any(is_occupancy_effect) {
            self.add_parameter(
                name::SHARED_SITE_EFFECT,
                Target::Site(SitePredictor::Loading(link, 0)),
                priors.get_normal(name::SHARED_SITE_EFFECT),
            );
        }
        let index = usize::from(
            self.terms
                .iter()
                .any(|term| matches!(term.target, Target::Site(SitePredictor::Loading(..)))),
        );
        self.add_parameter(
            name::SITE_DETECTION,
            Target::Site(SitePredictor::Loading(link, index)),
            priors.get_normal(name::SITE_DETECTION),
        );
        self.add_parameter(
            name::ABUNDANCE,
            Target::Site(SitePredictor::LevelLoading),
            priors.get_normal(name::ABUNDANCE),
        );
        self.add_group(
            name::YEAR_EFFECT,
            link,
            SEASON,
            None,
            priors.get_scale(name::YEAR_EFFECT),
        )
        .ok();
        self.add_group(
            name::RECORDER,
            link,
            "recorder",
            None,
            priors.get_scale(name::RECORDER),
        )
        .ok();
        let days = &observations.day;
        let mut sorted_days: Vec<f64> =
            days.iter().copied().filter(|day| day.is_finite()).collect();
        sorted_days.sort_unstable_by(f64::total_cmp);
        // Stray dates get no knots of their own.
        let (Some(&min), Some(&max)) = (
            sorted_days.get(sorted_days.len() / 200),
            sorted_days.iter().nth_back(sorted_days.len() / 200),
        ) else {
            return;
        };
        if max == min {
            return;
        }
        let spline = Spline {
            min: min - 5.0,
            max: max + 5.0,
            size: PHENOLOGY_SIZE,
            is_cyclic: false,
        };
        self.add_smooth(
            name::PHENOLOGY,
            link,
            "day",
            spline,
            None,
            (
                priors.get_scale(name::PHENOLOGY),
                priors.get_normal(name::DETECTION_SLOPES).1,
            ),
        )
        .ok();
        if observations.season_count > 1 {
            let seasons = Basis::from_codes(
                observations.season.iter().copied(),
                observations.season_count,
            );
            let basis = seasons.scale_rows(&compute_timing_slopes(days, &observations.detected));
            self.push_term(
                name::TIMING,
                Target::Logit(link),
                Index::Trial,
                basis,
                Prior::Independent(priors.get_scale(name::TIMING)),
            );
        }
    }

    /// Adds the terms that anchor a model sequentially. `is_active` false leaves them at 0, for a
    /// variant to add. Returns their indices.
    pub fn add_revisit_terms(&mut self, priors: Priors, is_active: bool) -> Vec<usize> {
        let (start, season_count) = (self.terms.len(), self.observations.season_count);
        let create_prior = |name| match name {
            _ if !is_active => Prior::Fixed(vec![(0.0, INACTIVE_PRECISION)]),
            name::REVISIT_TREND | name::FIRST_DAY_TREND => {
                Prior::Independent(priors.get_scale(name))
            }
            _ => Prior::Fixed(vec![priors.get_normal(name)]),
        };
        let times = standardise_time(season_count);
        let mut targets = vec![([name::REVISIT, name::REVISIT_TREND], Target::Revisit)];
        if !self.observations.day.is_empty() {
            targets.push(([name::FIRST_DAY, name::FIRST_DAY_TREND], Target::FirstVisit));
        }
        for (names, target) in targets {
            let columns = names
                .into_iter()
                .zip([vec![1.0; season_count], times.clone()]);
            for (term_name, values) in columns.take(season_count.min(2)) {
                self.push_term(
                    term_name,
                    target,
                    Index::Season,
                    Basis::from_columns(&[&values]),
                    create_prior(term_name),
                );
            }
        }
        Vec::from_iter(start..self.terms.len())
    }

    /// Adds the evidence that a site's visits give of its own effect, which psi must have.
    pub fn add_popularity_terms(&mut self, priors: Priors) {
        let prior = Prior::Independent(priors.get_scale(name::POPULARITY));
        self.push_term(
            name::POPULARITY,
            Target::Popularity,
            Index::Constant,
            Basis::default(),
            prior,
        );
    }

    /// Adds lone records, if there are any, as a second way of observing an occupied site.
    pub fn add_lone_record_terms(&mut self, priors: Priors) {
        let season_count = self.observations.season_count;
        let site_seasons = self.observations.list_site_seasons();
        if !site_seasons
            .iter()
            .any(|site_season| site_season.has_lone_record)
        {
            return;
        }
        // Lone records are likelier where there is more recording: in the season, and at the site in general.
        let repeat_log_count =
            |trial_count: usize| std::iter::repeat_n((trial_count as f64).ln(), trial_count);
        let season_values: Vec<f64> = site_seasons
            .iter()
            .flat_map(|site_season| repeat_log_count(site_season.trials.len()))
            .collect();
        let site_values: Vec<f64> = self
            .observations
            .site
            .chunk_by(|a, b| a == b)
            .flat_map(|trials| repeat_log_count(trials.len()))
            .collect();
        let prior = Prior::Fixed(vec![priors.get_normal(name::DETECTION_SLOPES); 2]);
        self.push_term(
            name::LONE_RECORD_EFFORT,
            Target::LoneRecord,
            Index::Trial,
            Basis::from_columns(&[&season_values, &site_values]),
            prior,
        );
        self.add_parameter(
            name::LONE_RECORD,
            Target::LoneRecord,
            priors.get_normal(name::LONE_RECORD),
        );
        if season_count > 1 {
            let structure = Arc::new(hectad_latent::terms::create_walk_structure(season_count));
            let basis = Basis::from_codes(0..season_count as u32, season_count);
            self.push_term(
                name::LONE_RECORD_WALK,
                Target::LoneRecord,
                Index::Season,
                basis,
                Prior::Structured(priors.get_scale(name::LONE_RECORD_WALK), structure),
            );
        }
    }
}
