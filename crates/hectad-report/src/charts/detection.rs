//! Detection through the season.

use hectad_stats::{EffectCurve, Estimate};

use super::{PLOT_HEIGHT, list_estimate_values};
use crate::svg::{Axis, Chart, FIGURE_WIDTH, SeriesStyle, SvgFigure, TickFormat};
use crate::{Report, Species};

const MONTHS: [(&str, u16); 12] = [
    ("January", 31),
    ("February", 28),
    ("March", 31),
    ("April", 30),
    ("May", 31),
    ("June", 30),
    ("July", 31),
    ("August", 31),
    ("September", 30),
    ("October", 31),
    ("November", 30),
    ("December", 31),
];

/// Each day of a season from day 1, with its month and its day of the month.
fn list_season_days((month, day): (u8, u8)) -> impl Iterator<Item = (f64, &'static str, u16)> {
    let months = MONTHS
        .into_iter()
        .cycle()
        .skip(usize::from(month).saturating_sub(1));
    let dates = months.flat_map(|(name, length)| (1..=length).map(move |day| (name, day)));
    let season = dates.skip(usize::from(day).saturating_sub(1)).take(366);
    (1..)
        .zip(season)
        .map(|(number, (name, day))| (f64::from(number), name, day))
}

fn draw_effect_curve(curve: &EffectCurve, x: Axis, title: &str) -> SvgFigure {
    let y = Axis::from_zero(
        title,
        TickFormat::Percent,
        curve.probability.iter().flat_map(list_estimate_values),
    );
    let values = curve
        .values
        .iter()
        .copied()
        .zip(curve.probability.iter().copied());
    let values: Vec<(f64, Estimate)> = values.collect();
    let mut chart = Chart::new(x, y, FIGURE_WIDTH, PLOT_HEIGHT);
    chart.draw_band(&values, SeriesStyle::MAIN);
    chart.draw_curve(&values, SeriesStyle::MAIN, 2.4);
    chart.finish().with_data("day", values)
}

/// Detection through the season.
pub fn draw_detection_curve(report: &Report, species: &Species) -> Option<SvgFigure> {
    species.displayed_fit()?;
    let curve = species
        .detection_curve
        .as_ref()
        .filter(|curve| curve.values.len() > 1)?;
    let mut x = Axis::with_margin("Day of the season", curve.values.iter().copied(), 0.0);
    if let Some(start) = report.season_start {
        let [first_day, last_day] = x.range;
        let tick_days: &[u16] = match last_day - first_day {
            ..40.0 => &[1, 8, 15, 22],
            ..100.0 => &[1, 15],
            _ => &[1],
        };
        let build_tick =
            |(number, month, day): (f64, &str, u16)| (number, format!("{day} {}", &month[..3]));
        let days =
            list_season_days(start).filter(|(number, ..)| (first_day..=last_day).contains(number));
        let ticks: Vec<_> = days
            .filter(|(.., day)| tick_days.contains(day))
            .map(build_tick)
            .collect();
        if ticks.len() > 1 {
            x = Axis {
                title: String::new(),
                ticks,
                ..x
            };
        }
    }
    Some(draw_effect_curve(curve, x, "Chance of a record").with_title(
        "Detection through the season",
        "The chance that a visit of typical effort records the species where it is present, with its 95% interval.",
    ))
}

/// When detection peaks, as "early June". `None` unless it clearly does peak.
pub fn describe_peak_date(report: &Report, species: &Species) -> Option<String> {
    let curve = species.detection_curve.as_ref()?;
    let get_estimate = |value: &Estimate| value.estimate.unwrap_or(0.0);
    let points = curve.values.iter().zip(&curve.probability);
    let (&peak_day, peak) =
        points.max_by(|(_, a), (_, b)| get_estimate(a).total_cmp(&get_estimate(b)))?;
    for endpoint in [curve.probability.first()?, curve.probability.last()?] {
        if endpoint.upper? >= peak.estimate? {
            return None;
        }
    }
    let (_, month, day) =
        list_season_days(report.season_start?).find(|(day, ..)| *day >= peak_day.round())?;
    let month_part = match day {
        ..=10 => "early ",
        11..=20 => "mid-",
        _ => "late ",
    };
    Some(format!("{month_part}{month}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn southern_season_spans_new_year() {
        assert_eq!(list_season_days((1, 1)).nth(181), Some((182.0, "July", 1)));
        assert_eq!(
            list_season_days((7, 15)).nth(170),
            Some((171.0, "January", 1))
        );
    }
}
