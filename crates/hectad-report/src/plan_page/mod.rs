//! The printable page of a survey plan. It has no script and needs no network.

mod map;

use std::collections::BTreeMap;

use hectad_stats::Objective;
use maud::{Html, html};

use crate::document::render_document;
use crate::format;
use map::{Marker, draw_plan_map};

const STYLESHEET: &str = include_str!("../../assets/plan.css");
/// Dark enough for white numbers, and distinct under the common kinds of colour blindness.
const ROUND_COLOURS: [&str; 8] = [
    "#007a5a", "#0067a5", "#c24e00", "#7a3f9d", "#8a6d00", "#b0306a", "#3d4a55", "#00778a",
];

/// The visits to one site, in one window and by one person.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct PlanVisit<'a> {
    /// The site's name.
    pub site: &'a str,
    /// Its longitude and latitude.
    pub position: Option<[f64; 2]>,
    /// The number of visits.
    pub visit_count: u32,
    /// An index into [`PlanPage::rounds`].
    pub round: Option<usize>,
    /// The first and last day on which to go.
    pub window: Option<[String; 2]>,
    /// An index into [`PlanPage::volunteers`].
    pub volunteer: Option<usize>,
    /// The species to look for.
    pub species: Vec<&'a str>,
}

/// All that the page shows. It holds no volunteer's home or radius.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct PlanPage<'a> {
    /// What the plan is for.
    pub objective: Objective,
    /// The year in which the survey starts.
    pub year: Option<i16>,
    /// Whether the records behind it are simulated.
    pub is_simulated: bool,
    /// The longitude and latitude, or NaN, of every site that could have been chosen.
    pub candidate_positions: &'a [[f64; 2]],
    /// The visits, by date.
    pub visits: Vec<PlanVisit<'a>>,
    /// The first and last day of each round.
    pub rounds: Vec<[String; 2]>,
    /// Each volunteer's name, and why they have no visit if they have none.
    pub volunteers: Vec<(&'a str, Option<&'a str>)>,
    /// What the gains measure.
    pub gain_heading: String,
    /// The decimals that they need.
    pub gain_decimals: usize,
    /// The name and gain of the plan, and then of each usual scheme.
    pub gains: Vec<(&'a str, f64)>,
}

/// A page with what its parts share.
struct PageContext<'a> {
    page: &'a PlanPage<'a>,
    /// Each site's number on the maps, from north to south.
    site_numbers: BTreeMap<&'a str, usize>,
    /// The number of visits in each round that has any.
    round_visit_counts: BTreeMap<usize, u32>,
}

impl<'a> PageContext<'a> {
    fn new(page: &'a PlanPage<'a>) -> Self {
        let mut visits = Vec::from_iter(&page.visits);
        let get_latitude =
            |visit: &PlanVisit| visit.position.map_or(f64::MIN, |position| position[1]);
        visits.sort_by(|a, b| get_latitude(b).total_cmp(&get_latitude(a)));
        let (mut site_numbers, mut round_visit_counts) = (BTreeMap::new(), BTreeMap::new());
        for visit in visits {
            let next_number = site_numbers.len() + 1;
            site_numbers.entry(visit.site).or_insert(next_number);
            if let Some(round) = visit.round {
                *round_visit_counts.entry(round).or_default() += visit.visit_count;
            }
        }
        Self {
            page,
            site_numbers,
            round_visit_counts,
        }
    }

    fn get_colour(&self, round: Option<usize>) -> &'static str {
        let index = round.map_or(1, |round| self.round_visit_counts.range(..round).count());
        ROUND_COLOURS[index % ROUND_COLOURS.len()]
    }

    /// The map of `visits`. The overview also shades the candidate sites.
    fn render_map(&self, visits: &[&PlanVisit], is_overview: bool) -> Html {
        let mut markers: BTreeMap<usize, Marker> = BTreeMap::new();
        for (visit, position) in visits
            .iter()
            .filter_map(|visit| Some((visit, visit.position?)))
        {
            let number = self.site_numbers[visit.site];
            let marker = markers.entry(number).or_insert(Marker {
                position,
                number,
                colours: Vec::new(),
            });
            marker.colours.push(self.get_colour(visit.round));
            marker.colours.dedup();
        }
        let area = if is_overview {
            self.page.candidate_positions
        } else {
            &[]
        };
        draw_plan_map(
            &Vec::from_iter(markers.into_values()),
            area,
            !self.page.is_simulated,
        )
    }

    fn render_visit_table(&self, visits: &[&PlanVisit]) -> Html {
        let mut visits = visits.to_vec();
        visits.sort_by_key(|visit| (visit.round, self.site_numbers[visit.site]));
        let has_species = visits.iter().any(|visit| !visit.species.is_empty());
        html! {
            table.visits {
                thead { tr { th { "No." } th { "Site" } th { "When" } @if has_species { th { "Look for" } } th { "Done" } } }
                tbody {
                    @for visit in visits {
                        tr {
                            td { span.badge style={ "background:" (self.get_colour(visit.round)) } { (self.site_numbers[visit.site]) } }
                            td.site {
                                (visit.site)
                                @if let Some([longitude, latitude]) = visit.position { br; small { (format!("{latitude:.4}, {longitude:.4}")) } }
                            }
                            td.when {
                                @match &visit.window {
                                    Some([first, last]) if first == last => (first),
                                    Some([first, last]) => { (first) " to " (last) }
                                    None => "Any time",
                                }
                                @if visit.visit_count > 1 { br; strong { (visit.visit_count) " visits" } }
                            }
                            @if has_species { td.species { (visit.species.join(", ")) } }
                            td { span.box {} }
                        }
                    }
                }
            }
        }
    }

    fn render_gains(&self) -> Html {
        let page = self.page;
        let max_gain = page
            .gains
            .iter()
            .map(|gain| gain.1)
            .fold(f64::MIN_POSITIVE, f64::max);
        html! {
            h2 { "What it should gain" }
            p.note { (page.gain_heading) ". The usual schemes have the same budget, people and rounds." }
            table.gains { tbody {
                @for (name, gain) in &page.gains {
                    tr {
                        th scope="row" { (format::capitalise(name)) }
                        td.number { (format!("{gain:.decimals$}", decimals = page.gain_decimals)) }
                        td.bar { span style=(format!("width:{:.1}%", 100.0 * gain / max_gain)) {} }
                    }
                }
            } }
        }
    }

    fn render_overview(&self) -> Html {
        let (page, visits) = (self.page, Vec::from_iter(&self.page.visits));
        let objective_text = match page.objective {
            Objective::Map => "to improve the maps of where each species occurs",
            Objective::Trend => "to make the trends more precise",
            Objective::Records => "to find species at sites that have no record of them",
        };
        let has_visits = |index: &usize| page.volunteers[*index].1.is_none();
        html! {
            p.lead { (describe_visits(&visits)) ", chosen " (objective_text) "." }
            (self.render_map(&visits, true))
            div.columns {
                @if !self.round_visit_counts.is_empty() {
                    div {
                        h2 { "Rounds" }
                        table { tbody {
                            @for (&round, count) in &self.round_visit_counts {
                                tr {
                                    th scope="row" {
                                        span.swatch style={ "background:" (self.get_colour(Some(round))) } {}
                                        (page.rounds[round][0]) " to " (page.rounds[round][1])
                                    }
                                    td.number { (format::format_count_with_noun(count, "visit")) }
                                }
                            }
                        } }
                    }
                }
                div { (self.render_gains()) }
            }
            @for (name, reason) in &page.volunteers {
                @if let Some(reason) = reason { p.caution { "No visits for " strong { (name) } ": " (reason) "." } }
            }
            @if page.volunteers.is_empty() && !visits.is_empty() {
                section.sheet { h2 { "The visits" } (render_instructions()) (self.render_visit_table(&visits)) }
            }
            nav { @for index in (0..page.volunteers.len()).filter(has_visits) { a href={ "#volunteer-" (index + 1) } { (page.volunteers[index].0) } } }
            @for index in (0..page.volunteers.len()).filter(has_visits) {
                section.sheet id={ "volunteer-" (index + 1) } { (self.render_volunteer(index)) }
            }
        }
    }

    fn render_volunteer(&self, index: usize) -> Html {
        let visits = Vec::from_iter(
            self.page
                .visits
                .iter()
                .filter(|visit| visit.volunteer == Some(index)),
        );
        html! {
            h2 { (self.page.volunteers[index].0) }
            p { (describe_visits(&visits)) "." }
            (self.render_map(&visits, false))
            (render_instructions())
            (self.render_visit_table(&visits))
        }
    }
}

fn describe_visits(visits: &[&PlanVisit]) -> String {
    let visit_count: u32 = visits.iter().map(|visit| visit.visit_count).sum();
    let site_count =
        std::collections::BTreeSet::from_iter(visits.iter().map(|visit| visit.site)).len();
    format!(
        "{} to {}",
        format::format_count_with_noun(visit_count, "visit"),
        format::format_count_with_noun(site_count, "site")
    )
}

fn render_instructions() -> Html {
    html! { p.note {
        "Go on any suitable day in the window. Record every species that you find, not only those named, and report a visit that \
         found nothing too. Positions are latitude and longitude of the site's centre; check that you may enter the land."
    } }
}

/// The page of the whole plan, or only that of the `volunteer` with this index.
pub fn render_plan_page(page: &PlanPage, volunteer: Option<usize>) -> String {
    let context = PageContext::new(page);
    let title = page.year.map_or("Survey plan".into(), |year| {
        format!("Survey plan for {year}")
    });
    let content = html! {
        h1 { (title) }
        @if page.is_simulated { p.caution { "The records behind this plan are simulated. It describes no real place or species." } }
        @match volunteer {
            Some(index) => (context.render_volunteer(index)),
            None => (context.render_overview()),
        }
    };
    render_document(&title, STYLESHEET, content, None)
}
