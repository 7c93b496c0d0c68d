use super::*;

#[test]
fn every_term_has_the_gradient_of_central_differences() {
    let (multi_season_data, single_season_data) = (
        TestData::draw_arbitrary(30, 4, 1),
        TestData::draw_arbitrary(40, 1, 2),
    );
    let anchored_specification = Specification {
        omits_early_revisits: true,
        min_node_count: 32,
        ..single_season_data.specify_default()
    };
    for (data, specification) in [
        (&multi_season_data, multi_season_data.specify_default()),
        (&multi_season_data, multi_season_data.specify_transitions()),
        (&single_season_data, anchored_specification),
    ] {
        let (layout, design, mut coefficients) = arrange(&data.observations, &specification);
        let (_, gradient) = evaluate(&layout, &design, &coefficients);
        for (term_index, term) in specification.terms.iter().enumerate() {
            assert!(
                gradient[design.get_range(term_index)]
                    .iter()
                    .any(|&value| value != 0.0),
                "{} has no effect",
                term.name
            );
            for index in design.get_range(term_index) {
                let centre = coefficients[index];
                let [upper_value, lower_value] = [1e-5, -1e-5].map(|step| {
                    coefficients[index] = centre + step;
                    evaluate(&layout, &design, &coefficients).0
                });
                coefficients[index] = centre;
                let expected = (upper_value - lower_value) / 2e-5;
                assert!(
                    (gradient[index] - expected).abs() < 1e-6 * expected.abs().max(1.0),
                    "{}: {} for {expected}",
                    term.name,
                    gradient[index]
                );
            }
        }
    }
}

/// Over all outcomes of a fixed schedule, the mean information equals the variance of the score.
#[test]
fn the_information_is_the_variance_of_the_score() {
    let mut data = TestData::draw_arbitrary(12, 3, 3);
    (data.observations.site, data.observations.season) = (vec![4; 6], vec![0, 0, 0, 2, 2, 2]);
    data.observations.lone_records.clear();
    data.observations.day.truncate(6);
    for (_, _, column) in data
        .variables
        .iter_mut()
        .filter(|variable| variable.1 == Index::Trial)
    {
        *column = column.take(&[0, 1, 2, 3, 4, 5]);
    }
    data.observations.detected = vec![false, true, false, false, true, true];
    for specification in [data.specify_default(), data.specify_transitions()] {
        // Evidence steps depend on the outcomes, which would make the schedule part of the data.
        let mut specification = specification;
        specification.terms.retain(|term| {
            !matches!(
                term.target,
                Target::Revisit | Target::FirstVisit | Target::Popularity
            )
        });
        let (_, design, coefficients) = arrange(&data.observations, &specification);
        let rng = &mut Xoshiro256PlusPlus::seed_from_u64(4);
        let direction: Vec<f64> = (0..design.get_dimension())
            .map(|_| draw_normal(rng))
            .collect();
        let (mut total, mut score_variance, mut mean_information) = (0.0, 0.0, 0.0);
        for outcomes in 0..64 {
            let observations = Observations {
                detected: (0..6).map(|trial| outcomes >> trial & 1 == 1).collect(),
                ..data.observations.clone()
            };
            let (layout, design, _) = arrange(&observations, &specification);
            let (value, gradient) = evaluate(&layout, &design, &coefficients);
            total += value.exp();
            score_variance += value.exp()
                * gradient
                    .iter()
                    .zip(&direction)
                    .map(|(a, b)| a * b)
                    .sum::<f64>()
                    .powi(2);
            mean_information += value.exp()
                * hectad_latent::compute_information_along(
                    &design,
                    &layout.histories,
                    &coefficients,
                    &direction,
                );
        }
        assert!(
            (total - 1.0f64).abs() < 1e-12,
            "the probabilities sum to {total}"
        );
        assert!(
            (mean_information / score_variance - 1.0f64).abs() < 1e-5,
            "{mean_information} for {score_variance}"
        );
    }
}

#[test]
fn the_variance_of_each_mean_follows_its_numerical_gradient() {
    let data = TestData::draw_arbitrary(30, 3, 5);
    let sites: Vec<(u32, f64)> = (0..30)
        .map(|site| (site, 1.0 + f64::from(site % 4)))
        .collect();
    for specification in [data.specify_default(), data.specify_transitions()] {
        let mut fit = HierarchicalFit::new(
            &data.observations,
            specification,
            &create_settings(Approximation::Variational),
        )
        .unwrap();
        let dimension = fit.design.get_dimension();
        let actual = fit.view().compute_mean_occupancy(&sites);
        let differentiate = |index: usize| {
            let centre = fit.posterior.mean[index];
            let [upper_value, lower_value] = [1e-5, -1e-5].map(|step| {
                fit.posterior.mean[index] = centre + step;
                fit.view().compute_mean_occupancy(&sites).means[2]
            });
            fit.posterior.mean[index] = centre;
            (upper_value - lower_value) / 2e-5 / (upper_value * (1.0 - upper_value))
        };
        let gradient: Vec<f64> = (0..dimension).map(differentiate).collect();
        let expected = fit.view().compute_covariance(&[gradient])[0];
        assert!(
            (actual.logit_covariance[8] / expected - 1.0).abs() < 1e-3,
            "{actual:?} for {expected}"
        );
    }
}
