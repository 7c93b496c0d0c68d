//! A diagnosis in plain words.

use super::result::{CompetingModel, Diagnosis, RevisitTest, Verdict};
use crate::format::{format_count, format_p_value, format_percent, format_percent_interval};
use crate::{Estimate, Model, Status};

fn format_estimate(value: Estimate) -> Option<String> {
    let estimate = format_percent(value.estimate?);
    Some(match value.lower.and(value.upper) {
        Some(_) => format!(
            "{estimate} (95% interval {})",
            format_percent_interval(&value)
        ),
        None => estimate,
    })
}

fn describe_competing_model(competing_model: &CompetingModel) -> String {
    let explanation = if competing_model.name == "site_effect" {
        "detection that differs between sites"
    } else {
        "detection that changes after a first record"
    };
    match format_estimate(competing_model.occupancy) {
        Some(_) if competing_model.status == Status::Boundary => {
            format!("{explanation} (under which occupancy runs to a boundary, and is poorly known)")
        }
        Some(occupancy) => format!("{explanation}, under which occupancy would be {occupancy}"),
        None => explanation.to_owned(),
    }
}

fn describe_revisits(diagnosis: &Diagnosis, is_dynamic: bool) -> String {
    let visits = &diagnosis.visits;
    let units = if is_dynamic { "site-seasons" } else { "sites" };
    let base_visits = if visits.base_visits == 1 {
        "first visit".to_owned()
    } else {
        format!("first {} visits", visits.base_visits)
    };
    let (unit_count, revisited_count) = (
        format_count(visits.n_units),
        format_count(visits.revisited_units),
    );
    match diagnosis.blank_first_share {
        None => format!(
            "None of the {unit_count} {units} had visits beyond its {base_visits}, so revisits cannot have biased the estimate."
        ),
        Some(_) if visits.undetected_first_units == 0 => format!(
            "Of {unit_count} {units}, {revisited_count} were revisited after their {base_visits}, every one of them after a record. Such revisits raise the reporting rate but do not bias an occupancy model."
        ),
        Some(proportion) => format!(
            "Of {unit_count} {units}, {revisited_count} were revisited after their {base_visits}; {} of these had no record when the revisits began.",
            format_percent(proportion)
        ),
    }
}

fn describe_test(diagnosis: &Diagnosis, test: &RevisitTest) -> String {
    let (direction, p) = (
        if test.shift > 0.0 { "more" } else { "less" },
        format_p_value(test.p_value),
    );
    let result = format!(
        "Those revisits found the species {direction} often than the usual (conditional) occupancy model expects (revisit test, {p})"
    );
    match diagnosis.verdict {
        Verdict::NoEvidence | Verdict::Untested => format!(
            "Those revisits found the species about as often as the usual (conditional) occupancy model expects (revisit test, {p}). That is no evidence of bias, though it does not rule one out."
        ),
        Verdict::Preferential => {
            let interpretation = if test.shift > 0.0 {
                "Recorders appear to have returned preferentially to occupied sites, which makes the usual model overstate occupancy. They may have known the sites, or followed records nearby; the data cannot show which."
            } else {
                "Recorders appear to have returned less to occupied sites than to empty ones, which makes the usual model understate occupancy."
            };
            format!(
                "{result}, even allowing for detection that differs between sites or changes after a first record. {interpretation}"
            )
        }
        Verdict::Ambiguous => {
            let explains_result = |competing_model: &&CompetingModel| {
                !competing_model.test.is_significant()
                    || competing_model.test.shift * test.shift <= 0.0
            };
            let explanations: Vec<String> = diagnosis
                .rivals
                .iter()
                .filter(explains_result)
                .map(describe_competing_model)
                .collect();
            format!(
                "{result}. A preference among recorders would do that, but so would {}. These data cannot tell the explanations apart.",
                explanations.join("; or ")
            )
        }
    }
}

fn recommend_estimate(diagnosis: &Diagnosis, is_dynamic: bool) -> String {
    let format_model = |model: Model| {
        format_estimate(
            diagnosis
                .estimates
                .iter()
                .find(|estimate| estimate.model == model)?
                .occupancy,
        )
    };
    let season_clause = if is_dynamic {
        " in the last season"
    } else {
        ""
    };
    match (
        format_model(Model::Anchored),
        format_model(Model::Conditional),
    ) {
        (None, None) => {
            "Neither the anchored nor the conditional model could estimate occupancy.".into()
        }
        (None, Some(conditional_estimate)) => format!(
            "The anchored model has no estimate here. The conditional model's, {conditional_estimate}{season_clause}, holds only if visits were planned in advance or depended on nothing but earlier records."
        ),
        (Some(anchored_estimate), _) if diagnosis.visits.undetected_first_units == 0 => format!(
            "The anchored and conditional models read the same visits; report {anchored_estimate}{season_clause}."
        ),
        (Some(anchored_estimate), conditional_estimate) => {
            let comparison = conditional_estimate.map_or_default(|conditional_estimate| {
                format!("; the conditional model gives {conditional_estimate}")
            });
            let caveat = if diagnosis.verdict == Verdict::Ambiguous {
                " Give the alternative beside it, since the anchored model assumes that detection is the same on revisits."
            } else {
                ""
            };
            format!(
                "Report the anchored estimate, {anchored_estimate}{season_clause}, which does not depend on why people went back{comparison}.{caveat}"
            )
        }
    }
}

pub(super) fn write_paragraph(diagnosis: &Diagnosis, is_dynamic: bool) -> String {
    let sentences = [
        Some(describe_revisits(diagnosis, is_dynamic)),
        diagnosis.test.map(|test| describe_test(diagnosis, &test)),
        (diagnosis.test.is_none() && diagnosis.visits.undetected_first_units > 0).then(|| {
            "Those revisits could not be tested for bias, because the conditional model has no estimate.".into()
        }),
        Some(recommend_estimate(diagnosis, is_dynamic)),
    ];
    sentences
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(" ")
}
