//! An analysis as the report shows it.

use hectad_report::{Indicator, Report, SiteMap, Species, SpeciesArea};
use hectad_stats::{Diagnosis, Fit, RegionTrend, entropy};
use rayon::prelude::*;
use serde_json::Value;

use super::{MapDisclosure, Results, SpeciesResult};
use crate::StudyArea;

impl Results {
    /// The report as one HTML page that needs no network.
    pub fn page(&self) -> String {
        hectad_report::page(&self.build_full_report())
    }

    /// The report with the parts that take time to compute: the whole-area maps and the Red List evidence.
    pub(super) fn build_full_report(&self) -> Report {
        let mut report = self.report();
        let (area, sample) = self.area().map(|area| self.sample_area(area)).unzip();
        report.area = area;
        let parts =
            (report.species.par_iter_mut().zip(&self.species)).zip(self.describe_assessments());
        parts.for_each(|((species, result), assessment)| {
            species.assessment = assessment;
            if let (Some(estimates), Some(sample)) = (&mut species.area, &sample) {
                self.add_cell_maps(result, sample, estimates);
            }
        });
        report
    }

    pub(crate) fn report(&self) -> Report {
        let run = &self.run;
        let overall_indicator = (self.compute_indicators().into_iter())
            .find(|(region, ..)| *region == RegionTrend::ALL);
        Report {
            inputs: run
                .provenance
                .inputs
                .iter()
                .map(|input| input.name.clone())
                .collect(),
            simulated: run.provenance.simulated,
            species: self
                .species
                .iter()
                .map(|result| self.build_report_species(result))
                .collect(),
            squares: run.squares.clone(),
            area: self.area().map(StudyArea::describe_for_report),
            last_visits: run.last_visits.clone(),
            coarse_squares: run.coarse_squares.clone(),
            scores: self.sum_by_site(entropy),
            compared: run.is_dynamic().then(|| run.compared()),
            indicator: overall_indicator
                .filter(|&(.., species_count)| species_count > 1)
                .map(|(_, series, n_species)| Indicator { series, n_species }),
            coverage: run.coverage.clone(),
            recording: run.recording.clone(),
            visits_per_unit: run.visits_per_unit.clone(),
            season_start: run.season_start,
            rows_read: run.rows_read,
            dropped: run.dropped.clone(),
            settings: run
                .merge_settings()
                .iter()
                .filter_map(format_setting)
                .collect(),
            notes: run.notes.iter().map(ToString::to_string).collect(),
        }
    }

    fn build_report_species(&self, result: &SpeciesResult) -> Species {
        let collect_probabilities = || {
            result
                .site_probabilities
                .iter()
                .map(|[occupancy, _]| occupancy.get())
                .collect()
        };
        Species {
            name: result.get_report_name().into(),
            records: result.n_detections,
            set_aside_records: result.n_set_aside_records,
            earlier_maps: result.earlier_maps.clone(),
            site_records: result.recorded_site_seasons.clone(),
            area: result
                .get_area_series(RegionTrend::ALL)
                .map(|series| SpeciesArea {
                    series: series.clone(),
                    ..SpeciesArea::default()
                }),
            assessment: Vec::new(),
            fit: result.fit().map(|fit| Fit {
                notes: self.list_fit_notes(result),
                ..fit.clone()
            }),
            no_estimate: self.describe_missing_fit(result),
            diagnosis: result.diagnosis().map(|diagnosis| Diagnosis {
                popularity: self.check_popularity(result),
                ..diagnosis.clone()
            }),
            detection_curve: result
                .estimates()
                .and_then(|estimates| estimates.detection_curve.clone()),
            map: match result.map_disclosure {
                MapDisclosure::None => SiteMap::Absent,
                MapDisclosure::Withheld => SiteMap::Withheld,
                MapDisclosure::Coarsened => SiteMap::Coarsened(collect_probabilities()),
                MapDisclosure::Sites => SiteMap::Sites(collect_probabilities()),
            },
        }
    }
}

/// A setting as its option and value, unless it is unset.
fn format_setting((name, value): (&String, &Value)) -> Option<(String, String)> {
    fn format_value(value: &Value) -> String {
        match value {
            Value::Null | Value::Bool(false) => String::new(),
            Value::Bool(true) => "yes".into(),
            Value::String(text) => text.clone(),
            Value::Number(number) => number.to_string(),
            Value::Array(values) => Vec::from_iter(values.iter().map(format_value)).join(", "),
            Value::Object(pairs) => {
                let format_pair = |(key, value)| format!("{key}={}", format_value(value));
                Vec::from_iter(pairs.iter().map(format_pair)).join(", ")
            }
        }
    }
    let value_text = Some(format_value(value)).filter(|value_text| !value_text.is_empty())?;
    Some((format!("--{}", name.replace('_', "-")), value_text))
}
