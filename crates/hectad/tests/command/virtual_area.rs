//! The area's mean and the probabilities of decline, for virtual species on the Swedish dragonflies' visits.

use hectad::stats::{Series, SurfaceSites, VirtualScenario, fit_without_conditional};
use hectad::{AnalysisSettings, FitOptions, Monitor, ReadOptions};
use rayon::prelude::*;

const REPLICATE_COUNT: u64 = 20;
const FIRST_SEED: u64 = 16_000;
const SCENARIOS: [VirtualScenario; 6] = {
    use VirtualScenario::*;
    [Abundance, Decline, Crash, Rare, RangeShift, Hotspots]
};

struct Replicate {
    /// The estimated area's mean over the true one.
    area_ratio: f64,
    covers_area: bool,
    true_decline: f64,
    /// Draws of the decline at the sites.
    declines: Vec<f64>,
}

impl Replicate {
    fn compute_probability(&self, threshold: f64) -> f64 {
        self.declines
            .iter()
            .filter(|&&decline| decline >= threshold)
            .count() as f64
            / self.declines.len() as f64
    }
}

fn compute_mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let values = Vec::from_iter(values);
    values.iter().sum::<f64>() / values.len() as f64
}

fn run_replicates() -> Vec<Vec<Replicate>> {
    let shared_directory =
        std::env::var("HECTAD_SHARED").expect("HECTAD_SHARED names the directory of real records");
    let data = hectad::read(
        &[format!(
            "{shared_directory}/records/sweden-dragonflies-2010-2020.csv.gz"
        )],
        &ReadOptions::default(),
    )
    .unwrap();
    let visits = data.trials(Some("Aeshna affinis")).unwrap();
    let settings = AnalysisSettings {
        species: vec!["Aeshna affinis".into()],
        min_records: Some(usize::MAX),
        ..AnalysisSettings::default()
    };
    let site_centres = Vec::from_iter(data.squares().iter().map(|square| square.unwrap().centre()));
    let results = hectad::analyse(data, &settings, Monitor::default()).unwrap();
    let area = results.area().unwrap();
    let rows = Vec::from_iter((0..area.squares().len() as u32).step_by(7));
    let squares = SurfaceSites::new(area.covariates().take(&rows));
    let centres = site_centres
        .iter()
        .chain(rows.iter().map(|&row| &area.centres()[row as usize]));
    let positions = Vec::from_iter(centres.map(|[longitude, latitude]| {
        [
            111_195.0 * (longitude - 15.0) * latitude.to_radians().cos(),
            111_195.0 * latitude,
        ]
    }));
    let run_replicate = |scenario: VirtualScenario, seed: u64| {
        let species = scenario.simulate(&visits, &positions, seed);
        let fit = fit_without_conditional(&species.trials, &FitOptions::default()).unwrap();
        let true_mean = compute_mean(species.site_occupancy[site_centres.len()..].iter().copied());
        let mean = fit
            .build_surface(&species.trials)
            .unwrap()
            .compute_means(&squares, &[], 0)
            .unwrap()[0]
            .series
            .occupancy[10];
        let series: &Series = &fit.trend.as_ref().unwrap().regions[0].projected;
        Replicate {
            area_ratio: mean.estimate.unwrap() / true_mean,
            covers_area: (mean.lower.unwrap()..mean.upper.unwrap()).contains(&true_mean),
            true_decline: 1.0 - species.occupancy[10] / species.occupancy[0],
            declines: series
                .draws(4000, seed)
                .iter()
                .map(|draw| 1.0 - draw[10] / draw[0])
                .collect(),
        }
    };
    let run_scenario = |(index, scenario): (u64, VirtualScenario)| {
        (0..REPLICATE_COUNT)
            .into_par_iter()
            .map(|replicate| run_replicate(scenario, FIRST_SEED + 100 * index + replicate))
            .collect()
    };
    (0..).zip(SCENARIOS).map(run_scenario).collect()
}

#[test]
#[ignore = "needs HECTAD_SHARED"]
fn the_area_mean_is_unbiased_and_declines_are_calibrated() {
    let scenarios = run_replicates();
    println!("scenario, mean error, mean absolute error, within 10%, covered");
    let summarise_scenario = |(scenario, replicates): (VirtualScenario, &Vec<Replicate>)| {
        let iter_errors = || {
            replicates
                .iter()
                .map(|replicate| replicate.area_ratio - 1.0)
        };
        let (bias, absolute_error) = (
            compute_mean(iter_errors()),
            compute_mean(iter_errors().map(f64::abs)),
        );
        let accurate_proportion =
            compute_mean(iter_errors().map(|error| f64::from(error.abs() < 0.1)));
        let coverage = compute_mean(
            replicates
                .iter()
                .map(|replicate| f64::from(replicate.covers_area)),
        );
        println!(
            "{scenario:?}, {bias:+.3}, {absolute_error:.3}, {accurate_proportion:.2}, {coverage:.2}"
        );
        (scenario, bias)
    };
    let biases = Vec::from_iter(
        SCENARIOS
            .into_iter()
            .zip(&scenarios)
            .map(summarise_scenario),
    );

    // A calibrated probability of passing the true decline is uniform.
    let replicates = Vec::from_iter(scenarios.iter().flatten());
    let compute_coverage = |level: f64| {
        compute_mean(replicates.iter().map(|replicate| {
            f64::from(
                (replicate.compute_probability(replicate.true_decline) - 0.5).abs() < level / 2.0,
            )
        }))
    };
    let coverages = [0.5, 0.8, 0.95].map(compute_coverage);
    println!(
        "true declines in the central 50, 80 and 95%: {coverages:.2?}\nprobabilities from, count, their mean, proportion that passed"
    );
    // A true decline that is at a threshold neither passes nor fails it.
    let pair_with_outcome = |replicate: &Replicate, threshold: f64| {
        ((replicate.true_decline - threshold).abs() > 0.01).then(|| {
            (
                replicate.compute_probability(threshold),
                f64::from(replicate.true_decline > threshold),
            )
        })
    };
    let forecasts = Vec::from_iter(
        replicates
            .iter()
            .flat_map(|replicate| {
                [0.3, 0.5, 0.8].map(|threshold| pair_with_outcome(replicate, threshold))
            })
            .flatten(),
    );
    for [lower, upper] in [0.0, 0.05, 0.2, 0.5, 0.8, 0.95, 1.01].array_windows() {
        let filter_bin = || {
            forecasts
                .iter()
                .filter(|forecast| (*lower..*upper).contains(&forecast.0))
        };
        println!(
            "{lower}, {}, {:.2}, {:.2}",
            filter_bin().count(),
            compute_mean(filter_bin().map(|forecast| forecast.0)),
            compute_mean(filter_bin().map(|forecast| forecast.1))
        );
    }
    // The manual states the two exceptions. A species that favours much-visited sites is scarcer in
    // unvisited squares than any record can show, and a rare one's mean is about a tenth high.
    for (scenario, bias) in biases {
        match scenario {
            VirtualScenario::Hotspots => assert!(bias > 0.0),
            VirtualScenario::Rare => assert!(bias.abs() < 0.2),
            _ => assert!(bias.abs() < 0.1, "{scenario:?}"),
        }
    }
    assert!(coverages[2] > 0.88 && (0.35..0.7).contains(&coverages[0]));
}
