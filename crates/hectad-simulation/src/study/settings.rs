//! A study as its file states it.

use serde::{Deserialize, Serialize};

use super::Estimator;
use crate::{Constants, RecorderBehaviour};
use hectad_occupancy::{Error, FitOptions, Model, Result};

const BUILT_IN: [&str; 6] = [
    include_str!("built_in/published.toml"),
    include_str!("built_in/anchored.toml"),
    include_str!("built_in/open-questions.toml"),
    include_str!("built_in/diagnosis.toml"),
    include_str!("built_in/false-trend.toml"),
    include_str!("built_in/uneven-sites.toml"),
];

/// Scenarios, and the models to fit to each of their simulated counties.
///
/// ```
/// let study = hectad_simulation::Study::from_toml(
///     r#"
///     replicates = 20
///     [[scenarios]]
///     rule = "latent"
///     vary = { b = [0, 0.2] }
///     "#,
/// )?;
/// let result = study.run(&|_done, _total| {}, &Default::default())?;
/// let cell = &result.cells[0];
/// assert_eq!((&*cell.scenario, &*cell.model), ("latent, b = 0", "anchored"));
/// assert!(cell.bias.unwrap().abs() < 0.03);
/// # Ok::<(), hectad_occupancy::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Study {
    /// What to call it.
    pub name: String,
    /// What it asks.
    pub description: String,
    /// The seed of all its counties.
    pub seed: u64,
    /// Counties for each scenario that does not say.
    pub replicates: usize,
    /// Models for each scenario that does not say.
    pub models: Vec<Estimator>,
    /// Constants that all the scenarios share.
    pub county: Constants,
    /// Lists of values, each combination of which is run in every scenario.
    pub vary: Constants,
    /// The scenarios. With none, `county` and `vary` make the only one.
    pub scenarios: Vec<StudyScenario>,
}

/// One scenario of a study, or a grid of them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StudyScenario {
    /// What to call it; by default, its rule.
    pub name: Option<String>,
    /// The table that it belongs to.
    pub group: String,
    /// Its own number of counties.
    pub replicates: Option<usize>,
    /// Its own models.
    pub models: Option<Vec<Estimator>>,
    /// Formulas and other options for every fit.
    pub fit: FitOptions,
    /// Simulates ten years on sites that differ, with this recorder behaviour, instead of a county. Of the
    /// constants only `sites` then applies.
    pub uneven_sites: Option<RecorderBehaviour>,
    /// Whether to diagnose each county too.
    pub diagnose: bool,
    /// Lists of values, each combination of which is run.
    pub vary: Constants,
    /// Its own constants.
    #[serde(flatten)]
    pub constants: Constants,
}

impl Default for Study {
    fn default() -> Self {
        Self {
            name: "study".into(),
            description: String::new(),
            seed: 1,
            replicates: 200,
            models: [Model::Anchored, Model::Conditional]
                .map(Estimator::Model)
                .into(),
            county: Constants::new(),
            vary: Constants::new(),
            scenarios: Vec::new(),
        }
    }
}

impl Study {
    /// The names of the built-in studies.
    pub const BUILT_IN: [&str; 6] = [
        "published",
        "anchored",
        "open-questions",
        "diagnosis",
        "false-trend",
        "uneven-sites",
    ];

    /// The built-in study of this name.
    pub fn built_in(name: &str) -> Option<Self> {
        Self::from_toml(Self::built_in_text(name)?).ok()
    }

    /// A built-in study's file, to start one's own from.
    pub fn built_in_text(name: &str) -> Option<&'static str> {
        Some(
            BUILT_IN[Self::BUILT_IN
                .iter()
                .position(|&available_name| available_name == name)?],
        )
    }

    /// Reads and checks the text of a study file.
    pub fn from_toml(text: &str) -> Result<Self> {
        let study: Self = toml::from_str(text)
            .map_err(|error| Error::Settings(error.to_string().trim_end().into()))?;
        study.size()?;
        Ok(study)
    }

    /// Keeps only these models, and the scenarios that have one of them. The counties, and so the
    /// remaining cells, stay the same.
    pub fn retain_models(&mut self, names: &[impl AsRef<str>]) -> Result<()> {
        let requested_models = names.iter().map(|name| name.as_ref().trim().parse());
        let requested_models: Vec<Estimator> = requested_models.collect::<Result<_>>()?;
        let mut scenarios = self.list_declared_scenarios();
        let mut available_models = Vec::new();
        for scenario in &mut scenarios {
            let models = scenario.models.get_or_insert_with(|| self.models.clone());
            available_models.extend(models.iter().copied());
            models.retain(|model| requested_models.contains(model));
        }
        if requested_models.is_empty()
            || requested_models
                .iter()
                .any(|model| !available_models.contains(model))
        {
            let available_models =
                Estimator::iter_all().filter(|model| available_models.contains(model));
            let available_models =
                Vec::from_iter(available_models.map(|model| model.to_string())).join(", ");
            return Err(Error::Settings(
                format!(
                    "the study `{}` has only these models: {available_models}",
                    self.name
                )
                .into(),
            ));
        }
        scenarios.retain(|scenario| scenario.models != Some(Vec::new()));
        self.scenarios = scenarios;
        Ok(())
    }

    pub(super) fn list_declared_scenarios(&self) -> Vec<StudyScenario> {
        match self.scenarios.is_empty() {
            true => vec![StudyScenario::default()],
            false => self.scenarios.clone(),
        }
    }
}
