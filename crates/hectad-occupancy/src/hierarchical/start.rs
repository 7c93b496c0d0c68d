//! Initial values for the detection terms, from a logistic regression on a case-control sample.
//!
//! From a flat seasonal curve the first Newton steps are long, and can reach a local maximum at
//! which every site is occupied. The reporting rate has nearly the same slopes and curves as
//! detection, and sampling by outcome changes only its intercept (Prentice and Pyke 1979).

use std::ops::Range;
use std::sync::Arc;

use hectad_latent::{
    Approximation, ClusterDesign, Design, FitSettings, Likelihood, Placement, Prior, Scale,
    Sensitivities, Term,
};

use super::history::Link;
use super::moments::estimate_intercepts;
use super::specification::{Index, ModelTerm, Observations, Specification, Target};

/// The most detections, and the most non-detections, that are sampled.
const MAX_SAMPLE_SIZE: usize = 1500;

/// Independent Bernoulli outcomes, each a cluster of one predictor.
struct LogisticRegression {
    outcomes: Vec<bool>,
    offsets: Vec<u32>,
}

impl Likelihood for LogisticRegression {
    type Workspace = ();

    fn get_cluster_offsets(&self) -> &[u32] {
        &self.offsets
    }

    fn get_cluster_predictor_count(&self) -> usize {
        0
    }

    fn evaluate(
        &self,
        clusters: Range<usize>,
        predictors: &[f64],
        scores: &mut [f64],
        _: &mut (),
    ) -> f64 {
        let mut log_likelihood = 0.0;
        for ((&outcome, predictor), score) in
            self.outcomes[clusters].iter().zip(predictors).zip(scores)
        {
            let sign = if outcome { 1.0 } else { -1.0 };
            let probability = crate::estimate::logistic(sign * predictor);
            log_likelihood += probability.ln();
            *score += sign * (1.0 - probability);
        }
        log_likelihood
    }

    fn compute_sensitivities(
        &self,
        _: usize,
        predictors: &[f64],
        design: &ClusterDesign,
        output: &mut Sensitivities,
        _: &mut (),
    ) {
        let sd = 0.5 / (predictors[0] / 2.0).cosh();
        let start = output.vectors.len();
        output
            .vectors
            .resize(start + design.block_count, Default::default());
        for (index, block) in design.iterate_row(0) {
            output.vectors[start + index].add_scaled(block, sd as f32);
        }
        output.direct_derivatives.push((0, sd));
    }
}

/// Replaces the coefficients of the fixed and smooth detection terms in `coefficients`.
pub fn initialise_detection(
    observations: &Observations,
    specification: &Specification,
    design: &Design,
    coefficients: &mut [f64],
) {
    let is_included = |(_, term): &(usize, &ModelTerm)| {
        term.target == Target::Logit(Link::Detection)
            && matches!(term.index, Index::Constant | Index::Trial)
            && !matches!(term.prior, Prior::Independent(_))
    };
    let included_terms: Vec<(usize, &ModelTerm)> = specification
        .terms
        .iter()
        .enumerate()
        .filter(is_included)
        .collect();
    if included_terms.is_empty() {
        return;
    }
    let [(cases, case_stride), (controls, control_stride)] = [true, false].map(|outcome| {
        let trials: Vec<u32> = (0..)
            .zip(&observations.detected)
            .filter(|&(_, &detected)| detected == outcome)
            .map(|(trial, _)| trial)
            .collect();
        let stride = trials.len().div_ceil(MAX_SAMPLE_SIZE).max(1);
        (
            Vec::from_iter(trials.into_iter().step_by(stride)),
            stride as f64,
        )
    });
    let trials = [cases, controls].concat();
    let likelihood = LogisticRegression {
        outcomes: trials
            .iter()
            .map(|&trial| observations.detected[trial as usize])
            .collect(),
        offsets: (0..=trials.len() as u32).collect(),
    };
    let lay_out_term = |(_, term): &(usize, &ModelTerm)| Term {
        placement: Placement::Rows(Arc::new(
            (0..)
                .zip(
                    trials
                        .iter()
                        .map(|&trial| term.index.get_row(0, 0, trial, 0)),
                )
                .collect(),
        )),
        basis: term.basis.clone(),
        prior: match &term.prior {
            Prior::Structured(scale, structure) => {
                Prior::Structured(Scale::Fixed(scale.get_initial_sd()), structure.clone())
            }
            // A weak prior keeps separated effects finite.
            Prior::Fixed(normals) => Prior::Fixed(
                normals
                    .iter()
                    .map(|&(mean, precision)| (mean, precision.max(0.1)))
                    .collect(),
            ),
            prior => prior.clone(),
        },
    };
    let log_occupancy = -(-estimate_intercepts(observations)[0]).exp().ln_1p();
    let offset = (control_stride / case_stride).ln() + log_occupancy;
    let sample_design = Design::new(
        &likelihood,
        &Vec::from_iter(included_terms.iter().map(lay_out_term)),
        vec![offset; trials.len()],
    );
    let settings = FitSettings {
        approximation: Approximation::Variational,
        pair_count: 0,
        tolerance: 20.0,
        check_interrupt: &|| (),
    };
    if let Some(posterior) = hectad_latent::fit(
        &sample_design,
        &likelihood,
        &settings,
        sample_design.get_initial_coefficients(),
    ) {
        for (sample_index, &(index, _)) in included_terms.iter().enumerate() {
            coefficients[design.get_range(index)]
                .copy_from_slice(&posterior.mean[sample_design.get_range(sample_index)]);
        }
    }
}
