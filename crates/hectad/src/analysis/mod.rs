//! The whole analysis: every species fitted and diagnosed, with site probabilities and scores.

mod area_estimates;
mod area_maps;
mod area_report;
mod assessment;
mod convex_hull;
mod files;
mod one_species;
mod open;
mod report;
mod representativeness;
mod result;
mod results;
mod resumable;
mod run;
mod sensitive;

mod settings;
mod survey_evidence;
mod tables;

use std::sync::Arc;

use hectad_records::{Dataset, Species};

#[cfg(feature = "cli")]
pub(crate) use files::COMPLETION_FILE_NAME;
pub use result::{MapDisclosure, Outcome, SpeciesEstimates, SpeciesResult};
pub use results::Results;
pub use resumable::{RunningAnalysis, merge};
pub use run::{InputFile, Provenance};
pub(crate) use sensitive::select_sensitive_names;
pub use settings::AnalysisSettings;

use crate::area::{self, SpatialInputs};
use crate::scheduling::WorkQueue;
use crate::{FitOptions, Monitor, Result, versioned};
use run::RunDescription;
use sensitive::{Coarsening, SensitiveSelection};
use settings::{FitThreshold, check_taxon_group_size};

/// Analyses every species in memory. [`Analysis`] can also work in a directory, or piece by piece.
///
/// ```
/// use hectad::{AnalysisSettings, Monitor, ReadOptions};
///
/// let one_year = ReadOptions { season: Some("2024".parse()?), ..ReadOptions::default() };
/// let county = hectad::example(&one_year)?;
/// let results = hectad::analyse(county, &AnalysisSettings::default(), Monitor::default())?;
///
/// assert_eq!(results.table("species").unwrap().rows(), 12);
/// let directory = tempfile::tempdir()?;
/// results.write(directory.path())?;
/// assert!(directory.path().join("report.html").exists());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn analyse(
    data: impl Into<Arc<Dataset>>,
    settings: &AnalysisSettings,
    monitor: Monitor,
) -> Result<Results> {
    Analysis::new(data, settings)?.run(monitor)
}

/// Data with checked settings, ready to analyse.
///
/// Any machine that has the same data and settings can analyse any of the species, and the
/// assembled results are the same to the byte:
///
/// ```
/// use hectad::{Analysis, AnalysisSettings, Dataset, ReadOptions, SpeciesResult};
///
/// let one_year = ReadOptions { season: Some("2024".parse()?), ..ReadOptions::default() };
/// let county = hectad::example(&one_year)?;
/// let settings = AnalysisSettings::default();
///
/// let worker = Analysis::new(Dataset::from_bytes(&county.to_bytes())?, &settings)?;
/// let sent = (0..worker.species().len()).map(|index| worker.analyse_species(index).to_bytes());
///
/// let received = sent.map(|bytes| SpeciesResult::from_bytes(&bytes)).collect::<Result<_, _>>()?;
/// let results = Analysis::new(county, &settings)?.assemble(received)?;
/// assert_eq!(results.species().len(), 12);
/// # Ok::<(), hectad::Error>(())
/// ```
pub struct Analysis {
    data: Arc<Dataset>,
    /// `data` without the covariates from map files.
    input_data: Arc<Dataset>,
    settings: AnalysisSettings,
    /// The settings' model, with those covariates.
    model: FitOptions,
    spatial_inputs: SpatialInputs,
    map_files: Vec<InputFile>,
    run: RunDescription,
    /// Indices into the run's species, the most recorded first, so that shards get similar work.
    species_by_record_count: Vec<usize>,
    /// The data without the sensitive species, from which the others are analysed. Every record adds a
    /// visit or lengthens a list, so differencing against the public records would otherwise reveal it.
    public_data: Arc<Dataset>,
    /// Indices of the data's sites that outputs may show.
    published_sites: Vec<usize>,
    coarsening: Option<Coarsening>,
}

impl Analysis {
    /// Checks the settings against the data, and reads the map files that they name.
    pub fn new(data: impl Into<Arc<Dataset>>, settings: &AnalysisSettings) -> Result<Self> {
        let mut analysis = Self::prepare(data.into(), settings, None)?;
        let map_files = area::list_map_paths(settings)
            .into_iter()
            .map(|path| InputFile::from_path(&path));
        analysis.map_files = map_files.collect::<Result<_>>()?;
        Ok(analysis.with_provenance(Provenance::default()))
    }

    /// All that another process needs for [`Analysis::analyse_species`], so that it opens no file.
    pub fn to_bytes(&self) -> Vec<u8> {
        versioned::pack_with_data(&(&self.settings, &self.spatial_inputs), &self.input_data)
    }

    /// Opens what [`Analysis::to_bytes`] gave in the same version of hectad.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let ((settings, spatial_inputs), data) = versioned::unpack_with_data(bytes)?;
        Self::prepare(data.into(), &settings, Some(spatial_inputs))
    }

    /// Without `spatial`, it reads the map files.
    fn prepare(
        data: Arc<Dataset>,
        settings: &AnalysisSettings,
        spatial_inputs: Option<SpatialInputs>,
    ) -> Result<Self> {
        let list_path = settings.sensitive_list.as_deref();
        let selection = SensitiveSelection::new(&data, &settings.sensitive, list_path)?;
        let hidden_names = Vec::from_iter(selection.hidden_names.iter().cloned());
        let settings = AnalysisSettings {
            species: resolve_species_names(&data, &settings.species)?,
            sensitive: resolve_species_names(&data, &hidden_names)?,
            sensitive_list: None,
            ..settings.clone()
        };
        crate::requirements::require_visit_order(&data, "an analysis")?;
        settings.check(&data.seasons())?;
        let is_requested = |candidate: &&Species| {
            settings.species.is_empty() || settings.species.contains(&get_display_name(candidate))
        };
        let species: Vec<_> = data.species().iter().filter(is_requested).collect();
        if species.is_empty() {
            data.find_species(None)?;
        }
        check_taxon_group_size(&species, data.sites().ids.len())?;
        let mut species_by_record_count: Vec<usize> = (0..species.len()).collect();
        species_by_record_count.sort_by_key(|&index| std::cmp::Reverse(species[index].visits));

        let (public_data, is_visited) = match &settings.sensitive[..] {
            [] => (data.clone(), None),
            sensitive_names => {
                let public_data = Arc::new(data.without(sensitive_names)?);
                (public_data.clone(), Some(public_data.visited()))
            }
        };
        let is_public = |site: usize| {
            is_visited
                .as_ref()
                .is_none_or(|is_visited| is_visited[site])
        };
        // Among few unvisited sites, one with only a sensitive record would be identifiable, so all are removed.
        let published_sites =
            Vec::from_iter((0..data.sites().ids.len()).filter(|&site| is_public(site)));
        let names = species.iter().copied().map(get_display_name).collect();
        let spatial_inputs = spatial_inputs.map_or_else(
            || SpatialInputs::load(&data, &public_data, &published_sites, &settings),
            Ok,
        )?;
        let input_data = data.clone();
        let [data, public_data] = spatial_inputs.add_site_covariates([data, public_data]);
        let mut run = RunDescription::new(
            &data,
            &public_data,
            &settings,
            names,
            &published_sites,
            &spatial_inputs,
        )?;
        run.check_layer_size()?;
        run.notes
            .extend(selection.notes().into_iter().map(Into::into));
        run.recording = representativeness::measure_recording(
            &public_data,
            &published_sites,
            run.area.as_ref(),
        );
        let coarsening = settings
            .coarsen
            .map(|size| Coarsening::new(size, data.squares(), is_public));
        let coarsening = coarsening.transpose()?;
        if let Some(coarsening) = &coarsening {
            run.coarse_squares = coarsening.squares.clone();
        }
        Ok(Self {
            data,
            input_data,
            model: spatial_inputs.resolve_model(&settings.model),
            spatial_inputs,
            map_files: Vec::new(),
            settings: AnalysisSettings {
                sensitive: selection.patterns.into_iter().collect(),
                ..settings
            },
            run,
            species_by_record_count,
            public_data,
            published_sites,
            coarsening,
        })
    }

    /// Records the data's provenance in the outputs. No estimate depends on it.
    pub fn with_provenance(mut self, provenance: Provenance) -> Self {
        self.run.provenance = provenance;
        self.run
            .provenance
            .inputs
            .extend_from_slice(&self.map_files);
        self
    }

    /// Settings that give the same analysis, in which the lines of any
    /// [`sensitive_list`](AnalysisSettings::sensitive_list) that match are moved into `sensitive`.
    pub fn settings(&self) -> &AnalysisSettings {
        &self.settings
    }

    /// Every name in the data that is hidden as sensitive.
    pub fn sensitive_species(&self) -> Vec<String> {
        self.run.sensitive_species()
    }

    /// The species to analyse, in alphabetical order.
    pub fn species(&self) -> &[String] {
        &self.run.species
    }

    /// Analyses every species, in parallel, in memory.
    pub fn run(&self, monitor: Monitor) -> Result<Results> {
        let indices = Vec::from_iter(0..self.run.species.len());
        let queue = WorkQueue {
            pending_indices: &indices,
            total_count: indices.len(),
            monitor,
            cancel: &self.settings.model.cancel,
        };
        self.assemble(queue.collect(|index| Ok(self.analyse_species(index)))?)
    }

    /// Assembles each species' result, given in any order. One that is missing, or comes from other data or
    /// settings, is an error.
    pub fn assemble(&self, results: Vec<SpeciesResult>) -> Result<Results> {
        Results::new(self.run.clone(), results)
    }
}

/// A visit table with no species column gives no name, and tables need one.
fn get_display_name(species: &Species) -> String {
    match species.name.as_str() {
        "" => "unnamed".into(),
        name => name.into(),
    }
}

/// The names as the data spell them, sorted. An unknown one is an error that suggests others.
fn resolve_species_names(data: &Dataset, names: &[String]) -> Result<Vec<String>> {
    let resolve_name = |name: &String| Ok(get_display_name(data.find_species(Some(name))?));
    let mut names = names.iter().map(resolve_name).collect::<Result<Vec<_>>>()?;
    names.sort();
    names.dedup();
    Ok(names)
}
