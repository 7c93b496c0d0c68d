//! The recording effort, and the account of every row.

use maud::{Html, html};

use super::elements::render_figure;
use super::representativeness::render_representativeness;
use crate::format::{self, format_count};
use crate::map::MapLayouts;
use crate::{Report, charts};

pub fn render_section(report: &Report, layouts: &MapLayouts) -> Html {
    html! {
        div.columns {
            (render_figure(charts::draw_season_effort(report, "Sites", |row| row.sites)))
            (render_figure(charts::draw_season_effort(report, "Visits", |row| row.visits)))
        }
        div.columns { (render_effort_table(report)) (render_row_audit(report))
        }
        (render_representativeness(report, layouts))
    }
}

fn render_effort_table(report: &Report) -> Html {
    html! {
        div {
            h4 { "Recording effort" }
            div.scroll.short {
                table.plain {
                    thead { tr {
                        th scope="col" { (format::capitalise(report.season_noun())) }
                        @for name in ["Sites", "Visits", "Records"] { th.number scope="col" { (name) } }
                    } }
                    tbody {
                        @for row in &report.coverage {
                            tr {
                                th scope="row" { @if report.period().is_some() { (row.season) } @else { "All" } }
                                @for amount in [row.sites, row.visits, row.records] { td.number { (format_count(amount)) } }
                            }
                        }
                    }
                }
            }
        }
    }
}

fn render_row_audit(report: &Report) -> Html {
    let dropped_rows = report.dropped.iter().filter(|(_, rows)| *rows > 0);
    let used_count = report
        .rows_read
        .saturating_sub(dropped_rows.clone().map(|(_, rows)| rows).sum());
    let render_cells = |name: &str, rows: u64| {
        html! {
            th scope="row" { (name) }
            td.number { (format_count(rows)) }
            td.number { (format::format_percent(rows as f64 / report.rows_read.max(1) as f64)) }
        }
    };
    html! {
        div {
            h4 { "Rows used and dropped" }
            table #rows .plain {
                thead { tr {
                    th scope="col" { "Fate" } th.number scope="col" { "Rows" } th.number scope="col" { "Share" }
                } }
                tbody {
                    tr { (render_cells("Used", used_count)) }
                    @for (reason, rows) in dropped_rows { tr { (render_cells(&format!("Dropped: {}", reason.replace('_', " ")), *rows)) } }
                    tr.total { (render_cells("Read", report.rows_read)) }
                }
            }
        }
    }
}
