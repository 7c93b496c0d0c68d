//! A simulated recording scheme of any size. A few real fits are reused among its species.

use hectad_report::{Indicator, Report, SeasonEffort, SiteMap, Species, Squares};
use hectad_stats::{
    DiagnosisOptions, EffectCurve, Estimate, FitOptions, Rule, Scenario, Simulator, diagnose, fit,
    indicator,
};

/// The name of the first species, and the start of every site's.
pub const HOSTILE_MARKUP: &str = "</script><img src=x onerror=alert(1)> & \"Ödla\"";

/// A deterministic pseudo-random number from 0 to 1.
fn hash_to_unit_interval(a: usize, b: usize) -> f64 {
    let mixed_bits = (a as u64 * 1_000_003 + b as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed_bits ^ (mixed_bits >> 29)).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 11) as f64
        / (1u64 << 53) as f64
}

/// Squares about `side` kilometres wide, scattered over 400 km by 600 km.
pub fn generate_squares(sites: usize, side: f64) -> Squares {
    let build_outline = |site| {
        let [east, north] = [(0, 400.0), (1, 600.0)]
            .map(|(axis, km)| (hash_to_unit_interval(site, axis) * km / side).floor());
        let compute_corner = |[x, y]: [f64; 2]| {
            [
                -5.0 + (east + x) * side / 66.0,
                50.8 + (north + y) * side / 111.2,
            ]
        };
        [[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]]
            .map(compute_corner)
            .to_vec()
    };
    Squares {
        ids: (0..sites)
            .map(|site| format!("{HOSTILE_MARKUP} {side} km {site}"))
            .collect(),
        outlines: (0..sites).map(build_outline).collect(),
    }
}

/// Detection that peaks on 1 July.
pub fn build_detection_curve() -> EffectCurve {
    let values: Vec<f64> = (0..=40).map(|step| 102.0 + 4.0 * f64::from(step)).collect();
    let compute_probability = |day: &f64| {
        let p = 0.6 * (-((day - 182.0) / 40.0).powi(2)).exp();
        Estimate {
            estimate: Some(p),
            lower: Some(0.8 * p),
            upper: Some(1.2 * p),
        }
    };
    EffectCurve {
        formula: "p".into(),
        variable: "day".into(),
        probability: values.iter().map(compute_probability).collect(),
        values,
        levels: Vec::new(),
    }
}

/// Species take turns: revisits after records, with a fall over several seasons; revisits from
/// knowledge, with a rise; and too few records.
pub fn simulate_report(n_species: usize, n_sites: usize, seasons: usize) -> Report {
    let kinds =
        [(Rule::Sighting, 0.5, -0.5), (Rule::Latent, 0.2, 1.0)].map(|(rule, psi, trend)| {
            let trend = if seasons > 1 { trend } else { 0.0 };
            let scenario = Scenario {
                rule,
                psi,
                trend,
                seasons,
                p: 0.35,
                sites: 800,
                ..Scenario::default()
            };
            let trials = Simulator::new(&scenario).unwrap().run(1).trials;
            let fit = fit(&trials, &FitOptions::default()).unwrap();
            let diagnosis = diagnose(&trials, &fit, &DiagnosisOptions::default()).unwrap();
            (fit, diagnosis)
        });
    let build_species = |number: usize| {
        let name = if number == 0 {
            HOSTILE_MARKUP.into()
        } else {
            format!("Species {number}")
        };
        let Some((fit, diagnosis)) = kinds.get(number % 3) else {
            let no_estimate = Some("too few records".into());
            return Species {
                name,
                records: 2,
                no_estimate,
                ..Species::default()
            };
        };
        let compute_probability =
            |site| Some((1.03 * hash_to_unit_interval(site, number + 2).powi(3)).min(1.0));
        Species {
            name,
            records: 10 + (2000.0 * hash_to_unit_interval(number, 0)) as usize,
            fit: Some(fit.clone()),
            diagnosis: Some(diagnosis.clone()),
            detection_curve: Some(build_detection_curve()),
            map: SiteMap::Sites((0..n_sites).map(compute_probability).collect()),
            ..Species::default()
        }
    };
    let trends = kinds.iter().filter_map(|(fit, _)| fit.trend.as_ref());
    let series: Vec<_> = trends.map(|trend| &trend.regions[0].projected).collect();
    let build_effort = |season| SeasonEffort {
        season,
        sites: 800,
        visits: 3000,
        records: 9000,
    };
    Report {
        simulated: true,
        species: (0..n_species).map(build_species).collect(),
        squares: generate_squares(n_sites, 1.0),
        scores: (0..n_sites)
            .map(|site| Some(8.0 * hash_to_unit_interval(site, 999)))
            .collect(),
        indicator: indicator(&series).map(|series| Indicator {
            series,
            n_species: 2,
        }),
        coverage: (2011..).take(seasons).map(build_effort).collect(),
        visits_per_unit: kinds[0].0.visits.visits_per_unit.clone(),
        season_start: Some((1, 1)),
        rows_read: 10_000,
        dropped: vec![("no_date".into(), 1_250)],
        settings: vec![("Species".into(), HOSTILE_MARKUP.into())],
        ..Report::default()
    }
}
