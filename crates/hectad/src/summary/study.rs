//! The summary of a Monte Carlo study.

use std::fmt::{self, Display, Formatter};

use hectad_stats::format::format_count_with_noun;
use hectad_stats::{Cell, Quantity};

use super::text::{format_optional, format_probability, row, write_columns, write_paragraph};
use crate::StudyReport;

impl Display for StudyReport {
    fn fmt(&self, formatter: &mut Formatter) -> fmt::Result {
        let study = &self.result;
        writeln!(
            formatter,
            "Study {}, on simulated counties, seed {}",
            study.name, study.seed
        )?;
        if !study.description.is_empty() {
            write_paragraph(formatter, "", &study.description)?;
        }
        let is_same_table = |a: &Cell, b: &Cell| a.group == b.group && a.quantity == b.quantity;
        for cells in study.cells.chunk_by(is_same_table) {
            let quantity = match cells[0].quantity {
                Quantity::Occupancy => "Mean occupancy",
                Quantity::Change => "Change from the first season to the last",
            };
            match cells[0].group.as_str() {
                "" => writeln!(formatter, "\n{quantity}")?,
                group => writeln!(formatter, "\n{quantity}: {group}")?,
            }
            write_estimates(formatter, cells)?;
            write_verdicts(formatter, cells)?;
            write_failures(formatter, cells)?;
        }
        Ok(())
    }
}

/// To a tenth, since coverage is read against 95%.
fn format_percent_to_tenth(proportion: f64) -> String {
    format!("{:.1}%", 100.0 * proportion)
}

fn group_by_scenario(cells: &[Cell]) -> impl Iterator<Item = &[Cell]> {
    cells.chunk_by(|a, b| a.scenario == b.scenario)
}

fn write_estimates(formatter: &mut Formatter, cells: &[Cell]) -> fmt::Result {
    let mut rows = vec![row![
        "  model", "mean", "sd", "MC error", "bias", "coverage", "failed"
    ]];
    for cell in cells {
        rows.push(row![
            format!("  {}", cell.model),
            format_optional(cell.mean, format_probability),
            format_optional(cell.sd, format_probability),
            format_optional(cell.mc_error, |standard_error| format!(
                "{standard_error:.4}"
            )),
            format_optional(cell.bias, |bias| format!("{bias:+.3}")),
            format_optional(cell.coverage, format_percent_to_tenth),
            cell.failed,
        ]);
    }
    // Scenarios' names are long, so each has a line of its own among the aligned rows.
    let table = fmt::from_fn(|formatter| write_columns(formatter, &rows)).to_string();
    let mut lines = table.lines();
    writeln!(formatter, "{}", lines.next().unwrap_or_default())?;
    for scenario_cells in group_by_scenario(cells) {
        let Cell {
            scenario,
            truth,
            replicates,
            ..
        } = &scenario_cells[0];
        let rate = format_optional(scenario_cells[0].reporting_rate, format_probability);
        writeln!(
            formatter,
            "  {scenario} (truth {truth}, reporting rate {rate}, {})",
            format_count_with_noun(*replicates, "run")
        )?;
        (lines.by_ref().take(scenario_cells.len()))
            .try_for_each(|line| writeln!(formatter, "{line}"))?;
    }
    Ok(())
}

fn write_verdicts(formatter: &mut Formatter, cells: &[Cell]) -> fmt::Result {
    let mut rows = vec![row![
        "Diagnosis",
        "rejected",
        "preferential",
        "ambiguous",
        "untested",
        "failed"
    ]];
    for cell in group_by_scenario(cells).map(|scenario_cells| &scenario_cells[0]) {
        if let Some(verdicts) = cell.verdicts {
            let proportions = [
                verdicts.rejected,
                verdicts.preferential,
                verdicts.ambiguous,
                verdicts.untested,
                verdicts.failed,
            ]
            .map(format_percent_to_tenth);
            rows.push([row![cell.scenario], proportions.into()].concat());
        }
    }
    if rows.len() == 1 {
        return Ok(());
    }
    writeln!(formatter)?;
    write_columns(formatter, &rows)
}

fn write_failures(formatter: &mut Formatter, cells: &[Cell]) -> fmt::Result {
    for cell in cells {
        for (reason, run_count) in &cell.failures {
            let run_count = format_count_with_noun(*run_count, "run");
            let note = format!(
                "{}, {}, in {run_count}: {reason}",
                cell.scenario, cell.model
            );
            write_paragraph(formatter, "  - ", &note)?;
        }
    }
    Ok(())
}
