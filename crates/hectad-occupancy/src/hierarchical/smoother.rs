//! Each site's probability of occupancy in each season, before and after its own data.
//!
//! The forward and backward messages of the filter meet in every visited season. An unvisited season
//! of the marginal model is inserted between its neighbours. The uncertainty of the site's level is
//! integrated by a two-point Gauss-Hermite rule.

use hectad_latent::simd::Lanes;
use multiversion::multiversion;

use super::filter::SiteFilter;
use super::fit::{HierarchicalFit, PosteriorView};
use super::history::{Link, SitePredictor, Step};
use super::likelihood::{Buffers, Workspace, dispatch_node_count};
use super::persistence::{OddsRatios, Pair, Transition};
use super::site_parameters::SiteParameters;
use super::state_predictors::StatePredictors;

/// Posterior draws from which the variance of each site's level is estimated.
const DRAW_COUNT: usize = 16;

/// Probabilities of occupancy, each row-major: site by season.
#[derive(Debug, Clone, Default)]
pub struct SiteProbabilities {
    /// With the site's own effect and states at their prior.
    pub prior: Vec<f64>,
    /// Given the site's data.
    pub posterior: Vec<f64>,
    /// For each site, what its own effect and its site-level terms add to the logit of detection
    /// if it is occupied in the last season.
    pub detection_offsets: Vec<f64>,
}

#[inline(always)]
fn combine_messages<const N: usize>(forward_message: Pair<N>, backward_message: Pair<N>) -> f64 {
    let occupied = (forward_message[0] * backward_message[0]).sum();
    (occupied / (occupied + (forward_message[1] * backward_message[1]).sum())).clamp(0.0, 1.0)
}

/// Where one site's results are accumulated, with the weight of the current point of its level.
struct SiteOutput<'a> {
    weight: f64,
    prior: &'a mut [f64],
    posterior: &'a mut [f64],
    detection_offset: &'a mut f64,
}

/// `visits` is the site's cluster and its predictors, if it was visited.
#[multiversion(targets("x86_64+avx2+fma"))]
fn smooth_site<const K: usize, const N: usize>(
    fit: &HierarchicalFit,
    state: &StatePredictors,
    visits: Option<(usize, &[f64])>,
    output: SiteOutput,
    buffers: &mut Buffers<K, N>,
) {
    let histories = &fit.layout.histories;
    let rule = visits.map_or(histories.base_rule, |(cluster, _)| histories.rules[cluster]);
    let site = SiteParameters::<K, N>::new(&histories.site_predictors, &state.site_values, rule);
    let (margins, state_weights) = (state.project(&site), site.weights.sum_groups::<K>());
    for (season, &margin) in margins.iter().enumerate() {
        let probability = output.weight * (state_weights * margin).sum();
        output.prior[season] += probability;
        output.posterior[season] += if visits.is_none() { probability } else { 0.0 };
    }
    let last_margin = margins[margins.len() - 1].cycle();
    let mut last_occupied = site.weights * last_margin;
    if let Some((cluster, predictors)) = visits {
        let filter =
            SiteFilter::<K, N>::new(histories, rule, histories.get_steps(cluster), predictors);
        filter.record(&mut buffers.exponentials, &mut buffers.tape);
        let tape = &buffers.tape;
        // The state at the end of the current season, given the past and given all the site's data.
        let mut filtered_state = tape.entries[filter.steps.len()].get_masses();
        let mut smoothed_state = filtered_state;
        // The next season that has a step, with the backward message at that step.
        let mut next_message: Option<(usize, Pair<N>)> = None;
        for (index, &step) in filter.steps.iter().enumerate().rev() {
            let end = next_message.map_or(margins.len(), |(season, _)| season);
            let season = match step {
                Step::Initial { season } | Step::Persist { season, .. } => season as usize,
                Step::Transition => end - 1,
                _ => continue,
            };
            output.posterior[season] +=
                output.weight * combine_messages(smoothed_state, [Lanes::ONE; 2]);
            if next_message.is_none() {
                last_occupied = filtered_state[0]
                    + filtered_state[1] * last_margin * f64::from(season + 1 < end);
            }
            for unvisited_season in season + 1..end {
                let odds_ratio = tape.odds_ratios.get(unvisited_season - season);
                let forward_message = Transition::from_margins(
                    margins[season],
                    margins[unvisited_season],
                    odds_ratio,
                )
                .propagate_forward(filtered_state);
                output.posterior[unvisited_season] += output.weight
                    * smooth_unvisited_season(
                        &tape.odds_ratios,
                        &margins,
                        unvisited_season,
                        forward_message,
                        next_message,
                    );
            }
            let message = tape.entries[index + 1].divide(smoothed_state);
            let earlier_message = tape.transitions[index].propagate_backward(message);
            (next_message, filtered_state) =
                (Some((season, message)), tape.entries[index].get_masses());
            smoothed_state = [
                filtered_state[0] * earlier_message[0],
                filtered_state[1] * earlier_message[1],
            ];
        }
        for unvisited_season in 0..next_message.map_or(0, |(season, _)| season) {
            let forward_message = Transition::from_initial(margins[unvisited_season])
                .propagate_forward(filtered_state);
            output.posterior[unvisited_season] += output.weight
                * smooth_unvisited_season(
                    &tape.odds_ratios,
                    &margins,
                    unvisited_season,
                    forward_message,
                    next_message,
                );
        }
    }
    *output.detection_offset += output.weight * (last_occupied * site.detection_offset).sum()
        / last_occupied.sum().max(1e-300);
}

/// The posterior probability of occupancy in a `season` without visits, from its forward message and
/// the backward message of the next visited season.
#[inline(always)]
fn smooth_unvisited_season<const K: usize, const N: usize>(
    odds_ratios: &OddsRatios,
    margins: &[Lanes<K>],
    season: usize,
    forward_message: Pair<N>,
    next_message: Option<(usize, Pair<N>)>,
) -> f64 {
    let backward_message = match next_message {
        Some((next_season, message)) => {
            let odds_ratio = odds_ratios.get(next_season - season);
            Transition::from_margins(margins[season], margins[next_season], odds_ratio)
                .propagate_backward(message)
        }
        None => [Lanes::ONE; 2],
    };
    combine_messages(forward_message, backward_message)
}

impl PosteriorView<'_> {
    /// The posterior standard deviation of each site's level of occupancy in the last season.
    fn estimate_level_sds(&self) -> Vec<f64> {
        let (fit, last_time) = (
            self.fit,
            self.fit.layout.histories.times[self.fit.get_season_count() - 1],
        );
        let draws = fit.posterior.draw_deviations(&fit.design, DRAW_COUNT, 3);
        let mut levels = vec![[0.0; DRAW_COUNT]; fit.site_count];
        for (index, term) in fit.specification.terms.iter().enumerate() {
            let multiplier = match (term.prior.get_scale(), term.get_site_predictor()) {
                (Some(_), Some(SitePredictor::Level(Link::Occupancy))) => 1.0,
                (Some(_), Some(SitePredictor::Trend)) => last_time,
                _ => continue,
            };
            let draws = &draws.as_chunks::<DRAW_COUNT>().0[fit.design.get_range(index)];
            for (site, levels) in (0..).zip(&mut levels) {
                for (column, value) in term
                    .basis
                    .get_row(term.index.get_row(site, 0, 0, 0) as usize)
                {
                    for (level, draw) in levels.iter_mut().zip(&draws[column]) {
                        *level += multiplier * value * draw;
                    }
                }
            }
        }
        // The part that the visited sites share is confounded with the intercept, whose variance is left out.
        let means: [f64; DRAW_COUNT] = std::array::from_fn(|draw| {
            let visited_sites = fit
                .layout
                .sites
                .iter()
                .map(|&site| levels[site as usize][draw]);
            visited_sites.sum::<f64>() / fit.layout.sites.len() as f64
        });
        let compute_sd = |levels: &[f64; DRAW_COUNT]| {
            (levels
                .iter()
                .zip(means)
                .map(|(level, mean)| (level - mean).powi(2))
                .sum::<f64>()
                / DRAW_COUNT as f64)
                .sqrt()
        };
        levels.iter().map(compute_sd).collect()
    }

    /// The probabilities of every site in every season.
    pub fn compute_site_probabilities(&self) -> SiteProbabilities {
        let (fit, histories, season_count) = (
            self.fit,
            &self.fit.layout.histories,
            self.fit.get_season_count(),
        );
        let mut result = SiteProbabilities {
            prior: vec![0.0; fit.site_count * season_count],
            posterior: vec![0.0; fit.site_count * season_count],
            detection_offsets: vec![0.0; fit.site_count],
        };
        let level = histories.find_site_predictor(SitePredictor::Level(Link::Occupancy));
        let mut predictors = fit.design.compute_predictors(self.get_mean());
        let (mut state, mut workspace) = (
            StatePredictors::new(fit, self.get_mean()),
            Workspace::default(),
        );
        let mut clusters = vec![None; fit.site_count];
        for (cluster, &site) in fit.layout.sites.iter().enumerate() {
            clusters[site as usize] = Some(cluster);
        }
        for (site, sd) in (0u32..).zip(self.estimate_level_sds()) {
            state.select_site(site);
            let cluster = clusters[site as usize];
            let rule = cluster.map_or(histories.base_rule, |cluster| histories.rules[cluster]);
            let mean_level = level.map_or(0.0, |index| state.site_values[index]);
            let points: &[(f64, f64)] = if sd > 0.0 {
                &[(-1.0, 0.5), (1.0, 0.5)]
            } else {
                &[(0.0, 1.0)]
            };
            for &(node, weight) in points {
                let rows = cluster.map_or(0..0, |cluster| {
                    histories.row_offsets[cluster] as usize
                        ..histories.row_offsets[cluster + 1] as usize
                });
                if let Some(index) = level {
                    state.site_values[index] = mean_level + node * sd;
                    predictors[rows.clone()]
                        .iter_mut()
                        .skip(index)
                        .take(1)
                        .for_each(|value| *value = mean_level + node * sd);
                }
                let seasons = site as usize * season_count..(site as usize + 1) * season_count;
                let output = SiteOutput {
                    weight,
                    prior: &mut result.prior[seasons.clone()],
                    posterior: &mut result.posterior[seasons],
                    detection_offset: &mut result.detection_offsets[site as usize],
                };
                let visits = cluster.map(|cluster| (cluster, &predictors[rows]));
                dispatch_node_count!(
                    histories,
                    rule,
                    workspace,
                    smooth_site(fit, &state, visits, output)
                );
            }
        }
        result
    }
}
