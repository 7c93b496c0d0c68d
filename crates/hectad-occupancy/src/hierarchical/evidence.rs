//! What a recorder's behaviour says about whether the site is occupied this season.
//!
//! Each likelihood ratio has one free parameter, `a`. Its offset is then fixed by the requirement that
//! the evidence leaves the mean probability of occupancy among similar sites unchanged, since it only
//! divides them into groups.
//!
//! A decision to revisit has the log odds ratio `a` with occupancy. Of sites with the same history,
//! a proportion `H` is revisited, and a proportion `q` of those is occupied. So the proportion that is
//! occupied is `q0 = expit(logit q - a)` among the others, `m = H q + (1 - H) q0` among all, and
//!
//! ```text
//! log ratio = logit q - logit m     after a revisit,       logit q0 - logit m     otherwise.
//! ```
//!
//! The day of a first visit, as a residual `d` of variance `v`, is taken as normal with means that
//! differ by `a v`. With `m` of the sites occupied, `log ratio = a d - a^2 v (1/2 - m)`.

/// An observation of a recorder's behaviour, with what was expected of it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Evidence {
    /// `rate` is `H` and `occupancy` is `q`.
    Revisit {
        is_visit: bool,
        rate: f32,
        occupancy: f32,
    },
    /// `residual` is `d` and `curvature` is `v (1/2 - m)`.
    FirstDay { residual: f32, curvature: f32 },
}

impl Evidence {
    /// The likelihood ratio for occupancy at `parameter`, whose exponential is `odds_ratio`, and the
    /// derivative of its logarithm.
    #[inline(always)]
    pub fn compute_ratio(self, parameter: f64, odds_ratio: f64) -> (f64, f64) {
        match self {
            Self::Revisit {
                is_visit,
                rate,
                occupancy,
            } => {
                let (rate, occupancy) = (f64::from(rate), f64::from(occupancy));
                // In these units the sites that are not revisited have the masses `1 - rate` and that
                // times `odds_ratio`, for each unit of the revisited ones' two masses.
                let revisit_probability = rate * (occupancy + (1.0 - occupancy) * odds_ratio);
                let occupied = revisit_probability + (1.0 - rate);
                let unoccupied = revisit_probability + (1.0 - rate) * odds_ratio;
                let reciprocal = (occupied * unoccupied * odds_ratio).recip();
                let growth = rate * (1.0 - occupancy) * odds_ratio;
                let derivative =
                    (growth + (1.0 - rate) * odds_ratio) * occupied - growth * unoccupied;
                let ratio = unoccupied * unoccupied * reciprocal;
                (
                    if is_visit { ratio * odds_ratio } else { ratio },
                    derivative * odds_ratio * reciprocal - f64::from(!is_visit),
                )
            }
            Self::FirstDay {
                residual,
                curvature,
            } => {
                let slope = f64::from(residual) - parameter * f64::from(curvature);
                let ratio = (parameter * slope).clamp(-40.0, 40.0).exp();
                (ratio, slope - parameter * f64::from(curvature))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn revisit_ratio_is_the_ratio_of_the_two_hazards() {
        let (occupancy, hazards) = (0.2f64, [0.9f64, 0.4]);
        let rate = occupancy * hazards[0] + (1.0 - occupancy) * hazards[1];
        let odds_ratio = hazards[0] / (1.0 - hazards[0]) * (1.0 - hazards[1]) / hazards[1];
        for is_visit in [true, false] {
            let evidence = Evidence::Revisit {
                is_visit,
                rate: rate as f32,
                occupancy: (occupancy * hazards[0] / rate) as f32,
            };
            let [occupied, unoccupied] =
                hazards.map(|hazard| if is_visit { hazard } else { 1.0 - hazard });
            let (ratio, _) = evidence.compute_ratio(odds_ratio.ln(), odds_ratio);
            assert!((ratio - occupied / unoccupied).abs() < 1e-6, "{ratio}");
        }
    }
}
