//! Moving between the squares of a grid.

use super::{Grid, LonLat, Square, SquareKind, Tile, WORLDWIDE_GRID};
use crate::grid_assigner::find_national_grid;

impl Square {
    /// The EPSG code of its projected system. The worldwide grid and H3 have none.
    pub fn epsg_code(&self) -> Option<u16> {
        match self.0 {
            SquareKind::Tile(tile) if tile.epsg_code != WORLDWIDE_GRID => Some(tile.epsg_code),
            _ => None,
        }
    }

    /// The corners in metres of that system, anticlockwise.
    pub fn compute_projected_outline(&self) -> Option<[[f64; 2]; 4]> {
        match self.0 {
            SquareKind::Tile(tile) if tile.epsg_code != WORLDWIDE_GRID => Some(
                [(0.0, 0.0), (1.0, 0.0), (1.0, 1.0), (0.0, 1.0)]
                    .map(|(east, north)| tile.interpolate_metres(east, north)),
            ),
            _ => None,
        }
    }

    /// The square of this one's grid that holds `point`.
    pub fn find_square_at(&self, point: LonLat) -> Option<Self> {
        match self.0 {
            SquareKind::Tile(tile) => {
                Tile::from_degrees(tile.epsg_code, tile.side_metres, point).map(Self::from)
            }
            SquareKind::Cell(_) => Self::containing(point, self.grid()),
        }
    }

    /// Of some squares on different grids, the one whose grid serves `point`: the national grid
    /// there, else the worldwide one, else the first.
    pub fn select_grid(examples: &[Self], point: LonLat) -> Option<&Self> {
        let find_example =
            |code: Option<u16>| examples.iter().find(|square| square.epsg_code() == code);
        find_example(find_national_grid(point))
            .or(find_example(None))
            .or(examples.first())
    }

    /// The square that follows in the order of squares, which is the one to the north. An H3 cell has none.
    pub fn find_successor(&self) -> Option<Self> {
        match self.0 {
            SquareKind::Tile(tile) => Some(
                Tile {
                    row_index: tile.row_index.checked_add(1)?,
                    ..tile
                }
                .into(),
            ),
            SquareKind::Cell(_) => None,
        }
    }

    /// A square beyond each edge.
    pub fn list_neighbours(&self) -> Vec<Self> {
        const NEIGHBOUR_OFFSETS: [[i32; 2]; 4] = [[1, 0], [0, 1], [-1, 0], [0, -1]];
        let SquareKind::Tile(tile) = self.0 else {
            let disk = self
                .h3_cell()
                .map(|cell| cell.grid_disk::<Vec<_>>(1))
                .unwrap_or_default();
            let cells = disk
                .into_iter()
                .map(|cell| Self(SquareKind::Cell(cell.into())));
            return cells.filter(|cell| cell != self).collect();
        };
        let find_neighbour = |[east, north]: [i32; 2]| {
            let shifted_tile = Tile {
                column_index: tile.column_index + east,
                row_index: tile.row_index + north,
                ..tile
            };
            if tile.epsg_code != WORLDWIDE_GRID {
                return Some(shifted_tile.into());
            }
            // Columns differ between bands of latitude, and wrap at 180°.
            let longitude = match tile.interpolate_degrees(0.5 + f64::from(east), 0.5)?[0] {
                180.0 => -180.0,
                -180.0 => 180.0 - 1e-9,
                longitude => longitude,
            };
            Self::containing(
                [longitude, shifted_tile.interpolate_degrees(0.5, 0.5)?[1]],
                Grid::Squares(tile.side_metres),
            )
        };
        NEIGHBOUR_OFFSETS
            .into_iter()
            .filter_map(find_neighbour)
            .collect()
    }
}
