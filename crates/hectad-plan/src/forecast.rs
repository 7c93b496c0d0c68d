//! A site's presence in the season after its last, and the information from its past visits.
//!
//! Presence `z_t` has a site effect, with intraclass correlation `c`, and a lag-one correlation `r`
//! given that effect. The best linear predictor from `T` seasons is close to
//!
//! ```text
//! m + r (z_T - m),   m = psi + k mean(z_t - psi_t),   k = n c / (1 + (n - 1) c),
//! ```
//!
//! where `n = (T (1 - r) + 2 r) / (1 + r)` is the effective number of seasons. It is linear, so the
//! posterior probabilities of the `z_t` can stand in for them.

/// Keeps logits and divisors finite.
const MIN_PROBABILITY: f64 = 1e-9;

/// One season at one site.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct SeasonEvidence {
    /// The probability of presence before the site's own records are seen.
    pub prior: f64,
    /// The probability given them.
    pub posterior: f64,
    /// The number of visits.
    pub visit_count: u32,
}

/// The parameters that all sites of a species share.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct SiteDynamics {
    /// The variance of a site's own effect on the logit of occupancy.
    pub site_variance: f64,
    /// The log odds ratio of presence in consecutive seasons. `None` if the survey continues the last season.
    pub persistence: Option<f64>,
    /// The mean probability that a past visit found the species where it was present.
    pub detection: f64,
    /// The coefficient of a site's level of occupancy in its logit of detection.
    pub level_loading: f64,
}

/// One site's values for a [`SpeciesModel`](crate::SpeciesModel).
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct SiteForecast {
    /// The probability of presence in the survey season.
    pub presence: f64,
    /// Its derivative in the logit of occupancy.
    pub presence_slope: f64,
    /// The Fisher information of the past visits about the site's logit.
    pub past_information: f64,
}

/// The derivative of a mean `probability` in a shift of logits that have this `variance`. It solves
/// `slope = probability (1 - probability) - slope^2 variance`, which is the delta method.
pub fn compute_presence_slope(probability: f64, variance: f64) -> f64 {
    let bernoulli_variance = probability * (1.0 - probability);
    2.0 * bernoulli_variance / (1.0 + (1.0 + 4.0 * bernoulli_variance * variance).sqrt())
}

fn clamp_probability(probability: f64) -> f64 {
    probability.clamp(MIN_PROBABILITY, 1.0 - MIN_PROBABILITY)
}

/// The correlation of two presences that both have `probability`, and this log odds ratio.
fn compute_correlation(probability: f64, log_odds_ratio: f64) -> f64 {
    let excess = log_odds_ratio.max(0.0).exp_m1();
    1.0 - 2.0 / (1.0 + (1.0 + 4.0 * probability * (1.0 - probability) * excess).sqrt())
}

impl SiteDynamics {
    /// The forecast from a site's consecutive `seasons`.
    ///
    /// # Panics
    /// If `seasons` is empty.
    pub fn forecast_site(&self, seasons: &[SeasonEvidence]) -> SiteForecast {
        let (last_season, season_count) = (seasons[seasons.len() - 1], seasons.len() as f64);
        let mean_prior = clamp_probability(
            seasons.iter().map(|season| season.prior).sum::<f64>() / season_count,
        );
        let mean_posterior =
            seasons.iter().map(|season| season.posterior).sum::<f64>() / season_count;
        let slope = compute_presence_slope(mean_prior, self.site_variance);
        // At a given site effect, the variance of presence is `slope` on average.
        let conditional_probability = 0.5 - (0.25 - slope).max(0.0).sqrt();
        let correlation =
            compute_correlation(conditional_probability, self.persistence.unwrap_or(0.0));
        let past_information = self.sum_information(seasons, correlation);
        let residual_variance = self.site_variance / (1.0 + self.site_variance * past_information);
        let (presence, slope_factor) = match self.persistence {
            None => (last_season.posterior, 1.0),
            Some(_) => {
                let intraclass = 1.0 - slope / (mean_prior * (1.0 - mean_prior));
                let effective_count =
                    (season_count * (1.0 - correlation) + 2.0 * correlation) / (1.0 + correlation);
                let reliability =
                    effective_count * intraclass / (1.0 + (effective_count - 1.0) * intraclass);
                let to_odds = |probability: f64| {
                    clamp_probability(probability) / (1.0 - clamp_probability(probability))
                };
                let site_mean = mean_prior + reliability * (mean_posterior - mean_prior);
                let odds = to_odds(last_season.prior) * to_odds(site_mean) / to_odds(mean_prior);
                let mean = clamp_probability(odds / (1.0 + odds));
                // The margin moves with the logit, so the transition from a known state moves further.
                let explained_proportion = 1.0
                    - last_season.posterior * (1.0 - last_season.posterior) / (mean * (1.0 - mean));
                (
                    mean + correlation * (last_season.posterior - mean),
                    (1.0 - correlation.powi(2) * explained_proportion.max(0.0)).recip(),
                )
            }
        };
        SiteForecast {
            presence,
            presence_slope: slope_factor * compute_presence_slope(presence, residual_variance),
            past_information,
        }
    }

    /// The expected information, given the site's effect, of each season's outcome "any record".
    fn sum_information(&self, seasons: &[SeasonEvidence], correlation: f64) -> f64 {
        let visited_seasons = seasons
            .iter()
            .enumerate()
            .filter(|(_, season)| season.visit_count > 0);
        let compute_information = |(index, season): (usize, &SeasonEvidence)| {
            let (prior, visit_count) = (
                clamp_probability(season.prior),
                f64::from(season.visit_count),
            );
            let detection_probability =
                clamp_probability(1.0 - (1.0 - self.detection).powf(visit_count));
            let occupancy_derivative =
                compute_presence_slope(prior, self.site_variance) * detection_probability;
            let detection_derivative =
                prior * (1.0 - detection_probability) * visit_count * self.detection;
            let variance = prior * detection_probability * (1.0 - prior * detection_probability)
                - self.site_variance * occupancy_derivative.powi(2);
            let follows_visit = index > 0 && seasons[index - 1].visit_count > 0;
            let outcome_correlation = correlation * detection_probability * (1.0 - prior)
                / (1.0 - prior * detection_probability);
            let design_effect = 1.0 + 2.0 * outcome_correlation * f64::from(follows_visit);
            (occupancy_derivative + self.level_loading * detection_derivative).powi(2)
                / (variance * design_effect)
        };
        visited_seasons.map(compute_information).sum::<f64>() + 0.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compute_logistic_normal_mean(mean: f64, sd: f64) -> f64 {
        let nodes = (-60..=60).map(|step| f64::from(step) / 10.0);
        let weigh = |node: f64| (-0.5 * node * node).exp() / (1.0 + (-mean - sd * node).exp());
        nodes.map(weigh).sum::<f64>() * 0.1 / std::f64::consts::TAU.sqrt()
    }

    #[test]
    fn presence_slope_is_near_the_derivative_by_quadrature() {
        for (mean, sd) in [(0.0, 0.0), (0.0, 1.5), (-2.0, 1.0), (1.0, 2.0), (-3.0, 1.5)] {
            let [lower_mean, middle, upper_mean] =
                [-1e-3, 0.0, 1e-3].map(|shift| compute_logistic_normal_mean(mean + shift, sd));
            let ratio =
                compute_presence_slope(middle, sd * sd) / ((upper_mean - lower_mean) / 2e-3);
            assert!((ratio - 1.0).abs() < 0.06, "{mean} {sd}: {ratio}");
        }
    }

    #[test]
    fn forecast_without_site_effects_is_the_transition_probability() {
        // Margins of 0.2 with P(1, 1) = 0.1 have the odds ratio 7, and a survival of one half.
        let dynamics = SiteDynamics {
            persistence: Some(7_f64.ln()),
            detection: 0.5,
            ..Default::default()
        };
        let forecast = |posterior, visit_count| {
            dynamics.forecast_site(
                &[SeasonEvidence {
                    prior: 0.2,
                    posterior,
                    visit_count,
                }; 3],
            )
        };
        assert!((forecast(1.0, 2).presence - 0.5).abs() < 1e-9);
        assert!((forecast(0.0, 2).presence - 0.125).abs() < 1e-9);
        let unvisited_forecast = forecast(0.2, 0);
        assert!(
            (unvisited_forecast.presence - 0.2).abs() < 1e-9
                && (unvisited_forecast.presence_slope - 0.16).abs() < 1e-9
        );
        assert_eq!(unvisited_forecast.past_information, 0.0);
    }
}
