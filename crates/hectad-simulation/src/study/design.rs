//! Validation of a study, and expansion of its parameter grids.

use std::collections::HashSet;
use std::ops::Range;

use serde_json::Value;

use super::{Estimator, Study, StudyScenario};
use crate::{Constants, RecorderBehaviour, Scenario};
use hectad_occupancy::{Error, FitOptions, Formula, Model, Result};

const MAX_CASES: usize = 10_000;
const MAX_REPLICATES: usize = 5_000_000;

/// One point of a scenario's grid.
pub(super) struct ScenarioInstance {
    pub label: String,
    pub group: String,
    pub varied_constants: Constants,
    pub scenario: Scenario,
    pub models: Vec<Estimator>,
    pub fit: FitOptions,
    pub diagnose: bool,
    pub uneven_sites: Option<RecorderBehaviour>,
    /// Its counties' indices among all those of the study.
    pub replicates: Range<usize>,
}

impl Study {
    /// The number of counties in all the scenarios, or what is wrong with the study.
    pub fn size(&self) -> Result<usize> {
        Ok(count_replicates(&self.expand_scenarios()?))
    }

    pub(super) fn expand_scenarios(&self) -> Result<Vec<ScenarioInstance>> {
        let county = Scenario::default()
            .with(&self.county)
            .map_err(|error| add_error_context("`county`", error))?;
        let mut cases = Vec::new();
        for (index, declared_scenario) in self.list_declared_scenarios().iter().enumerate() {
            self.add_cases(&county, declared_scenario, &mut cases)
                .map_err(|error| match &declared_scenario.name {
                    _ if self.scenarios.is_empty() => error,
                    Some(name) => add_error_context(&format!("scenario `{name}`"), error),
                    None => add_error_context(&format!("scenario {}", index + 1), error),
                })?;
        }
        let mut seen_labels = HashSet::new();
        match cases
            .iter()
            .find(|case| !seen_labels.insert((&case.group, &case.label)))
        {
            Some(case) => reject(format!(
                "two scenarios are called `{}`; give each its own `name`, and list each varied value once",
                case.label
            )),
            None => Ok(cases),
        }
    }

    fn add_cases(
        &self,
        county: &Scenario,
        declared_scenario: &StudyScenario,
        cases: &mut Vec<ScenarioInstance>,
    ) -> Result<()> {
        let replicates = declared_scenario.replicates.unwrap_or(self.replicates);
        if replicates == 0 {
            return reject("`replicates` must be at least 1");
        }
        let models = declared_scenario.models.as_ref().unwrap_or(&self.models);
        check_fit(&declared_scenario.fit)?;
        let base_scenario = county.with(&declared_scenario.constants)?;
        let mut vary = self.vary.clone();
        vary.retain(|name, _| !declared_scenario.constants.contains_key(name));
        vary.extend(declared_scenario.vary.clone());
        for varied_constants in expand_grid(&vary, MAX_CASES - cases.len())? {
            let mut scenario = base_scenario.with(&varied_constants)?;
            if declared_scenario.uneven_sites.is_some() {
                if scenario
                    != (Scenario {
                        sites: scenario.sites,
                        ..Scenario::default()
                    })
                {
                    return reject(
                        "with `uneven_sites`, the only constant that applies is `sites`",
                    );
                }
                (scenario.seasons, scenario.psi, scenario.base_visits) = (10, 0.3, 1);
            }
            check_scenario(&scenario, models)?;
            let first_replicate = count_replicates(cases);
            if replicates > MAX_REPLICATES - first_replicate {
                return reject(format!(
                    "a study may have at most {MAX_REPLICATES} counties; lower `replicates`"
                ));
            }
            cases.push(ScenarioInstance {
                label: format_label(
                    declared_scenario.name.as_deref(),
                    &scenario,
                    &varied_constants,
                ),
                group: declared_scenario.group.clone(),
                varied_constants,
                scenario,
                models: models.clone(),
                fit: declared_scenario.fit.clone(),
                diagnose: declared_scenario.diagnose,
                uneven_sites: declared_scenario.uneven_sites,
                replicates: first_replicate..first_replicate + replicates,
            });
        }
        Ok(())
    }
}

pub(super) fn count_replicates(cases: &[ScenarioInstance]) -> usize {
    cases.last().map_or(0, |case| case.replicates.end)
}

pub(super) fn add_error_context(context: &str, error: Error) -> Error {
    Error::Settings(hectad_occupancy::message!("in {context}: {error}"))
}

pub(super) fn reject<T>(message: impl Into<String>) -> Result<T> {
    Err(Error::Settings(message.into().into()))
}

fn check_fit(fit: &FitOptions) -> Result<()> {
    if fit.model != Model::default() || fit.separate_years {
        return reject("`fit` cannot choose the model; name it in `models`");
    }
    fit.given_formulas()
        .try_for_each(|text| Formula::parse(text).map(drop))
}

fn check_scenario(scenario: &Scenario, models: &[Estimator]) -> Result<()> {
    scenario.check()?;
    if scenario.species > 1 {
        return reject("a study fits one species; simulate lists and analyse them instead");
    }
    if scenario.seasons > 1 && scenario.psi == 0.0 {
        return reject("a change from `psi` = 0 is not defined");
    }
    if models.is_empty() {
        return reject("`models` is empty");
    }
    for (index, model) in models.iter().enumerate() {
        if models[..index].contains(model) {
            return reject(format!("`models` has `{model}` twice"));
        }
        if let Some(incompatibility) = model.describe_incompatibility(scenario.seasons) {
            return reject(format!(
                "`{model}` {incompatibility}, but `seasons` is {}",
                scenario.seasons
            ));
        }
    }
    Ok(())
}

/// Every combination of the values, the last name's changing fastest.
fn expand_grid(vary: &Constants, max_points: usize) -> Result<Vec<Constants>> {
    let reject_too_many = || {
        reject(format!(
            "a study may have at most {MAX_CASES} scenarios; vary fewer values"
        ))
    };
    let mut points = vec![Constants::new()];
    for (name, values) in vary {
        let Some(values) = values.as_array().filter(|values| !values.is_empty()) else {
            return reject(format!(
                "`vary` needs a list of values for `{name}`, as in `{name} = [0.1, 0.2]`"
            ));
        };
        if points.len() * values.len() > max_points {
            return reject_too_many();
        }
        let extend = |point: &Constants, value: &Value| {
            let mut point = point.clone();
            point.insert(name.clone(), value.clone());
            point
        };
        points = points
            .iter()
            .flat_map(|point| values.iter().map(|value| extend(point, value)))
            .collect();
    }
    if max_points == 0 {
        reject_too_many()
    } else {
        Ok(points)
    }
}

fn format_label(name: Option<&str>, scenario: &Scenario, varied_constants: &Constants) -> String {
    let labelled_values = varied_constants
        .iter()
        .filter(|(key, _)| name.is_some() || *key != "rule");
    let settings = labelled_values.map(|(key, value)| match value {
        Value::String(text) => format!(", {key} = {text}"),
        _ => format!(", {key} = {value}"),
    });
    name.unwrap_or(scenario.rule.name()).to_owned() + &settings.collect::<String>()
}
