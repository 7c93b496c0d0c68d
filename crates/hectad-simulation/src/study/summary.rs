//! Counties' outcomes to a study's cells.

use std::collections::BTreeMap;

use super::design::{ScenarioInstance, count_replicates};
use super::run::{Outcome, ReplicateEstimate, compute_proportion};
use super::{Cell, Quantity, Study, StudyResult, VerdictProportions};
use hectad_occupancy::{Error, Result, Verdict};

impl Study {
    /// The study's tables, from the outcome of each of its counties, in any order.
    pub fn summarise(&self, mut outcomes: Vec<Outcome>) -> Result<StudyResult> {
        let cases = self.expand_scenarios()?;
        let reject = |message: String| Err(Error::Data(message.into()));
        let checksum = self.compute_checksum();
        if outcomes.iter().any(|outcome| outcome.study != checksum) {
            return reject("some outcomes come from another study, or from other settings".into());
        }
        outcomes.sort_unstable_by_key(|outcome| outcome.replicate);
        if !outcomes
            .iter()
            .map(|outcome| outcome.replicate)
            .eq(0..count_replicates(&cases))
        {
            return reject(format!(
                "the study needs one outcome for each of its {} counties, but some of the {} given are missing or repeated",
                count_replicates(&cases),
                outcomes.len()
            ));
        }
        let mut cells = Vec::new();
        for case in &cases {
            let outcomes = &outcomes[case.replicates.clone()];
            if outcomes
                .iter()
                .any(|outcome| outcome.estimates.len() != case.models.len())
            {
                return reject(format!("an outcome of `{}` lacks some models", case.label));
            }
            let scenario_summary = summarise_scenario(case, outcomes);
            for (index, model) in case.models.iter().enumerate() {
                let estimates = outcomes.iter().map(|outcome| &outcome.estimates[index]);
                cells.push(summarise_model(
                    model.to_string(),
                    estimates.collect(),
                    scenario_summary.clone(),
                ));
            }
        }
        Ok(StudyResult {
            name: self.name.clone(),
            description: self.description.clone(),
            seed: self.seed,
            cells,
        })
    }
}

/// The part of a cell that is the same for every model.
fn summarise_scenario(case: &ScenarioInstance, outcomes: &[Outcome]) -> Cell {
    let scenario = &case.scenario;
    let (quantity, truth) = match scenario.seasons {
        1 => (Quantity::Occupancy, scenario.psi),
        _ => (Quantity::Change, scenario.trend),
    };
    let reporting_rates: Vec<f64> = outcomes
        .iter()
        .map(|outcome| outcome.reporting_rate)
        .collect();
    Cell {
        scenario: case.label.clone(),
        group: case.group.clone(),
        quantity,
        truth,
        replicates: outcomes.len(),
        reporting_rate: compute_mean(reporting_rates.iter().copied()),
        expected_reporting_rate: scenario.expected_reporting_rate(),
        naive_occupancy: compute_mean(
            outcomes
                .iter()
                .filter_map(|outcome| outcome.naive_occupancy),
        ),
        blank_first_share: compute_mean(
            outcomes
                .iter()
                .filter_map(|outcome| outcome.blank_first_share),
        ),
        verdicts: case.diagnose.then(|| compute_verdict_proportions(outcomes)),
        varied: case.varied_constants.clone(),
        constants: scenario.clone(),
        reporting_rates,
        ..Cell::default()
    }
}

fn summarise_model(
    model: String,
    estimates: Vec<&std::result::Result<ReplicateEstimate, String>>,
    scenario_summary: Cell,
) -> Cell {
    let mut failures = BTreeMap::new();
    for reason in estimates
        .iter()
        .filter_map(|replicate_estimate| replicate_estimate.as_ref().err())
    {
        *failures.entry(reason.clone()).or_insert(0) += 1;
    }
    let list_estimates = || {
        estimates
            .iter()
            .filter_map(|replicate_estimate| replicate_estimate.as_ref().ok())
    };
    let estimate_count = list_estimates().count() as f64;
    let average =
        compute_mean(list_estimates().map(|replicate_estimate| replicate_estimate.estimate));
    let sum_squared_deviations = |average: f64| {
        list_estimates()
            .map(|replicate_estimate| (replicate_estimate.estimate - average).powi(2))
            .sum::<f64>()
    };
    let sd = average
        .filter(|_| estimate_count > 1.0)
        .map(|average| (sum_squared_deviations(average) / (estimate_count - 1.0)).sqrt());
    let covers = |replicate_estimate: &ReplicateEstimate| {
        replicate_estimate
            .interval
            .is_some_and(|[lower, upper]| (lower..=upper).contains(&scenario_summary.truth))
    };
    let has_intervals =
        list_estimates().any(|replicate_estimate| replicate_estimate.interval.is_some());
    Cell {
        model,
        failed: failures.values().sum(),
        boundary: list_estimates()
            .filter(|replicate_estimate| replicate_estimate.at_boundary)
            .count(),
        mean: average,
        sd,
        mc_error: sd.map(|sd| sd / estimate_count.sqrt()),
        bias: average.map(|average| average - scenario_summary.truth),
        coverage: compute_proportion(list_estimates().map(covers)).filter(|_| has_intervals),
        detection: compute_mean(
            list_estimates().filter_map(|replicate_estimate| replicate_estimate.detection),
        ),
        level_error: compute_mean(
            list_estimates().filter_map(|replicate_estimate| replicate_estimate.level_error),
        ),
        failures: failures.into_iter().collect(),
        estimates: estimates
            .iter()
            .map(|replicate_estimate| Some(replicate_estimate.as_ref().ok()?.estimate))
            .collect(),
        ..scenario_summary
    }
}

fn compute_verdict_proportions(outcomes: &[Outcome]) -> VerdictProportions {
    let list_verdicts = || outcomes.iter().map(|outcome| outcome.verdict);
    let compute_proportion_with = |requested_verdict| {
        compute_proportion(list_verdicts().map(|outcome_verdict| {
            outcome_verdict.map(|(verdict, _)| verdict) == requested_verdict
        }))
        .unwrap_or(0.0)
    };
    VerdictProportions {
        rejected: compute_proportion(
            list_verdicts()
                .map(|outcome_verdict| outcome_verdict.is_some_and(|(_, is_rejected)| is_rejected)),
        )
        .unwrap_or(0.0),
        no_evidence: compute_proportion_with(Some(Verdict::NoEvidence)),
        preferential: compute_proportion_with(Some(Verdict::Preferential)),
        ambiguous: compute_proportion_with(Some(Verdict::Ambiguous)),
        untested: compute_proportion_with(Some(Verdict::Untested)),
        failed: compute_proportion_with(None),
    }
}

fn compute_mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (total, count) = values.fold((0.0, 0.0), |(total, count), value| {
        (total + value, count + 1.0)
    });
    (count > 0.0).then(|| total / count)
}
