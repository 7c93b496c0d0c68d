//! Shapes to and from ISO well-known binary.

use super::shape::{Collection, Line, Position, Shape};

/// The names of the geometry types, by their codes.
const TYPE_NAMES: [&str; 13] = [
    "GEOMETRY",
    "POINT",
    "LINESTRING",
    "POLYGON",
    "MULTIPOINT",
    "MULTILINESTRING",
    "MULTIPOLYGON",
    "GEOMETRYCOLLECTION",
    "CIRCULARSTRING",
    "COMPOUNDCURVE",
    "CURVEPOLYGON",
    "MULTICURVE",
    "MULTISURFACE",
];
/// Maximum nesting depth of geometry collections.
const MAX_DEPTH: usize = 32;

/// A cursor that reads numbers from bytes. Its methods return `None` at the end.
struct ByteCursor<'a> {
    remaining_bytes: &'a [u8],
    is_big_endian: bool,
}

impl<'a> ByteCursor<'a> {
    fn new(remaining_bytes: &'a [u8]) -> Self {
        Self {
            remaining_bytes,
            is_big_endian: false,
        }
    }

    fn take_bytes(&mut self, byte_count: usize) -> Option<&'a [u8]> {
        self.remaining_bytes.split_off(..byte_count)
    }

    fn read_little_endian<const N: usize>(&mut self) -> Option<[u8; N]> {
        let mut bytes: [u8; N] = self.take_bytes(N)?.try_into().ok()?;
        if self.is_big_endian {
            bytes.reverse();
        }
        Some(bytes)
    }

    fn read_count(&mut self) -> Option<usize> {
        Some(u32::from_le_bytes(self.read_little_endian()?) as usize)
    }

    fn read_f64(&mut self) -> Option<f64> {
        self.read_little_endian().map(f64::from_le_bytes)
    }

    fn read_list<T>(
        &mut self,
        mut read_item: impl FnMut(&mut Self) -> Option<T>,
    ) -> Option<Vec<T>> {
        (0..self.read_count()?).map(|_| read_item(self)).collect()
    }

    /// The type code, and whether positions have a height and a measure.
    fn read_header(&mut self) -> Option<(usize, bool, bool)> {
        self.is_big_endian = self.take_bytes(1)? == [0];
        let code = self.read_count()?;
        // Older writers flag the extra dimensions in the top bits.
        let dimensions = (code & 0xffff) / 1000;
        let has_z = dimensions & 1 != 0 || code & 1 << 31 != 0;
        let has_m = dimensions & 2 != 0 || code & 1 << 30 != 0;
        Some(((code & 0xffff) % 1000, has_z, has_m))
    }

    fn read_shape(&mut self, depth: usize) -> Option<Shape> {
        let (code, has_z, has_m) = self.read_header().filter(|_| depth < MAX_DEPTH)?;
        let read_position = |bytes: &mut Self| {
            let coordinates = (0..2 + usize::from(has_z)).map(|_| bytes.read_f64());
            let position: Position = coordinates.collect::<Option<_>>()?;
            bytes.take_bytes(8 * usize::from(has_m)).and(Some(position))
        };
        Some(match code {
            1 => Shape::Point(
                Some(read_position(self)?)
                    .filter(|vertex| !vertex[0].is_nan())
                    .unwrap_or_default(),
            ),
            2 => Shape::LineString(self.read_list(read_position)?),
            3 => Shape::Polygon(self.read_list(|bytes| bytes.read_list(read_position))?),
            4 => Shape::MultiPoint(self.read_list(|bytes| match bytes.read_shape(depth + 1)? {
                Shape::Point(point) => Some(point),
                _ => None,
            })?),
            5 | 11 => {
                Shape::MultiLineString(self.read_list(
                    |bytes| match bytes.read_shape(depth + 1)? {
                        Shape::LineString(line) => Some(line),
                        _ => None,
                    },
                )?)
            }
            6 | 12 => {
                Shape::MultiPolygon(self.read_list(|bytes| match bytes.read_shape(depth + 1)? {
                    Shape::Polygon(rings) => Some(rings),
                    _ => None,
                })?)
            }
            7 => Shape::Collection(Collection {
                geometries: self.read_list(|bytes| bytes.read_shape(depth + 1))?,
            }),
            _ => return None,
        })
    }
}

impl Shape {
    pub fn type_name(&self) -> &'static str {
        TYPE_NAMES[match self {
            Self::Point(_) => 1,
            Self::LineString(_) => 2,
            Self::Polygon(_) => 3,
            Self::MultiPoint(_) => 4,
            Self::MultiLineString(_) => 5,
            Self::MultiPolygon(_) => 6,
            Self::Collection(_) => 7,
        }]
    }
}

/// A feature's geometry. It is held as well-known binary, so that any kind passes through unchanged.
#[derive(Debug, Clone, PartialEq)]
pub struct Geometry(pub(crate) Vec<u8>);

impl Geometry {
    /// A point; in degrees, `x` is the longitude.
    pub fn point(x: f64, y: f64) -> Self {
        Self::from(&Shape::Point([x, y].into()))
    }

    /// A polygon from its corners, given either way round, with or without the first repeated.
    pub fn polygon(corners: impl IntoIterator<Item = [f64; 2]>) -> Self {
        let mut ring: Line = corners.into_iter().map(Into::into).collect();
        if ring.first() != ring.last() {
            ring.push(ring[0].clone());
        }
        let mut shape = Shape::Polygon(vec![ring]);
        shape.wind_anticlockwise();
        Self::from(&shape)
    }

    /// `None` if it has arcs or is damaged. Measures are left out.
    pub(crate) fn shape(&self) -> Option<Shape> {
        ByteCursor::new(&self.0).read_shape(0)
    }

    pub(crate) fn type_name(&self) -> &'static str {
        let code = ByteCursor::new(&self.0)
            .read_header()
            .map_or(0, |(code, ..)| code);
        TYPE_NAMES.get(code).unwrap_or(&TYPE_NAMES[0])
    }

    /// Whether positions have a height, and whether they have a measure.
    pub(crate) fn dimensions(&self) -> [bool; 2] {
        let header = ByteCursor::new(&self.0).read_header();
        header.map_or([false; 2], |(_, has_z, has_m)| [has_z, has_m])
    }
}

impl From<&Shape> for Geometry {
    fn from(shape: &Shape) -> Self {
        let mut writer = WkbWriter {
            buffer: Vec::with_capacity(96),
            has_z: shape
                .list_positions()
                .iter()
                .any(|position| position.len() > 2),
        };
        writer.write_shape(shape);
        Self(writer.buffer)
    }
}

struct WkbWriter {
    buffer: Vec<u8>,
    has_z: bool,
}

impl WkbWriter {
    fn write_header(&mut self, code: u32) -> &mut Self {
        self.buffer.push(1);
        self.buffer
            .extend((code + 1000 * u32::from(self.has_z)).to_le_bytes());
        self
    }

    fn write_list<T>(&mut self, items: &[T], write: impl Fn(&mut Self, &T)) {
        self.buffer.extend((items.len() as u32).to_le_bytes());
        items.iter().for_each(|item| write(self, item));
    }

    fn write_position(&mut self, position: &Position) {
        let fill_value = if position.len() < 2 { f64::NAN } else { 0.0 };
        for index in 0..2 + usize::from(self.has_z) {
            self.buffer
                .extend(position.get(index).unwrap_or(&fill_value).to_le_bytes());
        }
    }

    fn write_line(&mut self, line: &Line) {
        self.write_list(line, Self::write_position);
    }

    fn write_shape(&mut self, shape: &Shape) {
        match shape {
            Shape::Point(point) => self.write_header(1).write_position(point),
            Shape::LineString(line) => self.write_header(2).write_line(line),
            Shape::Polygon(rings) => self.write_header(3).write_list(rings, Self::write_line),
            Shape::MultiPoint(points) => {
                self.write_header(4).write_list(points, |writer, vertex| {
                    writer.write_header(1).write_position(vertex)
                })
            }
            Shape::MultiLineString(lines) => self
                .write_header(5)
                .write_list(lines, |writer, line_string| {
                    writer.write_header(2).write_line(line_string)
                }),
            Shape::MultiPolygon(members) => {
                self.write_header(6).write_list(members, |writer, rings| {
                    writer.write_header(3).write_list(rings, Self::write_line)
                })
            }
            Shape::Collection(members) => self
                .write_header(7)
                .write_list(&members.geometries, Self::write_shape),
        }
    }
}
