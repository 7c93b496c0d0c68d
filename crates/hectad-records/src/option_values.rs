//! Value types of the options, with their parsing and formatting.

use std::fmt;
use std::str::FromStr;

use hectad_data::{Message, message};
use jiff::civil::Date;
use serde::Deserialize;

use crate::error::quote_value;
use crate::{Error, Result};

/// Implements serde through `Display` and `FromStr`. Numbers, and lists of them joined by `$separator`,
/// are accepted too, because R and Python users write `season = 2020`.
macro_rules! serde_as_text {
    ($type:ty, $separator:literal) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(
                &self,
                serializer: S,
            ) -> std::result::Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(
                deserializer: D,
            ) -> std::result::Result<Self, D::Error> {
                let text = match deserializer.is_human_readable() {
                    true => $crate::option_values::OptionInput::deserialize(deserializer)?
                        .into_text($separator),
                    false => String::deserialize(deserializer)?,
                };
                text.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(crate) use serde_as_text;

#[derive(Deserialize)]
#[serde(untagged, expecting = "text, a number or a list of numbers")]
pub(crate) enum OptionInput {
    Text(String),
    Number(f64),
    Numbers(Vec<f64>),
}

impl OptionInput {
    pub(crate) fn into_text(self, separator: &str) -> String {
        match self {
            Self::Text(text) => text,
            Self::Number(number) => number.to_string(),
            Self::Numbers(numbers) => {
                let numbers: Vec<String> = numbers.iter().map(f64::to_string).collect();
                numbers.join(separator)
            }
        }
    }
}

pub(crate) fn make_invalid_option_error(option: &str, text: &str, expected: &str) -> Error {
    let text = quote_value(text);
    Error::Settings(message!(
        "{} cannot be {text}; give {expected}",
        Message::option(option)
    ))
}

/// Defines an enum whose variants are parsed from keywords.
macro_rules! keywords {
    ($(#[$doc:meta])* $type:ident, $option:literal,
     $($(#[$variant_doc:meta])* $variant:ident = $word:literal),+) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum $type { $($(#[$variant_doc])* $variant),+ }

        impl FromStr for $type {
            type Err = Error;
            fn from_str(text: &str) -> Result<Self> {
                match text.trim().to_lowercase().as_str() {
                    $($word => Ok(Self::$variant),)+
                    _ => Err(make_invalid_option_error($option, text, &[$($word),+].join(" or "))),
                }
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str(match self { $(Self::$variant => $word),+ })
            }
        }

        serde_as_text!($type, ",");
    };
}

keywords!(
    /// The order of the parts of a date that is written in numbers.
    DateOrder,
    "date-order",
    /// Day first.
    Dmy = "dmy",
    /// Month first.
    Mdy = "mdy",
    /// Year first, though it has only two digits.
    Ymd = "ymd"
);

keywords!(
    /// The decimal separator.
    DecimalMark,
    "decimal",
    /// `1,234.5`
    Point = "point",
    /// `1.234,5`
    Comma = "comma"
);

keywords!(
    /// How species' names are treated.
    NameKind,
    "names",
    /// Authors are removed, subspecies rolled up, and one-word names dropped as higher taxa.
    Scientific = "scientific",
    /// Every name is a species.
    Vernacular = "vernacular"
);

/// Seasons from `first` to `last`, both included: `2018` or `2010..2020`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SeasonRange {
    /// The first season.
    pub first: i32,
    /// The last season.
    pub last: i32,
}

impl SeasonRange {
    /// Whether a season is in the range.
    pub fn contains(&self, season: i32) -> bool {
        (self.first..=self.last).contains(&season)
    }
}

impl FromStr for SeasonRange {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        let parts = text.split("..").flat_map(|part| part.split([':', '-']));
        let seasons: Option<Vec<i32>> = parts.map(|part| part.trim().parse().ok()).collect();
        // R's 2010:2020 arrives as every year in turn.
        let is_consecutive = |years: &[i32]| years.windows(2).all(|pair| pair[1] - pair[0] == 1);
        match seasons.as_deref() {
            Some(&[first_season, last_season]) if first_season <= last_season => Ok(Self {
                first: first_season,
                last: last_season,
            }),
            Some(years @ &[first_season, ..]) if is_consecutive(years) => {
                let last_season = years[years.len() - 1];
                Ok(Self {
                    first: first_season,
                    last: last_season,
                })
            }
            _ => Err(Error::Settings(message!(
                "the seasons cannot be {}; give a year, or a range as 2010..2020, the earlier first",
                quote_value(text)
            ))),
        }
    }
}

impl fmt::Display for SeasonRange {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.first == self.last {
            true => write!(formatter, "{}", self.first),
            false => write!(formatter, "{}..{}", self.first, self.last),
        }
    }
}
serde_as_text!(SeasonRange, "..");

/// The day on which seasons begin, written `MM-DD`. A season is named for the year of that day.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SeasonStart {
    month: i8,
    day: i8,
}

impl SeasonStart {
    /// The month, from 1.
    pub fn month(&self) -> i8 {
        self.month
    }

    /// The day of the month, from 1.
    pub fn day(&self) -> i8 {
        self.day
    }

    /// The date on which the covariate `day` is 1.
    pub fn first_day(&self, season: i32) -> Option<Date> {
        Date::new(season.try_into().ok()?, self.month, self.day).ok()
    }
}

impl Default for SeasonStart {
    fn default() -> Self {
        Self { month: 1, day: 1 }
    }
}

impl FromStr for SeasonStart {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        let parse = |(month, day): (&str, &str)| {
            let (month, day) = (month.parse().ok()?, day.parse().ok()?);
            Date::new(2001, month, day)
                .ok()
                .and(Some(Self { month, day }))
        };
        let expected = "a month and day that every year has, as 10-01";
        (text.trim().split_once('-').and_then(parse))
            .ok_or_else(|| make_invalid_option_error("season-start", text, expected))
    }
}

impl fmt::Display for SeasonStart {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:02}-{:02}", self.month, self.day)
    }
}
serde_as_text!(SeasonStart, "-");

/// An area in WGS84 degrees, written `west,south,east,north`. It may cross 180°.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct BoundingBox(pub [f64; 4]);

impl BoundingBox {
    /// Whether a point is inside or on the edge.
    pub fn contains(&self, [longitude, latitude]: [f64; 2]) -> bool {
        let [west, south, east, north] = self.0;
        let is_within_longitudes = match west <= east {
            true => west <= longitude && longitude <= east,
            false => west <= longitude || longitude <= east,
        };
        is_within_longitudes && south <= latitude && latitude <= north
    }
}

impl FromStr for BoundingBox {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        let edges: Option<Vec<f64>> = text
            .split(',')
            .map(|edge| edge.trim().parse().ok())
            .collect();
        match edges.as_deref() {
            Some(&[west, south, east, north])
                if west.abs() <= 180.0
                    && east.abs() <= 180.0
                    && -90.0 <= south
                    && south < north
                    && north <= 90.0 =>
            {
                Ok(Self([west, south, east, north]))
            }
            _ => Err(make_invalid_option_error(
                "bbox",
                text,
                "west,south,east,north in degrees",
            )),
        }
    }
}

impl fmt::Display for BoundingBox {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let [west, south, east, north] = self.0;
        write!(formatter, "{west},{south},{east},{north}")
    }
}
serde_as_text!(BoundingBox, ",");

/// The EPSG code of a coordinate reference system: `EPSG:3006` or `3006`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct EpsgCode(pub u16);

impl FromStr for EpsgCode {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        let lowercase = text.trim().to_lowercase();
        let code = lowercase.trim_start_matches("epsg:").parse().ok();
        (code.filter(|&code| code > 0).map(Self))
            .ok_or_else(|| make_invalid_option_error("crs", text, "an EPSG code, as EPSG:3006"))
    }
}

impl fmt::Display for EpsgCode {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "EPSG:{}", self.0)
    }
}
serde_as_text!(EpsgCode, ",");
