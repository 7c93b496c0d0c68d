//! Every figure of the tutorial "Revisits triggered by sightings in occupancy data".

use std::sync::LazyLock;

use hectad_occupancy::{DiagnosisOptions, FitOptions, Model, diagnose, fit};
use hectad_simulation::{Cell, Rule, Scenario, Simulator, Study};
use rayon::prelude::*;

use crate::MAX_STANDARD_ERRORS;
use crate::studies::run_study;

/// Counties here for each published one. The standard error of an sd needs a large sample of the tails.
const REPLICATE_MULTIPLIER: usize = 4;

static CELLS: LazyLock<Vec<Cell>> = LazyLock::new(|| {
    let mut study = Study::built_in("published").unwrap();
    study
        .retain_models(&["conditional", "joint", "flex"])
        .unwrap();
    for scenario in &mut study.scenarios {
        scenario.replicates =
            Some(REPLICATE_MULTIPLIER * scenario.replicates.unwrap_or(study.replicates));
    }
    run_study(&study)
});

fn select_cells(group: &str, model: &str) -> Vec<&'static Cell> {
    CELLS
        .iter()
        .filter(|cell| cell.group == group && cell.model == model)
        .collect()
}

/// The mean of the values' distances from their mean, to a power.
fn compute_central_moment(values: &[f64], power: i32) -> f64 {
    let mean = mean(values);
    values
        .iter()
        .map(|value| (value - mean).powi(power))
        .sum::<f64>()
        / values.len() as f64
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// `standard_error` is that of `actual`; the published figure's is the root of `REPLICATE_MULTIPLIER` larger.
#[track_caller]
fn assert_within(actual: f64, standard_error: f64, published_value: f64, description: &str) {
    assert!(
        (actual - published_value).abs()
            <= MAX_STANDARD_ERRORS * standard_error * (1.0 + REPLICATE_MULTIPLIER as f64).sqrt(),
        "{description}: {actual:.4} with error {standard_error:.4}, but {published_value} is published"
    );
}

#[track_caller]
fn assert_mean(values: &[f64], published_value: f64, description: &str) {
    assert_within(
        mean(values),
        (compute_central_moment(values, 2) / values.len() as f64).sqrt(),
        published_value,
        description,
    );
}

#[track_caller]
fn assert_estimates(cells: &[&Cell], published_values: &[(f64, f64)]) {
    assert_eq!(cells.len(), published_values.len());
    for (cell, &(mean, sd)) in cells.iter().zip(published_values) {
        let description = format!("{}, {}", cell.scenario, cell.model);
        assert_eq!(cell.failed, 0, "{description}");
        let values: Vec<f64> = cell.estimates.iter().flatten().copied().collect();
        assert_mean(&values, mean, &description);
        let variance = compute_central_moment(&values, 2);
        let error_of_sd = ((compute_central_moment(&values, 4) - variance.powi(2))
            / (4.0 * variance * values.len() as f64))
            .sqrt();
        assert_within(
            cell.sd.unwrap(),
            error_of_sd,
            sd,
            &format!("sd of {description}"),
        );
    }
}

#[test]
fn main_comparison_matches_published_table() {
    assert_eq!(
        CELLS.iter().map(|cell| cell.replicates).sum::<usize>(),
        7240 * REPLICATE_MULTIPLIER
    );
    let cells = select_cells("main", "conditional");
    assert_estimates(&cells, &[(0.258, 0.048), (0.250, 0.031), (0.383, 0.047)]);
    for (cell, (rate, coverage)) in
        cells
            .iter()
            .zip([(0.062, 0.953), (0.103, 0.953), (0.105, 0.092)])
    {
        assert_mean(&cell.reporting_rates, rate, "reporting rate");
        let standard_error = f64::sqrt(coverage * (1.0 - coverage) / cell.replicates as f64);
        assert_within(cell.coverage.unwrap(), standard_error, coverage, "coverage");
    }
}

#[test]
fn main_comparison_diagnostics_match_published_table() {
    let names = [
        "p",
        "share with a record",
        "unrecorded",
        "unrecorded, expected",
        "blank first",
    ];
    for (rule, published_values) in [
        (Rule::Fixed, &[0.249, 0.144][..]),
        (Rule::Sighting, &[0.249, 0.143, 0.0, 0.774, 0.0]),
        (Rule::Latent, &[0.207, 0.193, 0.094, 0.674, 0.422]),
    ] {
        let simulator = Simulator::new(&Scenario {
            rule,
            ..Scenario::default()
        })
        .unwrap();
        let options = FitOptions {
            model: Model::Conditional,
            ..FitOptions::default()
        };
        let compute_figures = |seed| {
            let trials = simulator.run(seed).trials;
            let model_fit = fit(&trials, &options).unwrap();
            let actual = diagnose(&trials, &model_fit, &DiagnosisOptions::default()).unwrap();
            [
                model_fit.detection.estimate,
                Some(actual.naive_occupancy),
                actual.revisited_unrecorded,
                actual.revisited_unrecorded_expected,
                actual.blank_first_share,
            ]
        };
        let counties: Vec<_> = (0..400).into_par_iter().map(compute_figures).collect();
        for (index, &published_values) in published_values.iter().enumerate() {
            let values: Vec<f64> = counties
                .iter()
                .map(|county| county[index].unwrap())
                .collect();
            let (actual, standard_error) = (
                mean(&values),
                (compute_central_moment(&values, 2) / 400.0).sqrt(),
            );
            assert!(
                (actual - published_values).abs()
                    <= MAX_STANDARD_ERRORS * standard_error * 2f64.sqrt(),
                "{rule:?}, {}: {actual}",
                names[index]
            );
        }
    }
}

#[test]
fn trigger_sweep_matches_published_table() {
    let cells = select_cells("trigger", "conditional");
    let sighting = [
        (0.258, 0.046),
        (0.257, 0.034),
        (0.253, 0.031),
        (0.254, 0.032),
        (0.254, 0.028),
    ];
    let latent = [
        (0.254, 0.047),
        (0.328, 0.045),
        (0.360, 0.048),
        (0.385, 0.048),
        (0.397, 0.037),
    ];
    assert_estimates(&cells, &[sighting, latent].concat());
    let rates = [
        0.0632, 0.0793, 0.0932, 0.1061, 0.1145, 0.0621, 0.0799, 0.0938, 0.1058, 0.1154,
    ];
    for (cell, rate) in cells.iter().zip(rates) {
        assert_mean(&cell.reporting_rates, rate, &cell.scenario);
    }
}

#[test]
fn reporting_rates_match_the_closed_form() {
    for cell in CELLS.iter() {
        let gap = cell.reporting_rate.unwrap() - cell.expected_reporting_rate.unwrap();
        let standard_error =
            (compute_central_moment(&cell.reporting_rates, 2) / cell.replicates as f64).sqrt();
        assert!(
            gap.abs() <= MAX_STANDARD_ERRORS * standard_error,
            "{}: {gap}",
            cell.scenario
        );
    }
}

#[test]
#[rustfmt::skip]
fn detection_sweep_matches_published_table() {
    assert_estimates(&select_cells("detection", "conditional"), &[
        (0.365, 0.095), (0.480, 0.070), (0.311, 0.040), (0.382, 0.043),
        (0.289, 0.039), (0.350, 0.034), (0.262, 0.022), (0.278, 0.024),
    ]);
    assert_estimates(&select_cells("detection", "joint"), &[
        (0.257, 0.043), (0.253, 0.029), (0.251, 0.026), (0.251, 0.023),
        (0.248, 0.030), (0.251, 0.023), (0.252, 0.020), (0.252, 0.021),
    ]);
}

#[test]
#[rustfmt::skip]
fn rumour_sweep_matches_published_table() {
    assert_estimates(&select_cells("rumours", "conditional"), &[
        (0.375, 0.042), (0.349, 0.037), (0.316, 0.038), (0.274, 0.025), (0.252, 0.027), (0.353, 0.039), (0.355, 0.049),
    ]);
    assert_estimates(&select_cells("rumours", "joint"), &[
        (0.246, 0.024), (0.363, 0.032), (0.477, 0.040), (0.694, 0.056), (0.914, 0.054), (0.416, 0.031), (0.485, 0.045),
    ]);
    // Two published sds are not reproduced: the third, 0.039, and the last, 0.057. They are replaced by the
    // sds of 1,000 counties fitted by R's `optim` (`benchmarks/peers/study_optim.R --sds`).
    assert_estimates(&select_cells("rumours", "flex"), &[
        (0.245, 0.022), (0.254, 0.025), (0.253, 0.025), (0.247, 0.023), (0.253, 0.027), (0.287, 0.030), (0.261, 0.033),
    ]);
}
