//! Whether recorders' own histories in `p` undo year-listing and a finder's higher detection probability.
//!
//! Simulated counties are read as a user's table would be, and fitted with the default model.
//! Usage: `cargo run --release --example study_recorders [COUNTIES]`.

use hectad_records::{Dataset, ReadOptions};
use hectad_stats::{FitOptions, Rule, Scenario, Simulation, Simulator, Trials, fit};
use rayon::prelude::*;

type BoxedError = Box<dyn std::error::Error + Send + Sync>;

const TERMS: [&str; 4] = [
    "1",
    "own_record_before",
    "own_year_tick",
    "own_record_before + own_year_tick",
];

fn main() -> Result<(), BoxedError> {
    let counties: u64 = std::env::args().nth(1).map_or(Ok(200), |n| n.parse())?;
    let visits = Scenario {
        sites: 1000,
        recorders: Some(50),
        ..Scenario::default()
    };
    let casual_scenario = Scenario {
        rule: Rule::Mixed,
        base_visits: 1,
        revisits: 1.5,
        b: 0.1,
        lambda: 3.0,
        ..visits.clone()
    };
    let designs = [
        ("sighting", visits.clone()),
        (
            "latent",
            Scenario {
                rule: Rule::Latent,
                ..visits
            },
        ),
        ("mixed, one base visit", casual_scenario.clone()),
        (
            "the same, as lists",
            Scenario {
                species: 20,
                ..casual_scenario
            },
        ),
    ];
    let recorder_behaviours = [
        (0.0, None),
        (0.3, None),
        (0.6, None),
        (0.0, Some(0.5)),
        (0.3, Some(0.5)),
    ];

    println!("Bias in mean occupancy over {counties} counties, in % (Monte Carlo error).\n");
    println!(
        "| Visits | Year-listers | Finder's p | Default | {} |",
        TERMS.join(" | ")
    );
    println!("{}|", "|---".repeat(4 + TERMS.len()));
    for (name, design) in designs {
        for (year_listers, p_finder) in recorder_behaviours {
            let simulator = Simulator::new(&Scenario {
                year_listers,
                p_finder,
                ..design.clone()
            })?;
            let errors = (0..counties)
                .into_par_iter()
                .map(|seed| compute_relative_errors(&simulator, seed));
            let errors: Vec<Vec<Option<f64>>> = errors.collect::<Result<_, _>>()?;
            let cells = (0..=TERMS.len())
                .map(|column| format_bias(errors.iter().map(|row| row[column]).collect()));
            let (finder, cells) = (
                p_finder.unwrap_or(design.p),
                Vec::from_iter(cells).join(" | "),
            );
            println!("| {name} | {year_listers} | {finder} | {cells} |");
        }
    }
    Ok(())
}

/// One county's error with the default formula, and then with each of `TERMS`.
fn compute_relative_errors(
    simulator: &Simulator,
    seed: u64,
) -> Result<Vec<Option<f64>>, BoxedError> {
    let county = simulator.run(seed);
    let has_lists = county.truth.species.len() > 1;
    let dataset = Dataset::from_table(&county.table(), None, &ReadOptions::default())?;
    let trials = dataset.trials(has_lists.then_some(&county.truth.species[0].name))?;
    let effort = if has_lists {
        "log(list_length) + day + I(day^2) + "
    } else {
        ""
    };
    let truth = compute_occupied_proportion(&county, &trials);
    let compute_error = |p: Option<String>| {
        let fit_result = fit(
            &trials,
            &FitOptions {
                p,
                ..FitOptions::default()
            },
        )
        .ok()?;
        Some(100.0 * (fit_result.occupancy.estimate? / truth - 1.0))
    };
    let formulas = TERMS.map(|terms| Some(format!("~{effort}{terms}")));
    Ok(std::iter::once(None)
        .chain(formulas)
        .map(compute_error)
        .collect())
}

/// Over the sites that have a trial. In lists, a site where no other species was found has none.
fn compute_occupied_proportion(county: &Simulation, trials: &Trials) -> f64 {
    let mut sites = trials.site.clone();
    sites.dedup();
    let is_occupied = |site: &&u32| {
        let index = county
            .trials
            .sites
            .ids
            .binary_search(&trials.sites.ids[**site as usize]);
        index.is_ok_and(|index| county.truth.species[0].occupied[index])
    };
    sites.iter().filter(is_occupied).count() as f64 / sites.len() as f64
}

fn format_bias(errors: Vec<Option<f64>>) -> String {
    let valid_errors: Vec<f64> = errors.iter().flatten().copied().collect();
    let n = valid_errors.len() as f64;
    let mean = valid_errors.iter().sum::<f64>() / n;
    let variance = valid_errors
        .iter()
        .map(|error| (error - mean).powi(2))
        .sum::<f64>()
        / (n - 1.0);
    let cell_text = format!("{mean:+.1} ({:.1})", (variance / n).sqrt());
    match errors.len() - valid_errors.len() {
        0 => cell_text,
        failed_count => format!("{cell_text}, {failed_count} failed"),
    }
}
