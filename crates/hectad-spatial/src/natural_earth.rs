//! Land and towns from Natural Earth at 1:10m (public domain). `assets/natural_earth.mjs` describes the files.

use crate::{Bounds, Ring, clip_ring};

const LAND_BYTES: &[u8] = include_bytes!("../assets/land.bin");
const PLACES_TSV: &str = include_str!("../assets/places.tsv");
const UNITS_PER_DEGREE: f64 = 400.0;
/// The turns of longitude at which data are repeated, for bounds that pass 180°.
const LONGITUDE_OFFSETS: [f64; 3] = [0.0, -360.0, 360.0];

/// A town.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Place {
    /// Its name.
    pub name: &'static str,
    /// Its longitude and latitude.
    pub position: [f64; 2],
}

fn decode_ring(bytes: &[u8], longitude_offset: f64) -> Ring {
    let decode_step = |bytes: &[u8]| {
        let zigzag = bytes
            .iter()
            .rev()
            .fold(0, |number, byte| number << 7 | i32::from(byte & 127));
        (zigzag >> 1) ^ -(zigzag & 1)
    };
    let steps = Vec::from_iter(bytes.split_inclusive(|&byte| byte < 128).map(decode_step));
    let accumulate = |position: &mut [i32; 2], step: &[i32; 2]| {
        *position = [position[0] + step[0], position[1] + step[1]];
        let [longitude, latitude] = position.map(|units| f64::from(units) / UNITS_PER_DEGREE);
        Some([longitude + longitude_offset, latitude])
    };
    steps
        .as_chunks()
        .0
        .iter()
        .scan([0; 2], accumulate)
        .collect()
}

/// The coasts of land and large lakes, clipped to `bounds` in degrees, whose longitudes may pass 180°.
/// The even-odd rule fills the land. It is right to about a kilometre.
pub fn list_land_rings(bounds: Bounds) -> Vec<Ring> {
    let (mut rings, mut remaining_bytes) = (Vec::new(), LAND_BYTES);
    while let Some((header, body)) = remaining_bytes.split_first_chunk::<20>() {
        let get_field = |index: usize| i32::from_le_bytes(header.as_chunks().0[index]);
        let [west, south, east, north] =
            [0, 1, 2, 3].map(|index| f64::from(get_field(index)) / UNITS_PER_DEGREE);
        let bytes;
        (bytes, remaining_bytes) = body.split_at(get_field(4) as usize);
        for offset in LONGITUDE_OFFSETS {
            if west + offset < bounds.max[0]
                && east + offset > bounds.min[0]
                && south < bounds.max[1]
                && north > bounds.min[1]
            {
                rings.push(clip_ring(decode_ring(bytes, offset), bounds));
            }
        }
    }
    rings.retain(|ring| ring.len() > 2);
    rings
}

/// The towns within `bounds` in degrees, the most populous first.
pub fn list_places(bounds: Bounds) -> Vec<Place> {
    let parse_place = |line: &'static str| {
        let mut fields = line.split('\t');
        let name = fields.next()?;
        let [longitude, latitude]: [f64; 2] =
            [fields.next()?.parse().ok()?, fields.next()?.parse().ok()?];
        let mut positions = LONGITUDE_OFFSETS
            .into_iter()
            .map(|offset| [longitude + offset, latitude]);
        Some(Place {
            name,
            position: positions.find(|&position| bounds.contains(position))?,
        })
    };
    PLACES_TSV.lines().filter_map(parse_place).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::PolygonIndex;

    fn is_land(point: [f64; 2]) -> bool {
        let rings = list_land_rings(Bounds::from_points(&[point]).expand([1.0; 2]));
        PolygonIndex::new(&[rings]).find_polygon(point).is_some()
    }

    #[test]
    fn seas_and_large_lakes_are_not_land() {
        let (sweden, gotland, kansas, chukotka) =
            ([14.5, 57.0], [18.5, 57.5], [-98.0, 38.0], [182.0, 67.0]);
        assert_eq!([sweden, gotland, kansas, chukotka].map(is_land), [true; 4]);
        let (north_sea, caspian, vanern) = ([3.0, 56.0], [51.0, 39.0], [13.3, 58.95]);
        assert_eq!([north_sea, caspian, vanern].map(is_land), [false; 3]);
    }

    #[test]
    fn the_largest_town_comes_first() {
        assert_eq!(
            list_places(Bounds {
                min: [12.8, 55.3],
                max: [14.5, 56.3]
            })[0]
                .name,
            "Malmö"
        );
    }
}
