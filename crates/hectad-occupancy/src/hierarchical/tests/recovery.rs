//! Fits to simulated data whose truth is known.

use std::sync::Arc;

use hectad_latent::{Basis, Prior};
use rayon::prelude::*;

use super::*;

const LENGTH_SCALE: f64 = 15e3;
const SLOPE: f64 = 0.8;
const SDS: [(&str, f64); 3] = [("block", 0.5), ("recorder", 0.8), ("field", 1.2)];

fn draw_field(positions: &[[f64; 2]], rng: &mut Xoshiro256PlusPlus) -> Vec<f64> {
    let draw_feature = |_| {
        [
            draw_normal(rng) / LENGTH_SCALE,
            draw_normal(rng) / LENGTH_SCALE,
            rng.random_range(0.0..std::f64::consts::TAU),
        ]
    };
    let features: Vec<[f64; 3]> = (0..50).map(draw_feature).collect();
    positions
        .iter()
        .map(|[x, y]| {
            0.2 * features
                .iter()
                .map(|[a, b, phase]| (a * x + b * y + phase).cos())
                .sum::<f64>()
        })
        .collect()
}

fn compute_curve(day: f64) -> f64 {
    (std::f64::consts::TAU * day / 100.0).sin()
}

/// One season with four visits to each site: block effects and a field in psi, whose covariate is
/// itself spatial, and recorder effects and a curve in p. Also returns true mean occupancy.
fn simulate(site_count: usize, seed: u64) -> (TestData, f64) {
    let rng = &mut Xoshiro256PlusPlus::seed_from_u64(seed);
    let positions: Vec<[f64; 2]> = (0..site_count)
        .map(|_| [0; 2].map(|_| rng.random_range(0.0..150e3)))
        .collect();
    let field = draw_field(&positions, rng);
    let covariate: Vec<f64> = draw_field(&positions, rng)
        .into_iter()
        .map(|value| 0.8 * value + 0.6 * draw_normal(rng))
        .collect();
    let [blocks, recorders] = [(40, SDS[0].1), (100, SDS[1].1)]
        .map(|(count, sd)| Vec::from_iter((0..count).map(|_| sd * draw_normal(rng))));
    let mut observations = Observations {
        site_count,
        season_count: 1,
        base_visit_count: 4,
        ..Observations::default()
    };
    let (mut days, mut recorder_codes, mut occupancy) = (Vec::new(), Vec::new(), 0.0);
    for site in 0..site_count {
        let psi =
            logistic(-0.3 + SLOPE * covariate[site] + SDS[2].1 * field[site] + blocks[site % 40]);
        occupancy += psi / site_count as f64;
        let is_occupied = rng.random_bool(psi);
        for _ in 0..4 {
            let (day, recorder) = (rng.random_range(0.0..100.0), rng.random_range(0..100));
            observations.site.push(site as u32);
            observations.season.push(0);
            observations.detected.push(
                is_occupied && rng.random_bool(logistic(compute_curve(day) + recorders[recorder])),
            );
            days.push(day);
            recorder_codes.push(recorder);
        }
    }
    let get_coordinate = |axis: usize| {
        Column::from(Vec::from_iter(
            positions.iter().map(|position| position[axis]),
        ))
    };
    let variables = vec![
        ("covariate", Index::Site, covariate.into()),
        ("x", Index::Site, get_coordinate(0)),
        ("y", Index::Site, get_coordinate(1)),
        (
            "block",
            Index::Site,
            create_factor((0..site_count).map(|site| site % 40)),
        ),
        ("recorder", Index::Trial, create_factor(recorder_codes)),
        ("day", Index::Trial, days.into()),
    ];
    (
        TestData {
            observations,
            variables,
        },
        occupancy,
    )
}

fn add_fixed_effect(builder: &mut TermBuilder, link: Link, index: Index, values: &[f64]) {
    let basis = Arc::new(Basis::from_columns(&[values]));
    builder.terms.push(ModelTerm {
        name: "fixed".into(),
        target: Target::Logit(link),
        index,
        basis,
        prior: Prior::Fixed(vec![(0.0, 0.0)]),
        component: None,
    });
}

fn add_group(builder: &mut TermBuilder, link: Link, group: &str, scale: Scale) {
    builder
        .add_term(
            group,
            link,
            &LatentTerm::Group {
                group: group.into(),
                slope: None,
            },
            scale,
        )
        .unwrap();
}

/// The true model of [`simulate`]. Its first term is the covariate's.
fn fit_true_model(data: &TestData) -> HierarchicalFit {
    let specification = data.specify(Dynamics::Marginal, |builder| {
        add_fixed_effect(
            builder,
            Link::Occupancy,
            Index::Site,
            data.variables[0].2.numbers().unwrap(),
        );
        add_fixed_effect(builder, Link::Occupancy, Index::Constant, &[1.0]);
        add_fixed_effect(builder, Link::Detection, Index::Constant, &[1.0]);
        add_group(builder, Link::Occupancy, "block", Scale::Estimated);
        add_group(builder, Link::Detection, "recorder", Scale::Estimated);
        let field = LatentTerm::Field {
            coordinates: ["x", "y"].map(String::from),
            by: None,
        };
        builder
            .add_term("field", Link::Occupancy, &field, Scale::Estimated)
            .unwrap();
        let smooth = LatentTerm::Smooth {
            variable: "day".into(),
            size: None,
            is_cyclic: false,
            by: None,
        };
        builder
            .add_term("curve", Link::Detection, &smooth, Scale::Estimated)
            .unwrap();
    });
    HierarchicalFit::new(
        &data.observations,
        specification,
        &create_settings(Approximation::Variational),
    )
    .unwrap()
}

#[test]
fn variances_ranges_curves_and_intervals_are_recovered() {
    const REPLICATE_COUNT: u64 = 200;
    let summarise = |seed: u64| {
        let (data, occupancy) = simulate(1500, seed);
        let fit = fit_true_model(&data);
        assert!(fit.posterior.is_converged, "seed {seed}");
        let slope_index = fit.design.get_range(0).start;
        let slope_error = (fit.posterior.mean[slope_index] - SLOPE)
            / fit.view().compute_coefficient_covariance(&[slope_index])[0].sqrt();
        let mean = fit
            .view()
            .compute_mean_occupancy(&Vec::from_iter((0..1500).map(|site| (site, 1.0))));
        let compute_logit = |probability: f64| (probability / (1.0 - probability)).ln();
        let mean_error = (compute_logit(mean.means[0]) - compute_logit(occupancy))
            / mean.logit_covariance[0].sqrt();
        let stored_model = StoredModel::new(&fit);
        let days = [10.0, 25.0, 50.0, 75.0, 90.0];
        let bases = stored_model.evaluate_bases(Link::Detection, days.len(), &|name| {
            (name == "day").then(|| days.to_vec().into())
        });
        let curve_error = (0..).zip(days).map(|(row, day)| {
            (stored_model
                .compute_term_effect("curve", &bases, row)
                .unwrap()
                .0
                - compute_curve(day))
            .powi(2)
        });
        let variances = fit.summarise_variances();
        let [block, recorder, field] =
            [0, 1, 2].map(|index| variances[index].sd.value / SDS[index].1);
        let range = variances[2].range.unwrap().value / (LENGTH_SCALE * (2.0 * 10f64.ln()).sqrt());
        [
            f64::from(slope_error.abs() < 1.96),
            f64::from(mean_error.abs() < 1.96),
            block,
            recorder,
            field,
            range,
            curve_error.sum::<f64>() / 5.0,
        ]
    };
    let replicates: Vec<[f64; 7]> = (0..REPLICATE_COUNT)
        .into_par_iter()
        .map(summarise)
        .collect();
    let means: [f64; 7] = std::array::from_fn(|index| {
        replicates.iter().map(|values| values[index]).sum::<f64>() / REPLICATE_COUNT as f64
    });
    println!(
        "coverage of the slope and the mean; sds and range over their truth; squared error of the curve: {means:.3?}"
    );
    let coverage_error = (0.95 * 0.05 / REPLICATE_COUNT as f64).sqrt();
    assert!(
        means[..2]
            .iter()
            .all(|coverage| (coverage - 0.95).abs() < 3.0 * coverage_error),
        "{means:?}"
    );
    assert!(
        means[2..5].iter().all(|ratio| (ratio - 1.0).abs() < 0.15),
        "{means:?}"
    );
    assert!(
        (means[5] - 1.0).abs() < 0.3 && means[6].sqrt() < 0.15,
        "{means:?}"
    );
}

#[test]
fn a_fit_is_identical_on_any_number_of_threads() {
    let (data, _) = simulate(5000, 1);
    let [serial_fit, parallel_fit] = [1, 3].map(|thread_count| {
        rayon::ThreadPoolBuilder::new()
            .num_threads(thread_count)
            .build()
            .unwrap()
            .install(|| StoredModel::new(&fit_true_model(&data)))
    });
    assert_eq!(serial_fit, parallel_fit);
}

#[test]
fn field_reverts_to_prior_far_from_data() {
    let fit = fit_true_model(&simulate(1500, 2).0);
    let (stored_model, sd) = (
        StoredModel::new(&fit),
        fit.summarise_variances()[2].sd.value,
    );
    let bases = stored_model.evaluate_bases(Link::Occupancy, 2, &|name| {
        ["x", "y"].contains(&name).then(|| vec![75e3, 900e3].into())
    });
    let [(_, near_error), (far_mean, far_error)] = [0, 1].map(|row| {
        stored_model
            .compute_term_effect("field", &bases, row)
            .unwrap()
    });
    assert_eq!(far_mean, 0.0);
    assert!(
        (far_error / sd - 1.0).abs() < 0.15 && near_error < 0.6 * sd,
        "{near_error}, {far_error} for {sd}"
    );
}

/// Two crossed groupings of two levels each, so that the integral has four dimensions.
#[test]
fn laplace_approximates_the_integral_over_crossed_effects() {
    let (mut data, _) = simulate(120, 3);
    data.variables = vec![
        (
            "block",
            Index::Site,
            create_factor((0..120).map(|site| site % 2)),
        ),
        (
            "recorder",
            Index::Trial,
            create_factor((0..480).map(|trial| trial / 3 % 2)),
        ),
    ];
    let specification = data.specify(Dynamics::Marginal, |builder| {
        add_group(builder, Link::Occupancy, "block", Scale::Fixed(0.5));
        add_group(builder, Link::Detection, "recorder", Scale::Fixed(0.3));
        add_fixed_effect(builder, Link::Detection, Index::Constant, &[1.0]);
    });
    let fit = HierarchicalFit::new(
        &data.observations,
        specification,
        &create_settings(Approximation::Laplace),
    )
    .unwrap();
    let intercept = fit.posterior.mean[fit.design.get_range(2).start];

    // Given the recorders' effects the two blocks are independent, so each has its own sum.
    let grid: Vec<(f64, f64)> = (-20..=20)
        .map(|step| f64::from(step) / 4.0)
        .map(|z| {
            (
                z,
                0.25 * (-0.5 * z * z).exp() / std::f64::consts::TAU.sqrt(),
            )
        })
        .collect();
    let compute_site_likelihood = |site: usize, psi: f64, effects: [f64; 2]| {
        let trials = 4 * site..4 * site + 4;
        let get_probability = |trial: usize| {
            logistic(
                if data.observations.detected[trial] {
                    1.0
                } else {
                    -1.0
                } * (intercept + 0.3 * effects[trial / 3 % 2]),
            )
        };
        psi * trials.clone().map(get_probability).product::<f64>()
            + (1.0 - psi) * f64::from(!data.observations.detected[trials].contains(&true))
    };
    let integrate_block = |block: usize, effects: [f64; 2]| -> f64 {
        let compute_likelihood = |z: f64| {
            (block..120)
                .step_by(2)
                .map(|site| compute_site_likelihood(site, logistic(0.5 * z), effects))
                .product::<f64>()
        };
        grid.iter()
            .map(|&(z, weight)| weight * compute_likelihood(z))
            .sum()
    };
    let pairs = grid
        .iter()
        .flat_map(|a| grid.iter().map(move |b| ([a.0, b.0], a.1 * b.1)));
    let expected = pairs
        .map(|(effects, weight)| weight * integrate_block(0, effects) * integrate_block(1, effects))
        .sum::<f64>()
        .ln();
    let actual = fit.posterior.log_marginal_likelihood.unwrap();
    assert!((actual - expected).abs() < 0.02, "{actual} for {expected}");
}

#[test]
fn a_grouping_without_effects_has_a_standard_deviation_of_zero() {
    // Every level has the same histories, so the groups vary less than chance alone would make them.
    let histories = [
        [true, false, true],
        [false, false, false],
        [false, true, false],
        [false, false, false],
    ];
    let observations = Observations {
        site_count: 120,
        season_count: 1,
        site: (0..360).map(|trial| trial / 3).collect(),
        season: vec![0; 360],
        detected: histories.as_flattened().repeat(30),
        base_visit_count: 3,
        ..Observations::default()
    };
    let data = TestData {
        observations,
        variables: vec![(
            "block",
            Index::Site,
            create_factor((0..120).map(|site| site / 4)),
        )],
    };
    for approximation in [Approximation::Laplace, Approximation::Variational] {
        let specification = data.specify(Dynamics::Marginal, |builder| {
            add_fixed_effect(builder, Link::Occupancy, Index::Constant, &[1.0]);
            add_fixed_effect(builder, Link::Detection, Index::Constant, &[1.0]);
            add_group(builder, Link::Occupancy, "block", Scale::Estimated);
        });
        let fit = HierarchicalFit::new(
            &data.observations,
            specification,
            &create_settings(approximation),
        )
        .unwrap();
        assert!(fit.posterior.is_converged);
        assert_eq!(
            fit.posterior.log_marginal_likelihood.is_some(),
            approximation == Approximation::Laplace
        );
        assert_eq!(
            fit.summarise_variances()[0].sd,
            PositiveEstimate {
                value: 0.0,
                interval: None
            }
        );
    }
}
