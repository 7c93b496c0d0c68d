//! Axes: a range, round ticks and a title.

use crate::format;

/// How ticks are written.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum TickFormat {
    Number,
    Count,
    Percent,
    /// Percent with a sign.
    Change,
}

/// One axis of a chart.
#[derive(Debug, Clone)]
pub struct Axis {
    pub title: String,
    pub range: [f64; 2],
    pub ticks: Vec<(f64, String)>,
}

/// The smallest of 1, 2, 5, 10, 20 and so on, at any scale, that is at least `size`.
pub fn round_up_step(size: f64) -> f64 {
    let power = 10f64.powf(size.log10().floor());
    let steps = [1.0, 2.0, 5.0].map(|multiple| multiple * power);
    let sufficient_step = steps.into_iter().find(|&step| step >= size * (1.0 - 1e-9));
    sufficient_step.unwrap_or(10.0 * power)
}

fn compute_extent(values: impl IntoIterator<Item = f64>) -> [f64; 2] {
    let iter_finite = || values.into_iter().filter(|value| value.is_finite());
    let extend_range = |[min, max]: [f64; 2], value: f64| [min.min(value), max.max(value)];
    match iter_finite().fold([f64::INFINITY, f64::NEG_INFINITY], extend_range) {
        [min, max] if min > max => [0.0, 1.0],
        [min, max] if max - min <= 1e-9 * max.abs().max(1e-3) => [min, min + min.abs().max(1.0)],
        range => range,
    }
}

impl Axis {
    /// From a round number below the values to one above them.
    pub fn with_rounded_range(
        title: &str,
        tick_format: TickFormat,
        values: impl IntoIterator<Item = f64>,
    ) -> Self {
        let [min, max] = compute_extent(values);
        let mut step = round_up_step((max - min) / 6.0);
        if tick_format == TickFormat::Count {
            step = step.max(1.0);
        }
        let scale = if matches!(tick_format, TickFormat::Percent | TickFormat::Change) {
            100.0
        } else {
            1.0
        };
        let decimal_places = (-(step * scale).log10() - 1e-9).ceil().max(0.0) as usize;
        let build_tick = |multiple: i64| {
            let value = multiple as f64 * step;
            let number = format::format_decimal(value * scale, decimal_places);
            let text = match tick_format {
                TickFormat::Number => number,
                TickFormat::Count => format::format_count(number),
                TickFormat::Change if multiple > 0 => format!("+{number}%"),
                TickFormat::Percent | TickFormat::Change => format!("{number}%"),
            };
            (value, text)
        };
        let (first_tick, last_tick) = ((min / step + 1e-9).floor(), (max / step - 1e-9).ceil());
        Self {
            title: title.into(),
            range: [first_tick * step, last_tick * step],
            ticks: (first_tick as i64..=last_tick as i64)
                .map(build_tick)
                .collect(),
        }
    }

    /// From zero to a round number above the values.
    pub fn from_zero(
        title: &str,
        tick_format: TickFormat,
        values: impl IntoIterator<Item = f64>,
    ) -> Self {
        Self::with_rounded_range(title, tick_format, values.into_iter().chain([0.0]))
    }

    /// Over the values and a `margin`, as a proportion of their range, with the round ticks inside.
    pub fn with_margin(title: &str, values: impl IntoIterator<Item = f64>, margin: f64) -> Self {
        let [min, max] = compute_extent(values);
        let range = [min - margin * (max - min), max + margin * (max - min)];
        let mut axis = Self {
            range,
            ..Self::with_rounded_range(title, TickFormat::Number, [min, max])
        };
        axis.ticks
            .retain(|(value, _)| (-1e-9..=1.0 + 1e-9).contains(&compute_fraction(range, *value)));
        axis
    }

    /// Seasons from `first` to `last`, with space for a bar at each end.
    pub fn from_seasons(first_season: i32, last_season: i32) -> Self {
        let step =
            round_up_step(f64::from(last_season - first_season).max(1.0) / 7.0).max(1.0) as i32;
        let tick_seasons = (first_season..=last_season).filter(|season| season % step == 0);
        Self {
            title: String::new(),
            range: [f64::from(first_season) - 0.5, f64::from(last_season) + 0.5],
            ticks: tick_seasons
                .map(|season| (season.into(), season.to_string()))
                .collect(),
        }
    }

    /// Names at 0, 1, 2 and so on.
    pub fn from_categories(title: &str, names: impl IntoIterator<Item = String>) -> Self {
        let ticks: Vec<_> = (0..).map(f64::from).zip(names).collect();
        Self {
            title: title.into(),
            range: [-0.5, ticks.len().max(1) as f64 - 0.5],
            ticks,
        }
    }

    /// Names at 0, 1, 2 and so on, from the top down.
    pub fn from_row_labels(names: impl IntoIterator<Item = String>) -> Self {
        let mut axis = Self::from_categories("", names);
        axis.range.reverse();
        axis
    }

    /// How far along the axis a value lies, from 0 to 1. A value beyond an end is put there.
    pub fn position(&self, value: f64) -> f64 {
        let fraction = compute_fraction(self.range, value);
        if fraction.is_nan() {
            0.0
        } else {
            fraction.clamp(0.0, 1.0)
        }
    }
}

fn compute_fraction([start, end]: [f64; 2], value: f64) -> f64 {
    (value - start) / (end - start)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list_labels(axis: &Axis) -> Vec<&str> {
        axis.ticks.iter().map(|(_, text)| text.as_str()).collect()
    }

    #[test]
    fn ticks_are_round_and_cover_the_values() {
        let axis = Axis::from_zero("", TickFormat::Percent, [0.012, f64::NAN, 0.021]);
        assert_eq!(
            list_labels(&axis),
            ["0.0%", "0.5%", "1.0%", "1.5%", "2.0%", "2.5%"]
        );
        let axis = Axis::with_rounded_range("", TickFormat::Change, [-0.3, 0.5]);
        assert_eq!(
            list_labels(&axis),
            ["−40%", "−20%", "0%", "+20%", "+40%", "+60%"]
        );
        assert_eq!(
            list_labels(&Axis::from_zero("", TickFormat::Count, [2.0])),
            ["0", "1", "2"]
        );
    }

    #[test]
    fn equal_or_no_values_still_make_an_axis() {
        for values in [vec![], vec![0.0], vec![1e12, 1e12], vec![f64::INFINITY]] {
            let axis = Axis::with_rounded_range("", TickFormat::Number, values);
            assert!(axis.range[0] < axis.range[1] && (2..10).contains(&axis.ticks.len()));
        }
    }
}
