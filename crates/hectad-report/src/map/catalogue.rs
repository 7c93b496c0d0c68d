//! Every map that a report has, with its title and caption.

use super::{Map, MapLayout, MapValues, Palette};
use crate::{Probabilities, Report, SiteMap, Species, format};

/// The map layouts of a report's sets of squares. Those of the sites and the area share a viewport.
pub struct MapLayouts {
    pub sites: Option<MapLayout>,
    pub area: Option<MapLayout>,
    pub coarse_layout: Option<MapLayout>,
}

fn subtract_maps(later_map: &Probabilities, earlier_map: &Probabilities) -> MapValues {
    (later_map.iter().zip(earlier_map.iter()))
        .map(|(later_value, earlier_value)| Some(later_value? - earlier_value?))
        .collect()
}

impl<'a> Map<'a> {
    /// A map of the last season, without records or words.
    fn new(
        kind: &'static str,
        layout: &'a MapLayout,
        palette: Palette,
        report: &Report,
        values: MapValues,
    ) -> Self {
        Self {
            kind,
            layout,
            palette,
            frames: vec![(
                report.coverage.last().map_or(0, |effort| effort.season),
                values,
            )],
            records: None,
            has_earlier_seasons: false,
            label: String::new(),
            title: String::new(),
            caption: String::new(),
        }
    }

    fn with_words(
        self,
        label: impl Into<String>,
        title: impl Into<String>,
        caption: impl Into<String>,
    ) -> Self {
        let caption = caption.into() + &self.layout.describe_unmapped_sites();
        Self {
            label: label.into(),
            title: title.into(),
            caption,
            ..self
        }
    }
}

impl MapLayouts {
    pub fn new(report: &Report) -> Self {
        // Simulated sites have no real location, so they have no basemap.
        let (sites, area) =
            MapLayout::with_area(&report.squares, report.area.as_ref(), !report.simulated);
        Self {
            sites,
            area,
            coarse_layout: MapLayout::new("coarse", &report.coarse_squares, !report.simulated),
        }
    }

    fn add_records<'a>(&'a self, map: Map<'a>, report: &Report, species: &'a Species) -> Map<'a> {
        Map {
            records: self
                .sites
                .as_ref()
                .map(|sites| (sites, &species.site_records[..])),
            has_earlier_seasons: report.season_range().is_some(),
            ..map
        }
    }

    /// The map of a species' site probabilities.
    pub fn map_sites<'a>(&'a self, report: &Report, species: &'a Species) -> Option<Map<'a>> {
        let title = format!(
            "Where it is likely to be{}",
            report.format_last_season_suffix()
        );
        let (SiteMap::Sites(probabilities) | SiteMap::Coarsened(probabilities)) = &species.map
        else {
            return None;
        };
        probabilities.iter().find(Option::is_some)?;
        let create_map = |kind, layout| {
            Map::new(
                kind,
                layout,
                Palette::probability(),
                report,
                probabilities.iter().collect(),
            )
        };
        if let SiteMap::Coarsened(_) = species.map {
            let caption = "The species is sensitive, so this is the chance that any site in each large square holds it. Blank areas have no estimate.";
            return Some(
                create_map("coarse-probability", self.coarse_layout.as_ref()?).with_words(
                    "Occupancy of large squares",
                    title,
                    caption,
                ),
            );
        }
        let caption = "The chance that each site is occupied, given its own records and the covariates of the fit. Blank areas have no estimate.";
        let mut map = create_map("probability", self.sites.as_ref()?).with_words(
            "Occupancy of the sites",
            title,
            caption,
        );
        map.frames.splice(
            ..0,
            species
                .earlier_maps
                .iter()
                .map(|(season, probabilities)| (*season, probabilities.iter().collect())),
        );
        Some(self.add_records(map, report, species))
    }

    fn map_site_change<'a>(&'a self, report: &Report, species: &Species) -> Option<Map<'a>> {
        let ((season, earliest_map), SiteMap::Sites(latest_map)) =
            (species.earlier_maps.first()?, &species.map)
        else {
            return None;
        };
        let title = format!("Change from {season} to {}", report.season_range()?.1);
        let caption = "The later chance that each site is occupied, minus the earlier. At a site with few visits it follows the overall trend.";
        Some(
            Map::new(
                "change",
                self.sites.as_ref()?,
                Palette::change([0.1, 0.25, 0.5]),
                report,
                subtract_maps(latest_map, earliest_map),
            )
            .with_words(&title, &title, caption),
        )
    }

    /// The map of a species' occupancy over the study area, in at most its last `season_count` mapped seasons.
    pub fn map_area<'a>(
        &'a self,
        report: &Report,
        species: &'a Species,
        season_count: usize,
    ) -> Option<Map<'a>> {
        let (area, maps) = (report.area.as_ref()?, &species.area.as_ref()?.maps);
        maps.first()?;
        let caption = format!(
            "The chance that a {} square is occupied, from the pattern of records around it and any covariates. It takes unvisited squares to be like the visited ones near them. White is outside the study area.",
            format::format_distance(area.square_metres)
        );
        let title = format!(
            "Occupancy across the area{}",
            report.format_last_season_suffix()
        );
        let map = Map::new(
            "area",
            self.area.as_ref()?,
            Palette::area_probability(),
            report,
            Vec::new(),
        );
        let frames = maps[maps.len().saturating_sub(season_count)..]
            .iter()
            .map(|(season, probabilities)| (*season, probabilities.iter().collect()));
        Some(
            self.add_records(
                Map {
                    frames: frames.collect(),
                    ..map
                }
                .with_words("Occupancy across the area", title, caption),
                report,
                species,
            ),
        )
    }

    fn map_area_uncertainty<'a>(&'a self, report: &Report, species: &Species) -> Option<Map<'a>> {
        let values = Vec::from_iter(species.area.as_ref()?.sd.iter());
        values.first()?;
        let caption = "The standard deviation of the chance of occupancy. The truth is likely to be within twice this of the estimate.";
        let title = format!(
            "Uncertainty of occupancy{}",
            report.format_last_season_suffix()
        );
        Some(
            Map::new(
                "uncertainty",
                self.area.as_ref()?,
                Palette::uncertainty(),
                report,
                values,
            )
            .with_words("Uncertainty", title, caption),
        )
    }

    fn map_area_change<'a>(&'a self, report: &Report, species: &Species) -> Option<Map<'a>> {
        let (estimates, (from_season, to_season)) =
            (species.area.as_ref()?, report.change_period()?);
        let find_map = |season: i32| Some(&estimates.maps.iter().find(|map| map.0 == season)?.1);
        let [decrease_proportion, increase_proportion] =
            estimates
                .clear_change_proportions
                .map(|proportion| match proportion {
                    0.0 => "none".into(),
                    _ => format::format_percent(proportion),
                });
        let caption = format!(
            "The later chance of occupancy minus the earlier. By its 95% interval, a fall is clear in {decrease_proportion} of the area and a rise in {increase_proportion}; elsewhere the colour is only a best guess."
        );
        let (title, values) = (
            format!("Change from {from_season} to {to_season}"),
            subtract_maps(find_map(to_season)?, find_map(from_season)?),
        );
        Some(
            Map::new(
                "area-change",
                self.area.as_ref()?,
                Palette::change([0.03, 0.1, 0.3]),
                report,
                values,
            )
            .with_words(&title, &title, caption),
        )
    }

    /// Every map of a species, the one to open with first.
    pub fn list_species_maps<'a>(&'a self, report: &Report, species: &'a Species) -> Vec<Map<'a>> {
        let maps = [
            self.map_area(report, species, usize::MAX),
            self.map_area_change(report, species),
            self.map_area_uncertainty(report, species),
            self.map_sites(report, species),
            self.map_site_change(report, species),
            self.map_records(report, species),
        ];
        maps.into_iter().flatten().collect()
    }

    /// Each site by the latest of its `site_seasons`.
    fn map_latest_seasons(
        &self,
        kind: &'static str,
        legend_title: &'static str,
        report: &Report,
        site_seasons: &[(u32, i32)],
    ) -> Option<Map<'_>> {
        site_seasons.first()?;
        let mut values = vec![None; report.squares.ids.len()];
        for &(site, season) in site_seasons {
            *values.get_mut(site as usize)? = Some(f64::from(season));
        }
        let palette = Palette::date_classes(
            legend_title,
            report.coverage.first()?.season,
            report.coverage.last()?.season,
        );
        Some(Map::new(
            kind,
            self.sites.as_ref()?,
            palette,
            report,
            values,
        ))
    }

    /// The map of the sites with a record, by the season of the latest.
    pub fn map_records(&self, report: &Report, species: &Species) -> Option<Map<'_>> {
        let caption =
            "Each site with a record, by its latest. A blank area may not have been visited.";
        Some(
            self.map_latest_seasons("records", "Latest record", report, &species.site_records)?
                .with_words("Records by date", "Where it has been recorded", caption),
        )
    }

    /// The map of the visited sites, by the season of the latest visit.
    pub fn map_visits(&self, report: &Report) -> Option<Map<'_>> {
        let caption = "Each visited site, by its latest visit. Estimates for the blank land rest on the sites around it.";
        Some(
            self.map_latest_seasons("visits", "Latest visit", report, &report.last_visits)?
                .with_words("Visits", "Where recorders went", caption),
        )
    }

    /// The map of uncertainty scores.
    pub fn scores(&self, report: &Report) -> Option<Map<'_>> {
        let map = Map::new(
            "score",
            self.sites.as_ref()?,
            Palette::scores(&report.scores)?,
            report,
            report.scores.clone(),
        );
        let caption = "The darker a site, the less is known of it; each colour holds about as many sites. Blank areas have no score.";
        Some(map.with_words(
            "Scores",
            format!("Uncertainty scores{}", report.format_last_season_suffix()),
            caption,
        ))
    }
}
