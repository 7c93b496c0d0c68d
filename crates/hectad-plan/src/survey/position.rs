//! Distances on the WGS84 ellipsoid, and a plane for the sites.

use hectad_data::earth;

const EQUATORIAL_RADIUS: f64 = 6_378_137.0;
const ECCENTRICITY_SQUARED: f64 = 0.006_694_379_990_14;

/// Earth-centred Cartesian coordinates, in metres, of a longitude and latitude.
pub fn convert_to_cartesian([longitude, latitude]: [f64; 2]) -> [f64; 3] {
    let (sin_longitude, cos_longitude) = longitude.to_radians().sin_cos();
    let (sin, cos) = latitude.to_radians().sin_cos();
    let radius = EQUATORIAL_RADIUS / (1.0 - ECCENTRICITY_SQUARED * sin * sin).sqrt();
    [
        radius * cos * cos_longitude,
        radius * cos * sin_longitude,
        radius * (1.0 - ECCENTRICITY_SQUARED) * sin,
    ]
}

/// The chord under an arc of `length` metres on the surface.
pub fn convert_arc_to_chord(length: f64) -> f64 {
    match length / (2.0 * earth::RADIUS_METRES) {
        half_angle if half_angle < std::f64::consts::FRAC_PI_2 => {
            2.0 * earth::RADIUS_METRES * half_angle.sin()
        }
        _ => f64::INFINITY,
    }
}

/// Metres east and north in the stereographic projection about the centroid. NaN stays NaN.
pub fn project_to_plane(positions: &[[f64; 2]]) -> Vec<[f64; 2]> {
    let points = Vec::from_iter(positions.iter().copied().map(convert_to_cartesian));
    let iter_finite_points = || points.iter().filter(|point| point[0].is_finite());
    let [x, y, z] =
        [0, 1, 2].map(|axis| iter_finite_points().map(|point| point[axis]).sum::<f64>());
    let (sin_longitude, cos_longitude) = y.atan2(x).sin_cos();
    let (sin, cos) = z.atan2(x.hypot(y)).sin_cos();
    let project = |&[x, y, z]: &[f64; 3]| {
        let radial_component = x * cos_longitude + y * sin_longitude;
        let cos_distance = (radial_component * cos + z * sin) / (x * x + y * y + z * z).sqrt();
        let scale = 2.0 / (1.0 + cos_distance).max(1e-6);
        [
            scale * (y * cos_longitude - x * sin_longitude),
            scale * (z * cos - radial_component * sin),
        ]
    };
    points.iter().map(project).collect()
}
