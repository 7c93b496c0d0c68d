//! A finished figure, for the page or for a file of its own.

use std::fmt::Display;

use hectad_stats::Estimate;
use maud::{Html, html};

use super::text::{FONT_SIZE, wrap_text};
use super::{
    LegendSymbol, SECONDARY_COLOUR, TEXT_COLOUR, draw_legend, round_to_tenth_pixel,
    truncate_to_width,
};

const FONT: &str = "Helvetica, Arial, 'Liberation Sans', sans-serif";

/// Marks, with the words that explain them.
#[derive(Debug, Clone)]
pub struct SvgFigure {
    pub title: String,
    pub caption: String,
    pub width: f64,
    pub height: f64,
    pub body: Html,
    /// The plotted numbers as CSV.
    csv: Option<String>,
}

impl SvgFigure {
    /// Marks that have no words yet.
    pub fn new(width: f64, height: f64, body: Html) -> Self {
        Self {
            title: String::new(),
            caption: String::new(),
            width,
            height,
            body,
            csv: None,
        }
    }

    /// With a title and a caption.
    pub fn with_title(self, title: impl Into<String>, caption: impl Into<String>) -> Self {
        Self {
            title: title.into(),
            caption: caption.into(),
            ..self
        }
    }

    /// With the estimates that it plots, each under a key, for saving as CSV.
    pub fn with_data(
        self,
        key_name: &str,
        rows: impl IntoIterator<Item = (impl Display, Estimate)>,
    ) -> Self {
        let format_row = |(key, value): (_, Estimate)| {
            let cells = [value.estimate, value.lower, value.upper]
                .map(|cell| cell.map_or_default(|number| format!("{number:.5}")));
            format!("{},{}\n", quote_csv_cell(key), cells.join(","))
        };
        let body: String = rows.into_iter().map(format_row).collect();
        Self {
            csv: Some(format!("{key_name},estimate,lower,upper\n{body}")),
            ..self
        }
    }

    /// With the counts that it plots, for saving as CSV.
    pub fn with_counts(
        self,
        key_name: &str,
        rows: impl IntoIterator<Item = (impl Display, usize)>,
    ) -> Self {
        let body: String = rows
            .into_iter()
            .map(|(key, count)| format!("{},{count}\n", quote_csv_cell(key)))
            .collect();
        Self {
            csv: Some(format!("{key_name},count\n{body}")),
            ..self
        }
    }

    /// With a legend underneath.
    pub fn with_legend(self, entries: &[(LegendSymbol, String)]) -> Self {
        let (legend_marks, height) = draw_legend(entries, self.height + 2.0, self.width);
        Self {
            body: html! { (self.body) (legend_marks) },
            height: self.height + height + 2.0,
            ..self
        }
    }

    /// With another drawing on its right.
    pub fn append_right(self, other: &Self) -> Self {
        let left = self.width + 16.0;
        let body = html! { (self.body) g transform={ "translate(" (round_to_tenth_pixel(left)) ")" } { (other.body) } };
        Self::new(left + other.width, self.height.max(other.height), body)
    }

    /// Panels in rows, each under its own title.
    pub fn arrange_in_grid(panels: &[Self], columns: usize) -> Self {
        const PANEL_GAP: f64 = 12.0;
        const HEADING_HEIGHT: f64 = 20.0;
        let find_max_over_panels =
            |size: fn(&Self) -> f64| panels.iter().map(size).fold(0.0, f64::max);
        let (width, height) = (
            find_max_over_panels(|panel| panel.width),
            find_max_over_panels(|panel| panel.height),
        );
        let (column_step, row_step) = (width + PANEL_GAP, height + HEADING_HEIGHT + PANEL_GAP);
        let body = html! {
            @for (position, panel) in panels.iter().enumerate() {
                @let x = column_step * (position % columns) as f64;
                @let y = row_step * (position / columns) as f64 + HEADING_HEIGHT;
                g transform={ "translate(" (round_to_tenth_pixel(x)) " " (round_to_tenth_pixel(y)) ")" } {
                    text y="-6" font-weight="bold" { (truncate_to_width(&panel.title, width / 1.08)) }
                    (panel.body)
                }
            }
        };
        let rows = panels.len().div_ceil(columns).max(1);
        let columns = panels.len().clamp(1, columns);
        Self::new(
            column_step * columns as f64 - PANEL_GAP,
            row_step * rows as f64 - PANEL_GAP,
            body,
        )
    }

    /// The marks alone, as an element of a page.
    pub fn to_element(&self) -> Html {
        html! {
            svg viewBox={ "0 0 " (round_to_tenth_pixel(self.width)) " " (round_to_tenth_pixel(self.height)) } role="img"
                aria-label=(self.title) font-size=(FONT_SIZE) fill=(TEXT_COLOUR) { (self.body) }
        }
    }

    /// The marks and their words, as a figure in a page.
    pub fn figure(&self) -> Html {
        html! { figure data-csv=[&self.csv] {
            h4 { (self.title) }
            (self.to_element())
            figcaption { (self.caption) (render_save_buttons(self.csv.is_some())) }
        } }
    }

    /// The marks and their words, as an SVG document.
    pub fn to_svg(&self) -> String {
        const MARGIN: f64 = 16.0;
        let title = wrap_text(&self.title, self.width / 1.3);
        let caption = wrap_text(&self.caption, self.width / 0.92);
        let top = MARGIN + 19.0 * title.len() as f64 + 6.0;
        let bottom = top + self.height + 6.0;
        let width = round_to_tenth_pixel(self.width + 2.0 * MARGIN);
        let height = round_to_tenth_pixel(bottom + 15.0 * caption.len() as f64 + MARGIN);
        let svg = html! {
            svg xmlns="http://www.w3.org/2000/svg" width=(width) height=(height)
                viewBox={ "0 0 " (width) " " (height) } role="img"
                font-family=(FONT) font-size=(FONT_SIZE) fill=(TEXT_COLOUR) {
                title { (self.title) }
                rect width=(width) height=(height) fill="#fff" {}
                @for (row, line) in (0..).zip(&title) {
                    text x=(MARGIN) y=(MARGIN + 13.0 + 19.0 * f64::from(row))
                        font-size="15" font-weight="bold" { (line) }
                }
                g transform={ "translate(" (MARGIN) " " (top) ")" } { (self.body) }
                @for (row, line) in (0..).zip(&caption) {
                    text x=(MARGIN) y=(round_to_tenth_pixel(bottom + 12.0 + 15.0 * f64::from(row)))
                        font-size="11.5" fill=(SECONDARY_COLOUR) { (line) }
                }
            }
        };
        // XML has no way to write these characters, escaped or not.
        let is_invalid_xml = |c: char| c < ' ' || matches!(c, '\u{fffe}' | '\u{ffff}');
        svg.into_string().replace(is_invalid_xml, " ") + "\n"
    }
}

/// A quoted cell that no spreadsheet takes for a formula.
fn quote_csv_cell(value: impl Display) -> String {
    let text = value.to_string().replace('"', "\"\"");
    let guard = if text.starts_with(['=', '+', '-', '@']) {
        "'"
    } else {
        ""
    };
    format!("\"{guard}{text}\"")
}

/// The buttons that save the figure around them.
pub fn render_save_buttons(has_csv: bool) -> Html {
    let formats = ["svg", "png"].into_iter().chain(has_csv.then_some("csv"));
    html! {
        span.save {
            " Save as"
            @for format in formats { " " button.link type="button" data-save=(format) { (format.to_uppercase()) } }
        }
    }
}
