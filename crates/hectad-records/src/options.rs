//! Options of reading. Every field has the name of its command-line option.

use std::path::PathBuf;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::date::{DayNumber, to_day_number};
use crate::option_values::{
    BoundingBox, DateOrder, DecimalMark, EpsgCode, NameKind, SeasonRange, SeasonStart,
};
use crate::row_audit::DropReason;
use crate::{Grid, Role};

/// Settings for [`read`](crate::read). The defaults suit every recognised kind of file.
/// Each field's type has `FromStr` for its command-line spelling, and serde takes that too.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(
    feature = "clap",
    derive(clap::Args),
    command(next_help_heading = "Input")
)]
pub struct ReadOptions {
    /// The seasons to keep, as 2018 or 2010..2020; several make a trend.
    #[cfg_attr(feature = "clap", arg(long, value_name = "YEARS"))]
    pub season: Option<SeasonRange>,
    /// The first day of each season.
    #[cfg_attr(feature = "clap", arg(long, value_name = "MM-DD", default_value_t))]
    pub season_start: SeasonStart,
    /// The size of sites, as 500m, 1km, tetrad, hectad or h3:7; by default 1km. When it is given,
    /// positions take precedence over a column of site names.
    #[cfg_attr(feature = "clap", arg(long, value_name = "SIZE"))]
    pub grid: Option<Grid>,
    /// A table of site covariates, joined by id or location; it may list unvisited sites.
    #[cfg_attr(feature = "clap", arg(long, value_name = "FILE"))]
    pub sites: Option<PathBuf>,
    /// The column that has a role, as species=Taxon, where the header does not settle it. An empty name
    /// says that none does.
    #[cfg_attr(feature = "clap", arg(long, value_name = "ROLE=NAME", value_parser = parse_role_and_name))]
    #[serde(with = "by_role")]
    pub column: Vec<(Role, String)>,
    /// How to read 03/04/2020, when no date in the file settles it.
    #[cfg_attr(feature = "clap", arg(long, value_name = "dmy|mdy|ymd"))]
    pub date_order: Option<DateOrder>,
    /// The decimal mark, encoding and sheet.
    #[serde(flatten)]
    #[cfg_attr(feature = "clap", command(flatten))]
    pub format: FormatOptions,
    /// The system of the x and y columns and of the squares, as EPSG:3006.
    #[cfg_attr(feature = "clap", arg(long, value_name = "EPSG"))]
    pub crs: Option<EpsgCode>,
    /// The first date to keep.
    #[cfg_attr(feature = "clap", arg(long, value_name = "YYYY-MM-DD"))]
    pub from: Option<Date>,
    /// The last date to keep.
    #[cfg_attr(feature = "clap", arg(long, value_name = "YYYY-MM-DD"))]
    pub to: Option<Date>,
    /// The area to keep, in degrees.
    #[cfg_attr(
        feature = "clap",
        arg(long, value_name = "W,S,E,N", allow_hyphen_values = true)
    )]
    pub bbox: Option<BoundingBox>,
    /// The taxon group to keep, where a column gives each species' group.
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME"))]
    pub taxon_group: Option<String>,
    /// A table of two columns: a name, and the accepted name that replaces it.
    #[cfg_attr(feature = "clap", arg(long, value_name = "FILE"))]
    pub synonyms: Option<PathBuf>,
    /// A TOML profile that describes the columns of a portal's exports.
    #[cfg_attr(feature = "clap", arg(long, value_name = "FILE"))]
    pub portal: Option<PathBuf>,
    /// What kind the species' names are, when their look should not decide.
    #[cfg_attr(feature = "clap", arg(long, value_name = "scientific|vernacular"))]
    pub names: Option<NameKind>,
    /// Keep every complete eBird checklist, whatever its protocol and effort.
    #[cfg_attr(feature = "clap", arg(long))]
    pub all_protocols: bool,
    /// Days in one occasion of a camera trap; by default 7.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub occasion_days: Option<u32>,
    /// The other columns to keep as covariates. By default a plain file keeps them all, and a
    /// portal's download none.
    #[cfg_attr(feature = "clap", arg(long, value_name = "A,B", value_delimiter = ','))]
    pub keep: Option<Vec<String>>,
    /// The species to list; all if empty. The others still count towards list lengths.
    #[cfg_attr(feature = "clap", arg(skip))]
    pub species: Vec<String>,
}

/// Options for what cannot be detected in a table's file.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
pub struct FormatOptions {
    /// How to read 1,234, when no number in the file settles it.
    #[cfg_attr(feature = "clap", arg(long, value_name = "point|comma"))]
    pub decimal: Option<DecimalMark>,
    /// The text encoding, as windows-1252; by default UTF-8. A byte-order mark wins.
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME"))]
    pub encoding: Option<String>,
    /// The sheet of a workbook.
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME"))]
    pub sheet: Option<String>,
}

#[cfg(feature = "clap")]
fn parse_role_and_name(text: &str) -> crate::Result<(Role, String)> {
    let (role, name) = (text.split_once('=')).ok_or_else(|| {
        crate::option_values::make_invalid_option_error(
            "column",
            text,
            "ROLE=NAME, as species=Taxon",
        )
    })?;
    Ok((role.parse()?, name.into()))
}

/// Serialises pairs of role and column name as a map.
mod by_role {
    use std::collections::BTreeMap;

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    type RoleColumn = (crate::Role, String);

    pub fn serialize<S: Serializer>(
        pairs: &[RoleColumn],
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        BTreeMap::from_iter(pairs.iter().cloned()).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Vec<RoleColumn>, D::Error> {
        BTreeMap::deserialize(deserializer).map(Vec::from_iter)
    }
}

impl ReadOptions {
    /// The reason to drop a visit with this `season` and `day`, if the options exclude it.
    pub(crate) fn find_exclusion_reason(
        &self,
        season: i32,
        day: Option<DayNumber>,
    ) -> Option<DropReason> {
        if self.season.is_some_and(|range| !range.contains(season)) {
            return Some(DropReason::ExcludedSeason);
        }
        let day = day?;
        let is_too_early = self
            .from
            .is_some_and(|first_date| day < to_day_number(first_date));
        (is_too_early
            || self
                .to
                .is_some_and(|last_date| day > to_day_number(last_date)))
        .then_some(DropReason::ExcludedDate)
    }

    /// The user's spelling of a column that `keep` names, ignoring case and punctuation.
    pub(crate) fn find_requested_name(&self, column: &str) -> Option<&str> {
        let names = self.keep.as_deref()?;
        Some(&names[crate::role::find_column(names, column)?])
    }

    pub(crate) fn requests_column(&self, column: &str) -> bool {
        self.find_requested_name(column).is_some()
    }
}
