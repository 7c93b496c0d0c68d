//! Mean occupancy and mean detection as the model expects them, averaged over sites' own effects.

use hectad_latent::simd::{Lanes, axpy, prevent_loop_vectorisation};
use multiversion::multiversion;

use super::fit::{HierarchicalFit, PosteriorView, SeasonMeans};
use super::history::{Histories, LINK_COUNT, Link, SitePredictor};
use super::persistence::{MAX_LOGIT, compute_probability};
use super::quadrature::Rule;
use super::site_parameters::SiteParameters;
use super::specification::Dynamics;
use super::state_predictors::{IndexedTerm, StatePredictors};

/// Means are taken with this many nodes.
const NODE_COUNT: usize = 8;
type Site = SiteParameters<NODE_COUNT, NODE_COUNT>;
/// The values of consecutive seasons.
type Seasons = Lanes<4>;

/// The weighted total of occupancy in each season, with its derivatives.
struct OccupancyTotals<'a> {
    histories: &'a Histories,
    values: Vec<f64>,
    /// Row-major: coefficient by season.
    gradients: Vec<f64>,
    /// For the current site: site-level predictor by season.
    site_derivatives: Vec<f64>,
    /// Over the sites since they were last cleared: link by season of the logit by season.
    logit_derivatives: Vec<f64>,
    /// For the current site of a marginal model: the arguments of `add_derivative`, and then the total.
    marginal_sums: Vec<[Seasons; 4]>,
}

impl OccupancyTotals<'_> {
    /// Adds the derivative of the total of `season` in a logit of `logit_season`. `derivatives` are
    /// its sum over the nodes, and its sums weighted by each of the site's effects.
    #[inline(always)]
    fn add_derivative(
        &mut self,
        link: Link,
        [logit_season, season]: [usize; 2],
        derivatives: [f64; 3],
    ) {
        let season_count = self.values.len();
        self.logit_derivatives
            [(link as usize * season_count + logit_season) * season_count + season] +=
            derivatives[0];
        for (index, &predictor) in self.histories.site_predictors.iter().enumerate() {
            self.site_derivatives[index * season_count + season] += match predictor {
                SitePredictor::Level(other_link) if other_link == link => derivatives[0],
                SitePredictor::Loading(other_link, effect) if other_link == link => {
                    derivatives[1 + effect]
                }
                SitePredictor::Trend if link == Link::Occupancy => {
                    derivatives[0] * self.histories.times[logit_season]
                }
                _ => 0.0,
            };
        }
    }

    /// Adds a site of the marginal model to `marginal_sums`. `K` nodes differ in the state.
    #[inline(always)]
    fn add_marginal_site<const K: usize>(
        &mut self,
        site: &Site,
        season_odds: &[Seasons],
        weight: f64,
    ) {
        let weights = site.weights.sum_groups::<K>() * weight;
        let offsets = site.state_offsets[Link::Occupancy as usize].cycle::<K>() - site.level;
        let node_odds = (-offsets).clamp(-MAX_LOGIT, MAX_LOGIT).exp();
        // Seasons are evenly spaced, so the trend multiplies the odds by one factor from each group to the next.
        let times = &self.histories.times;
        let time_step = times.get(1).map_or(0.0, |time| time - times[0]);
        let first_times = Seasons::from_fn(|season| times[0] + season as f64 * time_step);
        let mut site_odds = (-(first_times * site.trend + site.level)).min(300.0).exp();
        let factor = Lanes([-4.0 * time_step * site.trend]).min(300.0).exp().0[0];
        for (sums, &season_odds) in self.marginal_sums.iter_mut().zip(season_odds) {
            let odds_against = (site_odds * season_odds).clamp(1e-14, 1e14);
            let mut new_sums = *sums;
            for node in 0..K {
                prevent_loop_vectorisation();
                let margin = Seasons::ONE / (odds_against * node_odds.0[node] + 1.0);
                let derivative = margin * weights.0[node] * (Seasons::ONE - margin);
                new_sums[0] += derivative;
                for effect in 0..2 {
                    let value = Seasons::splat(site.effects[effect].0[node]);
                    new_sums[1 + effect] = derivative.mul_add(value, new_sums[1 + effect]);
                }
                new_sums[3] += margin * weights.0[node];
            }
            (*sums, site_odds) = (new_sums, site_odds * factor);
        }
    }

    /// Moves `marginal_sums` into the totals and their derivatives.
    #[inline(always)]
    fn flush_marginal_sums(&mut self) {
        let (season_count, times) = (self.values.len(), &self.histories.times);
        let rows = self.site_derivatives.chunks_exact_mut(season_count);
        for (&predictor, row) in self.histories.site_predictors.iter().zip(rows) {
            let index = match predictor {
                SitePredictor::Level(Link::Occupancy) | SitePredictor::Trend => 0,
                SitePredictor::Loading(Link::Occupancy, effect) => 1 + effect,
                _ => continue,
            };
            for (seasons, sums) in row.chunks_mut(4).zip(&self.marginal_sums) {
                prevent_loop_vectorisation();
                sums[index].store(seasons);
            }
            if predictor == SitePredictor::Trend {
                row.iter_mut()
                    .zip(times)
                    .for_each(|(derivative, time)| *derivative *= time);
            }
        }
        for season in 0..season_count {
            let sums = &self.marginal_sums[season / 4];
            self.logit_derivatives[season * (season_count + 1)] += sums[0].0[season % 4];
            self.values[season] += sums[3].0[season % 4];
        }
        self.marginal_sums.fill([Seasons::ZERO; 4]);
    }

    /// Adds a site of a model with gamma and epsilon.
    #[inline(always)]
    fn add_transition_site(&mut self, site: &Site, predictors: &StatePredictors, weight: f64) {
        let (margins, one) = (predictors.project(site), Lanes::ONE);
        let transitions = Vec::from_iter(
            (1..margins.len()).map(|season| predictors.compute_transition(site, season - 1)),
        );
        let sum_nodes = |derivative: Lanes<NODE_COUNT>| {
            let [first_effect, second_effect] = site.effects;
            [
                derivative.sum(),
                (derivative * first_effect).sum(),
                (derivative * second_effect).sum(),
            ]
        };
        for season in 0..margins.len() {
            let mut adjoint = site.weights * weight;
            self.values[season] += (adjoint * margins[season]).sum();
            for (origin, transition) in transitions[..season].iter().enumerate().rev() {
                let derivatives =
                    transition.differentiate([margins[origin], one - margins[origin]]);
                for (link, derivative) in [Link::Colonisation, Link::Extinction]
                    .into_iter()
                    .zip(derivatives)
                {
                    self.add_derivative(link, [origin, season], sum_nodes(adjoint * derivative));
                }
                adjoint *= transition.survival - transition.colonisation;
            }
            let derivative = adjoint * margins[0] * (one - margins[0]);
            self.add_derivative(Link::Occupancy, [0, season], sum_nodes(derivative));
        }
    }

    /// Moves `logit_derivatives` into `gradients`.
    fn flush_logit_derivatives(&mut self, predictors: &StatePredictors, site: u32) {
        let season_count = self.values.len();
        for term in &predictors.season_terms {
            let rows = self
                .logit_derivatives
                .chunks(season_count)
                .skip(term.predictor * season_count);
            for (season, derivatives) in (0..season_count as u32).zip(rows) {
                for (index, value) in term.iterate_entries(site, season, season_count) {
                    let gradient = &mut self.gradients[index * season_count..];
                    for (entry, derivative) in gradient.iter_mut().zip(derivatives) {
                        *entry += value * derivative;
                    }
                }
            }
        }
        self.logit_derivatives.fill(0.0);
    }
}

#[multiversion(targets("x86_64+avx2+fma"))]
fn add_sites(
    fit: &HierarchicalFit,
    samples: &mut [StatePredictors<'_>],
    sites: &[(u32, f64)],
    totals: &mut OccupancyTotals<'_>,
) {
    let (histories, rule, season_count) = (
        &fit.layout.histories,
        get_mean_rule(fit),
        fit.get_season_count(),
    );
    let mut season_odds = vec![Vec::new(); samples.len()];
    let is_in_state = |term: &IndexedTerm| match histories.site_predictors[term.predictor] {
        SitePredictor::Level(link) | SitePredictor::Loading(link, _) => link != Link::Detection,
        predictor => predictor == SitePredictor::Trend,
    };
    samples
        .iter_mut()
        .for_each(|sample| sample.site_terms.retain(is_in_state));
    for &(site_index, weight) in sites {
        let is_marginal = fit.specification.dynamics == Dynamics::Marginal;
        if !is_marginal {
            totals.site_derivatives.fill(0.0);
        }
        for (predictors, season_odds) in samples.iter_mut().zip(&mut season_odds) {
            predictors.select_site(site_index);
            let site = Site::new(&histories.site_predictors, &predictors.site_values, rule);
            if season_odds.is_empty() || predictors.varies_by_site {
                season_odds.clear();
                for logits in predictors.season_values[..season_count].chunks(4) {
                    season_odds.push((-Seasons::load_padded(logits, 0.0)).min(300.0).exp());
                }
            }
            match (is_marginal, histories.count_state_nodes(rule)) {
                (true, 4) => totals.add_marginal_site::<4>(&site, season_odds, weight),
                (true, _) => totals.add_marginal_site::<NODE_COUNT>(&site, season_odds, weight),
                (false, _) => totals.add_transition_site(&site, predictors, weight),
            }
        }
        if is_marginal {
            totals.flush_marginal_sums();
        }
        for term in &samples[0].site_terms {
            let derivatives =
                &totals.site_derivatives[term.predictor * season_count..][..season_count];
            for (index, value) in term.iterate_entries(site_index, 0, 0) {
                axpy(
                    &mut totals.gradients[index * season_count..][..season_count],
                    derivatives,
                    value,
                );
            }
        }
        if samples[0].varies_by_site {
            totals.flush_logit_derivatives(&samples[0], site_index);
        }
    }
    totals.flush_logit_derivatives(&samples[0], 0);
}

#[multiversion(targets("x86_64+avx2+fma"))]
fn add_detection(
    fit: &HierarchicalFit,
    rule: &Rule,
    predictors: &[f64],
    totals: &mut [f64; 2],
    scores: &mut [f64],
) {
    let (histories, rows) = (&fit.layout.histories, &fit.layout.logit_rows);
    let mut state_rows = rows[Link::Occupancy as usize].iter().peekable();
    let mut trials = rows[Link::Detection as usize].iter().peekable();
    for bounds in histories.row_offsets.windows(2) {
        let site = Site::new(
            &histories.site_predictors,
            &predictors[bounds[0] as usize..],
            rule,
        );
        let (mut weights, mut site_score) = (site.weights, Lanes::ZERO);
        while let Some(trial) = trials.next_if(|row| row.index < bounds[1]) {
            while let Some(row) = state_rows.next_if(|row| row.index < trial.index) {
                weights = site.weights
                    * site.compute_margin(
                        predictors[row.index as usize],
                        histories.times[row.season as usize],
                    );
            }
            let probability =
                compute_probability(site.detection_offset + predictors[trial.index as usize]);
            let score = weights * probability * (Lanes::ONE - probability);
            totals[0] += (weights * probability).sum();
            totals[1] += weights.sum();
            scores[trial.index as usize] += score.sum();
            site_score += score;
        }
        for (score, &predictor) in scores[bounds[0] as usize..]
            .iter_mut()
            .zip(&histories.site_predictors)
        {
            if let Some(multiplier) = site.differentiate_logit(Link::Detection, predictor) {
                *score += (site_score * multiplier).sum();
            }
        }
    }
}

/// The sums over occupied sites of 1, of the offset in the logit of detection, and of its square.
#[multiversion(targets("x86_64+avx2+fma"))]
fn sum_detection_offsets(fit: &HierarchicalFit, coefficients: &[f64]) -> [Lanes<NODE_COUNT>; 3] {
    let (histories, rule) = (&fit.layout.histories, get_mean_rule(fit));
    let detection_level = histories.find_site_predictor(SitePredictor::Level(Link::Detection));
    let mut state = StatePredictors::new(fit, coefficients);
    let mut sums = [Lanes::<NODE_COUNT>::ZERO; 3];
    let last_season = fit.get_season_count() - 1;
    for &site in fit.layout.sites.iter() {
        state.select_site(site);
        let site = Site::new(&histories.site_predictors, &state.site_values, rule);
        let weights = site.weights
            * site.compute_margin(
                state.season_values[last_season],
                histories.times[last_season],
            );
        let offsets =
            site.detection_offset - detection_level.map_or(0.0, |index| state.site_values[index]);
        sums = [
            sums[0] + weights,
            sums[1] + weights * offsets,
            sums[2] + weights * offsets * offsets,
        ];
    }
    sums
}

fn get_mean_rule(fit: &HierarchicalFit) -> &'static Rule {
    Rule::get(
        fit.layout.histories.base_rule.dimension_count.max(1),
        NODE_COUNT,
    )
}

impl PosteriorView<'_> {
    /// Mean occupancy in each season over `sites`, each with its weight.
    pub fn compute_mean_occupancy(&self, sites: &[(u32, f64)]) -> SeasonMeans {
        let (fit, samples) = (self.fit, self.list_samples());
        let season_count = fit.get_season_count();
        let mut totals = OccupancyTotals {
            histories: &fit.layout.histories,
            values: vec![0.0; season_count],
            gradients: vec![0.0; fit.design.get_dimension() * season_count],
            site_derivatives: vec![0.0; fit.layout.histories.site_predictors.len() * season_count],
            logit_derivatives: vec![0.0; (LINK_COUNT - 1) * season_count * season_count],
            marginal_sums: vec![[Seasons::ZERO; 4]; season_count.div_ceil(4)],
        };
        let total_weight = sites.iter().map(|site| site.1).sum::<f64>() * samples.len() as f64;
        let sites: Vec<(u32, f64)> = sites
            .iter()
            .map(|&(site, weight)| (site, weight / total_weight))
            .collect();
        let mut predictors = Vec::from_iter(
            samples
                .iter()
                .map(|sample| StatePredictors::new(fit, sample)),
        );
        add_sites(fit, &mut predictors, &sites, &mut totals);
        let get_gradient = |season: usize| {
            totals.gradients[season..]
                .iter()
                .step_by(season_count)
                .copied()
                .collect()
        };
        self.summarise_means(
            totals.values.clone(),
            (0..season_count).map(get_gradient).collect(),
        )
    }

    /// The mean and the variance of what a site's own effects and its level of occupancy add to the
    /// logit of detection, over the visited sites that are occupied in the last season.
    pub fn summarise_detection_offsets(&self) -> (f64, f64) {
        let sums = sum_detection_offsets(self.fit, self.get_mean());
        let [total, mean, mean_square] = sums.map(Lanes::sum);
        (
            mean / total,
            (mean_square / total - (mean / total).powi(2)).max(0.0),
        )
    }

    /// The mean probability of detection over all trials, each weighted by the probability that
    /// its site is occupied before any data. There is one mean, not one for each season.
    pub fn compute_mean_detection(&self) -> SeasonMeans {
        let (fit, rule) = (self.fit, get_mean_rule(self.fit));
        let (mut totals, mut scores) = ([0.0; 2], vec![0.0; fit.layout.get_row_count()]);
        for sample in self.list_samples() {
            let predictors = fit.design.compute_predictors(&sample);
            add_detection(fit, rule, &predictors, &mut totals, &mut scores);
        }
        scores.iter_mut().for_each(|score| *score /= totals[1]);
        self.summarise_means(
            vec![totals[0] / totals[1]],
            vec![fit.design.compute_gradient(&scores)],
        )
    }
}
