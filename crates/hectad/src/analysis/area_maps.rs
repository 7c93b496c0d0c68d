//! The whole-area maps: a GeoTIFF for each species, and one layer of the area's squares.
//!
//! Both are computed from the species' surfaces as they are written, so memory holds one batch
//! of species, or one block of squares.

use std::fs;

use hectad_records::Square;
use hectad_stats::{Factor, OccupancySurface, SurfaceSites, Table};
use hectad_tables::{Crs, LayerSchema, Schema, TableWriter};
use rayon::prelude::*;

use super::{Results, RunDescription};
use crate::area::build_raster_layout;
use crate::output_directory::StagingDirectory;
use crate::table_builder::{TableBuilder, concatenate_tables};
use crate::{Error, Message, Result, StudyArea, layers, message};

pub const AREA_LAYER_FILE_NAME: &str = "area.gpkg";
/// Beyond this many values, about 25 MB, the layer has species' columns only on request.
const MAX_DEFAULT_LAYER_VALUES: usize = 3_000_000;
/// SQLite allows 2,000 columns.
const MAX_LAYER_COLUMNS: usize = 1900;
const BLOCK_SQUARES: usize = 16_384;
/// Values are rounded to multiples of its reciprocal, which compress well.
const VALUE_STEPS: f32 = 1024.0;

/// Maps of this many species are held at once.
const SPECIES_BATCH_SIZE: usize = 32;

/// Each band's name and values.
type MapBands = Vec<(String, Vec<f32>)>;

fn round_bands(mut bands: MapBands) -> MapBands {
    for (_, values) in &mut bands {
        hectad_spatial::round_values(values, VALUE_STEPS);
    }
    bands
}

impl RunDescription {
    /// The seasons whose occupancy is written as maps, in order.
    fn list_map_seasons(&self) -> Vec<i32> {
        match &self.map_seasons[..] {
            [] => vec![self.span().1],
            seasons => seasons.to_vec(),
        }
    }

    fn count_map_bands(&self) -> usize {
        2 * (self.list_map_seasons().len() + usize::from(self.is_dynamic()))
    }

    /// Rejects a request for more columns than a GeoPackage can have.
    pub(super) fn check_layer_size(&self) -> Result<()> {
        match self.species.len() * self.count_map_bands() {
            column_count @ MAX_LAYER_COLUMNS.. if self.has_full_layer => {
                Err(Error::Input(message!(
                    "{} would need {column_count} columns, and the limit is {MAX_LAYER_COLUMNS}; name fewer with {} or {}",
                    Message::option("full-layer"),
                    Message::option("species"),
                    Message::option("map-season")
                )))
            }
            _ => Ok(()),
        }
    }

    /// Occupancy and its sd in each mapped season, and then its change.
    fn compute_map_bands(
        &self,
        surface: &OccupancySurface,
        sites: &SurfaceSites,
    ) -> Result<MapBands> {
        let (from_season, to_season) = self.compared();
        let mut final_map = surface.predict_change(sites, from_season, to_season)?;
        let mut bands = Vec::new();
        for season in self.list_map_seasons() {
            let mut other_map = (season != to_season)
                .then(|| surface.predict_season(sites, season))
                .transpose()?;
            let map = other_map.as_mut().unwrap_or(&mut final_map);
            bands.push((
                format!("occupancy_{season}"),
                std::mem::take(&mut map.occupancy),
            ));
            bands.push((
                format!("occupancy_sd_{season}"),
                std::mem::take(&mut map.sd),
            ));
        }
        if self.is_dynamic() {
            bands.push((
                format!("change_{from_season}_{to_season}"),
                final_map.change,
            ));
            bands.push((
                format!("change_sd_{from_season}_{to_season}"),
                final_map.change_sd,
            ));
        }
        Ok(bands)
    }
}

impl Results {
    /// The squares that the analysis predicts, if its sites have positions.
    pub fn area(&self) -> Option<&StudyArea> {
        self.run.area.as_ref()
    }

    /// The last season of the data.
    pub fn last_season(&self) -> i32 {
        self.run.span().1
    }

    /// Each species that has a surface, by the name that its files have.
    fn list_surfaces(&self) -> Vec<(String, &OccupancySurface)> {
        let slugs = hectad_report::generate_slugs(
            self.species.iter().map(|result| result.get_report_name()),
        );
        (slugs.into_iter().zip(&self.species))
            .filter_map(|(slug, result)| Some((slug, result.surface()?)))
            .collect()
    }

    /// Whether [`Results::area_table`] has each species' maps.
    pub fn has_species_in_area_table(&self) -> bool {
        let column_count = self.list_surfaces().len() * self.run.count_map_bands();
        let value_count = column_count * self.area().map_or(0, |area| area.squares().len());
        self.run.has_full_layer
            || (value_count <= MAX_DEFAULT_LAYER_VALUES && column_count < MAX_LAYER_COLUMNS)
    }

    /// The columns of `area.gpkg`, with a row for each of the [area's](Results::area) squares.
    pub fn area_table(&self) -> Result<Option<Table>> {
        let build_table = |area| {
            let expected_counts = self.count_expected_species(area, |_, surface| {
                self.predict_last_season(area, surface)
            })?;
            Ok(concatenate_tables(
                self.iterate_area_blocks(area, &expected_counts)
                    .collect::<Result<Vec<_>>>()?
                    .into_iter(),
            ))
        };
        self.area().map(build_table).transpose()
    }

    fn predict_last_season(
        &self,
        area: &StudyArea,
        surface: &OccupancySurface,
    ) -> Result<Vec<f32>> {
        let mut maps = surface.predict_occupancy(area.prediction_sites(), &[self.last_season()])?;
        Ok(maps.swap_remove(0))
    }

    /// Each square's expected number of species, from the occupancy that `predict_species` gives for each.
    fn count_expected_species(
        &self,
        area: &StudyArea,
        predict_species: impl Fn(&str, &OccupancySurface) -> Result<Vec<f32>> + Sync,
    ) -> Result<Vec<f64>> {
        let mut counts = vec![f64::NAN; area.squares().len()];
        for batch in self.list_surfaces().chunks(SPECIES_BATCH_SIZE) {
            for map in batch
                .par_iter()
                .map(|(slug, surface)| predict_species(slug, surface))
                .collect::<Result<Vec<_>>>()?
            {
                hectad_spatial::add_map(&mut counts, &map);
            }
        }
        Ok(counts
            .into_iter()
            .map(|count| (1000.0 * count).round() / 1000.0)
            .collect())
    }

    fn iterate_area_blocks<'a>(
        &'a self,
        area: &'a StudyArea,
        expected_counts: &'a [f64],
    ) -> impl Iterator<Item = Result<Table>> + 'a {
        let mut is_visited = vec![false; area.squares().len()];
        for square in self
            .run
            .last_visits
            .iter()
            .filter_map(|&(site, _)| area.site_squares()[site as usize])
        {
            is_visited[square as usize] = true;
        }
        let mut surfaces = self.list_surfaces();
        if !self.has_species_in_area_table() {
            surfaces.clear();
        }
        (0..is_visited.len())
            .step_by(BLOCK_SQUARES)
            .map(move |start| {
                let rows = Vec::from_iter(
                    (start..is_visited.len())
                        .take(BLOCK_SQUARES)
                        .map(|row| row as u32),
                );
                let sites = SurfaceSites::new(area.covariates().take(&rows));
                let ids = Vec::from_iter(
                    rows.iter()
                        .map(|&row| area.squares()[row as usize].to_string()),
                );
                let maps = surfaces
                    .par_iter()
                    .map(|(_, surface)| {
                        self.run.compute_map_bands(surface, &sites).map(round_bands)
                    })
                    .collect::<Result<Vec<_>>>()?;
                let ids = Factor {
                    codes: Vec::from_iter(0..rows.len() as u32).into(),
                    levels: ids.into(),
                };
                let mut table = TableBuilder::new(&rows)
                    .join(&Table::new(rows.len()).with("square", ids))
                    .add_boolean("visited", |&row| is_visited[row as usize])
                    .join(sites.table())
                    .finish()
                    .with(
                        "expected_species",
                        expected_counts[start..][..rows.len()].to_vec(),
                    );
                for ((slug, _), bands) in surfaces.iter().zip(maps) {
                    for (band, values) in bands {
                        table.insert(
                            &format!("{}_{band}", slug.replace('-', "_")),
                            Vec::from_iter(values.into_iter().map(f64::from)),
                        );
                    }
                }
                Ok(table)
            })
    }

    /// Writes each species' raster, and then the layer.
    pub(super) fn write_area_maps(
        &self,
        area: &StudyArea,
        staging: &StagingDirectory,
    ) -> Result<()> {
        let layout = build_raster_layout(area.squares());
        let write_raster = |slug: &str, bands: MapBands| {
            let Some(layout) = &layout else {
                return Ok(());
            };
            let path = staging.reserve_path(&format!("maps/{slug}.tif"))?;
            let bands = bands
                .iter()
                .map(|(name, values)| (name.as_str(), values.as_slice()));
            (layout.encode_geotiff(&Vec::from_iter(bands)))
                .and_then(|bytes| fs::write(&path, bytes))
                .map_err(Error::from_write_failure(&path))
        };
        let last_band_name = format!("occupancy_{}", self.last_season());
        let expected_counts = self.count_expected_species(area, |slug, surface| {
            let bands = self
                .run
                .compute_map_bands(surface, area.prediction_sites())?;
            let occupancy = match bands.iter().find(|band| band.0 == last_band_name) {
                Some((_, values)) => values.clone(),
                None => self.predict_last_season(area, surface)?,
            };
            write_raster(slug, round_bands(bands)).map(|()| occupancy)
        })?;
        let (path, mut writer) = (staging.reserve_path(AREA_LAYER_FILE_NAME)?, None);
        for (table, squares) in self
            .iterate_area_blocks(area, &expected_counts)
            .zip(area.squares().chunks(BLOCK_SQUARES))
        {
            let (table, shapes) = (
                table?,
                Vec::from_par_iter(
                    squares
                        .par_iter()
                        .map(|square: &Square| layers::build_polygon(&square.outline())),
                ),
            );
            let writer = match &mut writer {
                Some(writer) => writer,
                None => {
                    let schema = Schema {
                        map: Some(LayerSchema::from_geometries(&shapes, Some(Crs::wgs84()))),
                        ..Schema::from_table(&table)
                    };
                    writer.insert(TableWriter::with_schema(Some(&path), schema)?)
                }
            };
            writer.write_features(&table, &shapes)?;
        }
        Ok(writer.map_or(Ok(()), TableWriter::finish)?)
    }
}
