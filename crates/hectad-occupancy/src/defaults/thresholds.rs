//! Thresholds that decide a term, a status, an interval's method, a note or a verdict.

/// By default, up to this proportion of units may have fewer than the base visits. One missed visit
/// then does not change how every other unit is read, and so few units can bias little.
pub const MAX_SHORT_UNIT_PROPORTION: f64 = 0.05;
/// A term for a kind of visit needs this many of that kind; with fewer, its prior decides it.
pub const MIN_VISITS_OF_A_KIND: usize = 10;
/// A region term costs the cube of its level count. Above this, regions are random effects.
pub const MAX_REGION_LEVELS: usize = 48;
/// A weaker correlation between first-visit day and visit count causes no bias worth a term.
pub const MIN_FIRST_DAY_CORRELATION: f64 = 0.15;
/// A season with this many visits is well sampled, even in a scheme that has since grown far larger.
pub const SUFFICIENT_SEASON_VISITS: usize = 100;

/// Quadrature nodes for a random intercept, enough for a log-likelihood to four decimals.
pub const DEFAULT_NODE_COUNT: usize = 15;
/// The least number of nodes for a site's own effect in a hierarchical model.
pub const MIN_SITE_NODE_COUNT: usize = 8;
/// Non-adaptive nodes for the diagnosis' site effect, whose test needs less precision.
pub const DIAGNOSIS_NODE_COUNT: usize = 9;
pub const DYNAMIC_DIAGNOSIS_NODE_COUNT: usize = 5;

/// A fitted logit beyond this, along a direction with no information, is diverging.
pub const DIVERGENT_LOGIT: f64 = 10.0;
/// A probability with a logit beyond this is 0 or 1 for every purpose.
pub const MAX_LOGIT: f64 = 14.0;
/// A slope this steep, for one standard deviation of a covariate, is a step function.
pub const DIVERGENT_SLOPE: f64 = 20.0;
/// A smaller standard deviation of a random intercept counts as zero.
pub const MIN_RANDOM_SD: f64 = 1e-3;
/// Above this standard error on the logit scale, a Wald interval is unreliable.
pub const MAX_WALD_STANDARD_ERROR: f64 = 0.35;
/// A second maximum within this much log-likelihood of the first is reported.
pub const SECOND_MODE_DISTANCE: f64 = 4.0;

/// With detections at fewer sites, large-sample intervals are unreliable.
pub const MIN_DETECTED_SITES: usize = 10;
/// An interval for occupancy that is wider than this says little.
pub const MAX_USEFUL_INTERVAL_WIDTH: f64 = 0.6;
/// An estimate that is raised by less than this changes by rounding only, and gets no note.
pub const MIN_NOTED_INCREASE: f64 = 0.005;
/// A fit is not mapped if its own estimate is below this multiple of the naive occupancy.
pub const MIN_NAIVE_RATIO: f64 = 0.75;
/// Nor if its estimate reaches the first of these with a lower limit below the second: the map
/// would show the species nearly everywhere, on weak evidence.
pub const UNSUPPORTED_UBIQUITY: (f64, f64) = (0.9, 0.65);
/// Seasons further than this past the last are taken for errors, and get no prediction.
pub const MAX_FORECAST_SEASONS: i64 = 100;

/// The significance level of every test.
pub const SIGNIFICANCE_LEVEL: f64 = 0.05;
/// The default and the popularity-adjusted trend disagree only beyond these ratios of their changes
/// and of their levels; smaller differences would not alter a conclusion.
pub const MIN_CHANGE_RATIO: f64 = 1.1;
pub const MIN_LEVEL_RATIO: f64 = 1.25;
