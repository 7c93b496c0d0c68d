//! The page and the figures, through the public interface.

mod figures;
mod maps;
mod page;
mod scheme;
mod studies;

use hectad_report::Figure;
use roxmltree::Document;

/// The figure of this name, which must be well-formed and have only finite numbers.
fn parse_figure<'a>(figures: &'a [Figure], name: &str) -> Document<'a> {
    let names: Vec<_> = figures.iter().map(|figure| &figure.file_name).collect();
    let figure = figures.iter().find(|figure| figure.file_name == name);
    let svg = &figure
        .unwrap_or_else(|| panic!("no {name} among {names:?}"))
        .svg;
    assert!(!svg.contains("NaN") && !svg.contains("inf"), "{name}");
    Document::parse(svg).unwrap()
}

/// Everything written in a figure.
fn extract_text(document: &Document) -> String {
    let texts = document
        .descendants()
        .filter(|node| node.has_tag_name("text"));
    texts
        .filter_map(|node| node.text())
        .collect::<Vec<_>>()
        .join(" ")
}

/// The numbers in some path data.
fn parse_path_numbers(path: &str) -> Vec<f64> {
    let parts = path.split(|c: char| !(c.is_ascii_digit() || c == '.' || c == '-'));
    parts.flat_map(str::parse).collect()
}
