//! The machinery of studies, whatever the models find.

use std::sync::atomic::{AtomicUsize, Ordering};

use hectad_simulation::{Cell, Outcome, Study};

pub fn run_study(study: &Study) -> Vec<Cell> {
    study.run(&|_, _| {}, &Default::default()).unwrap().cells
}

pub fn run_study_toml(text: &str) -> Vec<Cell> {
    run_study(&Study::from_toml(text).unwrap())
}

fn build_small_study() -> Study {
    let text = r#"
        replicates = 6
        county = { sites = 200 }
        [[scenarios]]
        rule = "latent"
        diagnose = true
        vary = { p = [0.3, 0.5], a = [0.2, 0.6] }
        [[scenarios]]
        name = "years"
        models = ["conditional", "reporting-rate"]
        seasons = 3
    "#;
    Study::from_toml(text).unwrap()
}

fn run_outcomes(study: &Study, replicates: std::ops::Range<usize>) -> Vec<Outcome> {
    study
        .run_replicates(replicates, &|_, _| {}, &Default::default())
        .unwrap()
}

#[test]
fn every_built_in_study_parses() {
    for name in Study::BUILT_IN {
        assert_eq!(
            Study::from_toml(Study::built_in_text(name).unwrap())
                .unwrap()
                .name,
            name
        );
    }
    assert_eq!(Study::built_in("published").unwrap().size(), Ok(4200));
}

#[test]
fn study_cells_match_parameter_grid_and_counts() {
    let cells = run_study(&build_small_study());
    assert_eq!(cells.len(), 10);
    let cell = &cells[3];
    assert_eq!(
        (&*cell.scenario, &*cell.model),
        ("latent, p = 0.3, a = 0.6", "conditional")
    );
    assert_eq!((cell.constants.sites, cell.constants.a), (200, 0.6));
    let estimates: Vec<f64> = cell
        .estimates
        .iter()
        .map(|estimate| estimate.unwrap())
        .collect();
    let mean = estimates.iter().sum::<f64>() / 6.0;
    let variance = estimates.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / 5.0;
    assert!((cell.bias.unwrap() - (mean - 0.25)).abs() < 1e-12);
    assert!((cell.mc_error.unwrap() - (variance / 6.0).sqrt()).abs() < 1e-12 && variance > 0.0);
    assert_eq!(cells[9].coverage, None);
}

#[test]
fn results_are_independent_of_threads_partitioning_and_model_subset() {
    let study = build_small_study();
    let run_on_threads = |threads| {
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap()
            .install(|| run_study(&study))
    };
    let complete_result = run_on_threads(1);
    assert_eq!(run_on_threads(3), complete_result);

    let sent_study: Study = serde_json::from_str(&serde_json::to_string(&study).unwrap()).unwrap();
    let proportions = [
        run_outcomes(&sent_study, 17..30),
        run_outcomes(&sent_study, 0..4),
        run_outcomes(&sent_study, 4..17),
    ]
    .concat();
    let received_proportions =
        serde_json::from_str(&serde_json::to_string(&proportions).unwrap()).unwrap();
    assert_eq!(
        study.summarise(received_proportions).unwrap().cells,
        complete_result
    );

    let mut narrowed_study = study.clone();
    narrowed_study.retain_models(&["reporting-rate"]).unwrap();
    assert_eq!(run_study(&narrowed_study), complete_result[9..]);
    assert!(
        narrowed_study
            .retain_models(&["flex"])
            .unwrap_err()
            .to_string()
            .contains("only these models")
    );
}

#[test]
fn missing_repeated_and_foreign_outcomes_are_rejected() {
    let study = build_small_study();
    let all_outcomes = run_outcomes(&study, 0..30);
    let get_rejection_message =
        |study: &Study, outcomes: Vec<Outcome>| study.summarise(outcomes).unwrap_err().to_string();
    assert!(
        get_rejection_message(&study, all_outcomes[1..].to_vec()).contains("missing or repeated")
    );
    assert!(
        get_rejection_message(&study, [&all_outcomes[1..], &all_outcomes[5..6]].concat())
            .contains("missing or repeated")
    );
    assert!(
        get_rejection_message(
            &Study {
                seed: 2,
                ..build_small_study()
            },
            all_outcomes
        )
        .contains("another study")
    );
    assert!(
        study
            .run_replicates(0..31, &|_, _| {}, &Default::default())
            .is_err()
    );
}

#[test]
fn a_study_reports_progress_and_can_be_cancelled() {
    let study = Study {
        replicates: 100_000,
        ..Study::default()
    };
    let completed_count = AtomicUsize::new(0);
    let cancel = hectad_occupancy::Cancel::default();
    let report_progress = |now, total_count| {
        assert_eq!(total_count, 100_000);
        if now >= 10 {
            cancel.request();
        }
        completed_count.fetch_max(now, Ordering::Relaxed);
    };
    assert_eq!(
        study.run(&report_progress, &cancel),
        Err(hectad_occupancy::Error::Cancelled)
    );
    assert!((10..2000).contains(&completed_count.into_inner()));
}

#[test]
fn failed_fits_are_counted_with_their_reason() {
    let cells = run_study_toml("replicates = 5\nmodels = ['flex']\ncounty = { rule = 'fixed' }");
    assert_eq!((cells[0].failed, cells[0].mean), (5, None));
    assert!(
        cells[0].failures[0].0.contains("extra visits"),
        "{:?}",
        cells[0].failures
    );
}

#[test]
fn invalid_file_errors_name_their_cause() {
    for (text, expected) in [
        ("replicates = ", "line 1"),
        ("seed = 1\nreplicate = 5", "unknown field `replicate`"),
        ("replicates = 0", "at least 1"),
        ("replicates = 9_000_000_000", "at most 5000000"),
        ("models = ['flx']", "no model called `flx`"),
        ("models = []", "`models` is empty"),
        ("models = ['flex', 'flex']", "twice"),
        (
            "models = ['flex']\ncounty.seasons = 3",
            "`flex` is for one season",
        ),
        ("models = ['separate-years']", "needs several seasons"),
        ("county.psi = 'high'", "in `county`: cannot set `psi`"),
        ("county.p_finder = nan", "finite"),
        ("county.species = 5", "one species"),
        ("vary.p = 0.3", "a list of values for `p`"),
        ("vary.p = [0.3, 3]", "`p` is 3"),
        (
            "[[scenarios]]\nname = 'x'\nlamda = 2",
            "in scenario `x`: cannot set `lamda`",
        ),
        (
            "[[scenarios]]\na = 0.1\n[[scenarios]]\na = 0.2",
            "two scenarios are called `sighting`",
        ),
        (
            "[[scenarios]]\nfit.psi = '~ +'",
            "in scenario 1: the formula ends",
        ),
        ("[[scenarios]]\nfit.model = 'flex'", "name it in `models`"),
        ("[[scenarios]]\nfit.psi = '~elev'", "elev"),
    ] {
        let run =
            Study::from_toml(text).and_then(|study| study.run(&|_, _| {}, &Default::default()));
        let message = run.map(drop).unwrap_err().to_string();
        assert!(message.contains(expected), "{text}: {message}");
    }
    let values = format!("{:?}", [0.5; 30]);
    let oversized_toml =
        format!("replicates = 1\nvary = {{ a = {values}, b = {values}, p = {values} }}");
    assert!(
        Study::from_toml(&oversized_toml)
            .unwrap_err()
            .to_string()
            .contains("at most 10000 scenarios")
    );
}
