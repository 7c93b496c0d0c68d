//! A model frame with the design of each formula: all that the models of one data set share.

use std::collections::BTreeMap;

use super::frame::ModelFrame;
use super::groups::RandomGroups;
use super::linear_predictor::{LinearPredictor, PreparedStateFormula, build_trial_predictor};
use crate::kernel::join_if_large;
use crate::predictor::Predictor;
use crate::specification::{Method, ModelSpecification};
use crate::{FitOptions, Model, Result, Trials};

/// The sites for which the state formulas are evaluated.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PredictionScope {
    VisitedSites,
    /// Also every unvisited site whose covariates the formulas accept.
    AllSites,
}

pub struct ModelData<'a> {
    pub frame: ModelFrame<'a>,
    pub specification: ModelSpecification,
    /// In the order of the specification's formulas.
    pub predictors: Vec<LinearPredictor>,
    pub groups: Option<RandomGroups>,
    /// For each variable, how many site-seasons took the value of another season.
    pub carried_counts: BTreeMap<String, usize>,
}

impl<'a> ModelData<'a> {
    pub fn new(
        trials: &'a Trials,
        specification: ModelSpecification,
        base_visits: Option<usize>,
        scope: PredictionScope,
    ) -> Result<Self> {
        let mut required_variables = specification.list_variables();
        required_variables.retain(|name| !specification.imputable_variables.contains(name));
        let mut frame = ModelFrame::new(trials, &required_variables, base_visits)?;
        frame.mark_imputed(&specification.imputable_variables)?;
        if specification.has_predictor(Predictor::FalsePositive) {
            frame.apply_certainty()?;
        }
        let prepare_states = || -> Result<Vec<_>> {
            let formulas = specification.formulas.iter();
            let states = formulas.filter(|formula| !formula.predictor.is_trial_level());
            states
                .map(|formula| PreparedStateFormula::new(&frame, formula))
                .collect()
        };
        let build_detection = || -> Result<Vec<_>> {
            let formulas = specification.formulas.iter();
            formulas
                .filter(|formula| formula.predictor.is_trial_level())
                .map(|formula| build_trial_predictor(&frame, formula))
                .collect()
        };
        let (detection, states) =
            join_if_large(frame.detected.len(), build_detection, prepare_states);
        let states = states?;
        // A hierarchical model has latent effects at every site, whatever is reported.
        if scope == PredictionScope::AllSites || specification.method != Method::MaximumLikelihood {
            let mut unvisited_sites = Vec::from_iter(0..trials.sites.ids.len() as u32);
            unvisited_sites.retain(|site| frame.sites.binary_search(site).is_err());
            for state in &states {
                unvisited_sites = state.select_predictable(&unvisited_sites);
            }
            frame.sites.extend(unvisited_sites);
        }
        let (mut predictors, mut carried_counts) = (Vec::new(), BTreeMap::new());
        for state in states {
            for variable in state
                .variables
                .iter()
                .filter(|variable| variable.carried_count > 0)
            {
                carried_counts.insert(variable.name.clone(), variable.carried_count);
            }
            predictors.push(state.into_predictor(&frame)?);
        }
        let state_count = predictors
            .iter()
            .filter(|predictor| predictor.kind.is_state())
            .count();
        predictors.splice(state_count..state_count, detection?);
        let mut groups = None;
        for formula in &specification.formulas {
            if let Some(grouping) = &formula.grouping {
                groups = Some(RandomGroups::new(&frame, formula.predictor, grouping)?);
            }
        }
        Ok(Self {
            frame,
            specification,
            predictors,
            groups,
            carried_counts,
        })
    }

    /// With the base visits of `options`, and the scope that its target weights need.
    pub fn from_options(
        trials: &'a Trials,
        options: &FitOptions,
        specification: ModelSpecification,
    ) -> Result<Self> {
        let scope = match options.target_weight {
            Some(_) => PredictionScope::AllSites,
            None => PredictionScope::VisitedSites,
        };
        Self::new(trials, specification, options.base_visits, scope)
    }

    /// The linear predictor of `kind`, if it has a formula.
    pub fn find_predictor(&self, kind: Predictor) -> Option<&LinearPredictor> {
        self.predictors
            .iter()
            .find(|predictor| predictor.kind == kind)
    }

    /// The linear predictor of `kind`, which must have a formula.
    pub fn get_predictor(&self, kind: Predictor) -> &LinearPredictor {
        self.find_predictor(kind).expect("a formula of this model")
    }

    /// Whether any revisit preceded its unit's first detection. If none did, anchoring changes nothing.
    pub fn has_revisits_before_detection(&self) -> bool {
        self.frame
            .units
            .iter()
            .any(|unit| unit.is_revisited_undetected())
    }

    /// Identifies the data that the likelihood of `model` reads.
    pub fn compute_data_id(&self, model: Model) -> String {
        let checksum = self.frame.compute_checksum();
        let id = match model {
            Model::Conditional => format!("conditional-{checksum:016x}"),
            Model::Anchored => format!("anchored{}-{checksum:016x}", self.frame.base_visits),
            _ => format!("counts{}-{checksum:016x}", self.frame.base_visits),
        };
        let reads_certainty = self.specification.has_predictor(Predictor::Certainty)
            || model == Model::Anchored && self.has_revisits_before_detection();
        match self.frame.certainty.as_ref().filter(|_| reads_certainty) {
            Some(certainty) => {
                let flags = certainty.is_certain.iter().zip(&certainty.is_assessed);
                let bytes = Vec::from_iter(flags.map(|(&a, &b)| u8::from(a) + 2 * u8::from(b)));
                format!("certain{:016x}-{id}", xxhash_rust::xxh3::xxh3_64(&bytes))
            }
            None => id,
        }
    }
}
