//! From model data to the terms of a hierarchical model, and its posterior.

use std::sync::{Arc, OnceLock};

use hectad_latent::{Approximation, Basis, FitSettings, Prior, Scale};

use super::user_priors::{check_prior_names, parse_priors};
use crate::defaults::covariates::{SEASON, SEEN_BEFORE, SITE, SITE_POPULARITY};
use crate::defaults::latent_priors::{INACTIVE_PRECISION, Priors, name};
use crate::defaults::thresholds::MIN_SITE_NODE_COUNT;
use crate::design::{LinearPredictor, ModelData, ModelFrame};
use crate::hierarchical::{
    Component, Dynamics, HierarchicalFit, Index, LatentTerm, Link, ModelTerm, Shape, SitePredictor,
    SiteProbabilities, Specification, Target, TermBuilder, TermProblem, create_default_settings,
};
use crate::predictor::Predictor;
use crate::{Error, FitOptions, Message, Model, Result, message};

/// The names of the terms that hold a formula's fixed effects and its offset, in any link.
pub const FIXED_EFFECTS: &str = "fixed effects";
pub const OFFSET: &str = "offset";

/// A fitted hierarchical model, with the indices of the terms that variants add or remove.
pub struct LatentPosterior {
    pub fit: HierarchicalFit,
    pub revisit_terms: Vec<usize>,
    /// Whether those terms are in the model, or inactive.
    pub is_anchored: bool,
    /// Inactive terms, for the diagnosis.
    pub seen_before_term: Option<usize>,
    pub popularity_term: Option<usize>,
    site_probabilities: OnceLock<SiteProbabilities>,
}

impl Predictor {
    /// The link of a predictor that a hierarchical model can have.
    pub fn to_link(self) -> Link {
        match self {
            Self::Colonisation => Link::Colonisation,
            Self::Extinction => Link::Extinction,
            Self::Detection => Link::Detection,
            _ => Link::Occupancy,
        }
    }
}

fn has_detection_site_effect(terms: &[ModelTerm]) -> bool {
    let mut targets = terms.iter().map(|term| term.target);
    targets.any(|target| {
        matches!(
            target,
            Target::Site(SitePredictor::Loading(Link::Detection, _))
        )
    })
}

impl LatentPosterior {
    /// Fits the model of `data`. `None` if no finite posterior was found. With `is_for_diagnosis`,
    /// the model has every term that the revisit test needs.
    pub fn fit(
        data: &ModelData,
        options: &FitOptions,
        dynamics: Dynamics,
        is_for_diagnosis: bool,
    ) -> Result<Option<Self>> {
        let (frame, specification) = (&data.frame, &data.specification);
        let (observations, user_priors) =
            (frame.build_observations(), parse_priors(&options.prior)?);
        let priors = Priors(&user_priors);
        // Unvisited sites are masked while the terms are built, so that they cannot change a knot, a
        // lattice or a level, and with it the fit. One of them may be a sensitive species' only site.
        let mut visited_rows = Vec::from_iter(0..frame.visited_site_count() as u32);
        visited_rows.resize(frame.sites.len(), u32::MAX);
        let mut builder = TermBuilder {
            observations: &observations,
            dynamics,
            first_season: frame.first_season,
            uses_quadrature: options.nodes != Some(1),
            get_variable: &|name| {
                let (index, column) = frame.find_indexed_variable(name)?;
                Some((
                    index,
                    if index == Index::Site {
                        column.take(&visited_rows)
                    } else {
                        column
                    },
                ))
            },
            terms: Vec::new(),
        };
        add_formula_terms(&mut builder, data, options, priors)?;
        let has_user_terms = specification.has_latent_terms();
        let is_anchored = options.model == Model::Anchored && !is_for_diagnosis;
        // One season has an exact partial likelihood, which sequential anchoring only approximates.
        let omits_early_revisits = is_anchored && !frame.is_dynamic();
        let needs_diagnosis_terms = is_for_diagnosis || !has_user_terms;
        if is_for_diagnosis && !has_detection_site_effect(&builder.terms) {
            let term = LatentTerm::Group {
                group: SITE.into(),
                slope: None,
            };
            // With one site there is no such effect, and the test goes without it.
            builder
                .add_term(
                    name::SITE_DETECTION,
                    Link::Detection,
                    &term,
                    priors.get_scale(name::SITE_DETECTION),
                )
                .ok();
        }
        let mut revisit_terms = Vec::new();
        if data.has_revisits_before_detection()
            && !omits_early_revisits
            && (is_anchored || needs_diagnosis_terms)
        {
            revisit_terms = builder.add_revisit_terms(priors, is_anchored);
        }
        let mut add_inactive = |variable: &str, link: Link, index: Index| {
            let column = match index {
                Index::Trial => frame.get_trial_column(variable).ok()?,
                _ => frame
                    .find_indexed_variable(variable)
                    .filter(|entry| entry.0 == index)?
                    .1
                    .take(&visited_rows),
            };
            builder.add_standardised(
                variable,
                link,
                index,
                column.numbers()?,
                Prior::Fixed(vec![(0.0, INACTIVE_PRECISION)]),
            )
        };
        let (mut seen_before_term, mut popularity_term) = (None, None);
        if needs_diagnosis_terms
            && !revisit_terms.is_empty()
            && !specification.has_variable(Predictor::Detection, SEEN_BEFORE)
        {
            seen_before_term = add_inactive(SEEN_BEFORE, Link::Detection, Index::Trial);
        }
        if frame.is_dynamic()
            && !has_user_terms
            && !specification.has_variable(Predictor::Occupancy, SITE_POPULARITY)
        {
            popularity_term = add_inactive(SITE_POPULARITY, Link::Occupancy, Index::Site);
        }
        let mut terms = builder.terms;
        if frame.sites.len() > frame.visited_site_count() {
            terms
                .iter_mut()
                .for_each(|term| evaluate_at_all_sites(term, frame));
        }
        check_prior_names(&user_priors, &terms)?;
        let check_interrupt = || options.cancel.check();
        let mut settings = create_default_settings(&check_interrupt);
        if has_user_terms {
            let is_field = |term: &ModelTerm| {
                matches!(
                    term.component,
                    Some(Component {
                        shape: Shape::Lattice { .. },
                        ..
                    })
                )
            };
            let approximation = match frame.is_dynamic() || terms.iter().any(is_field) {
                true => Approximation::Variational,
                false => Approximation::Laplace,
            };
            settings = FitSettings {
                approximation,
                pair_count: 2,
                tolerance: 0.01,
                ..settings
            };
        }
        let min_node_count = options.nodes.unwrap_or(MIN_SITE_NODE_COUNT);
        let specification = Specification {
            dynamics,
            omits_early_revisits,
            min_node_count,
            terms,
        };
        let fit = HierarchicalFit::new(&observations, specification, &settings);
        Ok(fit.map(|fit| Self {
            fit,
            revisit_terms,
            is_anchored,
            seen_before_term,
            popularity_term,
            site_probabilities: OnceLock::new(),
        }))
    }

    /// Whether it has every term that the revisit test needs.
    pub fn supports_revisit_test(&self) -> bool {
        !self.revisit_terms.is_empty()
            && self.seen_before_term.is_some()
            && has_detection_site_effect(&self.fit.specification.terms)
    }

    /// The index of the term called `name` in the logit of `link`.
    pub fn find_term(&self, name: &str, link: Link) -> Option<usize> {
        let mut terms = self.fit.specification.terms.iter();
        terms.position(|term| term.name == name && term.target == Target::Logit(link))
    }

    /// Every site's probabilities in every season, computed once.
    pub fn get_site_probabilities(&self) -> &SiteProbabilities {
        // `get_or_init` could deadlock, since the computation runs other tasks on this thread.
        if self.site_probabilities.get().is_none() {
            self.site_probabilities
                .set(self.fit.view().compute_site_probabilities())
                .ok();
        }
        self.site_probabilities.wait()
    }
}

/// Evaluates the basis of a site-level term again, with the variables of unvisited sites.
fn evaluate_at_all_sites(term: &mut ModelTerm, frame: &ModelFrame) {
    let Some(mut component) = term.component.clone().filter(|_| term.index == Index::Site) else {
        return;
    };
    // The target of a trend multiplies it by time.
    component
        .multipliers
        .retain(|multiplier| multiplier.get_variable() != SEASON);
    if let Some(basis) = component.evaluate(frame.sites.len(), &|name| {
        Some(frame.find_indexed_variable(name)?.1)
    }) {
        term.basis = Arc::new(basis);
    }
}

/// Adds the terms of every formula, and the default latent terms of those that were left out.
fn add_formula_terms(
    builder: &mut TermBuilder,
    data: &ModelData,
    options: &FitOptions,
    priors: Priors,
) -> Result<()> {
    let specification = &data.specification;
    let has_defaults =
        |predictor| specification.has_latent_defaults && specification.get(predictor).is_default;
    builder.add_default_intercepts(priors);
    for predictor in &data.predictors {
        let is_penalised = options.penalise || has_defaults(predictor.kind);
        let has_intercept_prior = is_penalised || !specification.has_latent_terms();
        add_fixed_effects(
            builder,
            predictor,
            priors,
            [has_intercept_prior, is_penalised],
        );
    }
    let region = options.region.as_deref();
    if has_defaults(Predictor::Occupancy) {
        builder.add_default_occupancy(priors, region);
    } else if builder.dynamics == Dynamics::Marginal && data.frame.is_dynamic() {
        // The user's psi gets the default change over seasons and regions, unless it has its own.
        let formula = &specification.get(Predictor::Occupancy).formula;
        let mentions = |variable: &str| {
            formula
                .list_all_variables()
                .iter()
                .any(|name| name.eq_ignore_ascii_case(variable))
        };
        let start = builder.terms.len();
        builder.add_default_occupancy(priors, region.filter(|region| !mentions(region)));
        let mut defaults = builder.terms.split_off(start);
        defaults.retain(|term| match term.name.as_str() {
            name::TREND | name::WALK | name::DECADES => !mentions(SEASON),
            name => [name::REGION, name::REGION_TREND].contains(&name),
        });
        builder.terms.extend(defaults);
    }
    if builder.dynamics == Dynamics::Marginal {
        builder.add_persistence(priors);
    }
    for formula in &specification.formulas {
        for (label, term) in formula.formula.get_latent_terms() {
            let name = format!("{}:{label}", formula.predictor);
            // The default prior of a term with the same name does not apply to the user's.
            let scale = priors.0.get(&name).copied().unwrap_or(Scale::Estimated);
            let result = builder.add_term(&name, formula.predictor.to_link(), term, scale);
            result.map_err(|problem| describe_problem(formula.predictor, label, problem))?;
        }
    }
    if has_defaults(Predictor::Detection) {
        builder.add_default_detection(priors);
    }
    if has_defaults(Predictor::Occupancy) && data.frame.is_dynamic() {
        builder.add_popularity_terms(priors);
    }
    if specification.has_latent_defaults {
        builder.add_lone_record_terms(priors);
    }
    Ok(())
}

/// Adds the fitted columns and the offset of `predictor`, and adjusts its intercept.
fn add_fixed_effects(
    builder: &mut TermBuilder,
    predictor: &LinearPredictor,
    priors: Priors,
    [has_intercept_prior, has_slope_prior]: [bool; 2],
) {
    let (design, link) = (&predictor.design, predictor.kind.to_link());
    let intercept_name = format!("{}:(Intercept)", predictor.kind);
    if predictor.kind.is_transition() {
        let component = Component {
            shape: Shape::Constant,
            multipliers: Vec::new(),
        };
        let (_, precision) = priors.get_normal(name::OCCUPANCY_INTERCEPT);
        builder
            .add_component(&intercept_name, link, component, |_| {
                Prior::Fixed(vec![(-2.0, precision)])
            })
            .ok();
    }
    builder
        .terms
        .retain(|term| term.name != intercept_name || design.has_intercept());
    if let Some(term) = builder
        .terms
        .iter_mut()
        .find(|term| term.name == intercept_name)
        && let Prior::Fixed(normals) = &mut term.prior
    {
        normals[0].0 -= design.compute_mean_offset();
        normals[0].1 *= f64::from(has_intercept_prior || priors.0.contains_key(&intercept_name));
    }
    let (site_count, season_count) = (
        builder.observations.site_count,
        builder.observations.season_count,
    );
    let (index, row_count) = match (link, design.rows_per_site) {
        (Link::Detection, _) => (Index::Trial, design.rows),
        (_, 1) => (Index::Site, site_count),
        (_, rows_per_site) => (Index::SiteSeason, site_count * rows_per_site),
    };
    let mut add_term = |name: &str, mut basis: Basis, normal: (f64, f64)| {
        if index == Index::SiteSeason && design.rows_per_site < season_count {
            // A transition has no row for the last season.
            let find_row = |row: usize| {
                row / season_count * design.rows_per_site
                    + (row % season_count).min(design.rows_per_site - 1)
            };
            basis =
                basis.select_rows((0..site_count * season_count).map(|row| find_row(row) as u32));
        }
        let prior = Prior::Fixed(vec![normal; basis.column_count]);
        builder.terms.push(ModelTerm {
            name: name.into(),
            target: Target::Logit(link),
            index,
            basis: Arc::new(basis),
            prior,
            component: None,
        });
    };
    let basis = design.basis.build_term_basis(row_count);
    if basis.column_count > 0 {
        let prior_name = if link == Link::Detection {
            name::DETECTION_SLOPES
        } else {
            name::OCCUPANCY_SLOPES
        };
        let is_penalised = has_slope_prior || priors.0.contains_key(prior_name);
        add_term(
            FIXED_EFFECTS,
            basis,
            (
                0.0,
                priors.get_normal(prior_name).1 * f64::from(is_penalised),
            ),
        );
    }
    if let Some(offset) = &design.basis.offset {
        add_term(
            OFFSET,
            Basis::from_columns(&[offset]),
            (1.0, INACTIVE_PRECISION),
        );
    }
}

fn describe_problem(predictor: Predictor, label: &str, problem: TermProblem) -> Error {
    let reason = match problem {
        TermProblem::UnknownVariable(name) => message!(
            "there is no variable `{name}`; check the spelling, or add site covariates with {}",
            Message::option("sites")
        ),
        TermProblem::NotNumeric(name) => message!("it needs numbers, but `{name}` holds text"),
        TermProblem::VariesWithinSite(name) => message!(
            "`{name}` differs within a site; use it in the formula for p, or make its values agree"
        ),
        TermProblem::OneLevel(name) => message!("`{name}` has only one level; leave the term out"),
        TermProblem::ImpossibleSize { size, max } => message!(
            "`k` is {size}, but must be at least 4 and at most the variable's {max} usable distinct values; change `k`, or use an ordinary term"
        ),
        TermProblem::NoPositions => message!(
            "it needs the positions of at least two sites; give coordinates in the data or with {}",
            Message::option("sites")
        ),
        TermProblem::OneSeason => "it needs several seasons".into(),
    };
    Error::Formula(message!(
        "in the formula for {predictor}: cannot use the term {label}: {}",
        reason
    ))
}
