//! The warnings of an analysis. The page and the terminal both take their text from here.

use hectad_stats::{Fit, Formula};

use crate::format::{self, format_count, format_count_with_noun};
use crate::labels::{RevisitVerdict, describe_set_aside_records, is_inconclusive};
use crate::map::count_unmapped_sites;
use crate::{RecordingVariable, Report, Species};

/// With at least this many revisit tests, one false positive is expected at the 5% level.
const MIN_TESTS_FOR_FALSE_POSITIVE: usize = 20;

/// The warnings about a whole analysis, by topic, each as sentences.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Warnings {
    /// On the reading of significant revisit tests.
    pub revisits: Vec<String>,
    /// On changes between seasons.
    pub trends: Vec<String>,
    /// On the input, the maps and the precision of the estimates.
    pub general: Vec<String>,
}

impl Warnings {
    /// Every warning.
    pub fn into_sentences(self) -> Vec<String> {
        [self.general, self.revisits, self.trends].concat()
    }
}

impl Report {
    /// The warnings about the whole analysis. [`Species::warnings`] has each species' own.
    pub fn warnings(&self) -> Warnings {
        Warnings {
            revisits: self.list_revisit_warnings(),
            trends: self.list_trend_warnings(),
            general: self.list_general_warnings(),
        }
    }

    fn count_species(&self, predicate: impl Fn(&Species) -> bool) -> usize {
        self.species
            .iter()
            .filter(|species| predicate(species))
            .count()
    }

    fn list_revisit_warnings(&self) -> Vec<String> {
        let is_preferential = |species: &Species| {
            matches!(
                species.revisit_verdict(),
                Some(RevisitVerdict::Preferential | RevisitVerdict::Away)
            )
        };
        if !self.species.iter().any(is_preferential) {
            return Vec::new();
        }
        let mut warning = String::from(
            "A preference does not prove local knowledge: a record next door can send people back too.",
        );
        let test_count = self.count_species(|species| {
            species
                .diagnosis
                .as_ref()
                .is_some_and(|diagnosis| diagnosis.test.is_some())
        });
        if test_count >= MIN_TESTS_FOR_FALSE_POSITIVE {
            warning += &format!(
                " Among {} tests, about {} would be significant by chance.",
                format_count(test_count),
                format_count((test_count + 10) / 20)
            );
        }
        vec![warning]
    }

    fn list_trend_warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        if let (Some((from_season, to_season)), Some((first_season, last_season))) =
            (self.change_period(), self.season_range())
            && (from_season, to_season) != (first_season, last_season)
        {
            warnings.push(format!(
                "Changes run from {from_season} to {to_season}, though the records run from {first_season} to {last_season}. Seasons \
                 with very few visits at either end are passed over, unless {} names others.", hectad_stats::Message::option("change")
            ));
        }
        if let vague_count @ 1.. = self.count_species(|species| {
            species
                .change(self)
                .is_some_and(|change| is_inconclusive(&change))
        }) {
            warnings.push(format!(
                "For {} the records cannot rule out either a halving or a doubling.",
                format_count_with_noun(vague_count, "species")
            ));
        }
        if let disputed_count @ 1.. = self.count_species(Species::is_trend_disputed) {
            warnings.push(format!(
                "For {} the trend or its level differs once the popularity of sites is allowed for (†).",
                format_count_with_noun(disputed_count, "species")
            ));
        }
        warnings.extend(
            self.change_period()
                .map_or_default(|period| self.list_recording_warnings(period)),
        );
        warnings
    }

    /// Whether there are fits, and each has `variable` in its formula for occupancy.
    fn is_in_occupancy_formulas(&self, variable: &str) -> bool {
        let has_variable = |fit: &Fit| {
            let formula = fit
                .formulas
                .first()
                .and_then(|(_, text)| Formula::parse(text).ok());
            formula.is_some_and(|formula| {
                formula
                    .list_all_variables()
                    .iter()
                    .any(|name| name == variable)
            })
        };
        self.iter_displayed_fits().next().is_some() && self.iter_displayed_fits().all(has_variable)
    }

    fn list_recording_warnings(&self, period: (i32, i32)) -> Vec<String> {
        let (mut site_shifts, mut effort_shifts) = (Vec::new(), Vec::new());
        let mut are_shifts_modelled = true;
        for measure in &self.recording {
            match &measure.variable {
                RecordingVariable::SiteCovariate(name) => {
                    let shift = measure.describe_shift(period);
                    are_shifts_modelled &= shift.is_none()
                        || self.is_in_occupancy_formulas(name.split('=').next().unwrap_or(name));
                    site_shifts.extend(shift);
                }
                // More visits cover more of any area, which biases nothing.
                RecordingVariable::AreaCoverage { .. } => {}
                _ => effort_shifts.extend(measure.describe_shift(period)),
            }
        }
        let groups = [
            (
                "Recording moved",
                site_shifts,
                match are_shifts_modelled {
                    true => {
                        "The model allows for that, but not for a move to other habitat that no covariate describes."
                    }
                    false => {
                        "A species that favours either kind of site gets a false trend, unless its formulas allow for the difference."
                    }
                },
            ),
            (
                "Recording changed",
                effort_shifts,
                "The default model allows for the length of lists, but a change in what people choose to note can still look like a trend.",
            ),
        ];
        (groups
            .into_iter()
            .filter(|(_, shifts, _)| !shifts.is_empty()))
        .map(|(heading, shifts, consequence)| {
            format!("{heading}: {}. {consequence}", shifts.join("; "))
        })
        .collect()
    }

    fn list_general_warnings(&self) -> Vec<String> {
        let mut warnings: Vec<String> = self
            .notes
            .iter()
            .map(|note| format::format_sentence(note))
            .collect();
        warnings.extend(describe_set_aside_records(
            self.species
                .iter()
                .map(|species| species.set_aside_records)
                .sum(),
        ));
        if let imprecise_count @ 1.. =
            self.count_species(|species| species.displayed_fit().is_some() && !species.is_precise())
        {
            warnings.push(format!(
                "For {} the interval is too wide to say much.",
                format_count_with_noun(imprecise_count, "species")
            ));
        }
        if let unmapped_count @ 1.. = count_unmapped_sites(&self.squares) {
            warnings.push(format!(
                "The maps leave out {} with no position, or far from all the rest.",
                format_count_with_noun(unmapped_count, "site")
            ));
        }
        warnings
    }
}

impl Species {
    /// The warnings about this species' fit, as sentences.
    pub fn warnings(&self) -> Vec<String> {
        let notes = self.fit.iter().flat_map(|fit| &fit.notes);
        let mut warnings: Vec<String> = notes
            .map(|note| format::format_sentence(&format!("{note}")))
            .collect();
        if self.is_trend_disputed() {
            warnings.extend(self.describe_popularity_check());
        }
        warnings
    }

    pub(crate) fn describe_popularity_check(&self) -> Option<String> {
        let check = self.popularity_check()?;
        let marker = if check.disagrees { "† " } else { "" };
        Some(format!("{marker}{}", check.statement))
    }
}
