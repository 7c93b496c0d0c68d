//! A small kit for drawing. It uses attributes and no style sheet, so any SVG editor reads it.

mod axis;
mod chart;
mod figure;
mod series_style;
mod text;

pub use axis::{Axis, TickFormat, round_up_step};
pub use chart::Chart;
pub use figure::{SvgFigure, render_save_buttons};
pub use series_style::{LegendSymbol, SeriesStyle, draw_legend};
pub use text::{draw_label, estimate_text_width, truncate_to_width};

/// The width of a figure: its text is still legible when it fills a phone's screen.
pub const FIGURE_WIDTH: f64 = 440.0;
/// The colour of text.
pub const TEXT_COLOUR: &str = "#1d2730";
/// The colour of axes and of text that matters less.
pub const SECONDARY_COLOUR: &str = "#56626d";
/// The colour of grid lines.
pub const GRID_COLOUR: &str = "#e3e7ea";

/// A coordinate to a tenth of a pixel.
pub fn round_to_tenth_pixel(value: f64) -> f64 {
    (value * 10.0).round() / 10.0 + 0.0
}

/// SVG path data through some points.
pub fn build_path_data(points: impl IntoIterator<Item = [f64; 2]>) -> String {
    let points = points
        .into_iter()
        .map(|[x, y]| format!("{},{}", round_to_tenth_pixel(x), round_to_tenth_pixel(y)));
    match points.collect::<Vec<_>>() {
        points if points.is_empty() => String::new(),
        points => format!("M{}", points.join(" ")),
    }
}
