//! The map files that an analysis's settings name.

use std::path::{Path, PathBuf};

use hectad_stats::FitOptions;

use super::polygon_layer::split_layer_name;
use super::rasters::RasterRequest;
use crate::AnalysisSettings;

/// The value of `--area` that turns whole-area maps off.
const NO_AREA: &str = "none";

pub(super) fn get_area_path(settings: &AnalysisSettings) -> Option<&Path> {
    settings.area.as_deref().filter(|path| *path != NO_AREA)
}

/// `--region`, if it names a map layer and not a column.
pub(super) fn get_region_path(settings: &AnalysisSettings) -> Option<&Path> {
    let path = Path::new(settings.model.region.as_ref()?);
    let extension = split_layer_name(path).0.extension()?.to_ascii_lowercase();
    ["gpkg", "shp", "geojson", "json"]
        .iter()
        .any(|known_extension| extension == *known_extension)
        .then_some(path)
}

/// The map files that `settings` name.
pub fn list_map_paths(settings: &AnalysisSettings) -> Vec<PathBuf> {
    let layers = get_area_path(settings)
        .into_iter()
        .chain(get_region_path(settings));
    let rasters = settings
        .raster
        .iter()
        .flat_map(|text| RasterRequest::parse(text));
    (layers.map(|path| split_layer_name(path).0))
        .chain(rasters.map(|raster| raster.path.into()))
        .collect()
}

/// `settings` with only the names of the map files, since outputs are published and a directory's name may be private.
pub fn remove_directories(settings: &AnalysisSettings) -> AnalysisSettings {
    let get_file_name = |path: &Path| {
        path.file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    };
    let shorten_raster = |text: &String| {
        text.split_once('=').map_or(text.clone(), |(key, path)| {
            format!("{key}={}", get_file_name(path.as_ref()))
        })
    };
    AnalysisSettings {
        area: settings
            .area
            .as_deref()
            .map(|path| get_file_name(path).into()),
        raster: settings.raster.iter().map(shorten_raster).collect(),
        model: FitOptions {
            region: get_region_path(settings)
                .map(get_file_name)
                .or(settings.model.region.clone()),
            ..settings.model.clone()
        },
        ..settings.clone()
    }
}
