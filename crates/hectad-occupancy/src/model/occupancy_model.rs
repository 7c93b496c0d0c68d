//! One occupancy model of one data set: the layout of its parameters, and its objective function.

use std::borrow::Cow;
use std::sync::Arc;

use nalgebra::{DMatrix, DVector};

use crate::defaults::thresholds::DEFAULT_NODE_COUNT;
use crate::design::{DesignMatrix, LateDetectionTrials, ModelData, RandomGroups};
use crate::likelihood::{CaseLikelihood, Grouping, OffsetTarget, RandomIntercept};
use crate::optimise::{DerivativeOrder, Derivatives, Objective};
use crate::predictor::{ModelKind, Predictor};
use crate::{Cancel, Counts, FitOptions, Model};

/// The data that a dynamic likelihood conditions on. `records` are further detections, as sorted site
/// and season indices.
#[derive(Clone, Copy)]
pub enum ConditioningData<'a> {
    /// None, which gives the model's projection.
    Empty,
    /// Those of the fitted likelihood.
    Fitted { records: &'a [(u32, u32)] },
    /// Every visit, with an adjustment to each unit's log-odds of occupancy.
    All {
        log_odds_adjustments: &'a [f64],
        records: &'a [(u32, u32)],
        /// Further records that may be false, with the log-odds of occupancy that each adds.
        doubtful_records: (&'a [(u32, u32)], f64),
    },
}

/// What distinguishes the models that can be fitted to one [`ModelData`].
#[derive(Debug, Clone, Copy)]
pub struct ModelSettings<'a> {
    pub model: Model,
    pub counts: Counts,
    /// The node count for the data's random intercept; `None` ignores that intercept.
    pub nodes: Option<usize>,
    /// Whether the quadrature is adaptive. Fixed nodes take a third of the evaluations.
    pub is_adaptive: bool,
    /// Penalises the slopes of the user's own formulas too.
    pub penalise: bool,
    /// For each unit, whether the revisit test's offset applies to it.
    pub has_revisit_offset: Option<&'a [bool]>,
    pub cancel: &'a Cancel,
}

impl<'a> ModelSettings<'a> {
    pub fn from_options(options: &'a FitOptions) -> Self {
        let nodes = Some(options.nodes.unwrap_or(DEFAULT_NODE_COUNT));
        Self {
            model: options.model,
            counts: options.counts,
            nodes,
            is_adaptive: true,
            penalise: options.penalise,
            has_revisit_offset: None,
            cancel: &options.cancel,
        }
    }

    pub fn to_conditional(self) -> Self {
        Self {
            model: Model::Conditional,
            ..self
        }
    }
}

/// Consecutive parameters that belong to one predictor.
pub struct ParameterBlock {
    pub kind: Predictor,
    pub design: Arc<DesignMatrix>,
    pub start: usize,
}

impl ParameterBlock {
    /// The index of the parameter that the column `name` adds to those before it, unless it is aliased.
    pub fn find_column(&self, name: &str) -> Option<usize> {
        let (_, index) = self
            .design
            .columns
            .iter()
            .find(|(column, _)| column == name)?;
        Some(self.start + (*index)?)
    }

    /// Each season's effect at `point`; none if the design has no such columns.
    pub fn compute_season_effects(&self, point: &[f64]) -> Vec<f64> {
        let parameters =
            &point[self.start + self.design.basis.column_count()..][..self.design.seasons.ncols()];
        (&self.design.seasons * DVector::from_column_slice(parameters))
            .as_slice()
            .to_vec()
    }
}

pub struct OccupancyModel<'a> {
    pub data: &'a ModelData<'a>,
    pub settings: ModelSettings<'a>,
    /// The parameters of occupancy or abundance come first, and a random intercept's sigma last.
    pub blocks: Vec<ParameterBlock>,
    pub dimension: usize,
    pub(super) late_detection: Option<LateDetectionTrials>,
    /// The precision matrix of the priors.
    pub penalty: Option<DMatrix<f64>>,
}

/// A log-likelihood minus its penalty.
pub struct PenalisedLogLikelihood<'a> {
    pub likelihood: Likelihood,
    penalty: Option<&'a DMatrix<f64>>,
    cancel: &'a Cancel,
}

pub enum Likelihood {
    Fixed(Box<dyn CaseLikelihood>),
    Random(RandomIntercept),
}

impl Likelihood {
    fn as_objective(&self) -> &dyn Objective {
        match self {
            Self::Fixed(model) => model,
            Self::Random(model) => model,
        }
    }

    /// For each case and season, the predicted and the posterior probability of occupancy.
    pub fn compute_states(&self, point: &[f64]) -> Vec<[f64; 2]> {
        match self {
            Self::Fixed(model) => model.compute_states(point),
            Self::Random(model) => model.compute_states(point),
        }
    }
}

impl Objective for PenalisedLogLikelihood<'_> {
    fn has_costly_hessian(&self) -> bool {
        self.likelihood.as_objective().has_costly_hessian()
    }

    fn evaluate(&self, point: &[f64], order: DerivativeOrder) -> Derivatives {
        self.cancel.check();
        let result = self.likelihood.as_objective().evaluate(point, order);
        match self.penalty {
            Some(penalty) => result.subtract_quadratic(point, penalty),
            None => result,
        }
    }
}

impl<'a> OccupancyModel<'a> {
    pub fn new(data: &'a ModelData<'a>, settings: ModelSettings<'a>) -> Self {
        let revisit_model = settings.model;
        let has_late_detection = revisit_model == Model::Anchored
            && data.frame.is_dynamic()
            && data.has_revisits_before_detection();
        let late_detection = has_late_detection.then(|| LateDetectionTrials::new(data));
        let (mut blocks, mut dimension) = (Vec::new(), 0);
        let mut add_block = |kind: Predictor, design: &Arc<DesignMatrix>| {
            blocks.push(ParameterBlock {
                kind,
                design: design.clone(),
                start: dimension,
            });
            dimension += design.column_count();
        };
        for predictor in data.predictors.iter().filter(|predictor| {
            predictor.kind != Predictor::ExtraVisits || revisit_model.counts_visits()
        }) {
            add_block(predictor.kind, &predictor.design);
        }
        if matches!(revisit_model, Model::Flex | Model::FlexMeans) {
            add_block(
                Predictor::ExtraVisitsUnoccupied,
                &data.get_predictor(Predictor::ExtraVisits).design,
            );
        }
        if let Some(late_detection) = &late_detection {
            add_block(Predictor::LateDetection, &late_detection.design);
        }
        let scalars = [
            (Predictor::CountMean, revisit_model.counts_visits()),
            (
                Predictor::CountMeanUnoccupied,
                revisit_model == Model::FlexMeans,
            ),
            (
                Predictor::CountSize,
                revisit_model.counts_visits() && settings.counts == Counts::Negbin,
            ),
            (
                Predictor::RevisitOffset,
                settings.has_revisit_offset.is_some(),
            ),
            (
                Predictor::RandomSd,
                settings.nodes.is_some() && data.groups.is_some(),
            ),
        ];
        for (kind, _) in scalars.into_iter().filter(|&(_, is_present)| is_present) {
            add_block(kind, &Arc::new(DesignMatrix::new_scalar("(Intercept)")));
        }
        let mut model = Self {
            data,
            settings,
            blocks,
            dimension,
            late_detection,
            penalty: None,
        };
        model.penalty = model.build_penalty();
        model
    }

    pub fn find_block(&self, kind: Predictor) -> Option<&ParameterBlock> {
        self.blocks.iter().find(|block| block.kind == kind)
    }

    /// The block of `kind`, which the model must have.
    pub fn get_block(&self, kind: Predictor) -> &ParameterBlock {
        self.find_block(kind).expect("a block of this model")
    }

    /// The index of the first parameter of `kind`, if the model has it.
    pub fn find_parameter(&self, kind: Predictor) -> Option<usize> {
        self.find_block(kind).map(|block| block.start)
    }

    pub fn has_abundance(&self) -> bool {
        self.blocks[0].kind == Predictor::Abundance
    }

    /// Whether any predictor differs between rows.
    pub(super) fn has_covariates(&self) -> bool {
        self.blocks
            .iter()
            .any(|block| !block.design.basis.is_constant())
    }

    /// The groups of the random intercept, if this model has one.
    pub fn get_groups(&self) -> Option<&RandomGroups> {
        self.data
            .groups
            .as_ref()
            .filter(|_| self.settings.nodes.is_some())
    }

    /// The function to maximise, over these visited sites with their weights, or over all.
    pub fn build_objective(&self, sites: Option<&[(usize, f64)]>) -> PenalisedLogLikelihood<'_> {
        self.settings.cancel.check();
        let frame = &self.data.frame;
        let sites = sites.map_or_else(|| Cow::Owned(frame.list_visited_sites()), Cow::Borrowed);
        let likelihood = match frame.kind {
            ModelKind::SingleSeason => self.build_single_season_likelihood(&sites),
            ModelKind::Dynamic => {
                // Adaptive nodes would take too many evaluations of a dynamic likelihood.
                let build_grouping = || Grouping {
                    case_groups: (0..sites.len() as u32).collect(),
                    weights: vec![1.0; sites.len()],
                    is_adaptive: vec![false; sites.len()],
                };
                self.integrate(
                    Box::new(self.build_dynamic_likelihood(
                        &sites,
                        ConditioningData::Fitted { records: &[] },
                        false,
                    )),
                    build_grouping,
                )
            }
        };
        PenalisedLogLikelihood {
            likelihood,
            penalty: self.penalty.as_ref(),
            cancel: self.settings.cancel,
        }
    }

    pub(super) fn integrate(
        &self,
        model: Box<dyn CaseLikelihood>,
        grouping: impl FnOnce() -> Grouping,
    ) -> Likelihood {
        match (self.get_groups(), self.settings.nodes) {
            (Some(groups), Some(nodes)) => Likelihood::Random(RandomIntercept::new(
                model,
                match groups.predictor {
                    Predictor::Detection => OffsetTarget::Detection,
                    _ => OffsetTarget::Occupancy,
                },
                grouping(),
                nodes,
            )),
            _ => Likelihood::Fixed(model),
        }
    }

    /// Upper triangular: the coefficients on the covariates' scale are this times the parameters.
    pub fn to_original_scale(&self) -> DMatrix<f64> {
        let mut map = DMatrix::zeros(self.dimension, self.dimension);
        for block in &self.blocks {
            map.view_mut(
                (block.start, block.start),
                block.design.to_original_scale.shape(),
            )
            .copy_from(&block.design.to_original_scale);
        }
        map
    }

    /// The parameters that give these coefficients, if they are as many as the model has.
    pub fn to_parameters(&self, coefficients: &[f64]) -> Option<DVector<f64>> {
        let coefficients = DVector::from_column_slice(coefficients);
        (coefficients.len() == self.dimension).then(|| {
            self.to_original_scale()
                .solve_upper_triangular(&coefficients)
        })?
    }

    /// For each of this model's parameters, the index of the corresponding one in `other`.
    pub(super) fn match_parameters(&self, other_model: &OccupancyModel) -> Vec<Option<usize>> {
        let mut counterparts = vec![None; self.dimension];
        for block in &self.blocks {
            let Some(other_block) = other_model.find_block(block.kind) else {
                continue;
            };
            for (name, index) in &block.design.columns {
                if let Some(index) = index {
                    counterparts[block.start + index] = other_block.find_column(name);
                }
            }
        }
        counterparts
    }
}
