//! Visits in rounds, each with a volunteer if there are volunteers.

use std::collections::BTreeMap;
use std::ops::Range;

use hectad_stats::{Objective, Survey, SurveyOptions, SurveyProblem, Volunteer};
use hectad_tables::TableSource;

use super::candidates::Candidates;
use super::dates::{DetectionCalendar, format_day_of_year};
use super::request::PlanRequest;
use super::rounds::Rounds;
use super::row::PlanRow;
use super::rows::PlanRows;
use super::volunteers::{VolunteerRow, read_volunteers};
use super::{PlanSummary, RoundSummary, VolunteerSummary, constraints};
use crate::site_files::format_some_names;
use crate::{Error, Message, Result, message};

/// For each volunteer and round, the days on which they can go.
type Availability = Vec<Vec<Option<Range<usize>>>>;

fn compute_availability(
    volunteer_rows: &[VolunteerRow],
    rounds: &Rounds,
    year: i16,
) -> Availability {
    let season = rounds.windows[0].start..rounds.windows[rounds.windows.len() - 1].end;
    let list_days = |build_volunteer: &VolunteerRow| {
        rounds
            .windows
            .iter()
            .map(|window| {
                build_volunteer
                    .periods
                    .find_available_days(window, &season, year)
            })
            .collect()
    };
    volunteer_rows.iter().map(list_days).collect()
}

/// The year in which most volunteers can take part, if their dates have years, or else the coming season's.
fn choose_year(volunteer_rows: &[VolunteerRow], rounds: &Rounds) -> i16 {
    let years = std::collections::BTreeSet::from_iter(
        volunteer_rows
            .iter()
            .flat_map(|build_volunteer| build_volunteer.periods.list_years()),
    );
    let count_available = |year: &i16| {
        let availability = compute_availability(volunteer_rows, rounds, *year);
        (
            availability
                .iter()
                .filter(|days| days.iter().any(Option::is_some))
                .count(),
            years.contains(year),
            -year,
        )
    };
    let candidates = years
        .iter()
        .flat_map(|year| [year - 1, *year])
        .filter(|year| (1..9998).contains(year));
    (candidates.max_by_key(count_available))
        .unwrap_or_else(|| rounds.find_upcoming_year(jiff::ZonedDateTime::now().date()))
}

/// `probabilities` is the plain table, unless the candidates are an analysis'. Takes their `models`.
pub fn plan_visits(
    request: &PlanRequest,
    probabilities: Option<&TableSource>,
    candidates: &mut Candidates,
    weights: &[f64],
    mut notes: Vec<Message>,
) -> Result<PlanRows> {
    let settings = request.settings;
    let terms = constraints::read_site_constraints(
        request.find_costs(probabilities),
        candidates,
        settings,
        &mut notes,
    )?;
    let calendar = DetectionCalendar::read(
        probabilities,
        request.dates.as_ref(),
        &candidates.species,
        weights,
        &mut notes,
    )?;
    // Species of weight 0 are left out, so that nothing depends on a sensitive one.
    let species_indices =
        Vec::from_iter((0..weights.len()).filter(|&species| weights[species] > 0.0));
    if species_indices.is_empty() {
        return Err(Error::Input(
            "every species is sensitive or has the weight 0, so there is nothing to plan for"
                .into(),
        ));
    }
    let curves = Vec::from_iter(species_indices.iter().map(|&species| {
        calendar
            .as_ref()
            .map_or(&[][..], |calendar| calendar.get_curve(species))
    }));
    let rounds = Rounds::new(&curves, settings.rounds);
    if settings.rounds.is_some() && !rounds.is_dated {
        notes.push(message!(
            "{} has no effect, since no species has dates.",
            Message::option("rounds")
        ));
    }
    let mut models = std::mem::take(&mut candidates.models);
    let complete_model = |(&species, curve): (&usize, &&[f64])| hectad_stats::SpeciesModel {
        weight: weights[species],
        relative_detection: rounds.average_curve(curve),
        ..std::mem::take(&mut models[species])
    };
    let species = Vec::from_iter(species_indices.iter().zip(&curves).map(complete_model));
    let has_trend = species
        .iter()
        .flat_map(|model| &model.shared_effects)
        .any(|effects| effects.change_variance > 0.0);
    if settings.objective == Objective::Trend && !has_trend {
        return Err(Error::Input(message!(
            "{} needs the results of {} for several seasons, with the default model and this version of hectad",
            Message::option_with_value("objective", "trend"),
            Message::command("analyse")
        )));
    }

    let volunteer_rows = match &request.volunteers {
        Some(_) if !candidates.has_positions() => {
            return Err(Error::Input(message!(
                "volunteers need sites with positions; give `longitude` and `latitude` columns or a map layer in {}",
                Message::option("sites")
            )));
        }
        Some(source) => read_volunteers(source, candidates, &mut notes)?,
        None => Vec::new(),
    };
    let unlocated_count = candidates
        .positions
        .iter()
        .filter(|position| position[0].is_nan())
        .count();
    if !volunteer_rows.is_empty() && unlocated_count > 0 {
        notes.push(message!(
            "No volunteer is sent to a site without a position: {unlocated_count} of {}.",
            terms.len()
        ));
    }
    let year = settings
        .year
        .unwrap_or_else(|| choose_year(&volunteer_rows, &rounds));
    let availability = compute_availability(&volunteer_rows, &rounds, year);
    let convert_person =
        |(build_volunteer, days): (&VolunteerRow, &Vec<Option<Range<usize>>>)| Volunteer {
            home: build_volunteer.home,
            radius: build_volunteer.radius,
            max_visits: build_volunteer.max_visits,
            is_available: days.iter().map(Option::is_some).collect(),
        };
    let problem = SurveyProblem {
        positions: candidates.positions.clone(),
        terms,
        round_count: rounds.windows.len(),
        species,
        environment: candidates.read_environment(request.sites.as_ref())?,
        volunteers: (!volunteer_rows.is_empty()).then(|| {
            volunteer_rows
                .iter()
                .zip(&availability)
                .map(convert_person)
                .collect()
        }),
    };
    let is_analysis = probabilities.is_none();
    let has_default_spacing = is_analysis && settings.objective == Objective::Map;
    let options = SurveyOptions {
        limits: settings.get_limits(),
        objective: settings.objective,
        method: settings.method,
        spacing: settings
            .spacing
            .map(|kilometres| 1000.0 * kilometres)
            .or((!has_default_spacing).then_some(0.0)),
        balances_rounds: is_analysis && !settings.no_balance,
    };
    let survey = hectad_stats::plan_survey(&problem, &options)?;
    if !survey.unvisited_locked_sites.is_empty() {
        let ids = Vec::from_iter(
            survey
                .unvisited_locked_sites
                .iter()
                .map(|&site| &candidates.sites.all()[site]),
        );
        return Err(Error::Input(message!(
            "no volunteer has a visit to spare within reach of {}, which must be visited; widen a radius, or do not lock it in",
            format_some_names(&ids)
        )));
    }

    let mut rows = group_visits(&survey, &species_indices);
    for row in &mut rows {
        let round = row.round.expect("every visit has a round");
        row.days = match row.volunteer {
            Some(build_volunteer)
                if rounds.is_dated || volunteer_rows[build_volunteer].periods.has_dates() =>
            {
                availability[build_volunteer][round].clone()
            }
            _ => rounds.is_dated.then(|| rounds.windows[round].clone()),
        };
        row.round = rounds.is_dated.then_some(round);
    }
    let summarise_round = |(round, window): (usize, &Range<usize>)| RoundSummary {
        round: round + 1,
        from: format_day_of_year(window.start),
        to: format_day_of_year(window.end - 1),
        n_visits: survey
            .visits
            .iter()
            .filter(|visit| visit.round == round)
            .count(),
    };
    let summary = PlanSummary {
        budget: match settings.budget {
            f64::INFINITY => survey.cost,
            budget => budget,
        },
        cost: survey.cost,
        gain: survey.gain,
        upper_bound: survey.upper_bound,
        uncertainty: survey.uncertainty,
        n_candidates: problem.terms.len(),
        spacing_km: survey.spacing.round() / 1000.0,
        rounds: rounds
            .windows
            .iter()
            .enumerate()
            .filter(|_| rounds.is_dated)
            .map(summarise_round)
            .collect(),
        volunteers: summarise_volunteers(&volunteer_rows, &availability, &survey, year),
        notes,
        ..PlanSummary::new(request, &rows, &survey.scheme_gains)
    };
    Ok(PlanRows {
        has_windows: rounds.is_dated
            || volunteer_rows
                .iter()
                .any(|build_volunteer| build_volunteer.periods.has_dates()),
        rows,
        summary: summary.finish(),
        year: Some(year),
    })
}

/// A row for each site, round and volunteer, with the greatest gain first.
fn group_visits(survey: &Survey, species_indices: &[usize]) -> Vec<PlanRow> {
    let mut rows = BTreeMap::new();
    for visit in &survey.visits {
        let row = rows
            .entry((visit.site, visit.round, visit.volunteer))
            .or_insert_with(|| PlanRow {
                site: visit.site,
                round: Some(visit.round),
                volunteer: visit.volunteer,
                target_species: visit
                    .target_species
                    .iter()
                    .map(|&index| species_indices[index])
                    .collect(),
                ..PlanRow::default()
            });
        row.visit_count += 1;
        row.cost = hectad_stats::round_decimal_sum(row.cost + visit.cost);
        row.gain += visit.gain;
    }
    let mut rows = Vec::from_iter(rows.into_values());
    rows.sort_by(|a, b| b.gain.total_cmp(&a.gain));
    rows
}

fn summarise_volunteers(
    volunteer_rows: &[VolunteerRow],
    availability: &Availability,
    survey: &Survey,
    year: i16,
) -> Vec<VolunteerSummary> {
    let mut visit_counts = vec![0; volunteer_rows.len()];
    survey
        .visits
        .iter()
        .filter_map(|visit| visit.volunteer)
        .for_each(|build_volunteer| visit_counts[build_volunteer] += 1);
    let summarise = |(index, build_volunteer): (usize, &VolunteerRow)| VolunteerSummary {
        name: build_volunteer.name.clone(),
        max_visits: build_volunteer.max_visits,
        n_visits: visit_counts[index],
        note: (visit_counts[index] == 0).then(|| match () {
            () if !survey.has_site_in_reach[index] => "no site is within reach".into(),
            () if build_volunteer.max_visits == 0 => "no visits are offered".into(),
            () if availability[index].iter().all(Option::is_none) => {
                format!("the dates lie outside the survey season of {year}")
            }
            () => "the visits go to others, or would add nothing".into(),
        }),
    };
    volunteer_rows.iter().enumerate().map(summarise).collect()
}
