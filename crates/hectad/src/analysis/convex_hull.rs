//! The area of a convex hull on the sphere, with great circles for edges.
//!
//! The gnomonic projection maps great circles to lines, so Andrew's monotone chain finds the hull
//! there. Each triangle's area is its solid angle, by Van Oosterom and Strackee's formula.

use hectad_data::earth;

type Vector = [f64; 3];

const EARTH_RADIUS_KM: f64 = earth::RADIUS_METRES / 1000.0;

fn dot(a: Vector, b: Vector) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

fn compute_cross_product(a: Vector, b: Vector) -> Vector {
    [0, 1, 2]
        .map(|axis| a[(axis + 1) % 3] * b[(axis + 2) % 3] - a[(axis + 2) % 3] * b[(axis + 1) % 3])
}

/// Positive if `a`, `b` and `c` run anticlockwise. The differences keep precision for close points.
fn compute_triple_product(a: Vector, b: Vector, c: Vector) -> f64 {
    let compute_offset_from_a = |point: Vector| [0, 1, 2].map(|axis| point[axis] - a[axis]);
    dot(
        a,
        compute_cross_product(compute_offset_from_a(b), compute_offset_from_a(c)),
    )
}

/// The hull's area for `positions` in degrees of longitude and latitude. It is `None` if there are
/// none, or if some lie 90° or more from their mean.
pub fn compute_hull_area_km2(positions: &[[f64; 2]]) -> Option<f64> {
    let mut points: Vec<Vector> = positions
        .iter()
        .copied()
        .map(earth::to_unit_vector)
        .collect();
    let centre = [0, 1, 2].map(|axis| points.iter().map(|point| point[axis]).sum::<f64>());
    if points.is_empty() || points.iter().any(|&point| dot(point, centre) <= 0.0) {
        return None;
    }
    // An arbitrary direction, so that no row or column of a grid ties in the sort.
    let first_axis = compute_cross_product([0.31, 0.57, 0.76], centre);
    let project = |point: &Vector| dot(*point, first_axis) / dot(*point, centre);
    points.sort_by(|a, b| project(a).total_cmp(&project(b)));

    let mut hull = trace_half_hull(points.iter().copied());
    hull.extend(trace_half_hull(points.iter().rev().copied()));
    let compute_solid_angle = |&[b, c]: &[Vector; 2]| {
        let a = hull[0];
        2.0 * compute_triple_product(a, b, c).atan2(1.0 + dot(a, b) + dot(b, c) + dot(c, a))
    };
    Some(
        hull.array_windows()
            .map(compute_solid_angle)
            .sum::<f64>()
            .abs()
            * EARTH_RADIUS_KM.powi(2),
    )
}

fn trace_half_hull(sorted_points: impl Iterator<Item = Vector>) -> Vec<Vector> {
    let mut half_hull: Vec<Vector> = Vec::new();
    for point in sorted_points {
        while let [.., a, b] = half_hull[..]
            && compute_triple_product(a, b, point) <= 0.0
        {
            half_hull.pop();
        }
        half_hull.push(point);
    }
    half_hull
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_octant_has_an_eighth_of_the_area_wherever_it_lies() {
        let expected = std::f64::consts::FRAC_PI_2 * EARTH_RADIUS_KM.powi(2);
        for west in [0.0, 135.0] {
            let positions = [
                [west, 0.0],
                [west + 40.0, 30.0],
                [west + 90.0, 0.0],
                [west, 90.0],
                [west, 0.0],
            ];
            assert!((compute_hull_area_km2(&positions).unwrap() / expected - 1.0).abs() < 1e-12);
        }
    }

    #[test]
    fn fewer_than_three_points_have_no_area() {
        assert_eq!(compute_hull_area_km2(&[]), None);
        assert_eq!(compute_hull_area_km2(&[[3.0, 50.0]]), Some(0.0));
        assert!(compute_hull_area_km2(&[[3.0, 50.0], [4.0, 51.0]]).unwrap() < 1e-6);
    }
}
