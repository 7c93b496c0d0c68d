//! The names and priors of the default model's terms.

use std::collections::BTreeMap;

use hectad_latent::Scale;

/// The prior precision that keeps a fixed effect at its mean, so that a variant can free it cheaply.
pub const INACTIVE_PRECISION: f64 = 1e8;

/// The names of the default terms, which are also the names of their priors.
pub mod name {
    pub const OCCUPANCY_INTERCEPT: &str = "psi:(Intercept)";
    pub const OCCUPANCY_SLOPES: &str = "psi:slopes";
    pub const TREND: &str = "psi:trend";
    pub const WALK: &str = "psi:rw(season)";
    pub const DECADES: &str = "psi:s(season)";
    pub const SITE_EFFECT: &str = "psi:(1|site)";
    pub const FIELD: &str = "psi:s(longitude,latitude)";
    pub const TREND_FIELD: &str = "psi:s(longitude,latitude):season";
    pub const REGION: &str = "psi:(1|region)";
    pub const REGION_TREND: &str = "psi:(0+season|region)";
    pub const FIRST_SEASON: &str = "psi:first_season";
    pub const PERSISTENCE: &str = "psi:persistence";
    pub const DETECTION_INTERCEPT: &str = "p:(Intercept)";
    pub const DETECTION_SLOPES: &str = "p:slopes";
    pub const SITE_DETECTION: &str = "p:(1|site)";
    pub const SHARED_SITE_EFFECT: &str = "p:shared_site_effect";
    pub const ABUNDANCE: &str = "p:suitability";
    pub const YEAR_EFFECT: &str = "p:(1|season)";
    pub const PHENOLOGY: &str = "p:s(day)";
    pub const TIMING: &str = "p:timing";
    pub const RECORDER: &str = "p:(1|recorder)";
    pub const REVISIT: &str = "revisit:(Intercept)";
    pub const REVISIT_TREND: &str = "revisit:trend";
    pub const FIRST_DAY: &str = "revisit:first_day";
    pub const FIRST_DAY_TREND: &str = "revisit:first_day:trend";
    pub const POPULARITY: &str = "revisit:popularity";
    pub const LONE_RECORD: &str = "lone:(Intercept)";
    pub const LONE_RECORD_EFFORT: &str = "lone:log(visit_count)";
    pub const LONE_RECORD_WALK: &str = "lone:rw(season)";
}

/// Each prior's central 95% range, on the logit scale unless stated. A standard deviation has a
/// log-normal prior, and any other parameter a normal one.
pub const DEFAULT_PRIORS: [(&str, Scale); 28] = [
    // Intercepts, about a moment estimate: wide enough to matter only at a boundary.
    (name::OCCUPANCY_INTERCEPT, Scale::Range(-6.0, 6.0)),
    (name::DETECTION_INTERCEPT, Scale::Range(-4.0, 4.0)),
    (name::LONE_RECORD, Scale::Range(-9.0, 1.0)),
    // Slopes, per standard deviation of the covariate.
    (name::OCCUPANCY_SLOPES, Scale::Range(-2.0, 2.0)),
    (name::DETECTION_SLOPES, Scale::Range(-4.0, 4.0)),
    // The steady change over up to a decade. A halving is -1 for a scarce species and -4 for a widespread one.
    (name::TREND, Scale::Range(-6.0, 6.0)),
    // The sd of a yearly step about that change, from a steady trend to a colonist's first years.
    (name::WALK, Scale::Range(0.05, 1.0)),
    // In a long series, about the sd of one decade's change about the overall trend.
    (name::DECADES, Scale::Range(0.8, 2.5)),
    // The log odds ratio of occupancy in consecutive seasons, at a given site.
    (name::PERSISTENCE, Scale::Range(0.0, 6.0)),
    // The sd of a site's effect on psi; that effect's loading in p; the sd of its separate effect on p;
    // and the proportion of its predicted level of psi that p gains.
    // Sparse records barely identify these (Link 2003).
    (name::SITE_EFFECT, Scale::Range(0.5, 2.5)),
    (name::SHARED_SITE_EFFECT, Scale::Range(0.0, 0.8)),
    (name::SITE_DETECTION, Scale::Range(0.0, 1.2)),
    (name::ABUNDANCE, Scale::Range(0.0, 0.4)),
    // The sd of each resolution of the field, and of regions' levels.
    (name::FIELD, Scale::Range(0.2, 3.0)),
    (name::REGION, Scale::Range(0.1, 3.0)),
    // The sd among areas or regions of the change over a decade.
    (name::TREND_FIELD, Scale::Range(0.1, 2.0)),
    // Estimated from many stable regions, this would shrink the one that declines toward them.
    (name::REGION_TREND, Scale::Fixed(4.0)),
    (name::YEAR_EFFECT, Scale::Range(0.05, 0.5)),
    // The sd of the seasonal curve about a straight line.
    (name::PHENOLOGY, Scale::Range(0.3, 20.0)),
    // The sd in days of that curve's shift between years.
    (name::TIMING, Scale::Range(2.0, 15.0)),
    (name::RECORDER, Scale::Range(0.1, 1.5)),
    // The log odds ratio for occupancy of a revisit, and of the day of a first visit, per standard deviation.
    (name::REVISIT, Scale::Range(-2.0, 2.0)),
    (name::FIRST_DAY, Scale::Range(-1.0, 1.0)),
    // The sd of their change over the seasons, which is partly confounded with the trend. It is estimated,
    // so that constant habits cost the trend little precision.
    (name::REVISIT_TREND, Scale::Range(0.2, 3.0)),
    (name::FIRST_DAY_TREND, Scale::Range(0.02, 1.0)),
    // The sd of the slopes by which the visits reveal a site's suitability. They are estimated, so that
    // a species that is indifferent to popular sites does not pay for them in precision.
    (name::FIRST_SEASON, Scale::Range(0.03, 1.0)),
    (name::POPULARITY, Scale::Range(0.03, 1.0)),
    (name::LONE_RECORD_WALK, Scale::Range(0.1, 1.0)),
];

/// The default priors, with those that the user has replaced.
#[derive(Debug, Clone, Copy)]
pub struct Priors<'a>(pub &'a BTreeMap<String, Scale>);

impl Priors<'_> {
    /// The user's prior of this name, else the default one, else none.
    pub fn get_scale(&self, name: &str) -> Scale {
        let default = DEFAULT_PRIORS
            .iter()
            .find(|prior| prior.0 == name)
            .map(|prior| prior.1);
        self.0
            .get(name)
            .copied()
            .or(default)
            .unwrap_or(Scale::Estimated)
    }

    /// The mean and precision of a coefficient's prior.
    pub fn get_normal(&self, name: &str) -> (f64, f64) {
        convert_to_normal(self.get_scale(name))
    }

    /// A prior on change within a decade, as one on change over `season_count` seasons. Beyond a
    /// decade it grows as a walk would.
    pub fn get_change_scale(&self, name: &str, season_count: usize) -> Scale {
        let factor = ((season_count - 1) as f64 / 10.0).max(1.0).sqrt();
        match self.get_scale(name) {
            Scale::Range(lower, upper) => Scale::Range(lower * factor, upper * factor),
            Scale::Fixed(value) => Scale::Fixed(value * factor),
            Scale::Estimated => Scale::Estimated,
        }
    }
}

/// The mean and precision of a normal prior with the range of `scale`, for a parameter that is a coefficient.
pub fn convert_to_normal(scale: Scale) -> (f64, f64) {
    match scale {
        Scale::Estimated => (1.0, 0.0),
        Scale::Range(lower, upper) => (
            f64::midpoint(lower, upper),
            ((upper - lower) / (2.0 * 1.96)).powi(-2),
        ),
        Scale::Fixed(value) => (value, INACTIVE_PRECISION),
    }
}
