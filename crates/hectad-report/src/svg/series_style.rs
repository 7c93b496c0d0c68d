//! Colours, dashes and markers, and the legend that explains them.

use hectad_stats::Model;
use maud::{Html, html};

use super::{
    GRID_COLOUR, SECONDARY_COLOUR, TEXT_COLOUR, build_path_data, draw_label, estimate_text_width,
    round_to_tenth_pixel, truncate_to_width,
};

/// How one series is drawn. Dashes and markers differ too, so colour is never the only cue.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct SeriesStyle {
    pub colour: &'static str,
    dashes: Option<&'static str>,
    /// Path data relative to the marker's centre.
    marker: &'static str,
}

const CIRCLE_PATH: &str = "m-3.4,0a3.4,3.4 0 1 0 6.8,0a3.4,3.4 0 1 0 -6.8,0z";
const DOT_PATH: &str = "m-2,0a2,2 0 1 0 4,0a2,2 0 1 0 -4,0z";
const SQUARE_PATH: &str = "m-3,-3h6v6h-6z";
const TRIANGLE_PATH: &str = "m0,-4.4l4.2,7.4h-8.4z";
const DIAMOND_PATH: &str = "m0,-4.4l4.4,4.4l-4.4,4.4l-4.4,-4.4z";
const INVERTED_TRIANGLE_PATH: &str = "m0,4.4l4.2,-7.4h-8.4z";

impl SeriesStyle {
    /// Okabe and Ito's colours, which people with any common colour blindness tell apart.
    pub const SERIES: [Self; 8] = [
        Self::new("#0072b2", None, CIRCLE_PATH),
        Self::new("#d55e00", Some("6 3"), SQUARE_PATH),
        Self::new("#009e73", Some("2 3"), TRIANGLE_PATH),
        Self::new("#cc79a7", Some("9 3 2 3"), DIAMOND_PATH),
        Self::new("#e69f00", Some("3 2"), INVERTED_TRIANGLE_PATH),
        Self::new("#56b4e9", Some("10 4"), DIAMOND_PATH),
        Self::new("#000000", Some("1 2"), TRIANGLE_PATH),
        Self::new("#8c8c8c", Some("12 3"), SQUARE_PATH),
    ];
    /// For the result that a figure is about.
    pub const MAIN: Self = Self::SERIES[0];
    /// For truths and other lines of reference.
    pub const REFERENCE: Self = Self::new(SECONDARY_COLOUR, Some("4 3"), CIRCLE_PATH);

    /// For what belongs to no model.
    pub const PLAIN: Self = Self::new(TEXT_COLOUR, None, CIRCLE_PATH);
    /// For lines between rows.
    pub const DIVIDER: Self = Self::new(GRID_COLOUR, None, CIRCLE_PATH);

    const fn new(colour: &'static str, dashes: Option<&'static str>, marker: &'static str) -> Self {
        Self {
            colour,
            dashes,
            marker,
        }
    }

    /// The style of the series at some position.
    pub fn from_index(position: usize) -> Self {
        Self::SERIES[position % Self::SERIES.len()]
    }

    /// A model has the same style in every figure.
    pub fn for_model(model: Model) -> Self {
        Self::from_index(
            Model::ALL
                .iter()
                .position(|&other_model| other_model == model)
                .unwrap_or(0),
        )
    }

    /// The same colour and marker, with an unbroken line.
    pub fn with_solid_line(self) -> Self {
        Self {
            dashes: None,
            ..self
        }
    }

    /// The same colour, with a small dot for a marker.
    pub fn with_dot_marker(self) -> Self {
        Self {
            marker: DOT_PATH,
            ..self
        }
    }

    /// A line along some path data.
    pub fn stroke(self, path: &str, width: f64) -> Html {
        html! {
            path d=(path) fill="none" stroke=(self.colour) stroke-width=(width)
                stroke-dasharray=[self.dashes] stroke-linejoin="round" {}
        }
    }

    /// A pale area within some path data.
    pub fn fill_translucent(self, path: &str) -> Html {
        html! { path d=(path) fill=(self.colour) fill-opacity="0.18" {} }
    }

    /// A marker at each point.
    pub fn draw_markers(self, points: impl IntoIterator<Item = [f64; 2]>) -> Html {
        let build_marker = |point| build_path_data([point]) + self.marker;
        let path: String = points.into_iter().map(build_marker).collect();
        html! { path d=(path) fill=(self.colour) stroke="#fff" stroke-width="0.6" {} }
    }
}

/// The sample beside a legend's entry.
#[derive(Debug, Clone, Copy)]
pub enum LegendSymbol {
    Line(SeriesStyle),
    Band(SeriesStyle),
    Marker(SeriesStyle),
    MarkedLine(SeriesStyle),
}

impl LegendSymbol {
    const FIGURE_WIDTH: f64 = 24.0;

    fn draw(self, [x, y]: [f64; 2]) -> Html {
        let line = build_path_data([[x, y], [x + Self::FIGURE_WIDTH, y]]);
        let area = format!(
            "M{},{}h{}v12H{0}z",
            round_to_tenth_pixel(x),
            round_to_tenth_pixel(y - 6.0),
            Self::FIGURE_WIDTH
        );
        let middle = [[x + Self::FIGURE_WIDTH / 2.0, y]];
        html! {
            @match self {
                Self::Line(series_style) => (series_style.stroke(&line, 1.8)),
                Self::Band(series_style) => { (series_style.fill_translucent(&area)) (series_style.stroke(&line, 2.0)) }
                Self::Marker(series_style) => (series_style.draw_markers(middle)),
                Self::MarkedLine(series_style) => { (series_style.stroke(&line, 1.6)) (series_style.draw_markers(middle)) }
            }
        }
    }
}

/// Entries in as many rows as they need, starting at `top`, and the height that they take.
pub fn draw_legend(entries: &[(LegendSymbol, String)], top: f64, width: f64) -> (Html, f64) {
    const ROW_HEIGHT: f64 = 19.0;
    let (mut x, mut height) = (f64::INFINITY, 0.0);
    let draw_entry = |(swatch, name): &(LegendSymbol, String)| {
        let name = truncate_to_width(name, width - LegendSymbol::FIGURE_WIDTH - 10.0);
        let entry_width = LegendSymbol::FIGURE_WIDTH + 6.0 + estimate_text_width(&name);
        if x + entry_width > width {
            (x, height) = (4.0, height + ROW_HEIGHT);
        }
        let (left, y) = (x, top + height - ROW_HEIGHT / 2.0);
        x += entry_width + 14.0;
        html! { (swatch.draw([left, y])) (draw_label(&name, [left + LegendSymbol::FIGURE_WIDTH + 6.0, y], "start")) }
    };
    let drawn_entries: Vec<_> = entries.iter().map(draw_entry).collect();
    (html! { @for entry in drawn_entries { (entry) } }, height)
}
