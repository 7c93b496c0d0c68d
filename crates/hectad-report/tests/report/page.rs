use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine};
use hectad_report::{Report, SiteMap, page};
use rayon::prelude::*;

use crate::scheme::{generate_squares, simulate_report};

fn extract_between<'a>(text: &'a str, start: &str, end: &str) -> &'a str {
    text.split_once(start).unwrap().1.split_once(end).unwrap().0
}

fn decompress_payload(page: &str, id: &str) -> String {
    let bytes = BASE64_STANDARD
        .decode(extract_between(page, &format!("id=\"{id}\">"), "<"))
        .unwrap();
    let mut text = String::new();
    flate2::read::ZlibDecoder::new(&bytes[..])
        .read_to_string(&mut text)
        .unwrap();
    text
}

fn strip_tags(html: &str) -> String {
    html.split('<')
        .map(|part| part.split_once('>').map_or(part, |(_, text)| text))
        .collect()
}

fn render_findings_text(report: &Report) -> String {
    strip_tags(extract_between(
        &page(report),
        "<section id=\"findings\">",
        "</section>",
    ))
}

#[test]
fn estimates_come_before_the_visit_pattern() {
    let report = simulate_report(3, 20, 1);
    let estimate = report.species[1]
        .fit
        .as_ref()
        .unwrap()
        .occupancy
        .estimate
        .unwrap();
    let estimate = format!("{:.0}% of", 100.0 * estimate);
    for text in [
        render_findings_text(&report),
        strip_tags(&decompress_payload(&page(&report), "panel-species-1")),
    ] {
        assert!(text.find("How the visits arose").unwrap() > text.find(&estimate).unwrap());
    }
}

#[test]
fn the_findings_count_verdicts_and_trends() {
    let text = render_findings_text(&simulate_report(4, 20, 1));
    for expected in [
        "3 of the 4 species",
        "Preferential (1 species)",
        "No sign of bias (2 species)",
    ] {
        assert!(text.contains(expected), "{expected}: {text}");
    }
    let text = render_findings_text(&simulate_report(4, 20, 5));
    assert!(
        text.contains("from 2011 to 2015, 1 increased, 2 declined"),
        "{text}"
    );
    assert!(text.contains("Clearest increase: Species 1 (+"), "{text}");
}

#[test]
fn the_indicators_change_has_its_interval() {
    let mut report = simulate_report(2, 20, 3);
    let last_estimate = &mut report.indicator.as_mut().unwrap().series.occupancy[2];
    (
        last_estimate.estimate,
        last_estimate.lower,
        last_estimate.upper,
    ) = (Some(0.9), Some(0.8), Some(1.05));
    assert!(render_findings_text(&report).contains("indicator changed by −10% (−20% to +5%)"));
}

#[test]
fn changes_are_between_the_seasons_compared() {
    let mut report = simulate_report(2, 20, 5);
    assert!(!render_findings_text(&report).contains("--change"));
    report.compared = Some((2012, 2015));
    let trend = report.species[1]
        .fit
        .as_ref()
        .unwrap()
        .trend
        .as_ref()
        .unwrap();
    let change = trend.regions[0].projected.change(2012, 2015).unwrap();
    let expected_text = format!(
        "2012 to 2015: {}",
        hectad_stats::format::format_change_with_interval(&change)
    );
    assert!(decompress_payload(&page(&report), "panel-species-1").contains(&expected_text));
    assert!(render_findings_text(&report).contains("the records run from 2011 to 2015"));
}

#[test]
fn imprecise_estimate_is_omitted_from_findings() {
    let mut report = simulate_report(5, 20, 1);
    assert!(render_findings_text(&report).contains("Species 3"));
    let occupancy = &mut report.species[3].fit.as_mut().unwrap().occupancy;
    (occupancy.estimate, occupancy.lower, occupancy.upper) = (Some(0.99), Some(0.1), Some(1.0));
    let text = render_findings_text(&report);
    assert!(!text.contains("Species 3") && text.contains("For 1 species the interval is too wide"));
}

#[test]
fn panel_gives_missing_estimate_reason_or_peak_date() {
    let page = page(&simulate_report(3, 20, 1));
    assert!(
        strip_tags(&decompress_payload(&page, "panel-species-2"))
            .contains("No estimate. Too few records.")
    );
    assert!(decompress_payload(&page, "panel-species-1").contains("the best time is early July"));
}

#[test]
fn used_and_dropped_rows_add_up() {
    let page = page(&simulate_report(1, 20, 1));
    let table = strip_tags(&extract_between(&page, "id=\"rows\"", "</table>").replace("<t", "|<t"));
    for row in ["Used|8,750|", "Dropped: no date|1,250|", "Read|10,000|"] {
        assert!(table.contains(row), "{table}");
    }
}

#[test]
fn markup_in_names_stays_text() {
    let page = page(&simulate_report(2, 20, 1));
    let panel = decompress_payload(&page, "panel-script-img-src-x-onerror-alert-1-dla");
    for html in [&page, &panel] {
        assert!(html.contains("&lt;/script&gt;&lt;img") && !html.contains("<img"));
    }
}

#[test]
fn sensitive_species_add_no_fine_squares() {
    let mut report = simulate_report(2, 20, 1);
    report.scores.clear();
    report.coarse_squares = generate_squares(3, 50.0);
    report.species[0].map = SiteMap::Coarsened([Some(1.0); 3].into_iter().collect());
    report.species[1].map = SiteMap::Withheld;
    let page = page(&report);
    assert!(!page.contains("id=\"atlas-sites\""));
    assert!(decompress_payload(&page, "atlas-coarse").contains("50 km 2"));
    let withheld_panel = decompress_payload(&page, "panel-species-1");
    assert!(withheld_panel.contains("withheld") && !withheld_panel.contains("data-classes"));
}

#[test]
fn empty_report_renders() {
    assert!(page(&Report::default()).contains("could not be estimated"));
    assert_eq!(hectad_report::figures(&Report::default()).count(), 0);
}

#[test]
fn the_bytes_do_not_depend_on_the_threads() {
    let report = simulate_report(9, 300, 3);
    let render_with_threads = |threads| {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        pool.install(|| {
            (
                page(&report),
                hectad_report::figures(&report).collect::<Vec<_>>(),
            )
        })
    };
    assert!(render_with_threads(1) == render_with_threads(3));
}

#[test]
fn at_50_000_sites_a_species_costs_under_a_byte_a_site() {
    let [small_page_bytes, large_page_bytes] =
        [3, 18].map(|species| page(&simulate_report(species, 50_000, 1)).len());
    let mapped_count = 10;
    assert!(
        large_page_bytes - small_page_bytes < mapped_count * 50_000,
        "{small_page_bytes} {large_page_bytes}"
    );
}
