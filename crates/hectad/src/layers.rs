//! Sites' squares as the shapes of a map layer.

use hectad_data::earth::wrap_longitude;
use hectad_tables::Geometry;

/// A site's outline, in longitude and latitude. One with no position has no corners.
pub fn build_polygon(corners: &[[f64; 2]]) -> Option<Geometry> {
    (!corners.is_empty()).then(|| Geometry::polygon(corners.iter().copied()))
}

/// The middle of an outline, which may cross 180°.
pub fn compute_centre(outline: &[[f64; 2]]) -> Option<[f64; 2]> {
    let first_corner = outline.first()?;
    let corners = outline.strip_suffix(&[*first_corner]).unwrap_or(outline);
    let compute_mean = |axis: usize| {
        let offsets = corners
            .iter()
            .map(|corner| wrap_longitude(corner[axis] - first_corner[axis]));
        let mean = wrap_longitude(first_corner[axis] + offsets.sum::<f64>() / corners.len() as f64);
        (mean * 1e6).round() / 1e6
    };
    Some([0, 1].map(compute_mean))
}

#[cfg(test)]
mod tests {
    #[test]
    fn centre_of_square_across_antimeridian_is_on_it() {
        let square = [
            [179.5, 1.0],
            [-178.5, 1.0],
            [-178.5, 2.0],
            [179.5, 2.0],
            [179.5, 1.0],
        ];
        assert_eq!(super::compute_centre(&square), Some([-179.5, 1.5]));
    }
}
