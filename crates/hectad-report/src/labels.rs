//! The classification and labels of results, shared by the page and the terminal.

use hectad_stats::{Diagnosis, Estimate, Fit, Formula, Model, Status, Verdict};

/// Whether an occupancy has an interval narrow enough to be informative.
pub fn is_precise(occupancy: &Estimate) -> bool {
    matches!((occupancy.lower, occupancy.upper), (Some(lower), Some(upper)) if upper - lower <= 0.5)
}

/// Whether a change's interval includes both a halving and a doubling.
pub fn is_inconclusive(change: &Estimate) -> bool {
    change.lower.is_none_or(|lower| lower <= -0.5) && change.upper.is_none_or(|upper| upper >= 1.0)
}

/// What a change's interval shows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    /// It lies above zero.
    Up,
    /// It lies below zero.
    Down,
    /// It holds zero, or there is none.
    Unclear,
}

impl Direction {
    /// The direction of a change.
    pub fn from_change(change: &Estimate) -> Self {
        match (change.lower, change.upper) {
            (Some(lower), _) if lower > 0.0 => Self::Up,
            (_, Some(upper)) if upper < 0.0 => Self::Down,
            _ => Self::Unclear,
        }
    }

    /// What a species did, as "declined".
    pub fn as_verb(self) -> &'static str {
        match self {
            Self::Up => "increased",
            Self::Down => "declined",
            Self::Unclear => "showed no clear change",
        }
    }
}

/// A verdict on revisits, with the direction of any preference.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RevisitVerdict {
    /// People went back to sites that hold the species.
    Preferential,
    /// People went back to sites that lack it.
    Away,
    /// Uneven detection could explain what looks like a preference.
    Ambiguous,
    /// Nothing shows a preference.
    NoEvidence,
    /// The test could not run.
    Untested,
}

impl RevisitVerdict {
    /// Every kind, the most serious first.
    pub const ALL: [Self; 5] = [
        Self::Preferential,
        Self::Away,
        Self::Ambiguous,
        Self::NoEvidence,
        Self::Untested,
    ];

    /// What a diagnosis found.
    pub fn from_diagnosis(diagnosis: &Diagnosis) -> Self {
        match (diagnosis.verdict, diagnosis.test) {
            (Verdict::Preferential, Some(test)) if test.shift < 0.0 => Self::Away,
            (Verdict::Preferential, _) => Self::Preferential,
            (Verdict::Ambiguous, _) => Self::Ambiguous,
            (Verdict::NoEvidence, _) => Self::NoEvidence,
            (Verdict::Untested, _) => Self::Untested,
        }
    }

    /// Its name.
    pub fn label(self) -> &'static str {
        match self {
            Self::Preferential => "Preferential",
            Self::Away => "Preferential, away",
            Self::Ambiguous => "Ambiguous",
            Self::NoEvidence => "No sign of bias",
            Self::Untested => "Not tested",
        }
    }

    /// What it means, as a clause.
    pub fn describe(self) -> &'static str {
        match self {
            Self::Preferential => {
                "revisits to sites with no record yet found the species more often than the usual model expects"
            }
            Self::Away => {
                "revisits to sites with no record yet found the species less often than the usual model expects"
            }
            Self::Ambiguous => {
                "revisits look preferential, but uneven detection would explain it too"
            }
            Self::NoEvidence => "nothing shows that revisits have biased the usual model",
            Self::Untested => {
                "the records allow no test of whether revisits have biased the usual model"
            }
        }
    }
}

/// A model's name in figures, where the conditional model is "the usual model" as it is in the text.
pub fn name_model(model: Model) -> &'static str {
    if model == Model::Conditional {
        "usual model"
    } else {
        model.name()
    }
}

/// What a status means, as a sentence.
pub fn describe_status(status: Status) -> &'static str {
    match status {
        Status::Interior => "The fit reached an ordinary maximum.",
        Status::Boundary => {
            "The best fit puts a probability at 0 or 1, so the estimate alone says little."
        }
        Status::NotIdentified => "These data cannot tell some parts of the model apart.",
        Status::Failed => "No best fit was found, so there is no estimate to report.",
    }
}

/// What a competing model of the test of revisits supposes, as a clause.
pub fn describe_competing_model(name: &str) -> &str {
    match name {
        "site_effect" => "detection differs between sites",
        "seen_before" => "detection changes after a record",
        other => other,
    }
}

/// What a site in a season is called.
pub fn get_unit_noun(has_seasons: bool) -> &'static str {
    if has_seasons { "site-season" } else { "site" }
}

/// What each of a fit's formulas is for, and the formula.
pub fn list_formulas(fit: &Fit) -> impl Iterator<Item = (&str, String)> {
    fit.formulas.iter().map(|(name, formula)| {
        let purpose = match name.as_str() {
            "psi" => "Occupancy",
            "p" => "Detection",
            "abundance" => "Log abundance",
            "fp" => "False records",
            "b" => "Certain records",
            "gamma" => "Colonisation",
            "epsilon" => "Extinction",
            _ => "Extra visits",
        };
        let terms = formula.trim_start_matches(['~', ' ']);
        (purpose, format!("{name} ~ {terms}"))
    })
}

/// A sentence on the covariates that hectad put in a fit's formulas and whose names need explaining.
pub fn compose_glossary(fit: &Fit) -> Option<String> {
    const TERM_DEFINITIONS: [(&str, &str); 6] = [
        ("list_length", "the number of other species on the visit"),
        ("absence_only", "1 where the visit noted only absences"),
        (
            "base_site_richness",
            "how long the lists of a site's first visits are",
        ),
        ("base_day", "the day of a site's first visit"),
        (
            "site_interest",
            "how often the site is visited, net of returns to records",
        ),
        (
            "own_record_before",
            "1 where the recorder had found the species there before",
        ),
    ];
    let parsed_formulas =
        (fit.formulas.iter()).filter_map(|(_, formula)| Formula::parse(formula).ok());
    let used_variables: Vec<String> = parsed_formulas
        .flat_map(|formula| formula.variables())
        .collect();
    let definitions = (TERM_DEFINITIONS.iter())
        .filter(|(name, _)| used_variables.iter().any(|variable| variable == name))
        .map(|(name, definition)| format!("{name} is {definition}"));
    let definitions: Vec<String> = definitions.collect();
    (!definitions.is_empty()).then(|| format!("Here {}.", definitions.join("; ")))
}

/// A sentence on the records that were alone on their visit, if there are any.
pub fn describe_set_aside_records(record_count: usize) -> Option<String> {
    (record_count > 0).then(|| {
        format!(
            "Set aside: {}. A visit with no other species proves its site occupied, but is no trial \
             of how often the species is found.",
            crate::format::format_count_with_noun(record_count, "single-species record")
        )
    })
}
