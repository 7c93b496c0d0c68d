//! How the visits arose, which every summary says before any estimate.

use std::fmt::{self, Formatter};

use hectad_report::labels;
use hectad_stats::format::{
    format_count, format_count_with_noun, format_list, format_percent, format_percent_of,
};
use hectad_stats::{Fit, Model, VisitPattern};

use super::text::{format_period, write_paragraph};

/// The first lines of a summary: what was fitted, and how far it can be trusted.
pub fn write_heading(
    formatter: &mut Formatter,
    species: Option<&str>,
    seasons: &[i32],
    fit: &Fit,
) -> fmt::Result {
    let subject = species.unwrap_or("Occupancy");
    writeln!(
        formatter,
        "{subject}{}: {} model",
        format_period(seasons),
        fit.model
    )?;
    let status_text = labels::describe_status(fit.status);
    let status = format!("Status: {}. {status_text}", fit.status.name());
    write_paragraph(formatter, "", &status)?;
    (fit.notes.iter()).try_for_each(|note| write_paragraph(formatter, "  - ", note))
}

/// What a site in a season is called.
pub fn get_unit_noun(fit: &Fit) -> &'static str {
    labels::get_unit_noun(fit.change().is_some())
}

pub fn write_visit_pattern(formatter: &mut Formatter, fit: &Fit) -> fmt::Result {
    let (pattern, unit) = (&fit.visits, get_unit_noun(fit));
    writeln!(formatter, "\nHow the visits arose")?;
    let effort = format!(
        "{} were made to {}. The species was recorded on {} of the visits ({}) and at {} of \
         {} ({}). {}",
        format_count_with_noun(fit.n_visits, "visit"),
        format_count_with_noun(fit.n_sites - fit.n_sites_without_trials, "site"),
        format_count(fit.n_detections),
        format_percent(fit.reporting_rate),
        format_count(fit.n_detected_sites),
        format_count_with_noun(fit.n_sites, "site"),
        format_percent_of(fit.n_detected_sites, fit.n_sites),
        describe_visit_counts(pattern, unit),
    );
    write_paragraph(formatter, "  ", &effort)?;
    if let Some(sentence) = labels::describe_set_aside_records(fit.n_set_aside_records) {
        write_paragraph(formatter, "  ", &sentence)?;
    }
    write_paragraph(formatter, "  ", describe_revisits(fit))
}

fn describe_visit_counts(pattern: &VisitPattern, unit: &str) -> String {
    let describe_bin = |(min_count, max_count): (usize, usize)| {
        let is_in_bin = |&&(visits, _): &&(usize, usize)| (min_count..=max_count).contains(&visits);
        let rows: Vec<_> = pattern.visits_per_unit.iter().filter(is_in_bin).collect();
        let units = format_count(rows.iter().map(|(_, units)| units).sum::<usize>());
        match (rows.first()?.0, rows.last()?.0) {
            (min_visits, max_visits) if min_visits == max_visits => Some(format!(
                "{units} had {}",
                format_count_with_noun(min_visits, "visit")
            )),
            (min_visits, max_visits) => Some(format!(
                "{units} had {min_visits} to {}",
                format_count(max_visits)
            )),
        }
    };
    let base_visits = pattern.base_visits;
    let bins = [
        (0, base_visits),
        (base_visits + 1, base_visits + 4),
        (base_visits + 5, base_visits + 19),
        (base_visits + 20, usize::MAX),
    ];
    let parts: Vec<String> = bins.into_iter().filter_map(describe_bin).collect();
    format!(
        "Of {}, {}.",
        format_count_with_noun(pattern.n_units, unit),
        format_list(&parts)
    )
}

fn describe_revisits(fit: &Fit) -> String {
    let (pattern, unit) = (&fit.visits, get_unit_noun(fit));
    let base_visits = match pattern.base_visits {
        1 => "the first visit".to_owned(),
        base_visits => format!("the first {base_visits} visits"),
    };
    if pattern.revisited_units == 0 {
        return format!(
            "Nobody went back after {base_visits}, so revisits cannot bias the estimate."
        );
    }
    let revisits_before_record = pattern.revisits_before_record;
    let record = if fit.false_positives.is_some() {
        "certain record"
    } else {
        "record"
    };
    let revisit_count = format_count(revisits_before_record + pattern.revisits_after_record);
    if revisits_before_record == 0 {
        return format!(
            "All {revisit_count} revisits after {base_visits} followed a {record}, which is harmless."
        );
    }
    let treatment = match fit.model {
        Model::Anchored
            if fit
                .coefficients
                .iter()
                .any(|coefficient| coefficient.name.starts_with("revisit:")) =>
        {
            "so the anchored model takes them as evidence of occupancy"
        }
        Model::Anchored => "so the anchored model does not count them as trials",
        Model::Conditional => "but the conditional model takes them as given",
        _ => "and this model allows for that through the number of revisits",
    };
    format!(
        "Of {revisit_count} revisits after {base_visits}, {} came while the {unit} had no {record}. People may have \
         made those because they knew that the species was there, {treatment}.",
        format_count(revisits_before_record)
    )
}
