//! The filter as the latent Gaussian engine's likelihood, with one cluster for each visited site.

use std::ops::Range;

use hectad_latent::simd::exponentiate;
use hectad_latent::{ClusterDesign, Likelihood, Sensitivities};
use multiversion::multiversion;

use super::filter::{SiteFilter, Tape};
use super::history::Histories;
use super::sensitivity::Tangents;

/// Reusable memory for sites with `N` quadrature nodes, of which `K` differ in the state.
#[derive(Debug, Default)]
pub struct Buffers<const K: usize, const N: usize> {
    pub tape: Tape<K, N>,
    pub exponentials: Vec<f64>,
    tangents: Tangents<N>,
}

/// Reusable memory for every quadrature rule.
#[derive(Debug, Default)]
pub struct Workspace {
    pub(super) general: (
        Buffers<1, 1>,
        Buffers<8, 8>,
        Buffers<16, 16>,
        Buffers<32, 32>,
    ),
    pub(super) periodic: (Buffers<4, 8>, Buffers<4, 16>, Buffers<4, 32>),
    exponentials: Vec<f64>,
}

/// Calls `$function` with the buffers for the node counts of `$rule` as its last argument.
macro_rules! dispatch_node_count {
    ($histories:expr, $rule:expr, $workspace:expr, $function:ident($($argument:expr),*)) => {
        match ($histories.count_state_nodes($rule), $rule.weights.len()) {
            (4, 8) => $function($($argument,)* &mut $workspace.periodic.0),
            (4, 16) => $function($($argument,)* &mut $workspace.periodic.1),
            (4, _) => $function($($argument,)* &mut $workspace.periodic.2),
            (_, 1) => $function($($argument,)* &mut $workspace.general.0),
            (_, 8) => $function($($argument,)* &mut $workspace.general.1),
            (_, 16) => $function($($argument,)* &mut $workspace.general.2),
            _ => $function($($argument,)* &mut $workspace.general.3),
        }
    };
}
pub(super) use dispatch_node_count;

#[multiversion(targets("x86_64+avx2+fma"))]
fn evaluate_site<const K: usize, const N: usize>(
    histories: &Histories,
    cluster: usize,
    [predictors, exponentials]: [&[f64]; 2],
    scores: &mut [f64],
    buffers: &mut Buffers<K, N>,
) -> f64 {
    let (rule, steps) = (
        histories.rules[cluster],
        histories.get_scored_steps(cluster),
    );
    let filter = SiteFilter::<K, N>::new(histories, rule, steps, predictors);
    let log_likelihood = filter.run_forward(exponentials, &mut buffers.tape);
    filter.run_backward(&buffers.tape, scores);
    log_likelihood
}

#[multiversion(targets("x86_64+avx2+fma"))]
fn differentiate_site<const K: usize, const N: usize>(
    histories: &Histories,
    cluster: usize,
    predictors: &[f64],
    design: &ClusterDesign,
    output: &mut Sensitivities,
    buffers: &mut Buffers<K, N>,
) {
    let rule = histories.get_information_rule(cluster);
    let filter = SiteFilter::<K, N>::new(
        histories,
        rule,
        histories.get_scored_steps(cluster),
        predictors,
    );
    filter.record(&mut buffers.exponentials, &mut buffers.tape);
    filter.run_tangents(&buffers.tape, design, &mut buffers.tangents, output);
}

impl Likelihood for Histories {
    type Workspace = Workspace;

    fn get_cluster_offsets(&self) -> &[u32] {
        &self.row_offsets
    }

    fn get_cluster_predictor_count(&self) -> usize {
        self.site_predictors.len()
    }

    fn evaluate(
        &self,
        clusters: Range<usize>,
        predictors: &[f64],
        scores: &mut [f64],
        workspace: &mut Workspace,
    ) -> f64 {
        exponentiate(predictors, &mut workspace.exponentials);
        let (mut log_likelihood, mut start) = (0.0, 0);
        for cluster in clusters {
            let rows = start..start + self.get_row_count(cluster);
            start = rows.end;
            let inputs = [
                &predictors[rows.clone()],
                &workspace.exponentials[rows.clone()],
            ];
            log_likelihood += dispatch_node_count!(
                self,
                self.rules[cluster],
                workspace,
                evaluate_site(self, cluster, inputs, &mut scores[rows])
            );
        }
        log_likelihood
    }

    fn compute_sensitivities(
        &self,
        cluster: usize,
        predictors: &[f64],
        design: &ClusterDesign,
        output: &mut Sensitivities,
        workspace: &mut Workspace,
    ) {
        dispatch_node_count!(
            self,
            self.get_information_rule(cluster),
            workspace,
            differentiate_site(self, cluster, predictors, design, output)
        );
    }
}
