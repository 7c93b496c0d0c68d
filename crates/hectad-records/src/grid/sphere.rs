//! Positions and distances on the sphere.

use hectad_data::earth;

/// WGS84 longitude and latitude, in degrees.
pub type LonLat = [f64; 2];

/// A position as a vector from the earth's centre, which has no discontinuity at 180°.
#[derive(Debug, Clone, Copy)]
pub(crate) struct UnitVector([f64; 3]);

impl From<LonLat> for UnitVector {
    fn from(point: LonLat) -> Self {
        Self(earth::to_unit_vector(point))
    }
}

impl UnitVector {
    /// The normalised componentwise median of at least one vector.
    pub fn from_median(vectors: impl Iterator<Item = Self> + Clone) -> Self {
        let median = [0, 1, 2].map(|axis| {
            let mut values = Vec::from_iter(vectors.clone().map(|vector| vector.0[axis]));
            let middle = values.len() / 2;
            *values.select_nth_unstable_by(middle, f64::total_cmp).1
        });
        let norm = earth::compute_squared_chord(median, [0.0; 3]).sqrt();
        Self(median.map(|value| value / norm))
    }

    /// The chord distance in metres. Up to 1,000 km it is within 0.1% of the great-circle distance.
    pub fn compute_distance(self, other: Self) -> f64 {
        earth::RADIUS_METRES * earth::compute_squared_chord(self.0, other.0).sqrt()
    }
}
