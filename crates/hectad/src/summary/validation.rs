//! The summary of a validation.

use std::fmt::{self, Display, Formatter};

use hectad_stats::format::format_percent;

use super::text::{format_optional, format_two_decimals, row, write_columns, write_paragraph};
use crate::{ValidationCell, ValidationReport};

const REAL_SPECIES_EXPLANATION: &str = "injected-decline deletes a species from half of its sites, which should halve the \
    estimate. thinning drops half of the early site-seasons, which should not move it. split-halves compares two random \
    halves of the sites, which should agree.";

const FAILURE_EXPLANATION: &str = "failed counts the species with no finite estimate. The reporting rate has none if a \
    compared season has no record of the species.";

impl Display for ValidationReport {
    fn fmt(&self, formatter: &mut Formatter) -> fmt::Result {
        write_paragraph(
            formatter,
            "",
            "Errors are logarithms of the estimate over the truth: -0.10 is about 10% too low.",
        )?;
        writeln!(formatter, "\nVirtual species, simulated on these visits")?;
        self.write_cells(formatter, true)?;
        writeln!(formatter, "\nReal species")?;
        self.write_cells(formatter, false)?;
        write_paragraph(formatter, "  ", REAL_SPECIES_EXPLANATION)?;
        if self.cells.iter().any(|cell| cell.failed > 0) {
            write_paragraph(formatter, "  ", FAILURE_EXPLANATION)?;
        }
        writeln!(formatter, "\nFor a methods section")?;
        write_paragraph(formatter, "  ", &self.paragraph)
    }
}

impl ValidationReport {
    fn write_cells(&self, formatter: &mut Formatter, is_simulated: bool) -> fmt::Result {
        let is_dynamic = self.from < self.to;
        let has_level_column = is_dynamic && is_simulated;
        let format_bias =
            |cell: &ValidationCell| format_optional(cell.bias, |bias| format!("{bias:+.2}"));
        let bias_heading = if is_dynamic {
            "change bias"
        } else {
            "level bias"
        };
        let mut rows = vec![row![
            "",
            "",
            bias_heading,
            "MC error",
            "RMSE",
            "coverage",
            "failed",
            if has_level_column { "level bias" } else { "" }
        ]];
        let mut previous_test = "";
        for cell in (self.cells.iter()).filter(|cell| {
            cell.simulated == is_simulated && cell.quantity == self.get_main_quantity()
        }) {
            let level_cell = (self.cells.iter()).find(|other_cell| {
                other_cell.test == cell.test
                    && other_cell.model == cell.model
                    && other_cell.quantity != cell.quantity
            });
            rows.push(row![
                if cell.test == previous_test {
                    ""
                } else {
                    &cell.test
                },
                cell.model,
                format_bias(cell),
                format_optional(cell.mc_error, format_two_decimals),
                format_optional(cell.rmse, format_two_decimals),
                format_optional(cell.coverage, format_percent),
                cell.failed,
                level_cell.map_or_default(format_bias),
            ]);
            previous_test = &cell.test;
        }
        write_columns(formatter, &rows)
    }
}
