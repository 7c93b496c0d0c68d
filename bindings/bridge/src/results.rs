//! The results of an analysis, a validation and a study, as replies.

use std::path::Path;

use hectad::{Factor, Interface, Message, Results, StudyReport, Table, ValidationReport, message};
use rayon::prelude::*;

use crate::Reply;

/// Past this many rows, a table of sites that has been written to a directory is not also returned.
const MAX_RETURNED_SITE_ROWS: u64 = 50_000_000;

pub fn build_analysis_reply(
    results: &Results,
    output_directory: Option<&Path>,
    interface: Interface,
) -> Reply {
    let (mut names, mut notes) = (results.table_names(), Vec::<Message>::new());
    let (mut summary, squares) = (
        message!("{results}"),
        add_geometry(results.layer_table(), results.outlines()),
    );
    let mut sites_file = None;
    if let Some(directory) = output_directory {
        let page = directory.join("report.html");
        summary.push(format!("\nOpen {} for the report.\n", page.display()));
        if squares.rows() as u64 * results.species().len() as u64 > MAX_RETURNED_SITE_ROWS {
            names.retain(|&name| name != "sites");
            sites_file = std::path::absolute(directory.join("sites.csv")).ok();
            notes.push("The table `sites` is too large to return; it is in sites.csv.".into());
        }
    }
    let get_named_table = |name| Some((name, results.table(name)?));
    let load_page = || {
        // Reading the written page is quicker than drawing it again.
        let written_page = output_directory
            .and_then(|directory| std::fs::read_to_string(directory.join("report.html")).ok());
        written_page.unwrap_or_else(|| results.page())
    };
    let ((mut tables, page), (area_table, records)): ((Vec<_>, _), _) = rayon::join(
        || {
            let tables = names.into_par_iter().filter_map(get_named_table).collect();
            (tables, (interface == Interface::Python).then(load_page))
        },
        || {
            rayon::join(
                || build_area_table(results),
                || sites_file.is_none().then(|| results.to_bytes()),
            )
        },
    );
    match area_table {
        Ok(area) => tables.extend(area.map(|table| ("area", table))),
        Err(error) => notes.push(hectad::message!("The table `area` is missing: {error}.")),
    }
    let reply = Reply {
        tables,
        records,
        ..Reply::new(summary, Message::with_markup(|| results.json()))
    };
    (reply.with("notes", notes).with("report", page))
        .with("sites_file", sites_file.as_deref().and_then(Path::to_str))
        .with_table("squares", squares)
}

/// `table` with `outlines` as well-known text in WGS84, if there are any.
fn add_geometry(mut table: Table, outlines: &[Vec<[f64; 2]>]) -> Table {
    let format_polygon = |corners: &Vec<[f64; 2]>| {
        let first_corner = corners.first()?;
        let closing_corner = (corners.last() != Some(first_corner)).then_some(first_corner);
        let ring =
            (corners.iter().chain(closing_corner)).map(|[lon, lat]| format!("{lon:.7} {lat:.7}"));
        Some(format!("POLYGON (({}))", Vec::from_iter(ring).join(", ")))
    };
    let shapes: Vec<_> = outlines.par_iter().map(format_polygon).collect();
    if !shapes.is_empty() {
        let shapes = shapes.iter().map(Option::as_deref);
        table.insert("geometry", Factor::from_values(shapes));
    }
    table
}

fn build_area_table(results: &Results) -> hectad::Result<Option<Table>> {
    let squares = results.area().map_or(&[][..], |area| area.squares());
    let outlines = Vec::from_par_iter(squares.par_iter().map(|square| square.outline()));
    Ok(results
        .area_table()?
        .map(|table| add_geometry(table, &outlines)))
}

pub fn build_study_reply(report: StudyReport) -> Reply {
    Reply::new(&report, report.json())
        .with_table("cells", report.cells())
        .with_table("replicates", report.replicates())
}

pub fn build_validation_reply(report: &ValidationReport) -> Reply {
    Reply::new(report, report.json())
        .with_table("cells", report.cell_table())
        .with_table("measurements", report.measurement_table())
}
