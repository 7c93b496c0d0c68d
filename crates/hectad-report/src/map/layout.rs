//! The marks that stand for a set of sites at each step of zoom.

use std::collections::BTreeMap;

use serde::Serialize;

use super::basemap::Basemap;
use super::palette::Palette;
use super::projection::{Projection, compute_signed_area};
use super::viewport::Viewport;
use crate::svg::round_up_step;
use crate::{Area, Squares, format};

/// Sites narrower than this many pixels are gathered into cells.
const MIN_SITE_PIXELS: f64 = 3.0;
/// Cells are at least this many pixels wide.
const MIN_CELL_PIXELS: f64 = 5.0;
/// Zooming stops when sites are this many pixels wide.
const MAX_SITE_PIXELS: f64 = 12.0;
const MAX_ZOOMS: i32 = 11;

/// The sites themselves, or square cells that gather them.
#[derive(Serialize)]
pub struct ZoomLevel {
    /// Each mark's path: a move to its centre, then its outline relative to that.
    pub marks: Vec<String>,
    /// What each mark is called.
    pub names: Vec<String>,
    /// A typical mark's width, in the map's units.
    pub side: f64,
    /// A cell's width in metres; `None` for the sites themselves.
    #[serde(skip)]
    pub cell: Option<f64>,
    /// For each site, the mark that holds it.
    pub members: Vec<Option<usize>>,
}

/// A set of sites laid out for drawing.
#[derive(Serialize)]
pub struct MapLayout {
    #[serde(skip)]
    pub name: &'static str,
    pub levels: Vec<ZoomLevel>,
    /// The level shown at each step of zoom. Each step doubles the scale.
    pub zooms: Vec<usize>,
    #[serde(skip)]
    pub viewport: Viewport,
    pub basemap: Option<Basemap>,
    /// For the study area, the cell that holds each site.
    site_cells: Option<Vec<Option<u32>>>,
    #[serde(skip)]
    pub area_style: Option<AreaStyle>,
    /// The number of squares that a map has values for, drawn or not.
    #[serde(skip)]
    pub square_count: usize,
    #[serde(skip)]
    unmapped_count: usize,
}

/// How the cells of a study area are drawn.
#[derive(Clone, Copy)]
pub struct AreaStyle {
    /// A cell's side in metres, if it has several squares.
    pub cell: Option<f64>,
    /// Whether the sea is drawn over the cells, which then end at the coast.
    pub is_clipped: bool,
}

/// The projection, viewport and steps of zoom of one or more layouts.
struct MapFrame {
    projection: Projection,
    viewport: Viewport,
    basemap: Option<Basemap>,
    zoom_count: i32,
}

/// A square's index, and its corners in degrees.
type Outline<'a> = (usize, &'a Vec<[f64; 2]>);

/// A site in projected metres.
struct ProjectedSite {
    index: usize,
    centre: [f64; 2],
    corners: Vec<[f64; 2]>,
}

fn compute_quantile(mut values: Vec<f64>, proportion: f64) -> f64 {
    let position = ((values.len() - 1) as f64 * proportion) as usize;
    *values.select_nth_unstable_by(position, f64::total_cmp).1
}

/// The sites that can be drawn. A few outliers far from the rest would shrink the map to a point.
fn list_drawable_outlines(squares: &Squares) -> Option<Vec<Outline<'_>>> {
    let is_valid = |outline: &[[f64; 2]]| {
        outline.len() > 2 && outline.iter().flatten().all(|degrees| degrees.is_finite())
    };
    let outlines = squares.outlines.iter().enumerate().take(squares.ids.len());
    let mut outlines: Vec<_> = outlines.filter(|(_, outline)| is_valid(outline)).collect();
    outlines.first()?;

    let initial_projection = Projection::centred_on(outlines.iter().map(|(_, outline)| outline[0]));
    let positions: Vec<_> = outlines
        .iter()
        .map(|(_, outline)| initial_projection.project(outline[0]))
        .collect();
    let median_position = [0, 1]
        .map(|axis| compute_quantile(positions.iter().map(|point| point[axis]).collect(), 0.5));
    let distances = positions
        .iter()
        .map(|point| (point[0] - median_position[0]).hypot(point[1] - median_position[1]));
    if outlines.len() >= 100 {
        let max_distance = 4.0 * compute_quantile(distances.clone().collect(), 0.99);
        let mut distances = distances;
        outlines.retain(|_| {
            distances
                .next()
                .is_some_and(|distance| distance <= max_distance)
        });
    }

    Some(outlines)
}

/// The sites in projected metres, and the median of their sides.
fn project_sites(outlines: &[Outline], projection: &Projection) -> (Vec<ProjectedSite>, f64) {
    let project_site = |&(index, outline): &Outline| {
        let open_ring = outline.strip_suffix(&outline[..1]).unwrap_or(outline);
        let corners: Vec<_> = open_ring
            .iter()
            .map(|&corner| projection.project(corner))
            .collect();
        let compute_mean = |axis: usize| {
            corners.iter().map(|point| point[axis]).sum::<f64>() / corners.len() as f64
        };
        ProjectedSite {
            index,
            centre: [0, 1].map(compute_mean),
            corners,
        }
    };
    let sites: Vec<_> = outlines.iter().map(project_site).collect();
    let sides = sites
        .iter()
        .map(|site| compute_signed_area(&site.corners).abs().sqrt());
    let side = compute_quantile(sides.collect(), 0.5).max(1.0);
    (sites, side)
}

impl MapFrame {
    /// The frame around `sites` and `cells`, which zooms in until the sites are distinct.
    fn new(sites: &[Outline], cells: &[Outline], has_basemap: bool) -> Self {
        let projection = Projection::centred_on(sites.iter().map(|(_, outline)| outline[0]));
        let (_, side) = project_sites(sites, &projection);
        let corners = sites
            .iter()
            .chain(cells)
            .flat_map(|(_, outline)| outline.iter().map(|&corner| projection.project(corner)));
        let viewport = Viewport::enclosing(&Vec::from_iter(corners), side);
        let is_last_zoom =
            |zoom: &i32| side * 2f64.powi(zoom - 1) >= MAX_SITE_PIXELS * viewport.metres_per_pixel;
        Self {
            zoom_count: (1..MAX_ZOOMS).find(is_last_zoom).unwrap_or(MAX_ZOOMS),
            basemap: has_basemap.then(|| Basemap::new(&projection, &viewport)),
            projection,
            viewport,
        }
    }

    /// Squares narrower than `min_pixels` are gathered into cells.
    fn build_layout(
        &self,
        name: &'static str,
        squares: &Squares,
        outlines: &[Outline],
        min_pixels: f64,
    ) -> MapLayout {
        let (sites, side) = project_sites(outlines, &self.projection);
        let (mut levels, mut zooms) = (Vec::<ZoomLevel>::new(), Vec::new());
        for zoom in 0..self.zoom_count {
            let metres_per_zoomed_pixel = self.viewport.metres_per_pixel / 2f64.powi(zoom);
            let cell = (side < min_pixels * metres_per_zoomed_pixel && zoom + 1 < self.zoom_count)
                .then(|| {
                    round_up_step((MIN_CELL_PIXELS * metres_per_zoomed_pixel).max(1.9 * side))
                });
            if levels.last().is_none_or(|level| level.cell != cell) {
                levels.push(match cell {
                    Some(cell) => {
                        ZoomLevel::from_cells(&sites, cell, squares.ids.len(), &self.viewport)
                    }
                    None => ZoomLevel::from_sites(&sites, side, &squares.ids, &self.viewport),
                });
            }
            zooms.push(levels.len() - 1);
        }
        MapLayout {
            name,
            levels,
            zooms,
            viewport: self.viewport.clone(),
            basemap: self.basemap.clone(),
            site_cells: None,
            area_style: None,
            square_count: squares.ids.len(),
            unmapped_count: squares.ids.len() - sites.len(),
        }
    }
}

/// How many sites a map of `squares` leaves out; 0 if there is no map.
pub fn count_unmapped_sites(squares: &Squares) -> usize {
    list_drawable_outlines(squares).map_or(0, |sites| squares.ids.len() - sites.len())
}

impl ZoomLevel {
    fn from_sites(sites: &[ProjectedSite], side: f64, ids: &[String], viewport: &Viewport) -> Self {
        let mut members = vec![None; ids.len()];
        sites
            .iter()
            .enumerate()
            .for_each(|(mark, site)| members[site.index] = Some(mark));
        Self {
            marks: sites
                .iter()
                .map(|site| viewport.build_mark_path(site.centre, &site.corners))
                .collect(),
            names: sites.iter().map(|site| ids[site.index].clone()).collect(),
            side: viewport.to_map_units(side).round(),
            cell: None,
            members,
        }
    }

    fn from_cells(
        sites: &[ProjectedSite],
        cell: f64,
        site_count: usize,
        viewport: &Viewport,
    ) -> Self {
        let mut cells: BTreeMap<[i64; 2], Vec<usize>> = BTreeMap::new();
        for site in sites {
            let key = site.centre.map(|metres| (metres / cell).floor() as i64);
            cells.entry(key).or_default().push(site.index);
        }
        let build_mark = |key: &[i64; 2]| {
            let compute_point =
                |offset: [f64; 2]| [0, 1].map(|axis| (key[axis] as f64 + offset[axis]) * cell);
            viewport.build_mark_path(
                compute_point([0.5, 0.5]),
                &[[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]].map(compute_point),
            )
        };
        let format_name = |sites: &Vec<usize>| {
            format!(
                "Cell of {}",
                format::format_count_with_noun(sites.len(), "site")
            )
        };
        let mut members = vec![None; site_count];
        for (mark, sites) in cells.values().enumerate() {
            sites.iter().for_each(|&site| members[site] = Some(mark));
        }
        Self {
            marks: cells.keys().map(build_mark).collect(),
            names: cells.values().map(format_name).collect(),
            side: viewport.to_map_units(cell).round(),
            cell: Some(cell),
            members,
        }
    }

    /// For each mark, the class of its sites' mean value, or of their latest date.
    pub fn classify_marks(&self, values: &[Option<f64>], palette: &Palette) -> Vec<Option<u8>> {
        let mut totals = vec![(0.0, 0.0); self.marks.len()];
        for (mark, value) in self.members.iter().zip(values) {
            if let (Some(mark), Some(value)) = (*mark, value.filter(|value| value.is_finite())) {
                let (sum, site_count) = totals[mark];
                totals[mark] = if palette.is_date_classes {
                    (value.max(sum), 1.0)
                } else {
                    (sum + value, site_count + 1.0)
                };
            }
        }
        totals
            .into_iter()
            .map(|(sum, site_count)| (site_count > 0.0).then(|| palette.classify(sum / site_count)))
            .collect()
    }
}

impl MapLayout {
    /// `None` if no site has an outline. With `has_basemap`, the map has a coast and a graticule.
    pub fn new(name: &'static str, squares: &Squares, has_basemap: bool) -> Option<Self> {
        let outlines = list_drawable_outlines(squares)?;
        Some(MapFrame::new(&outlines, &[], has_basemap).build_layout(
            name,
            squares,
            &outlines,
            MIN_SITE_PIXELS,
        ))
    }

    /// The layouts of the sites and of the study area's cells, in one viewport.
    pub fn with_area(
        squares: &Squares,
        area: Option<&Area>,
        has_basemap: bool,
    ) -> (Option<Self>, Option<Self>) {
        // The coast is too rough to cut smaller cells.
        const MIN_CLIPPED_CELL_METRES: f64 = 2000.0;
        let (Some(sites), Some((area, cells))) = (
            list_drawable_outlines(squares),
            area.and_then(|area| Some((area, list_drawable_outlines(&area.cells)?))),
        ) else {
            return (Self::new("sites", squares, has_basemap), None);
        };
        let frame = MapFrame::new(&sites, &cells, has_basemap);
        let area_layout = Self {
            site_cells: Some(area.site_cells.clone()),
            area_style: Some(AreaStyle {
                cell: Some(area.cell_metres).filter(|&cell| cell > 1.5 * area.square_metres),
                is_clipped: area.is_land && area.cell_metres >= MIN_CLIPPED_CELL_METRES,
            }),
            unmapped_count: 0,
            ..frame.build_layout("area", &area.cells, &cells, 0.0)
        };
        (
            Some(frame.build_layout("sites", squares, &sites, MIN_SITE_PIXELS)),
            Some(area_layout),
        )
    }

    /// A sentence on the sites that are not drawn, after a space; or nothing.
    pub fn describe_unmapped_sites(&self) -> String {
        match self.unmapped_count {
            0 => String::new(),
            sites => format!(
                " Not shown: {} with no position, or far from all the rest.",
                format::format_count_with_noun(sites, "site")
            ),
        }
    }
}
