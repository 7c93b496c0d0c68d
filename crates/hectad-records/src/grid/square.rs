//! One square or H3 cell.

use std::fmt;

use h3o::{CellIndex, LatLng, Resolution};
use serde::{Deserialize, Serialize};

use super::reference::format_grid_reference;
use super::{Grid, IRISH_EPSG, LonLat, Projection, Tile, WORLDWIDE_GRID, parse_grid_reference};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum SquareKind {
    Tile(Tile),
    Cell(u64),
}

/// A grid square or an H3 cell. It displays as its id, which [`Square::parse`] reads back.
///
/// | Id | Grid |
/// |---|---|
/// | `SD4977`, `SD47Y`, `O1534`, `WV2878` | British, Irish and Channel Islands |
/// | `1km_E812_N6246` | Worldwide, in squares from the prime meridian and the equator |
/// | `EPSG3006_1km_E412_N6234` | A projected system, in squares from its origin |
/// | `871f05a6bffffff` | H3 |
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Square(pub(crate) SquareKind);

impl From<Tile> for Square {
    fn from(tile: Tile) -> Self {
        Self(SquareKind::Tile(tile))
    }
}

impl Square {
    /// The square of the worldwide grid, or the H3 cell, that holds a point.
    pub fn containing(point: LonLat, grid: Grid) -> Option<Self> {
        let [longitude, latitude] = point;
        (grid.is_valid() && longitude.abs() <= 180.0 && latitude.abs() <= 90.0).then_some(())?;
        match grid {
            Grid::Squares(side) => Tile::from_degrees(WORLDWIDE_GRID, side, point).map(Self::from),
            Grid::H3(resolution) => {
                let cell = LatLng::new(latitude, longitude)
                    .ok()?
                    .to_cell(resolution.try_into().ok()?);
                Some(Self(SquareKind::Cell(cell.into())))
            }
        }
    }

    /// The square that an id or grid reference names. A site that is merely called `S12` reads as
    /// an Irish square, so use [`Square::parse_all`] for ids that may be names.
    pub fn parse(id: &str) -> Option<Self> {
        let id = id.trim();
        let parse_cell = || id.parse::<CellIndex>().ok().filter(|_| id.len() == 15);
        let square = (parse_grid_reference(id)
            .or_else(|| parse_indexed_id(id))
            .map(Self::from))
        .or_else(|| parse_cell().map(|cell| Self(SquareKind::Cell(cell.into()))))?;
        square.compute_corners().and(Some(square))
    }

    /// The squares of a set of sites, if their ids are squares of one size and not a numbering
    /// that only looks like grid references.
    pub fn parse_all<S: AsRef<str>>(ids: &[S]) -> Option<Vec<Self>> {
        let squares: Vec<Self> =
            (ids.iter().map(|id| Self::parse(id.as_ref()))).collect::<Option<_>>()?;
        let grid = squares.first()?.grid();
        let is_reference = |id: &S| parse_grid_reference(id.as_ref()).is_some();
        if squares.iter().any(|square| square.grid() != grid) {
            return None;
        }
        if !ids.iter().all(is_reference) {
            return Some(squares);
        }
        // Sites numbered S01, S02... start near zero and leave few gaps; squares seldom do.
        let parse_numeric_suffix = |id: &S| {
            id.as_ref()
                .trim_start_matches(char::is_alphabetic)
                .parse()
                .ok()
        };
        let numbers: Option<std::collections::BTreeSet<u64>> =
            ids.iter().map(parse_numeric_suffix).collect();
        let is_numbering = numbers.is_some_and(|numbers| {
            let (min_number, max_number) =
                (numbers.first().unwrap_or(&0), numbers.last().unwrap_or(&0));
            *min_number <= 2 && *max_number < 2 * numbers.len() as u64 + 10
        });
        let is_irish = |square: &Self| matches!(square.0, SquareKind::Tile(tile) if tile.epsg_code == IRISH_EPSG);
        let is_too_coarse =
            grid.side() >= 1e5 || grid.side() >= 1e4 && squares.iter().all(is_irish);
        (!is_numbering && !is_too_coarse).then_some(squares)
    }

    /// The grid that it belongs to.
    pub fn grid(&self) -> Grid {
        match self.0 {
            SquareKind::Tile(tile) => Grid::Squares(tile.side_metres),
            SquareKind::Cell(_) => {
                Grid::H3(self.h3_cell().map_or(0, |cell| cell.resolution().into()))
            }
        }
    }

    pub(super) fn h3_cell(&self) -> Option<CellIndex> {
        match self.0 {
            SquareKind::Cell(index) => index.try_into().ok(),
            SquareKind::Tile(_) => None,
        }
    }

    /// The centre. It is NaN only for a square outside its projection's domain.
    pub fn centre(&self) -> LonLat {
        let centre = match self.0 {
            SquareKind::Tile(tile) => tile.interpolate_degrees(0.5, 0.5),
            SquareKind::Cell(_) => {
                (self.h3_cell().map(LatLng::from)).map(|vertex| [vertex.lng(), vertex.lat()])
            }
        };
        centre.unwrap_or([f64::NAN; 2])
    }

    fn compute_corners(&self) -> Option<Vec<LonLat>> {
        match self.0 {
            SquareKind::Tile(tile) => [(0.0, 0.0), (1.0, 0.0), (1.0, 1.0), (0.0, 1.0)]
                .map(|(east, north)| tile.interpolate_degrees(east, north))
                .into_iter()
                .collect(),
            SquareKind::Cell(_) => {
                let boundary = self.h3_cell()?.boundary();
                Some(
                    boundary
                        .iter()
                        .map(|vertex| [vertex.lng(), vertex.lat()])
                        .collect(),
                )
            }
        }
    }

    /// The corners, anticlockwise, without repeating the first.
    pub fn outline(&self) -> Vec<LonLat> {
        self.compute_corners().unwrap_or_default()
    }

    /// The square with a side of `metres` that holds this one, or the H3 cell at least that wide.
    /// A square that is already as coarse is returned as it is.
    pub fn coarser(&self, metres: u32) -> Self {
        let metres = metres.min(1_000_000);
        let coarser_square = match self.0 {
            _ if self.grid().side() >= f64::from(metres) => None,
            SquareKind::Tile(tile) => tile.resize(metres).map(Self::from),
            SquareKind::Cell(_) => {
                let is_wide_enough =
                    |candidate: &Resolution| candidate.area_m2().sqrt() >= f64::from(metres);
                let resolution = Resolution::range(Resolution::Zero, Resolution::Fifteen)
                    .rfind(is_wide_enough)
                    .unwrap_or(Resolution::Zero);
                let parent = self.h3_cell().and_then(|cell| cell.parent(resolution));
                parent.map(|cell| Self(SquareKind::Cell(cell.into())))
            }
        };
        coarser_square.unwrap_or(*self)
    }
}

/// Parses `1km_E812_N6246`, with an optional prefix such as `EPSG3006_`.
fn parse_indexed_id(id: &str) -> Option<Tile> {
    let id = id.to_ascii_uppercase();
    let (epsg_code, remainder) = match id.strip_prefix("EPSG") {
        Some(remainder) => remainder
            .split_once('_')
            .and_then(|(code, remainder)| Some((code.parse().ok()?, remainder)))?,
        None => (WORLDWIDE_GRID, &*id),
    };
    let [size, x, y] = remainder.split('_').collect::<Vec<_>>()[..] else {
        return None;
    };
    let parse_signed_index = |text: &str, positive: char, negative: char| {
        let parse_index = |letter| {
            text.strip_prefix(letter)?
                .parse::<i32>()
                .ok()
                .filter(|&index| index >= 0)
        };
        parse_index(positive).or(parse_index(negative).map(|index| -index))
    };
    let Ok(Grid::Squares(side)) = size.parse() else {
        return None;
    };
    let (x, y) = (
        parse_signed_index(x, 'E', 'W')?,
        parse_signed_index(y, 'N', 'S')?,
    );
    let tile = Tile {
        epsg_code,
        side_metres: side,
        column_index: x,
        row_index: y,
    };
    let is_planar =
        epsg_code == WORLDWIDE_GRID || !Projection::from_epsg(epsg_code)?.is_geographic();
    (is_planar && tile.resize(side) == Some(tile)).then_some(tile)
}

impl fmt::Display for Square {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let tile = match self.0 {
            SquareKind::Cell(index) => return write!(formatter, "{index:x}"),
            SquareKind::Tile(tile) => tile,
        };
        if let Some(reference) = format_grid_reference(tile) {
            return formatter.write_str(&reference);
        }
        if tile.epsg_code != WORLDWIDE_GRID {
            write!(formatter, "EPSG{}_", tile.epsg_code)?;
        }
        let east = if tile.column_index < 0 { 'W' } else { 'E' };
        let north = if tile.row_index < 0 { 'S' } else { 'N' };
        let (x, y) = (
            tile.column_index.unsigned_abs(),
            tile.row_index.unsigned_abs(),
        );
        write!(formatter, "{}_{east}{x}_{north}{y}", self.grid())
    }
}
