//! Parsing a row's grid reference or coordinates, and assigning it to a square.

use hectad_data::{Column, Message, Table, message};

use crate::column_roles::ColumnRoles;
use crate::grid::{
    BRITISH_EPSG, CHANNEL_ISLANDS_EPSG, IRISH_EPSG, Projection, SquareKind, Tile, WORLDWIDE_GRID,
    parse_grid_reference,
};
use crate::input::{NumberStyle, push_number};
use crate::row_audit::DropReason;
use crate::{DecimalMark, Error, Grid, LonLat, ReadOptions, Result, Role, Square};

pub(crate) const LOCATION_ROLES: [Role; 5] = [
    Role::Gridref,
    Role::Latitude,
    Role::Longitude,
    Role::X,
    Role::Y,
];

/// A row's position, as given.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Position {
    GridReference(Tile),
    Degrees(LonLat),
    /// Projected coordinates in the system of `--crs`.
    Metres([f64; 2]),
}

/// The reason that a row has no position, and the role of the offending column.
pub(crate) type PositionError = (DropReason, Role);

/// A site in 64 bits: a kind in the top three, then an H3 index, a name's id or a square's position.
pub(crate) type SiteKey = u64;
const KIND_SHIFT: u32 = 61;
const NAMED_KIND: u64 = 1;
const FIRST_TILE_KIND: u64 = 2;
const POSITION_BITS: u32 = 30;
const POSITION_ORIGIN: i32 = 1 << (POSITION_BITS - 1);

pub(crate) fn encode_named_site(id: u32) -> SiteKey {
    NAMED_KIND << KIND_SHIFT | u64::from(id)
}

pub(crate) fn decode_named_site(key: SiteKey) -> Option<u32> {
    (key >> KIND_SHIFT == NAMED_KIND).then_some(key as u32)
}

/// Assigns positions to the squares of one grid.
#[derive(Debug, Clone, Copy)]
pub(crate) struct GridAssigner {
    pub grid: Grid,
    /// The system of `x` and `y`.
    input_epsg: Option<u16>,
    /// EPSG code of the squares, if `--crs` is a projected system.
    grid_epsg: Option<u16>,
    /// Whether coordinates in Britain and Ireland join the grid references on their grids.
    uses_national_grids: bool,
}

impl GridAssigner {
    pub fn new(options: &ReadOptions, has_references: bool) -> Result<Self> {
        let mut assigner = Self {
            grid: options.grid.unwrap_or_default().to_string().parse()?,
            input_epsg: None,
            grid_epsg: None,
            uses_national_grids: has_references,
        };
        if let Some(crs) = options.crs {
            let projection = Projection::from_verified_epsg(crs.0).ok_or_else(|| {
                Error::Settings(message!(
                    "{} is unknown, or cannot be converted to within 50 m; \
                     convert the coordinates to WGS84 latitude and longitude",
                    Message::option_with_value("crs", crs)
                ))
            })?;
            assigner.input_epsg = Some(crs.0);
            assigner.grid_epsg = assigner.input_epsg.filter(|_| !projection.is_geographic());
        }
        Ok(assigner)
    }

    /// Removes the location roles that cannot be used. Returns whether any remain.
    pub fn resolve_location_roles(&self, roles: &mut ColumnRoles) -> bool {
        let has_position = roles.has(Role::X) && roles.has(Role::Y) && self.input_epsg.is_some();
        let has_degrees = roles.has(Role::Latitude) && roles.has(Role::Longitude);
        let crs_hint = format_crs_hint(roles).filter(|_| self.input_epsg.is_none());
        let has_explicit_coordinates = LOCATION_ROLES[1..]
            .iter()
            .any(|&role| roles.is_explicit(role));
        if !has_position {
            roles.set(Role::X, None);
            roles.set(Role::Y, None);
        }
        if !has_degrees || has_position && !roles.is_explicit(Role::Latitude) {
            roles.set(Role::Latitude, None);
            roles.set(Role::Longitude, None);
        }
        if has_explicit_coordinates && (has_position || has_degrees) {
            roles.clear_unless_explicit(Role::Gridref);
        }
        let has_locations = LOCATION_ROLES.iter().any(|&role| roles.has(role));
        if let Some(hint) = crs_hint.filter(|_| !has_locations) {
            roles.notes.push(message!(
                "There is no map, and no default spatial term: {}.",
                hint
            ));
        }
        has_locations
    }

    /// Parses a position. A grid reference takes precedence over coordinates, which are often its
    /// centre.
    #[inline]
    pub fn parse_position<'a>(
        &self,
        get_cell: impl Fn(Role) -> Option<&'a str>,
        style: NumberStyle,
    ) -> std::result::Result<Position, PositionError> {
        let make_error = |role| (DropReason::UnreadableLocation, role);
        let reference = get_cell(Role::Gridref);
        if let Some(tile) = reference.and_then(parse_grid_reference) {
            return Ok(Position::GridReference(tile));
        }
        if let (Some(longitude), Some(latitude)) =
            (get_cell(Role::Longitude), get_cell(Role::Latitude))
        {
            let longitude = parse_degrees(longitude, 'E', 'W')
                .filter(|longitude| (-180.0..=360.0).contains(longitude));
            let latitude =
                parse_degrees(latitude, 'N', 'S').filter(|latitude| latitude.abs() <= 90.0);
            let latitude = latitude.ok_or(make_error(Role::Latitude))?;
            return match longitude.ok_or(make_error(Role::Longitude))? {
                // Many databases store missing coordinates as 0, 0.
                0.0 if latitude == 0.0 => Err((DropReason::NoLocation, Role::Latitude)),
                longitude if longitude > 180.0 => {
                    Ok(Position::Degrees([longitude - 360.0, latitude]))
                }
                longitude => Ok(Position::Degrees([longitude, latitude])),
            };
        }
        if let (Some(x), Some(y)) = (get_cell(Role::X), get_cell(Role::Y))
            && let Some(projection) = self.input_epsg.and_then(Projection::from_epsg)
        {
            let x = style.parse(x).ok_or(make_error(Role::X))?;
            let position = [x, style.parse(y).ok_or(make_error(Role::Y))?];
            if !projection.is_geographic() {
                let position = position.map(|length| length * projection.metres_per_unit());
                return match projection.contains(position) {
                    true => Ok(Position::Metres(position)),
                    false => Err((DropReason::OutsideCrsArea, Role::X)),
                };
            }
            let point = projection.unproject(position).filter(|_| x.abs() <= 360.0);
            let point = point.filter(|[_, latitude]| latitude.abs() <= 90.0);
            return point.map(Position::Degrees).ok_or(make_error(Role::X));
        }
        Err(
            reference.map_or((DropReason::NoLocation, Role::Gridref), |_| {
                make_error(Role::Gridref)
            }),
        )
    }

    /// The position of each row of `table`, whose columns are those of `roles`.
    pub fn parse_positions(
        &self,
        table: &Table,
        roles: &ColumnRoles,
    ) -> Vec<std::result::Result<Position, PositionError>> {
        let columns: Vec<(Role, &Column)> = (LOCATION_ROLES.iter())
            .filter_map(|&role| Some((role, table.get(roles.get_column_name(role)?)?)))
            .collect();
        let mut positions: Vec<_> = Vec::with_capacity(table.rows());
        let mut digits = vec![String::new(); columns.len()];
        for row in 0..table.rows() {
            let equals_previous_row =
                |(_, column): &(Role, &Column)| crate::runs::are_rows_equal(column, row - 1, row);
            positions.push(match positions.last() {
                Some(&previous_position) if columns.iter().all(equals_previous_row) => {
                    previous_position
                }
                _ => {
                    for ((_, column), digits) in columns.iter().zip(&mut digits) {
                        digits.clear();
                        push_number(
                            digits,
                            column.numbers().map_or(f64::NAN, |numbers| numbers[row]),
                        );
                    }
                    let get_cell = |role| {
                        let index = columns
                            .iter()
                            .position(|(column_role, _)| *column_role == role)?;
                        match columns[index].1 {
                            Column::Factor(text) => text.get(row),
                            Column::Numbers(_) => {
                                Some(&*digits[index]).filter(|text| !text.is_empty())
                            }
                        }
                    };
                    self.parse_position(get_cell, NumberStyle::from_mark(DecimalMark::Point))
                }
            });
        }
        positions
    }

    pub fn convert_to_degrees(&self, input_position: Position) -> Option<LonLat> {
        match input_position {
            Position::Degrees(point) => Some(point),
            Position::GridReference(tile) => tile.interpolate_degrees(0.5, 0.5),
            Position::Metres(position) => {
                Projection::from_epsg(self.grid_epsg?)?.unproject(position)
            }
        }
    }

    /// The square that contains all of `position`. A coarser grid reference is an error.
    #[inline]
    pub fn assign_square(
        &self,
        input_position: Position,
    ) -> std::result::Result<Square, DropReason> {
        let square = match (input_position, self.grid) {
            (Position::GridReference(tile), Grid::Squares(side))
                if self
                    .grid_epsg
                    .is_none_or(|epsg_code| epsg_code == tile.epsg_code) =>
            {
                return tile
                    .find_enclosing_tile(side)
                    .map(Square::from)
                    .ok_or(DropReason::LocationTooCoarse);
            }
            (Position::GridReference(tile), grid) if f64::from(tile.side_metres) > grid.side() => {
                return Err(DropReason::LocationTooCoarse);
            }
            (Position::Metres(position), Grid::Squares(side)) => (self.grid_epsg)
                .and_then(|epsg_code| Tile::from_metres(epsg_code, side, position))
                .map(Square::from),
            (_, Grid::Squares(side)) if let Some(epsg_code) = self.grid_epsg => {
                let projection =
                    Projection::from_epsg(epsg_code).ok_or(DropReason::UnreadableLocation)?;
                let position = self
                    .convert_to_degrees(input_position)
                    .and_then(|point| projection.project(point));
                let position = position.filter(|&position| projection.contains(position));
                Tile::from_metres(epsg_code, side, position.ok_or(DropReason::OutsideCrsArea)?)
                    .map(Square::from)
            }
            (_, Grid::Squares(side)) => self.convert_to_degrees(input_position).and_then(|point| {
                let national_epsg = self
                    .uses_national_grids
                    .then(|| find_national_grid(point))
                    .flatten();
                Tile::from_degrees(national_epsg.unwrap_or(WORLDWIDE_GRID), side, point)
                    .map(Square::from)
            }),
            (_, grid) => (self.convert_to_degrees(input_position))
                .and_then(|point| Square::containing(point, grid)),
        };
        square.ok_or(DropReason::UnreadableLocation)
    }

    /// The square to draw for a named site: as [`GridAssigner::assign_square`], or a coarser reference itself.
    pub fn assign_named_site_square(&self, position: Position) -> Option<Square> {
        match (self.assign_square(position), position) {
            (Err(DropReason::LocationTooCoarse), Position::GridReference(tile)) => {
                Some(tile.into())
            }
            (square, _) => square.ok(),
        }
    }

    fn list_epsg_codes(&self) -> [u16; 5] {
        [
            WORLDWIDE_GRID,
            BRITISH_EPSG,
            IRISH_EPSG,
            CHANNEL_ISLANDS_EPSG,
            self.grid_epsg.unwrap_or(WORLDWIDE_GRID),
        ]
    }

    #[inline]
    pub fn encode_square(&self, square: Square) -> SiteKey {
        match square.0 {
            SquareKind::Cell(index) => index,
            SquareKind::Tile(Tile {
                epsg_code,
                column_index: x,
                row_index: y,
                ..
            }) => {
                let kind = self
                    .list_epsg_codes()
                    .iter()
                    .position(|&candidate| candidate == epsg_code);
                let [x, y] = [x, y].map(|index| (index + POSITION_ORIGIN) as u64);
                (FIRST_TILE_KIND + kind.unwrap_or(0) as u64) << KIND_SHIFT | x << POSITION_BITS | y
            }
        }
    }

    pub fn decode_square(&self, key: SiteKey) -> Square {
        let Grid::Squares(side) = self.grid else {
            return Square(SquareKind::Cell(key));
        };
        let epsg_code = self.list_epsg_codes()[((key >> KIND_SHIFT) - FIRST_TILE_KIND) as usize];
        let decode_index = |bits: u64| (bits % (1 << POSITION_BITS)) as i32 - POSITION_ORIGIN;
        let (x, y) = (decode_index(key >> POSITION_BITS), decode_index(key));
        Tile {
            epsg_code,
            side_metres: side,
            column_index: x,
            row_index: y,
        }
        .into()
    }

    pub fn describe_sites(&self) -> String {
        match (self.grid, self.grid_epsg) {
            (Grid::H3(resolution), _) => format!("H3 cells of resolution {resolution}"),
            (grid, Some(epsg_code)) => format!("{grid} squares of EPSG:{epsg_code}"),
            (grid, None) if self.uses_national_grids => {
                format!("{grid} squares of the national grids")
            }
            (grid, None) => format!("{grid} squares"),
        }
    }
}

/// The EPSG code of the national grid that covers a point, if any.
pub(crate) fn find_national_grid([longitude, latitude]: LonLat) -> Option<u16> {
    let is_within_box = |west, south, east, north| {
        west < longitude && longitude < east && south < latitude && latitude < north
    };
    let is_kintyre = longitude > -6.0 && latitude > 55.24;
    match () {
        _ if is_within_box(-2.8, 49.1, -1.96, 49.8) => Some(CHANNEL_ISLANDS_EPSG),
        _ if is_within_box(-11.0, 51.2, -5.8, 55.5) && !is_kintyre => Some(IRISH_EPSG),
        _ if is_within_box(-5.9, 53.5, -5.35, 55.0) => Some(IRISH_EPSG),
        _ if is_within_box(-8.8, 49.8, 1.1, 61.0) || is_within_box(1.0, 51.05, 1.9, 53.5) => {
            Some(BRITISH_EPSG)
        }
        _ => None,
    }
}

/// Degrees from `-2.52`, `-2,52`, `2.52W` or `2°31'12" W`.
#[inline]
fn parse_degrees(text: &str, positive_letter: char, negative_letter: char) -> Option<f64> {
    NumberStyle::parse_ungrouped(text).or_else(|| {
        let text = text.to_uppercase().replace(',', ".").replace('−', "-");
        let is_negative =
            text.starts_with([negative_letter, '-']) || text.ends_with(negative_letter);
        let magnitude = text
            .trim_matches([positive_letter, negative_letter])
            .trim_start_matches(['-', '+']);
        let parts = magnitude.split([' ', '°', 'º', '\'', '′', '’', '"', '″', '”', ':']);
        let mut total = None;
        for (position_text, part_index) in parts
            .filter(|position_text| !position_text.is_empty())
            .zip(0..)
        {
            let value: f64 = position_text.parse().ok()?;
            (part_index < 3 && value >= 0.0 && (part_index == 0 || value <= 60.0)).then_some(())?;
            total = Some(total.unwrap_or(0.0) + value / 60_f64.powi(part_index));
        }
        total.map(|magnitude| if is_negative { -magnitude } else { magnitude })
    })
}

/// The remedy for a header with `x` and `y` columns, when `--crs` is not given.
fn format_crs_hint(roles: &ColumnRoles) -> Option<Message> {
    let (x, y) = (
        roles.get_column_name(Role::X)?,
        roles.get_column_name(Role::Y)?,
    );
    Some(message!(
        "the columns `{x}` and `{y}` need their coordinate system; give {}, \
         as in {}, or {} for longitude and latitude",
        Message::option("crs"),
        Message::option_with_value("crs", "EPSG:27700"),
        Message::option_with_value("crs", "EPSG:4326")
    ))
}

/// Chooses between a table's site names and the squares of its positions, and removes the site role in
/// the second case. Returns whether the table has usable positions.
pub(crate) fn choose_site_source(
    roles: &mut ColumnRoles,
    assigner: &GridAssigner,
    options: &ReadOptions,
    prefer_squares: bool,
) -> Result<bool> {
    let crs_hint = format_crs_hint(roles);
    let has_locations = assigner.resolve_location_roles(roles);
    let has_explicit_locations = LOCATION_ROLES
        .iter()
        .any(|&role| roles.is_explicit(role) && roles.has(role));
    if has_locations && (prefer_squares || has_explicit_locations || options.grid.is_some()) {
        roles.clear_unless_explicit(Role::Site);
    }
    if !has_locations && !roles.has(Role::Site) {
        return Err(match crs_hint {
            Some(hint) => Error::in_file(&roles.file, hint),
            None => roles.make_missing_column_error(
                "the site, a grid reference, or latitude and longitude",
                Role::Site,
            ),
        });
    }
    if !has_locations && options.bbox.is_some() {
        return Err(roles.make_missing_column_error(
            message!("the coordinates that {} needs", Message::option("bbox")),
            Role::Latitude,
        ));
    }
    Ok(has_locations)
}

/// Whether `position` is outside the bounding box of `options`.
pub(crate) fn is_outside_bbox(
    assigner: &GridAssigner,
    position: Position,
    options: &ReadOptions,
) -> bool {
    (options.bbox).is_some_and(|bbox| {
        !assigner
            .convert_to_degrees(position)
            .is_some_and(|point| bbox.contains(point))
    })
}
