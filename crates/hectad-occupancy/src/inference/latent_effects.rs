//! The estimated effects of a fit's random effects, smooths, walks and spatial fields.

use super::covariate::Covariate;
use super::result::{Fit, LatentEffect};
use crate::hierarchical::{Component, Multiplier, Shape, StoredModel, StoredTerm};
use crate::{Column, Factor, Table};

/// Points along a smooth, and along each side of a field's grid.
const SMOOTH_POINT_COUNT: usize = 61;
const GRID_SIDE: usize = 40;

fn space_evenly([min, max]: [f64; 2], point_count: usize) -> Vec<f64> {
    Vec::from_iter(
        (0..point_count).map(|i| min + (max - min) * i as f64 / (point_count - 1) as f64),
    )
}

impl Fit {
    /// Each latent term's effect on its logit: for every level of a grouping, along a smooth, and on
    /// a grid over a field. A term that multiplies a variable is given for one unit of it, and one
    /// that multiplies `season` from the first season to the last.
    pub fn latent_effects(&self) -> Vec<LatentEffect> {
        let mut effects = Vec::new();
        if let Some(effect) = &self.random_effect {
            let term = effect.name.replacen(':', ":(1|", 1) + ")";
            effects.extend(effect.modes.iter().map(|(level, mode)| LatentEffect {
                term: term.clone(),
                level: Some(level.clone()),
                effect: *mode,
                ..LatentEffect::default()
            }));
        }
        if let Some(latent) = &self.prediction_model.latent {
            let model = latent.get_stored();
            for terms in model.terms.chunk_by(|a, b| a.name == b.name) {
                effects.extend(
                    self.evaluate_term(model, &terms[terms.len() - 1])
                        .unwrap_or_default(),
                );
            }
        }
        effects
    }

    /// The effects of all the components with the name of `term`, which is the last of them.
    fn evaluate_term(&self, model: &StoredModel, term: &StoredTerm) -> Option<Vec<LatentEffect>> {
        let Component { shape, multipliers } = term.component.as_ref()?;
        let find_range = |variable: &str| {
            let mut covariates = self
                .prediction_model
                .predictors
                .iter()
                .flat_map(|predictor| &predictor.covariates);
            covariates.find_map(|covariate| match covariate {
                Covariate::Number { name, min, max, .. } if name == variable => Some([*min, *max]),
                _ => None,
            })
        };
        let mut axes = Vec::new();
        match shape {
            Shape::Constant => return None,
            Shape::Levels { levels, .. } => {
                let describe = |(index, (level, &effect)): (usize, (&String, &f64))| {
                    let root =
                        &term.covariance_root[index * model.root_width..][..model.root_width];
                    let se = Some(
                        root.iter()
                            .map(|&value| f64::from(value * value))
                            .sum::<f64>()
                            .sqrt(),
                    );
                    LatentEffect {
                        term: term.name.clone(),
                        level: Some(level.clone()),
                        effect,
                        se,
                        ..LatentEffect::default()
                    }
                };
                return Some(
                    levels
                        .iter()
                        .zip(&term.means)
                        .enumerate()
                        .map(describe)
                        .collect(),
                );
            }
            Shape::Spline { variable, spline } => axes.push((
                variable,
                space_evenly([spline.min, spline.max], SMOOTH_POINT_COUNT),
            )),
            Shape::Lattice {
                variables: [x, y], ..
            } => {
                let (columns, rows) = (
                    space_evenly(find_range(x)?, GRID_SIDE),
                    space_evenly(find_range(y)?, GRID_SIDE),
                );
                axes.push((x, columns.repeat(GRID_SIDE)));
                axes.push((
                    y,
                    rows.into_iter().flat_map(|row| [row; GRID_SIDE]).collect(),
                ));
            }
        }
        let row_count = axes[0].1.len();
        let mut table = Table::new(row_count);
        for multiplier in multipliers {
            let column: Column = match multiplier {
                Multiplier::Numeric { centre, scale, .. } => vec![centre + scale; row_count].into(),
                Multiplier::Level { level, .. } => {
                    Factor::from_values(vec![Some(level.as_str()); row_count]).into()
                }
            };
            table.insert(multiplier.get_variable(), column);
        }
        for (variable, values) in &axes {
            table.insert(variable, values.clone());
        }
        let bases = model.evaluate_bases(term.link, row_count, &|name| table.get(name).cloned());
        let describe = |row: usize| {
            let (effect, se) = model.compute_term_effect(&term.name, &bases, row)?;
            let [x, y] = [0, 1].map(|axis| axes.get(axis).map(|(_, values)| values[row]));
            Some(LatentEffect {
                term: term.name.clone(),
                level: None,
                x,
                y,
                effect,
                se: Some(se),
            })
        };
        (0..row_count).map(describe).collect()
    }
}
