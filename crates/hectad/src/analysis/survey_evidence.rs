//! The parts of a fit that an analysis stores for planning: each site's forecast, and the variances that
//! tie sites together.

use hectad_data::base64_bytes;
use hectad_data::math::{self, logistic};
use hectad_stats::{
    Fit, SeasonEvidence, Series, SharedEffects, SiteDynamics, SiteEstimates, SiteForecast, Trials,
};
use serde::{Deserialize, Serialize};

/// The variance of the default prior on the intercept of occupancy.
const LEVEL_VARIANCE: f64 = 9.0;
const QUANTISATION_STEPS: f64 = u16::MAX as f64;

/// One species' inputs to a survey plan, besides its site probabilities and its surface.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SurveyEvidence {
    /// Its `field_scales` are the surface's, and are not stored here.
    pub shared_effects: SharedEffects,
    /// The factor that turns a site's logit of detection into that of the mean over recorders and sites like it.
    detection_attenuation: f64,
    /// The intercept and slope of the logit of detection on the logit of occupancy, among sites.
    detection_line: [f64; 2],
    /// Three little-endian `u16` for each published site: presence, its slope, and
    /// `information / (1 + information)`.
    #[serde(with = "base64_bytes")]
    forecasts: Vec<u8>,
}

fn compute_bounded_logit(probability: f64) -> f64 {
    math::logit(probability.clamp(1e-9, 1.0 - 1e-9))
}

fn fit_line(points: &[[f64; 2]]) -> [f64; 2] {
    let [mean_x, mean_y] = [0, 1].map(|axis| {
        points.iter().map(|point| point[axis]).sum::<f64>() / points.len().max(1) as f64
    });
    let sum_products = |axis: usize| {
        points
            .iter()
            .map(|point| (point[0] - mean_x) * (point[axis] - [mean_x, mean_y][axis]))
            .sum::<f64>()
    };
    let slope = sum_products(1) / (sum_products(0) + 1e-6);
    [mean_y - slope * mean_x, slope]
}

/// The covariance of two contrasts of the logits of `series` and of the season after it, which
/// continues the mean yearly change and adds a step of `step_variance`: that season against the mean
/// of the others, and against the first.
fn compute_contrast_covariance(series: &Series, step_variance: f64) -> [[f64; 2]; 2] {
    let season_count = series.seasons.len();
    let mut next_season_weights = vec![0.0; season_count];
    next_season_weights[season_count - 1] = 1.0 + ((season_count - 1) as f64).recip();
    next_season_weights[0] = -((season_count - 1) as f64).recip();
    let mut contrasts = [
        Vec::from_iter(
            next_season_weights
                .iter()
                .map(|weight| weight - (season_count as f64).recip()),
        ),
        next_season_weights,
    ];
    contrasts[1][0] -= 1.0;
    [0, 1].map(|first_index| {
        [0, 1].map(|second_index| {
            let entries = series.logit_covariance.iter().enumerate();
            let weigh = |(entry, value): (usize, &f64)| {
                value
                    * contrasts[first_index][entry / season_count]
                    * contrasts[second_index][entry % season_count]
            };
            step_variance + entries.map(weigh).sum::<f64>()
        })
    })
}

/// The variance of the effect of `psi:first_season` at a site that is first visited in the next season.
/// `seasons` has `season_count` items for each site.
fn compute_new_site_variance(
    fit: &Fit,
    seasons: &[SeasonEvidence],
    season_count: usize,
) -> Option<f64> {
    let standard_error = fit
        .coefficients
        .iter()
        .find(|coefficient| coefficient.name == "psi:first_season")?
        .se?;
    let find_first_season = |site: &[SeasonEvidence]| {
        Some(site.iter().position(|season| season.visit_count > 0)? as f64)
    };
    let first_seasons = Vec::from_iter(seasons.chunks(season_count).filter_map(find_first_season));
    let mean = first_seasons.iter().sum::<f64>() / first_seasons.len() as f64;
    let variance = first_seasons
        .iter()
        .map(|season| (season - mean).powi(2))
        .sum::<f64>()
        / first_seasons.len() as f64;
    (variance > 0.0).then(|| (standard_error * (season_count as f64 - mean)).powi(2) / variance)
}

impl SurveyEvidence {
    /// `estimates` are those of `fit` for `trials`. `published_sites` index their sites, where they are
    /// among them. `None` unless the fit has latent terms, and persistence if it has several seasons.
    pub fn new(
        fit: &Fit,
        trials: &Trials,
        estimates: &SiteEstimates,
        published_sites: impl Iterator<Item = Option<usize>>,
    ) -> Option<Self> {
        let get_variance = |name: &str| {
            let term = fit.variances.iter().find(|term| term.name == name);
            term.and_then(|term| term.sd.estimate)
                .map_or(0.0, |sd| sd * sd)
        };
        let get_coefficient = |name: &str| {
            fit.coefficients
                .iter()
                .find(|coefficient| coefficient.name == name)?
                .value
                .estimate
        };
        let first_season = *estimates.season.iter().min()?;
        let season_count = (estimates.season.iter().max()? - first_season) as usize + 1;
        let dynamics = SiteDynamics {
            site_variance: get_variance("psi:(1|site)"),
            persistence: get_coefficient("psi:persistence"),
            detection: fit.detection.estimate?,
            level_loading: get_coefficient("p:suitability").unwrap_or(0.0),
        };
        if fit.variances.is_empty() || dynamics.persistence.is_some() != (season_count > 1) {
            return None;
        }

        let mut seasons = vec![SeasonEvidence::default(); estimates.ids.len() * season_count];
        let find_index = |site: u32, season: i32| {
            site as usize * season_count + (season - first_season) as usize
        };
        let (mut detection_points, mut slope_total) = (Vec::new(), 0.0);
        for (row, (&site, &season)) in estimates.site.iter().zip(&estimates.season).enumerate() {
            let evidence = &mut seasons[find_index(site, season)];
            evidence.posterior = estimates.probability[row].unwrap_or(0.0);
            evidence.prior = estimates.psi[row].unwrap_or(evidence.posterior);
            if let (true, Some(prior), Some(detection)) = (
                (season - first_season) as usize + 1 == season_count,
                estimates.psi[row],
                estimates.detection[row],
            ) {
                detection_points.push([
                    compute_bounded_logit(prior),
                    compute_bounded_logit(detection),
                ]);
                slope_total += hectad_stats::compute_presence_slope(prior, dynamics.site_variance);
            }
        }
        for (&site, &season) in trials.site.iter().zip(&trials.season) {
            if (0..season_count as i32).contains(&(season - first_season)) {
                seasons[find_index(site, season)].visit_count += 1;
            }
        }
        let encode_site = |site: Option<usize>| {
            let forecast = site.map_or_default(|site| {
                dynamics.forecast_site(&seasons[site * season_count..][..season_count])
            });
            let information = forecast.past_information / (1.0 + forecast.past_information);
            [forecast.presence, forecast.presence_slope, information]
                .map(|value| ((value * QUANTISATION_STEPS).round() as u16).to_le_bytes())
        };
        let forecasts = published_sites.flat_map(encode_site).flatten().collect();

        let site_detection_variance =
            get_variance("p:shared_site_effect") + get_variance("p:(1|site)");
        let detection_variance = site_detection_variance + get_variance("p:(1|recorder)");
        // The probit approximation to the logistic-normal integral.
        let detection_attenuation = (1.0 + std::f64::consts::FRAC_PI_8 * detection_variance)
            .sqrt()
            .recip();
        let detection = dynamics.detection.clamp(1e-6, 1.0 - 1e-6);
        let hazard_elasticity = detection / -(-detection).ln_1p();
        let mut shared_effects = SharedEffects {
            level_variance: LEVEL_VARIANCE,
            site_variance: dynamics.site_variance,
            level_loading: detection_attenuation * dynamics.level_loading,
            detection_heterogeneity: hazard_elasticity.powi(2) * site_detection_variance,
            ..SharedEffects::default()
        };
        let series = fit
            .trend
            .as_ref()
            .and_then(|trend| trend.regions.first())
            .map(|region| &region.projected);
        if let Some(series) = series.filter(|series| season_count > 1 && series.seasons.len() > 1) {
            let occupancy = detection_points
                .iter()
                .map(|point| logistic(point[0]))
                .sum::<f64>()
                / detection_points.len() as f64;
            // The derivative of the logit of mean occupancy in every site's logit.
            let attenuation =
                slope_total / detection_points.len() as f64 / (occupancy * (1.0 - occupancy));
            let walk_variance = attenuation.powi(2) * get_variance("psi:rw(season)");
            let [_, [_, change_variance]] = compute_contrast_covariance(series, walk_variance);
            // The variance that the revisit terms add is not reduced by visits that follow a plan.
            let conditional_series = fit
                .trend
                .as_ref()
                .and_then(|trend| trend.conditional.as_ref());
            let reducible_series = conditional_series.filter(|other_series| {
                other_series.logit_covariance.len() == series.logit_covariance.len()
            });
            let [[step_variance, covariance], _] =
                compute_contrast_covariance(reducible_series.unwrap_or(series), walk_variance);
            shared_effects.detection_step_variance =
                detection_attenuation.powi(2) * get_variance("p:(1|season)");
            shared_effects.new_site_variance =
                compute_new_site_variance(fit, &seasons, season_count).unwrap_or(0.0);
            if step_variance > 0.0 {
                shared_effects.occupancy_step_variance = step_variance / attenuation.powi(2);
                shared_effects.trend_slope =
                    (1.0 - occupancy) * attenuation * covariance / step_variance;
                shared_effects.change_variance = (1.0 - occupancy).powi(2) * change_variance;
            }
        }
        Some(Self {
            shared_effects,
            detection_attenuation,
            detection_line: fit_line(&detection_points),
            forecasts,
        })
    }

    /// Each published site's forecast.
    pub fn list_forecasts(&self) -> Vec<SiteForecast> {
        let decode_site = |values: &[[u8; 2]; 3]| {
            let [presence, presence_slope, information] =
                values.map(|bytes| f64::from(u16::from_le_bytes(bytes)) / QUANTISATION_STEPS);
            SiteForecast {
                presence,
                presence_slope,
                past_information: information / (1.0 - information).max(1e-5),
            }
        };
        self.forecasts
            .as_chunks()
            .0
            .as_chunks()
            .0
            .iter()
            .map(decode_site)
            .collect()
    }

    /// The mean detection over recorders, at a site where a typical recorder's is `detection`.
    pub fn average_detection(&self, detection: f64) -> f64 {
        logistic(self.detection_attenuation * compute_bounded_logit(detection))
    }

    /// The mean detection at an unvisited square with this `occupancy`.
    pub fn predict_detection(&self, occupancy: f64) -> f64 {
        let [intercept, slope] = self.detection_line;
        logistic(
            self.detection_attenuation * (intercept + slope * compute_bounded_logit(occupancy)),
        )
    }
}
