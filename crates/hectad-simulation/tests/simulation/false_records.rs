//! The manual's claims for false records and for cross-validation.

use hectad_occupancy::{CrossValidationOptions, FitOptions, Model, cross_validate, fit};
use hectad_simulation::{Rule, Scenario, Simulator};

#[test]
fn modelling_false_records_keeps_occupancy_within_7_percent() {
    for (rule, model, seasons, recorders) in [
        (Rule::Sighting, Model::Anchored, 1, None),
        (Rule::Latent, Model::Anchored, 1, Some(10)),
        (Rule::Sighting, Model::Conditional, 4, None),
    ] {
        let scenario = Scenario {
            sites: 40_000 / seasons,
            rule,
            seasons,
            recorders,
            false_records: 0.02,
            verified: 1.0 / 3.0,
            ..Scenario::default()
        };
        let trials = Simulator::new(&scenario).unwrap().run(1).trials;
        let transition = (seasons > 1).then(|| "~1".into());
        let [modelled_fit, naive_fit] = [Some("~1".into()), None].map(|fp| {
            let options = FitOptions {
                model,
                fp,
                p: Some("~1".into()),
                gamma: transition.clone(),
                ..FitOptions::default()
            };
            fit(&trials, &options).unwrap().occupancy.estimate.unwrap() / scenario.psi - 1.0
        });
        assert!(
            modelled_fit.abs() < 0.07 && naive_fit > 0.2,
            "{rule:?}: {modelled_fit} and {naive_fit}"
        );
    }
}

#[test]
fn cross_validation_usually_picks_the_true_model() {
    let scenario = Scenario {
        rule: Rule::Latent,
        habitat_effect: Some(0.7),
        ..Scenario::default()
    };
    let simulator = Simulator::new(&scenario).unwrap();
    let is_true_model_picked = |&seed: &u64| {
        let trials = simulator.run(seed).trials;
        let candidates = [
            ("true", Model::Anchored, "~habitat"),
            ("plain", Model::Anchored, "~1"),
            ("conditional", Model::Conditional, "~habitat"),
        ];
        let fits = candidates.map(|(name, model, psi)| {
            (
                name,
                fit(
                    &trials,
                    &FitOptions {
                        model,
                        psi: Some(psi.into()),
                        ..FitOptions::default()
                    },
                )
                .unwrap(),
            )
        });
        let named_fits = fits.each_ref().map(|(name, fit)| (*name, fit, &trials));
        cross_validate(&named_fits, &CrossValidationOptions::default())
            .unwrap()
            .rows[0]
            .name
            == "true"
    };
    let correct_count = (0..40).filter(is_true_model_picked).count();
    assert!(correct_count > 28, "{correct_count} of 40");
}
