//! The nonparametric bootstrap: percentile intervals from refits to resampled sites (Efron 1979).

use nalgebra::{DMatrix, DVector};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;

use super::maximum_likelihood::MaximumLikelihoodFit;
use super::population::Population;
use super::result::{Fit, IntervalMethod, Series, Status};
use crate::Estimate;
use crate::defaults::thresholds::MAX_LOGIT;
use crate::estimate::logit;
use crate::model::MeanProbability;
use crate::note::Note;
use crate::optimise::{Termination, maximise_bfgs, maximise_newton};
use crate::predictor::Predictor;

impl MaximumLikelihoodFit<'_> {
    /// The resampled sites, each with its multiplicity. Sites that share a random intercept are drawn together.
    fn resample_sites(&self, seed: u64, replicate: usize) -> Vec<(usize, f64)> {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(
            seed ^ (replicate as u64).wrapping_mul(0xd134_2543_de82_ef95),
        );
        let sites = self.model.data.frame.visited_site_count();
        let find_group = |site: usize| {
            self.model
                .get_groups()
                .map_or(site, |groups| groups.site_groups[site] as usize)
        };
        let groups = (0..sites)
            .map(find_group)
            .max()
            .map_or(0, |max_group| max_group + 1);
        let mut draws = vec![0.0; groups];
        (0..groups).for_each(|_| draws[rng.random_range(0..groups)] += 1.0);
        (0..sites)
            .map(|site| (site, draws[find_group(site)]))
            .filter(|&(_, draws)| draws > 0.0)
            .collect()
    }

    fn refit(&self, sites: &[(usize, f64)]) -> Option<DVector<f64>> {
        let (objective, maximum) = (
            self.model.build_objective(Some(sites)),
            &self.solution.maximum,
        );
        let start = if self.status == Status::Interior {
            maximum.point.clone()
        } else {
            self.model.compute_initial_values()
        };
        let refitted_maximum = match self.model.get_groups() {
            Some(_) => maximise_bfgs(&objective, start, maximum.information.clone(), 1e-6),
            None => maximise_newton(&objective, start, &[]),
        };
        (refitted_maximum.termination == Termination::Converged
            && !self
                .model
                .is_mirror_image(refitted_maximum.point.as_slice()))
        .then_some(refitted_maximum.point)
    }

    /// Replaces the intervals of `fit`. Returns a note if some refits failed.
    pub(super) fn replace_intervals(&self, fit: &mut Fit, population: &Population) -> Option<Note> {
        let (replicates, seed) = (fit.options.bootstrap, fit.options.seed);
        let points: Vec<DVector<f64>> = (0..replicates)
            .into_par_iter()
            .filter_map(|replicate| self.refit(&self.resample_sites(seed, replicate)))
            .collect();
        for (coefficient, (_, _, gradient)) in fit
            .coefficients
            .iter_mut()
            .zip(self.list_coefficient_gradients())
        {
            let draws = gradient
                .iter()
                .flat_map(|gradient| points.iter().map(|point| gradient.dot(point)));
            coefficient.value = coefficient.value.with_percentiles(draws.collect());
        }
        let replace_interval = |estimate: Estimate, mean: MeanProbability| {
            let draw = |point: &DVector<f64>| mean.compute_at(point.as_slice());
            let bootstrap_estimate =
                estimate.with_percentiles(points.par_iter().map(draw).collect());
            // Most refits of a boundary fit are on the boundary too, so their percentiles are too
            // narrow.
            if self.status == Status::Interior {
                bootstrap_estimate
            } else {
                bootstrap_estimate.widen_to(estimate)
            }
        };
        let mut trial_means = vec![(Predictor::Detection, &mut fit.detection)];
        if let Some(estimates) = &mut fit.false_positives {
            trial_means.push((Predictor::FalsePositive, &mut estimates.probability));
            trial_means.extend(
                estimates
                    .certainty
                    .as_mut()
                    .map(|estimate| (Predictor::Certainty, estimate)),
            );
        }
        for (kind, estimate) in trial_means {
            if let Some(mean) = self.model.build_trial_mean(kind) {
                *estimate = replace_interval(*estimate, mean);
            }
        }
        if let Some(estimate) = &mut fit.abundance {
            *estimate = replace_interval(
                *estimate,
                self.build_mean_abundance(&population.all_sites.sites),
            );
        }
        let is_dynamic = self.model.data.frame.is_dynamic();
        let site_sets = population.iter().map(|set| &set.sites);
        for (region, sites) in fit
            .trend
            .iter_mut()
            .flat_map(|trend| &mut trend.regions)
            .zip(site_sets)
            .filter(|(region, _)| region.note.is_none())
        {
            if is_dynamic {
                let draws: Vec<Vec<f64>> = points
                    .par_iter()
                    .map(|point| self.project_at(sites, point.as_slice()))
                    .collect();
                replace_series_intervals(&mut region.projected, &draws);
            } else {
                region.projected.occupancy[0] = replace_interval(
                    region.projected.occupancy[0],
                    self.build_mean_occupancy(sites),
                );
            }
        }
        let last = fit
            .trend
            .as_ref()
            .and_then(|trend| trend.regions[0].projected.occupancy.last().copied());
        fit.occupancy = last.unwrap_or_else(|| {
            replace_interval(
                fit.occupancy,
                self.build_mean_occupancy(&population.all_sites.sites),
            )
        });
        fit.interval_method = IntervalMethod::Bootstrap;
        let failed_count = replicates - points.len();
        (failed_count > 0).then_some(Note::FailedRefits {
            failed_count,
            replicates,
        })
    }
}

fn replace_series_intervals(series: &mut Series, draws: &[Vec<f64>]) {
    for (season, estimate) in series.occupancy.iter_mut().enumerate() {
        *estimate = estimate.with_percentiles(draws.iter().map(|draw| draw[season]).collect());
    }
    if draws.len() > 1 && !series.logit_covariance.is_empty() {
        let mut logits = DMatrix::from_fn(draws.len(), series.seasons.len(), |i, t| {
            logit(draws[i][t]).clamp(-MAX_LOGIT, MAX_LOGIT)
        });
        logits
            .column_iter_mut()
            .for_each(|mut column| column.add_scalar_mut(-column.mean()));
        series.logit_covariance = (logits.tr_mul(&logits) / (draws.len() - 1) as f64)
            .as_slice()
            .to_vec();
    }
}
