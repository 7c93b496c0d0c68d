//! The typed specification of a model: a checked formula for each predictor.

use crate::defaults::covariates::{BASE_DAY, SITE};
use crate::defaults::terms::{
    DefaultTerms, count_regions, list_latent_variables, supports_single_season_field,
};
use crate::defaults::thresholds::MAX_REGION_LEVELS;
use crate::hierarchical::Dynamics;
use crate::predictor::{ModelKind, Predictor};
use crate::{Error, FitOptions, Formula, Message, Result, Trials, message};

/// How a model is estimated.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Method {
    /// Penalised maximum likelihood on dense designs, with at most one nested random intercept.
    MaximumLikelihood,
    /// Latent Gaussian terms, with variances that are estimated from the data.
    Hierarchical(Dynamics),
}

/// The formula of one predictor.
#[derive(Debug, Clone)]
pub struct PredictorFormula {
    pub predictor: Predictor,
    pub formula: Formula,
    /// A default formula may be penalised.
    pub is_default: bool,
    pub method: Method,
    /// Whether it has an effect for each season, as a default formula of format 1 does.
    pub has_walk: bool,
    /// Whether its likelihood term needs every factor as dense columns.
    pub is_dense: bool,
    /// Whether it belongs to a hierarchical model, and its coefficients have no prior. They then need
    /// not be orthonormal, so its sparse columns can stay sparse.
    pub has_flat_prior: bool,
    /// The grouping variable of a random intercept that is integrated by quadrature.
    pub grouping: Option<String>,
}

#[derive(Debug, Clone)]
pub struct ModelSpecification {
    pub method: Method,
    /// Whether the formulas that were left out get the default latent terms.
    pub has_latent_defaults: bool,
    /// In the order of reporting: occupancy or abundance, any transitions, detection, and then any
    /// false positives, certainty or extra visits.
    pub formulas: Vec<PredictorFormula>,
    pub defaults: DefaultTerms,
    /// Variables that only default terms use. A missing value is imputed, and drops no trial.
    pub imputable_variables: Vec<String>,
}

/// `error`, attributed to the formula of `predictor`.
pub fn attribute_to_formula(predictor: Predictor, error: Error) -> Error {
    Error::Formula(message!(
        "in the formula for {predictor}: {}",
        error.to_message()
    ))
}

impl ModelSpecification {
    /// The formulas in `options` and defaults for the rest, with the method that they need.
    pub fn resolve(trials: &Trials, options: &FitOptions) -> Result<Self> {
        Self::build(trials, options, true)
    }

    /// The same for [`Method::MaximumLikelihood`], which ignores latent terms that it cannot fit.
    pub fn resolve_dense(trials: &Trials, options: &FitOptions) -> Result<Self> {
        Self::build(trials, options, false)
    }

    fn build(trials: &Trials, options: &FitOptions, allows_hierarchical: bool) -> Result<Self> {
        let kind = ModelKind::from_season_count(trials.season_span()?.1);
        validate_options(options, kind)?;
        let (state, state_formula) = match options.abundance {
            Some(_) => (Predictor::Abundance, &options.abundance),
            None => (Predictor::Occupancy, &options.psi),
        };
        let mut requests = vec![(state, state_formula)];
        if kind == ModelKind::Dynamic {
            requests.extend([
                (Predictor::Colonisation, &options.gamma),
                (Predictor::Extinction, &options.epsilon),
            ]);
        }
        requests.push((Predictor::Detection, &options.p));
        if options.has_false_positives() {
            requests.push((Predictor::FalsePositive, &options.fp));
            if has_certainty_formula(trials, options)? {
                requests.push((Predictor::Certainty, &options.b));
            }
        }
        if options.model.counts_visits() {
            requests.push((Predictor::ExtraVisits, &options.extra));
        }
        let mut formulas = Vec::new();
        for (predictor, text) in requests {
            let parsed_formula = Formula::parse(text.as_deref().unwrap_or("~1"));
            formulas.push(PredictorFormula {
                predictor,
                formula: parsed_formula.map_err(|error| attribute_to_formula(predictor, error))?,
                is_default: text.is_none(),
                method: Method::MaximumLikelihood,
                has_walk: false,
                is_dense: match predictor {
                    Predictor::Detection => state == Predictor::Abundance,
                    other => other != Predictor::Occupancy && !other.is_transition(),
                },
                has_flat_prior: false,
                grouping: None,
            });
        }
        let has_one_intercept =
            kind == ModelKind::SingleSeason && has_one_nested_intercept(trials, &formulas);
        let (method, has_latent_defaults) = match allows_hierarchical {
            true => choose_method(trials, options, kind, &formulas, has_one_intercept)?,
            false => (Method::MaximumLikelihood, false),
        };
        let user_variables = Vec::from_iter(
            formulas
                .iter()
                .flat_map(|formula| formula.formula.list_all_variables()),
        );
        let state_options = FitOptions {
            psi: state_formula.clone(),
            ..options.clone()
        };
        let defaults = DefaultTerms::select(trials, &state_options, kind, has_latent_defaults);
        formulas.retain(|formula| {
            !(formula.predictor.is_transition()
                && method == Method::Hierarchical(Dynamics::Marginal))
        });
        let has_flat_priors = method != Method::MaximumLikelihood
            && count_latent_terms(&formulas) > 0
            && !options.penalise
            && !(options.prior.iter())
                .any(|prior| prior.contains("slopes") || prior.contains("(Intercept)"));
        for formula in &mut formulas {
            formula.has_flat_prior = has_flat_priors && !formula.is_default;
            let terms = match formula.predictor {
                Predictor::Occupancy => &defaults.state[..],
                Predictor::Detection => &defaults.detection,
                _ => &[],
            };
            if formula.is_default && !terms.is_empty() {
                formula.formula = Formula::parse(&terms.join(" + "))?;
            }
            formula.method = method;
            if has_one_intercept && method == Method::MaximumLikelihood {
                formula.grouping = formula.formula.random_intercept().map(String::from);
            }
        }
        let mut specification = Self {
            method,
            has_latent_defaults,
            formulas,
            defaults,
            imputable_variables: Vec::new(),
        };
        if specification.defaults.adds_base_day {
            specification.add_term(state, BASE_DAY)?;
        }
        specification.imputable_variables = specification.list_variables();
        if has_latent_defaults {
            specification
                .imputable_variables
                .extend(list_latent_variables(trials, options));
        }
        specification.imputable_variables.retain(|name| {
            !user_variables
                .iter()
                .any(|variable| variable.eq_ignore_ascii_case(name))
        });
        Ok(specification)
    }

    /// The formula of `predictor`, which the model must have.
    pub fn get(&self, predictor: Predictor) -> &PredictorFormula {
        let mut formulas = self.formulas.iter();
        formulas
            .find(|formula| formula.predictor == predictor)
            .expect("a predictor of this model")
    }

    /// The predictor of the state in the first season: occupancy or abundance.
    pub fn get_state(&self) -> Predictor {
        self.formulas[0].predictor
    }

    pub fn has_predictor(&self, predictor: Predictor) -> bool {
        self.formulas
            .iter()
            .any(|formula| formula.predictor == predictor)
    }

    pub fn get_mut(&mut self, predictor: Predictor) -> &mut PredictorFormula {
        let mut formulas = self.formulas.iter_mut();
        formulas
            .find(|formula| formula.predictor == predictor)
            .expect("a predictor of this model")
    }

    pub fn add_term(&mut self, predictor: Predictor, term: &str) -> Result<()> {
        let formula = &mut self.get_mut(predictor).formula;
        *formula = Formula::parse(&format!("{formula} + {term}"))?;
        Ok(())
    }

    pub fn has_variable(&self, predictor: Predictor, variable: &str) -> bool {
        self.get(predictor).formula.has_variable(variable)
    }

    /// Whether the user's formulas have latent terms.
    pub fn has_latent_terms(&self) -> bool {
        count_latent_terms(&self.formulas) > 0
    }

    /// Every variable of the fixed effects, and any grouping for quadrature, each once.
    pub fn list_variables(&self) -> Vec<String> {
        let mut variables = Vec::new();
        for PredictorFormula {
            formula, grouping, ..
        } in &self.formulas
        {
            for name in formula.variables().into_iter().chain(grouping.clone()) {
                if !variables.contains(&name) {
                    variables.push(name);
                }
            }
        }
        variables
    }
}

fn count_latent_terms(formulas: &[PredictorFormula]) -> usize {
    formulas
        .iter()
        .map(|formula| formula.formula.get_latent_terms().len())
        .sum()
}

/// Whether a model of false positives has two kinds of detection.
fn has_certainty_formula(trials: &Trials, options: &FitOptions) -> Result<bool> {
    match trials.flag_certain_detections() {
        Some(flags) => Ok(options.b.is_some() || flags.contains(&true)),
        None if options.b.is_none() => Ok(false),
        None => Err(Error::Data(message!(
            "{} needs certain records, and no column marks any; call such a column `certain`, or name it with {}",
            Message::option("b"),
            Message::option_with_value("column", "certain=NAME")
        ))),
    }
}

/// Whether the only latent term is a random intercept whose groups do not split a site.
fn has_one_nested_intercept(trials: &Trials, formulas: &[PredictorFormula]) -> bool {
    let grouping = formulas
        .iter()
        .find_map(|formula| formula.formula.random_intercept());
    let Some(grouping) =
        grouping.filter(|grouping| count_latent_terms(formulas) == 1 && !grouping.contains(':'))
    else {
        return false;
    };
    let Some(column) = trials.covariates.get(grouping) else {
        return grouping == SITE
            || trials.sites.covariates.get(grouping).is_some_and(|column| {
                (1..column.len()).any(|row| column.text(row) != column.text(0))
            });
    };
    let iter_changes =
        || (1..trials.site.len()).filter(|&row| column.text(row) != column.text(row - 1));
    iter_changes().next().is_some()
        && iter_changes().all(|row| trials.site[row] != trials.site[row - 1])
}

/// The method for these user `formulas`, and whether the others get the default latent terms.
fn choose_method(
    trials: &Trials,
    options: &FitOptions,
    kind: ModelKind,
    formulas: &[PredictorFormula],
    has_one_intercept: bool,
) -> Result<(Method, bool)> {
    let has_latent_terms = count_latent_terms(formulas) > 0;
    if let Some(option) = options.find_extension() {
        return match has_latent_terms || !options.prior.is_empty() {
            false => Ok((Method::MaximumLikelihood, false)),
            true => Err(Error::Settings(message!(
                "{} takes fixed effects only, because latent terms are estimated with a likelihood in which every record proves one occupied state; remove the random effects, smooths and priors",
                Message::option(option)
            ))),
        };
    }
    let has_transitions = options.gamma.is_some() || options.epsilon.is_some();
    let has_latent_defaults = match kind {
        ModelKind::Dynamic => !has_transitions,
        ModelKind::SingleSeason => {
            let get_region_count = || count_regions(trials, options.region.as_ref()?);
            options.psi.is_none()
                && (supports_single_season_field(trials)
                    || get_region_count()
                        .is_some_and(|(_, region_count)| region_count > MAX_REGION_LEVELS))
        }
    };
    let uses_quadrature = has_one_intercept && options.prior.is_empty();
    if options.model.counts_visits() && has_latent_terms {
        Err(Error::Settings("the count models take no random effects or smooths; remove them, or use the anchored or conditional model".into()))
    } else if !options.model.counts_visits()
        && !uses_quadrature
        && (has_latent_terms || has_latent_defaults)
    {
        let dynamics = if has_transitions {
            Dynamics::Transitions
        } else {
            Dynamics::Marginal
        };
        Ok((Method::Hierarchical(dynamics), has_latent_defaults))
    } else if options.prior.is_empty() {
        Ok((Method::MaximumLikelihood, false))
    } else {
        Err(Error::Settings(message!(
            "{} needs a model with latent terms, and this one has only fixed effects; remove it",
            Message::option("prior")
        )))
    }
}

fn validate_options(options: &FitOptions, kind: ModelKind) -> Result<()> {
    let is_dynamic = kind == ModelKind::Dynamic;
    let message = if !is_dynamic && (options.gamma.is_some() || options.epsilon.is_some()) {
        "gamma and epsilon describe change between seasons, but one season is being fitted; remove those formulas".into()
    } else if options.abundance.is_some() && options.psi.is_some() {
        message!(
            "{} takes the place of {}, since occupancy is the probability of at least one individual; give one of them",
            Message::option("abundance"),
            Message::option("psi")
        )
    } else if options.abundance.is_some() && options.has_false_positives() {
        message!(
            "{} cannot be combined with {} or {}: a site with few records could hold few individuals or none, and the data cannot tell which",
            Message::option("abundance"),
            Message::option("fp"),
            Message::option("b")
        )
    } else if options.abundance.is_some() && is_dynamic {
        message!(
            "{} is for one season; choose one with {}, or add {}",
            Message::option("abundance"),
            Message::option("season"),
            Message::option("separate-years")
        )
    } else if let Some(option) = options.find_extension()
        && options.model.counts_visits()
    {
        message!(
            "the count models cannot be combined with {}, because they explain all differences in visits by two states that records prove; use the anchored or conditional model",
            Message::option(option)
        )
    } else if is_dynamic && options.model.counts_visits() {
        message!(
            "the count models are for one season; choose one with {}, or use the anchored model",
            Message::option("season")
        )
    } else if !options.model.counts_visits() && options.extra.is_some() {
        "the formula for extra visits needs a count model: joint, flex or flex-means".into()
    } else if options.base_visits == Some(0) {
        "the number of base visits must be at least 1".into()
    } else if options
        .nodes
        .is_some_and(|nodes| !(1..=51).contains(&nodes))
    {
        "the number of quadrature nodes must be from 1 to 51".into()
    } else if options.bootstrap > 0 && !(40..=100_000).contains(&options.bootstrap) {
        "a 95% bootstrap interval needs from 40 to 100,000 replicates; 1,000 is usual".into()
    } else if options.profile && options.bootstrap > 0 {
        "choose profile intervals or bootstrap intervals, not both".into()
    } else {
        return Ok(());
    };
    Err(Error::Settings(message))
}
