//! Analyses simulated counties, plans the next season in several ways, makes each plan's visits, fits
//! again, and measures the error that was really removed. Prints a Markdown table.
//!
//!     cargo run --release --example plan_survey_refit -- [COUNTIES [FIRST_SEED]]

mod county;

use std::collections::HashMap;

use county::{County, FIRST_SEASON, SURVEY_SEASON, Visit, draw_usual_day, format_species_name};
use hectad::records::Date;
use hectad::stats::{SurfaceSites, Trials};
use hectad::{
    Dataset, Destination, Objective, PlanMethod, PlanSettings, PlanTables, Result, Results,
    SurveyPlan, Table,
};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;

const BUDGET: f64 = 100.0;

#[derive(Clone, Copy)]
enum Strategy {
    Dated(Objective, PlanMethod),
    /// The analysis' `sites` table, planned as a plain table.
    PlainTable,
    /// The sites of a scheme, on the days when recorders usually go out.
    Undated(PlanMethod),
}

const STRATEGIES: [(&str, Strategy); 9] = [
    (
        "Plan for the map",
        Strategy::Dated(Objective::Map, PlanMethod::Gain),
    ),
    (
        "Plan for the trend",
        Strategy::Dated(Objective::Trend, PlanMethod::Gain),
    ),
    ("Plan of a plain table", Strategy::PlainTable),
    (
        "Highest scores",
        Strategy::Dated(Objective::Map, PlanMethod::Score),
    ),
    (
        "Highest richness",
        Strategy::Dated(Objective::Map, PlanMethod::Richness),
    ),
    (
        "Geographic coverage",
        Strategy::Dated(Objective::Map, PlanMethod::Geographic),
    ),
    (
        "Environmental coverage",
        Strategy::Dated(Objective::Map, PlanMethod::Environmental),
    ),
    (
        "Random",
        Strategy::Dated(Objective::Map, PlanMethod::Random),
    ),
    (
        "Random, on the usual days",
        Strategy::Undated(PlanMethod::Random),
    ),
];

fn make_plan(results: &Results, strategy: Strategy, seed: u64) -> Result<SurveyPlan> {
    let mut settings = PlanSettings {
        budget: BUDGET,
        seed: Some(seed),
        ..Default::default()
    };
    let (mut tables, options): (PlanTables, _) = Default::default();
    match strategy {
        Strategy::Dated(objective, method) => {
            (settings.objective, settings.method) = (objective, method)
        }
        Strategy::Undated(method) => settings.method = method,
        Strategy::PlainTable => {
            tables.dates = results.table("detection").map(Into::into);
            let sites = results
                .table("sites")
                .expect("every analysis has this table");
            return hectad::plan(
                &sites.into(),
                &tables,
                &settings,
                &options,
                Destination::Memory,
            );
        }
    }
    hectad::plan_analysis(results, &tables, &settings, &options, Destination::Memory)
}

/// Each visit of a plan, on a random day of its window.
fn schedule_visits(plan: &Table, strategy: Strategy, rng: &mut StdRng) -> Vec<Visit> {
    let get_text = |column: &str, row: usize| plan.get(column)?.text(row);
    let mut visits = Vec::new();
    for row in 0..plan.rows() {
        let parse_day = |column| {
            Some(
                Date::strptime("%d %b %Y", format!("{} 2021", get_text(column, row)?))
                    .ok()?
                    .day_of_year(),
            )
        };
        for _ in 0..get_text("visits", row)
            .and_then(|count| count.parse().ok())
            .unwrap_or(0)
        {
            let day = match (strategy, parse_day("best_from").zip(parse_day("best_to"))) {
                (Strategy::Undated(_), _) | (_, None) => draw_usual_day(rng),
                (_, Some((first_day, last_day))) => {
                    rng.random_range(first_day..=last_day.max(first_day))
                }
            };
            visits.push((
                get_text("site", row).unwrap_or_default(),
                SURVEY_SEASON,
                day,
            ));
        }
    }
    visits
}

/// What one species' fits are scored against.
struct SpeciesTruth<'a> {
    name: String,
    /// Each square of the area, and whether the species is there in the survey season.
    presence: Vec<(&'a str, bool)>,
    /// The sites of the past visits, and the log change in their mean occupancy.
    past_sites: &'a [String],
    log_change: f64,
}

/// The log loss in bits of the survey season's map, and the squared error and the posterior variance
/// of the log change.
fn measure_errors(data: &Dataset, truth: &SpeciesTruth, area: &SurfaceSites) -> Result<[f64; 3]> {
    let trials = Trials {
        span: Some((FIRST_SEASON, SURVEY_SEASON)),
        ..data.trials(Some(&truth.name))?
    };
    let fit = hectad::stats::fit(&trials, &Default::default())?;
    let (Some(surface), Some(trend)) = (fit.build_surface(&trials), &fit.trend) else {
        return Ok([f64::NAN; 3]);
    };
    let (map, sites) = (
        surface.predict_season(area, SURVEY_SEASON)?,
        fit.site_estimates(&trials)?,
    );
    let rows: HashMap<_, _> = (0..sites.site.len())
        .map(|row| {
            (
                (
                    sites.ids[sites.site[row] as usize].as_str(),
                    sites.season[row],
                ),
                row,
            )
        })
        .collect();
    let compute_loss = |(&(square, is_present), &occupancy): (&(&str, bool), &f32)| {
        let posterior = rows
            .get(&(square, SURVEY_SEASON))
            .and_then(|&row| sites.probability[row]);
        let probability = posterior.unwrap_or(occupancy.into());
        -(if is_present {
            probability
        } else {
            1.0 - probability
        })
        .log2()
    };
    let sum_occupancy = |season| {
        truth
            .past_sites
            .iter()
            .filter_map(|site| sites.psi[rows[&(site.as_str(), season)]])
            .sum::<f64>()
    };
    let series = &trend.regions[0].projected;
    let last_index = series.seasons.len() - 1;
    let [first_slope, last_slope] =
        [0, last_index].map(|season| 1.0 - series.occupancy[season].estimate.unwrap_or(f64::NAN));
    let get_covariance = |a: usize, b: usize| {
        series
            .logit_covariance
            .get(a * (last_index + 1) + b)
            .copied()
            .unwrap_or(f64::NAN)
    };
    Ok([
        truth
            .presence
            .iter()
            .zip(&map.occupancy)
            .map(compute_loss)
            .sum(),
        ((sum_occupancy(SURVEY_SEASON) / sum_occupancy(FIRST_SEASON)).ln() - truth.log_change)
            .powi(2),
        first_slope.powi(2) * get_covariance(0, 0)
            + last_slope.powi(2) * get_covariance(last_index, last_index)
            - 2.0 * first_slope * last_slope * get_covariance(0, last_index),
    ])
}

/// For each strategy: its expected gain, and then the fall in each of the errors, summed over species.
fn run_county(seed: u64) -> Result<Vec<[f64; 4]>> {
    let county = County::new(seed);
    let read = |visits: &[Visit]| {
        Dataset::from_table(
            &county.simulate_checklists(visits),
            None,
            &Default::default(),
        )
    };
    let results = hectad::analyse(read(&[])?, &Default::default(), Default::default())?;
    let area = results.area().expect("the sites have positions");
    let squares = Vec::from_iter(area.squares().iter().map(ToString::to_string));
    let past_sites = Vec::from_iter(std::collections::BTreeSet::from_iter(
        county.past_visits.iter().map(|visit| visit.0.clone()),
    ));
    let build_truth = |species: usize| {
        let sum_occupancy = |season: i32| {
            past_sites
                .iter()
                .map(|site| {
                    county.get_truth(species, site).occupancy[(season - FIRST_SEASON) as usize]
                })
                .sum::<f64>()
        };
        SpeciesTruth {
            name: format_species_name(species),
            presence: squares
                .iter()
                .map(|square| {
                    (
                        square.as_str(),
                        county
                            .get_truth(species, square)
                            .is_present
                            .ends_with(&[true]),
                    )
                })
                .collect(),
            past_sites: &past_sites,
            log_change: (sum_occupancy(SURVEY_SEASON) / sum_occupancy(FIRST_SEASON)).ln(),
        }
    };
    let mapped_species = (0..results.species().len())
        .filter(|&species| results.species()[species].surface().is_some());
    let truths = Vec::from_iter(mapped_species.map(build_truth));
    let sum_errors = |visits: &[Visit]| {
        let data = read(visits)?;
        let errors = truths
            .iter()
            .map(|truth| measure_errors(&data, truth, area.prediction_sites()))
            .collect::<Result<Vec<_>>>()?;
        Ok::<[f64; 3], hectad::Error>(
            [0, 1, 2].map(|index| errors.iter().map(|errors| errors[index]).sum()),
        )
    };
    let (error_before, rng) = (sum_errors(&[])?, &mut StdRng::seed_from_u64(seed));
    let evaluate = |&(_, strategy): &(&str, Strategy)| {
        let plan = make_plan(&results, strategy, seed)?;
        let error_after = sum_errors(&schedule_visits(&plan.table, strategy, rng))?;
        let expected = if matches!(strategy, Strategy::Undated(_)) {
            f64::NAN
        } else {
            plan.summary.gain
        };
        Ok([
            expected,
            error_before[0] - error_after[0],
            error_before[1] - error_after[1],
            error_before[2] - error_after[2],
        ])
    };
    eprintln!("Planning for county {seed}");
    STRATEGIES.iter().map(evaluate).collect()
}

fn format_mean_and_standard_error(values: &[f64]) -> String {
    let value_count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / value_count;
    let variance = values
        .iter()
        .map(|value| (value - mean).powi(2))
        .sum::<f64>()
        / (value_count - 1.0);
    let decimals = if mean.abs() < 10.0 { 2 } else { 0 };
    match mean.is_nan() {
        true => String::new(),
        false => format!(
            "{mean:.decimals$} ± {:.decimals$}",
            (variance / value_count).sqrt()
        ),
    }
}

fn main() -> Result<()> {
    let get_argument = |index, default| {
        std::env::args().nth(index).map_or(default, |text| {
            text.parse::<u64>()
                .expect("the arguments are whole numbers")
        })
    };
    let (county_count, first_seed) = (get_argument(1, 48), get_argument(2, 2000));
    let counties = (first_seed..first_seed + county_count)
        .into_par_iter()
        .map(run_county)
        .collect::<Result<Vec<_>>>()?;
    println!(
        "| Strategy | Expected gain | Map: bits removed | Trend: squared error removed | Trend: variance removed |"
    );
    println!("|---|---|---|---|---|");
    for (index, (name, _)) in STRATEGIES.iter().enumerate() {
        let cells = [0, 1, 2, 3].map(|column| {
            format_mean_and_standard_error(&Vec::from_iter(
                counties.iter().map(|county| county[index][column]),
            ))
        });
        println!("| {name} | {} |", cells.join(" | "));
    }
    Ok(())
}
