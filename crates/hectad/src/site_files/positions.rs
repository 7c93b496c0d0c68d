//! Where the sites of a plain table are, for writing it as a map.

use foldhash::HashMap;
use hectad_data::earth::METRES_PER_DEGREE;
use hectad_records::{Square, is_missing, parse_number};
use hectad_stats::{Column, Table};
use hectad_tables::{ColumnReadMode, Crs, Geometry, LayerSchema, TableSource};

use super::columns::get_name_column;
use super::{NameIndex, SITE_COLUMN_NAMES, SiteRows, get_number_column};
use crate::{Error, Result, message};

const LONGITUDE_COLUMN_NAMES: &[&str] = &["longitude", "lon", "long", "lng", "decimalLongitude"];
const LATITUDE_COLUMN_NAMES: &[&str] = &["latitude", "lat", "decimalLatitude"];

pub enum SitePositions {
    /// The names of the columns of longitude and latitude.
    Points([String; 2]),
    /// The name of the column of ids, and their squares.
    Squares(String, HashMap<String, Square>),
}

/// The columns of longitude and latitude, if there are both.
pub fn find_coordinate_columns(source: &TableSource) -> Option<[&str; 2]> {
    Some([
        source.find(LONGITUDE_COLUMN_NAMES)?,
        source.find(LATITUDE_COLUMN_NAMES)?,
    ])
}

/// Each site's longitude and latitude, or NaN, from a layer's geometry or else from the first
/// coordinates that `source` gives it. `None` if `source` has neither.
pub fn read_site_positions(
    source: &TableSource,
    sites: &NameIndex,
) -> Result<Option<Vec<[f64; 2]>>> {
    let Some(site) = source.find(SITE_COLUMN_NAMES) else {
        return Ok(None);
    };
    if let Some(crs) = source
        .schema()
        .map
        .as_ref()
        .and_then(|map| map.crs.as_ref())
    {
        let geometries = SiteRows::read(source, site, &[], sites)?.batch.geometries;
        let positions = Vec::from_iter(
            geometries
                .iter()
                .map(|geometry| geometry.as_ref()?.find_position(crs)),
        );
        if positions.iter().any(Option::is_some) {
            return Ok(Some(
                positions
                    .into_iter()
                    .map(|position| position.unwrap_or([f64::NAN; 2]))
                    .collect(),
            ));
        }
    }
    let Some(coordinates) = find_coordinate_columns(source) else {
        return Ok(None);
    };
    let (mut positions, cell_error) = (
        vec![[f64::NAN; 2]; sites.all().len()],
        source.make_cell_error_builder(),
    );
    let [x, y] = coordinates.map(|name| (name, ColumnReadMode::Numbers));
    source.for_each_batch(&[(site, ColumnReadMode::Names), x, y], |batch| {
        let (ids, values) = (
            get_name_column(&batch, site),
            coordinates.map(|name| get_number_column(&batch, name)),
        );
        let mut is_done = vec![false; ids.levels.len()];
        for (row, &code) in ids.codes.iter().enumerate() {
            let position = values.map(|values| values[row]);
            if is_done.get(code as usize) != Some(&false)
                || position.iter().any(|value| value.is_nan())
            {
                continue;
            }
            if let Some(axis) = (0..2).find(|&axis| position[axis].abs() > [180.0, 90.0][axis]) {
                let problem = format!(
                    "{} is not a valid coordinate. Give decimal degrees",
                    position[axis]
                );
                return Err(cell_error(
                    batch.row_numbers[row],
                    coordinates[axis],
                    &problem,
                ));
            }
            is_done[code as usize] = true;
            if let Some(site) = sites
                .find(&ids.levels[code as usize])
                .filter(|&site| positions[site][0].is_nan())
            {
                positions[site] = position;
            }
        }
        Ok(())
    })?;
    Ok(Some(positions))
}

impl SitePositions {
    /// Squares if the sites' ids are grid squares, otherwise points if there are coordinates.
    pub fn find(source: &TableSource) -> Result<Option<Self>> {
        let points =
            find_coordinate_columns(source).map(|names| Self::Points(names.map(String::from)));
        let Some(site) = source.find(SITE_COLUMN_NAMES) else {
            return Ok(points);
        };
        let mut ids = Some(foldhash::HashSet::default());
        source.for_each_batch(&[(site, ColumnReadMode::Names)], |batch| {
            let levels = &get_name_column(&batch, site).levels;
            ids.take_if(|_| levels.first().is_some_and(|id| Square::parse(id).is_none()));
            ids.iter_mut()
                .for_each(|ids| ids.extend(levels.iter().cloned()));
            Ok::<_, Error>(())
        })?;
        let ids: Vec<String> = ids.into_iter().flatten().collect();
        let Some(squares) = Square::parse_all(&ids) else {
            return Ok(points);
        };
        // Ids such as `A1234` may only look like squares, so coordinates elsewhere overrule them.
        let squares = Self::Squares(site.into(), ids.into_iter().zip(squares).collect());
        Ok(Some(match points {
            Some(points) if !squares.agrees_with_coordinates(source)? => points,
            _ => squares,
        }))
    }

    fn agrees_with_coordinates(&self, source: &TableSource) -> Result<bool> {
        let (Self::Squares(site, squares), Some([x, y])) = (self, find_coordinate_columns(source))
        else {
            return Ok(true);
        };
        let mut is_consistent = true;
        let columns = [
            (site.as_str(), ColumnReadMode::Names),
            (x, ColumnReadMode::Verbatim),
            (y, ColumnReadMode::Verbatim),
        ];
        source.for_each_batch(&columns, |batch| {
            for row in 0..batch.table.rows() {
                let square = get_name_column(&batch, site)
                    .get(row)
                    .and_then(|id| squares.get(id));
                if let (Some(square), Some(point)) =
                    (square, parse_point(&batch.table, [x, y], row))
                {
                    let [longitude, latitude] = square.centre();
                    let east_offset = (point[0] - longitude) * latitude.to_radians().cos();
                    is_consistent &= METRES_PER_DEGREE * east_offset.hypot(point[1] - latitude)
                        < 2.0 * square.grid().side();
                }
            }
            Ok::<_, Error>(())
        })?;
        Ok(is_consistent)
    }

    pub fn schema(&self) -> LayerSchema {
        let geometry_type = match self {
            Self::Points(_) => "POINT",
            Self::Squares(..) => "POLYGON",
        };
        LayerSchema {
            crs: Some(Crs::wgs84()),
            geometry_type: geometry_type.into(),
        }
    }

    /// A row whose coordinates are missing has no geometry; impossible ones are an error.
    pub fn geometries(&self, table: &Table) -> Result<Vec<Option<Geometry>>> {
        let get_text =
            |name: &str, row| table.get(name)?.text(row).filter(|text| !is_missing(text));
        let build_geometry = |row| match self {
            Self::Squares(site, squares) => {
                let square = get_text(site, row).and_then(|id| squares.get(&id));
                Ok(square.map(|square| Geometry::polygon(square.outline())))
            }
            Self::Points([x, y]) => {
                match (
                    parse_point(table, [x, y], row),
                    get_text(x, row).zip(get_text(y, row)),
                ) {
                    (Some([x, y]), _) => Ok(Some(Geometry::point(x, y))),
                    (None, None) => Ok(None),
                    (None, Some((longitude, latitude))) => Err(Error::Input(message!(
                        "`{x}` {longitude} and `{y}` {latitude} are not valid coordinates. Give decimal degrees"
                    ))),
                }
            }
        };
        (0..table.rows()).map(build_geometry).collect()
    }
}

fn parse_point(table: &Table, columns: [&str; 2], row: usize) -> Option<[f64; 2]> {
    let [longitude, latitude] = columns.map(|name| match table.get(name)? {
        Column::Numbers(values) => Some(values[row]),
        Column::Factor(text) => parse_number(text.get(row)?),
    });
    Some([longitude?, latitude?])
        .filter(|[longitude, latitude]| longitude.abs() <= 180.0 && latitude.abs() <= 90.0)
}
