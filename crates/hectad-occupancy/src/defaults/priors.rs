//! Standard deviations of normal priors, on the logit scale. A slope is for one standard deviation
//! of its covariate.

use super::covariates::{BASE_DAY, BASE_SITE_RICHNESS};

/// Weak, but enough to keep the slopes of a scarce species finite.
pub const STATE_SLOPE_SD: f64 = 1.5;
/// A short flight period is a steep curve, so the slopes of detection are nearly unconstrained.
pub const DETECTION_SLOPE_SD: f64 = 5.0;
/// With weaker priors these absorb the slopes of detection, and a scarce species is estimated to
/// be widespread at the sites where it could not have been detected.
pub const BASE_SLOPE_SDS: [(&str, f64); 2] = [(BASE_DAY, BASE_DAY_SD), (BASE_SITE_RICHNESS, 0.6)];
pub const BASE_DAY_SD: f64 = 0.35;

/// Keeps the probability of a late detection off 0 and 1 when there are few.
pub const LATE_DETECTION_INTERCEPT_SD: f64 = 5.0;
/// Its step between seasons. Recorders' habits must be free to change quickly, or the change is read as a trend.
pub const LATE_DETECTION_STEP_SD: f64 = 1.0;

/// Beyond this standard deviation of a random intercept, every group is at 0 or 1 and quadrature fails.
pub const MAX_RANDOM_SD: f64 = 8.0;

/// The precision of the revisit hazard's coefficients that both states share: nearly flat.
pub const REVISIT_HAZARD_PRECISION: f64 = 0.01;
/// The difference between the states' revisit hazards, if they differ and if they do not.
pub const REVISIT_HAZARD_DIFFERENCE_SDS: [f64; 2] = [2.0, 1e-4];
/// Visits that shrink a season's revisit risk ratio toward 1 when it has little data.
pub const RISK_RATIO_PRIOR_VISITS: f64 = 3.0;
