//! The terms of the default formulas, which follow from the columns that the trials have.

use super::covariates::*;
use super::derived::{differs_between_sites, first_day_correlates_with_visit_count};
use super::thresholds::MIN_VISITS_OF_A_KIND;
use crate::predictor::ModelKind;
use crate::site_season::{list_site_rows, list_unit_rows};
use crate::{Column, FitOptions, Formula, Model, Source, Trials};

/// The default terms for the formulas that the options leave out.
#[derive(Debug, Clone, Default)]
pub struct DefaultTerms {
    pub detection: Vec<String>,
    /// For occupancy.
    pub state: Vec<String>,
    /// Terms whose covariate is present, but has too few distinct values.
    pub unsupported_terms: Vec<String>,
    /// Whether the user's psi needs [`BASE_DAY`], to go with the day terms of a default p.
    pub adds_base_day: bool,
}

impl DefaultTerms {
    /// With `has_latent_terms`, those describe the day and the region, so no fixed term does.
    pub fn select(
        trials: &Trials,
        options: &FitOptions,
        kind: ModelKind,
        has_latent_terms: bool,
    ) -> Self {
        let mut terms = Self::default();
        let has_recorders = options.p.is_none() && supports_recorder_terms(trials);
        if options.p.is_none() {
            terms.select_detection_terms(trials, has_recorders, has_latent_terms);
        }
        let detection_uses_day = match options.p.as_deref().map(Formula::parse) {
            Some(formula) => formula.is_ok_and(|formula| formula.has_variable(DAY)),
            None if has_latent_terms => trials.covariates.get(DAY).is_some(),
            None => terms.detection.iter().any(|term| term == DAY),
        };
        let is_dynamic = kind == ModelKind::Dynamic;
        let anchors_on_day = options.model == Model::Anchored && !is_dynamic && detection_uses_day;
        terms.adds_base_day = anchors_on_day
            && options.p.is_none()
            && options
                .psi
                .as_ref()
                .is_some_and(|psi| !psi.contains(BASE_DAY))
            && first_day_correlates_with_visit_count(trials)
            && differs_between_sites(trials, BASE_DAY);
        if options.psi.is_some() {
            return terms;
        }

        for name in &options.covariate {
            let column = trials.sites.covariates.get(name);
            let name = name.replace('`', "");
            terms.state.push(format!("`{name}`"));
            if column
                .is_some_and(|column| column.numbers().is_some() && has_distinct_values(column, 5))
            {
                terms.state.push(format!("I(`{name}`^2)"));
            }
        }

        // What raises detection on a first visit often marks a good site too, and the anchored
        // model would confound the two.
        let has_lists = trials.covariates.get(LIST_LENGTH).is_some();
        let needs_base_day = anchors_on_day
            && (has_lists || has_latent_terms || first_day_correlates_with_visit_count(trials));
        for (name, is_needed) in [
            (BASE_SITE_RICHNESS, has_lists),
            (BASE_DAY, needs_base_day),
            (
                BASE_RECORDER_HISTORY[0],
                has_recorders && !(has_latent_terms && is_dynamic),
            ),
            (
                BASE_RECORDER_HISTORY[1],
                has_recorders && !(has_latent_terms && is_dynamic),
            ),
        ] {
            if is_needed && differs_between_sites(trials, name) {
                terms.state.push(name.into());
            } else if is_needed && name == BASE_SITE_RICHNESS {
                terms.unsupported_terms.push(name.into());
            }
        }
        if !has_latent_terms
            && let Some(region) = &options.region
            && let Some((column, 2..)) = count_regions(trials, region)
        {
            let name = region.replace('`', "");
            terms.state.push(match column {
                Column::Numbers(_) => format!("factor(`{name}`)"),
                Column::Factor(_) => format!("`{name}`"),
            });
        }
        terms
    }

    fn select_detection_terms(
        &mut self,
        trials: &Trials,
        has_recorders: bool,
        has_latent_terms: bool,
    ) {
        let get_column = |name: &str| trials.covariates.get(name);
        let mut add_term = |term: String, is_supported: bool| match is_supported {
            true => self.detection.push(term),
            false => self.unsupported_terms.push(term),
        };
        for (name, uses_log1p) in VISIT_EFFORT {
            let Some(column) = get_column(name) else {
                continue;
            };
            let values = column.numbers().unwrap_or_default();
            let minimum = values.iter().copied().fold(f64::INFINITY, f64::min);
            let term = if minimum < 0.0 {
                name.to_owned()
            } else if minimum == 0.0 || uses_log1p {
                format!("log({name} + 1)")
            } else {
                format!("log({name})")
            };
            add_term(term.clone(), has_distinct_values(column, 2));
            if has_latent_terms && name == LIST_LENGTH && has_distinct_values(column, 3) {
                add_term(format!("I({term}^2)"), true);
            }
        }
        for name in [START_HOUR, DAY]
            .into_iter()
            .filter(|&name| name != DAY || !has_latent_terms)
        {
            let Some(column) = get_column(name) else {
                continue;
            };
            add_term(name.into(), has_distinct_values(column, 3));
            add_term(format!("I({name}^2)"), has_distinct_values(column, 5));
        }
        if let Some(column) = get_column(ABSENCE_ONLY)
            && has_distinct_values(column, 2)
        {
            let flags = column.numbers().unwrap_or_default();
            let visit_count = flags.iter().filter(|&&flag| flag > 0.0).count();
            // So few such visits are not worth a note.
            self.detection
                .extend((visit_count >= MIN_VISITS_OF_A_KIND).then(|| ABSENCE_ONLY.into()));
        }
        if has_recorders {
            self.detection.extend(RECORDER_HISTORY.map(String::from));
            // A second record shows that a recorder is no year-lister, and a long wait for it
            // suggests that they are. These terms need both kinds of recorder.
            let [sole_record, record_age] = YEAR_LISTING.map(get_column);
            if sole_record != get_column(RECORDER_HISTORY[1])
                && record_age.is_some_and(|column| has_distinct_values(column, 3))
            {
                self.detection.extend(YEAR_LISTING.map(String::from));
            }
        }
    }
}

/// The column `region`, and its number of values at visited sites. A missing value is one more.
pub fn count_regions<'a>(trials: &'a Trials, region: &str) -> Option<(&'a Column, usize)> {
    let mut levels = foldhash::HashSet::default();
    let column = if let Some(column) = trials.covariates.get(region) {
        let site_rows = list_site_rows(trials).into_iter();
        levels.extend(site_rows.map(|mut rows| rows.find_map(|row| column.text(row))));
        column
    } else if let Some(column) = trials.sites.covariates.get(region) {
        let site_rows = list_site_rows(trials).into_iter();
        levels.extend(site_rows.map(|rows| column.text(trials.site[rows.start] as usize)));
        column
    } else {
        let column = trials.sites.by_season.as_ref()?.covariates.get(region)?;
        levels.extend((0..column.len()).map(|row| column.text(row)));
        column
    };
    Some((column, levels.len()))
}

/// Whether `column` is numeric, with at least `min_count` distinct values.
fn has_distinct_values(column: &Column, min_count: usize) -> bool {
    let mut distinct_values = Vec::new();
    for value in column.numbers().unwrap_or_default() {
        if !value.is_nan() && !distinct_values.contains(value) {
            distinct_values.push(*value);
            if distinct_values.len() == min_count {
                return true;
            }
        }
    }
    false
}

/// Whether the visits that follow a detection include enough with each recorder history.
/// The terms come together or not at all: either alone increases the bias that the other removes.
fn supports_recorder_terms(trials: &Trials) -> bool {
    let [Some(has_site_record), Some(has_season_record)] =
        RECORDER_HISTORY.map(|name| trials.covariates.get(name)?.numbers())
    else {
        return false;
    };
    let mut visit_counts = [0; 3];
    for rows in list_unit_rows(trials) {
        for row in rows.skip_while(|&row| !trials.detected[row]).skip(1) {
            let history = if has_site_record[row] > 0.0 {
                2
            } else {
                usize::from(has_season_record[row] > 0.0)
            };
            visit_counts[history] += 1;
        }
    }
    visit_counts
        .iter()
        .all(|&visit_count| visit_count >= MIN_VISITS_OF_A_KIND)
}

/// Whether one season's data can support the default latent terms: lists or checklists with positions.
pub fn supports_single_season_field(trials: &Trials) -> bool {
    let has_values = |name| {
        trials
            .sites
            .covariates
            .get(name)
            .is_some_and(|column| has_distinct_values(column, 2))
    };
    trials.source != Source::Visits && COORDINATES.into_iter().all(has_values)
}

/// The variables of the default latent terms that `trials` have.
pub fn list_latent_variables(trials: &Trials, options: &FitOptions) -> Vec<String> {
    let mut names = Vec::from_iter(options.region.as_deref());
    names.extend(
        options
            .psi
            .is_none()
            .then_some(COORDINATES)
            .into_iter()
            .flatten(),
    );
    names.extend(options.p.is_none().then_some(DAY));
    names.retain(|name| {
        trials
            .covariates
            .get(name)
            .or(trials.sites.covariates.get(name))
            .is_some()
    });
    names.into_iter().map(String::from).collect()
}
