//! Bounding boxes, clipping, and an index that finds the polygon around a point.

/// The vertices of a closed ring, with or without the first repeated.
pub type Ring = Vec<[f64; 2]>;

/// A rectangle along the axes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Bounds {
    /// The lowest x and y.
    pub min: [f64; 2],
    /// The highest x and y.
    pub max: [f64; 2],
}

impl Bounds {
    /// The smallest rectangle that holds `points`, of which NaN ones are ignored.
    pub fn from_points(points: &[[f64; 2]]) -> Self {
        let empty_bounds = Self {
            min: [f64::INFINITY; 2],
            max: [f64::NEG_INFINITY; 2],
        };
        points.iter().fold(empty_bounds, |bounds, point| Self {
            min: [0, 1].map(|axis| bounds.min[axis].min(point[axis])),
            max: [0, 1].map(|axis| bounds.max[axis].max(point[axis])),
        })
    }

    /// The rectangle with `margins` added on both sides of each axis.
    pub fn expand(self, margins: [f64; 2]) -> Self {
        Self {
            min: [0, 1].map(|axis| self.min[axis] - margins[axis]),
            max: [0, 1].map(|axis| self.max[axis] + margins[axis]),
        }
    }

    /// Whether `point` is inside or on the edge.
    pub fn contains(&self, point: [f64; 2]) -> bool {
        (0..2).all(|axis| self.min[axis] <= point[axis] && point[axis] <= self.max[axis])
    }
}

pub(crate) fn iterate_edges(ring: &[[f64; 2]]) -> impl Iterator<Item = ([f64; 2], [f64; 2])> {
    ring.iter()
        .copied()
        .zip(ring.iter().copied().cycle().skip(1))
}

/// The other coordinate of the point where the segment from `a` to `b` crosses `level` on `axis`.
pub(crate) fn find_crossing(a: [f64; 2], b: [f64; 2], axis: usize, level: f64) -> Option<f64> {
    let other_axis = 1 - axis;
    ((a[axis] <= level) != (b[axis] <= level)).then(|| {
        a[other_axis] + (b[other_axis] - a[other_axis]) * (level - a[axis]) / (b[axis] - a[axis])
    })
}

/// The part of `ring` within `bounds`, by Sutherland and Hodgman's method.
pub fn clip_ring(mut ring: Ring, bounds: Bounds) -> Ring {
    for (axis, is_upper_edge) in [(0, false), (0, true), (1, false), (1, true)] {
        let level = if is_upper_edge {
            bounds.max[axis]
        } else {
            bounds.min[axis]
        };
        let mut clipped_ring = Ring::new();
        for (a, b) in iterate_edges(&ring) {
            clipped_ring.extend(((a[axis] <= level) == is_upper_edge).then_some(a));
            clipped_ring.extend(find_crossing(a, b, axis, level).map(|other_coordinate| {
                if axis == 0 {
                    [level, other_coordinate]
                } else {
                    [other_coordinate, level]
                }
            }));
        }
        ring = clipped_ring;
    }
    ring
}

/// Polygons' edges in horizontal strips, so that a point is tested against few of them.
pub struct PolygonIndex {
    bounds: Bounds,
    /// For each strip, the edges that reach it, in the order of their polygons.
    strips: Vec<Vec<(u32, [[f64; 2]; 2])>>,
}

impl PolygonIndex {
    /// Each polygon is all its rings, outer ones and holes alike, filled by the even-odd rule.
    pub fn new(polygons: &[Vec<Ring>]) -> Self {
        const MAX_STRIP_COUNT: usize = 4096;
        let vertices = Vec::from_iter(polygons.iter().flatten().flatten().copied());
        let strips = vec![Vec::new(); (vertices.len() / 8).clamp(1, MAX_STRIP_COUNT)];
        let mut index = Self {
            bounds: Bounds::from_points(&vertices),
            strips,
        };
        for (polygon, rings) in (0..).zip(polygons) {
            for (a, b) in rings.iter().flat_map(|ring| iterate_edges(ring)) {
                for strip in index.find_strip(a[1].min(b[1]))..=index.find_strip(a[1].max(b[1])) {
                    index.strips[strip].push((polygon, [a, b]));
                }
            }
        }
        index
    }

    fn find_strip(&self, y: f64) -> usize {
        let fraction = (y - self.bounds.min[1]) / (self.bounds.max[1] - self.bounds.min[1]);
        ((fraction * self.strips.len() as f64) as usize).min(self.strips.len() - 1)
    }

    /// The index of the first polygon that holds `point`.
    pub fn find_polygon(&self, point: [f64; 2]) -> Option<usize> {
        let is_crossed = |(_, [a, b]): &&(u32, [[f64; 2]; 2])| {
            find_crossing(*a, *b, 1, point[1]).is_some_and(|x| x <= point[0])
        };
        self.bounds.contains(point).then_some(())?;
        let mut polygons = self.strips[self.find_strip(point[1])].chunk_by(|a, b| a.0 == b.0);
        Some(polygons.find(|edges| edges.iter().filter(is_crossed).count() % 2 == 1)?[0].0 as usize)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hole_belongs_to_the_polygon_that_fills_it() {
        let build_circle = |radius: f64| {
            Ring::from_iter(
                (0..200)
                    .map(|step| f64::from(step) * std::f64::consts::PI / 100.0)
                    .map(|angle| [radius * angle.cos(), radius * angle.sin()]),
            )
        };
        let index = PolygonIndex::new(&[
            vec![build_circle(3.0), build_circle(2.0)],
            vec![build_circle(1.0)],
        ]);
        let actual = [
            [0.0, 0.0],
            [0.0, 1.5],
            [-2.5, 0.0],
            [1.7, -1.7],
            [2.9, 2.9],
            [f64::NAN, 0.0],
        ]
        .map(|point| index.find_polygon(point));
        assert_eq!(actual, [Some(1), None, Some(0), Some(0), None, None]);
    }
}
