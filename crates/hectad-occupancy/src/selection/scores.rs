//! Scores of predicted probabilities of binary outcomes, with standard errors that allow for
//! dependence within clusters.
//!
//! Each score is, to first order, a sum of one influence value for each outcome. With T the totals of
//! those in each of C clusters, its variance is C/(C - 1) times the sum of T^2. For the area under the
//! ROC curve they come from the placement values of DeLong et al. (1988), as in Obuchowski (1997).

use serde::{Deserialize, Serialize};

/// A score and its standard error.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct MeanScore {
    /// The score.
    pub estimate: f64,
    /// Its standard error.
    pub se: f64,
}

/// Outcomes, each with its cluster.
pub(super) struct ScoredOutcomes {
    pub outcomes: Vec<bool>,
    pub clusters: Vec<usize>,
    pub cluster_count: usize,
}

impl ScoredOutcomes {
    fn compute_standard_error(&self, influences: impl Iterator<Item = f64>) -> f64 {
        let mut totals = vec![0.0; self.cluster_count];
        influences
            .zip(&self.clusters)
            .for_each(|(influence, &cluster)| totals[cluster] += influence);
        let cluster_count = self.cluster_count as f64;
        (totals.iter().map(|total| total * total).sum::<f64>() * cluster_count
            / (cluster_count - 1.0))
            .sqrt()
    }

    /// The mean of `score` of each outcome's index.
    pub fn compute_mean(&self, score: impl Fn(usize) -> f64) -> MeanScore {
        let (scores, outcome_count) = (
            Vec::from_iter((0..self.outcomes.len()).map(score)),
            self.outcomes.len() as f64,
        );
        let estimate = scores.iter().sum::<f64>() / outcome_count;
        let se = self.compute_standard_error(
            scores
                .iter()
                .map(|score| (score - estimate) / outcome_count),
        );
        MeanScore { estimate, se }
    }

    /// The probability that a detection has a higher prediction than a non-detection, with ties as
    /// halves. `None` unless there are both.
    pub fn compute_auc(&self, predictions: &[f64]) -> Option<MeanScore> {
        let count_outcomes = |indices: &[usize]| {
            [false, true].map(|outcome| {
                indices
                    .iter()
                    .filter(|&&index| self.outcomes[index] == outcome)
                    .count() as f64
            })
        };
        let mut order = Vec::from_iter(0..predictions.len());
        order.sort_by(|&a, &b| predictions[a].total_cmp(&predictions[b]));
        let totals = count_outcomes(&order);
        if totals.contains(&0.0) {
            return None;
        }
        let (mut placements, mut lower_ranked_counts) = (vec![0.0; order.len()], [0.0; 2]);
        for ties in order.chunk_by(|&a, &b| predictions[a] == predictions[b]) {
            let tied_counts = count_outcomes(ties);
            let rank_proportions = [0, 1].map(|outcome| {
                (lower_ranked_counts[outcome] + tied_counts[outcome] / 2.0) / totals[outcome]
            });
            for &index in ties {
                placements[index] = if self.outcomes[index] {
                    rank_proportions[0]
                } else {
                    1.0 - rank_proportions[1]
                };
            }
            lower_ranked_counts = [
                lower_ranked_counts[0] + tied_counts[0],
                lower_ranked_counts[1] + tied_counts[1],
            ];
        }
        let iter_pairs = || placements.iter().zip(&self.outcomes);
        let estimate = iter_pairs()
            .map(|(placement, &outcome)| placement * f64::from(outcome))
            .sum::<f64>()
            / totals[1];
        let influences = iter_pairs()
            .map(|(placement, &outcome)| (placement - estimate) / totals[usize::from(outcome)]);
        Some(MeanScore {
            estimate,
            se: self.compute_standard_error(influences),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build_outcomes(copies: usize) -> (ScoredOutcomes, Vec<f64>) {
        let iter_indices = || (0..40).flat_map(|index| std::iter::repeat_n(index, copies));
        let outcomes = ScoredOutcomes {
            outcomes: iter_indices()
                .map(|index| index * index % 7 + index / 10 > 3)
                .collect(),
            clusters: iter_indices().collect(),
            cluster_count: 40,
        };
        (
            outcomes,
            iter_indices()
                .map(|index| (index / 3) as f64 / 14.0)
                .collect(),
        )
    }

    #[test]
    fn auc_equals_the_share_of_concordant_pairs() {
        let (scored_outcomes, predictions) = build_outcomes(1);
        let select = |outcome| {
            Vec::from_iter(
                (0..40)
                    .filter(|&index| scored_outcomes.outcomes[index] == outcome)
                    .map(|index| predictions[index]),
            )
        };
        let (positives, negatives) = (select(true), select(false));
        let compute_concordance = |a: f64| {
            negatives
                .iter()
                .map(|&b| f64::from(a > b) + f64::from(a == b) / 2.0)
                .sum::<f64>()
        };
        let expected = positives
            .iter()
            .copied()
            .map(compute_concordance)
            .sum::<f64>()
            / (positives.len() * negatives.len()) as f64;
        assert!(
            (scored_outcomes.compute_auc(&predictions).unwrap().estimate - expected).abs() < 1e-12
        );
    }

    #[test]
    fn copies_within_a_cluster_leave_standard_errors_unchanged() {
        let [single_scores, copied_scores] = [1, 4].map(|copies| {
            let (scored_outcomes, predictions) = build_outcomes(copies);
            [
                scored_outcomes.compute_auc(&predictions).unwrap().se,
                scored_outcomes.compute_mean(|index| predictions[index]).se,
            ]
        });
        assert!(
            single_scores
                .iter()
                .zip(copied_scores)
                .all(|(a, b)| *a > 0.01 && (a - b).abs() < 1e-12)
        );
    }
}
