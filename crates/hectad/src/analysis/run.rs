//! The description of a run: all that its outputs need besides the species' results.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use hectad_records::{Dataset, Date, ReadOptions};
use hectad_report::{RecordingMeasure, SeasonEffort, Squares};
use hectad_stats::Column;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{AnalysisSettings, FitThreshold};
use crate::area::{self, SpatialInputs};
use crate::{
    Error, FORMAT_VERSION, Message, Result, StudyArea, VERSION, checksum, seasons, trends,
};

const UNVISITED_SITES_NOTE: &str =
    "Sites with no visit are left out of the outputs, since some species are sensitive.";

/// Where an analysis' data came from, for `run.json` and the report.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Provenance {
    /// The files that were read.
    pub inputs: Vec<InputFile>,
    /// How they were read.
    pub options: ReadOptions,
    /// Whether the records are simulated, which the report then says.
    pub simulated: bool,
}

/// A file that was read.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct InputFile {
    /// Its name, without its directory.
    pub name: String,
    /// Its checksum. A directory or a pipe has none.
    pub sha256: Option<String>,
}

fn strip_directory(path: &Path) -> PathBuf {
    path.file_name().unwrap_or(path.as_os_str()).into()
}

impl InputFile {
    pub(super) fn from_path(path: &Path) -> Result<Self> {
        let sha256 = path.is_file().then(|| checksum::hash_file(path));
        Ok(Self {
            name: strip_directory(path).display().to_string(),
            sha256: sha256.transpose().map_err(Error::from_read_failure(path))?,
        })
    }
}

impl Provenance {
    /// Describes the files that [`read`](crate::read) was given, and those that it found from them.
    pub fn of_files(
        data: &Dataset,
        paths: &[impl AsRef<Path>],
        options: &ReadOptions,
    ) -> Result<Self> {
        let auxiliary_paths =
            (options.sites.iter().chain(&options.synonyms)).chain(&options.portal);
        let named_paths = paths
            .iter()
            .map(AsRef::as_ref)
            .chain(auxiliary_paths.map(PathBuf::as_path));
        let discovered_paths = (data.summary().inputs.iter()).map(|input| Path::new(&input.file));
        let mut files: Vec<&Path> = Vec::new();
        for path in named_paths.chain(discovered_paths.filter(|path| path.is_file())) {
            if !files.contains(&path) {
                files.push(path);
            }
        }
        let to_utf8_file_name =
            |path: &Path| PathBuf::from(strip_directory(path).display().to_string());
        Ok(Self {
            inputs: files
                .into_iter()
                .map(InputFile::from_path)
                .collect::<Result<_>>()?,
            options: ReadOptions {
                sites: options.sites.as_deref().map(to_utf8_file_name),
                synonyms: options.synonyms.as_deref().map(to_utf8_file_name),
                portal: options.portal.as_deref().map(to_utf8_file_name),
                ..options.clone()
            },
            simulated: false,
        })
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RunDescription {
    pub format_version: u32,
    pub version: String,
    /// A checksum of the version, the cleaned data and the settings: all that a result depends on.
    pub id: String,
    pub provenance: Provenance,
    pub settings: Map<String, Value>,
    #[serde(rename = "minimum")]
    pub fit_threshold: FitThreshold,
    pub draws: Option<usize>,
    pub seed: u64,
    pub species: Vec<String>,
    /// The taxon group of each of `species`. Empty unless the data have several.
    #[serde(default)]
    pub taxon_groups: Vec<String>,
    /// Every season from the first to the last.
    pub seasons: Vec<i32>,
    /// The seasons that changes compare, if not the first and the last.
    #[serde(default)]
    compared: Option<(i32, i32)>,
    pub season_start: Option<(u8, u8)>,
    pub rows_read: u64,
    pub rows_used: u64,
    pub dropped: Vec<(String, u64)>,
    pub coverage: Vec<SeasonEffort>,
    pub visits_per_unit: Vec<(usize, usize)>,
    pub n_visited_sites: usize,
    pub squares: Squares,
    pub coarse_squares: Squares,
    #[serde(default)]
    pub recording: Vec<RecordingMeasure>,
    /// For each of `squares`, the number of the 2 km cell that it nests in.
    #[serde(default)]
    pub aoo_cells: Vec<Option<u32>>,
    #[serde(default)]
    pub area: Option<StudyArea>,
    /// Each visited one of `squares`, and the season of its latest visit. Empty without positions.
    #[serde(default)]
    pub last_visits: Vec<(u32, i32)>,
    /// The seasons of the whole-area maps, if not just the last.
    #[serde(default)]
    pub map_seasons: Vec<i32>,
    #[serde(default)]
    pub has_full_layer: bool,
    pub notes: Vec<Message>,
}

impl RunDescription {
    /// `public_data` is the data without any sensitive species, and `sites` those that outputs may show.
    pub fn new(
        data: &Dataset,
        public_data: &Dataset,
        settings: &AnalysisSettings,
        species: Vec<String>,
        sites: &[usize],
        spatial_inputs: &SpatialInputs,
    ) -> Result<Self> {
        let (summary, season_start) = (data.summary(), data.season_start());
        let threshold = settings.resolve_threshold();
        let resolved_settings = AnalysisSettings {
            min_records: Some(threshold.records),
            min_sites: Some(threshold.sites),
            ..area::remove_directories(settings)
        };
        // Draws, changes and maps are made from the checkpoints, so they need no new fits.
        let fit_settings = AnalysisSettings {
            draws: None,
            change: None,
            map_season: Vec::new(),
            full_layer: false,
            ..resolved_settings.clone()
        };
        let coverage = summary.coverage.iter().map(|season| SeasonEffort {
            season: season.season,
            sites: season.sites,
            visits: season.visits,
            records: season.detections,
        });
        let seasons = seasons::list_consecutive_seasons(data.seasons().into_iter());
        if let Some(draws) = settings.draws {
            trends::check_draws(draws, &seasons)?;
        }
        Ok(Self {
            format_version: FORMAT_VERSION,
            version: VERSION.into(),
            id: checksum::hash_json(&(
                VERSION,
                checksum::hash_bytes(&data.cleaned_bytes()),
                fit_settings,
                spatial_inputs,
            )),
            provenance: Provenance::default(),
            settings: to_json_object(&resolved_settings),
            fit_threshold: threshold,
            draws: settings.draws,
            seed: settings.model.seed,
            taxon_groups: (species.iter())
                .filter_map(|name| data.find_species(Some(name)).ok()?.taxon_group.clone())
                .collect(),
            species,
            compared: seasons::select_change_seasons(settings.change, &seasons, &summary.coverage)?,
            area: spatial_inputs.area.clone(),
            last_visits: list_last_visits(public_data, sites),
            map_seasons: settings.list_map_seasons(&seasons)?,
            has_full_layer: settings.full_layer,
            seasons,
            season_start: data
                .has_dates()
                .then(|| (season_start.month() as u8, season_start.day() as u8)),
            rows_read: summary.account.rows_read,
            rows_used: summary.account.rows_used,
            dropped: (summary.account.dropped.iter())
                .map(|rows| (rows.reason.clone(), rows.rows))
                .collect(),
            coverage: coverage.collect(),
            visits_per_unit: count_visits_per_unit(data),
            n_visited_sites: summary.n_sites,
            squares: collect_squares(public_data, sites),
            coarse_squares: Squares::default(),
            recording: Vec::new(),
            aoo_cells: number_aoo_cells(public_data, sites),
            notes: [collect_notes(data, settings), spatial_inputs.notes.clone()].concat(),
        })
    }

    /// The options of reading and of the analysis.
    pub fn merge_settings(&self) -> Map<String, Value> {
        let mut merged_options = to_json_object(&self.provenance.options);
        merged_options.shift_remove("keep");
        merged_options.extend(self.settings.clone());
        merged_options.shift_remove("sensitive_list");
        merged_options
    }

    /// Every name in the data that is hidden as sensitive.
    pub fn sensitive_species(&self) -> Vec<String> {
        let names = self.settings.get("sensitive");
        names
            .and_then(|names| Vec::deserialize(names).ok())
            .unwrap_or_default()
    }

    /// The seasons before the last that the report maps, evenly spaced from the first well-recorded
    /// one. They do not depend on `--change`, which needs no new fits.
    pub fn list_earlier_map_seasons(&self) -> Vec<i32> {
        const MAX_SEASON_COUNT: i32 = 4;
        // Keeps the page under about 10 MB.
        const MAX_SITE_SPECIES_COUNT: usize = 1_500_000;
        if self.squares.outlines.is_empty()
            || self.squares.ids.len() * self.species.len() > MAX_SITE_SPECIES_COUNT
        {
            return Vec::new();
        }
        let visit_counts = Vec::from_iter(
            self.coverage
                .iter()
                .map(|effort| (effort.season, effort.visits)),
        );
        let (first_season, _) =
            hectad_stats::find_well_sampled_range(&visit_counts).unwrap_or(self.span());
        let length = self.span().1 - first_season;
        let count = length.min(MAX_SEASON_COUNT);
        (0..count)
            .map(|index| first_season + index * length / count)
            .collect()
    }

    pub fn is_dynamic(&self) -> bool {
        self.seasons.len() > 1
    }

    /// The first season and the last.
    pub fn span(&self) -> (i32, i32) {
        let get_season = |season: Option<&i32>| season.copied().unwrap_or_default();
        (
            get_season(self.seasons.first()),
            get_season(self.seasons.last()),
        )
    }

    /// The seasons between which changes are reported.
    pub fn compared(&self) -> (i32, i32) {
        self.compared.unwrap_or(self.span())
    }

    /// The date of a day of the last season.
    pub fn format_season_day(&self, day: f64) -> Option<String> {
        let (month, first_day) = self.season_start?;
        let season_start =
            Date::new(self.span().1.try_into().ok()?, month as i8, first_day as i8).ok()?;
        let offset = jiff::Span::new().try_days(day.round() as i64 - 1).ok()?;
        Some(season_start.checked_add(offset).ok()?.to_string())
    }
}

fn collect_notes(data: &Dataset, settings: &AnalysisSettings) -> Vec<Message> {
    if settings.sensitive.is_empty() {
        return data.summary().notes.clone();
    }
    // The reader's own notes may quote a record's site.
    let has_unvisited_sites = data.summary().n_unvisited_sites > 0;
    Vec::from_iter(has_unvisited_sites.then(|| UNVISITED_SITES_NOTE.into()))
}

fn to_json_object(settings: &impl Serialize) -> Map<String, Value> {
    match json!(settings) {
        Value::Object(map) => map,
        _ => unreachable!("settings are structs"),
    }
}

fn collect_squares(data: &Dataset, sites: &[usize]) -> Squares {
    let get_square = |&site: &usize| data.squares()[site];
    let outlines = sites
        .iter()
        .map(|site| get_square(site).map_or(Vec::new(), |square| square.outline()));
    Squares {
        ids: sites
            .iter()
            .map(|&site| data.sites().ids[site].clone())
            .collect(),
        outlines: match sites.iter().any(|site| get_square(site).is_some()) {
            true => outlines.collect(),
            false => Vec::new(),
        },
    }
}

/// Empty if no site has a position.
fn number_aoo_cells(data: &Dataset, sites: &[usize]) -> Vec<Option<u32>> {
    const CELL_SIDE_METRES: u32 = 2000;
    if sites.iter().all(|&site| data.squares()[site].is_none()) {
        return Vec::new();
    }
    let mut number_by_cell = BTreeMap::new();
    let find_number = |&site: &usize| {
        let cell = data.squares()[site]?.coarser(CELL_SIDE_METRES);
        let next_number = number_by_cell.len() as u32;
        (cell.grid().side() == f64::from(CELL_SIDE_METRES))
            .then(|| *number_by_cell.entry(cell).or_insert(next_number))
    };
    sites.iter().map(find_number).collect()
}

fn list_last_visits(data: &Dataset, sites: &[usize]) -> Vec<(u32, i32)> {
    let visits = data.visit_table();
    let (Some(Column::Factor(visited_sites)), Some(seasons), true) = (
        visits.get("site"),
        visits.get("season").and_then(Column::numbers),
        data.squares().iter().any(Option::is_some),
    ) else {
        return Vec::new();
    };
    let mut last_seasons = vec![None; data.squares().len()];
    for (&site, &season) in visited_sites.codes.iter().zip(seasons) {
        last_seasons[site as usize] = last_seasons[site as usize].max(Some(season as i32));
    }
    (0..)
        .zip(sites)
        .filter_map(|(index, &site)| Some((index, last_seasons[site]?)))
        .collect()
}

fn count_visits_per_unit(data: &Dataset) -> Vec<(usize, usize)> {
    let visits = data.visit_table();
    let (Some(Column::Factor(sites)), Some(Column::Numbers(seasons))) =
        (visits.get("site"), visits.get("season"))
    else {
        return Vec::new();
    };
    let site_seasons: Vec<_> = sites.codes.iter().zip(seasons.iter()).collect();
    let mut counts = BTreeMap::new();
    for site_season in site_seasons.chunk_by(|a, b| a == b) {
        *counts.entry(site_season.len()).or_default() += 1;
    }
    counts.into_iter().collect()
}
