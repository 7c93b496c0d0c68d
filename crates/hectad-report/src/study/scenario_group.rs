//! The cells that one figure shows, with their styles, legend and captions.

use hectad_stats::{Cell, Model, Quantity};

use crate::format;
use crate::svg::{LegendSymbol, SeriesStyle, TickFormat};

/// Error bars reach this many Monte Carlo standard errors each way.
pub(super) const NORMAL_QUANTILE_95: f64 = 1.96;
pub(super) const ERROR_BAR_CAPTION: &str =
    "Bars are 95% Monte Carlo intervals, some shorter than their markers.";

/// Each value once, in order of first appearance.
pub fn deduplicate<T: PartialEq>(values: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut distinct_values = Vec::new();
    for value in values {
        if !distinct_values.contains(&value) {
            distinct_values.push(value);
        }
    }
    distinct_values
}

/// The ends of a cell's error bar.
pub(super) fn compute_error_bar(cell: &Cell) -> Option<[f64; 2]> {
    let (mean, half_width) = (
        cell.mean?,
        NORMAL_QUANTILE_95 * cell.mc_error.unwrap_or(0.0),
    );
    Some([mean - half_width, mean + half_width])
}

/// The cells of one table.
pub(super) struct ScenarioGroup<'a> {
    pub(super) cells: Vec<&'a Cell>,
    pub(super) quantity: Quantity,
    pub(super) all_models: &'a [&'a str],
}

impl ScenarioGroup<'_> {
    pub(super) fn list_models(&self) -> Vec<&str> {
        deduplicate(self.cells.iter().map(|cell| cell.model.as_str()))
    }

    /// A model's fixed style. The study's other estimators take the styles that its models leave.
    pub(super) fn get_series_style(&self, name: &str) -> SeriesStyle {
        let find_model_style = |name: &str| {
            Model::ALL
                .into_iter()
                .find(|model| model.name() == name)
                .map(SeriesStyle::for_model)
        };
        let used_styles: Vec<_> = self
            .all_models
            .iter()
            .filter_map(|name| find_model_style(name))
            .collect();
        let mut unused_styles = SeriesStyle::SERIES
            .into_iter()
            .filter(|series_style| !used_styles.contains(series_style))
            .cycle();
        let mut other_estimators = self
            .all_models
            .iter()
            .filter(|name| find_model_style(name).is_none());
        let take_unused_style =
            || unused_styles.nth(other_estimators.position(|other_name| *other_name == name)?);
        find_model_style(name)
            .or_else(take_unused_style)
            .unwrap_or(SeriesStyle::REFERENCE)
    }

    pub(super) fn build_legend(
        &self,
        swatch: fn(SeriesStyle) -> LegendSymbol,
    ) -> Vec<(LegendSymbol, String)> {
        let models = self
            .list_models()
            .into_iter()
            .map(|name| (swatch(self.get_series_style(name)), name.to_owned()));
        models
            .chain([(LegendSymbol::Line(SeriesStyle::REFERENCE), "truth".into())])
            .collect()
    }

    /// What is estimated, and how its ticks are written.
    pub(super) fn describe_quantity(&self) -> (&'static str, TickFormat) {
        match self.quantity {
            Quantity::Occupancy => ("occupancy", TickFormat::Number),
            Quantity::Change => ("change", TickFormat::Change),
        }
    }

    /// Sentences on how many counties lie behind a figure, and how many fits are not in it.
    pub(super) fn describe_replicates(&self) -> String {
        let iter_replicate_counts = || self.cells.iter().map(|cell| cell.replicates);
        let (min_count, max_count) = (
            iter_replicate_counts().min().unwrap_or(0),
            iter_replicate_counts().max().unwrap_or(0),
        );
        let range_prefix = if min_count < max_count {
            format!("{} to ", format::format_count(min_count))
        } else {
            String::new()
        };
        let mut text = format!(
            " Simulated counties in each scenario: {range_prefix}{}.",
            format::format_count(max_count)
        );
        if let failed_count @ 1.. = self.cells.iter().map(|cell| cell.failed).sum() {
            let fits =
                format::format_count_with_noun(iter_replicate_counts().sum::<usize>(), "fit");
            text += &format!(
                " Of {fits}, {} gave no estimate.",
                format::format_count(failed_count)
            );
        }
        text
    }
}
