use hectad_data::Result;
use hectad_data::earth::compute_squared_chord;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::field::{CellSides, CellSummary, CellTree, Moments};
use super::matrix::{Symmetric, Vector};
use super::position::convert_to_cartesian;
use super::*;
use crate::{SiteTerms, gain};

const KILOMETRES_PER_DEGREE: f64 = 111.2;

fn create_shared_effects() -> SharedEffects {
    SharedEffects {
        field_scales: vec![(16_000.0, 1.0), (4000.0, 0.5)],
        level_variance: 1.0,
        site_variance: 1.0,
        occupancy_step_variance: 0.2,
        detection_step_variance: 0.1,
        new_site_variance: 0.1,
        level_loading: 0.2,
        detection_heterogeneity: 0.3,
        trend_slope: 0.5,
        change_variance: 0.1,
    }
}

/// Identical 1 km squares on the equator, and one species with one round.
fn create_grid(side: usize) -> SurveyProblem {
    let site_count = side * side;
    let locate =
        |site: usize| [site % side, site / side].map(|index| index as f64 / KILOMETRES_PER_DEGREE);
    SurveyProblem {
        positions: (0..site_count).map(locate).collect(),
        terms: vec![SiteTerms::default(); site_count],
        round_count: 1,
        species: vec![SpeciesModel {
            weight: 1.0,
            presence: vec![0.4; site_count],
            detection: vec![0.5; site_count],
            is_recorded: vec![false; site_count],
            relative_detection: vec![1.0],
            shared_effects: Some(create_shared_effects()),
            presence_slope: vec![0.2; site_count],
            past_information: vec![0.0; site_count],
        }],
        ..Default::default()
    }
}

fn create_options(budget: f64) -> SurveyOptions {
    SurveyOptions {
        limits: PlanOptions {
            budget,
            ..Default::default()
        },
        spacing: Some(0.0),
        ..Default::default()
    }
}

fn measure_distance(a: [f64; 2], b: [f64; 2]) -> f64 {
    compute_squared_chord(convert_to_cartesian(a), convert_to_cartesian(b)).sqrt()
}

fn simulate_problem(rng: &mut StdRng) -> (SurveyProblem, SurveyOptions) {
    let (site_count, round_count) = (rng.random_range(3..=6), rng.random_range(1..=2));
    let (is_spatial, has_costs) = (rng.random_bool(0.6), rng.random_bool(0.5));
    let draw_values = |rng: &mut StdRng, value_count: usize| {
        Vec::from_iter((0..value_count).map(|_| rng.random::<f64>()))
    };
    let draw_position = |rng: &mut StdRng| [0.2 * rng.random::<f64>(), 0.2 * rng.random::<f64>()];
    let draw_species = |rng: &mut StdRng| {
        let presence = draw_values(rng, site_count);
        SpeciesModel {
            weight: rng.random_range(0.5..2.0),
            detection: draw_values(rng, site_count),
            is_recorded: (0..site_count).map(|_| rng.random_bool(0.3)).collect(),
            relative_detection: draw_values(rng, round_count),
            shared_effects: is_spatial.then(create_shared_effects),
            presence_slope: presence
                .iter()
                .map(|&value| crate::compute_presence_slope(value, 1.0) as f32)
                .collect(),
            past_information: (0..site_count)
                .map(|_| rng.random::<f32>().powi(3))
                .collect(),
            presence,
        }
    };
    let draw_terms = |rng: &mut StdRng| match has_costs {
        true => SiteTerms {
            visit_cost: f64::from(rng.random_range(10..25)) / 10.0,
            travel_cost: f64::from(rng.random_range(0..20)) / 10.0,
            lock: Lock::Free,
        },
        false => SiteTerms::default(),
    };
    let draw_volunteer = |rng: &mut StdRng| Volunteer {
        home: draw_position(rng),
        radius: rng.random_range(4000.0..16_000.0),
        max_visits: rng.random_range(0..=3),
        is_available: (0..round_count).map(|_| rng.random_bool(0.8)).collect(),
    };
    let problem = SurveyProblem {
        positions: (0..site_count).map(|_| draw_position(rng)).collect(),
        terms: (0..site_count).map(|_| draw_terms(rng)).collect(),
        round_count,
        species: (0..3).map(|_| draw_species(rng)).collect(),
        environment: Vec::new(),
        volunteers: rng
            .random_bool(0.7)
            .then(|| (0..3).map(|_| draw_volunteer(rng)).collect()),
    };
    let mut options = create_options(if has_costs { 8.0 } else { 5.0 });
    options.objective = [Objective::Map, Objective::Records, Objective::Trend]
        [rng.random_range(0..2 + usize::from(is_spatial))];
    options.limits.max_visits = Some(rng.random_range(1..=4));
    (problem, options)
}

fn is_eligible(
    problem: &SurveyProblem,
    volunteer: &Volunteer,
    (site, round): (usize, usize),
) -> bool {
    volunteer.is_available[round]
        && measure_distance(volunteer.home, problem.positions[site]) <= volunteer.radius
}

/// Whether `visits` satisfy every constraint, by Hall's condition for the volunteers.
fn is_feasible(problem: &SurveyProblem, limits: &PlanOptions, visits: &[(usize, usize)]) -> bool {
    let counts = (0..problem.terms.len())
        .map(|site| visits.iter().filter(|visit| visit.0 == site).count() as u32);
    let cost: f64 = counts
        .clone()
        .zip(&problem.terms)
        .map(|(visit_count, terms)| terms.cost(visit_count))
        .sum();
    let satisfies_hall = |volunteers: &Vec<Volunteer>| {
        (0..1_usize << volunteers.len()).all(|subset| {
            let is_inside = |index: &usize| subset >> index & 1 == 1;
            let needs_subset = |&&visit: &&(usize, usize)| {
                (0..volunteers.len()).all(|index| {
                    is_inside(&index) || !is_eligible(problem, &volunteers[index], visit)
                })
            };
            let capacity: u32 = (0..volunteers.len())
                .filter(is_inside)
                .map(|index| volunteers[index].max_visits)
                .sum();
            visits.iter().filter(needs_subset).count() <= capacity as usize
        })
    };
    cost <= limits.budget + 1e-9
        && counts.max() <= limits.max_visits
        && problem.volunteers.as_ref().is_none_or(satisfies_hall)
}

fn find_optimum(
    problem: &SurveyProblem,
    limits: &PlanOptions,
    model: &mut GainModel,
    visits: &mut Vec<(usize, usize)>,
) -> f64 {
    model.clear_visits();
    visits
        .iter()
        .for_each(|&(site, round)| model.add_visit(site, round));
    let mut best_gain = model.compute_gain();
    for index in 0..problem.terms.len() * problem.round_count {
        visits.push((index / problem.round_count, index % problem.round_count));
        if visits.is_sorted() && is_feasible(problem, limits, visits) {
            best_gain = best_gain.max(find_optimum(problem, limits, model, visits));
        }
        visits.pop();
    }
    best_gain
}

fn assert_within_limits(problem: &SurveyProblem, options: &SurveyOptions, survey: &Survey) {
    let visits = Vec::from_iter(survey.visits.iter().map(|visit| (visit.site, visit.round)));
    assert!(is_feasible(problem, &options.limits, &visits));
    for (index, volunteer) in problem.volunteers.iter().flatten().enumerate() {
        let volunteer_visits = Vec::from_iter(
            survey
                .visits
                .iter()
                .filter(|visit| visit.volunteer == Some(index)),
        );
        assert!(volunteer_visits.len() <= volunteer.max_visits as usize);
        assert!(volunteer_visits.iter().all(|visit| is_eligible(
            problem,
            volunteer,
            (visit.site, visit.round)
        )));
    }
    assert!(
        survey
            .visits
            .iter()
            .all(|visit| visit.volunteer.is_some() == problem.volunteers.is_some())
    );
}

#[test]
fn small_plans_are_near_brute_force_and_within_limits_and_bounds() -> Result<()> {
    for seed in 0..80 {
        let (problem, mut options) = simulate_problem(&mut StdRng::seed_from_u64(seed));
        let survey = plan_survey(&problem, &options)?;
        assert_within_limits(&problem, &options, &survey);
        let mut model = GainModel::new(
            &problem.species,
            &project_to_plane(&problem.positions),
            options.objective,
        );
        let optimum = find_optimum(&problem, &options.limits, &mut model, &mut Vec::new());
        assert!(
            survey.gain >= 0.98 * optimum && survey.gain <= optimum + 1e-9,
            "seed {seed}: {} of {optimum}",
            survey.gain
        );
        assert!(survey.upper_bound >= optimum - 1e-9, "seed {seed}");

        options.method = PlanMethod::SCHEMES[seed as usize % 5];
        assert_within_limits(&problem, &options, &plan_survey(&problem, &options)?);
    }

    Ok(())
}

#[test]
fn independent_sites_have_the_gain_of_the_formula() -> Result<()> {
    let mut problem = create_grid(1);
    problem.species[0].shared_effects = None;
    let survey = plan_survey(&problem, &create_options(3.0))?;
    assert!((survey.gain - gain(0.4, 0.5, 3)).abs() < 1e-12);
    assert!((survey.upper_bound - survey.gain).abs() < 1e-12);
    Ok(())
}

/// The loss of a tree, by conditioning the joint covariance of every site's `f` and of `x` and `y`.
#[test]
fn tree_loss_and_moments_match_dense_conditioning() {
    const SITE_COUNT: usize = 12;
    let rng = &mut StdRng::seed_from_u64(1);
    let points =
        Vec::from_iter((0..SITE_COUNT).map(|_| [0, 1].map(|_| rng.random_range(0.0..8.0))));
    let (sides, variances) = ([4.0, 2.0], [1.5, 0.8, 0.4]);
    let mut tree = CellTree::new(
        &points,
        &CellSides(sides.into()),
        0.0,
        variances.map(|value| vec![Vector::splat(value)]).into(),
    );
    let get_prior = |i: usize, j: usize| match i.max(j) < SITE_COUNT {
        true => {
            let is_shared = |side: f64| {
                (0..2).all(|axis| {
                    (points[i][axis] / side).floor() == (points[j][axis] / side).floor()
                })
            };
            variances[0]
                + variances[1] * f64::from(is_shared(sides[0]))
                + variances[2] * f64::from(is_shared(sides[1]))
        }
        false => f64::from(i == j),
    };
    let iter_indices = || 0..SITE_COUNT + 2;
    let mut covariance = Vec::from_iter(
        iter_indices().map(|i| Vec::from_iter(iter_indices().map(|j| get_prior(i, j)))),
    );
    let multiply = |row: &[f64], site: usize, [f, x, y]: [f64; 3]| {
        row[site] * f + row[SITE_COUNT] * x + row[SITE_COUNT + 1] * y
    };
    let to_matrix =
        |vector: [f64; 3]| Symmetric::from_outer_product(vector.map(Vector::splat), Vector::ONE);
    let targets = Vec::from_iter((0..SITE_COUNT).map(|_| rng.random::<[f64; 3]>()));
    for (site, &target) in targets.iter().enumerate() {
        tree.add_site(
            site,
            0,
            &CellSummary {
                loss_weights: to_matrix(target),
                ..CellSummary::ZERO
            },
        );
    }
    tree.accumulate_levels(&[Vector::ZERO]);
    for _ in 0..20 {
        let (site, gradient) = (rng.random_range(0..SITE_COUNT), rng.random::<[f64; 3]>());
        let product = Vec::from_iter(covariance.iter().map(|row| multiply(row, site, gradient)));
        let variance = 1.0 + multiply(&product, site, gradient);
        for (i, j) in iter_indices().flat_map(|i| iter_indices().map(move |j| (i, j))) {
            covariance[i][j] -= product[i] * product[j] / variance;
        }
        let compute_variance = |(site, &target): (usize, &[f64; 3])| {
            multiply(
                &Vec::from_iter(covariance.iter().map(|row| multiply(row, site, target))),
                site,
                target,
            )
        };
        let expected_loss =
            Vector::splat(targets.iter().enumerate().map(compute_variance).sum()).sum();

        let (mut moments, information) = ([Moments::ZERO], to_matrix(gradient));
        tree.compute_moments(site, &mut moments);
        let reduction = moments[0]
            .sensitivity
            .compute_trace_of_product(&information)
            / (moments[0].covariance.compute_trace_of_product(&information) + 1.0);
        assert!((tree.compute_loss() - reduction.sum() - expected_loss).abs() < 1e-9);
        tree.add_information(site, &[information]);
        assert!((tree.compute_loss() - expected_loss).abs() < 1e-9);
    }
}

#[test]
fn visit_lowers_nearby_gains_most_so_plans_spread_out() -> Result<()> {
    let problem = create_grid(40);
    let mut model = GainModel::new(
        &problem.species,
        &project_to_plane(&problem.positions),
        Objective::Map,
    );
    let mut workspace = model.create_workspace();
    let sites = [5 * 40 + 6, 5 * 40 + 13, 34 * 40 + 34];
    let initial_gains = sites.map(|site| model.estimate_gain(site, 0, &mut workspace));
    assert!(initial_gains[0] > 2.0 * gain(0.4, 0.5, 1));
    model.add_visit(5 * 40 + 5, 0);
    let ratios = [0, 1, 2]
        .map(|index| model.estimate_gain(sites[index], 0, &mut workspace) / initial_gains[index]);
    assert!(
        ratios[0] < ratios[1] && ratios[1] < ratios[2] && ratios[2] < 1.0,
        "{ratios:?}"
    );

    let survey = plan_survey(
        &problem,
        &SurveyOptions {
            spacing: None,
            ..create_options(16.0)
        },
    )?;
    assert!((3500.0..4500.0).contains(&survey.spacing));
    for [a, b] in survey
        .visits
        .iter()
        .flat_map(|a| survey.visits.iter().map(|b| [a.site, b.site]))
    {
        assert!(
            a == b
                || measure_distance(problem.positions[a], problem.positions[b])
                    >= survey.spacing - 1.0
        );
    }
    assert!(
        survey
            .scheme_gains
            .iter()
            .all(|scheme| scheme.1 < survey.gain),
        "{survey:?}"
    );
    Ok(())
}

#[test]
fn balanced_rounds_cover_each_species_season() -> Result<()> {
    let mut problem = create_grid(30);
    let create_species = |relative_detection: [f64; 3]| SpeciesModel {
        relative_detection: relative_detection.into(),
        shared_effects: None,
        ..problem.species[0].clone()
    };
    let (spring, summer) = ([1.0, 0.1, 0.0], [0.0, 0.1, 1.0]);
    problem.species = [spring, spring, spring, summer, summer]
        .map(create_species)
        .into();
    problem.round_count = 3;
    for (balances_rounds, expected_counts) in [(false, [20, 0, 0]), (true, [12, 0, 8])] {
        let survey = plan_survey(
            &problem,
            &SurveyOptions {
                balances_rounds,
                ..create_options(20.0)
            },
        )?;
        assert_eq!(
            [0, 1, 2].map(|round| survey
                .visits
                .iter()
                .filter(|visit| visit.round == round)
                .count()),
            expected_counts
        );
    }
    Ok(())
}

#[test]
fn visit_rates_depend_on_earlier_records_under_each_rule() -> Result<()> {
    let mut problem = create_grid(10);
    for site in (0..100).step_by(2) {
        problem.species[0].past_information[site] = 2.0;
        problem.species[0].is_recorded[site] = true;
    }
    for (objective, expected_parity) in [(Objective::Trend, 0), (Objective::Records, 1)] {
        let survey = plan_survey(
            &problem,
            &SurveyOptions {
                objective,
                ..create_options(10.0)
            },
        )?;
        assert_eq!(
            Vec::from_iter(survey.visits.iter().map(|visit| visit.site % 2)),
            [expected_parity; 10]
        );
    }
    Ok(())
}

#[test]
fn plan_does_not_depend_on_thread_count() {
    let problem = create_grid(40);
    let plan_with_threads = |thread_count| {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(thread_count)
            .build()
            .unwrap();
        pool.install(|| plan_survey(&problem, &create_options(30.0)).unwrap())
    };
    assert_eq!(plan_with_threads(1), plan_with_threads(3));
}
