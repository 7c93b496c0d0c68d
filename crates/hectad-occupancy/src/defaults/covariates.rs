//! The covariates that have a meaning by their name.

pub const SEASON: &str = "season";
pub const SITE: &str = "site";
pub const VISIT: &str = "visit";
pub const SEEN_BEFORE: &str = "seen_before";
pub const RECORDER: &str = "recorder";
pub const DAY: &str = "day";
pub const START_HOUR: &str = "start_hour";
pub const LIST_LENGTH: &str = "list_length";
pub const ABSENCE_ONLY: &str = "absence_only";
pub const BASE_DAY: &str = "base_day";
pub const BASE_SITE_RICHNESS: &str = "base_site_richness";
pub const SITE_POPULARITY: &str = "site_popularity";
pub const SITE_INTEREST: &str = "site_interest";
pub const COORDINATES: [&str; 2] = ["latitude", "longitude"];

/// Covariates that can be derived from any trials.
pub const ALWAYS_DERIVED: [&str; 4] = [SEASON, VISIT, SITE, SEEN_BEFORE];

/// Measures of a visit's effort, each with whether the default term adds 1 before its logarithm
/// even if it has no zeros.
pub const VISIT_EFFORT: [(&str, bool); 5] = [
    (LIST_LENGTH, false),
    ("effort", false),
    ("duration_minutes", true),
    ("distance_km", true),
    ("observers", true),
];

/// Whether the recorder has the species at this site, and anywhere this season.
pub const RECORDER_HISTORY: [&str; 2] = ["own_record_before", "own_year_tick"];
/// The same on a site's first visit.
pub const BASE_RECORDER_HISTORY: [&str; 2] = ["base_own_record_before", "base_own_year_tick"];
/// Whether the recorder has exactly one record this season, and how old it is.
pub const YEAR_LISTING: [&str; 2] = ["own_sole_tick", "own_tick_age"];

/// Covariates that describe how a site was recorded. Unvisited sites take the median.
pub const SITE_EFFORT: [&str; 7] = [
    "site_richness",
    SITE_POPULARITY,
    SITE_INTEREST,
    BASE_SITE_RICHNESS,
    BASE_DAY,
    BASE_RECORDER_HISTORY[0],
    BASE_RECORDER_HISTORY[1],
];

pub fn is_season(name: &str) -> bool {
    name.eq_ignore_ascii_case(SEASON)
}

/// Whether the covariate is a function of earlier outcomes.
pub fn depends_on_outcomes(name: &str) -> bool {
    name == SEEN_BEFORE || name.starts_with("own_")
}
