//! The manual's claims for the default model and the diagnosis. A bare bound is a claim, not a tolerance.

use hectad_simulation::{Cell, Study};

use crate::MAX_STANDARD_ERRORS;
use crate::studies::{run_study, run_study_toml};

/// The published rules, and others that the anchored model was not designed around.
const RULES_STUDY_TOML: &str = r#"
    scenarios = [
        { rule = "sighting" },
        { rule = "latent" },
        { rule = "mixed", a = 0.3, b = 0.1 },
        { name = "search until found", rule = "latent", b = 0.1, stop_after_record = 1 },
        { name = "shun occupied sites", rule = "latent", a = 0.1, b = 0.7 },
        { name = "rare long vigils", rule = "latent", counts = "negbin", size = 0.1, lambda = 20 },
        { name = "keen regulars", revisits = 1, knowledge = 4, popularity_sd = 1, alerts = 0.5 },
        { rule = "quality", a = 0.2 },
        { name = "one base visit", rule = "mixed", base_visits = 1, b = 0.3, counts = "geometric" },
    ]
"#;

#[track_caller]
fn assert_each<'a>(cells: impl IntoIterator<Item = &'a Cell>, predicate: impl Fn(&Cell) -> bool) {
    let cells: Vec<&Cell> = cells.into_iter().collect();
    let describe = |cell: &&Cell| {
        let Cell {
            scenario,
            model,
            mean,
            coverage,
            level_error,
            verdicts,
            failures,
            ..
        } = cell;
        format!(
            "{scenario}, {model}: mean {mean:.3?}, coverage {coverage:.3?}, level {level_error:.3?}, {verdicts:.3?}, {failures:?}"
        )
    };
    let failures: Vec<String> = cells
        .iter()
        .filter(|cell| cell.failed > 0 || !predicate(cell))
        .map(describe)
        .collect();
    assert!(
        !cells.is_empty() && failures.is_empty(),
        "{}",
        failures.join("\n")
    );
}

/// The Monte Carlo tolerance of a proportion of the replicates of `cell`.
fn compute_proportion_tolerance(expected: f64, cell: &Cell) -> f64 {
    MAX_STANDARD_ERRORS * (expected * (1.0 - expected) / cell.replicates as f64).sqrt()
}

fn run_narrowed_study(name: &str, model: &str) -> Study {
    let mut study = Study::built_in(name).unwrap();
    study.retain_models(&[model]).unwrap();
    study
}

#[test]
fn the_default_is_within_4_percent_on_a_large_county() {
    let cells = run_study_toml(&format!(
        "replicates = 1\nmodels = ['anchored']\ncounty.sites = 200_000\n{RULES_STUDY_TOML}"
    ));
    assert_each(&cells, |cell| cell.bias.unwrap().abs() <= 0.04 * cell.truth);
}

#[test]
fn anchored_intervals_have_nominal_coverage() {
    let cells = run_study_toml(&format!(
        "replicates = 2000\nmodels = ['anchored']\n{RULES_STUDY_TOML}"
    ));
    assert_each(&cells, |cell| {
        (cell.coverage.unwrap() - 0.95).abs() <= compute_proportion_tolerance(0.95, cell)
    });
}

#[test]
fn model_means_match_independent_implementation() {
    // Anchored, conditional and flex in each scenario of the study, from 400 counties each.
    let means = [
        [0.249, 0.249, 0.146],
        [0.252, 0.383, 0.251],
        [0.253, 0.478, 0.246],
        [0.251, 0.315, 0.248],
        [0.250, 0.349, 0.286],
        [0.253, 0.301, 0.254],
        [0.252, 0.286, 0.199],
        [0.249, 0.353, 0.290],
    ];
    let cells = run_study(&Study::built_in("anchored").unwrap());
    assert_eq!(cells.len(), means.as_flattened().len());
    for (cell, mean) in cells.iter().zip(means.as_flattened()) {
        assert_each([cell], |cell| {
            (cell.mean.unwrap() - mean).abs()
                <= MAX_STANDARD_ERRORS * 2f64.sqrt() * cell.mc_error.unwrap()
        });
    }
}

#[test]
fn diagnosis_distinguishes_ignorable_from_informative_revisits() {
    let cells = run_study(&run_narrowed_study("diagnosis", "anchored"));
    let iter_group_cells = |name: &'static str| cells.iter().filter(move |cell| cell.group == name);
    let list_latent_cells =
        || iter_group_cells("harmful").filter(|cell| cell.scenario.starts_with("latent"));
    assert_each(&cells, |cell| cell.verdicts.unwrap().failed == 0.0);
    assert_each(iter_group_cells("harmless"), |cell| {
        cell.verdicts.unwrap().rejected <= 0.05 + compute_proportion_tolerance(0.05, cell)
    });
    assert_each(list_latent_cells(), |cell| {
        cell.verdicts.unwrap().rejected >= 0.95
    });
    assert_each(
        list_latent_cells().filter(|cell| cell.constants.b == 0.1),
        |cell| cell.verdicts.unwrap().preferential >= 0.8,
    );
    assert_each(iter_group_cells("rivals"), |cell| {
        cell.verdicts.unwrap().preferential <= 0.1
    });
}

#[test]
#[ignore = "fits 1,200 trends of ten years"]
fn default_trend_is_robust_to_recorder_behaviour() {
    let cells = run_study(&run_narrowed_study("false-trend", "anchored"));
    assert_each(&cells, |cell| {
        cell.bias.unwrap().abs() <= 0.05 && cell.coverage.unwrap() >= 0.9
    });
    let popularity_cell = cells
        .iter()
        .filter(|cell| cell.constants.popularity_sd > 0.0);
    assert_each(popularity_cell, |cell| {
        cell.bias.unwrap().abs() <= 0.03 && cell.level_error.unwrap().abs() <= 0.05
    });
}
