//! Lambert's azimuthal equal-area projection, which works anywhere on the earth.

use hectad_data::earth;

/// A projection about the middle of some positions.
pub struct Projection {
    /// Longitude and latitude.
    pub centre: [f64; 2],
}

impl Projection {
    /// Centred on the positions' mean direction, so that the date line is no obstacle.
    pub fn centred_on(positions: impl IntoIterator<Item = [f64; 2]>) -> Self {
        Self {
            centre: earth::compute_centroid(positions),
        }
    }

    /// Metres east and south of the centre, since SVG's y runs downward.
    pub fn project(&self, [longitude, latitude]: [f64; 2]) -> [f64; 2] {
        let (sin_longitude_offset, cos_longitude_offset) =
            (longitude - self.centre[0]).to_radians().sin_cos();
        let (sin, cos) = latitude.to_radians().sin_cos();
        let (sin_centre, cos_centre) = self.centre[1].to_radians().sin_cos();
        let one_plus_cos_distance =
            1.0 + sin_centre * sin + cos_centre * cos * cos_longitude_offset;
        let scale = earth::RADIUS_METRES * (2.0 / one_plus_cos_distance.max(1e-12)).sqrt();
        [
            scale * cos * sin_longitude_offset,
            scale * (sin_centre * cos * cos_longitude_offset - cos_centre * sin),
        ]
    }
}

/// The area of a ring; positive if it runs clockwise on the screen.
pub fn compute_signed_area(ring: &[[f64; 2]]) -> f64 {
    let edges = ring.iter().zip(ring.iter().cycle().skip(1));
    edges.map(|(a, b)| a[0] * b[1] - b[0] * a[1]).sum::<f64>() / 2.0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_degree_of_latitude_is_111_km_and_north_is_up() {
        let [x, y] = Projection::centred_on([[15.0, 57.0]]).project([15.0, 58.0]);
        assert!(x.abs() < 1e-3 && (y + 111_194.0).abs() < 5.0, "{x} {y}");
    }

    #[test]
    fn projection_is_continuous_across_antimeridian() {
        let positions = [[179.9, -17.0], [-179.9, -17.0]];
        let projection = Projection::centred_on(positions);
        let [west, east] = positions.map(|position| projection.project(position)[0]);
        assert!((east - west - 21_267.0).abs() < 5.0, "{west} {east}");
    }
}
