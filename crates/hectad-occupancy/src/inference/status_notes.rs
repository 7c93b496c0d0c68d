//! The notes that explain why a fit is on a boundary, not identified or failed.

use super::maximum_likelihood::MaximumLikelihoodFit;
use super::result::Status;
use crate::defaults::thresholds::DIVERGENT_LOGIT;
use crate::design::LinearPredictor;
use crate::estimate::logistic;
use crate::model::ParameterBlock;
use crate::note::Note;
use crate::predictor::Predictor;
use crate::site_season::SiteSeason;
use crate::{Column, Model};

impl MaximumLikelihoodFit<'_> {
    /// The notes that explain any status but `interior`.
    pub(super) fn explain_status(&self) -> Vec<Note> {
        if self.status == Status::Interior {
            return Vec::new();
        } else if let Some(note) = self.find_identifiability_problem() {
            return vec![note];
        } else if self.status == Status::Failed {
            return vec![Note::NotConverged];
        }
        let blocks = &self.model.blocks;
        let mut notes = Vec::from_iter(
            blocks
                .iter()
                .filter_map(|block| block.design.explain_aliasing(block.kind)),
        );
        if self.has_infinite_abundance {
            notes.push(Note::InfiniteAbundance);
        } else if self.has_ridge {
            notes.push(self.explain_ridge());
        } else {
            notes.extend(
                blocks
                    .iter()
                    .filter_map(|block| self.explain_boundary(block)),
            );
        }
        if self.model.data.frame.is_dynamic()
            && self.status == Status::Boundary
            && notes != [Note::NoFalsePositives]
        {
            notes.push(Note::BoundarySeason);
        }
        notes.extend(self.check_random_sd());
        notes
    }

    /// The coefficients that have no finite value, except aliased ones, of `predictor` or of all.
    fn list_inestimable(&self, predictor: Option<Predictor>) -> Vec<String> {
        let mut names = Vec::new();
        for (kind, name, gradient) in self.list_coefficient_gradients() {
            let is_inestimable =
                gradient.is_some_and(|gradient| !self.solution.information.is_estimable(&gradient));
            if is_inestimable && predictor.is_none_or(|predictor| predictor == kind) {
                names.push(name);
            }
        }
        names
    }

    fn explain_ridge(&self) -> Note {
        let frame = &self.model.data.frame;
        let iter_units = || frame.units.iter();
        let first_visit_detections = iter_units()
            .filter(|unit| unit.first_detection == unit.start)
            .count();
        let product = first_visit_detections as f64 / frame.units.len() as f64;
        let has_single_anchor =
            self.model.settings.model == Model::Anchored && frame.base_visits == 1;
        if frame.certainty.is_some() {
            // With false records, `product` does not estimate psi times p.
            Note::Ridge(self.list_inestimable(None))
        } else if iter_units().all(|unit| unit.visit_count() == 1) {
            Note::SingleVisitRidge(product)
        } else if has_single_anchor
            && iter_units().all(|unit| unit.rows_after_detection().is_empty())
        {
            Note::NoVisitAfterDetectionRidge(product)
        } else {
            Note::Ridge(self.list_inestimable(None))
        }
    }

    fn explain_boundary(&self, block: &ParameterBlock) -> Option<Note> {
        let (data, predictor) = (self.model.data, block.kind);
        let coefficients = self.list_inestimable(Some(predictor));
        if coefficients.is_empty() {
            return None;
        }
        let logits = self.compute_logits(block);
        let [is_zero, is_at_one] = [-1.0, 1.0].map(|sign| {
            block.design.seasons.is_empty()
                && logits.iter().all(|logit| sign * logit > DIVERGENT_LOGIT)
        });
        Some(match predictor {
            Predictor::CountSize => Note::InfiniteCountSize,
            Predictor::CountMean | Predictor::CountMeanUnoccupied => Note::InfiniteCountMean,
            Predictor::Occupancy if is_at_one && !data.frame.is_dynamic() => Note::FullOccupancy {
                is_every_site_detected: data.frame.units.iter().all(SiteSeason::has_detection),
            },
            Predictor::FalsePositive if is_zero => Note::NoFalsePositives,
            Predictor::FalsePositive
                if logits.iter().all(|logit| logit.abs() < DIVERGENT_LOGIT) =>
            {
                Note::Ridge(coefficients)
            }
            Predictor::Abundance => Note::Separation {
                predictor: Predictor::Occupancy,
                coefficients,
            },
            _ if is_zero || is_at_one => Note::Saturated {
                predictor,
                is_at_one,
            },
            _ => (data.find_predictor(predictor))
                .and_then(|linear_predictor| find_extreme_levels(linear_predictor, &logits))
                .unwrap_or(Note::Separation {
                    predictor,
                    coefficients,
                }),
        })
    }
}

/// The first factor with a level whose fitted probabilities are all 0 or all 1.
fn find_extreme_levels(predictor: &LinearPredictor, logits: &[f64]) -> Option<Note> {
    if predictor.table.rows() != logits.len() {
        return None;
    }
    for (variable, column) in predictor.table.columns() {
        let Column::Factor(factor) = column else {
            continue;
        };
        let mut totals = vec![(0.0, 0.0); factor.levels.len()];
        for (&code, &logit) in factor.codes.iter().zip(logits) {
            totals[code as usize].0 += logistic(logit);
            totals[code as usize].1 += 1.0;
        }
        let (mut extreme_levels, mut other_levels, mut includes_baseline) =
            (Vec::new(), Vec::new(), false);
        for (level, (sum, row_count)) in factor
            .levels
            .iter()
            .zip(totals)
            .filter(|(_, total)| total.1 > 0.0)
        {
            let mean = sum / row_count;
            if mean.min(1.0 - mean) < logistic(-DIVERGENT_LOGIT) {
                includes_baseline |= extreme_levels.is_empty() && other_levels.is_empty();
                extreme_levels.push((level.clone(), mean));
            } else {
                other_levels.push((level.clone(), mean));
            }
        }
        if !extreme_levels.is_empty() {
            return Some(Note::ExtremeLevels {
                predictor: predictor.kind,
                variable: variable.into(),
                extreme_levels,
                other_levels,
                includes_baseline,
            });
        }
    }
    None
}
