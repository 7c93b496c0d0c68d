//! Formulas with latent terms, and the default model of several seasons, through the public interface.

use hectad_occupancy::{Fit, FitOptions, Model, Table, Trials, fit};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::{Distribution, StandardNormal};

use crate::support::{
    assert_close, assert_recovers, build_options, build_sites, get_coefficient, logistic,
    simulate_trials, with_site_column,
};

const SITE_COUNT: usize = 1500;

/// Four visits to each site, with effects of 30 blocks on psi (sd 1) and of 40 observers on p (sd 0.7).
fn simulate_crossed_effects() -> Trials {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(21);
    let mut draw_normals = |draw_count: usize| -> Vec<f64> {
        (0..draw_count)
            .map(|_| StandardNormal.sample(&mut rng))
            .collect()
    };
    let (x, block_effects, observer_effects) =
        (draw_normals(SITE_COUNT), draw_normals(30), draw_normals(40));
    let (mut trials, mut observers) = (Trials::default(), Vec::new());
    for site in 0..SITE_COUNT {
        let is_occupied = rng.random_bool(logistic(0.8 * x[site] + block_effects[site % 30]));
        for _ in 0..4 {
            let observer = rng.random_range(0..40);
            observers.push(observer as f64);
            trials.site.push(site as u32);
            trials.season.push(1);
            trials
                .detected
                .push(rng.random_bool(logistic(0.7 * observer_effects[observer])) && is_occupied);
        }
    }
    trials.sites = build_sites((0..SITE_COUNT).map(|site| site.to_string()).collect());
    trials.covariates = Table::new(observers.len()).with("observer", observers);
    let blocks = Vec::from_iter((0..SITE_COUNT).map(|site| (site % 30) as f64));
    with_site_column(with_site_column(trials, "x", x), "block", blocks)
}

fn reload(fit: &Fit) -> Fit {
    serde_json::from_str(&serde_json::to_string(fit).unwrap()).unwrap()
}

#[test]
fn crossed_effects_are_recovered_and_saved() {
    let trials = simulate_crossed_effects();
    let fit = fit(
        &trials,
        &build_options(Model::Conditional, "~x + (1|block)", "~(1|observer)"),
    )
    .unwrap();
    assert_recovers(fit.coefficients[1].value, 0.8, "slope");
    assert_eq!(
        Vec::from_iter(fit.variances.iter().map(|term| term.name.as_str())),
        ["psi:(1|block)", "p:(1|observer)"]
    );
    assert_recovers(fit.variances[0].sd, 1.0, "block sd");
    assert_recovers(fit.variances[1].sd, 0.7, "observer sd");
    assert_eq!((fit.n_parameters, fit.aic.is_some()), (5, true));

    let saved_fit = reload(&fit);
    let effects = saved_fit.latent_effects();
    assert_eq!(effects.len(), 70);
    let sites = Table::new(2)
        .with("x", vec![1.0; 2])
        .with("block", vec![0.0, 99.0]);
    let [known_site, new_site] = saved_fit.predict(&sites).unwrap()[..] else {
        panic!()
    };
    let expected = get_coefficient(&fit, "psi:(Intercept)")
        + get_coefficient(&fit, "psi:x")
        + effects[0].effect;
    let [lower, upper] = [known_site.occupancy.lower, known_site.occupancy.upper]
        .map(|limit| hectad_data::math::logit(limit.unwrap()));
    assert_close(
        f64::midpoint(lower, upper),
        expected,
        1e-6,
        "logit at a known level",
    );
    assert!(
        new_site.occupancy.upper.unwrap() - new_site.occupancy.lower.unwrap()
            > known_site.occupancy.upper.unwrap() - known_site.occupancy.lower.unwrap()
    );
    assert_eq!(
        saved_fit.site_estimates(&trials),
        fit.site_estimates(&trials)
    );
}

#[test]
fn a_variance_fixed_near_zero_gives_the_fixed_effects_fit() {
    let trials = simulate_trials(600, 1, 4);
    let trials = with_site_column(
        trials,
        "block",
        Vec::from_iter((0..600).map(|site| f64::from(site % 9))),
    );
    for model in [Model::Conditional, Model::Anchored] {
        let p = "~w + offset(w/2)";
        let dense_fit = fit(&trials, &build_options(model, "~x + I(x^2)", p)).unwrap();
        let prior = vec!["psi:(1 | block)=0.0001".into()];
        let latent = fit(
            &trials,
            &FitOptions {
                prior,
                ..build_options(model, "~x + I(x^2) + (1|block)", p)
            },
        )
        .unwrap();
        for (actual, expected) in latent.coefficients.iter().zip(&dense_fit.coefficients) {
            assert_eq!(actual.name, expected.name);
            let tolerance = 0.15 * expected.se.unwrap();
            assert_close(
                actual.value.estimate.unwrap(),
                expected.value.estimate.unwrap(),
                tolerance,
                &actual.name,
            );
            assert_close(
                actual.se.unwrap(),
                expected.se.unwrap(),
                tolerance,
                "standard error",
            );
        }
        assert_close(
            latent.loglik.unwrap(),
            dense_fit.loglik.unwrap(),
            0.02,
            "log-likelihood",
        );
    }
}

#[test]
fn smooth_recovers_nonlinear_effect() {
    let fit = fit(
        &simulate_trials(2000, 1, 5),
        &build_options(Model::Anchored, "~s(x, k = 6)", "~w"),
    )
    .unwrap();
    let curve = &fit.effect_curves()[0];
    for (&x, &probability) in curve.values.iter().zip(&curve.probability).step_by(15) {
        assert_recovers(probability, logistic(x - 0.3), "occupancy");
    }
    assert_eq!(fit.latent_effects().len(), 61);
}

#[test]
fn predictions_follow_the_seasons_of_the_default_and_of_transitions() {
    let trials = simulate_trials(400, 4, 6);
    let transitions = FitOptions {
        gamma: Some("~x + rw(season)".into()),
        epsilon: Some("~1".into()),
        ..build_options(Model::Conditional, "~x", "~w")
    };
    for options in [build_options(Model::Anchored, "~x", "~w"), transitions] {
        let fit = fit(&trials, &options).unwrap();
        let sites = trials
            .sites
            .covariates
            .take(&[0; 4])
            .with("season", vec![1.0, 2.0, 3.0, 4.0]);
        let expected = fit.site_estimates(&trials).unwrap().psi;
        for (prediction, expected) in reload(&fit).predict(&sites).unwrap().iter().zip(expected) {
            assert_close(
                prediction.occupancy.estimate.unwrap(),
                expected.unwrap(),
                0.02,
                "occupancy",
            );
        }
    }
}

#[test]
fn errors_name_the_term_or_the_prior() {
    let trials = with_site_column(simulate_trials(100, 1, 7), "county", vec![1.0; 100]);
    for (psi, prior, expected) in [
        (
            "~s(east, north)",
            "",
            "s(east,north): it needs the positions",
        ),
        ("~(1|county)", "", "(1|county): `county` has only one level"),
        ("~s(x, k = 2)", "", "s(x): `k` is 2"),
        ("~rw(season)", "", "rw(season): it needs several seasons"),
        ("~s(w)", "", "`w` differs within a site"),
        ("~(1 + x | county)", "", "write `(1 + x || county)`"),
        ("~s(x)", "psi:s(y)=1", "no prior called `psi:s(y)`"),
        ("~s(x)", "psi:s(x)=-1..1", "must be above 0"),
        ("~s(x)", "psi:s(x)", "NAME=LOW..HIGH"),
        ("~x", "psi:trend=0", "only fixed effects"),
    ] {
        let prior = Vec::from_iter((!prior.is_empty()).then(|| prior.to_owned()));
        let message = fit(
            &trials,
            &FitOptions {
                prior,
                ..build_options(Model::Anchored, psi, "~1")
            },
        )
        .unwrap_err()
        .to_string();
        assert!(message.contains(expected), "{message}");
    }
}
