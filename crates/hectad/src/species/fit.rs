//! Fitting one species, saving the fit, and its tables.

use std::path::Path;

use hectad_records::{Dataset, ReadOptions, SeasonRange};
use hectad_stats::{Factor, Fit, FitOptions, GoodnessOfFit, Table, goodness_of_fit};
use serde::{Deserialize, Serialize};

use super::DataSource;
use crate::table_builder::TableBuilder;
use crate::{
    Error, FORMAT_VERSION, Message, Result, VERSION, requirements, seasons, trends, versioned,
};

/// What to fit. In JSON the fields of `model` are flattened.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct FitSettings {
    /// The species, where the data have several
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME"))]
    pub species: Option<String>,
    /// Also test the goodness of fit
    #[cfg_attr(feature = "cli", arg(long))]
    pub gof: bool,
    /// Also give the change between these two seasons; by default, the first and last that have
    /// enough visits
    #[cfg_attr(feature = "cli", arg(long, value_name = "FROM..TO"))]
    pub change: Option<SeasonRange>,
    /// The model and its formulas
    #[serde(flatten)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub model: FitOptions,
}

impl FitSettings {
    /// The options, changed to read just the species and columns that this fit needs.
    pub fn reading(&self, options: ReadOptions) -> Result<ReadOptions> {
        requirements::restrict_read_options(
            options,
            self.species.as_slice().into(),
            &self.model,
            None,
        )
    }
}

/// One species' fit. Printing it gives the summary, and serialising it gives a saved fit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SpeciesFit {
    format_version: u32,
    /// The version of hectad that made it.
    pub version: String,
    /// The species, where the data name one.
    pub species: Option<String>,
    /// Every season from the first to the last; just 1 where the data name none.
    pub seasons: Vec<i32>,
    /// The two seasons of [`FitSettings::change`], if given, or if the first or last is sparsely sampled.
    pub change_between: Option<(i32, i32)>,
    /// The test of fit, if it was asked for.
    pub goodness_of_fit: Option<GoodnessOfFit>,
    /// The files that were fitted, which [`compare`](crate::compare) reads again for cross-validation.
    /// The command line sets it.
    #[serde(default)]
    pub source: Option<DataSource>,
    /// The estimates.
    pub fit: Fit,
}

/// Fits one species. A fit that does not converge is still `Ok`; see [`Fit::status`].
///
/// ```
/// use hectad::{FitSettings, ReadOptions};
///
/// let one_year = ReadOptions { season: Some("2024".parse()?), ..ReadOptions::default() };
/// let county = hectad::example(&one_year)?;
/// let mut settings = FitSettings::default();
/// settings.species = Some("Fictula riparia".into());
/// settings.model.psi = Some("~ habitat".into());
///
/// let fitted = hectad::fit(&county, &settings)?;
/// println!("{fitted}");
/// assert!(fitted.json()["coef"]["psi:habitatwetland"].as_f64() > Some(0.0));
/// # Ok::<(), hectad::Error>(())
/// ```
pub fn fit(data: &Dataset, settings: &FitSettings) -> Result<SpeciesFit> {
    let model = settings.model.model;
    if model != hectad_stats::Model::Conditional {
        requirements::require_visit_order(data, &format!("the {} model", model.name()))?;
    }
    let (species, trials) = super::select_trials(data, settings.species.as_deref())?;
    let seasons = seasons::list_consecutive_seasons(trials.season.iter().copied());
    requirements::check_applies(
        &settings.model,
        &seasons,
        settings.model.model.counts_visits(),
    )?;
    let change_between =
        seasons::select_change_seasons(settings.change, &seasons, &data.summary().coverage)?;
    let mut fit = hectad_stats::fit(&trials, &settings.model)?;
    if let [first_season, .., last_season] = seasons[..] {
        let trial_counts = seasons::count_trials_by_season(&trials);
        let compared_seasons = change_between.unwrap_or((first_season, last_season));
        fit.notes.extend(seasons::list_sparse_season_notes(
            &trial_counts,
            compared_seasons,
            last_season,
        ));
    }
    let goodness_of_fit = settings.gof.then(|| goodness_of_fit(&trials, &fit));
    Ok(SpeciesFit {
        format_version: FORMAT_VERSION,
        version: VERSION.into(),
        species,
        seasons,
        change_between,
        goodness_of_fit: goodness_of_fit.transpose()?,
        source: None,
        fit,
    })
}

impl SpeciesFit {
    /// Opens a file that [`SpeciesFit::save`] or `hectad fit --save` wrote.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let file = std::fs::read(path).map_err(Error::from_read_failure(path))?;
        Self::from_saved_json(&file).map_err(|error| error.in_file(path))
    }

    /// Saves the fit to a file, for `hectad compare` and `hectad predict`.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let json = self.to_saved_json();
        Ok(hectad_tables::write_atomically(path.as_ref(), |file| {
            writeln!(file, "{json}")
        })?)
    }

    /// Opens the text of a saved fit, from this version or an earlier one.
    pub fn from_saved_json(text: &[u8]) -> Result<Self> {
        versioned::from_json(text, "saved fit", "fit --save FILE")
    }

    /// The text of a saved fit.
    pub fn to_saved_json(&self) -> String {
        Message::with_markup(|| serde_json::to_string(self)).expect("a fit has only text keys")
    }

    /// `term, estimate, lower, upper, se`, on the logit scale.
    pub fn coefficients(&self) -> Table {
        TableBuilder::new(&self.fit.coefficients)
            .add_text("term", |term| term.name.as_str())
            .add_estimate(["estimate", "lower", "upper"], |term| term.value)
            .add_number("se", |term| term.se)
            .finish()
    }

    /// `region, season, occupancy, lower, upper`, then the smoothed and conditional values.
    pub fn season_table(&self) -> Table {
        trends::build_season_table(Some(&self.fit), &self.seasons, None)
    }

    /// Each region's change and yearly growth rate. One season has no rows.
    pub fn change_table(&self) -> Table {
        match self.list_change_periods().last() {
            Some(&period) => trends::build_change_table(trends::get_regions(&self.fit), period),
            None => trends::build_change_table(&[], (0, 0)),
        }
    }

    /// `species, region, season, draw, occupancy`: draws of the yearly index.
    pub fn draws(&self, draws: usize, seed: u64) -> Result<Table> {
        trends::check_draws(draws, &self.seasons)?;
        let species = self.species.as_deref().unwrap_or_default();
        let table = trends::build_draw_table(trends::get_regions(&self.fit), species, draws, seed);
        Ok(trends::prepend_species_column(species, &table))
    }

    /// `site, season, psi, probability, detection`, and `abundance` in a model of that. `data` are those that were fitted.
    pub fn sites(&self, data: &Dataset) -> Result<Table> {
        let sites = (self.fit).site_estimates(&data.trials(self.species.as_deref())?)?;
        let fill_missing_with_nan = |values: Vec<Option<f64>>| {
            Vec::from_iter(values.into_iter().map(|value| value.unwrap_or(f64::NAN)))
        };
        let table = Table::new(sites.site.len())
            .with(
                "site",
                Factor {
                    levels: sites.ids,
                    codes: sites.site.into(),
                },
            )
            .with(
                "season",
                Vec::from_iter(sites.season.into_iter().map(f64::from)),
            )
            .with("psi", fill_missing_with_nan(sites.psi))
            .with("probability", fill_missing_with_nan(sites.probability))
            .with("detection", fill_missing_with_nan(sites.detection));
        Ok(match self.fit.abundance {
            Some(_) => table.with("abundance", fill_missing_with_nan(sites.abundance)),
            None => table,
        })
    }

    /// The pairs of seasons between which a change is reported: the ends, then any asked for.
    pub(crate) fn list_change_periods(&self) -> Vec<(i32, i32)> {
        let [first_season, .., last_season] = self.seasons[..] else {
            return Vec::new();
        };
        let requested_period = self
            .change_between
            .filter(|&period| period != (first_season, last_season));
        [(first_season, last_season)]
            .into_iter()
            .chain(requested_period)
            .collect()
    }
}
