//! The design matrix of one linear predictor, in orthonormal coordinates, with the map back to the
//! covariates' scale.

use std::sync::Arc;

use nalgebra::DMatrix;

use crate::kernel::{Basis, SparseBasis, orthonormalise};
use crate::note::Note;
use crate::predictor::Predictor;

/// The values of one of a design's columns.
pub enum DesignColumn {
    Intercept,
    Rows(Arc<Vec<f64>>),
    /// The next column of the design's sparse basis.
    Sparse,
    /// One value for each season. The dynamic likelihood adds these per season, not per row.
    Seasons(Vec<f64>),
}

/// A predictor's parameters: those of `basis`, then those of `seasons`.
#[derive(Debug, Clone)]
pub struct DesignMatrix {
    pub basis: Basis,
    /// Each season's effect for each of the remaining parameters.
    pub seasons: DMatrix<f64>,
    /// Upper triangular: the coefficients on the covariates' scale are this times the parameters.
    pub to_original_scale: DMatrix<f64>,
    /// R's name for each column, and its index among the coefficients unless it is aliased.
    pub columns: Vec<(String, Option<usize>)>,
    /// The rows of `basis` that have data; any others are only predicted.
    pub rows: usize,
    pub rows_per_site: usize,
}

impl DesignMatrix {
    /// `sparse_basis` has the values of the sparse `columns`, and `walk` the label of each season that gets
    /// a random walk.
    pub fn new(
        mut columns: Vec<(String, DesignColumn)>,
        sparse_basis: SparseBasis,
        offset: Option<Vec<f64>>,
        rows: usize,
        walk: std::ops::Range<i32>,
    ) -> Self {
        for label in walk.clone().skip(1) {
            let indicator = walk
                .clone()
                .map(|season| f64::from(season == label))
                .collect();
            columns.push((
                format!("walk(season){label}"),
                DesignColumn::Seasons(indicator),
            ));
        }
        let (mut row_columns, mut sparse_columns, mut season_columns) =
            (Vec::new(), Vec::new(), Vec::new());
        for (index, (_, values)) in columns.iter().enumerate() {
            match values {
                DesignColumn::Intercept => row_columns.push((index, None)),
                DesignColumn::Rows(values) => row_columns.push((index, Some(values))),
                DesignColumn::Sparse => sparse_columns.push(index),
                DesignColumn::Seasons(values) => season_columns.push((index, values)),
            }
        }
        let slices: Vec<_> = row_columns
            .iter()
            .map(|(_, values)| values.map(|values| values.as_slice()))
            .collect();
        let (retained_columns, transform) = orthonormalise(&slices, rows);
        let mut order: Vec<usize> = retained_columns.iter().map(|&i| row_columns[i].0).collect();
        let mut basis = Basis {
            columns: retained_columns
                .iter()
                .map(|&i| row_columns[i].1.cloned())
                .collect(),
            sparse_basis: SparseBasis::default(),
            sparse_transform: None,
            transform,
            offset,
        };
        if !sparse_columns.is_empty() {
            let retained_columns = basis.add_sparse_columns(sparse_basis, rows);
            order.extend(retained_columns.into_iter().map(|i| sparse_columns[i]));
        }
        let (mut to_original_scale, mut seasons) = (basis.transform.clone(), DMatrix::zeros(0, 0));

        if let Some((_, first_column)) = season_columns.first() {
            // Season effects are centred, and what that takes from them goes to the intercept.
            let intercept_count = usize::from(matches!(slices.first(), Some(None)));
            let inputs = season_columns
                .iter()
                .map(|(_, values)| Some(values.as_slice()));
            let inputs: Vec<_> = std::iter::repeat_n(None, intercept_count)
                .chain(inputs)
                .collect();
            let (retained_columns, transform) = orthonormalise(&inputs, first_column.len());
            let (column_count, season_column_count) = (
                basis.column_count(),
                retained_columns.len() - intercept_count,
            );
            let raw_values =
                DMatrix::from_fn(first_column.len(), retained_columns.len(), |t, j| {
                    inputs[retained_columns[j]].map_or(1.0, |values| values[t])
                });
            seasons = raw_values * transform.columns(intercept_count, season_column_count);
            to_original_scale.resize_mut(
                column_count + season_column_count,
                column_count + season_column_count,
                0.0,
            );
            to_original_scale
                .view_mut((0, column_count), (intercept_count, season_column_count))
                .copy_from(
                    &transform.view((0, intercept_count), (intercept_count, season_column_count)),
                );
            to_original_scale
                .view_mut(
                    (column_count, column_count),
                    (season_column_count, season_column_count),
                )
                .copy_from(&transform.view(
                    (intercept_count, intercept_count),
                    (season_column_count, season_column_count),
                ));
            order.extend(
                retained_columns[intercept_count..]
                    .iter()
                    .map(|&i| season_columns[i - intercept_count].0),
            );
        }
        let attach_index = |(index, (name, _)): (usize, (String, DesignColumn))| {
            (name, order.iter().position(|&column| column == index))
        };
        let columns = columns.into_iter().enumerate().map(attach_index).collect();
        Self {
            basis,
            seasons,
            to_original_scale,
            columns,
            rows,
            rows_per_site: 1,
        }
    }

    /// The design of a scalar parameter, whose column is called `name`.
    pub fn new_scalar(name: &str) -> Self {
        Self::new(
            vec![(name.to_owned(), DesignColumn::Intercept)],
            SparseBasis::default(),
            None,
            1,
            0..0,
        )
    }

    pub fn column_count(&self) -> usize {
        self.to_original_scale.ncols()
    }

    /// A note on the aliased columns of the design of `predictor`, if it has any.
    pub fn explain_aliasing(&self, predictor: Predictor) -> Option<Note> {
        let (mut dropped_columns, mut retained_columns) = (Vec::new(), Vec::new());
        for (name, index) in &self.columns {
            match index {
                Some(_) => retained_columns.push(name.clone()),
                None => dropped_columns.push(name.clone()),
            }
        }
        (!dropped_columns.is_empty()).then_some(Note::Aliased {
            predictor,
            dropped: dropped_columns,
            retained: retained_columns,
        })
    }

    pub fn has_intercept(&self) -> bool {
        self.basis.slope_columns().start == 1
    }

    /// The mean offset, which an initial intercept must compensate for.
    pub fn compute_mean_offset(&self) -> f64 {
        self.basis.offset.as_ref().map_or(0.0, |offset| {
            offset[..self.rows].iter().sum::<f64>() / self.rows as f64
        })
    }
}
