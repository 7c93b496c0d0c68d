//! A finished plan.

use hectad_stats::{Column, Table};
use serde_json::json;

use super::summary::PlanSummary;

/// The visits to make, and how good they are.
#[derive(Debug, Clone, PartialEq)]
pub struct SurveyPlan {
    /// `site, visits, cost, gain` and more for each site, round and volunteer, with the greatest gain first.
    pub table: Table,
    /// The totals, the bound and the comparisons.
    pub summary: PlanSummary,
}

impl SurveyPlan {
    /// The summary, with the table's rows under `sites`.
    pub fn json(&self) -> serde_json::Value {
        let convert_cell =
            |column: &Column, row: usize| match column.numbers().map(|values| values[row]) {
                Some(integer) if integer as i64 as f64 == integer => json!(integer as i64),
                Some(number) => json!(number),
                None => json!(column.text(row)),
            };
        let serialise_row = |row| -> serde_json::Value {
            self.table
                .columns()
                .map(|(name, column)| (name, convert_cell(column, row)))
                .collect()
        };
        let mut json = json!(self.summary);
        json["sites"] = (0..self.table.rows()).map(serialise_row).collect();
        json
    }
}
