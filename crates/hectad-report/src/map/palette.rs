//! Classes of values and their colours. Lightness falls steadily, so they read in grey too.

use crate::format;

/// Colours for the classes between some breaks.
pub struct Palette {
    pub title: &'static str,
    /// One more than there are colours.
    pub breaks: Vec<f64>,
    /// The breaks as written.
    pub labels: Vec<String>,
    pub colours: Vec<&'static str>,
    /// Whether a value of 1 means a record, which gets a dot.
    pub marks_records: bool,
    /// Whether `labels` names each class, and a cell shows its sites' maximum instead of their mean.
    pub is_date_classes: bool,
}

fn format_percentages(proportions: &[f64]) -> Vec<String> {
    proportions
        .iter()
        .map(|proportion| format!("{:.0}", 100.0 * proportion))
        .collect()
}

impl Palette {
    pub fn probability() -> Self {
        let breaks = vec![0.0, 0.05, 0.2, 0.4, 0.6, 0.8, 1.0];
        Self {
            title: "Chance of occupancy (%)",
            labels: format_percentages(&breaks),
            breaks,
            colours: vec![
                "#e2e6c4", "#b0d9b1", "#69bdb6", "#2f96bd", "#245da4", "#14275c",
            ],
            marks_records: true,
            is_date_classes: false,
        }
    }

    /// As [`Palette::probability`], with more classes for the low values that unvisited land has.
    pub fn area_probability() -> Self {
        let breaks = vec![0.0, 0.01, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1.0];
        Self {
            title: "Chance of occupancy (%)",
            labels: format_percentages(&breaks),
            breaks,
            colours: vec![
                "#f4f3df", "#e2e9bd", "#bfe0b0", "#8fceb5", "#57b3bf", "#2f8dbb", "#245da4",
                "#14275c",
            ],
            marks_records: false,
            is_date_classes: false,
        }
    }

    /// Classes of the standard deviation of a probability.
    pub fn uncertainty() -> Self {
        let breaks = vec![0.0, 0.02, 0.05, 0.1, 0.15, 0.2, 0.5];
        Self {
            title: "Standard deviation (points)",
            labels: format_percentages(&breaks),
            breaks,
            colours: vec![
                "#f3eef6", "#dcd0e8", "#bca8d6", "#9878bf", "#7046a0", "#421a6b",
            ],
            marks_records: false,
            is_date_classes: false,
        }
    }

    /// Classes of a difference in probability, from a loss in orange to a gain in blue, with these breaks on each side of 0.
    pub fn change([small_break, medium_break, large_break]: [f64; 3]) -> Self {
        let breaks = vec![
            -1.0,
            -large_break,
            -medium_break,
            -small_break,
            small_break,
            medium_break,
            large_break,
            1.0,
        ];
        let format_break =
            |difference: &f64| format!("{:+.0}", 100.0 * difference).replace('-', "−");
        Self {
            title: "Change in the chance of occupancy (points)",
            labels: breaks.iter().map(format_break).collect(),
            breaks,
            colours: vec![
                "#8c3b00", "#e07b28", "#f7c793", "#dcdcdc", "#a9cde6", "#4a97c9", "#14477f",
            ],
            marks_records: false,
            is_date_classes: false,
        }
    }

    /// Classes of the season of a latest record: the last season, and up to three earlier periods.
    pub fn date_classes(title: &'static str, first_season: i32, last_season: i32) -> Self {
        const COLOURS: [&str; 4] = ["#e3c88a", "#e08a45", "#b23a48", "#3b1450"];
        let length = last_season - first_season;
        let period_count = length.min(COLOURS.len() as i32 - 1);
        let starts = (0..period_count).map(|index| first_season + index * length / period_count);
        let breaks: Vec<i32> = starts.chain([last_season, last_season + 1]).collect();
        let format_period = |&[start, next_start]: &[i32; 2]| match next_start - start {
            1 => start.to_string(),
            _ => format!("{start}–{}", next_start - 1),
        };
        Self {
            title,
            labels: breaks.array_windows().map(format_period).collect(),
            colours: COLOURS[COLOURS.len() + 1 - breaks.len()..].into(),
            breaks: breaks.into_iter().map(f64::from).collect(),
            marks_records: false,
            is_date_classes: true,
        }
    }

    /// Classes with about equal numbers of sites, since scores crowd near the top of their range.
    pub fn scores(scores: &[Option<f64>]) -> Option<Self> {
        const COLOURS: [&str; 6] = [
            "#f7e6b0", "#f9bf78", "#ef8a5d", "#cc5266", "#8e3177", "#401d61",
        ];
        let mut sorted_scores: Vec<_> = scores
            .iter()
            .flatten()
            .copied()
            .filter(|x| x.is_finite())
            .collect();
        sorted_scores.sort_by(f64::total_cmp);
        let (min_score, max_score) = (*sorted_scores.first()?, *sorted_scores.last()?);
        let decimal_places = (1.6 - (max_score - min_score).max(0.01).log10())
            .ceil()
            .max(0.0);
        let scale = 10f64.powf(decimal_places);
        let compute_quantile = |class: usize| {
            (sorted_scores[sorted_scores.len() * class / COLOURS.len()] * scale).round()
        };
        let first_break = (min_score * scale).floor();
        let last_break = (max_score * scale).ceil().max(first_break + 1.0);
        let mut breaks: Vec<_> = [first_break]
            .into_iter()
            .chain((1..COLOURS.len()).map(compute_quantile))
            .chain([last_break])
            .map(|boundary| boundary / scale)
            .collect();
        breaks.dedup();
        let classes = breaks.len() - 1;
        let get_colour = |class| COLOURS[class * (COLOURS.len() - 1) / (classes - 1).max(1)];
        Some(Self {
            title: "Uncertainty score (bits)",
            labels: breaks
                .iter()
                .map(|&boundary| format::format_decimal(boundary, decimal_places as usize))
                .collect(),
            breaks,
            colours: (0..classes).map(get_colour).collect(),
            marks_records: false,
            is_date_classes: false,
        })
    }

    /// The position of a value's colour.
    pub fn classify(&self, value: f64) -> u8 {
        let inner_breaks = &self.breaks[1..self.colours.len()];
        inner_breaks.partition_point(|&edge| edge <= value) as u8
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn skewed_scores_use_every_colour() {
        let scores: Vec<_> = (0..=600)
            .map(|i| Some(10.0 * (f64::from(i) / 600.0).powf(0.2)))
            .collect();
        let palette = Palette::scores(&scores).unwrap();
        assert_eq!(
            palette.labels,
            ["0.0", "7.0", "8.0", "8.7", "9.2", "9.6", "10.0"]
        );
        assert_eq!(
            [0.0, 7.0, 10.0].map(|score| palette.classify(score)),
            [0, 1, 5]
        );
    }

    #[test]
    fn equal_scores_make_one_class() {
        assert_eq!(Palette::scores(&[Some(2.0); 9]).unwrap().colours.len(), 1);
        assert!(Palette::scores(&[None]).is_none());
    }
}
