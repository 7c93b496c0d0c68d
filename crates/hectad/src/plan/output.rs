//! Writing a plan: as one table or layer, as a page, or as a directory with each volunteer's files.

use std::collections::BTreeSet;
use std::path::Path;

use hectad_report::{PlanPage, PlanVisit, render_plan_page};
use hectad_stats::Table;
use hectad_tables::{
    CalendarEvent, Crs, Geometry, TableSource, format_calendar, write_atomically, write_layer,
};
use rayon::prelude::*;

use super::SurveyPlan;
use super::candidates::Candidates;
use super::dates::{DAYS_PER_YEAR, convert_to_date};
use super::row::PlanRow;
use super::rows::PlanRows;
use crate::output_directory::{LockMode, OutputDirectory, StagingDirectory};
use crate::outputs::check_outputs;
use crate::site_files::PerSiteTable;
use crate::{Destination, Message, Result, TableInput, checksum, layers, message};

const COMPLETION_FILE_NAME: &str = "plan.json";
/// File names that Windows reserves, with or without a digit after them.
const RESERVED_FILE_STEMS: [&str; 6] = ["con", "prn", "aux", "nul", "com", "lpt"];

/// Where a plan goes.
pub enum PlanOutput<'a> {
    Table(Destination<'a>),
    Page(&'a Path),
    Directory(OutputDirectory),
}

fn is_directory_name(path: &Path) -> bool {
    path.is_dir()
        || path.to_string_lossy().ends_with(std::path::is_separator)
        || path.extension().is_none() && !path.exists() && path != Path::new("-")
}

impl<'a> PlanOutput<'a> {
    /// Checks that the destination can be written, and that it is none of `inputs`.
    pub fn open<'b>(
        destination: Destination<'a>,
        inputs: impl Iterator<Item = &'b TableInput>,
    ) -> Result<Self> {
        match destination {
            Destination::File(Some(path)) if is_directory_name(path) => {
                for input in inputs.filter_map(TableInput::path) {
                    OutputDirectory::check_input_is_not_output(path, COMPLETION_FILE_NAME, &input)?;
                }
                Ok(Self::Directory(OutputDirectory::create(
                    path,
                    COMPLETION_FILE_NAME,
                    LockMode::Exclusive,
                )?))
            }
            Destination::File(Some(path))
                if path
                    .extension()
                    .is_some_and(|extension| extension.eq_ignore_ascii_case("html")) =>
            {
                check_outputs(
                    &[],
                    &[&Some(path.into())],
                    &Vec::from_iter(inputs.filter_map(TableInput::path)),
                )?;
                Ok(Self::Page(path))
            }
            Destination::File(path) if let Err(error) = hectad_tables::Format::from_path(path) => {
                Err(crate::Error::Input(message!(
                    "{error}, .html; or name a directory"
                )))
            }
            _ => destination.check(inputs).map(|()| Self::Table(destination)),
        }
    }

    /// Where the table goes by itself.
    pub fn get_table_destination(&self) -> Destination<'a> {
        match self {
            Self::Table(destination) => *destination,
            _ => Destination::Memory,
        }
    }

    /// `attributes` has geometry or columns to join by site: all of them if `joins_all_columns` or it is a layer.
    pub fn write(
        self,
        mut plan: PlanRows,
        candidates: &Candidates,
        attributes: Option<&TableSource>,
        joins_all_columns: bool,
    ) -> Result<SurveyPlan> {
        let rows = Vec::from_iter(&plan.rows);
        let sites = Vec::from_iter(rows.iter().map(|row| row.site as u32));
        let has_coordinates = plan.year.is_some() && candidates.has_positions();
        let columns = plan.build_columns(&rows, candidates, has_coordinates);
        let mut table =
            PerSiteTable::from_columns(&candidates.sites, candidates.site_id_type, &sites, columns);
        if let Some(source) = attributes {
            table.join_attributes(source, joins_all_columns, &candidates.sites, &sites)?;
        }
        if has_coordinates {
            table.complete_geometries(rows.iter().map(|row| build_geometry(candidates, row.site)));
        }
        let result = table.write(self.get_table_destination())?;
        plan.summary.notes.extend(result.notes);
        if !plan.summary.volunteers.is_empty() && !matches!(self, Self::Directory(_)) {
            plan.summary.notes.push(message!(
                "Give {} a directory to get each volunteer's list, GPX file and calendar.",
                Message::option("out")
            ));
        }
        let survey_plan = SurveyPlan {
            table: result.table,
            summary: plan.summary.clone(),
        };
        match self {
            Self::Table(_) => {}
            Self::Page(path) => write_atomically(path, |file| {
                file.write_all(render_plan_page(&build_page(&plan, candidates), None).as_bytes())
            })?,
            Self::Directory(directory) => directory.publish(|staging| {
                staging.write_table("plan.csv", &survey_plan.table)?;
                write_files(staging, &plan, candidates)?;
                staging.write_text(COMPLETION_FILE_NAME, &format!("{:#}\n", survey_plan.json()))
            })?,
        }
        Ok(survey_plan)
    }
}

fn locate_site(candidates: &Candidates, site: usize) -> Option<[f64; 2]> {
    Some(candidates.positions[site]).filter(|position| position[0].is_finite())
}

fn build_geometry(candidates: &Candidates, site: usize) -> Option<Geometry> {
    layers::build_polygon(&candidates.get_outline(site))
        .or_else(|| locate_site(candidates, site).map(|[x, y]| Geometry::point(x, y)))
}

/// The rows by date, and then by site.
fn order_by_date(plan: &PlanRows) -> Vec<&PlanRow> {
    let mut rows = Vec::from_iter(&plan.rows);
    rows.sort_by_key(|row| (row.days.as_ref().map(|days| days.start), row.site));
    rows
}

fn build_page<'a>(plan: &'a PlanRows, candidates: &'a Candidates) -> PlanPage<'a> {
    let summary = &plan.summary;
    let convert_row = |row: &PlanRow| PlanVisit {
        site: &candidates.sites.all()[row.site],
        position: locate_site(candidates, row.site),
        visit_count: row.visit_count,
        round: row.round,
        window: row.format_window(),
        volunteer: row.volunteer,
        species: row.list_target_names(candidates),
    };
    let (gain_heading, gain_decimals) = summary.describe_gain();
    PlanPage {
        objective: summary.objective,
        year: plan.year.filter(|_| plan.has_windows),
        is_simulated: candidates.is_simulated,
        candidate_positions: &candidates.positions,
        visits: order_by_date(plan).into_iter().map(convert_row).collect(),
        rounds: summary
            .rounds
            .iter()
            .map(|round| [round.from.clone(), round.to.clone()])
            .collect(),
        volunteers: summary
            .volunteers
            .iter()
            .map(|volunteer| (volunteer.name.as_str(), volunteer.note.as_deref()))
            .collect(),
        gain_heading,
        gain_decimals,
        gains: summary.list_gains(),
    }
}

/// Distinct file names without separators, also where letter case is ignored.
fn generate_file_stems<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut used_stems = BTreeSet::new();
    let generate = |name: &str| {
        let words = Vec::from_iter(
            name.split(|character: char| !character.is_alphanumeric())
                .filter(|word| !word.is_empty()),
        );
        let mut stem = String::from_iter(words.join("-").to_lowercase().chars().take(50));
        if stem.is_empty()
            || RESERVED_FILE_STEMS
                .contains(&stem.trim_end_matches(|character: char| character.is_ascii_digit()))
        {
            stem.insert(0, '_');
        }
        let numbered_stems = (2..).map(|number| format!("{stem}-{number}"));
        [stem.clone()]
            .into_iter()
            .chain(numbered_stems)
            .find(|stem| used_stems.insert(stem.clone()))
            .unwrap_or_default()
    };
    names.map(generate).collect()
}

fn write_files(staging: &StagingDirectory, plan: &PlanRows, candidates: &Candidates) -> Result<()> {
    let (page, rows) = (build_page(plan, candidates), order_by_date(plan));
    staging.write_text("plan.html", &render_plan_page(&page, None))?;
    write_field_files(staging, "plan", plan, &rows, candidates)?;
    let stems = generate_file_stems(
        plan.summary
            .volunteers
            .iter()
            .map(|volunteer| volunteer.name.as_str()),
    );
    stems
        .par_iter()
        .enumerate()
        .try_for_each(|(volunteer, stem)| {
            let volunteer_rows = Vec::from_iter(
                rows.iter()
                    .copied()
                    .filter(|row| row.volunteer == Some(volunteer)),
            );
            if volunteer_rows.is_empty() {
                return Ok(());
            }
            let stem = format!("volunteers/{stem}");
            staging.write_table(
                &format!("{stem}.csv"),
                &build_list(plan, &volunteer_rows, candidates, true),
            )?;
            staging.write_text(
                &format!("{stem}.html"),
                &render_plan_page(&page, Some(volunteer)),
            )?;
            write_field_files(staging, &stem, plan, &volunteer_rows, candidates)
        })
}

/// The rows without the organiser's columns.
fn build_list(
    plan: &PlanRows,
    rows: &[&PlanRow],
    candidates: &Candidates,
    has_coordinates: bool,
) -> Table {
    let ids = rows
        .iter()
        .map(|row| Some(candidates.sites.all()[row.site].as_str()));
    let table = Table::new(rows.len()).with("site", hectad_stats::Factor::from_values(ids));
    let columns = plan
        .build_columns(rows, candidates, has_coordinates)
        .into_iter();
    (columns.filter(|(name, ..)| !["cost", "gain"].contains(name)))
        .fold(table, |table, (name, _, column)| table.with(name, column))
}

/// The GPX file, if the sites have positions, and the calendar, if the plan has a year.
fn write_field_files(
    staging: &StagingDirectory,
    stem: &str,
    plan: &PlanRows,
    rows: &[&PlanRow],
    candidates: &Candidates,
) -> Result<()> {
    let locate =
        |row: &PlanRow| locate_site(candidates, row.site).map(|[x, y]| Geometry::point(x, y));
    let (located_rows, points): (Vec<&PlanRow>, Vec<_>) = rows
        .iter()
        .filter_map(|&row| Some((row, Some(locate(row)?))))
        .unzip();
    if !points.is_empty() {
        let list = build_list(plan, &located_rows, candidates, false);
        write_layer(
            &staging.reserve_path(&format!("{stem}.gpx"))?,
            &list,
            &points,
            Crs::wgs84(),
        )?;
    }
    let Some(year) = plan.year.filter(|_| !rows.is_empty()) else {
        return Ok(());
    };
    let build_event = |row: &&PlanRow| {
        let (site, days) = (
            &candidates.sites.all()[row.site],
            row.days.clone().unwrap_or(0..DAYS_PER_YEAR),
        );
        let volunteer = row
            .volunteer
            .map_or("", |index| &plan.summary.volunteers[index].name);
        let mut description = format!(
            "Make {} in this period, and record every species.",
            hectad_stats::format::format_count_with_noun(row.visit_count, "visit")
        );
        let names = row.list_target_names(candidates);
        if !names.is_empty() {
            description += &format!("\nLook for: {}.", names.join(", "));
        }
        CalendarEvent {
            id: checksum::hash_json(&(site, volunteer, year, row.round))[..32].into(),
            summary: format!(
                "Survey {site}{}",
                if volunteer.is_empty() {
                    String::new()
                } else {
                    format!(" ({volunteer})")
                }
            ),
            description,
            location: site.clone(),
            position: locate_site(candidates, row.site),
            days: [days.start, days.end - 1].map(|day| convert_to_date(year, day)),
        }
    };
    staging.write_text(
        &format!("{stem}.ics"),
        &format_calendar(&Vec::from_iter(rows.iter().map(build_event))),
    )
}
