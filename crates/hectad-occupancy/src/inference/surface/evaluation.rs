//! The pass over squares and seasons, which gives each logit with its row of the covariance root.

use hectad_latent::Basis;
use hectad_latent::simd::prevent_loop_vectorisation;
use multiversion::multiversion;

use super::root::{RootChunk, add_chunks, add_row, add_rows, compute_dot_product, scale_row};
use super::terms::{PreparedPredictor, PreparedTerm, TimeDependence};
use super::{OccupancySurface, SurfaceSites};
use crate::hierarchical::LogitStep;
use crate::predictor::Predictor;
use crate::{Error, Result, message};

/// Bases are held for this many squares at a time.
const BLOCK_ROWS: usize = 1024;

/// The logit of a probability at one square in one season.
#[derive(Clone)]
pub struct SquareLogit {
    pub mean: f32,
    /// Its row of the square root of the posterior covariance.
    pub root: Vec<RootChunk>,
    /// The variance of the square's own effect, which the probability is averaged over.
    pub site_variance: f32,
}

/// Receives the logit of occupancy of every square that has one, season by season.
pub trait LogitVisitor {
    fn visit(&mut self, square: usize, season_index: usize, logit: &SquareLogit);
}

impl SquareLogit {
    fn new(chunk_count: usize) -> Self {
        Self {
            mean: 0.0,
            root: vec![RootChunk::default(); chunk_count],
            site_variance: 0.0,
        }
    }

    /// The posterior variance.
    #[inline(always)]
    pub fn compute_variance(&self) -> f32 {
        compute_dot_product(&self.root, &self.root)
    }

    #[inline(always)]
    fn clear(&mut self) {
        self.mean = 0.0;
        self.root.fill(RootChunk::default());
    }

    /// Adds `term` at a square, given as its index and its `row` in `basis`.
    #[inline(always)]
    fn add_term(&mut self, term: &PreparedTerm, basis: &Basis, [square, row]: [usize; 2]) {
        let (basis, row, multiplier) = match &term.lattice {
            Some(shared_lattice) => (&shared_lattice.basis, square, basis.values[row]),
            None => (basis, row, 1.0),
        };
        let (entries, chunk_count) = (
            row * basis.row_width..(row + 1) * basis.row_width,
            self.root.len(),
        );
        // An unobserved column takes the last coefficient, which is 0.
        let (last_column, roots) = (term.means.len() - 1, term.roots.as_slice());
        let entries = (basis.columns[entries.clone()]
            .iter()
            .zip(&basis.values[entries]))
        .map(
            #[inline(always)]
            |(&column, &value)| {
                (
                    last_column.min(column as usize),
                    (multiplier * value) as f32,
                )
            },
        );
        for (column, value) in entries.clone() {
            prevent_loop_vectorisation();
            self.mean += value * term.means[column];
        }
        add_rows(
            &mut self.root,
            entries.map(|(column, value)| (&roots[column * chunk_count..], value)),
        );
    }

    /// Turns the logarithm of a Poisson abundance into the logit of `1 - exp(-abundance)`.
    #[inline(always)]
    fn convert_log_abundance(&mut self) {
        let abundance = f64::from(self.mean).exp();
        let occupancy = -(-abundance).exp_m1();
        scale_row(&mut self.root, (abundance / occupancy) as f32);
        self.mean = (occupancy.ln() + abundance) as f32;
    }

    /// Moves occupancy one season on, to first order in the uncertainty.
    #[inline(always)]
    fn advance(&mut self, colonisation: &Self, extinction: &Self) {
        let inputs = [&*self, colonisation, extinction];
        let step = LogitStep::new(inputs.map(|logit| f64::from(logit.mean)));
        let site_variance =
            step.combine_variances(inputs.map(|logit| f64::from(logit.site_variance)));
        (self.mean, self.site_variance) = (step.logit as f32, site_variance as f32);
        scale_row(&mut self.root, step.slopes[0]);
        add_row(&mut self.root, &colonisation.root, step.slopes[1]);
        add_row(&mut self.root, &extinction.root, step.slopes[2]);
    }
}

/// One predictor during a pass.
struct PredictorState<'a> {
    prepared_predictor: PreparedPredictor<'a>,
    seasons: Vec<f64>,
    /// For each season, the sum of the terms that are the same at every square.
    season_parts: Vec<SquareLogit>,
    /// For each distinct [`TimeDependence::Scaled`]: its factors, its terms, and their sum at the current square.
    groups: Vec<(Vec<f32>, Vec<usize>, SquareLogit)>,
    joint_terms: Vec<usize>,
    /// For each term, its basis in the current block: one, or one for each season.
    bases: Vec<Vec<Basis>>,
    logit: SquareLogit,
}

impl<'a> PredictorState<'a> {
    fn new(
        prepared_predictor: PreparedPredictor<'a>,
        seasons: Vec<f64>,
        chunk_count: usize,
    ) -> Result<Self> {
        let zero = SquareLogit {
            site_variance: prepared_predictor.site_variance,
            ..SquareLogit::new(chunk_count)
        };
        let mut season_parts = vec![
            SquareLogit {
                mean: prepared_predictor.predictor.site_mean as f32,
                ..zero.clone()
            };
            seasons.len()
        ];
        let (mut groups, mut joint_terms) = (Vec::<(Vec<f32>, Vec<usize>, _)>::new(), Vec::new());
        for (index, term) in prepared_predictor.terms.iter().enumerate() {
            match &term.dependence {
                TimeDependence::SeasonOnly => {
                    for (part, &season) in season_parts.iter_mut().zip(&seasons) {
                        part.add_term(
                            term,
                            &prepared_predictor.evaluate_basis(
                                term,
                                &crate::Table::new(1),
                                season,
                            )?,
                            [0, 0],
                        );
                    }
                }
                TimeDependence::Scaled(factors) => {
                    match groups.iter_mut().find(|group| group.0 == *factors) {
                        Some(group) => group.1.push(index),
                        None => groups.push((factors.clone(), vec![index], zero.clone())),
                    }
                }
                TimeDependence::Joint => joint_terms.push(index),
            }
        }
        Ok(Self {
            prepared_predictor,
            seasons,
            season_parts,
            groups,
            joint_terms,
            bases: Vec::new(),
            logit: zero,
        })
    }

    fn select_block(&mut self, rows: &[u32]) -> Result<()> {
        let block = self.prepared_predictor.table.take(rows);
        let evaluate_term = |term: &PreparedTerm| {
            let basis_count = match term.dependence {
                TimeDependence::SeasonOnly => 0,
                TimeDependence::Scaled(_) => 1,
                TimeDependence::Joint => self.seasons.len(),
            };
            (self.seasons.iter().take(basis_count))
                .map(|&season| self.prepared_predictor.evaluate_basis(term, &block, season))
                .collect()
        };
        self.bases = self
            .prepared_predictor
            .terms
            .iter()
            .map(evaluate_term)
            .collect::<Result<_>>()?;
        Ok(())
    }

    #[inline(always)]
    fn select_square(&mut self, indices: [usize; 2]) {
        for (_, terms, sum) in &mut self.groups {
            sum.clear();
            for &term in &*terms {
                sum.add_term(
                    &self.prepared_predictor.terms[term],
                    &self.bases[term][0],
                    indices,
                );
            }
        }
    }

    #[inline(always)]
    fn select_season(&mut self, indices: [usize; 2], season_index: usize) {
        let part = &self.season_parts[season_index];
        (self.logit.mean, self.logit.site_variance) = (part.mean, part.site_variance);
        for (factors, _, sum) in &self.groups {
            self.logit.mean += factors[season_index] * sum.mean;
        }
        let rows = self.groups.iter().map(
            #[inline(always)]
            |(factors, _, sum)| (&sum.root[..], factors[season_index]),
        );
        for (index, chunk) in self.logit.root.iter_mut().enumerate() {
            *chunk = add_chunks(part.root[index], index, rows.clone());
        }
        for &term in &self.joint_terms {
            self.logit.add_term(
                &self.prepared_predictor.terms[term],
                &self.bases[term][season_index],
                indices,
            );
        }
    }
}

/// `offsets` are the requested seasons, in ascending order, counted from the fit's first.
#[multiversion(targets("x86_64+avx2+fma"))]
fn visit_block<V: LogitVisitor>(
    states: &mut [PredictorState<'_>],
    rows: &[u32],
    offsets: &[usize],
    visitor: &mut V,
) {
    for (row, &square) in rows.iter().enumerate() {
        if states
            .iter()
            .any(|state| state.prepared_predictor.is_incomplete[square as usize])
        {
            continue;
        }
        let indices = [square as usize, row];
        for state in &mut *states {
            state.select_square(indices);
        }
        let mut current_offset = 0;
        for (season_index, &offset) in offsets.iter().enumerate() {
            if let [occupancy, colonisation, extinction] = states {
                if season_index == 0 {
                    occupancy.select_season(indices, 0);
                }
                for origin_offset in current_offset..offset {
                    colonisation.select_season(indices, origin_offset);
                    extinction.select_season(indices, origin_offset);
                    occupancy
                        .logit
                        .advance(&colonisation.logit, &extinction.logit);
                }
                current_offset = offset;
            } else {
                states[0].select_season(indices, season_index);
                if states[0].prepared_predictor.predictor.saved.kind == Predictor::Abundance {
                    states[0].logit.convert_log_abundance();
                }
            }
            if states[0].logit.mean.is_finite() {
                visitor.visit(square as usize, season_index, &states[0].logit);
            }
        }
    }
}

impl OccupancySurface {
    /// Visits `squares` in each of `seasons`, which must be ascending seasons of the fit.
    pub(super) fn visit_logits(
        &self,
        sites: &SurfaceSites,
        squares: &[u32],
        seasons: &[i32],
        visitor: &mut impl LogitVisitor,
    ) -> Result<()> {
        let find_offset = |&season: &i32| {
            let offset = usize::try_from(i64::from(season) - i64::from(self.first_season)).ok();
            offset
                .filter(|&offset| offset < self.season_count)
                .ok_or_else(|| {
                    Error::Settings(message!("there is no estimate for season {season}"))
                })
        };
        let offsets: Vec<usize> = seasons.iter().map(find_offset).collect::<Result<_>>()?;
        if offsets.is_empty() || !offsets.is_sorted() || self.predictors.is_empty() {
            return Err(Error::Settings(
                "a map needs one or more seasons, in ascending order".into(),
            ));
        }
        let mut states = Vec::new();
        for (index, predictor) in self.predictors.iter().enumerate() {
            let predictor_offsets = match (index, self.predictors.len()) {
                (0, 1) => offsets.clone(),
                (0, _) => vec![0],
                _ => Vec::from_iter(0..offsets[offsets.len() - 1].max(1)),
            };
            let labels = Vec::from_iter(
                predictor_offsets
                    .iter()
                    .map(|&offset| f64::from(self.first_season) + offset as f64),
            );
            let prepared_predictor = PreparedPredictor::new(self, predictor, sites, &labels)?;
            states.push(PredictorState::new(
                prepared_predictor,
                labels,
                self.count_chunks(),
            )?);
        }
        for rows in squares.chunks(BLOCK_ROWS) {
            states
                .iter_mut()
                .try_for_each(|state| state.select_block(rows))?;
            visit_block(&mut states, rows, &offsets, visitor);
        }
        Ok(())
    }
}
