//! Derivative checks, brute-force oracles and recovery from simulation.

mod derivatives;
mod enumeration;
mod recovery;

use std::collections::BTreeMap;

use hectad_data::math::logistic;
use hectad_data::{Column, Factor};
use hectad_latent::{Approximation, Design, FitSettings, Scale};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use super::layout::{Layout, standardise_time};
use super::*;
use crate::defaults::latent_priors::Priors;

fn draw_normal(rng: &mut Xoshiro256PlusPlus) -> f64 {
    rng.sample(StandardNormal)
}

fn create_factor(codes: impl IntoIterator<Item = usize>) -> Column {
    let labels: Vec<String> = codes.into_iter().map(|code| format!("{code:04}")).collect();
    Factor::from_values(labels.iter().map(|label| Some(label.as_str()))).into()
}

fn create_settings(approximation: Approximation) -> FitSettings<'static> {
    FitSettings {
        approximation,
        pair_count: 2,
        tolerance: 0.01,
        check_interrupt: &|| (),
    }
}

/// Observations with named variables.
#[derive(Default)]
struct TestData {
    observations: Observations,
    variables: Vec<(&'static str, Index, Column)>,
}

impl TestData {
    /// Ragged visits with arbitrary outcomes, and every variable that the default model reads.
    fn draw_arbitrary(site_count: usize, season_count: usize, seed: u64) -> Self {
        let rng = &mut Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut observations = Observations {
            site_count,
            season_count,
            base_visit_count: 1,
            ..Observations::default()
        };
        for (site, season) in (0..site_count as u32)
            .flat_map(|site| (0..season_count as u32).map(move |season| (site, season)))
        {
            if rng.random_bool(0.6) {
                let detection = if rng.random_bool(0.5) { 0.5 } else { 0.0 };
                for _ in 0..rng.random_range(1..if site == 0 { 9 } else { 4 }) {
                    observations.site.push(site);
                    observations.season.push(season);
                    observations.detected.push(rng.random_bool(detection));
                }
            }
            if rng.random_bool(0.15) {
                observations.lone_records.push((site, season));
            }
        }
        let trial_count = observations.site.len();
        let mut draw_uniform = |draw_count: usize, min: f64, max: f64| {
            Column::from(Vec::from_iter(
                (0..draw_count).map(|_| rng.random_range(min..max)),
            ))
        };
        let days = draw_uniform(trial_count, 100.0, 250.0);
        observations.day = days.numbers().unwrap().to_vec();
        let variables = vec![
            (
                "longitude",
                Index::Site,
                draw_uniform(site_count, 10.0, 12.0),
            ),
            (
                "latitude",
                Index::Site,
                draw_uniform(site_count, 55.0, 56.0),
            ),
            (
                "rainfall",
                Index::SiteSeason,
                draw_uniform(site_count * season_count, -1.0, 1.0),
            ),
            ("day", Index::Trial, days),
            (
                "region",
                Index::Site,
                create_factor((0..site_count).map(|site| site % 3)),
            ),
            (
                "recorder",
                Index::Trial,
                create_factor((0..trial_count).map(|trial| trial * 7 % 5)),
            ),
        ];
        Self {
            observations,
            variables,
        }
    }

    fn specify(
        &self,
        dynamics: Dynamics,
        add_terms: impl FnOnce(&mut TermBuilder),
    ) -> Specification {
        let get_variable = |name: &str| {
            self.variables
                .iter()
                .find(|variable| variable.0 == name)
                .map(|(_, index, column)| (*index, column.clone()))
        };
        let mut builder = TermBuilder {
            observations: &self.observations,
            dynamics,
            first_season: 2001,
            uses_quadrature: true,
            get_variable: &get_variable,
            terms: Vec::new(),
        };
        add_terms(&mut builder);
        Specification {
            dynamics,
            omits_early_revisits: false,
            min_node_count: 8,
            terms: builder.terms,
        }
    }

    fn specify_default(&self) -> Specification {
        let overrides = BTreeMap::new();
        let priors = Priors(&overrides);
        self.specify(Dynamics::Marginal, |builder| {
            builder.add_default_intercepts(priors);
            builder.add_default_occupancy(priors, Some("region"));
            builder.add_persistence(priors);
            builder.add_default_detection(priors);
            builder.add_popularity_terms(priors);
            builder.add_lone_record_terms(priors);
            builder.add_revisit_terms(priors, true);
        })
    }

    /// A transition model with every kind of formula term.
    fn specify_transitions(&self) -> Specification {
        let build_group = |group: &str, slope: Option<&str>| LatentTerm::Group {
            group: group.into(),
            slope: slope.map(String::from),
        };
        let smooth = |variable: &str, is_cyclic, by_variable: Option<&str>| LatentTerm::Smooth {
            variable: variable.into(),
            size: Some(5),
            is_cyclic,
            by: by_variable.map(String::from),
        };
        let build_field = |by_variable: Option<&str>| LatentTerm::Field {
            coordinates: ["longitude", "latitude"].map(String::from),
            by: by_variable.map(String::from),
        };
        let terms = [
            (Link::Occupancy, build_field(None)),
            (Link::Occupancy, build_group("region", None)),
            (Link::Colonisation, build_group("site", None)),
            (Link::Colonisation, LatentTerm::Walk),
            (
                Link::Colonisation,
                smooth("rainfall", false, Some("region")),
            ),
            (Link::Extinction, build_field(Some("season"))),
            (Link::Extinction, build_group("region", None)),
            (Link::Extinction, build_group("region", Some("rainfall"))),
            (Link::Detection, build_group("site", None)),
            (Link::Detection, build_group("recorder", None)),
            (Link::Detection, build_field(None)),
            (Link::Detection, smooth("day", true, Some("rainfall"))),
        ];
        self.specify(Dynamics::Transitions, |builder| {
            for (index, (link, term)) in terms.iter().enumerate() {
                builder
                    .add_term(
                        &format!("term {index}"),
                        *link,
                        term,
                        Scale::Range(0.2, 1.0),
                    )
                    .unwrap();
            }
        })
    }
}

/// The layout and the design of a model, with coefficients scattered about their prior means.
fn arrange(
    observations: &Observations,
    specification: &Specification,
) -> (Layout, Design, Vec<f64>) {
    let layout = Layout::new(observations, specification);
    let terms: Vec<_> = specification
        .terms
        .iter()
        .map(|term| layout.lay_out_term(term))
        .collect();
    let design = Design::new(&layout.histories, &terms, vec![0.0; layout.get_row_count()]);
    let rng = &mut Xoshiro256PlusPlus::seed_from_u64(1);
    let coefficients = design
        .get_initial_coefficients()
        .iter()
        .map(|mean| mean + 0.3 * draw_normal(rng))
        .collect();
    (layout, design, coefficients)
}

/// The log-likelihood and its gradient in the coefficients.
fn evaluate(layout: &Layout, design: &Design, coefficients: &[f64]) -> (f64, Vec<f64>) {
    use hectad_latent::Likelihood;
    let predictors = design.compute_predictors(coefficients);
    let mut scores = vec![0.0; predictors.len()];
    let value = layout.histories.evaluate(
        0..layout.sites.len(),
        &predictors,
        &mut scores,
        &mut Default::default(),
    );
    (value, design.compute_gradient(&scores))
}
