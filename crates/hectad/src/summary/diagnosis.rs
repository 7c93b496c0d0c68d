//! The summary of a diagnosis.

use std::fmt::{self, Display, Formatter};

use hectad_report::labels::{RevisitVerdict, describe_competing_model};
use hectad_stats::format::{self, format_count, format_percent};
use hectad_stats::{Diagnosis, Fit, RevisitTest};

use super::text::{
    format_estimate, format_optional, format_p_value, format_probability, row, write_columns,
    write_paragraph,
};
use super::visits;
use crate::{SpeciesDiagnosis, trends};

impl Display for SpeciesDiagnosis {
    fn fmt(&self, formatter: &mut Formatter) -> fmt::Result {
        let (fit, diagnosis) = (&self.fit, &self.diagnosis);
        visits::write_heading(formatter, self.species.as_deref(), &self.seasons, fit)?;
        write_paragraph(formatter, "", format_verdict(diagnosis))?;
        visits::write_visit_pattern(formatter, fit)?;
        write_proportions(formatter, fit, diagnosis)?;
        write_tests(formatter, diagnosis)?;
        write_estimates(formatter, fit, diagnosis)?;
        writeln!(formatter, "\nFor a methods section")?;
        write_paragraph(formatter, "  ", &diagnosis.paragraph)
    }
}

fn format_verdict(diagnosis: &Diagnosis) -> String {
    let verdict_text =
        format::format_sentence(RevisitVerdict::from_diagnosis(diagnosis).describe());
    format!("Verdict: {}. {verdict_text}", diagnosis.verdict.name())
}

fn write_proportions(formatter: &mut Formatter, fit: &Fit, diagnosis: &Diagnosis) -> fmt::Result {
    let unit = visits::get_unit_noun(fit);
    let proportions = [
        (
            format!("{}s with a record", format::capitalise(unit)),
            Some(diagnosis.naive_occupancy),
        ),
        (
            "Visits with a record".into(),
            Some(diagnosis.reporting_rate),
        ),
        (
            "  in the base visits alone".into(),
            diagnosis.base_reporting_rate,
        ),
        (
            "  if only records had prompted revisits".into(),
            diagnosis.trigger_reporting_rate,
        ),
        (
            format!("Revisited {unit}s with no record beforehand"),
            diagnosis.blank_first_share,
        ),
        (
            format!("Revisited {unit}s that never got a record"),
            diagnosis.revisited_unrecorded,
        ),
        (
            "  as the conditional model expects".into(),
            diagnosis.revisited_unrecorded_expected,
        ),
    ];
    let format_row =
        |(label, proportion): (String, Option<f64>)| Some(row![label, format_percent(proportion?)]);
    writeln!(
        formatter,
        "\nShares, which describe the visits and decide nothing"
    )?;
    write_columns(
        formatter,
        &Vec::from_iter(proportions.into_iter().filter_map(format_row)),
    )
}

/// A shift beyond this is on its way to infinity, and its size means nothing.
const MAX_FINITE_SHIFT: f64 = 15.0;

fn format_shift(value: f64) -> String {
    match value.abs() > MAX_FINITE_SHIFT {
        true => format!("{:+}", f64::INFINITY.copysign(value)),
        false => format!("{value:+.2}"),
    }
}

fn format_test_cells(test: Option<RevisitTest>) -> Vec<String> {
    row![
        format_optional(test.map(|test| test.shift), format_shift),
        format_optional(test.map(|test| test.p_value), format_p_value),
    ]
}

fn write_tests(formatter: &mut Formatter, diagnosis: &Diagnosis) -> fmt::Result {
    if diagnosis.test.is_some() {
        writeln!(
            formatter,
            "\nWere sites that were revisited with no record more often occupied?"
        )?;
        let mut rows = vec![
            row!["", "shift in log-odds", "p-value"],
            [row!["The test"], format_test_cells(diagnosis.test)].concat(),
        ];
        for competing_model in &diagnosis.rivals {
            let label = format!("  {}", format_competing_model(&competing_model.name));
            rows.push([row![label], format_test_cells(Some(competing_model.test))].concat());
        }
        write_columns(formatter, &rows)?;
    }
    if !diagnosis.reasons.is_empty() {
        writeln!(formatter, "\nBy the reason for the first revisit")?;
        let mut rows = vec![row![
            "",
            "revisited",
            "no record beforehand",
            "shift",
            "p-value"
        ]];
        for reason_test in &diagnosis.reasons {
            let proportion = format_percent(reason_test.blank_first_share);
            let counts = row![
                reason_test.reason,
                format_count(reason_test.revisited_units),
                proportion
            ];
            rows.push([counts, format_test_cells(reason_test.test)].concat());
        }
        write_columns(formatter, &rows)?;
    }
    Ok(())
}

fn format_competing_model(name: &str) -> String {
    format!("if {}", describe_competing_model(name))
}

fn write_estimates(formatter: &mut Formatter, fit: &Fit, diagnosis: &Diagnosis) -> fmt::Result {
    writeln!(formatter, "\nEach model's estimate, with 95% intervals")?;
    let mut rows = vec![match fit.change() {
        Some(_) => row!["", "status", "last occupancy", "change"],
        None => row!["", "status", "occupancy"],
    }];
    for model in &diagnosis.estimates {
        let occupancy = format_estimate(model.occupancy, format_probability);
        let change = model
            .change
            .map(|change| format_estimate(change, format::format_change));
        rows.push(row![
            model.model,
            model.status.name(),
            occupancy,
            change.unwrap_or_default()
        ]);
    }
    for competing_model in &diagnosis.rivals {
        let occupancy = format_estimate(competing_model.occupancy, format_probability);
        rows.push(row![
            format_competing_model(&competing_model.name),
            competing_model.status.name(),
            occupancy
        ]);
    }
    if let Some(popularity_check) = &diagnosis.popularity {
        let last_estimate = popularity_check
            .adjusted
            .occupancy
            .last()
            .copied()
            .unwrap_or_default();
        let change = format_estimate(
            trends::compute_overall_change(&popularity_check.adjusted),
            format::format_change,
        );
        rows.push(row![
            "adjusted for popularity",
            "",
            format_estimate(last_estimate, format_probability),
            change
        ]);
    }
    write_columns(formatter, &rows)?;
    (diagnosis.popularity.iter()).try_for_each(|popularity_check| {
        write_paragraph(formatter, "  ", &popularity_check.statement)
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn diverging_shift_is_formatted_as_infinite() {
        assert_eq!(
            [1.134, 10_903.26, -40.0].map(super::format_shift),
            ["+1.13", "+inf", "-inf"]
        );
    }
}
