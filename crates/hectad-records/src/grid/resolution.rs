//! The `--grid` option: the size of squares, or an H3 resolution.

use std::fmt;
use std::str::FromStr;

use crate::option_values::{make_invalid_option_error, serde_as_text};
use crate::{Error, Result};

/// The grid that positions are assigned to: `1km`, `500m`, `tetrad`, `hectad` or `h3:7`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Grid {
    /// Squares with a side of this many metres, up to 1,000 km.
    Squares(u32),
    /// H3 cells of this resolution, from 0 to 15.
    H3(u8),
}

impl Grid {
    pub(crate) fn is_valid(self) -> bool {
        matches!(self, Self::Squares(1..=1_000_000) | Self::H3(0..=15))
    }

    /// The side in metres of a square, or of one with a cell's area.
    pub fn side(self) -> f64 {
        match self {
            Self::Squares(metres) => metres.into(),
            Self::H3(resolution) => h3o::Resolution::try_from(resolution)
                .map_or(0.0, |h3_resolution| h3_resolution.area_m2().sqrt()),
        }
    }
}

impl Default for Grid {
    fn default() -> Self {
        Self::Squares(1000)
    }
}

impl FromStr for Grid {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        let word = text.to_lowercase().replace(' ', "");
        let parse_side = |number: &str, unit: f64| {
            let metres = number.parse::<f64>().ok()? * unit;
            ((metres - metres.round()).abs() < 1e-6).then_some(Self::Squares(metres.round() as u32))
        };
        let grid = match word.as_str() {
            "monad" => Some(Self::Squares(1000)),
            "tetrad" => Some(Self::Squares(2000)),
            "hectad" => Some(Self::Squares(10_000)),
            _ if word.starts_with("h3") => {
                (word[2..].trim_start_matches([':', '-', '=']).parse().ok()).map(Self::H3)
            }
            _ if word.ends_with("km") => parse_side(&word[..word.len() - 2], 1000.0),
            // A bare 10 is more likely kilometres than metres, so it needs its unit.
            _ => match word.strip_suffix('m') {
                Some(number) => parse_side(number, 1.0),
                None => parse_side(&word, 1.0).filter(|grid| grid.side() > 100.0),
            },
        };
        let expected = "a size such as 1km or 500m, or an H3 resolution such as h3:7";
        (grid.filter(|grid| grid.is_valid()))
            .ok_or_else(|| make_invalid_option_error("grid", text, expected))
    }
}

impl fmt::Display for Grid {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Squares(metres) if metres % 1000 == 0 => write!(formatter, "{}km", metres / 1000),
            Self::Squares(metres) => write!(formatter, "{metres}m"),
            Self::H3(resolution) => write!(formatter, "h3:{resolution}"),
        }
    }
}
serde_as_text!(Grid, ",");
