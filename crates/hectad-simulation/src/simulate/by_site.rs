//! Visits to one species, a site at a time. This is the fast path, used when no recorder links sites.

use rand::RngExt;

use super::landscape::Landscape;
use super::observer_behaviour::SiteSeasonState;
use super::{Scenario, SimulationRng, Truth, scale_odds};
use hectad_occupancy::{Table, Trials};

pub(super) fn simulate_visits(
    scenario: &Scenario,
    landscape: &Landscape,
    truth: &Truth,
    trials: &mut Trials,
    rng: &mut SimulationRng,
) {
    let phases = scenario.list_phases();
    let planned_count = scenario.sites * scenario.seasons * scenario.base_visits;
    let capacity = (2.0 * scenario.visit_chance * planned_count as f64) as usize;
    trials.detected.reserve(capacity);
    trials.site.reserve(capacity);
    trials.season.reserve(capacity);
    for site in 0..scenario.sites {
        let mut recorded_earlier = false;
        for (season, &year) in truth.seasons.iter().enumerate() {
            let mut unit = SiteSeasonState {
                site,
                behaviour_progress: scenario.compute_season_fraction(season),
                occupied: truth.species[0].occupied[season * scenario.sites + site],
                is_recorded: false,
                is_recorded_earlier: recorded_earlier,
            };
            if !scenario.is_visited(unit, landscape, rng) {
                continue;
            }
            for &phase in &phases {
                let visits = scenario.draw_visit_count(phase, unit, landscape, rng);
                if !unit.occupied && scenario.false_records == 0.0 {
                    trials.detected.extend(std::iter::repeat_n(false, visits));
                    continue;
                }
                let p = [false, true].map(|is_recorded| match unit.occupied {
                    true => scale_odds(
                        scenario.get_detection_probability(is_recorded, false),
                        landscape.detectability(site),
                    ),
                    false => scenario.false_records,
                });
                for _ in 0..visits {
                    let is_detected = rng.random::<f64>() < p[usize::from(unit.is_recorded)];
                    trials.detected.push(is_detected);
                    unit.is_recorded |= is_detected;
                    if scenario.stop_after_record > 0.0
                        && is_detected
                        && scenario.draw_stop_after_record(phase, rng)
                    {
                        break;
                    }
                }
            }
            recorded_earlier |= unit.is_recorded;
            trials.season.resize(trials.detected.len(), year);
        }
        trials.site.resize(trials.detected.len(), site as u32);
    }
    trials.covariates = Table::new(trials.detected.len());
}
