//! How far estimates can be trusted on the user's own visits: virtual species with a known truth,
//! and perturbations of real species with a known effect.

mod measurement;
mod perturbation;
mod report;
mod result;
mod resumable;
mod settings;

use std::path::Path;
use std::sync::Arc;

use hectad_records::Dataset;
use hectad_spatial::METRES_PER_DEGREE;
use hectad_stats::{Trials, VirtualScenario};

pub use measurement::ValidationMeasurement;
pub use report::{ValidationCell, ValidationReport};
pub use result::ValidationResult;
pub use resumable::{RunningValidation, merge_validation};
pub use settings::ValidateSettings;

use crate::scheduling::WorkQueue;
use crate::{
    Error, FORMAT_VERSION, Monitor, Result, VERSION, checksum, requirements, seasons, versioned,
};
use measurement::Estimator;
use result::{TestSpecies, ValidationDescription};

/// Measures bias, error and coverage on the visits of `data`.
///
/// ```
/// use hectad::{Monitor, ReadOptions, ValidateSettings};
///
/// let one_year = ReadOptions { season: Some("2024".parse()?), ..ReadOptions::default() };
/// let settings = ValidateSettings { quick: true, replicates: Some(2), ..Default::default() };
/// let report = hectad::validate(&hectad::example(&one_year)?, &settings, Monitor::default())?;
/// assert!(report.cells.iter().any(|cell| cell.test == "abundance" && cell.rmse.is_some()));
/// # Ok::<(), hectad::Error>(())
/// ```
pub fn validate(
    data: &Dataset,
    settings: &ValidateSettings,
    monitor: Monitor,
) -> Result<ValidationReport> {
    Validation::new(data.clone(), settings)?.run(monitor)
}

/// As [`validate`], and writes the tables and figures as [`Validation::run_into`] does.
pub fn validate_into(
    data: &Dataset,
    settings: &ValidateSettings,
    output_directory: &Path,
    monitor: Monitor,
) -> Result<ValidationReport> {
    Validation::new(data.clone(), settings)?.run_into(output_directory, monitor)
}

/// Data with checked settings, ready to validate. As with an [`Analysis`](crate::Analysis), any
/// machine can measure any of its virtual and real species, and the report is the same to the byte.
pub struct Validation {
    data: Arc<Dataset>,
    description: ValidationDescription,
    /// The visits that virtual species are drawn on.
    visits: Trials,
    positions: Vec<[f64; 2]>,
}

impl Validation {
    /// Checks the settings against the data.
    pub fn new(data: impl Into<Arc<Dataset>>, settings: &ValidateSettings) -> Result<Self> {
        let data = data.into();
        requirements::require_visit_order(&data, "validation")?;
        let all_seasons = seasons::list_consecutive_seasons(data.seasons().into_iter());
        requirements::check_applies(
            &settings.model,
            &all_seasons,
            settings.model.model.counts_visits(),
        )?;
        let coverage = &data.summary().coverage;
        let compared_seasons =
            seasons::select_change_seasons(settings.change, &all_seasons, coverage)?;
        let (real_species, taxon_group) = settings.select_species(&data)?;
        // The rarest species' trials are, to within a few, all the visits of its taxon group.
        let rarest_species = (data.species().iter())
            .filter(|species| species.taxon_group == taxon_group)
            .min_by_key(|species| species.visits);
        let visits = data.trials(rarest_species.map(|species| species.name.as_str()))?;
        let (first_season, season_count) = visits.season_span()?;
        let last_season = first_season + season_count as i32 - 1;
        let (from_season, to_season) = compared_seasons.unwrap_or((first_season, last_season));
        let period = (from_season.max(first_season), to_season.min(last_season));
        if period.0 > period.1 {
            return Err(Error::Input(crate::message!(
                "the visits run from {first_season} to {last_season}, outside the compared seasons; \
                 name two of theirs with {}",
                crate::Message::option("change")
            )));
        }

        let mut species = Vec::new();
        let replicate_count = settings.resolve_replicate_count()?;
        for scenario in settings.select_scenarios(&visits, period.0 < period.1)? {
            species.extend((0..replicate_count).map(|replicate| TestSpecies::Virtual {
                scenario,
                replicate,
            }));
        }
        species.extend(real_species.into_iter().map(TestSpecies::Real));
        let data_checksum = checksum::hash_bytes(&data.cleaned_bytes());
        Ok(Self {
            description: ValidationDescription {
                format_version: FORMAT_VERSION,
                id: checksum::hash_json(&(VERSION, data_checksum, settings)),
                settings: settings.clone(),
                taxon_group,
                site_count: visits.count_sites(),
                visit_count: visits.site.len(),
                period,
                species,
            },
            positions: project_sites(&data),
            visits,
            data,
        })
    }

    /// All that another process needs for [`Validation::measure_species`], so that it opens no file.
    pub fn to_bytes(&self) -> Vec<u8> {
        versioned::pack_with_data(&self.description.settings, &self.data)
    }

    /// Opens what [`Validation::to_bytes`] gave in the same version of hectad.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (settings, data): (ValidateSettings, _) = versioned::unpack_with_data(bytes)?;
        Self::new(data, &settings)
    }

    /// The indices of all species, virtual and real. The real ones come first, since they take
    /// longest and reveal any error in the formulas.
    pub fn list_species_indices(&self) -> Vec<usize> {
        let species = &self.description.species;
        let mut indices = Vec::from_iter(0..species.len());
        indices.sort_by_key(|&index| matches!(species[index], TestSpecies::Virtual { .. }));
        indices
    }

    /// Measures the species at one of [`Validation::list_species_indices`].
    ///
    /// # Panics
    /// If `index` is not one of those.
    pub fn measure_species(&self, index: usize) -> Result<ValidationResult> {
        let estimator = Estimator {
            options: &self.description.settings.model,
            period: self.description.period,
        };
        let measurements = match &self.description.species[index] {
            &TestSpecies::Virtual {
                scenario,
                replicate,
            } => measure_virtual_species(
                &estimator,
                scenario,
                replicate,
                &self.visits,
                &self.positions,
            ),
            TestSpecies::Real(name) => {
                let seed = checksum::derive_seed(&(estimator.options.seed, name));
                let trials = self.data.trials(Some(name))?;
                perturbation::measure_real_species(&estimator, name, &trials, seed)?
            }
        };
        Ok(ValidationResult::new(
            &self.description,
            index,
            measurements,
        ))
    }

    /// Measures every species, in parallel, in memory.
    pub fn run(&self, monitor: Monitor) -> Result<ValidationReport> {
        let indices = self.list_species_indices();
        let queue = WorkQueue {
            pending_indices: &indices,
            total_count: indices.len(),
            monitor,
            cancel: &self.description.settings.model.cancel,
        };
        self.assemble(queue.collect(|index| self.measure_species(index))?)
    }

    /// Summarises each species' result, given in any order. One that is missing, or comes from other
    /// data or settings, is an error.
    pub fn assemble(&self, results: Vec<ValidationResult>) -> Result<ValidationReport> {
        ValidationReport::new(&self.description, results)
    }
}

fn measure_virtual_species(
    estimator: &Estimator,
    scenario: VirtualScenario,
    replicate: usize,
    visits: &Trials,
    positions: &[[f64; 2]],
) -> Vec<ValidationMeasurement> {
    // Scenarios share each replicate's seed, so that their differences have less Monte Carlo error.
    let seed = checksum::derive_seed(&(estimator.options.seed, replicate));
    let species = scenario.simulate(visits, positions, seed);
    let first_season = visits.season.iter().copied().min().unwrap_or_default();
    let [from_index, to_index] =
        <[i32; 2]>::from(estimator.period).map(|season| (season - first_season) as usize);
    let truth = &species.occupancy[from_index..=to_index];
    let (test, subject) = (
        settings::name_scenario(scenario),
        format!("virtual {}", replicate + 1),
    );
    let mut measurements = Vec::new();
    // A fit that fails on a virtual species is counted as one with no estimate.
    for estimates in estimator
        .estimate(&species.trials)
        .unwrap_or_else(|_| estimator.list_missing_estimates())
    {
        let mut add_measurement = |quantity, truth, value| {
            measurements.push(ValidationMeasurement::new(
                &test,
                &subject,
                &estimates.model,
                quantity,
                truth,
                value,
            ))
        };
        if let Some(level) = estimates.level {
            add_measurement(
                measurement::LEVEL,
                truth.iter().sum::<f64>() / truth.len() as f64,
                level,
            );
        }
        if estimator.is_dynamic() {
            add_measurement(
                measurement::RATIO,
                truth[truth.len() - 1] / truth[0],
                estimates.ratio,
            );
        }
    }
    measurements
}

/// Each site's position in metres east and north of the first, or NaN, in the sinusoidal projection.
fn project_sites(data: &Dataset) -> Vec<[f64; 2]> {
    let centres: Vec<Option<[f64; 2]>> = data
        .squares()
        .iter()
        .map(|square| Some(square.as_ref()?.centre()))
        .collect();
    let [origin_longitude, origin_latitude] =
        centres.iter().flatten().next().copied().unwrap_or_default();
    let project = |[longitude, latitude]: [f64; 2]| {
        let east = (longitude - origin_longitude + 180.0).rem_euclid(360.0) - 180.0;
        [
            east * latitude.to_radians().cos(),
            latitude - origin_latitude,
        ]
        .map(|degrees| degrees * METRES_PER_DEGREE)
    };
    centres
        .into_iter()
        .map(|centre| centre.map_or([f64::NAN; 2], project))
        .collect()
}
