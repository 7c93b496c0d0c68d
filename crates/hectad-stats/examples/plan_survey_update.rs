//! Plans a survey of simulated sites, makes the visits, updates the probabilities, and measures
//! the uncertainty that was really removed. Prints a Markdown table.
//!
//!     cargo run --release -p hectad-stats --example plan_survey_update

use hectad_data::math::logistic;
use hectad_stats::{Belief, PlanOptions, Prospects, SiteTerms, entropy, plan};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

const SITE_COUNT: usize = 2000;
const SPECIES_COUNT: u32 = 20;
const REPLICATE_COUNT: u64 = 200;
/// The budget pays for one visit to this proportion of the sites, at the mean cost.
const BUDGET_PROPORTION: f64 = 0.05;

fn draw_standard_normal(rng: &mut StdRng) -> f64 {
    rng.sample(StandardNormal)
}

/// Probabilities whose log-odds vary by species and site; detection's by site with this spread.
fn simulate_prospects(rng: &mut StdRng, detection_sd: f64) -> Prospects {
    let species: Vec<(f64, f64)> = (0..SPECIES_COUNT)
        .map(|_| {
            (
                draw_standard_normal(rng) - 1.0,
                0.7 * draw_standard_normal(rng) - 1.0,
            )
        })
        .collect();
    let draw_site = |_| {
        let (quality, detection_effect) = (
            0.7 * draw_standard_normal(rng),
            detection_sd * draw_standard_normal(rng),
        );
        let build_species_state = |(species, &(presence, detection)): (u32, &(f64, f64))| Belief {
            species,
            probability: logistic(presence + quality + draw_standard_normal(rng)),
            detection: logistic(detection + detection_effect),
        };
        (0..).zip(&species).map(build_species_state).collect()
    };
    let sites = (0..SITE_COUNT).map(draw_site).collect();
    Prospects::new(sites, vec![1.0; SPECIES_COUNT as usize]).expect("no species is repeated")
}

/// Log-normal costs with medians of 1 for a visit and 2 for travel.
fn draw_unequal_costs(rng: &mut StdRng) -> SiteTerms {
    SiteTerms {
        visit_cost: (0.5 * draw_standard_normal(rng)).exp(),
        travel_cost: 2.0 * (0.75 * draw_standard_normal(rng)).exp(),
        ..SiteTerms::default()
    }
}

/// Draws the truth and each visit's outcome, and returns the fall in entropy under Bayes' rule.
fn simulate_survey(rng: &mut StdRng, prospects: &Prospects, visits: &[u32]) -> f64 {
    let mut entropy_reduction = 0.0;
    for (site, &visits) in visits.iter().enumerate().filter(|(_, k)| **k > 0) {
        for species_state in prospects.species_states(site) {
            let is_present = rng.random_bool(species_state.probability);
            let mut probability = species_state.probability;
            for _ in 0..visits {
                let miss_probability = probability * (1.0 - species_state.detection);
                probability = match is_present && rng.random_bool(species_state.detection) {
                    true => 1.0,
                    false => miss_probability / (miss_probability + (1.0 - probability)),
                };
            }
            entropy_reduction += entropy(species_state.probability) - entropy(probability);
        }
    }
    entropy_reduction
}

fn format_mean_and_standard_error(values: &[f64]) -> String {
    let n = values.len() as f64;
    let mean = values.iter().sum::<f64>() / n;
    let variance = values.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / (n - 1.0);
    format!("{mean:.0} ± {:.0}", (variance / n).sqrt())
}

fn main() -> hectad_stats::Result<()> {
    println!(
        "| Detection | Costs | Plan, expected | Plan | Highest scores | Random | Plan over highest scores |"
    );
    println!("|---|---|---|---|---|---|---|");
    for (detection, detection_sd) in [("equal", 0.0), ("unequal", 1.0)] {
        for costs in ["equal", "unequal"] {
            let mut bits: [Vec<f64>; 4] = Default::default();
            for seed in 0..REPLICATE_COUNT {
                let rng = &mut StdRng::seed_from_u64(seed);
                let prospects = simulate_prospects(rng, detection_sd);
                let terms: Vec<SiteTerms> = match costs {
                    "equal" => vec![SiteTerms::default(); SITE_COUNT],
                    _ => (0..SITE_COUNT).map(|_| draw_unequal_costs(rng)).collect(),
                };
                let options = PlanOptions {
                    budget: BUDGET_PROPORTION * terms.iter().map(|site| site.cost(1)).sum::<f64>(),
                    max_visits: None,
                    seed,
                };
                let plan = plan(&prospects, &terms, &options)?;
                bits[0].push(plan.best.gain);
                let allocations = [plan.best, plan.highest_scores, plan.random];
                for (bits, allocation) in bits[1..].iter_mut().zip(allocations) {
                    bits.push(simulate_survey(rng, &prospects, &allocation.visits));
                }
            }
            let ratio = bits[1].iter().sum::<f64>() / bits[2].iter().sum::<f64>();
            let cells = bits
                .map(|bits| format_mean_and_standard_error(&bits))
                .join(" | ");
            println!("| {detection} | {costs} | {cells} | {ratio:.2} |");
        }
    }
    Ok(())
}
