//! A map with its legend and scale bar.

use std::collections::BTreeSet;

use maud::{Html, html};

use super::{Map, MapLayout};
use crate::format;
use crate::svg::{
    FIGURE_WIDTH, SECONDARY_COLOUR, SvgFigure, TEXT_COLOUR, draw_label, round_to_tenth_pixel,
    round_up_step,
};

const SEA_COLOUR: &str = "#e6ebef";
/// The dots of earlier records and then of this season's, each an outline and a centre: their class,
/// colour and relative width.
const DOT_STYLES: [[(&str, &str, f64); 2]; 2] = [
    [
        ("dots earlier", TEXT_COLOUR, 0.95),
        ("dots earlier", "#fff", 0.6),
    ],
    [("dots outline", "#5a2400", 1.3), ("dots", "#ff7a00", 1.0)],
];

/// The paths of a map's marks.
#[derive(Default)]
struct MapMarks {
    /// One for each colour.
    fill_paths: Vec<String>,
    /// In the order of `DOT_STYLES`.
    dots: [String; 2],
}

impl Map<'_> {
    /// The whole map of the last frame, for a file.
    pub fn draw_figure(&self) -> SvgFigure {
        let (level, (season, values)) =
            (&self.layout.levels[0], &self.frames[self.frames.len() - 1]);
        let mut marks = MapMarks {
            fill_paths: vec![String::new(); self.palette.colours.len()],
            ..MapMarks::default()
        };
        for (mark, class) in level
            .marks
            .iter()
            .zip(level.classify_marks(values, &self.palette))
        {
            if let Some(class) = class {
                marks.fill_paths[usize::from(class)] += mark;
            }
        }
        let (dot_level, records) = (
            &self.get_dot_layout().levels[0],
            self.records.map_or(&[][..], |records| records.1),
        );
        let certain_sites = (0..)
            .zip(values)
            .filter(|(_, value)| self.palette.marks_records && **value == Some(1.0));
        let mut dot_marks = [BTreeSet::new(), BTreeSet::new()];
        for (site, record_season) in records
            .iter()
            .copied()
            .chain(certain_sites.map(|(site, _)| (site, *season)))
        {
            dot_marks[usize::from(record_season == *season)]
                .extend(dot_level.members.get(site as usize).copied().flatten());
        }
        let draw_dots = |marks: &BTreeSet<usize>| {
            String::from_iter(
                marks
                    .iter()
                    .flat_map(|&mark| dot_level.marks[mark].split('m').take(1).chain(["h.1"])),
            )
        };
        marks.dots = [
            draw_dots(&(&dot_marks[0] - &dot_marks[1])),
            draw_dots(&dot_marks[1]),
        ];
        self.draw(Some(&marks))
            .with_title(&self.title, &self.caption)
    }

    /// The map with every step of zoom and no marks, coast or graticule, for the page's script to fill.
    pub fn draw_template(&self) -> SvgFigure {
        self.draw(None).with_title(self.palette.title, "")
    }

    fn get_dot_layout(&self) -> &MapLayout {
        self.records.map_or(self.layout, |records| records.0)
    }

    fn draw(&self, marks: Option<&MapMarks>) -> SvgFigure {
        let (viewport, basemap, is_template) = (
            &self.layout.viewport,
            self.layout.basemap.as_ref(),
            marks.is_none(),
        );
        let [map_width, map_height] = viewport.size();
        let land = basemap
            .and_then(|basemap| basemap.land.as_deref())
            .map(|land| if is_template { "" } else { land });
        let sea = html! {
            @if let Some(land) = land {
                path d={ "M0,0H" (map_width) "V" (map_height) "H0z" (land) } fill=(SEA_COLOUR) fill-rule="evenodd" data-coast[is_template] {}
            }
        };
        let is_clipped = self.layout.area_style.is_some_and(|style| style.is_clipped);
        let body = html! {
            svg.view width=(FIGURE_WIDTH) height=(viewport.height) viewBox={ "0 0 " (map_width) " " (map_height) } {
                rect width=(map_width) height=(map_height) fill="#fff" {}
                @if !is_clipped { (sea) }
                g shape-rendering=[self.layout.area_style.and(Some("crispEdges"))] {
                    @for (class, colour) in self.palette.colours.iter().enumerate() {
                        path.fill d=(marks.map_or("", |marks| &marks.fill_paths[class])) fill=(colour) {}
                    }
                }
                @if is_clipped { (sea) }
                g.lines fill="none" stroke=(TEXT_COLOUR) stroke-width=(0.6 * viewport.units_per_pixel) stroke-linejoin="round" {
                    @if let (Some(basemap), false) = (basemap, is_template) { path d=(basemap.graticule) stroke-opacity="0.15" {} }
                    @if let Some(land) = land { path.land d=(land) stroke-opacity="0.5" data-coast[is_template] {} }
                }
                @for (index, styles) in DOT_STYLES.iter().enumerate() {
                    @for (class, colour, scale) in styles {
                        path class=(class) d=(marks.map_or("", |marks| &marks.dots[index])) stroke=(colour) stroke-linecap="round"
                            stroke-width=(round_to_tenth_pixel(scale * self.compute_dot_width(0))) data-scale=[is_template.then_some(scale)] {}
                    }
                }
            }
            rect x="0.5" y="0.5" width=(FIGURE_WIDTH - 1.0) height=(viewport.height - 1.0) fill="none" stroke="#b6bfc7" {}
            @if let (Some(basemap), false) = (basemap, is_template) {
                g fill=(SECONDARY_COLOUR) font-size="10" {
                    @for (x, name) in &basemap.meridians { (draw_label(name, [*x, 8.0], "middle")) }
                    @for (y, name) in &basemap.parallels { (draw_label(name, [4.0, *y], "start")) }
                }
            }
            @for zoom in 0..if is_template { self.layout.zooms.len() } else { 1 } {
                g.zoom data-dot=(self.compute_dot_width(zoom)) display=[(zoom > 0).then_some("none")] { (self.draw_scale_and_labels(zoom)) }
            }
            (self.draw_legend(viewport.height + 40.0))
        };
        SvgFigure::new(FIGURE_WIDTH, viewport.height + 86.0, body)
    }

    /// The width of a record's dot, in the map's units: inside its mark, and from 2 to 8 pixels.
    fn compute_dot_width(&self, zoom: usize) -> f64 {
        let (layout, pixel) = (
            self.get_dot_layout(),
            self.layout.viewport.units_per_pixel / f64::from(1 << zoom),
        );
        round_to_tenth_pixel(
            (0.48 * layout.levels[layout.zooms[zoom]].side).clamp(2.0 * pixel, 8.0 * pixel),
        )
    }

    /// The elements that depend on the zoom: the scale bar and the description of a mark.
    fn draw_scale_and_labels(&self, zoom: usize) -> Html {
        let viewport = &self.layout.viewport;
        let pixel = viewport.metres_per_pixel / f64::from(1 << zoom);
        let metres = round_up_step(40.0 * pixel);
        let y = viewport.height + 15.0;
        let legend_text = match self.layout.levels[self.layout.zooms[zoom]].cell {
            Some(cell) => format!(
                "{} of the sites in each {} cell",
                if self.palette.is_date_classes {
                    "Latest"
                } else {
                    "Mean"
                },
                format::format_distance(cell)
            ),
            None if let Some(cell) = self.layout.area_style.and_then(|style| style.cell) => {
                format!(
                    "Mean of the squares in each {} cell",
                    format::format_distance(cell)
                )
            }
            None => "North is up".into(),
        };
        html! {
            path.scale d={ "M1," (y - 3.0) "v6h" (round_to_tenth_pixel(metres / pixel)) "v-6" } fill="none" stroke=(TEXT_COLOUR) stroke-width="1.3" {}
            (draw_label(&format::format_distance(metres), [metres / pixel + 7.0, y], "start"))
            g fill=(SECONDARY_COLOUR) { (draw_label(&legend_text, [FIGURE_WIDTH - 1.0, y], "end")) }
        }
    }

    fn draw_legend(&self, top: f64) -> Html {
        const LEFT_MARGIN: f64 = 14.0;
        let palette = &self.palette;
        let step = if palette.is_date_classes {
            90.0
        } else {
            276.0 / palette.colours.len() as f64
        };
        let label_offset = if palette.is_date_classes {
            step / 2.0
        } else {
            0.0
        };
        let iter_edges =
            || (0..).map(|class| round_to_tenth_pixel(LEFT_MARGIN + step * f64::from(class)));
        let season = self.frames[self.frames.len() - 1].0;
        let dot_keys = match self.has_earlier_seasons {
            true => [
                Some((format!("Recorded in {season}"), DOT_STYLES[1])),
                Some(("Earlier only".into(), DOT_STYLES[0])),
            ],
            false => [Some(("Recorded".into(), DOT_STYLES[1])), None],
        };
        html! {
            g font-weight="bold" { (draw_label(palette.title, [1.0, top], "start")) }
            @for (x, colour) in iter_edges().zip(&palette.colours) {
                rect x=(x) y=(top + 12.0) width=(round_to_tenth_pixel(step)) height="12" fill=(colour) {}
            }
            @for (x, name) in iter_edges().zip(&palette.labels) { (draw_label(name, [x + label_offset, top + 35.0], "middle")) }
            @if palette.marks_records || self.records.is_some() {
                g.key {
                    @for (row, (name, styles)) in (0..).zip(dot_keys.into_iter().flatten()) {
                        @let y = top + 17.0 + 17.0 * f64::from(row);
                        @for (_, colour, scale) in styles { circle cx="318" cy=(y) r=(4.0 * scale) fill=(colour) {} }
                        (draw_label(&name, [327.0, y], "start"))
                    }
                }
            }
        }
    }
}
