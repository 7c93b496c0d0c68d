//! A plan before it is written, and its columns.

use hectad_stats::{Column, Factor};
use hectad_tables::DataType;

use super::PlanSummary;
use super::candidates::Candidates;
use super::dates::WINDOW_COLUMNS;
use super::row::PlanRow;

/// The rows of a plan, with the greatest gain first, and its summary.
pub struct PlanRows {
    pub rows: Vec<PlanRow>,
    pub summary: PlanSummary,
    /// Whether the table has the columns of a window.
    pub has_windows: bool,
    /// The year in which a dated plan starts. `None` for a plain table's numbers of visits.
    pub year: Option<i16>,
}

impl PlanRows {
    /// The columns after `site`, for these `rows`.
    pub fn build_columns(
        &self,
        rows: &[&PlanRow],
        candidates: &Candidates,
        has_coordinates: bool,
    ) -> Vec<(&'static str, DataType, Column)> {
        let build_numbers = |get: &dyn Fn(&PlanRow) -> f64| {
            Column::from(Vec::from_iter(rows.iter().map(|row| get(row))))
        };
        let build_texts = |get: &dyn Fn(&PlanRow) -> Option<String>| {
            let texts = Vec::from_iter(rows.iter().map(|row| get(row)));
            Column::from(Factor::from_values(texts.iter().map(Option::as_deref)))
        };
        let mut columns = vec![
            (
                "visits",
                DataType::Integer,
                build_numbers(&|row| row.visit_count.into()),
            ),
            ("cost", DataType::Real, build_numbers(&|row| row.cost)),
            ("gain", DataType::Real, build_numbers(&|row| row.gain)),
        ];
        for (end, name) in WINDOW_COLUMNS
            .into_iter()
            .enumerate()
            .filter(|_| self.has_windows)
        {
            columns.push((
                name,
                DataType::Text,
                build_texts(&|row| Some(row.format_window()?[end].clone())),
            ));
        }
        if !self.summary.rounds.is_empty() {
            columns.push((
                "round",
                DataType::Integer,
                build_numbers(&|row| row.round.map_or(f64::NAN, |round| round as f64 + 1.0)),
            ));
        }
        if !self.summary.volunteers.is_empty() {
            columns.push((
                "volunteer",
                DataType::Text,
                build_texts(&|row| Some(self.summary.volunteers[row.volunteer?].name.clone())),
            ));
        }
        if self.year.is_some() {
            let join_names = |row: &PlanRow| {
                Some(row.list_target_names(candidates).join("; ")).filter(|names| !names.is_empty())
            };
            columns.push(("look_for", DataType::Text, build_texts(&join_names)));
        }
        for (axis, name) in ["longitude", "latitude"]
            .into_iter()
            .enumerate()
            .filter(|_| has_coordinates)
        {
            columns.push((
                name,
                DataType::Real,
                build_numbers(&|row| (candidates.positions[row.site][axis] * 1e6).round() / 1e6),
            ));
        }
        columns
    }
}
