//! The summary of a whole analysis.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use hectad_report::labels::{self, Direction, RevisitVerdict};
use hectad_stats::format::{self, format_count, format_count_with_noun, format_percent};
use hectad_stats::{Estimate, Status};

use super::text::{format_optional, format_period, row, write_columns, write_paragraph};
use crate::{MapDisclosure, Message, Outcome, Results, SpeciesResult, trends};

/// A longer list of species belongs in the table, not on the screen.
const MAX_SPECIES_SHOWN: usize = 15;
const MAX_SPECIES_WARNINGS_SHOWN: usize = 30;

impl Display for Results {
    fn fmt(&self, formatter: &mut Formatter) -> fmt::Result {
        self.write_input(formatter)?;
        self.write_verdicts(formatter)?;
        self.write_trend_counts(formatter)?;
        self.write_estimates(formatter)?;
        self.write_area(formatter)?;
        self.write_omissions(formatter)?;
        self.write_warnings(formatter)?;
        self.write_grid_advice(formatter)
    }
}

impl Results {
    fn count_species(&self, predicate: impl Fn(&SpeciesResult) -> bool) -> usize {
        self.species()
            .iter()
            .filter(|result| predicate(result))
            .count()
    }

    fn write_input(&self, formatter: &mut Formatter) -> fmt::Result {
        let run = &self.run;
        let seasons = format_period(&run.seasons);
        let text = format!(
            "{} {}species from {} to {}{seasons}. Of {} read, {} were used.",
            format_count(run.species.len()),
            if run.provenance.simulated {
                "simulated "
            } else {
                ""
            },
            format_count_with_noun(
                run.coverage
                    .iter()
                    .map(|season| season.visits)
                    .sum::<usize>(),
                "visit"
            ),
            format_count_with_noun(run.n_visited_sites, "site"),
            format_count_with_noun(run.rows_read, "row"),
            format_count(run.rows_used),
        );
        write_paragraph(formatter, "", &text)?;
        for (reason, rows) in &run.dropped {
            write_paragraph(
                formatter,
                "  - ",
                format!("{} dropped: {reason}", format_count(rows)),
            )?;
        }
        Ok(())
    }

    fn write_verdicts(&self, formatter: &mut Formatter) -> fmt::Result {
        if self.count_species(|result| result.diagnosis().is_some()) == 0 {
            return Ok(());
        }
        writeln!(
            formatter,
            "\nHave revisits biased the usual (conditional) estimate?"
        )?;
        for kind in RevisitVerdict::ALL {
            let species = self.count_species(|result| {
                result.diagnosis().map(RevisitVerdict::from_diagnosis) == Some(kind)
            });
            if species > 0 {
                let (label, species) = (kind.label(), format_count_with_noun(species, "species"));
                write_paragraph(
                    formatter,
                    "  - ",
                    format!("{label} ({species}): {}.", kind.describe()),
                )?;
            }
        }
        Ok(())
    }

    fn change(&self, result: &SpeciesResult) -> Option<Estimate> {
        let (from_season, to_season) = self.run.compared();
        let change = trends::get_overall_series(result.fit()?)?
            .change(from_season, to_season)
            .ok();
        change.filter(|change| change.estimate.is_some())
    }

    fn write_trend_counts(&self, formatter: &mut Formatter) -> fmt::Result {
        if self.count_species(|result| self.change(result).is_some()) == 0 {
            return Ok(());
        }
        let describe_direction = |direction: Direction| {
            let has_direction = |change: Estimate| Direction::from_change(&change) == direction;
            let species =
                self.count_species(|result| self.change(result).is_some_and(has_direction));
            match species {
                0 => format!("none {}", direction.as_verb()),
                _ => format!("{} {}", format_count(species), direction.as_verb()),
            }
        };
        let direction_counts =
            [Direction::Up, Direction::Down, Direction::Unclear].map(describe_direction);
        let (from_season, to_season) = self.run.compared();
        writeln!(
            formatter,
            "\nFrom {from_season} to {to_season}, {}.",
            format::format_list(&direction_counts)
        )
    }

    fn write_estimates(&self, formatter: &mut Formatter) -> fmt::Result {
        let mut fitted_species: Vec<_> = (self.species().iter())
            .filter_map(|result| Some((result, result.fit()?)))
            .collect();
        fitted_species.sort_by_key(|(result, _)| std::cmp::Reverse(result.n_detections));
        let Some((_, first_fit)) = fitted_species.first() else {
            return Ok(());
        };
        let selection_label = match fitted_species.len() {
            fitted_count @ ..=MAX_SPECIES_SHOWN => format!("{fitted_count} species"),
            fitted_count => {
                format!("The {MAX_SPECIES_SHOWN} most recorded of {fitted_count} species")
            }
        };
        writeln!(
            formatter,
            "\n{selection_label} fitted with the {} model, with 95% intervals",
            first_fit.model
        )?;
        let (from_season, to_season) = self.run.compared();
        let mut rows = vec![match self.run.seasons[..] {
            [_, .., last] => row![
                "",
                format!("Occupancy in {last}"),
                "Usual model",
                format!("Change, {from_season} to {to_season}")
            ],
            _ => row!["", "Occupancy", "Usual model"],
        }];
        for (result, fit) in fitted_species.into_iter().take(MAX_SPECIES_SHOWN) {
            let change = match self.change(result) {
                None => String::new(),
                Some(change) if labels::is_inconclusive(&change) => {
                    format!("unknown ({})", format::format_change_interval(&change))
                }
                Some(change) => format::format_change_with_interval(&change),
            };
            rows.push(row![
                result.species,
                format::format_percent_with_interval(&fit.occupancy),
                format_optional(fit.conditional_occupancy.estimate, format_percent),
                change,
                match fit.status {
                    Status::Interior if labels::is_precise(&fit.occupancy) => "",
                    Status::Interior => "imprecise",
                    other => other.name(),
                },
            ]);
        }
        write_columns(formatter, &rows)
    }

    fn write_area(&self, formatter: &mut Formatter) -> fmt::Result {
        let (Some(area), species_count @ 1..) = (
            self.area(),
            self.count_species(|result| result.surface().is_some()),
        ) else {
            return Ok(());
        };
        let mut text = format!(
            "The study area is {}: {}, with maps of {}.",
            area.description(),
            format_count_with_noun(area.squares().len(), "square"),
            format_count_with_noun(species_count, "species")
        );
        if !self.has_species_in_area_table() {
            text += &format!(
                " They are too large for area.gpkg without {}, so they are only in GeoTIFF.",
                Message::option("full-layer")
            );
        }
        writeln!(formatter)?;
        write_paragraph(formatter, "", &text)
    }

    /// Few revisits are the usual cause of wide intervals, and larger sites the usual remedy.
    fn write_grid_advice(&self, formatter: &mut Formatter) -> fmt::Result {
        let imprecise_count = self.count_species(|result| {
            result
                .fit()
                .is_some_and(|fit| !labels::is_precise(&fit.occupancy))
        });
        let count_units = |min_count: usize| {
            let predicate = self
                .run
                .visits_per_unit
                .iter()
                .filter(|(visits, _)| *visits >= min_count);
            predicate
                .map(|&(_, count_units)| count_units as f64)
                .sum::<f64>()
        };
        let revisited_proportion = count_units(2) / count_units(1);
        if 3 * imprecise_count <= self.count_species(|result| result.fit().is_some())
            || revisited_proportion > 0.5
            || self.outlines().is_empty()
        {
            return Ok(());
        }
        writeln!(formatter)?;
        let advice = format!(
            "Many intervals are wide. Detection is learnt from repeat visits, and only {} of the \
             sites visited in a season had one. Larger sites have more: try a coarser {}.",
            format_percent(revisited_proportion),
            Message::option("grid")
        );
        write_paragraph(formatter, "", &advice)
    }

    /// Writes the report page's warnings. Species that share one are listed together.
    fn write_warnings(&self, formatter: &mut Formatter) -> fmt::Result {
        let report = self.report();
        let mut species_by_warning: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for species in &report.species {
            for warning in species.warnings() {
                species_by_warning
                    .entry(warning)
                    .or_default()
                    .push(species.name.clone());
            }
        }
        // Those that most species share come first.
        let mut shared_warnings = Vec::from_iter(&species_by_warning);
        shared_warnings.sort_by_key(|&(_, names)| (std::cmp::Reverse(names.len()), names));
        let format_warning = |&(warning, names): &(&String, &Vec<String>)| match names.len() {
            ..=MAX_SPECIES_SHOWN => format!("{}: {warning}", format::format_list(names)),
            species_count => format!("{} species: {warning}", format_count(species_count)),
        };
        let mut species_warnings = Vec::from_iter(
            shared_warnings
                .iter()
                .take(MAX_SPECIES_WARNINGS_SHOWN)
                .map(format_warning),
        );
        if let omitted_count @ 1.. = shared_warnings.len() - species_warnings.len() {
            species_warnings.push(format!(
                "The report gives each species its own, with {}.",
                format_count_with_noun(omitted_count, "more warning")
            ));
        }
        let warnings = [report.warnings().into_sentences(), species_warnings].concat();
        if !warnings.is_empty() {
            writeln!(formatter, "\nWarnings")?;
        }
        (warnings.iter()).try_for_each(|warning| write_paragraph(formatter, "  - ", warning))
    }

    fn write_omissions(&self, formatter: &mut Formatter) -> fmt::Result {
        let threshold = self.run.fit_threshold;
        let too_few_records_text = format!(
            "not fitted, having fewer than {} or {} ({}, {})",
            format_count_with_noun(threshold.records, "record"),
            format_count_with_noun(threshold.sites, "site"),
            Message::option("min-records"),
            Message::option("min-sites")
        );

        let groups = [
            (
                self.count_species(|result| result.outcome == Outcome::TooFewRecords),
                too_few_records_text.as_str(),
            ),
            (
                self.count_species(|result| result.status() == "failed"),
                "could not be fitted",
            ),
            (
                self.count_species(|result| {
                    result.status() != "failed"
                        && result.fit().is_some()
                        && result.map_disclosure == MapDisclosure::None
                }),
                "too uncertain to map or score",
            ),
            (
                self.count_species(|result| {
                    matches!(
                        result.map_disclosure,
                        MapDisclosure::Withheld | MapDisclosure::Coarsened
                    )
                }),
                "sensitive, and left out of the sites and scores",
            ),
        ];
        if groups.iter().any(|&(species, _)| species > 0) {
            writeln!(formatter, "\nTo note; the species table says which")?;
        }
        (groups.iter().filter(|(species, _)| *species > 0)).try_for_each(
            |(species, description)| {
                write_paragraph(
                    formatter,
                    "  - ",
                    format!("{} species {description}", format_count(*species)),
                )
            },
        )
    }
}
