//! One-step-ahead predictions of trials, which are the normalising constants of each site's filter.

use hectad_latent::Design;

use super::filter::SiteFilter;
use super::fit::HierarchicalFit;
use super::history::{Histories, Link};
use super::layout::Layout;
use super::likelihood::{Buffers, Workspace, dispatch_node_count};
use super::specification::Observations;

/// Writes the probability of each step's observation to the step's first row of `output`.
fn forecast_site<const K: usize, const N: usize>(
    histories: &Histories,
    cluster: usize,
    predictors: &[f64],
    output: &mut [f64],
    buffers: &mut Buffers<K, N>,
) {
    let (rule, steps) = (histories.rules[cluster], histories.get_steps(cluster));
    let filter = SiteFilter::<K, N>::new(histories, rule, steps, predictors);
    filter.record(&mut buffers.exponentials, &mut buffers.tape);
    let mut row = histories.site_predictors.len();
    for (step, entry) in steps.iter().zip(&buffers.tape.entries[1..]) {
        output[row] = entry.probability;
        row += step.get_row_count();
    }
}

impl HierarchicalFit {
    /// Each trial's probability of a detection given its site's earlier data, at the posterior mean.
    /// `observations` are those that were fitted, but may hold out other sites, whose trials get NaN.
    pub fn forecast_trials(&self, observations: &Observations) -> Vec<f64> {
        let layout = Layout::new(observations, &self.specification);
        let terms = Vec::from_iter(
            self.specification
                .terms
                .iter()
                .map(|term| layout.lay_out_term(term)),
        );
        let (histories, row_count) = (&layout.histories, layout.get_row_count());
        let predictors = Design::new(histories, &terms, vec![0.0; row_count])
            .compute_predictors(&self.posterior.mean);
        let (mut likelihoods, mut workspace) = (vec![0.0; row_count], Workspace::default());
        for (cluster, offsets) in histories.row_offsets.windows(2).enumerate() {
            let rows = offsets[0] as usize..offsets[1] as usize;
            dispatch_node_count!(
                histories,
                histories.rules[cluster],
                workspace,
                forecast_site(
                    histories,
                    cluster,
                    &predictors[rows.clone()],
                    &mut likelihoods[rows]
                )
            );
        }
        let mut probabilities = vec![f64::NAN; observations.detected.len()];
        for row in &layout.logit_rows[Link::Detection as usize] {
            let (trial, likelihood) = (row.trial as usize, likelihoods[row.index as usize]);
            probabilities[trial] = if observations.detected[trial] {
                likelihood
            } else {
                1.0 - likelihood
            };
        }
        probabilities
    }
}
