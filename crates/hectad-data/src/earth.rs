//! The earth as a sphere. Positions are longitude and latitude, in degrees.

/// The mean radius of the WGS84 ellipsoid.
pub const RADIUS_METRES: f64 = 6_371_008.8;
/// The length of a degree of latitude on the authalic sphere. It defines the worldwide grid's squares.
pub const METRES_PER_DEGREE: f64 = 111_195.05;

/// The direction of `position` from the earth's centre, which has no discontinuity at 180°.
#[inline]
pub fn to_unit_vector(position: [f64; 2]) -> [f64; 3] {
    let [(sin_longitude, cos_longitude), (sin_latitude, cos_latitude)] =
        position.map(|degrees| degrees.to_radians().sin_cos());
    [
        cos_latitude * cos_longitude,
        cos_latitude * sin_longitude,
        sin_latitude,
    ]
}

/// The position in the mean direction of `positions`.
pub fn compute_centroid(positions: impl IntoIterator<Item = [f64; 2]>) -> [f64; 2] {
    let add_vector =
        |sum: [f64; 3], vector: [f64; 3]| [0, 1, 2].map(|axis| sum[axis] + vector[axis]);
    let [x, y, z] = positions
        .into_iter()
        .map(to_unit_vector)
        .fold([0.0; 3], add_vector);
    [y.atan2(x), z.atan2(x.hypot(y))].map(f64::to_degrees)
}

/// The squared straight-line distance between two earth-centred points.
#[inline]
pub fn compute_squared_chord(a: [f64; 3], b: [f64; 3]) -> f64 {
    (a[0] - b[0]).powi(2) + (a[1] - b[1]).powi(2) + (a[2] - b[2]).powi(2)
}

/// A longitude, or a difference of two, in `-180..180`.
#[inline]
pub fn wrap_longitude(degrees: f64) -> f64 {
    (degrees + 180.0).rem_euclid(360.0) - 180.0
}
