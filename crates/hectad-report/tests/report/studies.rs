use hectad_report::{Figure, study_figures};
use hectad_stats::{Study, StudyResult};

use crate::{extract_text, parse_figure};

fn run_study(toml: &str) -> StudyResult {
    let mut study = Study::from_toml(toml).unwrap();
    study.replicates = 3;
    study
        .scenarios
        .iter_mut()
        .for_each(|scenario| scenario.replicates = None);
    study.run(&|_, _| {}, &Default::default()).unwrap()
}

fn assert_contains_phrases(all_figures: &[Figure], name: &str, phrases: &[&str]) {
    let text = extract_text(&parse_figure(all_figures, name));
    for phrase in phrases {
        assert!(text.contains(phrase), "{name} lacks {phrase}: {text}");
    }
}

#[test]
fn the_published_study_has_its_four_figures() {
    let all_figures = study_figures(&run_study(Study::built_in_text("published").unwrap()));
    assert_contains_phrases(
        &all_figures,
        "main-boxes.svg",
        &["fixed", "sighting", "latent", "Reporting rate"],
    );
    assert_contains_phrases(
        &all_figures,
        "trigger-by-lambda.svg",
        &["trigger strength", "closed form", "Monte Carlo"],
    );
    assert_contains_phrases(
        &all_figures,
        "detection-by-p.svg",
        &["Bias in occupancy", "a = 0.2", "a = 0.6"],
    );
    assert_contains_phrases(
        &all_figures,
        "rumours-by-b.svg",
        &["rumour rate", "conditional", "joint", "flex"],
    );
    assert_contains_phrases(
        &all_figures,
        "rumours-estimates.svg",
        &["lambda0 = 2", "Coverage"],
    );
}

#[test]
fn a_study_of_trends_shows_change() {
    let toml = "name = 'mine'\nmodels = ['anchored', 'reporting-rate']\n\
                [[scenarios]]\nname = '<b>fall</b>'\nseasons = 4\ntrend = -0.3";
    let all_figures = study_figures(&run_study(toml));
    assert_contains_phrases(
        &all_figures,
        "mine-estimates.svg",
        &["<b>fall</b>", "estimate of change", "reporting-rate"],
    );
}

#[test]
fn failed_fits_are_counted_in_the_caption() {
    let toml = "name = 'mine'\nmodels = ['joint']\n[[scenarios]]\nrule = 'fixed'";
    let all_figures = study_figures(&run_study(toml));
    for name in ["mine-estimates.svg", "mine-boxes.svg"] {
        assert_contains_phrases(&all_figures, name, &["Of 3 fits, 3 gave no estimate"]);
    }
}
