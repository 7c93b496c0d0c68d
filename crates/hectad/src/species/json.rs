//! The JSON of `--json`. Scripts rely on these keys, so they may be added to and never renamed.

use hectad_stats::{Coefficient, Fit, Series};
use serde_json::{Map, Value, json};

use super::{SpeciesDiagnosis, SpeciesFit};
use crate::trends;

/// The keys of both objects.
fn merge_objects(mut first_object: Value, second_object: Value) -> Value {
    if let (Some(fields), Value::Object(extra_fields)) =
        (first_object.as_object_mut(), second_object)
    {
        fields.extend(extra_fields);
    }
    first_object
}

fn map_coefficients(fit: &Fit, value: impl Fn(&Coefficient) -> Value) -> Map<String, Value> {
    (fit.coefficients.iter())
        .map(|coefficient| (coefficient.name.clone(), value(coefficient)))
        .collect()
}

fn serialise_seasons(series: &Series) -> Vec<Value> {
    (series.seasons.iter().zip(&series.occupancy))
        .map(|(season, value)| merge_objects(json!({ "season": season }), json!(value)))
        .collect()
}

fn serialise_trend(series: &Series) -> Value {
    json!({
        "seasons": serialise_seasons(series),
        "change": trends::compute_overall_change(series),
        "growth_rate": series.growth_rate(),
    })
}

impl SpeciesFit {
    /// What `hectad fit --json` prints.
    pub fn json(&self) -> Value {
        let fit = &self.fit;
        let formulas = (fit.formulas.iter()).map(|(name, formula)| (name.clone(), json!(formula)));
        let serialise_interval = |coefficient: &Coefficient| json!({ "lower": coefficient.value.lower, "upper": coefficient.value.upper });
        let random_effect = fit.random_effect.as_ref().map(|effect| {
            let modes = (effect.modes.iter()).map(|(group, mode)| (group.clone(), json!(mode)));
            merge_objects(json!(effect), json!({ "modes": Map::from_iter(modes) }))
        });
        let false_positives = fit.false_positives.as_ref();
        let common_fields = json!({
            "species": self.species,
            "model": fit.model,
            "status": fit.status,
            "notes": fit.notes,
            "n_sites": fit.n_sites,
            "n_visits": fit.n_visits,
            "n_detections": fit.n_detections,
            "n_detected_sites": fit.n_detected_sites,
            "n_set_aside_records": fit.n_set_aside_records,
            "naive_occupancy": fit.naive_occupancy,
            "reporting_rate": fit.reporting_rate,
            "visits": fit.visits,
            "occupancy": fit.occupancy,
            "detection": fit.detection,
            "abundance": fit.abundance,
            "false_positive": false_positives.map(|estimates| estimates.probability),
            "certainty": false_positives.and_then(|estimates| estimates.certainty),
            "n_certain": false_positives.map(|estimates| estimates.n_certain),
            "conditional_occupancy": fit.conditional_occupancy,
            "interval_method": fit.interval_method,
            "informative": fit.is_informative(),
            "formulas": Map::from_iter(formulas),
            "coef": map_coefficients(fit, |item| json!(item.value.estimate)),
            "se": map_coefficients(fit, |item| json!(item.se)),
            "intervals": map_coefficients(fit, serialise_interval),
            "random_effect": random_effect,
            "variances": fit.variances,
            "n_parameters": fit.n_parameters,
            "loglik": fit.loglik,
            "aic": fit.aic,
            "goodness_of_fit": self.goodness_of_fit,
        });
        merge_objects(common_fields, self.serialise_trends())
    }

    fn serialise_trends(&self) -> Value {
        let [overall_trend, regions @ ..] = trends::get_regions(&self.fit) else {
            return Value::Null;
        };
        let serialise_region = |region: &hectad_stats::RegionTrend| {
            let series = &region.projected;
            if self.seasons.len() == 1 {
                return json!({ "occupancy": series.occupancy.first() });
            }
            let period_change = self.change_between.map(|(from_season, to_season)| {
                let change = series.change(from_season, to_season).unwrap_or_default();
                merge_objects(
                    json!({ "from": from_season, "to": to_season }),
                    json!(change),
                )
            });
            let extra_fields = json!({ "change_between": period_change, "smoothed": serialise_seasons(&region.smoothed) });
            merge_objects(serialise_trend(series), extra_fields)
        };
        let region_objects = regions.iter().map(|region| {
            let region_fields =
                json!({ "region": region.region, "n_sites": region.n_sites, "note": region.note });
            merge_objects(region_fields, serialise_region(region))
        });
        let regions = json!({ "regions": Vec::from_iter(region_objects) });
        if self.seasons.len() == 1 {
            return regions;
        }
        let conditional_fields = json!({ "conditional_trend": trends::get_conditional_series(&self.fit).map(serialise_trend) });
        merge_objects(
            merge_objects(serialise_region(overall_trend), conditional_fields),
            regions,
        )
    }
}

impl SpeciesDiagnosis {
    /// What `hectad diagnose --json` prints.
    pub fn json(&self) -> Value {
        let diagnosis = &self.diagnosis;
        let estimates = diagnosis.estimates.iter().map(|coefficient| {
            let extra_fields =
                json!({ "status": coefficient.status, "change": coefficient.change });
            (
                coefficient.model.to_string(),
                merge_objects(json!(coefficient.occupancy), extra_fields),
            )
        });
        let popularity = diagnosis.popularity.as_ref().map(|popularity_check| {
            let statement_fields = json!({ "disagrees": popularity_check.disagrees, "statement": popularity_check.statement });
            merge_objects(statement_fields, serialise_trend(&popularity_check.adjusted))
        });
        let leading_fields = json!({
            "species": self.species,
            "verdict": diagnosis.verdict,
            "n_set_aside_records": self.fit.n_set_aside_records,
            "p_value": diagnosis.test.map(|test| test.p_value),
        });
        let keyed_fields =
            json!({ "estimates": Map::from_iter(estimates), "popularity": popularity });
        merge_objects(
            merge_objects(leading_fields, json!(diagnosis)),
            keyed_fields,
        )
    }
}
