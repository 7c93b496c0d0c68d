//! What an analysis does.

use std::collections::BTreeSet;
use std::path::PathBuf;

use hectad_records::{Grid, ReadOptions, SeasonRange, Species};
use hectad_stats::FitOptions;
use hectad_stats::format::{format_count, format_name_list};
use serde::{Deserialize, Serialize};

use crate::{Error, Message, Result, message, requirements};

/// Settings for [`analyse`](crate::analyse). In JSON the fields of `model` stand beside the others.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct AnalysisSettings {
    /// Analyse only these species; the others still count towards list lengths
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME"))]
    pub species: Vec<String>,
    /// A column that says why each visit was made, by which to split the test
    #[cfg_attr(feature = "cli", arg(long, value_name = "COLUMN"))]
    pub visit_reason: Option<String>,
    /// Fit only species recorded on this many visits; by default 10
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub min_records: Option<usize>,
    /// Fit only species recorded at this many sites; by default 5
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub min_sites: Option<usize>,
    /// Report changes between these two seasons; by default, the first and last that have enough
    /// visits
    #[cfg_attr(feature = "cli", arg(long, value_name = "FROM..TO"))]
    pub change: Option<SeasonRange>,
    /// Also give N draws of each trend, for indicator tools; 1,000 if N is left out
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", num_args = 0..=1, default_missing_value = "1000"))]
    pub draws: Option<usize>,
    /// Polygons of the study area, whose land squares are all mapped; by default the land near the
    /// sites, and `none` for no such maps
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    pub area: Option<PathBuf>,
    /// The column that names the regions, where they are given as a polygon layer
    #[cfg_attr(feature = "cli", arg(long, value_name = "COLUMN"))]
    pub region_column: Option<String>,
    /// A covariate from a GeoTIFF: its mean in each square, or with NAME:mode=FILE its commonest
    /// class; repeatable
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME=FILE"))]
    pub raster: Vec<String>,
    /// The seasons to write whole-area maps of, as 2015 or 2010..2020; by default the last; repeatable
    #[cfg_attr(feature = "cli", arg(long, value_name = "SEASONS"))]
    pub map_season: Vec<SeasonRange>,
    /// Put every species' maps in area.gpkg, however large that makes it
    #[cfg_attr(feature = "cli", arg(long))]
    pub full_layer: bool,
    /// Species whose places must stay out of every output
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME"))]
    pub sensitive: Vec<String>,
    /// A file of sensitive species or genera, one a line, which may name some that the data lack
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    pub sensitive_list: Option<PathBuf>,
    /// Map the sensitive species in squares of this size, as 10km, instead of not at all
    #[cfg_attr(feature = "cli", arg(long, value_name = "SIZE"))]
    pub coarsen: Option<Grid>,
    /// The model and formulas that every species gets
    #[serde(flatten)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub model: FitOptions,
}

/// The rule for when a species has too few records to fit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct FitThreshold {
    /// Trials with a record, and single-species records in a site and season that has a trial.
    pub records: usize,
    /// Sites with such a record.
    pub sites: usize,
}

impl AnalysisSettings {
    /// The options, changed to read just the species and columns that this analysis needs.
    pub fn reading(&self, options: ReadOptions) -> Result<ReadOptions> {
        // Other names of a sensitive species can be found only among all the names.
        let species = match self.sensitive.is_empty() && self.sensitive_list.is_none() {
            true => self.species.clone(),
            false => Vec::new(),
        };
        requirements::restrict_read_options(
            options,
            species,
            &self.model,
            self.visit_reason.as_deref(),
        )
    }

    pub(super) fn resolve_threshold(&self) -> FitThreshold {
        FitThreshold {
            records: self.min_records.unwrap_or(10),
            sites: self.min_sites.unwrap_or(5),
        }
    }

    /// The seasons of `map_season`, in order. Each must be one of the consecutive `seasons`.
    pub(super) fn list_map_seasons(&self, seasons: &[i32]) -> Result<Vec<i32>> {
        if let Some(range) = (self.map_season.iter())
            .find(|range| !seasons.contains(&range.first) || !seasons.contains(&range.last))
        {
            return Err(Error::Input(message!(
                "{} is outside the data, whose seasons run from {} to {}",
                Message::option_with_value("map-season", range),
                seasons.first().copied().unwrap_or_default(),
                seasons.last().copied().unwrap_or_default()
            )));
        }
        let is_requested = |season: &i32| {
            self.map_season
                .iter()
                .any(|range| (range.first..=range.last).contains(season))
        };
        Ok(seasons.iter().copied().filter(is_requested).collect())
    }

    /// Finds the errors that need no fit, so that they show even if no species is fitted.
    pub(super) fn check(&self, seasons: &[i32]) -> Result<()> {
        requirements::check_applies(&self.model, seasons, self.model.model.counts_visits())?;
        if self.coarsen.is_some() && self.sensitive.is_empty() {
            return Err(Error::Input(message!(
                "{} applies to sensitive species; name them with {}",
                Message::option("coarsen"),
                Message::option("sensitive")
            )));
        }
        Ok(())
    }
}

/// Rejects `species` of several taxon groups whose results together would need more than about 8 GB.
pub(super) fn check_taxon_group_size(species: &[&Species], site_count: usize) -> Result<()> {
    // Writing the results takes about 40 bytes for each species and site.
    const MAX_SITE_SPECIES_COUNT: usize = 200_000_000;
    let groups = BTreeSet::from_iter(
        species
            .iter()
            .filter_map(|species| species.taxon_group.as_ref()),
    );
    if groups.len() < 2 || species.len() * site_count <= MAX_SITE_SPECIES_COUNT {
        return Ok(());
    }
    Err(Error::Input(message!(
        "{} species at {} sites are too many for one analysis of several taxon groups; analyse each \
         group into its own directory, with {}. The groups are {}",
        format_count(species.len()),
        format_count(site_count),
        Message::option("taxon-group"),
        format_name_list(&Vec::from_iter(groups))
    )))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_several_groups_are_rejected_as_too_large() {
        let [moth, beetle] = ["moths", "beetles"].map(|group| Species {
            name: String::new(),
            records: 1,
            visits: 1,
            sites: 1,
            taxon_group: Some(group.into()),
        });
        assert!(check_taxon_group_size(&[&moth, &beetle], 1000).is_ok());
        assert!(check_taxon_group_size(&[&moth, &moth], 1 << 30).is_ok());
        let error = check_taxon_group_size(&[&moth, &beetle], 1 << 30).unwrap_err();
        assert!(
            error
                .to_string()
                .contains("--taxon-group. The groups are beetles, moths")
        );
    }
}
