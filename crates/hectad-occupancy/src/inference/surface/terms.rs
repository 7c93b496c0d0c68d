//! A surface's terms, prepared for one set of squares and seasons.

use std::sync::Arc;

use hectad_latent::Basis;
use multiversion::multiversion;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::root::{CHUNK_WIDTH, RootChunk, add_row, create_row};
use super::sites::SharedLattice;
use super::{OccupancySurface, SurfacePredictor, SurfaceSites, SurfaceTerm, TermBasis};
use crate::defaults::covariates::{COORDINATES, SITE_EFFORT, is_season};
use crate::design::combine_columns;
use crate::hierarchical::{Component, Multiplier, Shape, convert_to_factor};
use crate::inference::covariate::Covariate;
use crate::inference::latent_model::evaluate_fixed_effects;
use crate::{Column, Error, Factor, Result, Table, message};

/// How a term's basis changes with the season.
#[derive(PartialEq)]
pub enum TimeDependence {
    /// It depends on the square, times this factor in each season.
    Scaled(Vec<f32>),
    /// It depends on the season alone.
    SeasonOnly,
    /// It depends on both in some other way.
    Joint,
}

pub struct PreparedTerm {
    /// Without the multipliers that [`TimeDependence::Scaled`] stands for, or a lattice's shape.
    basis: TermBasis,
    /// The lattice whose basis that one multiplies.
    pub lattice: Option<Arc<SharedLattice>>,
    pub dependence: TimeDependence,
    /// The coefficients, and then a zero.
    pub means: Vec<f32>,
    /// Row-major: coefficient by chunk.
    pub roots: Vec<RootChunk>,
}

pub struct PreparedPredictor<'a> {
    pub predictor: &'a SurfacePredictor,
    /// The squares' covariates. Values that the fit cannot use are missing.
    pub table: Table,
    pub terms: Vec<PreparedTerm>,
    /// Whether a square lacks a covariate.
    pub is_incomplete: Vec<bool>,
    /// The predictor's, plus that of the groupings and fields whose variables the squares lack.
    pub site_variance: f32,
}

/// A variable, or the interaction of several, in `season`.
fn find_variable(table: &Table, season: f64, name: &str) -> Option<Column> {
    let find_column = |name: &str| match is_season(name) {
        true => Some(Column::from(vec![season; table.rows()])),
        false => table.get(name).cloned(),
    };
    find_column(name).or_else(|| {
        Some(combine_columns(
            &name
                .split(':')
                .map(find_column)
                .collect::<Option<Vec<_>>>()?,
        ))
    })
}

/// `column`, with the levels that the fit did not see made missing.
fn restrict_to_fitted(column: &Column, covariate: &Covariate, is_clamped: bool) -> Column {
    match (covariate, column) {
        (
            Covariate::Number {
                min,
                max,
                values: levels,
                ..
            },
            Column::Numbers(values),
        ) => {
            let restrict = |value: &f64| match levels.is_empty() || levels.contains(value) {
                true if is_clamped => value.clamp(*min, *max),
                true => *value,
                false => f64::NAN,
            };
            Vec::from_iter(values.iter().map(restrict)).into()
        }
        (Covariate::Text { levels, .. }, Column::Factor(factor)) => {
            let is_fitted =
                Vec::from_iter(factor.levels.iter().map(|level| levels.contains(level)));
            let get_level = |row: usize| {
                factor
                    .get(row)
                    .filter(|_| is_fitted[factor.codes[row] as usize])
            };
            Factor::from_values((0..column.len()).map(get_level)).into()
        }
        _ => column.clone(),
    }
}

impl PreparedTerm {
    /// Appends coefficient `index` of `term`. One that the fit lacks has its prior: a root row of
    /// random signs, seeded by `key`, so that the squares that share it are correlated.
    fn push_coefficient(
        &mut self,
        surface: &OccupancySurface,
        term: &SurfaceTerm,
        index: Option<usize>,
        key: &[u8],
    ) {
        let chunk_count = surface.count_chunks();
        let mut entries = vec![0.0; chunk_count * CHUNK_WIDTH];
        let mean = index
            .and_then(|index| term.decode_coefficient(index, surface.root_width, &mut entries));
        if mean.is_none() {
            let magnitude = term.sd as f32 / (entries.len() as f32).sqrt();
            for (chunk_index, chunk) in (0..).zip(entries.chunks_mut(CHUNK_WIDTH)) {
                let signs = xxh3_64_with_seed(key, term.sd.to_bits().wrapping_add(chunk_index));
                for (bit, entry) in chunk.iter_mut().enumerate() {
                    *entry = magnitude * (2.0 * (signs >> bit & 1) as f32 - 1.0);
                }
            }
        }
        self.means.push(mean.unwrap_or(0.0));
        self.roots
            .extend(create_row(chunk_count, |column| entries[column]));
    }
}

/// Adds the field of `coarser_term` to `term`, if the finer lattice can hold it exactly. Each square then
/// reads one lattice's coefficients, not those of every resolution.
#[multiversion(targets("x86_64+avx2+fma"))]
fn absorb_term(term: &mut PreparedTerm, coarser_term: &PreparedTerm) -> bool {
    let prolongation = (coarser_term.lattice.as_ref().zip(term.lattice.as_ref()))
        .filter(|_| term.basis == coarser_term.basis && term.dependence == coarser_term.dependence)
        .and_then(|(coarser, finer)| coarser.compute_prolongation(finer));
    let Some(prolongation) = prolongation else {
        return false;
    };
    let (node_count, chunk_count) = (term.means.len() - 1, term.roots.len() / term.means.len());
    for node in 0..node_count {
        for (column, weight) in prolongation.get_row(node) {
            term.means[node] += weight as f32 * coarser_term.means[column];
            let root = &mut term.roots[node * chunk_count..][..chunk_count];
            add_row(
                root,
                &coarser_term.roots[column * chunk_count..],
                weight as f32,
            );
        }
    }
    true
}

impl OccupancySurface {
    pub(super) fn count_chunks(&self) -> usize {
        self.root_width.div_ceil(CHUNK_WIDTH).max(1)
    }
}

impl<'a> PreparedPredictor<'a> {
    pub fn new(
        surface: &OccupancySurface,
        predictor: &'a SurfacePredictor,
        sites: &SurfaceSites,
        seasons: &[f64],
    ) -> Result<Self> {
        let (saved_predictor, row_count) = (&predictor.saved, sites.table().rows());
        let mut prepared_predictor = Self {
            predictor,
            table: Table::new(row_count),
            terms: Vec::new(),
            is_incomplete: vec![false; row_count],
            site_variance: predictor.site_variance as f32,
        };
        for covariate in saved_predictor
            .covariates
            .iter()
            .filter(|covariate| !is_season(covariate.name()))
        {
            let name = covariate.name();
            let column = match sites.table().get(name) {
                _ if SITE_EFFORT.contains(&name) => covariate.repeat_typical(row_count),
                Some(column) => restrict_to_fitted(
                    column,
                    covariate,
                    surface
                        .clamped_covariates
                        .iter()
                        .any(|other_name| other_name == name),
                ),
                None if COORDINATES.contains(&name) => covariate.repeat_typical(row_count),
                None => {
                    return Err(Error::Data(message!(
                        "the squares have no values of `{name}`, which the fit needs"
                    )));
                }
            };
            (prepared_predictor.is_incomplete.iter_mut().enumerate())
                .for_each(|(row, flag)| *flag |= column.is_missing(row));
            prepared_predictor.table.insert(name, column);
        }
        for name in &saved_predictor.groupings {
            if let Some(column) = sites.table().get(name) {
                prepared_predictor.table.insert(name, column.clone());
            }
        }
        for term in &predictor.terms {
            match prepared_predictor.prepare_term(surface, term, sites, seasons) {
                Some(mut term) => {
                    term.means.push(0.0);
                    term.roots
                        .extend(create_row(surface.count_chunks(), |_| 0.0));
                    (prepared_predictor.terms)
                        .pop_if(|coarser_term| absorb_term(&mut term, coarser_term));
                    prepared_predictor.terms.push(term);
                }
                None if matches!(&term.basis, TermBasis::Component(component) if component.multipliers.is_empty()) =>
                {
                    prepared_predictor.site_variance += term.sd.powi(2) as f32;
                }
                None => {}
            }
        }
        Ok(prepared_predictor)
    }

    /// `None` if the squares lack one of its variables.
    fn prepare_term(
        &self,
        surface: &OccupancySurface,
        term: &SurfaceTerm,
        sites: &SurfaceSites,
        seasons: &[f64],
    ) -> Option<PreparedTerm> {
        let mut prepared_term = PreparedTerm {
            basis: term.basis.clone(),
            lattice: None,
            dependence: TimeDependence::Scaled(vec![1.0; seasons.len()]),
            means: Vec::new(),
            roots: Vec::new(),
        };
        let mut unseen_levels = Vec::new();
        match &mut prepared_term.basis {
            TermBasis::Component(component) => {
                let (empty_table, variables) = (self.table.take(&[]), component.list_variables());
                variables
                    .iter()
                    .try_for_each(|name| find_variable(&empty_table, 0.0, name).map(drop))?;
                prepared_term.dependence = separate_season(component, seasons)?;
                match &mut component.shape {
                    Shape::Levels { variable, levels } if !is_season(variable) => {
                        let factor = convert_to_factor(&find_variable(
                            &self.table,
                            *seasons.first()?,
                            variable,
                        )?);
                        unseen_levels.extend(
                            factor
                                .levels
                                .iter()
                                .filter(|level| !levels.contains(level))
                                .cloned(),
                        );
                        levels.extend_from_slice(&unseen_levels);
                    }
                    shape @ Shape::Lattice { .. } => {
                        prepared_term.lattice = Some(sites.get_lattice(shape)?);
                        *shape = Shape::Constant;
                    }
                    _ => {}
                }
            }
            _ => prepared_term.dependence = self.classify_fixed_effects(prepared_term.dependence),
        }
        if let (
            Some(shared_lattice),
            TermBasis::Component(Component {
                shape: Shape::Lattice { lattice, .. },
                ..
            }),
        ) = (prepared_term.lattice.clone(), &term.basis)
        {
            for node in &shared_lattice.lattice.nodes {
                let key = node.map(i32::to_le_bytes);
                prepared_term.push_coefficient(
                    surface,
                    term,
                    lattice.nodes.binary_search(node).ok(),
                    key.as_flattened(),
                );
            }
            return Some(prepared_term);
        }
        for index in 0..term.iterate_coefficients(surface.root_width).len() {
            prepared_term.push_coefficient(surface, term, Some(index), &[]);
        }
        for level in unseen_levels {
            prepared_term.push_coefficient(surface, term, None, level.as_bytes());
        }
        Some(prepared_term)
    }

    /// How the fixed effects and the offset depend on the season: `constant`, if they read only the squares.
    fn classify_fixed_effects(&self, constant: TimeDependence) -> TimeDependence {
        let saved_predictor = &self.predictor.saved;
        let mut names = (saved_predictor.covariates.iter())
            .map(Covariate::name)
            .filter(|name| {
                !SITE_EFFORT.contains(name)
                    && !saved_predictor
                        .coordinates
                        .iter()
                        .any(|other| other == name)
            });
        match (names.clone().all(is_season), names.any(is_season)) {
            (true, _) => TimeDependence::SeasonOnly,
            (false, true) => TimeDependence::Joint,
            (false, false) => constant,
        }
    }

    /// The basis of `term`, without its lattice, at the squares whose covariates are `block`.
    pub fn evaluate_basis(&self, term: &PreparedTerm, block: &Table, season: f64) -> Result<Basis> {
        let saved_predictor = &self.predictor.saved;
        let columns = match &term.basis {
            TermBasis::FixedEffects => evaluate_fixed_effects(
                saved_predictor,
                &saved_predictor.complete_table(block, season),
            )?,
            TermBasis::Offset => Vec::from_iter(
                saved_predictor
                    .recipe
                    .offset(&saved_predictor.complete_table(block, season))?,
            ),
            TermBasis::Component(component) => {
                let basis =
                    component.evaluate(block.rows(), &|name| find_variable(block, season, name));
                return basis.ok_or_else(|| {
                    Error::Data(
                        "a covariate that the fit read as numbers is text in the squares".into(),
                    )
                });
            }
        };
        Ok(Basis::from_columns(&Vec::from_iter(
            columns.iter().map(Vec::as_slice),
        )))
    }
}

/// How `component` depends on the season. If that is only by multipliers, it removes them.
fn separate_season(component: &mut Component, seasons: &[f64]) -> Option<TimeDependence> {
    if component.list_variables().into_iter().all(is_season) {
        return Some(TimeDependence::SeasonOnly);
    }
    let is_seasonal = |multiplier: &Multiplier| is_season(multiplier.get_variable());
    let (seasonal_multipliers, site_multipliers) =
        component.multipliers.iter().cloned().partition(is_seasonal);
    let spatial_component = Component {
        shape: component.shape.clone(),
        multipliers: site_multipliers,
    };
    if spatial_component
        .list_variables()
        .into_iter()
        .any(|name| name.split(':').any(is_season))
    {
        return Some(TimeDependence::Joint);
    }
    *component = spatial_component;
    let temporal_component = Component {
        shape: Shape::Constant,
        multipliers: seasonal_multipliers,
    };
    let factors = temporal_component
        .evaluate(seasons.len(), &|_| Some(seasons.to_vec().into()))?
        .values;
    Some(TimeDependence::Scaled(
        factors.into_iter().map(|factor| factor as f32).collect(),
    ))
}
