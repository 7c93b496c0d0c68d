//! Moment estimates that centre priors and linearise terms, before any model is fitted.

use super::specification::Observations;

/// The bandwidth in days of the pilot curve whose slope turns a shift in timing into a change of logit.
const PILOT_BANDWIDTH: f64 = 10.0;

/// The mean and the standard deviation of the finite `values`.
pub fn compute_moments(values: &[f64]) -> (f64, f64) {
    let iter_finite = || values.iter().filter(|value| value.is_finite());
    let value_count = iter_finite().count() as f64;
    let mean = iter_finite().sum::<f64>() / value_count;
    (
        mean,
        (iter_finite()
            .map(|value| (value - mean).powi(2))
            .sum::<f64>()
            / value_count)
            .sqrt(),
    )
}

/// Moment estimates of the intercepts of psi and p, on the logit scale.
pub fn estimate_intercepts(observations: &Observations) -> [f64; 2] {
    let (mut first_detections, mut first_trials, mut later_detections, mut later_trials) =
        (1.0, 2.0, 1.0, 3.0);
    for site_season in observations.list_site_seasons() {
        let outcomes = &observations.detected[site_season.trials];
        first_trials += f64::from(!outcomes.is_empty());
        first_detections += f64::from(outcomes.first() == Some(&true));
        for &is_detected in outcomes
            .iter()
            .skip_while(|&&is_detected| !is_detected)
            .skip(1)
        {
            later_trials += 1.0;
            later_detections += f64::from(is_detected);
        }
    }
    let compute_logit = |probability: f64| (probability / (1.0 - probability)).ln();
    let detection = later_detections / later_trials;
    [
        compute_logit(f64::min(first_detections / first_trials / detection, 0.8)),
        compute_logit(detection),
    ]
}

/// The derivative in a delay of the log reporting rate on each of `days`, from a kernel estimate.
pub fn compute_timing_slopes(days: &[f64], detected: &[bool]) -> Vec<f64> {
    let first_day = days.iter().copied().fold(f64::INFINITY, f64::min);
    let find_bin = |day: f64| ((day - first_day) as usize).min(365);
    let mut bins = [[0.0; 2]; 366];
    for (&day, &is_detected) in days.iter().zip(detected).filter(|(day, _)| day.is_finite()) {
        bins[find_bin(day)][0] += 1.0;
        bins[find_bin(day)][1] += f64::from(is_detected);
    }
    let mean_rate = (bins.iter().map(|bin| bin[1]).sum::<f64>() + 1.0) / days.len() as f64;
    let kernel: Vec<f64> = (0..=bins.len())
        .map(|distance| (-0.5 * (distance as f64 / PILOT_BANDWIDTH).powi(2)).exp())
        .collect();
    let compute_log_rate = |centre: usize| {
        let [trials, detections] = [0, 1].map(|j| {
            bins.iter()
                .enumerate()
                .map(|(bin, counts)| kernel[bin.abs_diff(centre)] * counts[j])
                .sum::<f64>()
        });
        ((detections + 1.0) / (trials + mean_rate.recip())).ln()
    };
    let log_rates: Vec<f64> = (0..=bins.len()).map(compute_log_rate).collect();
    days.iter()
        .map(|&day| {
            if day.is_finite() {
                log_rates[find_bin(day)] - log_rates[find_bin(day) + 1]
            } else {
                0.0
            }
        })
        .collect()
}

/// For each site, the logarithm of the number of site-seasons surveyed up to its first season, or NaN.
/// If sites differ in popularity, the expected log popularity of a newly visited one falls in step with it.
pub fn compute_log_prior_effort(observations: &Observations) -> Vec<f64> {
    let site_seasons = observations.list_site_seasons();
    let mut counts = vec![0.0; observations.season_count];
    for site_season in &site_seasons {
        counts[site_season.season as usize] += 1.0;
    }
    for season in 1..counts.len() {
        counts[season] += counts[season - 1];
    }
    let mut values = vec![f64::NAN; observations.site_count];
    for seasons in site_seasons.chunk_by(|a, b| a.site == b.site) {
        values[seasons[0].site as usize] = f64::ln(counts[seasons[0].season as usize]);
    }
    values
}
