//! The files of an analysis' directory.

use hectad_tables::{Crs, TableWriter, write_layer};
use rayon::prelude::*;
use serde_json::{Value, json};

use super::area_maps::AREA_LAYER_FILE_NAME;
use super::{Results, RunDescription};
use crate::output_directory::StagingDirectory;
use crate::{Result, layers};

pub const COMPLETION_FILE_NAME: &str = "run.json";
const REPORT_FILE_NAME: &str = "report.html";
const LAYER_FILE_NAME: &str = "squares.gpkg";

impl RunDescription {
    /// All but the figures and rasters, which depend on the fits.
    pub(super) fn list_file_names(&self) -> Vec<String> {
        let table_file_names = self
            .table_names()
            .into_iter()
            .map(|name| format!("{name}.csv"));
        let layer_name = (!self.squares.outlines.is_empty()).then_some(LAYER_FILE_NAME);
        let other_names = [REPORT_FILE_NAME, COMPLETION_FILE_NAME]
            .into_iter()
            .chain(layer_name)
            .chain(self.area.as_ref().and(Some(AREA_LAYER_FILE_NAME)))
            .map(String::from);
        table_file_names.chain(other_names).collect()
    }
}

impl Results {
    pub(super) fn write_files(&self, staging: &StagingDirectory) -> Result<()> {
        let write_file = |name: &String| match name.as_str() {
            COMPLETION_FILE_NAME => {
                staging.write_text(COMPLETION_FILE_NAME, &format!("{:#}\n", self.json()))
            }
            REPORT_FILE_NAME => self.write_report(staging),
            AREA_LAYER_FILE_NAME if let Some(area) = self.area() => {
                self.write_area_maps(area, staging)
            }
            LAYER_FILE_NAME => {
                let shapes = Vec::from_iter(
                    self.outlines()
                        .iter()
                        .map(|corners| layers::build_polygon(corners)),
                );
                let path = staging.reserve_path(LAYER_FILE_NAME)?;
                Ok(write_layer(
                    &path,
                    &self.layer_table(),
                    &shapes,
                    Crs::wgs84(),
                )?)
            }
            table => {
                let mut writer = TableWriter::create(Some(&staging.reserve_path(table)?))?;
                let mut chunks = self
                    .build_chunks(table.trim_end_matches(".csv"))
                    .into_iter()
                    .flatten();
                chunks.try_for_each(|chunk| writer.write(&chunk))?;
                Ok(writer.finish()?)
            }
        };
        let names = self.run.list_file_names();
        names.par_iter().with_max_len(1).try_for_each(write_file)
    }

    fn write_report(&self, staging: &StagingDirectory) -> Result<()> {
        let report = self.build_full_report();
        staging.write_text(REPORT_FILE_NAME, &hectad_report::page(&report))?;
        hectad_report::figures(&report).try_for_each(|figure| {
            staging.write_text(&format!("figures/{}", figure.file_name), &figure.svg)
        })
    }

    /// What `run.json` holds: the version, settings, inputs' checksums and the account of rows.
    pub fn json(&self) -> Value {
        let run = &self.run;
        json!({
            "version": run.version,
            "format_version": run.format_version,
            "inputs": run.provenance.inputs,
            "simulated": run.provenance.simulated,
            "settings": run.merge_settings(),
            "rows_read": run.rows_read,
            "rows_used": run.rows_used,
            "rows_dropped": run.rows_read - run.rows_used,
            "n_set_aside_records": self.species.iter().map(|result| result.n_set_aside_records).sum::<usize>(),
            "n_species": run.species.len(),
            "n_sites": run.squares.ids.len(),
            "study_area": self.area().map(|area| json!({
                "description": area.description(),
                "n_squares": area.squares().len(),
                "km2": area.squares().len() as f64 * area.compute_square_km2(),
            })),
            "seasons": run.seasons,
            "notes": run.notes,
        })
    }
}
